//! Workload.

mod status;
mod validate;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};
pub use status::*;

use super::{PodSetTopologyRequest, kueue_resource};
use crate::crd::{self, Presentation, Rule};

/// The name of a pod set that is given none.
pub const DEFAULT_POD_SET_NAME: &str = "main";

/// The most pod sets that a Workload may have.
pub const MAX_POD_SETS: usize = 18;
const QUOTA_RESERVED: &str = "QuotaReserved";

/// A job as the queues see it: sets of pods that are admitted together.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[schemars(transform = crd::rules(update_rules()))]
pub struct Workload {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// What it asks for.
    #[serde(default)]
    pub spec: WorkloadSpec,
    /// What it was given, or why it waits.
    pub status: Option<WorkloadStatus>,
}

kueue_resource!(Workload, plural: "workloads", scope: NamespaceResourceScope, fields: [spec], optional: [status]);

/// The API server runs these on every write of a Workload. All other rules are left to the webhook.
fn update_rules() -> [Rule<String>; 3] {
    let [is_own_class, was_own_class] = ["self", "oldSelf"].map(|object| {
        format!("has({object}.spec.priorityClassRef) && {object}.spec.priorityClassRef.kind == 'WorkloadPriorityClass'")
    });
    [
        Rule(frozen_while(QUOTA_RESERVED, "queueName"), "spec.queueName is immutable while quota is reserved"),
        Rule(
            format!("{} || {is_own_class} && {was_own_class}", frozen_while(QUOTA_RESERVED, "priorityClassRef")),
            "while quota is reserved, spec.priorityClassRef may only change from one WorkloadPriorityClass to another",
        ),
        Rule(
            frozen_while("Admitted", "maximumExecutionTimeSeconds"),
            "spec.maximumExecutionTimeSeconds is immutable while the workload is admitted",
        ),
    ]
}

/// CEL that starts with the comparison, which nearly always settles it. An update of the spec leaves the status alone,
/// so the old status will do.
pub(super) fn frozen_while(condition: &str, field: &str) -> String {
    let (new, old) = (format!("self.spec.{field}"), format!("oldSelf.spec.{field}"));
    format!(
        "!has(oldSelf.spec) || (has({old}) ? has({new}) && {new} == {old} : !has({new})) \
         || !has(oldSelf.status) || !has(oldSelf.status.conditions) \
         || !oldSelf.status.conditions.exists(c, c.type == '{condition}' && c.status == 'True')"
    )
}

/// What a workload asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[serde(default)]
pub struct WorkloadSpec {
    /// Its pods. They cannot change while it holds quota.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = MAX_POD_SETS), transform = crd::by_name)]
    pub pod_sets: Vec<PodSet>,
    /// Its LocalQueue. That cannot change while it holds quota.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = crd::object_name)]
    pub queue_name: Option<String>,
    /// The class that its priority comes from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority_class_ref: Option<PriorityClassRef>,
    /// Its priority. Higher goes first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
    /// False evicts it and keeps it out of its queue.
    pub active: bool,
    /// How long it may be admitted in all before it is deactivated.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub maximum_execution_time_seconds: Option<i32>,
    /// Gates that must all be open before it may evict others.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8), transform = crd::by_name)]
    pub preemption_gates: Vec<PreemptionGate>,
}

impl Default for WorkloadSpec {
    fn default() -> Self {
        Self {
            pod_sets: Vec::new(),
            queue_name: None,
            priority_class_ref: None,
            priority: None,
            active: true,
            maximum_execution_time_seconds: None,
            preemption_gates: Vec::new(),
        }
    }
}

/// Pods that are all alike.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodSet {
    /// Its name within the workload.
    #[serde(default = "default_pod_set_name")]
    #[schemars(transform = crd::dns_label)]
    pub name: String,
    /// The template of its pods.
    #[schemars(schema_with = "crd::opaque_object")]
    pub template: PodTemplateSpec,
    /// How many pods there are.
    #[serde(default = "default_count")]
    #[schemars(range(min = 0))]
    pub count: i32,
    /// The fewest pods that it accepts when not all fit. Only one pod set of a workload may have this.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub min_count: Option<i32>,
    /// How close together its pods must be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topology_request: Option<PodSetTopologyRequest>,
}

