//! Evicts, and keeps each preemptor's plan sound until it can start.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Engine, tenants};
use crate::admit::{Plan, Roaming, Way};
use crate::clear::{Eviction, Stake};
use crate::future::{Horizon, Moment, Reservation, View};
use crate::gang::State;
use crate::place::has_the_same_nodes;
use crate::wake::{News, Wake};
use crate::{Admission, Decision, GangId, Loss, PodId, Preemption, Victim};

impl Engine {
    pub(super) fn record_of(&self, id: GangId, plan: &Plan) -> Option<Admission> {
        let gang = self.gangs.get(&id)?;
        Some(plan.record(&self.cluster, &self.catalog, gang.demand()?, gang.spec.queue.clone(), self.now))
    }

    pub(super) fn retrace(&mut self, id: GangId, view: &View, plan: &Plan, roaming: Roaming) -> Option<Plan> {
        self.attempt(id, &mut Wake::default())?.retrace(view, plan, roaming)
    }

    /// Carries out a plan's evictions, and keeps what it needs until the victims have gone.
    pub(super) fn preempt(&mut self, id: GangId, mut plan: Plan) -> Option<()> {
        let evictions = if let Way::Evict(evictions) = std::mem::replace(&mut plan.way, Way::Clear) {
            evictions
        } else {
            Vec::new()
        };
        let victims: Vec<Victim> =
            evictions.chunk_by(|a, b| a.gang == b.gang).map(|of_one| self.evict(id, of_one)).collect();
        self.take_back_binds(&victims);
        let shrunk: Vec<GangId> =
            victims.iter().filter(|victim| matches!(victim.loss, Loss::Pods(_))).map(|victim| victim.gang).collect();
        let record = self.record_of(id, &plan)?;
        self.reserve(id, plan, victims.len() as u32)?;
        self.decisions.push(Decision::Preempt(id, Preemption { plan: record, victims }));
        shrunk.into_iter().for_each(|gang| self.amend(gang));
        Some(())
    }

    fn reserve(&mut self, id: GangId, plan: Plan, victims: u32) -> Option<()> {
        let (booking, demand) = (self.booking(id, &plan, Some(self.now))?, self.gangs.get(&id)?.demand()?.clone());
        self.withdraw(id);
        self.drop_hold(id);
        self.gangs.get_mut(&id)?.state = State::Preempting { demand, victims };
        self.reservations.preemptors.insert(id, Reservation { plan, booking });
        self.tidings.rebooked = true;
        self.untold.insert(id);
        Some(())
    }

    /// `evictions` are those of one gang, with that of the whole gang first if there is one.
    fn evict(&mut self, by: GangId, evictions: &[Eviction]) -> Victim {
        let Eviction { gang, stake, ground } = evictions[0];
        if !matches!(stake, Stake::Spare { .. }) {
            self.note_eviction(gang, by);
        }
        let loss = match stake {
            Stake::Run => {
                self.stop(gang);
                Loss::Run
            }
            Stake::Plan => {
                self.send_back(gang);
                Loss::Plan
            }
            Stake::Spare { .. } => {
                self.gangs.entry(gang).and_modify(|victim| victim.evicted_by = Some(by));
                Loss::Pods(evictions.iter().flat_map(|eviction| self.shed(gang, eviction.stake)).collect())
            }
        };
        Victim { gang, ground, loss }
    }

    fn note_eviction(&mut self, victim: GangId, by: GangId) {
        if let Some(gang) = self.gangs.get_mut(&victim) {
            gang.evicted_by = Some(by);
            self.feuds.note(victim, gang.account(), by);
        }
    }

    /// Shrinks a gang, and returns the pods that must be deleted for that.
    fn shed(&mut self, gang: GangId, stake: Stake) -> Vec<PodId> {
        let (Stake::Spare { set, first, pods }, Some(mut upkeep)) = (stake, self.upkeep(gang)) else {
            return Vec::new();
        };
        let mut shed = upkeep.give_up(set, first, pods);
        shed.retain(|id| self.pods[*id].claim.is_some());
        for &id in &shed {
            self.pods.settle(id);
            self.pods[id].is_shed = true;
            self.expect_exit(id, self.now);
        }
        self.untended.insert(gang);
        shed
    }

    /// A pod whose bind was decided in this very cycle need not come only to go.
    fn take_back_binds(&mut self, victims: &[Victim]) {
        let gangs: BTreeSet<GangId> = victims.iter().map(|victim| victim.gang).collect();
        let has_lost_its_slot = |decision: &mut Decision| {
            let Decision::Bind(id, _) = decision else { return false };
            self.pods[*id].seat.is_none()
                && self.pods[*id].spec.member.as_ref().is_some_and(|member| gangs.contains(&member.gang))
        };
        for decision in self.decisions.extract_if(.., has_lost_its_slot).collect::<Vec<_>>() {
            if let Decision::Bind(id, _) = decision
                && let Some(claim) = self.pods[id].claim.take()
            {
                self.cluster.remove_claim(claim);
            }
        }
    }

