//! How a JobFlow stands, given its Jobs. What has finished stays in its status, so a Job that is deleted afterwards
//! neither runs again nor holds up the others.

use std::collections::BTreeMap;

use muster_api::volcano::{
    FlowPhase, FlowState, Job, JobFlow, JobFlowStatus, JobPhase, Spell, Step, StepCondition, StepStatus,
};

/// Of a Job that keeps changing its phase, this many spells are kept.
const LONGEST_HISTORY: usize = 16;

fn recorded(flow: &JobFlow, job: &str) -> Option<JobPhase> {
    flow.status.as_ref()?.conditions.get(job)?.phase
}

/// The phase in its status.
pub fn phase(flow: &JobFlow) -> Option<FlowPhase> {
    flow.status.as_ref()?.state.phase
}

/// Whether a JobFlow's status has the end of a Job, so that the Job may go.
pub fn has_recorded(flow: &JobFlow, job: &Job) -> bool {
    recorded(flow, job.name()) == job.phase()
}

fn entry(job: &Job, old: Option<&StepStatus>) -> (StepStatus, StepCondition) {
    let (status, created) = (job.status.clone().unwrap_or_default(), &job.metadata.creation_timestamp);
    let (phase, since) = (status.state.phase, status.state.last_transition_time);
    let mut spells =
        old.filter(|old| old.start_timestamp == *created).map(|old| old.running_histories.clone()).unwrap_or_default();
    if phase.is_some() && spells.last().is_none_or(|last| last.state != phase) {
        spells.last_mut().into_iter().for_each(|last| last.end_timestamp.clone_from(&since));
        spells.push(Spell { state: phase, start_timestamp: since.clone(), end_timestamp: None });
        spells.drain(..spells.len().saturating_sub(LONGEST_HISTORY));
    }
    let step = StepStatus {
        name: job.name().to_owned(),
        state: phase,
        start_timestamp: created.clone(),
        end_timestamp: since.filter(|_| phase.is_some_and(JobPhase::is_final)),
        restart_count: status.retry_count,
        running_histories: spells,
    };
    let (running_duration, task_status_count) = (status.running_duration, status.task_status_count);
    (step, StepCondition { phase, create_time: created.clone(), running_duration, task_status_count })
}

/// Its status.
pub fn status(flow: &JobFlow, jobs: &[&Job]) -> JobFlowStatus {
    let old = flow.status.clone().unwrap_or_default();
    let mut steps: BTreeMap<String, StepStatus> =
        old.job_status_list.into_iter().map(|it| (it.name.clone(), it)).collect();
    let mut status = JobFlowStatus { conditions: old.conditions, ..JobFlowStatus::default() };
    status.conditions.retain(|_, condition| condition.phase.is_some_and(JobPhase::is_final));
    for job in jobs {
        let (step, condition) = entry(job, steps.get(job.name()));
        steps.insert(job.name().to_owned(), step);
        status.conditions.insert(job.name().to_owned(), condition);
    }
    for (name, condition) in &status.conditions {
        let list = match condition.phase {
            Some(JobPhase::Pending) => &mut status.pending_jobs,
            Some(JobPhase::Running | JobPhase::Completing | JobPhase::Terminating) => &mut status.running_jobs,
            Some(JobPhase::Completed) => &mut status.completed_jobs,
            Some(JobPhase::Failed) => &mut status.failed_jobs,
            Some(JobPhase::Terminated) => &mut status.terminated_jobs,
            Some(JobPhase::Restarting | JobPhase::Aborting | JobPhase::Aborted) | None => &mut status.un_know_jobs,
        };
        list.push(name.clone());
        status.job_status_list.extend(steps.remove(name));
    }
    let phase = match old.state.phase {
        _ if flow.metadata.deletion_timestamp.is_some() => FlowPhase::Terminating,
        Some(end @ (FlowPhase::Succeed | FlowPhase::Failed)) => end,
        _ if !status.failed_jobs.is_empty() || !status.terminated_jobs.is_empty() => FlowPhase::Failed,
        _ if flow.spec.flows.iter().all(|step| is_completed(flow, &status, &step.name)) => FlowPhase::Succeed,
        Some(FlowPhase::Running) => FlowPhase::Running,
        _ if !status.running_jobs.is_empty() || !status.completed_jobs.is_empty() => FlowPhase::Running,
        _ => FlowPhase::Pending,
    };
    JobFlowStatus { state: FlowState { phase: Some(phase) }, ..status }
}

fn is_completed(flow: &JobFlow, status: &JobFlowStatus, step: &str) -> bool {
    status.conditions.get(&flow.job_name(step)).is_some_and(|condition| condition.phase == Some(JobPhase::Completed))
}

/// The steps whose Jobs are to be created, given its [`status`].
pub fn due<'a>(flow: &'a JobFlow, status: &'a JobFlowStatus) -> impl Iterator<Item = &'a Step> {
    let goes_on = matches!(status.state.phase, Some(FlowPhase::Pending | FlowPhase::Running));
    flow.spec.flows.iter().filter(move |step| {
        goes_on
            && !status.conditions.contains_key(&flow.job_name(&step.name))
            && step.targets().iter().all(|target| is_completed(flow, status, target))
    })
}
