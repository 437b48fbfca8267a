//! Sorts a group's pods into units, and has the engine's gangs follow.
//!
//! Each squad is at most two units: one that is admitted, of the pods that are placed, and one that waits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use muster_api::config::volcano::Action;
use muster_api::volcano::Phase;
use muster_engine::{GangId, GangSpec, Input, Memory, Name, Reason, Resources, Tenure, Time};
use muster_translate::preemption;
use muster_translate::volcano::gang::{self, Berths, Extras, Scene};
use muster_translate::volcano::group::Rules;
use muster_translate::volcano::lineup::{self, Lack, Mate, Needs, Scope, Squad};
use muster_translate::volcano::{less, sum};
use muster_translate::wording::GroupWait;
use serde_json::Value;

use super::{Group, Seat};
use crate::{Key, Kind, Reconciler, Subject};

pub struct Unit {
    pub scope: Scope,
    pub stage: Stage,
    pub spec: GangSpec,
    /// Since when and on what condition it has been admitted, or since when it has waited.
    pub since: (Time, Tenure),
    /// What it is charged, or needs in order to start.
    pub bill: Resources,
    /// What its admission does to the group's reserve: it adds the first, and uses up the second.
    pub reserve: [Resources; 2],
    berths: Berths,
    /// Since when it has had more berths than pods.
    pub vacant_since: Option<Time>,
    /// Why it waits, or is short of its minimum.
    pub reason: Option<Reason>,
    /// That in words, and whether a capability was the cause.
    pub wait: Option<(Arc<GroupWait>, bool)>,
    /// The plan for which others are evicted, as it is to be recorded.
    pub plan: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Waiting,
    Admitted,
    /// It is a victim, and goes on until its preemptor's plan is on record.
    Condemned,
    /// It holds its quota until its pods have been deleted.
    Evicted,
}

/// What a unit should be.
struct Draft {
    unit: Unit,
    seats: Vec<(Key, Seat)>,
}

/// One look at a group.
struct Sorter<'a> {
    scene: Scene<'a>,
    mates: &'a [Mate<'a>],
    key: &'a Key,
    group: &'a Group,
    /// The first admitted unit of each scope.
    admitted: BTreeMap<&'a Scope, &'a Unit>,
    /// After a restart, for how many pods the minimum had room.
    room_before: usize,
    /// Berths that were empty at this time are given up.
    lapse: Time,
    now: Time,
}

