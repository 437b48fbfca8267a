//! An admitted gang: the quota and slots that it holds, and the upkeep that keeps it whole.

mod gather;
mod grow;
mod lodge;
mod provide;
mod repair;
mod seat;
mod slots;
mod upkeep;

use std::sync::Arc;

pub use self::gather::Gathering;
use self::lodge::Lodgers;
use self::slots::Slots;
pub use self::slots::{Room, Slot};
pub use self::upkeep::Upkeep;
use crate::admit::{SetPlan, wire_charges};
use crate::catalog::{Catalog, Queue};
use crate::cluster::{ClaimId, Cluster, Shape, Site, SlotRef};
use crate::demand::{Demand, SetDemand, Tally};
use crate::quota::{AccountId, Bill, Currency, FlavorId, Ledger, add_to};
use crate::wake::Wake;
use crate::{Admission, Amount, Grant, MAX_GANG_PODS, Mode, Name, Rejection, SlotView, Tenure, Time, Total};

pub struct Run {
    pub demand: Arc<Demand>,
    pub queue: Option<Name>,
    pub account: AccountId,
    pub sets: Vec<SetRun>,
    pub lodgers: Lodgers,
    pub stage: Stage,
    pub since: Time,
    pub tenure: Tenure,
    /// Since when, and why, it has been short of its minimum.
    pub short: Option<(Time, Rejection)>,
    /// Set while it is short because it waits for nodes.
    pub gathering: Option<Gathering>,
    /// The root that is credited for those, and with what.
    orders: Option<(AccountId, Bill)>,
    /// What could give it the slots that it lacks or could grow by.
    pub wake: Option<Wake>,
    /// Whether the caller's record of it is out of date.
    pub moved: bool,
    /// Whether a slot may lie outside a domain that the gang requires.
    pub check_bounds: bool,
    /// Whether a search for its slots was so costly that later ones are cut short, lest it monopolise the engine.
    costly: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// No pod has been bound, so releasing it loses nothing.
    Starting,
    Running {
        /// When its first bind was decided or seen.
        since: Time,
    },
    /// It holds only quota, until it is requeued.
    Stopping,
}

pub struct SetRun {
    /// For each pod.
    charges: Vec<(Currency, Amount)>,
    /// The size at which it was admitted, or to which it has grown.
    granted: u32,
    /// The pods that it is charged for: fewer than were granted once some have succeeded.
    size: u32,
    site: Arc<Site>,
    /// What a slot with no pod is kept for.
    stand_in: Arc<Shape>,
    slots: Slots,
}

impl Run {
    /// Charges the gang. Every slot starts out missing.
    pub fn new(
        ledger: &mut Ledger,
        demand: Arc<Demand>,
        queue: Option<Name>,
        account: AccountId,
        plans: Vec<SetPlan>,
        (since, tenure): (Time, Tenure),
    ) -> Self {
        let sets = plans.into_iter().zip(&demand.sets).map(|(SetPlan { count, charges, site }, set)| {
            let mut slots = Slots::default();
            if demand.mode == Mode::Nodes {
                slots.extend_to(count.min(MAX_GANG_PODS as u32));
                (0..slots.len()).for_each(|index| slots.set(index, Slot { room: Room::Missing, pod: None }));
            }
            SetRun { charges, granted: count, size: 0, site, stand_in: set.shape.clone(), slots }
        });
        let sets = sets.collect();
        let mut run = Self {
            demand,
            queue,
            account,
            sets,
            lodgers: Lodgers::default(),
            stage: Stage::Starting,
            since,
            tenure,
            short: None,
            gathering: None,
            orders: None,
            wake: None,
            moved: false,
            check_bounds: false,
            costly: false,
        };
        for set in 0..run.sets.len() {
            run.resize(ledger, set, run.sets[set].granted.min(run.demand.sets[set].spec.count));
        }
        run
    }

