//! Dynamic Resource Allocation.
//!
//! The engine picks devices by name. So that packing, holds and forecasts see them too, each class is also a resource:
//! a node has as much of it as it has devices of the class, and a pod requests as much as it will take for itself.

pub mod claim;
pub(crate) mod demand;
pub mod grant;
mod pool;
mod price;
mod selector;
pub mod sharing;
mod want;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use k8s_openapi::api::resource::v1::{
    Device, DeviceClass, DeviceClassSpec, ResourceClaim, ResourceClaimTemplateSpec, ResourceSliceSpec,
};
use muster_engine::{Amount, Ask, ClaimFault, Criterion, Division, Name, NodeSpec, Pick, PoolSpec, Resources, Time};

pub use self::demand::{ExtendedClaim, extended_id};
pub use self::pool::{TaintRule, pool_name};
pub use self::price::Tab;
use self::selector::Selectors;
use self::sharing::Sharing;
use crate::meta;

/// With the name of a class, a resource that stands for its devices.
pub const CLASS_PREFIX: &str = "deviceclass.resource.kubernetes.io/";
/// How many pods a claim can be reserved for.
pub const MOST_CONSUMERS: u32 = 256;
const FAMILY: &str = "devices";

/// A namespace and a name in one. It is also what the engine calls a ResourceClaim.
pub fn qualified(namespace: &str, name: &str) -> Name {
    format!("{namespace}/{name}").into()
}

/// Every object of the API but for the pods.
#[derive(Default)]
pub struct Depot {
    /// By their [`qualified`] names.
    pub claims: BTreeMap<Name, ResourceClaim>,
    /// The same.
    pub templates: BTreeMap<Name, ResourceClaimTemplateSpec>,
    /// The PodGroups that have claims, by their [`qualified`] names.
    pub groups: BTreeMap<Name, Sharing>,
    /// By any name. A change counts for a pool once that is [listed](Self::list) again.
    pub rules: BTreeMap<Name, TaintRule>,
    classes: BTreeMap<Name, (Time, DeviceClassSpec)>,
    pools: BTreeMap<Name, Pool>,
    /// By node and class. Devices that several nodes can reach are under no node.
    counts: BTreeMap<Option<Name>, BTreeMap<Name, Amount>>,
    /// By class, how many devices cannot be counted as one node's and one claim's.
    oddities: BTreeMap<Name, Amount>,
    selectors: Selectors,
    /// Whether any price has depended on the devices that there are.
    has_priced: Cell<bool>,
}

#[derive(Default)]
struct Pool {
    slices: BTreeMap<Name, ResourceSliceSpec>,
    spec: Arc<PoolSpec>,
    counter_names: Vec<Name>,
    /// For each device of each class, its node, the class, and whether it is an oddity.
    census: Vec<(Option<Name>, Name, bool)>,
    prices: RefCell<Prices>,
}

/// By the position of a mapping, the most that an ask costs in a pool.
type Prices = HashMap<(Option<usize>, Ask), Option<Amount>>;

/// What the listing of a pool has changed.
pub struct Listed {
    /// The pool, unless it is gone.
    pub spec: Option<Arc<PoolSpec>>,
    /// The nodes whose counts of devices have changed. `None` stands for all.
    pub nodes: BTreeSet<Option<Name>>,
    /// Whether pods may request or be charged something else now.
    pub bears_on_pods: bool,
}

fn add(counts: &mut BTreeMap<Name, Amount>, class: &Name, change: Amount) {
    let count = counts.remove(class).unwrap_or(0) + change;
    counts.extend((count != 0).then(|| (class.clone(), count)));
}

impl Depot {
    /// Returns whether anything changed. If so, every pool must be [listed](Self::list) again.
    pub fn set_class(&mut self, name: &Name, class: Option<DeviceClass>) -> bool {
        let new = class.map(|class| (meta::created(&class.metadata).unwrap_or_default(), class.spec));
        let has_changed = self.classes.remove(name) != new;
        self.classes.extend(new.map(|new| (name.clone(), new)));
        has_changed
    }

    /// It counts once its pool is [listed](Self::list) again. Returns whether anything is left of that.
    pub fn set_slice(&mut self, pool: &Name, name: &Name, slice: Option<ResourceSliceSpec>) -> bool {
        let Pool { slices, spec, .. } = self.pools.entry(pool.clone()).or_default();
        slices.remove(name);
        slices.extend(slice.map(|slice| (name.clone(), slice)));
        let is_left = !slices.is_empty() || !spec.items.is_empty();
        if !is_left {
            self.pools.remove(pool);
        }
        is_left
    }

    /// The names of all pools.
    pub fn pools(&self) -> impl Iterator<Item = &Name> {
        self.pools.keys()
    }

