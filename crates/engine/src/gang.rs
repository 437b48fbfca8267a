//! A gang's state, and what its failures have taught.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use crate::cluster::NodeId;
use crate::demand::Demand;
use crate::future::End;
use crate::line::{Place, Turn};
use crate::quota::AccountId;
use crate::run::{Run, Stage};
use crate::{Exposure, Failure, GangId, GangSpec, Name, PodSet, PodShape, Reason, Runtime, Tenure, Time};

/// What was learned is forgotten after this long, since its cause, such as a webhook, may have gone.
const MEMORY: Duration = Duration::from_secs(600);
const HOPELESS: u32 = 3;
const FIRST_REST: Duration = Duration::from_secs(5);
const LONGEST_REST: Duration = Duration::from_secs(300);

/// Pods take a while to start and to report their end, so a gang has a tenth of its run time more, within these bounds,
/// before it counts as having overrun.
const LEAST_LEEWAY: Duration = Duration::from_secs(5);
const MOST_LEEWAY: Duration = Duration::from_secs(60);

pub struct Gang {
    pub spec: GangSpec,
    /// The queue that its spec names.
    pub queue: AccountId,
    pub state: State,
    pub lessons: Lessons,
    /// The last reason given to the caller.
    pub told: Option<Reason>,
    /// When the engine last saw it begin to wait.
    pub waiting_since: Time,
    /// For whom it was last evicted or shrunk, until it starts again.
    pub evicted_by: Option<GangId>,
}

pub enum State {
    /// In its queue's line.
    Waiting {
        place: Place,
        demand: Arc<Demand>,
    },
    /// Out of the line, with a reservation that is good once this many victims and the other leavers have gone.
    Preempting {
        demand: Arc<Demand>,
        victims: u32,
    },
    /// Kept out of the line, where it could only be in the way.
    Aside(Reason),
    Admitted(Box<Run>),
}

impl Gang {
    pub fn turn(&self, id: GangId) -> Turn {
        Turn { priority: Reverse(self.spec.priority), queued_at: self.spec.queued_at, gang: id }
    }

    /// The queue that it waits in or is charged to.
    pub fn account(&self) -> AccountId {
        self.admitted().map_or(self.queue, |run| run.account)
    }

    /// What it needs, if it could be admitted.
    pub fn demand(&self) -> Option<&Arc<Demand>> {
        match &self.state {
            State::Waiting { demand, .. } | State::Preempting { demand, .. } => Some(demand),
            State::Aside(_) | State::Admitted(_) => None,
        }
    }

    pub fn admitted(&self) -> Option<&Run> {
        match &self.state {
            State::Admitted(run) => Some(run),
            _ => None,
        }
    }

    /// Its run, unless that is being stopped.
    pub fn running(&self) -> Option<&Run> {
        self.admitted().filter(|run| run.stage != Stage::Stopping)
    }

    /// Until when it may not be evicted. One that has not started has all its minimum run time ahead.
    pub fn protected_until(&self, now: Time) -> Time {
        self.admitted().map_or(now, |run| run.since) + self.spec.terms.min_runtime
    }

    /// When an admitted gang is expected to end, and when it counts as having overrun that.
    pub fn expected_end(&self) -> Option<(Time, Time)> {
        let run = self.admitted()?;
        let end = match (run.tenure, self.spec.terms.runtime) {
            (Tenure::Backfill { until }, _) => until,
            (Tenure::Ordinary, Runtime::Expected(span)) => run.since + span,
            (Tenure::Ordinary, _) => return None,
        };
        Some((end, end + (end.since(run.since) / 10).clamp(LEAST_LEEWAY, MOST_LEEWAY)))
    }

    /// When its room can be counted on. A gang that has overrun may go on for ever, unless it can be evicted for that.
    pub fn end(&self, now: Time) -> End {
        match self.expected_end() {
            Some((end, overrun)) if now < overrun => End::At(end.max(now)),
            Some(_)
                if self.spec.terms.exposure == Exposure::Exposed
                    && self.admitted().is_some_and(|run| run.tenure != Tenure::Ordinary) =>
            {
                End::At(self.protected_until(now).max(now))
            }
            _ => End::of(self.spec.terms.runtime, None),
        }
    }

    pub fn run(&mut self) -> Option<&mut Run> {
        match &mut self.state {
            State::Admitted(run) => Some(run),
            _ => None,
        }
    }
}

/// What keeps a released gang from failing in the same way again.
#[derive(Default)]
pub struct Lessons {
    /// By pod set: its template, and what its real pods turned out to need.
    shapes: Vec<(Name, Arc<PodShape>, Arc<PodShape>)>,
    /// Nodes on which a bind was refused.
    pub avoid: Vec<NodeId>,
    /// Since when it had waited for nodes before a restart.
    pub awaits_since: Option<Time>,
    /// Releases in a row in which it never got going.
    strikes: u32,
    pub rest: Option<(Time, Failure)>,
    pub expiry: Option<Time>,
}

impl Lessons {
    pub fn expect(&self, set: &PodSet) -> Arc<PodShape> {
        let learned = self.shapes.iter().find(|(name, template, _)| *name == set.name && *template == set.shape);
        learned.map_or(&set.shape, |(.., real)| real).clone()
    }

    pub fn learn(&mut self, set: &PodSet, real: Arc<PodShape>) {
        self.shapes.retain(|(name, ..)| *name != set.name);
        self.shapes.push((set.name.clone(), set.shape.clone(), real));
    }

    /// Whether they make the gang fit differently from others of its shape.
    pub fn matter(&self) -> bool {
        !self.shapes.is_empty()
    }

    /// Notes how long ago a gang's first pod was bound. One that outlasts a repair by far has got going.
    pub fn note_run(&mut self, span: Duration, repair_grace: Duration) {
        if span >= repair_grace.saturating_add(MEMORY) {
            self.strikes = 0;
        }
    }

    /// Notes a release. A gang that lost a node may try again at once; one that keeps failing rests ever longer.
    pub fn note_release(&mut self, failure: &Failure, had_started: bool, now: Time) {
        // Its setback keeps it from waiting for the same nodes again, and it may well start elsewhere at once.
        if matches!(failure, Failure::NoNodes { .. }) {
            return;
        }
        let refused = matches!(failure, Failure::BindRefused { .. } | Failure::Unprovided { .. });
        self.strikes = if had_started && !refused { 0 } else { self.strikes + 1 };
        let rests = self.strikes.saturating_sub(u32::from(!refused));
        let rest = rests.checked_sub(1).map(|doublings| (FIRST_REST * (1 << doublings.min(16))).min(LONGEST_REST));
        self.rest = rest.map(|rest| (now + rest, failure.clone()));
        self.expiry = Some(now + MEMORY);
    }

    /// Whether it has failed to get going so often that evicting for it again would be a waste.
    pub fn is_hopeless(&self) -> bool {
        self.strikes >= HOPELESS
    }

    /// Drops what has run out by `now`. Strikes stay, or a gang that fails slowly enough would evict for ever.
    pub fn age(&mut self, now: Time) {
        self.rest.take_if(|(until, _)| *until <= now);
        if self.expiry.is_some_and(|expiry| expiry <= now) {
            *self = Self { strikes: self.strikes, ..Self::default() };
        }
    }
}
