//! The status of ClusterQueues, LocalQueues and Cohorts.

use std::collections::BTreeMap;

use muster_api::config::Config;
use muster_api::kueue::{
    ClusterQueue, ClusterQueueStatus, CohortStatus, FairSharingStatus, FlavorUsage, LocalQueue,
    LocalQueueFairSharingStatus, LocalQueueFlavorUsage, LocalQueueResourceUsage, LocalQueueStatus, ResourceUsage,
    StopPolicy, Workload,
};
use muster_engine::{Charge, Consumption, Grant, QueueFault, Time, Total};

use crate::amounts::{amount, quantity};
use crate::checks::{Misdispatch, Panel};
use crate::obstacle::Closure;
use crate::status::{ADMITTED, Conditions, FINISHED};
use crate::{admission, gang, queues, unsupported, wording};

const ACTIVE: &str = "Active";

/// What some Workloads add up to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pending: i32,
    reserving: i32,
    /// Those among them that are not admitted yet.
    vetted: i32,
    /// By flavor and resource, what is reserved.
    usage: BTreeMap<(String, String), Total>,
    /// The part of that which is not admitted.
    unadmitted: BTreeMap<(String, String), Total>,
}

impl Tally {
    /// That of no Workloads.
    pub const EMPTY: Self =
        Self { pending: 0, reserving: 0, vetted: 0, usage: BTreeMap::new(), unadmitted: BTreeMap::new() };

    /// What one Workload counts for, going by its status.
    pub fn of(workload: &Workload) -> Self {
        let mut tally = Self::default();
        let Some(status) = workload.status.as_ref().filter(|status| status.admission.is_some()) else {
            tally.pending = i32::from(workload.spec.active && !workload.is_true(FINISHED));
            return tally;
        };
        if workload.is_true(FINISHED) {
            return tally;
        }
        tally.reserving = 1;
        for assignment in status.admission.iter().flat_map(|admission| &admission.pod_set_assignments) {
            let granted = admission::granted(workload, assignment);
            let set = workload.spec.pod_sets.iter().find(|set| set.name == assignment.name);
            let held = set.map_or(granted, |set| granted.min(gang::still_needed(workload, set)));
            for (resource, flavor) in &assignment.flavors {
                let total = assignment.resource_usage.get(resource).map_or(0, |usage| amount(resource, usage));
                let used = Total::from(total) * Total::from(held) / Total::from(granted.max(1));
                *tally.usage.entry((flavor.clone(), resource.clone())).or_default() += used;
            }
        }
        if !workload.is_true(ADMITTED) {
            (tally.vetted, tally.unadmitted) = (1, tally.usage.clone());
        }
        tally
    }

    /// What a group counts for, given what its gangs hold and whether its minimum waits.
    pub fn of_group<'a>(grants: impl Iterator<Item = &'a Grant>, is_waiting: bool) -> Self {
        let mut tally = Self::default();
        for grant in grants {
            tally.reserving = 1;
            for Charge { resource, flavor, per_pod } in &grant.charges {
                let used = tally.usage.entry((flavor.to_string(), resource.to_string())).or_default();
                *used += Total::from(*per_pod) * Total::from(grant.count);
            }
        }
        Self { pending: i32::from(is_waiting && tally.reserving == 0), ..tally }
    }

    /// Adds another, or takes it away if `sign` is -1.
    pub fn add(&mut self, other: &Self, sign: i32) {
        self.pending += sign * other.pending;
        self.reserving += sign * other.reserving;
        self.vetted += sign * other.vetted;
        for (sums, more) in [(&mut self.usage, &other.usage), (&mut self.unadmitted, &other.unadmitted)] {
            more.iter().for_each(|(key, used)| *sums.entry(key.clone()).or_default() += Total::from(sign) * used);
            sums.retain(|_, used| *used != 0);
        }
    }

    /// Whether any Workload holds quota.
    pub fn holds_quota(&self) -> bool {
        self.reserving > 0
    }

    /// The pending, the reserving and the admitted.
    fn counts(&self) -> (i32, i32, i32) {
        (self.pending, self.reserving, self.reserving - self.vetted)
    }

    fn reserved(&self, key: &(String, String)) -> Total {
        self.usage.get(key).copied().unwrap_or(0)
    }

    fn admitted(&self, key: &(String, String)) -> Total {
        self.reserved(key) - self.unadmitted.get(key).unwrap_or(&0)
    }
}

/// The `Active` reason and message of a ClusterQueue that admits nothing.
fn inactivity(queue: &ClusterQueue, (fault, panel): (Option<&QueueFault>, &Panel)) -> Option<(&'static str, String)> {
    let name = queue.metadata.name.as_deref().unwrap_or_default();
    if let Some(closure) = queues::closure(queue, panel) {
        let reason = match closure {
            Closure::Terminating => "Terminating",
            Closure::AdmissionChecks(_) => "AdmissionCheckNotFound",
            Closure::InactiveCheck(..) => "AdmissionCheckInactive",
            Closure::Misdispatch(Misdispatch::Several(_)) => "MultipleMultiKueueAdmissionChecks",
            Closure::Misdispatch(Misdispatch::PerFlavor(_)) => "MultiKueueAdmissionCheckAppliedPerFlavor",
            Closure::Misdispatch(Misdispatch::Provisioned(_)) => "MultiKueueWithProvisioningRequest",
            Closure::Invalid(_) => "Unknown",
        };
        return Some((reason, wording::closure(name, &closure)));
    }
    let reason = match fault? {
        QueueFault::Held => "Stopped",
        QueueFault::FlavorsMissing(_) => "FlavorNotFound",
        QueueFault::TopologyMissing { .. } => "TopologyNotFound",
        QueueFault::Missing | QueueFault::Cycle(_) => "Unknown",
    };
    Some((reason, wording::queue_fault(name, fault?)))
}

