//! ClusterQueue.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, LabelSelector, ObjectMeta};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::quota::{self, FairSharing, FairSharingStatus, Holder, ResourceGroup, StopPolicy};
use super::{CapacityShares, kueue_resource};
use crate::crd::{self, OBJECT_NAME_PATTERN, Presentation, Rule};
use crate::quantity::Quantity;
use crate::timing::QueueTiming;
use crate::validation::{Faults, FieldError, Validate, syntax};

/// How many flavors a ClusterQueue may have in all, and how many resources.
const MAX_NAMES: usize = 256;
const MAX_QUOTAS_PER_GROUP: usize = 512;

/// A pool of quota, with the rules by which workloads are admitted to it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct ClusterQueue {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Its quota and rules.
    #[serde(default)]
    pub spec: ClusterQueueSpec,
    /// What was last observed.
    pub status: Option<ClusterQueueStatus>,
}

kueue_resource!(ClusterQueue, plural: "clusterqueues", scope: ClusterResourceScope, fields: [spec], optional: [status]);

const BORROWING_NEEDS_A_COHORT: Rule = Rule(
    "has(self.cohortName) || !has(self.resourceGroups) || self.resourceGroups.all(group, \
     group.flavors.all(flavor, flavor.resources.all(quota, !has(quota.borrowingLimit))))",
    "borrowingLimit must not be set without cohortName",
);

/// The settings of a ClusterQueue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = crd::rule(BORROWING_NEEDS_A_COHORT))]
pub struct ClusterQueueSpec {
    /// Its quota.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub resource_groups: Vec<ResourceGroup>,
    /// The cohort in which it borrows and lends. That need not exist as an object.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = crd::object_name)]
    pub cohort_name: Option<String>,
    /// Under StrictFIFO a workload that does not fit blocks those behind it. Under BestEffortFIFO they may pass.
    #[serde(default)]
    pub queueing_strategy: QueueingStrategy,
    /// The namespaces that may use it: none if absent, and all if empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = crd::atomic)]
    pub namespace_selector: Option<LabelSelector>,
    /// When to pass over a flavor for a later one.
    #[serde(default)]
    pub flavor_fungibility: FlavorFungibility,
    /// Whom its workloads may evict.
    #[serde(default)]
    pub preemption: ClusterQueuePreemption,
    /// The checks that a workload must pass after it has reserved quota.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub admission_checks_strategy: Option<AdmissionChecksStrategy>,
    /// Hold stops new admissions. HoldAndDrain also evicts what is admitted.
    #[serde(default)]
    pub stop_policy: StopPolicy,
    /// Its weight in its cohort.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fair_sharing: Option<FairSharing>,
    /// Whether past usage orders its LocalQueues.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub admission_scope: Option<AdmissionScope>,
    /// Has a workload try several flavors at once. It cannot change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrent_admission_policy: Option<ConcurrentAdmissionPolicy>,
}

/// What a workload that does not fit means for those behind it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum QueueingStrategy {
    /// They wait.
    StrictFIFO,
    /// They may pass.
    #[default]
    BestEffortFIFO,
}

const PREFERENCE_NEEDS_A_FULL_SEARCH: Rule = Rule(
    "!has(self.preference) || self.whenCanBorrow == 'TryNextFlavor' && self.whenCanPreempt == 'TryNextFlavor'",
    "preference needs whenCanBorrow and whenCanPreempt to be TryNextFlavor",
);

/// When the search for a flavor goes on past one that would do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[serde(default)]
#[schemars(transform = crd::rule(PREFERENCE_NEEDS_A_FULL_SEARCH))]
pub struct FlavorFungibility {
    /// What to do at a flavor that takes borrowing.
    pub when_can_borrow: FlavorFungibilityPolicy,
    /// What to do at a flavor that takes preemption.
    pub when_can_preempt: FlavorFungibilityPolicy,
    /// Which of the two to choose when every flavor takes one. Borrowing if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preference: Option<FlavorFungibilityPreference>,
}

impl Default for FlavorFungibility {
    fn default() -> Self {
        Self {
            when_can_borrow: FlavorFungibilityPolicy::MayStopSearch,
            when_can_preempt: FlavorFungibilityPolicy::TryNextFlavor,
            preference: None,
        }
    }
}

/// What to do at a flavor that has a drawback.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum FlavorFungibilityPolicy {
    /// Accept the drawback.
    MayStopSearch,
    /// Look for a better flavor.
    TryNextFlavor,
}

