//! Finds nodes for the slots of a gang.
//!
//! A greedy descent through the topology places almost every gang, and decides how good the placement is. Where it
//! fails, counting shows most gangs not to fit. What is left goes to an exhaustive search.

mod exact;
mod greedy;
mod peers;
mod problem;
mod scored;
mod survey;
mod trial;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Arc;

pub use self::peers::{Interest, Rules};
use self::peers::{Peers, Rigor};
use self::problem::{Detail, Kind, Problem};
use self::trial::{Move, Trial};
use crate::cluster::{ClaimId, Cluster, Eligible, NodeId, Shape, Sieve, Site, SlotRef};
use crate::demand::Demand;
use crate::{Misfit, Rejection};

/// Gangs up to this size are searched to the end.
pub const SMALL_GANG: u64 = 12;

/// The steps that one attempt at a gang may take. A step is about one look at one node.
pub struct Budget {
    spent: Cell<u64>,
    limit: u64,
    /// The steps that the greedy descent needs, which grow with the cluster and the gang's parts.
    allowance: Cell<u64>,
}

impl Budget {
    /// Some tens of milliseconds of work.
    pub const ORDINARY: u64 = 2_000_000;
    /// A search that takes more is not soon repeated.
    pub const COSTLY: u64 = 10 * Self::ORDINARY;
    /// A few seconds. It is there so that no input can stall the scheduler, and no natural gang comes near it.
    const EXHAUSTIVE: u64 = 200_000_000;

    pub fn new(pods: u64) -> Self {
        Self::of(if pods <= SMALL_GANG { Self::EXHAUSTIVE } else { Self::ORDINARY })
    }

    pub fn of(limit: u64) -> Self {
        Self { spent: Cell::new(0), limit, allowance: Cell::new(0) }
    }

    /// Leaves enough to look over the nodes a hundred times, and a few times more for each leaf.
    fn allow_for(&self, nodes: usize, leaves: usize) {
        self.allowance.set(self.allowance.get().max(nodes as u64 * (100 + 4 * leaves as u64)));
    }

    pub fn spend(&self, steps: u64) {
        self.spent.set(self.spent.get() + steps);
    }

    pub fn spent(&self) -> u64 {
        self.spent.get()
    }

    pub fn exhausted(&self) -> bool {
        self.spent() > self.limit + self.allowance.get()
    }

    pub fn misfit(&self) -> Misfit {
        Misfit::SearchLimit { steps: self.spent() }
    }
}

/// Slots to find nodes for.
pub struct Request<'a> {
    pub demand: &'a Demand,
    /// One for each pod set of the demand.
    pub sets: Vec<SetRequest>,
    /// Claims whose room may be used, because the caller will drop them if the search succeeds.
    pub lifted: Vec<ClaimId>,
    /// Nodes to use only if there is no other way.
    pub avoid: &'a [NodeId],
}

/// One pod set's part of a [`Request`]. Both lists are in slot order.
pub struct SetRequest {
    pub site: Arc<Site>,
    /// Slots that stay where they are, and tie the others to their domains.
    pub placed: Vec<(u32, NodeId)>,
    pub wanted: Vec<(u32, Arc<Shape>)>,
}

/// A node for each wanted slot, in slot order.
pub type Placement = Vec<(SlotRef, NodeId)>;

/// Why there is no placement, and what could change that.
pub struct Refusal {
    misfit: Box<Misfit>,
    /// The pod set at fault, if it is one alone.
    set: Option<usize>,
    /// The nodes on which more room could help.
    pub nodes: Vec<Arc<Eligible>>,
    /// The pods that rules between pods counted, if any had a say.
    pub peers: Vec<Interest>,
    /// Whether a pod that takes idle resources could make room, since less is then left for them.
    pub leaves_headroom: bool,
}

impl Refusal {
    pub fn rejection(&self, request: &Request) -> Rejection {
        let at_fault = request.sets.iter().enumerate();
        let at_fault = at_fault.filter(|(set, of)| self.set.map_or(!of.wanted.is_empty(), |only| only == *set));
        let flavors: BTreeSet<_> = at_fault.flat_map(|(_, of)| &of.site.flavors).cloned().collect();
        Rejection { flavors: flavors.into_iter().collect(), misfit: Misfit::clone(&self.misfit) }
    }
}

