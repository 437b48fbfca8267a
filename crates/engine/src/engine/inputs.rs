//! Applies inputs to the model. Nothing is decided here.

use std::sync::Arc;

use super::Engine;
use crate::admit::Plan;
use crate::cluster::{Holder, Kit, SlotRef};
use crate::gang::{Gang, Lessons, State};
use crate::pods::Pod;
use crate::quota::{AccountId, AccountKind};
use crate::run::Run;
use crate::usage::Use;
use crate::{
    Admission, Admissions, Evictions, GangId, GangSpec, Input, Memory, Name, PodId, PodPhase, PodSpec, QueueFault,
    QueueSpec, Reason, Time, WantId,
};

impl Engine {
    /// Takes in one change.
    pub fn apply(&mut self, input: Input, now: Time) {
        self.now = now;
        let Self { cluster, ledger, catalog, .. } = self;
        let mut reconfigured = false;
        match input {
            Input::Node(name, spec) => cluster.set_node(&name, spec),
            Input::Pool(name, spec) => cluster.set_pool(&name, spec),
            Input::Allocation(claim, allocation) => cluster.set_allocation(&claim, allocation),
            Input::Topology(name, spec) => reconfigured = cluster.set_topology(&name, spec),
            Input::Flavor(name, spec) => reconfigured = catalog.set_flavor(&name, spec),
            Input::Supply(supply) => reconfigured = catalog.set_supply(supply),
            Input::Cohort(name, spec) => reconfigured = catalog.set_cohort(cluster, ledger, name, spec),
            Input::Queue(name, spec) => reconfigured = self.set_queue(&name, spec),
            Input::Lane(name, weight) => {
                self.usage.set_lane(&name, weight);
                self.reorder_lines();
            }
            Input::Budget(name, Some(budget)) => _ = self.budgets.insert(name, budget),
            Input::Budget(name, None) => _ = self.budgets.remove(&name),
            Input::Gang(id, Some(spec)) => self.set_gang(id, spec),
            Input::Gang(id, None) => self.remove_gang(id),
            Input::Pod(id, spec) => self.set_pod(id, spec),
            Input::Restore(id, admission) => self.restore(id, admission),
            Input::Recall(memory) => self.recall(memory),
            Input::Stop(id) => self.stop(id),
            Input::Requeue(id) if self.upkeep(id).is_some() => self.enlist(id),
            Input::Requeue(_) => {}
            Input::BindRefused(id) => self.refuse(id),
            Input::ProvisionFailed(id, want) => self.fail_to_provide(id, want),
            Input::Evictions(evictions) => self.set_evictions(evictions),
            Input::Admissions(admissions) => self.set_admissions(admissions),
        }
        if reconfigured {
            self.tidings.reconfigured = true;
            self.feuds.end(|_, _| true);
        }
    }

    fn set_evictions(&mut self, evictions: Evictions) {
        if std::mem::replace(&mut self.evictions, evictions) == evictions {
            return;
        }
        // That wakes every gang that waits.
        self.tidings.reconfigured = true;
        self.untended.extend(&self.needy);
        for id in &self.needy {
            if let Some((since, _)) = self.gangs.get_mut(id).and_then(Gang::run).and_then(|run| run.short.as_mut()) {
                *since = self.now;
            }
        }
    }

    fn set_admissions(&mut self, admissions: Admissions) {
        if std::mem::replace(&mut self.admissions, admissions) == Admissions::Blocked && admissions == Admissions::Open
        {
            self.line.wake_all(self.now);
            self.tidings.stirring = true;
        }
    }

