//! The check that asks an autoscaler for nodes.

use super::*;

fn ordered(flavors: &[(&str, &str, u32)]) -> World {
    let mut world = World::new(flavors, |config| config.provisioning_timeout = secs(600));
    world.require(json!([{"name": "stock", "onFlavors": ["a"]}]));
    world.submit(Api::Job, "train", 2);
    world.wait(5);
    world
}

fn one_pool() -> World {
    ordered(&[("a", "auto", 16)])
}

impl World {
    /// The number of the one request, if there is any.
    fn attempt(&self) -> String {
        Vec::from_iter(self.all(Kind::ProvisioningRequest).map(|(name, _)| name.rsplit('-').next().unwrap())).join(" ")
    }

    fn reply(&mut self, name: &str, holds: bool, reason: &str) {
        self.answer(&self.names(Kind::ProvisioningRequest)[0], name, holds, reason);
    }

    fn provide(&mut self) {
        self.nodes("a0 a1");
        self.reply("Provisioned", true, "Provisioned");
    }
}

#[test]
fn a_job_starts_on_the_nodes_of_its_request() {
    let mut world = one_pool();
    let name = format!("{}-stock-1", text(&world.workload("train")["metadata"]["name"]));
    let template = format!("ppt-{name}-main");
    let spec = world.get(Kind::ProvisioningRequest, &name)["spec"].take();
    assert_eq!(spec["podSets"], json!([{"podTemplateRef": {"name": template}, "count": 2}]));
    assert_eq!(world.get(Kind::PodTemplate, &template)["template"]["spec"]["nodeSelector"], json!({"pool": "a"}));
    world.is_at_rest();
    assert_eq!(world.places("train"), "");

    world.provide();
    assert_eq!(world.places("train"), "a0 a1");
    let annotations = &world.pods("train").next().unwrap().1["metadata"]["annotations"];
    assert_eq!(annotations["autoscaling.x-k8s.io/consume-provisioning-request"], name);
    assert_eq!(annotations["autoscaling.x-k8s.io/provisioning-class-name"], "atomic");
    world.is_at_rest();
    world.complete("train");
    world.wait(5);
    assert_eq!((world.attempt(), world.names(Kind::PodTemplate)), Default::default());
}

#[test]
fn a_failed_request_is_retried_ever_later_and_then_rejected() {
    let mut world = one_pool();
    for (delay, next) in [(60, "2"), (100, "3")] {
        world.reply("Failed", true, "OutOfResources");
        world.wait(delay - 1);
        world.restart();
        assert_eq!((world.flavor("train"), &*world.attempt()), ("", ""));
        world.wait(1);
        assert_eq!(world.attempt(), next);
    }
    world.reply("Failed", true, "OutOfResources");
    world.wait(5);
    world.shows("train", "Evicted", "True DeactivatedDueToAdmissionCheck");
    assert_eq!(world.attempt(), "");
    world.is_at_rest();
}

#[test]
fn an_expired_booking_counts_only_before_the_admission() {
    let mut world = one_pool();
    world.reply("Provisioned", true, "Provisioned");
    world.reply("BookingExpired", true, "Expired");
    world.wait(60);
    assert_eq!(world.attempt(), "2");
    world.provide();
    assert_eq!(world.places("train"), "a0 a1");
    world.reply("BookingExpired", true, "Expired");
    assert_eq!([world.places("train"), world.attempt()], ["a0 a1", "2"]);
}

#[test]
fn revoked_capacity_deactivates_a_running_job() {
    let mut world = one_pool();
    world.provide();
    assert_eq!(world.places("train"), "a0 a1");
    world.reply("CapacityRevoked", true, "Revoked");
    assert_eq!(world.places("train"), "");
    world.shows("train", "Evicted", "True DeactivatedDueToAdmissionCheck");
}

#[test]
fn a_stockout_that_lasts_sends_the_job_to_the_next_flavor() {
    let mut world = ordered(&[("a", "auto", 16), ("b", "nodes", 16)]);
    world.nodes("b0 b1");
    world.reply("Provisioned", false, "CapacityIsNotFound");
    world.wait(300);
    world.restart();
    world.wait(299);
    assert_eq!(world.flavor("train"), "a");
    world.wait(1);
    world.shows("train", "Evicted", "True AdmissionCheck");
    world.wait(60);
    assert_eq!([world.places("train"), world.attempt()], ["b0 b1", ""]);
}

#[test]
fn a_topology_is_assigned_once_the_nodes_exist() {
    let mut world = World::new(&[("a", "auto", 16)], |_| {});
    world.put(Kind::Topology, "racks", json!({"spec": {"levels": [{"nodeLabel": "rack"}]}}));
    world.edit(Kind::ResourceFlavor, "a", json!({"spec": {"topologyName": "racks"}}));
    world.require(json!([{"name": "stock"}]));
    let wish = json!({"metadata": {"annotations": {"kueue.x-k8s.io/podset-required-topology": "rack"}}});
    world.put(Kind::Job, "train", with(job(2, 8), json!({"spec": {"template": wish}})));
    world.wait(5);
    let granted = assignment(world.workload("train"));
    assert_eq!([&granted["delayedTopologyRequest"], &granted["topologyAssignment"]], [&json!("Pending"), &Value::Null]);
    for (node, rack) in [("a0", "x"), ("a1", "y"), ("a2", "y")] {
        world.node(node, json!({"pool": "a", "rack": rack}), json!({}));
        world.wait(5);
    }
    world.reply("Provisioned", true, "Provisioned");
    assert_eq!(world.places("train"), "a1 a2");
    let granted = assignment(world.workload("train"));
    assert!(granted["delayedTopologyRequest"] == "Ready" && granted["topologyAssignment"].is_object(), "{granted}");
    world.is_at_rest();
}
