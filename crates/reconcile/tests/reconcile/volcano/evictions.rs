//! Reclaiming and preempting.

use muster_reconcile::Action;

use crate::site::*;

fn deserving(node: Value, [a, b]: [Value; 2]) -> Site {
    let mut site = Site::new("");
    site.node("node", json!({}), node);
    site.configure("enqueue, allocate, reclaim, preempt", "{name: capacity}");
    site.queue("a", json!({"deserved": a}));
    site.queue("b", json!({"deserved": b}));
    site
}

fn in_queue(queue: &str, min: u32) -> Value {
    json!({"queue": queue, "minMember": min})
}

/// Creates each evicted pod again, as its controller would, until that leads to no more evictions.
fn recreate_victims(site: &mut Site, each: &Value) -> usize {
    let mut total = 0;
    for _ in 0..5 {
        site.pass(GRACE);
        for name in std::mem::take(&mut site.evicted) {
            site.put(Kind::Pod, &name, pod(name.split_once('-').unwrap().0, each.clone()));
            total += 1;
        }
    }
    total
}

#[test]
fn two_queues_do_not_reclaim_from_each_other_for_ever() {
    let mut site = deserving(cpus(11), [cpus(5), cpus(5)]);
    site.gang("a", in_queue("a", 2), 5, cpus(2));
    assert_eq!(site.bound("a"), 5);
    site.gang("b", in_queue("b", 2), 5, cpus(2));
    assert_eq!((recreate_victims(&mut site, &cpus(2)), site.bound("a"), site.bound("b")), (2, 3, 2));
    site.is_at_rest();
}

#[test]
fn a_victim_does_not_win_its_room_back() {
    let mut site = deserving(cpus(8), [cpus(3), cpus(5)]);
    site.gang("a", in_queue("a", 1), 1, cpus(4));
    site.gang("b1", in_queue("b", 1), 1, cpus(1));
    site.settle();
    site.gang("b2", in_queue("b", 1), 1, cpus(4));
    while site.evicted.is_empty() {
        assert_eq!(site.write(1), 1);
    }
    site.put(Kind::Pod, "a-1", pod("a", cpus(4)));
    site.is_at_rest();
    assert_eq!((site.bound("a"), site.bound("b"), site.evicted.len()), (0, 2, 1));
}

#[test]
fn the_plan_is_on_record_before_a_victim_is_told_and_deleted() {
    let mut site = deserving(json!({}), [gpus(0), gpus(8)]);
    site.gang("a", in_queue("a", 1), 1, gpus(8));
    site.settle();
    site.writes.clear();
    site.gang("b", in_queue("b", 1), 1, gpus(8));
    site.settle();
    let position =
        |text: &str| site.writes.iter().position(|write| format!("{:?}", write.action).contains(text)).unwrap();
    assert!(
        [position("podSets"), position("PreemptionByScheduler"), position("Evict("), position("Bind {")].is_sorted()
    );
    assert_eq!(site.writes.iter().filter(|write| matches!(write.action, Action::Evict(_))).count(), 1);
    assert_eq!(site.get(Kind::PodGroup, "b")["metadata"]["annotations"]["muster.dev/preemption-plan"], Value::Null);
    site.warns("Preempted", "for a group in Queue b");
}

#[test]
fn spare_pods_go_first_and_a_minimum_goes_whole() {
    let mut site = deserving(json!({}), [gpus(0), gpus(8)]);
    site.gang("a", in_queue("a", 5), 8, gpus(1));
    site.settle();
    site.gang("b1", in_queue("b", 2), 2, gpus(1));
    assert_eq!((site.bound("a"), &*site.phase("a")), (6, "Running"));
    site.gang("b2", in_queue("b", 2), 2, gpus(1));
    assert_eq!((site.bound("a"), site.bound("b")), (0, 4));
}

