//! What users of Kueue and Volcano have reported, each reduced to a scenario.

use muster_engine::*;

use crate::harness::*;

// https://github.com/kubernetes-sigs/kueue/issues/407
#[test]
fn a_job_that_no_node_can_hold_takes_no_quota() {
    let mut world = World::new("a0 a1", gpus(8));
    world.queue("main", quota(16));
    world.submit("left", pods(1).gpus(4).select(HOST, "a0"));
    world.submit("right", pods(1).gpus(4).select(HOST, "a1"));
    world.submit("whole-node", pods(1).gpus(8));
    world.submit("small", pods(1).gpus(2));
    assert_eq!(world.running(), "left right small");
    assert_eq!(world.excluded("whole-node"), [(Exclusion::Insufficient(GPU.into()), 2)]);
}

// https://github.com/kubernetes-sigs/kueue/pull/6214
#[test]
fn no_pod_starts_until_all_have_a_node() {
    let mut world = World::new("a0 a1 a2 a3", gpus(8));
    world.queue("main", quota(32));
    let half = world.resident("a0", pods(1).gpus(4));
    world.resident("a1", pods(1).gpus(4));
    world.submit("train", pods(3).gpus(8));
    let Shortfall { wanted, found, .. } = world.shortfall("train");
    assert_eq!((wanted, found, world.slots("train")), (3, 2, String::new()));
    world.remove_pod(half);
    assert_eq!(world.hosts("train"), "a0 a2 a3");
}

// https://github.com/kubernetes-sigs/kueue/issues/15057
#[test]
fn replicas_that_avoid_each_other_wait_as_a_gang() {
    let mut world = World::new("a0 a1", gpus(8));
    world.submit("web", pods(3).app("web").apart(peers("web", HOST)));
    assert_eq!(world.shortfall("web").found, 2);
    assert_eq!(world.excluded("web"), [(Exclusion::PodAntiAffinity, 2)]);
}

// https://github.com/kubernetes-sigs/kueue/issues/15057
#[test]
fn replicas_that_avoid_each_other_get_a_node_each() {
    let mut world = World::new("a0 a1", gpus(8));
    let replica = pods(1).app("web").apart(peers("web", HOST));
    world.at_once(|world| ["x", "y", "z"].into_iter().for_each(|name| world.submit(name, replica.clone())));
    assert_eq!([world.hosts("x"), world.hosts("y"), world.running()], ["a0", "a1", "x y"]);
    world.finish("x");
    assert_eq!(world.hosts("z"), "a0");
}

// https://github.com/kubernetes-sigs/kueue/issues/15373
#[test]
fn a_leaders_own_selector_picks_the_rack() {
    let mut world = World::new("a0 a1 b0 b1", gpus(8));
    world.nodes("b2", gpus(0).label("role", "leader"));
    let leader = pods(1).named("leader").select("role", "leader");
    world.submit("serve", group([leader, pods(2).named("workers").gpus(8)]).require(RACK));
    assert_eq!(world.hosts("serve"), "b2 b0 b1");
}

// https://github.com/kubernetes-sigs/kueue/issues/15277
#[test]
fn pods_left_over_by_the_slice_size_are_placed_too() {
    let mut world = World::new("a0 a1 b0 b1 c0", gpus(8));
    world.submit("train", pods(5).gpus(8).slices(2, RACK));
    assert_eq!(world.hosts("train"), "a0 a1 b0 b1 c0");
}

// https://github.com/kubernetes-sigs/kueue/issues/10076
#[test]
fn a_pod_holds_its_room_until_it_is_gone() {
    let mut world = World::new("a0 a1", gpus(8));
    world.submit("old", pods(1).gpus(8));
    world.slow_exits = true;
    world.finish("old");
    world.submit("new", pods(1).gpus(8));
    world.submit("newer", pods(1).gpus(8));
    assert_eq!([world.hosts("new"), world.running()], ["a1", "new"]);
    world.at_once(|world| world.slow_exits = false);
    assert_eq!(world.hosts("newer"), "a0");
}

