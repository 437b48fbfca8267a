//! One simulated kubelet for all nodes. It runs no containers, and only writes the statuses that a real one would.

mod lifecycle;
mod status;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use kube::core::PartialObjectMeta;
use kube::runtime::watcher::{self, Event, watcher};
use kube::runtime::{WatchStreamExt, reflector};
use kube::{Api, Client, ResourceExt};
use tokio::sync::oneshot;

use self::lifecycle::{Lifecycle, Step};
pub use self::status::{Exit, finish_pod};
use crate::control_plane::ControlPlane;
use crate::error::{Context, Error};

/// Annotation on a pod: how long it takes to stop once deleted, whatever its grace period.
pub const STOP_TIME: &str = "sandbox.muster.dev/stop-time";

/// How long a pod runs if neither it nor its Job has `muster.dev/expected-runtime`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunTime {
    /// It succeeds after this long.
    For(Duration),
    /// It runs until it is deleted, or given to [`finish_pod`].
    Forever,
}

impl Default for RunTime {
    fn default() -> Self {
        Self::For(Duration::from_secs(5))
    }
}

/// Starts bound pods, finishes them when their time is up and lets deleted ones go, until it is dropped.
///
/// It has a thread of its own, so it can be shared as a [`ControlPlane`] can.
#[derive(Debug)]
pub struct Kubelet {
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Kubelet {
    /// Starts looking after the pods of every node, present and future.
    pub async fn start(control_plane: &ControlPlane, run_time: RunTime) -> Result<Self, Error> {
        let action = || "start the simulated kubelet".into();
        let config = control_plane.client_config();
        let (stop, stopped) = oneshot::channel();
        let (fail, failure) = oneshot::channel();
        let work = move || {
            let connect = || -> Result<_, Error> {
                let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().context(action)?;
                let client = runtime.block_on(async { Client::try_from(config) })?;
                Ok((runtime, client))
            };
            match connect() {
                Ok((runtime, client)) => {
                    drop(fail);
                    runtime.spawn(serve(client, run_time));
                    let _ = runtime.block_on(stopped);
                }
                Err(error) => drop(fail.send(error)),
            }
        };
        let thread = thread::Builder::new().name("kubelet".into()).spawn(work).context(action)?;
        let kubelet = Self { running: Some((stop, thread)) };
        failure.await.map_or(Ok(kubelet), Err)
    }
}

impl Drop for Kubelet {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn serve(client: Client, run_time: RunTime) {
    let (jobs, writer) = reflector::store();
    let job_events = watcher(Api::<PartialObjectMeta<Job>>::all(client.clone()), watcher::Config::default());
    tokio::spawn(job_events.default_backoff().reflect(writer).for_each(|_| async {}));

    let bound = watcher::Config::default().fields("spec.nodeName!=");
    let mut events = pin!(watcher(Api::<Pod>::all(client.clone()), bound).default_backoff());
    let mut tasks = Tasks { lifecycle: Arc::new(Lifecycle::new(client, jobs, run_time)), by_uid: HashMap::new() };
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Apply(pod) | Event::InitApply(pod)) => tasks.update(pod),
            Ok(Event::Delete(pod)) => tasks.forget(&pod),
            // The watcher recovers by itself. A pod that vanished meanwhile costs one refused write.
            Ok(Event::Init | Event::InitDone) | Err(_) => {}
        }
    }
}

/// A task for each pod that needs one.
struct Tasks {
    lifecycle: Arc<Lifecycle>,
    by_uid: HashMap<String, (Step, tokio::task::JoinHandle<()>)>,
}

impl Tasks {
    fn update(&mut self, pod: Pod) {
        let (uid, step) = (pod.uid().unwrap_or_default(), Step::needed_by(&pod));
        if self.by_uid.get(&uid).map(|(current, _)| *current) == step {
            return;
        }
        self.forget(&pod);
        if let Some(step) = step {
            let lifecycle = Arc::clone(&self.lifecycle);
            self.by_uid.insert(uid, (step, tokio::spawn(async move { lifecycle.take(step, &pod).await })));
        }
    }

    fn forget(&mut self, pod: &Pod) {
        if let Some((_, task)) = self.by_uid.remove(&pod.uid().unwrap_or_default()) {
            task.abort();
        }
    }
}
