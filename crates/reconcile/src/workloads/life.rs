//! Moves a Workload through its life, on what the objects say.

use muster_api::kueue::{Admission, DelayedTopologyRequestState};
use muster_engine::{Engine, GangSpec, Input, Memory, Mode, Time};
use muster_translate::obstacle::Obstacle;
use muster_translate::status::{Eviction, Shortfall};
use muster_translate::{admission, meta};

use super::situation::{Activity, Owner, Situation};
use super::{Entry, Fate, Grant, Halt, Life, Pledge, Seats};
use crate::journal::{Note, Tone};
use crate::object::version;
use crate::{Key, Kind, Reconciler, Subject};

/// An entry, with what it takes to tell the engine of it.
struct Step<'a> {
    entry: &'a mut Entry,
    engine: &'a mut Engine,
    now: Time,
}

impl Step<'_> {
    /// The one transition function. `restored` is what the Workload's record says that it holds, if anything.
    fn advance(&mut self, situation: &Situation, restored: impl Fn() -> Option<muster_engine::Admission>) -> Life {
        let Situation { record, spec, fate, activity, .. } = situation;
        let refusal = self.entry.refusal.clone().map(|(cause, _)| cause);
        let obstacle = refusal.clone().map(Obstacle::Refused).or_else(|| situation.obstacle.clone());
        let halt = fate.as_ref().map(|_| Halt::Quietly).or_else(|| situation.halt.clone());
        match (self.entry.life.clone(), record) {
            // A record that cannot be ended must not keep the quota for ever.
            _ if *fate == Some(Fate::Over) || (fate.is_some() && refusal.is_some()) => self.withdraw(None),
            (
                life @ (Life::Outside(_) | Life::Waiting(_) | Life::Pledged(_) | Life::Stopping(Halt::Reprieved)),
                Some(record),
            ) if situation.is_pledged => self.keep_pledge(life, record, spec, halt.or(obstacle.map(|_| Halt::Quietly))),
            (
                Life::Outside(_) | Life::Waiting(_) | Life::Pledged(_) | Life::Stopping(Halt::Reprieved),
                Some(record),
            ) => {
                let admission = restored();
                let tenure = admission.as_ref().map(|admission| admission.tenure).unwrap_or_default();
                self.restore(situation, admission);
                let grant = Grant { record: record.clone(), tenure, recorded: true, shortfall: None };
                halt.map_or(Life::Admitted(grant), |halt| self.stop(halt))
            }
            (Life::Admitted(grant), Some(_)) => {
                // A job that has not begun does not keep what it cannot use.
                // One that has no pods while its controller makes them anew keeps its room.
                let is_short = matches!(grant.shortfall, Some(Shortfall::Repair(_))) && !situation.is_gated;
                let is_stuck = situation.job.is_some() && (is_short || obstacle.is_some());
                let cannot_start =
                    refusal.map(|cause| Halt::Evict(Eviction::Refused, cause)).or(is_stuck.then_some(Halt::Quietly));
                match halt.or(cannot_start.filter(|_| *activity == Activity::Stopped)) {
                    Some(halt) => self.stop(halt),
                    None => {
                        self.keep_running(situation, restored);
                        Life::Admitted(Grant { recorded: true, ..grant })
                    }
                }
            }
            // Nothing is written yet, and nothing that the decision rested on has changed.
            (
                life @ (Life::Admitted(Grant { recorded: false, .. }) | Life::Pledged(Pledge { recorded: false, .. })),
                None,
            ) if halt.is_none() && obstacle.is_none() && self.entry.submitted.as_ref() == Some(spec) => life,
            (Life::Stopping(halt), Some(_)) => Life::Stopping(halt),
            (Life::Admitted(_) | Life::Stopping(_), None) if self.must_stop_first(situation) => {
                self.stop(Halt::Quietly)
            }
            (life, None) => {
                match life {
                    Life::Admitted(_) | Life::Stopping(_) => self.tell(Input::Requeue(self.entry.gang)),
                    Life::Pledged(_) => _ = self.withdraw(None),
                    Life::Outside(_) | Life::Waiting(_) => {}
                }
                if fate.is_some() || obstacle.is_some() {
                    return self.withdraw(obstacle.filter(|_| fate.is_none()));
                }
                match (self.submit(spec), life) {
                    (false, Life::Waiting(reason)) => Life::Waiting(reason),
                    _ => Life::Waiting(None),
                }
            }
        }
    }

    fn keep_pledge(&mut self, life: Life, record: &Admission, spec: &GangSpec, halt: Option<Halt>) -> Life {
        if let Some(halt) = halt {
            self.withdraw(None);
            return Life::Stopping(halt);
        }
        let why = match (self.submit(spec), life) {
            (false, Life::Pledged(pledge)) => pledge.why,
            _ => None,
        };
        Life::Pledged(Pledge { record: record.clone(), recorded: true, why })
    }

    /// Another controller stops its own job before it clears the record, so only one of ours is waited for.
    fn must_stop_first(&self, situation: &Situation) -> bool {
        situation.job.is_some() && situation.activity != Activity::Stopped
    }

    fn keep_running(&mut self, situation: &Situation, restored: impl Fn() -> Option<muster_engine::Admission>) {
        // Until a job adopts it, a prebuilt Workload has no slots, or none that follow the rules of that job's kind.
        let modes = [self.entry.spec().map(|old| old.mode), self.engine.mode(self.entry.gang)];
        let is_replanned = self.entry.job.is_none()
            && situation.job.is_some()
            && self.entry.spec().is_some_and(|old| outline(old) != outline(&situation.spec));
        if is_replanned || modes.into_iter().flatten().any(|mode| mode != situation.spec.mode) {
            self.restore(situation, restored());
        }
        self.submit(&situation.spec);
        if situation.activity == Activity::WindingDown {
            self.tell(Input::Stop(self.entry.gang));
        }
    }

    fn tell(&mut self, input: Input) {
        self.engine.apply(input, self.now);
    }

    /// Returns whether the spec is new to the engine.
    fn submit(&mut self, spec: &GangSpec) -> bool {
        let is_new = self.entry.submitted.as_ref() != Some(spec);
        if is_new {
            self.entry.submitted = Some(spec.clone());
            self.tell(Input::Gang(self.entry.gang, Some(spec.clone())));
        }
        is_new
    }

    fn restore(&mut self, situation: &Situation, admission: Option<muster_engine::Admission>) {
        self.submit(&situation.spec);
        if let Some(admission) = admission {
            self.tell(Input::Restore(self.entry.gang, admission));
        }
        if let Some(since) = situation.starting_since {
            self.tell(Input::Recall(Memory::Starting(self.entry.gang, since)));
        }
    }

    fn stop(&mut self, halt: Halt) -> Life {
        self.tell(Input::Stop(self.entry.gang));
        Life::Stopping(halt)
    }

    fn withdraw(&mut self, obstacle: Option<Obstacle>) -> Life {
        if self.entry.submitted.take().is_some() {
            self.tell(Input::Gang(self.entry.gang, None));
        }
        Life::Outside(obstacle)
    }
}

