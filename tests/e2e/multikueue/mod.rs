//! MultiKueue on three control planes.

mod access;
mod faults;
mod kinds;

use crate::fixture::*;

const INCREMENTAL: &str = "dispatcherName: kueue.x-k8s.io/multikueue-dispatcher-incremental";

fn set_active(w: &World, job: &str, active: bool) {
    w.patch("Workload", name(&w.workload(job)), json!({"spec": {"active": active}}));
}

fn nominees(fleet: &Fleet, job: &str) -> Value {
    fleet.home.workload(job)["status"]["nominatedClusterNames"].take()
}

#[test]
fn a_job_runs_on_the_one_worker_that_has_a_node_for_it_and_its_status_comes_back() {
    let fleet = Fleet::new([1, 1], "");
    let (home, [full, free]) = (&fleet.home, &fleet.workers);
    full.occupy("1-1", 1);
    let created = home.create(job("train", 2, 4).set("spec.ttlSecondsAfterFinished", 3600));
    assert_eq!(created["spec"]["managedBy"], MULTI_KUEUE);

    assert_eq!((fleet.taker("train"), free.runs("train", 2)), (1, vec!["1-1".to_owned(); 2]));
    let copy = free.get("Job", "train");
    assert_eq!(
        [&copy["metadata"]["labels"][PREBUILT], &copy["metadata"]["labels"][ORIGIN]],
        [name(&home.workload("train")), "multikueue"]
    );
    assert_eq!([&copy["spec"]["managedBy"], &copy["spec"]["ttlSecondsAfterFinished"]], [&Value::Null; 2]);
    eventually(|| home.get("Job", "train")["status"]["ready"].take(), 2);
    home.becomes("train", "PodsReady", "True Started");
    assert_says(&home.ask("explain job/train").unwrap(), "runs on the worker worker2");
    assert_says(&home.ask("status").unwrap(), "On the worker worker2");
    fleet.is_rid_of_copies(0);

    home.create(job("next", 1, 8));
    fleet.reports("next", "worker1: ");
    let report = until(|| fleet.reports("next", "worker2: "), |report| !report.contains("not answered"));
    assert_eq!(
        (nominees(&fleet, "next"), report.matches("nvidia.com/gpu").count() >= 2),
        (json!(WORKERS), true),
        "{report}"
    );
    for answer in [home.ask("explain job/next").unwrap(), home.ask("status").unwrap()] {
        report.lines().for_each(|line| assert_says(&answer, line));
    }

    free.finish("train");
    home.becomes("train", "Finished", "True Succeeded");
    assert_eq!(home.get("Job", "train")["status"]["succeeded"], 2);
    free.loses("Job", "train");
    free.runs("next", 1);
    home.delete("Job", "next");
    (0..2).for_each(|worker| fleet.is_rid_of_copies(worker));
    fleet.has_started([1, 3]);
    assert_eq!(home.list("Pod").len(), 0);
    assert_eq!(fleet.muster.metric("multikueue_workloads_admitted_total", &["worker2", &home.name]), Some(2.0));
}

#[test]
fn a_job_evicts_on_no_worker_while_one_has_room_and_on_one_at_most() {
    let fleet = Fleet::new([1, 2], "");
    let (home, workers) = (&fleet.home, &fleet.workers);
    for worker in workers {
        worker.create(job("local", 1, 8));
        worker.runs("local", 1);
    }
    let evictions = || workers.iter().filter(|it| state(&it.workload("local"), "Evicted").starts_with("True")).count();

    // The worker with the room is the last to hear of it.
    fleet.proxies()[1].trouble(|call| call.is_write().then_some(Trouble::Unavailable));
    home.create(home.urgent("first", 1, 8));
    fleet.reports("first", "worker1: It has room only if it evicts others");
    assert_says(&workers[0].waits(name(&home.workload("first")), "PreemptionGated"), MULTI_KUEUE);
    fleet.proxies()[1].calm();
    assert_eq!((fleet.taker("first"), evictions()), (1, 0));

    home.create(home.urgent("second", 1, 8));
    workers[fleet.taker("second")].runs("second", 1);
    assert_eq!(evictions(), 1);
}

