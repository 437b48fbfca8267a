//! An elastic job that runs. What it grows by is a gang of its own until that has quota and slots, and then joins it.

use muster_api::kueue::{Admission, Workload};
use muster_engine::{Decision, Failure, GangId, GangSpec, Input, Latitude, Reason};
use muster_translate::pod::PodState;
use muster_translate::wording::GroupWait;
use muster_translate::{admission, checks, elastic, setback};

use super::situation::Situation;
use super::{Entry, Grant, Life};
use crate::jobs::JobRecord;
use crate::journal::{Note, Tone};
use crate::pods::PodRecord;
use crate::{Key, Kind, Reconciler, Subject};

const VETTED: &str =
    "Its job has grown, and admission checks have judged only its earlier size. It grows once it is admitted again";

pub struct Growth {
    gang: GangId,
    /// What the engine was last told.
    spec: Option<GangSpec>,
    is_whole: bool,
    setback: setback::Record,
    /// Why its pods wait.
    pub wait: Option<GroupWait>,
}

impl Reconciler {
    /// Brings the grant of an entry in line with the size of its job.
    pub(super) fn resize(&mut self, key: &Key, entry: &mut Entry, situation: &Situation) {
        let workload = situation.draft.as_deref().or(self.workloads.get(key)).filter(|_| situation.is_elastic).cloned();
        let wanted = workload.as_ref().and_then(|workload| {
            self.join_growth(entry, workload);
            let Life::Admitted(grant) = &mut entry.life else { return None };
            elastic::shrink(&mut grant.record, workload);
            let setback = entry.growth.as_ref().map(|growth| growth.setback.at(self.now)).unwrap_or_default();
            elastic::growth(&situation.spec, workload, &grant.record, setback)
        });
        let Some(mut spec) = wanted else { return self.drop_growth(entry) };
        let growth = entry.growth.get_or_insert_with(|| Growth {
            gang: self.new_gang(Subject::Growth(key.clone())),
            spec: None,
            is_whole: false,
            setback: setback::Record::default(),
            wait: None,
        });
        let all = Vec::from_iter(workload.iter().flat_map(checks::states));
        if !all.is_empty() {
            // Its pods name the request that it started with, and so the autoscaler buys nothing for them.
            spec.terms.approach.latitude = Latitude::None;
        }
        let is_vetted = all.iter().any(|check| self.store.panel.config_of(&check.name).is_none());
        let bar = situation
            .bar
            .as_ref()
            .map(GroupWait::of_queueing)
            .or(is_vetted.then(|| GroupWait::of_obstacle(VETTED.to_owned())));
        if let Some((bar, workload)) = bar.zip(workload.as_ref()) {
            if growth.wait.as_ref() != Some(&bar) {
                self.journal.record(
                    Note::new(
                        Kind::Workload,
                        &workload.metadata,
                        Tone::Warning,
                        "CannotGrow",
                        &*bar.explanation.message,
                    ),
                    self.now,
                );
                entry.job.iter().for_each(|(_, tie)| self.revisit_pods_of(tie));
            }
            self.tell(Input::Gang(growth.gang, None));
            (growth.spec, growth.is_whole, growth.wait) = (None, false, Some(bar));
        } else if growth.spec.as_ref() != Some(&spec) {
            // What it has been admitted with cannot be stretched.
            self.tell(Input::Gang(growth.gang, None));
            self.tell(Input::Gang(growth.gang, Some(spec.clone())));
            growth.spec = Some(spec);
        }
    }

    fn join_growth(&mut self, entry: &mut Entry, workload: &Workload) -> Option<()> {
        let gang = entry.growth.as_ref().filter(|growth| growth.is_whole)?.gang;
        let Life::Admitted(grant @ Grant { shortfall: None, .. }) = &mut entry.life else { return None };
        let (own, more) = self.engine.admission(entry.gang).zip(self.engine.admission(gang))?;
        let slots = Vec::from_iter([entry.gang, gang].into_iter().flat_map(|gang| self.engine.slots(gang)));
        let joined = elastic::joined(own, (workload, &grant.record), &more, &slots);
        grant.record = admission::record(&joined, None, &self.store);
        self.drop_growth(entry);
        self.tell(Input::Restore(entry.gang, joined));
        Some(())
    }

    /// Whether a pod that waits is among those that a record pays for. Those on nodes come first, and then the oldest.
    pub(super) fn is_paid_for(&self, job: &JobRecord, pod: &PodRecord, record: &Admission) -> bool {
        let set_of = |pod: &PodRecord| self.seats(job)?.1.seating.pod_set(&pod.facts).map(|(name, _)| name);
        let granted =
            record.pod_set_assignments.iter().find(|it| Some(&*it.name) == set_of(pod)).and_then(|it| it.count);
        let is_ahead = |other: &&PodRecord| match other.facts.state {
            PodState::Pending(_) => other.arrival < pod.arrival,
            PodState::Bound(_) => true,
            _ => false,
        };
        let ahead = self.pods.keys_of(&job.tie).filter_map(|key| self.pods.get(key)).filter(is_ahead);
        granted.is_some_and(|pods| {
            ahead.filter(|other| set_of(other) == set_of(pod)).count() < pods.unsigned_abs() as usize
        })
    }

    pub(super) fn drop_growth(&mut self, entry: &mut Entry) {
        entry.growth.take().into_iter().for_each(|growth| self.drop_gang(growth.gang));
    }

    pub(crate) fn decide_for_growth(&mut self, key: &Key, decision: Decision) {
        let Some(Entry { growth: Some(growth), cluster_queue, .. }) = self.entries.get_mut(key).map(Box::as_mut) else {
            return;
        };
        match decision {
            Decision::Admit(..) | Decision::Amend(..) => (growth.is_whole, growth.wait) = (true, None),
            Decision::Wait(_, reason) => {
                let gathers = matches!(reason, Reason::AwaitingNodes { .. });
                let wait = GroupWait::of_plain_reason(&reason, cluster_queue.as_deref().unwrap_or_default());
                let (supply, setback) = (self.sources.general(), growth.setback.at(self.now));
                growth.is_whole &= !gathers;
                growth.wait = Some(if gathers { wait } else { wait.without_quota(supply, &setback) });
                self.touch_pods_of(key);
            }
            Decision::Release(_, failure) => {
                if let Failure::NoNodes { flavors, .. } = failure {
                    let until = self.now + self.config.provisioning_timeout;
                    growth.setback.no_nodes(&flavors, self.now, until);
                    self.outbox.remind(until, Kind::Workload.at(key));
                }
                self.requeue_growth(key);
            }
            _ => return,
        }
        self.stale_workloads.insert(key.clone());
    }

    /// None of its pods is bound, so it has nothing to lose.
    pub(crate) fn requeue_growth(&mut self, key: &Key) {
        if let Some(growth) = self.entries.get_mut(key).and_then(|entry| entry.growth.as_mut()) {
            growth.is_whole = false;
            self.engine.apply(Input::Requeue(growth.gang), self.now);
            self.is_unsettled = true;
        }
    }
}
