//! Puts gangs in line, and admits all of them that fit.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::contest::{self, Entrant};
use super::ways::Offer;
use super::{Engine, tenants};
use crate::admit::{Attempt, Plan, Way};
use crate::demand::Demand;
use crate::future::{Booking, End, Guard, Horizon, View};
use crate::gang::State;
use crate::line::{ClassKey, Place, Verdict};
use crate::place::Budget;
use crate::quota::AccountId;
use crate::run::Run;
use crate::wake::Wake;
use crate::{
    Admissions, Decision, GangId, Latitude, MAX_GANG_PODS, Misfit, Mode, Pacing, Reason, Rejection, Sharing, Tenure,
};

/// How long a gang whose search was unusually costly is left alone, so that it cannot monopolise the engine.
const REST_AFTER_A_COSTLY_SEARCH: Duration = Duration::from_secs(10);

enum Examined {
    /// It is admitted, or has a plan.
    Left,
    Stays,
    /// It would preempt, but what is leaving anyway must first be offered to those ahead of it.
    CountsOnLeavers,
}

impl Engine {
    pub(super) fn demand(&mut self, id: GangId) -> Option<Arc<Demand>> {
        let gang = self.gangs.get(&id)?;
        Some(Arc::new(Demand::new(&mut self.cluster, gang.spec.mode, &gang.spec.root, &|set| gang.lessons.expect(set))))
    }

    /// Takes a gang out of its line, or takes back what it has or has reserved. The caller gives it a new state or
    /// removes it.
    pub(super) fn withdraw(&mut self, id: GangId) {
        if let Some(place) = self.place_of(id) {
            // In a strict queue, a head that may not hold has kept the next from holding too.
            let firsts = [self.line.first_to_hold(place.queue, &self.usage), self.line.head(place.queue, &self.usage)];
            if firsts.contains(&Some(place)) {
                self.heads.owe(place.queue);
            }
            self.line.leave(place);
        } else if let Some(mut upkeep) = self.upkeep(id) {
            upkeep.stop();
            upkeep.run.refund(upkeep.ledger);
            self.needy.remove(&id);
            self.roster.file(id, None);
            self.roster.stopping.set(id, None);
        }
        self.tidings.rebooked |= self.reservations.preemptors.remove(&id).is_some();
        self.horizon = None;
    }

    /// Has a gang wait, whatever it was doing. A plan to preempt is taken up again if it is still sound.
    pub(super) fn enlist(&mut self, id: GangId) {
        let plan = self.reservations.preemptors.get(&id).and_then(|reservation| self.record_of(id, &reservation.plan));
        self.resumed.extend(plan.map(|plan| (id, plan)));
        self.send_back(id);
    }

    /// Has a gang wait with no plan.
    pub(super) fn send_back(&mut self, id: GangId) {
        self.withdraw(id);
        self.tidings.stirring = true;
        if let Some(gang) = self.gangs.get_mut(&id) {
            gang.lessons.age(self.now);
            let avoid = &mut gang.lessons.avoid;
            avoid.extend(gang.spec.terms.approach.setback.nodes.iter().filter_map(|name| self.cluster.find_node(name)));
            avoid.sort_unstable();
            avoid.dedup();
            if gang.admitted().is_some() {
                gang.waiting_since = self.now;
            }
        }
        let Some((demand, gang)) = self.demand(id).zip(self.gangs.get_mut(&id)) else { return };
        let alarms = [gang.lessons.rest.as_ref().map(|(until, _)| *until), gang.lessons.expiry];
        self.alarms.extend(alarms.into_iter().flatten().map(|time| (time, Some(id))));
        let resting = gang.lessons.rest.clone().map(|(until, failure)| Reason::BackingOff { until, failure });
        if let Some(reason) = resting.or_else(|| unplaceable(&demand)) {
            gang.state = State::Aside(reason);
            self.untold.insert(id);
            return;
        }
        // The state is a placeholder, so that the gang's lane is looked up in the queue that it now names.
        gang.state = State::Aside(Reason::Behind { waiting: 0 });
        let place = Place {
            queue: gang.queue,
            lane: self.usage.lane_of(&self.catalog, gang),
            turn: gang.turn(id),
            holds: gang.spec.terms.holds,
        };
        let (lane, queue) = (&gang.spec.terms.lane, self.catalog.queue(gang.queue));
        let capped_lane = queue.filter(|queue| queue.caps.contains_key(lane)).map(|_| lane.clone());
        let is_special = gang.lessons.matter()
            || gang.spec.terms.approach.is_personal()
            || self.feuds.has(id)
            || self.reservations.hold_of(id).is_some();
        let key = if is_special { ClassKey::Own(id) } else { ClassKey::shared(&gang.spec, capped_lane) };
        self.line.join(place, key, gang.spec.terms.runtime);
        gang.state = State::Waiting { place, demand };
        self.heads.note_return(id);
    }

