//! The live objects that block an upgrade to Kubernetes 1.37, which can neither read nor convert them.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::{self, Write};
use std::path::{Path, PathBuf};

use muster_api::text::counted;
use muster_api::untyped::each;
use muster_api::upstream::link::{LAST_APPLIED, RULE};
use muster_api::upstream::{self, Edition, GangKind, identify};
use serde_json::{Value, json};

use crate::report::Console;
use crate::text::to_yaml;
use crate::{Target, disk};

const PAGE: usize = 500;
const PROTECTION: &str = "scheduling.k8s.io/podgroup-protection";
/// The metadata that a new object may have. Controllers put their finalizers back.
const PORTABLE: [&str; 5] = ["name", "namespace", "labels", "annotations", "ownerReferences"];

/// A server's reply, which is `None` for what it does not have.
pub type Reply = Result<Option<Value>, Box<dyn Error>>;

/// An API server.
pub trait Server {
    /// Reads what is at a path.
    fn get(&self, path: &str) -> Reply;
    /// Deletes it, with these `DeleteOptions`.
    fn delete(&self, path: &str, options: &Value) -> Reply;
}

/// What to do with the objects, beyond listing them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Fail if there are any.
    Check,
    /// Export them to standard output.
    Print,
    /// Export them to a new file.
    Save(PathBuf),
    /// Do that, and then delete them.
    SaveAndDelete(PathBuf),
}

struct Blocker {
    edition: Edition,
    kind: GangKind,
    /// The edition that `object` is in. What Muster serves is read where it is stored, as v1alpha2 hides some fields.
    shape: Edition,
    object: Value,
}

/// Lists the objects in a namespace or in all, and acts on them.
pub fn migrate(server: &dyn Server, namespace: Option<&str>, target: Target, action: &Action, console: &mut Console) {
    let blockers = match find(server, namespace, console) {
        Ok(blockers) if blockers.is_empty() => {
            let scope = namespace.map(|name| format!(" in the namespace {name}")).unwrap_or_default();
            return console.say(format_args!("Nothing{scope} blocks an upgrade to Kubernetes 1.37."));
        }
        Ok(blockers) => blockers,
        Err(error) => return console.error(error),
    };
    for row in table(&blockers) {
        if *action == Action::Check { console.result(row) } else { console.say(row) }
    }
    match action {
        Action::Check => {
            console.say(format_args!("Found {} of a version that 1.37 lacks.", counted(blockers.len(), "object")));
            console.fail();
        }
        Action::Print => export(&blockers, target, console).iter().for_each(|text| console.output(text.as_bytes())),
        Action::Save(file) => _ = save(&blockers, target, file, console),
        Action::SaveAndDelete(file) => match save(&blockers, target, file, console) {
            // Groups come first, as deleting a Workload may take those that it owns with it.
            Some(()) => blockers.iter().rev().for_each(|blocker| blocker.delete(server, console)),
            None => console.say("Nothing was deleted."),
        },
    }
}

fn find(server: &dyn Server, namespace: Option<&str>, console: &mut Console) -> Result<Vec<Blocker>, String> {
    let mut blockers = Vec::new();
    for edition in [Edition::V1Alpha1, Edition::V1Alpha2] {
        for (kind, objects) in list_all(server, edition, namespace)? {
            blockers.extend(objects.into_iter().map(|object| Blocker { edition, kind, shape: edition, object }));
        }
    }
    let stored = if blockers.is_empty() { Vec::new() } else { list_all(server, Edition::Muster, namespace)? };
    let stored = stored.into_iter().flat_map(|(_, objects)| objects);
    let mut stored =
        BTreeMap::from_iter(stored.filter_map(|it| Some((it["metadata"]["uid"].as_str()?.to_owned(), it))));
    for blocker in &mut blockers {
        if let Some(object) = stored.remove(blocker.metadata("uid")) {
            (blocker.shape, blocker.object) = (Edition::Muster, object);
        }
    }
    // Muster makes these again for as long as they have pods.
    blockers.retain(|it| it.shape != Edition::Muster || it.object["metadata"]["annotations"][RULE].is_null());
    if blockers.iter().any(|it| it.shape == Edition::Muster) {
        console.say("Muster serves these objects. They are stored in scheduling.muster.dev, and survive an upgrade.");
    }
    Ok(blockers)
}

/// The objects of each kind that the server has in an edition.
fn list_all(
    server: &dyn Server,
    edition: Edition,
    namespace: Option<&str>,
) -> Result<Vec<(GangKind, Vec<Value>)>, String> {
    let api = edition.api_version();
    let found = server.get(&format!("/apis/{api}")).map_err(|error| format!("cannot discover {api}: {error}"))?;
    let resources = found.unwrap_or_default();
    let is_served = |kind: &&GangKind| each(&resources["resources"]).any(|each| each["name"] == kind.plural());
    let objects = |&kind: &GangKind| match list(server, &collection(edition, kind, namespace)) {
        Ok(objects) => Ok((kind, objects)),
        Err(error) => Err(format!("cannot list {} of {api}: {error}", kind.plural())),
    };
    edition.kinds().iter().filter(is_served).map(objects).collect()
}

fn collection(edition: Edition, kind: GangKind, namespace: Option<&str>) -> String {
    let scope = namespace.map(|namespace| format!("/namespaces/{}", escape(namespace))).unwrap_or_default();
    format!("/apis/{}{scope}/{}", edition.api_version(), kind.plural())
}

