//! How much of its tree an account has, and how much it is entitled to.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::{Account, AccountId, Books, Currency, Ledger, UNLIMITED};
use crate::cluster::ResourceId;
use crate::{Sharing, Total};

/// Shares are in these parts of the whole.
const WHOLE: f64 = 1000.0;

/// How much an account has, for its weight. Those with no weight come above all others, and compare unweighted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share {
    infinite: bool,
    value: f64,
}

impl Share {
    /// In thousandths, rounded up.
    pub fn rounded(self) -> i64 {
        if self.infinite { i64::MAX } else { self.value.ceil() as i64 }
    }
}

impl Eq for Share {}

impl Ord for Share {
    fn cmp(&self, other: &Self) -> Ordering {
        self.infinite.cmp(&other.infinite).then(self.value.total_cmp(&other.value))
    }
}

impl PartialOrd for Share {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Books<'_> {
    /// The largest part that an account has of any resource, by the measure of its tree.
    pub fn share(&self, id: AccountId) -> Share {
        let accounts = &self.ledger.accounts;
        let Some((account, parent)) = accounts.get(id).and_then(|own| Some((own, accounts.get(own.parent?)?))) else {
            return Share::default();
        };
        let part = match self.ledger.sharing(id) {
            Sharing::ByBorrowing => self.largest_part(id, &parent.lendable, Self::borrowed),
            Sharing::ByWeight => self.largest_part(id, &parent.owned, Self::usage),
            Sharing::ByQuota => {
                let owned = self.currencies(id).map(|each| (self.usage(id, each), self.ledger.nominal(id, each)));
                let parts =
                    owned.filter(|(_, owned)| *owned > 0).map(|(used, owned)| used as f64 * WHOLE / owned as f64);
                return Share { infinite: false, value: parts.reduce(f64::max).unwrap_or(WHOLE) };
            }
        };
        match (part, account.rank.weight.factor()) {
            (0.0, _) => Share::default(),
            (unweighted, 0.0) => Share { infinite: true, value: unweighted },
            (unweighted, weight) => Share { infinite: false, value: unweighted / weight },
        }
    }

    fn largest_part(
        &self,
        id: AccountId,
        whole: &BTreeMap<ResourceId, Total>,
        measure: fn(&Self, AccountId, Currency) -> Total,
    ) -> f64 {
        let mut sums: SmallVec<[(ResourceId, Total); 4]> = SmallVec::new();
        for currency in self.currencies(id) {
            let amount = measure(self, id, currency).max(0);
            match sums.iter_mut().find(|(resource, _)| *resource == currency.1) {
                Some((_, sum)) => *sum += amount,
                None => sums.push((currency.1, amount)),
            }
        }
        let parts = sums.iter().filter_map(|(resource, amount)| {
            Some(*amount as f64 * WHOLE / *whole.get(resource).filter(|whole| **whole > 0)? as f64)
        });
        parts.fold(0.0, f64::max)
    }
}

impl Ledger {
    /// The weight of an account, with that of its siblings that use anything.
    fn active_weight(&self, id: AccountId) -> f64 {
        let siblings = self.parent(id).map_or(&[][..], |parent| self.children(parent));
        let is_active = |account: &Account| account.balances.values().any(|balance| balance.usage > 0);
        let active =
            siblings.iter().filter_map(|each| self.accounts.get(*each).filter(|it| *each == id || is_active(it)));
        active.map(|account| account.rank.weight.factor()).sum()
    }

    /// The share that an account and its active siblings would all have, if they had everything between them.
    pub fn even_share(&self, id: AccountId) -> Share {
        // The margin absorbs rounding, as a part of exactly 3 in 4 for a weight of 3 must count as even.
        Share { infinite: false, value: WHOLE / self.active_weight(id) * (1.0 + 1e-12) }
    }

    /// Whether an account has quota for anything.
    pub fn owns_anything(&self, id: AccountId) -> bool {
        self.accounts.get(id).is_some_and(|account| account.balances.values().any(|balance| balance.subtree > 0))
    }

    /// What a queue owns, or else its part by weight of the whole tree, among those that use it.
    pub fn active_entitlement(&self, queue: AccountId, currency: Currency) -> Total {
        let nominal = self.nominal(queue, currency);
        if self.sharing(queue) == Sharing::ByQuota && self.owns_anything(queue) {
            return if nominal > 0 { nominal } else { UNLIMITED };
        }
        let root = self.root(queue).and_then(|root| self.accounts.get(root));
        let whole = root.and_then(|root| root.owned.get(&currency.1)).copied().unwrap_or(0);
        let sides = self.lineage(queue).filter(|id| self.parent(*id).is_some());
        let part = sides.filter_map(|id| Some(self.accounts.get(id)?.rank.weight.factor() / self.active_weight(id)));
        nominal.max((whole as f64 * part.product::<f64>()).round() as Total)
    }

    /// What a queue owns, and its part by weight of what the cohorts above it own themselves.
    pub fn weighted_entitlement(&self, queue: AccountId, currency: Currency) -> Total {
        let path: Vec<&Account> = self.lineage(queue).filter_map(|id| self.accounts.get(id)).collect();
        let mut part = 0.0;
        for pair in path.windows(2).rev() {
            let (child, parent) = (pair[0], pair[1]);
            let rivals = parent.children.iter().filter_map(|id| self.accounts.get(*id));
            let weights: f64 =
                rivals.filter(|each| each.balances.contains_key(&currency)).map(|each| each.rank.weight.factor()).sum();
            let pool = part + parent.limits.get(&currency).map_or(0, |limits| limits.nominal.max(0)) as f64;
            part = if weights > 0.0 { pool * child.rank.weight.factor() / weights } else { 0.0 };
        }
        self.nominal(queue, currency) + part as Total
    }
}
