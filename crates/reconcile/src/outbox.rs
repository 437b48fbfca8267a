//! Which objects may need a write, and when each gets its turn.
//!
//! It holds names, not writes: a write is worked out only when the writer has room for it. So changes coalesce, memory
//! stays bounded while the API server is slow, and what starts a job passes what merely describes one.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use muster_engine::Time;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::journal::Note;
use crate::{Action, Kind, Outcome, Target};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const SLOWEST_RETRY: Duration = Duration::from_secs(15);
/// However long the server asks to be left alone.
pub const LONGEST_RESPITE: Duration = Duration::from_secs(30);
/// How long to wait for a watch to catch up before looking again anyway.
const WATCH_LAG: Duration = Duration::from_secs(1);
/// A write that has failed this often in a row, over some three seconds, is not expected to succeed soon.
const HOPELESS: u32 = 6;
/// How many leisurely writes may be under way beside urgent ones, and with none.
const LEISURELY_WHEN_BUSY: usize = 2;
const LEISURELY_WHEN_IDLE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// A job or its quota waits for it.
    Urgent,
    /// It only informs.
    Leisurely,
}

/// A write that an object needs.
pub struct Errand {
    pub action: Action,
    pub urgency: Urgency,
    /// The events to record once it is done.
    pub notes: Vec<Note>,
    /// How long the object is left alone afterwards.
    pub pause: Duration,
}

impl Errand {
    pub fn new(urgency: Urgency, action: Action) -> Self {
        Self { action, urgency, notes: Vec::new(), pause: Duration::ZERO }
    }

    pub fn noting(mut self, notes: impl IntoIterator<Item = Note>) -> Self {
        self.notes.extend(notes);
        self
    }
}

/// A write that is under way.
pub struct Flight {
    pub notes: Vec<Note>,
    /// Whether the object was deleted meanwhile, so that the reply must not bring it back.
    pub deleted: bool,
    /// Whether the watch showed any news of it meanwhile.
    pub changed: bool,
    urgency: Urgency,
    pause: Duration,
}

/// Why an object is left alone for now.
#[derive(Clone, Copy)]
struct Hold {
    until: Time,
    /// Whether news of the object ends it.
    for_the_watch: bool,
}

#[derive(Default)]
struct Fifo {
    order: VecDeque<Target>,
    members: FxHashSet<Target>,
}

impl Fifo {
    fn push(&mut self, target: Target) {
        if self.members.insert(target.clone()) {
            self.order.push_back(target);
        }
    }

    fn pop(&mut self) -> Option<Target> {
        self.order.pop_front().inspect(|target| _ = self.members.remove(target))
    }

    fn retain(&mut self, keep: impl Fn(&Target) -> bool) {
        self.members.retain(keep);
        self.order.retain(|target| self.members.contains(target));
    }
}

#[derive(Default)]
pub struct Outbox {
    /// Not yet looked at: pods, claims and the brake, then jobs, then the rest, so that what has begun to start finishes first.
    /// The pods that a Volcano Job creates and deletes come last, as one Job may have thousands.
    fresh: [Fifo; 4],
    /// Known to need a leisurely write: queues, of which there are few, then the rest.
    deferred: [Fifo; 2],
    flights: FxHashMap<Target, Flight>,
    leisurely_flights: usize,
    holds: FxHashMap<Target, Hold>,
    failures: FxHashMap<Target, u32>,
    alarms: BTreeSet<(Time, Target)>,
    /// Alarms that are far off, and mostly called off before.
    timers: BTreeSet<(Time, Target)>,
    timer_of: FxHashMap<Target, Time>,
    /// Until when the server has asked for no writes.
    respite: Time,
}

impl Outbox {
    /// Notes that what an object should be may have changed.
    pub fn touch(&mut self, target: Target) {
        let lane = match target.kind {
            Kind::Pod | Kind::PodOwner(_) | Kind::ConfigMap => 0,
            Kind::ResourceClaim | Kind::PersistentVolumeClaim | Kind::PersistentVolume => 0,
            kind if kind.is_job() => 1,
            Kind::TaskPod => 3,
            _ => 2,
        };
        self.fresh[lane].push(target);
    }

    /// Notes that the object itself has changed or gone.
    pub fn hear_of(&mut self, target: &Target, deleted: bool) {
        if let Some(flight) = self.flights.get_mut(target) {
            (flight.changed, flight.deleted) = (true, flight.deleted || deleted);
        }
        if self.holds.get(target).is_some_and(|hold| hold.for_the_watch || deleted) {
            self.holds.remove(target);
            self.touch(target.clone());
        }
    }

    pub fn defer(&mut self, target: Target) {
        self.deferred[usize::from(
            matches!(target.kind, Kind::Pod | Kind::PodGroup | Kind::Upstream(..) | Kind::Workload)
                || target.kind.is_job(),
        )]
        .push(target);
    }

    /// The next object to look at, and the least urgency that its write may have.
    pub fn next(&mut self) -> Option<(Target, Urgency)> {
        loop {
            let room = self.leisurely_flights < if self.is_busy() { LEISURELY_WHEN_BUSY } else { LEISURELY_WHEN_IDLE };
            let overdue = (self.leisurely_flights == 0).then(|| self.pop_deferred()).flatten();
            let next = overdue
                .or_else(|| Some((self.fresh.iter_mut().find_map(Fifo::pop)?, Urgency::Urgent)))
                .or_else(|| room.then(|| self.pop_deferred()).flatten())?;
            // A flight's end or a hold's alarm touches the object again.
            if !self.flights.contains_key(&next.0) && !self.holds.contains_key(&next.0) {
                return Some(next);
            }
        }
    }

