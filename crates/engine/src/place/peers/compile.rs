//! Turns the rules of a gang's pods, and those aimed at them, into counters of the pods that are there.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::{Counter, Peers, Rule, Rules};
use crate::cluster::{Appetite, ClaimId, Cluster, Holder, NodeId, Shape, Sieve, Site};
use crate::store::Id;
use crate::{Exclusion, Name, NodeFilter, PeerTerm, PodSelector, PodShape, Spread, Toleration};

/// The pods that a counter counts.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Counted {
    MatchingAll(Vec<PodSelector>),
    Holding(PeerTerm),
    Using(Name),
}

impl Counted {
    pub fn includes(&self, pod: &PodShape) -> bool {
        match self {
            Self::MatchingAll(selectors) => selectors.iter().all(|selector| selector.matches(&pod.identity)),
            Self::Holding(term) => pod.peers.anti_affinity.contains(term),
            Self::Using(volume) => pod.peers.sole_volumes.contains(volume),
        }
    }

    fn existing(&self, cluster: &mut Cluster) -> Vec<ClaimId> {
        match self {
            Self::MatchingAll(selectors) => {
                let mut claims = selectors.first().map(|first| cluster.selected(first)).unwrap_or_default();
                claims.retain(|id| self.includes(&cluster.claim(*id).shape.pod));
                claims
            }
            Self::Holding(term) => cluster.holders_of_term(term),
            Self::Using(volume) => cluster.holders_of_volume(volume),
        }
    }
}

/// What the counted pods do to a newcomer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Pull {
    Repel,
    Attract,
}

struct Compiler<'a> {
    cluster: &'a mut Cluster,
    kinds: &'a [(&'a Arc<Shape>, &'a Sieve)],
    known: FxHashMap<(Counted, Option<Name>, Pull), usize>,
    /// By what is spread, the keys that a node needs, and the nodes that count.
    spreads: FxHashMap<(PeerTerm, Vec<Name>, Sieve), usize>,
    peers: Peers,
}

