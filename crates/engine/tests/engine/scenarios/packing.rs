//! Where gangs go when they ask for nothing in particular.

use muster_engine::*;

use crate::harness::*;
use crate::random::for_each_seed;

#[test]
fn free_gpus_that_are_scattered_do_not_count() {
    let mut world = World::new("a0 a1 a2 a3", gpus(8));
    let services = ["a0", "a1", "a2", "a3"].map(|node| world.resident(node, pods(1).gpus(4)));
    world.submit("train", pods(2).gpus(8));
    assert_eq!(world.shortfall("train").found, 0);
    services[..2].iter().for_each(|service| world.remove_pod(*service));
    assert_eq!(world.hosts("train"), "a0 a1");
}

#[test]
fn of_two_gangs_one_fits_and_the_other_follows() {
    let mut world = World::new("a0 a1 a2 a3", gpus(8));
    world.submit("first", pods(3).gpus(8));
    world.submit("second", pods(3).gpus(8));
    assert_eq!(world.running(), "first");
    world.finish("first");
    assert_eq!(world.hosts("second"), "a0 a1 a2");
}

#[test]
fn small_jobs_are_packed_on_any_accelerator() {
    for accelerator in [GPU, "google.com/tpu", "huawei.com/Ascend910"] {
        let mut world = World::new("a0 a1 a2 a3", gpus(0).with(accelerator, 8));
        world.queue("main", quota(0).with("default", accelerator, 32));
        world.resident("a0", pods(1).with(CPU, 32));
        world.resident("a2", pods(1).with(accelerator, 1));
        (0..7).for_each(|index| world.submit(&format!("small-{index}"), pods(1).with(accelerator, 1)));
        world.submit("train", pods(3).with(accelerator, 8));
        assert_eq!(world.hosts("train"), "a0 a1 a3", "{accelerator}");
    }
}

#[test]
fn plain_work_spares_nodes_with_any_accelerator() {
    for accelerator in [GPU, "google.com/tpu", "huawei.com/Ascend910"] {
        let mut world = World::new("a0 a1", gpus(0).with(accelerator, 8).with(CPU, 32));
        world.queue("main", quota(0).with("default", accelerator, 16));
        world.nodes("b0", gpus(0));
        world.submit("etl", pods(2).with(CPU, 24));
        world.submit("train", pods(2).with(accelerator, 8).with(CPU, 16));
        assert_eq!([world.hosts("etl"), world.hosts("train")], ["b0 b0", "a0 a1"], "{accelerator}");
    }
}

#[test]
fn plain_work_uses_accelerator_nodes_when_it_must() {
    let mut world = World::new("a0", gpus(8));
    world.nodes("b0", gpus(0));
    world.submit("etl", pods(3).with(CPU, 32));
    assert_eq!(world.hosts("etl"), "a0 b0 b0");
}

#[test]
fn a_gang_goes_to_the_tightest_domain_by_default() {
    let mut world = World::new("a0 a1 a2 b0 b1 c0", gpus(8));
    world.submit("train", pods(2).gpus(8));
    assert_eq!(world.hosts("train"), "b0 b1");
}

#[test]
fn a_gang_with_no_queue_waits_for_room_alone() {
    let mut world = World::new("a0", gpus(8));
    world.queue("main", quota(0).held());
    world.submit("first", Gang::from(pods(1).gpus(8)).unqueued());
    world.submit("second", Gang::from(pods(1).gpus(8)).unqueued());
    assert_eq!((world.hosts("first"), world.shortfall("second").found), ("a0".into(), 0));
}

#[test]
fn a_gang_admitted_on_quota_alone_takes_no_room() {
    let mut world = World::new("a0", gpus(8));
    world.queue("main", quota(24));
    world.submit("elsewhere", Gang::from(pods(2).gpus(8)).on_quota_alone());
    world.submit("here", pods(1).gpus(8));
    world.submit("more", Gang::from(pods(1).gpus(1)).on_quota_alone());
    assert_eq!([world.running(), world.slots("elsewhere")], ["elsewhere here", ""]);
    assert!(matches!(world.misfit("more"), Misfit::Quota { available: 0, .. }));
}

#[test]
fn the_order_of_pod_sets_does_not_change_where_they_go() {
    let sets = [pods(2).named("x").gpus(3), pods(1).named("y").gpus(5), pods(3).named("z").with(CPU, 20)];
    let hosts = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]].map(|order| {
        let mut world = World::new("a0 a1 b0", gpus(6).with(CPU, 30));
        world.submit("mixed", group(order.map(|index| sets[index].clone())));
        world.hosts("mixed")
    });
    assert_eq!(hosts[0].split(' ').count(), 6);
    assert!(hosts.iter().all(|each| *each == hosts[0]), "{hosts:?}");
}

#[test]
fn the_order_in_which_nodes_came_does_not_change_where_pods_go() {
    let logs = ["a0 a1 b0 b1 b2", "b2 a1 b0 a0 b1"].map(|nodes| {
        let mut world = World::new(nodes, gpus(8));
        world.submit("one", pods(1).gpus(2));
        world.submit("three", pods(3).gpus(4).prefer(RACK));
        world.submit("apart", pods(3).app("x").apart(peers("x", HOST)));
        world.log
    });
    assert_eq!(logs[0], logs[1]);
}

