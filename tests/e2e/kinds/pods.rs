//! Groups of pods that are no object's.

use super::*;

const FINALIZER: &str = "kueue.x-k8s.io/managed";

/// A pod with 8 GPUs in the group `group` of this many.
pub fn member(name: &str, total: u32) -> Manifest {
    let pod =
        object("Pod", name).set("spec", pod_spec(8)).queue("main").label("kueue.x-k8s.io/pod-group-name", "group");
    pod.annotation("kueue.x-k8s.io/pod-group-total-count", &total.to_string())
}

#[test]
fn a_group_waits_for_all_its_pods_and_loses_those_that_are_too_many() {
    let w = world(1, 3);
    w.create(member("pod-a", 2));
    until(|| message(&w.get("Pod", "pod-a"), "PodScheduled"), |why| why == "Its pod group has fewer than its 2 pods");
    assert_eq!(w.list("Workload").len(), 0);

    w.create(member("pod-b", 2));
    eventually(|| census(&w, "pod-"), (2, 0));
    w.create(member("pod-c", 2));
    w.loses("Pod", "pod-c");
    assert_eq!(census(&w, "pod-"), (2, 0));
}

#[test]
fn a_lost_pod_is_awaited_and_one_that_succeeds_gives_back_its_quota() {
    let w = world(1, 2);
    ["pod-a", "pod-b"].into_iter().for_each(|name| _ = w.create(member(name, 2)));
    let node = w.bound("pod-b");
    w.kill_pod("pod-b");
    w.becomes("group", "WaitingForReplacementPods", "True PodsFailed");
    w.create(member("pod-c", 2));
    assert_eq!(w.bound("pod-c"), node);

    w.bound("pod-a");
    w.end_pod(&w.get("Pod", "pod-a"));
    w.uses(GPU, "8");
    w.kill_pod("pod-a");
    w.end_pod(&w.get("Pod", "pod-c"));
    w.becomes("group", "Finished", "True Succeeded");
}

// https://github.com/kubernetes-sigs/kueue/issues/13830
#[test]
fn an_evicted_serving_group_leaves_nothing_behind_and_its_replacement_is_queued() {
    let w = world(1, 1);
    let mut metadata =
        member("", 1).annotation("kueue.x-k8s.io/pod-group-serving", "true").label("app", "subject").0["metadata"]
            .take();
    // Kueue's finalizer, as on a pod from before Muster.
    metadata["finalizers"] = json!([FINALIZER]);
    w.create(servers("StatefulSet", 1).unqueued().set("spec.template.metadata", metadata));
    w.bound("subject-0");
    let first = w.get("Pod", "subject-0")["metadata"]["uid"].take();

    w.create(w.urgent("urgent", 1, 8));
    w.runs("urgent", 1);
    until(|| w.get("Pod", "subject-0")["metadata"]["uid"].take(), |uid| uid.is_string() && *uid != first);
    w.counts(1, 1);
    w.finish("urgent");
    w.bound("subject-0");
}

#[test]
fn a_user_cannot_take_a_pod_out_of_its_queue() {
    let w = world(1, 1);
    w.create(member("pod", 2));
    let edits = [
        (json!({"spec": {"schedulingGates": []}}), "is lifted when the pod is admitted"),
        (json!({"metadata": {"labels": {FINALIZER: null}}}), "is immutable on a queued pod"),
        (
            json!({"metadata": {"annotations": {"kueue.x-k8s.io/pod-group-total-count": "1"}}}),
            "is immutable on a queued pod",
        ),
    ];
    edits.into_iter().for_each(|(edit, cause)| assert_says(w.try_patch("Pod", "pod", edit).refusal(), cause));
    w.patch("Pod", "pod", json!({"metadata": {"annotations": {"note": "harmless"}}}));
    assert_says(w.try_create(member("odd", 0)).refusal(), "pod-group-total-count");
    assert_says(w.try_create(member("odd", 1).pod("nodeName", w.node("1-1"))).refusal(), "spec.nodeName");
}

#[test]
fn the_pods_that_a_stateful_set_leaves_behind_go_on_and_its_successor_takes_them_over() {
    let w = world(1, 4);
    w.create(servers("StatefulSet", 2));
    eventually(|| census(&w, "subject"), (2, 0));
    let uids = || w.list("Pod").iter().map(|pod| pod["metadata"]["uid"].clone()).collect::<Vec<_>>();
    let before = uids();

    w.delete_with("StatefulSet", "subject", "Orphan");
    w.loses("StatefulSet", "subject");
    w.uses(GPU, "0");
    w.create(servers("StatefulSet", 2));
    w.uses(GPU, "16");
    assert_eq!((uids(), census(&w, "subject")), (before, (2, 0)));

    w.create(w.urgent("urgent", 4, 8));
    w.runs("urgent", 4);
}

#[test]
fn a_pod_that_poses_as_an_owners_gets_no_devices_on_its_account() {
    let w = world(1, 1);
    submit(&w, "LeaderWorkerSet", leader_worker_set(1, 2, 0));
    let template = w.get("LeaderWorkerSet", "subject")["spec"]["leaderWorkerTemplate"]["workerTemplate"].take();
    let pod = Manifest(template).set("kind", "Pod").set("metadata.name", "poser").limits(json!({GPU: 8})).queue("main");
    w.create(
        pod.label("leaderworkerset.sigs.k8s.io/name", "subject").label("leaderworkerset.sigs.k8s.io/group-index", "0"),
    );
    until(|| message(&w.get("Pod", "poser"), "PodScheduled"), |why| why.starts_with("It is like none of the pods"));
}

#[test]
fn only_one_pod_gets_a_prebuilt_workload() {
    let w = world(1, 2);
    w.create(workload("prebuilt", 1, 8));
    ["pod-a", "pod-b"].into_iter().for_each(|name| {
        _ = w.create(object("Pod", name).set("spec", pod_spec(8)).queue("main").label(PREBUILT, "prebuilt"))
    });
    until(|| message(&w.get("Pod", "pod-b"), "PodScheduled"), |why| why.starts_with("Another pod has"));
    eventually(|| census(&w, "pod-"), (1, 1));
}
