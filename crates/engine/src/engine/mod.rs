//! The engine's state and its cycle.

mod admitted;
mod advice;
mod answers;
mod contest;
mod forecast;
mod gathering;
mod holds;
mod inputs;
mod inquiry;
mod pledges;
mod preemptors;
mod waiting;
mod ways;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use self::forecast::Forecast;
use self::holds::Heads;
use crate::catalog::Catalog;
use crate::cluster::Cluster;
use crate::future::{Feuds, Horizon, Reservations, Roster};
use crate::gang::{Gang, State};
use crate::line::Line;
use crate::pods::Pods;
use crate::quota::{FlavorId, Ledger};

use crate::store::Register;
use crate::usage::{LaneId, Usage, Use};
use crate::wake::{News, Tidings};
use crate::{Admission, Admissions, Decision, DisruptionBudget, Evictions, GangId, Name, Policy, Time, Work};

/// Borrows all that is known of gangs, and leaves the cluster free to be changed.
macro_rules! tenants {
    ($engine:expr) => {
        $crate::future::Tenants {
            gangs: &$engine.gangs,
            pods: &$engine.pods,
            ledger: &$engine.ledger,
            catalog: &$engine.catalog,
            roster: &$engine.roster,
            feuds: &$engine.feuds,
            reservations: &$engine.reservations,
            budgets: &$engine.budgets,
            usage: &$engine.usage,
            now: $engine.now,
        }
    };
}
use tenants;

/// Each round of a cycle acts on what the last one changed. Past this many, the rest waits a moment.
const ROUNDS: usize = 64;
const MOMENT: Duration = Duration::from_millis(10);

/// The scheduler's model of a cluster, kept current by [`apply`](Self::apply) and acted on by [`decide`](Self::decide).
pub struct Engine {
    cluster: Cluster,
    ledger: Ledger,
    catalog: Catalog,
    line: Line,
    gangs: Register<GangId, Gang>,
    pods: Pods,
    roster: Roster,
    feuds: Feuds,
    budgets: BTreeMap<Name, DisruptionBudget>,
    usage: Usage,
    reservations: Reservations,
    /// The guards of the reservations, if they have been worked out since the last change.
    horizon: Option<Arc<Horizon>>,
    /// Plans to take up again in the next round.
    resumed: BTreeMap<GangId, Admission>,
    heads: Heads,
    forecast: Forecast,
    tidings: Tidings,
    /// The waiting gangs that were gathering nodes, with no admission on record.
    interrupted: BTreeSet<GangId>,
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
    evictions: Evictions,
    admissions: Admissions,
    now: Time,
    /// The time of the last cycle.
    decided_at: Time,
    work: Work,
}

impl Engine {
    /// An engine that knows of nothing yet.
    pub fn new(policy: Policy) -> Self {
        let mut ledger = Ledger::default();
        Self {
            usage: Usage::new(policy.usage.clone()),
            cluster: Cluster::new(policy),
            catalog: Catalog::new(&mut ledger),
            ledger,
            line: Line::default(),
            gangs: Register::default(),
            pods: Pods::default(),
            roster: Roster::default(),
            feuds: Feuds::default(),
            budgets: BTreeMap::new(),
            reservations: Reservations::default(),
            horizon: None,
            resumed: BTreeMap::new(),
            heads: Heads::default(),
            forecast: Forecast::default(),
            tidings: Tidings::default(),
            interrupted: BTreeSet::new(),
            untended: BTreeSet::new(),
            ungrown: BTreeSet::new(),
            needy: BTreeSet::new(),
            untold: BTreeSet::new(),
            alarms: BTreeSet::new(),
            decisions: Vec::new(),
            evictions: Evictions::Allowed,
            admissions: Admissions::Open,
            now: Time::default(),
            decided_at: Time::default(),
            work: Work::default(),
        }
    }

    /// Has the gangs far back in a line told of a new reason only once it has lasted this long, instead of a minute.
    pub fn retell_after(&mut self, span: Duration) {
        self.line.patience = Some(span);
    }

    /// Does all that can be done now. Gangs that have started come first, then those that wait, then pods to spare.
    pub fn decide(&mut self, now: Time) -> Vec<Decision> {
        self.now = now;
        self.ring_alarms();
        let at_rest = (0..ROUNDS).any(|_| {
            self.audit_slots();
            self.spread_news();
            !(self.tend_admitted()
                || self.resume_gathering()
                || self.admit_waiting()
                || self.grow_admitted()
                || self.tidings != Tidings::default())
        });
        if !at_rest {
            self.alarms.insert((now + MOMENT, None));
        }
        self.tell_reasons();
        self.decisions.extend(std::mem::take(&mut self.pods.reordered).into_iter().map(Decision::Provide));
        std::mem::take(&mut self.decisions)
    }

