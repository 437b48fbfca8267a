//! The exhaustive search, for gangs that the greedy descent cannot place and counting cannot rule out.
//!
//! It walks the nodes in a fixed order and tries every load on each. What matters to the nodes still ahead is only
//! which pods remain, which domains are half used, and what far-reaching rules have counted. A state that failed from
//! some node fails from every later one, so each state meets each node once: at most 3^n loads a node for n pods.

mod stops;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use self::stops::Stop;
use super::peers::{Outlook, Role};
use super::problem::{Body, Bound, Part, Problem};
use super::trial::{FULL_REACH, Gauge, Move};
use super::{Rigor, Trial};
use crate::cluster::{Cluster, NodeId, Spot, Tier, TreeId};

/// The search recurses once for each leaf on each used node, and does not start if that could be deeper than this.
const MAX_DEPTH: usize = 2048;
/// Failed states past this many are not remembered, which bounds memory.
const MAX_STATES: usize = 1 << 18;

pub enum Outcome {
    /// The trial's log holds the placement.
    Found,
    Impossible,
    GaveUp,
}

/// A hard topology bound over some leaves.
struct Fence {
    tree: TreeId,
    tier: Tier,
    /// The domain, once a pod inside the fence is placed.
    domain: Option<Spot>,
    leaves: Vec<usize>,
}

type Loads = Vec<(usize, SmallVec<[Role; 1]>)>;

#[derive(PartialEq, Eq, Hash)]
struct State {
    remaining: SmallVec<[u32; 12]>,
    domains: Vec<Option<Spot>>,
    /// The placed pods that still bear on the rest, with the likeness of their nodes: by node if company matters.
    /// `None` stands for any.
    loads: Option<Loads>,
}

struct Search<'a, 't> {
    trial: &'a mut Trial<'t>,
    /// By leaf.
    kinds: Vec<usize>,
    remaining: Vec<u32>,
    fences_of: Vec<Vec<usize>>,
    fences: Vec<Fence>,
    stops: Vec<Stop>,
    /// By kind and position, the room on that stop and all later ones.
    room_ahead: Vec<Vec<u64>>,
    /// One past the last stop of each fenced domain.
    ends: FxHashMap<(TreeId, Spot), usize>,
    /// By kind.
    roles: Vec<Option<Role>>,
    left: Vec<u32>,
    /// The position of each move in the trial's log.
    positions: Vec<usize>,
    company_matters: bool,
    outlook: Outlook,
    /// The earliest position from which each state has failed.
    failed: FxHashMap<State, usize>,
    /// How often a rule between pods has turned the search back. A failure in which none did holds whatever the loads.
    objections: u64,
}

pub fn search(trial: &mut Trial, problem: &Problem) -> Outcome {
    if problem.pods() as usize * problem.leaves.len() > MAX_DEPTH {
        return Outcome::GaveUp;
    }
    let mut search = Search::new(trial, problem);
    if search.resume(0) {
        Outcome::Found
    } else if trial.budget.exhausted() {
        Outcome::GaveUp
    } else {
        Outcome::Impossible
    }
}

fn gauge(kind: usize) -> Gauge<'static> {
    Gauge { kind, reach: FULL_REACH, rigor: Rigor::Ever, layers: &[] }
}

fn collect_fences(cluster: &Cluster, part: &Part, fences: &mut Vec<Fence>) {
    if let Bound::Require(tier) = part.bound {
        let tree = cluster.tree(part.tree);
        let domain = part.anchors.iter().find(|node| tree.has(**node)).map(|node| tree.around(*node, tier));
        fences.push(Fence { tree: part.tree, tier, domain, leaves: part.leaves() });
    }
    if let Body::Parts(parts) = &part.body {
        parts.iter().for_each(|part| collect_fences(cluster, part, fences));
    }
}

