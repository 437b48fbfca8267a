//! What one object shows by itself: its version, its fields, and what the webhooks would say of it.

use std::collections::BTreeMap;

use muster_api::config::volcano::Policy;
use muster_api::keys;
use muster_api::kinds::group_of;
use muster_api::kueue::{keys as kueue, v1beta1};
use muster_api::phrases::{ON_QUOTA_ALONE, UNKNOWN_POD_FIELD};
use muster_api::upstream::{self, Edition, GangObject, link};
use muster_api::validation::{FieldError, Validate, is_object_name};
use muster_api::volcano::{Queue, keys as volcano};
use muster_reconcile::{Kind, Object};
use muster_translate::review::{review, review_links};
use muster_translate::volcano::queues::Tree;
use serde_json::Value;

use super::templates;
use crate::input::{Item, deprecated};
use crate::schema::{self, below};
use crate::spelling::{did_you_mean, nearest, within};
use crate::{Code, Finding, Input};

const LABELS: [&str; 5] = [
    kueue::QUEUE_NAME,
    kueue::PRIORITY_CLASS,
    kueue::PREBUILT_WORKLOAD_NAME,
    kueue::MAX_EXEC_TIME_SECONDS,
    kueue::GROUP_NAME,
];
const ANNOTATIONS: [&str; 20] = [
    kueue::JOB_MIN_PARALLELISM,
    kueue::PODSET_REQUIRED_TOPOLOGY,
    kueue::PODSET_PREFERRED_TOPOLOGY,
    kueue::PODSET_UNCONSTRAINED_TOPOLOGY,
    kueue::PODSET_SLICE_REQUIRED_TOPOLOGY,
    kueue::PODSET_SLICE_SIZE,
    kueue::PODSET_GROUP_NAME,
    kueue::GROUP_TOTAL_COUNT,
    keys::EXPECTED_RUNTIME,
    keys::DEFAULT_RUNTIME,
    keys::MIN_RUNTIME,
    keys::LAST_CHECKPOINT,
    keys::HOLDS,
    keys::CAP,
    keys::PLACEMENT,
    keys::CAPACITY_SHARE,
    link::POD_GROUP,
    volcano::GROUP_NAME,
    volcano::QUEUE_NAME,
    volcano::PREEMPTABLE,
];

pub fn check(input: &Input, found: &mut Vec<Finding>) {
    for item in input.items.iter().filter(|item| !input.is_passed_over(item)) {
        found.extend(of_v1beta1(item));
        let Some(kind) = item.current_kind() else {
            found.extend(stranger(input, item));
            // These are no jobs, but make pods that may be Muster's.
            if [("batch/v1", "CronJob"), ("apps/v1", "DaemonSet")]
                .contains(&(item.text("apiVersion"), item.text("kind")))
            {
                found.extend(schema::check(&item.value).into_iter().map(|(field, finding)| item.at(field, finding)));
            }
            continue;
        };
        found.extend(outdated(item));
        misspelt_keys(item, found);
        // A server has refused or dropped what it does not know.
        if item.is_from_a_file() {
            found.extend(fields(item, kind).into_iter().map(|(field, finding)| item.at(field, finding)));
        }
        let (faults, warnings) = verdict(input, item, kind);
        found.extend(faults.into_iter().map(|fault| invalid(item, fault)));
        // `unknown-field` has a better fix for an unknown field, and naming another scheduler is no mistake.
        let is_new = |warning: &&String| !(item.is_from_a_file() && warning.contains(UNKNOWN_POD_FIELD));
        let warnings = Vec::from_iter(warnings.into_iter().filter(|warning| !warning.contains(ON_QUOTA_ALONE)));
        found.extend(warnings.iter().filter(is_new).map(|warning| unsupported(item, warning)));
    }
    volcano_queues(input, found);
}

