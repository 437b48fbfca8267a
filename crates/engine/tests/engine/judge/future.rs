//! What the facts will be once some gangs and pods have gone, and whether each reservation is sound then.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_engine::*;

use super::filters::Scene;
use super::quota::Books;
use super::reasons::Wait;
use super::{Cycle, Promise, Verdict, as_granted, ensure};
use crate::harness::{Facts, GangFacts, pod_sets};

pub struct Future {
    pub facts: Facts,
    /// Only the slots are kept current.
    pub cycle: Cycle,
}

impl Future {
    pub fn now(facts: &Facts, cycle: &Cycle) -> Self {
        let (now, slots, reasons) = (cycle.now, cycle.slots.clone(), BTreeMap::new());
        let (decisions, reservations, next_wake) = Default::default();
        Self {
            facts: facts.clone(),
            cycle: Cycle { now, decisions, slots, reasons, reservations, next_wake, is_after_a_restart: false },
        }
    }

    /// Without all that has been told to go and is not yet overdue, but for one gang.
    pub fn without_the_punctual(mut self, spared: Option<GangId>) -> Self {
        let facts = self.facts.clone();
        let is_punctual = |since: &Time| facts.now < *since + facts.policy.victim_deadline;
        let stops = |id: &GangId| {
            Some(*id) != spared
                && facts.gangs.get(id).is_some_and(|gang| gang.stopping_since.as_ref().is_some_and(is_punctual))
        };
        self.facts.pods.retain(|id, pod| match facts.leaving_since.get(id) {
            Some(since) => !is_punctual(since),
            // A pod that was shed has a deadline of its own, which may have passed.
            None => facts.shed.contains(id) || !pod.member.as_ref().is_some_and(|member| stops(&member.gang)),
        });
        facts.gangs.keys().filter(|id| stops(id)).for_each(|id| self.refund(*id));
        self
    }

    /// Without all that could be on its way out.
    fn without_any_leaver(mut self) -> Self {
        let facts = self.facts.clone();
        let runs = |member: &Membership| facts.gangs.get(&member.gang).is_some_and(GangFacts::is_running);
        self.facts.pods.retain(|id, pod| {
            !facts.leaving_since.contains_key(id) && !facts.shed.contains(id) && pod.member.iter().all(runs)
        });
        facts.gangs.iter().filter(|(_, gang)| gang.stopping).for_each(|(id, _)| self.refund(*id));
        self
    }

    fn refund(&mut self, id: GangId) {
        self.facts.gangs.entry(id).and_modify(|gang| (gang.admission, gang.sizes) = Default::default());
        self.cycle.slots.remove(&id);
    }

    /// Takes away a gang's quota, slots and pods, apart from those that have left it.
    pub fn end(&mut self, id: GangId) {
        let Facts { pods, shed, .. } = &mut self.facts;
        let has_left = |id: &PodId, pod: &PodSpec| shed.contains(id) || matches!(pod.phase, PodPhase::Leaving(_));
        pods.retain(|pod_id, pod| has_left(pod_id, pod) || pod.member.as_ref().is_none_or(|member| member.gang != id));
        self.refund(id);
    }

    /// Gives a waiting gang what is reserved for it.
    pub fn start(&mut self, ReservationView { gang: id, plan, .. }: &ReservationView) {
        let Some(gang) = self.facts.gangs.get_mut(id) else { return };
        gang.hold(plan);
        let slots = pod_sets(&gang.spec.root).into_iter().zip(&plan.pod_sets).flat_map(|(set, grant)| {
            // It is planned for the most that its pods have been seen to ask.
            let request = set.shape.request.max(gang.largest.get(&set.name).unwrap_or(&set.shape.request));
            let shape = std::sync::Arc::new(PodShape { request, ..PodShape::clone(&set.shape) });
            (0..).zip(&grant.nodes).map(move |(index, node)| SlotView {
                pod_set: set.name.clone(),
                index,
                node: node.clone(),
                shape: shape.clone(),
                pod: None,
            })
        });
        self.cycle.slots.insert(*id, slots.collect());
    }

    /// Asks something about a gang that waits in this future.
    pub fn ask<T>(&self, id: GangId, question: impl FnOnce(&Wait) -> T) -> T {
        question(&Wait::new(&self.facts, &self.cycle, &Scene::with_slots(&self.facts, &self.cycle), id))
    }

