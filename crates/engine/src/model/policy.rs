//! Settings that hold for the engine's life.

use std::time::Duration;

use super::{Name, Sharing};

/// The engine's settings. The default has no accelerators, no fair sharing, and no delay of any kind.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy {
    /// How long a started gang may stay short of its minimum before it is released.
    pub repair_grace: Duration,
    /// How long a gang waits for new nodes, or a pod for its claims, before the gang is released.
    pub provisioning_timeout: Duration,
    /// How long a gang waits at the head of its queue before it gets a hold.
    pub reserve_after: Duration,
    /// The work that any eviction loses, on top of what was done since the start or the last checkpoint.
    pub restart_cost: Duration,
    /// How long after its grace period a pod that was told to go is still counted on to go.
    pub victim_deadline: Duration,
    /// The part of a flavor's nodes, from 0 to 1, that holds with no due time may drain. The oldest is exempt.
    pub max_held_share: f64,
    /// The resources that are packed, and whose nodes other work is kept off. A trailing `*` matches any ending.
    pub accelerators: Vec<Name>,
    /// The rules by which a queue may evict from one with a higher share, in order. Any switches fair sharing on.
    pub fair_sharing: Vec<FairRule>,
    /// How past usage is measured, for queues that go by it.
    pub usage: Option<UsagePolicy>,
}

impl Policy {
    /// Whether a resource is one of the accelerators.
    pub fn is_accelerator(&self, resource: &str) -> bool {
        let matches = |pattern: &Name| match pattern.strip_suffix('*') {
            Some(prefix) => resource.starts_with(prefix),
            None => resource == &**pattern,
        };
        self.accelerators.iter().any(matches)
    }

    /// The rules of a tree.
    pub(crate) fn fair_rules(&self, sharing: Sharing) -> &[FairRule] {
        match sharing {
            Sharing::ByBorrowing => &self.fair_sharing,
            Sharing::ByWeight => &[FairRule::AtMostFinalShare, FairRule::AcrossTheEvenShare],
            Sharing::ByQuota => &[],
        }
    }
}

/// A test of the share that a preemptor's side will have, with it running, against that of the victim's side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FairRule {
    /// It is no higher than the other side's will be without the victim.
    AtMostFinalShare,
    /// It is lower than the other side's is with the victim.
    BelowInitialShare,
    /// It is no higher, and the other side's is higher, than if all sides that use anything had even shares.
    AcrossTheEvenShare,
}

/// How a lane's past usage is measured.
#[derive(Clone, Debug, PartialEq)]
pub struct UsagePolicy {
    /// The time after which usage counts half.
    pub half_life: Duration,
    /// The time between samples.
    pub interval: Duration,
    /// What one of the caller's units of a resource counts for, where that is not 1.
    pub weights: Vec<(Name, f64)>,
}
