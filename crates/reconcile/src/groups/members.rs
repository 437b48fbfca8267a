//! The pods of a group: their coming and going, and what others ask about them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use muster_api::colocation::GangRole;
use muster_api::keys::{ADMITTED_WITH_GROUP, CHARGED_TO, FLAVORS};
use muster_engine::{GangId, Name, PodShape, Tenure, Time};
use muster_translate::devices::Tab;
use muster_translate::group::lineup::{self, Cohesion, Lack, Mate, Needs, Scope};
use muster_translate::group::member::{self, Dialect, Ended};
use muster_translate::group::rules::Rules;
use muster_translate::pod::PodState;
use muster_translate::wording::GroupWait;

use super::Group;
use super::units::Stage;
use crate::lines::Lane;
use crate::store::replace;
use crate::{Key, Kind, Reconciler, Target};

/// Whether a pod is in a group.
#[derive(Clone, Default)]
pub enum Affiliation {
    #[default]
    None,
    /// That depends on an owner that has not been seen yet.
    Unknown,
    /// It cannot be told, for this reason.
    Unclear(Arc<GroupWait>),
    In(Target, Arc<member::Member>),
}

impl Affiliation {
    pub fn group(&self) -> Option<&Target> {
        if let Self::In(id, _) = self { Some(id) } else { None }
    }
}

pub(super) struct Member {
    pub facts: Arc<member::Member>,
    pub shape: Arc<PodShape>,
    pub class: Name,
    /// The class that it was given its slot in. Its shape changes as its claims are provided, and its berth must not.
    pub first_class: Name,
    pub tab: Option<Tab>,
    /// Whether it is in the gang of a queued job instead.
    pub is_of_a_job: bool,
    pub seat: Option<Seat>,
    /// Since when and on what condition it has had a slot, if this leader gave it one.
    pub slot: Option<(Time, Tenure)>,
    /// What its sub-group lacks.
    pub lack: Option<Lack>,
    pub wait: Option<Arc<GroupWait>>,
    pub lane: Option<Lane>,
    /// It is to be told this, and deleted.
    pub doom: Option<String>,
}

pub(super) struct Seat {
    pub gang: GangId,
    pub pod_set: Name,
    pub rank: Option<u32>,
    /// Its shape as its unit plans for it.
    pub shape: Arc<PodShape>,
    /// Those that it is charged in, where there is a choice.
    pub flavors: Vec<Name>,
}

impl Reconciler {
    /// Finds the group of a pod that no queued job has.
    pub(crate) fn affiliate(&mut self, pod: &Key) -> Affiliation {
        let Some(facts) = self.pods.get(pod).map(|pod| &pod.facts) else { return Affiliation::None };
        match facts.member.as_ref().filter(|member| member.dialect() == Dialect::Volcano) {
            Some(_) if !facts.names_volcano() && !self.volcano.has_groups() => Affiliation::None,
            Some(_) => self.named_affiliation(pod),
            None if facts.state == PodState::Expected => self.named_affiliation(pod),
            None => self.link(pod),
        }
    }

    /// The group that a pod itself names.
    pub(crate) fn named_affiliation(&self, pod: &Key) -> Affiliation {
        let named = self.pods.get(pod).and_then(|pod| pod.facts.member.clone());
        named.map_or(Affiliation::None, |it| {
            Affiliation::In(self.group_named(it.dialect(), &pod.sibling(&it.group)), it)
        })
    }

    pub(super) fn group_named(&self, dialect: Dialect, key: &Key) -> Target {
        match dialect {
            Dialect::Volcano => Kind::PodGroup.at(key),
            Dialect::Upstream => self.groups.upstream.root_of(&super::upstream::POD_GROUP.at(key)),
        }
    }

    pub(crate) fn set_ended_pod(&mut self, pod: &Key, ended: Option<Ended>) {
        let ended = ended.filter(|ended| ended.dialect == Dialect::Upstream || self.store.scoring.is_some());
        let (id, mut earlier) = (ended.as_ref().map(|it| self.group_named(it.dialect, &pod.sibling(&it.group))), None);
        if let Some(old) = replace(&mut self.groups.ended, pod, id.clone()) {
            self.change_group(&old, |group| earlier = group.ended.remove(pod).map(|old| old.at));
        }
        if let Some((id, mut ended)) = id.zip(ended) {
            (ended.is_written_off, ended.at) = (self.is_written_off(pod), earlier.unwrap_or(ended.at));
            self.change_group(&id, |group| _ = group.ended.insert(pod.clone(), ended));
        }
    }

