//! The timers of a Workload. Each is read from its status, so none is lost with a restart.

use std::time::Duration;

use muster_api::config::{Config, ReadinessScope, RequeuingTimestamp, WaitForPodsReady};
use muster_api::kueue::{CheckState, Workload};
use muster_engine::Time;

use crate::status::{
    self, ADMITTED, AWAITING_NODES, DEACTIVATION_TARGET, Deactivation, EVICTED, Eviction, FINISHED, PODS_READY, Unready,
};
use crate::terms::seconds;
use crate::{checks, meta};

/// The wait before the `count`th retry.
pub fn backoff(count: u32, base_seconds: u32, most_seconds: u32) -> Duration {
    let doubled = u64::from(base_seconds) << count.saturating_sub(1).min(31);
    Duration::from_secs(doubled.min(most_seconds.into()))
}

fn changed(workload: &Workload, name: &str) -> Option<Time> {
    status::condition(workload, name).map(|condition| meta::time(condition.last_transition_time.0))
}

/// Since when it has been admitted, unless it is being evicted.
fn running_since(workload: &Workload) -> Option<Time> {
    status::since(workload, ADMITTED).filter(|_| !workload.is_true(EVICTED) && workload.spec.active)
}

/// Since when it has been admitted, and not waited for new nodes.
pub(crate) fn placed_since(workload: &Workload) -> Option<Time> {
    let admitted = status::since(workload, ADMITTED).filter(|_| !workload.is_true(AWAITING_NODES))?;
    Some(changed(workload, AWAITING_NODES).map_or(admitted, |time| time.max(admitted)))
}

/// When it will have been admitted for as long as it may.
fn execution_deadline(workload: &Workload) -> Option<Time> {
    let past = workload.status.as_ref()?.accumulated_past_execution_time_seconds.unwrap_or(0);
    Some(
        running_since(workload).and(placed_since(workload))?
            + seconds(workload.spec.maximum_execution_time_seconds?.saturating_sub(past).into()),
    )
}

/// Whose word on its pods a Workload has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Witness {
    /// Muster's, whose timer begins once that is written.
    Muster,
    /// Another controller's, or nobody's.
    Other,
}

/// When its pods must be ready, and from what they are to recover.
pub fn readiness_deadline(workload: &Workload, witness: Witness, wait: &WaitForPodsReady) -> Option<(Time, Unready)> {
    let admitted = running_since(workload).filter(|_| wait.scope != ReadinessScope::Nothing)?;
    // A timeout that somebody has set covers the wait for nodes, as in Kueue.
    let begun = if wait.scope == ReadinessScope::All { admitted } else { placed_since(workload)? };
    let start = changed(workload, PODS_READY).map_or(begun, |time| time.max(begun));
    match status::condition(workload, PODS_READY) {
        _ if workload.is_true(PODS_READY) => None,
        None if witness == Witness::Muster || wait.scope != ReadinessScope::All => None,
        Some(condition) if condition.reason == Unready::Recovery.reason() => {
            let span = Some(wait.recovery_timeout.unwrap_or(wait.timeout)).filter(|span| !span.is_zero())?;
            Some((start + span, Unready::Recovery))
        }
        _ => Some((start + wait.timeout, Unready::Start)),
    }
}

/// How often it has been requeued because its pods were not ready.
pub fn requeues(workload: &Workload) -> u32 {
    crate::gang::count(workload.status.as_ref().and_then(|it| it.requeue_state.as_ref()?.count).unwrap_or(0))
}

/// Until when it stays out of its queue.
pub fn requeue_at(workload: &Workload) -> Option<Time> {
    Some(meta::time(workload.status.as_ref()?.requeue_state.as_ref()?.requeue_at.as_ref()?.0))
}

/// The time by which it takes its place in line, if that is not its creation.
pub fn place_in_line(workload: &Workload, wait: &WaitForPodsReady) -> Option<Time> {
    let reason = &status::condition(workload, EVICTED)?.reason;
    let is_late =
        reason == Eviction::PodsReadyTimeout(Unready::Start).reason() && wait.timestamp == RequeuingTimestamp::Eviction;
    status::since(workload, EVICTED).filter(|_| is_late || reason == Eviction::AdmissionCheck.reason())
}

/// What is due to happen to a Workload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Due {
    /// It is to be marked for deactivation, with this message.
    Deactivation(Deactivation, String),
    /// It is to be evicted and requeued.
    Eviction(Eviction, String),
}

/// What its checks and timers call for. `late` is the deadline of its pods, if they are still not ready.
pub fn due(workload: &Workload, late: Option<(Time, Unready)>, wait: &WaitForPodsReady, now: Time) -> Option<Due> {
    if !workload.spec.active || workload.is_true(DEACTIVATION_TARGET) || workload.is_true(FINISHED) {
        return None;
    }
    if let Some(message) = checks::objection(workload, CheckState::Rejected) {
        return Some(Due::Deactivation(Deactivation::AdmissionCheck, message));
    }
    if let Some(limit) = workload
        .spec
        .maximum_execution_time_seconds
        .filter(|_| execution_deadline(workload).is_some_and(|it| it <= now))
    {
        let message = format!("It has run for its maximum execution time of {limit} s");
        return Some(Due::Deactivation(Deactivation::MaximumExecutionTimeExceeded, message));
    }
    if let Some(message) = checks::objection(workload, CheckState::Retry) {
        return Some(Due::Eviction(Eviction::AdmissionCheck, message));
    }
    let (_, unready) = late.filter(|(deadline, _)| *deadline <= now)?;
    let span = if unready == Unready::Start { wait.timeout } else { wait.recovery_timeout.unwrap_or(wait.timeout) };
    let verb = if unready == Unready::Start { "were not all ready" } else { "did not recover" };
    let message = format!("Its pods {verb} within {}", muster_api::duration::spell(span.as_secs()));
    Some(match wait.backoff_limit_count.filter(|limit| requeues(workload) >= *limit) {
        Some(limit) => Due::Deactivation(
            Deactivation::RequeuingLimitExceeded,
            format!("{message}, and it may be requeued only {limit} times"),
        ),
        None => Due::Eviction(Eviction::PodsReadyTimeout(unready), message),
    })
}

/// When it is to be deleted for having finished.
pub fn finished_expiry(workload: &Workload, config: &Config) -> Option<Time> {
    Some(status::since(workload, FINISHED)? + config.retention.after_finished?)
}

/// When it is to be deleted with its job, for having been deactivated by the scheduler.
pub fn deactivated_expiry(workload: &Workload, config: &Config) -> Option<Time> {
    let is_free = workload.status.as_ref()?.admission.is_none() && !workload.spec.active;
    Deactivation::of_eviction(workload).filter(|_| is_free)?;
    Some(status::since(workload, EVICTED)? + config.retention.after_deactivated?)
}

/// The next time at which any of this changes.
pub fn next_alarm(workload: &Workload, witness: Witness, config: &Config, now: Time) -> Option<Time> {
    let times = if workload.is_true(FINISHED) {
        [finished_expiry(workload, config), None, None, None, None]
    } else {
        [
            execution_deadline(workload),
            readiness_deadline(workload, witness, &config.wait_for_pods_ready).map(|(deadline, _)| deadline),
            requeue_at(workload),
            crate::setback::Record::of(workload).expiry(),
            deactivated_expiry(workload, config),
        ]
    };
    times.into_iter().flatten().filter(|time| *time > now).min()
}
