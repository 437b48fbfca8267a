//! The review of Volcano's Jobs, and of the kinds that make them or act on them.

use std::collections::BTreeMap;

use muster_api::kueue::{JobMetadata, keys as kueue};
use muster_api::phrases::UNKNOWN_POD_FIELD;
use muster_api::timing::JobTiming;
use muster_api::validation::{FieldError, Validate};
use muster_api::volcano::keys::{DEFAULT_QUEUE, ROOT_QUEUE};
use muster_api::volcano::{Command, CronJob, Job, JobFlow, JobSpec, JobTemplate, Queue, Task};
use muster_engine::Name;
use serde_json::Value;

use super::{Review, checked, read, warnings};
use crate::jobs::kinds::volcano::{self, names_a_queue};
use crate::obstacle::Obstacle;
use crate::{meta, unsupported};

/// A time with as many digits in its count of minutes as any until the year 2160.
const SOME_TIME: i64 = 1_800_000_000;

/// Why each of Volcano's Queues takes no Jobs, if it does not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Intake(BTreeMap<Name, Option<&'static str>>);

impl Intake {
    /// That of all the Queues that exist.
    pub fn new<'a>(queues: impl Iterator<Item = &'a Queue> + Clone) -> Self {
        let mut all = BTreeMap::from([(DEFAULT_QUEUE.into(), None)]);
        for queue in queues.clone() {
            let is_open =
                queue.status.as_ref().and_then(|status| status.state.as_deref()).is_none_or(|it| it == "Open");
            all.insert(queue.metadata.name.as_deref().unwrap_or_default().into(), (!is_open).then_some("is not Open"));
        }
        all.insert(ROOT_QUEUE.into(), None);
        for parent in queues.filter_map(|queue| queue.spec.parent.as_deref()).chain([ROOT_QUEUE]) {
            all.get_mut(parent)
                .into_iter()
                .for_each(|bar| *bar = Some("has Queues below it, and only those take Jobs"));
        }
        Self(all)
    }

    /// Why an object that is being created cannot have its Queue, if it is a Job that needs one.
    pub fn fault(&self, object: &Value) -> Option<FieldError> {
        let is_a_job = object["apiVersion"] == <Job as k8s_openapi::Resource>::API_VERSION && object["kind"] == "Job";
        let queue = object["spec"]["queue"].as_str().filter(|name| !name.is_empty()).unwrap_or(DEFAULT_QUEUE);
        let bar = self.0.get(queue).copied().unwrap_or(Some("does not exist"))?;
        (is_a_job && object["metadata"]["labels"][kueue::QUEUE_NAME].is_null())
            .then(|| FieldError::new("spec.queue", format_args!("the Queue {queue:?} {bar}")))
    }
}

pub(super) fn review(kind: &str, object: &Value, old: Option<&Value>) -> Result<Review, FieldError> {
    match kind {
        "Job" => read::<Job>(object, old).map(|(job, old)| review_job(&job, old.as_ref())),
        "CronJob" => checked(object, old, of_cron_job),
        "JobTemplate" => checked(object, old, |template: &JobTemplate| of_spec("spec", &template.spec)),
        "JobFlow" => checked(object, old, |flow: &JobFlow| warnings(flow.idle_fields())),
        "Command" => checked(object, old, |_: &Command| Vec::new()),
        _ => Ok(Review::default()),
    }
}

fn review_job(job: &Job, old: Option<&Job>) -> Review {
    let mut faults = job.validate(old);
    let mut advice = Vec::new();
    if faults.is_empty() && names_a_queue(job) {
        let keys = |job| JobMetadata { metadata: job, runs: false };
        faults.extend(keys(&job.metadata).validate(old.map(|old| keys(&old.metadata)).as_ref()));
        let queued = volcano::read(job, true);
        advice = warnings([unsupported::job(&queued), overridden(job)].concat());
        if let Some(Obstacle::Invalid(fault)) = queued.obstacle.filter(|_| faults.is_empty() && old.is_none()) {
            faults.push(fault);
        }
    } else if old.is_none() {
        faults.extend(JobTiming::of(&job.metadata).faults);
        advice.extend(queued_one_by_one(job));
    }
    let warnings = if old.is_none() { [of_spec("spec", &job.spec), advice].concat() } else { Vec::new() };
    Review { faults, warnings, ..Review::default() }
}

fn queued_one_by_one(job: &Job) -> Option<String> {
    let is_queued = |task: &Task| {
        let metadata = task.pod_template().unwrap_or_default().metadata.unwrap_or_default();
        meta::label(&metadata, kueue::QUEUE_NAME).is_some()
    };
    let (at, key) = (job.spec.tasks.iter().position(is_queued)?, kueue::QUEUE_NAME);
    Some(format!(
        "spec.tasks[{at}].template.metadata.labels[{key}] queues its pods apart from the Job, which may then start in part: label the Job instead"
    ))
}

/// The fields that have no effect where a Kueue queue has the Job.
fn overridden(Job { spec, metadata, .. }: &Job) -> Vec<String> {
    let fields = [
        ("spec.queue", spec.queue() != DEFAULT_QUEUE),
        ("spec.networkTopology", spec.network_topology.is_some()),
        (
            "partitionPolicy.networkTopology",
            spec.tasks.iter().flat_map(|it| &it.partition_policy).any(|it| it.network_topology.is_some()),
        ),
        ("starting with fewer than all replicas", spec.minimum() < spec.size()),
        (kueue::PREBUILT_WORKLOAD_NAME, meta::label(metadata, kueue::PREBUILT_WORKLOAD_NAME).is_some()),
    ];
    fields.into_iter().filter(|(_, is_set)| *is_set).map(|(field, _)| format!("{field} with a Kueue queue")).collect()
}

fn of_spec(path: &str, spec: &JobSpec) -> Vec<String> {
    let templates = spec.tasks.iter().filter_map(|task| task.pod_template().ok()?.spec);
    let mut of_pods: Vec<String> = templates.flat_map(|pod| unsupported::pod(&pod)).collect();
    of_pods.dedup();
    let idle = spec.idle_fields().into_iter().map(|field| format!("{path}.{field} has no effect"));
    let unknown = spec
        .unknown_fields()
        .into_iter()
        .map(|field| format!("{path}.{field} {UNKNOWN_POD_FIELD} that Muster knows, and is passed on as it is"));
    idle.chain(unknown).chain(warnings(of_pods)).collect()
}

fn of_cron_job(cron: &CronJob) -> Vec<String> {
    let (spec, schedule) = (&cron.spec.job_template.spec, cron.schedule().ok());
    let of_schedule = schedule.and_then(|schedule| match schedule.next_after(SOME_TIME) {
        None => Some("spec.schedule names a day that never comes".to_owned()),
        Some(_) => schedule.is_too_frequent().then(|| "spec.schedule: at most one Job starts in a minute".to_owned()),
    });
    let of_names = spec
        .name_fault(&cron.job_name(SOME_TIME))
        .map(|cause| format!("metadata.name: its Jobs will be refused: {cause}"));
    of_schedule.into_iter().chain(of_names).chain(of_spec("spec.jobTemplate.spec", spec)).collect()
}