/// The lesser of two drawbacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum FlavorFungibilityPreference {
    /// Borrowing.
    #[default]
    BorrowingOverPreemption,
    /// Preempting.
    PreemptionOverBorrowing,
}

const BORROWING_PREEMPTION_NEEDS_RECLAIM: Rule = Rule(
    "self.reclaimWithinCohort != 'Never' || self.borrowWithinCohort.policy == 'Never'",
    "borrowWithinCohort.policy must be Never when reclaimWithinCohort is",
);

/// Whom a waiting workload may evict.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[serde(default)]
#[schemars(transform = crd::rule(BORROWING_PREEMPTION_NEEDS_RECLAIM))]
pub struct ClusterQueuePreemption {
    /// Which workloads of borrowing queues it may evict to get its own queue's quota back.
    #[schemars(extend("enum" = ["Never", "LowerPriority", "Any"]))]
    pub reclaim_within_cohort: PreemptionPolicy,
    /// Which workloads of borrowing queues it may evict in order to borrow.
    pub borrow_within_cohort: BorrowWithinCohort,
    /// Which workloads of its own queue it may evict.
    #[schemars(extend("enum" = ["Never", "LowerPriority", "LowerOrNewerEqualPriority"]))]
    pub within_cluster_queue: PreemptionPolicy,
}

/// Which workloads may be evicted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PreemptionPolicy {
    /// None.
    #[default]
    Never,
    /// All. Only for reclaiming.
    Any,
    /// Those of lower priority.
    LowerPriority,
    /// Those of lower priority, and newer ones of the same. Only within a queue.
    LowerOrNewerEqualPriority,
}

/// Whom a workload may evict in order to borrow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BorrowWithinCohort {
    /// Nobody, or workloads of lower priority.
    #[serde(default)]
    pub policy: BorrowWithinCohortPolicy,
    /// The highest priority that a victim may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_priority_threshold: Option<i32>,
}

/// Which workloads may be evicted for one that borrows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum BorrowWithinCohortPolicy {
    /// None.
    #[default]
    Never,
    /// Those of lower priority.
    LowerPriority,
}

/// The admission checks of a ClusterQueue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionChecksStrategy {
    /// The checks, each with the flavors that it applies to.
    #[schemars(length(min = 1, max = 64), transform = crd::by_name)]
    pub admission_checks: Vec<AdmissionCheckStrategyRule>,
}

/// Where one admission check applies.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionCheckStrategyRule {
    /// The AdmissionCheck.
    #[schemars(length(min = 1, max = 316))]
    pub name: String,
    /// The flavors that it applies to. All if empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(max = 253), pattern(OBJECT_NAME_PATTERN)))]
    #[schemars(extend("x-kubernetes-list-type" = "set"))]
    pub on_flavors: Vec<String>,
}

/// How the LocalQueues of a ClusterQueue take turns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionScope {
    /// Whether the LocalQueue that has used the least goes first.
    pub admission_mode: AdmissionMode,
}

/// Whether past usage orders LocalQueues.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AdmissionMode {
    /// The one that has used the least goes first.
    UsageBasedAdmissionFairSharing,
    /// Usage plays no part.
    NoAdmissionFairSharing,
}

/// How a workload tries several flavors at once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConcurrentAdmissionPolicy {
    /// Whether it moves once it is admitted.
    pub migration: ConcurrentAdmissionMigration,
}

/// Whether and where an admitted workload moves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConcurrentAdmissionMigration {
    /// Whether it moves to an earlier flavor that frees up.
    pub mode: ConcurrentAdmissionMigrationMode,
    /// Where it may move.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constraints: Option<ConcurrentAdmissionConstraints>,
}

/// Whether an admitted workload moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ConcurrentAdmissionMigrationMode {
    /// It moves to an earlier flavor that frees up.
    TryPreferredFlavors,
    /// It stays.
    RetainFirstAdmission,
}

/// Where an admitted workload may move.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConcurrentAdmissionConstraints {
    /// The last flavor in the list that is worth moving to.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = crd::object_name)]
    pub last_acceptable_flavor_name: Option<String>,
}

