//! The load of Kueue's own `baseline` benchmark: 15,000 short Workloads with no pods, in 30 queues that borrow and preempt.
//!
//! `MUSTER_RIVAL` may name a program that installs Kueue's CRDs and runs another scheduler on `KUBECONFIG`. It goes second.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use futures::TryStreamExt;
use futures::future::try_join_all;
use http::Method;
use k8s_openapi::jiff::Timestamp;
use muster_api::untyped::{condition, each};
use muster_sandbox::{Binaries, Process};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::sleep;

use crate::objects::{KUEUE, kueue, pod_spec, quota};
use crate::plane::{self, Plane};

const COHORTS: usize = 5;
const QUEUES: usize = 30;

/// The Workloads of one kind that each queue gets.
struct Class {
    count: usize,
    every_ms: u64,
    runs_ms: u64,
    priority: i32,
    cpus: u32,
}

const CLASSES: [Class; 3] = [
    Class { count: 350, every_ms: 100, runs_ms: 200, priority: 50, cpus: 1 },
    Class { count: 100, every_ms: 500, runs_ms: 500, priority: 100, cpus: 5 },
    Class { count: 50, every_ms: 1200, runs_ms: 1000, priority: 200, cpus: 20 },
];

pub async fn report(binaries: &Binaries) -> Result<()> {
    let plane = Plane::start(binaries).await?;
    run("Muster", &plane, plane.muster().await?.process()).await?;
    drop(plane);
    let Some(program) = std::env::var_os("MUSTER_RIVAL") else { return Ok(()) };
    let plane = Plane::start(binaries).await?;
    let rival = plane.servers.spawn("rival", Command::new(program).env("KUBECONFIG", plane.servers.kubeconfig()))?;
    run("The rival", &plane, &rival).await
}

async fn run(name: &str, plane: &Plane, scheduler: &Process) -> Result<()> {
    let plurals = ["resourceflavors", "clusterqueues", "localqueues", "workloads"];
    while try_join_all(plurals.map(async |plural| plane.get(&format!("{KUEUE}/{plural}")).await)).await.is_err() {
        scheduler.check()?;
        sleep(Duration::from_millis(100)).await;
    }
    plane.post(&format!("{KUEUE}/resourceflavors"), &kueue("ResourceFlavor", "main", json!({}))).await?;
    try_join_all((0..QUEUES).map(|queue| add_queue(plane, queue))).await?;

    let runner = Runner { plane, started: RefCell::default(), finished: watch::Sender::default() };
    let total = QUEUES * CLASSES.iter().map(|class| class.count).sum::<usize>();
    let workloads = format!("{KUEUE}/workloads");
    let (writes, cpu, start) = (plane.rest().await?, plane::cpu_seconds(scheduler)?, Instant::now());
    let load = async {
        let streams = (0..QUEUES).flat_map(|queue| CLASSES.iter().map(move |class| submit(plane, queue, class)));
        try_join_all(streams).await?;
        runner.finished.subscribe().wait_for(|all| all.len() == total).await?;
        anyhow::Ok(())
    };
    tokio::select! {
        Err(cause) = plane.watch(&workloads).try_for_each_concurrent(None, |workload| runner.follow(workload)) => return Err(cause),
        outcome = plane.minding(Some(scheduler), load) => outcome?,
    }
    let (seconds, cpu) = (start.elapsed().as_secs_f64(), plane::cpu_seconds(scheduler)? - cpu);
    println!(
        "{name} ran {total} Workloads in {seconds:.0} s, with {cpu:.0} s of CPU time and {:.0} MiB",
        plane::peak_mib(scheduler)?
    );
    println!("  writes: {:?}", plane::since(&writes, &plane.writes().await?));
    Ok(())
}

