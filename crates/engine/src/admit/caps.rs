//! What a gang counts against the caps of its lane.

use super::{Attempt, Reach, Sizes};
use crate::future::View;
use crate::quota::{Bill, add_to};
use crate::{Misfit, Total};

impl Attempt<'_> {
    /// The gang's part of each cap, or the cap that leaves it too little, with all that is in reach.
    pub(super) fn cap_bill(&mut self, sizes: &Sizes, view: &View, reach: Reach) -> Result<Bill, Misfit> {
        let (ledger, lane, mut bill) = (self.tenants.ledger, &self.terms.lane, Bill::new());
        let Some(caps) = self.queue.caps.get(lane) else { return Ok(bill) };
        for (set, size) in self.demand.sets.iter().zip(sizes) {
            for (currency, each) in self.queue.cap_charges(lane, &set.spec) {
                add_to(&mut bill, currency, Total::from(each) * Total::from(*size));
            }
        }
        for of in caps {
            let Some(&(currency, wanted)) = bill.iter().find(|(currency, _)| *currency == of.currency) else {
                continue;
            };
            let (available, cap) =
                (view.available(ledger, self.account, currency), ledger.nominal(self.account, currency));
            if wanted > if matches!(reach, Reach::Evict(..) | Reach::Await(..)) { cap } else { available } {
                self.wake.on_quota(ledger.root(self.account), currency);
                return Err(Misfit::Cap { resource: of.resource.clone(), wanted, available, cap });
            }
        }
        Ok(bill)
    }
}
