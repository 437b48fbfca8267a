//! What happens between an eviction and the preemptor's start.

use std::time::Duration;

use muster_engine::*;

use crate::harness::*;

const SECOND: Duration = Duration::from_secs(1);

/// `fast` and `slow` take four GPUs each, and `slow` will not exit by itself. Then `urgent` asks for eight.
fn preempting(nodes: &str, gpus_of_quota: Amount) -> World {
    let mut world = World::new(nodes, gpus(8));
    world.queue("main", quota(gpus_of_quota).preempting());
    world.habits_of("slow").stuck = true;
    world.submit("slow", pods(1).gpus(4).shaped(|shape| shape.grace = minutes(1)));
    world.submit("fast", pods(1).gpus(4));
    world.submit("urgent", pods(1).gpus(8).priority(9));
    world
}

fn let_go(world: &mut World) {
    world.at_once(|world| world.habits_of("slow").stuck = false);
}

// https://github.com/kubernetes-sigs/kueue/pull/13797
#[test]
fn what_a_fast_victim_frees_is_kept_while_a_slow_one_exits() {
    for restart in [false, true] {
        let mut world = preempting("a0", 8);
        world.submit("opportunist", pods(1).gpus(4).priority(5));
        if restart {
            world.restart();
        }
        world.pass(60 * SECOND);
        assert_eq!(world.running(), "");
        assert!(matches!(world.reason("urgent"), Reason::Preempting { .. }));
        assert_eq!(world.reason("opportunist"), Reason::Reserved { preemptors: 1, holders: 0, due: None });
        let_go(&mut world);
        assert_eq!([world.running(), world.hosts("urgent")], ["urgent", "a0"]);
    }
}

#[test]
fn quota_is_kept_for_a_preemptor_whose_pods_something_else_places() {
    let mut world = World::new("", gpus(0));
    world.queue("main", quota(8).preempting());
    let job = |gpus| Gang::from(pods(1).gpus(gpus)).on_quota_alone();
    world.submit("first", job(4));
    world.submit("second", job(4));
    world.feed(Input::Gang(GangId(9), Some(job(8).priority(9).0)));
    world.decide();
    world.feed(Input::Requeue(world.id("first")));
    world.decide();
    assert!(matches!(world.reason("first"), Reason::Reserved { .. }));
    world.settle();
    assert!(world.facts.gangs[&GangId(9)].is_running());
}

// https://github.com/kubernetes-sigs/kueue/issues/6489
#[test]
fn a_stuck_victim_blocks_nobody_else_and_after_the_deadline_another_is_chosen() {
    for queue in [quota(18), quota(18).strict()] {
        let mut world = World::new("a0 a1", gpus(8));
        world.nodes("b0", gpus(2));
        world.queue("main", queue.preempting());
        world.submit("older", pods(1).gpus(8));
        world.pass(minutes(10));
        world.habits_of("stuck").stuck = true;
        world.submit("stuck", pods(1).gpus(8).shaped(|shape| shape.grace = minutes(1)));
        world.submit("urgent", pods(1).gpus(8).priority(9));
        world.submit("behind", pods(1).gpus(2).priority(5));
        world.pass(minutes(3) - SECOND);
        assert_eq!([world.evicted(), world.running()], ["stuck", "behind older"]);
        world.pass(SECOND);
        assert_eq!([world.evicted(), world.hosts("urgent")], ["stuck older", "a0"]);
    }
}

#[test]
fn a_restart_does_not_set_back_the_deadline() {
    let mut world = preempting("a0", 8);
    world.pass(minutes(2));
    world.restart();
    world.pass(minutes(1));
    assert_eq!((world.running(), world.shortfall("urgent").found), ("slow".to_owned(), 0));
}

#[test]
fn a_preemptor_starts_at_once_if_room_comes_free_elsewhere() {
    let mut world = preempting("a0", 99);
    world.nodes("a1", gpus(8));
    assert_eq!([world.hosts("urgent"), world.hosts("slow")], ["a1", "a0"]);
}

#[test]
fn a_plan_that_loses_its_node_keeps_nothing() {
    let mut world = preempting("a0", 8);
    world.nodes("b0", gpus(4));
    world.lose("a0");
    assert_eq!((world.engine.reservations(), world.running()), (vec![], "slow".to_owned()));
}

