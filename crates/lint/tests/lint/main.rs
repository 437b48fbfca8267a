//! For each check, a set-up that passes and the one edit that makes it fail.

mod access;
mod objects;
mod room;

use muster_lint::{Input, Report};

const KUEUE: &str = "apiVersion: kueue.x-k8s.io/v1beta2";

const QUEUES: &str = "\
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: hopper}
spec: {nodeLabels: {example.com/model: h100}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: research}
spec:
  namespaceSelector: {}
  queueingStrategy: StrictFIFO
  resourceGroups:
    - coveredResources: [nvidia.com/gpu]
      flavors:
        - name: 'hopper'
          resources: [{name: nvidia.com/gpu, nominalQuota: 16}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: team}
spec: {clusterQueue: 'research'}
";

const JOB: &str = "\
---
apiVersion: batch/v1
kind: Job
metadata: {name: train, namespace: team, labels: {kueue.x-k8s.io/queue-name: 'main'}}
spec:
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: main, image: trainer, resources: {limits: {nvidia.com/gpu: '8'}}}
";

fn nodes() -> String {
    let node = |n| {
        format!(
            "--- {{apiVersion: v1, kind: Node, metadata: {{name: n{n}, labels: {{example.com/model: \"h100\", \
             example.com/rack: r{n}}}}}, status: {{allocatable: {{nvidia.com/gpu: 8}}}}}}\n"
        )
    };
    [1, 2].map(node).concat()
}

fn lint(text: &str) -> Report {
    let mut input = Input::new(Vec::new(), None);
    input.add("a.yaml", text.as_bytes());
    input.lint()
}

fn printed(report: &Report) -> String {
    report.findings.iter().map(|finding| format!("{finding}\n")).collect()
}

#[track_caller]
fn passes(parts: &[&str]) {
    assert_eq!(printed(&lint(&parts.concat())), "");
}

/// The parts pass, and with `old` replaced they have one finding, which says all that is `expected`.
#[track_caller]
fn check(parts: &[&str], (old, new): (&str, &str), expected: &[&str]) {
    passes(parts);
    let report = lint(&parts.concat().replacen(old, new, 1));
    let text = printed(&report);
    assert!(report.findings.len() == 1 && expected.iter().all(|part| text.contains(part)), "{text}");
}
