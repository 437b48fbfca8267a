//! Trees that are shared by weight or by quota.

use muster_engine::*;

use crate::harness::*;

/// One node of 8 GPUs, which the root owns but for what its queues do.
fn tree(sharing: Sharing, queues: Vec<(&str, Account)>) -> World {
    let mut world = World::new("a0", gpus(8));
    let owned = queues.iter().flat_map(|(_, queue)| &queue.0.quotas).filter(|quota| &*quota.resource == GPU);
    let root = quota(8 - owned.map(|quota| quota.nominal).sum::<Amount>()).with("default", CPU, 64);
    world.apply(Input::Cohort("root".into(), Some(CohortSpec { sharing, ..root.into_cohort() })));
    queues.into_iter().for_each(|(name, queue)| world.queue(name, queue.gpus_only().under("root").reclaiming()));
    world
}

/// Each queue gets this many gangs of one GPU, all at once.
fn flood(world: &mut World, queues: &[&str], count: u32) {
    world.at_once(|world| {
        for queue in queues {
            (0..count).for_each(|job| world.submit(&format!("{queue}{job}"), pods(1).gpus(1).queue(queue)));
        }
    });
    world.pass(minutes(10));
}

fn split<const N: usize>(world: &World, queues: [&str; N]) -> [usize; N] {
    queues.map(|queue| world.running().split(' ').filter(|name| name.starts_with(queue)).count())
}

#[test]
fn weights_divide_the_cluster_whoever_comes_first() {
    for arrivals in [&[&["a", "b"][..]][..], &[&["a"], &["b"]], &[&["b"], &["a"]]] {
        let mut world = tree(Sharing::ByWeight, vec![("a", quota(0)), ("b", quota(0).weighing(3)), ("idle", quota(0))]);
        arrivals.iter().for_each(|queues| flood(&mut world, queues, 8));
        assert_eq!(split(&world, ["a", "b"]), [2, 6]);
    }
}

#[test]
fn a_guarantee_is_withheld_and_counts_towards_the_share() {
    let mut world = tree(Sharing::ByWeight, vec![("a", quota(3).lends(0)), ("b", quota(0))]);
    flood(&mut world, &["b"], 8);
    assert_eq!(split(&world, ["b"]), [5]);
    flood(&mut world, &["a"], 8);
    assert_eq!(split(&world, ["a", "b"]), [4, 4]);
}

#[test]
fn a_large_gang_is_evicted_only_for_one_within_its_even_share() {
    for (size, evicted) in [(4, "hog"), (5, "")] {
        let mut world = tree(Sharing::ByWeight, vec![("a", quota(0)), ("b", quota(0))]);
        world.submit("hog", pods(8).gpus(1).queue("a"));
        world.submit("late", pods(size).gpus(1).queue("b"));
        world.pass(minutes(10));
        assert_eq!(world.evicted(), evicted);
    }
}

#[test]
fn only_what_a_queue_has_quota_for_bears_on_its_claim() {
    let mut world = tree(Sharing::ByQuota, vec![("a", quota(2)), ("b", quota(6)), ("none", quota(0))]);
    flood(&mut world, &["a"], 8);
    flood(&mut world, &["none"], 8);
    assert_eq!(world.evicted(), "");
    flood(&mut world, &["b"], 8);
    assert_eq!((split(&world, ["a", "b", "none"]), world.victims().len()), ([2, 6, 0], 6));
}

#[test]
fn a_guarantee_holds_where_the_queues_own_more_than_there_is() {
    let mut world = tree(Sharing::ByQuota, vec![("a", quota(8)), ("b", quota(8).lends(5))]);
    flood(&mut world, &["a"], 8);
    assert_eq!(split(&world, ["a"]), [5]);
}

