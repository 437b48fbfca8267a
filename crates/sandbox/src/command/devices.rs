//! DRA drivers that suit the manifests: classes, the devices of each node, feature gates, and a price in quota.
//!
//! As with nodes, nothing is made up that the manifests bring themselves.

use std::collections::{BTreeMap, BTreeSet};

use muster_api::document::{Document, parse};
use muster_api::manifest::{Batch, Manifest, Role};
use muster_api::simulated::{DEFAULT_CAPACITY, GPU};
use muster_api::untyped::each;
use serde_json::{Value, json};

use super::Gpus;
use super::hardware::DEVICES_PER_NODE;
use crate::control_plane::Gate;

const API_VERSION: &str = "resource.k8s.io/v1";
const USUAL_CLASS: &str = "gpu.example.com";
/// The fields that a server drops without each gate.
const GATED_FIELDS: [(Gate, &[&str]); 5] = [
    (Gate::DeviceTaints, &["taint", "taints", "tolerations"]),
    (Gate::PartitionableDevices, &["sharedCounters", "consumesCounters", "perDeviceNodeSelection"]),
    (Gate::ConsumableCapacity, &["allowMultipleAllocations", "distinctAttribute"]),
    (Gate::ExtendedResource, &["extendedResourceName"]),
    (Gate::DeviceBindingConditions, &["bindingConditions", "bindsToNode"]),
];

#[derive(Debug, Default)]
pub(super) struct Drivers {
    /// Those whose devices every node publishes.
    names: BTreeSet<String>,
    /// Whether claims can share a device.
    are_divisible: bool,
    /// The DeviceClasses that the manifests lack.
    pub classes: Vec<Value>,
    /// The resources that classes provide, and that nodes therefore lack.
    pub resources: BTreeSet<String>,
    pub gates: Vec<Gate>,
}

/// The values of every field of a name, at any depth.
fn fields<'a>(value: &'a Value, name: &str) -> Vec<&'a Value> {
    let children = value.as_object().into_iter().flat_map(|all| all.values()).chain(each(value));
    value.get(name).into_iter().chain(children.flat_map(|child| fields(child, name))).collect()
}

/// The name after `device.driver ==` in a class's selectors.
fn driver_of(class: &Value) -> Option<&str> {
    let mut expressions = fields(class, "expression").into_iter().filter_map(Value::as_str);
    expressions.find_map(|text| text.split_once("device.driver")?.1.split(['"', '\'']).nth(1))
}

fn covered(batch: &Batch) -> impl Iterator<Item = &str> {
    let lists = batch.with_role(Role::ClusterQueue).flat_map(|queue| fields(&queue.value, "coveredResources"));
    lists.flat_map(each).filter_map(Value::as_str)
}

fn requested(batch: &Batch) -> BTreeSet<&str> {
    let work = batch.manifests.iter().filter(|it| it.role() >= Role::IdleWork);
    let lists = work.flat_map(|it| [fields(&it.value, "requests"), fields(&it.value, "limits")]).flatten();
    lists.filter_map(Value::as_object).flat_map(|list| list.keys()).map(String::as_str).collect()
}

/// An object of the sandbox's own making.
pub(super) fn document(value: &Value) -> Option<Document> {
    parse("the sandbox", value.to_string().as_bytes()).ok()?.pop()
}

