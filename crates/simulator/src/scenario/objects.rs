//! The user's objects, checked as an API server and Muster's webhooks would check them.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use k8s_openapi::api::core::v1::Node;
use k8s_openapi::api::resource::v1::ResourceSlice;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::config::Config;
use muster_api::document::Document;
use muster_api::keys::PLACEMENT;
use muster_api::kinds::{JobKind, group_of};
use muster_api::kueue::{CapacityShares, ResourceFlavor, ResourceGroup};
use muster_api::manifest::{Batch, DEFAULT_NAMESPACE, Manifest, Role};
use muster_api::quantity::Quantity;
use muster_api::simulated::{self, Growth};
use muster_api::text::counted;
use muster_api::untyped::each;
use muster_api::upstream::GangObject;
use muster_api::upstream::link::Carrier;
use muster_api::validation::Validate;
use muster_api::well_known::NAMESPACE_NAME;
use muster_engine::{Name, NodeSpec, Quota};
use muster_reconcile::{Key, Kind, Target};
use muster_translate::devices::{Depot, pool_name};
use muster_translate::review::{Review, review, review_links};
use muster_translate::{node, queues, supply};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::MAX_NODES;
use crate::Remarks;

/// The fields that map resources to quantities, which Kubernetes' own types take unread.
const QUANTITY_LISTS: [&str; 9] =
    ["requests", "limits", "allocatable", "capacity", "overhead", "default", "defaultRequest", "min", "max"];

/// Whether its objects come in the course of a run, and are jobs or make some.
pub fn is_work(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Job | Kind::Workload | Kind::Pod | Kind::VolcanoJob | Kind::CronJob | Kind::JobFlow | Kind::Command
    )
}

/// There is no autoscaler here, so the template of a sandbox's pool stands for all the nodes that it can give.
fn with_pools_grown(manifests: Vec<Manifest>, remarks: &mut Remarks) -> Vec<Manifest> {
    // One more than a run may have is enough to have it refused.
    let (mut all, mut allowance) = (Vec::new(), MAX_NODES + 1);
    for manifest in manifests {
        match if manifest.role() == Role::Node { Growth::of(&manifest.value) } else { Ok(None) } {
            Ok(None) => all.push(manifest),
            Ok(Some(growth)) => {
                let count = if growth.stockout { 0 } else { growth.max_nodes.min(allowance) };
                allowance -= count;
                let nodes = counted(count, "node");
                remarks.warn(format!("{manifest}: a pool does not grow here, and has its {nodes} from the start"));
                let member = |number| simulated::pool_member(&manifest.value, number);
                all.extend((1..=count).map(|number| Manifest { value: member(number), ..manifest.clone() }));
            }
            Err(fault) => remarks.invalid(manifest.to_string(), fault.to_string()),
        }
    }
    all
}

/// An object that is known to be readable as its kind.
pub struct Stored {
    pub value: Value,
    /// What to call it in messages.
    pub place: String,
}

/// In the order in which they are to be created.
#[derive(Default)]
pub struct Objects(pub IndexMap<Target, Stored>);

impl Objects {
    pub fn check(documents: impl Iterator<Item = Document>, config: &Config, remarks: &mut Remarks) -> Self {
        let read = |document: Document| {
            let origin = document.origin.clone();
            Manifest::new(document).map_err(|fault| remarks.invalid(origin, fault.cause())).ok()
        };
        let batch = Batch::new(documents.filter_map(read).collect::<Vec<_>>());
        let (mut objects, mut stems) = (Self::default(), BTreeMap::new());
        for manifest in with_pools_grown(batch.manifests, remarks) {
            let place = manifest.to_string();
            match Self::admit(manifest, &mut stems, config, remarks) {
                Ok(Some((target, value))) => _ = objects.0.insert(target, Stored { value, place }),
                Ok(None) => {}
                Err(cause) => remarks.invalid(place, cause),
            }
        }
        objects
    }

