//! The objects to create, checked and put in an order that works.

use std::collections::HashMap;
use std::fmt;

use serde_json::Value;

use crate::document::{Document, Origin};
use crate::kinds::group_of;
use crate::kueue::keys::QUEUE_NAME;
use crate::kueue::v1beta1;
use crate::validation::FieldError;

/// That of an object that names none.
pub const DEFAULT_NAMESPACE: &str = "default";

/// A document that lacks what every Kubernetes object has, or cannot be converted from its old version.
#[derive(Debug, thiserror::Error)]
#[error("{origin}: {}", self.cause())]
pub struct NotAnObject {
    origin: Origin,
    flaw: Flaw,
}

#[derive(Debug)]
enum Flaw {
    Shape { field: &'static str, expected: &'static str },
    Old { object: String, fault: FieldError },
}

impl NotAnObject {
    /// What is wrong, without where.
    pub fn cause(&self) -> String {
        match &self.flaw {
            Flaw::Shape { field, expected } => format!("not a Kubernetes object: `{field}` must be {expected}"),
            Flaw::Old { object, fault } => format!("{object}: {fault}"),
        }
    }

    /// The kind and name of an object that cannot be converted, and its field that is in the way.
    pub fn unconvertible(&self) -> Option<(&str, &FieldError)> {
        if let Flaw::Old { object, fault } = &self.flaw { Some((object, fault)) } else { None }
    }
}

/// What part an object plays. Each role may depend on those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// A CustomResourceDefinition.
    Definition,
    /// A Namespace.
    Namespace,
    /// A Node.
    Node,
    /// Priority classes, ConfigMaps and whatever else is only referred to.
    Support,
    /// A Topology or a HyperNode.
    Topology,
    /// A ResourceFlavor.
    Flavor,
    /// A Cohort.
    Cohort,
    /// A ClusterQueue, or one of Volcano's Queues.
    ClusterQueue,
    /// A LocalQueue.
    LocalQueue,
    /// A PodGroup, or another object of Kubernetes' gang API.
    PodGroup,
    /// Work that becomes pods only through another controller than that of Jobs.
    IdleWork,
    /// A Job, a Workload, a pod, or what Muster itself runs for Volcano.
    Work,
}

/// One object from a file.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// Where it was read.
    pub origin: Origin,
    /// Its group and version.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Where it goes if its kind is namespaced.
    pub namespace: String,
    /// The object, without its namespace. It and its `metadata` are mappings.
    pub value: Value,
}

impl Manifest {
    /// Checks that a document is an object, and converts one of Kueue's from `v1beta1`.
    pub fn new(Document { origin, mut value }: Document) -> Result<Self, NotAnObject> {
        if let Err(fault) = v1beta1::upgrade(&mut value) {
            let [kind, name] = [&value["kind"], &value["metadata"]["name"]].map(|it| it.as_str().unwrap_or_default());
            let object = format!("{kind} {name}").trim_end().to_owned();
            return Err(NotAnObject { origin, flaw: Flaw::Old { object, fault } });
        }
        let invalid = |field, expected| NotAnObject { origin: origin.clone(), flaw: Flaw::Shape { field, expected } };
        let text = |field| {
            let text = value[field].as_str().filter(|text| !text.is_empty());
            text.map(String::from).ok_or_else(|| invalid(field, "a string that is not empty"))
        };
        let (api_version, kind) = (text("apiVersion")?, text("kind")?);
        let object = value.as_object_mut().ok_or_else(|| invalid("the document", "a mapping"))?;
        let metadata = object.entry("metadata").or_insert_with(|| Value::Object(serde_json::Map::new()));
        let metadata = metadata.as_object_mut().ok_or_else(|| invalid("metadata", "a mapping"))?;
        // An object that was saved from a cluster cannot be created with its old version.
        metadata.remove("resourceVersion");
        let namespace = match metadata.remove("namespace") {
            Some(Value::String(namespace)) if !namespace.is_empty() => namespace,
            None | Some(Value::Null | Value::String(_)) => DEFAULT_NAMESPACE.into(),
            Some(_) => return Err(invalid("metadata.namespace", "a string")),
        };
        Ok(Self { origin, api_version, kind, namespace, value })
    }

    /// Its name, unless the server is to generate one.
    pub fn name(&self) -> Option<&str> {
        self.value["metadata"]["name"].as_str().filter(|name| !name.is_empty())
    }

