//! Kueue's kinds in `v1beta1`: served beside `v1beta2`, and found in storage.

use futures::StreamExt;

use crate::fixture::*;

const OLD: &str = "kueue.x-k8s.io/v1beta1";
const SCHEDULING: &str = "INFO scheduling";
const WORKLOADS: &str = "crd/workloads.kueue.x-k8s.io";

/// Applies an object in `v1beta1`.
fn apply(w: &World, flags: &[&str], manifest: Manifest) -> Result<String, String> {
    let file = w.cluster.write(&manifest.set("apiVersion", OLD).0.to_string());
    w.cluster.try_kubectl(&[&["apply", "--server-side", "-n", &w.name, "-f", &file], flags].concat())
}

fn try_get_old(w: &World, kind: &str, name: &str) -> Result<Value, String> {
    let text =
        w.cluster.try_kubectl(&["get", "-n", &w.name, &format!("{kind}.v1beta1.kueue.x-k8s.io"), name, "-o=json"]);
    text.map(|text| serde_json::from_str(&text).unwrap())
}

fn get_old(w: &World, kind: &str, name: &str) -> Value {
    try_get_old(w, kind, name).unwrap()
}

fn crd(cluster: &Cluster, name: &str) -> Value {
    serde_json::from_str(&cluster.kubectl(&["get", name, "-o=json"])).unwrap()
}

fn patch_crd(cluster: &Cluster, name: &str, patch: Value) {
    cluster.kubectl(&[
        "patch",
        name,
        "--type=merge",
        "--field-manager=kueue",
        "--patch-file",
        &cluster.write(&patch.to_string()),
    ]);
}

#[test]
fn a_queue_in_v1beta1_admits_jobs_and_reads_back_as_it_was_written() {
    let w = World::empty().with_nodes(1, 1);
    let spelt = json!({"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"});
    let queue = w.cluster_queue(json!({GPU: 8})).set("spec.cohort", &*w.name);
    for manifest in [w.flavor(), queue.clone().set("spec.flavorFungibility", spelt.clone()), w.local_queue("main")] {
        until(|| apply(&w, &[], manifest.clone()), Result::is_ok).unwrap();
    }
    w.create(job("train", 1, 8));
    w.runs("train", 1);

    let (old, new) = (get_old(&w, "clusterqueues", &w.name), w.get("ClusterQueue", &w.name));
    assert_eq!((&old["spec"]["cohort"], &old["spec"]["flavorFungibility"]), (&json!(w.name), &spelt));
    assert_eq!(old["metadata"]["annotations"], Value::Null);
    assert_eq!(new["spec"]["cohortName"], json!(w.name));
    assert_eq!(new["spec"]["flavorFungibility"]["whenCanPreempt"], "MayStopSearch");
    eventually(|| get_old(&w, "localqueues", "main")["status"]["flavorUsage"][0]["name"].take(), json!(w.name));

    apply(&w, &[], queue).unwrap();
    let new = w.get("ClusterQueue", &w.name);
    assert_eq!(new["spec"]["flavorFungibility"]["whenCanPreempt"], "TryNextFlavor");
    assert_eq!(new["metadata"]["annotations"], Value::Null);
}

#[test]
fn fields_of_one_version_outlast_writes_in_the_other() {
    let w = World::empty();
    let check = object("AdmissionCheck", &w.name).set("spec.controllerName", "example.com/budget");
    until(|| apply(&w, &[], check.clone().set("spec.retryDelayMinutes", 5)), Result::is_ok).unwrap();
    w.report("AdmissionCheck", &w.name, json!({"conditions": []}));
    w.patch("AdmissionCheck", &w.name, json!({"metadata": {"labels": {"a": "b"}}}));
    assert_eq!(get_old(&w, "admissionchecks", &w.name)["spec"]["retryDelayMinutes"], 5);
    apply(&w, &[], check).unwrap();
    assert_eq!(get_old(&w, "admissionchecks", &w.name)["spec"]["retryDelayMinutes"], Value::Null);

    let gate = json!({"name": "g", "position": "Closed", "lastTransitionTime": "2020-01-01T00:00:00Z"});
    w.create(workload("gated", 1, 1).set("spec.preemptionGates", json!([{"name": "g"}])));
    w.report("Workload", "gated", json!({"preemptionGates": [gate]}));
    apply(&w, &[], object("Workload", "gated").set("spec.priority", 3)).unwrap();
    let ran = object("Workload", "gated").set("status.accumulatedPastExexcutionTimeSeconds", 9);
    apply(&w, &["--subresource=status"], ran).unwrap();
    let new = w.get("Workload", "gated");
    assert_eq!((&new["spec"]["priority"], &new["spec"]["preemptionGates"]), (&json!(3), &json!([{"name": "g"}])));
    assert_eq!(new["status"]["preemptionGates"], json!([gate]));
    assert_eq!(new["status"]["accumulatedPastExecutionTimeSeconds"], 9);
    assert_eq!(new["metadata"]["annotations"], Value::Null);

    let memo = "v1beta2.muster.dev/status.preemptionGates";
    let opened =
        get_old(&w, "workloads", "gated")["metadata"]["annotations"][memo].as_str().unwrap().replace("Closed", "Open");
    let forged = apply(&w, &["--force-conflicts"], object("Workload", "gated").annotation(memo, &opened));
    assert_says(&forged.unwrap_err(), "status.preemptionGates: can only be changed through the status");
}

