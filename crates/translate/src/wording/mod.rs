//! Typed reasons in plain words.

mod checks;
mod claims;
mod group;
mod inquiry;
mod prospect;
mod room;

use muster_api::phrases::GROUP_INCOMPLETE;
use muster_api::text::counted;
use muster_engine::{Failure, Misfit, Name, QueueFault, Reason, Rejection, Time, Total};

pub use self::checks::inactivity;
pub use self::claims::awaited;
pub use self::group::{Cap, GroupWait, is_about_quota, preempted_for_group};
pub use self::inquiry::{filter, gist, ground, peril, peril_in_no_queue};
pub use self::prospect::{has_prospect, span, without_prospect};
use crate::obstacle::{Bound, Closure, Obstacle};
use crate::{amounts, meta};

const MISCONFIGURED: &str = "Misconfigured";
const SUSPENDED: &str = "Suspended";
const ON_HOLD: &str = "OnHold";
const WAITING_FOR_QUOTA: &str = "WaitingForQuota";
const NO_ROOM: &str = "TopologyPlacementFailed";
const NO_FLAVOR: &str = "NoMatchingFlavor";
const ABOVE_MAXIMUM: &str = "ExceedsMaxQuota";
const INADMISSIBLE: &str = "Inadmissible";
pub(crate) const PREEMPTING: &str = "WaitingForPreemptedWorkloads";
pub(crate) const PREEMPTION_GATED: &str = "PreemptionGated";
pub(crate) const UNEXAMINED: &str = "PendingEvaluation";
const WAITING: &str = "Waiting";
const BACKING_OFF: &str = "BackingOff";

/// Why a Workload holds no quota, as its `QuotaReserved` condition says it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    /// One of Kueue's reasons, for programs.
    pub reason: &'static str,
    /// A sentence or two with the numbers, for people.
    pub message: String,
}

impl Explanation {
    /// Whether somebody has stopped the Workload or its queue, or it is not known yet that nobody has.
    pub(crate) fn is_on_hold(&self) -> bool {
        [SUSPENDED, ON_HOLD, UNEXAMINED, BACKING_OFF].contains(&self.reason)
    }

    /// For a Workload that has just given its quota back, and has not been examined since.
    pub fn requeued() -> Self {
        Self { reason: UNEXAMINED, message: "The workload has given back its quota".to_owned() }
    }

    /// Words an obstacle.
    pub fn of_obstacle(obstacle: &Obstacle) -> Self {
        let (reason, message) = match obstacle {
            Obstacle::Invalid(fault) => (MISCONFIGURED, format!("It is invalid: {fault}")),
            Obstacle::RuntimeMissing(runtime) => (MISCONFIGURED, format!("{runtime} does not exist")),
            Obstacle::GroupIncomplete { present, total } => {
                (WAITING, format!("{GROUP_INCOMPLETE} {present} of its {total} pods"))
            }
            Obstacle::ScaledToZero => (ON_HOLD, "It has no replicas".to_owned()),
            Obstacle::Unprepared => (
                MISCONFIGURED,
                "It was created without Muster's webhook, so its pods run outside the queue. Restart it to queue them"
                    .into(),
            ),
            Obstacle::Inactive => (ON_HOLD, "It is deactivated: spec.active is false".to_owned()),
            Obstacle::Deactivated(message) => {
                (ON_HOLD, format!("{message}. Set spec.active to true to queue it again"))
            }
            Obstacle::BackingOff(until) => {
                (BACKING_OFF, format!("It was evicted, and returns to its queue at {}", clock(*until)))
            }
            Obstacle::Retrying(message) => (BACKING_OFF, message.clone()),
            Obstacle::Unvettable(queue) => (
                MISCONFIGURED,
                format!(
                    "ClusterQueue {queue} has admission checks, which judge Workloads. Queue the job that owns this group instead"
                ),
            ),
            Obstacle::Undispatched(queue) => (
                MISCONFIGURED,
                format!(
                    "Its job's managedBy leaves it to MultiKueue, and ClusterQueue {queue} has no MultiKueue check. Create the job again without that field"
                ),
            ),
            Obstacle::LocalQueueInvalid(name, fault) => {
                (MISCONFIGURED, format!("LocalQueue {name} is invalid: {fault}"))
            }
            Obstacle::Gated(gates) => ("AdmissionGated", format!("Its admission is held back by {}", list(gates))),
            Obstacle::NoQueue => (MISCONFIGURED, "It names no LocalQueue".to_owned()),
            Obstacle::LocalQueueMissing(name) => (MISCONFIGURED, format!("LocalQueue {name} does not exist")),
            Obstacle::LocalQueueStopped(name) => (SUSPENDED, format!("LocalQueue {name} is stopped by its stopPolicy")),
            Obstacle::Closed(queue, why) => (MISCONFIGURED, closure(queue, why)),
            Obstacle::NamespaceNotSelected(queue) => {
                (MISCONFIGURED, format!("The namespaceSelector of ClusterQueue {queue} does not select its namespace"))
            }
            Obstacle::WorkloadPriorityClassMissing(name) => {
                (MISCONFIGURED, format!("WorkloadPriorityClass {name} does not exist"))
            }
            Obstacle::PriorityClassMissing(name) => (MISCONFIGURED, format!("PriorityClass {name} does not exist")),
            Obstacle::RuntimeClassMissing(name) => (MISCONFIGURED, format!("RuntimeClass {name} does not exist")),

            Obstacle::OutOfRange { container, resource, asked, bound } => {
                let subject = container.as_ref().map_or("Each pod".to_owned(), |name| format!("Container {name}"));
                let (side, limit) = match bound {
                    Bound::Minimum(limit) => ("below the minimum", limit),
                    Bound::Maximum(limit) => ("above the maximum", limit),
                };
                let [asked, limit] = [asked, limit].map(|each| amounts::quantity(resource, Total::from(*each)));
                (
                    MISCONFIGURED,
                    format!("{subject} asks for {asked} {resource}, {side} of {limit} in its namespace's LimitRange"),
                )
            }
            Obstacle::Refused(message) => {
                (INADMISSIBLE, format!("The API server keeps refusing to let it start: {message}"))
            }
        };
        Self { reason, message }
    }

