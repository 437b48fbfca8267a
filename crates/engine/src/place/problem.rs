//! A request as the searches see it: kinds of pods, in a tree of parts with topology bounds.

use std::collections::BTreeMap;
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::{Request, Trial};
use crate::cluster::{Cluster, Eligible, NodeId, Shape, Sieve, SlotRef, Tier, TreeId};
use crate::demand::{Branch, Child};
use crate::store::Id;
use crate::{Locality, Name};

/// Node preferences are honoured in this many grades; the rest are merged into the last.
const GRADES: usize = 8;

/// Pods of one set that have one shape.
pub struct Kind {
    pub set: usize,
    pub shape: Arc<Shape>,
    pub sieve: Sieve,
    pub eligible: Arc<Eligible>,
    /// Growing sets of nodes, from the most wanted to all that may be used.
    pub reaches: Vec<FixedBitSet>,
    /// Whether its pods compete for items that several nodes can reach.
    pub is_contested: bool,
    /// Whether its room on a node follows from its request and its sieve alone.
    pub is_plain: bool,
}

/// For each set, the index and kind of each wanted slot.
pub type SlotKinds = Vec<Vec<(u32, usize)>>;

impl Kind {
    pub fn sort_out(cluster: &mut Cluster, request: &Request, avoid: &[NodeId]) -> (Vec<Self>, SlotKinds) {
        let mut kinds: Vec<Self> = Vec::new();
        let mut slots = SlotKinds::new();
        for (set, of) in request.sets.iter().enumerate() {
            let first = kinds.len();
            let mut kind_of = |shape: &Arc<Shape>| {
                let known = kinds[first..].iter().position(|kind| Arc::ptr_eq(&kind.shape, shape));
                known.map_or_else(
                    || {
                        let sieve = Sieve {
                            filter: shape.pod.nodes.clone(),
                            site: of.site.clone(),
                            appetite: shape.appetite(),
                        };
                        kinds.push(Self::new(cluster, set, shape.clone(), sieve, avoid));
                        kinds.len() - 1
                    },
                    |index| first + index,
                )
            };
            slots.push(of.wanted.iter().map(|(index, shape)| (*index, kind_of(shape))).collect());
        }
        (kinds, slots)
    }

    fn new(cluster: &mut Cluster, set: usize, shape: Arc<Shape>, sieve: Sieve, avoid: &[NodeId]) -> Self {
        if !shape.scores.is_empty() {
            cluster.rank_for(&shape);
        }
        let eligible = cluster.eligible(&sieve);
        let mut reaches = eligible.reaches(GRADES);
        let avoid: FixedBitSet = avoid.iter().map(|node| node.index()).collect();
        reaches.iter_mut().for_each(|reach| reach.difference_with(&avoid));
        let is_contested = shape.pod.wants.iter().any(|want| cluster.stock.is_contested(want));
        let is_plain =
            avoid.is_clear() && shape.headroom.is_empty() && shape.pod.locks.is_empty() && shape.pod.wants.is_empty();
        Self { set, shape, sieve, eligible, reaches, is_contested, is_plain }
    }

    pub fn tree(&self) -> TreeId {
        self.sieve.site.tree
    }

    /// Whether a node is within a reach. One past the last means all.
    pub fn reaches(&self, reach: usize, node: NodeId) -> bool {
        self.reaches[reach.min(self.reaches.len() - 1)].contains(node.index())
    }
}

/// How a part is confined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// By its parent alone.
    Open,
    /// To the tightest domain that fits, unless that means using less wanted nodes.
    Near,
    Prefer(Tier),
    Require(Tier),
}

/// How a leaf's pods are laid out inside their domain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// On as few domains and nodes as possible.
    Compact,
    /// On the fullest nodes, which keeps the empty ones whole.
    Packed,
}

/// Each run of `size` pods stays in one domain of `tier`.
#[derive(Clone, Copy)]
pub struct Layer {
    pub tier: Tier,
    pub size: u32,
}

/// Slots of one kind that no bound tells apart, except by whole slices.
pub struct Leaf {
    pub kind: usize,
    pub slots: Vec<SlotRef>,
    pub layers: Vec<Layer>,
    pub layout: Layout,
}

pub struct Part {
    pub tree: TreeId,
    pub bound: Bound,
    /// Where its pods that are already placed are.
    pub anchors: Vec<NodeId>,
    pub body: Body,
}

pub enum Body {
    Leaf(usize),
    Parts(Vec<Part>),
}

impl Part {
    pub fn leaves(&self) -> Vec<usize> {
        match &self.body {
            Body::Leaf(leaf) => vec![*leaf],
            Body::Parts(parts) => parts.iter().flat_map(Self::leaves).collect(),
        }
    }
}

/// Whether whole slices are counted together, or each is a part of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Lumped,
    EachSlice,
}

pub struct Problem {
    pub root: Part,
    pub leaves: Vec<Leaf>,
}

/// How many pods of one kind a part has.
pub struct Need<'a> {
    pub kind: usize,
    pub pods: u32,
    /// Their layers, if they are all in one leaf.
    pub layers: &'a [Layer],
}

impl Problem {
    pub fn new(trial: &Trial, request: &Request, slots: &SlotKinds, detail: Detail) -> Self {
        let mut builder = Builder { trial, request, slots, detail, leaves: Vec::new() };
        let root = builder.group(&request.demand.root, Layout::Packed);
        Self { root, leaves: builder.leaves }
    }

    pub fn pods(&self) -> u32 {
        self.leaves.iter().map(|leaf| leaf.slots.len() as u32).sum()
    }