/// An object whose kind or version Muster does not read.
fn stranger(input: &Input, item: &Item) -> Option<Finding> {
    let (version, name) = (item.text("apiVersion"), item.text("kind"));
    if let Some(kind) = item.kind {
        let current = kind.names().api_version;
        let cause = format!("Muster does not read {name} in {version}");
        return Some(item.at("apiVersion", Finding::error(Code::OldApi, cause, format!("change it to {current}"))));
    }

    let all = || input.known_kinds().iter().map(|kind| kind.names());
    let kind = nearest(name, all().filter(|it| group_of(it.api_version) == group_of(version)).map(|it| it.kind));
    let group = within(2, version, all().filter(|it| it.kind == name).map(|it| it.api_version));
    let Some((field, meant)) = Some("kind").zip(kind).or(Some("apiVersion").zip(group)) else { return outdated(item) };
    Some(
        item.at(
            field,
            Finding::error(Code::UnknownField, format_args!("{version} has no {name}"), did_you_mean(meant)),
        ),
    )
}

/// Its version, and the fields that were dropped when it was converted.
fn of_v1beta1(item: &Item) -> Vec<Finding> {
    let Some(mut old) = item.old.clone() else { return Vec::new() };
    let lost = v1beta1::upgrade(&mut old).unwrap_or_default().into_iter().filter(|it| it.field.starts_with("spec."));
    let lost = lost.map(|it| item.at(it.field, Finding::warning(Code::Unsupported, it.cause, "remove it")));
    lost.chain([item.at("apiVersion", deprecated())]).collect()
}

fn outdated(item: &Item) -> Option<Finding> {
    let fix =
        if item.is_from_a_file() { "muster migrate --in-place rewrites it" } else { "see muster migrate --cluster" };
    let finding = Finding::warning(Code::OldApi, "Kubernetes 1.37 no longer takes this", fix);
    Some(item.at(muster_migrate::outdated_field(&item.value)?, finding))
}

fn fields(item: &Item, kind: Kind) -> Vec<(String, Finding)> {
    let mut object = item.value.clone();
    if matches!(kind, Kind::Upstream(..)) && !upstream::convert(&mut object, Edition::Muster).is_empty() {
        return Vec::new();
    }
    schema::check(&object)
}

/// A label or an annotation that is nearly one of scheduling's is taken by any server, and does nothing.
fn misspelt_keys(item: &Item, found: &mut Vec<Finding>) {
    let parts = templates(item).into_iter().filter(|(path, _)| !path.is_empty()).chain([(String::new(), &item.value)]);
    for (path, part) in parts {
        for (map, known) in [("labels", &LABELS[..]), ("annotations", &ANNOTATIONS[..])] {
            for key in part["metadata"][map].as_object().into_iter().flatten().map(|(key, _)| key) {
                let field = || below(&path, &format!("metadata.{map}[{key}]"));
                let is_misplaced = key == kueue::QUEUE_NAME && part["metadata"]["labels"][key].is_null();
                let fix = match within(2, key, LABELS.iter().chain(known).copied()) {
                    Some(meant) => did_you_mean(meant),
                    None if is_misplaced && map == "annotations" => "make it a label".to_owned(),
                    None => continue,
                };
                found.push(item.at(field(), Finding::error(Code::UnknownField, "nothing reads it", fix)));
            }
        }
    }
}

