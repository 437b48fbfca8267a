//! Volcano's API: the groups `scheduling.volcano.sh` and `topology.volcano.sh`.
//!
//! Types and fields keep Volcano's names. Their doc comments become the descriptions in the CRDs. A cluster may keep
//! Volcano's own CRDs, so nothing here counts on a rule of these.

mod hyper_node;
pub mod keys;
mod pod_group;
mod queue;

use std::collections::BTreeMap;

pub use hyper_node::*;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
pub use pod_group::*;
pub use queue::*;

use crate::quantity::Quantity;

/// Quantities by resource name.
pub type ResourceList = BTreeMap<String, Quantity>;

/// The definitions of all the kinds in this module.
pub fn crds() -> Vec<CustomResourceDefinition> {
    vec![Queue::crd(), PodGroup::crd(), HyperNode::crd()]
}