impl<'a, 't> Search<'a, 't> {
    fn new(trial: &'a mut Trial<'t>, problem: &Problem) -> Self {
        let mut fences = Vec::new();
        collect_fences(trial.cluster, &problem.root, &mut fences);
        let stops = stops::choose(trial, &fences, problem.pods());
        let mut fences_of = vec![Vec::new(); problem.leaves.len()];
        let mut ends = FxHashMap::default();
        for (index, fence) in fences.iter().enumerate() {
            fence.leaves.iter().for_each(|leaf| fences_of[*leaf].push(index));
            for (position, stop) in stops.iter().enumerate() {
                ends.insert((fence.tree, trial.cluster.tree(fence.tree).around(stop.node, fence.tier)), position + 1);
            }
        }
        let room_ahead = (0..trial.kinds.len()).map(|kind| {
            let mut ahead = vec![0; stops.len() + 1];
            for (position, stop) in stops.iter().enumerate().rev() {
                ahead[position] = ahead[position + 1] + u64::from(trial.fit(gauge(kind), stop.node));
            }
            ahead
        });
        let mut left = vec![0; trial.kinds.len()];
        problem.leaves.iter().for_each(|leaf| left[leaf.kind] += leaf.slots.len() as u32);
        let nodes: Vec<NodeId> = stops.iter().map(|stop| stop.node).collect();
        Self {
            kinds: problem.leaves.iter().map(|leaf| leaf.kind).collect(),
            remaining: problem.leaves.iter().map(|leaf| leaf.slots.len() as u32).collect(),
            room_ahead: room_ahead.collect(),
            roles: (0..trial.kinds.len()).map(|kind| trial.peers.role(kind)).collect(),
            left,
            positions: Vec::new(),
            company_matters: trial.peers.company_matters(),
            outlook: Outlook::new(&trial.peers, &nodes, problem.pods()),
            failed: FxHashMap::default(),
            objections: 0,
            fences_of,
            fences,
            stops,
            ends,
            trial,
        }
    }

    /// Places what remains on the stops from `start` on.
    fn resume(&mut self, start: usize) -> bool {
        self.trial.budget.spend(4 + self.kinds.len() as u64);
        let done = self.remaining.iter().all(|pods| *pods == 0);
        let horizon = if done { start + 1 } else { self.horizon() };
        if start >= horizon {
            return false;
        }
        let mut state = self.state();
        let objections = self.objections;
        let mut end = self.failed.get(&state).map_or(horizon, |known| horizon.min(*known));
        state.loads = Some(self.loads(start));
        if let Some(&known) = self.failed.get(&state).filter(|known| **known < end) {
            (end, self.objections) = (known, objections + 1);
        }
        if start >= end {
            return false;
        }
        let found = if done {
            self.objections += 1;
            self.can_arrive()
        } else {
            (start..end).any(|at| (at == start || !self.stops[at].is_twin) && self.load(at, 0, false))
        };
        state.loads.take_if(|_| self.objections == objections);
        if !found && (self.failed.len() < MAX_STATES || self.failed.contains_key(&state)) {
            self.failed.insert(state, start);
        }
        found
    }

    /// The first position from which some leaf has too little room ahead, inside its domains.
    fn horizon(&self) -> usize {
        let waiting = (0..self.kinds.len()).filter(|leaf| self.remaining[*leaf] > 0);
        let horizons = waiting.map(|leaf| {
            let fences = self.fences_of[leaf].iter().map(|fence| &self.fences[*fence]);
            let ends =
                fences.filter_map(|fence| Some(self.ends.get(&(fence.tree, fence.domain?)).copied().unwrap_or(0)));
            let end = ends.min().unwrap_or(self.stops.len());
            let ahead = &self.room_ahead[self.kinds[leaf]];
            ahead[..end].partition_point(|room| room - ahead[end] >= u64::from(self.remaining[leaf]))
        });
        horizons.min().unwrap_or(0)
    }

    fn state(&self) -> State {
        let open = |fence: &&Fence| fence.leaves.iter().any(|leaf| self.remaining[*leaf] > 0);
        let domains = self.fences.iter().filter(open).map(|fence| fence.domain).collect();
        State { remaining: SmallVec::from_slice(&self.remaining), domains, loads: None }
    }

    fn loads(&self, start: usize) -> Loads {
        let mut loads = Loads::new();
        let mut last_position = None;
        for (step, &position) in self.trial.log().iter().zip(&self.positions) {
            let stop = &self.stops[position];
            let Some(role) = self.roles[step.kind].filter(|role| role.lasting || start < stop.repels_until) else {
                continue;
            };
            let same_node = last_position.replace(position) == Some(position);
            match loads.last_mut().filter(|_| self.company_matters && same_node) {
                Some((_, roles)) => roles.insert(roles.partition_point(|other| *other < role), role),
                None => loads.push((stop.likeness, smallvec![role])),
            }
        }
        loads.sort_unstable();
        loads
    }

