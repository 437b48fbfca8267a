//! Chooses flavors for a gang of a given size. Quota ranks them, and a choice counts only if the gang can be placed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::{Attempt, Plan, REJECTIONS, SetPlan, Sizes};
use crate::cluster::{Cluster, ResourceId, Site};
use crate::demand::SetDemand;
use crate::place::{self, Budget, Placement, Refusal, Request, SetRequest};
use crate::quota::{Currency, FlavorId};
use crate::{Amount, FlavorOrder, Misfit, Mode, Name, Reason, Rejection, Total};

/// What setting up one placement costs, in steps.
const PLACEMENT_STEPS: u64 = 2000;

/// What one pod of a set is charged of one resource.
struct Cost {
    resource: ResourceId,
    group: usize,
    amount: Amount,
}

/// One unit's need of one resource group, for which it must pick a flavor.
struct Choice {
    group: usize,
    needs: BTreeMap<ResourceId, Total>,
}

struct Search<'a, 'b> {
    attempt: &'a mut Attempt<'b>,
    sizes: &'a Sizes,
    budget: &'a Budget,
    /// By set.
    costs: Vec<Vec<Cost>>,
    /// These three are by unit.
    choices: Vec<Vec<Choice>>,
    chosen: Vec<Vec<FlavorId>>,
    sites: Vec<Arc<Site>>,
    /// What the choices so far use.
    usage: BTreeMap<Currency, Total>,
    /// Whether several units' choices multiply.
    branches: bool,
    rejections: Vec<Rejection>,
}

pub fn search(attempt: &mut Attempt, sizes: &Sizes, budget: &Budget) -> Result<Plan, Reason> {
    let mut search = Search::new(attempt, sizes, budget)?;
    let units = search.choices.len();
    // A unit that has no flavor by itself must not be found out once for each combination of the others'.
    let hopeful = !search.branches || (0..units).all(|unit| search.has_a_flavor(unit));
    match hopeful.then(|| search.descend(0..units)).flatten() {
        Some(placement) => Ok(search.plan(placement)),
        None => Err(search.reason()),
    }
}

/// How far up the tree the best-ranked flavors would borrow. Zero if some need has no flavor.
pub fn borrowing_level(attempt: &mut Attempt, sizes: &Sizes) -> u32 {
    let budget = Budget::new(0);
    let Ok(mut search) = Search::new(attempt, sizes, &budget) else { return 0 };
    let mut highest = 0;
    for unit in 0..search.choices.len() {
        while search.chosen[unit].len() < search.choices[unit].len() {
            let Some(&(level, flavor)) = search.ranked(unit).first() else { return 0 };
            search.choose(unit, flavor);
            highest = highest.max(level);
        }
    }
    highest
}

fn costs(attempt: &Attempt, sizes: &Sizes) -> Result<Vec<Vec<Cost>>, Reason> {
    let cost = |(name, amount): (&Name, Amount)| {
        attempt.queue.covers.get(name).map(|&(resource, group)| Cost { resource, group, amount })
    };
    let of_set = |(set, size): (&SetDemand, &u32)| {
        let uncovered = |(name, amount): &(&Name, Amount)| *amount > 0 && !attempt.queue.covers.contains_key(*name);
        match set.spec.charge.iter().find(uncovered).filter(|_| !attempt.catalog.is_implicit(attempt.account)) {
            Some((name, amount)) => {
                Err(Reason::Uncovered { resource: name.clone(), wanted: Total::from(amount) * Total::from(*size) })
            }
            None => Ok(set.spec.charge.max(&set.spec.charge_if_covered).iter().filter_map(cost).collect()),
        }
    };
    attempt.demand.sets.iter().zip(sizes).map(of_set).collect()
}

impl<'a, 'b> Search<'a, 'b> {
    fn new(attempt: &'a mut Attempt<'b>, sizes: &'a Sizes, budget: &'a Budget) -> Result<Self, Reason> {
        let costs = costs(attempt, sizes)?;
        let choices = attempt.demand.units.iter().map(|unit| {
            let mut groups: BTreeMap<usize, BTreeMap<ResourceId, Total>> = BTreeMap::new();
            for (set, cost) in unit.sets.clone().flat_map(|set| costs[set].iter().map(move |cost| (set, cost))) {
                let need = groups.entry(cost.group).or_default().entry(cost.resource).or_default();
                *need += Total::from(cost.amount) * Total::from(sizes[set]);
            }
            groups.into_iter().map(|(group, needs)| Choice { group, needs }).collect()
        });
        let choices: Vec<Vec<Choice>> = choices.collect();
        let sites = vec![attempt.catalog.site(attempt.cluster, &[]); choices.len()];
        let (chosen, usage) = (vec![Vec::new(); choices.len()], BTreeMap::new());
        let groups = &attempt.queue.groups;
        let branches = choices.len() > 1 && choices.iter().flatten().any(|choice| groups[choice.group].len() > 1);
        Ok(Self { attempt, sizes, budget, costs, choices, chosen, sites, usage, branches, rejections: Vec::new() })
    }

