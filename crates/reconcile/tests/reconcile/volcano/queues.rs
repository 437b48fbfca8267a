//! What Queues and the scheduler's file mean.

use crate::site::*;

const TREE: &str = "{name: capacity, enableHierarchy: true}";

fn flood(site: &mut Site, queue: &str, pods: u32) {
    site.gang(queue, json!({"queue": queue, "minMember": 1}), pods, gpus(1));
}

fn fault(site: &mut Site, queue: &str) -> String {
    site.settle();
    site.get(Kind::Queue, queue)["metadata"]["annotations"]["muster.dev/fault"].as_str().unwrap_or_default().to_owned()
}

fn state(site: &mut Site, queue: &str) -> Value {
    site.settle();
    site.get(Kind::Queue, queue)["status"]["state"].take()
}

#[test]
fn default_and_root_always_exist() {
    let mut site = Site::new("a");
    for name in ["default", "root"] {
        assert_eq!(state(&mut site, name), "Open");
        site.delete(Kind::Queue, name);
        assert_eq!(state(&mut site, name), "Open");
    }
}

#[test]
fn a_pod_that_a_capability_keeps_out_is_not_marked_unschedulable() {
    let mut site = Site::new("a");
    site.queue("small", json!({"capability": {GPU: 4, "cpu": 0}}));
    site.put(Kind::Pod, "hog", pod("", gpus(8)));
    site.settle();
    site.gang("small", json!({"queue": "small", "minMember": 1}), 1, json!({GPU: "4", "cpu": "1"}));
    site.says(Kind::Pod, "small-0", "Unschedulable", "leave 0 of what the nodes have");
    site.edit(Kind::Queue, "small", json!({"spec": {"capability": gpus(3)}}));
    site.says(Kind::Pod, "small-0", "WaitingForQuota", "Queue small uses 0 of its capability of 3");
    site.edit(Kind::Queue, "small", json!({"spec": {"capability": gpus(4)}}));
    site.node("b", json!({}), json!({}));
    assert_eq!(site.hosts("small"), "b");
    site.put(Kind::Pod, "small-1", pod("small", gpus(1)));
    site.says(
        Kind::Pod,
        "small-1",
        "WaitingForQuota",
        "It needs 1 nvidia.com/gpu, and Queue small uses 4 of its capability of 4",
    );
    let status =
        json!({"state": "Open", "running": 1, "allocated": {GPU: "4", "cpu": "1", "memory": "0", "pods": "1"}});
    assert_eq!(site.get(Kind::Queue, "small")["status"], status);
}

#[test]
fn weights_divide_the_nodes_that_are_there() {
    let mut site = Site::new("a");
    site.configure("allocate, reclaim", "{name: proportion}");
    site.queue("light", json!({"weight": 1}));
    site.queue("heavy", json!({"weight": 3}));
    flood(&mut site, "light", 20);
    assert_eq!(site.bound("light"), 8);
    flood(&mut site, "heavy", 20);
    assert_eq!((site.bound("light"), site.bound("heavy")), (2, 6));
    site.node("b", json!({}), json!({}));
    assert_eq!((site.bound("light"), site.bound("heavy"), site.evicted.len()), (4, 12, 6));
}

#[test]
fn a_guarantee_is_withheld_under_either_plugin() {
    for plugin in ["{name: proportion}", "{name: capacity}"] {
        let mut site = Site::new("a");
        site.configure("allocate", plugin);
        site.queue("idle", json!({"guarantee": {"resource": gpus(3)}}));
        flood(&mut site, "default", 8);
        assert_eq!(site.bound("default"), 5);
    }
}

#[test]
fn a_higher_queue_is_served_first() {
    let mut site = Site::new("a");
    site.queue("first", json!({"priority": 1}));
    flood(&mut site, "default", 8);
    flood(&mut site, "first", 6);
    assert_eq!((site.bound("default"), site.bound("first")), (2, 6));
}

#[test]
fn limits_apply_at_every_ancestor_and_only_leaves_take_groups() {
    let mut site = Site::new("a b");
    site.configure("allocate", TREE);
    site.queue("org", json!({"capability": gpus(6)}));
    site.queue("left", json!({"parent": "org", "capability": gpus(4)}));
    site.queue("right", json!({"parent": "org"}));
    for (queue, bound) in [("left", 4), ("right", 2), ("org", 0)] {
        flood(&mut site, queue, 8);
        assert_eq!(site.bound(queue), bound);
    }
    site.says(Kind::Pod, "right-7", "WaitingForQuota", "Queue org uses 6 of its capability of 6");
    site.says(Kind::PodGroup, "org", "NotEnoughResources", "Queue org has Queues below it");
    assert_eq!(site.get(Kind::Queue, "root")["status"]["allocated"][GPU], "6");
    site.is_at_rest();
}

