//! The ResourceSlices of one pool as items.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::NodeSelector;
use k8s_openapi::api::resource::v1::{
    Device, DeviceAttribute, DeviceCapacity, DeviceSelector, DeviceTaint, ResourceSliceSpec,
};
use muster_engine::{
    Access, Attribute, Capacity, Division, Effect, Item, Listing, Name, PoolSpec, Settling, Steps, Taint,
};
use serde::Deserialize;

use super::{Depot, FAMILY, selector};
use crate::amounts::nanos;
use crate::selectors;

/// What the engine calls a pool.
pub fn pool_name(driver: &str, pool: &str) -> Name {
    format!("{driver}/{pool}").into()
}

/// The spec of a DeviceTaintRule, in any of its versions.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaintRule {
    /// With none, it taints nothing.
    device_selector: Option<Scope>,
    taint: DeviceTaint,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Scope {
    driver: Option<String>,
    pool: Option<String>,
    device: Option<String>,
    device_class_name: Option<String>,
    selectors: Vec<DeviceSelector>,
}

impl TaintRule {
    /// Whether it may taint a device of a pool.
    pub fn may_reach(&self, pool: &str) -> bool {
        let (driver, pool) = pool.split_once('/').unwrap_or_default();
        let is = |wanted: &Option<String>, actual: &str| wanted.as_ref().is_none_or(|it| it == actual);
        self.device_selector.as_ref().is_some_and(|scope| is(&scope.driver, driver) && is(&scope.pool, pool))
    }

    fn apply(&self, items: &mut [Item], depot: &Depot) -> Option<()> {
        let (scope, taint) = (self.device_selector.as_ref()?, taint(&self.taint)?);
        let mut criteria = scope.device_class_name.as_ref().map_or(Ok(Vec::new()), |it| depot.criteria_of(it)).ok()?;
        criteria.extend(depot.selectors.criteria(&scope.selectors).ok()?);
        for item in items.iter_mut().filter(|item| scope.device.as_ref().is_none_or(|name| **name == *item.name)) {
            if !item.taints.contains(&taint) && selector::passes(&criteria, item) == Ok(true) {
                item.taints.push(taint.clone());
            }
        }
        Some(())
    }
}

/// Any other effect only informs.
fn taint(DeviceTaint { key, value, effect, .. }: &DeviceTaint) -> Option<Taint> {
    let (_, effect) =
        [("NoSchedule", Effect::NoSchedule), ("NoExecute", Effect::NoExecute)].into_iter().find(|it| it.0 == effect)?;
    Some(Taint { key: key.into(), value: value.as_deref().unwrap_or_default().into(), effect })
}

fn attribute(DeviceAttribute { bool, int, string, version }: &DeviceAttribute) -> Option<Attribute> {
    (bool.map(Attribute::Flag).or(int.map(Attribute::Number)))
        .or_else(|| string.as_ref().map(|it| Attribute::Text(it.into())))
        .or_else(|| version.as_ref().map(|it| Attribute::Version(it.into())))
}

fn capacity((name, DeviceCapacity { value, request_policy: policy }): (&String, &DeviceCapacity)) -> Capacity {
    let steps = match policy.as_ref().map(|it| (&it.valid_range, &it.valid_values)) {
        Some((Some(it), _)) => {
            Steps::Range { min: nanos(&it.min), step: it.step.as_ref().map(nanos), max: it.max.as_ref().map(nanos) }
        }
        Some((_, Some(values))) => Steps::Values(values.iter().map(nanos).collect()),
        _ => Steps::Any,
    };
    Capacity {
        name: name.into(),
        total: nanos(value),
        default: policy.as_ref().and_then(|it| it.default.as_ref()).map(nanos),
        steps,
    }
}

fn access(node: &Option<String>, selector: &Option<NodeSelector>) -> Access {
    let node = node.as_ref().filter(|name| !name.is_empty()).map(Name::from);
    Access { node, terms: selector.iter().map(selectors::node_terms).collect() }
}

/// The position of each counter, by its set and name.
type Counters<'a> = BTreeMap<(&'a String, &'a String), usize>;

/// `None` if it draws on a counter that does not exist.
fn item(slice: &ResourceSliceSpec, device: &Device, counters: &Counters) -> Option<Item> {
    let draws = device.consumes_counters.iter().flatten().flat_map(|set| {
        set.counters.iter().map(|(name, it)| Some((*counters.get(&(&set.counter_set, name))?, nanos(&it.value))))
    });
    Some(Item {
        name: (&device.name).into(),
        maker: (&slice.driver).into(),
        access: match slice.per_device_node_selection {
            Some(true) => access(&device.node_name, &device.node_selector),
            _ => access(&slice.node_name, &slice.node_selector),
        },
        settling: if device.binds_to_node == Some(true) { Settling::OnTheNode } else { Settling::Free },
        taints: device.taints.iter().flatten().filter_map(taint).collect(),
        attributes: device
            .attributes
            .iter()
            .flatten()
            .filter_map(|(name, it)| Some((name.into(), attribute(it)?)))
            .collect(),
        capacities: device.capacity.iter().flatten().map(capacity).collect(),
        division: if device.allow_multiple_allocations == Some(true) { Division::Shares } else { Division::Whole },
        draws: draws.collect::<Option<_>>()?,
    })
}

/// The slices of a pool's newest generation.
pub(super) fn newest(slices: &BTreeMap<Name, ResourceSliceSpec>) -> impl Iterator<Item = &ResourceSliceSpec> + Clone {
    let generation = slices.values().map(|slice| slice.pool.generation).max();
    slices.values().filter(move |slice| Some(slice.pool.generation) == generation)
}

/// A pool, with the name of each of its counters.
pub(super) fn read(name: &str, slices: &BTreeMap<Name, ResourceSliceSpec>, depot: &Depot) -> (PoolSpec, Vec<Name>) {
    let (mut spec, mut names) = (PoolSpec { family: FAMILY.into(), ..PoolSpec::default() }, Vec::new());
    let (mut counters, mut seen, count) = (Counters::new(), BTreeSet::new(), newest(slices).count() as i64);
    let mut is_sound = newest(slices).all(|slice| slice.pool.resource_slice_count == count);
    for set in newest(slices).flat_map(|slice| slice.shared_counters.iter().flatten()) {
        for (name, counter) in &set.counters {
            // A driver for Kubernetes 1.34 repeats a set in each slice that draws on it.
            let at = *counters.entry((&set.name, name)).or_insert(names.len());
            if at == names.len() {
                names.push(Name::from(name));
                spec.counters.push(nanos(&counter.value));
            }
            is_sound &= spec.counters[at] == nanos(&counter.value);
        }
    }
    for slice in newest(slices) {
        for device in slice.devices.iter().flatten() {
            let item = item(slice, device, &counters).filter(|_| seen.insert(&device.name));
            is_sound &= item.is_some();
            spec.items.extend(item);
            // A device that must be attached first makes its pod wait.
            spec.rank = spec.rank.max(device.binding_conditions.as_ref().is_some_and(|it| !it.is_empty()).into());
        }
    }
    depot.rules.values().filter(|rule| rule.may_reach(name)).for_each(|rule| _ = rule.apply(&mut spec.items, depot));
    (PoolSpec { listing: if is_sound { Listing::Complete } else { Listing::Unsound }, ..spec }, names)
}
