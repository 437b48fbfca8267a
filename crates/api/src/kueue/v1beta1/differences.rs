//! Every field in which the two versions differ.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fields, Version};
use crate::kueue::{DomainPods, PriorityClassKind, PriorityClassRef, TopologyAssignment, TopologyAssignmentSlice};
use crate::validation::FieldError;

/// In a path, every item of a list.
pub const EACH: &str = "[]";
pub const OWN_CLASS: &str = "kueue.x-k8s.io/workloadpriorityclass";
const SOURCES: [(&str, PriorityClassKind); 2] = [
    (OWN_CLASS, PriorityClassKind::WorkloadPriorityClass),
    ("scheduling.k8s.io/priorityclass", PriorityClassKind::PriorityClass),
];
const STOP: &str = "MayStopSearch";
const STRATEGY: &str = "admissionChecksStrategy";
const CHECKS: &str = "admissionChecks";
const CLASS_NAME: &str = "priorityClassName";
const CLASS_SOURCE: &str = "priorityClassSource";
const CLASS: &str = "priorityClassRef";

/// Some fields of one mapping, which say in one version what others say in the other.
pub struct Difference {
    pub kind: &'static str,
    pub parent: &'static [&'static str],
    old: &'static [&'static str],
    new: &'static [&'static str],
    way: Way,
}

#[derive(Clone, Copy)]
enum Way {
    /// The value is the same, or one version has no such field.
    Moved,
    /// To `v1beta2`, and back. Each takes any value, and gives nothing for nothing.
    Computed(fn(&Fields) -> Value, fn(&Fields) -> Value),
}

type Names = &'static [&'static str];

const fn moved(kind: &'static str, parent: Names, old: Names, new: Names) -> Difference {
    Difference { kind, parent, old, new, way: Way::Moved }
}

const FUNGIBILITY: Names = &["spec", "flavorFungibility"];
const ASSIGNMENT: Names = &["status", "admission", "podSetAssignments", EACH, "topologyAssignment"];
const REQUEST: Names = &["spec", "podSets", EACH, "topologyRequest"];

pub static DIFFERENCES: [Difference; 19] = [
    moved("AdmissionCheck", &["spec"], &["retryDelayMinutes"], &[]),
    moved("ClusterQueue", &["spec"], &["cohort"], &["cohortName"]),
    moved("ClusterQueue", &["spec"], &[], &["concurrentAdmissionPolicy"]),
    moved("ClusterQueue", &["spec"], &[CHECKS, STRATEGY], &[STRATEGY]).by(fold_checks, same),
    moved("ClusterQueue", FUNGIBILITY, &["whenCanBorrow"], &["whenCanBorrow"]).by(respell_policy, same),
    moved("ClusterQueue", FUNGIBILITY, &["whenCanPreempt"], &["whenCanPreempt"]).by(respell_policy, same),
    moved("ClusterQueue", &["status"], &["pendingWorkloadsStatus"], &[]),
    moved("ClusterQueue", &["status", "fairSharing"], &["admissionFairSharingStatus"], &[]),
    moved("Cohort", &["status", "fairSharing"], &["admissionFairSharingStatus"], &[]),
    moved("LocalQueue", &["status"], &["flavorUsage"], &["flavorsUsage"]),
    moved("LocalQueue", &["status"], &["flavors"], &[]),
    moved("MultiKueueCluster", &["spec"], &["kubeConfig", "clusterProfileRef"], &["clusterSource"])
        .by(wrap_source, unwrap_source),
    moved("MultiKueueConfig", &["spec"], &[], &["quotaManagement"]),
    moved("Workload", &["spec"], &[CLASS_NAME, CLASS_SOURCE], &[CLASS]).by(join_class, split_class),
    moved("Workload", &["spec"], &[], &["preemptionGates"]),
    moved("Workload", REQUEST, &[], &["podsetSliceRequiredTopologyConstraints"]),
    moved("Workload", &["status"], &["accumulatedPastExexcutionTimeSeconds"], &["accumulatedPastExecutionTimeSeconds"]),
    moved("Workload", &["status"], &[], &["preemptionGates"]),
    moved("Workload", ASSIGNMENT, &["domains"], &["slices"]).by(pack_domains, unpack_slices),
];

impl Difference {
    const fn by(self, up: fn(&Fields) -> Value, down: fn(&Fields) -> Value) -> Self {
        Self { way: Way::Computed(up, down), ..self }
    }

    pub fn keys(&self, version: Version) -> Names {
        match version {
            Version::V1Beta1 => self.old,
            Version::V1Beta2 => self.new,
        }
    }

    pub fn is_a_renaming(&self) -> bool {
        matches!(self.way, Way::Moved) && self.old.len() == self.new.len()
    }

    /// A copy of its fields in a mapping.
    pub fn pick(&self, version: Version, parent: &Fields) -> Fields {
        self.keys(version).iter().filter_map(|key| Some(((*key).to_owned(), parent.get(*key)?.clone()))).collect()
    }

    /// How a version says what these fields of the other do.
    pub fn say(&self, to: Version, given: &Fields) -> Fields {
        let said = match (self.way, to) {
            _ if given.is_empty() => Value::Null,
            (Way::Moved, _) => {
                return self.keys(to).iter().map(|key| (*key).to_owned()).zip(given.values().cloned()).collect();
            }
            (Way::Computed(up, _), Version::V1Beta2) => up(given),
            (Way::Computed(_, down), Version::V1Beta1) => down(given),
        };
        if let Value::Object(fields) = said { fields } else { Fields::new() }
    }

