//! What a job and its queues say about its time.

use std::time::Duration;

use muster_api::kueue::{ClusterQueue, LocalQueue, Workload};
use muster_api::timing::{JobTiming, QueueTiming};
use muster_engine::{Holds, Runtime, Temper, Terms, Time};

use crate::jobs::QueuedJob;
use crate::{meta, preemption, usage};

pub(crate) fn seconds(count: i64) -> Duration {
    Duration::from_secs(count.max(0).unsigned_abs())
}

/// `of_its_pods` is the latest checkpoint that one of its pods tells of.
pub fn of_workload(
    workload: &Workload,
    job: Option<&QueuedJob>,
    of_its_pods: Option<Time>,
    (local, cluster): (Option<&LocalQueue>, Option<&ClusterQueue>),
) -> Terms {
    let of_its_templates = job.into_iter().flat_map(QueuedJob::templates).flat_map(|template| &template.metadata);
    let of_the_job = job.map(|job| &job.metadata).into_iter().chain(of_its_templates);
    let is_endless = job.is_some_and(|job| job.is_endless);
    let own: Vec<JobTiming> = of_the_job.chain([&workload.metadata]).map(JobTiming::of).collect();
    let queues = [local.map(|queue| &queue.metadata), cluster.map(|queue| &queue.metadata)];
    let queues: Vec<QueueTiming> = queues.into_iter().flatten().map(QueueTiming::of).collect();
    let runtime = (own.iter().find_map(|timing| timing.expected_runtime))
        .or(workload.spec.maximum_execution_time_seconds.map(|limit| seconds(limit.into())))
        .or(job.and_then(|job| job.deadline))
        .or(queues.iter().find_map(|timing| timing.default_runtime).filter(|_| !is_endless));
    let (namespace, queue) = (workload.metadata.namespace.as_deref(), workload.spec.queue_name.as_deref());
    Terms {
        lane: usage::lane(namespace.unwrap_or_default(), queue.unwrap_or_default()),
        runtime: runtime.map_or(if is_endless { Runtime::Endless } else { Runtime::Unknown }, Runtime::Expected),
        min_runtime: queues.iter().filter_map(|timing| timing.min_runtime).max().unwrap_or_default(),
        checkpoint: own.iter().filter_map(|timing| timing.last_checkpoint).map(meta::time).chain(of_its_pods).max(),
        holds: if queues.iter().any(|timing| timing.holds == Some(false)) { Holds::Off } else { Holds::On },
        temper: if preemption::closed_gates(workload).is_empty() { Temper::Assertive } else { Temper::Undecided },
        ..Terms::default()
    }
}
