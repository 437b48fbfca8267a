//! Jobs from manifests and dumps, which go through the whole reconciler.

use super::*;
use crate::fixture::{GPU, Manifest, assert_says, job, json, object, pod_from, workload};

const RUNTIME: &str = "muster.dev/expected-runtime";

/// A `kind: List` in JSON.
pub fn list(manifests: impl IntoIterator<Item = Manifest>) -> String {
    let complete = |manifest: Manifest| {
        let version = match manifest.0["kind"].as_str() {
            Some("Job") => "batch/v1",
            Some("Pod" | "Node" | "LimitRange") => "v1",
            Some("PriorityClass") => "scheduling.k8s.io/v1",
            _ => "kueue.x-k8s.io/v1beta2",
        };
        manifest.set("apiVersion", version).0
    };
    json!({"apiVersion": "v1", "kind": "List", "items": manifests.into_iter().map(complete).collect::<Value>()})
        .to_string()
}

/// A time on one day.
fn at(clock: &str) -> String {
    format!("2030-01-31T{clock}:00Z")
}

fn desk(manifests: impl IntoIterator<Item = Manifest>) -> Desk {
    let queue = queues(&[("main", 16)], "preemption: {withinClusterQueue: LowerPriority}");
    let class = object("WorkloadPriorityClass", "high").set("value", 9);
    Desk::new().with("queues.yaml", queue).with("jobs.json", list(manifests.into_iter().chain([class])))
}

fn urgent(job: Manifest) -> Manifest {
    job.label("kueue.x-k8s.io/priority-class", "high")
}

#[test]
fn queues_in_v1beta1_run_as_they_do_in_v1beta2() {
    let new = std::fs::read_to_string(format!("{EXAMPLES}/preemption.yaml")).unwrap();
    let old = new
        .replace("kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v1beta1")
        .replace("  preemption:", "  cohort: all\n  preemption:");
    assert_ne!(old, new);
    let [old, new] = [old, new].map(|text| Desk::new().with("all.yaml", text).run("all.yaml"));
    assert_eq!((old.status, old.out), (0, new.out));
}

#[test]
fn jobs_come_at_their_creation_and_run_for_as_long_as_they_say() {
    let desk = desk([
        job("late", 1, 8).set("metadata.creationTimestamp", at("09:30")).set("spec.activeDeadlineSeconds", 60),
        job("waves", 2, 8)
            .set("metadata.creationTimestamp", at("09:00"))
            .set("spec.completions", 5)
            .annotation(RUNTIME, "20m"),
        job("silent", 1, 1).set("metadata.creationTimestamp", at("11:00")),
        job("nowhere", 1, 1).queue("missing"),
    ]);
    let jobs = desk.jobs(". --nodes 2x8 --default-runtime 10s", "name size submitted started finished");
    assert_eq!(jobs, ["waves 16 0 0 3600", "nowhere 1 0  ", "late 8 1800 2400 2460", "silent 1 7200 7200 7210"]);
    let Outcome { out, errors, .. } = desk.run(". --nodes 2x8");
    assert_says(&out, "LocalQueue missing does not exist");
    assert_says(&errors, "no run time is given for nowhere, silent");
}

#[test]
fn a_job_a_workload_and_a_traces_job_evict_one_another() {
    let low = [job("low", 2, 8), workload("low", 2, 8), job("low", 2, 8).pod("schedulerName", "other")];
    for victim in low.map(|low| low.annotation(RUNTIME, "1h")) {
        let desk = desk([victim]).with("t.csv", "name,submitted,duration,gpus,priority\nhigh,600,60,1,5\n");
        let jobs = desk.jobs(". t.csv --nodes 2x8", "name started finished preemptions lost_gpu_seconds");
        assert_eq!(jobs, ["low 660 4260 1 9600", "high 600 660 0 0"]);
    }
    let first = job("first", 1, 1).set("metadata.creationTimestamp", at("09:00")).annotation(RUNTIME, "1s");
    let high = urgent(job("high", 1, 1)).set("metadata.creationTimestamp", at("09:10")).annotation(RUNTIME, "1m");
    let desk = desk([first, high]).with("t.csv", "name,submitted,duration,gpus\nlow,10,3600,16\n");
    assert_eq!(desk.jobs(". t.csv --nodes 2x8", "name started preemptions"), ["first 0 0", "low 660 1", "high 600 0"]);
}

