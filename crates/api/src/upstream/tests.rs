use serde_json::{Value, json};

use super::*;
use crate::validation::Validate;

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

fn converted(mut object: Value, to: Edition) -> (Value, Vec<String>) {
    let faults = convert(&mut object, to);
    (object, faults.iter().map(ToString::to_string).collect())
}

#[test]
fn a_group_of_1_36_goes_to_1_37_and_back() {
    let old = yaml(
        "{apiVersion: scheduling.k8s.io/v1alpha2, kind: PodGroup, status: {conditions: [{type: PodGroupScheduled}]},
          spec: {podGroupTemplateRef: {workload: {workloadName: w, podGroupTemplateName: t}}, disruptionMode: PodGroup, later: 1}}",
    );
    let new = yaml(
        "{apiVersion: scheduling.k8s.io/v1beta1, kind: PodGroup, status: {conditions: [{type: PodGroupInitiallyScheduled}]},
          spec: {workloadRef: {workloadName: w, templateName: t}, disruptionMode: {all: {}}, later: 1}}",
    );
    assert_eq!(converted(old.clone(), Edition::V1Beta1), (new.clone(), vec![]));
    assert_eq!(converted(new, Edition::V1Alpha2), (old, vec![]));
}

#[test]
fn a_workload_of_1_35_goes_through_every_edition_unharmed() {
    let first = yaml(
        "{apiVersion: scheduling.k8s.io/v1alpha1, kind: Workload, spec: {podGroups: [{name: a, policy: {gang: {minCount: 2}}}]}}",
    );
    for edition in Edition::ALL {
        let (there, faults) = converted(first.clone(), edition);
        assert_eq!((converted(there, Edition::V1Alpha1), faults), ((first.clone(), vec![]), vec![]));
    }
    let templates = json!([{"name": "a", "schedulingPolicy": {"gang": {"minCount": 2}}}]);
    assert_eq!(converted(first, Edition::Muster).0["spec"], json!({"podGroupTemplates": templates}));
}

#[test]
fn what_an_edition_cannot_hold_is_named() {
    let faults = |version: &str, kind: &str, spec: &str, to| {
        converted(yaml(&format!("{{apiVersion: scheduling.k8s.io/{version}, kind: {kind}, spec: {spec}}}")), to).1
    };
    assert_eq!(
        faults("v1beta1", "PodGroup", "{preemptionPolicy: Never}", Edition::V1Alpha2),
        ["spec.preemptionPolicy: v1alpha2 has no such field"]
    );
    assert!(faults("v1beta1", "PodGroup", "{preemptionPolicy: PreemptLowerPriority}", Edition::V1Alpha2).is_empty());
    assert_eq!(
        faults("v1alpha2", "Workload", "{podGroupTemplates: [{disruptionMode: Gang}]}", Edition::V1Beta1),
        ["spec.podGroupTemplates[0].disruptionMode: must be Pod or PodGroup"]
    );
    assert_eq!(
        faults("v1alpha3", "CompositePodGroup", "{}", Edition::V1Beta1),
        ["kind: scheduling.k8s.io/v1beta1 has no CompositePodGroup"]
    );
}

#[test]
fn faults_name_their_fields() {
    fn faults<T: Validate + serde::de::DeserializeOwned>(spec: &str) -> Vec<String> {
        let object: T = serde_json::from_value(json!({"spec": yaml(spec)})).unwrap();
        object.faults().into_iter().map(|fault| fault.field).collect()
    }
    assert_eq!(
        faults::<PodGroup>("{schedulingPolicy: {gang: {minCount: 0}}}"),
        ["spec.schedulingPolicy.gang.minCount"]
    );
    assert_eq!(
        faults::<PodGroup>(
            "{schedulingPolicy: {basic: {}}, disruptionMode: {all: {}}, parentCompositePodGroupName: p}"
        ),
        ["spec.disruptionMode", "spec.workloadRef"]
    );
    assert_eq!(
        faults::<Workload>(
            "{compositePodGroupTemplates: [{name: a, schedulingPolicy: {basic: {}}, podGroupTemplates: [{name: a, schedulingPolicy: {}}]}]}"
        ),
        ["name", "schedulingPolicy"]
            .map(|field| format!("spec.compositePodGroupTemplates[0].podGroupTemplates[0].{field}"))
    );
}
