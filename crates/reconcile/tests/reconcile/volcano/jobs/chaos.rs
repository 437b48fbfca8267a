//! Random policies, failures, deletions and Commands, with restarts between any two writes.

use std::collections::BTreeSet;

use fastrand::Rng;
use muster_reconcile::Action;

use super::*;

const EVENTS: [&str; 6] = ["PodFailed", "PodEvicted", "PodPending", "TaskCompleted", "TaskFailed", "Unknown"];
const ACTIONS: [&str; 10] = [
    "RestartJob",
    "RestartJob",
    "RestartTask",
    "RestartTask",
    "RestartPod",
    "RestartPod",
    "RestartPartition",
    "AbortJob",
    "TerminateJob",
    "CompleteJob",
];

fn successors(phase: &str) -> &'static str {
    match phase {
        "" => "Pending",
        "Pending" => "Running Restarting Aborting Completing Terminating Failed",
        "Running" => "Pending Restarting Aborting Completing Terminating Completed Failed",
        "Restarting" => "Pending Failed",
        "Aborting" => "Aborted Restarting",
        "Aborted" => "Restarting",
        "Completing" => "Completed",
        "Terminating" => "Terminated",
        _ => "",
    }
}

fn policies(rng: &mut Rng) -> Value {
    let policy = |event| {
        let timeout = (event == "PodPending" || rng.u8(..4) == 0).then_some("20s");
        (rng.u8(..3) == 0).then(|| json!({"event": event, "action": rng.choice(ACTIONS), "timeout": timeout}))
    };
    EVENTS.into_iter().filter_map(policy).collect()
}

struct Play {
    site: Site,
    rng: Rng,
    most_retries: u64,
    phases: BTreeSet<String>,
}

impl Play {
    fn new(seed: u64) -> Self {
        let (mut site, mut rng) = (Site::new("n"), Rng::with_seed(seed));
        let a = with(task("a", rng.u32(1..3)), json!({"policies": policies(&mut rng)}));
        let order = rng.bool().then(|| json!({"name": ["a"]}));
        let b = with(
            task("b", 4),
            json!({"dependsOn": order, "partitionPolicy": {"totalPartitions": 2, "partitionSize": 2}}),
        );
        let (most_retries, least) = (rng.u64(1..9), rng.bool().then(|| rng.u32(1..5)));
        site.lingers = rng.bool();
        site.job("j", json!({"tasks": [a, b], "maxRetry": most_retries, "minAvailable": least, "policies": policies(&mut rng), "plugins": {"svc": []}}));
        Self { site, rng, most_retries, phases: BTreeSet::new() }
    }

    fn life(&self) -> (String, u64) {
        let status = self.site.get(Kind::VolcanoJob, "j")["status"].take();
        (status["state"]["phase"].as_str().unwrap_or_default().to_owned(), status["retryCount"].as_u64().unwrap_or(0))
    }

    fn pods(&self, is_leaving: bool) -> Vec<String> {
        let wanted = |pod: &Value| {
            if is_leaving {
                pod["metadata"]["deletionTimestamp"].is_string()
            } else {
                pod["metadata"]["deletionTimestamp"].is_null() && pod["spec"]["nodeName"].is_string()
            }
        };
        self.site.all(Kind::Pod).filter(|(_, pod)| wanted(pod)).map(|(name, _)| name.to_owned()).collect()
    }

    /// Returns whether there was a write to make.
    fn write(&mut self) -> bool {
        let (before, retries) = self.life();
        let (count, names) = (
            self.site.writes.len(),
            BTreeSet::from_iter(self.site.all(Kind::Pod).chain(self.site.all(ENDED)).map(|(name, _)| name.to_owned())),
        );
        let has_written = self.site.write(1) > 0;
        for write in self.site.writes[count..]
            .iter()
            .filter(|it| it.target.kind == Kind::TaskPod && matches!(it.action, Action::Create(_)))
        {
            assert!(!names.contains(&*write.target.key.name), "{} is created twice", write.target);
            assert!(["Pending", "Running"].contains(&&*before), "{} is created in {before}", write.target);
        }
        let (after, counted) = self.life();
        assert!(after == before || successors(&before).split(' ').any(|it| it == after), "{before} became {after}");
        assert_eq!(counted, retries + u64::from(after == "Restarting" && before != after), "from {before} to {after}");
        assert!(counted <= self.most_retries);
        self.phases.insert(after);
        has_written
    }

