//! What makes a group start, and what its status says.

use crate::site::*;

const ROLE: &str = "volcano.sh/task-spec";

#[test]
fn nothing_is_bound_until_the_minimum_exists_and_fits() {
    let mut site = Site::new("a b");
    site.gang("train", json!({"minMember": 3}), 2, gpus(8));
    site.says(
        Kind::PodGroup,
        "train",
        "NotEnoughTasks",
        "3/3 tasks in gang unschedulable: The group has 2 of the 3 pods",
    );
    site.says(Kind::Pod, "train-0", "WaitingForPodGroup", "2 of the 3");
    site.put(Kind::Pod, "train-2", pod("train", gpus(8)));
    site.says(Kind::PodGroup, "train", "NotEnoughResources", "needs 24 nvidia.com/gpu, and the nodes have 16");
    site.says(Kind::Pod, "train-0", "Unschedulable", "needs 24");
    assert_eq!((site.bound("train"), &*site.phase("train")), (0, "Inqueue"));

    site.node("c", json!({}), json!({}));
    assert_eq!([site.hosts("train"), site.phase("train")], ["a b c", "Running"]);
    let status = &site.get(Kind::PodGroup, "train")["status"];
    assert_eq!([&status["running"], &status["conditions"][0]["type"]], [&json!(3), &json!("Scheduled")]);
    site.is_at_rest();
}

#[test]
fn pods_above_the_minimum_start_as_there_is_room() {
    let mut site = Site::new("a b c");
    site.gang("train", json!({"minMember": 2}), 5, gpus(8));
    assert_eq!((site.bound("train"), &*site.phase("train")), (3, "Running"));
    site.says(Kind::Pod, "train-4", "Unschedulable", "needs 8");
    site.end("train-0", "Succeeded");
    site.end("train-1", "Failed");
    assert_eq!(site.hosts("train"), "a b c");
    ["train-2", "train-3", "train-4"].into_iter().for_each(|pod| site.end(pod, "Succeeded"));
    assert_eq!(site.phase("train"), "Completed");
    let status = &site.get(Kind::PodGroup, "train")["status"];
    assert_eq!([&status["running"], &status["succeeded"], &status["failed"]], [&Value::Null, &json!(4), &json!(1)]);
    site.is_at_rest();
}

#[test]
fn pods_that_have_succeeded_count_towards_the_minimum() {
    let mut site = Site::new("a b");
    site.gang("train", json!({"minMember": 2}), 2, gpus(8));
    site.settle();
    site.end("train-0", "Succeeded");
    site.put(Kind::Pod, "other", pod("", gpus(8)));
    assert_eq!((site.bound("other"), &*site.phase("train")), (1, "Running"));
    site.end("train-1", "Failed");
    site.restart();
    site.put(Kind::Pod, "train-2", pod("train", gpus(8)));
    assert_eq!(site.bound("train"), 1);
}

#[test]
fn each_role_needs_its_own_minimum_unless_those_exceed_the_whole() {
    for (min, early) in [(3, 0), (2, 3)] {
        let mut site = Site::new("a b c");
        site.group("train", json!({"minMember": min, "minTaskMember": {"ps": 1, "worker": 2}}));
        (0..4).for_each(|n| {
            site.put(Kind::Pod, &format!("worker-{n}"), annotated(pod("train", gpus(8)), ROLE, "worker"))
        });
        assert_eq!(site.bound("worker"), early);
        if early == 0 {
            site.says(Kind::PodGroup, "train", "NotEnoughPodsOfTask", "The role ps has 0 of the 1");
            site.put(Kind::Pod, "ps", with(pod("train", gpus(8)), json!({"metadata": {"labels": {ROLE: "ps"}}})));
            assert_eq!((site.bound("ps"), site.bound("worker")), (1, 2));
        } else {
            site.warns("Unsupported", "minTaskMember, as minMember is below its sum");
        }
    }
}

#[test]
fn any_pods_that_fit_make_up_the_minimum() {
    let mut site = Site::new("a b");
    site.group("mixed", json!({"minMember": 2}));
    site.put(Kind::Pod, "mixed-huge", pod("mixed", gpus(9)));
    (0..2).for_each(|n| site.put(Kind::Pod, &format!("mixed-{n}"), pod("mixed", gpus(8))));
    assert_eq!(site.hosts("mixed"), "a b");
    site.says(Kind::Pod, "mixed-huge", "Unschedulable", "9 nvidia.com/gpu");
}

