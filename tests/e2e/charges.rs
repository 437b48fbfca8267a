//! What a job costs in quota.

use crate::fixture::*;

// https://github.com/kubernetes-sigs/kueue/issues/15020
#[test]
fn a_limit_counts_before_the_default_request_of_a_limit_range() {
    let w = World::empty().with_nodes(1, 1);
    let defaults = json!([{"type": "Container", "defaultRequest": {"cpu": "1"}}]);
    w.create(object("LimitRange", "defaults").set("spec.limits", defaults));
    let w = w.with_queue(json!({"cpu": 2}));

    w.create(job("limited", 1, 0).limits(json!({"cpu": "3"})));
    w.create(job("silent", 1, 0).limits(json!({})));

    assert_says(&w.waits("limited", "ExceedsMaxQuota"), "it needs 3 cpu");
    assert_eq!(w.workload("limited")["status"]["resourceRequests"][0]["resources"], json!({"cpu": "3"}));
    w.runs("silent", 1);
    w.uses("cpu", "1");
}

// https://github.com/kubernetes-sigs/kueue/issues/14274
#[test]
fn overhead_comes_from_the_runtime_class_and_not_from_the_workload() {
    let w = World::empty().with_queue(json!({"cpu": 2}));
    let modest = workload("modest", 1, 0).limits(json!({"cpu": "1"})).pod("overhead", json!({"cpu": "1m"}));
    w.create(modest.pod("runtimeClassName", &*w.name));
    assert_says(&w.waits("modest", "Misconfigured"), "RuntimeClass");

    w.create(object("RuntimeClass", &w.name).set("handler", "vm").set("overhead.podFixed.cpu", "250m"));

    w.uses("cpu", "1250m");
}

// https://github.com/kubernetes-sigs/kueue/issues/9843
// https://github.com/kubernetes-sigs/kueue/issues/12896
#[test]
fn huge_quotas_and_requests_do_not_overflow() {
    let w = World::empty().with_nodes(1, 1).with_queue(json!({"cpu": "1E", GPU: 4}));

    w.create(job("greedy", 2, i64::MAX.unsigned_abs()));
    w.create(job("modest", 1, 0).limits(json!({"cpu": "3"})));

    w.waits("greedy", "ExceedsMaxQuota");
    w.runs("modest", 1);
    w.uses("cpu", "3");
    w.uses(GPU, "0");
}

#[test]
fn a_resource_that_the_queue_does_not_cover_is_named() {
    let w = World::new(1, 8);
    w.create(job("train", 2, 1).limits(json!({GPU: "1", "memory": "1Gi"})));
    assert_says(&w.waits("train", "NoMatchingFlavor"), "It needs 2Gi memory");
}

#[test]
fn the_configuration_transforms_what_is_charged_but_not_what_is_placed() {
    let (_muster, w) = OwnMuster::start(
        "apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
resources:
  excludeResourcePrefixes: [memory]
  transformations: [{input: nvidia.com/gpu, strategy: Replace, outputs: {example.com/credits: 10}}]",
    );
    let w = w.with_nodes(1, 1).with_queue(json!({"example.com/credits": 1000}));

    w.create(job("train", 2, 0).limits(json!({GPU: "3", "memory": "1Gi"})));
    w.runs("train", 2);
    w.uses("example.com/credits", "60");
    w.create(job("more", 1, 3));
    w.waits("more", "TopologyPlacementFailed");
}
