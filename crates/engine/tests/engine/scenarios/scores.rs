//! Pods with a taste of their own.

use std::sync::Arc;

use muster_engine::*;

use crate::harness::*;

fn three_nodes() -> World {
    let mut world = World::new("a0 a1 a2", gpus(8));
    world.resident("a0", pods(1).gpus(2));
    world.resident("a1", pods(1).gpus(5));
    world
}

#[test]
fn each_pod_takes_the_best_node_with_those_before_it_in_place() {
    for (measure, hosts) in [(Measure::Used as fn(_) -> _, "a0 a1 a1 a1"), (Measure::Unused, "a0 a2 a2 a2")] {
        let mut world = three_nodes();
        world.submit("gang", pods(4).gpus(1).within(Locality::Anywhere).scoring(measure(GPU.into())));
        assert_eq!(world.hosts("gang"), hosts);
    }
}

#[test]
fn the_order_follows_pods_and_nodes_that_come_and_go() {
    let (mut world, spread) = (three_nodes(), pods(1).gpus(3).scoring(Measure::Unused(GPU.into())));
    ["first", "second"].into_iter().for_each(|name| world.submit(name, spread.clone()));
    world.finish("second");
    world.lose("a2");
    world.nodes("b0", gpus(16));
    ["third", "fourth", "fifth"].into_iter().for_each(|name| world.submit(name, spread.clone()));
    assert_eq!(["first", "third", "fourth", "fifth"].map(|name| world.hosts(name)), ["a0", "b0", "b0", "b0"]);
}

#[test]
fn a_small_gang_looks_at_few_of_many_nodes() {
    let names: Vec<String> = (0..1000).map(|index| format!("a{index}")).collect();
    let mut world = World::new(&names.join(" "), gpus(8));
    world.judged = false;
    let steps = [pods(1).gpus(1), pods(1).gpus(1).scoring(Measure::Unused(GPU.into()))].map(|pod| {
        let before = world.engine.work().steps;
        world.submit(&before.to_string(), pod);
        world.engine.work().steps - before
    });
    assert!(steps[1] <= steps[0] + 10, "{steps:?}");
}

#[test]
fn a_pod_leaves_headroom_for_idle_accelerators_until_they_are_taken() {
    let mut world = World::new("a0", gpus(8));
    world.judged = false;
    let headroom = vec![Headroom { resource: CPU.into(), amount: 7, per_idle: GPU.into() }];
    let taste = Some(Arc::new(Taste { headroom, ..Taste::default() }));
    let plain = |cpus| pods(1).with(CPU, cpus).shaped(|shape| shape.taste = taste.clone());
    world.submit("fits", plain(8));
    world.submit("waits", plain(1));
    assert_eq!(world.excluded("waits"), [(Exclusion::Insufficient(CPU.into()), 1)]);
    world.submit("trainer", pods(1).gpus(1));
    assert_eq!(world.hosts("waits"), "a0");
}