#[test]
fn a_leader_waits_for_its_group_and_then_for_its_workers() {
    let mut site = Site::new("a b");
    site.put(Kind::Pod, "lws-leader", pod("lws", gpus(8)));
    site.says(Kind::Pod, "lws-leader", "WaitingForPodGroup", "PodGroup lws does not exist");
    site.group("lws", json!({"minMember": 2, "minResources": gpus(16)}));
    assert_eq!((site.bound("lws"), &*site.phase("lws")), (0, "Inqueue"));
    site.put(Kind::Pod, "lws-worker", pod("lws", gpus(8)));
    assert_eq!(site.hosts("lws"), "a b");
}

#[test]
fn quota_is_held_for_pods_to_come_but_not_for_ever() {
    let mut site = Site::new("a");
    let resources = json!({GPU: 8, "count/pods": 1, "requests.cpu": 9999});
    ["first", "second"]
        .into_iter()
        .for_each(|name| site.group(name, json!({"minMember": 1, "minResources": resources})));
    assert_eq!([site.phase("first"), site.phase("second")], ["Inqueue", "Pending"]);
    site.restart();
    site.says(Kind::PodGroup, "second", "NotEnoughResources", "needs 8 nvidia.com/gpu");
    assert_eq!(site.phase("second"), "Pending");
    site.pass(GRACE);
    assert_eq!([site.phase("first"), site.phase("second")], ["Inqueue", "Inqueue"]);
    site.is_at_rest();
}

#[test]
fn pods_take_over_the_quota_that_was_held_for_them() {
    let mut site = Site::new("a");
    ["first", "second"].into_iter().for_each(|name| site.group(name, json!({"minMember": 1, "minResources": gpus(8)})));
    site.settle();
    site.put(Kind::Pod, "first-0", pod("first", gpus(8)));
    assert_eq!([site.phase("first"), site.phase("second")], ["Running", "Pending"]);
}

#[test]
fn without_enqueue_every_group_is_let_in() {
    let mut site = Site::new("a");
    site.group("huge", json!({"minMember": 1, "minResources": gpus(80)}));
    assert_eq!(site.phase("huge"), "Pending");
    site.configure("allocate", "");
    assert_eq!(site.phase("huge"), "Inqueue");
}

#[test]
fn drivers_do_not_fill_the_queue_that_their_executors_need() {
    let mut site = Site::new("a");
    site.queue("spark", json!({"capability": cpus(2)}));
    let app = json!({"queue": "spark", "minMember": 1, "minResources": cpus(2)});
    ["one", "two"].into_iter().for_each(|name| site.gang(name, app.clone(), 1, cpus(1)));
    assert_eq!((site.bound("one"), site.bound("two")), (1, 0));
    site.pass(3 * GRACE);
    site.restart();
    site.says(Kind::Pod, "two-0", "WaitingForQuota", "Queue spark uses 2 of its capability of 2");
    ["one-1", "one-2"].into_iter().for_each(|name| site.put(Kind::Pod, name, pod("one", cpus(1))));
    assert_eq!((site.bound("one"), site.bound("two"), &*site.phase("two")), (2, 0, "Pending"));
    site.delete(Kind::Pod, "one-2");
    ["one-1", "one-0"].into_iter().for_each(|name| site.end(name, "Succeeded"));
    assert_eq!(site.bound("two"), 1);
}

#[test]
fn a_group_that_can_never_be_placed_holds_nothing() {
    let mut site = Site::new("");
    ["a", "b"].into_iter().for_each(|name| site.node(name, json!({}), gpus(4)));
    let spec = |count| json!({"minMember": 1, "minResources": gpus(count)});
    site.group("big", spec(8));
    assert_eq!(site.phase("big"), "Inqueue");
    site.put(Kind::Pod, "big-0", pod("big", gpus(8)));
    site.pass(30 * GRACE);
    ["small1", "small2"].into_iter().for_each(|name| site.gang(name, spec(4), 1, gpus(4)));
    assert_eq!(site.hosts("small"), "a b");
    site.delete(Kind::Pod, "small1-0");
    site.delete(Kind::Pod, "small2-0");
    ["small1", "small2"].into_iter().for_each(|name| site.delete(Kind::PodGroup, name));
    site.says(Kind::PodGroup, "big", "NotEnoughResources", "2 with too little nvidia.com/gpu left");
}

#[test]
fn five_thousand_groups_at_rest_cause_no_write() {
    let mut site = Site::new("a b c d");
    (0..5000)
        .for_each(|n| site.gang(&format!("g{n}"), json!({"minMember": 1, "minResources": gpus(1)}), n % 2, gpus(1)));
    site.configure("allocate", "");
    assert_eq!(site.bound("g"), 32);
    site.is_at_rest();
}

