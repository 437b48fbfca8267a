//! The pod statuses that a kubelet writes.

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

/// The exit code of a pod's containers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit(pub u8);

impl Exit {
    /// The pod succeeds. With any other code it fails.
    pub const SUCCESS: Self = Self(0);
    /// What SIGTERM leaves.
    pub const TERMINATED: Self = Self(143);
}

/// Ends a bound pod now, as if all its containers had exited.
pub async fn finish_pod(client: &Client, pod: &Pod, exit: Exit) -> Result<(), kube::Error> {
    let (phase, reason) = if exit == Exit::SUCCESS { ("Succeeded", "Completed") } else { ("Failed", "Error") };
    let state = json!({"terminated": {"exitCode": exit.0, "reason": reason, "finishedAt": now()}});
    let status = json!({
        "phase": phase,
        "conditions": conditions(&["ContainersReady", "Ready"], "False"),
        "containerStatuses": containers(pod, &state),
    });
    write(client, pod, status).await
}

pub(super) async fn start_pod(client: &Client, pod: &Pod) -> Result<(), kube::Error> {
    let status = json!({
        "phase": "Running",
        "startTime": now(),
        "conditions": conditions(&["PodScheduled", "Initialized", "ContainersReady", "Ready"], "True"),
        "containerStatuses": containers(pod, &json!({"running": {"startedAt": now()}})),
    });
    write(client, pod, status).await
}

/// The pods in this one's namespace.
pub(super) fn pods_beside(client: &Client, pod: &Pod) -> Api<Pod> {
    Api::namespaced(client.clone(), &pod.namespace().unwrap_or_default())
}

async fn write(client: &Client, pod: &Pod, status: Value) -> Result<(), kube::Error> {
    // The UID spares a newer pod of the same name, and a strategic merge spares other writers' conditions.
    let patch = Patch::Strategic(json!({"metadata": {"uid": pod.uid()}, "status": status}));
    pods_beside(client, pod).patch_status(&pod.name_any(), &PatchParams::default(), &patch).await.map(drop)
}

fn conditions(types: &[&str], status: &str) -> Value {
    types.iter().map(|type_| json!({"type": type_, "status": status, "lastTransitionTime": now()})).collect()
}

fn containers(pod: &Pod, state: &Value) -> Value {
    let running = state.get("running").is_some();
    let containers = pod.spec.iter().flat_map(|spec| &spec.containers);
    containers
        .map(|container| {
            json!({
                "name": container.name,
                "image": container.image,
                "state": state,
                "ready": running,
                "started": running,
            })
        })
        .collect()
}

fn now() -> Time {
    Time(Timestamp::now())
}
