//! Conversion, on examples and on random objects of each CRD's own schema.

use fastrand::Rng;
use serde_json::{Value, json};

use super::Version::{V1Beta1, V1Beta2};
use super::*;
use crate::kueue::{TopologyAssignment, crds};
use crate::testing::yaml;

fn object(version: Version, kind: &str, body: &str) -> Value {
    let mut object: Value = yaml(body);
    (object["apiVersion"], object["kind"]) = (version.api_version().into(), kind.into());
    object["metadata"]["name"] = "a".into();
    object
}

fn converted(object: &Value, to: Version) -> Value {
    let mut object = object.clone();
    convert(&mut object, to).unwrap();
    object
}

fn memos(object: &Value) -> Vec<&str> {
    object["metadata"]["annotations"].as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect()
}

fn schemas() -> impl Iterator<Item = (String, [Value; 2])> {
    crds().into_iter().map(|crd| {
        let of = |version: Version| {
            let found = crd.spec.versions.iter().find(|each| each.name == version.name()).unwrap();
            json!(found.schema)["openAPIV3Schema"].take()
        };
        (crd.spec.names.kind.clone(), [of(V1Beta1), of(V1Beta2)])
    })
}

/// A value with the types and the required fields of a schema. With `is_fragment`, any field may be missing.
fn random(schema: &Value, rng: &mut Rng, is_fragment: bool) -> Value {
    if let Some(choices) = schema["enum"].as_array() {
        return rng.choice(choices).unwrap().clone();
    }
    match schema["type"].as_str() {
        Some("object") => {
            let mut fields = Fields::new();
            for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                let is_required = schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
                if (is_required && !is_fragment) || rng.u8(..4) > 0 {
                    fields.insert(name.clone(), random(field, rng, is_fragment));
                }
            }
            if schema["additionalProperties"].is_object() {
                fields.insert("key".to_owned(), random(&schema["additionalProperties"], rng, is_fragment));
            }
            Value::Object(fields)
        }
        Some("array") => {
            let least = schema["minItems"].as_u64().unwrap_or(0);
            let mut items = Vec::from_iter((0..rng.u64(least..=3)).map(|_| random(&schema["items"], rng, is_fragment)));
            for (index, item) in items.iter_mut().enumerate().filter(|(_, item)| item["name"].is_string()) {
                item["name"] = format!("n{index}").into();
            }
            items.into()
        }
        Some("integer") => rng.i32(1..4).into(),
        Some("boolean") => rng.bool().into(),
        Some("string") if schema["format"] == "date-time" => "2026-01-01T00:00:00Z".into(),
        Some("string") => rng.choice(["a", "ab", "gpu-1", "gpu-2"]).into(),
        _ => rng.choice(["1", "500m"]).into(),
    }
}

/// The fields of a value that a schema lacks, and that the API server would drop.
fn strays(value: &Value, schema: &Value) -> Vec<String> {
    let of_items = value.as_array().into_iter().flatten().flat_map(|item| strays(item, &schema["items"]));
    let fields = value.as_object().into_iter().flatten().filter(|_| schema["properties"].is_object());
    let of_fields = fields.flat_map(|(name, member)| match schema["properties"].get(name) {
        Some(field) => strays(member, field),
        None => vec![name.clone()],
    });
    of_items.chain(of_fields).collect()
}

/// An empty source stands for none, and has no memo.
fn without_blank_source(mut object: Value) -> Value {
    if let Some(Value::Object(spec)) = object.get_mut("spec")
        && !spec.contains_key("priorityClassName")
        && spec.get("priorityClassSource").is_some_and(|source| source == "")
    {
        spec.remove("priorityClassSource");
    }
    object
}

fn random_object(kind: &str, version: Version, schema: &Value, rng: &mut Rng, is_fragment: bool) -> Value {
    let mut object = random(schema, rng, is_fragment);
    (object["apiVersion"], object["kind"]) = (version.api_version().into(), kind.into());
    object["metadata"] = if rng.bool() { json!({"name": "a"}) } else { json!({"annotations": {"team": "x"}}) };
    object
}

#[test]
fn every_kind_comes_back_from_the_other_version() {
    assert_eq!(schemas().filter(|(kind, _)| is_kind(kind)).count(), KINDS.len());
    for (kind, [old, new]) in schemas() {
        for (from, own, other) in [(V1Beta1, &old, &new), (V1Beta2, &new, &old)] {
            for seed in 0..300 {
                let mut object = random_object(&kind, from, own, &mut Rng::with_seed(seed), false);
                assert_eq!(strays(&converted(&object, from.other()), other), [""; 0], "{kind} {from:?} {seed}");
                object["spec"]["ofTomorrow"] = json!({"cohort": [1]});

                let there = converted(&object, from.other());
                let back = converted(&there, from);

                assert_eq!(there["spec"]["ofTomorrow"], object["spec"]["ofTomorrow"]);
                assert_eq!(back, without_blank_source(object), "{kind} {from:?} {seed}");
                assert_eq!(converted(&back, from.other()), there, "{kind} {from:?} {seed}");
            }
        }
    }
}

