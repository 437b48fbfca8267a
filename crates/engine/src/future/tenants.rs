//! Who holds quota and room, until when, and which of them a gang's policies let it evict.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{End, Moment, Patience, Reservations};
use crate::catalog::Catalog;
use crate::cluster::{ClaimId, Cluster};
use crate::demand::Demand;
use crate::gang::Gang;
use crate::line::Turn;
use crate::pods::Pods;
use crate::quota::{AccountId, Ledger};
use crate::run::Run;
use crate::store::{Deadlines, Register};
use crate::usage::{Score, Usage};
use crate::{Awaited, DisruptionBudget, Exposure, GangId, Name, PodSelector, Rights, Targets, Temper, Tenure, Time};

/// Indices over the admitted gangs.
#[derive(Default)]
pub struct Roster {
    filed: FxHashMap<GangId, (AccountId, Turn)>,
    by_queue: BTreeMap<AccountId, BTreeSet<Turn>>,
    /// Those that have an expected end, by that and by when they count as having overrun it.
    ends: Deadlines<GangId>,
    pub overruns: Deadlines<GangId>,
    /// Those that are being stopped, until they are no longer counted on to.
    pub stopping: Deadlines<GangId>,
}

impl Roster {
    /// Files a gang as it stands. Returns whether it was filed before, in another place.
    pub fn file(&mut self, id: GangId, gang: Option<&Gang>) -> bool {
        let gang = gang.filter(|gang| gang.running().is_some());
        let new = gang.map(|gang| (gang.account(), gang.turn(id)));
        let old = self.filed.remove(&id);
        if let Some((account, turn)) = old {
            self.by_queue.entry(account).or_default().remove(&turn);
        }
        if let Some((account, turn)) = new {
            self.by_queue.entry(account).or_default().insert(turn);
            self.filed.insert(id, (account, turn));
        }
        let (end, overrun) = gang.and_then(Gang::expected_end).unzip();
        self.ends.set(id, end);
        self.overruns.set(id, overrun);
        old.is_some() && old != new
    }

    pub fn running(&self) -> impl Iterator<Item = GangId> {
        self.by_queue.values().flatten().map(|turn| turn.gang)
    }

    pub fn knows_an_end(&self) -> bool {
        self.ends.next().is_some()
    }
}

/// Who has evicted whom. No gang evicts one that has, directly or through others, evicted it, so evictions follow an
/// order and must come to rest, whatever the policies. The order is forgotten when the facts that led to it change.
#[derive(Default)]
pub struct Feuds {
    /// By victim, its queue and its evictors.
    all: FxHashMap<GangId, (AccountId, BTreeSet<GangId>)>,
    /// The gangs whose evictors have changed by anything but an eviction, since the caller was last told.
    pub revised: BTreeSet<GangId>,
}

impl Feuds {
    pub fn note(&mut self, victim: GangId, queue: AccountId, by: GangId) {
        self.all.entry(victim).or_insert((queue, BTreeSet::new())).1.insert(by);
    }

    /// Has a gang rank below all that it has evicted.
    pub fn reverse(&mut self, gang: GangId, queue: AccountId) {
        let victims = self.all.iter_mut().filter_map(|(victim, (_, by))| by.remove(&gang).then_some(*victim));
        for victim in victims.collect::<Vec<_>>() {
            self.note(gang, queue, victim);
            self.revised.extend([gang, victim]);
        }
    }

    pub fn has(&self, gang: GangId) -> bool {
        self.all.contains_key(&gang)
    }

    /// Forgets the feuds of the victims that `ended` picks, given their queues, and returns whether there were any.
    pub fn end(&mut self, ended: impl Fn(GangId, AccountId) -> bool) -> bool {
        let before = self.all.len();
        self.revised.extend(self.all.extract_if(|gang, (queue, _)| ended(*gang, *queue)).map(|(gang, _)| gang));
        self.all.len() < before
    }

    pub fn evictors(&self, gang: GangId) -> impl Iterator<Item = GangId> {
        self.all.get(&gang).into_iter().flat_map(|(_, by)| by).copied()
    }

    fn superiors(&self, gang: GangId) -> BTreeSet<GangId> {
        let (mut all, mut next) = (BTreeSet::new(), vec![gang]);
        while let Some(gang) = next.pop() {
            next.extend(self.evictors(gang).filter(|by| all.insert(*by)));
        }
        all
    }
}

