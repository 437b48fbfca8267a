//! What a group has from its owner: its minimum if it is made for pods that name none, and whether Kueue's queues have it.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::keys::QUEUED_WITH;
use muster_translate::meta;
use muster_translate::volcano::{group, status};

use super::{Face, Group};
use crate::jobs::JobId;
use crate::journal::{Note, Tone};
use crate::object::Owner;
use crate::outbox::{Errand, Urgency};
use crate::{Action, Key, Kind, Object, Outcome, Reconciler, Target};

/// An owner is read once, when its group is made. Watching every ReplicaSet would cost far more.
#[derive(Default)]
pub struct Owners {
    /// The groups that wait for each.
    wanted: BTreeMap<Target, BTreeSet<Key>>,
    /// By group, until it is drafted.
    read: BTreeMap<Key, ObjectMeta>,
}

impl Reconciler {
    pub(super) fn draft_group(&mut self, key: &Key, group: &Group) {
        let read = self.groups.volcano.owners.read.remove(key);
        let own =
            group.members.iter().filter(|(_, member)| !member.is_of_a_job).filter_map(|(pod, _)| self.pods.get(pod));
        let first = own.filter_map(|pod| Some((&pod.facts, &pod.facts.member.as_ref()?.seed()?.owner))).next();
        let Some((pod, owner)) = first.filter(|_| self.face(key).and_then(Face::object).is_none()) else {
            let is_needless = first.is_none();
            self.face_mut(key).draft.take_if(|_| is_needless);
            return;
        };
        if let Some(kind) = Owner::of(owner).filter(|_| read.is_none()) {
            let target = Kind::PodOwner(kind).at(&key.sibling(&owner.name));
            self.groups.volcano.owners.wanted.entry(target.clone()).or_default().insert(key.clone());
            return self.outbox.touch(target);
        }
        let metadata = read.filter(|read| read.uid.as_ref() == Some(&owner.uid)).unwrap_or_default();
        let Some((draft, faults)) = group::implicit(&key.namespace, pod, &metadata) else { return };
        if let Some((kind, faults)) = Owner::of(owner).zip(status::faults(&faults)) {
            let message = format!("This is left out of account: {faults}");
            self.journal.record(
                Note::new(Kind::PodOwner(kind), &metadata, Tone::Warning, "InvalidAnnotation", message),
                self.now,
            );
        }
        self.face_mut(key).draft = Some(draft);
    }

    pub(crate) fn owner_errand(&self, target: &Target) -> Option<Errand> {
        self.wants_owner(target).then(|| Errand::new(Urgency::Urgent, Action::Read))
    }

    pub(crate) fn wants_owner(&self, target: &Target) -> bool {
        self.groups.volcano.owners.wanted.contains_key(target)
    }

    pub(crate) fn land_on_owner(&mut self, target: &Target, outcome: &Outcome) {
        let (owners, all) = (&mut self.groups.volcano.owners, &self.groups.all);
        let mut groups = owners.wanted.remove(target).unwrap_or_default();
        groups.retain(|key| all.contains_key(&Kind::PodGroup.at(key)));
        let metadata = match outcome {
            Outcome::Done(Some(Object::Untyped(_, metadata, _))) => ObjectMeta::clone(metadata),
            Outcome::Done(_) | Outcome::Gone => ObjectMeta::default(),
            _ => return owners.wanted.extend((!groups.is_empty()).then(|| (target.clone(), groups))),
        };
        owners.read.extend(groups.iter().map(|key| (key.clone(), metadata.clone())));
        self.groups.stale.extend(groups.iter().map(|key| Kind::PodGroup.at(key)));
    }

    /// An operator may wait for its group before it creates any pod, so the owner counts too.
    pub(super) fn is_delegated(&self, key: &Key, group: &Group) -> bool {
        if !group.members.is_empty() {
            return group.members.values().all(|member| member.is_of_a_job);
        }
        let Some(metadata) = self.group_metadata(key) else { return false };
        let owners = metadata.owner_references.iter().flatten().filter_map(|owner| self.target_of(key, owner));
        let is_queued = |owner: Target| match owner.kind {
            Kind::QueuedPod => self.gated.get(&owner.key).is_some(),
            _ => {
                let is_a_part = |metadata| meta::label(metadata, QUEUED_WITH).is_some();
                self.live_job(&JobId::of(&owner)).is_some() || self.jobs.metadata(&owner).is_some_and(is_a_part)
            }
        };
        group.is_delegated || owners.into_iter().any(is_queued)
    }
}
