//! Gives a hold to the gang that has waited long at the head of each queue, and keeps the holds sound.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::{Engine, tenants};
use crate::admit::{Plan, Roaming, Way};
use crate::cluster::{Appetite, Shape, Sieve, Site};
use crate::future::{End, Guard, Hold, Moment, Patience, Reservation, View, Warrant};
use crate::gang::Gang;
use crate::quota::AccountId;
use crate::store::Deadlines;
use crate::wake::{News, Wake};
use crate::{Awaited, Decision, GangId, Holds, Name, NodeFilter, Strategy, Targets, Time, Toleration, Total};

/// The waiting gangs that are or have been at the head of their queues. One that is passed keeps its time.
#[derive(Default)]
pub struct Heads {
    since: FxHashMap<GangId, (AccountId, Time)>,
    by_queue: BTreeMap<AccountId, BTreeSet<(Time, GangId)>>,
    /// When each will have waited long enough.
    ripening: Deadlines<GangId>,
    /// When a head last left each queue.
    vacated: FxHashMap<AccountId, Time>,
    /// The queues that may be owed a hold.
    owed: BTreeSet<AccountId>,
    pace: Pace,
}

impl Heads {
    pub fn next_wake(&self) -> Option<Time> {
        self.ripening.next().into_iter().chain(self.pace.next_wake()).min()
    }

    /// Notes that a queue has another head, which may have waited long enough already.
    pub fn owe(&mut self, queue: AccountId) {
        self.owed.insert(queue);
    }

    /// Notes that a hold has ended. The cap may have kept any other queue from one.
    fn owe_all(&mut self) {
        self.owed.extend(self.by_queue.keys());
    }

    /// Notes that a gang is back in line, with any time that it had at the head.
    pub fn note_return(&mut self, id: GangId) {
        self.owed.extend(self.since.get(&id).map(|(queue, _)| *queue));
    }

    fn remove(&mut self, id: GangId, now: Time) {
        let Some((queue, since)) = self.since.remove(&id) else { return };
        if self.by_queue.get_mut(&queue).is_some_and(|heads| heads.remove(&(since, id)) && heads.is_empty()) {
            self.by_queue.remove(&queue);
        }
        self.ripening.set(id, None);
        self.vacated.insert(queue, now);
        self.owed.insert(queue);
    }
}

/// Keeps work that merely improves things to a small part of the engine's time.
#[derive(Default)]
pub struct Pace {
    /// When the rests that its work has earned would be over.
    rested_at: Time,
    is_owed: bool,
}

impl Pace {
    /// Some milliseconds of work, which may be repeated at any rate.
    const FREE_STEPS: u64 = 200_000;
    /// Rests are some fifty times as long as the work.
    const STEPS_A_MILLISECOND: u64 = 500;
    /// It rests only for what it has earned beyond this, so a costly search now and then delays nothing.
    const CREDIT: Duration = Duration::from_secs(10);

    /// Whether the work may be done now. If not, the engine wakes when it may.
    pub fn allows(&mut self, now: Time) -> bool {
        self.is_owed = now + Self::CREDIT < self.rested_at;
        !self.is_owed
    }

    pub fn note(&mut self, steps: u64, now: Time) {
        self.is_owed = false;
        // Work that could not wait for the last rest has cut that short.
        self.rested_at = self.rested_at.clamp(now, now + Self::CREDIT)
            + Duration::from_millis(steps.saturating_sub(Self::FREE_STEPS) / Self::STEPS_A_MILLISECOND);
    }

    pub fn next_wake(&self) -> Option<Time> {
        self.is_owed.then(|| Time(0) + self.rested_at.since(Time(0) + Self::CREDIT))
    }
}

impl Engine {
    /// Notes since when a gang has been at the head, unless an earlier time is known.
    pub(super) fn note_head(&mut self, id: GangId, since: Time) -> bool {
        let Some(gang) =
            self.gangs.get(&id).filter(|gang| gang.admitted().is_none() && gang.spec.terms.holds == Holds::On)
        else {
            return false;
        };
        let heads = &mut self.heads;
        match heads.since.get(&id) {
            Some((_, known)) if *known <= since => return false,
            Some((queue, known)) => _ = heads.by_queue.entry(*queue).or_default().remove(&(*known, id)),
            None => {}
        }
        heads.since.insert(id, (gang.queue, since));
        heads.by_queue.entry(gang.queue).or_default().insert((since, id));
        heads.ripening.set(id, Some(since + self.cluster.policy().reserve_after).filter(|ripe| *ripe > self.now));
        heads.owed.insert(gang.queue);
        true
    }

    /// For a gang that has started or gone, or has gone to another queue.
    pub(super) fn forget_head(&mut self, id: GangId) {
        self.heads.remove(id, self.now);
        self.drop_hold(id);
    }

