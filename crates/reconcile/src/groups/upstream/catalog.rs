//! The objects of the gang API, and how they refer to one another.

use std::collections::{BTreeMap, BTreeSet};

use muster_api::upstream::{ControllerRef, Edition, GangKind, GangObject, HIGHEST_PRIORITY, PodGroup, Workload};
use muster_engine::Name;
use muster_translate::upstream::owner::{self, Made};
use muster_translate::upstream::rules::Forest;

use super::{COMPOSITE, POD_GROUP, WORKLOAD};
use crate::store::{Store, replace};
use crate::{Key, Kind, Target};

/// Far beyond a valid tree. A longer chain of parents is cut into several, each of them invalid.
const LONGEST_CHAIN: usize = 32;

/// By a name in a namespace, the objects that refer to it.
#[derive(Default)]
pub struct Referrers(BTreeSet<(Key, Target)>);

impl Referrers {
    pub fn of(&self, name: &Key) -> impl Iterator<Item = &Target> + Clone + use<'_> {
        let (first, name) = ((name.clone(), Kind::Pod.at(&Key::new("", ""))), name.clone());
        self.0.range(first..).take_while(move |(key, _)| *key == name).map(|(_, target)| target)
    }

    pub fn set(&mut self, name: &str, referrer: &Target, refers: bool) {
        let pair = (referrer.key.sibling(name), referrer.clone());
        _ = if refers { self.0.insert(pair) } else { self.0.remove(&pair) };
    }
}

#[derive(Default)]
pub struct Catalog {
    entries: BTreeMap<Target, Entry>,
    children: Referrers,
    /// The groups of each Workload.
    instances: Referrers,
    /// The Workloads of each controller.
    workloads: Referrers,
}

/// All that has one kind and name.
#[derive(Default)]
pub struct Entry {
    stored: BTreeMap<Edition, GangObject>,
    /// What Muster would store, with how many of its pods are settled.
    made: Option<(GangObject, u32)>,
}

impl Entry {
    pub fn store(&mut self, edition: Edition, object: Option<GangObject>) {
        replace(&mut self.stored, &edition, object);
    }

    pub fn make(&mut self, made: Option<Made>) {
        self.made = made.map(|made| (GangObject::Group(made.group), made.settled));
    }

    /// What a user has declared outranks what Muster would make.
    fn made(&self) -> Option<&(GangObject, u32)> {
        self.made.as_ref().filter(|_| self.stored.values().all(|stored| owner::is_made(stored.metadata())))
    }

    fn in_force(&self) -> Option<&GangObject> {
        self.made().map(|(made, _)| made).or(self.stored.values().next_back())
    }
}

/// What of an object bears on which group a pod is in.
#[derive(PartialEq)]
pub enum Outline {
    Workload(Option<ControllerRef>, Option<String>, Option<i64>),
    /// With its Workload, unless Muster has made it.
    Group(Option<String>),
}

pub fn gang_kind(target: &Target) -> GangKind {
    if let Kind::Upstream(_, kind) = target.kind { kind } else { GangKind::PodGroup }
}

/// An object's name in Muster's own edition.
pub fn id_of(target: &Target) -> Target {
    Kind::Upstream(Edition::Muster, gang_kind(target)).at(&target.key)
}

impl Catalog {
    /// What is in force.
    pub fn get(&self, target: &Target) -> Option<&GangObject> {
        self.entries.get(&id_of(target))?.in_force()
    }

    pub fn stored(&self, target: &Target) -> Option<(Kind, &GangObject)> {
        let (edition, object) = self.entries.get(&id_of(target))?.stored.last_key_value()?;
        Some((Kind::Upstream(*edition, gang_kind(target)), object))
    }

    pub fn in_edition(&self, target: &Target) -> Option<&GangObject> {
        let Kind::Upstream(edition, _) = target.kind else { return None };
        self.entries.get(&id_of(target))?.stored.get(&edition)
    }

    /// A group that Muster makes for some pods, and how many of those are settled.
    pub fn made(&self, id: &Target) -> Option<(&PodGroup, u32)> {
        if let (GangObject::Group(group), settled) = self.entries.get(id)?.made()? {
            Some((group, *settled))
        } else {
            None
        }
    }

    /// Whether one is kept, be it in force or not.
    pub fn has_made(&self, id: &Target, wanted: Option<&Made>) -> bool {
        match (self.entries.get(id).and_then(|entry| entry.made.as_ref()), wanted) {
            (Some((GangObject::Group(group), settled)), Some(made)) => (group, *settled) == (&made.group, made.settled),
            (kept, _) => kept.is_some(),
        }
    }

    pub fn change(&mut self, id: &Target, change: impl FnOnce(&mut Entry)) {
        let mut entry = self.entries.remove(id).unwrap_or_default();
        self.index(id, &entry, false);
        change(&mut entry);
        self.index(id, &entry, true);
        self.entries.extend(entry.in_force().is_some().then(|| (id.clone(), entry)));
    }

    fn index(&mut self, id: &Target, entry: &Entry, refers: bool) {
        let Some(object) = entry.in_force() else { return };
        object.parent().inspect(|parent| self.children.set(parent, id, refers));
        object.origin().inspect(|origin| self.instances.set(&origin.workload_name, id, refers));
        if let GangObject::Workload(workload) = object {
            workload.spec.controller_ref.iter().for_each(|owner| self.workloads.set(&owner.name, id, refers));
        }
    }