/// For part of a URL.
pub(crate) fn escape(text: &str) -> String {
    text.bytes().fold(String::new(), |mut url, byte| {
        let is_safe = byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
        _ = if is_safe { url.write_char(byte.into()) } else { write!(url, "%{byte:02X}") };
        url
    })
}

fn list(server: &dyn Server, collection: &str) -> Result<Vec<Value>, Box<dyn Error>> {
    list_as(server, collection, Value::clone)
}

/// Keeps only what `keep` makes of each object.
pub(crate) fn list_as<T>(
    server: &dyn Server,
    collection: &str,
    keep: impl Fn(&Value) -> T,
) -> Result<Vec<T>, Box<dyn Error>> {
    let (mut objects, mut from) = (Vec::new(), String::new());
    loop {
        let page = server.get(&format!("{collection}?limit={PAGE}{from}"))?.ok_or("it is no longer served")?;
        objects.extend(each(&page["items"]).filter(|object| object["metadata"].is_object()).map(&keep));
        match page["metadata"]["continue"].as_str().filter(|token| !token.is_empty()) {
            Some(token) => from = format!("&continue={}", escape(token)),
            None => return Ok(objects),
        }
    }
}

fn table(blockers: &[Blocker]) -> Vec<String> {
    let row = |it: &'_ Blocker| {
        [it.metadata("namespace"), it.kind.name(), it.metadata("name"), it.edition.api_version()].map(str::to_owned)
    };
    let header = ["NAMESPACE", "KIND", "NAME", "VERSION"].map(str::to_owned);
    let rows: Vec<_> = std::iter::once(header).chain(blockers.iter().map(row)).collect();
    let [first, second, third] = [0, 1, 2].map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    let line = |[namespace, kind, name, version]: [String; 4]| {
        format!("{namespace:first$}   {kind:second$}   {name:third$}   {version}")
    };
    rows.into_iter().map(line).collect()
}

/// All the objects as a stream of YAML, or nothing if any cannot be converted.
fn export(blockers: &[Blocker], target: Target, console: &mut Console) -> Option<String> {
    let documents: Vec<_> = blockers.iter().map(|blocker| blocker.export(target, console)).collect();
    Some(documents.into_iter().collect::<Option<Vec<_>>>()?.join("---\n"))
}

/// `Some` once the whole export is on the disk.
fn save(blockers: &[Blocker], target: Target, file: &Path, console: &mut Console) -> Option<()> {
    let outcome = disk::create(file, export(blockers, target, console)?.as_bytes());
    match &outcome {
        Ok(()) => console.say(format_args!("Exported {} to {}.", counted(blockers.len(), "object"), file.display())),
        Err(error) => console.error(format_args!("{}: cannot write the export: {error}", file.display())),
    }
    outcome.ok()
}

impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}/{}", self.kind.name(), self.metadata("namespace"), self.metadata("name"))
    }
}

impl Blocker {
    fn metadata(&self, field: &str) -> &str {
        self.object["metadata"][field].as_str().unwrap_or_default()
    }

    /// As it can be applied after the upgrade.
    fn export(&self, target: Target, console: &mut Console) -> Option<String> {
        let mut metadata = self.object["metadata"].as_object().cloned().unwrap_or_default();
        metadata.get_mut("annotations").and_then(Value::as_object_mut).and_then(|all| all.remove(LAST_APPLIED));
        // An owner that is created anew has a new UID, and the garbage collector would delete what names the old one.
        let owners = metadata.get_mut("ownerReferences").and_then(Value::as_array_mut);
        owners.into_iter().for_each(|owners| owners.retain(|owner| identify(owner).is_none()));
        metadata
            .retain(|field, value| PORTABLE.contains(&field.as_str()) && *value != json!({}) && *value != json!([]));
        let (version, kind, spec) = (self.shape.api_version(), self.kind.name(), &self.object["spec"]);
        let mut object = json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec});
        let faults = upstream::convert(&mut object, target.destination(self.edition, self.kind));
        faults.iter().for_each(|fault| console.error(format_args!("{self}: {fault}")));
        faults.is_empty().then(|| to_yaml(&object))
    }

    /// Only as it was exported: one that has changed since is refused by the server.
    fn delete(&self, server: &dyn Server, console: &mut Console) {
        let preconditions = json!({"uid": self.metadata("uid"), "resourceVersion": self.metadata("resourceVersion")});
        let options = json!({"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": preconditions});
        let collection = collection(self.edition, self.kind, Some(self.metadata("namespace")));
        let left = match server.delete(&format!("{collection}/{}", escape(self.metadata("name"))), &options) {
            Ok(left) => left.unwrap_or_default(),
            Err(error) => return console.error(format_args!("cannot delete the {self}: {error}")),
        };
        let finalizers: Vec<_> = each(&left["metadata"]["finalizers"]).filter_map(Value::as_str).collect();
        let until = if finalizers.contains(&PROTECTION) { " until all its pods have ended" } else { "" };
        if finalizers.is_empty() {
            console.say(format_args!("deleted {self}"));
        } else {
            console.error(format_args!("the {self} is being deleted, but {} holds it{until}", finalizers.join(", ")));
        }
    }
}
