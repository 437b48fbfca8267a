//! Where the volume of a claim that waits for its first pod can come from: the free volumes, and the room for new ones.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use k8s_openapi::api::core::v1::TopologySelectorTerm;
use k8s_openapi::api::storage::v1::{CSINode, CSIStorageCapacity, StorageClass};
use muster_api::well_known::NO_PROVISIONER;
use muster_engine::{
    Access, Amount, Ask, Attribute, Capacity, Criterion, Division, Extent, Intent, Item, Judge, Labels, Name, NodeTerm,
    Pick, PoolSpec, Selector, Settling, Test, Time, Total,
};

use super::{Terms, Volume, ZONE_LABELS};
use crate::amounts::{self, MEMORY};
use crate::{meta, selectors};

const DEFAULT_CLASS: [&str; 2] =
    ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
/// Each built-in provisioner, and the driver that has taken over from it.
const MIGRATED: [(&str, &str); 3] = [
    ("kubernetes.io/aws-ebs", super::EBS_DRIVER),
    ("kubernetes.io/gce-pd", super::GCE_DRIVER),
    ("kubernetes.io/azure-disk", super::AZURE_DRIVER),
];
const SIZE: &str = "size";
/// The attribute of the room for new volumes: the size of the largest.
const LARGEST: &str = "largest";
const VOLUME_POOL: &str = "volume:";

/// A StorageClass, cut down.
#[derive(Clone, Debug, PartialEq)]
pub struct Class {
    /// `None` if its volumes are all made by hand.
    pub(super) driver: Option<Name>,
    pub(super) waits: bool,
    /// When it was created, if it is a default.
    default_since: Option<Time>,
    allowed: Vec<NodeTerm>,
}

impl Class {
    /// Cuts a class down.
    pub fn new(class: &StorageClass) -> Self {
        let term = |term: &TopologySelectorTerm| {
            let tests = term.match_label_expressions.iter().flatten();
            let labels: Selector =
                tests.map(|it| (&it.key, Test::In(it.values.iter().map(Name::from).collect()))).collect();
            NodeTerm {
                labels: if labels == Selector::default() { Selector::nothing() } else { labels },
                name: Vec::new(),
            }
        };
        let is_default = DEFAULT_CLASS.iter().any(|key| meta::annotation(&class.metadata, key) == Some("true"));
        let driver =
            MIGRATED.iter().find(|(old, _)| *old == class.provisioner).map_or(&*class.provisioner, |(_, new)| new);
        Self {
            driver: (!["", NO_PROVISIONER].contains(&driver)).then(|| driver.into()),
            waits: class.volume_binding_mode.as_deref() == Some("WaitForFirstConsumer"),
            default_since: is_default.then(|| meta::created(&class.metadata).unwrap_or_default()),
            allowed: class.allowed_topologies.iter().flatten().map(term).collect(),
        }
    }
}

/// A CSIStorageCapacity, cut down.
#[derive(Clone, Debug, PartialEq)]
pub struct Room {
    class: Name,
    nodes: Selector,
    total: Option<Amount>,
    largest: Option<Amount>,
}

impl Room {
    /// Cuts it down.
    pub fn new(room: &CSIStorageCapacity) -> Self {
        let [total, largest] = [&room.capacity, &room.maximum_volume_size].map(|it| {
            it.as_ref()
                .and_then(|it| muster_api::quantity::Quantity::parse(&it.0).ok())
                .map(|it| amounts::amount(MEMORY, &it))
        });
        Self {
            class: (&room.storage_class_name).into(),
            nodes: selectors::label_selector(room.node_topology.as_ref()),
            total,
            largest,
        }
    }
}

/// A pool of items for volumes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// The PersistentVolume of this name, while it is free.
    Volume(Name),
    /// The room that the CSIStorageCapacity of this name reports.
    Room(Name),
    /// The endless room of the class of this name, if its driver reports none.
    Class(Name),
    /// The same for a gang that no zone can hold, where nothing says how far a volume reaches.
    Hope(Name),
}

impl Source {
    /// What the engine calls it.
    pub fn pool(&self) -> Name {
        match self {
            Self::Volume(name) => format!("{VOLUME_POOL}{name}").into(),
            other => format!("{other:?}").into(),
        }
    }

    /// The volume that a pick is, unless it is the room for a new one.
    pub fn volume_of(pick: &Pick) -> Option<&str> {
        pick.pool.strip_prefix(VOLUME_POOL)
    }
}

/// The objects that say where volumes can be made.
#[derive(Default)]
pub struct Storage {
    /// The StorageClasses.
    pub classes: BTreeMap<Name, Class>,
    /// The CSIStorageCapacities, by any name.
    pub rooms: BTreeMap<Name, Room>,
    /// The drivers that report those.
    pub reporting: BTreeSet<Name>,
    /// By the [qualified](crate::devices::qualified) name of a claim, the volumes that are reserved for that name.
    pub reserved: BTreeSet<(Name, Name)>,
    /// By driver, the labels that say how far its volumes reach.
    keys: BTreeMap<Name, BTreeSet<Name>>,
}

fn family(class: &str) -> Name {
    format!("volumes of {class}").into()
}

fn sized(total: Amount) -> Vec<Capacity> {
    vec![Capacity { name: SIZE.into(), total: total.into(), ..Capacity::default() }]
}