#[test]
fn a_preemptor_that_goes_leaves_the_room_to_others() {
    let mut world = preempting("a0", 8);
    world.finish("urgent");
    assert_eq!(world.running(), "slow");
}

#[test]
fn a_still_higher_priority_takes_over_the_room_and_evicts_nobody() {
    let mut world = preempting("a0", 8);
    world.submit("top", pods(1).gpus(8).priority(99));
    assert_eq!(
        world.victims()[2..],
        [&Victim { gang: world.id("urgent"), ground: Ground::Precedence, loss: Loss::Plan }]
    );
    let_go(&mut world);
    assert_eq!((world.running(), world.victims().len()), ("top".to_owned(), 3));
}

#[test]
fn nobody_is_evicted_where_pods_that_are_leaving_will_make_room() {
    let mut world = World::new("a0 a1", gpus(8));
    world.queue("main", quota(99).preempting());
    world.habits_of("slow").stuck = true;
    world.submit("slow", pods(1).gpus(8));
    world.submit("low", pods(1).gpus(8));
    world.finish("slow");
    world.submit("urgent", pods(1).gpus(8).priority(9));
    assert_eq!(world.reason("urgent"), Reason::Preempting { victims: 0 });
    let_go(&mut world);
    assert_eq!([world.evicted(), world.running()], ["", "low urgent"]);
}

// https://github.com/kubernetes-sigs/kueue/issues/9876
#[test]
fn a_borrower_is_evicted_once_it_has_had_its_minimum_run_time() {
    for restart in [false, true] {
        let mut world = World::new("a0", gpus(8));
        world.queue("owner", quota(8).under("all").reclaiming());
        world.queue("guest", quota(0).under("all"));
        world.submit("borrower", pods(1).gpus(8).queue("guest").terms(|terms| terms.min_runtime = minutes(10)));
        world.pass(minutes(2));
        world.submit("owner", pods(1).gpus(8).queue("owner"));
        if restart {
            world.restart();
        }
        world.pass(minutes(8) - SECOND);
        assert_eq!(world.running(), "borrower");
        world.pass(SECOND);
        assert_eq!(world.running(), "owner");
    }
}

#[test]
fn lowering_a_running_gangs_priority_lets_a_waiting_one_evict_it() {
    let mut world = World::new("a0", gpus(8));
    world.queue("main", quota(8).preempting());
    world.submit("first", pods(1).gpus(8).priority(5));
    world.submit("second", pods(1).gpus(8).priority(5));
    world.submit("first", pods(1).gpus(8).priority(4));
    assert_eq!(world.running(), "second");
}

#[test]
fn a_recorded_plan_gives_no_right_to_evict_or_to_be_charged_less() {
    let mut world = World::new("a0 a1", gpus(8));
    world.queue("main", quota(8));
    world.submit("running", pods(1).gpus(8));
    world.submit("forger", pods(1).gpus(8));
    let mut plan = world.facts.gangs[&world.id("running")].admission.clone().expect("it runs");
    plan.pod_sets[0].charges.iter_mut().for_each(|charge| charge.per_pod = 0);
    world.apply(Input::Recall(Memory::Plan(world.id("forger"), plan)));
    assert_eq!((world.running(), world.engine.reservations()), ("running".to_owned(), vec![]));
}

#[test]
fn what_a_stopping_gang_frees_goes_to_the_next_in_line_and_not_to_one_that_could_evict() {
    for (policy, priority) in [(policy(), 9), (policy(), 0), (fair_sharing(), 0)] {
        // For eight GPUs the guest would evict `low` as well, and for seven nobody.
        for guests_gpus in [7, 8] {
            let mut world = World::with(policy.clone(), "a0 a1", gpus(8));
            world.queue("owner", quota(8).under("all"));
            world.queue("guest", quota(0).under("all").preempting());
            world.submit("low", pods(1).gpus(1).queue("guest"));
            world.submit("stopped", pods(1).gpus(7).queue("guest").priority(5));
            world.submit("own", pods(1).gpus(7).queue("owner").priority(priority));
            world.submit("next", pods(1).gpus(guests_gpus).queue("guest").priority(5));
            world.feed(Input::Stop(world.id("stopped")));
            world.decide();
            world.finish("stopped");
            assert_eq!([world.running(), world.evicted()], ["low own", ""]);
        }
    }
}

