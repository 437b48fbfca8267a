//! Who is evicted.

use muster_engine::*;

use crate::harness::*;

/// Eight-GPU nodes, and a queue in which higher priority evicts lower.
fn world(nodes: &str, gpus_of_quota: Amount) -> World {
    let mut world = World::new(nodes, gpus(8));
    world.queue("main", quota(gpus_of_quota).preempting());
    world
}

fn on(node: &str, gpus: Amount) -> Pods {
    pods(1).gpus(gpus).select(HOST, node)
}

fn urgent(count: u32, gpus: Amount) -> Gang {
    pods(count).gpus(gpus).priority(9)
}

// https://github.com/kubernetes-sigs/kueue/issues/5243
#[test]
fn nobody_is_evicted_for_quota_that_no_node_could_hold() {
    let mut world = world("a0 a1 a2 a3", 32);
    for node in ["a0", "a1", "a2", "a3"] {
        (0..8)
            .for_each(|job| world.submit(&format!("{node}-{job}"), on(node, 1).priority(if job < 6 { 9 } else { 0 })));
    }
    world.submit("whole-node", urgent(1, 8));
    assert_eq!([world.evicted(), world.hosts("whole-node")], ["", ""]);
}

// https://github.com/kubernetes-sigs/kueue/issues/1974
#[test]
fn no_more_are_evicted_than_needed_and_always_the_same() {
    let outcomes = [(); 2].map(|()| {
        let mut world = World::new("a0", gpus(64));
        world.queue("main", quota(4).under("all").preempting());
        world.queue("idle", quota(4).under("all"));
        (0..8).for_each(|job| world.submit(&job.to_string(), pods(1).gpus(1)));
        world.submit("urgent", urgent(1, 4));
        world.restart();
        world.running()
    });
    assert_eq!(outcomes, ["0 1 2 3 urgent"; 2]);
}

// https://github.com/volcano-sh/volcano/issues/3673
#[test]
fn nobody_is_evicted_where_too_little_can_be_reclaimed() {
    let mut world = World::new("a0", gpus(4));
    world.queue("owner", quota(4).under("all").reclaiming());
    world.queue("other", quota(2).under("all"));
    (0..4).for_each(|job| world.submit(&job.to_string(), pods(1).gpus(1).queue("other")));
    world.submit("claimant", pods(4).gpus(1).queue("owner"));
    assert_eq!([world.evicted(), world.running()], ["", "0 1 2 3"]);
    world.submit("modest", pods(2).gpus(1).queue("owner"));
    assert_eq!(world.running(), "0 1 modest");
}

// https://github.com/volcano-sh/volcano/issues/4607
#[test]
fn a_gang_leaves_whole_for_the_room_of_one_pod() {
    let mut world = world("a0 a1", 99);
    world.submit("victim", pods(2).gpus(8));
    world.submit("urgent", urgent(1, 8));
    assert_eq!([world.hosts("victim"), world.hosts("urgent")], ["", "a0"]);
    assert_eq!(world.shortfall("victim").found, 1);
    world.finish("urgent");
    assert_eq!(world.hosts("victim"), "a0 a1");
}

// https://github.com/volcano-sh/volcano/issues/5984
#[test]
fn one_spare_pod_goes_where_one_is_enough() {
    let mut world = world("", 0);
    world.nodes("a0", gpus(0).with(CPU, 11));
    world.submit("elastic", pods(11).elastic(1));
    let last = world.pod("elastic", 10);
    world.submit("urgent", pods(1).priority(9));
    assert_eq!(
        world.victims(),
        [&Victim { gang: world.id("elastic"), ground: Ground::Precedence, loss: Loss::Pods(vec![last]) }]
    );
    assert_eq!((world.sizes("elastic"), world.hosts("urgent")), (vec![10], "a0".to_owned()));
}

