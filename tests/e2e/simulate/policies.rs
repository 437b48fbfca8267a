//! What becomes of a trace's jobs.

use super::*;
use crate::fixture::{assert_says, json};

/// `large` cannot start until 100. `short` ends before that, and `long` after.
const LINE: &str = "name,submitted,duration,gpus\nfirst,0,100,4\nlarge,1,10,8\nlong,2,500,2\nshort,3,50,2\n";

#[test]
fn each_policy_lets_past_what_it_says() {
    let desk = Desk::new().with("t.csv", LINE);
    for nodes in ["1x8", "8x1"] {
        let starts = |policy| desk.jobs(&format!("t.csv --nodes {nodes} --policy {policy}"), "started");
        assert_eq!(starts("strict"), ["0", "100", "110", "110"]);
        assert_eq!(starts("best-effort"), ["0", "502", "2", "3"]);
        assert_eq!(starts("backfill"), ["0", "100", "110", "3"]);
    }
}

#[test]
fn without_a_policy_the_queues_and_the_configuration_decide() {
    let desk = Desk::new().with("t.csv", LINE).with("at-once.yaml", "reserveAfter: 0");
    let desk = desk.with("strict.yaml", queues(&[("main", 8)], "queueingStrategy: StrictFIFO"));
    let starts = |more| desk.jobs(&format!("t.csv --nodes 1x8 {more}"), "started");
    assert_eq!(starts(""), ["0", "502", "2", "3"]);
    assert_eq!(starts("--config at-once.yaml"), ["0", "100", "110", "3"]);
    assert_eq!(starts("strict.yaml"), ["0", "100", "110", "110"]);
    assert_eq!(starts("strict.yaml at-once.yaml --policy best-effort"), ["0", "502", "2", "3"]);
}

#[test]
fn backfill_goes_by_the_limit_and_not_by_the_run_time() {
    for (limit, start) in [("90", "3"), ("200", "110"), ("", "110")] {
        let trace = format!("submitted,duration,gpus,time_limit\n0,100,4,100\n1,10,8,10\n3,50,2,{limit}\n");
        assert_eq!(Desk::new().with("t.csv", trace).jobs("t.csv --nodes 1x8 --policy backfill", "started")[2], start);
    }
}

#[test]
fn the_summary_adds_up() {
    let summary = Desk::new().with("t.csv", LINE).json("t.csv --nodes 1x8 --policy backfill");
    assert_eq!(summary["wait"], json!({"mean": 51.75, "p50": 0.0, "p90": 108.0, "p99": 108.0, "max": 108.0}));
    assert_eq!([&summary["span"], &summary["utilisation"], &summary["gpuHours"]], [610.0, 0.32377, 0.439]);
    let sizes: Vec<_> =
        summary["sizes"].as_array().unwrap().iter().map(|size| (&size["name"], &size["jobs"])).collect();
    assert_eq!(json!(sizes), json!([["2-4", 3], ["5-8", 1]]));
}

#[test]
fn a_preempted_job_loses_its_work_and_starts_again() {
    let desk = Desk::new().with("t.csv", "name,submitted,duration,gpus,priority\nlow,0,7200,8,0\nhigh,1800,600,1,9\n");
    let columns = "name first_started started finished waited preemptions lost_gpu_seconds";
    assert_eq!(desk.jobs("t.csv --nodes 1x8", columns), ["low 0 2400 9600 600 1 14400", "high 1800 1800 2400 0 0 0"]);
    assert_eq!(desk.json("t.csv --nodes 1x8")["lostGpuHours"], 4.0);
}

#[test]
fn a_job_is_split_into_nodes_and_kept_to_its_topology() {
    let trace = "name,submitted,duration,gpus,topology\na,0,10,12,rack\nb,0,20,4,\nc,0,10,16,rack\nd,0,10,20,preferred:rack\ne,0,5,24,rack\n";
    let desk = Desk::new().with("t.csv", trace);
    assert_eq!(desk.jobs("t.csv --nodes 2x2x8", "name pods started"), ["a 2 0", "b 1 0", "c 2 0", "d 3 10", "e 3 "]);
    assert_says(&desk.rows("t.csv --nodes 2x2x8")[4]["why"], "in one example.com/rack");
}

#[test]
fn quota_limits_a_queue_and_a_job_that_never_ran_says_why() {
    let trace =
        "name,submitted,duration,gpus,queue\na,0,10,4,x\nb,0,10,4,x\nc,0,10,4,w\nhuge,0,10,5,w\nlost,0,10,1,z\n";
    let desk = Desk::new().with("t.csv", trace).with("q.yaml", queues(&[("x", 4), ("w", 4)], ""));
    assert_eq!(desk.jobs("q.yaml t.csv --nodes 2x8", "queue started"), ["x 0", "x 10", "w 0", "w ", "z "]);
    let text = desk.output("q.yaml t.csv --nodes 2x8");
    assert_says(&text, "it needs 5 nvidia.com/gpu");
    assert_says(&text, "There is no queue named z");
    assert_eq!(desk.jobs("q.yaml t.csv --nodes 2x8 --queue w", "queue started")[4], "w 10");
}

#[test]
fn the_same_input_gives_the_same_bytes() {
    let example = "EXAMPLES/simulate/queues.yaml EXAMPLES/simulate/fortnight.csv EXAMPLES/preemption.yaml --nodes 6x4x8 \
                   --compare EXAMPLES/simulate/shared.yaml --per-job jobs.csv --report report.html";
    let [first, second] = [Desk::new(), Desk::new()].map(|desk| {
        let files = |out| {
            [
                out,
                std::fs::read_to_string(desk.path("jobs.csv")).unwrap(),
                std::fs::read_to_string(desk.path("report.html")).unwrap(),
            ]
        };
        files(desk.output(example))
    });
    assert!(first == second && first[1].starts_with("name,size,submitted,started,finished,"));
}
