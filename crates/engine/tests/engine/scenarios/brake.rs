//! With evictions stopped.

use muster_engine::*;

use crate::harness::*;

#[test]
fn a_preemptor_waits_while_what_fits_is_bound() {
    let mut world = World::new("a0", gpus(8));
    world.queue("main", quota(8).preempting());
    world.submit("victim", pods(1).gpus(4));
    world.apply(Input::Evictions(Evictions::Stopped));
    world.submit("urgent", pods(1).gpus(8).priority(9));
    world.submit("small", pods(1).gpus(4));
    assert_eq!(
        (world.reason("urgent"), world.hosts("small"), world.evicted()),
        (Reason::MayNotEvict, "a0".into(), "".into())
    );

    world.apply(Input::Evictions(Evictions::Allowed));
    assert_eq!(world.running(), "urgent");
}

#[test]
fn a_short_gang_is_kept_and_then_gets_a_whole_grace() {
    let mut world = World::new("a0 a1", gpus(8));
    world.submit("train", pods(2).gpus(8));
    world.lose("a0");
    world.apply(Input::Evictions(Evictions::Stopped));
    world.pass(10 * GRACE);
    assert!(matches!(world.reason("train"), Reason::Stranded { missing: 1, .. }));

    world.apply(Input::Evictions(Evictions::Allowed));
    world.pass(GRACE / 2);
    assert_eq!(world.hosts("train"), "a1");
    world.pass(GRACE / 2);
    assert_eq!(world.releases("train").len(), 1);
}

#[test]
fn a_short_gang_is_still_repaired() {
    let mut world = World::new("a0 a1", gpus(8));
    world.submit("train", pods(2).gpus(8));
    world.apply(Input::Evictions(Evictions::Stopped));
    world.lose("a0");
    world.nodes("a2", gpus(8));
    assert_eq!(world.hosts("train"), "a2 a1");
}
