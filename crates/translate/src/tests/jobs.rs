//! Jobs, their Workloads, and the patches between them.

use k8s_openapi::api::batch::v1::Job;
use muster_api::config::Config;
use muster_api::kueue::{Admission, PriorityClassKind, ResourceFlavor, Workload};
use serde_json::{Value, json};

use super::{World, yaml};
use crate::jobs::kinds::batch;
use crate::jobs::workload::wanted;
use crate::jobs::{Placing, QueuedJob};
use crate::obstacle::Obstacle;
use crate::review::review;

fn job(annotations: &str, spec: &str) -> Value {
    yaml(&format!(
        "metadata:
  {{name: demo, namespace: team, uid: u, generation: 1, labels: {{kueue.x-k8s.io/queue-name: q}}, annotations: {{{annotations}}}}}
spec:
  {{suspend: true, {spec}, template: {{
    metadata: {{labels: {{app: a}}}},
    spec: {{nodeSelector: {{disk: ssd}}, containers: [{{name: m, image: i, resources: {{requests: {{cpu: '1'}}}}}}]}}}}}}"
    ))
}

fn read(job: &Value) -> QueuedJob {
    batch::read(serde_json::from_value::<Job>(job.clone()).unwrap())
}

pub(super) fn patched(job: &Value, patch: Value) -> Value {
    let mut job = job.clone();
    json_patch::patch(&mut job, &serde_json::from_value::<json_patch::Patch>(patch).unwrap()).unwrap();
    job
}

fn start(job: &Value, workload: &Workload, count: u32) -> Value {
    let flavor: ResourceFlavor = yaml("spec: {nodeLabels: {pool: a}, tolerations: [{key: gpu, operator: Exists}]}");
    let admission: Admission =
        yaml(&format!("{{clusterQueue: cq, podSetAssignments: [{{name: main, count: {count}}}]}}"));
    let placing = Placing { hands_over: false, workload, admission: &admission, flavors: &|_| vec![&flavor] };
    patched(job, read(job).start_patch(placing).unwrap())
}

#[test]
fn starting_adds_the_flavor_and_restoring_takes_exactly_that_away() {
    let annotations =
        "kueue.x-k8s.io/job-min-parallelism: '2', kueue.x-k8s.io/job-completions-equal-parallelism: 'true'";
    let original = job(annotations, "parallelism: 8, completions: 8, completionMode: Indexed");
    let workload = read(&original).workload(&Config::default());
    let started = start(&original, &workload, 3);
    let spec = &started["spec"];
    assert_eq!([&spec["suspend"], &spec["parallelism"], &spec["completions"]], [&json!(false), &json!(3), &json!(3)]);
    assert_eq!(spec["template"]["spec"]["nodeSelector"], json!({"disk": "ssd", "pool": "a"}));
    assert_eq!(spec["template"]["spec"]["tolerations"], json!([{"key": "gpu", "operator": "Exists"}]));
    assert!(read(&started).injected && read(&started).matches(&workload));

    let stopped = patched(&started, read(&started).suspend_patch());
    let restored = read(&patched(&stopped, read(&stopped).restore_patch(Some(&workload))));
    assert_eq!((restored.pod_sets(), restored.injected), (read(&original).pod_sets(), false));
}

#[test]
fn a_patch_does_not_apply_to_a_job_that_was_edited_meanwhile() {
    let mut edited = job("", "parallelism: 1");
    let patch: json_patch::Patch = serde_json::from_value(read(&edited).suspend_patch()).unwrap();
    edited["metadata"]["generation"] = json!(2);
    assert!(json_patch::patch(&mut edited, &patch).is_err());
}

#[test]
fn a_running_job_no_longer_matches_once_its_size_changes() {
    let original = job("", "parallelism: 4, completions: 10");
    let workload = read(&original).workload(&Config::default());
    let mut running = start(&original, &workload, 4);
    assert!(read(&running).matches(&workload));
    running["spec"]["parallelism"] = json!(5);
    assert!(!read(&running).matches(&workload));
}

#[test]
fn pods_are_reclaimable_only_in_the_last_wave() {
    let reclaimable = |spec: &str, status: &str| {
        let mut job = job("", spec);
        job["status"] = yaml(status);
        read(&job).sets[0].reclaimable(&read(&job).pod_sets()[0])
    };
    let waves = "parallelism: 4, completions: 10";
    assert_eq!(reclaimable(waves, "{succeeded: 6}"), 0);
    assert_eq!(reclaimable(waves, "{succeeded: 7}"), 1);
    assert_eq!(reclaimable(waves, "{succeeded: 5, failedIndexes: '0,2-4'}"), 3);
    assert_eq!(reclaimable("parallelism: 4", "{succeeded: 1}"), 1);
}

