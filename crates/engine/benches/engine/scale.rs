//! A whole cluster is filled at once, at two sizes.

use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};
use muster_engine::*;
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use crate::site::*;

const PODS_A_NODE: u64 = 10;
const QUEUED: u64 = 20_000;

/// They come to four fifths of the GPUs.
fn mixed_gangs(total: u64) -> Vec<PodSet> {
    let (rack, block) = (|| "rack".into(), || "block".into());
    let kinds = [
        (400, pods(1, 1, Locality::Default)),
        (40, pods(1, 4, Locality::Default)),
        (100, pods(8, 1, Locality::Default)),
        (40, pods(4, 2, Locality::Require(rack()))),
        (10, pods(8, 8, Locality::Require(rack()))),
        (1, pods(64, 8, Locality::Prefer(rack()))),
        (2, pods(256, 1, Locality::Require(block()))),
        (100, pods(32, 0, Locality::Anywhere)),
    ];
    let kinds = Vec::from_iter(kinds.iter().flat_map(|(weight, set)| std::iter::repeat_n(set, *weight)));
    let (mut random, mut left) = (ChaCha8Rng::seed_from_u64(0), total);
    let mut next = || {
        let set = *kinds.choose(&mut random)?;
        let count = u64::from(set.count).min(left);
        left -= count;
        (count > 0).then(|| PodSet { count: count as u32, ..set.clone() })
    };
    std::iter::from_fn(&mut next).collect()
}

/// From the first gang's submission to the last pod's bind.
fn time_to_fill(nodes: u64, gangs: &[PodSet]) -> Duration {
    let (mut engine, mut ids) = (empty_cluster(nodes, Amount::MAX), (0..).map(PodId));
    engine.decide(NOW);
    let start = Instant::now();
    (0..).zip(gangs).for_each(|(id, set)| engine.apply(submission(id, set.clone()), NOW));
    let admitted = engine.decide(NOW).iter().filter(|it| matches!(it, Decision::Admit(..))).count();
    for (gang, set) in (0..).map(GangId).zip(gangs) {
        for id in ids.by_ref().take(set.count as usize) {
            let member = Some(Membership { gang, pod_set: set.name.clone(), rank: None });
            let pod = PodSpec { shape: set.shape.clone(), phase: PodPhase::Pending, member, claims: Vec::new() };
            engine.apply(Input::Pod(id, Some(pod)), NOW);
        }
    }
    let bound = engine.decide(NOW).iter().filter(|it| matches!(it, Decision::Bind(..))).count();
    let elapsed = start.elapsed();
    assert_eq!((admitted, bound as u64), (gangs.len(), nodes * PODS_A_NODE));
    elapsed
}

/// The same jobs, of one GPU each, wait in few queues or in many.
fn time_to_admit_from(queues: u64) -> Duration {
    let mut engine = empty_cluster(QUEUED / 8, 0);
    let name = |index: u64| Name::from(format!("queue-{}", index % queues));
    (0..queues).for_each(|index| engine.apply(Input::Queue(name(index), Some(queue(Amount::MAX))), NOW));
    engine.decide(NOW);
    let (set, start) = (pods(1, 1, Locality::Default), Instant::now());
    for id in 0..QUEUED {
        let spec = GangSpec { queue: Some(name(id)), ..gang(id, 0, set.clone()) };
        engine.apply(Input::Gang(GangId(id), Some(spec)), NOW);
    }
    let admitted = engine.decide(NOW).iter().filter(|it| matches!(it, Decision::Admit(..))).count();
    assert_eq!(admitted as u64, QUEUED);
    start.elapsed()
}

pub fn run(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("fill a cluster");
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    for nodes in [10_000, 100_000] {
        let gangs = mixed_gangs(nodes * PODS_A_NODE);
        group.bench_function(format!("{} pods on {nodes} nodes", nodes * PODS_A_NODE), |bencher| {
            bencher.iter_custom(|times| (0..times).map(|_| time_to_fill(nodes, &gangs)).sum());
        });
    }
    for queues in [100, 1000] {
        group.bench_function(format!("{QUEUED} jobs in {queues} queues"), |bencher| {
            bencher.iter_custom(|times| (0..times).map(|_| time_to_admit_from(queues)).sum());
        });
    }
}
