//! A Workload's status at each stage of its life, edited so that what has not changed stays byte for byte.

mod checks;
mod dispatch;
mod eviction;
mod readiness;

use k8s_openapi::Resource;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use muster_api::kueue::{Admission, CheckState, PodSetRequest, ReclaimablePod, Workload, WorkloadStatus};
use muster_engine::{Tenure, Time};
use serde_json::{Map, Value, json};

pub use self::eviction::{Deactivation, Eviction};
pub use self::readiness::Unready;
use crate::meta;
use crate::wording::{Explanation, PREEMPTION_GATED};

/// It holds quota.
pub const QUOTA_RESERVED: &str = "QuotaReserved";
/// Its job may run.
pub const ADMITTED: &str = "Admitted";
/// Its job must stop, or has.
pub const EVICTED: &str = "Evicted";
/// It is over.
pub const FINISHED: &str = "Finished";
/// It is back in its queue after an eviction.
pub const REQUEUED: &str = "Requeued";
/// It was evicted for another.
pub const PREEMPTED: &str = "Preempted";
/// Its pods are ready, or have succeeded.
pub const PODS_READY: &str = "PodsReady";
/// It is about to be deactivated.
pub const DEACTIVATION_TARGET: &str = "DeactivationTarget";
/// Its pod group lacks some pods.
const AWAITING_PODS: &str = "WaitingForReplacementPods";
/// It is admitted, and short of its minimum. This one and those below are Muster's own.
pub(crate) const REPAIRING: &str = "Repairing";
/// It is admitted or vetted, and its nodes are yet to come.
pub const AWAITING_NODES: &str = "WaitingForNodes";
/// Its quota is reserved against Workloads that go on until its checks have passed.
pub const PLEDGED: &str = "ReservedAgainstVictims";
/// It has failed to start, where the message says.
pub(crate) const SETBACK: &str = "FailedToStartBefore";
/// It waits, and has been at the head of its queue since this became true.
pub const QUEUE_HEAD: &str = "QueueHead";
/// It would evict others, and a preemption gate is closed. Kueue's manager goes by this too.
pub(crate) const BLOCKED_ON_GATES: &str = "BlockedOnPreemptionGates";
/// The one worker that may evict for it is the last word of the message.
pub(crate) const EVICTS_ON_WORKER: &str = "MayEvictOnWorker";
/// It uses what another holds, on the strength of its expected run time.
const BACKFILLED: &str = "Backfilled";
/// Its message is the only record of that run time, which the job's owner could edit anywhere else.
const BEFORE_THE_END: &str = "It uses what another workload holds, and may be evicted if it has not ended by ";

const NO_RESERVATION: &str = "NoReservation";

/// Why a Workload is over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Its job succeeded, with this message.
    Succeeded(String),
    /// Its job failed, with this message.
    Failed(String),
    /// It was prebuilt, and does not match the job that adopted it.
    OutOfSync,
    /// Its job is gone, and left it behind.
    OwnerNotFound,
    /// Its job cannot be started, for this cause.
    FailedToStart(String),
}

/// Why an admitted gang lacks slots, in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shortfall {
    /// It has lost them.
    Repair(String),
    /// Their nodes are yet to come.
    Nodes(String),
}

/// Conditions being edited.
pub(crate) struct Conditions<'a> {
    pub list: &'a mut Vec<Condition>,
    pub generation: Option<i64>,
    pub now: Time,
}

impl Conditions<'_> {
    pub fn set(&mut self, name: &str, holds: bool, reason: &str, message: &str) {
        let status = if holds { "True" } else { "False" };
        let old = self.list.iter().position(|condition| condition.type_ == name);
        let since = old.map(|index| &self.list[index]).filter(|old| old.status == status);
        let new = Condition {
            type_: name.to_owned(),
            status: status.to_owned(),
            reason: reason.to_owned(),
            message: message.to_owned(),
            observed_generation: self.generation,
            last_transition_time: since
                .map_or_else(|| meta::wire_time(self.now), |old| old.last_transition_time.clone()),
        };
        match old {
            Some(index) => self.list[index] = new,
            None => self.list.push(new),
        }
    }

    fn holding(&self, name: &str) -> Option<&Condition> {
        self.list.iter().find(|condition| condition.type_ == name && condition.status == "True")
    }

    /// Says whether an evicted Workload is back in its queue. One that was stopped is not until it is let go.
    fn requeue(&mut self, on_hold: bool) {
        let Some(cause) = self.holding(EVICTED).map(|evicted| evicted.reason.clone()) else { return };
        let comeback = match cause.as_str() {
            deactivated if deactivated.starts_with("Deactivated") => "Reactivated",
            "PodsReadyTimeout" | "AdmissionCheck" => "BackoffFinished",
            "ClusterQueueStopped" => "ClusterQueueRestarted",
            "LocalQueueStopped" => "LocalQueueRestarted",
            other => other,
        };
        if on_hold && comeback != cause {
            self.set(REQUEUED, false, &cause, "The workload is kept out of its queue");
        } else {
            self.set(REQUEUED, true, comeback, "The workload is back in its queue");
        }
    }

    fn remove(&mut self, name: &str) {
        self.list.retain(|condition| condition.type_ != name);
    }

    fn lapse(&mut self, name: &str, reason: &str, message: &str) {
        if self.holding(name).is_some() {
            self.set(name, false, reason, message);
        }
    }
}

