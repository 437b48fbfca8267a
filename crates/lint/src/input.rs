//! The objects to check, each with where it is written.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use muster_api::config::{self, Config};
use muster_api::document::{self, Document, Origin};
use muster_api::kinds::group_of;
use muster_api::kueue::v1beta1;
use muster_api::manifest::Manifest;
use muster_api::simulated::{self, Growth};
use muster_api::untyped::each;
use muster_api::upstream::link::Carrier;
use muster_api::validation::FieldError;
use muster_migrate::Layout;
use muster_reconcile::{Key, Kind, KindNames};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Code, Finding, Report, checks};

/// Keeps a small file of many templates from taking all memory.
const MAX_POOL_MEMBERS: usize = 100_000;
pub const RBAC: &str = "rbac.authorization.k8s.io/v1";
const RBAC_KINDS: [(&str, &str); 4] = [
    ("Role", "roles"),
    ("RoleBinding", "rolebindings"),
    ("ClusterRole", "clusterroles"),
    ("ClusterRoleBinding", "clusterrolebindings"),
];

pub(crate) fn scheduling_kinds(config: &Config) -> Vec<Kind> {
    let fixed = Kind::of_a_cluster().chain([
        Kind::AdmissionCheck,
        Kind::ProvisioningRequestConfig,
        Kind::MultiKueueConfig,
        Kind::MultiKueueCluster,
    ]);
    let mut all: Vec<Kind> = fixed.chain(config.job_kinds().map(Kind::from)).chain(Kind::for_jobs(config)).collect();
    let mut seen = BTreeSet::from([Kind::QueuedPod]);
    all.retain(|kind| seen.insert(*kind));
    all
}

/// The kinds to list in a cluster, each with the namespace to keep to, if it is in one.
pub fn kinds<'a>(config: &Config, namespace: Option<&'a str>) -> Vec<(KindNames, Option<&'a str>)> {
    let own = scheduling_kinds(config).into_iter().map(|kind| (kind.names(), kind.is_namespaced()));
    let rbac =
        RBAC_KINDS.map(|(kind, plural)| (KindNames { api_version: RBAC, kind, plural }, kind.starts_with("Role")));
    own.chain(rbac).map(|(names, is_namespaced)| (names, namespace.filter(|_| is_namespaced))).collect()
}

/// Where in a file an object is.
#[derive(Clone)]
struct Place {
    file: Arc<str>,
    layout: Rc<Layout>,
    document: usize,
    /// The way to it within a list, ending in a dot.
    prefix: String,
}

impl Place {
    fn line(&self, field: &str) -> usize {
        // A layout knows a mapping's keys only after dots.
        let step = |part: &str| match part.split_once(']') {
            Some((key, rest)) if key.parse::<usize>().is_err() => format!(".{key}{rest}"),
            _ => format!("[{part}"),
        };
        let mut parts = field.split('[');
        let field: String = parts.next().map(String::from).into_iter().chain(parts.map(step)).collect();
        self.layout.line(self.document, &format!("{}{field}", self.prefix))
    }

    fn mark(&self, field: &str, finding: Finding) -> Finding {
        Finding { file: Some(self.file.to_string()), line: Some(self.line(field)), ..finding }
    }
}

/// One object.
pub(crate) struct Item {
    /// Whole, with the links to its groups in annotations.
    pub value: Value,
    /// In whichever version it is written.
    pub kind: Option<Kind>,
    pub key: Key,
    /// As it is written, if that is in Kueue's `v1beta1`.
    pub old: Option<Value>,
    place: Option<Place>,
}

impl Item {
    pub fn text(&self, field: &str) -> &str {
        self.value[field].as_str().unwrap_or_default()
    }

    pub fn is_from_a_file(&self) -> bool {
        self.place.is_some()
    }

    /// Its kind, if it is in the version that Muster reads.
    pub fn current_kind(&self) -> Option<Kind> {
        self.kind.filter(|kind| kind.names().api_version == self.text("apiVersion"))
    }

    /// A finding about one of its fields.
    pub fn at(&self, field: impl Into<String>, finding: Finding) -> Finding {
        let field = self.old.iter().fold(field.into(), |field, old| v1beta1::field_as_written(old, &field));
        let Key { namespace, name } = &self.key;
        let object = format!("{} {namespace}{}{name}", self.text("kind"), if namespace.is_empty() { "" } else { "/" });
        let finding = Finding { object: Some(object.trim_end().to_owned()), field: field.clone(), ..finding };
        self.place.iter().fold(finding, |finding, place| place.mark(&field, finding))
    }
}