    /// Drops the plans that are no longer sound, and admits the preemptors whose victims have gone.
    pub(super) fn revise_preemptors(&mut self, news: &News) {
        if !self.reservations.preemptors.is_empty() {
            self.check_plans();
        }
        // A plan that must move goes around those that can stay where they are.
        let mut records = std::mem::take(&mut self.resumed);
        for roaming in [Roaming::Forbidden, Roaming::Allowed] {
            records.retain(|id, record| self.resume(*id, record, roaming).is_none());
        }
        let reserved =
            self.reservations.preemptors.values().flat_map(|each| &each.booking.pods).map(|(node, ..)| *node);
        let reserved: BTreeSet<_> = reserved.collect();
        let has_loose_room =
            news.cluster.reshaped || !news.cluster.freed.is_subset(&reserved) || !news.quota.is_empty();
        for id in self.in_turn(self.reservations.preemptors.keys().copied().collect()) {
            if !self.is_blocked(id)
                && let Some(plan) = self.ready(id, has_loose_room)
            {
                self.admit(id, plan);
            }
        }
    }

    /// Checks each plan beside all the others, the last in turn first, so that it is the one to give way.
    fn check_plans(&mut self) {
        let soon = View::at(Moment::soon(tenants!(self), None));
        let (mut scene, mut quota) = (soon.enter(&mut self.cluster, None), Moment::of_quota(soon.moment.shift.clone()));
        let mut verdicts = Vec::new();
        for id in self.in_turn(self.reservations.preemptors.keys().copied().collect()).into_iter().rev() {
            let Reservation { plan, booking } = self.reservations.preemptors[&id].clone();
            scene.unbook(&mut self.cluster, id);
            quota.refund(&self.ledger, &booking);
            let sound = self.retrace(id, &View::at(quota.clone()), &plan, Roaming::Allowed);
            let sound =
                sound.and_then(|plan| Some(Reservation { booking: self.booking(id, &plan, Some(self.now))?, plan }));
            if let Some(Reservation { booking, .. }) = &sound {
                scene.book(&mut self.cluster, booking);
                quota.charge(&self.ledger, booking);
            }
            verdicts.push((id, sound, plan));
        }
        scene.leave(&mut self.cluster);
        for (id, sound, old) in verdicts {
            let Some(reservation) = sound else {
                self.send_back(id);
                continue;
            };
            self.tidings.rebooked |= reservation.plan.placement != old.placement;
            if !has_the_same_nodes(&reservation.plan.placement, &old.placement) {
                let plan = self.record_of(id, &reservation.plan);
                self.decisions.extend(plan.map(|plan| Decision::Preempt(id, Preemption { plan, victims: Vec::new() })));
            }
            self.reservations.preemptors.insert(id, reservation);
        }
    }

    fn resume(&mut self, id: GangId, record: &Admission, roaming: Roaming) -> Option<()> {
        let gang = self
            .gangs
            .get(&id)
            .filter(|gang| gang.spec.queue == record.queue && matches!(gang.state, State::Waiting { .. }))?;
        let recorded = Plan::from_record(&mut self.cluster, &mut self.catalog, gang.demand()?, gang.queue, record);
        let plan = self.retrace(id, &View::at(Moment::soon(tenants!(self), None)), &recorded, roaming)?;
        match roaming {
            _ if has_the_same_nodes(&plan.placement, &recorded.placement) => self.reserve(id, plan, 0),
            Roaming::Allowed => self.preempt(id, plan),
            Roaming::Forbidden => None,
        }
    }

    /// A preemptor's plan as it can be carried out now: on its own nodes, or on others that have come free.
    fn ready(&mut self, id: GangId, has_loose_room: bool) -> Option<Plan> {
        let plan = self.reservations.preemptors.get(&id)?.plan.clone();
        // The plan of a gang with affinity or spreads is never checked, only made again.
        let is_unchecked = self.gangs.get(&id)?.demand()?.needs_company();
        let roaming = if has_loose_room || is_unchecked { Roaming::Allowed } else { Roaming::Forbidden };
        let unguarded = self.retrace(id, &View::default(), &plan, roaming)?;
        let has_moved = unguarded.placement != plan.placement;
        let is_early = self.reservations.preemptors.len() > 1 && tenants!(self).any_leave_for(id);
        if !has_moved && !is_early {
            return Some(unguarded);
        }
        // What it would take may have been freed for another, who must not be left to wait for this one's victims.
        let Horizon { preemptors, holds, .. } = Horizon::new(&self.cluster, tenants!(self), Some(id));
        let guards = preemptors.into_iter().chain(holds.into_iter().filter(|_| has_moved && !is_unchecked)).collect();
        self.retrace(id, &View { moment: Arc::default(), guards }, &plan, roaming)
    }
}