    /// Words the engine's reason for a gang in `queue`.
    pub fn of_reason(reason: &Reason, queue: &str) -> Self {
        let (reason, message) = match reason {
            Reason::Queue(fault) => {
                (if *fault == QueueFault::Held { SUSPENDED } else { MISCONFIGURED }, queue_fault(queue, fault))
            }
            Reason::Behind { waiting } => (
                WAITING,
                format!(
                    "ClusterQueue {queue} is StrictFIFO, and the first of its {waiting} waiting workloads cannot start yet"
                ),
            ),
            Reason::TooLarge { pods } => (
                INADMISSIBLE,
                format!("It has {pods} pods, and Muster places at most {} together", muster_engine::MAX_GANG_PODS),
            ),
            Reason::Uncovered { resource, wanted } => (
                NO_FLAVOR,
                format!(
                    "It needs {}, and ClusterQueue {queue} has no quota for that resource{}",
                    amount_of(resource, *wanted),
                    claims::hint(resource)
                ),
            ),
            Reason::Unfit(rejections) => {
                let sentences: Vec<String> = rejections.iter().map(|each| sentence(&rejection(each))).collect();
                (rejections.first().map_or(NO_FLAVOR, |closest| category(&closest.misfit)), sentences.join(". "))
            }
            Reason::Reserved { holders: 0, preemptors, .. } => (WAITING, kept_for(*preemptors)),
            Reason::Reserved { holders, due, .. } => (WAITING, held_for(*holders, *due)),
            Reason::Preempting { victims } => (PREEMPTING, preempting(*victims)),
            Reason::BackingOff { until, failure: cause } => {
                (WAITING, format!("{}. It is tried again at {}", failure(cause), clock(*until)))
            }
            Reason::Repairing { missing, deadline, cause } => {
                let (lack, deadline) = (lack_of_nodes(*missing, cause), clock(*deadline));
                (NO_ROOM, format!("{lack}. It is released at {deadline} unless room is found"))
            }
            Reason::Stranded { missing, cause } => {
                (NO_ROOM, format!("{}. It is not released while the brake is on", lack_of_nodes(*missing, cause)))
            }
            Reason::AwaitingNodes { missing, deadline, cause, .. } => {
                ("WaitingForNodes", awaiting_nodes(*missing, cause, *deadline))
            }
            Reason::Pledged { victims } => (
                "UnsatisfiedChecks",
                format!(
                    "Its quota is reserved against {}, to be evicted once its admission checks have passed",
                    counted(*victims, "workload")
                ),
            ),
            Reason::Blocked => (
                "WaitingForPodsReady",
                "It would start, but blockAdmission is set and the pods of an admitted workload are not ready"
                    .to_owned(),
            ),
            Reason::MayNotEvict => {
                ("EvictionsStopped", "It would evict others, and the brake has stopped all evictions".to_owned())
            }
        };
        Self { reason, message }
    }
}