    pub(crate) fn write_off(&mut self, pod: &Key, is_written_off: bool) {
        if let Some(id) = self.groups.ended.get(pod).cloned() {
            self.change_group(&id, |group| {
                group.ended.get_mut(pod).into_iter().for_each(|it| it.is_written_off = is_written_off)
            });
        }
    }

    /// Has the group of each of its pods found again.
    pub(super) fn rehome(&mut self, id: &Target) {
        let Some(group) = self.groups.all.get(id) else { return };
        self.stale_pods.extend(group.members.keys().cloned());
        group.ended.clone().into_iter().for_each(|(pod, ended)| self.set_ended_pod(&pod, Some(ended)));
    }

    pub(crate) fn join_group(&mut self, pod: &Key, shape: Arc<PodShape>, is_of_a_job: bool) {
        let Some(Affiliation::In(id, facts)) = self.pods.get(pod).map(|pod| pod.affiliation.clone()) else { return };
        let (class, tab) =
            (lineup::class(&facts, &shape), self.store.depot.tab(&shape, &self.config.device_class_mappings));
        self.change_group(&id, |group| {
            let kept = group.members.remove(pod).filter(|old| old.is_of_a_job == is_of_a_job);
            let is_being_provided = |old: &&Member| {
                old.slot.is_some()
                    && (&old.shape.request, &old.tab) == (&shape.request, &tab)
                    && (!old.shape.wants.is_empty() || old.first_class != old.class)
            };
            let first_class = kept.as_ref().filter(is_being_provided).map_or(&class, |old| &old.first_class).clone();
            // What the engine holds for its old wants may be gone, so there is no rest.
            if kept.as_ref().is_some_and(|old| old.slot.is_some() && old.shape.wants != shape.wants) {
                group.observed_at = group.observed_at.and(Some(Time::default()));
            }
            let (seat, slot, wait, lane, doom) =
                kept.map(|old| (old.seat, old.slot, old.wait, old.lane, old.doom)).unwrap_or_default();
            let member =
                Member { facts, shape, class, first_class, tab, is_of_a_job, seat, slot, lack: None, wait, lane, doom };
            group.members.insert(pod.clone(), member);
        });
    }

    pub(crate) fn leave_group(&mut self, pod: &Key, id: &Target) {
        if self.groups.all.get(id).is_some_and(|group| group.members.contains_key(pod)) {
            self.change_group(id, |group| _ = group.members.remove(pod));
        }
    }

    fn member(&self, pod: &Key) -> Option<&Member> {
        self.groups.all.get(self.pods.get(pod)?.affiliation.group()?)?.members.get(pod)
    }

    pub(crate) fn is_seated_by_its_group(&self, pod: &Key) -> bool {
        self.member(pod).is_some_and(|member| !member.is_of_a_job)
    }

    /// A pod may be taken out of its unit for one decision before the next of the same cycle binds it.
    pub(crate) fn has_lost_its_seat(&self, pod: &Key) -> bool {
        self.member(pod).is_some_and(|member| !member.is_of_a_job && member.seat.is_none())
    }

    /// Why a pod of a group waits.
    pub(crate) fn wait_in_group(&self, pod: &Key) -> Option<&GroupWait> {
        match &self.pods.get(pod)?.affiliation {
            Affiliation::Unclear(wait) => Some(wait),
            _ => self.member(pod)?.wait.as_deref(),
        }
    }

    /// What a pod of a group is to be told before it is deleted.
    pub(crate) fn doom_in_group(&self, pod: &Key) -> Option<&str> {
        self.member(pod)?.doom.as_deref()
    }

    /// The condition on which a pod of a group has its slot.
    pub(crate) fn tenure_in_group(&self, pod: &Key) -> Option<Tenure> {
        Some(self.member(pod)?.slot?.1)
    }

    /// What its group loses with a pod that has a place in it.
    pub(crate) fn role_in_group(&self, pod: &Key) -> Option<GangRole> {
        let group = self.groups.all.get(self.pods.get(pod)?.affiliation.group()?)?;
        let unit = group.units.get(&group.members.get(pod)?.seat.as_ref()?.gang)?;
        Some(match unit.scope {
            Scope::Part(_) | Scope::Pod(_) => GangRole::Elastic,
            _ if unit.berths.values().map(|berth| berth.count).sum::<u32>() > 1 => GangRole::Core,
            _ => GangRole::Alone,
        })
    }