#[test]
fn no_eviction_takes_a_queue_below_its_guarantee() {
    let mut world = tree(Sharing::ByQuota, vec![("a", quota(2).lends(0)), ("b", quota(6))]);
    world.submit("whole", pods(8).gpus(1).queue("a"));
    flood(&mut world, &["b"], 1);
    assert_eq!([world.running(), world.evicted()], ["whole", ""]);
}

#[test]
fn a_higher_queue_is_served_first_and_reclaimed_from_last() {
    let mut world = tree(Sharing::ByQuota, vec![("a", quota(0)), ("b", quota(0).ranked(1)), ("c", quota(4))]);
    flood(&mut world, &["a", "b"], 6);
    assert_eq!(split(&world, ["a", "b"]), [2, 6]);
    flood(&mut world, &["c"], 3);
    assert_eq!(split(&world, ["a", "b", "c"]), [0, 5, 3]);
}

#[test]
fn what_is_sheltered_is_not_evicted() {
    let sheltered = Account(QueueSpec { exposure: Exposure::Sheltered, ..quota(0).0 });
    let mut world = tree(Sharing::ByQuota, vec![("a", sheltered), ("b", quota(0)), ("c", quota(8))]);
    flood(&mut world, &["a"], 4);
    world.submit("own", pods(4).gpus(1).queue("b").terms(|terms| terms.exposure = Exposure::Sheltered));
    flood(&mut world, &["c"], 1);
    assert_eq!(world.evicted(), "");
}

#[test]
fn a_spare_gang_goes_before_a_cheaper_essential_one() {
    let mut world = tree(Sharing::ByQuota, vec![("a", quota(0)), ("b", quota(1))]);
    world.submit("spare", pods(7).gpus(1).queue("a").terms(|terms| terms.import = Import::Spare));
    world.submit("core", pods(1).gpus(1).queue("a"));
    flood(&mut world, &["b"], 1);
    assert_eq!(world.evicted(), "spare");
}

#[test]
fn an_undecided_gang_says_that_it_would_evict() {
    let mut world = tree(Sharing::ByQuota, vec![("a", quota(0)), ("b", quota(4))]);
    flood(&mut world, &["a"], 8);
    world.judged = false;
    world.submit("early", pods(1).gpus(4).queue("b").on_quota_alone().terms(|terms| terms.temper = Temper::Undecided));
    assert_eq!((world.reason("early"), world.evicted()), (Reason::MayNotEvict, String::new()));
}

#[test]
fn a_queue_keeps_to_its_nodes_and_fills_the_preferred_first() {
    let mut world = World::new("a0 b0 c0", gpus(8));
    let [b, c] = ["b", "c"].map(|block| nodes_with(BLOCK, block));
    let nodes = NodeRules { required: Some(vec![b, c.clone()]), preferred: vec![(1, c)] };
    world.queue("main", Account(QueueSpec { nodes, ..quota(UNLIMITED).0 }));
    ["first", "second", "third"].into_iter().for_each(|name| world.submit(name, pods(1).gpus(8)));
    assert_eq!([world.hosts("first"), world.hosts("second")], ["c0", "b0"]);
    assert!(world.excluded("third").contains(&(Exclusion::Queue, 1)));
}

#[test]
fn in_an_uneven_tree_a_gang_gets_the_lowest_domain_that_holds_it() {
    let mut world = World::new("ba0 ba1 bb0 bb1", gpus(8));
    world.apply(Input::Topology("racks".into(), Some(TopologySpec { form: Form::Uneven, ..racks() })));
    for name in ["a0", "a1"] {
        world.apply(Input::Node(name.into(), Some(gpus(8).placed(name, &[BLOCK]))));
    }
    for name in ["first", "second"] {
        world.submit(name, pods(2).gpus(8).require(BLOCK));
    }
    world.submit("racked", pods(2).gpus(8).require(RACK));
    world.submit("third", pods(2).gpus(8).require(BLOCK));
    assert_eq!(["first", "second", "third"].map(|name| world.hosts(name)), ["ba0 ba1", "bb0 bb1", "a0 a1"]);
}
