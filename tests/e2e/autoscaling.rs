//! Jobs whose nodes do not exist yet, and jobs that another scheduler places.

use muster_api::autoscaling::CONSUMES_REQUEST;

use crate::fixture::*;

const PLACEMENT: &str = "muster.dev/placement";
const GROUP: &str = "scheduling.k8s.io/group-name";

fn deferred(w: &World) -> Manifest {
    w.flavor().annotation(PLACEMENT, "deferred")
}

/// The flavors `spot` and `on-demand`, and a queue with 32 GPUs of each.
fn two_flavors(w: &World, edit: impl FnOnce(Manifest) -> Manifest) -> Vec<Manifest> {
    let names = ["spot", "on-demand"];
    let quota = |name| json!({"name": w.node(name), "resources": [{"name": GPU, "nominalQuota": 32}]});
    let queue = w.cluster_queue(json!({GPU: 0})).set("spec.resourceGroups.0.flavors", json!(names.map(quota)));
    let flavor = |name| {
        object("ResourceFlavor", &w.node(name)).set("spec.nodeLabels", json!({POOL: w.name, CAPACITY_TYPE: name}))
    };
    names.map(flavor).into_iter().chain([edit(queue), w.local_queue("main")]).collect()
}

fn provisioned(w: &World, queue: Manifest) -> Manifest {
    let retries = json!({"backoffLimitCount": 2, "backoffBaseSeconds": 1});
    w.create(
        object("ProvisioningRequestConfig", &w.name)
            .set("spec", json!({"provisioningClassName": ATOMIC_SCALE_UP, "retryStrategy": retries})),
    );
    let parameters = json!({"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": w.name});
    let spec = json!({"controllerName": "kueue.x-k8s.io/provisioning-request", "parameters": parameters});
    w.create(object("AdmissionCheck", &w.name).set("spec", spec));
    queue.set("spec.admissionChecksStrategy.admissionChecks", json!([{"name": w.name}]))
}

fn evictions(workload: &Value) -> Value {
    let all = workload["status"]["schedulingStats"]["evictions"].as_array().into_iter().flatten();
    Value::Object(all.map(|each| (each["reason"].as_str().unwrap().to_owned(), each["count"].clone())).collect())
}

/// <https://github.com/kubernetes-sigs/kueue/issues/5133>
#[test]
fn a_gang_shows_its_demand_keeps_the_nodes_that_come_and_starts_together() {
    let w = World::empty();
    let autoscaler = w.autoscaler(&[("a", promptly(3))]);
    w.open([deferred(&w), w.cluster_queue(json!({GPU: 32})), w.local_queue("main")]);
    w.create(job("train", 4, 8));
    w.becomes("train", "WaitingForNodes", "True NodesMissing");
    eventually(|| w.nodes().len(), 3);
    w.create(job("over-quota", 1, 8));
    w.waits("over-quota", "WaitingForQuota");
    w.create(w.lone_pod("small", 1));
    w.reaches("Pod", "small", "PodScheduled", "False Unschedulable");
    let marks = Vec::from_iter(w.pods("train").iter().map(|pod| state(pod, "PodScheduled")));
    assert_eq!(marks, ["False Unschedulable"; 4]);
    assert_says(&w.ask("explain job/train").unwrap(), "waits for new nodes");

    w.kill_pod("small");
    autoscaler.adjust(&w.node("a"), promptly(4));
    let mut nodes = w.runs("train", 4);
    nodes.sort();
    assert_eq!(nodes, ["a-1", "a-2", "a-3", "a-4"]);
    let workload = w.becomes("train", "PodsReady", "True Started");
    assert_eq!((state(&workload, "WaitingForNodes"), evictions(&workload)), ("False NodesArrived".into(), json!({})));
}

/// <https://github.com/kubernetes-sigs/kueue/issues/2560>
#[test]
fn a_stockout_falls_back_to_the_next_flavor_after_one_time_out() {
    let (_muster, w) = OwnMuster::start("placement: deferred\nprovisioningTimeout: 3s");
    let _autoscaler = w.autoscaler(&[("spot", Growth { stockout: true, ..promptly(4) })]);
    // These exist, so that a slow machine cannot time out on them too.
    let nodes = w.pool().label(CAPACITY_TYPE, "on-demand").nodes_per_rack(4).nodes();
    nodes.iter().for_each(|node| _ = w.create(Manifest(json!(node))));
    w.open(two_flavors(&w, |queue| queue));
    w.create(job("train", 4, 8));
    w.runs("train", 4);
    let workload = w.workload("train");
    assert_eq!(workload["status"]["admission"]["podSetAssignments"][0]["flavors"][GPU], w.node("on-demand"));
    assert_eq!(evictions(&workload), json!({"ProvisioningTimeout": 1}));
    assert_says(&w.records("Workload", "EvictedDueToProvisioningTimeout"), &w.node("spot"));
}