// https://github.com/volcano-sh/volcano/issues/3040
#[test]
fn a_job_that_fills_the_cluster_gives_way_to_a_higher_one() {
    let mut world = world("a0 a1 a2 a3 a4 a5 a6 a7", 64);
    world.submit("low", pods(8).gpus(8));
    world.submit("high", urgent(8, 8));
    assert_eq!([world.evicted(), world.running(), world.hosts("low")], ["low", "high", ""]);
}

// https://github.com/kubernetes-sigs/kueue/issues/975
#[test]
fn an_elastic_borrower_shrinks_for_its_lender_and_grows_back() {
    let mut world = World::new("a0 a1", gpus(8));
    world.queue("lender", quota(8).under("all").reclaiming());
    world.queue("borrower", quota(0).under("all"));
    world.submit("elastic", pods(8).gpus(1).elastic(2).queue("borrower"));
    world.submit("owner", pods(2).gpus(1).queue("lender"));
    assert_eq!((world.sizes("elastic"), world.running()), (vec![6], "elastic owner".to_owned()));
    world.finish("owner");
    assert_eq!(world.sizes("elastic"), [8]);
}

#[test]
fn spare_pods_go_before_any_core_and_a_core_goes_whole() {
    let mut world = world("a0", 99);
    world.submit("lowest", pods(1).gpus(2));
    world.submit("elastic", pods(6).gpus(1).elastic(4).priority(5));
    world.submit("two", urgent(1, 2));
    assert_eq!((world.running(), world.sizes("elastic")), ("elastic lowest two".to_owned(), vec![4]));
    world.submit("three", urgent(1, 3));
    assert_eq!([world.running(), world.hosts("elastic")], ["lowest three two", ""]);
}

#[test]
fn an_elastic_gang_evicts_for_its_minimum_alone() {
    let mut world = world("a0", 99);
    (0..4).for_each(|job| world.submit(&job.to_string(), pods(1).gpus(2)));
    world.submit("elastic", pods(4).gpus(2).elastic(1).priority(9));
    assert_eq!((world.evicted(), world.sizes("elastic")), ("3".to_owned(), vec![1]));
}

#[test]
fn a_job_that_may_start_smaller_evicts_before_it_shrinks() {
    let mut world = world("a0", 8);
    world.submit("equal", pods(1).gpus(2).priority(9));
    world.submit("low", pods(1).gpus(4));
    world.submit("partial", pods(8).gpus(1).partial(1).priority(9));
    assert_eq!((world.evicted(), world.sizes("partial")), ("low".to_owned(), vec![6]));
}

#[test]
fn the_domain_that_loses_the_least_work_is_cleared() {
    let mut world = world("a0 a1 b0 b1", 99);
    world.submit("tiny-0", on("a0", 1));
    world.submit("tiny-1", on("a1", 1));
    world.pass(minutes(10));
    world.submit("large", pods(2).gpus(8).require(RACK));
    world.submit("urgent", pods(2).gpus(8).require(RACK).priority(9));
    assert_eq!([world.evicted(), world.hosts("urgent")], ["tiny-0 tiny-1", "a0 a1"]);
}

#[test]
fn work_before_a_checkpoint_is_not_lost() {
    // The first lacks room, and the second quota.
    for (nodes, quota) in [("a0 a1", 99), ("a0 a1 a2", 16)] {
        for (checkpoint, victim) in [(None, "young"), (Some(Time(0) + minutes(119)), "old")] {
            let mut world = world(nodes, quota);
            world.submit("old", pods(1).gpus(8));
            world.pass(minutes(60));
            world.submit("young", pods(1).gpus(8));
            world.pass(minutes(60));
            world.submit("old", Gang::from(pods(1).gpus(8)).terms(|terms| terms.checkpoint = checkpoint));
            world.submit("urgent", urgent(1, 8));
            assert_eq!(world.evicted(), victim);
        }
    }
}

#[test]
fn a_lower_tier_goes_first_however_much_it_loses() {
    let mut world = world("a0 a1", 99);
    world.submit("lowest", on("a0", 8));
    world.pass(minutes(600));
    world.submit("middling", on("a1", 1).priority(5));
    world.submit("urgent", urgent(1, 8));
    assert_eq!(world.evicted(), "lowest");
}

