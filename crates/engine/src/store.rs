//! Dense storage addressed by typed indices, and an index by time.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Name, Time};

/// A small integer that addresses one kind of thing.
pub trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $crate::store::Id for $name {
            fn new(index: usize) -> Self {
                Self(u32::try_from(index).expect("fewer than 2^32 things of a kind fit in memory"))
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use id;

/// A map of large values. They lie side by side, so that it takes little memory, and none is moved as it grows.
pub type Register<K, V> = IndexMap<K, V, FxBuildHasher>;

/// Values whose indices are reused, so that bitsets and columns over them stay small.
pub struct Slab<I, T> {
    entries: Vec<Option<T>>,
    spare: Vec<I>,
}

impl<I, T> Default for Slab<I, T> {
    fn default() -> Self {
        Self { entries: Vec::new(), spare: Vec::new() }
    }
}

impl<I: Id, T> Slab<I, T> {
    pub fn insert(&mut self, value: T) -> I {
        let id = self.spare.pop().unwrap_or_else(|| {
            self.entries.push(None);
            I::new(self.entries.len() - 1)
        });
        self.entries[id.index()] = Some(value);
        id
    }

    pub fn remove(&mut self, id: I) -> T {
        self.spare.push(id);
        self.entries[id.index()].take().expect("an id is removed once")
    }

    pub fn get(&self, id: I) -> Option<&T> {
        self.entries.get(id.index())?.as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.entries.iter().enumerate().filter_map(|(index, entry)| Some((I::new(index), entry.as_ref()?)))
    }
}

impl<I: Id, T> Index<I> for Slab<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        self.get(id).expect("an id is not used after its removal")
    }
}

impl<I: Id, T> IndexMut<I> for Slab<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        self.entries[id.index()].as_mut().expect("an id is not used after its removal")
    }
}

/// Gives each distinct name an index for good.
pub struct Interner<I> {
    names: IndexSet<Name, FxBuildHasher>,
    ids: PhantomData<I>,
}

impl<I> Default for Interner<I> {
    fn default() -> Self {
        Self { names: IndexSet::default(), ids: PhantomData }
    }
}

impl<I: Id> Interner<I> {
    pub fn intern(&mut self, name: &Name) -> I {
        self.find(name).unwrap_or_else(|| I::new(self.names.insert_full(name.clone()).0))
    }

    pub fn find(&self, name: &str) -> Option<I> {
        self.names.get_index_of(name).map(I::new)
    }

    pub fn name(&self, id: I) -> &Name {
        &self.names[id.index()]
    }
}

/// A value for every id: the default until it is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dense<I, T> {
    values: Vec<T>,
    ids: PhantomData<I>,
}

impl<I, T> Default for Dense<I, T> {
    fn default() -> Self {
        Self { values: Vec::new(), ids: PhantomData }
    }
}

impl<I: Id, T: Default> Dense<I, T> {
    pub fn get(&self, id: I) -> Option<&T> {
        self.values.get(id.index())
    }

    pub fn value(&self, id: I) -> T
    where
        T: Copy,
    {
        self.get(id).copied().unwrap_or_default()
    }

    pub fn entry(&mut self, id: I) -> &mut T {
        if id.index() >= self.values.len() {
            self.values.resize_with(id.index() + 1, T::default);
        }
        &mut self.values[id.index()]
    }

    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.values.iter().enumerate().map(|(index, value)| (I::new(index), value))
    }
}

/// At most one time for each key, kept in order of time.
pub struct Deadlines<K> {
    by_key: FxHashMap<K, Time>,
    by_time: BTreeSet<(Time, K)>,
}

impl<K> Default for Deadlines<K> {
    fn default() -> Self {
        Self { by_key: FxHashMap::default(), by_time: BTreeSet::new() }
    }
}

impl<K: Copy + Ord + Hash> Deadlines<K> {
    pub fn set(&mut self, key: K, time: Option<Time>) {
        if let Some(old) = self.by_key.remove(&key) {
            self.by_time.remove(&(old, key));
        }
        self.by_key.extend(time.map(|time| (key, time)));
        self.by_time.extend(time.map(|time| (time, key)));
    }

    pub fn get(&self, key: K) -> Option<Time> {
        self.by_key.get(&key).copied()
    }

    pub fn keys(&self) -> impl Iterator<Item = K> {
        self.by_time.iter().map(|(_, key)| *key)
    }

    /// The keys whose time is this or earlier.
    pub fn until(&self, time: Time) -> impl Iterator<Item = K> {
        self.by_time.iter().take_while(move |(own, _)| *own <= time).map(|(_, key)| *key)
    }

    pub fn next(&self) -> Option<Time> {
        self.by_time.first().map(|(time, _)| *time)
    }

    /// The first time that is later than this.
    pub fn next_after(&self, time: Time) -> Option<Time> {
        let any = self.by_time.first()?.1;
        let later = |entry: &&(Time, K)| entry.0 > time;
        // No key is known to be the least, so the entries of the first later millisecond may lie on either side.
        let from = (Time(time.0.saturating_add(1)), any);
        self.by_time
            .range(..from)
            .next_back()
            .filter(later)
            .or_else(|| self.by_time.range(from..).find(later))
            .map(|entry| entry.0)
    }

    /// Removes and returns the keys whose time has come.
    pub fn expire(&mut self, now: Time) -> Vec<K> {
        let due: Vec<K> = self.until(now).collect();
        due.iter().for_each(|key| self.set(*key, None));
        due
    }
}
