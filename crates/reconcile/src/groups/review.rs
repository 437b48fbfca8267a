//! Why a group's pods wait, in whichever API it is declared.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use muster_engine::{Name, Prospect, Reason, Time};
use muster_translate::group::lineup::{Lack, Scope};
use muster_translate::group::record::Record;
use muster_translate::wording::{GroupWait, caveats};

use super::Group;
use super::members::Member;
use super::units::{Stage, Unit};
use crate::lines::{Entity, Lane};
use crate::{Kind, Reconciler, Target};

/// Pods come one by one, and go before they are known to have ended. So a lack of them is told only once it has lasted.
const SETTLING: Duration = Duration::from_secs(1);

/// What a review has found.
pub struct Review {
    /// Why its minimum is not placed, if that is known.
    pub wait: Option<Arc<GroupWait>>,
    /// How many of its pods have no node.
    pub waiting: u32,
}

/// Why the minimums in a group wait.
struct Waits {
    is_settled: bool,
    /// Whether any waits for new nodes, which a pod that has no quota must not ask for.
    is_gathering: bool,
    minimum: Option<Arc<GroupWait>>,
    /// Those of its sub-groups, by the PodGroup that their pods name.
    parts: BTreeMap<Name, Arc<GroupWait>>,
}

impl Unit {
    fn words(&self) -> Option<Arc<GroupWait>> {
        self.wait.as_ref().map(|(wait, _)| wait.clone())
    }
}

impl Waits {
    fn of(group: &Group, is_settled: bool) -> Self {
        let is_gathering = group.units.values().any(|unit| unit.gathering_since.is_some());
        let mut waits = Self { is_settled, is_gathering, minimum: None, parts: BTreeMap::new() };
        waits.minimum = group.minimum().find_map(Unit::words).or_else(|| waits.of_lack(&group.lack));
        for member in group.members.values() {
            if !waits.parts.contains_key(&member.facts.group) {
                let unit = member.seat.as_ref().and_then(|seat| group.units.get(&seat.gang));
                let of_its_part = unit.filter(|unit| matches!(unit.scope, Scope::Part(_))).and_then(Unit::words);
                let wait = of_its_part.or_else(|| waits.of_lack(&member.lack));
                waits.parts.extend(wait.map(|wait| (member.facts.group.clone(), wait)));
            }
        }
        waits
    }

    fn of_lack(&self, lack: &Option<Lack>) -> Option<Arc<GroupWait>> {
        lack.as_ref().filter(|_| self.is_settled).map(|it| Arc::new(GroupWait::of_lack(it)))
    }

    /// A pod that is in no unit waits for the minimum that it would add to.
    fn of_pod(&self, member: &Member, unit: Option<&Unit>) -> Option<Arc<GroupWait>> {
        let of_a_part = || self.parts.get(&member.facts.group).or(self.parts.values().next());
        let behind = |wait: &Arc<GroupWait>| if self.is_gathering { Arc::new(wait.behind()) } else { wait.clone() };
        let ahead = || self.of_lack(&member.lack).or_else(|| self.minimum.as_ref().or_else(of_a_part).map(behind));
        unit.map_or_else(ahead, Unit::words)
    }
}

impl Group {
    /// The units of its minimum, one that waits first.
    pub(super) fn minimum(&self) -> impl Iterator<Item = &Unit> {
        self.units.values().rev().filter(|unit| unit.scope <= Scope::Minimum && unit.stage <= Stage::Admitted)
    }

    fn lane_of_its_minimum(&self, is_obstructed: bool) -> Option<Lane> {
        let waiting = self.minimum().find(|unit| unit.stage == Stage::Waiting || unit.reason.is_some());
        match waiting {
            Some(unit) => Some(Lane::of(unit.reason.as_ref())),
            None if self.lack.is_some() || self.rules.is_none() => Some(Lane::Gated),
            None => (is_obstructed && self.minimum().next().is_none()).then_some(Lane::Unschedulable),
        }
    }
}

impl Reconciler {
    pub(super) fn is_settled(&self, group: &Group) -> bool {
        group.stirred_at + SETTLING <= self.now
    }

