//! `muster lint` as a command. Each check has its examples in `crates/lint/tests`.

use std::process::Command;

use crate::fixture::{GPU, MUSTER, OwnMuster, Value, job, json};

#[test]
fn the_exit_status_tells_errors_from_warnings_and_wrong_usage() {
    let folder = tempfile::tempdir().unwrap();
    let cohort = |spec| json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "Cohort", "metadata": {"name": "a"}, "spec": spec});
    for (name, content) in [
        ("warns.json", cohort(json!({"fairSharing": {"weight": 2}}))),
        ("fails.json", cohort(json!({"parentNme": "b"}))),
        ("values.yaml", json!({"replicas": 2})),
    ] {
        std::fs::write(folder.path().join(name), content.to_string()).unwrap();
    }
    let run =
        |line: &str| Command::new(MUSTER).arg("lint").args(line.split(' ')).current_dir(&folder).output().unwrap();

    let lines = ["warns.json", "fails.json", "absent.yaml", "warns.json --context a", "warns.json -o xml"];
    assert_eq!(lines.map(|line| run(line).status.code().unwrap()), [0, 1, 1, 2, 2]);
    let report: Value = serde_json::from_slice(&run(". -o json").stdout).unwrap();
    assert_eq!([&report["objects"], &report["errors"], &report["warnings"]], [2, 1, 1]);
    assert_eq!(report["findings"][0]["fix"], "did you mean parentName?");
}

#[test]
fn a_live_namespace_is_checked_with_muster_stopped() {
    let (muster, w) = OwnMuster::start("");
    let w = w.with_nodes(1, 2).with_queue(json!({GPU: 16}));
    w.create(job("fits", 2, 8));
    w.runs("fits", 2);
    w.create(job("wide", 1, 9));
    w.workload("wide");
    muster.kill();

    let mut command = Command::new(MUSTER);
    command.args(["lint", "-n", &w.name, "-o", "json", "--kubeconfig"]).arg(w.cluster.plane.kubeconfig());
    let output = command.env_remove("HTTPS_PROXY").env_remove("https_proxy").output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let findings = report["findings"].as_array().unwrap().iter();
    let own =
        findings.filter(|finding| finding["object"].as_str().is_some_and(|it| it.contains(&format!(" {}/", w.name))));
    let codes: Vec<_> = own.map(|finding| (finding["code"].clone(), finding["object"].clone())).collect();
    let expected =
        [("never-fits", format!("Job {}/wide", w.name)), ("no-submitter", format!("LocalQueue {}/main", w.name))];
    assert_eq!(codes, expected.map(|(code, object)| (json!(code), json!(object))), "{report}");
    assert_eq!(output.status.code(), Some(1));
}
