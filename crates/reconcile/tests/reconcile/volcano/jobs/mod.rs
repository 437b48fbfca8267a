//! Volcano's Jobs, and the kinds that make them.

mod chaos;
mod cron;
mod flows;
mod life;
mod parts;
mod queued;
mod starts;

pub use std::time::Duration;

pub use crate::site::*;

/// Its pods have one GPU each.
pub fn task(name: &str, replicas: u32) -> Value {
    let container = json!({"name": "main", "image": "trainer", "resources": {"limits": gpus(1), "requests": gpus(1)}});
    json!({"name": name, "replicas": replicas, "template": {"spec": {"restartPolicy": "Never", "containers": [container]}}})
}

/// Its pods take a node each.
pub fn wide(name: &str, replicas: u32) -> Value {
    let mut task = task(name, replicas);
    task["template"]["spec"]["containers"][0]["resources"] = json!({"limits": gpus(8), "requests": gpus(8)});
    task
}

pub fn policy(event: &str, action: &str) -> Value {
    json!([{"event": event, "action": action}])
}

impl Site {
    pub fn job(&mut self, name: &str, spec: Value) {
        self.put(Kind::VolcanoJob, name, json!({"spec": spec}));
    }

    pub fn status(&mut self, job: &str) -> Value {
        self.settle();
        self.get(Kind::VolcanoJob, job)["status"].take()
    }

    /// A Job's phase and its count of retries.
    pub fn state(&mut self, job: &str) -> String {
        let status = self.status(job);
        format!("{} {}", status["state"]["phase"].as_str().unwrap_or("-"), status["retryCount"].as_u64().unwrap_or(0))
    }

    #[track_caller]
    pub fn explains(&mut self, job: &str, reason: &str, part: &str) {
        let state = self.status(job)["state"].take();
        assert!(state["reason"] == reason && state["message"].as_str().unwrap().contains(part), "{state}");
    }

    pub fn names(&mut self, kind: Kind) -> String {
        self.settle();
        self.all(kind).map(|(name, _)| name).collect::<Vec<_>>().join(" ")
    }

    pub fn fail(&mut self, pod: &str, code: i32) {
        let container = json!({"name": "main", "state": {"terminated": {"exitCode": code}}});
        self.exit(pod, json!({"phase": "Failed", "containerStatuses": [container]}), |_| {});
    }

    pub fn succeed(&mut self, pod: &str) {
        self.exit(pod, json!({"phase": "Succeeded"}), |_| {});
    }

    /// Has all the live pods succeed whose names begin so.
    pub fn finish(&mut self, prefix: &str) {
        let pods = self.names(Kind::Pod);
        pods.split(' ').filter(|pod| pod.starts_with(prefix)).for_each(|pod| self.succeed(pod));
    }

    pub fn command(&mut self, job: &str, action: &str) {
        let target = json!({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "name": job});
        self.put(
            Kind::Command,
            &format!("c{}", self.writes.len() + self.objects.len()),
            json!({"action": action, "target": target}),
        );
    }

    /// The pods that were created from now on until all is settled.
    pub fn creations(&mut self, act: impl FnOnce(&mut Self)) -> String {
        self.settle();
        self.writes.clear();
        act(self);
        self.settle();
        let made = self.writes.iter().filter(|write| {
            write.target.kind == Kind::TaskPod && matches!(write.action, muster_reconcile::Action::Create(_))
        });
        let mut names: Vec<&str> = made.map(|write| &*write.target.key.name).collect();
        names.sort_unstable();
        names.join(" ")
    }
}
