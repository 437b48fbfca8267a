//! Dense storage addressed by typed indices.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::Name;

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
