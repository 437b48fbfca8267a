//! A preemptor's plan as its annotation records it, what its victims are told, and disruption budgets.

use std::collections::BTreeMap;

use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use muster_api::keys::PREEMPTION_PLAN;
use muster_api::kueue::{PreemptionGatePosition, Workload, keys};
use muster_engine::{
    Admission, Charge, DisruptionBudget, Grant, Ground, MAX_GANG_PODS, Name, PodSelector, Tenure, Time,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::status::{self, PREEMPTED};
use crate::{label_selector, meta};

/// All annotations together may have 256 KiB. A larger plan is recorded without its nodes, which are then found again.
const LONGEST_PLAN: usize = 100 << 10;
/// How every message to a victim begins.
pub const OPENING: &str = "Preempted";
const BEFORE_THE_UID: &str = "(UID: ";
const BEFORE_THE_EVICTORS: &str = "; evicted before for UIDs: ";
/// Keeps a message short.
const MOST_EVICTORS: usize = 32;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Plan {
    cluster_queue: String,
    pod_sets: Vec<PodSetPlan>,
}

#[derive(Serialize, Deserialize)]
struct PodSetPlan {
    name: String,
    count: u32,
    /// By resource.
    flavors: BTreeMap<String, String>,
    /// In rank order, each with its number of pods.
    nodes: Vec<(String, u32)>,
}

/// The value of the annotation.
pub fn record(plan: &Admission) -> String {
    let pod_set = |grant: &Grant| PodSetPlan {
        name: grant.name.to_string(),
        count: grant.count,
        flavors: grant.charges.iter().map(|charge| (charge.resource.to_string(), charge.flavor.to_string())).collect(),
        nodes: grant.nodes.chunk_by(|a, b| a == b).map(|same| (same[0].to_string(), same.len() as u32)).collect(),
    };
    let cluster_queue = plan.queue.as_deref().unwrap_or_default().to_owned();
    let mut plan = Plan { cluster_queue, pod_sets: plan.pod_sets.iter().map(pod_set).collect() };
    if json!(plan).to_string().len() > LONGEST_PLAN {
        plan.pod_sets.iter_mut().for_each(|set| set.nodes.clear());
    }
    json!(plan).to_string()
}

/// The annotation as it stands.
pub fn recorded(workload: &Workload) -> Option<&str> {
    meta::annotation(&workload.metadata, PREEMPTION_PLAN)
}

/// The inverse of [`record`], but for the amounts, which follow from the pods. Anyone who can edit the Workload can
/// write it, so the engine trusts none of it.
pub fn restore(text: &str) -> Option<Admission> {
    let plan: Plan = serde_json::from_str(text).ok()?;
    let mut room = MAX_GANG_PODS as usize;
    let grant = |set: PodSetPlan| {
        let nodes = set.nodes.iter().flat_map(|(node, pods)| std::iter::repeat_n(Name::from(node), *pods as usize));
        let nodes: Vec<Name> = nodes.take(room).collect();
        room -= nodes.len();
        let charge = |(resource, flavor): (&String, &String)| Charge {
            resource: resource.into(),
            flavor: flavor.into(),
            per_pod: 0,
        };
        Grant { name: set.name.into(), count: set.count, charges: set.flavors.iter().map(charge).collect(), nodes }
    };
    let pod_sets = plan.pod_sets.into_iter().map(grant).collect();
    Some(Admission {
        queue: Some(plan.cluster_queue.into()),
        pod_sets,
        since: Time::default(),
        tenure: Tenure::Ordinary,
    })
}

/// A merge patch that sets or removes the annotation on this version of a Workload.
pub fn patch(workload: &Workload, plan: Option<&str>) -> Value {
    json!({"metadata": {"resourceVersion": workload.metadata.resource_version, "annotations": {PREEMPTION_PLAN: plan}}})
}

/// The reason of the `Preempted` condition.
pub(crate) fn reason(ground: Ground) -> &'static str {
    match ground {
        Ground::Precedence => "InClusterQueue",
        Ground::Reclaim => "InCohortReclamation",
        Ground::ReclaimWhileBorrowing => "InCohortReclaimWhileBorrowing",
        Ground::FairShare => "InCohortFairSharing",
        Ground::Overrun => "BackfillOverrun",
    }
}

/// By which right a Workload was preempted, unless it has been admitted since.
pub fn ground_of(victim: &Workload) -> Option<Ground> {
    use Ground::*;
    let recorded = &status::condition(victim, PREEMPTED).filter(|_| victim.is_true(PREEMPTED))?.reason;
    [Precedence, Reclaim, ReclaimWhileBorrowing, FairShare, Overrun].into_iter().find(|it| reason(*it) == recorded)
}

