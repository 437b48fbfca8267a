//! Volcano's Jobs on a real server, with the chart's rights. Their life is tested with the reconciler.

use k8s_openapi::ByteString;

use crate::fixture::*;

fn task(w: &World, name: &str, replicas: u32, gpus: u64) -> Value {
    json!({"name": name, "replicas": replicas, "template": {"spec": w.lone_pod("any", gpus).pod("schedulerName", "volcano").0["spec"]}})
}

fn vcjob(name: &str, tasks: &[Value]) -> Manifest {
    object(VCJOB, name).set("spec.tasks", tasks)
}

fn command(kind: &str, version: &str, name: &str, action: &str) -> Manifest {
    let command = object("Command", &action.to_lowercase()).set("action", action);
    command.set("target", json!({"apiVersion": version, "kind": kind, "name": name}))
}

#[track_caller]
fn enters(w: &World, job: &str, phase: &str, retries: u64) -> Value {
    let is_it =
        |status: &Value| status["state"]["phase"] == phase && status["retryCount"].as_u64().unwrap_or(0) == retries;
    until(|| w.get(VCJOB, job)["status"].take(), is_it)
}

#[test]
fn a_job_gets_its_plugins_objects_obeys_its_users_and_cleans_up() {
    let w = World::empty().with_nodes(1, 2);
    let user = w.user_with("muster-volcano-user");
    let master = Manifest(task(&w, "master", 1, 0)).set("dependsOn.name", json!(["worker"]));
    let job = vcjob("mpi", &[master.0, task(&w, "worker", 2, 8)])
        .set("spec.plugins", json!({"mpi": [], "ray": ["--head=master"]}));
    user.create(job.set("spec.policies", json!([{"event": "PodEvicted", "action": "RestartJob"}])));
    enters(&w, "mpi", "Running", 0);
    let secret = w.get("Secret", "mpi-ssh")["data"].take();
    let ByteString(key) = serde_json::from_value(secret["id_rsa"].clone()).unwrap();
    assert!(key.starts_with(b"-----BEGIN RSA PRIVATE KEY-----\n") && secret["id_rsa.pub"] == secret["authorized_keys"]);
    assert_eq!(w.list("Service").iter().map(name).collect::<Vec<_>>(), ["mpi", "mpi-head-svc"]);

    w.delete("Pod", "mpi-worker-1");
    enters(&w, "mpi", "Running", 1);
    for (action, phase, retries) in [("AbortJob", "Aborted", 1), ("ResumeJob", "Running", 2)] {
        user.create(command("Job", "batch.volcano.sh/v1alpha1", "mpi", action));
        enters(&w, "mpi", phase, retries);
    }
    let mut tasks = w.get(VCJOB, "mpi")["spec"]["tasks"].take();
    tasks[1]["replicas"] = json!(1);
    user.patch(VCJOB, "mpi", json!({"spec": {"tasks": tasks}}));
    w.runs("mpi", 2);
    eventually(|| w.get("ConfigMap", "mpi-svc")["data"]["VC_WORKER_NUM"].take(), "1");
    assert_says(
        user.try_patch(VCJOB, "mpi", json!({"spec": {"maxRetry": 9}})).refusal(),
        "spec.maxRetry: is immutable",
    );

    w.finish("mpi");
    assert_eq!(enters(&w, "mpi", "Completed", 2)["succeeded"], 2);
    eventually(|| ["Service", "NetworkPolicy", "PodGroup", "Command"].map(|kind| w.list(kind).len()), [0; 4]);
    assert_eq!(w.get("Secret", "mpi-ssh")["data"], secret);
    user.delete(VCJOB, "mpi");
    w.loses("Secret", "mpi-ssh");
}

#[test]
fn what_is_bad_is_refused_at_creation_by_its_field() {
    let (w, job) = (World::empty(), |w: &World| vcjob("j", &[task(w, "a", 1, 0)]));
    let cron =
        object("CronJob", "c").set("spec", json!({"schedule": "often", "jobTemplate": {"spec": job(&w).0["spec"]}}));
    let cases = [
        (job(&w).set("spec.minAvailable", 2), "spec.minAvailable: 2 is greater"),
        (job(&w).set("spec.policies", json!([{"event": "Rain", "action": "AbortJob"}])), "spec.policies[0].event"),
        (job(&w).set("spec.queue", "nowhere"), "spec.queue: the Queue \"nowhere\" does not exist"),
        (job(&w).set("spec.queue", "root"), "spec.queue: the Queue \"root\" has Queues below it"),
        (cron, "spec.schedule: must be five"),
        (object("JobFlow", "f").set("spec.flows", json!([{"name": "a", "dependsOn": {"targets": ["a"]}}])), "cycle"),
        (command("Job", "batch.volcano.sh/v1alpha1", "j", "Explode"), "action: must be"),
    ];
    cases.into_iter().for_each(|(manifest, part)| assert_says(w.rehearse(manifest).refusal(), part));
    let misplaced = job(&w).set("spec.tasks.0.template.metadata.labels", json!({QUEUE_NAME: "main"}));
    assert_says(&w.rehearse(misplaced).warnings.concat(), "label the Job instead");
}

