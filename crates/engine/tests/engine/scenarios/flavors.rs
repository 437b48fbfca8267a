//! Which flavors a gang gets.

use muster_engine::*;

use crate::harness::*;

/// Flavors `spot` and `reserved`, of nodes `s0` and `r0`.
fn two_pools(queue: Account) -> World {
    let mut world = World::empty(policy());
    for (flavor, node) in [("spot", "s0"), ("reserved", "r0")] {
        world.flavor(flavor, pool(flavor));
        world.nodes(node, gpus(8).label("pool", flavor));
    }
    world.queue("main", queue);
    world
}

fn ample() -> Account {
    flavors([("spot", 99), ("reserved", 99)])
}

#[test]
fn a_flavor_with_quota_and_no_room_is_passed_over() {
    let mut world = two_pools(ample());
    ["first", "second", "third"].into_iter().for_each(|name| world.submit(name, pods(1).gpus(8)));
    assert_eq!([world.flavors("first"), world.flavors("second"), world.hosts("second")], ["spot", "reserved", "r0"]);
    assert!(matches!(world.reason("third"), Reason::Unfit(rejections) if rejections.len() == 2));
    world.finish("second");
    assert_eq!(world.hosts("third"), "r0");
}

#[test]
fn a_queue_may_rank_flavors_by_borrowing() {
    let listed = flavors([("spot", 0), ("reserved", 8)]).under("all");
    for (queue, flavor) in [(listed.clone(), "spot"), (listed.least_borrowing(), "reserved")] {
        let mut world = two_pools(queue);
        world.cohort("all", flavors([("spot", 8)]));
        world.submit("train", pods(1).gpus(8));
        assert_eq!(world.flavors("train"), flavor);
    }
}

#[test]
fn a_flavors_taint_must_be_tolerated() {
    let mut world = two_pools(flavors([("spot", 8)]));
    world.flavor("spot", FlavorSpec { taints: vec![taint("spot", Effect::NoSchedule)], ..pool("spot") });
    world.submit("wary", pods(1));
    world.submit("willing", pods(1).tolerate("spot"));
    assert_eq!((world.misfit("wary"), world.running()), (Misfit::Taint("spot".into()), "willing".into()));
}

#[test]
fn a_flavor_lends_its_tolerations() {
    let mut world = two_pools(flavors([("spot", 8)]));
    world.nodes("s0", gpus(8).label("pool", "spot").taint("spot", Effect::NoSchedule));
    world.submit("train", pods(1));
    assert_eq!(world.excluded("train"), [(Exclusion::Flavor, 1), (Exclusion::Taint("spot".into()), 1)]);
    world.flavor("spot", FlavorSpec { tolerations: vec![toleration("spot")], ..pool("spot") });
    assert_eq!(world.hosts("train"), "s0");
}

#[test]
fn a_selector_rules_flavors_out_by_their_labels() {
    let mut world = two_pools(ample());
    world.submit("choosy", Gang::from(pods(1).select("pool", "reserved")).on_quota_alone());
    world.submit("impossible", pods(1).select("pool", "other"));
    assert_eq!((world.flavors("choosy"), world.misfit("impossible")), ("reserved".into(), Misfit::Labels));
}

#[test]
fn an_earlier_pod_set_gives_way_to_one_with_no_choice() {
    let mut world = two_pools(ample());
    world.submit("job", group([pods(1).named("any").gpus(8), pods(1).named("spot").gpus(8).select("pool", "spot")]));
    assert_eq!(world.flavors("job"), "reserved spot");
}

#[test]
fn pod_sets_count_against_one_another() {
    let mut world = two_pools(flavors([("spot", 3), ("reserved", 3)]));
    world.submit("job", group([pods(1).named("x").gpus(2), pods(1).named("y").gpus(2)]));
    assert_eq!(world.flavors("job"), "spot reserved");
}

#[test]
fn a_mixed_queue_keeps_its_topology_for_those_that_ask() {
    let mut world = two_pools(ample());
    world.apply(Input::Topology("racks".into(), Some(racks())));
    world.flavor("spot", FlavorSpec { topology: Some("racks".into()), ..pool("spot") });
    world.submit("plain", pods(1));
    world.submit("asks", pods(1).require(RACK));
    assert_eq!([world.flavors("plain"), world.flavors("asks")], ["reserved", "spot"]);
}

#[test]
fn a_node_must_suit_the_flavors_of_all_resource_groups() {
    let mut world = two_pools(ample().with("licensed", "seats", 4));
    world.flavor("licensed", FlavorSpec { labels: [("licence", "yes")].into_iter().collect(), ..pool("") });
    world.nodes("r1", gpus(8).label("pool", "reserved").label("licence", "yes").with("seats", 4));
    world.submit("job", pods(1).with("seats", 1));
    assert_eq!([world.flavors("job"), world.hosts("job")], ["reserved", "r1"]);
}

#[test]
fn the_pod_sets_of_a_group_can_be_kept_to_one_flavor_without_a_topology() {
    for (sourcing, flavors) in [(Sourcing::Separate, "spot reserved"), (Sourcing::Shared, "reserved reserved")] {
        let mut world = two_pools(ample());
        world.resident("s0", pods(1).gpus(4));
        let mut gang = group([pods(1).gpus(4).named("first"), pods(1).gpus(2).named("second")]);
        gang.0.root.sourcing = sourcing;
        world.submit("job", gang);
        assert_eq!(world.flavors("job"), flavors);
    }
}
