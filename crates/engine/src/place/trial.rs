//! Tentative placements with an undo log. Dropping a trial leaves the cluster exactly as it was.

use super::problem::{Kind, Layer, Problem};
use super::{Budget, Peers, Placement, Rigor, Rules};
use crate::cluster::{ClaimId, Cluster, Kit, NodeId, Spot, Tier};
use crate::{Exclusion, Total};

/// Asks for every node that a kind may use, however reluctantly.
pub const FULL_REACH: usize = usize::MAX;

/// One pod put on one node.
#[derive(Clone, Copy)]
pub struct Move {
    pub leaf: usize,
    pub kind: usize,
    pub node: NodeId,
}

/// The pods whose room is being counted.
#[derive(Clone, Copy)]
pub struct Gauge<'a> {
    pub kind: usize,
    pub reach: usize,
    pub rigor: Rigor,
    pub layers: &'a [Layer],
}

impl Gauge<'_> {
    /// The multiple in which a domain of `tier` hands pods to its children.
    pub fn unit(&self, tier: Tier) -> u32 {
        self.layers.iter().find(|layer| layer.tier < tier).map_or(1, |layer| layer.size)
    }
}

pub struct Trial<'a> {
    pub cluster: &'a mut Cluster,
    pub kinds: &'a [Kind],
    pub peers: Peers,
    pub budget: &'a Budget,
    lifted: &'a [ClaimId],
    log: Vec<Move>,
    /// One for each move of a kind that has wants. `None` where its items were not to be had.
    kits: Vec<Option<Kit>>,
}

impl<'a> Trial<'a> {
    pub fn new(cluster: &'a mut Cluster, kinds: &'a [Kind], lifted: &'a [ClaimId], budget: &'a Budget) -> Self {
        lifted.iter().for_each(|claim| cluster.lift(*claim));
        let shapes: Vec<_> = kinds.iter().map(|kind| (&kind.shape, &kind.sieve)).collect();
        let peers = Peers::new(cluster, &shapes, Rules::All);
        Self { cluster, kinds, peers, budget, lifted, log: Vec::new(), kits: Vec::new() }
    }

    pub fn log(&self) -> &[Move] {
        &self.log
    }

    pub fn put(&mut self, step: Move) {
        self.put_as(step, &Kit::Empty);
    }

    /// The same, with the items of an earlier kit if those will still do.
    pub fn put_as(&mut self, step: Move, earlier: &Kit) {
        let pod = &self.kinds[step.kind].shape.pod;
        if !pod.wants.is_empty() {
            let kit = self.cluster.outfit(step.node, pod, &[], earlier).ok();
            kit.iter().for_each(|kit| self.cluster.stock.take(kit));
            self.kits.push(kit);
        }
        self.budget.spend(4);
        self.cluster.take(step.node, &self.kinds[step.kind].shape);
        self.peers.count(step.kind, step.node, 1);
        self.log.push(step);
    }

    /// Undoes moves until the log has this length.
    pub fn roll_back(&mut self, length: usize) {
        for step in self.log.drain(length..).rev() {
            self.cluster.give_back(step.node, &self.kinds[step.kind].shape);
            self.peers.count(step.kind, step.node, -1);
            if !self.kinds[step.kind].shape.pod.wants.is_empty() {
                self.kits.pop().flatten().iter().for_each(|kit| self.cluster.stock.give_back(kit));
            }
        }
    }

    /// Through how many rules and pools the pods of a kind limit one another across nodes.
    pub fn entanglement(&self, kind: usize) -> usize {
        self.peers.entanglement(kind) + usize::from(self.kinds[kind].is_contested)
    }

    /// The kit of each move. `None` if any lacks one.
    pub fn kits(&self) -> Option<Vec<Kit>> {
        let mut kits = self.kits.iter().cloned();
        let has_wants = |step: &Move| !self.kinds[step.kind].shape.pod.wants.is_empty();
        self.log.iter().map(|step| if has_wants(step) { kits.next()? } else { Some(Kit::Empty) }).collect()
    }

    /// How many pods a node can take.
    pub fn fit(&self, gauge: Gauge, node: NodeId) -> u32 {
        self.budget.spend(1 + self.cluster.stock.take_steps());
        let kind = &self.kinds[gauge.kind];
        let room = if kind.reaches(gauge.reach, node) { self.cluster.room(node, &kind.shape) } else { 0 };
        if room == 0 || self.peers.is_empty() {
            room
        } else if self.peers.bars(gauge.kind, node, gauge.rigor).is_some() {
            0
        } else if self.peers.one_per_node(gauge.kind, node) {
            1
        } else {
            room
        }
    }

    /// How many pods a spot can take, in whole slices. An upper bound for a kind that is entangled with itself.
    pub fn capacity(&self, gauge: Gauge, spot: Spot) -> u32 {
        let kind = &self.kinds[gauge.kind];
        let tree = self.cluster.tree(kind.tree());
        match spot {
            Spot::Node(node) => self.fit(gauge, node),
            Spot::Domain(domain) => {
                if kind.shape.request.iter().any(|(id, amount)| tree.free(domain, *id) < Total::from(*amount)) {
                    return 0;
                }
                let unit = gauge.unit(tree.tier(spot));
                tree.children(domain)
                    .map(|child| self.capacity(gauge, child) / unit * unit)
                    .fold(0, u32::saturating_add)
            }
        }
    }

    /// Why an eligible node takes no further pod, if it does not.
    pub fn obstacle(&self, kind: usize, node: NodeId, rigor: Rigor) -> Option<Exclusion> {
        self.cluster.lacks(node, &self.kinds[kind].shape).or_else(|| self.peers.bars(kind, node, rigor))
    }

    /// Hands each leaf's nodes to its slots in tree order, so that neighbouring ranks are close.
    pub fn placement(&self, problem: &Problem) -> Option<Placement> {
        let mut nodes = vec![Vec::new(); problem.leaves.len()];
        self.log.iter().zip(self.kits()?).for_each(|(step, kit)| nodes[step.leaf].push((step.node, kit)));
        let mut placement = Placement::with_capacity(self.log.len());
        for (leaf, mut nodes) in problem.leaves.iter().zip(nodes) {
            let tree = self.cluster.tree(self.kinds[leaf.kind].tree());
            let name = |node| &self.cluster.node(node).name;
            nodes.sort_by(|(a, _), (b, _)| tree.compare(*a, *b).then_with(|| name(*a).cmp(name(*b))));
            placement.extend(leaf.slots.iter().zip(nodes).map(|(at, (node, kit))| (*at, node, kit)));
        }
        placement.sort_unstable_by_key(|(at, ..)| *at);
        Some(placement)
    }
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        self.roll_back(0);
        self.lifted.iter().for_each(|claim| self.cluster.lower(*claim));
    }
}
