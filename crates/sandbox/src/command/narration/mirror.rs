//! Live copies of the objects that the narration is about.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Event, Node, Pod};
use k8s_openapi::jiff::Timestamp;
use kube::runtime::reflector::{self, Store};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource, ResourceExt};
use muster_api::kueue::{ClusterQueue, LocalQueue, Topology, Workload};
use muster_api::volcano::{self, JobFlow, JobPhase, JobTemplate};
use serde::de::DeserializeOwned;
use tokio::task::JoinSet;

use crate::error::Error;

const SYNC_TIMEOUT: Duration = Duration::from_secs(120);

/// The cluster at one moment. Each kind has its own watch, so one may be a little ahead of another.
#[derive(Debug, Default)]
pub(in crate::command) struct Snapshot {
    /// By the clock that the objects' times are of.
    pub(super) taken_at: Timestamp,
    pub(super) jobs: Vec<Arc<Job>>,
    pub(super) volcano_jobs: Vec<Arc<volcano::Job>>,
    pub(super) flows: Vec<Arc<JobFlow>>,
    pub(super) templates: Vec<Arc<JobTemplate>>,
    pub(super) pods: Vec<Arc<Pod>>,
    pub(super) workloads: Vec<Arc<Workload>>,
    /// The Job controller's reports of pods that it could not create.
    pub(super) failed_creations: Vec<Arc<Event>>,
    pub(super) nodes: Vec<Arc<Node>>,
    pub(super) topologies: Vec<Arc<Topology>>,
    pub(super) cluster_queues: Vec<Arc<ClusterQueue>>,
}

impl Snapshot {
    /// The UIDs of all Jobs, JobFlows, pods and Workloads.
    pub(super) fn work_uids(&self) -> impl Iterator<Item = &str> {
        let jobs = self.jobs.iter().map(|job| &job.metadata);
        let jobs = jobs
            .chain(self.volcano_jobs.iter().map(|job| &job.metadata))
            .chain(self.flows.iter().map(|flow| &flow.metadata));
        let pods = self.pods.iter().map(|pod| &pod.metadata);
        let workloads = self.workloads.iter().map(|workload| &workload.metadata);
        jobs.chain(pods).chain(workloads).filter_map(|metadata| metadata.uid.as_deref())
    }

    /// What each ClusterQueue that borrows does borrow, in words.
    pub(super) fn loans(&self) -> BTreeMap<String, String> {
        let loan = |queue: &Arc<ClusterQueue>| {
            let mut amounts = Vec::new();
            for flavor in &queue.status.as_ref()?.flavors_usage {
                let borrowed = flavor.resources.iter().filter(|usage| usage.borrowed.millis() > 0);
                amounts.extend(borrowed.map(|usage| format!("{} {} ({})", usage.borrowed, usage.name, flavor.name)));
            }
            (!amounts.is_empty()).then(|| (queue.name_any(), amounts.join(", ")))
        };
        self.cluster_queues.iter().filter_map(loan).collect()
    }
}

/// Watches, which end when it is dropped.
pub(in crate::command) struct Mirror {
    jobs: Store<Job>,
    volcano_jobs: Store<volcano::Job>,
    flows: Store<JobFlow>,
    templates: Store<JobTemplate>,
    pods: Store<Pod>,
    workloads: Store<Workload>,
    failed_creations: Store<Event>,
    nodes: Store<Node>,
    topologies: Store<Topology>,
    cluster_queues: Store<ClusterQueue>,
    local_queues: Store<LocalQueue>,
    _watches: JoinSet<()>,
}

impl Mirror {
    /// Returns once every kind has been listed.
    pub(in crate::command) async fn start(client: &Client) -> Result<Self, Error> {
        let mut watches = JoinSet::new();
        let all = watcher::Config::default;
        Ok(Self {
            jobs: follow(client, all(), &mut watches).await?,
            // One may be deleted as soon as it has ended, between two looks.
            volcano_jobs: follow_keeping(
                client,
                all(),
                |job: &volcano::Job| job.phase().is_some_and(JobPhase::is_final),
                &mut watches,
            )
            .await?,
            flows: follow(client, all(), &mut watches).await?,
            templates: follow(client, all(), &mut watches).await?,
            pods: follow(client, all(), &mut watches).await?,
            workloads: follow(client, all(), &mut watches).await?,
            failed_creations: follow(client, all().fields("reason=FailedCreate"), &mut watches).await?,
            nodes: follow(client, all(), &mut watches).await?,
            topologies: follow(client, all(), &mut watches).await?,
            cluster_queues: follow(client, all(), &mut watches).await?,
            local_queues: follow(client, all(), &mut watches).await?,
            _watches: watches,
        })
    }

    pub(in crate::command) fn snapshot(&self) -> Snapshot {
        Snapshot {
            taken_at: Timestamp::now(),
            jobs: self.jobs.state(),
            volcano_jobs: self.volcano_jobs.state(),
            flows: self.flows.state(),
            templates: self.templates.state(),
            pods: self.pods.state(),
            workloads: self.workloads.state(),
            failed_creations: self.failed_creations.state(),
            nodes: self.nodes.state(),
            topologies: self.topologies.state(),
            cluster_queues: self.cluster_queues.state(),
        }
    }

    /// How many LocalQueues Muster has written a status for.
    pub(in crate::command) fn judged_queues(&self) -> usize {
        self.local_queues.state().iter().filter(|queue| queue.status.is_some()).count()
    }

    /// How many of them are active.
    pub(in crate::command) fn active_queues(&self) -> usize {
        let queues = self.local_queues.state();
        let conditions = queues.iter().flat_map(|queue| &queue.status).flat_map(|status| &status.conditions);
        conditions.filter(|it| it.type_ == "Active" && it.status == "True").count()
    }
}

async fn follow<K>(client: &Client, config: watcher::Config, watches: &mut JoinSet<()>) -> Result<Store<K>, Error>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    follow_keeping(client, config, |_| false, watches).await
}

/// What `stays` is kept after its deletion.
async fn follow_keeping<K>(
    client: &Client,
    config: watcher::Config,
    stays: fn(&K) -> bool,
    watches: &mut JoinSet<()>,
) -> Result<Store<K>, Error>
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    let (store, writer) = reflector::store();
    let events = watcher(Api::<K>::all(client.clone()), config).default_backoff().map_ok(move |event| match event {
        watcher::Event::Delete(object) if stays(&object) => watcher::Event::Apply(object),
        other => other,
    });
    watches
        .spawn(events.modify(|object| object.meta_mut().managed_fields = None).reflect(writer).for_each(|_| async {}));
    match tokio::time::timeout(SYNC_TIMEOUT, store.wait_until_ready()).await {
        Ok(Ok(())) => Ok(store),
        _ => Err(Error::NotServed(K::kind(&()).into())),
    }
}
