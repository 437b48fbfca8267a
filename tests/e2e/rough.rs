//! An API server that throttles, times out, forgets, and is not complete yet.

use std::collections::BTreeSet;

use crate::fixture::*;

fn behind_a_proxy() -> (OwnMuster, World, Proxy) {
    let (muster, w, proxy) = OwnMuster::behind_a_proxy("");
    (muster, w.with_nodes(1, 2).with_queue(json!({GPU: 16})), proxy)
}

#[test]
fn a_throttled_write_is_not_repeated_before_its_time() {
    let (muster, w, proxy) = behind_a_proxy();
    let is_creation = |call: &Call| call.is_write() && call.path.contains("/workloads?");
    let mut refusals = 0..3;
    proxy.trouble(move |call| is_creation(call).then(|| refusals.next().and(Some(Trouble::Throttle)))?);
    proxy.take_calls();

    w.create(job("train", 2, 8));

    w.runs("train", 2);
    let tries: Vec<Call> = proxy.take_calls().into_iter().filter(is_creation).collect();
    assert_eq!(tries.len(), 4);
    assert!(tries.windows(2).all(|pair| pair[1].arrived - pair[0].arrived >= RETRY_AFTER.mul_f64(0.99)), "{tries:?}");
    assert_eq!(muster.replica.metric("muster_api_writes_total", &[r#"outcome="throttled""#]), Some(3.0));
}

#[test]
fn writes_whose_outcome_is_unknown_take_effect_once() {
    let (muster, w, proxy) = behind_a_proxy();
    let mut troubles = [Trouble::TimeOut, Trouble::LoseReply].into_iter().cycle();
    proxy.trouble(move |call| call.is_write().then(|| troubles.next())?);

    w.create(job("first", 2, 8));
    w.runs("first", 2);
    w.create(job("second", 2, 8));
    w.waits("second", "WaitingForQuota");
    w.finish("first");
    w.runs("second", 2);

    assert_eq!(w.list("Workload").iter().map(|each| state(each, "Evicted")).collect::<Vec<_>>(), ["- -"; 2]);
    let queue = format!(r#"cluster_queue="{}""#, w.name);
    assert_eq!(muster.replica.metric("kueue_admitted_workloads_total", &[&queue]), Some(2.0));
}

#[test]
fn what_an_expired_watch_missed_is_found_in_a_paged_list() {
    let (muster, w, proxy) = behind_a_proxy();
    w.create(job("deleted", 2, 8));
    w.runs("deleted", 2);

    proxy.trouble(|call| (!call.is_write() && !call.path.contains("/leases")).then_some(Trouble::Unavailable));
    proxy.cut_watches();
    until(|| muster.replica.metric("muster_watch_interruptions_total", &[r#"kind="Pod""#]), |count| *count > Some(0.0));
    w.delete("Job", "deleted");
    eventually(|| w.list("Pod").iter().filter(|pod| name(pod).starts_with("deleted")).count(), 0);
    (0..500).for_each(|index| _ = w.create(object("LimitRange", &format!("a-{index}")).set("spec.limits", json!([]))));
    w.create(object("LimitRange", "z").set("spec.limits", json!([{"type": "Container", "max": {GPU: 4}}])));
    w.create(job("too-large", 1, 8));
    w.create(job("next", 4, 4));
    let mut expired = BTreeSet::new();
    proxy.trouble(move |call| {
        (call.is_watch() && expired.insert(call.path.split('?').next()?.to_owned())).then_some(Trouble::Expire)
    });

    w.runs("next", 4);
    w.waits_saying("too-large", "LimitRange");
    assert!(proxy.count(|call| call.path.contains("/limitranges") && call.path.contains("continue=")) > 0);
    w.cluster.kubectl(&["delete", "--raw", &format!("/api/v1/namespaces/{}/limitranges", w.name)]);
}

#[test]
fn crds_that_appear_later_are_used_and_a_missing_right_is_named() {
    let cluster = Cluster::bare();
    cluster.install(&["-l", "app.kubernetes.io/component!=crds"]);
    let mut muster = Launch::new(&cluster, "only").start();
    let w = World::on(&cluster).with_nodes(1, 1);
    w.create(job("early", 1, 8));

    cluster.install(&[]);
    cluster.await_crds();

    let w = w.with_queue(json!({GPU: 8}));
    w.runs("early", 1);

    let patch =
        r#"[{"op": "test", "path": "/rules/1/resources", "value": ["jobs"]}, {"op": "remove", "path": "/rules/1"}]"#;
    cluster.kubectl(&["patch", "clusterrole/muster", "--type=json", "-p", patch]);
    muster.respawn();
    assert_says(&muster.exit().unwrap_err(), "cannot list jobs");
}