#[test]
fn writes_in_v1beta1_are_checked_like_any_other() {
    let w = World::new(1, 8);
    let refusal = |manifest| apply(&w, &["--force-conflicts"], manifest).unwrap_err();
    let queue = || w.cluster_queue(json!({GPU: 8}));
    let quota = "spec.resourceGroups.0.flavors.0.resources.0";
    until(|| apply(&w, &[], queue()), Result::is_ok).unwrap();

    let negative = refusal(queue().set(&format!("{quota}.nominalQuota"), "-1"));
    assert_says(&negative, "kueue.muster.dev");
    assert_says(&refusal(queue().set(&format!("{quota}.borrowingLimit"), 1)), "cohort");
    let strategy = json!({"admissionChecks": [{"name": "a"}]});
    let both = queue().set("spec.admissionChecks", json!(["a"])).set("spec.admissionChecksStrategy", strategy);
    assert_says(&refusal(both), "must not be set together");

    let class = |name| {
        let source = "scheduling.k8s.io/priorityclass";
        workload("held", 1, 1)
            .set("spec.priority", 1)
            .set("spec.priorityClassSource", source)
            .set("spec.priorityClassName", name)
    };
    apply(&w, &[], class("low")).unwrap();
    w.reaches("Workload", "held", "Admitted", "True Admitted");
    assert_says(&refusal(class("high")), "while quota is reserved");
}

#[test]
fn with_muster_down_v1beta2_goes_on_and_a_namespace_can_be_deleted() {
    let cluster = Cluster::installed();
    let muster = Launch::new(&cluster, "only").argument("--visibility-api=off").start();
    let w = World::on(&cluster);
    let owner = w.create(object("ConfigMap", "owner"));
    let owners = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]}]);
    w.create(workload("new", 1, 1).set("metadata.ownerReferences", owners));
    until(|| apply(&w, &[], workload("old", 1, 1)), Result::is_ok).unwrap();

    muster.kill();

    assert_says(&try_get_old(&w, "workloads", "new").unwrap_err(), "conversion webhook");
    for name in ["new", "old"] {
        w.patch("Workload", name, json!({"metadata": {"labels": {"a": "b"}}}));
        w.report("Workload", name, json!({"accumulatedPastExecutionTimeSeconds": 1}));
    }
    // A change of the CRD makes the server fill its caches anew, as a restart does.
    let short_names = json!({"spec": {"names": {"shortNames": ["kwl"]}}});
    patch_crd(&cluster, WORKLOADS, short_names);
    let cached = format!("/apis/kueue.x-k8s.io/v1beta2/namespaces/{}/workloads?resourceVersion=0", w.name);
    until(|| cluster.try_kubectl(&["get", "--raw", &cached]), Result::is_ok).unwrap();
    assert_eq!(w.list("Workload").len(), 2);
    w.delete("ConfigMap", "owner");
    w.loses("Workload", "new");
    w.delete("Namespace", &w.name);
    w.loses("Namespace", &w.name);
}

fn store_workloads_as(cluster: &Cluster, version: &str, conversion: Value) {
    let mut versions = crd(cluster, WORKLOADS)["spec"]["versions"].take();
    versions.as_array_mut().unwrap().iter_mut().for_each(|each| each["storage"] = (each["name"] == version).into());
    patch_crd(cluster, WORKLOADS, json!({"spec": {"versions": versions, "conversion": conversion}}));
}

