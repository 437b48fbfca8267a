//! Jobs of every kind as one model: some pod sets, a way to hold them back, and how far they have come.

mod control;
pub mod kinds;
mod set;
mod tie;
pub mod workload;

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use muster_api::config::Config;
use muster_api::keys::QUEUED_WITH;
use muster_api::kinds::JobKind;
use muster_api::kueue::{self, PodSet, Workload, keys};

use crate::dispatch::is_a_copy;

pub use self::control::Placing;
pub(crate) use self::control::{Stage, add_flavor, difference, is_marked, leave_to_any_scheduler};
pub use self::set::Set;
pub(crate) use self::set::{Fence, Ranks, Settled, Staging, names_muster};
pub use self::tie::{Bond, Tie};
use crate::meta;
use crate::obstacle::Obstacle;
use crate::status::Ending;

/// Whether a job has opted in, or must be queued even so. Its namespace must be a managed one too.
pub fn wants_queueing(kind: JobKind, metadata: &ObjectMeta, config: &Config) -> bool {
    (config.manage_jobs_without_queue_name || meta::label(metadata, keys::QUEUE_NAME).is_some()) && config.manages(kind)
}

/// Whether a Workload has the name and label that one made for a job of this kind has, or the owners of a pod group's.
pub fn is_made_for(kind: JobKind, workload: &ObjectMeta) -> bool {
    let name = workload.name.as_deref().unwrap_or_default();
    let stem = name.split_once('-').filter(|(prefix, _)| prefix.eq_ignore_ascii_case(&kind.kind));
    let job = stem.and_then(|(_, rest)| rest.rsplit_once('-')).map(|(job, _)| job);
    let is_named_so = |(job, uid)| name == kueue::workload_name(&kind.kind, kind.group(), job, uid);
    let is_a_groups = |owners: &Vec<OwnerReference>| !owners.is_empty() && owners.iter().all(|owner| kind.owns(owner));
    job.zip(meta::label(workload, keys::JOB_UID)).is_some_and(is_named_so)
        || (meta::annotation(workload, keys::IS_GROUP_WORKLOAD) == Some("true")
            && workload.owner_references.as_ref().is_some_and(is_a_groups))
}

/// Whether an object of some kind can be part of a job of this one. A Job's parts are only pods, and a pod has none.
pub(crate) fn may_make(job: JobKind, kind: &str) -> bool {
    job != JobKind::pod() && (job != JobKind::job() || kind == "Pod")
}

/// How far a job has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It has pods to run.
    Ongoing,
    /// Its outcome is settled, and its last pods are being stopped.
    WindingDown,
    /// It is over.
    Ended(Ending),
}

/// What of its object a job is.
#[derive(Clone, Debug, PartialEq)]
pub enum Extent {
    /// All of it.
    Whole,
    /// The replica with this index.
    Replica(u32),
    /// It is a group of pods, and its metadata is that of one of them.
    Group {
        /// The group's name.
        name: String,
        /// Its pods.
        owners: Vec<OwnerReference>,
    },
}

/// Which edits make a running job differ from its Workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Drift {
    /// Those of counts, requests and images.
    Any,
    /// Those of requests and images. Its counts are not its user's to keep to, and no pod beyond them is bound.
    Shape,
    /// Those of counts and requests. Its controller rolls the others out.
    Size,
    /// None: its pods cannot change once they have started.
    Never,
}

/// A job that goes through a queue, cut down. It has one Workload.
#[derive(Clone, Debug)]
pub struct QueuedJob {
    /// Its kind.
    pub kind: JobKind,
    /// Its object's metadata.
    pub metadata: ObjectMeta,
    /// What of that object it is.
    pub extent: Extent,
    /// Its pods. There are none if it has ended or cannot be read.
    pub sets: Vec<Set>,
    /// Whether it is held back: by its suspend field, or with none of its pods let go.
    pub suspended: bool,
    /// Whether it carries what starting it added.
    pub injected: bool,
    /// Whether its status has a start time, which freezes its templates.
    pub has_start_time: bool,
    /// Whether its status says that something of it runs.
    pub active: bool,
    /// How many of its pods are ready or have succeeded, if its status says.
    pub ready: Option<i32>,
    /// How far it has come.
    pub progress: Progress,
    /// Why it cannot be admitted as it stands.
    pub obstacle: Option<Obstacle>,
    /// How long it may run.
    pub deadline: Option<Duration>,
    /// Whether it is left to MultiKueue, so that nothing of it runs here.
    pub is_remote: bool,
    /// Whether it never ends by itself.
    pub(crate) is_endless: bool,
    /// Its own PriorityClass, which outranks those of its pods.
    priority_class: Option<String>,
    drift: Drift,
    /// Its object, which as text takes a tenth of the memory. A Job and a pod do without.
    source: Option<Arc<str>>,
}

