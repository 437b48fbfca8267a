//! The objects in admission and conversion reviews. Each document is created, and then replaces the one before it.

use std::sync::LazyLock;

use muster_api::config::Config;
use muster_api::document;
use muster_api::kueue::crds;
use muster_api::kueue::v1beta1::{self, Version};
use muster_translate::review::{Review, hand_over, review, review_by_default, review_links};
use serde_json::{Value, json};

static CONFIG: LazyLock<Config> = LazyLock::new(Config::default);
static CRDS: LazyLock<Value> = LazyLock::new(|| json!(crds()));

pub fn check(input: &[u8]) {
    let documents = document::parse("body", input).unwrap_or_default();
    let mut old = None;
    for object in documents.iter().map(|document| &document.value) {
        admit(object, old.filter(|old: &&Value| old["kind"] == object["kind"]));
        convert(object);
        old = Some(object);
    }
}

fn patched(object: &Value, operations: &[Value]) -> Value {
    let (mut object, patch) = (object.clone(), serde_json::from_value::<json_patch::Patch>(operations.into()).unwrap());
    json_patch::patch(&mut object, &patch).expect("the patch applies");
    object
}

/// What the API server goes on with.
fn accepted(object: &Value, verdict: &Review) -> Option<Value> {
    verdict.faults.is_empty().then(|| patched(object, &verdict.patch))
}

/// The API server may call a webhook again with the result of its patch.
fn settle(object: &Value, webhook: impl Fn(&Value) -> Review) {
    let verdict = webhook(object);
    let Some(once) = accepted(object, &verdict) else { return };
    if let Some(diversion) = verdict.diversion(object, &CONFIG) {
        patched(&once, &diversion.patch);
    }
    if once != *object {
        let again = webhook(&once);
        assert_eq!(again.faults, [], "a patched object is accepted");
        assert_eq!(patched(&once, &again.patch), once, "one patch is enough");
    }
}

fn admit(object: &Value, old: Option<&Value>) {
    let kind = object["kind"].as_str().unwrap_or_default();
    for old in [None].into_iter().chain(old.map(Some)) {
        settle(object, |object| review(kind, object, old, &CONFIG));
        settle(object, |object| review_links(object, old));
    }
    settle(object, |object| review_by_default(kind, object, &CONFIG));
    settle(object, hand_over);
}

fn convert(object: &Value) {
    let Some(from) = object["apiVersion"].as_str().and_then(Version::of) else { return };
    let to = if from == Version::V1Beta1 { Version::V1Beta2 } else { Version::V1Beta1 };
    let converted = |object: &Value, version| {
        let mut object = object.clone();
        v1beta1::convert(&mut object, version).expect("every object of either version converts");
        object
    };
    // The first round drops memos that are false.
    let sound = converted(&converted(object, to), from);
    if schema(&object["kind"], from).is_some_and(|schema| conforms(object, schema)) {
        assert_eq!(converted(&converted(&sound, to), from), sound, "converting back restores it");
    }
}

fn schema(kind: &Value, version: Version) -> Option<&'static Value> {
    let crd = CRDS.as_array()?.iter().find(|crd| crd["spec"]["names"]["kind"] == *kind)?;
    let served = crd["spec"]["versions"].as_array()?.iter().find(|each| each["name"] == version.name())?;
    Some(&served["schema"]["openAPIV3Schema"])
}

/// Whether a value has only the fields and types of its schema, as the API server sees to.
fn conforms(value: &Value, schema: &Value) -> bool {
    match (value, schema["type"].as_str()) {
        (Value::Object(fields), Some("object")) => schema["properties"].as_object().is_none_or(|known| {
            let mut own = fields.iter().filter(|(name, _)| !["apiVersion", "kind", "metadata"].contains(&&***name));
            own.all(|(name, field)| known.get(name).is_some_and(|schema| conforms(field, schema)))
        }),
        (Value::Array(items), Some("array")) => items.iter().all(|item| conforms(item, &schema["items"])),
        (Value::Number(number), Some("integer")) => {
            number.as_i64().is_some_and(|whole| schema["format"] != "int32" || i32::try_from(whole).is_ok())
        }
        (Value::String(_), Some("string")) | (Value::Bool(_), Some("boolean")) | (_, None) => true,
        _ => false,
    }
}