/// How much of a set-up the objects are.
enum Extent {
    /// Any part: a kind of which there is none is taken to be kept elsewhere.
    Files,
    /// All of it, but for these kinds.
    Cluster { unread: Vec<KindNames> },
}

/// What to check.
pub struct Input {
    pub(crate) items: Vec<Item>,
    pub(crate) config: Config,
    /// Of several definitions of one object, the last counts.
    index: BTreeMap<Kind, BTreeMap<Key, usize>>,
    kinds: Vec<Kind>,
    uids: BTreeSet<String>,
    extent: Extent,
    namespace: Option<String>,
    findings: Vec<Finding>,
    configs: Vec<Document>,
}

impl Input {
    /// With these configuration documents, and the namespace of the objects that name none.
    pub fn new(configs: Vec<Document>, namespace: Option<String>) -> Self {
        let (items, index, uids, findings, kinds, config) = Default::default();
        Self { items, config, index, kinds, uids, extent: Extent::Files, namespace, findings, configs }
    }

    /// Reads files, folders and standard input (`-`). What cannot be read is a finding.
    pub fn read(&mut self, paths: &[PathBuf]) {
        for path in paths {
            for file in document::expand(path).map_err(|error| self.refuse(&error)).unwrap_or_default() {
                match document::read(&file) {
                    Ok(bytes) => self.add_file(&document::name(&file), &bytes, file == *path),
                    Err(error) => self.refuse(&error),
                }
            }
        }
    }

    /// Takes in a file's content.
    pub fn add(&mut self, name: &str, bytes: &[u8]) {
        self.add_file(name, bytes, true);
    }

    /// Takes in a cluster's objects, and the kinds that could not be listed, with the causes.
    pub fn add_cluster(&mut self, objects: Vec<Value>, unread: Vec<(KindNames, String)>) {
        for (names, cause) in &unread {
            let cause = format!("{} of {} were not checked: {cause}", names.plural, names.api_version);
            self.findings.push(Finding::warning(
                Code::Unread,
                cause,
                "lint as a user who may list them, in that version",
            ));
        }
        self.extent = Extent::Cluster { unread: unread.into_iter().map(|(names, _)| names).collect() };
        for value in objects {
            if config::volcano::is_in(&value) {
                let source = format!("ConfigMap {}", value["metadata"]["name"].as_str().unwrap_or_default()).into();
                self.configs.insert(0, Document { origin: Origin { source, line: 1 }, value });
            } else {
                self.items.push(Item { value, kind: None, key: Key::new("", ""), old: None, place: None });
            }
        }
    }

    fn refuse(&mut self, error: &document::Error) {
        let finding = match error {
            document::Error::Malformed { origin, cause } | document::Error::OverLimit { origin, cause } => {
                at_origin(origin, Finding::error(Code::Malformed, cause, "mend the file; render a template first"))
            }
            _ => {
                Finding::error(Code::Malformed, error, "name a file or a folder of manifests, or - for standard input")
            }
        };
        self.findings.push(finding);
    }

    /// A folder may hold YAML that is no manifest, such as a chart's values. A file that `is_named` may not.
    fn add_file(&mut self, name: &str, bytes: &[u8], is_named: bool) {
        let file: Arc<str> = name.into();
        let layout = if bytes.len() > document::MAX_BYTES {
            Err(document::Error::TooLarge(name.to_owned()))
        } else {
            document::decode(&file, bytes).and_then(|text| Layout::parse(name, text.into_owned()))
        };
        let Ok(layout) = layout.map(Rc::new).map_err(|error| self.refuse(&error)) else { return };
        if is_named && layout.documents().next().is_none() {
            let empty = Finding::warning(Code::Malformed, "there is no object in it", "check what wrote it");
            match document::parse(name, bytes) {
                Ok(_) => self.findings.push(Finding { file: Some(name.to_owned()), ..empty }),
                Err(error) => self.refuse(&error),
            }
        }
        for (document, value) in layout.documents().enumerate() {
            let place = Place { file: file.clone(), layout: layout.clone(), document, prefix: String::new() };
            self.add_value(value, place, is_named);
        }
    }