    /// Notes that a pod is bound, or about to be.
    pub fn start(&mut self, now: Time) {
        if self.stage == Stage::Starting {
            self.stage = Stage::Running { since: now };
        }
    }

    pub fn has_started(&self) -> bool {
        matches!(self.stage, Stage::Running { .. })
    }

    /// Charges a set for this many pods.
    fn resize(&mut self, ledger: &mut Ledger, set: usize, size: u32) {
        let set = &mut self.sets[set];
        let change = Total::from(size) - Total::from(std::mem::replace(&mut set.size, size));
        for (currency, amount) in set.charges.iter().filter(|(_, amount)| *amount > 0 && change != 0) {
            ledger.charge(self.account, *currency, Total::from(*amount) * change);
        }
    }

    pub fn refund(&mut self, ledger: &mut Ledger) {
        (0..self.sets.len()).for_each(|set| self.resize(ledger, set, 0));
    }

    /// Has it count against the caps that its lane has now.
    pub fn recap(&mut self, ledger: &mut Ledger, queue: Option<&Queue>, lane: &Name) {
        let is_a_cap = |((flavor, _), _): &(Currency, Amount)| *flavor == FlavorId::of_caps();
        for index in 0..self.sets.len() {
            let spec = &self.demand.sets[index].spec;
            let caps: Vec<_> = queue.iter().flat_map(|queue| queue.cap_charges(lane, spec)).collect();
            if !self.sets[index].charges.iter().filter(|charge| is_a_cap(charge)).eq(&caps) {
                let size = self.sets[index].size;
                self.resize(ledger, index, 0);
                self.sets[index].charges.retain(|charge| !is_a_cap(charge));
                self.sets[index].charges.extend(caps);
                self.resize(ledger, index, size);
            }
        }
    }

    /// Follows a change in counts or shapes. A gang whose structure changed keeps the old one until it is requeued.
    fn update(&mut self, ledger: &mut Ledger, demand: Arc<Demand>) {
        if !demand.has_the_structure_of(&self.demand) {
            return;
        }
        for (index, set) in demand.sets.iter().enumerate() {
            let run = &mut self.sets[index];
            run.stand_in = set.shape.clone();
            // Pods that were given back are not had again by raising the count, here or after a restart.
            if run.size < run.granted.min(set.spec.count) && self.stage != Stage::Stopping {
                (run.granted, self.moved) = (run.size, true);
                run.slots.forget_unused();
            }
            self.resize(ledger, index, self.sets[index].size.min(set.spec.count));
        }
        self.demand = demand;
    }

    pub fn slot(&self, at: SlotRef) -> Slot {
        self.sets[at.set].slots.get(at.index)
    }

    /// Gives a set that has slots this many, of which the new ones are unused.
    pub fn extend_to(&mut self, set: usize, slots: usize) {
        if self.demand.mode == Mode::Nodes {
            self.sets[set].slots.extend_to(slots.min(MAX_GANG_PODS as usize) as u32);
        }
    }

    pub fn slot_count(&self, set: usize) -> u32 {
        self.sets[set].slots.len()
    }

    fn slots(&self) -> impl Iterator<Item = (SlotRef, Slot)> {
        let sets = self.sets.iter().enumerate();
        sets.flat_map(|(set, of)| of.slots.iter().map(move |(index, slot)| (SlotRef { set, index }, slot)))
    }

    pub fn missing(&self) -> u32 {
        self.sets.iter().map(|set| set.slots.missing()).sum()
    }

    pub fn claims(&self) -> impl Iterator<Item = ClaimId> {
        self.slots().filter_map(|(_, slot)| slot.room.claim())
    }

    /// All that it is charged.
    pub fn bill(&self) -> Bill {
        let mut bill = Bill::new();
        for set in &self.sets {
            set.charges
                .iter()
                .for_each(|(currency, each)| add_to(&mut bill, *currency, Total::from(*each) * Total::from(set.size)));
        }
        bill
    }

