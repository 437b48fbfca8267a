//! PodGroups, in any API. A group is several gangs, its **units**, and which pod is in which is worked out again at
//! each change. A tree of groups counts as one, and is known by its root.
//!
//! The pods on nodes are their own record: a restart finds the same units, and no unit's life needs a write.

mod case;
mod members;
mod review;
mod sorter;
mod units;
mod upstream;
mod verdicts;
mod volcano;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_engine::{GangId, Membership, Name, Time};
use muster_translate::group::lineup::Lack;
use muster_translate::group::member::Ended;
use muster_translate::group::record::Record;
use muster_translate::group::rules::Rules;

pub use self::members::Affiliation;
use self::members::Member;
use self::units::Unit;
use crate::lines::Lane;
use crate::{Key, Kind, Reconciler, Target};

/// A look at a group takes time for each pod, and each pod's start asks for one. So a large group rests between two
/// looks, for about ten times as long as one takes.
const LARGE: usize = 64;
const REST_FOR_EACH_POD: Duration = Duration::from_micros(50);
const SHORTEST_REST: Duration = Duration::from_millis(20);
const REST_WHILE_FILLING: Duration = Duration::from_millis(200);

/// While pods are being created, a look can decide little.
pub fn rest_between_looks(pods: usize, is_filling: bool) -> Duration {
    let least = if is_filling { REST_WHILE_FILLING } else { SHORTEST_REST };
    if pods > LARGE { least.max(REST_FOR_EACH_POD * (pods - LARGE) as u32) } else { Duration::ZERO }
}

#[derive(Default)]
pub struct Groups {
    all: BTreeMap<Target, Group>,
    stale: BTreeSet<Target>,
    /// The group of each pod that has ended.
    ended: BTreeMap<Key, Target>,
    /// The nodes that have come, gone or been relabelled since the groups were last looked at.
    nodes: BTreeSet<Name>,
    volcano: volcano::Objects,
    upstream: upstream::Objects,
}

#[derive(Default)]
struct Group {
    /// Whether an object stands for it.
    is_declared: bool,
    /// What it asked at the last look. `None` if its object is missing.
    rules: Option<Arc<Rules>>,
    members: BTreeMap<Key, Member>,
    ended: BTreeMap<Key, Ended>,
    units: BTreeMap<GangId, Unit>,
    /// Whether a Kueue queue has its job, so that it only mirrors how the pods are doing.
    is_delegated: bool,
    /// What its minimum lacks.
    lack: Option<Lack>,
    /// Until when its pods are victims one by one, unless some are chosen before.
    loose_until: Option<Time>,
    /// What its pods were told when some were preempted, until that is reported.
    preempted: Option<String>,

    /// When a pod last came or went.
    stirred_at: Time,
    /// When it was last looked at, and whether a change since then is still to be.
    observed_at: Option<Time>,
    is_deferred: bool,
    record: Record,
    /// Where it waits, and since when it has.
    lane: Option<(Lane, Time)>,
    /// What it has been warned of.
    caveats: Vec<String>,
}

impl Group {
    fn pods_of(&mut self, gang: GangId) -> impl Iterator<Item = (&Key, &mut Member)> {
        self.members.iter_mut().filter(move |(_, member)| member.seat.as_ref().is_some_and(|seat| seat.gang == gang))
    }

    /// A pod that has just ended is known as both for a moment.
    fn finished(&self) -> impl Iterator<Item = &Ended> {
        self.ended.iter().filter(|(pod, _)| !self.members.contains_key(pod)).map(|(_, ended)| ended)
    }

    fn is_spent(&self) -> bool {
        !self.is_declared && self.members.len() + self.ended.len() + self.units.len() == 0
    }
}

impl Reconciler {
    /// The object that has a group's record and events, if it is stored.
    fn group_object(&self, id: &Target) -> Option<(Kind, &ObjectMeta)> {
        match id.kind {
            Kind::PodGroup => Some((id.kind, self.group_metadata(&id.key)?)),
            _ => self.groups.upstream.stored(id).map(|(kind, object)| (kind, object.metadata())),
        }
    }

    /// What is written to for a group.
    pub(crate) fn object_of_group(&self, id: &Target) -> Target {
        self.group_object(id).map_or(id.kind, |(kind, _)| kind).at(&id.key)
    }

    pub(crate) fn knows_group(&self, id: &Target) -> bool {
        self.groups.all.contains_key(id)
    }

    pub(crate) fn any_stale_group(&self) -> bool {
        !self.groups.stale.is_empty()
    }

    /// Has a group looked at again, given any of its objects.
    pub(crate) fn revisit_group(&mut self, object: &Target) {
        let id = if object.kind == Kind::PodGroup { object.clone() } else { self.groups.upstream.root_of(object) };
        if self.knows_group(&id) {
            self.groups.stale.insert(id);
        }
    }

    pub(crate) fn revisit_groups(&mut self, namespace: Option<&str>) {
        let Groups { all, stale, .. } = &mut self.groups;
        let Some(namespace) = namespace else { return stale.extend(all.keys().cloned()) };
        for first in [Kind::PodGroup].iter().chain(&upstream::ROOTS).map(|kind| kind.at(&Key::new(namespace, ""))) {
            let ids = all.range(first.clone()..).map(|(id, _)| id);
            stale.extend(ids.take_while(|id| id.kind == first.kind && *id.key.namespace == *namespace).cloned());
        }
    }

