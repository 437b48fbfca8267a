//! The order of the writes that carry out a preemption.

use muster_reconcile::{Action, Kind, Outcome, Target, Write};
use serde_json::json;

use crate::bench::{Bench, GPU, brake, target};

fn preempting() -> Bench {
    let mut bench = Bench::new();
    bench.edit(Kind::ClusterQueue, "all", json!({"spec": {"preemption": {"withinClusterQueue": "LowerPriority"}}}));
    bench.create(Kind::WorkloadPriorityClass, "high", json!({"value": 9}));
    bench
}

/// `victim` has started, and the next write, which is returned, records the plan of `urgent`.
fn about_to_record_a_plan() -> (Bench, Write) {
    let mut bench = preempting();
    bench.submit("victim", GPU);
    bench.settle();
    submit_urgently(&mut bench, "urgent");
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

fn submit_urgently(bench: &mut Bench, name: &str) {
    bench.submit(name, GPU);
    bench.edit(Kind::Job, name, json!({"metadata": {"labels": {"kueue.x-k8s.io/priority-class": "high"}}}));
}

fn workload(bench: &Bench, job: &str) -> Target {
    Kind::Workload.at(bench.reconciler.workload_of(&target(Kind::Job, job).key).unwrap())
}

fn uid(bench: &Bench, job: &str) -> String {
    bench.get(&workload(bench, job))["metadata"]["uid"].as_str().unwrap().to_owned()
}

fn preempted(bench: &Bench, job: &str) -> String {
    let workload = bench.get(&workload(bench, job));
    let condition = workload["status"]["conditions"].as_array().unwrap().iter().find(|it| it["type"] == "Preempted");
    condition.unwrap()["message"].as_str().unwrap().to_owned()
}

/// `first` has evicted `victim`, and there is quota for both.
fn evicted_for_room() -> Bench {
    let mut bench = preempting();
    let flavors = json!([{"name": "any", "resources": [{"name": GPU, "nominalQuota": 2}]}]);
    let groups = json!([{"coveredResources": [GPU], "flavors": flavors}]);
    bench.edit(Kind::ClusterQueue, "all", json!({"spec": {"resourceGroups": groups}}));
    bench.submit("victim", GPU);
    bench.settle();
    submit_urgently(&mut bench, "first");
    bench.settle();
    bench
}

fn add_a_node(bench: &mut Bench) {
    bench.create(Kind::Node, "other", json!({"status": bench.get(&target(Kind::Node, "node"))["status"]}));
    bench.settle();
}

#[test]
fn a_victims_record_lists_its_evictors_for_as_long_as_they_count() {
    let mut bench = evicted_for_room();
    assert!(preempted(&bench, "victim").ends_with("preemptee path: /all"));

    add_a_node(&mut bench);
    let earlier = format!("; evicted before for UIDs: {}", uid(&bench, "first"));
    assert_eq!(preempted(&bench, "victim"), format!("The workload has been admitted again{earlier}"));

    bench.restart();
    submit_urgently(&mut bench, "second");
    bench.settle();
    let message = preempted(&bench, "victim");
    assert!(message.contains(&format!("(UID: {},", uid(&bench, "second"))) && message.ends_with(&earlier), "{message}");

    bench.edit(Kind::ClusterQueue, "all", json!({"spec": {"queueingStrategy": "StrictFIFO"}}));
    bench.settle();
    assert_eq!(preempted(&bench, "victim") + &earlier, message);
}

#[test]
fn a_victims_record_names_no_evictor_whose_plan_is_not_recorded() {
    let mut bench = evicted_for_room();
    add_a_node(&mut bench);
    submit_urgently(&mut bench, "second");
    let creation = bench.next_write().unwrap();
    bench.complete(&creation);
    let record = bench.next_write().unwrap();
    assert!(format!("{:?}", record.action).contains("muster.dev/preemption-plan"));

    bench.edit(Kind::Workload, &workload(&bench, "victim").key.name, json!({"metadata": {"labels": {"a": "b"}}}));
    assert_eq!(bench.next_write(), None);
}
