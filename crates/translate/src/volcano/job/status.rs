//! The status of a Job.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_api::duration;
use muster_api::keys::LIFECYCLE;
use muster_api::volcano::{Job, JobCondition, JobPhase, JobState, JobStatus};
use muster_engine::Time;

use super::record::{Cause, Life, Record};
use super::task_pod::{PodPhase, Presence, TaskPod};
use crate::{meta, wording};

/// The status for a life. `resources` are those that it has been given, and `wait` says what it waits for now.
pub fn status(
    job: &Job,
    life: &Life,
    pods: &[&TaskPod],
    (resources, wait): (BTreeMap<String, String>, Option<Cause>),
    now: Time,
) -> JobStatus {
    let old = job.status.clone().unwrap_or_default();
    let mut status = JobStatus {
        state: state(&old.state, life, wait, now),
        min_available: job.spec.minimum(),
        version: life.version,
        retry_count: life.retries,
        controlled_resources: resources,
        conditions: old.conditions,
        ..JobStatus::default()
    };
    // A cause that no wait will be added to is in the state already.
    let record = Record { cause: life.record.cause.clone().filter(|_| life.phase.is_active()), ..life.record.clone() };
    let text = serde_json::to_string(&record).ok().filter(|_| record != Record::default());
    status.controlled_resources.remove(LIFECYCLE);
    status.controlled_resources.extend(text.map(|text| (LIFECYCLE.to_owned(), text)));
    let since = status.state.last_transition_time.clone();
    if old.state.phase != Some(life.phase) {
        status.conditions.retain(|condition| condition.status != life.phase);
        status.conditions.push(JobCondition { status: life.phase, last_transition_time: since.clone() });
    }
    let span = since.zip(meta::created(&job.metadata)).map(|(since, created)| meta::time(since.0).since(created));
    status.running_duration = span.filter(|_| !life.phase.is_active()).map(|span| duration::spell(span.as_secs()));
    pods.iter()
        .filter(|pod| pod.presence != Presence::Gone)
        .for_each(|pod| count(&mut status, pod, life.dooms(&job.spec, pod)));
    status
}

fn count(status: &mut JobStatus, pod: &TaskPod, is_doomed: bool) {
    *match pod.phase {
        _ if is_doomed || pod.presence == Presence::Leaving => return status.terminating += 1,
        PodPhase::Pending => &mut status.pending,
        PodPhase::Running => &mut status.running,
        PodPhase::Succeeded => &mut status.succeeded,
        PodPhase::Failed => &mut status.failed,
        PodPhase::Unknown => &mut status.unknown,
    } += 1;
    let of_task = status.task_status_count.entry(pod.place.task.to_string()).or_default();
    *of_task.phase.entry(format!("{:?}", pod.phase)).or_default() += 1;
}

fn state(old: &JobState, life: &Life, wait: Option<Cause>, now: Time) -> JobState {
    let (reason, message) = match (life.record.cause.clone(), wait) {
        (Some(past), Some(wait)) => (wait.reason, format!("{}. {}", past.message, wait.message)),
        (Some(only), None) | (None, Some(only)) => (only.reason, only.message),
        (None, None) if !life.phase.is_active() && old.phase.is_some_and(|old| !old.is_active()) => {
            (old.reason.clone(), old.message.clone())
        }
        (None, None) => Default::default(),
    };
    let is_same = old.phase == Some(life.phase);
    let is_old_news = is_same
        && old.reason == reason
        && wording::same_gist(&old.message, &message)
        && !wording::has_prospect(&message);
    JobState {
        phase: Some(life.phase),
        reason,
        message: if is_old_news { old.message.clone() } else { message },
        last_transition_time: old.last_transition_time.clone().filter(|_| is_same).or(Some(meta::wire_time(now))),
    }
}

/// When a Job entered its phase.
pub fn since(job: &Job) -> Option<Time> {
    Some(meta::time(job.status.as_ref()?.state.last_transition_time.as_ref()?.0))
}

/// When a finished Job is to be deleted.
pub fn expiry(job: &Job) -> Option<Time> {
    let seconds = job.spec.ttl_seconds_after_finished.filter(|_| job.phase().is_some_and(JobPhase::is_final))?;
    // The recorded time has lost its fraction of a second.
    Some(since(job)? + Duration::from_secs(u64::try_from(seconds).ok()? + u64::from(seconds > 0)))
}
