//! Volcano's objects in the engine's terms.
//!
//! Its Queues are one quota tree with one flavor, whose topology is made of the HyperNodes. A PodGroup is several
//! gangs, since Volcano charges and evicts pod by pod: one for its minimum, and one for each sub-group or pod beyond it.

pub mod cron;
pub mod discovery;
pub mod fabric;
pub mod flow;
pub mod gang;
pub mod group;
pub mod job;
pub mod lineup;
pub mod member;
mod node_groups;
pub mod queues;
pub mod status;
pub(crate) mod taste;
#[cfg(test)]
mod tests;

use muster_api::volcano::ResourceList;
use muster_engine::{FlavorSpec, Name, Resources};

use crate::amounts::amount;

/// The name of the flavor, and of its topology. No object can have it.
pub const FLAVOR: &str = "Queue/nodes";

/// The flavor.
pub fn flavor() -> FlavorSpec {
    FlavorSpec { topology: Some(FLAVOR.into()), ..FlavorSpec::default() }
}

/// What the engine calls a Queue. No ClusterQueue or Cohort can have that name.
pub fn account(queue: &str) -> Name {
    format!("Queue/{queue}").into()
}

/// The sum of some amounts.
pub fn sum<'a>(all: impl IntoIterator<Item = &'a Resources>) -> Resources {
    let mut sums = std::collections::BTreeMap::<&Name, i64>::new();
    for (name, amount) in all.into_iter().flat_map(Resources::iter) {
        let sum = sums.entry(name).or_default();
        *sum = sum.saturating_add(amount);
    }
    sums.into_iter().map(|(name, sum)| (name.clone(), sum)).collect()
}

/// What is left of some amounts once others are taken from them.
pub fn less(amounts: &Resources, taken: &Resources) -> Resources {
    let left = amounts.iter().map(|(name, amount)| (name.clone(), amount - taken.get(name)));
    left.filter(|(_, amount)| *amount > 0).collect()
}

fn resources(list: &ResourceList) -> Resources {
    list.iter().map(|(name, quantity)| (name, amount(name, quantity))).collect()
}
