//! Quotas and shares, which ClusterQueues and Cohorts describe alike.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::crd::{self, Rule};
use crate::quantity::Quantity;
use crate::validation::{Faults, syntax};

/// Amounts by the name of the resource.
pub type ResourceList = BTreeMap<String, Quantity>;

const EVERY_RESOURCE_HAS_QUOTA: Rule = Rule(
    "self.flavors.all(flavor, size(flavor.resources) == size(self.coveredResources))",
    "every flavor must list as many resources as coveredResources does",
);

/// Resources that a pod set takes from one and the same flavor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = crd::rule(EVERY_RESOURCE_HAS_QUOTA))]
pub struct ResourceGroup {
    /// The resources. None may be in another group.
    #[schemars(length(min = 1, max = 64))]
    pub covered_resources: Vec<String>,
    /// The flavors that supply them, in the order in which they are tried. None may be in another group.
    #[schemars(length(min = 1, max = 64), transform = crd::by_name)]
    pub flavors: Vec<FlavorQuotas>,
}

/// The quotas in one flavor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FlavorQuotas {
    /// The ResourceFlavor.
    #[schemars(transform = crd::object_name)]
    pub name: String,
    /// A quota for each of the group's resources, in the order of coveredResources.
    #[schemars(length(min = 1, max = 64), transform = crd::by_name)]
    pub resources: Vec<ResourceQuota>,
}

/// The quota for one resource in one flavor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceQuota {
    /// The resource.
    pub name: String,
    /// How much can be used without borrowing.
    pub nominal_quota: Quantity,
    /// How much may be borrowed from the cohort on top. Unlimited if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub borrowing_limit: Option<Quantity>,
    /// How much of the unused quota others may borrow. All of it if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lending_limit: Option<Quantity>,
}

/// A claim on shared resources, relative to that of siblings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FairSharing {
    /// Twice the weight earns twice the share. With 0, all others come first.
    #[serde(default = "default_weight")]
    pub weight: Quantity,
}

fn default_weight() -> Quantity {
    Quantity::from_units(1)
}

impl Default for FairSharing {
    fn default() -> Self {
        Self { weight: default_weight() }
    }
}

/// The standing under fair sharing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FairSharingStatus {
    /// The largest part of any resource that is borrowed, in thousandths, divided by the weight.
    pub weighted_share: i64,
}

/// Whether a queue admits workloads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum StopPolicy {
    /// It does.
    #[default]
    None,
    /// It admits nothing new, and lets admitted workloads finish.
    Hold,
    /// It admits nothing new, and evicts admitted workloads.
    HoldAndDrain,
}

/// What holds the quotas, and whether it has a parent to borrow from and lend to.
#[derive(Clone, Copy)]
pub(super) enum Holder {
    ClusterQueue { in_cohort: bool },
    Cohort { has_parent: bool },
}

/// Checks the field `spec.resourceGroups`.
pub(super) fn check_resource_groups(faults: &mut Faults, groups: &[ResourceGroup], holder: Holder) {
    let (mut resources, mut flavors) = (BTreeSet::new(), BTreeSet::new());
    for (i, group) in groups.iter().enumerate() {
        for (j, name) in group.covered_resources.iter().enumerate() {
            let at = format_args!("spec.resourceGroups[{i}].coveredResources[{j}]");
            faults.check(at, syntax::qualified_name(name));
            if !resources.insert(name) {
                faults.add(at, format_args!("{name} is covered twice"));
            }
        }
        for (j, flavor) in group.flavors.iter().enumerate() {
            let at = format_args!("spec.resourceGroups[{i}].flavors[{j}]");
            if !flavors.insert(&flavor.name) {
                faults.add(format_args!("{at}.name"), format_args!("{} is listed twice", flavor.name));
            }
            if !flavor.resources.iter().map(|quota| &quota.name).eq(&group.covered_resources) {
                let covered = group.covered_resources.join(", ");
                let cause = format_args!("must list the coveredResources, in their order: {covered}");
                faults.add(format_args!("{at}.resources"), cause);
            }
            for (k, quota) in flavor.resources.iter().enumerate() {
                check_quota(faults, format_args!("{at}.resources[{k}]"), quota, holder);
            }
        }
    }
}

fn check_quota(faults: &mut Faults, at: impl Display, quota: &ResourceQuota, holder: Holder) {
    faults.check(format_args!("{at}.nominalQuota"), syntax::not_negative(quota.nominal_quota));
    for (field, limit) in [("borrowingLimit", quota.borrowing_limit), ("lendingLimit", quota.lending_limit)] {
        let Some(limit) = limit else { continue };
        let at = format_args!("{at}.{field}");
        faults.check(at, syntax::not_negative(limit));
        match holder {
            Holder::ClusterQueue { in_cohort: false } => faults.add(at, "must not be set without spec.cohortName"),
            Holder::Cohort { has_parent: false } => faults.add(at, "must not be set without spec.parentName"),
            Holder::ClusterQueue { .. } | Holder::Cohort { .. } => {}
        }
    }
    // A cohort also lends what its children lend to it, so its limit may exceed its own quota.
    if let (Holder::ClusterQueue { .. }, Some(limit)) = (holder, quota.lending_limit)
        && limit > quota.nominal_quota
    {
        let cause = format_args!("{limit} is more than the nominalQuota of {}", quota.nominal_quota);
        faults.add(format_args!("{at}.lendingLimit"), cause);
    }
}

/// Checks the field `spec.fairSharing`.
pub(super) fn check_fair_sharing(faults: &mut Faults, fair_sharing: Option<&FairSharing>) {
    let Some(FairSharing { weight }) = fair_sharing else { return };
    let at = "spec.fairSharing.weight";
    faults.check(at, syntax::not_negative(*weight));
    if weight.is_smallest_positive() {
        faults.add(at, "must be 0 or more than 1n");
    }
}
