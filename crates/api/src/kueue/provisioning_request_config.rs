//! ProvisioningRequestConfig.

use std::collections::BTreeMap;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kueue_resource;
use crate::crd::{self, Presentation, QUALIFIED_NAME_PATTERN};
use crate::validation::{Faults, FieldError, Validate, syntax};

/// The longest value that a ProvisioningRequest takes for a parameter.
pub const MAX_PARAMETER_LENGTH: usize = 255;
const NODE_SELECTOR_KEYS: &[&str] = &["key"];

/// How an admission check asks an autoscaler for the nodes of a workload.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct ProvisioningRequestConfig {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// What is asked, and how often.
    #[serde(default)]
    pub spec: ProvisioningRequestConfigSpec,
}

kueue_resource!(
    ProvisioningRequestConfig, plural: "provisioningrequestconfigs", scope: ClusterResourceScope, fields: [spec],
);

/// The settings of the ProvisioningRequests of one check.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProvisioningRequestConfigSpec {
    /// The autoscaler's way of providing nodes.
    #[schemars(transform = crd::object_name)]
    pub provisioning_class_name: String,
    /// Settings of that class.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 100))]
    #[schemars(extend("additionalProperties" = {"type": "string", "maxLength": MAX_PARAMETER_LENGTH}))]
    pub parameters: BTreeMap<String, String>,
    /// Nodes are asked for only for the pod sets that use one of these. For all if empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100), extend("x-kubernetes-list-type" = "set"))]
    pub managed_resources: Vec<String>,
    /// What follows a request that has failed.
    #[serde(default)]
    pub retry_strategy: ProvisioningRequestRetryStrategy,
    /// What the pods are given once their nodes exist.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_set_updates: Option<ProvisioningRequestPodSetUpdates>,
    /// Which pod sets are asked for as one. None if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_set_merge_policy: Option<PodSetMergePolicy>,
}

/// How a request that has failed is made again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ProvisioningRequestRetryStrategy {
    /// How many retries there are before the workload is deactivated.
    pub backoff_limit_count: i32,
    /// The wait before the first. It doubles with each.
    pub backoff_base_seconds: i32,
    /// The longest wait.
    pub backoff_max_seconds: i32,
}

impl Default for ProvisioningRequestRetryStrategy {
    fn default() -> Self {
        Self { backoff_limit_count: 3, backoff_base_seconds: 60, backoff_max_seconds: 1800 }
    }
}

/// What is added to the pods whose nodes have been provided.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProvisioningRequestPodSetUpdates {
    /// Entries of their node selector.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8), transform = crd::keyed_by(NODE_SELECTOR_KEYS))]
    pub node_selector: Vec<ProvisioningRequestNodeSelector>,
}

/// A node label whose value the autoscaler reports.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProvisioningRequestNodeSelector {
    /// The label.
    #[schemars(length(min = 1, max = 317), pattern(QUALIFIED_NAME_PATTERN))]
    pub key: String,
    /// The entry of the request's provisioningClassDetails that has the value.
    #[schemars(length(min = 1, max = 32768))]
    pub value_from_provisioning_class_detail: String,
}

/// Which pod sets count as alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PodSetMergePolicy {
    /// Those with equal templates.
    IdenticalPodTemplates,
    /// Those with equal resources, node selectors, tolerations, affinity and claims.
    IdenticalWorkloadSchedulingRequirements,
}

/// The parameters that the annotations of a job or Workload add.
pub fn provisioning_parameters(metadata: &ObjectMeta) -> impl Iterator<Item = (&str, &str)> {
    let annotations = metadata.annotations.iter().flatten();
    annotations.filter_map(|(key, value)| Some((key.strip_prefix(super::keys::PROVISIONING_PARAMETER)?, &**value)))
}

impl ProvisioningRequestConfig {
    pub(super) fn crd() -> CustomResourceDefinition {
        crd::definition::<Self>(Presentation {
            short_names: &["prc"],
            columns: vec![crd::column("Class", "string", ".spec.provisioningClassName")],
            ..Default::default()
        })
    }
}

impl Validate for ProvisioningRequestConfig {
    fn faults(&self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        faults.check("spec.provisioningClassName", syntax::object_name(&self.spec.provisioning_class_name));
        let retry = &self.spec.retry_strategy;
        let numbers = [
            ("backoffLimitCount", retry.backoff_limit_count),
            ("backoffBaseSeconds", retry.backoff_base_seconds),
            ("backoffMaxSeconds", retry.backoff_max_seconds),
        ];
        for (field, number) in numbers.into_iter().filter(|(_, number)| *number < 0) {
            faults.add(format_args!("spec.retryStrategy.{field}"), format_args!("must be 0 or more, not {number}"));
        }
        faults.into_vec()
    }
}