    /// Tries every number of pods of `leaf` and of each later leaf on one stop, most first.
    fn load(&mut self, position: usize, leaf: usize, used: bool) -> bool {
        if self.trial.budget.exhausted() {
            return false;
        }
        let Some(leaf) = (leaf..self.kinds.len()).find(|leaf| self.remaining[*leaf] > 0) else {
            return used && self.resume(position + 1);
        };
        let kind = self.kinds[leaf];
        let node = self.stops[position].node;
        if self.inside_fences(leaf, node) && self.takes(position, kind) {
            let opened = self.open_fences(leaf, node);
            let mut pods = 0;
            while self.remaining[leaf] > 0 && self.takes(position, kind) && self.put(position, leaf) {
                pods += 1;
            }
            for _ in 0..pods {
                if self.load(position, leaf + 1, true) {
                    return true;
                }
                self.take_back(leaf);
            }
            opened.into_iter().for_each(|fence| self.fences[fence].domain = None);
        }
        self.load(position, leaf + 1, used)
    }

    fn takes(&mut self, position: usize, kind: usize) -> bool {
        let (node, ahead) = (self.stops[position].node, &self.room_ahead[kind]);
        if ahead[position] == ahead[position + 1] {
            self.trial.budget.spend(1);
            return false;
        }
        let takes = self.trial.fit(gauge(kind), node) > 0;
        let is_repelled = !takes && self.trial.cluster.room(node, &self.trial.kinds[kind].shape) > 0;
        self.objections += u64::from(is_repelled);
        takes
    }

    /// Puts one pod on a stop, unless the placement could then not be finished.
    fn put(&mut self, position: usize, leaf: usize) -> bool {
        let kind = self.kinds[leaf];
        self.trial.put(Move { leaf, kind, node: self.stops[position].node });
        self.positions.push(position);
        self.remaining[leaf] -= 1;
        self.left[kind] -= 1;
        self.trial.budget.spend(self.outlook.cost(self.trial.log()));
        let hopeless = self.outlook.is_hopeless(&self.trial.peers, self.trial.log(), &self.left, position);
        if hopeless {
            self.objections += 1;
            self.take_back(leaf);
        }
        !hopeless
    }

    fn take_back(&mut self, leaf: usize) {
        self.positions.pop();
        self.trial.roll_back(self.positions.len());
        self.remaining[leaf] += 1;
        self.left[self.kinds[leaf]] += 1;
    }

    fn domain_of(&self, fence: usize, node: NodeId) -> Spot {
        self.trial.cluster.tree(self.fences[fence].tree).around(node, self.fences[fence].tier)
    }

    fn inside_fences(&self, leaf: usize, node: NodeId) -> bool {
        let inside = |fence: &usize| self.fences[*fence].domain.is_none_or(|spot| spot == self.domain_of(*fence, node));
        self.fences_of[leaf].iter().all(inside)
    }

    /// Ties a leaf's undecided fences to a node's domains, and returns them.
    fn open_fences(&mut self, leaf: usize, node: NodeId) -> Vec<usize> {
        let mut opened = self.fences_of[leaf].clone();
        opened.retain(|fence| self.fences[*fence].domain.is_none());
        opened.iter().for_each(|fence| self.fences[*fence].domain = Some(self.domain_of(*fence, node)));
        opened
    }

    /// Whether the placed pods could arrive in some order in which each meets its affinity and spreads.
    fn can_arrive(&mut self) -> bool {
        if !self.trial.peers.order_matters() {
            return true;
        }
        let steps = self.trial.log().to_vec();
        let mut due: BTreeMap<(usize, NodeId), u32> = BTreeMap::new();
        for step in &steps {
            *due.entry((step.kind, step.node)).or_default() += 1;
            self.trial.peers.count(step.kind, step.node, -1);
        }
        let (pods, mut counts): (Vec<_>, Vec<_>) = due.into_iter().unzip();
        let possible = self.arrive(&pods, &mut counts, &mut FxHashSet::default());
        steps.iter().for_each(|step| self.trial.peers.count(step.kind, step.node, 1));
        possible
    }

    fn arrive(&mut self, pods: &[(usize, NodeId)], due: &mut Vec<u32>, seen: &mut FxHashSet<Vec<u32>>) -> bool {
        self.trial.budget.spend(4 + pods.len() as u64);
        if due.iter().all(|count| *count == 0) {
            return true;
        }
        if self.trial.budget.exhausted() || !seen.insert(due.clone()) {
            return false;
        }
        pods.iter().enumerate().any(|(index, &(kind, node))| {
            if due[index] == 0 || self.trial.peers.bars(kind, node, Rigor::Now).is_some() {
                return false;
            }
            due[index] -= 1;
            self.trial.peers.count(kind, node, 1);
            let possible = self.arrive(pods, due, seen);
            self.trial.peers.count(kind, node, -1);
            due[index] += 1;
            possible
        })
    }
}
