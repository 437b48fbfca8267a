//! What the engine decides about a group's units, and their eviction. A unit is evicted by deleting its pods.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_engine::{
    Admission, Decision, Failure, GangId, Grant, Ground, Input, Name, Reason, Resources, Tenure, Time,
};
use muster_translate::group::lineup::{self, Cohesion, Scope, Squad};
use muster_translate::group::tree::Tree;
use muster_translate::group::{record, sum};
use muster_translate::pod::PodState;
use muster_translate::wording;

use super::Group;
use super::members::Member;
use super::units::Stage;
use crate::evictions::Record;
use crate::journal::{Note, Tone};
use crate::lines::Attempt;
use crate::{Key, Kind, Reconciler, Target};

/// How long a preemptor has to pick its victims among a group's pods.
const LOOSE_FOR: Duration = Duration::from_secs(5);

impl Reconciler {
    fn with_group(&mut self, id: &Target, change: impl FnOnce(&mut Self, &mut Group)) {
        if let Some(mut group) = self.groups.all.remove(id) {
            change(self, &mut group);
            self.groups.all.insert(id.clone(), group);
            self.groups.stale.insert(id.clone());
        }
    }

    pub(crate) fn decide_for_group(&mut self, id: &Target, gang: GangId, decision: Decision) {
        self.with_group(id, |this, group| {
            let Some(unit) = group.units.get_mut(&gang) else { return };
            match decision {
                Decision::Admit(_, admission)
                    if let Some(Reason::AwaitingNodes { since, .. }) = this.engine.reason(gang) =>
                {
                    (unit.gathering_since, unit.grants, unit.plan) = (Some(since), admission.pod_sets, None);
                    this.volcano.queues.has_moved = true;
                }
                Decision::Admit(_, admission) => this.admit_unit(group, gang, admission),
                Decision::Amend(_, admission) if unit.gathering_since.is_some() => {
                    this.admit_unit(group, gang, admission)
                }
                Decision::Amend(..) => (unit.reason, unit.wait) = (None, None),
                Decision::Wait(_, reason) => {
                    unit.plan.take_if(|_| !matches!(reason, Reason::Preempting { .. }));
                    (unit.reason, unit.wait) = (Some(reason), None);
                }
                Decision::Preempt(_, preemption) => unit.plan = Some(record::Record::entry(&preemption.plan)),
                Decision::Head(_, since) if unit.scope <= Scope::Minimum => {
                    group.record.head = Some(since);
                    this.outbox.remind(this.head_is_due(since), id.clone());
                }
                Decision::Release(_, failure) => {
                    if let Failure::NoNodes { flavors, .. } = &failure {
                        let since = unit.gathering_since.unwrap_or(this.now);
                        group.record.setback.no_nodes(flavors, since, this.now + this.config.provisioning_timeout);
                        this.warn_group(id, "ProvisioningTimeout", &wording::failure(&failure));
                    }
                    if matches!(failure, Failure::BindRefused { .. } | Failure::Unprovided { .. }) {
                        this.lines.count_attempt(Attempt::Error);
                    }
                    this.halt_additions(group, gang);
                    if this.requeue_if_unbound(group, gang) {
                        return;
                    }
                    let message = format!("Its gang is released whole. {}", wording::failure(&failure));
                    this.evict_unit(id, group, gang, "Released", &message);
                }
                _ => {}
            }
        });
    }

    fn admit_unit(&mut self, group: &mut Group, gang: GangId, Admission { pod_sets, since, tenure, .. }: Admission) {
        let Some(unit) = group.units.get_mut(&gang) else { return };
        (unit.stage, unit.since, unit.gathering_since) = (Stage::Admitted, (since, tenure), None);
        (unit.reason, unit.wait, unit.plan) = (None, None, None);
        unit.grants = pod_sets.into_iter().map(|grant| Grant { nodes: Vec::new(), ..grant }).collect();
        let flavors_of = |grant: &Grant| grant.charges.iter().map(|charge| charge.flavor.clone()).collect();
        let flavors: BTreeMap<Name, BTreeSet<Name>> =
            unit.grants.iter().map(|it| (it.name.clone(), flavors_of(it))).collect();
        group.record.reserve = sum([&group.record.reserve, &unit.reserve_added]).less(&unit.reserve_used);
        let scope = unit.scope.clone();
        for seat in
            group.pods_of(gang).filter_map(|(_, member)| member.seat.as_mut()).filter(|it| !it.flavors.is_empty())
        {
            seat.flavors = flavors.get(&seat.pod_set).into_iter().flatten().cloned().collect();
        }
        self.hand_out_slots(group, gang, (since, tenure));
        match scope {
            Scope::Ticket => group.record.enqueued_at = Some(since),
            Scope::Minimum => {
                group.record.setback = Default::default();
                self.lines.count_attempt(Attempt::Scheduled)
            }
            Scope::Part(_) | Scope::Pod(_) => {}
        }
        let is_a_tree = group.rules.as_ref().is_some_and(|rules| rules.tree.is_some());
        if scope == Scope::Minimum || (is_a_tree && matches!(scope, Scope::Part(_))) {
            self.keep_to_the_minimum(group, gang, &scope);
        }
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
        for (_, member) in group.pods_of(gang).filter(|(pod, _)| self.pods.is_expected(pod)) {
            if let Some(left @ 1..) = member.seat.as_ref().and_then(|seat| free.get_mut(&seat.pod_set)) {
                (*left, member.slot) = (*left - 1, Some(since));
            }
        }
    }

