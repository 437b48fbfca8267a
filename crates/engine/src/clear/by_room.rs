//! The cheapest victims that let a gang be placed.
//!
//! The lowest tier that could do is found by taking whole tiers. Inside it, a few candidates are searched
//! exhaustively, and many are priced node by node and compared domain by domain. Placement itself has the last word on
//! every set, and each victim of the chosen one is put back to see whether it is needed.

use std::cmp::Reverse;

use super::Clearing;
use super::offers::Market;
use super::pool::Cost;
use super::rights::Law;
use crate::place::Placement;
use crate::quota::{Bill, Currency, add_to};

/// Up to this many candidates, every set of them is considered.
const FEW: usize = 20;
/// The steps after which a search settles for the best set so far.
const SEARCH_STEPS: u64 = 8_000_000;
/// The steps after which a victim that counting cannot clear is kept.
const PRUNING_STEPS: u64 = 40_000_000;
/// How many of the most promising domains are cleared in earnest.
const DOMAINS: usize = 3;

/// A candidate, in a list that is ordered by tier and then by cost.
#[derive(Clone, Copy)]
pub struct Entry {
    pub index: usize,
    pub tier: u32,
}

pub struct Solution {
    pub victims: Vec<usize>,
    pub placement: Placement,
    /// The highest that it reaches into.
    pub tier: u32,
    pub cost: Cost,
}

impl Clearing<'_> {
    /// The candidates that hold one of some currencies.
    pub(super) fn helpful_for(&self, currencies: &[Currency]) -> Vec<usize> {
        (0..self.pool.candidates.len()).filter(|index| self.holds_any(*index, currencies)).collect()
    }

    /// Those, and the ones that could be in the gang's way on the nodes.
    pub(super) fn helpful(&self, currencies: &[Currency]) -> Vec<usize> {
        let in_the_way = |index: usize| {
            let mut claims = self.pool.claims_of(self.candidate(index));
            self.floor.as_ref().is_some_and(|floor| claims.any(|claim| floor.matters(claim)))
        };
        (0..self.pool.candidates.len())
            .filter(|index| self.holds_any(*index, currencies) || in_the_way(*index))
            .collect()
    }

    /// The part of what its queue borrows that a candidate would give back, in the currency where that is least.
    fn bite(&self, index: usize) -> f64 {
        let candidate = self.candidate(index);
        let mut bill = Bill::new();
        let items = self.pool.parts_of(candidate).iter().flat_map(|part| &part.bill);
        items.for_each(|(currency, amount)| add_to(&mut bill, *currency, *amount));
        let parts = bill
            .iter()
            .map(|(currency, amount)| *amount as f64 / self.purse.books.borrowed(candidate.account, *currency) as f64);
        parts.filter(|part| *part > 0.0).fold(f64::INFINITY, f64::min)
    }

    fn holds_any(&self, index: usize, currencies: &[Currency]) -> bool {
        let mut items = self.pool.parts_of(self.candidate(index)).iter().flat_map(|part| &part.bill);
        items.any(|(currency, amount)| *amount > 0 && currencies.contains(currency))
    }

    pub(super) fn in_tiers<K: Ord>(&mut self, list: Vec<usize>, mut tier: impl FnMut(&Self, usize) -> K) -> Vec<Entry> {
        self.steps += 20 * list.len() as u64;
        // Neighbours are mostly of one tier, and sorting the few distinct keys is far cheaper than sorting by them.
        let mut keys: Vec<(K, usize)> = Vec::new();
        let mut entries = Vec::with_capacity(list.len());
        for index in list {
            let key = tier(self, index);
            if keys.last().is_none_or(|(last, _)| *last != key) {
                keys.push((key, keys.len()));
            }
            entries.push(Entry { index, tier: keys.len() as u32 - 1 });
        }
        keys.sort();
        let mut tiers = vec![0; keys.len()];
        for (number, same) in keys.chunk_by(|a, b| a.0 == b.0).enumerate() {
            same.iter().for_each(|(_, run)| tiers[*run] = number as u32);
        }
        entries.iter_mut().for_each(|entry| entry.tier = tiers[entry.tier as usize]);
        entries.sort_by_cached_key(|entry| (entry.tier, self.candidate(entry.index).cheapness()));
        entries
    }

    /// Has exactly the first entries of a list taken, lawful or not.
    fn take_first(&mut self, list: &[Entry], length: usize) {
        self.rewind(length);
        list[self.taken.len()..length].iter().for_each(|entry| self.take(entry.index));
    }

    /// The first of some `ends` at which the gang fits without a list's entries up to there. It takes nothing.
    pub(super) fn first_that_fits(&mut self, list: &[Entry], ends: &[usize]) -> Option<(usize, Placement)> {
        let hopeful = ends.iter().position(|end| {
            // Fitting only gets easier, so the rest of a tier need not be taken to know.
            while self.taken.len() < *end && !self.may_fit() {
                self.take(list[self.taken.len()].index);
            }
            self.may_fit()
        });
        let found = hopeful.and_then(|from| {
            let early = self.fit().map(|placement| (from, placement));
            early.or_else(|| {
                first_success(from..ends.len(), |at| {
                    self.take_first(list, ends[at]);
                    self.fit()
                })
            })
        });
        self.rewind(0);
        found
    }

    /// With no law, anybody may be taken.
    pub(super) fn cheapest(&mut self, list: &[Entry], law: Option<&Law>) -> Option<Solution> {
        let ends = tier_ends(list);
        // The last tier is not tried whole: searching it fails just as soon.
        let all_but_last = &ends[..ends.len().checked_sub(1)?];
        let lowest = self.first_that_fits(list, all_but_last).map_or(all_but_last.len(), |(at, _)| at);
        Some(first_success(lowest..ends.len(), |at| self.cheapest_among(&list[..ends[at]], law))?.1)
    }

    fn cheapest_among(&mut self, list: &[Entry], law: Option<&Law>) -> Option<Solution> {
        let mut tiers = vec![0; self.pool.candidates.len()];
        list.iter().for_each(|entry| tiers[entry.index] = entry.tier);
        let until = self.steps() + SEARCH_STEPS;
        let mut search = Search { clearing: self, list, law, tiers, until, best: None };
        search.by_domain();
        if list.len() <= FEW {
            // The smallest go first, because a borrower may lose a large gang last but none after it.
            let mut order: Vec<usize> = list.iter().map(|entry| entry.index).collect();
            order.sort_by(|a, b| search.clearing.bite(*a).total_cmp(&search.clearing.bite(*b)));
            search.explore(&order);
        } else if search.best.is_none() {
            search.finish(list.iter().map(|entry| vec![entry.index]));
        }
        search.best
    }
}

