//! The whole life of each kind: it waits, starts whole, is preempted, starts again and ends.

use super::*;

fn holds(condition: &str) -> Option<Value> {
    Some(json!({"conditions": [{"type": condition, "status": "True"}]}))
}

/// `running` tends the job, and says how many of its pods run. It needs both nodes of the world.
fn waits_starts_yields_and_returns(w: &World, pods: usize, create: impl FnOnce(), running: impl Fn() -> usize) {
    w.create(job("first", 1, 8));
    w.runs("first", 1);
    create();
    until(|| (running(), w.get("LocalQueue", "main")["status"].take()), |(_, status)| status["pendingWorkloads"] == 1);
    let waiting =
        || w.list("Workload").into_iter().find(|each| state(each, "QuotaReserved") == "False WaitingForQuota");
    until(waiting, Option::is_some);
    assert_eq!(running(), 0);

    w.finish("first");
    eventually(&running, pods);
    w.uses(GPU, "16");

    w.create(w.urgent("urgent", 2, 8));
    eventually(&running, 0);
    w.runs("urgent", 2);
    assert_eq!(running(), 0);

    w.finish("urgent");
    eventually(&running, pods);
}

/// It ends with the `status`, or else by being deleted.
fn lives_in(w: &World, manifest: Manifest, pods: usize, status: Option<Value>) {
    let kind = manifest.0["kind"].as_str().unwrap().to_owned();
    let operator = Operator { w, kind: &kind, name: "subject" };
    let running = || operator.tend().into_iter().flatten().count();
    waits_starts_yields_and_returns(w, pods, || _ = submit(w, &kind, manifest), running);
    assert_eq!(
        w.workload("subject")["status"]["schedulingStats"]["evictions"],
        json!([{"reason": "Preempted", "underlyingCause": "", "count": 1}])
    );
    match status {
        Some(status) => {
            w.report(&kind, "subject", status);
            w.becomes("subject", "Finished", "True Succeeded");
        }
        // The garbage collector takes up to half a minute to learn of a new kind, and Muster does not wait for it.
        None => w.delete(&kind, "subject"),
    }
    w.uses(GPU, "0");
}

fn lives(kind: &str, spec: Value, pods: usize, status: Option<Value>) {
    lives_in(&world(1, 2), subject(kind, spec), pods, status);
}

fn kubeflow(kind: &str, field: &str, roles: &[&str]) {
    let role = json!({"replicas": 2 / roles.len(), "template": template(8)});
    let roles: Value = roles.iter().map(|name| (name.to_string(), role.clone())).collect();
    lives(kind, json!({field: roles}), 2, holds("Succeeded"));
}

#[test]
fn a_jobset() {
    lives_in(&world(1, 2), jobset([replicated("driver", 1, 8), replicated("workers", 2, 4)]), 3, holds("Completed"));
}

#[test]
fn a_pytorch_job() {
    kubeflow("PyTorchJob", "pytorchReplicaSpecs", &["Master", "Worker"]);
}

#[test]
fn a_tf_job() {
    kubeflow("TFJob", "tfReplicaSpecs", &["PS", "Worker"]);
}

#[test]
fn an_xgboost_job() {
    kubeflow("XGBoostJob", "xgbReplicaSpecs", &["Master", "Worker"]);
}

#[test]
fn a_paddle_job() {
    kubeflow("PaddleJob", "paddleReplicaSpecs", &["Worker"]);
}

#[test]
fn a_jax_job() {
    kubeflow("JAXJob", "jaxReplicaSpecs", &["Worker"]);
}

#[test]
fn an_mpi_job_whose_launcher_waits_for_its_worker() {
    kubeflow("MPIJob", "mpiReplicaSpecs", &["Launcher", "Worker"]);
}

#[test]
fn a_ray_cluster() {
    lives("RayCluster", ray_cluster(1), 2, None);
}

#[test]
fn a_ray_service() {
    lives("RayService", json!({"rayClusterConfig": ray_cluster(1)}), 2, None);
}

#[test]
fn a_ray_job_whose_submitter_waits_for_its_cluster() {
    let spec = json!({"shutdownAfterJobFinishes": true, "rayClusterSpec": ray_cluster(1)});
    lives("RayJob", spec, 3, Some(json!({"jobDeploymentStatus": "Complete"})));
}

#[test]
fn a_spark_application_whose_executors_wait_for_their_driver() {
    let role = |gpus: u32| json!({"gpu": {"name": GPU, "quantity": gpus}, "instances": 2});
    let spec = json!({"image": "spark", "driver": role(0), "executor": role(8)});
    lives("SparkApplication", spec, 3, Some(json!({"applicationState": {"state": "COMPLETED"}})));
}

#[test]
fn an_app_wrapper() {
    let wrapped = job("inner", 2, 8).unqueued().set("apiVersion", "batch/v1");
    lives("AppWrapper", json!({"components": [{"template": wrapped.0}]}), 2, Some(json!({"phase": "Succeeded"})));
}