#[test]
fn an_eviction_on_either_side_stops_the_job_before_it_runs_again() {
    let fleet = Fleet::new([1, 1], "");
    let (home, workers) = (&fleet.home, &fleet.workers);
    home.create(job("train", 2, 4).set("spec.completions", 3));
    let first = fleet.taker("train");
    workers[first].runs("train", 2);
    workers[first].end_pod(&workers[first].pods("train")[0]);
    eventually(|| home.get("Job", "train")["status"]["succeeded"].take(), 1);

    workers[first].create(workers[first].urgent("local", 1, 8));
    workers[1 - first].runs("train", 2);
    assert_eq!((workers[first].get("Job", "train"), fleet.taker("train")), (Value::Null, 1 - first));

    // Its quota is kept for as long as any pod of it is.
    let stuck = name(&workers[1 - first].pods("train")[0]).to_owned();
    let finalize =
        |finalizers: Value| workers[1 - first].patch("Pod", &stuck, json!({"metadata": {"finalizers": finalizers}}));
    finalize(json!(["example.com/slow"]));
    set_active(home, "train", false);
    fleet.reports("train", "is being taken back");
    until(|| workers[1 - first].get("Pod", &stuck), |pod| pod["metadata"]["deletionTimestamp"].is_string());
    assert_eq!(state(&home.workload("train"), "QuotaReserved"), "True QuotaReserved");
    finalize(Value::Null);
    home.waits("train", "OnHold");
    let job = home.get("Job", "train");
    assert_eq!((&job["spec"]["suspend"], job["status"]["active"].as_u64().unwrap_or(0)), (&json!(true), 0));
    (0..2).for_each(|worker| fleet.is_rid_of_copies(worker));

    set_active(home, "train", true);
    for pods in [2, 1] {
        workers[1 - first].runs("train", pods);
        workers[1 - first].finish("train");
    }
    home.becomes("train", "Finished", "True Succeeded");
}

#[test]
fn the_managers_own_preemption_comes_before_the_dispatch_and_its_quota_sizes_the_job() {
    let fleet = Fleet::new([1, 1], "");
    let home = &fleet.home;
    let groups = home.cluster_queue(json!({GPU: 6})).0["spec"]["resourceGroups"].take();
    home.patch("ClusterQueue", &home.name, json!({"spec": {"resourceGroups": groups}}));
    home.create(job("wide", 4, 2).annotation("kueue.x-k8s.io/job-min-parallelism", "2"));
    let first = &fleet.workers[fleet.taker("wide")];
    first.runs("wide", 3);

    home.create(home.urgent("urgent", 1, 6));
    fleet.workers[fleet.taker("urgent")].runs("urgent", 1);
    assert_eq!(
        (state(&home.workload("wide"), "Evicted"), first.get("Job", "wide")),
        ("True Preempted".to_owned(), Value::Null)
    );
}

#[test]
fn an_incremental_dispatch_begins_with_the_first_worker_that_can_be_reached() {
    let fleet = Fleet::new([1, 1], &format!("{INCREMENTAL}, incrementalDispatcherConfig: {{stepSize: 1}}"));
    fleet.workers[0].occupy("1-1", 1);
    fleet.home.create(job("train", 1, 8));
    fleet.reports("train", "nvidia.com/gpu");
    assert_eq!((nominees(&fleet, "train"), fleet.workers[1].list("Workload").len()), (json!(["worker1"]), 0));

    fleet.cut_off(0);
    assert_eq!(fleet.taker("train"), 1);
}

