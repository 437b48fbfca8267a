//! The quota tree: what each queue owns, lends, borrows and uses.
//!
//! For each flavor and resource, an account's `subtree` is its own quota plus what its children lend it, and `kept` is
//! the part of that which it does not lend. A cohort's `usage` is what its children use beyond what they keep.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::cluster::ResourceId;
use crate::store::{Dense, Interner, id};
use crate::{Amount, Name, Total};

id!(FlavorId);
id!(
    /// A queue or a cohort.
    AccountId
);

/// What quota is counted in.
pub type Currency = (FlavorId, ResourceId);

/// Larger than any sum of requests, and small enough to be added up.
const UNLIMITED: Total = 1 << 100;

/// An account's own settings for one currency.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    nominal: Total,
    borrowing: Option<Total>,
    lending: Option<Total>,
}

impl Limits {
    pub fn new(nominal: Amount, borrowing: Option<Amount>, lending: Option<Amount>) -> Self {
        let widen = |amount: Amount| if amount == Amount::MAX { UNLIMITED } else { Total::from(amount.max(0)) };
        Self { nominal: widen(nominal), borrowing: borrowing.map(widen), lending: lending.map(widen) }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Balance {
    subtree: Total,
    kept: Total,
    usage: Total,
    borrowing_limit: Option<Total>,
}

impl Balance {
    fn unused_kept(self) -> Total {
        (self.kept - self.usage).max(0)
    }

    fn passed_up(self) -> Total {
        (self.usage - self.kept).max(0)
    }
}

#[derive(Default)]
struct Account {
    parent: Option<AccountId>,
    limits: FxHashMap<Currency, Limits>,
    /// What gangs are charged here. Only queues have any.
    charged: FxHashMap<Currency, Total>,
    /// The rest follows from the fields above. `root` is `None` on or below a cycle.
    root: Option<AccountId>,
    height: u32,
    balances: FxHashMap<Currency, Balance>,
}

#[derive(Clone, Copy)]
pub enum AccountKind {
    Queue,
    Cohort,
    /// The one queue of gangs that name none.
    Implicit,
}

impl AccountKind {
    /// A queue and a cohort may share a name, so an account's name carries its kind.
    fn qualify(self, name: &str) -> Name {
        format!("{}{name}", self as u8).into()
    }
}

#[derive(Default)]
pub struct Ledger {
    names: Interner<AccountId>,
    accounts: Dense<AccountId, Account>,
    stale: bool,
    /// The roots and currencies in which quota was given back.
    freed: BTreeSet<(AccountId, Currency)>,
}

impl Ledger {
    pub fn account(&mut self, kind: AccountKind, name: &str) -> AccountId {
        let id = self.names.intern(&kind.qualify(name));
        self.stale |= self.accounts.get(id).is_none();
        self.accounts.entry(id);
        id
    }

    pub fn find(&self, kind: AccountKind, name: &str) -> Option<AccountId> {
        self.names.find(&kind.qualify(name))
    }

    pub fn configure(&mut self, id: AccountId, parent: Option<&Name>, limits: FxHashMap<Currency, Limits>) {
        let parent = parent.map(|name| self.account(AccountKind::Cohort, name));
        let account = self.accounts.entry(id);
        (account.parent, account.limits) = (parent, limits);
        self.stale = true;
    }

    /// Works out every balance again if the tree was edited, and says whether it was. Queries need this done first.
    pub fn settle(&mut self) -> bool {
        if !std::mem::take(&mut self.stale) {
            return false;
        }
        let order = self.top_down();
        let all: Vec<AccountId> = self.accounts.iter().map(|(id, _)| id).collect();
        for id in all {
            let account = self.accounts.entry(id);
            (account.root, account.height) = (None, 0);
            account.balances.clear();
        }
        for &id in &order {
            let root = self.parent(id).map_or(Some(id), |parent| self.root(parent));
            self.accounts.entry(id).root = root;
        }
        for &id in order.iter().rev() {
            self.close(id);
        }
        true
    }

    /// The accounts that a root can reach, parents first.
    fn top_down(&self) -> Vec<AccountId> {
        let mut children: Dense<AccountId, Vec<AccountId>> = Dense::default();
        let mut order = Vec::new();
        for (id, account) in self.accounts.iter() {
            account.parent.map_or(&mut order, |parent| children.entry(parent)).push(id);
        }
        let mut next = 0;
        while let Some(&id) = order.get(next) {
            order.append(children.entry(id));
            next += 1;
        }
        order
    }

    /// Adds an account's own figures to those that its children passed up, and passes the result on.
    fn close(&mut self, id: AccountId) {
        let account = self.accounts.entry(id);
        for (currency, limits) in &account.limits {
            let balance = account.balances.entry(*currency).or_default();
            balance.subtree += limits.nominal;
            balance.kept = limits.lending.map_or(0, |limit| (balance.subtree - limit).max(0));
            balance.borrowing_limit = limits.borrowing;
        }
        for (currency, charged) in &account.charged {
            account.balances.entry(*currency).or_default().usage += charged;
        }
        let Some(parent) = account.parent else { return };
        let (height, balances) = (account.height, account.balances.clone());
        let parent = self.accounts.entry(parent);
        parent.height = parent.height.max(height + 1);
        for (currency, child) in balances {
            let balance = parent.balances.entry(currency).or_default();
            balance.subtree += child.subtree - child.kept;
            balance.usage += child.passed_up();
        }
    }

    pub fn parent(&self, id: AccountId) -> Option<AccountId> {
        self.accounts.get(id)?.parent
    }

    /// `None` where the account's parents form a cycle.
    pub fn root(&self, id: AccountId) -> Option<AccountId> {
        self.accounts.get(id)?.root
    }

    pub fn take_freed(&mut self) -> BTreeSet<(AccountId, Currency)> {
        std::mem::take(&mut self.freed)
    }

    /// Charges a queue, or refunds it if `amount` is negative.
    pub fn charge(&mut self, queue: AccountId, currency: Currency, amount: Total) {
        *self.accounts.entry(queue).charged.entry(currency).or_default() += amount;
        let Some(root) = self.root(queue).filter(|_| !self.stale) else { return };
        if amount < 0 {
            self.freed.insert((root, currency));
        }
        let (mut next, mut change) = (Some(queue), amount);
        while let Some(id) = next.filter(|_| change != 0) {
            let account = self.accounts.entry(id);
            let balance = account.balances.entry(currency).or_default();
            let before = balance.passed_up();
            balance.usage += change;
            (next, change) = (account.parent, balance.passed_up() - before);
        }
    }

    /// What a queue can draw on in one currency.
    pub fn credit(&self, queue: AccountId, currency: Currency) -> Credit {
        let start = self.root(queue).map(|_| queue);
        let path = std::iter::successors(start, |id| self.parent(*id)).filter_map(|id| self.accounts.get(id));
        Credit(
            path.map(|account| (account.height, account.balances.get(&currency).copied().unwrap_or_default()))
                .collect(),
        )
    }
}

/// The heights and balances on the way from a queue to its root.
pub struct Credit(SmallVec<[(u32, Balance); 4]>);

impl Credit {
    /// What is free or can be borrowed now. Negative if quota was lowered below what is in use.
    pub fn available(&self) -> Total {
        self.downwards(
            |root| root.subtree - root.usage,
            |above, own| {
                let lent_and_unused = own.subtree - own.kept - own.passed_up();
                own.unused_kept() + own.borrowing_limit.map_or(above, |limit| above.min(lent_and_unused + limit))
            },
        )
    }

    /// What would be available if nothing ran.
    pub fn ceiling(&self) -> Total {
        self.downwards(
            |root| root.subtree,
            |above, own| {
                own.borrowing_limit.map_or(own.kept + above, |limit| (own.kept + above).min(own.subtree + limit))
            },
        )
    }

    fn downwards(&self, at_root: impl Fn(Balance) -> Total, below: impl Fn(Total, Balance) -> Total) -> Total {
        let mut balances = self.0.iter().rev().map(|(_, balance)| *balance);
        balances.next().map_or(0, |root| balances.fold(at_root(root), below))
    }

    /// The height of the lowest account whose own subtree has `amount` to spare: zero where nothing is borrowed.
    pub fn borrowing_level(&self, amount: Total) -> u32 {
        let mut remaining = amount;
        for (height, balance) in &self.0 {
            if balance.usage + remaining <= balance.subtree {
                return *height;
            }
            remaining -= balance.unused_kept();
        }
        self.0.last().map_or(0, |(height, _)| *height)
    }
}
