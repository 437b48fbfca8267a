//! One attempt to admit one gang: its size, its flavors and its nodes, chosen together.

mod flavors;
mod sizes;

use std::sync::Arc;

use self::sizes::every_size;
pub use self::sizes::{Sizes, largest_that_fits, smallest_sizes};
use crate::catalog::{Catalog, Queue};
use crate::cluster::{Cluster, NodeId, Site};
use crate::demand::{Demand, SetDemand};
use crate::place::{Budget, Placement, SMALL_GANG};
use crate::quota::{AccountId, Currency, Ledger};
use crate::wake::Wake;
use crate::{Amount, Misfit, Reason, Rejection, Sizing};

/// A reason lists at most this many rejections.
const REJECTIONS: usize = 8;

/// How a gang can start.
pub struct Plan {
    pub sets: Vec<SetPlan>,
    pub placement: Placement,
}

pub struct SetPlan {
    pub count: u32,
    /// For each pod.
    pub charges: Vec<(Currency, Amount)>,
    pub site: Arc<Site>,
}

pub struct Attempt<'a> {
    pub cluster: &'a mut Cluster,
    pub ledger: &'a Ledger,
    pub catalog: &'a Catalog,
    pub account: AccountId,
    pub queue: &'a Queue,
    pub demand: &'a Demand,
    pub avoid: &'a [NodeId],
    /// What could change the outcome, gathered from every failure on the way.
    pub wake: Wake,
    pub steps: u64,
}

impl Attempt<'_> {
    /// Tries the gang at its full size, then at the largest smaller one that it allows.
    pub fn run(&mut self) -> Result<Plan, Reason> {
        let mut failed = vec![self.full_size()];
        self.at_size(&failed[0])
            .or_else(|reason| self.shrunk(reason, &mut failed))
            .or_else(|reason| self.minimal(reason, &failed))
    }

    fn full_size(&self) -> Sizes {
        self.demand.sets.iter().map(|set| set.spec.count).collect()
    }

    fn at_size(&mut self, sizes: &Sizes) -> Result<Plan, Reason> {
        let budget = Budget::new(sizes.iter().copied().map(u64::from).sum());
        let outcome = flavors::search(self, sizes, &budget);
        self.steps += budget.spent();
        outcome
    }

    /// Shrinks the sets that are sized once, in proportion to what each can give up.
    fn shrunk(&mut self, reason: Reason, failed: &mut Vec<Sizes>) -> Result<Plan, Reason> {
        let demand = self.demand;
        let slack = |set: &SetDemand| match set.spec.sizing {
            Sizing::Partial { .. } => u64::from(set.spec.count - set.floor()),
            _ => 0,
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
        let smallest = self.at_size(&sizes).inspect_err(|_| failed.push(sizes))?;
        Ok(largest_that_fits(deepest - 1, |kept| self.at_size(&allowed(deepest - kept)?).ok()).unwrap_or(smallest))
    }

    /// Tries each way of reaching the gang's minimum, fewest pods first. The rest is added by growing it afterwards.
    fn minimal(&mut self, mut reason: Reason, failed: &[Sizes]) -> Result<Plan, Reason> {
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
            match flavors::search(self, way, &budget) {
                Ok(plan) => {
                    outcome = Some(plan);
                    break;
                }
                Err(of_the_smallest) if index == 0 => reason = of_the_smallest,
                Err(_) => {}
            }
        }
        self.steps += budget.spent();
        if let Reason::Unfit(rejections) = &mut reason
            && (!complete || budget.exhausted())
            && !rejections.iter().any(|rejection| matches!(rejection.misfit, Misfit::SearchLimit { .. }))
        {
            rejections.insert(0, Rejection { flavors: Vec::new(), misfit: budget.misfit() });
        }
        outcome.ok_or(reason)
    }

    /// How far up the quota tree the gang would borrow, going by quota alone.
    pub fn borrowing_level(&mut self) -> u32 {
        if self.ledger.parent(self.account).is_none() {
            return 0;
        }
        flavors::borrowing_level(self, &self.full_size())
    }
}