impl Drivers {
    pub fn of(batch: &Batch, gpus: Gpus) -> Self {
        let own = Vec::from_iter(batch.manifests.iter().filter(|it| it.group() == "resource.k8s.io"));
        let of_kind = |kind: &'static str| own.iter().filter(move |it| it.kind == kind);
        let defined: BTreeMap<&str, &Value> =
            of_kind("DeviceClass").filter_map(|it| Some((it.name()?, &it.value))).collect();
        let named = own.iter().flat_map(|it| fields(&it.value, "deviceClassName")).filter_map(Value::as_str);
        let mut missing = BTreeSet::from_iter(named.chain((gpus == Gpus::Devices).then_some(USUAL_CLASS)));
        let brings_devices = of_kind("ResourceSlice").next().is_some();
        missing.retain(|name| !defined.contains_key(name) && !brings_devices);
        // Without a class behind it, a resource that no queue covers could never be had through one.
        let is_uncovered =
            |name: &&str| name.contains('/') && covered(batch).next().is_some() && covered(batch).all(|it| it != *name);
        let mut resources =
            (gpus == Gpus::Devices).then_some(GPU).into_iter().chain(requested(batch).into_iter().filter(is_uncovered));
        let class = |name: &&str| {
            let selectors = [json!({"cel": {"expression": format!("device.driver == {}", json!(name))}})];
            let mut class = json!({"apiVersion": API_VERSION, "kind": "DeviceClass", "metadata": {"name": name}, "spec": {"selectors": selectors}});
            resources.next().inspect(|resource| class["spec"]["extendedResourceName"] = json!(resource));
            class
        };
        let classes = Vec::from_iter(missing.iter().map(class));
        let all_classes = || defined.values().copied().chain(&classes);
        let are_divisible =
            own.iter().flat_map(|it| fields(&it.value, "capacity")).any(|it| it.get("requests").is_some());
        let is_needed = |(gate, names): &&(Gate, &[&str])| {
            let mut objects = own.iter().map(|it| &it.value).chain(&classes);
            gpus == Gpus::Devices
                || (*gate == Gate::ConsumableCapacity && are_divisible)
                || objects.any(|object| names.iter().any(|name| !fields(object, name).is_empty()))
        };
        Self {
            names: all_classes().filter(|_| !brings_devices).filter_map(driver_of).map(String::from).collect(),
            resources: all_classes()
                .filter_map(|it| it["spec"]["extendedResourceName"].as_str())
                .map(String::from)
                .collect(),
            gates: GATED_FIELDS.iter().filter(is_needed).map(|(gate, _)| *gate).collect(),
            are_divisible,
            classes,
        }
    }

    /// A mapping of the classes that were made up, to a resource that the queues cover and no container asks for.
    pub fn price(&self, batch: &Batch) -> Option<(String, Document)> {
        let (asked, is_usual) =
            (requested(batch), |name: &str| DEFAULT_CAPACITY.iter().any(|(usual, _)| *usual == name));
        let spare = covered(batch).find(|name| !asked.contains(name) && !is_usual(name));
        let name = spare.or_else(|| covered(batch).find(|name| *name == GPU))?;
        let classes = Vec::from_iter(self.classes.iter().filter_map(|class| class["metadata"]["name"].as_str()));
        let sources = classes
            .iter()
            .filter(|_| name.contains("memory"))
            .map(|it| json!({"capacity": {"name": "memory", "driver": it}}));
        let mapping = json!({"name": name, "deviceClassNames": classes, "sources": Vec::from_iter(sources)});
        let config = json!({"apiVersion": "config.kueue.x-k8s.io/v1beta2", "kind": "Configuration", "resources": {"deviceClassMappings": [mapping]}});
        let note =
            format!("no deviceClassMappings are given, so the devices of {} are charged as {name}", classes.join(", "));
        document(&config).filter(|_| !classes.is_empty()).map(|config| (note, config))
    }

    pub fn describe(&self) -> impl Iterator<Item = String> {
        self.names.iter().map(|name| format!("each node publishes {DEVICES_PER_NODE} devices of the driver {name}"))
    }

    /// What the drivers publish on a node.
    pub fn slices(&self, node: &str) -> impl Iterator<Item = Manifest> {
        let device = |index: i64| {
            let attributes = json!({"index": {"int": index}, "numa": {"int": index / 4}, "model": {"string": "simulated"}, "driverVersion": {"version": "1.0.0"}});
            let mut device = json!({"name": format!("gpu-{index}"), "attributes": attributes, "capacity": {"memory": {"value": "80Gi"}}});
            if self.are_divisible {
                device["allowMultipleAllocations"] = true.into();
            }
            device
        };
        self.names.iter().filter_map(move |driver| {
            let pool = json!({"name": node, "generation": 1, "resourceSliceCount": 1});
            let spec = json!({"driver": driver, "nodeName": node, "pool": pool, "devices": Vec::from_iter((0..DEVICES_PER_NODE).map(device))});
            let metadata = json!({"name": format!("{node}-{driver}")});
            Manifest::new(document(&json!({"apiVersion": API_VERSION, "kind": "ResourceSlice", "metadata": metadata, "spec": spec}))?).ok()
        })
    }
}
