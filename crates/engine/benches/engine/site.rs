//! The clusters and the jobs that are timed.

use std::sync::Arc;
use std::time::Duration;

use muster_engine::*;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const GPU: &str = "nvidia.com/gpu";
const NODES_A_RACK: u64 = 20;
const NODES_A_BLOCK: u64 = 2000;
pub const NOW: Time = Time(100_000_000);

fn request(gpus: Amount) -> Resources {
    [(GPU, gpus), ("cpu", (8 * gpus).max(2)), ("memory", (64 * gpus).max(16)), ("pods", 1)].into_iter().collect()
}

/// One with so many GPUs, in which higher priority evicts lower.
pub fn queue(nominal: Amount) -> QueueSpec {
    let quota =
        Quota { flavor: "gpu".into(), resource: GPU.into(), nominal, borrowing_limit: None, lending_limit: None };
    let group = ResourceGroup { resources: vec![GPU.into()], flavors: vec!["gpu".into()] };
    let rights = Rights { within: Targets::Lower, ..Rights::default() };
    QueueSpec { groups: vec![group], quotas: vec![quota], rights, ..QueueSpec::default() }
}

/// Eight-GPU nodes in racks and blocks, and a queue with this quota.
pub fn empty_cluster(nodes: u64, quota: Amount) -> Engine {
    let mut engine = Engine::new(Policy {
        repair_grace: Duration::from_secs(120),
        reserve_after: Duration::from_secs(1800),
        victim_deadline: Duration::from_secs(120),
        accelerators: vec![GPU.into()],
        ..Policy::default()
    });
    let topology =
        TopologySpec { levels: vec!["block".into(), "rack".into()], node_level: Some("host".into()), form: Form::Even };
    let flavor = FlavorSpec {
        labels: [("pool", "gpu")].into_iter().collect(),
        topology: Some("racks".into()),
        ..FlavorSpec::default()
    };

    engine.apply(Input::Topology("racks".into(), Some(topology)), NOW);
    engine.apply(Input::Flavor("gpu".into(), Some(flavor)), NOW);
    engine.apply(Input::Queue("main".into(), Some(queue(quota))), NOW);
    for index in 0..nodes {
        let places = [("block", index / NODES_A_BLOCK), ("rack", index / NODES_A_RACK), ("host", index)];
        let labels = places.into_iter().map(|(level, number)| (level, format!("{level}-{number:05}")));
        let labels = labels.chain([("pool", "gpu".into())]).collect();
        let allocatable = [(GPU, 8), ("cpu", 96), ("memory", 1024), ("pods", 110)].into_iter().collect();
        engine.apply(Input::Node(host(index), Some(NodeSpec { labels, allocatable, ..NodeSpec::default() })), NOW);
    }
    engine
}

pub fn host(index: u64) -> Name {
    format!("host-{index:05}").into()
}

/// Three nodes in ten are partly or wholly used, by pods that no gang owns.
pub fn cluster(nodes: u64, quota: Amount) -> Engine {
    let (mut engine, mut random) = (empty_cluster(nodes, quota), ChaCha8Rng::seed_from_u64(0));
    for index in 0..nodes {
        if random.random_ratio(3, 10) {
            let shape = Arc::new(PodShape { request: request(random.random_range(1..=8)), ..PodShape::default() });
            engine.apply(
                Input::Pod(
                    PodId(index),
                    Some(PodSpec { shape, phase: PodPhase::Bound(host(index)), member: None, claims: Vec::new() }),
                ),
                NOW,
            );
        }
    }
    engine.decide(NOW);
    engine
}

pub fn pods(count: u32, gpus: Amount, locality: Locality) -> PodSet {
    let shape = Arc::new(PodShape { request: request(gpus), ..PodShape::default() });
    PodSet {
        name: "main".into(),
        count,
        shape,
        charge: [(GPU, gpus)].into_iter().collect(),
        locality,
        ..PodSet::default()
    }
}

pub fn submission(id: u64, set: PodSet) -> Input {
    ranked(id, 0, set)
}

pub fn ranked(id: u64, priority: i32, set: PodSet) -> Input {
    Input::Gang(GangId(id), Some(gang(id, priority, set)))
}

pub fn gang(id: u64, priority: i32, set: PodSet) -> GangSpec {
    let root = Group { members: vec![Member::Pods(set)], ..Group::default() };
    GangSpec {
        queue: Some("main".into()),
        priority,
        queued_at: Time(id),
        mode: Mode::Nodes,
        root,
        terms: Terms::default(),
    }
}

/// With a filter that the engine has not seen, so that no cached answer serves.
pub fn with_new_filter(mut set: PodSet, serial: u64) -> PodSet {
    let toleration = Toleration { key: Some(serial.to_string().into()), ..Toleration::ALL };
    Arc::make_mut(&mut set.shape).nodes =
        Arc::new(NodeFilter { tolerations: vec![toleration], ..NodeFilter::default() });
    set
}

/// Fills every GPU with jobs of random age and of three low priorities. Returns their admissions, by id.
pub fn fill(engine: &mut Engine, nodes: u64, (count, gpus): (u32, Amount)) -> Vec<Admission> {
    let (set, mut random) = (pods(count, gpus, Locality::Default), ChaCha8Rng::seed_from_u64(0));
    let job = |id: u64| {
        let numbers = id * u64::from(count)..(id + 1) * u64::from(count);
        let nodes: Vec<Name> = numbers.clone().map(|pod| host(pod * gpus as u64 / 8)).collect();
        let charges = vec![Charge { resource: GPU.into(), flavor: "gpu".into(), per_pod: gpus }];
        let pod_sets = vec![Grant { name: "main".into(), count, charges, nodes: nodes.clone() }];
        let since = Time(random.random_range(0..NOW.0));
        let admission = Admission { queue: Some("main".into()), pod_sets, since, tenure: Tenure::Ordinary };
        engine.apply(ranked(id, random.random_range(0..3), set.clone()), NOW);
        engine.apply(Input::Restore(GangId(id), admission.clone()), NOW);
        for (pod, node) in numbers.zip(nodes) {
            let member = Some(Membership { gang: GangId(id), pod_set: "main".into(), rank: None });
            engine.apply(
                Input::Pod(
                    PodId(pod),
                    Some(PodSpec {
                        shape: set.shape.clone(),
                        phase: PodPhase::Bound(node),
                        member,
                        claims: Vec::new(),
                    }),
                ),
                NOW,
            );
        }
        admission
    };
    (0..nodes * 8 / (gpus as u64 * u64::from(count))).map(job).collect()
}
