//! What each document becomes, as a value. The edits to its text are worked out from the difference.

mod gangs;
mod gates;
pub mod kueue;
mod pods;

use muster_api::upstream::Edition;
use serde_json::Value;

pub use self::pods::{Groups, Inventory, Made};
use crate::Target;
use crate::edit::Hints;
use crate::report::{Remark, under};

/// How the rules' changes are told from removals and additions, so that comments stay with their fields.
pub const HINTS: Hints = Hints {
    renamed: &[
        ("podGroups", "podGroupTemplates"),
        ("policy", "schedulingPolicy"),
        ("podGroupTemplateRef", "workloadRef"),
        ("podGroupTemplateName", "templateName"),
        ("workloadRef", "schedulingGroup"),
        ("name", "podGroupName"),
        ("admissionChecks", "admissionChecksStrategy"),
        ("priorityClassName", "priorityClassRef"),
        ("domains", "slices"),
        ("kubeConfig", "clusterSource"),
        ("clusterProfileRef", "clusterSource"),
    ],
    wrappers: &["workload"],
    added: &["blockAdmission", "DisableWaitForPodsReady", "featureGates", "preemptionStrategies", "timeout"],
};

/// API groups that have a Workload or a PodGroup of their own.
const NAMESAKES: [&str; 3] = ["kueue.x-k8s.io/", "scheduling.volcano.sh/", "scheduling.x-k8s.io/"];

/// What a document becomes.
#[derive(Debug)]
pub struct Converted {
    pub value: Value,
    /// New documents, which go before it.
    pub companions: Vec<Value>,
    pub remarks: Vec<Remark>,
}

/// Converts every object in a document, however deep it lies: in a list, a wrapper or an owner reference.
pub fn convert(document: &Value, target: Target, groups: &mut Groups) -> Converted {
    let mut walk = Walk { target, groups, companions: Vec::new() };
    let mut value = document.clone();
    let remarks = walk.visit(&mut value, &Scope::Loose);
    Converted { value, companions: walk.companions, remarks }
}

/// What a value is part of.
#[derive(Clone)]
enum Scope {
    /// No object, as in a chart's values. There is nowhere to put a new PodGroup.
    Loose,
    /// An object, which may name its namespace.
    Object(Option<String>),
}

impl Scope {
    /// That of a mapping within this one, if it is an object of its own.
    fn enter(&self, value: &Value) -> Option<Self> {
        let named = value["metadata"]["namespace"].as_str().filter(|name| !name.is_empty()).map(str::to_owned);
        match self {
            Self::Loose => {
                (value["apiVersion"].is_string() && value["kind"].is_string()).then_some(Self::Object(named))
            }
            Self::Object(_) => named.map(|named| Self::Object(Some(named))),
        }
    }
}

struct Walk<'a, 'b> {
    target: Target,
    groups: &'a mut Groups<'b>,
    companions: Vec<Value>,
}

impl Walk<'_, '_> {
    fn visit(&mut self, value: &mut Value, scope: &Scope) -> Vec<Remark> {
        let mut remarks = Vec::new();
        if let Value::Array(items) = value {
            for (index, item) in items.iter_mut().enumerate() {
                remarks.extend(under(format_args!("[{index}]"), self.visit(item, scope)));
            }
        }
        if !value.is_object() || is_namesake(value) {
            return remarks;
        }
        let entered = scope.enter(value);
        let scope = entered.as_ref().unwrap_or(scope);
        remarks.extend(gangs::convert(value, self.target));
        remarks.extend(gates::convert(value, self.target));
        if let Scope::Object(namespace) = scope {
            remarks.extend(self.pod_spec(value, namespace.as_deref()));
        }
        for (key, member) in value.as_object_mut().into_iter().flatten() {
            remarks.extend(under(key, self.visit(member, scope)));
        }
        remarks
    }

    fn pod_spec(&mut self, spec: &mut Value, namespace: Option<&str>) -> Option<Remark> {
        match self.groups.link(spec, namespace, self.target.edition()) {
            Ok(group) => self.companions.extend(group),
            Err(fault) => return Some(fault.into()),
        }
        let is_dropped = self.target.edition() == Edition::Muster;
        let group = spec["schedulingGroup"]["podGroupName"].as_str().filter(|_| is_dropped)?;
        Some(pods::field_may_be_refused(group))
    }
}

fn is_namesake(object: &Value) -> bool {
    object["apiVersion"].as_str().is_some_and(|version| NAMESAKES.iter().any(|group| version.starts_with(group)))
}
