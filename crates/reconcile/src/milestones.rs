//! What has happened to jobs, for counters and logs. It is read from changes of the records, not from replies, so a
//! write whose reply was lost counts too, and once.

use std::time::Duration;

use muster_api::kinds::JobKind;
use muster_api::kueue::Workload;
use muster_engine::{Name, Resources, Time};
use muster_translate::status::{self, ADMITTED, EVICTED, FINISHED, PODS_READY, PREEMPTED, QUOTA_RESERVED, REQUEUED};
use muster_translate::{amounts, checks, meta, preemption};

use crate::{Audience, Key, Kind, Reconciler, Target};

/// A step in the life of a Workload, or the eviction of a lone pod.
#[derive(Debug, PartialEq)]
pub struct Milestone {
    /// The Workload or pod.
    pub subject: Target,
    /// What it is counted under. A pod is in no queue.
    pub queues: Queues,
    /// What happened.
    pub step: Step,
}

/// What a Workload is counted under. A name is empty where there is none.
#[derive(Debug, Default, PartialEq)]
pub struct Queues {
    /// Its LocalQueue.
    pub local: String,
    /// Its ClusterQueue.
    pub cluster: String,
    /// The cohorts above that.
    pub cohorts: Vec<String>,
    /// Its priority class.
    pub priority_class: String,
}

/// What happened.
#[derive(Debug, PartialEq)]
pub enum Step {
    /// It was made, this long after its job of this kind.
    Created(Duration, JobKind),
    /// It got quota, after waiting this long.
    Reserved(Duration),
    /// Its checks took this long.
    Vetted(Duration),
    /// Its pods were ready, this long after it joined its queue and after it was admitted.
    Ready(Duration, Duration),
    /// It was admitted, after waiting this long.
    Admitted(Duration),
    /// It was told to stop.
    Evicted(Eviction),
    /// It gave back its quota, this long after it was evicted for this reason.
    Vacated(Duration, String),
    /// It is over.
    Finished,
}

/// Why something was evicted, and at what cost.
#[derive(Debug, PartialEq)]
pub struct Eviction {
    /// The reason that it is counted under.
    pub reason: String,
    /// What lies behind that, if there are several possibilities.
    pub cause: String,
    /// The cause in words.
    pub message: String,
    /// Whether it had never been evicted for this reason.
    pub is_first: bool,
    /// The ClusterQueue of its preemptor, and the reason of the `Preempted` condition.
    pub preemptor: Option<(String, String)>,
    /// Its accelerators, times the seconds since it started or last saved its work.
    pub lost_work: f64,
}

fn is_reserved(workload: &Workload) -> bool {
    workload.admission().is_some()
}

/// When a Workload last joined its queue.
pub(crate) fn queued_since(workload: &Workload) -> Option<Time> {
    status::since(workload, REQUEUED).or_else(|| meta::created(&workload.metadata))
}

impl Reconciler {
    /// What has happened since the last call, in order.
    pub fn take_milestones(&mut self) -> Vec<Milestone> {
        std::mem::take(&mut self.milestones)
    }

    /// Compares a Workload with the version that is still stored.
    pub(crate) fn note_milestones(&mut self, key: &Key, new: &Workload) {
        if !self.synced || self.audience == Audience::Nobody {
            return;
        }
        let ago = |time: Option<Time>| self.now.since(time.unwrap_or(self.now));
        let mut steps = Vec::new();
        match self.workloads.get(key).filter(|old| old.metadata.uid == new.metadata.uid) {
            None => {
                let job = self.jobs.claimants(key).find_map(|job| self.jobs.get(job));
                let job = job.filter(|job| !job.facts.is_prebuilt());
                steps.extend(job.map(|job| Step::Created(ago(meta::created(&job.facts.metadata)), job.facts.kind)));
            }
            Some(old) if old.is_true(FINISHED) => {}
            Some(old) => {
                let begins = |condition| new.is_true(condition) && !old.is_true(condition);
                steps.extend((is_reserved(new) && !is_reserved(old)).then(|| Step::Reserved(ago(queued_since(old)))));
                let was_vetted = begins(ADMITTED) && checks::states(new).next().is_some();
                steps.extend(was_vetted.then(|| Step::Vetted(ago(status::since(new, QUOTA_RESERVED)))));
                steps.extend(begins(ADMITTED).then(|| Step::Admitted(ago(queued_since(old)))));
                let has_started =
                    begins(PODS_READY) && status::condition(new, PODS_READY).is_some_and(|it| it.reason == "Started");
                steps.extend(
                    has_started.then(|| Step::Ready(ago(queued_since(new)), ago(status::since(new, ADMITTED)))),
                );
                steps.extend(begins(EVICTED).then(|| self.eviction(key, old, new)).flatten().map(Step::Evicted));
                let evicted = status::condition(new, EVICTED).filter(|_| new.is_true(EVICTED));
                let vacated = evicted.filter(|_| is_reserved(old) && !is_reserved(new));
                steps.extend(vacated.map(|each| Step::Vacated(ago(status::since(new, EVICTED)), each.reason.clone())));
                steps.extend(begins(FINISHED).then_some(Step::Finished));
            }
        }
        for step in steps {
            self.milestones.push(Milestone { subject: Kind::Workload.at(key), queues: self.queues_of(key, new), step });
        }
    }

