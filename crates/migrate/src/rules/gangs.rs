//! Workloads, PodGroups and CompositePodGroups, lists of them, and references to them.

use muster_api::untyped::each;
use muster_api::upstream::link::JOB_FIELD;
use muster_api::upstream::{self, Edition, GROUP, GangKind, identify};
use serde_json::Value;

use crate::Target;
use crate::report::{Remark, under};

/// Leaves any other mapping alone.
pub fn convert(object: &mut Value, target: Target) -> Vec<Remark> {
    if object["kind"] == "Job" && object["spec"][JOB_FIELD].is_object() && target.edition() == Edition::V1Alpha2 {
        return vec![Remark::error("spec.scheduling", "Kubernetes 1.36 has no such field")];
    }
    if let Some((from, kind)) = identify_list(object) {
        return convert_list(object, from, kind, target);
    }
    let Some((from, kind)) = identify(object) else { return unknown_version(object).into_iter().collect() };
    let to = target.destination(from, kind);
    if from != to && from < Edition::V1Alpha3 && !from.kinds().contains(&kind) {
        return vec![Remark::error("kind", format_args!("{} has no {}", from.api_version(), kind.name()))];
    }
    if !object["spec"].is_object() && !object["spec"].is_null() {
        return vec![Remark::error("spec", "must be a mapping")];
    }
    // A search and replace of the version leaves the old fields.
    if let Some(shape) = old_shape(&object["spec"], kind).filter(|_| from != Edition::V1Alpha1) {
        object["apiVersion"] = shape.api_version().into();
    }
    upstream::convert(object, to).into_iter().map(Remark::from).collect()
}

/// The edition before 1.37 whose fields a spec has.
fn old_shape(spec: &Value, kind: GangKind) -> Option<Edition> {
    let templates = || each(&spec["podGroupTemplates"]);
    let has_a_named_mode = templates().chain([spec]).any(|it| it["disruptionMode"].is_string());
    match kind {
        GangKind::Workload if spec["podGroups"].is_array() => Some(Edition::V1Alpha1),
        GangKind::CompositePodGroup => None,
        _ => (has_a_named_mode || spec["podGroupTemplateRef"].is_object()).then_some(Edition::V1Alpha2),
    }
}

fn unknown_version(object: &Value) -> Option<Remark> {
    let version = object["apiVersion"].as_str()?.strip_prefix(GROUP)?.strip_prefix('/')?;
    let kind = GangKind::ALL.into_iter().find(|kind| object["kind"] == kind.name())?;
    Some(Remark::error("apiVersion", format_args!("{version} is not a version of {} that Muster knows", kind.name())))
}

/// The edition and the items' kind of a list such as `PodGroupList`.
fn identify_list(list: &Value) -> Option<(Edition, GangKind)> {
    let name = list["kind"].as_str()?.strip_suffix("List")?;
    Edition::of(list["apiVersion"].as_str()?).zip(GangKind::ALL.into_iter().find(|kind| kind.name() == name))
}

/// The server leaves `apiVersion` and `kind` out of such a list's items.
fn convert_list(list: &mut Value, from: Edition, kind: GangKind, target: Target) -> Vec<Remark> {
    list["apiVersion"] = target.destination(from, kind).api_version().into();
    let items = list.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten();
    let mut remarks = Vec::new();
    for (index, item) in items.enumerate().filter(|(_, item)| item.is_object() && identify(item).is_none()) {
        let mut implied = vec![("apiVersion", from.api_version()), ("kind", kind.name())];
        implied.retain(|(key, _)| item.get(key).is_none());
        implied.iter().for_each(|(key, value)| item[key] = (*value).into());
        remarks.extend(under(format_args!("items[{index}]"), convert(item, target)));
        if let Value::Object(fields) = item {
            implied.iter().for_each(|(key, _)| _ = fields.remove(*key));
        }
    }
    remarks
}

/// Calls `found` with each object of the gang API in a value, whole and in the newest shape.
pub fn find(value: &Value, found: &mut impl FnMut(GangKind, Value)) {
    let mut take = |(from, kind): (Edition, GangKind), object: &Value| {
        if object["spec"].is_object() {
            let mut object = object.clone();
            (object["apiVersion"], object["kind"]) = (from.api_version().into(), kind.name().into());
            // Its faults are reported when its own file is converted.
            upstream::convert(&mut object, Edition::V1Alpha3);
            found(kind, object);
        }
    };
    match (identify(value), identify_list(value), value) {
        (Some(identity), ..) => take(identity, value),
        (_, Some(identity), _) => each(&value["items"]).for_each(|item| take(identity, item)),
        (.., Value::Array(items)) => items.iter().for_each(|item| find(item, found)),
        (.., Value::Object(fields)) => fields.values().for_each(|member| find(member, found)),
        _ => {}
    }
}
