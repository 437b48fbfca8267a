//! The next write that a Workload needs.

use muster_api::kueue::{Admission, Workload};
use muster_engine::Mode;
use muster_translate::status::{ADMITTED, EVICTED, QUOTA_RESERVED, Status};
use muster_translate::wording::{self, Explanation};
use muster_translate::{jobs, preemption, status, unsupported};
use serde_json::json;

use super::situation::{Activity, Owner};
use super::{Entry, Fate, Halt, Life};
use crate::journal::{Note, Tone};
use crate::outbox::{Errand, Urgency};
use crate::queues::let_go;
use crate::{Action, Key, Kind, Patch, Reconciler};

impl Reconciler {
    pub(crate) fn workload_errand(&self, key: &Key) -> Option<Errand> {
        let (entry, stored, owner) = (self.entries.get(key)?, self.workloads.get(key), self.owner(key));
        let job_note = |reason, message: String| match owner {
            Owner::Job(job) => Some(Note::new(job.kind(), &job.facts.metadata, Tone::Normal, reason, message)),
            _ => None,
        };
        // What was just admitted passes the paperwork of all that must wait.
        let urgency = if matches!(entry.life, Life::Admitted(_)) || entry.plan.is_some() {
            Urgency::Urgent
        } else {
            Urgency::Leisurely
        };
        let Some(workload) = stored else {
            let note = job_note("CreatedWorkload", format!("Created Workload {}", key.name));
            return Some(Errand::new(urgency, Action::Create(json!(entry.draft.as_ref()?))).noting(note));
        };
        let metadata = &workload.metadata;
        match (&entry.fate, &entry.draft) {
            (Some(Fate::Over), _) => let_go(metadata, Urgency::Leisurely),
            (Some(Fate::Leaving), _) if metadata.deletion_timestamp.is_none() => {
                Some(Errand::new(Urgency::Urgent, Action::Delete(metadata.resource_version.clone())))
            }
            (Some(Fate::Leaving), _) => {
                let_go(metadata, Urgency::Urgent).filter(|_| self.activity(owner) == Activity::Stopped)
            }
            (Some(Fate::Finishing(ending)), _) => {
                let mut status = Status::of(workload, self.now);
                status.finish(ending);
                Some(
                    report(&status)?.noting(job_note("FinishedWorkload", format!("Workload {} is finished", key.name))),
                )
            }
            (None, Some(draft)) => {
                Some(Errand::new(urgency, Action::Patch(Patch::Merge(jobs::workload::patch(workload, draft)))))
            }
            (None, None) => {
                let plan = (preemption::recorded(workload) != entry.plan.as_deref())
                    .then(|| preemption::patch(workload, entry.plan.as_deref()));
                let patch = |urgency, plan| Errand::new(urgency, Action::Patch(Patch::Merge(plan)));
                match plan {
                    Some(plan) if entry.plan.is_some() => Some(patch(Urgency::Urgent, plan)),
                    removal => self
                        .status_errand(entry, workload, owner)
                        .or(removal.map(|plan| patch(Urgency::Leisurely, plan))),
                }
            }
        }
    }

