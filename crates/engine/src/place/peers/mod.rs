//! Rules between pods, compiled for one search into counters that follow its every move.

mod compile;
mod outlook;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use self::compile::Counted;
pub use self::outlook::Outlook;
use crate::cluster::{Column, NodeId};
use crate::store::Id;
use crate::{Exclusion, PodShape};

/// Which rules to compile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    All,
    /// Only those that keep pods apart. Affinity and spreads depend on the order in which pods came, so they cannot
    /// be judged again for one pod of a mixed gang that was planned as a whole.
    Conflicts,
}

/// What a node is asked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rigor {
    /// Can it take the pod as things stand?
    Now,
    /// Could it, once more of the gang has been placed?
    Ever,
}

/// How many pods of some description each value of a node label has.
struct Counter {
    counted: Counted,
    column: Arc<Column>,
    /// The nodes whose pods count, if not all.
    scope: Option<FixedBitSet>,
    /// Values with no pods are absent, except for a spread, which lists all in scope.
    counts: FxHashMap<u32, u32>,
    /// How many values have each count, for the emptiest one.
    histogram: BTreeMap<u32, u32>,
    total: u32,
    /// The gang's kinds that it counts.
    fed_by: Vec<usize>,
}

impl Counter {
    fn count(&self, node: NodeId) -> Option<u32> {
        self.column.value(node).map(|value| self.counts.get(&value).copied().unwrap_or(0))
    }

    fn has_domains(&self, domains: u32) -> bool {
        self.counts.len() >= domains as usize
    }

    fn in_scope(&self, node: NodeId) -> bool {
        self.scope.as_ref().is_none_or(|scope| scope.contains(node.index()))
    }