    fn has_a_flavor(&mut self, unit: usize) -> bool {
        let found = self.descend(unit..unit + 1).is_some();
        self.chosen[unit].clear();
        self.usage.clear();
        found
    }

    /// Makes the choices of some units, depth first. On success they are left made.
    fn descend(&mut self, units: Range<usize>) -> Option<Placement> {
        // For each choice that is made, its unit and the flavors that it has yet to try.
        let mut made = Vec::new();
        let mut unit = units.start;
        loop {
            let mut fresh = None;
            match self.next_to_choose(unit..units.end) {
                Some(next) if next < units.end => fresh = Some((next, self.ranked(next).into_iter())),
                Some(_) => {
                    if let Some(placement) = self.place(units.clone()) {
                        return Some(placement);
                    }
                }
                None => {}
            }
            unit = loop {
                let (unit, mut untried) =
                    fresh.take().or_else(|| made.pop().inspect(|(unit, _)| self.unchoose(*unit)))?;
                let Some((_, flavor)) = untried.next() else { continue };
                if self.budget.exhausted() {
                    self.reject(Vec::new(), self.budget.misfit());
                    continue;
                }
                self.choose(unit, flavor);
                made.push((unit, untried));
                break unit;
            };
        }
    }

    /// The first of `units` that has a choice to make, or their end. `None` if one before it has chosen in vain.
    fn next_to_choose(&mut self, units: Range<usize>) -> Option<usize> {
        for unit in units.clone() {
            if self.chosen[unit].len() < self.choices[unit].len() {
                return Some(unit);
            }
            self.settle_site(unit)?;
            if self.branches && unit + 1 < units.end {
                self.place(unit..unit + 1)?;
            }
        }
        Some(units.end)
    }

    fn choose(&mut self, unit: usize, flavor: FlavorId) {
        for (resource, need) in &self.choices[unit][self.chosen[unit].len()].needs {
            *self.usage.entry((flavor, *resource)).or_default() += need;
        }
        self.chosen[unit].push(flavor);
    }

    fn unchoose(&mut self, unit: usize) {
        let Some(flavor) = self.chosen[unit].pop() else { return };
        for (resource, need) in &self.choices[unit][self.chosen[unit].len()].needs {
            *self.usage.entry((flavor, *resource)).or_default() -= need;
        }
    }

    /// The flavors that suit a unit's next choice and have the quota, best first, each with its borrowing level.
    fn ranked(&mut self, unit: usize) -> Vec<(u32, FlavorId)> {
        let (queue, catalog) = (self.attempt.queue, self.attempt.catalog);
        let mut ranked = Vec::new();
        for &flavor in &queue.groups[self.choices[unit][self.chosen[unit].len()].group] {
            self.budget.spend(20);
            match self.mismatch(unit, flavor).map_or_else(|| self.afford(unit, flavor), Err) {
                Ok(level) => ranked.push((level, flavor)),
                Err(misfit) => self.reject(vec![catalog.flavor_name(flavor).clone()], misfit),
            }
        }
        if queue.spec.flavor_order == FlavorOrder::LeastBorrowing {
            ranked.sort_by_key(|(level, _)| *level);
        }
        ranked
    }

    /// What rules out a flavor however much quota it has.
    fn mismatch(&self, unit: usize, flavor: FlavorId) -> Option<Misfit> {
        let Attempt { catalog, queue, demand, cluster, .. } = &*self.attempt;
        let spec = catalog.flavor(flavor)?;
        let topology = spec.topology.as_ref().and_then(|name| cluster.topology(name));
        let misfit = match (&demand.units[unit].levels, topology) {
            (Some(levels), Some(tree)) => {
                levels.iter().find(|level| tree.tier_of(level).is_none()).cloned().map(Misfit::NoLevel)
            }
            (Some(_), None) => (self.choices[unit].len() == 1).then_some(Misfit::NoTopology),
            (None, Some(_)) => (!queue.all_have_topology).then_some(Misfit::TopologyOnly),
            (None, None) => None,
        };
        let mut filters = demand.sets[demand.units[unit].sets.clone()].iter().map(|set| &set.shape.pod.nodes);
        misfit.or_else(|| {
            filters.find_map(|filter| match filter.barring(&spec.taints, &spec.tolerations) {
                Some(taint) => Some(Misfit::Taint(taint.key.clone())),
                None => (!filter.compatible_with(&spec.labels)).then_some(Misfit::Labels),
            })
        })
    }