    /// What some pods of one set are charged.
    pub fn bill_for(&self, set: usize, pods: u32) -> Bill {
        let charges = self.sets[set].charges.iter().filter(|(_, each)| *each > 0);
        charges.map(|(currency, each)| (*currency, Total::from(*each) * Total::from(pods))).collect()
    }

    fn tallies(&self) -> Vec<Tally> {
        let tally = |set: &SetRun| match self.demand.mode {
            Mode::Quota => Tally { size: set.size, placed: set.size },
            Mode::Nodes => {
                Tally { size: set.size.min(set.slots.in_use()), placed: set.slots.in_use() - set.slots.missing() }
            }
        };
        self.sets.iter().map(tally).collect()
    }

    /// Which sets have their minimum, or `None` if the gang does not.
    fn standing(&self) -> Option<Vec<bool>> {
        self.demand.standing(&self.tallies())
    }

    /// Whether every set that has its minimum would keep it with this many pods fewer.
    pub fn stands_without(&self, pods: &[u32]) -> bool {
        let mut tallies = self.tallies();
        tallies.iter_mut().zip(pods).for_each(|(tally, pods)| tally.placed = tally.placed.saturating_sub(*pods));
        self.demand.standing(&tallies).is_some_and(|without| Some(without) == self.standing())
    }

    /// The slices of the elastic sets that are above their minimum: the set, the first slot and the number of pods.
    pub fn spare_slices(&self) -> Vec<(usize, u32, u32)> {
        let mut slices = Vec::new();
        for (index, (set, demand)) in self.sets.iter().zip(&self.demand.sets).enumerate() {
            if !demand.is_elastic() || set.size <= demand.floor() || self.missing() > 0 || self.has_surplus(index) {
                continue;
            }
            let length =
                if self.demand.mode == Mode::Nodes { set.slots.len() } else { set.size.min(MAX_GANG_PODS as u32) };
            for first in (0..length).step_by(demand.stride() as usize) {
                let pods = match self.demand.mode {
                    Mode::Nodes => self.slice(index, first).count() as u32,
                    Mode::Quota => demand.stride().min(length - first),
                };
                slices.extend((pods > 0).then_some((index, first, pods)));
            }
        }
        slices
    }

    /// The slots in use of the slice that begins at `first`.
    pub fn slice(&self, set: usize, first: u32) -> impl Iterator<Item = SlotRef> {
        let end = first.saturating_add(self.demand.sets[set].stride()).min(self.slot_count(set));
        (first..end).map(move |index| SlotRef { set, index }).filter(|at| self.slot(*at).room != Room::Unused)
    }

    /// Whether a set has more slots than it has use for.
    pub fn has_surplus(&self, set: usize) -> bool {
        self.sets[set].slots.in_use() > self.sets[set].size
    }

    pub fn views(&self, cluster: &Cluster) -> Vec<SlotView> {
        let view = |(at, slot): (SlotRef, Slot)| {
            let claim = cluster.claim(slot.room.claim()?);
            Some(SlotView {
                pod_set: self.demand.sets[at.set].spec.name.clone(),
                index: at.index,
                node: cluster.node(claim.node).name.clone(),
                shape: claim.shape.pod.clone(),
                pod: slot.pod,
            })
        };
        self.slots().filter_map(view).collect()
    }

    pub fn admission(&self, cluster: &Cluster, catalog: &Catalog) -> Admission {
        let grant = |(set, demand): (&SetRun, &SetDemand)| Grant {
            name: demand.spec.name.clone(),
            count: set.granted,
            charges: wire_charges(&set.charges, cluster, catalog),
            nodes: set.slots.recorded(),
        };
        let pod_sets = self.sets.iter().zip(&self.demand.sets).map(grant).collect();
        Admission { queue: self.queue.clone(), pod_sets, since: self.since, tenure: self.tenure }
    }
}
