//! The name of a pod's set in its group, as Kueue makes it: a hash of Go's JSON for the fields that scheduling reads.

use k8s_openapi::api::core::v1::{Container, PodSpec};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::jobs::kinds::hex;

/// Go writes a struct's fields in the order of their declaration, and a map's in that of their names.
const STRUCT_FIELDS: [&str; 36] = [
    "name",
    "hostPort",
    "containerPort",
    "protocol",
    "hostIP",
    "key",
    "operator",
    "value",
    "values",
    "effect",
    "tolerationSeconds",
    "nodeAffinity",
    "podAffinity",
    "podAntiAffinity",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "preferredDuringSchedulingIgnoredDuringExecution",
    "weight",
    "preference",
    "podAffinityTerm",
    "matchLabels",
    "matchExpressions",
    "matchFields",
    "maxSkew",
    "labelSelector",
    "namespaces",
    "topologyKey",
    "whenUnsatisfiable",
    "namespaceSelector",
    "minDomains",
    "nodeAffinityPolicy",
    "nodeTaintsPolicy",
    "matchLabelKeys",
    "mismatchLabelKeys",
    "resourceClaimName",
    "resourceClaimTemplateName",
    "nodeSelectorTerms",
];

pub(crate) fn role_hash(spec: &PodSpec) -> String {
    let containers = |list: &[Container]| {
        let shape = |each: &Container| json!({"ports": each.ports, "resources": {"requests": each.resources.as_ref().map(|all| &all.requests)}});
        (!list.is_empty()).then(|| list.iter().map(shape).collect::<Value>())
    };
    let mut shape = json!({
        "affinity": spec.affinity,
        "containers": containers(&spec.containers),
        "initContainers": containers(spec.init_containers.as_deref().unwrap_or_default()),
        "nodeSelector": spec.node_selector,
        "overhead": spec.overhead,
        "priority": spec.priority,
        "resourceClaims": spec.resource_claims,
        "runtimeClassName": spec.runtime_class_name,
        "tolerations": spec.tolerations,
        "topologySpreadConstraints": spec.topology_spread_constraints,
    });
    spec.resources.iter().for_each(|own| shape["resources"] = json!(own.requests));
    hex(&Sha256::digest(as_go_writes("", &json!({"spec": shape})))[..4])
}

/// `field` is the one that holds the value.
fn as_go_writes(field: &str, value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|item| as_go_writes(field, item)).collect::<Vec<_>>().join(","))
        }
        Value::Object(fields) => {
            let is_map = matches!(field, "nodeSelector" | "matchLabels");
            let place = |name: &str| match name {
                "labelSelector" if field == "topologySpreadConstraints" => {
                    STRUCT_FIELDS.iter().position(|each| *each == "namespaceSelector")
                }
                _ => STRUCT_FIELDS.iter().position(|each| *each == name).filter(|_| !is_map),
            };
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|(name, _)| (place(name), *name));
            let fields =
                fields.into_iter().map(|(name, value)| format!("{}:{}", json!(name), as_go_writes(name, value)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
        }
        scalar => scalar.to_string(),
    }
}
