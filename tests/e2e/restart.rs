//! Killing Muster loses nothing.

use crate::fixture::*;

const CONFIG: &str = "repairGrace: 1h";

#[test]
fn a_restart_disturbs_and_rewrites_nothing() {
    let (mut muster, w) = OwnMuster::start(CONFIG);
    let w = w.with_nodes(1, 4).with_topology(&[RACK_LABEL, HOSTNAME], 40);
    w.create(job("running", 3, 4).indexed());
    w.runs("running", 3);
    w.create(job("unfilled", 1, 8).without_controller());
    let pod = w.pod_of("unfilled", "late");
    w.create(job("partial", 3, 8).annotation("kueue.x-k8s.io/job-min-parallelism", "1"));
    w.runs("partial", 1);
    for (name, pods, reason) in [("no-room", 1, "TopologyPlacementFailed"), ("no-quota", 2, "WaitingForQuota")] {
        w.create(job(name, pods, 8));
        w.waits(name, reason);
    }
    w.create(w.lone_pod("lone", 8));
    w.reaches("Pod", "lone", "PodScheduled", "False Unschedulable");
    w.counts(2, 3);
    let generations =
        || w.list("Job").iter().map(|job| job["metadata"]["generation"].clone()).max_by_key(Value::as_u64);
    let kinds = ["Workload", "Pod", "LocalQueue"];
    let before = (w.versions(&kinds), w.get("ClusterQueue", &w.name), generations());

    muster.restart();
    w.catch_up_on_jobs();
    w.catch_up_on_pods();

    assert_eq!((w.versions(&kinds), w.get("ClusterQueue", &w.name), generations()), before);
    w.create(pod);
    let slice = w.workload("unfilled")["status"]["admission"]["podSetAssignments"][0]["topologyAssignment"].take();
    assert_eq!(slice["slices"][0]["valuesPerLevel"][0]["universal"], w.node(&w.bound("late")));
}

#[test]
fn being_killed_amid_admissions_overdraws_nothing() {
    let (mut muster, w) = OwnMuster::start(CONFIG);
    let w = w.with_nodes(1, 5).with_queue(json!({GPU: 64}));
    for index in 0..12 {
        w.create(job(&format!("job-{index:02}"), 2, 2));
        if index % 4 == 3 {
            muster.restart();
        }
    }

    w.counts(2, 10);
    let admitted = w.list("Workload").into_iter().filter(|each| state(each, "Admitted") == "True Admitted");
    let owner = |workload: Value| workload["metadata"]["ownerReferences"][0]["name"].as_str().unwrap().to_owned();
    let mut nodes: Vec<String> = admitted.flat_map(|workload| w.runs(&owner(workload), 2)).collect();
    nodes.sort();
    assert_eq!(nodes.chunk_by(|a, b| a == b).map(<[_]>::len).collect::<Vec<_>>(), [4; 5]);
    assert!(w.list("Workload").iter().all(|workload| state(workload, "Evicted") == "- -"));
}

#[test]
fn what_happened_while_muster_was_down_is_caught_up_on() {
    let (mut muster, w) = OwnMuster::start(CONFIG);
    let w = w.with_nodes(1, 3).with_queue(json!({GPU: 24}));
    let template = w.create(job("survivor", 1, 8))["spec"]["template"].take();
    ["finished", "deleted"].iter().for_each(|name| _ = w.create(job(name, 1, 8)));
    ["survivor", "finished", "deleted"].iter().for_each(|name| _ = w.runs(name, 1));
    w.create(job("next", 2, 8));
    w.waits("next", "WaitingForQuota");

    muster.kill();
    w.finish("finished");
    w.delete("Job", "deleted");
    until(|| state(&w.get("Job", "finished"), "Complete"), |state| state.starts_with("True"));
    muster.restart();

    w.runs("next", 2);
    w.becomes("finished", "Finished", "True Succeeded");
    eventually(|| w.workload("deleted"), Value::Null);
    w.patch("Workload", name(&w.workload("survivor")), json!({"spec": {"active": false}}));
    w.waits("survivor", "OnHold");
    assert_eq!(w.get("Job", "survivor")["spec"]["template"], template);
}

// https://github.com/kubernetes-sigs/kueue/issues/5244
#[test]
fn with_muster_down_other_jobs_go_on_and_queued_ones_cannot_start() {
    let (muster, w) = OwnMuster::start(CONFIG);
    w.create(job("waiting", 1, 1));
    muster.kill();

    w.create(job("unrelated", 1, 1).unqueued());

    eventually(|| w.pods("unrelated").len(), 1);
    assert_says(w.rehearse(job("queued", 1, 1)).refusal(), "muster.dev");
    assert_says(w.try_patch("Job", "waiting", json!({"spec": {"suspend": false}})).refusal(), "muster.dev");
}
