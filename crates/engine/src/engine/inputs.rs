//! Applies inputs to the model. Nothing is decided here.

use std::sync::Arc;

use super::Engine;
use crate::admit::SetPlan;
use crate::cluster::{Holder, SlotRef};
use crate::demand::Demand;
use crate::gang::{Gang, Lessons, State};
use crate::pods::Pod;
use crate::run::{Run, Stage};
use crate::{Admission, GangId, GangSpec, Grant, Input, PodId, PodPhase, PodSpec, QueueFault, Reason, Time};

impl Engine {
    /// Takes in one change.
    pub fn apply(&mut self, input: Input, now: Time) {
        self.now = now;
        let Self { cluster, ledger, catalog, reconfigured, .. } = self;
        match input {
            Input::Node(name, spec) => cluster.set_node(&name, spec),
            Input::Topology(name, spec) => *reconfigured |= cluster.set_topology(&name, spec),
            Input::Flavor(name, spec) => *reconfigured |= catalog.set_flavor(&name, spec),
            Input::Cohort(name, spec) => *reconfigured |= catalog.set_cohort(cluster, ledger, name, spec),
            Input::Queue(name, spec) => *reconfigured |= catalog.set_queue(cluster, ledger, &name, spec),
            Input::Gang(id, Some(spec)) => self.set_gang(id, spec),
            Input::Gang(id, None) => {
                self.withdraw(id);
                self.gangs.remove(&id);
            }
            Input::Pod(id, spec) => self.set_pod(id, spec),
            Input::Restore(id, admission) => self.restore(id, admission),
            Input::Stop(id) => self.stop(id),
            Input::Requeue(id) if self.upkeep(id).is_some() => self.enlist(id),
            Input::Requeue(_) => {}
            Input::BindRefused(id) => self.refuse(id),
        }
    }

    fn set_gang(&mut self, id: GangId, spec: GangSpec) {
        match self.gangs.get_mut(&id) {
            Some(gang) if gang.spec == spec => return,
            Some(gang) => gang.spec = spec,
            None => {
                // The state is a placeholder: `enlist` gives the gang its real one.
                let state = State::Aside(Reason::Queue(QueueFault::Missing));
                self.gangs.insert(id, Gang { spec, state, lessons: Lessons::default(), told: None });
            }
        }
        if self.upkeep(id).is_none() {
            return self.enlist(id);
        }
        if let Some((demand, upkeep)) = self.demand(id).zip(self.upkeep(id)) {
            upkeep.run.update(upkeep.ledger, demand);
            self.untended.insert(id);
        }
    }

    fn restore(&mut self, id: GangId, admission: Admission) {
        self.withdraw(id);
        let Some(demand) = self.demand(id) else { return };
        let grants = demand.sets.iter().map(|set| admission.pod_sets.iter().find(|grant| grant.name == set.spec.name));
        let grants: Vec<Option<&Grant>> = grants.collect();
        let plans = self.plans_of(&demand, &grants);
        let account = self.catalog.account(&mut self.ledger, admission.queue.as_ref());
        let mut run = Run::new(&mut self.ledger, Arc::clone(&demand), admission.queue.clone(), account, plans);
        (run.stage, run.check_bounds) = (Stage::Running, true);
        let Some(mut upkeep) = self.start(id, run) else { return };
        for (set, grant) in grants.iter().enumerate() {
            for (index, name) in (0..upkeep.run.slot_count(set)).zip(grant.iter().flat_map(|grant| &grant.nodes)) {
                let node = upkeep.cluster.node_id(name);
                upkeep.hold(SlotRef { set, index }, node, None);
                upkeep.cluster.suspect(node);
            }
        }
        upkeep.run.moved = false;
    }

    /// The pod sets of a unit get one site, as they did when they were admitted.
    fn plans_of(&mut self, demand: &Demand, grants: &[Option<&Grant>]) -> Vec<SetPlan> {
        let Self { catalog, cluster, .. } = self;
        let mut plans = Vec::new();
        for grants in demand.units.iter().map(|unit| &grants[unit.sets.clone()]) {
            let charges = grants.iter().flatten().flat_map(|grant| &grant.charges);
            let flavors: Vec<_> = charges.map(|charge| catalog.flavor_id(&charge.flavor)).collect();
            let site = catalog.site(cluster, &flavors);
            for grant in grants {
                let charges = grant.iter().flat_map(|grant| &grant.charges).map(|charge| {
                    ((catalog.flavor_id(&charge.flavor), cluster.resource(&charge.resource)), charge.per_pod.max(0))
                });
                let count = grant.map_or(0, |grant| grant.count);
                plans.push(SetPlan { count, charges: charges.collect(), site: site.clone() });
            }
        }
        plans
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
        let old = self.pods.remove(id);
        let (mut claim, mut seat) = old.as_ref().map_or((None, None), |pod| (pod.claim, pod.seat));
        let gang = old.as_ref().and_then(Pod::gang);
        if !keeps_seat && let Some((at, mut upkeep)) = seat.take().zip(gang.and_then(|gang| self.upkeep(gang))) {
            upkeep.unseat(at, claim.take_if(|_| !stays_put));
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
        let (misfits, refusals) =
            old.filter(|_| spec.phase == PodPhase::Pending).map_or((0, None), |pod| (pod.misfits, pod.refusals));
        self.enter_pod(id, Pod { spec, shape, claim, seat, misfits, refusals });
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
        if !pod.fills_a_slot() {
            self.untended.extend(pod.gang());
        }
        self.pods.insert(id, pod);
    }

    fn refuse(&mut self, id: PodId) {
        let Some(pod) = self.pods.get(id).filter(|pod| pod.spec.phase == PodPhase::Pending) else { return };
        let (gang, seat, claim) = (pod.gang(), pod.seat, pod.claim);
        if let Some((at, mut upkeep)) = seat.zip(gang.and_then(|gang| self.upkeep(gang))) {
            upkeep.refuse(id, at);
        } else if let Some(claim) = claim {
            self.pods[id].claim = None;
            self.cluster.remove_claim(claim);
        }
        self.untended.extend(gang);
    }
}
