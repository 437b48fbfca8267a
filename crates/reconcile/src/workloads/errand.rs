//! The next write that a Workload needs.

use std::collections::BTreeSet;

use muster_api::keys::SCHEDULER_NAME;
use muster_api::kueue::{Admission, DelayedTopologyRequestState, Workload};
use muster_engine::{Mode, Tenure};
use muster_translate::lifecycle::{self, Due};
use muster_translate::status::{ADMITTED, DEACTIVATION_TARGET, EVICTED, QUOTA_RESERVED, Shortfall, Status};
use muster_translate::wording::{self, Explanation};
use muster_translate::{checks, dispatch, elastic, jobs, preemption, status, unsupported};
use serde_json::json;

use super::situation::{Activity, Owner};
use super::{Entry, Fate, Grant, Halt, Life, Pledge};
use crate::journal::{Note, Tone};
use crate::outbox::{Errand, Urgency};
use crate::upkeep::let_go;
use crate::{Action, Key, Kind, Patch, Reconciler};

impl Reconciler {
    pub(crate) fn workload_errand(&self, key: &Key) -> Option<Errand> {
        let (entry, stored, owner) = (self.entries.get(key)?, self.workloads.get(key), self.owner(key));
        let job_note = |reason, message: String| match owner {
            Owner::Job(job) => Some(Note::new(job.kind(), &job.facts.metadata, Tone::Normal, reason, message)),
            _ => None,
        };
        // What was just admitted passes the paperwork of all that must wait.
        let urgency = if matches!(entry.life, Life::Admitted(_) | Life::Pledged(_)) || entry.plan.is_some() {
            Urgency::Urgent
        } else {
            Urgency::Leisurely
        };
        let Some(workload) = stored else {
            let note = job_note("CreatedWorkload", format!("Created Workload {}", key.name));
            return Some(Errand::new(urgency, Action::Create(json!(entry.draft.as_ref()?))).noting(note));
        };
        let metadata = &workload.metadata;
        let deletion = |urgency| {
            metadata
                .deletion_timestamp
                .is_none()
                .then(|| Errand::new(urgency, Action::Delete(metadata.resource_version.clone())))
        };
        match (&entry.fate, &entry.draft) {
            (Some(Fate::Over), _) => let_go(metadata, Urgency::Leisurely).or_else(|| {
                deletion(Urgency::Leisurely)
                    .filter(|_| lifecycle::finished_expiry(workload, &self.config).is_some_and(|time| time <= self.now))
            }),
            (None, _) if matches!(owner, Owner::Nobody) && self.has_expired(workload) => deletion(Urgency::Leisurely),
            (None, _) if workload.spec.active && workload.is_true(DEACTIVATION_TARGET) => {
                let patch =
                    json!({"metadata": {"resourceVersion": metadata.resource_version}, "spec": {"active": false}});
                Some(Errand::new(Urgency::Urgent, Action::Patch(Patch::Merge(patch))))
            }
            (Some(Fate::Leaving), _) if metadata.deletion_timestamp.is_none() => deletion(Urgency::Urgent),
            (Some(Fate::Leaving), _) => {
                let_go(metadata, Urgency::Urgent).filter(|_| self.activity(workload, owner) == Activity::Stopped)
            }
            (Some(Fate::Finishing(ending)), _) => {
                let mut status = Status::of(workload, self.now);
                status.finish(ending);
                Some(
                    report(&status)?.noting(job_note("FinishedWorkload", format!("Workload {} is finished", key.name))),
                )
            }
            // What it gave back may be another's by now, so the record lets go of it before it grows again.
            (None, Some(draft)) if !(matches!(entry.life, Life::Admitted(_)) && elastic::is_shrinking(workload)) => {
                Some(Errand::new(urgency, Action::Patch(Patch::Merge(jobs::workload::patch(workload, draft)))))
            }
            (None, _) => {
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
        let reserved = workload.admission().is_some();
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
        let mut news = match self.due(workload, owner) {
            Some(Due::Deactivation(cause, message)) => {
                status.mark_for_deactivation(cause, &message);
                return Some(report(&status)?.noting([note(workload, Tone::Warning, cause.event(), &message)]));
            }
            Some(Due::Eviction(..)) if !reserved => {
                status.reset_checks();
                return report(&status);
            }
            _ => Vec::new(),
        };
        news.extend(self.describe(entry, workload, owner, &mut status));
        if !matches!(entry.life, Life::Stopping(Halt::Condemned | Halt::Reprieved)) {
            status.list_evictors(self.evictors(entry.gang));
        }
        if !workload.spec.active && (!reserved || status.is_evicted()) {
            status.deactivate();
        }
        let is_head_due = || entry.head.is_none_or(|since| self.head_is_due(since) <= self.now);
        if !reserved && !matches!(entry.life, Life::Pledged(_)) && (status.patch().is_some() || is_head_due()) {
            status.head(entry.head);
        }
        let has_failed = self.outbox.has_failed(&Kind::Workload.at(&Key::of(&workload.metadata)));
        match has_failed.then(|| status.application().and(status.clearing())).flatten() {
            Some(patch) => Some(Errand::new(Urgency::Urgent, Action::PatchStatus(Patch::Merge(patch)))),
            None => Some(report(&status)?.noting(news)),
        }
    }

    /// Has a status say where its Workload is in its life, and returns the events that go with that.
    fn describe(&self, entry: &Entry, workload: &Workload, owner: Owner, status: &mut Status) -> Vec<Note> {
        let reserved = workload.admission().is_some();
        let written = status::condition(workload, QUOTA_RESERVED).map(|old| &*old.message);
        let wait = |status: &mut Status, why: &Explanation| {
            status.wait(why, &entry.requests);
            status.list_checks(&self.checks_of(entry, workload, None));
            Vec::from_iter(
                (written != Some(&why.message)).then(|| note(workload, Tone::Warning, "Pending", &why.message)),
            )
        };
        // Another controller's job cannot have begun unless it was admitted.
        let has_stopped = || {
            self.activity(workload, owner) == Activity::Stopped
                || (matches!(owner, Owner::Foreign) && !workload.is_true(ADMITTED))
        };
        match &entry.life {
            Life::Outside(Some(obstacle)) => return wait(status, &Explanation::of_obstacle(obstacle)),
            Life::Waiting(Some(why)) => {
                return wait(status, &why.with_prospect(self.engine.prospect(entry.gang), written, self.now));
            }
            Life::Pledged(Pledge { record, recorded, why }) if reserved || !recorded => {
                let (news, _) = self.reserve(entry, workload, (record, Tenure::Ordinary), status);
                status.pledge(true);
                why.iter().for_each(|why| status.withhold(why.reason, &why.message));
                return Vec::from_iter(news);
            }
            Life::Admitted(grant) if reserved || !grant.recorded => {
                let (news, wait) = self.reserve(entry, workload, (&grant.record, grant.tenure), status);
                status.pledge(false);
                status.fall_short(grant.shortfall.as_ref());
                let Some(why) = wait else {
                    let message = admitted_message(workload, owner, grant, self.engine.mode(entry.gang));
                    status.admit(&message);
                    self.report_readiness(workload, owner, status);
                    let admitted =
                        (!workload.is_true(ADMITTED)).then(|| note(workload, Tone::Normal, ADMITTED, &message));
                    return news.into_iter().chain(admitted).collect();
                };
                status.withhold(why.reason, &why.message);
                return Vec::from_iter(news);
            }
            Life::Stopping(Halt::Evict(eviction, message)) if reserved && !workload.is_true(EVICTED) => {
                self.learn_from(*eviction, entry, workload, status);
                status.evict(*eviction, message);
                return vec![note(workload, Tone::Normal, &eviction.event(), message)];
            }
            Life::Stopping(Halt::Condemned | Halt::Reprieved) => {}
            // That takes a job back from its worker, which keeps the quota until it has.
            Life::Stopping(_) if dispatch::worker_of(workload).is_some() => status.reset_checks(),
            Life::Stopping(_) if reserved && has_stopped() => status.wait(&Explanation::requeued(), &entry.requests),
            Life::Outside(None) | Life::Waiting(None) | Life::Pledged(_) | Life::Admitted(_) | Life::Stopping(_) => {}
        }
        Vec::new()
    }

    /// Records a reservation and its checks. Returns its event, and why its job may not run yet.
    fn reserve(
        &self,
        entry: &Entry,
        workload: &Workload,
        (record, tenure): (&Admission, Tenure),
        status: &mut Status,
    ) -> (Option<Note>, Option<Explanation>) {
        let all = self.checks_of(entry, workload, Some(record));
        status.reserve(record, tenure);
        status.list_checks(&all);
        self.judge_orders(entry, workload, status);
        let message = format!("Quota is reserved in ClusterQueue {}", record.cluster_queue);
        let news = (!workload.is_true(QUOTA_RESERVED)).then(|| note(workload, Tone::Normal, QUOTA_RESERVED, &message));
        // Only what is stored counts, as the engine must first hear of what the checks ask of its pods.
        let pending = checks::pending(workload, &all);
        let is_delayed = entry.orders.iter().any(|order| !order.lots.is_empty())
            && record
                .pod_set_assignments
                .iter()
                .any(|set| set.delayed_topology_request == Some(DelayedTopologyRequestState::Pending));
        let wait = if pending.is_empty() {
            is_delayed.then(Explanation::of_delayed_topology)
        } else {
            Some(Explanation::of_checks(&pending))
        };
        (news, wait.filter(|_| !workload.is_true(ADMITTED)))
    }

    pub(super) fn checks_of(&self, entry: &Entry, workload: &Workload, record: Option<&Admission>) -> BTreeSet<String> {
        checks::applying(
            workload,
            record,
            entry.cluster_queue.as_ref().and_then(|name| self.store.cluster_queues.get(name)),
        )
    }
}

fn note(workload: &Workload, tone: Tone, reason: &str, message: &str) -> Note {
    Note::new(Kind::Workload, &workload.metadata, tone, reason, message)
}

fn report(status: &Status) -> Option<Errand> {
    let urgency = if status.is_pressing() { Urgency::Urgent } else { Urgency::Leisurely };
    let patch = status.application().map(Patch::Apply).or_else(|| status.remainder().map(Patch::Merge))?;
    Some(Errand::new(urgency, Action::PatchStatus(patch)))
}

/// Says what the admission promises, and which of the Workload's wishes it leaves out.
fn admitted_message(
    workload: &Workload,
    owner: Owner,
    Grant { record, shortfall, .. }: &Grant,
    mode: Option<Mode>,
) -> String {
    let mut unsupported = unsupported::workload(workload);
    let job = if let Owner::Job(job) = owner { Some(&job.facts) } else { None };
    unsupported.extend(job.into_iter().flat_map(unsupported::job));
    let mut pods = job.into_iter().flat_map(|job| job.templates()).flat_map(|template| &template.spec);
    let promise = if let Some(worker) = dispatch::worker_of(workload) {
        format!("to run on the worker {worker}")
    } else if mode == Some(Mode::Nodes) {
        unsupported.extend(pods.flat_map(unsupported::pod));
        unsupported.dedup();
        let is_short = matches!(shortfall, Some(Shortfall::Nodes(_)));
        if is_short { "ahead of its nodes" } else { "with a node for each pod" }.to_owned()
    } else {
        let asks = workload.spec.pod_sets.iter().any(|set| set.topology_request.is_some());
        unsupported.extend(asks.then(|| "its topology request".to_owned()));
        match pods.find_map(|pod| pod.scheduler_name.as_ref()) {
            Some(scheduler) if scheduler == SCHEDULER_NAME => {
                "on quota alone: the default scheduler places its pods".to_owned()
            }
            Some(scheduler) => format!("on quota alone: the scheduler {scheduler} places its pods"),
            None => "on quota alone: it has no job whose pods Muster binds".to_owned(),
        }
    };
    format!("Admitted by ClusterQueue {} {promise}{}", record.cluster_queue, wording::caveats(&unsupported))
}
