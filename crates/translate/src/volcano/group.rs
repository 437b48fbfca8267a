//! What a PodGroup asks, with all that it refers to looked up.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::keys::RANK_ORDER;
use muster_api::kinds::JobKind;
use muster_api::kueue::PriorityClassKind;
use muster_api::timing::JobTiming;
use muster_api::validation::FieldError;
use muster_api::volcano::{NetworkTopology, PodGroup, PodGroupSpec, TopologyMode, keys};
use muster_engine::{Locality, Name, Temper, Total};

use super::fabric::Fabric;
use super::member::{self, Seed};
use super::queues::Standing;
use crate::amounts::{PODS, quantity};
use crate::gang::count;
use crate::group::billing::Billing;
use crate::group::member::Shelter;
use crate::group::rules::{Rules, Split};
use crate::pod::PodFacts;
use crate::wording::GroupWait;
use crate::{Surroundings, label_selector, meta};

/// Creators list these in `minResources` for a namespace's ResourceQuota, beside the resources themselves.
const FOR_RESOURCE_QUOTAS: [&str; 3] = ["count/", "requests.", "limits."];

fn ranking(text: &str) -> Option<Vec<(Name, u32)>> {
    text.split(',')
        .map(|entry| entry.split_once('=').and_then(|(role, size)| Some((role.into(), size.parse().ok()?))))
        .collect()
}

impl Rules {
    /// Those of one of Volcano's groups. `queue` is [its Queue](queue_of), with its standing if it exists.
    pub fn of_volcano(
        group: &PodGroup,
        (queue, standing): (Name, Option<&Standing>),
        fabric: &Fabric,
        around: &dyn Surroundings,
    ) -> Self {
        let (spec, JobTiming { expected_runtime, last_checkpoint, mut faults }) =
            (&group.spec, JobTiming::of(&group.metadata));
        let mut unsupported: Vec<String> =
            member::unsupported(&group.metadata).into_iter().map(str::to_owned).collect();
        let mut obstacle = None;
        let mut locality = |bound: &Option<NetworkTopology>| {
            let Some(bound) = bound else { return Locality::Anywhere };
            if bound.mode == TopologyMode::Hard
                && bound.highest_tier_allowed.is_none()
                && bound.highest_tier_name.is_none()
            {
                unsupported.push("the mode hard without a highest tier, which counts as soft".to_owned());
            }
            fabric
                .locality(bound)
                .map_err(|cause| obstacle = Some(GroupWait::of_obstacle(cause)))
                .unwrap_or(Locality::Anywhere)
        };
        let splits = spec.sub_group_policy.iter().map(|policy| Split {
            name: policy.name.clone(),
            selector: policy.label_selector.as_ref().map(|selector| label_selector(Some(selector))).unwrap_or_default(),
            keys: policy.match_label_keys.clone(),
            size: policy.sub_group_size.map_or(1, count).max(1),
            min: policy.min_sub_groups.map_or(0, count),
            locality: locality(&policy.network_topology),
        });
        let (splits, locality) = (splits.collect(), locality(&spec.network_topology));
        let mut roles: BTreeMap<Name, u32> =
            spec.min_task_member.iter().map(|(role, min)| (role.into(), count(*min))).collect();
        if roles.values().copied().map(u64::from).sum::<u64>() > count(spec.min_member).into() {
            // A Job lists every task here, and itself tells of the minimums that its author gave.
            let is_a_jobs = meta::controller(&group.metadata).is_some_and(|owner| JobKind::volcano().owns(owner));
            unsupported.extend((!is_a_jobs).then(|| "minTaskMember, as minMember is below its sum".to_owned()));
            roles.clear();
        }
        let class = spec.priority_class_name.as_deref().filter(|name| !name.is_empty());
        let priority = class.and_then(|name| around.priority(PriorityClassKind::PriorityClass, name));
        unsupported
            .extend(class.filter(|_| priority.is_none()).map(|name| format!("the missing PriorityClass {name}")));
        // Such a group has only the pods that are there, and what its first one asked may be out of date.
        let mut min_resources = if is_implicit(group) { Default::default() } else { spec.min_resources.clone() };
        min_resources.retain(|name, amount| {
            amount.nanos() > 0 && name != PODS && !FOR_RESOURCE_QUOTAS.iter().any(|prefix| name.starts_with(prefix))
        });
        Self {
            billing: Billing::of_volcano(queue, standing),
            min_pods: count(spec.min_member).max(1),
            min_resources: super::resources(&min_resources),
            obstacle,
            unsupported,
            shelter: Shelter::of(&group.metadata, &mut faults),
            faults,
            roles,
            ranking: meta::annotation(&group.metadata, RANK_ORDER).and_then(ranking).unwrap_or_default(),
            splits,
            tree: None,
            temper: Temper::Assertive,
            locality,
            priority,
            created: meta::created(&group.metadata).unwrap_or_default(),
            runtime: expected_runtime,
            checkpoint: last_checkpoint.map(meta::time),
        }
    }
}

