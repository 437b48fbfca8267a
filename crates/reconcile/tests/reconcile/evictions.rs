//! The order of the writes that carry out a preemption.

use muster_reconcile::{Action, Kind, Outcome, Write};
use serde_json::json;

use crate::bench::{Bench, GPU, brake, target};

/// `victim` has started, and the next write, which is returned, records the plan of `urgent`.
fn about_to_record_a_plan() -> (Bench, Write) {
    let mut bench = Bench::new();
    bench.edit(Kind::ClusterQueue, "all", json!({"spec": {"preemption": {"withinClusterQueue": "LowerPriority"}}}));
    bench.create(Kind::WorkloadPriorityClass, "high", json!({"value": 9}));
    bench.submit("victim", GPU);
    bench.settle();
    bench.submit("urgent", GPU);
    bench.edit(Kind::Job, "urgent", json!({"metadata": {"labels": {"kueue.x-k8s.io/priority-class": "high"}}}));
    let creation = bench.next_write().unwrap();
    assert!(matches!(creation.action, Action::Create(_)));
    assert_eq!(bench.next_write(), None);
    bench.complete(&creation);
    let record = bench.next_write().unwrap();
    assert!(format!("{:?}", record.action).contains("muster.dev/preemption-plan"));
    (bench, record)
}

#[test]
fn the_plan_is_recorded_before_the_first_eviction() {
    let (mut bench, record) = about_to_record_a_plan();
    assert_eq!(bench.next_write(), None);
    bench.reply(&record, Outcome::Failed("the server is down".to_owned()));
    let (again, _) = bench.await_write();
    assert_eq!((&again, bench.is_started("victim")), (&record, true));

    bench.complete(&again);
    bench.settle();

    assert_eq!([bench.is_started("victim"), bench.is_started("urgent")], [false, true]);
}

#[test]
fn a_victim_is_left_alone_if_its_preemptor_goes_before_the_plan_is_recorded() {
    let (mut bench, record) = about_to_record_a_plan();
    bench.delete(&target(Kind::Job, "urgent"));
    bench.delete(&record.target);
    bench.reply(&record, Outcome::Gone);

    assert_eq!(bench.settle(), []);
    bench.submit("next", GPU);
    bench.settle();
    assert_eq!([bench.is_started("victim"), bench.is_started("next")], [true, false]);
}

#[test]
fn a_victim_is_left_alone_if_the_plan_cannot_be_recorded() {
    let (mut bench, mut write) = about_to_record_a_plan();
    while matches!(write.action, Action::Patch(_)) {
        assert!(write.target.key.name.starts_with("job-urgent-"));
        bench.reply(&write, Outcome::Refused("forbidden".to_owned()));
        write = bench.await_write().0;
    }
    bench.complete(&write);

    assert_eq!(bench.settle(), []);
    assert!(bench.is_started("victim"));
}

#[test]
fn the_brake_spares_a_victim_that_has_not_been_told() {
    let (mut bench, record) = about_to_record_a_plan();
    bench.create(Kind::ConfigMap, "muster-brake", json!({}));
    bench.complete(&record);
    bench.settle();
    assert_eq!([bench.is_started("victim"), bench.is_started("urgent")], [true, false]);

    bench.delete(&brake());
    bench.settle();
    assert_eq!([bench.is_started("victim"), bench.is_started("urgent")], [false, true]);
}
