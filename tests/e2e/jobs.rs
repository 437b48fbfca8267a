//! A Job's life, from the webhook to the return of its quota.

use crate::fixture::*;

const MIN_PARALLELISM: &str = "kueue.x-k8s.io/job-min-parallelism";
const PRIORITY_CLASS: &str = "kueue.x-k8s.io/priority-class";

#[test]
fn a_job_is_suspended_admitted_bound_and_finished() {
    let w = World::new(2, 16);
    let created = w.create(job("train", 2, 8));
    assert_eq!(created["spec"]["suspend"], true);
    assert_eq!(created["spec"]["template"]["spec"]["schedulerName"], "muster");

    let workload = w.admits("train");
    let (metadata, uid) = (&workload["metadata"], &created["metadata"]["uid"]);
    assert_eq!(name(&workload).strip_prefix("job-train-").map(str::len), Some(5));
    assert_eq!(metadata["labels"], json!({"kueue.x-k8s.io/job-uid": uid}));
    assert_eq!([&metadata["ownerReferences"][0]["uid"], &metadata["finalizers"]], [uid, &json!([IN_USE])]);
    assert_eq!(state(&workload, "QuotaReserved"), "True QuotaReserved");
    let assignment = json!({"name": "main", "count": 2, "flavors": {GPU: w.name}, "resourceUsage": {GPU: "16"}});
    assert_eq!(workload["status"]["admission"], json!({"clusterQueue": w.name, "podSetAssignments": [assignment]}));
    let nodes = w.runs("train", 2);
    assert_ne!(nodes[0], nodes[1]);
    w.uses(GPU, "16");
    w.counts(0, 1);

    w.finish("train");
    w.becomes("train", "Finished", "True Succeeded");
    eventually(|| w.workload("train")["metadata"]["finalizers"].take(), Value::Null);
    w.uses(GPU, "0");
    w.counts(0, 0);
    ["CreatedWorkload", "Started", "FinishedWorkload"].iter().for_each(|reason| _ = w.records("Job", reason));
    ["QuotaReserved", "Admitted"].iter().for_each(|reason| _ = w.records("Workload", reason));
    assert_eq!(w.log(), [""; 0]);
}

#[test]
fn pods_get_the_labels_of_their_queues_and_the_selector_and_tolerations_of_their_flavor() {
    let w = World::empty().with_nodes(1, 1);
    let toleration = json!({"key": "reserved", "operator": "Exists", "effect": "NoSchedule"});
    w.patch("Node", &w.node("1-1"), json!({"spec": {"taints": [{"key": "reserved", "effect": "NoSchedule"}]}}));
    let flavor = w.flavor().set("spec.tolerations", json!([toleration]));
    w.open([flavor, w.cluster_queue(json!({GPU: 8})), w.local_queue("main")]);

    w.create(job("train", 1, 8).pod("nodeSelector", json!({"kubernetes.io/os": "linux"})));
    w.runs("train", 1);

    let Value::Object(pod) = w.pods("train").remove(0) else { unreachable!() };
    for (key, value) in [("podset", "main"), ("local-queue-name", "main"), ("cluster-queue-name", &w.name)] {
        assert_eq!(pod["metadata"]["labels"][format!("kueue.x-k8s.io/{key}")], value);
    }
    assert_eq!(pod["metadata"]["annotations"]["kueue.x-k8s.io/workload"], name(&w.workload("train")));
    assert_eq!(pod["spec"]["nodeSelector"], json!({"kubernetes.io/os": "linux", POOL: w.name}));
    assert_eq!(pod["spec"]["tolerations"][0], toleration);
}

#[test]
fn a_job_that_fails_returns_its_quota() {
    let w = World::new(1, 8);
    w.create(job("doomed", 2, 4).set("spec.backoffLimit", 0));
    w.runs("doomed", 2);
    w.create(job("next", 1, 8));
    w.waits("next", "WaitingForQuota");

    w.delete("Pod", name(&w.pods("doomed")[0]));

    w.becomes("doomed", "Finished", "True Failed");
    w.runs("next", 1);
}

#[test]
fn later_completions_reuse_the_slots_and_the_last_ones_give_quota_back() {
    let w = World::new(2, 16);
    w.create(job("sweep", 2, 8).set("spec.completions", 3));
    let nodes = w.runs("sweep", 2);
    w.create(job("next", 1, 8));
    w.waits("next", "WaitingForQuota");

    let first = w.pods("sweep");
    w.end_pod(&first[0]);
    assert!(w.runs("sweep", 2).contains(&nodes[0]));
    w.waits("next", "WaitingForQuota");

    w.end_pod(&first[1]);
    assert_eq!(w.runs("next", 1), nodes[1..]);
    assert_eq!(w.workload("sweep")["status"]["reclaimablePods"], json!([{"name": "main", "count": 1}]));
    w.uses(GPU, "16");
    w.finish("sweep");
    w.becomes("sweep", "Finished", "True Succeeded");
}

