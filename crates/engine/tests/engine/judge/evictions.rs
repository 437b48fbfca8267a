//! Each victim may be evicted and is needed, and a restart evicts nobody.

use muster_engine::*;

use super::future::{Future, needs_company};
use super::quota::Books;
use super::{Cycle, Promise, Verdict, ensure};
use crate::harness::{Facts, GangFacts};

fn allows(targets: Targets, claimant: &GangSpec, victim: &GangSpec) -> bool {
    let is_newer = victim.priority == claimant.priority && victim.queued_at > claimant.queued_at;
    match targets {
        Targets::Nobody => false,
        Targets::Lower => victim.priority < claimant.priority,
        Targets::LowerOrNewer => victim.priority < claimant.priority || is_newer,
        Targets::Anybody => true,
    }
}

/// `facts` are those just before the decision.
pub fn check_rights(facts: &Facts, cycle: &Cycle, id: GangId, victims: &[Victim]) -> Verdict {
    let claimant = &facts.gangs[&id].spec;
    let of_none = Rights { within: Targets::Lower, ..Rights::default() };
    let rights = claimant.queue.as_ref().map_or(of_none, |queue| facts.queues[queue].rights);
    let rights = if claimant.terms.temper == Temper::Meek { Rights::default() } else { rights };
    for Victim { gang: victim, ground, loss } in victims {
        let gang = &facts.gangs[victim];
        let held = if *loss == Loss::Plan {
            gang.plan.as_ref()
        } else {
            gang.admission.as_ref().filter(|_| gang.is_running())
        };
        let Some(held) = held else {
            return Err((Promise::NoWastedEviction, format!("{victim:?} has nothing to lose")));
        };
        let has_run = if *loss == Loss::Plan { Default::default() } else { cycle.now.since(held.since) };
        ensure!(has_run >= gang.spec.terms.min_runtime, NoWastedEviction, "{victim:?} has run for only {has_run:?}");
        ensure!(gang.spec.terms.exposure == Exposure::Exposed, NoWastedEviction, "{victim:?} is sheltered");
        let its_queue = held.queue.as_ref().and_then(|name| facts.queues.get(name));
        let is_lawful = match ground {
            Ground::Overrun => matches!(held.tenure, Tenure::Backfill { until } if until < cycle.now),
            Ground::Precedence => held.queue == claimant.queue && allows(rights.within, claimant, &gang.spec),
            _ if its_queue.is_some_and(|queue| queue.exposure == Exposure::Sheltered) => false,
            _ => {
                held.queue != claimant.queue && allows(rights.reclaim, claimant, &gang.spec) && may_borrow(facts, held)
            }
        };
        ensure!(is_lawful, NoWastedEviction, "{id:?} has no right to evict {victim:?} on the ground of {ground:?}");
    }
    Ok(())
}

/// Whether a queue borrows anything, with its preemptors counted.
fn may_borrow(facts: &Facts, held: &Admission) -> bool {
    let mut facts = facts.clone();
    for gang in facts.gangs.values_mut() {
        gang.plan.clone().filter(|_| gang.admission.is_none()).into_iter().for_each(|plan| gang.hold(&plan));
    }
    let Some((name, queue)) = held.queue.as_ref().and_then(|name| facts.queues.get_key_value(name)) else {
        return false;
    };
    let charged = facts.gangs.values().flat_map(|gang| &gang.admission).flat_map(|admission| &admission.pod_sets);
    let mut currencies = charged.flat_map(|grant| &grant.charges);
    queue.cohort.is_some()
        && currencies.any(|Charge { flavor, resource, .. }| Books { facts: &facts, flavor, resource }.borrows(name))
}

