//! `muster snapshot`, and `simulate` on what it writes.

use super::manifests::list;
use super::*;
use crate::fixture::{Cluster, GANG, GPU, Manifest, OwnMuster, POOL, VCJOB, World, job, json, object, until};

const SECRET: &str = "hunter2";
const RUNTIME: &str = "muster.dev/expected-runtime";

fn with_secrets(manifest: Manifest) -> Manifest {
    let mut manifest = manifest
        .annotation("example.com/token", SECRET)
        .pod_annotation("example.com/token", SECRET)
        .annotation("provreq.kueue.x-k8s.io/token", SECRET);
    let container = &mut manifest.0["spec"]["template"]["spec"]["containers"][0];
    container["env"] = json!([{"name": "TOKEN", "value": SECRET}]);
    container["livenessProbe"] = json!({"exec": {"command": [SECRET]}});
    (container["command"], container["args"], container["image"]) = (json!([SECRET]), json!([SECRET]), json!(SECRET));
    manifest
}

/// The kubeconfig of an account that may only list these resources.
fn reader(w: &World, resources: &[&str]) -> String {
    let rbac = "rbac.authorization.k8s.io";
    let head = |kind: &str| json!({"apiVersion": format!("{rbac}/v1"), "kind": kind, "metadata": {"name": w.name}});
    let role = Manifest(head("ClusterRole"))
        .set("rules", json!([{"apiGroups": ["*"], "resources": resources, "verbs": ["list"]}]));
    let binding = Manifest(head("ClusterRoleBinding"))
        .set("roleRef", json!({"apiGroup": rbac, "kind": "ClusterRole", "name": w.name}))
        .set("subjects", json!([{"kind": "ServiceAccount", "namespace": w.name, "name": "reader"}]));
    [role, binding].iter().for_each(|it| _ = w.cluster.kubectl(&["apply", "-f", &w.cluster.write(&it.0.to_string())]));
    w.cluster.kubectl(&["create", "serviceaccount", "-n", &w.name, "reader"]);
    let kubeconfig = w.cluster.kubeconfig_of(&w.name, "reader", None);
    let may_list = || w.cluster.try_kubectl(&["--kubeconfig", &kubeconfig, "get", "nodes"]).is_ok();
    until(may_list, |may| *may);
    kubeconfig
}

#[test]
fn a_snapshot_simulates_to_the_next_decisions_of_the_control_plane() {
    let (mut muster, w) = OwnMuster::start("");
    let w = w.with_nodes(1, 4).with_queue(json!({GPU: 24}));
    let submit = |name, pods, runtime| w.create(with_secrets(job(name, pods, 8).annotation(RUNTIME, runtime)));
    submit("short", 2, "10m");
    w.runs("short", 2);
    submit("long", 1, "10h");
    w.runs("long", 1);
    submit("large", 3, "1h");
    w.waits("large", "WaitingForQuota");
    submit("next", 2, "1h");
    w.waits("next", "WaitingForQuota");

    muster.kill();
    let kubeconfig = reader(&w, &["*"]);
    let take = |format| w.cluster.try_run(MUSTER, &["snapshot", "--kubeconfig", &kubeconfig, "-o", format]).unwrap();
    let (yaml, json) = (take("yaml"), take("json"));
    muster.restart();
    for left_out in [SECRET, "managedFields", "last-applied"] {
        assert!(!yaml.contains(left_out) && !json.contains(left_out), "{left_out}");
    }

    let more = list([w.cluster_queue(json!({GPU: 48}))]);
    let desk = Desk::new().with("now.yaml", yaml).with("now.json", json).with("more.json", more);
    let row = |arguments, name| {
        desk.rows(arguments).into_iter().find(|row| row["name"] == format!("{}/{name}", w.name)).unwrap()
    };
    let [short, long, large, next] = ["short", "long", "large", "next"].map(|name| row("now.yaml", name));
    assert_eq!((&next["started"], &large["started"]), (&short["finished"], &long["finished"]));
    assert_eq!(row("now.json", "next")["nodes"], next["nodes"]);
    let compared = row("now.yaml --compare more.json", "large");
    assert_eq!(compared["alternative_started"], short["finished"]);

    w.finish("short");
    let nodes: std::collections::BTreeSet<_> = w.runs("next", 2).iter().map(|node| w.node(node)).collect();
    assert_eq!(nodes, next["nodes"].split(' ').map(String::from).collect());
    w.waits("large", "WaitingForQuota");
}

