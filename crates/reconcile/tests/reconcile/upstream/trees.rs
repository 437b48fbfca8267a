//! CompositePodGroups.

use super::*;

const TREE_SCHEDULED: &str = "CompositePodGroupInitiallyScheduled";

#[test]
fn a_gang_of_groups_starts_together_and_a_basic_tree_does_not() {
    for (policy, bound) in [(of_groups(2), 0), (basic(), 2)] {
        let mut site = Site::new("n0 n1 n2");
        site.declare(COMPOSITE, "top", below("", policy));
        site.start("ga", below("top", gang(2)), 2, 8);
        site.start("gb", below("top", gang(2)), 2, 8);
        assert_eq!(site.bound("g"), bound);
        site.shows((COMPOSITE, "top"), TREE_SCHEDULED, if bound == 0 { "False Unschedulable" } else { "True" }, "");
        site.shows((POD_GROUP, "gb"), SCHEDULED, "False Unschedulable", if bound == 0 { "fits all 4" } else { GPU });
        site.is_at_rest();
        site.node("n3", json!({}), json!({}));
        assert_eq!(site.bound("g"), 4);
        site.shows((COMPOSITE, "top"), TREE_SCHEDULED, "True", "");
        site.shows((POD_GROUP, "gb"), SCHEDULED, "True", "");
    }
}

#[test]
fn children_wait_for_their_parent_and_for_each_other() {
    let mut site = Site::new("n0");
    site.start("ga", below("top", gang(1)), 1, 1);
    site.shows((POD_GROUP, "ga"), PLACED, "False", "CompositePodGroup top does not exist");
    site.declare(COMPOSITE, "top", below("", of_groups(2)));
    site.shows((COMPOSITE, "top"), PLACED, "False WaitingForPods", "1 of the 2 complete groups");
    site.start("gb", below("top", gang(2)), 1, 1);
    site.shows((COMPOSITE, "top"), PLACED, "False WaitingForPods", "PodGroup gb has 1 of the 2 pods");
    assert_eq!(site.bound("g"), 0);
    site.man("gb", 1..2, 1);
    assert_eq!(site.bound("g"), 3);
}

#[test]
fn the_children_that_fit_make_up_the_minimum() {
    let mut site = Site::new("n0 n1 n2");
    site.declare(COMPOSITE, "top", below("", of_groups(2)));
    for (name, pods) in [("ga", 3), ("gb", 2), ("gc", 1)] {
        site.start(name, below("top", gang(pods)), pods, 8);
    }
    assert_eq!(["ga", "gb", "gc"].map(|name| site.bound(name)), [0, 2, 1]);
    site.is_at_rest();
}

#[test]
fn a_child_gives_way_to_a_sibling_that_has_no_other_place() {
    let mut site = racks("aa0 aa1 ab0 ab1 ab2");
    site.declare(COMPOSITE, "top", below("", of_groups(2)));
    site.start("ga", below("top", within("rack", gang(2))), 2, 8);
    site.declare(POD_GROUP, "gb", below("top", gang(1)));
    site.put(Kind::Pod, "gb-0", with(member("gb", 8), json!({"spec": {"nodeSelector": {"rack": "aa"}}})));
    assert!(site.hosts("ga").starts_with("ab") && site.hosts("gb").starts_with("aa"), "{}", site.hosts("g"));
}

#[test]
fn domains_narrow_from_the_root_down() {
    let mut site = racks("aa0 aa1 aa2 ab0 ba0 ba1 bb0 bb1 bc0");
    site.declare(COMPOSITE, "top", below("", within("block", of_groups(2))));
    for name in ["ga", "gb"] {
        site.start(name, below("top", within("rack", gang(2))), 2, 8);
    }
    assert_eq!(site.hosts("g"), "ba0 ba1 bb0 bb1");
    assert!(["ba0 ba1", "bb0 bb1"].contains(&&*site.hosts("ga")));
    site.restart();
    site.start("gc", below("top", within("rack", gang(1))), 2, 8);
    assert_eq!(site.hosts("gc"), "bc0");
    site.is_at_rest();
}

#[test]
fn the_highest_group_that_is_disrupted_whole_is_the_victim() {
    for (mode, left) in [("all", 0), ("single", 2)] {
        let mut site = Site::new("n0 n1 n2 n3");
        site.declare(COMPOSITE, "top", below("", with(of_groups(1), json!({"disruptionMode": {mode: {}}}))));
        for name in ["ga", "gb"] {
            site.start(name, below("top", whole(gang(2))), 2, 8);
        }
        assert_eq!(site.bound("g"), 4);
        site.start("u", urgent(gang(1)), 1, 8);
        assert_eq!((site.bound("g"), site.bound("u")), (left, 1), "{mode}");
        assert_ne!(site.bound("ga"), 1);
    }
}

