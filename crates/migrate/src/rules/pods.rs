//! Pods of v1alpha1, which name a template in a Workload. Later pods name a PodGroup, so one must be made.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use muster_api::manifest::DEFAULT_NAMESPACE;
use muster_api::untyped::each;
use muster_api::upstream::link::{POD_GROUP, TemplateRef};
use muster_api::upstream::{self, Edition, GangKind};
use muster_api::validation::{FieldError, is_dns_label, is_object_name};
use serde_json::{Value, json};

use super::gangs;
use crate::report::Remark;

const OLD_LINK: &str = "workloadRef";
const NEW_LINK: &str = "schedulingGroup";

/// An object's name, among those of one folder or of all.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    folder: Option<PathBuf>,
    /// `None` if that is left to kubectl.
    namespace: Option<String>,
    name: String,
}

impl Key {
    /// Sibling folders are often overlays, of which only one is applied. So each object is known in both ways.
    fn both(folder: &Path, namespace: Option<&str>, name: &str) -> [Self; 2] {
        let namespace = namespace.filter(|name| !name.is_empty()).map(str::to_owned);
        [Some(folder.to_owned()), None].map(|folder| Self {
            folder,
            namespace: namespace.clone(),
            name: name.to_owned(),
        })
    }
}

/// The Workloads and PodGroups of some files, in the newest shape.
#[derive(Default)]
pub struct Inventory {
    /// The templates of each Workload, or `None` if it is defined in different ways.
    workloads: BTreeMap<Key, Option<Value>>,
    groups: BTreeMap<Key, Source>,
}

/// Where a PodGroup comes from.
enum Source {
    /// The input, where it has this `workloadRef`.
    Given(Value),
    /// The pods that had this link.
    Made(TemplateRef),
}

impl Inventory {
    pub fn add(&mut self, document: &Value, folder: &Path) {
        gangs::find(document, &mut |kind, object| {
            let (metadata, spec) = (&object["metadata"], &object["spec"]);
            let namespace =
                metadata["namespace"].as_str().or((kind == GangKind::PodGroup).then_some(DEFAULT_NAMESPACE));
            for key in Key::both(folder, namespace, metadata["name"].as_str().unwrap_or_default()) {
                match kind {
                    GangKind::Workload => {
                        let templates = &spec["podGroupTemplates"];
                        let known = self.workloads.entry(key).or_insert_with(|| Some(templates.clone()));
                        known.take_if(|known| known != templates);
                    }
                    GangKind::PodGroup => _ = self.groups.insert(key, Source::Given(spec["workloadRef"].clone())),
                    GangKind::CompositePodGroup => {}
                }
            }
        });
    }

    /// Takes in the PodGroups of a file that has been migrated, so that no later file makes them again.
    pub fn absorb(&mut self, made: Made) {
        self.groups.extend(made.0);
    }
}

/// The PodGroups that were made for one file.
#[derive(Default)]
pub struct Made(BTreeMap<Key, Source>);

/// What the pods of one file can refer to.
pub struct Groups<'a> {
    pub inventory: &'a Inventory,
    pub folder: &'a Path,
    pub made: Made,
}