    pub(super) fn place_of(&self, id: GangId) -> Option<Place> {
        if let State::Waiting { place, .. } = self.gangs.get(&id)?.state { Some(place) } else { None }
    }

    /// Tries the heads of all queues until none fits. Returns whether any gang was admitted or began to preempt.
    pub(super) fn admit_waiting(&mut self) -> bool {
        let (mut entrants, mut offer, mut progress) = (BTreeMap::new(), Offer::Free, false);
        loop {
            for queue in self.line.take_stirred() {
                entrants.remove(&queue);
                entrants.extend(self.entrant(queue, offer).map(|entrant| (queue, entrant)));
            }
            let Some((queue, ranked)) = contest::winner(&entrants).and_then(|queue| entrants.remove_entry(&queue))
            else {
                return progress;
            };
            // Another queue's admission may have made this head a borrower since it was ranked.
            if !progress || entrants.is_empty() || self.entrant(queue, offer).as_ref() == Some(&ranked) {
                match self.examine(ranked.turn.gang, offer) {
                    Examined::Left => progress = true,
                    Examined::Stays => {}
                    Examined::CountsOnLeavers => {
                        offer = Offer::Leavings;
                        self.line.wake_all(self.now);
                    }
                }
            }
            entrants.extend(self.entrant(queue, offer).map(|entrant| (queue, entrant)));
        }
    }

    fn entrant(&mut self, queue: AccountId, offer: Offer) -> Option<Entrant> {
        let strategy = self.catalog.open_queue(queue).ok()?.spec.strategy;
        self.mind_head(queue);
        let turn = self.line.next(queue, strategy, &self.usage)?.turn;
        let view = match offer {
            Offer::Free => View::default(),
            Offer::Leavings => View { moment: self.horizon().soon.clone(), guards: Vec::new() },
        };
        let (level, bill) = self.attempt(turn.gang, &mut Wake::default())?.quote(&view);
        let goes_by_share =
            self.ledger.sharing(queue) != Sharing::ByBorrowing || !self.cluster.policy().fair_sharing.is_empty();
        Some(if goes_by_share {
            Entrant::by_share(turn, self.ledger.shifted(&view.moment.shift), queue, &bill)
        } else {
            Entrant::by_level(turn, level)
        })
    }

    /// `None` unless the gang could be admitted and its queue is open.
    pub(super) fn attempt<'a>(&'a mut self, id: GangId, wake: &'a mut Wake) -> Option<Attempt<'a>> {
        let gang = self.gangs.get(&id)?;
        Some(Attempt {
            cluster: &mut self.cluster,
            tenants: tenants!(self),
            account: gang.queue,
            priority: gang.spec.priority,
            queue: self.catalog.open_queue(gang.queue).ok()?,
            demand: gang.demand()?,
            avoid: &gang.lessons.avoid,
            terms: &gang.spec.terms,
            defers: gang.spec.terms.approach.latitude >= Latitude::Defers,
            wake,
            steps: &mut self.work.steps,
        })
    }

    pub(super) fn horizon(&mut self) -> Arc<Horizon> {
        self.horizon.get_or_insert_with(|| Arc::new(Horizon::new(&self.cluster, tenants!(self), None))).clone()
    }

