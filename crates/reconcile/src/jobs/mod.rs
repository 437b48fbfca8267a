//! Jobs: each runs while its Workload is admitted, and is held back and put back as it was otherwise.

mod gated;
mod index;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use muster_api::kinds::JobKind;
use muster_api::kueue::{Admission, ResourceFlavor, Workload};
use muster_translate::jobs::kinds::{self, batch};
use muster_translate::jobs::{self, Bond, Placing, Progress, QueuedJob, Tie};
use muster_translate::{Surroundings, dispatch, label_selector, meta};
use serde_json::Value;

pub use self::gated::Gated;
pub use self::index::{JobId, JobRecord, Jobs};
use self::index::{Liveness, Sighting};
use crate::journal::{Note, Tone};
use crate::outbox::{Errand, Urgency};
use crate::workloads::Clearance;
use crate::{Action, Key, Kind, Name, Patch, Reconciler, Target};

/// How many owners up a queued job is looked for.
const MAX_ANCESTORS: usize = 10;

/// Whether a job goes through a queue.
pub enum Queueing<'a> {
    Queued(&'a JobRecord),
    /// It does not, or only as part of another.
    Unqueued,
    Unknown,
}

impl Reconciler {
    pub(crate) fn set_batch_job(&mut self, target: &Target, job: Option<Job>) {
        let sighting = job.as_ref().map(|job| self.sighting_of(&job.metadata));
        let job = job.filter(|job| jobs::wants_queueing(JobKind::job(), &job.metadata, &self.config));
        self.set_jobs(target, sighting, job.map(batch::read).into_iter().collect());
    }

    pub(crate) fn set_other_job(&mut self, kind: JobKind, key: &Key, object: Option<(&ObjectMeta, &Value)>) {
        let runtimes = |namespace: Option<&str>, name: &str| {
            self.store.runtimes.get(&Key::new(namespace.unwrap_or_default(), name)).cloned()
        };
        let queued = object.filter(|(metadata, _)| jobs::wants_queueing(kind, metadata, &self.config));
        let jobs = queued.map(|(metadata, object)| kinds::read(kind, metadata, object, &runtimes)).unwrap_or_default();
        let target = Kind::from(kind).at(key);
        // The status of a large LeaderWorkerSet changes with each pod, and says nothing but how many groups there are.
        let gist = |metadata: &ObjectMeta| ObjectMeta { resource_version: None, ..metadata.clone() };
        let is_as_before = kind.is_gated()
            && self.jobs.of_object(&target).count() == jobs.len()
            && self.jobs.metadata(&target).zip(object).is_some_and(|(old, (new, _))| gist(old) == gist(new));
        if !is_as_before {
            self.set_jobs(&target, object.map(|(metadata, _)| self.sighting_of(metadata)), jobs);
        }
    }

    /// Reads again the jobs that may be rendered from a runtime of a namespace, or of all.
    pub(crate) fn render_again(&mut self, namespace: &str) {
        let is_affected = |(id, job): &(&JobId, &JobRecord)| {
            job.facts.kind.kind == "TrainJob" && (namespace.is_empty() || *id.key().namespace == *namespace)
        };
        let affected: Vec<QueuedJob> = self.jobs.all().filter(is_affected).map(|(_, job)| job.facts.clone()).collect();
        for (job, object) in affected.iter().filter_map(|job| Some((job, job.object()?))) {
            self.set_other_job(job.kind, &Key::of(&job.metadata), Some((&job.metadata, &object)));
        }
    }

    pub(crate) fn sighting_of(&self, metadata: &ObjectMeta) -> Sighting {
        let parent = |owner| Some((self.target_of(&Key::of(metadata), owner)?, Name::from(&owner.uid)));
        let parent =
            meta::controller(metadata).and_then(parent).filter(|(parent, _)| matches!(parent.kind, Kind::OtherJob(_)));
        Sighting { uid: metadata.uid.as_deref().unwrap_or_default().into(), parent }
    }

