//! What takes minutes.

use muster_api::config::Dispatch;

use super::*;

fn fill(fleet: &mut Fleet, workers: &[usize], job: &Value) {
    workers.iter().for_each(|index| _ = fleet.planes[*index].submit("local", job.clone()));
    fleet.pass(secs(1));
}

#[test]
fn an_incremental_dispatch_adds_three_workers_every_five_minutes_across_restarts() {
    let mut fleet = Fleet::new(7, 8, |config| config.multi_kueue.dispatch = Dispatch::Incremental);
    fill(&mut fleet, &[1, 2, 3, 4, 5, 6], &job(8));
    fleet.submit("train", job(8));
    for (span, nominees) in [(298, 3), (4, 6), (295, 6)] {
        fleet.restart(0);
        fleet.pass(secs(span));
        let offered = (1..=7).filter(|index| fleet.workload(*index, "train").1.is_object()).count();
        assert_eq!(
            (items(&fleet.workload(HOME, "train").1["status"]["nominatedClusterNames"]).len(), offered),
            (nominees, nominees)
        );
    }
    fleet.pass(secs(5));
    assert_eq!(fleet.hosts("train"), [7]);
}

#[test]
fn a_worker_is_given_up_after_its_timeout_which_a_restart_does_not_begin_anew() {
    let mut fleet = Fleet::new(2, 8, |_| {});
    fleet.submit("train", job(8));
    fleet.pass(secs(1));
    fleet.lines[1].is_cut = true;
    fleet.pass(secs(600));
    fleet.restart(0);
    fleet.pass(secs(295));
    assert_eq!(fleet.hosts("train"), [1], "{}", fleet.report("train"));
    fleet.pass(secs(10));
    assert_eq!(fleet.hosts("train"), [1, 2]);
    fleet.lines[1].is_cut = false;
    fleet.pass(secs(1));
    assert_eq!(fleet.hosts("train"), [2]);
}

#[test]
fn a_worker_that_came_back_while_no_manager_ran_keeps_its_job() {
    let mut fleet = Fleet::new(2, 8, |_| {});
    fleet.submit("train", job(8));
    fleet.pass(secs(1));
    let uid = fleet.planes[1].get(Kind::Job, "train")["metadata"]["uid"].clone();
    fleet.lines[1].is_cut = true;
    fleet.pass(secs(5));
    fleet.restart(0);
    fleet.advance(secs(1000));
    fleet.lines[1].is_cut = false;
    fleet.pass(secs(5));
    assert_eq!((fleet.hosts("train"), &fleet.planes[1].get(Kind::Job, "train")["metadata"]["uid"]), (vec![1], &uid));
}

#[test]
fn a_silent_worker_holds_up_an_eviction_elsewhere_for_half_a_minute() {
    let mut fleet = Fleet::new(2, 8, |_| {});
    fill(&mut fleet, &[1], &job(8));
    fleet.planes[2].is_scheduled = false;
    fleet.submit("train", urgent(job(8)));
    fleet.pass(secs(28));
    assert_eq!(
        (fleet.hosts("local"), fleet.report("train").contains("w2: Its scheduler has not answered")),
        (vec![1], true)
    );
    fleet.pass(secs(4));
    assert_eq!((fleet.hosts("local"), fleet.hosts("train")), (vec![], vec![1]));
}

#[test]
fn the_turn_to_evict_passes_on_only_once_its_holder_has_let_it_lapse() {
    let mut fleet = Fleet::new(2, 8, |_| {});
    fill(&mut fleet, &[1, 2], &job(8));
    fleet.submit("train", urgent(job(8)));
    fleet.drain();
    fleet.planes[1].is_scheduled = false;
    fleet.pass(secs(100));
    fleet.restart(0);
    fleet.pass(secs(195));
    assert_eq!((fleet.open_gates("train"), fleet.hosts("local")), (vec![1], vec![1, 2]));
    fleet.pass(secs(10));
    fleet.planes[1].is_scheduled = true;
    fleet.pass(secs(5));
    assert_eq!((fleet.hosts("train"), fleet.hosts("local")), (vec![2], vec![1]));
}

#[test]
fn a_new_priority_reaches_the_worker_and_a_deleted_copy_is_sent_anew() {
    let mut fleet = Fleet::new(1, 8, |_| {});
    fleet.submit("train", job(8));
    fleet.pass(secs(1));
    let (name, _) = fleet.workload(HOME, "train");
    fleet.planes[HOME].edit(Kind::Workload, &name, json!({"spec": {"priority": 7}}));
    fleet.pass(secs(1));
    let copy = fleet.workload(1, "train").1;
    assert_eq!((&copy["spec"]["priority"], holds(&copy, "Admitted")), (&json!(7), true));

    fleet.planes[1].delete(Kind::Job, "train");
    fleet.pass(secs(2));
    assert_ne!(fleet.workload(1, "train").1["metadata"]["uid"], copy["metadata"]["uid"]);
    assert_eq!(fleet.hosts("train"), [1]);
}

#[test]
fn with_no_gc_interval_an_orphan_stays_and_a_deletion_still_reaches_the_worker() {
    let mut fleet = Fleet::new(1, 8, |config| config.multi_kueue.gc_interval = Duration::ZERO);
    fill(&mut fleet, &[1], &with(job(1), json!({"metadata": {"labels": {ORIGIN: "multikueue"}}})));
    fleet.submit("train", job(1));
    fleet.pass(secs(1));
    assert_eq!(fleet.hosts("train"), [1]);
    fleet.planes[HOME].delete(Kind::Job, "train");
    fleet.pass(secs(120));
    assert_eq!(Vec::from_iter(fleet.planes[1].all(Kind::Job).map(|(name, _)| name)), ["local"]);
}
