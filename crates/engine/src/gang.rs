//! A gang's state, and what its failures have taught.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use crate::cluster::NodeId;
use crate::demand::Demand;
use crate::line::Turn;
use crate::quota::AccountId;
use crate::run::Run;
use crate::{Failure, GangId, GangSpec, Name, PodSet, PodShape, Reason, Time};

/// What was learned is forgotten after this long, since its cause, such as a webhook, may have gone.
const MEMORY: Duration = Duration::from_secs(600);
const FIRST_REST: Duration = Duration::from_secs(5);
const LONGEST_REST: Duration = Duration::from_secs(300);

pub struct Gang {
    pub spec: GangSpec,
    pub state: State,
    pub lessons: Lessons,
    /// The last reason given to the caller.
    pub told: Option<Reason>,
}

pub enum State {
    /// In its queue's line.
    Waiting {
        queue: AccountId,
        turn: Turn,
        demand: Arc<Demand>,
    },
    /// Kept out of the line, where it could only be in the way.
    Aside(Reason),
    Admitted(Box<Run>),
}

impl Gang {
    pub fn turn(&self, id: GangId) -> Turn {
        Turn { priority: Reverse(self.spec.priority), queued_at: self.spec.queued_at, gang: id }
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

    /// Notes a release. A gang that lost a node may try again at once; one that keeps failing rests ever longer.
    pub fn note_release(&mut self, failure: &Failure, had_started: bool, now: Time) {
        let refused = matches!(failure, Failure::BindRefused { .. });
        self.strikes = if had_started && !refused { 0 } else { self.strikes + 1 };
        let rests = self.strikes.saturating_sub(u32::from(!refused));
        let rest = rests.checked_sub(1).map(|doublings| (FIRST_REST * (1 << doublings.min(16))).min(LONGEST_REST));
        self.rest = rest.map(|rest| (now + rest, failure.clone()));
        self.expiry = Some(now + MEMORY);
    }

    /// Drops what has run out by `now`.
    pub fn age(&mut self, now: Time) {
        self.rest.take_if(|(until, _)| *until <= now);
        if self.expiry.is_some_and(|expiry| expiry <= now) {
            *self = Self::default();
        }
    }
}