#[test]
fn a_train_job_which_waits_for_its_runtime() {
    let w = world(1, 2);
    let train = subject("TrainJob", json!({"runtimeRef": {"name": w.name}, "trainer": {"numNodes": 2}}));
    w.define("TrainJob");
    w.create(train.clone().set("metadata.name", "early").queue("nowhere"));
    w.waits_saying("early", &format!("ClusterTrainingRuntime {} does not exist", w.name));

    let mut node = replicated("node", 1, 8);
    node["template"]["metadata"] = json!({"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}});
    w.define("ClusterTrainingRuntime");
    w.create(object("ClusterTrainingRuntime", &w.name).set("spec.template.spec.replicatedJobs", json!([node])));
    w.waits_saying("early", "LocalQueue nowhere does not exist");
    lives_in(&w, train, 2, holds("Complete"));
}

#[test]
fn a_leader_worker_set_whose_workers_wait_for_their_leader() {
    lives_in(&world(1, 2), leader_worker_set(1, 2, 8).set("spec.startupPolicy", "LeaderReady"), 2, None);
}

#[test]
fn a_kind_that_the_configuration_describes() {
    let sweep = "jobKinds: [{apiVersion: example.com/v1, kind: Sweep, plural: sweeps, suspend: spec.suspend,
        podSets: [{name: trials, template: spec.template, count: spec.trials}], succeeded: [{condition: Done}]}]";
    let (_muster, w) = OwnMuster::start(sweep);
    let grant = ["create", "clusterrole", "sweeps", "--verb=list,watch,patch", "--resource=sweeps.example.com"];
    w.define("Sweep");
    until(|| w.cluster.try_kubectl(&grant), Result::is_ok).unwrap();
    w.cluster.kubectl(&[
        "create",
        "clusterrolebinding",
        "sweeps",
        "--clusterrole=sweeps",
        &format!("--serviceaccount={HOME}:muster"),
    ]);
    let w = w.preempting(2, 16, |queue| queue);
    lives_in(&w, subject("Sweep", json!({"trials": 2, "template": template(8)})), 2, holds("Done"));
}

#[test]
fn a_stateful_set_whose_pods_come_one_by_one() {
    let w = world(1, 2);
    waits_starts_yields_and_returns(&w, 2, || _ = w.create(servers("StatefulSet", 2)), || census(&w, "subject").0);

    w.patch("StatefulSet", "subject", json!({"spec": {"replicas": 0}}));
    w.waits("subject", "OnHold");
    w.uses(GPU, "0");
    w.patch("StatefulSet", "subject", json!({"spec": {"replicas": 1}}));
    eventually(|| census(&w, "subject"), (1, 0));
    assert_says(w.try_patch("StatefulSet", "subject", json!({"spec": {"replicas": 2}})).refusal(), "no replicas");
}

#[test]
fn a_deployment_whose_pods_are_queued_one_by_one() {
    let w = world(1, 2);
    w.create(job("first", 1, 8));
    w.runs("first", 1);
    w.create(servers("Deployment", 2));
    w.counts(1, 2);
    eventually(|| census(&w, "subject"), (1, 1));
    w.finish("first");
    eventually(|| census(&w, "subject"), (2, 0));

    w.create(w.urgent("urgent", 1, 8));
    w.runs("urgent", 1);
    eventually(|| census(&w, "subject"), (1, 1));
    w.finish("urgent");
    eventually(|| census(&w, "subject"), (2, 0));
    w.delete("Deployment", "subject");
    w.counts(0, 0);
}

#[test]
fn a_pod_group_whose_owner_makes_its_pods_again() {
    let w = world(1, 2);
    let tend = || {
        (0..2).for_each(|index| _ = w.try_create(pods::member(&format!("subject-{index}"), 2)));
        census(&w, "subject").0
    };
    waits_starts_yields_and_returns(&w, 2, || (), tend);

    w.list("Pod").iter().filter(|pod| name(pod).starts_with("subject")).for_each(|pod| w.end_pod(pod));
    w.becomes("group", "Finished", "True Succeeded");
    w.uses(GPU, "0");
}

#[test]
fn a_plain_pod_whose_owner_makes_it_again() {
    let w = World::empty().preempting(2, 16, |queue| queue);
    let pod = || object("Pod", "subject").set("spec", pod_spec(8)).queue("main");
    w.create(w.urgent("first", 2, 8));
    w.runs("first", 2);
    w.create(pod());
    w.waits("subject", "WaitingForQuota");
    assert_eq!(census(&w, "subject"), (0, 1));
    w.finish("first");
    w.bound("subject");

    w.create(w.urgent("urgent", 2, 8));
    w.loses("Pod", "subject");
    w.runs("urgent", 2);
    eventually(|| w.workload("subject"), Value::Null);
    w.create(pod());
    w.finish("urgent");
    w.bound("subject");
    w.end_pod(&w.get("Pod", "subject"));
    w.becomes("subject", "Finished", "True Succeeded");
}
