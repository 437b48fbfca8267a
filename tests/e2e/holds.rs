//! Holds, backfill and estimates as the API shows them.

use crate::fixture::*;

const RUNTIME: &str = "muster.dev/expected-runtime";

// https://github.com/kubernetes-sigs/kueue/issues/13159
#[test]
fn a_waiting_job_shows_when_it_is_expected_to_start() {
    let w = World::new(2, 8);
    w.create(job("first", 1, 8).set("spec.activeDeadlineSeconds", 1800));
    w.runs("first", 1);
    w.create(job("second", 1, 8));
    w.waits_saying("second", "(a wait of about 30 min)");
    w.create(job("third", 1, 8));
    w.waits_saying("third", "Estimated start: unknown");
    let before = w.versions(&["Workload"]);

    w.patch("Job", "first", json!({"spec": {"activeDeadlineSeconds": 1900}}));
    w.catch_up_on_jobs();
    assert_eq!(w.versions(&["Workload"]), before);

    w.patch("Job", "first", json!({"spec": {"activeDeadlineSeconds": 36_000}}));
    w.waits_saying("second", "(a wait of about 10 h)");
}

// https://github.com/kubernetes-sigs/kueue/issues/534
#[test]
fn a_hold_lets_past_only_what_ends_in_time_and_evicts_what_does_not() {
    let (mut muster, w) = OwnMuster::start("reserveAfter: 0");
    let w = w.with_nodes(1, 1).with_queue(json!({GPU: 8}));
    w.create(job("first", 1, 4).annotation(RUNTIME, "1h"));
    w.runs("first", 1);
    w.create(job("large", 1, 8));
    w.waits_saying("large", "It holds what will come free first");
    w.create(job("too-long", 1, 1).annotation(RUNTIME, "2h"));
    assert_says(&w.waits("too-long", "Waiting"), "Only work that is expected to end by");
    // The simulated kubelet goes by the job's annotation alone, so this one never ends.
    w.create(w.local_queue("brief").annotation("muster.dev/default-runtime", "1s"));
    w.create(job("overrunner", 1, 1).queue("brief"));
    w.runs("overrunner", 1);
    w.becomes("overrunner", "Backfilled", "True EndsInTime");

    muster.restart();
    w.finish("first");

    w.runs("large", 1);
    w.becomes("overrunner", "Preempted", "True BackfillOverrun");
}

#[test]
fn the_time_at_the_head_is_read_back_after_a_restart() {
    let (mut muster, w) = OwnMuster::start("reserveAfter: 1h");
    let w = w.with_nodes(1, 1).with_queue(json!({GPU: 8}));
    w.create(job("first", 1, 4));
    w.runs("first", 1);
    w.create(job("large", 1, 8));
    let mut large = w.becomes("large", "QueueHead", "True ReachedHead");

    muster.kill();
    let conditions = large["status"]["conditions"].as_array_mut().unwrap();
    conditions.iter_mut().for_each(|condition| condition["lastTransitionTime"] = json!("2020-01-01T00:00:00Z"));
    w.patch("Workload", &format!("{}/status", name(&large)), json!({"status": large["status"]}));
    muster.restart();

    w.waits_saying("large", "Estimated start: unknown. It holds");
    w.create(job("small", 1, 1));
    w.waits("small", "Waiting");
    w.patch("LocalQueue", "main", json!({"metadata": {"annotations": {"muster.dev/holds": "off"}}}));
    w.runs("small", 1);
}

#[test]
fn a_backfilled_lone_pod_that_overruns_is_evicted_across_a_restart() {
    let (mut muster, w) = OwnMuster::start("reserveAfter: 0");
    let w = w.with_nodes(1, 1);
    w.create(w.lone_pod("first", 4).annotation(RUNTIME, "1h"));
    w.bound("first");
    w.create(w.lone_pod("large", 8));
    let told = || w.get("Pod", "large")["status"]["conditions"][0]["message"].to_string();
    until(told, |message| message.contains("It holds what will come free first"));
    w.create(w.lone_pod("overrunner", 1).pod("activeDeadlineSeconds", 1));
    w.bound("overrunner");

    muster.restart();
    w.end_pod(&w.get("Pod", "first"));

    assert_eq!(w.bound("large"), "1-1");
    w.loses("Pod", "overrunner");
}
