//! Chooses the items of the claims that several pods share, which decide where all of those pods can go.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::problem::SlotKinds;
use super::trial::{FULL_REACH, Gauge};
use super::{Rigor, Trial};
use crate::cluster::{Directory, NodeId, PoolId};
use crate::{Lease, Misfit, Name, Want};

/// A failure names the pod set at fault, if it is one alone.
type Outcome<T> = Result<T, (Option<usize>, Misfit)>;

/// A claim that has no items yet, and how many pods of each kind name it.
pub struct Sharers {
    claim: Name,
    want: Arc<Want>,
    pods: BTreeMap<usize, u32>,
}

fn gauge(kind: usize, reach: usize) -> Gauge<'static> {
    Gauge { kind, reach, rigor: Rigor::Ever, layers: &[] }
}

impl Trial<'_> {
    pub fn unsettled(&self, slots: &SlotKinds) -> Vec<Sharers> {
        let mut all = BTreeMap::<&Name, Sharers>::new();
        for same in slots.iter().flat_map(|of| of.chunk_by(|a, b| a.1 == b.1)) {
            let wants = self.kinds[same[0].1].shape.pod.wants.iter().filter(|want| !want.parts.is_empty());
            for (claim, want) in wants.filter_map(|want| Some((want.shared.as_ref()?, want))) {
                let new = || Sharers { claim: claim.clone(), want: want.clone(), pods: BTreeMap::new() };
                *all.entry(claim).or_insert_with(new).pods.entry(same[0].1).or_default() += same.len() as u32;
            }
        }
        let is_open = |it: &Sharers| it.pods.values().sum::<u32>() > 1 && !self.cluster.stock.is_settled(&it.claim);
        all.into_values().filter(is_open).collect()
    }

    /// Has `solve` try each choice that leaves room enough, until one does. A failure is that of the closest.
    pub fn settle<T>(&mut self, claims: &[Sharers], solve: &mut dyn FnMut(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let Some((sharers, rest)) = claims.split_first() else { return solve(self) };
        let (Some(&kind), wanted) = (sharers.pods.keys().next(), sharers.pods.values().sum::<u32>()) else {
            return solve(self);
        };
        self.budget.allow_for(self.cluster.node_count(), 0);
        let (mut seen, mut covered, mut directory) = (FxHashMap::default(), FxHashSet::default(), Directory::default());
        let mut closest = None::<(u32, Arc<Lease>)>;
        for (node, position, pool) in self.starting_points(kind, &sharers.want) {
            if covered.contains(&(pool, node)) {
                continue;
            } else if self.budget.exhausted() {
                return Err((None, self.budget.misfit()));
            }
            let pods = (&*self.kinds[kind].shape.pod, sharers.pods[&kind]);
            let lease = self.cluster.lease_on(node, pods, &sharers.want, position);
            self.budget.spend(4 + self.cluster.stock.take_steps());
            let Some(lease) = lease else { continue };
            let is_new = !seen.contains_key(&lease.access);
            let nodes = &*seen.entry(lease.access.clone()).or_insert_with(|| {
                let (nodes, looks) = self.cluster.nodes_within(&lease.access, &mut directory);
                self.budget.spend(looks as u64);
                nodes
            });
            if lease.picks.iter().all(|pick| self.cluster.stock.is_from(pool, pick)) {
                self.budget.spend(nodes.len() as u64 / 4);
                covered.extend(nodes.iter().map(|node| (pool, *node)));
            }
            if !is_new {
                continue;
            }
            let room = self.having(sharers, &lease, |trial| trial.room_on(sharers, nodes));
            if room == wanted
                && let found @ Ok(_) = self.having(sharers, &lease, |trial| trial.settle(rest, solve))
            {
                return found;
            }
            closest = closest.filter(|(most, _)| *most >= room).or(Some((room, lease)));
        }
        match closest {
            Some((_, lease)) => self.having(sharers, &lease, |trial| trial.settle(rest, solve)),
            None => solve(self),
        }
    }

    /// The nodes that take one of the pods: the most wanted first, and among those the fullest. Each comes with its
    /// first pool, and then again with each later one, which may reach further.
    fn starting_points(&self, index: usize, want: &Want) -> Vec<(NodeId, usize, PoolId)> {
        let kind = &self.kinds[index];
        let tree = self.cluster.tree(kind.tree());
        let all = self.cluster.fullest_first(tree, tree.root(), (&kind.shape, &kind.eligible));
        let mut nodes = Vec::from_iter(all.filter(|node| self.fit(gauge(index, FULL_REACH), *node) > 0));
        nodes.sort_by_key(|node| (0..kind.reaches.len()).position(|reach| kind.reaches(reach, *node)));
        let of = |node: NodeId| {
            self.cluster
                .pools_near(node, want)
                .into_iter()
                .enumerate()
                .map(move |(turn, (at, pool))| (turn, (node, at, pool)))
        };
        let mut points = Vec::from_iter(nodes.into_iter().flat_map(of));
        points.sort_by_key(|(turn, _)| *turn);
        points.into_iter().map(|(_, point)| point).collect()
    }

    /// For how many of the pods there is room on some nodes, counting each kind by itself.
    fn room_on(&self, sharers: &Sharers, nodes: &[NodeId]) -> u32 {
        let room = |(kind, pods): (&usize, &u32)| {
            nodes.iter().map(|node| self.fit(gauge(*kind, FULL_REACH), *node)).fold(0, u32::saturating_add).min(*pods)
        };
        sharers.pods.iter().map(room).sum()
    }

    fn having<T>(&mut self, sharers: &Sharers, lease: &Arc<Lease>, act: impl FnOnce(&mut Self) -> T) -> T {
        self.cluster.stock.hold(Some(&sharers.claim), lease, 1);
        let outcome = act(self);
        self.roll_back(0);
        self.cluster.stock.hold(Some(&sharers.claim), lease, -1);
        outcome
    }
}