fn kept_for(preemptors: u32) -> String {
    format!("It would fit, but the room is kept for {} that others were evicted for", counted(preemptors, "workload"))
}

fn held_for(holders: u32, due: Option<Time>) -> String {
    let way_in = due.map(|due| format!(". Only work that is expected to end by {} may use it", clock(due)));
    let (holders, way_in) = (counted(holders, "workload"), way_in.unwrap_or_default());
    format!("It would fit, but the room is held for {holders} at the head of a queue{way_in}")
}

fn preempting(victims: u32) -> String {
    let evicted = (victims > 0).then(|| format!(". {} had to make way for it", counted(victims, "workload")));
    let message = "Its quota and nodes are kept for it, and it starts once the pods that are leaving them have gone";
    format!("{message}{}", evicted.unwrap_or_default())
}

fn lack_of_nodes(missing: u32, cause: &Rejection) -> String {
    format!("The gang lacks nodes for {}: {}", counted(missing, "pod"), rejection(cause))
}

fn awaiting_nodes(missing: u32, cause: &Rejection, deadline: Option<Time>) -> String {
    let limit = deadline.map(|time| format!(". It gives way at {} unless they have come", clock(time)));
    let (missing, cause, limit) = (counted(missing, "pod"), rejection(cause), limit.unwrap_or_default());
    format!("It has its quota, and waits for new nodes for {missing}: {cause}{limit}")
}

/// Whether two messages differ in their numbers at most.
pub fn same_gist(a: &str, b: &str) -> bool {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(' ').filter(|word| !word.starts_with(|first: char| first.is_ascii_digit()))
    }
    words(a).eq(words(b))
}

/// Why a gang was released.
pub fn failure(failure: &Failure) -> String {
    match failure {
        Failure::Short { missing, cause } => {
            format!("No node was found for {}: {}", counted(*missing, "pod"), rejection(cause))
        }
        Failure::NoNodes { missing, flavors } => {
            let named = Vec::from_iter(flavors.iter().flatten().filter(|name| &***name != crate::volcano::FLAVOR));
            let place = if named.is_empty() { String::new() } else { format!(" in flavor {}", list(&named)) };
            format!("No node came in time for {}{place}", counted(*missing, "pod"))
        }
        Failure::BindRefused { attempts } => format!("The API server refused {attempts} times to bind a pod"),
        Failure::Unprovided { want, attempts: 0, .. } => {
            format!("The {} of a pod was not ready in time", claims::want(want))
        }
        Failure::Unprovided { want, attempts, .. } => {
            format!("The {} of a pod could not be provided, in {attempts} tries", claims::want(want))
        }
    }
}

/// An ending for a message that names the unsupported fields, if there are any.
pub fn caveats(unsupported: &[String]) -> String {
    if unsupported.is_empty() {
        String::new()
    } else {
        format!(". Not supported, and without effect: {}", list(unsupported))
    }
}

pub(crate) fn closure(queue: &str, closure: &Closure) -> String {
    match closure {
        Closure::Terminating => format!("ClusterQueue {queue} is being deleted"),
        Closure::Invalid(fault) => format!("ClusterQueue {queue} is invalid: {fault}"),
        Closure::AdmissionChecks(checks) => {
            let verb = if checks.len() == 1 { "does" } else { "do" };
            format!("ClusterQueue {queue} is inactive: AdmissionCheck {} {verb} not exist", list(checks))
        }
        Closure::Misdispatch(fault) => format!("ClusterQueue {queue} is inactive: {}", checks::misdispatch(fault)),
        Closure::InactiveCheck(check, cause) => {
            format!("ClusterQueue {queue} is inactive, as is its AdmissionCheck {check}: {}", inactivity(cause))
        }
    }
}

