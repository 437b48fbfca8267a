//! Holds, backfill and estimates.

use std::time::Duration;

use muster_engine::*;

use crate::harness::*;
use crate::random::for_each_seed;

fn at_once() -> Policy {
    Policy { reserve_after: Duration::ZERO, ..policy() }
}

fn job(gpus: Amount, span: u64) -> Gang {
    pods(1).gpus(gpus).lasting(minutes(span))
}

/// Lets a minute pass, and ends the gangs whose expected run time is over.
fn tick(world: &mut World) {
    world.pass(minutes(1));
    let is_over = |gang: &GangFacts| match (&gang.admission, gang.spec.terms.runtime) {
        (Some(admission), Runtime::Expected(span)) => admission.since + span <= world.now,
        _ => false,
    };
    let over: Vec<GangId> = world.facts.gangs.iter().filter(|(_, gang)| is_over(gang)).map(|(id, _)| *id).collect();
    world.at_once(|world| over.into_iter().for_each(|id| world.feed(Input::Gang(id, None))));
}

/// A ten-minute job of one GPU arrives every minute. Returns the minute in which `large`, there from the tenth, starts.
fn behind_a_stream(mut world: World, priority: i32, large: Gang) -> Option<u64> {
    (0..120).find(|minute| {
        if *minute == 10 {
            world.submit("large", large.clone());
        }
        world.submit(&minute.to_string(), job(1, 10).priority(if *minute > 10 { priority } else { 0 }));
        let has_started = world.running().contains("large");
        tick(&mut world);
        has_started
    })
}

// https://github.com/kubernetes-sigs/kueue/issues/534
#[test]
fn a_stream_of_small_jobs_does_not_starve_a_large_one_of_quota() {
    let world = |policy| {
        let mut world = World::with(policy, "a0 a1", gpus(8));
        world.queue("main", quota(8));
        world
    };
    let large = || Gang::from(pods(1).gpus(8));
    // It reaches the head in the eleventh minute, as the last of the jobs that came before it starts.
    assert_eq!(behind_a_stream(world(at_once()), 0, large()), Some(21));
    assert_eq!(behind_a_stream(world(policy()), 0, large()), Some(50));
    assert_eq!(behind_a_stream(world(at_once()), 0, large().terms(|terms| terms.holds = Holds::Off)), None);
}

// https://github.com/volcano-sh/volcano/issues/3095
#[test]
fn a_stream_of_small_jobs_does_not_starve_a_large_one_of_nodes() {
    assert_eq!(behind_a_stream(World::with(at_once(), "a0", gpus(8)), 0, pods(1).gpus(8).into()), Some(21));
}

#[test]
fn a_hold_binds_higher_priorities_unless_they_could_evict_the_holder() {
    for (queue, running) in [(quota(99), "first"), (quota(99).preempting(), "first urgent")] {
        let mut world = World::with(at_once(), "a0", gpus(8));
        world.queue("main", queue);
        world.submit("first", job(4, 10));
        world.submit("large", job(8, 10));
        world.submit("urgent", job(4, 60).priority(9));
        assert_eq!(world.running(), running);
    }
}

/// `large` holds the one node from the start, and is due in thirty minutes.
fn held() -> World {
    let mut world = World::with(at_once(), "a0", gpus(8));
    world.submit("first", job(4, 30));
    world.submit("large", job(8, 10));
    world
}

#[test]
fn only_those_that_end_in_time_use_what_is_held() {
    let mut world = held();
    world.submit("too-long", job(1, 31));
    world.submit("unknown", pods(1).gpus(1));
    world.submit("short", job(1, 30));
    assert_eq!([world.holds(), world.running()], ["large: a0", "first short"]);
    assert_eq!(
        world.reason("too-long"),
        Reason::Reserved { preemptors: 0, holders: 1, due: Some(Time(0) + minutes(30)) }
    );
}