    fn add_value(&mut self, value: &Value, place: Place, is_named: bool) {
        if let Some((items, kind)) =
            value["items"].as_array().zip(value["kind"].as_str().and_then(|it| it.strip_suffix("List")))
        {
            for (index, item) in items.iter().enumerate() {
                let (prefix, mut item) = (format!("{}items[{index}].", place.prefix), item.clone());
                // The items of a PodList need not say that they are pods.
                if let Some(fields) = item.as_object_mut().filter(|_| !kind.is_empty()) {
                    fields.entry("kind").or_insert(kind.into());
                    fields.entry("apiVersion").or_insert(value["apiVersion"].clone());
                }
                self.add_value(&item, Place { prefix, ..place.clone() }, is_named);
            }
            return;
        }
        let origin = Origin { source: place.file.clone(), line: place.line("") as u64 };
        let document = Document { origin, value: value.clone() };
        let is_bare = document.is_bare();
        if document.is_our_configuration()
            || config::volcano::is_in(value)
            || (is_bare && value.is_object() && is_named)
        {
            self.findings.extend(config::v1beta1::is_old(value).then(|| place.mark("apiVersion", deprecated())));
            self.configs.push(document);
        } else if !is_bare || is_named {
            match Manifest::new(document) {
                Ok(mut manifest) => {
                    if (&*manifest.api_version, &*manifest.kind) == ("v1", "Node") {
                        simulated::register(&mut manifest);
                    }
                    manifest.value["metadata"]["namespace"] = value["metadata"]["namespace"].clone();
                    self.items.push(Item {
                        value: manifest.value,
                        kind: None,
                        key: Key::new("", ""),
                        old: v1beta1::is_old(value).then(|| value.clone()),
                        place: Some(place),
                    });
                }
                Err(ref fault) if let Some((object, FieldError { field, cause })) = fault.unconvertible() => {
                    let finding = Finding::error(Code::Invalid, cause, "change the field so that this holds");
                    let finding = Finding { object: Some(object.to_owned()), field: field.clone(), ..finding };
                    self.findings.push(place.mark(field, finding));
                }
                Err(fault) => {
                    let fix = "give it an apiVersion, a kind and metadata";
                    self.findings.push(place.mark("", Finding::error(Code::Malformed, fault.cause(), fix)));
                }
            }
        }
    }

    /// Runs every check.
    pub fn lint(mut self) -> Report {
        self.configure();
        self.identify();
        let mut findings = std::mem::take(&mut self.findings);
        checks::run(&self, &mut findings);
        Report::new(self.items.len(), findings)
    }

    fn configure(&mut self) {
        match config::resolve(std::mem::take(&mut self.configs)) {
            Ok(config::Loaded { config, warnings }) => {
                self.config = config;
                for config::Warning { origin, setting } in warnings {
                    let finding = Finding::warning(Code::Unsupported, "the setting has no effect", "remove it");
                    self.findings.push(at_origin(&origin, Finding { field: setting, ..finding }));
                }
            }
            Err(config::Error::Document(error)) => self.refuse(&error),
            Err(config::Error::Invalid { origin, fault }) => {
                let finding = Finding::error(Code::Invalid, fault.cause, "see docs/configuration.md for the settings");
                self.findings.push(at_origin(&origin, Finding { field: fault.field, ..finding }));
            }
        }
    }

    /// Kinds depend on the configuration, which may come in any file.
    fn identify(&mut self) {
        self.kinds = scheduling_kinds(&self.config);
        for (position, item) in self.items.iter_mut().enumerate() {
            let (version, name) = (item.text("apiVersion"), item.text("kind"));
            let is_alike =
                |kind: &Kind| kind.names().kind == name && group_of(kind.names().api_version) == group_of(version);
            let kind = self.kinds.iter().copied().filter(is_alike).max_by_key(|it| it.names().api_version == version);
            let names_one = item.value["metadata"]["namespace"].is_string() && !name.starts_with("Cluster");
            let is_namespaced = kind.map_or(names_one || name.starts_with("Role"), Kind::is_namespaced);
            let text = |field: &str| item.value["metadata"][field].as_str().filter(|text| !text.is_empty());
            let namespace = text("namespace").or(self.namespace.as_deref()).unwrap_or("default");
            let key = Key::new(
                if is_namespaced { namespace } else { "" },
                text("name").or(text("generateName")).unwrap_or_default(),
            );
            self.uids.extend(text("uid").map(String::from));
            if let Some(metadata) = item.value.get_mut("metadata").and_then(Value::as_object_mut) {
                metadata.remove("namespace");
                metadata.extend(is_namespaced.then(|| ("namespace".to_owned(), Value::from(&*key.namespace))));
            }
            Carrier::of_object(&item.value).into_iter().for_each(|carrier| carrier.recover(&mut item.value, None));
            kind.into_iter().for_each(|kind| _ = self.index.entry(kind).or_default().insert(key.clone(), position));
            (item.kind, item.key) = (kind, key);
        }
    }

