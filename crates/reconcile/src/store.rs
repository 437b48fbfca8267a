//! The objects that jobs and pods refer to, cut down to what is read of them.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::LimitRangeItem;
use k8s_openapi::api::node::v1::RuntimeClass;
use muster_api::config::volcano::Scoring;
use muster_api::kueue::{
    ClusterQueue, Cohort, HOSTNAME_LABEL, LocalQueue, PriorityClassKind, ResourceFlavor, Topology,
};
use muster_engine::{Labels, Name, NodeSpec, Taint, TopologySpec, Total};
use muster_translate::admission::Geography;
use muster_translate::checks::Panel;
use muster_translate::devices::Depot;
use muster_translate::volcano::fabric::Fabric;
use muster_translate::volumes::{Claim, Storage, Volume};
use muster_translate::{Surroundings, node};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::Key;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PodPriority {
    pub value: i32,
    pub is_default: bool,
    pub never_preempts: bool,
}

#[derive(Default)]
pub struct Store {
    nodes: BTreeMap<Name, NodeSpec>,
    /// The nodes whose hostname label is not their name, by that label.
    hosts: FxHashMap<Name, Name>,
    pub attach_limits: BTreeMap<Name, Vec<(Name, u32)>>,
    pub namespaces: BTreeMap<Name, Labels>,
    pub limit_ranges: BTreeMap<Key, Vec<LimitRangeItem>>,
    pub runtime_classes: BTreeMap<Name, RuntimeClass>,
    pub pod_priorities: BTreeMap<Name, PodPriority>,
    pub workload_priorities: BTreeMap<Name, i32>,
    pub claims: BTreeMap<Key, Claim>,
    pub volumes: BTreeMap<Name, Volume>,
    pub storage: Storage,
    pub depot: Depot,
    pub flavors: BTreeMap<Name, ResourceFlavor>,
    pub topologies: BTreeMap<Name, Topology>,
    pub topology_specs: BTreeMap<Name, TopologySpec>,
    pub panel: Panel,
    pub cohorts: BTreeMap<Name, Cohort>,
    pub cluster_queues: BTreeMap<Name, ClusterQueue>,
    pub local_queues: BTreeMap<Key, LocalQueue>,
    /// The namespaces that have one named `default`.
    pub default_queues: BTreeSet<Name>,
    /// The specs of TrainingRuntimes, and with no namespace those of ClusterTrainingRuntimes.
    pub runtimes: BTreeMap<Key, Value>,
    /// What the ready nodes have, with every resource that a node has ever had.
    pub allocatable: BTreeMap<Name, Total>,
    /// The Volcano Queues that namespaces name.
    pub namespace_queues: BTreeMap<Name, Name>,
    pub fabric: Fabric,
    /// How Volcano's pods rank nodes. `None` while it runs.
    pub scoring: Option<Scoring>,
}

/// Sets or removes an entry, and returns whether that changed anything.
pub fn put<K: Ord + Clone, V: PartialEq>(map: &mut BTreeMap<K, V>, key: &K, value: Option<V>) -> bool {
    let changed = map.get(key) != value.as_ref();
    replace(map, key, value);
    changed
}

/// Sets or removes an entry, and returns what was there.
pub fn replace<K: Ord + Clone, V>(map: &mut BTreeMap<K, V>, key: &K, value: Option<V>) -> Option<V> {
    match value {
        Some(value) => map.insert(key.clone(), value),
        None => map.remove(key),
    }
}

/// The entries of one namespace, or of all.
pub fn within<'a, V>(
    map: &'a BTreeMap<Key, V>,
    namespace: Option<&str>,
) -> impl Iterator<Item = (&'a Key, &'a V)> + use<'a, V> {
    let first = Key::new(namespace.unwrap_or_default(), "");
    let only = namespace.map(Name::from);
    map.range(first..).take_while(move |(key, _)| only.as_ref().is_none_or(|only| key.namespace == *only))
}

impl Store {
    pub fn new() -> Self {
        Self { scoring: Some(Scoring::default()), ..Self::default() }
    }

    pub fn nodes(&self) -> &BTreeMap<Name, NodeSpec> {
        &self.nodes
    }