#[test]
fn what_the_holder_will_not_need_is_free_for_anyone() {
    let mut world = World::with(at_once(), "a0", gpus(8));
    world.queue("main", quota(8));
    world.submit("first", job(4, 30));
    world.submit("large", job(6, 10));
    (0..3).for_each(|index| world.submit(&index.to_string(), pods(1).gpus(1)));
    assert_eq!(world.running(), "0 1 first");
}

#[test]
fn a_hold_moves_if_it_is_then_due_no_later() {
    for (other_ends, running) in [(30, "a b pinned"), (31, "a b")] {
        let mut world = World::with(at_once(), "a0 b0", gpus(8));
        world.submit("a", pods(1).gpus(4).select(HOST, "a0").lasting(minutes(other_ends)));
        world.submit("b", pods(1).gpus(4).select(HOST, "b0").lasting(minutes(30)));
        world.submit("large", job(8, 10));
        assert_eq!(world.holds(), "large: b0");
        world.submit("pinned", pods(1).gpus(1).select(HOST, "b0"));
        assert_eq!((world.running(), world.estimate("large")), (running.to_owned(), Some(30)));
    }
}

#[test]
fn one_that_overruns_is_evicted_once_it_is_in_the_way() {
    for restart in [false, true] {
        let mut world = held();
        world.submit("liar", job(1, 5).priority(9));
        world.pass(minutes(20));
        if restart {
            world.restart();
        }
        assert_eq!(world.running(), "first liar");
        world.finish("first");
        assert_eq!(world.victims(), [&Victim { gang: world.id("liar"), ground: Ground::Overrun, loss: Loss::Run }]);
        assert_eq!(world.running(), "large");
    }
}

#[test]
fn one_that_never_used_a_hold_may_overrun() {
    let mut world = held();
    world.pass(minutes(60));
    assert_eq!(
        (world.running(), world.holds(), world.estimate("large")),
        ("first".to_owned(), "large: a0".to_owned(), None)
    );
}

#[test]
fn the_time_at_the_head_survives_a_restart() {
    let mut world = World::new("a0", gpus(8));
    world.submit("first", pods(1).gpus(4));
    world.submit("large", pods(1).gpus(8));
    world.pass(minutes(29));
    world.restart();
    assert_eq!(world.holds(), "");
    world.pass(minutes(1));
    assert_eq!(world.holds(), "large: a0");
    world.submit("small", pods(1).gpus(1));
    world.restart();
    assert_eq!(world.running(), "first");
}

#[test]
fn with_no_run_times_the_node_with_the_least_to_drain_is_held() {
    let mut world = World::with(at_once(), "a0 a1 a2 a3", gpus(8));
    world.resident("a0", pods(1).gpus(1));
    world.submit(
        "service",
        Gang::from(pods(1).gpus(1).select(HOST, "a1")).terms(|terms| terms.runtime = Runtime::Endless),
    );
    world.submit("heavy", pods(1).gpus(6).select(HOST, "a2"));
    world.submit("light", pods(1).gpus(3).select(HOST, "a3"));
    world.submit("large", pods(1).gpus(8));
    assert_eq!(world.holds(), "large: a3");
    world.submit("small", pods(1).gpus(3));
    assert_ne!(world.hosts("small"), "a3");
    world.finish("light");
    assert_eq!(world.hosts("large"), "a3");
}

#[test]
fn holds_with_no_due_time_drain_only_part_of_a_flavor() {
    for (share, holds) in [(0.0, 1), (0.5, 2), (1.0, 3)] {
        let mut world = World::with(Policy { max_held_share: share, ..at_once() }, "a0 a1 a2 a3", gpus(8));
        world.submit("everywhere", pods(4).gpus(5));
        for name in ["x", "y", "z"] {
            world.queue(name, quota(8));
            world.submit(name, pods(1).gpus(8).queue(name));
        }
        assert_eq!(world.engine.reservations().len(), holds);
    }
}