/// The status that a Workload should have.
pub struct Status<'a> {
    workload: &'a Workload,
    wanted: WorkloadStatus,
    now: Time,
}

impl<'a> Status<'a> {
    /// Starts from the status that it has.
    pub fn of(workload: &'a Workload, now: Time) -> Self {
        Self { workload, wanted: workload.status.clone().unwrap_or_default(), now }
    }

    fn conditions(&mut self) -> Conditions<'_> {
        Conditions { list: &mut self.wanted.conditions, generation: self.workload.metadata.generation, now: self.now }
    }

    /// It holds nothing, and waits.
    pub fn wait(&mut self, why: &Explanation, requests: &[PodSetRequest]) {
        if self.wanted.admission.take().is_some() {
            self.reset_checks();
            self.count_execution_time();
            self.nominate(&[]);
        }
        self.show_gates(why.reason == PREEMPTION_GATED);
        self.wanted.resource_requests = requests.to_vec();
        let mut conditions = self.conditions();
        conditions.set(QUOTA_RESERVED, false, why.reason, &why.message);
        if conditions.list.iter().any(|it| it.type_ == ADMITTED && it.reason != NO_RESERVATION) {
            conditions.set(ADMITTED, false, NO_RESERVATION, "The workload holds no quota");
        }
        conditions.lapse(REPAIRING, "Released", "The workload was released");
        [BACKFILLED, AWAITING_NODES, PLEDGED, EVICTS_ON_WORKER].iter().for_each(|name| conditions.remove(name));
        conditions.forget_readiness();
        conditions.requeue(why.is_on_hold());
        self.end_backoff();
    }

    /// It has been at the head of its queue since this time, or has not.
    pub fn head(&mut self, since: Option<Time>) {
        if since.map(meta::wire_time)
            != self.conditions().holding(QUEUE_HEAD).map(|old| old.last_transition_time.clone())
        {
            self.conditions().remove(QUEUE_HEAD);
            if let Some(now) = since {
                Conditions { now, ..self.conditions() }.set(
                    QUEUE_HEAD,
                    true,
                    "ReachedHead",
                    "Its wait for a hold counts from this time",
                );
            }
        }
    }

    /// It holds quota.
    pub fn reserve(&mut self, admission: &Admission, tenure: Tenure) {
        let is_new = self.wanted.admission.replace(admission.clone()).is_none();
        self.wanted.resource_requests.clear();
        self.show_gates(false);
        self.end_backoff();
        let mut conditions = self.conditions();
        conditions.remove(QUEUE_HEAD);
        if is_new || conditions.holding(QUOTA_RESERVED).is_none() {
            let reserved = format!("Quota is reserved in ClusterQueue {}", admission.cluster_queue);
            conditions.set(QUOTA_RESERVED, true, QUOTA_RESERVED, &reserved);
            conditions.requeue(false);
            for name in [EVICTED, PREEMPTED] {
                conditions.lapse(name, QUOTA_RESERVED, "The workload has been admitted again");
            }
        }
        if let (Tenure::Backfill { until }, None) = (tenure, conditions.holding(BACKFILLED)) {
            conditions.set(BACKFILLED, true, "EndsInTime", &format!("{BEFORE_THE_END}{}", meta::time_text(until)));
        }
    }

    /// Its job may run.
    pub fn admit(&mut self, message: &str) {
        if self.conditions().holding(ADMITTED).is_none_or(|admitted| admitted.message != message) {
            self.conditions().set(ADMITTED, true, ADMITTED, message);
        }
    }

    /// Why some of its pods cannot be bound for now, if they cannot.
    pub fn fall_short(&mut self, shortfall: Option<&Shortfall>) {
        let mut conditions = self.conditions();
        match shortfall {
            Some(Shortfall::Repair(message)) => conditions.set(REPAIRING, true, "SlotsMissing", message),
            _ => conditions.lapse(REPAIRING, "Repaired", "Every pod of the minimum has a node again"),
        }
        match shortfall {
            Some(Shortfall::Nodes(message)) => conditions.set(AWAITING_NODES, true, "NodesMissing", message),
            _ => conditions.lapse(AWAITING_NODES, "NodesArrived", "Every pod of the minimum has a node"),
        }
    }

    /// It is over.
    pub fn finish(&mut self, ending: &Ending) {
        let (reason, message) = match ending {
            Ending::Succeeded(message) => ("Succeeded", message.as_str()),
            Ending::Failed(message) => ("Failed", message.as_str()),
            Ending::OutOfSync => {
                ("OutOfSync", "The prebuilt workload's pod count, images, requests or topology differ from its job's")
            }
            Ending::FailedToStart(message) => ("FailedToStart", message.as_str()),
            Ending::OwnerNotFound => ("OwnerNotFound", "The workload's job no longer exists"),
        };
        self.conditions().set(FINISHED, true, reason, message);
        [REPAIRING, AWAITING_NODES]
            .iter()
            .for_each(|name| self.conditions().lapse(name, FINISHED, "The workload has finished"));
    }

    /// It is an admitted pod group that lacks some pods, or has them all.
    pub fn await_replacements(&mut self, lacks_pods: bool) {
        let mut conditions = self.conditions();
        if lacks_pods {
            conditions.set(
                AWAITING_PODS,
                true,
                "PodsFailed",
                "Some pods have failed or gone, and their slots are kept",
            );
        } else {
            conditions.lapse(AWAITING_PODS, "PodsReady", "No pod needs replacing");
        }
    }

    /// This many pods of a pod set will never be needed again. Under a reservation the number never falls.
    pub fn reclaim(&mut self, pod_set: &str, count: i32) {
        reclaim(&mut self.wanted, pod_set, count);
    }

    /// Whether more has changed than words: something that the job, or the quota, is waiting for.
    pub fn is_pressing(&self) -> bool {
        let gist = |status: &WorkloadStatus| {
            let holds = |name: &str| status.conditions.iter().any(|each| each.type_ == name && each.status == "True");
            let checks = Vec::from_iter(
                status.admission_checks.iter().map(|it| it.state).filter(|it| *it != CheckState::Pending),
            );
            let stages =
                [ADMITTED, EVICTED, FINISHED, DEACTIVATION_TARGET, PLEDGED, BLOCKED_ON_GATES, EVICTS_ON_WORKER]
                    .map(holds);
            let workers = (status.cluster_name.clone(), status.nominated_cluster_names.clone());
            (status.admission.clone(), status.reclaimable_pods.clone(), checks, stages, workers)
        };
        gist(&self.wanted) != gist(self.workload.status.as_ref().unwrap_or(&WorkloadStatus::default()))
    }

    /// A merge patch that applies only to this version of the Workload, or `None` if nothing has changed.
    pub fn patch(&self) -> Option<Value> {
        self.patch_to(&self.wanted)
    }

    fn patch_to(&self, wanted: &WorkloadStatus) -> Option<Value> {
        let old = self.workload.status.clone().unwrap_or_default();
        (old != *wanted).then(|| {
            json!({
                "metadata": {"resourceVersion": self.workload.metadata.resource_version},
                "status": merge_patch(json!(old), json!(wanted)),
            })
        })
    }

    /// As [`Self::patch`], leaving new requests to an [`Self::application`]. Kueue's admission of a Workload fails if
    /// it shares them with another field manager.
    pub fn remainder(&self) -> Option<Value> {
        self.patch_to(&WorkloadStatus { resource_requests: self.lasting_requests(), ..self.wanted.clone() })
    }

    /// A merge patch that only takes out the conditions and requests that are to go. An apply that takes out what it
    /// shares with another field manager leaves a part behind, and is refused as invalid.
    pub fn clearing(&self) -> Option<Value> {
        let mut status = self.workload.status.clone()?;
        status.conditions.retain(|old| self.wanted.conditions.iter().any(|new| new.type_ == old.type_));
        status.resource_requests = self.lasting_requests();
        self.patch_to(&status)
    }

    /// The requests as they are, unless a pod set or a resource is to go from them.
    fn lasting_requests(&self) -> Vec<PodSetRequest> {
        let lasts = |old: &PodSetRequest| {
            let new = self.wanted.resource_requests.iter().find(|new| new.name == old.name);
            new.is_some_and(|new| old.resources.keys().all(|resource| new.resources.contains_key(resource)))
        };
        let old = self.workload.status.as_ref().map(|status| &status.resource_requests);
        old.filter(|old| old.iter().all(lasts)).cloned().unwrap_or_default()
    }

    /// The same change as a server-side apply, where that is needed or does as well.
    ///
    /// Kueue gives back quota by leaving the admission out of what it applies, which works only if no other field
    /// manager has a part in it. So an admission is always applied, as Kueue's manager, and so are its workers.
    /// An apply removes only what its own manager wrote, so the status before it is applied too, and whatever remains
    /// is left to [`Self::remainder`].
    pub fn application(&self) -> Option<Value> {
        let none = WorkloadStatus::default();
        let (old, new) = (self.workload.status.as_ref().unwrap_or(&none), &self.wanted);
        let edits_others = (!old.admission_checks.is_empty() && old.admission_checks != new.admission_checks)
            || (old.requeue_state.is_some() && old.requeue_state != new.requeue_state);
        let removes = || old.admission.is_some() || edits_others || self.clearing().is_some();
        let grants = (new.admission.is_some() && new.admission != old.admission)
            || (new.cluster_name.is_some() && new.cluster_name != old.cluster_name)
            || (!new.nominated_cluster_names.is_empty() && new.nominated_cluster_names != old.nominated_cluster_names);
        let metadata = &self.workload.metadata;
        (grants || (old != new && old.reclaimable_pods == new.reclaimable_pods && !removes())).then(|| {
            json!({
                "apiVersion": Workload::API_VERSION,
                "kind": Workload::KIND,
                "metadata": {"name": metadata.name, "resourceVersion": metadata.resource_version},
                // In Kueue these have another manager, and its first apply would drop them.
                "status": WorkloadStatus { reclaimable_pods: Vec::new(), ..new.clone() },
            })
        })
    }
}

