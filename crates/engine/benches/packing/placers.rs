//! The engine and three baselines, behind one interface.

use std::collections::BTreeMap;
use std::sync::Arc;

use muster_engine::*;

use crate::traces::{Job, Node, Size};

const RESOURCES: [&str; 3] = ["gpu", "cpu", "memory"];
const MODEL: &str = "model";
const NOW: Time = Time(0);

#[derive(Clone, Copy, Debug)]
pub enum Policy {
    Muster,
    /// The first node with room.
    FirstFit,
    /// That with the least left, as a sum of its resources over the largest node's.
    BestFit,
    /// That with the largest share of itself left.
    Spread,
}

/// Nodes that one policy fills. Whether a job fits is judged here, so that a policy only says where.
pub struct Site<'a> {
    nodes: &'a [Node],
    free: Vec<Size>,
    hosts: BTreeMap<usize, Vec<usize>>,
    chooser: Chooser,
}

enum Chooser {
    Engine(Box<Engine>),
    /// Of a node, given what it would have left and its size. Each pod takes the cheapest.
    Cost(Box<dyn Fn(Size, Size) -> f64>),
}

impl Policy {
    pub const ALL: [Self; 4] = [Self::Muster, Self::FirstFit, Self::BestFit, Self::Spread];

    pub fn on(self, nodes: &[Node]) -> Site<'_> {
        let largest = [0, 1, 2].map(|index| nodes.iter().map(|node| node.size[index]).max().unwrap_or(0));
        let chooser = match self {
            Self::Muster => Chooser::Engine(Box::new(engine(nodes))),
            Self::FirstFit => Chooser::Cost(Box::new(|_, _| 0.0)),
            Self::BestFit => Chooser::Cost(Box::new(move |left, _| shares(left, largest))),
            Self::Spread => Chooser::Cost(Box::new(|left, size| -shares(left, size))),
        };
        Site { nodes, free: nodes.iter().map(|node| node.size).collect(), hosts: BTreeMap::new(), chooser }
    }
}

fn shares(part: Size, whole: Size) -> f64 {
    part.iter().zip(whole).map(|(part, whole)| *part as f64 / whole.max(1) as f64).sum()
}

fn plus(free: Size, pods: i64, job: &Job) -> Size {
    [0, 1, 2].map(|index| free[index] + pods * job.size[index])
}

/// Each node that has room for a job's pods, and for how many.
fn rooms<'a>(nodes: &'a [Node], free: &'a [Size], job: &'a Job) -> impl Iterator<Item = (usize, i64)> + 'a {
    let room = |free: &Size| free.iter().zip(job.size).filter_map(|(free, each)| free.checked_div(each)).min();
    let all = free.iter().map(move |free| room(free).unwrap_or(job.pods.into())).enumerate();
    all.filter(|(index, room)| *room > 0 && job.suits(&nodes[*index]))
}

impl Site<'_> {
    pub fn fits(&self, job: &Job) -> bool {
        let mut missing = i64::from(job.pods);
        rooms(self.nodes, &self.free, job).any(|(_, room)| {
            missing -= room;
            missing <= 0
        })
    }

    /// The job must fit.
    pub fn start(&mut self, id: usize, job: &Job) {
        let Self { nodes, free, hosts, chooser } = self;
        let mut chosen = if let Chooser::Engine(engine) = chooser { admit(engine, id, job) } else { Vec::new() };
        for _ in 0..job.pods {
            let index = match chooser {
                Chooser::Engine(_) => chosen.pop(),
                Chooser::Cost(cost) => rooms(nodes, free, job)
                    .map(|(index, _)| (cost(plus(free[index], -1, job), nodes[index].size), index))
                    .min_by(|a, b| a.0.total_cmp(&b.0))
                    .map(|(_, index)| index),
            };
            let index = index.expect("a job that fits is placed");
            free[index] = plus(free[index], -1, job);
            hosts.entry(id).or_default().push(index);
        }
    }

    pub fn end(&mut self, id: usize, job: &Job) {
        self.hosts
            .remove(&id)
            .into_iter()
            .flatten()
            .for_each(|index| self.free[index] = plus(self.free[index], 1, job));
        if let Chooser::Engine(engine) = &mut self.chooser {
            engine.apply(Input::Gang(GangId(id as u64), None), NOW);
        }
    }
}

fn resources(size: Size) -> Resources {
    RESOURCES.into_iter().zip(size).collect()
}

fn engine(nodes: &[Node]) -> Engine {
    let mut engine =
        Engine::new(muster_engine::Policy { accelerators: vec![RESOURCES[0].into()], ..Default::default() });
    for (index, node) in nodes.iter().enumerate() {
        let (labels, allocatable) = ([(MODEL, &*node.model)].into_iter().collect(), resources(node.size));
        engine.apply(
            Input::Node(format!("{index:06}").into(), Some(NodeSpec { labels, allocatable, ..NodeSpec::default() })),
            NOW,
        );
    }
    engine
}

/// The node of each pod.
fn admit(engine: &mut Engine, id: usize, job: &Job) -> Vec<usize> {
    let models = Test::In(job.models.iter().map(|model| Name::from(&**model)).collect());
    let term = NodeTerm { labels: [(Name::from(MODEL), models)].into_iter().collect(), name: Vec::new() };
    let nodes = NodeFilter { affinity: (!job.models.is_empty()).then(|| vec![term]), ..NodeFilter::default() };
    let shape = PodShape { request: resources(job.size), nodes: Arc::new(nodes), ..PodShape::default() };
    let set = PodSet { count: job.pods, shape: Arc::new(shape), ..PodSet::default() };
    let root = Group { members: vec![Member::Pods(set)], ..Group::default() };

    let spec = GangSpec { queue: None, priority: 0, queued_at: NOW, mode: Mode::Nodes, root, terms: Terms::default() };
    engine.apply(Input::Gang(GangId(id as u64), Some(spec)), NOW);
    engine.decide(NOW);
    engine.slots(GangId(id as u64)).iter().filter_map(|slot| slot.node.parse().ok()).collect()
}
