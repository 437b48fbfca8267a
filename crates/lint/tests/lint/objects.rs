//! Files, fields, versions and references.

use super::*;

const GROUP: &str = "--- {apiVersion: scheduling.k8s.io/v1beta1, kind: PodGroup, metadata: {name: trainers, namespace: team}, \
    spec: {schedulingPolicy: {gang: {minCount: 2}}}}\n";

fn unqueued() -> String {
    JOB.replace("kueue.x-k8s.io/queue-name: 'main'", "")
}

fn volcano_queue(name: &str, spec: &str) -> String {
    format!(
        "--- {{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {{name: {name}}}, spec: {{{spec}}}}}\n"
    )
}

#[test]
fn a_finding_has_its_place_its_cause_and_a_fix() {
    let expected = "a.yaml:15: error[missing-reference]: ClusterQueue research: spec.resourceGroups[0].flavors[0].name: \
        ResourceFlavor hoper does not exist\n  fix: did you mean hopper?\n";
    check(&[QUEUES, JOB], ("'hopper'", "hoper"), &[expected]);
}

#[test]
fn malformed_files() {
    check(&[QUEUES], ("{name: research}", "{name: research"), &["a.yaml:", "error[malformed]"]);
    check(&[JOB], ("kind: Job", ""), &["a.yaml:2: error[malformed]", "`kind`"]);
    check(&[JOB], (JOB, ""), &["a.yaml: warning[malformed]: there is no object in it"]);
    for text in [
        "just words",
        "[1, 2]",
        "kind: List\nitems: [1]",
        "{apiVersion: v1, kind: Node, metadata: {labels: 1}, status: 2}",
    ] {
        assert!(lint(text).errors > 0, "{text}");
    }
}

#[test]
fn items_of_a_list_have_their_own_lines_and_text_is_printable() {
    let list =
        format!("kind: List\nitems:\n- {KUEUE}\n  kind: Cohort\n  metadata: {{name: a}}\n  spec:\n    parentName: b\n");
    check(&[&list], ("parentName", "\"\\e[2J\""), &["a.yaml:7: error[unknown-field]", r"spec.\u{1b}[2J"]);
}

#[test]
fn misspelt_fields_kinds_and_keys() {
    check(&[QUEUES], ("queueingStrategy", "queuingStrategy"), &[":11: error[unknown-field]", "mean queueingStrategy?"]);
    check(&[JOB], ("resources:", "resouces:"), &["containers[0].resouces", "mean resources?"]);
    check(&[JOB], ("parallelism", "fromTheFuture"), &["warning[unknown-field]"]);
    check(&[GROUP], ("spec: {", "spec: {priorityClasName: a, "), &["mean priorityClassName?"]);
    check(&[QUEUES], ("kind: LocalQueue", "kind: LocalQeue"), &[":19: ", "mean LocalQueue?"]);
    check(&[JOB], ("queue-name", "queue_name"), &[":4: ", "mean kueue.x-k8s.io/queue-name?"]);
    let volcano = "{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {name: a}, \
        spec: {tasks: [{name: a, replicas: 1, template: {spec: {nodeSelector: {}, containers: [{name: a, image: a}]}}}]}}";
    check(&[volcano], ("nodeSelector", "nodeSelecter"), &["spec.tasks[0].template.spec", "mean nodeSelector?"]);
    check(&[JOB], ("labels", "annotations"), &["make it a label"]);
}

#[test]
fn invalid_values() {
    check(&[QUEUES], ("StrictFIFO", "StrictFifo"), &[":11: error[invalid]", "mean StrictFIFO?"]);
    check(&[QUEUES], ("nominalQuota: 16", "nominalQuota: -1"), &[":16: error[invalid]"]);
    check(&[JOB], ("name: train", "name: My_Job"), &[":4: error[invalid]", "metadata.name"]);
    check(&[JOB], ("'8'", "8GB"), &["error[invalid]", "limits[nvidia.com/gpu]"]);
    check(&["repairGrace: 1m\n"], ("1m", "soon"), &["error[invalid]: repairGrace"]);
}