    /// Works out a pool's items from its slices, the taint rules and the classes.
    pub fn list(&mut self, name: &Name) -> Listed {
        let old = self.pools.remove(name).unwrap_or_default();
        let (spec, counter_names) = pool::read(name, &old.slices, self);
        let mut census = Vec::new();
        for (class, criteria) in self.classes.keys().map(|it| (it, self.tests_of(it))) {
            for item in &spec.items {
                let verdict = selector::passes(&criteria, item);
                let is_odd = verdict.is_err() || item.access.node.is_none() || item.division == Division::Shares;
                census.extend((verdict != Ok(false)).then(|| (item.access.node.clone(), class.clone(), is_odd)));
            }
        }
        let (odd, mut nodes) = (Vec::from_iter(self.oddities.keys().cloned()), BTreeSet::new());
        for (all, sign) in [(&old.census, -1), (&census, 1)].into_iter().filter(|_| old.census != census) {
            for (node, class, is_odd) in all {
                add(self.counts.entry(node.clone()).or_default(), class, sign);
                add(&mut self.oddities, class, sign * Amount::from(*is_odd));
                nodes.insert(node.clone());
            }
        }
        nodes.iter().for_each(|node| {
            _ = self.counts.get(node).is_some_and(BTreeMap::is_empty).then(|| self.counts.remove(node))
        });
        let bears_on_pods = !self.oddities.keys().eq(&odd) || (self.has_priced.get() && *old.spec != spec);
        let spec = (!old.slices.is_empty()).then(|| Arc::new(spec));
        let pool = spec.clone().map(|spec| Pool {
            slices: old.slices,
            spec,
            counter_names,
            census,
            prices: RefCell::default(),
        });
        self.pools.extend(pool.map(|pool| (name.clone(), pool)));
        Listed { spec, nodes, bears_on_pods }
    }

    /// Gives a node the resources that stand for its devices, in place of any that it was given before.
    pub fn equip(&self, name: &Name, mut node: NodeSpec) -> NodeSpec {
        if self.counts.is_empty() && node.backed.is_empty() {
            return node;
        }
        let backed = std::mem::take(&mut node.backed);
        let own = node.allocatable.iter().filter(|(resource, _)| !backed.contains(resource));
        let (own, mut counts) = (Resources::from_iter(own.map(|(it, amount)| (it.clone(), amount))), BTreeMap::new());
        for (class, count) in [None, Some(name.clone())].iter().filter_map(|place| self.counts.get(place)).flatten() {
            add(&mut counts, &self.resource_of(class), *count);
        }
        // What a device plugin offers goes first.
        counts.retain(|resource, _| own.get(resource) == 0);
        NodeSpec {
            backed: counts.keys().cloned().collect(),
            allocatable: own.max(&counts.into_iter().collect()),
            ..node
        }
    }

    /// The class whose devices an extended resource stands for: the newest, and then the first by name.
    fn class_behind(&self, resource: &str) -> Option<&Name> {
        if let Some(class) = resource.strip_prefix(CLASS_PREFIX) {
            return self.classes.get_key_value(class).map(|(name, _)| name);
        }
        let claimants =
            self.classes.iter().filter(|(_, (_, spec))| spec.extended_resource_name.as_deref() == Some(resource));
        claimants.rev().max_by_key(|(_, (created, _))| *created).map(|(name, _)| name)
    }

    /// The resource that a class counts as: its extended resource, if it has one.
    fn resource_of(&self, class: &Name) -> Name {
        let extended = self.classes.get(class).and_then(|(_, spec)| spec.extended_resource_name.as_deref());
        let extended = extended.filter(|resource| self.class_behind(resource) == Some(class));
        extended.map_or_else(|| format!("{CLASS_PREFIX}{class}").into(), Name::from)
    }

    fn criteria_of(&self, class: &str) -> Result<Vec<Criterion>, ClaimFault> {
        let (_, spec) = self.classes.get(class).ok_or_else(|| ClaimFault::ClassMissing(class.into()))?;
        let criteria = self.selectors.criteria(spec.selectors.iter().flatten());
        criteria.map_err(|cause| ClaimFault::Invalid(format!("in DeviceClass {class}, {cause}").into()))
    }

    /// A class that does not compile fails on each device, and so leaves the nodes with device plugins usable.
    fn tests_of(&self, class: &str) -> Vec<Criterion> {
        match self.criteria_of(class) {
            Ok(criteria) => criteria,
            Err(ClaimFault::Invalid(cause)) => vec![selector::failing(cause)],
            Err(_) => Vec::new(),
        }
    }

    fn device(&self, pick: &Pick) -> Option<&Device> {
        let mut devices = pool::newest(&self.pools.get(&pick.pool)?.slices).flat_map(|it| it.devices.iter().flatten());
        devices.find(|device| *device.name == *pick.item)
    }
}
