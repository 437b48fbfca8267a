//! Queues, cohorts and flavors.

use super::{Amount, Labels, Name, Taint, Toleration};

/// A kind of node that quota is counted in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FlavorSpec {
    /// The labels of its nodes.
    pub labels: Labels,
    /// Taints that a pod must tolerate to use it.
    pub taints: Vec<Taint>,
    /// Tolerations that its pods are given.
    pub tolerations: Vec<Toleration>,
    /// The topology of its nodes.
    pub topology: Option<Name>,
}

/// What a queue or cohort owns of one resource in one flavor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quota {
    /// The flavor.
    pub flavor: Name,
    /// The resource.
    pub resource: Name,
    /// The amount owned. [`Amount::MAX`] is unlimited.
    pub nominal: Amount,
    /// The most that it may borrow from its parent.
    pub borrowing_limit: Option<Amount>,
    /// The most that it lends to its parent.
    pub lending_limit: Option<Amount>,
}

/// An inner node of the quota tree. One that is merely named as a parent exists, and owns nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CohortSpec {
    /// The cohort above it.
    pub parent: Option<Name>,
    /// What it owns beside its members' quota.
    pub quotas: Vec<Quota>,
}

/// Resources that a pod set takes from one flavor, and the flavors to choose among, best first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResourceGroup {
    /// The resources.
    pub resources: Vec<Name>,
    /// The flavors.
    pub flavors: Vec<Name>,
}

/// What happens behind a gang that cannot start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// Later gangs may pass it.
    #[default]
    BestEffort,
    /// Nothing passes it.
    Strict,
}

/// How flavors that would all fit are ranked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FlavorOrder {
    /// As listed.
    #[default]
    Listed,
    /// By how far up the tree they borrow, then as listed.
    LeastBorrowing,
}

/// Whether a queue admits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Intake {
    /// It does.
    #[default]
    Open,
    /// It does not, and what runs goes on.
    Held,
}

/// A leaf of the quota tree, in which gangs wait.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueSpec {
    /// The cohort above it.
    pub cohort: Option<Name>,
    /// The resources that it covers, and their flavors.
    pub groups: Vec<ResourceGroup>,
    /// What it owns.
    pub quotas: Vec<Quota>,
    /// Whether gangs may pass one another.
    pub strategy: Strategy,
    /// How it ranks flavors.
    pub flavor_order: FlavorOrder,
    /// Whether it admits.
    pub intake: Intake,
}
