//! Evictions as the API shows them.

use crate::fixture::*;

const PLAN: &str = "muster.dev/preemption-plan";
const CHECKPOINT: &str = "muster.dev/last-checkpoint";
/// Work that was saved at this time has all been saved.
const JUST_NOW: &str = "2999-01-01T00:00:00Z";

fn slow_to_stop(job: Manifest) -> Manifest {
    job.pod_annotation("sandbox.muster.dev/stop-time", "1h")
}

#[test]
fn an_eviction_has_kueues_conditions_and_events() {
    let w = World::empty().preempting(2, 16, |queue| queue);
    w.create(job("victim", 2, 8));
    w.runs("victim", 2);

    w.create(w.urgent("urgent", 1, 8));

    w.runs("urgent", 1);
    w.waits("victim", "WaitingForQuota");
    let (victim, urgent) = (
        w.workload("victim"),
        until(|| w.workload("urgent"), |urgent| urgent["metadata"]["annotations"][PLAN].is_null()),
    );
    let states = ["Evicted", "Preempted", "Requeued", "Admitted"].map(|condition| state(&victim, condition));
    assert_eq!(states, ["True Preempted", "True InClusterQueue", "True Preempted", "False NoReservation"]);
    let uids = [&urgent["metadata"]["uid"], &w.get("Job", "urgent")["metadata"]["uid"]]
        .map(|uid| uid.as_str().unwrap().to_owned());
    assert_says(&message(&victim, "Preempted"), &format!("(UID: {}, JobUID: {})", uids[0], uids[1]));
    assert_eq!(victim["status"]["schedulingStats"]["evictions"][0]["reason"], "Preempted");
    assert_says(
        &w.records("Workload", "Preempted"),
        &format!("preemptee path: /{}; preemptor effective priority: ", w.name),
    );
    let (victims_name, uid) = (name(&victim), victim["metadata"]["uid"].as_str().unwrap());
    let deed =
        format!("Preempted workload {0}/{victims_name} (UID: {uid}) in ClusterQueue {0}; preemptor effective", w.name);
    assert_says(&w.records("Workload", "PreemptedWorkload"), &deed);
    w.finish("urgent");
    w.runs("victim", 2);
    w.becomes("victim", "Preempted", "False QuotaReserved");
}

#[test]
fn freed_room_is_kept_across_a_restart() {
    let (mut muster, w) = OwnMuster::start("victimDeadline: 1h");
    let w = w.preempting(1, 64, |queue| queue);
    w.create(slow_to_stop(job("victim", 2, 4)));
    w.runs("victim", 2);
    let pods = w.pods("victim");
    w.create(w.urgent("urgent", 1, 8));
    w.waits("urgent", "WaitingForPreemptedWorkloads");
    w.waits("victim", "TopologyPlacementFailed");
    assert_says(w.workload("urgent")["metadata"]["annotations"][PLAN].as_str().unwrap(), &w.node("1-1"));

    muster.kill();
    w.kill_pod(name(&pods[0]));
    muster.restart();
    w.create(job("opportunist", 1, 4));

    assert_says(&w.waits("opportunist", "Waiting"), "kept for 1 workload");
    w.kill_pod(name(&pods[1]));
    w.runs("urgent", 1);
}

// https://github.com/kubernetes-sigs/kueue/issues/6489
#[test]
fn after_the_deadline_a_stuck_victim_is_given_up_on() {
    let (_muster, w) = OwnMuster::start("victimDeadline: 3s");
    let w = w.preempting(2, 64, |queue| queue);
    w.create(job("second-choice", 1, 8));
    let node = w.runs("second-choice", 1);
    w.create(slow_to_stop(job("stuck", 1, 1)).pod("terminationGracePeriodSeconds", 1));
    w.runs("stuck", 1);

    w.create(w.urgent("urgent", 1, 8));

    assert_eq!(w.runs("urgent", 1), node);
    assert_eq!(w.workload("stuck")["status"]["schedulingStats"]["evictions"][0]["count"], 1);
}