    /// Admits a gang, has it preempt, or parks it.
    fn examine(&mut self, id: GangId, offer: Offer) -> Examined {
        let (mut wake, steps) = (Wake::default(), self.work.steps);
        self.work.attempts += 1;
        self.cluster.review_niches();
        let left = |done: Option<()>| if done.is_some() { Examined::Left } else { Examined::Stays };
        let reason = match self.find_a_way(id, offer, &mut wake) {
            Some(Ok(_)) if self.is_blocked(id) => Reason::Blocked,
            Some(Ok(plan)) if plan.evicts() && self.is_to_be_vetted(id, &plan) => {
                let Some(reason) = self.pledge(id, plan) else { return Examined::Stays };
                reason
            }
            Some(Ok(plan)) if matches!(plan.way, Way::Clear) => return left(self.admit(id, plan)),
            Some(Ok(_)) if offer == Offer::Free && tenants!(self).any_are_leaving() => {
                return Examined::CountsOnLeavers;
            }
            Some(Ok(plan)) => return left(self.preempt(id, plan)),
            Some(Err(reason)) => {
                if self.reservations.pledge_of(id).is_some() && reason != Reason::MayNotEvict {
                    self.drop_hold(id);
                }
                reason
            }
            None => return Examined::Stays,
        };
        if let Some(place) = self.place_of(id).filter(|_| wake.depends_on_labels()) {
            self.line.single_out(place);
        }
        let rest = (self.work.steps - steps > Budget::COSTLY).then(|| self.now + REST_AFTER_A_COSTLY_SEARCH);
        self.alarms.extend(rest.into_iter().chain(wake.hunt.and_then(|hunt| hunt.more_at)).map(|time| (time, None)));
        let unless_within = matches!(reason, Reason::Reserved { .. }).then(|| self.time_to_pass_a_hold(id)).flatten();
        self.line.park(id, Verdict { reason, wake, rest_until: rest.unwrap_or_default(), unless_within }, self.now);
        Examined::Stays
    }

    pub(super) fn is_blocked(&self, id: GangId) -> bool {
        self.admissions == Admissions::Blocked && self.gangs[&id].spec.terms.approach.pacing == Pacing::Single
    }

    /// What a gang would take if it started now.
    pub(super) fn booking(&self, id: GangId, plan: &Plan, start: Option<crate::Time>) -> Option<Arc<Booking>> {
        let gang = self.gangs.get(&id)?;
        Some(Booking::new(id, gang.queue, gang.demand()?, plan, End::of(gang.spec.terms.runtime, start)))
    }

    fn tenure(&mut self, id: GangId, plan: &Plan) -> Tenure {
        let holds = if self.reservations.holds.is_empty() { Vec::new() } else { self.guards(id).1 };
        let Some(booking) = (!holds.is_empty()).then(|| self.booking(id, plan, Some(self.now))).flatten() else {
            return Tenure::Ordinary;
        };
        let is_crossed = |guard: &Arc<Guard>| {
            guard.awaits(id, booking.end) && guard.is_crossed_by(&self.cluster, &self.ledger, &booking)
        };
        match booking.end {
            End::At(until) if holds.iter().any(is_crossed) => Tenure::Backfill { until },
            _ => Tenure::Ordinary,
        }
    }

    pub(super) fn admit(&mut self, id: GangId, plan: Plan) -> Option<()> {
        let tenure = self.tenure(id, &plan);
        let gang = self.gangs.get(&id)?;
        let (mut demand, name, queue) = (gang.demand()?.clone(), gang.spec.queue.clone(), gang.queue);
        let approach = &gang.spec.terms.approach;
        if plan.sets.iter().any(|set| set.site.takes_over(approach)) {
            demand = Arc::new(Demand::new(&mut self.cluster, Mode::Quota, &gang.spec.root, &|set| set.shape.clone()));
        }
        if approach.pacing == Pacing::Single {
            self.admissions = Admissions::Blocked;
        }
        self.withdraw(id);
        let run = Run::new(&mut self.ledger, demand, name, queue, plan.sets, (self.now, tenure));
        let mut upkeep = self.start(id, run)?;
        plan.placement.into_iter().for_each(|(at, node, kit)| upkeep.hold(at, node, None, kit));
        if upkeep.could_grow() {
            self.grow(id);
        }
        self.credit_orders(id);
        if let Some((lane, used)) = self.use_of(id) {
            self.usage.note_start(lane, &used, self.now);
            self.decisions.push(Decision::Sample(self.gangs[&id].spec.terms.lane.clone()));
            self.line.reorder_around(lane);
        }
        let admission = self.record(id)?;
        self.decisions.push(Decision::Admit(id, admission));
        // Or the next in line would take the nodes that are there already.
        if self.may_gather(id) {
            self.tend_gatherers(&[id]);
        }
        Some(())
    }
}

/// Why no change in quota or room could let a gang start.
fn unplaceable(demand: &Demand) -> Option<Reason> {
    let pods = demand.pods(0..demand.sets.len());
    let blocker = demand.sets.iter().filter(|set| set.spec.count > 0).find_map(|set| set.shape.pod.blocker.clone());
    let blocked =
        blocker.map(|blocker| Reason::Unfit(vec![Rejection { flavors: Vec::new(), misfit: Misfit::Blocked(blocker) }]));
    blocked.or((pods > MAX_GANG_PODS).then_some(Reason::TooLarge { pods })).filter(|_| demand.mode == Mode::Nodes)
}