    fn recall(&mut self, memory: Memory) {
        self.tidings.stirring = true;
        match memory {
            Memory::Plan(id, plan) => _ = self.resumed.insert(id, plan),
            Memory::Head(id, since) => _ = self.note_head(id, since.min(self.now)),
            Memory::Starting(id, since) => {
                let Some(gang) = self.gangs.get_mut(&id) else { return };
                gang.lessons.awaits_since = Some(since.min(self.now));
                match gang.run() {
                    Some(run) => run.unstart(),
                    None => _ = self.interrupted.insert(id),
                }
            }
            Memory::Evicted(id, by) => {
                self.recall(Memory::Feud(id, by));
                self.gangs.entry(id).and_modify(|victim| victim.evicted_by = Some(by));
            }
            Memory::Feud(id, by) => {
                self.place_of(id).into_iter().for_each(|place| self.line.single_out(place));
                self.gangs.get(&id).into_iter().for_each(|gang| self.feuds.note(id, gang.account(), by));
            }
            Memory::Stopping(id, since) if self.roster.stopping.get(id).is_some() => {
                self.expect_stop(id, since.min(self.now))
            }
            Memory::Leaving(id, since) if self.pods.leaving.get(id).is_some() => {
                self.expect_exit(id, since.min(self.now))
            }
            Memory::Stopping(..) | Memory::Leaving(..) => {}
            Memory::Consumed(lane, past) => {
                self.usage.restore(&lane, past, self.now);
                self.reorder_lines();
            }
        }
    }

    fn set_queue(&mut self, name: &Name, spec: Option<QueueSpec>) -> bool {
        let id = self.ledger.account(AccountKind::Queue, name);
        let order = |engine: &Self| {
            engine.catalog.queue(id).map(|queue| (queue.spec.line_order, queue.spec.caps.clone())).unwrap_or_default()
        };
        let before = order(self);
        let changed = self.catalog.set_queue(&mut self.cluster, &mut self.ledger, name, spec);
        if order(self) != before {
            self.line.front(id, &self.usage, usize::MAX).into_iter().for_each(|gang| self.enlist(gang));
            self.roster.running().collect::<Vec<_>>().into_iter().for_each(|gang| self.note_running(gang));
            self.count_against_caps(id);
        }
        changed
    }

    fn count_against_caps(&mut self, account: AccountId) {
        let queue = self.catalog.queue(account);
        for Gang { spec, state, .. } in self.gangs.values_mut().filter(|gang| gang.account() == account) {
            if let State::Admitted(run) = state {
                run.recap(&mut self.ledger, queue, &spec.terms.lane);
            }
        }
    }

    fn set_gang(&mut self, id: GangId, spec: GangSpec) {
        let queue = self.catalog.account(&mut self.ledger, spec.queue.as_ref());
        self.usage.enrol(&spec.terms.lane);
        match self.gangs.get_mut(&id) {
            Some(gang) if gang.spec == spec => return,
            Some(gang) => {
                let terms = |GangSpec { priority, terms, .. }: &GangSpec| {
                    (*priority, terms.runtime, terms.min_runtime, terms.exposure, terms.entourage.clone())
                };
                if terms(&gang.spec) != terms(&spec)
                    && (gang.admitted().is_some() || self.reservations.preemptors.contains_key(&id))
                {
                    self.tidings.standing = true;
                }
                if gang.spec.priority != spec.priority {
                    self.tidings.standing |=
                        self.feuds.end(|_, other| self.ledger.root(other) == self.ledger.root(queue));
                }
                gang.spec = spec;
                if std::mem::replace(&mut gang.queue, queue) != queue {
                    self.forget_head(id);
                }
            }
            None => {
                // The state is a placeholder: `enlist` gives the gang its real one.
                let (state, lessons) = (State::Aside(Reason::Queue(QueueFault::Missing)), Lessons::default());
                self.gangs.insert(
                    id,
                    Gang { spec, queue, state, lessons, told: None, waiting_since: self.now, evicted_by: None },
                );
            }
        }
        if self.upkeep(id).is_none() {
            return self.enlist(id);
        }
        if let Some((demand, mut upkeep)) = self.demand(id).zip(self.upkeep(id)) {
            upkeep.update(demand);
            self.roster.file(id, self.gangs.get(&id));
            self.untended.insert(id);
        }
    }

