//! The quota side of a clearing.

use super::pool::Candidate;
use crate::Total;
use crate::future::{Guard, View};
use crate::quota::{AccountId, Bill, Books, Currency, Ledger};

/// What a gang needs of quota, and the books as they would be without the candidates that are taken.
pub struct Purse<'a> {
    pub account: AccountId,
    pub bill: Bill,
    pub books: Books<'a>,
    /// The books at each later moment at which the gang would still be running, and its part of the bill there.
    later: Vec<(&'a Guard, Books<'a>, Bill)>,
    /// The most that the queue may then be using of each currency of the bill, if that is limited.
    pub limits: Option<Vec<Total>>,
}

impl<'a> Purse<'a> {
    pub fn new(ledger: &'a Ledger, view: &'a View, account: AccountId, bill: Bill) -> Self {
        let later = view.guards.iter().filter_map(|guard| {
            let contended: Bill =
                bill.iter().filter(|(currency, _)| guard.keeps(ledger, account, *currency)).copied().collect();
            (!contended.is_empty()).then(|| (&**guard, ledger.shifted(&guard.shift), contended))
        });
        Self { account, later: later.collect(), bill, books: ledger.shifted(&view.moment.shift), limits: None }
    }

    pub fn set_gone(&mut self, candidate: &Candidate, bill: &Bill, gone: bool) {
        let later = self.later.iter_mut().filter(|(guard, ..)| !guard.awaits(candidate.gang, candidate.end));
        for books in later.map(|(_, books, _)| books).chain([&mut self.books]) {
            if gone { books.refund(candidate.account, bill) } else { books.charge(candidate.account, bill) }
        }
    }

    /// The currencies of which the gang cannot have enough.
    pub fn short(&self) -> impl Iterator<Item = Currency> {
        let is_short = move |(index, item): &(usize, &(Currency, Total))| {
            let lacks = |books: &Books| books.lacking(self.account, &[**item]).is_some();
            let over = |limits: &Vec<Total>| self.books.usage(self.account, item.0) + item.1 > limits[*index];
            lacks(&self.books)
                || self.limits.as_ref().is_some_and(over)
                || self.later.iter().any(|(_, books, contended)| contended.contains(item) && lacks(books))
        };
        self.bill.iter().enumerate().filter(is_short).map(|(_, (currency, _))| *currency)
    }

    pub fn lacking(&self) -> Option<Currency> {
        self.short().next()
    }

    /// The limits under which the gang borrows nothing.
    pub fn nominal(&self) -> Vec<Total> {
        self.bill.iter().map(|(currency, _)| self.books.ledger.nominal(self.account, *currency)).collect()
    }

    /// Looks at the books as they would be with the gang running.
    pub fn with_gang<T>(&mut self, look: impl FnOnce(&Books) -> T) -> T {
        self.books.charge(self.account, &self.bill);
        let seen = look(&self.books);
        self.books.refund(self.account, &self.bill);
        seen
    }
}
