//! Who was evicted for whom, for those who ask. No decision depends on it.

use std::collections::VecDeque;
use std::time::Duration;

use muster_api::kueue::Workload;
use muster_engine::{GangId, Ground, Time};
use muster_translate::preemption;
use muster_translate::status::{self, EVICTED};
use rustc_hash::FxHashMap;

use crate::{Case, Key, Reconciler, Target};

/// So many preemptions are remembered.
const MOST_RECENT: usize = 200;
/// A group may lose its pods one by one, and within this time that is one preemption.
const ONE_BLOW: Duration = Duration::from_secs(10);

/// An eviction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ousting {
    /// Who was evicted.
    pub victim: Target,
    /// For whom, if that is known.
    pub by: Option<Target>,
    /// When, if that is known.
    pub at: Option<Time>,
    /// By which right, if it was preempted and that is known.
    pub ground: Option<Ground>,
    /// What it was told.
    pub message: String,
    /// The UID of the preemptor's Workload, where only a record tells of it.
    uid: Option<String>,
}

/// The latest preemptions, the oldest first.
pub type History = VecDeque<Ousting>;

impl Ousting {
    /// One of which a record has only the message.
    pub(crate) fn told(victim: Target, message: String, at: Option<Time>) -> Self {
        Self { victim, by: None, at, ground: None, message, uid: None }
    }
}

impl Reconciler {
    /// One that remembers its latest preemptions. It is for a driver that carries its decisions out.
    pub fn with_history(self) -> Self {
        Self { history: Some(History::new()), ..self }
    }

    pub(crate) fn remember(&mut self, [victim, by]: [GangId; 2], ground: Ground, message: &str) {
        let Some(victim) = self.history.as_ref().and_then(|_| self.subject_of(victim)) else { return };
        let (by, now) = (self.subject_of(by), self.now);
        let Some(history) = &mut self.history else { return };
        history.retain(|it| it.victim != victim || it.by != by || it.at.is_some_and(|at| now.since(at) > ONE_BLOW));
        history.drain(..(history.len() + 1).saturating_sub(MOST_RECENT));
        history.push_back(Ousting { by, ground: Some(ground), ..Ousting::told(victim, message.to_owned(), Some(now)) });
    }

    pub(crate) fn last_ousting(&self, victim: &Target) -> Option<&Ousting> {
        self.history.iter().flatten().rfind(|it| it.victim == *victim)
    }

    /// The eviction that a Workload records, until it is admitted again.
    pub(crate) fn ousting_of(&self, subject: &Target, workload: &Workload) -> Option<Ousting> {
        let message = &status::condition(workload, EVICTED).filter(|_| workload.is_true(EVICTED))?.message;
        let remembered = self.last_ousting(subject).filter(|it| it.message == *message).cloned();
        Some(remembered.unwrap_or_else(|| Ousting {
            ground: preemption::ground_of(workload),
            uid: preemption::preemptor_of(workload).map(str::to_owned),
            ..Ousting::told(subject.clone(), message.clone(), status::since(workload, EVICTED))
        }))
    }

    /// Fills in the preemptors that records name by UID. It takes time in proportion to the Workloads.
    pub fn name_preemptors(&self, oustings: &mut [Ousting]) {
        let mut found: FxHashMap<String, Option<&Key>> =
            oustings.iter().filter_map(|it| Some((it.uid.clone()?, None))).collect();
        if found.is_empty() {
            return;
        }
        for (key, workload) in &self.workloads {
            if let Some(entry) = workload.metadata.uid.as_ref().and_then(|uid| found.get_mut(uid)) {
                *entry = Some(key);
            }
        }
        for ousting in oustings.iter_mut().filter(|it| it.by.is_none()) {
            ousting.by = ousting.uid.as_ref().and_then(|uid| *found.get(uid)?).map(|key| self.subject_of_workload(key));
        }
    }

    /// The latest preemptions, the newest first: those that are remembered, and those that `cases` still record.
    pub fn recent_preemptions(&self, cases: &[Case]) -> Vec<Ousting> {
        let recorded = cases.iter().filter_map(|case| case.eviction.as_ref());
        let recorded = recorded.filter(|it| it.by.is_none() && self.last_ousting(&it.victim) != Some(it));
        let recorded = recorded.filter(|it| it.ground.is_some() || it.message.starts_with(preemption::OPENING));
        let mut all = Vec::from_iter(self.history.iter().flatten().rev().chain(recorded));
        all.sort_by_key(|it| std::cmp::Reverse(it.at));
        let mut all = Vec::from_iter(all.into_iter().take(MOST_RECENT).cloned());
        self.name_preemptors(&mut all);
        all
    }
}
