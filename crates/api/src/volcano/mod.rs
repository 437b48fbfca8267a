//! Volcano's API: the groups `scheduling`, `topology`, `batch`, `bus`, `flow` and `config` under `volcano.sh`.
//!
//! Types and fields keep Volcano's names. Their doc comments become the descriptions in the CRDs. A cluster may keep
//! Volcano's own CRDs, so nothing here counts on a rule of these.

mod colocation;
mod command;
mod cron_job;
mod flow;
mod hyper_node;
mod job;
pub mod keys;
mod pod_group;
mod queue;
mod schedule;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use colocation::*;
pub use command::*;
pub use cron_job::*;
pub use flow::*;
pub use hyper_node::*;
pub use job::*;
use k8s_openapi::Metadata;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
pub use pod_group::*;
pub use queue::*;
pub use schedule::*;

use crate::quantity::Quantity;

/// Quantities by resource name.
pub type ResourceList = BTreeMap<String, Quantity>;

/// The definitions of all the kinds in this module.
pub fn crds() -> Vec<CustomResourceDefinition> {
    vec![
        Queue::crd(),
        PodGroup::crd(),
        HyperNode::crd(),
        Job::crd(),
        CronJob::crd(),
        Command::crd(),
        JobFlow::crd(),
        JobTemplate::crd(),
        ColocationConfiguration::crd(),
    ]
}

/// The metadata of an object that another controls.
pub fn controlled_by<K: Metadata<Ty = ObjectMeta>>(owner: &K, name: String) -> ObjectMeta {
    let own = owner.metadata();
    let reference = OwnerReference {
        api_version: K::API_VERSION.to_owned(),
        kind: K::KIND.to_owned(),
        name: own.name.clone().unwrap_or_default(),
        uid: own.uid.clone().unwrap_or_default(),
        controller: Some(true),
        block_owner_deletion: Some(true),
    };
    ObjectMeta {
        name: Some(name),
        namespace: own.namespace.clone(),
        owner_references: Some(vec![reference]),
        ..ObjectMeta::default()
    }
}

/// The positions of some named things, each after those that it needs. Those on or behind a cycle are left out, and a
/// name that nothing has is passed over.
fn dependency_order(all: &[(&str, &[String])]) -> Vec<usize> {
    let positions: BTreeMap<&str, usize> = all.iter().enumerate().map(|(at, (name, _))| (*name, at)).collect();
    let (mut unmet, mut dependents) = (vec![0_usize; all.len()], vec![Vec::new(); all.len()]);
    for (at, (_, needs)) in all.iter().enumerate() {
        for needed in needs.iter().filter_map(|name| positions.get(&**name)) {
            unmet[at] += 1;
            dependents[*needed].push(at);
        }
    }
    let (mut order, mut done): (Vec<usize>, _) = ((0..all.len()).filter(|at| unmet[*at] == 0).collect(), 0);
    while let Some(&next) = order.get(done) {
        for &at in &dependents[next] {
            unmet[at] -= 1;
            order.extend((unmet[at] == 0).then_some(at));
        }
        done += 1;
    }
    order
}