#[test]
fn a_hold_that_the_cap_kept_out_is_given_once_another_goes() {
    let mut world = World::with(Policy { max_held_share: 0.0, ..at_once() }, "a0 a1", gpus(8));
    world.submit("everywhere", pods(2).gpus(5));
    for name in ["x", "y"] {
        world.queue(name, quota(8));
        world.submit(name, pods(1).gpus(8).queue(name));
    }
    world.finish("x");
    assert!(world.holds().starts_with("y: "));
}

#[test]
fn with_no_cap_a_flavor_that_lacks_a_resource_is_held_too() {
    let mut world = World::with(Policy { max_held_share: f64::INFINITY, ..at_once() }, "a0 a1", gpus(0).with(CPU, 8));
    world.submit("everywhere", pods(2).with(CPU, 5));
    for name in ["x", "y"] {
        world.queue(name, quota(0));
        world.submit(name, pods(1).gpus(0).with(CPU, 8).queue(name));
    }
    assert_eq!(world.engine.reservations().len(), 2);
}

// https://github.com/volcano-sh/volcano/issues/5006
// https://github.com/kubeflow/spark-operator/issues/2512
#[test]
fn what_can_never_fit_holds_nothing_and_says_why() {
    let mut world = World::with(at_once(), "a0 a1", gpus(4));
    world.submit("first", job(1, 10));
    world.submit("oversized", pods(1).gpus(8));
    world.pass(minutes(60));
    world.submit("small", pods(1).gpus(1));
    assert_eq!([world.holds(), world.running()], ["", "first small"]);
    assert_eq!(world.excluded("oversized"), [(Exclusion::Insufficient(GPU.into()), 2)]);
}

#[test]
fn the_gang_behind_one_that_can_never_fit_gets_the_hold_on_time() {
    let mut world = World::new("a0", gpus(8));
    world.submit("first", pods(1).gpus(1));
    world.submit("oversized", pods(1).gpus(9));
    world.submit("large", pods(1).gpus(8));
    world.pass(minutes(30));
    assert_eq!(world.holds(), "large: a0");
}

#[test]
fn only_a_queues_entitlement_is_held() {
    // Without fair sharing the queue is entitled to its own two. With it, also to half of the cohort's eight.
    for (fair, gpus_wanted, holds) in [(false, 2, true), (false, 3, false), (true, 6, true), (true, 7, false)] {
        let policy = Policy { reserve_after: Duration::ZERO, ..if fair { fair_sharing() } else { policy() } };
        let mut world = World::with(policy, "a0 a1", gpus(8));
        world.cohort("all", quota(8));
        world.queue("main", quota(2).under("all"));
        world.queue("other", quota(0).under("all"));
        world.submit("borrower", pods(2).gpus(5).queue("other"));
        world.submit("head", pods(1).gpus(gpus_wanted));
        assert_eq!(!world.holds().is_empty(), holds, "{gpus_wanted} GPUs");
    }
}

// https://github.com/kubernetes-sigs/kueue/issues/13159
#[test]
fn a_start_is_estimated_from_the_limits_that_are_known() {
    for (first, estimates) in [(job(8, 45), [Some(45), Some(65), None]), (pods(1).gpus(8).into(), [None; 3])] {
        let mut world = World::new("a0 a1", gpus(8));
        world.queue("main", quota(8));
        world.submit("first", first);
        world.pass(minutes(15));
        world.submit("second", job(8, 20));
        world.submit("third", pods(1).gpus(8));
        world.submit("fourth", job(8, 20));
        assert_eq!(["second", "third", "fourth"].map(|name| world.estimate(name)), estimates);
    }
}

