//! Chooses flavors for a gang of a given size. Quota ranks them, and a choice counts only if the gang can be placed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::leaf::{Grade, Leaf, Prospecting, Toll};
use super::{Attempt, Plan, REJECTIONS, Reach, Roaming, SetPlan, Sizes};
use crate::clear::Pool;
use crate::cluster::{Cluster, ResourceId, Site};
use crate::demand::SetDemand;
use crate::future::{Patience, Scene, View};
use crate::place::{self, Budget, Placement, Refusal, Request, SetRequest};
use crate::quota::{Bill, Credit, Currency, FlavorId};
use crate::{Amount, Misfit, Mode, Name, NodeSupply, Reason, Rejection, Sharing, Total};

/// What setting up one placement costs, in steps.
const PLACEMENT_STEPS: u64 = 2000;
/// Victims or ends are sought for at most this many combinations of flavors.
const CLEARINGS: u32 = 64;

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

/// Which units of a gang are to have slots.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Seated {
    All,
    /// Those that cannot wait for nodes.
    Impatient,
}

struct Search<'a, 'b> {
    attempt: &'a mut Attempt<'b>,
    sizes: &'a Sizes,
    view: &'a View,
    reach: Reach<'a>,
    budget: &'a Budget,
    /// These two are made when first needed.
    scene: Option<Scene>,
    pool: Option<Pool<'b>>,
    clearings: u32,
    best: Option<(Leaf, Vec<SetPlan>)>,
    /// By set.
    costs: Vec<Vec<Cost>>,
    /// These three are by unit.
    choices: Vec<Vec<Choice>>,
    chosen: Vec<Vec<FlavorId>>,
    sites: Vec<Arc<Site>>,
    /// What the choices so far use.
    usage: BTreeMap<Currency, Total>,
    caps: Bill,
    /// Whether several units' choices multiply.
    branches: bool,
    rejections: Vec<Rejection>,
}

pub fn search(
    attempt: &mut Attempt,
    sizes: &Sizes,
    view: &View,
    reach: Reach,
    budget: &Budget,
) -> Result<Plan, Reason> {
    let mut search = Search::new(attempt, sizes, view, reach, budget)?;
    let capped = |misfit| Reason::Unfit(vec![Rejection { flavors: Vec::new(), misfit }]);
    search.caps = search.attempt.cap_bill(sizes, view, reach).map_err(capped)?;
    let units = search.choices.len();
    // A unit that has no flavor by itself must not be found out once for each combination of the others'.
    if !search.branches || (0..units).all(|unit| search.has_a_flavor(unit)) {
        search.descend(0..units);
    }
    if let Some(scene) = search.scene {
        scene.leave(search.attempt.cluster);
    }
    let plan = search.best.map(|(Leaf { placement, way, .. }, sets)| Plan { sets, placement, way });
    plan.ok_or(Reason::Unfit(search.rejections))
}

/// How far up the tree the best-ranked flavors would borrow, and their bill. A need that no flavor has the quota for
/// counts as borrowing nothing, and is billed to its first flavor.
pub fn quote(attempt: &mut Attempt, sizes: &Sizes, view: &View) -> Option<(u32, Bill)> {
    let budget = Budget::new(0);
    let mut search = Search::new(attempt, sizes, view, Reach::Nothing, &budget).ok()?;
    let mut highest = Some(0);
    for unit in 0..search.choices.len() {
        while let Some(group) = search.choices[unit].get(search.chosen[unit].len()).map(|choice| choice.group) {
            let best = search.ranked(unit).first().copied();
            highest = highest.zip(best).map(|(highest, (grade, _))| grade.level.max(highest));
            search
                .choose(unit, best.map(|(_, flavor)| flavor).or(search.attempt.queue.groups[group].first().copied())?);
        }
    }
    Some((highest.unwrap_or(0), search.bill()))
}