    /// The owner of an object, if it is of a kind of job. Both kinds of Job are followed even if they are not managed.
    pub(crate) fn target_of(&self, owned: &Key, owner: &OwnerReference) -> Option<Target> {
        let kind = [JobKind::job(), JobKind::volcano()]
            .into_iter()
            .find(|kind| kind.owns(owner))
            .or_else(|| self.config.kind_of(owner))?;
        Some(Kind::from(kind).at(&owned.sibling(&owner.name)))
    }

    pub(crate) fn set_jobs(&mut self, target: &Target, sighting: Option<Sighting>, jobs: Vec<QueuedJob>) {
        let (known, wanted) = (self.jobs.of_object(target).count(), jobs.len());
        let old = self.jobs.sight(target, sighting.clone());
        let mut jobs = jobs.into_iter();
        for index in 0..known.max(wanted) {
            self.set_job(&JobId::Object(target.clone(), index as u32), jobs.next());
        }
        if old != sighting {
            self.revisit_dependents(&target.key);
        }
        if old != sighting || (known == 0) != (wanted == 0) {
            old.iter().chain(&sighting).for_each(|each| self.revisit_lineage(target, &each.uid, MAX_ANCESTORS));
        }
    }

    /// Follows a change in whether an object exists or is queued, which bears on its pods and on the jobs below it.
    fn revisit_lineage(&mut self, target: &Target, uid: &Name, depth: usize) {
        let Key { namespace, name } = target.key.clone();
        if target.kind == Kind::Job {
            self.revisit_pods_of(&Tie { namespace, bond: Bond::Job(name, uid.clone()) });
        }
        self.revisit(target.clone());
        for child in self.jobs.children_of(uid).filter(|_| depth > 0).cloned().collect::<Vec<_>>() {
            if let Some(uid) = self.jobs.sighting(&child).map(|child| child.uid.clone()) {
                self.revisit_lineage(&child, &uid, depth - 1);
            }
        }
    }

    fn set_job(&mut self, id: &JobId, facts: Option<QueuedJob>) {
        let old = self.jobs.remove(id);
        facts.into_iter().for_each(|facts| self.jobs.insert(id, facts, old.as_ref()));
        self.jobs.get_mut(id).into_iter().for_each(|job| self.gated.inform(job));
        let standing = |job: &JobRecord| (job.facts.uid().to_owned(), job.workload.clone(), job.tie.clone());
        let (before, after) = (old.as_ref().map(standing), self.jobs.get(id).map(standing));
        let is_undead = after.as_ref().is_some_and(|(uid, ..)| self.jobs.is_undead(id, uid));
        if before != after || is_undead {
            for (_, workload, tie) in before.into_iter().chain(after) {
                self.stale_workloads.insert(workload);
                self.revisit_pods_of(&tie);
            }
        }
        self.revisit_job(id);
    }

    pub(crate) fn revisit_job(&mut self, id: &JobId) {
        self.stale_workloads.extend(self.jobs.get(id).map(|job| job.workload.clone()));
        self.touch_job(id);
    }

    /// Has whatever starts and stops a job checked for writes.
    pub(crate) fn touch_job(&mut self, id: &JobId) {
        match (self.jobs.get(id), id) {
            (Some(job), _) if job.facts.kind.is_gated() => {
                self.gated.keys_of(&job.tie).for_each(|pod| self.outbox.touch(Kind::QueuedPod.at(pod)));
            }
            (Some(_), JobId::Object(target, _)) => {
                self.revisit_operated(target);
                self.outbox.touch(target.clone());
            }
            _ => {}
        }
    }

    /// The jobs of one namespace, or of all.
    pub(crate) fn revisit_jobs(&mut self, namespace: Option<&str>) {
        let ids =
            self.jobs.all().map(|(id, _)| id).filter(|id| namespace.is_none_or(|name| *id.key().namespace == *name));
        ids.cloned().collect::<Vec<_>>().iter().for_each(|id| self.revisit_job(id));
    }

    /// The jobs that a write to an object bears on.
    pub(crate) fn jobs_at(&self, target: &Target) -> Vec<JobId> {
        match target.kind {
            Kind::QueuedPod => self.gated.get(&target.key).map(|pod| self.ids_of(&pod.tie)).unwrap_or_default(),
            _ => self.jobs.of_object(target).map(|(id, _)| id.clone()).collect(),
        }
    }