#[test]
fn closing_spreads_to_children_and_opening_spares_those_closed_by_themselves() {
    let mut site = Site::new("a");
    site.configure("enqueue, allocate", TREE);
    site.queue("org", json!({}));
    ["busy", "shut"].into_iter().for_each(|name| site.queue(name, json!({"parent": "org"})));
    flood(&mut site, "busy", 1);
    site.settle();
    ["shut", "org"].into_iter().for_each(|name| site.edit(Kind::Queue, name, json!({"status": {"state": "Closed"}})));
    site.put(Kind::Pod, "busy-1", pod("busy", gpus(1)));
    site.says(Kind::Pod, "busy-1", "WaitingForQuota", "Queue busy is closed");
    assert_eq!(
        (["org", "busy", "shut"].map(|name| state(&mut site, name)), site.bound("busy")),
        (["Closed", "Closing", "Closed"].map(Value::from), 1)
    );
    site.is_at_rest();
    site.edit(Kind::Queue, "org", json!({"status": {"state": "Open"}}));
    assert_eq!(
        (["org", "busy", "shut"].map(|name| state(&mut site, name)), site.bound("busy")),
        (["Open", "Open", "Closed"].map(Value::from), 2)
    );
}

#[test]
fn a_bad_queue_is_reported_and_the_rest_go_on() {
    let mut site = Site::new("a");
    site.configure("allocate", TREE);
    for (name, parent) in [("x", "y"), ("y", "x"), ("orphan", "nobody")] {
        site.queue(name, json!({"parent": parent}));
    }
    site.queue("org", json!({"capability": gpus(2), "deserved": gpus(2)}));
    site.queue("child", json!({"parent": "org", "capability": gpus(4), "deserved": gpus(3)}));
    site.queue("odd", json!({"deserved": cpus(1), "guarantee": {"resource": cpus(2)}, "type": "yarn"}));
    ["x", "child", "lost", "default"].into_iter().for_each(|queue| flood(&mut site, queue, 4));
    assert_eq!(["x", "child", "lost", "default"].map(|queue| site.bound(queue)), [0, 2, 0, 4]);
    let expected = [
        "spec.parent: the parents form a cycle: x -> y -> x",
        "spec.parent: the parent of orphan, nobody, does not exist",
        "spec.capability[nvidia.com/gpu]: 4 exceeds the 2 of org; \
         spec.deserved[nvidia.com/gpu]: the children of org have 3 together, which exceeds its 2",
        "spec.guarantee.resource[cpu]: 2 exceeds the deserved of 1",
        "",
    ];
    assert_eq!(["x", "orphan", "child", "odd", "org"].map(|queue| fault(&mut site, queue)), expected);
    assert_eq!(state(&mut site, "x"), "Unknown");
    site.warns("InvalidQueue", "cycle");
    site.warns("Unsupported", "spec.type");
    site.says(Kind::Pod, "lost-0", "WaitingForQuota", "Queue lost does not exist");
    site.edit(Kind::Queue, "x", json!({"spec": {"parent": null}}));
    assert_eq!([fault(&mut site, "x"), fault(&mut site, "y")], ["", ""]);
}

#[test]
fn a_broken_edit_leaves_the_last_good_policy_in_force_even_after_a_restart() {
    let mut site = Site::new("a");
    site.configure("allocate", "{name: nodegroup}, {name: tdm}");
    site.warns("Unsupported", "plugins[tdm]");
    site.configure("[", "");
    site.warns("InvalidConfiguration", "data[volcano-scheduler.conf]");
    site.restart();
    flood(&mut site, "default", 1);
    site.says(Kind::Pod, "default-0", "Unschedulable", "1 outside the queue's node groups");
    site.delete(SCHEDULER, "volcano-scheduler-configmap");
    assert_eq!(site.bound("default"), 1);
}

#[test]
fn nothing_passes_the_head_of_a_fifo_queue() {
    let mut site = Site::new("a");
    site.queue("line", json!({"dequeueStrategy": "fifo"}));
    for (name, count) in [("first", 6), ("second", 6), ("third", 1)] {
        site.gang(name, json!({"queue": "line", "minMember": 1}), 1, gpus(count));
    }
    site.says(Kind::Pod, "third-0", "WaitingForQuota", "Queue line is fifo");
}

#[test]
fn a_namespace_may_name_the_queue_of_its_groups() {
    let mut site = Site::new("a");
    site.queue("small", json!({"capability": gpus(2)}));
    site.edit(Kind::Namespace, "team", annotated(json!({}), "scheduling.volcano.sh/queue-name", "small"));
    flood(&mut site, "default", 8);
    assert_eq!(site.bound("default"), 2);
}
