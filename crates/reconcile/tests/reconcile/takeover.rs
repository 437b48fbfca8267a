//! What a new leader finds, and must not disturb.

use muster_api::kinds::JobKind;
use muster_reconcile::{Event, Kind};
use serde_json::{Value, json};

use crate::bench::{Bench, GPU, brake, target};

/// Before the first decision, with a Job `train` that runs under another scheduler.
fn with_a_running_job() -> Bench {
    let mut bench = Bench::standing_by();
    bench.submit("train", GPU);
    let template = json!({"metadata": {"labels": {"kueue.x-k8s.io/podset": "main"}}, "spec": {"schedulerName": null}});
    bench.edit(Kind::Job, "train", json!({"spec": {"suspend": false, "template": template}}));
    bench
}

fn owner(kind: &str, name: &str) -> Value {
    json!([{"apiVersion": "batch/v1", "kind": kind, "name": name, "uid": format!("uid-{name}"), "controller": true}])
}

/// A Workload of `train` that has been given quota.
fn add_workload(bench: &mut Bench, name: &str, condition: &str, checks: Value) {
    let template = bench.get(&target(Kind::Job, "train"))["spec"]["template"].take();
    let conditions = ["QuotaReserved", condition].map(|kind| {
        json!({"type": kind, "status": "True", "reason": kind, "message": "", "lastTransitionTime": "1970-01-01T00:00:00Z"})
    });
    let assignment = json!({"name": "main", "count": 1, "flavors": {GPU: "any"}, "resourceUsage": {GPU: "1"}});
    let admission = json!({"clusterQueue": "all", "podSetAssignments": [assignment]});
    let workload = json!({
        "metadata": {"ownerReferences": owner("Job", "train")},
        "spec": {"queueName": "main", "podSets": [{"name": "main", "count": 1, "template": template}]},
        "status": {"admission": admission, "conditions": conditions, "admissionChecks": checks},
    });
    bench.create(Kind::Workload, name, workload);
}

fn goes_on(bench: &mut Bench) -> bool {
    bench.settle();
    bench.is_started("train")
}

#[test]
fn a_job_that_seems_to_have_no_workload_goes_on_while_that_is_in_doubt() {
    let mut bench = with_a_running_job();
    bench.tell(Event::Served(Kind::Workload, false));
    bench.tell(Event::Synced);
    assert!(goes_on(&mut bench));

    bench.create(Kind::ConfigMap, "muster-brake", json!({}));
    bench.tell(Event::Served(Kind::Workload, true));
    assert!(goes_on(&mut bench));

    bench.delete(&brake());
    let stop = bench.next_write().unwrap();
    bench.complete(&stop);
    assert!(!bench.is_started("train"));
}

#[test]
fn a_part_of_a_larger_job_is_left_to_its_parent() {
    for (parent, is_left_alone) in [("JobSet", true), ("CronJob", false)] {
        let mut bench = with_a_running_job();
        bench.edit(Kind::Job, "train", json!({"metadata": {"ownerReferences": owner(parent, "parent")}}));
        bench.tell(Event::Synced);
        assert_eq!(bench.settle().is_empty(), is_left_alone, "{parent}");
    }
}

#[test]
fn the_workload_of_a_stateful_set_may_have_an_older_form_of_name() {
    let mut bench = Bench::standing_by();
    let kind = Kind::from(JobKind::built_in().find(|kind| kind.kind == "StatefulSet").unwrap());
    let parent = json!({"kueue.x-k8s.io/pod-suspending-parent": "statefulset"});
    let template = json!({"metadata": {"annotations": parent}, "spec": {"containers": [{"name": "main"}]}});
    let labels = json!({"kueue.x-k8s.io/queue-name": "main"});
    bench.create(kind, "web", json!({"metadata": {"labels": labels}, "spec": {"template": template}}));
    let uid = bench.get(&target(kind, "web"))["metadata"]["uid"].take();
    let owners = json!([{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "web", "uid": uid}]);
    let spec = json!({"queueName": "main", "podSets": [{"name": "main", "count": 1, "template": template}]});
    bench.create(Kind::Workload, "older", json!({"metadata": {"ownerReferences": owners}, "spec": spec}));
    bench.tell(Event::Synced);

    let written: Vec<_> = bench.settle().into_iter().filter(|each| each.kind == Kind::Workload).collect();
    assert!(!written.is_empty() && written.iter().all(|each| *each == target(Kind::Workload, "older")), "{written:?}");
}

#[test]
fn of_several_workloads_the_one_that_holds_quota_is_the_jobs() {
    let mut bench = with_a_running_job();
    add_workload(&mut bench, "a-replaced-slice", "Finished", json!([]));
    add_workload(&mut bench, "b-live-slice", "Admitted", json!([]));
    bench.tell(Event::Synced);

    assert!(!bench.settle().contains(&target(Kind::Job, "train")));
}

#[test]
fn a_reservation_whose_checks_have_not_passed_is_not_an_admission() {
    let mut bench = Bench::standing_by();
    let checks = json!({"spec": {"admissionChecksStrategy": {"admissionChecks": [{"name": "provision"}]}}});
    bench.edit(Kind::ClusterQueue, "all", checks);
    bench.submit("train", GPU);
    let check =
        json!({"name": "provision", "state": "Pending", "message": "", "lastTransitionTime": "1970-01-01T00:00:00Z"});
    add_workload(&mut bench, "reserved", "PodsReady", json!([check]));
    bench.tell(Event::Synced);

    assert!(!goes_on(&mut bench));
    let status = bench.get(&target(Kind::Workload, "reserved"))["status"].take();
    let admitted = status["conditions"].as_array().unwrap().iter().find(|each| each["type"] == "Admitted").unwrap();
    assert_eq!(
        [&status["admission"]["clusterQueue"], &admitted["status"], &admitted["reason"]],
        ["all", "False", "UnsatisfiedChecks"]
    );
}

#[test]
fn nodes_that_were_lost_before_the_first_look_trip_the_brake() {
    let mut bench = with_a_running_job();
    add_workload(&mut bench, "admitted", "Admitted", json!([]));
    for (name, status, time) in
        [("a", "Unknown", "16:00"), ("b", "Unknown", "16:30"), ("old", "Unknown", "01:00"), ("new", "False", "16:40")]
    {
        let ready = json!({"type": "Ready", "status": status, "lastTransitionTime": format!("1970-01-01T00:{time}Z")});
        bench.create(Kind::Node, name, json!({"status": {"conditions": [ready]}}));
    }
    for node in ["c", "d", "e"] {
        let pod = json!({"metadata": {"ownerReferences": owner("Job", "train")}, "spec": {"nodeName": node, "containers": []}});
        bench.create(Kind::Pod, node, pod);
    }
    bench.tell(Event::Synced);

    bench.settle();
    assert_eq!(bench.reconciler.brake_reason(), Some("5 of 6 nodes were lost at once"));
}
