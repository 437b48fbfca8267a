//! Finds nodes for the slots of a gang.
//!
//! A greedy descent through the topology places almost every gang, and decides how good the placement is. Where it
//! fails, counting shows most gangs not to fit. What is left goes to an exhaustive search.

mod domains;
mod exact;
mod greedy;
mod peers;
mod problem;
mod scored;
mod sharing;
mod survey;
mod trial;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Arc;

use self::problem::SlotKinds;
use crate::PodClaim;
use crate::cluster::Kit;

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
    /// How many more times a ladder may be used. Each may cost a look at every node, which is not charged.
    ladders: Cell<u32>,
}

impl Budget {
    /// Some tens of milliseconds of work.
    pub const ORDINARY: u64 = 2_000_000;
    /// A search that takes more is not soon repeated.
    pub const COSTLY: u64 = 10 * Self::ORDINARY;
    /// A few seconds. It is there so that no input can stall the scheduler, and no natural gang comes near it.
    const EXHAUSTIVE: u64 = 200_000_000;
    const LADDERS: u32 = 32;

    pub fn new(pods: u64) -> Self {
        Self::of(if pods <= SMALL_GANG { Self::EXHAUSTIVE } else { Self::ORDINARY })
    }

    pub fn of(limit: u64) -> Self {
        Self { spent: Cell::new(0), limit, allowance: Cell::new(0), ladders: Cell::new(Self::LADDERS) }
    }

    /// Leaves enough to look over the nodes a hundred times, and a few times more for each leaf.
    fn allow_for(&self, nodes: usize, leaves: usize) {
        self.allowance.set(self.allowance.get().max(nodes as u64 * (100 + 4 * leaves as u64)));
    }

    pub fn spend(&self, steps: u64) {
        self.spent.set(self.spent.get() + steps);
    }

    fn grant_a_ladder(&self) -> bool {
        self.ladders.replace(self.ladders.get().saturating_sub(1)) > 0
    }

    /// Takes back what has been spent since the sum was this, and returns that.
    fn refund_to(&self, sum: u64) -> u64 {
        self.spent.replace(sum) - sum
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

/// A node and a kit for each wanted slot, in slot order.
pub type Placement = Vec<(SlotRef, NodeId, Kit)>;

pub fn has_the_same_nodes(a: &Placement, b: &Placement) -> bool {
    a.iter().map(|(at, node, _)| (at, node)).eq(b.iter().map(|(at, node, _)| (at, node)))
}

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
    /// Whether items had a say.
    pub has_wants: bool,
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
        let (nodes, peers, leaves_headroom, has_wants) = Default::default();
        return Err(Refusal { misfit, set: Some(set), nodes, peers, leaves_headroom, has_wants });
    }
    let placement = avoiding(cluster, request, budget)?;
    // A node that has only a later alternative may have come before one that has the first.
    let fallback = placement.iter().flat_map(|(.., kit)| kit.gear()).map(|gear| gear.fallback).max().unwrap_or(0);
    let better = (1..=fallback).find_map(|depth| {
        cluster.stock.depth = depth;
        avoiding(cluster, request, budget).ok()
    });
    cluster.stock.depth = usize::MAX;
    Ok(better.unwrap_or(placement))
}

fn avoiding(cluster: &mut Cluster, request: &Request, budget: &Budget) -> Result<Placement, Refusal> {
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
    let shared = trial.unsettled(&slot_kinds);
    trial.settle(&shared, &mut |trial| solve(trial, request, &slot_kinds)).map_err(|(set, misfit)| Refusal {
        misfit: Box::new(misfit),
        set,
        nodes: kinds.iter().map(|kind| kind.eligible.clone()).collect(),
        peers: trial.peers.interests(),
        leaves_headroom: kinds.iter().any(|kind| !kind.shape.headroom.is_empty()),
        has_wants: kinds.iter().any(|kind| !kind.shape.pod.wants.is_empty()),
    })
}

/// A failure names the pod set at fault, if it is one alone.
fn solve(trial: &mut Trial, request: &Request, slot_kinds: &SlotKinds) -> Result<Placement, (Option<usize>, Misfit)> {
    let problem = Problem::new(trial, request, slot_kinds, Detail::Lumped);
    trial.budget.allow_for(trial.cluster.node_count(), problem.leaves.len());
    if trial.place(&problem, &problem.root, None)
        && let Some(placement) = trial.placement(&problem)
    {
        return Ok(placement);
    }
    trial.roll_back(0);
    if let Some(proof) = trial.disprove(&problem, request) {
        return Err(proof);
    }
    let problem = Problem::new(trial, request, slot_kinds, Detail::EachSlice);
    let impossible = (None, Misfit::Arrangement { pods: problem.pods() });
    match exact::search(trial, &problem) {
        exact::Outcome::Found => trial.placement(&problem).ok_or(impossible),
        exact::Outcome::Impossible => Err(impossible),
        exact::Outcome::GaveUp => Err((None, trial.budget.misfit())),
    }
}

/// A placement that was found earlier, if it has a node for each wanted slot and those nodes would still take the pods,
/// perhaps with other items. Domains, affinity and spreads are not judged again.
pub fn refit(cluster: &mut Cluster, request: &Request, placement: &Placement, budget: &Budget) -> Option<Placement> {
    let (kinds, slot_kinds) = Kind::sort_out(cluster, request, &[]);
    let wanted =
        slot_kinds.iter().enumerate().flat_map(|(set, of)| of.iter().map(move |(index, kind)| (set, *index, *kind)));
    let mut trial = Trial::new(cluster, &kinds, &request.lifted, budget);
    let fits = wanted.clone().count() == placement.len()
        && wanted.zip(placement).all(|((set, index, kind), &(at, node, ref kit))| {
            let fits = at == SlotRef { set, index }
                && kinds[kind].eligible.contains(node)
                && trial.obstacle(kind, node, Rigor::Ever).is_none();
            if fits {
                trial.put_as(Move { leaf: 0, kind, node }, kit);
            }
            fits
        });
    let kits = fits.then(|| trial.kits())??;
    Some(placement.iter().zip(kits).map(|((at, node, _), kit)| (*at, *node, kit)).collect())
}

/// The kit with which a pod of `shape`, that has these `claims`, could take the place of a claim.
pub fn replacement(
    cluster: &mut Cluster,
    claim: ClaimId,
    (shape, claims): (&Arc<Shape>, &[PodClaim]),
    site: &Arc<Site>,
    rules: Rules,
) -> Option<Kit> {
    let node = cluster.claim(claim).node;
    let sieve = Sieve { filter: shape.pod.nodes.clone(), site: site.clone(), appetite: shape.appetite() };
    if shape.pod.blocker.is_some() || sieve.excludes(node, cluster.node(node), cluster.tree(site.tree)).is_some() {
        return None;
    }
    cluster.lift(claim);
    let fits = cluster.room_but_for_items(node, shape) > 0
        && Peers::new(cluster, &[(shape, &sieve)], rules).bars(0, node, Rigor::Now).is_none();
    let kit = fits.then(|| cluster.outfit(node, &shape.pod, claims, &cluster.claim(claim).kit).ok()).flatten();
    cluster.lower(claim);
    kit
}