pub(crate) fn queue_fault(queue: &str, fault: &QueueFault) -> String {
    match fault {
        QueueFault::Missing => format!("ClusterQueue {queue} does not exist"),
        QueueFault::Held => format!("ClusterQueue {queue} is stopped by its stopPolicy"),
        QueueFault::FlavorsMissing(flavors) => {
            let verb = if flavors.len() == 1 { "does" } else { "do" };
            format!("ClusterQueue {queue} is inactive: ResourceFlavor {} {verb} not exist", list(flavors))
        }
        QueueFault::TopologyMissing { flavor, topology } => {
            format!("ClusterQueue {queue} is inactive: Topology {topology} of ResourceFlavor {flavor} does not exist")
        }
        QueueFault::Cycle(cohort) => {
            format!("ClusterQueue {queue} is inactive: the parents of Cohort {cohort} form a cycle")
        }
    }
}

fn category(misfit: &Misfit) -> &'static str {
    match misfit {
        Misfit::Room(_) | Misfit::Arrangement { .. } => NO_ROOM,
        Misfit::SearchLimit { .. } => "SearchLimitReached",
        Misfit::Cap { wanted, cap, .. } if wanted > cap => ABOVE_MAXIMUM,
        Misfit::Quota { .. } | Misfit::Cap { .. } => WAITING_FOR_QUOTA,
        Misfit::AboveMaximum { .. } => ABOVE_MAXIMUM,
        Misfit::Blocked(_) => INADMISSIBLE,
        Misfit::Taint(_) | Misfit::Labels | Misfit::NoTopology | Misfit::NoLevel(_) | Misfit::TopologyOnly => NO_FLAVOR,
    }
}

fn rejection(rejection: &Rejection) -> String {
    let cause = match &rejection.misfit {
        Misfit::Room(shortfall) => {
            let is_volcanos = rejection.flavors.iter().any(|flavor| &**flavor == crate::volcano::FLAVOR);
            room::shortfall(shortfall, if is_volcanos { "HyperNodes" } else { "topology domains" })
        }
        Misfit::Arrangement { pods } => {
            format!("the nodes have room for each of its pods, but no arrangement fits all {pods}")
        }
        Misfit::SearchLimit { steps } => {
            format!("the search for a placement was stopped after {steps} steps, without an answer")
        }
        Misfit::Quota { resource, wanted, available } => {
            format!(
                "it needs {} of quota, and {} is free",
                amount_of(resource, *wanted),
                amounts::quantity(resource, *available)
            )
        }
        Misfit::Cap { resource, wanted, cap, .. } if wanted > cap => {
            let cap = amounts::quantity(resource, *cap);
            format!(
                "it needs {}, and its LocalQueue can never have more than its cap of {cap}",
                amount_of(resource, *wanted)
            )
        }
        Misfit::Cap { resource, wanted, available, cap } => {
            let [left, cap] = [available, cap].map(|total| amounts::quantity(resource, *total));
            format!("it needs {}, and its LocalQueue has {left} left of its cap of {cap}", amount_of(resource, *wanted))
        }
        Misfit::AboveMaximum { resource, wanted, maximum } => {
            let maximum = amounts::quantity(resource, *maximum);
            format!(
                "it needs {} of quota, and its queue can never have more than {maximum}",
                amount_of(resource, *wanted)
            )
        }
        Misfit::Blocked(why) => return claims::blocker(why),
        Misfit::Taint(key) => format!("its pods do not tolerate the flavor's taint {key}"),
        Misfit::Labels => "its node selector or affinity rules out the flavor's node labels".to_owned(),
        Misfit::NoTopology => "it asks for a topology, and no flavor that it would use has one".to_owned(),
        Misfit::NoLevel(level) => format!("the flavor's topology has no level {level}"),
        Misfit::TopologyOnly => {
            "only pods that ask for a topology may use the flavor, as others in the queue have none".to_owned()
        }
    };
    match &rejection.flavors[..] {
        [] => cause,
        [flavor] if &**flavor == crate::volcano::FLAVOR => cause,
        [flavor] => format!("in flavor {flavor}, {cause}"),
        flavors => format!("in flavors {}, {cause}", list(flavors)),
    }
}

fn amount_of(resource: &Name, total: Total) -> String {
    format!("{} {resource}", amounts::quantity(resource, total))
}

fn clock(time: Time) -> String {
    meta::wire_time(time).0.to_string()
}

fn list<T: ToString>(items: &[T]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => {
            format!("{} and {}", most.iter().map(T::to_string).collect::<Vec<_>>().join(", "), last.to_string())
        }
        _ => items.first().map(T::to_string).unwrap_or_default(),
    }
}

fn sentence(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