/// With true run times, nothing that is let in may delay a holder.
#[test]
fn a_holder_starts_no_later_than_it_was_first_due() {
    let kept = for_each_seed(40, |dice| {
        let mut world = World::with(at_once(), "a0 a1 b0 b1", gpus(8));
        ["x", "y"].into_iter().for_each(|name| world.queue(name, quota(dice.pick(&[16, 32])).under("all")));
        let mut promised = std::collections::BTreeMap::new();
        for minute in 0..60 {
            let set = pods(dice.pick(&[1, 1, 1, 2])).gpus(dice.pick(&[1, 1, 2, 4, 8]));
            let set = dice.maybe(30, set, |set, _| set.require(RACK));
            world.submit(
                &minute.to_string(),
                set.lasting(minutes(dice.roll(2..=25).into())).queue(dice.pick(&["x", "y"])),
            );
            // A later hold is planned around the oldest, and may slip when that one starts elsewhere.
            if let Some(ReservationView { gang, purpose: Purpose::Hold(awaited), .. }) =
                world.engine.reservations().first()
            {
                promised.entry(*gang).or_insert(awaited.due().expect("all run times are known"));
            }
            tick(&mut world);
            for (id, due) in promised.iter().filter(|(_, due)| **due <= world.now) {
                assert!(world.facts.gangs.get(id).is_none_or(GangFacts::is_running), "{id:?} was due at {due:?}");
            }
        }
        promised.len()
    });
    assert!(kept.iter().sum::<usize>() >= kept.len());
}

#[test]
fn a_gang_that_can_backfill_evicts_nobody() {
    for order in [EvictionOrder::Last, EvictionOrder::Listed, EvictionOrder::BeforeBorrowing] {
        let mut world = World::with(at_once(), "a0", gpus(8));
        world.nodes("b0", gpus(4));
        world.queue("main", Account(QueueSpec { eviction_order: order, ..quota(99).preempting().0 }));
        world.submit("low", pods(1).gpus(4).select(HOST, "b0"));
        world.submit("first", job(4, 30).priority(9));
        world.submit("large", job(8, 10).priority(5));
        world.submit("short", job(4, 5).priority(3));
        assert_eq!([world.running(), world.evicted()], ["first low short", ""]);
    }
}

#[test]
fn a_hold_moves_before_anybody_is_evicted() {
    for order in [EvictionOrder::Last, EvictionOrder::Listed] {
        let mut world = World::with(at_once(), "a0", gpus(8));
        world.nodes("b0 b1", gpus(8).label("pool", "b"));
        world.queue("main", Account(QueueSpec { eviction_order: order, ..quota(99).preempting().0 }));
        world.submit("b", pods(1).gpus(4).select(HOST, "b0").lasting(minutes(30)).priority(9));
        world.submit("a", pods(1).gpus(4).select(HOST, "a0").lasting(minutes(40)).priority(9));
        world.submit("low", pods(1).gpus(2).select(HOST, "b1"));
        world.resident("b1", pods(1).gpus(6));
        world.submit("large", job(8, 10).priority(5));
        world.submit("a", pods(1).gpus(4).select(HOST, "a0").lasting(minutes(30)).priority(9));
        assert_eq!(world.holds(), "large: b0");
        world.submit("newcomer", pods(1).gpus(2).select("pool", "b").priority(3));
        assert_eq!([world.hosts("newcomer"), world.holds(), world.evicted()], ["b0", "large: a0", ""]);
    }
}

#[test]
fn a_preemptor_may_use_what_is_held_on_the_terms_of_backfill() {
    let mut world = World::with(at_once(), "a0", gpus(8));
    world.queue("main", quota(99).preempting());
    world.submit("first", job(4, 600).priority(9));
    world.submit("low", job(4, 600));
    world.submit("large", job(8, 10).priority(5));
    world.submit("long", job(4, 601).priority(4));
    assert_eq!(world.reason("long"), Reason::Reserved { preemptors: 0, holders: 1, due: Some(Time(0) + minutes(600)) });
    world.submit("short", job(4, 5).priority(3));
    assert_eq!([world.running(), world.evicted()], ["first short", "low"]);
    let tenure = world.facts.gangs[&world.id("short")].admission.as_ref().map(|admission| admission.tenure);
    assert_eq!(tenure, Some(Tenure::Backfill { until: Time(0) + minutes(5) }));
}