    /// Whether a plan has its quota, and room on each of its nodes.
    fn can_start(&self, ReservationView { gang: id, plan, .. }: &ReservationView) -> bool {
        let mut gang = self.facts.gangs[id].clone();
        gang.hold(plan);
        let mut needs: BTreeMap<(&Name, &Name), Total> = BTreeMap::new();
        let mut scene = Scene::with_slots(&self.facts, &self.cycle);
        for (set, grant) in pod_sets(&gang.spec.root).into_iter().zip(&plan.pod_sets) {
            for charge in &grant.charges {
                *needs.entry((&charge.flavor, &charge.resource)).or_default() +=
                    Total::from(charge.per_pod) * Total::from(grant.count);
            }
            let nodes: Vec<usize> = grant.nodes.iter().filter_map(|node| scene.index_of(node)).collect();
            if gang.spec.mode == Mode::Nodes && nodes.len() != grant.count as usize {
                return false;
            }
            for node in nodes {
                let suits = scene.suits(&as_granted(&self.facts, &gang, &set.name, &set.shape), node);
                if !(suits && scene.has_room(&set.shape, node) && scene.keeps_apart(&set.shape, node)) {
                    return false;
                }
                scene.residents.push(super::Resident { node, shape: &set.shape, leaving: false });
            }
        }
        let available = |queue, (flavor, resource)| Books { facts: &self.facts, flavor, resource }.available(queue);
        plan.queue
            .iter()
            .all(|queue| needs.iter().all(|(currency, need)| *need == 0 || *need <= available(queue, *currency)))
    }

    /// Starts a plan with its pods as they are written.
    fn start_as_written(&mut self, reservation: &ReservationView) {
        self.facts.gangs.entry(reservation.gang).and_modify(|gang| gang.largest.clear());
        self.start(reservation);
    }
}

/// Whether a running or reserved gang is one that a hold waits for. `due` is when it starts, if it has not.
fn is_awaited(gang: &GangFacts, id: GangId, start: Option<Time>, awaited: &Awaited) -> bool {
    let promised = gang.admission.as_ref().map_or(Tenure::Ordinary, |admission| admission.tenure);
    let runtime = match promised {
        Tenure::Backfill { until } => Runtime::Expected(until.since(start.unwrap_or(until))),
        Tenure::Ordinary => gang.spec.terms.runtime,
    };
    match (awaited, runtime) {
        (Awaited::Gangs(gangs), runtime) => gangs.contains(&id) && runtime != Runtime::Endless,
        (Awaited::EndingBy(due), Runtime::Expected(span)) => start.is_some_and(|start| start + span <= *due),
        (Awaited::EndingBy(_), _) => false,
    }
}

/// Each preemptor's plan is sound once all leavers have gone, and each hold's once those that it waits for have too.
pub fn check_reservations(facts: &Facts, cycle: &Cycle) -> Verdict {
    let mut earlier: Vec<(&ReservationView, Option<Time>)> = Vec::new();
    for reservation in &cycle.reservations {
        let (id, mut future) = (reservation.gang, Future::now(facts, cycle).without_any_leaver());
        ensure!(facts.gangs[&id].admission.is_none(), NoWastedEviction, "{id:?} is admitted, and has a reservation");
        let Purpose::Hold(awaited) = &reservation.purpose else {
            earlier.iter().for_each(|(other, _)| future.start_as_written(other));
            ensure!(future.can_start(reservation), NoWastedEviction, "there will be no room for {reservation:?}");
            let recorded = facts.gangs[&id].plan.as_ref().map(|plan| &plan.pod_sets);
            ensure!(
                recorded == Some(&reservation.plan.pod_sets),
                KillingLosesNothing,
                "{reservation:?} is recorded as {recorded:?}"
            );
            earlier.push((reservation, Some(Time(0))));
            continue;
        };
        for (other, gang) in facts.gangs.iter().filter(|(_, gang)| gang.is_running()) {
            if is_awaited(gang, *other, gang.admission.as_ref().map(|admission| admission.since), awaited) {
                future.end(*other);
            }
        }
        let staying =
            earlier.iter().filter(|(other, start)| !is_awaited(&facts.gangs[&other.gang], other.gang, *start, awaited));
        staying.for_each(|(other, _)| future.start_as_written(other));
        ensure!(future.can_start(reservation), NobodyStarves, "there will be no room for {reservation:?}");
        earlier.push((reservation, awaited.due()));
    }
    let deadline = cycle.now + facts.policy.victim_deadline + LONGEST_GRACE;
    let is_watched = cycle.next_wake.is_some_and(|wake| wake <= deadline);
    let has_preemptors = cycle.reservations.iter().any(|each| each.purpose == Purpose::Preemption);
    ensure!(is_watched || !has_preemptors, NoWastedEviction, "a preemptor could wait for ever");
    Ok(())
}

/// Of any pod in the tests.
const LONGEST_GRACE: Duration = Duration::from_secs(600);

/// Whether a gang could start even if every reservation had been taken up already.
pub fn could_start_beside_all(facts: &Facts, cycle: &Cycle, id: GangId) -> bool {
    // A leaver's volume may be shared now, and is an attachment too many once the leaver has gone.
    let mut futures = [Future::now(facts, cycle), Future::now(facts, cycle).without_any_leaver()].into_iter();
    !needs_company(&facts.gangs[&id])
        && futures.all(|mut future| {
            cycle.reservations.iter().filter(|each| each.gang != id).for_each(|each| future.start(each));
            future.ask(id, |wait| wait.could_start())
        })
}

/// Whether other pods can help a gang as well as hinder it.
pub fn needs_company(gang: &GangFacts) -> bool {
    pod_sets(&gang.spec.root)
        .iter()
        .any(|set| !(set.shape.peers.affinity.is_empty() && set.shape.peers.spread.is_empty()))
}
