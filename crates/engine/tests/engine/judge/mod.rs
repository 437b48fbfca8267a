//! Recomputes the engine's promises from scratch. It shares the model's types with the engine, and no logic.

mod evictions;
mod filters;
mod future;
mod holds;
mod quota;
mod reasons;
mod search;
mod slots;

use std::collections::{BTreeMap, BTreeSet};

use muster_engine::*;

use self::filters::{Newcomer, Resident, Scene};
use self::quota::Books;
use self::search::{Piece, Sizes, may_start_at, pieces, units};
use crate::harness::{Facts, GangFacts, pod_sets};

/// All that the engine says in and after one call of `decide`.
pub struct Cycle {
    pub now: Time,
    pub decisions: Vec<Decision>,
    pub slots: BTreeMap<GangId, Vec<SlotView>>,
    pub reasons: BTreeMap<GangId, Reason>,
    pub reservations: Vec<ReservationView>,
    pub next_wake: Option<Time>,
    /// Whether the engine is new, and knows only what the last one had recorded.
    pub is_after_a_restart: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    StartedMeansPlaced,
    AllOrNothing,
    NothingOverdrawn,
    NoWastedEviction,
    NobodyStarves,
    EveryWaitHasAReason,
    KillingLosesNothing,
}

/// The promise that was broken, and how.
pub type Violation = (Promise, String);
type Verdict = Result<(), Violation>;

macro_rules! ensure {
    ($holds:expr, $promise:ident, $($detail:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err((Promise::$promise, format!($($detail)+)));
        }
    };
}
use ensure;

/// Judges a cycle, and adds its decisions to the facts.
pub fn judge(facts: &mut Facts, cycle: &Cycle) -> Verdict {
    if cycle.is_after_a_restart {
        evictions::check_restart(facts, cycle)?;
    }
    for decision in &cycle.decisions {
        let evicts = match decision {
            Decision::Preempt(_, preemption) => preemption.victims.iter().any(|victim| victim.loss != Loss::Plan),
            _ => matches!(decision, Decision::Release(..)),
        };
        ensure!(!evicts || facts.evictions == Evictions::Allowed, NoWastedEviction, "{decision:?} under the brake");
        match decision {
            Decision::Provide(pod) => panic!("{pod:?} has an order, and no claims"),
            Decision::Pledge(id, _) => {
                return Err((Promise::NoWastedEviction, format!("{id:?} is pledged, with no checks")));
            }
            Decision::Admit(id, admission) => {
                check_start(facts, *id, admission)?;
                check_charges(facts, *id, admission)?;
            }
            Decision::Amend(id, admission) => {
                ensure!(facts.gangs[id].is_running(), StartedMeansPlaced, "{id:?} is amended, and does not run");
                check_charges(facts, *id, admission)?;
            }
            Decision::Bind(pod, node) => check_bind(facts, cycle, *pod, node)?,
            Decision::Release(id, _) => {
                ensure!(facts.gangs[id].is_running(), AllOrNothing, "{id:?} is released, and does not run");
            }
            Decision::Preempt(id, preemption) => evictions::check_rights(facts, cycle, *id, &preemption.victims)?,
            Decision::Wait(..) | Decision::Head(..) | Decision::Sample(_) => {}
        }
        facts.note_decision(decision);
    }
    slots::check_room(facts, cycle)?;
    slots::check_wholeness(facts, cycle)?;
    future::check_reservations(facts, cycle)?;
    evictions::check_need(facts, cycle)?;
    holds::check(facts, cycle)?;
    reasons::check(facts, cycle)
}

fn check_start(facts: &Facts, id: GangId, admission: &Admission) -> Verdict {
    let gang = &facts.gangs[&id];
    let sizes: Sizes = admission.pod_sets.iter().map(|grant| (grant.name.clone(), grant.count)).collect();
    let has_nodes = |grant: &Grant| gang.spec.mode == Mode::Quota || grant.nodes.len() == grant.count as usize;
    ensure!(gang.admission.is_none(), StartedMeansPlaced, "{id:?} is admitted twice");
    ensure!(may_start_at(&gang.spec.root, &sizes), StartedMeansPlaced, "{id:?} lacks its minimum at {sizes:?}");
    ensure!(admission.pod_sets.iter().all(has_nodes), StartedMeansPlaced, "{id:?} has a pod with no node");
    ensure!(reasons::fault(facts, &gang.spec).is_none(), NothingOverdrawn, "the queue of {id:?} admits nothing");
    for (set, grant) in pod_sets(&gang.spec.root).into_iter().zip(&admission.pod_sets) {
        let paid = |(resource, amount): (&Name, Amount)| {
            amount == 0 || grant.charges.iter().any(|charge| charge.resource == *resource && charge.per_pod >= amount)
        };
        let free = gang.spec.queue.is_none() || grant.count == 0;
        ensure!(free || set.charge.iter().all(paid), NothingOverdrawn, "{id:?} is undercharged: {grant:?}");
    }
    Ok(())
}

