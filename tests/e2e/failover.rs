//! Two replicas, one Lease.

use std::path::Path;

use muster_sandbox::Scheduler;

use crate::fixture::*;

#[test]
fn sigterm_hands_over_to_a_standby_that_is_warm_and_serves_webhooks() {
    let cluster = Cluster::installed();
    let proxy = Proxy::start(&cluster);
    // Only a handover can end this Lease before the test gives up.
    let launch = |pod| Launch::new(&cluster, pod).config("leaseDuration: 1h");
    let (first, second) = (launch("a").start(), launch("b").through(&proxy).start());
    let w = World::on(&cluster).with_nodes(1, 2).with_queue(json!({GPU: 16}));
    w.create(job("running", 1, 8));
    w.runs("running", 1);
    let pods = w.versions(&["Pod"]);
    assert_eq!([first.leads(), second.leads()], [true, false]);
    assert_eq!(proxy.count(Call::is_write), 0);

    first.signal(Signal::STOP);
    cluster.hang_up_on_webhooks();
    until(|| w.try_create(job("next", 1, 8)).body, |job| job["spec"]["suspend"] == true);
    first.signal(Signal::CONT);
    w.runs("next", 1);
    w.finish("next");
    w.counts(0, 1);
    first.signal(Signal::TERM);

    eventually(|| second.leads(), true);
    first.exit().unwrap();
    until(|| w.try_create(job("last", 1, 8)).code, |code| *code == 201);
    w.runs("last", 1);
    let now = w.versions(&["Pod"]);
    assert!(pods.iter().all(|(pod, version)| now[pod] == *version));

    let third = launch("c").start();
    second.signal(Signal::TERM);
    eventually(|| third.leads(), true);
}

#[test]
fn a_successor_does_not_wait_for_a_list_of_each_kind_that_is_missing() {
    let cluster = Cluster::installed();
    let proxy = Proxy::start(&cluster);
    let first = Launch::new(&cluster, "a").config("leaseDuration: 4s").start();
    let second = Launch::new(&cluster, "b").config("leaseDuration: 1h").through(&proxy).start();
    let w = World::on(&cluster).with_nodes(1, 1).with_queue(json!({GPU: 8}));
    let is_of_missing_kind = |call: &Call| call.path.contains("/rayjobs");
    assert!(proxy.count(is_of_missing_kind) > 0);
    proxy.trouble(move |call| is_of_missing_kind(call).then_some(Trouble::Unavailable));

    first.signal(Signal::KILL);

    eventually(|| second.leads(), true);
    until(|| w.try_create(job("next", 1, 8)).code, |code| *code == 201);
    w.runs("next", 1);
}

#[test]
fn a_leader_that_was_frozen_past_its_lease_writes_nothing_when_it_wakes() {
    let cluster = Cluster::installed();
    let proxy = Proxy::start(&cluster);
    let launch = |pod| Launch::new(&cluster, pod).config("leaseDuration: 6s");
    let frozen = launch("a").through(&proxy).start();
    let w = World::on(&cluster).with_nodes(1, 1).with_queue(json!({GPU: 8}));
    // It goes to sleep with an admission that it has decided, and is due to write.
    proxy.trouble(|call| call.is_write().then_some(Trouble::Throttle));
    proxy.take_calls();
    w.create(job("stale", 1, 8));
    until(|| proxy.count(Call::is_write), |writes| *writes > 0);
    frozen.signal(Signal::STOP);
    cluster.hang_up_on_webhooks();

    let successor = launch("b").config("leaseDuration: 1h").start();
    w.runs("stale", 1);
    w.create(job("waiting", 1, 8));
    w.waits("waiting", "WaitingForQuota");
    proxy.calm();
    proxy.take_calls();
    frozen.signal(Signal::CONT);

    until(|| proxy.count(|call| call.is_watch() && call.path.contains("/workloads")), |watches| *watches > 0);
    assert_eq!([frozen.leads(), successor.leads()], [false, true]);
    assert_eq!(proxy.count(Call::is_write), 0, "{:?}", proxy.take_calls());

    successor.signal(Signal::TERM);
    eventually(|| frozen.leads(), true);
    w.finish("stale");
    w.runs("waiting", 1);
}

#[test]
fn with_local_a_second_process_stands_by_and_takes_over_from_a_dead_one() {
    let cluster = Cluster::bare();
    let config = [cluster.write("leaseDuration: 1h").into()];
    let start = || block_on(Scheduler::start(Path::new(MUSTER), &cluster.plane, &config)).unwrap();
    let (first, _second) = (start(), start());
    let w = World::on(&cluster).with_nodes(1, 1).with_queue(json!({GPU: 8}));
    assert_eq!(cluster.log().matches("scheduling").count(), 1);

    first.kill();

    until(|| w.try_create(job("train", 1, 8)).code, |code| *code == 201);
    w.runs("train", 1);
}
