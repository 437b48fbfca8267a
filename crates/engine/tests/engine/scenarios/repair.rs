//! Lost nodes, drains, and room that turns out not to be there.

use std::time::Duration;

use muster_engine::*;

use crate::harness::*;

const MOMENT: Duration = Duration::from_millis(1);

#[test]
fn a_lost_node_is_replaced_in_the_same_rack() {
    let mut world = World::new("a0 a1 a2 b0 b1 b2", gpus(8));
    world.submit("train", pods(2).gpus(8).require(RACK));
    world.log.clear();
    world.lose("a0");
    assert_eq!(world.hosts("train"), "a2 a1");
    assert!(matches!(&world.log[..], [Decision::Amend(..), Decision::Bind(..)]), "{:?}", world.log);
}

#[test]
fn a_gang_that_cannot_be_repaired_in_time_is_released_whole() {
    let mut world = World::new("a0 a1 b0 b1 b2", gpus(8));
    world.submit("train", pods(2).gpus(8).require(RACK));
    world.lose("a0");
    world.pass(GRACE - MOMENT);
    let deadline = Time(0) + GRACE;
    assert!(matches!(world.reason("train"), Reason::Repairing { missing: 1, deadline: due, .. } if due == deadline));
    assert_eq!(world.hosts("train"), "a1");
    world.pass(MOMENT);
    assert!(matches!(world.releases("train")[..], [Failure::Short { missing: 1, .. }]));
    assert_eq!(world.hosts("train"), "b0 b1");
}

#[test]
fn room_that_returns_bit_by_bit_is_kept_and_not_used_yet() {
    let mut world = World::new("a0 a1 a2", gpus(8));
    world.submit("train", pods(3).gpus(8));
    world.submit("newcomer", pods(1).gpus(8).priority(9));
    world.lose("a0 a1");
    world.nodes("b0", gpus(8));
    assert_eq!([world.hosts("train"), world.slots("train"), world.running()], ["a2", "b0 a2", "train"]);
    world.nodes("b1", gpus(8));
    assert_eq!(world.hosts("train"), "b0 b1 a2");
}

#[test]
fn a_cordon_moves_nobody_and_a_drain_moves_only_its_pods() {
    let mut world = World::new("a0 a1 a2", gpus(8));
    world.submit("train", pods(2).gpus(8));
    world.nodes("a0", gpus(8).cordoned());
    assert_eq!(world.hosts("train"), "a0 a1");
    world.remove_pod(world.pod("train", 0));
    assert_eq!((world.hosts("train"), world.releases("train")), ("a2 a1".into(), vec![]));
}

#[test]
fn a_replacement_stays_with_its_slice() {
    let mut world = World::new("a0 a1 b0 b1", gpus(8));
    world.submit("train", pods(4).gpus(8).slices(2, RACK));
    world.nodes("a2 b2", gpus(8));
    world.lose("b0");
    assert_eq!(world.hosts("train"), "a0 a1 b2 b1");
}

#[test]
fn unfilled_slots_move_to_another_rack_together() {
    let mut world = World::new("a0 a1 b0 b1 b2", gpus(8));
    world.submit_without_pods("train", pods(2).gpus(8).require(RACK));
    world.lose("a1");
    assert_eq!((world.slots("train"), world.releases("train")), ("b0 b1".into(), vec![]));
}

#[test]
fn a_slot_on_a_node_that_changes_rack_is_planned_again() {
    let mut world = World::new("a0 a1 a2", gpus(8));
    world.submit_without_pods("train", pods(2).gpus(8).require(RACK));
    world.nodes("a1", gpus(8).label(RACK, "moved"));
    assert_eq!(world.slots("train"), "a0 a2");
}

#[test]
fn a_foreign_pod_pushes_a_slot_to_another_node() {
    let mut world = World::new("a0 a1 a2", gpus(8));
    world.submit_without_pods("train", pods(2).gpus(8));
    world.resident("a1", pods(1).gpus(1));
    world.create_pods("train");
    assert_eq!(world.hosts("train"), "a0 a2");
}

#[test]
fn a_foreign_pod_that_repels_a_slot_from_afar_moves_it() {
    let mut world = World::new("a0 a1 b0", gpus(8));
    world.submit_without_pods("train", pods(1).app("train"));
    world.resident("a1", pods(1).apart(peers("train", RACK)));
    assert_eq!(world.slots("train"), "b0");
}

#[test]
fn a_gang_that_loses_its_room_before_it_begins_is_released_at_once() {
    let mut world = World::new("a0 a1", gpus(8));
    world.submit_without_pods("train", pods(2).gpus(8));
    let foreign = world.resident("a1", pods(1).gpus(1));
    assert_eq!((world.releases("train").len(), world.slots("train")), (1, String::new()));
    world.remove_pod(foreign);
    assert_eq!(world.slots("train"), "a0 a1");
}

#[test]
fn pods_larger_than_their_template_are_planned_again() {
    let mut world = World::new("a0 a1", gpus(0).with(CPU, 8));
    world.habits_of("job").sidecar = [(CPU, 1)].into_iter().collect();
    world.submit("job", pods(2).with(CPU, 4));
    assert_eq!((world.hosts("job"), world.releases("job")), ("a1 a0".into(), vec![]));
}

#[test]
fn a_gang_whose_real_pods_do_not_fit_is_not_admitted_again_for_nothing() {
    let mut world = World::new("a0", gpus(0).with(CPU, 8));
    world.habits_of("job").sidecar = [(CPU, 1)].into_iter().collect();
    world.submit("job", pods(2).with(CPU, 4));
    world.pass(GRACE);
    assert_eq!((world.releases("job").len(), world.shortfall("job").request.get(CPU)), (1, 5));
    world.nodes("a1", gpus(0).with(CPU, 8));
    assert_eq!(world.hosts("job"), "a0 a1");
}

#[test]
fn the_slot_of_a_pod_whose_node_changed_rack_moves_when_the_pod_ends() {
    let mut world = World::new("a0 a1 a2", gpus(8));
    world.submit("train", pods(2).gpus(8).require(RACK));
    world.nodes("a1", gpus(8).label(RACK, "moved"));
    assert_eq!(world.hosts("train"), "a0 a1");
    world.remove_pod(world.pod("train", 1));
    assert_eq!(world.hosts("train"), "a0 a2");
}

#[test]
fn nothing_is_bound_until_the_pod_of_a_shed_slot_has_tried_its_next() {
    let mut world = World::new("a0 a1", gpus(8));
    let [cache, _] = ["a0", "a1"].map(|node| world.resident(node, pods(1).app("cache")));
    world.submit_without_pods("train", pods(4).gpus(4).elastic(3).near(peers("cache", HOST)));
    world.remove_pod(cache);
    world.habits_of("train").idle = false;
    let creations = world.chores();
    [0, 3].into_iter().for_each(|rank| world.feed(creations[rank].clone()));
    world.decide();
    assert!(!world.log.iter().any(|it| matches!(it, Decision::Bind(..))), "{:?}", world.log);
    assert_eq!(world.releases("train").len(), 1);
}