/// The Queue of a group. `fallback` is that of its namespace, if that has one.
pub fn queue_of(group: &PodGroup, fallback: Option<&Name>) -> Name {
    match &*group.spec.queue {
        "" | keys::DEFAULT_QUEUE => fallback.cloned().unwrap_or_else(|| keys::DEFAULT_QUEUE.into()),
        name => name.into(),
    }
}

/// The fields that have no effect where a Kueue queue decides for a group's pods.
pub fn overridden(spec: &PodGroupSpec) -> Vec<String> {
    let fields = [
        ("queue", !["", keys::DEFAULT_QUEUE].contains(&&*spec.queue)),
        ("networkTopology", spec.network_topology.is_some()),
        ("subGroupPolicy", !spec.sub_group_policy.is_empty()),
    ];
    fields
        .into_iter()
        .filter(|(_, is_set)| *is_set)
        .map(|(name, _)| format!("{name}, as a Kueue queue has the job"))
        .collect()
}

/// The group for a pod that names none, given its owner's metadata, and the faults of that.
pub fn implicit(namespace: &str, pod: &PodFacts, owner: &ObjectMeta) -> Option<(PodGroup, Vec<FieldError>)> {
    let (member, mut faults) = (pod.member.as_ref()?, Vec::new());
    let Seed { owner: reference, queue, priority_class, topology } = member.seed()?.clone();
    let min_member = member::parsed(owner, keys::GROUP_MIN_MEMBER, &mut faults, member::whole_number).unwrap_or(1);
    let asked = pod.request().iter().filter(|(name, amount)| *amount > 0 && &***name != PODS);
    let total = |name: &str, amount| quantity(name, Total::from(amount) * Total::from(min_member.max(1)));
    let queue = queue.as_deref().or(meta::annotation(owner, keys::QUEUE_NAME)).unwrap_or(keys::DEFAULT_QUEUE);
    let spec = PodGroupSpec {
        min_member,
        min_resources: asked.map(|(name, amount)| (name.to_string(), total(name, amount))).collect(),
        queue: queue.to_owned(),
        priority_class_name: priority_class,
        network_topology: topology.or_else(|| member::topology(owner, &mut faults)),
        ..PodGroupSpec::default()
    };
    let inherited = owner.annotations.iter().flatten().filter(|(key, _)| key.starts_with("volcano.sh/"));
    let metadata = ObjectMeta {
        namespace: Some(namespace.to_owned()),
        name: Some(member.group.to_string()),
        annotations: Some(inherited.map(|(key, value)| (key.clone(), value.clone())).collect()),
        owner_references: Some(vec![reference]),
        creation_timestamp: Some(meta::wire_time(pod.solo.as_ref()?.created)),
        ..ObjectMeta::default()
    };
    Some((PodGroup { metadata, spec, status: None }, faults))
}

/// Whether a group was made for pods that name none.
pub fn is_implicit(group: &PodGroup) -> bool {
    let uid = group.metadata.name.as_deref().and_then(|name| name.strip_prefix("podgroup-"));
    meta::controller(&group.metadata).is_some_and(|owner| uid == Some(&owner.uid))
}
