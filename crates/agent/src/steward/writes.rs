//! Which write comes next, and what follows from its end.

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::api::core::v1::Node;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::{About, DYING, Note, Steward, Topic};
use crate::policy::victims::Cause;
use crate::policy::{SAMPLE_PERIOD, Uptime};
use crate::tenant::{PodId, Tenant};

/// After a write to the node, so that neither a failure nor another writer makes for a storm.
const REST: Duration = Duration::from_secs(2);
/// A pod whose budget keeps refusing is told so this often.
const RETELL: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    /// A JSON patch of the node.
    Taints(Value),
    /// A merge patch of its status.
    Status {
        patch: Value,
        renews: bool,
    },
    Evict(Box<Tenant>, Cause),
    Event(Note),
}

#[derive(Debug)]
pub enum Outcome {
    /// With the node, if that was written.
    Done(Option<Box<Node>>),
    /// The object is no longer there.
    Gone,
    /// The server did nothing, for this cause.
    Refused(String),
    /// It may or may not have taken effect.
    Failed(String),
}

/// When each kind of write may next be made.
#[derive(Default)]
pub struct Pacing {
    pub renewed_at: Option<Uptime>,
    taints: Uptime,
    status: Uptime,
    withdrawal: Uptime,
    refusals: BTreeMap<PodId, Uptime>,
}

impl Steward {
    /// The most urgent write that is due. Its end must be reported before the next is asked for.
    ///
    /// The taint comes before an eviction, so that the scheduler does not keep the pod's slot for its successor.
    pub fn next_write(&mut self, now: Uptime, date: Timestamp) -> Option<Write> {
        if let Some(patch) = self.taint_patch().filter(|_| now >= self.pacing.taints) {
            return Some(Write::Taints(patch));
        }
        if now >= self.pacing.withdrawal && self.owes_evictions() {
            self.pacing.withdrawal = now + SAMPLE_PERIOD;
            self.rounds.retain(|round| round.cause != Cause::Withdrawal);
            self.begin_round(Cause::Withdrawal, &BTreeMap::new());
        }
        let eviction = self.next_eviction();
        let is_urgent = matches!(eviction, Some(Write::Evict(_, Cause::Surge(_))));
        let status = (now >= self.pacing.status && !is_urgent).then(|| self.status_patch(now, date)).flatten();
        let status = status.map(|(patch, renews)| Write::Status { patch, renews });
        status.or(eviction).or_else(|| self.notes.next().map(Write::Event))
    }

    fn next_eviction(&mut self) -> Option<Write> {
        let mut rounds = std::mem::take(&mut self.rounds);
        let mut write = None;
        rounds.retain_mut(|round| {
            let cause = round.cause;
            let next = round.next(|pod| self.tenant(pod).is_some_and(|tenant| cause.concerns(tenant)));
            let victim = next.and_then(|pod| self.tenant(pod));
            write = write.take().or_else(|| Some(Write::Evict(Box::new(victim?.clone()), cause)));
            victim.is_some()
        });
        self.rounds = rounds;
        write
    }

    /// `began` is when the write was handed out.
    pub fn written(&mut self, [began, now]: [Uptime; 2], write: &Write, outcome: Outcome) {
        match write {
            Write::Evict(tenant, cause) => return self.end_eviction(now, tenant, *cause, outcome),
            Write::Event(_) => {}
            Write::Taints(_) => self.pacing.taints = now + REST,
            Write::Status { renews, .. } => {
                self.pacing.status = now + REST;
                if *renews && matches!(outcome, Outcome::Done(_)) {
                    self.pacing.renewed_at = Some(began);
                }
            }
        }
        match outcome {
            Outcome::Done(Some(node)) => {
                self.set_node(Some(node));
                self.settle();
            }
            Outcome::Done(None) | Outcome::Gone => {}
            Outcome::Refused(cause) | Outcome::Failed(cause) => {
                tracing::warn!(cause, "cannot write {}", write.target())
            }
        }
    }

    fn end_eviction(&mut self, now: Uptime, tenant: &Tenant, cause: Cause, outcome: Outcome) {
        // A later alarm may have replaced the round meanwhile.
        let rounds = self.rounds.iter_mut().filter(|round| cause.helps(round.cause));
        match outcome {
            Outcome::Done(_) | Outcome::Gone => {
                rounds.for_each(|round| round.note_eviction(&tenant.id));
                self.evicted.extend(tenant.metadata.uid.clone());
                self.dying.retain(|_, time| now < *time + DYING);
                self.dying.insert(tenant.id.clone(), now);
                if matches!(outcome, Outcome::Done(_)) {
                    let message = format!("This offline pod was evicted, as {cause}");
                    self.notes.record(Note::new(Topic::Evicted, About::pod(tenant), message));
                }
            }
            Outcome::Refused(why) => {
                rounds.for_each(|round| round.pass_over(&tenant.id));
                self.pacing.refusals.retain(|_, time| now < *time + RETELL);
                if !self.pacing.refusals.contains_key(&tenant.id) {
                    self.pacing.refusals.insert(tenant.id.clone(), now);
                    let message = format!("This offline pod should be evicted, as {cause}, but that is refused: {why}");
                    self.notes.record(Note::new(Topic::EvictionRefused, About::pod(tenant), message));
                }
            }
            // It may have gone, so no other goes in its place before the node has been measured again.
            Outcome::Failed(why) => {
                self.rounds.retain(|round| !round.cause.is_like(cause));
                tracing::warn!(cause = why, "cannot evict {tenant}");
            }
        }
    }
}

impl Write {
    fn target(&self) -> &'static str {
        match self {
            Self::Taints(_) => "the node's taints",
            Self::Status { .. } => "the node's status",
            Self::Evict(..) => "an eviction",
            Self::Event(_) => "an Event",
        }
    }
}
