//! Affinity, anti-affinity and spreads.

use muster_engine::*;

use crate::harness::*;

#[test]
fn anti_affinity_waits_for_another_node() {
    let mut world = World::new("a0 a1", gpus(8));
    world.submit("train", pods(3).gpus(1).app("train").apart(peers("train", HOST)));
    assert_eq!(world.running(), "");
    world.nodes("a2", gpus(8));
    assert_eq!(world.hosts("train"), "a0 a1 a2");
}

#[test]
fn other_pods_anti_affinity_counts_too() {
    let mut world = World::new("a0 a1", gpus(8));
    let hermit = world.resident("a0", pods(1).apart(peers("noisy", RACK)));
    world.submit("noisy", pods(1).app("noisy"));
    world.submit("quiet", pods(1).app("quiet"));
    assert_eq!((world.running(), world.excluded("noisy")), ("quiet".into(), vec![(Exclusion::OthersAntiAffinity, 2)]));
    world.remove_pod(hermit);
    assert_eq!(world.running(), "noisy quiet");
}

#[test]
fn a_slot_repels_like_the_pod_that_it_is_for() {
    let mut world = World::new("a0 a1 b0", gpus(8));
    world.submit_without_pods("hermit", pods(1).apart(peers("noisy", RACK)));
    world.submit("noisy", pods(1).app("noisy"));
    assert_eq!([world.slots("hermit"), world.hosts("noisy")], ["a0", "b0"]);
}

#[test]
fn affinity_waits_for_the_pod_to_be_near() {
    let mut world = World::new("a0 b0 b1", gpus(8));
    world.submit("client", pods(2).gpus(8).near(peers("cache", RACK)));
    assert_eq!(world.excluded("client"), [(Exclusion::PodAffinity, 3)]);
    world.resident("b1", pods(1).app("cache"));
    assert_eq!(world.hosts("client"), "b0 b1");
}

#[test]
fn a_gang_admitted_later_in_the_cycle_can_be_the_pod_to_be_near() {
    let mut world = World::new("a0 b0", gpus(8));
    world.at_once(|world| {
        world.submit("client", pods(1).near(peers("cache", RACK)));
        world.submit("cache", pods(1).app("cache").select(RACK, "b"));
    });
    assert_eq!(world.hosts("client"), "b0");
}

#[test]
fn the_first_pod_may_meet_its_own_affinity() {
    let mut world = World::new("a0 b0 b1 b2", gpus(8));
    world.submit("huddle", pods(2).gpus(8).app("x").near(peers("x", RACK)));
    world.submit("late", pods(2).gpus(8).app("x").near(peers("x", RACK)));
    assert_eq!((world.hosts("huddle"), world.shortfall("late").found), ("b0 b1".into(), 1));
}

#[test]
fn a_pod_set_can_be_near_another_of_its_gang() {
    let mut world = World::new("a0 b0 b1", gpus(8));
    let workers = pods(2).named("workers").gpus(8).near(peers("leader", RACK));
    world.submit("job", group([workers, pods(1).named("leader").app("leader")]));
    assert!(world.hosts("job").starts_with('b') && world.hosts("job").ends_with("b0 b1"), "{}", world.hosts("job"));
}

#[test]
fn a_term_looks_only_in_its_namespaces() {
    let mut world = World::new("a0", gpus(8));
    let namespace_labels: Labels = [("team", "data")].into_iter().collect();
    let identity = |labels| Identity { namespace: "far".into(), namespace_labels, labels };
    world.resident("a0", pods(1).shaped(|shape| shape.identity = identity([("app", "db")].into_iter().collect())));
    let avoiding = |namespaces, namespace_labels| {
        let selector = PodSelector { namespaces, namespace_labels, labels: is("app", "db") };
        pods(1).apart(PeerTerm { pods: selector, key: HOST.into() })
    };
    world.submit("own", pods(1).apart(peers("db", HOST)));
    world.submit("by-name", avoiding(vec!["far".into()], None));
    world.submit("by-label", avoiding(vec![], Some(is("team", "data"))));
    world.submit("other-label", avoiding(vec![], Some(is("team", "web"))));
    assert_eq!(world.running(), "other-label own");
}

#[test]
fn a_spread_evens_out_what_is_there() {
    let mut world = World::new("a0 b0 c0", gpus(8));
    world.resident("a0", pods(1).app("web"));
    world.submit("web", pods(5).app("web").spread(evenly("web", RACK)));
    assert_eq!(world.hosts("web"), "a0 b0 b0 c0 c0");
}

#[test]
fn a_spread_over_too_few_domains_stops_at_its_skew() {
    let mut world = World::new("a0 b0", gpus(8));
    world.submit("web", pods(3).app("web").spread(Spread { min_domains: 3, ..evenly("web", RACK) }));
    assert_eq!((world.shortfall("web").found, world.excluded("web")), (2, vec![(Exclusion::Spread, 2)]));
    world.nodes("c0", gpus(8));
    assert_eq!(world.hosts("web"), "a0 b0 c0");
}

#[test]
fn a_spreads_policies_say_whether_unusable_nodes_count() {
    for (honour_affinity, honour_taints) in [(true, true), (true, false), (false, true)] {
        let mut world = World::new("a0", gpus(8).label("disk", "fast"));
        world.nodes("b0", gpus(8).label("disk", "fast").cordoned());
        world.nodes("c0", gpus(8));
        let spread = Spread { honour_affinity, honour_taints, ..evenly("web", RACK) };
        world.submit("web", pods(2).app("web").select("disk", "fast").spread(spread));
        assert_eq!(world.running() == "web", honour_affinity && honour_taints);
    }
}

#[test]
fn a_spread_does_not_count_pods_that_are_leaving() {
    let mut world = World::new("a0", gpus(8));
    world.nodes("b0", gpus(0));
    world.slow_exits = true;
    for name in ["old", "new"] {
        world.submit(name, pods(1).gpus(1).app("web").spread(evenly("web", RACK)));
    }
    assert_eq!(world.running(), "old");
    world.finish("old");
    assert_eq!(world.hosts("new"), "a0");
}

#[test]
fn a_reused_slot_follows_the_pod_that_it_must_be_near() {
    let mut world = World::new("a0 b0", gpus(8));
    let database = world.resident("a0", pods(1).app("db"));
    world.submit("client", pods(1).near(peers("db", HOST)));
    world.remove_pod(database);
    world.resident("b0", pods(1).app("db"));
    assert_eq!(world.hosts("client"), "a0");

    world.remove_pod(world.pod("client", 0));

    assert_eq!(world.hosts("client"), "b0");
}

#[test]
fn a_slot_moves_if_its_spread_has_become_uneven_by_the_time_that_its_pod_comes() {
    let mut world = World::new("a0 b0", gpus(8));
    world.submit_without_pods("web", pods(1).app("web").spread(evenly("web", HOST)));
    assert_eq!(world.slots("web"), "a0");
    world.resident("a0", pods(1).app("web"));

    world.create_pods("web");

    assert_eq!(world.hosts("web"), "b0");
}

#[test]
fn only_pods_that_a_rule_counts_wake_a_gang_that_it_blocks() {
    let mut world = World::new("a0 b0", gpus(8));
    world.submit("train", pods(2).app("train").apart(peers("train", HOST)).select(RACK, "a"));
    let attempts = world.engine.work().attempts;

    let stranger = world.resident("b0", pods(1).app("other"));
    world.remove_pod(stranger);
    world.resident("b0", pods(1).app("train"));

    assert_eq!((world.running(), world.engine.work().attempts), (String::new(), attempts));
}
