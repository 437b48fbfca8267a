//! What the admission webhooks say of an object. They look at nothing else, and call no API.

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::PodSpec;
use muster_api::config::Config;
use muster_api::keys::SCHEDULER_NAME;
use muster_api::kueue::{self, ClusterQueue, Cohort, LocalQueue, ResourceFlavor, Topology, Workload};
use muster_api::validation::{FieldError, Validate};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::jobs::batch;
use crate::obstacle::Closure;
use crate::{queues, unsupported, wording};

const DEFAULT_SCHEDULER: &str = "default-scheduler";

/// The verdict on an object that is being created or updated.
#[derive(Debug, Default, PartialEq)]
pub struct Review {
    /// Why it is refused. It is accepted if there are none.
    pub faults: Vec<FieldError>,
    /// What its author should know.
    pub warnings: Vec<String>,
    /// JSON patch operations to apply to it.
    pub patch: Vec<Value>,
}

/// Reviews an object of any kind. `old` is what it replaces, if anything.
pub fn review(kind: &str, object: &Value, old: Option<&Value>, config: &Config) -> Review {
    let outcome = match kind {
        "Job" => read(object, old).map(|(job, old)| review_job(&job, old.as_ref(), config)),
        "ClusterQueue" => checked(object, old, |queue: &ClusterQueue| {
            let name = queue.metadata.name.as_deref().unwrap_or_default();
            let checks = queues::closure(queue).filter(|closure| matches!(closure, Closure::AdmissionChecks(_)));
            warnings(unsupported::cluster_queue(queue, config))
                .into_iter()
                .chain(checks.map(|each| wording::closure(name, &each)))
                .collect()
        }),
        "LocalQueue" => checked(object, old, |queue: &LocalQueue| warnings(unsupported::local_queue(queue, config))),
        "Cohort" => checked(object, old, |cohort: &Cohort| warnings(unsupported::cohort(cohort, config))),
        "ResourceFlavor" => checked(object, old, |flavor: &ResourceFlavor| warnings(unsupported::flavor(flavor))),
        "Workload" => checked(object, old, |workload: &Workload| warnings(unsupported::workload(workload))),
        "Topology" => checked(object, old, |_: &Topology| Vec::new()),
        _ => Ok(Review::default()),
    };
    outcome.unwrap_or_else(|fault| Review { faults: vec![fault], ..Review::default() })
}

/// An old object that cannot be read is no reason to refuse the update that mends it.
fn read<T: DeserializeOwned>(object: &Value, old: Option<&Value>) -> Result<(T, Option<T>), FieldError> {
    let new = serde_path_to_error::deserialize(object).map_err(|error| FieldError::new(error.path(), error.inner()))?;
    Ok((new, old.and_then(|old| T::deserialize(old).ok())))
}

fn checked<T: DeserializeOwned + Validate>(
    object: &Value,
    old: Option<&Value>,
    warn: impl Fn(&T) -> Vec<String>,
) -> Result<Review, FieldError> {
    let (new, old) = read::<T>(object, old)?;
    Ok(Review { faults: new.validate(old.as_ref()), warnings: warn(&new), patch: Vec::new() })
}

fn warnings(fields: Vec<String>) -> Vec<String> {
    fields.into_iter().map(|field| format!("{field} is not supported by Muster and has no effect")).collect()
}

fn suspension() -> Value {
    json!({"op": "add", "path": "/spec/suspend", "value": true})
}

/// How many pods a Job may have at once, or -1 while it is suspended.
fn pods_allowed(job: &Job) -> i32 {
    let running = job.spec.as_ref().filter(|spec| spec.suspend != Some(true));
    running.map_or(-1, |spec| spec.parallelism.unwrap_or(1).min(spec.completions.unwrap_or(i32::MAX)))
}

fn review_edit(job: &Job, old: &Job, pod: &PodSpec, config: &Config) -> Review {
    let is_queued = batch::wants_queueing(&job.metadata, config);
    // Muster stops a job that its user resumes or enlarges, and binds nothing for it meanwhile. Other pods would run.
    let is_bound_by_muster =
        pod.scheduler_name.as_deref() == Some(SCHEDULER_NAME) && pod.node_name.as_deref().is_none_or(str::is_empty);
    if is_queued && !is_bound_by_muster && pods_allowed(job) > pods_allowed(old) {
        let warning = "the job is suspended: a queued job is resumed once it is admitted at its size";
        return Review { faults: Vec::new(), warnings: vec![warning.to_owned()], patch: vec![suspension()] };
    }
    let mut faults = kueue::validate_job(job, Some(old));
    if !is_queued && faults.is_empty() && (pods_allowed(old) > 0 || old.metadata.deletion_timestamp.is_some()) {
        let field = format!("metadata.labels[{}]", kueue::keys::QUEUE_NAME);
        faults.push(FieldError::new(
            field,
            "can be removed only from a job that is already suspended, and not being deleted",
        ));
    }
    Review { faults, ..Review::default() }
}

/// A new Job is suspended, and given to Muster unless it names another scheduler: that cannot be changed later.
fn review_job(job: &Job, old: Option<&Job>, config: &Config) -> Review {
    let Some((spec, pod)) = job.spec.as_ref().and_then(|spec| Some((spec, spec.template.spec.as_ref()?))) else {
        return Review::default();
    };
    // A running Job that dropped its queue label would go on outside any quota.
    if !old.into_iter().chain([job]).any(|job| batch::wants_queueing(&job.metadata, config)) {
        return Review::default();
    }
    if let Some(old) = old {
        return review_edit(job, old, pod, config);
    }
    let mut review = Review { faults: kueue::validate_job(job, None), ..Review::default() };
    if spec.suspend != Some(true) {
        review.patch.push(suspension());
    }
    review.warnings = warnings(unsupported::job(&job.metadata));
    match pod.scheduler_name.as_deref() {
        None | Some("" | DEFAULT_SCHEDULER | SCHEDULER_NAME) => {
            review
                .patch
                .push(json!({"op": "add", "path": "/spec/template/spec/schedulerName", "value": SCHEDULER_NAME}));
            review.warnings.extend(warnings(unsupported::pod(pod)));
        }
        Some(other) => review
            .warnings
            .push(format!("the scheduler {other} places this job's pods, so Muster admits it on quota alone")),
    }
    review
}