#[test]
fn a_lone_pod_that_is_evicted_is_gone_and_one_that_never_ends_says_so() {
    let pod = |name: &str| {
        let template = job(name, 1, 8).pod("schedulerName", "muster").0["spec"]["template"].take();
        Manifest(template).set("kind", "Pod").set("metadata.name", name)
    };
    let desk = desk([
        object("PriorityClass", "high").set("value", 9),
        pod("low").set("metadata.creationTimestamp", at("09:00")).annotation(RUNTIME, "1h"),
        pod("service")
            .set("metadata.creationTimestamp", at("09:10"))
            .pod("priorityClassName", "high")
            .pod("restartPolicy", "Always"),
    ]);
    let jobs = desk.jobs(". --nodes 1x8", "name started finished why");
    assert_eq!(jobs, ["low 0  It was evicted, and nothing creates a lone pod again", "service 600  It never ends"]);
}

#[test]
fn a_pod_takes_what_its_namespace_gives_it_by_default() {
    let range = object("LimitRange", "usual").set("spec.limits", json!([{"type": "Container", "default": {GPU: 8}}]));
    let bare = |name| job(name, 1, 0).limits(json!({})).annotation(RUNTIME, "10s");
    assert_eq!(desk([range, bare("a"), bare("b")]).jobs(". --nodes 1x8", "size started"), ["8 0", "8 10"]);
}

#[test]
fn a_dump_goes_on_from_where_it_stands() {
    let condition = |kind: &str, clock| json!({"type": kind, "status": "True", "reason": kind, "message": "", "lastTransitionTime": at(clock)});
    let old = |name, gpus| {
        job(name, 1, gpus)
            .set("metadata.uid", name)
            .set("metadata.creationTimestamp", at("08:00"))
            .annotation(RUNTIME, "2h")
    };
    let running =
        old("running", 8).set("spec.suspend", false).set("status", json!({"active": 1, "startTime": at("08:30")}));
    let pod = pod_from(&running.0, "running-0")
        .pod("nodeName", "node-2")
        .set("status", json!({"phase": "Running", "startTime": at("08:30")}));
    let assignment = json!({"name": "main", "count": 1, "flavors": {GPU: "any"}, "resourceUsage": {GPU: "8"}});
    let status = json!({
        "admission": {"clusterQueue": "main", "podSetAssignments": [assignment]},
        "conditions": [condition("QuotaReserved", "08:30"), condition("Admitted", "08:30")],
    });
    let name = muster_api::kueue::workload_name("Job", "batch", "running", "running");
    let record = workload(&name, 1, 8)
        .set("metadata.ownerReferences", pod.0["metadata"]["ownerReferences"].clone())
        .set("status", status);
    let foreign = pod.clone().set("metadata", json!({"name": "daemon"})).pod("nodeName", "node-1");
    let done = old("done", 8).set("status.conditions", json!([condition("Complete", "10:00")]));
    let desk = desk([pod, record, foreign, done, running, old("waiting", 8).set("spec.suspend", true)]);
    let jobs = desk.jobs(". --nodes 2x8", "name submitted started finished nodes preemptions");
    assert_eq!(jobs, ["running 0 1800 9000 node-2 0", "waiting 0 9000 16200 node-2 0"]);
    assert_eq!(desk.json(". --nodes 2x8")["skipped"], json!([{"cause": "it has already ended", "count": 1}]));
}