/// What a victim is told. Tools read Kueue's format, so this keeps to it. With no Workload, the preemptor is a pod.
pub fn message(preemptor: Option<&Workload>, ground: Ground, [its_path, victims_path]: [&str; 2]) -> String {
    let metadata = preemptor.map(|workload| &workload.metadata);
    let uid = metadata.and_then(|metadata| metadata.uid.as_deref()).unwrap_or("UNKNOWN");
    let job = metadata.and_then(|metadata| meta::label(metadata, keys::JOB_UID)).unwrap_or("UNKNOWN");
    let cause = match ground {
        Ground::Precedence => "prioritization in the ClusterQueue",
        Ground::Reclaim => "reclamation within the cohort",
        Ground::ReclaimWhileBorrowing => "reclamation within the cohort while borrowing",
        Ground::FairShare => "Fair Sharing within the cohort",
        Ground::Overrun => "running past its expected run time on what that workload holds",
    };
    format!(
        "Preempted to accommodate a workload {BEFORE_THE_UID}{uid}, JobUID: {job}) due to {cause}; \
         preemptor path: {its_path}; preemptee path: {victims_path}"
    )
}

/// What a preemptor is told of a victim, in Kueue's format too.
pub fn deed(victim: &Workload) -> String {
    let metadata = &victim.metadata;
    let [namespace, name, uid] =
        [&metadata.namespace, &metadata.name, &metadata.uid].map(|text| text.as_deref().unwrap_or_default());
    let admission = victim.admission();
    let queue = admission.map_or("", |admission| &admission.cluster_queue);
    format!("Preempted workload {namespace}/{name} (UID: {uid}) in ClusterQueue {queue}")
}

/// How Kueue's events about an eviction end. Muster has no priority boost.
pub fn priorities([preemptor, victim]: [i32; 2]) -> String {
    let of =
        |role: &str, priority: i32| format!("; {role} effective priority: {priority} (base: {priority}, boost: 0)");
    of("preemptor", preemptor) + &of("preemptee", victim)
}

/// The UID of the Workload for which one was evicted, unless it has been admitted since.
pub fn preemptor_of(victim: &Workload) -> Option<&str> {
    uid_in(&status::condition(victim, PREEMPTED).filter(|_| victim.is_true(PREEMPTED))?.message)
}

fn uid_in(message: &str) -> Option<&str> {
    Some(message.split_once(BEFORE_THE_UID)?.1.split_once(',')?.0)
}

/// The UIDs of those that a Workload has been evicted for and may not evict in turn, beside its [`preemptor_of`].
pub fn evictors(victim: &Workload) -> impl Iterator<Item = &str> {
    let listed = status::condition(victim, PREEMPTED).and_then(|it| it.message.split_once(BEFORE_THE_EVICTORS));
    listed.into_iter().flat_map(|(_, uids)| uids.split_whitespace())
}

/// A message for the condition `Preempted` that names these evictors and no others.
pub(crate) fn with_evictors<'a>(message: &str, uids: impl Iterator<Item = &'a str>) -> String {
    let message = message.split_once(BEFORE_THE_EVICTORS).map_or(message, |(message, _)| message);
    let earlier: Vec<&str> = uids.filter(|uid| Some(*uid) != uid_in(message)).take(MOST_EVICTORS).collect();
    if earlier.is_empty() { message.to_owned() } else { format!("{message}{BEFORE_THE_EVICTORS}{}", earlier.join(" ")) }
}

/// The ClusterQueue of the Workload for which one was evicted, if that was a Workload.
pub fn preempting_queue(message: &str) -> Option<&str> {
    Some(message.split_once("preemptor path: ")?.1.split_once(';')?.0.rsplit_once('/')?.1)
}

/// A PodDisruptionBudget. One that has no status yet allows nothing.
pub fn budget(budget: &PodDisruptionBudget) -> DisruptionBudget {
    let pods = PodSelector {
        namespaces: budget.metadata.namespace.iter().map(Name::from).collect(),
        namespace_labels: None,
        labels: label_selector(budget.spec.as_ref().and_then(|spec| spec.selector.as_ref())),
    };
    DisruptionBudget {
        pods,
        allowed: budget.status.as_ref().map_or(0, |status| crate::gang::count(status.disruptions_allowed)),
    }
}

/// The gates that keep a Workload from evicting. One that has no position yet is closed.
pub fn closed_gates(workload: &Workload) -> Vec<&String> {
    let states = || workload.status.iter().flat_map(|status| &status.preemption_gates);
    let is_open = |name: &String| states().any(|it| it.name == *name && it.position == PreemptionGatePosition::Open);
    workload.spec.preemption_gates.iter().map(|gate| &gate.name).filter(|name| !is_open(name)).collect()
}
