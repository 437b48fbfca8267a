//! A manager and its workers in memory, each with a real scheduler, and watches and writes that lag.

mod chaos;
mod plane;
mod setbacks;
mod timers;

use std::collections::VecDeque;
use std::time::Duration;

use muster_api::config::Config;
use muster_api::kinds::JobKind;
use muster_api::kueue::keys::{MULTI_KUEUE, ORIGIN, PRIORITY_CLASS, QUEUE_NAME};
use muster_reconcile::{Dispatcher, Event, Link, Outcome, Time, Venue, Write};
use muster_translate::dispatch::registry::Outage;

use self::plane::{Change, Plane, event};
use crate::lifecycle::{holds, items, secs, text};
use crate::site::*;

const HOME: usize = 0;
const TICK: Duration = Duration::from_millis(100);

/// The dispatcher's side of one cluster.
#[derive(Default)]
struct Line {
    is_open: bool,
    is_cut: bool,
    refuses_jobs: bool,
    /// How much of the cluster's log it has seen.
    seen: usize,
    writes: VecDeque<Write>,
}

struct Fleet {
    /// The manager, and then the workers `w1`, `w2` and so on.
    planes: Vec<Plane>,
    lines: Vec<Line>,
    dispatcher: Dispatcher,
    config: Config,
    now: Time,
}

fn venue(index: usize) -> Venue {
    if index == HOME { Venue::Home } else { Venue::Worker(format!("w{index}").into()) }
}

fn job(gpus: u32) -> Value {
    let spec = with(pod("", self::gpus(gpus))["spec"].take(), json!({"schedulerName": null}));
    json!({"apiVersion": "batch/v1", "metadata": {"labels": {QUEUE_NAME: "main"}}, "spec": {"template": {"spec": spec}}})
}

fn urgent(job: Value) -> Value {
    with(job, json!({"metadata": {"labels": {PRIORITY_CLASS: "high"}}}))
}

fn cluster_queue(quota: u32, checks: Value) -> Value {
    let flavors = json!([{"name": "gpu", "resources": [{"name": GPU, "nominalQuota": quota}]}]);
    let (groups, preemption) =
        (json!([{"coveredResources": [GPU], "flavors": flavors}]), json!({"withinClusterQueue": "LowerPriority"}));
    json!({"spec": {"namespaceSelector": {}, "resourceGroups": groups, "preemption": preemption, "admissionChecksStrategy": checks}})
}

