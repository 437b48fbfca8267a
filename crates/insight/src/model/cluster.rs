//! The answers about the whole cluster.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Eviction, State, Subject, Summary};

/// A part of the cluster, as one user may see it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct View {
    /// Its jobs are one page of those that were selected.
    pub overview: Overview,
    /// How many were selected.
    pub matches: usize,
    /// How many jobs are in each state, selected or not.
    pub tally: BTreeMap<State, usize>,
    /// How many are left out because the user may not know of them.
    pub hidden: usize,
    /// The newest first.
    pub preemptions: Vec<Preemption>,
    /// If it was asked for, and the user may list nodes.
    pub map: Option<Map>,
}

/// A job that had to make way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Preemption {
    /// The job.
    pub victim: Subject,
    /// For whom, when and why.
    pub eviction: Eviction,
}

/// Who has which nodes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Map {
    /// The queues, and the namespaces of pods that are in none. `None` stands for those that the user may not know of.
    pub teams: Vec<Option<Subject>>,
    /// In the order of their names.
    pub racks: Vec<Rack>,
}

/// The nodes of one of the smallest domains.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rack {
    /// With the domains above it. It is empty for the nodes that are in none.
    pub name: String,
    /// In the order of their names.
    pub nodes: Vec<Plot>,
}

/// A node, and who has how much of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plot {
    /// Its name.
    pub name: String,
    /// What the amounts are of.
    pub measure: Measure,
    /// What it has.
    pub capacity: i64,
    /// By their places in [`Map::teams`], what teams have of that.
    pub shares: Vec<(usize, i64)>,
    /// Whether it is cordoned, not ready or unreachable.
    pub is_out_of_service: bool,
}

/// What a node is measured in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Measure {
    /// Its accelerators.
    Accelerators,
    /// Thousandths of a processor, as it has no accelerators.
    Millicores,
}

/// The whole cluster.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Overview {
    /// The queues, each tree together.
    pub queues: Vec<QueueRow>,
    /// The jobs that have not ended: those that need attention first, then those that wait in their order.
    pub jobs: Vec<Summary>,
    /// The accelerators.
    pub accelerators: Accelerators,
}

/// A queue.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
#[derive(Clone, Debug, Serialize, Deserialize)]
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
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Accelerators {
    /// All.
    pub total: i64,
    /// Those that no pod has.
    pub free: i64,
    /// Those of them that cannot be used.
    pub stranded: Vec<Stranded>,
}

/// The free accelerators of a node that cannot be used.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stranded {
    /// The node.
    pub node: String,
    /// How many.
    pub accelerators: i64,
    /// Why not.
    pub cause: Stranding,
}

/// Why free accelerators cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stranding {
    /// The node is cordoned, not ready or unreachable.
    OutOfService,
    /// It has no processors, memory or room for pods left.
    Exhausted,
    /// What is left of it is too little for any pod that waits for room.
    Fragment,
}
