//! The judge is shown a breach of each promise, so that its silence elsewhere means something.

use muster_engine::*;

use crate::harness::*;
use crate::judge::{Cycle, Promise, judge};

/// The promise that the next cycle breaks once it has been tampered with. As it is, it must break none.
fn broken(world: &mut World, tamper: impl FnOnce(&mut Facts, &mut Cycle)) -> Option<Promise> {
    let mut cycle = world.cycle();
    assert_eq!(judge(&mut world.facts.clone(), &cycle), Ok(()));
    tamper(&mut world.facts, &mut cycle);
    judge(&mut world.facts, &cycle).err().map(|(promise, _)| promise)
}

const GANG: GangId = GangId(0);

/// Two nodes, and a gang that the engine has not seen yet.
fn about_to_admit() -> World {
    let mut world = World::new("a0 a1", gpus(8));
    world.feed(Input::Gang(GANG, Some(Gang::from(pods(2).gpus(8)).0)));
    world
}

fn about_to_bind() -> World {
    let mut world = about_to_admit();
    world.decide();
    world.chores().into_iter().for_each(|pod| world.feed(pod));
    world
}

fn short_of_a_node() -> World {
    let mut world = about_to_admit();
    world.settle();
    world.lose("a1");
    world
}

fn waiting_for_room() -> World {
    let mut world = about_to_admit();
    world.lose("a1");
    world
}

#[test]
fn an_admission_below_the_minimum_is_reported() {
    let promise = broken(&mut about_to_admit(), |_, cycle| {
        if let Decision::Admit(_, admission) = &mut cycle.decisions[0] {
            admission.pod_sets[0].nodes.pop();
        }
    });
    assert_eq!(promise, Some(Promise::StartedMeansPlaced));
}

#[test]
fn a_bind_while_short_is_reported() {
    let promise = broken(&mut about_to_bind(), |_, cycle| {
        cycle.decisions.truncate(1);
        cycle.slots.entry(GANG).or_default().truncate(1);
    });
    assert_eq!(promise, Some(Promise::StartedMeansPlaced));
}

#[test]
fn a_gang_left_short_past_the_grace_is_reported() {
    assert_eq!(broken(&mut short_of_a_node(), |_, cycle| cycle.now = cycle.now + GRACE), Some(Promise::AllOrNothing));
    assert_eq!(broken(&mut short_of_a_node(), |_, cycle| cycle.next_wake = None), Some(Promise::AllOrNothing));
}

#[test]
fn a_release_that_leaves_slots_behind_is_reported() {
    let release = Decision::Release(GANG, Failure::BindRefused { attempts: 1 });
    assert_eq!(broken(&mut short_of_a_node(), |_, cycle| cycle.decisions.push(release)), Some(Promise::AllOrNothing));
}

#[test]
fn an_overdrawn_node_is_reported() {
    for mut world in [about_to_admit(), about_to_bind()] {
        let promise = broken(&mut world, |facts, _| drop(facts.nodes.insert("a0".into(), gpus(7).named("a0"))));
        assert_eq!(promise, Some(Promise::NothingOverdrawn));
    }
}

#[test]
fn an_overdrawn_quota_is_reported() {
    let promise = broken(&mut about_to_admit(), |facts, _| {
        facts.queues.insert("main".into(), quota(8).under("all").borrows(7).0);
        facts.cohorts.insert("all".into(), quota(99).into_cohort());
    });
    assert_eq!(promise, Some(Promise::NothingOverdrawn));
}

#[test]
fn a_reason_that_is_missing_untold_or_untrue_is_reported() {
    fn claim_quota(facts: &mut Facts, cycle: &mut Cycle) {
        let misfit = Misfit::Quota { resource: GPU.into(), wanted: 16, available: 0 };
        let reason = Reason::Unfit(vec![Rejection { flavors: vec!["default".into()], misfit }]);
        facts.note_decision(&Decision::Wait(GANG, reason.clone()));
        cycle.reasons.insert(GANG, reason);
    }
    let tamperings: [fn(&mut Facts, &mut Cycle); 4] = [
        |_, cycle| cycle.reasons.clear(),
        |facts, _| facts.gangs.values_mut().for_each(|gang| gang.told = None),
        |facts, _| drop(facts.nodes.insert("a1".into(), gpus(8).named("a1"))),
        claim_quota,
    ];
    for tamper in tamperings {
        assert_eq!(broken(&mut waiting_for_room(), tamper), Some(Promise::EveryWaitHasAReason));
    }
}

/// `low` and `other` have a node each, and a gang of high priority that needs one is about to be seen.
fn about_to_preempt() -> World {
    let mut world = World::new("a0 a1", gpus(8));
    world.queue("main", quota(99).preempting());
    world.submit("other", pods(1).gpus(8).priority(1));
    world.submit("low", pods(1).gpus(8));
    world.feed(Input::Gang(GangId(9), Some(pods(1).gpus(8).priority(9).0)));
    world
}

#[test]
fn an_eviction_that_is_needless_unlawful_or_in_vain_is_reported() {
    fn evict_another(_: &mut Facts, cycle: &mut Cycle) {
        if let Decision::Preempt(_, plan) = &mut cycle.decisions[0] {
            plan.victims.push(Victim { gang: GangId(0), ground: Ground::Precedence, loss: Loss::Run });
        }
        cycle.slots.insert(GangId(0), Vec::new());
    }
    let tamperings: [fn(&mut Facts, &mut Cycle); 5] = [
        evict_another,
        |facts, _| facts.gangs.values_mut().for_each(|gang| gang.spec.priority = 0),
        |facts, _| facts.gangs.values_mut().for_each(|gang| gang.spec.terms.min_runtime = minutes(1)),
        |_, cycle| cycle.reservations[0].plan.pod_sets[0].nodes = vec!["a0".into()],
        |_, cycle| cycle.next_wake = None,
    ];
    for tamper in tamperings {
        assert_eq!(broken(&mut about_to_preempt(), tamper), Some(Promise::NoWastedEviction));
    }
}

#[test]
fn a_hold_that_is_missing_or_empty_is_reported() {
    let tamperings: [fn(&mut Facts, &mut Cycle); 2] = [
        |_, cycle| cycle.reservations.clear(),
        |_, cycle| cycle.reservations[0].purpose = Purpose::Hold(Awaited::Gangs(Default::default())),
    ];
    for tamper in tamperings {
        let mut world = World::new("a0", gpus(8));
        world.submit("first", pods(1).gpus(1));
        world.submit("large", pods(1).gpus(8));
        world.pass(minutes(30));
        assert_eq!(broken(&mut world, tamper), Some(Promise::NobodyStarves));
    }
}

#[test]
fn an_eviction_by_a_restart_and_a_plan_that_is_not_on_record_are_reported() {
    let tamperings: [fn(&mut Facts, &mut Cycle); 2] = [
        |_, cycle| cycle.is_after_a_restart = true,
        |_, cycle| {
            if let Decision::Preempt(_, preemption) = &mut cycle.decisions[0] {
                preemption.plan.pod_sets[0].nodes.clear();
            }
        },
    ];
    for tamper in tamperings {
        assert_eq!(broken(&mut about_to_preempt(), tamper), Some(Promise::KillingLosesNothing));
    }
}
