//! A group's units, and how the engine's gangs follow them.

use std::collections::BTreeMap;
use std::sync::Arc;

use muster_engine::{Admission, GangId, GangSpec, Grant, Input, Memory, Reason, Resources, Tenure, Time};
use muster_translate::group::gang::{self, Berths};
use muster_translate::group::lineup::{Cohesion, Scope};
use muster_translate::preemption;
use muster_translate::wording::GroupWait;
use serde_json::Value;

use super::Group;
use super::members::Seat;
use super::sorter::{Draft, Intake, Lineup};
use crate::{Reconciler, Subject, Target};

pub struct Unit {
    pub scope: Scope,
    pub stage: Stage,
    pub spec: GangSpec,
    /// Since when and on what condition it has been admitted, or since when it has waited.
    pub since: (Time, Tenure),
    /// What it is charged, or needs in order to start.
    pub bill: Resources,
    /// What its admission adds to the group's reserve, and what it uses up of that.
    pub reserve_added: Resources,
    pub reserve_used: Resources,
    pub berths: Berths,
    /// Under which its pods were picked.
    pub cohesion: Cohesion,
    /// What it has once it is admitted.
    pub grants: Vec<Grant>,
    /// Since when it has had more berths than pods.
    pub vacant_since: Option<Time>,
    /// Why it waits, or is short of its minimum.
    pub reason: Option<Reason>,
    /// That in words, and whether a capability was the cause.
    pub wait: Option<(Arc<GroupWait>, bool)>,
    /// Since when it has had quota and gathered new nodes. It counts as waiting until it has them all.
    pub gathering_since: Option<Time>,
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

impl Unit {
    pub fn new(scope: Scope, stage: Stage, spec: GangSpec, since: (Time, Tenure)) -> Self {
        let (reserve_added, reserve_used) = Default::default();
        let (berths, cohesion, grants, vacant_since, reason, wait, plan) = Default::default();
        Self {
            scope,
            stage,
            bill: gang::bill(&spec),
            spec,
            since,
            reserve_added,
            reserve_used,
            berths,
            cohesion,
            grants,
            vacant_since,
            reason,
            wait,
            plan,
            gathering_since: None,
        }
    }

    pub fn holds_quota(&self) -> bool {
        self.stage != Stage::Waiting || self.gathering_since.is_some()
    }
}

impl Group {
    /// Each admitted unit that must be made whole or released, with the unit of the pods that would complete it.
    pub(super) fn incomplete(&self) -> impl Iterator<Item = (GangId, &Unit)> {
        let is_a_tree = self.rules.as_ref().is_some_and(|rules| rules.tree.is_some());
        let is_a_gang = move |scope: &Scope| *scope == Scope::Minimum || (is_a_tree && matches!(scope, Scope::Part(_)));
        let at = move |stage| self.units.iter().filter(move |(_, unit)| unit.stage == stage && is_a_gang(&unit.scope));
        let late: BTreeMap<&Scope, &Unit> = at(Stage::Waiting).map(|(_, unit)| (&unit.scope, unit)).collect();
        at(Stage::Admitted).filter_map(move |(gang, unit)| Some((*gang, *late.get(&unit.scope)?)))
    }

