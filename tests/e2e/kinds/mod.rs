//! Every kind of job but the Job. Their CRDs appear while Muster runs, and stand-ins take their operators' place.

mod grouped;
mod life;
mod operator;
mod phases;
mod pods;
mod scope;

pub use self::operator::Operator;
pub use self::pods::member;
use crate::fixture::*;

/// Nodes of 8 GPUs in racks, and a queue for all of them in which higher priority evicts lower.
fn world(racks: usize, per_rack: usize) -> World {
    let w = World::empty().with_nodes(racks, per_rack);
    let queue = w.cluster_queue(json!({GPU: 8 * racks * per_rack, "cpu": 100, "memory": "100Gi"}));
    let queue = queue.set("spec.preemption.withinClusterQueue", "LowerPriority");
    w.open([object("WorkloadPriorityClass", &w.name).set("value", 100), w.flavor(), queue, w.local_queue("main")]);
    w
}

pub fn template(gpus: u64) -> Value {
    json!({"spec": pod_spec(gpus)})
}

/// An object named `subject` in the LocalQueue `main`.
pub fn subject(kind: &str, spec: Value) -> Manifest {
    object(kind, "subject").set("spec", spec).queue("main")
}

fn submit<'a>(w: &'a World, kind: &'a str, manifest: Manifest) -> Operator<'a> {
    w.define(kind);
    w.create(manifest);
    Operator { w, kind, name: "subject" }
}

pub fn replicated(name: &str, pods: u32, gpus: u64) -> Value {
    json!({"name": name, "template": {"spec": {"parallelism": pods, "completions": pods, "template": template(gpus)}}})
}

pub fn jobset(jobs: impl IntoIterator<Item = Value>) -> Manifest {
    subject("JobSet", json!({"replicatedJobs": Vec::from_iter(jobs)}))
}

pub fn leader_worker_set(groups: u32, size: u32, gpus: u64) -> Manifest {
    let templates = json!({"size": size, "leaderTemplate": template(gpus), "workerTemplate": template(gpus)});
    subject("LeaderWorkerSet", json!({"replicas": groups, "leaderWorkerTemplate": templates}))
}

pub fn ray_cluster(workers: u32) -> Value {
    let group = json!({"groupName": "gpus", "replicas": workers, "template": template(8)});
    json!({"headGroupSpec": {"template": template(8)}, "workerGroupSpecs": [group]})
}

/// A Deployment or a StatefulSet of pods with 8 GPUs, which the real controllers run.
pub fn servers(kind: &str, replicas: u32) -> Manifest {
    let template = json!({"metadata": {"labels": {"app": "subject"}}, "spec": pod_spec(8)});
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": "subject"}}, "template": template});
    subject(kind, spec).set("spec.template.spec.restartPolicy", "Always")
}

/// How many of the pods whose names begin so run, and how many wait behind the gate.
pub fn census(w: &World, stem: &str) -> (usize, usize) {
    let pods = w
        .list("Pod")
        .into_iter()
        .filter(|pod| name(pod).starts_with(stem) && pod["metadata"]["deletionTimestamp"].is_null());
    pods.fold((0, 0), |(running, gated), pod| {
        (
            running + usize::from(pod["status"]["phase"] == "Running"),
            gated + usize::from(pod["spec"]["schedulingGates"].is_array()),
        )
    })
}