    pub(super) fn drop_hold(&mut self, id: GangId) {
        if let Some(position) = self.reservations.holds.iter().position(|hold| hold.gang() == id) {
            self.reservations.holds.remove(position);
            self.heads.owe_all();
            (self.tidings.rebooked, self.horizon) = (true, None);
        }
    }

    /// Starts the clock of a head that cannot start, and gives the queue its hold before anyone else passes.
    pub(super) fn mind_head(&mut self, queue: AccountId) {
        if let Some(head) = self.line.first_to_hold(queue, &self.usage).map(|place| place.turn.gang)
            && self.line.is_parked(head)
            && self.note_head(head, self.now)
        {
            self.decisions.push(Decision::Head(head, self.now));
        }
        if self.heads.owed.remove(&queue) {
            self.grant_hold(queue);
        }
    }

    /// Whether a gang could use a hold. Behind the head of a strict queue it could only be in the way.
    fn may_hold(&self, id: GangId) -> bool {
        let Some(place) = self
            .place_of(id)
            .filter(|_| self.gangs[&id].spec.terms.holds == Holds::On && self.reservations.pledge_of(id).is_none())
        else {
            return false;
        };
        let may_start =
            |strategy| strategy == Strategy::BestEffort || self.line.head(place.queue, &self.usage) == Some(place);
        self.catalog.open_queue(place.queue).is_ok_and(|queue| may_start(queue.spec.strategy))
    }

    fn is_ripe(&self, id: GangId) -> bool {
        self.heads.since.get(&id).is_some_and(|(_, since)| *since + self.cluster.policy().reserve_after <= self.now)
    }

    /// A queue has one hold. It goes to the gang that has waited longest, or to one that could evict that gang.
    fn grant_hold(&mut self, queue: AccountId) -> Option<()> {
        let heads = self.heads.by_queue.get(&queue)?;
        let (oldest, _) = *heads.first()?;
        let mut ripe: Vec<GangId> =
            heads.iter().map(|(_, id)| *id).filter(|id| self.is_ripe(*id) && self.may_hold(*id)).collect();
        if self.catalog.queue(queue)?.spec.rights.within != Targets::Nobody {
            ripe.sort_by_key(|id| self.gangs[id].turn(*id));
        }
        let mut senior = self.reservations.holds.iter().filter(|hold| hold.warrant == Warrant::Seniority);
        let holder = senior.find(|hold| hold.reservation.booking.account == queue).map(Hold::gang);
        ripe.retain(|id| holder.is_none_or(|holder| tenants!(self).outranks(*id, holder)));
        if ripe.is_empty() || ripe.iter().any(|id| self.try_to_hold(*id, holder)) || holder.is_some() {
            return None;
        }
        // A head that can never fit does not count, so the first gang behind it that can has been the head all along.
        let since = oldest.max(self.heads.vacated.get(&queue).copied().unwrap_or_default());
        for id in self.line.leaders(queue, &self.usage) {
            if ripe.contains(&id) || !self.may_hold(id) {
                continue;
            }
            let since = since.max(self.gangs[&id].waiting_since);
            if !self.heads.since.contains_key(&id) && self.note_head(id, since) {
                self.decisions.push(Decision::Head(id, since));
            }
            if !self.is_ripe(id) || self.try_to_hold(id, None) {
                break;
            }
        }
        self.heads.owed.remove(&queue).then_some(())
    }

    fn try_to_hold(&mut self, id: GangId, instead_of: Option<GangId>) -> bool {
        let others: Vec<Hold> =
            self.reservations.holds.iter().filter(|hold| Some(hold.gang()) != instead_of).cloned().collect();
        let mut base = Moment::soon(tenants!(self), None);
        others.iter().for_each(|hold| base.book(&self.ledger, hold.reservation.booking.clone()));
        let Some(hold) = self.plan_hold(id, &base).filter(|hold| self.is_within_the_cap(hold, &others)) else {
            return false;
        };
        self.reservations.holds = others.into_iter().chain([hold]).collect();
        (self.tidings.rebooked, self.horizon) = (true, None);
        // It answers to fewer holds than others of its shape, and may evict those that overrun.
        self.place_of(id).into_iter().for_each(|place| self.line.single_out(place));
        self.line.wake(id, self.now);
        true
    }

    pub(super) fn hold(&self, id: GangId, warrant: Warrant, plan: Plan, awaited: Awaited) -> Option<Hold> {
        let booking = self.booking(id, &plan, awaited.due())?;
        Some(Hold { warrant, awaited, reservation: Reservation { plan, booking } })
    }

    fn plan_hold(&mut self, id: GangId, base: &Moment) -> Option<Hold> {
        let mut plan = self.attempt(id, &mut Wake::default())?.look_ahead(&View::at(base.clone()), Patience::Hold)?;
        let Way::Await(awaited) = std::mem::replace(&mut plan.way, Way::Clear) else { return None };
        self.hold(id, Warrant::Seniority, plan, awaited)
    }

