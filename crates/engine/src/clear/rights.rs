//! Whom a gang may evict, and in which order.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::by_room::{Entry, Solution};
use super::pool::{Candidate, Stake};
use super::rivals::{Rivals, Shares};
use super::{Clearing, Eviction};
use crate::place::Placement;
use crate::quota::{AccountId, Bill, Books, Currency, FlavorId, Share, UNLIMITED, add_to};
use crate::{FairRule, GangId, Ground, Rights, Sharing, Total};

/// A gang that would evict.
pub struct Claimant<'a> {
    pub account: AccountId,
    pub priority: i32,
    pub rights: Rights,
    pub sharing: Sharing,
    pub fair_rules: &'a [FairRule],
    /// The gangs that it may evict because they have overrun, in order of id.
    pub overrunners: &'a [GangId],
}

/// How a candidate's queue stands to the claimant's, in the order in which they are reached for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kinship {
    /// The claimant fits the quota of its own branch below their common ancestor.
    Debtor,
    /// It does not.
    Rival,
    Own,
}

impl Claimant<'_> {
    /// Whether it may evict to get this much of a currency: what it could never own takes a right to borrow by force.
    pub fn may_contest(&self, books: &Books, currency: Currency, need: Total) -> bool {
        let by_force = self.rights.while_borrowing.is_some()
            || self.sharing != Sharing::ByBorrowing
            || (!self.fair_rules.is_empty() && self.rights.reclaim != crate::Targets::Nobody);
        by_force
            || need <= books.ledger.nominal(self.account, currency)
            || books.credit(self.account, currency).could_reclaim(need)
    }

    pub(super) fn is_overrun(&self, candidate: &Candidate) -> bool {
        self.overrunners.binary_search(&candidate.gang).is_ok()
    }

    /// Whether it may reclaim from a candidate even though it will itself borrow.
    pub(super) fn outbids(&self, candidate: &Candidate) -> bool {
        let priority = candidate.turn.priority.0;
        priority < self.priority && self.rights.while_borrowing.is_some_and(|threshold| priority <= threshold)
    }

    /// `owner` is the lowest account of the claimant's that has all of its bill to spare.
    pub(super) fn kinship(&self, books: &Books, owner: Option<AccountId>, other: AccountId) -> Kinship {
        let ledger = books.ledger;
        match ledger.fork(self.account, other).zip(owner) {
            _ if other == self.account => Kinship::Own,
            Some(((ours, _), owner)) if ledger.lineage(owner).any(|above| above == ours) => Kinship::Debtor,
            _ => Kinship::Rival,
        }
    }

    /// Whether a queue, and each cohort above it up to where it meets the claimant's, borrows one of some currencies.
    pub(super) fn is_owed_by(&self, books: &Books, other: AccountId, currencies: &[Currency]) -> bool {
        let Some((_, theirs)) = books.ledger.fork(self.account, other) else { return false };
        let borrows = |id| currencies.iter().any(|currency| books.borrowed(id, *currency) > 0);
        books.ledger.lineage(other).take_while(|id| *id != theirs).chain([theirs]).all(borrows)
    }
}

/// The rights that count where room is short. They only narrow as victims are taken, so that any part of a lawful set
/// of victims is lawful.
pub struct Law<'a> {
    claimant: &'a Claimant<'a>,
    owner: Option<AccountId>,
    /// The share of the claimant's queue and of each cohort above it, with it running.
    shares: FxHashMap<AccountId, Share>,
    /// The currencies whose quota it lacks.
    short: Vec<Currency>,
    /// Those that its claim on other queues rests on.
    at_stake: Bill,
    /// Whether it borrows one that it has quota for.
    is_over_quota: bool,
}

impl<'a> Law<'a> {
    fn new(claimant: &'a Claimant<'a>, clearing: &mut Clearing) -> Self {
        let purse = &mut clearing.purse;
        let short: Vec<Currency> = purse.short().collect();
        let (books, mut at_stake) = (&purse.books, purse.bill.clone());
        let by_borrowing = claimant.sharing == Sharing::ByBorrowing;
        at_stake.retain(|(currency, _)| by_borrowing || books.ledger.nominal(purse.account, *currency) > 0);
        let is_over_quota = at_stake.iter().any(|(currency, need)| books.borrowed(purse.account, *currency) + need > 0);
        // What the claimant borrows of other currencies weakens its claim to its own only under the classic procedure.
        let is_narrowed = match claimant.sharing {
            Sharing::ByQuota => at_stake.iter().any(|(currency, _)| short.contains(currency)),
            _ => !claimant.fair_rules.is_empty() && !short.is_empty(),
        };
        at_stake.retain(|(currency, _)| !is_narrowed || short.contains(currency));
        let owner = books.lowest_owner(purse.account, &at_stake).filter(|_| by_borrowing || !at_stake.is_empty());
        let shares = |books: &Books| books.ledger.lineage(claimant.account).map(|id| (id, books.share(id))).collect();
        Self { claimant, owner, shares: purse.with_gang(shares), short, at_stake, is_over_quota }
    }

