//! The ledger as it is, or as it would be after some charges and refunds.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{AccountId, Balance, Currency, Ledger};
use crate::Total;

/// Changes in usage that were not made. They hold good until the ledger changes.
#[derive(Clone, Default)]
pub struct Shift(FxHashMap<(AccountId, Currency), Total>);

#[derive(Clone)]
pub struct Books<'a> {
    pub ledger: &'a Ledger,
    shift: Cow<'a, Shift>,
}

impl Ledger {
    pub fn books(&self) -> Books<'_> {
        Books { ledger: self, shift: Cow::default() }
    }

    pub fn shifted<'a>(&'a self, shift: &'a Shift) -> Books<'a> {
        Books { ledger: self, shift: Cow::Borrowed(shift) }
    }
}

impl Books<'_> {
    pub fn into_shift(self) -> Shift {
        self.shift.into_owned()
    }

    fn balance(&self, id: AccountId, currency: Currency) -> Balance {
        let balance = self.ledger.balance(id, currency);
        Balance { usage: balance.usage + self.shift.0.get(&(id, currency)).unwrap_or(&0), ..balance }
    }

    pub fn charge(&mut self, queue: AccountId, bill: &[(Currency, Total)]) {
        bill.iter().for_each(|&(currency, amount)| self.change(queue, currency, amount));
    }

    pub fn refund(&mut self, queue: AccountId, bill: &[(Currency, Total)]) {
        bill.iter().for_each(|&(currency, amount)| self.change(queue, currency, -amount));
    }

    fn change(&mut self, queue: AccountId, currency: Currency, mut change: Total) {
        for id in self.ledger.lineage(queue) {
            let mut balance = self.ledger.balance(id, currency);
            let shift = self.shift.to_mut().0.entry((id, currency)).or_default();
            balance.usage += *shift;
            *shift += change;
            change = Balance { usage: balance.usage + change, ..balance }.passed_up() - balance.passed_up();
            if change == 0 {
                break;
            }
        }
    }

    pub fn usage(&self, id: AccountId, currency: Currency) -> Total {
        self.balance(id, currency).usage
    }

    /// What an account uses beyond what it owns. Negative if it has some to spare.
    pub fn borrowed(&self, id: AccountId, currency: Currency) -> Total {
        let balance = self.balance(id, currency);
        balance.usage - balance.subtree
    }

    pub fn borrows_at_all(&self, id: AccountId) -> bool {
        self.currencies(id).any(|currency| self.borrowed(id, currency) > 0)
    }

    pub(super) fn currencies(&self, id: AccountId) -> impl Iterator<Item = Currency> {
        self.ledger.accounts.get(id).into_iter().flat_map(|account| account.balances.keys().copied())
    }

    /// What a queue can draw on in one currency.
    pub fn credit(&self, queue: AccountId, currency: Currency) -> Credit {
        let height = |id| self.ledger.accounts.get(id).map_or(0, |account| account.height);
        Credit(self.ledger.lineage(queue).map(|id| (height(id), self.balance(id, currency))).collect())
    }

    /// A currency of which a queue cannot have as much as a bill asks.
    pub fn lacking(&self, queue: AccountId, bill: &[(Currency, Total)]) -> Option<Currency> {
        let lacks = |(currency, need): &&(Currency, Total)| *need > self.credit(queue, *currency).available().max(0);
        bill.iter().find(lacks).map(|(currency, _)| *currency)
    }

    /// The lowest account above a queue, itself included, whose own subtree has all of a bill to spare.
    pub fn lowest_owner(&self, queue: AccountId, bill: &[(Currency, Total)]) -> Option<AccountId> {
        let mut remaining: SmallVec<[(Currency, Total); 3]> = bill.into();
        self.ledger.lineage(queue).find(|id| {
            let fits = remaining.iter().all(|(currency, amount)| self.borrowed(*id, *currency) + amount <= 0);
            for (currency, amount) in &mut remaining {
                *amount = (*amount - self.balance(*id, *currency).unused_kept()).max(0);
            }
            fits
        })
    }
}

/// The heights and balances on the way from a queue to its root.
pub struct Credit(SmallVec<[(u32, Balance); 4]>);

impl Credit {
    /// What is free or can be borrowed now. Negative if quota was lowered below what is in use.
    pub fn available(&self) -> Total {
        self.downwards(
            |root| root.subtree - root.usage,
            |above, own| {
                let lent_and_unused = own.subtree - own.kept - own.passed_up();
                own.unused_kept() + own.borrowing_limit.map_or(above, |limit| above.min(lent_and_unused + limit))
            },
        )
    }

    /// With what the root would have if the nodes that it may order had come.
    pub fn stretched(mut self) -> Self {
        self.0.last_mut().into_iter().for_each(|(_, root)| root.subtree += root.borrowing_limit.unwrap_or(0));
        self
    }

    /// What would be available if nothing ran.
    pub fn ceiling(&self) -> Total {
        self.downwards(
            |root| root.subtree,
            |above, own| {
                own.borrowing_limit.map_or(own.kept + above, |limit| (own.kept + above).min(own.subtree + limit))
            },
        )
    }

    fn downwards(&self, at_root: impl Fn(Balance) -> Total, below: impl Fn(Total, Balance) -> Total) -> Total {
        let mut balances = self.0.iter().rev().map(|(_, balance)| *balance);
        balances.next().map_or(0, |root| balances.fold(at_root(root), below))
    }

    /// Whether the queue, or a cohort below the root, has `amount` to spare of its own, and so could reclaim it.
    pub fn could_reclaim(&self, amount: Total) -> bool {
        self.0.last().is_some_and(|(of_the_root, _)| self.borrowing_level(amount) < *of_the_root)
    }

    /// The height of the lowest account whose own subtree has `amount` to spare: zero where nothing is borrowed.
    pub fn borrowing_level(&self, amount: Total) -> u32 {
        let mut remaining = amount;
        for (height, balance) in &self.0 {
            if balance.usage + remaining <= balance.subtree {
                return *height;
            }
            remaining -= balance.unused_kept();
        }
        self.0.last().map_or(0, |(height, _)| *height)
    }
}