pub(crate) fn reclaim(status: &mut WorkloadStatus, pod_set: &str, count: i32) {
    let pods = &mut status.reclaimable_pods;
    let recorded = pods.iter().position(|pods| pods.name == pod_set).map(|index| pods.remove(index).count);
    let count = count.max(recorded.filter(|_| status.admission.is_some()).unwrap_or(0));
    pods.extend((count > 0).then(|| ReclaimablePod { name: pod_set.to_owned(), count }));
}

/// The merge patch from one value to another.
pub fn merge_patch(old: Value, new: Value) -> Value {
    let (mut old, new) = match (old, new) {
        (Value::Object(old), Value::Object(new)) => (old, new),
        (_, new) => return new,
    };
    let mut patch = Map::new();
    for (key, value) in new {
        match old.remove(&key) {
            Some(before) if before == value => {}
            before => _ = patch.insert(key, merge_patch(before.unwrap_or_default(), value)),
        }
    }
    patch.extend(old.into_iter().map(|(key, _)| (key, Value::Null)));
    Value::Object(patch)
}

/// Drops what is never read again of a Workload whose job has ended. Those pile up.
pub fn cut_down(mut workload: Workload) -> Workload {
    let finished = condition(&workload, FINISHED).filter(|finished| finished.status == "True");
    if finished.is_some_and(|finished| matches!(&*finished.reason, "Succeeded" | "Failed")) {
        workload.spec.pod_sets = Vec::new();
        workload.status = workload.status.map(|status| WorkloadStatus {
            conditions: status.conditions,
            cluster_name: status.cluster_name,
            ..Default::default()
        });
    }
    // A clone lacks the spare room that decoding leaves in lists.
    workload.clone()
}

/// A condition of a Workload.
pub fn condition<'a>(workload: &'a Workload, name: &str) -> Option<&'a Condition> {
    workload.status.as_ref()?.conditions.iter().find(|condition| condition.type_ == name)
}

/// Since when a condition of a Workload has held, if it does.
pub fn since(workload: &Workload, name: &str) -> Option<Time> {
    condition(workload, name).filter(|_| workload.is_true(name)).map(|each| meta::time(each.last_transition_time.0))
}

/// On what condition an admitted Workload runs.
pub fn tenure(workload: &Workload) -> Tenure {
    let message = condition(workload, BACKFILLED).filter(|_| workload.is_true(BACKFILLED)).map(|each| &each.message);
    let until = message.and_then(|message| meta::parse_time(message.rsplit(' ').next()?));
    until.map_or(Tenure::Ordinary, |until| Tenure::Backfill { until })
}