/// As an upgraded Kueue that has been stopped leaves them: in `v1beta1`, under a CRD that names its webhook.
fn leave_old_workloads(w: &World, count: usize) {
    store_workloads_as(&w.cluster, "v1beta1", json!({"strategy": "None", "webhook": null}));
    let old = |name: &str| {
        let class = workload(name, 1, 8).set("spec.priority", 1).set("spec.priorityClassName", "high");
        class.set("spec.priorityClassSource", "kueue.x-k8s.io/workloadpriorityclass").set("apiVersion", OLD)
    };
    // The class is dropped for as long as the server stores the other version.
    let probe = || apply(w, &[], old("probe")).and_then(|_| try_get_old(w, "workloads", "probe"));
    until(probe, |seen| seen.as_ref().is_ok_and(|it| it["spec"]["priorityClassName"] == "high")).unwrap();
    let path = format!("/apis/{OLD}/namespaces/{}/workloads", w.name);
    let create = |index| {
        let request = http::Request::post(&path).header("content-type", "application/json");
        w.cluster.client.request_text(request.body(old(&format!("old-{index}")).0.to_string().into_bytes()).unwrap())
    };
    block_on(futures::stream::iter(1..count).map(create).buffer_unordered(16).for_each(async |it| drop(it.unwrap())));
    let service = json!({"namespace": "kueue-system", "name": "kueue-webhook-service", "path": "/convert"});
    let webhook = json!({"clientConfig": {"service": service}, "conversionReviewVersions": ["v1"]});
    store_workloads_as(&w.cluster, "v1beta2", json!({"strategy": "Webhook", "webhook": webhook}));
    until(|| list_classes(w), |listed| listed.as_ref().is_err_and(|error| error.contains("kueue-webhook-service")))
        .unwrap_err();
}

/// How many Workloads have their class in a list of `v1beta2`.
fn list_classes(w: &World) -> Result<usize, String> {
    let classes = "-o=jsonpath={.items[*].spec.priorityClassRef.name}";
    let listed = w.cluster.try_kubectl(&["get", "-n", &w.name, "workloads.v1beta2.kueue.x-k8s.io", classes]);
    listed.map(|text| text.matches("high").count())
}

/// `MUSTER_OLD_WORKLOADS=50000` gives it the size at which Kueue's webhook was reported to fail.
#[test]
fn workloads_stored_as_v1beta1_are_listed_while_muster_starts_and_then_migrated() {
    let count = std::env::var("MUSTER_OLD_WORKLOADS").map_or(600, |count| count.parse().unwrap());
    let cluster = Cluster::installed();
    let w = World::on(&cluster);
    leave_old_workloads(&w, count);
    assert_says(&cluster.try_run(MUSTER, &["retire"]).unwrap(), "left the finalizers on workloads");
    cluster.install(&["--force-conflicts"]);
    let proxy = Proxy::start(&cluster);
    // Without one of its lists, it stays in the midst of starting.
    proxy.trouble(|call| call.path.contains("/csinodes").then_some(Trouble::Unavailable));
    let muster = Launch::new(&cluster, "only").through(&proxy).start();

    assert_eq!(until(|| list_classes(&w), Result::is_ok), Ok(count));

    let migrate = |flags: &[&str]| cluster.try_run(MUSTER, &[&["migrate", "--cluster", "--storage"], flags].concat());
    assert!(migrate(&["--check"]).is_err());
    migrate(&[]).unwrap();
    assert_eq!(crd(&cluster, WORKLOADS)["status"]["storedVersions"], json!(["v1beta2"]));
    assert_eq!(migrate(&["--check"]), Ok(String::new()));
    assert!(!cluster.log().contains(SCHEDULING));
    muster.signal(Signal::TERM);
    muster.exit().unwrap();
    assert_says(&cluster.try_run(MUSTER, &["retire"]).unwrap(), "stopped serving v1beta1 of workloads.kueue.x-k8s.io");
    // With no conversion left, one that was still stored as v1beta1 would lose its class.
    assert_eq!(until(|| list_classes(&w), Result::is_ok), Ok(count));
    // What `retire` changed is nobody's, so it is no conflict.
    cluster.install(&[]);
    assert_eq!(crd(&cluster, WORKLOADS)["spec"]["versions"][1]["served"], true);
}

#[test]
fn local_takes_over_stored_v1beta1_and_retire_leaves_it_to_kueue() {
    let cluster = Cluster::installed();
    let w = World::on(&cluster);
    leave_old_workloads(&w, 3);
    let mut command = std::process::Command::new(MUSTER);
    command.args(["run", "--local"]).env("KUBECONFIG", cluster.plane.kubeconfig());
    let muster = cluster.plane.spawn("muster", &mut command).unwrap();

    until(|| cluster.log(), |log| log.contains(SCHEDULING));
    assert_eq!(list_classes(&w), Ok(3));

    // Muster stores these anew as it says why they wait.
    ["probe", "old-1", "old-2"]
        .into_iter()
        .for_each(|name| _ = w.reaches("Workload", name, "QuotaReserved", "False Misconfigured"));
    muster.signal(Signal::TERM);
    let report = cluster.try_run(MUSTER, &["retire"]).unwrap();
    assert_says(&report, "left the conversion of workloads.kueue.x-k8s.io to Kueue");
    assert!(!report.contains("left the finalizers"), "{report}");
    let service =
        json!({"namespace": "kueue-system", "name": "kueue-webhook-service", "path": "/convert", "port": 443});
    assert_eq!(crd(&cluster, WORKLOADS)["spec"]["conversion"]["webhook"]["clientConfig"], json!({"service": service}));
}
