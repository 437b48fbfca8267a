//! What groups and their templates have in common.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::crd::{self, Rule};
use crate::validation::{Faults, syntax};

/// That of a group. Only the system's classes are above it.
pub const HIGHEST_PRIORITY: i32 = 1_000_000_000;
const MOST_CLAIMS: usize = 4;
const ONE_POLICY: Rule = Rule("has(self.basic) != has(self.gang)", "must have exactly one of basic and gang");
const ONE_MODE: Rule = Rule("has(self.single) != has(self.all)", "must have exactly one of single and all");
const ONE_SOURCE: Rule = Rule(
    "has(self.resourceClaimName) != has(self.resourceClaimTemplateName)",
    "must have exactly one of resourceClaimName and resourceClaimTemplateName",
);

/// Declares a struct that has, after its own fields, those that every group and template has.
///
/// With `#[serde(flatten)]` a misspelt field could not be reported.
macro_rules! with_settings {
    ($(#[$attribute:meta])* pub struct $name:ident $(<$below:ident>)? { $($own:tt)* }) => {
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $(#[$attribute])*
        pub struct $name $(<$below>)? {
            $($own)*
            /// Where its pods may be.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub scheduling_constraints: Option<super::Constraints>,
            /// Whether its parts are evicted one by one, which is the default, or all together.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub disruption_mode: Option<super::DisruptionMode>,
            /// The PriorityClass that gives its priority.
            #[serde(skip_serializing_if = "Option::is_none")]
            #[schemars(length(max = 253))]
            pub priority_class_name: Option<String>,
            /// Its priority, if it names no class.
            #[serde(skip_serializing_if = "Option::is_none")]
            #[schemars(range(max = super::settings::HIGHEST_PRIORITY))]
            pub priority: Option<i32>,
            /// Whether it evicts what has a lower priority.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub preemption_policy: Option<super::PreemptionPolicy>,
        }

        impl $(<$below>)? $name $(<$below>)? {
            /// What it has in common with every other group and template.
            pub fn settings(&self) -> super::Settings<'_> {
                super::Settings {
                    constraints: self.scheduling_constraints.as_ref(),
                    disruption_mode: self.disruption_mode,
                    priority_class: self.priority_class_name.as_deref().filter(|name| !name.is_empty()),
                    priority: self.priority,
                    preemption_policy: self.preemption_policy,
                }
            }
        }
    };
}
pub(super) use with_settings;

/// What every group and template has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings<'a> {
    pub(super) constraints: Option<&'a Constraints>,
    pub(super) disruption_mode: Option<DisruptionMode>,
    /// The PriorityClass that gives its priority.
    pub priority_class: Option<&'a str>,
    /// Its priority.
    pub priority: Option<i32>,
    /// Whether it evicts.
    pub preemption_policy: Option<PreemptionPolicy>,
}

impl<'a> Settings<'a> {
    /// The label of which all its pods' nodes have one value.
    pub fn topology_key(&self) -> Option<&'a str> {
        Some(&self.constraints?.topology.first()?.key)
    }

    /// Whether it is evicted only as a whole.
    pub fn is_disrupted_whole(&self) -> bool {
        self.disruption_mode.is_some_and(|mode| mode.all.is_some())
    }

    pub(super) fn check(&self, faults: &mut Faults) {
        let topology = self.constraints.map_or(&[][..], |constraints| &constraints.topology);
        if topology.len() > 1 {
            faults.add("schedulingConstraints.topology", "must have at most 1 item");
        }
        self.topology_key()
            .inspect(|key| _ = faults.check("schedulingConstraints.topology[0].key", syntax::qualified_name(key)));
        if self.disruption_mode.is_some_and(|mode| mode.single.is_some() == mode.all.is_some()) {
            faults.add("disruptionMode", ONE_MODE.1);
        }
        if self.priority > Some(HIGHEST_PRIORITY) {
            faults.add("priority", format_args!("must be at most {HIGHEST_PRIORITY}"));
        }
    }
}

/// A choice that needs no settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Chosen {}

/// How its members are scheduled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = crd::rule(ONE_POLICY))]
pub struct Policy<Gang> {
    /// Each starts when it fits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basic: Option<Chosen>,
    /// None starts until a minimum of them fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gang: Option<Gang>,
}

impl<Gang> Policy<Gang> {
    pub(super) fn check(&self, (field, minimum): (&str, fn(&Gang) -> i32), faults: &mut Faults) {
        if self.basic.is_some() == self.gang.is_some() {
            faults.add("schedulingPolicy", ONE_POLICY.1);
        } else if self.gang.as_ref().is_some_and(|gang| minimum(gang) < 1) {
            faults.add(format_args!("schedulingPolicy.gang.{field}"), "must be at least 1");
        }
    }
}

/// The minimum of a gang of pods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodGang {
    /// How many pods start together.
    #[schemars(range(min = 1))]
    pub min_count: i32,
}

/// The minimum of a gang of groups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GroupGang {
    /// How many of its children start together, each with its own minimum.
    #[schemars(range(min = 1))]
    pub min_group_count: i32,
}

/// Where a group's pods may be.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Constraints {
    /// All are on nodes that have one value of this label.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1))]
    pub topology: Vec<TopologyConstraint>,
}

/// A level of a topology.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TopologyConstraint {
    /// The key of a label of nodes.
    #[schemars(length(max = 317), regex(pattern = crd::QUALIFIED_NAME_PATTERN))]
    pub key: String,
}

/// What an eviction takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = crd::rule(ONE_MODE))]
pub struct DisruptionMode {
    /// Only the members that are in the way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub single: Option<Chosen>,
    /// The whole group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub all: Option<Chosen>,
}

/// Whether a group evicts others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PreemptionPolicy {
    /// It evicts what has a lower priority.
    PreemptLowerPriority,
    /// It waits. It may still be evicted itself.
    Never,
}

/// Devices that a group's pods share.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = crd::rule(ONE_SOURCE))]
pub struct ResourceClaim {
    /// What its pods call it.
    #[schemars(transform = crd::dns_label)]
    pub name: String,
    /// A ResourceClaim.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = crd::object_name)]
    pub resource_claim_name: Option<String>,
    /// A ResourceClaimTemplate.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = crd::object_name)]
    pub resource_claim_template_name: Option<String>,
}

pub(super) const WHOLE_GANGS: Rule = Rule(
    "has(self.schedulingPolicy.gang) || !has(self.disruptionMode) || !has(self.disruptionMode.all)",
    "only a gang can be disrupted as a whole: set schedulingPolicy.gang, or leave disruptionMode out",
);

/// The checks of a PodGroup's spec or template.
pub(super) fn check_pods(policy: &Policy<PodGang>, settings: Settings, claims: &[ResourceClaim], faults: &mut Faults) {
    policy.check(("minCount", |gang| gang.min_count), faults);
    settings.check(faults);
    if policy.gang.is_none() && settings.is_disrupted_whole() {
        faults.add("disruptionMode", WHOLE_GANGS.1);
    }
    if claims.len() > MOST_CLAIMS {
        faults.add("resourceClaims", format_args!("must have at most {MOST_CLAIMS} items"));
    }
    let has_one =
        |claim: &ResourceClaim| claim.resource_claim_name.is_some() != claim.resource_claim_template_name.is_some();
    for (index, _) in claims.iter().enumerate().filter(|(_, claim)| !has_one(claim)) {
        faults.add(format_args!("resourceClaims[{index}]"), ONE_SOURCE.1);
    }
}