/// A gang's sets, and where each lodges.
fn outline(spec: &GangSpec) -> impl PartialEq {
    Vec::from_iter(spec.root.pod_sets().into_iter().map(|set| (&set.name, &set.lodging)))
}

/// Whether a record has every pod of another. A pod is bound only once it is paid for.
fn covers(record: &Admission, other: &Admission) -> bool {
    record.pod_set_assignments.iter().zip(&other.pod_set_assignments).all(|(ours, theirs)| ours.count >= theirs.count)
}

impl Reconciler {
    /// Tells the engine of every Workload that may have changed, in order of arrival. Returns those that now wait
    /// without a reason.
    pub(crate) fn observe_workloads(&mut self) -> Vec<Key> {
        let mut stale: Vec<Key> = std::mem::take(&mut self.stale_workloads).into_iter().collect();
        // The reply to a write brings the Workload here again, in a state that can be trusted.
        stale.retain(|key| !self.outbox.is_writing(&Kind::Workload.at(key)));
        stale.sort_by_cached_key(|key| match self.owner(key) {
            Owner::Job(job) => (meta::created(&job.facts.metadata), job.arrival),
            _ => self.workloads.get(key).map_or((None, 0), |workload| {
                (meta::created(&workload.metadata), version(&workload.metadata).unwrap_or(0))
            }),
        });
        for key in &stale {
            self.observe_workload(key);
            self.keep_time(key);
            self.follow_up(key);
        }
        stale.retain(|key| self.entries.get(key).is_some_and(|entry| entry.life.lacks_a_reason()));
        stale
    }

