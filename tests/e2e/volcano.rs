//! Volcano's objects on a real server. What is decided about them is tested with the reconciler.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;

use crate::fixture::*;

const GROUP: &str = "scheduling.k8s.io/group-name";
const VOLCANO: &str = "volcano-system";

fn for_volcano(w: &World, manifest: Manifest) -> Manifest {
    manifest.pod("schedulerName", "volcano").pod("nodeSelector", json!({POOL: w.name}))
}

fn member(w: &World, name: &str, group: &str) -> Manifest {
    for_volcano(w, w.lone_pod(name, 8)).annotation(GROUP, group)
}

fn phase(w: &World, group: &str) -> Value {
    w.get("PodGroup", group)["status"]["phase"].take()
}

fn apply(cluster: &Cluster, object: Value) {
    cluster.kubectl(&["apply", "-f", &cluster.write(&object.to_string())]);
}

fn configure(cluster: &Cluster, component: &str, text: &str) {
    let metadata = json!({"namespace": VOLCANO, "name": format!("volcano-{component}-configmap")});
    apply(
        cluster,
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {format!("volcano-{component}.conf"): text}}),
    );
}

fn events(cluster: &Cluster, namespace: &str) -> String {
    cluster.kubectl(&["get", "events", "-n", namespace, "-o=jsonpath={range .items[*]}{.reason} {.message}{end}"])
}

#[test]
fn a_group_is_let_in_starts_whole_and_completes() {
    let (muster, w) = OwnMuster::start("repairGrace: 1h");
    let w = w.with_nodes(1, 2);
    w.create(object("Queue", &w.name).set("spec.capability", json!({GPU: 16})));
    let spec = json!({"minMember": 2, "minResources": {GPU: 16}, "queue": w.name});
    w.create(object("PodGroup", "first").set("spec", spec.clone()).set("status", json!({})));
    eventually(|| phase(&w, "first"), "Inqueue");
    w.create(object("PodGroup", "second").set("spec", spec));
    assert_says(
        &w.reaches("PodGroup", "second", "Unschedulable", "True NotEnoughResources"),
        "uses 16 of its capability",
    );

    w.create(member(&w, "a", "first"));
    w.reaches("Pod", "a", "PodScheduled", "False WaitingForPodGroup");
    w.create(member(&w, "b", "first").pod("schedulerName", "muster"));
    assert_ne!(w.bound("a"), w.bound("b"));
    eventually(|| w.get("PodGroup", "first")["status"]["running"].take(), 2);
    let queue = format!("queue_name=\"{}\"", w.name);
    assert_eq!(muster.replica.metric("volcano_queue_allocated_scalar_resources", &[&queue, GPU]), Some(16_000.0));
    assert_eq!(muster.replica.metric("muster_pod_groups", &[&queue, "Pending"]), Some(1.0));

    ["a", "b"].into_iter().for_each(|pod| w.end_pod(&w.get("Pod", pod)));
    eventually(|| [phase(&w, "first"), phase(&w, "second")], ["Completed", "Inqueue"]);
    eventually(
        || w.get("Queue", &w.name)["status"].take(),
        json!({"state": "Open", "completed": 1, "inqueue": 1, "allocated": {"cpu": "0", "memory": "0"}}),
    );
}

#[test]
fn a_jobs_pods_get_a_group_and_share_the_nodes_with_kueues_queues() {
    let w = World::new(3, 24);
    w.create(job("queued", 2, 8));
    w.runs("queued", 2);
    let own = for_volcano(&w, job("own", 2, 8).unqueued()).annotation("scheduling.volcano.sh/group-min-member", "2");
    let group = format!("podgroup-{}", w.create(own)["metadata"]["uid"].as_str().unwrap());
    w.reaches("PodGroup", &group, "Unschedulable", "True NotEnoughResources");
    assert!(w.pods("own").iter().all(|pod| w.node_of(pod).is_none()));
    w.finish("queued");
    w.runs("own", 2);
    assert!(w.pods("own").iter().all(|pod| pod["metadata"]["annotations"][GROUP] == *group));
    w.create(job("later", 2, 8));
    w.waits("later", "TopologyPlacementFailed");
}

#[test]
fn the_server_refuses_what_is_malformed() {
    let w = World::empty();
    let selector = json!({"exactMatch": {"name": "a"}, "regexMatch": {"pattern": "a"}});
    let cases = [
        (object("Queue", "q").set("spec.weight", 0), "spec.weight"),
        (object("Queue", "q").set("spec.capability.cpu", "lots"), "spec.capability.cpu"),
        (object("PodGroup", "g").set("spec.networkTopology.mode", "firm"), "spec.networkTopology.mode"),
        (
            object("HyperNode", "h")
                .set("spec", json!({"tier": 1, "members": [{"type": "Node", "selector": selector}]})),
            "only one of",
        ),
    ];
    cases.into_iter().for_each(|(manifest, part)| assert_says(w.rehearse(manifest).refusal(), part));
}

/// Serves the reply that is in `answer` to the right password, and returns its URL.
fn ufm(answer: Arc<Mutex<(StatusCode, String)>>) -> String {
    let ports = move |headers: HeaderMap| async move {
        let is_admin = headers.get("authorization").is_some_and(|given| given == "Basic YWRtaW46c2VzYW1l");
        if is_admin { answer.lock().unwrap().clone() } else { (StatusCode::UNAUTHORIZED, String::new()) }
    };
    block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().route("/ufmRest/resources/ports", get(ports))).into_future());
        url
    })
}