#[test]
fn priority_comes_from_the_label_then_the_pods_then_the_default() {
    use PriorityClassKind::{PriorityClass, WorkloadPriorityClass};
    let priorities = vec![(WorkloadPriorityClass, "w", 30), (PriorityClass, "p", 20), (PriorityClass, "d", 10)];
    let world = World { priorities, default_priority: Some("d"), ..World::default() };
    let priority = |job: &Value| {
        let (workload, obstacle) = wanted(&read(job), None, &world.config, &world);
        obstacle.map_or(Ok(workload.spec.priority), Err)
    };
    let mut job = job("", "parallelism: 1");
    assert_eq!(priority(&job), Ok(Some(10)));
    job["spec"]["template"]["spec"]["priorityClassName"] = json!("p");
    assert_eq!(priority(&job), Ok(Some(20)));
    job["metadata"]["labels"]["kueue.x-k8s.io/priority-class"] = json!("w");
    assert_eq!(priority(&job), Ok(Some(30)));
    job["metadata"]["labels"]["kueue.x-k8s.io/priority-class"] = json!("p");
    assert_eq!(priority(&job), Err(Obstacle::WorkloadPriorityClassMissing("p".into())));
}

#[test]
fn a_new_job_is_suspended_and_given_to_muster_unless_it_names_another_scheduler() {
    let mut job = job("", "parallelism: 1");
    job["spec"]["suspend"] = json!(false);
    let reviewed = |job: &Value| patched(job, review("Job", job, None, &Config::default()).patch.into())["spec"].take();
    assert_eq!(reviewed(&job)["suspend"], true);
    assert_eq!(reviewed(&job)["template"]["spec"]["schedulerName"], "muster");
    job["spec"]["template"]["spec"]["schedulerName"] = json!("other");
    assert_eq!(reviewed(&job)["template"]["spec"]["schedulerName"], "other");
    job["metadata"]["labels"] = json!({});
    assert_eq!(reviewed(&job)["suspend"], false);
}

#[test]
fn an_edit_that_gets_a_job_suspended_is_checked_like_any_other() {
    let waiting = job("", "parallelism: 1");
    let (mut running, mut larger) = (waiting.clone(), job("", "parallelism: 2"));
    (running["spec"]["suspend"], larger["spec"]["suspend"]) = (json!(false), json!(false));
    let faults = |old: &Value, label: &str, value: &str| {
        let mut job = larger.clone();
        job["metadata"]["labels"][format!("kueue.x-k8s.io/{label}")] = json!(value);
        let verdict = review("Job", &job, Some(old), &Config::default());
        assert_eq!(patched(&job, verdict.patch.into())["spec"]["suspend"], true);
        Vec::from_iter(verdict.faults.into_iter().map(|fault| fault.field))
    };
    assert_eq!(faults(&waiting, "queue-name", "Q!"), ["metadata.labels[kueue.x-k8s.io/queue-name]"]);
    assert_eq!(
        faults(&running, "max-exec-time-seconds", "9"),
        ["metadata.labels[kueue.x-k8s.io/max-exec-time-seconds]"]
    );
    assert!(faults(&waiting, "queue-name", "other").is_empty());
    assert!(faults(&running, "queue-name", "other").is_empty());
}

#[test]
fn a_mistyped_field_is_refused_by_its_path() {
    let workload: Value = yaml("spec: {podSets: [{template: {spec: {containers: 7}}}]}");
    let faults = review("Workload", &workload, None, &Config::default()).faults;
    assert_eq!(
        faults.iter().map(|fault| &*fault.field).collect::<Vec<_>>(),
        ["spec.podSets[0].template.spec.containers"]
    );
}

#[test]
fn a_field_without_effect_is_warned_of() {
    let queue: Value = yaml("spec: {preemption: {withinClusterQueue: LowerPriority}, fairSharing: {weight: 2}}");
    let verdict = review("ClusterQueue", &queue, None, &Config::default());
    assert_eq!(
        (verdict.faults, verdict.warnings),
        (vec![], vec!["spec.fairSharing without fairSharing in the configuration is not supported by Muster and has no effect".into()])
    );
}
