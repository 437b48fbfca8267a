//! Terms, plans, estimates and past usage.

use std::time::Duration;

use muster_api::config::AdmissionFairSharing;
use muster_api::kueue::{ClusterQueue, LocalQueue, Workload};
use muster_engine::{Admission, Charge, Consumption, Grant, Holds, Prospect, Reason, Runtime, Tenure, Terms, Time};
use serde_json::json;

use super::yaml;
use crate::jobs::kinds::batch;
use crate::wording::Explanation;
use crate::{preemption, terms, usage};

fn minutes(count: u64) -> Duration {
    Duration::from_secs(60 * count)
}

fn terms(job: &str, workload: &str, local: &str, cluster: &str) -> Terms {
    let queue = |annotations: &str| format!("metadata: {{annotations: {{{annotations}}}}}");
    let (local, cluster): (LocalQueue, ClusterQueue) = (yaml(&queue(local)), yaml(&queue(cluster)));
    let (job, workload): (_, Workload) = (batch::read(yaml(job)), yaml(workload));
    terms::of_workload(&workload, Some(&job), None, (Some(&local), Some(&cluster)))
}

#[test]
fn the_run_time_is_the_first_that_is_stated() {
    let (annotated, limited) =
        ("metadata: {annotations: {muster.dev/expected-runtime: 1m}}", "spec: {maximumExecutionTimeSeconds: 120}");
    let (deadline, silent) = ("spec: {activeDeadlineSeconds: 180, template: {}}", "metadata: {}");
    let (local, cluster) = ("muster.dev/default-runtime: 4m", "muster.dev/default-runtime: 5m");
    let cases = [
        (annotated, limited, local),
        (deadline, limited, local),
        (deadline, silent, local),
        (silent, silent, local),
        (silent, silent, ""),
    ];
    for (expected, (job, workload, local)) in (1..).zip(cases) {
        assert_eq!(terms(job, workload, local, cluster).runtime, Runtime::Expected(minutes(expected)));
    }
    assert_eq!(terms(silent, silent, "", "").runtime, Runtime::Unknown);
}

#[test]
fn a_local_queue_cannot_undo_what_its_cluster_queue_sets() {
    let (local, cluster) =
        ("muster.dev/min-runtime: 1m, muster.dev/holds: 'on'", "muster.dev/min-runtime: 9m, muster.dev/holds: 'off'");
    let Terms { min_runtime, holds, .. } = terms("metadata: {}", "metadata: {}", local, cluster);
    assert_eq!((min_runtime, holds), (minutes(9), Holds::Off));
}

fn plan(nodes: Vec<String>) -> Admission {
    let charges = vec![Charge { resource: "cpu".into(), flavor: "spot".into(), per_pod: 0 }];
    let grant = Grant {
        name: "main".into(),
        count: nodes.len() as u32,
        charges,
        nodes: nodes.iter().map(Into::into).collect(),
    };
    Admission { queue: Some("cq".into()), pod_sets: vec![grant], since: Time(0), tenure: Tenure::Ordinary }
}

#[test]
fn a_plan_is_read_back_as_it_was_recorded() {
    let plan = plan(["a", "a", "b", "a"].map(String::from).into());
    let text = r#"{"clusterQueue":"cq","podSets":[{"count":4,"flavors":{"cpu":"spot"},"name":"main","nodes":[["a",2],["b",1],["a",1]]}]}"#;
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&preemption::record(&plan)).unwrap(),
        serde_json::from_str::<serde_json::Value>(text).unwrap()
    );
    assert_eq!(preemption::restore(text), Some(plan));
}

#[test]
fn a_plan_fits_an_annotation_and_a_forged_one_fits_in_memory() {
    let text = preemption::record(&plan((0..20_000).map(|node| format!("node-{node}")).collect()));
    assert_eq!(
        preemption::restore(&text).map(|plan| (plan.pod_sets[0].count, plan.pod_sets[0].nodes.len())),
        Some((20_000, 0))
    );
    let set = json!({"name": "main", "count": 1, "flavors": {}, "nodes": [["a", u32::MAX]]});
    let forged = preemption::restore(&json!({"clusterQueue": "cq", "podSets": [set, set]}).to_string()).unwrap();
    assert_eq!(forged.pod_sets.iter().map(|grant| grant.nodes.len()).sum::<usize>(), 100_000);
    assert_eq!(preemption::restore("[]"), None);
}

#[test]
fn an_estimate_is_rewritten_only_when_it_is_well_out() {
    let why = Explanation::of_reason(&Reason::Behind { waiting: 2 }, "cq");
    let say = |start: Option<u64>, written: Option<&str>, now: u64| {
        let prospect = Prospect { start: start.map(|start| Time(0) + minutes(start)), holds: false };
        why.with_prospect(prospect, written, Time(0) + minutes(now)).message
    };
    let first = say(Some(30), None, 0);
    assert_eq!(first, format!("{}. Estimated start: 1970-01-01T00:30:00Z (a wait of about 30 min)", why.message));
    for (start, now) in [(30, 29), (36, 0), (25, 0), (32, 31), (0, 45)] {
        assert_eq!(say(Some(start), Some(&first), now), first);
    }
    assert!(say(Some(60), Some(&first), 10).ends_with("01:00:00Z (a wait of about 50 min)"));
    assert!(say(None, Some(&first), 0).ends_with("Estimated start: unknown"));
}

#[test]
fn usage_is_recorded_and_weighed_in_whole_units() {
    let consumed = Consumption {
        amounts: vec![("cpu".into(), 2500.0), ("nvidia.com/gpu".into(), 0.125)],
        sampled_at: Time(60_000),
    };
    let record = usage::record(&consumed);
    assert_eq!(json!(record.consumed_resources), json!({"cpu": "2500m", "nvidia.com/gpu": "125m"}));
    let queue = json!({"status": {"fairSharing": {"weightedShare": 0, "admissionFairSharingStatus": record}}});
    assert_eq!(usage::recorded(&yaml(&queue.to_string())), Some(consumed));
    let settings = AdmissionFairSharing {
        usage_half_life_time: minutes(9),
        usage_sampling_interval: minutes(1),
        resource_weights: [].into(),
    };
    assert_eq!(usage::policy(&settings).weights, [("cpu".into(), 0.001)]);
}