impl Sorter<'_> {
    fn pod(&self, index: usize) -> Key {
        Key { namespace: self.key.namespace.clone(), name: self.mates[index].name.clone() }
    }

    /// Splits a squad into the pods that are admitted, with their berths, and those that are not.
    fn split(&self, squad: &Squad) -> (Vec<usize>, Berths, Vec<usize>) {
        let (mut inside, outside): (Vec<usize>, Vec<usize>) =
            squad.pods.iter().partition(|pod| self.mates[**pod].is_placed);
        let is_kept = |unit: &&&Unit| unit.reason.is_some() || unit.vacant_since.is_none_or(|since| since > self.lapse);
        let old = self.admitted.get(&squad.scope).filter(is_kept).filter(|_| !inside.is_empty());
        let mut room = old.map(|unit| unit.berths.clone()).unwrap_or_default();
        let mut take = |pod: usize| {
            room.get_mut(&self.scene.berth(pod).0)
                .filter(|berth| berth.count > 0)
                .map(|berth| berth.count -= 1)
                .is_some()
        };
        inside.iter().for_each(|pod| _ = take(*pod));
        let is_owed = squad.scope == Scope::Minimum && !inside.is_empty() && squad.pods.len() <= self.room_before;
        let (returning, outside): (Vec<usize>, Vec<usize>) = outside.into_iter().partition(|pod| take(*pod) || is_owed);
        inside.extend(returning);
        inside.sort_unstable();
        let mut missing = squad.missing.saturating_add(if squad.lack.is_some() { outside.len() as u32 } else { 0 });
        for berth in room.values_mut() {
            berth.count = berth.count.min(missing);
            missing -= berth.count;
        }
        let mut berths = self.berths(&inside, room);
        berths.retain(|_, berth| berth.count > 0);
        (inside, berths, outside)
    }

    fn berths(&self, pods: &[usize], mut berths: Berths) -> Berths {
        for (name, berth) in pods.iter().map(|pod| self.scene.berth(*pod)) {
            berths.entry(name).and_modify(|known| known.count += 1).or_insert(berth);
        }
        berths
    }

    fn draft(&self, scope: &Scope, stage: Stage, pods: &[usize], berths: Berths, extras: &Extras) -> Draft {
        let spec = self.scene.gang(scope, pods, &berths, extras);
        let seat = |pod: &usize| {
            let (pod_set, berth) = self.scene.berth(*pod);
            let shape =
                if self.mates[*pod].node.is_some() { self.mates[*pod].shape.clone() } else { self.scene.shape(&berth) };
            (self.pod(*pod), Seat { gang: GangId(0), pod_set, shape })
        };
        let terms = pods.iter().filter(|pod| self.mates[**pod].is_placed).map(|pod| {
            let (solo, slot) =
                (self.mates[*pod].solo, self.group.members.get(&self.pod(*pod)).and_then(|member| member.slot));
            slot.unwrap_or((solo.since(), solo.tenure))
        });
        let mut unit = Unit::new(
            scope.clone(),
            stage,
            spec,
            terms.min_by_key(|(since, _)| *since).unwrap_or((self.now, Tenure::Ordinary)),
        );
        let is_vacant = berths.values().map(|berth| berth.count as usize).sum::<usize>() > pods.len();
        unit.vacant_since =
            is_vacant.then(|| self.admitted.get(scope).and_then(|old| old.vacant_since).unwrap_or(self.now));
        (unit.berths, unit.reserve[0]) = (berths, extras.reserve.clone());
        Draft { unit, seats: pods.iter().map(seat).collect() }
    }

    fn requests(&self, pods: &[usize]) -> Resources {
        sum(pods.iter().map(|pod| &self.mates[*pod].shape.request))
    }

    /// The whole minimum of a group that has not started.
    fn entry(&self, pods: Vec<usize>, needs: &Needs, reserve: &Resources) -> Draft {
        // The quota of its ticket is offered to it before the next in line.
        let is_first = |unit: &Unit| unit.scope == Scope::Minimum && unit.spec.queued_at == Time::default();
        let is_awaited = self.admitted.contains_key(&Scope::Ticket) || self.group.units.values().any(is_first);
        let extras = Extras {
            reserve: less(reserve, &self.requests(&pods)),
            is_awaited,
            checks_room: true,
            ..Extras::default()
        };
        let least = self.draft(&Scope::Minimum, Stage::Waiting, &pods, self.berths(&pods, Berths::new()), &extras);
        let all: Vec<usize> = (0..self.mates.len()).filter(|pod| self.mates[*pod].shape.blocker.is_none()).collect();
        if all.len() <= pods.len()
            || !self.scene.is_a_choice()
            || pods.iter().any(|pod| self.mates[*pod].shape.blocker.is_some())
        {
            return least;
        }
        // Whichever are picked, they and the reserve must not come to more than was asked.
        let most = reserve.iter().map(|(resource, _)| {
            let mut amounts: Vec<i64> = all.iter().map(|pod| self.mates[*pod].shape.request.get(resource)).collect();
            amounts.sort_unstable();
            (resource.clone(), amounts.into_iter().rev().take(pods.len()).fold(0, i64::saturating_add))
        });
        let extras = Extras { floor: Some(needs), reserve: less(reserve, &most.collect()), ..extras };
        let mut choice = self.draft(&Scope::Minimum, Stage::Waiting, &all, self.berths(&all, Berths::new()), &extras);
        choice.unit.bill = least.unit.bill;
        choice
    }

    /// The unit of some pods that add to a group that runs. `reserve` pays for them as far as it goes.
    fn addition(&self, scope: &Scope, pods: &[usize], reserve: &mut Resources, is_awaited: bool) -> Draft {
        let prepaid: Resources =
            reserve.iter().map(|(name, amount)| (name.clone(), amount / pods.len() as i64)).collect();
        let extras = Extras { is_awaited: is_awaited || prepaid != Resources::default(), prepaid, ..Extras::default() };
        let mut draft = self.draft(scope, Stage::Waiting, pods, self.berths(pods, Berths::new()), &extras);
        draft.unit.reserve[1] = less(&self.requests(pods), &draft.unit.bill);
        *reserve = less(reserve, &draft.unit.reserve[1]);
        draft
    }
}

