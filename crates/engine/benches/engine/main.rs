//! How long one decision takes on a large cluster: `cargo bench -p muster-engine`.

mod scale;
mod site;

use std::sync::Arc;
use std::time::{Duration, Instant};

use criterion::Criterion;
use muster_engine::*;

use self::site::*;

/// That of the product.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The time from an input to the admission that it leads to.
fn time_to_admit(engine: &mut Engine, input: Input) -> Duration {
    let start = Instant::now();
    engine.apply(input, NOW);
    let decisions = engine.decide(NOW);
    let elapsed = start.elapsed();
    assert!(matches!(decisions[..], [Decision::Admit(..), ..]), "{decisions:?}");
    elapsed
}

/// Admits a gang and removes it again, timing the first half.
fn bench_admission(criterion: &mut Criterion, name: &str, nodes: u64, mut set: impl FnMut() -> PodSet) {
    let mut engine = cluster(nodes, Amount::MAX);
    let mut once = |_| {
        let elapsed = time_to_admit(&mut engine, submission(0, set()));
        engine.apply(Input::Gang(GangId(0), None), NOW);
        engine.decide(NOW);
        elapsed
    };
    criterion.bench_function(name, |bencher| bencher.iter_custom(|times| (0..times).map(&mut once).sum()));
}

fn large_gangs(criterion: &mut Criterion) {
    let in_a_block = pods(1024, 8, Locality::Require("block".into()));
    let sliced = PodSet { slices: vec![Slice { level: "rack".into(), size: 4 }], ..in_a_block.clone() };
    let preferred = pods(1024, 8, Locality::Prefer("rack".into()));
    for (name, set) in [("required", in_a_block), ("preferred", preferred), ("sliced", sliced)] {
        bench_admission(criterion, &format!("1024 pods on 10000 nodes/{name}/warm"), 10_000, || set.clone());
        let mut serial = 0;
        bench_admission(criterion, &format!("1024 pods on 10000 nodes/{name}/cold"), 10_000, || {
            serial += 1;
            with_new_filter(set.clone(), serial)
        });
    }
}

struct OfModel;

impl Judge for OfModel {
    fn judge(&self, item: &Item) -> Result<bool, Name> {
        Ok(item.attribute("model").is_some())
    }
}

/// The same gang with its GPUs counted, and as devices that must suit a criterion and share an attribute.
fn devices(criterion: &mut Criterion) {
    const NODES: u64 = 2000;
    let counted = pods(128, 8, Locality::Default);
    bench_admission(criterion, "128 pods of 8 GPUs on 2000 nodes/counted", NODES, || counted.clone());
    let mut engine = cluster(NODES, Amount::MAX);
    for node in (0..NODES).map(host) {
        let access = Access { node: Some(node.clone()), ..Access::default() };
        let attributes = vec![("model".into(), Attribute::Text("a".into()))];
        let item = |index| Item {
            name: format!("gpu-{index}").into(),
            access: access.clone(),
            attributes: attributes.clone(),
            ..Item::default()
        };
        engine.apply(
            Input::Pool(node, Some(Arc::new(PoolSpec { items: (0..8).map(item).collect(), ..PoolSpec::default() }))),
            NOW,
        );
    }
    let claiming = |serial: u64| {
        let ask = Ask {
            name: "gpus".into(),
            family: Name::default(),
            class: Name::default(),
            criteria: vec![muster_engine::Criterion::new(serial.to_string().into(), Arc::new(OfModel))],
            extent: Extent::Exactly(8),
            amounts: Vec::new(),
            tolerations: Vec::new(),
            intent: Intent::Use,
        };
        let (parts, mut set) = (vec![Alternatives { asks: vec![ask], resource: None }], counted.clone());
        let accords = vec![Accord { attribute: "model".into(), relation: Relation::Same, asks: Vec::new() }];
        Arc::make_mut(&mut set.shape).wants.push(Arc::new(Want {
            id: WantId::Devices("gpus".into()),
            shared: None,
            parts,
            accords,
        }));
        set
    };
    for (name, step) in [("warm", 0), ("cold", 1)] {
        let mut serial = 0;
        let mut once = |_| {
            serial += step;
            let elapsed = time_to_admit(&mut engine, submission(0, claiming(serial)));
            engine.apply(Input::Gang(GangId(0), None), NOW);
            engine.decide(NOW);
            elapsed
        };
        let name = format!("128 pods of 8 GPUs on 2000 nodes/devices/{name}");
        criterion.bench_function(&name, |bencher| bencher.iter_custom(|times| (0..times).map(&mut once).sum()));
    }
}

