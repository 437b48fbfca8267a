//! The life of one PodGroup.

use muster_reconcile::{Attempt, Entity, Lane};

use super::*;

#[test]
fn a_gang_starts_only_when_its_minimum_exists_and_fits() {
    let mut site = Site::new("n0 n1");
    site.start("g", gang(3), 2, 8);
    site.shows((POD_GROUP, "g"), PLACED, "False WaitingForPods", "PodGroup g has 2 of the 3 pods");
    site.man("g", 2..3, 8);
    site.shows((POD_GROUP, "g"), SCHEDULED, "False Unschedulable", GPU);
    site.says(Kind::Pod, "g-0", "Unschedulable", GPU);
    assert_eq!(site.bound("g"), 0);
    site.is_at_rest();

    site.node("n2", json!({}), json!({}));
    assert_eq!(site.hosts("g"), "n0 n1 n2");
    site.shows((POD_GROUP, "g"), SCHEDULED, "True Scheduled", "");
    site.shows((POD_GROUP, "g"), LINKED, "True Annotation", "");
    site.is_at_rest();
}

#[test]
fn pods_wait_for_a_group_that_does_not_exist() {
    let mut site = Site::new("n0");
    site.man("g", 0..2, 1);
    site.shows((Kind::Pod, "g-0"), "PodScheduled", "False", "PodGroup g does not exist");
    assert!(!site.condition(Kind::Pod, "g-0", "PodScheduled").contains("Unschedulable"), "it would buy nodes");
    site.declare(POD_GROUP, "g", gang(2));
    assert_eq!(site.bound("g"), 2);
}

#[test]
fn pods_beyond_the_minimum_and_those_of_a_basic_group_start_as_they_fit() {
    for spec in [gang(2), basic()] {
        let mut site = Site::new("n0 n1 n2");
        site.start("g", spec, 5, 8);
        assert_eq!(site.bound("g"), 3);
        site.shows((POD_GROUP, "g"), PLACED, "True", "");
        site.node("n3", json!({}), json!({}));
        assert_eq!(site.bound("g"), 4);
        site.is_at_rest();
    }
}

#[test]
fn a_lower_minimum_lets_it_start_and_a_higher_one_evicts_nobody() {
    let mut site = Site::new("n0 n1");
    site.start("g", gang(3), 3, 8);
    assert_eq!(site.bound("g"), 0);
    site.edit(POD_GROUP, "g", json!({"spec": gang(2)}));
    assert_eq!(site.bound("g"), 2);
    site.edit(POD_GROUP, "g", json!({"spec": gang(3)}));
    site.is_at_rest();
    assert_eq!((site.bound("g"), site.evicted.len()), (2, 0));
    site.shows((POD_GROUP, "g"), SCHEDULED, "True", "");
    site.node("n2", json!({}), json!({}));
    assert_eq!(site.bound("g"), 3);
}

#[test]
fn a_gang_takes_the_tightest_domain_and_later_pods_stay_in_it() {
    let mut site = racks("aa0 aa1 aa2 aa3 ab0 ac0 ac1 ac2");
    site.node("unlabelled", json!({}), json!({}));
    site.start("g", within("rack", gang(2)), 2, 8);
    assert!(site.hosts("g").split(' ').all(|node| node.starts_with("ac")), "{}", site.hosts("g"));
    site.restart();
    site.man("g", 2..4, 8);
    assert_eq!(site.hosts("g"), "ac0 ac1 ac2");
    site.start("wide", within("rack", gang(5)), 5, 8);
    site.shows((POD_GROUP, "wide"), SCHEDULED, "False Unschedulable", "rack");
    site.is_at_rest();
}

#[test]
fn a_group_goes_where_most_of_its_pods_fit() {
    for spec in [gang(1), basic()] {
        let mut site = racks("aa0 ab0 ab1 ab2 ac0 ac1");
        site.start("g", within("rack", spec), 4, 8);
        assert_eq!(site.hosts("g"), "ab0 ab1 ab2");
    }
}