impl QueuedJob {
    fn new(kind: JobKind, metadata: ObjectMeta) -> Self {
        Self {
            kind,
            metadata,
            extent: Extent::Whole,
            sets: Vec::new(),
            suspended: true,
            injected: false,
            has_start_time: false,
            active: false,
            ready: None,
            progress: Progress::Ongoing,
            obstacle: None,
            deadline: None,
            is_remote: false,
            is_endless: false,
            priority_class: None,
            drift: Drift::Any,
            source: None,
        }
    }

    /// What tells it from an earlier job of the same name: its object's UID, or its group's name.
    pub fn uid(&self) -> &str {
        match &self.extent {
            Extent::Group { name, .. } => name,
            Extent::Whole | Extent::Replica(_) => self.metadata.uid.as_deref().unwrap_or_default(),
        }
    }

    /// Takes over the original templates that an earlier version knew, and shares those that are the same.
    pub fn inherit(&mut self, earlier: &Self) {
        for set in &mut self.sets {
            if let Some(old) = earlier.sets.iter().find(|old| old.name == set.name) {
                set.inherit(old);
            }
        }
    }

    /// Notes whether any pod of a job that is held back through its pods has been let go.
    pub fn note_pods(&mut self, any_started: bool) {
        (self.suspended, self.injected) = (!any_started, any_started);
    }

    /// The Workload that it asks to adopt.
    pub fn prebuilt_workload(&self) -> Option<&str> {
        let may_adopt = self.kind == JobKind::pod() || self.kind.suspend.is_some() || is_a_copy(&self.metadata);
        prebuilt_workload(&self.metadata).filter(|_| may_adopt && self.extent == Extent::Whole)
    }

    /// Whether another makes its Workload and keeps that current: its user, or the manager whose copy it is.
    pub fn is_prebuilt(&self) -> bool {
        self.prebuilt_workload().is_some() || is_a_copy(&self.metadata)
    }

    /// The name of its Workload.
    pub fn workload_name(&self) -> String {
        let name = self.metadata.name.as_deref().unwrap_or_default();
        let original = meta::annotation(&self.metadata, keys::ORIGIN_UID).filter(|_| is_a_copy(&self.metadata));
        let uid = original.unwrap_or(self.uid());
        let usual = |name: &str| kueue::workload_name(&self.kind.kind, self.kind.group(), name, uid);
        match &self.extent {
            Extent::Whole => self.prebuilt_workload().map_or_else(|| usual(name), str::to_owned),
            Extent::Replica(index) => usual(&format!("{name}-{index}")),
            Extent::Group { name, .. } => name.clone(),
        }
    }

    /// Its LocalQueue.
    pub fn queue_name(&self) -> Option<&str> {
        meta::label(&self.metadata, keys::QUEUE_NAME).filter(|name| !name.is_empty())
    }

    /// Whether its object is as its user wrote it, and nothing of it runs.
    pub fn is_at_rest(&self) -> bool {
        self.suspended && !self.injected
    }

    /// Whether it is a group that lacks some of its pods.
    pub fn is_incomplete(&self) -> bool {
        matches!(self.obstacle, Some(Obstacle::GroupIncomplete { .. }))
    }

    /// Whether it is part of a larger job from before Muster, of a kind that it does not read.
    pub fn is_run_by_a_parent(&self) -> bool {
        meta::controller(&self.metadata).is_some_and(|owner| owner.kind != "CronJob")
            && self.kind.suspend.is_some()
            && !self.is_bound_by_muster()
    }