fn costs(attempt: &Attempt, sizes: &Sizes) -> Result<Vec<Vec<Cost>>, Reason> {
    let cost = |(name, amount): (&Name, Amount)| {
        attempt.queue.covers.get(name).map(|&(resource, group)| Cost { resource, group, amount })
    };
    let of_set = |(set, size): (&SetDemand, &u32)| {
        let uncovered = |(name, amount): &(&Name, Amount)| *amount > 0 && !attempt.queue.covers.contains_key(*name);
        match set.spec.charge.iter().find(uncovered).filter(|_| !attempt.tenants.catalog.is_implicit(attempt.account)) {
            Some((name, amount)) => {
                Err(Reason::Uncovered { resource: name.clone(), wanted: Total::from(amount) * Total::from(*size) })
            }
            None => Ok(set.spec.charge.max(&set.spec.charge_if_covered).iter().filter_map(cost).collect()),
        }
    };
    attempt.demand.sets.iter().zip(sizes).map(of_set).collect()
}

impl<'a, 'b> Search<'a, 'b> {
    fn new(
        attempt: &'a mut Attempt<'b>,
        sizes: &'a Sizes,
        view: &'a View,
        reach: Reach<'a>,
        budget: &'a Budget,
    ) -> Result<Self, Reason> {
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
        let sites = vec![attempt.tenants.catalog.site(attempt.cluster, attempt.account, &[], None); choices.len()];
        let (chosen, usage) = (vec![Vec::new(); choices.len()], BTreeMap::new());
        let groups = &attempt.queue.groups;
        let branches = choices.len() > 1 && choices.iter().flatten().any(|choice| groups[choice.group].len() > 1);
        let (scene, pool, clearings, best, rejections) = Default::default();
        Ok(Self {
            attempt,
            sizes,
            view,
            reach,
            budget,
            scene,
            pool,
            clearings,
            best,
            costs,
            choices,
            chosen,
            sites,
            usage,
            caps: Bill::new(),
            branches,
            rejections,
        })
    }

    fn has_a_flavor(&mut self, unit: usize) -> bool {
        let found = self.descend(unit..unit + 1).is_some();
        self.chosen[unit].clear();
        self.usage.clear();
        found
    }

