//! Jobs: each runs while its Workload is admitted, and is suspended and put back as it was otherwise.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::PodTemplateSpec;
use muster_api::kueue::{Admission, Workload};
use muster_translate::jobs::batch::{self, Progress, QueuedJob};
use muster_translate::status::FINISHED;
use muster_translate::{Surroundings, label_selector, meta};
use rustc_hash::FxHashSet;

use crate::journal::{Note, Tone};
use crate::object::version;
use crate::outbox::{Errand, Urgency};
use crate::store::{replace, within};
use crate::workloads::Clearance;
use crate::{Action, Key, Kind, Name, Patch, Reconciler};

/// The garbage collector's finalizer on an object whose dependents are to outlive it.
const ORPHAN: &str = "orphan";
/// The same on one whose dependents it is deleting.
const FOREGROUND: &str = "foregroundDeletion";

/// A Job that asks to be queued.
pub struct JobRecord {
    pub facts: QueuedJob,
    pub workload: Key,
    /// The version at which it was first seen, which orders the jobs of one second.
    pub arrival: u64,
    /// Its template before it was started, if that was seen.
    original: Option<Arc<PodTemplateSpec>>,
    /// Whether it has been told that it has no Workload to adopt.
    pub warned: bool,
}

impl JobRecord {
    /// Whether a Workload can be made from it as it stands: it is at rest, with the template that its user wrote.
    pub fn needs_a_workload(&self) -> bool {
        let facts = &self.facts;
        let at_rest = facts.suspended && !facts.is_injected();
        at_rest && facts.progress == Progress::Ongoing && facts.prebuilt_workload().is_none()
    }

    /// Its template without what starting it added, as far as that is known.
    pub fn original(&self, workload: Option<&Workload>) -> Option<Arc<PodTemplateSpec>> {
        let from_workload = || Some(Arc::new(self.facts.original_template(&workload?.spec.pod_sets.first()?.template)));
        self.original.clone().or_else(from_workload)
    }
}

#[derive(Default)]
pub struct Jobs {
    queued: BTreeMap<Key, JobRecord>,
    /// The UIDs of the other Jobs. A pod whose Job is in neither map must wait to learn whether it is queued.
    unqueued: BTreeMap<Key, String>,
    /// The jobs that name each Workload as theirs.
    claimants: BTreeMap<Key, BTreeSet<Key>>,
    /// By a Job's UID, the Workloads that it controls. Those from before Muster may have any name.
    controlled: BTreeMap<(Name, Key), Liveness>,
}

/// Of a Job's several Workloads, such as the slices of an elastic one, the first in this order stands for it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Liveness {
    Reserving,
    Waiting,
    Finished,
}

impl Liveness {
    fn of(workload: &Workload) -> Self {
        match workload.status.as_ref().and_then(|status| status.admission.as_ref()) {
            _ if workload.is_true(FINISHED) => Self::Finished,
            Some(_) => Self::Reserving,
            None => Self::Waiting,
        }
    }
}

/// Whether a pod's Job goes through a queue.
pub enum Queueing<'a> {
    Queued(&'a JobRecord),
    Unqueued,
    Unknown,
}

impl Jobs {
    pub fn get(&self, key: &Key) -> Option<&JobRecord> {
        self.queued.get(key)
    }

    pub fn get_mut(&mut self, key: &Key) -> Option<&mut JobRecord> {
        self.queued.get_mut(key)
    }

    pub fn keys_within(&self, namespace: &str) -> Vec<Key> {
        within(&self.queued, Some(namespace)).map(|(key, _)| key.clone()).collect()
    }

