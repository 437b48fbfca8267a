//! Volcano's PodGroups: what they ask, and what is written on them.

mod owners;
mod report;

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::config::volcano::Action;
use muster_api::volcano::{Phase, PodGroup};
use muster_engine::Time;
use muster_translate::group::rules::Rules;
use muster_translate::volcano::group;
use muster_translate::volcano::status::Progress;

use self::owners::Owners;
use super::Group;
use super::sorter::Intake;
use super::units::Stage;
use crate::volcano::Share;
use crate::{Key, Kind, Reconciler};

#[derive(Default)]
pub struct Objects {
    faces: BTreeMap<Key, Face>,
    owners: Owners,
}

/// What Volcano's API shows of a group.
#[derive(Default)]
struct Face {
    stored: Option<PodGroup>,
    /// What is to be created, for pods that name no group.
    draft: Option<PodGroup>,
    progress: Progress,
    share: Option<Share>,
}

impl Face {
    fn object(&self) -> Option<&PodGroup> {
        self.stored.as_ref().or(self.draft.as_ref())
    }
}

impl Reconciler {
    fn face(&self, key: &Key) -> Option<&Face> {
        self.groups.volcano.faces.get(key)
    }

    fn face_mut(&mut self, key: &Key) -> &mut Face {
        self.groups.volcano.faces.entry(key.clone()).or_default()
    }

    pub(crate) fn group_metadata(&self, key: &Key) -> Option<&ObjectMeta> {
        Some(&self.face(key)?.stored.as_ref()?.metadata)
    }

    /// A group that exists, and the phase that it is about to have.
    pub(crate) fn group_of_job(&self, key: &Key) -> Option<(&PodGroup, Phase)> {
        let face = self.face(key)?;
        Some((face.stored.as_ref()?, face.progress.phase))
    }

    pub(crate) fn revisit_bounded_groups(&mut self) {
        let is_bounded =
            |group: &PodGroup| group.spec.network_topology.is_some() || !group.spec.sub_group_policy.is_empty();
        let bounded = self.groups.volcano.faces.iter().filter(|(_, face)| face.object().is_some_and(is_bounded));
        self.groups.stale.extend(bounded.map(|(key, _)| Kind::PodGroup.at(key)));
    }

    pub(crate) fn set_pod_group(&mut self, key: &Key, new: Option<PodGroup>) {
        let (id, old) = (Kind::PodGroup.at(key), self.face(key).and_then(Face::object).map(|old| &old.metadata.uid));
        let is_new = |new: &&PodGroup| old.is_none_or(|old| old.is_some() && *old != new.metadata.uid);
        if let Some(new) = new.as_ref().filter(|new| !self.has_recalled || is_new(new)) {
            self.face_mut(key).progress.phase = new.phase();
            self.take_in_record(&id, &new.metadata);
        }
        let (is_declared, face) = (new.is_some(), self.face_mut(key));
        (face.stored, face.draft) = (new, None);
        self.change_group(&id, |group| group.is_declared = is_declared);
        self.revisit_job_of_group(key);
    }

    pub(super) fn forget_volcano_group(&mut self, key: &Key) {
        let share = self.groups.volcano.faces.remove(key).and_then(|face| face.share);
        self.recount_group(share.as_ref(), None);
    }

    /// A change of quota wakes every gang that waits, so a cluster with none of these groups is spared it.
    pub(super) fn prepare_volcano_groups(&mut self) {
        let first = self.groups.all.range(Kind::PodGroup.at(&Key::new("", ""))..).next();
        if first.is_some_and(|(id, _)| id.kind == Kind::PodGroup) {
            self.tell_queues();
            self.revisit_capped_groups();
        }
    }

    pub(super) fn read_volcano_group(&mut self, key: &Key, group: &mut Group) -> (Option<Rules>, Intake) {
        self.draft_group(key, group);
        group.is_delegated = self.is_delegated(key, group);
        let rules = self.face(key).and_then(Face::object).map(|object| {
            let queue = group::queue_of(object, self.store.namespace_queues.get(&key.namespace));
            let standing = self.volcano.queues.standing(&queue);
            Rules::of_volcano(object, (queue, standing), &self.store.fabric, &self.store)
        });
        (rules, Intake { ticket: self.ticket(key, group), supply: self.supply_of(key), drain: None })
    }

    /// A group whose pods do not come keeps its quota only for so long, and stays Inqueue without it.
    fn ticket(&self, key: &Key, group: &Group) -> Option<(Stage, Time)> {
        match (self.face(key)?.progress.phase, group.record.enqueued_at) {
            _ if !self.volcano.settings.policy.actions.contains(&Action::Enqueue) => None,
            (Phase::Pending, Some(since)) => Some((Stage::Admitted, since)),
            (Phase::Inqueue, Some(since)) if Some(since) > self.lapse() => Some((Stage::Admitted, since)),
            (Phase::Pending, _) => Some((Stage::Waiting, self.now)),
            _ => None,
        }
    }
}
