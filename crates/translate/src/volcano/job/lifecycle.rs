//! The one transition function of a Job's life.
//!
//! ```text
//! Pending <-> Running -> Completed, Failed
//! Pending -> Failed, if a task can never start
//! either -> Restarting -> Pending, Failed
//! either -> Completing -> Completed
//! either -> Terminating -> Terminated
//! either -> Aborting -> Aborted, and from both -> Restarting
//! ```
//!
//! A step starts from the recorded life, and what answers an event also dooms the pods that show it. So an event is
//! answered once, however often a write is lost or repeated.

use muster_api::volcano::{JobAction, JobPhase, JobSpec, Task};
use muster_engine::Time;

use super::incidents::{Evidence, Incident};
use super::record::{Cause, Life, Restart, Scope};
use super::stages::{self, Stage};
use super::task_pod::{PodPhase, Presence, TaskPod};

/// Keeps a status small whatever a pod was told.
const LONGEST_MESSAGE: usize = 1024;

/// All that bears on a step.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    /// The Job's spec.
    pub spec: &'a JobSpec,
    /// Its pods, with those that are gone and have not been answered.
    pub pods: &'a [&'a TaskPod],
    /// Whether pods that do not show yet may have been created.
    pub expects_pods: bool,
    /// Whether some of its pods run, and the rest of its minimum find no room.
    pub is_unknown: bool,
    /// What a Command asks, and the cause to record for that.
    pub command: Option<&'a (JobAction, Cause)>,
    /// Why its pods must stop and wait, at the cost of no retry.
    pub halt: Option<&'a Cause>,
    /// The time.
    pub now: Time,
}

/// Whether a Command has an effect in a phase.
pub fn obeys(phase: JobPhase, action: JobAction) -> bool {
    match phase {
        JobPhase::Aborting | JobPhase::Aborted => action == JobAction::ResumeJob,
        _ => phase.is_active() && action != JobAction::ResumeJob,
    }
}

/// The life after one step, and when a timeout next ends.
pub fn next(life: &Life, scene: &Scene) -> (Life, Option<Time>) {
    let (doomed, wanted): (Vec<&TaskPod>, Vec<&TaskPod>) =
        scene.pods.iter().partition(|pod| life.dooms(scene.spec, pod));
    let evidence = Evidence {
        spec: scene.spec,
        pods: &wanted,
        version: life.version,
        is_unknown: scene.is_unknown,
        now: scene.now,
    };
    let (incidents, timers) =
        if life.phase.is_active() { evidence.incidents(&life.record.timers) } else { Default::default() };
    let (due, later): (Vec<Incident>, Vec<Incident>) = incidents.into_iter().partition(|it| it.due <= scene.now);
    let mut step = Step { life: life.clone(), scene, wanted: &wanted };
    step.life.record.timers = timers;
    step.life.record.restarts.retain(|restart| doomed.iter().any(|pod| restart.takes(pod)));
    let is_quiet = !scene.expects_pods && !scene.pods.iter().any(|pod| pod.is_live());
    match (life.phase, scene.command.filter(|(action, _)| obeys(life.phase, *action))) {
        (JobPhase::Restarting, _) => step.go_on_restarting(&due),
        (_, Some((action, cause))) => step.act(*action, cause.clone()),
        (JobPhase::Pending | JobPhase::Running, None) => step.run(&due, &later),
        (JobPhase::Aborting, None) if is_quiet => step.life.phase = JobPhase::Aborted,
        (JobPhase::Completing, None) if is_quiet => step.life.phase = JobPhase::Completed,
        (JobPhase::Terminating, None) if is_quiet => step.life.phase = JobPhase::Terminated,
        _ => {}
    }
    (step.life, later.first().map(|incident| incident.due))
}

struct Step<'a> {
    life: Life,
    scene: &'a Scene<'a>,
    /// The pods that are not doomed.
    wanted: &'a [&'a TaskPod],
}