#[test]
fn a_key_that_no_node_has_is_told_and_awaited() {
    let mut site = Site::new("n0");
    site.start("g", within("rack", gang(1)), 1, 8);
    site.shows((POD_GROUP, "g"), PLACED, "False", "no node has that label");
    site.node("n0", json!({"rack": "a"}), json!({}));
    assert_eq!(site.hosts("g"), "n0");
}

#[test]
fn a_missing_priority_class_is_told_and_awaited() {
    let mut site = Site::new("n0");
    site.start("g", with(gang(1), json!({"priorityClassName": "late"})), 1, 8);
    site.shows((POD_GROUP, "g"), PLACED, "False Misconfigured", "PriorityClass late does not exist");
    site.put(Kind::PriorityClass, "late", json!({"value": 1}));
    assert_eq!(site.hosts("g"), "n0");
}

#[test]
fn a_lost_pod_is_replaced_in_its_room_or_the_gang_is_released() {
    let mut site = Site::new("n0 n1");
    site.start("g", gang(2), 2, 8);
    site.settle();
    site.delete(Kind::Pod, "g-1");
    site.put(Kind::Pod, "other", plain(8));
    assert_eq!(site.bound("other"), 0);
    site.man("g", 2..3, 8);
    assert_eq!(site.hosts("g"), "n0 n1");

    site.delete(Kind::Pod, "other");
    let node = site.get(Kind::Pod, "g-2")["spec"]["nodeName"].take();
    site.delete(Kind::Node, node.as_str().unwrap());
    site.delete(Kind::Pod, "g-2");
    site.man("g", 3..4, 8);
    site.pass(2 * GRACE);
    assert_eq!(site.evicted, ["g-0"]);
    site.shows((POD_GROUP, "g"), SCHEDULED, "True", "");
    site.shows((POD_GROUP, "g"), PLACED, "False", "");
}

#[test]
fn pods_that_have_succeeded_count_for_the_minimum() {
    let mut site = Site::new("n0 n1");
    site.start("g", gang(2), 2, 8);
    site.settle();
    site.end("g-0", "Succeeded");
    site.man("g", 2..3, 8);
    assert_eq!(site.bound("g"), 2);
    site.end("g-1", "Succeeded");
    site.is_at_rest();
    site.end("g-2", "Succeeded");
    site.shows((POD_GROUP, "g"), PLACED, "False NoPodsLeft", "");
    assert_eq!(site.evicted, [""; 0]);
}

#[test]
fn the_pods_of_a_deleted_group_run_on_and_can_be_preempted() {
    let mut site = Site::new("n0 n1");
    site.start("g", whole(gang(2)), 2, 8);
    site.settle();
    site.delete(POD_GROUP, "g");
    site.is_at_rest();
    assert_eq!(site.bound("g"), 2);
    site.start("u", urgent(gang(1)), 1, 8);
    assert_eq!((site.bound("g"), site.bound("u")), (1, 1));
}

#[test]
fn each_group_and_lone_pod_is_counted_once_where_it_waits() {
    let mut site = Site::new("n0");
    site.start("runs", gang(2), 2, 4);
    site.settle();
    site.start("large", gang(3), 3, 8);
    site.start("partial", gang(3), 2, 1);
    site.put(Kind::Pod, "lone", plain(8));
    site.settle();
    let lines = site.reconciler.lines();
    let expected = [
        ((Entity::Pod, Lane::Unschedulable), 1),
        ((Entity::Group, Lane::Unschedulable), 1),
        ((Entity::Group, Lane::Gated), 1),
        ((Entity::Member, Lane::Unschedulable), 3),
        ((Entity::Member, Lane::Gated), 2),
    ];
    assert_eq!(Vec::from_iter(lines.waiting), expected);
    assert_eq!(Vec::from_iter(lines.traffic.attempts.clone()), [(Attempt::Scheduled, 1), (Attempt::Unschedulable, 1)]);

    let waiting = site.all(Kind::Pod).filter(|(name, _)| !name.starts_with("runs"));
    waiting.map(|(name, _)| name.to_owned()).collect::<Vec<_>>().iter().for_each(|pod| site.delete(Kind::Pod, pod));
    site.settle();
    assert_eq!(site.reconciler.lines().waiting.len(), 0);
}
