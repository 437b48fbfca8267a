//! Works out what a group's units should be.
//!
//! Each squad is at most two units: one that is admitted, of the pods that are placed, and one that waits.

use std::collections::BTreeMap;

use muster_engine::{GangId, NodeSupply, Resources, Tenure, Time};
use muster_translate::group::gang::{Atlas, Berths, Extras, Scene};
use muster_translate::group::lineup::{self, Cohesion, Lack, Mate, Needs, Scope, Squad};
use muster_translate::group::rules::Rules;
use muster_translate::group::sum;

use super::Group;
use super::members::Seat;
use super::units::{Stage, Unit};
use crate::volcano::Supply;
use crate::{Key, Reconciler};

/// What bears on a group's start, beside its rules and pods.
#[derive(Clone, Copy)]
pub struct Intake {
    /// Whether it is to have quota before its pods are created, and if it has then since when.
    pub ticket: Option<(Stage, Time)>,
    pub supply: Supply,
    /// Why it must stop, if its queue is being drained.
    pub drain: Option<&'static str>,
}

impl Default for Intake {
    fn default() -> Self {
        Self { ticket: None, supply: Supply::Complete, drain: None }
    }
}

/// What a look at a group has found.
#[derive(Default)]
pub struct Lineup {
    pub drafts: Vec<Draft>,
    pub lack: Option<Lack>,
    /// The pods of sub-groups that lack others.
    pub lacks: Vec<(Key, Lack)>,
    pub reserve: Resources,
}

/// What a unit should be.
pub struct Draft {
    pub unit: Unit,
    pub seats: Vec<(Key, Seat)>,
}

