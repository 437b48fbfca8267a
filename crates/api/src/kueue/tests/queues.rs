//! The checks of the kinds that administrators write.

use crate::kueue::*;
use crate::testing::{assert_faults, yaml};
use crate::validation::Validate;

/// A spec with one quota for CPUs, plus other fields.
fn with_quota(quota: &str, more: &str) -> String {
    let group = format!("{{coveredResources: [cpu], flavors: [{{name: f, resources: [{{name: cpu, {quota}}}]}}]}}");
    format!("{{metadata: {{name: me}}, spec: {{resourceGroups: [{group}], {more}}}}}")
}

#[test]
fn quotas_and_limits_must_make_sense() {
    let cases = [
        ("nominalQuota: 4, borrowingLimit: 9, lendingLimit: 4000m", "cohortName: all", None),
        ("nominalQuota: -1", "", Some("nominalQuota: must be 0 or more, not \"-1\"")),
        ("nominalQuota: 4, borrowingLimit: -1", "cohortName: all", Some("borrowingLimit: must be 0 or more")),
        ("nominalQuota: 4, lendingLimit: 1", "", Some("lendingLimit: must not be set without spec.cohortName")),
        (
            "nominalQuota: 4, lendingLimit: 5",
            "cohortName: all",
            Some("lendingLimit: 5 is more than the nominalQuota of 4"),
        ),
    ];
    for (quota, more, fault) in cases {
        let fault = fault.map(|fault| format!("spec.resourceGroups[0].flavors[0].resources[0].{fault}"));
        assert_faults(yaml::<ClusterQueue>(&with_quota(quota, more)).validate(None), fault.as_deref().as_slice());
    }
}

#[test]
fn resource_groups_must_agree_and_not_overlap() {
    let queue: ClusterQueue = yaml(
        "spec:
           resourceGroups:
           - coveredResources: [cpu, memory]
             flavors: [{name: a, resources: [{name: memory, nominalQuota: 1}, {name: cpu, nominalQuota: 1}]}]
           - coveredResources: [cpu]
             flavors: [{name: a, resources: [{name: cpu, nominalQuota: 1}]}]",
    );
    let expected = [
        "spec.resourceGroups[0].flavors[0].resources: must list the coveredResources, in their order: cpu, memory",
        "spec.resourceGroups[1].coveredResources[0]: cpu is covered twice",
        "spec.resourceGroups[1].flavors[0].name: a is listed twice",
    ];
    assert_faults(queue.validate(None), &expected);
}

#[test]
fn a_cluster_queue_has_a_size_limit() {
    let mut queue: ClusterQueue = yaml(&with_quota("nominalQuota: 1", ""));
    let flavors = &mut queue.spec.resource_groups[0].flavors;
    *flavors = (0..513).map(|i| FlavorQuotas { name: format!("f{i}"), ..flavors[0].clone() }).collect();
    assert_faults(queue.validate(None), &["spec.resourceGroups: has 513 flavors", "spec.resourceGroups[0]: has 513"]);
}

#[test]
fn the_other_settings_of_a_cluster_queue_are_checked() {
    let cases = [
        ("fairSharing: {weight: -1}", "spec.fairSharing.weight: must be 0 or more"),
        ("fairSharing: {weight: '1e-12'}", "spec.fairSharing.weight: must be 0 or more than 1n"),
        ("namespaceSelector: {matchLabels: {'a b': c}}", "spec.namespaceSelector.matchLabels[a b]: must be"),
        (
            "admissionChecksStrategy: {admissionChecks: [{name: c, onFlavors: [f, g]}]}",
            "spec.admissionChecksStrategy.admissionChecks[0].onFlavors[1]: g is not a flavor of this queue",
        ),
    ];
    for (more, fault) in cases {
        assert_faults(yaml::<ClusterQueue>(&with_quota("nominalQuota: 1", more)).validate(None), &[fault]);
    }
}

#[test]
fn a_queue_without_quota_may_check_any_flavor() {
    let queue: ClusterQueue = yaml("spec: {admissionChecksStrategy: {admissionChecks: [{name: c, onFlavors: [g]}]}}");
    assert_faults(queue.validate(None), &[]);
}

#[test]
fn an_update_answers_only_for_what_it_changes() {
    let queue = |more| yaml::<ClusterQueue>(&with_quota("nominalQuota: -1", more));
    assert_faults(queue("stopPolicy: Hold").validate(Some(&queue(""))), &[]);
    assert_faults(queue("fairSharing: {weight: -1}").validate(Some(&queue(""))), &["spec.fairSharing.weight"]);
    let concurrent = queue("concurrentAdmissionPolicy: {migration: {mode: RetainFirstAdmission}}");
    assert_faults(concurrent.validate(Some(&queue(""))), &["spec.concurrentAdmissionPolicy: is immutable"]);
}

#[test]
fn a_cohort_needs_another_to_lend_to() {
    let faults = |more| yaml::<Cohort>(&with_quota("nominalQuota: 1, lendingLimit: 5", more)).validate(None);
    assert_faults(faults("parentName: root"), &[]);
    assert_faults(faults("parentName: me"), &["spec.parentName: a cohort cannot be its own parent"]);
    let fault = "spec.resourceGroups[0].flavors[0].resources[0].lendingLimit: must not be set without spec.parentName";
    assert_faults(faults(""), &[fault]);
}

#[test]
fn a_local_queue_must_lead_somewhere() {
    assert_faults(yaml::<LocalQueue>("spec: {clusterQueue: a}").validate(None), &[]);
    assert_faults(yaml::<LocalQueue>("spec: {}").validate(None), &["spec.clusterQueue: must name a ClusterQueue"]);
}

#[test]
fn a_flavor_needs_valid_labels_taints_and_tolerations() {
    let flavor: ResourceFlavor = yaml(
        "spec:
           nodeLabels: {model: a100, zone: 'us east'}
           nodeTaints: [{key: spot, effect: NoSchedule}, {key: spot, effect: NoSchedule}, {key: a, effect: Never}]
           tolerations:
           - {operator: Exists}
           - {value: a}
           - {key: a, operator: Exists, value: b}
           - {key: a, tolerationSeconds: 5}",
    );
    let expected = [
        "spec.nodeLabels[zone]: must be up to 63",
        "spec.nodeTaints[1]: repeats the key and effect",
        "spec.nodeTaints[2].effect: must be NoSchedule, PreferNoSchedule or NoExecute",
        "spec.tolerations[1].operator: must be Exists when there is no key",
        "spec.tolerations[2].value: must be empty",
        "spec.tolerations[3].effect: must be NoExecute",
    ];
    assert_faults(flavor.validate(None), &expected);
}

#[test]
fn a_topology_needs_distinct_levels_with_hosts_last() {
    let topology: Topology = yaml("spec: {levels: [nodeLabel: kubernetes.io/hostname, nodeLabel: a, nodeLabel: a]}");
    let expected =
        ["spec.levels[0].nodeLabel: kubernetes.io/hostname must be", "spec.levels[2].nodeLabel: a is listed"];
    assert_faults(topology.validate(None), &expected);
    assert_faults(Topology::default().validate(None), &["spec.levels: must list at least one level"]);
}
