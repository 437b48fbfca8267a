//! The wait of a gang that has not started for nodes that are yet to come.

use std::sync::Arc;

use super::repair::Mend;
use super::{Room, Run, Stage, Upkeep};
use crate::admit::largest_that_fits;
use crate::cluster::{ClaimId, SlotRef};
use crate::demand::Demand;
use crate::place::{Rules, replacement};
use crate::quota::{AccountId, Bill, Ledger, add_to};
use crate::{Approach, Evictions, Failure, Mode, Name, Time, Vetting};

#[derive(Clone, Copy)]
pub struct Gathering {
    pub deadline: Option<Time>,
}

impl Run {
    /// For a gang that was restored, and of which no pod is bound.
    pub fn unstart(&mut self) {
        if self.has_started() && !self.slots().any(|(_, slot)| matches!(slot.room, Room::Filled(_))) {
            self.stage = Stage::Starting;
        }
    }

    /// Whether it has not started, and new nodes could make up for any slot.
    pub fn could_gather(&self, approach: &Approach) -> bool {
        self.stage == Stage::Starting && self.sets.iter().all(|set| set.site.is_awaited_by(approach))
    }

    /// What is charged for the pods that wait for nodes. On quota alone, that may be any.
    pub fn on_order(&self, approach: &Approach) -> Bill {
        let mut bill = Bill::new();
        for (index, set) in self.sets.iter().enumerate().filter(|(_, set)| set.site.is_awaited_by(approach)) {
            let pods = match (self.stage, self.demand.mode) {
                (Stage::Stopping, _) | (Stage::Running { .. }, Mode::Nodes) => 0,
                (_, Mode::Quota) => set.size,
                (Stage::Starting, Mode::Nodes) => set.slots.missing(),
            };
            self.bill_for(index, pods).into_iter().for_each(|(currency, amount)| add_to(&mut bill, currency, amount));
        }
        bill
    }

    pub fn set_orders(&mut self, ledger: &mut Ledger, orders: Option<(AccountId, Bill)>) {
        if orders != self.orders {
            for (credit, sign) in [(&self.orders, 1), (&orders, -1)] {
                let Some((root, bill)) = credit else { continue };
                bill.iter().for_each(|(currency, amount)| ledger.charge(*root, *currency, sign * amount));
            }
            self.orders = orders;
        }
    }
}

impl Upkeep<'_> {
    /// Whether it has not started, and lacks only slots for which nodes may come.
    pub fn may_gather(&self) -> bool {
        let mut short = self.run.sets.iter().filter(|set| set.slots.missing() > 0).peekable();
        self.run.stage == Stage::Starting
            && short.peek().is_some()
            && short.all(|it| it.site.is_awaited_by(self.approach))
    }

    /// Goes on waiting for nodes, and returns until when, or gives up.
    pub(super) fn gather(&mut self, since: Time) -> Result<Option<Time>, Failure> {
        let from = match self.approach.vetting {
            _ if self.evictions == Evictions::Stopped => None,
            Vetting::Pending => None,
            Vetting::Passed(time) => Some(since.max(time)),
            Vetting::Unbegun => Some(since),
        };
        let deadline = from.map(|from| from + self.cluster.policy().provisioning_timeout);
        if deadline.is_some_and(|deadline| deadline <= self.now) {
            let short = self.run.sets.iter().filter(|set| set.slots.missing() > 0);
            let mut flavors: Vec<Vec<Name>> = short.map(|set| set.site.flavors.clone()).collect();
            flavors.sort();
            flavors.dedup();
            return Err(Failure::NoNodes { missing: self.run.missing(), flavors });
        }
        self.run.gathering = Some(Gathering { deadline });
        Ok(deadline)
    }

    /// What it holds ties it to a domain, and the new nodes may be in another. So it moves where it can hold more.
    pub(super) fn regather(&mut self) {
        for of_one_set in self.unfilled().chunk_by(|a, b| a.set == b.set) {
            let held = of_one_set.iter().filter(|at| self.run.slot(**at).room != Room::Missing).count();
            let most = if held == 0 { 0 } else { of_one_set.len() - held };
            if let Some(mend) =
                largest_that_fits(most as u64, |more| self.plan(&of_one_set[..held + more as usize]).ok())
            {
                self.carry_out(mend);
            }
        }
    }

    /// Plans all its slots as if some claims of others were gone.
    pub fn plan_over(&mut self, claims: &[ClaimId]) -> Option<Mend> {
        claims.iter().for_each(|claim| self.cluster.lift(*claim));
        let mend = self.plan(&self.unfilled()).ok();
        claims.iter().for_each(|claim| self.cluster.lower(*claim));
        mend
    }

    pub fn give_up_held_slots(&mut self) {
        self.unfilled().into_iter().for_each(|at| self.vacate(at, Room::Missing));
    }

    /// Follows a change in counts or shapes. Until a gang starts, its pods may be told to use other nodes.
    pub fn update(&mut self, demand: Arc<Demand>) {
        let old = self.run.demand.clone();
        self.run.update(self.ledger, demand);
        let unfilled = if self.run.stage == Stage::Starting { self.unfilled() } else { Vec::new() };
        for at @ SlotRef { set, .. } in unfilled {
            let (shape, site) = (self.run.sets[set].stand_in.clone(), self.run.sets[set].site.clone());
            if let Room::Held(claim) = self.run.slot(at).room
                && old.sets[set].spec.shape.nodes != self.run.demand.sets[set].spec.shape.nodes
                && replacement(self.cluster, claim, (&shape, &[]), &site, Rules::Conflicts).is_none()
                && !self.is_being_provided(at)
            {
                self.vacate(at, Room::Missing);
            }
            if let Room::Held(claim) = self.run.slot(at).room
                && old.sets[set].spec.shape.wants != shape.pod.wants
            {
                self.cluster.suspect(self.cluster.claim(claim).node);
            }
        }
    }

    /// Whether a slot's pod has claims, so that only that pod can be judged for it.
    fn is_being_provided(&self, at: SlotRef) -> bool {
        self.run.slot(at).pod.is_some_and(|pod| !self.pods[pod].spec.claims.is_empty())
    }
}