impl Unit {
    fn new(scope: Scope, stage: Stage, spec: GangSpec, since: (Time, Tenure)) -> Self {
        let (reserve, berths, vacant_since, reason, wait, plan) = Default::default();
        Self { scope, stage, bill: gang::bill(&spec), spec, since, reserve, berths, vacant_since, reason, wait, plan }
    }
}

/// What a look at a group has found.
#[derive(Default)]
struct Lineup {
    drafts: Vec<Draft>,
    lack: Option<Lack>,
    /// The pods of sub-groups that lack others.
    lacks: Vec<(Key, Lack)>,
    reserve: Resources,
}

impl Reconciler {
    /// The pods that are neither being evicted nor on a node that is gone, in the order in which they are picked.
    pub(super) fn mates<'a>(&'a self, group: &'a Group) -> Vec<Mate<'a>> {
        let minimums =
            || group.units.iter().filter(|(_, unit)| unit.scope == Scope::Minimum && unit.stage == Stage::Admitted);
        let classes: BTreeSet<&Name> =
            minimums().flat_map(|(_, unit)| unit.berths.values()).map(|berth| &berth.class).collect();
        let minimums: Vec<GangId> = minimums().map(|(gang, _)| *gang).collect();
        let members = group.members.iter().filter(|(_, member)| member.doom.is_none() && !member.is_of_a_job);
        let mates = members.filter_map(|(key, member)| {
            let pod = self.pods.get(key)?;
            let is_placed = pod.node().is_some() || member.slot.is_some();
            let is_seated = member.seat.as_ref().is_some_and(|seat| minimums.contains(&seat.gang));
            pod.node().is_none_or(|node| self.store.taints(node).is_some()).then_some(Mate {
                name: &key.name,
                solo: pod.facts.solo.as_ref()?,
                member: pod.facts.member.as_ref()?,
                shape: &member.shape,
                class: &member.class,
                is_placed,
                node: pod.node(),
                is_expected: if is_placed { is_seated } else { classes.contains(&member.class) },
                arrival: pod.arrival,
            })
        });
        let mut mates: Vec<Mate> = mates.collect();
        lineup::sort(&mut mates);
        mates
    }

