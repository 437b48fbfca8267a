//! The review of a `batch/v1` Job, whose scheduler cannot be changed once it is created.

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::PodSpec;
use muster_api::config::Config;
use muster_api::keys::{DEFAULT_SCHEDULER, SCHEDULER_NAME};
use muster_api::kinds::JobKind;
use muster_api::kueue;
use serde_json::{Value, json};

use super::{RESUSPENDED, Review, is_part_of_a_job, label_removal, on_quota_alone, warnings};
use crate::jobs::{kinds, names_muster, wants_queueing};
use crate::unsupported;

fn suspension() -> Value {
    json!({"op": "add", "path": "/spec/suspend", "value": true})
}

/// How many pods a Job may have at once, or -1 while it is suspended.
fn pods_allowed(job: &Job) -> i32 {
    let running = job.spec.as_ref().filter(|spec| spec.suspend != Some(true));
    running.map_or(-1, |spec| spec.parallelism.unwrap_or(1).min(spec.completions.unwrap_or(i32::MAX)))
}

fn review_edit(job: &Job, old: &Job, pod: &PodSpec, config: &Config) -> Review {
    let is_queued = wants_queueing(JobKind::job(), &job.metadata, config);
    // Muster stops a job that its user resumes or enlarges, and binds nothing for it meanwhile. Other pods would run.
    let is_bound_by_muster =
        [job, old].iter().all(|job| job.spec.as_ref().is_some_and(|spec| names_muster(&spec.template)))
            && pod.node_name.as_deref().is_none_or(str::is_empty);
    if is_queued && !is_bound_by_muster && pods_allowed(job) > pods_allowed(old) {
        let mut stopped = job.clone();
        stopped.spec.get_or_insert_default().suspend = Some(true);
        let (faults, warnings) = (kueue::validate_job(&stopped, Some(old)), vec![RESUSPENDED.to_owned()]);
        return Review { faults, warnings, patch: vec![suspension()], ..Review::default() };
    }
    let mut faults = kueue::validate_job(job, Some(old));
    if !is_queued && faults.is_empty() && (pods_allowed(old) > 0 || old.metadata.deletion_timestamp.is_some()) {
        faults.push(label_removal());
    }
    Review { faults, ..Review::default() }
}

/// A new Job is suspended, and given to Muster unless it names another scheduler: that cannot be changed later.
pub(super) fn review(job: &Job, old: Option<&Job>, config: &Config) -> Review {
    let Some((spec, pod)) = job.spec.as_ref().and_then(|spec| Some((spec, spec.template.spec.as_ref()?))) else {
        return Review::default();
    };
    let first = old.unwrap_or(job);
    let template = first.spec.as_ref().and_then(|spec| spec.template.metadata.as_ref());
    if is_part_of_a_job(JobKind::job(), &first.metadata, template, config) {
        return Review::default();
    }
    // A running Job that dropped its queue label would go on outside any quota.
    if !old.into_iter().chain([job]).any(|job| wants_queueing(JobKind::job(), &job.metadata, config)) {
        return Review::default();
    }
    if let Some(old) = old {
        return review_edit(job, old, pod, config);
    }
    let mut review = Review { faults: kueue::validate_job(job, None), is_queued: true, ..Review::default() };
    if spec.suspend != Some(true) {
        review.patch.push(suspension());
    }
    review.warnings = warnings(unsupported::job(&kinds::batch::read(job.clone())));
    match pod.scheduler_name.as_deref() {
        None | Some("" | DEFAULT_SCHEDULER | SCHEDULER_NAME) => {
            review
                .patch
                .push(json!({"op": "add", "path": "/spec/template/spec/schedulerName", "value": SCHEDULER_NAME}));
            review.warnings.extend(warnings(unsupported::pod(pod)));
        }
        Some(other) => review.warnings.extend(on_quota_alone(other)),
    }
    review
}
