//! What the engine decides about a group's units, and their eviction. A unit is evicted by deleting its pods.

use std::collections::{BTreeMap, BTreeSet};

use muster_engine::{Decision, GangId, Ground, Input, Name, Reason, Resources, Tenure, Time};
use muster_translate::pod::PodState;
use muster_translate::volcano::group::Rules;
use muster_translate::volcano::lineup::{self, Needs, Scope};
use muster_translate::volcano::{less, status, sum};
use muster_translate::wording;

use super::units::Stage;
use super::{Group, Member};
use crate::evictions::Record;
use crate::journal::{Note, Tone};
use crate::{Key, Kind, Reconciler};

impl Reconciler {
    fn with_group(&mut self, key: &Key, change: impl FnOnce(&mut Self, &mut Group)) {
        if let Some(mut group) = self.volcano.groups.all.remove(key) {
            change(self, &mut group);
            self.volcano.groups.all.insert(key.clone(), group);
            self.revisit_group(key);
        }
    }

    pub(crate) fn decide_for_group(&mut self, key: &Key, gang: GangId, decision: Decision) {
        self.with_group(key, |this, group| {
            let Some(unit) = group.units.get_mut(&gang) else { return };
            match decision {
                Decision::Admit(_, admission) => {
                    (unit.stage, unit.since) = (Stage::Admitted, (admission.since, admission.tenure));
                    (unit.reason, unit.wait, unit.plan) = (None, None, None);
                    group.record.reserve = less(&sum([&group.record.reserve, &unit.reserve[0]]), &unit.reserve[1]);
                    if unit.scope == Scope::Ticket {
                        group.record.enqueued_at = Some(admission.since);
                    }
                    let (since, is_minimum) = (unit.since, unit.scope == Scope::Minimum);
                    this.hand_out_slots(group, gang, since);
                    if is_minimum {
                        this.keep_to_the_minimum(key, group, gang);
                    }
                }
                Decision::Amend(..) => (unit.reason, unit.wait) = (None, None),
                Decision::Wait(_, reason) => {
                    unit.plan.take_if(|_| !matches!(reason, Reason::Preempting { .. }));
                    (unit.reason, unit.wait) = (Some(reason), None);
                }
                Decision::Preempt(_, preemption) => unit.plan = Some(status::Record::entry(&preemption.plan)),
                Decision::Head(_, since) if unit.scope <= Scope::Minimum => {
                    group.record.head = Some(since);
                    this.outbox.remind(this.head_is_due(since), Kind::PodGroup.at(key));
                }
                Decision::Release(_, failure) => {
                    this.halt_additions(group, gang);
                    if this.requeue_if_unbound(group, gang) {
                        return;
                    }
                    let message = format!("Its gang is released whole. {}", wording::failure(&failure));
                    this.evict_unit(key, group, gang, "Released", &message);
                }
                _ => {}
            }
        });
    }

    /// The slots that no pod has taken are those of the pods that are expected.
    fn hand_out_slots(&self, group: &mut Group, gang: GangId, since: (Time, Tenure)) {
        let mut free = BTreeMap::<Name, u32>::new();
        for slot in self.engine.slots(gang) {
            match slot.pod.and_then(|pod| self.pods.key_of(pod)) {
                Some(pod) => _ = group.members.entry(pod.clone()).and_modify(|member| member.slot = Some(since)),
                None => *free.entry(slot.pod_set).or_default() += 1,
            }
        }
        let is_expected = |pod: &Key| self.pods.get(pod).is_some_and(|pod| pod.facts.state == PodState::Expected);
        for (_, member) in group.pods_of(gang).filter(|(pod, _)| is_expected(pod)) {
            if let Some(left @ 1..) = member.seat.as_ref().and_then(|seat| free.get_mut(&seat.pod_set)) {
                (*left, member.slot) = (*left - 1, Some(since));
            }
        }
    }

    /// Given a choice of pods, the engine admits all that fit. Those beyond the minimum must wait their turn.
    fn keep_to_the_minimum(&self, key: &Key, group: &mut Group, gang: GangId) {
        let Some(rules) = self.rules_of(key, group) else { return };
        let mates = self.mates(group);
        let (minimum, _) = lineup::squads(&rules, &Needs::new(&rules, group.finished()), &mates);
        let kept: BTreeSet<Name> = minimum.pods.iter().map(|pod| mates[*pod].name.clone()).collect();
        for (_, member) in group.pods_of(gang).filter(|(pod, _)| !kept.contains(&pod.name)) {
            (member.seat, member.slot) = (None, None);
        }
    }

