//! Phases, policies and Commands.

use super::*;

/// The Job `j` of two pods `a` and four pods `b` in two partitions, running.
fn running(more: Value) -> Site {
    let mut site = Site::new("n");
    let b = with(task("b", 4), json!({"partitionPolicy": {"totalPartitions": 2, "partitionSize": 2}}));
    site.job("j", with(json!({"tasks": [task("a", 2), b]}), more));
    assert_eq!(site.state("j"), "Running 0");
    site
}

const ALL: &str = "j-a-0 j-a-1 j-b-0 j-b-1 j-b-2 j-b-3";

#[test]
fn a_job_runs_completes_and_keeps_its_pods_until_its_time_to_live_ends() {
    let mut site = running(json!({"ttlSecondsAfterFinished": 60}));
    let status = site.status("j");
    assert_eq!((&status["running"], &status["minAvailable"]), (&json!(6), &json!(6)));
    assert_eq!(status["taskStatusCount"], json!({"a": {"phase": {"Running": 2}}, "b": {"phase": {"Running": 4}}}));
    site.is_at_rest();

    site.finish("j");
    let status = site.status("j");
    let phases = status["conditions"].as_array().unwrap().iter().map(|it| it["status"].as_str().unwrap());
    assert_eq!(Vec::from_iter(phases), ["Pending", "Running", "Completed"]);
    assert_eq!((&status["succeeded"], &status["runningDuration"]), (&json!(6), &json!("23m15s")));
    assert_eq!((site.names(ENDED), site.names(Kind::PodGroup)), (ALL.into(), String::new()));
    site.pass(Duration::from_secs(35));
    site.restart();
    assert_eq!(site.names(Kind::VolcanoJob), "j");
    site.pass(Duration::from_secs(5));
    assert_eq!(site.names(Kind::VolcanoJob), "");
}

#[test]
fn the_end_is_judged_by_the_minimums() {
    let cases = [
        (json!({}), "j-a-0", "Failed"),
        (json!({"minAvailable": 4}), "j-a-0 j-a-1", "Completed"),
        (json!({"minAvailable": 4}), "j-a-0 j-a-1 j-b-0", "Failed"),
        (json!({"minAvailable": 2, "minSuccess": 5}), "j-a-0 j-b-0", "Failed"),
        (
            json!({"minAvailable": 3, "tasks": [with(task("a", 2), json!({"minAvailable": 2})), with(task("b", 4), json!({"minAvailable": 1}))]}),
            "j-a-0",
            "Failed",
        ),
    ];
    for (spec, failing, end) in cases {
        let mut site = running(spec.clone());
        failing.split(' ').for_each(|pod| site.fail(pod, 1));
        assert_eq!(site.state("j"), "Running 0");
        site.finish("j");
        assert_eq!(site.state("j"), format!("{end} 0"), "{spec}");
    }
}

#[test]
fn enough_successes_complete_a_job_and_stop_the_rest() {
    let mut site = running(json!({"minSuccess": 2}));
    site.finish("j-a");
    assert_eq!([site.state("j"), site.names(Kind::Pod), site.names(ENDED)], ["Completed 0", "", "j-a-0 j-a-1"]);
}

#[test]
fn with_no_policy_a_failed_pod_stays_and_a_deleted_one_comes_back() {
    let mut site = running(json!({}));
    assert_eq!(site.creations(|site| site.fail("j-a-0", 1)), "");
    assert_eq!(site.creations(|site| site.delete(Kind::Pod, "j-b-3")), "j-b-3");
    assert_eq!((site.state("j"), site.bound("j")), ("Running 0".into(), 5));
}