impl Fleet {
    /// Each worker has one node of 8 GPUs, and more quota than that.
    fn new(workers: usize, quota: u32, configure: impl FnOnce(&mut Config)) -> Self {
        let (now, mut config) = (Time(1_000_000_000), Config::default());
        configure(&mut config);
        let (mut planes, names) = (
            Vec::from_iter((0..=workers).map(|_| Plane::new(now))),
            Vec::from_iter((1..=workers).map(|it| format!("w{it}"))),
        );
        for worker in &mut planes[1..] {
            worker.put(Kind::Node, "node", json!({"status": {"allocatable": {GPU: "8", "pods": "100"}}}));
            worker.put(Kind::ClusterQueue, "all", cluster_queue(64, Value::Null));
        }
        let home = &mut planes[HOME];
        let source = json!({"spec": {"clusterSource": {"kubeConfig": {"location": "secret"}}}});
        names.iter().for_each(|name| _ = home.put(Kind::MultiKueueCluster, name, source.clone()));
        home.put(Kind::MultiKueueConfig, "all", json!({"spec": {"clusters": names}}));
        let parameters = json!({"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "all"});
        home.put(
            Kind::AdmissionCheck,
            "send",
            json!({"spec": {"controllerName": MULTI_KUEUE, "parameters": parameters}}),
        );
        home.put(Kind::ClusterQueue, "all", cluster_queue(quota, json!({"admissionChecks": [{"name": "send"}]})));
        let lines = planes.iter().map(|_| Line::default()).collect();
        let mut fleet = Self { planes, lines, dispatcher: Dispatcher::new(config.clone()), config, now };
        fleet.pass(secs(1));
        fleet
    }

    fn submit(&mut self, name: &str, job: Value) {
        self.planes[HOME].submit(name, with(job, json!({"spec": {"managedBy": MULTI_KUEUE}})));
    }

    /// The name and the whole of a job's Workload in a cluster.
    fn workload(&self, index: usize, job: &str) -> (String, Value) {
        let found = self.planes[index].all(Kind::Workload).find(|(name, _)| name.starts_with(&format!("job-{job}-")));
        found.map(|(name, workload)| (name.to_owned(), workload.clone())).unwrap_or_default()
    }

    fn report(&self, job: &str) -> String {
        text(&self.workload(HOME, job).1["status"]["admissionChecks"][0]["message"]).to_owned()
    }

    /// The workers on which a job has a pod.
    fn hosts(&self, job: &str) -> Vec<usize> {
        (1..self.planes.len()).filter(|index| self.planes[*index].running().iter().any(|it| it == job)).collect()
    }

    /// The workers on which a job may evict.
    fn open_gates(&self, job: &str) -> Vec<usize> {
        let is_open = |copy: Value| {
            copy["status"]["preemptionGates"][0]["position"] == "Open" && copy["metadata"]["ownerReferences"].is_null()
        };
        (1..self.planes.len()).filter(|index| is_open(self.workload(*index, job).1)).collect()
    }

    /// A write that was under way may still land, unanswered.
    fn close(&mut self, index: usize, lands: usize) {
        let writes = std::mem::take(&mut self.lines[index].writes);
        writes.into_iter().take(lands).for_each(|write| _ = self.planes[index].perform(write));
        self.lines[index].is_open = false;
    }

    fn restart(&mut self, lands: usize) {
        (0..self.planes.len()).for_each(|index| self.close(index, lands));
        self.dispatcher = Dispatcher::new(self.config.clone());
    }

    fn show(&mut self, index: usize, change: &Change) {
        let kind = match change.0.kind {
            _ if index != HOME && change.1["metadata"]["labels"][ORIGIN].is_null() => return,
            Kind::Job => Kind::Whole(JobKind::job()),
            kind @ (Kind::Workload | Kind::AdmissionCheck | Kind::MultiKueueConfig | Kind::MultiKueueCluster) => kind,
            _ => return,
        };
        self.dispatcher.handle(&venue(index), event(change, kind), self.now);
    }

    /// Connects or fails to, and then tells at most so many changes.
    fn watch(&mut self, index: usize, most: usize) {
        let name = format!("w{index}");
        if self.lines[index].is_cut {
            self.close(index, 0);
            return self.dispatcher.set_link(&name, Link::Down(Outage::Unreachable("cut".into())), self.now);
        } else if !self.lines[index].is_open && (index == HOME || self.lines[HOME].is_open) {
            self.planes[index]
                .objects
                .clone()
                .into_iter()
                .for_each(|(at, object)| self.show(index, &(at, object, false)));
            (self.lines[index].is_open, self.lines[index].seen) = (true, self.planes[index].log.len());
            self.dispatcher.handle(&venue(index), Event::Served(Kind::Whole(JobKind::job()), true), self.now);
            self.dispatcher.handle(&venue(index), Event::Synced, self.now);
            self.dispatcher.set_link(&name, Link::Up, self.now);
        }
        let Line { is_open: true, seen, .. } = &mut self.lines[index] else { return };
        let changes = Vec::from_iter(self.planes[index].log[*seen..].iter().take(most).cloned());
        *seen += changes.len();
        changes.iter().for_each(|change| self.show(index, change));
    }

    fn decide(&mut self) {
        self.dispatcher.decide(self.now);
        for (index, line) in self.lines.iter_mut().enumerate() {
            line.writes.extend(std::iter::from_fn(|| self.dispatcher.next_write(&venue(index))));
        }
    }

    /// Ends a write that is under way, which `meddle` may keep from its server or from its reply.
    fn land(&mut self, index: usize, which: usize, meddle: impl FnOnce(&mut dyn FnMut() -> Outcome) -> Outcome) {
        let Some(write) = self.lines[index].writes.remove(which) else { return };
        let outcome = if self.lines[index].refuses_jobs && matches!(write.target.kind, Kind::Whole(_)) {
            Outcome::Refused("forbidden".into())
        } else {
            meddle(&mut || self.planes[index].perform(write.clone()))
        };
        self.dispatcher.handle(&venue(index), Event::Written(write.target, outcome), self.now);
    }

    fn advance(&mut self, span: Duration) {
        self.now = self.now + span;
        self.planes.iter_mut().for_each(|plane| plane.now = self.now);
    }

    /// Lets everything act at once, until nothing changes.
    fn drain(&mut self) {
        let changes = |fleet: &Self| fleet.planes.iter().map(|plane| plane.log.len()).sum::<usize>();
        for _ in 0..1000 {
            let before = changes(self);
            for index in 0..self.planes.len() {
                self.planes[index].schedule(1000);
                self.planes[index].control();
                self.planes[index].bury();
                self.watch(index, usize::MAX);
                self.decide();
                (0..self.lines[index].writes.len()).for_each(|_| self.land(index, 0, |perform| perform()));
            }
            self.decide();
            if changes(self) == before && self.lines.iter().all(|line| line.writes.is_empty()) {
                return;
            }
        }
        panic!("the writes never end: {:?}", self.planes.iter().map(|plane| plane.log.last()).collect::<Vec<_>>());
    }

    /// The steps grow, so that a long time costs little.
    fn pass(&mut self, span: Duration) {
        let (start, end) = (self.now, self.now + span);
        self.drain();
        while self.now < end {
            self.advance((self.now.since(start) / 10).max(TICK).min(end.since(self.now)));
            self.drain();
        }
    }
}
