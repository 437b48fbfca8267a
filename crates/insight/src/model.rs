//! The answers, as they are printed in JSON and YAML. Amounts are Kubernetes' quantities, and times are RFC 3339.

use muster_engine::{Time, Total};
use muster_reconcile::{Phase, Target};
use muster_translate::{amounts, meta};
use serde::Serialize;

/// An object.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Subject {
    /// Its group and version.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Empty for a kind that has none.
    #[serde(skip_serializing_if = "String::is_empty")]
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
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

pub(crate) fn quantity(resource: &str, total: Total) -> String {
    amounts::quantity(resource, total).to_string()
}

/// What is said of every job.
#[derive(Clone, Debug, Default, Serialize)]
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
}

/// All that is known of one job.
#[derive(Clone, Debug, Default, Serialize)]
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
    /// Who may preempt it. `None` unless it runs.
    pub perils: Option<Vec<String>>,
    /// Its last eviction, until it starts again.
    pub eviction: Option<Eviction>,
}

/// What a job needs of one resource, and what its queue has in one flavor.
#[derive(Clone, Debug, Serialize)]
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
#[derive(Clone, Debug, Serialize)]
pub struct Holder {
    /// The job.
    #[serde(flatten)]
    pub subject: Subject,
    /// Its queue.
    pub queue: Option<String>,
    /// How much.
    pub amount: String,
}

/// How the nodes fall short for some pods that are alike.
#[derive(Clone, Debug, Serialize)]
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
#[derive(Clone, Debug, Serialize)]
pub struct Filter {
    /// The cause.
    pub cause: String,
    /// How many.
    pub removed: u32,
    /// How many are left after those.
    pub left: u32,
}

/// A change with which a job started in a trial.
#[derive(Clone, Debug, Serialize)]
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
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
#[derive(Clone, Debug, Serialize)]
pub struct Eviction {
    /// The job that took its place, if that still exists.
    pub by: Option<Subject>,
    /// What it was told.
    pub message: String,
}

/// The whole cluster.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Overview {
    /// The queues, each tree together.
    pub queues: Vec<QueueRow>,
    /// The jobs that have not ended: those that need attention first, then those that wait in their order.
    pub jobs: Vec<Summary>,
    /// The accelerators.
    pub accelerators: Accelerators,
}

/// A queue.
#[derive(Clone, Debug, Serialize)]
pub struct QueueRow {
    /// The ClusterQueue or Queue.
    #[serde(flatten)]
    pub subject: Subject,
    /// The cohorts or Queues above it, from the root down.
    pub parents: Vec<String>,
    /// How many of its jobs have quota.
    pub running: usize,
    /// How many do not.
    pub waiting: usize,
    /// What it uses.
    pub quota: Vec<Use>,
}

/// What a queue uses of one resource.
#[derive(Clone, Debug, Serialize)]
pub struct Use {
    /// `None` in Volcano's Queues.
    pub flavor: Option<String>,
    /// The resource.
    pub resource: String,
    /// What it uses.
    pub used: String,
    /// What it owns, or in Volcano's Queues deserves or else may use at most.
    pub quota: Option<String>,
}

/// The accelerators of all nodes.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Accelerators {
    /// All.
    pub total: i64,
    /// Those that no pod has.
    pub free: i64,
    /// Those of them that cannot be used.
    pub stranded: Vec<Stranded>,
}

/// The free accelerators of a node that cannot be used.
#[derive(Clone, Debug, Serialize)]
pub struct Stranded {
    /// The node.
    pub node: String,
    /// How many.
    pub accelerators: i64,
    /// Why not.
    pub cause: Stranding,
}

/// Why free accelerators cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Stranding {
    /// The node is cordoned, not ready or unreachable.
    OutOfService,
    /// It has no processors, memory or room for pods left.
    Exhausted,
    /// What is left of it is too little for any pod that waits for room.
    Fragment,
}