    pub(crate) fn note_pod_eviction(&mut self, key: &Key, message: String, lost_work: f64) {
        if self.audience == Audience::Users {
            let eviction = Eviction {
                reason: PREEMPTED.to_owned(),
                cause: String::new(),
                message,
                is_first: true,
                preemptor: None,
                lost_work,
            };
            self.milestones.push(Milestone {
                subject: Kind::Pod.at(key),
                queues: Queues::default(),
                step: Step::Evicted(eviction),
            });
        }
    }

    fn queues_of(&self, key: &Key, workload: &Workload) -> Queues {
        let cluster = self.entries.get(key).and_then(|entry| entry.cluster_queue.as_deref()).unwrap_or_default();
        Queues {
            local: workload.spec.queue_name.clone().unwrap_or_default(),
            cluster: cluster.to_owned(),
            cohorts: self.store.cohorts_above(cluster).map(str::to_owned).collect(),
            priority_class: workload
                .spec
                .priority_class_ref
                .as_ref()
                .map(|class| class.name.clone())
                .unwrap_or_default(),
        }
    }

    fn eviction(&self, key: &Key, old: &Workload, new: &Workload) -> Option<Eviction> {
        let evicted = status::condition(new, EVICTED)?;
        let [earlier, later] = [old, new].map(|it| {
            Vec::from_iter(
                it.status.iter().flat_map(|status| &status.scheduling_stats).flat_map(|stats| &stats.evictions),
            )
        });
        let counted = later.iter().find(|each| !earlier.contains(each));
        let (reason, cause) = counted.map_or((&*evicted.reason, ""), |it| (&it.reason, &it.underlying_cause));
        let preempted = status::condition(new, PREEMPTED).filter(|_| evicted.reason == PREEMPTED);
        let checkpoint = self.entries.get(key).and_then(|entry| entry.spec()?.terms.checkpoint);
        let since = status::since(old, QUOTA_RESERVED).max(checkpoint).unwrap_or(self.now);
        let assignments = old.assignments().iter();
        let held =
            assignments.filter(|_| old.is_true(ADMITTED) && !old.is_true(status::AWAITING_NODES)).map(|assignment| {
                let usage = assignment.resource_usage.iter();
                usage.map(|(name, quantity)| (Name::from(name), amounts::amount(name, quantity))).collect()
            });
        Some(Eviction {
            reason: reason.to_owned(),
            cause: cause.to_owned(),
            message: evicted.message.clone(),
            is_first: earlier.iter().all(|each| (&*each.reason, &*each.underlying_cause) != (reason, cause)),
            preemptor: preempted.map(|each| {
                (preemption::preempting_queue(&each.message).unwrap_or_default().to_owned(), each.reason.clone())
            }),
            lost_work: held.map(|held| self.accelerators_in(&held)).sum::<f64>() * self.now.since(since).as_secs_f64(),
        })
    }

    pub(crate) fn accelerators_in(&self, resources: &Resources) -> f64 {
        let policy = muster_translate::policy(&self.config);
        resources
            .iter()
            .filter(|(name, _)| policy.is_accelerator(name))
            .fold(0.0, |sum, (_, amount)| sum + amount as f64)
    }
}
