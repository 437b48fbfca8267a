//! What a Job does when something happens to its pods.

use std::collections::BTreeSet;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::duration;
use crate::validation::{Faults, FieldError};

/// An action, for some events or for an exit code. The first that matches counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LifecyclePolicy {
    /// What is done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<JobAction>,
    /// The event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<JobEvent>,
    /// More events.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<JobEvent>,
    /// Instead of events, the code with which the first container of a failed pod has exited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// How long the pod has to recover first, such as 5m.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<String>,
}

/// Something that a policy can answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum JobEvent {
    /// Each of the others.
    #[serde(rename = "*")]
    Any,
    /// A pod has failed.
    PodFailed,
    /// A pod was deleted by anything but its Job.
    PodEvicted,
    /// A pod is pending. It matches only a policy with a timeout.
    PodPending,
    /// All pods of a task have succeeded.
    TaskCompleted,
    /// The containers of a task have restarted maxRetry times.
    TaskFailed,
    /// Some pods run, and too few.
    Unknown,
    /// It never happens.
    JobUpdated,
}

/// What a policy or a Command can do to a Job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum JobAction {
    /// Stop it until it is resumed.
    AbortJob,
    /// Create all its pods anew.
    RestartJob,
    /// The same for the pod's task.
    RestartTask,
    /// The same for the pod.
    RestartPod,
    /// The same for the pod's partition.
    RestartPartition,
    /// Stop it for good.
    TerminateJob,
    /// Stop it as a success.
    CompleteJob,
    /// Restart it if it is aborted.
    ResumeJob,
}

impl LifecyclePolicy {
    /// Those of both its fields.
    pub fn all_events(&self) -> impl Iterator<Item = JobEvent> {
        self.events.iter().copied().chain(self.event)
    }

    /// Its timeout, if it has one that can be read.
    pub fn delay(&self) -> Option<Duration> {
        duration::parse(self.timeout.as_ref()?).ok()
    }
}

/// Paths are relative to the list.
pub(super) fn faults(policies: &[LifecyclePolicy]) -> Vec<FieldError> {
    let (mut faults, mut events, mut codes) = (Faults::default(), BTreeSet::new(), BTreeSet::new());
    for (i, policy) in policies.iter().enumerate() {
        let own: BTreeSet<JobEvent> = policy.all_events().collect();
        let field = if policy.event.is_some() { "event" } else { "events" };
        match policy.exit_code {
            Some(_) if !own.is_empty() => faults.add(format_args!("[{i}].exitCode"), "must not be set with an event"),
            Some(0) => faults.add(format_args!("[{i}].exitCode"), "must not be 0, which is no failure"),
            Some(code) if !codes.insert(code) => {
                faults
                    .add(format_args!("[{i}].exitCode"), format_args!("{code} is a duplicate of an earlier policy's"));
            }
            None if own.is_empty() => faults.add(format_args!("[{i}]"), "must have an event or an exitCode"),
            _ => {}
        }
        if let Some(event) = own.intersection(&events).next() {
            let name = serde_json::json!(event);
            faults.add(format_args!("[{i}].{field}"), format_args!("{name} is a duplicate of an earlier policy's"));
        }
        events.extend(&own);
        if !own.is_empty() && events.contains(&JobEvent::Any) && events.len() > 1 {
            faults.add(format_args!("[{i}].{field}"), "\"*\" must not be listed beside other events");
        }
        if policy.action.is_none() {
            faults.add(format_args!("[{i}].action"), "is required");
        }
        policy.timeout.iter().for_each(|text| _ = faults.check(format_args!("[{i}].timeout"), duration::parse(text)));
    }
    faults.into_vec()
}

/// The parts that can never take effect, by their paths relative to the list.
pub(super) fn idle(policies: &[LifecyclePolicy], has_partitions: bool) -> impl Iterator<Item = String> {
    policies.iter().enumerate().flat_map(move |(i, policy)| {
        let names = |event| policy.all_events().any(|each| each == event);
        let parts = [
            ("the event JobUpdated", names(JobEvent::JobUpdated)),
            ("the event PodPending without a timeout", names(JobEvent::PodPending) && policy.timeout.is_none()),
            ("ResumeJob outside a Command", policy.action == Some(JobAction::ResumeJob)),
            (
                "RestartPartition without a partitionPolicy",
                policy.action == Some(JobAction::RestartPartition) && !has_partitions,
            ),
        ];
        parts.into_iter().filter(|(_, is_used)| *is_used).map(move |(what, _)| format!("[{i}]: {what}"))
    })
}
