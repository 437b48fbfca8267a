//! The two resources that can be spare.

use std::ops::{Index, IndexMut};

/// What can be spare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// In thousandths of a core.
    Cpu,
    /// In bytes.
    Memory,
}

impl Resource {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Cpu, Self::Memory];

    /// Its name in Kubernetes.
    pub fn name(self) -> &'static str {
        Each { cpu: "cpu", memory: "memory" }[self]
    }
}

/// A value for each [`Resource`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Each<T> {
    /// That for processor time.
    pub cpu: T,
    /// That for memory.
    pub memory: T,
}

impl<T> Each<T> {
    /// Works out both.
    pub fn new(mut value: impl FnMut(Resource) -> T) -> Self {
        Self { cpu: value(Resource::Cpu), memory: value(Resource::Memory) }
    }
}

impl<T> Index<Resource> for Each<T> {
    type Output = T;

    fn index(&self, resource: Resource) -> &T {
        match resource {
            Resource::Cpu => &self.cpu,
            Resource::Memory => &self.memory,
        }
    }
}

impl<T> IndexMut<Resource> for Each<T> {
    fn index_mut(&mut self, resource: Resource) -> &mut T {
        match resource {
            Resource::Cpu => &mut self.cpu,
            Resource::Memory => &mut self.memory,
        }
    }
}
