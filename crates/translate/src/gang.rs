//! A Workload as a gang.

use std::collections::BTreeSet;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{PodSpec, PodTemplateSpec};
use muster_api::config::Config;
use muster_api::keys::DEFAULT_SCHEDULER;
use muster_api::kueue::{self, PodSetRequest, PodSetTopologyRequest, PriorityClassKind, Workload};
use muster_api::placement::Placement;
use muster_engine::{
    Blocker, ClaimFault, GangSpec, Group, Labels, Locality, Member, Mode, Name, PodSet, PodShape, Sizing, Slice,
    Sourcing, Total, WantId,
};

use crate::devices::{MOST_CONSUMERS, Tab};
use crate::jobs::{QueuedJob, Set, Staging};
use crate::obstacle::Obstacle;
use crate::seating::{self, Row, Seating};
use crate::shape::{self, Draft, Origin, Purpose};
use crate::{Surroundings, amounts, charge, checks, dispatch, fence, meta, phases, request, selectors};

/// A Workload's pods, in the engine's terms.
pub struct Pods {
    /// Its pod sets.
    pub root: Group,
    /// Who places them. With no job Muster has no pods to place, unless a manager is yet to send one.
    pub mode: Mode,
    /// Which of those sets each real pod is in.
    pub seating: Seating,
    /// What it would be charged.
    pub requests: Vec<PodSetRequest>,
    /// Why it must not be admitted. The rest is still as right as it can be, for a Workload that already was.
    pub obstacle: Option<Obstacle>,
    /// Whether all this depends on the claims and claim templates of its namespace.
    pub mounts_claims: bool,
}

/// Reads a Workload's pod sets. A job's own templates override the Workload's, since the pods will come from them.
pub fn pods(workload: &Workload, job: Option<&QueuedJob>, config: &Config, around: &dyn Surroundings) -> Pods {
    let wires = &workload.spec.pod_sets;
    let own: Vec<Option<&Set>> = wires.iter().map(|wire| job?.set_for(workload, wire)).collect();
    let (mut sets, mut rows, mut obstacle, mut mounts_claims) = (Vec::new(), Vec::new(), None, false);
    let (mut is_ours, mut paid) = (false, BTreeSet::new());
    let awaits_its_job = dispatch::is_on_offer(workload) && config.placement != Placement::Quota;
    for (wire, own) in wires.iter().zip(&own) {
        let template = own.and_then(|set| set.original(Some(wire)));
        let template = template.as_deref().unwrap_or(&wire.template);
        let mut volumes = template.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
        mounts_claims |= volumes.any(|volume| volume.persistent_volume_claim.is_some());
        mounts_claims |= template.spec.as_ref().is_some_and(|spec| spec.resource_claims.is_some());
        let is_inherited =
            template.spec.as_ref().is_some_and(shape::names_volcano) && around.in_place_of_volcano().is_some();
        let is_named = crate::jobs::names_muster(template) || is_inherited;
        let scheduler = template.spec.as_ref().and_then(|spec| spec.scheduler_name.as_deref());
        let is_unnamed = matches!(scheduler, None | Some("" | DEFAULT_SCHEDULER));
        is_ours |= if job.is_some() { is_named } else { awaits_its_job && (is_named || is_unnamed) };
        let labels = labels(template, own.map(|set| &set.staging), around);
        let (set, fault) = pod_set(workload, wire, (template, labels), &mut paid, config, around);
        obstacle = obstacle.or(fault);
        rows.push(Row::new(wire, *own));
        sets.push(set);
    }
    phases::share_slots(&mut sets, &mut rows, &own);
    let requests = sets.iter().map(total_request).collect();
    // A set whose pods are partly in another's slots needs that one's flavors for all of them.
    let is_split = sets.iter().zip(&rows).any(|(set, row)| set.lodging.is_some() && row.own_slots > 0);
    let sourcing = if is_split { Sourcing::Shared } else { Sourcing::Separate };
    let members = sets.into_iter().zip(&own).map(|(set, own)| fence::member(set, own.map(|set| &set.staging)));
    let root = Group { members: grouped(wires, members), sourcing, ..Group::default() };
    let mode = if is_ours { Mode::Nodes } else { Mode::Quota };
    Pods { root, mode, seating: Seating(rows), requests, obstacle, mounts_claims }
}

/// Those of a template, and those that an operator will add to it, which rules between pods may select.
fn labels(template: &PodTemplateSpec, staging: Option<&Staging>, around: &dyn Surroundings) -> Labels {
    let Some(Staging { labels, priority_label, .. }) = staging.filter(|staging| !staging.labels.is_empty()) else {
        return template.metadata.as_ref().map(meta::labels).unwrap_or_default();
    };
    let mut all = template.metadata.as_ref().and_then(|metadata| metadata.labels.clone()).unwrap_or_default();
    all.extend(labels.iter().cloned());
    let class = template.spec.as_ref().and_then(|spec| spec.priority_class_name.as_deref());
    let class = class.or(around.default_priority_class());
    let priority = class.and_then(|name| around.priority(PriorityClassKind::PriorityClass, name)).unwrap_or(0);
    all.extend(priority_label.map(|key| (key.to_owned(), priority.to_string())));
    all.iter().collect()
}

