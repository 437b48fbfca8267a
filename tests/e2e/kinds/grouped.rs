//! Jobs with both a Kueue queue and a PodGroup: one gang, charged once.

use super::*;

/// Has each pod template name Volcano and the group.
fn join(value: &mut Value) {
    if value["spec"]["containers"].is_array() {
        value["spec"]["schedulerName"] = json!("volcano");
        value["metadata"]["annotations"]["scheduling.k8s.io/group-name"] = json!("subject");
    }
    match value {
        Value::Object(fields) => fields.values_mut().for_each(join),
        Value::Array(items) => items.iter_mut().for_each(join),
        _ => {}
    }
}

/// The group's own Queue has no GPUs, so the job runs only if nothing is charged there.
fn is_one_gang(mut manifest: Manifest, owner: (&str, &str)) {
    let (w, kind) = (world(1, 2), manifest.0["kind"].as_str().unwrap().to_owned());
    w.create(object("Queue", &w.name).set("spec.capability", json!({GPU: 0})));
    w.create(job("first", 1, 8));
    w.runs("first", 1);
    join(&mut manifest.0);
    let operator = submit(&w, &kind, manifest);
    operator.tend();
    w.waits("subject", "WaitingForQuota");
    operator.create_group(owner, json!({"minMember": 2, "minResources": {GPU: 16}, "queue": w.name}));
    let phase = || w.get("PodGroup", "subject")["status"]["phase"].take();
    eventually(phase, "Inqueue");
    assert_eq!(operator.tend().into_iter().flatten().count(), 0);

    w.finish("first");
    let mut nodes = operator.runs(2);
    nodes.sort();
    assert_eq!(nodes, ["1-1", "1-2"]);
    eventually(phase, "Running");
    w.uses(GPU, "16");
    assert_eq!(w.get("Queue", &w.name)["status"]["allocated"], json!({"cpu": "0", "memory": "0"}));
    assert_says(&w.records("PodGroup", "Unsupported"), "queue, as a Kueue queue has the job");
}

#[test]
fn a_pytorch_job() {
    let role = json!({"replicas": 1, "template": template(8)});
    is_one_gang(
        subject("PyTorchJob", json!({"pytorchReplicaSpecs": {"Master": role, "Worker": role}})),
        ("PyTorchJob", "subject"),
    );
}

#[test]
fn a_ray_cluster() {
    is_one_gang(subject("RayCluster", ray_cluster(1)), ("RayCluster", "subject"));
}

#[test]
fn a_leader_worker_set() {
    is_one_gang(leader_worker_set(1, 2, 8), ("Pod", "subject-0-0"));
}
