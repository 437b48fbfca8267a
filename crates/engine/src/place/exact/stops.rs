//! The nodes that the exhaustive search visits, and their order.

use rustc_hash::FxHashMap;

use super::{Fence, gauge};
use crate::cluster::{Cluster, NodeId, Spot};
use crate::place::Trial;
use crate::place::peers::Likeness;
use crate::{Lock, Total};

/// A node that the search may use.
pub struct Stop {
    pub node: NodeId,
    /// Equal for nodes that far-reaching rules cannot tell apart.
    pub likeness: usize,
    /// Whether nothing tells it from the stop before, so that it is not worth using while that one is empty.
    pub is_twin: bool,
    /// One past the last stop from which a pod here could repel another.
    pub repels_until: usize,
}

/// All that matters about a node. Pods can be swapped between nodes that have the same.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Traits {
    likeness: Likeness,
    /// For each fence. A fence around any one node cannot tell nodes apart.
    domains: Vec<Option<Spot>>,
    /// The kinds of which it takes a pod.
    kinds: Vec<usize>,
    free: Vec<Total>,
    keys: Vec<bool>,
    /// Set where what the node has attached, or the items that it reaches, have a say.
    itself: Option<NodeId>,
}

impl Traits {
    fn of(trial: &Trial, fences: &[Fence], node: NodeId) -> Option<Self> {
        let cluster = &*trial.cluster;
        let kinds: Vec<usize> = (0..trial.kinds.len()).filter(|kind| trial.fit(gauge(*kind), node) > 0).collect();
        let shapes = || kinds.iter().map(|kind| &trial.kinds[*kind].shape);
        let attaches = shapes()
            .flat_map(|shape| &shape.pod.locks)
            .any(|lock| matches!(lock, Lock::Attachment { .. } | Lock::OwnAttachment { .. }));
        let has_wants = shapes().any(|shape| !shape.pod.wants.is_empty());
        let is_limited = cluster.node(node).spec.as_ref().is_some_and(|spec| !spec.attach_limits.is_empty());
        let domain = |fence: &Fence| {
            (fence.tier > 0 || fence.domain.is_some()).then(|| cluster.tree(fence.tree).around(node, fence.tier))
        };
        (!kinds.is_empty()).then(|| Self {
            likeness: trial.peers.likeness(node),
            domains: fences.iter().map(domain).collect(),
            kinds: kinds.clone(),
            free: shapes()
                .flat_map(|shape| shape.request.iter().map(|(id, _)| cluster.usable(node, *id, shape)))
                .collect(),
            keys: trial.peers.keys_of(node),
            itself: ((attaches && is_limited) || has_wants).then_some(node),
        })
    }
}

pub fn choose(trial: &Trial, fences: &[Fence], pods: u32) -> Vec<Stop> {
    let mut nodes = worth_trying(trial, fences, pods);
    put_in_order(trial, fences, &mut nodes);
    let mut likenesses = FxHashMap::default();
    let stops = nodes.iter().enumerate().map(|(position, (node, traits))| {
        let next = likenesses.len();
        Stop {
            node: *node,
            likeness: *likenesses.entry(&traits.likeness).or_insert(next),
            is_twin: nodes[..position].last().is_some_and(|(_, before)| before == traits),
            repels_until: 0,
        }
    });
    let mut stops: Vec<Stop> = stops.collect();
    for column in trial.peers.repelling_columns() {
        let ends: FxHashMap<_, usize> = stops.iter().map(|stop| column.value(stop.node)).zip(1..).collect();
        for stop in stops.iter_mut().filter(|stop| column.value(stop.node).is_some()) {
            stop.repels_until = stop.repels_until.max(ends[&column.value(stop.node)]);
        }
    }
    stops
}

/// A gang needs no more twins than it has pods. Unless pods have to share a node, the same goes for the nodes of one
/// neighbourhood that take a kind: whatever the other pods use, one of those is left untouched.
fn worth_trying(trial: &Trial, fences: &[Fence], pods: u32) -> Vec<(NodeId, Traits)> {
    let flat = trial.cluster.tree(Cluster::flat());
    let share_nodes = trial.peers.company_matters() || fences.iter().any(|fence| fence.tier == 0);
    let mut twins: FxHashMap<Traits, u32> = FxHashMap::default();
    let mut kept: FxHashMap<_, Vec<u32>> = FxHashMap::default();
    let mut nodes = Vec::new();
    for node in flat.nodes(flat.root()) {
        let Some(traits) = Traits::of(trial, fences, node) else { continue };
        let neighbourhood = (traits.likeness.clone(), traits.domains.clone());
        let counts = kept.entry(neighbourhood).or_insert_with(|| vec![0; trial.kinds.len()]);
        let twins = twins.entry(traits.clone()).or_default();
        if *twins < pods && (share_nodes || traits.kinds.iter().any(|kind| counts[*kind] < pods)) {
            *twins += 1;
            traits.kinds.iter().for_each(|kind| counts[*kind] += 1);
            nodes.push((node, traits));
        }
    }
    nodes
}

/// Domains stay together, so that a half-used one is soon left behind. Those with the scarcest nodes come first at
/// every level, so that the pods with least choice are settled before the others multiply the states.
fn put_in_order(trial: &Trial, fences: &[Fence], nodes: &mut [(NodeId, Traits)]) {
    let tree = trial.cluster.tree(fences.first().map_or(Cluster::flat(), |fence| fence.tree));
    let mut options = vec![0_u32; trial.kinds.len()];
    nodes.iter().flat_map(|(_, traits)| &traits.kinds).for_each(|kind| options[*kind] += 1);
    let choice = |traits: &Traits| traits.kinds.iter().map(|kind| options[*kind]).min().unwrap_or(0);
    let circles = |node: NodeId, traits: &Traits| {
        let path = tree.path(node);
        let domains = (1..=path.len()).map(|depth| (path[..depth].to_vec(), Likeness::new()));
        domains.chain([(path.clone(), traits.likeness.clone())]).collect::<Vec<_>>()
    };
    let mut least_choice = FxHashMap::default();
    for (node, traits) in nodes.iter() {
        for circle in circles(*node, traits) {
            let least = least_choice.entry(circle).or_insert(u32::MAX);
            *least = choice(traits).min(*least);
        }
    }
    nodes.sort_by_cached_key(|(node, traits)| {
        let circles: Vec<_> =
            circles(*node, traits).into_iter().map(|circle| (least_choice[&circle], circle)).collect();
        (circles, choice(traits), traits.clone())
    });
}
