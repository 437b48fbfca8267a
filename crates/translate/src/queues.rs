//! Kueue's quota objects as engine inputs.

use muster_api::kueue::{
    self, ClusterQueue, Cohort, FlavorFungibilityPolicy, HOSTNAME_LABEL, QueueingStrategy, ResourceFlavor, StopPolicy,
    Topology,
};
use muster_api::validation::Validate;
use muster_engine::{
    CohortSpec, FlavorOrder, FlavorSpec, Intake, Name, QueueSpec, Quota, ResourceGroup, Strategy, TopologySpec,
};

use crate::amounts::amount;
use crate::obstacle::Closure;
use crate::selectors;

/// A ResourceFlavor.
pub fn flavor(flavor: &ResourceFlavor) -> FlavorSpec {
    FlavorSpec {
        labels: flavor.spec.node_labels.iter().collect(),
        taints: flavor.spec.node_taints.iter().map(selectors::taint).collect(),
        tolerations: flavor.spec.tolerations.iter().map(selectors::toleration).collect(),
        topology: flavor.spec.topology_name.as_ref().map(Name::from),
    }
}

/// A Topology.
pub fn topology(topology: &Topology) -> TopologySpec {
    let mut levels: Vec<Name> = topology.spec.levels.iter().map(|level| (&level.node_label).into()).collect();
    let node_level = levels.pop_if(|level| &**level == HOSTNAME_LABEL);
    TopologySpec { levels, node_level }
}

/// A Cohort.
pub fn cohort(cohort: &Cohort) -> CohortSpec {
    CohortSpec {
        parent: cohort.spec.parent_name.as_ref().map(Name::from),
        quotas: quotas(&cohort.spec.resource_groups),
    }
}

/// A ClusterQueue.
pub fn cluster_queue(queue: &ClusterQueue) -> QueueSpec {
    let spec = &queue.spec;
    let group = |group: &kueue::ResourceGroup| ResourceGroup {
        resources: group.covered_resources.iter().map(Name::from).collect(),
        flavors: group.flavors.iter().map(|flavor| (&flavor.name).into()).collect(),
    };
    QueueSpec {
        cohort: spec.cohort_name.as_ref().map(Name::from),
        groups: spec.resource_groups.iter().map(group).collect(),
        quotas: quotas(&spec.resource_groups),
        strategy: match spec.queueing_strategy {
            QueueingStrategy::StrictFIFO => Strategy::Strict,
            QueueingStrategy::BestEffortFIFO => Strategy::BestEffort,
        },
        flavor_order: match spec.flavor_fungibility.when_can_borrow {
            FlavorFungibilityPolicy::MayStopSearch => FlavorOrder::Listed,
            FlavorFungibilityPolicy::TryNextFlavor => FlavorOrder::LeastBorrowing,
        },
        intake: if spec.stop_policy == StopPolicy::None && closure(queue).is_none() {
            Intake::Open
        } else {
            Intake::Held
        },
    }
}

/// Why a ClusterQueue admits nothing, where that is not the engine's to know.
pub fn closure(queue: &ClusterQueue) -> Option<Closure> {
    let checks = queue.spec.admission_checks_strategy.iter().flat_map(|strategy| &strategy.admission_checks);
    let checks: Vec<String> = checks.map(|check| check.name.clone()).collect();
    if queue.metadata.deletion_timestamp.is_some() {
        Some(Closure::Terminating)
    } else if !checks.is_empty() {
        Some(Closure::AdmissionChecks(checks))
    } else {
        queue.faults().into_iter().next().map(Closure::Invalid)
    }
}

fn quotas(groups: &[kueue::ResourceGroup]) -> Vec<Quota> {
    let flavors = groups.iter().flat_map(|group| &group.flavors);
    let quotas = flavors.flat_map(|flavor| {
        flavor.resources.iter().map(|quota| Quota {
            flavor: (&flavor.name).into(),
            resource: (&quota.name).into(),
            nominal: amount(&quota.name, &quota.nominal_quota),
            borrowing_limit: quota.borrowing_limit.as_ref().map(|limit| amount(&quota.name, limit)),
            lending_limit: quota.lending_limit.as_ref().map(|limit| amount(&quota.name, limit)),
        })
    });
    quotas.collect()
}
