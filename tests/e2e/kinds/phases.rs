//! Pods that come in phases, and pod sets that must be placed with regard to each other.

use std::collections::BTreeSet;

use super::*;

const GROUP_NAME: &str = "kueue.x-k8s.io/podset-group-name";

fn after(mut job: Value, other: &str, status: &str) -> Value {
    job["dependsOn"] = json!([{"name": other, "status": status}]);
    job
}

/// How many racks some nodes are in.
fn racks(w: &World, nodes: &[String]) -> usize {
    nodes.iter().map(|node| w.rack(node).to_string()).collect::<BTreeSet<_>>().len()
}

/// Nobody else gets any of the room, though some of it is empty.
#[track_caller]
fn assert_is_full(w: &World) {
    w.create(w.lone_pod("intruder", 1));
    w.reaches("Pod", "intruder", "PodScheduled", "False Unschedulable");
}

// https://github.com/volcano-sh/volcano/issues/2226
#[test]
fn room_is_held_for_a_master_that_waits_for_its_workers() {
    let w = world(1, 9);
    let operator = submit(
        &w,
        "JobSet",
        jobset([replicated("workers", 8, 8), after(replicated("master", 1, 8), "workers", "Ready")]),
    );
    w.admits("subject");
    assert_is_full(&w);
    assert_eq!(BTreeSet::from_iter(operator.runs(9)).len(), 9);
}

#[test]
fn jobs_that_start_in_order_all_have_room_from_the_start() {
    let w = world(1, 3);
    let jobs = jobset(["a", "b", "c"].map(|name| replicated(name, 1, 8)))
        .set("spec.startupPolicy.startupPolicyOrder", "InOrder");
    let operator = submit(&w, "JobSet", jobs);
    w.admits("subject");
    assert_is_full(&w);
    operator.runs(3);
}

/// Each phase is its pods and their GPUs. Two nodes hold either, and not both.
fn needs_room_for_its_peak(first: (u32, u64), second: (u32, u64)) {
    let (mut muster, w) = OwnMuster::start("");
    let w = w.with_nodes(1, 2).with_queue(json!({GPU: 16}));
    let jobs =
        [replicated("first", first.0, first.1), after(replicated("second", second.0, second.1), "first", "Complete")];
    let operator = submit(&w, "JobSet", jobset(jobs));
    operator.runs(first.0 as usize);
    muster.restart();
    assert_is_full(&w);

    operator.pods().iter().for_each(|pod| w.end_pod(pod));
    w.report("JobSet", "subject", json!({"replicatedJobsStatus": [{"name": "first", "succeeded": 1}]}));
    operator.runs(second.0 as usize);
    muster.restart();
    w.catch_up_on_pods();
    w.uses(GPU, "16");
    assert_eq!(
        [state(&w.workload("subject"), "Evicted"), state(&w.get("Pod", "intruder"), "PodScheduled")],
        ["- -", "False Unschedulable"]
    );
    w.kill_pod("intruder");
}

#[test]
fn small_pods_run_in_the_room_of_the_large_ones_that_follow() {
    needs_room_for_its_peak((3, 4), (2, 8));
}

#[test]
fn small_pods_run_in_the_room_of_the_large_ones_before_them() {
    needs_room_for_its_peak((2, 8), (7, 2));
}

#[test]
fn an_exclusive_job_goes_only_to_a_rack_that_has_room_for_its_followers() {
    let w = world(3, 2);
    w.occupy("1-2", 8);
    let mut workers = replicated("workers", 4, 4);
    workers["replicas"] = json!(2);
    let exclusive = jobset([workers]).annotation("alpha.jobset.sigs.k8s.io/exclusive-topology", RACK_LABEL);
    let nodes = submit(&w, "JobSet", exclusive).runs(8);
    assert_eq!([racks(&w, &nodes[..4]), racks(&w, &nodes[4..]), racks(&w, &nodes)], [1, 1, 2]);
    assert_eq!(w.workload("subject")["status"]["admission"]["podSetAssignments"][0]["count"], 8);
}

