//! Slots are real room, and a gang that lacks some is repaired in time or released whole.

use muster_engine::*;

use super::filters::Scene;
use super::search::{Sizes, floor, pieces, pods_if_startable};
use super::{Cycle, Promise, Verdict, as_granted, ensure};
use crate::harness::{Facts, GRACE, GangFacts, pod_sets};

pub fn is_unfilled(facts: &Facts, slot: &SlotView) -> bool {
    slot.pod.is_none_or(|pod| facts.node_of(pod).is_none())
}

/// Whether a running gang has its minimum. Pods that have succeeded are not missed.
pub fn is_whole(gang: &GangFacts, slots: &[SlotView]) -> bool {
    gang.spec.mode == Mode::Quota || standing(gang, &gang.spec.root, slots).is_some()
}

/// The pods of a started group that have slots, if that is its minimum or all that it is still charged for.
fn standing(gang: &GangFacts, group: &Group, slots: &[SlotView]) -> Option<u64> {
    let started: Vec<&Member> = group.members.iter().filter(|member| is_started(gang, member)).collect();
    let standing = started.iter().filter_map(|member| match member {
        Member::Group(inner) => standing(gang, inner, slots),
        Member::Pods(set) => {
            let (size, placed) = (gang.size(&set.name), slots.iter().filter(|slot| slot.pod_set == set.name).count());
            let minimum = if matches!(set.sizing, Sizing::Elastic { .. }) { floor(set).min(size) } else { size };
            Some(placed as u64).filter(|placed| *placed >= minimum.into())
        }
    });
    let standing: Vec<u64> = standing.collect();
    let charged: u64 = pod_sets(group).iter().map(|set| u64::from(gang.size(&set.name))).sum();
    let enough = standing.len() >= started.len().min(group.min_members.unwrap_or(u32::MAX) as usize);
    Some(standing.iter().sum()).filter(|pods| enough && *pods >= charged.min(group.min_pods.into()))
}

fn is_started(gang: &GangFacts, member: &Member) -> bool {
    let sets = match member {
        Member::Pods(set) => vec![set],
        Member::Group(group) => pod_sets(group),
    };
    let nothing: Sizes = sets.iter().map(|set| (set.name.clone(), 0)).collect();
    sets.iter().any(|set| gang.size(&set.name) > 0) || pods_if_startable(member, &nothing).is_some()
}

/// Every slot is on a node that has room for it beside all else, and would take its pod.
pub fn check_room(facts: &Facts, cycle: &Cycle) -> Verdict {
    let mut scene = Scene::with_slots(facts, cycle);
    let mut resident = Scene::of_pods(facts).residents.len();
    for (id, slots) in &cycle.slots {
        let gang = &facts.gangs[id];
        for slot in slots {
            let Some(node) = scene.index_of(&slot.node) else {
                return Err((Promise::StartedMeansPlaced, format!("{id:?} counts on {}, which is gone", slot.node)));
            };
            if !is_unfilled(facts, slot) {
                let at = slot.pod.and_then(|pod| facts.node_of(pod));
                ensure!(at == Some(&slot.node), StartedMeansPlaced, "the pod of {slot:?} is on {at:?}");
                continue;
            }
            let itself = scene.residents.remove(resident);
            let pod = slot.pod.and_then(|pod| facts.pods.get(&pod)).map_or(&slot.shape, |pod| &pod.shape);
            let what = || format!("slot {} of {} of {id:?} on {}", slot.index, slot.pod_set, slot.node);
            ensure!(scene.has_room(pod, node), NothingOverdrawn, "there is no room for {}", what());
            let suits = scene.suits(&as_granted(facts, gang, &slot.pod_set, pod), node);
            ensure!(suits && scene.keeps_apart(pod, node), StartedMeansPlaced, "a filter bars {}", what());
            scene.residents.insert(resident, itself);
            resident += 1;
        }
        check_counts(facts, *id, slots)?;
        check_bounds(facts, &scene, *id, slots)?;
    }
    Ok(())
}

/// A set has no more slots than it is charged for, except for pods that were bound before its count was lowered.
fn check_counts(facts: &Facts, id: GangId, slots: &[SlotView]) -> Verdict {
    let gang = &facts.gangs[&id];
    for set in pod_sets(&gang.spec.root) {
        let own: Vec<_> = slots.iter().filter(|slot| slot.pod_set == set.name).collect();
        let paid = own.len() <= gang.size(&set.name) as usize || !own.iter().any(|slot| is_unfilled(facts, slot));
        ensure!(paid, NothingOverdrawn, "{id:?} has {} slots for {} of {}", own.len(), gang.size(&set.name), set.name);
    }
    Ok(())
}

/// An unfilled slot is inside its required domains. Where bound pods disagree, as after a relabelling, any one counts.
fn check_bounds(facts: &Facts, scene: &Scene, id: GangId, slots: &[SlotView]) -> Verdict {
    let gang = &facts.gangs[&id];
    let end = |set: &PodSet| slots.iter().filter(|slot| slot.pod_set == set.name).map(|slot| slot.index + 1).max();
    let ends = pod_sets(&gang.spec.root).into_iter().map(|set| (set.name.clone(), end(set).unwrap_or(0))).collect();
    let pieces = pieces(&gang.spec.root, &ends, &|set| as_granted(facts, gang, &set.name, &set.shape));
    let placed = pieces.iter().filter_map(|piece| {
        let slot = slots.iter().find(|slot| (&slot.pod_set, slot.index) == (piece.set, piece.rank))?;
        Some((piece, scene.index_of(&slot.node)?, is_unfilled(facts, slot)))
    });
    let placed: Vec<_> = placed.collect();
    let agree = |with_unfilled: bool| {
        let counted = || placed.iter().filter(|(.., unfilled)| with_unfilled || !unfilled);
        counted().all(|(a, here, _)| counted().all(|(b, there, _)| scene.keeps_together(a, *here, b, *there)))
    };
    let fresh = |(_, _, unfilled): &(_, _, bool)| *unfilled;
    ensure!(!placed.iter().any(fresh) || agree(true) || !agree(false), StartedMeansPlaced, "{id:?} leaves a domain");
    Ok(())
}

pub fn check_wholeness(facts: &mut Facts, cycle: &Cycle) -> Verdict {
    for (id, gang) in &mut facts.gangs {
        let slots = &cycle.slots[id];
        ensure!(gang.is_running() || slots.is_empty(), AllOrNothing, "{id:?} keeps slots, and does not run");
        if !gang.is_running() || is_whole(gang, slots) {
            gang.short_since = None;
            continue;
        }
        let deadline = *gang.short_since.get_or_insert(cycle.now) + GRACE;
        if facts.evictions == Evictions::Stopped {
            continue;
        }
        ensure!(cycle.now < deadline, AllOrNothing, "{id:?} is still short at its deadline");
        let in_time = cycle.next_wake.is_some_and(|wake| wake <= deadline);
        ensure!(in_time, AllOrNothing, "the engine would sleep through the deadline of {id:?}");
    }
    Ok(())
}
