//! The items that pods get by name, and the claims that have them.
//!
//! A slot holds its items as a **kit** of leases. A bound pod holds none itself: its claims are on record, and a record
//! keeps its items until a trial has lifted all its users.

mod fitting;
mod outfit;
mod pool;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::outfit::Directory;
use self::pool::Pool;
use super::{Node, NodeId};
use crate::store::{Dense, Slab, id};
use crate::{Access, Allocation, Labels, Lease, Name, Pick, PoolSpec, Test, Want};

id!(PoolId);

/// A lease that is planned for one want.
#[derive(Clone, Debug, PartialEq)]
pub struct Gear {
    /// The claim, once that is known. All that have the same for one claim hold its items once.
    pub claim: Option<Name>,
    pub lease: Arc<Lease>,
    /// How far down a list of alternatives it had to go.
    pub fallback: usize,
}

/// The items of one claim on a node.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Kit {
    #[default]
    Empty,
    /// For each want of its shape, unless that does not count on its node.
    Planned(Arc<[Option<Gear>]>),
    /// Those that these claims have on record.
    Recorded(Arc<[Name]>),
}

impl Kit {
    pub fn gear(&self) -> impl Iterator<Item = &Gear> + Clone {
        let planned = if let Self::Planned(all) = self { &all[..] } else { &[] };
        planned.iter().flatten()
    }

    pub fn picks(&self) -> impl Iterator<Item = &Pick> + Clone {
        self.gear().flat_map(|gear| &gear.lease.picks)
    }

    fn records(&self) -> &[Name] {
        if let Self::Recorded(claims) = self { claims } else { &[] }
    }
}

/// What is known of one named claim.
#[derive(Default)]
struct Account {
    record: Option<Allocation>,
    /// How many of its users a trial has lifted.
    lifted: u32,
    /// What it holds, and for how many. A plan may differ from the record.
    leases: SmallVec<[(Arc<Lease>, u32); 1]>,
}

impl Account {
    fn standing_record(&self) -> Option<&Arc<Lease>> {
        self.record.as_ref().filter(|record| self.lifted < record.users.max(1)).map(|record| &record.lease)
    }
}

/// Where to look for the pools that a node may reach.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Home {
    Node(Name),
    Label(Name, Name),
    Anywhere,
}

impl Home {
    fn of(access: &Access) -> Vec<Self> {
        let by_label = |terms: &Vec<crate::NodeTerm>| {
            let [only] = &terms[..] else { return None };
            only.labels.tests().find_map(|(key, test)| match test {
                Test::In(values) => Some(values.iter().map(|it| Self::Label(key.clone(), it.clone())).collect()),
                _ => None,
            })
        };
        let by_name = access.node.clone().map(|name| vec![Self::Node(name)]);
        by_name.or_else(|| access.terms.iter().find_map(by_label)).unwrap_or_else(|| vec![Self::Anywhere])
    }
}

/// The items of one pool that a node can reach.
struct Shelf {
    pool: PoolId,
    items: SmallVec<[usize; 16]>,
}

pub struct Stock {
    pools: Slab<PoolId, Pool>,
    pool_ids: FxHashMap<Name, PoolId>,
    by_home: FxHashMap<Home, BTreeSet<PoolId>>,
    /// By family, the pools that are not local and can run out.
    contested: FxHashMap<Name, BTreeSet<PoolId>>,
    /// In the order in which they are used. They are worked out when they are first needed.
    shelves: RefCell<Dense<NodeId, Option<Arc<[Shelf]>>>>,
    accounts: FxHashMap<Name, Account>,
    /// How many of each list of alternatives a search may use.
    pub depth: usize,
    steps: Cell<u64>,
}

impl Default for Stock {
    fn default() -> Self {
        let (pools, pool_ids, by_home, contested, shelves, accounts, steps) = Default::default();
        Self { pools, pool_ids, by_home, contested, shelves, accounts, depth: usize::MAX, steps }
    }
}

impl Stock {
    /// The work of the searches for items since this was last asked.
    pub fn take_steps(&self) -> u64 {
        self.steps.take()
    }

    fn pool(&self, name: &Name) -> Option<&Pool> {
        self.pool_ids.get(name).map(|id| &self.pools[*id])
    }

