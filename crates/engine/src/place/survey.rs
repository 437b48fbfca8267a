//! Proves by counting that a gang does not fit, and gathers the numbers that say by how much.

use rustc_hash::FxHashSet;

use super::greedy::{Scope, scopes};
use super::problem::{Body, Bound, Layout, Need, Part, Problem};
use super::trial::{FULL_REACH, Gauge};
use super::{Request, Rigor, Trial};
use crate::cluster::{Cluster, NodeId, Spot};
use crate::{Exclusion, Misfit, Shortfall};

impl Trial<'_> {
    /// Looks for a confined part, or failing that the whole gang, that has too little room whatever else is done.
    pub fn disprove(&mut self, problem: &Problem, request: &Request) -> Option<(Option<usize>, Misfit)> {
        let mut confined = Vec::new();
        innermost_first(&problem.root, &mut confined);
        let mut seen = FxHashSet::default();
        let mut crowded = false;
        for part in confined.into_iter().map(Some).chain([None]) {
            let needs = problem.needs(part.unwrap_or(&problem.root));
            let key: Vec<_> = needs.iter().map(|need| (need.kind, need.pods)).collect();
            if !seen.insert((key, part.map(|part| (tier(part), part.anchors.first())))) {
                continue;
            }
            for need in &needs {
                if let Some(shortfall) = self.shortfall(problem, request, part, need) {
                    return Some((Some(self.kinds[need.kind].set), Misfit::Room(Box::new(shortfall))));
                }
            }
            crowded |= needs.len() > 1 && !self.has_room_in_sum(part, &needs);
        }
        crowded.then(|| (None, Misfit::Arrangement { pods: problem.pods() }))
    }

    fn has_room_in_sum(&self, part: Option<&Part>, needs: &[Need]) -> bool {
        let tree = self.cluster.tree(part.map_or(Cluster::flat(), |part| part.tree));
        match part {
            Some(part) => !self.tightest_first(tree, needs, tree.root(), tier(part), FULL_REACH).is_empty(),
            None => self.has_in_sum(tree, tree.root(), &self.totals(needs)),
        }
    }

    /// The domains that a confined part could go to, or the whole of a kind's tree.
    fn choices(&self, part: Option<&Part>, kind: usize) -> Vec<Spot> {
        let tree = self.cluster.tree(self.kinds[kind].tree());
        match part.and_then(|part| scopes(tree, part, tree.root()).pop()) {
            Some(Scope::AtTier(tier)) => {
                let mut spots = Vec::new();
                tree.walk(tree.root(), tier, &|_| true, &mut |spot| spots.push(spot));
                spots
            }
            Some(Scope::Exactly(spot)) => vec![spot],
            None => vec![tree.root()],
        }
    }

    fn shortfall(
        &mut self,
        problem: &Problem,
        request: &Request,
        part: Option<&Part>,
        need: &Need,
    ) -> Option<Shortfall> {
        // The gang's other pods may open a node to these, and that includes their own kind in other slices.
        let of_the_kind = problem.leaves.iter().filter(|leaf| leaf.kind == need.kind).map(|leaf| leaf.slots.len());
        let unaided = !self.peers.order_matters()
            || (self.peers.needs_no_help(need.kind) && of_the_kind.sum::<usize>() == need.pods as usize);
        let countable = unaided && self.entanglement(need.kind) == 1;
        let rigor = if countable { Rigor::Now } else { Rigor::Ever };
        let gauge = Gauge { kind: need.kind, reach: FULL_REACH, rigor, layers: need.layers };
        let mut best: Option<(u32, Spot)> = None;
        for spot in self.choices(part, need.kind) {
            let found = if countable {
                self.one_by_one(gauge, Layout::Compact, spot, need.pods).len() as u32
            } else {
                self.capacity(gauge, spot)
            };
            if found >= need.pods {
                return None;
            }
            best = best.filter(|(most, _)| *most >= found).or(Some((found, spot)));
        }
        let shares = match best {
            Some((found, spot)) if countable => self.one_by_one(gauge, Layout::Compact, spot, found),
            Some((found, spot)) => self.packed(gauge, spot, found),
            None => Vec::new(),
        };
        let kind = &self.kinds[need.kind];
        let (spec, tree) = (&request.demand.sets[kind.set].spec, self.cluster.tree(kind.tree()));
        let domain = best.filter(|(found, _)| *found > 0 && part.is_some()).map(|(_, spot)| match spot {
            Spot::Node(node) => self.cluster.node(node).name.clone(),
            Spot::Domain(domain) => tree.name(domain).clone(),
        });
        Some(Shortfall {
            pod_set: spec.name.clone(),
            request: kind.shape.pod.request.clone(),
            wanted: need.pods,
            found: best.map_or(0, |(found, _)| found),
            level: part.and_then(|part| tree.level(tier(part))).cloned(),
            domain,
            slices: if need.layers.is_empty() { Vec::new() } else { spec.slices.clone() },
            nodes: self.cluster.node_count() as u32,
            excluded: self.funnel(gauge, &shares),
        })
    }

    /// Why each node takes no further pod, once those that fit are in place.
    fn funnel(&mut self, gauge: Gauge, shares: &[(NodeId, u32)]) -> Vec<(Exclusion, u32)> {
        self.put_all(0, gauge.kind, shares);
        let eligible = &self.kinds[gauge.kind].eligible;
        let mut excluded = eligible.excluded().clone();
        for cause in eligible.nodes().filter_map(|node| self.obstacle(gauge.kind, node, gauge.rigor)) {
            *excluded.entry(cause).or_default() += 1;
        }
        self.roll_back(0);
        excluded.into_iter().collect()
    }
}

fn tier(part: &Part) -> usize {
    if let Bound::Require(tier) = part.bound { tier } else { usize::MAX }
}

fn innermost_first<'a>(part: &'a Part, confined: &mut Vec<&'a Part>) {
    if let Body::Parts(parts) = &part.body {
        parts.iter().for_each(|part| innermost_first(part, confined));
    }
    if matches!(part.bound, Bound::Require(_)) {
        confined.push(part);
    }
}