    fn update_record(&mut self) {
        let (rules, is_whole) =
            (self.rules.as_ref().filter(|_| !self.is_delegated), self.incomplete().next().is_none());
        let unit = |scope: Scope, stage| self.units.values().find(|unit| unit.scope == scope && unit.stage == stage);
        let [admitted, waiting] = [Stage::Admitted, Stage::Waiting].map(|stage| unit(Scope::Minimum, stage));
        let record = &mut self.record;
        record.enqueued_at.take_if(|_| unit(Scope::Ticket, Stage::Admitted).is_none());
        record.head.take_if(|_| waiting.or(unit(Scope::Ticket, Stage::Waiting)).is_none());
        record.awaits_nodes_since = waiting.and_then(|unit| unit.gathering_since);
        record.room_for = admitted.map(|unit| unit.berths.values().map(|berth| berth.count).sum());
        record.whole_at = match admitted.and(rules) {
            Some(rules) if self.lack.is_none() && is_whole && rules.obstacle.is_none() => Some(rules.min_pods),
            started => started.and(record.whole_at),
        };
    }
}

impl Reconciler {
    /// Returns the gangs that are to be dropped.
    pub(super) fn regroup(&mut self, id: &Target, group: &mut Group, intake: Intake) -> Vec<GangId> {
        self.release_if_overdue(id, group);
        intake.drain.inspect(|message| self.drain_group(id, group, message));
        let mut disbanded = self.release_the_evicted(group);
        if group.units.values().any(|unit| unit.stage == Stage::Condemned) {
            return disbanded;
        }
        group.loose_until.take_if(|until| *until <= self.now);
        group
            .record
            .setback
            .expiry()
            .filter(|time| *time > self.now)
            .inspect(|time| self.outbox.remind(*time, id.clone()));
        let rules = group.rules.as_ref().filter(|_| !group.is_delegated);
        let Lineup { drafts, lack, lacks, reserve } =
            rules.map(|rules| self.line_up(&id.key, group, rules, intake)).unwrap_or_default();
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
            let gang = self.install(id, group, unit, earlier);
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
        if group.loose_until.is_none() {
            group.update_record();
        }
        disbanded.extend(old.into_values().map(|(gang, _)| gang));
        disbanded
    }

    fn install(&mut self, id: &Target, group: &mut Group, mut unit: Unit, earlier: Option<(GangId, Unit)>) -> GangId {
        let gang = earlier.as_ref().map_or_else(|| self.new_gang(Subject::Group(id.clone())), |(gang, _)| *gang);
        let earlier = earlier.map(|(_, earlier)| earlier);
        if unit.scope != Scope::Ticket && unit.stage == Stage::Waiting {
            unit.spec.terms.approach.setback = group.record.setback.at(self.now);
        }
        if earlier.as_ref().is_none_or(|earlier| earlier.spec != unit.spec) {
            self.tell(Input::Gang(gang, Some(unit.spec.clone())));
        }
        earlier.iter().for_each(|earlier| self.go_on_gathering(gang, earlier, &mut unit));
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
                let start = group.record.awaits_nodes_since.filter(|_| unit.scope == Scope::Minimum);
                let memories = [
                    plan.map(|plan| Memory::Plan(gang, plan)),
                    head.map(|since| Memory::Head(gang, since)),
                    start.map(|since| Memory::Starting(gang, since)),
                ];
                memories.into_iter().flatten().for_each(|memory| self.tell(Input::Recall(memory)));
            }
        }
        let held_since = unit
            .vacant_since
            .or((unit.scope == Scope::Ticket && unit.stage == Stage::Admitted).then_some(unit.since.0));
        if let Some(lapse) = held_since.map(|since| since + self.config.repair_grace).filter(|lapse| *lapse > self.now)
        {
            self.outbox.remind(lapse, id.clone());
        }
        group.units.insert(gang, unit);
        gang
    }

    /// Quota that was given for some pods is not stretched to others, and their wait for nodes does not begin anew.
    fn go_on_gathering(&mut self, gang: GangId, earlier: &Unit, unit: &mut Unit) {
        let Some(since) = earlier.gathering_since else { return };
        if gang::can_become(&earlier.spec, &unit.spec) {
            (unit.gathering_since, unit.grants) = (Some(since), earlier.grants.clone());
        } else {
            self.tell(Input::Requeue(gang));
            self.tell(Input::Recall(Memory::Starting(gang, since)));
        }
    }

    pub(super) fn restore_unit(&mut self, gang: GangId, unit: &Unit) {
        let (queue, pod_sets, (since, tenure)) = (unit.spec.queue.clone(), unit.grants.clone(), unit.since);
        self.tell(Input::Restore(gang, Admission { queue, pod_sets, since, tenure }));
    }
}
