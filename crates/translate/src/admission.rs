//! The engine's admissions as Workloads record them, and back.

use muster_api::kueue::{
    self, DelayedTopologyRequestState, DomainPods, HOSTNAME_LABEL, PodSetAssignment, TopologyAssignment, Workload,
};
use muster_engine::{Admission, Amount, Charge, Grant, Labels, MAX_GANG_PODS, Name, Time, TopologySpec, Total};

use crate::gang::count;
use crate::status::{self, QUOTA_RESERVED};
use crate::{amounts, seating};

/// What a topology assignment needs to know of the cluster.
pub trait Geography {
    /// The topology of a flavor, if it has one.
    fn topology_of(&self, flavor: &str) -> Option<&TopologySpec>;
    /// The labels of a node.
    fn node_labels(&self, node: &str) -> Option<&Labels>;
    /// The node that has this value of the hostname label.
    fn node_of_host(&self, host: &str) -> Name;
}

/// The record of an admission. Where `earlier` has the same pods in the same domains its order is kept, to save a write.
pub fn record(
    admission: &Admission,
    earlier: Option<&kueue::Admission>,
    geography: &dyn Geography,
) -> kueue::Admission {
    let assignment = |grant: &Grant| {
        let usage = |charge: &Charge| {
            amounts::quantity(&charge.resource, Total::from(charge.per_pod) * Total::from(grant.count))
        };
        let earlier =
            earlier.and_then(|earlier| earlier.pod_set_assignments.iter().find(|each| *each.name == *grant.name));
        let old = earlier.and_then(|earlier| earlier.topology_assignment.as_ref());
        let new = topology_assignment(grant, geography).filter(|new| old.is_none_or(|old| !same_domains(old, new)));
        PodSetAssignment {
            topology_assignment: new.or(old.cloned()),
            ..earlier.cloned().unwrap_or_else(|| PodSetAssignment {
                name: grant.name.to_string(),
                flavors: grant
                    .charges
                    .iter()
                    .map(|charge| (charge.resource.to_string(), charge.flavor.to_string()))
                    .collect(),
                resource_usage: grant
                    .charges
                    .iter()
                    .map(|charge| (charge.resource.to_string(), usage(charge)))
                    .collect(),
                count: Some(i32::try_from(grant.count).unwrap_or(i32::MAX)),
                topology_assignment: None,
                delayed_topology_request: None,
            })
        }
    };
    kueue::Admission {
        cluster_queue: admission.queue.as_deref().unwrap_or_default().to_owned(),
        pod_set_assignments: seating::joined(&admission.pod_sets).iter().map(assignment).collect(),
    }
}

/// Each domain once, in the order of its first rank. A topology that ends in the hostname needs only that level.
fn topology_assignment(grant: &Grant, geography: &dyn Geography) -> Option<TopologyAssignment> {
    let topology = grant.charges.iter().find_map(|charge| geography.topology_of(&charge.flavor))?;
    let levels = topology.node_level.as_ref().map_or(&topology.levels[..], std::slice::from_ref);
    let values_of = |node: &Name| -> Option<Vec<String>> {
        let labels = geography.node_labels(node);
        let value =
            |level: &Name| labels.and_then(|labels| labels.get(level)).or(topology.node_level.as_ref().map(|_| node));
        levels.iter().map(|level| Some(value(level)?.to_string())).collect()
    };
    let mut domains: Vec<DomainPods> = Vec::new();
    let mut positions = std::collections::HashMap::new();
    for on_one_node in grant.nodes.chunk_by(|a, b| a == b) {
        let Some(values) = values_of(&on_one_node[0]) else { continue };
        let position = *positions.entry(values.clone()).or_insert_with(|| {
            domains.push((values, 0));
            domains.len() - 1
        });
        domains[position].1 += on_one_node.len() as u32;
    }
    (!domains.is_empty())
        .then(|| TopologyAssignment::from_domains(levels.iter().map(Name::to_string).collect(), &domains))
}