    /// The same hold, due no later, on other nodes if need be.
    fn keep_hold(&mut self, hold: &Hold, base: &Moment) -> Option<Hold> {
        let awaited = match &hold.awaited {
            Awaited::EndingBy(due) => Awaited::EndingBy(self.now.max(*due)),
            Awaited::Gangs(gangs) => {
                let booked =
                    |id: &GangId| base.booked.iter().find(|booking| booking.gang == *id).map(|booking| booking.end);
                let running = |id: &GangId| {
                    self.gangs.get(id).filter(|gang| gang.running().is_some()).map(|gang| gang.end(self.now))
                };
                let is_left = |id: &&GangId| booked(id).or_else(|| running(id)).is_some_and(|end| end < End::Never);
                Awaited::Gangs(gangs.iter().filter(is_left).copied().collect())
            }
        };
        let due = View::at(base.after(tenants!(self), &awaited));
        let mut plan = self.retrace(hold.gang(), &due, &hold.reservation.plan, Roaming::Allowed)?;
        // Pods that are to wait for new nodes hold none. With some it could pass the cap, and be dropped and made anew.
        let seated = BTreeSet::from_iter(hold.reservation.plan.placement.iter().map(|(at, ..)| at.set));
        let approach = &self.gangs.get(&hold.gang())?.spec.terms.approach;
        plan.placement.retain(|(at, ..)| seated.contains(&at.set) || !plan.sets[at.set].site.is_awaited_by(approach));
        self.hold(hold.gang(), hold.warrant, plan, awaited)
    }

    /// False only if a hold could not be due any sooner, which is far cheaper to find out than when it could.
    fn could_be_sooner(&mut self, hold: &Hold, base: &Moment) -> bool {
        let needs_company =
            self.gangs.get(&hold.gang()).and_then(Gang::demand).is_some_and(|demand| demand.needs_company());
        let Some(due) = hold.awaited.due().filter(|_| !needs_company) else { return true };
        due > self.now && {
            let just_before = View::at(base.after(tenants!(self), &Awaited::EndingBy(Time(due.0 - 1))));
            self.attempt(hold.gang(), &mut Wake::default())
                .is_some_and(|mut attempt| attempt.run(&just_before, None).is_ok())
        }
    }

    /// Plans each hold again, oldest first. One changes only if it must, or if it is then due sooner.
    pub(super) fn revise_holds(&mut self, news: &News) {
        let has_ripened = !self.heads.ripening.expire(self.now).is_empty();
        let oldest = self.heads.by_queue.iter().filter_map(|(queue, heads)| Some((*heads.first()?, *queue)));
        let mut queues: Vec<_> = oldest.filter(|((_, id), _)| self.is_ripe(*id)).collect();
        let is_thorough = self.heads.pace.allows(self.now) || has_ripened || news.tidings.reconfigured;
        let (steps, old) = (self.work.steps, std::mem::take(&mut self.reservations.holds));
        let mut base = if old.is_empty() { Moment::default() } else { Moment::soon(tenants!(self), None) };
        for hold in old {
            let id = hold.gang();
            // A pledge is made again whenever its gang is examined.
            if hold.warrant == Warrant::Pledge && self.place_of(id).is_some() {
                base.book(&self.ledger, hold.reservation.booking.clone());
                self.reservations.holds.push(hold);
                continue;
            }
            let kept = self.may_hold(id).then(|| self.keep_hold(&hold, &base)).flatten();
            let is_worth_planning = kept.as_ref().is_none_or(|kept| is_thorough && self.could_be_sooner(kept, &base));
            let fresh = (self.may_hold(id) && is_worth_planning).then(|| self.plan_hold(id, &base)).flatten();
            let earlier = self.reservations.holds.clone();
            let best = kept.into_iter().chain(fresh).min_by_key(|hold| hold.awaited.distance());
            let best = best.filter(|best| self.is_within_the_cap(best, &earlier));
            self.tidings.rebooked |= best.as_ref().is_none_or(|best| !best.is_as(&hold, self.now));
            match best {
                Some(best) => {
                    base.book(&self.ledger, best.reservation.booking.clone());
                    self.reservations.holds.push(best);
                }
                None => self.heads.owe_all(),
            }
        }
        queues.sort_unstable();
        for (_, queue) in queues {
            if self.heads.owed.remove(&queue) || is_thorough {
                self.grant_hold(queue);
            }
        }
        if is_thorough {
            self.heads.pace.note(self.work.steps - steps, self.now);
        }
        self.horizon = None;
    }

