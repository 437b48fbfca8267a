//! Gangs that get quota before their nodes exist, in each API.

use super::*;

const APIS: [Api; 3] = [Api::Job, Api::Volcano, Api::Upstream];

/// Two empty pools, and ten minutes for nodes to come.
fn pools(quota: u32) -> World {
    let mut world = World::new(&[("a", "auto", quota), ("b", "auto", quota)], |it| it.provisioning_timeout = secs(600));
    world.install_autoscaler();
    world
}

fn new_nodes_are_kept(api: Api) {
    let mut world = pools(32);
    world.submit(api, "large", 3);
    assert_eq!(world.places("large"), "? ? ?");
    world.submit(api, "small", 1);
    world.nodes("a0");
    assert_eq!([world.places("large"), world.places("small")], ["? ? ?", "?"]);
    world.nodes("a1");
    world.restart();
    assert_eq!([world.places("large"), world.places("small")], ["? ? ?", "?"]);
    world.nodes("a2");
    assert_eq!([world.places("large"), world.places("small")], ["a0 a1 a2", "?"]);
    world.nodes("a3");
    assert_eq!(world.places("small"), "a3");
    world.is_at_rest();
}

#[test]
fn new_nodes_are_kept_from_a_smaller_job() {
    new_nodes_are_kept(Api::Job);
}

#[test]
fn new_nodes_are_kept_from_a_smaller_volcano_group() {
    new_nodes_are_kept(Api::Volcano);
}

#[test]
fn new_nodes_are_kept_from_a_smaller_upstream_group() {
    new_nodes_are_kept(Api::Upstream);
}

#[test]
fn two_gangs_do_not_split_the_nodes_that_one_needs() {
    for api in APIS {
        let mut world = pools(32);
        world.submit(api, "first", 2);
        world.wait(5);
        world.submit(api, "second", 2);
        for node in ["a0", "a1", "a2"] {
            world.wait(5);
            world.nodes(node);
        }
        assert_eq!([world.places("first"), world.places("second")], ["a0 a1", "? ?"], "{api:?}");
        world.nodes("a3");
        assert_eq!(world.places("second"), "a2 a3", "{api:?}");
    }
}

#[test]
fn a_pod_without_quota_asks_for_no_node() {
    for (api, waiting) in [(Api::Job, ""), (Api::Upstream, "- -")] {
        let mut world = World::new(&[("a", "deferred", 24)], |_| {});
        world.submit(api, "first", 2);
        world.wait(5);
        world.submit(api, "second", 2);
        assert_eq!([world.places("first"), world.places("second")], ["? ?", waiting], "{api:?}");
    }
}

#[test]
fn a_fixed_flavor_admits_nothing_ahead_of_its_nodes() {
    let mut world = World::new(&[("a", "nodes", 24)], |_| {});
    world.install_autoscaler();
    world.submit(Api::Job, "train", 2);
    assert_eq!(world.places("train"), "");
    world.shows("train", "QuotaReserved", "False");
}

#[test]
fn after_one_timeout_the_next_flavor_is_tried_whatever_restarts() {
    for api in [Api::Job, Api::Upstream] {
        let mut world = pools(16);
        world.submit(api, "train", 2);
        world.wait(300);
        world.restart();
        world.wait(290);
        world.nodes("b0 b1");
        assert_eq!(world.places("train"), "? ?", "{api:?}");
        world.wait(5);
        assert_eq!(world.places("train"), "b0 b1", "{api:?}");
        world.is_at_rest();
    }
}

#[test]
fn a_job_goes_round_the_flavors_while_no_nodes_come() {
    let mut world = pools(16);
    world.submit(Api::Job, "train", 2);
    world.wait(10);
    for flavor in ["a", "b", "", "a", "b"] {
        assert_eq!(world.flavor("train"), flavor);
        world.restart();
        world.wait(600);
    }
    let evictions = &world.workload("train")["status"]["schedulingStats"]["evictions"];
    assert_eq!([&evictions[0]["reason"], &evictions[0]["count"]], [&json!("ProvisioningTimeout"), &json!(4)]);
}

#[test]
fn a_gang_whose_nodes_never_come_yields_those_that_did() {
    for api in APIS {
        let mut world = pools(32);
        world.submit(api, "large", 3);
        world.wait(100);
        world.nodes("a0");
        world.submit(api, "small", 1);
        world.wait(200);
        world.restart();
        world.wait(290);
        assert_eq!(world.places("small"), "?", "{api:?}");
        world.wait(5);
        assert_eq!(world.places("small"), "a0", "{api:?}");
    }
}
