use std::sync::Arc;

use muster_api::kueue::keys::QUEUE_NAME;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::*;
use crate::NodePool;

/// A cluster with one job, `a`, and a clock that moves when told to.
struct Stage {
    snapshot: Snapshot,
    narrator: Narrator,
    now: Instant,
}

impl Stage {
    fn new() -> Self {
        let (nodes, now) = (NodePool::new("gpu").nodes().into_iter().map(Arc::new).collect(), Instant::now());
        Self { snapshot: Snapshot { nodes, ..Snapshot::default() }, narrator: Narrator::new(now), now }
    }

    fn job(&mut self, suspend: bool, conditions: Value) -> &mut Self {
        let metadata = json!({"namespace": "ml", "name": "a", "uid": "a", "labels": {QUEUE_NAME: "training"}});
        let spec = json!({"suspend": suspend, "parallelism": 2, "template": {}});
        self.snapshot.jobs =
            vec![object(json!({"metadata": metadata, "spec": spec, "status": {"conditions": conditions}}))];
        self
    }

    fn workload(&mut self, conditions: &[(&str, &str, &str)]) -> &mut Self {
        let conditions = conditions.iter().map(|(type_, status, message)| {
            let time = "2030-01-01T00:00:00Z";
            json!({"type": type_, "status": status, "reason": message, "message": message, "lastTransitionTime": time})
        });
        let admission =
            json!({"clusterQueue": "team", "podSetAssignments": [{"name": "main", "flavors": {"cpu": "spot"}}]});
        let status = json!({"conditions": conditions.collect::<Value>(), "admission": admission});
        self.snapshot.workloads =
            vec![object(json!({"metadata": owned("w"), "spec": {"podSets": []}, "status": status}))];
        self
    }

    fn pod(&mut self, spec: Value) -> &mut Self {
        let name = format!("a-{}", self.snapshot.pods.len());
        self.snapshot.pods.push(object(json!({"metadata": owned(&name), "spec": spec})));
        self
    }

    fn after(&mut self, time: Duration) -> &mut Self {
        self.now += time;
        self
    }

    fn news(&mut self) -> Vec<String> {
        self.narrator.observe(&self.snapshot, self.now)
    }

    fn is_at_rest(&mut self) -> bool {
        self.news();
        self.narrator.is_at_rest(self.now)
    }

    fn summary(&self) -> (String, Outcome) {
        let (lines, outcome) = self.narrator.sum_up(&[]);
        (lines.join("\n"), outcome)
    }
}

fn object<K: DeserializeOwned>(value: Value) -> Arc<K> {
    Arc::new(serde_json::from_value(value).unwrap())
}

fn owned(name: &str) -> Value {
    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "a", "uid": "a"});
    json!({"namespace": "ml", "name": name, "uid": name, "ownerReferences": [owner]})
}

const ADMITTED: (&str, &str, &str) = ("Admitted", "True", "");

#[test]
fn each_turn_of_a_jobs_life_is_told_once() {
    let mut stage = Stage::new();
    assert_eq!(stage.job(true, json!([])).news(), ["job ml/a is queued in training with 2 pods"]);
    assert_eq!(
        stage.workload(&[("QuotaReserved", "False", "no rack is free")]).news(),
        ["job ml/a waits: no rack is free"]
    );
    assert!(stage.news().is_empty());
    assert_eq!(
        stage.workload(&[ADMITTED]).job(false, json!([])).news(),
        ["job ml/a is admitted by team on flavor spot"]
    );
    assert!(stage.pod(json!({"nodeName": "gpu-2-1"})).news().is_empty(), "half a gang is not told");
    assert_eq!(stage.pod(json!({"nodeName": "gpu-2-1"})).news(), ["job ml/a runs 2 pods in gpu-rack-2 (gpu-2-1 x2)"]);
    assert!(!stage.after(STALL).is_at_rest(), "it runs");

    assert!(!stage.job(false, json!([{"type": "Complete", "status": "True"}])).is_at_rest(), "it still holds quota");
    assert_eq!(stage.workload(&[ADMITTED, ("Finished", "True", "Succeeded")]).news(), ["job ml/a finished"]);
    assert!(stage.is_at_rest());
    assert_eq!(stage.summary(), ("1 of 1 job finished.".into(), Outcome::Complete));
}

#[test]
fn a_wait_is_final_once_it_has_stood_a_while() {
    let mut stage = Stage::new();
    assert!(!stage.job(true, json!([])).is_at_rest());
    assert!(!stage.after(CALM).is_at_rest(), "there is no verdict yet");
    assert!(!stage.workload(&[("QuotaReserved", "False", "too big")]).is_at_rest());

    assert!(stage.after(CALM).is_at_rest());
    assert_eq!(stage.summary(), ("0 of 1 job finished.\n  job ml/a still waits: too big".into(), Outcome::Incomplete));
}

