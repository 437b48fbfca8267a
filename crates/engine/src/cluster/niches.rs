//! Keeps pods that could run anywhere off the few nodes that others are confined to, such as those with a rare model of GPU.

use std::cmp::Reverse;
use std::collections::BTreeMap;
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
/// A review looks at every node of each niche, so one claim must have come or gone for each so many.
const NODES_PER_CLAIM: usize = 64;
/// Each niche is taken to be wanted for so many more accelerators than it shows, which protects the smallest.
const UNSEEN: Total = 64;
/// The smallest share of a niche that is told from none is one in this many.
const RESOLUTION: Total = 4096;

/// How much a node is sought, which grows by one as the share of its niche that is wanted doubles. It is zero outside any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scarcity(u32);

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

#[derive(Default)]
pub struct Niches {
    /// The accelerators of the claims that are confined to each.
    used: Register<Niche, Total>,
    /// The nodes with accelerators of those that the last review looked at.
    extents: Register<Niche, FixedBitSet>,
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
        let Some(niche) = Niche::of(shape) else { return };
        let entry = self.used.entry(niche);
        let (index, used) = (entry.index(), entry.or_default());
        let before = std::mem::replace(used, *used + sign * shape.accelerators);
        self.is_stale |= before.checked_ilog2() != used.checked_ilog2();
        if *used == 0 {
            self.used.swap_remove_index(index);
        }
    }

    /// Follows a change in a node.
    pub fn judge(&mut self, id: NodeId, node: &Node) {
        for (niche, nodes) in &mut self.extents {
            nodes.grow(id.index() + 1);
            nodes.set(id.index(), niche.has(node));
        }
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
    /// Files the nodes under their present scarcity, if that is due.
    pub fn review_niches(&mut self) {
        debug_assert_eq!(self.lifted, 0, "nodes are not filed during a trial");
        if !self.niches.is_stale || self.niches.claims * NODES_PER_CLAIM < self.node_count() {
            return;
        }
        self.find_extents();
        let (mut sought, mut all_sought) = (BTreeMap::<_, FixedBitSet>::new(), FixedBitSet::new());
        for (scarcity, mut nodes) in self.scarcest_first() {
            nodes.difference_with(&all_sought);
            all_sought.union_with(&nodes);
            sought.entry(scarcity).or_default().union_with(&nodes);
        }
        let concerned = Vec::from_iter(all_sought.union(&self.niches.all_sought).map(NodeId::new));
        self.niches = Niches { sought, all_sought, is_stale: false, claims: 0, ..std::mem::take(&mut self.niches) };
        for id in concerned {
            let filed = self.get_node(id).and_then(|node| node.fullness.as_ref());
            if filed.is_some_and(|(scarcity, ..)| *scarcity != self.niches.scarcity(id)) {
                self.refile(id);
            }
        }
    }

    fn find_extents(&mut self) {
        let mut most_used = Vec::from_iter(&self.niches.used);
        most_used.sort_by_key(|(_, used)| Reverse(**used));
        let mut known = std::mem::take(&mut self.niches.extents);
        for (niche, _) in most_used.into_iter().take(NICHES) {
            let nodes = known.swap_remove(niche).unwrap_or_else(|| {
                self.upkeep += self.by_fullness.len() as u64;
                self.nodes.iter().filter(|(_, node)| niche.has(node)).map(|(id, _)| id.index()).collect()
            });
            self.niches.extents.insert(niche.clone(), nodes);
        }
    }

    /// The nodes of each niche that has at most half of the accelerators.
    fn scarcest_first(&self) -> Vec<(Scarcity, FixedBitSet)> {
        let columns = Vec::from_iter(self.accelerators.iter().filter_map(|resource| self.allocatable.get(*resource)));
        let accelerators = |index| columns.iter().map(|column| column.value(NodeId::new(index))).sum::<Total>();
        let total: Total = self.accelerators.iter().map(|resource| self.capacity(*resource)).sum();
        let accelerated = self.nodes.iter().filter(|(_, node)| node.has_accelerators && node.spec.is_some()).count();
        let judge = |(niche, nodes): (&Niche, &FixedBitSet)| {
            let capacity: Total = nodes.ones().map(accelerators).sum();
            let share = (self.niches.used.get(niche)? + UNSEEN).saturating_mul(RESOLUTION).checked_div(capacity)?;
            let is_narrow = 2 * capacity <= total && accelerated >= nodes.count_ones(..) + FEWEST_OTHERS;
            is_narrow.then(|| (Scarcity(1 + share.max(1).ilog2()), nodes.clone()))
        };
        let mut all = Vec::from_iter(self.niches.extents.iter().filter_map(judge));
        all.sort_by_key(|(scarcity, _)| Reverse(*scarcity));
        all
    }
}
