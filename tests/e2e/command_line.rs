//! Arguments, exit statuses, messages and probes.

use std::process::Command;

use crate::fixture::*;

const MANIFEST: &str = "
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: any}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: all}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu]
    flavors: [{name: any, resources: [{name: cpu, nominalQuota: 4}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main}
spec: {clusterQueue: all}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: hello
  labels: {kueue.x-k8s.io/queue-name: main}
  annotations: {muster.dev/expected-runtime: 1s}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: hello, resources: {requests: {cpu: 1}}}]
";

/// Runs Muster in a folder that holds `input.yaml` and no kubeconfig. Returns its exit status, output and errors.
fn muster(arguments: &str, input: &str) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("input.yaml"), input).unwrap();
    let output = Command::new(MUSTER).args(arguments.split_whitespace()).current_dir(&folder).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn the_sandbox_runs_a_manifest_to_its_end() {
    binaries();
    let (status, output, errors) = muster("sandbox input.yaml", MANIFEST);
    assert_eq!(status, 0, "{output}{errors}");
    assert_says(&output, "hello");
}

const POOLED: &str = "
apiVersion: config.muster.dev/v1beta1
kind: Configuration
repairGrace: 1m
---
apiVersion: v1
kind: Node
metadata:
  name: slow
  annotations: {sandbox.muster.dev/max-nodes: '2', sandbox.muster.dev/node-delay: 7s}
status: {allocatable: {cpu: 4}}
---
apiVersion: v1
kind: Pod
metadata: {name: lone, annotations: {muster.dev/expected-runtime: 1s}}
spec: {schedulerName: muster, containers: [{name: main, image: hello, resources: {requests: {cpu: 1}}}]}
";

#[test]
fn the_sandbox_waits_for_a_pool_that_is_slower_than_its_patience() {
    binaries();
    let (status, output, errors) = muster("sandbox input.yaml", POOLED);
    assert_eq!(status, 0, "{output}{errors}");
    ["slow orders 1 node", "node slow-1 has arrived", "lone runs 1 pod on slow-1"]
        .iter()
        .for_each(|line| assert_says(&output, line));
}

#[test]
fn the_sandbox_starts_a_gang_on_the_second_pool_once_the_first_has_timed_out() {
    binaries();
    let (status, output, errors) = muster("sandbox input.yaml", include_str!("../../examples/autoscaling.yaml"));
    assert_eq!(status, 0, "{output}{errors}");
    assert_eq!(output.matches("No node came in time for 4 pods in flavor spot").count(), 1, "{output}");
    assert_says(&output, "train runs 4 pods on on-demand-1");
}

#[test]
fn the_sandbox_names_the_faults_of_a_pool_and_of_a_configuration_before_it_starts() {
    for (old, new, expected) in [
        ("7s", "soon", "Node slow (input.yaml:6): metadata.annotations[sandbox.muster.dev/node-delay]: must be a"),
        ("1m", "soon", "input.yaml:2: repairGrace: "),
    ] {
        let (status, _, errors) = muster("sandbox input.yaml", &POOLED.replace(old, new));
        assert!(status == 1 && !errors.contains("Starting"), "{errors}");
        assert_says(&errors, expected);
    }
}

#[test]
fn the_sandbox_runs_volcanos_objects() {
    binaries();
    let (status, output, errors) = muster(&format!("sandbox {}", shipped("examples/volcano.yaml")), "");
    assert_eq!(status, 0, "{output}{errors}");
    assert_says(&output, "job default/train runs 3 pods");
    assert!(!output.contains("evaluate runs 4 pods"), "{output}");
}

