//! How each kind of trace job would be submitted: to which queue, and as which pods.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::Node;
use muster_api::kueue::{HOSTNAME_LABEL, LocalQueue, Topology, Workload};
use muster_api::manifest::DEFAULT_NAMESPACE;
use muster_api::simulated::{BLOCK_LABEL, RACK_LABEL};
use muster_api::text::listed;
use muster_engine::{Amount, Labels, Locality, Name, Total};
use muster_reconcile::{Key, Kind};
use serde_json::{Value, json};

use super::Objects;
use super::hardware::MODEL_LABEL;
use crate::trace::{JobKind, Split, Trace};
use crate::{Error, Remarks};

/// The name of the flavor, topology and queues that stand in where the manifests have no queue.
const STAND_IN: &str = "default";

pub struct Route {
    /// The queue that its jobs count under in the results.
    pub queue: String,
    /// A job of this kind, or why there can be none.
    pub workload: Result<Workload, String>,
    pub locality: Locality,
}

/// By kind of job. It adds the queues that the routes need.
pub fn plan(
    objects: &mut Objects,
    trace: &Trace,
    gpu: &str,
    fallback: Option<&str>,
    remarks: &mut Remarks,
) -> Result<Vec<Route>, Error> {
    if trace.jobs.is_empty() {
        return Ok(Vec::new());
    }
    let nodes: Vec<_> =
        objects.typed::<Node>(Kind::Node).map(|(_, node)| muster_translate::node::node(&node)).collect();
    let largest = nodes.iter().map(|node| node.allocatable.get(gpu)).max().unwrap_or(0);
    let per_node = u32::try_from(largest).unwrap_or(u32::MAX).max(1);
    let has_models = nodes.iter().any(|node| node.labels.get(MODEL_LABEL).is_some());
    if !has_models && trace.kinds.iter().any(|kind| !kind.models.is_empty()) {
        remarks.warn(format!(
            "the trace asks for GPU models, and no node has the label {MODEL_LABEL}, so any GPU will do"
        ));
    }
    let has_queues = objects.of_kind(Kind::ClusterQueue).next().is_some();
    if !has_queues {
        add_stand_ins(objects, trace, gpu, &nodes.iter().map(|node| &node.labels).collect::<Vec<_>>());
    }
    let (queues, levels) = (Queues::new(objects), levels(objects));
    if has_queues && fallback.is_some() {
        queues.find(None, fallback)?;
    }
    let route = |kind: &JobKind| {
        let named = kind.queue.as_deref().or(fallback);
        let found = if has_queues { queues.find(kind.queue.as_deref(), fallback)? } else { queues.only() };
        let models = if has_models { &kind.models[..] } else { &[] };
        let workload = found.ok_or_else(|| format!("There is no queue named {}", named.unwrap_or_default()));
        Ok(Route {
            queue: found.filter(|_| has_queues).map(|(_, cluster)| cluster).or(named).unwrap_or(STAND_IN).to_owned(),
            workload: workload.and_then(|(local, _)| workload_of(kind, local, (gpu, per_node), models)),
            locality: match &kind.locality {
                Locality::Require(word) => Locality::Require(level(word, &levels)),
                Locality::Prefer(word) => Locality::Prefer(level(word, &levels)),
                other => other.clone(),
            },
        })
    };
    trace.kinds.iter().map(route).collect()
}

