//! The patches that are applied here, to an object as the caller's version shows it.

use std::collections::HashMap;

use http::StatusCode;
use json_patch::{CopyOperation, MoveOperation, PatchOperation};
use muster_api::document::MAX_DEPTH;
use serde_json::{Map, Value};

use super::call::LARGEST_BODY;
use super::view::TEMPLATES;
use crate::aggregated::refusal::Refusal;
use crate::api;

/// The API server's own limit.
const MOST_OPERATIONS: usize = 10_000;
/// Merging takes time for each pair of items. No list of these kinds comes near it.
const LONGEST_LIST: usize = 1_000;
const DIRECTIVE: &str = "$patch";
const RETAIN: &str = "$retainKeys";
const ORDER: &str = "$setElementOrder/";
const DELETE: &str = "$deleteFromPrimitiveList/";

type Fields = Map<String, Value>;

pub enum Patch {
    Json(json_patch::Patch),
    Merge(Value),
    Strategic(Value),
}

impl Patch {
    pub fn applied_to(&self, mut object: Value) -> Result<Value, Refusal> {
        match self {
            Self::Json(operations) => operate(&mut object, operations)?,
            Self::Merge(patch) => json_patch::merge(&mut object, patch),
            Self::Strategic(patch) => object = merge(object, patch)?,
        }
        Ok(object)
    }
}

fn too_large(what: &str) -> Refusal {
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format_args!("the patch {what}"))
}

fn depth(value: &Value) -> usize {
    let below = match value {
        Value::Array(items) => items.iter().map(depth).max(),
        Value::Object(fields) => fields.values().map(depth).max(),
        _ => None,
    };
    below.map_or(0, |below| below + 1)
}

/// A few copies of copies could otherwise fill the memory, and moves nest deep enough to overflow the stack.
fn operate(object: &mut Value, operations: &[PatchOperation]) -> Result<(), Refusal> {
    if operations.len() > MOST_OPERATIONS {
        return Err(too_large("has too many operations"));
    }
    let mut carried = 0;
    for (index, operation) in operations.iter().enumerate() {
        let source = match operation {
            PatchOperation::Copy(CopyOperation { from, .. }) | PatchOperation::Move(MoveOperation { from, .. }) => {
                object.pointer(from.as_str())
            }
            _ => None,
        };
        carried += source.map_or(0, |source| source.to_string().len());
        if carried > LARGEST_BODY || operation.path().count() + source.map_or(0, depth) > MAX_DEPTH {
            return Err(too_large("makes the object too large or too deep"));
        }
        json_patch::patch(object, std::slice::from_ref(operation)).map_err(|error| {
            let message = format!("operation {index} of the patch failed at {}: {}", error.path, error.kind);
            Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, message)
        })?;
    }
    Ok(())
}

/// What identifies the items of a list that a strategic patch merges.
#[derive(Clone, Copy)]
enum Key {
    Itself,
    Field(&'static str),
}

impl Key {
    /// `None` for a list that is replaced. `patch` is what holds the list.
    fn of(list: &str, patch: &Fields) -> Option<Self> {
        match list {
            "finalizers" => Some(Self::Itself),
            "ownerReferences" => Some(Self::Field("uid")),
            "conditions" => Some(Self::Field("type")),
            "resourceClaims" | "resourceClaimStatuses" => Some(Self::Field("name")),
            // A client that takes these to be merged also gives their order.
            TEMPLATES | "compositePodGroupTemplates" if patch.contains_key(&format!("{ORDER}{list}")) => {
                Some(Self::Field("name"))
            }
            _ => None,
        }
    }

    fn read(self, item: &Value) -> Option<&str> {
        match self {
            Self::Itself => item.as_str(),
            Self::Field(name) => item[name].as_str(),
        }
    }
}

/// A strategic merge. Null stands for what is absent, in the result too.
fn merge(old: Value, patch: &Value) -> Result<Value, Refusal> {
    let Value::Object(changes) = patch else { return Ok(patch.clone()) };
    let mut fields = match (changes.get(DIRECTIVE), old) {
        (None, Value::Object(fields)) => fields,
        (Some(directive), _) if directive == "delete" => return Ok(Value::Null),
        (Some(directive), _) if directive != "replace" => {
            return Err(Refusal::bad_request(format_args!("unknown {DIRECTIVE} directive {directive}")));
        }
        _ => Fields::new(),
    };
    if changes.values().chain(fields.values()).any(|each| each.as_array().is_some_and(|all| all.len() > LONGEST_LIST)) {
        return Err(too_large("meets a list that is too long"));
    }
    if let Some(kept) = changes.get(RETAIN) {
        fields.retain(|name, _| api::each(kept).any(|each| each == name));
    }
    let is_directive =
        |name: &str| [DIRECTIVE, RETAIN].contains(&name) || name.starts_with(ORDER) || name.starts_with(DELETE);
    for (name, change) in changes.iter().filter(|(name, _)| !is_directive(name)) {
        let old = fields.remove(name).unwrap_or_default();
        let new = match (Key::of(name, changes), change) {
            (Some(key), Value::Array(items)) => merge_list(old, items, key)?.into(),
            _ => merge(old, change)?,
        };
        fields.extend((!new.is_null()).then(|| (name.clone(), new)));
    }
    for (name, list) in fields.iter_mut().filter_map(|(name, value)| Some((name, value.as_array_mut()?))) {
        if let Some(unwanted) = changes.get(&format!("{DELETE}{name}")) {
            list.retain(|item| api::each(unwanted).all(|each| each != item));
        }
        if let Some((order, key)) = changes.get(&format!("{ORDER}{name}")).zip(Key::of(name, changes)) {
            let places: HashMap<_, _> = api::each(order).filter_map(|each| key.read(each)).zip(0..).collect();
            list.sort_by_key(|item| key.read(item).and_then(|name| places.get(name).copied()).unwrap_or(usize::MAX));
        }
    }
    Ok(fields.into())
}

fn merge_list(old: Value, changes: &[Value], key: Key) -> Result<Vec<Value>, Refusal> {
    let is_reset = |change: &&Value| change[DIRECTIVE] == "replace" && key.read(change).is_none();
    let mut list = match old {
        Value::Array(list) if !changes.iter().any(|change| is_reset(&change)) => list,
        _ => Vec::new(),
    };
    for change in changes.iter().filter(|change| !is_reset(change)) {
        let name = key.read(change).ok_or_else(|| Refusal::bad_request("an item of a list lacks its merge key"))?;
        match list.iter_mut().find(|item| key.read(item) == Some(name)) {
            Some(item) => *item = merge(item.take(), change)?,
            None => list.push(merge(Value::Null, change)?),
        }
    }
    list.retain(|item| !item.is_null());
    Ok(list)
}
