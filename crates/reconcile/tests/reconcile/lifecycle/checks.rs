//! Admission checks that another controller judges.

use super::*;

fn gated() -> World {
    let mut world = World::new(&[("a", "nodes", 16)], |_| {});
    world.nodes("a0 a1");
    world.require(json!([{"name": "gate"}]));
    world.submit(Api::Job, "train", 2);
    world.wait(5);
    world
}

fn ready() -> Value {
    json!({"state": "Ready"})
}

/// `train` runs, and `urgent` has its quota once its check has passed.
fn pledged() -> World {
    let mut world = gated();
    world.judge("train", ready());
    world.wait(5);
    world.put(Kind::Job, "urgent", urgent(job(2, 8)));
    world.wait(5);
    world.shows("urgent", "QuotaReserved", "True");
    world.shows("urgent", "ReservedAgainstVictims", "True");
    world
}

#[test]
fn a_job_holds_quota_and_nodes_until_its_check_passes() {
    let mut world = gated();
    world.submit(Api::Job, "later", 1);
    world.wait(4000);
    world.restart();
    assert_eq!([world.places("train"), world.places("later")], ["", ""]);
    world.shows("train", "QuotaReserved", "True");
    world.shows("train", "Admitted", "False");
    world.shows("later", "QuotaReserved", "False");
    world.judge("train", ready());
    assert_eq!(world.places("train"), "a0 a1");
    world.is_at_rest();
}

#[test]
fn a_check_applies_only_in_its_flavors() {
    let mut world = World::new(&[("a", "nodes", 8), ("b", "nodes", 8)], |_| {});
    world.nodes("a0 b0");
    world.require(json!([{"name": "gate", "onFlavors": ["b"]}]));
    ["first", "second"].into_iter().for_each(|name| world.submit(Api::Job, name, 1));
    assert_eq!([world.places("first"), world.places("second")], ["a0", ""]);
    assert!(world.workload("first")["status"]["admissionChecks"].is_null());
    world.judge("second", ready());
    assert_eq!(world.places("second"), "b0");
}

#[test]
fn victims_run_until_the_checks_of_their_preemptor_pass() {
    let mut world = pledged();
    world.is_at_rest();
    assert_eq!([world.places("train"), world.places("urgent")], ["a0 a1", ""]);
    world.judge("urgent", ready());
    assert_eq!([world.places("train"), world.places("urgent")], ["", "a0 a1"]);
    world.shows("train", "Evicted", "True Preempted");
    assert!(condition(world.workload("urgent"), "ReservedAgainstVictims").is_null());
}

#[test]
fn a_rejected_preemptor_evicts_nobody() {
    let mut world = pledged();
    world.judge("urgent", json!({"state": "Rejected"}));
    assert_eq!([world.places("train"), world.places("urgent")], ["a0 a1", ""]);
    world.shows("urgent", "QuotaReserved", "False");
    assert!(condition(world.workload("train"), "Evicted").is_null());
    world.is_at_rest();
}

#[test]
fn what_was_pledged_goes_to_nobody_else_when_the_victim_ends() {
    let mut world = pledged();
    world.submit(Api::Job, "later", 1);
    world.complete("train");
    world.wait(5);
    world.shows("later", "QuotaReserved", "False");
    world.shows("urgent", "Admitted", "False");
    world.judge("urgent", ready());
    assert_eq!(world.places("urgent"), "a0 a1");
}

