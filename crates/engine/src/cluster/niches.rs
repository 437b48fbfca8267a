//! Keeps pods that could run anywhere off the few nodes that others are confined to, such as those with a rare model of GPU.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::{Cluster, Eligible, Node, NodeId, Shape};
use crate::store::{Id, Register};
use crate::{NodeFilter, NodeSpec, Test, Total};

/// The nodes of only so many are worked out, those that use the most.
const NICHES: usize = 64;
/// A filter that names more values than this picks no kind of node, and is costly to test.
const MOST_VALUES: usize = 64;
/// With fewer other nodes than this, keeping off a niche would break up too many of the whole ones.
const FEWEST_OTHERS: usize = 32;
/// A filter that gives a choice of more kinds than this, or of kinds with fewer nodes, lists places and not models.
const MOST_KINDS: usize = 8;
const FEWEST_OF_A_KIND: usize = 8;
/// A review looks at every node of each niche, so one claim must have come or gone for each so many.
const NODES_PER_CLAIM: usize = 64;
/// Each niche is taken to be wanted for so many more accelerators than it shows, which protects the smallest.
const UNSEEN: Total = 64;
/// The smallest share of a niche that is told from none is one in this many.
const RESOLUTION: Total = 4096;
/// A free accelerator on a node that is in use counts for one in this many, as the node's other resources may be used up.
const DISCOUNT: Total = 4;
/// A niche is taken to have one in this many of its accelerators left, so that a full one is not filed anew at each review.
const LEAST_LEFT: Total = 16;

/// How much a node is sought, which grows by one as its niche's use doubles or what is left halves. It is zero outside any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scarcity(u32);

impl Scarcity {
    fn of(used: Total, left: Total) -> Self {
        Self(1 + ((used + UNSEEN).saturating_mul(RESOLUTION) / left.max(1)).max(1).ilog2())
    }
}

/// The nodes that a selector and an affinity pick. The rest of the filter is ignored.
#[derive(Clone)]
struct Niche(Arc<NodeFilter>);

impl Niche {
    fn of(shape: &Shape) -> Option<Self> {
        let filter = Some(&shape.pod.nodes).filter(|_| shape.accelerators > 0)?;
        let terms = filter.affinity.iter().flatten();
        let tests = terms.clone().flat_map(|term| term.labels.tests().map(|(_, test)| test).chain(&term.name));
        let values = tests.map(|test| if let Test::In(all) | Test::NotIn(all) = test { all.len() } else { 1 });
        let size = filter.selector.iter().count() + values.sum::<usize>();
        ((1..=MOST_VALUES).contains(&size) && terms.count() <= MOST_VALUES).then(|| Self(filter.clone()))
    }

    fn has(&self, node: &Node) -> bool {
        let is_picked = |spec: &NodeSpec| self.0.turns_down(&node.name, &spec.labels).is_none();
        node.has_accelerators && node.spec.as_ref().is_some_and(is_picked)
    }

    /// Parts its nodes by the labels that its affinity tests. A pod with a choice must not use up one kind.
    fn kinds(&self, cluster: &Cluster, nodes: &FixedBitSet) -> Vec<FixedBitSet> {
        let terms = self.0.affinity.iter().flatten();
        let keys = BTreeSet::from_iter(terms.flat_map(|term| term.labels.tests().map(|(key, _)| key)));
        let mut kinds = BTreeMap::<Vec<_>, FixedBitSet>::new();
        for index in nodes.ones() {
            let spec = cluster.node(NodeId::new(index)).spec.as_ref();
            kinds.entry(keys.iter().map(|key| spec?.labels.get(key)).collect()).or_default().grow_and_insert(index);
            if kinds.len() > MOST_KINDS {
                return Vec::new();
            }
        }
        kinds
            .into_values()
            .filter(|kind| (FEWEST_OF_A_KIND..nodes.count_ones(..)).contains(&kind.count_ones(..)))
            .collect()
    }
}

impl PartialEq for Niche {
    fn eq(&self, other: &Self) -> bool {
        (&self.0.selector, &self.0.affinity) == (&other.0.selector, &other.0.affinity)
    }
}

impl Eq for Niche {}

impl Hash for Niche {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.0.selector, &self.0.affinity).hash(state);
    }
}

/// A niche's nodes that have accelerators.
struct Extent {
    nodes: FixedBitSet,
    kinds: OnceCell<Vec<FixedBitSet>>,
}

#[derive(Default)]
pub struct Niches {
    /// The accelerators of the claims that are confined to each.
    used: Register<Niche, Total>,
    /// Of those that the last review looked at.
    extents: Register<Niche, Extent>,
    /// All nodes with accelerators.
    accelerated: FixedBitSet,
    /// The nodes of each scarcity above zero, as of the last review.
    sought: BTreeMap<Scarcity, FixedBitSet>,
    all_sought: FixedBitSet,
    /// How many claims have come and gone since then.
    claims: usize,
}

impl Niches {
    /// Follows a claim that comes, with a sign of 1, or goes, with -1.
    pub fn count(&mut self, shape: &Shape, sign: Total) {
        self.claims += 1;
        let Some(niche) = Niche::of(shape) else { return };
        let entry = self.used.entry(niche);
        let (index, used) = (entry.index(), entry.or_default());
        *used += sign * shape.accelerators;
        if *used == 0 {
            self.used.swap_remove_index(index);
        }
    }