/// One queue with no limit, in which higher priority evicts lower, as it does among pods that name no queue.
fn add_stand_ins(objects: &mut Objects, trace: &Trace, gpu: &str, nodes: &[&Labels]) {
    let asked = trace.kinds.iter().filter_map(|kind| match &kind.locality {
        Locality::Require(level) | Locality::Prefer(level) => Some(&**level),
        _ => None,
    });
    let asked: BTreeSet<&str> = asked.collect();
    let domains = |label: &str| {
        nodes.iter().map(|labels| labels.get(label)).collect::<Option<BTreeSet<_>>>().map(|all| all.len())
    };
    let others = asked.iter().copied().filter(|label| ![BLOCK_LABEL, RACK_LABEL, HOSTNAME_LABEL].contains(label));
    let mut levels: Vec<(usize, &str)> =
        others.chain([BLOCK_LABEL, RACK_LABEL]).filter_map(|label| Some((domains(label)?, label))).collect();
    levels.sort_by_key(|(domains, _)| *domains);
    let (key, is_flat) = (Key::global(STAND_IN), asked.is_empty() && levels.iter().all(|(domains, _)| *domains == 1));
    if !is_flat {
        let labels = levels.into_iter().map(|(_, label)| label).chain([HOSTNAME_LABEL]);
        let levels: Value = labels.map(|label| json!({"nodeLabel": label})).collect();
        objects.make(Kind::Topology, &key, &json!({"spec": {"levels": levels}}));
    }
    objects.make(Kind::ResourceFlavor, &key, &json!({"spec": {"topologyName": (!is_flat).then_some(STAND_IN)}}));
    let flavors = json!([{"name": STAND_IN, "resources": [{"name": gpu, "nominalQuota": Amount::MAX}]}]);
    let spec = json!({
        "namespaceSelector": {},
        "preemption": {"withinClusterQueue": "LowerPriority"},
        "resourceGroups": [{"coveredResources": [gpu], "flavors": flavors}],
    });
    objects.make(Kind::ClusterQueue, &key, &json!({"spec": spec}));
    objects.make(
        Kind::LocalQueue,
        &Key::new(DEFAULT_NAMESPACE, STAND_IN),
        &json!({"spec": {"clusterQueue": STAND_IN}}),
    );
}

/// Each LocalQueue with its ClusterQueue.
struct Queues(BTreeMap<Key, String>);

impl Queues {
    /// A ClusterQueue that has no LocalQueue is given one.
    fn new(objects: &mut Objects) -> Self {
        let local =
            objects.typed::<LocalQueue>(Kind::LocalQueue).map(|(key, queue)| (key.clone(), queue.spec.cluster_queue));
        let mut all: BTreeMap<Key, String> = local.collect();
        for name in objects.of_kind(Kind::ClusterQueue).map(|(key, _)| key.name.to_string()).collect::<Vec<_>>() {
            let key = Key::new(DEFAULT_NAMESPACE, &name);
            if !all.values().any(|cluster| *cluster == name) && !all.contains_key(&key) {
                objects.make(Kind::LocalQueue, &key, &json!({"spec": {"clusterQueue": name}}));
                all.insert(key, name);
            }
        }
        Self(all)
    }

    fn all(&self) -> impl Iterator<Item = (&Key, &str)> + Clone {
        self.0.iter().map(|(local, cluster)| (local, &**cluster))
    }

    /// The way into the only ClusterQueue, or else the LocalQueue for jobs that name none.
    fn only(&self) -> Option<(&Key, &str)> {
        let default = self.all().find(|(local, _)| &*local.name == STAND_IN);
        default.or_else(|| self.all().next().filter(|(_, first)| self.all().all(|(_, cluster)| cluster == *first)))
    }

    /// `namespace/name` or the name of a LocalQueue, or the name of a ClusterQueue.
    fn named(&self, name: &str) -> Result<Option<(&Key, &str)>, Error> {
        if let Some((namespace, name)) = name.split_once('/') {
            return Ok(self.all().find(|(local, _)| **local == Key::new(namespace, name)));
        }
        let mut locals = self.all().filter(|(local, _)| local.name.eq_ignore_ascii_case(name));
        let first = locals.next();
        if let Some((_, one)) = first
            && let Some((_, other)) = locals.find(|(_, other)| *other != one)
        {
            return Err(Error::Unclear(format!(
                "LocalQueues named {name} lead to both {one} and {other}: write NAMESPACE/{name}"
            )));
        }
        Ok(first.or_else(|| self.all().find(|(_, cluster)| cluster.eq_ignore_ascii_case(name))))
    }

    fn find(&self, name: Option<&str>, fallback: Option<&str>) -> Result<Option<(&Key, &str)>, Error> {
        let names = || listed(self.0.values().cloned().collect::<BTreeSet<_>>(), 10);
        match (name.map(|name| self.named(name)).transpose()?, fallback) {
            (Some(Some(found)), _) => Ok(Some(found)),
            (_, Some(fallback)) => {
                let missing = || Error::Unclear(format!("--queue names {fallback}, and the queues are {}", names()));
                self.named(fallback)?.ok_or_else(missing).map(Some)
            }
            (Some(None), None) => Ok(None),
            (None, None) => {
                let unclear = || {
                    Error::Unclear(format!(
                        "some jobs of the trace name no queue: choose one of {} with --queue",
                        names()
                    ))
                };
                self.only().ok_or_else(unclear).map(Some)
            }
        }
    }
}

