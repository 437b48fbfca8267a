//! Admission checks, timers, elastic jobs and the two kinds of quota that annotations set, on a real server. Their
//! many cases are tested with the reconciler.

use crate::fixture::*;

const LONG_AGO: &str = "2026-01-01T00:00:00Z";

/// Adds a check to a queue, and plays its controller so far that it is active.
fn vetted(w: &World, queue: Manifest) -> Manifest {
    w.create(object("AdmissionCheck", &w.name).set("spec.controllerName", "example.com/budget"));
    let active =
        json!({"type": "Active", "status": "True", "reason": "Active", "message": "", "lastTransitionTime": LONG_AGO});
    w.report("AdmissionCheck", &w.name, json!({"conditions": [active]}));
    queue.set("spec.admissionChecksStrategy.admissionChecks", json!([{"name": w.name}]))
}

/// Answers as Kueue's check controllers do, with an apply of their own, once the job has quota.
fn answer(w: &World, job: &str, mut check: Value) {
    let workload = until(
        || w.workload(job),
        |it| state(it, "QuotaReserved").starts_with("True") && it["status"]["admissionChecks"][0]["state"] == "Pending",
    );
    json_patch::merge(
        &mut check,
        &json!({"name": w.name, "message": "The budget says so", "lastTransitionTime": LONG_AGO}),
    );
    let metadata = json!({"name": name(&workload), "namespace": w.name});
    let status = json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Workload", "metadata": metadata, "status": {"admissionChecks": [check]}});
    let file = w.cluster.write(&status.to_string());
    w.cluster.kubectl(&[
        "apply",
        "--server-side",
        "--force-conflicts",
        "--subresource=status",
        "--field-manager=budget",
        "-f",
        &file,
    ]);
}

#[test]
fn a_check_has_a_job_retry_changes_its_pods_and_rejects_another() {
    let w = World::empty().with_nodes(1, 1);
    w.open([w.flavor(), vetted(&w, w.cluster_queue(json!({GPU: 8}))), w.local_queue("main")]);
    w.create(job("train", 1, 4));
    w.becomes("train", "Admitted", "False UnsatisfiedChecks");
    assert_says(&w.ask("explain job/train").unwrap(), "waits for AdmissionCheck");
    answer(&w, "train", json!({"state": "Retry"}));
    eventually(|| w.workload("train")["status"]["admissionChecks"][0]["retryCount"].take(), 1);
    assert_eq!(w.get("Job", "train")["spec"]["suspend"], true);
    answer(&w, "train", json!({"state": "Ready", "podSetUpdates": [{"name": "main", "labels": {"account": "42"}}]}));
    w.runs("train", 1);
    assert_eq!(w.pods("train")[0]["metadata"]["labels"]["account"], "42");

    w.create(job("costly", 1, 4));
    answer(&w, "costly", json!({"state": "Rejected"}));
    assert_eq!(w.becomes("costly", "Evicted", "True DeactivatedDueToAdmissionCheck")["spec"]["active"], false);
    assert_says(&w.waits("costly", "OnHold"), "The budget says so");
    w.counts(0, 1);

    w.patch("Workload", name(&w.workload("train")), json!({"spec": {"active": false}}));
    w.waits("train", "OnHold");
    assert_eq!(w.get("Job", "train")["spec"]["template"]["metadata"]["labels"]["account"], Value::Null);
    w.patch("Workload", name(&w.workload("train")), json!({"spec": {"active": true}}));
    let check = w.becomes("train", "Admitted", "False UnsatisfiedChecks")["status"]["admissionChecks"][0].take();
    assert_eq!((&check["state"], &check["podSetUpdates"]), (&json!("Pending"), &Value::Null));
}

