//! Nodes, quotas, and jobs that cannot start.

use super::*;

fn with_racks() -> String {
    let topology = format!(
        "--- {{{KUEUE}, kind: Topology, metadata: {{name: racks}}, spec: {{levels: [{{nodeLabel: 'example.com/rack'}}]}}}}\n"
    );
    QUEUES.replace("spec: {nodeLabels", "spec: {topologyName: racks, nodeLabels") + &topology
}

#[test]
fn flavors_that_match_no_node() {
    check(&[QUEUES, &nodes()], ("h100", "h10"), &[":4: warning[flavor-without-nodes]", "mean h100?"]);
    passes(&[&QUEUES.replace("h100", "h10")]);
}

#[test]
fn quota_above_capacity() {
    check(&[QUEUES, &nodes()], ("16", "17"), &[":16: warning[quota-above-capacity]", "the nodes have 16"]);
    let queue = "--- {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: a}, spec: {deserved: {nvidia.com/gpu: 16}}}\n";
    check(&[queue, &nodes()], ("16", "17"), &["warning[quota-above-capacity]: Queue a"]);
}

#[test]
fn the_template_of_a_pool_counts_as_its_most_nodes() {
    let pool = "--- {apiVersion: v1, kind: Node, metadata: {name: pool, labels: {example.com/model: h100}, \
                annotations: {sandbox.muster.dev/max-nodes: '2'}}}\n";
    passes(&[QUEUES, JOB, pool]);
    check(&[QUEUES, pool], ("'2'", "'1'"), &["the nodes have 8"]);
    check(&[QUEUES, JOB, pool], ("'2'", "two"), &["error[invalid]: Node pool", "max-nodes]: must be from 0 to 1000"]);
}

#[test]
fn topology_labels_that_nodes_lack() {
    let parts = [&*with_racks(), &nodes()];
    check(
        &parts,
        ("'example.com/rack'", "example.com/rak"),
        &["error[topology-label-missing]", "mean example.com/rack?"],
    );
    check(&parts, ("example.com/rack: r2", ""), &["warning[topology-label-missing]", "1 of the 2", "n2"]);
}

#[test]
fn resources_that_no_queue_covers() {
    let edit = ("nvidia.com/gpu: '8'", "nvidia.com/gpus: 8");
    check(&[QUEUES, JOB], edit, &[":32: error[uncovered-resource]", "mean nvidia.com/gpu?"]);
}

#[test]
fn jobs_that_never_fit() {
    check(&[QUEUES, JOB], ("parallelism: 2", "parallelism: 3"), &["error[never-fits]", "never have more than 16"]);
    let one = JOB.replace("parallelism: 2", "parallelism: 1");
    check(&[QUEUES, &nodes(), &one], ("'8'", "9"), &["error[never-fits]: Job team/train"]);
    let in_a_rack =
        "template:\n    metadata: {annotations: {kueue.x-k8s.io/podset-required-topology: example.com/rack}}";
    check(&[&with_racks(), &nodes(), JOB], ("template:", in_a_rack), &["error[never-fits]", "example.com/rack"]);
    // Neither nodes that are not given nor a cordon show that it will never fit.
    passes(&[&with_racks(), &JOB.replace("template:", in_a_rack)]);
    passes(&[QUEUES, &nodes().replace("status:", "spec: {unschedulable: true}, status:"), JOB]);
}

#[test]
fn gangs_of_the_other_apis_that_never_fit() {
    let pod = "{spec: {containers: [{name: a, image: a, resources: {limits: {nvidia.com/gpu: 8}}}]}}";
    let volcano = format!(
        "--- {{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {{name: a}}, \
         spec: {{tasks: [{{name: worker, replicas: 2, template: {pod}}}]}}}}\n"
    );
    check(&[&nodes(), &volcano], ("replicas: 2", "replicas: 3"), &["error[never-fits]"]);
    assert!(printed(&lint(&volcano.replace(pod, "{spec: 1}"))).contains("error[invalid]"));
    let queue = "--- {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: default}, \
        spec: {capability: {nvidia.com/gpu: 16}}}\n";
    check(&[queue, &nodes(), &volcano], ("16", "8"), &["error[never-fits]", "never have more than 8"]);
    let linked = pod.replace("{containers", "{schedulingGroup: {podGroupName: g}, containers");
    let upstream = format!(
        "--- {{apiVersion: scheduling.k8s.io/v1beta1, kind: PodGroup, metadata: {{name: g}}, spec: {{schedulingPolicy: {{gang: {{minCount: 2}}}}}}}}\n\
         --- {{apiVersion: batch/v1, kind: Job, metadata: {{name: a}}, spec: {{parallelism: 4, template: {linked}}}}}\n"
    );
    check(&[&nodes(), &upstream], ("minCount: 2", "minCount: 3"), &["error[never-fits]"]);
}

#[test]
fn high_priority_that_may_not_preempt() {
    let class = format!("--- {{{KUEUE}, kind: WorkloadPriorityClass, metadata: {{name: high}}, value: 9}}\n");
    let urgent =
        JOB.replace("train,", "urgent,").replace("labels: {", "labels: {kueue.x-k8s.io/priority-class: high, ");
    let queues = QUEUES.replace("queueingStrategy: StrictFIFO", "preemption: {withinClusterQueue: LowerPriority}");
    check(&[&queues, &class, JOB, &urgent], ("LowerPriority", "Never"), &[":11: warning[priority-starves]", "9, 0"]);
}

#[test]
fn a_job_may_borrow_from_a_cohort_that_the_files_leave_out() {
    let queues = QUEUES.replace("  queueingStrategy", "  cohortName: org\n  queueingStrategy");
    let job = JOB.replace("parallelism: 2", "parallelism: 3");
    let cohort = format!("--- {{{KUEUE}, kind: Cohort, metadata: {{name: other}}}}\n");
    passes(&[&queues, &job]);
    let text = printed(&lint(&[queues, job, cohort.replace("other", "org")].concat()));
    assert!(text.contains("error[never-fits]"), "{text}");
}

#[test]
fn priorities_starve_in_a_volcano_queue_unless_its_scheduler_file_preempts() {
    let file = "actions: enqueue, allocate, preempt\ntiers: [{plugins: [{name: priority}, {name: gang}]}]\n";
    let of = |kind: &str, name: &str, spec: &str| {
        format!(
            "--- {{apiVersion: scheduling.volcano.sh/v1beta1, kind: {kind}, metadata: {{name: {name}}}, spec: {{{spec}}}}}\n"
        )
    };
    let class = "--- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 9}\n";
    let groups = of("PodGroup", "a", "queue: q") + &of("PodGroup", "b", "queue: q, priorityClassName: high");
    let objects = [class, &of("Queue", "q", ""), &groups].concat();
    passes(&[&objects]);
    check(&[file, &objects], (", preempt", ""), &["warning[priority-starves]: Queue q", "9, 0", "add preempt"]);
}