// https://github.com/kubernetes-sigs/kueue/issues/9876
#[test]
fn a_job_has_its_minimum_run_time_until_the_queue_says_otherwise() {
    let w = World::empty().preempting(1, 8, |queue| queue.annotation("muster.dev/min-runtime", "1h"));
    w.create(job("protected", 1, 8));
    w.runs("protected", 1);
    w.create(w.urgent("urgent", 1, 8));
    w.waits("urgent", "WaitingForQuota");

    w.patch("ClusterQueue", &w.name, json!({"metadata": {"annotations": {"muster.dev/min-runtime": "3s"}}}));

    w.runs("urgent", 1);
}

#[test]
fn a_checkpoint_on_a_job_or_its_pod_makes_it_the_cheaper_victim() {
    for kind in ["Job", "Pod"] {
        let w = World::empty().preempting(2, 16, |queue| queue);
        for name in ["older", "newer"] {
            w.create(job(name, 1, 8));
            w.runs(name, 1);
        }
        let target = if kind == "Job" { "older".to_owned() } else { name(&w.pods("older")[0]).to_owned() };
        w.patch(kind, &target, json!({"metadata": {"annotations": {CHECKPOINT: JUST_NOW}}}));
        w.catch_up_on_pods();

        w.create(w.urgent("urgent", 1, 8));

        w.runs("urgent", 1);
        assert_eq!(["older", "newer"].map(|job| state(&w.workload(job), "Evicted")), ["True Preempted", "- -"]);
    }
}

#[test]
fn a_job_that_its_disruption_budget_protects_goes_last() {
    let w = World::empty().preempting(2, 16, |queue| queue);
    let selector = json!({"matchLabels": {"batch.kubernetes.io/job-name": "newer"}});
    w.create(object("PodDisruptionBudget", "newer").set("spec", json!({"minAvailable": 1, "selector": selector})));
    for name in ["older", "newer"] {
        w.create(job(name, 1, 8));
        w.runs(name, 1);
    }

    w.create(w.urgent("urgent", 1, 8));

    w.runs("urgent", 1);
    assert_eq!(["older", "newer"].map(|job| state(&w.workload(job), "Evicted")), ["True Preempted", "- -"]);
}

#[test]
fn a_pod_in_no_queue_evicts_only_musters_own_lower_pods() {
    let w = World::empty().with_nodes(1, 2);
    let meek = format!("{}-meek", w.name);
    w.create(object("PriorityClass", &w.name).set("value", 100));
    w.create(object("PriorityClass", &meek).set("value", 200).set("preemptionPolicy", "Never"));
    w.occupy("1-1", 1);
    w.create(w.lone_pod("low", 8));
    w.bound("low");
    let with = |class: &str, name| w.lone_pod(name, 8).pod("priorityClassName", class);
    until(|| w.rehearse(with(&meek, "meek")).code, |code| *code < 300);
    w.create(with(&meek, "meek"));
    w.reaches("Pod", "meek", "PodScheduled", "False Unschedulable");
    assert_eq!(w.get("Pod", "low")["metadata"]["deletionTimestamp"], Value::Null);

    w.create(with(&w.name, "high"));

    assert_eq!(w.bound("high"), "1-2");
    w.loses("Pod", "low");
}

#[test]
fn malformed_annotations_are_refused_or_reported() {
    let w = World::new(1, 8);
    let refusal = |manifest| w.rehearse(manifest).refusal().to_owned();
    assert_says(
        &refusal(job("job", 1, 1).annotation(CHECKPOINT, "today")),
        "last-checkpoint]: must be an RFC 3339 time",
    );
    assert_says(&refusal(w.local_queue("other").annotation("muster.dev/holds", "no")), "holds]: must be");
    let edit = json!({"metadata": {"annotations": {"muster.dev/min-runtime": "10"}}});
    assert_says(w.try_patch("ClusterQueue", &w.name, edit).refusal(), "min-runtime]: must be a duration");
    w.create(w.lone_pod("pod", 1).annotation(CHECKPOINT, "today"));
    w.bound("pod");
    assert_says(&w.records("Pod", "InvalidAnnotation"), "last-checkpoint");
}
