//! Arriving where Kueue ran, and leaving again. The objects are written as Kueue 0.19 leaves them.

use k8s_openapi::jiff::Timestamp;

use crate::fixture::*;

const LEFTOVERS: [&str; 3] = [
    "mutatingwebhookconfiguration/kueue-mutating-webhook-configuration",
    "validatingwebhookconfiguration/kueue-validating-webhook-configuration",
    "apiservice/v1beta2.visibility.kueue.x-k8s.io",
];

fn apply(cluster: &Cluster, flags: &[&str], object: Value) {
    cluster.kubectl(&[&["apply", "--server-side", "-f", &cluster.write(&object.to_string())], flags].concat());
}

fn set_kueues_lease(cluster: &Cluster, holder: &str) {
    let spec = json!({"holderIdentity": holder, "leaseDurationSeconds": 3600, "renewTime": format!("{:.6}", Timestamp::now())});
    let lease =
        object("Lease", "c1f6bfd2.kueue.x-k8s.io").set("apiVersion", "coordination.k8s.io/v1").set("spec", spec);
    apply(cluster, &["-n", "kueue-system"], lease.0);
}

/// They point at a Service that no longer exists.
fn leave_webhooks(cluster: &Cluster) {
    let service = json!({"namespace": "kueue-system", "name": "kueue-webhook-service"});
    let rules = [("batch", "jobs"), ("kueue.x-k8s.io", "workloads")].map(|(group, resource)| {
        json!({"apiGroups": [group], "apiVersions": ["v1", "v1beta2"], "resources": [resource], "operations": ["CREATE", "UPDATE"]})
    });
    for (phase, hook) in [("Mutating", "mworkload.kb.io"), ("Validating", "vworkload.kb.io")] {
        let hook = json!({"name": hook, "clientConfig": {"service": service}, "rules": rules, "sideEffects": "None", "admissionReviewVersions": ["v1"]});
        let name = format!("kueue-{}-webhook-configuration", phase.to_lowercase());
        let configuration = object(&format!("{phase}WebhookConfiguration"), &name).set("webhooks", json!([hook]));
        apply(cluster, &[], configuration.set("apiVersion", "admissionregistration.k8s.io/v1").0);
    }
    let spec = json!({"group": "visibility.kueue.x-k8s.io", "version": "v1beta2", "service": service, "groupPriorityMinimum": 100, "versionPriority": 100});
    let name = "v1beta2.visibility.kueue.x-k8s.io";
    apply(cluster, &[], object("APIService", name).set("apiVersion", "apiregistration.k8s.io/v1").set("spec", spec).0);
}

/// Applies a status as Kueue's field manager. Returns the Workload as it then is.
fn apply_status(w: &World, workload: &str, status: Value) -> Value {
    let applied = object("Workload", workload).set("apiVersion", "kueue.x-k8s.io/v1beta2").set("status", status);
    let flags = ["-n", &w.name, "--subresource=status", "--field-manager=kueue-admission", "--force-conflicts"];
    apply(&w.cluster, &flags, applied.0);
    w.get("Workload", workload)
}

fn condition(kind: &str, status: &str) -> Value {
    json!({"type": kind, "status": status, "reason": kind, "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"})
}

/// A Job and its Workload, which has a name that Muster would not have chosen.
fn submit_to_kueue(w: &World, manifest: Manifest) -> String {
    let job = w.create(manifest.set("spec.suspend", true));
    let owner = pod_from(&job, "").0["metadata"]["ownerReferences"].take();
    let workload = workload(&format!("job-{}-00000", name(&job)), 1, 0)
        .set("spec.podSets.0.template.spec", job["spec"]["template"]["spec"].clone())
        .set("spec.priority", 0)
        .set("metadata.ownerReferences", owner)
        .set("metadata.finalizers", json!([IN_USE]))
        .label("kueue.x-k8s.io/job-uid", job["metadata"]["uid"].as_str().unwrap());
    name(&w.create(workload)).to_owned()
}

fn start_as_kueue(w: &World, job: &str, workload: &str) {
    let assignment = json!({"name": "main", "count": 1, "flavors": {GPU: w.name}, "resourceUsage": {GPU: "8"}});
    let conditions = [condition("QuotaReserved", "True"), condition("Admitted", "True")];
    apply_status(
        w,
        workload,
        json!({"admission": {"clusterQueue": w.name, "podSetAssignments": [assignment]}, "conditions": conditions}),
    );
    let template =
        json!({"metadata": {"labels": {"kueue.x-k8s.io/podset": "main"}}, "spec": {"nodeSelector": {POOL: w.name}}});
    w.patch("Job", job, json!({"spec": {"suspend": false, "template": template}}));
    w.runs(job, 1);
}

