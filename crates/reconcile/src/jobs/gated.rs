//! Jobs that are held back through their pods. Each pod is let through its gate once the job is admitted, and is
//! deleted when the job must stop.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::Pod;
use muster_api::kueue::{Admission, Workload, keys};
use muster_translate::jobs::kinds::pods::{self, Passage, QueuedPod};
use muster_translate::jobs::{Bond, Extent, Progress, Tie};
use muster_translate::obstacle::Obstacle;
use muster_translate::pod::{Unscheduled, unscheduled_patch};
use muster_translate::status::EVICTED;
use muster_translate::{meta, wording};

use super::{JobId, JobRecord, Queueing};
use crate::journal::{Note, Tone};
use crate::object::version;
use crate::outbox::{Errand, Urgency};
use crate::upkeep::drop_finalizer;
use crate::workloads::Clearance;
use crate::{Action, Key, Kind, Patch, Reconciler};

const MISFIT: &str = "It is like none of the pods that its Workload was admitted with, so it has no place there";
const TAKEN: &str = "Another pod has its prebuilt Workload";
const INCOMPLETE: &str = "Its pod group has fewer than its";

#[derive(Default)]
pub struct Gated {
    /// Each with the version at which it was first seen.
    pods: BTreeMap<Key, (QueuedPod, u64)>,
    crews: BTreeMap<Tie, Crew>,
    /// The crews whose job must be worked out again.
    stale: BTreeSet<Tie>,
}

/// The pods with one tie.
#[derive(Default)]
struct Crew {
    keys: BTreeSet<Key>,
    /// How many of them have each role.
    roles: BTreeMap<String, usize>,
    /// By role, how many succeeded and were deleted. No finalizer keeps them, lest it outlive its use.
    gone: BTreeMap<String, i32>,
}

impl Gated {
    pub fn get(&self, key: &Key) -> Option<&QueuedPod> {
        self.pods.get(key).map(|(pod, _)| pod)
    }

    pub fn keys_of(&self, tie: &Tie) -> impl Iterator<Item = &Key> + use<'_> {
        self.crews.get(tie).into_iter().flat_map(|crew| &crew.keys)
    }

    /// Tells a job that has an object whether any of its pods run.
    pub fn inform(&self, job: &mut JobRecord) {
        if job.facts.kind.is_gated() && matches!(job.tie.bond, Bond::Replica(..)) {
            job.facts.note_pods(self.keys_of(&job.tie).any(|key| self.pods[key].0.was_started_by(&job.workload.name)));
        }
    }

    /// Those that have been let through keep their places, and the rest take theirs in order of arrival.
    fn precedence(&self, key: &Key) -> impl Ord + use<> {
        let (pod, arrival) = &self.pods[key];
        (pod.passage == Passage::Gated, meta::created(&pod.metadata), *arrival)
    }

    /// Whether as many pods as its role has come before a pod.
    fn is_in_excess(&self, key: &Key, workload: &Workload) -> bool {
        let pod = &self.pods[key].0;
        let (Some(set), Some(crew)) = (pod.pod_set(workload), self.crews.get(&pod.tie)) else { return false };
        let is_alike = |role: &str| role == pod.role || workload.spec.pod_sets.len() == 1;
        let is_ahead = |other: &&Key| {
            let (rival, _) = &self.pods[*other];
            rival.counts() && is_alike(&rival.role) && self.precedence(other) < self.precedence(key)
        };
        let gone: i32 = crew.gone.iter().filter(|(role, _)| is_alike(role)).map(|(_, pods)| pods).sum();
        let places = usize::try_from(set.count.saturating_sub(gone)).unwrap_or(0);
        let alike: usize = crew.roles.iter().filter(|(role, _)| is_alike(role)).map(|(_, pods)| pods).sum();
        alike > places && crew.keys.iter().filter(is_ahead).count() >= places
    }

    fn set(&mut self, key: &Key, new: Option<QueuedPod>) {
        let old = self.pods.remove(key);
        let same = old.as_ref().filter(|(old, _)| new.as_ref().is_some_and(|new| new.metadata.uid == old.metadata.uid));
        if let Some((old, _)) = &old {
            let crew = self.crews.entry(old.tie.clone()).or_default();
            crew.keys.remove(key);
            crew.roles.entry(old.role.clone()).and_modify(|pods| *pods -= 1);
            crew.roles.retain(|_, pods| *pods > 0);
            if same.is_none() && old.passage == Passage::Succeeded && old.counts() {
                *crew.gone.entry(old.role.clone()).or_default() += 1;
            }
            self.stale.insert(old.tie.clone());
        }
        if let Some(pod) = new {
            let crew = self.crews.entry(pod.tie.clone()).or_default();
            crew.keys.insert(key.clone());
            *crew.roles.entry(pod.role.clone()).or_default() += 1;
            self.stale.insert(pod.tie.clone());
            let arrival = same.map_or(version(&pod.metadata).unwrap_or(0), |(_, arrival)| *arrival);
            self.pods.insert(key.clone(), (pod, arrival));
        }
        if let Some((old, _)) = old.filter(|(old, _)| self.keys_of(&old.tie).next().is_none()) {
            self.crews.remove(&old.tie);
        }
    }

    /// How many crews wait to be looked at.
    pub fn backlog(&self) -> usize {
        self.stale.len()
    }
}