impl Groups<'_> {
    /// Rewrites the link of a mapping that is a pod's spec. Returns the PodGroup, if it is new.
    pub(super) fn link(
        &mut self,
        spec: &mut Value,
        namespace: Option<&str>,
        to: Edition,
    ) -> Result<Option<Value>, FieldError> {
        let Some(link) = read_link(spec)? else { return Ok(None) };
        let name = link.group_name();
        let origin = json!({"workloadName": link.name, "templateName": link.pod_group});
        let is_local = self.workload(namespace, &link).is_some_and(|(key, _)| key.folder.is_some());
        let keys = Key::both(self.folder, namespace.or(Some(DEFAULT_NAMESPACE)), &name);
        let key = &keys[usize::from(!is_local)];
        let group = match self.made.0.get(key).or_else(|| self.inventory.groups.get(key)) {
            Some(Source::Given(given)) if *given == origin => None,
            Some(Source::Made(made)) if *made == link => None,
            Some(_) => return Err(FieldError::new(OLD_LINK, format_args!("another PodGroup has the name {name}"))),
            None => {
                let mut spec = self.template(namespace, &link)?.clone();
                spec.as_object_mut().and_then(|fields| fields.remove("name"));
                spec["workloadRef"] = origin;
                let group = new_group(namespace, &name, spec, to)?;
                self.made.0.extend(keys.map(|key| (key, Source::Made(link.clone()))));
                Some(group)
            }
        };
        spec.as_object_mut().and_then(|fields| fields.remove(OLD_LINK));
        spec[NEW_LINK] = json!({"podGroupName": name});
        Ok(group)
    }

    /// That in the pod's own folder comes first. One that names no namespace may be applied in any.
    fn workload(&self, namespace: Option<&str>, link: &TemplateRef) -> Option<(&Key, &Option<Value>)> {
        let namespaces = [namespace, Some(namespace.unwrap_or(DEFAULT_NAMESPACE)), None];
        let mut keys = namespaces.into_iter().flat_map(|namespace| Key::both(self.folder, namespace, &link.name));
        keys.find_map(|key| self.inventory.workloads.get_key_value(&key))
    }

    fn template(&self, namespace: Option<&str>, link: &TemplateRef) -> Result<&Value, FieldError> {
        let name = format!("{}/{}", namespace.unwrap_or(DEFAULT_NAMESPACE), link.name);
        let fault =
            |field, cause: &str| FieldError::new(field, format_args!("the Workload {name} {cause}")).under(OLD_LINK);
        let templates = match self.workload(namespace, link).map(|(_, templates)| templates) {
            Some(Some(templates)) => templates,
            Some(None) => return Err(fault("name", "is defined in several ways: migrate each with its own pods")),
            None => return Err(fault("name", "is not in the input: add its file, as the PodGroup needs its policy")),
        };
        match each(templates).find(|template| template["name"] == link.pod_group) {
            Some(template) if template["schedulingPolicy"].is_object() => Ok(template),
            Some(_) => Err(fault("podGroup", &format!("has no policy for {}", link.pod_group))),
            None => Err(fault("podGroup", &format!("has no pod group {}", link.pod_group))),
        }
    }
}

/// A PodGroup of 1.37 and Argo's Rollout have a `workloadRef` too, with no `podGroup` in it and no containers beside.
fn read_link(spec: &Value) -> Result<Option<TemplateRef>, FieldError> {
    let link = &spec[OLD_LINK];
    if link.is_null() || !(link["podGroup"].is_string() || spec["containers"].is_array()) {
        return Ok(None);
    }
    if spec.get(NEW_LINK).is_some() {
        return Err(FieldError::new(OLD_LINK, format_args!("the pod has a {NEW_LINK} too: remove one of them")));
    }
    let mut keys = link.as_object().into_iter().flat_map(|fields| fields.keys());
    if let Some(unknown) = keys.find(|key| !["name", "podGroup", "podGroupReplicaKey"].contains(&key.as_str())) {
        return Err(FieldError::new(unknown, "is not a field of a pod's workloadRef").under(OLD_LINK));
    }
    let field = |name: &str, is_valid: fn(&str) -> bool, expected: &str| {
        let text = if link[name].is_null() { Some("") } else { link[name].as_str() };
        let fault = || FieldError::new(name, format_args!("must be a string that is {expected}")).under(OLD_LINK);
        text.filter(|text| is_valid(text)).map(str::to_owned).ok_or_else(fault)
    };
    Ok(Some(TemplateRef {
        name: field("name", is_object_name, "a Workload's name")?,
        pod_group: field("podGroup", is_dns_label, "a DNS label")?,
        pod_group_replica_key: field("podGroupReplicaKey", |key| key.is_empty() || is_dns_label(key), "a DNS label")?,
    }))
}

fn new_group(namespace: Option<&str>, name: &str, spec: Value, to: Edition) -> Result<Value, FieldError> {
    let (version, kind) = (Edition::V1Alpha3.api_version(), GangKind::PodGroup.name());
    let mut group = json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec});
    if let Some(namespace) = namespace {
        group["metadata"]["namespace"] = namespace.into();
    }
    match upstream::convert(&mut group, to).first() {
        Some(fault) => Err(FieldError::new(OLD_LINK, format_args!("its PodGroup cannot be made: {fault}"))),
        None => Ok(group),
    }
}

/// For a pod that is headed for a server without the gang API.
pub(super) fn field_may_be_refused(group: &str) -> Remark {
    let advice = format!("is kept. If the server refuses it, give the pod the annotation {POD_GROUP}: {group} instead");
    Remark::warning(NEW_LINK, advice)
}
