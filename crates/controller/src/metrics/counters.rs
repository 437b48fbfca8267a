//! What has happened in one term.

use std::time::{Duration, Instant};

use muster_reconcile::{Eviction, Key, Kind, Milestone, Outcome, Queues, Reconciler, Step, Time};
use muster_translate::status;
use prometheus::DEFAULT_BUCKETS;

use super::book::{Book, Series};
use super::{Families, Queue, gauges};
use crate::writer::Landing;

/// How often the series of deleted queues are dropped if nobody scrapes.
const PRUNING: Duration = Duration::from_secs(60);
/// Kueue's buckets, so that quantiles over both schedulers' time make sense.
const LONG_WAITS: &[f64] =
    &[1.0, 2.5, 5.0, 10.0, 20.0, 40.0, 80.0, 160.0, 320.0, 640.0, 1280.0, 2560.0, 5120.0, 10240.0, 20480.0, 40960.0];
const WAITS: &[f64] = LONG_WAITS.split_at(14).0;
const CREATIONS: &[f64] = &[0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24];
const DECISIONS: &[f64] =
    &[0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0];

const DECISION_TIME: Series = ("muster_decision_duration_seconds", "The time that a decision took.");
const HELD_IDLE: Series = ("muster_held_idle_accelerator_seconds_total", "Accelerator-seconds left idle under holds.");
const LOST_WORK: Series =
    ("muster_evicted_accelerator_seconds_total", "Accelerator-seconds of work lost to evictions.");
const EVICTIONS: Series = ("muster_evictions_total", "Evictions of Workloads and lone pods.");
const WRITES: Series = ("muster_api_writes_total", "Writes to the API server, by how they ended.");
const WRITE_TIME: Series = ("muster_api_write_duration_seconds", "The time that a write took.");
const ATTEMPTS: Series = ("kueue_admission_attempts_total", "Decisions that examined a waiting gang.");
const ATTEMPT_TIME: Series = ("kueue_admission_attempt_duration_seconds", "The time that such a decision took.");
const CREATION_TIME: Series = ("kueue_workload_creation_latency_seconds", "From a job's creation to its Workload's.");
const EVICTION_TIME: Series = ("kueue_workload_eviction_latency_seconds", "From an eviction until its quota was free.");
const EVICTED_ONCE: Series = ("kueue_evicted_workloads_once_total", "Workloads evicted, each once for a reason.");
const PREEMPTED: Series = ("kueue_preempted_workloads_total", "Workloads preempted, by their preemptor's queue.");
const COHORT_ADMITTED: Series = ("kueue_cohort_subtree_admitted_workloads_total", "Admissions below a cohort.");

// Both kinds of queue have these.
const RESERVED: Series = ("quota_reserved_workloads_total", "Reservations of quota.");
const ADMITTED: Series = ("admitted_workloads_total", "Admissions.");
const FINISHED: Series = ("finished_workloads_total", "Workloads that have finished.");
const EVICTED: Series = ("evicted_workloads_total", "Evictions.");
const RESERVATION_WAIT: Series = ("quota_reserved_wait_time_seconds", "From joining the queue to getting quota.");
const CHECKS_WAIT: Series = ("admission_checks_wait_time_seconds", "From getting quota to passing the last check.");
const READY_WAIT: Series = ("ready_wait_time_seconds", "From joining the queue until the pods were ready.");
const START_WAIT: Series = ("admitted_until_ready_wait_time_seconds", "From being admitted until the pods were ready.");
const ADMISSION_WAIT: Series = ("admission_wait_time_seconds", "From joining the queue to being admitted.");

pub struct Counters {
    book: Book,
    /// The accelerators that were idle under holds, and since when.
    idle: (f64, Time),
    pruned: Time,
}

impl Counters {
    /// A counter that appears with its first event hides that from `rate`, so those that alerts use start at zero.
    pub fn new(now: Time) -> Self {
        let mut book = Book::default();
        status::Eviction::reasons().iter().for_each(|reason| book.add(EVICTIONS, &[("reason", reason)], 0.0));
        ["success", "inadmissible"].iter().for_each(|result| book.add(ATTEMPTS, &[("result", result)], 0.0));
        book.add(HELD_IDLE, &[], 0.0);
        Self { book, idle: (0.0, now), pruned: now }
    }

    pub fn count_write(&mut self, Landing { target, verb, outcome, took }: &Landing) {
        let outcome = match outcome {
            Outcome::Done(_) => "done",
            Outcome::Outdated => "outdated",
            Outcome::Gone => "gone",
            Outcome::Refused(_) => "refused",
            Outcome::Throttled(_) => "throttled",
            Outcome::Failed(_) => "failed",
        };
        let kind = ("kind", target.kind.names().kind);
        self.book.add(WRITES, &[kind, ("verb", verb.label()), ("outcome", outcome)], 1.0);
        self.book.observe(WRITE_TIME, &[kind], DEFAULT_BUCKETS, took.as_secs_f64());
    }

    /// Has the reconciler decide, and measures that.
    pub fn decide(&mut self, reconciler: &mut Reconciler, now: Time) {
        let effort = |reconciler: &Reconciler| (reconciler.admissions(), reconciler.engine().work().attempts);
        let (before, started) = (effort(reconciler), Instant::now());
        reconciler.decide(now);
        let (after, took) = (effort(reconciler), started.elapsed().as_secs_f64());
        // Most events need no decision, and would drown those that do.
        if after != before {
            let result = [("result", if after.0 > before.0 { "success" } else { "inadmissible" })];
            self.book.add(ATTEMPTS, &result, 1.0);
            self.book.observe(ATTEMPT_TIME, &result, DEFAULT_BUCKETS, took);
            self.book.observe(DECISION_TIME, &[], DECISIONS, took);
        }
        self.count_idle_time(now);
        self.idle.0 = reconciler.engine().idle_under_holds() as f64;
    }