#[test]
fn muster_takes_over_from_a_stopped_kueue_and_refuses_a_running_one() {
    let cluster = Cluster::installed();
    let _kube_scheduler =
        cluster.kube_scheduler(&["--leader-elect=false", "--kubeconfig", cluster.plane.kubeconfig().to_str().unwrap()]);
    let w = World::on(&cluster);
    w.pool().nodes_per_rack(3).nodes().iter().for_each(|node| _ = w.create(Manifest(json!(node))));
    [w.flavor(), w.cluster_queue(json!({GPU: 16})), w.local_queue("main")]
        .into_iter()
        .for_each(|each| _ = w.create(each));
    let [first, second, _] = ["first", "second", "waiting"].map(|name| submit_to_kueue(&w, job(name, 1, 8)));
    start_as_kueue(&w, "first", &first);
    start_as_kueue(&w, "second", &second);
    let pods = w.versions(&["Pod"]);
    cluster.kubectl(&["create", "namespace", "kueue-system"]);
    set_kueues_lease(&cluster, "kueue-controller-manager-0");
    leave_webhooks(&cluster);

    let mut muster = Launch::new(&cluster, "only").spawn();
    assert_says(&muster.exit().unwrap_err(), r#"Kueue is still running: "kueue-controller-manager-0" holds its Lease"#);
    assert!(LEFTOVERS.iter().all(|leftover| cluster.try_kubectl(&["get", leftover]).is_ok()));
    set_kueues_lease(&cluster, "");
    muster.restart();

    let [mutating, validating, api_service] = LEFTOVERS;
    assert!([mutating, validating].iter().all(|leftover| cluster.try_kubectl(&["get", leftover]).is_err()));
    let backend = || cluster.try_kubectl(&["get", api_service, "-o=jsonpath={.spec.service.name}"]);
    eventually(backend, Ok("muster-webhook".to_owned()));
    w.counts(1, 2);
    w.waits("waiting", "WaitingForQuota");
    assert_eq!((w.versions(&["Pod"]), w.list("Workload").len()), (pods, 3));
    w.finish("first");
    w.runs("waiting", 1);
    w.delete("Job", "first");
    w.loses("Workload", &first);
    w.patch("Workload", &second, json!({"spec": {"active": false}}));
    w.waits("second", "OnHold");
    assert_eq!(w.get("Job", "second")["spec"]["template"]["spec"]["nodeSelector"], Value::Null);

    set_kueues_lease(&cluster, "kueue-controller-manager-1");
    assert_says(&muster.exit().unwrap_err(), "Kueue is still running");
}

#[test]
fn after_muster_has_left_jobs_go_on_and_nothing_is_stuck() {
    let cluster = Cluster::installed();
    let muster = Launch::new(&cluster, "only").start();
    let w = World::on(&cluster).with_nodes(1, 3).with_queue(json!({GPU: 16}));
    for name in ["running", "evicted"] {
        w.create(job(name, 1, 8));
        w.runs(name, 1);
    }
    w.create(job("waiting", 1, 8));
    w.waits("waiting", "WaitingForQuota");
    let pods = w.versions(&["Pod"]);
    assert_says(&cluster.try_run(MUSTER, &["retire"]).unwrap_err(), "Muster is still running");

    muster.signal(Signal::TERM);
    muster.exit().unwrap();
    let report = cluster.try_run(MUSTER, &["retire"]).unwrap();

    assert_says(&report, &format!("took the finalizer off ClusterQueue {}", w.name));
    assert_eq!((w.versions(&["Pod"]), cluster.try_run(MUSTER, &["retire"]).unwrap()), (pods, String::new()));
    assert_eq!(["running", "waiting"].map(|job| state(&w.workload(job), "PodsReady")), ["True Started", "- -"]);
    // Kueue gives back quota by leaving the admission out of what it applies.
    let evicted =
        apply_status(&w, name(&w.workload("evicted")), json!({"conditions": [condition("QuotaReserved", "False")]}));
    assert_eq!(evicted["status"]["admission"], Value::Null);
    for (kind, name) in [("Job", "evicted"), ("ClusterQueue", &w.name), ("ResourceFlavor", &w.name)] {
        w.delete(kind, name);
        w.loses(kind, name);
    }
    eventually(|| w.workload("evicted"), Value::Null);

    cluster.kubectl(&["apply", "--server-side", "-f", &shipped("deploy/fallback-scheduler.yaml")]);
    let config = cluster.kubectl(&[
        "get",
        "-n",
        "kube-system",
        "configmap/muster-fallback",
        r"-o=jsonpath={.data.config\.yaml}",
    ]);
    let kubeconfig = cluster.kubeconfig_of("kube-system", "muster-fallback", None);
    let config = cluster.write(&format!("{config}\nclientConnection: {{kubeconfig: {kubeconfig}}}"));
    let _fallback = cluster.kube_scheduler(&["--config", &config]);
    let resumed = w.patch("Job", "waiting", json!({"spec": {"suspend": false}}));
    assert_eq!(resumed["spec"]["template"]["spec"]["schedulerName"], "muster");
    w.runs("waiting", 1);
}

#[test]
fn a_waiting_status_that_several_field_managers_share_does_not_block_the_admission() {
    let w = World::new(1, 4);
    w.create(job("train", 1, 8));
    w.waits("train", "ExceedsMaxQuota");
    let requests = json!({"status": {"resourceRequests": [{"name": "main", "resources": {GPU: "8", "cpu": "0"}}]}});
    w.patch("Workload", &format!("{}/status", name(&w.workload("train"))), requests);

    w.patch("ClusterQueue", &w.name, w.cluster_queue(json!({GPU: 8})).0);

    w.runs("train", 1);
    eventually(|| w.workload("train")["status"]["resourceRequests"].take(), Value::Null);
}
