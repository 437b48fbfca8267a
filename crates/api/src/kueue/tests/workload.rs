//! The checks of a Workload.

use crate::kueue::*;
use crate::testing::{assert_faults, yaml};
use crate::validation::Validate;

const RESERVED: &str = "
    admission: {clusterQueue: q, podSetAssignments: [{name: main}]}
    conditions:
    - {type: QuotaReserved, status: 'True', reason: R, message: '', lastTransitionTime: '2026-01-01T00:00:00Z'}";

/// A Workload with pod sets that have these fields and an empty template.
fn workload(pod_sets: &[&str]) -> Workload {
    let pod_sets = pod_sets.iter().map(|fields| yaml(&format!("{{template: {{}}, {fields}}}"))).collect();
    Workload { spec: WorkloadSpec { pod_sets, ..Default::default() }, ..Default::default() }
}

#[test]
fn pod_sets_must_be_consistent() {
    let slices = "topologyRequest: {podSetSliceRequiredTopology: rack, podSetSliceSize: 2}";
    let (leftover, partial) = (format!("count: 5, {slices}"), format!("count: 4, minCount: 3, {slices}"));
    let cases: [(&[&str], _); 9] = [
        (&[], ": must list at least one pod set"),
        (&["count: -1"], "[0].count: must be 0 or more"),
        (&["count: 2, minCount: 3"], "[0].minCount: must be from 1 to the count of 2, not 3"),
        (&["name: a", "name: a"], "[1].name: a is listed twice"),
        (&["name: a, minCount: 1", "name: b, minCount: 1"], "[1].minCount: only one pod set"),
        (&["topologyRequest: {required: a, preferred: b}"], "[0].topologyRequest.preferred: must not be set together"),
        (
            &["topologyRequest: {podSetSliceRequiredTopology: a, podSetSliceSize: 0}"],
            "[0].topologyRequest.podSetSliceSize: must be at least 1",
        ),
        (
            &[&leftover],
            "[0].topologyRequest.podSetSliceSize: the slice size 2 must divide the pod count 5, but leaves 1",
        ),
        (&[&partial], "[0].topologyRequest.podSetSliceSize: the slice size 2 must divide the minCount 3"),
    ];
    for (pod_sets, fault) in cases {
        assert_faults(workload(pod_sets).validate(None), &[&format!("spec.podSets{fault}")]);
    }
}

#[test]
fn a_group_may_have_any_shape_but_one_level() {
    let member = |name, level| format!("name: {name}, count: 3, topologyRequest: {{podSetGroupName: g, {level}}}");
    let [a, b, c] = ["a", "b", "c"].map(|name| member(name, "required: rack"));
    assert_faults(workload(&[&a, &b, &c]).validate(None), &[]);
    let fault = "spec.podSets[1].topologyRequest: must ask for the same level as the rest of the group g";
    assert_faults(workload(&[&a, &member("b", "preferred: rack")]).validate(None), &[fault]);
}

#[test]
fn templates_must_have_usable_amounts() {
    let mut workload = workload(&[""]);
    workload.spec.pod_sets[0].template = yaml(
        "
        metadata: {labels: {'a b': c}}
        spec:
          initContainers: [{name: i, resources: {limits: {memory: 1GB}}}]
          containers: [{name: c, resources: {requests: {cpu: -1, memory: 1Gi, pods: 1}}}]
          overhead: {cpu: lots}",
    );
    let expected = [
        "spec.podSets[0].template.metadata.labels[a b]: must be",
        "spec.podSets[0].template.spec.initContainers[0].resources.limits[memory]: must be a quantity whose suffix",
        "spec.podSets[0].template.spec.containers[0].resources.requests[cpu]: must be 0 or more",
        "spec.podSets[0].template.spec.containers[0].resources.requests[pods]: cannot be requested",
        "spec.podSets[0].template.spec.overhead[cpu]: must be a quantity such as",
    ];
    assert_faults(workload.validate(None), &expected);
}

#[test]
fn a_priority_class_comes_with_its_group_and_value() {
    let mut workload = workload(&[""]);
    workload.spec.priority_class_ref = Some(yaml("{group: kueue.x-k8s.io, kind: PriorityClass, name: high}"));
    assert_faults(workload.validate(None), &["spec.priorityClassRef.group: is not", "spec.priority: must be set"]);
    workload.spec.priority_class_ref = Some(PriorityClassRef::new(PriorityClassKind::PriorityClass, "high"));
    workload.spec.priority = Some(1);
    assert_faults(workload.validate(None), &[]);
}

#[test]
fn the_status_must_match_the_spec() {
    let mut workload = Workload { status: Some(yaml(RESERVED)), ..workload(&["name: other"]) };
    assert_faults(workload.validate(None), &["status.admission.podSetAssignments[0].name: there is no pod set main"]);
    workload.status.as_mut().unwrap().admission = None;
    assert_faults(workload.validate(None), &["status.admission: must be set while QuotaReserved is true"]);
}

#[test]
fn pod_sets_are_frozen_while_quota_is_reserved() {
    let frozen = ["spec.podSets: is immutable while quota is reserved"];
    let reserved = |count| Workload { status: Some(yaml(RESERVED)), ..workload(&[count]) };
    let elastic =
        |count| Workload { metadata: yaml("annotations: {kueue.x-k8s.io/elastic-job: 'true'}"), ..reserved(count) };
    assert_faults(workload(&["count: 1"]).validate(Some(&workload(&["count: 2"]))), &[]);
    assert_faults(reserved("count: 1").validate(Some(&reserved("count: 2"))), &frozen);
    assert_faults(elastic("count: 1").validate(Some(&elastic("count: 2"))), &[]);
    assert_faults(elastic("count: 3").validate(Some(&elastic("count: 2"))), &frozen);
}

#[test]
fn admission_gates_can_only_be_lifted() {
    let gated = |gates| Workload {
        metadata: yaml(&format!("annotations: {{kueue.x-k8s.io/admission-gated-by: '{gates}'}}")),
        ..workload(&[""])
    };
    let fault = |cause| format!("metadata.annotations[kueue.x-k8s.io/admission-gated-by]: {cause}");
    assert_faults(gated("a.io/x, a.io/x").validate(None), &[&fault("a.io/x is listed twice")]);
    assert_faults(gated("budget").validate(None), &[&fault("must be a domain, '/' and a path")]);
    assert_faults(gated("b.io/y").validate(Some(&gated("a.io/x, b.io/y"))), &[]);
    assert_faults(gated("b.io/y").validate(Some(&gated(""))), &[&fault("gates can only be removed")]);
}