    /// Refuses a mapping of `v1beta1` that says one thing in two ways, of which one would be lost.
    pub fn refuse_twins(&self, parent: &Fields) -> Result<(), FieldError> {
        let is_set = |key: &&&str| parent.get(**key).is_some_and(|value| !is_empty(value));
        let old = self.old.iter().find(is_set);
        match old.zip(self.new.iter().filter(|new| Some(*new) != old).find(is_set)) {
            Some((old, new)) => Err(FieldError::new(old, format_args!("must not be set together with {new}"))),
            None => Ok(()),
        }
    }

    /// Those of these fields of `v1beta1` whose meaning `v1beta2` cannot express.
    pub fn lost(&self, given: &Fields) -> Option<FieldError> {
        let (key, _) = given.iter().find(|(_, value)| !is_empty(value))?;
        let cause = match key.as_str() {
            CLASS_NAME => "means nothing without priorityClassSource",
            CLASS_SOURCE => "means nothing without priorityClassName",
            _ => "has no effect, and v1beta2 has no such field",
        };
        self.say(Version::V1Beta2, given).is_empty().then(|| FieldError::new(key, cause))
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_empty),
        other => other.is_null() || other == "",
    }
}

/// Kueue gives every Workload without a class an empty source. A memo of that on each would be a waste.
pub fn is_blank(given: &Fields) -> bool {
    given.iter().all(|(key, value)| key == CLASS_SOURCE && value == "")
}

fn same(given: &Fields) -> Value {
    Value::Object(given.clone())
}

fn respell_policy(given: &Fields) -> Value {
    let respelt = |(key, value): (&String, &Value)| match (key.as_str(), value.as_str()) {
        ("whenCanBorrow", Some("Borrow")) | ("whenCanPreempt", Some("Preempt")) => (key.clone(), STOP.into()),
        _ => (key.clone(), value.clone()),
    };
    Value::Object(given.iter().map(respelt).collect())
}

/// In `v1beta2` a strategy has at least one check, and none twice.
fn fold_checks(given: &Fields) -> Value {
    let names = given.get(CHECKS).and_then(Value::as_array).into_iter().flatten();
    let mut seen = std::collections::HashSet::new();
    let names = names.filter_map(Value::as_str).filter(|name| seen.insert(*name));
    let rules: Vec<Value> = names.map(|name| json!({"name": name})).collect();
    match given.get(STRATEGY) {
        _ if !rules.is_empty() => json!({STRATEGY: {CHECKS: rules}}),
        Some(strategy) if !is_empty(strategy) => json!({STRATEGY: strategy}),
        _ => Value::Null,
    }
}

/// Kueue's clients write a kubeConfig without a location beside a profile.
fn wrap_source(given: &Fields) -> Value {
    let mut source = given.clone();
    source.retain(|_, value| !value.is_null() && value["location"] != "");
    json!({"clusterSource": source})
}

fn unwrap_source(given: &Fields) -> Value {
    let mut source = given.get("clusterSource").and_then(Value::as_object).cloned().unwrap_or_default();
    source.retain(|key, _| key == "kubeConfig" || key == "clusterProfileRef");
    Value::Object(source)
}

fn join_class(given: &Fields) -> Value {
    let text = |key| given.get(key).and_then(Value::as_str).filter(|text| !text.is_empty());
    let kind = SOURCES.into_iter().find(|(source, _)| text(CLASS_SOURCE) == Some(source));
    let class = kind.zip(text(CLASS_NAME)).map(|((_, kind), name)| PriorityClassRef::new(kind, name));
    class.map_or(Value::Null, |class| json!({CLASS: class}))
}

fn split_class(given: &Fields) -> Value {
    let Some(Ok(class)) = given.get(CLASS).map(PriorityClassRef::deserialize) else { return Value::Null };
    let source = SOURCES.into_iter().find(|(_, kind)| *kind == class.kind).map(|(source, _)| source);
    json!({CLASS_NAME: class.name, CLASS_SOURCE: source})
}

/// The number of levels is read off the domains, as a fragment of an object may lack `levels`.
fn pack_domains(given: &Fields) -> Value {
    let domains = given.get("domains").and_then(|all| Vec::<super::fields::Domain>::deserialize(all).ok());
    let pods = |domain: super::fields::Domain| (domain.values, domain.count.try_into().unwrap_or(0));
    let domains: Vec<DomainPods> = domains.into_iter().flatten().map(pods).collect();
    let levels = domains.first().map_or(0, |(values, _)| values.len());
    json!({"slices": TopologyAssignment::from_domains(vec![String::new(); levels], &domains).slices})
}

fn unpack_slices(given: &Fields) -> Value {
    let slices = given.get("slices").and_then(|all| Vec::<TopologyAssignmentSlice>::deserialize(all).ok());
    let slices = slices.unwrap_or_default();
    let levels = vec![String::new(); slices.first().map_or(0, |slice| slice.values_per_level.len())];
    let domains = TopologyAssignment { levels, slices }.domains().unwrap_or_default();
    let domain = |(values, count): DomainPods| json!({"values": values, "count": count});
    json!({"domains": Vec::from_iter(domains.into_iter().map(domain))})
}