    fn pop_deferred(&mut self) -> Option<(Target, Urgency)> {
        Some((self.deferred.iter_mut().find_map(Fifo::pop)?, Urgency::Leisurely))
    }

    /// Whether an urgent write is under way.
    fn is_busy(&self) -> bool {
        self.flights.len() > self.leisurely_flights
    }

    pub fn in_flight(&self) -> usize {
        self.flights.len()
    }

    pub fn is_writing(&self, target: &Target) -> bool {
        self.flights.contains_key(target)
    }

    pub fn changed_in_flight(&self, target: &Target) -> bool {
        self.flights.get(target).is_some_and(|flight| flight.changed)
    }

    /// Whether its last write was refused, or may have been.
    pub fn has_failed(&self, target: &Target) -> bool {
        self.failures.contains_key(target)
    }

    pub fn is_hopeless(&self, target: &Target) -> bool {
        self.failures.get(target).is_some_and(|failures| *failures >= HOPELESS)
    }

    /// Notes that an object needs no write.
    pub fn settle(&mut self, target: &Target) {
        self.failures.remove(target);
    }

    pub fn launch(&mut self, target: Target, errand: Errand) -> Action {
        let Errand { action, urgency, notes, pause } = errand;
        self.leisurely_flights += usize::from(urgency == Urgency::Leisurely);
        self.flights.insert(target, Flight { notes, deleted: false, changed: false, urgency, pause });
        action
    }

    /// Ends a flight, and says when the object is looked at next.
    pub fn land(&mut self, target: &Target, outcome: &Outcome, now: Time) -> Option<Flight> {
        let flight = self.flights.remove(target)?;
        self.leisurely_flights -= usize::from(flight.urgency == Urgency::Leisurely);
        let (pause, for_the_watch) = match outcome {
            Outcome::Done(Some(_)) => (flight.pause, false),
            Outcome::Done(None) | Outcome::Outdated | Outcome::Gone => {
                (if flight.changed { Duration::ZERO } else { WATCH_LAG }, true)
            }
            Outcome::Throttled(wait) => {
                self.respite = self.respite.max(now + (*wait).clamp(FIRST_RETRY, LONGEST_RESPITE));
                (self.respite.since(now), false)
            }
            Outcome::Refused(_) | Outcome::Failed(_) => {
                let failures = self.failures.entry(target.clone()).or_default();
                *failures += 1;
                ((FIRST_RETRY * (1 << (*failures - 1).min(16))).min(SLOWEST_RETRY), false)
            }
        };
        if matches!(outcome, Outcome::Done(_)) {
            self.settle(target);
        }
        if pause.is_zero() {
            self.touch(target.clone());
        } else {
            self.hold(target, Hold { until: now + pause, for_the_watch });
        }
        Some(flight)
    }

    /// Leaves an object alone until the watch has shown what became of it, or has had time to.
    pub fn await_watch(&mut self, target: &Target, now: Time) {
        self.hold(target, Hold { until: now + WATCH_LAG, for_the_watch: true });
    }

    fn hold(&mut self, target: &Target, hold: Hold) {
        self.holds.insert(target.clone(), hold);
        self.remind(hold.until, target.clone());
    }

    /// The time before which nothing is to be written.
    pub fn respite(&self) -> Time {
        self.respite
    }

    /// Whether every write that was begun is known to have taken effect, or not to have.
    pub fn is_certain(&self) -> bool {
        self.flights.is_empty() && self.failures.is_empty()
    }

    /// How many names wait for their turn.
    pub fn len(&self) -> usize {
        self.fresh.iter().chain(&self.deferred).map(|lane| lane.order.len()).sum()
    }

    /// Forgets the objects that no longer exist.
    pub fn retain(&mut self, exists: impl Fn(&Target) -> bool) {
        self.fresh.iter_mut().chain(&mut self.deferred).for_each(|lane| lane.retain(&exists));
        self.failures.retain(|target, _| exists(target));
    }

    /// Ends a hold early, for a write whose retries are paced elsewhere.
    pub fn release(&mut self, target: &Target) {
        self.holds.remove(target);
        self.settle(target);
        self.touch(target.clone());
    }

    pub fn remind(&mut self, time: Time, target: Target) {
        self.alarms.insert((time, target));
    }

    /// As [`Self::remind`], in place of the object's last timer.
    pub fn set_timer(&mut self, target: Target, time: Option<Time>) {
        self.timer_of.remove(&target).map(|old| self.timers.remove(&(old, target.clone())));
        self.timer_of.extend(time.map(|time| (target.clone(), time)));
        self.timers.extend(time.map(|time| (time, target)));
    }

    /// The next object whose time has come.
    pub fn pop_due(&mut self, now: Time) -> Option<Target> {
        if let Some((_, target)) = self.timers.first().filter(|(time, _)| *time <= now).cloned() {
            self.set_timer(target.clone(), None);
            return Some(target);
        }
        self.alarms.first().filter(|(time, _)| *time <= now)?;
        let (_, target) = self.alarms.pop_first()?;
        if self.holds.get(&target).is_some_and(|hold| hold.until <= now) {
            self.holds.remove(&target);
        }
        Some(target)
    }

    pub fn next_alarm(&self) -> Option<Time> {
        self.alarms.first().into_iter().chain(self.timers.first()).map(|(time, _)| *time).min()
    }
}