impl Step<'_> {
    fn count(&self, counts: impl Fn(&TaskPod) -> bool) -> u32 {
        self.wanted.iter().filter(|pod| pod.presence == Presence::There && counts(pod)).count() as u32
    }

    fn enter(&mut self, phase: JobPhase, mut cause: Option<Cause>) {
        cause.iter_mut().for_each(|it| it.message.truncate(it.message.floor_char_boundary(LONGEST_MESSAGE)));
        (self.life.phase, self.life.record.cause) = (phase, cause);
        self.life.record.timers.retain(|_| phase.is_active());
    }

    /// Why a pod is being evicted, if it has been told.
    fn disruption(&self) -> Option<&str> {
        self.wanted.iter().filter(|pod| pod.presence != Presence::There).find_map(|pod| pod.disruption.as_deref())
    }

    fn cause_of(&self, incident: &Incident) -> Cause {
        let detail = self.disruption().map(|why| format!(" ({why})")).unwrap_or_default();
        Cause::new(
            format!("{:?}", incident.event),
            format!("{}{detail}, so its policy is {:?}", incident.describe(), incident.action),
        )
    }

    fn stop_all(&mut self, phase: JobPhase, cause: Cause) {
        self.life.version = self.life.version.saturating_add(1);
        self.life.record.timers.clear();
        self.enter(phase, Some(cause));
    }

    /// Takes an action on the whole Job.
    fn act(&mut self, action: JobAction, cause: Cause) {
        match action {
            JobAction::AbortJob => self.stop_all(JobPhase::Aborting, cause),
            JobAction::CompleteJob => self.stop_all(JobPhase::Completing, cause),
            JobAction::TerminateJob => self.stop_all(JobPhase::Terminating, cause),
            _ => {
                self.stop_all(JobPhase::Restarting, cause);
                self.life.retries = self.life.retries.saturating_add(1);
                self.restart((action != JobAction::ResumeJob).then_some(Scope::Job).into_iter().collect());
            }
        }
    }

    /// After the last try nothing is created again, so finished pods stay for their logs.
    fn restart(&mut self, mut scopes: Vec<Scope>) {
        if self.life.is_spent(self.scene.spec) {
            return;
        }
        scopes.sort();
        scopes.dedup_by(|next, run| match (run, next) {
            (Scope::Pods(task, _, last), Scope::Pods(other, first, end))
                if task == other && *first <= last.saturating_add(1) =>
            {
                *last = (*last).max(*end);
                true
            }
            _ => false,
        });
        let (record, retry) = (&mut self.life.record, self.life.retries);
        record
            .timers
            .retain(|timer| !timer.pod.as_ref().is_some_and(|pod| scopes.iter().any(|scope| scope.holds(pod))));
        record.restarts.extend(scopes.into_iter().map(|scope| Restart { scope, retry }));
    }

    fn scopes(&self, due: &[Incident]) -> Vec<Scope> {
        due.iter().filter_map(|incident| incident.scope(self.scene.spec)).collect()
    }

    /// Smaller restarts that fall due meanwhile are part of this retry. An action on the whole Job waits for its end.
    fn go_on_restarting(&mut self, due: &[Incident]) {
        let (spec, scopes) = (self.scene.spec, self.scopes(due));
        let is_in_the_way = |pod: &&&TaskPod| match pod.presence {
            Presence::There => self.life.dooms(spec, pod),
            presence => presence == Presence::Leaving,
        };
        let in_the_way = self.scene.pods.iter().filter(is_in_the_way).count() as u32;
        if self.life.is_spent(spec) {
            let last = self.life.record.cause.as_ref().map(|cause| format!(". {}", cause.message)).unwrap_or_default();
            let message = format!("Its {} tries are used up{last}", spec.last_retry());
            self.enter(JobPhase::Failed, Some(Cause::new("RetryLimitReached", message)));
        } else if !scopes.is_empty() {
            self.restart(scopes);
        } else if spec.size().saturating_sub(in_the_way) >= spec.minimum().min(spec.size()) {
            self.life.phase = JobPhase::Pending;
        }
    }

    fn run(&mut self, due: &[Incident], later: &[Incident]) {
        let (spec, is_running) = (self.scene.spec, self.life.phase == JobPhase::Running);
        let succeeded = self.count(|pod| pod.phase == PodPhase::Succeeded);
        let has_enough = spec.min_success.is_some_and(|enough| i64::from(succeeded) >= enough.into());
        let started = self.count(|pod| pod.phase == PodPhase::Running || pod.phase.is_final());
        if is_running && has_enough {
            self.enter(JobPhase::Completed, None);
        } else if let Some(incident) = due.iter().find(|incident| incident.scope(spec).is_none()) {
            self.act(incident.action, self.cause_of(incident));
        } else if let Some(first) = due.first() {
            self.enter(JobPhase::Restarting, Some(self.cause_of(first)));
            self.life.retries = self.life.retries.saturating_add(1);
            self.restart(self.scopes(due));
        } else if let Some(cause) = self.scene.halt.filter(|_| self.count(TaskPod::is_live) > 0) {
            self.stop_all(JobPhase::Pending, cause.clone());
        } else if let Some(task) = self.stranded().filter(|_| later.is_empty()) {
            self.enter(JobPhase::Failed, Some(stages::failure(task)));
        } else if started < spec.minimum() {
            let eviction = self.disruption().map(|why| Cause::new("Evicted", why));
            self.enter(JobPhase::Pending, eviction.or(self.life.record.cause.clone()));
        } else if is_running && spec.size() > 0 && self.count(|pod| pod.phase.is_final()) == spec.size() {
            match self.shortfall(succeeded) {
                None => self.enter(JobPhase::Completed, None),
                // A policy is yet to answer the failure.
                Some(_) if !later.is_empty() => {}
                Some(message) => self.enter(JobPhase::Failed, Some(Cause::new("NotEnoughSucceeded", message))),
            }
        } else {
            self.enter(JobPhase::Running, None);
        }
    }

    /// A task that can never start, if nothing else is left to run.
    fn stranded(&self) -> Option<&Task> {
        let spec = self.scene.spec;
        let has_order = spec.tasks.iter().any(|task| !task.prerequisites().is_empty());
        if !has_order
            || self.scene.expects_pods
            || self.wanted.iter().any(|pod| pod.presence != Presence::There || pod.phase == PodPhase::Running)
        {
            return None;
        }
        let (stages, promised) = (stages::stages(spec, self.wanted), stages::promised(spec));
        let present = |at: usize| self.count(|pod| *pod.place.task == spec.tasks[at].name);
        let (stranded, others): (Vec<usize>, Vec<usize>) = (0..stages.len())
            .filter(|at| present(*at) < spec.tasks[*at].size())
            .partition(|at| stages[*at] == Stage::Stranded);
        // Pods that wait for a minimum that needs such a task would wait for ever.
        let is_over = (others.is_empty() && self.count(TaskPod::is_live) == 0)
            || stranded.iter().any(|at| present(*at) < promised[*at]);
        stranded.first().filter(|_| is_over).map(|at| &spec.tasks[*at])
    }

    /// Why a Job whose pods have all finished has failed, if it has.
    fn shortfall(&self, succeeded: u32) -> Option<String> {
        let spec = self.scene.spec;
        let of_tasks = spec.tasks.iter().filter(|_| spec.has_task_minimums()).map(|task| {
            let own = self.count(|pod| pod.phase == PodPhase::Succeeded && *pod.place.task == task.name);
            (format!("Task {}", task.name), own, task.minimum())
        });
        let least = spec.min_success.map_or(0, crate::gang::count).max(spec.minimum());
        let (subject, own, needed) =
            of_tasks.chain([("It".to_owned(), succeeded, least)]).find(|(_, own, needed)| own < needed)?;
        Some(format!("{subject} needs {needed} of its pods to succeed, and {own} did"))
    }
}
