//! What a scrape and the log say.

use std::collections::BTreeSet;

use crate::fixture::*;

/// The words of a text that look like the names of series.
fn series_in(text: &str) -> BTreeSet<&str> {
    let words = text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    words
        .filter(|word| ["kueue_", "muster_", "process_", "scheduler_"].iter().any(|prefix| word.starts_with(prefix)))
        .collect()
}

#[test]
fn the_series_follow_a_queue_from_its_first_job_to_its_deletion() {
    let kueue = "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, fairSharing: {}}";
    let (muster, w) = OwnMuster::start(&format!("reserveAfter: 0\n---\n{kueue}"));
    let cohort = w.name.clone();
    let w = w.preempting(1, 8, |queue| queue.set("spec.cohortName", cohort));
    let (queue, namespace) = (format!(r#"cluster_queue="{}""#, w.name), format!(r#"namespace="{}""#, w.name));
    let shows = |name: &str, labels: &[&str], value: f64| {
        eventually(|| (name, muster.replica.metric(name, labels)), (name, Some(value)))
    };
    let grows = |name: &str, labels: &[&str]| {
        _ = until(|| (name, muster.replica.metric(name, labels)), |(_, value)| *value > Some(0.0))
    };

    w.create(job("victim", 1, 8).pod("containers.0.env", json!([{"name": "TOKEN", "value": "hunter2"}])));
    w.runs("victim", 1);
    w.create(w.urgent("urgent", 1, 2));
    w.runs("urgent", 1);
    w.waits("victim", "WaitingForQuota");

    shows("kueue_pending_workloads", &[&queue, r#"status="inadmissible""#, r#"replica_role="leader""#], 1.0);
    shows("kueue_admitted_active_workloads", &[&queue], 1.0);
    shows("kueue_admitted_workloads_total", &[&queue], 2.0);
    shows("kueue_admission_wait_time_seconds_count", &[&queue, &format!(r#"priority_class="{}""#, w.name)], 1.0);
    shows("kueue_evicted_workloads_total", &[&queue, r#"reason="Preempted""#], 1.0);
    shows("kueue_preempted_workloads_total", &[&format!("preempting_{queue}"), r#"reason="InClusterQueue""#], 1.0);
    shows("kueue_cluster_queue_nominal_quota", &[&queue, r#"resource="nvidia.com/gpu""#], 8.0);
    shows("kueue_cluster_queue_borrowing_limit", &[&queue, "+Inf"], f64::INFINITY);
    shows("kueue_cluster_queue_resource_usage", &[&queue], 2.0);
    shows("kueue_cluster_queue_resource_pending", &[&queue], 8.0);
    shows("kueue_cluster_queue_status", &[&queue, r#"status="active""#], 1.0);
    shows("kueue_cohort_subtree_quota", &[&format!(r#"cohort="{}""#, w.name)], 8.0);
    shows("kueue_local_queue_resource_usage", &[&namespace, r#"name="main""#], 2.0);
    shows("muster_waiting_workloads", &[&queue, r#"reason="WaitingForQuota""#], 1.0);
    shows("muster_api_writes_total", &[r#"verb="bind""#, r#"outcome="done""#], 3.0);
    grows("kueue_workload_creation_latency_seconds_count", &[r#"job_kind="Job""#]);
    grows("muster_evicted_accelerator_seconds_total", &[&queue]);
    grows("muster_held_idle_accelerator_seconds_total", &[]);
    let line = w.log().into_iter().find(|line| line.contains("evicted Workload")).unwrap();
    ["/job-victim-", "Preempted", "preemptor path"].iter().for_each(|part| assert_says(&line, part));
    assert!(!w.cluster.log().contains("hunter2"));

    w.finish("urgent");
    shows("kueue_finished_workloads_total", &[&queue], 1.0);
    w.create(job("waiting", 1, 8));
    w.waits("waiting", "WaitingForQuota");
    let scrape = muster.replica.metrics();
    // CI has promtool check it.
    std::fs::write(format!("{}/metrics.txt", env!("CARGO_TARGET_TMPDIR")), &scrape).unwrap();
    for file in ["deploy/chart/files/dashboard.json", "deploy/chart/files/alerts.yaml"] {
        let (text, exported) = (std::fs::read_to_string(shipped(file)).unwrap(), series_in(&scrape));
        let is_exported =
            |name: &&str| exported.contains(name) || (name.starts_with("process_") && !cfg!(target_os = "linux"));
        assert_eq!(series_in(&text).into_iter().find(|name| !is_exported(name)), None, "{file}");
    }

    ["victim", "urgent", "waiting"].iter().for_each(|job| w.delete("Job", job));
    eventually(|| w.list("Workload").len(), 0);
    w.delete("LocalQueue", "main");
    w.delete("ClusterQueue", &w.name);
    let mention = format!(r#""{}""#, w.name);
    eventually(|| muster.replica.metrics().lines().find(|line| line.contains(&mention)).map(str::to_owned), None);
}
