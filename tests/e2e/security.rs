//! What a user who may only submit jobs cannot do, and what Muster itself cannot.

use crate::fixture::*;

const USER: &str = "kueue-batch-user-role";

#[test]
fn a_batch_user_can_write_no_workload_and_no_queue() {
    let w = World::new(1, 4);
    let user = w.user_with(USER);
    user.create(job("large", 1, 8));
    let workload = until(|| user.workload("large"), |workload| !workload["status"].is_null());
    let (admission, smaller) =
        (json!({"status": {"admission": {"clusterQueue": w.name}}}), json!({"spec": {"priority": 9}}));

    let replies = [
        user.try_patch("Workload", &format!("{}/status", name(&workload)), admission),
        user.try_patch("Workload", name(&workload), smaller),
        user.try_delete("Workload", name(&workload), ""),
        user.try_create(self::workload("own", 1, 1)),
        user.try_create(w.local_queue("own")),
        user.try_patch("Job", "large/status", json!({"status": {"succeeded": 1}})),
        user.try_patch("ClusterQueue", &w.name, json!({"spec": {"stopPolicy": "Hold"}})),
        user.try_patch("Namespace", &w.name, json!({"metadata": {"labels": {"team": "other"}}})),
    ];

    assert_eq!(replies.map(|reply| reply.code), [403; 8]);
}

#[test]
fn a_batch_user_cannot_start_a_job_that_waits() {
    let w = World::new(1, 4);
    let user = w.user_with(USER);
    let resume = json!({"spec": {"suspend": false}});
    user.create(job("pinned", 1, 8).pod("nodeName", w.node("1-1")));
    user.create(job("elsewhere", 1, 8).pod("schedulerName", "another"));
    user.create(job("plain", 1, 8));

    for job in ["pinned", "elsewhere"] {
        assert_eq!(user.patch("Job", job, resume.clone())["spec"]["suspend"], true);
    }
    user.patch("Job", "plain", resume);

    eventually(|| w.get("Job", "plain")["spec"]["suspend"].take(), true);
    w.catch_up_on_pods();
    let is_placed = |pod: &Value| name(pod) != "scout" && !pod["spec"]["nodeName"].is_null();
    assert_eq!(w.list("Pod").into_iter().find(is_placed), None);
}

#[test]
fn a_batch_user_cannot_run_more_than_is_charged() {
    let w = World::new(4, 8);
    w.create(workload("cheap", 1, 1));
    w.admits("cheap");
    let user = w.user_with(USER);
    user.create(job("freeloader", 1, 8).label(PREBUILT, "cheap"));
    w.becomes("cheap", "Finished", "True OutOfSync");
    assert_eq!(w.get("Job", "freeloader")["spec"]["suspend"], true);

    user.create(job("grower", 1, 8).set("spec.completions", 4));
    w.runs("grower", 1);
    user.try_patch("Job", "grower", json!({"metadata": {"labels": {QUEUE_NAME: null}}})).refusal();
    user.patch("Job", "grower", json!({"spec": {"parallelism": 4}}));

    w.waits_saying("grower", "32");
    let is_placed = |pod: &&Value| name(pod).starts_with("grower") && !pod["spec"]["nodeName"].is_null();
    assert!(w.list("Pod").iter().filter(is_placed).count() <= 1);
}

#[test]
fn a_job_that_a_finalizer_keeps_after_its_deletion_does_not_run_on() {
    let w = World::new(2, 8);
    let user = w.user_with(USER);
    user.create(job("undead", 1, 8).set("metadata.finalizers", json!(["example.com/keep"])));
    w.runs("undead", 1);
    user.create(job("next", 1, 8));

    user.delete("Job", "undead");

    w.runs("next", 1);
    assert_eq!(w.pods("undead"), [Value::Null; 0]);
}

#[test]
fn a_job_whose_pods_go_round_muster_cannot_grow_or_leave_its_queue() {
    let w = World::new(2, 8);
    let user = w.user_with(USER);
    user.create(job("pinned", 1, 8).set("spec.completions", 4).pod("nodeName", w.node("1-1")));
    w.runs("pinned", 1);

    let escape = json!({"metadata": {"labels": {QUEUE_NAME: null}}, "spec": {"suspend": true}});
    assert_says(user.try_patch("Job", "pinned", escape).refusal(), "already suspended");
    assert_eq!(user.patch("Job", "pinned", json!({"spec": {"parallelism": 4}}))["spec"]["suspend"], true);
    w.waits("pinned", "ExceedsMaxQuota");
}

#[test]
fn a_namespace_selector_holds_whatever_the_job_is_labelled() {
    let w = World::empty().with_nodes(1, 1);
    let queue = w.cluster_queue(json!({GPU: 8})).set("spec.namespaceSelector", json!({"matchLabels": {"team": "a"}}));
    w.open([w.flavor(), queue, w.local_queue("main")]);
    let user = w.user_with(USER);

    user.create(job("outsider", 1, 8).label("team", "a").label("kueue.x-k8s.io/cluster-queue-name", &w.name));

    w.waits_saying("outsider", "amespace");
    assert_eq!(w.get("Job", "outsider")["spec"]["suspend"], true);
}

#[test]
fn the_example_policy_requires_a_queue() {
    let w = World::new(1, 8);
    let user = w.user_with(USER);
    w.cluster.kubectl(&["apply", "-f", &shipped("examples/require-queue.yaml")]);
    w.patch("Namespace", &w.name, json!({"metadata": {"labels": {"muster.dev/require-queue": ""}}}));

    until(|| user.rehearse(job("free", 1, 8).unqueued()).body.to_string(), |reply| reply.contains("needs the label"));
    assert_says(w.rehearse(w.lone_pod("bare", 8)).refusal(), "only from Jobs");
    assert_says(user.rehearse(job("slow", 1, 8).pod("terminationGracePeriodSeconds", 9999)).refusal(), "at most 600");
    user.create(job("queued", 1, 8).without_controller());
    w.admits("queued");
    for query in ["", "propagationPolicy=Orphan", "orphanDependents=true"] {
        assert_says(user.try_delete("Job", "queued", query).refusal(), "deleted with its pods");
    }
    user.delete("Job", "queued");
}

#[test]
fn muster_can_read_no_secret_but_its_own_and_its_pod_is_restricted() {
    let w = World::empty();
    let can = |deed: &str| {
        let arguments = ["auth", "can-i", "--as=system:serviceaccount:muster-system:muster"].into_iter();
        w.cluster.try_kubectl(&arguments.chain(deed.split(' ')).collect::<Vec<_>>()).is_ok()
    };
    assert!(can("get secrets/muster-webhook-tls -n muster-system"));
    for deed in [
        "list secrets -n muster-system",
        "get secrets/muster-webhook-tls -n default",
        "get secrets/job-ssh -n default",
        "patch secrets/job-ssh -n default",
        "delete secrets/job-ssh -n default",
        "create mutatingwebhookconfigurations",
    ] {
        assert!(!can(deed), "{deed}");
    }

    let template = w.cluster.kubectl(&["get", "-n", HOME, "deployment/muster", "-o=jsonpath={.spec.template.spec}"]);
    w.patch(
        "Namespace",
        &w.name,
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}),
    );
    until(|| w.rehearse(w.lone_pod("plain", 0)).code, |code| *code == 403);
    assert_eq!(
        w.rehearse(object("Pod", "muster").set("spec", serde_json::from_str::<Value>(&template).unwrap())).code,
        201
    );
}