#[test]
fn only_those_who_may_update_a_queue_can_close_it() {
    let w = World::empty();
    let close = command("Queue", "scheduling.volcano.sh/v1beta1", &w.name, "CloseQueue");
    let job = vcjob("j", &[task(&w, "a", 1, 0)]).set("spec.queue", &*w.name);
    w.create(object("Queue", &w.name).set("spec", json!({})));
    assert_eq!(w.rehearse(job.clone()).code, 201);
    assert_says(w.user_with("muster-volcano-user").try_create(close.clone()).refusal(), "only those who may update");

    w.create(close);
    until(|| w.rehearse(job.clone()).body.to_string(), |reply| reply.contains("is not Open"));
}

#[test]
fn a_job_in_a_kueue_queue_is_charged_there_and_a_resource_quota_is_told() {
    let w = World::new(2, 16);
    w.create(object("ResourceQuota", "few").set("spec.hard.pods", 1));
    until(|| w.get("ResourceQuota", "few")["status"].take(), |status| status["used"]["pods"] == "0");
    w.create(vcjob("j", &[task(&w, "a", 2, 8)]).queue("main"));
    until(|| w.get(VCJOB, "j")["status"]["state"].to_string(), |state| state.contains("exceeded quota: few"));

    w.delete("ResourceQuota", "few");
    enters(&w, "j", "Running", 0);
    w.uses(GPU, "16");
    w.finish("j");
    w.becomes("j", "Finished", "True Succeeded");
    w.uses(GPU, "0");
}

#[test]
fn a_flow_and_a_cron_job_make_their_jobs() {
    let w = World::empty().with_nodes(1, 1);
    let spec = json!({"tasks": [task(&w, "t", 1, 1)]});
    ["a", "b"].into_iter().for_each(|name| _ = w.create(object("JobTemplate", name).set("spec", spec.clone())));
    let steps = json!([{"name": "a"}, {"name": "b", "dependsOn": {"targets": ["a"]}}]);
    w.create(object("JobFlow", "f").set("spec", json!({"flows": steps, "jobRetainPolicy": "delete"})));
    for job in ["f-a", "f-b"] {
        w.runs(job, 1);
        w.finish(job);
    }
    eventually(
        || (w.get("JobFlow", "f")["status"]["state"]["phase"].take(), w.list(VCJOB).len()),
        (json!("Succeed"), 0),
    );

    let cron = json!({"schedule": "@every 1s", "concurrencyPolicy": "Forbid", "jobTemplate": {"spec": spec}});
    w.create(object("CronJob", "c").set("spec", cron));
    let job = until(|| w.get("CronJob", "c")["status"]["active"][0]["name"].clone(), Value::is_string);
    w.runs(job.as_str().unwrap(), 1);
    w.delete("CronJob", "c");
    eventually(|| w.list(VCJOB).len(), 0);
}

#[test]
fn twenty_jobs_of_a_hundred_pods_are_created_and_no_webhook_sees_a_pod() {
    let (_muster, w) = OwnMuster::start("repairGrace: 1h");
    // Binding them is measured by the benchmark.
    let reviews = || {
        let metrics = w.cluster.kubectl(&["get", "--raw=/metrics"]);
        let counts = metrics.lines().filter(|line| line.starts_with("apiserver_admission_webhook_request_total"));
        counts.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum::<u64>()
    };
    let (before, w) = (reviews(), &w);
    let room = json!({"cpu": "1", "memory": "1Gi", "pods": "2000"});
    w.create(object("Node", &w.name).set("status", json!({"capacity": room, "allocatable": room})));
    (0..20).for_each(|index| _ = w.create(vcjob(&format!("j{index}"), &[task(w, "a", 100, 0)])));

    eventually(|| w.list(VCJOB).iter().filter(|job| job["status"]["pending"] == 100).count(), 20);
    assert_eq!(reviews() - before, 20);
    w.delete("Node", &w.name);
    w.cluster.kubectl(&["delete", "--raw", &format!("/apis/batch.volcano.sh/v1alpha1/namespaces/{}/jobs", w.name)]);
}