    pub(crate) fn known_kinds(&self) -> &[Kind] {
        &self.kinds
    }

    pub(crate) fn of(&self, kind: Kind) -> impl Iterator<Item = &Item> {
        self.index.get(&kind).into_iter().flatten().map(|(_, position)| &self.items[*position])
    }

    pub(crate) fn get(&self, kind: Kind, key: &Key) -> Option<&Item> {
        self.items.get(*self.index.get(&kind)?.get(key)?)
    }

    /// Those that can be read. The others have findings of their own.
    pub(crate) fn typed<K: DeserializeOwned>(&self, kind: Kind) -> impl Iterator<Item = (&Item, K)> {
        let current = self.of(kind).filter(|item| item.current_kind().is_some());
        current.filter_map(|item| Some((item, K::deserialize(&item.value).ok()?)))
    }

    /// The template of a sandbox's pool stands for the most nodes that it may have. A stockout will pass.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = Cow<'_, Value>> {
        let current = self.of(Kind::Node).filter(|item| item.current_kind().is_some());
        let nodes = current.flat_map(|Item { value, .. }| match Growth::of(value) {
            Ok(None) => vec![Cow::Borrowed(value)],
            Ok(Some(growth)) => (1..=growth.max_nodes).map(|n| Cow::Owned(simulated::pool_member(value, n))).collect(),
            Err(_) => Vec::new(),
        });
        nodes.take(self.items.len().saturating_add(MAX_POOL_MEMBERS))
    }

    pub(crate) fn is_live(&self) -> bool {
        matches!(self.extent, Extent::Cluster { .. })
    }

    /// Whether a cluster did not show a kind.
    pub(crate) fn is_unread(&self, api_version: &str, kind: Option<&str>) -> bool {
        let is_it = |names: &KindNames| names.api_version == api_version && kind.is_none_or(|kind| names.kind == kind);
        matches!(&self.extent, Extent::Cluster { unread } if unread.iter().any(is_it))
    }

    /// Whether an object of this kind that is not here can be taken not to exist.
    pub(crate) fn has_all(&self, kind: Kind) -> bool {
        match self.extent {
            Extent::Files => self.index.contains_key(&kind),
            Extent::Cluster { .. } => !self.is_unread(kind.names().api_version, Some(kind.names().kind)),
        }
    }

    /// Whether an object has ended, or was made by another that is checked in its place.
    pub(crate) fn is_passed_over(&self, item: &Item) -> bool {
        let (metadata, status) = (&item.value["metadata"], &item.value["status"]);
        let is_here = |owner: &Value| owner["uid"].as_str().is_some_and(|uid| self.uids.contains(uid));
        let is_final = |name: &Value| {
            matches!(name.as_str(), Some("Complete" | "Completed" | "Succeeded" | "Failed" | "Finished" | "Terminated"))
        };
        let is_work = item.kind.is_none_or(|kind| kind.is_namespaced() && kind != Kind::LocalQueue);
        is_work
            && (each(&metadata["ownerReferences"]).any(|owner| is_here(owner) || owner["kind"] == "ReplicaSet")
                || [&status["phase"], &status["state"]["phase"]].into_iter().any(is_final)
                || each(&status["conditions"]).any(|it| it["status"] == "True" && is_final(&it["type"])))
    }
}

/// Of a document in Kueue's `v1beta1`.
pub(crate) fn deprecated() -> Finding {
    let finding = Finding::warning(Code::OldApi, "v1beta1 is deprecated", "muster migrate --in-place rewrites it");
    Finding { field: "apiVersion".to_owned(), ..finding }
}

fn at_origin(origin: &Origin, finding: Finding) -> Finding {
    Finding { file: Some(origin.source.to_string()), line: usize::try_from(origin.line).ok(), ..finding }
}
