//! One look at an admitted gang: seat its pods, mend its slots, then bind, wait or give up.

use std::sync::Arc;
use std::time::Duration;

use super::{Room, Run, Slot, Stage};
use crate::cluster::{ClaimId, Cluster, Holder, Kit, NodeId, Shape, SlotRef};
use crate::future::View;
use crate::gang::Lessons;
use crate::pods::{Pods, Refusals};
use crate::quota::Ledger;
use crate::{Approach, Evictions, Failure, GangId, Mode, Name, PodId, PodPhase, Rejection, Time, WantId};

/// A real pod can upset a new plan twice before it is planned for exactly.
const ROUNDS: usize = 4;
/// A bind is tried this often on one node before another is sought.
const TRIES_ON_A_NODE: u32 = 2;
/// A gang with no pod bound gives up its room after this many refusals of one pod, which take about six seconds.
const TRIES_WITH_NOTHING_BOUND: u32 = 6;
pub(super) const FIRST_RETRY: Duration = Duration::from_millis(200);
const SLOWEST_RETRY: Duration = Duration::from_secs(5);

/// An admitted gang, with everything that tending it touches.
pub struct Upkeep<'a> {
    pub id: GangId,
    pub run: &'a mut Run,
    pub approach: &'a Approach,
    pub lessons: &'a mut Lessons,
    pub cluster: &'a mut Cluster,
    pub ledger: &'a mut Ledger,
    pub pods: &'a mut Pods,
    /// The reservations that new slots must leave room for.
    pub view: View,
    pub steps: &'a mut u64,
    pub evictions: Evictions,
    pub now: Time,
}

/// What came of tending a gang that goes on.
#[derive(Default)]
pub struct Progress {
    pub binds: Vec<(PodId, Name)>,
    /// When it must be tended again, if nothing else happens.
    pub alarm: Option<Time>,
}

impl Progress {
    pub(super) fn wake_by(&mut self, time: Time) {
        self.alarm = Some(self.alarm.map_or(time, |earlier| earlier.min(time)));
    }
}