    /// A part's pods by kind, in the order in which they are placed.
    pub fn needs(&self, part: &Part) -> Vec<Need<'_>> {
        let mut needs: Vec<Need> = Vec::new();
        for leaf in part.leaves().into_iter().map(|leaf| &self.leaves[leaf]) {
            let pods = leaf.slots.len() as u32;
            match needs.iter_mut().find(|need| need.kind == leaf.kind) {
                Some(need) => (need.pods, need.layers) = (need.pods + pods, &[]),
                None => needs.push(Need { kind: leaf.kind, pods, layers: &leaf.layers }),
            }
        }
        needs
    }
}

struct Builder<'a, 't> {
    trial: &'a Trial<'t>,
    request: &'a Request<'a>,
    slots: &'a SlotKinds,
    detail: Detail,
    leaves: Vec<Leaf>,
}

/// Consecutive slots of one pod set.
#[derive(Clone, Copy)]
struct Stretch<'a> {
    set: usize,
    wanted: &'a [(u32, usize)],
    placed: &'a [(u32, NodeId)],
    layout: Layout,
}

impl Builder<'_, '_> {
    fn group(&mut self, branch: &Branch, layout: Layout) -> Part {
        let sets = &self.request.sets[branch.sets.clone()];
        let tree = sets.first().map_or(Cluster::flat(), |set| set.site.tree);
        let (bound, layout) = self.bound(tree, &branch.locality, Bound::Open, layout);
        let placed = sets.iter().filter(|_| bound != Bound::Open).flat_map(|set| &set.placed);
        let anchors = placed.map(|(_, node)| *node).collect();
        let parts = branch.children.iter().filter_map(|child| match child {
            Child::Set(set) => (!self.slots[*set].is_empty()).then(|| self.pod_set(*set, layout)),
            Child::Group(inner) => {
                inner.sets.clone().any(|set| !self.slots[set].is_empty()).then(|| self.group(inner, layout))
            }
        });
        Part { tree, bound, anchors, body: Body::Parts(parts.collect()) }
    }

    fn pod_set(&mut self, set: usize, layout: Layout) -> Part {
        let (spec, of) = (&self.request.demand.sets[set].spec, &self.request.sets[set]);
        let tree = of.site.tree;
        let alone = of.wanted.len() + of.placed.len() == 1;
        let (bound, layout) = self.bound(tree, &spec.locality, if alone { Bound::Open } else { Bound::Near }, layout);
        let layers =
            spec.slices.iter().map(|slice| Layer { tier: self.tier(tree, &slice.level), size: slice.size.max(1) });
        let layers: Vec<Layer> = layers.collect();
        let body = self.stretch(Stretch { set, wanted: &self.slots[set], placed: &of.placed, layout }, &layers);
        Part { tree, bound, anchors: of.placed.iter().map(|(_, node)| *node).collect(), body }
    }

    fn bound(&self, tree: TreeId, locality: &Locality, default: Bound, inherited: Layout) -> (Bound, Layout) {
        match locality {
            Locality::Default => (default, inherited),
            Locality::Anywhere => (Bound::Open, inherited),
            Locality::Prefer(level) => (Bound::Prefer(self.tier(tree, level)), Layout::Compact),
            Locality::Require(level) => (Bound::Require(self.tier(tree, level)), Layout::Compact),
        }
    }

    /// A level that was edited away under a running gang is read as the narrowest, so that no bound is loosened.
    fn tier(&self, tree: TreeId, level: &Name) -> Tier {
        self.trial.cluster.tree(tree).tier_of(level).unwrap_or(0)
    }

    fn stretch(&mut self, stretch: Stretch, layers: &[Layer]) -> Body {
        let tree = self.request.sets[stretch.set].site.tree;
        let mut parts = Vec::new();
        let mut lumps: BTreeMap<usize, Vec<SlotRef>> = BTreeMap::new();
        let size = layers.first().map_or(1, |layer| layer.size);
        for wanted in stretch.wanted.chunk_by(|a, b| a.0 / size == b.0 / size) {
            let (first, kind) = wanted[0];
            match layers.split_first() {
                Some((layer, inner)) if !self.can_lump(wanted, size) => {
                    let from = stretch.placed.partition_point(|(index, _)| index / size < first / size);
                    let to = stretch.placed.partition_point(|(index, _)| index / size <= first / size);
                    let placed = &stretch.placed[from..to];
                    let body = self.stretch(Stretch { wanted, placed, layout: Layout::Compact, ..stretch }, inner);
                    let anchors = placed.iter().map(|(_, node)| *node).collect();
                    parts.push(Part { tree, bound: Bound::Require(layer.tier), anchors, body });
                }
                _ => lumps
                    .entry(kind)
                    .or_default()
                    .extend(wanted.iter().map(|&(index, _)| SlotRef { set: stretch.set, index })),
            }
        }
        let layout = if layers.is_empty() { stretch.layout } else { Layout::Compact };
        let only_one = parts.is_empty() && lumps.len() == 1;
        for (kind, slots) in lumps {
            self.leaves.push(Leaf { kind, slots, layers: layers.to_vec(), layout });
            let body = Body::Leaf(self.leaves.len() - 1);
            if only_one {
                return body;
            }
            parts.push(Part { tree, bound: Bound::Open, anchors: Vec::new(), body });
        }
        Body::Parts(parts)
    }

    fn can_lump(&self, slice: &[(u32, usize)], size: u32) -> bool {
        let kind = slice[0].1;
        self.detail == Detail::Lumped
            && slice.len() == size as usize
            && slice.iter().all(|(_, other)| *other == kind)
            && self.trial.entanglement(kind) == 0
    }
}