    /// Its API group, which is empty for the core one.
    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// What part it plays.
    pub fn role(&self) -> Role {
        match (self.group(), self.kind.as_str()) {
            ("apiextensions.k8s.io", "CustomResourceDefinition") => Role::Definition,
            ("", "Namespace") => Role::Namespace,
            ("", "Node") => Role::Node,
            ("kueue.x-k8s.io", "Topology") | ("topology.volcano.sh", "HyperNode") => Role::Topology,
            ("kueue.x-k8s.io", "ResourceFlavor") => Role::Flavor,
            ("kueue.x-k8s.io", "Cohort") => Role::Cohort,
            ("kueue.x-k8s.io", "ClusterQueue") | ("scheduling.volcano.sh", "Queue") => Role::ClusterQueue,
            ("kueue.x-k8s.io", "LocalQueue") => Role::LocalQueue,
            ("scheduling.volcano.sh", "PodGroup") => Role::PodGroup,
            _ if crate::upstream::identify(&self.value).is_some() => Role::PodGroup,
            ("", "Pod") | ("batch", "Job") | ("kueue.x-k8s.io", "Workload") => Role::Work,
            ("flow.volcano.sh", "JobTemplate") => Role::Support,
            ("batch.volcano.sh" | "bus.volcano.sh" | "flow.volcano.sh", _) => Role::Work,
            ("apps", "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet") | ("batch", "CronJob") => {
                Role::IdleWork
            }
            _ if self.value["metadata"]["labels"].get(QUEUE_NAME).is_some() => Role::IdleWork,
            _ => Role::Support,
        }
    }
}

/// `Kind name (file:line)`.
impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name().or(self.value["metadata"]["generateName"].as_str()).unwrap_or("with no name");
        write!(f, "{} {name} ({})", self.kind, self.origin)
    }
}

/// Manifests in the order of their roles, and otherwise in the order given.
#[derive(Debug, Default)]
pub struct Batch {
    /// The objects.
    pub manifests: Vec<Manifest>,
    /// What the user should know about how they were combined.
    pub notes: Vec<String>,
}

impl Batch {
    /// Of several definitions of one object, only the last is kept: an update could not change an immutable field.
    pub fn new(manifests: impl IntoIterator<Item = Manifest>) -> Self {
        let mut batch = Self::default();
        let mut positions = HashMap::new();
        for manifest in manifests {
            let next = batch.manifests.len();
            let position = manifest.name().map_or(next, |name| {
                let identity = [manifest.group(), &manifest.kind, &manifest.namespace, name].map(String::from);
                *positions.entry(identity).or_insert(next)
            });
            match batch.manifests.get_mut(position) {
                None => batch.manifests.push(manifest),
                Some(earlier) if earlier.value == manifest.value => {}
                Some(earlier) => {
                    batch.notes.push(format!("{manifest} replaces a different definition at {}", earlier.origin));
                    *earlier = manifest;
                }
            }
        }
        batch.manifests.sort_by_key(Manifest::role);
        batch
    }

    /// Fails at the first document that is not an object.
    pub fn of_documents(documents: Vec<Document>) -> Result<Self, NotAnObject> {
        Ok(Self::new(documents.into_iter().map(Manifest::new).collect::<Result<Vec<_>, _>>()?))
    }

    /// Those that play one part.
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Manifest> {
        self.manifests.iter().filter(move |manifest| manifest.role() == role)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(yaml: &str) -> Result<Batch, NotAnObject> {
        Batch::of_documents(crate::document::parse("test.yaml", yaml.as_bytes()).unwrap())
    }

    fn objects(batch: &Batch) -> Vec<String> {
        batch.manifests.iter().map(Manifest::to_string).collect()
    }

    #[test]
    fn dependencies_come_first_and_work_keeps_its_order() {
        let batch = parse(
            "--- {apiVersion: batch/v1, kind: Job, metadata: {name: z}}\n\
             --- {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: q}}\n\
             --- {apiVersion: v1, kind: Pod, metadata: {generateName: a-}}\n\
             --- {apiVersion: v1, kind: Pod, metadata: {generateName: a-}}\n\
             --- {apiVersion: v1, kind: Namespace, metadata: {name: team}}",
        );

        let kinds: Vec<_> = batch.unwrap().manifests.into_iter().map(|manifest| manifest.kind).collect();
        assert_eq!(kinds, ["Namespace", "LocalQueue", "Job", "Pod", "Pod"]);
    }

    #[test]
    fn only_a_differing_redefinition_is_noted() {
        let batch = parse(
            "--- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n\
             --- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: default}}\n\
             --- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: other}}\n\
             --- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: v}}",
        )
        .unwrap();

        assert_eq!(objects(&batch), ["ConfigMap a (test.yaml:4)", "ConfigMap a (test.yaml:3)"]);
        assert_eq!(batch.notes, ["ConfigMap a (test.yaml:4) replaces a different definition at test.yaml:1"]);
    }

    #[test]
    fn what_is_not_an_object_is_refused_with_its_place() {
        let error = |yaml| parse(yaml).unwrap_err().to_string();

        assert_eq!(
            error("kind: Job"),
            "test.yaml:1: not a Kubernetes object: `apiVersion` must be a string that is not empty"
        );
        assert!(error("{apiVersion: v1, kind: Pod, metadata: []}").ends_with("`metadata` must be a mapping"));
        assert!(error("{apiVersion: v1, kind: Pod, metadata: {namespace: 7}}").contains("`metadata.namespace`"));
    }
}
