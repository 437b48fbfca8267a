//! `batch/v1` Jobs. There are many, so they are read as their own type, and only their template is kept.

use k8s_openapi::api::batch::v1::{Job, JobStatus};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::kinds::{JobKind, Path};
use muster_api::kueue::{self, DEFAULT_POD_SET_NAME, keys};
use muster_api::well_known::COMPLETION_INDEX;
use serde_json::{Value, json};

use super::{Reader, Source, count_at, template_at};
use crate::jobs::{Progress, QueuedJob, Set, Settled, set};
use crate::obstacle::Obstacle;
use crate::status::Ending;
use crate::{meta, terms};

/// Reads a Job that another object holds.
pub(super) struct Batch;

impl Reader for Batch {
    fn sets(&self, source: Source) -> Result<Vec<Set>, Obstacle> {
        Ok(vec![set_at(source.object, &Path::of(["spec"]), DEFAULT_POD_SET_NAME)?])
    }
}

/// The pods of the Job spec at a path.
pub(super) fn set_at(object: &Value, spec: &Path, name: &str) -> Result<Set, Obstacle> {
    let parallelism = count_at(object, &spec.then("parallelism"))?.unwrap_or(1);
    let count = parallelism.min(count_at(object, &spec.then("completions"))?.unwrap_or(i32::MAX));
    let path = spec.then("template");
    let mut set = Set::new(name, template_at(object, &path)?, count, path);
    set.ranks.index = (spec.get(object)["completionMode"] != "NonIndexed").then(|| COMPLETION_INDEX.to_owned());
    Ok(set)
}

/// The rank of an Indexed Job's pod.
pub(crate) fn rank(pod: &ObjectMeta) -> Option<u32> {
    let index: u32 =
        meta::label(pod, COMPLETION_INDEX).or_else(|| meta::annotation(pod, COMPLETION_INDEX))?.parse().ok()?;
    index.checked_sub(meta::annotation(pod, keys::POD_INDEX_OFFSET).map_or(Some(0), |offset| offset.parse().ok())?)
}

/// Cuts a Job down.
pub fn read(job: Job) -> QueuedJob {
    let obstacle = kueue::job_faults(&job).into_iter().next().map(Obstacle::Invalid);
    let (spec, status) = (job.spec.unwrap_or_default(), job.status.unwrap_or_default());
    let parallelism = spec.parallelism.unwrap_or(1);
    let count = parallelism.min(spec.completions.unwrap_or(i32::MAX));
    // A clone lacks the spare room that decoding leaves in lists.
    let mut main = Set::new(DEFAULT_POD_SET_NAME, spec.template.clone(), count, Path::of(["spec", "template"]));
    let min_count = meta::annotation(&job.metadata, keys::JOB_MIN_PARALLELISM).and_then(|min| min.parse().ok());
    (main.min_count, main.ranks.index) =
        (min_count.filter(|min| (1..=count).contains(min)), Some(COMPLETION_INDEX.to_owned()));
    let settled =
        status.succeeded.unwrap_or(0).saturating_add(status.failed_indexes.as_deref().map_or(0, count_indexes));
    let remaining = spec.completions.unwrap_or(parallelism).saturating_sub(settled);
    let is_remote = spec.managed_by.as_deref() == Some(keys::MULTI_KUEUE);
    match () {
        // One in another cluster starts from nothing if it is sent anew.
        () if settled == 0 || remaining <= 0 || is_remote => {}
        // What it has given back could not be told from what it is yet to grow by.
        () if kueue::is_elastic(&job.metadata) => main.count = count.min(remaining),
        () => main.settled = Settled::AllBut(remaining),
    }
    let uncounted =
        status.uncounted_terminated_pods.iter().flat_map(|pods| &pods.succeeded).map(Vec::len).sum::<usize>();
    let ready = status.ready.unwrap_or(0).saturating_add(settled).saturating_add(uncounted.try_into().unwrap_or(0));
    let progress = progress(&status);
    // Jobs that have ended pile up, and their templates are never read again.
    let sets = if matches!(progress, Progress::Ended(_)) { Vec::new() } else { vec![main] };
    QueuedJob {
        injected: sets.iter().any(|each| set::is_injected(&each.template)),
        sets,
        suspended: spec.suspend == Some(true),
        has_start_time: status.start_time.is_some(),
        active: status.active.is_some_and(|pods| pods > 0),
        ready: Some(ready),
        progress,
        obstacle,
        is_remote,
        deadline: spec.active_deadline_seconds.map(terms::seconds),
        ..QueuedJob::new(JobKind::job(), job.metadata)
    }
}

/// As much of a Job as its patches depend on.
pub(in crate::jobs) fn skeleton(job: &QueuedJob) -> Value {
    json!({"spec": {"template": job.templates().next()}})
}

/// Gives a Job another size, if there is one.
pub(crate) fn resize(job: &mut Value, metadata: &ObjectMeta, size: Option<i32>) {
    let in_step = meta::annotation(metadata, keys::JOB_COMPLETIONS_EQUAL_PARALLELISM);
    let in_step = matches!(in_step, Some("1" | "t" | "T" | "true" | "True" | "TRUE"));
    for field in ["parallelism"].into_iter().chain(in_step.then_some("completions")) {
        size.into_iter().for_each(|size| Path::of(["spec", field]).set(job, size.into()));
    }
}

fn progress(status: &JobStatus) -> Progress {
    let holds =
        |name: &str| status.conditions.iter().flatten().find(|each| each.type_ == name && each.status == "True");
    let message = |name: &str| holds(name).map(|condition| condition.message.clone().unwrap_or_default());
    match (message("Complete"), message("Failed")) {
        (Some(message), _) => Progress::Ended(Ending::Succeeded(message)),
        (_, Some(message)) => Progress::Ended(Ending::Failed(message)),
        _ if holds("FailureTarget").or_else(|| holds("SuccessCriteriaMet")).is_some() => Progress::WindingDown,
        _ => Progress::Ongoing,
    }
}

/// The size of a list such as `1,3-5`.
pub(crate) fn count_indexes(list: &str) -> i32 {
    let size = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        last.parse::<i32>().ok()?.checked_sub(first.parse().ok()?)?.checked_add(1)
    };
    list.split(',').filter_map(size).fold(0, i32::saturating_add)
}
