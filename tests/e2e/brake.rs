//! The switch that stops all evictions.

use crate::fixture::*;

fn brake(w: &World) -> Result<String, String> {
    w.cluster.try_kubectl(&["get", "-n", HOME, "configmap/muster-brake", "-o=jsonpath={.data.reason}"])
}

#[test]
fn the_brake_stops_evictions_while_binding_goes_on() {
    let (mut muster, w) = OwnMuster::start("");
    let w = w.preempting(1, 8, |queue| queue);
    w.create(job("victim", 1, 4));
    w.runs("victim", 1);

    w.cluster.kubectl(&["create", "-n", HOME, "configmap", "muster-brake", "--from-literal=reason=a drill"]);
    eventually(|| muster.replica.metric("muster_brake_engaged", &[]), Some(1.0));
    w.create(w.urgent("urgent", 1, 8));
    w.waits("urgent", "EvictionsStopped");
    muster.restart();
    w.create(job("small", 1, 4));
    w.runs("small", 1);
    assert_eq!(state(&w.workload("victim"), "Evicted"), "- -");
    assert_says(&w.cluster.log(), "a drill");

    w.cluster.kubectl(&["delete", "-n", HOME, "configmap/muster-brake"]);
    w.runs("urgent", 1);
}

#[test]
fn the_brake_trips_when_many_nodes_vanish_and_lifts_when_they_return() {
    let (muster, w) = OwnMuster::start("{repairGrace: 2s, brake: {lostNodes: 2, lostShare: 0}}");
    let w = w.with_nodes(1, 3).with_queue(json!({GPU: 24}));
    w.create(job("train", 3, 8).without_controller());
    ["a", "b", "c"].iter().for_each(|pod| _ = w.create(w.pod_of("train", pod)));
    let nodes = w.runs("train", 3);
    let set_ready = |status: &str| {
        let patch = json!({"status": {"conditions": [{"type": "Ready", "status": status}]}});
        nodes[..2].iter().for_each(|node| _ = w.patch("Node", &format!("{}/status", w.node(node)), patch.clone()));
    };

    set_ready("Unknown");
    assert_says(&until(|| brake(&w), Result::is_ok).unwrap(), "nodes were lost at once");
    ["a", "b"].iter().for_each(|pod| w.kill_pod(pod));
    until(|| message(&w.workload("train"), "Repairing"), |why| why.contains("not released while the brake is on"));

    set_ready("True");
    assert_says(&until(|| brake(&w), Result::is_err).unwrap_err(), "not found");
    eventually(|| muster.replica.metric("muster_brake_engaged", &[]), Some(0.0));
    assert_eq!(state(&w.becomes("train", "Repairing", "False Repaired"), "Evicted"), "- -");
}