// https://github.com/kubernetes-sigs/kueue/issues/11953
#[test]
fn any_pod_sets_can_share_a_domain() {
    let mut world = World::new("a0 a1 a2 a3 a4 a5 a6 a7 b0 b1 b2 b3 b4 b5 b6 b7", gpus(8));
    world.resident("a0", pods(1).gpus(1));
    world.submit("learn", group([pods(4).named("rollout").gpus(8), pods(4).named("trainer").gpus(8)]).require(BLOCK));
    assert_eq!(world.hosts("learn"), "b0 b1 b2 b3 b4 b5 b6 b7");
}

// https://github.com/kubernetes-sigs/kueue/issues/14244
#[test]
fn two_lost_nodes_are_both_replaced() {
    let mut world = World::new("a0 a1 a2 a3 a4 a5 a6 a7", gpus(8));
    world.submit("train", pods(6).gpus(8).require(RACK));
    let survivors = |world: &World| [0, 2, 3, 5].map(|rank| world.pod("train", rank));
    let before = survivors(&world);
    world.lose("a1 a4");
    assert_eq!(world.hosts("train"), "a0 a6 a2 a3 a7 a5");
    assert_eq!((survivors(&world), world.releases("train")), (before, vec![]));
}

// https://github.com/kubernetes-sigs/kueue/issues/10852
#[test]
fn mistakes_and_mere_waiting_have_distinct_reasons() {
    let mut world = World::new("a0 a1 a2", gpus(8));
    world.queue("main", quota(8));
    world.submit("running", pods(1).gpus(8));
    world.submit("lost", pods(1).queue("typo"));
    world.submit("huge", pods(2).gpus(8));
    world.submit("patient", pods(1).gpus(4));
    assert_eq!(world.reason("lost"), Reason::Queue(QueueFault::Missing));
    assert_eq!(world.misfit("huge"), Misfit::AboveMaximum { resource: GPU.into(), wanted: 16, maximum: 8 });
    assert_eq!(world.misfit("patient"), Misfit::Quota { resource: GPU.into(), wanted: 4, available: 0 });
}

// https://github.com/kubernetes-sigs/kueue/issues/14477
#[test]
fn one_cycle_admits_all_that_fit_in_order() {
    let mut world = World::new("a0", gpus(500).with(CPU, 500));
    let job = Gang::from(pods(1).gpus(1)).0;
    for age in 0..500 {
        world.feed(Input::Gang(GangId(499 - age), Some(GangSpec { queued_at: Time(age), ..job.clone() })));
    }
    let admitted = world.cycle().decisions.into_iter().map(|decision| match decision {
        Decision::Admit(id, _) => id.0,
        other => panic!("{other:?}"),
    });
    assert!(admitted.eq((0..500).rev()));
    assert_eq!(world.engine.work().attempts, 500);
}

// https://github.com/kubernetes-sigs/kueue/issues/9715
#[test]
fn blocked_jobs_cost_nothing_and_hold_nobody_up() {
    let mut world = World::new("a0", gpus(8));
    world.queue("main", quota(8));
    world.submit("running", pods(1).gpus(8));
    let blocked = (0..10_000).map(|index| format!("blocked-{index}"));
    world.at_once(|world| blocked.for_each(|name| world.submit(&name, pods(1).gpus(8).app(&name))));
    assert_eq!(world.engine.work().attempts, 2);
    world.log.clear();
    world.submit("etl", pods(1));
    world.finish("etl");
    assert!(matches!(world.log[..], [Decision::Admit(..), Decision::Bind(..)]), "{:?}", world.log);
    assert_eq!(world.engine.work().attempts, 3);
}

