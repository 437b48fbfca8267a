//! A simulated cluster-autoscaler. It adds nodes for unschedulable pods and for ProvisioningRequests, and removes none.

mod fit;
mod install;
mod planner;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::fmt::Debug;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures::stream::{BoxStream, select_all};
use futures::{StreamExt, future};
use k8s_openapi::api::core::v1::{Node, Pod, PodTemplate};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams, PostParams};
use kube::runtime::reflector::store::Writer;
use kube::runtime::watcher::{self, Event, watcher};
use kube::runtime::{WatchStreamExt, reflector::Store};
use kube::{Api, Client, Resource};
use muster_api::autoscaling::ProvisioningRequest;
use muster_api::simulated::Growth;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::MissedTickBehavior;

pub use self::install::{announce_autoscaler, install_provisioning_requests};
use self::planner::{Answer, Planner, View};
use crate::error::Error;

/// How often it looks at the cluster.
const SCAN_INTERVAL: Duration = Duration::from_millis(100);

/// Equal nodes, of which there are none at first. They are named `NAME-1` and so on, after the template.
#[derive(Clone, Debug)]
pub struct GrowingPool {
    /// What each node is created from, its status included.
    pub template: Node,
    /// How many there may be, and how fast they come.
    pub growth: Growth,
}

/// Which pods and ProvisioningRequests an autoscaler deals with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    /// All of them.
    Cluster,
    /// Those that select one of its pools by the node label with this key. So several can share a cluster.
    Label(String),
}

/// Grows pools until it is dropped.
#[derive(Debug)]
pub struct Autoscaler {
    shared: Arc<Mutex<Shared>>,
    _task: JoinSet<()>,
}

#[derive(Debug)]
struct Shared {
    planner: Planner,
    /// Whether the cluster or a pool has changed since the last plan.
    is_stale: bool,
}

impl Autoscaler {
    /// Starts on the current runtime. Of the pools that suit a pod, the first that can grow is taken.
    ///
    /// This installs the ProvisioningRequest kind if it is missing. It does not call [`announce_autoscaler`].
    pub async fn start(client: &Client, pools: Vec<GrowingPool>, reach: Reach) -> Result<Self, Error> {
        install_provisioning_requests(client).await?;
        let shared = Arc::new(Mutex::new(Shared { planner: Planner::new(pools, reach), is_stale: true }));
        let mut task = JoinSet::new();
        task.spawn(Worker::new(client.clone(), Arc::clone(&shared)).run());
        Ok(Self { shared, _task: task })
    }

    /// Changes how a pool grows. Nodes that are on their way still come.
    pub fn adjust(&self, pool: &str, growth: Growth) {
        let mut shared = lock(&self.shared);
        shared.planner.adjust(pool, growth);
        shared.is_stale = true;
    }

    /// Whether nodes are on their way.
    pub fn is_growing(&self) -> bool {
        lock(&self.shared).planner.is_growing()
    }

    /// What it has done since the last call, in words.
    pub fn take_news(&self) -> Vec<String> {
        lock(&self.shared).planner.take_news()
    }
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What one of the watches has seen.
enum Change {
    Node(Box<Event<Node>>),
    Pod(Box<Event<Pod>>),
    Template(Box<Event<PodTemplate>>),
    Request(Box<Event<ProvisioningRequest>>),
}

/// The copy of one kind's objects.
struct Cache<K: Resource<DynamicType = ()> + Clone + 'static> {
    writer: Writer<K>,
    store: Store<K>,
    is_listed: bool,
}

impl<K: Resource<DynamicType = ()> + Clone + 'static> Cache<K> {
    fn new() -> Self {
        let writer = Writer::default();
        Self { store: writer.as_reader(), writer, is_listed: false }
    }

    fn apply(&mut self, event: &Event<K>) {
        self.is_listed = (self.is_listed && !matches!(event, Event::Init)) || matches!(event, Event::InitDone);
        self.writer.apply_watcher_event(event);
    }

    /// Oldest first. `None` while a list is under way.
    fn objects(&self) -> Option<Vec<Arc<K>>> {
        let mut objects = self.is_listed.then(|| self.store.state())?;
        let key = |object: &Arc<K>| (object.meta().creation_timestamp.clone(), object.meta().name.clone());
        objects.sort_by_cached_key(key);
        Some(objects)
    }
}

/// Carries the watches' news to the planner, and the planner's wishes to the API server.
struct Worker {
    client: Client,
    shared: Arc<Mutex<Shared>>,
    nodes: Cache<Node>,
    pods: Cache<Pod>,
    templates: Cache<PodTemplate>,
    requests: Cache<ProvisioningRequest>,
    unsent: VecDeque<Answer>,
}

