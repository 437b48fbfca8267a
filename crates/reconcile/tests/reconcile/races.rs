//! Watches and replies that overtake one another.

use muster_reconcile::{Action, Kind, Outcome, Patch};
use serde_json::{Value, json};

use crate::bench::{Bench, GPU, target};

#[test]
fn a_watch_event_that_is_older_than_a_reply_undoes_nothing() {
    let mut bench = Bench::new();
    bench.submit("job", GPU);
    let mut versions = vec![(Kind::Job, bench.get(&target(Kind::Job, "job")))];
    while let Some(write) = bench.next_write() {
        bench.complete(&write);
        versions.push((write.target.kind, bench.get(&write.target)));
    }
    assert!(bench.is_started("job"));

    for (kind, object) in versions {
        bench.show(kind, &object);
        assert_eq!(bench.next_write(), None);
    }
}

#[test]
fn a_watch_event_that_comes_before_its_reply_causes_no_second_write() {
    let mut bench = Bench::new();
    bench.submit("job", GPU);
    let mut writes = 0;
    while let Some(write) = bench.next_write() {
        let outcome = bench.perform(&write);
        bench.show(write.target.kind, &bench.get(&write.target));
        assert_eq!(bench.next_write(), None);
        bench.reply(&write, outcome);
        writes += 1;
    }
    assert_eq!((writes, bench.is_started("job")), (3, true));
}

#[test]
fn a_reply_that_comes_after_the_deletion_brings_nothing_back() {
    for delayed in 0..3 {
        let mut bench = Bench::new();
        bench.submit("gone", GPU);
        let mut write = bench.next_write().unwrap();
        let workload = write.target.clone();
        for _ in 0..delayed {
            bench.complete(&write);
            write = bench.next_write().unwrap();
        }

        let outcome = bench.perform(&write);
        bench.delete(&target(Kind::Job, "gone"));
        bench.delete(&workload);
        bench.reply(&write, outcome);

        assert_eq!(bench.next_write(), None, "after write {delayed}");
        bench.submit("next", GPU);
        bench.settle();
        assert!(bench.is_started("next"), "after write {delayed}");
    }
}

#[test]
fn an_admission_whose_reply_was_lost_is_not_given_to_another() {
    let mut bench = Bench::new();
    bench.submit("first", GPU);
    let create = bench.next_write().unwrap();
    bench.complete(&create);
    let admit = bench.next_write().unwrap();
    bench.perform(&admit);
    bench.reply(&admit, Outcome::Failed("timed out".to_owned()));

    bench.submit("second", GPU);
    bench.settle();
    bench.show(Kind::Workload, &bench.get(&admit.target));
    bench.settle();

    assert_eq!(["first", "second"].map(|job| bench.is_started(job)), [true, false]);
}

#[test]
fn the_workload_of_a_job_that_is_being_orphaned_is_finished_and_not_deleted() {
    let mut bench = Bench::new();
    bench.submit("job", GPU);
    let workload = bench.settle().remove(0);

    let deleting = json!({"deletionTimestamp": "1970-01-01T00:16:40Z", "finalizers": ["orphan"]});
    bench.edit(Kind::Job, "job", json!({"metadata": deleting}));
    bench.settle();

    assert!(bench.get(&workload)["status"].to_string().contains("OwnerNotFound"));
}

#[test]
fn a_pod_that_is_seen_before_its_job_is_not_taken_for_a_lone_one() {
    let mut bench = Bench::new();
    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "job", "uid": "uid-job", "controller": true});
    let spec = json!({"schedulerName": "muster", "containers": [{"name": "main"}]});
    bench.create(Kind::Pod, "pod", json!({"metadata": {"ownerReferences": [owner]}, "spec": spec}));
    assert_eq!(bench.next_write(), None);

    bench.create(Kind::Job, "job", json!({"spec": {"template": {"spec": spec}}}));

    assert!(matches!(bench.next_write().unwrap().action, Action::Bind { .. }));
}

fn lone_pod() -> Value {
    let container = json!({"name": "main", "resources": {"requests": {GPU: "1"}}});
    json!({"spec": {"schedulerName": "muster", "containers": [container]}})
}

#[test]
fn a_bind_whose_outcome_is_unclear_keeps_its_room_and_its_node() {
    let mut bench = Bench::new();
    bench.create(Kind::Pod, "pod", lone_pod());
    let bind = bench.next_write().unwrap();
    bench.reply(&bind, Outcome::Failed("timed out".to_owned()));
    bench.submit("job", GPU);
    bench.settle();

    for _ in 0..8 {
        let (again, _) = bench.await_write();
        assert_eq!(again, bind);
        bench.reply(&again, Outcome::Outdated);
    }
    assert!(!bench.is_started("job"));
}

#[test]
fn a_bind_is_not_sent_to_a_node_that_was_cordoned_while_it_waited() {
    let mut bench = Bench::new();
    bench.create(Kind::Pod, "pod", lone_pod());
    bench.decide();

    bench.edit(Kind::Node, "node", json!({"spec": {"unschedulable": true}}));

    let (write, _) = bench.await_write();
    assert!(
        matches!(&write.action, Action::PatchStatus(Patch::Strategic(patch)) if patch.to_string().contains("cordoned")),
        "{write:?}"
    );
}

#[test]
fn a_workload_that_came_and_went_unseen_by_the_watch_is_made_again() {
    let mut bench = Bench::new();
    bench.submit("job", GPU);
    let create = bench.next_write().unwrap();
    bench.complete(&create);
    let admit = bench.next_write().unwrap();

    bench.reply(&admit, Outcome::Gone);

    assert_eq!(bench.await_write().0, create);
}
