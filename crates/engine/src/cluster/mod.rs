//! The nodes, and the claims that pods and slots have on them.

mod census;
mod eligible;
mod ladder;
mod niches;
mod ranking;
mod room;
mod stock;
mod topology;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use self::census::Census;
pub use self::census::Column;
pub use self::eligible::{Appetite, Eligible, Sieve, Site};
use self::ladder::Ladders;
pub use self::ladder::{Rung, Yardstick};
use self::niches::{Niches, Scarcity};
use self::ranking::Ranking;
use self::room::Fullness;
pub use self::room::Shape;
use self::stock::Stock;
pub use self::stock::{Directory, Gear, Kit, PoolId};
pub use self::topology::{Spot, Tier, Tree};
use crate::store::{Dense, Id, Interner, Slab, id};
use crate::{GangId, Lock, Name, NodeSpec, PodId, PodShape, Policy, TopologySpec, Total};

id!(NodeId);
id!(ResourceId);
id!(TreeId);
id!(ClaimId);

pub struct Node {
    pub name: Name,
    /// `None` for a node that is not in the cluster but that claims still name.
    pub spec: Option<NodeSpec>,
    pub claims: IndexSet<ClaimId, FxBuildHasher>,
    locks: Vec<Lock>,
    has_accelerators: bool,
    /// Those among its locks that are of pods that are yet to come.
    imagined_locks: Vec<Lock>,
    fullness: Option<Fullness>,
}

/// One slot of a gang.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SlotRef {
    pub set: usize,
    pub index: u32,
}

/// Whom a claim is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Slot(GangId, SlotRef),
    Pod(PodId),
    /// A pod that is being deleted, which spreads no longer count.
    Leaver,
    /// A pod that room is reserved for, during a trial. It repels other pods, and attracts none.
    Ghost,
}

/// One pod's room on one node.
pub struct Claim {
    pub node: NodeId,
    pub shape: Arc<Shape>,
    pub kit: Kit,
    pub holder: Holder,
    pub lifted: bool,
}

/// What has happened since the engine last looked.
#[derive(Debug, Default)]
pub struct Changes {
    /// Nodes that have more room.
    pub freed: BTreeSet<NodeId>,
    /// A node or topology came, went or changed.
    pub reshaped: bool,
    /// A node has less room than any plan foresaw.
    pub crowded: bool,
    /// Some items may have come, or come free.
    pub restocked: bool,
    /// The pods whose claims came and went, which matters to rules between pods. One that changed is in both.
    pub came: Vec<Arc<PodShape>>,
    pub went: Vec<Arc<PodShape>>,
}

/// A gang's slots share one shape, which is noted once.
fn note(pods: &mut Vec<Arc<PodShape>>, shape: &Shape) {
    if !pods.last().is_some_and(|last| Arc::ptr_eq(last, &shape.pod)) {
        pods.push(shape.pod.clone());
    }
}

pub struct Cluster {
    policy: Policy,
    resources: Interner<ResourceId>,
    accelerators: Vec<ResourceId>,
    nodes: Slab<NodeId, Node>,
    node_ids: FxHashMap<Name, NodeId>,
    /// A column of nodes for each resource.
    free: Dense<ResourceId, Dense<NodeId, Total>>,
    allocatable: Dense<ResourceId, Dense<NodeId, Total>>,
    capacity: Dense<ResourceId, Total>,
    by_fullness: BTreeMap<Fullness, NodeId>,
    niches: Niches,
    /// The most recently used last.
    rankings: Vec<Ranking>,
    pub ladders: Ladders,
    /// The steps that have gone into them.
    pub upkeep: u64,
    trees: Vec<Tree>,
    tree_ids: FxHashMap<Name, TreeId>,
    claims: Slab<ClaimId, Claim>,
    /// How many claims a trial has lifted.
    lifted: usize,
    pub stock: Stock,
    /// The claims whose kits are plans.
    equipped: FxHashSet<ClaimId>,
    census: Census,
    sieves: FxHashMap<Sieve, Arc<Eligible>>,
    columns: FxHashMap<Option<Name>, Arc<Column>>,
    changes: Changes,
    /// Nodes on which a slot may no longer be good.
    suspects: BTreeSet<NodeId>,
}

