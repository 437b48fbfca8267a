//! The status of a Workload.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Toleration;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MAX_POD_SETS, default_pod_set_name};
use crate::crd::{self, Rule};
use crate::kueue::{ResourceList, TopologyAssignment};

const CLUSTER_IS_FIXED: Rule = Rule("self == oldSelf", "is immutable once set");
const EVICTION_KEYS: &[&str] = &["reason", "underlyingCause"];

/// What a workload was given, or why it waits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadStatus {
    /// The stages of its life, among them QuotaReserved, Admitted, Evicted and Finished.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(transform = crd::conditions)]
    pub conditions: Vec<Condition>,
    /// The quota that it holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub admission: Option<Admission>,
    /// Its backoff after an eviction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requeue_state: Option<RequeueState>,
    /// Pods that are no longer needed, and whose quota is free again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_POD_SETS), transform = crd::by_name)]
    pub reclaimable_pods: Vec<ReclaimablePod>,
    /// How far its admission checks are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8), transform = crd::by_name)]
    pub admission_checks: Vec<AdmissionCheckState>,
    /// What it would be charged, while it waits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_POD_SETS), transform = crd::by_name)]
    pub resource_requests: Vec<PodSetRequest>,
    /// How long it was admitted before its last eviction, in all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accumulated_past_execution_time_seconds: Option<i32>,
    /// Counts of what has happened to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduling_stats: Option<SchedulingStats>,
    /// The worker clusters that are being asked to run it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 20), inner(length(max = 256)))]
    pub nominated_cluster_names: Vec<String>,
    /// The worker cluster that runs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 256), transform = crd::rule(CLUSTER_IS_FIXED))]
    pub cluster_name: Option<String>,
    /// Its nodes that have failed and are not replaced yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8), transform = crd::by_name)]
    pub unhealthy_nodes: Vec<UnhealthyNode>,
    /// The positions of its preemption gates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8), transform = crd::by_name)]
    pub preemption_gates: Vec<PreemptionGateState>,
}

/// The quota that a workload holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Admission {
    /// The ClusterQueue that it is held in.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(transform = crd::object_name)]
    pub cluster_queue: String,
    /// What each pod set was given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_POD_SETS), transform = crd::by_name)]
    pub pod_set_assignments: Vec<PodSetAssignment>,
}

/// What one pod set was given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodSetAssignment {
    /// The pod set.
    #[serde(default = "default_pod_set_name")]
    #[schemars(transform = crd::dns_label)]
    pub name: String,
    /// The ResourceFlavor of each resource.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub flavors: BTreeMap<String, String>,
    /// What all its pods are charged together.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub resource_usage: ResourceList,
    /// How many pods were admitted. All if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub count: Option<i32>,
    /// Where its pods go.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topology_assignment: Option<TopologyAssignment>,
    /// Set if its pods are placed only after its admission checks have passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delayed_topology_request: Option<DelayedTopologyRequestState>,
}

/// How far a delayed placement is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DelayedTopologyRequestState {
    /// It is still to come.
    Pending,
    /// It is done.
    Ready,
}

/// The backoff of an evicted workload.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RequeueState {
    /// How often it has been requeued.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub count: Option<i32>,
    /// When it returns to its queue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requeue_at: Option<Time>,
}

/// The pods of one pod set that are no longer needed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReclaimablePod {
    /// The pod set.
    #[schemars(transform = crd::dns_label)]
    pub name: String,
    /// How many they are.
    #[schemars(range(min = 0))]
    pub count: i32,
}

/// How far one admission check is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionCheckState {
    /// The AdmissionCheck.
    #[schemars(length(min = 1, max = 316))]
    pub name: String,
    /// Its verdict so far.
    pub state: CheckState,
    /// When the verdict last changed.
    pub last_transition_time: Time,
    /// An explanation for people.
    #[schemars(length(max = 32768))]
    pub message: String,
    /// How long to wait after the verdict Retry.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub requeue_after_seconds: Option<i32>,
    /// How often the check has been retried.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub retry_count: Option<i32>,
    /// What to add to the pods when the job starts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_POD_SETS))]
    pub pod_set_updates: Vec<PodSetUpdate>,
}

/// The verdict of an admission check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum CheckState {
    /// There is none yet.
    #[default]
    Pending,
    /// The workload may start.
    Ready,
    /// The workload must give up its quota and queue again.
    Retry,
    /// The workload will never pass.
    Rejected,
}

/// What an admission check adds to the pods of one pod set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodSetUpdate {
    /// The pod set.
    #[schemars(transform = crd::dns_label)]
    pub name: String,
    /// Labels to add.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Annotations to add.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    /// Entries to add to the node selector.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<String, String>,
    /// Tolerations to add.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8))]
    pub tolerations: Vec<Toleration>,
}

/// What one pod set would be charged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodSetRequest {
    /// The pod set.
    #[schemars(transform = crd::dns_label)]
    pub name: String,
    /// The amounts, for all its pods together.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub resources: ResourceList,
}

/// Counts of what has happened to a workload.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SchedulingStats {
    /// Its evictions, by reason and cause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), transform = crd::keyed_by(EVICTION_KEYS))]
    pub evictions: Vec<WorkloadSchedulingStatsEviction>,
}

/// Evictions with the same reason and cause.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadSchedulingStatsEviction {
    /// The reason of the Evicted condition.
    #[schemars(length(max = 316))]
    pub reason: String,
    /// What led to it. May be empty.
    #[schemars(length(max = 316))]
    pub underlying_cause: String,
    /// How many there were.
    #[schemars(range(min = 0))]
    pub count: i32,
}

/// A node that has failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UnhealthyNode {
    /// The name of the node.
    #[schemars(length(max = 63))]
    pub name: String,
}

/// The position of one preemption gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PreemptionGateState {
    /// The name of the gate.
    #[schemars(length(min = 1, max = 63))]
    pub name: String,
    /// Whether it is open.
    pub position: PreemptionGatePosition,
    /// When it last moved.
    pub last_transition_time: Time,
}

/// Whether a preemption gate is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PreemptionGatePosition {
    /// The workload may not evict others.
    Closed,
    /// This gate does not object.
    Open,
}