#[test]
fn a_backfilled_gang_is_kept_to_the_run_time_that_let_it_in() {
    for (edited, restart) in [(job(1, 6000), false), (job(1, 6000), true), (pods(1).gpus(1).into(), true)] {
        let mut world = held();
        world.submit("liar", job(1, 5));
        world.submit("liar", edited);
        if restart {
            world.restart();
        }
        world.pass(minutes(30));
        world.finish("first");
        assert_eq!([world.evicted(), world.running()], ["liar", "large"]);
    }
}

#[test]
fn no_estimate_counts_on_a_gang_that_has_overrun() {
    let mut world = held();
    world.submit("liar", job(4, 5));
    ["large", "first"].into_iter().for_each(|name| world.finish(name));
    world.submit("next", job(8, 10).terms(|terms| terms.holds = Holds::Off));
    assert_eq!(world.estimate("next"), Some(5));
    world.pass(minutes(10));
    assert_eq!(world.estimate("next"), None);
}

#[test]
fn a_head_that_may_not_hold_leaves_the_hold_to_the_next() {
    for gpus_of_the_head in [8, 9] {
        let mut world = World::new("a0", gpus(8));
        world.submit("first", pods(1).gpus(1));
        world.submit("head", Gang::from(pods(1).gpus(gpus_of_the_head)).terms(|terms| terms.holds = Holds::Off));
        world.submit("large", pods(1).gpus(8));
        world.pass(minutes(30));
        assert_eq!(world.holds(), "large: a0");
    }
}

#[test]
fn a_former_head_of_a_strict_queue_has_its_hold_back_when_the_one_that_passed_it_preempts() {
    let mut world = World::with(at_once(), "a0 a1", gpus(8));
    world.queue("main", quota(99).strict().preempting());
    world.habits_of("low").stuck = true;
    world.submit("low", pods(1).gpus(8));
    world.submit("first", job(8, 30).priority(9));
    world.submit("large", job(8, 10).priority(1).terms(|terms| terms.temper = Temper::Meek));
    world.submit("urgent", pods(1).gpus(8).priority(5));
    assert_eq!([world.evicted(), world.holds()], ["low", "large: a1"]);
}

#[test]
fn a_hold_gives_up_on_a_gang_that_turns_out_never_to_end() {
    let mut world = World::with(at_once(), "a0", gpus(8));
    world.submit("first", pods(1).gpus(4));
    world.submit("large", pods(1).gpus(8));
    assert_eq!(world.holds(), "large: a0");
    world.submit("first", Gang::from(pods(1).gpus(4)).terms(|terms| terms.runtime = Runtime::Endless));
    assert_eq!(world.holds(), "");
}

#[test]
fn gangs_that_differ_only_in_run_time_are_not_examined_one_by_one() {
    let mut world = held();
    world.at_once(|world| (0..200).for_each(|index| world.submit(&index.to_string(), job(1, 31 + index))));
    world.submit("short", job(1, 30));
    let attempts = world.engine.work().attempts;
    world.finish("short");
    assert!(world.engine.work().attempts - attempts < 10);
    assert_eq!(world.log.iter().filter(|decision| matches!(decision, Decision::Admit(..))).count(), 2);
}

#[test]
fn the_next_in_a_strict_queue_gets_its_hold_when_a_head_that_may_not_hold_goes() {
    let mut world = World::new("aa0", gpus(8));
    world.queue("main", quota(UNLIMITED).strict());
    world.submit("running", pods(1).gpus(4));
    world.submit("next", pods(1).gpus(8));
    let mut head = Gang::from(pods(1).gpus(8)).priority(1);
    head.0.terms.holds = Holds::Off;
    world.submit("head", head);
    world.pass(minutes(31));
    assert_eq!(world.holds(), "");
    world.finish("head");
    assert!(world.holds().contains("next"), "{}", world.holds());
}