fn same_domains(a: &TopologyAssignment, b: &TopologyAssignment) -> bool {
    let sorted = |assignment: &TopologyAssignment| {
        let mut domains = assignment.domains().ok()?;
        domains.sort();
        Some(domains)
    };
    a.levels == b.levels && sorted(a) == sorted(b)
}

/// A record as it is written. The topology of pods whose nodes are being provisioned is assigned only once they exist.
pub fn delayed(
    record: &kueue::Admission,
    state: Option<DelayedTopologyRequestState>,
    geography: &dyn Geography,
) -> kueue::Admission {
    let mut record = record.clone();
    for set in &mut record.pod_set_assignments {
        let has_topology = set.flavors.values().any(|flavor| geography.topology_of(flavor).is_some());
        let settled = set.delayed_topology_request.map(|_| DelayedTopologyRequestState::Ready);
        set.delayed_topology_request = state.filter(|_| has_topology).or(settled);
        set.topology_assignment.take_if(|_| set.delayed_topology_request == Some(DelayedTopologyRequestState::Pending));
    }
    record
}

/// What a Workload's record says that it holds.
pub fn restore(workload: &Workload, record: &kueue::Admission, geography: &dyn Geography) -> Admission {
    let grant = |assignment: &PodSetAssignment| {
        let pods = granted(workload, assignment);
        let charge = |(resource, flavor): (&String, &String)| {
            let total = assignment.resource_usage.get(resource).map_or(0, |usage| amounts::amount(resource, usage));
            let per_pod = total.unsigned_abs().div_ceil(u64::from(pods.max(1))) as Amount;
            Charge { resource: resource.into(), flavor: flavor.into(), per_pod }
        };
        let by_host = assignment.topology_assignment.as_ref().filter(|each| each.levels == [HOSTNAME_LABEL]);
        let hosts = by_host.and_then(|each| each.domains().ok()).unwrap_or_default();
        let nodes = hosts.iter().flat_map(|(values, pods)| {
            values
                .first()
                .into_iter()
                .flat_map(|host| std::iter::repeat_n(geography.node_of_host(host), *pods as usize))
        });
        let nodes = nodes.take(u64::from(pods).min(MAX_GANG_PODS) as usize).collect();
        Grant {
            name: (&assignment.name).into(),
            count: pods,
            charges: assignment.flavors.iter().map(charge).collect(),
            nodes,
        }
    };
    Admission {
        queue: Some((&record.cluster_queue).into()),
        pod_sets: record.pod_set_assignments.iter().map(grant).collect(),
        since: status::since(workload, QUOTA_RESERVED).unwrap_or(Time(u64::MAX)),
        tenure: status::tenure(workload),
    }
}

/// The level that a Workload's pod set requires, by default its first, and the domain of that level in its record.
pub fn required_domain<'a>(
    workload: &'a Workload,
    pod_set: Option<&str>,
    geography: &dyn Geography,
) -> Option<(&'a str, String)> {
    let set = workload.spec.pod_sets.iter().find(|set| pod_set.is_none_or(|name| set.name == name))?;
    let level = set.topology_request.as_ref()?.required.as_deref()?;
    let assignment = workload.assignments().iter().find(|each| each.name == set.name)?.topology_assignment.as_ref()?;
    let position = assignment.levels.iter().position(|each| each == level);
    let value_of = |(values, _): DomainPods| match position {
        Some(position) => values.into_iter().nth(position),
        None => Some(geography.node_labels(&geography.node_of_host(values.last()?))?.get(level)?.to_string()),
    };
    Some((level, assignment.domains().ok()?.into_iter().find_map(value_of)?))
}

/// The pods that a pod set was admitted with. A record that does not say means all.
pub(crate) fn granted(workload: &Workload, assignment: &PodSetAssignment) -> u32 {
    let asked = || workload.spec.pod_sets.iter().find(|set| set.name == assignment.name).map(|set| set.count);
    assignment.count.or_else(asked).map_or(0, count)
}
