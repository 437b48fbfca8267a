//! What the dispatcher knows of one cluster, and its writes there.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::kinds::JobKind;
use muster_api::kueue::Workload;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::object::version;
use crate::outbox::{Errand, Flight, Outbox, Urgency};
use crate::store::replace;
use crate::{Action, Key, Kind, Outcome, Target, Time, Write};

/// For how long a write is refused before that is taken as the answer, and for how long it may fail in other ways.
const REFUSALS: Duration = Duration::from_secs(3);
const FAILURES: Duration = Duration::from_secs(60);
const NAME_TAKEN: &str = "an object of that name exists there, and is not this manager's";

/// A job or a pod.
pub struct Whole {
    pub metadata: ObjectMeta,
    pub value: Value,
}

impl Whole {
    /// Originals that have ended, or that run at home, pile up. Only their status is read.
    pub fn cut_down(self, kind: JobKind) -> Self {
        let is_sent = !kind.has_ended(&self.value) && (kind.managed_by.is_none() || kind.is_remote(&self.value));
        if is_sent {
            return self;
        }
        let ObjectMeta { uid, resource_version, deletion_timestamp, .. } = self.metadata;
        let metadata = ObjectMeta { uid, resource_version, deletion_timestamp, ..ObjectMeta::default() };
        Self { metadata, value: json!({"status": self.value["status"]}) }
    }

    pub fn parts(&self) -> (&ObjectMeta, &Value) {
        (&self.metadata, &self.value)
    }
}

#[derive(Default)]
pub struct Post {
    pub workloads: BTreeMap<Key, Workload>,
    pub jobs: BTreeMap<Target, Whole>,
    /// The kinds of which every object has been seen.
    pub served: BTreeSet<Kind>,
    pub outbox: Outbox,
    sent: FxHashMap<Target, Action>,
    /// The writes that succeeded and changed nothing, as when the server drops a field.
    futile: FxHashMap<Target, Action>,
    /// Why an object's writes fail, and from when that is taken to last.
    troubles: FxHashMap<Target, (String, Time)>,
}

impl Post {
    pub fn metadata(&self, target: &Target) -> Option<&ObjectMeta> {
        match target.kind {
            Kind::Workload => self.workloads.get(&target.key).map(|workload| &workload.metadata),
            _ => self.jobs.get(target).map(|job| &job.metadata),
        }
    }

    /// The reply to a write is stored at once, and the watch then shows versions that are no newer.
    pub fn is_news(&self, target: &Target, new: &ObjectMeta) -> bool {
        self.metadata(target).and_then(version).zip(version(new)).is_none_or(|(stored, new)| stored < new)
    }

    pub fn touch_all(&mut self) {
        let workloads = self.workloads.keys().map(|key| Kind::Workload.at(key));
        self.jobs.keys().cloned().chain(workloads).for_each(|target| self.outbox.touch(target));
    }

    /// Returns what was there.
    pub fn set_workload(&mut self, key: &Key, workload: Option<Workload>) -> Option<Workload> {
        self.futile.remove(&Kind::Workload.at(key));
        replace(&mut self.workloads, key, workload)
    }

    /// The same.
    pub fn set_job(&mut self, target: &Target, job: Option<Whole>) -> Option<Whole> {
        self.futile.remove(target);
        replace(&mut self.jobs, target, job)
    }

    /// Why an object cannot be written, if that has lasted.
    pub fn refusal(&self, target: &Target, now: Time) -> Option<&String> {
        self.troubles.get(target).filter(|(_, from)| *from <= now).map(|(cause, _)| cause)
    }

    /// Whether a write is of no use, or one of its object keeps failing.
    pub fn is_hopeless(&self, target: &Target, action: &Action, now: Time) -> bool {
        self.futile.get(target) == Some(action) || self.refusal(target, now).is_some()
    }

    /// The next object to look at, if there is room for a write.
    pub fn next(&mut self, now: Time, most: usize) -> Option<(Target, Urgency)> {
        (now >= self.outbox.respite() && self.outbox.in_flight() < most).then(|| self.outbox.next()).flatten()
    }

    /// Returns the write that an errand comes to, if its turn has come.
    pub fn launch(&mut self, target: Target, errand: Option<Errand>, least: Urgency) -> Option<Write> {
        match errand.filter(|errand| self.futile.get(&target) != Some(&errand.action)) {
            None => {
                self.outbox.settle(&target);
                self.troubles.remove(&target);
            }
            Some(errand) if errand.urgency == Urgency::Leisurely && least == Urgency::Urgent => {
                self.outbox.defer(target)
            }
            Some(errand) => {
                self.sent.insert(target.clone(), errand.action.clone());
                return Some(Write { action: self.outbox.launch(target.clone(), errand), target });
            }
        }
        None
    }

    pub fn land(&mut self, target: &Target, outcome: &Outcome, now: Time) -> Option<(Action, Flight)> {
        let (action, taken) = (self.sent.remove(target)?, Outcome::Refused(NAME_TAKEN.to_owned()));
        // The watch shows only what is this manager's.
        let is_taken =
            matches!((&action, outcome), (Action::Create(_), Outcome::Outdated)) && self.metadata(target).is_none();
        let outcome = if is_taken { &taken } else { outcome };
        let flight = self.outbox.land(target, outcome, now)?;
        match outcome {
            Outcome::Refused(cause) | Outcome::Failed(cause) => {
                let from = now + if matches!(outcome, Outcome::Refused(_)) { REFUSALS } else { FAILURES };
                let from = self.troubles.get(target).map_or(from, |(_, earlier)| from.min(*earlier));
                self.troubles.insert(target.clone(), (cause.clone(), from));
            }
            Outcome::Done(reply) => {
                self.troubles.remove(target);
                if !flight.changed && reply.as_ref().is_some_and(|reply| !self.is_news(target, reply.metadata())) {
                    self.futile.insert(target.clone(), action.clone());
                }
            }
            Outcome::Outdated | Outcome::Gone | Outcome::Throttled(_) => {}
        }
        Some((action, flight))
    }
}