/// Those that a gang might evict. Whether their queues borrow enough is judged as they are taken.
#[derive(Default)]
pub struct Suspects {
    pub gangs: Vec<GangId>,
    /// Those among them that have overrun, in order of id.
    pub overrunners: Vec<GangId>,
    /// When the first of the others will have run for long enough.
    pub more_at: Option<Time>,
}

/// All that is known of gangs, apart from the cluster.
#[derive(Clone, Copy)]
pub struct Tenants<'a> {
    pub gangs: &'a Register<GangId, Gang>,
    pub pods: &'a Pods,
    pub ledger: &'a Ledger,
    pub catalog: &'a Catalog,
    pub roster: &'a Roster,
    pub feuds: &'a Feuds,
    pub reservations: &'a Reservations,
    pub budgets: &'a BTreeMap<Name, DisruptionBudget>,
    pub usage: &'a Usage,
    pub now: Time,
}

fn allows(targets: Targets, claimant: Turn, other: Turn) -> bool {
    let (lower, equal) = (other.priority.0 < claimant.priority.0, other.priority == claimant.priority);
    match targets {
        Targets::Nobody => false,
        Targets::Lower => lower,
        Targets::LowerOrNewer => lower || (equal && other.queued_at > claimant.queued_at),
        Targets::Anybody => true,
    }
}

