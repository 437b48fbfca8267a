//! The node's pods, cut down as they are decoded, since a whole one takes tens of kilobytes.

use std::collections::BTreeMap;
use std::fmt;

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference, Time};
use muster_api::colocation::{self, Burst, Each, GangRole, Pairs, QosLevel, Resource};
use muster_api::quantity::Quantity;
use muster_api::validation::FieldError;
use muster_api::volcano::MemoryRatios;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

/// On the mirror of a static pod: the UID that the kubelet knows it by.
const MIRROR: &str = "kubernetes.io/config.mirror";
/// That of the class `system-cluster-critical`.
const CRITICAL_PRIORITY: i32 = 2_000_000_000;

/// The UID in the name of a pod's cgroup.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct PodId(pub String);

/// A pod on the node.
#[derive(Clone, Debug, PartialEq)]
pub struct Tenant {
    pub id: PodId,
    /// Without annotations.
    pub metadata: ObjectMeta,
    pub class: Class,
    pub level: QosLevel,
    pub role: GangRole,
    pub is_critical: bool,
    /// Whether a container of it runs now.
    pub is_running: bool,
    pub burst: Option<Burst>,
    pub ratios: Option<MemoryRatios>,
    /// Those that run or are yet to, in the order of their start.
    pub containers: Vec<Container>,
    /// What is left out of account.
    pub faults: Vec<FieldError>,
}

/// Kubernetes' own QoS class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum Class {
    Guaranteed,
    BestEffort,
    #[default]
    #[serde(other)]
    Burstable,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Container {
    /// Without the runtime's prefix.
    pub id: Option<String>,
    /// Whether it ends before the next begins.
    pub is_prelude: bool,
    pub native: Each<Ask>,
    pub batch: Each<Ask>,
}

/// Zero is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ask {
    pub request: u64,
    pub limit: u64,
}

/// One of `cpu` in thousandths, and of anything else in units. A malformed one is none.
pub fn amount(name: &str, text: &str) -> u64 {
    let amount =
        Quantity::parse(text).map_or(0, |it| if name == Resource::Cpu.name() { it.millis() } else { it.units() });
    amount.try_into().unwrap_or(0)
}

impl Tenant {
    pub fn new(Pod { mut metadata, spec, status }: Pod, names: &Each<String>) -> Self {
        fn or_note<T: Default>(outcome: Result<T, FieldError>, faults: &mut Vec<FieldError>) -> T {
            outcome.map_err(|fault| faults.push(fault)).unwrap_or_default()
        }
        let mut faults = Vec::new();
        let level = or_note(QosLevel::of(&metadata), &mut faults);
        let burst = or_note(Burst::of(&metadata), &mut faults);
        let ratios = or_note(colocation::memory_ratios(&metadata), &mut faults);
        let role = GangRole::of(&metadata);
        // Anybody can write the annotation, but only a kubelet's own pods have its node for an owner.
        let is_static = metadata.owner_references.take().iter().flatten().any(|owner| owner.kind == "Node");
        let mirrored = metadata.annotations.take().and_then(|mut all| all.remove(MIRROR)).filter(|_| is_static);
        let init = spec.init_containers.iter().map(|it| (it, it.restart_policy.as_deref() != Some("Always")));
        let all = init.chain(spec.containers.iter().map(|it| (it, false)));
        let containers: Vec<_> = all.filter_map(|(it, is_prelude)| it.cut_down(is_prelude, &status, names)).collect();
        let tenant = Self {
            is_critical: is_static || spec.priority >= CRITICAL_PRIORITY,
            id: PodId(mirrored.or(metadata.uid.clone()).unwrap_or_default()),
            class: status.qos_class,
            is_running: status.of_containers().any(|container| container.state.running.is_some()),
            metadata,
            level,
            role,
            burst,
            ratios,
            containers,
            faults,
        };
        tenant.noting_idle_batch_resources()
    }

    fn noting_idle_batch_resources(mut self) -> Self {
        if self.level == QosLevel::Critical && self.uses_batch() {
            let field = format!("metadata.annotations[{}]", colocation::keys::QOS_LEVEL);
            self.faults.push(FieldError::new(field, "at LC or HLS, batch resources do not become limits"));
        }
        self
    }

