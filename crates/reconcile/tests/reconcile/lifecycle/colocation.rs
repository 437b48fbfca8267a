//! Offline work on what agents offer.

use muster_api::colocation::keys::{BATCH, EVICTING, GANG_ROLE, OFFER, OVERSOLD, QOS_LEVEL};

use super::*;

fn batch(millis: u32) -> Value {
    json!({BATCH.cpu: millis.to_string()})
}

fn offline(group: &str, millis: u32) -> Value {
    annotated(pod(group, batch(millis)), QOS_LEVEL, "BE")
}

fn offline_job(pods: usize, millis: u32) -> Value {
    let template = with(offline("", millis), json!({"spec": {"schedulerName": "muster"}, "status": null}));
    with(job(pods, 0), json!({"spec": {"template": template}}))
}

/// A queue with a quota of 3 batch cores, and nodes that offer one each for as long as it takes.
fn offering(nodes: &str) -> World {
    let mut world = World::new(&[("a", "nodes", 0)], |_| {});
    let flavors = json!([{"name": "a", "resources": [{"name": BATCH.cpu, "nominalQuota": 3000}]}]);
    world.edit(
        Kind::ClusterQueue,
        "all",
        json!({"spec": {"resourceGroups": [{"coveredResources": [BATCH.cpu], "flavors": flavors}]}}),
    );
    nodes.split(' ').for_each(|name| world.node(name, json!({"pool": "a"}), batch(1000)));
    world
}

impl World {
    /// By a clock that is so many seconds behind.
    fn renew(&mut self, node: &str, lag: i64) {
        let offer = json!({"resources": [BATCH.cpu], "renewedAt": meta::wire_time(Time(self.now.0.saturating_add_signed(-lag * 1000)))});
        self.edit(Kind::Node, node, annotated(json!({}), OFFER, &offer.to_string()));
    }

    fn takes_work(&mut self) -> bool {
        self.put(Kind::Pod, "probe", offline("", 100));
        let is_bound = self.bound("probe") == 1;
        self.delete(Kind::Pod, "probe");
        is_bound
    }

    /// What an agent does under pressure.
    fn press(&mut self, node: &str) {
        self.edit(Kind::Node, node, json!({"spec": {"taints": [{"key": EVICTING, "effect": "NoSchedule"}]}}));
        self.delete_pods(|pod| host(pod) == Some(node));
    }

    fn roles(&mut self) -> String {
        self.settle();
        let roles =
            self.all(Kind::Pod).map(|(_, pod)| pod["metadata"]["annotations"][GANG_ROLE].as_str().unwrap_or("-"));
        Vec::from_iter(roles).join(" ")
    }
}

#[test]
fn an_offer_lapses_without_its_agent_and_what_runs_on_it_stays() {
    let mut world = offering("a0");
    world.renew("a0", 0);
    world.put(Kind::Pod, "early", offline("", 100));
    world.pass(secs(75));
    assert!(world.takes_work());
    world.pass(secs(11));
    world.edit(Kind::Node, "a0", json!({"metadata": {"labels": {"touched": "by another"}}}));
    assert!(!world.takes_work());
    world.warns("OfferLapsed", "silent for 90 s, so nothing more is placed on its kubernetes.io/batch-cpu");
    world.put(Kind::Pod, "native", pod("", cpus(1)));
    assert_eq!([world.hosts("early"), world.hosts("native")], ["a0", "a0"]);
    world.restart();
    assert!(!world.takes_work());

    world.put(Kind::Pod, "late", offline("", 100));
    world.settle();
    world.renew("a0", 0);
    assert_eq!(world.hosts("late"), "a0");
}

#[test]
fn a_nodes_clock_neither_shortens_nor_stretches_a_renewal() {
    for lag in [3600, -3600] {
        let mut world = offering("a0");
        world.renew("a0", lag);
        assert!(world.takes_work());
        world.pass(secs(90));
        assert!(!world.takes_work());
    }
}

#[test]
fn both_kinds_of_queue_set_quota_on_batch_resources() {
    let mut world = offering("a0 a1 a2 a3 a4 a5");
    world.put(Kind::Job, "first", offline_job(2, 1000));
    world.wait(5);
    world.put(Kind::Job, "second", offline_job(2, 1000));
    assert_eq!([world.places("first"), world.places("second")], ["a0 a1", ""]);

    world.queue("capped", json!({"capability": batch(2000)}));
    world.group("set", json!({"minMember": 1, "queue": "capped"}));
    (0..3).for_each(|index| world.put(Kind::Pod, &format!("set-{index}"), offline("set", 1000)));
    assert_eq!(world.bound("set"), 2);
}

#[test]
fn a_gang_that_loses_a_pod_to_an_agent_is_repaired_elsewhere_or_released_whole() {
    let mut world = offering("a0 a1 a2");
    world.put(Kind::Job, "train", offline_job(2, 1000));
    assert_eq!([world.places("train"), world.roles()], ["a0 a1", "core core"]);
    world.press("a0");
    assert_eq!(world.places("train"), "a1 a2");
    world.press("a1");
    assert_eq!(world.places("train"), "? a2");
    world.wait(GRACE.as_secs());
    assert_eq!(world.places("train"), "");
}

#[test]
fn offline_pods_say_whether_their_gang_can_do_without_them() {
    let mut world = offering("a0");
    world.group("set", json!({"minMember": 2}));
    let pods = [offline("set", 100), offline("set", 100), offline("set", 100), pod("set", batch(100))];
    for (index, pod) in pods.into_iter().enumerate() {
        // The oldest are the minimum, and a restart cannot tell the pods of one second apart.
        world.now = world.now + secs(1);
        world.put(Kind::Pod, &format!("set-{index}"), pod);
    }
    assert_eq!(world.roles(), "core core elastic -");
    assert_eq!(world.writes.iter().filter(|write| write.target.kind == Kind::Pod).count(), 4);
    world.delete(Kind::Pod, "set-0");
    assert_eq!(world.roles(), "core core -");
    world.edit(Kind::PodGroup, "set", json!({"spec": {"minMember": 1}}));
    assert_eq!(world.roles(), "- elastic -");
    world.is_at_rest();
}

#[test]
fn the_older_annotations_add_to_what_a_node_has() {
    let mut world = offering("a0");
    world.put(Kind::Pod, "large", pod("", cpus(66)));
    assert_eq!(world.bound("large"), 0);
    world.edit(Kind::Node, "a0", annotated(json!({}), OVERSOLD.cpu, "2000"));
    assert_eq!(world.bound("large"), 1);
}
