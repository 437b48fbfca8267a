//! The domains in which a part is tried, those with the least to spare first.

use std::collections::BTreeMap;

use super::greedy::Scope;
use super::problem::{Need, Part};
use super::trial::Gauge;
use super::{Rigor, Trial};
use crate::Total;
use crate::cluster::{ResourceId, Rung, Spot, Tier, Tree, Yardstick};

/// Those that are yet to be tried.
pub enum Spots<'a> {
    Listed(std::vec::IntoIter<Spot>),
    /// The same, found one at a time. The cluster must be as it was each time.
    OnALadder {
        needs: &'a [Need<'a>],
        tier: Tier,
        reach: usize,
        after: Option<Rung>,
    },
}

fn gauge<'a>(need: &Need<'a>, reach: usize) -> Gauge<'a> {
    Gauge { kind: need.kind, reach, rigor: Rigor::Ever, layers: need.layers }
}

impl Trial<'_> {
    pub fn spots<'a>(&self, part: &Part, needs: &'a [Need], within: Spot, (scope, reach): (Scope, usize)) -> Spots<'a> {
        let tree = self.cluster.tree(part.tree);
        let has_a_ladder = || {
            let kind = needs.first().filter(|need| need.pods > 0).map(|need| &self.kinds[need.kind]);
            kind.is_some_and(|kind| kind.is_plain && kind.tree() == part.tree)
                && within == tree.root()
                && self.peers.is_empty()
                && self.has_in_sum(tree, within, &self.totals(needs))
                && self.budget.grant_a_ladder()
        };
        match scope {
            Scope::Exactly(spot) => Spots::Listed(vec![spot].into_iter()),
            Scope::AtTier(tier) if has_a_ladder() => Spots::OnALadder { needs, tier, reach, after: None },
            Scope::AtTier(tier) => Spots::Listed(self.tightest_first(tree, needs, within, tier, reach).into_iter()),
        }
    }

    pub fn next_spot(&mut self, spots: &mut Spots) -> Option<Spot> {
        match spots {
            Spots::Listed(list) => list.next(),
            Spots::OnALadder { needs, tier, reach, after } => {
                let (rung, spot) = self.climb(needs, *tier, *reach, *after)?;
                *after = Some(rung);
                Some(spot)
            }
        }
    }

    /// Keeping a ladder is not charged to the search, whose outcome would then depend on what was asked before.
    fn climb(&mut self, needs: &[Need], tier: Tier, reach: usize, after: Option<Rung>) -> Option<(Rung, Spot)> {
        let (first, others) = needs.split_first()?;
        let (kind, mut ladders) = (&self.kinds[first.kind], std::mem::take(&mut self.cluster.ladders));
        let yardstick = Yardstick {
            tier,
            reach: reach.min(kind.reaches.len() - 1),
            request: kind.shape.request.clone(),
            layers: first.layers.iter().map(|layer| (layer.tier, layer.size)).collect(),
            sieve: kind.sieve.clone(),
        };
        self.budget.spend(1 + self.cluster.stock.take_steps());
        let (tree, spent) = (self.cluster.tree(kind.tree()), self.budget.spent());
        let measure = |spot| (self.capacity(gauge(first, reach), spot), self.cluster.free_accelerators(tree, spot));
        let ladder = ladders.current(yardstick, tree, measure);
        let upkeep = self.budget.refund_to(spent);
        debug_assert!(
            (ladder.climb(first.pods, None).map(|(_, spot)| spot)).eq(self.tightest_first(
                tree,
                &needs[..1],
                tree.root(),
                tier,
                reach
            )),
            "a ladder has the order that counting afresh gives"
        );
        self.budget.refund_to(spent);
        let totals = if others.is_empty() { BTreeMap::new() } else { self.totals(needs) };
        let found = ladder.climb(first.pods, after).find(|(_, spot)| {
            self.has_in_sum(tree, *spot, &totals)
                && others.iter().all(|need| self.capacity(gauge(need, reach), *spot) >= need.pods)
        });
        (self.cluster.ladders, self.cluster.upkeep) = (ladders, self.cluster.upkeep + upkeep);
        found
    }

    /// The domains of a tier that may hold a part, those with the least to spare first.
    pub fn tightest_first(&self, tree: &Tree, needs: &[Need], within: Spot, tier: Tier, reach: usize) -> Vec<Spot> {
        let totals = self.totals(needs);
        let enter = |domain| self.has_in_sum(tree, Spot::Domain(domain), &totals);
        let mut ranked = Vec::new();
        tree.walk(within, tier, &enter, &mut |spot| {
            let mut spare = needs.iter().map(|need| self.capacity(gauge(need, reach), spot).checked_sub(need.pods));
            if let Some(first) = spare.next().flatten().filter(|_| spare.all(|pods| pods.is_some())) {
                ranked.push(((first, self.cluster.free_accelerators(tree, spot)), spot));
            }
        });
        ranked.sort_by_key(|(tightness, _)| *tightness);
        ranked.into_iter().map(|(_, spot)| spot).collect()
    }

    pub fn has_in_sum(&self, tree: &Tree, spot: Spot, totals: &BTreeMap<ResourceId, Total>) -> bool {
        totals.iter().all(|(resource, amount)| self.cluster.free_in(tree, spot, *resource) >= *amount)
    }

    /// What some pods take in all.
    pub fn totals(&self, needs: &[Need]) -> BTreeMap<ResourceId, Total> {
        let mut totals = BTreeMap::new();
        for need in needs {
            for (resource, amount) in &self.kinds[need.kind].shape.request {
                *totals.entry(*resource).or_default() += Total::from(*amount) * Total::from(need.pods);
            }
        }
        totals
    }
}
