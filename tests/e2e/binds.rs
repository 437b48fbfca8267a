//! Writes that the API server refuses never leave room held for nothing.

use crate::fixture::*;

fn forbid_binds(w: &World, expression: &str) {
    w.forbid("pods/binding", expression, || w.rehearse_bind(&w.node("1-1")));
}

#[test]
fn a_pod_that_one_node_refuses_goes_to_another() {
    let w = World::new(3, 24);
    forbid_binds(&w, "object.target.name.endsWith('-1-1')");

    w.create(job("train", 2, 8));
    let mut nodes = w.runs("train", 2);

    nodes.sort();
    assert_eq!(nodes, ["1-2", "1-3"]);
    assert_says(&w.log().concat(), "cannot write Pod");
    assert_eq!(state(&w.workload("train"), "Evicted"), "- -");
}

#[test]
fn a_bind_that_is_refused_for_a_while_is_tried_again() {
    let w = World::new(1, 8);
    forbid_binds(&w, "true");
    w.create(job("train", 1, 4));
    w.create(w.lone_pod("lone", 4));
    until(|| w.log().concat(), |log| log.contains("/train-") && log.contains("/lone"));

    w.allow();

    w.runs("train", 1);
    w.bound("lone");
}

#[test]
fn a_job_whose_binds_are_always_refused_gives_its_room_to_another() {
    let w = World::new(1, 8);
    forbid_binds(&w, "!object.metadata.name.startsWith('next-')");
    w.create(job("barred", 1, 8));
    w.admits("barred");
    w.create(job("next", 1, 8));

    w.runs("next", 1);

    let barred = w.workload("barred");
    assert_eq!(state(&barred, "Evicted"), "True RequestRefused");
    assert_says(&message(&barred, "Evicted"), "to bind a pod");
    assert_eq!(barred["status"]["admission"], Value::Null);
}

#[test]
fn a_job_that_may_never_be_resumed_gives_its_room_to_another() {
    let w = World::new(1, 8);
    let probe = || w.rehearse(job("barred", 1, 8).unqueued());
    w.forbid("jobs", "object.metadata.name == 'barred' && !object.spec.suspend", probe);
    w.create(job("barred", 1, 8));
    w.admits("barred");
    w.create(job("next", 1, 8));

    w.runs("next", 1);

    assert_says(&w.waits("barred", "Inadmissible"), "forbidden by the test");
    assert_says(&w.records("Job", "RequestRefused"), "forbidden by the test");
}

#[test]
fn a_job_whose_workload_is_refused_gives_its_room_to_another() {
    let w = World::new(1, 8);
    w.forbid("workloads", "object.metadata.name.contains('barred')", || w.rehearse(workload("barred", 1, 8)));
    w.create(job("barred", 1, 8));
    w.create(job("next", 1, 8));

    w.runs("next", 1);

    assert_says(&w.records("Job", "RequestRefused"), "forbidden by the test");
    w.allow();
    w.delete("Job", "next");
    w.runs("barred", 1);
}
