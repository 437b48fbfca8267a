//! The answers, as they are printed in JSON and YAML. Amounts are Kubernetes' quantities, and times are RFC 3339.

mod cluster;

use muster_engine::{Time, Total};
use muster_reconcile::{Ousting, Phase, Target};
use muster_translate::{amounts, meta, wording};
use serde::{Deserialize, Serialize};

pub use self::cluster::*;

/// An object.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Subject {
    /// Its group and version.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Empty for a kind that has none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Its name.
    pub name: String,
}

impl From<&Target> for Subject {
    fn from(Target { kind, key }: &Target) -> Self {
        let (api_version, kind) = (kind.names().api_version.to_owned(), kind.names().kind.to_owned());
        Self { api_version, kind, namespace: key.namespace.to_string(), name: key.name.to_string() }
    }
}

/// How far a job has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum State {
    /// It has quota, and the nodes have no room for its pods.
    Unplaceable,
    /// It could start now.
    Ready,
    /// It cannot start.
    #[default]
    Waiting,
    /// It has quota, and nodes or another scheduler.
    Running,
    /// It is being stopped.
    Stopping,
    /// It is over.
    Ended,
}

impl State {
    /// Those of jobs that have not ended.
    pub const LIVE: [Self; 5] = [Self::Unplaceable, Self::Ready, Self::Waiting, Self::Running, Self::Stopping];

    /// As it is printed.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unplaceable => "Unplaceable",
            Self::Ready => "Ready",
            Self::Waiting => "Waiting",
            Self::Running => "Running",
            Self::Stopping => "Stopping",
            Self::Ended => "Ended",
        }
    }
}

impl From<Phase> for State {
    fn from(phase: Phase) -> Self {
        match phase {
            Phase::Waiting => Self::Waiting,
            Phase::Ready => Self::Ready,
            Phase::Running => Self::Running,
            Phase::Stopping => Self::Stopping,
            Phase::Ended => Self::Ended,
        }
    }
}

/// A moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(pub Time);

impl Serialize for Moment {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        meta::wire_time(self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        meta::parse_time(&text).map(Self).ok_or_else(|| serde::de::Error::custom("not a time in RFC 3339"))
    }
}

pub(crate) fn quantity(resource: &str, total: Total) -> String {
    amounts::quantity(resource, total).to_string()
}

/// What is said of every job.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// The job, group or pod.
    #[serde(flatten)]
    pub subject: Subject,
    /// How far it has come.
    pub state: State,
    /// Why it or a part of it waits, for programs.
    pub reason: Option<String>,
    /// The same for people.
    pub cause: Option<String>,
    /// The LocalQueue that it names.
    pub local_queue: Option<String>,
    /// Its ClusterQueue or Queue.
    pub queue: Option<Subject>,
    /// Since when it has waited or run.
    pub since: Option<Moment>,
    /// How many pods it has or wants.
    pub pods: u32,
    /// How many accelerators those take.
    pub accelerators: i64,
    /// Its place in its queue, from 1.
    pub position: Option<usize>,
    /// When it is expected to start.
    pub estimated_start: Option<Moment>,
    /// The MultiKueueCluster that runs it, or ran it last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
    /// What keeps each worker from taking it, or from letting it go.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<WorkerAnswer>,
}

/// What one worker says of a job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkerAnswer {
    /// Its MultiKueueCluster.
    pub name: String,
    /// For people.
    pub answer: String,
}

impl From<(String, String)> for WorkerAnswer {
    fn from((name, answer): (String, String)) -> Self {
        Self { name, answer }
    }
}