impl Storage {
    /// Returns whether a node's drivers tell anything new of their volumes' reach.
    pub fn learn_from(&mut self, node: &CSINode) -> bool {
        let mut is_news = false;
        for driver in &node.spec.drivers {
            is_news |= !self.keys.contains_key(&*driver.name);
            let known = self.keys.entry((&driver.name).into()).or_default();
            driver.topology_keys.iter().flatten().for_each(|key| is_news |= known.insert(key.into()));
        }
        is_news
    }

    /// The name of the class of a claim that names none: the newest default.
    pub fn default_class(&self) -> Option<&Name> {
        let defaults = self.classes.iter().filter_map(|(name, class)| Some((name, class.default_since?)));
        defaults.rev().max_by_key(|(_, since)| *since).map(|(name, _)| name)
    }

    /// The labels that nodes must agree in to use one volume of a class. `None` if nothing says.
    pub fn reach(&self, class: &Class) -> Option<Vec<Name>> {
        let allowed = class.allowed.iter().flat_map(|term| term.labels.tests()).map(|(key, _)| key.clone());
        let known = class.driver.as_ref().and_then(|driver| self.keys.get(driver)).cloned();
        known.or_else(|| Some(BTreeSet::from_iter(allowed)).filter(|keys| !keys.is_empty())).map(Vec::from_iter)
    }

    fn is_reported(&self, class: &Class) -> bool {
        class.driver.as_ref().is_some_and(|driver| self.reporting.contains(driver))
    }

    /// A pool, if there is such a one. `volume` is the one that a [`Source::Volume`] names.
    pub fn pool(&self, source: &Source, volume: Option<&Volume>) -> Option<PoolSpec> {
        let (class, rank, item) = match source {
            Source::Volume(_) => {
                let Volume { terms, constraints, .. } = volume.filter(|it| it.free_at.is_some())?;
                let terms = terms.as_ref()?;
                let access = Access { node: None, terms: constraints.clone() };
                (
                    terms.class(),
                    terms.size.into(),
                    Item { access, attributes: terms.attributes(), capacities: sized(terms.size), ..Item::default() },
                )
            }
            Source::Room(name) => {
                let room = self.rooms.get(name)?;
                (&*room.class, Total::MAX, self.room_in(&room.class, Some(room))?)
            }
            Source::Class(name) => (&**name, Total::MAX - 1, self.room_in(name, None)?),
            Source::Hope(name) => {
                let is_unknown = self.reach(self.classes.get(name)?).is_none();
                (
                    &**name,
                    Total::MAX,
                    Item { settling: Settling::Free, ..self.room_in(name, None).filter(|_| is_unknown)? },
                )
            }
        };
        self.classes.get(class).filter(|class| class.waits)?;
        Some(PoolSpec { family: family(class), rank, items: vec![item], ..PoolSpec::default() })
    }

    fn room_in(&self, class: &str, room: Option<&Room>) -> Option<Item> {
        let class =
            self.classes.get(class).filter(|it| it.driver.is_some() && self.is_reported(it) == room.is_some())?;
        let place = room.map(|room| vec![NodeTerm { labels: room.nodes.clone(), name: Vec::new() }]);
        let of_the_room = room.map(|room| room.nodes.tests().map(|(key, _)| key.clone()).collect());
        let largest = room.map_or(Some(Amount::MAX), |room| room.largest.or(room.total))?;
        Some(Item {
            access: Access {
                node: None,
                terms: place.into_iter().chain([class.allowed.clone()]).filter(|it| !it.is_empty()).collect(),
            },
            settling: Settling::Near(
                self.reach(class).or(of_the_room).unwrap_or_else(|| vec![ZONE_LABELS[0].1.into()]),
            ),
            attributes: vec![(LARGEST.into(), Attribute::Number(largest))],
            capacities: room
                .map(|room| sized(room.total.map_or(Amount::MAX, |total| total.max(largest))))
                .unwrap_or_default(),
            division: Division::Shares,
            ..Item::default()
        })
    }

    pub(super) fn ask(&self, terms: &Terms, class: &Class) -> Ask {
        Ask {
            name: Name::default(),
            family: family(terms.class()),
            class: terms.class().into(),
            criteria: vec![Criterion::new(format!("{terms:?}").into(), Arc::new(terms.clone()))],
            extent: Extent::Exactly(1),
            amounts: Vec::from_iter(self.is_reported(class).then(|| (SIZE.into(), terms.size.into()))),
            tolerations: Vec::new(),
            intent: Intent::Use,
        }
    }
}

impl Terms {
    /// What a volume must have for a claim, or has. No label has a space in its key.
    fn features(&self) -> impl Iterator<Item = Name> {
        let fixed = [format!("block {}", self.is_block), format!("attributes {}", self.attributes_class)];
        self.modes.iter().map(|mode| format!("mode {mode}")).chain(fixed).map(Name::from)
    }

    fn attributes(&self) -> Vec<(Name, Attribute)> {
        let labels = self.labels.iter().map(|(key, value)| (key.clone(), Attribute::Text(value.clone())));
        labels.chain(self.features().map(|name| (name, Attribute::Flag(true)))).collect()
    }
}

impl Judge for Terms {
    fn judge(&self, item: &Item) -> Result<bool, Name> {
        if let Some(Attribute::Number(largest)) = item.attribute(LARGEST) {
            return Ok(*largest >= self.size);
        }
        let texts = item.attributes.iter().filter_map(|(key, it)| {
            if let Attribute::Text(text) = it { Some((key.clone(), text.clone())) } else { None }
        });
        Ok(item.capacities.iter().all(|it| it.total >= self.size.into())
            && self.features().all(|name| item.attribute(&name).is_some())
            && self.selector.matches(&texts.collect::<Labels>()))
    }
}
