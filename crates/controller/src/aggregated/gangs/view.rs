//! Stored objects as a version shows them, and the way back.

use http::StatusCode;
use muster_api::upstream::{Edition, GROUP, GangKind, convert};
use muster_api::validation::FieldError;
use serde_json::{Value, json};

use super::call::{Target, Validation};
use crate::aggregated::refusal::Refusal;
use crate::api;

const STORAGE_GROUP: &str = "scheduling.muster.dev";
pub const TEMPLATES: &str = "podGroupTemplates";
/// What v1alpha2 has no place for in a Workload's template.
pub const HIDDEN_IN_TEMPLATES: &str = "preemptionPolicy";

/// What v1alpha2 has no place for in a spec.
pub fn hidden_in_spec(kind: GangKind) -> &'static [&'static str] {
    match kind {
        GangKind::Workload => &["compositePodGroupTemplates"],
        GangKind::PodGroup | GangKind::CompositePodGroup => &["parentCompositePodGroupName", "preemptionPolicy"],
    }
}

/// The others have the stored shape.
pub fn hides_fields(edition: Edition) -> bool {
    edition == Edition::V1Alpha2
}

fn each_mut<'a>(object: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten().filter(|each| each.is_object())
}

/// Rewrites whatever the storage replies: an object, its metadata, a list or table of either, or a `Status`.
pub fn show(reply: &mut Value, edition: Edition) {
    if reply["kind"] == "Status" {
        return show_status(reply, edition);
    }
    each_mut(reply, "/items").for_each(|item| show(item, edition));
    each_mut(reply, "/rows").filter_map(|row| row.get_mut("object")).for_each(|object| show(object, edition));
    // An entry names the version that its paths are in, which need not be the object's.
    let paths = if hides_fields(edition) { Edition::V1Beta1 } else { edition };
    relabel_managed_fields(reply, paths);
    convert(reply, edition);
    if reply["apiVersion"] == Edition::Muster.api_version() {
        reply["apiVersion"] = edition.api_version().into();
    }
}

fn relabel_managed_fields(object: &mut Value, to: Edition) {
    for entry in each_mut(object, "/metadata/managedFields") {
        if entry["apiVersion"].as_str().and_then(Edition::of).is_some() {
            entry["apiVersion"] = to.api_version().into();
        }
    }
}

fn show_status(status: &mut Value, edition: Edition) {
    let reword_at = |object: &mut Value, pointer| {
        if let Some(Value::String(text)) = object.pointer_mut(pointer) {
            *text = reword(text, edition);
        }
    };
    reword_at(status, "/message");
    reword_at(status, "/details/group");
    for cause in each_mut(status, "/details/causes") {
        reword_at(cause, "/field");
        reword_at(cause, "/message");
    }
}

/// Puts a version's names in a message of the storage's.
pub fn reword(text: &str, edition: Edition) -> String {
    let text = text.replace(Edition::Muster.api_version(), edition.api_version()).replace(STORAGE_GROUP, GROUP);
    if !hides_fields(edition) {
        return text;
    }
    text.replace("spec.workloadRef.templateName", "spec.workloadRef.podGroupTemplateName")
        .replace("spec.workloadRef", "spec.podGroupTemplateRef.workload")
}

/// Rewrites a caller's object as it is stored, and returns warnings. Its `metadata` is then a mapping.
pub fn store(object: &mut Value, target: &Target, validation: Validation) -> Result<Vec<String>, Refusal> {
    let Target { edition, kind, .. } = *target;
    let fields = object.as_object_mut().ok_or_else(|| Refusal::bad_request("the object must be a mapping"))?;
    for (field, expected) in [("apiVersion", edition.api_version()), ("kind", kind.name())] {
        if *fields.entry(field).or_insert(expected.into()) != expected {
            return Err(Refusal::bad_request(format_args!("the object's {field} must be {expected}, as in the path")));
        }
    }
    if !fields.entry("metadata").or_insert(json!({})).is_object() {
        return Err(Refusal::bad_request("the object's metadata must be a mapping"));
    }
    let unknown = if hides_fields(edition) { take_later_fields(object, kind) } else { Vec::new() };
    let unknown: Vec<_> = unknown.iter().map(|path| format!("unknown field {path:?}")).collect();
    if validation == Validation::Strict && !unknown.is_empty() {
        let (name, version, unknown) = (kind.name(), edition.version(), unknown.join(", "));
        return Err(Refusal::bad_request(format_args!(
            "{name} in version {version:?}: strict decoding error: {unknown}"
        )));
    }
    relabel_managed_fields(object, Edition::Muster);
    match &convert(object, Edition::Muster)[..] {
        [] if validation == Validation::Ignore => Ok(Vec::new()),
        [] => Ok(unknown),
        faults => Err(invalid(kind, api::name(object), faults)),
    }
}

