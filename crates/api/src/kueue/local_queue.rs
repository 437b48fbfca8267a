//! LocalQueue.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kueue_resource;
use super::quota::{self, FairSharing, ResourceList, StopPolicy};
use crate::crd::{self, Presentation, Rule};
use crate::quantity::Quantity;
use crate::timing::QueueTiming;
use crate::validation::{Faults, FieldError, Validate};

/// The queue that jobs in a namespace name. It leads to a ClusterQueue.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct LocalQueue {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Where it leads.
    #[serde(default)]
    pub spec: LocalQueueSpec,
    /// What was last observed.
    pub status: Option<LocalQueueStatus>,
}

kueue_resource!(LocalQueue, plural: "localqueues", scope: NamespaceResourceScope, fields: [spec], optional: [status]);

const IMMUTABLE: Rule = Rule("self == oldSelf", "is immutable");

/// The settings of a LocalQueue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LocalQueueSpec {
    /// The ClusterQueue whose quota its workloads use. It cannot change.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(transform = crd::object_name, transform = crd::rule(IMMUTABLE))]
    pub cluster_queue: String,
    /// Hold stops new admissions. HoldAndDrain also evicts what is admitted.
    #[serde(default)]
    pub stop_policy: StopPolicy,
    /// Its weight among the LocalQueues of its ClusterQueue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fair_sharing: Option<FairSharing>,
}

/// The state of a LocalQueue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LocalQueueStatus {
    /// Active says whether it can admit workloads, and if not, why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(transform = crd::conditions)]
    pub conditions: Vec<Condition>,
    /// How many workloads wait for quota.
    #[serde(default)]
    pub pending_workloads: i32,
    /// How many unfinished workloads hold quota.
    #[serde(default)]
    pub reserving_workloads: i32,
    /// How many unfinished workloads are admitted.
    #[serde(default)]
    pub admitted_workloads: i32,
    /// The quota that its workloads hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), transform = crd::by_name)]
    pub flavors_reservation: Vec<LocalQueueFlavorUsage>,
    /// The quota that its admitted workloads hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), transform = crd::by_name)]
    pub flavors_usage: Vec<LocalQueueFlavorUsage>,
    /// Its standing under fair sharing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fair_sharing: Option<LocalQueueFairSharingStatus>,
}

/// The quota held in one flavor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LocalQueueFlavorUsage {
    /// The ResourceFlavor.
    #[schemars(transform = crd::object_name)]
    pub name: String,
    /// The amount of each resource.
    #[schemars(length(max = 64), transform = crd::by_name)]
    pub resources: Vec<LocalQueueResourceUsage>,
}

/// The quota held of one resource.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LocalQueueResourceUsage {
    /// The resource.
    pub name: String,
    /// The amount.
    #[serde(default)]
    pub total: Quantity,
}

/// The standing of a LocalQueue under fair sharing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LocalQueueFairSharingStatus {
    /// Its share, divided by its weight.
    pub weighted_share: i64,
    /// Its past usage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub admission_fair_sharing_status: Option<LocalQueueAdmissionFairSharingStatus>,
}

/// Usage averaged over time, with old samples counting less.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LocalQueueAdmissionFairSharingStatus {
    /// The average of each resource.
    pub consumed_resources: ResourceList,
    /// When the last sample was taken.
    pub last_update: Time,
}

impl LocalQueue {
    pub(super) fn crd() -> CustomResourceDefinition {
        crd::definition::<Self>(Presentation {
            short_names: &["queue", "queues", "lq"],
            columns: vec![
                crd::column("ClusterQueue", "string", ".spec.clusterQueue"),
                crd::column("Pending Workloads", "integer", ".status.pendingWorkloads"),
                crd::column("Admitted Workloads", "integer", ".status.admittedWorkloads"),
            ],
            ..Default::default()
        })
    }
}

impl Validate for LocalQueue {
    fn faults(&self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        if self.spec.cluster_queue.is_empty() {
            faults.add("spec.clusterQueue", "must name a ClusterQueue");
        }
        quota::check_fair_sharing(&mut faults, self.spec.fair_sharing.as_ref());
        super::cap(&self.metadata).err().into_iter().for_each(|fault| faults.push(fault));
        [faults.into_vec(), QueueTiming::of(&self.metadata).faults].concat()
    }
}
