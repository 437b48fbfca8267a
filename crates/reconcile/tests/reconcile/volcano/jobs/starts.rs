//! Which of a Job's pods start, when and where.

use super::super::network::{hyper_node, pattern};
use super::*;

fn least(task: Value, pods: u32) -> Value {
    with(task, json!({"minAvailable": pods}))
}

fn after(task: Value, names: &[&str]) -> Value {
    with(task, json!({"dependsOn": {"name": names}}))
}

fn ready(site: &mut Site, pods: &str) {
    let status = json!({"status": {"containerStatuses": [{"name": "main", "ready": true}]}});
    pods.split(' ').for_each(|pod| site.edit(Kind::Pod, pod, status.clone()));
}

fn unready(mut task: Value) -> Value {
    task["template"]["metadata"]["labels"] = json!({SLOW: ""});
    task
}

#[test]
fn each_task_gets_its_minimum_before_any_gets_more() {
    let mut site = Site::new("n0 n1 n2 n3 n4");
    site.job("j", json!({"minAvailable": 5, "tasks": [least(wide("a", 6), 2), least(wide("b", 2), 2)]}));
    assert_eq!((site.bound("j-a"), site.bound("j-b"), site.state("j")), (3, 2, "Running 0".into()));
}

#[test]
fn room_is_held_for_a_task_that_waits_for_others() {
    let mut site = Site::new("n0 n1 n2 n3 n4 n5 n6 n7 n8");
    site.job(
        "j",
        json!({"minAvailable": 9, "tasks": [after(wide("master", 1), &["worker"]), unready(wide("worker", 8))]}),
    );
    assert_eq!((site.bound("j-worker"), site.get(Kind::Pod, "j-master-0")), (8, Value::Null));
    site.job("rival", json!({"tasks": [wide("a", 1)]}));
    site.pass(3 * GRACE);
    site.restart();
    site.pass(3 * GRACE);
    ready(&mut site, "j-worker-0 j-worker-1 j-worker-2 j-worker-3 j-worker-4 j-worker-5 j-worker-6");
    assert_eq!((site.bound("j"), site.bound("rival"), site.state("j")), (8, 0, "Pending 0".into()));

    ready(&mut site, "j-worker-7");
    assert_eq!((site.bound("j"), site.bound("rival"), site.state("j")), (9, 0, "Running 0".into()));
    assert_eq!(site.evicted, [""; 0]);
}

#[test]
fn no_task_starts_unless_the_later_ones_fit_too() {
    let mut site = Site::new("n0 n1");
    site.job("j", json!({"tasks": [after(wide("master", 1), &["worker"]), wide("worker", 2)]}));
    assert_eq!(site.bound("j"), 0);
    site.node("n2", json!({}), json!({}));
    assert_eq!(site.bound("j"), 3);
}

#[test]
fn a_task_waits_for_all_or_any_and_a_failure_is_told() {
    let mut site = Site::new("n");
    let any = with(task("any", 1), json!({"dependsOn": {"name": ["x", "y"], "iteration": "any"}}));
    site.job(
        "j",
        json!({"tasks": [unready(task("x", 1)), unready(task("y", 1)), any, after(task("all", 1), &["x", "y"])]}),
    );
    assert_eq!(site.creations(|site| site.succeed("j-x-0")), "j-any-0");
    assert_eq!(site.creations(|site| site.fail("j-y-0", 1)), "");
    site.explains("j", "DependencyFailed", "Task all");
    assert_eq!(site.creations(|site| site.delete(ENDED, "j-y-0")), "j-y-0");
    assert_eq!(site.creations(|site| ready(site, "j-y-0")), "j-all-0");
}

#[test]
fn a_job_that_is_preempted_whole_is_pending_and_says_why() {
    let mut site = Site::new("n0 n1");
    site.configure("enqueue, allocate, preempt", "{name: priority}");
    site.job("low", json!({"tasks": [wide("a", 2)]}));
    assert_eq!(site.state("low"), "Running 0");
    site.lingers = true;
    site.job("urgent", json!({"priorityClassName": "high", "tasks": [wide("a", 2)]}));
    site.settle();
    ["low-a-0", "low-a-1"].into_iter().for_each(|pod| site.delete(Kind::Pod, pod));

    assert_eq!([site.state("low"), site.state("urgent")], ["Pending 0", "Running 0"]);
    site.explains(
        "low",
        "NotEnoughResources",
        "Preempted by Muster for a group in Queue default, which has a higher priority",
    );
    site.finish("urgent");
    assert_eq!((site.state("low"), site.status("low")["state"]["message"].take()), ("Running 0".into(), Value::Null));
}

