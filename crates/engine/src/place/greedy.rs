//! The descent that places a gang well: the tightest domain that fits, then as few or as full nodes as possible.

use std::cmp::Reverse;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::problem::{Body, Bound, Layout, Part, Problem};
use super::trial::{FULL_REACH, Gauge, Move};
use super::{Rigor, Trial};
use crate::cluster::{NodeId, Spot, Tier, Tree};

/// How many orders of a group's parts are tried before the exhaustive search takes over.
const ORDERS: usize = 3;

/// Where a part is tried.
#[derive(Clone, Copy)]
pub enum Scope {
    Exactly(Spot),
    /// In any one domain of this tier.
    AtTier(Tier),
}

impl Trial<'_> {
    /// Places a part inside `within`, or anywhere. On failure nothing is left behind.
    pub fn place(&mut self, problem: &Problem, part: &Part, within: Option<Spot>) -> bool {
        if let (Bound::Open, Body::Parts(parts)) = (part.bound, &part.body) {
            return self.place_all(problem, parts, within);
        }
        let tree = self.cluster.tree(part.tree);
        let within = within.unwrap_or(tree.root());
        let needs = problem.needs(part);
        for (scope, reach) in self.attempts(problem, part, &scopes(tree, part, within)) {
            let mut spots = self.spots(part, &needs, within, (scope, reach));
            while let Some(spot) = self.next_spot(&mut spots) {
                let placed = match &part.body {
                    Body::Leaf(leaf) => self.fill(problem, *leaf, spot, reach),
                    Body::Parts(_) if self.budget.exhausted() => return false,
                    Body::Parts(parts) => self.place_all(problem, parts, Some(spot)),
                };
                if placed {
                    return true;
                }
            }
        }
        false
    }

    /// Pairs scopes with reaches. A topology that the gang prefers outranks its taste in nodes; the default does not.
    fn attempts(&self, problem: &Problem, part: &Part, scopes: &[Scope]) -> Vec<(Scope, usize)> {
        let reaches = match &part.body {
            Body::Leaf(leaf) => (0..self.kinds[problem.leaves[*leaf].kind].reaches.len()).collect(),
            Body::Parts(_) => vec![FULL_REACH],
        };
        let mut pairs: Vec<_> = scopes.iter().flat_map(|scope| reaches.iter().map(|reach| (*scope, *reach))).collect();
        if !matches!(part.bound, Bound::Prefer(_)) {
            pairs.sort_by_key(|(_, reach)| *reach);
        }
        pairs
    }

    /// A part that fails is tried again last, in case it needs a sibling, and then first, in case one is in its way.
    fn place_all(&mut self, problem: &Problem, parts: &[Part], within: Option<Spot>) -> bool {
        if let [only] = parts {
            return self.place(problem, only, within);
        }
        let start = self.log().len();
        let mut order: Vec<usize> = (0..parts.len()).collect();
        for _ in 0..ORDERS {
            let mut failed = order.clone();
            for _ in 0..1 + usize::from(self.peers.order_matters()) {
                failed.retain(|part| self.budget.exhausted() || !self.place(problem, &parts[*part], within));
            }
            if failed.is_empty() {
                return true;
            }
            self.roll_back(start);
            if order.starts_with(&failed) {
                break;
            }
            order.sort_by_key(|part| !failed.contains(part));
        }
        false
    }

    fn fill(&mut self, problem: &Problem, index: usize, spot: Spot, reach: usize) -> bool {
        let leaf = &problem.leaves[index];
        let pods = leaf.slots.len() as u32;
        let gauge = Gauge { kind: leaf.kind, reach, rigor: Rigor::Now, layers: &leaf.layers };
        let shares = if self.entanglement(leaf.kind) > 0 {
            self.one_by_one(gauge, leaf.layout, spot, pods)
        } else if leaf.layout == Layout::Packed {
            self.packed(gauge, spot, pods)
        } else {
            let mut shares = Vec::new();
            self.compact(gauge, spot, pods, &mut shares);
            shares
        };
        let enough = shares.iter().map(|(_, share)| share).sum::<u32>() == pods;
        if enough {
            self.put_all(index, leaf.kind, &shares);
        }
        enough
    }

    pub fn put_all(&mut self, leaf: usize, kind: usize, shares: &[(NodeId, u32)]) {
        for &(node, share) in shares {
            (0..share).for_each(|_| self.put(Move { leaf, kind, node }));
        }
    }

    /// Shares up to `pods` among the fullest of the most wanted nodes.
    pub fn packed(&self, gauge: Gauge, spot: Spot, mut pods: u32) -> Vec<(NodeId, u32)> {
        let kind = &self.kinds[gauge.kind];
        if !kind.shape.scores.is_empty() {
            return self.scored(gauge, spot, pods);
        }
        let tree = self.cluster.tree(kind.tree());
        let mut shares = Vec::new();
        for reach in 0..=gauge.reach.min(kind.reaches.len() - 1) {
            let unseen = |node: &NodeId| reach == 0 || !kind.reaches(reach - 1, *node);
            for node in self.cluster.fullest_first(tree, spot, (&kind.shape, &kind.eligible)).filter(unseen) {
                if pods == 0 {
                    return shares;
                }
                let share = self.fit(Gauge { reach, ..gauge }, node).min(pods);
                if share > 0 {
                    shares.push((node, share));
                    pods -= share;
                }
            }
        }
        shares
    }

    /// Shares up to `pods` among as few children as possible: the roomiest whole, then the tightest for the rest.
    fn compact(&self, gauge: Gauge, spot: Spot, mut pods: u32, shares: &mut Vec<(NodeId, u32)>) {
        let domain = match spot {
            Spot::Node(node) => return shares.push((node, self.fit(gauge, node).min(pods))),
            Spot::Domain(domain) => domain,
        };
        let tree = self.cluster.tree(self.kinds[gauge.kind].tree());
        let unit = gauge.unit(tree.tier(spot));
        let rooms = tree.children(domain).map(|child| (self.capacity(gauge, child) / unit * unit, child));
        let rooms = rooms.filter(|(room, _)| *room > 0);
        let mut rooms: Vec<_> =
            rooms.map(|(room, child)| (room, self.cluster.free_accelerators(tree, child), child)).collect();
        rooms.sort_by_key(|(room, accelerators, _)| (Reverse(*room), *accelerators));
        for (index, &(room, _, child)) in rooms.iter().enumerate() {
            let enough = rooms[index..].iter().take_while(|(room, ..)| *room >= pods);
            if let Some((.., last)) = enough.min_by_key(|(room, ..)| *room) {
                return self.compact(gauge, *last, pods, shares);
            }
            self.compact(gauge, child, room, shares);
            pods -= room;
        }
    }

    /// Shares out up to `pods` of a kind whose pods limit one another across nodes, so that each must be tried.
    pub fn one_by_one(&mut self, gauge: Gauge, layout: Layout, spot: Spot, pods: u32) -> Vec<(NodeId, u32)> {
        let kind = &self.kinds[gauge.kind];
        let tree = self.cluster.tree(kind.tree());
        let mut nodes = match layout {
            Layout::Compact => tree.nodes(spot),
            Layout::Packed => self.cluster.fullest_first(tree, spot, (&kind.shape, &kind.eligible)).collect(),
        };
        if layout == Layout::Packed && !kind.shape.scores.is_empty() {
            nodes.sort_by_cached_key(|node| Reverse(self.cluster.score(*node, &kind.shape, 1)));
        }
        let mut circles: IndexMap<_, Vec<NodeId>, FxBuildHasher> = IndexMap::default();
        for node in nodes.into_iter().filter(|node| self.fit(Gauge { rigor: Rigor::Ever, ..gauge }, *node) > 0) {
            circles.entry(self.peers.tie(gauge.kind, node)).or_default().push(node);
        }
        let start = self.log().len();
        let mut best = Vec::new();
        for circle in circles.values() {
            self.go_round(gauge, circle, start + pods as usize);
            if self.log().len() - start > best.len() {
                best = self.log()[start..].iter().map(|step| (step.node, 1)).collect();
            }
            self.roll_back(start);
            if best.len() == pods as usize {
                break;
            }
        }
        best
    }

    /// Goes round the nodes until the log has `length` moves or a round adds none: one pod can open a node to the next.
    fn go_round(&mut self, gauge: Gauge, nodes: &[NodeId], length: usize) {
        let mut refusals = 0;
        for &node in nodes.iter().cycle() {
            refusals += 1;
            while self.log().len() < length && self.fit(gauge, node) > 0 {
                // These moves are rolled back before anything reads their leaf.
                self.put(Move { leaf: 0, kind: gauge.kind, node });
                refusals = 1;
            }
            if self.log().len() == length || refusals >= nodes.len() {
                return;
            }
        }
    }
}

