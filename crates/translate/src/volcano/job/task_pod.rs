//! A pod as its Job sees it, from its creation until after its deletion.

use std::sync::Arc;

use k8s_openapi::Resource;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{self as wire, ObjectMeta};
use muster_api::keys::{QUEUED_WITH, is_musters};
use muster_api::volcano::{Job, keys};
use muster_engine::{Name, Time};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::meta;

/// Which of a Job's pods one is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// Its task.
    pub task: Arc<str>,
    /// Its index there.
    pub index: u32,
}

/// The phase of a pod.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum PodPhase {
    /// Its containers have not started.
    #[default]
    Pending,
    /// They have.
    Running,
    /// They have all exited with 0.
    Succeeded,
    /// They have ended otherwise.
    Failed,
    /// Its node does not say.
    #[serde(other)]
    Unknown,
}

/// How far a pod's deletion has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Presence {
    /// It has not begun.
    #[default]
    There,
    /// It has.
    Leaving,
    /// It is over, and the Job has yet to answer it.
    Gone,
}

/// One of a Job's pods.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaskPod {
    /// Which one.
    pub place: Place,
    /// Its UID.
    pub uid: Name,
    /// The Job's version when it was created.
    pub version: u32,
    /// The Job's count of retries then.
    pub retry: u32,
    /// When that was.
    pub created: Time,
    /// Its phase.
    pub phase: PodPhase,
    /// Whether it is being deleted.
    pub presence: Presence,
    /// Whether it is its Job that deletes it.
    pub is_dismissed: bool,
    /// Whether the tasks that depend on it can count on it.
    pub is_ready: bool,
    /// Whether it is Muster's to place, and behind no gate.
    pub is_schedulable: bool,
    /// Whether it was created on the admission of a Workload.
    pub is_queued: bool,
    /// How often its containers have restarted.
    pub restarts: u32,
    /// That of its first container.
    pub exit_code: Option<i32>,
    /// When its last container ended.
    pub ended: Option<Time>,
    /// Why it is being evicted, if it has been told.
    pub disruption: Option<Name>,
}

/// The part of a pod that is read. Decoding all of it would cost several times as much.
#[derive(Clone, Debug, Deserialize)]
pub struct Outline {
    /// Its metadata.
    pub metadata: ObjectMeta,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    scheduler_name: Option<String>,
    scheduling_gates: Option<Vec<IgnoredAny>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: PodPhase,
    conditions: Vec<Condition>,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
    message: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    ready: bool,
    restart_count: i32,
    state: ContainerState,
}

#[derive(Clone, Debug, Default, Deserialize)]
struct ContainerState {
    terminated: Option<Termination>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Termination {
    exit_code: i32,
    finished_at: Option<wire::Time>,
}

impl PodPhase {
    /// Whether it is never left.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }
}

impl TaskPod {
    /// With the name and UID of its Job. `None` unless a Job controls it, and it has a name that one would give it.
    pub fn of(Outline { metadata, spec, status }: &Outline) -> Option<(Name, Name, Self)> {
        let job =
            meta::controller(metadata).filter(|it| (&*it.api_version, &*it.kind) == (Job::API_VERSION, Job::KIND))?;
        let (task, index) = metadata.name.as_ref()?.strip_prefix(&job.name)?.strip_prefix('-')?.rsplit_once('-')?;
        let index = index.parse().ok().filter(|number: &u32| number.to_string() == index)?;
        let number = |key| meta::annotation(metadata, key).and_then(|text| text.parse().ok()).unwrap_or(0);
        let condition =
            |name: &str, value: &str| status.conditions.iter().find(|it| it.r#type == name && it.status == value);
        let containers = &status.container_statuses;
        let all = containers.iter().chain(&status.init_container_statuses);
        let is_serving = containers.iter().all(|each| each.ready) && condition("Ready", "False").is_none();
        let pod = Self {
            place: Place { task: task.into(), index },
            uid: metadata.uid.as_ref()?.into(),
            version: number(keys::JOB_VERSION),
            retry: number(keys::RETRY_COUNT),
            created: meta::created(metadata).unwrap_or_default(),
            phase: status.phase,
            presence: if metadata.deletion_timestamp.is_some() { Presence::Leaving } else { Presence::There },
            is_dismissed: meta::annotation(metadata, keys::OUT_OF_SYNC).is_some(),
            is_ready: status.phase == PodPhase::Succeeded || (status.phase == PodPhase::Running && is_serving),
            is_schedulable: is_musters(spec.scheduler_name.as_deref())
                && spec.scheduling_gates.iter().all(Vec::is_empty),
            is_queued: meta::label(metadata, QUEUED_WITH).is_some(),
            restarts: all.map(|each| each.restart_count.max(0).unsigned_abs()).fold(0, u32::saturating_add),
            exit_code: containers.first().and_then(|first| Some(first.state.terminated.as_ref()?.exit_code)),
            ended: containers
                .iter()
                .filter_map(|each| Some(meta::time(each.state.terminated.as_ref()?.finished_at.as_ref()?.0)))
                .max(),
            disruption: condition("DisruptionTarget", "True").map(|told| (&told.message).into()),
        };
        Some(((&job.name).into(), (&job.uid).into(), pod))
    }

    /// One that was deleted while nobody watched.
    pub fn vanished(place: Place, version: u32, retry: u32) -> Self {
        Self {
            place,
            uid: Name::default(),
            version,
            retry,
            created: Time::default(),
            phase: PodPhase::Unknown,
            presence: Presence::Gone,
            is_dismissed: false,
            is_ready: false,
            is_schedulable: false,
            is_queued: false,
            restarts: 0,
            exit_code: None,
            ended: None,
            disruption: None,
        }
    }

    /// Whether it runs or is yet to, be it leaving or not.
    pub fn is_live(&self) -> bool {
        self.presence != Presence::Gone && !self.phase.is_final()
    }
}