    pub fn uses_batch(&self) -> bool {
        self.containers.iter().any(|container| container.batch != Each::default())
    }

    pub fn may_be_evicted(&self) -> bool {
        self.level == QosLevel::Offline && !self.is_critical
    }

    pub fn is_leaving(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// The most that its containers come to at any one time.
    pub fn peak(&self, each: impl Fn(&Container) -> u64) -> u64 {
        let step = |(steady, peak): (u64, u64), container: &Container| {
            let now = steady.saturating_add(each(container));
            (if container.is_prelude { steady } else { now }, peak.max(now))
        };
        self.containers.iter().fold((0, 0), step).1
    }
}

impl fmt::Display for Tenant {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [namespace, name] =
            [&self.metadata.namespace, &self.metadata.name].map(|it| it.as_deref().unwrap_or_default());
        write!(formatter, "{namespace}/{name}")
    }
}

/// As much of a pod as is read.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    #[serde(deserialize_with = "short_metadata")]
    metadata: ObjectMeta,
    spec: Spec,
    status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    priority: i32,
    init_containers: Vec<ContainerSpec>,
    containers: Vec<ContainerSpec>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerSpec {
    name: String,
    restart_policy: Option<String>,
    resources: Requirements,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Requirements {
    requests: BTreeMap<String, String>,
    limits: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    qos_class: Class,
    init_container_statuses: Vec<ContainerStatus>,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct ContainerStatus {
    name: String,
    #[serde(rename = "containerID")]
    id: Option<String>,
    /// For an init container, that it has succeeded.
    ready: bool,
    state: State,
}

#[derive(Clone, Debug, Default, Deserialize)]
struct State {
    running: Option<IgnoredAny>,
    terminated: Option<IgnoredAny>,
}

impl Status {
    fn of_containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.init_container_statuses.iter().chain(&self.container_statuses)
    }
}

impl ContainerSpec {
    /// `None` once it has run for good.
    fn cut_down(&self, is_prelude: bool, pod: &Status, names: &Each<String>) -> Option<Container> {
        let status = pod.of_containers().find(|it| it.name == self.name);
        if is_prelude && status.is_some_and(|status| status.ready && status.state.terminated.is_some()) {
            return None;
        }
        let ask = |name: &str| {
            let Requirements { requests, limits } = &self.resources;
            let [request, limit] = [requests, limits].map(|all| all.get(name).map_or(0, |text| amount(name, text)));
            Ask { request, limit }
        };
        let id = status.and_then(|status| status.id.as_deref()?.rsplit("://").next()).filter(|id| !id.is_empty());
        let (native, batch) = (Each::new(|it| ask(it.name())), Each::new(|it| ask(&names[it])));
        Some(Container { id: id.map(str::to_owned), is_prelude, native, batch })
    }
}

fn short_metadata<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Short {
        name: Option<String>,
        namespace: Option<String>,
        uid: Option<String>,
        resource_version: Option<String>,
        creation_timestamp: Option<Time>,
        deletion_timestamp: Option<Time>,
        labels: Option<Pairs>,
        annotations: Option<Pairs>,
        owner_references: Option<Vec<OwnerReference>>,
    }
    let mut short = Short::deserialize(deserializer)?;
    let matters = |key: &str| key == MIRROR || key.starts_with("volcano.sh/") || key.starts_with("muster.dev/");
    short.annotations.iter_mut().for_each(|all| all.retain(|key, _| matters(key)));
    Ok(ObjectMeta {
        name: short.name,
        namespace: short.namespace,
        uid: short.uid,
        resource_version: short.resource_version,
        creation_timestamp: short.creation_timestamp,
        deletion_timestamp: short.deletion_timestamp,
        labels: short.labels,
        annotations: short.annotations,
        owner_references: short.owner_references,
        ..ObjectMeta::default()
    })
}

impl k8s_openapi::Resource for Pod {
    const API_VERSION: &'static str = "v1";
    const GROUP: &'static str = "";
    const KIND: &'static str = "Pod";
    const VERSION: &'static str = "v1";
    const URL_PATH_SEGMENT: &'static str = "pods";
    type Scope = NamespaceResourceScope;
}

impl k8s_openapi::Metadata for Pod {
    type Ty = ObjectMeta;

    fn metadata(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn metadata_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