    pub fn claimants(&self, workload: &Key) -> impl Iterator<Item = &Key> + use<'_> {
        self.claimants.get(workload).into_iter().flatten()
    }

    /// Whether a Job is being deleted without its dependents.
    pub fn is_orphaning(&self, key: &Key) -> bool {
        self.get(key).is_some_and(|job| meta::has_finalizer(&job.facts.metadata, ORPHAN))
    }

    /// Whether a Job is deleted, and a finalizer keeps both the Job controller and the garbage collector from its pods.
    pub fn is_undead(&self, key: &Key, uid: &str) -> bool {
        self.get(key).map(|job| &job.facts).is_some_and(|job| {
            job.uid() == uid
                && job.metadata.deletion_timestamp.is_some()
                && ![ORPHAN, FOREGROUND].iter().any(|finalizer| meta::has_finalizer(&job.metadata, finalizer))
        })
    }

    pub fn uid(&self, key: &Key) -> Option<&str> {
        self.queued.get(key).map(|job| job.facts.uid()).or_else(|| self.unqueued.get(key).map(String::as_str))
    }

    fn remove(&mut self, key: &Key) -> Option<JobRecord> {
        let job = self.queued.remove(key)?;
        if self.claimants.get_mut(&job.workload).is_some_and(|jobs| jobs.remove(key) && jobs.is_empty()) {
            self.claimants.remove(&job.workload);
        }
        Some(job)
    }

    /// The one that it names, or else the one that it has, or else the one that it will get.
    fn workload_for(&self, key: &Key, facts: &QueuedJob) -> Key {
        let (usual, uid) = (key.sibling(&facts.workload_name()), Name::from(facts.uid()));
        let own = self.controlled.range((uid.clone(), key.sibling(""))..);
        let own = own.take_while(|((owner, workload), _)| *owner == uid && workload.namespace == key.namespace);
        let best = own.min_by_key(|((_, workload), liveness)| (**liveness, *workload != usual));
        best.filter(|_| facts.prebuilt_workload().is_none()).map_or(usual, |((_, workload), _)| workload.clone())
    }

    fn file(&mut self, key: &Key, job: JobRecord) {
        self.claimants.entry(job.workload.clone()).or_default().insert(key.clone());
        self.queued.insert(key.clone(), job);
    }

    fn insert(&mut self, key: &Key, mut facts: QueuedJob, old: Option<JobRecord>) {
        let old = old.filter(|old| old.facts.uid() == facts.uid());
        if let Some(old) = old.as_ref().filter(|old| old.facts.template == facts.template) {
            facts.template = old.facts.template.clone();
        }
        let job = JobRecord {
            workload: self.workload_for(key, &facts),
            arrival: old.as_ref().map_or(version(&facts.metadata).unwrap_or(0), |old| old.arrival),
            warned: old.as_ref().is_some_and(|old| old.warned),
            original: if facts.is_injected() { old.and_then(|old| old.original) } else { Some(facts.template.clone()) },
            facts,
        };
        self.file(key, job);
    }
}

impl Reconciler {
    pub(crate) fn set_job(&mut self, key: &Key, job: Option<Job>) {
        let standing = |jobs: &Jobs| (jobs.uid(key).map(str::to_owned), jobs.get(key).map(|job| job.workload.clone()));
        let before = standing(&self.jobs);
        let old = self.jobs.remove(key);
        let is_queued = job.as_ref().is_some_and(|job| batch::wants_queueing(&job.metadata, &self.config));
        replace(
            &mut self.jobs.unqueued,
            key,
            job.as_ref().filter(|_| !is_queued).and_then(|job| job.metadata.uid.clone()),
        );
        if let Some(job) = job.filter(|_| is_queued) {
            self.jobs.insert(key, QueuedJob::new(job), old);
            self.revisit(Kind::Job.at(key));
        }
        let after = standing(&self.jobs);
        if before != after {
            self.stale_workloads.extend(before.1);
            before.0.iter().chain(&after.0).for_each(|uid| self.revisit_pods_of(uid));
        }
        if let Some(uid) = after.0.filter(|uid| self.jobs.is_undead(key, uid)) {
            self.revisit_pods_of(&uid);
        }
    }

    pub(crate) fn revisit_jobs(&mut self) {
        self.jobs.queued.keys().for_each(|key| self.outbox.touch(Kind::Job.at(key)));
    }

    /// Follows a change that bears on which Workload is a Job's. Call it before the new version is stored.
    pub(crate) fn note_controller(&mut self, key: &Key, new: Option<&Workload>) {
        let job_of = |workload: Option<&Workload>| {
            let owner = meta::controller(&workload?.metadata).filter(|owner| batch::is_job(owner))?;
            Some((key.sibling(&owner.name), Name::from(&owner.uid), Liveness::of(workload?)))
        };
        let (old, new) = (job_of(self.workloads.get(key)), job_of(new));
        if old == new {
            return;
        }
        old.iter().for_each(|(_, uid, _)| _ = self.jobs.controlled.remove(&(uid.clone(), key.clone())));
        self.jobs.controlled.extend(new.iter().map(|(_, uid, liveness)| ((uid.clone(), key.clone()), *liveness)));
        for (job, uid, _) in old.into_iter().chain(new) {
            let Some(mut record) = self.jobs.remove(&job) else { continue };
            let workload = self.jobs.workload_for(&job, &record.facts);
            let before = std::mem::replace(&mut record.workload, workload.clone());
            self.jobs.file(&job, record);
            if before != workload {
                self.stale_workloads.insert(before);
                self.revisit(Kind::Job.at(&job));
                self.revisit_pods_of(&uid);
            }
        }
    }

