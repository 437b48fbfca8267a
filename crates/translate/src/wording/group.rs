//! Why the pods of a PodGroup wait.

use muster_engine::{Amount, Ground, Misfit, Name, NodeSupply, Prospect, Reason, Setback, Time, Total};

use super::{
    Explanation, MISCONFIGURED, NO_ROOM, SUSPENDED, WAITING, WAITING_FOR_QUOTA, amount_of, same_gist, without_prospect,
};
use crate::amounts;
use crate::group::lineup::{Lack, Lacking};
use crate::obstacle::Obstacle;
use crate::pod::Unscheduled;
use crate::volcano::queues::Bar;

const NO_RESOURCES: &str = "NotEnoughResources";

/// Why some pods of a group wait.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GroupWait {
    /// The reason on the group, which is one of Volcano's.
    pub reason: &'static str,
    /// The reason on the pods.
    pub unscheduled: Unscheduled,
    /// The cause in words.
    pub explanation: Explanation,
}

/// A capability that keeps a gang out, so that more nodes would not help it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cap {
    /// The gang's Queue, or one above that.
    pub queue: Name,
    /// The resource.
    pub resource: Name,
    /// The capability.
    pub limit: Amount,
    /// What is charged against it.
    pub used: Total,
    /// What the gang needs.
    pub wanted: Amount,
}

impl GroupWait {
    fn new(unscheduled: Unscheduled, reason: &'static str, message: String) -> Self {
        Self { reason: NO_RESOURCES, unscheduled, explanation: Explanation { reason, message } }
    }

    /// For something that only an edit can change.
    pub fn of_obstacle(message: String) -> Self {
        Self::new(Unscheduled::ForGroup, MISCONFIGURED, message)
    }

    /// For a Queue that admits nothing. With no bar, it does not exist.
    pub fn of_queue(queue: &str, bar: Option<&Bar>) -> Self {
        let (reason, predicate) = match bar {
            None => (MISCONFIGURED, "does not exist".to_owned()),
            Some(Bar::Closed) => (SUSPENDED, "is closed".to_owned()),
            Some(Bar::Parent) => (MISCONFIGURED, "has Queues below it, and only those take groups".to_owned()),
            Some(Bar::Adrift(cause)) => (MISCONFIGURED, format!("admits nothing, as {cause}")),
        };
        Self::new(Unscheduled::ForQuota, reason, format!("Queue {queue} {predicate}"))
    }

    /// For pods that do not exist.
    pub fn of_lack(Lack { of, present, wanted }: &Lack) -> Self {
        let (reason, subject, noun) = match of {
            Lacking::Pods => ("NotEnoughTasks", "The group".to_owned(), "pods".to_owned()),
            Lacking::Role(role) => ("NotEnoughPodsOfTask", format!("The role {role}"), "pods".to_owned()),
            Lacking::Part(part) => ("NotEnoughTasks", format!("The sub-group {part}"), "pods".to_owned()),
            Lacking::Members(group) => ("NotEnoughTasks", format!("PodGroup {group}"), "pods".to_owned()),
            Lacking::Children(group) => {
                ("NotEnoughTasks", format!("CompositePodGroup {group}"), "complete groups".to_owned())
            }
            Lacking::Parts(policy) => {
                ("NotEnoughTasks", "The group".to_owned(), format!("whole sub-groups of {policy}"))
            }
        };
        Self { reason, ..Self::of_obstacle(format!("{subject} has {present} of the {wanted} {noun} that it needs")) }
    }

    /// Whether it is one [for pods](Self::of_lack).
    pub fn is_for_pods(&self) -> bool {
        self.reason != NO_RESOURCES
    }

    /// A message for it as it is to be written: what is `written` stays if only its numbers have changed.
    pub fn settled(&self, message: String, written: Option<&str>, prospect: Option<Prospect>, now: Time) -> String {
        let kept = written.map(without_prospect).filter(|old| same_gist(old, &message) && !self.is_for_pods());
        let why = Explanation { message: kept.map_or(message, str::to_owned), ..self.explanation };
        prospect.map_or_else(|| why.clone(), |prospect| why.with_prospect(prospect, written, now)).message
    }

    /// For a topology that nodes may yet come with.
    pub fn of_unknown_level(key: &str) -> Self {
        Self::new(
            Unscheduled::Unschedulable,
            NO_ROOM,
            format!("It must be within one {key}, and no node has that label"),
        )
    }

    /// For a pod that has no quota of its own, and would add to the gang that waits so.
    pub fn behind(&self) -> Self {
        let message = "It is beyond its group's minimum, which waits for new nodes".to_owned();
        Self { reason: self.reason, ..Self::new(Unscheduled::ForGroup, WAITING, message) }
    }

