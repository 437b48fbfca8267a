//! `muster explain` and `muster status`.

use crate::fixture::*;

fn ask(w: &World, arguments: &str) -> Result<String, String> {
    w.cluster.try_run(MUSTER, &Vec::from_iter(arguments.split(' ').chain(["-n", &w.name])))
}

#[track_caller]
fn json_of(w: &World, arguments: &str) -> Value {
    serde_json::from_str(&ask(w, &format!("{arguments} -o json")).unwrap()).unwrap()
}

#[track_caller]
fn account(w: &World, object: &str) -> Value {
    json_of(w, &format!("explain {object}"))["items"][0].take()
}

fn changes(account: &Value) -> Value {
    account["remedies"].as_array().unwrap().iter().map(|remedy| remedy["change"].clone()).collect()
}

/// The name and state of each Job.
fn jobs(status: &Value) -> Value {
    let jobs = status["jobs"].as_array().unwrap().iter().filter(|it| it["kind"] == "Job");
    jobs.map(|it| json!([it["name"], it["state"]])).collect()
}

/// The flag for a ServiceAccount that has a ClusterRole, in all namespaces or in the world's.
fn as_account(w: &World, role: &str, binding: &str) -> String {
    let (name, subject) = (format!("{}-{role}", w.name), format!("--serviceaccount={}:{role}", w.name));
    w.cluster.kubectl(&["create", "serviceaccount", role, "-n", &w.name]);
    w.cluster.kubectl(&["create", binding, &name, "-n", &w.name, &format!("--clusterrole={role}"), &subject]);
    format!("--kubeconfig={}", w.cluster.kubeconfig_of(&w.name, role, None))
}

#[test]
fn a_wait_for_quota_names_who_has_it_and_what_would_start_the_job() {
    let w = World::empty().preempting(4, 24, |queue| queue);
    w.create(job("first", 2, 8));
    w.runs("first", 2);
    w.create(job("second", 3, 8));
    w.waits("second", "WaitingForQuota");

    let text = ask(&w, "explain job/second").unwrap();
    let headline =
        format!("Job {0}/second waits: In flavor {0}, it needs 24 nvidia.com/gpu of quota, and 8 is free\n", w.name);
    assert!(text.starts_with(&headline), "{text}");
    assert_says(&text, &format!("Job {0}/first has 16, in {0}", w.name));
    assert_says(&text, "Ask for 1 pod instead of 3");
    let waiting = account(&w, "jobs.batch/second");
    assert_eq!([&waiting["quota"][0]["wanted"], &waiting["quota"][0]["free"]], ["24", "8"]);
    assert_eq!((&waiting["position"], &waiting["remedies"][1]["victims"]), (&json!(1), &json!(1)));
    assert_eq!(account(&w, &format!("workload/{}", name(&w.workload("second"))))["name"], "second");

    let running = account(&w, &format!("pod/{}", name(&w.pods("first")[0])));
    assert_eq!((&running["name"], &running["state"]), (&json!("first"), &json!("Running")));
    assert_eq!(running["nodes"].as_array().unwrap().len(), 2);
    assert_eq!(running["perils"], json!(["A job of higher priority in its queue may preempt it"]));

    // Other tests have classes too, and the lowest that will do is suggested.
    assert_says(&changes(&waiting)[1].to_string(), "riorityClass");
    w.delete("Job", "second");
    w.create(w.urgent("third", 3, 8));
    w.runs("third", 3);
    w.waits("first", "WaitingForQuota");
    let evicted = account(&w, "job/first");
    assert_eq!(evicted["eviction"]["by"]["name"], "third");
    assert_says(evicted["eviction"]["message"].as_str().unwrap(), "prioritization in the ClusterQueue");
}

