//! Where each flavor's nodes come from, and the quotas that follow what those have.

use std::collections::{BTreeMap, BTreeSet};

use muster_api::kueue::{CapacityShares, CheckController, ClusterQueue, ResourceFlavor, ResourceGroup};
use muster_api::placement::Placement;
use muster_engine::{Labels, Name, NodeSpec, NodeSupply, Total};

use crate::checks::Panel;
use crate::{amounts, node};

/// What decides a placement mode of `auto`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Market {
    default: Placement,
    has_autoscaler: bool,
    /// The flavors that have a provisioning check in some queue.
    provisioned: BTreeSet<String>,
}

impl Market {
    /// `default` is the configured mode.
    pub fn new<'a>(
        default: Placement,
        has_autoscaler: bool,
        queues: impl Iterator<Item = &'a ClusterQueue>,
        panel: &Panel,
    ) -> Self {
        let provisioned = queues.flat_map(|queue| panel.flavors_under(queue, CheckController::Provisioning));
        Self { default, has_autoscaler, provisioned: provisioned.cloned().collect() }
    }

    /// That of a flavor.
    pub fn supply(&self, flavor: &ResourceFlavor) -> NodeSupply {
        let name = flavor.metadata.name.as_deref().unwrap_or_default();
        match Placement::of(&flavor.metadata).ok().flatten().unwrap_or(self.default) {
            Placement::Nodes => NodeSupply::Fixed,
            Placement::Deferred => NodeSupply::Growing,
            Placement::Quota => NodeSupply::Foreign,

            Placement::Auto if self.has_autoscaler || self.provisioned.contains(name) => NodeSupply::Growing,
            Placement::Auto => NodeSupply::Fixed,
        }
    }

    /// That of pods with no ResourceFlavor. They name Muster of their own accord, so it places them in any mode.
    pub fn general_supply(&self) -> NodeSupply {
        match self.default {
            Placement::Deferred => NodeSupply::Growing,
            Placement::Auto | Placement::Quota if self.has_autoscaler => NodeSupply::Growing,
            _ => NodeSupply::Fixed,
        }
    }
}

/// What the nodes of a flavor have that are ready, and not being taken away.
pub fn capacity<'a>(flavor: &ResourceFlavor, nodes: impl Iterator<Item = &'a NodeSpec>) -> BTreeMap<Name, Total> {
    let (labels, mut sums) = (Labels::from_iter(&flavor.spec.node_labels), BTreeMap::new());
    let is_live =
        |it: &&NodeSpec| it.labels.contains(&labels) && node::is_ready(&it.taints) && !node::is_retiring(&it.taints);
    for (resource, amount) in nodes.filter(is_live).flat_map(|node| node.allocatable.iter()) {
        *sums.entry(resource.clone()).or_default() += Total::from(amount);
    }
    sums
}

/// Some quotas as they are written, with each that has a share replaced by that.
pub fn shared(
    declared: &[ResourceGroup],
    shares: &CapacityShares,
    mut capacity: impl FnMut(&str, &str) -> Total,
) -> Vec<ResourceGroup> {
    let mut groups = declared.to_vec();
    for flavor in groups.iter_mut().flat_map(|group| &mut group.flavors) {
        for quota in &mut flavor.resources {
            let Some(share) = shares.quota(&flavor.name, &quota.name, capacity(&flavor.name, &quota.name)) else {
                continue;
            };
            // A Cohort may lend more than its own, and a ClusterQueue may not.
            let was_within = quota.lending_limit <= Some(quota.nominal_quota);
            quota.nominal_quota = amounts::quantity(&quota.name, share);
            quota.lending_limit =
                quota.lending_limit.map(|it| if was_within { it.min(quota.nominal_quota) } else { it });
        }
    }
    groups
}
