//! What surrounds Volcano's Jobs, whose controller is Muster: their pods' kubelets, storage and garbage collection.

use std::time::Duration;

use muster_api::keys::is_musters;
use muster_api::volcano::{CronJob, JobPhase};
use muster_api::well_known::BIND_COMPLETED;
use muster_engine::Time;
use muster_reconcile::{Action, Fixture, Key, Kind, Outcome, Target};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Cluster;
use crate::play::{Exit, Stage};
use crate::scenario::volcano_job_of;

/// A CronJob has no last run, so it is suspended once all other jobs have come, but no sooner than this.
const SHORTEST_SCHEDULE: Duration = Duration::from_secs(86_400);

fn phase(job: &Value) -> Option<JobPhase> {
    JobPhase::deserialize(&job["status"]["state"]["phase"]).ok()
}

impl Cluster {
    /// Every CronJob runs at least once.
    pub(super) fn plan_suspension(&mut self, key: &Key, cron: &Value, stage: &Stage) {
        let schedule = CronJob::deserialize(cron).ok().and_then(|cron| cron.schedule().ok());
        let first = schedule.and_then(|schedule| schedule.next_after((stage.now.0 / 1000).try_into().ok()?));
        let first = Time::default() + Duration::from_secs(first.map_or(0, i64::unsigned_abs));
        let last = (stage.now + SHORTEST_SCHEDULE).max(self.last_submission).max(first);
        self.suspensions.insert((last + Duration::from_millis(1), key.clone()));
    }

    pub(super) fn suspend_cron_jobs(&mut self, stage: &mut Stage) {
        while let Some(due) = self.suspensions.first().filter(|(time, _)| *time <= stage.now).cloned() {
            self.suspensions.remove(&due);
            self.server.merge(&Kind::CronJob.at(&due.1), json!({"spec": {"suspend": true}}), stage);
        }
    }

    /// Carries out a write that Muster makes as their controller.
    pub(super) fn operate(&mut self, target: &Target, action: Action, stage: &mut Stage) -> Outcome {
        let key = &target.key;
        match (target.kind, action) {
            (Kind::TaskPod, Action::Create(pod)) => return self.create_task_pod(key, pod, stage),
            (Kind::TaskPod | Kind::VolcanoJob, Action::Evict(_)) => return self.collect(target, stage),
            (Kind::VolcanoJob, Action::Create(job)) if self.server.get(target).is_none() => {
                self.arrive(target, job, stage)
            }
            (Kind::Fixture(Fixture::Claim), Action::Create(claim)) => self.provision(key, claim, stage),
            (_, action) => return self.server.perform(target, action, stage),
        }
        Outcome::Done(None)
    }

    /// Another scheduler's pod runs at once, on no node.
    fn create_task_pod(&mut self, key: &Key, mut pod: Value, stage: &mut Stage) -> Outcome {
        if [Kind::Pod, Kind::TaskPod].iter().any(|kind| self.server.get(&kind.at(key)).is_some()) {
            return Outcome::Outdated;
        }
        let (job, is_foreign) = (volcano_job_of(key, &pod), !is_musters(pod["spec"]["schedulerName"].as_str()));
        pod["status"]["phase"] = if is_foreign { "Running" } else { "Pending" }.into();
        let id = self.create_pod(key, pod, job, None, stage);
        if is_foreign {
            self.run_task(id, None, stage);
        }
        Outcome::Done(None)
    }

    /// Gives a claim a volume that every node can mount.
    fn provision(&mut self, key: &Key, mut claim: Value, stage: &mut Stage) {
        let name = format!("{}.{}", key.namespace, key.name);
        self.server.create(&Kind::PersistentVolume.at(&Key::global(&name)), json!({"metadata": {"name": name}}), stage);
        let bound = json!({BIND_COMPLETED: "yes"});
        json_patch::merge(
            &mut claim,
            &json!({"metadata": {"annotations": bound}, "spec": {"volumeName": name}, "status": {"phase": "Bound"}}),
        );
        self.server.create(&Kind::PersistentVolumeClaim.at(key), claim, stage);
    }

    /// Deletes an object, and then what it controls.
    fn collect(&mut self, target: &Target, stage: &mut Stage) -> Outcome {
        let running = self.pods.get(&target.key).copied().filter(|_| matches!(target.kind, Kind::Pod | Kind::TaskPod));
        let Some(id) = running else {
            let parts = self.server.parts_of(target);
            let outcome = self.server.perform(target, Action::Delete(None), stage);
            parts.iter().for_each(|part| _ = self.collect(part, stage));
            return outcome;
        };
        // The pods that a Job stops because it is complete have lost no work.
        let job = self.tasks[&id].work.as_ref().and_then(|job| self.server.get(job));
        let is_complete = job.is_some_and(|job| matches!(phase(job), Some(JobPhase::Completing | JobPhase::Completed)));
        let outcome = self.server.remove(&Kind::Pod.at(&target.key), stage);
        self.end_task(id, if is_complete { Exit::Done } else { Exit::Evicted }, stage);
        outcome
    }

    pub(super) fn control_volcano_job(&mut self, target: &Target, job: &Value, stage: &mut Stage) -> Option<()> {
        self.works.get(target).filter(|work| work.tasks.is_empty())?;
        match phase(job) {
            _ if job.is_null() => self.abandon(target, "It was deleted", stage),
            Some(JobPhase::Completed) => self.finish(target, stage),
            Some(end @ (JobPhase::Failed | JobPhase::Terminated)) => {
                let cause = job["status"]["state"]["message"].as_str().unwrap_or_default();
                self.abandon(target, &format!("It is {end:?}: {cause}"), stage)
            }
            _ => None,
        }
    }
}
