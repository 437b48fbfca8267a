//! The two procedures for a gang that lacks nothing but quota: the classic one, and that of fair sharing.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use super::rights::{Claimant, Kinship};
use super::{Clearing, Eviction};
use crate::quota::{AccountId, Books, Currency};
use crate::{FairRule, Ground};

/// Candidates with the ground that each is taken on.
type Victims = Vec<(usize, Ground)>;
/// By queue, its candidates, each after its place in the overall order.
type Lists = BTreeMap<AccountId, VecDeque<(usize, usize)>>;

impl Clearing<'_> {
    /// On success the victims are left taken.
    pub fn evict_for_quota(&mut self, claimant: &Claimant) -> Option<Vec<Eviction>> {
        let contested: Vec<Currency> = self.purse.short().collect();
        let mut list = self.helpful_for(&contested);
        list.retain(|index| !claimant.is_overrun(self.candidate(*index)));
        let victims = if claimant.fair_rules.is_empty() {
            self.classical(claimant, &contested, list)
        } else {
            self.fair(claimant, &contested, list)
        };
        Some(self.evictions(victims?.into_iter()))
    }

    pub fn lacks_quota(&self) -> bool {
        self.purse.lacking().is_some()
    }

    /// The level at which the gang borrows, without the candidates that are taken.
    pub fn borrowing_level(&self) -> u32 {
        let levels = self
            .purse
            .bill
            .iter()
            .map(|(currency, need)| self.purse.books.credit(self.purse.account, *currency).borrowing_level(*need));
        levels.max().unwrap_or(0)
    }

    fn sort<K: Ord>(&self, list: &mut [usize], class: impl Fn(AccountId) -> K) {
        list.sort_by_cached_key(|index| {
            let candidate = self.candidate(*index);
            (
                candidate.import,
                class(candidate.account),
                candidate.turn.priority.0,
                candidate.protection,
                candidate.cheapness(),
            )
        });
        if !self.pool.tenants.usage.is_measured() {
            return;
        }
        // Lanes compare only within a queue, so each queue's candidates are reordered among their own places.
        let mut places: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (place, candidate) in list.iter().map(|index| self.candidate(*index)).enumerate() {
            places.entry((candidate.account, candidate.import)).or_default().push(place);
        }
        for places in places.values() {
            let mut own: Vec<usize> = places.iter().map(|place| list[*place]).collect();
            own.sort_by_cached_key(|index| Reverse(self.pool.tenants.lane_usage(self.candidate(*index).gang)));
            places.iter().zip(own).for_each(|(place, index)| list[*place] = index);
        }
    }

    fn classical(&mut self, claimant: &Claimant, contested: &[Currency], mut list: Vec<usize>) -> Option<Victims> {
        let (books, account) = (self.purse.books.clone(), claimant.account);
        let owner = books.lowest_owner(account, &self.purse.bill);
        let kinship = |other| claimant.kinship(&books, owner, other);
        list.retain(|index| {
            let other = self.candidate(*index).account;
            other == account || claimant.is_owed_by(&books, other, contested)
        });
        self.sort(&mut list, kinship);
        let has = |wanted| list.iter().any(|index| kinship(self.candidate(*index).account) == wanted);
        let must_not_outbid = claimant.rights.while_borrowing.is_none();
        let has_used_its_own = contested.iter().any(|currency| books.borrowed(account, *currency) >= 0);
        let may_borrow: &[bool] =
            if !(has(Kinship::Debtor) || has(Kinship::Rival)) || (must_not_outbid && has_used_its_own) {
                &[true]
            } else if must_not_outbid && !has(Kinship::Debtor) {
                &[false, true]
            } else {
                &[true, false]
            };
        may_borrow.iter().find_map(|&may_borrow| {
            self.rewind(0);
            self.purse.limits = (!may_borrow).then(|| self.purse.nominal());
            let mut victims = Victims::new();
            for &index in &list {
                let candidate = self.candidate(index);
                let ground = match kinship(candidate.account) {
                    Kinship::Own => Ground::Precedence,
                    _ if !claimant.is_owed_by(&self.purse.books, candidate.account, contested) => continue,
                    Kinship::Rival if claimant.outbids(candidate) => Ground::ReclaimWhileBorrowing,
                    Kinship::Rival if may_borrow => continue,
                    Kinship::Rival | Kinship::Debtor => Ground::Reclaim,
                };
                if self.is_available(index) && self.is_enough_with(&mut victims, index, ground) {
                    return Some(self.spare_the_needless(victims));
                }
            }
            None
        })
    }

    fn is_enough_with(&mut self, victims: &mut Victims, index: usize, ground: Ground) -> bool {
        self.take(index);
        victims.push((index, ground));
        self.may_fit()
    }

    /// Puts back, last first, each victim that the gang can do without.
    fn spare_the_needless(&mut self, mut victims: Victims) -> Victims {
        for &(index, _) in victims.iter().rev() {
            self.set_taken(index, false);
            if !self.may_fit() {
                self.set_taken(index, true);
            }
        }
        victims.retain(|(index, _)| self.is_taken[*index]);
        self.taken = victims.iter().map(|(index, _)| *index).collect();
        victims
    }

    fn fair(&mut self, claimant: &Claimant, contested: &[Currency], mut list: Vec<usize>) -> Option<Victims> {
        let account = claimant.account;
        let borrows = |books: &Books, id| contested.iter().any(|currency| books.borrowed(id, *currency) > 0);
        list.retain(|index| {
            let other = self.candidate(*index).account;
            other == account || borrows(&self.purse.books, other)
        });
        self.sort(&mut list, |other| other == account);
        let within_nominal = !self.purse.with_gang(|books| borrows(books, account));
        let (first_rule, later_rules) = claimant.fair_rules.split_first()?;
        let first_rule = (!within_nominal).then_some(*first_rule);
        let (mut victims, mut refused) = (Victims::new(), Lists::new());
        let pool = self.pool;
        // Spare pods go before any whole gang.
        let mut stages = list.chunk_by(|a, b| pool.candidates[*a].import == pool.candidates[*b].import);
        let enough = stages.any(|stage| {
            let mut lists = Lists::new();
            for (place, &index) in stage.iter().enumerate() {
                lists.entry(pool.candidates[index].account).or_default().push_back((place, index));
            }
            self.take_by_share(first_rule, lists, &mut victims, &mut refused)
                || later_rules.first().is_some_and(|rule| {
                    let mut one_each = std::mem::take(&mut refused);
                    one_each.values_mut().for_each(|list| list.truncate(1));
                    self.take_by_share(Some(*rule), one_each, &mut victims, &mut Lists::new())
                })
        });
        enough.then(|| self.spare_the_needless(victims))
    }

    /// Takes from the queue with the highest share, again and again, and returns whether that was enough. With no
    /// rule, the gang stays within its nominal quota and may take from any borrower.
    fn take_by_share(
        &mut self,
        rule: Option<FairRule>,
        mut lists: Lists,
        victims: &mut Victims,
        refused: &mut Lists,
    ) -> bool {
        let (account, ledger) = (self.purse.account, self.purse.books.ledger);
        let root = ledger.root(account).unwrap_or(account);
        while let Some(queue) = self.purse.with_gang(|books| richest(books, root, account, &lists)) {
            self.steps += 20 * lists.len() as u64;
            let Some((place, index)) = lists.get_mut(&queue).and_then(VecDeque::pop_front) else { break };
            let ground = match (rule, ledger.fork(account, queue)) {
                _ if !self.is_available(index) => continue,
                _ if queue == account => Ground::Precedence,
                (Some(rule), Some((ours, theirs))) => {
                    let share = self.purse.with_gang(|books| books.share(ours));
                    if !self.is_fair(rule, share, theirs, index) {
                        refused.entry(queue).or_default().push_back((place, index));
                        continue;
                    }
                    Ground::FairShare
                }
                _ => Ground::Reclaim,
            };
            if self.is_enough_with(victims, index, ground) {
                return true;
            }
        }
        false
    }
}

/// Descends into the child with the highest share, to a queue that has a candidate and borrows or is `own`.
fn richest(books: &Books, within: AccountId, own: AccountId, lists: &Lists) -> Option<AccountId> {
    let ledger = books.ledger;
    let next = |queue| lists.get(&queue).and_then(VecDeque::front).map(|(place, _)| *place);
    if ledger.children(within).is_empty() {
        return next(within).map(|_| within);
    }
    let is_open = |child: &&AccountId| books.borrows_at_all(**child) || ledger.lineage(own).any(|id| id == **child);
    let mut children: Vec<_> =
        ledger.children(within).iter().filter(is_open).map(|child| (books.share(*child), *child)).collect();
    children.sort_by_key(|(share, _)| Reverse(*share));
    // Of equal shares a cohort goes before a queue, and then the candidates themselves decide.
    children.chunk_by(|a, b| a.0 == b.0).find_map(|equals| {
        let offers = equals.iter().filter_map(|(_, child)| Some((*child, richest(books, *child, own, lists)?)));
        offers.min_by_key(|(child, queue)| (child == queue, next(*queue))).map(|(_, queue)| queue)
    })
}
