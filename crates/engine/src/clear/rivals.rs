//! The shares of the other queues that a gang may take from, under fair sharing where room is short.
//!
//! Tiers go by the shares as they are. That can leave one queue so far below another that it evicts from that one in
//! turn, so a second search then goes by the shares as they fall.

use rustc_hash::FxHashMap;

use super::Clearing;
use super::rights::Claimant;
use crate::quota::{AccountId, Books, Share};

/// That of a queue's side, below where it meets the claimant's, and its own.
pub type Shares = [Share; 2];

/// By queue, its side and its shares with nobody evicted. Empty without fair sharing.
pub struct Rivals(FxHashMap<AccountId, (AccountId, Shares)>);

impl Rivals {
    pub fn new(clearing: &Clearing, claimant: &Claimant, list: &[usize]) -> Self {
        let (books, mut rivals) = (&clearing.purse.books, FxHashMap::default());
        let queues = list.iter().map(|index| clearing.candidate(*index).account);
        for queue in queues.filter(|queue| !claimant.fair_rules.is_empty() && *queue != claimant.account) {
            rivals.entry(queue).or_insert_with(|| {
                let side = books.ledger.fork(claimant.account, queue).map_or(queue, |(_, theirs)| theirs);
                (side, [books.share(side), books.share(queue)])
            });
        }
        Self(rivals)
    }

    pub fn shares(&self, clearing: &Clearing, index: usize) -> Option<Shares> {
        self.0.get(&clearing.candidate(index).account).map(|(_, shares)| *shares)
    }

    fn shares_in(&self, books: &Books, queue: AccountId) -> Option<Shares> {
        self.0.get(&queue).map(|(side, _)| [books.share(*side), books.share(queue)])
    }

    /// Each candidate with the shares that its queue has just before it goes, were they taken in this order.
    fn as_taken(&self, clearing: &mut Clearing, list: &[usize]) -> Vec<(usize, Shares)> {
        let take = |&index: &usize| {
            let shares = self.shares_in(&clearing.purse.books, clearing.candidate(index).account);
            clearing.take(index);
            Some((index, shares?))
        };
        let shares = list.iter().filter_map(take).collect();
        clearing.rewind(0);
        shares
    }

    /// The highest shares that are left without some victims.
    pub fn richest(&self, clearing: &mut Clearing, victims: &[usize]) -> Option<Shares> {
        victims.iter().for_each(|index| clearing.take(*index));
        let richest = self.0.keys().filter_map(|queue| self.shares_in(&clearing.purse.books, *queue)).max();
        clearing.rewind(0);
        richest
    }

    /// The same, if a victim goes when its queue already has less than that.
    pub fn richest_if_lopsided(&self, clearing: &mut Clearing, victims: &[usize]) -> Option<Shares> {
        let richest = (self.0.len() > 1 && victims.len() > 1).then(|| self.richest(clearing, victims))??;
        self.as_taken(clearing, victims).iter().any(|(_, shares)| *shares < richest).then_some(richest)
    }

    /// By candidate, its queue's shares once that has lost the candidates before it in a list.
    pub fn falling_shares(&self, clearing: &mut Clearing, list: &[usize]) -> FxHashMap<usize, Shares> {
        let (mut list, pool) = (list.to_vec(), clearing.pool);
        let queue = |index: &usize| pool.candidates[*index].account;
        list.sort_by_key(queue);
        let of_rivals = list.chunk_by(|a, b| queue(a) == queue(b)).filter(|same| self.0.contains_key(&queue(&same[0])));
        of_rivals.flat_map(|same| self.as_taken(clearing, same)).collect()
    }
}