/// The labels of the levels above the host, narrowest first.
fn levels(objects: &Objects) -> Vec<String> {
    let all =
        objects.typed::<Topology>(Kind::Topology).flat_map(|(_, topology)| topology.spec.levels.into_iter().rev());
    all.map(|level| level.node_label).filter(|label| label != HOSTNAME_LABEL).collect()
}

/// The label that a word stands for: one that ends in it, or else for `rack` and `block` the two narrowest.
fn level(word: &str, levels: &[String]) -> Name {
    let lower = word.to_lowercase();
    let by_name = levels.iter().find(|label| *label == word || label.rsplit(['/', '-', '.']).next() == Some(&lower));
    let by_place = ["rack", "block"].iter().position(|each| *each == lower).and_then(|height| levels.get(height));
    let otherwise = if ["host", "node"].contains(&&*lower) { HOSTNAME_LABEL } else { word };
    by_name.or(by_place).map_or(otherwise, |label| label).into()
}

/// The count of each size of pod, and its GPUs.
fn pod_sets(gpus: u32, split: Split, per_node: u32) -> Vec<(u32, u32)> {
    let evenly = |pods: u32| [(gpus % pods, gpus / pods + 1), (pods - gpus % pods, gpus / pods)];
    let sets = match split {
        Split::Exactly(pods) => evenly(pods),
        Split::Preferably(pods) if gpus.div_ceil(pods) <= per_node => evenly(pods),
        _ if gpus == 0 => evenly(1),
        _ => [(gpus / per_node, per_node), (u32::from(!gpus.is_multiple_of(per_node)), gpus % per_node)],
    };
    sets.into_iter().filter(|(count, _)| *count > 0).collect()
}

fn workload_of(
    kind: &JobKind,
    queue: &Key,
    (gpu, per_node): (&str, u32),
    models: &[String],
) -> Result<Workload, String> {
    let sets = pod_sets(kind.gpus, kind.split, per_node);
    let pods: u32 = sets.iter().map(|(count, _)| count).sum();
    let terms = json!([{"matchExpressions": [{"key": MODEL_LABEL, "operator": "In", "values": models}]}]);
    let affinity =
        json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}});
    let set = |(&(count, gpus), name): (&(u32, u32), &str)| {
        // Processors and memory go with the GPUs, unless the trace gave them by pod.
        let (part, whole) =
            if kind.gpus > 0 && !matches!(kind.split, Split::Exactly(_)) { (gpus, kind.gpus) } else { (1, pods) };
        let [cpu, memory] =
            [kind.cpu_millis, kind.memory].map(|total| Total::from(total) * Total::from(part) / Total::from(whole));
        let amounts = [(gpu, Total::from(gpus), ""), ("cpu", cpu, "m"), ("memory", memory, "")]
            .into_iter()
            .filter(|(_, amount, _)| *amount > 0);
        let requests: BTreeMap<_, _> = amounts.map(|(name, amount, unit)| (name, format!("{amount}{unit}"))).collect();
        let spec = json!({
            "containers": [{"name": "main", "resources": {"requests": requests}}],
            "affinity": (!models.is_empty()).then_some(&affinity),
            // As the admission plugin ExtendedResourceToleration would have it.
            "tolerations": [{"key": gpu, "operator": "Exists"}],
        });
        json!({"name": name, "count": count, "template": {"spec": spec}})
    };
    let sets: Value = sets.iter().zip(["main", "rest"]).map(set).collect();
    let metadata = json!({"name": "trace", "namespace": &*queue.namespace});
    serde_json::from_value(json!({"metadata": metadata, "spec": {"queueName": &*queue.name, "podSets": sets}}))
        .map_err(|cause| cause.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_is_split_into_pods_that_add_up_to_it() {
        assert_eq!(
            [3, 8, 20].map(|gpus| pod_sets(gpus, Split::ByNode, 8)),
            [vec![(1, 3)], vec![(1, 8)], vec![(2, 8), (1, 4)]]
        );
        assert_eq!(pod_sets(7, Split::Exactly(2), 2), [(1, 4), (1, 3)]);
        assert_eq!([8, 2].map(|node| pod_sets(8, Split::Preferably(2), node)), [[(2, 4)], [(4, 2)]]);
        assert_eq!(pod_sets(0, Split::ByNode, 8), [(1, 0)]);
    }
}
