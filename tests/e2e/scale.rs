//! Many jobs at once.

use crate::fixture::*;

const JOBS: u64 = 100;

fn submit(w: &World) {
    (0..JOBS).for_each(|index| _ = w.create(job(&format!("job-{index:03}"), 1, 1)));
}

// https://github.com/kubernetes-sigs/kueue/issues/14477
#[test]
fn a_long_queue_is_admitted_in_order_as_far_as_the_quota_goes() {
    let w = World::new(13, 0);
    submit(&w);
    w.counts(JOBS, 0);

    w.patch("ClusterQueue", &w.name, w.cluster_queue(json!({GPU: 80})).0);

    w.counts(JOBS - 80, 80);
    let admitted: Vec<bool> = w.list("Workload").iter().map(|each| each["status"]["admission"].is_object()).collect();
    assert_eq!(admitted, (0..JOBS).map(|index| index < 80).collect::<Vec<_>>());
    eventually(|| w.list("Pod").iter().filter(|pod| pod["status"]["phase"] == "Running").count(), 80);
}

// https://github.com/kubernetes-sigs/kueue/issues/9715
#[test]
fn blocked_jobs_are_passed_by_and_not_written_again() {
    let w = World::empty().with_nodes(1, 2).with_queue(json!({GPU: 8, "cpu": 8}));
    w.create(job("hog", 1, 8));
    w.runs("hog", 1);
    submit(&w);
    let is_blocked = |workload: &&Value| state(workload, "QuotaReserved") == "False WaitingForQuota";
    eventually(|| w.list("Workload").iter().filter(is_blocked).count() as u64, JOBS);
    let versions = || w.versions(&["Workload"]).into_iter().filter(|(name, _)| !name.contains("passer"));
    let before: Vec<_> = versions().collect();

    w.create(job("passer", 1, 0).limits(json!({"cpu": "1"})));
    w.runs("passer", 1);
    w.finish("passer");
    w.becomes("passer", "Finished", "True Succeeded");
    w.cordon("1-2", true);
    w.catch_up_on_jobs();

    assert_eq!(versions().collect::<Vec<_>>(), before);
    assert!(w.list("Job").iter().all(|job| !name(job).starts_with("job-") || job["metadata"]["generation"] == 1));
}