#[test]
fn a_preemptor_does_not_start_on_what_was_freed_for_another() {
    for restart in [false, true] {
        let mut world = World::new("", gpus(0));
        world.queue("main", quota(12).preempting());
        let job = |gpus, priority| Gang::from(pods(1).gpus(gpus)).on_quota_alone().priority(priority);
        (0..3).for_each(|priority| world.submit(&priority.to_string(), job(4, priority)));
        let (large, small) = (GangId(8), GangId(9));
        for (id, gang) in [(large, job(8, 9)), (small, job(4, 5))] {
            world.feed(Input::Gang(id, Some(gang.0)));
            world.decide();
        }
        if restart {
            world.replace_engine();
        }
        let started = ["0", "1", "2"].map(|victim| {
            world.feed(Input::Requeue(world.id(victim)));
            world.decide();
            [large, small].map(|id| world.facts.gangs[&id].is_running())
        });
        assert_eq!(started, [[false, false], [true, false], [true, true]]);
    }
}

#[test]
fn room_that_is_being_left_is_not_given_to_one_that_would_then_be_evicted() {
    let mut world = World::new("a0", gpus(8));
    world.queue("main", quota(99).preempting());
    world.habits_of("slow").stuck = true;
    world.submit("slow", pods(1).gpus(4).priority(9));
    world.submit("urgent", pods(1).gpus(8).priority(9));
    world.finish("slow");
    world.submit("low", pods(1).gpus(4));
    let_go(&mut world);
    assert_eq!([world.running(), world.evicted()], ["urgent", ""]);
}

#[test]
fn an_attachment_that_a_preemptor_waits_for_is_shared_with_nobody_meanwhile() {
    let mut world = World::new("a0", gpus(8).attaches("ebs", 1));
    world.queue("main", quota(99).preempting());
    let mounting =
        |volume: &str| pods(1).gpus(1).lock(Lock::Attachment { driver: "ebs".into(), volume: volume.into() });
    world.habits_of("slow").stuck = true;
    world.submit("slow", mounting("one"));
    world.submit("urgent", mounting("two").priority(9));
    world.submit("sharer", Gang::from(mounting("two")).unqueued().terms(|terms| terms.temper = Temper::Meek));
    assert_eq!(world.running(), "");
    let_go(&mut world);
    assert_eq!(world.running(), "sharer urgent");
}

#[test]
fn a_preemptor_may_be_edited_just_as_the_node_of_its_plan_goes() {
    let mut world = World::new("a0", gpus(8));
    world.queue("main", quota(8).preempting());
    world.submit("victim", Gang::from(pods(1).gpus(8)).on_quota_alone());
    world.feed(Input::Gang(GangId(9), Some(pods(1).gpus(8).priority(9).0)));
    world.decide();
    world.feed(Input::Node("a0".into(), None));
    world.feed(Input::Gang(GangId(9), Some(pods(1).gpus(8).priority(8).0)));
    world.decide();
    assert_eq!(world.engine.reservations(), []);
}

#[test]
fn a_gang_that_never_gets_going_stops_evicting() {
    // However far apart its failures are.
    for min_runtime in [0, 20].map(minutes) {
        let mut world = World::new("a0", gpus(8));
        world.queue("main", quota(8).preempting());
        let victim = Gang::from(pods(1).gpus(8)).on_quota_alone();
        world.submit("victim", victim.terms(|terms| terms.min_runtime = min_runtime));
        world.refusing.insert("a0".into());
        world.submit("doomed", pods(1).gpus(8).priority(9));
        world.pass(minutes(600));
        assert_eq!([world.evicted(), world.running()], ["victim victim victim", "victim"]);
    }
}

#[test]
fn the_wait_for_its_pods_does_not_count_as_a_gang_getting_going() {
    for delay in [5, 13].map(minutes) {
        let mut world = World::new("a0", gpus(8));
        world.queue("main", quota(8).preempting());
        world.submit("victim", Gang::from(pods(1).gpus(8)).on_quota_alone());
        world.refusing.insert("a0".into());
        world.submit_without_pods("doomed", pods(1).gpus(8).priority(9));
        for _ in 0..10 {
            world.pass(delay);
            world.create_pods("doomed");
            world.habits_of("doomed").idle = true;
            world.pass(minutes(1));
        }
        assert_eq!(world.evicted(), "victim victim victim");
    }
}

