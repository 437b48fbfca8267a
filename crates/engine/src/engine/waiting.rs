//! Puts gangs in line, and admits all of them that fit.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::contest::{self, Entrant};
use super::{Engine, tenants};
use crate::admit::{Attempt, Force, Plan, Way};
use crate::demand::Demand;
use crate::future::{Booking, End, Guard, Horizon, View};
use crate::gang::State;
use crate::line::{ClassKey, Place};
use crate::place::Budget;
use crate::quota::AccountId;
use crate::run::Run;
use crate::wake::{Hunt, Wake};
use crate::{Decision, GangId, MAX_GANG_PODS, Misfit, Mode, Reason, Rejection, Targets, Tenure};

/// How long a gang whose search was unusually costly is left alone, so that it cannot monopolise the engine.
const REST_AFTER_A_COSTLY_SEARCH: Duration = Duration::from_secs(10);

impl Engine {
    pub(super) fn demand(&mut self, id: GangId) -> Option<Arc<Demand>> {
        let gang = self.gangs.get(&id)?;
        Some(Arc::new(Demand::new(&mut self.cluster, gang.spec.mode, &gang.spec.root, &|set| gang.lessons.expect(set))))
    }

    /// Takes a gang out of its line, or takes back what it has or has reserved. The caller gives it a new state or
    /// removes it.
    pub(super) fn withdraw(&mut self, id: GangId) {
        if let Some(State::Waiting { place, .. }) = self.gangs.get(&id).map(|gang| &gang.state) {
            self.line.leave(*place);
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
        let place = Place { queue: gang.queue, lane: self.usage.lane_of(&self.catalog, gang), turn: gang.turn(id) };
        let is_special = gang.lessons.matter() || self.feuds.has(id) || self.reservations.hold_of(id).is_some();
        self.line.join(place, if is_special { ClassKey::Own(id) } else { ClassKey::shared(&gang.spec) });
        gang.state = State::Waiting { place, demand };
    }

    pub(super) fn place_of(&self, id: GangId) -> Option<Place> {
        if let State::Waiting { place, .. } = self.gangs.get(&id)?.state { Some(place) } else { None }
    }

    /// Tries the heads of all queues until none fits. Returns whether any gang was admitted or began to preempt.
    pub(super) fn admit_waiting(&mut self) -> bool {
        let mut entrants = BTreeMap::new();
        let mut progress = false;
        loop {
            for queue in self.line.take_stirred() {
                entrants.remove(&queue);
                entrants.extend(self.entrant(queue).map(|entrant| (queue, entrant)));
            }
            let Some((queue, ranked)) = contest::winner(&entrants).and_then(|queue| entrants.remove_entry(&queue))
            else {
                return progress;
            };
            // Another queue's admission may have made this head a borrower since it was ranked.
            if !progress || entrants.is_empty() || self.entrant(queue).as_ref() == Some(&ranked) {
                progress |= self.examine(ranked.turn.gang);
            }
            entrants.extend(self.entrant(queue).map(|entrant| (queue, entrant)));
        }
    }

    fn entrant(&mut self, queue: AccountId) -> Option<Entrant> {
        let strategy = self.catalog.open_queue(queue).ok()?.spec.strategy;
        self.mind_head(queue);
        let turn = self.line.next(queue, strategy, &self.usage)?.turn;
        let (level, bill) = self.attempt(turn.gang, &mut Wake::default())?.quote();
        Some(if self.cluster.policy().shares_fairly() {
            Entrant::by_share(turn, &self.ledger, queue, &bill)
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
            wake,
            steps: &mut self.work.steps,
        })
    }

    pub(super) fn horizon(&mut self) -> Arc<Horizon> {
        self.horizon.get_or_insert_with(|| Arc::new(Horizon::new(&self.cluster, tenants!(self), None))).clone()
    }

    /// The guards of the preemptors, and those of the holds that a gang must leave room for while it runs: all but its
    /// own, the later ones, and those of gangs that it could evict.
    pub(super) fn guards(&mut self, id: GangId) -> (Option<Arc<Guard>>, Vec<Arc<Guard>>) {
        if self.reservations.is_empty() {
            return Default::default();
        }
        let horizon = self.horizon();
        let earlier = self.reservations.holds.iter().zip(&horizon.holds).take_while(|(hold, _)| hold.gang() != id);
        let binding = earlier.filter(|(hold, _)| !tenants!(self).outranks(id, hold.gang()));
        (horizon.preemptors.clone(), binding.map(|(_, guard)| guard.clone()).collect())
    }

    /// The victims that a gang might have, if any, and what could give it more.
    fn force(&mut self, id: GangId, holds: &[Arc<Guard>], wake: &mut Wake) -> Option<Force> {
        let gang = self.gangs.get(&id)?;
        let rights = tenants!(self).rights(gang);
        let reclaims = rights.reclaim != Targets::Nobody;
        if !reclaims && rights.within == Targets::Nobody && self.reservations.hold_of(id).is_none() {
            return None;
        }
        let suspects = tenants!(self).suspects(&self.cluster, id, gang.demand()?);
        let (root, had_suspects) = (self.ledger.root(gang.queue), !suspects.gangs.is_empty());
        wake.hunt = Some(Hunt { root, reclaims, had_suspects, more_at: suspects.more_at });
        had_suspects
            .then(|| Force { view: View { moment: self.horizon().soon.clone(), guards: holds.to_vec() }, suspects })
    }

    /// Admits a gang, has it preempt, or parks it. Returns whether it has left the line.
    fn examine(&mut self, id: GangId) -> bool {
        let (mut wake, steps) = (Wake::default(), self.work.steps);
        self.work.attempts += 1;
        let reason = match self.find_a_way(id, &mut wake) {
            Some(Ok(plan)) if matches!(plan.way, Way::Clear) => return self.admit(id, plan).is_some(),
            Some(Ok(plan)) => return self.preempt(id, plan).is_some(),
            Some(Err(reason)) => reason,
            None => return false,
        };
        if let Some(place) = self.place_of(id).filter(|_| wake.depends_on_labels()) {
            self.line.single_out(place);
        }
        let rest = (self.work.steps - steps > Budget::COSTLY).then(|| self.now + REST_AFTER_A_COSTLY_SEARCH);
        self.alarms.extend(rest.into_iter().chain(wake.hunt.and_then(|hunt| hunt.more_at)).map(|time| (time, None)));
        self.line.park(id, reason, wake, rest.unwrap_or_default(), self.now);
        false
    }

    fn find_a_way(&mut self, id: GangId, wake: &mut Wake) -> Option<Result<Plan, Reason>> {
        let (preemptors, mut holds) = self.guards(id);
        let end = End::of(self.gangs.get(&id)?.spec.terms.runtime, Some(self.now));
        let binding: Vec<_> = holds.iter().filter(|guard| !guard.awaits(id, end)).cloned().collect();
        let view = |holds: Vec<Arc<Guard>>| View {
            guards: preemptors.iter().cloned().chain(holds).collect(),
            ..View::default()
        };
        let guarded = view(binding.clone());
        wake.guarded = !guarded.guards.is_empty();
        // Listing victims is the costly part, and most gangs need none.
        let may_prefer_eviction =
            self.catalog.queue(self.gangs[&id].queue)?.spec.eviction_order != crate::EvictionOrder::Last;
        let is_resizable = self.gangs[&id].demand()?.is_resizable();
        let mut outcome = None;
        if !may_prefer_eviction && !is_resizable {
            outcome = Some(self.attempt(id, wake)?.run(&guarded, None));
        }
        if !matches!(outcome, Some(Ok(_))) {
            let force = self.force(id, &std::mem::take(&mut holds), wake);
            if outcome.is_none() || force.is_some() {
                outcome = Some(self.attempt(id, wake)?.run(&guarded, force.as_ref()));
            }
        }
        let outcome = outcome?;
        if guarded.guards.is_empty() || matches!(outcome, Ok(Plan { way: Way::Clear, .. })) {
            return Some(outcome);
        }
        if !binding.is_empty() {
            let movable = view(binding.iter().map(|guard| Arc::new(guard.of_quota_alone())).collect());
            if let Ok(plan) = self.attempt(id, wake)?.run(&movable, None)
                && (outcome.is_err() || !(may_prefer_eviction || is_resizable))
                && self.move_holds_for(id, &plan, &binding)
            {
                return Some(Ok(plan));
            }
        }
        Some(outcome.or_else(|_| self.reason_beside(id, &guarded, wake)))
    }

    /// Why a gang that does not fit beside the reservations waits.
    fn reason_beside(&mut self, id: GangId, guarded: &View, wake: &mut Wake) -> Result<Plan, Reason> {
        self.attempt(id, wake).map(|mut attempt| attempt.run(&View::default(), None)).transpose()?;
        let (holds, preemptors): (Vec<_>, Vec<_>) = guarded.guards.iter().partition(|guard| guard.awaited.is_some());
        Err(Reason::Reserved {
            preemptors: preemptors.iter().map(|guard| guard.bookings.len() as u32).sum(),
            holders: holds.len() as u32,
            due: holds.iter().filter_map(|guard| guard.awaited.as_ref()?.due()).min(),
        })
    }

    /// What a gang would take if it started now.
    pub(super) fn booking(&self, id: GangId, plan: &Plan, start: Option<crate::Time>) -> Option<Arc<Booking>> {
        let gang = self.gangs.get(&id)?;
        Some(Booking::new(id, gang.queue, gang.demand()?, plan, End::of(gang.spec.terms.runtime, start)))
    }

    fn tenure(&mut self, id: GangId, plan: &Plan) -> Tenure {
        let holds = if self.place_of(id).is_some() && !self.reservations.holds.is_empty() {
            self.guards(id).1
        } else {
            Vec::new()
        };
        let booking = (!holds.is_empty()).then(|| self.booking(id, plan, Some(self.now))).flatten();
        let crosses = |booking: Arc<Booking>| {
            holds.iter().any(|guard| {
                guard.awaits(id, booking.end) && guard.is_crossed_by(&self.cluster, &self.ledger, &booking)
            })
        };
        if booking.is_some_and(crosses) { Tenure::Backfill } else { Tenure::Ordinary }
    }

    pub(super) fn admit(&mut self, id: GangId, plan: Plan) -> Option<()> {
        let tenure = self.tenure(id, &plan);
        let gang = self.gangs.get(&id)?;
        let (demand, name, queue) = (gang.demand()?.clone(), gang.spec.queue.clone(), gang.queue);
        self.withdraw(id);
        let run = Run::new(&mut self.ledger, demand, name, queue, plan.sets, (self.now, tenure));
        let mut upkeep = self.start(id, run)?;
        plan.placement.into_iter().for_each(|(at, node)| upkeep.hold(at, node, None));
        if upkeep.could_grow() {
            self.grow(id);
        }
        if let Some((lane, used)) = self.use_of(id) {
            self.usage.note_start(lane, &used, self.now);
            self.decisions.push(Decision::Sample(self.gangs[&id].spec.terms.lane.clone()));
            self.line.reorder(queue);
        }
        let admission = self.record(id)?;
        self.decisions.push(Decision::Admit(id, admission));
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
