//! What it takes to start a gang once its flavors are chosen, and how choices that take something are ranked.

use super::{Attempt, Way};
use crate::clear::{Claimant, Clearing, Eviction, Floor, Pool, Purse};
use crate::future::{Patience, View};
use crate::place::{Placement, Request};
use crate::quota::{Bill, Currency};
use crate::{Awaited, EvictionOrder, FlavorOrder, Mode, QueueSpec, Sharing, Total};

/// Who must go, the least trouble first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Toll {
    #[default]
    Nobody,
    OtherQueues,
    OwnQueue,
    /// No victims were found for one resource alone, though there may be for all together.
    Doubtful,
}

/// How good a flavor is for a gang.
#[derive(Clone, Copy, Default)]
pub struct Grade {
    pub toll: Toll,
    /// How far up the tree it would borrow.
    pub level: u32,
}

impl Grade {
    /// Whether a queue looks no further than a flavor of this grade.
    pub fn satisfies(self, queue: &QueueSpec) -> bool {
        let evicts_gladly = self.toll < Toll::Doubtful && queue.eviction_order == EvictionOrder::Listed;
        (self.toll == Toll::Nobody || evicts_gladly) && (self.level == 0 || queue.flavor_order == FlavorOrder::Listed)
    }

    /// Lower is better, whether or not the queue would be satisfied.
    pub fn merit(self, queue: &QueueSpec) -> impl Ord + use<> {
        let level_first = if queue.eviction_order == EvictionOrder::BeforeBorrowing { self.level } else { 0 };
        (self.toll == Toll::Doubtful, level_first, self.toll, self.level)
    }

    /// The order in which flavors are tried. Equals go as listed.
    pub fn rank(self, queue: &QueueSpec) -> impl Ord + use<> {
        (!self.satisfies(queue)).then(|| self.merit(queue))
    }
}

/// A way to start with one choice of flavors.
pub struct Leaf {
    pub placement: Placement,
    pub way: Way,
    pub grade: Grade,
    /// Whether it is as good as the flavors' rank promised, so that no later choice can be better.
    pub is_as_ranked: bool,
}

impl Leaf {
    pub fn clear(placement: Placement) -> Self {
        Self { placement, way: Way::Clear, grade: Grade::default(), is_as_ranked: true }
    }

    pub fn is_better_than(&self, earlier: &Self, queue: &QueueSpec) -> bool {
        match (&self.way, &earlier.way) {
            (Way::Await(ours), Way::Await(theirs)) => ours.distance() < theirs.distance(),
            _ => self.grade.rank(queue) < earlier.grade.rank(queue),
        }
    }
}

impl Awaited {
    /// Lower is sooner.
    pub(crate) fn distance(&self) -> impl Ord + use<> {
        match self {
            Self::EndingBy(due) => (None, Some(*due)),
            Self::Gangs(gangs) => (Some(gangs.len()), None),
        }
    }
}

/// An attempt in a view that has been entered, with those who could go.
pub struct Prospecting<'s, 'a> {
    pub attempt: &'s mut Attempt<'a>,
    pub view: &'s View,
    pub pool: &'s Pool<'a>,
}

impl Prospecting<'_, '_> {
    fn clearing<T>(&mut self, bill: &Bill, request: Option<&Request>, search: impl FnOnce(&mut Clearing) -> T) -> T {
        let Attempt { cluster, tenants, account, demand, steps, .. } = self.attempt;
        let floor = request.filter(|_| demand.mode == Mode::Nodes).map(|request| Floor::new(cluster, request));
        let mut clearing =
            Clearing::new(self.pool, Purse::new(tenants.ledger, self.view, *account, bill.clone()), floor);
        let outcome = search(&mut clearing);
        **steps += clearing.steps();
        outcome
    }

    fn toll(&self, evictions: &[Eviction]) -> Toll {
        let toll = |eviction: &Eviction| {
            let is_own = self.attempt.tenants.gangs[&eviction.gang].account() == self.attempt.account;
            if is_own { Toll::OwnQueue } else { Toll::OtherQueues }
        };
        evictions.iter().map(toll).max().unwrap_or_default()
    }

    /// What the procedure for quota would do for one currency alone, which is how flavors are ranked.
    pub fn grade(&mut self, claimant: &Claimant, currency: Currency, need: Total) -> Grade {
        let search = |clearing: &mut Clearing| Some((clearing.evict_for_quota(claimant)?, clearing.borrowing_level()));
        match self.clearing(&[(currency, need)].into_iter().collect(), None, search) {
            Some((evictions, level)) => Grade { toll: self.toll(&evictions), level },
            None => Grade { toll: Toll::Doubtful, level: 0 },
        }
    }

    /// `room` is where the gang would go with nobody evicted, if anywhere.
    pub fn evict(
        &mut self,
        claimant: &Claimant,
        bill: &Bill,
        request: &Request,
        room: Option<Placement>,
    ) -> Option<Leaf> {
        let lacks_quota = self.clearing(bill, None, |clearing| clearing.lacks_quota());
        // A victim's going can upset a spread, and that procedure knows nothing of overruns or of other ways to share.
        let is_plain = claimant.overrunners.is_empty()
            && claimant.sharing == Sharing::ByBorrowing
            && !self.attempt.demand.needs_company();
        let (evictions, placement, level, is_as_ranked) = match room {
            Some(placement) if is_plain || !lacks_quota => self.clearing(bill, None, |clearing| {
                let evictions = if lacks_quota { clearing.evict_for_quota(claimant)? } else { Vec::new() };
                Some((evictions, placement, clearing.borrowing_level(), true))
            }),
            _ => self.clearing(bill, Some(request), |clearing| {
                let (evictions, placement) = clearing.evict_for_room(claimant)?;
                Some((evictions, placement, clearing.borrowing_level(), false))
            }),
        }?;
        let grade = Grade { toll: self.toll(&evictions), level };
        let is_as_ranked = is_as_ranked || grade.satisfies(&self.attempt.queue.spec);
        Some(Leaf { placement, way: Way::Evict(evictions), grade, is_as_ranked })
    }

    pub fn wait(&mut self, patience: Patience, bill: &Bill, request: &Request) -> Option<Leaf> {
        let entitled = bill.iter().map(|(currency, _)| self.attempt.entitlement(*currency));
        let limits = (patience == Patience::Hold).then(|| entitled.collect());
        let (awaited, placement) = self.clearing(bill, Some(request), |clearing| clearing.await_ends(limits))?;
        Some(Leaf { placement, way: Way::Await(awaited), grade: Grade::default(), is_as_ranked: false })
    }
}

impl Attempt<'_> {
    /// The most that the queue may be using of a currency once a gang that has held it starts.
    pub(super) fn entitlement(&self, currency: Currency) -> Total {
        let ledger = self.tenants.ledger;
        match ledger.sharing(self.account) {
            Sharing::ByBorrowing if self.cluster.policy().fair_sharing.is_empty() => {
                ledger.nominal(self.account, currency)
            }
            Sharing::ByBorrowing => ledger.weighted_entitlement(self.account, currency),
            Sharing::ByWeight | Sharing::ByQuota => ledger.active_entitlement(self.account, currency),
        }
    }
}
