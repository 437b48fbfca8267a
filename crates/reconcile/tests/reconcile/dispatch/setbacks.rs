//! What goes wrong beside a dispatch: refused writes, edited queues, deletions and the brake.

use super::*;

fn has_quota(fleet: &Fleet, job: &str) -> bool {
    holds(&fleet.workload(HOME, job).1, "QuotaReserved")
}

fn running(workers: usize, quota: u32) -> Fleet {
    let mut fleet = Fleet::new(workers, quota, |_| {});
    fleet.submit("train", job(8));
    fleet.pass(secs(1));
    assert_eq!(fleet.hosts("train"), [1]);
    fleet
}

#[test]
fn a_job_whose_status_cannot_be_written_still_gives_its_quota_back() {
    let mut fleet = running(1, 8);
    fleet.lines[HOME].refuses_jobs = true;
    let (name, _) = fleet.workload(HOME, "train");
    fleet.planes[HOME].edit(Kind::Workload, &name, json!({"spec": {"active": false}}));
    fleet.pass(secs(20));
    assert_eq!(
        (&fleet.planes[HOME].get(Kind::Job, "train")["status"]["active"], has_quota(&fleet, "train")),
        (&json!(1), false)
    );

    fleet.submit("next", job(8));
    fleet.pass(secs(1));
    assert!(fleet.planes[1].finish("next"));
    fleet.pass(secs(20));
    assert!(holds(&fleet.workload(HOME, "next").1, "Finished"));
}

#[test]
fn a_job_that_is_always_refused_is_tried_ever_more_rarely() {
    let mut fleet = Fleet::new(1, 8, |_| {});
    fleet.lines[1].refuses_jobs = true;
    fleet.submit("train", job(8));
    fleet.pass(secs(1000));
    let copies = fleet.planes[1].log.iter().filter(|(at, _, is_gone)| at.kind == Kind::Workload && *is_gone);
    // The rests add up to 620 s by the sixth try, and to 1,260 s by the seventh.
    assert_eq!(copies.count(), 6);
    assert!(fleet.report("train").contains("w1: It has refused the job, and is asked again at"));
    fleet.lines[1].refuses_jobs = false;
    fleet.pass(secs(1000));
    assert_eq!(fleet.hosts("train"), [1]);
}

#[test]
fn a_worker_that_refuses_a_job_does_not_keep_another_from_evicting_for_it() {
    let mut fleet = Fleet::new(2, 8, |_| {});
    fleet.lines[1].refuses_jobs = true;
    fleet.planes[2].submit("local", job(8));
    fleet.submit("train", urgent(job(8)));
    fleet.pass(secs(20));
    assert_eq!(fleet.hosts("train"), [2]);
}

#[test]
fn a_deleted_job_keeps_its_quota_until_it_has_left_its_worker() {
    let mut fleet = running(2, 8);
    fleet.lines[1].refuses_jobs = true;
    fleet.planes[HOME].delete(Kind::Job, "train");
    fleet.submit("next", job(8));
    fleet.pass(secs(60));
    assert_eq!((fleet.planes[1].get(Kind::Job, "train").is_object(), has_quota(&fleet, "next")), (true, false));
    fleet.lines[1].refuses_jobs = false;
    fleet.pass(secs(100));
    assert_eq!((fleet.hosts("train").len(), fleet.hosts("next").len()), (0, 1));
}

#[test]
fn a_deleted_job_does_not_wait_for_a_worker_that_is_cut_off_and_neither_does_its_namesake() {
    let mut fleet = running(2, 8);
    fleet.lines[1].is_cut = true;
    fleet.planes[HOME].delete(Kind::Job, "train");
    fleet.submit("train", job(8));
    fleet.pass(secs(2));
    assert_eq!((fleet.hosts("train"), fleet.planes[HOME].all(Kind::Workload).count()), (vec![1, 2], 1));
    fleet.lines[1].is_cut = false;
    fleet.pass(secs(2));
    assert_eq!(fleet.hosts("train"), [2]);
}

#[test]
fn a_job_is_not_tied_to_the_worker_of_a_deleted_namesake() {
    let mut fleet = running(2, 16);
    fleet.lines[1].refuses_jobs = true;
    fleet.planes[HOME].delete(Kind::Job, "train");
    fleet.submit("train", job(8));
    fleet.pass(secs(2));
    let nominees = fleet.planes[HOME].all(Kind::Workload).map(|(_, it)| &it["status"]["nominatedClusterNames"]);
    assert_eq!(Vec::from_iter(nominees.filter(|it| it.is_array())), [&json!(["w1", "w2"])]);
}

#[test]
fn a_queue_that_loses_its_check_lets_running_jobs_be_and_takes_back_the_quota_of_offers() {
    let mut fleet = running(1, 16);
    fleet.submit("next", job(8));
    fleet.pass(secs(1));
    assert!(has_quota(&fleet, "next"));
    fleet.planes[HOME].edit(Kind::ClusterQueue, "all", json!({"spec": {"admissionChecksStrategy": null}}));
    fleet.pass(secs(1));
    assert_eq!((fleet.hosts("train"), has_quota(&fleet, "next")), (vec![1], false));
    assert_eq!(fleet.planes[HOME].get(Kind::Job, "next")["spec"]["suspend"], true);
}

#[test]
fn under_the_brake_no_worker_evicts_and_none_is_given_up() {
    let mut fleet = running(2, 16);
    fleet.planes[2].submit("local", job(8));
    fleet.dispatcher.set_brake(true);
    fleet.lines[1].is_cut = true;
    fleet.submit("next", urgent(job(8)));
    fleet.pass(secs(1000));
    assert_eq!((fleet.hosts("local"), holds(&fleet.workload(HOME, "train").1, "Admitted")), (vec![2], true));
    fleet.dispatcher.set_brake(false);
    fleet.pass(secs(5));
    assert_eq!((fleet.hosts("next"), holds(&fleet.workload(HOME, "train").1, "Admitted")), (vec![2], false));
}

#[test]
fn an_earlier_runs_readiness_does_not_count_against_the_next() {
    let mut fleet = running(1, 8);
    let (name, first) = fleet.workload(HOME, "train");
    assert!(holds(&first, "PodsReady"));
    fleet.planes[1].starts_pods = false;
    for active in [false, true] {
        fleet.planes[HOME].edit(Kind::Workload, &name, json!({"spec": {"active": active}}));
        fleet.pass(secs(1));
    }
    let conditions = fleet.workload(HOME, "train").1["status"]["conditions"].take();
    assert_eq!((fleet.hosts("train"), items(&conditions).iter().find(|it| it["type"] == "PodsReady")), (vec![1], None));
}

#[test]
fn a_copy_that_arrives_deactivated_says_that_it_is_evicted() {
    let mut fleet = running(1, 8);
    let spec = with(fleet.workload(1, "train").1["spec"].take(), json!({"active": false}));
    let worker = &mut fleet.planes[1];
    worker.put(Kind::Workload, "copy", json!({"metadata": {"labels": {ORIGIN: "kueue"}}, "spec": spec}));
    worker.schedule(100);
    assert!(holds(worker.get(Kind::Workload, "copy"), "Evicted"));
}
