//! Nodes that no kubelet reports, as the sandbox and the simulator have them.

use serde_json::{Value, json};

use crate::kueue::HOSTNAME_LABEL;
use crate::manifest::Manifest;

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
}

/// Sets the field at `path`, unless it is set or something other than a mapping is in the way.
fn fill(value: &mut Value, path: &[&str], default: Value) {
    match path {
        [] if value.is_null() => *value = default,
        [field, rest @ ..] if value.is_null() || value.is_object() => fill(&mut value[field], rest, default),
        _ => {}
    }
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
}