    /// Moves holds out of the way of a gang that would start now, if each is then due no later.
    pub(super) fn move_holds_for(&mut self, id: GangId, plan: &Plan, binding: &[Arc<Guard>]) -> bool {
        let Some(newcomer) = self.booking(id, plan, Some(self.now)) else { return false };
        let mut base = Moment::clone(&self.horizon().soon);
        base.book(&self.ledger, newcomer);
        let mut holds = self.reservations.holds.clone();
        for hold in &mut holds {
            if binding.iter().flat_map(|guard| &guard.bookings).any(|booking| booking.gang == hold.gang()) {
                let Some(moved) = self.keep_hold(hold, &base) else { return false };
                *hold = moved;
            }
            base.book(&self.ledger, hold.reservation.booking.clone());
        }
        (self.reservations.holds, self.tidings.rebooked, self.horizon) = (holds, true, None);
        true
    }

    /// Nodes drain for as long as a hold has no due time, so beside the oldest such hold in a flavor there may be
    /// others only while they all take no more than a set part of its nodes.
    fn is_within_the_cap(&mut self, hold: &Hold, earlier: &[Hold]) -> bool {
        let drains = |hold: &&Hold| hold.awaited.due().is_none();
        let mut sites: Vec<&Arc<Site>> = hold.reservation.plan.sets.iter().map(|set| &set.site).collect();
        sites.dedup();
        !drains(&hold)
            || sites.into_iter().all(|site| {
                let others: Vec<_> = earlier.iter().filter(drains).flat_map(|other| other.pods_in(site)).collect();
                others.is_empty() || !self.exceed_the_cap(others.into_iter().chain(hold.pods_in(site)), site)
            })
    }

    fn exceed_the_cap<'a>(&mut self, pods: impl Iterator<Item = &'a Shape>, site: &Arc<Site>) -> bool {
        let mut held: BTreeMap<&Name, Total> = BTreeMap::new();
        for (name, amount) in pods.flat_map(|shape| shape.pod.request.iter()) {
            *held.entry(name).or_default() += Total::from(amount);
        }
        let filter = Arc::new(NodeFilter { tolerations: vec![Toleration::ALL], ..NodeFilter::default() });
        let nodes = self.cluster.eligible(&Sieve { filter, site: site.clone(), appetite: Appetite::Accelerated });
        let specs = || nodes.nodes().filter_map(|node| self.cluster.node(node).spec.as_ref());
        held.into_iter().any(|(name, held)| {
            let capacity: Total = specs().map(|spec| Total::from(spec.allocatable.get(name))).sum();
            held as f64 > capacity as f64 * self.cluster.policy().max_held_share
        })
    }
}

impl Hold {
    fn pods_in<'a>(&'a self, site: &'a Site) -> impl Iterator<Item = &'a Shape> {
        let Reservation { plan, booking } = &self.reservation;
        let here = plan
            .placement
            .iter()
            .zip(&booking.pods)
            .filter(|((at, ..), _)| plan.sets[at.set].site.flavors == site.flavors);
        here.map(|(_, (_, shape, _))| &**shape)
    }
    /// Whether the two keep others off the same things for as long.
    pub(super) fn is_as(&self, old: &Self, now: Time) -> bool {
        let (new_plan, old_plan) = (&self.reservation.plan, &old.reservation.plan);
        let same_time = self.awaited == old.awaited
            || (self.awaited.due() == Some(now) && old.awaited.due().is_some_and(|due| due <= now));
        same_time
            && new_plan.placement == old_plan.placement
            && self.reservation.booking.bill == old.reservation.booking.bill
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_is_done_during_a_rest_is_no_longer_owed() {
        let mut pace = Pace::default();
        pace.note(100 * Pace::FREE_STEPS, Time(0));
        assert!(!pace.allows(Time(1)) && pace.next_wake() > Some(Time(1)));
        pace.note(0, Time(1));
        assert_eq!(pace.next_wake(), None);
    }

    #[test]
    fn costly_work_rests_only_once_it_is_repeated_and_then_for_as_long_as_each_has_earned() {
        let (mut pace, four_seconds) = (Pace::default(), Pace::FREE_STEPS + 4000 * Pace::STEPS_A_MILLISECOND);
        let mut work_at = |time| {
            let is_allowed = pace.allows(Time(time));
            is_allowed.then(|| pace.note(four_seconds, Time(time))).ok_or_else(|| pace.next_wake())
        };
        assert_eq!([0, 0, 0, 0].map(&mut work_at), [Ok(()), Ok(()), Ok(()), Err(Some(Time(2000)))]);
        assert_eq!([2000, 2000].map(&mut work_at), [Ok(()), Err(Some(Time(6000)))]);
        (0..100).for_each(|_| pace.note(four_seconds, Time(2000)));
        assert!(!pace.allows(Time(5999)) && pace.allows(Time(6000)));
    }
}