#[test]
fn a_job_that_waits_for_nodes_or_a_backoff_keeps_the_story_open() {
    let mut stage = Stage::new();
    let verdict = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no node"});
    let pod = json!({"metadata": owned("a-0"), "spec": {}, "status": {"conditions": [verdict]}});
    stage.job(false, json!([])).workload(&[ADMITTED]).snapshot.pods.push(object(pod));
    stage.news();
    assert!(!stage.after(STALL).is_at_rest(), "its time-out is to come");

    stage.snapshot.pods.clear();
    stage.job(true, json!([])).workload(&[("QuotaReserved", "False", "it backs off")]);
    let (mut workload, end) = (json!(*stage.snapshot.workloads[0]), "2030-01-01T00:00:00Z");
    workload["status"]["requeueState"] = json!({"requeueAt": end});
    stage.snapshot.workloads = vec![object(workload)];
    assert!(!stage.after(STALL).is_at_rest());

    stage.snapshot.taken_at = end.parse().unwrap();
    assert!(!stage.is_at_rest(), "Muster has yet to act");
    assert!(stage.after(CALM).is_at_rest());
}

#[test]
fn checks_are_awaited_while_pools_grow_and_for_a_while_after() {
    let mut stage = Stage::new();
    stage.job(true, json!([])).workload(&[("QuotaReserved", "True", "")]).news();
    assert!(stage.after(CALM).is_at_rest(), "nothing could pass them");

    let now = stage.after(STALL).now;
    stage.narrator.observe_pools(true, now);
    assert!(!stage.is_at_rest() && !stage.after(CALM).is_at_rest());
    assert!(stage.after(STALL).is_at_rest());
}

#[test]
fn a_step_that_never_comes_does_not_hang_the_sandbox() {
    let mut stage = Stage::new();
    stage.job(true, json!([])).news();

    assert!(stage.after(STALL).is_at_rest());
    assert!(stage.summary().0.ends_with("job ml/a is stuck: it has no Workload"));
}

#[test]
fn work_that_the_watches_have_yet_to_show_keeps_the_story_open() {
    let mut stage = Stage::new();
    stage.narrator.expect(["a".to_owned()].into_iter(), stage.now);

    assert!(!stage.after(CALM).is_at_rest());
    assert!(stage.job(false, json!([{"type": "Failed", "status": "True", "message": "too slow"}])).is_at_rest());
    assert!(stage.summary().0.ends_with("job ml/a failed: too slow"));
}

#[test]
fn a_pod_of_another_scheduler_is_said_to_wait_for_it() {
    let news = Stage::new().job(false, json!([])).pod(json!({"schedulerName": "default-scheduler"})).news();

    assert_eq!(
        news[1],
        "job ml/a waits: its schedulerName is default-scheduler, and the sandbox runs no scheduler but muster"
    );
}

#[test]
fn a_gate_is_told_as_a_wait_only_if_it_is_not_musters() {
    let message = "Scheduling is blocked due to non-empty scheduling gates";
    let status = json!({"conditions": [{"type": "PodScheduled", "status": "False", "message": message}]});
    let waits = [(json!([]), 0), (json!([{"name": "kueue.x-k8s.io/admission"}]), 0), (json!([{"name": "own"}]), 1)];
    for (gates, expected) in waits {
        let mut stage = Stage::new();
        let pod = json!({"metadata": owned("a-0"), "spec": {"schedulingGates": gates}, "status": status});
        stage.job(false, json!([])).snapshot.pods.push(object(pod));

        assert_eq!(stage.news().iter().filter(|line| line.ends_with(message)).count(), expected, "{gates}");
    }
}

#[test]
fn evictions_and_deletions_are_told() {
    let mut stage = Stage::new();
    stage.job(false, json!([])).workload(&[ADMITTED]).pod(json!({"nodeName": "elsewhere"})).news();
    assert_eq!(stage.after(GATHER).news(), ["job ml/a runs 1 pod on elsewhere"]);

    assert_eq!(
        stage.workload(&[("Evicted", "True", "a node was lost")]).news(),
        ["job ml/a was evicted: a node was lost"]
    );
    stage.snapshot.jobs.clear();
    assert_eq!(stage.news(), ["job ml/a was deleted"]);
}

#[test]
fn borrowing_is_told_when_it_starts_and_ends() {
    let mut stage = Stage::new();
    let mut borrow = |amount: &str| {
        let usage = json!([{"name": "h100", "resources": [{"name": "gpu", "total": "72", "borrowed": amount}]}]);
        let queue = json!({"metadata": {"name": "team"}, "spec": {}, "status": {"flavorsUsage": usage}});
        stage.snapshot.cluster_queues = vec![object(queue)];
        stage.news()
    };

    assert_eq!(borrow("8"), ["queue team borrows 8 gpu (h100) from its cohort"]);
    assert!(borrow("8").is_empty());
    assert_eq!(borrow("0"), ["queue team no longer borrows"]);
}