#[test]
fn a_borrower_goes_before_the_queues_own() {
    let mut world = World::new("a0 a1", gpus(8));
    world.queue("main", quota(16).under("all").preempting().reclaiming());
    world.queue("guest", quota(0).under("all"));
    world.submit("own", on("a0", 1));
    world.submit("borrower", on("a1", 7).queue("guest").priority(99));
    world.submit("urgent", urgent(1, 8));
    assert_eq!(world.victims(), [&Victim { gang: world.id("borrower"), ground: Ground::Reclaim, loss: Loss::Run }]);
}

#[test]
fn a_queue_within_its_quota_is_never_evicted_from_outside() {
    let mut world = World::new("a0", gpus(8));
    world.queue("main", quota(8).under("all").reclaiming());
    world.queue("other", quota(8).under("all"));
    world.submit("rightful", pods(1).gpus(1).queue("other"));
    world.submit("urgent", urgent(1, 8));
    assert_eq!(world.running(), "rightful");
}

#[test]
fn whoever_is_in_the_way_counts_whatever_they_hold() {
    let in_the_way = [pods(1).with(CPU, 64), pods(1).lock(port(80)), pods(1).app("x"), pods(1).apart(peers("y", HOST))];
    for blocker in in_the_way {
        let mut world = world("a0", 99);
        world.submit("blocker", blocker);
        world.submit("urgent", pods(1).gpus(8).lock(port(80)).app("y").apart(peers("x", HOST)).priority(9));
        assert_eq!([world.evicted(), world.hosts("urgent")], ["blocker", "a0"]);
    }
}

#[test]
fn a_pod_that_no_gang_owns_is_never_a_victim() {
    let mut world = world("a0", 99);
    world.resident("a0", pods(1).gpus(1));
    world.submit("low", pods(1).gpus(7));
    world.submit("urgent", urgent(1, 8));
    assert_eq!(world.running(), "low");
}

#[test]
fn the_pods_that_a_gang_must_be_near_are_not_evicted_for_it() {
    let mut world = world("a0", 99);
    world.submit("cache", pods(1).gpus(1).app("cache"));
    world.submit("other", pods(1).gpus(7).priority(5));
    world.submit("urgent", pods(1).gpus(1).near(peers("cache", HOST)).priority(9));
    assert_eq!((world.victims()[0].gang, world.hosts("urgent")), (world.id("other"), "a0".to_owned()));
}

#[test]
fn quota_and_room_are_found_together() {
    let mut world = world("a0 a1", 10);
    world.resident("a1", pods(1).gpus(1));
    world.submit("in-the-way", on("a0", 1));
    world.submit("has-the-quota", on("a1", 5));
    world.submit("bystander", on("a1", 1));
    world.submit("urgent", urgent(1, 8));
    assert_eq!([world.evicted(), world.hosts("urgent")], ["in-the-way has-the-quota", "a0"]);
}

#[test]
fn of_equals_one_whose_disruption_budget_allows_it_goes() {
    for (nodes, quota) in [("a0 a1", 99), ("a0 a1 a2", 16)] {
        for (allowed, victim) in [(0, "old"), (1, "young")] {
            let mut world = world(nodes, quota);
            world.apply(Input::Budget("web".into(), Some(DisruptionBudget { pods: peers("web", HOST).pods, allowed })));
            world.submit("old", pods(1).gpus(8));
            world.pass(minutes(60));
            world.submit("young", pods(1).gpus(8).app("web"));
            world.submit("urgent", urgent(1, 8));
            assert_eq!(world.evicted(), victim);
            // A budget is a preference, and stops nothing.
            world.submit("second", urgent(1, 8));
            assert_eq!(world.running(), "second urgent");
        }
    }
}

#[test]
fn with_no_queue_higher_priority_evicts_lower() {
    let mut world = World::new("a0", gpus(8));
    world.submit("queued", pods(1).gpus(2));
    world.submit("low", Gang::from(pods(1).gpus(6)).unqueued());
    world.submit("too-large", urgent(1, 8).unqueued());
    world.submit("high", urgent(1, 6).unqueued());
    assert_eq!(world.running(), "high queued");
}