#[test]
fn updates_are_applied_at_the_start_and_taken_back_at_the_stop() {
    let mut world = gated();
    world.node("a2", json!({"pool": "a", "zone": "x"}), json!({GPU: "16"}));
    let original = world.get(Kind::Job, "train")["spec"]["template"].take();
    let update = json!({
        "name": "main", "labels": {"vetted": "yes"}, "annotations": {"ticket": "7"}, "nodeSelector": {"zone": "x"},
        "tolerations": [{"key": "booked", "operator": "Exists"}],
    });
    world.judge("train", json!({"state": "Ready", "podSetUpdates": [update]}));
    assert_eq!(world.places("train"), "a2 a2");
    let Value::Object(started) = world.get(Kind::Job, "train")["spec"]["template"].take() else { panic!() };
    assert_eq!([&started["metadata"]["labels"]["vetted"], &started["metadata"]["annotations"]["ticket"]], ["yes", "7"]);
    assert_eq!(started["spec"]["nodeSelector"], json!({"pool": "a", "zone": "x"}));
    assert_eq!(started["spec"]["tolerations"], update["tolerations"]);
    world.is_at_rest();

    world.edit_workload("train", json!({"spec": {"active": false}}));
    assert_eq!(world.places("train"), "");
    let restored = world.get(Kind::Job, "train")["spec"]["template"].take();
    assert_eq!(
        [&restored["spec"], &restored["metadata"]["labels"]],
        [&original["spec"], &original["metadata"]["labels"]]
    );
    assert!(restored["metadata"]["annotations"].as_object().is_none_or(|all| all.is_empty()), "{restored}");
}

#[test]
fn an_update_that_conflicts_fails_the_start() {
    let mut world = gated();
    world.submit(Api::Job, "later", 2);
    world.judge("train", json!({"state": "Ready", "podSetUpdates": [{"name": "main", "nodeSelector": {"pool": "b"}}]}));
    assert_eq!(world.places("train"), "");
    world.shows("train", "Finished", "True FailedToStart");
    world.shows("later", "QuotaReserved", "True");
    world.is_at_rest();
}

#[test]
fn a_retry_gives_the_quota_back_for_its_delay() {
    for has_started in [false, true] {
        let mut world = gated();
        if has_started {
            world.judge("train", ready());
            assert_eq!(world.places("train"), "a0 a1");
        }
        world.judge("train", json!({"state": "Retry", "requeueAfterSeconds": 100}));
        assert_eq!(world.places("train"), "");
        world.shows("train", "Evicted", "True AdmissionCheck");
        world.restart();
        world.wait(94);
        world.shows("train", "QuotaReserved", "False");
        world.shows("train", "Requeued", "False AdmissionCheck");
        world.wait(1);
        world.shows("train", "QuotaReserved", "True");
        let check = &world.workload("train")["status"]["admissionChecks"][0];
        assert_eq!([&check["state"], &check["retryCount"]], [&json!("Pending"), &json!(1)]);
    }
}

#[test]
fn a_rejection_deactivates_until_someone_says_otherwise() {
    let mut world = gated();
    world.judge("train", ready());
    world.wait(5);
    world.judge("train", json!({"state": "Rejected", "message": "over budget"}));
    assert_eq!(world.places("train"), "");
    assert_eq!(world.workload("train")["spec"]["active"], false);
    world.shows("train", "Evicted", "True DeactivatedDueToAdmissionCheck");
    world.warns("AdmissionCheckRejected", "over budget");
    world.is_at_rest();
    world.edit_workload("train", json!({"spec": {"active": true}}));
    world.wait(5);
    world.shows("train", "QuotaReserved", "True");
    assert_eq!(world.workload("train")["status"]["admissionChecks"][0]["state"], "Pending");
}

#[test]
fn a_queue_on_hold_takes_back_only_what_is_not_admitted() {
    for (kind, name) in [(Kind::ClusterQueue, "all"), (Kind::LocalQueue, "main")] {
        let mut world = pledged();
        world.edit(kind, name, json!({"spec": {"stopPolicy": "Hold"}}));
        assert_eq!(world.places("train"), "a0 a1");
        world.shows("urgent", "QuotaReserved", "False");
        world.edit(kind, name, json!({"spec": {"stopPolicy": "HoldAndDrain"}}));
        assert_eq!(world.places("train"), "");
        world.edit(kind, name, json!({"spec": {"stopPolicy": "None"}}));
        world.wait(5);
        world.shows("urgent", "QuotaReserved", "True");
        world.edit(kind, name, json!({"spec": {"stopPolicy": "Hold"}}));
        world.wait(5);
        world.shows("urgent", "QuotaReserved", "False");
        world.is_at_rest();
    }
}

#[test]
fn a_missing_check_closes_its_queue() {
    let mut world = gated();
    world.delete(Kind::AdmissionCheck, "gate");
    world.says(Kind::ClusterQueue, "all", "AdmissionCheckNotFound", "gate");
}