/// The pod sets of a named group share the domain that each of them asks for.
fn grouped(wires: &[kueue::PodSet], members: impl Iterator<Item = Member>) -> Vec<Member> {
    let (mut all, mut groups) = (Vec::new(), Vec::<(&String, usize)>::new());
    for (wire, mut member) in wires.iter().zip(members) {
        let Some(name) = wire.topology_request.as_ref().and_then(|request| request.pod_set_group_name.as_ref()) else {
            all.push(member);
            continue;
        };
        let (Member::Pods(PodSet { locality, .. }) | Member::Group(Group { locality, .. })) = &mut member;
        let locality = match std::mem::take(locality) {
            Locality::Default => Locality::Anywhere,
            asked => asked,
        };
        match groups.iter().find(|(known, _)| *known == name).map(|(_, index)| &mut all[*index]) {
            Some(Member::Group(group)) => group.members.push(member),
            _ => {
                groups.push((name, all.len()));
                all.push(Member::Group(Group { members: vec![member], locality, ..Group::default() }));
            }
        }
    }
    all
}

fn pod_set(
    workload: &Workload,
    wire: &kueue::PodSet,
    (template, labels): (&PodTemplateSpec, Labels),
    paid: &mut BTreeSet<Name>,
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
        .or_else(|| request::check_ranges(spec, &ranges).err());

    let request = request::of_template(spec, &ranges, class);

    let mut draft = Draft::new(Origin::Template, namespace, labels, spec, request.clone());
    // A fault is reported on the pods.
    template.metadata.iter().for_each(|metadata| _ = draft.score_as(metadata));
    let mut shape = draft.finish(Purpose::Placing, None, around);
    let tab = around.depot().tab(&shape, &config.device_class_mappings);
    let fewest = count(wire.min_count.unwrap_or(wire.count));
    let (charge, charge_if_covered) =
        charge::Tariff::of(config).charge(&tab.map_or(request, |tab| due(tab, fewest, paid)));
    shape.blocker = shape.blocker.take().or_else(|| crowding(&shape, fewest));
    if let Some(scheduling) = class.and_then(|class| class.scheduling.as_ref()) {
        let nodes = Arc::make_mut(&mut shape.nodes);
        nodes.selector = spec.node_selector.iter().chain(&scheduling.node_selector).flatten().collect();
        nodes.tolerations.extend(scheduling.tolerations.iter().flatten().map(selectors::toleration));
    }

    for (_, update) in checks::updates(workload, &wire.name) {
        let nodes = Arc::make_mut(&mut shape.nodes);
        let own = nodes.selector.iter().map(|(key, value)| (&**key, &**value));
        nodes.selector = own.chain(update.node_selector.iter().map(|(key, value)| (&**key, &**value))).collect();
        nodes.tolerations.extend(update.tolerations.iter().map(selectors::toleration));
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
        lodging: None,
    };
    (set, obstacle)
}

/// What each of some pods is charged for. A record has only amounts for each pod, so the first set that shares a claim
/// splits its price, rounded up.
fn due(Tab { own, shared }: Tab, pods: u32, paid: &mut BTreeSet<Name>) -> amounts::Amounts {
    let own = own.iter().filter(|(name, _)| &***name != amounts::PODS);
    let mut all: amounts::Amounts = own.map(|(name, amount)| (name.to_string(), amount)).collect();
    for (_, price) in shared.iter().filter(|(claim, _)| pods > 0 && paid.insert(Name::clone(claim))) {
        let each =
            price.iter().map(|(name, amount)| (name.to_string(), amount.unsigned_abs().div_ceil(pods.into()) as i64));
        amounts::merge(&mut all, &each.collect(), i64::saturating_add);
    }
    all
}

fn crowding(shape: &PodShape, pods: u32) -> Option<Blocker> {
    shape.wants.iter().filter(|want| want.shared.is_some() && pods > MOST_CONSUMERS).find_map(|want| match &want.id {
        WantId::Devices(name) => Some(Blocker::DeviceClaim(name.clone(), ClaimFault::Crowded(MOST_CONSUMERS))),
        WantId::Volume(_) => None,
    })
}

/// The flavors that a record gives to each pod set of a gang.
pub(crate) fn pins(spec: &GangSpec, record: &kueue::Admission) -> Vec<(Name, Name)> {
    let sets = spec.root.pod_sets().into_iter().flat_map(|set| {
        let own = record.pod_set_assignments.iter().filter(|it| it.name == seating::whole_name(&set.name));
        own.flat_map(|it| it.flavors.values()).map(|flavor| (set.name.clone(), Name::from(flavor)))
    });
    BTreeSet::from_iter(sets).into_iter().collect()
}

/// Keeps a gang that is still in line to the flavors and the size of its record.
pub fn pin(spec: &mut GangSpec, record: &kueue::Admission) {
    spec.terms.approach.pins = pins(spec, record);
    spec.root.edit(&|_| {}, &mut |set| {
        let granted = record.pod_set_assignments.iter().find(|it| *it.name == *set.name).and_then(|it| it.count);
        (set.count, set.sizing) = (granted.map_or(set.count, |it| set.count.min(count(it))), Sizing::Fixed);
    });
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