    /// Takes back the binds of a unit that is being stopped. If none was sent, it has nothing to lose and waits again.
    fn requeue_if_unbound(&mut self, group: &mut Group, gang: GangId) -> bool {
        let pods: Vec<Key> = group.pods_of(gang).map(|(pod, _)| pod.clone()).collect();
        pods.iter().for_each(|pod| self.take_back_unsent_bind(pod));
        let is_unbound = pods.iter().all(|pod| self.pods.get(pod).is_none_or(|pod| pod.node().is_none()));
        if is_unbound {
            group.pods_of(gang).for_each(|(_, member)| member.slot = None);
            group
                .units
                .entry(gang)
                .and_modify(|unit| (unit.stage, unit.reason, unit.wait) = (Stage::Waiting, None, None));
            group.record.enqueued_at = None;
            self.tell(Input::Requeue(gang));
        }
        is_unbound
    }

    /// Nothing is added to a minimum that is being stopped, and its reserve goes with it.
    fn halt_additions(&mut self, group: &mut Group, gang: GangId) {
        if group.units.get(&gang).is_none_or(|unit| unit.scope != Scope::Minimum) {
            return;
        }
        group.record.reserve = Resources::default();
        let others = group.units.iter().filter(|(other, unit)| **other != gang && unit.stage <= Stage::Admitted);
        let others: BTreeSet<GangId> = others.map(|(other, _)| *other).collect();
        let unit_of = |member: &Member| member.seat.as_ref().map(|seat| seat.gang).filter(|gang| others.contains(gang));
        let mut idle = others.clone();
        for (pod, unit) in group.members.iter().filter_map(|(pod, member)| Some((pod, unit_of(member)?))) {
            self.take_back_unsent_bind(pod);
            self.pods.get(pod).and_then(|pod| pod.node()).inspect(|_| _ = idle.remove(&unit));
        }
        for member in
            group.members.values_mut().filter(|member| unit_of(member).is_some_and(|unit| idle.contains(&unit)))
        {
            (member.seat, member.slot) = (None, None);
        }
        for other in idle {
            group.units.remove(&other);
            self.drop_gang(other);
        }
    }

    pub(crate) fn condemn_unit(&mut self, key: &Key, gang: GangId) {
        self.with_group(key, |this, group| {
            this.halt_additions(group, gang);
            if !this.requeue_if_unbound(group, gang) {
                group.units.entry(gang).and_modify(|unit| unit.stage = unit.stage.max(Stage::Condemned));
            }
        });
    }

    /// With no message, it is reprieved.
    pub(crate) fn sentence_unit(&mut self, key: &Key, gang: GangId, message: Option<String>) {
        self.with_group(key, |this, group| match message {
            _ if group.units.get(&gang).is_none_or(|unit| unit.stage != Stage::Condemned) => {}
            Some(message) => this.evict_unit(key, group, gang, "Preempted", &message),
            None => this.reprieve_unit(group, gang),
        });
    }

    fn reprieve_unit(&mut self, group: &mut Group, gang: GangId) {
        group.pods_of(gang).for_each(|(_, member)| member.doom = None);
        if let Some(unit) = group.units.get_mut(&gang) {
            (unit.stage, unit.reason, unit.wait) = (Stage::Admitted, None, None);
            self.restore_unit(gang, unit);
        }
    }

