//! A gang that must pass checks evicts nobody until it has. What it needs is held against its victims meanwhile.

use std::collections::BTreeSet;

use super::Engine;
use crate::admit::{Plan, Way};
use crate::future::Warrant;
use crate::{Awaited, Decision, GangId, Reason, Vetting};

impl Engine {
    pub(super) fn is_to_be_vetted(&self, id: GangId, plan: &Plan) -> bool {
        let gang = &self.gangs[&id];
        let vetted = self.catalog.queue(gang.queue).map_or(&[][..], |queue| &queue.spec.vetted);
        match gang.spec.terms.approach.vetting {
            Vetting::Unbegun => plan.sets.iter().flat_map(|set| &set.site.flavors).any(|it| vetted.contains(it)),
            Vetting::Pending => true,
            Vetting::Passed(_) => false,
        }
    }

    /// Holds a plan against its victims, in place of any hold that the gang has.
    pub(super) fn pledge(&mut self, id: GangId, mut plan: Plan) -> Option<Reason> {
        let Way::Evict(evictions) = std::mem::replace(&mut plan.way, Way::Clear) else { return None };
        let mut awaited = BTreeSet::from_iter(evictions.iter().map(|eviction| eviction.gang));
        let reason = Reason::Pledged { victims: awaited.len() as u32 };
        let holds = &self.reservations.holds;
        let position = holds.iter().position(|hold| hold.gang() == id).unwrap_or(holds.len());
        // Its moment has the earlier pledges started, and so their victims gone.
        for earlier in holds[..position].iter().filter(|hold| hold.warrant == Warrant::Pledge) {
            if let Awaited::Gangs(gangs) = &earlier.awaited {
                awaited.extend(gangs);
            }
        }
        let old = self.reservations.pledge_of(id);
        if old.is_none_or(|old| !old.reservation.plan.grants_as(&plan)) {
            self.decisions.push(Decision::Pledge(id, self.record_of(id, &plan)?));
        }
        let hold = self.hold(id, Warrant::Pledge, plan, Awaited::Gangs(awaited))?;
        if old.is_none_or(|old| !hold.is_as(old, self.now)) {
            self.reservations.holds.retain(|hold| hold.gang() != id);
            self.reservations.holds.insert(position, hold);
            (self.tidings.rebooked, self.horizon) = (true, None);
        }
        self.place_of(id).into_iter().for_each(|place| self.line.single_out(place));
        Some(reason)
    }
}