fn default_pod_set_name() -> String {
    DEFAULT_POD_SET_NAME.to_owned()
}

fn default_count() -> i32 {
    1
}

impl Default for PodSet {
    fn default() -> Self {
        Self {
            name: default_pod_set_name(),
            template: PodTemplateSpec::default(),
            count: default_count(),
            min_count: None,
            topology_request: None,
        }
    }
}

/// A WorkloadPriorityClass or a PriorityClass.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PriorityClassRef {
    /// The API group of its kind.
    pub group: PriorityClassGroup,
    /// Its kind.
    pub kind: PriorityClassKind,
    /// Its name.
    #[schemars(length(min = 1), transform = crd::object_name)]
    pub name: String,
}

impl PriorityClassRef {
    /// Refers to a class, in the group that its kind belongs to.
    pub fn new(kind: PriorityClassKind, name: impl Into<String>) -> Self {
        Self { group: kind.group(), kind, name: name.into() }
    }
}

/// The API group of a priority class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PriorityClassGroup {
    /// That of WorkloadPriorityClass.
    #[serde(rename = "kueue.x-k8s.io")]
    Kueue,
    /// That of PriorityClass.
    #[serde(rename = "scheduling.k8s.io")]
    Scheduling,
}

/// The kind of a priority class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PriorityClassKind {
    /// A class for workloads alone.
    WorkloadPriorityClass,
    /// The class of its pods.
    PriorityClass,
}

impl PriorityClassKind {
    fn group(self) -> PriorityClassGroup {
        match self {
            Self::WorkloadPriorityClass => PriorityClassGroup::Kueue,
            Self::PriorityClass => PriorityClassGroup::Scheduling,
        }
    }
}

/// Keeps a workload from evicting others until a controller opens it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PreemptionGate {
    /// The name of the gate.
    #[schemars(length(min = 1, max = 63))]
    pub name: String,
}

impl Workload {
    /// Whether the condition of this type has the status `True`.
    pub fn is_true(&self, condition_type: &str) -> bool {
        let mut conditions = self.status.iter().flat_map(|status| &status.conditions);
        conditions.any(|condition| condition.type_ == condition_type && condition.status == "True")
    }

    /// The quota that is reserved for it.
    pub fn admission(&self) -> Option<&Admission> {
        self.status.as_ref()?.admission.as_ref()
    }

    /// What that gives each pod set.
    pub fn assignments(&self) -> &[PodSetAssignment] {
        self.admission().map_or(&[], |admission| &admission.pod_set_assignments)
    }

    pub(super) fn crd() -> CustomResourceDefinition {
        crd::definition::<Self>(Presentation {
            short_names: &["kwl", "kueueworkload", "kueueworkloads"],
            columns: vec![
                crd::column("Queue", "string", ".spec.queueName"),
                crd::column("Reserved in", "string", ".status.admission.clusterQueue"),
                crd::column("Admitted", "string", ".status.conditions[?(@.type=='Admitted')].status"),
                crd::column("Finished", "string", ".status.conditions[?(@.type=='Finished')].status"),
                crd::column("Age", "date", ".metadata.creationTimestamp"),
            ],
            selectable_fields: &[".status.admission.clusterQueue"],
        })
    }
}

/// The name that Kueue gives the Workload of a job, so that either scheduler finds the other's.
pub fn workload_name(kind: &str, group: &str, name: &str, uid: &str) -> String {
    let digest = Sha1::digest([kind, group, name, uid].join("\n"));
    let first_five_hex_digits = u32::from_be_bytes([0, digest[0], digest[1], digest[2]]) >> 4;
    let stem = format!("{}-{name}", kind.to_lowercase());
    format!("{stem:.247}-{first_five_hex_digits:05x}")
}