/// What a gang is charged more than before must have been available.
fn check_charges(facts: &Facts, id: GangId, admission: &Admission) -> Verdict {
    let gang = &facts.gangs[&id];
    let mut increases: BTreeMap<(&Name, &Name), Total> = BTreeMap::new();
    for (set, grant) in pod_sets(&gang.spec.root).into_iter().zip(&admission.pod_sets) {
        let pods = Total::from(grant.count.min(set.count)) - Total::from(gang.size(&set.name));
        for charge in &grant.charges {
            *increases.entry((&charge.flavor, &charge.resource)).or_default() += pods * Total::from(charge.per_pod);
        }
    }
    let Some(queue) = &admission.queue else { return Ok(()) };
    for ((flavor, resource), more) in increases.into_iter().filter(|(_, more)| *more > 0) {
        ensure!(reasons::fault(facts, &gang.spec).is_none(), NothingOverdrawn, "{id:?} grows in a closed queue");
        let available = Books { facts, flavor, resource }.available(queue);
        ensure!(more <= available, NothingOverdrawn, "{id:?} takes {more} {resource} of {flavor}, of {available}");
    }
    Ok(())
}

fn check_bind(facts: &Facts, cycle: &Cycle, id: PodId, node: &Name) -> Verdict {
    let pod = &facts.pods[&id];
    let member = pod.member.as_ref().expect("only members of gangs are bound");
    let gang = &facts.gangs[&member.gang];
    let slots = &cycle.slots[&member.gang];
    ensure!(facts.node_of(id).is_none(), StartedMeansPlaced, "{id:?} is bound twice");
    ensure!(gang.is_running(), StartedMeansPlaced, "{id:?} is bound, and its gang does not run");
    ensure!(slots::is_whole(gang, slots), StartedMeansPlaced, "{id:?} is bound while its gang is short");
    let has_slot = slots.iter().any(|slot| slot.pod == Some(id) && slot.node == *node);
    ensure!(has_slot, StartedMeansPlaced, "{id:?} is bound to {node}, where it has no slot");
    let scene = Scene::of_pods(facts);
    let Some(index) = scene.index_of(node) else {
        return Err((Promise::StartedMeansPlaced, format!("{id:?} is bound to {node}, which is gone")));
    };
    ensure!(scene.has_room(&pod.shape, index), NothingOverdrawn, "{node} has no room for {id:?}");
    let suits = scene.suits(&as_granted(facts, gang, &member.pod_set, &pod.shape), index);
    ensure!(suits && scene.keeps_apart(&pod.shape, index), StartedMeansPlaced, "a filter bars {id:?} from {node}");
    Ok(())
}

fn newcomer<'a>(
    facts: &'a Facts,
    gang: &GangFacts,
    shape: &'a PodShape,
    flavors: impl IntoIterator<Item = &'a Name>,
) -> Newcomer<'a> {
    let flavors: Vec<&FlavorSpec> =
        BTreeSet::from_iter(flavors).into_iter().filter_map(|name| facts.flavors.get(name)).collect();
    let topology = flavors.iter().find_map(|flavor| facts.topologies.get(flavor.topology.as_ref()?));
    Newcomer { shape, flavors, topology, queue: gang.spec.queue.as_ref().and_then(|name| facts.queues.get(name)) }
}

fn as_granted<'a>(facts: &'a Facts, gang: &'a GangFacts, pod_set: &str, shape: &'a PodShape) -> Newcomer<'a> {
    let unit = units(&gang.spec.root).into_iter().filter(|unit| unit.sets.iter().any(|set| &*set.name == pod_set));
    let charges =
        unit.flat_map(|unit| unit.sets).filter_map(|set| gang.grant(&set.name)).flat_map(|grant| &grant.charges);
    newcomer(facts, gang, shape, charges.map(|charge| &charge.flavor))
}

impl<'a> Scene<'a> {
    /// The nodes, and the pods that are on them.
    fn of_pods(facts: &'a Facts) -> Self {
        let mut scene = Self { nodes: facts.nodes.iter().collect(), residents: Vec::new(), stranded: Vec::new() };
        for (id, pod) in &facts.pods {
            let leaving = matches!(pod.phase, PodPhase::Leaving(_));
            match facts.node_of(*id).map(|node| scene.index_of(node)) {
                Some(Some(node)) => scene.residents.push(Resident { node, shape: &pod.shape, leaving }),
                Some(None) => scene.stranded.push(&pod.shape),
                None => {}
            }
        }
        scene
    }

    /// The same with the unfilled slots, which come last.
    fn with_slots(facts: &'a Facts, cycle: &'a Cycle) -> Self {
        let mut scene = Self::of_pods(facts);
        for slot in cycle.slots.values().flatten().filter(|slot| slots::is_unfilled(facts, slot)) {
            let node = scene.index_of(&slot.node);
            scene.residents.extend(node.map(|node| Resident { node, shape: &slot.shape, leaving: false }));
        }
        scene
    }
}

/// Whether a gang that was alone in being admitted has a placement that passes every filter and keeps every bound.
pub fn is_well_placed(facts: &Facts, id: GangId) -> bool {
    let gang = &facts.gangs[&id];
    let scene = Scene::of_pods(facts);
    let pieces = pieces(&gang.spec.root, &gang.sizes, &|set| as_granted(facts, gang, &set.name, &set.shape));
    let node = |piece: &Piece| scene.index_of(gang.grant(piece.set)?.nodes.get(piece.rank as usize)?);
    pieces.iter().map(node).collect::<Option<Vec<_>>>().is_some_and(|nodes| scene.allows(&pieces, &nodes))
}
