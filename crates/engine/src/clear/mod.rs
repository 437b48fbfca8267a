//! Finds who must go, by eviction or by ending, so that a gang has both its quota and its nodes.

mod by_quota;
mod by_room;
mod floor;
mod offers;
mod pool;
mod purse;
mod rights;
mod rivals;
mod timeline;

use rustc_hash::FxHashMap;

pub use self::floor::Floor;
use self::pool::{Candidate, Cost};
pub use self::pool::{Pool, Stake};
pub use self::purse::Purse;
pub use self::rights::Claimant;

use crate::place::Placement;
use crate::{GangId, Ground};

/// One gang, or some of its spare pods, to be evicted.
#[derive(Clone)]
pub struct Eviction {
    pub gang: GangId,
    pub stake: Stake,
    pub ground: Ground,
}

/// A trial in which candidates are taken away and put back. Dropping it puts all back.
pub struct Clearing<'a> {
    pool: &'a Pool<'a>,
    purse: Purse<'a>,
    /// `None` where only quota counts.
    floor: Option<Floor<'a>>,
    /// The candidates that are taken, in order.
    taken: Vec<usize>,
    /// By candidate.
    is_taken: Vec<bool>,
    /// By part, how many taken candidates include it.
    takers: Vec<u8>,
    /// By gang and pod set, the spare pods that are taken.
    shed: FxHashMap<GangId, Vec<u32>>,
    steps: u64,
}

impl<'a> Clearing<'a> {
    pub fn new(pool: &'a Pool<'a>, purse: Purse<'a>, floor: Option<Floor<'a>>) -> Self {
        let (is_taken, takers) = (vec![false; pool.candidates.len()], vec![0; pool.parts.len()]);
        Self { pool, purse, floor, taken: Vec::new(), is_taken, takers, shed: FxHashMap::default(), steps: 0 }
    }

    pub fn steps(&self) -> u64 {
        self.steps + self.floor.as_ref().map_or(0, |floor| floor.steps)
    }

    fn candidate(&self, index: usize) -> &'a Candidate {
        &self.pool.candidates[index]
    }

    fn take(&mut self, index: usize) {
        self.taken.push(index);
        self.set_taken(index, true);
    }

    /// Puts candidates back until this many are taken.
    fn rewind(&mut self, length: usize) {
        while self.taken.len() > length {
            let Some(index) = self.taken.pop() else { break };
            self.set_taken(index, false);
        }
    }

    /// Does not touch `taken`, which the caller must bring in line.
    fn set_taken(&mut self, index: usize, taken: bool) {
        let candidate = self.candidate(index);
        self.is_taken[index] = taken;
        if let Stake::Spare { set, pods, .. } = candidate.stake {
            let shed = self.shed.entry(candidate.gang).or_default();
            shed.resize(shed.len().max(set + 1), 0);
            shed[set] = if taken { shed[set] + pods } else { shed[set] - pods };
        }
        for number in candidate.parts.clone() {
            let (part, takers) = (&self.pool.parts[number], &mut self.takers[number]);
            *takers = if taken { *takers + 1 } else { *takers - 1 };
            if *takers == u8::from(taken) {
                self.steps += 10;
                self.purse.set_gone(candidate, &part.bill, taken);
                if let Some(floor) = &mut self.floor {
                    floor.set_gone(&part.claims, taken);
                }
            }
        }
    }

    /// Whether a candidate is there to be taken, and leaves its gang standing if it is a spare.
    fn is_available(&self, index: usize) -> bool {
        let candidate = self.candidate(index);
        let Stake::Spare { set, pods, .. } = candidate.stake else { return !self.is_taken[index] };
        let mut shed = self.shed.get(&candidate.gang).cloned().unwrap_or_default();
        shed.resize(shed.len().max(set + 1), 0);
        shed[set] += pods;
        self.takers[candidate.parts.start] == 0
            && self.pool.tenants.run(candidate.gang).is_some_and(|run| run.stands_without(&shed))
    }

    /// Counting alone: false only if the gang does not fit.
    fn may_fit(&self) -> bool {
        self.floor.as_ref().is_none_or(Floor::may_fit) && self.purse.lacking().is_none()
    }

    fn fit(&mut self) -> Option<Placement> {
        self.may_fit().then(|| self.floor.as_mut().map_or(Some(Placement::new()), Floor::place))?
    }

    fn cost(&self, victims: &[usize]) -> Cost {
        victims.iter().fold(Cost::default(), |sum, index| sum + self.candidate(*index).cost)
    }
}

impl Drop for Clearing<'_> {
    fn drop(&mut self) {
        self.rewind(0);
    }
}
