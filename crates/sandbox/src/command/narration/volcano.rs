//! Where Volcano's Jobs and JobFlows stand.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use muster_api::kueue::Workload;
use muster_api::volcano::{FlowPhase, Job, JobFlow, JobPhase, Step};

use super::mirror::Snapshot;
use super::subject::{State, condition, unbound_state};
use crate::pods::{Phase, node_name, serves};

pub(super) fn job_state(job: &Job, workload: Option<&Workload>, pods: &[&Pod]) -> State {
    let status = job.status.clone().unwrap_or_default();
    let (message, live) = (status.state.message, || pods.iter().filter(|pod| !Phase::of(pod).has_ended()));
    let holds_quota = workload.is_some_and(|workload| condition(workload, "Finished", "True").is_none());
    let is_counted = (status.succeeded + status.failed) as usize + live().count() == pods.len();
    match status.state.phase {
        Some(phase) if phase.is_final() && holds_quota => State::InTransit("it has ended, but its Workload has not"),
        Some(JobPhase::Completed) => State::Succeeded,
        Some(JobPhase::Failed) => State::Failed(message),
        Some(JobPhase::Terminated) => State::Failed(format!("it was terminated: {message}")),
        Some(JobPhase::Aborted) => State::Waiting(format!("it is aborted: {message}")),
        _ if live().any(|pod| node_name(pod).is_some() && !serves(pod)) => State::Running,
        Some(JobPhase::Pending) if !message.is_empty() => State::Waiting(message),
        Some(JobPhase::Pending | JobPhase::Running) => match live().find(|pod| node_name(pod).is_none()) {
            Some(pod) => unbound_state(pod),
            None if job.spec.size() == 0 => State::Waiting("it asks for no pods".into()),
            None if !message.is_empty() => State::Waiting(message),
            None if is_counted && pods.len() == job.spec.size() as usize && live().next().is_some() => State::Serving,
            None => State::InTransit("Muster has neither made its pods nor finished it"),
        },
        _ => State::InTransit("Muster has not taken its next step"),
    }
}

/// `None` while its Jobs tell its story.
pub(super) fn flow_state(own: &JobFlow, snapshot: &Snapshot) -> Option<State> {
    let status = own.status.clone().unwrap_or_default();
    let has_template =
        |name: &str| snapshot.templates.iter().any(|it| it.name_any() == name && it.namespace() == own.namespace());
    let is_done = |step: &String| status.completed_jobs.contains(&own.job_name(step));
    let is_stuck =
        |step: &&Step| !is_done(&step.name) && !has_template(&step.name) && step.targets().iter().all(is_done);
    let stuck = own.spec.flows.iter().find(is_stuck);
    match status.state.phase {
        Some(FlowPhase::Failed) => Some(State::Failed(format!(
            "{} did not complete",
            [status.failed_jobs, status.terminated_jobs].concat().join(", ")
        ))),
        _ => stuck.map(|step| State::Waiting(format!("JobTemplate {} does not exist", step.name))),
    }
}