#[test]
fn fragments_and_nonsense_convert_too() {
    fn spoil(value: &mut Value, rng: &mut Rng) {
        match value {
            _ if rng.u8(..12) == 0 => *value = rng.choice([json!(null), json!(-1), json!("é"), json!([[]])]).unwrap(),
            Value::Array(items) => items.iter_mut().for_each(|item| spoil(item, rng)),
            Value::Object(fields) => fields.values_mut().for_each(|member| spoil(member, rng)),
            _ => {}
        }
    }
    for (kind, [old, new]) in schemas() {
        for (seed, (from, schema)) in (0..400).zip([(V1Beta1, &old), (V1Beta2, &new)].into_iter().cycle()) {
            let rng = &mut Rng::with_seed(seed);
            let mut object = random_object(&kind, from, schema, rng, true);
            spoil(&mut object, rng);
            let is_known = object["apiVersion"] == from.api_version();
            _ = upgrade(&mut object.clone());
            assert_eq!(convert(&mut object, from.other()).is_ok(), is_known, "{kind} {seed}");
        }
    }
}

#[test]
fn what_both_versions_can_say_needs_no_memo() {
    let assigned =
        |domains| format!("status: {{admission: {{podSetAssignments: [{{topologyAssignment: {domains}}}]}}}}");
    let domains = assigned("{levels: [h], domains: [{values: [gpu-1], count: 4}, {values: [gpu-2], count: 4}]}");
    let slices = assigned(
        "{levels: [h], slices: [{domainCount: 2, podCounts: {universal: 4}, \
         valuesPerLevel: [{individual: {prefix: gpu-, roots: ['1', '2']}}]}]}",
    );
    let pairs = [
        ("ClusterQueue", "spec: {cohort: all}", "spec: {cohortName: all}"),
        ("LocalQueue", "status: {flavorUsage: [{name: f}]}", "status: {flavorsUsage: [{name: f}]}"),
        (
            "MultiKueueCluster",
            "spec: {kubeConfig: {location: s}}",
            "spec: {clusterSource: {kubeConfig: {location: s}}}",
        ),
        (
            "Workload",
            "spec: {priorityClassName: high, priorityClassSource: scheduling.k8s.io/priorityclass}",
            "spec: {priorityClassRef: {group: scheduling.k8s.io, kind: PriorityClass, name: high}}",
        ),
        (
            "Workload",
            "status: {accumulatedPastExexcutionTimeSeconds: 7}",
            "status: {accumulatedPastExecutionTimeSeconds: 7}",
        ),
        ("Workload", &domains, &slices),
    ];
    for (kind, old, new) in pairs {
        let (old, new) = (object(V1Beta1, kind, old), object(V1Beta2, kind, new));
        assert_eq!((converted(&old, V1Beta2), converted(&new, V1Beta1)), (new, old));
    }
    let plain = converted(&object(V1Beta1, "Workload", "spec: {priorityClassSource: ''}"), V1Beta2);
    assert_eq!(plain, object(V1Beta2, "Workload", "spec: {}"));
}

#[test]
fn a_memo_goes_when_its_field_is_changed() {
    let body = "spec: {admissionChecks: [a], flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: Preempt}}";
    let mut new = converted(&object(V1Beta1, "ClusterQueue", body), V1Beta2);
    assert_eq!(new["spec"]["admissionChecksStrategy"], json!({"admissionChecks": [{"name": "a"}]}));
    assert_eq!(new["spec"]["flavorFungibility"]["whenCanBorrow"], "MayStopSearch");

    new["spec"]["flavorFungibility"]["whenCanBorrow"] = "TryNextFlavor".into();
    new["spec"].as_object_mut().unwrap().remove("admissionChecksStrategy");
    let old = converted(&new, V1Beta1);

    let body = "spec: {flavorFungibility: {whenCanBorrow: TryNextFlavor, whenCanPreempt: Preempt}}";
    assert_eq!(old, object(V1Beta1, "ClusterQueue", body));
    assert_eq!(memos(&converted(&old, V1Beta2)), ["v1beta1.muster.dev/spec.whenCanPreempt"]);
}