/// The number of entries up to the end of each tier.
pub fn tier_ends(list: &[Entry]) -> Vec<usize> {
    (1..=list.len()).filter(|end| list.get(*end).is_none_or(|next| next.tier != list[end - 1].tier)).collect()
}

/// The first number at which a trial succeeds, given that it does at all later ones. The ends are the likeliest.
fn first_success<T>(range: std::ops::Range<usize>, mut trial: impl FnMut(usize) -> Option<T>) -> Option<(usize, T)> {
    let (mut low, high) = (range.start, range.clone().last()?);
    if let Some(outcome) = trial(low) {
        return Some((low, outcome));
    }
    let mut best = (high, (high > low).then(|| trial(high))??);
    while low + 1 < best.0 {
        let middle = low.midpoint(best.0);
        match trial(middle) {
            Some(outcome) => best = (middle, outcome),
            None => low = middle,
        }
    }
    Some(best)
}

/// A search among the candidates up to one tier. Each step of it starts and ends with nothing taken.
pub struct Search<'s, 'a> {
    pub clearing: &'s mut Clearing<'a>,
    pub list: &'s [Entry],
    law: Option<&'s Law<'s>>,
    /// By candidate.
    tiers: Vec<u32>,
    until: u64,
    best: Option<Solution>,
}

impl Search<'_, '_> {
    fn is_spent(&self) -> bool {
        self.clearing.steps() > self.until
    }

    fn try_take(&mut self, index: usize) -> bool {
        let may = self.clearing.is_available(index) && self.law.is_none_or(|law| law.permits(self.clearing, index));
        if may {
            self.clearing.take(index);
        }
        may
    }

    /// Takes those of some candidates that are not taken yet, or none of them.
    pub fn try_take_all(&mut self, candidates: &[usize]) -> bool {
        let before = self.clearing.taken.len();
        let all = candidates.iter().all(|index| self.clearing.is_taken[*index] || self.try_take(*index));
        if !all {
            self.clearing.rewind(before);
        }
        all
    }

    fn by_domain(&mut self) {
        if self.clearing.floor.as_ref().is_none_or(|floor| floor.sets == 0) {
            return self.finish(std::iter::empty());
        }
        for market in Market::all(self) {
            let mut cleared = 0;
            for (domain, offers) in market.domains(self.clearing, 0, None) {
                if cleared == DOMAINS || self.is_spent() {
                    break;
                }
                let untaken = market.clear(self, domain, offers);
                self.finish(untaken.into_iter());
                cleared += usize::from(self.best.is_some());
            }
        }
    }