    fn line_up(&self, key: &Key, group: &Group, rules: &Rules) -> Lineup {
        let (mates, needs) = (self.mates(group), Needs::new(rules, group.finished()));
        let admitted = group.units.values().rev().filter(|unit| unit.stage == Stage::Admitted);
        // A start may be cut short before its first record.
        let is_unrecorded =
            !self.has_recalled && group.record.room_for.is_none() && mates.iter().any(|mate| mate.member.was_admitted);
        let sorter = Sorter {
            scene: Scene::new(rules, self.volcano.queues.standing(&rules.queue), &mates, &self.store.fabric),
            mates: &mates,
            key,
            group,
            admitted: admitted.map(|unit| (&unit.scope, unit)).collect(),
            room_before: match group.record.room_for {
                _ if is_unrecorded => usize::MAX,
                Some(pods) if !self.has_recalled => pods as usize,
                _ => 0,
            },
            lapse: Time::default() + self.now.since(Time::default() + self.config.repair_grace),
            now: self.now,
        };
        let (minimum, rest) = lineup::squads(rules, &needs, &mates);
        let (inside, berths, outside) = sorter.split(&minimum);
        let has_succeeded = group.finished().any(|pod| pod.has_succeeded);
        let placed = (0..mates.len()).filter(|pod| mates[*pod].is_placed || inside.binary_search(pod).is_ok());
        let unmet = less(&rules.min_resources, &sorter.requests(&placed.collect::<Vec<_>>()));

        let mut reserve = match () {
            () if has_succeeded => Resources::default(),
            () if inside.is_empty() || is_unrecorded => unmet,
            () => less(&unmet, &less(&unmet, &group.record.reserve)),
        };
        let (held, may_add) =
            (if inside.is_empty() { Resources::default() } else { reserve.clone() }, rules.obstacle.is_none());
        let mut found = Lineup { lack: minimum.lack.clone(), reserve: held, ..Lineup::default() };
        let is_complete = minimum.lack.is_none() && may_add;
        if inside.is_empty() && is_complete {
            found.drafts.push(sorter.entry(outside, &needs, &reserve));
            return found;
        } else if inside.is_empty() {
            found.drafts.extend(self.ticket(&sorter, rules).filter(|_| may_add && !has_succeeded));
            return found;
        }
        let others: Vec<usize> =
            (0..mates.len()).filter(|pod| mates[*pod].is_placed && inside.binary_search(pod).is_err()).collect();
        let go_on = lineup::suffice(rules, &needs, others.iter().map(|pod| &mates[*pod]));
        let extras =
            Extras { reserve: reserve.clone(), entourage: if go_on { &[] } else { &others }, ..Extras::default() };
        found.drafts.push(sorter.draft(&Scope::Minimum, Stage::Admitted, &inside, berths, &extras));
        if is_complete && !outside.is_empty() {
            found.drafts.push(sorter.addition(&Scope::Minimum, &outside, &mut reserve, true));
        }
        let stands = is_complete
            && outside.is_empty()
            && sorter.admitted.get(&Scope::Minimum).is_none_or(|unit| unit.reason.is_none());
        for squad in &rest {
            let (inside, berths, outside) = sorter.split(squad);
            if !inside.is_empty() {
                found.drafts.push(sorter.draft(&squad.scope, Stage::Admitted, &inside, berths, &Extras::default()));
            }
            if let Some(lack) = &squad.lack {
                found.lacks.extend(outside.iter().map(|pod| (sorter.pod(*pod), lack.clone())));
            } else if stands && squad.is_due && !outside.is_empty() {
                found.drafts.push(sorter.addition(&squad.scope, &outside, &mut reserve, !inside.is_empty()));
            }
        }
        found
    }

    /// A group whose pods do not come keeps its quota only for so long, and stays Inqueue without it.
    fn ticket(&self, sorter: &Sorter, rules: &Rules) -> Option<Draft> {
        let group = sorter.group;
        let is_needed = self.volcano.settings.policy.actions.contains(&Action::Enqueue)
            && rules.min_resources != Resources::default();
        let (stage, since) = match (group.progress.phase, group.record.enqueued_at) {
            (Phase::Pending | Phase::Inqueue, Some(since)) if since > sorter.lapse => (Stage::Admitted, since),
            (Phase::Pending, _) => (Stage::Waiting, self.now),
            _ => return None,
        };
        let unit = Unit::new(Scope::Ticket, stage, sorter.scene.ticket(), (since, Tenure::Ordinary));
        is_needed.then_some(Draft { unit, seats: Vec::new() })
    }

