//! PodGroup.

use std::collections::BTreeMap;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ResourceList, keys};
use crate::crd::{self, Presentation, column, wide_column};

/// Pods that start together. A pod joins by the annotation `scheduling.k8s.io/group-name`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct PodGroup {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Its minimum, its queue and its topology.
    #[serde(default)]
    pub spec: PodGroupSpec,
    /// What was last observed.
    pub status: Option<PodGroupStatus>,
}

crd::resource!(
    PodGroup, group: "scheduling.volcano.sh", version: "v1beta1", plural: "podgroups", scope: NamespaceResourceScope,
    fields: [spec], optional: [status]
);

/// The settings of a PodGroup.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodGroupSpec {
    /// How many pods must have a node before any is bound.
    #[serde(default)]
    #[schemars(range(min = 0))]
    pub min_member: i32,
    /// The same for each role. It counts only if minMember is at least the sum.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub min_task_member: BTreeMap<String, i32>,
    /// The quota that the group needs in order to start, whether or not its pods exist yet.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub min_resources: ResourceList,
    /// Its Queue.
    #[serde(default = "default_queue")]
    pub queue: String,
    /// The PriorityClass that orders it. Without one, its highest pod does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority_class_name: Option<String>,
    /// How close together its pods are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network_topology: Option<NetworkTopology>,
    /// How its pods are split into smaller gangs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sub_group_policy: Vec<SubGroupPolicy>,
}

fn default_queue() -> String {
    keys::DEFAULT_QUEUE.to_owned()
}

/// A bound on the HyperNodes that some pods span.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NetworkTopology {
    /// Whether the bound must hold.
    #[serde(default)]
    pub mode: TopologyMode,
    /// The pods are inside one HyperNode of at most this tier.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub highest_tier_allowed: Option<i32>,
    /// The same, by a HyperNode's tierName.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub highest_tier_name: Option<String>,
}

/// Whether a bound must hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TopologyMode {
    /// The pods wait until it can.
    #[default]
    Hard,
    /// They are as close as there is room for.
    Soft,
}

/// Splits some pods into sub-groups, each of which starts whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SubGroupPolicy {
    /// Its name.
    #[serde(default)]
    pub name: String,
    /// The pods that it splits. Without it, all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_selector: Option<LabelSelector>,
    /// Pods with the same values of these labels are one sub-group.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub match_label_keys: Vec<String>,
    /// How many pods a sub-group needs. By default 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub sub_group_size: Option<i32>,
    /// How many sub-groups the group needs. By default none.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub min_sub_groups: Option<i32>,
    /// How close together the pods of a sub-group are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network_topology: Option<NetworkTopology>,
}

/// The state of a PodGroup.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodGroupStatus {
    /// Pending, Inqueue, Running, Unknown or Completed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,
    /// Whether it is scheduled, and if not, why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<PodGroupCondition>,
    /// How many of its pods run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<i32>,
    /// How many have succeeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub succeeded: Option<i32>,
    /// How many have failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed: Option<i32>,
}

/// One aspect of a PodGroup's state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodGroupCondition {
    /// Scheduled or Unschedulable.
    #[serde(default, rename = "type")]
    pub type_: String,
    /// True or False.
    #[serde(default)]
    pub status: String,
    /// Differs from one transition to the next.
    #[serde(default, rename = "transitionID")]
    pub transition_id: String,
    /// When it came about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_transition_time: Option<Time>,
    /// The cause, for programs.
    #[serde(default)]
    pub reason: String,
    /// The cause, for people.
    #[serde(default)]
    pub message: String,
}

/// How far a PodGroup has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Its Queue has not let it in.
    #[default]
    Pending,
    /// It has, so its pods may be created.
    Inqueue,
    /// Its minimum is on nodes, or has finished.
    Running,
    /// Some of its pods run, and too few.
    Unknown,
    /// Its minimum has finished, and nothing else runs.
    Completed,
}

impl Phase {
    /// Each of them.
    pub const ALL: [Self; 5] = [Self::Pending, Self::Inqueue, Self::Running, Self::Unknown, Self::Completed];

    /// As a status spells it.
    pub fn name(self) -> String {
        format!("{self:?}")
    }
}

impl PodGroup {
    /// The phase in its status.
    pub fn phase(&self) -> Phase {
        let name = self.status.as_ref().and_then(|status| status.phase.as_ref());
        Phase::ALL.into_iter().find(|phase| name == Some(&phase.name())).unwrap_or_default()
    }

    pub(super) fn crd() -> CustomResourceDefinition {
        let columns = vec![
            column("STATUS", "string", ".status.phase"),
            column("minMember", "integer", ".spec.minMember"),
            column("RUNNINGS", "integer", ".status.running"),
            column("AGE", "date", ".metadata.creationTimestamp"),
            wide_column("QUEUE", "string", ".spec.queue"),
        ];
        let shown = Presentation { short_names: &["pg", "podgroup-v1beta1"], columns, ..Default::default() };
        let mut definition = crd::definition::<Self>(shown);
        // Creators preset the status, and clients write it with the object.
        definition.spec.versions.iter_mut().for_each(|version| version.subresources = None);
        definition
    }
}
