//! Reasons to wait that are settled before the engine is asked.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::kueue::{self, ClusterQueue, LocalQueue, StopPolicy, Workload};
use muster_api::validation::{FieldError, Validate};
use muster_engine::{Amount, Labels, Time};

use crate::checks::{Inactivity, Misdispatch, Panel};
use crate::status::{self, Deactivation, EVICTED};
use crate::{label_selector, queues};

/// What keeps a Workload out of its queue, its pods aside. A ClusterQueue that is missing or held is the engine's to report.
pub fn to_queueing(
    workload: &Workload,
    local: Option<&LocalQueue>,
    cluster: Option<&ClusterQueue>,
    namespace: Option<&Labels>,
    panel: &Panel,
) -> Option<Obstacle> {
    if let Some(fault) = workload.faults().into_iter().next() {
        return Some(Obstacle::Invalid(fault));
    } else if !workload.spec.active {
        let cause = Deactivation::of_eviction(workload).and(status::condition(workload, EVICTED));
        return Some(cause.map_or(Obstacle::Inactive, |evicted| Obstacle::Deactivated(evicted.message.clone())));
    } else if let Some(gated) = gated(&workload.metadata) {
        return Some(gated);
    }
    let Some(name) = workload.spec.queue_name.clone().filter(|name| !name.is_empty()) else {
        return Some(Obstacle::NoQueue);
    };
    to_queue(name, local, cluster, namespace, panel)
}

/// What keeps anything of a namespace out of the LocalQueue with a name.
pub fn to_queue(
    name: String,
    local: Option<&LocalQueue>,
    cluster: Option<&ClusterQueue>,
    namespace: Option<&Labels>,
    panel: &Panel,
) -> Option<Obstacle> {
    let Some(local) = local else { return Some(Obstacle::LocalQueueMissing(name)) };
    if local.spec.stop_policy != StopPolicy::None {
        return Some(Obstacle::LocalQueueStopped(name));
    }
    if let Err(fault) = kueue::cap(&local.metadata) {
        return Some(Obstacle::LocalQueueInvalid(name, fault));
    }
    let (name, cluster) = (local.spec.cluster_queue.clone(), cluster?);
    let selector = label_selector(cluster.spec.namespace_selector.as_ref());
    match queues::closure(cluster, panel) {
        Some(closure) => Some(Obstacle::Closed(name, closure)),
        None if selector.matches(namespace.unwrap_or(&Labels::default())) => None,
        None => Some(Obstacle::NamespaceNotSelected(name)),
    }
}

pub(crate) fn gated(metadata: &ObjectMeta) -> Option<Obstacle> {
    let gates: Vec<String> = kueue::admission_gates(metadata).map(str::to_owned).collect();
    (!gates.is_empty()).then_some(Obstacle::Gated(gates))
}

/// Why a Workload is kept out of its queue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It is invalid, and was stored while nothing checked it.
    Invalid(FieldError),
    /// This TrainingRuntime or ClusterTrainingRuntime does not exist.
    RuntimeMissing(String),
    /// Its pod group has so many of its pods.
    GroupIncomplete {
        /// Those that have neither failed nor been deleted.
        present: i32,
        /// All.
        total: i32,
    },
    /// Its StatefulSet has no replicas.
    ScaledToZero,
    /// Its owner was stored while no webhook marked its templates, so its pods are not held back.
    Unprepared,
    /// `spec.active` is false.
    Inactive,
    /// The scheduler has deactivated it, or is about to, with this message.
    Deactivated(String),
    /// It was evicted, and stays out of its queue until this time.
    BackingOff(Time),
    /// An admission check has it try again, with this message.
    Retrying(String),
    /// It is a group, which has no Workload, and this ClusterQueue has admission checks.
    Unvettable(String),
    /// Its job is left to MultiKueue, and this ClusterQueue sends none to another cluster.
    Undispatched(String),
    /// These controllers hold it back.
    Gated(Vec<String>),
    /// It names no queue.
    NoQueue,
    /// This LocalQueue does not exist.
    LocalQueueMissing(String),
    /// This LocalQueue is stopped.
    LocalQueueStopped(String),
    /// This LocalQueue has a cap that cannot be read.
    LocalQueueInvalid(String, FieldError),
    /// This ClusterQueue admits nothing.
    Closed(String, Closure),
    /// This ClusterQueue does not select its namespace.
    NamespaceNotSelected(String),
    /// This WorkloadPriorityClass does not exist.
    WorkloadPriorityClassMissing(String),
    /// This PriorityClass does not exist.
    PriorityClassMissing(String),
    /// This RuntimeClass does not exist.
    RuntimeClassMissing(String),

    /// A LimitRange would refuse its pods.
    OutOfRange {
        /// The container at fault, or `None` for the pod as a whole.
        container: Option<String>,
        /// The resource.
        resource: String,
        /// The request or limit.
        asked: Amount,
        /// The bound that it breaks.
        bound: Bound,
    },
    /// The API server keeps refusing a write that starting it needs, with this message.
    Refused(String),
}

/// A bound of a LimitRange.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    /// The least allowed.
    Minimum(Amount),
    /// The most allowed.
    Maximum(Amount),
}

/// Why a ClusterQueue admits nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Closure {
    /// It is being deleted.
    Terminating,
    /// It requires these admission checks, which do not exist.
    AdmissionChecks(Vec<String>),
    /// It requires this one, which is inactive.
    InactiveCheck(String, Inactivity),
    /// Its MultiKueue check cannot work as it is required.
    Misdispatch(Misdispatch),
    /// It is invalid, and was stored while nothing checked it.
    Invalid(FieldError),
}