#[test]
fn a_tree_preempts_as_one() {
    let mut site = Site::new("n0 n1 n2");
    site.start("low", basic(), 3, 8);
    site.settle();
    site.declare(COMPOSITE, "top", below("", urgent(of_groups(2))));
    site.start("ga", below("top", gang(1)), 1, 8);
    assert_eq!(site.bound("low"), 3);
    site.start("gb", below("top", gang(1)), 1, 8);
    assert_eq!((site.bound("low"), site.bound("g")), (1, 2));
}

#[test]
fn what_is_no_valid_tree_says_why_and_stops_nobody_else() {
    let other = json!({"workloadRef": {"workloadName": "other"}});
    let chain = |names: &[&'static str]| Vec::from_iter(names.windows(2).map(|it| (it[1], below(it[0], basic()))));
    let cases = [
        (chain(&["top", "up", "top"]), "cycle"),
        (chain(&["top", "top"]), "cycle"),
        (chain(&["", "a", "b", "c", "top"]), "more than 4 levels"),
        (vec![("top", with(below("", basic()), other))], "more than one Workload"),
        (vec![("top", urgent(below("", basic())))], "more than one priority"),
    ];
    for (composites, cause) in cases {
        let mut site = Site::new("n0");
        composites.into_iter().for_each(|(name, spec)| site.declare(COMPOSITE, name, spec));
        site.start("g", with(below("top", gang(1)), json!({"priority": 1})), 1, 1);
        site.start("other", gang(1), 1, 1);
        site.shows((COMPOSITE, "top"), TREE_SCHEDULED, "False Invalid", cause);
        site.shows((Kind::Pod, "g-0"), "PodScheduled", "False", cause);
        assert_eq!((site.bound("g"), site.bound("other")), (0, 1));
        site.is_at_rest();
    }
}

#[test]
fn a_child_that_cannot_be_repaired_goes_and_the_rest_of_the_tree_stays() {
    for root in [of_groups(1), whole(of_groups(1))] {
        let mut site = racks("aa0 aa1 ab0 ab1");
        site.declare(COMPOSITE, "top", below("", root));
        ["ga", "gb"].iter().for_each(|name| site.start(name, below("top", whole(gang(2))), 2, 8));
        site.settle();
        let node = site.get(Kind::Pod, "gb-0")["spec"]["nodeName"].take();
        site.delete(Kind::Node, node.as_str().unwrap());
        site.delete(Kind::Pod, "gb-0");
        site.man("gb", 2..4, 8);
        site.shows((Kind::Pod, "gb-3"), "PodScheduled", "False Unschedulable", GPU);
        site.pass(2 * GRACE);
        assert_eq!((site.bound("ga"), site.evicted.clone()), (2, vec!["gb-1".to_owned()]));
    }
}

#[test]
fn children_that_have_succeeded_count_for_those_that_waited_but_not_for_a_later_job() {
    let mut site = Site::new("n0 n1");
    let of_job = |group: &str, job: &str| {
        let labels = json!({"metadata": {"labels": {"jobset.sigs.k8s.io/jobset-name": job}}});
        with(member(group, 8), labels)
    };
    site.declare(COMPOSITE, "top", below("", of_groups(2)));
    for (name, pods) in [("ga", 1), ("gb", 1), ("gc", 2)] {
        site.declare(POD_GROUP, name, below("top", gang(pods)));
        (0..pods).for_each(|index| site.put(Kind::Pod, &format!("{name}-{index}"), of_job(name, name)));
    }
    assert_eq!(site.bound("gc"), 0);
    let succeed = |site: &mut Site, pod: &str| {
        let at = muster_translate::meta::wire_time(site.now);
        let conditions = json!([{"type": "Ready", "status": "False", "lastTransitionTime": at}]);
        site.exit(pod, json!({"phase": "Succeeded", "conditions": conditions}), Site::drain);
    };
    ["ga-0", "gb-0"].iter().for_each(|pod| succeed(&mut site, pod));
    assert_eq!(site.bound("gc"), 2);
    site.shows((POD_GROUP, "ga"), PLACED, "False NoPodsLeft", "");

    ["gc-0", "gc-1"].iter().for_each(|pod| succeed(&mut site, pod));
    site.settle();
    site.put(Kind::Pod, "again", of_job("ga", "again"));
    site.settle();
    site.restart();
    assert_eq!(site.bound("again"), 0);
}
