//! What is written on Volcano's objects.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use muster_api::keys::{AT_THE_HEAD_SINCE, ENQUEUED_AT, PREEMPTION_PLAN, RESERVE, ROOM_FOR, WHOLE_AT};
use muster_api::validation::FieldError;
use muster_api::volcano::{
    HyperNodeStatus, Phase, PodGroup, PodGroupCondition, PodGroupStatus, Queue, QueueStatus, ResourceList,
};
use muster_engine::{Admission, Name, Prospect, Resources, Time, Total};
use serde_json::{Value, json};

use super::fabric::Report;
use super::queues::{Bar, Standing, is_closed};
use crate::wording::{self, Explanation, GroupWait};
use crate::{amounts, meta, preemption};

const REPAIRING: &str = "Repairing";
/// Of the 256 KiB that all annotations may have.
const LONGEST_PLANS: usize = 128 << 10;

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

/// What a PodGroup's annotations keep for after a restart.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// When it was given quota for pods to come.
    pub enqueued_at: Option<Time>,
    /// Since when it has been at the head of its Queue.
    pub head: Option<Time>,
    /// The minimum that it last had whole, if it has started. Less than today's means that it is growing.
    pub whole_at: Option<u32>,
    /// For how many pods of its minimum it has room, be they there or not, if it has started.
    pub room_for: Option<u32>,
    /// What it holds of `minResources` for pods to come. That only shrinks, as others may be given what it lets go.
    pub reserve: Resources,
    /// The plan of each of its gangs for which others are evicted.
    pub plans: BTreeMap<String, Value>,
}

impl Record {
    /// As it stands on a group.
    pub fn of(group: &PodGroup) -> Self {
        let text = |key| meta::annotation(&group.metadata, key);
        Self {
            enqueued_at: text(ENQUEUED_AT).and_then(meta::parse_time),
            head: text(AT_THE_HEAD_SINCE).and_then(meta::parse_time),
            room_for: text(ROOM_FOR).and_then(|text| text.parse().ok()),
            whole_at: text(WHOLE_AT).and_then(|text| text.parse().ok()),
            reserve: super::resources(
                &text(RESERVE).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default(),
            ),
            plans: text(PREEMPTION_PLAN).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default(),
        }
    }

    /// A plan as it is recorded.
    pub fn entry(plan: &Admission) -> Value {
        serde_json::from_str(&preemption::record(plan)).unwrap_or_default()
    }

    /// Takes in as many plans as an annotation holds. The others are made again after a restart.
    pub fn set_plans<'a>(&mut self, plans: impl Iterator<Item = (String, &'a Value)>) {
        let mut length = 0;
        let fitting = plans.take_while(|(name, plan)| {
            length += name.len() + plan.to_string().len();
            length <= LONGEST_PLANS
        });
        self.plans = fitting.map(|(name, plan)| (name, plan.clone())).collect();
    }

    /// The annotations, as in a merge patch.
    pub fn annotations(&self) -> Value {
        let plans = (!self.plans.is_empty()).then(|| json!(self.plans).to_string());
        let reserve =
            self.reserve.iter().map(|(name, amount)| (name.to_string(), amounts::quantity(name, amount.into())));
        let reserve = Some(reserve.collect::<ResourceList>()).filter(|list| !list.is_empty());
        json!({
            RESERVE: reserve.map(|list| json!(list).to_string()),
            ENQUEUED_AT: self.enqueued_at.map(meta::time_text),
            AT_THE_HEAD_SINCE: self.head.map(meta::time_text),
            ROOM_FOR: self.room_for.map(|pods| pods.to_string()),
            WHOLE_AT: self.whole_at.map(|min| min.to_string()),
            PREEMPTION_PLAN: plans,
        })
    }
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
        let kept = written.map(wording::without_prospect).filter(|old| wording::same_gist(old, &message));
        let why = Explanation {
            message: kept.filter(|_| !wait.is_for_pods()).map_or(message, str::to_owned),
            ..wait.explanation
        };
        let why = prospect.map_or_else(|| why.clone(), |prospect| why.with_prospect(prospect, written, now));
        conditions.push(condition("Unschedulable", wait.reason, why.message));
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
