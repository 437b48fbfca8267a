//! The workers and the preemption gates in a Workload's status.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use muster_api::kueue::PreemptionGatePosition::{self, Closed};
use muster_api::kueue::PreemptionGateState;
use muster_engine::Name;

use super::{BLOCKED_ON_GATES, EVICTS_ON_WORKER, PODS_READY, Status, Unready};
use crate::meta;
use crate::wording::PREEMPTION_GATED;

impl Status<'_> {
    /// It is offered to these workers.
    pub fn nominate(&mut self, workers: &[Name]) {
        self.wanted.nominated_cluster_names = workers.iter().map(ToString::to_string).collect();
    }

    /// Only this worker may evict for it.
    pub fn let_evict(&mut self, worker: &str) {
        let mut conditions = self.conditions();
        conditions.remove(EVICTS_ON_WORKER);
        conditions.set(
            EVICTS_ON_WORKER,
            true,
            "NoFreeRoom",
            &format!("The one worker that may evict for it is {worker}"),
        );
    }

    /// Its job may run on this worker and nowhere else, or is known to run nowhere.
    pub fn assign(&mut self, worker: Option<&str>) {
        self.wanted.cluster_name = worker.map(str::to_owned);
        self.nominate(&[]);
        self.close_the_offer();
    }

    /// Drops what held only until a worker took it. That worker says when its pods are ready, if anybody does.
    pub fn close_the_offer(&mut self) {
        let is_stale = |it: &Condition| it.type_ == PODS_READY && it.reason == Unready::Start.reason();
        self.wanted.conditions.retain(|it| it.type_ != EVICTS_ON_WORKER && !is_stale(it));
    }

    /// One of its gates is in this position.
    pub fn set_gate(&mut self, name: &str, position: PreemptionGatePosition) {
        let gates = &mut self.wanted.preemption_gates;
        if !gates.iter().any(|gate| gate.name == name && gate.position == position) {
            gates.retain(|gate| gate.name != name);
            let last_transition_time = meta::wire_time(self.now);
            gates.push(PreemptionGateState { name: name.to_owned(), position, last_transition_time });
        }
    }

    /// Gives each of its gates a position, and says whether they are what it waits for.
    pub(super) fn show_gates(&mut self, is_blocked: bool) {
        for gate in &self.workload.spec.preemption_gates {
            if self.wanted.preemption_gates.iter().all(|state| state.name != gate.name) {
                self.set_gate(&gate.name, Closed);
            }
        }
        let mut conditions = self.conditions();
        if is_blocked {
            conditions.set(BLOCKED_ON_GATES, true, PREEMPTION_GATED, "It would evict others, and a gate is closed");
        } else {
            conditions.lapse(BLOCKED_ON_GATES, "NotBlocked", "It does not wait for a preemption gate");
        }
    }
}