#[test]
fn a_wait_for_room_has_a_funnel_and_the_best_domain_and_strands_gpus() {
    let w = World::empty().with_nodes(2, 3).with_topology(&[RACK_LABEL, HOSTNAME], 48);
    w.cordon("1-1", true);
    w.occupy("2-1", 2);
    w.create(job("wide", 3, 8).pod_annotation(REQUIRED_TOPOLOGY, RACK_LABEL));
    w.waits("wide", "TopologyPlacementFailed");

    let waiting = account(&w, "job/wide");
    let funnel = &waiting["funnel"];
    assert_eq!((&funnel["wanted"], &funnel["found"], &funnel["level"]), (&json!(3), &json!(2), &json!(RACK_LABEL)));
    assert!(funnel["filters"].as_array().unwrap().iter().any(|it| it["cause"] == "cordoned" && it["removed"] == 1));
    assert_eq!(changes(&waiting), json!([{"pods": 2}, {"dropTopology": {}}]));
    assert_says(&ask(&w, "explain job/wide").unwrap(), "has room for 2 of 3 pods, which is 1 short");

    let status = json_of(&w, "status");
    let stranded = status["accelerators"]["stranded"].as_array().unwrap();
    for (node, gpus, cause) in [("1-1", 8, "OutOfService"), ("2-1", 6, "Fragment")] {
        let found =
            stranded.iter().any(|it| *it == json!({"node": w.node(node), "accelerators": gpus, "cause": cause}));
        assert!(found, "{node} is not in {stranded:?}");
    }
    assert_eq!(jobs(&status), json!([["wide", "Waiting"]]));
    let queue = status["queues"].as_array().unwrap().iter().find(|it| it["name"] == *w.name).unwrap();
    assert_eq!((&queue["waiting"], &queue["quota"][0]["quota"]), (&json!(1), &json!("48")));
}

#[test]
fn groups_of_either_api_and_lone_pods_are_explained_by_any_of_their_names() {
    let w = World::empty().with_nodes(1, 2);
    let plain = |name: &str| job(name, 3, 8).unqueued().pod("nodeSelector", json!({POOL: w.name}));
    w.create(object(GANG, "own").set("spec.schedulingPolicy.gang.minCount", 3));
    w.create(plain("a").pod_annotation("muster.dev/pod-group", "own"));
    w.create(object("PodGroup", "theirs").set("spec.minMember", 3));
    w.create(plain("b").pod_annotation("scheduling.k8s.io/group-name", "theirs").pod("schedulerName", "volcano"));
    w.create(w.lone_pod("lone", 9));
    for job in ["a", "b"] {
        until(
            || w.pods(job),
            |pods| pods.iter().filter(|it| state(it, "PodScheduled") == "False Unschedulable").count() == 3,
        );
    }
    for (object, subject) in
        [("job/a", "own"), ("podgroup/own", "own"), ("job/b", "theirs"), ("pg/theirs", "theirs"), ("po/lone", "lone")]
    {
        let found = account(&w, object);
        assert_eq!((&found["name"], &found["state"]), (&json!(subject), &json!("Waiting")), "{found}");
        assert_says(found["cause"].as_str().unwrap(), "It needs room for");
    }
}

#[test]
fn a_user_of_one_namespace_gets_what_the_objects_record() {
    let w = World::new(1, 8);
    w.create(job("first", 1, 8));
    w.runs("first", 1);
    w.create(job("second", 1, 8));
    w.waits("second", "WaitingForQuota");
    let user = as_account(&w, "kueue-batch-user-role", "rolebinding");
    let text = until(|| ask(&w, &format!("explain job/second {user}")), Result::is_ok).unwrap();
    assert!(text.contains("second waits: In flavor") && text.contains("what the objects record"), "{text}");
    let status = json_of(&w, &format!("status {user}"));
    assert_eq!(
        (jobs(&status), &status["source"]),
        (json!([["second", "Waiting"], ["first", "Running"]]), &json!("Records"))
    );
    let elsewhere = w.cluster.try_run(MUSTER, &["explain", "job/second", "-n", "default", &user]);
    assert_says(&elsewhere.unwrap_err(), "forbidden");
}

