//! Queues that are missing, stopped, borrowed from or deleted.

use crate::fixture::*;

fn stop(w: &World, kind: &str, name: &str, policy: &str) {
    w.patch(kind, name, json!({"spec": {"stopPolicy": policy}}));
}

// https://github.com/kubernetes-sigs/kueue/issues/10852
#[test]
fn misconfigured_oversized_and_merely_waiting_jobs_have_distinct_reasons() {
    let w = World::new(4, 8);
    w.create(job("running", 1, 8));
    w.runs("running", 1);

    w.create(job("lost", 1, 1).queue("typo"));
    w.create(job("oversized", 2, 8));
    w.create(job("patient", 1, 4));

    assert_eq!(w.waits("lost", "Misconfigured"), "LocalQueue typo does not exist");
    assert_says(&w.waits("oversized", "ExceedsMaxQuota"), "16 nvidia.com/gpu of quota, and its queue can never have");
    assert_says(&w.waits("patient", "WaitingForQuota"), "4 nvidia.com/gpu of quota, and 0 is free");
    w.counts(2, 1);
    w.records("Workload", "Pending");
}

#[test]
fn a_job_names_each_missing_object_in_turn_and_starts_when_the_last_appears() {
    let w = World::empty().with_nodes(1, 1);
    w.create(job("early", 1, 8));
    w.waits_saying("early", "LocalQueue main does not exist");

    w.create(w.local_queue("main"));
    w.waits_saying("early", &format!("ClusterQueue {} does not exist", w.name));
    w.reaches("LocalQueue", "main", "Active", "False ClusterQueueDoesNotExist");

    w.create(w.cluster_queue(json!({GPU: 8})));
    w.waits_saying("early", &format!("ResourceFlavor {} does not exist", w.name));
    w.reaches("ClusterQueue", &w.name, "Active", "False FlavorNotFound");
    w.reaches("LocalQueue", "main", "Active", "False ClusterQueueIsInactive");

    w.create(w.flavor().set("spec.topologyName", &*w.name));
    w.waits_saying("early", &format!("Topology {0} of ResourceFlavor {0} does not exist", w.name));
    w.reaches("ClusterQueue", &w.name, "Active", "False TopologyNotFound");

    w.open([w.topology(&[HOSTNAME])]);
    w.runs("early", 1);
    w.reaches("ClusterQueue", &w.name, "Active", "True Ready");
}

#[test]
fn a_job_waits_until_its_namespace_is_selected() {
    let w = World::empty().with_nodes(1, 1);
    let queue = w.cluster_queue(json!({GPU: 8})).set("spec.namespaceSelector.matchLabels.team", "vision");
    w.open([w.flavor(), queue, w.local_queue("main")]);
    w.create(job("train", 1, 8));
    assert_says(&w.waits("train", "Misconfigured"), "does not select its namespace");

    w.patch("Namespace", &w.name, json!({"metadata": {"labels": {"team": "vision"}}}));
    w.runs("train", 1);
}

#[test]
fn a_queue_borrows_from_its_cohort_and_shows_how_much() {
    let w = World::empty().with_nodes(1, 2);
    let member = |quota: u32| w.cluster_queue(json!({GPU: quota})).set("spec.cohortName", &*w.name);
    w.open([w.flavor(), member(4), w.local_queue("main")]);
    w.create(job("train", 2, 8));
    w.waits("train", "ExceedsMaxQuota");

    w.create(member(12).set("metadata.name", format!("{}-lender", w.name)));

    w.runs("train", 2);
    let usage = || w.get("ClusterQueue", &w.name)["status"]["flavorsUsage"][0]["resources"].take();
    eventually(usage, json!([{"name": GPU, "total": "16", "borrowed": "12"}]));
}

#[test]
fn a_held_queue_admits_nothing_and_evicts_nobody() {
    let w = World::new(1, 8);
    w.create(job("old", 1, 1));
    w.runs("old", 1);
    for (kind, queue, new) in [("ClusterQueue", &*w.name, "second"), ("LocalQueue", "main", "third")] {
        stop(&w, kind, queue, "Hold");
        w.reaches(kind, queue, "Active", "False Stopped");
        w.create(job(new, 1, 1));
        assert_says(&w.waits(new, "Suspended"), &format!("{kind} {queue} is stopped"));

        stop(&w, kind, queue, "None");
        w.runs(new, 1);
    }
    assert_eq!(state(&w.workload("old"), "Evicted"), "- -");
}

