//! Queue.

use std::collections::BTreeMap;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ResourceList;
use crate::crd::{self, Presentation, column};
use crate::validation::{Faults, FieldError, Validate};

/// A share of the cluster, in which PodGroups wait.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct Queue {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Its limits and its claims.
    #[serde(default)]
    pub spec: QueueSpec,
    /// What was last observed.
    pub status: Option<QueueStatus>,
}

crd::resource!(
    Queue, group: "scheduling.volcano.sh", version: "v1beta1", plural: "queues", scope: ClusterResourceScope,
    fields: [spec], optional: [status]
);

/// The settings of a Queue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueueSpec {
    /// Its part of the cluster beside other Queues, under the proportion plugin.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 65535), extend("default" = 1))]
    pub weight: Option<i32>,
    /// The most that it may use. A resource that is not listed has no limit.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub capability: ResourceList,
    /// What it may take back from other Queues, under the capacity plugin.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub deserved: ResourceList,
    /// What other Queues never get.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guarantee: Option<Guarantee>,
    /// Whether other Queues may evict its pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("default" = true))]
    pub reclaimable: Option<bool>,
    /// A higher Queue is served first, and reclaimed from last.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub priority: Option<i32>,
    /// The Queue above it. By default root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// The node groups that it uses, under the nodegroup plugin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub affinity: Option<Affinity>,
    /// Whether a group may pass one that cannot start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dequeue_strategy: Option<DequeueStrategy>,
    /// Not supported.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extend_clusters: Vec<ExtendedCluster>,
    /// Not supported.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub type_: Option<String>,
}

/// What is withheld from other Queues.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Guarantee {
    /// The amounts.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub resource: ResourceList,
}

/// The node groups of a Queue. It uses no group that is not listed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Affinity {
    /// Those that it uses: the required ones first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_group_affinity: Option<NodeGroups>,
    /// Those that it avoids: the preferred ones only while others have room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_group_anti_affinity: Option<NodeGroups>,
}

/// Values of the node label `volcano.sh/nodegroup-name`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeGroups {
    /// The firm ones.
    #[serde(default, rename = "requiredDuringSchedulingIgnoredDuringExecution", skip_serializing_if = "Vec::is_empty")]
    pub required: Vec<String>,
    /// The others.
    #[serde(
        default,
        rename = "preferredDuringSchedulingIgnoredDuringExecution",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub preferred: Vec<String>,
}

/// What happens behind a group that cannot start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DequeueStrategy {
    /// Later groups may pass it.
    #[default]
    Traverse,
    /// Nothing passes it.
    Fifo,
}

/// Another cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExtendedCluster {
    /// Its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its weight.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weight: Option<i32>,
    /// What it offers.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub capacity: ResourceList,
}

/// The state of a Queue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueueStatus {
    /// Open, Closing, Closed or Unknown. Set it to Closed to stop the Queue, and to Open to start it again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// What its pods use, with those of the Queues below it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub allocated: ResourceList,
    /// How many of its groups are Pending.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending: Option<i32>,
    /// How many are Inqueue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inqueue: Option<i32>,
    /// How many are Running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<i32>,
    /// How many are Unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unknown: Option<i32>,
    /// How many are Completed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completed: Option<i32>,
    /// Not used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reservation: Option<Reservation>,
}

/// Nodes that are set aside.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reservation {
    /// Their names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<String>,
    /// Their resources.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub resource: ResourceList,
}

impl QueueSpec {
    /// What is guaranteed.
    pub fn guaranteed(&self) -> &ResourceList {
        static NOTHING: ResourceList = ResourceList::new();
        self.guarantee.as_ref().map_or(&NOTHING, |guarantee| &guarantee.resource)
    }

    /// The capability, without the processor time or memory of zero that stands for no limit.
    pub fn limits(&self) -> ResourceList {
        let mut limits = self.capability.clone();
        limits.retain(|name, limit| limit.nanos() != 0 || !matches!(&**name, "cpu" | "memory"));
        limits
    }
}

impl Queue {
    pub(super) fn crd() -> CustomResourceDefinition {
        let columns = vec![
            column("PARENT", "string", ".spec.parent"),
            column("STATE", "string", ".status.state"),
            column("AGE", "date", ".metadata.creationTimestamp"),
        ];
        crd::definition::<Self>(Presentation { short_names: &["q", "queue-v1beta1"], columns, ..Default::default() })
    }
}

impl Validate for Queue {
    fn faults(&self) -> Vec<FieldError> {
        let (mut faults, limits) = (Faults::default(), self.spec.limits());
        let rising = [
            ("guarantee.resource", self.spec.guaranteed()),
            ("deserved", &self.spec.deserved),
            ("capability", &limits),
        ];
        for (index, (field, amounts)) in rising.iter().enumerate() {
            for (resource, amount) in *amounts {
                let mut bounds = rising[index + 1..].iter().filter_map(|(name, all)| Some((name, all.get(resource)?)));
                let path = format_args!("spec.{field}[{resource}]");
                if amount.is_negative() {
                    faults.add(path, "must not be negative");
                } else if let Some((name, bound)) = bounds.find(|(_, bound)| amount.nanos() > bound.nanos()) {
                    faults.add(path, format_args!("{amount} exceeds the {name} of {bound}"));
                }
            }
        }
        if self.spec.weight.is_some_and(|weight| weight < 1) {
            faults.add("spec.weight", "must be at least 1");
        }
        faults.into_vec()
    }
}
