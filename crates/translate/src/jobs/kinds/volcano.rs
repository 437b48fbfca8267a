//! Volcano's Jobs. Muster is their operator, so their objects stay as they are, and an admission goes into their pods.

use std::sync::Arc;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use muster_api::duration;
use muster_api::keys::QUEUED_WITH;
use muster_api::kinds::{JobKind, Path};
use muster_api::kueue::{JobMetadata, keys};
use muster_api::validation::Validate;
use muster_api::volcano::keys::{JOB_NAME, TASK_INDEX, TASK_SPEC};
use muster_api::volcano::{Job, JobPhase, Task};
use serde::Deserialize;
use serde_json::Value;

use super::{Edit, checked};
use crate::jobs::{Placing, Progress, QueuedJob, Set};
use crate::meta;
use crate::obstacle::Obstacle;
use crate::status::Ending;
use crate::volcano::job::Blueprint;

/// Whether a Job names a Kueue queue.
pub fn names_a_queue(job: &Job) -> bool {
    meta::label(&job.metadata, keys::QUEUE_NAME).is_some()
}

/// A valid Job as it is queued, given whether none of its pods live.
///
/// It gives back no quota before its end, as a pod that has succeeded runs again if it is deleted.
pub fn read(job: &Job, is_at_rest: bool) -> QueuedJob {
    let message = || job.status.as_ref().map(|status| status.state.message.clone()).unwrap_or_default();
    let progress = match job.phase() {
        Some(JobPhase::Completed) => Progress::Ended(Ending::Succeeded(message())),
        Some(JobPhase::Failed | JobPhase::Terminated) => Progress::Ended(Ending::Failed(message())),
        Some(phase) if !phase.is_active() => Progress::WindingDown,
        _ => Progress::Ongoing,
    };
    let mut queued = QueuedJob {
        suspended: is_at_rest,
        deadline: job.spec.running_estimate.as_ref().and_then(|text| duration::parse(text).ok()),
        priority_class: job.spec.priority_class().map(str::to_owned),
        progress,
        ..QueuedJob::new(JobKind::volcano(), job.metadata.clone())
    };
    if !matches!(queued.progress, Progress::Ended(_)) {
        let sets = job.spec.tasks.iter().enumerate().map(|(at, task)| set(job, at, task));
        match sets.collect::<Result<Vec<_>, _>>().and_then(checked) {
            Ok(sets) => queued.sets = sets,
            Err(obstacle) => queued.obstacle = Some(obstacle),
        }
        let faults = JobMetadata { metadata: &job.metadata, runs: false }.faults();
        queued.obstacle = faults.into_iter().next().map(Obstacle::Invalid).or(queued.obstacle);
    }
    queued
}

fn set(job: &Job, at: usize, task: &Task) -> Result<Set, Obstacle> {
    let template = Blueprint::new(job).template(task).map_err(Obstacle::Invalid)?;
    let path = Path::of(["spec", "tasks"]).then(at).then("template");
    let mut set = Set::new(&task.name, template, task.replicas.unwrap_or(0), path);
    set.ranks.index = Some(TASK_INDEX.to_owned());
    set.staging.labels = vec![(JOB_NAME.to_owned(), job.name().to_owned()), (TASK_SPEC.to_owned(), task.name.clone())];
    Ok(set)
}

/// Puts a pod that is about to be created on the flavors of its task, and marks it as charged to the Workload.
pub fn admit(pod: &mut Value, task: &Task, placing: Placing) {
    let template = Arc::new(PodTemplateSpec::deserialize(&*pod).unwrap_or_default());
    let set = Set { template, ..Set::default() };
    let mut edit = Edit { set: &set, wanted: PodTemplateSpec::clone(&set.template) };
    placing.apply(&task.name, &mut edit.wanted);
    edit.changes().for_each(|(section, field, value)| pod[section][field] = value);
    pod["metadata"]["labels"][QUEUED_WITH] = "vcjob".into();
}
