//! Required and preferred domains, slices, groups and ranks.

use muster_engine::*;

use crate::harness::*;

#[test]
fn a_gang_stays_in_one_rack_or_waits() {
    let mut world = World::new("a0 a1 a2 a3 b0 b1 b2 b3", gpus(8));
    world.resident("a0", pods(1).gpus(8));
    world.resident("a1", pods(1).gpus(8));
    world.submit("first", pods(3).gpus(8).require(RACK));
    world.submit("second", pods(3).gpus(8).require(RACK));
    assert_eq!(world.hosts("first"), "b0 b1 b2");
    let Shortfall { wanted, found, level, domain, .. } = world.shortfall("second");
    assert_eq!((wanted, found, level, domain), (3, 2, Some(RACK.into()), Some("a".into())));
}

#[test]
fn the_big_rack_is_kept_whole() {
    let mut world = World::new("a0 a1 a2 a3 b0 b1", gpus(8));
    world.submit("pair", pods(2).gpus(8).require(RACK));
    world.submit("four", pods(4).gpus(8).require(RACK));
    assert_eq!([world.hosts("pair"), world.hosts("four")], ["b0 b1", "a0 a1 a2 a3"]);
}

#[test]
fn a_gang_can_require_one_node() {
    let mut world = World::new("a0 a1", gpus(8));
    world.resident("a0", pods(1).gpus(4));
    world.submit("fits", pods(3).gpus(2).require(HOST));
    world.submit("waits", pods(3).gpus(2).require(HOST));
    assert_eq!((world.hosts("fits"), world.shortfall("waits").found), ("a1 a1 a1".into(), 2));
}

#[test]
fn a_preferred_level_widens_step_by_step() {
    for (count, hosts) in [(2, "aa0 aa1"), (3, "aa0 aa1 ab0"), (4, "aa0 aa1 ab0 ba0")] {
        let mut world = World::new("aa0 aa1 ab0 ba0 bb0", gpus(8));
        world.submit("train", pods(count).gpus(8).prefer(RACK));
        assert_eq!(world.hosts("train"), hosts);
    }
}

#[test]
fn a_gang_that_may_go_anywhere_fills_the_gaps() {
    let mut world = World::new("a0 a1 b0 c0", gpus(8));
    world.resident("b0", pods(1).gpus(6));
    world.resident("c0", pods(1).gpus(4));
    world.submit("sweep", pods(3).gpus(2).within(Locality::Anywhere));
    assert_eq!(world.hosts("sweep"), "b0 c0 c0");
}

#[test]
fn each_slice_stays_in_a_domain() {
    let mut world = World::new("a0 a1 a2 b0 c0", gpus(8));
    world.submit("train", pods(4).gpus(8).slices(2, RACK));
    let Shortfall { found, slices, .. } = world.shortfall("train");
    assert_eq!((found, slices.len()), (2, 1));
    world.nodes("c1", gpus(8));
    assert_eq!(world.hosts("train"), "a0 a1 c0 c1");
}

#[test]
fn slices_nest_in_layers() {
    let mut world = World::new("aa0 aa1 aa2 ab0 ba0 ba1 bb0 bb1 ca0 ca1 ca2 ca3", gpus(4));
    world.submit("train", pods(16).gpus(2).slices(8, BLOCK).slices(4, RACK).slices(2, HOST));
    assert_eq!(world.hosts("train"), "ba0 ba0 ba1 ba1 bb0 bb0 bb1 bb1 ca0 ca0 ca1 ca1 ca2 ca2 ca3 ca3");
}

#[test]
fn slices_stay_inside_the_required_domain() {
    let mut world = World::new("aa0 aa1 ab0 ac0 ba0 ba1 bb0 bb1 bc0", gpus(8));
    world.submit("train", pods(4).gpus(8).require(BLOCK).slices(2, RACK));
    assert_eq!(world.hosts("train"), "ba0 ba1 bb0 bb1");
}

#[test]
fn nested_groups_have_bounds_of_their_own() {
    let mut world = World::new("aa0 aa1 ab0 ac0 ba0 ba1 bb0 bb1", gpus(8));
    let replica = |leader, worker| group([pods(1).named(leader).gpus(8), pods(1).named(worker).gpus(8)]).require(RACK);
    world.submit("serve", group([replica("p", "q"), replica("r", "s")]).require(BLOCK));
    assert_eq!(world.hosts("serve"), "ba0 ba1 bb0 bb1");
}

#[test]
fn ranks_keep_their_slots_in_whatever_order_pods_come() {
    let mut world = World::new("a0 a1 b0 b1", gpus(8));
    world.submit_without_pods("train", pods(4).gpus(8));
    world.habits_of("train").idle = false;
    for pod in world.chores().into_iter().rev() {
        world.feed(pod);
        world.decide();
    }
    world.settle();
    assert_eq!(world.hosts("train"), "a0 a1 b0 b1");
}

#[test]
fn racks_of_one_name_in_two_blocks_are_two_racks() {
    let mut world = World::new("a0 b0", gpus(8).label(RACK, "one"));
    world.submit("train", pods(2).gpus(8).require(RACK));
    assert_eq!(world.shortfall("train").found, 1);
}

#[test]
fn a_node_that_lacks_a_level_is_outside_the_topology() {
    let mut world = World::new("", gpus(8));
    world.apply(Input::Node("bare".into(), Some(NodeSpec { labels: Labels::default(), ..gpus(8).named("bare") })));
    world.submit("train", pods(1).gpus(8));
    assert_eq!(world.excluded("train"), [(Exclusion::Topology, 1)]);
}

#[test]
fn a_level_or_topology_that_is_not_there_is_the_reason() {
    let mut world = World::new("a0", gpus(8));
    world.flavor("plain", FlavorSpec::default());
    world.queue("plain", flavors([("plain", 8)]));
    world.submit("no-level", pods(1).require("row"));
    world.submit("no-topology", pods(1).require(RACK).queue("plain"));
    assert_eq!(world.misfit("no-level"), Misfit::NoLevel("row".into()));
    assert_eq!(world.misfit("no-topology"), Misfit::NoTopology);
}
