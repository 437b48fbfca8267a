//! Partial admission, elastic pods, optional members and pods that finish.

use muster_engine::*;

use crate::harness::*;

#[test]
fn a_partial_job_shrinks_to_the_room_and_stays_that_size() {
    let mut world = World::new("a0 a1 a2", gpus(8));
    world.submit("train", pods(8).gpus(8).partial(2));
    world.nodes("a3", gpus(8));
    assert_eq!(world.hosts("train"), "a0 a1 a2");
}

#[test]
fn a_partial_job_waits_below_its_minimum() {
    let mut world = World::new("a0", gpus(8));
    world.submit("train", pods(8).gpus(8).partial(2));
    let Shortfall { wanted, found, .. } = world.shortfall("train");
    assert_eq!((wanted, found), (2, 1));
}

#[test]
fn partial_sets_shrink_in_proportion() {
    let mut world = World::new("a0", gpus(9));
    world.submit("job", group([pods(10).named("x").gpus(1).partial(2), pods(6).named("y").gpus(1).partial(2)]));
    assert_eq!(world.sizes("job"), [5, 4]);
}

#[test]
fn a_partial_job_shrinks_by_whole_slices() {
    let mut world = World::new("a0 a1 a2 b0 b1", gpus(8));
    world.submit("train", pods(8).gpus(8).slices(2, RACK).partial(2));
    assert_eq!(world.hosts("train"), "a0 a1 b0 b1");
}

#[test]
fn partial_sets_do_not_shrink_below_their_groups_minimum() {
    let mut world = World::new("a0", gpus(3));
    world.submit("job", group([pods(6).gpus(1).partial(1)]).min_pods(4));
    assert_eq!(world.shortfall("job").wanted, 4);
    world.nodes("a1", gpus(2));
    assert_eq!(world.sizes("job"), [5]);
}

#[test]
fn a_lowered_count_gives_back_quota_and_room() {
    let mut world = World::new("a0 a1", gpus(8));
    world.queue("main", quota(16));
    world.submit("train", pods(2).gpus(8));
    world.submit("next", pods(1).gpus(8));
    world.at_once(|world| {
        world.succeed("train", 0);
        world.set_count("train", 1);
    });
    assert_eq!([world.hosts("train"), world.hosts("next")], ["a1", "a0"]);
}

#[test]
fn a_slot_is_kept_for_the_next_pod_of_its_job() {
    let mut world = World::new("a0 a1", gpus(8));
    world.submit("batch", pods(2).gpus(8));
    world.submit("urgent", pods(1).gpus(8).priority(9));
    world.habits_of("batch").idle = true;
    world.succeed("batch", 1);
    assert_eq!([world.slots("batch"), world.running()], ["a0 a1", "batch"]);
    world.log.clear();
    world.create_pods("batch");
    assert_eq!(world.log, [Decision::Bind(world.pod("batch", 2), "a1".into())]);
}

#[test]
fn an_elastic_gang_grows_into_room_and_quota() {
    let mut world = World::new("a0 a1", gpus(8));
    world.queue("main", quota(24));
    world.submit("train", pods(4).gpus(8).elastic(1));
    assert_eq!(world.hosts("train"), "a0 a1");
    world.nodes("a2 a3", gpus(8));
    assert_eq!(world.hosts("train"), "a0 a1 a2");
    world.queue("main", quota(32));
    assert_eq!(world.hosts("train"), "a0 a1 a2 a3");
}

#[test]
fn waiting_gangs_go_before_pods_to_spare() {
    let mut world = World::new("a0", gpus(8));
    world.submit("elastic", pods(4).gpus(8).elastic(1));
    world.submit("waiting", pods(1).gpus(8));
    world.nodes("a1", gpus(8));
    assert_eq!([world.hosts("elastic"), world.hosts("waiting")], ["a0", "a1"]);
}

#[test]
fn an_elastic_gang_sheds_a_lost_pod_and_its_quota() {
    let mut world = World::new("a0 a1 a2", gpus(8));
    world.queue("main", quota(24));
    world.submit("train", pods(3).gpus(8).elastic(2));
    world.submit("next", Gang::from(pods(1).gpus(8)).on_quota_alone());
    world.lose("a1");
    world.pass(GRACE * 2);
    assert_eq!([world.hosts("train"), world.running()], ["a0 a2", "next train"]);
}

#[test]
fn an_elastic_gang_grows_inside_its_domain() {
    let mut world = World::new("a0 a1 b0", gpus(8));
    world.resident("b0", pods(1).gpus(1));
    world.submit("train", pods(4).gpus(8).elastic(2).require(RACK));
    world.nodes("a2 b1", gpus(8));
    assert_eq!(world.hosts("train"), "a0 a1 a2");
}

