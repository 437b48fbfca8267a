//! Quota as a share of live capacity, and caps on LocalQueues.

use super::*;

fn running(world: &mut World, prefix: &str) -> usize {
    world.wait(5);
    world.bound(prefix)
}

#[test]
fn a_share_follows_the_nodes_and_evicts_nobody() {
    let mut world = World::new(&[("a", "nodes", 0)], |_| {});
    world.edit(Kind::ClusterQueue, "all", annotated(json!({}), "muster.dev/capacity-share", "50%"));
    world.nodes("a0 a1 a2 b0");
    (0..4).for_each(|index| world.submit(Api::Job, &format!("job{index}"), 1));
    assert_eq!(running(&mut world, "job"), 1);
    world.nodes("a3");
    assert_eq!(running(&mut world, "job"), 2);
    world.delete(Kind::Node, "a3");
    assert_eq!(running(&mut world, "job"), 2);
    world.complete("job0");
    assert_eq!(running(&mut world, "job"), 1);
    world.wait(4000);
    world.is_at_rest();
    world.edit(Kind::ClusterQueue, "all", annotated(json!({}), "muster.dev/capacity-share", "100%"));
    assert_eq!(running(&mut world, "job"), 3);
}

fn cap(world: &mut World, team: &str, gpus: u32) {
    let queue = annotated(json!({"spec": {"clusterQueue": "all"}}), "muster.dev/cap", &format!("{GPU}={gpus}"));
    world.put(Kind::LocalQueue, team, queue);
}

fn two_teams() -> World {
    let mut world = World::new(&[("a", "nodes", 16)], |_| {});
    world.nodes("a0 a1");
    for team in ["red", "blue"] {
        cap(&mut world, team, 5);
        (0..7).for_each(|index| world.put(Kind::Job, &format!("{team}{index}"), labelled(job(1, 1), QUEUE_NAME, team)));
        world.wait(1);
    }
    assert_eq!([running(&mut world, "red"), running(&mut world, "blue")], [5, 5]);
    world
}

#[test]
fn two_teams_in_one_queue_have_five_gpus_each() {
    let mut world = two_teams();
    world.wait(4000);
    world.is_at_rest();
    world.complete("red0");
    assert_eq!([running(&mut world, "red"), running(&mut world, "blue")], [5, 5]);
    cap(&mut world, "blue", 6);
    cap(&mut world, "red", 2);
    assert_eq!([running(&mut world, "red"), running(&mut world, "blue")], [5, 6]);
    world.complete("red1");
    assert_eq!(running(&mut world, "red"), 4);
}

#[test]
fn a_cap_counts_what_ran_before_it_was_set() {
    let mut world = World::new(&[("a", "nodes", 16)], |_| {});
    world.nodes("a0 a1");
    world.submit(Api::Job, "first", 1);
    world.wait(5);
    cap(&mut world, "main", 8);
    world.submit(Api::Job, "second", 1);
    assert_eq!(world.places("second"), "");
    world.edit(Kind::LocalQueue, "main", json!({"metadata": {"annotations": null}}));
    assert_eq!(world.places("second"), "a1");
}

#[test]
fn a_job_at_its_cap_evicts_only_in_its_own_team() {
    let mut world = two_teams();
    world.put(Kind::Job, "urgent", labelled(urgent(job(1, 2)), QUEUE_NAME, "red"));
    assert_eq!(["urgent", "red", "blue"].map(|prefix| running(&mut world, prefix)), [1, 3, 5]);
}
