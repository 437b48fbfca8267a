//! The engine's inputs and decisions.

use std::sync::Arc;

use super::{
    Admission, Admissions, Allocation, CohortSpec, Consumption, DisruptionBudget, FlavorSpec, GangId, GangSpec, Name,
    NodeSpec, NodeSupply, PodId, PodShape, PodSpec, PoolSpec, Preemption, QueueSpec, Reason, Rejection, Time,
    TopologySpec, WantId, Weight,
};

/// A change in the world. `None` removes the thing named, and repeating an input changes nothing.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// A node.
    Node(Name, Option<NodeSpec>),
    /// A pool of items.
    Pool(Name, Option<Arc<PoolSpec>>),
    /// What a claim has on record.
    Allocation(Name, Option<Allocation>),
    /// A topology.
    Topology(Name, Option<TopologySpec>),
    /// A flavor.
    Flavor(Name, Option<FlavorSpec>),
    /// Where the nodes come from for pods that have no flavor.
    Supply(NodeSupply),
    /// A cohort.
    Cohort(Name, Option<CohortSpec>),
    /// A queue. The gangs that it admitted go on without it.
    Queue(Name, Option<QueueSpec>),
    /// The weight of a lane: one source of a queue's gangs, whose past usage may decide their order.
    Lane(Name, Option<Weight>),
    /// A disruption budget.
    Budget(Name, Option<DisruptionBudget>),
    /// A gang. Once it is admitted, only its priority, terms, counts and shapes can change.
    /// Removing it gives back its quota and slots; its pods hold their room until they are removed too.
    Gang(GangId, Option<GangSpec>),
    /// A pod, to be removed once it has ended or is gone.
    Pod(PodId, Option<PodSpec>),
    /// A gang holds this admission, fit or not. Its flavors must have been applied first.
    Restore(GangId, Admission),
    /// Something that an earlier engine knew. What it is about must have been applied first.
    Recall(Memory),
    /// An admitted gang is being stopped: its unfilled slots are freed, and it keeps its quota until it is requeued.
    Stop(GangId),
    /// An admitted gang gives everything back and waits again, in its old place in line.
    Requeue(GangId),
    /// A [`Decision::Bind`] did not take effect.
    BindRefused(PodId),
    /// What was [ordered](Decision::Provide) for this want of a pod could not be had.
    ProvisionFailed(PodId, WantId),
    /// Whether gangs may be evicted and released. Once they may again, each that is short gets a new grace period.
    Evictions(Evictions),
    /// Whether gangs that enter singly may. The admission of one blocks the rest until this opens the way again.
    Admissions(Admissions),
}

/// Whether the engine takes anything away from admitted gangs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Evictions {
    /// It does.
    #[default]
    Allowed,
    /// It preempts none and releases none. It still admits, repairs and binds.
    Stopped,
}

/// What the caller's records say of the past.
#[derive(Clone, Debug, PartialEq)]
pub enum Memory {
    /// A waiting gang had this plan from a [`Decision::Preempt`]. It is kept if it is sound without a further eviction.
    Plan(GangId, Admission),
    /// A waiting gang has been at the head of its queue since this time, as a [`Decision::Head`] said.
    Head(GangId, Time),
    /// The first gang was evicted for the second, and has not run since. That makes a feud too.
    Evicted(GangId, GangId),
    /// The second gang is among the [evictors](crate::Engine::evictors) of the first, which may have run since.
    Feud(GangId, GangId),
    /// A gang that is being stopped has been since this time.
    Stopping(GangId, Time),
    /// No pod of a gang has been bound, and if it waits for nodes then it has since this time.
    Starting(GangId, Time),
    /// A pod that is leaving has been since this time.
    Leaving(PodId, Time),
    /// What a lane had consumed. It counts only if the engine knows no better.
    Consumed(Name, Consumption),
}

/// Something for the caller to carry out. The engine assumes that it will be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Start the gang. If it lacks slots, a [`Reason::AwaitingNodes`] follows, and an amendment once it has them all.
    Admit(GangId, Admission),
    /// A running gang's slots have moved or changed in number, and it has its minimum.
    Amend(GangId, Admission),
    /// Bind the pod to the node.
    Bind(PodId, Name),
    /// The pod's [provision](crate::Engine::provision) has changed. Give its claims that, or take back what they have.
    Provide(PodId),
    /// The gang, or some of its pods, must wait for a different kind of reason than before. Far back in a long line
    /// of equal gangs, this comes only once the new reason has lasted a minute.
    Wait(GangId, Reason),
    /// Stop the gang whole, then answer with [`Input::Requeue`].
    Release(GangId, Failure),
    /// Record the gang's plan, then evict the victims. The plan stands until the gang is admitted, gets another, or
    /// waits for another reason than [`Reason::Preempting`].
    Preempt(GangId, Preemption),
    /// The gang would evict for this plan, and is vetted first. The plan is kept for it while its reason is
    /// [`Reason::Pledged`]. Pin it to the plan's flavors, and tell when its checks have passed.
    Pledge(GangId, Admission),
    /// The gang has been at the head of its queue since this time, which is worth recording.
    Head(GangId, Time),
    /// The [consumption](crate::Engine::consumption) of this lane has changed, and is worth recording.
    Sample(Name),
}

/// Why a gang could not go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// It was short of its minimum, and no room was found in time.
    Short {
        /// The slots that it lacked.
        missing: u32,
        /// Why they could not be had.
        cause: Box<Rejection>,
    },
    /// The nodes that it waited for did not come in time.
    NoNodes {
        /// The slots that it lacked.
        missing: u32,
        /// The flavors of those, as a [`Setback`](super::Setback) lists them.
        flavors: Vec<Vec<Name>>,
    },
    /// One of its pods could not be bound.
    BindRefused {
        /// How often it was tried.
        attempts: u32,
    },
    /// One of its claims did not get what was ordered.
    Unprovided {
        /// The pod.
        pod: PodId,
        /// Its want.
        want: WantId,
        /// How often that failed, or none if it was waited for in vain.
        attempts: u32,
    },
}

/// Room on a node that a gang has for one of its pods.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SlotView {
    /// The pod set.
    pub pod_set: Name,
    /// Its position in the pod set's rank order.
    pub index: u32,
    /// The node.
    pub node: Name,
    /// What the room is kept for.
    pub shape: Arc<PodShape>,
    /// The pod that it is for, bound or not, if that exists yet.
    pub pod: Option<PodId>,
}

/// Work done so far, for benchmarks and tests that must not depend on a clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// How often a waiting gang was examined.
    pub attempts: u64,
    /// The search steps spent, each about one look at one node.
    pub steps: u64,
}
