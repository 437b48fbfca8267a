//! What is arranged for gangs that cannot start yet: evictions, holds and estimates.

use std::collections::BTreeSet;

use super::{Admission, GangId, Name, PodId, PodSelector, Time};

/// A waiting gang's plan, and those who must make way for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preemption {
    /// What it will be given. The caller records this first, and hands it back after a restart.
    pub plan: Admission,
    /// Whom to evict. There are none if all that it waits for is leaving already.
    pub victims: Vec<Victim>,
}

/// A gang that makes way for another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Victim {
    /// The gang.
    pub gang: GangId,
    /// By what right.
    pub ground: Ground,
    /// What it loses.
    pub loss: Loss,
}

/// The right by which one gang evicts another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ground {
    /// It comes first in the queue that they share.
    Precedence,
    /// The victim uses quota that is its own, or its branch's.
    Reclaim,
    /// Both borrow, and it has the higher priority.
    ReclaimWhileBorrowing,
    /// Both borrow, and its side has the lower share.
    FairShare,
    /// The victim was let onto held resources, and has not ended in time.
    Overrun,
}

/// What a victim loses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Loss {
    /// Everything. Stop it whole, then answer with [`Input::Requeue`](super::Input::Requeue).
    Run,
    /// These pods above its minimum, which are to be deleted before the amendment that follows is recorded.
    Pods(Vec<PodId>),
    /// Its own plan to start. It had not started, and is back in line.
    Plan,
}

/// A limit on how many of some pods should be evicted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DisruptionBudget {
    /// The pods.
    pub pods: PodSelector,
    /// How many of them may go now.
    pub allowed: u32,
}

/// Why quota and nodes are kept for a gang.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It starts once the pods that are leaving have gone.
    Preemption,
    /// It has waited long, and starts once some gangs have ended by themselves.
    Hold(Awaited),
}

/// The gangs that a hold waits for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Awaited {
    /// All that are expected to end by this time, at which the hold is due.
    EndingBy(Time),
    /// These, of which some may end at any time.
    Gangs(BTreeSet<GangId>),
}

impl Awaited {
    /// When the hold is due, if that is known.
    pub fn due(&self) -> Option<Time> {
        match self {
            Self::EndingBy(time) => Some(*time),
            Self::Gangs(_) => None,
        }
    }
}

/// Quota and nodes that are kept for a waiting gang.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReservationView {
    /// The gang.
    pub gang: GangId,
    /// What is kept.
    pub plan: Admission,
    /// Why.
    pub purpose: Purpose,
}

/// What lies ahead of a waiting gang.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Prospect {
    /// When it is expected to start, if the run times that this depends on are known.
    pub start: Option<Time>,
    /// Whether it has a hold.
    pub holds: bool,
}

/// The decayed usage of a lane.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Consumption {
    /// By resource, in order of name.
    pub amounts: Vec<(Name, f64)>,
    /// When it was last sampled.
    pub sampled_at: Time,
}
