//! A head that has waited long enough has a hold, if there will ever be room for it.

use muster_engine::*;

use super::filters::Scene;
use super::future::{Future, needs_company};
use super::reasons::Wait;
use super::{Cycle, Promise, Verdict, ensure};
use crate::harness::Facts;

pub fn check(facts: &mut Facts, cycle: &Cycle) -> Verdict {
    let scene = Scene::with_slots(facts, cycle);
    let is_head = |id: &GangId| {
        let was_tried =
            matches!(cycle.reasons.get(id), Some(Reason::Unfit(_) | Reason::Reserved { .. } | Reason::MayNotEvict));
        let wait = Wait::new(facts, cycle, &scene, *id);
        was_tried && facts.gangs[id].spec.terms.holds == Holds::On && !wait.goes_by_usage() && wait.is_first()
    };
    let heads: Vec<GangId> = facts.gangs.keys().copied().filter(is_head).filter(|id| !is_blocked(cycle, *id)).collect();
    for id in heads {
        let gang = facts.gangs.get_mut(&id).expect("a head is a gang");
        let ripe = *gang.seen_at_head.get_or_insert(cycle.now) + facts.policy.reserve_after;
        ensure!(gang.head_since.is_some(), KillingLosesNothing, "it is not on record that {id:?} is at the head");
        if cycle.now < ripe {
            let is_ripe_sooner = gang.head_since.is_some_and(|since| since + facts.policy.reserve_after <= cycle.now);
            ensure!(
                is_ripe_sooner || cycle.next_wake.is_some_and(|wake| wake <= ripe),
                NobodyStarves,
                "the engine would sleep through the turn of {id:?}"
            );
            continue;
        }
        let holds = || cycle.reservations.iter().filter(|each| each.purpose != Purpose::Preemption);
        let has_a_hold = holds().any(|hold| hold.plan.queue == facts.gangs[&id].spec.queue);
        let may_be_capped = facts.policy.max_held_share.is_finite()
            && holds().any(|hold| matches!(hold.purpose, Purpose::Hold(Awaited::Gangs(_))));
        ensure!(
            has_a_hold || may_be_capped || !fits_the_emptied_cluster(facts, cycle, id),
            NobodyStarves,
            "{id:?} has no hold"
        );
    }
    Ok(())
}

fn is_blocked(cycle: &Cycle, id: GangId) -> bool {
    matches!(&cycle.reasons[&id], Reason::Unfit(rejections) if matches!(rejections[0].misfit, Misfit::Blocked(_)))
}

/// Within its queue's nominal quota, once every gang that ends has ended.
fn fits_the_emptied_cluster(facts: &Facts, cycle: &Cycle, id: GangId) -> bool {
    let mut future = Future::now(facts, cycle).without_the_punctual(None);
    let ends = |id: &GangId| facts.gangs[id].spec.terms.runtime != Runtime::Endless;
    facts.gangs.iter().filter(|(id, gang)| gang.is_running() && ends(id)).for_each(|(id, _)| future.end(*id));
    cycle.reservations.iter().filter(|each| !ends(&each.gang)).for_each(|each| future.start(each));
    let queue = facts.gangs[&id].spec.queue.as_ref().and_then(|queue| future.facts.queues.get_mut(queue));
    queue.into_iter().flat_map(|queue| &mut queue.quotas).for_each(|quota| quota.borrowing_limit = Some(0));
    !needs_company(&facts.gangs[&id]) && future.ask(id, |wait| wait.is_small() && wait.could_start())
}