/// The state of a ClusterQueue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterQueueStatus {
    /// Active says whether it can admit workloads, and if not, why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(transform = crd::conditions)]
    pub conditions: Vec<Condition>,
    /// The quota that its workloads hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), transform = crd::by_name)]
    pub flavors_reservation: Vec<FlavorUsage>,
    /// The quota that its admitted workloads hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), transform = crd::by_name)]
    pub flavors_usage: Vec<FlavorUsage>,
    /// How many workloads wait for quota.
    #[serde(default)]
    pub pending_workloads: i32,
    /// How many unfinished workloads hold quota.
    #[serde(default)]
    pub reserving_workloads: i32,
    /// How many unfinished workloads are admitted.
    #[serde(default)]
    pub admitted_workloads: i32,
    /// Its standing under fair sharing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fair_sharing: Option<FairSharingStatus>,
}

/// The quota held in one flavor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FlavorUsage {
    /// The ResourceFlavor.
    #[schemars(transform = crd::object_name)]
    pub name: String,
    /// The amount of each resource.
    #[schemars(length(max = 64), transform = crd::by_name)]
    pub resources: Vec<ResourceUsage>,
}

/// The quota held of one resource.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceUsage {
    /// The resource.
    pub name: String,
    /// The amount, including what is borrowed.
    #[serde(default)]
    pub total: Quantity,
    /// The amount beyond the nominal quota.
    #[serde(default)]
    pub borrowed: Quantity,
}

impl ClusterQueue {
    pub(super) fn crd() -> CustomResourceDefinition {
        crd::definition::<Self>(Presentation {
            short_names: &["cq"],
            columns: vec![
                crd::column("Cohort", "string", ".spec.cohortName"),
                crd::wide_column("Strategy", "string", ".spec.queueingStrategy"),
                crd::column("Pending Workloads", "integer", ".status.pendingWorkloads"),
                crd::wide_column("Admitted Workloads", "integer", ".status.admittedWorkloads"),
            ],
            ..Default::default()
        })
    }
}

impl Validate for ClusterQueue {
    fn faults(&self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        let spec = &self.spec;
        let holder = Holder::ClusterQueue { in_cohort: spec.cohort_name.is_some() };
        quota::check_resource_groups(&mut faults, &spec.resource_groups, holder);
        quota::check_fair_sharing(&mut faults, spec.fair_sharing.as_ref());
        check_size(&mut faults, &spec.resource_groups);
        CapacityShares::of(&self.metadata, &self.spec.resource_groups).err().into_iter().for_each(|it| faults.push(it));
        check_flavor_references(&mut faults, spec);
        if let Some(selector) = &spec.namespace_selector {
            faults.nest("spec.namespaceSelector", syntax::selector(selector));
        }
        [faults.into_vec(), QueueTiming::of(&self.metadata).faults].concat()
    }

    fn forbidden_changes(&self, old: &Self) -> Vec<FieldError> {
        let changed = self.spec.concurrent_admission_policy != old.spec.concurrent_admission_policy;
        Vec::from_iter(changed.then(|| FieldError::new("spec.concurrentAdmissionPolicy", "is immutable")))
    }
}

fn check_size(faults: &mut Faults, groups: &[ResourceGroup]) {
    let flavors: usize = groups.iter().map(|group| group.flavors.len()).sum();
    let resources = groups.iter().map(|group| group.covered_resources.len()).sum();
    for (what, count) in [("flavors", flavors), ("resources", resources)] {
        if count > MAX_NAMES {
            faults.add("spec.resourceGroups", format_args!("has {count} {what}, and the limit is {MAX_NAMES}"));
        }
    }
    for (i, group) in groups.iter().enumerate() {
        let count: usize = group.flavors.iter().map(|flavor| flavor.resources.len()).sum();
        if count > MAX_QUOTAS_PER_GROUP {
            let cause = format_args!("has {count} quotas, and the limit is {MAX_QUOTAS_PER_GROUP}");
            faults.add(format_args!("spec.resourceGroups[{i}]"), cause);
        }
    }
}

/// A misspelt flavor would let workloads skip a check. A queue that has no quota yet admits none, so it may name any.
fn check_flavor_references(faults: &mut Faults, spec: &ClusterQueueSpec) {
    if spec.resource_groups.is_empty() {
        return;
    }
    let flavors = || spec.resource_groups.iter().flat_map(|group| &group.flavors);
    let checks = spec.admission_checks_strategy.iter().flat_map(|strategy| &strategy.admission_checks);
    for (i, check) in checks.enumerate() {
        for (j, name) in check.on_flavors.iter().enumerate() {
            if !flavors().any(|flavor| flavor.name == *name) {
                let at = format_args!("spec.admissionChecksStrategy.admissionChecks[{i}].onFlavors[{j}]");
                faults.add(at, format_args!("{name} is not a flavor of this queue"));
            }
        }
    }
}