    fn remove_gang(&mut self, id: GangId) {
        // With a gang's end the shares are others, and who was rightly evicted may rightly come back.
        let ended_in = self.gangs.get(&id).and_then(Gang::admitted).map(|run| self.ledger.root(run.account));
        self.tidings.standing |= self.feuds.end(|gang, queue| gang == id || Some(self.ledger.root(queue)) == ended_in);
        self.stop(id);
        self.withdraw(id);
        self.forget_head(id);
        self.gangs.swap_remove(&id);
        self.tidings.stirring = true;
    }

    fn restore(&mut self, id: GangId, admission: Admission) {
        self.withdraw(id);
        let Some(demand) = self.demand(id) else { return };
        let account = self.catalog.account(&mut self.ledger, admission.queue.as_ref());
        let plan = Plan::from_record(&mut self.cluster, &mut self.catalog, &demand, account, &admission);
        let terms = (admission.since.min(self.now), admission.tenure);
        let mut run =
            Run::new(&mut self.ledger, Arc::clone(&demand), admission.queue.clone(), account, plan.sets, terms);
        run.start(self.now);
        run.check_bounds = true;
        run.recap(&mut self.ledger, self.catalog.queue(account), &self.gangs[&id].spec.terms.lane);
        let Some(mut upkeep) = self.start(id, run) else { return };
        for (set, grant) in demand.sets.iter().map(|set| admission.grant(&set.spec.name)).enumerate() {
            let nodes = grant.map_or(&[][..], |grant| &grant.nodes);
            // A bound pod keeps its slot when the set shrinks, so the record may have more than were granted.
            upkeep.run.extend_to(set, nodes.len());
            for (index, name) in (0..upkeep.run.slot_count(set)).zip(nodes) {
                let node = upkeep.cluster.node_id(name);
                upkeep.hold(SlotRef { set, index }, node, None, Kit::Empty);
                upkeep.cluster.suspect(node);
            }
        }
        upkeep.run.moved = false;
        self.credit_orders(id);
        self.note_running(id);
        self.tidings.standing = true;
    }

    /// Has the lane of a gang that started unseen sampled.
    fn note_running(&mut self, id: GangId) {
        if let Some((lane, _)) = self.use_of(id) {
            self.usage.note_start(lane, &Use::new(), self.now);
        }
    }

    fn set_pod(&mut self, id: PodId, spec: Option<PodSpec>) {
        let old = self.pods.get(id);
        if old.map(|pod| &pod.spec) == spec.as_ref() {
            return;
        }
        let claimed_node =
            old.and_then(|pod| pod.claim).map(|claim| &self.cluster.node(self.cluster.claim(claim).node).name);
        let (stays_put, keeps_seat) = match (old, &spec) {
            (Some(old), Some(new)) => {
                let stays_put = match &new.phase {
                    PodPhase::Pending => old.spec.phase == PodPhase::Pending,
                    PodPhase::Bound(node) | PodPhase::Leaving(node) => claimed_node == Some(node),
                };
                (stays_put, stays_put && old.spec.member == new.member && !matches!(new.phase, PodPhase::Leaving(_)))
            }
            _ => (false, false),
        };
        let is_leaving = |spec: &PodSpec| matches!(spec.phase, PodPhase::Leaving(_));
        let begins_to_leave = spec.as_ref().is_some_and(is_leaving) && !old.is_some_and(|old| is_leaving(&old.spec));
        let has_new_gang = old.map(|old| &old.spec.member) != spec.as_ref().map(|spec| &spec.member);
        let old = self.pods.remove(id);
        if spec.is_none() {
            self.pods.leaving.set(id, None);
        }
        let (mut claim, mut seat) = old.as_ref().map_or((None, None), |pod| (pod.claim, pod.seat));
        let gang = old.as_ref().and_then(Pod::gang);
        if !keeps_seat && let Some((at, mut upkeep)) = seat.take().zip(gang.and_then(|gang| self.upkeep(gang))) {
            upkeep.unseat(at, claim.take_if(|_| !stays_put));
            self.untended.extend(gang);
        }
        if gang.and_then(|gang| self.upkeep(gang)).is_some_and(|upkeep| upkeep.run.lodgers.any()) {
            self.untended.extend(gang);
        }
        if let Some(claim) = claim.take_if(|_| !stays_put) {
            self.cluster.remove_claim(claim);
        }
        let Some(spec) = spec else { return };
        let shape = match &old {
            Some(old) if old.spec.shape == spec.shape => old.shape.clone(),
            _ => self.cluster.shape(spec.shape.clone()),
        };
        let is_shed = old.as_ref().is_some_and(|old| old.is_shed);
        let waiting = old.filter(|_| spec.phase == PodPhase::Pending);
        let (misfits, refusals, order, awaits_since) =
            waiting.map(|it| (it.misfits, it.refusals, it.order, it.awaits_since)).unwrap_or_default();
        let gang = spec.member.as_ref().map(|member| member.gang).filter(|_| has_new_gang);
        self.enter_pod(
            id,
            Pod { spec, shape, claim, seat, misfits, refusals, is_shed, order, awaits_since, is_verified: false },
        );
        if !keeps_seat {
            self.pods.set_order(id, None);
        }
        if begins_to_leave {
            self.expect_exit(id, self.now);
        } else if let Some(deadline) = gang.and_then(|gang| self.roster.stopping.get(gang)) {
            self.pods.leaving.set(id, Some(deadline));
        }
        // A pod that something else placed has joined a gang, with which it may now be evicted.
        self.tidings.standing |= gang.is_some() && claim.is_some();
    }