    /// Adds victims for quota to those that are taken, then ever more of `rest` until the gang fits.
    fn finish(&mut self, mut rest: impl Iterator<Item = Vec<usize>>) {
        let mut lacking: Vec<Currency> = self.clearing.purse.short().collect();
        for entry in self.list {
            if lacking.is_empty() {
                break;
            }
            if self.clearing.holds_any(entry.index, &lacking) && self.try_take(entry.index) {
                lacking = self.clearing.purse.short().collect();
            }
        }
        let mut stride = 1;
        loop {
            if let Some(placement) = self.clearing.fit() {
                self.conclude(placement);
                break;
            }
            if rest.by_ref().filter(|more| self.try_take_all(more)).take(stride).count() == 0 {
                break;
            }
            stride *= 2;
        }
        self.clearing.rewind(0);
    }

    /// Tries every way of adding some of `rest` to what is taken.
    fn explore(&mut self, rest: &[usize]) {
        let (depth, cost) = (self.clearing.taken.len(), self.clearing.cost(&self.clearing.taken));
        let is_affordable = |search: &Self, index: usize| {
            search.best.as_ref().is_none_or(|best| cost + search.clearing.candidate(index).cost < best.cost)
        };
        let rest: Vec<usize> = rest.iter().copied().filter(|index| is_affordable(self, *index)).collect();
        rest.iter().for_each(|index| self.clearing.take(*index));
        let hopeful = !rest.is_empty() && self.clearing.may_fit();
        self.clearing.rewind(depth);
        for (position, &index) in rest.iter().enumerate().filter(|_| hopeful) {
            if self.is_spent() || !(is_affordable(self, index) && self.try_take(index)) {
                continue;
            }
            match self.clearing.fit() {
                Some(placement) => self.conclude(placement),
                None => self.explore(&rest[position + 1..]),
            }
            self.clearing.rewind(depth);
        }
    }

    /// Keeps what is needed of the taken candidates, if that is the best so far. They are all taken again afterwards.
    fn conclude(&mut self, placement: Placement) {
        let mut order = self.clearing.taken.clone();
        order.sort_by_cached_key(|index| Reverse((self.tiers[*index], self.clearing.candidate(*index).cheapness())));
        let placement =
            self.prune_by_counting(&order, &placement).unwrap_or_else(|| self.prune_by_placing(&order, placement));
        let victims: Vec<usize> = order.iter().copied().filter(|index| self.clearing.is_taken[*index]).collect();
        self.retake(&order);
        let tier = victims.first().map_or(0, |index| self.tiers[*index]);
        let cost = self.clearing.cost(&victims);
        if self.best.as_ref().is_none_or(|best| cost < best.cost) {
            self.best = Some(Solution { victims, placement, tier, cost });
        }
    }

    fn retake(&mut self, candidates: &[usize]) {
        for &index in candidates {
            if !self.clearing.is_taken[index] {
                self.clearing.set_taken(index, true);
            }
        }
    }

    /// Puts back all that counting allows. If the gang then fits, each of the others is proven to be needed.
    fn prune_by_counting(&mut self, order: &[usize], placement: &Placement) -> Option<Placement> {
        let mut spared = false;
        for &index in order {
            self.clearing.set_taken(index, false);
            if self.clearing.may_fit() { spared = true } else { self.clearing.set_taken(index, true) }
        }
        let outcome = if spared { self.clearing.fit() } else { Some(placement.clone()) };
        if outcome.is_none() {
            self.retake(order);
        }
        outcome
    }

    /// Puts back ever longer runs of victims, bystanders first, and places the gang anew each time.
    fn prune_by_placing(&mut self, order: &[usize], mut placement: Placement) -> Placement {
        let until = self.clearing.steps() + PRUNING_STEPS;
        let mut order = order.to_vec();
        if let Some(floor) = self.clearing.floor.as_ref().filter(|_| order.len() > FEW) {
            let used: std::collections::BTreeSet<_> = placement.iter().map(|(_, node, _)| *node).collect();
            let claims = |index: usize| self.clearing.pool.claims_of(self.clearing.candidate(index));
            order.sort_by_cached_key(|index| {
                claims(*index).any(|claim| used.contains(&floor.cluster.claim(claim).node))
            });
        }
        let (mut rest, mut stride) = (&order[..], 1);
        while !rest.is_empty() && self.clearing.steps() <= until {
            let run = &rest[..stride.min(rest.len())];
            run.iter().for_each(|index| self.clearing.set_taken(*index, false));
            if let Some(without) = self.clearing.fit() {
                (placement, rest, stride) = (without, &rest[run.len()..], 2 * stride);
            } else {
                self.retake(run);
                (rest, stride) = (&rest[usize::from(run.len() == 1)..], 1);
            }
        }
        placement
    }
}
