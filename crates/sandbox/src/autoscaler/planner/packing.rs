//! Packs pods into the nodes that are there or coming, and into as many new ones as it takes.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use k8s_openapi::api::core::v1::{Node, PodSpec};
use kube::ResourceExt;
use muster_api::simulated::POOL;
use muster_api::text::counted;

use super::{Pool, View};
use crate::autoscaler::fit::{Amounts, is_open, suits};
use crate::pods::{Phase, node_name};

/// Pods that are all alike.
#[derive(Clone, Debug)]
pub(super) struct Demand {
    pub(super) spec: PodSpec,
    pub(super) request: Amounts,
    pub(super) count: u32,
}

impl Demand {
    pub(super) fn new(spec: &PodSpec, count: u32) -> Self {
        Self { spec: spec.clone(), request: Amounts::asked_by(spec), count }
    }
}

/// Why pods have no node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub(super) enum Shortage {
    #[error("no node pool has nodes that its pods fit")]
    NoPool,
    #[error("node pool {0} is out of stock")]
    Stockout(String),
    #[error("node pool {0} may have no more than {most}", most = counted(*.1, "node"))]
    Maximum(String, usize),
    #[error("node pool {0} cannot grow, as its node was refused: {1}")]
    Refused(String, String),
    #[error("the nodes have no room for its pods, and its class adds none")]
    NoRoom,
}

#[derive(Clone)]
struct Bin {
    node: Arc<Node>,
    free: Amounts,
}

/// The cluster as it will be. Nothing outside it changes, so a trial is a clone.
#[derive(Clone)]
pub(super) struct Packing {
    bins: Vec<Bin>,
    /// The names of all nodes, closed ones included.
    taken: BTreeSet<String>,
    /// For each pool, how many nodes it will have.
    sizes: Vec<usize>,
    /// For each pool, the number in the name of its last node.
    pub(super) serials: Vec<usize>,
    /// For each pool, the nodes to order.
    pub(super) added: Vec<Vec<Arc<Node>>>,
}

impl Packing {
    pub(super) fn new(view: &View, pools: &[Pool]) -> Self {
        let mut used = HashMap::<&str, Amounts>::new();
        for pod in view.pods.iter().filter(|pod| !Phase::of(pod).has_ended()) {
            if let Some((node, spec)) = node_name(pod).zip(pod.spec.as_ref()) {
                used.entry(node).or_default().add(&Amounts::asked_by(spec), 1);
            }
        }
        let coming = || pools.iter().flat_map(|pool| &pool.coming);
        let bin = |node: &Arc<Node>| {
            let mut free = Amounts::offered_by(node);
            used.get(&*node.name_any()).into_iter().for_each(|used| free.add(used, -1));
            Bin { node: Arc::clone(node), free }
        };
        let all = || view.nodes.iter().chain(coming());
        let size = |pool: &Pool| all().filter(|node| node.annotations().get(POOL) == Some(&pool.name)).count();
        Self {
            bins: view.nodes.iter().filter(|node| is_open(node)).chain(coming()).map(bin).collect(),
            taken: all().map(|node| node.name_any()).collect(),
            sizes: pools.iter().map(size).collect(),
            serials: pools.iter().map(|pool| pool.serial).collect(),
            added: vec![Vec::new(); pools.len()],
        }
    }

    /// Puts pods on the first nodes with room, whose names join `hosts`. Returns how many are left over.
    pub(super) fn seat(&mut self, demand: &Demand, hosts: &mut BTreeSet<String>) -> u32 {
        self.bins.iter_mut().fold(demand.count, |left, bin| left - bin.take(demand, left, hosts))
    }

    /// As [`Self::seat`], with new nodes for those that are left over.
    pub(super) fn provide(
        &mut self,
        demand: &Demand,
        pools: &[Pool],
        hosts: &mut BTreeSet<String>,
    ) -> Result<(), Shortage> {
        let mut left = self.seat(demand, hosts);
        while left > 0 {
            let mut bin = self.add_node(demand, pools)?;
            left -= bin.take(demand, left, hosts);
            self.bins.push(bin);
        }
        Ok(())
    }

    /// A new node that takes at least one of the pods. If there is none, the first pool that would suit says why.
    fn add_node(&mut self, demand: &Demand, pools: &[Pool]) -> Result<Bin, Shortage> {
        let mut shortage = None;
        for (index, pool) in pools.iter().enumerate() {
            let free = Amounts::offered_by(&pool.template);
            if free.holds(&demand.request, 1) == 0 || !suits(&demand.spec, &pool.template) {
                continue;
            }
            if let Some(limit) = pool.limit(self.sizes[index]) {
                shortage.get_or_insert(limit);
                continue;
            }
            let mut serials = self.serials[index] + 1..;
            let serial = serials.find(|serial| !self.taken.contains(&format!("{}-{serial}", pool.name)));
            // A pod may also select by a node's name.
            let node = serial.and_then(|serial| pool.member(serial)).filter(|node| suits(&demand.spec, node));
            if let Some((serial, node)) = serial.zip(node.map(Arc::new)) {
                (self.serials[index], self.sizes[index]) = (serial, self.sizes[index] + 1);
                self.added[index].push(Arc::clone(&node));
                return Ok(Bin { node, free });
            }
        }
        Err(shortage.unwrap_or(Shortage::NoPool))
    }
}

impl Bin {
    /// Returns how many it has taken.
    fn take(&mut self, demand: &Demand, wanted: u32, hosts: &mut BTreeSet<String>) -> u32 {
        let count = if wanted > 0 { self.free.holds(&demand.request, wanted) } else { 0 };
        if count == 0 || !suits(&demand.spec, &self.node) {
            return 0;
        }
        self.free.add(&demand.request, -i128::from(count));
        hosts.insert(self.node.name_any());
        count
    }
}
