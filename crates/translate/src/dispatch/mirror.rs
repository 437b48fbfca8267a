//! The status that a job shows on the manager while it runs elsewhere, and once it no longer does.

use muster_api::kinds::{JobKind, Path};
use muster_api::untyped::each;
use serde_json::{Value, json};

use crate::status::{Ending, merge_patch};

/// A Job can never lose these conditions, and may yet start again elsewhere.
const OMENS: [&str; 2] = ["FailureTarget", "SuccessCriteriaMet"];
/// What of a pod's status is about the manager's own pod.
const OWN: [&str; 5] =
    ["qosClass", "observedGeneration", "nominatedNodeName", "resourceClaimStatuses", "extendedResourceClaimStatus"];

/// Whether a kind's status is left to MultiKueue. That of a StatefulSet is its controller's wherever it runs.
fn is_mirrored(kind: JobKind) -> bool {
    kind.managed_by.is_some() || kind == JobKind::pod()
}

/// Whether a copy has ended by itself, and its original does not say so yet.
pub fn is_owed(kind: JobKind, original: &Value, copy: &Value) -> bool {
    is_mirrored(kind) && is_telling(copy) && kind.has_ended(copy) && !kind.has_ended(original)
}

/// How a copy fares once it is being deleted says nothing of its job.
fn is_telling(copy: &Value) -> bool {
    copy["metadata"]["deletionTimestamp"].is_null() && copy["status"].is_object()
}

/// A merge patch that gives an original the status of its copy. One that is suspended takes only an ending.
pub fn following(kind: JobKind, original: &Value, copy: &Value) -> Option<Value> {
    let is_suspended = |job: &Value| kind.suspend.as_ref().is_some_and(|field| *field.get(job) == true);
    if !is_telling(copy) || ((is_suspended(original) || is_suspended(copy)) && !kind.has_ended(copy)) {
        return None;
    }
    patch(kind, original, copy["status"].clone())
}

/// A merge patch which says that nothing of an original runs.
pub fn resting(kind: JobKind, original: &Value) -> Option<Value> {
    patch(kind, original, if kind == JobKind::pod() { json!({"phase": "Pending"}) } else { json!({}) })
}

/// A merge patch that ends a pod as its group has ended, for one whose own copy went unseen.
pub fn ended(pod: &Value, ending: &Ending) -> Option<Value> {
    let phase = if matches!(ending, Ending::Succeeded(_)) { "Succeeded" } else { "Failed" };
    patch(JobKind::pod(), pod, json!({"phase": phase}))
}

fn patch(kind: JobKind, original: &Value, mut status: Value) -> Option<Value> {
    if !is_mirrored(kind) || kind.has_ended(original) {
        return None;
    }
    let old = Some(&original["status"]).filter(|old| old.is_object()).cloned().unwrap_or_else(|| json!({}));
    if kind == JobKind::job() {
        keep_job_valid(&old, &mut status);
    } else if kind == JobKind::pod() {
        keep_pod_gated(&old, &mut status);
    }
    let metadata = json!({"resourceVersion": original["metadata"]["resourceVersion"]});
    (old != status).then(|| json!({"metadata": metadata, "status": merge_patch(old, status)}))
}

/// The API server refuses a Job's status that goes back, as that of a second copy would.
fn keep_job_valid(old: &Value, new: &mut Value) {
    let counts = ["succeeded", "failed"].into_iter().filter(|field| old[field].as_i64() > new[field].as_i64());
    for field in Vec::from_iter(counts.chain(old["startTime"].is_string().then_some("startTime"))) {
        new[field] = old[field].clone();
    }
    // Its pods are not here to be counted.
    Path::of(["uncountedTerminatedPods"]).set(new, Value::Null);
    if !JobKind::job().has_ended(&json!({"status": new})) {
        let conditions = new.get_mut("conditions").and_then(Value::as_array_mut);
        conditions.into_iter().for_each(|all| all.retain(|it| !OMENS.iter().any(|omen| it["type"] == *omen)));
    }
    if new["conditions"].as_array().is_some_and(Vec::is_empty) {
        Path::of(["conditions"]).set(new, Value::Null);
    }
    if new["completionTime"].is_string() && new["completionTime"].as_str() < new["startTime"].as_str() {
        new["completionTime"] = new["startTime"].clone();
    }
}

/// A pod that seemed unschedulable here would have this cluster's autoscaler buy a node.
fn keep_pod_gated(old: &Value, new: &mut Value) {
    OWN.iter().for_each(|field| Path::of([field]).set(new, old[field].clone()));
    let is_of_scheduling = |condition: &&Value| condition["type"] == "PodScheduled";
    let mut conditions = new["conditions"].as_array().cloned().unwrap_or_default();
    conditions.retain(|it| !is_of_scheduling(&it) || it["status"] == "True");
    if !conditions.iter().any(|it| is_of_scheduling(&it)) {
        let own = each(&old["conditions"]).find(is_of_scheduling);
        let gated = json!({"type": "PodScheduled", "status": "False", "reason": "SchedulingGated"});
        conditions.push(own.filter(|it| it["status"] == "False").cloned().unwrap_or(gated));
    }
    new["conditions"] = conditions.into();
}