    /// Whether the webhook has marked its templates, as its own or as those of a larger job.
    pub fn is_marked(&self) -> bool {
        self.templates().flat_map(|each| &each.metadata).any(|each| meta::label(each, QUEUED_WITH).is_some())
    }

    /// Whether any of its pods name Muster as their scheduler.
    pub fn is_bound_by_muster(&self) -> bool {
        self.templates().any(names_muster)
    }

    pub(crate) fn is_of_an_elastic_kind(&self) -> bool {
        self.kind == JobKind::job() || self.kind.group() == "ray.io"
    }

    /// Whether its pods are to be near one another, which those that it grew by could not be promised.
    pub(crate) fn is_confined(&self) -> bool {
        self.sets.iter().filter_map(Set::topology_request).any(|it| it.required.is_some() || it.preferred.is_some())
    }

    /// Whether it grows and shrinks as it runs. Another scheduler would bind the pods that have no quota yet.
    pub fn is_elastic(&self) -> bool {
        kueue::is_elastic(&self.metadata)
            && self.is_of_an_elastic_kind()
            && !self.is_remote
            && !self.is_confined()
            && self.other_scheduler().is_none()
            && (self.is_bound_by_muster() || !self.injected)
    }

    /// Whether its pods could be given to the default scheduler as they are created.
    pub fn is_portable(&self) -> bool {
        !self.kind.is_gated() && self.kind != JobKind::volcano() && !self.is_elastic() && self.is_bound_by_muster()
    }

    /// Whether it was started so.
    pub fn is_handed_over(&self) -> bool {
        self.templates().any(set::is_handed_over)
    }

    /// How many pods of a Workload's set it has from the start. Those of a later phase do not count.
    pub fn first_pods(&self, workload: &Workload, wire: &PodSet) -> u32 {
        let assignments = workload.assignments().iter();
        let granted =
            assignments.filter(|it| it.name == wire.name).map(|it| crate::admission::granted(workload, it)).min();
        let is_first = self.set_for(workload, wire).is_some_and(|set| set.staging.after.is_empty());
        granted.filter(|_| is_first).unwrap_or(0).min(crate::gang::still_needed(workload, wire))
    }

    /// Its templates as they stand.
    pub fn templates(&self) -> impl Iterator<Item = &PodTemplateSpec> {
        self.sets.iter().map(|set| &*set.template)
    }

    /// Its set that one of a Workload's stands for. The one set of a prebuilt Workload may have any name.
    pub fn set_for(&self, workload: &Workload, wire: &PodSet) -> Option<&Set> {
        match (&self.sets[..], &self.extent) {
            ([only], Extent::Whole) if workload.spec.pod_sets.len() == 1 => Some(only),
            (sets, _) => sets.iter().find(|set| set.name == wire.name),
        }
    }

    /// The references that tie a Workload to it.
    fn owners(&self) -> Vec<OwnerReference> {
        match &self.extent {
            Extent::Group { owners, .. } => owners.clone(),
            _ => {
                let controls = (!self.is_grouped()).then_some(true);
                vec![OwnerReference {
                    controller: controls,
                    block_owner_deletion: controls,
                    ..reference(self.kind, &self.metadata)
                }]
            }
        }
    }

    /// Whether it is several pods that are held back one by one.
    fn is_grouped(&self) -> bool {
        self.kind.is_gated() && (self.kind != JobKind::pod() || self.extent != Extent::Whole)
    }
}

pub(crate) fn prebuilt_workload(metadata: &ObjectMeta) -> Option<&str> {
    let key = keys::PREBUILT_WORKLOAD_NAME;
    meta::label(metadata, key).or_else(|| meta::annotation(metadata, key))
}

fn reference(kind: JobKind, metadata: &ObjectMeta) -> OwnerReference {
    OwnerReference {
        api_version: kind.api_version.clone(),
        kind: kind.kind.clone(),
        name: metadata.name.clone().unwrap_or_default(),
        uid: metadata.uid.clone().unwrap_or_default(),
        ..OwnerReference::default()
    }
}