    /// Spares the groups of which no pod has been told yet.
    pub(crate) fn reprieve_groups(&mut self) {
        let has_victims = |group: &Group| group.units.values().any(|unit| unit.stage >= Stage::Condemned);
        let keys = self.volcano.groups.all.iter().filter(|(_, group)| has_victims(group)).map(|(key, _)| key.clone());
        for key in keys.collect::<Vec<_>>() {
            self.with_group(&key, |this, group| {
                let has_begun =
                    group.members.iter().any(|(pod, member)| member.doom.is_some() && this.is_told_to_go(pod));
                let spared = group
                    .units
                    .iter()
                    .filter(|(_, unit)| unit.stage == Stage::Condemned || (unit.stage == Stage::Evicted && !has_begun));
                spared
                    .map(|(gang, _)| *gang)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|gang| this.reprieve_unit(group, gang));
            });
        }
    }

    /// Pods that come back after their room was given up queue for it, and the others wait no longer than for a repair.
    pub(super) fn release_if_overdue(&mut self, key: &Key, group: &mut Group, rules: &Rules) {
        let minimum = |stage| group.units.iter().find(|(_, unit)| unit.scope == Scope::Minimum && unit.stage == stage);
        let Some(((&gang, _), (_, late))) = minimum(Stage::Admitted).zip(minimum(Stage::Waiting)) else { return };
        let is_stuck =
            late.reason.as_ref().is_some_and(|why| !matches!(why, Reason::Preempting { .. } | Reason::Queue(_)));
        let deadline = late.since.0 + self.config.repair_grace;
        if !is_stuck || group.record.whole_at < Some(rules.min_pods) || self.is_braked() {
            return;
        }
        if deadline > self.now {
            self.outbox.remind(deadline, Kind::PodGroup.at(key));
        } else {
            let message = "Its gang is released whole. No room was found for the pods that it had lost";
            self.evict_unit(key, group, gang, "Released", message);
        }
    }

    /// Where the pods that are left do not make up the minimum, they go too.
    fn evict_unit(&mut self, key: &Key, group: &mut Group, gang: GangId, reason: &str, message: &str) {
        self.doom_unit(group, gang, message);
        if let Some(stored) = &group.stored {
            self.journal.record(Note::new(Kind::PodGroup, &stored.metadata, Tone::Warning, reason, message), self.now);
        }
        let is_minimum = group.units.get(&gang).is_some_and(|unit| unit.scope == Scope::Minimum);
        let Some(rules) = self.rules_of(key, group).filter(|_| is_minimum) else { return };
        let (mates, needs) = (self.mates(group), Needs::new(&rules, group.finished()));
        if !lineup::suffice(&rules, &needs, mates.iter().filter(|mate| mate.is_placed)) {
            let others =
                group.units.iter().filter(|(_, unit)| matches!(unit.stage, Stage::Admitted | Stage::Condemned));
            others
                .map(|(gang, _)| *gang)
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|other| self.doom_unit(group, other, message));
        }
    }

    fn doom_unit(&mut self, group: &mut Group, gang: GangId, message: &str) {
        self.tell(Input::Stop(gang));
        group.units.entry(gang).and_modify(|unit| unit.stage = Stage::Evicted);
        for (pod, member) in group.pods_of(gang) {
            member.doom = Some(message.to_owned());
            self.take_back_unsent_bind(pod);
        }
    }

    /// Spares the doomed pods that never reached a node, and returns the evicted units that have no pod left.
    pub(super) fn release_the_evicted(&mut self, group: &mut Group) -> Vec<GangId> {
        let mut occupied = BTreeSet::new();
        for (pod, member) in group.members.iter_mut().filter(|(_, member)| member.doom.is_some()) {
            if self.pods.get(pod).is_none_or(|pod| pod.node().is_none()) {
                (member.doom, member.seat, member.slot) = (None, None, None);
            }
            occupied.extend(member.seat.as_ref().map(|seat| seat.gang));
            self.outbox.touch(Kind::Pod.at(pod));
        }
        group
            .units
            .extract_if(.., |gang, unit| unit.stage == Stage::Evicted && !occupied.contains(gang))
            .map(|(gang, _)| gang)
            .collect()
    }

    pub(crate) fn unit_record(&self, key: &Key, gang: GangId) -> Record {
        let Some((group, unit)) =
            self.volcano.groups.all.get(key).and_then(|group| Some((group, group.units.get(&gang)?)))
        else {
            return Record::Void;
        };
        let name = unit.scope.name();
        let stored = group.stored.as_ref().and_then(|stored| status::Record::of(stored).plans.remove(&name));
        // A plan that the record has no room for, or that has no object, is made again after a restart.
        let is_left_out = !self.volcano.has_groups()
            || !(self.volcano.groups.stale.contains(key)
                || group.is_deferred
                || group.record.plans.contains_key(&name));
        match (unit.stage, &unit.plan) {
            (Stage::Admitted, _) => Record::Written,
            (Stage::Waiting, Some(_)) if stored == unit.plan || is_left_out => Record::Written,
            (Stage::Waiting, Some(_)) => Record::Due,
            _ => Record::Void,
        }
    }

    /// What the victims of a group are told.
    pub(crate) fn group_verdict(&self, key: &Key, ground: Ground) -> String {
        let share = self.volcano.groups.all.get(key).and_then(|group| group.share.as_ref());
        wording::preempted_for_group(share.and_then(|share| share.lineage.first()).map_or("", |queue| queue), ground)
    }
}
