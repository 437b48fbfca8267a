//! Node objects for machines that do not exist.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::{Node, NodeCondition, NodeSpec, NodeStatus, Taint};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client};
use muster_api::kueue::HOSTNAME_LABEL;
use muster_api::simulated::{BLOCK_LABEL, DEFAULT_CAPACITY, GPU, RACK_LABEL};

use muster_api::text::counted;

const CONCURRENT_CREATIONS: usize = 16;

/// A level of a pool's layout, from narrow to wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// One rack, named `POOL-rack-1` and so on across all blocks.
    Rack,
    /// One block of racks, named `POOL-block-1` and so on.
    Block,
    /// The whole pool, named `POOL`.
    Pool,
}

/// Equal, Ready nodes in blocks of racks. The third node of the second rack is named `POOL-2-3`.
#[derive(Clone, Debug)]
#[must_use]
pub struct NodePool {
    name: String,
    blocks: usize,
    racks_per_block: usize,
    nodes_per_rack: usize,
    capacity: BTreeMap<String, Quantity>,
    labels: BTreeMap<String, String>,
    levels: BTreeMap<String, Tier>,
    taints: Vec<Taint>,
}

impl NodePool {
    /// 2 blocks of 2 racks of 4 nodes, each with 8 GPUs, 128 CPUs, 1 TiB of memory and room for 110 pods.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            blocks: 2,
            racks_per_block: 2,
            nodes_per_rack: 4,
            capacity: DEFAULT_CAPACITY
                .into_iter()
                .map(|(name, amount)| (name.into(), Quantity(amount.into())))
                .collect(),
            labels: [("kubernetes.io/os".into(), "linux".into()), ("kubernetes.io/arch".into(), "amd64".into())].into(),
            levels: [(BLOCK_LABEL.into(), Tier::Block), (RACK_LABEL.into(), Tier::Rack)].into(),
            taints: Vec::new(),
        }
    }

    /// Sets the number of blocks.
    pub fn blocks(self, blocks: usize) -> Self {
        Self { blocks, ..self }
    }

    /// Sets the number of racks in each block.
    pub fn racks_per_block(self, racks_per_block: usize) -> Self {
        Self { racks_per_block, ..self }
    }

    /// Sets the number of nodes in each rack.
    pub fn nodes_per_rack(self, nodes_per_rack: usize) -> Self {
        Self { nodes_per_rack, ..self }
    }

    /// Sets how much of a resource each node offers.
    pub fn resource(mut self, name: impl Into<String>, amount: impl ToString) -> Self {
        self.capacity.insert(name.into(), Quantity(amount.to_string()));
        self
    }

    /// Takes a resource away.
    pub fn without(mut self, resource: &str) -> Self {
        self.capacity.remove(resource);
        self
    }

    /// Gives every node a label, which wins over a level with the same key.
    pub fn label(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.insert(key.into(), value.into());
        self
    }

    /// Gives every node a label whose value is the node's domain in `tier`.
    pub fn level(mut self, key: impl Into<String>, tier: Tier) -> Self {
        self.levels.insert(key.into(), tier);
        self
    }

    /// Gives every node a taint.
    pub fn taint(mut self, taint: Taint) -> Self {
        self.taints.push(taint);
        self
    }

    /// The nodes, rack by rack.
    pub fn nodes(&self) -> Vec<Node> {
        (1..=self.racks()).flat_map(|rack| (1..=self.nodes_per_rack).map(move |slot| self.node(rack, slot))).collect()
    }

    /// Creates the nodes in a cluster.
    pub async fn create(&self, client: &Client) -> Result<(), kube::Error> {
        let api = &Api::<Node>::all(client.clone());
        let create = |node: Node| async move { api.create(&PostParams::default(), &node).await.map(drop) };
        stream::iter(self.nodes()).map(Ok).try_for_each_concurrent(CONCURRENT_CREATIONS, create).await
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The pool's size, in words.
    pub(crate) fn describe(&self) -> String {
        let gpus = self.capacity.get(GPU).map(|amount| format!(" of {} GPUs", amount.0)).unwrap_or_default();
        let (nodes, racks) = (counted(self.racks() * self.nodes_per_rack, "node"), counted(self.racks(), "rack"));
        format!("{nodes}{gpus}, in {racks}")
    }

    fn racks(&self) -> usize {
        self.blocks * self.racks_per_block
    }

    fn node(&self, rack: usize, slot: usize) -> Node {
        let pool = &self.name;
        let name = format!("{pool}-{rack}-{slot}");
        let domain = |tier| match tier {
            Tier::Rack => format!("{pool}-rack-{rack}"),
            Tier::Block => format!("{pool}-block-{}", rack.div_ceil(self.racks_per_block)),
            Tier::Pool => pool.clone(),
        };
        let mut labels: BTreeMap<_, _> = self.levels.iter().map(|(key, &tier)| (key.clone(), domain(tier))).collect();
        labels.insert(HOSTNAME_LABEL.into(), name.clone());
        labels.extend(self.labels.clone());
        Node {
            metadata: ObjectMeta { name: Some(name), labels: Some(labels), ..ObjectMeta::default() },
            spec: Some(NodeSpec { taints: Some(self.taints.clone()), ..NodeSpec::default() }),
            status: Some(NodeStatus {
                capacity: Some(self.capacity.clone()),
                allocatable: Some(self.capacity.clone()),
                conditions: Some(vec![ready()]),
                ..NodeStatus::default()
            }),
        }
    }
}

/// The condition of a healthy node.
fn ready() -> NodeCondition {
    NodeCondition { type_: "Ready".into(), status: "True".into(), ..NodeCondition::default() }
}

#[cfg(test)]
mod tests {
    use kube::ResourceExt;

    use super::*;

    #[test]
    fn racks_are_numbered_across_blocks() {
        let nodes = NodePool::new("a").nodes_per_rack(1).level("zone", Tier::Pool).nodes();

        let place =
            |node: &Node| [HOSTNAME_LABEL, RACK_LABEL, BLOCK_LABEL, "zone"].map(|key| node.labels()[key].clone());
        let places: Vec<_> = nodes.iter().map(|node| place(node).join(" ")).collect();
        assert_eq!(
            places,
            [
                "a-1-1 a-rack-1 a-block-1 a",
                "a-2-1 a-rack-2 a-block-1 a",
                "a-3-1 a-rack-3 a-block-2 a",
                "a-4-1 a-rack-4 a-block-2 a",
            ]
        );
    }
}
