//! Pods that lodge in the slots of another phase. The engine is driven directly, and the nodes are recounted.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_engine::*;

use crate::harness::*;

const GANG: GangId = GangId(1);

struct Bench {
    engine: Engine,
    now: Time,
    pods: BTreeMap<u64, PodSpec>,
    admission: Option<Admission>,
}

fn set(pods: Pods) -> PodSet {
    let Member::Pods(set) = pods.into() else { unreachable!() };
    set
}

fn gang(sets: Vec<PodSet>) -> GangSpec {
    let root = Group { members: sets.into_iter().map(Member::Pods).collect(), ..Group::default() };
    GangSpec { queue: None, priority: 0, queued_at: Time(0), mode: Mode::Nodes, root, terms: Terms::default() }
}

impl Bench {
    /// Three nodes, of which `large` takes two. `small` has a slot of 4 GPUs, and four more pods that lodge.
    fn new() -> Self {
        let mut bench = Self { engine: Engine::new(policy()), now: Time(0), pods: BTreeMap::new(), admission: None };
        bench.restart();
        bench
    }

    fn restart(&mut self) {
        self.engine = Engine::new(policy());
        let lodging = Some(Lodging { host: "large".into(), per_slot: 2 });
        let sets = vec![PodSet { lodging, ..set(pods(1).gpus(4).named("small")) }, set(pods(2).gpus(8).named("large"))];
        let nodes = [("a0", 8), ("a1", 8), ("a2", 4)]
            .map(|(name, size)| Input::Node(name.into(), Some(gpus(size).named(name))));
        let mut forgotten = self.admission.clone();
        forgotten.iter_mut().flat_map(|each| &mut each.pod_sets).for_each(|grant| grant.nodes.clear());
        let pods = self.pods.iter().map(|(id, pod)| Input::Pod(PodId(*id), Some(pod.clone())));
        let inputs = nodes.into_iter().chain([Input::Gang(GANG, Some(gang(sets)))]);
        let rival = Input::Gang(GangId(2), Some(gang(vec![set(self::pods(1).gpus(1))])));
        self.feed(inputs.chain(forgotten.map(|each| Input::Restore(GANG, each))).chain(pods).chain([rival]).collect());
    }

    /// The rival never finds room, the gang is never released, and no node is overdrawn.
    fn feed(&mut self, inputs: Vec<Input>) {
        inputs.into_iter().for_each(|input| self.engine.apply(input, self.now));
        for decision in self.engine.decide(self.now) {
            match decision {
                Decision::Admit(GANG, admission) => self.admission = Some(admission),
                Decision::Bind(pod, node) => self.pods.get_mut(&pod.0).unwrap().phase = PodPhase::Bound(node),
                Decision::Admit(..) | Decision::Release(..) => panic!("{decision:?}"),
                _ => {}
            }
        }
        for (node, size) in [("a0", 8), ("a1", 8), ("a2", 4)] {
            let here = self.pods.values().filter(|pod| pod.phase == PodPhase::Bound(node.into()));
            assert!(here.map(|pod| pod.shape.request.get(GPU)).sum::<Amount>() <= size, "{node} is overdrawn");
        }
    }

    fn create(&mut self, ids: std::ops::Range<u64>, pod_set: &str, size: Amount) {
        for id in ids {
            let member = Some(Membership { gang: GANG, pod_set: pod_set.into(), rank: None });
            let pod =
                PodSpec { shape: set(pods(1).gpus(size)).shape, phase: PodPhase::Pending, member, claims: Vec::new() };
            self.pods.insert(id, pod.clone());
            self.feed(vec![Input::Pod(PodId(id), Some(pod))]);
        }
    }

    fn end(&mut self, ids: std::ops::Range<u64>) {
        for id in ids {
            self.pods.remove(&id);
            self.feed(vec![Input::Pod(PodId(id), None)]);
        }
    }

    fn hosts(&self) -> String {
        let host = |pod: &PodSpec| if let PodPhase::Bound(node) = &pod.phase { node.to_string() } else { "-".into() };
        self.pods.values().map(host).collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn small_pods_fill_the_slots_of_large_ones_and_give_them_back() {
    let mut bench = Bench::new();
    bench.create(0..6, "small", 4);
    assert_eq!(bench.hosts(), "a2 a0 a0 a1 a1 -");
    bench.end(1..2);
    assert_eq!(bench.hosts(), "a2 a0 a1 a1 a0");
    bench.end(0..6);
    bench.create(6..8, "large", 8);
    assert_eq!(bench.hosts(), "a0 a1");
}

#[test]
fn lodgers_and_their_slots_are_found_again_after_a_restart() {
    for running in 1..=5 {
        let mut bench = Bench::new();
        bench.create(0..running, "small", 4);
        bench.restart();
        bench.create(running..5, "small", 4);
        assert!(!bench.hosts().contains('-'), "{running}: {}", bench.hosts());
        bench.end(0..5);
        bench.create(5..7, "large", 8);
        assert!(!bench.hosts().contains('-'), "{running}: {}", bench.hosts());
    }
}

#[test]
fn a_refused_lodger_rests_and_keeps_its_place() {
    let mut bench = Bench::new();
    bench.create(0..2, "small", 4);
    bench.pods.get_mut(&1).unwrap().phase = PodPhase::Pending;
    bench.feed(vec![Input::BindRefused(PodId(1))]);
    assert_eq!(bench.hosts(), "a2 -");
    bench.now = bench.now + Duration::from_secs(1);
    bench.feed(Vec::new());
    assert_eq!(bench.hosts(), "a2 a0");
}

#[test]
fn lodgers_stay_on_a_cordoned_node() {
    let mut bench = Bench::new();
    bench.create(0..3, "small", 4);
    bench.feed(vec![Input::Node("a0".into(), Some(gpus(8).cordoned().named("a0")))]);
    bench.now = bench.now + 2 * GRACE;
    bench.feed(Vec::new());
    assert_eq!(bench.hosts(), "a2 a0 a0");
}