#[test]
fn every_action_answers_every_event_of_a_pod() {
    type Event = (&'static str, fn(&mut Site));
    let events: [Event; 3] = [
        ("PodFailed", |site| site.fail("j-b-2", 1)),
        ("PodEvicted", |site| site.delete(Kind::Pod, "j-b-2")),
        ("TaskFailed", |site| {
            site.edit(
                Kind::Pod,
                "j-b-2",
                json!({"status": {"containerStatuses": [{"name": "main", "restartCount": 3}]}}),
            )
        }),
    ];
    let actions = [
        ("RestartJob", "Running 1", ALL),
        ("RestartTask", "Running 1", "j-b-0 j-b-1 j-b-2 j-b-3"),
        ("RestartPartition", "Running 1", "j-b-2 j-b-3"),
        ("RestartPod", "Running 1", "j-b-2"),
        ("AbortJob", "Aborted 0", ""),
        ("TerminateJob", "Terminated 0", ""),
        ("CompleteJob", "Completed 0", ""),
    ];
    for ((event, happen), (action, state, made)) in
        events.iter().flat_map(|event| actions.map(|action| (event, action)))
    {
        for named in [event, "*"] {
            let mut site = running(json!({"policies": policy(named, action)}));
            assert_eq!([site.creations(happen), site.state("j")], [made, state], "{named} {event} {action}");
            assert_eq!(site.bound("j"), if made.is_empty() { 0 } else { 6 });
            site.is_at_rest();
        }
    }
}

#[test]
fn a_tasks_policy_comes_first_and_an_exit_code_must_match() {
    let own = with(
        task("a", 2),
        json!({"policies": [{"exitCode": 3, "action": "AbortJob"}, {"event": "TaskCompleted", "action": "CompleteJob"}]}),
    );
    let spec = json!({"tasks": [own, task("b", 4)], "policies": policy("PodFailed", "TerminateJob")});
    for (pod, code, state) in [("j-a-0", 3, "Aborted 0"), ("j-a-0", 4, "Terminated 0"), ("j-b-0", 3, "Terminated 0")] {
        let mut site = running(spec.clone());
        site.fail(pod, code);
        assert_eq!(site.state("j"), state);
        site.explains("j", "PodFailed", &format!("exit code {code}"));
    }
    let mut site = running(spec);
    site.succeed("j-a-0");
    assert_eq!(site.state("j"), "Running 0");
    site.succeed("j-a-1");
    assert_eq!(site.state("j"), "Completed 0");
}

#[test]
fn three_retries_are_three_runs_and_the_last_failure_stays_to_be_read() {
    let mut site = running(json!({"policies": policy("PodFailed", "RestartJob")}));
    for state in ["Running 1", "Running 2", "Failed 3"] {
        site.fail("j-a-0", 1);
        site.fail("j-b-0", 1);
        assert_eq!(site.state("j"), state);
    }
    assert_eq!([site.names(Kind::Pod), site.names(ENDED), site.names(Kind::PodGroup)], ["", "j-a-0 j-b-0", ""]);
    site.explains("j", "RetryLimitReached", "Pod a-0 failed");
}

#[test]
fn a_timeout_outlasts_a_restart_and_is_cancelled_by_a_recovery() {
    let spec = json!({"policies": [{"events": ["PodFailed", "PodEvicted"], "action": "AbortJob", "timeout": "1m"}]});
    let mut site = running(spec);
    site.delete(Kind::Pod, "j-a-0");
    site.pass(Duration::from_secs(90));
    assert_eq!(site.state("j"), "Running 0");

    site.fail("j-a-0", 1);
    site.pass(Duration::from_secs(40));
    site.restart();
    site.pass(Duration::from_secs(10));
    assert_eq!(site.state("j"), "Running 0");
    site.pass(Duration::from_secs(1));
    assert_eq!(site.state("j"), "Aborted 0");
}

#[test]
fn a_pod_that_stays_pending_is_answered_only_with_a_timeout() {
    let mut site = Site::new("n");
    site.node("other", json!({}), json!({}));
    let stuck = |name| with(task(name, 1), json!({"template": {"spec": {"nodeSelector": {"no": "where"}}}}));
    site.job("patient", json!({"tasks": [stuck("a")], "policies": policy("PodPending", "AbortJob")}));
    site.job(
        "timed",
        json!({"tasks": [stuck("a")], "policies": [{"event": "PodPending", "action": "AbortJob", "timeout": "30s"}]}),
    );
    site.pass(Duration::from_secs(24));
    assert_eq!(site.state("timed"), "Pending 0");
    assert_eq!([site.state("timed"), site.state("patient")], ["Aborted 0", "Pending 0"]);
    site.warns("Unsupported", "PodPending without a timeout");
}

#[test]
fn a_gang_that_breaks_is_the_event_unknown() {
    let mut site = Site::new("n0 n1");
    site.job("j", json!({"tasks": [wide("a", 2)], "policies": policy("Unknown", "TerminateJob")}));
    assert_eq!(site.state("j"), "Running 0");
    let node = site.get(Kind::Pod, "j-a-1")["spec"]["nodeName"].take();
    site.delete(Kind::Node, node.as_str().unwrap());
    site.delete(Kind::Pod, "j-a-1");
    assert_eq!(site.state("j"), "Terminated 0");
}

#[test]
fn a_pod_that_was_deleted_while_nobody_led_is_still_answered() {
    let mut site = running(json!({"policies": policy("PodEvicted", "RestartJob")}));
    site.objects.remove(&target(Kind::Pod, "j-a-0"));
    assert_eq!([site.creations(Site::restart), site.state("j")], [ALL, "Running 1"]);
}

#[test]
fn commands_are_obeyed_once_and_in_order() {
    let mut site = running(json!({"maxRetry": 9}));
    site.succeed("j-a-0");
    site.command("j", "AbortJob");
    assert_eq!([site.state("j"), site.names(Kind::Pod), site.names(Kind::PodGroup)], ["Aborted 0", "", ""]);
    assert_eq!(site.creations(|site| site.command("j", "ResumeJob")), ALL.strip_prefix("j-a-0 ").unwrap());
    assert_eq!((site.state("j"), site.bound("j")), ("Running 1".into(), 5));

    ["AbortJob", "ResumeJob", "RestartJob"].into_iter().for_each(|action| site.command("j", action));
    assert_eq!((site.state("j"), site.bound("j")), ("Running 3".into(), 6));
    site.command("j", "ResumeJob");
    site.warns("CommandIgnored", "ResumeJob has no effect on a Job that is Running");
    site.command("nobody", "AbortJob");
    site.warns("CommandIgnored", "nobody does not exist");
    ["TerminateJob", "ResumeJob"].into_iter().for_each(|action| site.command("j", action));
    assert_eq!([site.state("j"), site.names(Kind::Command)], ["Terminated 3", ""]);
}

#[test]
fn a_command_closes_and_opens_a_queue() {
    let mut site = Site::new("n");
    site.queue("q", json!({}));
    let target = json!({"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "name": "q"});
    for (action, state) in [("CloseQueue", "Closed"), ("OpenQueue", "Open")] {
        site.put(Kind::Command, "c", json!({"action": action, "target": target}));
        site.settle();
        assert_eq!(site.get(Kind::Queue, "q")["status"]["state"], state);
    }
}

#[test]
fn an_invalid_job_says_why_and_stops_no_other() {
    let mut site = Site::new("n");
    site.job("bad", json!({"tasks": [task("a", 1)], "minAvailable": 2}));
    site.job("good", json!({"tasks": [task("a", 1)]}));
    site.explains("bad", "Invalid", "spec.minAvailable: 2 is greater");
    assert_eq!(site.names(Kind::Pod), "good-a-0");
    site.edit(Kind::VolcanoJob, "bad", json!({"spec": {"minAvailable": 1}}));
    assert_eq!(site.state("bad"), "Running 0");
}

#[test]
fn a_pod_comes_back_beside_one_that_stays_failed() {
    let mut site = running(json!({}));
    site.fail("j-a-0", 1);
    site.pass(2 * GRACE);
    site.restart();
    site.delete(Kind::Pod, "j-a-1");
    assert_eq!(site.bound("j"), 5);
    site.finish("j");
    assert_eq!(site.state("j"), "Failed 0");
}

#[test]
fn a_pod_that_is_restarted_keeps_its_room_in_a_full_cluster() {
    for (action, timeout) in [("RestartPod", "0s"), ("RestartPod", "30s"), ("RestartTask", "0s")] {
        let mut site = Site::new("n0 n1");
        site.job("j", json!({"tasks": [wide("a", 1), wide("b", 1)], "policies": [{"event": "PodFailed", "action": action, "timeout": timeout}]}));
        site.settle();
        site.job("rival", json!({"tasks": [wide("a", 1)]}));
        site.settle();
        site.fail("j-a-0", 1);
        site.pass(Duration::from_secs(40));
        assert_eq!(
            (site.state("j"), site.bound("j"), site.bound("rival")),
            ("Running 1".into(), 2, 0),
            "{action} {timeout}"
        );
    }
}

fn let_go(site: &mut Site) {
    site.settle();
    let leaving = site.all(Kind::Pod).filter(|(_, pod)| pod["metadata"]["deletionTimestamp"].is_string());
    for pod in leaving.map(|(name, _)| name.to_owned()).collect::<Vec<_>>() {
        site.delete(Kind::Pod, &pod);
        site.settle();
    }
}

#[test]
fn a_jobs_own_restart_or_growth_is_not_the_event_unknown() {
    let mut site = running(json!({"policies": policy("*", "RestartTask"), "tasks": [task("a", 2), task("b", 4)]}));
    site.lingers = true;
    site.fail("j-b-0", 1);
    assert_eq!([site.creations(let_go), site.state("j")], ["j-b-0 j-b-1 j-b-2 j-b-3", "Running 1"]);

    let grow =
        |site: &mut Site| site.edit(Kind::VolcanoJob, "j", json!({"spec": {"tasks": [task("a", 4), task("b", 4)]}}));
    assert_eq!([site.creations(grow), site.state("j")], ["j-a-2 j-a-3", "Running 1"]);
}

#[test]
fn a_completed_task_still_ends_its_job_after_a_stop() {
    let mut site = running(json!({"policies": [{"event": "TaskCompleted", "action": "CompleteJob", "timeout": "1m"}]}));
    site.finish("j-a");
    ["AbortJob", "ResumeJob"].into_iter().for_each(|action| site.command("j", action));
    assert_eq!(site.state("j"), "Running 1");
    site.pass(Duration::from_secs(60));
    assert_eq!(site.state("j"), "Completed 1");
}

#[test]
fn a_command_waits_on_the_server_for_a_restart_to_end_and_for_its_job_to_show() {
    let mut site = running(json!({}));
    site.lingers = true;
    ["RestartJob", "TerminateJob"].into_iter().for_each(|action| site.command("j", action));
    site.explains("j", "CommandIssued", "It waits for its old pods to go");
    site.restart();
    let_go(&mut site);
    let_go(&mut site);
    assert_eq!(site.state("j"), "Terminated 1");

    site.command("late", "AbortJob");
    site.drain();
    site.job("late", json!({"tasks": [task("a", 1)]}));
    let_go(&mut site);
    assert_eq!(site.state("late"), "Aborted 0");
    site.job("bad", json!({}));
    site.command("bad", "AbortJob");
    site.warns("CommandIgnored", "bad is invalid");
}

#[test]
fn a_job_fails_once_all_that_is_left_depends_on_a_failure() {
    for least in [1, 3] {
        let mut site = Site::new("n");
        let first = with(task("a", 2), json!({"template": {"metadata": {"labels": {SLOW: ""}}}}));
        site.job(
            "j",
            json!({"minAvailable": least, "tasks": [first, with(task("b", 1), json!({"dependsOn": {"name": ["a"]}}))]}),
        );
        site.settle();
        site.fail("j-a-0", 1);
        assert_ne!(site.state("j"), "Failed 0");
        site.finish("j");
        assert_eq!(site.state("j"), "Failed 0");
        site.explains("j", "DependencyFailed", "Task b");
    }
}

#[test]
fn a_template_cannot_mark_its_pods_for_deletion() {
    let marked = json!({"template": {"metadata": {"annotations": {"volcano.sh/controller-out-of-sync": "true"}}}});
    running(json!({"tasks": [with(task("a", 1), marked)]})).is_at_rest();
}
