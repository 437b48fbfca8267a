//! Volcano's examples of Jobs, CronJobs and JobFlows.

use std::collections::BTreeMap;
use std::process::Command;

/// The size of each job that ran to its end, and the errors.
fn simulate(paths: &str) -> (Vec<u32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_muster"));
    command.current_dir(crate::root().join("volcano")).args(["simulate", "--check", "--per-job=-", "--nodes=16x8"]);
    let output = command.args(paths.split(' ')).output().unwrap();
    let rows = csv::Reader::from_reader(&output.stdout[..]).into_deserialize::<BTreeMap<String, String>>();
    let finished = rows.map(Result::unwrap).filter(|row| !row["finished"].is_empty());
    (finished.map(|row| row["pods"].parse().unwrap()).collect(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn each_runs_to_its_end() {
    let examples: [(&str, &[u32]); 15] = [
        ("job.yaml", &[6]),
        ("cronjob", &[1; 24]),
        ("jobflow", &[1; 5]),
        ("hierarchical-jobs", &[6; 4]),
        ("task-start-dependency", &[11]),
        ("MindSpore-example/mindspore_cpu", &[8]),
        ("MindSpore-example/mindspore_gpu", &[3]),
        ("integrations/mpi", &[3]),
        ("integrations/paddlepaddle", &[4]),
        ("integrations/ray", &[3]),
        ("integrations/tensorflow/benchmark", &[3]),
        ("kubecon-2019-china/horovod-sample", &[4]),
        ("kubecon-2019-china/mpi-sample", &[3]),
        ("kubecon-2019-china/task-priority/elastic-job.yaml", &[10]),
        ("kubecon-2019-china/tf-sample", &[3]),
    ];
    for (paths, sizes) in examples {
        let (finished, errors) = simulate(paths);
        assert!(
            finished == sizes && !errors.contains("error:") && !errors.contains("PodGroup"),
            "{paths}: {finished:?} {errors}"
        );
    }
}

#[test]
fn each_invalid_one_is_refused_for_its_own_reason() {
    let cases = [
        ("duplicatedPolicyEvent", "spec.policies[1].event: \"PodFailed\" is a duplicate"),
        ("duplicatedTaskName", "spec.tasks[1].name: \"task-1\" is a duplicate"),
        ("minAvailable", "spec.minAvailable: 5 is greater than the 4 replicas"),
    ];
    for (name, reason) in cases {
        let (finished, errors) = simulate(&format!("invalid_jobs/{name}-webhook-deny.yaml"));
        assert!(finished.is_empty() && errors.contains(reason), "{errors}");
    }
}
