//! Tells early that a partial placement breaks an affinity or a spread in whatever way it is finished.
//!
//! Such a rule can be judged exactly only once every pod has a node, since the pods may arrive in any order. The tests
//! here are necessary conditions, and one that fails goes on failing as pods are added.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Counter, Peers, Rule};
use crate::cluster::NodeId;
use crate::place::trial::Move;

/// The tests for one exhaustive search.
pub struct Outlook(Vec<Watch>);

/// One counter of one rule.
struct Watch {
    counter: usize,
    /// The kinds that have the rule. Others that it counts are helpers.
    owners: Vec<usize>,
    /// By domain, the position after its last stop.
    ends: FxHashMap<u32, usize>,
    test: Test,
}

enum Test {
    /// Each domain with an owner needs a pod that was there or a helper, except for that of a first pod.
    Company { first_pod: bool },
    /// The emptiest domain must be able to catch up with the fullest that has an owner.
    Balance {
        max_skew: u32,
        min_domains: u32,
        /// One more of the emptiest domains than there are pods: if any other lags, too many do.
        emptiest: Vec<u32>,
    },
}

/// A domain that has owners.
struct Used {
    value: u32,
    counted_owners: u32,
    helpers: u32,
}

impl Outlook {
    /// For a search that is to place `pods` on `stops`, in that order, and has placed none yet.
    pub fn new(peers: &Peers, stops: &[NodeId], pods: u32) -> Self {
        let mut owners: BTreeMap<&Rule, Vec<usize>> = BTreeMap::new();
        for (kind, rule) in peers.far_reaching().filter(|(_, rule)| rule.depends_on_order()) {
            owners.entry(rule).or_default().push(kind);
        }
        let watch = |rule: &Rule, owners: &Vec<usize>, index: usize| {
            let counter = &peers.counters[index];
            let ends = stops.iter().zip(1..).filter_map(|(node, end)| Some((counter.column.value(*node)?, end)));
            let ends = ends.collect();
            let test = match *rule {
                Rule::Even { max_skew, min_domains, .. } => {
                    Test::Balance { max_skew, min_domains, emptiest: emptiest(counter, &ends, pods) }
                }
                _ => Test::Company { first_pod: owners.iter().any(|kind| peers.is_first(*kind, rule.counters())) },
            };
            Watch { counter: index, owners: owners.clone(), ends, test }
        };
        let watches =
            owners.iter().flat_map(|(rule, owners)| rule.counters().iter().map(|id| watch(rule, owners, *id)));
        Self(watches.collect())
    }

    /// The steps that [`Self::is_hopeless`] takes.
    pub fn cost(&self, log: &[Move]) -> u64 {
        (self.0.len() * log.len().div_ceil(4)) as u64
    }

    /// Judges the moves so far, given by kind the pods that are `left` for the stops from `position` on.
    pub fn is_hopeless(&self, peers: &Peers, log: &[Move], left: &[u32], position: usize) -> bool {
        self.0.iter().any(|watch| {
            let counter = &peers.counters[watch.counter];
            let count = |value: &u32| counter.counts.get(value).copied().unwrap_or(0);
            let is_passed = |value: &u32| watch.ends.get(value).is_none_or(|end| *end <= position);
            let used = watch.used(counter, log);
            match &watch.test {
                Test::Company { first_pod } => {
                    let helpers = counter.fed_by.iter().filter(|kind| !watch.owners.contains(kind));
                    let lonely = used.iter().filter(|domain| count(&domain.value) == domain.counted_owners);
                    let (first_pods, helpers) = (usize::from(*first_pod), helpers.map(|kind| left[*kind] as usize));
                    lonely.clone().filter(|domain| is_passed(&domain.value)).count() > first_pods
                        || lonely.count() > first_pods + helpers.sum::<usize>()
                }
                Test::Balance { max_skew, min_domains, emptiest } => {
                    let fullest = used.iter().map(|domain| count(&domain.value) - domain.helpers).max().unwrap_or(0);
                    let level = fullest.saturating_sub(*max_skew);
                    let gaps =
                        counter.histogram.range(..level).map(|(n, values)| u64::from(level - n) * u64::from(*values));
                    (level > 0 && !counter.has_domains(*min_domains))
                        || gaps.sum::<u64>() > counter.fed_by.iter().map(|kind| u64::from(left[*kind])).sum()
                        || emptiest.iter().any(|value| is_passed(value) && count(value) < level)
                }
            }
        })
    }
}

impl Watch {
    fn used(&self, counter: &Counter, log: &[Move]) -> SmallVec<[Used; 12]> {
        let steps = |of_owners: bool| {
            let steps = log.iter().filter(move |step| self.owners.contains(&step.kind) == of_owners);
            let counted = |step: &Move| u32::from(counter.fed_by.contains(&step.kind) && counter.in_scope(step.node));
            steps.filter_map(move |step| Some((counter.column.value(step.node)?, counted(step))))
        };
        let mut used: SmallVec<[Used; 12]> = SmallVec::new();
        for (value, counted) in steps(true) {
            match used.iter_mut().rfind(|domain| domain.value == value) {
                Some(domain) => domain.counted_owners += counted,
                None => used.push(Used { value, counted_owners: counted, helpers: 0 }),
            }
        }
        for (value, counted) in steps(false) {
            used.iter_mut().filter(|domain| domain.value == value).for_each(|domain| domain.helpers += counted);
        }
        used
    }
}

fn emptiest(counter: &Counter, ends: &FxHashMap<u32, usize>, pods: u32) -> Vec<u32> {
    let mut domains: Vec<_> = counter.counts.iter().map(|(value, count)| (*count, ends.get(value), *value)).collect();
    domains.sort_unstable();
    domains.into_iter().take(pods as usize + 1).map(|(.., value)| value).collect()
}
