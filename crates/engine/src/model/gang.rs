//! Gangs: trees of groups over pod sets.

use std::sync::Arc;
use std::time::Duration;

use super::{Amount, Approach, Name, PodShape, Resources, Time};

/// The most pods that the engine places for one gang.
pub const MAX_GANG_PODS: u64 = 100_000;

/// Pods that start together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GangSpec {
    /// Its queue. With none it is charged nothing, and waits for room alone.
    pub queue: Option<Name>,
    /// Higher goes first.
    pub priority: i32,
    /// Earlier goes first.
    pub queued_at: Time,
    /// Who picks its nodes.
    pub mode: Mode,
    /// Its pods.
    pub root: Group,
    /// What bears on its eviction and on holds.
    pub terms: Terms,
}

/// What a gang and its queue say about its time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Terms {
    /// The lane by which it came to its queue.
    pub lane: Name,
    /// How long it runs.
    pub runtime: Runtime,
    /// How long it runs before it may be evicted.
    pub min_runtime: Duration,
    /// When it last saved its work.
    pub checkpoint: Option<Time>,
    /// Whether it may get a hold.
    pub holds: Holds,
    /// Whether it may use its queue's rights to evict.
    pub temper: Temper,
    /// Whether it may be evicted.
    pub exposure: Exposure,
    /// What its eviction would mean.
    pub import: Import,
    /// What other gangs of its queue hold that the caller would stop with it. That counts against what the queue keeps.
    pub entourage: Resources,
    /// How it gets in.
    pub approach: Approach,
}

/// Whether something may be evicted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exposure {
    /// By whoever has the right.
    #[default]
    Exposed,
    /// Never.
    Sheltered,
}

/// What a gang is to the work that it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Import {
    /// The work goes on without it, so it is evicted as readily as the pods above a gang's minimum.
    Spare,
    /// The work stops without it.
    #[default]
    Essential,
}

/// Whether a gang evicts others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Temper {
    /// Whenever its queue's rights let it.
    #[default]
    Assertive,
    /// Never, though it may be evicted itself.
    Meek,
    /// Not yet, as its pods are not known or another has a say. Where it would, it waits with [`Reason::MayNotEvict`](super::Reason).
    Undecided,
}

/// How long a gang runs once it has started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Runtime {
    /// About this long at most.
    Expected(Duration),
    /// It ends, and nobody knows when.
    #[default]
    Unknown,
    /// It never ends by itself.
    Endless,
}

/// Whether a gang that has waited long may hold quota and nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Holds {
    /// It may.
    #[default]
    On,
    /// It may not.
    Off,
}

/// What a gang needs in order to be admitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Quota, and a slot on a node for each pod of its minimum.
    Nodes,
    /// Quota alone: something else places its pods.
    Quota,
}

/// A part of a gang that has a minimum and a locality of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Group {
    /// Its parts.
    pub members: Vec<Member>,
    /// How many members must each reach their own minimum; all of them if unset. The others get no pods.
    pub min_members: Option<u32>,
    /// How many pods it needs across its members.
    pub min_pods: u32,
    /// How close together all its pods are. With any but the default, they also share their flavors.
    pub locality: Locality,
    /// The topology whose levels its locality and those within it name, if that is not their flavors'.
    pub topology: Option<Name>,
    /// Whether they share their flavors even so.
    pub sourcing: Sourcing,
}

/// How the pod sets of a group choose their flavors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Sourcing {
    /// Each for itself.
    #[default]
    Separate,
    /// All take the same.
    Shared,
}

/// A part of a group.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Member {
    /// Pods that are alike.
    Pods(PodSet),
    /// A nested group.
    Group(Group),
}

/// Pods that are alike, in rank order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodSet {
    /// Its name, unique in the gang.
    pub name: Name,
    /// How many pods it still has use for. Lowering it on a running gang gives back quota and slots.
    pub count: u32,
    /// Whether it can do with fewer.
    pub sizing: Sizing,
    /// What each pod is expected to need.
    pub shape: Arc<PodShape>,
    /// What each pod costs in quota. The queue must cover all of it that is not zero.
    pub charge: Resources,
    /// What each pod also costs, where the queue covers it.
    pub charge_if_covered: Resources,
    /// How close together its pods are.
    pub locality: Locality,
    /// Runs of ranks that stay together, widest first. Each size divides the one before.
    pub slices: Vec<Slice>,
    /// Where its pods beyond its count run.
    pub lodging: Option<Lodging>,
}

/// Phases that never overlap share their slots: the pods of one set run in those of another while that has no pods.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lodging {
    /// The other set, whose shape must have room for the lodgers of one slot.
    pub host: Name,
    /// How many lodge in one slot.
    pub per_slot: u32,
}

/// Whether a pod set can do with fewer pods than its count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Sizing {
    /// It cannot.
    #[default]
    Fixed,
    /// It is sized once, at admission, and then needs all of that size.
    Partial {
        /// The smallest size.
        min: u32,
    },
    /// Pods above its minimum come and go with the room and quota that there is.
    Elastic {
        /// The pods that it cannot do without.
        min: u32,
    },
}

/// How close together some pods are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Locality {
    /// Nothing was asked: the tightest domain that fits, if their flavor has a topology.
    #[default]
    Default,
    /// Anywhere in a topology, fullest nodes first.
    Anywhere,
    /// In one domain of this level if possible, else of a wider one, else anywhere.
    Prefer(Name),
    /// In one domain of this level.
    Require(Name),
}

/// Each run of `size` ranks stays in one domain of `level`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slice {
    /// The topology level.
    pub level: Name,
    /// The number of pods.
    pub size: u32,
}

/// What a gang was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Admission {
    /// The queue that is charged.
    pub queue: Option<Name>,
    /// What each pod set was given.
    pub pod_sets: Vec<Grant>,
    /// When it was given.
    pub since: Time,
    /// On what condition.
    pub tenure: Tenure,
}

impl Admission {
    /// What one pod set was given.
    pub fn grant(&self, pod_set: &str) -> Option<&Grant> {
        self.pod_sets.iter().find(|grant| &*grant.name == pod_set)
    }
}

/// The condition on which a gang runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tenure {
    /// None but the policies of the queues.
    #[default]
    Ordinary,
    /// It uses what another gang holds, because it is expected to end in time. If it does not, it may be evicted.
    Backfill {
        /// When it was expected to end, whatever it says of its run time later.
        until: Time,
    },
}

/// What a pod set was given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    /// The pod set.
    pub name: Name,
    /// Its size.
    pub count: u32,
    /// What each of its pods is charged.
    pub charges: Vec<Charge>,
    /// The node of each pod, in rank order. Empty where none is known.
    pub nodes: Vec<Name>,
}

/// What one pod is charged of one resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Charge {
    /// The resource.
    pub resource: Name,
    /// The flavor that it is taken from.
    pub flavor: Name,
    /// The amount.
    pub per_pod: Amount,
}
