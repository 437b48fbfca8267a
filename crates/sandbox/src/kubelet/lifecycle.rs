//! What the kubelet does for one pod.

use std::time::Duration;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{DeleteParams, Preconditions};
use kube::core::PartialObjectMeta;
use kube::runtime::reflector::{ObjectRef, Store};
use kube::{Api, Client, ResourceExt};
use muster_api::{duration, keys};
use tokio::sync::Semaphore;
use tokio::time::sleep;

use super::status::{Exit, finish_pod, pods_beside, start_pod};
use super::{RunTime, STOP_TIME};
use crate::pods::{Phase, owning_job, serves};

/// Each request in flight takes a connection.
const CONCURRENT_REQUESTS: usize = 16;
const RETRY_DELAY: Duration = Duration::from_millis(500);

/// What a bound pod needs next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// Start it, and finish it when its time is up.
    Run,
    /// It was deleted while it ran: end it.
    Stop,
    /// It was deleted and has ended: confirm that it may go.
    Release,
}

impl Step {
    pub(super) fn needed_by(pod: &Pod) -> Option<Self> {
        match (Phase::of(pod).has_ended(), pod.metadata.deletion_timestamp.is_some()) {
            (false, false) => Some(Self::Run),
            (false, true) => Some(Self::Stop),
            // Even at a grace period of zero: the server writes that first, and a request dropped then leaves the pod.
            (true, true) => Some(Self::Release),
            (true, false) => None,
        }
    }
}

/// What the tasks of all pods share.
pub(super) struct Lifecycle {
    client: Client,
    jobs: Store<PartialObjectMeta<Job>>,
    default_run_time: RunTime,
    requests: Semaphore,
}

impl Lifecycle {
    pub(super) fn new(client: Client, jobs: Store<PartialObjectMeta<Job>>, default_run_time: RunTime) -> Self {
        Self { client, jobs, default_run_time, requests: Semaphore::new(CONCURRENT_REQUESTS) }
    }

    pub(super) async fn take(&self, step: Step, pod: &Pod) {
        match step {
            Step::Run => self.run(pod).await,
            Step::Stop => self.stop(pod).await,
            Step::Release => self.release(pod).await,
        }
    }

    async fn run(&self, pod: &Pod) {
        if Phase::of(pod) == Phase::Pending {
            self.request(|| start_pod(&self.client, pod)).await;
        }
        let usual = if serves(pod) { RunTime::Forever } else { self.default_run_time };
        if let RunTime::For(time) = self.expected_runtime(pod).await.map_or(usual, RunTime::For) {
            sleep(time).await;
            self.request(|| finish_pod(&self.client, pod, Exit::SUCCESS)).await;
        }
    }

    async fn stop(&self, pod: &Pod) {
        sleep(annotated(pod, STOP_TIME).unwrap_or_default()).await;
        self.request(|| finish_pod(&self.client, pod, Exit::TERMINATED)).await;
    }

    async fn release(&self, pod: &Pod) {
        let (pods, name) = (pods_beside(&self.client, pod), pod.name_any());
        let same_pod = Preconditions { uid: pod.uid(), resource_version: None };
        let at_once = DeleteParams::default().grace_period(0).preconditions(same_pod);
        self.request(|| pods.delete(&name, &at_once)).await;
    }

    async fn expected_runtime(&self, pod: &Pod) -> Option<Duration> {
        if let Some(time) = annotated(pod, keys::EXPECTED_RUNTIME) {
            return Some(time);
        }
        let (owner, namespace) = (owning_job(pod)?, pod.namespace()?);
        let watched = self.jobs.get(&ObjectRef::new(&owner.name).within(&namespace));
        if let Some(job) = watched.filter(|job| job.metadata.uid.as_ref() == Some(&owner.uid)) {
            return annotated(&*job, keys::EXPECTED_RUNTIME);
        }
        // The watch on Jobs lags behind the one on pods.
        let jobs = Api::<Job>::namespaced(self.client.clone(), &namespace);
        annotated(&self.request(|| jobs.get(&owner.name)).await?, keys::EXPECTED_RUNTIME)
    }

    /// Repeats a request until the server answers it. A refusal means that the object has gone or moved on.
    async fn request<T, F: Future<Output = kube::Result<T>>>(&self, send: impl Fn() -> F) -> Option<T> {
        let _permit = self.requests.acquire().await.ok()?;
        loop {
            match send().await {
                Ok(answer) => return Some(answer),
                Err(kube::Error::Api(status)) if status.code < 500 && status.code != 429 => return None,
                Err(_) => sleep(RETRY_DELAY).await,
            }
        }
    }
}

fn annotated(object: &impl ResourceExt, key: &str) -> Option<Duration> {
    duration::parse(object.annotations().get(key)?).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_half_deleted_pod_still_needs_releasing() {
        let metadata = json!({"deletionTimestamp": "2030-01-01T00:00:00Z", "deletionGracePeriodSeconds": 0});
        let pod = serde_json::from_value(json!({"metadata": metadata, "status": {"phase": "Failed"}})).unwrap();

        assert_eq!(Step::needed_by(&pod), Some(Step::Release));
    }
}