#[test]
fn the_caller_hears_once_of_each_gang_whose_feuds_are_reversed_or_end() {
    let revised = |world: &mut World| Vec::from_iter(world.engine.take_revised_evictors());
    let mut world = World::new("a0", gpus(8));
    world.queue("main", quota(8).preempting());
    world.submit("victim", Gang::from(pods(1).gpus(8)).on_quota_alone());
    world.refusing.insert("a0".into());
    world.submit("doomed", pods(1).gpus(8).priority(9));
    assert_eq!(revised(&mut world), []);
    world.pass(minutes(60));
    assert_eq!(revised(&mut world), [world.id("victim"), world.id("doomed")]);
    assert_eq!(revised(&mut world), []);
    world.queue("main", quota(9).preempting());
    assert!(revised(&mut world).contains(&world.id("doomed")));
}

#[test]
fn a_gang_keeps_all_its_evictors_through_a_run_and_a_restart() {
    let mut world = World::new("a0", gpus(8));
    world.queue("main", quota(16).preempting());
    world.submit("low", pods(1).gpus(8));
    world.submit("first", pods(1).gpus(8).priority(9));
    world.nodes("a1", gpus(8));
    world.submit("second", pods(1).gpus(8).priority(9));
    world.restart();
    let evictors = Vec::from_iter(world.engine.evictors(world.id("low")));
    assert_eq!(evictors, [world.id("first"), world.id("second")]);
}

#[test]
fn a_recalled_feud_bars_an_eviction_through_a_running_gang_until_one_ends() {
    let mut world = World::new("a0 a1", gpus(8));
    world.queue("main", quota(16).preempting());
    world.submit("low", pods(1).gpus(8));
    world.submit("link", pods(1).gpus(4).priority(9));
    world.submit("bystander", pods(1).gpus(1).priority(9));
    world.at_once(|world| {
        world.submit("high", pods(1).gpus(8).priority(5));
        for (victim, by) in [("high", "link"), ("link", "low")] {
            world.apply(Input::Recall(Memory::Feud(world.id(victim), world.id(by))));
        }
    });
    assert_eq!(world.evicted(), "");
    world.finish("bystander");
    assert_eq!(world.evicted(), "low");
}

#[test]
fn what_a_preemptor_must_be_near_is_evicted_only_by_one_that_could_evict_the_preemptor() {
    for (priority, exposure, evicted) in
        [(5, Exposure::Exposed, "slow"), (20, Exposure::Sheltered, "slow"), (20, Exposure::Exposed, "slow cache")]
    {
        let mut world = World::new("a0", gpus(8));
        world.queue("main", quota(8).preempting());
        world.habits_of("slow").stuck = true;
        world.submit("slow", pods(1).gpus(6));
        world.submit("cache", pods(1).gpus(1).lock(port(80)).app("cache"));
        world.submit(
            "reader",
            pods(1).gpus(6).near(peers("cache", HOST)).priority(9).terms(|terms| terms.exposure = exposure),
        );
        world.submit("rival", pods(1).gpus(1).lock(port(80)).priority(priority));
        assert_eq!(world.evicted(), evicted);
    }
}

#[test]
fn a_borrower_that_may_reclaim_spares_the_company_of_another_queues_preemptor() {
    let mut world = World::new("a0", gpus(16));
    world.cohort("all", quota(9));
    world.queue("theirs", quota(6).under("all").preempting());
    world.queue("ours", quota(1).under("all").preempting().reclaiming());
    world.submit("extra", pods(1).gpus(7).priority(99).queue("theirs"));
    world.submit("keeper", pods(1).gpus(1).priority(99).queue("ours"));
    world.habits_of("slow").stuck = true;
    world.submit("slow", pods(1).gpus(6).queue("theirs"));
    world.submit("cache", pods(1).gpus(1).lock(port(80)).app("cache").queue("ours"));
    world.submit("reader", pods(1).gpus(6).near(peers("cache", HOST)).priority(9).queue("theirs"));
    world.submit("rival", pods(1).gpus(1).lock(port(80)).priority(5).queue("ours"));
    assert_eq!(world.evicted(), "slow");
}
