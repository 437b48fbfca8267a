//! Volcano's objects on the virtual clock.

use super::*;
use crate::fixture::assert_says;

#[test]
fn the_example_keeps_to_its_queues() {
    let jobs = Desk::new().jobs("EXAMPLES/volcano.yaml", "name queue started finished");
    assert_eq!(jobs, ["train research 0 8", "evaluate evaluation 0 6"]);
}

#[test]
fn a_bad_queue_and_a_setting_without_effect_are_named() {
    let queue =
        "{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: loop}, spec: {parent: loop}}";
    let desk = Desk::new().with("queue.yaml", queue).with("conf.yaml", "tiers: [{plugins: [{name: tdm}]}]");
    let Outcome { errors, .. } = desk.run("EXAMPLES/volcano.yaml queue.yaml conf.yaml");
    assert_says(&errors, "Queue loop: spec.parent: the parents form a cycle: loop -> loop");
    assert_says(&errors, "conf.yaml:1: the setting plugins[tdm] has no effect");
}

const TASK: &str = "{name: t, replicas: 1, template: {spec: {containers: [{name: c, image: i, resources: {limits: {nvidia.com/gpu: 8}}}]}}}";

fn batch(kind: &str, metadata: &str, spec: &str) -> String {
    let group = if kind.starts_with("Job") && kind != "Job" { "flow" } else { "batch" };
    format!(
        "--- {{apiVersion: {group}.volcano.sh/v1alpha1, kind: {kind}, metadata: {{{metadata}}}, spec: {{{spec}}}}}\n"
    )
    .replace("TASK", TASK)
}

#[test]
fn a_job_runs_for_its_estimate_and_one_that_cannot_start_says_why() {
    let columns = "name queue started finished";
    assert_eq!(Desk::new().jobs("EXAMPLES/volcano-job.yaml --nodes 4x8", columns), ["train default 0 7200"]);
    assert_says(&Desk::new().output("EXAMPLES/volcano-job.yaml --nodes 3x8"), "It needs 32 nvidia.com/gpu");
}

#[test]
fn a_flow_a_queued_job_and_one_with_a_volume_share_the_nodes() {
    let manifests = [
        queues(&[("team", 8)], ""),
        batch(
            "Job",
            "name: queued, labels: {kueue.x-k8s.io/queue-name: team}",
            "runningEstimate: 10m, tasks: [TASK], ttlSecondsAfterFinished: 0",
        ),
        batch(
            "Job",
            "name: stored",
            "runningEstimate: 1m, tasks: [TASK], plugins: {ssh: [], svc: []}, volumes: [{mountPath: /data, volumeClaim: {}}]",
        ),
        batch("JobTemplate", "name: a", "runningEstimate: 5m, tasks: [TASK]"),
        batch("JobTemplate", "name: b", "runningEstimate: 2m, tasks: [TASK]"),
        batch(
            "JobFlow",
            "name: f",
            "jobRetainPolicy: delete, flows: [{name: a}, {name: b, dependsOn: {targets: [a]}}]",
        ),
    ];
    let jobs =
        Desk::new().with("all.yaml", manifests.concat()).jobs("all.yaml --nodes 3x8", "name queue started finished");
    assert_eq!(jobs, ["queued team 0 600", "stored default 0 60", "f-a default 0 300", "f-b default 300 420"]);
}

#[test]
fn a_cron_job_runs_for_a_day_and_at_least_once() {
    let cron = |name, schedule| {
        batch(
            "CronJob",
            name,
            &format!("schedule: '{schedule}', jobTemplate: {{spec: {{runningEstimate: 1h, tasks: [TASK]}}}}"),
        )
    };
    let desk = Desk::new().with("cron.yaml", cron("name: often", "0 */8 * * *") + &cron("name: rare", "@monthly"));
    let expected =
        ["often-480 28800 32400", "often-960 57600 61200", "often-1440 86400 90000", "rare-44640 2678400 2682000"];
    assert_eq!(desk.jobs("cron.yaml --nodes 1x8", "name started finished"), expected);
}