    /// Follows a change that bears on which Workload is a job's. Call it before the new version is stored.
    pub(crate) fn note_controller(&mut self, key: &Key, new: Option<&Workload>) {
        let job_of = |workload: Option<&Workload>| {
            // The Workload of a StatefulSet has it as a mere owner, and from Kueue may have an older form of name.
            let metadata = &workload?.metadata;
            let stateful = || metadata.owner_references.iter().flatten().find(|owner| owner.kind == "StatefulSet");
            let owner = meta::controller(metadata).or_else(stateful)?;
            Some((JobId::of(&self.target_of(key, owner)?), Name::from(&owner.uid), Liveness::of(workload?)))
        };
        let (old, new) = (job_of(self.workloads.get(key)), job_of(new));
        if old == new {
            return;
        }
        old.iter().for_each(|(_, uid, _)| _ = self.jobs.controlled.remove(&(uid.clone(), key.clone())));
        self.jobs.controlled.extend(new.iter().map(|(_, uid, liveness)| ((uid.clone(), key.clone()), *liveness)));
        for (id, ..) in old.into_iter().chain(new) {
            if let Some(facts) = self.jobs.get(&id).filter(|job| self.jobs.has_moved(job)).map(|job| job.facts.clone())
            {
                self.set_job(&id, Some(facts));
            }
        }
    }

    /// The Workload of a queued Job, whether or not it exists yet.
    pub fn workload_of(&self, job: &Key) -> Option<&Key> {
        self.jobs.get(&JobId::of(&Kind::Job.at(job))).map(|job| &job.workload)
    }