    /// The borrowing level at which a flavor has the quota for a unit's next choice.
    fn afford(&mut self, unit: usize, flavor: FlavorId) -> Result<u32, Misfit> {
        let Attempt { ledger, account, cluster, wake, .. } = &mut *self.attempt;
        let mut level = 0;
        let mut lack = None;
        for (&resource, need) in &self.choices[unit][self.chosen[unit].len()].needs {
            let wanted = need + self.usage.get(&(flavor, resource)).unwrap_or(&0);
            let credit = ledger.credit(*account, (flavor, resource));
            let (available, name) = (credit.available().max(0), cluster.resource_name(resource));
            if wanted <= available {
                level = level.max(credit.borrowing_level(wanted));
            } else if wanted > credit.ceiling() {
                return Err(Misfit::AboveMaximum { resource: name.clone(), wanted, maximum: credit.ceiling() });
            } else if lack.is_none() || cluster.policy().is_accelerator(name) {
                lack = Some((resource, Misfit::Quota { resource: name.clone(), wanted, available }));
            }
        }
        let Some((resource, misfit)) = lack else { return Ok(level) };
        wake.on_quota(ledger.root(*account), (flavor, resource));
        Err(misfit)
    }

    fn settle_site(&mut self, unit: usize) -> Option<()> {
        let site = self.attempt.catalog.site(self.attempt.cluster, &self.chosen[unit]);
        if self.attempt.demand.units[unit].levels.is_some() && site.tree == Cluster::flat() {
            self.reject(site.flavors.clone(), Misfit::NoTopology);
            return None;
        }
        self.sites[unit] = site;
        Some(())
    }

    /// Places the pods of some units. Only the whole gang's placement is of use; that of a part just says to go on.
    fn place(&mut self, units: Range<usize>) -> Option<Placement> {
        let demand = self.attempt.demand;
        if demand.mode == Mode::Quota {
            return Some(Placement::new());
        }
        let sets = demand.sets_by_unit().map(|(unit, set)| {
            let size = if units.contains(&unit) { self.sizes[set] } else { 0 };
            let wanted = (0..size).map(|index| (index, demand.sets[set].shape.clone())).collect();
            SetRequest { site: self.sites[unit].clone(), placed: Vec::new(), wanted }
        });
        let request = Request { demand, sets: sets.collect(), lifted: Vec::new(), avoid: self.attempt.avoid };
        self.budget.spend(PLACEMENT_STEPS);
        match place::place(self.attempt.cluster, &request, self.budget) {
            Ok(placement) => Some(placement),
            // The part may have failed for want of pods that the other units would bring.
            Err(Refusal { peers, .. }) if !peers.is_empty() && units.len() < self.choices.len() => {
                Some(Placement::new())
            }
            Err(refusal) => {
                self.attempt.wake.on_room(&refusal);
                let Rejection { flavors, misfit } = refusal.rejection(&request);
                self.reject(flavors, misfit);
                None
            }
        }
    }

    fn reject(&mut self, flavors: Vec<Name>, misfit: Misfit) {
        let rejection = Rejection { flavors, misfit };
        if !self.rejections.iter().any(|known| known.same_kind(&rejection)) {
            let place = self.rejections.partition_point(|known| known.misfit.distance() <= rejection.misfit.distance());
            self.rejections.insert(place, rejection);
            self.rejections.truncate(REJECTIONS);
        }
    }

    fn reason(self) -> Reason {
        Reason::Unfit(self.rejections)
    }

    fn plan(&self, placement: Placement) -> Plan {
        let sets = self.attempt.demand.sets_by_unit().map(|(unit, set)| {
            let flavor_of =
                |group| self.choices[unit].iter().zip(&self.chosen[unit]).find(|(choice, _)| choice.group == group);
            let charge = |cost: &Cost| Some(((*flavor_of(cost.group)?.1, cost.resource), cost.amount));
            SetPlan {
                count: self.sizes[set],
                charges: self.costs[set].iter().filter_map(charge).collect(),
                site: self.sites[unit].clone(),
            }
        });
        Plan { sets: sets.collect(), placement }
    }
}
