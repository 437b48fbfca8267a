//! Works out where each piece of work stands, from its Job, its Workload and its pods together.

use std::collections::{BTreeSet, HashMap};

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Event, Pod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use muster_api::keys::{QUEUED_WITH, SCHEDULER_NAME, is_musters};
use muster_api::kinds::JobKind;
use muster_api::kueue::keys::{ADMISSION_GATE, MANAGED, ORIGIN, QUEUE_NAME, WORKLOAD};
use muster_api::kueue::{CheckState, Workload};
use muster_api::phrases::{GROUP_INCOMPLETE, UNANSWERED};
use muster_api::text::counted;

use super::mirror::Snapshot;
use super::volcano;
use crate::pods::{Phase, is_unschedulable, node_name, owning_job, serves};

/// Where a subject stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// A controller is about to act. This says what is lacking, in case it never does.
    InTransit(&'static str),
    /// Nothing will happen unless something else changes, for this reason.
    Waiting(String),
    Running,
    /// It runs, and never ends.
    Serving,
    /// A Workload is admitted, and nothing here would run it.
    Reserved,
    Succeeded,
    Failed(String),
}

impl State {
    pub(super) fn has_ended(&self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed(_))
    }
}

/// What the story follows: a Job, any other Workload, a pod with neither, or a JobFlow that cannot go on.
#[derive(Debug)]
pub(super) struct Subject<'a> {
    pub(super) uid: &'a str,
    /// Such as `job default/train`.
    pub(super) name: String,
    /// How many pods it runs at once.
    pub(super) size: usize,
    pub(super) state: State,
    /// By which queue and on which flavors it is admitted.
    pub(super) admission: Option<String>,
    /// Why it was evicted.
    pub(super) eviction: Option<String>,
    metadata: &'a ObjectMeta,
    workload: Option<&'a Workload>,
    queue: Option<&'a str>,
    pods: Vec<&'a Pod>,
}

impl<'a> Subject<'a> {
    fn new(kind: &str, metadata: &'a ObjectMeta, workload: Option<&'a Workload>, state: State) -> Self {
        let text = |field: &'a Option<String>| field.as_deref().unwrap_or_default();
        Self {
            uid: text(&metadata.uid),
            name: format!("{kind} {}/{}", text(&metadata.namespace), text(&metadata.name)),
            size: 1,
            state,
            admission: workload.and_then(admission),
            eviction: workload.and_then(|workload| condition(workload, "Evicted", "True")).map(explanation),
            metadata,
            workload,
            queue: queue_name(metadata),
            pods: Vec::new(),
        }
    }

    /// Whether a manager has sent it.
    pub(super) fn is_a_copy(&self) -> bool {
        self.metadata.labels.as_ref().is_some_and(|labels| labels.contains_key(ORIGIN))
    }

    pub(super) fn introduction(&self) -> String {
        let size = if self.size == 1 { String::new() } else { format!(" with {}", counted(self.size, "pod")) };
        match self.queue {
            Some(queue) => format!("{} is queued in {queue}{size}", self.name),
            None => format!("{} is created{size}", self.name),
        }
    }

    /// Whether one of Muster's timers will end its wait, if nothing else does: that for nodes, or a backoff.
    pub(super) fn is_on_a_timer(&self, now: Timestamp) -> bool {
        let Some(workload) = self.workload.filter(|it| it.spec.active && !self.state.has_ended()) else { return false };
        let requeue_at = workload.status.as_ref().and_then(|status| status.requeue_state.as_ref()?.requeue_at.as_ref());
        let awaits_nodes = matches!(self.state, State::Waiting(_))
            && self.admission.is_some()
            && self.pods.iter().any(|pod| is_unschedulable(pod))
            && self.pods.iter().all(|pod| node_name(pod).is_none() || Phase::of(pod).has_ended());
        awaits_nodes || requeue_at.is_some_and(|time| time.0 > now)
    }

    /// Whether it has quota, and its admission checks have yet to pass.
    pub(super) fn awaits_checks(&self) -> bool {
        let is = |type_| self.workload.is_some_and(|workload| workload.is_true(type_));
        is("QuotaReserved") && !is("Admitted") && !self.state.has_ended()
    }

