//! The filters that depend on a node, or on what else is on it.

use std::sync::Arc;

use muster_engine::*;

use crate::harness::*;

#[test]
fn taints_and_cordons_are_honoured() {
    let mut world = World::new("a0", gpus(8));
    world.nodes("a1", gpus(8).cordoned());
    world.nodes("a2", gpus(8).taint("broken", Effect::NoExecute));
    world.submit("train", pods(2).gpus(8));
    let [broken, cordon] = ["broken", "cordon"].map(|key| (Exclusion::Taint(key.into()), 1));
    assert_eq!(world.excluded("train"), [broken, cordon, (Exclusion::Insufficient(GPU.into()), 1)]);
    world.nodes("a1", gpus(8));
    world.submit("repairs", pods(1).gpus(8).tolerate("broken"));
    assert_eq!([world.hosts("train"), world.hosts("repairs")], ["a0 a1", "a2"]);
}

#[test]
fn a_toleration_is_for_its_value_and_effect() {
    let mut world = World::new("a0", gpus(8).taint("team", Effect::NoSchedule));
    let tolerating = |toleration| pods(1).filtered(|filter| filter.tolerations = vec![toleration]);
    world.submit("effect", tolerating(Toleration { effect: Some(Effect::NoExecute), ..toleration("team") }));
    world.submit("value", tolerating(Toleration { value: Test::In(vec!["x".into()]), ..toleration("team") }));
    world.submit("all", tolerating(Toleration::ALL));
    assert_eq!(world.running(), "all");
}

#[test]
fn node_affinity_knows_every_operator() {
    let one = || vec![Name::from("1")];
    let tests = [Test::In(one()), Test::NotIn(one()), Test::Exists, Test::Absent, Test::Above(1), Test::Below(2)];
    for (test, hosts) in tests.into_iter().zip(["a1", "a0 a2", "a1 a2", "a0", "a2", "a1"]) {
        let mut world = World::new("a0", gpus(8));
        world.nodes("a1", gpus(8).label("generation", "1"));
        world.nodes("a2", gpus(8).label("generation", "2"));
        let term = NodeTerm { labels: [("generation", test)].into_iter().collect(), name: Vec::new() };
        world.submit("job", pods(3).gpus(8).elastic(1).filtered(|filter| filter.affinity = Some(vec![term])));
        assert_eq!(world.hosts("job"), hosts);
    }
}

#[test]
fn each_way_of_naming_nodes_has_its_own_cause() {
    let mut world = World::new("a0", gpus(8));
    let by_name = NodeTerm { name: vec![Test::In(vec!["b0".into()])], ..NodeTerm::default() };
    let jobs = [
        ("name", pods(1).filtered(|filter| filter.name = Some("b0".into())), Exclusion::NodeName),
        ("selector", pods(1).select(RACK, "b"), Exclusion::NodeSelector),
        ("affinity", pods(1).filtered(|filter| filter.affinity = Some(vec![by_name])), Exclusion::NodeAffinity),
        (
            "volume",
            pods(1).filtered(|filter| filter.volumes = vec![vec![nodes_with(RACK, "b")]]),
            Exclusion::VolumeAffinity,
        ),
    ];
    for (name, job, cause) in jobs.clone() {
        world.submit(name, job);
        assert_eq!(world.excluded(name), [(cause, 1)]);
    }
    world.nodes("b0", gpus(8));
    assert_eq!(jobs.map(|(name, ..)| world.hosts(name)), ["b0"; 4]);
}

#[test]
fn preferences_and_soft_taints_only_order_nodes() {
    let mut world = World::new("a1 b0", gpus(8));
    world.nodes("a0", gpus(8).taint("old", Effect::PreferNoSchedule));
    let job = pods(1).gpus(8).filtered(|filter| filter.preferences = vec![(10, nodes_with(RACK, "b"))]);
    ["x", "y", "z"].into_iter().for_each(|name| world.submit(name, job.clone()));
    assert_eq!(["x", "y", "z"].map(|name| world.hosts(name)), ["b0", "a1", "a0"]);
}

#[test]
fn a_host_port_is_used_once_a_node() {
    let mut world = World::new("a0 a1", gpus(8));
    world.submit("train", pods(2).gpus(1).lock(port(29500)));
    world.submit("clash", pods(1).lock(port(29500)));
    assert_eq!(world.hosts("train"), "a0 a1");
    assert_eq!(world.excluded("clash"), [(Exclusion::HostPort(29500), 2)]);
    world.finish("train");
    assert_eq!(world.running(), "clash");
}