#[test]
fn a_request_that_fails_is_made_again_in_the_next_flavor() {
    let w = World::empty();
    let _autoscaler = w.autoscaler(&[("spot", Growth { stockout: true, ..promptly(4) }), ("on-demand", promptly(4))]);
    w.open(two_flavors(&w, |queue| provisioned(&w, queue)));
    w.create(job("train", 4, 8).annotation("provreq.kueue.x-k8s.io/maxRunDurationSeconds", "600"));
    assert!(w.runs("train", 4).iter().all(|node| node.starts_with("on-demand")));
    let workload = w.workload("train");
    let second = format!("{}-{}-2", name(&workload), w.name);
    eventually(|| Vec::from_iter(w.list("ProvisioningRequest").iter().map(name).map(String::from)), [&*second]);
    let request = w.get("ProvisioningRequest", &second);
    assert_eq!(request["spec"]["parameters"], json!({"maxRunDurationSeconds": "600"}));
    assert_eq!(
        request["spec"]["podSets"],
        json!([{"count": 4, "podTemplateRef": {"name": format!("ppt-{second}-main")}}])
    );
    assert_eq!(w.pods("train")[0]["metadata"]["annotations"][CONSUMES_REQUEST], second);
    assert_eq!(evictions(&workload), json!({"AdmissionCheck": 1}));

    let revoked = json!({"type": "CapacityRevoked", "status": "True", "reason": "Expired", "message": "Time is up", "lastTransitionTime": "2026-01-01T00:00:00Z"});
    w.report("ProvisioningRequest", &second, json!({"conditions": [revoked]}));
    assert_eq!(w.becomes("train", "Evicted", "True DeactivatedDueToAdmissionCheck")["spec"]["active"], false);
    w.waits_saying("train", "Time is up");
    eventually(|| w.list("ProvisioningRequest").len() + w.list("PodTemplate").len(), 0);
    assert_eq!(w.get("Job", "train")["spec"]["template"]["metadata"]["annotations"], Value::Null);
}

#[test]
fn topology_is_assigned_once_the_nodes_exist() {
    let w = World::empty();
    let flavor = w.flavor().set("spec.topologyName", &*w.name);
    w.open([
        w.topology(&[RACK_LABEL, HOSTNAME]),
        flavor,
        provisioned(&w, w.cluster_queue(json!({GPU: 16}))),
        w.local_queue("main"),
    ]);
    w.create(job("train", 2, 8).pod_annotation(REQUIRED_TOPOLOGY, RACK_LABEL));
    let assignment = |workload: Value| {
        let own = &workload["status"]["admission"]["podSetAssignments"][0];
        (own["delayedTopologyRequest"].clone(), own["topologyAssignment"].is_object())
    };
    assert_eq!(assignment(w.becomes("train", "Admitted", "False UnsatisfiedChecks")), (json!("Pending"), false));
    let _autoscaler = w.autoscaler(&[("a", promptly(2))]);
    w.runs("train", 2);
    eventually(|| assignment(w.workload("train")), (json!("Ready"), true));
}

/// <https://github.com/volcano-sh/volcano/issues/2558> and <https://github.com/kubernetes-sigs/karpenter/issues/742>
#[test]
fn a_group_beyond_the_cluster_buys_nodes_and_a_pod_beyond_its_queue_does_not() {
    let (_muster, w) = OwnMuster::start("placement: deferred");
    let w = w.with_nodes(1, 1);
    w.create(object("Queue", &w.name).set("spec.capability", json!({GPU: 40})));
    let group = |name, pods: u32| {
        object("PodGroup", name)
            .set("spec", json!({"minMember": pods, "minResources": {GPU: 8 * pods}, "queue": w.name}))
    };
    let member = |name: &str, group| w.lone_pod(name, 8).pod("schedulerName", "volcano").annotation(GROUP, group);
    w.create(group("large", 5));
    eventually(|| w.get("PodGroup", "large")["status"]["phase"].take(), "Inqueue");
    let pods =
        Vec::from_iter((0..5).map(|index| name(&w.create(member(&format!("large-{index}"), "large"))).to_owned()));
    pods.iter().for_each(|pod| _ = w.reaches("Pod", pod, "PodScheduled", "False Unschedulable"));

    w.create(group("extra", 1));
    w.create(member("extra", "extra"));
    let mark = until(|| state(&w.get("Pod", "extra"), "PodScheduled"), |mark| mark.starts_with("False"));
    assert_ne!(mark, "False Unschedulable");
    let _autoscaler = w.autoscaler(&[("a", promptly(10))]);
    pods.iter().for_each(|pod| _ = w.bound(pod));
    w.catch_up_on_pods();
    assert_eq!((w.nodes().len(), state(&w.get("Pod", "extra"), "PodScheduled")), (5, mark));
}

#[test]
fn in_a_flavor_on_quota_alone_the_default_scheduler_places_the_pods() {
    let (_muster, w) = OwnMuster::start("");
    let w = w.with_nodes(1, 1);
    let _scheduler = w.cluster.kube_scheduler(&[
        "--leader-elect=false",
        "--kubeconfig",
        w.cluster.plane.kubeconfig().to_str().unwrap(),
    ]);
    w.open([w.flavor().annotation(PLACEMENT, "quota"), w.cluster_queue(json!({GPU: 16})), w.local_queue("main")]);
    w.create(job("first", 1, 8));
    w.runs("first", 1);
    assert_says(&message(&w.becomes("first", "PodsReady", "True Started"), "Admitted"), "on quota alone");
    assert_eq!(w.pods("first")[0]["spec"]["schedulerName"], "default-scheduler");
    w.create(job("roomless", 1, 8));
    w.admits("roomless");
    w.create(job("over-quota", 1, 8));
    w.waits("over-quota", "WaitingForQuota");
    w.finish("first");
    w.runs("roomless", 1);
    w.admits("over-quota");
}
