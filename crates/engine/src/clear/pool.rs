//! The gangs that could go, what each would free, and what it would lose.

use std::ops::{Add, Range};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::cluster::{ClaimId, Cluster, ResourceId};
use crate::future::{End, Scene, Tenants, View};
use crate::line::Turn;
use crate::quota::{AccountId, Bill, Currency, add_to};
use crate::run::Run;
use crate::{GangId, Import, Time, Total};

/// Shares of the cluster are counted in these parts of the whole.
const WHOLE: f64 = 1e9;

/// What a candidate would lose.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stake {
    /// One slice of an elastic set: the slots in use from `first` to the end of that slice.
    Spare {
        set: usize,
        first: u32,
        pods: u32,
    },
    /// What is reserved for it.
    Plan,
    Run,
}

/// Lost work: share of the cluster times time. That of a whole gang outweighs any of spare pods.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    whole: u128,
    spare: u128,
}

impl Cost {
    /// As one number, for estimates.
    pub fn price(self) -> f64 {
        self.whole as f64 + self.spare as f64 / 1e6
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { whole: self.whole.saturating_add(other.whole), spare: self.spare.saturating_add(other.spare) }
    }
}

/// What disruption budgets say of a candidate.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    None,
    /// They allow it, but not together with all the cheaper candidates.
    Contested,
    Forbidden,
}

pub struct Candidate {
    pub gang: GangId,
    pub account: AccountId,
    pub stake: Stake,
    /// A whole gang's parts include those of its spares.
    pub parts: Range<usize>,
    /// Its share of the cluster.
    pub size: u64,
    pub cost: Cost,
    pub turn: Turn,
    pub since: Time,
    pub end: End,
    pub protection: Protection,
    pub import: Import,
}

impl Candidate {
    pub fn is_spare(&self) -> bool {
        matches!(self.stake, Stake::Spare { .. })
    }

    /// The last word among equals: the least lost work, the latest start, the highest ranks.
    pub fn cheapness(&self) -> impl Ord + use<> {
        let rank = if let Stake::Spare { set, first, .. } = self.stake { (set, first) } else { (0, 0) };
        (self.cost, std::cmp::Reverse((self.since, self.turn, rank)))
    }
}

/// Quota and room that are freed together.
pub struct Part {
    pub bill: Bill,
    pub claims: SmallVec<[ClaimId; 2]>,
}

pub struct Pool<'a> {
    pub tenants: Tenants<'a>,
    pub candidates: Vec<Candidate>,
    pub parts: Vec<Part>,
    /// By gang, the quota of its entourage, if it has one.
    pub entourages: FxHashMap<GangId, Bill>,
}

impl<'a> Pool<'a> {
    /// Some gangs that run or are booked, as they stand in a view that has been entered.
    pub fn new(tenants: Tenants<'a>, cluster: &Cluster, view: &View, scene: &Scene, gangs: &[GangId]) -> Self {
        let (candidates, parts) = (Vec::with_capacity(gangs.len()), Vec::with_capacity(gangs.len()));
        let mut pool = Self { tenants, candidates, parts, entourages: FxHashMap::default() };
        let booked: FxHashMap<_, _> = view.moment.booked.iter().map(|booking| (booking.gang, booking)).collect();
        for &id in gangs {
            let Some(gang) = tenants.gangs.get(&id) else { continue };
            let mut whole = Candidate {
                gang: id,
                account: gang.account(),
                stake: Stake::Plan,
                parts: pool.parts.len()..pool.parts.len(),
                size: 0,
                cost: Cost::default(),
                turn: gang.turn(id),
                since: tenants.now,
                end: gang.end(tenants.now),
                protection: Protection::None,
                import: gang.spec.terms.import,
            };
            if let Some(run) = gang.running() {
                let entourage = &gang.spec.terms.entourage;
                if entourage.iter().next().is_some() {
                    let of = |(currency, _): (Currency, _)| {
                        (currency, entourage.get(cluster.resource_name(currency.1)).into())
                    };
                    pool.entourages.insert(id, run.bill().into_iter().map(of).collect());
                }
                let saved = gang.spec.terms.checkpoint.unwrap_or_default().max(run.since);
                let lost = (tenants.now.since(saved) + cluster.policy().restart_cost).as_millis();
                pool.add_run(cluster, Candidate { stake: Stake::Run, since: run.since, ..whole }, run, lost);
            } else if let Some(booking) = booked.get(&id) {
                pool.parts.push(Part { bill: booking.bill.clone(), claims: scene.claims_of(id).into() });
                whole.parts.end += 1;
                whole.size = size(cluster, &pool.parts[whole.parts.start]);
                pool.candidates.push(Candidate { cost: Cost { whole: 0, spare: 1 }, end: booking.end, ..whole });
            }
        }
        // What a hold counts on having back is not the gang's to use, whoever evicts it.
        for candidate in pool.candidates.iter().filter(|candidate| !candidate.is_spare()) {
            for guard in view.guards.iter().filter(|guard| guard.awaits(candidate.gang, candidate.end)) {
                for part in &mut pool.parts[candidate.parts.clone()] {
                    part.claims.retain(|claim| !guard.has_node(cluster.claim(*claim).node));
                }
            }
        }
        pool
    }

