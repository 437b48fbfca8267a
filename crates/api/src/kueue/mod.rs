//! Kueue's API: the group `kueue.x-k8s.io` at version `v1beta2`. [`v1beta1`] converts from and to the one before.
//!
//! Types and fields keep Kueue's names. Their doc comments become the descriptions in the CRDs.

mod admission_check;
mod admission_gates;
mod allowance;
mod cluster_queue;
mod cohort;
mod job;
pub mod keys;
mod local_queue;
mod multi_kueue;
mod provisioning_request_config;
mod quota;
mod resource_flavor;
#[cfg(test)]
mod tests;
mod topology;
mod topology_assignment;
mod topology_request;
pub mod v1beta1;
mod workload;
mod workload_priority_class;

pub use admission_check::*;
pub use admission_gates::admission_gates;
pub use allowance::*;
pub use cluster_queue::*;
pub use cohort::*;
pub use job::*;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
pub use local_queue::*;
pub use multi_kueue::*;
pub use provisioning_request_config::*;
pub use quota::*;
pub use resource_flavor::*;
pub use topology::*;
pub use topology_assignment::*;
pub use topology_request::*;
pub use workload::*;
pub use workload_priority_class::*;

/// Makes a struct a kind of this group.
macro_rules! kueue_resource {
    ($kind:ident, $($rest:tt)*) => {
        crate::crd::resource!($kind, group: "kueue.x-k8s.io", version: "v1beta2", $($rest)*);
    };
}
use kueue_resource;

/// The definitions of all the kinds in this module, in both versions.
pub fn crds() -> Vec<CustomResourceDefinition> {
    let current = [
        ResourceFlavor::crd(),
        ClusterQueue::crd(),
        LocalQueue::crd(),
        Cohort::crd(),
        Topology::crd(),
        WorkloadPriorityClass::crd(),
        Workload::crd(),
        AdmissionCheck::crd(),
        ProvisioningRequestConfig::crd(),
        MultiKueueConfig::crd(),
        MultiKueueCluster::crd(),
    ];
    current.map(v1beta1::add_to).into()
}