    /// Given a choice of pods, the engine admits all that fit. Those beyond the unit's minimum must wait their turn.
    fn keep_to_the_minimum(&self, group: &mut Group, gang: GangId, scope: &Scope) {
        let Some(rules) = &group.rules else { return };
        let mates = self.mates(group);
        let (minimum, rest) = lineup::squads(rules, &self.needs(group, rules, group.cohesion()), &mates);
        // A pod that is evicted only with others is in their squad from the moment that it is placed.
        let is_kept = |squad: &Squad| squad.scope == *scope || squad.scope == Scope::Minimum;
        let squads = [minimum].into_iter().chain(rest).filter(is_kept);
        let kept: BTreeSet<Name> = squads.flat_map(|squad| squad.pods).map(|pod| mates[pod].name.clone()).collect();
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
            group.units.entry(gang).and_modify(|unit| {
                (unit.stage, unit.reason, unit.wait, unit.gathering_since) = (Stage::Waiting, None, None, None)
            });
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

    /// Returns whether it is a victim. A unit whose pods may go singly was chosen for all that its gang would lose, and
    /// is now taken apart, so that the preemptor plans again and takes no more of it than it needs.
    pub(crate) fn condemn_unit(&mut self, id: &Target, gang: GangId) -> bool {
        let mut is_a_victim = true;
        self.with_group(id, |this, group| {
            let is_divisible =
                group.rules.as_ref().and_then(|rules| rules.tree.as_ref()).is_some_and(Tree::is_divisible);
            let is_firm = group.units.get(&gang).is_some_and(|unit| unit.cohesion == Cohesion::Firm);
            let is_bound =
                |pod: &Key| this.pods.get(pod).is_some_and(|pod| matches!(pod.facts.state, PodState::Bound(_)));
            let are_bound: Vec<bool> = group.pods_of(gang).map(|(pod, _)| is_bound(pod)).collect();
            let has_parts = is_divisible && are_bound.len() > 1 && !are_bound.contains(&false);
            if is_firm && (has_parts || group.loose_until.is_some()) {
                is_a_victim = false;
                return this.loosen(id, group, gang);
            }
            this.halt_additions(group, gang);
            if !this.requeue_if_unbound(group, gang) {
                group.units.entry(gang).and_modify(|unit| unit.stage = unit.stage.max(Stage::Condemned));
            }
        });
        is_a_victim
    }

    /// Units are not formed anew while any is condemned, so those are reprieved too and chosen again.
    fn loosen(&mut self, id: &Target, group: &mut Group, victim: GangId) {
        group.loose_until = Some(self.now + LOOSE_FOR);
        self.outbox.remind(self.now + LOOSE_FOR, id.clone());
        let spared = group.units.iter().filter(|(gang, unit)| **gang == victim || unit.stage == Stage::Condemned);
        for gang in spared.map(|(gang, _)| *gang).collect::<Vec<_>>() {
            self.quash_sentence(gang);
            self.reprieve_unit(group, gang);
        }
    }

    /// With no message, it is reprieved.
    pub(crate) fn sentence_unit(&mut self, id: &Target, gang: GangId, message: Option<String>) {
        self.with_group(id, |this, group| match message {
            _ if group.units.get(&gang).is_none_or(|unit| unit.stage != Stage::Condemned) => {}
            Some(message) => {
                this.evict_unit(id, group, gang, "Preempted", &message);
                (group.preempted, group.loose_until) = (Some(message), None);
            }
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
        let ids = self.groups.all.iter().filter(|(_, group)| has_victims(group)).map(|(id, _)| id.clone());
        for id in ids.collect::<Vec<_>>() {
            self.with_group(&id, |this, group| {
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

    /// After a restart, what may only be evicted whole follows the pods of it that have been told to go.
    pub(crate) fn resume_evictions(&mut self) {
        let mut begun = BTreeSet::new();
        for (id, group) in self.groups.all.iter().filter(|_| !self.is_braked()) {
            let Some(tree) = group.rules.as_ref().and_then(|rules| rules.tree.as_ref()) else { continue };
            let told = group
                .members
                .iter()
                .filter(|(pod, it)| self.was_told_to_go(pod) && tree.is_evicted_whole(&it.facts.group));
            begun.extend(told.filter_map(|(_, member)| Some((id.clone(), member.seat.as_ref()?.gang))));
        }
        for (id, gang) in begun {
            let message = "Its gang is released whole, as its eviction had begun";
            self.with_group(&id, |this, group| this.evict_unit(&id, group, gang, "Released", message));
        }
    }

    /// Pods that come back after their room was given up queue for it, and the others wait no longer than for a repair.
    pub(super) fn release_if_overdue(&mut self, id: &Target, group: &mut Group) {
        let has_grown = group.rules.as_ref().is_none_or(|rules| group.record.whole_at < Some(rules.min_pods));
        if has_grown || self.is_braked() {
            return;
        }
        let is_stuck = |why: &Reason| !matches!(why, Reason::Preempting { .. } | Reason::Queue(_));
        let stuck = group.incomplete().filter(|(_, late)| late.reason.as_ref().is_some_and(is_stuck));
        for (gang, deadline) in
            stuck.map(|(gang, late)| (gang, late.since.0 + self.config.repair_grace)).collect::<Vec<_>>()
        {
            if deadline > self.now {
                self.outbox.remind(deadline, id.clone());
            } else {
                let message = "Its gang is released whole. No room was found for the pods that it had lost";
                self.evict_unit(id, group, gang, "Released", message);
            }
        }
    }

    pub(super) fn drain_group(&mut self, id: &Target, group: &mut Group, message: &str) {
        let admitted = group.units.iter().filter(|(_, unit)| unit.stage == Stage::Admitted).map(|(gang, _)| *gang);
        let admitted: Vec<GangId> = admitted.filter(|_| !self.is_braked()).collect();
        admitted.iter().for_each(|gang| self.doom_unit(group, *gang, message));
        admitted.first().inspect(|_| self.warn_group(id, "Stopped", message));
    }

    pub(super) fn warn_group(&mut self, id: &Target, reason: &str, message: &str) {
        if let Some((kind, object)) = self.group_object(id) {
            self.journal.record(Note::new(kind, object, Tone::Warning, reason, message), self.now);
        }
    }

    /// Where the pods that are left do not make up the minimum, they go too.
    fn evict_unit(&mut self, id: &Target, group: &mut Group, gang: GangId, reason: &str, message: &str) {
        self.doom_unit(group, gang, message);
        self.warn_group(id, reason, message);
        let minimum = group.units.get(&gang).filter(|unit| unit.scope == Scope::Minimum);
        let Some((rules, unit)) = group.rules.as_ref().zip(minimum) else { return };
        let (mates, needs) = (self.mates(group), self.needs(group, rules, unit.cohesion));
        if !lineup::suffice(rules, &needs, mates.iter().filter(|mate| mate.is_placed)) {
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

    pub(crate) fn unit_record(&self, id: &Target, gang: GangId) -> Record {
        let Some((group, unit)) = self.groups.all.get(id).and_then(|group| Some((group, group.units.get(&gang)?)))
        else {
            return Record::Void;
        };
        let name = unit.scope.name();
        let stored = self.group_object(id).and_then(|(_, object)| record::Record::of(object).plans.remove(&name));
        // A plan that the record has no room for, or that has no object, is made again after a restart.
        let is_left_out = !self.can_record_on(id)
            || !(self.groups.stale.contains(id) || group.is_deferred || group.record.plans.contains_key(&name));
        match (unit.stage, &unit.plan) {
            (Stage::Admitted, _) => Record::Written,
            (Stage::Waiting, _) if unit.holds_quota() => Record::Written,
            (Stage::Waiting, Some(_)) if stored == unit.plan || is_left_out => Record::Written,
            (Stage::Waiting, Some(_)) => Record::Due,
            _ => Record::Void,
        }
    }

    /// What the victims of a group are told.
    pub(crate) fn group_verdict(&self, id: &Target, ground: Ground) -> String {
        let rules = self.groups.all.get(id).and_then(|group| group.rules.as_ref());
        wording::preempted_for_group(rules.map_or("", |rules| &rules.billing.queue), ground)
    }

    /// Whether the server has the kind of a group's object.
    fn can_record_on(&self, id: &Target) -> bool {
        match id.kind {
            Kind::PodGroup => self.volcano.has_groups(),
            _ => self.groups.upstream.is_served(self.object_of_group(id).kind),
        }
    }
}
