//! MultiKueueConfig and MultiKueueCluster.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kueue_resource;
use crate::crd::{self, Presentation, Rule};

/// The clusters that a MultiKueue admission check may send workloads to.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct MultiKueueConfig {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Its clusters.
    #[serde(default)]
    pub spec: MultiKueueConfigSpec,
}

kueue_resource!(MultiKueueConfig, plural: "multikueueconfigs", scope: ClusterResourceScope, fields: [spec]);

const UNIQUE: Rule = Rule("self.all(a, self.exists_one(b, a == b))", "must not name a cluster twice");

/// A set of worker clusters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MultiKueueConfigSpec {
    /// The names of MultiKueueClusters.
    #[schemars(length(min = 1, max = 20), inner(length(max = 256)), transform = crd::rule(UNIQUE))]
    pub clusters: Vec<String>,
    /// Who sets the quota of the manager's ClusterQueue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quota_management: Option<QuotaManagement>,
}

/// Who sets the quota of a manager's ClusterQueue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum QuotaManagement {
    /// An administrator.
    Manual,
    /// The manager, from the quotas of the workers. Muster does not support it.
    Automated,
}

/// A worker cluster of MultiKueue.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct MultiKueueCluster {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// How it is reached.
    #[serde(default)]
    pub spec: MultiKueueClusterSpec,
    /// Whether it is reached.
    pub status: Option<MultiKueueClusterStatus>,
}

kueue_resource!(
    MultiKueueCluster, plural: "multikueueclusters", scope: ClusterResourceScope, fields: [spec], optional: [status],
);

/// How a worker cluster is reached.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MultiKueueClusterSpec {
    /// Where its address and credentials are.
    pub cluster_source: ClusterSource,
}

/// Where a cluster's address and credentials are. Exactly one field is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("minProperties" = 1, "maxProperties" = 1))]
pub struct ClusterSource {
    /// A kubeconfig.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kube_config: Option<KubeConfig>,
    /// A ClusterProfile. Muster does not support it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_profile_ref: Option<ClusterProfileReference>,
}

/// Where a kubeconfig is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KubeConfig {
    /// The name of a Secret, or a path.
    #[schemars(length(min = 1, max = 256))]
    pub location: String,
    /// Which of the two.
    #[serde(default)]
    pub location_type: LocationType,
}

/// What holds a kubeconfig.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum LocationType {
    /// A Secret in the manager's namespace.
    #[default]
    Secret,
    /// A file of the manager's.
    Path,
}

/// A ClusterProfile in the manager's namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClusterProfileReference {
    /// Its name.
    #[schemars(length(min = 1, max = 256))]
    pub name: String,
}

/// The state of a worker cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MultiKueueClusterStatus {
    /// Active says whether the manager is connected to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(transform = crd::conditions)]
    pub conditions: Vec<Condition>,
}

impl MultiKueueConfig {
    pub(super) fn crd() -> CustomResourceDefinition {
        crd::definition::<Self>(Presentation { short_names: &["mkconf"], ..Default::default() })
    }
}

impl MultiKueueCluster {
    pub(super) fn crd() -> CustomResourceDefinition {
        crd::definition::<Self>(Presentation {
            short_names: &["mkc"],
            columns: vec![
                crd::column("Connected", "string", ".status.conditions[?(@.type=='Active')].status"),
                crd::column("Age", "date", ".metadata.creationTimestamp"),
            ],
            ..Default::default()
        })
    }
}