/// Some nodes of 8 GPUs named `a00` and so on, and two kinds of small ones.
fn with_rare_models(common: usize) -> World {
    let mut world = World::new(&Vec::from_iter((0..common).map(|index| format!("a{index:02}"))).join(" "), gpus(8));
    world.nodes("p0 p1", gpus(2).label("model", "p"));
    world.nodes("t0 t1", gpus(4).label("model", "t"));
    world
}

#[test]
fn pods_that_could_run_anywhere_leave_rare_nodes_to_those_that_need_them() {
    let mut world = with_rare_models(40);
    world.submit("early", pods(1).gpus(1));
    world.submit("picky", pods(1).gpus(1).select("model", "p"));
    world.submit("other", pods(1).gpus(1).select("model", "t"));
    world.submit("easy", pods(2).gpus(1).within(Locality::Anywhere));
    assert_eq!(["early", "picky", "other", "easy"].map(|name| world.hosts(name)), ["p0", "p0", "t0", "a00 a00"]);

    world.restart();
    world.submit("restarted", pods(1).gpus(1));
    assert_eq!(world.hosts("restarted"), "a00");

    world.finish("picky");
    world.submit("late", pods(1).gpus(1));
    assert_eq!(world.hosts("late"), "p0");
}

#[test]
fn rare_nodes_are_used_when_the_rest_are_full_and_the_most_sought_last() {
    let mut world = with_rare_models(40);
    world.queue("main", quota(1000).with("default", CPU, 1000));
    world.submit("picky", pods(1).gpus(2).select("model", "p"));
    world.submit("other", pods(1).gpus(1).select("model", "t"));
    world.submit("train", pods(40).gpus(8));
    world.submit("easy", pods(1).gpus(2));
    assert_eq!(world.hosts("easy"), "t0");
}

#[test]
fn busier_filters_that_pick_most_nodes_do_not_hide_a_rare_one() {
    let mut world = with_rare_models(40);
    for index in 0..20 {
        let labels = [("health", Test::NotIn(vec![format!("bad-{index}").into()]))].into_iter().collect();
        let affinity = Some(vec![NodeTerm { labels, name: Vec::new() }]);
        world.submit(&format!("wary-{index}"), pods(1).gpus(8).filtered(|filter| filter.affinity = affinity));
    }
    world.submit("picky", pods(1).gpus(1).select("model", "p"));
    world.submit("easy", pods(1).gpus(1));
    assert_eq!(world.hosts("easy"), "t0");

    world.nodes("t0", gpus(4).label("model", "p"));
    world.submit("later", pods(1).gpus(1));
    assert_eq!(world.hosts("later"), "t1");
}

#[test]
fn a_small_cluster_keeps_its_whole_nodes_rather_than_its_rare_ones() {
    let mut world = with_rare_models(4);
    world.submit("picky", pods(1).gpus(1).select("model", "p"));
    world.submit("easy", pods(1).gpus(1));
    assert_eq!(world.hosts("easy"), "p0");
}

/// The other random tests have too few nodes for any to be spared. The harness judges each step.
#[test]
fn sparing_rare_nodes_keeps_nobody_waiting_while_jobs_and_nodes_come_and_go() {
    for_each_seed(10, |dice| {
        let (mut world, mut jobs) = (with_rare_models(33), Vec::<String>::new());
        world.submit("train", pods(dice.roll(28..=33)).gpus(8));
        for step in 0..40 {
            let (node, model) = (dice.pick(&["p0", "p1", "t0", "t1"]), dice.pick(&["p", "t"]));
            match dice.roll(0..=9) {
                0 => world.nodes(node, gpus(4).label("model", model)),
                1..=3 => {
                    dice.one_of(0..jobs.len()).into_iter().for_each(|index| world.finish(&jobs.swap_remove(index)))
                }
                _ => {
                    let pod = pods(1).gpus(dice.amount(1..=4));
                    jobs.push(format!("job-{step}"));
                    world.submit(&format!("job-{step}"), dice.maybe(50, pod, |pod, _| pod.select("model", model)));
                }
            }
        }
        jobs.iter().for_each(|job| world.finish(job));
        world.submit("last", pods(1).gpus(1));
        assert!(!world.hosts("last").starts_with('a'), "small nodes come first again");
    });
}

fn any_of(key: &str, values: &[&str]) -> Pods {
    let labels = [(key, Test::In(values.iter().copied().map(Name::from).collect()))].into_iter().collect();
    pods(1).gpus(1).filtered(|filter| filter.affinity = Some(vec![NodeTerm { labels, name: Vec::new() }]))
}

#[test]
fn pods_with_a_choice_of_models_leave_some_of_each() {
    let mut world = with_rare_models(40);
    world.nodes("u0 u1 u2 u3 u4 u5 u6 u7", gpus(2).label("model", "u"));
    world.nodes("v0 v1 v2 v3 v4 v5 v6 v7", gpus(4).label("model", "v"));
    (0..24).for_each(|index| world.submit(&format!("either-{index}"), any_of("model", &["u", "v"])));
    world.submit("only-u", pods(1).gpus(2).select("model", "u"));
    world.submit("only-v", pods(1).gpus(4).select("model", "v"));
    assert_eq!(["only-u", "only-v"].map(|name| world.hosts(name).len()), [2, 2]);
}

#[test]
fn pods_with_a_choice_of_hosts_are_packed() {
    let (mut world, jobs) = (with_rare_models(40), ["one", "two", "three"]);
    jobs.iter().for_each(|job| world.submit(job, any_of(HOST, &["a10", "a11", "a12"])));
    assert_eq!(jobs.map(|job| world.hosts(job)), ["a10"; 3]);
}