#[test]
fn a_drained_queue_evicts_its_jobs_and_takes_them_back() {
    let w = World::new(1, 8);
    w.create(job("train", 2, 4));
    for (kind, queue) in [("ClusterQueue", &*w.name), ("LocalQueue", "main")] {
        w.runs("train", 2);
        stop(&w, kind, queue, "HoldAndDrain");
        w.waits("train", "Suspended");
        let workload = w.becomes("train", "Requeued", &format!("False {kind}Stopped"));
        assert_eq!(state(&workload, "Evicted"), format!("True {kind}Stopped"));
        assert_eq!(w.pods("train").len(), 0);

        stop(&w, kind, queue, "None");
        assert_eq!(state(&w.admits("train"), "Requeued"), format!("True {kind}Restarted"));
    }
    w.runs("train", 2);
}

#[test]
fn a_deactivated_job_is_stopped_and_restored_and_comes_back() {
    let w = World::new(1, 8);
    let template = w.create(job("train", 2, 4))["spec"]["template"].take();
    w.runs("train", 2);
    let activate = |active| w.patch("Workload", name(&w.workload("train")), json!({"spec": {"active": active}}));

    activate(false);
    w.waits("train", "OnHold");
    let (workload, stopped) = (w.workload("train"), w.get("Job", "train"));
    let states = ["Evicted", "Admitted", "Requeued"].map(|kind| state(&workload, kind));
    assert_eq!(states, ["True Deactivated", "False NoReservation", "False Deactivated"]);
    assert_eq!(workload["status"]["schedulingStats"]["evictions"][0]["count"], 1);
    assert_eq!([&stopped["spec"]["suspend"], &stopped["spec"]["template"]], [&json!(true), &template]);
    w.counts(0, 0);

    activate(true);
    w.runs("train", 2);
    let states = ["Evicted", "Requeued"].map(|kind| state(&w.workload("train"), kind));
    assert_eq!(states, ["False QuotaReserved", "True Reactivated"]);
    assert_says(&w.records("Job", "Stopped"), "deactivated");
}

#[test]
fn an_evicted_job_keeps_its_quota_until_its_pods_are_told_to_go() {
    let w = World::new(2, 8);
    w.create(job("train", 1, 8).without_controller());
    w.create(w.pod_of("train", "lingering"));
    w.bound("lingering");

    w.patch("Workload", name(&w.workload("train")), json!({"spec": {"active": false}}));
    eventually(|| w.get("Job", "train")["spec"]["suspend"].take(), true);
    w.create(job("next", 1, 8));
    w.waits("next", "WaitingForQuota");
    let states = ["Evicted", "QuotaReserved"].map(|kind| state(&w.workload("train"), kind));
    assert_eq!(states, ["True Deactivated", "True QuotaReserved"]);

    w.delete("Pod", "lingering");
    w.runs("next", 1);
}

#[test]
fn a_queue_its_flavor_and_its_topology_outlive_their_deletion_while_in_use() {
    let w = World::empty().with_nodes(1, 1).with_topology(&[HOSTNAME], 8);
    let kinds = ["Topology", "ResourceFlavor", "ClusterQueue"];
    w.create(job("train", 1, 4));
    w.runs("train", 1);
    for kind in kinds {
        eventually(|| w.get(kind, &w.name)["metadata"]["finalizers"].take(), json!([IN_USE]));
        w.delete(kind, &w.name);
    }

    w.reaches("ClusterQueue", &w.name, "Active", "False Terminating");
    w.create(job("late", 1, 4));
    assert_says(&w.waits("late", "Misconfigured"), "is being deleted");
    assert!(kinds.iter().all(|kind| !w.get(kind, &w.name).is_null()));

    w.finish("train");
    kinds.iter().for_each(|kind| w.loses(kind, &w.name));
    w.waits_saying("late", "does not exist");
}
