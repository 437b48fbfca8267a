//! The events that a Job's pods show, and the policies that answer them.
//!
//! An event is read from how the pods are, not from their changes, so none is lost with a restart.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_api::volcano::{JobAction, JobEvent, JobSpec, LifecyclePolicy, Task};
use muster_engine::Time;

use super::record::{Scope, Timer};
use super::task_pod::{Place, PodPhase, Presence, TaskPod};

/// A creation time has lost its fraction of a second, and no timeout may end early.
const ROUNDING: Duration = Duration::from_secs(1);
/// A status has room for this many, and an event beyond them finds its timeout starting later or never.
const MOST_TIMERS: usize = 2000;

/// An event that a policy answers.
pub(super) struct Incident {
    pub event: JobEvent,
    pub pod: Option<Place>,
    pub exit_code: Option<i32>,
    pub action: JobAction,
    /// When it happened, or for one with a timeout when that ends.
    pub due: Time,
    pub has_timeout: bool,
}

/// The pods that a Job wants, and what else can be an event.
pub(super) struct Evidence<'a> {
    pub spec: &'a JobSpec,
    pub pods: &'a [&'a TaskPod],
    pub version: u32,
    pub is_unknown: bool,
    pub now: Time,
}

fn answers(policy: &LifecyclePolicy, event: JobEvent, exit_code: Option<i32>) -> bool {
    let is_named = policy.all_events().any(|each| each == event || each == JobEvent::Any);
    (is_named && (event != JobEvent::PodPending || policy.delay().is_some()))
        || (exit_code.is_some() && policy.exit_code == exit_code)
}

impl Incident {
    /// The pods that its action restarts, if that is not done to the whole Job.
    pub fn scope(&self, spec: &JobSpec) -> Option<Scope> {
        let Place { task, index } = self.pod.clone()?;
        let (first, size) = match self.action {
            JobAction::RestartTask => (0, u32::MAX),
            JobAction::RestartPod => (index, 1),
            JobAction::RestartPartition => {
                spec.task(&task)?.partition_size().map(|size| (index / size * size, size))?
            }
            _ => return None,
        };
        Some(Scope::Pods(task, first, first.saturating_add(size - 1)))
    }

    /// What has happened, in words.
    pub fn describe(&self) -> String {
        let Some(Place { task, index }) = &self.pod else { return "Some of its pods ran, and too few".to_owned() };
        let what = match (self.event, self.exit_code) {
            (JobEvent::PodFailed, Some(code)) => format!("Pod {task}-{index} failed with exit code {code}"),
            (JobEvent::PodFailed, None) => format!("Pod {task}-{index} failed"),
            (JobEvent::PodEvicted, _) => format!("Pod {task}-{index} was deleted"),
            (JobEvent::TaskCompleted, _) => format!("Task {task} completed"),
            (JobEvent::TaskFailed, _) => format!("The containers of task {task} restarted too often"),
            _ => format!("Pod {task}-{index} was pending"),
        };
        if self.has_timeout { format!("{what}, and the timeout has passed") } else { what }
    }
}

