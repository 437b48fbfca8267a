//! The autoscalers' API, of which Muster uses ProvisioningRequest. The autoscaler installs its definition.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta};
use serde::{Deserialize, Serialize};

/// Annotation on a pod: the request whose nodes are for it. An autoscaler buys no others for such a pod.
pub const CONSUMES_REQUEST: &str = "autoscaling.x-k8s.io/consume-provisioning-request";
/// Annotation on a pod: the class of that request.
pub const CONSUMES_CLASS: &str = "autoscaling.x-k8s.io/provisioning-class-name";

/// A request for all the nodes that some pods will need.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct ProvisioningRequest {
    /// Its name and other standard metadata.
    #[serde(default)]
    pub metadata: ObjectMeta,
    /// What is asked.
    #[serde(default)]
    pub spec: ProvisioningRequestSpec,
    /// The autoscaler's answer.
    pub status: Option<ProvisioningRequestStatus>,
}

crate::crd::resource!(
    ProvisioningRequest, group: "autoscaling.x-k8s.io", version: "v1", plural: "provisioningrequests",
    scope: NamespaceResourceScope, fields: [spec], optional: [status],
);

/// What a request asks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ProvisioningRequestSpec {
    /// The way in which nodes are to be provided.
    pub provisioning_class_name: String,
    /// Settings of that class.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, String>,
    /// The pods.
    pub pod_sets: Vec<RequestedPods>,
}

/// Pods that are all alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RequestedPods {
    /// Their PodTemplate.
    pub pod_template_ref: Reference,
    /// How many there are.
    pub count: i32,
}

/// An object in the same namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reference {
    /// Its name.
    pub name: String,
}

/// How far a request is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ProvisioningRequestStatus {
    /// Accepted, Provisioned, Failed, BookingExpired and CapacityRevoked.
    pub conditions: Vec<Condition>,
    /// What the class tells of the nodes.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub provisioning_class_details: BTreeMap<String, String>,
}