#[test]
fn a_reader_who_may_not_see_volcanos_objects_is_told_so() {
    let w = World::new(1, 8);
    let groups: Vec<String> = w
        .cluster
        .kubectl(&["api-versions"])
        .lines()
        .map(|it| it.rsplit_once('/').map_or("", |it| it.0).into())
        .collect();
    let groups = Vec::from_iter(groups.iter().filter(|group| *group != "scheduling.volcano.sh"));
    let rules = json!([{"apiGroups": groups, "resources": ["*"], "verbs": ["get", "list", "watch"]}]);
    let role = object("ClusterRole", &w.name).set("apiVersion", "rbac.authorization.k8s.io/v1").set("rules", rules);
    w.cluster.kubectl(&["apply", "-f", &w.cluster.write(&role.0.to_string())]);
    let reader = as_account(&w, &w.name, "clusterrolebinding");
    let names = |text: &str| text.contains("you may not list") && text.contains("queues") && !text.contains("nodes");
    until(|| ask(&w, &format!("status {reader}")), |it| it.as_deref().is_ok_and(names)).unwrap();
}

#[test]
fn with_muster_down_a_reader_sees_what_fits_nowhere_and_what_could_run() {
    let (muster, w) = OwnMuster::start("");
    let w = w.with_nodes(1, 2).with_queue(json!({GPU: 40}));
    w.create(job("large", 3, 8).pod("schedulerName", "another"));
    w.admits("large");
    w.occupy("1-1", 1);
    w.create(job("small", 2, 8));
    w.waits("small", "TopologyPlacementFailed");
    muster.replica.signal(Signal::TERM);
    muster.replica.exit().unwrap();
    w.kill_pod("tenant-1-1");
    let rules = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]);
    let role = object("ClusterRole", "reader").set("apiVersion", "rbac.authorization.k8s.io/v1").set("rules", rules);
    w.cluster.kubectl(&["apply", "-f", &w.cluster.write(&role.0.to_string())]);
    let (reader, before) = (as_account(&w, "reader", "clusterrolebinding"), w.versions(&["Workload"]));

    let status =
        until(|| ask(&w, &format!("status {reader} -o json")), |it| it.as_ref().is_ok_and(|it| it.contains("Engine")));
    let status: Value = serde_json::from_str(&status.unwrap()).unwrap();
    assert_eq!(jobs(&status), json!([["large", "Unplaceable"], ["small", "Ready"]]));
    let text = ask(&w, &format!("explain job/small {reader}")).unwrap();
    ["could start now", "Muster is not running", "Its objects record\n  In flavor"]
        .iter()
        .for_each(|it| assert_says(&text, it));
    assert_says(
        &ask(&w, &format!("explain job/large {reader}")).unwrap(),
        "has quota, and fits nowhere: It needs room for 3",
    );
    assert_eq!(w.versions(&["Workload"]), before);
}

#[test]
fn a_watch_tells_of_each_change() {
    use std::io::BufRead;
    let w = World::new(1, 8);
    let mut command = std::process::Command::new(MUSTER);
    command.args(["status", "--watch", "-n", &w.name, "--kubeconfig"]).arg(w.cluster.plane.kubeconfig());
    let mut watch = command
        .env_remove("HTTPS_PROXY")
        .env_remove("https_proxy")
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = std::io::BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "No job runs or waits."));
    w.create(job("late", 1, 8));
    assert!(lines.any(|line| line.contains("/late") && line.contains("Running")));
    watch.kill().unwrap();
    watch.wait().unwrap();
}

#[test]
fn mistakes_are_named() {
    let w = World::empty();
    assert_says(&ask(&w, "explain job/nothing").unwrap_err(), "there is no Job named nothing in the namespace");
    assert_says(&ask(&w, "explain service/web").unwrap_err(), "is not a kind that Muster schedules");
    assert_says(&ask(&w, "explain job/../x").unwrap_err(), "is not KIND/NAME");
    assert_says(&w.cluster.try_run(MUSTER, &["completion", "bash"]).unwrap(), "explain");
}
