//! Kueue's visibility API, and how replicas serve what only the leader knows.

use crate::fixture::*;

const KUEUE: &str = "/apis/visibility.kueue.x-k8s.io";

fn get(w: &World, path: &str, flags: &[&str]) -> Result<Value, String> {
    Ok(serde_json::from_str(&w.cluster.try_kubectl(&[&["get", "--raw", path], flags].concat())?).unwrap())
}

/// The job of each Workload, with its places in the ClusterQueue and in its LocalQueue.
fn places(w: &World, queue: &str, query: &str) -> Result<String, String> {
    let summary = get(w, &format!("{KUEUE}/v1beta2/{queue}/pendingworkloads{query}"), &[])?;
    let place = |it: &Value| {
        let job = it["metadata"]["ownerReferences"][0]["name"].as_str().unwrap();
        format!("{job} {} {}", it["positionInClusterQueue"], it["positionInLocalQueue"])
    };
    Ok(Vec::from_iter(summary["items"].as_array().unwrap().iter().map(place)).join(", "))
}

#[test]
fn pending_workloads_have_their_places_in_both_queues() {
    let w = World::empty().with_nodes(1, 1).with_queue(json!({GPU: 8})).live();
    let [cluster, side] = [format!("clusterqueues/{}", w.name), format!("namespaces/{}/localqueues/side", w.name)];
    eventually(|| places(&w, &cluster, ""), Ok(String::new()));
    w.create(w.local_queue("side"));
    w.create(object("WorkloadPriorityClass", &w.name).set("value", 100));
    w.create(job("running", 1, 8));
    w.runs("running", 1);
    for manifest in [job("a", 1, 8), job("b", 1, 8).queue("side"), job("off", 1, 8), w.urgent("c", 1, 8).queue("side")]
    {
        w.waits(name(&w.create(manifest)), "WaitingForQuota");
    }
    w.create(job("gated", 1, 8).annotation("kueue.x-k8s.io/admission-gated-by", "example.com/gate"));
    w.waits("gated", "AdmissionGated");
    w.patch("Workload", name(&w.workload("off")), json!({"spec": {"active": false}}));
    w.waits("off", "OnHold");

    assert_eq!(places(&w, &cluster, "").unwrap(), "c 0 0, a 1 0, b 2 1, gated 3 1");
    assert_eq!(places(&w, &cluster, "?offset=1&limit=2").unwrap(), "a 1 0, b 2 1");
    assert_eq!(places(&w, &side, "?offset=-1&limit=9000000000").unwrap(), "c 0 0, b 2 1");
    assert_eq!(places(&w, &side, "?offset=1").unwrap(), "b 2 1");
    assert_eq!(places(&w, &side, "?limit=0").unwrap(), "");
    assert_says(&places(&w, &side, "?limit=many").unwrap_err(), "limit: invalid digit");
    assert_says(&places(&w, "clusterqueues/missing", "").unwrap_err(), r#""missing" not found"#);

    let old = format!("{KUEUE}/v1beta1/{side}/pendingworkloads?limit=1");
    let (summary, workload) = (until(|| get(&w, &old, &[]), Result::is_ok).unwrap(), w.workload("c"));
    assert_eq!(
        [&summary["kind"], &summary["apiVersion"]],
        ["PendingWorkloadsSummary", "visibility.kueue.x-k8s.io/v1beta1"]
    );
    let first = &summary["items"][0];
    assert_eq!(
        (name(first), &first["priority"], &first["localQueueName"]),
        (name(&workload), &json!(100), &json!("side"))
    );
    assert_eq!(first["metadata"]["creationTimestamp"], workload["metadata"]["creationTimestamp"]);

    let user = w.as_account("kueue-batch-user-role", "rolebinding");
    until(|| get(&w, &old, &[&user]), Result::is_ok).unwrap();
    assert_says(&get(&w, &format!("{KUEUE}/v1beta2/{cluster}/pendingworkloads"), &[&user]).unwrap_err(), "Forbidden");
    assert_says(&w.cluster.kubectl(&["get", "localqueues", "-n", &w.name]), "side");
}

fn registered(cluster: &Cluster) -> usize {
    cluster.kubectl(&["get", "apiservices", "-l=muster.dev/aggregated=visibility", "-o=name"]).lines().count()
}

fn certificate(cluster: &Cluster) -> String {
    cluster.kubectl(&["get", "-n", HOME, "secret/muster-webhook-tls", r"-o=jsonpath={.data.tls\.crt}"])
}

/// The status of a call that comes straight to a replica, and claims to be the administrator's.
fn call_directly(replica: &Replica, w: &World, identity: kube::config::AuthInfo) -> u16 {
    let mut config = kube::Config::new(format!("https://{}", replica.endpoint()).parse().unwrap());
    (config.accept_invalid_certs, config.auth_info) = (true, identity);
    let call = http::Request::get(format!("/apis/visibility.muster.dev/v1/namespaces/{}/overviews/cluster", w.name));
    let call = call.header("x-remote-user", "admin").header("x-remote-group", "system:masters");
    let call = call.body(Vec::new().into()).unwrap();
    block_on(async { kube::Client::try_from(config).unwrap().send(call).await.unwrap().status().as_u16() })
}

#[test]
fn a_standby_passes_calls_on_and_the_api_goes_when_it_is_not_wanted() {
    let cluster = Cluster::installed();
    let launch = |pod| Launch::new(&cluster, pod).config("certificateLifetime: 45s");
    let (leader, standby) = (launch("a").start(), launch("b").start());
    let w = World::on(&cluster).with_nodes(1, 1).with_queue(json!({GPU: 4}));
    w.create(job("large", 1, 8));
    w.waits("large", "ExceedsMaxQuota");
    let (queue, stranger) = (format!("clusterqueues/{}", w.name), w.as_account("none", "rolebinding"));
    let is_answered = || eventually(|| places(&w, &queue, ""), Ok("large 0 0".to_owned()));

    leader.leave_the_service();
    is_answered();
    let explanation = format!("/apis/visibility.muster.dev/v1/namespaces/{}/explanations/large?kind=job", w.name);
    until(|| get(&w, &explanation, &[]), Result::is_ok).unwrap();
    assert_says(&get(&w, &explanation, &[&stranger]).unwrap_err(), "may not get job/large");
    for identity in [Default::default(), cluster.plane.client_config().auth_info] {
        assert_eq!([&leader, &standby].map(|replica| call_directly(replica, &w, identity.clone())), [401; 2]);
    }
    for _ in 0..2 {
        let old = certificate(&cluster);
        until(|| certificate(&cluster), |new| *new != old);
    }
    is_answered();
    assert_eq!([leader.leads(), standby.leads()], [true, false]);

    leader.signal(Signal::TERM);
    eventually(|| standby.leads(), true);
    is_answered();

    let off = launch("c").argument("--visibility-api=off").start();
    standby.signal(Signal::TERM);
    eventually(|| registered(&cluster), 0);
    assert_says(&w.ask("explain job/large -o json").unwrap(), r#""fromLeader": false"#);

    // As a rollback to a release without the API does.
    let mut on = launch("d").start();
    off.signal(Signal::TERM);
    eventually(|| registered(&cluster), 3);
    on.kill();
    cluster.kubectl(&["delete", "clusterrole/muster-visibility-api"]);
    eventually(|| registered(&cluster), 0);
    on.restart();
    until(|| cluster.log(), |log| log.contains("cannot keep the APIServices up to date"));
    w.create(job("small", 1, 4));
    w.runs("small", 1);
}
