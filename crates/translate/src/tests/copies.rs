//! What a manager sends to its workers, and what it shows of that at home.

use muster_api::kinds::JobKind;
use serde_json::{Value, json};

use super::*;
use crate::dispatch::copies::{self, Address};
use crate::dispatch::{self, Mishap, mirror};

const ADDRESS: Address = Address { origin: "home", worker: "east" };

fn kind(name: &str) -> JobKind {
    JobKind::built_in().find(|kind| kind.kind == name).unwrap()
}

/// The containers of the Workload that is offered for a job with these.
fn offered(name: &str, containers: &str) -> Value {
    let original =
        yaml(&format!("spec: {{podSets: [{{name: main, template: {{spec: {{containers: {containers}}}}}}}]}}"));
    let mut copy = json!(copies::workload(&original, kind(name), &Default::default(), ADDRESS));
    copy["spec"]["podSets"][0]["template"]["spec"]["containers"].take()
}

#[test]
fn a_repeated_variable_has_its_last_value_in_its_first_place() {
    let containers =
        offered("Job", "[{name: c, env: [{name: A, value: a}, {name: B, value: b}, {name: A, value: c}]}]");
    assert_eq!(containers[0]["env"], json!([{"name": "A", "value": "c"}, {"name": "B", "value": "b"}]));
}

#[test]
fn an_app_wrappers_containers_are_cut_down_but_for_what_bears_on_their_place() {
    let own = "[{name: a, image: 'host:5000/a', env: [{name: A}], ports: [{containerPort: 1}]}, \
        {name: b, image: 'b:1', ports: [{containerPort: 1, hostPort: 1}]}]";
    let usual = "terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File";
    let expected = format!(
        "[{{name: a, image: 'host:5000/a', imagePullPolicy: Always, {usual}}}, \
        {{name: b, image: 'b:1', imagePullPolicy: IfNotPresent, ports: [{{containerPort: 1, hostPort: 1}}], {usual}}}]"
    );
    assert_eq!(offered("AppWrapper", own), yaml::<Value>(&format!("all: {expected}"))["all"]);
}

#[test]
fn a_train_job_is_sent_with_its_users_patches_alone() {
    let job =
        yaml("spec: {runtimeRef: {name: torch}, runtimePatches: [{manager: user}, {manager: kueue.x-k8s.io/manager}]}");
    let copy = copies::job(kind("TrainJob"), (&Default::default(), &job), &Workload::default(), ADDRESS);
    assert_eq!(copy["spec"]["runtimePatches"], json!([{"manager": "user"}]));
}

#[test]
fn a_ray_cluster_that_scales_itself_stays_at_home() {
    let impediment = |scales: bool| {
        let spec =
            json!({"managedBy": "kueue.x-k8s.io/multikueue", "rayClusterSpec": {"enableInTreeAutoscaling": scales}});
        dispatch::impediment(kind("RayJob"), &json!({"spec": spec}))
    };
    let field = "spec.rayClusterSpec.enableInTreeAutoscaling".to_owned();
    assert_eq!([false, true].map(impediment), [None, Some(Mishap::Tethered(field))]);
}

#[test]
fn a_second_copy_takes_nothing_back_from_a_jobs_status() {
    let original = yaml("status: {succeeded: 2, startTime: '2026-01-01T00:00:00Z'}");
    let copy = yaml(
        "status: {active: 1, succeeded: 1, startTime: '2026-01-02T00:00:00Z', uncountedTerminatedPods: {failed: [a]}, \
        conditions: [{type: FailureTarget, status: 'True'}]}",
    );
    assert_eq!(mirror::following(JobKind::job(), &original, &copy).unwrap()["status"], json!({"active": 1}));
}

#[test]
fn a_pod_that_is_unschedulable_on_its_worker_stays_gated_at_home() {
    let original =
        yaml("status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: SchedulingGated}]}");
    let copy =
        yaml("status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}");
    assert_eq!(mirror::following(JobKind::pod(), &original, &copy), None);
}
