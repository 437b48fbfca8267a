//! Gangs that the greedy descent cannot place.

use muster_engine::*;

use crate::harness::*;

/// Single pods that ask for these numbers of processors.
fn assorted(sizes: impl IntoIterator<Item = Amount>) -> Gang {
    group(sizes.into_iter().enumerate().map(|(index, cpus)| pods(1).named(&format!("p{index:02}")).with(CPU, cpus)))
}

fn nodes(count: u32) -> String {
    (0..count).map(|index| format!("a{index} ")).collect()
}

#[test]
fn a_perfect_fit_is_found_where_first_fit_fails() {
    let mut world = World::new("a0 a1", gpus(0).with(CPU, 10));
    world.submit("job", assorted([5, 4, 3, 3, 3, 2]));
    assert_eq!(world.running(), "job");
}

#[test]
fn pods_that_fit_in_sum_but_in_no_arrangement_say_so() {
    let mut world = World::new("a0 a1", gpus(0).with(CPU, 10));
    world.submit("job", assorted([7, 6, 6]));
    assert_eq!(world.misfit("job"), Misfit::Arrangement { pods: 3 });
}

#[test]
fn a_large_gang_that_cannot_be_settled_has_a_reason_of_its_own() {
    let mut world = World::new(&nodes(19), gpus(0).with(CPU, 1000));
    world.submit("hard", assorted(501..521));
    world.submit("easy", pods(1));
    assert!(matches!(world.misfit("hard"), Misfit::SearchLimit { .. }), "{:?}", world.misfit("hard"));
    assert!(world.engine.work().steps < 3_000_000);
    world.nodes("b0", gpus(0).with(CPU, 1000));
    assert_eq!(world.running(), "easy hard");
}

#[test]
fn twelve_distinct_pigeons_do_not_fit_eleven_holes() {
    let mut world = World::new(&nodes(11), gpus(0).with(CPU, 1000));
    world.submit("job", assorted(501..513));
    assert_eq!(world.misfit("job"), Misfit::Arrangement { pods: 12 });
    assert!(world.engine.work().steps < 5_000_000, "{:?}", world.engine.work());
}

#[test]
fn twelve_distinct_pods_are_packed_with_nothing_to_spare() {
    let sizes = [26, 33, 41, 27, 34, 39, 28, 35, 37, 29, 31, 40];
    for (cpus, fits) in [([100, 100, 100, 100], true), ([85, 105, 105, 105], false)] {
        let mut world = World::new("", gpus(0));
        (0..4).for_each(|index| world.nodes(&format!("a{index}"), gpus(0).with(CPU, cpus[index])));
        world.submit("job", assorted(sizes));
        assert_eq!(world.running() == "job", fits);
        assert!(world.engine.work().steps < 5_000_000, "{:?}", world.engine.work());
    }
}

#[test]
fn twelve_distinct_pods_that_shun_each_other_do_not_fit_eleven_racks() {
    for (key, hosts) in [(HOST, 1), (RACK, 20)] {
        let names = ('a'..='k').flat_map(|rack| (0..hosts).map(move |host| format!("{rack}{host} ")));
        let mut world = World::new(&names.collect::<String>(), gpus(0));
        let shy = |index| pods(1).named(&format!("p{index}")).with(CPU, index).app("x").apart(peers("x", key));
        world.submit("job", group((1..=12).map(shy)));
        assert_eq!(world.misfit("job"), Misfit::Arrangement { pods: 12 });
        assert!(world.engine.work().steps < 20_000_000, "{key}: {:?}", world.engine.work());
    }
}

#[test]
fn twelve_distinct_pods_that_no_spread_allows_are_ruled_out() {
    for key in [HOST, RACK] {
        let mut world = World::new("a0 b0 c0 d0 e0", gpus(0).with(CPU, 1000));
        world.nodes("f0", gpus(0).cordoned());
        let even = |index| pods(1).named(&format!("p{index}")).with(CPU, index).app("x").spread(evenly("x", key));
        world.submit("job", group((1..=12).map(even)));
        assert_eq!(world.misfit("job"), Misfit::Arrangement { pods: 12 });
        assert!(world.engine.work().steps < 20_000_000, "{key}: {:?}", world.engine.work());
    }
}

#[test]
fn twelve_distinct_pods_that_must_be_near_each_other_find_the_one_rack() {
    for (last, fits) in [(78, true), (77, false)] {
        let mut world = World::new("a0 a1 b0 b1 c0 c1 d0 d1", gpus(0).with(CPU, 38));
        world.nodes("e0", gpus(0).with(CPU, 39));
        world.nodes("e1", gpus(0).with(CPU, last - 39));
        let close = |index| pods(1).named(&format!("p{index}")).with(CPU, index).app("x").near(peers("x", RACK));
        world.submit("job", group((1..=12).map(close)));
        assert_eq!(world.running() == "job", fits);
        assert!(world.engine.work().steps < 50_000_000, "{:?}", world.engine.work());
    }
}

#[test]
fn a_size_between_the_smallest_and_the_largest_is_found() {
    let mut world = World::new("a0", gpus(2));
    let cache = pods(3).named("cache").gpus(1).app("cache").elastic(0);
    world.submit("job", group([cache, pods(1).near(peers("cache", HOST))]));
    assert_eq!(world.sizes("job"), [2, 1]);
}

#[test]
fn a_gang_of_many_groups_is_not_cut_short_on_a_large_cluster() {
    let mut world = World::new("", gpus(8));
    for index in 0..4000 {
        let node = gpus(8).label(RACK, &(index / 4).to_string()).named("a");
        world.engine.apply(Input::Node(index.to_string().into(), Some(node)), world.now);
    }
    let replicas = (0..900).map(|index| pods(2).named(&index.to_string()).gpus(4).require(RACK));
    world.engine.apply(Input::Gang(GangId(0), Some(group(replicas).0)), world.now);
    assert!(matches!(world.engine.decide(world.now)[..], [Decision::Admit(..)]));
}

#[test]
fn a_slice_fits_a_spread_thanks_to_the_other_slices() {
    let mut world = World::new("a0 b0", gpus(8));
    world.submit("job", pods(4).app("x").spread(evenly("x", RACK)).slices(2, HOST));
    assert_eq!(world.hosts("job"), "a0 a0 b0 b0");
}
