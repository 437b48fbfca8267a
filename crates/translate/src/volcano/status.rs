//! What is written on Volcano's objects.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use muster_api::validation::FieldError;
use muster_api::volcano::{HyperNodeStatus, Phase, PodGroup, PodGroupCondition, PodGroupStatus, Queue, QueueStatus};
use muster_engine::{Name, Prospect, Time, Total};
use serde_json::{Value, json};

use super::fabric::Report;
use super::queues::{Bar, Standing, is_closed};
use crate::wording::GroupWait;
use crate::{amounts, meta};

const REPAIRING: &str = "Repairing";

/// How a PodGroup stands.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// Its phase.
    pub phase: Phase,
    /// How many of its pods run, have succeeded, and have failed.
    pub counts: [u32; 3],
    /// Why its minimum is not placed, and for how many pods of how many that holds.
    pub wait: Option<(GroupWait, [u32; 2])>,
    /// Whether it has started, and holds room for pods that it has lost.
    pub is_repairing: bool,
}

/// A message that differs from the stored one only in its numbers is left as it is.
pub fn pod_group(
    old: Option<&PodGroupStatus>,
    progress: &Progress,
    prospect: Option<Prospect>,
    now: Time,
) -> PodGroupStatus {
    let stored = |name: &str| {
        old.into_iter().flat_map(|old| &old.conditions).find(|each| each.type_ == name && each.status == "True")
    };
    let condition = |name: &str, reason: &str, message: String| match stored(name).filter(|old| old.reason == reason) {
        Some(old) => PodGroupCondition { message, ..old.clone() },
        None => PodGroupCondition {
            type_: name.to_owned(),
            status: "True".to_owned(),
            transition_id: now.0.to_string(),
            last_transition_time: Some(meta::wire_time(now)),
            reason: reason.to_owned(),
            message,
        },
    };
    let mut conditions = Vec::new();
    if let Some((wait, [waiting, all])) = &progress.wait {
        let written = stored("Unschedulable").map(|old| &*old.message);
        let message = format!("{waiting}/{all} tasks in gang unschedulable: {}", wait.explanation.message);
        conditions.push(condition("Unschedulable", wait.reason, wait.settled(message, written, prospect, now)));
    } else if matches!(progress.phase, Phase::Running | Phase::Completed) {
        conditions.push(condition("Scheduled", "tasks in gang are ready to be scheduled", String::new()));
    }
    if progress.is_repairing {
        conditions.push(condition(
            REPAIRING,
            "PodsLost",
            "It keeps its place for the pods that it has lost".to_owned(),
        ));
    }
    let [running, succeeded, failed] = progress.counts.map(|count| counted(count.into()));
    PodGroupStatus { phase: Some(progress.phase.name()), conditions, running, succeeded, failed }
}

/// A group that is yet to be created, with a patch applied.
pub fn created(draft: &PodGroup, patch: &Value) -> Value {
    let mut object = json!(draft);
    json_patch::merge(&mut object, patch);
    object
}

/// Go's clients leave out a zero.
fn counted(count: i64) -> Option<i32> {
    i32::try_from(count).ok().filter(|count| *count > 0)
}

/// What the groups of a Queue come to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// What their pods use, with those of the Queues below it.
    pub allocated: BTreeMap<Name, Total>,
    /// The same with what is held for pods to come.
    pub charged: BTreeMap<Name, Total>,
    /// Its own groups, by phase.
    pub groups: BTreeMap<Phase, i64>,
}

/// The status of a Queue.
pub fn queue(queue: &Queue, standing: &Standing, tally: &Tally) -> QueueStatus {
    let state =
        match standing.bar {
            _ if !standing.is_under_a_closed_one && !is_closed(queue) => {
                if matches!(standing.bar, Some(Bar::Adrift(_))) { "Unknown" } else { "Open" }
            }
            _ if tally.groups.is_empty() => "Closed",
            _ => "Closing",
        };
    let groups = |phase| counted(tally.groups.get(&phase).copied().unwrap_or(0));
    let always = [amounts::CPU, amounts::MEMORY].map(|name| (name, 0));
    let allocated = always.into_iter().chain(tally.allocated.iter().map(|(name, total)| (&**name, *total)));
    QueueStatus {
        state: Some(state.to_owned()),
        allocated: allocated.map(|(name, total)| (name.to_owned(), amounts::quantity(name, total))).collect(),
        pending: groups(Phase::Pending),
        inqueue: groups(Phase::Inqueue),
        running: groups(Phase::Running),
        unknown: groups(Phase::Unknown),
        completed: groups(Phase::Completed),
        reservation: queue.status.as_ref().and_then(|status| status.reservation.clone()),
    }
}

/// Several faults in one line, if there are any.
pub fn faults(faults: &[FieldError]) -> Option<String> {
    (!faults.is_empty()).then(|| faults.iter().take(8).map(ToString::to_string).collect::<Vec<_>>().join("; "))
}

/// The status of a HyperNode.
pub fn hyper_node(old: Option<&HyperNodeStatus>, report: &Report, now: Time) -> HyperNodeStatus {
    let mut conditions = old.map(|old| old.conditions.clone()).unwrap_or_default();
    let (status, reason) = if report.faults.is_empty() { ("True", "Valid") } else { ("False", "InvalidMembers") };
    let earlier = conditions.extract_if(.., |each| each.type_ == "Valid").find(|each| each.status == status);
    conditions.push(Condition {
        type_: "Valid".to_owned(),
        status: status.to_owned(),
        reason: reason.to_owned(),
        message: faults(&report.faults).unwrap_or_default(),
        last_transition_time: earlier.map_or_else(|| meta::wire_time(now), |earlier| earlier.last_transition_time),
        observed_generation: None,
    });
    HyperNodeStatus { conditions, node_count: Some(report.nodes.into()) }
}
