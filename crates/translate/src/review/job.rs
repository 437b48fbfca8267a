//! The review of a job of any kind but a `batch/v1` Job and a pod.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::config::Config;
use muster_api::keys::QUEUED_WITH;
use muster_api::kinds::JobKind;
use muster_api::kueue::{JobMetadata, keys};
use muster_api::validation::{FieldError, Validate};
use serde_json::Value;

use super::{RESUSPENDED, Review, is_part_of_a_job, label_removal, on_quota_alone, read, warnings};
use crate::jobs::{QueuedJob, difference, kinds, prebuilt_workload, wants_queueing};
use crate::obstacle::Obstacle;
use crate::{meta, request, unsupported};

pub(super) fn review(
    kind: JobKind,
    object: &Value,
    old: Option<&Value>,
    config: &Config,
) -> Result<Review, FieldError> {
    let metadata = read::<ObjectMeta>(&object["metadata"], old.map(|old| &old["metadata"]));
    let (metadata, old_metadata) = metadata.map_err(|fault| fault.under("metadata"))?;
    let job = kinds::outline(kind, &metadata, object);
    let earlier = old_metadata.as_ref().zip(old).map(|(metadata, old)| kinds::outline(kind, metadata, old));
    let mut edited = object.clone();
    let mut review = Review::default();
    let first = earlier.as_ref().unwrap_or(&job);
    if is_part_of_a_job(kind, &first.metadata, first.templates().flat_map(|each| &each.metadata), config) {
        // A TrainJob can mark its JobSet, but cannot name a scheduler for the JobSet's pods.
        if meta::label(&metadata, QUEUED_WITH).is_some() && !kind.is_gated() {
            job.prepare(&mut edited, None);
        }
    } else if !wants_queueing(kind, &metadata, config) {
        let was_queued = earlier.as_ref().filter(|old| wants_queueing(kind, &old.metadata, config));
        review.faults.extend(was_queued.and_then(|old| leave_the_queue(old, &job, &mut edited)));
    } else if kinds::has_pods(kind, object) {
        review = match &earlier {
            None => create(&job, &mut edited),
            Some(old) => update(old, &job, &mut edited),
        };
        old.inspect(|old| kinds::carry_over(kind, old, &mut edited));
    }
    review.patch = difference(object, &edited);
    Ok(review)
}

fn fault(job: &QueuedJob) -> Option<FieldError> {
    if let Some(Obstacle::Invalid(fault)) = &job.obstacle { Some(fault.clone()) } else { None }
}

fn create(job: &QueuedJob, object: &mut Value) -> Review {
    job.set_suspended(object, true);
    job.prepare(object, None);
    let mut fields = unsupported::job(job);
    let specs =
        job.templates().filter_map(|template| template.spec.as_ref()).filter(|_| job.other_scheduler().is_none());
    fields.extend(specs.flat_map(unsupported::pod));
    let is_prebuilt = job.kind.is_gated() && prebuilt_workload(&job.metadata).is_some() && !job.is_prebuilt();
    fields.extend(is_prebuilt.then(|| format!("{} on a {}", keys::PREBUILT_WORKLOAD_NAME, job.kind.kind)));
    fields.dedup();
    let warnings = warnings(fields).into_iter().chain(job.other_scheduler().and_then(on_quota_alone)).collect();
    Review { faults: fault(job).into_iter().collect(), warnings, patch: Vec::new(), is_queued: true }
}

fn update(old: &QueuedJob, job: &QueuedJob, object: &mut Value) -> Review {
    let mut review = Review {
        faults: fault(job).filter(|new| fault(old).as_ref() != Some(new)).into_iter().collect(),
        ..Review::default()
    };
    let pods = |job: &QueuedJob| job.sets.iter().map(|set| i64::from(set.count)).sum::<i64>();
    // Muster binds nothing beyond what was admitted. Another scheduler would.
    let grows = pods(job) > pods(old) && !job.is_bound_by_muster();
    let is_stopped = !job.kind.is_gated() && !job.suspended && (old.suspended || grows);
    if is_stopped {
        job.set_suspended(object, true);
        review.warnings.push(RESUSPENDED.to_owned());
    }
    // Most operators let a scheduler be named only at creation, so one that was not is left so.
    if job.kind.is_gated() || old.is_marked() {
        job.prepare(object, Some(old));
    }
    let keys = JobMetadata { metadata: &job.metadata, runs: !job.suspended && !is_stopped };
    review.faults.extend(keys.forbidden_changes(&JobMetadata { metadata: &old.metadata, runs: !old.suspended }));
    review.faults.extend(resizing(old, job));
    review
}

fn is_held_back(job: &QueuedJob) -> bool {
    job.templates()
        .filter_map(|each| each.metadata.as_ref())
        .any(|each| meta::annotation(each, keys::SUSPENDING_PARENT).is_some())
}

/// A serving gang of another size is another Workload, for which all its pods would be stopped at once.
fn resizing(old: &QueuedJob, job: &QueuedJob) -> Option<FieldError> {
    let size = |job: &QueuedJob| {
        let requests = job.templates().flat_map(|each| &each.spec).map(|spec| request::of_template(spec, &[], None));
        job.sets.iter().map(|set| set.count).zip(requests).collect::<Vec<_>>()
    };
    let cause = "the number and requests of a queued gang's pods can change only while there are no replicas";
    (job.kind.is_gated() && is_held_back(old) && old.active && job.active && size(old) != size(job))
        .then(|| FieldError::new("spec", cause))
}

/// A job that dropped its queue label while it ran would go on outside any quota.
fn leave_the_queue(old: &QueuedJob, job: &QueuedJob, object: &mut Value) -> Option<FieldError> {
    let is_at_rest = if old.kind.is_gated() { !is_held_back(old) || !old.active } else { old.is_at_rest() };
    if !is_at_rest || old.metadata.deletion_timestamp.is_some() {
        return Some(label_removal());
    }
    job.release(object);
    None
}