#[test]
fn missing_references() {
    check(&[QUEUES], ("'research'", "reserch"), &[":21: ", "mean research?"]);
    check(&[QUEUES, JOB], ("'main'", "mian"), &["LocalQueue mian does not exist in the namespace team", "mean main?"]);
    check(&[QUEUES, JOB], ("train, namespace: team", "train"), &["move this to the namespace team"]);
    let linked =
        unqueued().replace("restartPolicy", "schedulingGroup: {podGroupName: 'trainers'}\n      restartPolicy");
    check(&[GROUP, &linked], ("'trainers'", "trainer"), &["schedulingGroup.podGroupName", "mean trainers?"]);
    check(&[&volcano_queue("org", ""), &volcano_queue("a", "parent: 'org'")], ("'org'", "ogr"), &["mean org?"]);
    let cohort = format!("--- {{{KUEUE}, kind: Cohort, metadata: {{name: company}}}}\n");
    let queues = QUEUES.replace("  queueingStrategy", "  cohortName: 'company'\n  queueingStrategy");
    check(&[&queues, &cohort], ("'company'", "compnay"), &["warning[missing-reference]", "mean company?"]);
}

#[test]
fn cycles() {
    let cohort = |name, parent| {
        format!("--- {{{KUEUE}, kind: Cohort, metadata: {{name: {name}}}, spec: {{parentName: {parent}}}}}\n")
    };
    check(&[&cohort("a", "b"), &cohort("b", "top")], ("top", "a"), &["error[cycle]", "a -> b -> a"]);
    let queues = [volcano_queue("a", "parent: b"), volcano_queue("b", "parent: root")].concat();
    check(&[&queues], ("root", "a"), &["error[cycle]: Queue a"]);
}

#[test]
fn old_versions() {
    check(&[QUEUES], ("v1beta2", "v1alpha1"), &[":1: error[old-api]", "kueue.x-k8s.io/v1beta2"]);
    check(&[QUEUES], ("v1beta2", "v1beta1"), &[":1: warning[old-api]", "muster migrate"]);
    check(&[GROUP], ("v1beta1", "v1alpha2"), &["warning[old-api]", "muster migrate"]);
    check(&[&unqueued()], ("restartPolicy: Never", "workloadRef: {name: w, podGroup: g}"), &["warning[old-api]"]);
}

#[test]
fn v1beta1_is_checked_under_its_own_names() {
    let old =
        |spec| printed(&lint(&QUEUES.replace("v1beta2", "v1beta1").replace("queueingStrategy: StrictFIFO", spec)));
    assert!(!old("cohort: all").contains("error"), "{}", old("cohort: all"));
    for (spec, field) in [("cohort: [all]", "spec.cohort"), ("admissionChecks: 1", "spec.admissionChecks")] {
        let text = old(spec);
        assert!(
            text.contains(":11: error[invalid]: ClusterQueue research") && text.contains(&format!("{field}:")),
            "{text}"
        );
    }
}

#[test]
fn multi_kueue_names_its_missing_clusters_and_its_unsupported_fields_in_either_version() {
    for version in ["v1beta1", "v1beta2"] {
        let head = format!("apiVersion: kueue.x-k8s.io/{version}, metadata: {{name: m}}");
        let place = "{kubeConfig: {location: m}}";
        let source = if version == "v1beta1" { place.to_owned() } else { format!("{{clusterSource: {place}}}") };
        let text = printed(&lint(&format!(
            "--- {{{head}, kind: MultiKueueConfig, spec: {{clusters: [east, m]}}}}\n\
             --- {{{head}, kind: MultiKueueCluster, spec: {source}}}"
        )));
        assert!(text.contains("spec.clusters[0]") && text.contains("east does not exist"), "{text}");
    }
    let head = "apiVersion: kueue.x-k8s.io/v1beta2, metadata: {name: m}";
    let text = printed(&lint(&format!(
        "--- {{{head}, kind: MultiKueueConfig, spec: {{clusters: [m], quotaManagement: Automated}}}}\n\
         --- {{{head}, kind: MultiKueueCluster, spec: {{clusterSource: {{clusterProfileRef: {{name: p}}}}}}}}"
    )));
    assert!(text.contains("quotaManagement: Automated") && text.contains("clusterProfileRef"), "{text}");
}

