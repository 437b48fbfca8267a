//! Reclaim, fair sharing between queues, and past usage between lanes.

use muster_engine::*;

use crate::harness::*;

fn submit_each(world: &mut World, prefix: &str, count: u32, gang: &Gang) {
    world.at_once(|world| (0..count).for_each(|job| world.submit(&format!("{prefix}{job}"), gang.clone())));
}

/// A cohort that owns all the GPUs, and queues that own none.
fn commons(nodes: &str, gpus_of_quota: Amount, weights: &[(&str, u64)]) -> World {
    let mut world = World::with(fair_sharing(), nodes, gpus(8));
    world.cohort("all", quota(gpus_of_quota));
    weights.iter().for_each(|(name, weight)| world.queue(name, quota(0).under("all").reclaiming().weighing(*weight)));
    world
}

// https://github.com/kubernetes-sigs/kueue/issues/14543
#[test]
fn fair_sharing_evicts_once_and_comes_to_rest() {
    // With one node, room is as short as quota.
    for nodes in ["a0", "a0 a1"] {
        let mut world = commons(nodes, 8, &[("a", 1), ("b", 1)]);
        submit_each(&mut world, "a", 4, &pods(1).gpus(2).queue("a"));
        world.submit("b", pods(1).gpus(4).queue("b"));
        world.pass(minutes(600));
        assert_eq!([world.evicted(), world.running()], ["a2 a3", "a0 a1 b"]);
        assert!(world.victims().iter().all(|victim| victim.ground == Ground::FairShare));
        assert_eq!([world.engine.queue_share("a"), world.engine.queue_share("b")], [500, 500]);
    }
}

// https://github.com/volcano-sh/volcano/issues/3729
#[test]
fn two_queues_do_not_reclaim_from_each_other_for_ever() {
    let mut world = World::new("a0", gpus(11));
    world.cohort("all", quota(1));
    for name in ["a", "b"] {
        world.queue(name, quota(5).under("all").reclaiming());
    }
    for name in ["a", "b"] {
        world.submit(name, pods(5).gpus(2).elastic(2).queue(name));
    }
    world.pass(minutes(600));
    assert_eq!((world.sizes("a"), world.sizes("b"), world.victims().len()), (vec![3], vec![2], 1));
}

// https://github.com/volcano-sh/volcano/issues/4947
#[test]
fn an_evicted_pod_does_not_win_its_room_back() {
    let mut world = World::new("a0", gpus(8));
    world.queue("one", quota(3).under("all").reclaiming());
    world.queue("two", quota(5).under("all").reclaiming());
    world.submit("borrower", pods(1).gpus(4).queue("one").priority(9));
    world.submit("small", pods(1).gpus(1).queue("two"));
    world.submit("claimant", pods(1).gpus(4).queue("two"));
    world.pass(minutes(600));
    assert_eq!([world.evicted(), world.running()], ["borrower", "claimant small"]);
}

// https://github.com/kubernetes-sigs/kueue/issues/4809
#[test]
fn a_waiting_strict_head_lets_others_borrow_until_it_can_run() {
    let mut world = World::new("a0", gpus(8));
    world.queue("g", quota(2).under("all").strict().reclaiming());
    world.queue("e", quota(0).under("all"));
    world.submit("small", pods(1).gpus(1).queue("g"));
    world.submit("head", pods(1).gpus(2).queue("g"));
    world.submit("borrower", pods(1).gpus(1).queue("e"));
    assert_eq!(world.running(), "borrower small");
    world.finish("small");
    assert_eq!([world.evicted(), world.running()], ["borrower", "head"]);
}

#[test]
fn free_quota_is_shared_by_weight() {
    let mut world = commons("a0 a1", 12, &[("a", 1), ("b", 2), ("c", 0)]);
    world.at_once(|world| {
        ["c", "a", "b"].into_iter().for_each(|name| submit_each(world, name, 9, &pods(1).gpus(1).queue(name)))
    });
    let running = ["a", "b", "c"].map(|name| world.running().matches(name).count());
    assert_eq!((running, world.evicted()), ([4, 8, 0], String::new()));
}

#[test]
fn cohorts_share_before_their_queues_do() {
    let mut world = commons("a0 a1", 12, &[("alone", 1)]);
    world.cohort("team", quota(0).under("all"));
    ["x", "y"].into_iter().for_each(|name| world.queue(name, quota(0).under("team")));
    world.at_once(|world| {
        ["x", "y", "alone"].into_iter().for_each(|name| submit_each(world, name, 9, &pods(1).gpus(1).queue(name)))
    });
    assert_eq!(["alone", "x", "y"].map(|name| world.running().matches(name).count()), [6, 3, 3]);
    assert_eq!(world.engine.cohort_share("team"), 500);
}

#[test]
fn where_room_is_short_the_highest_share_gives_way() {
    let mut world = commons("a0 a1 a2", 24, &[("rich", 1), ("modest", 1), ("new", 1)]);
    submit_each(&mut world, "rich", 2, &pods(1).gpus(8).queue("rich").priority(9));
    world.pass(minutes(60));
    submit_each(&mut world, "modest", 8, &pods(1).gpus(1).queue("modest"));
    world.submit("new", pods(1).gpus(2).queue("new"));
    assert_eq!(world.evicted(), "rich1");
}

