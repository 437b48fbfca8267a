//! Each kind of job that can be sent, with a stand-in for its operator on the worker.

use super::*;
use crate::kinds::{
    Operator, census, jobset, leader_worker_set, member, ray_cluster, replicated, servers, subject, template,
};

fn holds(condition: &str) -> Value {
    json!({"conditions": [{"type": condition, "status": "True"}]})
}

fn roles(kind: &str, field: &str) -> Manifest {
    subject(kind, json!({field: {"Worker": {"replicas": 2, "template": template(8)}}}))
}

/// The second worker alone has the two nodes that each needs.
#[test]
fn every_kind_with_an_operator_runs_on_the_worker_and_shows_its_status_at_home() {
    let fleet = Fleet::new([1, 2], "");
    let (home, worker) = (&fleet.home, &fleet.workers[1]);
    let ray_job = json!({"rayClusterSpec": ray_cluster(1), "submitterPodTemplate": template(0), "shutdownAfterJobFinishes": true});
    let wrapped = job("wrapped", 2, 8).unqueued().set("apiVersion", "batch/v1").0;
    let trainer = replicated("node", 2, 8);
    let runtime =
        object("ClusterTrainingRuntime", &home.name).set("spec.template.spec.replicatedJobs", json!([trainer]));
    for w in [home, worker] {
        w.define("ClusterTrainingRuntime");
        w.create(runtime.clone());
    }
    let cases = [
        (jobset([replicated("workers", 2, 8)]), holds("Completed")),
        (roles("PyTorchJob", "pytorchReplicaSpecs"), holds("Succeeded")),
        (roles("TFJob", "tfReplicaSpecs"), holds("Succeeded")),
        (roles("XGBoostJob", "xgbReplicaSpecs"), holds("Succeeded")),
        (roles("PaddleJob", "paddleReplicaSpecs"), holds("Succeeded")),
        (roles("JAXJob", "jaxReplicaSpecs"), holds("Succeeded")),
        (roles("MPIJob", "mpiReplicaSpecs"), holds("Failed")),
        (
            subject("TrainJob", json!({"runtimeRef": {"name": home.name}, "trainer": {"numNodes": 2}})),
            holds("Complete"),
        ),
        (subject("AppWrapper", json!({"components": [{"template": wrapped}]})), json!({"phase": "Succeeded"})),
        (subject("RayJob", ray_job), json!({"jobDeploymentStatus": "Complete"})),
        (subject("RayCluster", ray_cluster(1)), json!({"state": "ready"})),
        (subject("RayService", json!({"rayClusterConfig": ray_cluster(1)})), holds("Ready")),
    ];
    let kind_of = |manifest: &Manifest| manifest.0["kind"].as_str().unwrap().to_owned();
    cases.iter().for_each(|(manifest, _)| [home, worker].iter().for_each(|w| w.define(&kind_of(manifest))));
    for (manifest, status) in cases {
        let kind = &kind_of(&manifest);
        let created = home.create(manifest);
        assert!(
            [&created["spec"], &created["spec"]["runPolicy"]].iter().any(|it| it["managedBy"] == MULTI_KUEUE),
            "{kind}"
        );
        let copy = until(|| worker.get(kind, "subject"), Value::is_object);
        assert!(!copy["spec"].to_string().contains("managedBy"), "{copy}");
        let operator = Operator { w: worker, kind, name: "subject" };
        until(|| operator.tend().into_iter().flatten().count(), |pods| *pods >= 2);
        if kind == "RayService" {
            home.patch(kind, "subject", json!({"spec": {"serveConfigV2": "new"}}));
            eventually(|| worker.get(kind, "subject")["spec"]["serveConfigV2"].take(), "new");
        }

        worker.report(kind, "subject", status.clone());
        eventually(|| home.get(kind, "subject")["status"].take(), status);
        if ["RayCluster", "RayService"].contains(&&**kind) {
            set_active(home, "subject", false);
            home.waits("subject", "OnHold");
        }
        worker.loses(kind, "subject");
        operator.pods().iter().for_each(|pod| _ = worker.try_delete("Pod", name(pod), "gracePeriodSeconds=0"));
        home.delete(kind, "subject");
        home.list("Workload").iter().for_each(|it| _ = home.try_delete("Workload", name(it), ""));
        until(|| home.list("Workload"), Vec::is_empty);
    }
    assert_eq!(home.list("Pod").len(), 0);
}

