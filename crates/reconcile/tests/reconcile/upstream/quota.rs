//! Groups that name a Kueue queue.

use super::*;

const QUEUE_NAME: &str = "kueue.x-k8s.io/queue-name";

/// Each block is a flavor with this quota.
pub fn with_a_queue(nodes: &str, blocks: &[&str], quota: u32) -> Site {
    let mut site = racks(nodes);
    for block in blocks {
        site.declare(Kind::ResourceFlavor, block, json!({"nodeLabels": {"block": block}}));
    }
    let flavors = blocks.iter().map(|name| json!({"name": name, "resources": [{"name": GPU, "nominalQuota": quota}]}));
    let group = json!({"coveredResources": [GPU], "flavors": Value::from_iter(flavors)});
    let preemption = json!({"withinClusterQueue": "LowerPriority"});
    let spec = json!({"namespaceSelector": {}, "resourceGroups": [group], "preemption": preemption});
    site.declare(Kind::ClusterQueue, "all", spec);
    site.declare(Kind::LocalQueue, "main", json!({"clusterQueue": "all"}));
    site
}

fn submit(site: &mut Site, name: &str, spec: Value, pods: usize) {
    site.put(POD_GROUP, name, json!({"metadata": {"labels": {QUEUE_NAME: "main"}}, "spec": spec}));
    site.man(name, 0..pods, 8);
}

fn usage(site: &mut Site) -> String {
    site.settle();
    let flavors = site.get(Kind::ClusterQueue, "all")["status"]["flavorsUsage"].take();
    let totals = flavors.as_array().unwrap().iter().map(|it| it["resources"][0]["total"].as_str().unwrap());
    totals.collect::<Vec<_>>().join(" ")
}

#[test]
fn it_waits_for_quota_and_buys_no_node() {
    let mut site = with_a_queue("aa0 aa1 aa2 aa3", &["a"], 24);
    submit(&mut site, "first", gang(2), 2);
    submit(&mut site, "second", gang(2), 2);
    assert_eq!((site.bound("first"), site.bound("second"), usage(&mut site)), (2, 0, "16".into()));
    site.shows((POD_GROUP, "second"), PLACED, "False WaitingForQuota", GPU);
    assert!(!site.condition(Kind::Pod, "second-0", "PodScheduled").contains("Unschedulable"));
    let status = site.get(Kind::LocalQueue, "main")["status"].take();
    assert_eq!([&status["pendingWorkloads"], &status["admittedWorkloads"]], [1, 1]);
    site.is_at_rest();

    ["first-0", "first-1"].iter().for_each(|pod| site.end(pod, "Succeeded"));
    assert_eq!((site.bound("second"), usage(&mut site)), (2, "16".into()));
}

#[test]
fn pods_beyond_the_minimum_are_charged_too() {
    let mut site = with_a_queue("aa0 aa1 aa2 aa3", &["a"], 24);
    submit(&mut site, "g", gang(1), 4);
    assert_eq!((site.bound("g"), usage(&mut site)), (3, "24".into()));
    site.is_at_rest();
}

#[test]
fn it_takes_the_flavor_that_it_fits_and_keeps_that_over_a_restart() {
    let mut site = with_a_queue("aa0 ba0 ba1", &["a", "b"], 16);
    submit(&mut site, "g", gang(2), 2);
    assert_eq!((site.hosts("g"), usage(&mut site)), ("ba0 ba1".into(), "0 16".into()));
    site.is_at_rest();
    site.delete(Kind::Pod, "g-0");
    site.man("g", 2..3, 8);
    assert_eq!((site.hosts("g"), usage(&mut site)), ("ba0 ba1".into(), "0 16".into()));
}

#[test]
fn it_preempts_for_quota_by_its_queues_policy() {
    let mut site = with_a_queue("aa0 aa1 aa2 aa3", &["a"], 16);
    submit(&mut site, "low", whole(gang(2)), 2);
    site.settle();
    submit(&mut site, "u", urgent(gang(1)), 1);
    assert_eq!((site.bound("low"), site.bound("u"), usage(&mut site)), (0, 1, "8".into()));
}

#[test]
fn the_label_may_be_on_its_workload_and_the_queue_must_exist() {
    let mut site = with_a_queue("aa0", &["a"], 8);
    let templates = json!({"podGroupTemplates": [with(gang(1), json!({"name": "t"}))]});
    site.put(WORKLOAD, "w", json!({"metadata": {"labels": {QUEUE_NAME: "late"}}, "spec": templates}));
    site.start("g", below("", gang(1)), 1, 8);
    site.shows((POD_GROUP, "g"), PLACED, "False Misconfigured", "late");
    site.declare(Kind::LocalQueue, "late", json!({"clusterQueue": "all"}));
    assert_eq!((site.bound("g"), usage(&mut site)), (1, "8".into()));
}

#[test]
fn taking_the_label_off_frees_no_quota_and_a_drain_evicts() {
    let mut site = with_a_queue("aa0", &["a"], 8);
    submit(&mut site, "g", gang(1), 1);
    site.settle();
    site.edit(POD_GROUP, "g", json!({"metadata": {"labels": null}}));
    site.restart();
    assert_eq!(usage(&mut site), "8");
    site.edit(Kind::ClusterQueue, "all", json!({"spec": {"stopPolicy": "HoldAndDrain"}}));
    assert_eq!((site.bound("g"), usage(&mut site)), (0, "0".into()));
}

#[test]
fn the_children_that_quota_allows_make_up_the_minimum() {
    let mut site = with_a_queue("aa0 aa1 aa2 aa3", &["a"], 16);
    site.declare(COMPOSITE, "top", below("", of_groups(1)));
    submit(&mut site, "ga", below("top", gang(3)), 3);
    submit(&mut site, "gb", below("top", gang(2)), 2);
    assert_eq!((site.bound("ga"), site.bound("gb")), (0, 2));
}

#[test]
fn the_pods_of_a_deleted_group_stay_charged() {
    let mut site = with_a_queue("aa0 aa1 aa2", &["a"], 16);
    submit(&mut site, "g", gang(2), 2);
    site.settle();
    submit(&mut site, "next", gang(1), 1);
    site.delete(POD_GROUP, "g");
    site.is_at_rest();
    assert_eq!((site.bound("next"), usage(&mut site), site.all(POD_GROUP).count()), (0, "16".into(), 1));
    site.end("g-0", "Succeeded");
    assert_eq!((site.bound("next"), usage(&mut site)), (1, "16".into()));
    site.end("g-1", "Succeeded");
    assert_eq!(usage(&mut site), "8");
}

#[test]
fn a_group_that_names_no_queue_has_that_of_its_namespace() {
    let mut site = with_a_queue("aa0 aa1 aa2", &["a"], 8);
    site.start("earlier", gang(1), 1, 8);
    site.settle();
    site.declare(Kind::LocalQueue, "default", json!({"clusterQueue": "all"}));
    site.start("g", gang(1), 2, 8);
    site.is_at_rest();
    assert_eq!((site.bound("g"), usage(&mut site)), (1, "8".into()));
}
