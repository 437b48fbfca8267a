//! Where the work in the manifests stands at the start. A dump goes on from its own time: what has ended is left out,
//! and what was admitted keeps running. All other work is new.

use muster_api::config::Config;
use muster_api::keys::{DEFAULT_SCHEDULER, SCHEDULER_NAME, is_musters};
use muster_api::kueue::keys::{JOB_UID, QUEUE_NAME, WORKLOAD};
use muster_api::untyped::each;
use muster_engine::Time;
use muster_reconcile::{Key, Kind, Target};
use muster_translate::meta;
use muster_translate::review::review;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use super::{Objects, Stored, is_work};
use crate::Remarks;

const SERVERS_TIMES: [&str; 4] = ["lastTransitionTime", "lastHeartbeatTime", "startTime", "completionTime"];
const SCHEDULER: &str = "/spec/template/spec/schedulerName";

pub fn time_at(object: &Value, pointer: &str) -> Option<Time> {
    meta::parse_time(object.pointer(pointer)?.as_str()?)
}

fn controlling_job(key: &Key, object: &Value) -> Option<Target> {
    let mut owners = object["metadata"]["ownerReferences"].as_array()?.iter();
    let owner = owners.find(|owner| owner["controller"] == true && owner["kind"] == "Job")?;
    let kind = if owner["apiVersion"] == Kind::VolcanoJob.names().api_version { Kind::VolcanoJob } else { Kind::Job };
    Some(kind.at(&key.sibling(owner["name"].as_str()?)))
}

/// The Job that controls an object.
pub fn job_of(key: &Key, object: &Value) -> Option<Key> {
    controlling_job(key, object).filter(|job| job.kind == Kind::Job).map(|job| job.key)
}

/// The same of Volcano's Jobs.
pub fn volcano_job_of(key: &Key, object: &Value) -> Option<Target> {
    controlling_job(key, object).filter(|job| job.kind == Kind::VolcanoJob)
}

fn latest_time(status: &Value) -> Option<Time> {
    match status {
        Value::Array(items) => items.iter().filter_map(latest_time).max(),
        Value::Object(fields) => {
            let own = SERVERS_TIMES.iter().filter_map(|field| meta::parse_time(fields.get(*field)?.as_str()?));
            own.chain(fields.values().filter_map(latest_time)).max()
        }
        _ => None,
    }
}

fn is_bound(pod: &Value) -> bool {
    pod["spec"]["nodeName"].as_str().is_some_and(|node| !node.is_empty())
}

pub fn has_ended(object: &Value) -> bool {
    let status = &object["status"];
    let is_final = |each: &Value| {
        each["status"] == "True" && matches!(each["type"].as_str(), Some("Complete" | "Failed" | "Finished"))
    };
    !object["metadata"]["deletionTimestamp"].is_null()
        || matches!(status["phase"].as_str(), Some("Succeeded" | "Failed"))
        || matches!(status["state"]["phase"].as_str(), Some("Completed" | "Failed" | "Terminated" | "Succeed"))
        || status["conditions"].as_array().is_some_and(|conditions| conditions.iter().any(is_final))
}

/// Returns the time at which the clock starts.
pub fn settle(objects: &mut Objects, config: &Config, remarks: &mut Remarks) -> Time {
    let dumped = objects.0.values().filter_map(|stored| latest_time(&stored.value["status"])).max();
    let work = objects.0.iter().filter(|(target, _)| is_work(target.kind));
    let first = work.filter_map(|(_, stored)| time_at(&stored.value, "/metadata/creationTimestamp")).min();

    name_the_workloads_of_pods(objects);
    let jobs = Jobs::survey(objects);
    objects.0.retain(|target, stored| {
        let fate = match target.kind {
            // Such a Job counts its pods that have ended, and has its Workload as it was.
            Kind::Pod | Kind::Workload
                if volcano_job_of(&target.key, &stored.value).is_some_and(|job| jobs.operated.contains(&job.key)) =>
            {
                stored.value["metadata"]["deletionTimestamp"].is_null().then_some(()).ok_or(None)
            }
            _ if is_work(target.kind) && has_ended(&stored.value) => {
                Err(controlling_job(&target.key, &stored.value).is_none().then_some("it has already ended"))
            }
            Kind::Job => jobs.settle_job(&target.key, stored, config, remarks),
            Kind::Workload => jobs.settle_workload(&target.key, &mut stored.value),
            Kind::Pod => jobs.settle_pod(&target.key, &stored.value),
            _ => Ok(()),
        };
        fate.map_err(|cause| cause.map(|cause| remarks.skip(cause, &stored.place))).is_ok()
    });
    dumped.or(first).unwrap_or_default()
}

/// The namespace, kind and name of each of an object's owners.
fn owners<'a>(key: &'a Key, object: &'a Value) -> impl Iterator<Item = (Key, &'a str)> {
    let owners = each(&object["metadata"]["ownerReferences"]);
    owners.filter_map(|owner| Some((key.sibling(owner["name"].as_str()?), owner["kind"].as_str()?)))
}