    /// Makes the choices of some units, depth first, until one will do and no later one could be better.
    fn descend(&mut self, units: Range<usize>) -> Option<()> {
        // For each choice that is made, its unit and the flavors that it has yet to try.
        let mut made = Vec::new();
        let mut unit = units.start;
        loop {
            let mut fresh = None;
            match self.next_to_choose(unit..units.end) {
                Some(next) if next < units.end => fresh = Some((next, self.ranked(next).into_iter())),
                Some(_) if units.len() < self.choices.len() && self.has_room_for(units.clone()) => return Some(()),
                Some(_) if units.len() == self.choices.len() && self.conclude() => return Some(()),
                _ => {}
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
            if self.branches && unit + 1 < units.end && !self.has_room_for(unit..unit + 1) {
                return None;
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

    /// The flavors that suit a unit's next choice and have the quota within reach, best first.
    fn ranked(&mut self, unit: usize) -> Vec<(Grade, FlavorId)> {
        let (queue, catalog) = (self.attempt.queue, self.attempt.tenants.catalog);
        let mut ranked = Vec::new();
        for &flavor in &queue.groups[self.choices[unit][self.chosen[unit].len()].group] {
            if !self.keeps_to_its_plan(unit, flavor) || !self.keeps_to_its_pins(unit, flavor) {
                continue;
            }
            self.budget.spend(20);
            match self.mismatch(unit, flavor).map_or_else(|| self.afford(unit, flavor), Err) {
                Ok(grade) => ranked.push((grade, flavor)),
                Err(misfit) => self.reject(vec![catalog.flavor_name(flavor).clone()], misfit),
            }
        }
        let demoted = &self.attempt.terms.approach.setback.demoted;
        let demotion = |flavor: FlavorId| demoted.iter().position(|name| name == catalog.flavor_name(flavor));
        ranked.sort_by_key(|(grade, flavor)| (demotion(*flavor), grade.rank(&queue.spec)));
        ranked
    }

    fn keeps_to_its_pins(&self, unit: usize, flavor: FlavorId) -> bool {
        let Attempt { tenants, terms, demand, .. } = &*self.attempt;
        let group = self.choices[unit][self.chosen[unit].len()].group;
        let mut payers =
            demand.units[unit].sets.clone().filter(|set| self.costs[*set].iter().any(|it| it.group == group));
        terms.approach.pins.is_empty()
            || payers.all(|set| terms.approach.allows(&demand.sets[set].spec.name, tenants.catalog.flavor_name(flavor)))
    }

    /// Whether a gang may count on the quota that new nodes of a flavor would bring.
    fn may_order(&self, flavor: FlavorId) -> bool {
        let Attempt { tenants, terms, account, defers, .. } = &*self.attempt;
        *defers
            && tenants.ledger.sharing(*account) != Sharing::ByBorrowing
            && tenants.catalog.flavor(flavor).is_some_and(|it| it.supply != NodeSupply::Fixed)
            && !terms.approach.shuns(tenants.catalog.flavor_name(flavor))
    }

    fn keeps_to_its_plan(&self, unit: usize, flavor: FlavorId) -> bool {
        let Reach::Retrace(plan, _) = self.reach else { return true };
        let mut charges = plan.sets[self.attempt.demand.units[unit].sets.clone()].iter().flat_map(|set| &set.charges);
        let needs = &self.choices[unit][self.chosen[unit].len()].needs;
        charges.any(|((planned, resource), _)| *planned == flavor && needs.contains_key(resource))
    }

    /// What rules out a flavor however much quota it has.
    fn mismatch(&self, unit: usize, flavor: FlavorId) -> Option<Misfit> {
        let Attempt { tenants, queue, demand, cluster, .. } = &*self.attempt;
        let spec = tenants.catalog.flavor(flavor)?;
        let topology =
            demand.units[unit].topology.as_ref().or(spec.topology.as_ref()).and_then(|name| cluster.topology(name));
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

    /// How a flavor has the quota for a unit's next choice. It is as good as its worst resource.
    fn afford(&mut self, unit: usize, flavor: FlavorId) -> Result<Grade, Misfit> {
        let (ledger, account, queue) = (self.attempt.tenants.ledger, self.attempt.account, self.attempt.queue);
        let choice = &self.choices[unit][self.chosen[unit].len()];
        let (has_rivals, books) = (queue.groups[choice.group].len() > 1, ledger.shifted(&self.view.moment.shift));
        let wants = choice
            .needs
            .iter()
            .map(|(resource, need)| ((flavor, *resource), need + self.usage.get(&(flavor, *resource)).unwrap_or(&0)));
        let (mut worst, mut lack) = (Grade::default(), None);
        let terms: fn(Credit) -> Credit = if self.may_order(flavor) { Credit::stretched } else { |credit| credit };
        for (currency, wanted) in wants.collect::<Bill>() {
            let (credit, available) =
                (terms(books.credit(account, currency)), self.view.available_on(ledger, account, currency, terms));
            let resource = self.attempt.cluster.resource_name(currency.1).clone();
            let grade = match self.reach {
                Reach::Await(Patience::Hold, _) if wanted > self.attempt.entitlement(currency) => None,
                _ if wanted <= available => Some(Grade { toll: Toll::Nobody, level: credit.borrowing_level(wanted) }),
                _ if wanted > credit.ceiling() => {
                    return Err(Misfit::AboveMaximum { resource, wanted, maximum: credit.ceiling() });
                }
                Reach::Evict(claimant, _) if has_rivals && claimant.may_contest(&books, currency, wanted) => {
                    self.prospect(|at| Some(at.grade(claimant, currency, wanted)))
                }
                Reach::Evict(claimant, _)
                    if claimant.overrunners.is_empty() && !claimant.may_contest(&books, currency, wanted) =>
                {
                    None
                }
                Reach::Evict(..) | Reach::Await(..) => Some(Grade { toll: Toll::Doubtful, level: 0 }),
                Reach::Nothing | Reach::Retrace(..) => None,
            };
            match grade {
                Some(grade) => worst = std::cmp::max_by_key(grade, worst, |grade| grade.merit(&queue.spec)),
                None if lack.is_none() || self.attempt.cluster.policy().is_accelerator(&resource) => {
                    lack = Some((currency, Misfit::Quota { resource, wanted, available }));
                }
                None => {}
            }
        }
        let Some((currency, misfit)) = lack else { return Ok(worst) };
        self.attempt.wake.on_quota(ledger.root(account), currency);
        Err(misfit)
    }

    fn settle_site(&mut self, unit: usize) -> Option<()> {
        let own = self.attempt.demand.units[unit].topology.as_ref();
        let site =
            self.attempt.tenants.catalog.site(self.attempt.cluster, self.attempt.account, &self.chosen[unit], own);
        if self.attempt.demand.units[unit].levels.is_some() && site.tree == Cluster::flat() {
            self.reject(site.flavors.clone(), Misfit::NoTopology);
            return None;
        }
        self.sites[unit] = site;
        Some(())
    }

    fn bill(&self) -> Bill {
        let own = self.usage.iter().filter(|(_, amount)| **amount > 0).map(|(currency, amount)| (*currency, *amount));
        own.chain(self.caps.iter().copied()).collect()
    }

    fn enter(&mut self) {
        if self.scene.is_none() {
            *self.attempt.steps += self.view.moment.steps();
            self.scene = Some(self.view.enter(self.attempt.cluster, Some(self.attempt.demand)));
        }
    }

    /// Looks at those who could go, if the search reaches for any.
    fn prospect<T>(&mut self, look: impl FnOnce(&mut Prospecting) -> Option<T>) -> Option<T> {
        let (Reach::Evict(_, gangs) | Reach::Await(_, gangs)) = self.reach else { return None };
        self.enter();
        let (scene, Attempt { cluster, tenants, steps, .. }) = (self.scene.as_ref()?, &mut *self.attempt);
        let pool = self.pool.get_or_insert_with(|| {
            **steps += 20 * gangs.len() as u64;
            let mut pool = Pool::new(*tenants, cluster, self.view, scene, gangs);
            if matches!(self.reach, Reach::Evict(..)) {
                pool.consult_budgets(cluster)
            } else {
                pool.price_as_waits()
            }
            pool
        });
        look(&mut Prospecting { attempt: self.attempt, view: self.view, pool })
    }

    fn may_wait(&self, unit: usize) -> bool {
        self.attempt.defers && self.sites[unit].is_awaited_by(&self.attempt.terms.approach)
    }

    fn request(&self, units: Range<usize>, seated: Seated) -> Request<'b> {
        let (demand, approach) = (self.attempt.demand, &self.attempt.terms.approach);
        let is_placed =
            demand.mode == Mode::Nodes && !self.sites[units.clone()].iter().any(|it| it.takes_over(approach));
        let is_seated = |unit| is_placed && units.contains(&unit) && (seated == Seated::All || !self.may_wait(unit));
        let sets = demand.sets_by_unit().map(|(unit, set)| {
            let size = if is_seated(unit) { self.sizes[set] } else { 0 };
            let wanted = (0..size).map(|index| (index, demand.sets[set].shape.clone())).collect();
            SetRequest { site: self.sites[unit].clone(), placed: Vec::new(), wanted }
        });
        Request { demand, sets: sets.collect(), lifted: Vec::new(), avoid: self.attempt.avoid }
    }

    /// Whether it is worth going on with the flavors of some units.
    fn has_room_for(&mut self, units: Range<usize>) -> bool {
        if !matches!(self.reach, Reach::Nothing) {
            return true;
        }
        let request = self.request(units, Seated::Impatient);
        // A part may fail for want of pods that the other units would bring.
        let refusal = self.place(&request).err().filter(|refusal| refusal.peers.is_empty());
        refusal.inspect(|refusal| self.note(&request, refusal)).is_none()
    }

    fn place(&mut self, request: &Request) -> Result<Placement, Refusal> {
        if request.sets.iter().all(|set| set.wanted.is_empty()) {
            return Ok(Placement::new());
        }
        self.enter();
        self.budget.spend(PLACEMENT_STEPS);
        place::place(self.attempt.cluster, request, self.budget)
    }

    fn note(&mut self, request: &Request, refusal: &Refusal) {
        self.attempt.wake.on_room(refusal);
        let Rejection { flavors, misfit } = refusal.rejection(request);
        self.reject(flavors, misfit);
    }

    fn room(&mut self, request: &Request) -> Option<Placement> {
        self.place(request).inspect_err(|refusal| self.note(request, refusal)).ok()
    }

    /// Where the gang would go with nobody evicted, if anywhere, and the request for the slots that it cannot do without.
    fn room_or_patience(&mut self) -> (Request<'b>, Option<Placement>) {
        let units = 0..self.choices.len();
        let all = self.request(units.clone(), Seated::All);
        let room = self.room(&all);
        if !units.clone().any(|unit| self.may_wait(unit)) {
            return (all, room);
        }
        let least = self.request(units, Seated::Impatient);
        let room = room.or_else(|| self.room(&least));
        (least, room)
    }

    fn retrace(&mut self, plan: &Plan, roaming: Roaming) -> Option<Placement> {
        self.enter();
        let request = self.request(0..self.choices.len(), Seated::All);
        let is_partial = plan.placement.len() < request.sets.iter().map(|set| set.wanted.len()).sum();
        let request = if is_partial { self.request(0..self.choices.len(), Seated::Impatient) } else { request };
        // One that was to wait for nodes takes those that its victims leave, if it can.
        let is_checkable = !(request.demand.needs_company() || (is_partial && roaming == Roaming::Allowed));
        if is_checkable && let Some(same) = place::refit(self.attempt.cluster, &request, &plan.placement, self.budget) {
            return Some(same);
        }
        (roaming == Roaming::Allowed).then(|| self.room_or_patience().1)?
    }

    /// Tries the flavors that are chosen, and returns whether the search is over.
    fn conclude(&mut self) -> bool {
        let bill = self.bill();
        let leaf = match self.reach {
            Reach::Nothing => self.room_or_patience().1.map(Leaf::clear),
            Reach::Retrace(plan, roaming) => self.retrace(plan, roaming).map(Leaf::clear),
            Reach::Evict(claimant, _) => {
                let (request, room) = self.room_or_patience();
                self.prospect(|at| at.evict(claimant, &bill, &request, room))
            }
            Reach::Await(patience, _) => {
                let request = self.request(0..self.choices.len(), Seated::Impatient);
                self.prospect(|at| at.wait(patience, &bill, &request))
            }
        };
        self.clearings += u32::from(self.pool.is_some());
        let is_final = leaf.as_ref().is_some_and(|leaf| leaf.is_as_ranked);
        let is_better = |leaf: &Leaf| {
            self.best.as_ref().is_none_or(|(best, _)| leaf.is_better_than(best, &self.attempt.queue.spec))
        };
        if let Some(leaf) = leaf.filter(is_better) {
            self.best = Some((leaf, self.sets()));
        }
        is_final || self.clearings == CLEARINGS
    }

    fn reject(&mut self, flavors: Vec<Name>, misfit: Misfit) {
        let rejection = Rejection { flavors, misfit };
        if !self.rejections.iter().any(|known| known.same_kind(&rejection)) {
            let place = self.rejections.partition_point(|known| known.misfit.distance() <= rejection.misfit.distance());
            self.rejections.insert(place, rejection);
            self.rejections.truncate(REJECTIONS);
        }
    }

    fn sets(&self) -> Vec<SetPlan> {
        let sets = self.attempt.demand.sets_by_unit().map(|(unit, set)| {
            let flavor_of =
                |group| self.choices[unit].iter().zip(&self.chosen[unit]).find(|(choice, _)| choice.group == group);
            let charge = |cost: &Cost| Some(((*flavor_of(cost.group)?.1, cost.resource), cost.amount));
            let Attempt { queue, terms, demand, .. } = &*self.attempt;
            let caps = queue.cap_charges(&terms.lane, &demand.sets[set].spec);
            SetPlan {
                count: self.sizes[set],
                charges: self.costs[set].iter().filter_map(charge).chain(caps).collect(),
                site: self.sites[unit].clone(),
            }
        });
        sets.collect()
    }
}