#[test]
fn an_elastic_gang_follows_a_raised_count() {
    let mut world = World::new("a0 a1 a2", gpus(8));
    world.submit("train", pods(1).gpus(8).elastic(2));
    world.set_count("train", 3);
    assert_eq!(world.hosts("train"), "a0 a1 a2");
}

#[test]
fn an_optional_member_starts_whole_when_there_is_room() {
    let mut world = World::new("a0 a1 a2", gpus(8));
    world.submit("serve", group([pods(2).named("x").gpus(8), pods(2).named("y").gpus(8)]).min_members(1));
    assert_eq!(world.sizes("serve"), [2, 0]);
    world.nodes("a3", gpus(8));
    assert_eq!(world.hosts("serve"), "a0 a1 a2 a3");
}

#[test]
fn any_member_that_fits_can_make_up_the_minimum() {
    let mut world = World::new("a0", gpus(8));
    world.submit("serve", group([pods(1).named("x").gpus(9), pods(2).named("y").gpus(4)]).min_members(1));
    assert_eq!(world.sizes("serve"), [0, 2]);
}

#[test]
fn a_gang_still_grows_after_some_of_its_minimum_has_succeeded() {
    let mut world = World::new("a0", gpus(5));
    let job = |setup| group([pods(6).gpus(1).elastic(1), pods(setup).named("setup").gpus(1)]).min_pods(5);
    world.submit_without_pods("job", job(2));
    world.submit("job", job(0));
    assert_eq!(world.sizes("job"), [5, 0]);
}

#[test]
fn a_minimum_below_one_slice_is_enough_for_its_group() {
    let mut world = World::new("a0", gpus(8));
    world.submit("job", group([pods(8).gpus(8).slices(4, RACK).elastic(1)]).min_pods(1));
    assert_eq!(world.sizes("job"), [1]);
}

#[test]
fn an_elastic_gang_grows_to_whole_slices() {
    let mut world = World::new("a0 a1 a2 a3 a4", gpus(8));
    world.submit("job", pods(8).gpus(8).slices(2, RACK).elastic(1));
    assert_eq!(world.sizes("job"), [4]);
}

#[test]
fn a_pod_that_is_no_longer_paid_for_is_not_bound() {
    let mut world = World::new("a0 a1", gpus(8));
    world.submit_without_pods("job", pods(2).gpus(8));
    world.habits_of("job").idle = false;
    world.at_once(|world| {
        world.chores().into_iter().for_each(|pod| world.feed(pod));
        world.set_count("job", 1);
    });
    assert_eq!(world.hosts("job"), "a0");
}

#[test]
fn raising_a_count_again_does_not_take_back_what_was_given_up() {
    let mut world = World::new("a0 a1", gpus(8));
    world.queue("main", quota(16));
    world.submit_without_pods("job", pods(2).gpus(8));
    world.set_count("job", 1);
    world.submit("next", pods(1).gpus(8));
    world.set_count("job", 2);
    world.restart();
    assert_eq!((world.sizes("job"), world.slots("job")), (vec![1], "a0".into()));
}

#[test]
fn growth_is_told_even_if_the_real_pods_then_do_not_fit() {
    let mut world = World::new("a0", gpus(0).with(CPU, 10));
    let job = |workers| group([pods(1), pods(workers).named("workers").with(CPU, 4)]);
    world.habits_of("job").sidecar = [(CPU, 1)].into_iter().collect();
    world.submit("job", job(0));
    world.at_once(|world| {
        world.submit("job", job(2));
        world.chores().into_iter().for_each(|pod| world.feed(pod));
    });
    assert!(matches!(world.reason("job"), Reason::Repairing { missing: 1, .. }));
    assert_eq!(world.sizes("job"), [1, 2]);
}

#[test]
fn shrinking_leaves_no_member_half_started() {
    let mut world = World::new("a0", gpus(3));
    let optional = group([pods(2).named("optional").gpus(1).partial(0)]).min_pods(2);
    world.submit("job", group([pods(2).gpus(1).partial(0)]).and(optional).min_members(1));
    assert_ne!(world.sizes("job")[1], 1);
    assert_eq!(world.running(), "job");
}

#[test]
fn ranks_that_a_sliced_gang_has_not_grown_to_leave_its_slots_alone() {
    let mut world = World::new("a0 a1 b0", gpus(8));
    world.submit_without_pods("train", pods(4).gpus(8).slices(2, RACK).elastic(0));
    world.habits_of("train").idle = false;
    for pod in world.chores().into_iter().rev() {
        world.feed(pod);
        world.decide();
    }
    world.nodes("b1", gpus(8));
    assert_eq!(world.hosts("train"), "a0 a1 b0 b1");
}