#[test]
fn pods_stay_gated_at_home_and_run_on_one_worker() {
    let fleet = Fleet::new([1, 2], "");
    let (home, worker) = (&fleet.home, &fleet.workers[1]);
    ["pod-a", "pod-b"].into_iter().for_each(|name| _ = home.create(member(name, 2)));
    eventually(|| (census(worker, "pod-"), census(home, "pod-")), ((2, 0), (2, 2)));
    worker.end_pod(&worker.get("Pod", "pod-a"));
    eventually(|| home.get("Pod", "pod-a")["status"]["phase"].take(), "Succeeded");

    set_active(home, "group", false);
    home.waits("group", "OnHold");
    assert_eq!(
        (home.get("Pod", "pod-b")["status"]["phase"].take(), worker.get("Pod", "pod-b")),
        (json!("Pending"), Value::Null)
    );
    set_active(home, "group", true);
    let second = &fleet.workers[fleet.taker("group")];
    second.bound("pod-b");
    assert_eq!(second.get("Pod", "pod-a"), Value::Null);
    second.end_pod(&second.get("Pod", "pod-b"));
    home.becomes("group", "Finished", "True Succeeded");

    home.create(servers("Deployment", 3));
    eventually(|| fleet.workers.each_ref().map(|it| census(it, "subject-")), [(1, 0), (2, 0)]);
    eventually(|| home.get("Deployment", "subject")["status"]["readyReplicas"].take(), 3);
    home.delete("Deployment", "subject");
    (0..2).for_each(|worker| fleet.is_rid_of_copies(worker));
}

#[test]
fn a_stateful_set_and_all_groups_of_a_leader_worker_set_go_to_one_worker_and_take_edits() {
    let fleet = Fleet::new([1, 3], "");
    let (home, worker) = (&fleet.home, &fleet.workers[1]);
    home.create(servers("StatefulSet", 2));
    eventually(|| census(worker, "subject-"), (2, 0));
    assert_eq!((census(home, "subject-"), fleet.taker("subject"), worker.list("Workload").len()), ((0, 1), 1, 1));
    home.patch("StatefulSet", "subject", json!({"spec": {"minReadySeconds": 1}}));
    eventually(|| worker.get("StatefulSet", "subject")["spec"]["minReadySeconds"].take(), 1);
    home.delete("StatefulSet", "subject");
    fleet.is_rid_of_copies(1);
    until(|| census(worker, "subject-"), |pods| *pods == (0, 0));

    let kind = "LeaderWorkerSet";
    [home, &fleet.workers[0], worker].iter().for_each(|w| w.define(kind));
    home.create(leader_worker_set(2, 2, 1));
    let places = || {
        Vec::from_iter(
            home.list("Workload").iter().filter_map(|it| it["status"]["clusterName"].as_str().map(str::to_owned)),
        )
    };
    let first = until(places, |all| all.len() == 2);
    let taker = WORKERS.iter().position(|name| first == [*name; 2]).unwrap();
    let operator = Operator { w: &fleet.workers[taker], kind, name: "subject" };
    until(|| fleet.workers[taker].get(kind, "subject"), Value::is_object);
    operator.runs(4);
    assert_eq!(
        (fleet.workers[taker].list("Workload").len(), fleet.workers[1 - taker].get(kind, "subject")),
        (2, Value::Null)
    );
    // The worker's own scheduler ties a later group's copy to the set that is there.
    home.patch(kind, "subject", json!({"spec": {"replicas": 3}}));
    eventually(places, vec![WORKERS[taker].to_owned(); 3]);
    eventually(|| fleet.workers[taker].get(kind, "subject")["spec"]["replicas"].take(), 3);
    operator.runs(6);
    home.delete(kind, "subject");
    fleet.workers[taker].loses(kind, "subject");
}

#[test]
fn a_group_that_loses_a_pod_on_its_worker_starts_anew_and_one_that_has_ended_there_ends_at_home() {
    let fleet = Fleet::new([1, 2], "");
    let (home, worker) = (&fleet.home, &fleet.workers[1]);
    ["pod-a", "pod-b"].into_iter().for_each(|name| _ = home.create(member(name, 2)));
    eventually(|| census(worker, "pod-"), (2, 0));
    let uid = || worker.get("Pod", "pod-a")["metadata"]["uid"].take();
    let first = uid();
    worker.kill_pod("pod-b");
    until(uid, |uid| uid.is_string() && *uid != first);
    eventually(|| census(worker, "pod-"), (2, 0));

    fleet.cut_off(1);
    ["pod-a", "pod-b"].into_iter().for_each(|name| worker.end_pod(&worker.get("Pod", name)));
    worker.becomes("group", "Finished", "True Succeeded");
    worker.kill_pod("pod-b");
    worker.loses("Pod", "pod-b");
    fleet.proxies()[1].calm();
    home.becomes("group", "Finished", "True Succeeded");
    assert_eq!(home.get("Pod", "pod-b")["status"]["phase"], "Succeeded");
}
