//! Input that is broken, unclear or too large.

use super::*;
use crate::fixture::assert_says;

const HEADER: &str = "name;submitted;duration;gpus";

#[test]
fn a_broken_row_is_named_and_counted_and_the_others_run() {
    let rows = [
        ("x;0;soon;1", r#"duration "soon" is not a duration"#),
        ("x;;5;1", "submitted is empty"),
        ("x;01/02/2030;5;1", r#"submitted "01/02/2030" could have the day or the month first"#),
        ("x;0;1.234;1", r#"duration "1.234" could have a decimal mark or a thousands separator"#),
        ("x;0;1:30;1", r#"duration "1:30" could be hours and minutes"#),
        ("x;-5;5;1", r#"submitted "-5" is negative"#),
        ("x;0;5;NaN", r#"gpus "NaN" is not a number"#),
        ("x;0;5;99999999999", r#"gpus "99999999999" is above the limit"#),
        ("x;y;0;5;1", "the row has 5 fields, and the header has 4"),
    ];
    for (row, cause) in rows {
        let desk = Desk::new()
            .with("t.csv", format!("Title\r\n{HEADER}\r\n\"two\r\nlines\";0;5;1\r\n\r\n{row}\r\nlast;0;5;1"));
        let Outcome { status, out, errors } = desk.run("t.csv --nodes 1x8");
        assert_eq!(status, 1);
        assert_says(&errors, &format!("error: t.csv:6: {cause}"));
        assert!(out.starts_with("2 jobs") && out.contains("1  the row is broken"), "{out}");
    }
}

#[test]
fn a_bad_object_is_named_and_the_others_run() {
    let objects = [
        (
            "{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {allocatable: {cpu: lots}}}",
            "Node n1 (bad.yaml:1): status.allocatable[cpu]",
        ),
        (
            "{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {parallelism: two}}",
            "Job j (bad.yaml:1): spec.parallelism",
        ),
        (
            "{apiVersion: kueue.x-k8s.io/v1alpha1, kind: LocalQueue, metadata: {name: q}}",
            "must be kueue.x-k8s.io/v1beta2",
        ),
        (
            "{apiVersion: kueue.x-k8s.io/v1beta1, kind: ClusterQueue, metadata: {name: q}, spec: {cohort: [a]}}",
            "bad.yaml:1: ClusterQueue q: spec.cohort: invalid type",
        ),
        (
            "{apiVersion: v1, kind: Node, metadata: {name: no}}",
            "metadata.name: false is not a string; put it in quotes",
        ),
        ("{apiVersion: v1, kind: Pod}", "metadata.name: is required"),
        ("{kind: Job}", "bad.yaml:1: not a Kubernetes object"),
    ];
    for (object, cause) in objects {
        let Outcome { status, out, errors } =
            Desk::new().with("bad.yaml", object).run("bad.yaml EXAMPLES/preemption.yaml");
        assert_says(&errors, cause);
        assert!(status == 1 && out.starts_with("3 jobs on 2 nodes"), "{out}");
    }
}

#[test]
fn what_keeps_a_run_from_starting_says_what_to_do() {
    let bomb: String = (1..30).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1)).collect();
    let desk =
        Desk::new().with("t.csv", format!("{HEADER}\na;0;5;1")).with("two.yaml", queues(&[("x", 1), ("z", 1)], ""));
    let desk =
        desk.with("empty", "").with("short.csv", "name,submitted,gpus\na,0,1").with("cut.gz", [0x1f, 0x8b, 8, 0]);
    let desk = desk
        .with("mixed.csv", format!("{HEADER}\na;0;5;1\nb;2030-01-01;5;1"))
        .with("twice.csv", "gpus,submitted,duration,GPUs\n");
    let desk =
        desk.with("bomb.yaml", format!("apiVersion: v1\na0: &a0 x\n{bomb}")).with("deep.json", "[".repeat(100_000));
    let cases = [
        ("t.csv", 1, "give --nodes"),
        ("t.csv --nodes 8", 2, "such as 24x8"),
        ("t.csv --nodes 0x8", 2, "such as 24x8"),
        ("t.csv --nodes 999999x8", 2, "the limits are 100000 nodes"),
        ("t.csv --nodes 1x8@h100", 1, "names the flavor h100"),
        ("t.csv --nodes 1x8 --policy easy", 2, "strict, best-effort and backfill"),
        ("t.csv --nodes 1x8 --policy strict,strict,strict", 2, "two to compare"),
        ("t.csv --nodes 1x8 --queue-by team", 1, "t.csv:1: there is no column for team"),
        ("t.csv --nodes 1x8 --per-job t.csv", 1, "will not be overwritten"),
        ("t.csv --nodes 1x8 --report no/such.html", 1, "a folder that exists"),
        ("t.csv --nodes 1x8 --compare t.csv", 1, "not a trace"),
        ("t.csv two.yaml --nodes 1x8", 1, "choose one of x, z with --queue"),
        ("t.csv two.yaml --nodes 1x8 --queue w", 1, "--queue names w"),
        ("t.csv --nodes 1x8 --compare empty", 1, "expected something to compare with"),
        ("t.csv --nodes 1x8 --per-job out --report ./out", 1, "the same file"),
        ("two.yaml", 1, "there are no jobs"),
        ("--trace two.yaml", 1, "two.yaml: expected a trace"),
        ("--trace empty", 1, "empty: expected a trace"),
        ("--trace missing.csv", 1, "missing.csv: No such file"),
        ("--trace cut.gz", 1, "cut.gz: "),
        ("short.csv", 1, "short.csv:1: there is no column for duration"),
        ("twice.csv", 1, "twice.csv:1: two columns are named gpus"),
        ("mixed.csv", 1, "mixed.csv:3: the submit times mix dates with seconds"),
        ("bomb.yaml", 1, "aliases expand beyond the limit"),
        ("deep.json", 1, "deep.json:1: "),
        ("/dev/zero", 1, "larger than the limit of 512 MiB"),
    ];
    for (arguments, wanted, cause) in cases {
        let Outcome { status, out, errors } = desk.run(arguments);
        assert_says(&errors, cause);
        assert_eq!((status, &*out), (wanted, ""), "{arguments}");
    }
}

#[test]
fn what_has_no_effect_is_said() {
    let job = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}\n--- {apiVersion: v1, kind: Node, metadata: {name: n1}, spec: {taint: []}}";
    let desk = Desk::new().with("t.csv", "submitted,duration,gpus,prority\n47490.14,1,1,5").with("m.yaml", job);
    let Outcome { status, errors, .. } = desk.run("t.csv m.yaml");
    for remark in [
        "t.csv:1: these columns are not read: prority",
        "t.csv:2: the submit times are read as seconds",
        "spec.taint is not a field",
        "the simulator does not run its kind",
    ] {
        assert_says(&errors, remark);
    }
    assert_eq!(status, 0);
}

#[test]
fn no_row_is_lost_without_a_word() {
    let cases: [(&[u8], &str); 4] = [
        (
            b"submitted,duration,gpus,note\n0,1,1,\n0,1,1,\"12 inch\n0,1,1,x\n0,1,1,x\n",
            "t:3: a quote is not closed, so 3 lines",
        ),
        (b"submitted,duration,gpus\n0,1,1\n#0,1,1\n", "t:3: it is a comment"),
        (b"name,submitted,duration,gpus\ncaf\xe9,0,1,1\n", "t:2: the text is not UTF-8 or UTF-16, so"),
        (b"x1 0 0 1x 4 -1 -1 4 -1\n2 0 0 100 4 -1 -1 4 -1\n", r#"t:1: run time "1x""#),
    ];
    for (trace, remark) in cases {
        let Outcome { out, errors, .. } = Desk::new().with("t", trace).run("t --nodes 1x8");
        assert_says(&errors, remark);
        assert!(out.starts_with("1 job "), "{out}");
    }
}
