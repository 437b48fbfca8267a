//! Why a gang waits, as data. Wording is the caller's business.

use std::mem::discriminant;

use super::{Blocker, Failure, Name, Resources, Shortage, Slice, Time, Total, WantId};

/// Why a gang waits. The numbers are those of the last time that it was examined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// Its queue admits nothing.
    Queue(QueueFault),
    /// Its queue is strict, and a gang ahead of it cannot start.
    Behind {
        /// How many gangs wait in the queue, itself included.
        waiting: u32,
    },
    /// It has more pods than [`MAX_GANG_PODS`](super::MAX_GANG_PODS).
    TooLarge {
        /// How many it has.
        pods: u64,
    },
    /// It asks for a resource that its queue has no quota for.
    Uncovered {
        /// The resource.
        resource: Name,
        /// How much of it.
        wanted: Total,
    },
    /// No flavor will do. Those that came closest are first, and there is at least one.
    Unfit(Vec<Rejection>),
    /// It would fit, but for what is kept for other gangs.
    Reserved {
        /// How many of those are waiting for their victims.
        preemptors: u32,
        /// How many of them have a hold.
        holders: u32,
        /// When the first of those holds is due, if that is known.
        due: Option<Time>,
    },
    /// Its quota and nodes are kept for it, and it starts once the pods that are leaving them have gone.
    Preempting {
        /// How many gangs were evicted or shrunk for it.
        victims: u32,
    },
    /// It was released, and rests before it is tried again.
    BackingOff {
        /// When the rest ends.
        until: Time,
        /// Why it was released.
        failure: Failure,
    },
    /// It is admitted but short of its minimum, so none of its pods is bound for now.
    Repairing {
        /// The slots that it lacks.
        missing: u32,
        /// When it will be released.
        deadline: Time,
        /// Why they cannot be had.
        cause: Box<Rejection>,
    },
    /// It is admitted, and gathers nodes as they come. None of its pods is bound until it has all.
    AwaitingNodes {
        /// The slots that it lacks.
        missing: u32,
        /// Since when it has waited.
        since: Time,
        /// When it will be released, unless it is being vetted or evictions are stopped.
        deadline: Option<Time>,
        /// Why the nodes that there are will not do.
        cause: Box<Rejection>,
    },
    /// What it needs is kept for it while it is vetted, and those who have that go on meanwhile.
    Pledged {
        /// How many gangs it would evict.
        victims: u32,
    },
    /// It would start, but enters singly, and admissions are blocked.
    Blocked,
    /// It would evict others, and evictions are stopped or its temper does not let it.
    MayNotEvict,
    /// As [`Self::Repairing`], with no deadline because evictions are stopped.
    Stranded {
        /// The slots that it lacks.
        missing: u32,
        /// Why they cannot be had.
        cause: Box<Rejection>,
    },
}

impl Reason {
    /// Whether the two differ at most in numbers that drift as other gangs come and go.
    pub fn same_kind(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Queue(a), Self::Queue(b)) => a == b,
            (Self::Uncovered { resource: a, .. }, Self::Uncovered { resource: b, .. }) => a == b,
            (Self::Unfit(a), Self::Unfit(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.same_kind(b)),
            (Self::Reserved { holders: a, .. }, Self::Reserved { holders: b, .. }) => (*a > 0) == (*b > 0),
            (Self::AwaitingNodes { deadline: a, .. }, Self::AwaitingNodes { deadline: b, .. }) => a == b,
            _ => discriminant(self) == discriminant(other),
        }
    }
}

/// Why a queue admits nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum QueueFault {
    /// It does not exist.
    Missing,
    /// It is held.
    Held,
    /// It lists these flavors, which do not exist.
    FlavorsMissing(Vec<Name>),
    /// One of its flavors names a topology that does not exist.
    TopologyMissing {
        /// The flavor.
        flavor: Name,
        /// The topology.
        topology: Name,
    },
    /// The parents of its cohort, named here, form a cycle.
    Cycle(Name),
}

/// Why some flavors will not do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    /// The flavors, taken together. Empty for a gang that is charged nothing.
    pub flavors: Vec<Name>,
    /// What stands in the way.
    pub misfit: Misfit,
}

impl Rejection {
    pub(crate) fn same_kind(&self, other: &Self) -> bool {
        self.flavors == other.flavors && self.misfit.same_kind(&other.misfit)
    }
}

