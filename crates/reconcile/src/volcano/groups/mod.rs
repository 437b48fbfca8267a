//! PodGroups. A group is several gangs, its **units**, and which pod is in which is worked out again at each change.
//!
//! The pods on nodes are their own record: a restart finds the same units, and no unit's life needs a write.

mod owners;
mod report;
mod sorter;
mod units;
mod verdicts;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::volcano::{Phase, PodGroup};
use muster_engine::{GangId, Membership, Name, PodShape, Tenure, Time};
use muster_translate::volcano::group::Rules;
use muster_translate::volcano::lineup::{self, Lack};
use muster_translate::volcano::member::Ended;
use muster_translate::volcano::status::{Progress, Record};
use muster_translate::wording::GroupWait;

use self::owners::Owners;
use self::units::Unit;
use super::queues::Share;
use crate::store::{replace, within};
use crate::{Key, Kind, Reconciler};

/// A look at a group takes time for each pod, and each pod's start asks for one. So a large group rests between two
/// looks, for about ten times as long as one takes.
const LARGE: usize = 64;
const REST_FOR_EACH_POD: Duration = Duration::from_micros(50);
const SHORTEST_REST: Duration = Duration::from_millis(20);
const REST_WHILE_FILLING: Duration = Duration::from_millis(200);

/// While pods are being created, a look can decide little.
pub(super) fn rest_between_looks(pods: usize, is_filling: bool) -> Duration {
    let least = if is_filling { REST_WHILE_FILLING } else { SHORTEST_REST };
    if pods > LARGE { least.max(REST_FOR_EACH_POD * (pods - LARGE) as u32) } else { Duration::ZERO }
}

#[derive(Default)]
pub struct Groups {
    all: BTreeMap<Key, Group>,
    stale: BTreeSet<Key>,
    /// The group of each pod that has ended.
    ended: BTreeMap<Key, Key>,
    owners: Owners,
    /// The nodes that have come or gone since the groups were last looked at.
    nodes: BTreeSet<Name>,
}

#[derive(Default)]
struct Group {
    stored: Option<PodGroup>,
    /// What is to be created, for pods that name no group.
    draft: Option<PodGroup>,
    members: BTreeMap<Key, Member>,
    ended: BTreeMap<Key, Ended>,
    units: BTreeMap<GangId, Unit>,
    /// Whether a Kueue queue has its job, so that it only mirrors how the pods are doing.
    is_delegated: bool,
    /// What its minimum lacks.
    lack: Option<Lack>,

    /// When a pod last came or went.
    stirred_at: Time,
    /// When it was last looked at, and whether a change since then is still to be.
    observed_at: Option<Time>,
    is_deferred: bool,
    progress: Progress,
    record: Record,
    share: Option<Share>,
    /// What it has been warned of.
    caveats: Vec<String>,
}

struct Member {
    shape: Arc<PodShape>,
    class: Name,
    /// Whether it is in the gang of a queued job instead.
    is_of_a_job: bool,
    seat: Option<Seat>,
    /// Since when and on what condition it has had a slot, if this leader gave it one.
    slot: Option<(Time, Tenure)>,
    /// What its sub-group lacks.
    lack: Option<Lack>,
    wait: Option<Arc<GroupWait>>,
    /// It is to be told this, and deleted.
    doom: Option<String>,
}

struct Seat {
    gang: GangId,
    pod_set: Name,
    rank: Option<u32>,
    /// Its shape as its unit plans for it.
    shape: Arc<PodShape>,
}

impl Group {
    fn object(&self) -> Option<&PodGroup> {
        self.stored.as_ref().or(self.draft.as_ref())
    }

    fn pods_of(&mut self, gang: GangId) -> impl Iterator<Item = (&Key, &mut Member)> {
        self.members.iter_mut().filter(move |(_, member)| member.seat.as_ref().is_some_and(|seat| seat.gang == gang))
    }

    /// A pod that has just ended may be known to both of its watches.
    fn finished(&self) -> impl Iterator<Item = &Ended> {
        self.ended.iter().filter(|(pod, _)| !self.members.contains_key(pod)).map(|(_, ended)| ended)
    }
}

impl Reconciler {
    pub(crate) fn group_metadata(&self, key: &Key) -> Option<&ObjectMeta> {
        Some(&self.volcano.groups.all.get(key)?.stored.as_ref()?.metadata)
    }