impl Reconciler {
    pub(crate) fn set_queued_pod(&mut self, key: &Key, pod: Option<Pod>) {
        self.gated.set(key, pod.map(QueuedPod::new));
        self.outbox.touch(Kind::QueuedPod.at(key));
    }

    /// Brings up to date the jobs whose pods have changed. Once for many changes, as it takes a look at every pod.
    pub(crate) fn observe_crews(&mut self) {
        for tie in std::mem::take(&mut self.gated.stale) {
            if let Bond::Workload(name) = &tie.bond {
                let mut keys: Vec<&Key> = self.gated.keys_of(&tie).collect();
                keys.sort_by_cached_key(|key| self.gated.precedence(key));
                let own: Vec<_> =
                    keys.into_iter().filter_map(|key| self.gated.get(key)).filter(|pod| !pod.has_an_owner).collect();
                let job = self.gated.crews.get(&tie).and_then(|crew| pods::job(&own, &crew.gone));
                self.set_job(&JobId::Pods(Key { namespace: tie.namespace.clone(), name: name.clone() }), job);
            }
            for id in self.ids_of(&tie).into_iter().filter(|id| matches!(id, JobId::Object(..))) {
                self.jobs.get_mut(&id).into_iter().for_each(|job| self.gated.inform(job));
                self.revisit_job(&id);
            }
        }
    }

    pub(crate) fn queued_pod_errand(&self, key: &Key) -> Option<Errand> {
        let pod = self.gated.get(key)?;
        if !matches!(pod.passage, Passage::Gated | Passage::Started) {
            return drop_finalizer(&pod.metadata, keys::POD_FINALIZER, Urgency::Urgent);
        }
        let Queueing::Queued(job) = self.queueing_of(&pod.tie) else { return None };
        let facts = &job.facts;
        if !facts.kind.is_gated() || facts.progress != Progress::Ongoing || facts.metadata.deletion_timestamp.is_some()
        {
            return None;
        }
        match (self.clearance(job), pod.passage) {
            ((Some(workload), Clearance::Run(admission)), Passage::Gated) => {
                self.let_through(key, job, workload, admission)
            }
            ((None, _), Passage::Gated) if let Some(Obstacle::GroupIncomplete { total, .. }) = facts.obstacle => {
                self.explain_gate(pod, &format!("{INCOMPLETE} {total} pods"))
            }
            ((Some(_), _), Passage::Gated)
                if pod.explanation.as_ref().is_some_and(|why| why.starts_with(INCOMPLETE)) =>
            {
                self.explain_gate(pod, "It waits for the admission of its group's Workload")
            }
            // What an earlier owner of the same name started is taken over, and stopped only by an eviction.
            ((workload, _), Passage::Started)
                if !pod.was_started_by(&job.workload.name)
                    && !workload.is_some_and(|workload| workload.is_true(EVICTED)) =>
            {
                None
            }
            ((_, Clearance::Stop(why)), Passage::Started) if !pod.is_told => {
                let note = Note::new(Kind::QueuedPod, &pod.metadata, Tone::Normal, "Stopped", &*why);
                let action = Action::PatchStatus(Patch::Strategic(pod.stop_patch(&why, self.now)));
                Some(Errand::new(Urgency::Urgent, action).noting([note]))
            }
            ((_, Clearance::Stop(_)), Passage::Started) => deletion(pod),
            _ => None,
        }
    }

    fn let_through(&self, key: &Key, job: &JobRecord, workload: &Workload, admission: &Admission) -> Option<Errand> {
        let pod = self.gated.get(key)?;
        let Some(set) = pod.pod_set(workload) else { return self.explain_gate(pod, MISFIT) };
        if !pod.has_an_owner && job.facts.extent == Extent::Whole && pod.metadata.uid != job.facts.metadata.uid {
            return self.explain_gate(pod, TAKEN);
        }
        if matches!(job.facts.extent, Extent::Group { .. }) && self.gated.is_in_excess(key, workload) {
            let note = Note::new(
                Kind::QueuedPod,
                &pod.metadata,
                Tone::Normal,
                "ExcessPodDeleted",
                "Its group has all its pods",
            );
            return Some(deletion(pod)?.noting([note]));
        }
        if self.runs_elsewhere(job) {
            return None;
        }
        let patch = self.place(job, workload, admission, |placing| pod.start_patch(&set.name, placing));
        Some(Errand::new(Urgency::Urgent, Action::Patch(Patch::Merge(patch))))
    }

    fn explain_gate(&self, pod: &QueuedPod, message: &str) -> Option<Errand> {
        let patch = unscheduled_patch(pod.metadata.uid.as_ref()?, Unscheduled::Gated, message, None, self.now);
        let is_news = !pod.explanation.as_ref().is_some_and(|written| wording::same_gist(written, message));
        is_news.then(|| Errand::new(Urgency::Leisurely, Action::PatchStatus(Patch::Strategic(patch))))
    }
}

fn deletion(pod: &QueuedPod) -> Option<Errand> {
    Some(Errand::new(Urgency::Urgent, Action::Evict(pod.metadata.uid.as_ref()?.into())))
}
