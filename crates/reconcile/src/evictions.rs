//! Evictions for a preemptor. No victim is touched until the preemptor's plan is on record, and if it never is, none is.

use muster_engine::{GangId, Ground, Loss, Victim};
use muster_translate::preemption;

use crate::journal::{Note, Tone};
use crate::{GuestNews, Kind, Reconciler, Subject};

/// An eviction that has been decided.
pub struct Sentence {
    victim: GangId,
    ground: Ground,
    /// For whom it was decided. Another may have taken that one's place since.
    first: GangId,
}

/// How far the record of a preemptor's plan has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Record {
    Due,
    Written,
    /// It has no plan any more.
    Void,
}

impl Reconciler {
    pub(crate) fn condemn(&mut self, preemptor: GangId, victims: &[Victim]) {
        // The new plan counts on what was to leave for the old one, and would fall with it if that were reprieved.
        for victim in victims.iter().filter(|victim| victim.loss == Loss::Plan) {
            let inherited = self.sentences.remove(&victim.gang).unwrap_or_default();
            self.sentences.entry(preemptor).or_default().extend(inherited);
        }
        // One that loses its plan learns so from its next reason, and a gang that runs has no elastic set.
        for &Victim { gang: victim, ground, .. } in victims.iter().filter(|victim| victim.loss == Loss::Run) {
            match self.subjects.get(&victim).cloned() {
                Some(Subject::Workload(key)) => self.condemn_workload(&key),
                Some(Subject::Pod(key)) => self.condemn_pod(&key),
                Some(Subject::Group(id)) if self.condemn_unit(&id, victim) => {}
                Some(Subject::Growth(key)) => {
                    self.requeue_growth(&key);
                    continue;
                }
                Some(Subject::Guest) => self.guest_news.push((victim, GuestNews::Evicted)),
                Some(Subject::Group(_)) | None => continue,
            }
            self.sentences.entry(preemptor).or_default().push(Sentence { victim, ground, first: preemptor });
        }
    }

    pub(crate) fn quash_sentence(&mut self, victim: GangId) {
        self.sentences.values_mut().for_each(|all| all.retain(|sentence| sentence.victim != victim));
    }

    /// Evicts the victims whose preemptors are on record, and reprieves those whose preemptors have given up.
    pub(crate) fn pass_sentences(&mut self) {
        for (gang, mut sentences) in std::mem::take(&mut self.sentences) {
            let preemptor = self.subjects.get(&gang).cloned();
            let record = match &preemptor {
                Some(Subject::Workload(key)) => self.workload_record(key),
                Some(Subject::Pod(key)) => self.pod_record(key),
                Some(Subject::Group(id)) => self.unit_record(id, gang),
                // The job that has grown is its record, and plans again after a restart.
                Some(Subject::Guest | Subject::Growth(_)) => Record::Written,
                None => Record::Void,
            };
            if record == Record::Due {
                self.sentences.entry(gang).or_default().extend(sentences);
                continue;
            }
            for inherited in sentences.extract_if(.., |each| record == Record::Void && each.first != gang) {
                self.sentences.entry(inherited.first).or_default().push(inherited);
                self.is_unsettled = true;
            }
            let beneficiary = gang;
            for Sentence { victim: gang, ground, .. } in sentences {
                let Some(victim) = self.subjects.get(&gang).cloned() else { continue };
                let preemptor = preemptor.as_ref().filter(|_| record == Record::Written);
                let verdict = preemptor.map(|preemptor| (ground, self.announce(preemptor, &victim, ground)));
                verdict.iter().for_each(|(_, message)| self.remember([gang, beneficiary], ground, message));
                match victim {
                    Subject::Workload(key) => self.sentence_workload(&key, verdict),
                    Subject::Pod(key) => self.sentence_pod(&key, verdict.map(|(_, message)| message)),
                    Subject::Group(id) => self.sentence_unit(&id, gang, verdict.map(|(_, message)| message)),
                    // It has lost its slots, so there is nothing to reprieve.
                    Subject::Guest => self.requeue_guest(gang),
                    Subject::Growth(_) => {}
                }
            }
        }
    }

    /// Records Kueue's event on each of the two, and returns what the victim's conditions are to say.
    fn announce(&mut self, preemptor: &Subject, victim: &Subject, ground: Ground) -> String {
        if let Subject::Group(id) = preemptor {
            return self.group_verdict(id, ground);
        }
        let parties = [preemptor, victim];
        let workload_of = |subject: &Subject| {
            if let Subject::Workload(key) | Subject::Growth(key) = subject { self.workloads.get(key) } else { None }
        };
        let [ours, theirs] = parties.map(workload_of);
        if ours.is_none() && theirs.is_none() {
            return "Preempted by Muster to accommodate a pod of higher priority".to_owned();
        }
        let [our_path, their_path] = parties.map(|subject| self.path_of(subject));
        let verdict = preemption::message(ours, ground, [&our_path, &their_path]);
        let priorities = ours
            .zip(theirs)
            .map(|both| preemption::priorities(<[_; 2]>::from(both).map(|each| each.spec.priority.unwrap_or(0))));
        let other = || victim.target().map_or_else(|| "a job".to_owned(), |target| target.to_string());
        let deed = theirs.map_or_else(|| format!("Preempted {}", other()), preemption::deed);
        for (workload, reason, message) in [(ours, "PreemptedWorkload", &deed), (theirs, "Preempted", &verdict)] {
            let Some(workload) = workload else { continue };
            let message = format!("{message}{}", priorities.as_deref().unwrap_or_default());
            self.journal.record(Note::new(Kind::Workload, &workload.metadata, Tone::Normal, reason, message), self.now);
        }
        verdict
    }

    /// Its ClusterQueue after the cohorts above it, as in `/all/research/vision`.
    fn path_of(&self, subject: &Subject) -> String {
        let entry =
            if let Subject::Workload(key) | Subject::Growth(key) = subject { self.entries.get(key) } else { None };
        let Some(queue) = entry.and_then(|entry| entry.cluster_queue.as_deref()) else { return "no queue".to_owned() };
        self.store.cohorts_above(queue).fold(format!("/{queue}"), |path, cohort| format!("/{cohort}{path}"))
    }
}