    fn pool_id(&mut self, name: &Name) -> PoolId {
        let known = self.pool_ids.get(name).copied();
        known
            .unwrap_or_else(|| *self.pool_ids.entry(name.clone()).or_insert(self.pools.insert(Pool::new(name.clone()))))
    }

    /// Returns whether anything changed. A malformed pool has no items.
    pub(super) fn set_pool(
        &mut self,
        name: &Name,
        spec: Option<Arc<PoolSpec>>,
        nodes: &FxHashMap<Name, NodeId>,
    ) -> bool {
        let (id, spec) = (self.pool_id(name), spec.filter(|it| pool::is_well_formed(it)).unwrap_or_default());
        let has_changed = self.pools[id].spec != spec;
        if has_changed {
            self.file(id, nodes, |pools| _ = pools.remove(&id));
            self.pools[id].relist(spec);
            self.file(id, nodes, |pools| _ = pools.insert(id));
        }
        self.forget_pool_if_unused(name);
        has_changed
    }

    /// Enters a pool in the indices, or takes it out.
    fn file(&mut self, id: PoolId, nodes: &FxHashMap<Name, NodeId>, change: impl Fn(&mut BTreeSet<PoolId>)) {
        let Pool { spec, is_local, .. } = &self.pools[id];
        for home in spec.items.chunk_by(|a, b| a.access == b.access).flat_map(|same| Home::of(&same[0].access)) {
            match &home {
                Home::Node(name) => {
                    nodes.get(name).into_iter().for_each(|id| *self.shelves.get_mut().entry(*id) = None)
                }
                Home::Label(..) | Home::Anywhere => *self.shelves.get_mut() = Dense::default(),
            }
            change(self.by_home.entry(home.clone()).or_default());
            if self.by_home[&home].is_empty() {
                self.by_home.remove(&home);
            }
        }
        if !is_local && spec.items.iter().any(crate::Item::is_scarce) {
            change(self.contested.entry(spec.family.clone()).or_default());
        }
    }

    fn forget_pool_if_unused(&mut self, name: &Name) {
        if self.pool(name).is_some_and(Pool::is_unused) {
            self.pool_ids.remove(name).map(|id| self.pools.remove(id));
        }
    }

    pub(super) fn forget_node(&mut self, node: NodeId) {
        if self.shelves.get_mut().get(node).is_some() {
            *self.shelves.get_mut().entry(node) = None;
        }
    }

    fn shelves(&self, id: NodeId, name: &Name, labels: &Labels) -> Arc<[Shelf]> {
        let find = || {
            let by_label = labels.iter().map(|(key, value)| Home::Label(key.clone(), value.clone()));
            let homes = [Home::Node(name.clone()), Home::Anywhere].into_iter().chain(by_label);
            let mut ids = Vec::from_iter(homes.filter_map(|home| self.by_home.get(&home)).flatten().copied());
            ids.sort_by_key(|id| (self.pools[*id].spec.rank, &self.pools[*id].name));
            ids.dedup();
            let shelf = |pool: PoolId| {
                let items = self.pools[pool].spec.items.iter().enumerate();
                let reached = items.filter(|(_, item)| item.access.includes(name, labels));
                Shelf { pool, items: reached.map(|(index, _)| index).collect() }
            };
            ids.into_iter().map(shelf).filter(|shelf| !shelf.items.is_empty()).collect()
        };
        self.shelves.borrow_mut().entry(id).get_or_insert_with(find).clone()
    }

    /// Whether what one pod gets for a want of its own can leave less for a pod on another node.
    pub fn is_contested(&self, want: &Want) -> bool {
        want.shared.is_none()
            && want.asks().any(|ask| {
                self.contested.get(&ask.family).into_iter().flatten().any(|id| {
                    let mut items = (0..self.pools[*id].spec.items.len()).collect();
                    self.pools[*id].sift(&ask.criteria, &mut items);
                    items.iter().any(|index| self.pools[*id].spec.items[*index].is_scarce())
                })
            })
    }

    /// Whether a kit has anything that pods on other nodes could use.
    pub fn reaches_far(&self, kit: &Kit) -> bool {
        let records = kit.records().iter().filter_map(|claim| self.record(claim)).flat_map(|lease| &lease.picks);
        kit.picks().chain(records).any(|pick| self.pool(&pick.pool).is_some_and(|pool| !pool.is_local))
    }

