//! Reading object metadata, and converting times.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{self as wire, ObjectMeta, OwnerReference};
use k8s_openapi::jiff::Timestamp;
pub use muster_api::meta::{annotation, label};
use muster_engine::{Labels, Time};

pub(crate) const LONGEST_LABEL_VALUE: usize = 63;

/// All labels.
pub fn labels(metadata: &ObjectMeta) -> Labels {
    metadata.labels.iter().flatten().collect()
}

/// Labels or annotations from their keys and values.
pub(crate) fn owned<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> BTreeMap<String, String> {
    pairs.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// The owner that manages an object.
pub fn controller(metadata: &ObjectMeta) -> Option<&OwnerReference> {
    metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))
}

/// Whether an object has a finalizer.
pub fn has_finalizer(metadata: &ObjectMeta, finalizer: &str) -> bool {
    metadata.finalizers.iter().flatten().any(|name| name == finalizer)
}

/// The engine's epoch is Unix's.
pub fn time(time: Timestamp) -> Time {
    Time(u64::try_from(time.as_millisecond()).unwrap_or(0))
}

/// When an object was created, if it has been.
pub fn created(metadata: &ObjectMeta) -> Option<Time> {
    metadata.creation_timestamp.as_ref().map(|created| time(created.0))
}

/// A time as the API keeps it, in whole seconds.
pub fn wire_time(time: Time) -> wire::Time {
    let seconds = i64::try_from(time.0 / 1000).unwrap_or(i64::MAX);
    wire::Time(Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX))
}

/// A time in RFC 3339, to the millisecond.
pub fn time_text(time: Time) -> String {
    Timestamp::from_millisecond(i64::try_from(time.0).unwrap_or(i64::MAX)).unwrap_or(Timestamp::MAX).to_string()
}

/// The reverse of that.
pub fn parse_time(text: &str) -> Option<Time> {
    text.parse().ok().map(time)
}