    /// `stems` counts the names that each `generateName` has given, so that two runs name their jobs alike.
    fn admit(
        mut manifest: Manifest,
        stems: &mut BTreeMap<String, u32>,
        config: &Config,
        remarks: &mut Remarks,
    ) -> Result<Option<(Target, Value)>, String> {
        let Some(kind) = kind_of(&manifest) else {
            let is_work = manifest.role() == Role::IdleWork;
            remarks.skip(
                if is_work { "the simulator does not run its kind" } else { "its kind has no bearing on scheduling" },
                &manifest,
            );
            return Ok(None);
        };
        if manifest.api_version != kind.names().api_version {
            return Err(format!("apiVersion: must be {}, not {}", kind.names().api_version, manifest.api_version));
        }
        if let name @ (Value::Bool(_) | Value::Number(_)) = &manifest.value["metadata"]["name"] {
            return Err(format!("metadata.name: {name} is not a string; put it in quotes"));
        }
        let stem = manifest.value["metadata"]["generateName"].as_str();
        let generated = || {
            let number = stems.entry(stem?.to_owned()).or_default();
            *number += 1;
            Some(format!("{}{number:05}", stem?))
        };
        let name = manifest.name().map(String::from).or_else(generated).ok_or("metadata.name: is required")?;
        let namespace = if kind.is_namespaced() { manifest.namespace.clone() } else { String::new() };
        let identity =
            json!({"name": name, "namespace": kind.is_namespaced().then_some(&namespace), "managedFields": null});
        json_patch::merge(&mut manifest.value["metadata"], &identity);
        if kind == Kind::Node {
            simulated::register(&mut manifest);
        }
        let mut warnings = keep_links(&mut manifest.value)?;
        let mut unknown = unknown_fields(kind, &manifest.value)?;
        check_quantities(&manifest.value, "")?;
        // The gang API's kinds have the names of Kueue's and Volcano's, and no webhook.
        let verdict = match kind {
            Kind::Upstream(..) => Review::default(),
            _ => review(&manifest.kind, &manifest.value, None, config),
        };
        // Work that a cluster has stored is past the rules of creation, and the scheduler deals with its faults.
        let is_stored_work = is_work(kind) && manifest.value["metadata"]["uid"].is_string();
        if let Some(fault) = verdict.faults.first().filter(|_| !is_stored_work) {
            return Err(fault.to_string());
        }
        // What a newer server has written in a status is not the user's mistake.
        unknown.retain(|path| !matches!(&**path, "apiVersion" | "kind") && !path.starts_with("status."));
        let unknown =
            unknown.into_iter().map(|path| format!("{} is not a field, and has no effect", path.replace("?.", "")));
        warnings.extend(verdict.warnings.into_iter().chain(leave_out_others(kind, &mut manifest.value)));
        unknown.chain(warnings).for_each(|warning| remarks.warn(format!("{manifest}: {warning}")));
        Ok(Some((kind.at(&Key::new(&namespace, &name)), manifest.value)))
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = (&Key, &Value)> {
        self.0
            .iter()
            .filter(move |(target, _)| target.kind == kind)
            .map(|(target, stored)| (&target.key, &stored.value))
    }

    pub fn typed<K: DeserializeOwned>(&self, kind: Kind) -> impl Iterator<Item = (&Key, K)> {
        self.of_kind(kind).filter_map(|(key, value)| Some((key, K::deserialize(value).ok()?)))
    }

    /// The quotas of a ClusterQueue or Cohort, with its shares of the nodes that are here.
    pub fn quotas_in_force(&self, metadata: &ObjectMeta, groups: &[ResourceGroup]) -> Vec<Quota> {
        let Ok(Some(shares)) = CapacityShares::of(metadata, groups) else { return queues::quotas(groups) };
        let nodes = Vec::from_iter(self.nodes().into_iter().map(|(_, node)| node));
        let flavors = self.typed::<ResourceFlavor>(Kind::ResourceFlavor);
        let capacities =
            BTreeMap::from_iter(flavors.map(|(key, flavor)| (&*key.name, supply::capacity(&flavor, nodes.iter()))));
        let capacity = |flavor: &str, resource: &str| {
            capacities.get(flavor).and_then(|all| all.get(resource)).copied().unwrap_or(0)
        };
        queues::quotas(&supply::shared(groups, &shares, capacity))
    }

    /// Each node, with the resources that stand for its devices.
    pub fn nodes(&self) -> Vec<(Name, NodeSpec)> {
        let mut depot = Depot::default();
        self.typed(Kind::DeviceClass).for_each(|(key, class)| _ = depot.set_class(&key.name, Some(class)));
        for (key, ResourceSlice { spec, .. }) in self.typed(Kind::ResourceSlice) {
            depot.set_slice(&pool_name(&spec.driver, &spec.pool.name), &key.name, Some(spec));
        }
        Vec::from_iter(depot.pools().cloned()).iter().for_each(|pool| _ = depot.list(pool));
        self.typed::<Node>(Kind::Node)
            .map(|(key, each)| (key.name.clone(), depot.equip(&key.name, node::node(&each))))
            .collect()
    }

    pub fn has_work(&self) -> bool {
        self.0.keys().any(|target| is_work(target.kind))
    }

    /// Adds an object of the simulator's own making, or adds to the one of that name.
    pub fn make(&mut self, kind: Kind, key: &Key, body: &Value) {
        let (target, names) = (kind.at(key), kind.names());
        let metadata = json!({"name": &*key.name, "namespace": kind.is_namespaced().then_some(&*key.namespace)});
        let place = target.to_string();
        let value = &mut self.0.entry(target).or_insert(Stored { value: json!({}), place }).value;
        json_patch::merge(value, &json!({"apiVersion": names.api_version, "kind": names.kind, "metadata": metadata}));
        json_patch::merge(value, body);
    }

    pub fn patch_all(&mut self, kind: Kind, patch: &Value) {
        let all = self.0.iter_mut().filter(|(target, _)| target.kind == kind);
        all.for_each(|(_, stored)| json_patch::merge(&mut stored.value, patch));
    }

    /// Makes those that are only named, and gives each the label that an API server would.
    pub fn add_namespaces(&mut self) {
        let names =
            self.0.keys().map(|Target { kind, key }| if *kind == Kind::Namespace { &key.name } else { &key.namespace });
        let names: BTreeSet<String> = names.map(ToString::to_string).chain([DEFAULT_NAMESPACE.to_owned()]).collect();
        for name in names.iter().filter(|name| !name.is_empty()) {
            self.make(Kind::Namespace, &Key::global(name), &json!({"metadata": {"labels": {NAMESPACE_NAME: name}}}));
        }
    }
}

/// Of several with its name and group, the one in its version, or else the last.
fn kind_of(manifest: &Manifest) -> Option<Kind> {
    let alike = Kind::of_a_cluster()
        .filter(|kind| kind.names().kind == manifest.kind && group_of(kind.names().api_version) == manifest.group());
    alike.max_by_key(|kind| kind.names().api_version == manifest.api_version)
}

/// Takes out what would wait for an autoscaler, a check's controller or another scheduler, and says so.
fn leave_out_others(kind: Kind, object: &mut Value) -> Option<String> {
    let is_remote = JobKind::job().is_remote(object);
    let mut take = |path: &str, key: &str| object.pointer_mut(path)?.as_object_mut()?.remove(key);
    match kind {
        Kind::ClusterQueue => take("/spec", "admissionChecksStrategy")
            .map(|_| "its admission checks are taken to pass at once".to_owned()),
        Kind::Job if is_remote => {
            take("/spec", "managedBy").map(|_| "it is simulated in this cluster, not on a worker".to_owned())
        }
        Kind::ResourceFlavor => {
            let modes = ["/metadata/annotations", "/metadata/labels"].map(|path| take(path, PLACEMENT));
            let mode = modes.into_iter().flatten().find(|mode| mode == "deferred" || mode == "quota")?;
            Some(format!("it is simulated in the placement mode \"nodes\", not {mode}"))
        }
        _ => None,
    }
}

/// Does to what names a group what the webhook would, and then a server that lacks the fields. Returns the warnings.
fn keep_links(object: &mut Value) -> Result<Vec<String>, String> {
    let verdict = review_links(object, None);
    if let Some(fault) = verdict.faults.first() {
        return Err(fault.to_string());
    }
    let patch = json_patch::Patch::deserialize(Value::from(verdict.patch)).map_err(|cause| cause.to_string())?;
    json_patch::patch(object, &patch).map_err(|cause| cause.to_string())?;
    Carrier::of_object(object).into_iter().for_each(|carrier| carrier.strip(object));
    Ok(verdict.warnings)
}

/// Fails unless the object can be read as its kind.
fn unknown_fields(kind: Kind, object: &Value) -> Result<Vec<String>, String> {
    let mut unknown = Vec::new();
    if let Kind::Upstream(edition, kind) = kind {
        let read = GangObject::read_noting(edition, kind, object.clone(), |path| unknown.push(path));
        let fault = read.map_or_else(Some, |read| read.faults().into_iter().next());
        return fault.map_or(Ok(unknown), |fault| Err(fault.to_string()));
    }
    let (mut note, mut track) =
        (|path: serde_ignored::Path| unknown.push(path.to_string()), serde_path_to_error::Track::new());
    let source = serde_path_to_error::Deserializer::new(object, &mut track);
    kind.read(serde_ignored::Deserializer::new(source, &mut note))
        .map_err(|cause| format!("{}: {cause}", track.path()))?;
    Ok(unknown)
}

fn check_quantities(value: &Value, path: &str) -> Result<(), String> {
    let is_amount = |amount: &Value| Quantity::deserialize(amount).is_ok_and(|quantity| !quantity.is_negative());
    for (field, child) in
        value.as_object().into_iter().flatten().filter(|(_, child)| child.is_object() || child.is_array())
    {
        let path = if path.is_empty() { field.clone() } else { format!("{path}.{field}") };
        let mut amounts = child.as_object().filter(|_| QUANTITY_LISTS.contains(&&**field)).into_iter().flatten();
        if let Some((resource, amount)) =
            amounts.find(|(_, amount)| !(is_amount(amount) || (field == "capacity" && amount.is_object())))
        {
            return Err(format!("{path}[{resource}]: {amount} is not an amount such as 8, 500m or 64Gi"));
        }
        if let Some(amount) = child
            .get("value")
            .filter(|it| (path.contains(".capacity.") || path.contains(".counters.")) && !is_amount(it))
        {
            return Err(format!("{path}.value: {amount} is not an amount such as 8, 500m or 64Gi"));
        }
        // A driver's parameters are its own business.
        if field != "opaque" {
            check_quantities(child, &path)?;
        }
        let mut items = each(child).enumerate();
        items.try_for_each(|(index, item)| check_quantities(item, &format!("{path}[{index}]")))?;
    }
    Ok(())
}