/// All that is known of one job.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    /// What is said of every job.
    #[serde(flatten)]
    pub summary: Summary,
    /// Its priority.
    pub priority: Option<i32>,
    /// How many wait in its queue.
    pub queue_length: Option<usize>,
    /// Whether what comes free first is held for it.
    pub has_hold: bool,
    /// Why the flavors after the closest will not do.
    pub other_flavors: Vec<String>,
    /// The quota that it needs.
    pub quota: Vec<Need>,
    /// How the nodes fall short.
    pub funnel: Option<Funnel>,
    /// The changes of which each would start it now. `None` if none was tried.
    pub remedies: Option<Vec<Suggestion>>,
    /// The node of each pod that has one.
    pub nodes: Vec<String>,
    /// The devices that its ResourceClaims have, or the first 64 of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub devices: Vec<Device>,
    /// Who may preempt it. `None` unless it runs.
    pub perils: Option<Vec<String>>,
    /// Its last eviction, until it starts again.
    pub eviction: Option<Eviction>,
}

/// A device that a job has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Device {
    /// Its ResourceClaim.
    pub claim: String,
    /// Its driver, pool and name.
    pub name: String,
    /// What its driver says of it.
    pub status: Vec<String>,
}

/// What a job needs of one resource, and what its queue has in one flavor.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Need {
    /// `None` in Volcano's Queues.
    pub flavor: Option<String>,
    /// The resource.
    pub resource: String,
    /// What the job needs.
    pub wanted: String,
    /// What is left of the queue's own.
    pub free: String,
    /// What it could borrow beyond that.
    pub borrowable: String,
    /// Who has the most, if too little is left.
    pub holders: Vec<Holder>,
    /// How many more have some.
    pub more_holders: usize,
}

/// A job that has quota.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Holder {
    /// The job, unless the user may not know of it.
    #[serde(flatten)]
    pub subject: Option<Subject>,
    /// Its queue.
    pub queue: Option<String>,
    /// How much.
    pub amount: String,
}

/// How the nodes fall short for some pods that are alike.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Funnel {
    /// How many nodes the cluster has.
    pub nodes: u32,
    /// Those that take no pod, or no further one.
    pub filters: Vec<Filter>,
    /// How many pods need room.
    pub wanted: u32,
    /// How many have it, in the best domain if they must share one.
    pub found: u32,
    /// The label of which they must share a value.
    pub level: Option<String>,
    /// The value that comes closest.
    pub best_domain: Option<String>,
}

/// Some nodes that take no pod for one cause.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Filter {
    /// The cause.
    pub cause: String,
    /// How many.
    pub removed: u32,
    /// How many are left after those.
    pub left: u32,
}

/// A change with which a job started in a trial.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Suggestion {
    /// What to change, for programs.
    pub change: Change,
    /// The same for people.
    pub text: String,
    /// The flavors that it would have.
    pub flavors: Vec<String>,
    /// How many jobs it would preempt.
    pub victims: usize,
}

/// A change to a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Change {
    /// Its largest set has so many pods.
    Pods(u32),
    /// It names this PriorityClass.
    PriorityClass(String),
    /// It names this WorkloadPriorityClass.
    WorkloadPriorityClass(String),
    /// It does not require a topology.
    DropTopology {},
    /// It has no node selector and no required node affinity.
    DropNodeSelection {},
    /// It tolerates the taints with this key.
    Toleration(String),
    /// It names this LocalQueue.
    LocalQueue(String),
    /// It has this expected run time.
    ExpectedRuntime(String),
}

/// An eviction.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Eviction {
    /// The job that took its place, if that is known and the user may know of it.
    pub by: Option<Subject>,
    /// When.
    pub at: Option<Moment>,
    /// Why it could be preempted, if it was.
    pub why: Option<String>,
    /// What it was told.
    pub message: String,
}

impl From<&Ousting> for Eviction {
    fn from(Ousting { by, at, ground, message, .. }: &Ousting) -> Self {
        let why = ground.map(|ground| wording::ground(ground).to_owned());
        Self { by: by.as_ref().map(Subject::from), at: at.map(Moment), why, message: message.clone() }
    }
}

/// What is known of an object.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Explained {
    /// The jobs that it is, is part of, or has as its parts.
    pub items: Vec<Account>,
    /// How many more parts it has.
    pub more: usize,
}