impl<'a> Tenants<'a> {
    pub fn run(self, id: GangId) -> Option<&'a Run> {
        self.gangs.get(&id)?.admitted()
    }

    /// A gang's room, apart from that of its pods that are leaving anyway.
    pub fn claims(self, id: GangId) -> impl Iterator<Item = ClaimId> {
        self.run(id).into_iter().flat_map(Run::claims).chain(self.pods.unseated_claims(id))
    }

    /// The gang of each pod and each admission that is on its way out.
    fn leavers(self) -> impl Iterator<Item = Option<GangId>> {
        self.roster.stopping.keys().map(Some).chain(self.pods.leaving_claims().map(|(gang, _)| gang))
    }

    pub fn any_are_leaving(self) -> bool {
        self.leavers().next().is_some()
    }

    pub fn any_leave_for(self, preemptor: GangId) -> bool {
        self.leavers().any(|gang| self.evictor(gang) == Some(preemptor))
    }

    pub fn evictor(self, victim: Option<GangId>) -> Option<GangId> {
        self.gangs.get(&victim?)?.evicted_by
    }

    /// The past usage of a gang's lane, if its queue goes by that.
    pub fn lane_usage(self, id: GangId) -> Score {
        let lane = self.gangs.get(&id).map(|gang| self.usage.lane_of(self.catalog, gang));
        lane.map(|lane| self.usage.score(lane)).unwrap_or_default()
    }

    /// The running gangs among those that a hold waits for.
    pub fn awaited(self, awaited: &Awaited) -> impl Iterator<Item = (GangId, &'a Run)> {
        let ids: Vec<GangId> = match awaited {
            Awaited::EndingBy(due) => self.roster.ends.until(*due).collect(),
            Awaited::Gangs(gangs) => gangs.iter().copied().collect(),
        };
        ids.into_iter().filter_map(move |id| {
            let gang = self.gangs.get(&id).filter(|gang| awaited.includes(id, gang.end(self.now)))?;
            Some((id, gang.running()?))
        })
    }

    /// The gangs, running or booked, that one which looks ahead may wait for.
    pub fn finite(self, moment: &Moment, patience: Patience) -> Vec<GangId> {
        let (ids, bound): (Vec<GangId>, _) = match patience {
            // Only a holder can make one that has overrun go.
            Patience::Forecast => {
                let is_on_time = |id: &GangId| self.roster.overruns.get(*id).is_some_and(|time| self.now < time);
                (self.roster.ends.keys().filter(is_on_time).collect(), End::Unknown)
            }
            Patience::Hold => (self.roster.running().collect(), End::Never),
        };
        let running = ids.into_iter().filter(|id| self.gangs[id].end(self.now) < bound);
        running.chain(moment.booked.iter().filter(|booking| booking.end < bound).map(|booking| booking.gang)).collect()
    }

    pub fn rights(self, gang: &Gang) -> Rights {
        let queue = self.catalog.queue(gang.queue).filter(|_| gang.spec.terms.temper != Temper::Meek);
        queue.map(|queue| queue.spec.rights).unwrap_or_default()
    }

    /// Whether a gang could evict another of its own queue, were that running.
    pub fn outranks(self, id: GangId, other: GangId) -> bool {
        let Some((gang, rival)) = self.gangs.get(&id).zip(self.gangs.get(&other)) else { return false };
        gang.account() == rival.account() && allows(self.rights(gang).within, gang.turn(id), rival.turn(other))
    }

    pub fn suspects(self, cluster: &Cluster, id: GangId, demand: &Demand) -> Suspects {
        let gang = &self.gangs[&id];
        let (account, turn) = (gang.account(), gang.turn(id));
        let rights = self.rights(gang);
        let mut queues = vec![(account, rights.within)];
        if let Some(root) = self.ledger.root(account).filter(|_| rights.reclaim != Targets::Nobody) {
            self.borrowers(root, account, &mut |queue| queues.push((queue, rights.reclaim)));
        }
        let mut all: Vec<GangId> = Vec::new();
        for &(queue, targets) in queues.iter().filter(|(_, targets)| *targets != Targets::Nobody) {
            let lowest_first = self.roster.by_queue.get(&queue).into_iter().flatten().rev();
            all.extend(lowest_first.take_while(|other| allows(targets, turn, **other)).map(|other| other.gang));
            let preemptors = self.reservations.preemptors.values().filter(|other| other.booking.account == queue);
            let preemptors = preemptors.map(|other| other.booking.gang);
            all.extend(preemptors.filter(|other| allows(targets, turn, self.gangs[other].turn(*other))));
        }
        let mut overrunners: Vec<GangId> = Vec::new();
        if self.reservations.hold_of(id).is_some() {
            let is_backfill = |other: &GangId| self.run(*other).is_some_and(|run| run.tenure != Tenure::Ordinary);
            overrunners.extend(self.roster.overruns.until(self.now).filter(is_backfill));
            overrunners.sort_unstable();
            all.retain(|other| overrunners.binary_search(other).is_err());
            all.extend(&overrunners);
        }
        let (superiors, mut more_at) = (self.feuds.superiors(id), None);

        all.retain(|other| self.gangs[other].spec.terms.exposure == Exposure::Exposed);
        all.retain(|other| {
            let tenant = &self.gangs[other];
            let protected = Some(tenant.protected_until(self.now)).filter(|until| *until > self.now);
            more_at = more_at.into_iter().chain(protected).min();
            protected.is_none() && !superiors.contains(other)
        });
        let company = self.company(id, demand, &all);
        let is_company = |claim| company.iter().any(|pods| pods.matches(&cluster.claim(claim).shape.pod.identity));
        all.retain(|other| company.is_empty() || !self.claims(*other).any(is_company));
        if !overrunners.is_empty() {
            overrunners = all.iter().copied().filter(|other| overrunners.binary_search(other).is_ok()).collect();
        }
        Suspects { gangs: all, overrunners, more_at }
    }

    /// The pods that a gang must leave where they are: those that it needs near, and those that the plan of a preemptor
    /// rests on, unless it could evict that one too, within their queue. A guard keeps only room.
    fn company<'d>(self, gang: GangId, demand: &'d Demand, suspects: &[GangId]) -> FxHashSet<&'d PodSelector>
    where
        'a: 'd,
    {
        let rules = |demand: &'d Demand| demand.sets.iter().map(|set| &set.shape.pod.peers);
        let preemptors = self.reservations.preemptors.keys().filter_map(|id| Some((id, self.gangs[id].demand()?)));
        // A right against another queue is not known until victims are taken.
        let is_evictable = |id: &GangId| self.outranks(gang, *id) && suspects.contains(id);
        let preemptors = preemptors.filter(|(id, demand)| demand.needs_company() && !is_evictable(id));
        let theirs = preemptors.flat_map(|(_, demand)| rules(demand));
        let theirs =
            theirs.flat_map(|rules| rules.affinity.iter().chain(rules.spread.iter().map(|spread| &spread.term)));
        rules(demand).flat_map(|rules| &rules.affinity).chain(theirs).map(|term| &term.pods).collect()
    }

    /// Visits the other queues of a tree that borrow, as do their cohorts off the path to `own`.
    fn borrowers(self, within: AccountId, own: AccountId, visit: &mut impl FnMut(AccountId)) {
        for &child in self.ledger.children(within).iter().filter(|child| **child != own) {
            if self.ledger.books().borrows_at_all(child) || self.ledger.lineage(own).any(|id| id == child) {
                match self.catalog.queue(child).map(|queue| queue.spec.exposure) {
                    Some(Exposure::Exposed) => visit(child),
                    Some(Exposure::Sheltered) => {}
                    None => self.borrowers(child, own, visit),
                }
            }
        }
    }
}
