//! Finds the pods that a rule between pods is about, without looking at all of them.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Claim, ClaimId, Cluster, Holder, NodeId};
use crate::store::Dense;
use crate::{Identity, Name, PeerTerm, PodSelector, Test};

/// Past this many label keys an index starts afresh, which bounds its memory.
const INDEXED_KEYS: usize = 64;

type Holders<K> = FxHashMap<K, FxHashSet<ClaimId>>;

/// Indices over claims. Their order is arbitrary, so callers only count what they find.
#[derive(Default)]
pub struct Census {
    /// By label key, then value. Only keys that some selector has tested are indexed.
    by_label: FxHashMap<Name, Holders<Name>>,
    by_anti_affinity: Holders<PeerTerm>,
    by_sole_volume: Holders<Name>,
}

impl Census {
    pub fn add(&mut self, id: ClaimId, claim: &Claim) {
        let pod = &claim.shape.pod;
        for (key, values) in &mut self.by_label {
            pod.identity.labels.get(key).into_iter().for_each(|value| enter(values, value, id));
        }
        pod.peers.anti_affinity.iter().for_each(|term| enter(&mut self.by_anti_affinity, term, id));
        pod.peers.sole_volumes.iter().for_each(|volume| enter(&mut self.by_sole_volume, volume, id));
    }

    pub fn remove(&mut self, id: ClaimId, claim: &Claim) {
        let pod = &claim.shape.pod;
        for (key, values) in &mut self.by_label {
            pod.identity.labels.get(key).into_iter().for_each(|value| leave(values, value, id));
        }
        pod.peers.anti_affinity.iter().for_each(|term| leave(&mut self.by_anti_affinity, term, id));
        pod.peers.sole_volumes.iter().for_each(|volume| leave(&mut self.by_sole_volume, volume, id));
    }
}

fn enter<K: Clone + Eq + Hash>(holders: &mut Holders<K>, key: &K, id: ClaimId) {
    match holders.get_mut(key) {
        Some(claims) => claims.insert(id),
        None => holders.entry(key.clone()).or_default().insert(id),
    };
}

fn leave<K: Eq + Hash>(holders: &mut Holders<K>, key: &K, id: ClaimId) {
    if holders.get_mut(key).is_some_and(|claims| claims.remove(&id) && claims.is_empty()) {
        holders.remove(key);
    }
}

/// Each node's value of one label, as a small number.
#[derive(Debug, Default)]
pub struct Column {
    values: Dense<NodeId, Option<u32>>,
    /// Whether no two nodes share a value, as with host names.
    pub unique: bool,
}

impl Column {
    pub fn value(&self, node: NodeId) -> Option<u32> {
        self.values.value(node)
    }
}

impl Cluster {
    /// The claims that `selector` picks out.
    pub fn selected(&mut self, selector: &PodSelector) -> Vec<ClaimId> {
        let narrowing = selector.labels.tests().find_map(|(key, test)| match test {
            Test::In(values) => Some((key, values)),
            _ => None,
        });
        let mut found: Vec<ClaimId> = match narrowing {
            Some((key, values)) => {
                let index = self.label_index(key);
                values.iter().filter_map(|value| index.get(value)).flatten().copied().collect()
            }
            None => self.claims.iter().map(|(id, _)| id).collect(),
        };
        found.sort_unstable();
        found.dedup();
        found.retain(|id| !self.claims[*id].lifted && selector.matches(&self.claims[*id].shape.pod.identity));
        found
    }

    fn label_index(&mut self, key: &Name) -> &Holders<Name> {
        if !self.census.by_label.contains_key(key) && self.census.by_label.len() >= INDEXED_KEYS {
            self.census.by_label.clear();
        }
        self.census.by_label.entry(key.clone()).or_insert_with(|| {
            let mut values = Holders::default();
            for (id, claim) in self.claims.iter() {
                claim.shape.pod.identity.labels.get(key).into_iter().for_each(|value| enter(&mut values, value, id));
            }
            values
        })
    }

    /// The anti-affinity terms of existing claims that are aimed at a pod.
    pub fn terms_against(&self, pod: &Identity) -> impl Iterator<Item = &PeerTerm> {
        self.census.by_anti_affinity.keys().filter(|term| term.pods.matches(pod))
    }

    pub fn holders_of_term(&self, term: &PeerTerm) -> Vec<ClaimId> {
        self.standing(self.census.by_anti_affinity.get(term))
    }

    pub fn holders_of_volume(&self, volume: &Name) -> Vec<ClaimId> {
        self.standing(self.census.by_sole_volume.get(volume))
    }

    /// The nodes of the slots that a claim on one of `nodes` could be in conflict with from afar.
    pub(super) fn rival_slots(&mut self, nodes: &BTreeSet<NodeId>) -> BTreeSet<NodeId> {
        let mut terms: FxHashSet<PeerTerm> = FxHashSet::default();
        let mut rivals = Vec::new();
        for claim in nodes.iter().filter_map(|node| self.nodes.get(*node)).flat_map(|node| &node.claims) {
            let pod = &self.claims[*claim].shape.pod;
            for term in pod.peers.anti_affinity.iter().chain(self.terms_against(&pod.identity)) {
                if !terms.contains(term) {
                    terms.insert(term.clone());
                }
            }
            rivals.extend(pod.peers.sole_volumes.iter().flat_map(|volume| self.holders_of_volume(volume)));
        }
        for term in terms {
            if !self.column(Some(&term.key)).unique {
                rivals.extend(self.selected(&term.pods).into_iter().chain(self.holders_of_term(&term)));
            }
        }
        let slots = rivals.into_iter().map(|id| &self.claims[id]);
        slots.filter(|claim| matches!(claim.holder, Holder::Slot(..))).map(|claim| claim.node).collect()
    }

    fn standing(&self, claims: Option<&FxHashSet<ClaimId>>) -> Vec<ClaimId> {
        claims.into_iter().flatten().copied().filter(|id| !self.claims[*id].lifted).collect()
    }

    /// The values of a node label. With no key, all nodes share one value.
    pub fn column(&mut self, key: Option<&Name>) -> Arc<Column> {
        if self.columns.len() >= INDEXED_KEYS {
            self.columns.clear();
        }
        let build = || {
            let mut numbers: FxHashMap<Option<&Name>, u32> = FxHashMap::default();
            let mut column = Column { unique: true, ..Column::default() };
            for (id, node) in self.nodes.iter() {
                let value = key.and_then(|key| node.spec.as_ref()?.labels.get(key));
                if key.is_none() || value.is_some() {
                    let next = numbers.len() as u32;
                    let number = *numbers.entry(value).or_insert(next);
                    column.unique &= number == next;
                    *column.values.entry(id) = Some(number);
                }
            }
            Arc::new(column)
        };
        self.columns.entry(key.cloned()).or_insert_with(build).clone()
    }
}
