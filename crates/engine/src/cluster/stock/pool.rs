//! One pool's items, and who has how much of each.

use std::cell::RefCell;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::{Criterion, Item, Name, Pick, PoolSpec, Portion, Total};

/// Past this many criteria a pool's verdicts start afresh, which bounds their memory.
const CACHED_CRITERIA: usize = 128;

/// What is given out of one item.
#[derive(Clone, Default)]
pub struct Use {
    users: u32,
    /// How many of them have all of it.
    owners: u32,
    shares: SmallVec<[(Name, Total); 1]>,
}

impl Use {
    pub fn is_idle(&self) -> bool {
        self.users == 0
    }

    fn taken(&self, item: &Item, capacity: &str) -> Total {
        self.shares.iter().filter(|(name, _)| item.is_same(name, capacity)).map(|(_, amount)| amount).sum()
    }

    /// Whether a portion can be had beside what is given out.
    pub fn admits(&self, item: &Item, portion: &Portion) -> bool {
        match portion {
            Portion::Nothing => true,
            Portion::Whole => self.is_idle(),
            Portion::Share(shares) => {
                let mut each = item.capacities.iter().zip(shares);
                self.owners == 0 && each.all(|(all, (name, amount))| self.taken(item, name) + amount <= all.total)
            }
        }
    }

    fn is_overdrawn(&self, item: Option<&Item>) -> bool {
        let is_exceeded = |item: &Item| item.capacities.iter().any(|all| self.taken(item, &all.name) > all.total);
        self.users > 1 && (self.owners > 0 || item.is_some_and(is_exceeded))
    }

    /// Adds a portion, or with a `sign` of -1 takes it away. Returns the same if that begins or ends all use.
    pub fn change(&mut self, portion: &Portion, sign: i32) -> Total {
        let was_idle = self.is_idle();
        match portion {
            Portion::Nothing => return 0,
            Portion::Whole => self.owners = self.owners.saturating_add_signed(sign),
            Portion::Share(shares) => {
                for (name, amount) in shares {
                    match self.shares.iter_mut().find(|(known, _)| known == name) {
                        Some((_, sum)) => *sum += amount * Total::from(sign),
                        None => self.shares.push((name.clone(), *amount)),
                    }
                }
            }
        }
        self.users = self.users.saturating_add_signed(sign);
        Total::from(was_idle) - Total::from(self.is_idle())
    }
}

/// What is given out of a pool.
#[derive(Default)]
pub struct Tally {
    /// Those of the listed items first and in their order, then those of items that claims have and the list lacks.
    uses: IndexMap<Name, Use, FxBuildHasher>,
    pub drawn: Vec<Total>,
}

impl Tally {
    pub fn of(&self, index: usize) -> &Use {
        &self.uses[index]
    }

    pub fn change(&mut self, spec: &PoolSpec, pick: &Pick, sign: i32) {
        let index = self.uses.get_index_of(&pick.item);
        let index = index.unwrap_or_else(|| self.uses.insert_full(pick.item.clone(), Use::default()).0);
        let turn = self.uses[index].change(&pick.portion, sign);
        self.draw(spec, index, turn);
    }

    fn draw(&mut self, spec: &PoolSpec, index: usize, sign: Total) {
        for (counter, amount) in spec.items.get(index).into_iter().flat_map(|item| &item.draws) {
            self.drawn[*counter] += sign * amount;
        }
    }

    fn relist(&mut self, spec: &PoolSpec) {
        let mut old = std::mem::take(&mut self.uses);
        self.drawn = vec![0; spec.counters.len()];
        for (index, item) in spec.items.iter().enumerate() {
            let known = old.swap_remove(&item.name).unwrap_or_default();
            self.draw(spec, index, Total::from(!known.is_idle()));
            self.uses.insert(item.name.clone(), known);
        }
        self.uses.extend(old.into_iter().filter(|(_, each)| !each.is_idle()));
    }

    /// Whether more is given out than there is, of a pick's item or of the counters that it draws on.
    pub fn is_overdrawn(&self, spec: &PoolSpec, pick: &Pick) -> bool {
        let Some((index, _, given)) = self.uses.get_full(&pick.item) else { return false };
        let item = spec.items.get(index);
        let mut draws = item.into_iter().flat_map(|item| &item.draws);
        pick.portion != Portion::Nothing
            && (given.is_overdrawn(item) || draws.any(|(counter, _)| self.drawn[*counter] > spec.counters[*counter]))
    }
}

type Verdicts = Box<[Option<Result<bool, Name>>]>;

pub struct Pool {
    pub name: Name,
    /// It has no items if only claims name the pool.
    pub spec: Arc<PoolSpec>,
    /// Whether one node has all its items, and no other has any.
    pub is_local: bool,
    /// By plans and records.
    pub given: Tally,
    /// By records alone.
    pub recorded: Tally,
    verdicts: RefCell<FxHashMap<Criterion, Verdicts>>,
}

impl Pool {
    pub fn new(name: Name) -> Self {
        let (spec, given, recorded, verdicts) = Default::default();
        Self { name, spec, is_local: false, given, recorded, verdicts }
    }

    pub fn relist(&mut self, spec: Arc<PoolSpec>) {
        self.given.relist(&spec);
        self.recorded.relist(&spec);
        self.verdicts.get_mut().clear();
        let node = spec.items.first().and_then(|item| item.access.node.as_ref());
        self.is_local = node.is_some() && spec.items.iter().all(|item| item.access.node.as_ref() == node);
        self.spec = spec;
    }

    pub fn is_unused(&self) -> bool {
        self.spec.items.is_empty() && [&self.given, &self.recorded].iter().all(|it| it.uses.values().all(Use::is_idle))
    }

    pub fn position(&self, item: &Name) -> Option<usize> {
        self.given.uses.get_index_of(item).filter(|index| *index < self.spec.items.len())
    }

    /// Keeps those of some items that pass all criteria. Returns the first failure to judge one, which is not kept.
    pub fn sift(&self, criteria: &[Criterion], items: &mut SmallVec<[usize; 16]>) -> Option<Name> {
        let (mut all, mut fault) = (self.verdicts.borrow_mut(), None);
        for criterion in criteria {
            if items.is_empty() {
                break;
            } else if !all.contains_key(criterion) {
                if all.len() >= CACHED_CRITERIA {
                    all.clear();
                }
                all.insert(criterion.clone(), vec![None; self.spec.items.len()].into());
            }
            let verdicts = all.get_mut(criterion)?;
            items.retain(|index| {
                match verdicts[*index].get_or_insert_with(|| criterion.judge(&self.spec.items[*index])) {
                    Ok(passes) => *passes,
                    Err(cause) => {
                        fault.get_or_insert_with(|| cause.clone());
                        false
                    }
                }
            });
        }
        fault
    }
}

/// Whether a spec is one that tallies can follow: no two items share a name, and each counter exists.
pub fn is_well_formed(spec: &PoolSpec) -> bool {
    let mut names = rustc_hash::FxHashSet::default();
    spec.items.iter().all(|it| names.insert(&it.name) && it.draws.iter().all(|(at, _)| *at < spec.counters.len()))
}
