//! Reads every job among the examples that Kueue and JobSet publish, unedited, and checks its pod sets.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use muster_api::config::Config;
use muster_api::document;
use muster_api::kinds::JobKind;
use muster_api::kueue::keys::QUEUE_NAME;
use muster_api::quantity::Quantity;
use muster_translate::jobs::QueuedJob;
use muster_translate::jobs::kinds::pods::QueuedPod;
use muster_translate::jobs::kinds::{self, batch, pods};
use muster_translate::review::review;
use serde_json::{Value, json};

/// For each file, its Workloads. Each pod set is its name, its count and the millicores of one pod.
const EXPECTED: &str = "
jobset/depends-on/depends-on: initializer 1x0, launcher 1x0, worker 4x0
jobset/depends-on/multiple-depends-on: dataset-initializer 1x0, model-initializer 1x0, worker 4x0
jobset/failure-policy/failjobset-action: leader 2x0, workers 2x0
jobset/failure-policy/host-maintenance-event-model: leader 2x0, workers 2x0
jobset/failure-policy/onjobfailurereasons-present-podfailurepolicy: leader 2x0, workers 2x0
jobset/failure-policy/onjobfailurereasons-present: leader 2x0, workers 2x0
jobset/failure-policy/restartjob-action: rj-leader 2x0, rj-worker 2x0
jobset/failure-policy/restartjobandignoremaxrestarts-action: rj-leader 2x0, rj-worker 2x0
jobset/failure-policy/restartjobset-action: leader 2x0, workers 2x0
jobset/failure-policy/restartjobsetandignoremaxrestarts-action: leader 2x0, workers 2x0
jobset/simple/coordinator: workers 4x0, driver 1x0
jobset/simple/exclusive-placement: workers 9x0
jobset/simple/failure-policy: leader 2x0, workers 2x0
jobset/simple/group: rj-1 2x0, rj-2 2x0
jobset/simple/jobset-with-network: leader 1x0, workers 2x0
jobset/simple/paralleljobs: workers 4x0, driver 1x0
jobset/simple/success-policy: leader 1x0, workers 2x0
jobset/simple/ttl-after-finished: workers 4x0
jobset/startup-policy/startup-driver-ready: driver 1x0, workers 4x0
jobset/workload-aware-scheduling/dra/jobset: workers 6x0
jobset/workload-aware-scheduling/jobset: rj 6x4000
jobset/workload-aware-scheduling/preemption/high-priority-jobset: rj 4x3000
jobset/workload-aware-scheduling/preemption/low-priority-jobset: rj 4x3000
jobset/workload-aware-scheduling/tas/jobset: rj 4x500
kueue/appwrapper/leaderworkerset-sample: sample-appwrapper-lws-0 2x100, sample-appwrapper-lws-1 3x200
kueue/appwrapper/pytorch-sample: sample-appwrapper-pytorch-job-0 1x1000, sample-appwrapper-pytorch-job-1 1x1000
kueue/jobs/ray-job-autoscaling-sample: head 1x1500, small-group 1x1000, submitter 1x500
kueue/jobs/ray-job-sample: head 1x1000, small-group 1x1000, submitter 1x500
kueue/jobs/ray-service-sample: head 1x2000, small-group 1x1000
kueue/jobs/sample-job-partial-admission: main 20x1000 (at least 5)
kueue/jobs/sample-job: main 3x1000
kueue/jobs/sample-jobset: workers 1x1000, driver 1x2000
kueue/jobs/sample-paddlejob: worker 2x1000
kueue/jobs/sample-pytorchjob: master 1x1000, worker 1x1000
kueue/jobs/sample-scalable-job: main 3x100
kueue/jobs/sample-tfjob: ps 1x1000, worker 2x1000
kueue/jobs/sample-xgboostjob: master 1x500, worker 2x500
kueue/pods-kueue/kueue-pod-group: 5a03e517 2x3000
kueue/pods-kueue/kueue-pod: main 1x3000
kueue/serving-workloads/sample-deployment: main 1x100 | main 1x100 | main 1x100
kueue/serving-workloads/sample-hami: main 1x0
kueue/serving-workloads/sample-leaderworkerset: leader 1x100, worker 2x200 | leader 1x100, worker 2x200
kueue/serving-workloads/sample-statefulset: main 3x100
";

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// As the API server would store it. JobSet's own examples name no queue, and are given one.
fn created(kind: &str, mut object: Value, number: usize) -> Value {
    let name = object["metadata"].get("name").cloned().unwrap_or_else(|| json!(format!("generated-{number}")));
    let metadata =
        json!({"name": name, "namespace": "team", "uid": number.to_string(), "labels": {QUEUE_NAME: "main"}});
    json_patch::merge(&mut object["metadata"], &metadata);
    let verdict = review(kind, &object, None, &Config::default());
    assert_eq!(verdict.faults, [], "{name}");
    json_patch::patch(&mut object, &serde_json::from_value::<json_patch::Patch>(verdict.patch.into()).unwrap())
        .unwrap();
    object
}

