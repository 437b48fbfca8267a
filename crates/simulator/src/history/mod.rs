//! What happened in one run.

mod series;

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use muster_engine::{Name, Time};
use rustc_hash::FxBuildHasher;

pub use self::series::Series;
use crate::trace::Millis;

/// The timeline of nodes has at most this many rows, each of neighbouring nodes.
const BANDS: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct JobId(usize);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(u32);

pub struct Job {
    pub name: Box<str>,
    /// An index into [`History::queues`].
    pub queue: usize,
    /// Its accelerators.
    pub size: u64,
    pub pods: u32,
    pub submitted: Time,
    pub first_started: Option<Time>,
    /// The start of its last run, and the nodes of that.
    pub started: Option<Time>,
    pub nodes: Vec<NodeId>,
    pub finished: Option<Time>,
    /// In all its spells in the queue that have ended.
    pub waited: Millis,
    pub preemptions: u32,
    /// Accelerators times milliseconds.
    pub lost: f64,
    /// Why it did not finish.
    pub why: Option<Arc<str>>,
    waiting_since: Option<Time>,
}

#[derive(Default)]
pub struct Queue {
    /// Its nominal quota of accelerators, unless it has none or no limit.
    pub quota: Option<u64>,
    pub load: Load,
}

/// Accelerators that are used, and that waiting jobs want.
#[derive(Default)]
pub struct Load {
    pub used: Series,
    pub backlog: Series,
}

/// Some neighbouring nodes.
pub struct Band {
    pub first: NodeId,
    pub nodes: usize,
    pub capacity: u64,
    pub used: Series,
}

pub struct History {
    pub label: String,
    /// In order of arrival.
    pub jobs: Vec<Job>,
    pub queues: IndexMap<String, Queue, FxBuildHasher>,
    pub load: Load,
    pub bands: Vec<Band>,
    nodes: IndexSet<Name, FxBuildHasher>,
    /// The times of the first and the last thing that happened to a job.
    pub start: Time,
    pub end: Time,
    /// What the times in the results count from.
    pub origin: Time,
    waiting: usize,
    pub done: usize,
}

impl History {
    /// `nodes` have their accelerators.
    pub fn new(label: String, nodes: Vec<(Name, u64)>, origin: Time, start: Time) -> Self {
        let per_band = nodes.len().div_ceil(BANDS).max(1);
        let band = |(band, first): (&[(Name, u64)], usize)| Band {
            first: NodeId(first as u32),
            nodes: band.len(),
            capacity: band.iter().fold(0, |sum, (_, size)| size.saturating_add(sum)),
            used: Series::default(),
        };
        let bands = nodes.chunks(per_band).zip((0..).step_by(per_band)).map(band).collect();
        let (jobs, queues, load) = Default::default();
        let nodes = nodes.into_iter().map(|(name, _)| name).collect();
        Self { label, jobs, queues, load, bands, nodes, start, end: start, origin, waiting: 0, done: 0 }
    }

    pub fn node(&self, name: &str) -> Option<NodeId> {
        self.nodes.get_index_of(name).map(|index| NodeId(index as u32))
    }

    pub fn node_name(&self, NodeId(index): NodeId) -> &str {
        &self.nodes[index as usize]
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn capacity(&self) -> u64 {
        self.bands.iter().fold(0, |sum, band| band.capacity.saturating_add(sum))
    }

    pub fn span(&self) -> Millis {
        self.end.0 - self.start.0
    }

    pub fn any_wait(&self) -> bool {
        self.waiting > 0
    }

    pub fn queue(&mut self, name: &str) -> usize {
        self.queues.get_index_of(name).unwrap_or_else(|| self.queues.insert_full(name.to_owned(), Queue::default()).0)
    }

    pub fn job(&mut self, JobId(index): JobId) -> &mut Job {
        &mut self.jobs[index]
    }

    fn tick(&mut self, now: Time) -> Millis {
        self.end = self.end.max(now);
        self.span()
    }

    /// `submitted` is before `now` for a job that a dump shows.
    pub fn submit(&mut self, name: &str, queue: usize, (size, pods): (u64, u32), submitted: Time, now: Time) -> JobId {
        let (first_started, started, finished, why, waiting_since) = Default::default();
        self.jobs.push(Job {
            name: name.into(),
            queue,
            size,
            pods,
            submitted,
            first_started,
            started,
            nodes: Vec::new(),
            finished,
            waited: 0,
            preemptions: 0,
            lost: 0.0,
            why,
            waiting_since,
        });
        self.origin = self.origin.min(submitted);
        let id = JobId(self.jobs.len() - 1);
        self.set_waiting(id, Some(submitted), now);
        id
    }

    fn set_waiting(&mut self, JobId(index): JobId, since: Option<Time>, now: Time) -> Option<Time> {
        let (at, job) = (self.tick(now), &mut self.jobs[index]);
        let old = std::mem::replace(&mut job.waiting_since, since);
        let change = i64::from(since.is_some()) - i64::from(old.is_some());
        self.waiting = self.waiting.saturating_add_signed(change as isize);
        for load in [&mut self.load, &mut self.queues[job.queue].load] {
            load.backlog.change(at, change * job.size as i64);
        }
        old
    }

    /// Does nothing to a job that runs.
    pub fn start(&mut self, id: JobId, since: Time, now: Time) {
        if let Some(waiting_since) = self.set_waiting(id, None, now) {
            let job = self.job(id);
            job.waited += since.0.saturating_sub(waiting_since.0);
            (job.started, job.first_started) = (Some(since), job.first_started.or(Some(since)));
            job.nodes.clear();
        }
    }

    /// The job waits again. Does nothing to one that waits.
    pub fn evict(&mut self, id: JobId, now: Time) {
        if self.job(id).waiting_since.is_none() {
            self.job(id).preemptions += 1;
            self.set_waiting(id, Some(now), now);
        }
    }

    pub fn finish(&mut self, id: JobId, now: Time) {
        self.start(id, now, now);
        self.job(id).finished = Some(now);
        self.done += 1;
    }

    /// The job will never run, or never again, and is no part of the backlog from now on.
    pub fn give_up(&mut self, id: JobId, why: Arc<str>, now: Time) {
        self.set_waiting(id, None, now);
        self.job(id).why = Some(why);
        self.done += 1;
    }

    /// A pod takes accelerators, or with a negative number gives them back. It may be of no job, or on no node.
    pub fn occupy(&mut self, job: Option<JobId>, node: Option<NodeId>, accelerators: i64, now: Time) {
        let at = self.tick(now);
        if let Some(JobId(index)) = job {
            self.queues[self.jobs[index].queue].load.used.change(at, accelerators);
        }
        if let Some(NodeId(index)) = node {
            self.load.used.change(at, accelerators);
            let band = index as usize / self.bands[0].nodes;
            self.bands[band].used.change(at, accelerators);
        }
    }

    /// Brings every series up to the end.
    pub fn close(&mut self) {
        let at = self.span();
        let loads = self.queues.values_mut().map(|queue| &mut queue.load).chain([&mut self.load]);
        let series = loads.flat_map(|load| [&mut load.used, &mut load.backlog]);
        series.chain(self.bands.iter_mut().map(|band| &mut band.used)).for_each(|series| series.change(at, 0));
    }
}