    /// What a pod's bind records of its group.
    pub(crate) fn record_of_membership(&self, pod: &Key) -> BTreeMap<&'static str, String> {
        let Some(Member { facts, seat, .. }) = self.member(pod).filter(|member| !member.is_of_a_job) else {
            return BTreeMap::new();
        };
        let flavors =
            seat.as_ref().filter(|seat| !seat.flavors.is_empty()).map(|seat| (FLAVORS, seat.flavors.join(",")));
        let queue = self.pods.get(pod).and_then(|pod| self.groups.upstream.queue_of(pod.affiliation.group()?));
        let charge = flavors.into_iter().chain(queue.map(|name| (CHARGED_TO, name.to_string())));
        facts.annotations().into_iter().chain([(ADMITTED_WITH_GROUP, "true".to_owned())]).chain(charge).collect()
    }

    /// A pod that is neither being evicted nor on a node that is gone.
    pub(super) fn mate<'a>(&'a self, key: &'a Key, member: &'a Member) -> Option<Mate<'a>> {
        let pod = self.pods.get(key).filter(|_| member.doom.is_none())?;
        let is_placed = pod.node().is_some() || member.slot.is_some();
        let given =
            member.seat.as_ref().map(|seat| &seat.flavors[..]).filter(|flavors| is_placed && !flavors.is_empty());
        pod.node().is_none_or(|node| self.store.taints(node).is_some()).then_some(Mate {
            name: &key.name,
            solo: pod.facts.solo.as_ref()?,
            member: &member.facts,
            shape: &member.shape,
            tab: member.tab.as_ref(),
            class: if member.slot.is_some() { &member.first_class } else { &member.class },
            is_placed,
            node: pod.node(),
            is_expected: false,
            flavors: given.unwrap_or(if is_placed { &member.facts.flavors } else { &[] }),
            arrival: pod.arrival,
        })
    }

    /// The [pods](Self::mate) that a group places, in the order in which they are picked.
    pub(super) fn mates<'a>(&'a self, group: &'a Group) -> Vec<Mate<'a>> {
        let admitted = || group.units.iter().filter(|(_, unit)| unit.stage == Stage::Admitted);
        let minimums = || admitted().filter(|(_, unit)| unit.scope == Scope::Minimum);
        let classes: BTreeSet<&Name> =
            minimums().flat_map(|(_, unit)| unit.berths.values()).map(|berth| &berth.class).collect();
        let minimums: Vec<GangId> = minimums().map(|(gang, _)| *gang).collect();
        // A newcomer fits a berth only if it has that one's flavors. Those of the minimum come last, and so count.
        let berths = admitted().rev().flat_map(|(_, unit)| unit.berths.values()).filter(|it| !it.flavors.is_empty());
        let usual: BTreeMap<&Name, &[Name]> = berths.map(|berth| (&berth.class, &berth.flavors[..])).collect();
        let mates = group.members.iter().filter(|(_, member)| !member.is_of_a_job).filter_map(|(key, member)| {
            let mate = self.mate(key, member)?;
            Some(if mate.is_placed {
                Mate { is_expected: member.seat.as_ref().is_some_and(|seat| minimums.contains(&seat.gang)), ..mate }
            } else {
                let flavors = usual.get(mate.class).copied().unwrap_or_default();
                Mate { is_expected: classes.contains(mate.class), flavors, ..mate }
            })
        });
        let mut mates: Vec<Mate> = mates.collect();
        lineup::sort(&mut mates);
        mates
    }

    /// A group of the gang API may outlive its job and serve the next, for which the pods that ended before it came count nothing.
    pub(super) fn needs(&self, group: &Group, rules: &Rules, cohesion: Cohesion) -> Needs {
        if rules.tree.is_none() || group.members.is_empty() || group.ended.is_empty() {
            return Needs::new(rules, group.finished(), cohesion);
        }
        let pods = || group.members.keys().filter_map(|pod| self.pods.get(pod));
        let families: BTreeSet<Name> = pods().map(|pod| pod.facts.family()).collect();
        let real = pods().filter(|pod| pod.facts.state != PodState::Expected);
        let start = real.filter_map(|pod| Some(pod.facts.solo.as_ref()?.created)).min();
        let is_of_this_run = |it: &&Ended| families.contains(&it.family) || start.is_some_and(|start| start < it.at);
        Needs::new(rules, group.finished().filter(is_of_this_run), cohesion)
    }
}
