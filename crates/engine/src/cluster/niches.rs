//! Keeps pods that could run anywhere off the few nodes that others are confined to, such as those with a rare model of GPU.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::{Cluster, Eligible, NodeId, Shape};
use crate::store::{Id, Register};
use crate::{NodeFilter, Total};

/// Only so many count, those that use the most.
const NICHES: usize = 16;
/// With fewer other nodes than this, keeping off a niche would break up too many of the whole ones.
const FEWEST_OTHERS: usize = 32;
/// A review looks at every node, so one claim must have come or gone for each so many.
const NODES_PER_CLAIM: usize = 64;
/// Each niche is taken to be wanted for so many more accelerators than it shows, which protects the smallest.
const UNSEEN: Total = 64;
/// The smallest share of a niche that is told from none is one in this many.
const RESOLUTION: Total = 4096;

/// How much a node is sought, which grows by one as the share of its niche that is wanted doubles. It is zero outside any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scarcity(u32);

/// The nodes that a selector and an affinity pick. The rest of the filter is ignored.
struct Niche(Arc<NodeFilter>);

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

#[derive(Default)]
pub struct Niches {
    /// The accelerators of the claims that are confined to each.
    used: Register<Niche, Total>,
    /// The nodes of each scarcity above zero, as of the last review.
    sought: BTreeMap<Scarcity, FixedBitSet>,
    all_sought: FixedBitSet,
    /// Since then: whether a use has doubled or halved or a node has changed, and how many claims came and went.
    is_stale: bool,
    claims: usize,
}

impl Niches {
    /// Follows a claim that comes, with a sign of 1, or goes, with -1.
    pub fn count(&mut self, shape: &Shape, sign: Total) {
        self.claims += 1;
        let filter = &shape.pod.nodes;
        if shape.accelerators == 0 || (filter.selector.iter().next().is_none() && filter.affinity.is_none()) {
            return;
        }
        let entry = self.used.entry(Niche(filter.clone()));
        let (index, used) = (entry.index(), entry.or_default());
        let before = std::mem::replace(used, *used + sign * shape.accelerators);
        self.is_stale |= before.checked_ilog2() != used.checked_ilog2();
        if *used == 0 {
            self.used.swap_remove_index(index);
        }
    }

    pub fn note_a_changed_node(&mut self) {
        self.is_stale |= !self.used.is_empty();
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
    /// Files the nodes under their present scarcity, if that is due. No trial may be under way.
    pub fn review_niches(&mut self) {
        if !self.niches.is_stale || self.niches.claims * NODES_PER_CLAIM < self.node_count() {
            return;
        }
        let (mut sought, mut all_sought) = (BTreeMap::<_, FixedBitSet>::new(), FixedBitSet::new());
        for (scarcity, mut nodes) in self.scarcest_first() {
            nodes.difference_with(&all_sought);
            all_sought.union_with(&nodes);
            sought.entry(scarcity).or_default().union_with(&nodes);
        }
        let concerned = Vec::from_iter(all_sought.union(&self.niches.all_sought).map(NodeId::new));
        self.niches = Niches { used: std::mem::take(&mut self.niches.used), sought, all_sought, ..Niches::default() };
        for id in concerned {
            let filed = self.get_node(id).and_then(|node| node.fullness.as_ref());
            if filed.is_some_and(|(scarcity, ..)| *scarcity != self.niches.scarcity(id)) {
                self.refile(id);
            }
        }
    }

    /// The nodes with accelerators of each niche that has at most half of those.
    fn scarcest_first(&self) -> Vec<(Scarcity, FixedBitSet)> {
        let accelerators = |id| {
            self.accelerators.iter().filter_map(|it| self.allocatable.get(*it)).map(|it| it.value(id)).sum::<Total>()
        };
        let nodes = self.nodes.iter().filter(|(_, node)| node.has_accelerators);
        let nodes = Vec::from_iter(nodes.filter_map(|(id, node)| Some((id, &node.name, node.spec.as_ref()?))));
        let total: Total = self.accelerators.iter().map(|resource| self.capacity(*resource)).sum();
        let mut niches = Vec::from_iter(&self.niches.used);
        niches.sort_by_key(|(_, used)| Reverse(**used));
        let judge = |(Niche(filter), used): (&Niche, &Total)| {
            let inside = nodes.iter().filter(|(_, name, spec)| filter.turns_down(name, &spec.labels).is_none());
            let inside = Vec::from_iter(inside.map(|(id, ..)| *id));
            let capacity: Total = inside.iter().copied().map(accelerators).sum();
            let share = (used + UNSEEN).saturating_mul(RESOLUTION).checked_div(capacity)?;
            let is_narrow = 2 * capacity <= total && nodes.len() - inside.len() >= FEWEST_OTHERS;
            is_narrow.then(|| (Scarcity(1 + share.max(1).ilog2()), inside.iter().map(|id| id.index()).collect()))
        };
        let mut all = Vec::from_iter(niches.into_iter().take(NICHES).filter_map(judge));
        all.sort_by_key(|(scarcity, _)| Reverse(*scarcity));
        all
    }
}
