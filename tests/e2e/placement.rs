//! Admitted means placed.

use muster_sandbox::STOP_TIME;

use crate::fixture::*;

fn topology_assignment(w: &World, job: &str) -> Value {
    w.admits(job)["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"].take()
}

fn rack(node: &str) -> &str {
    node.split('-').next().unwrap()
}

// https://github.com/kubernetes-sigs/kueue/issues/407
#[test]
fn a_job_that_no_node_can_hold_takes_no_quota_and_blocks_nobody() {
    let w = World::new(2, 16);
    w.occupy("1-1", 4);
    w.occupy("1-2", 4);

    w.create(job("big", 1, 8));
    w.create(job("small", 1, 2));

    let message = w.waits("big", "TopologyPlacementFailed");
    assert_says(&message, "room for 1 pod of 8 nvidia.com/gpu, and there is room for 0");
    assert_says(&message, "2 with too little nvidia.com/gpu left");
    let busy = w.runs("small", 1).remove(0);
    w.uses(GPU, "2");
    let other = if busy == "1-1" { "1-2" } else { "1-1" };
    w.delete("Pod", &format!("tenant-{other}"));
    assert_eq!(w.runs("big", 1), [other]);
}

// https://github.com/kubernetes-sigs/kueue/issues/10076
#[test]
fn a_node_is_full_until_its_terminating_pod_is_gone() {
    let w = World::new(2, 64);
    w.create(job("slow", 1, 8).pod_annotation(STOP_TIME, "1h"));
    let draining = w.runs("slow", 1);
    let pod = w.pods("slow").remove(0);
    w.delete("Job", "slow");
    w.uses(GPU, "0");

    w.create(job("second", 1, 8));
    assert_ne!(w.runs("second", 1), draining);
    w.create(job("third", 1, 8));
    w.waits("third", "TopologyPlacementFailed");

    w.end_pod(&pod);
    assert_eq!(w.runs("third", 1), draining);
}

#[test]
fn ranks_follow_the_recorded_hosts_within_one_rack() {
    let w = World::empty().with_nodes(2, 2).with_topology(&[RACK_LABEL, HOSTNAME], 64);
    w.occupy("1-1", 1);

    w.create(job("train", 4, 4).indexed().pod_annotation(REQUIRED_TOPOLOGY, RACK_LABEL));

    assert_eq!(w.runs("train", 4), ["2-1", "2-1", "2-2", "2-2"]);
    let hosts = json!({"individual": {"prefix": w.node("2-"), "roots": ["1", "2"]}});
    let slice = json!({"domainCount": 2, "valuesPerLevel": [hosts], "podCounts": {"universal": 2}});
    assert_eq!(topology_assignment(&w, "train"), json!({"levels": [HOSTNAME], "slices": [slice]}));
    w.create(job("more", 2, 8).pod_annotation(REQUIRED_TOPOLOGY, RACK_LABEL));
    assert_says(&w.waits("more", "TopologyPlacementFailed"), "has room for 1");
}

#[test]
fn a_topology_that_ends_above_the_hosts_is_recorded_by_its_own_levels() {
    let w = World::empty().with_nodes(2, 2).with_topology(&[POOL, RACK_LABEL], 64);

    w.create(job("train", 2, 8).pod_annotation(REQUIRED_TOPOLOGY, RACK_LABEL));

    let nodes = w.runs("train", 2);
    assert!(nodes[0] != nodes[1] && rack(&nodes[0]) == rack(&nodes[1]), "{nodes:?}");
    let values = json!([{"universal": w.name}, {"universal": w.rack(&nodes[0])}]);
    let slice = json!({"domainCount": 1, "valuesPerLevel": values, "podCounts": {"universal": 2}});
    assert_eq!(topology_assignment(&w, "train"), json!({"levels": [POOL, RACK_LABEL], "slices": [slice]}));
}

#[test]
fn each_slice_stays_in_one_rack() {
    let w = World::empty().with_nodes(2, 3).with_topology(&[RACK_LABEL, HOSTNAME], 64);
    let sliced = |name, pods| {
        let job = job(name, pods, 8).indexed().pod_annotation("kueue.x-k8s.io/podset-slice-size", "2");
        job.pod_annotation("kueue.x-k8s.io/podset-slice-required-topology", RACK_LABEL)
    };

    w.create(sliced("six", 6));
    assert_says(&w.waits("six", "TopologyPlacementFailed"), "each 2 in one example.com/rack");
    w.create(sliced("four", 4));

    let nodes = w.runs("four", 4);
    assert!(nodes.chunks(2).all(|slice| rack(&slice[0]) == rack(&slice[1])), "{nodes:?}");
}

#[test]
fn a_pod_that_is_larger_than_its_template_is_moved_to_where_it_fits() {
    let w = World::new(2, 64);
    w.occupy("1-1", 4);
    w.create(job("train", 1, 4).without_controller());

    w.create(w.pod_of("train", "grown").limits(json!({GPU: "6"})));

    assert_eq!(w.bound("grown"), "1-2");
}

#[test]
fn a_gang_whose_real_pods_fit_nowhere_is_released_with_none_bound() {
    let w = World::new(1, 64);
    w.create(job("train", 2, 4).without_controller());

    w.create(w.pod_of("train", "grown").limits(json!({GPU: "6"})));

    w.becomes("train", "Evicted", "True NodeFailures");
    eventually(|| w.get("Job", "train")["spec"]["suspend"].take(), true);
    assert_eq!(w.node_of(&w.get("Pod", "grown")), None);
    w.delete("Pod", "grown");
    w.waits_saying("train", "2 pods of 6 nvidia.com/gpu");
    w.create(job("next", 1, 8));
    w.runs("next", 1);
}
