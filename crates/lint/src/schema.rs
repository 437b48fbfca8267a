//! Compares an object with the schema of its kind, which also knows what a misspelt field was meant to be.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use k8s_openapi::api::{apps, batch, core::v1 as core, node, policy, scheduling};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::kinds::{Path, group_of};
use muster_api::quantity::Quantity;
use muster_api::untyped::each;
use muster_api::upstream::link::{Carrier, JOB_FIELD, POD_FIELDS};
use muster_api::{kueue, upstream, volcano};
use schemars::schema_for;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::spelling::{did_you_mean, nearest};
use crate::{Code, Finding, Severity};

static METADATA: LazyLock<Value> = LazyLock::new(|| schema_for!(ObjectMeta).into());
static TEMPLATE: LazyLock<Value> = LazyLock::new(|| schema_for!(core::PodTemplateSpec).into());
/// By group and kind.
static KINDS: LazyLock<BTreeMap<(String, String), Value>> = LazyLock::new(|| {
    let built_in = [
        ("", "Pod", schema_for!(core::Pod)),
        ("", "Node", schema_for!(core::Node)),
        ("", "Namespace", schema_for!(core::Namespace)),
        ("", "LimitRange", schema_for!(core::LimitRange)),
        ("apps", "DaemonSet", schema_for!(apps::v1::DaemonSet)),
        ("apps", "Deployment", schema_for!(apps::v1::Deployment)),
        ("apps", "StatefulSet", schema_for!(apps::v1::StatefulSet)),
        ("batch", "CronJob", schema_for!(batch::v1::CronJob)),
        ("batch", "Job", schema_for!(batch::v1::Job)),
        ("node.k8s.io", "RuntimeClass", schema_for!(node::v1::RuntimeClass)),
        ("policy", "PodDisruptionBudget", schema_for!(policy::v1::PodDisruptionBudget)),
        ("scheduling.k8s.io", "PriorityClass", schema_for!(scheduling::v1::PriorityClass)),
    ];
    let defined = [kueue::crds(), volcano::crds(), upstream::crds()].concat().into_iter().filter_map(|crd| {
        let schema = crd.spec.versions.into_iter().find(|version| version.storage)?.schema?.open_api_v3_schema?;
        Some(((crd.spec.group, crd.spec.names.kind), json!(schema)))
    });
    built_in
        .into_iter()
        .map(|(group, kind, schema)| ((group.into(), kind.into()), schema.into()))
        .chain(defined)
        .collect()
});

/// The findings, each with its field. Of a kind with no schema here, the metadata and pod templates are checked.
pub fn check(object: &Value) -> Vec<(String, Finding)> {
    let text = |field: &str| object[field].as_str().unwrap_or_default();
    let mut found = Vec::new();
    if let Some(root) = KINDS.get(&(group_of(text("apiVersion")).to_owned(), text("kind").to_owned())) {
        Walk { root, found: &mut found }.value(object, root, "");
        return found;
    }
    Walk { root: &METADATA, found: &mut found }.value(&object["metadata"], &METADATA, "metadata");
    for path in Carrier::of_object(object).iter().flat_map(|carrier| carrier.templates_of(object)) {
        Walk { root: &TEMPLATE, found: &mut found }.value(path.get(object), &TEMPLATE, &field_of(&path));
    }
    found
}

/// A path as a finding has it, with positions in brackets.
pub fn field_of(path: &Path) -> String {
    path.to_string().split('.').fold(String::new(), |field, step| match step.parse::<usize>() {
        Ok(index) => format!("{field}[{index}]"),
        Err(_) => below(&field, step),
    })
}

pub fn below(path: &str, field: &str) -> String {
    if path.is_empty() { field.to_owned() } else { format!("{path}.{field}") }
}

struct Walk<'a> {
    /// The schema that holds the definitions.
    root: &'static Value,
    found: &'a mut Vec<(String, Finding)>,
}

impl Walk<'_> {
    fn value(&mut self, value: &Value, schema: &'static Value, path: &str) {
        if let Some(reference) = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str()) {
            if reference.ends_with("Quantity") && !Quantity::deserialize(value).is_ok_and(|it| !it.is_negative()) {
                let finding = Finding::error(
                    Code::Invalid,
                    format_args!("{value} is no amount"),
                    "write one such as 8, 500m or 64Gi",
                );
                self.found.push((path.to_owned(), finding));
            }
            let target = self.root.pointer(reference.trim_start_matches('#'));
            return target.into_iter().for_each(|target| self.value(value, target, path));
        }
        each(value)
            .enumerate()
            .for_each(|(index, item)| self.value(item, &schema["items"], &format!("{path}[{index}]")));
        for (name, member) in value.as_object().into_iter().flatten().filter(|(_, member)| !member.is_null()) {
            if schema["additionalProperties"].is_object() {
                self.value(member, &schema["additionalProperties"], &format!("{path}[{name}]"));
            } else if schema["properties"].is_object() {
                self.member(name, member, schema, path);
            }
        }
    }

    fn member(&mut self, name: &str, member: &Value, parent: &'static Value, path: &str) {
        let (field, known) = (below(path, name), &parent["properties"]);
        let is_opaque = |schema: &Value| schema["x-kubernetes-preserve-unknown-fields"] == true;
        match (name, known.get(name)) {
            // A newer server may have written more there.
            ("status" | "apiVersion" | "kind", _) if path.is_empty() => {}
            ("metadata", _) if path.is_empty() => {
                Walk { root: &METADATA, found: self.found }.value(member, &METADATA, &field)
            }
            ("template", Some(schema)) if is_opaque(schema) => {
                Walk { root: &TEMPLATE, found: self.found }.value(member, &TEMPLATE, &field);
            }
            (_, Some(schema)) => self.value(member, schema, &field),
            _ if is_opaque(parent) => {}
            _ if POD_FIELDS.contains(&name) && known.get("containers").is_some() => {}
            _ if name == JOB_FIELD && known.get("parallelism").is_some() => {}
            _ => {
                let names = || known.as_object().into_iter().flatten().map(|(name, _)| &**name);
                let meant =
                    nearest(name, names()).or_else(|| names().find(|it| name.len() > 3 && it.starts_with(name)));
                // Kubernetes' own kinds gain fields with each release.
                let may_be_new = meant.is_none() && self.root.get("$schema").is_some();
                let severity = if may_be_new { Severity::Warning } else { Severity::Error };
                let fix = meant.map_or_else(|| "remove it, or check its indentation".to_owned(), did_you_mean);
                self.found.push((field, Finding::new(severity, Code::UnknownField, "there is no such field", fix)));
            }
        }
    }
}
