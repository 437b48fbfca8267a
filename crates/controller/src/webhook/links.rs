//! The conditions under which the API server has an object reviewed for the groups that it names.

use muster_api::keys::SCHEDULER_NAME;
use muster_api::upstream::link::{self, Carrier};

/// Whether `test` holds for any of the values that some steps lead to. Optional fields make a missing step harmless.
fn any(root: &str, steps: &[&str], test: &dyn Fn(&str) -> String) -> String {
    let item = format!("item{}", steps.len());
    match steps {
        [] | [""] => test(root),
        ["*", rest @ ..] => format!("{root}.orValue([]).exists({item}, {})", any(&item, rest, test)),
        ["%", rest @ ..] => {
            format!("{root}.orValue({{}}).exists({item}, {})", any(&format!("{root}.value()[{item}]"), rest, test))
        }
        [field, rest @ ..] => any(&format!("{root}.?{field}"), rest, test),
    }
}

fn at_any(patterns: &[&str], test: &dyn Fn(&str) -> String) -> Vec<String> {
    patterns.iter().map(|pattern| any("object", &pattern.split('.').collect::<Vec<_>>(), test)).collect()
}

fn has_any(root: &str, fields: &[&str], annotations: &[&str]) -> String {
    let fields = fields.iter().map(|field| format!("{root}.?spec.?{field}.hasValue()"));
    let annotations = annotations.iter().map(|key| format!("{root}.?metadata.?annotations[?'{key}'].hasValue()"));
    fields.chain(annotations).collect::<Vec<_>>().join(" || ")
}

/// Whether an object names a group, or did in the manifest that kubectl applied.
pub fn condition(carrier: &Carrier) -> String {
    let fields = link::POD_FIELDS.iter().chain(carrier.jobs.first().map(|_| &link::JOB_FIELD));
    let pattern = fields.copied().collect::<Vec<_>>().join("|");
    let applied =
        format!("object.metadata.?annotations[?'{}'].orValue('').matches('\"({pattern})\":[{{]')", link::LAST_APPLIED);
    let of_pods = at_any(carrier.templates, &|template| has_any(template, &link::POD_FIELDS, &[link::POD_GROUP]));
    let of_jobs =
        at_any(carrier.jobs, &|job| has_any(job, &[link::JOB_FIELD], &[link::JOB_SCHEDULING, link::GROUP_TEMPLATE]));
    let names_one = [of_pods, of_jobs, vec![applied, has_any("object", &[], &[link::POD_GROUP])]].concat().join(" || ");
    // Muster reads these itself once they are its own, and there are many of them.
    let needs_a_name = match carrier.kind {
        "Pod" => "object.spec.?schedulerName.orValue('') in ['', 'default-scheduler']".to_owned(),
        "Job" | "ReplicaSet" => format!(
            "(object.spec.template.spec.?schedulerName.orValue('') != '{SCHEDULER_NAME}' || !has(object.metadata.ownerReferences))"
        ),
        _ => "true".to_owned(),
    };
    let edits = [link::LAST_APPLIED, link::JOB_SCHEDULING]
        .map(|key| format!("object.metadata.?annotations[?'{key}'] != oldObject.metadata.?annotations[?'{key}']"));
    let is_edited =
        format!("(request.operation == 'CREATE' || object.?spec != oldObject.?spec || {})", edits.join(" || "));
    format!("{needs_a_name} && {is_edited} && ({names_one})")
}
