//! The files of Volcano's v1.13 announcement, by where pods land.

use std::process::Command;

use serde_json::{Value, json};

const GPU: &str = "nvidia.com/gpu";

fn node(name: &str, labels: Value, mut allocatable: Value) -> Value {
    json_patch::merge(&mut allocatable, &json!({"cpu": "64", "memory": "256Gi"}));
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "status": {"allocatable": allocatable}})
}

fn scheduling(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// A group, and a Job of its pods.
fn gang(name: &str, mut group: Value, pods: u32, limits: Value) -> [Value; 2] {
    group["minMember"] = json!(pods);
    let container = json!({"name": "main", "image": "trainer", "resources": {"limits": limits}});
    let template = json!({
        "metadata": {"annotations": {"scheduling.k8s.io/group-name": name}},
        "spec": {"schedulerName": "volcano", "restartPolicy": "Never", "containers": [container]},
    });
    let spec = json!({"parallelism": pods, "completions": pods, "template": template});
    [
        scheduling("PodGroup", name, group),
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}),
    ]
}

/// Each job with its nodes. Nothing in the file may be without effect.
fn landings(file: &str, objects: Vec<Value>) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let (file, own) = (crate::root().join("volcano/v1.13-announcement").join(file), folder.path().join("own.json"));
    std::fs::write(&own, json!({"kind": "List", "items": objects}).to_string()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_muster"));
    let output = command.args(["simulate", "--check", "--per-job=-", "--config"]).args([file, own]).output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && !errors.contains("effect"), "{errors}");
    let rows =
        csv::Reader::from_reader(&output.stdout[..]).into_deserialize::<std::collections::BTreeMap<String, String>>();
    let sorted = |nodes: &str| Vec::from_iter(std::collections::BTreeSet::from_iter(nodes.split(' '))).join(" ");
    rows.map(Result::unwrap).map(|row| format!("{}: {}", row["name"], sorted(&row["nodes"]))).collect()
}

#[test]
fn gpus_are_packed_by_name_or_wildcard_and_processors_are_spread() {
    for resource in ["nvidia.com/gpu-v100", GPU, "nvidia.com/gpu-a100"] {
        let nodes = ["a", "b", "c"].map(|name| node(name, json!({}), json!({resource: "8"})));
        let packed = gang("packed", json!({}), 3, json!({resource: "2", "cpu": "8"}));
        let spread = gang("spread", json!({}), 2, json!({"cpu": "8"}));
        assert_eq!(
            landings("strategy-fit.conf.yaml", [&nodes[..], &packed, &spread].concat()),
            ["packed: a", "spread: b c"]
        );
    }
}

#[test]
fn work_without_gpus_keeps_off_their_nodes_while_others_have_room() {
    let nodes = [node("gpu", json!({}), json!({GPU: "8"})), node("plain", json!({}), json!({}))];
    let jobs =
        [gang("first", json!({}), 3, json!({"cpu": "20"})), gang("overflow", json!({}), 1, json!({"cpu": "20"}))];
    assert_eq!(
        landings("scarce-resources.conf.yaml", [nodes, jobs[0].clone(), jobs[1].clone()].concat()),
        ["first: plain", "overflow: gpu"]
    );
}

#[test]
fn a_child_inherits_its_node_group_and_a_queue_with_none_gets_the_unlabelled_nodes() {
    let grouped = |name: &str| node(name, json!({"volcano.sh/nodegroup-name": name}), json!({}));
    let affinity = json!({"nodeGroupAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": ["two"]}});
    let mut objects = vec![grouped("one"), grouped("two"), node("unlabelled", json!({}), json!({}))];
    objects.extend([
        scheduling("Queue", "parent", json!({"affinity": affinity})),
        scheduling("Queue", "child", json!({"parent": "parent"})),
    ]);
    objects.extend(
        ["child", "default"].into_iter().flat_map(|queue| gang(queue, json!({"queue": queue}), 2, json!({"cpu": "8"}))),
    );
    assert_eq!(landings("nodegroup.conf.yaml", objects), ["child: two", "default: unlabelled"]);
}

#[test]
fn gangs_keep_to_the_hyper_nodes_that_labels_describe() {
    let placed = |name: &str| {
        node(name, json!({"volcano.sh/hypercluster": name[..1], "volcano.sh/hypernode": name[..2]}), json!({GPU: "8"}))
    };
    let mut objects = Vec::from(["xa0", "xb0", "xc0", "ya0", "ya1", "yb0"].map(placed));
    for (name, pods, tier) in [("close", 2, 1), ("wide", 3, 2), ("never", 3, 1)] {
        objects.extend(gang(
            name,
            json!({"networkTopology": {"mode": "hard", "highestTierAllowed": tier}}),
            pods,
            json!({GPU: "8"}),
        ));
    }
    assert_eq!(landings("controller-configmap.yaml", objects), ["close: ya0 ya1", "wide: xa0 xb0 xc0", "never: "]);
}
