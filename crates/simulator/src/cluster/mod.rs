//! The jobs of the manifests, on an API server in memory with a Job controller and kubelets that take no time.

mod claims;
mod jobs;
mod server;
mod volcano;
mod work;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use muster_api::untyped::condition;
use muster_engine::Time;
use muster_reconcile::{Action, Event, Key, Kind, Outcome, Target, Write};
use muster_translate::status::QUOTA_RESERVED;
use muster_translate::wording;
use serde_json::Value;

use self::server::Server;
use self::work::{Lifespan, Work};
use crate::Remarks;
use crate::play::{Exit, Stage, Tenant};
use crate::scenario::{Objects, is_work, job_of, time_at, volcano_job_of};

/// The Events that tell of a fault in the input.
const WARNINGS: [&str; 8] = [
    "CommandIgnored",
    "ForeignJob",
    "InvalidAnnotation",
    "InvalidMembers",
    "InvalidQueue",
    "MissingTemplate",
    "MissingWorkload",
    "Unsupported",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TaskId(u64);

/// A pod, or the stand-in for one that something other than Muster places.
struct Task {
    work: Option<Target>,
    pod: Option<Key>,
    rank: u32,
    lifespan: Lifespan,
    tenant: Tenant,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Pending,
    /// Until this time, if it ends.
    Running(Option<Time>),
}

pub struct Cluster {
    server: Server,
    default_runtime: Duration,
    to_come: VecDeque<(Time, Target, Value)>,
    /// The Jobs, the Workloads that have none, and the lone pods, until they end.
    works: BTreeMap<Target, Work>,
    /// Those that their controller must look at.
    stale: BTreeSet<Target>,
    tasks: BTreeMap<TaskId, Task>,
    pods: BTreeMap<Key, TaskId>,
    ends: BTreeSet<(Time, TaskId)>,
    /// When each CronJob is suspended.
    suspensions: BTreeSet<(Time, Key)>,
    last_submission: Time,
    tasks_made: u64,
    warnings: Vec<String>,
    /// The jobs whose run time was assumed.
    assumed: Vec<String>,
    is_synced: bool,
}

fn is_part_of_a_job(key: &Key, object: &Value) -> bool {
    job_of(key, object).is_some() || volcano_job_of(key, object).is_some()
}

impl Cluster {
    /// Creates all but the work. `last` is when the last job of a trace comes.
    pub fn new(objects: Objects, default_runtime: Duration, last: Time, stage: &mut Stage) -> Self {
        let (mut server, mut to_come, mut new_claims) = (Server::default(), Vec::new(), Vec::new());
        let has = |kind: &Kind| objects.of_kind(*kind).next().is_some();
        let operates = Kind::OPERATED.iter().any(has);
        let present = Kind::OF_VOLCANO.iter().chain(Kind::OPERATED).filter(|kind| operates || has(kind));
        present.for_each(|kind| stage.tell(Event::Served(*kind, true)));
        for (target, stored) in objects.0 {
            if is_work(target.kind) {
                to_come.push((
                    time_at(&stored.value, "/metadata/creationTimestamp").unwrap_or(stage.now),
                    target,
                    stored.value,
                ));
            } else {
                // A cluster's controllers have had their turn at a claim that has a UID.
                let is_new = target.kind == Kind::PersistentVolumeClaim && stored.value["metadata"]["uid"].is_null();
                server.create(&target, stored.value, stage);
                new_claims.extend(is_new.then_some(target));
            }
        }
        // A Job is known before its Workload and its pods.
        let is_dependent = |(_, target, object): &(Time, Target, Value)| {
            is_part_of_a_job(&target.key, object) || object["spec"]["nodeName"].is_string()
        };
        to_come.sort_by_key(|each| (each.0.max(stage.now), is_dependent(each), each.0));
        let (works, stale, tasks, pods, ends, warnings, assumed) = Default::default();
        let mut cluster = Self {
            server,
            default_runtime,
            last_submission: to_come.last().map_or(last, |(time, ..)| last.max(*time)),
            suspensions: BTreeSet::new(),
            to_come: to_come.into(),
            works,
            stale,
            tasks,
            pods,
            ends,
            tasks_made: 0,
            warnings,
            assumed,
            is_synced: false,
        };
        new_claims.iter().for_each(|claim| _ = cluster.welcome_claim(claim, stage));
        cluster
    }

    pub fn objects(&self) -> usize {
        self.server.len()
    }

    /// Roughly, for showing progress.
    pub fn jobs_to_come(&self) -> usize {
        self.to_come.iter().filter(|(_, target, object)| !is_part_of_a_job(&target.key, object)).count()
    }

    pub fn next_event(&self) -> Option<Time> {
        let (end, suspension) =
            (self.ends.first().map(|(end, _)| *end), self.suspensions.first().map(|(time, _)| *time));
        [end, suspension, self.to_come.front().map(|(time, ..)| *time)].into_iter().flatten().min()
    }

    /// Ends the pods whose time is up, and then creates the work whose time has come.
    pub fn advance(&mut self, stage: &mut Stage) {
        while let Some(&(_, id)) = self.ends.first().filter(|(end, _)| *end <= stage.now) {
            self.end_task(id, Exit::Done, stage);
        }
        self.control(stage);
        self.suspend_cron_jobs(stage);
        while let Some((_, target, object)) = self.to_come.pop_front_if(|(time, ..)| *time <= stage.now) {
            self.arrive(&target, object, stage);
        }
        self.control(stage);
        if !std::mem::replace(&mut self.is_synced, true) {
            stage.tell(Event::Synced);
        }
    }

    /// Carries out one of the reconciler's writes, and all that follows from it.
    pub fn carry_out(&mut self, Write { target, action }: Write, stage: &mut Stage) {
        let evicted =
            matches!(action, Action::Evict(_) | Action::Delete(_)) && matches!(target.kind, Kind::Pod | Kind::TaskPod);
        let claims = evicted.then(|| self.claims_of(&target.key)).flatten();
        let outcome = match action {
            Action::Create(event) if target.kind == Kind::Event => {
                let (about, text) =
                    (&event["involvedObject"], |value: &Value| value.as_str().unwrap_or_default().to_owned());
                if WARNINGS.iter().any(|reason| event["reason"] == *reason) {
                    self.warnings.push(format!(
                        "{} {}: {}",
                        text(&about["kind"]),
                        text(&about["name"]),
                        text(&event["message"])
                    ));
                }
                Outcome::Done(None)
            }
            action if matches!(target.kind, Kind::VolcanoJob | Kind::TaskPod | Kind::Fixture(_)) => {
                self.operate(&target, action, stage)
            }
            action => self.server.perform(&target, action, stage),
        };
        stage.tell(Event::Written(target.clone(), outcome));
        claims.into_iter().for_each(|claims| self.release_claims(claims, stage));
        self.follow_claim(&target, stage);
        if let Some(&id) = self.pods.get(&target.key).filter(|_| target.kind == Kind::Pod) {
            match self.server.get(&target).map(|pod| pod["spec"]["nodeName"].as_str().map(String::from)) {
                None => self.end_task(id, Exit::Evicted, stage),
                Some(Some(node)) => self.run_task(id, Some(&node), stage),
                Some(None) => {}
            }
        } else if self.works.contains_key(&target) {
            self.stale.insert(target);
        }
        self.control(stage);
    }

    fn add_task(&mut self, task: Task) -> TaskId {
        self.tasks_made += 1;
        let id = TaskId(self.tasks_made);
        self.pods.extend(task.pod.clone().map(|pod| (pod, id)));
        if let Some(work) = task.work.as_ref().and_then(|work| self.works.get_mut(work)) {
            work.tasks.insert(id);
        }
        self.tasks.insert(id, task);
        id
    }

    /// A task that a dump shows running has the time since when, and any other starts now.
    fn run_task(&mut self, id: TaskId, node: Option<&str>, stage: &mut Stage) {
        let Some(task) = self.tasks.get_mut(&id).filter(|task| task.state == State::Pending) else { return };
        let tenant = &mut task.tenant;
        (tenant.node, tenant.since) = (node.and_then(|node| stage.history.node(node)), tenant.since.min(stage.now));
        let end = task.lifespan.end(tenant.since, stage.now);
        task.state = State::Running(end);
        self.ends.extend(end.map(|end| (end, id)));
        tenant.job.into_iter().for_each(|job| stage.history.start(job, tenant.since, stage.now));
        stage.seat(tenant);
    }

    fn end_task(&mut self, id: TaskId, exit: Exit, stage: &mut Stage) {
        let Some(task) = self.tasks.remove(&id) else { return };
        if let State::Running(end) = task.state {
            end.into_iter().for_each(|end| _ = self.ends.remove(&(end, id)));
            stage.unseat(&task.tenant, exit);
        }
        if let Some(pod) = &task.pod {
            self.pods.remove(pod);
            let claims = self.claims_of(pod);
            if exit == Exit::Done {
                self.server.show_success(pod, stage);
            }
            self.server.remove(&Kind::Pod.at(pod), stage);
            claims.into_iter().for_each(|claims| self.release_claims(claims, stage));
        }
        if let Some((target, work)) = task.work.and_then(|target| Some((target.clone(), self.works.get_mut(&target)?)))
        {
            work.tasks.remove(&id);
            work.succeeded += u32::from(exit == Exit::Done);
            if exit == Exit::Evicted && task.state != State::Pending {
                stage.history.evict(work.job, stage.now);
            }
            self.stale.insert(target);
        }
    }

    /// Says why each job that is left has not ended.
    pub fn explain(self, stage: &mut Stage, remarks: &mut Remarks) {
        for (target, work) in &self.works {
            let tasks = || work.tasks.iter().map(|id| &self.tasks[id]);
            let pod = tasks()
                .filter(|task| task.state == State::Pending)
                .find_map(|task| Some(Kind::Pod.at(task.pod.as_ref()?)));
            let written = |target: &Target, kind: &str| {
                let message = condition(self.server.get(target)?, kind, "False")?["message"].as_str()?;
                Some(wording::without_prospect(message))
            };
            let workload = match target.kind {
                Kind::Job => stage.reconciler.workload_of(&target.key).map(|key| Kind::Workload.at(key)),
                kind => (kind == Kind::Workload).then(|| target.clone()),
            };
            let why = workload
                .and_then(|workload| written(&workload, QUOTA_RESERVED))
                .or_else(|| {
                    stage
                        .reconciler
                        .word_on(&target.key)
                        .filter(|_| target.kind == Kind::VolcanoJob)
                        .map(wording::without_prospect)
                })
                .or_else(|| written(&pod?, "PodScheduled"));
            let otherwise =
                if tasks().any(|task| task.state != State::Pending) { "It never ends" } else { "Nothing starts it" };
            let why = why.unwrap_or(otherwise).into();
            stage.history.job(work.job).why = Some(why);
        }
        self.warnings.into_iter().for_each(|warning| remarks.warn(warning));
        if !self.assumed.is_empty() {
            let (names, seconds) = (muster_api::text::listed(self.assumed, 3), self.default_runtime.as_secs_f64());
            remarks
                .warn(format!("no run time is given for {names}, so it is {seconds} s; --default-runtime sets that"));
        }
    }
}