impl Evidence<'_> {
    /// `None` if the first policy that matches has no effect, as if none did.
    fn incident(&self, event: JobEvent, pod: Option<&TaskPod>, since: Option<Time>) -> Option<Incident> {
        let task = pod.and_then(|pod| self.spec.task(&pod.place.task));
        let exit_code = pod.filter(|_| event == JobEvent::PodFailed).and_then(|pod| pod.exit_code);
        let mut policies = task.into_iter().flat_map(|task| &task.policies).chain(&self.spec.policies);
        let policy = policies.find(|policy| answers(policy, event, exit_code))?;
        let action = match (policy.action?, task) {
            (JobAction::ResumeJob, _) => return None,
            (JobAction::RestartPartition, Some(task)) if task.partition_policy.is_none() => return None,
            // The event is of no pod, so no smaller restart could end it.
            (JobAction::RestartTask | JobAction::RestartPod | JobAction::RestartPartition, None) => {
                JobAction::RestartJob
            }
            (action, _) => action,
        };
        let due = match policy.delay().filter(|delay| !delay.is_zero()) {
            Some(delay) if event == JobEvent::PodPending => since? + ROUNDING + delay,
            Some(delay) => self.now + delay,
            None => since.unwrap_or(self.now).min(self.now),
        };
        let has_timeout = policy.delay().is_some_and(|delay| !delay.is_zero());
        Some(Incident { event, pod: pod.map(|pod| pod.place.clone()), exit_code, action, due, has_timeout })
    }

    /// A kubelet marks a pod as failed while it is being deleted, which counts where nothing answers the deletion.
    fn of_pod(&self, pod: &TaskPod) -> Option<Incident> {
        let failure =
            || self.incident(JobEvent::PodFailed, Some(pod), pod.ended).filter(|_| pod.phase == PodPhase::Failed);
        match (pod.presence, pod.phase) {
            (Presence::There, PodPhase::Pending) => self.incident(JobEvent::PodPending, Some(pod), Some(pod.created)),
            (Presence::There, _) => failure(),
            (presence, _) => match self.incident(JobEvent::PodEvicted, Some(pod), None) {
                // The time to recover begins once it can be replaced.
                Some(eviction) => Some(eviction).filter(|it| !it.has_timeout || presence == Presence::Gone),
                None => failure(),
            },
        }
    }

    fn of_task(&self, task: &Task, pods: &[&TaskPod]) -> Option<Incident> {
        let current = || pods.iter().copied().filter(|pod| pod.version == self.version);
        if pods.iter().filter(|pod| pod.phase == PodPhase::Succeeded).count() == task.size() as usize {
            let last = pods.iter().max_by_key(|pod| (pod.version, pod.ended))?;
            // Pods that have succeeded outlast a stop. Had an action that ends the Job been taken, it would not be here.
            let is_final = |it: &Incident| matches!(it.action, JobAction::CompleteJob | JobAction::TerminateJob);
            return self
                .incident(JobEvent::TaskCompleted, Some(last), last.ended)
                .filter(|it| last.version == self.version || is_final(it));
        }
        let live = || current().filter(|pod| pod.is_live());
        let restarts = live().map(|pod| pod.restarts).fold(0, u32::saturating_add);
        let worst = live()
            .max_by_key(|pod| pod.restarts)
            .filter(|_| task.failure_threshold().is_some_and(|most| restarts >= most));
        self.incident(JobEvent::TaskFailed, Some(worst?), None)
    }

    fn present(&self) -> Vec<Incident> {
        let mut by_task = BTreeMap::<&str, Vec<&TaskPod>>::new();
        for pod in self.pods.iter().filter(|pod| pod.presence == Presence::There) {
            by_task.entry(&pod.place.task).or_default().push(pod);
        }
        let of_tasks = self.spec.tasks.iter().filter_map(|task| self.of_task(task, by_task.get(&*task.name)?));
        let of_pods = self.pods.iter().filter(|pod| pod.version == self.version).filter_map(|pod| self.of_pod(pod));
        let of_group = self.is_unknown.then(|| self.incident(JobEvent::Unknown, None, None)).flatten();
        of_tasks.chain(of_pods).chain(of_group).collect()
    }

    /// Every incident, earliest first, and the timers to keep. One that has a timer is due when that says.
    pub fn incidents(&self, timers: &[Timer]) -> (Vec<Incident>, Vec<Timer>) {
        if self.spec.policies.is_empty() && self.spec.tasks.iter().all(|task| task.policies.is_empty()) {
            return Default::default();
        }
        // An event of a task is the same whichever pod shows it.
        let subject = |event, pod: &Option<Place>| {
            let is_of_a_pod = matches!(event, JobEvent::PodFailed | JobEvent::PodEvicted);
            (event, pod.as_ref().map(|pod| (pod.task.clone(), is_of_a_pod.then_some(pod.index))))
        };
        let mut known: BTreeMap<_, &Timer> = timers.iter().map(|it| (subject(it.event, &it.pod), it)).collect();
        let is_kept = |incident: &Incident| incident.has_timeout && incident.event != JobEvent::PodPending;
        let mut all = self.present();
        for incident in all.iter_mut().filter(|incident| is_kept(incident)) {
            incident.due =
                known.remove(&subject(incident.event, &incident.pod)).map_or(incident.due, |timer| Time(timer.due));
        }
        let has_recovered = |pod: &&&TaskPod| {
            pod.presence == Presence::There && matches!(pod.phase, PodPhase::Running | PodPhase::Succeeded)
        };
        let recovered: BTreeSet<&Place> = self.pods.iter().filter(has_recovered).map(|pod| &pod.place).collect();
        for Timer { event, pod, action, due } in known.into_values().cloned() {
            let is_wanted = |place: &Place| self.spec.task(&place.task).is_some_and(|task| place.index < task.size());
            let is_open = pod.as_ref().is_some_and(|place| is_wanted(place) && !recovered.contains(place));
            if is_open && matches!(event, JobEvent::PodFailed | JobEvent::PodEvicted) {
                all.push(Incident { event, pod, exit_code: None, action, due: Time(due), has_timeout: true });
            }
        }
        all.sort_by_cached_key(|it| (it.due, it.event != JobEvent::TaskCompleted, subject(it.event, &it.pod)));
        let timer = |it: &Incident| Timer { event: it.event, pod: it.pod.clone(), action: it.action, due: it.due.0 };
        let timers = all.iter().filter(|incident| is_kept(incident)).take(MOST_TIMERS).map(timer).collect();
        (all, timers)
    }
}