impl Worker {
    fn new(client: Client, shared: Arc<Mutex<Shared>>) -> Self {
        let (nodes, pods, templates, requests) = (Cache::new(), Cache::new(), Cache::new(), Cache::new());
        Self { client, shared, nodes, pods, templates, requests, unsent: VecDeque::new() }
    }

    async fn run(mut self) {
        let mut changes = select_all([
            self.watch(Change::Node),
            self.watch(Change::Pod),
            self.watch(Change::Template),
            self.watch(Change::Request),
        ]);
        let mut scans = tokio::time::interval(SCAN_INTERVAL);
        scans.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                // A long scan must not be followed by another that sees nothing new.
                biased;
                Some(change) = changes.next() => self.apply(&change),
                _ = scans.tick() => self.scan().await,
            }
        }
    }

    /// A watcher recovers from its errors by itself.
    fn watch<K>(&self, wrap: fn(Box<Event<K>>) -> Change) -> BoxStream<'static, Change>
    where
        K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + 'static,
    {
        let events = watcher(Api::<K>::all(self.client.clone()), watcher::Config::default()).default_backoff();
        events.filter_map(move |event| future::ready(event.ok().map(Box::new).map(wrap))).boxed()
    }

    fn apply(&mut self, change: &Change) {
        match change {
            Change::Node(event) => self.nodes.apply(event),
            Change::Pod(event) => self.pods.apply(event),
            Change::Template(event) => self.templates.apply(event),
            Change::Request(event) => self.requests.apply(event),
        }
        lock(&self.shared).is_stale = true;
    }

    async fn scan(&mut self) {
        self.plan();
        let due = lock(&self.shared).planner.due(Instant::now());
        for node in due {
            self.deliver(node).await;
        }
        self.unsent.extend(lock(&self.shared).planner.take_answers(Instant::now()));
        while let Some(answer) = self.unsent.front() {
            if send(&self.client, answer).await.is_err_and(|error| refusal(&error).is_none()) {
                break;
            }
            self.unsent.pop_front();
        }
    }

    fn plan(&self) {
        let mut shared = lock(&self.shared);
        if let Some(view) = shared.is_stale.then(|| self.view()).flatten() {
            shared.planner.plan(&view, Instant::now());
            shared.is_stale = false;
        }
    }

    fn view(&self) -> Option<View> {
        let (nodes, pods) = (self.nodes.objects()?, self.pods.objects()?);
        Some(View { nodes, pods, templates: self.templates.objects()?, requests: self.requests.objects()? })
    }

    async fn deliver(&mut self, node: Node) {
        let (api, name) = (Api::<Node>::all(self.client.clone()), node.metadata.name.clone().unwrap_or_default());
        let reply = match api.create(&PostParams::default(), &node).await {
            // The reply to an earlier try was lost.
            Err(kube::Error::Api(status)) if status.code == 409 => api.get(&name).await,
            reply => reply,
        };
        match reply {
            Ok(node) => {
                // If this were left to the watch, the node would for a moment be neither coming nor there.
                self.apply(&Change::Node(Box::new(Event::Apply(node))));
                lock(&self.shared).planner.arrive(&name, Instant::now());
            }
            Err(error) => refusal(&error).into_iter().for_each(|why| lock(&self.shared).planner.refuse(&name, why)),
        }
    }
}

/// The server's words, if trying again would not help.
fn refusal(error: &kube::Error) -> Option<&str> {
    match error {
        kube::Error::Api(status) if matches!(status.code, 400 | 403 | 404 | 422) => Some(&status.message),
        _ => None,
    }
}

/// Sets one condition of a request, and keeps the others.
async fn send(client: &Client, answer: &Answer) -> kube::Result<()> {
    let (name, namespace) = (&answer.request.name, &answer.request.namespace);
    let api = Api::<ProvisioningRequest>::namespaced(client.clone(), namespace);
    let ProvisioningRequest { metadata, status, .. } = api.get(name).await?;
    if metadata.uid.as_ref() != Some(&answer.request.uid) {
        return Ok(());
    }
    let mut conditions = status.unwrap_or_default().conditions;
    conditions.retain(|condition| condition.type_ != answer.condition);
    conditions.push(Condition {
        type_: answer.condition.into(),
        status: "True".into(),
        reason: answer.reason.into(),
        message: answer.message.clone(),
        last_transition_time: Time(Timestamp::now()),
        observed_generation: metadata.generation,
    });
    let patch =
        json!({"metadata": {"resourceVersion": metadata.resource_version}, "status": {"conditions": conditions}});
    api.patch_status(name, &PatchParams::default(), &Patch::Merge(patch)).await.map(drop)
}
