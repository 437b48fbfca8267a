//! The quota tree: what each queue owns, lends, borrows and uses.
//!
//! For each flavor and resource, an account's `subtree` is its own quota plus what its children lend it, and `kept` is
//! the part of that which it does not lend. A cohort's `usage` is what its children use beyond what they keep.

mod books;
mod shares;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

pub use self::books::{Books, Credit, Shift};
pub use self::shares::Share;
use crate::cluster::ResourceId;
use crate::store::{Dense, Id, Interner, id};
use crate::{Amount, Name, Sharing, Total, Weight};

id!(FlavorId);
id!(
    /// A queue or a cohort.
    AccountId
);

impl FlavorId {
    /// Stands for all flavors together, in the currencies of caps.
    pub fn of_caps() -> Self {
        Self::new(0)
    }
}

/// What quota is counted in.
pub type Currency = (FlavorId, ResourceId);

/// Amounts of quota, each currency once.
pub type Bill = smallvec::SmallVec<[(Currency, Total); 3]>;

/// Adds to a bill.
pub fn add_to(bill: &mut Bill, currency: Currency, amount: Total) {
    match bill.iter_mut().find(|(known, _)| *known == currency) {
        Some((_, sum)) => *sum += amount,
        None => bill.extend((amount != 0).then_some((currency, amount))),
    }
}

/// Larger than any sum of requests, and small enough to be added up.
pub const UNLIMITED: Total = 1 << 100;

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
        let nominal = if nominal < 0 { nominal.into() } else { widen(nominal) };
        Self { nominal, borrowing: borrowing.map(widen), lending: lending.map(widen) }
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

/// An account's settings that are not amounts.
#[derive(Clone, Copy, Default)]
pub struct Rank {
    pub weight: Weight,
    pub priority: i32,
    pub sharing: Sharing,
}

#[derive(Default)]
struct Account {
    parent: Option<AccountId>,
    rank: Rank,
    limits: FxHashMap<Currency, Limits>,
    /// What gangs are charged here. Only queues have any, and a root is credited the nodes that are on order.
    charged: FxHashMap<Currency, Total>,
    /// The rest follows from the fields above. `root` is `None` on or below a cycle.
    root: Option<AccountId>,
    height: u32,
    children: Vec<AccountId>,
    balances: FxHashMap<Currency, Balance>,
    /// The most that its children could draw on, summed over flavors.
    lendable: BTreeMap<ResourceId, Total>,
    /// What it and all below it own, lent or not, summed over flavors.
    owned: BTreeMap<ResourceId, Total>,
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
    /// The roots in which some was taken.
    drawn: BTreeSet<AccountId>,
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

    pub fn configure(&mut self, id: AccountId, parent: Option<&Name>, rank: Rank, limits: FxHashMap<Currency, Limits>) {
        let parent = parent.map(|name| self.account(AccountKind::Cohort, name));
        let account = self.accounts.entry(id);
        (account.parent, account.rank, account.limits) = (parent, rank, limits);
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
            account.children.clear();
            account.balances.clear();
            account.owned.clear();
        }
        for &id in &order {
            let root = self.parent(id).map_or(Some(id), |parent| self.root(parent));
            self.accounts.entry(id).root = root;
        }
        for &id in order.iter().rev() {
            self.close(id);
        }
        for &id in &order {
            self.accounts.entry(id).lendable = self.lendable(id);
        }
        true
    }

    fn lendable(&self, id: AccountId) -> BTreeMap<ResourceId, Total> {
        let mut lendable = BTreeMap::new();
        let root = self.root(id).filter(|_| !self.children(id).is_empty()).and_then(|root| self.accounts.get(root));
        for &currency in root.iter().flat_map(|root| root.balances.keys()) {
            *lendable.entry(currency.1).or_default() += self.books().credit(id, currency).ceiling();
        }
        lendable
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
            let own = limits.nominal.max(-balance.subtree);
            balance.subtree += own;
            *account.owned.entry(currency.1).or_default() += own;
            balance.kept = limits.lending.map_or(0, |limit| (balance.subtree - limit).max(0));
            balance.borrowing_limit = limits.borrowing;
        }
        for (currency, charged) in &account.charged {
            account.balances.entry(*currency).or_default().usage += charged;
        }
        let Some(parent) = account.parent else { return };
        let (height, balances, owned) = (account.height, account.balances.clone(), account.owned.clone());
        let parent = self.accounts.entry(parent);
        parent.height = parent.height.max(height + 1);
        parent.children.push(id);
        owned.into_iter().for_each(|(resource, amount)| *parent.owned.entry(resource).or_default() += amount);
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

    pub fn children(&self, id: AccountId) -> &[AccountId] {
        self.accounts.get(id).map_or(&[], |account| &account.children)
    }

    /// An account and those above it. There are none on or below a cycle.
    pub fn lineage(&self, id: AccountId) -> impl Iterator<Item = AccountId> {
        std::iter::successors(self.root(id).map(|_| id), |id| self.parent(*id))
    }

    /// The children of the lowest common ancestor that lead to each of two different queues.
    pub fn fork(&self, ours: AccountId, theirs: AccountId) -> Option<(AccountId, AccountId)> {
        self.lineage(ours).find_map(|our| {
            let parent = self.parent(our)?;
            Some((our, self.lineage(theirs).find(|their| self.parent(*their) == Some(parent))?))
        })
    }

    pub fn take_freed(&mut self) -> BTreeSet<(AccountId, Currency)> {
        std::mem::take(&mut self.freed)
    }

    pub fn take_drawn(&mut self) -> BTreeSet<AccountId> {
        std::mem::take(&mut self.drawn)
    }

    /// Charges a queue, or refunds it if `amount` is negative.
    pub fn charge(&mut self, queue: AccountId, currency: Currency, amount: Total) {
        *self.accounts.entry(queue).charged.entry(currency).or_default() += amount;
        let Some(root) = self.root(queue).filter(|_| !self.stale) else { return };
        if amount < 0 {
            self.freed.insert((root, currency));
        } else {
            self.drawn.insert(root);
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

    fn balance(&self, id: AccountId, currency: Currency) -> Balance {
        self.accounts.get(id).and_then(|account| account.balances.get(&currency)).copied().unwrap_or_default()
    }

    /// What an account owns, with what its children lend it.
    pub fn nominal(&self, id: AccountId, currency: Currency) -> Total {
        self.balance(id, currency).subtree
    }

    /// The part of that which it does not lend.
    pub fn kept(&self, id: AccountId, currency: Currency) -> Total {
        self.balance(id, currency).kept
    }

    /// That of an account's tree.
    pub fn sharing(&self, id: AccountId) -> Sharing {
        self.root(id).and_then(|root| self.accounts.get(root)).map(|root| root.rank.sharing).unwrap_or_default()
    }

    /// None counts where a tree is shared by borrowing.
    pub fn priority(&self, id: AccountId) -> i32 {
        let account = self.accounts.get(id).filter(|_| self.sharing(id) != Sharing::ByBorrowing);
        account.map_or(0, |account| account.rank.priority)
    }
}
