//! Nodes that suit the manifests, so that examples written for some other cluster just run.
//!
//! The manifests have not been validated yet. What is malformed is passed over here, and refused on creation.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Taint;
use muster_api::kueue::HOSTNAME_LABEL;
use muster_api::manifest::{Batch, Manifest, Role};
use muster_api::quantity::Quantity;
use muster_api::simulated::DEFAULT_CAPACITY;
use muster_api::untyped::each;
use muster_api::upstream::{self, GangKind};
use serde::Deserialize;
use serde_json::Value;

use crate::nodes::{NodePool, Tier};

/// How many of a device a node has, or how many requests it can serve if they are larger than that.
pub(super) const DEVICES_PER_NODE: i64 = 8;
/// Combinations of flavors grow exponentially with a queue's resource groups.
const MAX_COMBINATIONS: usize = 16;
/// Leaves room for `-block-N` in a label value.
const MAX_POOL_NAME: usize = 48;

/// What a ResourceFlavor expects of its nodes.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Traits {
    node_labels: BTreeMap<String, String>,
    node_taints: Vec<Taint>,
}

impl Traits {
    /// The traits of a node that is of both flavors, if there can be one.
    fn and(&self, other: &Self) -> Option<Self> {
        let mut both = self.clone();
        for (key, value) in &other.node_labels {
            if both.node_labels.insert(key.clone(), value.clone()).is_some_and(|before| before != *value) {
                return None;
            }
        }
        both.node_taints.extend(other.node_taints.iter().filter(|taint| !self.node_taints.contains(taint)).cloned());
        Some(both)
    }
}

/// A pool for each kind of node that the flavors describe. There are none if the manifests bring their own nodes,
/// or templates of them.
pub(super) fn pools_for(batch: &Batch) -> Vec<NodePool> {
    if batch.with_role(Role::Node).next().is_some() {
        return Vec::new();
    }
    let levels = levels(batch);
    let mut devices = BTreeMap::new();
    let work = batch.manifests.iter().filter(|one| one.role() == Role::Work || one.kind == "JobTemplate");
    work.for_each(|work| find_devices(&work.value, &mut devices));

    let pool = |(index, (name, traits)): (usize, (String, Traits))| {
        let mut pool = NodePool::new(if is_pool_name(&name) { name } else { format!("pool{index}") });
        if traits.node_labels.contains_key(HOSTNAME_LABEL) {
            pool = pool.blocks(1).racks_per_block(1).nodes_per_rack(1);
        }
        pool = levels.iter().fold(pool, |pool, (key, &tier)| pool.level(key, tier));
        pool = devices.iter().fold(pool, |pool, (&device, amount)| pool.resource(device, amount));
        pool = traits.node_labels.into_iter().fold(pool, |pool, (key, value)| pool.label(key, value));
        traits.node_taints.into_iter().fold(pool, NodePool::taint)
    };
    node_kinds(batch).into_iter().enumerate().map(pool).collect()
}

/// Each distinct set of traits, under the name of the first flavor or flavors that ask for it.
fn node_kinds(batch: &Batch) -> Vec<(String, Traits)> {
    let flavors: BTreeMap<&str, Traits> = batch
        .with_role(Role::Flavor)
        .filter_map(|flavor| Some((flavor.name()?, Traits::deserialize(&flavor.value["spec"]).unwrap_or_default())))
        .collect();
    let needs_plain_nodes = flavors.values().any(|traits| *traits == Traits::default())
        || flavors.values().all(|traits| !traits.node_taints.is_empty());
    let plain_name = if flavors.contains_key("gpu") { "plain-gpu" } else { "gpu" };
    let plain = needs_plain_nodes.then(|| (plain_name.to_owned(), Traits::default()));
    let single = flavors.iter().map(|(&name, traits)| (name.to_owned(), traits.clone()));
    let combined = batch.with_role(Role::ClusterQueue).flat_map(|queue| combinations(queue, &flavors));

    let mut kinds: Vec<(String, Traits)> = Vec::new();
    for (name, traits) in plain.into_iter().chain(single).chain(combined) {
        if kinds.iter().all(|(_, known)| *known != traits) {
            kinds.push((name, traits));
        }
    }
    kinds
}

/// A pod gets a flavor from each of its queue's resource groups, and needs a node that is of them all.
fn combinations(queue: &Manifest, flavors: &BTreeMap<&str, Traits>) -> Vec<(String, Traits)> {
    let groups = each(&queue.value["spec"]["resourceGroups"]).map(|group| {
        let known = each(&group["flavors"]).filter_map(|flavor| flavors.get_key_value(flavor["name"].as_str()?));
        known.map(|(&name, traits)| (name.to_owned(), traits.clone())).collect::<Vec<_>>()
    });
    let product = groups.reduce(|so_far, group| {
        let pairs = so_far.iter().flat_map(|first| group.iter().map(move |second| (first, second)));
        let both =
            pairs.filter_map(|(first, second)| Some((format!("{}-{}", first.0, second.0), first.1.and(&second.1)?)));
        both.take(MAX_COMBINATIONS).collect()
    });
    product.unwrap_or_default()
}

fn is_pool_name(name: &str) -> bool {
    name.len() <= MAX_POOL_NAME
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|character| matches!(character, 'a'..='z' | '0'..='9' | '-'))
}