#[test]
fn the_sandbox_runs_kubernetes_own_groups_in_any_version() {
    let oldest = "
apiVersion: scheduling.k8s.io/v1alpha1
kind: Workload
metadata: {name: old}
spec: {podGroups: [{name: all, policy: {gang: {minCount: 2}}}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: old}
spec:
  parallelism: 2
  template:
    spec:
      workloadRef: {name: old, podGroup: all}
      restartPolicy: Never
      containers: [{name: main, image: old}]
";
    binaries();
    let (status, output, errors) = muster(&format!("sandbox {} input.yaml", shipped("examples/gangs.yaml")), oldest);
    assert_eq!(status, 0, "{output}{errors}");
    ["train runs 4 pods", "evaluate runs 14 pods", "old runs 2 pods"].iter().for_each(|it| assert_says(&output, it));
}

#[test]
fn the_sandbox_serves_a_deployment_and_names_a_kind_that_is_not_installed() {
    let more = "---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: web, resources: {requests: {cpu: 1}}}]}
---
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: train}
";
    binaries();
    let (status, output, errors) = muster("sandbox input.yaml", &format!("{MANIFEST}{more}"));
    assert_eq!(status, 1, "{output}{errors}");
    assert_says(&output, "1 of 1 job finished. Serving: 2 workloads.");
    assert_says(&output, "the kind RayJob is not installed in ray.io/v1");
}

#[test]
fn wrong_usage_exits_with_2() {
    for arguments in [
        "",
        "launch",
        "sandbox --fast",
        "run --kubeconfig absent --listen nowhere",
        "run --local --webhooks :9443",
        "run --certificate external",
        "run --log-format xml",
    ] {
        let (status, output, errors) = muster(arguments, "");
        assert_eq!((status, &*output), (2, ""), "{arguments}");
        assert_says(&errors, "help");
    }
}

#[test]
fn a_bad_configuration_exits_with_1_naming_the_file_and_the_field() {
    for command in ["run --kubeconfig absent", "sandbox"] {
        let (status, _, errors) = muster(&format!("{command} --config input.yaml"), "repairGrace: soon");
        assert_eq!(status, 1);
        assert_says(&errors, "input.yaml");
        assert_says(&errors, "repairGrace");
    }
}

#[test]
fn each_setting_without_effect_is_warned_about() {
    let config =
        "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, clientConnection: {qps: 5, burst: 9}}";
    let (status, _, errors) = muster("run --kubeconfig absent --config input.yaml", config);
    assert_says(&errors, "the setting clientConnection.qps has no effect");
    assert_says(&errors, "the setting clientConnection.burst has no effect");
    assert_says(&errors, "cannot use the kubeconfig");
    assert_eq!(status, 1);
}

#[test]
fn a_malformed_kubeconfig_is_not_quoted() {
    let (status, _, errors) = muster("run --kubeconfig input.yaml", "users:\n- user: {token: hunter2\n  name: [");
    assert_says(&errors, "cannot use the kubeconfig");
    assert_eq!((status, errors.contains("hunter2")), (1, false), "{errors}");
}

#[test]
fn a_json_log_is_json_to_its_last_line() {
    let config = "{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, clientConnection: {qps: 5}}";
    let (status, _, errors) = muster("run --log-format json --kubeconfig absent --config input.yaml", config);
    let levels: Vec<Value> =
        errors.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["level"].take()).collect();
    assert_eq!((status, levels), (1, vec![json!("WARN"), json!("ERROR")]));
}

#[test]
fn the_probes_answer() {
    for (path, status) in [("/healthz", 200), ("/readyz", 200), ("/metrics", 200), ("/other", 404)] {
        assert_eq!(shared_muster().get(path).unwrap().0, status, "{path}");
    }
}

#[test]
fn the_sandbox_starts_a_worker_for_each_multi_kueue_cluster() {
    binaries();
    let file = |name: &str| shipped(&format!("examples/multikueue/{name}.yaml"));
    let arguments =
        format!("sandbox {} --worker east={} --worker west={}", file("manager"), file("east"), file("west"));
    let (status, output, errors) = muster(&arguments, "");
    assert_eq!(status, 0, "{output}{errors}");
    [
        "large is admitted by research, and runs on the worker west",
        "west: job default/large runs 2 pods",
        "2 of 2 jobs finished",
    ]
    .iter()
    .for_each(|line| assert_says(&output, line));
}