fn usage(queue: &ClusterQueue, used: impl Fn(&(String, String)) -> Total) -> Vec<FlavorUsage> {
    let flavors = queue.spec.resource_groups.iter().flat_map(|group| &group.flavors);
    let mut usage: Vec<FlavorUsage> = Vec::new();
    for flavor in flavors {
        let resources = flavor.resources.iter().map(|quota| {
            let used = used(&(flavor.name.clone(), quota.name.clone()));
            let beyond = used - Total::from(amount(&quota.name, &quota.nominal_quota));
            let borrowed = if queue.spec.cohort_name.is_some() { beyond } else { 0 };
            ResourceUsage {
                name: quota.name.clone(),
                total: quantity(&quota.name, used),
                borrowed: quantity(&quota.name, borrowed),
            }
        });
        if !usage.iter().any(|listed| listed.name == flavor.name) {
            usage.push(FlavorUsage { name: flavor.name.clone(), resources: resources.collect() });
        }
    }
    usage
}

fn ready(unsupported: &[String]) -> String {
    format!("Can admit new workloads{}", wording::caveats(unsupported))
}

fn fair_sharing(weighted_share: i64, config: &Config) -> Option<FairSharingStatus> {
    (!config.fair_sharing.is_empty()).then_some(FairSharingStatus { weighted_share })
}

/// The status that a Cohort should have.
pub fn cohort(share: i64, config: &Config) -> CohortStatus {
    CohortStatus { fair_sharing: fair_sharing(share, config) }
}

/// The status that a ClusterQueue should have.
pub fn cluster_queue(
    queue: &ClusterQueue,
    fault: (Option<&QueueFault>, &Panel),
    (tally, share): (&Tally, i64),
    config: &Config,
    now: Time,
) -> ClusterQueueStatus {
    let mut status = queue.status.clone().unwrap_or_default();
    let mut conditions = Conditions { list: &mut status.conditions, generation: queue.metadata.generation, now };
    match inactivity(queue, fault) {
        Some((reason, message)) => conditions.set(ACTIVE, false, reason, &message),
        None => conditions.set(ACTIVE, true, "Ready", &ready(&unsupported::cluster_queue(queue, config))),
    }
    status.fair_sharing = fair_sharing(share, config);
    status.flavors_usage = usage(queue, |key| tally.admitted(key));
    status.flavors_reservation = usage(queue, |key| tally.reserved(key));
    (status.pending_workloads, status.reserving_workloads, status.admitted_workloads) = tally.counts();
    status
}

/// The status that a LocalQueue should have, given its ClusterQueue and that one's fault.
pub fn local_queue(
    queue: &LocalQueue,
    parent: Option<&ClusterQueue>,
    fault: (Option<&QueueFault>, &Panel),
    (tally, consumed): (&Tally, Option<Consumption>),
    config: &Config,
    now: Time,
) -> LocalQueueStatus {
    let mut status = queue.status.clone().unwrap_or_default();
    let mut conditions = Conditions { list: &mut status.conditions, generation: queue.metadata.generation, now };
    match parent.map(|parent| inactivity(parent, fault)) {
        _ if queue.spec.stop_policy != StopPolicy::None => {
            conditions.set(ACTIVE, false, "Stopped", "The LocalQueue is stopped")
        }
        _ if let Err(fault) = muster_api::kueue::cap(&queue.metadata) => {
            conditions.set(ACTIVE, false, "Unknown", &format!("The LocalQueue is invalid: {fault}"))
        }
        None => {
            let message = wording::queue_fault(&queue.spec.cluster_queue, &QueueFault::Missing);
            conditions.set(ACTIVE, false, "ClusterQueueDoesNotExist", &message);
        }
        Some(Some((_, message))) => conditions.set(ACTIVE, false, "ClusterQueueIsInactive", &message),
        Some(None) => conditions.set(ACTIVE, true, "Ready", &ready(&unsupported::local_queue(queue, config))),
    }
    if let Some(consumed) = consumed {
        let admission_fair_sharing_status = Some(crate::usage::record(&consumed));
        status.fair_sharing = Some(LocalQueueFairSharingStatus { weighted_share: 0, admission_fair_sharing_status });
    }
    let local = |flavor: FlavorUsage| {
        let resources =
            flavor.resources.into_iter().map(|each| LocalQueueResourceUsage { name: each.name, total: each.total });
        LocalQueueFlavorUsage { name: flavor.name, resources: resources.collect() }
    };
    status.flavors_usage =
        parent.into_iter().flat_map(|parent| usage(parent, |key| tally.admitted(key))).map(local).collect();
    status.flavors_reservation =
        parent.into_iter().flat_map(|it| usage(it, |key| tally.reserved(key))).map(local).collect();
    (status.pending_workloads, status.reserving_workloads, status.admitted_workloads) = tally.counts();
    status
}
