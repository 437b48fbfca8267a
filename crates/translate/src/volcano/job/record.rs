//! The state of a Job's life, all of which is in its status. Which pods must go follows from it, so a pod is deleted
//! only once the cause is on record.

use std::sync::Arc;

use muster_api::keys::LIFECYCLE;
use muster_api::volcano::{JobAction, JobEvent, JobPhase, JobSpec, JobStatus, Task};
use serde::{Deserialize, Serialize};

use super::task_pod::{Place, PodPhase, Presence, TaskPod};

/// Where a Job stands.
#[derive(Clone, Debug, PartialEq)]
pub struct Life {
    /// Its phase.
    pub phase: JobPhase,
    /// How often all its pods have been stopped.
    pub version: u32,
    /// How often it has been restarted or resumed.
    pub retries: u32,
    /// The rest.
    pub record: Record,
}

/// What Volcano's status has no field for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) restarts: Vec<Restart>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) timers: Vec<Timer>,
    /// Why it was last stopped or set back, until it runs again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
}

/// Why a Job is in its phase.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    /// For programs.
    pub reason: String,
    /// For people.
    pub message: String,
}

/// The pods of a scope that were created before a retry must go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Restart {
    pub scope: Scope,
    pub retry: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Scope {
    Job,
    /// A task, and its first and last index.
    Pods(Arc<str>, u32, u32),
}

/// An action that is taken at a time, unless its event is over by then.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Timer {
    pub event: JobEvent,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod: Option<Place>,
    pub action: JobAction,
    /// In milliseconds since the Unix epoch.
    pub due: u64,
}

impl Cause {
    /// One with a reason and a message.
    pub fn new(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { reason: reason.into(), message: message.into() }
    }
}

impl Scope {
    pub fn holds(&self, place: &Place) -> bool {
        match self {
            Self::Job => true,
            Self::Pods(task, first, last) => (*first..=*last).contains(&place.index) && *task == place.task,
        }
    }
}

impl Restart {
    pub fn takes(&self, pod: &TaskPod) -> bool {
        pod.retry < self.retry && self.scope.holds(&pod.place)
    }
}

impl Life {
    /// As a Job's status has it. One without any is Pending.
    pub fn of(status: Option<&JobStatus>) -> Self {
        let record = status.and_then(|status| serde_json::from_str(status.controlled_resources.get(LIFECYCLE)?).ok());
        Self {
            phase: status.and_then(|status| status.state.phase).unwrap_or(JobPhase::Pending),
            version: status.map_or(0, |status| status.version),
            retries: status.map_or(0, |status| status.retry_count),
            record: record.unwrap_or_default(),
        }
    }

    /// Whether it has used up its retries.
    pub(super) fn is_spent(&self, spec: &JobSpec) -> bool {
        self.phase == JobPhase::Restarting && self.retries >= spec.last_retry()
    }

    /// Whether a pod stays failed, given that this life has answered all that has happened.
    pub fn goes_on_without(&self, pod: &TaskPod) -> bool {
        let is_timed = || self.record.timers.iter().any(|timer| timer.pod.as_ref() == Some(&pod.place));
        (pod.phase, pod.presence) == (PodPhase::Failed, Presence::There) && !is_timed()
    }

    /// Whether the Job wants a pod gone. Finished pods are kept, but one that failed is run again with the others.
    pub fn dooms(&self, spec: &JobSpec, pod: &TaskPod) -> bool {
        let is_old = pod.version < self.version;
        let is_stopped = match pod.phase {
            PodPhase::Succeeded => false,
            PodPhase::Failed => is_old && self.phase.is_active() && !self.is_spent(spec),
            _ => is_old || !self.phase.is_active(),
        };
        is_stopped
            || pod.is_dismissed
            || pod.place.index >= spec.task(&pod.place.task).map_or(0, Task::size)
            || self.record.restarts.iter().any(|restart| restart.takes(pod))
    }
}
