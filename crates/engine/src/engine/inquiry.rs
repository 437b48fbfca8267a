//! How queues, gangs and nodes stand, as of the last decision.

use super::Engine;
use crate::quota::{AccountId, AccountKind, Currency};
use crate::{Admission, Amount, Balance, Exposure, GangId, GangSpec, Name, Peril, Resources, Targets, Tenure, Total};

impl Engine {
    /// A gang as it was last told.
    pub fn gang(&self, id: GangId) -> Option<&GangSpec> {
        self.gangs.get(&id).map(|gang| &gang.spec)
    }

    /// What an admitted gang has.
    pub fn admission(&self, id: GangId) -> Option<Admission> {
        Some(self.gangs.get(&id)?.admitted()?.admission(&self.cluster, &self.catalog))
    }

    /// The gangs of each line, in order.
    pub fn lines(&self) -> Vec<Vec<GangId>> {
        self.line.queues().into_iter().map(|queue| self.line.front(queue, &self.usage, usize::MAX)).collect()
    }

    /// The gangs in the line of one queue, in order.
    pub fn line_of(&self, queue: &str) -> Vec<GangId> {
        let account = self.ledger.find(AccountKind::Queue, queue);
        account.map(|account| self.line.front(account, &self.usage, usize::MAX)).unwrap_or_default()
    }

    /// What a queue covers, in the order of its flavors.
    fn currencies(&self, queue: &str) -> impl Iterator<Item = (AccountId, Currency)> + use<'_> {
        let account = self.ledger.find(AccountKind::Queue, queue);
        account.and_then(|account| Some((account, self.catalog.queue(account)?))).into_iter().flat_map(|(id, queue)| {
            let flavors =
                queue.spec.groups.iter().zip(&queue.groups).flat_map(|(of, all)| all.iter().map(move |it| (of, *it)));
            flavors.flat_map(move |(group, flavor)| {
                group.resources.iter().filter_map(move |name| Some((id, (flavor, queue.covers.get(name)?.0))))
            })
        })
    }

    /// How a queue stands with all that it covers.
    pub fn balances(&self, queue: &str) -> Vec<Balance> {
        let (books, is_open) = (self.ledger.books(), self.queue_fault(queue).is_none());
        let balance = |(account, currency @ (flavor, resource)): (AccountId, Currency)| {
            let (nominal, used) = (self.ledger.nominal(account, currency), books.usage(account, currency));
            let available = if is_open { books.credit(account, currency).available().max(0) } else { 0 };
            let free = (nominal - used).clamp(0, available);
            let (flavor, resource) =
                (self.catalog.flavor_name(flavor).clone(), self.cluster.resource_name(resource).clone());
            Balance { flavor, resource, nominal, used, free, borrowable: available - free }
        };
        self.currencies(queue).map(balance).collect()
    }

    /// Who has what a queue could otherwise take, the largest first: its own gangs, and those of queues that borrow it.
    pub fn holders(&self, queue: &str, flavor: &str, resource: &str) -> Vec<(GangId, Total)> {
        let is_it = |(_, (its_flavor, its_resource)): &(AccountId, Currency)| {
            **self.catalog.flavor_name(*its_flavor) == *flavor
                && **self.cluster.resource_name(*its_resource) == *resource
        };
        let Some((account, currency)) = self.currencies(queue).find(is_it) else { return Vec::new() };
        let root = self.ledger.root(account);
        let counts = |other: AccountId| {
            other == account || (self.ledger.root(other) == root && self.ledger.books().borrowed(other, currency) > 0)
        };
        let runs = self.gangs.iter().filter_map(|(id, gang)| Some((*id, gang.admitted()?)));
        let amounts = runs.filter(|(_, run)| counts(run.account)).filter_map(|(id, run)| {
            run.bill()
                .into_iter()
                .find(|(each, amount)| *each == currency && *amount > 0)
                .map(|(_, amount)| (id, amount))
        });
        let mut holders = Vec::from_iter(amounts);
        holders.sort_unstable_by_key(|(id, amount)| (-amount, *id));
        holders
    }

    /// Who could evict a gang that runs. With none, no queue's rights reach it as things stand.
    pub fn perils(&self, id: GangId) -> Vec<Peril> {
        let Some((gang, run)) = self.gangs.get(&id).and_then(|gang| Some((gang, gang.admitted()?))) else {
            return Vec::new();
        };
        if gang.spec.terms.exposure == Exposure::Sheltered {
            return vec![Peril::Sheltered];
        }
        let (queue, books) = (self.catalog.queue(run.account).map(|queue| &queue.spec), self.ledger.books());
        let within = queue.map(|queue| queue.rights.within).filter(|targets| *targets != Targets::Nobody);
        let is_reclaimable = queue.is_some_and(|queue| queue.exposure == Exposure::Exposed)
            && run.bill().iter().any(|(currency, _)| books.borrowed(run.account, *currency) > 0)
            && self.ledger.root(run.account).is_some_and(|root| self.any_reclaims(root, run.account));
        let overrun = if let Tenure::Backfill { until } = run.tenure { Some(Peril::Overrun(until)) } else { None };
        let mut perils = Vec::from_iter(
            within.map(Peril::Within).into_iter().chain(is_reclaimable.then_some(Peril::Reclaim)).chain(overrun),
        );
        let until = gang.protected_until(self.now);
        if until > self.now && !perils.is_empty() {
            perils.insert(0, Peril::ProtectedUntil(until));
        }
        perils
    }

    fn any_reclaims(&self, below: AccountId, but: AccountId) -> bool {
        let reclaims = self.catalog.queue(below).is_some_and(|queue| queue.spec.rights.reclaim != Targets::Nobody);
        (reclaims && below != but) || self.ledger.children(below).iter().any(|child| self.any_reclaims(*child, but))
    }

    /// What no pod or slot has of a node.
    pub fn free_room(&mut self, node: &Name) -> Resources {
        let Some(id) = self.cluster.find_node(node) else { return Resources::default() };
        let allocatable = self.cluster.node(id).spec.as_ref().map(|spec| spec.allocatable.clone()).unwrap_or_default();
        let mut free = |(name, most): (&Name, Amount)| {
            let resource = self.cluster.resource(name);
            (name.clone(), self.cluster.free(id, resource).clamp(0, most.max(0).into()) as Amount)
        };
        allocatable.iter().map(&mut free).collect()
    }
}
