//! Claims that several pods share.

use super::*;

fn sharing(min: usize) -> Value {
    let claims = json!([{"name": "gpu", "resourceClaimTemplateName": "2"}]);
    json!({"spec": {"schedulingPolicy": {"gang": {"minCount": min}}, "resourceClaims": claims}})
}

#[test]
fn the_pods_of_a_group_share_one_claim_which_is_charged_once() {
    let mut w = World::with_devices("a0 a1", |_| {});
    w.limit(&[(COUNTED, json!(3))]);
    w.node("a0", json!({}), json!({"pods": "2"}));
    w.put(UPSTREAM, "g", labelled(sharing(3), QUEUE_NAME, "main"));
    (0..3).for_each(|index| w.join("g", index, "2"));
    assert_eq!(w.holdings("g"), "a1:g0,g1 a1:g0,g1 a1:g0,g1");
    let claims = Vec::from_iter(w.all(Kind::ResourceClaim).map(|(_, claim)| claim));
    assert_eq!(
        (claims.len(), &claims[0]["metadata"]["ownerReferences"][0]["uid"]),
        (1, &w.get(UPSTREAM, "g")["metadata"]["uid"])
    );

    w.restart();
    w.put(Kind::Job, "next", claiming(job(1, 0), "2"));
    w.waits_saying("next", "and 1 is free");
    w.delete(Kind::Pod, "g-0");
    w.join("g", 3, "2");
    assert_eq!(w.holdings("g"), "a1:g0,g1 a1:g0,g1 a1:g0,g1");
}

#[test]
fn a_group_that_is_too_large_or_came_too_late_is_told_why() {
    let mut w = World::with_devices("a0", |_| {});
    w.put(UPSTREAM, "large", sharing(257));
    (0..257).for_each(|index| w.join("large", index, "2"));
    w.wait(10);
    w.waits_saying("large-0", "at most 256 pods can share a claim");

    w.delete_pods(|_| true);
    w.join("late", 0, "2");
    w.put(UPSTREAM, "late", sharing(1));
    w.waits_saying("late-0", "Create the pod again");
}

#[test]
fn a_claim_that_the_server_made_for_a_group_is_reserved_for_the_group() {
    let mut w = World::with_devices("a0", |_| {});
    w.put(UPSTREAM, "g", sharing(2));
    let owner = json!({"apiVersion": "scheduling.k8s.io/v1beta1", "kind": "PodGroup", "name": "g", "uid": "u", "controller": true});
    w.put(
        Kind::ResourceClaim,
        "its",
        json!({"metadata": {"ownerReferences": [owner]}, "spec": {"devices": asking(exactly(2))}}),
    );
    let status = json!({"status": {"resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": "its"}]}});
    ["g-0", "g-1"]
        .iter()
        .for_each(|name| w.put(Kind::Pod, name, with(claiming(member(Api::Upstream, "g", 0), "2"), status.clone())));
    assert_eq!(w.holdings("g"), "a0:g0,g1 a0:g0,g1");
    let group = json!({"apiGroup": "scheduling.k8s.io", "resource": "podgroups", "name": "g", "uid": "u"});
    assert_eq!(w.get(Kind::ResourceClaim, "its")["status"]["reservedFor"], json!([group]));
}

#[test]
fn a_claim_that_a_job_names_keeps_all_its_pods_within_reach() {
    let mut w = World::with_devices("a0 a1", |_| {});
    w.put(Kind::Job, "wide", naming(job(2, 8), "ours"));
    w.waits_saying("wide", "ResourceClaim ours does not exist");
    w.put(Kind::ResourceClaim, "ours", json!({"spec": {"devices": asking(exactly(1))}}));
    w.waits_saying("wide", "out of the reach of its resource claim gpu");

    w.put(Kind::Job, "close", naming(job(2, 4), "ours"));
    assert_eq!(w.holdings("close"), "a0:g0 a0:g0");
    w.put(Kind::Pod, "guest", naming(lone("guest"), "ours"));
    assert_eq!(w.holdings("guest"), "a0:g0");
}

#[test]
fn a_shared_claim_leaves_the_devices_that_its_pods_other_claims_need() {
    for other in [json!({"resourceClaimName": "low"}), json!({"resourceClaimTemplateName": "low"})] {
        let mut w = World::with_devices("a0", |_| {});
        let low = asking(with(exactly(1), json!({"selectors": cel("A.index < 2")})));
        w.template("low", low.clone());
        w.put(Kind::ResourceClaim, "low", json!({"spec": {"devices": low}}));
        w.put(Kind::ResourceClaim, "any", json!({"spec": {"devices": asking(exactly(2))}}));
        let entries =
            json!([with(other.clone(), json!({"name": "gpu"})), {"name": "more", "resourceClaimName": "any"}]);
        w.put(Kind::Job, "train", with_pod_spec(job(2, 0), json!({"resourceClaims": entries})));
        w.run_for(5);
        assert_eq!(w.pods("train").filter_map(|(_, pod)| host(pod)).count(), 2, "{other}");
    }
}

#[test]
fn nobody_is_evicted_for_devices_that_something_other_than_a_pod_keeps() {
    let mut w = World::with_devices("a0", |_| {});
    w.edit(Kind::ClusterQueue, "all", json!({"spec": {"preemption": {"withinClusterQueue": "LowerPriority"}}}));
    w.put(Kind::PriorityClass, "high", json!({"value": 100}));
    w.seize("kept", "a0", "g0");
    w.put(Kind::Job, "low", naming(job(1, 0), "kept"));
    assert_eq!(w.holdings("low"), "a0:g0");
    w.put(Kind::Job, "high", with_pod_spec(claiming(job(1, 0), "4"), json!({"priorityClassName": "high"})));
    w.run_for(60);
    assert_eq!(w.holdings("low"), "a0:g0");
    assert!(w.workload("low")["status"]["schedulingStats"].is_null());
}