    /// Follows a change in a node.
    pub fn judge(&mut self, id: NodeId, node: &Node) {
        let set = |nodes: &mut FixedBitSet, is_in| {
            nodes.grow(id.index() + 1);
            nodes.set(id.index(), is_in);
        };
        set(&mut self.accelerated, node.has_accelerators && node.spec.is_some());
        for (niche, Extent { nodes, kinds }) in &mut self.extents {
            set(nodes, niche.has(node));
            kinds.take();
        }
    }

    pub fn scarcity(&self, node: NodeId) -> Scarcity {
        let found = self.sought.iter().find(|(_, nodes)| nodes.contains(node.index()));
        found.map(|(scarcity, _)| *scarcity).unwrap_or_default()
    }

    /// Those that some nodes may have, the lowest first.
    pub fn among<'a>(&'a self, nodes: &'a Eligible) -> impl Iterator<Item = Scarcity> + 'a {
        let has_others = self.sought.is_empty() || !nodes.all().is_subset(&self.all_sought);
        let sought = self.sought.iter().filter(|(_, sought)| !sought.is_disjoint(nodes.all()));
        has_others.then(Scarcity::default).into_iter().chain(sought.map(|(scarcity, _)| *scarcity))
    }
}

impl Cluster {
    /// Files the nodes under their present scarcity, if that is due.
    pub fn review_niches(&mut self) {
        debug_assert_eq!(self.lifted, 0, "nodes are not filed during a trial");
        let has_none = self.niches.used.is_empty() && self.niches.extents.is_empty();
        if has_none || self.niches.claims * NODES_PER_CLAIM < self.node_count() {
            return;
        }
        self.find_extents();
        let (mut sought, mut all_sought) = (BTreeMap::<_, FixedBitSet>::new(), FixedBitSet::new());
        for (scarcity, mut nodes) in self.scarcest_first() {
            nodes.difference_with(&all_sought);
            all_sought.union_with(&nodes);
            sought.entry(scarcity).or_default().union_with(&nodes);
        }
        let mut moved = self.niches.all_sought.clone();
        moved.union_with(&all_sought);
        for (scarcity, nodes) in &sought {
            self.niches.sought.get(scarcity).into_iter().for_each(|old| moved.difference_with(&(old & nodes)));
        }
        self.niches = Niches { sought, all_sought, claims: 0, ..std::mem::take(&mut self.niches) };
        for id in moved.ones().map(NodeId::new) {
            if self.get_node(id).is_some_and(|node| node.fullness.is_some()) {
                self.refile(id);
            }
        }
    }

    fn find_extents(&mut self) {
        let mut most_used = Vec::from_iter(&self.niches.used);
        most_used.sort_by_key(|(_, used)| Reverse(**used));
        let mut known = std::mem::take(&mut self.niches.extents);
        for (niche, _) in most_used.into_iter().take(NICHES) {
            let extent = known.swap_remove(niche).unwrap_or_else(|| {
                self.upkeep += self.by_fullness.len() as u64;
                let nodes = self.nodes.iter().filter(|(_, node)| niche.has(node)).map(|(id, _)| id.index()).collect();
                Extent { nodes, kinds: OnceCell::new() }
            });
            self.niches.extents.insert(niche.clone(), extent);
        }
    }

    /// The accelerators of some nodes: all, and what counts as left.
    fn accelerators_of(&self, nodes: &FixedBitSet) -> (Total, Total) {
        let (mut capacity, mut idle, mut scattered) = (0, 0, 0);
        for (all, free) in self.accelerators.iter().filter_map(|id| self.allocatable.get(*id).zip(self.free.get(*id))) {
            for (all, free) in nodes.ones().map(NodeId::new).map(|id| (all.value(id), free.value(id))) {
                capacity += all;
                *(if free == all { &mut idle } else { &mut scattered }) += free.max(0);
            }
        }
        (capacity, (idle + scattered / DISCOUNT).max(capacity / LEAST_LEFT))
    }

    /// The nodes of each niche that has at most half of the accelerators, and of each of its kinds.
    fn scarcest_first(&self) -> Vec<(Scarcity, FixedBitSet)> {
        let total: Total = self.accelerators.iter().map(|resource| self.capacity(*resource)).sum();
        let accelerated = self.niches.accelerated.count_ones(..);
        let mut all = Vec::new();
        for (niche, Extent { nodes, kinds }) in &self.niches.extents {
            if accelerated < nodes.count_ones(..) + FEWEST_OTHERS {
                continue;
            }
            let (capacity, left) = self.accelerators_of(nodes);
            if capacity > 0 && 2 * capacity <= total {
                all.push((Scarcity::of(self.niches.used[niche], left), nodes.clone()));
                let kinds = kinds.get_or_init(|| niche.kinds(self, nodes)).iter();
                all.extend(kinds.map(|kind| (Scarcity::of(0, self.accelerators_of(kind).1), kind.clone())));
            }
        }
        all.sort_by_key(|(scarcity, _)| Reverse(*scarcity));
        all
    }
}
