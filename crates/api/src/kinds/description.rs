//! The format in which a kind is described.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Path, group_of};
use crate::kueue::keys::MULTI_KUEUE;
use crate::untyped::condition;
use crate::validation::{Faults, FieldError, syntax};

/// A kind of job.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Description {
    /// Its group and version.
    pub api_version: String,
    /// Its name.
    pub kind: String,
    /// Its name in API paths.
    pub plural: String,
    /// The field that stops it while it is true.
    pub suspend: Option<Path>,
    /// Where its pods are.
    #[serde(default)]
    pub pod_sets: Vec<PodSetPaths>,
    /// The label under which its operator puts the job's name on each pod.
    pub job_name_label: Option<String>,
    /// A field that names a PriorityClass, which outranks those of its pods.
    pub priority_class: Option<Path>,
    /// A field with the seconds after which its operator ends it.
    pub deadline: Option<Path>,
    /// It has succeeded once one of these holds. With none here or under `failed`, it never ends.
    #[serde(default)]
    pub succeeded: Vec<StatusTest>,
    /// It has failed once one of these holds.
    #[serde(default)]
    pub failed: Vec<StatusTest>,
    /// While one of these holds, its operator has not finished stopping it.
    #[serde(default)]
    pub active: Vec<StatusTest>,
    /// A field that says how it ended, where no condition does.
    pub message: Option<Path>,
    /// The field that names its controller. With one, it can be run in another cluster.
    pub managed_by: Option<Path>,
    /// What that field says, if anything, of a job that its usual operator runs.
    pub operator: Option<String>,
    /// The fields whose edits reach a job while it runs in another cluster.
    #[serde(default)]
    pub forwarded: Vec<Path>,
}

/// One pod set, or one for each item of a list or a map.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PodSetPaths {
    /// The name of the one pod set.
    pub name: Option<String>,
    /// The list or map. The other paths then begin at its items.
    pub each: Option<Path>,
    /// The field that names an item. Those of a map are otherwise named by their keys.
    pub name_from: Option<Path>,
    /// The names that come first, in this order.
    #[serde(default)]
    pub order: Vec<String>,
    /// The pod template. Where there is none, there is no pod set.
    pub template: Path,
    /// The fields whose product is the number of pods. One that is absent counts as 1.
    #[serde(default, deserialize_with = "one_or_more")]
    pub count: Vec<Path>,
    /// The label that holds a pod's rank.
    pub index_label: Option<String>,
    /// The label under which the operator puts the pod set's name on each pod.
    pub name_label: Option<String>,
}

/// Something that an object's status may show.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StatusTest {
    /// The condition of this type is true.
    pub condition: Option<String>,
    /// This field is true, above zero or a text that is not empty.
    pub field: Option<Path>,
    /// And it is one of these, if there are any.
    #[serde(default)]
    pub r#in: Vec<String>,
    /// And it is none of these.
    #[serde(default)]
    pub not_in: Vec<String>,
}

fn one_or_more<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<Path>, D::Error> {
    let paths = match Value::deserialize(source)? {
        many @ Value::Array(_) => many,
        one => Value::Array(vec![one]),
    };
    Vec::deserialize(paths).map_err(serde::de::Error::custom)
}

impl StatusTest {
    /// If it holds, the message of the condition that says so.
    pub fn holds<'a>(&self, object: &'a Value) -> Option<&'a str> {
        if let Some(name) = &self.condition {
            return Some(condition(object, name, "True")?["message"].as_str().unwrap_or_default());
        }
        let passes = |value: &Value| match value {
            Value::String(text) => {
                !text.is_empty() && (self.r#in.is_empty() || self.r#in.contains(text)) && !self.not_in.contains(text)
            }
            other => self.r#in.is_empty() && (*other == true || other.as_f64().is_some_and(|number| number > 0.0)),
        };
        self.field.as_ref()?.all(object).into_iter().any(passes).then_some("")
    }
}

impl Description {
    /// Its API group.
    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// Its name in Kueue's `integrations.frameworks`.
    pub fn framework(&self) -> String {
        match (self.group(), self.kind.to_lowercase()) {
            ("" | "apps", kind) => kind,
            (group, kind) => format!("{group}/{kind}"),
        }
    }

    /// Whether the status of an object says that it is over.
    pub fn has_ended(&self, object: &Value) -> bool {
        self.succeeded.iter().chain(&self.failed).any(|test| test.holds(object).is_some())
    }

    /// Whether an object is left to MultiKueue.
    pub fn is_remote(&self, object: &Value) -> bool {
        self.managed_by.as_ref().is_some_and(|field| field.get(object) == MULTI_KUEUE)
    }

    /// What is wrong with one from the configuration.
    pub(crate) fn faults(&self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        match self.api_version.split_once('/') {
            Some((group, version)) if syntax::object_name(group).is_ok() && syntax::dns_label(version).is_ok() => {}
            _ => faults.add("apiVersion", "must be a group and a version, as in example.com/v1"),
        }
        if !self.kind.chars().all(|each| each.is_ascii_alphanumeric()) || !(1..=63).contains(&self.kind.len()) {
            faults.add("kind", "must be 1 to 63 letters and digits");
        }
        faults.check("plural", syntax::dns_label(&self.plural));
        let is_a_field = |path: &Path| path.first(1) == Path::of(["spec"]) && path.is_definite();
        let optional = self.managed_by.iter().map(|path| ("managedBy", Some(path)));
        let optional = optional.chain(self.forwarded.iter().map(|path| ("forwarded", Some(path))));
        for (field, path) in [("suspend", self.suspend.as_ref())].into_iter().chain(optional) {
            if !path.is_some_and(is_a_field) {
                faults.add(field, "must be the path of one field under spec");
            }
        }
        if self.pod_sets.is_empty() {
            faults.add("podSets", "must list at least one pod set");
        }
        for (i, set) in self.pod_sets.iter().enumerate() {
            faults.nest(format_args!("podSets[{i}]"), set.faults());
        }
        self.job_name_label.iter().for_each(|key| _ = faults.check("jobNameLabel", syntax::qualified_name(key)));
        for (list, tests) in [("succeeded", &self.succeeded), ("failed", &self.failed), ("active", &self.active)] {
            for (i, test) in tests.iter().enumerate() {
                let has_values = !(test.r#in.is_empty() && test.not_in.is_empty());
                if test.condition.is_some() == test.field.is_some() || (test.field.is_none() && has_values) {
                    faults.add(format_args!("{list}[{i}]"), "must have either a condition, or a field and its values");
                }
            }
        }
        faults.into_vec()
    }
}

impl PodSetPaths {
    fn faults(&self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        match (&self.name, &self.each) {
            (Some(name), None) if self.name_from.is_none() && self.order.is_empty() => {
                faults.check("name", syntax::dns_label(name));
            }
            (None, Some(_)) => {}
            _ => faults.add("name", "must be set, or else each, which alone takes nameFrom and order"),
        }
        let paths = [("template", &self.template)].into_iter().chain(self.count.iter().map(|path| ("count", path)));
        let paths = paths.chain(self.each.iter().map(|path| ("each", path)));
        for (field, path) in paths.chain(self.name_from.iter().map(|path| ("nameFrom", path))) {
            if !path.is_definite() {
                faults.add(field, "must not hold a *");
            }
        }
        for (field, key) in [("indexLabel", &self.index_label), ("nameLabel", &self.name_label)] {
            key.iter().for_each(|key| _ = faults.check(field, syntax::qualified_name(key)));
        }
        faults.into_vec()
    }
}
