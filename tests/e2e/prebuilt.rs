//! Workloads that somebody else has made.

use crate::fixture::*;

#[test]
fn a_workload_with_no_job_is_admitted_on_quota_alone_and_says_so() {
    let w = World::empty().with_queue(json!({GPU: 8}));
    w.create(workload("first", 1, 8));
    assert_says(&message(&w.admits("first"), "Admitted"), "on quota alone: it has no job");
    w.create(workload("second", 1, 8));
    w.waits("second", "WaitingForQuota");

    w.delete("Workload", "first");
    w.admits("second");
}

#[test]
fn a_job_adopts_a_workload_that_was_admitted_before_it() {
    let w = World::new(2, 16);
    w.create(workload("prebuilt", 2, 8));
    w.admits("prebuilt");

    let created = w.create(job("train", 2, 8).label(PREBUILT, "prebuilt"));

    let nodes = w.runs("train", 2);
    assert_ne!(nodes[0], nodes[1]);
    let workloads = w.list("Workload");
    assert_eq!(workloads.len(), 1);
    assert_eq!(workloads[0]["metadata"]["ownerReferences"][0]["uid"], created["metadata"]["uid"]);
    eventually(|| message(&w.workload("prebuilt"), "Admitted").contains("on quota alone"), false);
    w.finish("train");
    w.becomes("prebuilt", "Finished", "True Succeeded");
}

#[test]
fn a_job_waits_for_its_prebuilt_workload() {
    let w = World::new(1, 8);
    w.create(job("train", 1, 8).label(PREBUILT, "prebuilt"));
    assert_says(&w.records("Job", "MissingWorkload"), "prebuilt does not exist");
    assert_eq!(w.list("Workload").len(), 0);

    w.create(workload("prebuilt", 1, 8));
    w.runs("train", 1);
}

#[test]
fn quota_that_was_granted_without_nodes_does_not_start_a_job_that_has_none() {
    let w = World::new(2, 16);
    w.occupy("1-1", 1);
    w.create(workload("prebuilt", 2, 8));
    w.admits("prebuilt");

    w.create(job("train", 2, 8).label(PREBUILT, "prebuilt"));

    w.waits("prebuilt", "TopologyPlacementFailed");
    assert_eq!(w.get("Job", "train")["metadata"]["generation"], 1);
    w.delete("Pod", "tenant-1-1");
    w.runs("train", 2);
}

#[test]
fn a_prebuilt_workload_that_differs_from_its_job_is_out_of_sync() {
    let w = World::new(2, 16);
    w.create(workload("prebuilt", 1, 1));
    w.admits("prebuilt");

    w.create(job("train", 2, 8).label(PREBUILT, "prebuilt"));

    w.becomes("prebuilt", "Finished", "True OutOfSync");
    w.uses(GPU, "0");
    assert_eq!(w.get("Job", "train")["metadata"]["generation"], 1);
}

#[test]
fn what_a_job_asks_for_holds_though_its_prebuilt_workload_does_not_say_so() {
    let w = World::empty().with_nodes(2, 1).with_topology(&[RACK_LABEL], 16);
    w.create(workload("prebuilt", 2, 8));
    w.admits("prebuilt");

    let gate = "kueue.x-k8s.io/admission-gated-by";
    let train = job("train", 2, 8).label(PREBUILT, "prebuilt").annotation(gate, "example.com/review");
    w.create(train.pod_annotation("kueue.x-k8s.io/podset-required-topology", RACK_LABEL));

    w.waits("prebuilt", "AdmissionGated");
    w.patch("Job", "train", json!({"metadata": {"annotations": {gate: null}}}));
    assert_says(&w.waits("prebuilt", "TopologyPlacementFailed"), "in one");
    let workload = w.workload("prebuilt");
    assert_eq!(workload["metadata"]["finalizers"], json!(["kueue.x-k8s.io/resource-in-use"]));
    assert_eq!(message(&workload, "Evicted"), "");
}

#[test]
fn another_controller_may_make_the_workload_of_a_job_that_names_no_queue() {
    let w = World::new(1, 8);
    let job = w.create(job("theirs", 1, 8).unqueued().set("spec.suspend", true));
    let uid = job["metadata"]["uid"].as_str().unwrap();
    let owner = json!([{"apiVersion": "batch/v1", "kind": "Job", "name": "theirs", "uid": uid, "controller": true}]);

    w.create(workload("made", 1, 4).label("kueue.x-k8s.io/job-uid", uid).set("metadata.ownerReferences", owner));
    w.create(workload("copied", 1, 4).label("kueue.x-k8s.io/job-uid", uid));

    w.counts(0, 2);
}
