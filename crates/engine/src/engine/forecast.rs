//! When the gangs at the front of each queue are expected to start.

use std::collections::BTreeMap;

use super::holds::Pace;
use super::{Engine, tenants};
use crate::admit::Way;
use crate::future::{Moment, Patience, View};
use crate::quota::AccountId;
use crate::wake::Wake;
use crate::{GangId, Prospect, Strategy, Time};

/// How many gangs of each queue get an estimate. Each rests on those before it, so later ones would mean little.
const FRONT: usize = 16;

#[derive(Default)]
pub struct Forecast {
    /// Those about which anything is known.
    prospects: BTreeMap<GangId, Prospect>,
    is_stale: bool,
    pace: Pace,
}

impl Forecast {
    pub fn outdate(&mut self) {
        self.is_stale = true;
    }

    pub fn next_wake(&self) -> Option<Time> {
        self.pace.next_wake()
    }
}

impl Engine {
    /// What lies ahead of a waiting gang, as of the last [`forecast`](Self::forecast).
    pub fn prospect(&self, id: GangId) -> Prospect {
        self.forecast.prospects.get(&id).copied().unwrap_or_default()
    }

    /// Brings the prospects up to date, and returns the gangs whose prospect has changed. It changes no decision. A
    /// caller that wants estimates calls it straight after each [`decide`](Self::decide).
    pub fn forecast(&mut self) -> Vec<GangId> {
        if !self.forecast.is_stale || !self.forecast.pace.allows(self.now) {
            return Vec::new();
        }
        let steps = self.work.steps;
        let held = self
            .reservations
            .holds
            .iter()
            .map(|hold| (hold.gang(), Prospect { start: hold.awaited.due(), holds: true }));
        let mut prospects: BTreeMap<GangId, Prospect> = held.collect();
        if self.roster.knows_an_end() {
            let mut base = Moment::soon(tenants!(self), None);
            self.reservations.holds.iter().for_each(|hold| base.book(&self.ledger, hold.reservation.booking.clone()));
            for queue in self.line.queues() {
                self.forecast_queue(queue, base.clone(), &mut prospects);
            }
        }
        self.forecast.pace.note(self.work.steps - steps, self.now);
        let old = std::mem::replace(&mut self.forecast.prospects, prospects);
        self.forecast.is_stale = false;
        let new = &self.forecast.prospects;
        let gone = old.keys().filter(|id| !new.contains_key(id));
        new.iter()
            .filter(|(id, prospect)| old.get(id) != Some(prospect))
            .map(|(id, _)| id)
            .chain(gone)
            .copied()
            .collect()
    }

    /// Supposes that the gangs start in order, and that each takes its room from now until it ends.
    fn forecast_queue(
        &mut self,
        queue: AccountId,
        mut base: Moment,
        prospects: &mut BTreeMap<GangId, Prospect>,
    ) -> Option<()> {
        let is_strict = self.catalog.open_queue(queue).ok()?.spec.strategy == Strategy::Strict;
        let mut earliest = self.now;
        for id in self.line.front(queue, &self.usage, FRONT) {
            let start = match prospects.get(&id) {
                Some(of_its_hold) => of_its_hold.start,
                None => self
                    .attempt(id, &mut Wake::default())?
                    .look_ahead(&View::at(base.clone()), Patience::Forecast)
                    .and_then(|plan| {
                        let Way::Await(awaited) = &plan.way else { return None };
                        let start = awaited.due()?.max(earliest);
                        base.book(&self.ledger, self.booking(id, &plan, Some(start))?);
                        prospects.insert(id, Prospect { start: Some(start), holds: false });
                        Some(start)
                    }),
            };
            if is_strict {
                earliest = start?;
            }
        }
        Some(())
    }
}
