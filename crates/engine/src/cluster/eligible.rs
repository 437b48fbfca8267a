//! The nodes that a pod could use if they were empty, cached as bitsets.

use std::collections::BTreeMap;
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::{Cluster, Node, NodeId, Tree, TreeId};
use crate::store::Id;
use crate::{
    Approach, Effect, Exclusion, Labels, Latitude, Name, NodeFilter, NodeRules, NodeSupply, NodeTerm, Toleration,
};

/// Past this many filters the cache starts afresh, which bounds its memory and the cost of a node's change.
const CACHED_FILTERS: usize = 1024;

/// What a pod set's queue and flavors add to its pods' own filters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub flavors: Vec<Name>,
    /// The labels of each flavor.
    pub labels: Vec<Labels>,
    pub tolerations: Vec<Toleration>,
    pub rules: NodeRules,
    pub tree: TreeId,
    pub supply: NodeSupply,
}

impl Site {
    /// Whether a gang may wait for nodes here.
    pub fn is_awaited_by(&self, approach: &Approach) -> bool {
        self.supply != NodeSupply::Fixed
            && approach.latitude > Latitude::None
            && !approach.setback.flavors.contains(&self.flavors)
    }

    /// Whether a gang with any pod here has all of them placed by something else.
    pub fn takes_over(&self, approach: &Approach) -> bool {
        self.supply == NodeSupply::Foreign && approach.latitude == Latitude::Portable
    }
}

/// Whether a pod is kept off nodes with accelerators.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Appetite {
    /// It needs one, or has a taste of its own.
    Accelerated,
    Plain,
}

/// Everything that decides which nodes are eligible, and in which order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sieve {
    pub filter: Arc<NodeFilter>,
    pub site: Arc<Site>,
    pub appetite: Appetite,
}

/// How reluctantly a node is used, the weightiest cause first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Reluctance {
    soft_taints: usize,
    unmet_by_queue: u64,
    unmet_preference: u64,
    wastes_accelerators: bool,
}

impl Sieve {
    pub fn excludes(&self, id: NodeId, node: &Node, tree: &Tree) -> Option<Exclusion> {
        let Some(spec) = &node.spec else { return Some(Exclusion::NodeName) };
        if !self.site.labels.iter().all(|labels| spec.labels.contains(labels)) {
            Some(Exclusion::Flavor)
        } else if !tree.has(id) {
            Some(Exclusion::Topology)
        } else if !self
            .site
            .rules
            .required
            .iter()
            .all(|terms| terms.iter().any(|term| term.matches(&node.name, &spec.labels)))
        {
            Some(Exclusion::Queue)
        } else {
            self.filter.excludes(&node.name, spec, &self.site.tolerations)
        }
    }

    /// `None` for a node that is not in the cluster.
    fn judge(&self, id: NodeId, node: &Node, tree: &Tree) -> Option<Result<Reluctance, Exclusion>> {
        let spec = node.spec.as_ref()?;
        if let Some(exclusion) = self.excludes(id, node, tree) {
            return Some(Err(exclusion));
        }
        let soft = spec.taints.iter().filter(|taint| taint.effect == Effect::PreferNoSchedule);
        let unmet = |preferences: &[(u32, NodeTerm)]| {
            let unmet = preferences.iter().filter(|(_, term)| !term.matches(&node.name, &spec.labels));
            unmet.map(|(weight, _)| u64::from(*weight)).sum()
        };
        Some(Ok(Reluctance {
            soft_taints: soft.filter(|taint| !self.filter.tolerates(taint, &self.site.tolerations)).count(),
            unmet_by_queue: unmet(&self.site.rules.preferred),
            unmet_preference: unmet(&self.filter.preferences),
            wastes_accelerators: self.appetite == Appetite::Plain && node.has_accelerators,
        }))
    }
}

/// The verdict of one [`Sieve`] on every node.
#[derive(Clone, Debug, Default)]
pub struct Eligible {
    all: FixedBitSet,
    grades: BTreeMap<Reluctance, FixedBitSet>,
    excluded: BTreeMap<Exclusion, u32>,
}

impl Eligible {
    pub fn contains(&self, node: NodeId) -> bool {
        self.all.contains(node.index())
    }

    pub fn all(&self) -> &FixedBitSet {
        &self.all
    }

    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.all.ones().map(NodeId::new)
    }

    pub fn excluded(&self) -> &BTreeMap<Exclusion, u32> {
        &self.excluded
    }

    /// At most `limit` growing sets: the most wanted nodes, then those with the next most wanted, and so on up to all.
    pub fn reaches(&self, limit: usize) -> Vec<FixedBitSet> {
        let grades: Vec<&FixedBitSet> = self.grades.values().filter(|nodes| !nodes.is_clear()).collect();
        let mut reach = FixedBitSet::new();
        let mut reaches = Vec::new();
        for grade in grades.iter().take(grades.len().min(limit).saturating_sub(1)) {
            reach.union_with(grade);
            reaches.push(reach.clone());
        }
        reaches.push(self.all.clone());
        reaches
    }

    pub(super) fn add(&mut self, sieve: &Sieve, id: NodeId, node: &Node, tree: &Tree) {
        match sieve.judge(id, node, tree) {
            Some(Ok(reluctance)) => {
                self.all.grow_and_insert(id.index());
                self.grades.entry(reluctance).or_default().grow_and_insert(id.index());
            }
            Some(Err(exclusion)) => *self.excluded.entry(exclusion).or_default() += 1,
            None => {}
        }
    }

    /// Undoes [`Self::add`], given the node as it was then.
    pub(super) fn remove(&mut self, sieve: &Sieve, id: NodeId, node: &Node, tree: &Tree) {
        match sieve.judge(id, node, tree) {
            Some(Ok(reluctance)) => {
                self.all.remove(id.index());
                self.grades.entry(reluctance).or_default().remove(id.index());
            }
            Some(Err(exclusion)) => {
                *self.excluded.entry(exclusion).or_insert(1) -= 1;
                self.excluded.retain(|_, nodes| *nodes > 0);
            }
            None => {}
        }
    }
}

impl Cluster {
    /// The nodes that pass a sieve. The answer is a snapshot: it does not follow later changes.
    pub fn eligible(&mut self, sieve: &Sieve) -> Arc<Eligible> {
        if let Some(cached) = self.sieves.get(sieve) {
            return cached.clone();
        }
        if self.sieves.len() >= CACHED_FILTERS {
            self.sieves.clear();
        }
        let mut eligible = Eligible::default();
        for (id, node) in self.nodes.iter() {
            eligible.add(sieve, id, node, self.tree(sieve.site.tree));
        }
        self.sieves.entry(sieve.clone()).or_insert(Arc::new(eligible)).clone()
    }
}
