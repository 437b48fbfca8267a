//! Order, the quota tree, and queues that admit nothing.

use muster_engine::*;

use crate::harness::*;

fn available(world: &World, name: &str) -> Total {
    match world.misfit(name) {
        Misfit::Quota { available, .. } => available,
        other => panic!("{name} does not wait for quota: {other:?}"),
    }
}

#[test]
fn priority_goes_first_and_then_age() {
    let mut world = World::new("a0", gpus(8));
    world.submit("running", pods(1).gpus(8));
    world.submit("old", pods(1).gpus(8));
    world.submit("young", pods(2).gpus(4));
    world.submit("urgent", pods(1).gpus(8).priority(1));
    for (ends, starts) in [("running", "urgent"), ("urgent", "old"), ("old", "young")] {
        world.finish(ends);
        assert_eq!(world.running(), starts);
    }
}

#[test]
fn a_best_effort_queue_lets_a_small_job_pass() {
    let mut world = World::new("a0", gpus(8));
    world.submit("large", pods(2).gpus(8));
    world.submit("small", pods(1).gpus(1));
    assert_eq!(world.running(), "small");
}

#[test]
fn nothing_passes_the_head_of_a_strict_queue() {
    let mut world = World::new("a0", gpus(8));
    world.queue("main", quota(99).strict());
    world.submit("large", pods(2).gpus(8));
    world.submit("small", pods(1).gpus(1));
    assert_eq!(world.reason("small"), Reason::Behind { waiting: 2 });
    world.submit("urgent", pods(1).gpus(1).priority(1));
    assert_eq!(world.running(), "urgent");
    world.finish("large");
    assert_eq!(world.running(), "small urgent");
}

#[test]
fn a_strict_queues_heads_are_told_when_they_are_passed() {
    let mut world = World::new("a0", gpus(8));
    world.queue("main", quota(99).strict());
    world.submit("first", pods(2).gpus(8));
    world.at_once(|world| (1..4).for_each(|rank| world.submit(&format!("p{rank}"), pods(3).gpus(8).priority(rank))));
    assert_eq!(world.reason("first"), Reason::Behind { waiting: 4 });
    world.at_once(|world| (1..4).for_each(|rank| world.finish(&format!("p{rank}"))));
    assert_eq!(world.shortfall("first").wanted, 2);
}

#[test]
fn quota_is_borrowed_across_a_deep_tree() {
    let mut world = World::new("a0", gpus(64));
    world.cohort("company", quota(2));
    world.cohort("research", quota(0).under("company"));
    world.cohort("vision", quota(1).under("research"));
    world.queue("main", quota(1).under("vision"));
    world.queue("sales", quota(4).under("company"));
    world.submit("borrower", pods(8).gpus(1));
    world.submit("owner", pods(1).gpus(1).queue("sales"));
    assert_eq!((world.running(), available(&world, "owner")), ("borrower".into(), 0));
    world.finish("borrower");
    assert_eq!(world.running(), "owner");
}

#[test]
fn a_borrowing_limit_holds_at_every_level() {
    let mut world = World::new("a0", gpus(64));
    world.cohort("company", quota(32));
    world.cohort("team", quota(0).under("company").borrows(3));
    world.queue("main", quota(2).under("team").borrows(2));
    world.queue("other", quota(0).under("team"));
    world.submit("too-large", pods(5).gpus(1));
    world.submit("largest", pods(4).gpus(1));
    world.submit("neighbour", pods(2).gpus(1).queue("other"));
    assert_eq!(world.misfit("too-large"), Misfit::AboveMaximum { resource: GPU.into(), wanted: 5, maximum: 4 });
    assert_eq!(available(&world, "neighbour"), 1);
}

#[test]
fn a_lending_limit_keeps_the_rest_for_the_owner() {
    let mut world = World::new("a0", gpus(64));
    world.queue("owner", quota(8).under("all").lends(3));
    world.queue("main", quota(0).under("all"));
    world.submit("borrower", pods(8).gpus(1).partial(1));
    world.submit("own", pods(5).gpus(1).queue("owner"));
    assert_eq!((world.sizes("borrower"), world.running()), (vec![3], "borrower own".into()));
}