    /// A group that exists, and the phase that it is about to have.
    pub(super) fn group_of_job(&self, key: &Key) -> Option<(&PodGroup, Phase)> {
        let group = self.volcano.groups.all.get(key)?;
        Some((group.stored.as_ref()?, group.progress.phase))
    }

    pub(crate) fn knows_group(&self, key: &Key) -> bool {
        self.volcano.groups.all.contains_key(key)
    }

    pub(crate) fn any_stale_group(&self) -> bool {
        !self.volcano.groups.stale.is_empty()
    }

    pub(crate) fn revisit_group(&mut self, key: &Key) {
        self.volcano.groups.stale.insert(key.clone());
    }

    pub(crate) fn revisit_groups(&mut self, namespace: Option<&str>) {
        let Groups { all, stale, .. } = &mut self.volcano.groups;
        stale.extend(within(all, namespace).map(|(key, _)| key.clone()));
    }

    pub(super) fn revisit_bounded_groups(&mut self) {
        let is_bounded =
            |group: &PodGroup| group.spec.network_topology.is_some() || !group.spec.sub_group_policy.is_empty();
        let Groups { all, stale, .. } = &mut self.volcano.groups;
        stale
            .extend(all.iter().filter(|(_, group)| group.object().is_some_and(is_bounded)).map(|(key, _)| key.clone()));
    }

    pub(super) fn note_coming_or_going(&mut self, node: &Name) {
        self.volcano.groups.nodes.extend(self.has_recalled.then(|| node.clone()));
    }

    /// Changes a group, which is known for as long as anything is left of it.
    fn change_group(&mut self, key: &Key, change: impl FnOnce(&mut Group)) {
        let Groups { all, stale, .. } = &mut self.volcano.groups;
        let group = all.entry(key.clone()).or_default();
        let before = group.members.len() + group.ended.len();
        change(group);
        let size = group.members.len() + group.ended.len();
        if size != before && self.has_recalled {
            group.stirred_at = self.now;
        }
        if size == 0 && group.stored.is_none() && group.units.is_empty() && group.share.is_none() {
            all.remove(key);
            stale.remove(key);
        } else {
            stale.insert(key.clone());
        }
    }

    pub(super) fn set_pod_group(&mut self, key: &Key, new: Option<PodGroup>) {
        let (is_leading, now) = (self.has_recalled, self.now);
        self.change_group(key, |group| {
            let is_new = |new: &&PodGroup| {
                group.object().is_none_or(|old| old.metadata.uid.is_some() && old.metadata.uid != new.metadata.uid)
            };
            if let Some(new) = new.as_ref().filter(|new| !is_leading || is_new(new)) {
                group.progress.phase = new.phase();
                // A creator must not give its own group quota.
                group.record = if is_leading { Record::default() } else { Record::of(new) };
                group.stirred_at = if is_leading { now } else { Time::default() };
            }
            (group.stored, group.draft) = (new, None);
        });
        self.revisit_job_of_group(key);
    }

    pub(crate) fn set_ended_pod(&mut self, pod: &Key, ended: Option<Ended>) {
        let key = ended.as_ref().map(|ended| pod.sibling(&ended.group));
        if let Some(old) = replace(&mut self.volcano.groups.ended, pod, key.clone()) {
            self.change_group(&old, |group| _ = group.ended.remove(pod));
        }
        if let Some((key, mut ended)) = key.zip(ended) {
            ended.is_written_off = self.is_written_off(pod);
            self.change_group(&key, |group| _ = group.ended.insert(pod.clone(), ended));
        }
    }

    pub(super) fn write_off(&mut self, pod: &Key, is_written_off: bool) {
        if let Some(key) = self.volcano.groups.ended.get(pod).cloned() {
            self.change_group(&key, |group| {
                group.ended.get_mut(pod).into_iter().for_each(|it| it.is_written_off = is_written_off)
            });
        }
    }

    pub(crate) fn join_group(&mut self, pod: &Key, shape: Arc<PodShape>, is_of_a_job: bool) {
        let Some(facts) = self.pods.get(pod).and_then(|pod| pod.facts.member.as_ref()) else { return };
        let (key, class) = (pod.sibling(&facts.group), lineup::class(facts, &shape));
        self.change_group(&key, |group| {
            let kept = group.members.remove(pod).filter(|old| old.is_of_a_job == is_of_a_job);
            let (seat, slot, wait, doom) = kept.map(|old| (old.seat, old.slot, old.wait, old.doom)).unwrap_or_default();
            group.members.insert(pod.clone(), Member { shape, class, is_of_a_job, seat, slot, lack: None, wait, doom });
        });
    }

