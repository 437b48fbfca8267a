//! Lays out pods that have scores: each on the node that scores best with the ones before it in place.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Trial;
use super::trial::Gauge;
use crate::cluster::{NodeId, Spot};
use crate::{Name, Points};

/// A node's score with one more pod. The rest is the node, and how many pods it has room for.
type Bid<'a> = (Points, Reverse<&'a Name>, NodeId, u32);

impl Trial<'_> {
    /// Shares up to `pods` among the best of the most wanted nodes.
    pub fn scored(&self, gauge: Gauge, spot: Spot, mut pods: u32) -> Vec<(NodeId, u32)> {
        let (cluster, kind) = (&*self.cluster, &self.kinds[gauge.kind]);
        let tree = cluster.tree(kind.tree());
        let mut shares: IndexMap<NodeId, u32, FxBuildHasher> = IndexMap::default();
        for reach in 0..=gauge.reach.min(kind.reaches.len() - 1) {
            let mut seen = FxHashSet::default();
            let mut bid = |node: NodeId| -> Option<Bid> {
                let is_new = (reach == 0 || !kind.reaches(reach - 1, node)) && seen.insert(node);
                let room = is_new.then(|| self.fit(Gauge { reach, ..gauge }, node)).filter(|room| *room > 0)?;
                Some((cluster.score(node, &kind.shape, 1), Reverse(&cluster.node(node).name), node, room))
            };
            let ranked = cluster.best_first(&kind.shape).filter(|_| spot == tree.root());
            // The order knows nothing of the pods that this trial has placed.
            let first =
                if ranked.is_some() { self.log().iter().map(|step| step.node).collect() } else { tree.nodes(spot) };
            let mut bids: BinaryHeap<Bid> = first.into_iter().filter_map(&mut bid).collect();
            let mut ranked = ranked.into_iter().flatten().peekable();
            while pods > 0 {
                let could_win = |best: Option<&Bid>, (score, node): &(Points, NodeId)| {
                    best.is_none_or(|best| (*score, Reverse(&cluster.node(*node).name)) > (best.0, best.1))
                };
                while let Some((_, node)) = ranked.next_if(|next| could_win(bids.peek(), next)) {
                    bids.extend(bid(node));
                }
                let Some((_, name, node, room)) = bids.pop() else { break };
                let share = shares.entry(node).or_default();
                (*share, pods) = (*share + 1, pods - 1);
                bids.extend((*share < room).then(|| (cluster.score(node, &kind.shape, *share + 1), name, node, room)));
            }
        }
        shares.into_iter().collect()
    }
}
