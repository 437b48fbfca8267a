//! Pods in no queue, and the volumes and claims of any pod.

use crate::fixture::*;

#[track_caller]
fn unschedulable(w: &World, pod: &str) -> String {
    w.reaches("Pod", pod, "PodScheduled", "False Unschedulable")
}

fn mounting(manifest: Manifest) -> Manifest {
    manifest.pod("volumes", json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]))
}

#[test]
fn a_lone_pod_is_bound_or_told_why_not() {
    let w = World::empty().with_nodes(1, 1);
    w.create(w.lone_pod("first", 6));
    assert_eq!(w.bound("first"), "1-1");

    w.create(w.lone_pod("second", 4));
    let message = unschedulable(&w, "second");
    assert_says(&message, "1 pod of 4 nvidia.com/gpu");
    assert_says(&message, "1 with too little nvidia.com/gpu left");

    w.end_pod(&w.get("Pod", "first"));
    assert_eq!(w.bound("second"), "1-1");
}

#[test]
fn a_gated_pod_takes_no_room_until_its_gate_is_lifted() {
    let w = World::empty().with_nodes(1, 1);
    w.create(w.lone_pod("gated", 8).pod("schedulingGates", json!([{"name": "example.com/approval"}])));
    w.create(w.lone_pod("free", 8));
    w.bound("free");
    assert_eq!(state(&w.get("Pod", "gated"), "PodScheduled"), "False SchedulingGated");

    w.patch("Pod", "gated", json!({"spec": {"schedulingGates": null}}));
    unschedulable(&w, "gated");
    w.delete("Pod", "free");
    w.bound("gated");
}

#[test]
fn a_pod_that_names_a_queue_is_not_run_outside_it() {
    let w = World::new(1, 8);
    w.create(w.lone_pod("late", 16));
    w.patch("Pod", "late", json!({"metadata": {"labels": {QUEUE_NAME: "main"}}}));
    assert_says(&w.reaches("Pod", "late", "PodScheduled", "False Unsupported"), "no webhook held it back");
}

#[test]
fn the_pods_of_a_job_in_no_queue_are_bound_one_by_one() {
    let w = World::empty().with_nodes(1, 1);
    let free = job("free", 2, 8).unqueued().pod("schedulerName", "muster");
    w.create(free.pod("nodeSelector", json!({POOL: w.name})));

    let states = || w.pods("free").iter().map(|pod| state(pod, "PodScheduled")).collect::<Vec<_>>();
    until(states, |states| ["True -", "False Unschedulable"].iter().all(|each| states.iter().any(|s| s == each)));
    assert_eq!(w.list("Workload").len(), 0);
}

#[test]
fn a_volume_is_waited_for_and_then_decides_the_node() {
    let w = World::new(3, 24);
    w.create(mounting(job("train", 1, 1)));
    w.create(mounting(w.lone_pod("lone", 1)));
    assert_says(&w.waits("train", "Inadmissible"), "PersistentVolumeClaim data does not exist");

    let (modes, size) = (json!(["ReadWriteMany"]), json!({"storage": "1Gi"}));
    let claim = json!({"accessModes": modes, "resources": {"requests": size}});
    w.create(object("PersistentVolumeClaim", "data").set("spec", claim));
    w.waits_saying("train", "claim data is unbound");
    until(|| unschedulable(&w, "lone"), |message| message.contains("claim data is unbound"));

    let term = json!({"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [w.node("1-2")]}]});
    let volume = json!({"accessModes": modes, "capacity": size, "local": {"path": "/data"}});
    let volume = object("PersistentVolume", &w.name).set("spec", volume);
    w.create(volume.set("spec.nodeAffinity.required.nodeSelectorTerms", json!([term])));
    w.patch("PersistentVolumeClaim", "data", json!({"spec": {"volumeName": w.name}}));
    assert_eq!(w.runs("train", 1), ["1-2"]);
    assert_eq!(w.bound("lone"), "1-2");
}

#[test]
fn a_missing_claim_template_is_a_reason_to_wait() {
    let w = World::new(1, 8);
    let claims = json!([{"name": "accelerator", "resourceClaimTemplateName": "one-gpu"}]);
    w.create(job("train", 1, 1).pod("resourceClaims", claims.clone()));
    w.create(w.lone_pod("lone", 1).pod("resourceClaims", claims));

    for message in [w.waits("train", "Inadmissible"), unschedulable(&w, "lone")] {
        assert_says(&message, "resource claim accelerator cannot be met: ResourceClaimTemplate one-gpu does not exist");
    }
}
