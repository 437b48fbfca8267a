//! A new engine that is told what the old one had decided.

use muster_engine::*;

use crate::harness::*;

fn forget_nodes(world: &mut World) {
    let admissions = world.facts.gangs.values_mut().filter_map(|gang| gang.admission.as_mut());
    admissions.flat_map(|admission| &mut admission.pod_sets).for_each(|grant| grant.nodes.clear());
}

#[test]
fn a_restart_decides_nothing_about_running_gangs() {
    let mut world = World::new("a0 a1 b0 b1", gpus(8));
    world.submit("bound", pods(2).gpus(8).require(RACK));
    world.submit_without_pods("unfilled", pods(2).gpus(4).slices(2, HOST));
    world.submit("elastic", pods(3).gpus(8).elastic(1));
    let slots = |world: &World| ["bound", "unfilled", "elastic"].map(|name| world.slots(name));
    let before = slots(&world);
    assert_eq!(world.restart(), []);
    assert_eq!(slots(&world), before);
}

#[test]
fn restored_gangs_are_charged_whether_they_fit_or_not() {
    let mut world = World::new("a0 a1 a2", gpus(8));
    world.submit("running", pods(2).gpus(8));
    world.queue("main", quota(8));
    world.submit("waiting", pods(1).gpus(1).priority(9));
    assert!(matches!(world.restart()[..], [Decision::Wait(..)]));
    assert_eq!(world.running(), "running");
}

#[test]
fn bound_pods_are_their_own_record() {
    let mut world = World::new("a0 a1 b0 b1", gpus(8));
    let foreign = world.resident("a0", pods(1).gpus(8));
    world.submit("train", pods(2).gpus(8).require(RACK));
    world.remove_pod(foreign);
    forget_nodes(&mut world);
    assert!(matches!(world.restart()[..], [Decision::Amend(..)]));
    assert_eq!(world.slots("train"), "b0 b1");
}

#[test]
fn slots_with_no_record_are_planned_before_anything_is_admitted() {
    let mut world = World::new("a0 a1", gpus(8));
    world.submit_without_pods("admitted", pods(2).gpus(8));
    world.submit("urgent", pods(1).gpus(8).priority(9));
    forget_nodes(&mut world);
    world.restart();
    assert_eq!([world.slots("admitted"), world.running()], ["a0 a1", "admitted"]);
}

#[test]
fn where_pods_are_counts_for_more_than_the_record() {
    let mut world = World::new("a0 a1", gpus(8));
    world.submit("train", pods(2).gpus(8));
    let admission = world.facts.gangs.values_mut().find_map(|gang| gang.admission.as_mut()).expect("an admission");
    admission.pod_sets[0].nodes.reverse();
    world.restart();
    assert_eq!((world.slots("train"), world.releases("train")), ("a0 a1".into(), vec![]));
}

#[test]
fn a_node_lost_while_the_engine_was_down_starts_the_grace() {
    let mut world = World::new("a0 a1", gpus(8));
    world.submit("train", pods(2).gpus(8));
    world.facts.nodes.remove("a1");
    assert!(matches!(world.restart()[..], [Decision::Wait(_, Reason::Repairing { missing: 1, .. })]));
    assert_eq!(world.hosts("train"), "a0");
}

#[test]
fn a_recorded_slot_that_was_given_back_crowds_nobody_out() {
    let mut world = World::new("a0 a1", gpus(8));
    world.submit("train", pods(2).gpus(8));
    world.submit_without_pods("next", pods(1).gpus(8).select(HOST, "a0").queue("later"));
    world.habits_of("train").idle = true;
    world.at_once(|world| {
        world.succeed("train", 0);
        world.set_count("train", 1);
    });
    world.succeed("train", 1);
    world.queue("later", quota(8));
    world.restart();
    assert_eq!([world.slots("next"), world.slots("train")], ["a0", "a1"]);
}

#[test]
fn a_group_is_restored_with_the_topology_of_all_its_flavors() {
    let mut world = World::new("a0 a1 b0 b1 b2", gpus(8).with("seats", 1));
    world.flavor("plain", FlavorSpec::default());
    world.queue("main", quota(16).with("plain", "seats", 1));
    let leader = Pods(PodSet { name: "leader".into(), count: 1, ..PodSet::default() }).with("seats", 1);
    world.submit_without_pods("serve", group([leader, pods(2).gpus(8)]).require(RACK));
    forget_nodes(&mut world);
    world.restart();
    assert_eq!(world.slots("serve"), "a0 a0 a1");
}

#[test]
fn a_bound_pod_beyond_the_grant_keeps_its_slot() {
    let mut world = World::new("a0 a1", gpus(8));
    world.submit("train", pods(2).gpus(8).elastic(1));
    world.habits_of("train").idle = true;
    world.set_count("train", 1);
    world.queue("main", quota(8));
    world.set_count("train", 2);
    assert_eq!((world.sizes("train"), world.slots("train")), (vec![1], "a0 a1".into()));
    assert_eq!(world.restart(), []);
    assert_eq!(world.slots("train"), "a0 a1");
}
