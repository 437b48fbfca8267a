//! How many writes are made, in what order, and how they are retried.

use std::time::Duration;

use muster_reconcile::{Action, Kind, Outcome};
use serde_json::json;

use crate::bench::{Bench, GPU};

#[test]
fn the_record_comes_before_the_act_and_one_write_at_a_time() {
    let mut bench = Bench::new();
    bench.submit("job", GPU);
    let mut step = || {
        let write = bench.next_write().unwrap();
        assert_eq!(bench.next_write(), None);
        bench.complete(&write);
        (write.target.kind, write.action)
    };

    assert!(matches!(step(), (Kind::Workload, Action::Create(_))));
    assert!(matches!(step(), (Kind::Workload, Action::PatchStatus(_))));
    assert!(matches!(step(), (Kind::Job, Action::Patch(_))));
    assert_eq!(bench.next_write(), None);
}

#[test]
fn a_failing_write_is_retried_ever_more_slowly_and_never_given_up() {
    let mut bench = Bench::new();
    bench.submit("job", GPU);
    let mut pauses = Vec::new();
    for _ in 0..11 {
        let (write, pause) = bench.await_write();
        bench.reply(&write, Outcome::Failed("the server is down".to_owned()));
        pauses.push(pause.as_millis());
    }
    assert_eq!(pauses, [0, 100, 200, 400, 800, 1600, 3200, 6400, 12800, 15000, 15000]);

    let (write, _) = bench.await_write();
    bench.complete(&write);
    bench.settle();
    assert!(bench.is_started("job"));
}

// https://github.com/kubernetes-sigs/kueue/issues/9715
// https://github.com/kubernetes-sigs/kueue/issues/8095
#[test]
fn ten_thousand_blocked_jobs_delay_nobody_and_are_written_once() {
    const BLOCKED: usize = 10_000;
    let mut bench = Bench::new();
    bench.submit("hog", GPU);
    bench.settle();
    bench.edit(Kind::Job, "hog", json!({"status": {"ready": 1}}));
    bench.settle();
    (0..BLOCKED).for_each(|index| bench.submit(&format!("blocked-{index}"), GPU));
    bench.submit("fits", "cpu");

    // The writer takes all that is offered, and the API server answers in order.
    let mut written = 0;
    while !bench.is_started("fits") {
        let round: Vec<_> = std::iter::from_fn(|| bench.next_write()).collect();
        round.iter().for_each(|write| bench.complete(write));
        written += round.len();
        assert!((1..30).contains(&written), "{written} writes");
    }
    assert_eq!(written + bench.settle().len(), 3 + 2 * BLOCKED);

    bench.edit(Kind::Node, "node", json!({"status": {"allocatable": {"cpu": "2"}}}));
    bench.edit(Kind::Job, "fits", json!({"status": {"conditions": [{"type": "Complete", "status": "True"}]}}));
    let later = bench.settle();
    assert!(later.iter().all(|target| target.key.name.starts_with("job-fits-")), "{:?}", later.last());
    bench.now = bench.now + Duration::from_secs(3600);
    let for_its_hold = bench.settle();
    assert!(matches!(&for_its_hold[..], [head] if head.key.name.starts_with("job-blocked-0-")), "{for_its_hold:?}");
}