    fn status_errand(&self, entry: &Entry, workload: &Workload, owner: Owner) -> Option<Errand> {
        let mut status = Status::of(workload, self.now);
        let reserved = workload.status.as_ref().is_some_and(|status| status.admission.is_some());
        if let Owner::Job(job) = owner {
            let is_kept = |set: &str| entry.seats.as_ref().is_some_and(|seats| seats.seating.is_kept(set));
            let reclaimable = job.facts.reclaimable(workload).filter(|(set, _)| !is_kept(set));
            reclaimable.for_each(|(set, pods)| status.reclaim(set, pods));
            status.await_replacements(reserved && job.facts.is_incomplete());
        }
        // The admission that follows counts on this record, and cannot carry it.
        if !reserved && status.is_pressing() {
            return report(&status);
        }
        let note =
            |tone, reason: &str, message: &str| Note::new(Kind::Workload, &workload.metadata, tone, reason, message);
        let mut notes = Vec::new();
        let mut wait = |status: &mut Status, why: &Explanation| {
            status.wait(why, &entry.requests);
            if status::condition(workload, QUOTA_RESERVED).is_none_or(|old| old.message != why.message) {
                notes.push(note(Tone::Warning, "Pending", &why.message));
            }
        };
        match &entry.life {
            Life::Outside(Some(obstacle)) => wait(&mut status, &Explanation::of_obstacle(obstacle)),
            Life::Waiting(Some(why)) => {
                let written = status::condition(workload, QUOTA_RESERVED).map(|old| &*old.message);
                wait(&mut status, &why.with_prospect(self.engine.prospect(entry.gang), written, self.now));
            }
            Life::Admitted(grant) if reserved || !grant.recorded => {
                let message = admitted_message(entry, workload, owner, &grant.record);
                status.admit(&grant.record, grant.tenure, &message, grant.shortfall.as_deref());
                if !workload.is_true(ADMITTED) {
                    let reserved = format!("Quota is reserved in ClusterQueue {}", grant.record.cluster_queue);
                    notes.extend([
                        note(Tone::Normal, QUOTA_RESERVED, &reserved),
                        note(Tone::Normal, ADMITTED, &message),
                    ]);
                }
            }
            Life::Stopping(Halt::Evict(eviction, message)) if reserved && !workload.is_true(EVICTED) => {
                status.evict(*eviction, message);
                notes.push(note(Tone::Normal, &eviction.event(), message));
            }
            Life::Stopping(Halt::Condemned | Halt::Reprieved) => {}
            Life::Stopping(_) if reserved && self.activity(owner) == Activity::Stopped => {
                status.wait(&Explanation::requeued(), &entry.requests);
            }
            Life::Outside(None) | Life::Waiting(None) | Life::Admitted(_) | Life::Stopping(_) => {}
        }
        if !reserved && (status.patch().is_some() || entry.head.is_none_or(|since| self.head_is_due(since) <= self.now))
        {
            status.head(entry.head);
        }
        let has_failed = self.outbox.has_failed(&Kind::Workload.at(&Key::of(&workload.metadata)));
        match has_failed.then(|| status.application().and(status.clearing())).flatten() {
            Some(patch) => Some(Errand::new(Urgency::Urgent, Action::PatchStatus(Patch::Merge(patch)))),
            None => Some(report(&status)?.noting(notes)),
        }
    }
}

fn report(status: &Status) -> Option<Errand> {
    let urgency = if status.is_pressing() { Urgency::Urgent } else { Urgency::Leisurely };
    let patch = status.application().map(Patch::Apply).or_else(|| status.remainder().map(Patch::Merge))?;
    Some(Errand::new(urgency, Action::PatchStatus(patch)))
}

/// Says what the admission promises, and which of the Workload's wishes it leaves out.
fn admitted_message(entry: &Entry, workload: &Workload, owner: Owner, record: &Admission) -> String {
    let mut unsupported = unsupported::workload(workload);
    let job = if let Owner::Job(job) = owner { Some(&job.facts) } else { None };
    unsupported.extend(job.into_iter().flat_map(|job| unsupported::job(&job.metadata)));
    let mut pods = job.into_iter().flat_map(|job| job.templates()).flat_map(|template| &template.spec);
    let promise = if entry.submitted.as_ref().is_some_and(|spec| spec.mode == Mode::Nodes) {
        unsupported.extend(pods.flat_map(unsupported::pod));
        unsupported.dedup();
        "with a node for each pod".to_owned()
    } else {
        let asks = workload.spec.pod_sets.iter().any(|set| set.topology_request.is_some());
        unsupported.extend(asks.then(|| "its topology request".to_owned()));
        match pods.find_map(|pod| pod.scheduler_name.as_ref()) {
            Some(scheduler) => format!("on quota alone: the scheduler {scheduler} places its pods"),
            None => "on quota alone: it has no job whose pods Muster binds".to_owned(),
        }
    };
    format!("Admitted by ClusterQueue {} {promise}{}", record.cluster_queue, wording::caveats(&unsupported))
}