#[test]
fn features_that_muster_lacks() {
    let strategy = "queueingStrategy: StrictFIFO";
    check(&[QUEUES], (strategy, "fairSharing: {weight: 2}"), &[":11: warning[unsupported]"]);
    check(&[&volcano_queue("a", "type: kube")], ("kube", "other"), &["warning[unsupported]", "spec.type"]);
}

#[test]
fn a_check_that_does_not_exist() {
    let known = "---\n{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: budget}, spec: {controllerName: example.com/a}}";
    let queues =
        QUEUES.replace("queueingStrategy: StrictFIFO", "admissionChecksStrategy: {admissionChecks: [{name: budget}]}");
    check(&[&queues, known], ("[{name: budget}]", "[{name: budgte}]"), &["admissionChecks[0].name", "budget"]);
}

#[test]
fn a_cluster_has_all_that_exists_unless_a_kind_was_not_shown() {
    let queue = serde_json::json!({
        "apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "LocalQueue", "metadata": {"name": "main", "namespace": "team"},
        "spec": {"clusterQueue": "gone"},
    });
    let codes = |hidden: &str| {
        let kinds = muster_lint::kinds(&Default::default(), None).into_iter().filter(|(it, _)| it.kind == hidden);
        let mut input = Input::new(Vec::new(), None);
        input.add_cluster(vec![queue.clone()], kinds.map(|(it, _)| (it, "forbidden".to_owned())).collect());
        input.lint().findings.iter().map(|finding| finding.code.name()).collect::<Vec<_>>()
    };
    assert_eq!(codes(""), ["missing-reference", "no-submitter"]);
    assert_eq!(codes("ClusterQueue"), ["unread", "no-submitter"]);
    assert_eq!(codes("RoleBinding"), ["unread", "missing-reference"]);
}

#[test]
fn a_queued_pod_may_have_a_node_once_it_is_stored() {
    let pod = "--- {apiVersion: v1, kind: Pod, status: {phase: Running}, metadata: {name: p, namespace: team, labels: \
               {kueue.x-k8s.io/queue-name: main}}, spec: {nodeName: n1, containers: [{name: c, image: i}]}}\n";
    check(&[QUEUES, pod], ("status: {phase: Running}, ", ""), &["error[invalid]", "spec.nodeName"]);
}

#[test]
fn a_job_that_another_scheduler_places_is_no_mistake() {
    passes(&[QUEUES, &JOB.replace("restartPolicy", "schedulerName: other\n      restartPolicy")]);
}

#[test]
fn a_running_job_may_have_been_cut_down_to_its_minimum() {
    let job = JOB
        .replace("name: train, ", "name: train, uid: u, annotations: {kueue.x-k8s.io/job-min-parallelism: '2'}, ")
        .replace("parallelism: 2", "parallelism: 2\n  suspend: false");
    check(&[QUEUES, &job], ("uid: u, ", ""), &["error[invalid]", "must be less than the pod count"]);
}

#[test]
fn kubernetes_own_kinds_are_checked_whole_and_in_typed_lists() {
    let template = "template: {spec: {containers: [{name: main, image: server}]}}";
    let of = |version: &str, kind: &str, spec: &str| {
        format!("--- {{apiVersion: {version}, kind: {kind}, metadata: {{name: web}}, spec: {{{spec}}}}}\n")
    };
    let deployment = of("apps/v1", "Deployment", &format!("replicas: 2, selector: {{}}, {template}"));
    check(&[&deployment], ("replicas", "replicaz"), &["spec.replicaz", "did you mean replicas?"]);
    let cron = of(
        "batch/v1",
        "CronJob",
        &format!("schedule: '@daily', jobTemplate: {{spec: {{parallelism: 2, {template}}}}}"),
    );
    check(&[&cron], ("parallelism", "paralelism"), &["spec.jobTemplate.spec.paralelism", "did you mean parallelism?"]);
    let list = "apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: a}\n  spec:\n    containers: [{name: a, image: b}]\n";
    check(&[list], ("containers", "containers: []\n    nodeSelecter"), &["a.yaml:7", "did you mean nodeSelector?"]);
}
