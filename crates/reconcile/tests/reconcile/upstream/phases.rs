//! Gangs whose operator creates some pods only once others run.

use super::*;

/// The JobSet `js`: a driver, and three workers as `after` says. Each has the group that goes with it.
fn staged(site: &mut Site, groups: [&str; 2], after: Value, spec: Value) {
    let of = |name, pods, group| json!({"name": name, "template": job(pods, naming(group, plain(8)))});
    let jobs = [of("driver", 1, groups[0]), with(of("workers", 3, groups[1]), after)];
    site.declare(kind_named("JobSet"), "js", with(json!({"replicatedJobs": jobs}), spec));
    begin(site, "driver", 1);
}

fn once(status: &str) -> Value {
    json!({"dependsOn": [{"name": "driver", "status": status}]})
}

/// The server gives a pod tolerations that its template lacks.
fn begin(site: &mut Site, name: &str, pods: usize) {
    let labels = json!({"jobset.sigs.k8s.io/replicatedjob-name": name, "jobset.sigs.k8s.io/jobset-name": "js"});
    let tolerations = json!([{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}]);
    let template = with(plain(8), json!({"metadata": {"labels": labels}, "spec": {"tolerations": tolerations}}));
    site.run(name, site.owned((kind_named("JobSet"), "js"), job(pods, template)));
}

#[test]
fn the_first_pods_start_only_where_the_rest_will_fit_and_that_room_is_kept() {
    let in_order = json!({"startupPolicy": {"startupPolicyOrder": "InOrder"}});
    for (after, spec) in [(once("Ready"), json!({})), (json!({}), in_order)] {
        let mut site = racks("aa0 aa1 ab0 ab1 ab2");
        site.declare(POD_GROUP, "g", within("rack", gang(4)));
        staged(&mut site, ["g"; 2], after, spec);
        site.shows((POD_GROUP, "g"), SCHEDULED, "False Unschedulable", "");
        site.node("ab3", json!({"rack": "ab"}), json!({}));
        assert!(site.hosts("driver").starts_with("ab"));
        site.shows((POD_GROUP, "g"), SCHEDULED, "True", "");

        site.start("other", basic(), 3, 8);
        site.is_at_rest();
        assert_eq!(site.hosts("other"), "aa0 aa1");
        begin(&mut site, "workers", 3);
        assert_eq!((site.bound("workers"), site.evicted.len()), (3, 0));
        site.is_at_rest();
    }
}

#[test]
fn the_room_goes_with_the_last_pod() {
    let mut site = Site::new("n0 n1 n2 n3");
    site.declare(POD_GROUP, "g", gang(4));
    staged(&mut site, ["g"; 2], once("Ready"), json!({}));
    site.settle();
    site.start("other", basic(), 4, 8);
    assert_eq!(site.bound("other"), 0);
    site.delete(Kind::Pod, "driver-0");
    assert_eq!(site.bound("other"), 4);
}

#[test]
fn a_phase_that_follows_the_end_of_another_starts_without_its_pods() {
    let mut site = Site::new("n0 n1 n2 n3");
    site.declare(POD_GROUP, "g", gang(4));
    staged(&mut site, ["g"; 2], once("Complete"), json!({}));
    assert_eq!(site.bound("driver"), 1);
    site.end("driver-0", "Succeeded");
    begin(&mut site, "workers", 3);
    assert_eq!(site.bound("workers"), 3);
}

#[test]
fn only_the_groups_that_the_minimum_needs_are_provided_for() {
    for (root, others) in [(of_groups(2), 0), (basic(), 3)] {
        let mut site = Site::new("n0 n1 n2 n3");
        site.declare(COMPOSITE, "top", below("", root));
        site.declare(POD_GROUP, "ga", below("top", gang(1)));
        site.declare(POD_GROUP, "gb", below("top", gang(3)));
        staged(&mut site, ["ga", "gb"], once("Ready"), json!({}));
        assert_eq!(site.bound("driver"), 1);
        site.start("other", basic(), 4, 8);
        assert_eq!(site.bound("other"), others);
    }
}

#[test]
fn it_can_be_preempted_meanwhile_and_starts_again() {
    let mut site = Site::new("n0 n1 n2 n3");
    site.declare(POD_GROUP, "g", gang(4));
    staged(&mut site, ["g"; 2], once("Ready"), json!({}));
    site.settle();
    site.start("u", urgent(gang(1)), 1, 8);
    assert_eq!((site.bound("u"), site.bound("driver")), (1, 0));
    begin(&mut site, "driver", 1);
    assert_eq!(site.bound("driver"), 0);
    site.end("u-0", "Succeeded");
    assert_eq!(site.bound("driver"), 1);
}

#[test]
fn a_leader_starts_if_its_workers_will_fit() {
    for (nodes, bound) in [("n0 n1", 0), ("n0 n1 n2", 1)] {
        let mut site = Site::new(nodes);
        site.declare(POD_GROUP, "g", gang(3));
        let templates = json!({"size": 3, "workerTemplate": member("g", 8)});
        let spec = json!({"startupPolicy": "LeaderReady", "leaderWorkerTemplate": templates});
        site.declare(kind_named("LeaderWorkerSet"), "lws", spec);
        let labels =
            json!({"leaderworkerset.sigs.k8s.io/name": "lws", "leaderworkerset.sigs.k8s.io/worker-index": "0"});
        site.put(Kind::Pod, "leader", with(member("g", 8), json!({"metadata": {"labels": labels}})));
        assert_eq!(site.bound("leader"), bound);
    }
}

#[test]
fn a_stateful_set_may_create_its_pods_in_order() {
    let (mut site, kind) = (Site::new("n0 n1 n2"), kind_named("StatefulSet"));
    site.declare(POD_GROUP, "g", gang(3));
    site.declare(kind, "s", json!({"replicas": 3, "template": member("g", 8)}));
    for index in 0..3 {
        site.put(Kind::Pod, &format!("s-{index}"), site.owned((kind, "s"), member("g", 8)));
        assert_eq!(site.bound("s"), index + 1);
    }
}
