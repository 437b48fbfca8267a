//! The engine's state and its cycle.

mod admitted;
mod inputs;
mod waiting;

use std::collections::BTreeSet;
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::catalog::Catalog;
use crate::cluster::Cluster;
use crate::gang::{Gang, State};
use crate::line::Line;
use crate::pods::Pods;
use crate::quota::{AccountKind, Ledger};
use crate::wake::News;
use crate::{Decision, GangId, Policy, QueueFault, Reason, SlotView, Time, Work};

/// Each round of a cycle acts on what the last one changed. Past this many, the rest waits a moment.
const ROUNDS: usize = 64;
const MOMENT: Duration = Duration::from_millis(10);

/// The scheduler's model of a cluster, kept current by [`apply`](Self::apply) and acted on by [`decide`](Self::decide).
pub struct Engine {
    cluster: Cluster,
    ledger: Ledger,
    catalog: Catalog,
    line: Line,
    gangs: FxHashMap<GangId, Gang>,
    pods: Pods,
    reconfigured: bool,
    /// Admitted gangs to tend in this cycle.
    untended: BTreeSet<GangId>,
    /// Admitted gangs to try to grow in this cycle.
    ungrown: BTreeSet<GangId>,
    /// Admitted gangs that lack slots or could grow, and wait for a change.
    needy: BTreeSet<GangId>,
    /// Gangs outside the line whose reason may have changed.
    untold: BTreeSet<GangId>,
    /// When to look again, and at which gang if at one in particular.
    alarms: BTreeSet<(Time, Option<GangId>)>,
    decisions: Vec<Decision>,
    now: Time,
    work: Work,
}

impl Engine {
    /// An engine that knows of nothing yet.
    pub fn new(policy: Policy) -> Self {
        let mut ledger = Ledger::default();
        Self {
            cluster: Cluster::new(policy),
            catalog: Catalog::new(&mut ledger),
            ledger,
            line: Line::default(),
            gangs: FxHashMap::default(),
            pods: Pods::default(),
            reconfigured: false,
            untended: BTreeSet::new(),
            ungrown: BTreeSet::new(),
            needy: BTreeSet::new(),
            untold: BTreeSet::new(),
            alarms: BTreeSet::new(),
            decisions: Vec::new(),
            now: Time::default(),
            work: Work::default(),
        }
    }

    /// Does all that can be done now. Gangs that have started come first, then those that wait, then pods to spare.
    pub fn decide(&mut self, now: Time) -> Vec<Decision> {
        self.now = now;
        let mut rang = self.ring_alarms();
        let at_rest = (0..ROUNDS).any(|_| {
            self.audit_slots();
            self.spread_news(std::mem::take(&mut rang));
            !(self.tend_admitted() || self.admit_waiting() || self.grow_admitted())
        });
        if !at_rest {
            self.alarms.insert((now + MOMENT, None));
        }
        self.tell_reasons();
        std::mem::take(&mut self.decisions)
    }

    /// When [`decide`](Self::decide) must be called even if no input arrives.
    pub fn next_wake(&self) -> Option<Time> {
        self.alarms.first().map(|(time, _)| *time).into_iter().chain(self.line.next_retelling()).min()
    }

    /// Why a gang, or part of it, waits, as of the last [`decide`](Self::decide).
    pub fn reason(&self, id: GangId) -> Option<Reason> {
        match &self.gangs.get(&id)?.state {
            State::Aside(reason) => Some(reason.clone()),
            State::Waiting { queue, turn, .. } => match self.catalog.open_queue(*queue) {
                Ok(open) => self.line.reason(*queue, *turn, open.spec.strategy),
                Err(fault) => Some(Reason::Queue(fault)),
            },
            State::Admitted(run) => run.short.as_ref().map(|(since, cause)| Reason::Repairing {
                missing: run.missing(),
                deadline: *since + self.cluster.policy().repair_grace,
                cause: Box::new(cause.clone()),
            }),
        }
    }

    /// The slots of an admitted gang that have room, which a [`Decision::Amend`] tells only while it is whole.
    pub fn slots(&self, id: GangId) -> Vec<SlotView> {
        match self.gangs.get(&id).map(|gang| &gang.state) {
            Some(State::Admitted(run)) => run.views(&self.cluster),
            _ => Vec::new(),
        }
    }

    /// Why a queue admits nothing, as of the last [`decide`](Self::decide).
    pub fn queue_fault(&self, queue: &str) -> Option<QueueFault> {
        let account = self.ledger.find(AccountKind::Queue, queue).ok_or(QueueFault::Missing);
        account.and_then(|account| self.catalog.open_queue(account)).err()
    }

    /// The work done since the engine was made.
    pub fn work(&self) -> Work {
        self.work
    }

    fn ring_alarms(&mut self) -> bool {
        let due: Vec<_> = self.alarms.extract_if(..=(self.now, Some(GangId(u64::MAX))), |_| true).collect();
        for id in due.iter().filter_map(|(_, gang)| *gang) {
            match self.gangs.get(&id).map(|gang| &gang.state) {
                Some(State::Admitted(_)) => {
                    self.untended.insert(id);
                }
                Some(_) => self.enlist(id),
                None => {}
            }
        }
        !due.is_empty()
    }

    /// Wakes whoever the changes since the last round could help.
    fn spread_news(&mut self, rang: bool) {
        let reconfigured = self.ledger.settle() | std::mem::take(&mut self.reconfigured);
        if reconfigured {
            self.catalog.settle(&self.cluster, &self.ledger);
        }
        let news = News { cluster: self.cluster.take_changes(), quota: self.ledger.take_freed(), reconfigured };
        if news.is_empty() && !rang {
            return;
        }
        self.line.hear(&news, self.now);
        let helped = |id: &&GangId| match self.gangs.get(id).map(|gang| &gang.state) {
            Some(State::Admitted(run)) => run.wake.as_ref().map_or(news.reconfigured, |wake| wake.is_met(&news)),
            _ => false,
        };
        self.untended.extend(self.needy.iter().filter(helped));
    }

    fn tell_reasons(&mut self) {
        let mut untold = self.line.take_untold(self.now);
        untold.append(&mut self.untold);
        for id in untold {
            let reason = self.reason(id);
            let Some(gang) = self.gangs.get_mut(&id) else { continue };
            if !reason.as_ref().zip(gang.told.as_ref()).is_some_and(|(new, old)| new.same_kind(old)) {
                self.decisions.extend(reason.clone().map(|reason| Decision::Wait(id, reason)));
                gang.told = reason;
            }
        }
    }
}
