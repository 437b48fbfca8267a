//! The kinds on the wire, and their CRDs.

use k8s_openapi::apimachinery::pkg::api::resource::Quantity as WireQuantity;
use kube::Resource;
use serde_json::{Value, json};

use crate::kueue::*;
use crate::testing::yaml;

fn crd(kind: &str) -> Value {
    json!(crds().into_iter().find(|crd| crd.spec.names.kind == kind).unwrap())
}

/// The schema of the field at a dotted path, in which `[]` stands for the items of a list.
fn schema(kind: &str, path: &str) -> Value {
    let root = crd(kind)["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take();
    path.split('.').fold(root, |mut schema, step| match step {
        "[]" => schema["items"].take(),
        field => schema["properties"][field].take(),
    })
}

#[test]
fn kinds_are_kube_resources() {
    assert_eq!(Workload::url_path(&(), Some("team")), "/apis/kueue.x-k8s.io/v1beta2/namespaces/team/workloads");
    assert_eq!(Topology::url_path(&(), None), "/apis/kueue.x-k8s.io/v1beta2/topologies");
    let class = json!({
        "apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "WorkloadPriorityClass",
        "metadata": {"name": "high"}, "value": 9,
    });
    assert_eq!(json!(serde_json::from_value::<WorkloadPriorityClass>(class.clone()).unwrap()), class);
}

#[test]
fn an_absent_spec_reads_as_the_defaults() {
    let bare = "metadata: {name: a}";
    assert_eq!(yaml::<ResourceFlavor>(bare).spec, ResourceFlavorSpec::default());
    assert_eq!(yaml::<Cohort>(bare).spec, CohortSpec::default());
    assert_eq!(yaml::<ClusterQueue>(bare).spec, yaml::<ClusterQueue>("spec: {preemption: {}}").spec);
    let expected = json!({
        "queueingStrategy": "BestEffortFIFO",
        "flavorFungibility": {"whenCanBorrow": "MayStopSearch", "whenCanPreempt": "TryNextFlavor"},
        "preemption": {
            "reclaimWithinCohort": "Never", "borrowWithinCohort": {"policy": "Never"}, "withinClusterQueue": "Never",
        },
        "stopPolicy": "None",
    });
    assert_eq!(json!(yaml::<ClusterQueue>(bare).spec), expected);
}

#[test]
fn a_workload_gets_defaults_and_takes_numbers_as_quantities() {
    let text =
        "spec: {podSets: [{template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1, a: 0.5}}}]}}}]}";
    let WorkloadSpec { active, mut pod_sets, .. } = yaml::<Workload>(text).spec;
    let PodSet { name, count, template, .. } = pod_sets.remove(0);
    assert_eq!((active, name.as_str(), count), (true, "main", 1));
    let requests = template.spec.unwrap().containers.remove(0).resources.unwrap().requests.unwrap();
    assert_eq!(Vec::from_iter(requests.into_values()), ["0.5", "1"].map(|text| WireQuantity(text.to_owned())));
}

#[test]
fn a_workload_is_named_as_kueue_names_it() {
    assert_eq!(workload_name("Job", "batch", "demo", "00000000-0000-0000-0000-000000000001"), "job-demo-001f5");
    let long = workload_name("Job", "batch", &"x".repeat(300), "uid");
    assert_eq!((long.len(), long.rfind('-')), (253, Some(247)));
}

#[test]
fn every_schema_is_structural() {
    fn check(schema: &Value, path: &str) {
        assert!(schema["type"].is_string() || schema["x-kubernetes-int-or-string"] == true, "{path} has no type");
        for keyword in ["$ref", "allOf", "anyOf", "oneOf", "nullable"] {
            assert!(schema[keyword].is_null(), "{path} has {keyword}");
        }
        let fields = schema["properties"].as_object().into_iter().flatten().map(|(name, field)| (name.as_str(), field));
        let elements = ["items", "additionalProperties"].into_iter().filter_map(|key| Some((key, schema.get(key)?)));
        fields.chain(elements).for_each(|(name, child)| check(child, &format!("{path}.{name}")));
    }
    assert_eq!(crds().len(), 11);
    for crd in crds() {
        for version in &crd.spec.versions {
            check(&json!(version.schema)["openAPIV3Schema"], &crd.spec.names.kind);
        }
    }
}

#[test]
fn schemas_carry_defaults_and_limits() {
    assert_eq!(schema("ClusterQueue", "spec.queueingStrategy")["default"], "BestEffortFIFO");
    assert_eq!(schema("ClusterQueue", "spec")["default"], Value::Null);
    let reclaim = schema("ClusterQueue", "spec.preemption.reclaimWithinCohort");
    assert_eq!(reclaim["enum"], json!(["Never", "LowerPriority", "Any"]));
    let preference = schema("ClusterQueue", "spec.flavorFungibility.preference");
    assert_eq!(preference["enum"], json!(["BorrowingOverPreemption", "PreemptionOverBorrowing"]));
    let pod_sets = schema("Workload", "spec.podSets");
    assert_eq!((&pod_sets["maxItems"], &pod_sets["x-kubernetes-list-map-keys"]), (&json!(18), &json!(["name"])));
    let template = schema("Workload", "spec.podSets.[].template");
    assert!(template["x-kubernetes-preserve-unknown-fields"] == true && template["properties"].is_null());
}

#[test]
fn scope_and_subresources_follow_the_type() {
    let traits = |kind| {
        let spec = &crd(kind)["spec"];
        json!([spec["scope"], spec["versions"][0]["subresources"]])
    };
    assert_eq!(traits("LocalQueue"), json!(["Namespaced", {"status": {}}]));
    assert_eq!(traits("ResourceFlavor"), json!(["Cluster", null]));
}