    /// The same for a gang that holds no quota. Where nodes can come, only one that does may ask for them.
    pub fn without_quota(self, supply: NodeSupply, setback: &Setback) -> Self {
        let would_buy = self.unscheduled == Unscheduled::Unschedulable
            && (supply != NodeSupply::Fixed || !setback.flavors.is_empty());
        Self { unscheduled: if would_buy { Unscheduled::ForQuota } else { self.unscheduled }, ..self }
    }

    /// For a group that its LocalQueue does not take.
    pub fn of_queueing(obstacle: &Obstacle) -> Self {
        let Explanation { reason, message } = Explanation::of_obstacle(obstacle);
        Self::new(Unscheduled::ForQuota, reason, message)
    }

    /// Words the engine's reason for a gang in a ClusterQueue, or in none.
    pub fn of_plain_reason(reason: &Reason, queue: &str) -> Self {
        let is_for_quota = !queue.is_empty() && is_about_quota(reason) && !matches!(reason, Reason::Reserved { .. });
        let Explanation { reason, message } = Explanation::of_reason(reason, queue);
        Self::new(if is_for_quota { Unscheduled::ForQuota } else { Unscheduled::Unschedulable }, reason, message)
    }

    /// Words the engine's reason for a gang in a Queue that admits.
    pub fn of_reason(reason: &Reason, queue: &str, cap: Option<&Cap>) -> Self {
        if let Some(Cap { queue, resource, limit, used, wanted }) = cap {
            let [limit, used] = [Total::from(*limit), *used].map(|total| amounts::quantity(resource, total));
            let wanted = amount_of(resource, Total::from(*wanted));
            let message = format!("It needs {wanted}, and Queue {queue} uses {used} of its capability of {limit}");
            return Self::new(Unscheduled::ForQuota, WAITING_FOR_QUOTA, message);
        }
        let short = |reason, resource, wanted, rest: String| {
            Self::new(
                Unscheduled::Unschedulable,
                reason,
                format!("It needs {}, and {rest}", amount_of(resource, wanted)),
            )
        };
        let general = Explanation::of_reason(reason, queue);
        let closest = if let Reason::Unfit(all) = reason { all.first().map(|each| &each.misfit) } else { None };
        match (reason, closest) {
            (Reason::Behind { waiting }, _) => {
                let message =
                    format!("Queue {queue} is fifo, and the first of its {waiting} waiting gangs cannot start yet");
                Self::new(Unscheduled::ForQuota, WAITING, message)
            }
            (Reason::Uncovered { resource, wanted }, _) => {
                short(general.reason, resource, *wanted, "no node has any".to_owned())
            }
            (_, Some(Misfit::Quota { resource, wanted, available })) => {
                let left = amounts::quantity(resource, *available);
                short(
                    general.reason,
                    resource,
                    *wanted,
                    format!("other groups and guarantees leave {left} of what the nodes have"),
                )
            }
            (_, Some(Misfit::AboveMaximum { resource, wanted, maximum })) => {
                let most = amounts::quantity(resource, *maximum);
                short(
                    general.reason,
                    resource,
                    *wanted,
                    format!("the nodes have {most} that other Queues are not guaranteed"),
                )
            }
            _ => Self::new(Unscheduled::Unschedulable, general.reason, general.message),
        }
    }
}

/// Whether it is quota that a gang waits for, and not nodes.
pub fn is_about_quota(reason: &Reason) -> bool {
    match reason {
        Reason::Unfit(all) => all.first().is_some_and(|each| {
            matches!(each.misfit, Misfit::Quota { .. } | Misfit::Cap { .. } | Misfit::AboveMaximum { .. })
        }),
        other => matches!(
            other,
            Reason::Queue(_) | Reason::Behind { .. } | Reason::Uncovered { .. } | Reason::Reserved { .. }
        ),
    }
}

/// What a pod is told when it is evicted for a group in a queue, or with `""` in none.
pub fn preempted_for_group(queue: &str, ground: Ground) -> String {
    let cause = match ground {
        Ground::Precedence => "has a higher priority",
        Ground::Reclaim | Ground::ReclaimWhileBorrowing => "takes back what that Queue is due",
        Ground::FairShare => "takes that Queue's share by weight",
        Ground::Overrun => "holds the room that this pod was expected to have left by now",
    };
    let place = if queue.is_empty() { String::new() } else { format!(" in Queue {queue}") };
    format!("Preempted by Muster for a group{place}, which {cause}")
}