    /// When [`decide`](Self::decide) must be called even if no input arrives.
    pub fn next_wake(&self) -> Option<Time> {
        let times = [
            self.alarms.first().map(|(time, _)| *time),
            self.line.next_retelling(),
            self.pods.leaving.next(),
            self.roster.stopping.next(),
            self.roster.overruns.next_after(self.decided_at),
            self.heads.next_wake(),
            self.forecast.next_wake(),
            self.usage.next_sample(),
        ];
        times.into_iter().flatten().min()
    }

    fn ring_alarms(&mut self) {
        let now = self.now;
        let due: Vec<_> = self.alarms.extract_if(..=(now, Some(GangId(u64::MAX))), |_| true).collect();
        for id in due.iter().filter_map(|(_, gang)| *gang) {
            match self.gangs.get(&id).map(|gang| &gang.state) {
                Some(State::Admitted(_)) => {
                    self.untended.insert(id);
                }
                Some(_) => self.enlist(id),
                None => {}
            }
        }
        let last = std::mem::replace(&mut self.decided_at, now);
        self.tidings.stirring |= !due.is_empty() || self.heads.next_wake().is_some_and(|time| time <= now);
        self.tidings.standing |= self.roster.overruns.next_after(last).is_some_and(|time| time <= now);
        self.tidings.departures |= self.pods.leaving.expire(now).len() + self.roster.stopping.expire(now).len() > 0;
        if self.usage.next_sample().is_some_and(|time| time <= now) {
            self.sample_usage();
        }
    }

    /// What an admitted gang is charged, by resource, with its lane if that is measured.
    fn use_of(&self, id: GangId) -> Option<(LaneId, Use)> {
        let gang = self.gangs.get(&id)?;
        let lane = Some(self.usage.lane_of(&self.catalog, gang)).filter(|lane| *lane != Usage::common())?;
        let mut used = Use::new();
        let bill = gang.admitted()?.bill().into_iter();
        for ((_, resource), amount) in bill.filter(|((flavor, _), _)| *flavor != FlavorId::of_caps()) {
            *used.entry(self.cluster.resource_name(resource).clone()).or_default() += amount;
        }
        Some((lane, used))
    }

    fn sample_usage(&mut self) {
        let mut current: BTreeMap<LaneId, Use> = BTreeMap::new();
        for (lane, used) in self.roster.running().filter_map(|id| self.use_of(id)) {
            used.into_iter()
                .for_each(|(name, amount)| *current.entry(lane).or_default().entry(name).or_default() += amount);
        }
        self.decisions.extend(self.usage.sample(current, self.now).into_iter().map(Decision::Sample));
        self.reorder_lines();
    }

    fn reorder_lines(&mut self) {
        self.line.queues().into_iter().for_each(|queue| self.line.reorder(queue));
        self.tidings.stirring = true;
    }

    /// Brings the reservations up to date, and wakes whoever the changes since the last round could help.
    fn spread_news(&mut self) {
        self.horizon = None;
        self.tidings.reconfigured |= self.ledger.settle();
        if self.tidings.reconfigured {
            self.catalog.settle(&self.cluster, &self.ledger);
        }
        let (cluster, quota, drawn) = (self.cluster.take_changes(), self.ledger.take_freed(), self.ledger.take_drawn());
        let mut news = News { cluster, quota, drawn, tidings: std::mem::take(&mut self.tidings), now: self.now };
        if news.is_empty() {
            return;
        }
        self.forecast.outdate();
        if news.cluster.reshaped {
            let is_confined =
                |id| self.gangs.get(&id).and_then(Gang::demand).is_some_and(|demand| demand.is_confined());
            self.reservations.doubt(&self.cluster, is_confined);
        }
        self.revise_preemptors(&news);
        self.revise_holds(&news);
        news.tidings.rebooked |= self.tidings.rebooked;
        self.line.hear(&news);
        let helped = |id: &&GangId| match self.gangs.get(*id).map(|gang| &gang.state) {
            Some(State::Admitted(run)) => {
                run.wake.as_ref().map_or(news.tidings.reconfigured, |wake| wake.is_met(&news))
            }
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