#[test]
fn a_job_within_its_quota_goes_before_a_borrower() {
    let mut world = World::new("a0", gpus(64));
    world.queue("main", quota(0).under("all"));
    world.queue("owner", quota(4).under("all"));
    world.at_once(|world| {
        world.submit("borrower", pods(4).gpus(1).priority(9));
        world.submit("own", pods(4).gpus(1).queue("owner"));
    });
    assert_eq!(world.running(), "own");
}

#[test]
fn lowering_a_quota_evicts_nothing_and_raising_it_admits() {
    let mut world = World::new("a0", gpus(64));
    world.submit("running", pods(8).gpus(1));
    world.queue("main", quota(4));
    world.submit("waiting", pods(1).gpus(1));
    assert_eq!((world.running(), available(&world, "waiting")), ("running".into(), 0));
    world.queue("main", quota(9));
    assert_eq!(world.running(), "running waiting");
}

#[test]
fn a_cycle_of_cohorts_admits_nothing_until_it_is_broken() {
    let mut world = World::new("a0", gpus(8));
    world.queue("main", quota(8).under("x"));
    world.submit("before", pods(1).gpus(4));
    world.cohort("x", quota(0).under("y"));
    world.cohort("y", quota(0).under("x"));
    world.submit("after", pods(1).gpus(8));
    world.finish("before");
    assert_eq!(world.reason("after"), Reason::Queue(QueueFault::Cycle("x".into())));
    world.cohort("y", quota(0));
    assert_eq!(world.running(), "after");
}

#[test]
fn a_held_queue_keeps_what_runs_and_admits_nothing() {
    let mut world = World::new("a0", gpus(8));
    world.submit("running", pods(1));
    world.queue("main", quota(8).held());
    world.submit("waiting", pods(1));
    assert_eq!((world.running(), world.reason("waiting")), ("running".into(), Reason::Queue(QueueFault::Held)));
    world.queue("main", quota(8));
    assert_eq!(world.running(), "running waiting");
}

#[test]
fn a_job_starts_once_its_queue_flavor_and_topology_appear() {
    let mut world = World::empty(policy());
    world.nodes("a0", gpus(8));
    world.submit("early", pods(1).require(RACK));
    assert_eq!(world.reason("early"), Reason::Queue(QueueFault::Missing));
    world.queue("main", quota(8));
    assert_eq!(world.reason("early"), Reason::Queue(QueueFault::FlavorsMissing(vec!["default".into()])));
    world.flavor("default", FlavorSpec { topology: Some("racks".into()), ..FlavorSpec::default() });
    let fault = QueueFault::TopologyMissing { flavor: "default".into(), topology: "racks".into() };
    assert_eq!(world.engine.queue_fault("main"), Some(fault));
    world.apply(Input::Topology("racks".into(), Some(racks())));
    assert_eq!((world.hosts("early"), world.engine.queue_fault("main")), ("a0".into(), None));
}

#[test]
fn a_queue_that_is_deleted_and_made_again_remembers_its_usage() {
    let mut world = World::new("a0", gpus(64));
    world.submit("running", pods(6).gpus(1));
    world.apply(Input::Queue("main".into(), None));
    world.queue("main", quota(8));
    world.submit("waiting", pods(4).gpus(1));
    assert_eq!(available(&world, "waiting"), 2);
}

#[test]
fn a_resource_that_the_queue_does_not_cover_is_the_reason() {
    let mut world = World::new("a0", gpus(8).with("memory", 64));
    let mut lenient = pods(1);
    lenient.0.charge_if_covered = [("memory", 4)].into_iter().collect();
    world.submit("strict", pods(2).with("memory", 4));
    world.submit("lenient", lenient);
    assert_eq!(world.reason("strict"), Reason::Uncovered { resource: "memory".into(), wanted: 8 });
    assert_eq!(world.running(), "lenient");
}

#[test]
fn a_stopped_gang_keeps_its_quota_until_it_is_requeued() {
    let mut world = World::new("a0 a1", gpus(8));
    world.queue("main", quota(8));
    world.submit_without_pods("first", pods(1).gpus(8));
    world.submit("second", pods(1).gpus(8).priority(1));
    world.feed(Input::Stop(world.id("first")));
    world.decide();
    assert_eq!([world.slots("first"), world.running()], ["", ""]);
    world.apply(Input::Requeue(world.id("first")));
    assert_eq!(world.running(), "second");
}