/// The labels of every Topology. Above the host, the narrowest level is taken for the rack and the next for the block.
/// Likewise the label that keeps a group of pods together, and that which keeps such groups together.
fn levels(batch: &Batch) -> BTreeMap<String, Tier> {
    let mut levels = BTreeMap::new();
    for topology in batch.with_role(Role::Topology) {
        let labels = each(&topology.value["spec"]["levels"]).rev().filter_map(|level| level["nodeLabel"].as_str());
        let tiers = [Tier::Rack, Tier::Block].into_iter().chain(std::iter::repeat(Tier::Pool));
        for (label, tier) in labels.filter(|&label| label != HOSTNAME_LABEL).zip(tiers) {
            let widest = levels.entry(label.to_owned()).or_insert(tier);
            *widest = tier.max(*widest);
        }
    }
    let mut of_groups: Vec<(Tier, String)> = batch.manifests.iter().flat_map(topology_keys).collect();
    of_groups.sort();
    for (tier, label) in of_groups.into_iter().filter(|(_, label)| label != HOSTNAME_LABEL) {
        levels.entry(label).or_insert(tier);
    }
    levels
}

fn topology_keys(manifest: &Manifest) -> impl Iterator<Item = (Tier, String)> {
    let tier = if manifest.kind == GangKind::CompositePodGroup.name() { Tier::Block } else { Tier::Rack };
    upstream::topology_keys(&manifest.value).into_iter().map(move |key| (tier, key))
}

/// Collects, from the containers anywhere in `value`, how much a node should offer of each resource it lacks.
fn find_devices<'a>(value: &'a Value, devices: &mut BTreeMap<&'a str, i64>) {
    let amounts =
        ["requests", "limits"].into_iter().filter_map(|field| value["resources"][field].as_object()).flatten();
    for (name, amount) in amounts.filter(|(name, _)| DEFAULT_CAPACITY.iter().all(|(offered, _)| offered != name)) {
        let request = Quantity::deserialize(amount).map_or(0, |amount| amount.units());
        let offer =
            if request > DEVICES_PER_NODE { request.saturating_mul(DEVICES_PER_NODE) } else { DEVICES_PER_NODE };
        let largest = devices.entry(name).or_default();
        *largest = offer.max(*largest);
    }
    let fields = value.as_object().into_iter().flat_map(|object| object.values());
    each(value).chain(fields).for_each(|child| find_devices(child, devices));
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Node;
    use kube::ResourceExt;

    use super::*;

    fn pools(objects: &[(&str, &str, &str)]) -> Vec<NodePool> {
        let document = |&(kind, name, spec): &(&str, &str, &str)| {
            let version = if matches!(kind, "Pod" | "Node") { "v1" } else { "kueue.x-k8s.io/v1beta2" };
            format!("--- {{apiVersion: {version}, kind: {kind}, metadata: {{name: {name}}}, spec: {spec}}}\n")
        };
        let yaml: String = objects.iter().map(document).collect();
        pools_for(&Batch::of_documents(muster_api::document::parse("test.yaml", yaml.as_bytes()).unwrap()).unwrap())
    }

    fn names(pools: &[NodePool]) -> Vec<&str> {
        pools.iter().map(NodePool::name).collect()
    }

    fn last_node(pools: &[NodePool]) -> Node {
        pools.last().unwrap().nodes().pop().unwrap()
    }

    #[test]
    fn plain_nodes_are_the_default_and_the_users_own_replace_them() {
        assert_eq!(names(&pools(&[("Pod", "p", "{}")])), ["gpu"]);
        assert!(pools(&[("Node", "n", "{}"), ("ResourceFlavor", "f", "{nodeLabels: {a: b}}")]).is_empty());
    }

    #[test]
    fn nodes_carry_their_flavors_labels_and_taints_and_every_topologys_levels() {
        let levels =
            "{levels: [{nodeLabel: zone}, {nodeLabel: hall}, {nodeLabel: row}, {nodeLabel: kubernetes.io/hostname}]}";
        let pools = pools(&[
            ("Topology", "t", levels),
            ("ResourceFlavor", "spot", "{nodeLabels: {type: spot}, nodeTaints: [{key: spot, effect: NoSchedule}]}"),
        ]);

        assert_eq!(names(&pools), ["gpu", "spot"]);
        let node = last_node(&pools);
        let labels = ["type", "zone", "hall", "row", HOSTNAME_LABEL].map(|key| node.labels()[key].as_str());
        assert_eq!(labels, ["spot", "spot", "spot-block-2", "spot-rack-4", "spot-4-4"]);
        assert_eq!(node.spec.unwrap().taints.unwrap()[0].key, "spot");
    }

    #[test]
    fn flavors_of_different_resource_groups_share_nodes_unless_they_conflict() {
        let pools = pools(&[
            ("ResourceFlavor", "arm", "{nodeLabels: {arch: arm}}"),
            ("ResourceFlavor", "x86", "{nodeLabels: {arch: x86}}"),
            ("ResourceFlavor", "t4", "{nodeLabels: {arch: x86, gpu: t4}}"),
            ("ResourceFlavor", "h100", "{nodeLabels: {gpu: h100}}"),
            (
                "ClusterQueue",
                "q",
                "{resourceGroups: [{flavors: [{name: arm}]}, {flavors: [{name: t4}, {name: h100}]}]}",
            ),
        ]);

        assert_eq!(names(&pools), ["arm", "h100", "t4", "x86", "arm-h100"]);
    }

    #[test]
    fn nodes_offer_the_devices_that_work_asks_for() {
        let limits = "{example.com/tpu: 4, example.com/memory: 1k, nvidia.com/gpu: 16}";
        let pools = pools(&[("Pod", "p", &format!("{{containers: [{{resources: {{limits: {limits}}}}}]}}"))]);

        let offered = last_node(&pools).status.unwrap().allocatable.unwrap();
        let amounts = ["example.com/tpu", "example.com/memory", "nvidia.com/gpu"].map(|name| offered[name].0.as_str());
        assert_eq!(amounts, ["8", "8000", "8"]);
    }
}