    fn count_idle_time(&mut self, now: Time) {
        let since = std::mem::replace(&mut self.idle.1, now);
        if self.idle.0 > 0.0 {
            self.book.add(HELD_IDLE, &[], self.idle.0 * now.since(since).as_secs_f64());
        }
    }

    /// Counts what the passing of time adds, and drops what it has outdated.
    pub fn keep_up(&mut self, reconciler: &Reconciler, now: Time) {
        self.count_idle_time(now);
        if now.since(self.pruned) >= PRUNING {
            self.pruned = now;
            self.prune(&reconciler.census());
        }
    }

    pub fn count(&mut self, Milestone { subject, queues, step }: &Milestone) {
        let Queues { local, cluster, cohorts, priority_class } = queues;
        let both = [Queue::Cluster(cluster), Queue::Local { namespace: &subject.key.namespace, name: local }];
        let both = both.into_iter().filter(|_| subject.kind == Kind::Workload && !cluster.is_empty());
        let (book, class) = (&mut self.book, ("priority_class", &**priority_class));
        let time = |book: &mut Book, queue: &Queue, series, buckets, wait: &Duration| {
            queue.twin(series, &[class], |series, labels| book.observe(series, labels, buckets, wait.as_secs_f64()))
        };
        match step {
            Step::Created(delay, job) => {
                book.observe(CREATION_TIME, &[("job_kind", &job.kind)], CREATIONS, delay.as_secs_f64())
            }
            Step::Reserved(wait) => {
                for queue in both {
                    queue.twin(RESERVED, &[class], |series, labels| book.add(series, labels, 1.0));
                    time(book, &queue, RESERVATION_WAIT, WAITS, wait);
                }
            }
            Step::Vetted(wait) => both.for_each(|queue| time(book, &queue, CHECKS_WAIT, WAITS, wait)),
            Step::Ready(since_queued, since_admitted) => {
                for queue in both {
                    time(book, &queue, READY_WAIT, WAITS, since_queued);
                    time(book, &queue, START_WAIT, WAITS, since_admitted);
                }
            }
            Step::Admitted(wait) => {
                for queue in both {
                    queue.twin(ADMITTED, &[class], |series, labels| book.add(series, labels, 1.0));
                    time(
                        book,
                        &queue,
                        ADMISSION_WAIT,
                        if matches!(queue, Queue::Cluster(_)) { LONG_WAITS } else { WAITS },
                        wait,
                    );
                }
                cohorts.iter().for_each(|cohort| book.add(COHORT_ADMITTED, &[("cohort", cohort), class], 1.0));
            }
            Step::Evicted(Eviction { reason, cause, is_first, preemptor, lost_work, .. }) => {
                let (queue, cause) =
                    (("cluster_queue", &**cluster), [("reason", &**reason), ("underlying_cause", cause), class]);
                book.add(EVICTIONS, &cause[..1], 1.0);
                book.add(LOST_WORK, &[queue], *lost_work);
                both.for_each(|queue| queue.twin(EVICTED, &cause, |series, labels| book.add(series, labels, 1.0)));
                if *is_first && subject.kind == Kind::Workload {
                    book.add(EVICTED_ONCE, &[&[queue], &cause[..]].concat(), 1.0);
                }
                if let Some((queue, reason)) = preemptor {
                    book.add(PREEMPTED, &[("preempting_cluster_queue", queue), ("reason", reason)], 1.0);
                }
            }
            Step::Vacated(delay, reason) => {
                book.observe(
                    EVICTION_TIME,
                    &[("cluster_queue", cluster), ("reason", reason)],
                    WAITS,
                    delay.as_secs_f64(),
                );
            }
            Step::Finished => {
                both.for_each(|queue| queue.twin(FINISHED, &[class], |series, labels| book.add(series, labels, 1.0)))
            }
        }
    }

    fn prune(&mut self, census: &muster_reconcile::Census) {
        self.book.retain(|labels| {
            let named = |label| labels.get(label).copied().filter(|name| !name.is_empty());
            let cluster = named("cluster_queue").or_else(|| named("preempting_cluster_queue"));
            let local = named("namespace").zip(named("name")).map(|(namespace, name)| Key::new(namespace, name));
            cluster.is_none_or(|name| census.cluster_queues.contains_key(name))
                && local.is_none_or(|key| census.local_queues.contains_key(&key))
                && named("cohort").is_none_or(|name| census.cohorts.contains_key(name))
        });
    }

    /// With the gauges of this moment.
    pub fn gather(&mut self, reconciler: &Reconciler) -> Families {
        let census = reconciler.census();
        self.prune(&census);
        census.cluster_queues.keys().for_each(|name| self.book.add(LOST_WORK, &[("cluster_queue", name)], 0.0));
        let of_volcano = super::volcano::gather(reconciler.volcano_queues());
        let of_kueue = gauges::gather(&census, reconciler.brake_reason().is_some());
        [self.book.gather(), of_kueue, of_volcano, super::lines::gather(&reconciler.lines())].concat()
    }
}