impl Cluster {
    pub fn new(policy: Policy) -> Self {
        let mut cluster = Self {
            policy,
            resources: Interner::default(),
            accelerators: Vec::new(),
            nodes: Slab::default(),
            node_ids: FxHashMap::default(),
            free: Dense::default(),
            allocatable: Dense::default(),
            capacity: Dense::default(),
            by_fullness: BTreeMap::new(),
            niches: Niches::default(),
            rankings: Vec::new(),
            ladders: Ladders::default(),
            upkeep: 0,
            trees: vec![Tree::new(Some(TopologySpec::default()))],
            tree_ids: FxHashMap::default(),
            claims: Slab::default(),
            lifted: 0,
            stock: Stock::default(),
            equipped: FxHashSet::default(),
            census: Census::default(),
            sieves: FxHashMap::default(),
            columns: FxHashMap::default(),
            changes: Changes::default(),
            suspects: BTreeSet::new(),
        };
        cluster.resource(&room::PROCESSOR.into());
        cluster
    }

    /// The tree with no levels, which holds every node.
    pub fn flat() -> TreeId {
        TreeId::new(0)
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.changes)
    }

    /// The nodes whose slots need checking, and whether any node or topology has changed.
    pub fn take_suspects(&mut self) -> (BTreeSet<NodeId>, bool) {
        let mut suspects = std::mem::take(&mut self.suspects);
        suspects.append(&mut self.rival_slots(&suspects));
        (suspects, self.changes.reshaped)
    }

    /// The tree of a topology that exists.
    pub fn topology(&self, name: &Name) -> Option<&Tree> {
        Some(self.tree(*self.tree_ids.get(name)?)).filter(|tree| tree.spec().is_some())
    }

    pub fn tree(&self, id: TreeId) -> &Tree {
        &self.trees[id.index()]
    }

    /// The tree of a topology, which is empty while the topology does not exist.
    pub fn tree_id(&mut self, topology: &Name) -> TreeId {
        *self.tree_ids.entry(topology.clone()).or_insert_with(|| {
            self.trees.push(Tree::new(None));
            TreeId::new(self.trees.len() - 1)
        })
    }

    /// Returns whether anything changed.
    pub fn set_topology(&mut self, name: &Name, spec: Option<TopologySpec>) -> bool {
        let id = self.tree_id(name);
        if self.tree(id).spec() == spec.as_ref() {
            return false;
        }
        let mut tree = Tree::new(spec);
        for (node_id, node) in self.nodes.iter() {
            let Some(spec) = &node.spec else { continue };
            tree.attach(node_id, &node.name, &spec.labels);
            for resource in spec.allocatable.iter().filter_map(|(name, _)| self.resources.find(name)) {
                tree.adjust(node_id, resource, self.free(node_id, resource).max(0));
            }
            self.suspects.insert(node_id);
        }
        self.trees[id.index()] = tree;
        self.ladders.clear();
        self.sieves.retain(|sieve, _| sieve.site.tree != id);
        self.changes.reshaped = true;
        true
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }

    pub fn get_node(&self, id: NodeId) -> Option<&Node> {
        self.nodes.get(id)
    }

    /// Whether a node is in the cluster.
    pub fn has_node(&self, id: NodeId) -> bool {
        self.nodes.get(id).is_some_and(|node| node.spec.is_some())
    }

    pub fn find_node(&self, name: &Name) -> Option<NodeId> {
        self.node_ids.get(name).copied().filter(|id| self.has_node(*id))
    }

    pub fn node_count(&self) -> usize {
        self.by_fullness.len()
    }

    /// The node of this name, made as one that is not in the cluster if it is unknown.
    pub fn node_id(&mut self, name: &Name) -> NodeId {
        *self.node_ids.entry(name.clone()).or_insert_with(|| {
            self.columns.clear();
            let (claims, locks) = Default::default();
            self.nodes.insert(Node {
                name: name.clone(),
                spec: None,
                claims,
                locks,
                has_accelerators: false,
                imagined_locks: Vec::new(),
                fullness: None,
            })
        })
    }

    pub fn set_node(&mut self, name: &Name, spec: Option<NodeSpec>) {
        if self.node_ids.get(name).and_then(|id| self.nodes[*id].spec.as_ref()) == spec.as_ref() {
            return;
        }
        let id = self.node_id(name);
        self.withdraw(id);
        self.stock.forget_node(id);
        if let Some(spec) = spec {
            self.enrol(id, spec);
        }
        self.niches.judge(id, &self.nodes[id]);
        self.refile(id);
        self.columns.clear();
        self.ladders.clear();
        self.changes.reshaped = true;
        self.suspects.insert(id);
        self.forget_if_unused(id);
    }

    fn withdraw(&mut self, id: NodeId) {
        for (sieve, eligible) in &mut self.sieves {
            Arc::make_mut(eligible).remove(sieve, id, &self.nodes[id], &self.trees[sieve.site.tree.index()]);
        }
        let Some(spec) = self.nodes[id].spec.take() else { return };
        for (name, amount) in spec.allocatable.iter() {
            let resource = self.resource(name);
            self.adjust(id, resource, -Total::from(amount));
            *self.capacity.entry(resource) -= Total::from(amount);
            *self.allocatable.entry(resource).entry(id) = 0;
        }
        self.trees.iter_mut().for_each(|tree| tree.detach(id, &self.nodes[id].name));
    }

    fn enrol(&mut self, id: NodeId, spec: NodeSpec) {
        self.trees.iter_mut().for_each(|tree| tree.attach(id, &self.nodes[id].name, &spec.labels));
        self.nodes[id].has_accelerators = false;
        for (name, amount) in spec.allocatable.iter() {
            let resource = self.resource(name);
            self.adjust(id, resource, Total::from(amount));
            *self.capacity.entry(resource) += Total::from(amount);
            *self.allocatable.entry(resource).entry(id) = amount.into();
            self.nodes[id].has_accelerators |= amount > 0 && self.is_accelerator(resource);
        }
        self.nodes[id].spec = Some(spec);
        for (sieve, eligible) in &mut self.sieves {
            Arc::make_mut(eligible).add(sieve, id, &self.nodes[id], &self.trees[sieve.site.tree.index()]);
        }
    }

    fn forget_if_unused(&mut self, id: NodeId) {
        if self.nodes[id].spec.is_none() && self.nodes[id].claims.is_empty() {
            self.node_ids.remove(&self.nodes.remove(id).name);
        }
    }

    pub fn claim(&self, id: ClaimId) -> &Claim {
        &self.claims[id]
    }

    /// Takes room that a plan has found to be there.
    pub fn add_claim(&mut self, node: NodeId, shape: Arc<Shape>, holder: Holder) -> ClaimId {
        self.take(node, &shape);
        self.niches.count(&shape, 1);
        let id = self.claims.insert(Claim { node, shape, kit: Kit::Empty, holder, lifted: false });
        self.census.add(id, &self.claims[id]);
        self.nodes[node].claims.insert(id);
        self.refile(node);
        note(&mut self.changes.came, &self.claims[id].shape);
        self.attach(id);
        id
    }

    /// On a node that is past its limit, a volume that comes makes room for the other pods that have it.
    fn attach(&mut self, id: ClaimId) {
        let Claim { node, shape, .. } = &self.claims[id];
        if !shape.pod.locks.is_empty() && self.is_past_an_attach_limit(*node) {
            self.changes.freed.insert(*node);
        }
    }

    /// Notes that a node's claims have grown unchecked, so that its slots are checked again.
    pub fn suspect(&mut self, node: NodeId) {
        self.changes.crowded = true;
        self.suspects.insert(node);
    }

    pub fn remove_claim(&mut self, id: ClaimId) {
        self.equip(id, Kit::Empty);
        let claim = self.claims.remove(id);
        self.give_back(claim.node, &claim.shape);
        self.niches.count(&claim.shape, -1);
        self.census.remove(id, &claim);
        self.nodes[claim.node].claims.swap_remove(&id);
        self.refile(claim.node);
        self.changes.freed.insert(claim.node);
        self.detach(claim.node, &claim.shape);
        note(&mut self.changes.went, &claim.shape);
        self.forget_if_unused(claim.node);
    }

    /// On a node that is past its limit, a slot may have had room only because this shape's volume was attached already.
    fn detach(&mut self, node: NodeId, shape: &Shape) {
        if shape.pod.locks.iter().any(|lock| matches!(lock, Lock::Attachment { .. })) {
            self.suspects.insert(node);
        }
    }

    /// Gives a claim's place to another holder or shape. Nobody is woken unless that frees something.
    pub fn convert_claim(&mut self, id: ClaimId, shape: Arc<Shape>, holder: Holder) {
        let (node, old) = (self.claims[id].node, self.claims[id].shape.clone());
        if holder == Holder::Leaver {
            note(&mut self.changes.went, &old);
        }
        self.claims[id].holder = holder;
        if Arc::ptr_eq(&old, &shape) {
            return;
        }
        if shape.pod.locks != old.pod.locks {
            self.detach(node, &old);
        }
        if !shape.pod.request.covers(&old.pod.request) || shape.pod.locks != old.pod.locks {
            self.changes.freed.insert(node);
        }
        self.changes.crowded |= !old.pod.request.covers(&shape.pod.request);
        if shape.pod.identity != old.pod.identity || shape.pod.peers != old.pod.peers {
            note(&mut self.changes.went, &old);
            note(&mut self.changes.came, &shape);
        }
        self.niches.count(&shape, 1);
        self.niches.count(&old, -1);
        self.census.remove(id, &self.claims[id]);
        // A real pod mostly takes just the room that was planned for it.
        if (&old.request, &old.pod.locks) != (&shape.request, &shape.pod.locks) {
            self.give_back(node, &old);
            self.take(node, &shape);
            self.refile(node);
        }
        self.claims[id].shape = shape;
        self.census.add(id, &self.claims[id]);
    }

    /// Adds a claim for the length of a trial.
    pub fn imagine(&mut self, node: NodeId, shape: Arc<Shape>, kit: Kit) -> ClaimId {
        self.stock.take(&kit);
        self.take(node, &shape);
        self.nodes[node].imagined_locks.extend(shape.pod.locks.iter().cloned());
        let id = self.claims.insert(Claim { node, shape, kit, holder: Holder::Ghost, lifted: false });
        self.census.add(id, &self.claims[id]);
        id
    }

    /// Undoes [`Self::imagine`].
    pub fn dismiss(&mut self, id: ClaimId) {
        let Claim { node, shape, .. } = &self.claims[id];
        room::remove_each(&mut self.nodes[*node].imagined_locks, &shape.pod.locks);
        let claim = self.claims.remove(id);
        self.give_back(claim.node, &claim.shape);
        self.stock.release(&claim.kit);
        self.census.remove(id, &claim);
    }

    /// Sets a claim aside for the length of a trial.
    pub fn lift(&mut self, id: ClaimId) {
        let Claim { node, shape, .. } = &self.claims[id];
        self.give_back(*node, &shape.clone());
        self.stock.lift(&self.claims[id].kit, 1);
        self.claims[id].lifted = true;
        self.lifted += 1;
    }

    /// Undoes [`Self::lift`].
    pub fn lower(&mut self, id: ClaimId) {
        let Claim { node, shape, .. } = &self.claims[id];
        self.take(*node, &shape.clone());
        self.stock.lift(&self.claims[id].kit, -1);
        self.claims[id].lifted = false;
        self.lifted -= 1;
    }
}