#[test]
fn host_ports_clash_by_protocol_and_address() {
    let mut world = World::new("a0", gpus(8));
    let bound = |protocol: &str, at: &str| Lock::Port { protocol: protocol.into(), port: 80, address: Some(at.into()) };
    world.resident("a0", pods(1).lock(bound("TCP", "10.0.0.1")));
    world.submit("same", pods(1).lock(bound("TCP", "10.0.0.1")));
    world.submit("everywhere", pods(1).lock(port(80)));
    world.submit("other-address", pods(1).lock(bound("TCP", "10.0.0.2")));
    world.submit("other-protocol", pods(1).lock(bound("UDP", "10.0.0.1")));
    assert_eq!(world.running(), "other-address other-protocol");
}

#[test]
fn a_disk_is_shared_only_by_readers() {
    let mut world = World::new("a0", gpus(8));
    world.submit("readers", pods(2).lock(Lock::Disk { id: "data".into(), read_only: true }));
    world.submit("writer", pods(1).lock(Lock::Disk { id: "data".into(), read_only: false }));
    assert_eq!((world.hosts("readers"), world.excluded("writer")), ("a0 a0".into(), vec![(Exclusion::VolumeInUse, 1)]));
}

#[test]
fn a_node_attaches_only_so_many_distinct_volumes() {
    let mut world = World::new("a0", gpus(8).attaches("ebs", 2));
    let mounting = |volume: &str| pods(2).lock(Lock::Attachment { driver: "ebs".into(), volume: volume.into() });
    for (name, volume) in [("w", "one"), ("x", "two"), ("y", "three"), ("z", "one")] {
        world.submit(name, mounting(volume));
    }
    assert_eq!((world.running(), world.excluded("y")), ("w x z".into(), vec![(Exclusion::AttachLimit, 1)]));
    world.finish("x");
    assert_eq!(world.running(), "w y z");
}

#[test]
fn a_sole_volume_has_one_user_in_the_cluster() {
    let mut world = World::new("a0 b0", gpus(8));
    let user = |count| pods(count).shaped(|shape| shape.peers.sole_volumes = vec!["data".into()]);
    world.submit("pair", user(2));
    world.submit("first", user(1));
    world.submit("second", user(1));
    assert_eq!((world.running(), world.excluded("second")), ("first".into(), vec![(Exclusion::VolumeInUse, 2)]));
    world.finish("first");
    assert_eq!(world.running(), "second");
}

#[test]
fn a_need_that_cannot_be_judged_is_a_reason_and_blocks_nobody() {
    let mut world = World::new("a0", gpus(8));
    world.queue("main", quota(8).strict());
    let blocker = Blocker::UnboundVolume("data".into());
    world.submit("blocked", pods(1).shaped(|shape| shape.blocker = Some(blocker.clone())));
    world.submit("behind", pods(1));
    assert_eq!((world.misfit("blocked"), world.running()), (Misfit::Blocked(blocker), "behind".into()));
    world.submit("blocked", pods(1));
    assert_eq!(world.running(), "behind blocked");
}

#[test]
fn a_real_pods_own_filters_move_its_slot() {
    let mut world = World::new("a0 b0", gpus(8));
    world.submit_without_pods("job", pods(1));
    let member = Some(Membership { gang: world.id("job"), pod_set: "main".into(), rank: Some(0) });
    let shape = Arc::clone(&pods(1).select(RACK, "b").0.shape);
    world.apply(Input::Pod(
        world.next_pod(),
        Some(PodSpec { shape, phase: PodPhase::Pending, member, claims: Vec::new() }),
    ));
    assert_eq!(world.hosts("job"), "b0");
}

fn mounting(count: u32, volume: &str) -> Pods {
    pods(count).gpus(1).lock(Lock::Attachment { driver: "disks".into(), volume: volume.into() })
}

#[test]
fn a_slot_that_counted_on_an_attached_volume_moves_once_that_is_detached() {
    let mut world = World::new("a0", gpus(8).attaches("disks", 0));
    let resident = world.resident("a0", mounting(1, "data"));
    world.submit_without_pods("reader", mounting(1, "data"));
    world.nodes("a1", gpus(8).attaches("disks", 1));
    assert_eq!(world.slots("reader"), "a0");

    world.remove_pod(resident);
    assert_eq!(world.slots("reader"), "a1");
}

#[test]
fn slots_with_one_volume_all_move_when_another_takes_the_last_attachment() {
    let mut world = World::new("a0", gpus(8).attaches("disks", 1));
    world.submit_without_pods("readers", mounting(2, "data"));
    world.nodes("a1", gpus(8).attaches("disks", 1));
    assert_eq!(world.slots("readers"), "a0 a0");

    world.resident("a0", mounting(1, "other"));
    assert_eq!(world.slots("readers"), "a1 a1");
}

#[test]
fn a_gang_starts_on_a_node_past_its_limit_once_its_volume_is_attached_there() {
    let mut world = World::new("a0", gpus(8).attaches("disks", 0));
    world.submit("reader", mounting(1, "data"));
    assert_eq!(world.excluded("reader"), [(Exclusion::AttachLimit, 1)]);

    world.resident("a0", mounting(1, "data"));
    assert_eq!(world.hosts("reader"), "a0");
}
