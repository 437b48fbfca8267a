//! Pods above a gang's minimum: added while there is quota and room, and let go when their room is lost.

use std::collections::BTreeMap;

use super::repair::Mend;
use super::{Room, SetRun, Stage, Upkeep};
use crate::admit::{Sizes, largest_that_fits, smallest_sizes};
use crate::cluster::SlotRef;
use crate::demand::{Branch, Child, SetDemand};
use crate::quota::Currency;
use crate::{MAX_GANG_PODS, Mode, PodId, Total};

impl Upkeep<'_> {
    /// Lets go of the missing slots that elastic sets can do without, and returns whether there were any.
    pub(super) fn shed(&mut self, standing: &[bool]) -> bool {
        if self.run.missing() == 0 {
            return false;
        }
        self.learn_from_misfits();
        let spare = self.run.slots().filter(|(at, slot)| slot.room == Room::Missing && standing[at.set]);
        let spare: Vec<SlotRef> = spare.map(|(at, _)| at).collect();
        for slots in spare.chunk_by(|a, b| a.set == b.set) {
            slots.iter().for_each(|at| self.vacate(*at, Room::Unused));
            let set = slots[0].set;
            self.regrant(set, self.run.sets[set].size.min(self.run.sets[set].slots.in_use()));
        }
        !spare.is_empty()
    }

    /// Gives up one slice of an elastic set, and returns the pods that were in it.
    pub fn give_up(&mut self, set: usize, first: u32, pods: u32) -> Vec<PodId> {
        let slots: Vec<SlotRef> = self.run.slice(set, first).collect();
        let seated = slots.iter().filter_map(|at| self.run.slot(*at).pod).collect();
        slots.into_iter().for_each(|at| self.vacate(at, Room::Unused));
        self.regrant(set, self.run.sets[set].size - pods);
        seated
    }

    fn regrant(&mut self, set: usize, size: u32) {
        self.run.resize(self.ledger, set, size);
        self.run.sets[set].slots.forget_unused();
        (self.run.sets[set].granted, self.run.moved) = (size, true);
    }

    /// Whether the gang has use for pods that it was not granted.
    pub fn could_grow(&self) -> bool {
        let wants_more = |(set, demand): (&SetRun, &SetDemand)| {
            set.size < demand.spec.count && (demand.is_elastic() || set.granted == 0)
        };
        self.run.stage != Stage::Stopping && self.run.sets.iter().zip(&self.run.demand.sets).any(wants_more)
    }

    /// Starts the members that were left out, then adds pods to elastic sets. Returns whether anything was added.
    pub fn grow(&mut self) -> bool {
        let Some(standing) = self.run.standing().filter(|_| self.run.missing() == 0) else { return false };
        self.run.wake = None;
        let demand = self.run.demand.clone();
        let mut grown = self.start_members(&demand.root, &standing);
        let standing = self.run.standing().unwrap_or(standing);
        for (index, set) in demand.sets.iter().enumerate() {
            if !(standing[index] && set.is_elastic()) {
                continue;
            }
            let (size, stride) = (self.run.sets[index].size, set.stride());
            let extra = |slices: u64| {
                let mut extra = vec![0; demand.sets.len()];
                extra[index] = (size / stride + slices as u32).saturating_mul(stride).min(set.spec.count) - size;
                extra
            };
            let most = if size < set.spec.count { set.spec.count.div_ceil(stride) - size / stride } else { 0 };
            if let Some((extra, mend)) = largest_that_fits(most.into(), |slices| self.afford(extra(slices))) {
                self.add(&extra, mend);
                grown = true;
            }
        }
        grown
    }

    fn start_members(&mut self, branch: &Branch, standing: &[bool]) -> bool {
        let demand = self.run.demand.clone();
        let mut started = false;
        for child in &branch.children {
            let ways = match child {
                Child::Group(inner) if standing[child.sets()].contains(&true) => {
                    started |= self.start_members(inner, standing);
                    continue;
                }
                _ if child.sets().any(|set| standing[set] || self.run.sets[set].size > 0) => continue,
                Child::Group(inner) => smallest_sizes(&demand, inner).0,
                Child::Set(set) => {
                    let mut way = vec![0; demand.sets.len()];
                    way[*set] = demand.sets[*set].floor();
                    vec![way]
                }
            };
            let mut ways = ways.into_iter().filter(|way: &Sizes| way.iter().any(|size| *size > 0));
            if let Some((extra, mend)) = ways.find_map(|way| self.afford(way)) {
                self.add(&extra, mend);
                started = true;
            }
        }
        started
    }

    /// Finds quota and nodes for `extra` more pods of each set.
    fn afford(&mut self, extra: Sizes) -> Option<(Sizes, Mend)> {
        let mut needs: BTreeMap<Currency, Total> = BTreeMap::new();
        for (set, pods) in self.run.sets.iter().zip(&extra).filter(|(_, pods)| **pods > 0) {
            for (currency, amount) in &set.charges {
                *needs.entry(*currency).or_default() += Total::from(*amount) * Total::from(*pods);
            }
        }
        let account = self.run.account;
        let lacking =
            needs.into_iter().find(|(currency, need)| *need > self.view.available(self.ledger, account, *currency));
        if let Some((currency, _)) = lacking {
            let wake = self.run.wake.get_or_insert_default();
            wake.on_quota(self.ledger.root(account), currency);
            wake.guarded |= !self.view.guards.is_empty();
            return None;
        }
        if self.run.demand.mode == Mode::Quota {
            return Some((extra, Mend::new()));
        }
        let in_use = self.run.sets.iter().map(|set| set.slots.in_use());
        if in_use.chain(extra.iter().copied()).map(u64::from).sum::<u64>() > MAX_GANG_PODS {
            return None;
        }
        let mut slots = Vec::new();
        for (set, (of, pods)) in self.run.sets.iter_mut().zip(&extra).enumerate() {
            of.slots.extend_to(of.slots.in_use() + pods);
            let unused = of.slots.iter().filter(|(_, slot)| slot.room == Room::Unused);
            slots.extend(unused.take(*pods as usize).map(|(index, _)| SlotRef { set, index }));
        }
        Some((extra, self.plan(&slots).ok()?))
    }

    fn add(&mut self, extra: &Sizes, mend: Mend) {
        self.carry_out(mend);
        for (set, pods) in extra.iter().enumerate().filter(|(_, pods)| **pods > 0) {
            self.regrant(set, self.run.sets[set].size + pods);
        }
    }
}