    fn observe_workload(&mut self, key: &Key) {
        let stored_uid = self.workloads.get(key).and_then(|workload| workload.metadata.uid.as_ref());
        if self.entries.get(key).is_some_and(|entry| entry.uid.is_some() && entry.uid.as_ref() != stored_uid) {
            self.close_entry(key);
        }
        let Some(situation) = self.situation(key, self.entries.get(key).map(|entry| entry.queued_at)) else {
            return self.close_entry(key);
        };
        let mut entry =
            self.entries.remove(key).map_or_else(|| self.new_entry(key, situation.spec.queued_at), |it| *it);
        let was_created = entry.uid.is_none() && situation.uid.is_some();
        entry.refusal.take_if(|(_, until)| *until <= self.now || was_created);
        let restored = || {
            let recorded = admission::restore(self.workloads.get(key)?, situation.record.as_ref()?, &self.store);
            Some(situation.seating.divide(recorded))
        };
        entry.life = Step { entry: &mut entry, engine: &mut self.engine, now: self.now }.advance(&situation, restored);

        entry.is_remote = situation.is_remote;
        self.sources.has_had_workers |= situation.has_a_worker;
        if let Life::Admitted(grant) = &mut entry.life
            && situation.has_a_worker
        {
            grant.record = admission::delayed(&grant.record, Some(DelayedTopologyRequestState::Ready), &self.store);
        }
        self.resize(key, &mut entry, &situation);
        self.place_orders(key, &entry.orders, &situation.orders);
        if !entry.life.is_in_line() {
            entry.plan = None;
        }
        if entry.submitted.is_none()
            || entry.cluster_queue.as_ref().is_some_and(|old| Some(old) != situation.spec.queue.as_ref())
        {
            entry.head = None;
        }
        let open = situation.spec.mode == Mode::Nodes
            && situation.is_admitted
            && matches!(&entry.life, Life::Admitted(grant) if grant.recorded && situation.record.as_ref().is_some_and(|it| covers(it, &grant.record)));
        let (job, seating) = (situation.job, situation.seating);
        let seats = job.is_some().then_some(Seats { seating, open });
        if (&job, &seats) != (&entry.job, &entry.seats) {
            entry.job.iter().chain(&job).for_each(|(_, tie)| self.revisit_pods_of(tie));
        }
        if situation.share != entry.share {
            self.recount(entry.share.as_ref(), situation.share.as_ref());
        }
        entry.adopted |= job.is_some();
        let Situation { uid, draft, spec, requests, mounts_claims, fate, share, orders, .. } = situation;
        let entry = Entry {
            uid,
            draft,
            requests,
            mounts_claims,
            fate,
            share,
            orders,
            job,
            seats,
            cluster_queue: spec.queue,
            ..entry
        };
        self.entries.insert(key.clone(), Box::new(entry));
    }

    fn new_entry(&mut self, key: &Key, queued_at: Time) -> Entry {
        Entry {
            gang: self.new_gang(Subject::Workload(key.clone())),
            uid: None,
            queued_at,
            life: Life::Outside(None),
            fate: None,
            plan: None,
            head: None,
            submitted: None,
            draft: None,
            requests: Vec::new(),
            job: None,
            adopted: false,
            is_remote: false,
            seats: None,
            share: None,
            refusal: None,
            orders: Vec::new(),
            growth: None,
            dearth: Vec::new(),
            cluster_queue: None,
            mounts_claims: false,
        }
    }

    fn close_entry(&mut self, key: &Key) {
        let Some(mut entry) = self.entries.remove(key) else { return };
        self.drop_growth(&mut entry);
        self.place_orders(key, &entry.orders, &[]);
        self.drop_gang(entry.gang);
        self.recount(entry.share.as_ref(), None);
        entry.job.iter().for_each(|(_, tie)| self.revisit_pods_of(tie));
    }

    /// Has a Workload and its jobs checked for writes, and tells a job that it has none to adopt.
    pub(super) fn follow_up(&mut self, key: &Key) {
        self.outbox.touch(Kind::Workload.at(key));
        for id in self.jobs.claimants(key).cloned().collect::<Vec<_>>() {
            self.touch_job(&id);
            let stranded = self
                .live_job(&id)
                .filter(|job| job.facts.prebuilt_workload().is_some() && self.entry_of(job).is_none());
            if stranded.is_some()
                && let Some(job) = self.jobs.get_mut(&id).filter(|job| !job.warned)
            {
                job.warned = true;
                let message =
                    format!("Its prebuilt Workload {} does not exist, or belongs to something else", key.name);
                self.journal.record(
                    Note::new(job.kind(), &job.facts.metadata, Tone::Warning, "MissingWorkload", message),
                    self.now,
                );
            }
        }
    }
}
