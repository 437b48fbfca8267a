//! The annotations that keep what one version says and the other cannot.
//!
//! `v1beta1.muster.dev/spec.retryDelayMinutes: '{"spec":{"retryDelayMinutes":5}}'` is one on an object of `v1beta2`.
//! Each difference has an annotation of its own, because server-side apply removes a field by removing whatever that
//! turns into in the version of each other manager.

use std::collections::BTreeMap;

use serde_json::Value;

use super::differences::Difference;
use super::{Fields, Version};

/// What the API server allows for the keys and values of all of an object's annotations.
const ROOM: usize = 256 << 10;

/// Fields of one version.
pub struct Memos {
    version: Version,
    /// By annotation, and then by the place of their mapping.
    kept: BTreeMap<String, BTreeMap<String, Fields>>,
}

fn prefix(version: Version) -> &'static str {
    match version {
        Version::V1Beta1 => "v1beta1.muster.dev/",
        Version::V1Beta2 => "v1beta2.muster.dev/",
    }
}

impl Memos {
    pub fn new(version: Version) -> Self {
        Self { version, kept: BTreeMap::new() }
    }

    /// Takes those of a version off an object. Any that cannot be read is dropped.
    pub fn take(object: &mut Value, version: Version) -> Self {
        let mut memos = Self::new(version);
        let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else { return memos };
        let Some(annotations) = metadata.get_mut("annotations").and_then(Value::as_object_mut) else { return memos };
        let before = annotations.len();
        annotations.retain(|key, text| {
            let is_memo = key.starts_with(prefix(version));
            let kept = text.as_str().filter(|_| is_memo).and_then(|text| serde_json::from_str(text).ok());
            memos.kept.extend(kept.map(|kept| (key.clone(), kept)));
            !is_memo
        });
        if before > 0 && annotations.is_empty() {
            metadata.remove("annotations");
        }
        memos
    }

    fn key(&self, difference: &Difference) -> Option<String> {
        let (section, field) = (difference.parent.first()?, difference.keys(self.version).first()?);
        Some(format!("{}{section}.{field}", prefix(self.version)))
    }

    pub fn get(&self, difference: &Difference, place: &str) -> Option<Fields> {
        if self.kept.is_empty() {
            return None;
        }
        Some(difference.pick(self.version, self.kept.get(&self.key(difference)?)?.get(place)?))
    }

    pub fn add(&mut self, difference: &Difference, place: &str, fields: Fields) {
        if let Some(key) = self.key(difference) {
            self.kept.entry(key).or_default().insert(place.to_owned(), fields);
        }
    }

    /// Puts on an object as many as there is room for, the smallest first. With too many the server would refuse the
    /// conversion, and with it every list. Only the layout of a topology assignment is ever large.
    pub fn write(self, object: &mut Value) {
        let text = |(key, kept)| Some((key, serde_json::to_string(&kept).ok()?));
        let mut memos: Vec<(String, String)> = self.kept.into_iter().filter_map(text).collect();
        memos.sort_by_key(|(_, text)| text.len());
        let present = object["metadata"]["annotations"].as_object().into_iter().flatten();
        let mut used: usize = present.map(|(key, value)| key.len() + value.as_str().map_or(0, str::len)).sum();
        for (key, text) in memos {
            used += key.len() + text.len();
            if used <= ROOM
                && let Some(annotations) = mapping(object, "metadata").and_then(|it| mapping(it, "annotations"))
            {
                annotations[key] = text.into();
            }
        }
    }
}

/// A member that is a mapping, or is absent and becomes one.
fn mapping<'a>(parent: &'a mut Value, key: &str) -> Option<&'a mut Value> {
    let member = parent.as_object_mut()?.entry(key).or_insert(Value::Null);
    if member.is_null() {
        *member = Value::Object(Fields::new());
    }
    member.is_object().then_some(member)
}
