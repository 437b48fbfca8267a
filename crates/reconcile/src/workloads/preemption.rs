//! A Workload as a preemptor and as a victim, and what its records say of the time before a restart.

use std::time::Duration;

use muster_engine::{GangId, Ground, Input, Memory, Time};
use muster_translate::preemption;
use muster_translate::status::{self, EVICTED, Eviction, QUEUE_HEAD};
use rustc_hash::FxHashMap;

use super::{Halt, Life};
use crate::evictions::Record;
use crate::{Key, Kind, Reconciler, Subject};

/// In a line that moves, every job is at the head for a moment. So the time gets a write of its own only after this
/// long, or a quarter of `reserveAfter` if that is less, which is all that a restart can add to a wait.
const BRIEF_SPELL: Duration = Duration::from_secs(60);

impl Reconciler {
    /// When it is worth a write that a gang has been at the head since this time.
    pub(crate) fn head_is_due(&self, since: Time) -> Time {
        since + BRIEF_SPELL.min(self.config.reserve_after / 4)
    }

    pub(crate) fn condemn_workload(&mut self, key: &Key) {
        self.entries.entry(key.clone()).and_modify(|entry| entry.life = Life::Stopping(Halt::Condemned));
        self.stale_workloads.insert(key.clone());
    }

    /// The UIDs of the Workloads that have evicted a gang, for as long as that counts.
    pub(super) fn evictors(&self, victim: GangId) -> impl Iterator<Item = &str> {
        self.engine.evictors(victim).filter_map(|gang| match self.subjects.get(&gang)? {
            Subject::Workload(key) => self.entries.get(key)?.uid.as_deref(),
            _ => None,
        })
    }

    /// Has the evictors that no longer count taken off the record, or a restart would bring them back.
    pub(crate) fn forget_evictors(&mut self) {
        for gang in self.engine.take_revised_evictors() {
            if let Some(Subject::Workload(key)) = self.subjects.get(&gang) {
                self.outbox.touch(Kind::Workload.at(key));
            }
        }
    }

    /// With no verdict, it is reprieved.
    pub(crate) fn sentence_workload(&mut self, key: &Key, verdict: Option<(Ground, String)>) {
        if let Some(entry) = self.entries.get_mut(key).filter(|entry| entry.life == Life::Stopping(Halt::Condemned)) {
            let evict = |(ground, message)| Halt::Evict(Eviction::Preempted(ground), message);
            entry.life = Life::Stopping(verdict.map_or(Halt::Reprieved, evict));
            self.stale_workloads.insert(key.clone());
        }
    }

    /// Spares the victims whose eviction is not on record yet.
    pub(crate) fn reprieve_workloads(&mut self) {
        for (key, entry) in &mut self.entries {
            let is_evicted = self.workloads.get(key).is_some_and(|workload| workload.is_true(EVICTED));
            if matches!(entry.life, Life::Stopping(Halt::Condemned | Halt::Evict(..))) && !is_evicted {
                entry.life = Life::Stopping(Halt::Reprieved);
            }
        }
    }

    pub(crate) fn workload_record(&self, key: &Key) -> Record {
        let Some(entry) = self.entries.get(key) else { return Record::Void };
        match (&entry.life, entry.plan.as_deref()) {
            (Life::Admitted(grant), _) if grant.recorded => Record::Written,
            (Life::Waiting(_) | Life::Pledged(_), Some(plan))
                if self.workloads.get(key).and_then(preemption::recorded) == Some(plan) =>
            {
                Record::Written
            }
            (Life::Admitted(_), _) | (Life::Waiting(_) | Life::Pledged(_), Some(_)) => Record::Due,
            _ => Record::Void,
        }
    }

    /// Hands the engine what its predecessor left on the Workloads.
    pub(crate) fn recall(&mut self) {
        let gangs = self.entries.values().filter_map(|entry| Some((entry.uid.clone()?, entry.gang)));
        let gangs: FxHashMap<String, _> = gangs.collect();
        for (key, entry) in &mut self.entries {
            let Some(workload) = self.workloads.get(key) else { continue };
            let gang = entry.gang;
            if entry.life.is_in_line() {
                entry.plan = preemption::recorded(workload).map(str::to_owned);
            }
            entry.head = status::since(workload, QUEUE_HEAD);
            let memories = [
                entry.plan.as_deref().and_then(preemption::restore).map(|plan| Memory::Plan(gang, plan)),
                entry.head.map(|since| Memory::Head(gang, since)),
                preemption::preemptor_of(workload).and_then(|uid| gangs.get(uid)).map(|by| Memory::Evicted(gang, *by)),
                status::since(workload, EVICTED).map(|since| Memory::Stopping(gang, since)),
            ];
            let feuds = preemption::evictors(workload).filter_map(|uid| Some(Memory::Feud(gang, *gangs.get(uid)?)));
            memories
                .into_iter()
                .flatten()
                .chain(feuds)
                .for_each(|memory| self.engine.apply(Input::Recall(memory), self.now));
        }
    }
}