    /// The UID and node of each pod that has a node.
    pub(super) fn bound_pods(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pods.iter().filter_map(|pod| Some((pod.metadata.uid.as_deref()?, node_name(pod)?)))
    }
}

/// Every subject, oldest first.
pub(super) fn find(snapshot: &Snapshot) -> Vec<Subject<'_>> {
    let (mut subjects, mut workloads, mut others) = (Vec::new(), HashMap::new(), HashMap::new());
    for workload in &snapshot.workloads {
        match workload.owner_references().iter().find(|owner| owner.kind == "Job") {
            Some(owner) => drop(workloads.insert(owner.uid.as_str(), &**workload)),
            None => drop(others.insert((workload.namespace(), workload.name_any()), (&**workload, Vec::new()))),
        }
    }
    let mut pods = HashMap::<_, Vec<_>>::new();
    for pod in &snapshot.pods {
        let key = pod.annotations().get(WORKLOAD).map(|name| (pod.namespace(), name.clone()));
        let of_volcano = || pod.owner_references().iter().find(|owner| JobKind::volcano().owns(owner));
        match (key.and_then(|key| others.get_mut(&key)), owning_job(pod).or_else(of_volcano)) {
            (Some((_, members)), _) => members.push(&**pod),
            (None, Some(owner)) => pods.entry(owner.uid.as_str()).or_default().push(&**pod),
            (None, None) if is_told_through_a_workload(pod) => {}
            (None, None) => subjects.push(lone_pod(pod)),
        }
    }
    subjects.extend(others.into_values().map(|(workload, pods)| other_workload(workload, pods)));
    let is_a_part = |job: &Job| {
        let template = job.spec.as_ref().and_then(|spec| spec.template.metadata.as_ref()?.labels.as_ref());
        template.is_some_and(|labels| labels.contains_key(QUEUED_WITH))
    };
    for job in snapshot.jobs.iter().filter(|job| !is_a_part(job)) {
        let uid = job.metadata.uid.as_deref().unwrap_or_default();
        let (workload, pods) = (workloads.get(uid).copied(), pods.remove(uid).unwrap_or_default());
        let failures =
            snapshot.failed_creations.iter().filter(|event| event.involved_object.uid.as_deref() == Some(uid));
        let failure = failures.min_by_key(|event| &event.metadata.name).map(|event| &**event);
        let state = job_state(job, workload, &pods, failure);
        subjects.push(Subject { size: job_size(job), pods, ..Subject::new("job", &job.metadata, workload, state) });
    }
    for job in &snapshot.volcano_jobs {
        let uid = job.metadata.uid.as_deref().unwrap_or_default();
        let (workload, pods) = (workloads.get(uid).copied(), pods.remove(uid).unwrap_or_default());
        let state = volcano::job_state(job, workload, &pods);
        let subject = Subject::new("vcjob", &job.metadata, workload, state);
        subjects.push(Subject {
            size: job.spec.size() as usize,
            pods,
            queue: subject.queue.or(Some(job.spec.queue())),
            ..subject
        });
    }
    let flows = snapshot.flows.iter().filter_map(|flow| Some((flow, volcano::flow_state(flow, snapshot)?)));
    subjects.extend(flows.map(|(flow, state)| Subject::new("jobflow", &flow.metadata, None, state)));
    subjects.sort_by_key(|subject| (&subject.metadata.creation_timestamp, &subject.metadata.name, subject.uid));
    subjects
}

/// A queued pod has, or is about to have, a Workload. One whose group lacks pods does not, and is told so.
fn is_told_through_a_workload(pod: &Pod) -> bool {
    let lacks_pods = matches!(unbound_state(pod), State::Waiting(why) if why.starts_with(GROUP_INCOMPLETE));
    pod.labels().contains_key(QUEUED_WITH) || (pod.labels().contains_key(MANAGED) && !lacks_pods)
}