#[test]
fn an_external_dispatcher_says_who_is_asked() {
    let fleet = Fleet::new([1, 1], "dispatcherName: example.com/mine");
    let home = &fleet.home;
    home.create(job("train", 1, 8));
    fleet.reports("train", "the dispatcher example.com/mine has nominated none");
    let nominate = |names: &[&str]| {
        home.report("Workload", name(&home.workload("train")), json!({"nominatedClusterNames": names}))
    };
    nominate(&["mars"]);
    fleet.reports("train", "mars: No MultiKueueCluster");

    nominate(&["worker2"]);
    fleet.workers[1].runs("train", 1);
    assert_eq!((fleet.taker("train"), nominees(&fleet, "train")), (1, Value::Null));
    fleet.has_started([0, 1]);
}

#[test]
fn what_cannot_be_sent_says_why_and_runs_nowhere() {
    let fleet = Fleet::new([1, 1], "");
    let home = &fleet.home;
    home.create(job("own", 1, 1).without_controller());
    home.create(workload("bare", 1, 1));
    assert_says(
        &message(&home.becomes("own", "Evicted", "True DeactivatedDueToAdmissionCheck"), "Evicted"),
        "spec.managedBy is not",
    );
    assert_says(
        &message(&home.becomes("bare", "Evicted", "True DeactivatedDueToAdmissionCheck"), "Evicted"),
        "has no job",
    );

    let plain = home.cluster_queue(json!({GPU: 8})).set("metadata.name", format!("{}-plain", home.name));
    home.create(home.local_queue("plain").set("spec.clusterQueue", name(&home.create(plain))));
    home.reaches("LocalQueue", "plain", "Active", "True Ready");
    assert_eq!(home.create(job("here", 1, 1).queue("plain"))["spec"]["managedBy"], Value::Null);
    home.create(job("stray", 1, 1).queue("plain").set("spec.managedBy", MULTI_KUEUE));
    assert_says(&home.waits("stray", "Misconfigured"), "has no MultiKueue check");

    // Somebody else's job of the same name is left alone, and the other worker gets its turn.
    let theirs = fleet.workers[0].create(job("taken", 1, 1).unqueued().set("spec.suspend", true));
    fleet.workers[1].occupy("1-1", 8);
    home.create(job("taken", 1, 1));
    until(|| message(&home.workload("taken"), "Evicted"), |why| why.contains("worker1 refuses its job"));
    fleet.workers[1].kill_pod("tenant-1-1");
    fleet.workers[1].runs("taken", 1);
    assert_eq!(fleet.workers[0].get("Job", "taken")["metadata"]["uid"], theirs["metadata"]["uid"]);

    let second = name(&home.create(fleet.check(&format!("{}-second", home.name)))).to_owned();
    home.create(object("ResourceFlavor", &second));
    let mut groups = home.get("ClusterQueue", &home.name)["spec"]["resourceGroups"].take();
    let flavors = groups[0]["flavors"].as_array_mut().unwrap();
    flavors.push(Manifest(flavors[0].clone()).set("name", &*second).0);
    home.patch("ClusterQueue", &home.name, json!({"spec": {"resourceGroups": groups}}));
    let provisioning = json!({"controllerName": "kueue.x-k8s.io/provisioning-request"});
    let stock = name(&home.create(object("AdmissionCheck", &format!("{}-stock", home.name)).set("spec", provisioning)))
        .to_owned();
    for (checks, reason) in [
        (json!([{"name": home.name}, {"name": second}]), "MultipleMultiKueueAdmissionChecks"),
        (json!([{"name": home.name, "onFlavors": [second]}]), "MultiKueueAdmissionCheckAppliedPerFlavor"),
        (json!([{"name": home.name}, {"name": stock}]), "MultiKueueWithProvisioningRequest"),
    ] {
        home.patch(
            "ClusterQueue",
            &home.name,
            json!({"spec": {"admissionChecksStrategy": {"admissionChecks": checks}}}),
        );
        home.reaches("ClusterQueue", &home.name, "Active", &format!("False {reason}"));
    }
}
