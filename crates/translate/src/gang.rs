//! A Workload as a gang.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{PodSpec, PodTemplateSpec};
use muster_api::config::Config;
use muster_api::keys::SCHEDULER_NAME;
use muster_api::kueue::{self, PodSetRequest, PodSetTopologyRequest, Workload};
use muster_engine::{Group, Locality, Member, Mode, PodSet, Sizing, Slice, Total};

use crate::obstacle::Obstacle;
use crate::shape::{self, Draft, Origin};
use crate::{Surroundings, amounts, charge, meta, request, selectors};

/// A Workload's pods, in the engine's terms.
pub struct Pods {
    /// Its pod sets.
    pub root: Group,
    /// What it would be charged.
    pub requests: Vec<PodSetRequest>,
    /// Why it must not be admitted. The rest is still as right as it can be, for a Workload that already was.
    pub obstacle: Option<Obstacle>,
    /// Whether all this depends on PersistentVolumeClaims.
    pub mounts_claims: bool,
}

/// Who places the pods of a job with this template. With no job, Muster has no pods to place.
pub fn mode(job_template: Option<&PodTemplateSpec>) -> Mode {
    let scheduler = job_template.and_then(|template| template.spec.as_ref()?.scheduler_name.as_deref());
    if scheduler == Some(SCHEDULER_NAME) { Mode::Nodes } else { Mode::Quota }
}

/// Reads a Workload's pod sets. A job's own template overrides the Workload's, since the pods will come from it.
pub fn pods(
    workload: &Workload,
    job_template: Option<&PodTemplateSpec>,
    config: &Config,
    around: &dyn Surroundings,
) -> Pods {
    let mut pods = Pods { root: Group::default(), requests: Vec::new(), obstacle: None, mounts_claims: false };
    let mut groups: Vec<(&String, usize)> = Vec::new();
    for wire in &workload.spec.pod_sets {
        let template = job_template.unwrap_or(&wire.template);
        let mut volumes = template.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
        pods.mounts_claims |= volumes.any(|volume| volume.persistent_volume_claim.is_some());
        let (mut set, obstacle) = pod_set(workload, wire, template, config, around);
        pods.obstacle = pods.obstacle.or(obstacle);
        pods.requests.push(total_request(&set));
        let Some(name) = wire.topology_request.as_ref().and_then(|request| request.pod_set_group_name.as_ref()) else {
            pods.root.members.push(Member::Pods(set));
            continue;
        };
        // The pod sets of a group share the domain that each of them asks for.
        let locality = match std::mem::take(&mut set.locality) {
            Locality::Default => Locality::Anywhere,
            asked => asked,
        };
        match groups.iter().find(|(known, _)| *known == name).map(|(_, index)| &mut pods.root.members[*index]) {
            Some(Member::Group(group)) => group.members.push(Member::Pods(set)),
            _ => {
                groups.push((name, pods.root.members.len()));
                pods.root.members.push(Member::Group(Group {
                    members: vec![Member::Pods(set)],
                    locality,
                    ..Group::default()
                }));
            }
        }
    }
    pods
}

fn pod_set(
    workload: &Workload,
    wire: &kueue::PodSet,
    template: &PodTemplateSpec,
    config: &Config,
    around: &dyn Surroundings,
) -> (PodSet, Option<Obstacle>) {
    let no_spec = PodSpec::default();
    let spec = template.spec.as_ref().unwrap_or(&no_spec);
    let namespace = workload.metadata.namespace.as_deref().unwrap_or_default();
    let ranges = around.limit_ranges(namespace);
    let class_name = spec.runtime_class_name.as_ref().filter(|name| !name.is_empty());
    let class = class_name.and_then(|name| around.runtime_class(name));
    let obstacle = (class_name.filter(|_| class.is_none()).cloned().map(Obstacle::RuntimeClassMissing))
        .or_else(|| shape::device_claim(spec).map(|name| Obstacle::DeviceClaim(name.into())))
        .or_else(|| request::check_ranges(spec, &ranges).err());

    let request = request::of_template(spec, &ranges, class);
    let (charge, charge_if_covered) = charge::charge(&request, config);
    let labels = template.metadata.as_ref().map(meta::labels).unwrap_or_default();
    let mut shape = Draft::new(Origin::Template, namespace, labels, spec, request).finish(around);
    if let Some(scheduling) = class.and_then(|class| class.scheduling.as_ref()) {
        let nodes = Arc::make_mut(&mut shape.nodes);
        nodes.selector = spec.node_selector.iter().chain(&scheduling.node_selector).flatten().collect();
        nodes.tolerations.extend(scheduling.tolerations.iter().flatten().map(selectors::toleration));
    }

    let topology = wire.topology_request.as_ref();
    let slices = topology.into_iter().flat_map(PodSetTopologyRequest::slice_layers);
    let set = PodSet {
        name: (&wire.name).into(),
        count: still_needed(workload, wire),
        sizing: wire.min_count.map_or(Sizing::Fixed, |min| Sizing::Partial { min: count(min) }),
        shape: Arc::new(shape),
        charge,
        charge_if_covered,
        locality: topology.map(locality).unwrap_or_default(),
        slices: slices.map(|(level, size)| Slice { level: level.into(), size: count(size) }).collect(),
    };
    (set, obstacle)
}

pub(crate) fn count(wire: i32) -> u32 {
    wire.max(0).unsigned_abs()
}

/// A pod set's count, less the pods that it will never need again.
pub(crate) fn still_needed(workload: &Workload, set: &kueue::PodSet) -> u32 {
    let mut reclaimable = workload.status.iter().flat_map(|status| &status.reclaimable_pods);
    count(set.count).saturating_sub(reclaimable.find(|pods| pods.name == set.name).map_or(0, |pods| count(pods.count)))
}

fn locality(request: &PodSetTopologyRequest) -> Locality {
    match (&request.required, &request.preferred) {
        (Some(level), _) => Locality::Require(level.into()),
        (None, Some(level)) => Locality::Prefer(level.into()),
        (None, None) if request.unconstrained == Some(true) => Locality::Anywhere,
        (None, None) => Locality::Default,
    }
}

fn total_request(set: &PodSet) -> PodSetRequest {
    let charges = set.charge.iter().chain(set.charge_if_covered.iter().filter(|(name, _)| &***name != amounts::PODS));
    let total = |name: &str, amount| amounts::quantity(name, Total::from(amount) * Total::from(set.count));
    let resources = charges.map(|(name, amount)| (name.to_string(), total(name, amount))).collect();
    PodSetRequest { name: set.name.to_string(), resources }
}
