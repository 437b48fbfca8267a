//! Why a Workload is evicted or deactivated, and what that leaves in its status.

use muster_api::config::WaitForPodsReady;
use muster_api::kueue::{RequeueState, Workload, WorkloadSchedulingStatsEviction};
use muster_engine::{Ground, Time};

use super::{DEACTIVATION_TARGET, EVICTED, PREEMPTED, SETBACK, Status, Unready, condition};
use crate::{dispatch, lifecycle, meta, preemption, setback};

const DEACTIVATED: &str = "Deactivated";

/// Why an admitted Workload must stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Eviction {
    /// Another needs its quota or its nodes.
    Preempted(Ground),
    /// It could not be repaired.
    NodeFailures,
    /// The API server keeps refusing a bind, or the start of its job.
    Refused,
    /// `spec.active` is false.
    Deactivated,
    /// The same, by the scheduler's doing.
    DeactivatedDueTo(Deactivation),
    /// Its ClusterQueue is being drained.
    ClusterQueueStopped,
    /// Its LocalQueue is being drained.
    LocalQueueStopped,
    /// A check has it try again.
    AdmissionCheck,
    /// Its pods were not ready in time.
    PodsReadyTimeout(Unready),
    /// Its nodes did not come in time.
    ProvisioningTimeout,
}

/// Why the scheduler deactivates a Workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deactivation {
    /// A check has rejected it.
    AdmissionCheck,
    /// Its pods were not ready too often.
    RequeuingLimitExceeded,
    /// It has been admitted for as long as it may.
    MaximumExecutionTimeExceeded,
}

impl Deactivation {
    const ALL: [Self; 3] = [Self::AdmissionCheck, Self::RequeuingLimitExceeded, Self::MaximumExecutionTimeExceeded];

    fn of_the_eviction(self) -> &'static str {
        match self {
            Self::AdmissionCheck => "DeactivatedDueToAdmissionCheck",
            Self::RequeuingLimitExceeded => "DeactivatedDueToRequeuingLimitExceeded",
            Self::MaximumExecutionTimeExceeded => "DeactivatedDueToMaximumExecutionTimeExceeded",
        }
    }

    fn reason(self) -> &'static str {
        self.of_the_eviction().trim_start_matches("DeactivatedDueTo")
    }

    /// The reason of the event that records it.
    pub fn event(self) -> &'static str {
        if self == Self::AdmissionCheck { "AdmissionCheckRejected" } else { self.reason() }
    }

    /// That which a Workload was last evicted for.
    pub fn of_eviction(workload: &Workload) -> Option<Self> {
        let evicted = condition(workload, EVICTED).filter(|_| workload.is_true(EVICTED))?;
        Self::ALL.into_iter().find(|cause| cause.of_the_eviction() == evicted.reason)
    }
}

impl Eviction {
    /// Every [`Self::reason`] but those of a deactivation with a cause, which count as any other.
    pub fn reasons() -> [&'static str; 9] {
        use Eviction::*;
        [
            Preempted(Ground::Precedence),
            NodeFailures,
            Refused,
            Deactivated,
            ClusterQueueStopped,
            LocalQueueStopped,
            AdmissionCheck,
            PodsReadyTimeout(Unready::Start),
            ProvisioningTimeout,
        ]
        .map(Self::reason)
    }

    /// The reason of the `Evicted` condition.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Preempted(_) => PREEMPTED,
            Self::NodeFailures => "NodeFailures",
            Self::Refused => "RequestRefused",
            Self::Deactivated => DEACTIVATED,
            Self::DeactivatedDueTo(cause) => cause.of_the_eviction(),
            Self::ClusterQueueStopped => "ClusterQueueStopped",
            Self::LocalQueueStopped => "LocalQueueStopped",
            Self::AdmissionCheck => "AdmissionCheck",
            Self::PodsReadyTimeout(_) => "PodsReadyTimeout",
            Self::ProvisioningTimeout => "ProvisioningTimeout",
        }
    }

    /// The reason and underlying cause that it is counted under.
    fn tally(self) -> (&'static str, &'static str) {
        match self {
            Self::DeactivatedDueTo(cause) => (DEACTIVATED, cause.reason()),
            Self::PodsReadyTimeout(unready) => (self.reason(), unready.reason()),
            other => (other.reason(), ""),
        }
    }

    /// The reason of the event that records it.
    pub fn event(self) -> String {
        format!("EvictedDueTo{}", self.reason())
    }

    /// That of a Workload that is not active, with its message.
    pub fn of_inactive(workload: &Workload) -> (Self, String) {
        let target = condition(workload, DEACTIVATION_TARGET).filter(|_| workload.is_true(DEACTIVATION_TARGET));
        let cause = target.and_then(|target| Deactivation::ALL.into_iter().find(|it| it.reason() == target.reason));
        let why = target.map(|target| format!(". {}", target.message)).unwrap_or_default();
        (cause.map_or(Self::Deactivated, Self::DeactivatedDueTo), format!("The workload was deactivated{why}"))
    }
}

