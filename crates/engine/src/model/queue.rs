//! Queues, cohorts and flavors.

use super::{Amount, Exposure, Labels, Name, NodeSupply, NodeTerm, Resources, Taint, Toleration};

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
    /// Where they come from.
    pub supply: NodeSupply,
}

/// What a queue or cohort owns of one resource in one flavor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quota {
    /// The flavor.
    pub flavor: Name,
    /// The resource.
    pub resource: Name,
    /// The amount owned. [`Amount::MAX`] is unlimited. A cohort's is negative if it has less than its members lend it.
    pub nominal: Amount,
    /// The most that it may borrow from its parent. A root that is not shared by borrowing stands for the nodes, and
    /// lends this much more to gangs that wait for new ones.
    pub borrowing_limit: Option<Amount>,
    /// The most that it lends to its parent.
    pub lending_limit: Option<Amount>,
}

/// A claim on what siblings share, in billionths. With none, all others come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Weight(pub u64);

impl Weight {
    /// The default.
    pub const ONE: Self = Self(1_000_000_000);

    pub(crate) fn factor(self) -> f64 {
        self.0 as f64 / Self::ONE.0 as f64
    }
}

impl Default for Weight {
    fn default() -> Self {
        Self::ONE
    }
}

/// An inner node of the quota tree. One that is merely named as a parent exists, and owns nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CohortSpec {
    /// The cohort above it.
    pub parent: Option<Name>,
    /// What it owns beside its members' quota.
    pub quotas: Vec<Quota>,
    /// Its weight under fair sharing.
    pub weight: Weight,
    /// As for [`QueueSpec::priority`].
    pub priority: i32,
    /// How its tree is shared, if it is the root.
    pub sharing: Sharing,
}

/// How the queues of a tree share it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sharing {
    /// By what they borrow, as the [`Policy`](super::Policy) says.
    #[default]
    ByBorrowing,
    /// By all that they use, for their weight. What a queue keeps for itself counts towards its share, and no eviction
    /// takes it below that.
    ByWeight,
    /// By what they use of their quota. Only the resources that a queue has quota for count for or against it, and no
    /// eviction takes it below what it keeps. One with no quota at all counts as using the whole of it.
    ByQuota,
}

/// What a queue asks of the nodes of its gangs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeRules {
    /// Terms of which a node must match one.
    pub required: Option<Vec<NodeTerm>>,
    /// Weighted terms: nodes that match more weight are used first, whatever a pod prefers.
    pub preferred: Vec<(u32, NodeTerm)>,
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

/// Where a flavor that takes an eviction ranks among the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EvictionOrder {
    /// After all that take none.
    #[default]
    Last,
    /// By how far up the tree it borrows, and only then after those that take none.
    BeforeBorrowing,
    /// As if it took none.
    Listed,
}

/// Which gangs may be evicted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Targets {
    /// None.
    #[default]
    Nobody,
    /// Those of lower priority.
    Lower,
    /// Those of lower priority, and those of the same that came later.
    LowerOrNewer,
    /// Any.
    Anybody,
}

/// Whom a queue's gangs may evict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rights {
    /// In the queue itself.
    pub within: Targets,
    /// In queues of its tree that borrow.
    pub reclaim: Targets,
    /// A gang that will itself borrow reclaims only from lower priorities up to this one, and from none if it is unset.
    /// Fair sharing goes by shares instead.
    pub while_borrowing: Option<i32>,
}

/// What orders the gangs of a queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LineOrder {
    /// Priority, then age.
    #[default]
    Priority,
    /// The past usage of their lanes, if the policy measures it, and then priority and age.
    Usage,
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
    /// How it ranks those in which it would evict.
    pub eviction_order: EvictionOrder,
    /// Whom it may evict.
    pub rights: Rights,
    /// Its weight under fair sharing.
    pub weight: Weight,
    /// What orders its gangs.
    pub line_order: LineOrder,
    /// Whether it admits.
    pub intake: Intake,
    /// Among its siblings a higher one is served first and reclaimed from last, unless they share by borrowing.
    pub priority: i32,
    /// Whether other queues may evict its gangs.
    pub exposure: Exposure,
    /// Which nodes it uses.
    pub nodes: NodeRules,
    /// The flavors in which a gang must pass checks before it may evict.
    pub vetted: Vec<Name>,
    /// Lanes, each with the most that its gangs may be charged in all flavors together.
    pub caps: Vec<(Name, Resources)>,
}
