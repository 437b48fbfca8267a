//! Jobs that name a Kueue queue.

use super::*;

fn with_a_queue(nodes: &str, quota: u32) -> Site {
    let mut site = Site::new(nodes);
    let group = json!({"coveredResources": [GPU], "flavors": [{"name": "any", "resources": [{"name": GPU, "nominalQuota": quota}]}]});
    site.put(Kind::ResourceFlavor, "any", json!({}));
    let spec = json!({"namespaceSelector": {}, "resourceGroups": [group], "preemption": {"withinClusterQueue": "LowerPriority"}});
    site.put(Kind::ClusterQueue, "all", json!({"spec": spec}));
    site.put(Kind::LocalQueue, "main", json!({"spec": {"clusterQueue": "all"}}));
    site
}

fn submit(site: &mut Site, name: &str, spec: Value) {
    site.put(
        Kind::VolcanoJob,
        name,
        json!({"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "main"}}, "spec": spec}),
    );
}

/// The GPUs that the ClusterQueue and Volcano's default Queue count.
fn charges(site: &mut Site) -> [Value; 2] {
    site.settle();
    let of_kueue = site.get(Kind::ClusterQueue, "all")["status"]["flavorsUsage"][0]["resources"][0]["total"].take();
    [of_kueue, site.get(Kind::Queue, "default")["status"]["allocated"][GPU].take()]
}

#[test]
fn it_is_charged_there_once_and_has_no_pods_until_it_is_admitted() {
    let mut site = with_a_queue("n0 n1", 8);
    submit(&mut site, "first", json!({"tasks": [task("a", 2), task("b", 4)]}));
    submit(&mut site, "second", json!({"tasks": [task("a", 4)]}));
    assert_eq!((site.bound("first"), charges(&mut site)), (6, [json!("6"), Value::Null]));
    assert!(!site.names(Kind::Pod).contains("second"));
    site.explains("second", "WaitingForQuota", GPU);
    site.is_at_rest();

    site.finish("first");
    assert_eq!([site.state("first"), site.state("second")], ["Completed 0", "Running 0"]);
    assert_eq!(charges(&mut site), [json!("4"), Value::Null]);
}

#[test]
fn a_preemption_costs_no_retry_and_sets_off_no_policy() {
    let mut site = with_a_queue("n0 n1", 8);
    submit(&mut site, "low", json!({"policies": policy("PodEvicted", "TerminateJob"), "tasks": [task("a", 8)]}));
    assert_eq!(site.state("low"), "Running 0");
    submit(&mut site, "urgent", json!({"priorityClassName": "high", "tasks": [task("a", 2)]}));
    assert_eq!([site.state("low"), site.names(Kind::Pod)], ["Pending 0", "urgent-a-0 urgent-a-1"]);
    site.explains("low", "WaitingForQuota", "reempted");
    site.finish("urgent");
    assert_eq!((site.state("low"), site.bound("low")), ("Running 0".into(), 8));
}

#[test]
fn a_restart_keeps_its_quota_and_an_abort_gives_it_back() {
    let mut site = with_a_queue("n0 n1", 8);
    submit(&mut site, "j", json!({"policies": policy("PodFailed", "RestartJob"), "tasks": [task("a", 8)]}));
    submit(&mut site, "next", json!({"tasks": [task("a", 8)]}));
    site.settle();
    site.fail("j-a-0", 1);
    assert_eq!([site.state("j"), site.state("next")], ["Running 1", "Pending 0"]);
    site.command("j", "AbortJob");
    assert_eq!([site.state("j"), site.state("next")], ["Aborted 1", "Running 0"]);
    site.command("j", "ResumeJob");
    assert_eq!((site.state("j"), site.bound("j")), ("Pending 2".into(), 0));
    site.finish("next");
    assert_eq!((site.state("j"), site.bound("j")), ("Running 2".into(), 8));
}

#[test]
fn it_cannot_grow_beyond_its_charge() {
    let mut site = with_a_queue("n0 n1", 8);
    submit(&mut site, "j", json!({"tasks": [task("a", 4)]}));
    site.settle();
    for (size, bound) in [(12, 0), (6, 6)] {
        site.edit(Kind::VolcanoJob, "j", json!({"spec": {"tasks": [task("a", size)]}}));
        assert_eq!((site.bound("j"), charges(&mut site)[0].take()), (bound, json!(bound.to_string())));
    }
}

#[test]
fn its_tasks_start_in_order_and_refused_pods_give_the_quota_back() {
    let mut site = with_a_queue("n0 n1", 8);
    site.most_pods = 2;
    submit(&mut site, "large", json!({"tasks": [task("a", 8)]}));
    submit(
        &mut site,
        "small",
        json!({"tasks": [task("a", 1), with(task("b", 1), json!({"dependsOn": {"name": ["a"]}}))]}),
    );
    site.pass(Duration::from_secs(20));
    assert_eq!((site.bound("small"), site.bound("large")), (2, 0));
    site.warns("FailedCreate", "exceeded quota");
}

#[test]
fn a_succeeded_pod_that_is_deleted_runs_again_and_stops_no_other() {
    let mut site = with_a_queue("n0", 8);
    submit(&mut site, "j", json!({"tasks": [task("a", 2), task("b", 2)]}));
    site.finish("j-a");
    site.pass(3 * GRACE);
    assert_eq!((site.creations(|site| site.delete(ENDED, "j-a-0")), site.bound("j")), ("j-a-0".into(), 3));
}
