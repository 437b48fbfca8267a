//! What the engine decides about a Workload.

use muster_api::kueue::DelayedTopologyRequestState as Topology;
use muster_engine::{Decision, Failure, Input, Preemption, Reason};
use muster_translate::status::{self, Eviction, QUOTA_RESERVED, Shortfall};
use muster_translate::wording::{self, Explanation};
use muster_translate::{admission, preemption};

use super::{Entry, Grant, Halt, Life, Pledge};
use crate::{Key, Kind, Reconciler};

/// Whether a gang with this reason still has what was pledged to it.
fn keeps_a_pledge(reason: &Reason) -> bool {
    matches!(reason, Reason::Pledged { .. } | Reason::Preempting { .. } | Reason::MayNotEvict | Reason::Blocked)
}

impl Reconciler {
    /// Asks for the reasons of gangs that have changed. The engine offers one only when it is of a new kind.
    pub(crate) fn explain(&mut self, keys: Vec<Key>) {
        for key in keys {
            let entry = self.entries.get(&key).filter(|entry| entry.life.lacks_a_reason());
            if let Some(decision) =
                entry.and_then(|entry| Some(Decision::Wait(entry.gang, self.engine.reason(entry.gang)?)))
            {
                self.decide_for_workload(&key, decision);
            }
        }
    }

    pub(crate) fn decide_for_workload(&mut self, key: &Key, decision: Decision) {
        self.take_note_of(key, &decision);
        let is_amended = matches!(decision, Decision::Amend(..));
        let Some(life) = self.entries.get(key).and_then(|entry| self.life_after(key, entry, decision)) else { return };
        let (is_short, has_lapsed) = match &life {
            Life::Admitted(grant) => (grant.shortfall.is_some(), false),
            other => (false, matches!(other, Life::Stopping(Halt::Quietly))),
        };
        // The engine's record of an elastic job still has the pods that it has shrunk by.
        if is_short || is_amended || matches!(life, Life::Stopping(_)) {
            self.stale_workloads.insert(key.clone());
        }
        if is_short || self.entries.get(key).is_some_and(|entry| entry.growth.is_some()) {
            self.touch_pods_of(key);
        }
        if let Some(entry) = self.entries.get_mut(key) {
            entry.life = life;
            if entry.submitted.take_if(|_| has_lapsed).is_some() {
                self.engine.apply(Input::Gang(entry.gang, None), self.now);
            }
        }
        if self.blocks_admissions() {
            self.keep_time(key);
        }
        self.follow_up(key);
    }

    /// Keeps what is to be recorded of a decision.
    fn take_note_of(&mut self, key: &Key, decision: &Decision) {
        let Some(entry) = self.entries.get_mut(key) else { return };
        match decision {
            Decision::Admit(..) => (entry.plan, entry.head) = (None, None),
            Decision::Wait(_, reason) if !matches!(reason, Reason::Preempting { .. }) => entry.plan = None,
            // A plan for which nobody was evicted is made again after a restart, at no cost to anyone.
            Decision::Preempt(_, Preemption { plan, victims }) if entry.plan.is_some() || !victims.is_empty() => {
                entry.plan = Some(preemption::record(plan));
                self.outbox.touch(Kind::Workload.at(key));
            }
            Decision::Head(_, since) => {
                entry.head = Some(*since);
                self.outbox.remind(self.head_is_due(*since), Kind::Workload.at(key));
            }
            Decision::Release(_, Failure::NoNodes { flavors, .. }) => entry.dearth.clone_from(flavors),
            _ => {}
        }
    }

    fn life_after(&self, key: &Key, entry: &Entry, decision: Decision) -> Option<Life> {
        let record = |admission, earlier, topology| {
            admission::delayed(&admission::record(admission, earlier, &self.store), topology, &self.store)
        };
        Some(match (&decision, &entry.life) {
            (Decision::Admit(_, admission), life) => Life::Admitted(Grant {
                record: match life {
                    // Its worker assigns its topology.
                    _ if entry.is_remote => record(admission, None, Some(Topology::Pending)),
                    Life::Pledged(_) => record(admission, None, Some(Topology::Ready)),
                    _ => record(admission, None, None),
                },
                tenure: admission.tenure,
                recorded: false,
                shortfall: None,
            }),
            (Decision::Pledge(_, plan), Life::Waiting(_) | Life::Pledged(Pledge { recorded: false, .. })) => {
                Life::Pledged(Pledge {
                    record: record(plan, None, Some(Topology::Pending)),
                    recorded: false,
                    why: None,
                })
            }
            (Decision::Amend(_, admission), Life::Admitted(grant)) => Life::Admitted(Grant {
                record: record(admission, Some(&grant.record), None),
                shortfall: None,
                ..*grant
            }),
            (Decision::Wait(_, reason), Life::Admitted(grant)) => {
                let message = Explanation::of_reason(reason, "").message;
                let (record, shortfall) = match reason {
                    Reason::AwaitingNodes { .. } => (
                        admission::delayed(&grant.record, Some(Topology::Pending), &self.store),
                        Shortfall::Nodes(message),
                    ),
                    _ => (grant.record.clone(), Shortfall::Repair(message)),
                };
                Life::Admitted(Grant { record, shortfall: Some(shortfall), ..*grant })
            }
            (Decision::Wait(_, reason), Life::Pledged(pledge)) if keeps_a_pledge(reason) => {
                Life::Pledged(Pledge { why: Some(self.word(key, entry, reason)), ..pledge.clone() })
            }
            (Decision::Wait(..), Life::Pledged(_)) => Life::Stopping(Halt::Quietly),
            (Decision::Wait(_, reason), Life::Waiting(_)) => Life::Waiting(Some(self.word(key, entry, reason))),
            (Decision::Release(_, failure), _) => {
                let eviction = match failure {
                    Failure::Short { .. } => Eviction::NodeFailures,
                    Failure::NoNodes { .. } => Eviction::ProvisioningTimeout,
                    Failure::BindRefused { .. } | Failure::Unprovided { .. } => Eviction::Refused,
                };
                Life::Stopping(Halt::Evict(eviction, wording::failure(failure)))
            }
            _ => return None,
        })
    }

    pub(super) fn explanation(&self, key: &Key, entry: &Entry, reason: &Reason) -> Explanation {
        match self.workloads.get(key).filter(|_| *reason == Reason::MayNotEvict).map(preemption::closed_gates) {
            Some(gates) if !gates.is_empty() && !self.is_braked() => Explanation::of_closed_gates(&gates),
            _ => Explanation::of_reason(reason, entry.cluster_queue.as_deref().unwrap_or_default()),
        }
    }

    /// Words a reason. One that is already on the Workload but for its numbers is kept, so a restart rewrites nothing.
    fn word(&self, key: &Key, entry: &Entry, reason: &Reason) -> Explanation {
        let new = self.explanation(key, entry, reason);
        let workload = self.workloads.get(key).filter(|_| entry.life == Life::Waiting(None) && entry.draft.is_none());
        let workload = workload
            .filter(|each| each.status.as_ref().is_some_and(|status| status.resource_requests == entry.requests));
        let written = workload.and_then(|workload| {
            status::condition(workload, QUOTA_RESERVED)
                .filter(|old| old.observed_generation == workload.metadata.generation)
        });
        let written = written.filter(|old| old.reason == new.reason).map(|old| wording::without_prospect(&old.message));
        match written.filter(|old| wording::same_gist(old, &new.message) || entry.plan.is_some()) {
            Some(old) => Explanation { message: old.to_owned(), ..new },
            None => new,
        }
    }
}
