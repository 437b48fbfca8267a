//! One attempt to admit one gang: its size, its flavors, its nodes and its victims, chosen together.

mod caps;
mod flavors;
mod leaf;
mod plan;
mod sizes;

pub use self::plan::{Plan, SetPlan, Way, wire_charges};
use self::sizes::every_size;
pub use self::sizes::{Sizes, largest_that_fits, smallest_sizes};
use crate::catalog::Queue;
use crate::clear::Claimant;
use crate::cluster::{Cluster, NodeId};
use crate::demand::{Demand, SetDemand};
use crate::future::{Patience, Suspects, Tenants, View};
use crate::place::{Budget, SMALL_GANG};
use crate::quota::{AccountId, Bill};
use crate::wake::Wake;
use crate::{EvictionOrder, GangId, Locality, Misfit, Mode, Reason, Rejection, Sizing, Terms};

/// A reason lists at most this many rejections.
const REJECTIONS: usize = 8;

pub struct Attempt<'a> {
    pub cluster: &'a mut Cluster,
    pub tenants: Tenants<'a>,
    pub account: AccountId,
    pub priority: i32,
    pub queue: &'a Queue,
    pub demand: &'a Demand,
    pub avoid: &'a [NodeId],
    pub terms: &'a Terms,
    /// Whether pods may go without slots where nodes can come.
    pub defers: bool,
    /// What could change the outcome, gathered from every failure on the way.
    pub wake: &'a mut Wake,
    pub steps: &'a mut u64,
}

/// The gangs that an attempt may evict, and the view in which it would then start.
pub struct Force {
    pub view: View,
    pub suspects: Suspects,
}