#[test]
fn pods_that_name_no_group_get_one_from_their_owner() {
    let mut site = Site::new("a b");
    site.queue("web", json!({}));
    let annotations = json!({"scheduling.volcano.sh/group-min-member": "3", "scheduling.volcano.sh/queue-name": "web"});
    site.put(Kind::PodOwner(Owner::ReplicaSet), "web", json!({"metadata": {"uid": "rs", "annotations": annotations}}));
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "rs", "controller": true});
    let replica = with(pod("", gpus(4)), json!({"metadata": {"ownerReferences": [owner]}}));
    ["web-0", "web-1"].into_iter().for_each(|name| site.put(Kind::Pod, name, replica.clone()));
    assert_eq!(site.bound("web"), 0);
    assert_eq!(
        site.get(Kind::PodGroup, "podgroup-rs")["spec"],
        json!({"minMember": 3, "minResources": gpus(12), "queue": "web"})
    );
    site.put(Kind::Pod, "web-2", replica);
    site.put(Kind::Pod, "lone", with(pod("", gpus(4)), json!({"metadata": {"uid": "lone"}})));
    assert_eq!((site.bound("web"), site.bound("lone")), (3, 1));
    for (pod, group) in [("web-0", "podgroup-rs"), ("web-2", "podgroup-rs"), ("lone", "podgroup-lone")] {
        assert_eq!(
            (site.get(Kind::Pod, pod)["metadata"]["annotations"][GROUP].as_str(), &*site.phase(group)),
            (Some(group), "Running")
        );
    }
    site.is_at_rest();
}

#[test]
fn a_lost_pods_room_is_kept_for_its_replacement_for_a_while() {
    let mut site = Site::new("a b");
    site.gang("train", json!({"minMember": 2}), 2, gpus(8));
    site.settle();
    site.put(Kind::Pod, "other", pod("", gpus(8)));
    site.delete(Kind::Pod, "train-0");
    assert_eq!((site.bound("other"), &*site.phase("train")), (0, "Unknown"));
    site.put(Kind::Pod, "train-2", pod("train", gpus(8)));
    assert_eq!([site.hosts("train"), site.phase("train")], ["a b", "Running"]);
    site.delete(Kind::Pod, "train-2");
    site.pass(GRACE);
    assert_eq!((site.bound("other"), site.bound("train")), (1, 1));
    site.put(Kind::Pod, "train-3", pod("train", gpus(8)));
    site.pass(GRACE / 2);
    assert_eq!(site.evicted.len(), 0);
    site.pass(GRACE);
    assert_eq!(site.evicted, ["train-1"]);
}

#[test]
fn a_gang_that_cannot_be_repaired_is_released_whole_even_across_a_restart() {
    for restarts in [false, true] {
        let mut site = Site::new("a b c");
        site.gang("train", json!({"minMember": 3}), 3, gpus(8));
        site.settle();
        let lost = site.get(Kind::Pod, "train-0")["spec"]["nodeName"].take();
        site.delete(Kind::Node, lost.as_str().unwrap());
        site.delete(Kind::Pod, "train-0");
        site.put(Kind::Pod, "train-3", pod("train", gpus(8)));
        site.says(Kind::PodGroup, "train", "NotEnoughResources", "The gang lacks nodes for 1 pod");
        restarts.then(|| site.restart());
        site.pass(GRACE / 2);
        assert_eq!(site.evicted.len(), 0);
        site.pass(GRACE);
        assert_eq!(site.evicted, ["train-1", "train-2"]);
    }
}

#[test]
fn raising_the_minimum_of_a_running_group_evicts_nobody_and_overdraws_nothing() {
    let mut site = Site::new("a b c d");
    site.queue("ray", json!({"capability": gpus(24)}));
    site.gang("ray", json!({"queue": "ray", "minMember": 2}), 2, gpus(8));
    site.settle();
    site.edit(Kind::PodGroup, "ray", json!({"spec": {"minMember": 4}}));
    ["ray-2", "ray-3"].into_iter().for_each(|name| site.put(Kind::Pod, name, pod("ray", gpus(8))));
    site.is_at_rest();
    assert_eq!((site.bound("ray"), site.evicted.len()), (2, 0));
    site.edit(Kind::Queue, "ray", json!({"spec": {"capability": gpus(32)}}));
    assert_eq!((site.bound("ray"), &*site.phase("ray")), (4, "Running"));
}

#[test]
fn a_gang_that_was_half_bound_is_completed_before_anything_else_starts() {
    let mut site = Site::new("a b");
    site.settle();
    site.gang("train", json!({"minMember": 2}), 2, gpus(8));
    site.write(1);
    site.gang("rival", json!({"minMember": 1, "priorityClassName": "high"}), 1, gpus(8));
    site.restart();
    assert_eq!((site.bound("train"), site.bound("rival")), (2, 0));
}

