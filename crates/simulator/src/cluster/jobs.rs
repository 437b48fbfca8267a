//! The controllers: of Jobs, of Workloads that have none, and of nothing for a lone pod.

use std::collections::BTreeSet;

use muster_api::keys::is_musters;
use muster_api::well_known::{COMPLETION_INDEX, JOB_CONTROLLER_UID};
use muster_engine::MAX_GANG_PODS;
use muster_reconcile::{Kind, Target};
use muster_translate::status::FINISHED;
use serde_json::{Value, json};

use super::server::timestamp;
use super::work::{count, pod_sets, request};
use super::{Cluster, Task};
use crate::play::{Exit, Stage};

/// A Job that would run more pods than this, one after another, would take too long to simulate.
const MAX_COMPLETIONS: u32 = 1_000_000;

impl Cluster {
    pub(super) fn control(&mut self, stage: &mut Stage) {
        while let Some(target) = self.stale.pop_first() {
            let object = self.server.get(&target).cloned().unwrap_or_default();
            match target.kind {
                Kind::Job => self.control_job(&target, &object, stage),
                Kind::Workload => self.control_workload(&target, &object, stage),
                Kind::VolcanoJob => self.control_volcano_job(&target, &object, stage),
                _ => self.control_pod(&target, stage),
            };
        }
    }

    fn stop(&mut self, target: &Target, exit: Exit, stage: &mut Stage) -> Option<()> {
        let work = self.works.get_mut(target)?;
        work.running_since = None;
        work.tasks.clone().into_iter().for_each(|id| self.end_task(id, exit, stage));
        Some(())
    }

    pub(super) fn finish(&mut self, target: &Target, stage: &mut Stage) -> Option<()> {
        self.stop(target, Exit::Done, stage);
        stage.history.finish(self.works.remove(target)?.job, stage.now);
        Some(())
    }

    pub(super) fn abandon(&mut self, target: &Target, why: &str, stage: &mut Stage) -> Option<()> {
        stage.history.give_up(self.works.remove(target)?.job, why.into(), stage.now);
        Some(())
    }

    fn control_pod(&mut self, target: &Target, stage: &mut Stage) -> Option<()> {
        match self.works.get(target).filter(|work| work.tasks.is_empty())?.succeeded {
            0 => self.abandon(target, "It was evicted, and nothing creates a lone pod again", stage),
            _ => self.finish(target, stage),
        }
    }

    /// It runs on no node for as long as it is admitted, unless a dump shows its pods.
    fn control_workload(&mut self, target: &Target, workload: &Value, stage: &mut Stage) -> Option<()> {
        let work = self.works.get_mut(target)?;
        if work.succeeded > 0 {
            let mut conditions = workload["status"]["conditions"].as_array().cloned().unwrap_or_default();
            conditions.push(json!({
                "type": FINISHED, "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": timestamp(stage.now),
            }));
            self.server.merge(target, json!({"status": {"conditions": conditions}}), stage);
            return self.finish(target, stage);
        }
        if workload["status"]["admission"].is_null() {
            return self.stop(target, Exit::Evicted, stage);
        }
        let since = work.running_since.take();
        if work.tasks.is_empty() {
            let mut task = self.task(Some(target.clone()), Default::default(), since, stage);
            let sizes = pod_sets(Kind::Workload, workload).into_iter();
            let sizes =
                sizes.map(|(count, spec)| i64::from(count) * stage.accelerators(&request(spec, &target.key, stage)));
            task.tenant.accelerators = sizes.sum::<i64>().min(1 << 40);
            let id = self.add_task(task);
            self.run_task(id, None, stage);
        }
        Some(())
    }

    fn control_job(&mut self, target: &Target, job: &Value, stage: &mut Stage) -> Option<()> {
        let (spec, work) = (&job["spec"], self.works.get(target)?);
        let (parallelism, completions, succeeded) =
            (count(&spec["parallelism"]).unwrap_or(1), count(&spec["completions"]), work.succeeded);
        // With no count of completions, the first success ends the making of pods.
        let left = completions.map_or(if succeeded > 0 { 0 } else { u32::MAX }, |all| all.saturating_sub(succeeded));
        let mut status = json!({"succeeded": succeeded});
        if spec["suspend"] == true {
            self.stop(target, Exit::Evicted, stage);
        } else if left == 0 && work.tasks.is_empty() {
            status["conditions"] = json!([{"type": "Complete", "status": "True"}]);
            self.finish(target, stage);
        } else if u64::from(parallelism.min(left)) > MAX_GANG_PODS || completions > Some(MAX_COMPLETIONS) {
            status["conditions"] = json!([{"type": "Failed", "status": "True"}]);
            self.abandon(
                target,
                &format!("The simulator's limits are {MAX_GANG_PODS} pods at once and {MAX_COMPLETIONS} in all"),
                stage,
            );
        } else {
            status["startTime"] = job["status"].get("startTime").cloned().unwrap_or_else(|| timestamp(stage.now));
            self.create_pods(target, job, parallelism.min(left), stage);
        }
        status["active"] = self.works.get(target).map_or(0, |work| work.tasks.len()).into();
        self.server.merge(target, json!({"status": status}), stage);
        Some(())
    }

    /// All of a Job's pods run for as long, so they succeed in order of rank.
    fn create_pods(&mut self, target: &Target, job: &Value, wanted: u32, stage: &mut Stage) -> Option<()> {
        let (key, template, work) = (&target.key, &job["spec"]["template"], self.works.get_mut(target)?);
        let (since, missing) = (work.running_since.take(), (wanted as usize).saturating_sub(work.tasks.len()));
        let taken: BTreeSet<u32> = work.tasks.iter().filter(|_| missing > 0).map(|id| self.tasks[id].rank).collect();
        for rank in (work.succeeded..).filter(|rank| !taken.contains(rank)).take(missing) {
            if !is_musters(template["spec"]["schedulerName"].as_str()) {
                let task = self.task(Some(target.clone()), request(&template["spec"], key, stage), since, stage);
                let id = self.add_task(Task { rank, ..task });
                self.run_task(id, None, stage);
                continue;
            }
            let (uid, name) = (&job["metadata"]["uid"], format!("{}-{rank}-{:x}", key.name, self.tasks_made));
            let index = (job["spec"]["completionMode"] == "Indexed").then(|| rank.to_string());
            let metadata = json!({
                "name": name,
                "namespace": &*key.namespace,
                "creationTimestamp": null,
                "labels": {"job-name": &*key.name, "batch.kubernetes.io/job-name": &*key.name, JOB_CONTROLLER_UID: uid, COMPLETION_INDEX: index},
                "ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": &*key.name, "uid": uid, "controller": true}],
            });
            let mut pod = template.clone();
            json_patch::merge(&mut pod, &json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata}));
            self.create_pod(&key.sibling(&name), pod, Some(target.clone()), since, stage);
        }
        Some(())
    }
}
