//! The types of the fields that differ. They give `v1beta1` its schema, and judge what no server has checked.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Taint;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Fields, Version};
use crate::crd;
use crate::kueue::*;
use crate::validation::FieldError;

/// Whether fields have the types that they have in a version.
pub fn check(version: Version, fields: &Fields) -> Result<(), FieldError> {
    fn read<T: DeserializeOwned>(fields: &Fields) -> Result<(), FieldError> {
        let outcome = serde_path_to_error::deserialize::<_, T>(fields);
        outcome.map(drop).map_err(|error| FieldError::new(error.path(), error.inner()))
    }
    match version {
        Version::V1Beta1 => read::<Old>(fields),
        Version::V1Beta2 => read::<New>(fields),
    }
}

/// Those of `v1beta1`, of whatever kind and mapping.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Old {
    retry_delay_minutes: Option<i64>,
    #[schemars(transform = crd::object_name)]
    cohort: Option<String>,
    #[schemars(length(max = 64), inner(length(min = 1, max = 316)))]
    admission_checks: Option<Vec<String>>,
    admission_checks_strategy: Option<Strategy>,
    #[schemars(extend("default" = "MayStopSearch"))]
    when_can_borrow: Option<WhenCanBorrow>,
    #[schemars(extend("default" = "TryNextFlavor"))]
    when_can_preempt: Option<WhenCanPreempt>,
    pending_workloads_status: Option<PendingWorkloads>,
    admission_fair_sharing_status: Option<LocalQueueAdmissionFairSharingStatus>,
    #[schemars(length(max = 64), transform = crd::by_name)]
    flavor_usage: Option<Vec<LocalQueueFlavorUsage>>,
    #[schemars(length(max = 64), transform = crd::by_name)]
    flavors: Option<Vec<Flavor>>,
    kube_config: Option<OldKubeConfig>,
    cluster_profile_ref: Option<ClusterProfileReference>,
    #[schemars(transform = crd::object_name)]
    priority_class_name: Option<String>,
    priority_class_source: Option<ClassSource>,
    accumulated_past_exexcution_time_seconds: Option<i32>,
    domains: Option<Vec<Domain>>,
}

/// Those of `v1beta2`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct New {
    cohort_name: Option<String>,
    concurrent_admission_policy: Option<ConcurrentAdmissionPolicy>,
    admission_checks_strategy: Option<Strategy>,
    cluster_source: Option<ClusterSource>,
    quota_management: Option<QuotaManagement>,
    priority_class_ref: Option<PriorityClassRef>,
    preemption_gates: Option<Vec<Gate>>,
    podset_slice_required_topology_constraints: Option<Vec<PodsetSliceRequiredTopologyConstraint>>,
    slices: Option<Vec<TopologyAssignmentSlice>>,
}

/// The spec's gates and their states in the status have one name.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Gate {
    name: String,
    position: Option<PreemptionGatePosition>,
    last_transition_time: Option<Time>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Strategy {
    #[schemars(length(max = 64), transform = crd::by_name)]
    admission_checks: Option<Vec<AdmissionCheckStrategyRule>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum WhenCanBorrow {
    MayStopSearch,
    TryNextFlavor,
    Borrow,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum WhenCanPreempt {
    MayStopSearch,
    TryNextFlavor,
    Preempt,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum ClassSource {
    #[serde(rename = "kueue.x-k8s.io/workloadpriorityclass")]
    Workload,
    #[serde(rename = "scheduling.k8s.io/priorityclass")]
    Pod,
    #[serde(rename = "")]
    None,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PendingWorkloads {
    cluster_queue_pending_workload: Option<Vec<PendingWorkload>>,
    last_change_time: Time,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct PendingWorkload {
    name: String,
    namespace: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Flavor {
    #[schemars(transform = crd::object_name)]
    name: String,
    #[schemars(length(max = 64))]
    resources: Option<Vec<String>>,
    #[schemars(transform = crd::atomic)]
    node_labels: Option<BTreeMap<String, String>>,
    #[schemars(length(max = 8))]
    node_taints: Option<Vec<Taint>>,
    topology: Option<FlavorTopology>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct FlavorTopology {
    #[schemars(transform = crd::object_name)]
    name: String,
    #[schemars(length(min = 1, max = 16))]
    levels: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OldKubeConfig {
    #[schemars(length(max = 256))]
    location: String,
    #[serde(default)]
    location_type: LocationType,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Domain {
    #[schemars(length(min = 1, max = 16), inner(length(max = 63)))]
    pub values: Vec<String>,
    #[schemars(range(min = 1))]
    pub count: i32,
}