// https://github.com/kubernetes-sigs/kueue/issues/9715
#[test]
fn a_long_line_is_not_told_again_each_time_it_moves() {
    let mut world = World::new("a0", gpus(8));
    world.queue("main", quota(8));
    world.at_once(|world| (0..100).for_each(|index| world.submit(&index.to_string(), pods(1).gpus(8))));
    world.log.clear();
    world.finish("0");
    assert_eq!(world.running(), "1");
    world.pass(GRACE);
    assert!(world.log.len() < 40, "{} decisions", world.log.len());
    world.lose("a0");
    world.finish("1");
    world.pass(GRACE);
    assert_eq!(world.facts.gangs[&world.id("99")].told, Some(world.reason("2")));
}

// https://github.com/kubernetes-sigs/kueue/issues/9843
#[test]
fn huge_amounts_do_not_overflow() {
    let mut world = World::new("a0", gpus(4));
    world.queue("main", quota(4).with("default", CPU, 1_000_000_000_000_000_000));
    world.submit("etl", pods(1).with(CPU, 3));
    world.submit("greedy", Gang::from(pods(2).gpus(Amount::MAX)).on_quota_alone());
    world.submit("modest", pods(1).gpus(4));
    let wanted = 2 * Total::from(Amount::MAX);
    assert_eq!(world.misfit("greedy"), Misfit::AboveMaximum { resource: GPU.into(), wanted, maximum: 4 });
    assert_eq!(world.running(), "etl modest");
}

// https://github.com/kubernetes-sigs/kueue/issues/3108
#[test]
fn a_partly_admitted_job_is_charged_for_that_part() {
    let mut world = World::new("a0", gpus(0));
    world.queue("main", quota(0).with("default", CPU, 9));
    world.submit("wide", pods(10).with(CPU, 2).partial(1));
    world.submit("small", pods(1));
    assert_eq!((world.sizes("wide"), world.running()), (vec![4], "small wide".into()));
}

// https://github.com/volcano-sh/volcano/issues/3373
#[test]
fn two_gangs_never_split_the_cluster() {
    let mut world = World::new(&(0..100).map(|index| format!("a{index} ")).collect::<String>(), gpus(8));
    world.at_once(|world| ["first", "second"].into_iter().for_each(|name| world.submit(name, pods(100).gpus(8))));
    assert_eq!(world.hosts("first").split(' ').count(), 100);
    assert_eq!((world.slots("second"), world.shortfall("second").found), (String::new(), 0));
}

// https://github.com/volcano-sh/volcano/issues/5805
#[test]
fn a_returning_node_goes_to_the_gang_that_lost_it() {
    let mut world = World::new("a0 a1 a2 a3", gpus(8));
    world.submit("train", pods(4).gpus(8));
    world.submit("newcomer", pods(1).gpus(8));
    world.lose("a2");
    world.pass(GRACE / 2);
    world.nodes("a2", gpus(8));
    assert_eq!([world.hosts("train"), world.running()], ["a0 a1 a2 a3", "train"]);
    world.lose("a2");
    world.pass(GRACE);
    assert_eq!([world.hosts("train"), world.running()], ["", "newcomer"]);
}

// https://github.com/volcano-sh/volcano/issues/1297
#[test]
fn a_mixed_gang_fits_in_whatever_order_it_is_written() {
    let (large, small) = (pods(1).named("large").with(CPU, 50), pods(1).named("small").with(CPU, 30));
    for sets in [[large.clone(), small.clone()], [small, large]] {
        let mut world = World::new("a0", gpus(0).with(CPU, 53));
        world.nodes("a1", gpus(0).with(CPU, 31));
        world.submit("mixed", group(sets));
        assert_eq!(world.hosts("mixed"), "a0 a1");
    }
}

// https://github.com/volcano-sh/volcano/issues/1755
#[test]
fn each_task_gets_its_own_minimum() {
    let mut world = World::new("a0", gpus(5));
    let tasks = [pods(6).named("a").gpus(1).elastic(2), pods(2).named("b").gpus(1).elastic(2)];
    world.submit("job", group(tasks).min_pods(5));
    assert_eq!(world.sizes("job"), [3, 2]);
}