fn takes_over(w: &World, muster: &Replica) {
    let cluster = &w.cluster;
    w.create(
        object("PodGroup", "old").set("spec.minMember", 1).set("status", json!({"phase": "Running", "running": 1})),
    );
    w.create(member(w, "running", "old").pod("nodeName", w.node("1-1")));
    w.create(member(w, "waiting", "old"));
    w.catch_up_on_pods();
    assert_eq!((state(&w.get("Pod", "waiting"), "PodScheduled"), w.list("Queue").len()), ("- -".to_owned(), 0));
    assert_says(&cluster.log(), "Volcano is running");

    let service = json!({"namespace": VOLCANO, "name": "volcano-admission-service"});
    let rule = json!({"apiGroups": ["scheduling.volcano.sh"], "apiVersions": ["*"], "operations": ["*"], "resources": ["queues"]});
    let hook = json!({"name": "validatequeue.volcano.sh", "sideEffects": "None", "admissionReviewVersions": ["v1"], "clientConfig": {"service": service}, "rules": [rule]});
    let metadata = json!({"name": "volcano-admission-service-queues-validate"});
    apply(
        cluster,
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": metadata, "webhooks": [hook]}),
    );
    cluster.kubectl(&["scale", "-n", VOLCANO, "deployment/volcano-scheduler", "--replicas=0"]);
    assert_ne!(w.bound("waiting"), w.bound("running"));
    eventually(|| w.get("Queue", "default")["status"]["allocated"][GPU].take(), "16");
    assert!(muster.leads());
    ["running", "waiting"].into_iter().for_each(|pod| w.kill_pod(pod));
}

fn follows_its_config_map(w: &World) {
    configure(&w.cluster, "scheduler", "{actions: 'allocate, preempt', tiers: [{plugins: [{name: tdm}]}]}");
    until(|| w.cluster.log(), |log| log.contains("plugins[tdm]"));
    configure(&w.cluster, "scheduler", "actions: [");
    until(
        || events(&w.cluster, VOLCANO),
        |events| events.contains("InvalidConfiguration data[volcano-scheduler.conf]"),
    );
    w.create(for_volcano(w, job("low", 2, 8).unqueued()));
    w.runs("low", 2);
    w.create(object("PriorityClass", "high").set("value", 100));
    until(
        || w.try_create(for_volcano(w, w.lone_pod("urgent", 8)).pod("priorityClassName", "high")).code,
        |code| *code == 201,
    );
    w.bound("urgent");
    w.delete("Job", "low");
}

fn asks_ufm(w: &World) {
    let cluster = &w.cluster;
    let port =
        |node: &str| json!({"description": "Computer IB Port", "system_name": w.node(node), "peer_node_name": "leaf"});
    let answer = Arc::new(Mutex::new((StatusCode::OK, json!([port("1-1"), port("1-2")]).to_string())));
    let source = json!({"source": "ufm", "enabled": true, "interval": "1s", "credentials": {"secretRef": {"name": "ufm"}}, "config": {"endpoint": ufm(answer.clone())}});
    configure(cluster, "controller", &json!({"networkTopologyDiscovery": [source]}).to_string());
    until(|| events(cluster, VOLCANO), |events| events.contains("cannot read the Secret volcano-system/ufm"));
    for command in [
        "secret generic ufm --from-literal=username=admin --from-literal=password=sesame",
        "role ufm --verb=get --resource=secrets --resource-name=ufm",
        "rolebinding ufm --role=ufm --serviceaccount=muster-system:muster",
    ] {
        cluster.kubectl(&[vec!["create", "-n", VOLCANO], command.split(' ').collect()].concat());
    }
    let counts = || {
        w.list("HyperNode")
            .iter()
            .map(|each| format!("{} {}", name(each), each["status"]["nodeCount"]))
            .collect::<Vec<_>>()
    };
    eventually(counts, ["leaf-hn-0 2", "spine-hn 2"]);
    for (code, body, cause) in [
        (StatusCode::OK, "[]", "lists no computer's port"),
        (StatusCode::BAD_GATEWAY, "", "HTTP status 502"),
        (StatusCode::OK, "<html>", "no list of ports"),
    ] {
        *answer.lock().unwrap() = (code, body.to_owned());
        until(|| events(cluster, VOLCANO), |events| events.contains(cause));
    }
    assert_eq!(counts(), ["leaf-hn-0 2", "spine-hn 2"]);
    assert!(!cluster.log().contains("sesame"));
}

fn follows_a_file(w: &World, launch: Launch) {
    let file = w.cluster.write("tiers: [{plugins: [{name: nodegroup}]}]");
    let _muster = launch.argument(&format!("--config={file}")).start();
    w.create(for_volcano(w, w.lone_pod("late", 0)));
    assert_says(&w.reaches("Pod", "late", "PodScheduled", "False Unschedulable"), "outside the queue's node groups");
    std::fs::write(&file, "actions: alocate").unwrap();
    until(|| events(&w.cluster, "default"), |events| events.contains("is not one of Volcano's actions"));
    assert_eq!(w.node_of(&w.get("Pod", "late")), None);
    std::fs::write(&file, "actions: allocate").unwrap();
    w.bound("late");
}

/// These change the whole cluster, so they share one of their own.
#[test]
fn muster_takes_over_from_a_stopped_volcano_and_follows_its_settings() {
    let cluster = Cluster::installed();
    cluster.kubectl(&["create", "namespace", VOLCANO]);
    cluster.kubectl(&["create", "deployment", "-n", VOLCANO, "volcano-scheduler", "--image=volcano"]);
    let launch = Launch::new(&cluster, "only");
    let muster = launch.clone().start();
    let w = World::on(&cluster).with_nodes(1, 2);
    takes_over(&w, &muster);
    follows_its_config_map(&w);
    asks_ufm(&w);
    drop(muster);
    follows_a_file(&w, launch);
}
