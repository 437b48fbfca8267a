//! Reading objects that are plain JSON. What is absent, or of another type, reads as empty.

use serde_json::Value;

/// The items of a list.
pub fn each(list: &Value) -> std::slice::Iter<'_, Value> {
    list.as_array().map(|items| items.iter()).unwrap_or_default()
}

/// The name of an object.
pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

/// An object's condition of this type, if it has this status.
pub fn condition<'a>(object: &'a Value, type_: &str, status: &str) -> Option<&'a Value> {
    each(&object["status"]["conditions"]).find(|it| it["type"] == type_ && it["status"] == status)
}
