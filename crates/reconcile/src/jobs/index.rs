//! The jobs that exist, and which Workload is each one's.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::kueue::Workload;
use muster_translate::jobs::{Extent, Progress, QueuedJob, Tie};
use muster_translate::meta;
use muster_translate::status::FINISHED;

use crate::object::version;
use crate::{Key, Kind, Name, Target};

/// The garbage collector's finalizer on an object whose dependents are to outlive it.
const ORPHAN: &str = "orphan";
/// The same on one whose dependents it is deleting.
const FOREGROUND: &str = "foregroundDeletion";

/// Names a job.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum JobId {
    /// An object, and which of its replicas if each is a job.
    Object(Target, u32),
    /// The pods that are charged to the Workload with this key, and to no object.
    Pods(Key),
}

impl JobId {
    pub fn of(target: &Target) -> Self {
        Self::Object(target.clone(), 0)
    }

    pub fn key(&self) -> &Key {
        let (Self::Object(Target { key, .. }, _) | Self::Pods(key)) = self;
        key
    }
}

/// A job that asks to be queued.
pub struct JobRecord {
    pub facts: QueuedJob,
    pub workload: Key,
    pub tie: Tie,
    /// The version at which it was first seen, which orders the jobs of one second.
    pub arrival: u64,
    /// Whether it has been told that it has no Workload to adopt.
    pub warned: bool,
}

impl JobRecord {
    /// Whether a Workload can be made from it as it stands: it is at rest, with the templates that its user wrote.
    pub fn needs_a_workload(&self) -> bool {
        let facts = &self.facts;
        facts.is_at_rest() && !facts.is_incomplete() && facts.progress == Progress::Ongoing && !facts.is_prebuilt()
    }

    /// The object that its events are about.
    pub fn kind(&self) -> Kind {
        self.facts.kind.into()
    }
}

/// An object of a kind of job, queued or not.
#[derive(Clone, PartialEq)]
pub struct Sighting {
    pub uid: Name,
    /// Its controller and that one's UID, if it is of such a kind too.
    pub parent: Option<(Target, Name)>,
}

/// Of a job's several Workloads, such as the slices of an elastic one, the first in this order stands for it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Liveness {
    Reserving,
    Waiting,
    Finished,
}

impl Liveness {
    pub fn of(workload: &Workload) -> Self {
        match workload.admission() {
            _ if workload.is_true(FINISHED) => Self::Finished,
            Some(_) => Self::Reserving,
            None => Self::Waiting,
        }
    }
}

#[derive(Default)]
pub struct Jobs {
    queued: BTreeMap<JobId, Box<JobRecord>>,
    /// A pod whose Job is not here must wait to learn whether that is queued.
    sightings: BTreeMap<Target, Sighting>,
    /// By the UID of their parent, the objects that have one.
    children: BTreeSet<(Name, Target)>,
    /// The jobs that name each Workload as theirs.
    claimants: BTreeMap<Key, BTreeSet<JobId>>,
    /// By a job's UID, the Workloads that it controls. Those from before Muster may have any name.
    pub controlled: BTreeMap<(Name, Key), Liveness>,
    /// The kinds, beside Jobs, of which every object has been seen.
    pub served: BTreeSet<Kind>,
}

impl Jobs {
    pub fn get(&self, id: &JobId) -> Option<&JobRecord> {
        self.queued.get(id).map(Box::as_ref)
    }

    pub fn get_mut(&mut self, id: &JobId) -> Option<&mut JobRecord> {
        self.queued.get_mut(id).map(Box::as_mut)
    }

    pub fn all(&self) -> impl Iterator<Item = (&JobId, &JobRecord)> {
        self.queued.iter().map(|(id, job)| (id, &**job))
    }

    /// The jobs that an object is.
    pub fn of_object(&self, target: &Target) -> impl Iterator<Item = (&JobId, &JobRecord)> + use<'_> {
        self.queued.range(JobId::of(target)..=JobId::Object(target.clone(), u32::MAX)).map(|(id, job)| (id, &**job))
    }

    /// That of an object that is queued.
    pub fn metadata(&self, target: &Target) -> Option<&ObjectMeta> {
        self.get(&JobId::of(target)).map(|job| &job.facts.metadata)
    }

    pub fn claimants(&self, workload: &Key) -> impl Iterator<Item = &JobId> + use<'_> {
        self.claimants.get(workload).into_iter().flatten()
    }

    pub fn sighting(&self, target: &Target) -> Option<&Sighting> {
        self.sightings.get(target)
    }

    /// Whether the object with this UID exists.
    pub fn has(&self, target: &Target, uid: &str) -> bool {
        self.sighting(target).is_some_and(|known| *known.uid == *uid)
    }

    pub fn children_of(&self, uid: &Name) -> impl Iterator<Item = &Target> {
        let first = (uid.clone(), Kind::Pod.at(&Key::new("", "")));
        self.children.range(first..).take_while(move |(parent, _)| parent == uid).map(|(_, child)| child)
    }

    /// Returns what was there.
    pub fn sight(&mut self, target: &Target, new: Option<Sighting>) -> Option<Sighting> {
        let link = |sighting: Option<&Sighting>| Some((sighting?.parent.as_ref()?.1.clone(), target.clone()));
        link(self.sightings.get(target)).map(|old| self.children.remove(&old));
        self.children.extend(link(new.as_ref()));
        crate::store::replace(&mut self.sightings, target, new)
    }

    pub fn is_served(&self, kind: Kind) -> bool {
        kind == Kind::Job || self.served.contains(&kind)
    }

    /// Whether a job is being deleted without its dependents.
    pub fn is_orphaning(&self, id: &JobId) -> bool {
        self.get(id).is_some_and(|job| meta::has_finalizer(&job.facts.metadata, ORPHAN))
    }

    /// Whether a job is deleted, and a finalizer keeps both its controller and the garbage collector from its pods.
    pub fn is_undead(&self, id: &JobId, uid: &str) -> bool {
        self.get(id).map(|job| &job.facts).is_some_and(|job| {
            job.uid() == uid
                && job.metadata.deletion_timestamp.is_some()
                && ![ORPHAN, FOREGROUND].iter().any(|finalizer| meta::has_finalizer(&job.metadata, finalizer))
        })
    }

    pub fn remove(&mut self, id: &JobId) -> Option<JobRecord> {
        let job = *self.queued.remove(id)?;
        if self.claimants.get_mut(&job.workload).is_some_and(|jobs| jobs.remove(id) && jobs.is_empty()) {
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
        let has_a_choice = facts.prebuilt_workload().is_none() && facts.extent == Extent::Whole;
        best.filter(|_| has_a_choice).map_or(usual, |((_, workload), _)| workload.clone())
    }

    /// Whether another Workload stands for a job now.
    pub fn has_moved(&self, job: &JobRecord) -> bool {
        self.workload_for(&job.workload, &job.facts) != job.workload
    }

    /// `old` is what it replaces.
    pub fn insert(&mut self, id: &JobId, mut facts: QueuedJob, old: Option<&JobRecord>) {
        let old = old.filter(|old| old.facts.uid() == facts.uid());
        old.inspect(|old| facts.inherit(&old.facts));
        let workload = self.workload_for(id.key(), &facts);
        let job = JobRecord {
            tie: facts.tie(&workload.name),
            arrival: old.map_or(version(&facts.metadata).unwrap_or(0), |old| old.arrival),
            warned: old.is_some_and(|old| old.warned),
            workload,
            facts,
        };
        self.claimants.entry(job.workload.clone()).or_default().insert(id.clone());
        self.queued.insert(id.clone(), Box::new(job));
    }
}