#[test]
fn volcanos_gate_is_lifted_and_its_unsupported_keys_are_named() {
    let mut site = Site::new("a");
    let gates = json!({"spec": {"schedulingGates": [{"name": "scheduling.volcano.sh/queue-allocation-gate"}]}});
    site.put(Kind::Pod, "gated", with(annotated(pod("", gpus(1)), "volcano.sh/revocable-zone", "*"), gates));
    site.put(Kind::Pod, "odd", annotated(pod("", gpus(1)), "volcano.sh/cooldown-time", "soon"));
    assert_eq!(site.hosts(""), "a a");
    site.warns("Unsupported", "volcano.sh/revocable-zone");
    site.warns("InvalidAnnotation", "metadata.annotations[volcano.sh/cooldown-time]: must be a duration");
}

#[test]
fn a_restart_does_not_give_a_late_replacement_the_room_that_was_given_up() {
    let mut site = Site::new("a");
    site.queue("small", json!({"capability": gpus(4)}));
    site.gang("train", json!({"queue": "small", "minMember": 2}), 2, gpus(2));
    site.settle();
    site.end("train-0", "Failed");
    site.gang("other", json!({"queue": "small", "minMember": 1}), 1, gpus(2));
    site.pass(2 * GRACE);
    site.put(Kind::Pod, "train-2", pod("train", gpus(2)));
    site.says(Kind::PodGroup, "train", "NotEnoughResources", "uses 4 of its capability of 4");
    site.restart();
    assert_eq!((site.bound("train"), site.bound("other")), (1, 1));
}

#[test]
fn a_gang_that_volcano_left_half_bound_is_neither_evicted_nor_let_past_its_capability() {
    let mut site = Site::new("a");
    site.queue("small", json!({"capability": gpus(1)}));
    site.gang("old", json!({"queue": "small", "minMember": 2}), 2, gpus(1));
    site.edit(Kind::Pod, "old-0", json!({"spec": {"nodeName": "a"}}));
    site.is_at_rest();
    assert_eq!((site.bound("old"), &*site.phase("old")), (1, "Unknown"));
}

#[test]
fn a_leader_starts_only_if_the_nodes_have_room_for_its_workers() {
    let mut site = Site::new("a b");
    site.put(Kind::Pod, "tenant", with(pod("", gpus(1)), json!({"spec": {"schedulerName": "other", "nodeName": "a"}})));
    site.gang("lws", json!({"minMember": 1, "minResources": gpus(16)}), 1, gpus(8));
    assert_eq!(site.bound("lws"), 0);
    site.delete(Kind::Pod, "tenant");
    assert_eq!(site.bound("lws"), 1);
    site.put(Kind::Pod, "lws-1", pod("lws", gpus(8)));
    assert_eq!(site.hosts("lws"), "a b");
}

#[test]
fn a_corrected_pod_is_not_held_to_what_its_predecessor_asked() {
    let mut site = Site::new("a");
    let owner = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db", "uid": "set", "controller": true});
    for (count, bound) in [(80, 0), (1, 1)] {
        site.put(Kind::Pod, "db-0", with(pod("", gpus(count)), json!({"metadata": {"ownerReferences": [owner]}})));
        assert_eq!(site.bound("db"), bound);
        site.delete(Kind::Pod, "db-0");
    }
}

#[test]
fn the_spare_pods_of_a_mixed_group_wait_behind_other_minimums() {
    let mut site = Site::new("a");
    site.gang("first", json!({"minMember": 2}), 8, gpus(1));
    site.put(Kind::Pod, "first-head", pod("first", cpus(1)));
    site.gang("second", json!({"minMember": 4}), 4, gpus(1));
    assert_eq!((site.bound("first"), site.bound("second")), (5, 4));
}

#[test]
fn a_pod_without_the_keys_of_a_policy_is_in_no_sub_group() {
    let mut site = Site::new("a");
    let policy = json!({"name": "shard", "matchLabelKeys": ["shard"], "subGroupSize": 2});
    site.gang("job", json!({"minMember": 3, "subGroupPolicy": [policy]}), 3, gpus(1));
    ["job-1", "job-2"]
        .into_iter()
        .for_each(|name| site.edit(Kind::Pod, name, json!({"metadata": {"labels": {"shard": "0"}}})));
    assert_eq!(site.bound("job"), 3);
}

#[test]
fn a_large_group_starts_whole_and_grows() {
    let mut site = Site::new("a b");
    site.gang("wide", json!({"minMember": 1000}), 2000, json!({"cpu": "10m"}));
    assert_eq!(site.bound("wide"), 2000);
    assert_eq!(site.get(Kind::PodGroup, "wide")["status"]["running"], 2000);
}
