//! Workload.

use std::collections::BTreeSet;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::settings::{WHOLE_GANGS, check_pods, with_settings};
use super::{GroupGang, PodGang, PodGroupSpec, Policy, ResourceClaim, WorkloadRef};
use crate::crd::{self, Presentation, Rule, column};
use crate::validation::{Faults, FieldError, Validate, syntax};

const MOST_TEMPLATES: usize = 8;
const SPEC_RULES: [Rule; 2] = [
    Rule(
        "(self.?podGroupTemplates.orValue([]).size() > 0) != (self.?compositePodGroupTemplates.orValue([]).size() > 0)",
        "must have exactly one of podGroupTemplates and compositePodGroupTemplates",
    ),
    Rule(crd::unchanged!(controllerRef), "controllerRef is immutable"),
];

/// The templates from which a job's groups are made. Only the groups themselves are scheduled.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub struct Workload {
    /// Its name and other standard metadata.
    #[serde(default)]
    #[schemars(skip)]
    pub metadata: ObjectMeta,
    /// Its job and templates.
    pub spec: WorkloadSpec,
}

crd::resource!(
    Workload, group: "scheduling.muster.dev", version: "v1beta1", plural: "workloads", scope: NamespaceResourceScope,
    fields: [spec]
);

/// A job and its templates.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = crd::rules(SPEC_RULES))]
pub struct WorkloadSpec {
    /// The job. Its pods that name no group are in this Workload's PodGroup, if there is only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller_ref: Option<ControllerRef>,
    /// The templates of its PodGroups.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MOST_TEMPLATES), transform = crd::by_name)]
    pub pod_group_templates: Vec<PodGroupTemplate>,
    /// The templates of its trees of groups, which have at most four levels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MOST_TEMPLATES), transform = crd::by_name)]
    pub composite_pod_group_templates: Vec<CompositeTemplate<CompositeTemplate<CompositeTemplate<TooDeep>>>>,
}

/// An object in the same namespace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ControllerRef {
    /// Its API group, which is empty for the core one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 253))]
    pub api_group: String,
    /// Its kind.
    #[schemars(length(min = 1, max = 253))]
    pub kind: String,
    /// Its name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
}

with_settings! {
    /// The template of a PodGroup.
    #[schemars(transform = crd::rule(WHOLE_GANGS))]
    pub struct PodGroupTemplate {
        /// Its name, which no other template of the Workload has.
        #[schemars(transform = crd::dns_label)]
        pub name: String,
        /// How the group's pods are scheduled.
        pub scheduling_policy: Policy<PodGang>,
        /// Devices that they share.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        #[schemars(length(max = 4), transform = crd::by_name)]
        pub resource_claims: Vec<ResourceClaim>,
    }
}

with_settings! {
    /// The template of a CompositePodGroup.
    pub struct CompositeTemplate<Below> {
        /// Its name, which no other template of the Workload has.
        #[schemars(transform = crd::dns_label)]
        pub name: String,
        /// How the group's children are scheduled.
        pub scheduling_policy: Policy<GroupGang>,
        /// Those of its children that are PodGroups.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        #[schemars(length(max = MOST_TEMPLATES), transform = crd::by_name)]
        pub pod_group_templates: Vec<PodGroupTemplate>,
        /// The others.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        #[schemars(length(max = MOST_TEMPLATES))]
        pub composite_pod_group_templates: Vec<Below>,
    }
}

const TOO_DEEP: Rule = Rule("false", "a tree of groups has at most 4 levels");

/// A template below the last level that a tree may have. A schema cannot be recursive, so the types are not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = crd::rule(TOO_DEEP), description = "Not allowed at this depth.")]
pub struct TooDeep {}

/// A template of any kind and depth.
trait Template {
    /// `names` are those of the templates before it.
    fn faults<'a>(&'a self, names: &mut BTreeSet<&'a str>) -> Vec<FieldError>;

    /// The templates of PodGroups at or below it.
    fn leaves(&self) -> Vec<&PodGroupTemplate>;
}

fn check_name<'a>(name: &'a str, names: &mut BTreeSet<&'a str>, faults: &mut Faults) {
    faults.check("name", syntax::dns_label(name));
    if !names.insert(name) {
        faults.add("name", "is that of another template");
    }
}

