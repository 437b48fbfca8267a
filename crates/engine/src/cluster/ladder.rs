//! The domains of a tier in order of their room for one kind of pod, so that a gang looks at few of them.
//!
//! A ladder is brought up to date when it is used, from a log of the nodes whose room has changed. That includes trials.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{NodeId, ResourceId, Sieve, Spot, Tier, Tree};
use crate::{Amount, Total};

/// The most that are kept, and their rungs in all, which take about 100 bytes each.
const LADDERS: usize = 64;
const RUNGS: usize = 1 << 18;
/// A ladder that is this far behind is dropped, which bounds the log.
const LONGEST_BACKLOG: usize = 1 << 16;

/// All that a ladder's rooms depend on, beside the nodes.
#[derive(PartialEq, Eq)]
pub struct Yardstick {
    pub tier: Tier,
    pub reach: usize,
    pub request: SmallVec<[(ResourceId, Amount); 4]>,
    /// The tier and the size of each layer of slices.
    pub layers: Vec<(Tier, u32)>,
    pub sieve: Sieve,
}

/// A spot's room in pods, its free accelerators, and its place in the tree. Lower is tighter.
pub type Rung = (u32, Total, usize);

pub struct Ladder {
    yardstick: Yardstick,
    /// How much of the log it has seen. `None` until it is built.
    seen: Option<usize>,
    /// Those that have any room.
    order: BTreeMap<Rung, Spot>,
    rungs: FxHashMap<Spot, Rung>,
}

#[derive(Default)]
pub struct Ladders {
    /// The most recently used last.
    all: Vec<Ladder>,
    log: Vec<NodeId>,
    /// Whether the last entry of the log is yet to be seen by any, so that it can stand for the next too.
    is_last_unseen: bool,
}

impl Ladders {
    /// For when a node or a topology has changed.
    pub fn clear(&mut self) {
        self.all.clear();
        self.log.clear();
    }

    /// Follows a change in what a node has free.
    pub fn touch(&mut self, node: NodeId) {
        if self.all.is_empty() || (self.is_last_unseen && self.log.last() == Some(&node)) {
            return;
        }
        self.log.push(node);
        self.is_last_unseen = true;
        if self.log.len() == 2 * LONGEST_BACKLOG {
            self.log.drain(..LONGEST_BACKLOG);
            self.all.iter_mut().for_each(|it| it.seen = it.seen.and_then(|seen| seen.checked_sub(LONGEST_BACKLOG)));
            self.all.retain(|ladder| ladder.seen.is_some());
        }
    }

    /// A ladder as it is now. `gauge` gives a spot's room and its free accelerators.
    pub fn current(&mut self, yardstick: Yardstick, tree: &Tree, gauge: impl Fn(Spot) -> (u32, Total)) -> &Ladder {
        let known = self.all.iter().rposition(|ladder| ladder.yardstick == yardstick);
        let mut ladder = match known {
            Some(index) => self.all.remove(index),
            None => Ladder { yardstick, seen: None, order: BTreeMap::new(), rungs: FxHashMap::default() },
        };
        match ladder.seen.replace(self.log.len()) {
            Some(seen) => ladder.catch_up(&self.log[seen..], tree, gauge),
            None => ladder.build(tree, gauge),
        }
        self.is_last_unseen = false;
        let rungs = |all: &[Ladder]| all.iter().chain([&ladder]).map(|it| it.rungs.len()).sum::<usize>();
        while known.is_none() && !self.all.is_empty() && (self.all.len() >= LADDERS || rungs(&self.all) > RUNGS) {
            self.all.remove(0);
        }
        self.all.push(ladder);
        &self.all[self.all.len() - 1]
    }
}

impl Ladder {
    fn build(&mut self, tree: &Tree, gauge: impl Fn(Spot) -> (u32, Total)) {
        let mut all = Vec::new();
        tree.walk(tree.root(), self.yardstick.tier, &|_| true, &mut |spot| {
            let (room, accelerators) = gauge(spot);
            all.push(((room, accelerators, all.len()), spot));
        });
        self.rungs = all.iter().map(|(rung, spot)| (*spot, *rung)).collect();
        self.order = all.into_iter().filter(|((room, ..), _)| *room > 0).collect();
    }

    fn catch_up(&mut self, nodes: &[NodeId], tree: &Tree, gauge: impl Fn(Spot) -> (u32, Total)) {
        let mut spots = Vec::from_iter(nodes.iter().map(|node| tree.around(*node, self.yardstick.tier)));
        spots.dedup();
        spots.sort_unstable();
        spots.dedup();
        for spot in spots {
            let Some(rung) = self.rungs.get_mut(&spot) else { continue };
            let (room, accelerators) = gauge(spot);
            let old = std::mem::replace(rung, (room, accelerators, rung.2));
            if old != *rung {
                self.order.remove(&old);
                self.order.extend((room > 0).then_some((*rung, spot)));
            }
        }
    }

    /// The spots that have room for so many pods, tightest first, from after a rung on.
    pub fn climb(&self, pods: u32, after: Option<Rung>) -> impl Iterator<Item = (Rung, Spot)> {
        let from = after.map_or(Included((pods, Total::MIN, 0)), Excluded);
        self.order.range((from, Unbounded)).map(|(rung, spot)| (*rung, *spot))
    }
}
