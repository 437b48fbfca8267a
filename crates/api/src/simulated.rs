//! Nodes that no kubelet reports, as the sandbox and the simulator have them.

use std::time::Duration;

use serde_json::{Value, json};

use crate::duration;
use crate::kueue::HOSTNAME_LABEL;
use crate::manifest::Manifest;
use crate::validation::FieldError;

/// The label that holds a simulated node's rack.
pub const RACK_LABEL: &str = "example.com/rack";
/// The label that holds a simulated node's block of racks.
pub const BLOCK_LABEL: &str = "example.com/block";
/// The resource that simulated GPUs are.
pub const GPU: &str = "nvidia.com/gpu";

/// The kubelet's default.
const MAX_PODS: &str = "110";
/// What a simulated node offers unless told otherwise.
pub const DEFAULT_CAPACITY: [(&str, &str); 5] =
    [("cpu", "128"), ("memory", "1Ti"), ("ephemeral-storage", "10Ti"), ("pods", MAX_PODS), (GPU, "8")];

/// Annotation on a Node: it is the template of a pool that grows from none to this many nodes.
pub const MAX_NODES: &str = "sandbox.muster.dev/max-nodes";
/// Annotation on a template: how long each node takes to arrive after the one before.
const NODE_DELAY: &str = "sandbox.muster.dev/node-delay";
/// Annotation on a template: with `true`, no node can be had.
const STOCKOUT: &str = "sandbox.muster.dev/stockout";
/// Annotation on a node that was made from a template: that template's name.
pub const POOL: &str = "sandbox.muster.dev/pool";

const PREFIX: &str = "sandbox.muster.dev/";
const LARGEST_POOL: usize = 1000;

/// How a pool of nodes grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Growth {
    /// The most nodes that it may have.
    pub max_nodes: usize,
    /// How long each node takes to arrive after the one before.
    pub node_delay: Duration,
    /// Whether no node can be had.
    pub stockout: bool,
}

impl Growth {
    /// With stock, and a node a second.
    pub fn up_to(max_nodes: usize) -> Self {
        Self { max_nodes, node_delay: Duration::from_secs(1), stockout: false }
    }

    /// What a Node's annotations say. `None` if it is a plain node.
    pub fn of(node: &Value) -> Result<Option<Self>, FieldError> {
        let fault = |key: &str, cause: String| FieldError::new(format_args!("metadata.annotations[{key}]"), cause);
        let annotations = node["metadata"]["annotations"].as_object().into_iter().flatten();
        let own: Vec<_> = annotations.filter(|(key, _)| key.starts_with(PREFIX) && *key != POOL).collect();
        let mut growth = Self::up_to(0);
        for (key, value) in &own {
            growth.set(key, value).map_err(|cause| fault(key, cause))?;
        }
        if own.is_empty() {
            Ok(None)
        } else if own.iter().all(|(key, _)| *key != MAX_NODES) {
            Err(fault(MAX_NODES, "is required of a pool's template".into()))
        } else if node["metadata"]["name"].as_str().is_none_or(str::is_empty) {
            Err(FieldError::new("metadata.name", "is required of a pool's template"))
        } else {
            Ok(Some(growth))
        }
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<(), String> {
        let text = value.as_str().ok_or_else(|| format!("{value} is not a string; put it in quotes"))?;
        match key {
            MAX_NODES => {
                let count = text.parse().ok().filter(|count| *count <= LARGEST_POOL);
                self.max_nodes = count.ok_or_else(|| format!("must be from 0 to {LARGEST_POOL}, not {text:?}"))?;
            }
            NODE_DELAY => self.node_delay = duration::parse(text).map_err(|cause| cause.to_string())?,
            STOCKOUT => self.stockout = text.parse().map_err(|_| format!("must be true or false, not {text:?}"))?,
            _ => return Err(format!("is none of {MAX_NODES}, {NODE_DELAY} and {STOCKOUT}")),
        }
        Ok(())
    }
}

/// The node `NAME-number` of the pool whose template is the Node `NAME`.
pub fn pool_member(template: &Value, number: usize) -> Value {
    let pool = template["metadata"]["name"].as_str().unwrap_or_default();
    let (name, mut node) = (format!("{pool}-{number}"), template.clone());
    if let Some(annotations) = node.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) {
        annotations.retain(|key, _| !key.starts_with(PREFIX));
    }
    for (path, text) in [
        (&["metadata", "name"][..], &*name),
        (&["metadata", "labels", HOSTNAME_LABEL], &name),
        (&["metadata", "annotations", POOL], pool),
    ] {
        field(&mut node, path).into_iter().for_each(|field| *field = text.into());
    }
    node
}