#[test]
fn volcanos_jobs_and_kubernetes_groups_go_on_from_a_snapshot() {
    let (_muster, w) = OwnMuster::start("");
    let w = w.with_nodes(1, 2);
    let plain = |name| {
        let job = job(name, 2, 8).unqueued().pod("nodeSelector", json!({POOL: w.name}));
        with_secrets(job.pod_annotation(RUNTIME, "10m"))
    };
    let template = plain("first").0["spec"]["template"].take();
    let volcano =
        object(VCJOB, "first").set("spec.plugins", json!({"ssh": [format!("--ssh-key-file-path=/{SECRET}")]}));
    w.create(volcano.set("spec.tasks", json!([{"name": "worker", "replicas": 2, "template": template}])));
    w.runs("first", 2);
    w.create(object(GANG, "g").set("spec.schedulingPolicy.gang.minCount", 2));
    w.create(plain("second").pod_annotation("muster.dev/pod-group", "g"));
    until(|| w.pods("second").len(), |pods| *pods == 2);
    until(|| w.get("Job", "second"), |job| job["status"]["startTime"].is_string());

    let snapshot = w.cluster.try_run(MUSTER, &["snapshot"]).unwrap();
    assert!(!snapshot.contains(SECRET));
    let rows = Desk::new().with("now.yaml", snapshot).rows("now.yaml");
    let [first, second] = ["first", "second"].map(|name| {
        rows.iter().find(|row| row["name"] == format!("{}/{name}", w.name)).unwrap_or_else(|| panic!("{rows:?}"))
    });
    assert!(!first["finished"].is_empty() && first["finished"] == second["started"], "{rows:?}");
    let [started, finished] = ["started", "finished"].map(|column| second[column].parse::<f64>().unwrap());
    assert_eq!((&*first["preemptions"], (finished - started).round()), ("0", 600.0));

    w.finish("first");
    assert_eq!(w.runs("second", 2).len(), second["nodes"].split(' ').count());
}

#[test]
fn a_cluster_without_muster_is_read_as_far_as_the_user_may() {
    let cluster = Cluster::bare();
    let w = World::on(&cluster);
    let mut applied = with_secrets(job("linked", 2, 1).unqueued()).set("apiVersion", "batch/v1");
    applied.0["spec"]["template"]["spec"]["schedulingGroup"] = json!({"podGroupName": "trainers"});
    cluster.kubectl(&["apply", "--validate=false", "-n", &w.name, "-f", &cluster.write(&applied.0.to_string())]);
    let items = (0..501).map(|n| json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": format!("p{n}")}, "value": n}));
    let classes = json!({"apiVersion": "v1", "kind": "List", "items": items.collect::<Value>()});
    cluster.kubectl(&["create", "--validate=false", "-f", &cluster.write(&classes.to_string())]);
    let kubeconfig = reader(&w, &["nodes", "pods", "jobs", "priorityclasses"]);

    let text = cluster.try_run(MUSTER, &["snapshot", "--kubeconfig", &kubeconfig, "-o", "json"]).unwrap();
    let snapshot: Value = serde_json::from_str(&text).unwrap();
    let of_kind = |kind| snapshot["items"].as_array().unwrap().iter().filter(move |item| item["kind"] == kind);
    assert!(!text.contains(SECRET));
    assert!(snapshot["items"][0]["unread"].as_array().unwrap().contains(&json!("namespaces of v1")));
    assert!(of_kind("PriorityClass").count() > 500);
    let template = &of_kind("Job").next().unwrap()["spec"]["template"];
    assert_eq!(template["metadata"]["annotations"]["muster.dev/pod-group"], "trainers");

    let report = cluster.try_run(MUSTER, &["lint", "-n", "default", "--kubeconfig", &kubeconfig]).unwrap();
    assert!(report.contains("warning[unread]") && report.contains("rolebindings"), "{report}");
    cluster.kubectl(&["create", "serviceaccount", "-n", &w.name, "nobody"]);
    let nobody = cluster.kubeconfig_of(&w.name, "nobody", None);
    let refusal = cluster.try_run(MUSTER, &["snapshot", "--kubeconfig", &nobody]).unwrap_err();
    assert!(refusal.contains("cannot list pods"), "{refusal}");
}

#[test]
fn the_clock_starts_when_a_snapshot_was_taken_and_a_newer_format_is_refused() {
    let waiting =
        job("a", 1, 8).set("apiVersion", "batch/v1").set("metadata.creationTimestamp", "2030-01-31T09:00:00Z");
    let file = |version: u32| {
        let header = "apiVersion: muster.dev/v1, kind: Snapshot, takenAt: '2030-01-31T09:10:00Z'";
        format!("--- {{{header}, formatVersion: {version}}}\n--- {}\n{}", waiting.0, queues(&[("main", 8)], ""))
    };
    let desk = Desk::new().with("now.yaml", file(1)).with("future.yaml", file(2));

    assert_eq!(desk.jobs("now.yaml", "name started"), ["a 600"]);
    let Outcome { status, errors, .. } = desk.run("future.yaml");
    assert_eq!(status, 1);
    assert!(errors.contains("future.yaml:1: cannot read the snapshot: formatVersion: it is 2"), "{errors}");
}

#[test]
fn stored_work_is_not_held_to_the_rules_of_creation() {
    let whole = |name| job(name, 1, 8).set("apiVersion", "batch/v1");
    let cut_down = || whole("b").annotation("kueue.x-k8s.io/job-min-parallelism", "1");
    let file = |second: Manifest| format!("--- {}\n--- {}\n{}", whole("a").0, second.0, queues(&[("main", 16)], ""));
    let desk =
        Desk::new().with("new.yaml", file(cut_down())).with("stored.yaml", file(cut_down().set("metadata.uid", "u")));

    assert_eq!(desk.jobs("stored.yaml", "name").len(), 2);
    let Outcome { status, errors, .. } = desk.run("new.yaml");
    assert!(status == 1 && errors.contains("must be less than the pod count 1"), "{errors}");
}