/// The faults and warnings of the readers and the webhooks.
fn verdict(input: &Input, item: &Item, kind: Kind) -> (Vec<FieldError>, Vec<String>) {
    let mut object = item.value.clone();
    let metadata = &object["metadata"];
    if metadata["name"].is_null() && metadata["generateName"].is_null() {
        return (vec![FieldError::new("metadata.name", "is required")], Vec::new());
    } else if metadata["name"].is_null() {
        // As a server would.
        object["metadata"]["name"] = format!("{:.58}x7k2p", item.key.name).into();
    }
    if !object["metadata"]["name"].as_str().is_some_and(is_object_name) {
        let cause = "must be a string of at most 253 lower-case letters, digits, dashes and dots";
        return (vec![FieldError::new("metadata.name", cause)], Vec::new());
    }
    forget_its_start(item.text("kind"), &mut object);
    if let Kind::Upstream(edition, kind) = kind {
        return (
            GangObject::read(edition, kind, object).map_or_else(|fault| vec![fault], |it| it.faults()),
            Vec::new(),
        );
    }
    let mut track = serde_path_to_error::Track::new();
    match kind.read(serde_path_to_error::Deserializer::new(&object, &mut track)) {
        Err(cause) => (vec![FieldError::new(track.path().to_string().trim_matches('.'), cause)], Vec::new()),
        Ok(Object::Queue(queue)) => (queue.faults(), Vec::new()),
        Ok(_) => {
            let reviews = [review(item.text("kind"), &object, None, &input.config), review_links(&object, None)];
            let (faults, warnings): (Vec<_>, Vec<_>) = reviews.into_iter().map(|it| (it.faults, it.warnings)).unzip();
            (faults.concat(), warnings.concat())
        }
    }
}

/// The webhooks judge an object as new. A stored pod may have been bound since, and a Job cut down to its minimum.
fn forget_its_start(kind: &str, object: &mut Value) {
    let is_stored = object["metadata"]["uid"].is_string() || object["status"]["phase"].is_string();
    let (map, key) = match kind {
        "Pod" => ("/spec", "nodeName"),
        "Job" if object["spec"]["suspend"] == false => ("/metadata/annotations", kueue::JOB_MIN_PARALLELISM),
        _ => return,
    };
    object.pointer_mut(map).filter(|_| is_stored).and_then(Value::as_object_mut).map(|map| map.remove(key));
}

fn invalid(item: &Item, FieldError { field, cause }: FieldError) -> Finding {
    // serde quotes the value that it found, and then those that it expected.
    let mut quoted = cause.split('`').skip(1).step_by(2);
    let meant = quoted.next().filter(|_| cause.starts_with("unknown variant")).and_then(|given| nearest(given, quoted));
    let fix = meant.map_or_else(|| "change the field so that this holds".to_owned(), did_you_mean);
    item.at(field, Finding::error(Code::Invalid, &cause, fix))
}

fn unsupported(item: &Item, warning: &str) -> Finding {
    let named = warning.split([' ', ':']).find(|word| word.starts_with("spec.") || word.starts_with("metadata."));
    let keyed = || {
        let has = |map: &str, key: &str| item.value["metadata"][map].get(key).map(|_| format!("metadata.{map}[{key}]"));
        warning.split(' ').find_map(|word| has("labels", word).or_else(|| has("annotations", word)))
    };
    let field = named.map(String::from).or_else(keyed).unwrap_or_default();
    item.at(field, Finding::warning(Code::Unsupported, warning, "remove it, or do not rely on it"))
}

/// Most of what a Queue's fields do depends on Volcano's scheduler file, so without that they are left alone.
fn volcano_queues(input: &Input, found: &mut Vec<Finding>) {
    let policy = input.config.volcano.given.policy.as_ref();
    let queues: BTreeMap<_, _> =
        input.typed::<Queue>(Kind::Queue).map(|(item, it)| (item.key.name.clone(), it)).collect();
    let Tree(tree) = Tree::new(&queues, policy.unwrap_or(&Policy::default()));
    for (item, standing) in input.of(Kind::Queue).filter_map(|item| Some((item, tree.get(&item.key.name)?))) {
        // Missing parents and cycles have codes of their own.
        let faults = standing.faults.iter().filter(|fault| fault.field != "spec.parent");
        found.extend(faults.map(|fault| invalid(item, fault.clone())));
        let idle = standing.unsupported.iter().filter(|field| policy.is_some() || !field.contains(' '));
        found.extend(idle.map(|field| unsupported(item, &format!("{field} has no effect"))));
    }
}
