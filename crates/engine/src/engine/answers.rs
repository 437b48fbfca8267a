//! What the engine has decided, for whoever writes it down.

use std::collections::BTreeMap;

use super::Engine;
use crate::future::Reservation;
use crate::gang::State;
use crate::quota::AccountKind;
use crate::run::Gathering;
use crate::{
    Consumption, Evictions, GangId, Mode, PodId, Provision, Purpose, QueueFault, Reason, ReservationView, SlotView,
    Time, Total, Work,
};

impl Engine {
    /// Why a gang, or part of it, waits, as of the last [`decide`](Self::decide).
    pub fn reason(&self, id: GangId) -> Option<Reason> {
        match &self.gangs.get(&id)?.state {
            State::Aside(reason) => Some(reason.clone()),
            State::Waiting { place, .. } => match self.catalog.open_queue(place.queue) {
                Ok(open) => self.line.reason(*place, open.spec.strategy, &self.usage),
                Err(fault) => Some(Reason::Queue(fault)),
            },
            State::Preempting { victims, .. } => Some(Reason::Preempting { victims: *victims }),
            State::Admitted(run) => run.short.as_ref().map(|(since, cause)| {
                let (missing, cause) = (run.missing(), Box::new(cause.clone()));
                match (run.gathering, self.evictions) {
                    (Some(Gathering { deadline }), _) => {
                        Reason::AwaitingNodes { missing, since: *since, deadline, cause }
                    }
                    (None, Evictions::Allowed) => {
                        Reason::Repairing { missing, deadline: *since + self.cluster.policy().repair_grace, cause }
                    }
                    (None, Evictions::Stopped) => Reason::Stranded { missing, cause },
                }
            }),
        }
    }

    /// Those that have evicted a gang, and that it may therefore not evict. Record them with each of its evictions.
    pub fn evictors(&self, id: GangId) -> impl Iterator<Item = GangId> {
        self.feuds.evictors(id)
    }

    /// The gangs whose evictors have changed by anything but an eviction since the last call. Record those again.
    pub fn take_revised_evictors(&mut self) -> impl Iterator<Item = GangId> + use<> {
        std::mem::take(&mut self.feuds.revised).into_iter()
    }

    /// Every gang, as it was last told.
    pub fn gangs(&self) -> BTreeMap<GangId, &crate::GangSpec> {
        self.gangs.iter().map(|(id, gang)| (*id, &gang.spec)).collect()
    }

    /// The slots of an admitted gang that have room, which a [`Decision::Amend`] tells only while it is whole.
    pub fn slots(&self, id: GangId) -> Vec<SlotView> {
        match self.gangs.get(&id).map(|gang| &gang.state) {
            Some(State::Admitted(run)) => run.views(&self.cluster),
            _ => Vec::new(),
        }
    }

    /// What the claims of a pod that has a slot are to be given, and since when they have lacked any of it.
    pub fn provision(&self, pod: PodId) -> Option<(&Provision, Option<Time>)> {
        self.pods.get(pod).and_then(|pod| Some((pod.order.as_deref()?, pod.awaits_since)))
    }

    /// The pods of a gang that are on no node.
    pub fn unbound_pods(&self, id: GangId) -> Vec<PodId> {
        self.pods
            .restless(id)
            .into_iter()
            .filter(|pod| self.pods[*pod].spec.phase == crate::PodPhase::Pending)
            .collect()
    }

    /// Who places the pods of an admitted gang. That is not as its spec says if it was handed over.
    pub fn mode(&self, id: GangId) -> Option<Mode> {
        Some(self.gangs.get(&id)?.admitted()?.demand.mode)
    }

    /// Why a queue admits nothing, as of the last [`decide`](Self::decide).
    pub fn queue_fault(&self, queue: &str) -> Option<QueueFault> {
        let account = self.ledger.find(AccountKind::Queue, queue).ok_or(QueueFault::Missing);
        account.and_then(|account| self.catalog.open_queue(account)).err()
    }

    /// What is kept for waiting gangs, as of the last [`decide`](Self::decide). Each is planned around those before it.
    pub fn reservations(&self) -> Vec<ReservationView> {
        let view = |reservation: &Reservation, purpose| {
            let gang = reservation.booking.gang;
            Some(ReservationView { gang, plan: self.record_of(gang, &reservation.plan)?, purpose })
        };
        let preemptors = self.reservations.preemptors.values().filter_map(|each| view(each, Purpose::Preemption));
        let holds = self
            .reservations
            .holds
            .iter()
            .filter_map(|hold| view(&hold.reservation, Purpose::Hold(hold.awaited.clone())));
        preemptors.chain(holds).collect()
    }

    /// The accelerators that are free now, and that a hold counts on.
    pub fn idle_under_holds(&self) -> Total {
        let mut held: BTreeMap<_, Total> = BTreeMap::new();
        for (node, shape, _) in self.reservations.holds.iter().flat_map(|hold| &hold.reservation.booking.pods) {
            for (resource, amount) in shape.request.iter().filter(|(each, _)| self.cluster.is_accelerator(*each)) {
                *held.entry((*node, *resource)).or_default() += Total::from(*amount);
            }
        }
        held.into_iter().map(|((node, resource), held)| self.cluster.free(node, resource).clamp(0, held)).sum()
    }

    /// Whether a pod's node is overdrawn in something that the pod needs, as when another scheduler has put a pod there
    /// since its bind was decided.
    pub fn is_crowded_out(&self, pod: PodId) -> bool {
        let claim = self.pods.get(pod).and_then(|pod| pod.claim).map(|claim| self.cluster.claim(claim));
        claim.is_some_and(|claim| claim.shape.request.iter().any(|(each, _)| self.cluster.free(claim.node, *each) < 0))
    }

    /// Whether a gang that was admitted by this time still runs.
    pub fn runs_any_from(&self, time: Time) -> bool {
        self.roster.running().any(|id| self.gangs[&id].admitted().is_some_and(|run| run.since <= time))
    }

    /// What a queue borrows, in thousandths of what it could and divided by its weight, as of the last
    /// [`decide`](Self::decide).
    pub fn queue_share(&self, queue: &str) -> i64 {
        self.share(AccountKind::Queue, queue)
    }

    /// The same of a cohort.
    pub fn cohort_share(&self, cohort: &str) -> i64 {
        self.share(AccountKind::Cohort, cohort)
    }

    fn share(&self, kind: AccountKind, name: &str) -> i64 {
        self.ledger.find(kind, name).map_or(0, |account| self.ledger.books().share(account).rounded())
    }

    /// The past usage of a lane, if that is measured and it has had any.
    pub fn consumption(&self, lane: &str) -> Option<Consumption> {
        self.usage.consumption(lane)
    }

    /// The work done since the engine was made.
    pub fn work(&self) -> Work {
        Work { steps: self.work.steps + self.cluster.upkeep, ..self.work }
    }
}
