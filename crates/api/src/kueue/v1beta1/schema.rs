//! Adds `v1beta1` to a CRD. Its schema is that of `v1beta2` with the differences undone, so that neither version
//! takes an object that the other would refuse.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceConversion, CustomResourceDefinition, CustomResourceDefinitionVersion, ServiceReference,
    WebhookClientConfig, WebhookConversion,
};
use serde_json::{Value, json};

use super::differences::{DIFFERENCES, Difference, EACH, OWN_CLASS};
use super::{Version, fields};
use crate::crd;
use crate::kueue::workload::frozen_while;

/// Where Muster's webhook server converts.
pub const CONVERSION_PATH: &str = "/convert";
const RULES: &str = "x-kubernetes-validations";

/// Whether the versions of a kind differ in more than their names, which is all that the API server changes itself.
pub fn needs_webhook(kind: &str) -> bool {
    DIFFERENCES.iter().any(|difference| difference.kind == kind)
}

pub fn add_to(mut crd: CustomResourceDefinition) -> CustomResourceDefinition {
    let kind = &crd.spec.names.kind;
    let old: Vec<_> = crd.spec.versions.iter().map(|current| deprecated(kind, current)).collect();
    crd.spec.conversion = needs_webhook(kind).then(conversion);
    crd.spec.versions.extend(old);
    crd
}

/// It leads to the chart's Service, in the manifest's namespace. The leader adds the CA.
fn conversion() -> CustomResourceConversion {
    let service = ServiceReference {
        namespace: "muster-system".to_owned(),
        name: "muster-webhook".to_owned(),
        port: Some(9443),
        path: Some(CONVERSION_PATH.to_owned()),
    };
    let client_config = Some(WebhookClientConfig { service: Some(service), ..Default::default() });
    let webhook = WebhookConversion { client_config, conversion_review_versions: vec!["v1".to_owned()] };
    CustomResourceConversion { strategy: "Webhook".to_owned(), webhook: Some(webhook) }
}

fn deprecated(kind: &str, current: &CustomResourceDefinitionVersion) -> CustomResourceDefinitionVersion {
    let mut schema = json!(current.schema);
    let (root, old) = (&mut schema["openAPIV3Schema"], json!(crd::root_schema::<fields::Old>()));
    for difference in DIFFERENCES.iter().filter(|difference| difference.kind == kind) {
        undo(difference, root, &old["properties"]);
    }
    restate_rules(kind, root);
    // They would double the size of the CRD, and say nothing new.
    drop_descriptions(root);
    root["description"] = format!("Deprecated. The fields are described in {}.", Version::V1Beta2.name()).into();
    let mut columns = current.additional_printer_columns.clone();
    for column in columns.iter_mut().flatten().filter(|column| column.json_path == ".spec.cohortName") {
        column.json_path = ".spec.cohort".to_owned();
    }
    let (old, new) = (Version::V1Beta1.api_version(), Version::V1Beta2.name());
    CustomResourceDefinitionVersion {
        name: Version::V1Beta1.name().to_owned(),
        storage: false,
        deprecated: Some(true),
        deprecation_warning: Some(format!("{old} {kind} is deprecated: use {new}, to which muster migrate converts")),
        schema: serde_json::from_value(schema).expect("a schema with other properties is still one"),
        additional_printer_columns: columns,
        // The server refuses the same ones in versions whose schemas differ.
        selectable_fields: None,
        ..current.clone()
    }
}

fn undo(difference: &Difference, root: &mut Value, old_fields: &Value) {
    let parent = difference.parent.iter().fold(root, |schema, step| match *step {
        EACH => &mut schema["items"],
        field => &mut schema["properties"][field],
    });
    let (old, new) = (difference.keys(Version::V1Beta1), difference.keys(Version::V1Beta2));
    if let Value::Object(properties) = &mut parent["properties"] {
        properties.retain(|key, _| !new.contains(&key.as_str()));
        properties.extend(old.iter().map(|key| ((*key).to_owned(), old_fields[key].clone())));
    }
    if let Some(Value::Array(required)) = parent.get_mut("required") {
        let is_replaced = |key: &Value| new.iter().any(|new| key == new);
        // Of several alternatives a rule asks for one.
        let heir = old.first().filter(|_| old.len() == 1 && required.iter().any(is_replaced));
        required.retain(|key| !is_replaced(key));
        required.extend(heir.map(|key| Value::from(*key)));
    }
}

fn restate_rules(kind: &str, root: &mut Value) {
    let rule = |rule: &str, message: &str| json!({"rule": rule, "message": message});
    match kind {
        "ClusterQueue" => {
            let Value::Array(rules) = &mut root["properties"]["spec"][RULES] else { return };
            for text in rules.iter_mut().filter_map(Value::as_object_mut).flat_map(|rule| rule.values_mut()) {
                *text = text.as_str().unwrap_or_default().replace("cohortName", "cohort").into();
            }
            rules.push(rule(
                "!has(self.admissionChecks) || size(self.admissionChecks) == 0 || !has(self.admissionChecksStrategy)",
                "admissionChecks must not be set together with admissionChecksStrategy",
            ));
        }
        "MultiKueueCluster" => {
            root["properties"]["spec"][RULES] = json!([rule(
                "(has(self.kubeConfig) && self.kubeConfig.location != '') != has(self.clusterProfileRef)",
                "exactly one of kubeConfig.location and clusterProfileRef must be set",
            )]);
        }
        "Workload" => {
            let Value::Array(rules) = &mut root[RULES] else { return };
            rules.retain(|rule| !rule["rule"].as_str().is_some_and(|rule| rule.contains("priorityClassRef")));
            let [name, source] =
                ["Name", "Source"].map(|it| frozen_while("QuotaReserved", &format!("priorityClass{it}")));
            let [is_own, was_own] = ["self", "oldSelf"].map(|it| {
                format!(
                    "has({it}.spec.priorityClassName) && has({it}.spec.priorityClassSource) \
                     && {it}.spec.priorityClassSource == '{OWN_CLASS}'"
                )
            });
            rules.push(rule(
                &format!("({name}) && (!has(self.spec.priorityClassName) || {source}) || {is_own} && {was_own}"),
                "while quota is reserved, spec.priorityClassName may only change from one WorkloadPriorityClass to another",
            ));
        }
        _ => {}
    }
}

fn drop_descriptions(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.remove("description");
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(drop_descriptions),
            ("items" | "additionalProperties", inner) => drop_descriptions(inner),
            _ => {}
        }
    }
}