    /// The ground that a candidate is taken on, if it is.
    fn ground(&self, books: &Books, candidate: &Candidate) -> Ground {
        let Self { claimant, owner, .. } = *self;
        match claimant.kinship(books, owner, candidate.account) {
            _ if claimant.is_overrun(candidate) => Ground::Overrun,
            Kinship::Own => Ground::Precedence,
            _ if owner == Some(claimant.account) => Ground::Reclaim,
            _ if !claimant.fair_rules.is_empty() => Ground::FairShare,
            Kinship::Rival if claimant.outbids(candidate) => Ground::ReclaimWhileBorrowing,
            _ => Ground::Reclaim,
        }
    }

    /// Whether a candidate may be taken only if the claimant ends up borrowing nothing.
    fn takes_thrift(&self, books: &Books, candidate: &Candidate) -> bool {
        self.ground(books, candidate) == Ground::Reclaim
            && self.claimant.kinship(books, self.owner, candidate.account) == Kinship::Rival
    }

    /// The currencies whose borrowing exposes a candidate. Work on accelerators is not lost over a few borrowed
    /// processors, unless those are what the claimant lacks.
    fn in_dispute(&self, clearing: &Clearing, candidate: &Candidate) -> SmallVec<[Currency; 4]> {
        let items = clearing.pool.parts_of(candidate).iter().flat_map(|part| &part.bill);
        let items = items.filter(|((flavor, _), amount)| *amount > 0 && *flavor != FlavorId::of_caps());
        let mut held: SmallVec<_> = items.map(|(currency, _)| *currency).collect();
        let has_quota = |currency: &Currency| clearing.purse.books.ledger.nominal(candidate.account, *currency) > 0;
        if self.claimant.sharing == Sharing::ByQuota && held.iter().any(has_quota) {
            // Two queues that each exceed their quota in something else must not evict each other in turn.
            let is_at_stake = |currency: &Currency| self.at_stake.iter().any(|(own, _)| own == currency);
            held.retain(|currency| has_quota(currency) && (!self.is_over_quota || is_at_stake(currency)));
        }
        let Some(floor) = &clearing.floor else { return held };
        let is_accelerator = |(_, resource): Currency| floor.cluster.is_accelerator(resource);
        if held.iter().copied().any(is_accelerator) {
            held.retain(|currency: &mut Currency| {
                is_accelerator(*currency)
                    || self.short.contains(currency)
                    || clearing.pool.claims_of(candidate).any(|claim| floor.lacks_beside(claim, currency.1))
            });
        }
        held
    }

    /// Whether a candidate may be taken on top of those that are.
    pub fn permits(&self, clearing: &mut Clearing, index: usize) -> bool {
        let candidate = clearing.candidate(index);
        if candidate.account == self.claimant.account || self.claimant.is_overrun(candidate) {
            return true;
        }
        let books = &clearing.purse.books;
        let has_a_claim = match self.claimant.sharing {
            Sharing::ByBorrowing => true,
            Sharing::ByQuota if self.at_stake.is_empty() => false,
            Sharing::ByWeight | Sharing::ByQuota => clearing.leaves_what_is_kept(index),
        };
        if !has_a_claim || !self.claimant.is_owed_by(books, candidate.account, &self.in_dispute(clearing, candidate)) {
            return false;
        }
        let fork = books.ledger.fork(self.claimant.account, candidate.account);
        let Some((ours, theirs)) = fork.filter(|_| self.ground(books, candidate) == Ground::FairShare) else {
            return true;
        };
        let passes = |rule: &FairRule| clearing.is_fair(*rule, self.shares[&ours], theirs, index);
        self.claimant.fair_rules.iter().any(passes)
    }

    /// Lower tiers are reached into first.
    fn tier(&self, clearing: &Clearing, shares: Option<Shares>, index: usize) -> impl Ord + use<> {
        let (claimant, candidate) = (self.claimant, clearing.candidate(index));
        let is_own = candidate.account == claimant.account;
        let usage = is_own.then(|| clearing.pool.tenants.lane_usage(candidate.gang));
        let ledger = clearing.purse.books.ledger;
        let fork =
            ledger.fork(claimant.account, candidate.account).filter(|_| claimant.sharing != Sharing::ByBorrowing);
        // The nearest relatives have the deepest fork.
        let kin = fork.map(|(_, theirs)| {
            (Reverse(ledger.lineage(theirs).count()), ledger.priority(theirs), ledger.priority(candidate.account))
        });
        let by_policy = (is_own, kin, Reverse(shares), Reverse(usage), candidate.turn.priority.0);
        ((!claimant.is_overrun(candidate)).then_some((candidate.import, by_policy)), candidate.protection)
    }
}

