use serde_json::json;

use super::call::Target;
use super::patch::Patch;
use super::*;

fn target(tail: &str) -> Option<Target> {
    Target::parse(&format!("/apis/{GROUP}/{tail}"))
}

#[test]
fn only_known_resources_and_valid_names_reach_the_storage() {
    assert_eq!(
        target("v1alpha2/namespaces/a/podgroups/b.c/status").unwrap().storage(),
        "/apis/scheduling.muster.dev/v1beta1/namespaces/a/podgroups/b.c/status"
    );
    for tail in [
        "v1alpha1/workloads",
        "v1beta1/compositepodgroups",
        "v1beta1/namespaces/a/workloads/b/status",
        "v1beta1/namespaces/../workloads",
        "v1beta1/namespaces//workloads",
        "v1beta1/namespaces/a/workloads/",
        "v1beta1/namespaces/a/workloads/..",
        "v1beta1/namespaces/a/podgroups/b%2Fstatus",
        "v1beta1/namespaces/a/podgroups/b%3Fwatch",
    ] {
        assert_eq!(target(tail), None, "{tail}");
    }
}

#[test]
fn a_strategic_patch_merges_lists_by_their_keys() {
    let object = json!({
        "metadata": {"finalizers": ["a", "b"], "ownerReferences": [{"uid": "1"}, {"uid": "2"}], "labels": {"x": "y"}},
        "spec": {"podGroupTemplates": [{"name": "old"}], "schedulingPolicy": {"basic": {}}},
        "status": {"conditions": [{"type": "A", "status": "False", "reason": "R"}]},
    });
    let patch = json!({
        "metadata": {
            "finalizers": ["c"], "$deleteFromPrimitiveList/finalizers": ["a"], "$setElementOrder/finalizers": ["c", "b"],
            "ownerReferences": [{"uid": "1", "$patch": "delete"}], "labels": null,
        },
        "spec": {"podGroupTemplates": [{"name": "new"}], "schedulingPolicy": {"$retainKeys": ["gang"], "gang": {}}},
        "status": {"conditions": [{"type": "A", "status": "True"}, {"type": "B"}]},
    });
    let expected = json!({
        "metadata": {"finalizers": ["c", "b"], "ownerReferences": [{"uid": "2"}]},
        "spec": {"podGroupTemplates": [{"name": "new"}], "schedulingPolicy": {"gang": {}}},
        "status": {"conditions": [{"type": "A", "status": "True", "reason": "R"}, {"type": "B"}]},
    });
    assert_eq!(Patch::Strategic(patch).applied_to(object).unwrap(), expected);
}

#[test]
fn a_json_patch_cannot_grow_an_object_without_bound() {
    let code = |operations: Vec<Value>| {
        let patch = Patch::Json(serde_json::from_value(operations.into()).unwrap());
        patch.applied_to(json!({"a": ["x".repeat(99)]})).unwrap_err().code
    };
    assert_eq!(code(vec![json!({"op": "copy", "from": "/a", "path": "/a/-"}); 60]), 413);
    let nest = [
        json!({"op": "add", "path": "/b", "value": {}}),
        json!({"op": "move", "from": "/a", "path": "/b/a"}),
        json!({"op": "move", "from": "/b", "path": "/a"}),
    ];
    assert_eq!(code(nest.iter().cycle().take(600).cloned().collect()), 413);
}

#[test]
fn an_object_of_any_shape_is_refused_or_left_for_the_storage_to_judge() {
    let stored =
        json!({"kind": "Workload", "spec": {"podGroupTemplates": [{"name": "a", "preemptionPolicy": "Never"}]}});
    let target = target("v1alpha2/namespaces/a/workloads/b").unwrap();
    for odd in [json!(null), json!(1), json!("a"), json!([1, null, []]), json!({"name": {}})] {
        let spec = json!({"podGroupTemplates": odd, "podGroupTemplateRef": odd});
        let (metadata, status) = (json!({"managedFields": odd}), json!({"conditions": odd}));
        let whole = json!({"metadata": metadata, "spec": spec, "status": status});
        for mut object in [odd.clone(), json!({"metadata": odd}), json!({"spec": odd, "status": odd}), whole] {
            match view::store(&mut object, &target, Validation::Warn) {
                Ok(_) => {
                    view::restore(&mut object, &stored, target.edition, Owner::Anyone);
                    assert!(object["metadata"].is_object() && object["apiVersion"] == Edition::Muster.api_version());
                }
                Err(refusal) => assert_eq!(refusal.code, 400),
            }
        }
    }
}

#[test]
fn an_apply_through_v1alpha2_keeps_the_hidden_fields_of_its_own_manager() {
    let owned = json!({"f:spec": {"f:podGroupTemplates": {r#"k:{"name":"a"}"#: {"f:preemptionPolicy": {}}}}});
    let stored = json!({
        "kind": "Workload", "metadata": {"managedFields": [{"manager": "helm", "operation": "Apply", "fieldsV1": owned}]},
        "spec": {"podGroupTemplates": [{"name": "a", "preemptionPolicy": "Never"}]},
    });
    let policy = |manager| {
        let mut object = json!({"spec": {"podGroupTemplates": [{"name": "a"}]}});
        view::restore(&mut object, &stored, Edition::V1Alpha2, Owner::Applier(manager));
        object["spec"]["podGroupTemplates"][0]["preemptionPolicy"].take()
    };
    assert_eq!([policy("helm"), policy("another")], [json!("Never"), Value::Null]);
}