/// <https://github.com/kubernetes-sigs/kueue/issues/3758>
#[test]
fn a_victim_is_evicted_only_once_the_checks_of_its_preemptor_have_passed() {
    let w = World::empty();
    let queue = vetted(&w, w.cluster_queue(json!({GPU: 8})));
    let w = w.preempting(1, 8, |plain| {
        plain.set("spec.admissionChecksStrategy", queue.0["spec"]["admissionChecksStrategy"].clone())
    });
    let start = |name: &str| {
        w.create(job(name, 1, 8));
        answer(&w, name, json!({"state": "Ready"}));
        w.runs(name, 1);
    };
    start("spared");
    w.create(w.urgent("slow", 1, 8));
    w.becomes("slow", "ReservedAgainstVictims", "True ChecksComeFirst");
    w.catch_up_on_jobs();
    w.finish("spared");
    assert_eq!(state(&w.becomes("spared", "Finished", "True Succeeded"), "Evicted"), "- -");
    answer(&w, "slow", json!({"state": "Ready"}));
    w.runs("slow", 1);
    w.finish("slow");

    start("evicted");
    w.create(w.urgent("quick", 1, 8));
    answer(&w, "quick", json!({"state": "Ready"}));
    w.runs("quick", 1);
    w.becomes("evicted", "Evicted", "True Preempted");
}

#[test]
fn a_job_is_deactivated_at_its_maximum_execution_time() {
    let w = World::new(1, 8);
    w.create(job("endless", 1, 8).label("kueue.x-k8s.io/max-exec-time-seconds", "2"));
    w.becomes("endless", "Evicted", "True DeactivatedDueToMaximumExecutionTimeExceeded");
    assert_says(&w.waits("endless", "OnHold"), "maximum execution time of 2 s");
    w.runs("endless", 0);
}

#[test]
fn an_elastic_job_grows_and_shrinks_in_place() {
    let w = World::new(4, 24);
    w.create(job("elastic", 1, 8).set("spec.completions", 10).annotation("kueue.x-k8s.io/elastic-job", "true"));
    w.runs("elastic", 1);
    let resize = |pods: u32| w.patch("Job", "elastic", json!({"spec": {"parallelism": pods}}));
    let first = name(&w.pods("elastic")[0]).to_owned();
    resize(3);
    w.runs("elastic", 3);
    w.uses(GPU, "24");
    resize(4);
    let marks = || Vec::from_iter(w.pods("elastic").iter().map(|pod| message(pod, "PodScheduled")));
    until(marks, |all| all.iter().any(|message| message.contains("quota")));
    assert!(w.pods("elastic").iter().all(|pod| state(pod, "PodScheduled") != "False Unschedulable"));
    assert_eq!(w.get("Pod", &first)["status"]["phase"], "Running");
    resize(2);
    w.runs("elastic", 2);
    w.uses(GPU, "16");
    assert_eq!((w.list("Workload").len(), state(&w.workload("elastic"), "Evicted")), (1, "- -".to_owned()));
}

/// <https://github.com/kubernetes-sigs/kueue/issues/3183>
#[test]
fn a_share_of_capacity_follows_the_nodes() {
    let w = World::empty().with_nodes(1, 4);
    let queue = |share| w.cluster_queue(json!({GPU: 0})).annotation("muster.dev/capacity-share", share);
    assert_says(w.rehearse(queue("half")).refusal(), "muster.dev/capacity-share");
    w.open([w.flavor(), queue("50%"), w.local_queue("main")]);
    w.create(job("large", 3, 8));
    w.waits_saying("large", "can never have more than 16");
    ["1-3", "1-4"].iter().for_each(|node| w.delete("Node", &w.node(node)));
    w.waits_saying("large", "can never have more than 8");
    w.create(job("small", 1, 8));
    w.runs("small", 1);
}

#[test]
fn two_teams_in_one_queue_have_five_gpus_each() {
    let w = World::empty().with_nodes(1, 2);
    let capped = |name| w.local_queue(name).annotation("muster.dev/cap", "nvidia.com/gpu=5");
    w.open([w.flavor(), w.cluster_queue(json!({GPU: 16})), capped("other"), capped("main")]);
    w.create(job("first", 5, 1));
    w.runs("first", 5);
    w.create(job("sixth", 1, 1));
    assert_says(&w.waits("sixth", "WaitingForQuota"), "0 left of its cap of 5");
    w.create(job("theirs", 5, 1).queue("other"));
    w.runs("theirs", 5);
    w.finish("first");
    w.runs("sixth", 1);
}
