//! How one waiting gang can start beside the reservations: at once, by moving holds, or by force.

use std::sync::Arc;
use std::time::Duration;

use super::{Engine, tenants};
use crate::admit::{Attempt, Force, Plan, Way};
use crate::future::{End, Guard, Suspects, View};
use crate::wake::{Hunt, Wake};
use crate::{EvictionOrder, Evictions, GangId, Latitude, Reason, Targets, Temper};

/// What the waiting gangs compete for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Offer {
    Free,
    /// Also what pods that are leaving will free. Reserving that costs the caller a write, so it is on offer only when
    /// a preemptor would otherwise take it out of turn.
    Leavings,
}

impl Engine {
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

    /// The longest run time that would end before one of the holds that are in a gang's way is due.
    pub(super) fn time_to_pass_a_hold(&mut self, id: GangId) -> Option<Duration> {
        let end = End::of(self.gangs.get(&id)?.spec.terms.runtime, Some(self.now));
        let holds = self.guards(id).1;
        let dues =
            holds.iter().filter(|guard| !guard.awaits(id, end)).filter_map(|guard| guard.awaited.as_ref()?.due());
        dues.max().filter(|due| *due >= self.now).map(|due| due.since(self.now))
    }

    /// `None` unless the gang could be admitted and its queue is open.
    pub(super) fn find_a_way(&mut self, id: GangId, offer: Offer, wake: &mut Wake) -> Option<Result<Plan, Reason>> {
        let must_refrain =
            self.evictions == Evictions::Stopped || self.gangs.get(&id)?.spec.terms.temper == Temper::Undecided;
        let way = match self.search(id, offer, Evictions::Allowed, wake)? {
            Ok(plan) if plan.evicts() && must_refrain => {
                self.search(id, offer, Evictions::Stopped, wake)?.map_err(|_| Reason::MayNotEvict)
            }
            way => way,
        };
        Some(way.or_else(|reason| self.last_resort(id, wake).ok_or(reason)))
    }

    /// A plan that waits for nodes, for a gang that would rather have evicted.
    fn last_resort(&mut self, id: GangId, wake: &mut Wake) -> Option<Plan> {
        if self.gangs.get(&id)?.spec.terms.approach.latitude != Latitude::LastResort || !self.catalog.may_grow() {
            return None;
        }
        let (preemptors, holds) = self.guards(id);
        let view = View { guards: preemptors.into_iter().chain(holds).collect(), ..View::default() };
        Attempt { defers: true, ..self.attempt(id, wake)? }.deferred(&view)
    }

    fn search(
        &mut self,
        id: GangId,
        offer: Offer,
        evictions: Evictions,
        wake: &mut Wake,
    ) -> Option<Result<Plan, Reason>> {
        let (preemptors, mut holds) = self.guards(id);
        let gang = self.gangs.get(&id)?;
        let end = End::of(gang.spec.terms.runtime, Some(self.now));
        holds.retain(|guard| !guard.awaits(id, end));
        let beside = |holds: &[Arc<Guard>]| View {
            guards: preemptors.iter().chain(holds).cloned().collect(),
            ..View::default()
        };
        let guarded = beside(&holds);
        wake.guarded = !guarded.guards.is_empty();
        // Such a gang may evict for a better flavor or a larger size. For the others, victims are listed only at need.
        let is_choosy =
            self.catalog.queue(gang.queue)?.spec.eviction_order != EvictionOrder::Last || gang.demand()?.is_resizable();
        let peaceful = if is_choosy { None } else { Some(self.attempt(id, wake)?.run(&guarded, None)) };
        if matches!(peaceful, Some(Ok(_))) {
            return peaceful;
        }
        let force = if evictions == Evictions::Allowed { self.force(id, &holds, offer, wake) } else { None };
        let outcome = match peaceful {
            Some(failure) if force.is_none() => failure,
            _ => self.attempt(id, wake)?.run(&guarded, force.as_ref()),
        };
        if !wake.guarded || matches!(outcome, Ok(Plan { way: Way::Clear, .. })) {
            return Some(outcome);
        }
        let movable: Vec<_> = holds.iter().map(|guard| Arc::new(guard.of_quota_alone())).collect();
        if !holds.is_empty()
            && let Ok(plan) = self.attempt(id, wake)?.run(&beside(&movable), None)
            && !(is_choosy && outcome.as_ref().is_ok_and(|forced| forced.evicts() && !forced.grants_as(&plan)))
            && self.move_holds_for(id, &plan, &holds)
        {
            return Some(Ok(plan));
        }
        Some(outcome.map_err(|_| self.reason_beside(id, &guarded, force.filter(|_| !holds.is_empty()), wake)))
    }

    /// The victims that a gang might have. `None` if it has none, and may not wait for those that are leaving either.
    pub(super) fn force(&mut self, id: GangId, holds: &[Arc<Guard>], offer: Offer, wake: &mut Wake) -> Option<Force> {
        let gang = self.gangs.get(&id)?;
        let rights = tenants!(self).rights(gang);
        let (reclaims, mut suspects, mut has_hope) = (rights.reclaim != Targets::Nobody, Suspects::default(), false);
        let may_evict = reclaims || rights.within != Targets::Nobody;
        if may_evict || self.reservations.hold_of(id).is_some() {
            suspects = tenants!(self).suspects(&self.cluster, id, gang.demand()?);
            // It keeps what is leaving for itself, rather than evict whoever would start there meanwhile.
            has_hope = !suspects.gangs.is_empty() || (may_evict && tenants!(self).any_are_leaving());
            let root = self.ledger.root(gang.queue);
            wake.hunt = Some(Hunt { root, reclaims, had_hope: has_hope, more_at: suspects.more_at });
        }
        (has_hope || offer == Offer::Leavings)
            .then(|| Force { view: View { moment: self.horizon().soon.clone(), guards: holds.to_vec() }, suspects })
    }

    /// Why a gang that does not fit beside the reservations waits: for them, if it would start or evict without them.
    fn reason_beside(&mut self, id: GangId, guarded: &View, force: Option<Force>, wake: &mut Wake) -> Reason {
        let force = force.map(|force| Force { view: View { guards: Vec::new(), ..force.view }, ..force });
        if let Some(Err(reason)) =
            self.attempt(id, wake).map(|mut attempt| attempt.run(&View::default(), force.as_ref()))
        {
            return reason;
        }
        let (holds, preemptors): (Vec<_>, Vec<_>) = guarded.guards.iter().partition(|guard| guard.awaited.is_some());
        Reason::Reserved {
            preemptors: preemptors.iter().map(|guard| guard.bookings.len() as u32).sum(),
            holders: holds.len() as u32,
            due: holds.iter().filter_map(|guard| guard.awaited.as_ref()?.due()).min(),
        }
    }
}
