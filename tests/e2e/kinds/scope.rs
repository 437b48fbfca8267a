//! What is queued, and what is left to the job above it.

use std::collections::BTreeSet;

use super::*;

const MARK: &str = "muster.dev/queued-with";

fn config(body: &str) -> String {
    format!("apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n{body}")
}

fn owned_by(parent: &Value) -> Value {
    let (name, uid) = (&parent["metadata"]["name"], &parent["metadata"]["uid"]);
    json!([{"apiVersion": parent["apiVersion"], "kind": parent["kind"], "name": name, "uid": uid, "controller": true}])
}

/// The Job that the JobSet `subject` would make, once it is started.
fn child(w: &World, name: &str) -> Manifest {
    let parent = until(|| w.get("JobSet", "subject"), |jobset| jobset["spec"]["suspend"] == false);
    let spec = parent["spec"]["replicatedJobs"][0]["template"]["spec"].clone();
    object("Job", name).set("spec", spec).set("metadata.ownerReferences", owned_by(&parent))
}

#[test]
fn a_job_of_a_queued_jobset_is_not_charged_again_though_it_names_the_queue() {
    let w = world(1, 2);
    submit(&w, "JobSet", jobset([replicated("workers", 2, 8)]));
    w.create(child(&w, "inner").queue("main"));
    w.runs("inner", 2);
    w.counts(0, 1);
}

#[test]
fn a_job_that_only_looks_like_part_of_a_queued_one_is_queued_itself() {
    let w = world(1, 1);
    w.define("JobSet");
    let parent = w.create(jobset([replicated("workers", 1, 8)]).unqueued());
    let forged = job("forged", 2, 8)
        .pod("schedulerName", "muster")
        .set("spec.template.metadata.labels", json!({MARK: "jobset"}));
    w.create(forged.set("metadata.ownerReferences", owned_by(&parent)));
    w.waits("forged", "ExceedsMaxQuota");
    assert_eq!(w.get("Job", "forged")["spec"]["suspend"], true);
}

#[test]
fn the_jobset_of_a_train_job_is_given_to_muster_and_left_to_its_parent() {
    let w = world(1, 1);
    ["JobSet", "TrainJob"].into_iter().for_each(|kind| w.define(kind));
    let parent = w.create(subject("TrainJob", json!({"runtimeRef": {"name": "absent"}})));
    let labels = parent["spec"]["runtimePatches"][0]["trainingRuntimeSpec"]["template"]["metadata"]["labels"].clone();
    let made = jobset([replicated("node", 1, 8)])
        .set("metadata.labels", labels)
        .set("metadata.ownerReferences", owned_by(&parent));
    let spec = w.create(made)["spec"].take();
    assert_eq!(
        (&spec["suspend"], &spec["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]["schedulerName"]),
        (&Value::Null, &json!("muster"))
    );
    w.waits("subject", "Misconfigured");
    w.counts(1, 0);
}

#[test]
fn a_local_queue_named_default_takes_what_names_none_for_as_long_as_it_exists() {
    let w = world(1, 3);
    w.create(w.local_queue("default"));
    w.reaches("LocalQueue", "default", "Active", "True Ready");
    w.create(job("plain", 1, 8).unqueued());
    w.create(object("Pod", "bare").set("spec", pod_spec(8)));
    submit(&w, "JobSet", jobset([replicated("workers", 1, 8)]).unqueued());
    w.create(child(&w, "inner"));

    assert_eq!(BTreeSet::from([w.runs("plain", 1).remove(0), w.bound("bare"), w.runs("inner", 1).remove(0)]).len(), 3);
    let queues: Vec<Value> = w.list("Workload").iter().map(|each| each["spec"]["queueName"].clone()).collect();
    assert_eq!(queues, ["default"; 3]);

    w.delete("LocalQueue", "default");
    eventually(|| w.rehearse(job("later", 1, 8).unqueued()).body["spec"]["suspend"].take(), false);
}

#[test]
fn only_the_listed_kinds_are_held_back_for_naming_no_queue() {
    let (_muster, w) = OwnMuster::start(&config(
        "manageJobsWithoutQueueName: true\nintegrations: {frameworks: [batch/job, ray.io/raycluster, pod]}",
    ));
    ["RayCluster", "JobSet"].into_iter().for_each(|kind| w.define(kind));
    w.create(subject("RayCluster", ray_cluster(1)).unqueued());
    w.create(object("Pod", "bare").set("spec", pod_spec(1)));
    ["subject", "bare"].into_iter().for_each(|name| w.waits_saying(name, "It names no LocalQueue"));
    assert_eq!(w.create(jobset([replicated("workers", 1, 8)]))["spec"]["suspend"], Value::Null);
}

#[test]
fn the_pods_of_a_started_job_are_created_while_muster_is_down() {
    let (muster, w) = OwnMuster::start("");
    let w = w.with_nodes(1, 2).with_queue(json!({GPU: 8}));
    w.create(w.local_queue("default"));
    w.reaches("LocalQueue", "default", "Active", "True Ready");
    submit(&w, "JobSet", jobset([replicated("workers", 100, 0)]));
    let inner = child(&w, "inner").set("spec.suspend", true);
    w.create(inner.queue("main"));
    w.create(job("plain", 100, 0).without_controller());
    let pod = w.pod_of("plain", "of-plain");
    let of_inner = pod_from(&w.get("Job", "inner"), "of-inner");
    muster.kill();

    [pod, of_inner].into_iter().for_each(|pod| assert_eq!(w.rehearse(pod).code, 201));
    assert_says(w.try_create(object("Pod", "bare").set("spec", pod_spec(0))).refusal(), "failed calling webhook");
}

#[test]
fn a_job_that_a_queued_job_submits_is_queued_itself() {
    let w = world(1, 2);
    let launcher = w.create(job("launcher", 1, 8));
    w.create(job("launched", 1, 8).set("metadata.ownerReferences", owned_by(&launcher)));
    w.runs("launched", 1);
    w.counts(0, 2);
}

// https://github.com/volcano-sh/volcano/issues/3318
#[test]
fn twenty_jobs_of_a_hundred_pods_are_all_created_at_once() {
    // On a control plane of its own, which takes the pods with it.
    let cluster = Cluster::installed();
    let _muster = Launch::new(&cluster, "only").start();
    let w = World::on(&cluster).with_queue(json!({GPU: 0}));
    w.create(w.local_queue("default"));
    w.reaches("LocalQueue", "default", "Active", "True Ready");
    let names: Vec<String> = (0..20).map(|index| format!("job-{index}")).collect();
    names.iter().for_each(|name| _ = w.create(job(name, 100, 0).pod("schedulerName", "elsewhere")));

    eventually(|| w.list("Job").iter().filter(|job| job["status"]["active"] == 100).count(), 20);
    assert!(w.list("Event").iter().all(|event| event["reason"] != "FailedCreate"));
    w.counts(0, 20);
}