    fn provoke(&mut self) {
        let (pod, leaving) = (self.rng.choice(self.pods(false)), self.rng.choice(self.pods(true)));
        let (site, choice) = (&mut self.site, self.rng.u8(..16));
        match (choice, pod) {
            (0 | 1, Some(pod)) => site.fail(&pod, 1),
            (2, Some(pod)) => site.succeed(&pod),
            (3, Some(pod)) => site.delete(Kind::Pod, &pod),
            (4, Some(pod)) => {
                site.edit(Kind::Pod, &pod, json!({"metadata": {"deletionTimestamp": "1970-01-12T00:00:00Z"}}))
            }
            (5, Some(pod)) => site.edit(
                Kind::Pod,
                &pod,
                json!({"status": {"containerStatuses": [{"name": "main", "ready": true, "restartCount": 3}]}}),
            ),
            (6, _) => site.command(
                "j",
                self.rng.choice(["ResumeJob", "ResumeJob", "ResumeJob", "AbortJob", "RestartJob"]).unwrap(),
            ),
            (7..=9, _) => site.restart(),
            (10 | 11, _) => site.now = site.now + Duration::from_secs(self.rng.u64(..8)),
            _ => leaving.into_iter().for_each(|pod| site.delete(Kind::Pod, &pod)),
        }
    }

    /// With no more failures, it ends or is aborted.
    fn wind_up(&mut self) {
        for _ in 0..200 {
            while self.write() {}
            self.pods(true).iter().for_each(|pod| self.site.delete(Kind::Pod, pod));
            self.pods(false).iter().for_each(|pod| self.site.succeed(pod));
            self.site.now = self.site.now + Duration::from_secs(3);
        }
        assert!(
            ["Completed", "Failed", "Terminated", "Aborted"].contains(&&*self.life().0),
            "{}",
            self.site.get(Kind::VolcanoJob, "j")["status"]
        );
        assert_eq!(
            [self.site.names(Kind::Pod), self.site.names(Kind::PodGroup), self.site.names(Kind::Command)],
            [""; 3]
        );
        self.site.is_at_rest();
    }
}

#[test]
fn a_job_keeps_to_its_phases_and_ends() {
    let phases = for_seeds(|seed| {
        let mut play = Play::new(seed);
        for _ in 0..60 {
            (0..play.rng.u8(..8)).for_each(|_| _ = play.write());
            play.provoke();
        }
        play.wind_up();
        play.phases
    });
    let phases = BTreeSet::from_iter(phases.into_iter().flatten());
    assert_eq!(phases.len(), 10, "{phases:?}");
}

#[test]
fn one_event_is_one_retry_wherever_a_restart_falls() {
    for_seeds(|seed| {
        let mut play = Play::new(seed);
        let policies = json!([{"events": ["PodFailed", "PodEvicted"], "action": play.rng.choice(&ACTIONS[..6])}]);
        play.site.job("j", json!({"maxRetry": 8, "policies": policies, "tasks": [task("a", 2), task("b", 3)]}));
        play.most_retries = 8;
        for retries in 0..6 {
            for _ in 0..play.rng.u8(..50) {
                match play.rng.u8(..6) {
                    0 => play.site.restart(),
                    1 => play.rng.choice(play.pods(true)).into_iter().for_each(|pod| play.site.delete(Kind::Pod, &pod)),
                    _ => _ = play.write(),
                }
            }
            while play.site.bound("j") < 5 || !play.pods(true).is_empty() {
                play.pods(true).iter().for_each(|pod| play.site.delete(Kind::Pod, pod));
            }
            assert_eq!(play.site.state("j"), format!("Running {retries}"));
            let pod = play.rng.choice(play.pods(false)).unwrap();
            if play.rng.bool() { play.site.fail(&pod, 1) } else { play.site.delete(Kind::Pod, &pod) }
        }
    });
}