    /// The Workload of a queued Job, whether or not it exists yet.
    pub fn workload_of(&self, job: &Key) -> Option<&Key> {
        self.jobs.get(job).map(|job| &job.workload)
    }

    /// Whether the Job with this key and UID is queued. While its namespace has not been seen, that is unknown.
    pub(crate) fn queueing(&self, key: &Key, uid: &str) -> Queueing<'_> {
        if self.jobs.uid(key) != Some(uid) {
            return Queueing::Unknown;
        }
        let managed = label_selector(Some(&self.config.managed_jobs_namespace_selector));
        match (self.jobs.get(key), self.store.namespace_labels(&key.namespace)) {
            (Some(_), None) => Queueing::Unknown,
            (Some(job), Some(labels)) if managed.matches(labels) => Queueing::Queued(job),
            _ => Queueing::Unqueued,
        }
    }

    /// A Job that is queued, and not being deleted.
    pub(crate) fn live_job(&self, key: &Key) -> Option<&JobRecord> {
        match self.queueing(key, self.jobs.uid(key)?) {
            Queueing::Queued(job) if job.facts.metadata.deletion_timestamp.is_none() => Some(job),
            _ => None,
        }
    }

    /// Whether a job has stopped, so that its quota can be given to another.
    pub(crate) fn has_stopped(&self, job: &JobRecord) -> bool {
        let facts = &job.facts;
        let restored = !facts.is_injected() || self.outbox.is_hopeless(&Kind::Job.at(&Key::of(&facts.metadata)));
        let ended = matches!(facts.progress, Progress::Ended(_));
        ended || (facts.suspended && facts.active == 0 && restored && !self.pods.any_alive(facts.uid()))
    }

    pub(crate) fn job_errand(&self, key: &Key) -> Option<Errand> {
        let job = self.live_job(key).filter(|job| job.facts.progress == Progress::Ongoing)?;
        let facts = &job.facts;
        let (workload, clearance) = self.clearance(job);
        let note = |reason, message: &str| [Note::new(Kind::Job, &facts.metadata, Tone::Normal, reason, message)];
        let patch = |operations| Errand::new(Urgency::Urgent, Action::Patch(Patch::Json(operations)));
        let thaw = || Errand::new(Urgency::Urgent, Action::PatchStatus(Patch::Merge(facts.thaw_patch())));
        match clearance {
            Clearance::Run(_) if facts.suspended && facts.has_start_time => Some(thaw()),
            Clearance::Run(admission) if facts.suspended => {
                let message = format!("Admitted by ClusterQueue {}", admission.cluster_queue);
                Some(patch(self.start_patch(job, workload?, admission)?).noting(note("Started", &message)))
            }
            Clearance::Run(_) | Clearance::AsItIs => None,
            Clearance::Stop(why) if !facts.suspended => {
                Some(patch(facts.suspend_patch()).noting(note("Stopped", &why)))
            }
            Clearance::Stop(_) if !facts.is_injected() => None,
            Clearance::Stop(_) if facts.has_start_time => Some(thaw()),
            Clearance::Stop(_) => Some(patch(facts.restore_patch(job.original(workload).as_deref(), workload))),
        }
    }

    fn start_patch(&self, job: &JobRecord, workload: &Workload, admission: &Admission) -> Option<serde_json::Value> {
        let mut seen = FxHashSet::default();
        let flavors = admission.pod_set_assignments.iter().flat_map(|assignment| assignment.flavors.values());
        let flavors: Vec<_> = flavors
            .filter(|name| seen.insert(*name))
            .filter_map(|name| self.store.flavors.get(name.as_str()))
            .collect();
        Some(job.facts.start_patch(&*job.original(Some(workload))?, workload, admission, &flavors))
    }
}