/// Where to try a part, narrowest first.
pub fn scopes(tree: &Tree, part: &Part, within: Spot) -> Vec<Scope> {
    let anchors: Vec<NodeId> = part.anchors.iter().copied().filter(|node| tree.has(*node)).collect();
    let (lowest, highest) = match part.bound {
        Bound::Open => return vec![Scope::Exactly(within)],
        Bound::Near => (1, Tier::MAX),
        Bound::Prefer(tier) => (tier, Tier::MAX),
        Bound::Require(tier) => (if tree.is_uneven() { tier.min(1) } else { tier }, tier),
    };
    let top = tree.tier(within);
    let Some(&first) = anchors.first() else {
        let tier_or_whole = |tier| if tier < top { Scope::AtTier(tier) } else { Scope::Exactly(within) };
        return (lowest.min(top)..=highest.min(top)).map(tier_or_whole).collect();
    };
    let widest = tree.around(first, highest.min(top));
    if !tree.contains(within, widest) {
        return if highest < Tier::MAX { Vec::new() } else { vec![Scope::Exactly(within)] };
    }
    let holds_all = |spot: &Spot| anchors.iter().all(|node| tree.contains(*spot, Spot::Node(*node)));
    let inner = tree.lineage(Spot::Node(first)).take_while(|spot| *spot != widest);
    let inner = inner.filter(|spot| tree.tier(*spot) >= lowest.min(1)).filter(holds_all);
    inner.chain([widest]).map(Scope::Exactly).collect()
}
