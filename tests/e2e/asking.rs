//! `muster explain` and `muster status`.

use crate::fixture::*;

#[track_caller]
fn json_of(w: &World, arguments: &str) -> Value {
    serde_json::from_str(&w.ask(&format!("{arguments} -o json")).unwrap()).unwrap()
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

#[test]
fn a_wait_for_quota_names_who_has_it_and_what_would_start_the_job() {
    let w = World::empty().preempting(4, 24, |queue| queue).live();
    w.create(job("first", 2, 8));
    w.runs("first", 2);
    w.create(job("second", 3, 8));
    w.waits("second", "WaitingForQuota");

    let text = w.ask("explain job/second").unwrap();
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
    assert_eq!(
        evicted["eviction"]["why"],
        "The other job has a higher priority, or the same and is ahead of it in their queue"
    );

    // With a configuration it runs the engine itself, and has only the objects to go by.
    let local = json_of(&w, &format!("explain job/first --config={}", w.cluster.write("{}")));
    assert_eq!((&local["fromLeader"], &local["source"]), (&json!(false), &json!("Engine")));
    for part in ["/cause", "/quota", "/position", "/eviction/by", "/eviction/why"] {
        assert_eq!(local["items"][0].pointer(part).unwrap(), evicted.pointer(part).unwrap());
    }
}

#[test]
fn the_numbers_are_those_of_now_and_not_of_the_last_attempt() {
    let w = World::new(3, 24).live();
    w.create(job("first", 1, 8));
    w.runs("first", 1);
    w.create(job("large", 3, 8));
    w.waits_saying("large", "16 is free");
    w.create(job("small", 1, 8));
    w.runs("small", 1);
    assert_says(account(&w, "job/large")["cause"].as_str().unwrap(), "and 8 is free");
    w.create(job("last", 1, 8));
    w.runs("last", 1);
    assert_says(account(&w, "job/large")["cause"].as_str().unwrap(), "and 0 is free");
}

#[test]
fn a_group_that_was_preempted_is_told_by_whom() {
    let w = World::empty().with_nodes(1, 1).live();
    let plain = |name: &str| job(name, 1, 8).unqueued().pod("nodeSelector", json!({POOL: w.name}));
    w.create(object("PriorityClass", &w.name).set("value", 1000));
    w.create(object(GANG, "low").set("spec.schedulingPolicy.gang.minCount", 1));
    w.create(plain("a").pod_annotation("muster.dev/pod-group", "low"));
    w.runs("a", 1);
    until(|| w.try_create(w.lone_pod("urgent", 8).pod("priorityClassName", &*w.name)).code, |code| *code == 201);
    w.bound("urgent");
    let eviction = account(&w, "mpg/low")["eviction"].take();
    assert_eq!([&eviction["by"]["kind"], &eviction["by"]["name"]], ["Pod", "urgent"]);
    assert_says(&account(&w, "pod/urgent")["perils"].to_string(), "in no queue either");

    let user = w.as_account(&w.role(json!(["batch"]), json!(["jobs"]), &["list"]), "rolebinding");
    let status =
        until(|| w.ask(&format!("status {user}")), |it| it.as_ref().is_ok_and(|it| it.contains("/low"))).unwrap();
    assert!(!status.contains("/urgent"), "{status}");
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
    assert_says(&w.ask("explain job/wide").unwrap(), "has room for 2 of 3 pods, which is 1 short");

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
fn a_user_of_one_namespace_gets_the_numbers_and_no_other_namespaces_names() {
    let (w, other) = (World::empty().preempting(2, 16, |queue| queue).live(), World::empty());
    other.open([w.local_queue("main")]);
    for name in ["kept", "lost"] {
        w.create(job(name, 1, 8));
        w.runs(name, 1);
    }
    other.create(w.urgent("secret", 1, 8));
    other.admits("secret");
    w.waits("lost", "WaitingForQuota");
    let user = w.as_account(&w.role(json!(["batch"]), json!(["jobs"]), &["get", "list"]), "rolebinding");
    let ask = |arguments: &str| w.cluster.try_run(MUSTER, &Vec::from_iter(arguments.split(' ').chain([&*user])));

    let text = until(|| w.ask(&format!("explain job/lost {user}")), Result::is_ok).unwrap();
    assert_says(&text, &format!("Job {}/kept has 8", w.name));
    assert_says(&text, "A job that you may not list has 8");
    assert_says(&text, "By a job that is gone, or that you may not list");
    assert_says(&w.ask("explain job/lost").unwrap(), &format!("By Job {}/secret", other.name));
    let status = json_of(&w, &format!("status {user}"));
    assert_eq!(jobs(&status), json!([["lost", "Waiting"], ["kept", "Running"]]));
    assert_eq!((status["queues"].as_array().unwrap().len(), &status["accelerators"]["total"]), (1, &json!(0)));

    let raw = |tail: &str| {
        let path = format!("/apis/visibility.muster.dev/v1/namespaces/{tail}");
        w.cluster.try_kubectl(&["get", "--raw", &path, &user])
    };
    let everything = raw(&format!("{}/overviews/cluster?map=true", w.name)).unwrap();
    assert_says(&everything, r#""preemptions":[{"victim":"#);
    let probing = raw(&format!("{}/overviews/cluster?search=secret", w.name)).unwrap();
    assert_says(&probing, r#""matches":0"#);
    assert_says(&raw(&format!("{}/overviews/cluster?namespace={}", w.name, other.name)).unwrap_err(), "in the path");
    let config = format!("--config={}", w.cluster.write("{}"));
    assert_says(&w.ask(&format!("explain job/lost {user} {config}")).unwrap(), "for the scheduler's configuration");
    for told in [text, w.ask(&format!("explain job/lost -o json {user}")).unwrap(), everything, probing] {
        assert!(!told.contains("secret") && !told.contains(&format!("\"{}\"", other.name)), "{told}");
    }
    for name in ["secret", "missing"] {
        assert_says(&raw(&format!("{}/explanations/{name}?kind=job", other.name)).unwrap_err(), "may not get");
    }
    assert_says(&raw(&format!("{}/overviews/cluster", other.name)).unwrap_err(), "may not list");
    assert_says(&ask(&format!("explain job/secret -n {}", other.name)).unwrap_err(), "forbidden");
}

#[test]
fn with_muster_down_a_user_of_one_namespace_gets_what_the_objects_record() {
    let (muster, w) = OwnMuster::start("");
    let w = w.with_nodes(1, 1).with_queue(json!({GPU: 8}));
    w.create(job("first", 1, 8));
    w.runs("first", 1);
    w.create(job("second", 1, 8));
    w.waits("second", "WaitingForQuota");
    muster.replica.signal(Signal::TERM);
    muster.replica.exit().unwrap();
    let user = w.as_account("kueue-batch-user-role", "rolebinding");
    let text = until(|| w.ask(&format!("explain job/second {user}")), Result::is_ok).unwrap();
    assert!(text.contains("second waits: In flavor") && text.contains("what the objects record"), "{text}");
    assert_says(&text, "Muster is not running");
    let status = json_of(&w, &format!("status {user}"));
    assert_eq!(
        (jobs(&status), &status["source"]),
        (json!([["second", "Waiting"], ["first", "Running"]]), &json!("Records"))
    );
    let of_jobs = w.as_account(&w.role(json!(["batch"]), json!(["jobs"]), &["get", "list"]), "rolebinding");
    let text = until(|| w.ask(&format!("explain job/second {of_jobs}")), Result::is_ok).unwrap();
    ["second waits", "LocalQueue main", "Muster is not running"].iter().for_each(|it| assert_says(&text, it));
    let elsewhere = w.cluster.try_run(MUSTER, &["explain", "job/second", "-n", "default", &user]);
    assert_says(&elsewhere.unwrap_err(), "forbidden");
}

#[test]
fn with_muster_down_a_reader_who_may_not_see_volcanos_objects_is_told_so() {
    let (muster, w) = OwnMuster::start("");
    muster.replica.signal(Signal::TERM);
    muster.replica.exit().unwrap();
    let groups: Vec<String> = w
        .cluster
        .kubectl(&["api-versions"])
        .lines()
        .map(|it| it.rsplit_once('/').map_or("", |it| it.0).into())
        .collect();
    let groups = Vec::from_iter(groups.iter().filter(|group| *group != "scheduling.volcano.sh"));
    let reader = w.as_account(&w.role(json!(groups), json!(["*"]), &["get", "list", "watch"]), "clusterrolebinding");
    let names = |text: &str| text.contains("you may not list") && text.contains("queues") && !text.contains("nodes");
    until(|| w.ask(&format!("status {reader}")), |it| it.as_deref().is_ok_and(names)).unwrap();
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
    let reader = w.as_account(&w.role(json!(["*"]), json!(["*"]), &["get", "list"]), "clusterrolebinding");
    let before = w.versions(&["Workload"]);

    let status =
        until(|| w.ask(&format!("status {reader} -o json")), |it| it.as_ref().is_ok_and(|it| it.contains("Engine")));
    let status: Value = serde_json::from_str(&status.unwrap()).unwrap();
    assert_eq!(jobs(&status), json!([["large", "Unplaceable"], ["small", "Ready"]]));
    let text = w.ask(&format!("explain job/small {reader}")).unwrap();
    ["could start now", "Muster is not running", "Its objects record\n  In flavor"]
        .iter()
        .for_each(|it| assert_says(&text, it));
    assert!(!text.contains("out of date"), "{text}");
    assert_says(
        &w.ask(&format!("explain job/large {reader}")).unwrap(),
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
fn what_the_leader_does_not_know_is_not_looked_for_in_the_whole_cluster() {
    let w = World::empty().with_nodes(1, 1).live();
    w.occupy("1-1", 1);
    let (proxy, role) = (Proxy::start(&w.cluster), w.role(json!(["*"]), json!(["*"]), &["get", "list", "watch"]));
    w.as_account(&role, "clusterrolebinding");
    let reader = format!("--kubeconfig={}", w.cluster.kubeconfig_of(&w.name, &role, Some(&proxy.url)));
    let text = until(|| w.ask(&format!("explain pod/tenant-1-1 {reader}")), Result::is_ok).unwrap();
    assert_says(&text, "as Muster is not scheduling it");
    assert_says(&w.ask(&format!("explain job/gone {reader}")).unwrap_err(), "there is no Job named gone");
    assert_eq!(proxy.count(|call| call.is_watch() || call.path.starts_with("/api/v1/nodes")), 0);
}

#[test]
fn mistakes_are_named() {
    let w = World::empty();
    w.create(job("stray", 1, 1));
    w.waits("stray", "Misconfigured");
    assert_says(&w.ask("explain job/stray").unwrap(), "LocalQueue main\n");
    assert_says(&w.ask("explain job/nothing").unwrap_err(), "there is no Job named nothing in the namespace");
    assert_says(&w.ask("explain service/web").unwrap_err(), "is not a kind that Muster schedules");
    assert_says(&w.ask("explain job/../x").unwrap_err(), "is not KIND/NAME");
    assert_says(&w.cluster.try_run(MUSTER, &["completion", "bash"]).unwrap(), "explain");
}
