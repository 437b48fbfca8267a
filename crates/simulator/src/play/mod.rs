//! The virtual clock. It jumps to the next time at which a job comes or ends, or the reconciler asks to be woken.

mod audit;
mod guests;

use std::time::Duration;

use muster_api::config::{Config, ReadinessScope};
use muster_api::kueue::ClusterQueue;
use muster_api::placement::Placement;
use muster_engine::{Amount, Policy, Resources, Time};
use muster_reconcile::{Event, Kind, Reconciler};
use muster_translate::amounts::accelerators_in;

use self::audit::Audit;
use self::guests::Guests;
use crate::cluster::Cluster;
use crate::history::{History, JobId, NodeId};
use crate::scenario::Scenario;
use crate::trace::Trace;
use crate::{Checking, Error, Remarks};

/// Once no job is due to come or end, those that wait get this many more wake-ups. Usage is sampled for ever.
const IDLE_WAKES: u32 = 10_000;
/// More writes than this for each job and pod, with the clock standing still, would never end.
const WRITES_AN_OBJECT: usize = 1000;
/// Far above any real node or job, and low enough that sums of them fit.
const MOST_ACCELERATORS: Amount = 1 << 24;

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// The name of the run.
    pub run: &'a str,
    /// The jobs that have ended.
    pub done: usize,
    /// All its jobs.
    pub jobs: usize,
}

/// What the jobs of a trace and those of the manifests both act on.
pub struct Stage {
    pub reconciler: Reconciler,
    pub history: History,
    pub now: Time,
    policy: Policy,
    audit: Option<Audit>,
}

impl Stage {
    fn new(scenario: &Scenario, trace: &Trace, checking: Checking) -> Self {
        let Scenario { label, config, objects, start, .. } = scenario;
        let policy = muster_translate::policy(config);
        let nodes = objects.nodes();
        let sizes = nodes
            .iter()
            .map(|(name, node)| (name.clone(), accelerators(&policy, &node.allocatable).unsigned_abs()))
            .collect();
        let first = trace.jobs.first().filter(|_| !objects.has_work()).map_or(0, |job| job.submitted);
        let now = *start + Duration::from_millis(first);
        let mut history = History::new(label.clone(), sizes, *start, now);
        for (key, queue) in objects.typed::<ClusterQueue>(Kind::ClusterQueue) {
            let quotas = objects
                .quotas_in_force(&queue.metadata, &queue.spec.resource_groups)
                .into_iter()
                .filter(|quota| policy.is_accelerator(&quota.resource));
            let quota =
                quotas.map(|quota| quota.nominal).reduce(Amount::saturating_add).filter(|quota| *quota < Amount::MAX);
            let index = history.queue(&key.name);
            history.queues[index].quota = quota.map(Amount::unsigned_abs);
        }
        let audit = (checking == Checking::On).then(|| Audit::new(nodes, objects));
        // No node comes, no other scheduler runs, and a pod is ready as it starts.
        let mut config = Config { placement: Placement::Nodes, ..config.clone() };
        config.wait_for_pods_ready.scope = ReadinessScope::Nothing;
        Self { reconciler: Reconciler::new(config).unobserved(), history, now, policy, audit }
    }

    pub fn accelerators(&self, request: &Resources) -> Amount {
        accelerators(&self.policy, request)
    }

    pub fn tell(&mut self, event: Event) {
        self.reconciler.handle(event, self.now);
    }

    /// A pod begins to run.
    pub fn seat(&mut self, pod: &Tenant) {
        self.history.occupy(pod.job, pod.node, pod.accelerators, self.now);
        if let Some((job, node)) = pod.job.zip(pod.node) {
            let nodes = &mut self.history.job(job).nodes;
            nodes.extend((nodes.last() != Some(&node)).then_some(node));
        }
        if let Some((audit, node)) = self.audit.as_mut().zip(pod.node) {
            audit.seat(self.history.node_name(node), &pod.request, pod.since == self.now && pod.job.is_some());
        }
    }

    pub fn unseat(&mut self, pod: &Tenant, exit: Exit) {
        self.history.occupy(pod.job, pod.node, -pod.accelerators, self.now);
        if let Some(job) = pod.job.filter(|_| exit == Exit::Evicted) {
            self.history.job(job).lost += pod.accelerators as f64 * self.now.since(pod.since).as_millis() as f64;
        }
        if let Some((audit, node)) = self.audit.as_mut().zip(pod.node) {
            audit.unseat(self.history.node_name(node), &pod.request);
        }
    }

    fn broken(&self, what: String) -> Error {
        Error::Broken { seconds: self.now.since(self.history.origin).as_secs(), what }
    }
}

/// A pod that runs.
pub struct Tenant {
    pub job: Option<JobId>,
    pub node: Option<NodeId>,
    pub request: std::sync::Arc<Resources>,
    pub accelerators: Amount,
    pub since: Time,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done,
    Evicted,
}

fn accelerators(policy: &Policy, resources: &Resources) -> Amount {
    accelerators_in(policy, resources).min(MOST_ACCELERATORS)
}

pub fn play(
    scenario: Scenario,
    trace: &Trace,
    checking: Checking,
    remarks: &mut Remarks,
    progress: &mut dyn FnMut(Progress),
) -> Result<History, Error> {
    let mut stage = Stage::new(&scenario, trace, checking);
    let last = scenario.start + Duration::from_millis(trace.jobs.last().map_or(0, |job| job.submitted));
    let mut cluster = Cluster::new(scenario.objects, scenario.default_runtime, last, &mut stage);
    let mut guests = Guests::new(trace, &scenario.routes, scenario.start, &mut stage);
    let (jobs, mut idle_wakes) = (trace.jobs.len() + cluster.jobs_to_come(), 0);
    loop {
        guests.advance(&mut stage);
        cluster.advance(&mut stage);
        come_to_rest(&mut stage, &mut cluster, &mut guests)?;
        progress(Progress { run: &stage.history.label, done: stage.history.done, jobs });
        let wake = stage.reconciler.next_wake().map(|wake| wake.max(Time(stage.now.0 + 1)));
        stage.now = match (guests.next_event().into_iter().chain(cluster.next_event()).min(), wake) {
            (Some(event), wake) => wake.map_or(event, |wake| wake.min(event)),
            (None, Some(wake)) if stage.history.any_wait() && idle_wakes < IDLE_WAKES => {
                idle_wakes += 1;
                wake
            }
            (None, _) => break,
        };
    }
    guests.explain(&mut stage);
    cluster.explain(&mut stage, remarks);
    stage.history.close();
    Ok(stage.history)
}

/// Decides, and carries out each write at once, until there is nothing more to do at this time.
fn come_to_rest(stage: &mut Stage, cluster: &mut Cluster, guests: &mut Guests) -> Result<(), Error> {
    let mut writes = 0;
    loop {
        stage.reconciler.decide(stage.now);
        guests.hear(stage);
        let Some(write) = stage.reconciler.next_write() else { break };
        writes += 1;
        if writes > WRITES_AN_OBJECT * (cluster.objects() + 1) {
            return Err(stage.broken(format!("the writes to {} do not come to rest", write.target)));
        }
        cluster.carry_out(write, stage);
    }
    let verdict = stage.audit.as_mut().map_or(Ok(()), |audit| audit.at_rest(stage.reconciler.engine(), stage.now));
    verdict.map_err(|what| stage.broken(what))
}
