//! Kubernetes' own gang API: Workload, PodGroup and CompositePodGroup of `scheduling.k8s.io`.
//!
//! The types have the shape of `v1beta1`, and are the kinds of `scheduling.muster.dev`. Every other version is
//! [converted](convert) to that shape before it is read. Doc comments become the descriptions in the CRDs.

mod convert;
mod edition;
mod group;
mod job;
pub mod link;
mod object;
mod settings;
#[cfg(test)]
mod tests;
mod workload;

pub use convert::convert;
pub use edition::*;
pub use group::*;
pub use job::{group_of_job, topology_keys};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
pub use object::GangObject;
pub use settings::*;
pub use workload::*;

/// The definitions of all the kinds in this module, in Muster's own group.
pub fn crds() -> Vec<CustomResourceDefinition> {
    vec![Workload::crd(), PodGroup::crd(), CompositePodGroup::crd()]
}
