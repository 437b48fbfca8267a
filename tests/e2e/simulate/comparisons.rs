//! Two runs side by side.

use super::*;
use crate::fixture::{assert_says, json};

fn desk() -> Desk {
    let trace = "name,submitted,duration,gpus,queue\na,0,100,4,v\nb,0,100,4,v\nc,10,50,4,w\nd,10,50,6,w\n";
    let desk = Desk::new().with("t.csv", trace).with("now.yaml", queues(&[("v", 4), ("w", 4)], ""));
    desk.with("shared.yaml", queues(&[("v", 4), ("w", 4)], "cohortName: all"))
}

#[test]
fn a_change_of_quota_shows_who_gains_and_who_loses() {
    let arguments = "now.yaml t.csv --nodes 1x8 --compare shared.yaml";
    let desk = desk();
    assert_eq!(desk.jobs(arguments, "name started alternative_started"), ["a 0 0", "b 100 0", "c 10 100", "d  150"]);
    let changes = json!([
        {"name": "v", "jobs": 2, "gain": 1, "lose": 0, "meanWait": [50.0, 0.0]},
        {"name": "w", "jobs": 2, "gain": 1, "lose": 1, "meanWait": [0.0, 90.0]},
    ]);
    assert_eq!(desk.json(arguments)["comparison"]["queues"], changes);
    let words = desk.output(arguments).split_whitespace().collect::<Vec<_>>().join(" ");
    assert_says(
        &words,
        "queue jobs gain lose as configured shared.yaml change v 2 1 0 50 s 0 s -50 s w 2 1 1 0 s 90 s +90 s",
    );
}

#[test]
fn each_run_of_a_comparison_is_what_it_would_be_alone() {
    let desk = desk().with("at-once.yaml", "reserveAfter: 0");
    let cases = [
        ("--nodes 1x8 --policy strict,backfill", "--nodes 1x8 --policy strict", "--nodes 1x8 --policy backfill"),
        ("--nodes 1x8 --compare at-once.yaml", "--nodes 1x8", "--nodes 1x8 --config at-once.yaml"),
        ("--nodes 1x8 --compare-nodes 2x8", "--nodes 1x8", "--nodes 2x8"),
    ];
    for (both, first, second) in cases {
        let [both, first, second] = [both, first, second].map(|more| desk.json(&format!("t.csv {more}")));
        assert_eq!([&both["queues"], &both["alternative"]["queues"]], [&first["queues"], &second["queues"]]);
    }
}