#[test]
fn free_room_in_a_later_flavor_is_preferred_unless_the_queue_says_otherwise() {
    for (order, outcome) in [(EvictionOrder::Last, ["", "b0"]), (EvictionOrder::Listed, ["low", "a0"])] {
        let mut world = World::empty(policy());
        for (flavor, node) in [("first", "a0"), ("second", "b0")] {
            world.flavor(flavor, pool(flavor));
            world.nodes(node, gpus(8).label("pool", flavor));
        }
        let mut queue = flavors([("first", 99), ("second", 99)]).preempting();
        queue.0.eviction_order = order;
        world.queue("main", queue);
        world.submit("low", pods(1).gpus(1));
        world.submit("urgent", urgent(1, 8));
        assert_eq!([world.evicted(), world.hosts("urgent")], outcome);
    }
}

/// Too many candidates for the exhaustive search: each rack has four nodes of eight jobs, and one rack's are younger.
#[test]
fn among_many_candidates_the_cheapest_domain_is_found_and_nobody_else_goes() {
    let racks = ["a", "b", "c", "d", "e"];
    let gangs = [
        Gang::from(pods(3).gpus(8).require(RACK)),
        Gang::from(pods(3).gpus(8).slices(3, RACK)),
        group([pods(1).named("leader").gpus(8), pods(2).gpus(8)]).require(RACK),
    ];
    for gang in gangs {
        let mut world = world(&racks.map(|rack| format!("{rack}0 {rack}1 {rack}2 {rack}3")).join(" "), 999);
        world.judged = false;
        for rack in ["a", "b", "d", "e", "c"] {
            world.pass(minutes(10));
            let jobs = (0..32).map(|job| (format!("{rack}-{job}"), on(&format!("{rack}{}", job / 8), 1)));
            world.at_once(|world| jobs.for_each(|(name, job)| world.submit(&name, job)));
        }
        world.submit("urgent", gang.priority(9));
        assert_eq!(world.victims().len(), 24);
        assert!(world.evicted().split(' ').chain(world.hosts("urgent").split(' ')).all(|name| name.starts_with('c')));
    }
}

#[test]
fn a_few_borrowed_processors_cost_no_accelerators_unless_processors_are_short() {
    // With one node, room is short as well as quota.
    for (nodes, cpus, victim) in [("a0 a1", 2, "gpus"), ("a0", 2, "gpus"), ("a0", 13, "cpus")] {
        let mut world = World::new(nodes, gpus(8).with(CPU, 16));
        for (name, gpus, cpus) in [("main", 4, 32), ("cpus", 4, 1), ("gpus", 0, 32)] {
            world.queue(name, quota(gpus).with("default", CPU, cpus).under("all").reclaiming());
        }
        world.submit("cpus", pods(1).gpus(4).with(CPU, 2).queue("cpus"));
        world.submit("gpus", pods(1).gpus(4).with(CPU, 2).queue("gpus").priority(5));
        world.submit("owner", pods(1).gpus(4).with(CPU, cpus));
        assert_eq!(world.evicted(), victim, "{nodes} with {cpus} processors");
    }
}

#[test]
fn a_gang_that_was_shrunk_grows_again_only_once_its_preemptor_has_started() {
    let mut world = World::new("a0", gpus(8));
    world.queue("main", quota(99).preempting());
    world.habits_of("elastic").stuck = true;
    world.submit("elastic", pods(4).gpus(2).elastic(1));
    world.submit("urgent", pods(1).gpus(4).priority(9));
    world.nodes("b0", gpus(2));
    assert_eq!(world.sizes("elastic"), [2]);
    world.at_once(|world| world.habits_of("elastic").stuck = false);
    assert_eq!((world.sizes("elastic"), world.hosts("urgent")), (vec![3], "a0".to_owned()));
}