#[test]
fn the_second_rule_evicts_what_the_first_would_not() {
    let [last, initial] = [FairRule::AtMostFinalShare, FairRule::BelowInitialShare];
    for (rules, running) in [(vec![last], "large"), (vec![last, initial], "small"), (vec![initial], "small")] {
        let mut world = World::with(Policy { fair_sharing: rules, ..policy() }, "a0 a1", gpus(8));
        world.cohort("all", quota(8));
        ["a", "b"].into_iter().for_each(|name| world.queue(name, quota(0).under("all").reclaiming()));
        world.submit("large", pods(1).gpus(8).queue("a"));
        world.submit("small", pods(1).gpus(1).queue("b"));
        assert_eq!(world.running(), running);
    }
}

/// A queue of eight GPUs that goes by usage, with a half-life of ten minutes and a sample every five.
fn by_usage() -> World {
    let usage = UsagePolicy { half_life: minutes(10), interval: minutes(5), weights: vec![(CPU.into(), 0.0)] };
    let mut world = World::with(Policy { usage: Some(usage), ..policy() }, "a0 a1", gpus(8));
    world.queue("main", quota(8).by_usage().preempting());
    world
}

fn job(lane: &str, gpus: Amount) -> Gang {
    Gang::from(pods(1).gpus(gpus)).lane(lane)
}

fn consumed(world: &World, lane: &str) -> f64 {
    let amounts = world.engine.consumption(lane).map(|past| past.amounts).unwrap_or_default();
    amounts.iter().find(|(name, _)| &**name == GPU).map_or(0.0, |(_, amount)| (amount * 100.0).round() / 100.0)
}

#[test]
fn usage_rises_and_decays_by_its_half_life_across_restarts() {
    let mut world = by_usage();
    world.submit("job", job("x", 8));
    assert_eq!(consumed(&world, "x"), 2.34);
    world.pass(minutes(10));
    assert_eq!(consumed(&world, "x"), 5.17);
    world.finish("job");
    world.pass(minutes(7));
    world.restart();
    world.pass(minutes(3));
    assert_eq!(consumed(&world, "x"), 2.59);
    world.pass(minutes(600));
    assert_eq!((consumed(&world, "x"), world.engine.next_wake()), (0.0, None));
}

#[test]
fn the_lane_that_has_used_least_goes_first_whatever_the_priority() {
    for restart in [false, true] {
        let mut world = by_usage();
        world.submit("first", job("heavy", 8).priority(9));
        world.submit("second", job("heavy", 8).priority(9));
        world.submit("other", job("light", 8).priority(5).terms(|terms| terms.min_runtime = minutes(60)));
        if restart {
            world.restart();
        }
        world.finish("first");
        assert_eq!(world.running(), "other");
    }
}

#[test]
fn lanes_take_turns_by_weight_within_one_burst() {
    let mut world = by_usage();
    world.apply(Input::Lane("y".into(), Some(Weight(3 * Weight::ONE.0))));
    world.at_once(|world| ["x", "y"].into_iter().for_each(|lane| submit_each(world, lane, 8, &job(lane, 1))));
    assert_eq!(["x", "y"].map(|lane| world.running().matches(lane).count()), [2, 6]);
}

#[test]
fn the_lane_that_has_used_most_is_evicted_first() {
    let mut world = by_usage();
    world.submit("heavy", job("heavy", 6).priority(1));
    world.submit("light", job("light", 2));
    world.submit("urgent", job("other", 2).priority(9));
    assert_eq!(world.victims()[0].gang, world.id("heavy"));
}

#[test]
fn equal_borrowers_lose_equally_whether_or_not_room_is_short() {
    for nodes in ["a0 a1", "a0 a1 a2"] {
        let mut world = World::with(fair_sharing(), nodes, gpus(8));
        world.cohort("all", quota(8));
        world.queue("main", quota(8).under("all").reclaiming());
        for queue in ["x", "y"] {
            world.queue(queue, quota(0).under("all").reclaiming());
        }
        for queue in ["x", "y"] {
            (0..8).for_each(|index| world.submit(&format!("{queue}{index}"), pods(1).gpus(1).queue(queue)));
            world.pass(minutes(1));
        }
        world.submit("owner", pods(8).gpus(1));
        assert_eq!(["x", "y"].map(|queue| world.evicted().matches(queue).count()), [4, 4], "{nodes}");
    }
}

#[test]
fn borrowing_processors_does_not_weaken_a_claim_to_ones_own_accelerators() {
    for nodes in ["a0", "a0 a1"] {
        let mut world = World::with(fair_sharing(), nodes, gpus(8));
        world.queue("main", quota(2).with("default", CPU, 0).under("all").reclaiming());
        world.queue("other", quota(6).with("default", CPU, 32).under("all"));
        (0..4).for_each(|index| world.submit(&index.to_string(), pods(1).gpus(2).with(CPU, 1).queue("other")));
        world.submit("owner", pods(1).gpus(2).with(CPU, 16));
        assert_eq!(world.victims(), [&Victim { gang: world.id("3"), ground: Ground::Reclaim, loss: Loss::Run }]);
    }
}

#[test]
fn a_lanes_start_in_one_queue_reorders_another_that_it_waits_in() {
    let mut world = by_usage();
    world.queue("strict", quota(4).by_usage().strict());
    world.submit("blocked", job("x", 8).queue("strict"));
    world.submit("behind", job("y", 1).queue("strict"));
    assert_eq!(world.running(), "");
    world.submit("elsewhere", job("x", 8));
    assert_eq!(world.running(), "behind elsewhere");
}
