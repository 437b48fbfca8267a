//! The past usage of lanes, which decays, and by which some queues order their gangs.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::catalog::Catalog;
use crate::gang::Gang;
use crate::store::{Dense, Id, Interner, id};
use crate::{Consumption, LineOrder, Name, Time, Total, UsagePolicy, Weight};

id!(LaneId);

/// An amount that has decayed below this is dropped, so that an idle lane is left alone in the end.
const NEGLIGIBLE: f64 = 1e-3;

/// A lane's weighted usage: lower goes first. It is the bits of a float that is not negative, which order as it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score(u64);

/// Amounts by resource.
pub type Use = BTreeMap<Name, Total>;

#[derive(Default)]
struct Lane {
    weight: Weight,
    consumed: BTreeMap<Name, f64>,
    /// `None` until it has been heard of.
    sampled_at: Option<Time>,
    /// Whether it has anything to decay or to add.
    is_live: bool,
    score: Score,
}

pub struct Usage {
    policy: Option<UsagePolicy>,
    names: Interner<LaneId>,
    lanes: Dense<LaneId, Lane>,
    next_sample: Option<Time>,
}

impl Usage {
    pub fn new(policy: Option<UsagePolicy>) -> Self {
        let mut names = Interner::default();
        names.intern(&Name::default());
        Self { policy, names, lanes: Dense::default(), next_sample: None }
    }

    /// The one lane of every queue that does not go by usage.
    pub fn common() -> LaneId {
        LaneId::new(0)
    }

    pub fn is_measured(&self) -> bool {
        self.policy.is_some()
    }

    /// Makes a lane known, which it must be before a gang is looked up in it.
    pub fn enrol(&mut self, name: &Name) -> LaneId {
        if self.is_measured() { self.names.intern(name) } else { Self::common() }
    }

    pub fn lane_of(&self, catalog: &Catalog, gang: &Gang) -> LaneId {
        let by_usage = || catalog.queue(gang.account()).is_some_and(|queue| queue.spec.line_order == LineOrder::Usage);
        (self.is_measured() && by_usage())
            .then(|| self.names.find(&gang.spec.terms.lane))
            .flatten()
            .unwrap_or(Self::common())
    }

    pub fn score(&self, lane: LaneId) -> Score {
        self.lanes.get(lane).map(|lane| lane.score).unwrap_or_default()
    }

    pub fn next_sample(&self) -> Option<Time> {
        self.next_sample
    }

    pub fn consumption(&self, name: &str) -> Option<Consumption> {
        let lane = self.lanes.get(self.names.find(name)?)?;
        Some(Consumption { amounts: lane.consumed.clone().into_iter().collect(), sampled_at: lane.sampled_at? })
    }

    /// A lane that is removed forgets its past.
    pub fn set_lane(&mut self, name: &Name, weight: Option<Weight>) {
        let id = self.enrol(name);
        self.edit(id, |lane| match weight {
            Some(weight) => lane.weight = weight,
            None => *lane = Lane::default(),
        });
    }

    pub fn restore(&mut self, name: &Name, past: Consumption, now: Time) {
        let id = self.enrol(name);
        self.edit(id, |lane| {
            if lane.sampled_at.is_none() {
                lane.consumed =
                    past.amounts.into_iter().filter(|(_, amount)| amount.is_finite() && *amount > 0.0).collect();
                (lane.sampled_at, lane.is_live) = (Some(past.sampled_at.min(now)), !lane.consumed.is_empty());
            }
        });
    }

    /// Notes that a lane has a gang running. A new one is charged at once for one interval, lest a burst pass unseen.
    pub fn note_start(&mut self, id: LaneId, penalty: &Use, now: Time) {
        let Some(alpha) = self.policy.as_ref().map(|policy| alpha(policy, policy.interval)) else { return };
        self.edit(id, |lane| {
            if !std::mem::replace(&mut lane.is_live, true) {
                lane.sampled_at = Some(now);
            }
            penalty
                .iter()
                .for_each(|(name, amount)| *lane.consumed.entry(name.clone()).or_default() += alpha * *amount as f64);
        });
    }

    /// Moves every live lane's consumption towards what it uses now, and returns their names.
    pub fn sample(&mut self, mut current: BTreeMap<LaneId, Use>, now: Time) -> Vec<Name> {
        let live: Vec<LaneId> =
            self.lanes.iter().filter(|(id, lane)| lane.is_live || current.contains_key(id)).map(|(id, _)| id).collect();
        let Some(policy) = self.policy.clone() else { return Vec::new() };
        self.next_sample = None;
        for &id in &live {
            let used = current.remove(&id).unwrap_or_default();
            self.edit(id, |lane| {
                let alpha = alpha(&policy, now.since(lane.sampled_at.replace(now).unwrap_or(now)));
                lane.consumed.values_mut().for_each(|amount| *amount *= 1.0 - alpha);
                lane.consumed.retain(|name, amount| *amount >= NEGLIGIBLE || used.contains_key(name));
                used.iter().for_each(|(name, amount)| {
                    *lane.consumed.entry(name.clone()).or_default() += alpha * *amount as f64
                });
                lane.is_live = !lane.consumed.is_empty();
            });
        }
        live.into_iter().map(|id| self.names.name(id).clone()).collect()
    }

    fn edit(&mut self, id: LaneId, change: impl FnOnce(&mut Lane)) {
        let Some(policy) = self.policy.as_ref().filter(|_| id != Self::common()) else { return };
        let lane = self.lanes.entry(id);
        change(lane);
        let weight =
            |name: &Name| policy.weights.iter().find(|(known, _)| known == name).map_or(1.0, |(_, weight)| *weight);
        let sum = lane.consumed.iter().fold(0.0, |sum, (name, amount)| sum + weight(name) * amount);
        lane.score =
            Score(if lane.weight == Weight(0) { f64::INFINITY } else { (sum / lane.weight.factor()).abs() }.to_bits());
        let due =
            lane.sampled_at.filter(|_| lane.is_live).map(|time| time + policy.interval.max(Duration::from_millis(1)));
        self.next_sample = self.next_sample.into_iter().chain(due).min();
    }
}

/// How far consumption moves towards the present use in this time.
fn alpha(policy: &UsagePolicy, elapsed: Duration) -> f64 {
    if policy.half_life.is_zero() { 0.0 } else { 1.0 - 0.5_f64.powf(elapsed.div_duration_f64(policy.half_life)) }
}