    fn change(&mut self, node: NodeId, by: i32) {
        let Some(value) = self.column.value(node).filter(|_| self.in_scope(node)) else { return };
        let count = self.counts.entry(value).or_default();
        let before = std::mem::replace(count, count.saturating_add_signed(by));
        self.total = self.total.saturating_add_signed(by);
        if let Some(values) = self.histogram.get_mut(&before) {
            *values -= 1;
            if *values == 0 {
                self.histogram.remove(&before);
            }
            *self.histogram.entry(*count).or_default() += 1;
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rule {
    Apart(usize, Exclusion),
    /// One counter for each term, all counting the same pods.
    Together(Vec<usize>),
    Even {
        counter: usize,
        max_skew: u32,
        min_domains: u32,
    },
}

impl Rule {
    fn counters(&self) -> &[usize] {
        match self {
            Self::Apart(counter, _) | Self::Even { counter, .. } => std::slice::from_ref(counter),
            Self::Together(counters) => counters,
        }
    }

    fn depends_on_order(&self) -> bool {
        !matches!(self, Self::Apart(..))
    }
}

/// Kinds that have the same rules and are counted by the same ones, whatever else tells them apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Role {
    first_kind: usize,
    /// Whether affinity or a spread is involved. If not, a pod matters only to the nodes of its own domains.
    pub lasting: bool,
}

/// For each far-reaching counter, a node's domain (or its count, if it is a domain by itself) and whether it counts.
pub type Likeness = Vec<(Option<u32>, bool)>;

/// Some pods that a rule counts, so that their going could help a gang, and perhaps their coming.
#[derive(Clone, PartialEq, Eq)]
pub struct Interest {
    counted: Counted,
    in_arrivals: bool,
}

impl Interest {
    pub fn is_met(&self, came: &[Arc<PodShape>], went: &[Arc<PodShape>]) -> bool {
        went.iter().chain(came.iter().filter(|_| self.in_arrivals)).any(|pod| self.counted.includes(pod))
    }
}

#[derive(Default)]
pub struct Peers {
    counters: Vec<Counter>,
    /// By kind.
    rules: Vec<Vec<Rule>>,
    /// By kind, the counters that count it.
    feeds: Vec<Vec<usize>>,
}

impl Peers {
    pub fn is_empty(&self) -> bool {
        self.counters.is_empty()
    }

    /// The pods that the rules count. One more of those that keep pods apart never helps.
    pub fn interests(&self) -> Vec<Interest> {
        let rules = self.rules.iter().flatten();
        let counters: BTreeSet<_> =
            rules.flat_map(|rule| rule.counters().iter().map(|id| (*id, rule.depends_on_order()))).collect();
        counters
            .into_iter()
            .map(|(id, in_arrivals)| Interest { counted: self.counters[id].counted.clone(), in_arrivals })
            .collect()
    }

    /// Follows the coming (1) or going (-1) of one of the gang's pods.
    pub fn count(&mut self, kind: usize, node: NodeId, by: i32) {
        self.feeds[kind].iter().for_each(|counter| self.counters[*counter].change(node, by));
    }

    /// Why the rules keep a pod off a node, if they do.
    pub fn bars(&self, kind: usize, node: NodeId, rigor: Rigor) -> Option<Exclusion> {
        self.rules[kind].iter().find_map(|rule| match rule {
            Rule::Apart(counter, cause) => (self.counters[*counter].count(node) > Some(0)).then(|| cause.clone()),
            Rule::Together(counters) => {
                let lenient = self.is_first(kind, counters) || (rigor == Rigor::Ever && self.is_live(rule));
                let near = |counter: &usize| self.counters[*counter].count(node).is_some_and(|n| n > 0 || lenient);
                (!counters.iter().all(near)).then_some(Exclusion::PodAffinity)
            }
            Rule::Even { counter, max_skew, min_domains } => {
                let counter = &self.counters[*counter];
                let enough = counter.has_domains(*min_domains);
                let least = counter.histogram.keys().next().copied().filter(|_| enough).unwrap_or(0);
                let own = u32::from(counter.fed_by.contains(&kind));
                let lenient = rigor == Rigor::Ever && self.is_live(rule);
                let even = counter.count(node).is_some_and(|n| lenient || n + own <= least.saturating_add(*max_skew));
                (!even).then_some(Exclusion::Spread)
            }
        })
    }

    /// A pod that matches its own affinity may go anywhere while no other pod does.
    fn is_first(&self, kind: usize, counters: &[usize]) -> bool {
        counters
            .iter()
            .map(|id| &self.counters[*id])
            .all(|counter| counter.total == 0 && counter.fed_by.contains(&kind))
    }

    /// Whether the gang's own pods move the rule's counts.
    fn is_live(&self, rule: &Rule) -> bool {
        rule.counters().iter().any(|counter| !self.counters[*counter].fed_by.is_empty())
    }

    /// Whether a rule is settled by each node alone.
    fn is_local(&self, rule: &Rule) -> bool {
        matches!(rule, Rule::Apart(counter, _) if self.counters[*counter].column.unique)
    }

    fn on_itself(&self, kind: usize) -> impl Iterator<Item = &Rule> {
        let counts_it = move |counter: &usize| self.counters[*counter].fed_by.contains(&kind);
        self.rules[kind].iter().filter(move |rule| rule.counters().iter().any(counts_it))
    }

    /// Whether one pod of a kind on this node keeps a second one off it.
    pub fn one_per_node(&self, kind: usize, node: NodeId) -> bool {
        let keyed = |counter: &usize| self.counters[*counter].column.value(node).is_some();
        self.on_itself(kind).any(|rule| matches!(rule, Rule::Apart(counter, _) if keyed(counter)))
    }

    /// In how many ways a kind's pods on one node limit its pods on another. With none, capacities add up; with one,
    /// placing pods one by one fits as many as can be fitted.
    pub fn entanglement(&self, kind: usize) -> usize {
        let mut ways = 0;
        let mut apart: Vec<&Arc<Column>> = Vec::new();
        for rule in self.on_itself(kind).filter(|rule| !self.is_local(rule)) {
            let column = &self.counters[rule.counters()[0]].column;
            if rule.depends_on_order() {
                ways += 1;
            } else if !apart.iter().any(|seen| Arc::ptr_eq(seen, column)) {
                apart.push(column);
            }
        }
        ways + apart.len()
    }

    /// Whether no other kind can open a node to this one.
    pub fn needs_no_help(&self, kind: usize) -> bool {
        let counters = self.rules[kind].iter().filter(|rule| rule.depends_on_order()).flat_map(Rule::counters);
        counters.flat_map(|counter| &self.counters[*counter].fed_by).all(|feeder| *feeder == kind)
    }

    /// For a kind whose first pod decides where the rest must go: the label values that it would tie them to.
    pub fn tie(&self, kind: usize, node: NodeId) -> Vec<Option<u32>> {
        let ties = self.rules[kind].iter().filter_map(|rule| match rule {
            Rule::Together(counters) if self.is_first(kind, counters) => Some(counters),
            _ => None,
        });
        ties.flatten().map(|counter| self.counters[*counter].column.value(node)).collect()
    }

    /// The rules through which the gang's pods on one node bear on its pods on another, each with its kind.
    fn far_reaching(&self) -> impl Iterator<Item = (usize, &Rule)> {
        let all = self.rules.iter().enumerate().flat_map(|(kind, rules)| rules.iter().map(move |rule| (kind, rule)));
        all.filter(|(_, rule)| self.is_live(rule) && !self.is_local(rule))
    }

    /// Whether the order in which the gang's pods arrive can decide whether they fit.
    pub fn order_matters(&self) -> bool {
        self.far_reaching().any(|(_, rule)| rule.depends_on_order())
    }

    /// Whether it matters that pods share a node, and not just a domain.
    pub fn company_matters(&self) -> bool {
        self.far_reaching().flat_map(|(_, rule)| rule.counters()).any(|id| self.counters[*id].column.unique)
    }

    /// How the whereabouts of a kind's pods bear on other nodes, if they do.
    pub fn role(&self, kind: usize) -> Option<Role> {
        let counts_it = |counter: &usize| self.counters[*counter].fed_by.contains(&kind);
        let involved =
            self.far_reaching().filter(|(owner, rule)| *owner == kind || rule.counters().iter().any(counts_it));
        let lasting = involved.map(|(_, rule)| rule.depends_on_order()).max()?;
        let alike =
            |other: &usize| (&self.rules[*other], &self.feeds[*other]) == (&self.rules[kind], &self.feeds[kind]);
        Some(Role { first_kind: (0..kind).find(alike).unwrap_or(kind), lasting })
    }

    /// The labels by which far-reaching rules keep the gang's pods apart.
    pub fn repelling_columns(&self) -> Vec<&Column> {
        let rules = self.far_reaching().filter(|(_, rule)| !rule.depends_on_order());
        let counters: BTreeSet<usize> = rules.flat_map(|(_, rule)| rule.counters()).copied().collect();
        counters.into_iter().map(|counter| &*self.counters[counter].column).collect()
    }

    /// Which of the rules' labels a node has.
    pub fn keys_of(&self, node: NodeId) -> Vec<bool> {
        self.counters.iter().map(|counter| counter.column.value(node).is_some()).collect()
    }

    /// Equal for two nodes if the same pods on either would have the same effect on the rest.
    pub fn likeness(&self, node: NodeId) -> Likeness {
        let counters = self.far_reaching().flat_map(|(_, rule)| rule.counters()).map(|id| &self.counters[*id]);
        let mark =
            |counter: &Counter| if counter.column.unique { counter.count(node) } else { counter.column.value(node) };
        counters.map(|counter| (mark(counter), counter.in_scope(node))).collect()
    }
}