/// One look at a group.
struct Sorter<'a> {
    scene: Scene<'a>,
    mates: &'a [Mate<'a>],
    key: &'a Key,
    rules: &'a Rules,
    needs: &'a Needs,
    group: &'a Group,
    /// The first admitted unit of each scope.
    admitted: BTreeMap<&'a Scope, &'a Unit>,
    /// After a restart, for how many pods the minimum had room. That is unknown if its start was cut short before its
    /// first record.
    room_before: Option<usize>,
    intake: Intake,
    nodes: NodeSupply,
    /// Berths that were empty at this time are given up.
    lapse: Option<Time>,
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
        let is_kept =
            |unit: &&&Unit| unit.reason.is_some() || unit.vacant_since.is_none_or(|since| Some(since) > self.lapse);
        let old = self.admitted.get(&squad.scope).filter(is_kept).filter(|_| !inside.is_empty());
        let mut room = old.map(|unit| unit.berths.clone()).unwrap_or_default();
        let mut take = |pod: usize| {
            room.get_mut(&self.scene.berth(pod).0)
                .filter(|berth| berth.count > 0)
                .map(|berth| berth.count -= 1)
                .is_some()
        };
        inside.iter().for_each(|pod| _ = take(*pod));
        let is_owed = squad.scope == Scope::Minimum
            && !inside.is_empty()
            && self.room_before.is_none_or(|room| squad.pods.len() <= room);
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
            (
                self.pod(*pod),
                Seat { gang: GangId(0), pod_set, rank: self.scene.rank(*pod), shape, flavors: berth.flavors },
            )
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
        (unit.grants, unit.cohesion) = (self.scene.grants(&unit.spec, &berths), self.group.cohesion());
        (unit.berths, unit.reserve_added) = (berths, extras.reserve.clone());
        Draft { unit, seats: pods.iter().map(seat).collect() }
    }

    fn requests(&self, pods: &[usize]) -> Resources {
        sum(pods.iter().map(|pod| &self.mates[*pod].shape.request))
    }

    /// The unit of some pods that wait, or of all those among which the engine may choose in their place.
    fn offer(&self, scope: &Scope, pods: &[usize], extras: Extras, reserve: &Resources) -> Draft {
        let least = self.draft(scope, Stage::Waiting, pods, self.berths(pods, Berths::new()), &extras);
        let Some(all) = self.scene.choice(scope, pods) else { return least };
        // Whichever are picked, they and the reserve must not come to more than was asked.
        let most = reserve.iter().map(|(resource, _)| {
            let mut amounts: Vec<i64> = all.iter().map(|pod| self.mates[*pod].shape.request.get(resource)).collect();
            amounts.sort_unstable();
            (resource.clone(), amounts.into_iter().rev().take(pods.len()).fold(0, i64::saturating_add))
        });
        let extras = Extras { is_a_choice: true, reserve: reserve.less(&most.collect()), ..extras };
        let mut choice = self.draft(scope, Stage::Waiting, &all, self.berths(&all, Berths::new()), &extras);
        choice.unit.bill = least.unit.bill;
        choice
    }

    /// The whole minimum of a group that has not started.
    fn entry(&self, pods: &[usize], reserve: &Resources) -> Draft {
        // The quota of its ticket is offered to it before the next in line.
        let is_first = |unit: &Unit| unit.scope == Scope::Minimum && unit.spec.queued_at == Time::default();
        let is_awaited = self.admitted.contains_key(&Scope::Ticket) || self.group.units.values().any(is_first);
        let extras = Extras {
            reserve: reserve.less(&self.requests(pods)),
            is_awaited,
            checks_room: self.nodes == NodeSupply::Fixed,
            ..Extras::default()
        };
        self.offer(&Scope::Minimum, pods, extras, reserve)
    }

    /// The unit of some pods that add to a group that runs. `reserve` pays for them as far as it goes.
    fn addition(&self, scope: &Scope, pods: &[usize], reserve: &mut Resources, is_awaited: bool) -> Draft {
        let prepaid: Resources =
            reserve.iter().map(|(name, amount)| (name.clone(), amount / pods.len() as i64)).collect();
        let extras = Extras { is_awaited: is_awaited || prepaid != Resources::default(), prepaid, ..Extras::default() };
        let mut draft = self.offer(scope, pods, extras, &Resources::default());
        let unpaid = self.requests(pods).less(&draft.unit.bill);
        draft.unit.reserve_used = unpaid.less(&unpaid.less(reserve));
        *reserve = reserve.less(&draft.unit.reserve_used);
        draft
    }

    fn ticket(&self) -> Option<Draft> {
        let (stage, since) = self.intake.ticket?;
        let mut unit = Unit::new(Scope::Ticket, stage, self.scene.ticket(self.nodes), (since, Tenure::Ordinary));
        unit.grants = self.scene.grants(&unit.spec, &unit.berths);
        Some(Draft { unit, seats: Vec::new() })
    }

    /// What is held for pods to come, given the admitted pods of the minimum and the others that are placed.
    fn reserve(&self, inside: &[usize], others: &[usize]) -> Resources {
        let unmet = self.rules.min_resources.less(&self.requests(&[inside, others].concat()));
        match self.room_before {
            _ if self.group.finished().any(|pod| pod.counts()) => Resources::default(),
            Some(_) if !inside.is_empty() => unmet.less(&unmet.less(&self.group.record.reserve)),
            _ => unmet,
        }
    }

    fn line_up(&self) -> Lineup {
        let (minimum, rest) = lineup::squads(self.rules, self.needs, self.mates);
        let (inside, berths, outside) = self.split(&minimum);
        let others =
            (0..self.mates.len()).filter(|pod| self.mates[*pod].is_placed && inside.binary_search(pod).is_err());
        let others: Vec<usize> = others.collect();
        let may_add = self.rules.obstacle.is_none() && self.group.loose_until.is_none();
        let mut reserve = self.reserve(&inside, &others);
        let is_complete = minimum.lack.is_none() && !minimum.pods.is_empty() && may_add;
        let mut found = Lineup { lack: minimum.lack, ..Lineup::default() };
        // Were it to start again beside pods that a restart then spares, it might be in two places.
        if inside.is_empty() && self.group.members.values().any(|member| member.doom.is_some()) {
            return found;
        } else if inside.is_empty() {
            let ticket = || {
                self.ticket()
                    .filter(|_| may_add && reserve != Resources::default() && self.intake.supply != Supply::Stalled)
            };
            found.drafts.extend(if is_complete && self.intake.supply != Supply::Filling {
                Some(self.entry(&outside, &reserve))
            } else {
                ticket()
            });
            return found;
        }
        found.reserve = reserve.clone();
        let go_on = lineup::suffice(self.rules, self.needs, others.iter().map(|pod| &self.mates[*pod]));
        let extras =
            Extras { reserve: reserve.clone(), entourage: if go_on { &[] } else { &others }, ..Extras::default() };
        found.drafts.push(self.draft(&Scope::Minimum, Stage::Admitted, &inside, berths, &extras));
        if is_complete && !outside.is_empty() {
            found.drafts.push(self.addition(&Scope::Minimum, &outside, &mut reserve, true));
        }
        let stands = is_complete
            && outside.is_empty()
            && self.admitted.get(&Scope::Minimum).is_none_or(|unit| unit.reason.is_none());
        for squad in &rest {
            let (inside, berths, outside) = self.split(squad);
            if !inside.is_empty() {
                found.drafts.push(self.draft(&squad.scope, Stage::Admitted, &inside, berths, &Extras::default()));
            }
            if let Some(lack) = &squad.lack {
                found.lacks.extend(outside.iter().map(|pod| (self.pod(*pod), lack.clone())));
            } else if stands && squad.is_due && !outside.is_empty() {
                found.drafts.push(self.addition(&squad.scope, &outside, &mut reserve, !inside.is_empty()));
            }
        }
        found
    }
}

impl Group {
    pub(super) fn cohesion(&self) -> Cohesion {
        if self.loose_until.is_some() { Cohesion::Loose } else { Cohesion::Firm }
    }
}

impl Reconciler {
    /// What was held for pods that had not come by this time is given up.
    pub(super) fn lapse(&self) -> Option<Time> {
        self.ago(self.config.repair_grace)
    }

    pub(super) fn line_up(&self, key: &Key, group: &Group, rules: &Rules, intake: Intake) -> Lineup {
        let (mates, needs) = (self.mates(group), self.needs(group, rules, group.cohesion()));
        let admitted = group.units.values().rev().filter(|unit| unit.stage == Stage::Admitted);
        let sorter = Sorter {
            scene: Scene::new(
                rules,
                &needs,
                &mates,
                Atlas { nodes: self.store.nodes(), fabric: &self.store.fabric.labels },
            ),
            mates: &mates,
            key,
            rules,
            needs: &needs,
            group,
            admitted: admitted.map(|unit| (&unit.scope, unit)).collect(),
            room_before: match group.record.room_for {
                _ if self.has_recalled => Some(0),
                None if mates.iter().any(|mate| mate.member.was_admitted) => None,
                pods => Some(pods.unwrap_or(0) as usize),
            },
            intake,
            nodes: self.sources.general(),
            lapse: self.lapse(),
            now: self.now,
        };
        sorter.line_up()
    }
}
