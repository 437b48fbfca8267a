//! Gangs that were admitted before their nodes exist, and gather them as they come.

use std::collections::BTreeSet;

use super::Engine;
use super::ways::Offer;
use crate::admit::Way;
use crate::cluster::ClaimId;
use crate::future::View;
use crate::gang::Gang;
use crate::wake::Wake;
use crate::{GangId, Latitude, Sharing, Vetting};

impl Engine {
    /// Whether a gang lacks slots, and has nothing to lose by waiting for nodes.
    pub(super) fn may_gather(&mut self, id: GangId) -> bool {
        self.upkeep(id).is_some_and(|upkeep| upkeep.may_gather())
    }

    /// They come after the gangs that run, and after every reservation.
    pub(super) fn tend_gatherers(&mut self, ids: &[GangId]) {
        self.horizon = None;
        let horizon = (!self.reservations.is_empty()).then(|| self.horizon());
        let guards = horizon.iter().flat_map(|horizon| horizon.preemptors.iter().chain(&horizon.holds)).cloned();
        let (view, hoarders) = (View { guards: guards.collect(), ..View::default() }, self.hoarders());
        for &id in ids {
            self.tend(id, &view);
            if self.is_gathering(id) && self.gather_from(id, &hoarders, &view).is_some() {
                self.tend(id, &view);
            }
        }
        self.horizon = None;
    }

    /// Those that were gathering get their quota and nodes back before anything new is admitted. Returns whether any did.
    pub(super) fn resume_gathering(&mut self) -> bool {
        let (ids, mut progress) = (std::mem::take(&mut self.interrupted), false);
        for id in self.in_turn(ids) {
            let way = self.place_of(id).and_then(|_| self.find_a_way(id, Offer::Free, &mut Wake::default()));
            match way.and_then(Result::ok).filter(|plan| matches!(plan.way, Way::Clear)) {
                Some(plan) => progress |= self.admit(id, plan).is_some(),
                None => _ = self.gangs.entry(id).and_modify(|gang| gang.lessons.awaits_since = None),
            }
        }
        progress
    }

    fn is_gathering(&self, id: GangId) -> bool {
        self.gangs.get(&id).and_then(Gang::admitted).is_some_and(|run| run.gathering.is_some())
    }

    fn vetting(&self, id: GangId) -> Vetting {
        self.gangs[&id].spec.terms.approach.vetting
    }

    /// Those that hold new nodes, and cannot start yet.
    fn hoarders(&self) -> Vec<GangId> {
        let has_room = |id: &GangId| self.gangs[id].admitted().is_some_and(|run| run.claims().next().is_some());
        let is_vetted = |gang: &Gang| {
            let approach = &gang.spec.terms.approach;
            approach.vetting == Vetting::Pending && gang.admitted().is_some_and(|run| run.could_gather(approach))
        };
        let vetted = self.gangs.iter().filter(|(_, gang)| is_vetted(gang)).map(|(id, _)| *id);
        let all = BTreeSet::from_iter(self.needy.iter().copied().filter(|id| self.is_gathering(*id)).chain(vetted));
        all.into_iter().filter(has_room).collect()
    }

    /// Two gangs that each have a part of the nodes would both wait in vain. So one gets what those after it in turn
    /// have gathered, if that makes it whole. One whose checks have passed comes before all whose checks have not, as
    /// the nodes may be the answer to its own request.
    fn gather_from(&mut self, id: GangId, hoarders: &[GangId], view: &View) -> Option<()> {
        let turn = self.gangs.get(&id)?.turn(id);
        let is_later = |other: &GangId| match (self.vetting(id), self.vetting(*other)) {
            (Vetting::Passed(_), Vetting::Pending) => true,
            (Vetting::Pending, Vetting::Passed(_)) => false,
            _ => self.is_gathering(*other) && self.gangs[other].turn(*other) > turn,
        };
        let later: Vec<GangId> = hoarders.iter().copied().filter(is_later).collect();
        let runs = later.iter().filter_map(|other| self.gangs[other].admitted());
        let claims: Vec<ClaimId> = runs.flat_map(|run| run.claims()).collect();
        claims.first()?;
        let mut upkeep = self.upkeep(id)?;
        upkeep.view = view.clone();
        let mend = upkeep.plan_over(&claims)?;
        for other in later {
            self.upkeep(other)?.give_up_held_slots();
            self.untended.insert(other);
        }
        self.upkeep(id)?.carry_out(mend);
        Some(())
    }

    /// A root that stands for the nodes is credited with those that a gang waits for. Otherwise it would be overdrawn
    /// meanwhile, and others would evict to make up for that.
    pub(super) fn credit_orders(&mut self, id: GangId) -> Option<()> {
        let upkeep = self.upkeep(id).filter(|upkeep| upkeep.approach.latitude == Latitude::LastResort)?;
        let root = upkeep.ledger.root(upkeep.run.account);
        let root = root.filter(|root| upkeep.ledger.sharing(*root) != Sharing::ByBorrowing);
        upkeep.run.set_orders(upkeep.ledger, root.map(|root| (root, upkeep.run.on_order(upkeep.approach))));
        Some(())
    }
}
