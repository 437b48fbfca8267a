//! Who is evicted, and for whom.

use super::*;

#[test]
fn a_group_that_is_disrupted_whole_leaves_with_all_its_pods() {
    let mut site = Site::new("n0 n1 n2 n3");
    site.start("low", whole(gang(2)), 4, 8);
    assert_eq!(site.bound("low"), 4);
    site.restart();
    site.start("u", urgent(gang(1)), 1, 8);
    assert_eq!((site.bound("low"), site.bound("u")), (0, 1));
    site.shows((POD_GROUP, "low"), "DisruptionTarget", "True PreemptionByScheduler", "");
    site.shows((POD_GROUP, "low"), SCHEDULED, "True", "");

    site.man("low", 4..8, 8);
    assert_eq!(site.bound("low"), 3);
    site.shows((POD_GROUP, "low"), "DisruptionTarget", "False", "");
    site.is_at_rest();
}

#[test]
fn any_other_loses_its_extras_first() {
    let mut site = Site::new("n0 n1 n2 n3");
    site.start("low", gang(2), 4, 8);
    site.settle();
    site.start("u", urgent(gang(2)), 2, 8);
    assert_eq!((site.bound("low"), site.bound("u")), (2, 2));
    site.shows((POD_GROUP, "low"), PLACED, "True", "");
    site.is_at_rest();
}

#[test]
fn it_then_loses_only_what_is_needed_and_the_rest_go_if_it_cannot_be_repaired() {
    let mut site = Site::new("n0 n1 n2");
    site.start("low", gang(3), 3, 8);
    site.settle();
    site.start("u", urgent(gang(1)), 1, 8);
    assert_eq!((site.bound("low"), site.bound("u")), (2, 1));
    site.man("low", 3..4, 8);
    site.pass(2 * GRACE);
    assert_eq!((site.bound("low"), site.bound("u")), (0, 1));
}

#[test]
fn a_preemptor_may_need_the_extras_and_part_of_the_minimum() {
    let mut site = Site::new("n0 n1 n2 n3 n4");
    site.start("low", gang(3), 5, 8);
    site.settle();
    site.start("u", urgent(gang(3)), 3, 8);
    assert_eq!((site.bound("low"), site.bound("u")), (2, 3));
}

#[test]
fn nobody_is_evicted_for_a_gang_that_would_not_fit_even_so() {
    let mut site = racks("aa0 aa1 ab0 ab1");
    site.start("low", gang(4), 4, 8);
    site.settle();
    site.start("large", urgent(gang(5)), 5, 8);
    site.start("close", urgent(within("rack", gang(3))), 3, 8);
    site.is_at_rest();
    assert_eq!(site.evicted, [""; 0]);
}

#[test]
fn victims_come_from_one_domain_and_the_cheapest() {
    let mut site = racks("aa0 aa1 ab0 ab1");
    site.start("two", whole(within("rack", gang(2))), 2, 8);
    site.settle();
    site.start("one", gang(1), 1, 8);
    site.settle();
    site.start("u", urgent(within("rack", gang(2))), 2, 8);
    assert_eq!((site.bound("u"), site.evicted.clone()), (2, vec!["one-0".to_owned()]));
}

#[test]
fn a_group_that_never_preempts_waits_and_is_not_protected() {
    let never = json!({"preemptionPolicy": "Never"});
    for spec in [with(urgent(gang(1)), never.clone()), with(gang(1), json!({"priorityClassName": "meek"}))] {
        let mut site = Site::new("n0");
        site.put(Kind::PriorityClass, "meek", with(json!({"value": 100}), never.clone()));
        site.start("low", gang(1), 1, 8);
        site.settle();
        site.start("meek", spec, 1, 8);
        assert_eq!((site.bound("low"), site.bound("meek")), (1, 0));
        site.end("low-0", "Succeeded");
        assert_eq!(site.bound("meek"), 1);
        site.put(Kind::PriorityClass, "top", json!({"value": 101}));
        site.start("top", with(gang(1), json!({"priority": 101})), 1, 8);
        assert_eq!((site.bound("meek"), site.bound("top")), (0, 1));
    }
}

#[test]
fn the_priority_of_a_group_outranks_that_of_its_pods() {
    let mut site = Site::new("n0");
    site.declare(POD_GROUP, "g", with(gang(1), json!({"priority": 5})));
    site.put(Kind::Pod, "g-0", with(member("g", 8), json!({"spec": {"priority": 1000}})));
    site.warns("Unsupported", "its pods' priority");
    site.put(Kind::Pod, "equal", with(plain(8), json!({"spec": {"priority": 5}})));
    assert_eq!(site.bound("g"), 1);
    site.put(Kind::Pod, "higher", with(plain(8), json!({"spec": {"priority": 6}})));
    assert_eq!((site.bound("g"), site.bound("higher")), (0, 1));
}

#[test]
fn a_number_gives_no_more_than_a_class_would() {
    let mut site = Site::new("n0");
    site.put(Kind::PriorityClass, "system", json!({"value": 2_000_000_000}));
    site.start("u", urgent(gang(1)), 1, 8);
    site.settle();
    site.start("greedy", with(gang(1), json!({"priority": 1_000_000_000})), 1, 8);
    site.start("system", with(gang(1), json!({"priorityClassName": "system"})), 1, 8);
    site.warns("Unsupported", "its priority above 100");
    site.shows((POD_GROUP, "system"), PLACED, "False Misconfigured", "is above 1000000000");
    assert_eq!(site.bound("u"), 1);
}

#[test]
fn a_restart_at_any_write_of_a_preemption_evicts_no_more() {
    for (mode, left) in [("all", 0), ("single", 2)] {
        for writes in 0..12 {
            let mut site = Site::new("n0 n1 n2 n3");
            site.start("low", with(gang(3), json!({"disruptionMode": {mode: {}}})), 3, 8);
            site.settle();
            site.start("u", urgent(gang(2)), 2, 8);
            site.write(writes);
            site.restart();
            assert_eq!((site.bound("low"), site.bound("u")), (left, 2), "{mode} after {writes}");
        }
    }
}