// https://github.com/kubernetes-sigs/kueue/issues/3108
#[test]
fn a_partly_admitted_job_is_charged_only_for_the_pods_that_it_got() {
    let w = World::empty().with_nodes(1, 1).with_queue(json!({"cpu": 9}));
    w.create(job("wide", 10, 0).limits(json!({"cpu": "2"})).annotation(MIN_PARALLELISM, "2"));
    w.runs("wide", 4);
    w.uses("cpu", "8");
    let spec = w.get("Job", "wide")["spec"].take();
    assert_eq!([&spec["parallelism"], &spec["completions"]], [4, 10]);

    w.create(job("small", 1, 0).limits(json!({"cpu": "1"})));
    w.runs("small", 1);
    w.uses("cpu", "9");
}

#[test]
fn completions_follow_a_partial_admission_on_request_and_both_are_restored() {
    let w = World::new(3, 64);
    let size = || ["parallelism", "completions"].map(|field| w.get("Job", "wide")["spec"][field].take());
    let wide = job("wide", 5, 8).indexed().annotation(MIN_PARALLELISM, "2");
    w.create(wide.annotation("kueue.x-k8s.io/job-completions-equal-parallelism", "true"));
    w.runs("wide", 3);
    assert_eq!(size(), [3, 3]);

    w.patch("Workload", name(&w.workload("wide")), json!({"spec": {"active": false}}));
    w.waits("wide", "OnHold");
    assert_eq!(size(), [5, 5]);
}

#[test]
fn the_higher_priority_starts_first_whichever_kind_of_class_gives_it() {
    let w = World::new(1, 8);
    w.create(object("PriorityClass", &w.name).set("value", 100));
    w.create(object("WorkloadPriorityClass", &w.name).set("value", 200));
    w.create(job("first", 1, 8));
    w.runs("first", 1);
    w.create(job("plain", 1, 8));
    w.create(job("high", 1, 8).pod("priorityClassName", &*w.name));
    w.create(job("highest", 1, 8).pod("priorityClassName", &*w.name).label(PRIORITY_CLASS, &w.name));
    for (job, priority) in [("plain", 0), ("high", 100), ("highest", 200)] {
        w.waits(job, "WaitingForQuota");
        assert_eq!(w.workload(job)["spec"]["priority"], priority);
    }

    for (running, next) in [("first", "highest"), ("highest", "high"), ("high", "plain")] {
        w.delete("Job", running);
        w.runs(next, 1);
    }
}

#[test]
fn a_job_waits_for_its_priority_class() {
    let w = World::new(1, 8);
    w.create(job("ours", 1, 1).label(PRIORITY_CLASS, &w.name));
    w.create(job("pods", 1, 1).pod("priorityClassName", &*w.name));
    assert_eq!(w.waits("ours", "Misconfigured"), format!("WorkloadPriorityClass {} does not exist", w.name));
    assert_eq!(w.waits("pods", "Misconfigured"), format!("PriorityClass {} does not exist", w.name));

    w.create(object("WorkloadPriorityClass", &w.name).set("value", 7));
    w.create(object("PriorityClass", &w.name).set("value", 9));

    assert_eq!(["ours", "pods"].map(|job| w.admits(job)["spec"]["priority"].take()), [7, 9]);
    w.runs("ours", 1);
}

#[test]
fn a_job_of_another_scheduler_is_admitted_on_quota_alone_and_never_bound() {
    let w = World::new(1, 64);
    let foreign = job("foreign", 2, 8).pod("schedulerName", "other");
    assert_says(&w.rehearse(foreign.clone()).warnings[0], "on quota alone");
    w.create(foreign);

    assert_says(&message(&w.admits("foreign"), "Admitted"), "on quota alone: the scheduler other places its pods");
    eventually(|| w.pods("foreign").len(), 2);
    w.create(job("ours", 1, 8));
    w.runs("ours", 1);
    assert!(w.pods("foreign").iter().all(|pod| w.node_of(pod).is_none()));
    w.uses(GPU, "24");
}

#[test]
fn a_job_waits_for_its_admission_gate() {
    let (w, gate) = (World::new(1, 8), "kueue.x-k8s.io/admission-gated-by");
    w.create(job("train", 1, 8).annotation(gate, "example.com/budget"));
    assert_says(&w.waits("train", "AdmissionGated"), "example.com/budget");

    w.patch("Job", "train", json!({"metadata": {"annotations": {gate: null}}}));
    w.runs("train", 1);
}