#[test]
fn nodes_suit_the_flavors() {
    let flavor = |name: &str| object("ResourceFlavor", name).set("spec.nodeLabels", json!({"model": name}));
    let desk = desk([job("a", 1, 8)]).with("replacements.json", list(["any", "other"].map(flavor)));
    assert_says(&desk.run(". --nodes 1x8").errors, "--nodes 24x8@FLAVOR");
    assert_eq!(desk.jobs(". --nodes 1x8@other --nodes 1x8@any", "nodes"), ["pool2-node-1"]);
    assert_eq!(desk.json(".")["nodes"], 32);
}

#[test]
fn the_pods_of_another_kind_of_job_count_once_and_end_with_its_workload() {
    let owner = |kind: &str| json!([{"apiVersion": "example.com/v1", "kind": kind, "name": "train", "uid": kind, "controller": true}]);
    let child =
        job("train", 1, 8).unqueued().set("metadata.uid", "child").set("metadata.ownerReferences", owner("Training"));
    let assignment = json!({"name": "main", "count": 1, "flavors": {GPU: "any"}, "resourceUsage": {GPU: "8"}});
    let record = workload("train", 1, 8)
        .set("status.admission", json!({"clusterQueue": "main", "podSetAssignments": [assignment]}));
    let record = record.set("metadata.ownerReferences", owner("Training")).annotation(RUNTIME, "1m");
    let of_a_job = pod_from(&child.0, "train-0").pod("nodeName", "node-1");
    for pod in [of_a_job.clone().set("metadata.ownerReferences", owner("Training")), of_a_job] {
        let desk = desk([record.clone(), child.clone(), pod, job("next", 1, 8).annotation(RUNTIME, "1m")]);
        assert_eq!(desk.jobs(". --nodes 1x8", "name started nodes"), ["train 0 node-1", "next 60 node-1"]);
        assert_eq!(desk.json(". --nodes 1x8")["utilisation"], 1.0);
    }
}

#[test]
fn generated_names_are_the_same_in_both_runs() {
    let generated = || job("", 1, 8).set("metadata.generateName", "train-").annotation(RUNTIME, "1m");
    let desk = desk([generated(), generated()]).with("more.txt", queues(&[("other", 1)], ""));
    let jobs = desk.jobs(". --nodes 1x8 --compare more.txt", "name started alternative_started");
    assert_eq!(jobs, ["train-00001 0 0", "train-00002 60 60"]);
}

#[test]
fn the_template_of_a_pool_stands_for_the_nodes_that_it_can_give() {
    let pool = |name| object("Node", name).annotation("sandbox.muster.dev/max-nodes", "3");
    let pools = [pool("big"), pool("spot").annotation("sandbox.muster.dev/stockout", "true")];
    let desk = Desk::new().with("queues.yaml", queues(&[("main", 24)], "")).with("pools.json", list(pools));
    let desk = desk.with("job.json", list([job("train", 3, 8).annotation(RUNTIME, "1m")]));

    let Outcome { status, out, errors } = desk.run("queues.yaml pools.json job.json --per-job -");
    assert_eq!(status, 0, "{errors}");
    ["big-1", "big-2", "big-3"].iter().for_each(|node| assert_says(&out, node));
    assert_says(&errors, "Node big (pools.json:1): a pool does not grow here, and has its 3 nodes from the start");
    assert_says(&errors, "Node spot (pools.json:1): a pool does not grow here, and has its 0 nodes");
}

#[test]
fn a_configuration_of_another_project_is_skipped_like_any_other_kind() {
    let foreign = "{apiVersion: serving.knative.dev/v1, kind: Configuration, metadata: {name: web}, spec: {}}";
    let desk = Desk::new().with("queues.yaml", queues(&[("main", 8)], "")).with("web.yaml", foreign);
    let desk = desk.with("job.json", list([job("train", 1, 8).annotation(RUNTIME, "1m")]));

    let Outcome { status, errors, .. } = desk.run("queues.yaml web.yaml job.json --nodes 1x8");
    assert_eq!(status, 0, "{errors}");
    assert_says(&errors, "Configuration");
}