/// Adds to a user's Node what its kubelet would have reported, wherever the manifest is silent.
pub fn register(node: &mut Manifest) {
    if let Some(name) = node.name().map(String::from) {
        fill(&mut node.value, &["metadata", "labels", HOSTNAME_LABEL], name.into());
    }
    let status = &node.value["status"];
    let size = [&status["capacity"], &status["allocatable"]].into_iter().find(|size| !size.is_null()).cloned();
    let size = size.unwrap_or_else(|| DEFAULT_CAPACITY.into_iter().collect());
    for field in ["capacity", "allocatable"] {
        fill(&mut node.value, &["status", field], size.clone());
        fill(&mut node.value, &["status", field, "pods"], MAX_PODS.into());
    }
    fill(&mut node.value, &["status", "conditions"], json!([{"type": "Ready", "status": "True"}]));
    // No agent runs there, and what one has offered is to stand.
    if let Some(Value::Object(annotations)) = node.value.pointer_mut("/metadata/annotations") {
        annotations.remove(crate::colocation::keys::OFFER);
    }
}

/// Sets the field at `path`, unless it is set or something other than a mapping is in the way.
fn fill(value: &mut Value, path: &[&str], default: Value) {
    if let Some(field) = field(value, path).filter(|field| field.is_null()) {
        *field = default;
    }
}

/// The field at `path`, which is added as null if it is missing. `None` if something other than a mapping is in the way.
fn field<'a>(value: &'a mut Value, path: &[&str]) -> Option<&'a mut Value> {
    path.iter().try_fold(value, |value, name| (value.is_null() || value.is_object()).then(|| &mut value[name]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_node_is_completed_but_never_contradicted() {
        let registered = |status: &str| {
            let yaml = format!("{{apiVersion: v1, kind: Node, metadata: {{name: a}}, status: {status}}}");
            let mut node =
                Manifest::new(crate::document::parse("test.yaml", yaml.as_bytes()).unwrap().remove(0)).unwrap();
            register(&mut node);
            node.value
        };

        let node = registered("{allocatable: {cpu: 4}}");
        assert_eq!(node["metadata"]["labels"], json!({HOSTNAME_LABEL: "a"}));
        assert_eq!(node["status"]["capacity"], json!({"cpu": 4, "pods": "110"}));
        assert_eq!(node["status"]["conditions"], json!([{"type": "Ready", "status": "True"}]));
        assert_eq!(registered("{conditions: []}")["status"]["conditions"], json!([]));
        assert_eq!(registered("broken")["status"], "broken");
    }

    fn template(annotations: Value) -> Value {
        json!({"metadata": {"name": "spot", "labels": {HOSTNAME_LABEL: "spot"}, "annotations": annotations}})
    }

    #[test]
    fn annotations_make_a_node_a_template_and_its_members_are_plain() {
        let spot = template(json!({MAX_NODES: "4", NODE_DELAY: "2s", STOCKOUT: "true", "own": "kept"}));
        let growth = Growth { max_nodes: 4, node_delay: Duration::from_secs(2), stockout: true };
        assert_eq!(Growth::of(&spot), Ok(Some(growth)));

        let member = pool_member(&spot, 3);
        let annotations = json!({POOL: "spot", "own": "kept"});
        assert_eq!(
            member["metadata"],
            json!({"name": "spot-3", "labels": {HOSTNAME_LABEL: "spot-3"}, "annotations": annotations})
        );
        assert_eq!(Growth::of(&member), Ok(None));
        assert_eq!(pool_member(&json!({"metadata": []}), 1), json!({"metadata": []}));
    }

    #[test]
    fn a_faulty_template_is_refused_with_its_field() {
        for (annotations, expected) in [
            (json!({MAX_NODES: 4}), "max-nodes]: 4 is not a string"),
            (json!({MAX_NODES: "1001"}), "max-nodes]: must be from 0 to 1000"),
            (json!({MAX_NODES: "1", NODE_DELAY: "5"}), "node-delay]: must be a duration"),
            (json!({MAX_NODES: "1", STOCKOUT: "yes"}), "stockout]: must be true or false"),
            (json!({STOCKOUT: "true"}), "max-nodes]: is required"),
            (json!({"sandbox.muster.dev/max": "1"}), "max]: is none of"),
        ] {
            let fault = Growth::of(&template(annotations)).unwrap_err().to_string();
            assert!(fault.contains(expected), "{fault}");
        }
        let nameless = json!({"metadata": {"annotations": {MAX_NODES: "1"}}});
        assert_eq!(Growth::of(&nameless).unwrap_err().field, "metadata.name");
    }
}