fn jobs_in(file: &Path) -> Vec<QueuedJob> {
    let (mut jobs, mut queued_pods) = (Vec::new(), Vec::new());
    for (number, document) in document::read_paths(&[file.to_owned()]).unwrap().into_iter().enumerate() {
        let [version, name] = ["apiVersion", "kind"].map(|field| document.value[field].as_str().unwrap().to_owned());
        let Some(kind) = JobKind::built_in().find(|kind| kind.is(&version, &name)) else { continue };
        let object = created(&name, document.value, number);
        match &*name {
            "Job" => jobs.push(batch::read(serde_json::from_value(object).unwrap())),
            "Pod" => queued_pods.push(object),
            "Deployment" => queued_pods.extend((0..object["spec"]["replicas"].as_u64().unwrap()).map(|replica| {
                let mut pod = object["spec"]["template"].clone();
                pod["apiVersion"] = json!("v1");
                created("Pod", pod, replica as usize)
            })),
            _ => jobs.extend(kinds::read(
                kind,
                &serde_json::from_value(object["metadata"].clone()).unwrap(),
                &object,
                &|_, _| None,
            )),
        }
    }
    let queued: Vec<_> =
        queued_pods.into_iter().map(|pod| QueuedPod::new(serde_json::from_value(pod).unwrap())).collect();
    let mut crews = BTreeMap::<_, Vec<&QueuedPod>>::new();
    queued.iter().for_each(|pod| crews.entry(&pod.tie).or_default().push(pod));
    jobs.into_iter().chain(crews.values().filter_map(|crew| pods::job(crew, &BTreeMap::new()))).collect()
}

fn describe(job: &QueuedJob) -> String {
    assert!(job.obstacle.is_none() && job.is_at_rest() && job.is_bound_by_muster(), "{job:?}");
    let sets = job.workload(&Config::default()).spec.pod_sets.into_iter().map(|set| {
        let containers = set.template.spec.unwrap().containers.into_iter();
        let cpus = containers.filter_map(|each| each.resources?.requests?.remove("cpu"));
        let millis: i64 = cpus.map(|cpu| Quantity::parse(&cpu.0).unwrap().millis()).sum();
        let minimum = set.min_count.map(|min| format!(" (at least {min})")).unwrap_or_default();
        format!("{} {}x{millis}{minimum}", set.name, set.count)
    });
    sets.collect::<Vec<_>>().join(", ")
}

#[test]
fn every_published_job_has_the_pod_sets_that_kueue_gives_it() {
    let root = crate::root();
    let folders = ["kueue/jobs", "kueue/serving-workloads", "kueue/pods-kueue", "kueue/appwrapper", "jobset"];
    let mut found = Vec::new();
    for file in folders.iter().flat_map(|folder| files(&root.join(folder))) {
        let workloads: Vec<String> = jobs_in(&file).iter().map(describe).collect();
        let name = file.strip_prefix(&root).unwrap().with_extension("");
        found.extend((!workloads.is_empty()).then(|| format!("{}: {}", name.display(), workloads.join(" | "))));
    }
    found.sort();
    assert_eq!(found.join("\n"), EXPECTED.trim());
}