    pub fn is_from(&self, pool: PoolId, pick: &Pick) -> bool {
        self.pools[pool].name == pick.pool
    }

    pub fn record(&self, claim: &Name) -> Option<&Arc<Lease>> {
        self.accounts.get(claim)?.record.as_ref().map(|record| &record.lease)
    }

    /// Whether a shared claim has its items, on record or in a plan.
    pub fn is_settled(&self, claim: &Name) -> bool {
        self.accounts.get(claim).is_some_and(|account| !account.leases.is_empty())
    }

    /// Returns whether anything changed. No trial may be under way.
    pub(super) fn set_record(&mut self, claim: &Name, record: Option<Allocation>) -> bool {
        let old = self.accounts.get(claim).and_then(|account| account.record.clone());
        if old == record {
            return false;
        }
        self.accounts.entry(claim.clone()).or_default().record = record.clone();
        for (Allocation { lease, .. }, sign) in record.iter().map(|it| (it, 1)).chain(old.iter().map(|it| (it, -1))) {
            self.hold(Some(claim), lease, sign);
            for pick in &lease.picks {
                let id = self.pool_id(&pick.pool);
                let Pool { spec, recorded, .. } = &mut self.pools[id];
                recorded.change(spec, pick, sign);
            }
        }
        old.iter().flat_map(|old| &old.lease.picks).for_each(|pick| self.forget_pool_if_unused(&pick.pool));
        true
    }

    /// Adds a holder of a lease, or with a `sign` of -1 takes one away.
    pub fn hold(&mut self, claim: Option<&Name>, lease: &Arc<Lease>, sign: i32) {
        if let Some(claim) = claim {
            let Account { record, leases, .. } = self.accounts.entry(claim.clone()).or_default();
            let known = leases.iter().position(|(held, _)| Arc::ptr_eq(held, lease) || held.picks == lease.picks);
            let index = known.unwrap_or(leases.len());
            leases.extend(known.is_none().then(|| (lease.clone(), 0)));
            leases[index].1 = leases[index].1.saturating_add_signed(sign);
            if leases[index].1 == 0 {
                leases.remove(index);
            } else if known.is_some() {
                return;
            }
            if leases.is_empty() && record.is_none() {
                self.accounts.remove(claim);
            }
        }
        for pick in &lease.picks {
            let id = self.pool_id(&pick.pool);
            let Pool { spec, given, .. } = &mut self.pools[id];
            given.change(spec, pick, sign);
        }
    }

    /// Takes a kit's items, whether or not they are free.
    pub fn take(&mut self, kit: &Kit) {
        kit.gear().for_each(|gear| self.hold(gear.claim.as_ref(), &gear.lease, 1));
    }

    /// Undoes [`Self::take`].
    pub fn give_back(&mut self, kit: &Kit) {
        kit.gear().for_each(|gear| self.hold(gear.claim.as_ref(), &gear.lease, -1));
    }

    /// The same for good.
    pub(super) fn release(&mut self, kit: &Kit) {
        self.give_back(kit);
        kit.picks().for_each(|pick| self.forget_pool_if_unused(&pick.pool));
    }

    /// Sets a kit aside for a trial, or with a `sign` of -1 puts it back.
    pub(super) fn lift(&mut self, kit: &Kit, sign: i32) {
        kit.gear().for_each(|gear| self.hold(gear.claim.as_ref(), &gear.lease, -sign));
        for claim in kit.records() {
            let Some(account) = self.accounts.get_mut(claim).filter(|it| it.record.is_some()) else { continue };
            let before = account.standing_record().cloned();
            account.lifted = account.lifted.saturating_add_signed(sign);
            match (before, account.standing_record().cloned()) {
                (Some(lease), None) => self.hold(Some(claim), &lease, -1),
                (None, Some(lease)) => self.hold(Some(claim), &lease, 1),
                _ => {}
            }
        }
    }
}

impl Node {
    fn is_within(&self, access: &Access) -> bool {
        self.spec.as_ref().is_some_and(|spec| access.includes(&self.name, &spec.labels))
    }
}