/// No victim of the cycle's last eviction could have been spared. Of an earlier one the judge cannot tell, since it
/// does not know which slots there were at the time.
pub fn check_need(facts: &Facts, cycle: &Cycle) -> Verdict {
    let frees = |decision: &&Decision| matches!(decision, Decision::Preempt(..) | Decision::Release(..));
    let Some(Decision::Preempt(id, Preemption { plan, victims })) = cycle.decisions.iter().rfind(frees) else {
        return Ok(());
    };
    let has_its_room = |gang: &GangFacts, victim| {
        let placed = facts.members(victim).filter(|(pod, ..)| {
            facts.node_of(*pod).is_some_and(|node| facts.nodes.contains_key(node))
                && !facts.leaving_since.contains_key(pod)
        });
        let sets: Vec<&Name> = placed.map(|(.., member)| &member.pod_set).collect();
        let is_full = |(set, size): (&Name, &u32)| sets.iter().filter(|each| **each == set).count() as u32 >= *size;
        gang.spec.mode == Mode::Quota || gang.sizes.iter().all(is_full)
    };
    let had_holds = facts
        .gangs
        .values()
        .any(|gang| gang.head_since.is_some_and(|since| since + facts.policy.reserve_after <= cycle.now));
    for Victim { gang: victim, loss, .. } in victims {
        if *loss != Loss::Run
            || !has_its_room(&facts.gangs[victim], *victim)
            || needs_company(&facts.gangs[id])
            || had_holds
        {
            continue;
        }
        let mut future = Future::now(facts, cycle).without_the_punctual(Some(*victim));
        future.end(*id);
        cycle.reservations.iter().filter(|each| each.gang != *id).for_each(|each| future.start(each));
        // Unless it ends within its own quota, a gang may take from other queues only on narrower grounds.
        if victims.iter().any(|other| other.gang != *victim && other.ground == Ground::Reclaim) {
            let queue = plan.queue.as_ref().and_then(|queue| future.facts.queues.get_mut(queue));
            queue.into_iter().flat_map(|queue| &mut queue.quotas).for_each(|quota| quota.borrowing_limit = Some(0));
        }
        let is_needless = future.ask(*id, |wait| wait.is_small() && wait.could_follow(plan));
        ensure!(!is_needless, NoWastedEviction, "{id:?} does not need {victim:?} to go");
    }
    Ok(())
}

/// `facts` are those before the cycle.
pub fn check_restart(facts: &Facts, cycle: &Cycle) -> Verdict {
    // What is not on record: that a deleted gang's pods are about to go, how large a gang's pods turned out to be,
    // and which slots a gang that is being repaired has lost.
    let is_orphan = |(id, pod): (&PodId, &PodSpec)| {
        let is_ended = |member: &Membership| facts.gangs.get(&member.gang).is_none_or(|gang| gang.admission.is_none());
        !facts.leaving_since.contains_key(id) && facts.node_of(*id).is_some() && pod.member.iter().any(is_ended)
    };
    let has_grown = |gang: &GangFacts| {
        crate::harness::pod_sets(&gang.spec.root)
            .iter()
            .any(|set| gang.largest.get(&set.name).is_some_and(|most| !set.shape.request.covers(most)))
    };
    // Nor is how often a gang has failed, for which it rests and at last stops evicting.
    let is_resting =
        |gang: &GangFacts| gang.releases >= 3 || matches!(gang.told_before_restart, Some(Reason::BackingOff { .. }));
    let was_short = |gang: &GangFacts| matches!(gang.told_before_restart, Some(Reason::Repairing { .. }));
    // Holds are planned afresh. One may no longer be in a gang's way, or go to a gang that can evict an overrunner.
    let was_held_back = |id| matches!(facts.gangs[id].told_before_restart, Some(Reason::Reserved { holders: 1.., .. }));
    let holds_have_moved = cycle.decisions.iter().any(|decision| match decision {
        Decision::Admit(id, _) => was_held_back(id),
        Decision::Preempt(id, Preemption { victims, .. }) => {
            was_held_back(id)
                || (!facts.gangs[id].held_before_restart
                    && victims.iter().any(|victim| victim.ground == Ground::Overrun))
        }
        _ => false,
    });
    let stops_a_pod = |victim: &Victim| match &victim.loss {
        Loss::Run => facts.gangs[&victim.gang].is_running(),
        Loss::Pods(pods) => !pods.is_empty(),
        Loss::Plan => false,
    };
    let all_is_on_record = !facts.pods.iter().any(is_orphan)
        && !facts.gangs.values().any(|gang| has_grown(gang) || is_resting(gang) || was_short(gang));
    for decision in &cycle.decisions {
        let evicts = match decision {
            Decision::Release(id, _) => facts.gangs[id].is_running(),
            Decision::Preempt(_, Preemption { victims, .. }) => {
                all_is_on_record && !holds_have_moved && victims.iter().any(stops_a_pod)
            }
            _ => false,
        };
        ensure!(!evicts, KillingLosesNothing, "a restart leads to {decision:?}");
    }
    Ok(())
}
