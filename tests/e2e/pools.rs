//! The sandbox's simulated autoscaler.

use muster_api::autoscaling::CONSUMES_REQUEST;

use crate::fixture::*;

fn in_pool(w: &World, name: &str, gpus: u64, pool: &str) -> Manifest {
    w.lone_pod(name, gpus).pod("nodeSelector", json!({POOL: w.name, CAPACITY_TYPE: pool}))
}

/// Asks for room for `count` pods of 8 GPUs. The template comes second, as it may from any client.
fn request(w: &World, name: &str, count: u32, pool: &str) {
    let sets = json!([{"count": count, "podTemplateRef": {"name": name}}]);
    let spec = json!({"provisioningClassName": ATOMIC_SCALE_UP, "podSets": sets});
    w.create(object("ProvisioningRequest", name).set("spec", spec));
    w.create(object("PodTemplate", name).set("template.spec", in_pool(w, name, 8, pool).0["spec"].take()));
}

#[test]
fn a_pool_grows_for_its_own_unschedulable_pods_up_to_its_maximum() {
    let (w, other) = (World::empty(), World::empty());
    let autoscaler = w.autoscaler(&[("a", promptly(2))]);
    other.create(other.lone_pod("foreign", 8));
    other.reaches("Pod", "foreign", "PodScheduled", "False Unschedulable");
    w.create(w.lone_pod("first", 4));
    w.create(w.lone_pod("second", 4));
    assert_eq!([w.bound("first"), w.bound("second")], ["a-1", "a-1"]);

    w.create(w.lone_pod("third", 8));
    assert_eq!(w.bound("third"), "a-2");
    w.create(w.lone_pod("fourth", 8));
    until(|| autoscaler.take_news().concat(), |news| news.contains("may have no more than 2 nodes"));
    assert_eq!(w.nodes(), ["a-1", "a-2"]);

    autoscaler.adjust(&w.node("a"), promptly(3));
    assert_eq!(w.bound("fourth"), "a-3");
}

#[test]
fn a_request_gets_all_its_nodes_or_fails() {
    let w = World::empty();
    let _autoscaler = w.autoscaler(&[("spot", Growth { stockout: true, ..promptly(4) }), ("a", promptly(4))]);
    w.create(in_pool(&w, "consumer", 8, "a").pod_annotation(CONSUMES_REQUEST, "fits"));
    w.reaches("Pod", "consumer", "PodScheduled", "False Unschedulable");
    for (name, count, pool, why) in [("cheap", 1, "spot", "out of stock"), ("huge", 5, "a", "no more than 4 nodes")] {
        request(&w, name, count, pool);
        assert_says(&w.reaches("ProvisioningRequest", name, "Failed", "True CapacityIsNotFound"), why);
    }
    assert!(w.nodes().is_empty());

    request(&w, "fits", 4, "a");
    w.reaches("ProvisioningRequest", "fits", "Provisioned", "True CapacityIsProvisioned");
    assert_eq!(w.nodes(), ["a-1", "a-2", "a-3", "a-4"]);
    assert_eq!(state(&w.get("ProvisioningRequest", "fits"), "Accepted"), "True Accepted");
    w.bound("consumer");
}
