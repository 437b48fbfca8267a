//! Work grows no faster than the cluster, and the indices that see to that change no decision.

use muster_engine::*;

use crate::harness::*;

const NOW: Time = Time(0);

/// In racks of ten.
fn cluster(nodes: u64) -> Engine {
    let mut engine = World::new("", gpus(8)).engine;
    for index in 0..nodes {
        let node = gpus(8).with(CPU, 64).label(RACK, &(index / 10).to_string()).named("a");
        engine.apply(Input::Node(index.to_string().into(), Some(node)), NOW);
    }
    engine
}

fn gang(id: u64) -> Input {
    let gang = match id % 5 {
        0 => group([pods(1).gpus(4).with(CPU, 8)]),
        1 => group([pods(3).gpus(1).with(CPU, 8)]),
        2 => group([pods(2).gpus(8).with(CPU, 8).require(RACK)]),
        3 => group([pods(1).named("leader").with(CPU, 4), pods(2).gpus(2).with(CPU, 8)]).require(RACK),
        _ => group([pods(6).with(CPU, 16)]),
    };
    Input::Gang(GangId(id), Some(gang.0))
}

fn admissions(engine: &mut Engine) -> Vec<Decision> {
    engine.decide(NOW).into_iter().filter(|decision| matches!(decision, Decision::Admit(..))).collect()
}

#[test]
fn ten_times_the_nodes_and_the_jobs_take_at_most_twelve_times_the_work() {
    let [small, large] = [300, 3000].map(|nodes| {
        let mut engine = cluster(nodes);
        (0..nodes).for_each(|id| engine.apply(gang(id), NOW));
        assert_eq!(admissions(&mut engine).len() as u64, nodes);
        engine.work()
    });
    assert!(large.steps <= 12 * small.steps && large.attempts <= 12 * small.attempts, "{small:?} {large:?}");
}

#[test]
fn ten_times_the_queues_and_the_jobs_take_at_most_twelve_times_the_work() {
    let [small, large] = [20, 200].map(|queues| {
        let mut engine = cluster(200);
        for id in 0..queues * 4 {
            let name = (id % queues).to_string();
            engine.apply(Input::Queue(name.as_str().into(), Some(quota(2).under("all").0)), NOW);
            engine.apply(Input::Gang(GangId(id), Some(pods(1).gpus(1).queue(&name).0)), NOW);
        }
        assert_eq!(admissions(&mut engine).len() as u64, queues * 2);
        engine.work()
    });
    assert!(large.steps <= 12 * small.steps && large.attempts <= 12 * small.attempts, "{small:?} {large:?}");
}

#[test]
fn a_gang_on_a_warm_cluster_looks_at_few_of_its_nodes() {
    let mut engine = cluster(20_000);
    let mut steps = |ids: std::ops::Range<u64>| {
        let before = engine.work().steps;
        ids.for_each(|id| engine.apply(gang(id), NOW));
        assert_eq!(admissions(&mut engine).len(), 5);
        engine.work().steps - before
    };
    let (cold, warm) = (steps(0..5), steps(5..10));
    assert!(warm < cold / 5, "{cold} {warm}");
}

#[test]
fn an_engine_that_counts_afresh_each_time_places_the_same() {
    let (mut warm, mut cold) = (cluster(60), cluster(60));
    for step in 0..600_u64 {
        // Any change of a node has everything counted again.
        [Some(gpus(0).named("a")), None].into_iter().for_each(|node| cold.apply(Input::Node("x".into(), node), NOW));
        let [ours, theirs] = [&mut warm, &mut cold].map(|engine| {
            engine.apply(Input::Gang(GangId(step.wrapping_sub(50 + step % 7 * 7)), None), NOW);
            engine.apply(gang(step), NOW);
            admissions(engine)
        });
        assert_eq!(ours, theirs, "at step {step}");
    }
}