impl Status<'_> {
    /// Lists those that it has been evicted for, by UID, lest a restart let it evict them in turn.
    pub fn list_evictors<'u>(&mut self, uids: impl Iterator<Item = &'u str>) {
        if let Some(condition) = self.wanted.conditions.iter_mut().find(|condition| condition.type_ == PREEMPTED) {
            condition.message = preemption::with_evictors(&condition.message, uids);
        }
    }

    /// Its job must stop. It keeps its quota until then.
    pub fn evict(&mut self, eviction: Eviction, message: &str) {
        if self.is_evicted() {
            return;
        }
        self.conditions().set(EVICTED, true, eviction.reason(), message);
        if let Eviction::Preempted(ground) = eviction {
            self.conditions().set(PREEMPTED, true, preemption::reason(ground), message);
        }
        self.reset_checks();
        let (reason, cause) = eviction.tally();
        let counts = &mut self.wanted.scheduling_stats.get_or_insert_default().evictions;
        match counts.iter_mut().find(|each| each.reason == reason && each.underlying_cause == cause) {
            Some(each) => each.count = each.count.saturating_add(1),
            None => counts.push(WorkloadSchedulingStatsEviction {
                reason: reason.into(),
                underlying_cause: cause.into(),
                count: 1,
            }),
        }
    }

    /// Whether it says so.
    pub fn is_evicted(&mut self) -> bool {
        self.conditions().holding(EVICTED).is_some()
    }

    /// It is about to be deactivated.
    pub fn mark_for_deactivation(&mut self, cause: Deactivation, message: &str) {
        self.conditions().set(DEACTIVATION_TARGET, true, cause.reason(), message);
    }

    /// It has been deactivated, and starts afresh should it be activated again.
    pub fn deactivate(&mut self) {
        let (eviction, message) = Eviction::of_inactive(self.workload);
        // Kueue as a manager keeps the quota of a deactivated job until its copy says that it is evicted.
        let is_awaited = dispatch::is_a_copy(&self.workload.metadata) && !self.is_evicted();
        // One that held no quota, or was on its way out already, must still show why.
        if is_awaited || matches!(eviction, Eviction::DeactivatedDueTo(_)) {
            self.conditions().remove(EVICTED);
            self.conditions().set(EVICTED, true, eviction.reason(), &message);
            self.reset_checks();
        }
        self.conditions().remove(DEACTIVATION_TARGET);
        self.wanted.requeue_state = None;
    }

    /// It stays out of its queue for longer each time.
    pub fn back_off(&mut self, wait: &WaitForPodsReady) {
        let count = lifecycle::requeues(self.workload).saturating_add(1);
        self.rest_until(self.now + lifecycle::backoff(count, wait.backoff_base_seconds, wait.backoff_max_seconds));
        self.wanted.requeue_state.get_or_insert_default().count = count.try_into().ok();
    }

    pub(super) fn rest_until(&mut self, time: Time) {
        let requeue_at = &mut self.wanted.requeue_state.get_or_insert_default().requeue_at;
        *requeue_at = requeue_at.take().max(Some(meta::wire_time(time)));
    }

    pub(super) fn end_backoff(&mut self) {
        if let Some(state) = &mut self.wanted.requeue_state {
            state.requeue_at.take_if(|time| meta::time(time.0) <= self.now);
        }
        self.wanted.requeue_state.take_if(|state| *state == RequeueState::default());
    }

    /// Adds the admission that is ending to the sum, which starts again once it has reached its limit.
    pub(super) fn count_execution_time(&mut self) {
        let sum = &mut self.wanted.accumulated_past_execution_time_seconds;
        if Deactivation::of_eviction(self.workload) == Some(Deactivation::MaximumExecutionTimeExceeded) {
            *sum = None;
        } else if let Some(start) = lifecycle::placed_since(self.workload) {
            *sum =
                Some(sum.unwrap_or(0).saturating_add(self.now.since(start).as_secs().try_into().unwrap_or(i32::MAX)));
        }
    }

    /// Where it has failed to start.
    pub fn note_setback(&mut self, record: &setback::Record) {
        match record.text() {
            Some(text) => {
                self.conditions().set(SETBACK, true, "Avoiding", &format!("Its next try goes by this: {text}"))
            }
            None => self.conditions().remove(SETBACK),
        }
    }
}
