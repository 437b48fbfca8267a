//! A manager that is killed, and workers that are cut off or slow.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::*;

/// Lets each life of the manager make one write in the world, whose reply it never gets, until something holds.
fn limp_until(fleet: &mut Fleet, holds: impl Fn(&Fleet) -> bool) -> usize {
    let (writes, place) = (Arc::new(AtomicUsize::new(0)), format!("/namespaces/{}/", fleet.home.name));
    for proxy in fleet.proxies() {
        let (writes, place) = (writes.clone(), place.clone());
        proxy.trouble(move |call| {
            let is_a_step = call.is_write()
                && call.path.contains(&place)
                && !call.path.contains("/events")
                && !call.path.contains("/localqueues");
            is_a_step
                .then(|| if writes.fetch_add(1, Ordering::SeqCst) == 0 { Trouble::LoseReply } else { Trouble::Drop })
        });
    }
    (0..100)
        .find(|_| {
            let (_, is_over) =
                until(|| (writes.load(Ordering::SeqCst), holds(fleet)), |(writes, is_over)| *writes > 0 || *is_over);
            let with_pods = fleet.workers.iter().filter(|worker| !worker.pods("train").is_empty());
            assert!(with_pods.count() <= 1, "it runs twice");
            if !is_over {
                fleet.muster.kill();
                writes.store(0, Ordering::SeqCst);
                fleet.muster.restart();
            }
            is_over
        })
        .unwrap()
}

#[test]
fn a_manager_that_is_killed_at_each_step_loses_no_job_and_runs_none_twice() {
    let mut fleet = Fleet::new([1, 1], "");
    fleet.proxies()[2].trouble(|call| (call.is_write() && call.path.contains("/workloads")).then_some(Trouble::Drop));
    fleet.home.create(job("train", 1, 8));
    let is_running = |fleet: &Fleet| fleet.home.get("Job", "train")["status"]["ready"] == 1;

    assert!(limp_until(&mut fleet, is_running) >= 6);
    let first = fleet.taker("train");
    fleet.workers[first].create(fleet.workers[first].urgent("local", 1, 8));
    assert!(limp_until(&mut fleet, |fleet| !fleet.workers[1 - first].pods("train").is_empty()) >= 6);
    fleet.workers[1 - first].runs("train", 1);
    fleet.workers[1 - first].finish("train");
    limp_until(&mut fleet, |fleet| fleet.workers[1 - first].get("Job", "train").is_null());

    fleet.proxies().iter().for_each(Proxy::calm);
    fleet.home.becomes("train", "Finished", "True Succeeded");
    (0..2).for_each(|worker| fleet.is_rid_of_copies(worker));
    fleet.has_started(if first == 0 { [2, 1] } else { [1, 2] });
}

#[test]
fn a_job_stays_on_a_worker_that_is_cut_off_until_that_is_given_up() {
    let mut fleet = Fleet::new([1, 1], "workerLostTimeout: 1h");
    fleet.home.create(job("train", 1, 8));
    let first = fleet.taker("train");
    let nodes = fleet.workers[first].runs("train", 1);
    fleet.cut_off(first);
    let deadline = fleet.reports("train", "is given up at");

    // Neither a new leader nor an eviction lets it start elsewhere.
    fleet.muster.restart();
    set_active(&fleet.home, "train", false);
    fleet.reports("train", "is being taken back");
    set_active(&fleet.home, "train", true);
    fleet.home.create(job("later", 1, 1));
    assert_eq!(
        (fleet.taker("later"), fleet.workers[1 - first].get("Job", "train")),
        (1 - first, Value::Null),
        "{deadline}"
    );
    assert_eq!(fleet.workers[first].runs("train", 1), nodes);

    // What has ended meanwhile is not run again.
    fleet.workers[first].finish("train");
    fleet.workers[first].reaches("Job", "train", "Complete", "True CompletionsReached");
    fleet.proxies()[first].calm();
    fleet.home.becomes("train", "Finished", "True Succeeded");
    fleet.has_started([1, 1]);
}

#[test]
fn a_lost_workers_job_goes_elsewhere_and_its_stale_copy_is_removed_on_its_return() {
    let fleet = Fleet::new([1, 1], "workerLostTimeout: 2s");
    let (home, workers) = (&fleet.home, &fleet.workers);
    home.create(job("train", 1, 4));
    let first = fleet.taker("train");
    workers[first].runs("train", 1);
    let orphans = [workload("orphan", 1, 1), job("orphan", 1, 1).label(PREBUILT, "orphan")];
    let foreign = workers[first].create(workload("foreign", 1, 1).label(ORIGIN, "another"));

    fleet.cut_off(first);
    orphans.into_iter().for_each(|orphan| _ = workers[first].create(orphan.label(ORIGIN, "multikueue")));
    workers[1 - first].runs("train", 1);
    assert_eq!((fleet.taker("train"), workers[first].pods("train").len()), (1 - first, 1));
    assert_says(&home.records("Workload", "EvictedDueToAdmissionCheck"), "workerLostTimeout");

    fleet.proxies()[first].calm();
    ["train", "orphan"].iter().for_each(|job| workers[first].loses("Job", job));
    eventually(
        || Vec::from_iter(workers[first].list("Workload").iter().map(|it| it["metadata"]["uid"].clone())),
        [foreign["metadata"]["uid"].clone()],
    );
    workers[first].delete("Workload", "foreign");
    workers[1 - first].finish("train");
    home.becomes("train", "Finished", "True Succeeded");
}

#[test]
fn a_worker_that_answers_no_write_delays_no_other() {
    let fleet = Fleet::new([1, 8], "");
    fleet.proxies()[0].trouble(|call| call.is_write().then_some(Trouble::Delay(Duration::from_secs(3600))));
    fleet.proxies()[0].take_calls();
    (0..40).for_each(|index| _ = fleet.home.create(job(&format!("job-{index}"), 1, 1)));
    fleet.has_started([0, 40]);
    assert!(fleet.proxies()[0].count(Call::is_write) > 0);
    fleet.home.cluster.kubectl(&["delete", "jobs", "--all", "-n", &fleet.home.name, "--wait=false"]);
    fleet.is_rid_of_copies(1);
}
