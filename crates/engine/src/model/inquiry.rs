//! Answers to questions about the present. None of them changes a decision.

use std::sync::Arc;
use std::time::Duration;

use super::{
    GangId, GangSpec, Group, Locality, Member, Name, NodeFilter, PodSet, Runtime, Sizing, Targets, Test, Time,
    Toleration, Total,
};

/// How a queue stands with one resource of one flavor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Balance {
    /// The flavor.
    pub flavor: Name,
    /// The resource.
    pub resource: Name,
    /// What it owns.
    pub nominal: Total,
    /// What it uses.
    pub used: Total,
    /// What it could take now of its own.
    pub free: Total,
    /// What it could borrow beyond that.
    pub borrowable: Total,
}

/// Who could evict a gang that runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peril {
    /// Nobody, for as long as it runs.
    Sheltered,
    /// Nobody before this time.
    ProtectedUntil(Time),
    /// Gangs of its own queue that may evict these.
    Within(Targets),
    /// Other queues, since its own borrows.
    Reclaim,
    /// The gang whose hold it uses, if it runs beyond this time.
    Overrun(Time),
}

/// What the owner of a waiting gang could choose instead.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// The priorities that there are.
    pub priorities: Vec<i32>,
    /// The queues that it may use.
    pub queues: Vec<Name>,
    /// The keys of the taints that it might tolerate.
    pub taints: Vec<Name>,
}

/// One change to a gang.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// A pod set has only so many pods.
    Fewer(Name, u32),
    /// It has this priority.
    Priority(i32),
    /// It prefers the domains that it required.
    Spread,
    /// Its pods have no node selector and no required node affinity.
    AnyNode,
    /// Its pods tolerate the taints with this key.
    Tolerate(Name),
    /// It is in this queue.
    Queue(Name),
    /// It is expected to run no longer than this.
    EndWithin(Duration),
}

/// A change with which a gang started in a trial.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Advice {
    /// The change.
    pub remedy: Remedy,
    /// The flavors that it had.
    pub flavors: Vec<Name>,
    /// The gangs that had to make way.
    pub victims: Vec<GangId>,
}

impl Group {
    /// Its pod sets, in order.
    pub fn pod_sets(&self) -> Vec<&PodSet> {
        let sets = self.members.iter().flat_map(|member| match member {
            Member::Pods(set) => vec![set],
            Member::Group(group) => group.pod_sets(),
        });
        sets.collect()
    }

    /// Changes each locality in it, and each pod set.
    pub fn edit(&mut self, locality: &impl Fn(&mut Locality), pods: &mut impl FnMut(&mut PodSet)) {
        locality(&mut self.locality);
        for member in &mut self.members {
            match member {
                Member::Group(group) => group.edit(locality, pods),
                Member::Pods(set) => {
                    locality(&mut set.locality);
                    pods(set);
                }
            }
        }
    }
}

impl PodSet {
    pub(crate) fn filter_mut(&mut self) -> &mut NodeFilter {
        Arc::make_mut(&mut Arc::make_mut(&mut self.shape).nodes)
    }
}

impl Remedy {
    /// A gang with this change.
    pub fn applied_to(&self, spec: &GangSpec) -> GangSpec {
        let mut spec = spec.clone();
        match self {
            Self::Priority(priority) => spec.priority = *priority,
            Self::Queue(name) => spec.queue = Some(name.clone()),
            Self::EndWithin(span) => spec.terms.runtime = Runtime::Expected(*span),
            Self::Spread => spec.root.edit(&prefer, &mut |set| set.filter_mut().domains = Default::default()),
            Self::Fewer(name, count) => spec.root.edit(&|_| {}, &mut |set| {
                if set.name == *name {
                    (set.count, set.sizing) = (*count, Sizing::Fixed);
                }
            }),
            Self::AnyNode => spec.root.edit(&|_| {}, &mut |set| {
                let filter = set.filter_mut();
                (filter.selector, filter.affinity) = Default::default();
            }),
            Self::Tolerate(key) => spec.root.edit(&|_| {}, &mut |set| {
                let toleration = Toleration { key: Some(key.clone()), value: Test::Exists, effect: None };
                set.filter_mut().tolerations.push(toleration);
            }),
        }
        spec
    }
}

fn prefer(locality: &mut Locality) {
    if let Locality::Require(level) = locality {
        *locality = Locality::Prefer(level.clone());
    }
}