#[test]
fn what_must_not_be_evicted_is_not() {
    let cases = [
        (Kind::Pod, "a-0", annotated(json!({}), "volcano.sh/preemptable", "false")),
        (Kind::Pod, "a-0", json!({"metadata": {"labels": {"volcano.sh/preemptable": "false"}}})),
        (Kind::PodGroup, "a", annotated(json!({}), "volcano.sh/preemptable", "false")),
        (Kind::Queue, "a", json!({"spec": {"reclaimable": false}})),
        (
            SCHEDULER,
            "volcano-scheduler-configmap",
            json!({"data": {"volcano-scheduler.conf": "actions: allocate, preempt"}}),
        ),
    ];
    for (kind, name, patch) in cases {
        let mut site = deserving(json!({}), [gpus(0), gpus(8)]);
        site.gang("a", in_queue("a", 1), 1, gpus(8));
        site.settle();
        site.edit(kind, name, patch);
        site.gang("b", in_queue("b", 1), 1, gpus(8));
        site.pass(GRACE);
        assert_eq!(site.evicted.len(), 0, "{kind:?}");
    }
}

#[test]
fn a_higher_priority_preempts_in_its_queue_once_the_cooldown_is_over() {
    let mut site = deserving(json!({}), [gpus(8), gpus(0)]);
    site.group("low", in_queue("a", 1));
    site.put(Kind::Pod, "low-0", annotated(pod("low", gpus(8)), "volcano.sh/cooldown-time", "3m"));
    site.settle();
    site.gang("high", with(in_queue("a", 1), json!({"priorityClassName": "high"})), 1, gpus(8));
    site.pass(GRACE);
    site.restart();
    assert_eq!(site.bound("high"), 0);
    site.pass(GRACE / 2);
    assert_eq!((site.bound("high"), &*site.evicted), (1, &["low-0".to_owned()][..]));
}

#[test]
fn a_group_that_could_reclaim_is_let_in_and_evicts_only_once_its_pods_are_known() {
    let mut site = deserving(json!({}), [gpus(0), gpus(8)]);
    site.gang("a", in_queue("a", 1), 1, gpus(8));
    site.settle();
    site.group("b", with(in_queue("b", 1), json!({"minResources": gpus(8)})));
    assert_eq!((&*site.phase("b"), site.evicted.len()), ("Inqueue", 0));
    site.put(Kind::Pod, "b-0", pod("b", gpus(8)));
    assert_eq!(site.bound("b"), 1);
}

#[test]
fn the_nearest_relatives_are_reclaimed_from_first() {
    let mut site = Site::new("a");
    site.configure("allocate, reclaim", "{name: capacity, enableHierarchy: true}");
    site.queue("org", json!({"deserved": gpus(4)}));
    site.queue("due", json!({"parent": "org", "deserved": gpus(4)}));
    site.queue("sibling", json!({"parent": "org"}));
    ["sibling", "default"].into_iter().for_each(|queue| site.gang(queue, in_queue(queue, 1), 4, gpus(1)));
    site.settle();
    site.gang("due", in_queue("due", 2), 2, gpus(1));
    assert_eq!(["due", "sibling", "default"].map(|queue| site.bound(queue)), [2, 2, 4]);
}

#[test]
fn a_minimum_is_as_protected_as_the_pods_that_would_fall_with_it() {
    let guarantee = json!({"spec": {"guarantee": {"resource": gpus(1)}}});
    let cases = [
        (Kind::Pod, "a-3", json!({}), 0),
        (Kind::Pod, "a-3", annotated(json!({}), "volcano.sh/cooldown-time", "1h"), 4),
        (Kind::Queue, "a", guarantee, 4),
    ];
    for (kind, name, patch, left) in cases {
        let mut site = deserving(json!({}), [gpus(1), gpus(7)]);
        site.gang("a", in_queue("a", 3), 4, gpus(2));
        site.settle();
        site.edit(kind, name, patch);
        site.gang("b", in_queue("b", 1), 1, gpus(6));
        assert_eq!(site.bound("a"), left, "{kind:?}");
    }
}

#[test]
fn a_victim_starts_again_only_once_its_last_pod_has_been_deleted() {
    let mut site = deserving(json!({}), [gpus(0), gpus(16)]);
    site.gang("a", in_queue("a", 2), 2, gpus(4));
    site.settle();
    site.gang("b", in_queue("b", 1), 1, gpus(8));
    while site.evicted.is_empty() {
        assert_eq!(site.write(1), 1);
    }
    site.node("spare", json!({}), gpus(4));
    ["a-2", "a-3"].into_iter().for_each(|name| site.put(Kind::Pod, name, pod("a", gpus(1))));
    site.reconciler.decide(site.now);
    assert_eq!(site.reconciler.admissions(), 1);
    assert_eq!((site.hosts("a"), site.hosts("b")), ("spare spare".to_owned(), "node".to_owned()));
}
