//! The status of a Job.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Go's clients leave out a zero.
pub(in crate::volcano) fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// The state of a Job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobStatus {
    /// Its phase, and why it is in that.
    #[serde(default)]
    pub state: JobState,
    /// How many pods start together.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub min_available: u32,
    /// The pods of each task.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub task_status_count: BTreeMap<String, TaskState>,
    /// How many pods are pending.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub pending: u32,
    /// How many run.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub running: u32,
    /// How many have succeeded.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub succeeded: u32,
    /// How many have failed.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub failed: u32,
    /// How many are being deleted.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub terminating: u32,
    /// How many are in another phase.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub unknown: u32,
    /// How often all its pods have been stopped.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub version: u32,
    /// How often it has been restarted or resumed.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub retry_count: u32,
    /// The time from its creation to its end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running_duration: Option<String>,
    /// What its plugins and volumes have been given.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub controlled_resources: BTreeMap<String, String>,
    /// When it last entered each phase.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<JobCondition>,
}

/// A phase, and why a Job is in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobState {
    /// The phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<JobPhase>,
    /// The cause, for programs.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The cause, for people.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// When it began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_transition_time: Option<Time>,
}

/// The pods of a task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskState {
    /// How many are in each phase.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub phase: BTreeMap<String, u32>,
}

/// A phase that a Job has been in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobCondition {
    /// The phase.
    pub status: JobPhase,
    /// When it last began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_transition_time: Option<Time>,
}

/// How far a Job has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum JobPhase {
    /// Too few of its pods have started.
    Pending,
    /// Its minimum runs or has finished.
    Running,
    /// Pods are being deleted in order to be created again.
    Restarting,
    /// It is being stopped until it is resumed.
    Aborting,
    /// It has been.
    Aborted,
    /// It is being stopped as a success.
    Completing,
    /// It has succeeded.
    Completed,
    /// It is being stopped for good.
    Terminating,
    /// It has been.
    Terminated,
    /// It has failed.
    Failed,
}

impl JobPhase {
    /// Whether it is never left.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Terminated | Self::Failed)
    }

    /// Whether the Job's pods are created in it.
    pub fn wants_pods(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }

    /// Whether the Job has, or is about to have, pods that run.
    pub fn is_active(self) -> bool {
        self.wants_pods() || self == Self::Restarting
    }
}
