//! Kueue's objects, lists of them, references to them and its Configuration, from `v1beta1` to `v1beta2`.

use muster_api::config;
use muster_api::kueue::v1beta1::{self, Version};
use serde_json::Value;

use super::{Converted, HINTS};
use crate::report::{Remark, under};
use crate::text::Source;

const OLD_CONFIGURATION: &str = "config.kueue.x-k8s.io/v1beta1";
const HISTORY: [&str; 2] = ["managedFields", "annotations"];

/// Converts what the other rules have left, however deep it lies.
pub fn convert(mut document: Converted) -> Converted {
    document.remarks.extend(visit(&mut document.value));
    document
}

fn visit(value: &mut Value) -> Vec<Remark> {
    let mut remarks = if value.is_object() { object(value) } else { Vec::new() };
    match value {
        Value::String(text) if text.contains(OLD_CONFIGURATION) => remarks.extend(embedded(text)),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                remarks.extend(under(format_args!("[{index}]"), visit(item)));
            }
        }
        Value::Object(fields) => {
            for (key, member) in fields.iter_mut().filter(|(key, _)| !HISTORY.contains(&key.as_str())) {
                remarks.extend(under(key, visit(member)));
            }
        }
        _ => {}
    }
    remarks
}

fn object(object: &mut Value) -> Vec<Remark> {
    let dropped = |field, cause| Remark::warning(field, format_args!("removed, as it {cause}"));
    let is_list = object["kind"].as_str().and_then(|kind| kind.strip_suffix("List")).is_some_and(v1beta1::is_kind);
    if is_list && object["apiVersion"] == Version::V1Beta1.api_version() {
        object["apiVersion"] = Version::V1Beta2.api_version().into();
        return Vec::new();
    }
    let outcome = if config::v1beta1::is_old(object) {
        let settings = config::v1beta1::upgrade(object);
        settings.map(|all| all.into_iter().map(|setting| dropped(setting, "has no effect".to_owned())).collect())
    } else {
        v1beta1::upgrade(object).map(|lost| lost.into_iter().map(|it| dropped(it.field, it.cause)).collect())
    };
    outcome.unwrap_or_else(|fault| vec![fault.into()])
}

/// A Configuration is mostly found as a text, in a ConfigMap or a chart's values. Any other text is left as it is.
fn embedded(text: &mut String) -> Vec<Remark> {
    let Ok(source) = Source::parse("", text.clone()) else { return Vec::new() };
    let convert = |value: &Value| {
        let mut value = value.clone();
        let remarks = if config::v1beta1::is_old(&value) { object(&mut value) } else { Vec::new() };
        Converted { value, companions: Vec::new(), remarks }
    };
    let rewrite = source.rewrite(source.values().map(convert).collect(), &HINTS);
    *text = rewrite.text.unwrap_or(source.text);
    rewrite.remarks.into_iter().map(|(_, remark)| remark).collect()
}