impl Compiler<'_> {
    fn rules_for(&mut self, pod: &PodShape, sieve: &Sieve, which: Rules) -> Vec<Rule> {
        let mut rules = Vec::new();
        for term in &pod.peers.anti_affinity {
            let counter = self.shared(Counted::MatchingAll(vec![term.pods.clone()]), Some(&term.key), Pull::Repel);
            rules.push(Rule::Apart(counter, Exclusion::PodAntiAffinity));
        }
        let of_the_gang = self.kinds.iter().flat_map(|(shape, _)| &shape.pod.peers.anti_affinity);
        let of_the_gang = of_the_gang.filter(|term| term.pods.matches(&pod.identity));
        let against: Vec<PeerTerm> = self.cluster.terms_against(&pod.identity).chain(of_the_gang).cloned().collect();
        for term in against {
            let counter = self.shared(Counted::Holding(term.clone()), Some(&term.key), Pull::Repel);
            rules.push(Rule::Apart(counter, Exclusion::OthersAntiAffinity));
        }
        for volume in &pod.peers.sole_volumes {
            rules.push(Rule::Apart(
                self.shared(Counted::Using(volume.clone()), None, Pull::Repel),
                Exclusion::VolumeInUse,
            ));
        }
        if which == Rules::All {
            let terms = &pod.peers.affinity;
            if !terms.is_empty() {
                let counted = Counted::MatchingAll(terms.iter().map(|term| term.pods.clone()).collect());
                rules.push(Rule::Together(
                    terms.iter().map(|term| self.shared(counted.clone(), Some(&term.key), Pull::Attract)).collect(),
                ));
            }
            rules.extend(pod.peers.spread.iter().map(|spread| Rule::Even {
                counter: self.spread(pod, spread, sieve),
                max_skew: spread.max_skew,
                min_domains: spread.min_domains,
            }));
        }
        rules.sort();
        rules.dedup();
        rules
    }

    fn shared(&mut self, counted: Counted, key: Option<&Name>, pull: Pull) -> usize {
        let name = (counted, key.cloned(), pull);
        if let Some(counter) = self.known.get(&name) {
            return *counter;
        }
        let index = self.blank(&name.0, key, None);
        for claim in name.0.existing(self.cluster) {
            let claim = self.cluster.claim(claim);
            if pull == Pull::Repel || claim.holder != Holder::Ghost {
                self.peers.counters[index].change(claim.node, 1);
            }
        }
        self.known.insert(name, index);
        index
    }

    fn spread(&mut self, pod: &PodShape, spread: &Spread, sieve: &Sieve) -> usize {
        let keys = pod.peers.spread.iter().map(|each| each.term.key.clone()).collect();
        let name = (spread.term.clone(), keys, spread_sieve(spread, sieve));
        if let Some(counter) = self.spreads.get(&name) {
            return *counter;
        }
        let keys: Vec<_> = name.1.iter().map(|key| self.cluster.column(Some(key))).collect();
        let eligible = self.cluster.eligible(&name.2);
        let scope = eligible.nodes().filter(|node| keys.iter().all(|column| column.value(*node).is_some()));
        let scope: FixedBitSet = scope.map(Id::index).collect();
        let counted = Counted::MatchingAll(vec![spread.term.pods.clone()]);
        let index = self.blank(&counted, Some(&spread.term.key), Some(scope.clone()));
        let counter = &mut self.peers.counters[index];
        counter.counts = scope.ones().filter_map(|node| Some((counter.column.value(NodeId::new(node))?, 0))).collect();
        counter.histogram.insert(0, counter.counts.len() as u32);
        for claim in counted.existing(self.cluster) {
            let claim = self.cluster.claim(claim);
            if !matches!(claim.holder, Holder::Leaver | Holder::Ghost) {
                counter.change(claim.node, 1);
            }
        }
        self.spreads.insert(name, index);
        index
    }

    fn blank(&mut self, counted: &Counted, key: Option<&Name>, scope: Option<FixedBitSet>) -> usize {
        let index = self.peers.counters.len();
        let fed_by: Vec<usize> =
            (0..self.kinds.len()).filter(|kind| counted.includes(&self.kinds[*kind].0.pod)).collect();
        fed_by.iter().for_each(|kind| self.peers.feeds[*kind].push(index));
        let (counts, histogram) = Default::default();
        self.peers.counters.push(Counter {
            counted: counted.clone(),
            column: self.cluster.column(key),
            scope,
            counts,
            histogram,
            total: 0,
            fed_by,
        });
        index
    }
}

/// Passes the nodes whose pods a spread counts.
fn spread_sieve(spread: &Spread, pod: &Sieve) -> Sieve {
    let mut filter = NodeFilter { tolerations: vec![Toleration::ALL], ..NodeFilter::default() };
    let mut site = Site {
        flavors: Vec::new(),
        labels: Vec::new(),
        tolerations: Vec::new(),
        rules: Default::default(),
        tree: Cluster::flat(),
        supply: crate::model::NodeSupply::Fixed,
    };
    if spread.honour_affinity {
        (filter.selector, filter.affinity) = (pod.filter.selector.clone(), pod.filter.affinity.clone());
        site.labels = pod.site.labels.clone();
    }
    if spread.honour_taints {
        (filter.tolerations, site.tolerations) = (pod.filter.tolerations.clone(), pod.site.tolerations.clone());
    }
    Sieve { filter: Arc::new(filter), site: Arc::new(site), appetite: Appetite::Accelerated }
}

impl Peers {
    pub fn new(cluster: &mut Cluster, kinds: &[(&Arc<Shape>, &Sieve)], which: Rules) -> Self {
        let peers = Self { feeds: vec![Vec::new(); kinds.len()], ..Self::default() };
        let mut compiler =
            Compiler { cluster, kinds, known: FxHashMap::default(), spreads: FxHashMap::default(), peers };
        for (shape, sieve) in kinds {
            let rules = compiler.rules_for(&shape.pod, sieve, which);
            compiler.peers.rules.push(rules);
        }
        compiler.peers
    }
}
