//! What the API server says of objects that are wrong, or that ask for what Muster does not do.

use crate::fixture::*;

#[test]
fn an_invalid_object_is_refused_with_the_field_and_the_cause() {
    let w = World::empty();
    let queue = || w.cluster_queue(json!({GPU: 8}));
    let quota = "spec.resourceGroups.0.flavors.0.resources.0";
    let cases = [
        (queue().set(&format!("{quota}.nominalQuota"), "-1"), "resources[0].nominalQuota", "0 or more"),
        (queue().set(&format!("{quota}.borrowingLimit"), 1), "borrowingLimit", "without cohortName"),
        (queue().set("spec.queueingStrategy", "Random"), "spec.queueingStrategy", "StrictFIFO"),
        (w.topology(&[HOSTNAME, RACK_LABEL]), "spec.levels", HOSTNAME),
        (w.flavor().set("spec.nodeLabels", json!({"not a key": "x"})), "spec.nodeLabels", "not a key"),
        (workload("w", 2, 1).set("spec.podSets.0.minCount", 3), "spec.podSets[0].minCount", "count"),
        (job("j", 2, 1).annotation("kueue.x-k8s.io/job-min-parallelism", "many"), "job-min-parallelism", "many"),
        (job("j", 2, 1).queue("Not_A_Queue"), "queue-name", "lower"),
    ];
    for (manifest, field, cause) in cases {
        let reply = w.rehearse(manifest);
        assert_says(reply.refusal(), field);
        assert_says(reply.refusal(), cause);
    }
}

// https://github.com/kubernetes-sigs/kueue/issues/15277
#[test]
fn a_slice_size_that_does_not_divide_the_count_is_refused() {
    let job = job("odd", 5, 1).indexed().pod_annotation("kueue.x-k8s.io/podset-slice-size", "2");
    let reply = World::empty().rehearse(job.pod_annotation("kueue.x-k8s.io/podset-slice-required-topology", HOSTNAME));
    assert_says(reply.refusal(), "podset-slice-size");
    assert_says(reply.refusal(), "divide");
}

#[test]
fn a_field_without_effect_is_warned_about_and_named_in_the_status() {
    let w = World::empty().with_nodes(1, 1);
    let queue = w.cluster_queue(json!({GPU: 8})).set("spec.fairSharing.weight", 2);
    let rigid = job("rigid", 1, 1).annotation("kueue.x-k8s.io/elastic-job", "true").pod("schedulerName", "other");
    assert_says(&w.rehearse(queue.clone()).warnings[0], "spec.fairSharing without fairSharing in the configuration");
    assert_says(&w.rehearse(rigid.clone()).warnings[0], "elastic-job with another scheduler is not supported");
    assert_eq!(w.rehearse(job("plain", 1, 1)).warnings, [""; 0]);

    w.open([w.flavor(), queue, w.local_queue("main"), rigid]);

    assert_says(&w.reaches("ClusterQueue", &w.name, "Active", "True Ready"), "without effect: spec.fairSharing");
    assert_says(&message(&w.admits("rigid"), "Admitted"), "elastic-job");
}