/// Looks for a placement, and leaves the cluster as it was.
pub fn place(cluster: &mut Cluster, request: &Request, budget: &Budget) -> Result<Placement, Refusal> {
    let blocker = |of: &SetRequest| of.wanted.iter().find_map(|(_, shape)| shape.pod.blocker.clone());
    if let Some((set, blocker)) = request.sets.iter().enumerate().find_map(|(set, of)| Some((set, blocker(of)?))) {
        let misfit = Box::new(Misfit::Blocked(blocker));
        return Err(Refusal { misfit, set: Some(set), nodes: Vec::new(), peers: Vec::new(), leaves_headroom: false });
    }
    if !request.avoid.is_empty()
        && let Ok(placement) = search(cluster, request, request.avoid, budget)
    {
        return Ok(placement);
    }
    search(cluster, request, &[], budget)
}

fn search(cluster: &mut Cluster, request: &Request, avoid: &[NodeId], budget: &Budget) -> Result<Placement, Refusal> {
    let (kinds, slot_kinds) = Kind::sort_out(cluster, request, avoid);
    let mut trial = Trial::new(cluster, &kinds, &request.lifted, budget);
    let problem = Problem::new(&trial, request, &slot_kinds, Detail::Lumped);
    budget.allow_for(trial.cluster.node_count(), problem.leaves.len());
    if trial.place(&problem, &problem.root, None) {
        return Ok(trial.placement(&problem));
    }
    let (set, misfit) = match trial.disprove(&problem, request) {
        Some(proof) => proof,
        None => {
            let problem = Problem::new(&trial, request, &slot_kinds, Detail::EachSlice);
            match exact::search(&mut trial, &problem) {
                exact::Outcome::Found => return Ok(trial.placement(&problem)),
                exact::Outcome::Impossible => (None, Misfit::Arrangement { pods: problem.pods() }),
                exact::Outcome::GaveUp => (None, budget.misfit()),
            }
        }
    };
    let nodes = kinds.iter().map(|kind| kind.eligible.clone()).collect();
    let leaves_headroom = kinds.iter().any(|kind| !kind.shape.headroom.is_empty());
    Err(Refusal { misfit: Box::new(misfit), set, nodes, peers: trial.peers.interests(), leaves_headroom })
}

/// Whether a placement that was found earlier has a node for each wanted slot, and those nodes would still take the
/// pods. Domains, affinity and spreads are not judged again.
pub fn still_fits(cluster: &mut Cluster, request: &Request, placement: &Placement, budget: &Budget) -> bool {
    let (kinds, slot_kinds) = Kind::sort_out(cluster, request, &[]);
    let wanted =
        slot_kinds.iter().enumerate().flat_map(|(set, of)| of.iter().map(move |(index, kind)| (set, *index, *kind)));
    let mut trial = Trial::new(cluster, &kinds, &request.lifted, budget);
    wanted.clone().count() == placement.len()
        && wanted.zip(placement).all(|((set, index, kind), &(at, node))| {
            let fits = at == SlotRef { set, index }
                && kinds[kind].eligible.contains(node)
                && trial.obstacle(kind, node, Rigor::Ever).is_none();
            if fits {
                trial.put(Move { leaf: 0, kind, node });
            }
            fits
        })
}

/// Whether a pod of `shape` could take the place of a claim.
pub fn could_replace(
    cluster: &mut Cluster,
    claim: ClaimId,
    shape: &Arc<Shape>,
    site: &Arc<Site>,
    rules: Rules,
) -> bool {
    let node = cluster.claim(claim).node;
    let sieve = Sieve { filter: shape.pod.nodes.clone(), site: site.clone(), appetite: shape.appetite() };
    if shape.pod.blocker.is_some() || sieve.excludes(node, cluster.node(node), cluster.tree(site.tree)).is_some() {
        return false;
    }
    cluster.lift(claim);
    let fits = cluster.room(node, shape) > 0
        && Peers::new(cluster, &[(shape, &sieve)], rules).bars(0, node, Rigor::Now).is_none();
    cluster.lower(claim);
    fits
}