    fn add_run(&mut self, cluster: &Cluster, mut whole: Candidate, run: &Run, lost: u128) {
        let mut core = Part { bill: run.bill(), claims: self.tenants.claims(whole.gang).collect() };
        let mut spare_claims = Vec::new();
        for (set, first, pods) in run.spare_slices() {
            let part = Part {
                bill: run.bill_for(set, pods),
                claims: run.slice(set, first).filter_map(|at| run.slot(at).room.claim()).collect(),
            };
            part.bill.iter().for_each(|(currency, amount)| add_to(&mut core.bill, *currency, -amount));
            spare_claims.extend_from_slice(&part.claims);
            let size = size(cluster, &part);
            whole.size = whole.size.saturating_add(size);
            let (parts, cost) = (self.parts.len()..self.parts.len() + 1, Cost { whole: 0, spare: work(size, lost) });
            self.candidates.push(Candidate {
                stake: Stake::Spare { set, first, pods },
                parts,
                size,
                cost,
                import: Import::Spare,
                ..whole
            });
            self.parts.push(part);
        }
        spare_claims.sort_unstable();
        core.claims.retain(|claim| spare_claims.binary_search(claim).is_err());
        whole.size = whole.size.saturating_add(size(cluster, &core));
        self.parts.push(core);
        whole.parts.end = self.parts.len();
        whole.cost = match whole.import {
            Import::Essential => Cost { whole: work(whole.size, lost), spare: 0 },
            Import::Spare => Cost { whole: 0, spare: work(whole.size, lost) },
        };
        self.candidates.push(whole);
    }

    pub fn parts_of(&self, candidate: &Candidate) -> &[Part] {
        &self.parts[candidate.parts.clone()]
    }

    pub fn claims_of(&self, candidate: &Candidate) -> impl Iterator<Item = ClaimId> {
        self.parts_of(candidate).iter().flat_map(|part| part.claims.iter().copied())
    }

    /// Has costs stand for what there is to wait for: a gang with a known end is far less than one with none.
    pub fn price_as_waits(&mut self) {
        for candidate in &mut self.candidates {
            let work = work(candidate.size, 1);
            candidate.cost = if candidate.end == End::Unknown {
                Cost { whole: work, spare: 0 }
            } else {
                Cost { whole: 0, spare: work }
            };
        }
    }

    /// Marks the candidates that disruption budgets cover. Each budget is spent on the likeliest victims first.
    pub fn consult_budgets(&mut self, cluster: &mut Cluster) {
        let mut left: Vec<u32> = self.tenants.budgets.values().map(|budget| budget.allowed).collect();
        let allowed = left.clone();
        let mut covered: FxHashMap<ClaimId, SmallVec<[usize; 2]>> = FxHashMap::default();
        for (number, budget) in self.tenants.budgets.values().enumerate() {
            cluster.selected(&budget.pods).into_iter().for_each(|claim| covered.entry(claim).or_default().push(number));
        }
        let mut order: Vec<usize> = (0..self.candidates.len()).filter(|_| !covered.is_empty()).collect();
        order.retain(|index| self.candidates[*index].stake != Stake::Plan);
        order.sort_by_cached_key(|index| {
            let candidate = &self.candidates[*index];
            (candidate.import, candidate.turn.priority.0, candidate.cheapness())
        });
        for index in order {
            let mut budgets: Vec<usize> = self
                .claims_of(&self.candidates[index])
                .filter_map(|claim| covered.get(&claim))
                .flatten()
                .copied()
                .collect();
            budgets.sort_unstable();
            let pods = || budgets.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as u32));
            self.candidates[index].protection = if pods().any(|(budget, pods)| pods > allowed[budget]) {
                Protection::Forbidden
            } else if pods().any(|(budget, pods)| pods > left[budget]) {
                Protection::Contested
            } else {
                pods().for_each(|(budget, pods)| left[budget] -= pods);
                Protection::None
            };
        }
    }
}

/// Never zero, so that of two plans that lose no work the one with fewer victims wins.
fn work(size: u64, milliseconds: u128) -> u128 {
    u128::from(size).saturating_mul(milliseconds).saturating_add(1)
}

/// The largest share of any of the cluster's resources that a part takes, on nodes or else in quota.
fn size(cluster: &Cluster, part: &Part) -> u64 {
    let mut totals: SmallVec<[(ResourceId, Total); 4]> = SmallVec::new();
    let on_nodes = part.claims.iter().flat_map(|claim| &cluster.claim(*claim).shape.request);
    let in_quota =
        part.bill.iter().filter(|_| part.claims.is_empty()).map(|((_, resource), amount)| (*resource, *amount));
    for (resource, amount) in on_nodes.map(|(resource, amount)| (*resource, Total::from(*amount))).chain(in_quota) {
        match totals.iter_mut().find(|(known, _)| *known == resource) {
            Some((_, sum)) => *sum += amount,
            None => totals.push((resource, amount)),
        }
    }
    let shares = totals.iter().map(|(resource, sum)| *sum as f64 / cluster.capacity(*resource).max(1) as f64);
    (shares.fold(0.0, f64::max) * WHOLE) as u64
}