#[test]
fn a_memo_follows_its_pod_set() {
    let sets = "[{name: a, topologyRequest: {}}, \
                {name: b, topologyRequest: {podsetSliceRequiredTopologyConstraints: [{topology: rack, size: 2}]}}]";
    let mut new = object(V1Beta2, "Workload", &format!("spec: {{podSets: {sets}}}"));
    let mut old = converted(&new, V1Beta1);
    [&mut old, &mut new].into_iter().for_each(|it| it["spec"]["podSets"].as_array_mut().unwrap().reverse());
    assert_eq!(converted(&old, V1Beta2), new);
}

#[test]
fn a_forged_memo_changes_nothing_else() {
    let plain = object(V1Beta1, "Workload", "{spec: {}, status: {}}");
    let class = json!({"group": "scheduling.k8s.io", "kind": "PriorityClass", "name": "top"});
    let mut forged = plain.clone();
    forged["metadata"]["annotations"] = json!({
        "v1beta2.muster.dev/spec.priorityClassRef": json!({"spec": {"priorityClassRef": class}}).to_string(),
        "v1beta2.muster.dev/spec.preemptionGates": r#"{"spec": {"preemptionGates": 7}}"#,
        "v1beta2.muster.dev/status.preemptionGates": r#"{"status": {"admission": {"clusterQueue": "q"}}}"#,
        "v1beta2.muster.dev/status.slices": "{",
    });
    assert_eq!(converted(&forged, V1Beta2), converted(&plain, V1Beta2));
}

#[test]
fn a_layout_that_is_too_large_for_an_annotation_is_given_up_first() {
    let run = |rack: u8| {
        let domains = Vec::from_iter((0..30_000).map(|node| (vec![format!("r{rack}-{node}")], 1)));
        TopologyAssignment::from_domains(vec!["host".to_owned()], &domains)
    };
    let assignment = TopologyAssignment { slices: [run(1).slices, run(2).slices].concat(), ..run(0) };
    let mut new = object(V1Beta2, "Workload", "spec: {preemptionGates: [{name: g}]}");
    new["status"]["admission"]["podSetAssignments"] = json!([{"topologyAssignment": assignment}]);

    let old = converted(&new, V1Beta1);
    let back = converted(&old, V1Beta2);

    assert_eq!((memos(&old), &back["spec"]), (vec!["v1beta2.muster.dev/spec.preemptionGates"], &new["spec"]));
    let again = back["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"].clone();
    assert!(serde_json::from_value::<TopologyAssignment>(again).unwrap().domains() == assignment.domains());
}

#[test]
fn a_manifest_is_upgraded_without_memos_or_refused_by_its_own_names() {
    let upgraded = |kind, body| {
        let mut object = object(V1Beta1, kind, body);
        let lost = upgrade(&mut object).map_err(|fault| fault.to_string())?;
        assert!(memos(&object).is_empty() && object["apiVersion"] == V1Beta2.api_version());
        Ok::<_, String>(Vec::from_iter(lost.into_iter().map(|each| each.field)))
    };
    assert_eq!(upgraded("AdmissionCheck", "spec: {retryDelayMinutes: 5}").unwrap(), ["spec.retryDelayMinutes"]);
    assert_eq!(upgraded("Workload", "spec: {priorityClassName: high}").unwrap(), ["spec.priorityClassName"]);
    assert_eq!(upgraded("ClusterQueue", "spec: {admissionChecks: [], cohort: null}").unwrap(), [""; 0]);
    for (body, fault) in [
        ("spec: {admissionChecks: a}", "spec.admissionChecks: invalid type"),
        (
            "spec: {flavorFungibility: {whenCanBorrow: Preempt}}",
            "spec.flavorFungibility.whenCanBorrow: unknown variant",
        ),
        ("spec: {cohort: a, cohortName: b}", "spec.cohort: must not be set together with cohortName"),
        (
            "spec: {admissionChecks: [a], admissionChecksStrategy: {admissionChecks: [{name: b}]}}",
            "spec.admissionChecks: must not be set together with admissionChecksStrategy",
        ),
    ] {
        let said = upgraded("ClusterQueue", body).unwrap_err();
        assert!(said.starts_with(fault), "{said}");
    }
}

#[test]
fn a_field_is_named_as_it_was_written() {
    let old = object(V1Beta1, "ClusterQueue", "spec: {cohort: a, admissionChecks: [b]}");
    let fields = ["spec.cohortName", "spec.admissionChecksStrategy.admissionChecks[0].name", "spec.stopPolicy"];
    assert_eq!(fields.map(|it| field_as_written(&old, it)), ["spec.cohort", "spec.admissionChecks", "spec.stopPolicy"]);
}