    pub(crate) fn leave_group(&mut self, pod: &Key, group: &Name) {
        let key = pod.sibling(group);
        if self.volcano.groups.all.get(&key).is_some_and(|group| group.members.contains_key(pod)) {
            self.change_group(&key, |group| _ = group.members.remove(pod));
        }
    }

    fn member(&self, pod: &Key) -> Option<&Member> {
        let group = &self.pods.get(pod)?.facts.member.as_ref()?.group;
        self.volcano.groups.all.get(&pod.sibling(group))?.members.get(pod)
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
        self.member(pod)?.wait.as_deref()
    }

    /// What a pod of a group is to be told before it is deleted.
    pub(crate) fn doom_in_group(&self, pod: &Key) -> Option<&str> {
        self.member(pod)?.doom.as_deref()
    }

    /// The condition on which a pod of a group has its slot.
    pub(crate) fn tenure_in_group(&self, pod: &Key) -> Option<Tenure> {
        Some(self.member(pod)?.slot?.1)
    }

    fn rules_of(&self, key: &Key, group: &Group) -> Option<Rules> {
        let fallback = self.store.namespace_queues.get(&key.namespace);
        Some(Rules::new(group.object()?, fallback, &self.store.fabric, &self.store))
    }

    /// Tells the engine of each group that has changed. Their waits are worded last, when all are counted.
    pub(crate) fn observe_groups(&mut self) {
        let nodes = std::mem::take(&mut self.volcano.groups.nodes);
        if self.volcano.groups.all.is_empty() {
            return self.volcano.groups.stale.clear();
        }
        self.tell_queues();
        self.revisit_capped_groups();
        self.volcano.groups.stale.extend(self.pods.groups_on(&nodes));
        let mut stale: Vec<Key> = std::mem::take(&mut self.volcano.groups.stale).into_iter().collect();
        // Versions order the groups of one second only until those are written to.
        stale.sort_by_cached_key(|key| {
            let group = self.volcano.groups.all.get(key);
            (
                group.is_none_or(|group| group.record.head.is_none()),
                self.group_metadata(key).and_then(crate::object::version),
            )
        });
        let observed: Vec<_> = stale.into_iter().filter_map(|key| self.observe_group(key)).collect();
        for (key, mut group, rules) in observed {
            self.review_group(&key, &mut group, rules.as_ref());
            self.outbox.touch(Kind::PodGroup.at(&key));
            self.revisit_job_of_group(&key);
            if group.stored.is_some() || group.members.len() + group.ended.len() + group.units.len() > 0 {
                self.volcano.groups.all.insert(key, group);
            }
        }
    }

    fn observe_group(&mut self, key: Key) -> Option<(Key, Group, Option<Rules>)> {
        let coming = self.size_while_filling(&key);
        let group = self.volcano.groups.all.get_mut(&key)?;
        let rest = rest_between_looks(coming.unwrap_or(group.members.len()), coming.is_some());
        if let Some(next) = group.observed_at.map(|last| last + rest).filter(|next| *next > self.now) {
            group.is_deferred = true;
            self.outbox.remind(next, Kind::PodGroup.at(&key));
            return None;
        }
        (group.observed_at, group.is_deferred) = (Some(self.now), false);
        let mut group = self.volcano.groups.all.remove(&key)?;
        self.draft_group(&key, &mut group);
        let rules = self.rules_of(&key, &group);
        group.is_delegated = self.is_delegated(&key, &group);
        let disbanded = self.regroup(&key, &mut group, rules.as_ref());
        for (pod, Member { shape, seat, .. }) in group.members.iter().filter(|(_, member)| !member.is_of_a_job) {
            let membership = seat.as_ref().map(|seat| Membership {
                gang: seat.gang,
                pod_set: seat.pod_set.clone(),
                rank: seat.rank,
            });
            self.tell_pod(pod, seat.as_ref().map_or(shape, |seat| &seat.shape).clone(), membership, seat.is_some());
        }
        // The engine takes the pods of a gang that goes to be leaving, so they move first.
        disbanded.into_iter().for_each(|gang| self.drop_gang(gang));
        self.count_group(&key, &mut group, rules.as_ref());
        Some((key, group, rules))
    }
}