    /// Adds a pod, with the claim and seat that it keeps from its earlier self.
    fn enter_pod(&mut self, id: PodId, mut pod: Pod) {
        let holder = if matches!(pod.spec.phase, PodPhase::Leaving(_)) { Holder::Leaver } else { Holder::Pod(id) };
        match (pod.claim, &pod.spec.phase) {
            (Some(claim), _) => {
                if !Arc::ptr_eq(&self.cluster.claim(claim).shape, &pod.shape) {
                    self.cluster.suspect(self.cluster.claim(claim).node);
                }
                self.cluster.convert_claim(claim, pod.shape.clone(), holder);
            }
            (None, PodPhase::Bound(node) | PodPhase::Leaving(node)) => {
                let node = self.cluster.node_id(node);
                pod.claim = Some(self.cluster.add_claim(node, pod.shape.clone(), holder));
                self.cluster.suspect(node);
            }
            (None, PodPhase::Pending) => {}
        }
        pod.claim.into_iter().for_each(|claim| self.cluster.equip(claim, pod.records()));
        if !pod.fills_a_slot() {
            self.untended.extend(pod.gang());
        }
        self.pods.insert(id, pod);
    }

    fn fail_to_provide(&mut self, id: PodId, want: WantId) {
        let gang = self.pods.get(id).filter(|pod| pod.order.is_some()).and_then(Pod::gang);
        gang.and_then(|gang| self.upkeep(gang))
            .into_iter()
            .for_each(|mut upkeep| upkeep.try_again(id, Some(want.clone())));
        self.untended.extend(gang);
    }

    fn refuse(&mut self, id: PodId) {
        let Some(pod) = self.pods.get(id).filter(|pod| pod.spec.phase == PodPhase::Pending) else { return };
        let (gang, seat, claim) = (pod.gang(), pod.seat, pod.claim);
        if let Some((at, mut upkeep)) = seat.zip(gang.and_then(|gang| self.upkeep(gang))) {
            upkeep.refuse(id, at);
        } else if let Some(claim) = claim {
            let upkeep = gang.and_then(|gang| self.upkeep(gang));
            upkeep.filter(|upkeep| upkeep.run.lodgers.include(id)).map(|mut upkeep| upkeep.count_refusal(id, None));
            self.pods[id].claim = None;
            self.cluster.remove_claim(claim);
        }
        self.untended.extend(gang);
    }
}