fn other_workload<'a>(workload: &'a Workload, pods: Vec<&'a Pod>) -> Subject<'a> {
    let live = || pods.iter().filter(|pod| !Phase::of(pod).has_ended());
    let owners = workload.owner_references();
    let state = match condition(workload, "Finished", "True") {
        Some(finished) if finished.reason == "Succeeded" => State::Succeeded,
        Some(finished) => State::Failed(explanation(finished)),
        None if live().any(|pod| node_name(pod).is_some() && !serves(pod)) => State::Running,
        None if worker(workload).is_some() && owners.iter().all(|it| it.kind == "Pod") && !is_serving(workload) => {
            State::Running
        }
        None if worker(workload).is_some() && is_serving(workload) => State::Serving,
        None => before_admission(workload).unwrap_or_else(|| match live().find(|pod| node_name(pod).is_none()) {
            Some(pod) if pod.spec.as_ref().is_some_and(|spec| spec.scheduling_gates.is_some()) => {
                State::InTransit("a pod is still behind its gate")
            }
            Some(pod) => unbound_state(pod),
            None if live().next().is_some() => State::Serving,
            None if owners.is_empty() => State::Reserved,
            None => State::InTransit("it is admitted, and its operator has neither made its pods nor finished it"),
        }),
    };
    let mut subject = Subject { pods, ..Subject::new("workload", &workload.metadata, Some(workload), state) };
    if let Some(owner) = owners.first() {
        subject.size = workload.spec.pod_sets.iter().map(|set| usize::try_from(set.count).unwrap_or(0)).sum();
        subject.queue = workload.spec.queue_name.as_deref();
        // A Workload with no controller is one of several, or is of several pods.
        if owner.controller == Some(true) {
            subject.name =
                format!("{} {}/{}", owner.kind.to_lowercase(), workload.namespace().unwrap_or_default(), owner.name);
        }
    }
    subject
}

fn lone_pod(pod: &Pod) -> Subject<'_> {
    let state = match Phase::of(pod) {
        Phase::Succeeded => State::Succeeded,
        Phase::Failed if pod.metadata.deletion_timestamp.is_some() => State::InTransit("it is being deleted"),
        Phase::Failed => State::Failed("its containers failed".into()),
        _ if node_name(pod).is_some() && serves(pod) => State::Serving,
        _ if node_name(pod).is_some() => State::Running,
        _ => unbound_state(pod),
    };
    Subject { pods: vec![pod], ..Subject::new("pod", &pod.metadata, None, state) }
}

fn job_state(job: &Job, workload: Option<&Workload>, pods: &[&Pod], failed_creation: Option<&Event>) -> State {
    let finished = workload.and_then(|workload| condition(workload, "Finished", "True"));
    match (job_end(job), finished) {
        // Until its Workload finishes it holds quota, which another job may be waiting for.
        (Some(_), None) if workload.is_some() => return State::InTransit("it has ended, but its Workload has not"),
        (Some(end), _) => return end,
        (None, Some(finished)) if finished.reason != "Succeeded" => return State::Failed(explanation(finished)),
        (None, Some(_)) => return State::InTransit("its Workload has finished, but it has not"),
        (None, None) => {}
    }
    let live = || pods.iter().filter(|pod| !Phase::of(pod).has_ended());
    let is_active = job.status.as_ref().is_some_and(|status| status.ready > Some(0));
    if live().any(|pod| node_name(pod).is_some()) || (is_active && workload.and_then(worker).is_some()) {
        return State::Running;
    }
    let suspended = job.spec.as_ref().and_then(|spec| spec.suspend) == Some(true);
    match workload.map(before_admission) {
        Some(Some(state)) => return state,
        Some(None) if workload.and_then(worker).is_some() => {
            return State::InTransit("its worker has not started its pods");
        }
        Some(None) if suspended => return State::InTransit("it was admitted, but not resumed"),
        None if suspended && queue_name(&job.metadata).is_some() => return State::InTransit("it has no Workload"),
        None if suspended => return State::Waiting("it is suspended and names no queue".into()),
        _ => {}
    }
    match (live().min_by_key(|pod| &pod.metadata.name), failed_creation.and_then(|event| event.message.as_ref())) {
        (Some(pod), _) => unbound_state(pod),
        (None, Some(message)) if pods.is_empty() => State::Waiting(format!("its pods cannot be created: {message}")),
        _ if job_size(job) == 0 => State::Waiting("it asks for no pods".into()),
        _ => State::InTransit("the Job controller has neither made its pods nor finished it"),
    }
}

fn job_end(job: &Job) -> Option<State> {
    let conditions = job.status.as_ref()?.conditions.as_ref()?;
    conditions.iter().filter(|condition| condition.status == "True").find_map(|condition| match &*condition.type_ {
        "Complete" => Some(State::Succeeded),
        "Failed" => Some(State::Failed(condition.message.clone().unwrap_or_else(|| "no reason was given".into()))),
        _ => None,
    })
}

