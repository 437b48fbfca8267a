//! The room side of a clearing: claims are lifted, and gauges count the pods that this makes room for.

use std::ops::Range;
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use crate::cluster::{ClaimId, Cluster, Eligible, NodeId, ResourceId, Shape, Sieve, Spot, Tier, Tree, TreeId};
use crate::demand::{Branch, Child};
use crate::place::{self, Budget, Placement, Request};
use crate::store::Id;
use crate::{Locality, MAX_GANG_PODS, PeerRules, Total};

/// The pod sets that get a gauge, those with the largest pods first. Placement alone speaks for the rest.
const GAUGED_SETS: usize = 8;

pub struct Floor<'a> {
    pub cluster: &'a mut Cluster,
    request: &'a Request<'a>,
    /// One for each gauged set, and after them some that count several sets together.
    pub gauges: Vec<Gauge>,
    pub sets: usize,
    /// The nodes that the gang could use. `None` if pods elsewhere bear on it too.
    usable: Option<FixedBitSet>,
    pub steps: u64,
}

/// An upper bound on the pods of one set that each domain has room for, kept current node by node.
#[derive(Clone)]
pub struct Gauge {
    pub shape: Arc<Shape>,
    pub eligible: Arc<Eligible>,
    pub tree: TreeId,
    pub wanted: u32,
    /// All its pods must be in one domain of this tier.
    pub scope: Tier,
    /// The outermost group that ties it to other sets: those sets, and the tier of the domain that they share.
    pub tie: Option<(Range<usize>, Tier)>,
    /// The tier and size of its slices, widest first.
    pub layers: Vec<(Tier, u32)>,
    nodes: Vec<u64>,
    domains: Vec<u64>,
    /// How many domains of its scope have room for all its pods.
    roomy: u32,
}

impl Gauge {
    /// The multiple in which a domain of `tier` hands pods to its children.
    pub fn unit(&self, tier: Tier) -> u32 {
        self.layers.iter().find(|(of_the_slice, _)| *of_the_slice < tier).map_or(1, |(_, size)| *size)
    }

    pub fn room(&self, spot: Spot) -> u64 {
        let room = match spot {
            Spot::Node(node) => self.nodes.get(node.index()),
            Spot::Domain(domain) => self.domains.get(domain.index()),
        };
        room.copied().unwrap_or(0)
    }

    fn room_mut(&mut self, spot: Spot) -> &mut u64 {
        let (rooms, index) = match spot {
            Spot::Node(node) => (&mut self.nodes, node.index()),
            Spot::Domain(domain) => (&mut self.domains, domain.index()),
        };
        rooms.resize(rooms.len().max(index + 1), 0);
        &mut rooms[index]
    }

    /// The most that a node could take however empty it is.
    pub fn most_on(&self, cluster: &Cluster, node: NodeId) -> u32 {
        let (pod, spec) = (&self.shape.pod, cluster.node(node).spec.as_ref());
        let mut terms = pod.peers.anti_affinity.iter().filter(|term| term.pods.matches(&pod.identity));
        let solitary = terms.any(|term| spec.is_some_and(|spec| spec.labels.get(&term.key).is_some()));
        if solitary || pod.locks.iter().any(|lock| lock.clashes(lock)) { 1 } else { MAX_GANG_PODS as u32 }
    }

    fn refresh(&mut self, cluster: &Cluster, node: NodeId) {
        if !self.eligible.contains(node) {
            return;
        }
        let tree = cluster.tree(self.tree);
        let mut spot = Spot::Node(node);
        let mut new = u64::from(cluster.room(node, &self.shape).min(self.most_on(cluster, node)));
        loop {
            let old = std::mem::replace(self.room_mut(spot), new);
            if old == new {
                return;
            }
            let Some(parent) = tree.lineage(spot).nth(1).filter(|parent| tree.tier(*parent) <= self.scope) else {
                let enough = |room: u64| u32::from(room >= self.wanted.into());
                self.roomy = self.roomy + enough(new) - enough(old);
                return;
            };
            let unit = u64::from(self.unit(tree.tier(parent)));
            (spot, new) = (parent, self.room(parent) + new / unit * unit - old / unit * unit);
        }
    }
}

/// The domains that the groups around a set require.
#[derive(Clone)]
struct Confines {
    scope: Tier,
    tie: Option<(Range<usize>, Tier)>,
}

impl<'a> Floor<'a> {
    pub fn new(cluster: &'a mut Cluster, request: &'a Request<'a>) -> Self {
        let mut all = Vec::new();
        gauge_group(cluster, request, &request.demand.root, Confines { scope: Tier::MAX, tie: None }, &mut all);
        let mut usable = FixedBitSet::new();
        all.iter().flat_map(|gauge| gauge.eligible.nodes()).for_each(|node| usable.grow_and_insert(node.index()));
        let is_local = all.iter().all(|gauge| gauge.shape.pod.peers == PeerRules::default());
        let mut gauges: Vec<Gauge> = all.iter().take(GAUGED_SETS).cloned().collect();
        let sets = gauges.len();
        gauges.extend(all.iter().take(GAUGED_SETS).filter_map(|gauge| together(gauge, &all)));
        for gauge in &mut gauges {
            gauge.eligible.clone().nodes().for_each(|node| gauge.refresh(cluster, node));
        }
        let steps = (gauges.len() * cluster.node_count()) as u64;
        Self { cluster, request, gauges, sets, usable: is_local.then_some(usable), steps }
    }

