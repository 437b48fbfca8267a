//! Binds that the API server refuses.

use std::time::Duration;

use muster_engine::*;

use crate::harness::*;

const SECOND: Duration = Duration::from_secs(1);

#[test]
fn a_bind_that_is_refused_once_is_tried_again_in_place() {
    let mut world = World::new("a0 a1", gpus(8));
    world.refusing.insert("a0".into());
    world.submit("train", pods(1).gpus(8));
    assert_eq!([world.hosts("train"), world.slots("train")], ["", "a0"]);
    world.refusing.clear();
    world.pass(SECOND);
    assert_eq!(world.hosts("train"), "a0");
}

#[test]
fn a_node_that_keeps_refusing_is_left_for_another() {
    let mut world = World::new("a0 a1 a2", gpus(8));
    world.refusing.insert("a1".into());
    world.submit("train", pods(2).gpus(8));
    world.pass(SECOND * 2);
    assert_eq!((world.hosts("train"), world.releases("train")), ("a0 a2".into(), vec![]));
}

#[test]
fn a_gang_that_cannot_be_bound_gives_up_its_room_and_rests() {
    let mut world = World::new("a0", gpus(8));
    world.refusing.insert("a0".into());
    world.submit("cursed", pods(1).gpus(8));
    world.submit_without_pods("next", pods(1).gpus(8));
    world.pass(SECOND * 7);
    assert_eq!(world.releases("cursed"), [Failure::BindRefused { attempts: 6 }]);
    assert!(matches!(world.reason("cursed"), Reason::BackingOff { .. }));
    assert_eq!(world.slots("next"), "a0");
}

#[test]
fn a_gang_that_is_always_refused_is_tried_ever_less_often() {
    let mut world = World::new("a0", gpus(8));
    world.refusing.insert("a0".into());
    world.submit("cursed", pods(1).gpus(8));
    world.pass(SECOND * 3600);
    assert!((10..20).contains(&world.releases("cursed").len()), "{}", world.releases("cursed").len());
    world.refusing.clear();
    world.pass(SECOND * 300);
    assert_eq!(world.hosts("cursed"), "a0");
}

#[test]
fn a_partly_bound_gang_is_released_when_the_grace_is_over() {
    let mut world = World::new("a0 a1", gpus(8));
    world.refusing.insert("a1".into());
    world.submit("train", pods(2).gpus(8));
    world.pass(GRACE - SECOND);
    assert_eq!((world.hosts("train"), world.releases("train")), ("a0".into(), vec![]));
    world.pass(SECOND);
    assert!(matches!(world.releases("train")[..], [Failure::BindRefused { .. }]));
}

#[test]
fn a_long_run_wipes_out_a_gangs_earlier_failures() {
    let mut world = World::new("a0", gpus(8));
    world.refusing.insert("a0".into());
    world.submit("service", pods(1).gpus(8));
    world.pass(minutes(30));
    world.refusing.clear();
    world.pass(minutes(60));
    let earlier = world.releases("service").len();

    world.refusing.insert("a0".into());
    world.remove_pod(world.pod("service", 0));
    world.pass(SECOND * 7);
    assert_eq!(world.releases("service").len(), earlier + 1);
    assert!(matches!(world.reason("service"), Reason::BackingOff { until, .. } if until <= world.now + SECOND * 5));
}
