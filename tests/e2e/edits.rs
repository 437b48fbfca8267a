//! Users who change or delete a Job or its Workload.

use crate::fixture::*;

fn in_queue(name: Option<&str>) -> Value {
    json!({"metadata": {"labels": {QUEUE_NAME: name}}})
}

#[test]
fn deleting_a_running_job_frees_its_quota_and_its_nodes() {
    let w = World::new(1, 8);
    for propagation in ["Background", "Foreground"] {
        w.create(job("train", 1, 8));
        w.runs("train", 1);
        w.delete_with("Job", "train", propagation);
        w.loses("Job", "train");
        eventually(|| w.list("Workload").len() + w.pods("train").len(), 0);
    }
    w.create(job("next", 1, 8));
    w.runs("next", 1);
}

#[test]
fn orphaned_pods_keep_their_node_but_no_quota() {
    let w = World::new(1, 8);
    w.create(job("train", 1, 8));
    w.runs("train", 1);
    let (workload, pod) = (w.workload("train"), w.pods("train").remove(0));

    w.delete_with("Job", "train", "Orphan");
    w.loses("Job", "train");

    // The garbage collector learns of new kinds only now and then, and deletes what it failed to orphan meanwhile.
    until(|| w.workload(name(&workload)), |now| now.is_null() || state(now, "Finished") == "True OwnerNotFound");
    w.create(job("next", 1, 8));
    w.waits("next", "TopologyPlacementFailed");
    w.end_pod(&pod);
    w.runs("next", 1);
}

#[test]
fn a_job_whose_workload_is_deleted_is_stopped_and_queued_anew() {
    let w = World::new(1, 8);
    w.create(job("train", 1, 8));
    w.runs("train", 1);
    let old = w.workload("train");
    w.create(job("next", 1, 8));
    w.waits("next", "WaitingForQuota");

    w.delete("Workload", name(&old));

    w.runs("next", 1);
    w.waits("train", "WaitingForQuota");
    assert_ne!(w.workload("train")["metadata"]["uid"], old["metadata"]["uid"]);
    w.delete("Job", "next");
    w.runs("train", 1);
}

#[test]
fn a_waiting_job_can_be_resized_and_moved_to_another_queue() {
    let w = World::new(4, 16);
    w.create(job("train", 4, 8).queue("typo"));
    w.waits("train", "Misconfigured");

    w.patch("Job", "train", in_queue(Some("main")));
    assert_says(&w.waits("train", "ExceedsMaxQuota"), "needs 32 ");
    w.patch("Job", "train", json!({"spec": {"parallelism": 3}}));
    w.waits_saying("train", "needs 24 ");
    w.patch("Job", "train", json!({"spec": {"parallelism": 2}}));

    w.runs("train", 2);
    w.counts(0, 1);
}

#[test]
fn a_running_job_that_is_made_larger_goes_through_the_queue_again() {
    let w = World::new(3, 16);
    w.create(job("train", 1, 8).set("spec.completions", 10));
    w.runs("train", 1);

    w.patch("Job", "train", json!({"spec": {"parallelism": 3}}));

    w.waits("train", "ExceedsMaxQuota");
    assert_eq!(w.pods("train").len(), 0);
    w.patch("Job", "train", json!({"spec": {"parallelism": 2}}));
    w.runs("train", 2);
    w.uses(GPU, "16");
}

#[test]
fn a_job_scaled_to_zero_holds_nothing() {
    let w = World::new(1, 8);
    w.create(job("train", 1, 8));
    w.runs("train", 1);

    w.patch("Job", "train", json!({"spec": {"parallelism": 0}}));

    w.create(job("next", 1, 8));
    w.runs("next", 1);
    w.patch("Job", "train", json!({"spec": {"parallelism": 1}}));
    w.waits("train", "WaitingForQuota");
}

#[test]
fn a_job_that_its_user_suspends_while_admitted_is_started_again() {
    let w = World::new(1, 8);
    w.create(job("train", 1, 8));
    w.runs("train", 1);

    w.patch("Job", "train", json!({"spec": {"suspend": true}}));

    eventually(|| w.get("Job", "train")["spec"]["suspend"].take(), false);
    w.runs("train", 1);
}

#[test]
fn a_running_job_cannot_leave_its_queue() {
    let w = World::new(1, 8);
    w.create(job("train", 1, 8));
    w.runs("train", 1);

    for queue in [Some("other"), None] {
        assert_says(w.try_patch("Job", "train", in_queue(queue)).refusal(), QUEUE_NAME);
    }
}

#[test]
fn a_waiting_job_that_its_user_resumes_gets_no_pod_bound() {
    let w = World::new(2, 8);
    w.create(job("running", 1, 8));
    w.runs("running", 1);
    w.create(job("eager", 1, 8).without_controller());
    w.waits("eager", "WaitingForQuota");

    let resumed = w.patch("Job", "eager", json!({"spec": {"suspend": false}}));
    w.create(pod_from(&resumed, "stowaway"));

    eventually(|| w.get("Job", "eager")["spec"]["suspend"].take(), true);
    w.catch_up_on_pods();
    assert_eq!(w.node_of(&w.get("Pod", "stowaway")), None);
    w.waits("eager", "WaitingForQuota");
}

#[test]
fn a_job_that_was_resumed_too_early_still_starts_in_its_turn() {
    let w = World::new(2, 8);
    w.create(job("running", 1, 8));
    w.runs("running", 1);
    w.create(job("eager", 1, 8));
    w.waits("eager", "WaitingForQuota");

    w.patch("Job", "eager", json!({"spec": {"suspend": false}}));
    eventually(|| w.get("Job", "eager")["spec"]["suspend"].take(), true);
    w.delete("Job", "running");

    w.runs("eager", 1);
    assert_eq!(w.pods("eager")[0]["spec"]["nodeSelector"], json!({POOL: w.name}));
}

#[test]
fn a_job_that_is_suspended_and_moved_in_one_edit_goes_through_its_new_queue() {
    let w = World::new(1, 8);
    w.create(job("train", 1, 8));
    w.runs("train", 1);

    let mut edit = in_queue(Some("elsewhere"));
    edit["spec"] = json!({"suspend": true});
    w.patch("Job", "train", edit);

    w.waits_saying("train", "LocalQueue elsewhere does not exist");
}

#[test]
fn a_job_that_shrinks_after_some_pods_succeeded_is_charged_for_the_rest() {
    let w = World::new(1, 8);
    w.create(job("train", 4, 2));
    w.runs("train", 4);
    w.pods("train")[..2].iter().for_each(|pod| w.end_pod(pod));
    w.uses(GPU, "4");
    let workload = w.workload("train");
    w.patch("Workload", name(&workload), json!({"spec": {"active": false}}));
    w.waits("train", "OnHold");

    w.patch("Job", "train", json!({"spec": {"parallelism": 2}}));
    eventually(|| w.workload("train")["spec"]["podSets"][0]["count"].clone(), 2);
    w.patch("Workload", name(&workload), json!({"spec": {"active": true}}));

    assert_eq!(w.admits("train")["status"]["admission"]["podSetAssignments"][0]["count"], 2);
    w.runs("train", 2);
}
