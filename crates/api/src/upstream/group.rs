//! PodGroup and CompositePodGroup.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::settings::{WHOLE_GANGS, check_pods, with_settings};
use super::{Edition, GangKind, GroupGang, PodGang, Policy, ResourceClaim};
use crate::crd::{self, Presentation, Rule, column, wide_column};
use crate::validation::{Faults, FieldError, Validate};

/// How deep a tree of groups may be, counting its PodGroups.
pub const MOST_LEVELS: usize = 4;
/// The condition of a group whose minimum is placed now. Upstream's own says only that it once was.
pub const PLACED: &str = "muster.dev/Placed";
/// The condition of a PodGroup, and of its pods' job, whose reason is the [rule](super::link::Rule) that linked them.
pub const LINKED: &str = "muster.dev/PodsLinked";

const POD_GROUP_RULES: [Rule; 3] = [
    WHOLE_GANGS,
    Rule(
        "!has(self.parentCompositePodGroupName) || has(self.workloadRef)",
        "a group with a parentCompositePodGroupName needs a workloadRef",
    ),
    Rule(
        concat!(
            "has(self.schedulingPolicy.gang) == has(oldSelf.schedulingPolicy.gang) && ",
            // To state a default is no change.
            "(has(self.disruptionMode) && has(self.disruptionMode.all)) == ",
            "(has(oldSelf.disruptionMode) && has(oldSelf.disruptionMode.all)) && ",
            "(has(self.preemptionPolicy) && self.preemptionPolicy == 'Never') == ",
            "(has(oldSelf.preemptionPolicy) && oldSelf.preemptionPolicy == 'Never') && ",
            crd::unchanged!(
                workloadRef,
                parentCompositePodGroupName,
                schedulingConstraints,
                priorityClassName,
                priority,
                resourceClaims
            )
        ),
        "is immutable, but for schedulingPolicy.gang.minCount",
    ),
];

/// Pods that are scheduled together. A pod names it in the annotation muster.dev/pod-group.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct PodGroup {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// What it asks.
    pub spec: PodGroupSpec,
    /// How it stands.
    pub status: Option<GroupStatus>,
}

crd::resource!(
    PodGroup, group: "scheduling.muster.dev", version: "v1beta1", plural: "podgroups", scope: NamespaceResourceScope,
    fields: [spec], optional: [status]
);

with_settings! {
    /// What a PodGroup asks. Nothing is inherited from a template.
    #[schemars(transform = crd::rules(POD_GROUP_RULES))]
    pub struct PodGroupSpec {
        /// The template that it was made from.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub workload_ref: Option<WorkloadRef>,
        /// The CompositePodGroup that it is part of.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schemars(transform = crd::object_name)]
        pub parent_composite_pod_group_name: Option<String>,
        /// How its pods are scheduled.
        pub scheduling_policy: Policy<PodGang>,
        /// Devices that its pods share. A pod does so by having the same entry in its own resourceClaims.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        #[schemars(length(max = 4), transform = crd::by_name)]
        pub resource_claims: Vec<ResourceClaim>,
    }
}

/// Groups that are scheduled together. Each names it as its parentCompositePodGroupName.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct CompositePodGroup {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// What it asks.
    pub spec: CompositeSpec,
    /// How it stands.
    pub status: Option<GroupStatus>,
}

crd::resource!(
    CompositePodGroup, group: "scheduling.muster.dev", version: "v1beta1", plural: "compositepodgroups",
    scope: NamespaceResourceScope, fields: [spec], optional: [status]
);

with_settings! {
    /// What a CompositePodGroup asks.
    #[schemars(transform = crd::rule(Rule("self == oldSelf", "is immutable")))]
    pub struct CompositeSpec {
        /// The template that it was made from.
        pub workload_ref: WorkloadRef,
        /// The CompositePodGroup that it is part of.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schemars(transform = crd::object_name)]
        pub parent_composite_pod_group_name: Option<String>,
        /// How its children are scheduled.
        pub scheduling_policy: Policy<GroupGang>,
    }
}

/// A template in a Workload.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadRef {
    /// The Workload, which need not exist.
    #[schemars(transform = crd::object_name)]
    pub workload_name: String,
    /// The template.
    #[schemars(transform = crd::dns_label)]
    pub template_name: String,
}

/// How a group stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GroupStatus {
    /// Whether it has been scheduled, and if not then why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(transform = crd::conditions)]
    pub conditions: Vec<Condition>,
    /// The claims that were made for a PodGroup from templates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 4), transform = crd::by_name)]
    pub resource_claim_statuses: Vec<ClaimStatus>,
}

/// A claim that was made from a template.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClaimStatus {
    /// As in the group's resourceClaims.
    pub name: String,
    /// The ResourceClaim.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_claim_name: Option<String>,
}

fn presentation(kind: GangKind, short_names: &'static [&'static str], minimum: &str) -> Presentation {
    let condition = |name: &str, field: &str| format!(".status.conditions[?(@.type==\"{name}\")].{field}");
    let columns = vec![
        column("Min", "integer", &format!(".spec.schedulingPolicy.gang.{minimum}")),
        column("Scheduled", "string", &condition(kind.scheduled_condition(Edition::Muster), "status")),
        column("State", "string", &condition(PLACED, "reason")),
        column("Age", "date", ".metadata.creationTimestamp"),
        wide_column("Parent", "string", ".spec.parentCompositePodGroupName"),
        wide_column("Message", "string", &condition(PLACED, "message")),
    ];
    Presentation { short_names, columns, ..Default::default() }
}

impl PodGroup {
    pub(super) fn crd() -> CustomResourceDefinition {
        crd::definition::<Self>(presentation(GangKind::PodGroup, &["mpg"], "minCount"))
    }
}

impl CompositePodGroup {
    pub(super) fn crd() -> CustomResourceDefinition {
        crd::definition::<Self>(presentation(GangKind::CompositePodGroup, &["mcpg"], "minGroupCount"))
    }
}

impl Validate for PodGroupSpec {
    fn faults(&self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        check_pods(&self.scheduling_policy, self.settings(), &self.resource_claims, &mut faults);
        if self.parent_composite_pod_group_name.is_some() && self.workload_ref.is_none() {
            faults.add("workloadRef", POD_GROUP_RULES[1].1);
        }
        faults.into_vec()
    }
}

impl Validate for PodGroup {
    fn faults(&self) -> Vec<FieldError> {
        self.spec.faults().into_iter().map(|fault| fault.under("spec")).collect()
    }
}

impl Validate for CompositePodGroup {
    fn faults(&self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        self.spec.scheduling_policy.check(("minGroupCount", |gang| gang.min_group_count), &mut faults);
        self.spec.settings().check(&mut faults);
        faults.into_vec().into_iter().map(|fault| fault.under("spec")).collect()
    }
}