/// A pod is a Workload's if that is owned by the pod, by the pod's owner, or by the owner of the pod's Job.
fn name_the_workloads_of_pods(objects: &mut Objects) {
    let workloads = objects.of_kind(Kind::Workload).filter(|(_, workload)| !has_ended(workload));
    let by_owner: FxHashMap<_, _> =
        workloads.flat_map(|(key, workload)| owners(key, workload).map(|owner| (owner, &key.name))).collect();
    let workload_of = |(key, pod): (&Key, &Value)| {
        let job = job_of(key, pod).and_then(|job| objects.0.get(&Kind::Job.at(&job))).map(|job| &job.value);
        let mut lineage =
            [(key.clone(), "Pod")].into_iter().chain([pod].into_iter().chain(job).flat_map(|each| owners(key, each)));
        Some((key.clone(), lineage.find_map(|owner| by_owner.get(&owner))?.to_string()))
    };
    for (pod, workload) in objects.of_kind(Kind::Pod).filter_map(workload_of).collect::<Vec<_>>() {
        objects.make(Kind::Pod, &pod, &json!({"metadata": {"annotations": {WORKLOAD: workload}}}));
    }
}

/// `Err` if an object is left out, with the cause unless it merely goes with its Job.
type Fate = Result<(), Option<&'static str>>;

struct Jobs {
    all: FxHashSet<Key>,
    ended: FxHashSet<Key>,
    /// Those that have a Workload with an admission.
    admitted: FxHashSet<Key>,
    queued: FxHashSet<Key>,
    /// Those with a pod that waits for a node.
    unplaced: FxHashSet<Key>,
    /// Volcano's, which have not ended.
    operated: FxHashSet<Key>,
}

impl Jobs {
    fn survey(objects: &Objects) -> Self {
        let keys = |pick: fn(&Value) -> bool| {
            objects.of_kind(Kind::Job).filter(|(_, job)| pick(job)).map(|(key, _)| key.clone()).collect()
        };
        let admitted =
            objects.of_kind(Kind::Workload).filter(|(_, workload)| workload["status"]["admission"].is_object());
        let waiting = objects.of_kind(Kind::Pod).filter(|(_, pod)| !is_bound(pod) && !has_ended(pod));
        Self {
            unplaced: waiting.filter_map(|(key, pod)| job_of(key, pod)).collect(),
            all: keys(|_| true),
            ended: keys(has_ended),
            operated: objects
                .of_kind(Kind::VolcanoJob)
                .filter(|(_, job)| !has_ended(job))
                .map(|(key, _)| key.clone())
                .collect(),
            queued: keys(|job| job["metadata"]["labels"].get(QUEUE_NAME).is_some()),
            admitted: admitted.filter_map(|(key, workload)| job_of(key, workload)).collect(),
        }
    }

    /// A Job passes through the webhook. One that runs under another scheduler is simulated as Muster's all the same.
    fn settle_job(
        &self,
        key: &Key,
        Stored { value: job, place }: &mut Stored,
        config: &Config,
        remarks: &mut Remarks,
    ) -> Fate {
        let mut operations = review("Job", job, None, config).patch;
        if self.admitted.contains(key) {
            operations.retain(|operation| operation["path"] == SCHEDULER);
        } else if job["status"]["active"].as_i64() > Some(0) && self.queued.contains(key) {
            remarks
                .warn(format!("{place}: it runs, but its Workload is not in the input, so it queues and starts again"));
        }
        let operations: json_patch::Patch = serde_json::from_value(operations.into()).unwrap_or_default();
        json_patch::patch(job, &operations).map_err(|_| Some("it has no pod template"))?;
        if job["spec"]["suspend"] == true {
            json_patch::merge(job, &json!({"status": {"active": null, "startTime": null}}));
        }
        // That time is when its pods were created, and those that wait have done no work since.
        if self.unplaced.contains(key) {
            json_patch::merge(job, &json!({"status": {"startTime": null}}));
        }
        let is_queued = self.queued.contains(key) || config.manage_jobs_without_queue_name;
        let is_ours = is_queued || is_musters(job.pointer(SCHEDULER).and_then(Value::as_str));
        if is_ours { Ok(()) } else { Err(Some("it names no queue, and is another scheduler's")) }
    }

    fn settle_workload(&self, key: &Key, workload: &mut Value) -> Fate {
        match job_of(key, workload).filter(|job| self.all.contains(job)) {
            Some(job) if self.ended.contains(&job) => return Err(None),
            Some(_) => {
                let sets = workload.pointer_mut("/spec/podSets").and_then(Value::as_array_mut).into_iter().flatten();
                for set in sets.filter(|set| {
                    matches!(set["template"]["spec"]["schedulerName"].as_str(), None | Some(DEFAULT_SCHEDULER))
                }) {
                    json_patch::merge(set, &json!({"template": {"spec": {"schedulerName": SCHEDULER_NAME}}}));
                }
            }
            // With no owner to wait for, Muster itself takes the quota back on an eviction.
            None => {
                json_patch::merge(workload, &json!({"metadata": {"ownerReferences": null, "labels": {JOB_UID: null}}}))
            }
        }
        Ok(())
    }

    fn settle_pod(&self, key: &Key, pod: &Value) -> Fate {
        let is_bound = is_bound(pod);
        match job_of(key, pod).filter(|job| self.all.contains(job)) {
            Some(job) if !is_bound || self.ended.contains(&job) => Err(None),
            Some(job) if self.queued.contains(&job) && !self.admitted.contains(&job) => Err(None),
            None if !is_bound && !is_musters(pod["spec"]["schedulerName"].as_str()) => {
                let is_queued = pod["metadata"]["labels"][QUEUE_NAME].is_string();
                Err(Some(if is_queued {
                    "the simulator does not run queued pods"
                } else {
                    "it waits for another scheduler"
                }))
            }
            _ => Ok(()),
        }
    }
}