/// What stands between a gang and a flavor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Misfit {
    /// The nodes have no room for one pod set.
    Room(Box<Shortfall>),
    /// The nodes have room for each pod set, but in no way for all of them.
    Arrangement {
        /// The pods to place.
        pods: u32,
    },
    /// The search was stopped before it could tell whether the gang fits.
    SearchLimit {
        /// The steps that it took.
        steps: u64,
    },
    /// Others are using the quota.
    Quota {
        /// The resource that is short.
        resource: Name,
        /// What the gang needs.
        wanted: Total,
        /// What is free or can be borrowed.
        available: Total,
    },
    /// Its lane would be charged more than its cap.
    Cap {
        /// The resource that is short.
        resource: Name,
        /// What the gang needs.
        wanted: Total,
        /// What the lane's other gangs leave.
        available: Total,
        /// The cap.
        cap: Total,
    },
    /// The quota would not suffice even if nothing else ran.
    AboveMaximum {
        /// The resource that is short.
        resource: Name,
        /// What the gang needs.
        wanted: Total,
        /// The most that the queue could ever have.
        maximum: Total,
    },
    /// A pod has a need that no node can meet.
    Blocked(Blocker),
    /// A pod does not tolerate the flavor's taint with this key.
    Taint(Name),
    /// A pod's node selector or affinity rules out the flavor's labels.
    Labels,
    /// The gang asks for a topology, and the flavor has none.
    NoTopology,
    /// The gang asks for this level, which the flavor's topology lacks.
    NoLevel(Name),
    /// The queue has flavors with and without a topology, and keeps the former for gangs that ask for one.
    TopologyOnly,
}

impl Misfit {
    /// Lower is closer to starting.
    pub(crate) fn distance(&self) -> u8 {
        match self {
            Self::Room(_) | Self::Arrangement { .. } | Self::SearchLimit { .. } => 0,
            Self::Quota { .. } | Self::Cap { .. } => 1,
            Self::AboveMaximum { .. } => 2,
            _ => 3,
        }
    }

    fn same_kind(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Room(a), Self::Room(b)) => a.pod_set == b.pod_set && a.lasting().eq(b.lasting()),
            (Self::Arrangement { .. }, Self::Arrangement { .. })
            | (Self::SearchLimit { .. }, Self::SearchLimit { .. }) => true,
            (Self::Quota { resource: a, .. }, Self::Quota { resource: b, .. }) => a == b,
            (Self::Cap { resource: a, cap: x, .. }, Self::Cap { resource: b, cap: y, .. }) => (a, x) == (b, y),
            _ => self == other,
        }
    }
}

/// How far the nodes fall short for one pod set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortfall {
    /// The pod set.
    pub pod_set: Name,
    /// What each pod takes.
    pub request: Resources,
    /// The pods to place.
    pub wanted: u32,
    /// How many of them fit: in the best domain if `level` is set, else in all.
    pub found: u32,
    /// The level of which they must share one domain.
    pub level: Option<Name>,
    /// The domain that comes closest.
    pub domain: Option<Name>,
    /// The slices that they come in.
    pub slices: Vec<Slice>,
    /// How many nodes the cluster has.
    pub nodes: u32,
    /// How many of those take no pod, or no further pod, for each cause. A node counts once.
    pub excluded: Vec<(Exclusion, u32)>,
}

impl Shortfall {
    /// The causes that do not come and go as pods do.
    fn lasting(&self) -> impl Iterator<Item = &Exclusion> {
        self.excluded
            .iter()
            .map(|(cause, _)| cause)
            .filter(|cause| !matches!(cause, Exclusion::Insufficient(_) | Exclusion::Unmet(_, Shortage::Items)))
    }
}

/// Why a node does not take a pod.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Exclusion {
    /// It lacks the flavor's labels.
    Flavor,
    /// It lacks a label of the flavor's topology.
    Topology,
    /// The queue's rules keep its gangs off it.
    Queue,
    /// It is in none of the domains that the pod is tied to.
    Domain,
    /// The pod names another node.
    NodeName,
    /// It fails the pod's node selector.
    NodeSelector,
    /// It fails the pod's node affinity.
    NodeAffinity,
    /// It cannot reach one of the pod's volumes.
    VolumeAffinity,
    /// It has a taint with this key.
    Taint(Name),
    /// It has too little of this resource free.
    Insufficient(Name),
    /// This host port is taken.
    HostPort(u16),
    /// Another pod uses a volume that cannot be shared.
    VolumeInUse,
    /// It cannot attach more volumes.
    AttachLimit,
    /// It cannot meet one of the pod's wants.
    Unmet(WantId, Shortage),
    /// No pod that the pod must be near is near it.
    PodAffinity,
    /// A pod that the pod must avoid is near it.
    PodAntiAffinity,
    /// A pod that must avoid the pod is near it.
    OthersAntiAffinity,
    /// It would make a spread uneven, or lacks the spread's label.
    Spread,
}
