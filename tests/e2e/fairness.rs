//! Fair sharing and admission fair sharing as the API shows them.

use crate::fixture::*;

const KUEUE: &str = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n";

// https://github.com/kubernetes-sigs/kueue/issues/14543
#[test]
fn fair_sharing_evens_out_the_shares_and_shows_them() {
    let (_muster, w) = OwnMuster::start(&format!("{KUEUE}fairSharing: {{}}"));
    let w = w.with_nodes(1, 1);
    let [top, other] = ["top", "other"].map(|part| format!("{}-{part}", w.name));
    let groups = w.cluster_queue(json!({GPU: 8})).0["spec"]["resourceGroups"].take();
    let queue = w.cluster_queue(json!({GPU: 0})).set("spec.preemption.reclaimWithinCohort", "Any");
    w.open([
        w.flavor(),
        object("Cohort", &top).set("spec.resourceGroups", groups),
        object("Cohort", &w.name).set("spec.parentName", &*top),
        queue.clone().set("spec.cohortName", &*w.name),
        queue.set("metadata.name", &*other).set("spec.cohortName", &*top),
        w.local_queue("other").set("spec.clusterQueue", &*other),
        w.local_queue("main"),
    ]);
    for name in ["a0", "a1", "a2", "a3"] {
        w.create(job(name, 1, 2));
        w.runs(name, 1);
    }

    w.create(job("b", 1, 4).queue("other"));

    w.runs("b", 1);
    w.counts(2, 2);
    let told = message(&w.becomes("a3", "Preempted", "True InCohortFairSharing"), "Preempted");
    assert_says(&told, &format!("preemptor path: /{top}/{other}; preemptee path: /{top}/{0}/{0}", w.name));
    for (kind, name) in [("ClusterQueue", &w.name), ("ClusterQueue", &other), ("Cohort", &w.name)] {
        eventually(|| w.get(kind, name)["status"]["fairSharing"]["weightedShare"].take(), 500);
    }
}

#[test]
fn past_usage_orders_local_queues_across_a_restart() {
    let (mut muster, w) = OwnMuster::start(&format!("{KUEUE}admissionFairSharing: {{usageHalfLifeTime: 5m}}"));
    let w = w.with_nodes(1, 1);
    let queue =
        w.cluster_queue(json!({GPU: 8})).set("spec.admissionScope.admissionMode", "UsageBasedAdmissionFairSharing");
    w.open([w.flavor(), queue, w.local_queue("light"), w.local_queue("main")]);
    w.create(job("first", 1, 8));
    w.runs("first", 1);
    let consumed = || {
        w.get("LocalQueue", "main")["status"]["fairSharing"]["admissionFairSharingStatus"]["consumedResources"].take()
    };
    eventually(consumed, json!({GPU: "4"}));
    for (name, queue) in [("earlier", "main"), ("later", "light")] {
        w.create(job(name, 1, 8).queue(queue));
        w.waits(name, "WaitingForQuota");
    }

    muster.restart();
    w.finish("first");

    w.runs("later", 1);
}