/// Removes what the storage would take although v1alpha2 lacks it, and returns the paths. The storage itself deals with
/// every other unknown field.
fn take_later_fields(object: &mut Value, kind: GangKind) -> Vec<String> {
    let mut paths = Vec::new();
    let mut take = |place: Option<&mut Value>, path: &str, name: &str| {
        if place.and_then(Value::as_object_mut).and_then(|fields| fields.remove(name)).is_some() {
            paths.push(format!("{path}.{name}"));
        }
    };
    for name in hidden_in_spec(kind).iter().chain(&["workloadRef"]) {
        take(object.get_mut("spec"), "spec", name);
    }
    take(object.pointer_mut("/spec/podGroupTemplateRef/workload"), "spec.podGroupTemplateRef.workload", "templateName");
    for (index, template) in each_mut(object, "/spec/podGroupTemplates").enumerate() {
        take(Some(template), &format!("spec.{TEMPLATES}[{index}]"), HIDDEN_IN_TEMPLATES);
    }
    paths
}

fn invalid(kind: GangKind, name: &str, faults: &[FieldError]) -> Refusal {
    let cause =
        |fault: &FieldError| json!({"reason": "FieldValueInvalid", "field": fault.field, "message": fault.cause});
    let (causes, all): (Vec<_>, Vec<_>) = faults.iter().map(|fault| (cause(fault), fault.to_string())).unzip();
    let message = format!("{}.{GROUP} {name:?} is invalid: {}", kind.name(), all.join(", "));
    Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, message)
        .with_details(json!({"group": GROUP, "kind": kind.name(), "name": name, "causes": causes}))
}

/// Whose fields a write would remove by leaving them out.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Anyone,
    /// The field manager of this name.
    Applier(&'a str),
}

/// Gives an object that is about to be stored the fields of `stored` that its author could not see.
pub fn restore(object: &mut Value, stored: &Value, edition: Edition, owner: Owner) {
    let kind = GangKind::ALL.into_iter().find(|kind| stored["kind"] == kind.name());
    let Some(kind) = kind.filter(|_| hides_fields(edition)) else { return };
    let owned = match owner {
        Owner::Anyone => None,
        Owner::Applier(manager) => {
            let is_theirs = |entry: &&Value| {
                entry["manager"] == manager && entry["operation"] == "Apply" && entry["subresource"].is_null()
            };
            let Some(entry) = api::each(&stored["metadata"]["managedFields"]).find(is_theirs) else { return };
            Some(&entry["fieldsV1"]["f:spec"])
        }
    };
    let copy = |to: &mut Value, from: &Value, owned: Option<&Value>, name: &str| {
        let is_owned = owned.is_none_or(|owned| owned.get(format!("f:{name}")).is_some());
        if let (Some(to), Some(value), true) = (to.as_object_mut(), from.get(name), is_owned) {
            to.insert(name.to_owned(), value.clone());
        }
    };
    for name in hidden_in_spec(kind) {
        object.get_mut("spec").into_iter().for_each(|spec| copy(spec, &stored["spec"], owned, name));
    }
    for template in each_mut(object, "/spec/podGroupTemplates") {
        if let Some(old) = api::each(&stored["spec"][TEMPLATES]).find(|old| old["name"] == template["name"]) {
            let key = format!("k:{}", json!({"name": old["name"]}));
            copy(template, old, owned.map(|owned| &owned["f:podGroupTemplates"][key]), HIDDEN_IN_TEMPLATES);
        }
    }
}