fn small_gangs(criterion: &mut Criterion) {
    let scored = |mut set: PodSet| {
        let scores =
            vec![(Points::of(2.0), Measure::Used(GPU.into())), (Points::of(1.0), Measure::Unused("cpu".into()))];
        Arc::make_mut(&mut set.shape).taste = Some(Arc::new(Taste { scores, headroom: Vec::new() }));
        set
    };
    let gangs = [
        ("1 pod", pods(1, 1, Locality::Default)),
        ("1 pod by score", scored(pods(1, 1, Locality::Anywhere))),
        ("8 pods anywhere", pods(8, 1, Locality::Anywhere)),
        ("8 pods by score", scored(pods(8, 1, Locality::Anywhere))),
        ("8 pods", pods(8, 1, Locality::Default)),
        ("8 whole nodes in a rack", pods(8, 8, Locality::Require("rack".into()))),
    ];
    for (name, set) in gangs {
        for nodes in [1000, 10_000] {
            bench_admission(criterion, &format!("{name}/{nodes} nodes"), nodes, || set.clone());
        }
    }
}

/// The jobs are of `shapes` different shapes, and the quota is enough for one.
fn long_line(criterion: &mut Criterion, shapes: u64) {
    const WAITING: u64 = 100_000;
    let mut engine = cluster(1000, 8);
    let job = |id| submission(id, with_new_filter(pods(1, 8, Locality::Default), id % shapes));
    (0..=WAITING).for_each(|id| engine.apply(job(id), NOW));
    engine.decide(NOW);
    let mut running = 0;
    let mut once = |_| {
        let elapsed = time_to_admit(&mut engine, Input::Gang(GangId(running), None));
        running += 1;
        engine.apply(job(running + WAITING), NOW);
        engine.decide(NOW);
        elapsed
    };
    let name = format!("one job ends while {WAITING} wait/{shapes} shapes");
    criterion.bench_function(&name, |bencher| bencher.iter_custom(|times| (0..times).map(&mut once).sum()));
}

/// Both quota and room are short. The time is that of the whole cycle, the stopping of the victims included.
fn preemption(criterion: &mut Criterion) {
    const NODES: u64 = 5000;
    const URGENT: u64 = u64::MAX;
    for (victims, size) in
        [("5000 jobs of 1 node", (1, 8)), ("625 jobs of 8 nodes", (8, 8)), ("40000 jobs of 1 GPU", (1, 1))]
    {
        let mut engine = empty_cluster(NODES, 8 * NODES as Amount);
        let admissions = fill(&mut engine, NODES, size);
        engine.decide(NOW);
        let gangs = [
            ("512 nodes", pods(512, 8, Locality::Default)),
            ("512 nodes in a block", pods(512, 8, Locality::Require("block".into()))),
            ("1 node", pods(1, 8, Locality::Default)),
        ];
        for (name, set) in gangs {
            let mut once = |_| {
                let start = Instant::now();
                engine.apply(ranked(URGENT, 9, set.clone()), NOW);
                let decisions = engine.decide(NOW);
                let elapsed = start.elapsed();
                let Some(Decision::Preempt(_, plan)) = decisions.first() else { panic!("{decisions:?}") };
                assert_eq!(
                    plan.victims.len() as Amount,
                    (Amount::from(set.count) * 8 / (Amount::from(size.0) * size.1)).max(1)
                );
                engine.apply(Input::Gang(GangId(URGENT), None), NOW);
                for Victim { gang, .. } in &plan.victims {
                    engine.apply(Input::Restore(*gang, admissions[gang.0 as usize].clone()), NOW);
                }

                engine.decide(NOW);
                elapsed
            };
            let name = format!("preempt for {name}/{victims}");
            criterion.bench_function(&name, |bencher| bencher.iter_custom(|times| (0..times).map(&mut once).sum()));
        }
    }
}

/// The engine's part of `muster explain`, for a gang that only a higher priority would start.
fn advice(criterion: &mut Criterion) {
    const NODES: u64 = 5000;
    const FIRST: u64 = 1_000_000;
    for (running, size) in [("5000 jobs of 1 node", (1, 8)), ("40000 jobs of 1 GPU", (1, 1))] {
        let mut engine = empty_cluster(NODES, 8 * NODES as Amount);
        fill(&mut engine, NODES, size);
        let job = |id| submission(id, pods(16, 8, Locality::Require("rack".into())));
        (FIRST..FIRST + 10_000).for_each(|id| engine.apply(job(id), NOW));
        engine.decide(NOW);
        let (gang, choices) = (GangId(FIRST + 5000), Choices { priorities: vec![3, 9], ..Choices::default() });
        let mut once = || {
            engine.reconsider([gang].into_iter(), 1);
            assert_eq!(engine.advise(gang, &choices).len(), 1);
        };
        criterion.bench_function(&format!("advise one of 10000/{running}"), |bencher| bencher.iter(&mut once));
    }
}

fn main() {
    let criterion = Criterion::default().warm_up_time(Duration::from_secs(1)).measurement_time(Duration::from_secs(2));
    let mut criterion = criterion.sample_size(20).configure_from_args();
    large_gangs(&mut criterion);
    small_gangs(&mut criterion);
    devices(&mut criterion);
    [1, 100, 1000].into_iter().for_each(|shapes| long_line(&mut criterion, shapes));
    preemption(&mut criterion);
    advice(&mut criterion);
    scale::run(&mut criterion);
    criterion.final_summary();
}