fn check_list<'a>(field: &str, list: &'a [impl Template], names: &mut BTreeSet<&'a str>, faults: &mut Faults) {
    if list.len() > MOST_TEMPLATES {
        return faults.add(field, format_args!("must have at most {MOST_TEMPLATES} items"));
    }
    list.iter().enumerate().for_each(|(index, each)| faults.nest(format_args!("{field}[{index}]"), each.faults(names)));
}

impl Template for PodGroupTemplate {
    fn leaves(&self) -> Vec<&PodGroupTemplate> {
        vec![self]
    }

    fn faults<'a>(&'a self, names: &mut BTreeSet<&'a str>) -> Vec<FieldError> {
        let mut faults = Faults::default();
        check_name(&self.name, names, &mut faults);
        check_pods(&self.scheduling_policy, self.settings(), &self.resource_claims, &mut faults);
        faults.into_vec()
    }
}

impl<Below: Template> Template for CompositeTemplate<Below> {
    fn leaves(&self) -> Vec<&PodGroupTemplate> {
        self.pod_group_templates
            .iter()
            .chain(self.composite_pod_group_templates.iter().flat_map(Below::leaves))
            .collect()
    }

    fn faults<'a>(&'a self, names: &mut BTreeSet<&'a str>) -> Vec<FieldError> {
        let mut faults = Faults::default();
        check_name(&self.name, names, &mut faults);
        self.scheduling_policy.check(("minGroupCount", |gang| gang.min_group_count), &mut faults);
        self.settings().check(&mut faults);
        check_list("podGroupTemplates", &self.pod_group_templates, names, &mut faults);
        check_list("compositePodGroupTemplates", &self.composite_pod_group_templates, names, &mut faults);
        faults.into_vec()
    }
}

impl Template for TooDeep {
    fn leaves(&self) -> Vec<&PodGroupTemplate> {
        Vec::new()
    }

    fn faults(&self, _: &mut BTreeSet<&str>) -> Vec<FieldError> {
        vec![FieldError::new("", TOO_DEEP.1)]
    }
}

impl Validate for Workload {
    fn faults(&self) -> Vec<FieldError> {
        let (spec, mut names, mut faults) = (&self.spec, BTreeSet::new(), Faults::default());
        if spec.pod_group_templates.is_empty() == spec.composite_pod_group_templates.is_empty() {
            faults.add("spec", SPEC_RULES[0].1);
        }
        check_list("spec.podGroupTemplates", &spec.pod_group_templates, &mut names, &mut faults);
        check_list("spec.compositePodGroupTemplates", &spec.composite_pod_group_templates, &mut names, &mut faults);
        faults.into_vec()
    }
}

impl WorkloadSpec {
    /// The templates of its PodGroups, at any depth.
    pub fn leaves(&self) -> impl Iterator<Item = &PodGroupTemplate> {
        self.pod_group_templates.iter().chain(self.composite_pod_group_templates.iter().flat_map(Template::leaves))
    }
}

impl PodGroupTemplate {
    /// The spec of a group that is made from it, in the Workload with this name.
    pub fn instantiate(&self, workload: &str) -> PodGroupSpec {
        let Self { name, scheduling_constraints, priority_class_name, resource_claims, .. } = self.clone();
        PodGroupSpec {
            workload_ref: Some(WorkloadRef { workload_name: workload.to_owned(), template_name: name }),
            parent_composite_pod_group_name: None,
            scheduling_policy: self.scheduling_policy,
            resource_claims,
            scheduling_constraints,
            disruption_mode: self.disruption_mode,
            priority_class_name,
            priority: self.priority,
            preemption_policy: self.preemption_policy,
        }
    }
}

impl Workload {
    pub(super) fn crd() -> CustomResourceDefinition {
        let columns = vec![
            column("Kind", "string", ".spec.controllerRef.kind"),
            column("Controller", "string", ".spec.controllerRef.name"),
            column("Age", "date", ".metadata.creationTimestamp"),
        ];
        crd::definition::<Self>(Presentation { short_names: &["mwl"], columns, ..Default::default() })
    }
}