/// Each has a namespace of its name.
async fn add_queue(plane: &Plane, index: usize) -> Result<()> {
    let name = format!("queue-{index}");
    let spec = json!({
        "cohortName": format!("cohort-{}", index % COHORTS),
        "namespaceSelector": {},
        "resourceGroups": quota(json!({"name": "cpu", "nominalQuota": 20, "borrowingLimit": 100})),
        "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"},
    });
    plane.post(&format!("{KUEUE}/clusterqueues"), &kueue("ClusterQueue", &name, spec)).await?;
    plane.post("/api/v1/namespaces", &json!({"metadata": {"name": name}})).await?;
    let local = kueue("LocalQueue", "main", json!({"clusterQueue": name}));
    plane.post(&format!("{KUEUE}/namespaces/{name}/localqueues"), &local).await
}

async fn submit(plane: &Plane, queue: usize, class: &Class) -> Result<()> {
    let sets = json!([{"name": "main", "count": 1, "template": {"spec": pod_spec("cpu", class.cpus)}}]);
    let spec = json!({"queueName": "main", "priority": class.priority, "podSets": sets});
    for index in 0..class.count {
        sleep(Duration::from_millis(class.every_ms)).await;
        let workload = kueue("Workload", &format!("cpus-{}-{index}", class.cpus), spec.clone());
        plane.post(&format!("{KUEUE}/namespaces/queue-{queue}/workloads"), &workload).await?;
    }
    Ok(())
}

/// Does what a job's controller would: ends a Workload once it has run, and gives up the quota of one that is evicted.
struct Runner<'a> {
    plane: &'a Plane,
    /// By their paths, those that run.
    started: RefCell<HashMap<String, Instant>>,
    finished: watch::Sender<HashSet<String>>,
}

impl Runner<'_> {
    async fn follow(&self, workload: Value) -> Result<()> {
        let [namespace, name] = ["namespace", "name"].map(|key| workload["metadata"][key].as_str().unwrap_or_default());
        let path = format!("{KUEUE}/namespaces/{namespace}/workloads/{name}/status");
        let holds = |name| condition(&workload, name, "True").is_some();
        if holds("Finished") {
            self.finished.send_if_modified(|all| all.insert(path));
        } else if holds("Evicted") || !holds("Admitted") {
            self.started.borrow_mut().remove(&path);
            if holds("Evicted") && holds("QuotaReserved") {
                self.give_up(&path, &workload).await?;
            }
        } else if let Some(class) = CLASSES.iter().find(|class| workload["spec"]["priority"] == class.priority) {
            let now = Instant::now();
            if *self.started.borrow_mut().entry(path.clone()).or_insert(now) == now {
                sleep(Duration::from_millis(class.runs_ms)).await;
                if self.started.borrow().get(&path) == Some(&now) {
                    self.finish(&path, name).await?;
                }
            }
        }
        Ok(())
    }

    async fn finish(&self, path: &str, name: &str) -> Result<()> {
        let mut workload = kueue("Workload", name, json!({}));
        workload["status"] = json!({"conditions": [new_condition("Finished", "True", "Succeeded")?]});
        let path = format!("{path}?fieldManager=runner&force=true");
        Ok(self.plane.send(Method::PATCH, &path, "application/apply-patch+yaml", &workload).await.map(drop)?)
    }

    async fn give_up(&self, path: &str, workload: &Value) -> Result<()> {
        let lost = ["QuotaReserved", "Admitted"];
        let kept = each(&workload["status"]["conditions"]).filter(|it| !lost.iter().any(|name| it["type"] == *name));
        let mut conditions = Vec::from_iter(kept.cloned());
        for name in lost {
            conditions.push(new_condition(name, "False", "Pending")?);
        }
        let metadata = json!({"resourceVersion": workload["metadata"]["resourceVersion"]});
        let patch = json!({"metadata": metadata, "status": {"admission": null, "conditions": conditions}});
        match self.plane.patch(path, &patch).await {
            // The watch is about to show a newer version.
            Err(kube::Error::Api(status)) if status.code == 409 => Ok(()),
            outcome => Ok(outcome?),
        }
    }
}

fn new_condition(name: &str, status: &str, reason: &str) -> Result<Value> {
    let now = Timestamp::try_from(SystemTime::now())?.strftime("%FT%TZ").to_string();
    Ok(json!({"type": name, "status": status, "reason": reason, "message": "", "lastTransitionTime": now}))
}
