//! Pods that are not ready, jobs that run too long, and Workloads that are over.

use muster_api::config::WaitForPodsReady;

use super::*;

/// Pods have 200 s to be ready.
fn impatient(nodes: &str, configure: impl FnOnce(&mut WaitForPodsReady)) -> World {
    let mut world = World::new(&[("a", "nodes", 32)], |config| {
        config.wait_for_pods_ready.timeout = secs(200);
        configure(&mut config.wait_for_pods_ready);
    });
    world.nodes(nodes);
    world
}

impl World {
    /// The job's Workload stays as it is, through a restart, and gains or loses its quota after exactly so long.
    #[track_caller]
    fn turns_after(&mut self, job: &str, seconds: u64) {
        self.wait(0);
        let had_quota = holds(self.workload(job), "QuotaReserved");
        self.wait(seconds / 2);
        self.restart();
        self.wait(seconds - seconds / 2 - 1);
        self.shows(job, "QuotaReserved", if had_quota { "True" } else { "False" });
        self.wait(1);
        self.shows(job, "QuotaReserved", if had_quota { "False" } else { "True" });
    }
}

#[test]
fn a_job_that_is_never_ready_backs_off_up_to_its_limit() {
    let mut world = impatient("a0 a1", |wait| (wait.backoff_limit_count, wait.backoff_max_seconds) = (Some(3), 150));
    world.broken.insert("a1".into());
    world.submit(Api::Job, "train", 2);
    for (count, rest) in [(1, 60), (2, 120), (3, 150)] {
        world.turns_after("train", 200);
        world.shows("train", "Evicted", "True PodsReadyTimeout");
        assert_eq!(world.workload("train")["status"]["requeueState"]["count"], count);
        world.turns_after("train", rest);
    }
    world.turns_after("train", 200);
    world.shows("train", "Evicted", "True DeactivatedDueToRequeuingLimitExceeded");
    assert!(world.workload("train")["status"]["requeueState"].is_null());
    world.is_at_rest();
}

#[test]
fn a_retry_avoids_the_node_that_failed() {
    let mut world = impatient("a0 a1 a2", |_| {});
    world.broken.insert("a0".into());
    world.submit(Api::Job, "train", 2);
    assert_eq!(world.places("train"), "a0 a1");
    world.turns_after("train", 195);
    world.turns_after("train", 60);
    assert_eq!(world.places("train"), "a1 a2");
    world.shows("train", "PodsReady", "True Started");
    world.is_at_rest();
}

#[test]
fn a_job_has_a_time_to_recover() {
    let mut world = impatient("a0", |wait| wait.recovery_timeout = Some(secs(50)));
    world.submit(Api::Job, "train", 1);
    world.wait(1000);
    world.broken.insert("a0".into());
    world.wait(49);
    world.shows("train", "PodsReady", "False WaitForRecovery");
    world.broken.clear();
    world.wait(1000);
    world.shows("train", "PodsReady", "True Recovered");
    world.broken.insert("a0".into());
    world.turns_after("train", 50);
    world.shows("train", "Evicted", "True PodsReadyTimeout");
}

#[test]
fn the_time_to_be_ready_begins_when_the_nodes_have_come() {
    let mut world = World::new(&[("a", "deferred", 8)], |config| config.wait_for_pods_ready.timeout = secs(200));
    world.broken.insert("a0".into());
    world.submit(Api::Job, "train", 1);
    world.wait(500);
    world.nodes("a0");
    world.turns_after("train", 200);
}

#[test]
fn an_unready_job_blocks_admissions_if_that_is_asked_for() {
    let mut world = impatient("a0 a1 a2", |wait| wait.block_admission = true);
    world.broken.insert("a0".into());
    ["first", "second", "third"].into_iter().for_each(|name| world.submit(Api::Job, name, 1));
    assert_eq!([world.places("first"), world.places("second")], ["a0", ""]);
    world.restart();
    assert_eq!(world.places("second"), "");
    world.broken = ["a1".into()].into();
    assert_eq!([world.places("second"), world.places("third")], ["a1", ""]);
    world.delete(Kind::Job, "second");
    world.delete_pods(|pod| host(pod) == Some("a1"));
    assert_eq!(world.places("third"), "a1");
}

fn limited(seconds: &str) -> Value {
    labelled(job(1, 8), "kueue.x-k8s.io/max-exec-time-seconds", seconds)
}

#[test]
fn execution_time_adds_up_across_evictions() {
    let mut world = impatient("a0", |_| {});
    world.put(Kind::Job, "train", limited("1000"));
    world.wait(300);
    world.put(Kind::Job, "urgent", urgent(job(1, 8)));
    world.wait(5000);
    assert_eq!(world.workload("train")["status"]["accumulatedPastExecutionTimeSeconds"], 300);
    world.complete("urgent");
    world.turns_after("train", 700);
    world.shows("train", "Evicted", "True DeactivatedDueToMaximumExecutionTimeExceeded");
    world.is_at_rest();
    world.edit_workload("train", json!({"spec": {"active": true}}));
    world.turns_after("train", 1000);
}

#[test]
fn what_is_over_is_deleted_after_its_retention() {
    let mut world = World::new(&[("a", "nodes", 24)], |config| {
        (config.retention.after_finished, config.retention.after_deactivated) = (Some(secs(100)), Some(secs(200)));
    });
    world.nodes("a0 a1 a2");
    ["done", "paused"].into_iter().for_each(|name| world.submit(Api::Job, name, 1));
    world.put(Kind::Job, "overdue", limited("10"));
    world.wait(10);
    world.complete("done");
    world.edit_workload("paused", json!({"spec": {"active": false}}));
    for (job, jobs_left) in [("done", "done overdue paused"), ("overdue", "done paused")] {
        world.wait(99);
        world.restart();
        assert!(!world.workload(job).is_null(), "{job}");
        world.wait(1);
        assert!(world.workload(job).is_null(), "{job}");
        assert_eq!(world.names(Kind::Job).join(" "), jobs_left);
    }
    world.is_at_rest();
    assert_eq!(world.names(Kind::Workload).len(), 1);
}
