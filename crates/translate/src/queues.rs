//! Kueue's quota objects as engine inputs.

use muster_api::kueue::{
    self, AdmissionMode, BorrowWithinCohortPolicy, ClusterQueue, ClusterQueuePreemption, Cohort, FairSharing,
    FlavorFungibilityPolicy, FlavorFungibilityPreference, HOSTNAME_LABEL, LocalQueue, PreemptionPolicy,
    QueueingStrategy, ResourceFlavor, StopPolicy, Topology,
};
use muster_api::validation::Validate;
use muster_engine::{
    CohortSpec, EvictionOrder, FlavorOrder, FlavorSpec, Form, Intake, LineOrder, Name, QueueSpec, Quota, ResourceGroup,
    Resources, Rights, Strategy, Targets, TopologySpec, Weight,
};

use crate::amounts::amount;
use crate::checks::Panel;
use crate::obstacle::Closure;
use crate::selectors;
use crate::supply::Market;

/// A ResourceFlavor.
pub fn flavor(flavor: &ResourceFlavor, market: &Market) -> FlavorSpec {
    FlavorSpec {
        supply: market.supply(flavor),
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
    TopologySpec { levels, node_level, form: Form::Even }
}

/// A Cohort.
pub fn cohort(cohort: &Cohort) -> CohortSpec {
    CohortSpec {
        parent: cohort.spec.parent_name.as_ref().map(Name::from),
        quotas: quotas(&cohort.spec.resource_groups),
        weight: weight(cohort.spec.fair_sharing.as_ref()),
        ..CohortSpec::default()
    }
}

/// The cap of a LocalQueue, if it has one that can be read.
pub fn cap(queue: &LocalQueue) -> Option<Resources> {
    Some(kueue::cap(&queue.metadata).ok()??.iter().map(|(name, most)| (name, amount(name, most))).collect())
}

/// A ClusterQueue, given the lanes that have a cap.
pub fn cluster_queue(queue: &ClusterQueue, panel: &Panel, caps: Vec<(Name, Resources)>) -> QueueSpec {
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
        eviction_order: match (spec.flavor_fungibility.when_can_preempt, spec.flavor_fungibility.preference) {
            (FlavorFungibilityPolicy::MayStopSearch, _) => EvictionOrder::Listed,
            (_, Some(FlavorFungibilityPreference::PreemptionOverBorrowing)) => EvictionOrder::BeforeBorrowing,
            _ => EvictionOrder::Last,
        },
        rights: rights(&spec.preemption),
        weight: weight(spec.fair_sharing.as_ref()),
        line_order: if goes_by_usage(queue) { LineOrder::Usage } else { LineOrder::Priority },
        intake: if spec.stop_policy == StopPolicy::None && closure(queue, panel).is_none() {
            Intake::Open
        } else {
            Intake::Held
        },
        vetted: panel.vetted(queue),
        caps,
        ..QueueSpec::default()
    }
}

pub(crate) fn goes_by_usage(queue: &ClusterQueue) -> bool {
    queue
        .spec
        .admission_scope
        .as_ref()
        .is_some_and(|scope| scope.admission_mode == AdmissionMode::UsageBasedAdmissionFairSharing)
}

fn rights(policies: &ClusterQueuePreemption) -> Rights {
    let targets = |policy| match policy {
        PreemptionPolicy::Never => Targets::Nobody,
        PreemptionPolicy::LowerPriority => Targets::Lower,
        PreemptionPolicy::LowerOrNewerEqualPriority => Targets::LowerOrNewer,
        PreemptionPolicy::Any => Targets::Anybody,
    };
    let borrowing = &policies.borrow_within_cohort;
    Rights {
        within: targets(policies.within_cluster_queue),
        reclaim: targets(policies.reclaim_within_cohort),
        while_borrowing: (borrowing.policy == BorrowWithinCohortPolicy::LowerPriority)
            .then(|| borrowing.max_priority_threshold.unwrap_or(i32::MAX)),
    }
}

/// The weight of a queue or cohort.
pub fn weight(sharing: Option<&FairSharing>) -> Weight {
    sharing.map_or(Weight::ONE, |sharing| Weight(u64::try_from(sharing.weight.nanos().max(0)).unwrap_or(u64::MAX)))
}

/// Why a ClusterQueue admits nothing, where that is not the engine's to know.
pub fn closure(queue: &ClusterQueue, panel: &Panel) -> Option<Closure> {
    let terminating = queue.metadata.deletion_timestamp.is_some().then_some(Closure::Terminating);
    terminating.or_else(|| panel.closure(queue)).or_else(|| queue.faults().into_iter().next().map(Closure::Invalid))
}

/// The quotas of a ClusterQueue or Cohort.
pub fn quotas(groups: &[kueue::ResourceGroup]) -> Vec<Quota> {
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