#[test]
fn pods_are_created_only_once_the_queue_lets_the_job_in() {
    let mut site = Site::new("n0 n1");
    site.queue("q", json!({"capability": gpus(8)}));
    ["first", "second"].into_iter().for_each(|name| site.job(name, json!({"queue": "q", "tasks": [wide("a", 1)]})));
    assert_eq!(site.names(Kind::Pod), "first-a-0");
    site.explains("second", "NotEnoughResources", "capability");
    assert_eq!(site.creations(|site| site.finish("first")), "second-a-0");
}

#[test]
fn a_job_whose_pods_are_refused_says_why_and_keeps_no_room() {
    let mut site = Site::new("n0 n1 n2");
    site.most_pods = 2;
    site.job("large", json!({"tasks": [wide("a", 3)]}));
    site.explains("large", "FailedCreate", "exceeded quota");
    site.warns("FailedCreate", "exceeded quota");
    site.job("small", json!({"tasks": [wide("a", 2)]}));
    site.pass(2 * GRACE);
    assert_eq!((site.bound("small"), site.state("large")), (2, "Pending 0".into()));

    site.most_pods = 3;
    site.finish("small");
    site.pass(2 * GRACE);
    assert_eq!((site.bound("large"), site.state("large")), (3, "Running 0".into()));
}

#[test]
fn partitions_start_whole_each_within_its_bound() {
    let mut site = Site::new("a0 a1 a2 b0 b1 c0");
    ["a", "b", "c"]
        .into_iter()
        .for_each(|leaf| hyper_node(&mut site, leaf, 1, &[("Node", pattern(&format!("^{leaf}")))]));
    let bound = json!({"mode": "hard", "highestTierAllowed": 1});
    let policy = json!({"totalPartitions": 3, "partitionSize": 2, "minPartitions": 1, "networkTopology": bound});
    site.job("j", json!({"tasks": [with(wide("w", 6), json!({"partitionPolicy": policy}))]}));
    site.settle();
    let leaf = |index: u32| {
        site.get(Kind::Pod, &format!("j-w-{index}"))["spec"]["nodeName"]
            .as_str()
            .map_or("-".into(), |it| it[..1].to_owned())
    };
    let mut partitions = [0, 2, 4].map(|first| leaf(first) + &leaf(first + 1));
    partitions.sort();
    assert_eq!(partitions, ["--", "aa", "bb"]);
}

#[test]
fn neighbouring_ranks_are_close() {
    for bound in [json!({"mode": "hard", "highestTierAllowed": 2}), json!({"mode": "soft"}), Value::Null] {
        let mut site = Site::new("n0a n1b n2c n3a n4b n5c n6a n7b n8c n9a n10b n11c");
        ["a", "b", "c"]
            .into_iter()
            .for_each(|leaf| hyper_node(&mut site, leaf, 1, &[("Node", pattern(&format!("{leaf}$")))]));
        hyper_node(&mut site, "spine", 2, &[("HyperNode", pattern("^[abc]$"))]);
        site.job("j", json!({"networkTopology": bound, "plugins": {"pytorch": []}, "tasks": [wide("worker", 11), wide("master", 1)]}));
        site.settle();
        let ranked = ["j-master-0".to_owned()].into_iter().chain((0..11).map(|index| format!("j-worker-{index}")));
        let mut leaves: Vec<char> = ranked
            .map(|pod| site.get(Kind::Pod, &pod)["spec"]["nodeName"].as_str().unwrap().chars().last().unwrap())
            .collect();
        leaves.dedup();
        assert_eq!(leaves.len(), 3, "{bound}: {leaves:?}");
    }
}

#[test]
fn a_short_estimate_lets_a_job_use_room_that_is_held() {
    let mut site = Site::new("n0 n1");
    let timed =
        |estimate: &str, pods| json!({"runningEstimate": estimate, "minAvailable": pods, "tasks": [wide("a", pods)]});
    site.configure("allocate", "{name: gang}");
    site.job("running", timed("3h", 1));
    site.settle();
    site.job("large", timed("1h", 2));
    site.pass(Duration::from_secs(3600));
    site.job("long", timed("5h", 1));
    site.job("short", timed("30m", 1));
    assert_eq!(["large", "long", "short"].map(|job| site.bound(job)), [0, 0, 1]);
}

#[test]
fn a_job_starts_even_if_nothing_is_held_for_pods_to_come() {
    let mut site = Site::new("n");
    site.config.repair_grace = Duration::ZERO;
    site.restart();
    site.job("j", json!({"tasks": [task("a", 2), after(task("b", 1), &["a"])]}));
    assert_eq!(site.bound("j"), 3);
}

#[test]
fn a_large_job_rests_between_looks_and_still_starts_at_once() {
    let mut site = Site::new(&Vec::from_iter((0..13).map(|index| format!("n{index}"))).join(" "));
    site.job("j", json!({"tasks": [task("a", 100)]}));
    site.pass(Duration::from_millis(190));
    assert_eq!(site.all(Kind::Pod).filter(|(_, pod)| pod["spec"]["nodeName"].is_string()).count(), 100);
}