#[test]
fn exclusive_groups_never_share_a_rack_though_they_would_fit_in_one() {
    let w = world(2, 2);
    let exclusive = leader_worker_set(3, 2, 2).annotation("leaderworkerset.sigs.k8s.io/exclusive-topology", RACK_LABEL);
    let operator = submit(&w, "LeaderWorkerSet", exclusive);
    let nodes = until(|| operator.tend().into_iter().flatten().collect::<Vec<_>>(), |nodes| nodes.len() == 4);
    assert_eq!([racks(&w, &nodes[..2]), racks(&w, &nodes[2..]), racks(&w, &nodes)], [1, 1, 2]);
    w.counts(1, 2);
}

/// All its pods are deleted and slow to go, while an equal job waits.
fn restarts_in_place(kind: &str, manifest: Manifest) {
    let w = world(1, 2);
    let operator = submit(&w, kind, manifest);
    operator.runs(2);
    w.create(job("rival", 2, 8));
    w.waits("rival", "WaitingForQuota");
    for pod in operator.pods() {
        w.patch("Pod", name(&pod), json!({"metadata": {"annotations": {muster_sandbox::STOP_TIME: "1h"}}}));
        w.delete("Pod", name(&pod));
    }
    w.becomes("subject", "Repairing", "True SlotsMissing");
    operator.pods().iter().for_each(|pod| w.kill_pod(name(pod)));
    w.becomes("subject", "Repairing", "False Repaired");

    assert_is_full(&w);
    operator.runs(2);
    assert_eq!(state(&w.workload("subject"), "Evicted"), "- -");
}

#[test]
fn a_restarted_jobset_keeps_its_room() {
    restarts_in_place("JobSet", jobset([replicated("workers", 2, 8)]));
}

#[test]
fn a_restarted_group_keeps_its_room() {
    restarts_in_place("LeaderWorkerSet", leader_worker_set(1, 2, 8));
}

fn in_one_rack(mut job: Value) -> Value {
    job["template"]["spec"]["template"]["metadata"] =
        json!({"annotations": {GROUP_NAME: "all", REQUIRED_TOPOLOGY: RACK_LABEL}});
    job
}

// https://github.com/kubernetes-sigs/kueue/issues/15373
#[test]
fn a_group_goes_to_the_rack_that_has_a_node_for_its_leader() {
    let w = World::empty().with_nodes(2, 3).with_topology(&[RACK_LABEL, HOSTNAME], 48);
    let mut leader = in_one_rack(replicated("leader", 1, 8));
    leader["template"]["spec"]["template"]["spec"]["nodeSelector"] = json!({HOSTNAME: w.node("2-3")});
    let nodes = submit(&w, "JobSet", jobset([leader, in_one_rack(replicated("workers", 2, 8))])).runs(3);
    assert_eq!(nodes, ["2-3", "2-1", "2-2"]);
}

// https://github.com/kubernetes-sigs/kueue/issues/11953
#[test]
fn a_group_of_two_large_pod_sets_shares_a_domain() {
    let w = World::empty().with_nodes(2, 8).with_topology(&[RACK_LABEL, HOSTNAME], 128);
    w.occupy("1-1", 8);
    let nodes =
        submit(&w, "JobSet", jobset(["trainer", "rollout"].map(|name| in_one_rack(replicated(name, 4, 8))))).runs(8);
    assert!(nodes.iter().all(|node| node.starts_with("2-")), "{nodes:?}");
}

// https://github.com/ray-project/kuberay/issues/5301
#[test]
fn a_ray_cluster_that_cannot_get_its_gang_waits_with_no_pods() {
    let w = World::new(2, 64);
    let operator = submit(&w, "RayCluster", subject("RayCluster", ray_cluster(2)));
    w.waits("subject", "TopologyPlacementFailed");
    let before = w.versions(&["RayCluster", "Workload"]);
    w.catch_up_on_jobs();
    assert_eq!((operator.tend(), w.versions(&["RayCluster", "Workload"])), (Vec::new(), before));
}

#[test]
fn a_pod_beyond_what_was_admitted_is_not_bound_and_says_so() {
    let w = world(1, 3);
    let operator = submit(&w, "RayCluster", subject("RayCluster", ray_cluster(1)));
    operator.runs(2);
    let template = w.get("RayCluster", "subject")["spec"]["workerGroupSpecs"][0]["template"].take();
    w.create(Manifest(template).set("kind", "Pod").set("metadata.name", "extra"));
    assert_says(&w.reaches("Pod", "extra", "PodScheduled", "False Unsupported"), "no slot is left");
}
