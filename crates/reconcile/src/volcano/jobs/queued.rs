//! A Job that names a Kueue queue. It has a Workload like any job, and is held back by having no pods.

use muster_api::volcano::{Job, JobPhase};
use muster_translate::jobs::QueuedJob;
use muster_translate::jobs::kinds::volcano;
use muster_translate::status::{self, QUOTA_RESERVED};
use muster_translate::volcano::job::record::{Cause, Life};
use muster_translate::volcano::job::task_pod::TaskPod;

use super::Run;
use crate::jobs::{JobId, JobRecord, Queueing};
use crate::object::version;
use crate::workloads::Clearance;
use crate::{Key, Kind, Reconciler};

/// All that the facts of a queued Job were worked out from.
#[derive(PartialEq)]
pub struct Presented {
    version: Option<u64>,
    is_queued: bool,
    is_at_rest: bool,
}

/// What a Job may do, as far as Kueue's queues have a say.
pub enum Leave {
    Granted,
    /// It creates no pods, and keeps those that it has.
    Undecided,
    Refused(Cause),
}

impl Reconciler {
    pub(super) fn queued_volcano_job(&self, key: &Key) -> Option<&JobRecord> {
        self.live_job(&JobId::of(&Kind::VolcanoJob.at(key)))
    }

    pub(super) fn set_volcano_jobs_facts(&mut self, key: &Key, job: Option<&Job>, facts: Option<QueuedJob>) {
        let sighting = job.map(|job| self.sighting_of(&job.metadata));
        self.set_jobs(&Kind::VolcanoJob.at(key), sighting, facts.into_iter().collect());
    }

    /// Brings up to date what the Workloads see of the Jobs that have changed.
    pub(crate) fn present_volcano_jobs(&mut self) {
        let operator = &self.volcano.operator;
        let stale = operator.stale.iter().filter(|target| target.kind == Kind::VolcanoJob);
        let runs = stale.filter_map(|target| Some((&target.key, operator.runs.get(&target.key)?)));
        let due = runs.filter(|(_, run)| {
            (run.presented.is_some() || volcano::names_a_queue(&run.job)) && run.rests_until(self.now).is_none()
        });
        for key in due.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            let Some(mut run) = self.volcano.operator.runs.remove(&key) else { continue };
            self.present(&key, &mut run);
            self.volcano.operator.runs.insert(key, run);
        }
    }

    fn present(&mut self, key: &Key, run: &mut Run) {
        let (job, life, operator) = (&run.job, Life::of(run.job.status.as_ref()), &self.volcano.operator);
        let wanted: Vec<&TaskPod> = operator.crew(key, run).filter(|pod| !life.dooms(&job.spec, pod)).collect();
        // One that runs in a Volcano Queue stays there until it has stopped.
        let runs_elsewhere = wanted.iter().any(|pod| pod.is_live() && !pod.is_queued);
        let presented = Presented {
            version: version(&job.metadata),
            is_queued: volcano::names_a_queue(job)
                && run.fault.is_none()
                && life.phase != JobPhase::Aborted
                && !runs_elsewhere,
            is_at_rest: run.expected.is_empty() && !wanted.iter().any(|pod| pod.is_live()),
        };
        if run.presented.as_ref() != Some(&presented) {
            let facts = presented.is_queued.then(|| volcano::read(job, presented.is_at_rest));
            self.set_volcano_jobs_facts(key, Some(job), facts);
            run.presented = Some(presented);
        }
    }

    /// `has_queued_pods` is whether any of its pods were created on an admission.
    pub(super) fn leave(&self, key: &Key, has_queued_pods: bool) -> Leave {
        let job = match self.queueing(&JobId::of(&Kind::VolcanoJob.at(key))) {
            Queueing::Queued(job) => job,
            Queueing::Unknown => return Leave::Undecided,
            Queueing::Unqueued if !has_queued_pods => return Leave::Granted,
            Queueing::Unqueued => return Leave::Refused(Cause::new("Evicted", "It has left its Kueue queue")),
        };
        match self.clearance(job).1 {
            Clearance::Run(_) => Leave::Granted,
            Clearance::AsItIs => Leave::Undecided,
            Clearance::Stop(why) => Leave::Refused(Cause::new("Evicted", why)),
        }
    }

    /// Why a queued Job waits, as its Workload says.
    pub(super) fn wait_in_kueue(&self, key: &Key) -> Option<Cause> {
        let workload = self.workloads.get(&self.queued_volcano_job(key)?.workload)?;
        let verdict = status::condition(workload, QUOTA_RESERVED).filter(|it| it.status == "False")?;
        Some(Cause::new(&*verdict.reason, &*verdict.message))
    }
}