/// What a search may count on, beyond what is free in its view.
#[derive(Clone, Copy)]
enum Reach<'a> {
    Nothing,
    /// Nothing, and it must keep to the flavors of an earlier plan, and to its nodes if those will still do.
    Retrace(&'a Plan, Roaming),
    Evict(&'a Claimant<'a>, &'a [GangId]),
    Await(Patience, &'a [GangId]),
}

/// Whether a plan whose nodes will not do may have others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Roaming {
    Allowed,
    Forbidden,
}

impl Attempt<'_> {
    /// Tries the gang at its full size, then at the largest smaller one that it allows. It evicts only for pods that
    /// it cannot add later.
    pub fn run(&mut self, view: &View, force: Option<&Force>) -> Result<Plan, Reason> {
        let (at_once, at_last) = if self.demand.has_optional_pods() { (None, force) } else { (force, None) };
        let mut failed = vec![self.full_size()];
        let outcome = self
            .at_size(&failed[0], view, at_once)
            .or_else(|reason| self.shrunk(reason, &mut failed, view, at_once))
            .or_else(|reason| {
                self.minimal(reason, &failed, &mut |this, way, budget| this.within(way, view, at_once, budget))
            });
        match (outcome, at_last) {
            (Err(reason), Some(force)) => {
                let evicting =
                    self.minimal(reason.clone(), &[], &mut |this, way, budget| this.evicting(way, force, budget));
                evicting.map_err(|_| reason)
            }
            (outcome, _) => outcome,
        }
    }

    /// A plan at the gang's minimum that lacks some nodes. With all of them it would only be taking what others keep.
    pub fn deferred(&mut self, view: &View) -> Option<Plan> {
        let mut search = |this: &mut Self, way: &Sizes, budget: &Budget| this.within(way, view, None, budget);
        let plan = self.minimal(Reason::Unfit(Vec::new()), &[], &mut search).ok()?;
        let pods: u64 = plan.sets.iter().map(|set| u64::from(set.count)).sum();
        (self.demand.mode == Mode::Quota || (plan.placement.len() as u64) < pods).then_some(plan)
    }

    /// An earlier plan as it stands in a view, if it is still sound.
    pub fn retrace(&mut self, view: &View, plan: &Plan, roaming: Roaming) -> Option<Plan> {
        let sizes: Sizes = plan.sets.iter().map(|set| set.count).collect();
        let is_wanted = |(size, set): (&u32, &SetDemand)| *size <= set.spec.count;
        if sizes.len() != self.demand.sets.len()
            || !sizes.iter().zip(&self.demand.sets).all(is_wanted)
            || !self.demand.starts_at(&sizes)
        {
            return None;
        }
        self.spending(&sizes, |this, budget| flavors::search(this, &sizes, view, Reach::Retrace(plan, roaming), budget))
            .ok()
    }

    /// The plan at the gang's minimum that needs the earliest ends of other gangs.
    pub fn look_ahead(&mut self, view: &View, patience: Patience) -> Option<Plan> {
        let gangs = self.tenants.finite(&view.moment, patience);
        *self.steps += gangs.len() as u64;
        let mut search = |this: &mut Self, way: &Sizes, budget: &Budget| {
            flavors::search(this, way, view, Reach::Await(patience, &gangs), budget)
        };
        self.minimal(Reason::Unfit(Vec::new()), &[], &mut search).ok()
    }

    fn full_size(&self) -> Sizes {
        self.demand.sets.iter().map(|set| set.spec.count).collect()
    }

    fn spending<T>(&mut self, sizes: &Sizes, search: impl FnOnce(&mut Self, &Budget) -> T) -> T {
        let budget = Budget::new(sizes.iter().copied().map(u64::from).sum());
        let outcome = search(self, &budget);
        *self.steps += budget.spent();
        outcome
    }

    fn at_size(&mut self, sizes: &Sizes, view: &View, force: Option<&Force>) -> Result<Plan, Reason> {
        self.spending(sizes, |this, budget| this.within(sizes, view, force, budget))
    }

    fn within(&mut self, sizes: &Sizes, view: &View, force: Option<&Force>, budget: &Budget) -> Result<Plan, Reason> {
        let free = flavors::search(self, sizes, view, Reach::Nothing, budget);
        let Some(force) = force.filter(|_| free.is_err() || self.queue.spec.eviction_order != EvictionOrder::Last)
        else {
            return free;
        };
        // The search above may have used up its budget.
        match self.spending(sizes, |this, budget| this.evicting(sizes, force, budget)) {
            Ok(plan) if free.as_ref().ok().is_none_or(|free| plan.evicts() && !plan.grants_as(free)) => Ok(plan),
            _ => free,
        }
    }

    fn evicting(&mut self, sizes: &Sizes, force: &Force, budget: &Budget) -> Result<Plan, Reason> {
        if force.suspects.gangs.is_empty() {
            let plan = flavors::search(self, sizes, &force.view, Reach::Nothing, budget)?;
            return Ok(Plan { way: Way::Evict(Vec::new()), ..plan });
        }
        let (sharing, Suspects { gangs, overrunners, .. }) =
            (self.tenants.ledger.sharing(self.account), &force.suspects);
        let fair_rules = self.cluster.policy().fair_rules(sharing).to_vec();
        let (account, priority, rights) = (self.account, self.priority, self.queue.spec.rights);
        let claimant = Claimant { account, priority, rights, sharing, fair_rules: &fair_rules, overrunners };
        flavors::search(self, sizes, &force.view, Reach::Evict(&claimant, gangs), budget)
    }

    /// Shrinks the sets that are sized once, in proportion to what each can give up. So too those that could grow only
    /// within the domain that they start in.
    fn shrunk(
        &mut self,
        reason: Reason,
        failed: &mut Vec<Sizes>,
        view: &View,
        force: Option<&Force>,
    ) -> Result<Plan, Reason> {
        let demand = self.demand;
        let is_tied = matches!(demand.root.locality, Locality::Require(_));
        let slack = |set: &SetDemand| match set.spec.sizing {
            Sizing::Elastic { .. } if !is_tied => 0,
            _ => u64::from(set.spec.count - set.floor()),
        };
        let total: u64 = demand.sets.iter().map(slack).sum();
        let cut_by = |pods: u64| -> Sizes {
            let size = |set: &SetDemand| {
                let cut = u128::from(slack(set)) * u128::from(pods) / u128::from(total);
                let size = set.spec.count - cut as u32;
                if cut == 0 { size } else { (size / set.stride() * set.stride()).max(set.floor()) }
            };
            demand.sets.iter().map(size).collect()
        };
        let allowed = |pods| Some(cut_by(pods)).filter(|sizes| demand.starts_at(sizes));
        let Some((deepest, sizes)) = largest_that_fits(total, |pods| Some((pods, allowed(pods)?))) else {
            return Err(reason);
        };
        let smallest = self.at_size(&sizes, view, force).inspect_err(|_| failed.push(sizes))?;
        Ok(largest_that_fits(deepest - 1, |kept| self.at_size(&allowed(deepest - kept)?, view, force).ok())
            .unwrap_or(smallest))
    }

    /// Tries each way of reaching the gang's minimum, fewest pods first. The rest is added by growing it afterwards.
    fn minimal(
        &mut self,
        mut reason: Reason,
        failed: &[Sizes],
        search: &mut dyn FnMut(&mut Self, &Sizes, &Budget) -> Result<Plan, Reason>,
    ) -> Result<Plan, Reason> {
        let demand = self.demand;
        let (ways, complete) = if demand.pods(0..demand.sets.len()) <= SMALL_GANG && demand.sets_help_each_other() {
            (every_size(demand), true)
        } else {
            smallest_sizes(demand, &demand.root)
        };
        let pods = ways.first().map_or(0, |way| way.iter().copied().map(u64::from).sum());
        let budget = Budget::new(pods);
        let mut outcome = None;
        let untried = ways.iter().enumerate().filter(|(_, way)| !failed.contains(way));
        for (index, way) in untried.take_while(|_| !budget.exhausted()) {
            match search(self, way, &budget) {
                Ok(plan) => {
                    outcome = Some(plan);
                    break;
                }
                Err(of_the_smallest) if index == 0 => reason = of_the_smallest,
                Err(_) => {}
            }
        }
        *self.steps += budget.spent();
        if let Reason::Unfit(rejections) = &mut reason
            && (!complete || budget.exhausted())
            && !rejections.iter().any(|rejection| matches!(rejection.misfit, Misfit::SearchLimit { .. }))
        {
            rejections.insert(0, Rejection { flavors: Vec::new(), misfit: budget.misfit() });
        }
        outcome.ok_or(reason)
    }

    /// How far up the quota tree the gang would borrow, and what it would be charged, going by quota alone.
    pub fn quote(&mut self, view: &View) -> (u32, Bill) {
        if self.tenants.ledger.parent(self.account).is_none() {
            return Default::default();
        }
        flavors::quote(self, &self.full_size(), view).unwrap_or_default()
    }
}