    /// Returns the gangs that are to be dropped.
    pub(super) fn regroup(&mut self, key: &Key, group: &mut Group, rules: Option<&Rules>) -> Vec<GangId> {
        rules.into_iter().for_each(|rules| self.release_if_overdue(key, group, rules));
        let mut disbanded = self.release_the_evicted(group);
        if group.units.values().any(|unit| unit.stage == Stage::Condemned) {
            return disbanded;
        }
        let rules = rules.filter(|_| !group.is_delegated);
        let Lineup { drafts, lack, lacks, reserve } =
            rules.map(|rules| self.line_up(key, group, rules)).unwrap_or_default();
        (group.lack, group.record.reserve) = (lack, reserve);
        let mut old = BTreeMap::new();
        for (gang, unit) in
            group.units.extract_if(.., |_, unit| unit.stage != Stage::Evicted).collect::<Vec<_>>().into_iter().rev()
        {
            disbanded.extend(old.insert((unit.scope.clone(), unit.stage), (gang, unit)).map(|(gang, _)| gang));
        }
        let mut seats = BTreeMap::new();
        for Draft { unit, seats: own } in drafts {
            let (stage, earlier) = (unit.stage, old.remove(&(unit.scope.clone(), unit.stage)));
            let gang = self.install(key, group, unit, earlier);
            seats.extend(own.into_iter().map(|(pod, seat)| (pod, (Seat { gang, ..seat }, stage))));
        }
        let mut lacks = BTreeMap::from_iter(lacks);
        for (pod, member) in group.members.iter_mut().filter(|(_, member)| member.doom.is_none()) {
            let (seat, stage) = seats.remove(pod).unzip();
            let is_pending = self.pods.get(pod).is_some_and(|pod| pod.node().is_none());
            let slot = member.slot.or(is_pending.then_some((self.now, Tenure::Ordinary)));
            (member.seat, member.slot, member.lack) =
                (seat, slot.filter(|_| stage == Some(Stage::Admitted)), lacks.remove(pod));
        }
        if !group.units.values().any(|unit| unit.scope == Scope::Ticket && unit.stage == Stage::Admitted) {
            group.record.enqueued_at = None;
        }
        if !group.units.values().any(|unit| unit.scope <= Scope::Minimum && unit.stage == Stage::Waiting) {
            group.record.head = None;
        }
        let minimum = |stage| group.units.values().any(|unit| unit.scope == Scope::Minimum && unit.stage == stage);
        let admitted = group.units.values().find(|unit| unit.scope == Scope::Minimum && unit.stage == Stage::Admitted);
        group.record.room_for = admitted.map(|unit| unit.berths.values().map(|berth| berth.count).sum());
        group.record.whole_at = match rules.filter(|_| minimum(Stage::Admitted)) {
            Some(rules) if group.lack.is_none() && !minimum(Stage::Waiting) && rules.obstacle.is_none() => {
                Some(rules.min_pods)
            }
            started => started.and(group.record.whole_at),
        };
        disbanded.extend(old.into_values().map(|(gang, _)| gang));
        disbanded
    }

    fn install(&mut self, key: &Key, group: &mut Group, mut unit: Unit, earlier: Option<(GangId, Unit)>) -> GangId {
        let gang = earlier.as_ref().map_or_else(|| self.new_gang(Subject::Group(key.clone())), |(gang, _)| *gang);
        let earlier = earlier.map(|(_, earlier)| earlier);
        if earlier.as_ref().is_none_or(|earlier| earlier.spec != unit.spec) {
            self.tell(Input::Gang(gang, Some(unit.spec.clone())));
        }
        match earlier {
            // Quota that was given for one size is not stretched to another.
            Some(earlier)
                if unit.scope == Scope::Ticket
                    && unit.stage == Stage::Admitted
                    && !gang::can_become(&earlier.spec, &unit.spec) =>
            {
                self.tell(Input::Requeue(gang));
                unit.stage = Stage::Waiting;
            }
            Some(earlier) if unit.stage == Stage::Waiting || gang::can_become(&earlier.spec, &unit.spec) => {
                (unit.reason, unit.plan) = (earlier.reason, earlier.plan);
                if unit.stage == Stage::Waiting {
                    unit.since = earlier.since;
                }
                unit.wait = earlier.wait.filter(|_| earlier.bill == unit.bill && earlier.spec.queue == unit.spec.queue);
            }
            _ if unit.stage == Stage::Admitted => self.restore_unit(gang, &unit),
            _ if self.has_recalled => {}
            _ => {
                unit.plan = group.record.plans.get(&unit.scope.name()).cloned();
                let plan = unit.plan.as_ref().and_then(|plan| preemption::restore(&plan.to_string()));
                let head = group.record.head.filter(|_| unit.scope <= Scope::Minimum);
                let memories = [plan.map(|plan| Memory::Plan(gang, plan)), head.map(|since| Memory::Head(gang, since))];
                memories.into_iter().flatten().for_each(|memory| self.tell(Input::Recall(memory)));
            }
        }
        let held_since = unit
            .vacant_since
            .or((unit.scope == Scope::Ticket && unit.stage == Stage::Admitted).then_some(unit.since.0));
        if let Some(lapse) = held_since.map(|since| since + self.config.repair_grace).filter(|lapse| *lapse > self.now)
        {
            self.outbox.remind(lapse, Kind::PodGroup.at(key));
        }
        group.units.insert(gang, unit);
        gang
    }

    pub(super) fn restore_unit(&mut self, gang: GangId, unit: &Unit) {
        self.tell(Input::Restore(gang, gang::admission(&unit.spec, unit.since.0, unit.since.1)));
    }
}
