//! What a group asks, with all that it refers to looked up.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_api::validation::FieldError;
use muster_engine::{Labels, Locality, Name, Resources, Selector, Temper, Time};

use super::billing::Billing;
use super::member::Shelter;
use super::tree::Tree;
use crate::wording::GroupWait;

/// What a group asks.
#[derive(Clone, Debug, PartialEq)]
pub struct Rules {
    /// Where it is charged.
    pub billing: Billing,
    /// How many pods it needs. Of a tree, that is how many all its groups need.
    pub min_pods: u32,
    /// The quota that it needs.
    pub min_resources: Resources,
    /// Why no more of its pods can be placed.
    pub obstacle: Option<GroupWait>,
    /// Its fields that have no effect.
    pub unsupported: Vec<String>,
    /// Its annotations that cannot be read.
    pub faults: Vec<FieldError>,
    /// Its roles as a tree of groups. It then has no other structure.
    pub tree: Option<Tree>,
    /// The minimum of each role.
    pub(crate) roles: BTreeMap<Name, u32>,
    /// Its roles in the order of their ranks, with their sizes, if it needs every pod of each.
    pub(crate) ranking: Vec<(Name, u32)>,
    pub(crate) splits: Vec<Split>,
    pub(crate) locality: Locality,
    /// With none, it has the highest of its pods'.
    pub(crate) priority: Option<i32>,
    pub(crate) temper: Temper,
    /// When it was created.
    pub created: Time,
    pub(crate) shelter: Shelter,
    pub(crate) runtime: Option<Duration>,
    pub(crate) checkpoint: Option<Time>,
}

/// A way in which a group's pods fall into sub-groups.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Split {
    pub name: String,
    pub selector: Selector,
    pub keys: Vec<String>,
    pub size: u32,
    pub min: u32,
    pub locality: Locality,
}

/// A sub-group, or a branch of a tree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    /// The position of its split, or the height of its branch.
    pub(super) split: usize,
    /// That of its name, which puts numbered ones in order.
    length: usize,
    pub(super) name: Name,
}

impl Part {
    pub(super) fn new(split: usize, name: Name) -> Self {
        Self { split, length: name.len(), name }
    }
}

impl Rules {
    /// The sub-group of a pod with these labels. The first policy that selects it, and whose keys it has, counts.
    pub(super) fn part_of(&self, labels: &Labels) -> Option<Part> {
        let selecting = self.splits.iter().enumerate().filter(|(_, split)| split.selector.matches(labels));
        let mut parts = selecting.filter_map(|(index, split)| {
            let values =
                split.keys.iter().map(|key| labels.get(key).map(|value| &**value).filter(|value| !value.is_empty()));
            let name = [Some(&*split.name)].into_iter().chain(values).collect::<Option<Vec<_>>>()?.join("/");
            Some(Part::new(index, name.into()))
        });
        parts.next()
    }
}
