//! From any edition of an object to any other, by way of the newest shape. Fields that are unknown pass through.

use serde_json::{Map, Value, json};

use super::{Edition, GangKind, identify};
use crate::validation::FieldError;

/// What v1alpha2 added to a template, and what v1alpha3 added to a template or a group.
const SINCE_V1ALPHA2: [&str; 5] =
    ["schedulingConstraints", "disruptionMode", "priorityClassName", "priority", "resourceClaims"];
const SINCE_V1ALPHA3: [&str; 2] = ["preemptionPolicy", "parentCompositePodGroupName"];
/// Each disruption mode, as v1alpha2 spells it and as later versions do.
const MODES: [(&str, &str); 2] = [("Pod", "single"), ("PodGroup", "all")];

type Fields = Map<String, Value>;

/// Rewrites a Workload, PodGroup or CompositePodGroup in another edition, and leaves any other object alone.
///
/// Returns what could not be carried over: a field that `to` has no place for is left out, and a malformed one is left
/// as it is. An object of a kind that `to` lacks is not changed.
pub fn convert(object: &mut Value, to: Edition) -> Vec<FieldError> {
    let Some((from, kind)) = identify(object).filter(|(from, _)| *from != to) else { return Vec::new() };
    if !to.kinds().contains(&kind) {
        return vec![FieldError::new("kind", format_args!("{} has no {}", to.api_version(), kind.name()))];
    }
    let mut conversion = Conversion { from, to, faults: Vec::new() };
    object["apiVersion"] = to.api_version().into();
    match (kind, object.get_mut("spec").and_then(Value::as_object_mut)) {
        (GangKind::Workload, Some(spec)) => conversion.workload(spec),
        (GangKind::PodGroup, Some(spec)) => conversion.group(spec),
        _ => {}
    }
    let conditions = object.pointer_mut("/status/conditions").and_then(Value::as_array_mut).into_iter().flatten();
    for condition in conditions.filter(|each| each["type"] == kind.scheduled_condition(from)) {
        condition["type"] = kind.scheduled_condition(to).into();
    }
    conversion.faults
}

struct Conversion {
    from: Edition,
    to: Edition,
    faults: Vec<FieldError>,
}

fn take(fields: &mut Fields, name: &str) -> Option<Value> {
    fields.remove(name).filter(|value| !value.is_null())
}

impl Conversion {
    fn workload(&mut self, spec: &mut Fields) {
        let list = |edition| if edition == Edition::V1Alpha1 { "podGroups" } else { "podGroupTemplates" };
        let policy = |edition| if edition == Edition::V1Alpha1 { "policy" } else { "schedulingPolicy" };
        let templates = spec.get_mut(list(self.from)).and_then(Value::as_array_mut).into_iter().flatten();
        for (index, template) in templates.enumerate().filter_map(|(at, each)| Some((at, each.as_object_mut()?))) {
            let place = format!("spec.{}[{index}]", list(self.from));
            self.rename(template, &place, policy(self.from), policy(self.to));
            self.settings(template, &place);
        }
        self.rename(spec, "spec", list(self.from), list(self.to));
        if matches!(self.to, Edition::V1Alpha1 | Edition::V1Alpha2) {
            self.leave_out(spec, "spec", "compositePodGroupTemplates");
        }
    }

    fn group(&mut self, spec: &mut Fields) {
        self.settings(spec, "spec");
        if self.from == Edition::V1Alpha2 {
            if let Some(mut origin) = take(spec, "podGroupTemplateRef") {
                match origin.as_object_mut().filter(|arms| arms.len() == 1).and_then(|arms| arms.get_mut("workload")) {
                    Some(Value::Object(names)) => {
                        self.rename(names, "spec.podGroupTemplateRef.workload", "podGroupTemplateName", "templateName");
                        spec.insert("podGroupTemplateRef".to_owned(), std::mem::take(names).into());
                        self.rename(spec, "spec", "podGroupTemplateRef", "workloadRef");
                    }
                    _ => {
                        self.faults.push(FieldError::new("spec.podGroupTemplateRef", "must have only workload"));
                        spec.insert("podGroupTemplateRef".to_owned(), origin);
                    }
                }
            }
        } else if let (Edition::V1Alpha2, Some(origin)) = (self.to, spec.get_mut("workloadRef")) {
            if let Value::Object(names) = origin {
                self.rename(names, "spec.workloadRef", "templateName", "podGroupTemplateName");
                *origin = json!({"workload": origin.take()});
            }
            self.rename(spec, "spec", "workloadRef", "podGroupTemplateRef");
        }
    }

    /// Those that a template and a group have in common.
    fn settings(&mut self, fields: &mut Fields, place: &str) {
        if let (Edition::V1Alpha2, Some(mode)) = (self.from, fields.get_mut("disruptionMode")) {
            match MODES.iter().find(|(old, _)| mode == old) {
                Some((_, new)) => *mode = json!({*new: {}}),
                None if mode.is_null() => {}
                None => self.fault(place, "disruptionMode", "must be Pod or PodGroup"),
            }
        }
        if matches!(self.to, Edition::V1Alpha1 | Edition::V1Alpha2) {
            // A default says nothing that the older version does not mean.
            fields.retain(|name, value| name != "preemptionPolicy" || value != "PreemptLowerPriority");
            SINCE_V1ALPHA3.iter().for_each(|name| self.leave_out(fields, place, name));
        }
        match (self.to, fields.get_mut("disruptionMode")) {
            (Edition::V1Alpha1, _) => {
                fields.retain(|name, value| name != "disruptionMode" || *value != json!({"single": {}}));
                SINCE_V1ALPHA2.iter().for_each(|name| self.leave_out(fields, place, name));
            }
            (Edition::V1Alpha2, Some(mode)) => match MODES.iter().find(|(_, new)| *mode == json!({*new: {}})) {
                Some((old, _)) => *mode = (*old).into(),
                None if mode.is_null() => {}
                None => self.fault(place, "disruptionMode", "must be {single: {}} or {all: {}}"),
            },
            _ => {}
        }
    }

    fn rename(&mut self, fields: &mut Fields, place: &str, old: &str, new: &str) {
        if old != new && fields.contains_key(old) && fields.contains_key(new) {
            self.fault(place, new, &format!("is not a field of {}, which has {old}", self.from.version()));
        } else if let Some(value) = take(fields, old) {
            fields.insert(new.to_owned(), value);
        }
    }

    fn leave_out(&mut self, fields: &mut Fields, place: &str, name: &str) {
        if take(fields, name).is_some() {
            self.fault(place, name, &format!("{} has no such field", self.to.version()));
        }
    }

    fn fault(&mut self, place: &str, field: &str, cause: &str) {
        self.faults.push(FieldError::new(field, cause).under(place));
    }
}