    pub fn set_node(&mut self, name: &Name, node: Option<NodeSpec>) {
        let alias = |node: Option<&NodeSpec>| node?.labels.get(HOSTNAME_LABEL).filter(|host| *host != name).cloned();
        alias(self.nodes.get(name)).map(|host| self.hosts.remove(&host));
        self.hosts.extend(alias(node.as_ref()).map(|host| (host, name.clone())));
        for (node, sign) in [(self.nodes.get(name), -1), (node.as_ref(), 1)] {
            let sign = if node.is_some_and(|node| node::is_ready(&node.taints)) { sign } else { 0 };
            for (resource, amount) in node.into_iter().flat_map(|node| node.allocatable.iter()) {
                *self.allocatable.entry(resource.clone()).or_default() += Total::from(amount) * sign;
            }
        }
        replace(&mut self.nodes, name, node);
    }

    /// The cohorts above a ClusterQueue, nearest first. On a cycle the list is cut short.
    pub fn cohorts_above(&self, queue: &str) -> impl Iterator<Item = &str> {
        self.lineage(self.cluster_queues.get(queue).and_then(|queue| queue.spec.cohort_name.as_deref()))
    }

    /// A cohort, and those above it.
    pub fn lineage<'a>(&'a self, first: Option<&'a str>) -> impl Iterator<Item = &'a str> {
        std::iter::successors(first, |name| self.cohorts.get(*name)?.spec.parent_name.as_deref())
            .take(self.cohorts.len() + 1)
    }

    pub fn taints(&self, node: &Name) -> Option<&[Taint]> {
        self.nodes.get(node).map(|node| &node.taints[..])
    }

    /// A node, with its attach limits and its HyperNodes.
    pub fn node(&self, name: &Name) -> Option<NodeSpec> {
        let attach_limits = self.attach_limits.get(name).cloned().unwrap_or_default();
        let mut node = NodeSpec { attach_limits, ..self.nodes.get(name)?.clone() };
        if let Some(more) = self.fabric.labels.get(name) {
            node.labels =
                node.labels.iter().chain(more.iter()).map(|(key, value)| (key.clone(), value.clone())).collect();
        }
        Some(node)
    }
}

impl Surroundings for Store {
    fn namespace_labels(&self, namespace: &str) -> Option<&Labels> {
        self.namespaces.get(namespace)
    }

    fn limit_ranges(&self, namespace: &str) -> Vec<&LimitRangeItem> {
        within(&self.limit_ranges, Some(namespace)).flat_map(|(_, items)| items).collect()
    }

    fn runtime_class(&self, name: &str) -> Option<&RuntimeClass> {
        self.runtime_classes.get(name)
    }

    fn priority(&self, kind: PriorityClassKind, name: &str) -> Option<i32> {
        match kind {
            PriorityClassKind::WorkloadPriorityClass => self.workload_priorities.get(name).copied(),
            PriorityClassKind::PriorityClass => self.pod_priorities.get(name).map(|class| class.value),
        }
    }

    /// Should there be several, the lowest counts, as in the API server.
    fn default_priority_class(&self) -> Option<&str> {
        let defaults = self.pod_priorities.iter().filter(|(_, class)| class.is_default);
        defaults.min_by_key(|(_, class)| class.value).map(|(name, _)| &**name)
    }

    fn never_preempts(&self, class: &str) -> bool {
        self.pod_priorities.get(class).is_some_and(|class| class.never_preempts)
    }

    fn claim(&self, namespace: &str, name: &str) -> Option<&Claim> {
        self.claims.get(&Key::new(namespace, name))
    }

    fn volume(&self, name: &str) -> Option<&Volume> {
        self.volumes.get(name)
    }

    fn storage(&self) -> &Storage {
        &self.storage
    }

    fn depot(&self) -> &Depot {
        &self.depot
    }

    fn labels_of_node(&self, name: &str) -> Option<&Labels> {
        self.node_labels(name)
    }

    fn in_place_of_volcano(&self) -> Option<&Scoring> {
        self.scoring.as_ref()
    }
}

impl Geography for Store {
    fn topology_of(&self, flavor: &str) -> Option<&TopologySpec> {
        self.topology_specs.get(self.flavors.get(flavor)?.spec.topology_name.as_deref()?)
    }

    fn node_labels(&self, node: &str) -> Option<&Labels> {
        self.nodes.get(node).map(|node| &node.labels)
    }

    fn node_of_host(&self, host: &str) -> Name {
        self.hosts.get(host).cloned().unwrap_or_else(|| host.into())
    }
}