    pub fn tree(&self, gauge: usize) -> &Tree {
        self.cluster.tree(self.gauges[gauge].tree)
    }

    /// Whether a claim could be in the gang's way.
    pub fn matters(&self, claim: ClaimId) -> bool {
        let claim = self.cluster.claim(claim);
        !claim.shape.pod.peers.anti_affinity.is_empty()
            || self.cluster.stock.reaches_far(&claim.kit)
            || self.usable.as_ref().is_none_or(|usable| usable.contains(claim.node.index()))
    }

    /// Whether the node of a claim has too little of a resource left for a pod of the gang.
    pub fn lacks_beside(&self, claim: ClaimId, resource: ResourceId) -> bool {
        let free = self.cluster.free(self.cluster.claim(claim).node, resource);
        let mut requests = self.gauges.iter().flat_map(|gauge| &gauge.shape.request);
        requests.any(|(wanted, amount)| *wanted == resource && Total::from(*amount) > free)
    }

    pub fn set_gone(&mut self, claims: &[ClaimId], gone: bool) {
        for &claim in claims {
            if gone {
                self.cluster.lift(claim)
            } else {
                self.cluster.lower(claim)
            }
            self.refresh(self.cluster.claim(claim).node);
        }
        if claims.iter().any(|claim| self.cluster.stock.reaches_far(&self.cluster.claim(*claim).kit)) {
            for gauge in self.gauges.iter_mut().filter(|gauge| !gauge.shape.pod.wants.is_empty()) {
                gauge.eligible.clone().nodes().for_each(|node| gauge.refresh(self.cluster, node));
                self.steps += self.cluster.node_count() as u64;
            }
        }
    }

    pub fn refresh(&mut self, node: NodeId) {
        self.steps += 10 + self.cluster.stock.take_steps();
        self.gauges.iter_mut().for_each(|gauge| gauge.refresh(self.cluster, node));
    }

    pub fn may_fit(&self) -> bool {
        self.gauges.iter().all(|gauge| gauge.roomy > 0)
    }

    pub fn place(&mut self) -> Option<Placement> {
        let budget = Budget::of(Budget::ORDINARY);
        let placement = place::place(self.cluster, self.request, &budget).ok();
        self.steps += budget.spent() + 200;
        placement
    }
}

fn gauge_group(
    cluster: &mut Cluster,
    request: &Request,
    branch: &Branch,
    mut confines: Confines,
    all: &mut Vec<Gauge>,
) {
    let required = |cluster: &Cluster, set: usize, locality: &Locality| match locality {
        Locality::Require(level) => cluster.tree(request.sets.get(set)?.site.tree).tier_of(level),
        _ => None,
    };
    if let Some(tier) = required(cluster, branch.sets.start, &branch.locality) {
        confines =
            Confines { scope: confines.scope.min(tier), tie: confines.tie.or(Some((branch.sets.clone(), tier))) };
    }
    for child in &branch.children {
        let set = match child {
            Child::Set(set) => *set,
            Child::Group(inner) => {
                gauge_group(cluster, request, inner, confines.clone(), all);
                continue;
            }
        };
        let (of, demand) = (&request.sets[set], &request.demand.sets[set]);
        let (wanted, shape) = (of.wanted.len() as u32, demand.shape.clone());
        if wanted == 0 {
            continue;
        }
        let sieve = Sieve { filter: shape.pod.nodes.clone(), site: of.site.clone(), appetite: shape.appetite() };
        let tree = cluster.tree(of.site.tree);
        let slices = demand.spec.slices.iter().filter(|_| wanted % demand.stride() == 0);
        all.push(Gauge {
            layers: slices.map(|slice| (tree.tier_of(&slice.level).unwrap_or(0), slice.size.max(1))).collect(),
            scope: required(cluster, set, &demand.spec.locality).unwrap_or(Tier::MAX).min(confines.scope),
            tie: confines.tie.clone(),
            eligible: cluster.eligible(&sieve),
            tree: of.site.tree,
            shape,
            wanted,
            nodes: Vec::new(),
            domains: Vec::new(),
            roomy: 0,
        });
    }
}

/// Counts a set together with those whose pods want the same nodes and are no smaller, such as its leader.
fn together(gauge: &Gauge, all: &[Gauge]) -> Option<Gauge> {
    let (pod, tie) = (&gauge.shape.pod, &gauge.tie);
    let is_plain = pod.locks.is_empty() && pod.wants.is_empty() && pod.peers.anti_affinity.is_empty();
    let alike = all.iter().filter(|other| {
        Arc::ptr_eq(&other.eligible, &gauge.eligible)
            && other.tie == *tie
            && other.shape.pod.request.covers(&pod.request)
    });
    let wanted = alike.map(|other| other.wanted).sum();
    let scope = tie.as_ref().map_or(Tier::MAX, |(_, tier)| *tier);
    (is_plain && wanted > gauge.wanted).then(|| Gauge { wanted, scope, layers: Vec::new(), ..gauge.clone() })
}
