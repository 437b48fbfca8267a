//! Running gangs that lose nodes.

use crate::fixture::*;

fn uids(pods: &[Value]) -> Vec<&Value> {
    pods.iter().map(|pod| &pod["metadata"]["uid"]).collect()
}

// https://github.com/kubernetes-sigs/kueue/issues/14244
#[test]
fn two_nodes_lost_at_once_are_swapped_for_the_spares_of_their_rack() {
    let w = World::empty().with_nodes(2, 8).with_topology(&[RACK_LABEL, HOSTNAME], 64);
    w.create(job("train", 6, 8).without_controller().pod_annotation(REQUIRED_TOPOLOGY, RACK_LABEL));
    (0..6).for_each(|index| _ = w.create(w.pod_of("train", &format!("pod-{index}"))));
    let (nodes, pods, before) = (w.runs("train", 6), w.pods("train"), w.workload("train"));

    nodes[..2].iter().for_each(|node| w.delete("Node", &w.node(node)));
    until(|| w.workload("train"), |workload| workload["status"]["admission"] != before["status"]["admission"]);
    for index in 0..2 {
        w.delete("Pod", &format!("pod-{index}"));
        w.create(w.pod_of("train", &format!("spare-{index}")));
    }

    let spares = w.runs("train", 6).split_off(4);
    assert!(spares[0] != spares[1] && spares.iter().all(|spare| !nodes.contains(spare)), "{spares:?}");
    assert!(spares.iter().all(|spare| w.rack(spare) == w.rack(&nodes[2])), "{spares:?}");
    assert_eq!(uids(&w.pods("train")[..4]), uids(&pods[2..]));
    assert_eq!(state(&w.workload("train"), "Evicted"), "- -");
}

#[test]
fn a_drained_pod_is_replaced_on_a_spare_node_and_the_other_stays() {
    let w = World::new(3, 16);
    w.create(job("train", 2, 8).indexed());
    let (nodes, pods) = (w.runs("train", 2), w.pods("train"));

    w.cordon(&nodes[0], true);
    w.delete("Pod", name(&pods[0]));

    assert!(!nodes.contains(&w.runs("train", 2)[0]));
    assert_eq!(uids(&w.pods("train")[1..]), uids(&pods[1..]));
    assert_eq!(state(&w.workload("train"), "Evicted"), "- -");
}

#[test]
fn a_gang_with_no_spare_is_released_whole_and_starts_again_when_a_node_comes() {
    let w = World::new(2, 16);
    w.create(job("train", 2, 8));
    w.runs("train", 2);

    w.delete("Node", &w.node("1-1"));

    assert_says(&w.records("Workload", "EvictedDueToNodeFailures"), "No node was found for 1 pod");
    w.waits("train", "TopologyPlacementFailed");
    let states = ["Evicted", "Requeued"].map(|kind| state(&w.workload("train"), kind));
    assert_eq!(states, ["True NodeFailures"; 2]);
    assert_ne!(state(&w.workload("train"), "Repairing"), "True SlotsMissing");
    assert_eq!(w.pods("train").len(), 0);
    w.uses(GPU, "0");

    w.create(Manifest(json!(w.pool().nodes()[0])));
    w.runs("train", 2);
}

#[test]
fn a_gang_that_is_short_says_so_and_is_mended_within_the_grace() {
    let (_muster, w) = OwnMuster::start("repairGrace: 1h");
    let w = w.with_nodes(1, 2).with_queue(json!({GPU: 16}));
    w.create(job("train", 2, 8).without_controller());
    ["a", "b"].iter().for_each(|pod| _ = w.create(w.pod_of("train", pod)));
    let nodes = w.runs("train", 2);

    w.cordon(&nodes[0], true);
    w.delete("Pod", "a");
    let short = w.becomes("train", "Repairing", "True SlotsMissing");
    assert_says(&message(&short, "Repairing"), "1 cordoned");
    w.create(w.pod_of("train", "c"));
    assert_says(&w.reaches("Pod", "c", "PodScheduled", "False Unschedulable"), "lacks nodes for 1 pod");

    w.cordon(&nodes[0], false);
    assert_eq!(w.bound("c"), nodes[0]);
    assert_eq!(state(&w.becomes("train", "Repairing", "False Repaired"), "Evicted"), "- -");
}