impl Upkeep<'_> {
    pub fn tend(&mut self) -> Result<Progress, Failure> {
        if self.run.stage == Stage::Stopping || self.run.demand.mode == Mode::Quota {
            return Ok(Progress::default());
        }
        self.seat_pods();
        self.trim();
        if self.run.check_bounds {
            self.run.check_bounds = self.drop_strays();
        }
        if self.evictions == Evictions::Allowed {
            self.check_refusals()?;
        }
        let mut cause = self.mend();
        for _ in 0..ROUNDS {
            if !self.run.standing().is_some_and(|standing| self.shed(&standing)) {
                break;
            }
            // A pod whose slot is shed takes a free one and may not fit that either, which must be known before any bind.
            self.seat_pods();
            cause = self.mend();
        }
        match (self.run.standing(), cause) {
            (Some(standing), _) => {
                self.run.moved |= self.run.short.take().is_some();
                (self.run.gathering, self.lessons.awaits_since) = (None, None);
                self.shed(&standing);
                self.bind(&standing)
            }
            (None, cause) => {
                self.cancel_orders();
                let retry = Progress { binds: Vec::new(), alarm: Some(self.now + FIRST_RETRY) };
                cause.map_or(Ok(retry), |cause| self.fall_short(cause))
            }
        }
    }

    /// Checks the pods against their slots, and repairs those that are missing. Returns why that failed, if it did.
    fn mend(&mut self) -> Option<Rejection> {
        let mut cause = None;
        self.verify_pods();
        for _ in 0..ROUNDS {
            if self.run.missing() == 0 || cause.is_some() {
                break;
            }
            cause = self.repair().err();
            self.verify_pods();
        }
        cause
    }

    fn fall_short(&mut self, cause: Rejection) -> Result<Progress, Failure> {
        let since = self.run.short.as_ref().map_or(self.now, |(since, _)| *since);
        if self.may_gather() {
            let since = self.lessons.awaits_since.take().unwrap_or(since);
            let alarm = self.gather(since)?;
            self.run.short = Some((since, cause));
            return Ok(Progress { binds: Vec::new(), alarm });
        }
        self.run.gathering = None;
        let deadline = (self.evictions == Evictions::Allowed).then(|| since + self.cluster.policy().repair_grace);
        if deadline.is_some_and(|deadline| self.run.stage == Stage::Starting || deadline <= self.now) {
            self.learn_from_misfits();
            return Err(Failure::Short { missing: self.run.missing(), cause: Box::new(cause) });
        }
        self.run.short = Some((since, cause));
        Ok(Progress { binds: Vec::new(), alarm: deadline })
    }

    fn bind(&mut self, standing: &[bool]) -> Result<Progress, Failure> {
        let mut progress = Progress::default();
        let unready = self.provide(standing, &mut progress)?;
        // A gang starts only once all the pods that it has so far can.
        if !unready.is_empty() && !self.run.slots().any(|(_, slot)| matches!(slot.room, Room::Filled(_))) {
            return Ok(progress);
        }
        for id in self.pods.restless(self.id) {
            let pod = &self.pods[id];
            let Some((at, Room::Held(claim))) = pod.seat.map(|at| (at, self.run.slot(at).room)) else { continue };
            if !self.must_rest(id, &mut progress) && standing[at.set] && unready.binary_search(&id).is_err() {
                self.cluster.convert_claim(claim, pod.shape.clone(), Holder::Pod(id));
                self.hand_over(id, claim);
                progress.binds.push((id, self.cluster.node(self.cluster.claim(claim).node).name.clone()));
                self.pods.settle(id);
                self.put(at, Slot { room: Room::Filled(claim), pod: Some(id) });
                self.run.start(self.now);
            }
        }
        self.bind_lodgers(&mut progress)?;
        Ok(progress)
    }

    /// Makes a claim that of a pod whose bind is decided. Its items are on record by now.
    pub(super) fn hand_over(&mut self, id: PodId, claim: ClaimId) {
        self.cluster.equip(claim, self.pods[id].records());
        let pod = &mut self.pods[id];
        (pod.claim, pod.order, pod.awaits_since) = (Some(claim), None, None);
    }

    /// Whether a pod's last bind was refused too lately to try again.
    pub(super) fn must_rest(&self, id: PodId, progress: &mut Progress) -> bool {
        let Some(refusals) = self.pods[id].refusals.as_ref().filter(|refusals| refusals.retry_at > self.now) else {
            return false;
        };
        let deadline = Some(refusals.since + self.cluster.policy().repair_grace).filter(|time| *time > self.now);
        deadline.into_iter().chain([refusals.retry_at]).for_each(|time| progress.wake_by(time));
        true
    }

    /// Returns how often a pod's bind, or what it needs first, has been refused.
    pub fn count_refusal(&mut self, id: PodId, want: Option<WantId>) -> u32 {
        let pod = &mut self.pods[id];
        let (count, since) = pod.refusals.as_ref().map_or((1, self.now), |earlier| (earlier.count + 1, earlier.since));
        let pause = (FIRST_RETRY * (1 << (count - 1).min(16))).min(SLOWEST_RETRY);
        pod.refusals = Some(Refusals { want, count, since, retry_at: self.now + pause });
        count
    }

    /// Takes back a bind. The slot keeps its room for another try, and is moved if the node keeps refusing.
    pub fn refuse(&mut self, id: PodId, at: SlotRef) {
        let Room::Filled(claim) = self.run.slot(at).room else { return };
        let pod = &mut self.pods[id];
        (pod.claim, pod.is_verified) = (None, false);
        self.cluster.convert_claim(claim, pod.shape.clone(), Holder::Slot(self.id, at));
        self.pods.unsettle(id);
        self.put(at, Slot { room: Room::Held(claim), pod: Some(id) });
        self.cluster.equip(claim, Kit::Empty);
        self.cluster.suspect(self.cluster.claim(claim).node);
        self.try_again(id, None);
    }

    /// Counts a failure against a pod that waits. Its slot is moved if the node keeps failing.
    pub fn try_again(&mut self, id: PodId, want: Option<WantId>) {
        let count = self.count_refusal(id, want);
        self.pods.set_order(id, None);
        let held = self.pods[id].seat.and_then(|at| Some((at, self.run.slot(at).room.claim()?)));
        if let Some((at, claim)) = held.filter(|_| count >= TRIES_ON_A_NODE) {
            let node = self.cluster.claim(claim).node;
            if !self.lessons.avoid.contains(&node) {
                self.lessons.avoid.push(node);
            }
            self.vacate(at, Room::Missing);
        }
    }

    fn check_refusals(&mut self) -> Result<(), Failure> {
        let refusals =
            self.pods.restless(self.id).into_iter().filter_map(|id| Some((id, self.pods[id].refusals.as_ref()?)));
        let Some((pod, worst)) = refusals.max_by_key(|(_, refusals)| refusals.count) else { return Ok(()) };
        let is_bound = |slot: Slot| slot.pod.is_some_and(|pod| self.pods[pod].spec.phase != PodPhase::Pending);
        let overdue = worst.count > TRIES_ON_A_NODE && worst.since + self.cluster.policy().repair_grace <= self.now;
        if overdue || (worst.count >= TRIES_WITH_NOTHING_BOUND && !self.run.slots().any(|(_, slot)| is_bound(slot))) {
            let attempts = worst.count;
            return Err(worst.want.clone().map_or(Failure::BindRefused { attempts }, |want| Failure::Unprovided {
                pod,
                want,
                attempts,
            }));
        }
        Ok(())
    }

    /// Gives up every slot. Bound pods keep their room, and the gang its quota.
    pub fn stop(&mut self) {
        if let Stage::Running { since } = self.run.stage {
            self.lessons.note_run(self.now.since(since), self.cluster.policy().repair_grace);
        }
        for (at, slot) in self.run.slots().collect::<Vec<_>>() {
            if let Some(id) = slot.pod {
                let pod = &mut self.pods[id];
                (pod.refusals, pod.misfits, pod.awaits_since) = (None, 0, None);
            }
            self.vacate(at, Room::Unused);
        }
        self.cancel_orders();
        (self.run.lodgers, self.run.gathering) = Default::default();
        self.run.set_orders(self.ledger, None);
        (self.run.stage, self.run.short, self.run.wake, self.run.moved) = (Stage::Stopping, None, None, false);
    }

    pub(super) fn put(&mut self, at: SlotRef, slot: Slot) {
        let slots = &mut self.run.sets[at.set].slots;
        slots.set(at.index, slot);
        if let Some(claim) = slot.room.claim() {
            self.run.moved |= slots.record(at.index, &self.cluster.node(self.cluster.claim(claim).node).name);
        }
    }

    /// Keeps room on a node for a slot that has none.
    pub fn hold(&mut self, at: SlotRef, node: NodeId, shape: Option<Arc<Shape>>, kit: Kit) {
        let shape = shape.unwrap_or_else(|| self.run.sets[at.set].stand_in.clone());
        let claim = self.cluster.add_claim(node, shape, Holder::Slot(self.id, at));
        self.cluster.equip(claim, kit);
        self.put(at, Slot { room: Room::Held(claim), pod: self.run.slot(at).pod });
    }

    /// Takes a slot's room away, leaving it `Missing` or `Unused`. Only a pod that is not bound stays in a missing one.
    pub fn vacate(&mut self, at: SlotRef, room: Room) {
        let old = self.run.slot(at);
        if let Room::Held(claim) = old.room {
            self.cluster.remove_claim(claim);
        }
        if let Some(pod) = old.pod {
            self.pods.set_order(pod, None);
            self.pods[pod].is_verified = false;
        }
        let stays = room == Room::Missing && !matches!(old.room, Room::Filled(_));
        if let Some(pod) = old.pod.filter(|_| !stays) {
            self.pods.unseat(pod);
        }
        self.put(at, Slot { room, pod: old.pod.filter(|_| stays) });
    }
}