    /// While a job's namespace or one of its owners has not been seen, it is unknown whether it is queued.
    pub(crate) fn queueing(&self, id: &JobId) -> Queueing<'_> {
        let Some(job) = self.jobs.get(id) else { return Queueing::Unqueued };
        let managed = label_selector(Some(&self.config.managed_jobs_namespace_selector));
        match self.store.namespace_labels(&id.key().namespace) {
            None => return Queueing::Unknown,
            Some(labels) if !managed.matches(labels) => return Queueing::Unqueued,
            Some(_) => {}
        }
        let JobId::Object(target, _) = id else { return Queueing::Queued(job) };
        let is_external = meta::controller(&job.facts.metadata).is_some_and(|owner| self.config.is_external(owner));
        if is_external && job.facts.queue_name().is_none() {
            return Queueing::Unqueued;
        }
        let parent_of = |child: &Target| self.jobs.sighting(child)?.parent.as_ref();
        for (parent, uid) in
            std::iter::successors(parent_of(target), |(parent, _)| parent_of(parent)).take(MAX_ANCESTORS)
        {
            match self.jobs.has(parent, uid) {
                false if self.jobs.is_served(parent.kind) || job.facts.is_marked() => return Queueing::Unknown,
                true if self.jobs.of_object(parent).next().is_some() => return Queueing::Unqueued,
                _ => {}
            }
        }
        Queueing::Queued(job)
    }

    /// The jobs whose pods may have a tie.
    fn ids_of(&self, Tie { namespace, bond }: &Tie) -> Vec<JobId> {
        let key = |name: &Name| Key { namespace: namespace.clone(), name: name.clone() };
        match bond {
            Bond::Job(name, _) => vec![JobId::of(&Kind::Job.at(&key(name)))],
            Bond::Replica(kind, name, index) => vec![JobId::Object(Kind::from(*kind).at(&key(name)), *index)],
            Bond::Workload(name) => self.jobs.claimants(&key(name)).cloned().collect(),
        }
    }

    /// The job of the pods with a tie.
    pub(crate) fn queueing_of(&self, tie: &Tie) -> Queueing<'_> {
        if let Bond::Job(name, uid) = &tie.bond
            && !self.jobs.has(&Kind::Job.at(&Key { namespace: tie.namespace.clone(), name: name.clone() }), uid)
        {
            return Queueing::Unknown;
        }
        let ids = self.ids_of(tie).into_iter().filter(|id| self.jobs.get(id).is_some_and(|job| job.tie == *tie));
        let precedence = |each: &Queueing| !matches!(each, Queueing::Queued(job) if self.has_its_workload(job));
        ids.map(|id| self.queueing(&id)).min_by_key(precedence).unwrap_or(Queueing::Unqueued)
    }

    /// A job that is queued, and not being deleted.
    pub(crate) fn live_job(&self, id: &JobId) -> Option<&JobRecord> {
        match self.queueing(id) {
            Queueing::Queued(job) if job.facts.metadata.deletion_timestamp.is_none() => Some(job),
            _ => None,
        }
    }

    /// Whether a job has stopped, so that its quota can be given to another.
    pub(crate) fn has_stopped(&self, job: &JobRecord) -> bool {
        let facts = &job.facts;
        let restored = !facts.injected || self.outbox.is_hopeless(&job.kind().at(&Key::of(&facts.metadata)));
        let ended = matches!(facts.progress, Progress::Ended(_));
        ended || (facts.suspended && !self.is_active(job) && restored && !self.pods.any_alive(&job.tie))
    }

    /// Whether its status counts pods. That of a job which no worker has any more may merely be old.
    fn is_active(&self, job: &JobRecord) -> bool {
        let has_a_worker = || self.workloads.get(&job.workload).and_then(dispatch::worker_of).is_some();
        job.facts.active && (!job.facts.is_remote || has_a_worker())
    }

    pub(crate) fn job_errand(&self, target: &Target) -> Option<Errand> {
        let job = self.live_job(&JobId::of(target))?;
        let facts = Some(&job.facts).filter(|facts| facts.progress == Progress::Ongoing && !facts.kind.is_gated())?;
        let (workload, clearance) = self.clearance(job);
        let note = |reason, message: &str| [Note::new(target.kind, &facts.metadata, Tone::Normal, reason, message)];
        let patch = |operations| Errand::new(Urgency::Urgent, Action::Patch(Patch::Json(operations)));
        let thaw = || Errand::new(Urgency::Urgent, Action::PatchStatus(Patch::Merge(facts.thaw_patch())));
        match clearance {
            // Its operator would run it here too.
            Clearance::Run(_) if !facts.is_remote && self.runs_elsewhere(job) => None,
            Clearance::Run(_) if facts.suspended && facts.has_start_time => Some(thaw()),
            Clearance::Run(admission) if facts.suspended => {
                let message = format!("Admitted by ClusterQueue {}", admission.cluster_queue);
                let start = self.place(job, workload?, admission, |placing| facts.start_patch(placing))?;
                Some(patch(start).noting(note("Started", &message)))
            }
            Clearance::Run(_) | Clearance::AsItIs => None,
            Clearance::Stop(why) if !facts.suspended => {
                Some(patch(facts.suspend_patch()).noting(note("Stopped", &why)))
            }
            // Some operators refuse new templates until their pods have stopped.
            Clearance::Stop(_) if !facts.injected || self.is_active(job) => None,
            Clearance::Stop(_) if facts.has_start_time => Some(thaw()),
            Clearance::Stop(_) => Some(patch(facts.restore_patch(workload))),
        }
    }

    /// Has a patch made from where an admission puts a job. A pod that lodges in another set's slot takes its flavors.
    pub(crate) fn place<T>(
        &self,
        job: &JobRecord,
        workload: &Workload,
        admission: &Admission,
        patch: impl FnOnce(Placing) -> T,
    ) -> T {
        let flavors = |pod_set: &str| {
            let host = self.seats(job).and_then(|(_, seats)| seats.seating.host_of(pod_set));
            let assignments = admission.pod_set_assignments.iter();
            let its = assignments.filter(|each| each.name == host.unwrap_or(pod_set));
            let names = its.flat_map(|assignment| assignment.flavors.values());
            names.filter_map(|name| self.store.flavors.get(name.as_str())).collect::<Vec<&ResourceFlavor>>()
        };
        let hands_over = job.facts.is_portable() && self.is_on_quota_alone(job);
        patch(Placing { workload, admission, flavors: &flavors, hands_over })
    }
}
