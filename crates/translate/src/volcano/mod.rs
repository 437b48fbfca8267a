//! Volcano's objects in the engine's terms.
//!
//! Its Queues are one quota tree with one flavor, whose topology is made of the HyperNodes.

pub mod cron;
pub mod discovery;
pub mod fabric;
pub mod flow;
pub mod group;
pub mod job;
pub mod member;
mod node_groups;
pub mod queues;
pub mod status;
pub(crate) mod taste;
#[cfg(test)]
mod tests;

use muster_api::volcano::ResourceList;
use muster_engine::{FlavorSpec, Name, NodeSupply, Resources};

use crate::amounts::amount;
pub use crate::group::sum;

/// The name of the flavor, and of its topology. No object can have it.
pub const FLAVOR: &str = "Queue/nodes";

/// The flavor.
pub fn flavor(supply: NodeSupply) -> FlavorSpec {
    FlavorSpec { supply, topology: Some(FLAVOR.into()), ..FlavorSpec::default() }
}

/// What the engine calls a Queue. No ClusterQueue or Cohort can have that name.
pub fn account(queue: &str) -> Name {
    format!("Queue/{queue}").into()
}

pub(crate) fn resources(list: &ResourceList) -> Resources {
    list.iter().map(|(name, quantity)| (name, amount(name, quantity))).collect()
}