impl Clearing<'_> {
    /// Whether our side's share passes a rule against that of the side with a candidate.
    pub(super) fn is_fair(&mut self, rule: FairRule, ours: Share, theirs: AccountId, index: usize) -> bool {
        let books = &self.purse.books;
        match rule {
            FairRule::AtMostFinalShare => ours <= self.without(index, |books| books.share(theirs)),
            FairRule::BelowInitialShare => ours < books.share(theirs),
            FairRule::AcrossTheEvenShare => {
                let ledger = books.ledger;
                let side = ledger.lineage(self.purse.account).find(|id| ledger.parent(*id) == ledger.parent(theirs));
                side.map(|side| ledger.even_share(side)).is_some_and(|even| ours <= even && even < books.share(theirs))
            }
        }
    }

    /// Looks at the books as they would be without one more candidate.
    fn without<T>(&mut self, index: usize, look: impl FnOnce(&Books) -> T) -> T {
        let (pool, candidate) = (self.pool, self.candidate(index));
        let bills =
            || candidate.parts.clone().filter(|part| self.takers[*part] == 0).map(|part| &pool.parts[part].bill);
        bills().for_each(|bill| self.purse.books.refund(candidate.account, bill));
        let seen = look(&self.purse.books);
        bills().for_each(|bill| self.purse.books.charge(candidate.account, bill));
        seen
    }

    /// Whether a candidate's queue would still use all that it keeps for itself, of what the candidate holds.
    fn leaves_what_is_kept(&self, index: usize) -> bool {
        let (books, candidate, mut bill) = (&self.purse.books, self.candidate(index), Bill::new());
        let parts = candidate.parts.clone().filter(|part| self.takers[*part] == 0);
        parts
            .flat_map(|part| &self.pool.parts[part].bill)
            .for_each(|(currency, amount)| add_to(&mut bill, *currency, *amount));
        // Some of those may have been taken already, so this errs towards keeping.
        let entourage = self.pool.entourages.get(&candidate.gang).into_iter().flatten();
        for (currency, amount) in entourage.filter(|(currency, _)| books.ledger.kept(candidate.account, *currency) > 0)
        {
            add_to(&mut bill, *currency, *amount);
        }
        let is_left = |(currency, amount): &(Currency, Total)| {
            books.usage(candidate.account, *currency) - amount >= books.ledger.kept(candidate.account, *currency)
        };
        bill.iter().all(is_left)
    }

    /// Victims for quota and room together: those that reach into the fewest tiers, and then lose the least work. Their
    /// quota is left refunded.
    pub fn evict_for_room(&mut self, claimant: &Claimant) -> Option<(Vec<Eviction>, Placement)> {
        let law = Law::new(claimant, self);
        let mut contested = self.purse.bill.iter().filter(|(currency, _)| law.short.contains(currency));
        let by_policy = contested.all(|(currency, need)| claimant.may_contest(&self.purse.books, *currency, *need));
        let mut list = self.helpful(&law.short);
        list.retain(|index| (by_policy || claimant.is_overrun(self.candidate(*index))) && law.permits(self, *index));
        let rivals = Rivals::new(self, claimant, &list);
        let tiers = self.in_tiers(list, |clearing, index| law.tier(clearing, rivals.shares(clearing, index), index));
        let mut best = self.cheapest_lawful(&law, &tiers)?;
        if let Some(richest) = rivals.richest_if_lopsided(self, &best.victims) {
            let list: Vec<usize> = tiers.iter().map(|entry| entry.index).collect();
            let falling = rivals.falling_shares(self, &list);
            let tiers = self.in_tiers(list, |clearing, index| law.tier(clearing, falling.get(&index).copied(), index));
            let even = self.cheapest_lawful(&law, &tiers);
            best = even.filter(|even| rivals.richest(self, &even.victims) < Some(richest)).unwrap_or(best);
        }
        let grounds = best.victims.iter().map(|index| (*index, law.ground(&self.purse.books, self.candidate(*index))));
        let evictions = self.evictions(grounds);
        self.steps = self.steps();
        self.floor = None;
        best.victims.iter().for_each(|index| self.take(*index));
        Some((evictions, best.placement))
    }

    /// The better of the best plan in which the claimant may borrow and the best in which it does not.
    fn cheapest_lawful(&mut self, law: &Law, list: &[Entry]) -> Option<Solution> {
        let mut borrowing = list.to_vec();
        borrowing.retain(|entry| !law.takes_thrift(&self.purse.books, self.candidate(entry.index)));
        let best = self.cheapest(&borrowing, Some(law));
        if borrowing.len() == list.len() {
            return best;
        }
        let is_limited = |item| law.claimant.sharing == Sharing::ByBorrowing || law.at_stake.contains(item);
        let limits = self.purse.bill.iter().zip(self.purse.nominal());
        self.purse.limits =
            Some(limits.map(|(item, nominal)| if is_limited(item) { nominal } else { UNLIMITED }).collect());
        let thrifty = self.cheapest(list, Some(law));
        self.purse.limits = None;
        best.into_iter().chain(thrifty).min_by_key(|solution| (solution.tier, solution.cost))
    }

    pub(super) fn evictions(&self, victims: impl Iterator<Item = (usize, Ground)>) -> Vec<Eviction> {
        let eviction = |(index, ground)| {
            let &Candidate { gang, stake, .. } = self.candidate(index);
            Eviction { gang, stake, ground }
        };
        let mut evictions: Vec<Eviction> = victims.map(eviction).collect();
        evictions.sort_by_key(|eviction| (eviction.gang, matches!(eviction.stake, Stake::Spare { .. })));
        evictions
    }
}