    fn revisit_groups_where(&mut self, is_affected: impl Fn(&Target, &Rules) -> bool) {
        let Groups { all, stale, .. } = &mut self.groups;
        let affected =
            all.iter().filter(|(id, group)| group.rules.as_ref().is_some_and(|rules| is_affected(id, rules)));
        stale.extend(affected.map(|(id, _)| id.clone()));
    }

    pub(crate) fn note_change_of_labels(&mut self, node: &Name) {
        self.groups.nodes.extend(self.has_recalled.then(|| node.clone()));
    }

    /// Changes a group, which is known for as long as anything is left of it.
    fn change_group(&mut self, id: &Target, change: impl FnOnce(&mut Group)) {
        let Groups { all, stale, .. } = &mut self.groups;
        let group = all.entry(id.clone()).or_default();
        let before = group.members.len() + group.ended.len();
        change(group);
        if group.members.len() + group.ended.len() != before && self.has_recalled {
            group.stirred_at = self.now;
        }
        // One that has been looked at may be counted somewhere, which another look undoes.
        if group.is_spent() && group.observed_at.is_none() {
            all.remove(id);
            stale.remove(id);
            self.forget_group(id);
        } else {
            stale.insert(id.clone());
        }
    }

    /// Follows the coming of a group's object, or any version of it that is seen before this replica leads.
    fn take_in_record(&mut self, id: &Target, object: &ObjectMeta) {
        let (is_leading, now) = (self.has_recalled, self.now);
        self.change_group(id, |group| {
            group.is_declared = true;
            // A creator must not give its own group quota.
            (group.record, group.stirred_at) =
                if is_leading { (Record::default(), now) } else { (Record::of(object), Time::default()) };
        });
    }

    fn forget_group(&mut self, id: &Target) {
        match id.kind {
            Kind::PodGroup => self.forget_volcano_group(&id.key),
            _ => self.forget_tree(id),
        }
    }

    /// Tells the engine of each group that has changed. Their waits are worded last, when all are counted.
    pub(crate) fn observe_groups(&mut self) {
        let nodes = std::mem::take(&mut self.groups.nodes);
        if self.groups.all.is_empty() {
            return self.groups.stale.clear();
        }
        self.prepare_volcano_groups();
        self.supply_stand_ins();
        if !nodes.is_empty() {
            self.groups.stale.extend(self.pods.groups_on(&nodes));
            self.revisit_groups_where(|_, rules| rules.tree.is_some() && rules.obstacle.is_some());
        }
        let mut stale: Vec<Target> = std::mem::take(&mut self.groups.stale).into_iter().collect();
        // Versions order the groups of one second only until those are written to.
        stale.sort_by_cached_key(|id| {
            let version = self.group_object(id).and_then(|(_, object)| crate::object::version(object));
            let group = self.groups.all.get(id);
            let of_a_pod = || Some(self.pods.get(group?.members.keys().next()?)?.arrival);
            (group.is_none_or(|group| group.record.head.is_none()), version.or_else(of_a_pod))
        });
        let observed: Vec<_> = stale.into_iter().filter_map(|id| self.observe_group(id)).collect();
        for (id, mut group) in observed {
            match id.kind {
                Kind::PodGroup => self.report_volcano_group(&id, &mut group),
                _ => self.report_tree(&id, &mut group),
            }
            if group.is_spent() { self.forget_group(&id) } else { _ = self.groups.all.insert(id, group) }
        }
        self.drop_unused_drafts();
    }

    fn observe_group(&mut self, id: Target) -> Option<(Target, Group)> {
        let coming = (id.kind == Kind::PodGroup).then(|| self.size_while_filling(&id.key)).flatten();
        let group = self.groups.all.get_mut(&id)?;
        let rest = rest_between_looks(coming.unwrap_or(group.members.len()), coming.is_some());
        let next = group.observed_at.map(|last| last + rest).filter(|next| *next > self.now);
        if let Some(next) = next.filter(|_| group.loose_until.is_none()) {
            group.is_deferred = true;
            self.outbox.remind(next, id);
            return None;
        }
        (group.observed_at, group.is_deferred) = (Some(self.now), false);
        let mut group = self.groups.all.remove(&id)?;
        let (rules, intake) = match id.kind {
            Kind::PodGroup => self.read_volcano_group(&id.key, &mut group),
            _ => self.read_tree(&id, &mut group),
        };
        group.rules = rules.map(Arc::new);
        let disbanded = self.regroup(&id, &mut group, intake);
        for (pod, Member { shape, seat, .. }) in group.members.iter().filter(|(_, member)| !member.is_of_a_job) {
            let membership = seat.as_ref().map(|seat| Membership {
                gang: seat.gang,
                pod_set: seat.pod_set.clone(),
                rank: seat.rank,
            });
            self.tell_pod(pod, seat.as_ref().map_or(shape, |seat| &seat.shape).clone(), membership, seat.is_some());
            if self.pods.get(pod).is_some_and(|pod| pod.facts.offline.is_some()) {
                self.outbox.touch(Kind::Pod.at(pod));
            }
        }
        // The engine takes the pods of a gang that goes to be leaving, so they move first.
        disbanded.into_iter().for_each(|gang| self.drop_gang(gang));
        if id.kind == Kind::PodGroup {
            self.count_volcano_group(&id, &group);
        }
        Some((id, group))
    }
}