    /// Gives each pod its reason. An `obstacle` keeps them all from being placed, whatever the engine says, and `word`
    /// words a unit's reason, with whether a capability is the cause.
    pub(super) fn review_group(
        &mut self,
        id: &Target,
        group: &mut Group,
        obstacle: Option<GroupWait>,
        word: impl Fn(&Self, &Unit, &Reason) -> Option<(GroupWait, bool)>,
    ) -> Review {
        for unit in group.units.values_mut().filter(|unit| unit.wait.is_none()) {
            let worded = unit.reason.as_ref().and_then(|reason| word(self, unit, reason));
            let (supply, setback) = (self.sources.general(), &unit.spec.terms.approach.setback);
            let mark = |wait: GroupWait| if unit.holds_quota() { wait } else { wait.without_quota(supply, setback) };
            unit.wait = worded.map(|(wait, is_capped)| (Arc::new(mark(wait)), is_capped));
        }
        let is_settled = self.is_settled(group);
        let obstacle = obstacle.filter(|_| !group.is_delegated && (is_settled || group.rules.is_some())).map(Arc::new);
        let waits = Waits::of(group, is_settled);
        let (lane, mut waiting) = (group.lane_of_its_minimum(obstacle.is_some()), 0);
        for (pod, member) in group.members.iter_mut().filter(|(_, member)| !member.is_of_a_job) {
            let is_pending = self.pods.get(pod).is_some_and(|pod| pod.node().is_none());
            let is_in_line = is_pending && !self.pods.is_expected(pod);
            let unit = member.seat.as_ref().and_then(|seat| group.units.get(&seat.gang));
            let wait = is_pending.then(|| obstacle.clone().or_else(|| waits.of_pod(member, unit))).flatten();
            waiting += u32::from(is_pending);
            if std::mem::replace(&mut member.wait, wait) != member.wait {
                self.outbox.touch(Kind::Pod.at(pod));
            }
            let of_its_unit = unit.map(|unit| Lane::of(unit.reason.as_ref()));
            let own =
                of_its_unit.or(member.lack.is_some().then_some(Lane::Gated)).or(lane).unwrap_or(Lane::Unschedulable);
            self.lines.shift(Entity::Member, member.lane, is_in_line.then_some(own));
            member.lane = is_in_line.then_some(own);
        }
        let lane = lane.filter(|_| waiting > 0);
        self.lines.shift(Entity::Group, group.lane.map(|(old, _)| old), lane);
        group.lane = lane.map(|lane| (lane, group.lane.map_or(self.now, |(_, since)| since)));
        let plans = group.units.values().filter_map(|unit| Some((unit.plan.as_ref()?, &unit.scope)));
        group.record.set_plans(plans.map(|(plan, scope)| (scope.name(), plan)));
        if !is_settled {
            self.outbox.remind(group.stirred_at + SETTLING, id.clone());
        }
        Review { wait: obstacle.or(waits.minimum), waiting }
    }

    /// Tells once of each thing that has no effect: of its rules, its pods, and `more`.
    pub(super) fn warn_of_caveats(&mut self, id: &Target, group: &mut Group, more: Vec<String>) {
        let Some(rules) = group.rules.as_ref().filter(|_| self.group_object(id).is_some()) else { return };
        let of_pods = group.members.values().flat_map(|member| &member.facts.unsupported);
        let mut all: BTreeSet<String> = of_pods.map(ToString::to_string).chain(more).collect();
        all.extend(rules.unsupported.iter().cloned().chain(rules.faults.iter().map(ToString::to_string)));
        let news: Vec<String> = all.into_iter().filter(|each| !group.caveats.contains(each)).collect();
        if !news.is_empty() {
            self.warn_group(id, "Unsupported", &format!("It is in force{}", caveats(&news)));
            group.caveats.extend(news);
        }
    }

    /// A group's record as it is to be written.
    pub(super) fn record_of_group(&self, group: &Group) -> Record {
        let head = group.record.head.filter(|since| self.head_is_due(*since) <= self.now);
        Record { head, ..group.record.clone() }
    }

    /// What lies ahead of a group whose minimum waits.
    pub(super) fn prospect_of_group(&self, group: &Group) -> Option<Prospect> {
        let waiting = group.units.iter().find(|(_, unit)| unit.scope <= Scope::Minimum && unit.stage == Stage::Waiting);
        waiting.map(|(gang, _)| self.engine.prospect(*gang))
    }

    /// Where each group waits, and since when it has.
    pub(crate) fn lanes_of_groups(&self) -> impl Iterator<Item = (Lane, Time)> {
        self.groups.all.values().filter_map(|group| group.lane)
    }

    /// Where each of their pods waits.
    pub(crate) fn lanes_of_members(&self) -> impl Iterator<Item = Lane> {
        self.groups.all.values().flat_map(|group| group.members.values()).filter_map(|member| member.lane)
    }
}