fn job_size(job: &Job) -> usize {
    let Some(spec) = &job.spec else { return 0 };
    usize::try_from(spec.parallelism.unwrap_or(1).min(spec.completions.unwrap_or(i32::MAX))).unwrap_or(0)
}

/// The state of a Workload that is not admitted.
fn before_admission(workload: &Workload) -> Option<State> {
    if workload.is_true("Admitted") {
        return None;
    }
    Some(match condition(workload, "QuotaReserved", "False") {
        Some(verdict) => State::Waiting(explanation(verdict)),
        None if workload.is_true("QuotaReserved") => {
            let checks = workload.status.iter().flat_map(|status| &status.admission_checks);
            let said = checks.filter(|it| it.state != CheckState::Ready).flat_map(|it| it.message.lines().skip(1));
            match Vec::from_iter(said.filter(|line| !line.ends_with(UNANSWERED))).join(". ") {
                answers if !answers.is_empty() => State::Waiting(format!("no worker has taken it. {answers}")),
                _ if workload.status.iter().any(|it| !it.nominated_cluster_names.is_empty()) => {
                    State::InTransit("no worker has answered")
                }
                _ => State::Waiting("it has quota, but its admission checks have not passed".into()),
            }
        }
        None => State::InTransit("Muster has given no verdict on its Workload"),
    })
}

pub(super) fn unbound_state(pod: &Pod) -> State {
    /// What the API server says of every pod that is created with a gate, and leaves there once the gate is gone.
    const GATED: &str = "Scheduling is blocked due to non-empty scheduling gates";
    let mut gates = pod.spec.iter().flat_map(|spec| spec.scheduling_gates.iter().flatten());
    let has_foreign_gate = gates.any(|gate| gate.name != ADMISSION_GATE);
    let conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let verdict =
        conditions.filter(|it| it.type_ == "PodScheduled" && it.status == "False").find_map(|it| it.message.clone());
    let verdict = verdict.filter(|message| has_foreign_gate || message != GATED);
    match (verdict, pod.spec.as_ref().and_then(|spec| spec.scheduler_name.as_deref())) {
        (Some(message), _) => State::Waiting(message),
        (None, Some(other)) if !is_musters(Some(other)) => State::Waiting(format!(
            "its schedulerName is {other}, and the sandbox runs no scheduler but {SCHEDULER_NAME}"
        )),
        (None, _) => State::InTransit("Muster has neither bound a pod nor said why not"),
    }
}

fn admission(workload: &Workload) -> Option<String> {
    condition(workload, "Admitted", "True")?;
    let admission = workload.admission()?;
    let flavors = admission.pod_set_assignments.iter().flat_map(|pod_set| pod_set.flavors.values());
    let flavors = Vec::from_iter(flavors.map(String::as_str).collect::<BTreeSet<_>>());
    let queue = &admission.cluster_queue;
    if let Some(worker) = worker(workload) {
        return Some(format!("by {queue}, and runs on the worker {worker}"));
    }
    Some(match flavors.as_slice() {
        [] => format!("by {queue}"),
        [flavor] => format!("by {queue} on flavor {flavor}"),
        _ => format!("by {queue} on flavors {}", flavors.join(", ")),
    })
}

fn worker(workload: &Workload) -> Option<&str> {
    workload.status.as_ref()?.cluster_name.as_deref().filter(|_| workload.is_true("Admitted"))
}

fn is_serving(workload: &Workload) -> bool {
    let mut pods = workload.spec.pod_sets.iter().flat_map(|set| &set.template.spec);
    pods.all(|spec| spec.restart_policy.as_deref().is_none_or(|policy| policy == "Always"))
}

pub(super) fn condition<'a>(workload: &'a Workload, type_: &str, status: &str) -> Option<&'a Condition> {
    workload.status.as_ref()?.conditions.iter().find(|condition| condition.type_ == type_ && condition.status == status)
}

fn explanation(condition: &Condition) -> String {
    if condition.message.is_empty() { condition.reason.clone() } else { condition.message.clone() }
}

fn queue_name(metadata: &ObjectMeta) -> Option<&str> {
    muster_api::meta::label(metadata, QUEUE_NAME)
}