    pub fn outline(&self, id: &Target) -> Option<Outline> {
        Some(match self.get(id)? {
            GangObject::Workload(Workload { metadata, spec }) => {
                Outline::Workload(spec.controller_ref.clone(), metadata.uid.clone(), metadata.generation)
            }
            group => Outline::Group(
                group.origin().filter(|_| !owner::is_made(group.metadata())).map(|it| it.workload_name.clone()),
            ),
        })
    }

    /// The names under which the pods are listed whose group may depend on an object.
    pub fn names_that_lead_to(&self, id: &Target, outline: &Outline) -> Vec<Name> {
        let owner = |owner: &Option<ControllerRef>| owner.as_ref().map(|owner| Name::from(&owner.name));
        match outline {
            Outline::Workload(controller, ..) => owner(controller).into_iter().chain([id.key.name.clone()]).collect(),
            Outline::Group(name) => {
                let workload = name.as_ref().and_then(|name| self.workload(&id.key.sibling(name)));
                let controller = workload.and_then(|(_, workload)| owner(&workload.spec.controller_ref));
                controller.into_iter().chain([id.key.name.clone()]).collect()
            }
        }
    }

    pub fn workload(&self, key: &Key) -> Option<(Edition, &Workload)> {
        match self.stored(&WORKLOAD.at(key))? {
            (Kind::Upstream(edition, _), GangObject::Workload(workload)) => Some((edition, workload)),
            _ => None,
        }
    }

    /// Those whose `controllerRef` is an object in the namespace of `near`.
    pub fn workloads_of<'a>(
        &'a self,
        near: &Key,
        owner: &'a ControllerRef,
    ) -> impl Iterator<Item = (Edition, &'a Workload)> + Clone + use<'a> {
        let all = self.workloads.of(&near.sibling(&owner.name)).filter_map(|id| self.workload(&id.key));
        all.filter(move |(_, workload)| workload.spec.controller_ref.as_ref() == Some(owner))
    }

    /// The groups that name a Workload.
    pub fn made_from(&self, workload: &Key) -> impl Iterator<Item = &Target> + use<'_> {
        self.instances.of(workload)
    }

    /// Those of them that are PodGroups, and that a user has declared.
    pub fn declared_from(&self, workload: &Key) -> Vec<&Name> {
        let is_declared =
            |id: &&Target| id.kind == POD_GROUP && self.get(id).is_some_and(|it| !owner::is_made(it.metadata()));
        self.made_from(workload).filter(is_declared).map(|id| &id.key.name).collect()
    }

    /// The highest of a group's ancestors, which may not exist. Of a cycle, it is the first by name.
    pub fn root_of(&self, object: &Target) -> Target {
        let mut chain = vec![id_of(object)];
        while let Some(parent) =
            chain.last().and_then(|id| self.get(id)?.parent()).filter(|_| chain.len() < LONGEST_CHAIN)
        {
            let parent = COMPOSITE.at(&object.key.sibling(parent));
            if let Some(start) = chain.iter().position(|id| *id == parent) {
                return chain.drain(start..).min().unwrap_or(parent);
            }
            chain.push(parent);
        }
        chain.pop().unwrap_or_else(|| id_of(object))
    }

    /// Whether a tree is known by this name.
    pub fn is_a_root(&self, id: &Target) -> bool {
        let has_children = id.kind == COMPOSITE && self.children.of(&id.key).next().is_some();
        (self.get(id).is_some() || has_children) && self.root_of(id) == *id
    }

    /// The groups of a tree, be it valid or not.
    pub fn family(&self, root: &Target) -> Vec<Target> {
        let (mut all, mut done) = (vec![root.clone()], 0);
        while let Some(id) = all.get(done).cloned() {
            all.extend(self.children.of(&id.key).filter(|child| id.kind == COMPOSITE && *child != root).cloned());
            done += 1;
        }
        all.retain(|id| self.get(id).is_some());
        all
    }
}

/// The catalog, as one namespace sees it.
pub struct Grove<'a> {
    pub catalog: &'a Catalog,
    /// Any key in that namespace.
    pub namespace: &'a Key,
    pub store: &'a Store,
}

impl Forest for Grove<'_> {
    fn get(&self, kind: GangKind, name: &str) -> Option<&GangObject> {
        self.catalog.get(&Kind::Upstream(Edition::Muster, kind).at(&self.namespace.sibling(name)))
    }

    fn children(&self, parent: &str) -> Vec<(GangKind, &GangObject)> {
        let children = self.catalog.children.of(&self.namespace.sibling(parent));
        children.filter_map(|id| Some((gang_kind(id), self.catalog.get(id)?))).collect()
    }

    fn settled(&self, group: &str) -> u32 {
        self.catalog.made(&POD_GROUP.at(&self.namespace.sibling(group))).map_or(0, |(_, settled)| settled)
    }

    fn highest_priority(&self) -> Option<i32> {
        let classes = self.store.pod_priorities.values().map(|class| class.value);
        classes.chain(self.store.workload_priorities.values().copied()).filter(|value| *value <= HIGHEST_PRIORITY).max()
    }

    fn domains(&self, key: &str, most: usize) -> usize {
        let mut seen = BTreeSet::new();
        self.store
            .nodes()
            .values()
            .filter_map(|node| node.labels.get(key))
            .filter(|value| seen.insert(*value))
            .take(most)
            .count()
    }
}
