//! The writes that objects of many kinds need: a status that is kept current, and a finalizer.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::kueue::keys::RESOURCE_IN_USE;
use muster_translate::meta;
use muster_translate::status::merge_patch;
use serde::Serialize;
use serde_json::json;

use crate::outbox::{Errand, Urgency};
use crate::{Action, Patch};

/// A busy object's status is written at most this often.
pub const STATUS_PERIOD: Duration = Duration::from_secs(1);

/// Puts the finalizer on an object, and takes it off once the object is being deleted and is not in use.
pub(crate) fn guard(metadata: &ObjectMeta, in_use: impl FnOnce() -> bool) -> Option<Errand> {
    match (metadata.deletion_timestamp.is_some(), meta::has_finalizer(metadata, RESOURCE_IN_USE)) {
        (false, false) => {
            let finalizers = metadata.finalizers.iter().flatten().map(String::as_str).chain([RESOURCE_IN_USE]);
            Some(set_finalizers(metadata, finalizers.collect(), Urgency::Leisurely))
        }
        (true, true) if !in_use() => let_go(metadata, Urgency::Leisurely),
        _ => None,
    }
}

/// Takes the finalizer off, if it is on.
pub(crate) fn let_go(metadata: &ObjectMeta, urgency: Urgency) -> Option<Errand> {
    drop_finalizer(metadata, RESOURCE_IN_USE, urgency)
}

pub(crate) fn drop_finalizer(metadata: &ObjectMeta, finalizer: &str, urgency: Urgency) -> Option<Errand> {
    let others = metadata.finalizers.iter().flatten().map(String::as_str).filter(|name| *name != finalizer);
    meta::has_finalizer(metadata, finalizer).then(|| set_finalizers(metadata, others.collect(), urgency))
}

fn set_finalizers(metadata: &ObjectMeta, finalizers: Vec<&str>, urgency: Urgency) -> Errand {
    let patch = json!({"metadata": {"resourceVersion": metadata.resource_version, "finalizers": finalizers}});
    Errand::new(urgency, Action::Patch(Patch::Merge(patch)))
}

pub(crate) fn report<S: PartialEq + Serialize>(metadata: &ObjectMeta, old: &Option<S>, new: S) -> Option<Errand> {
    (old.as_ref() != Some(&new)).then(|| {
        let patch = json!({"metadata": {"resourceVersion": metadata.resource_version}, "status": merge_patch(json!(old), json!(new))});
        Errand { pause: STATUS_PERIOD, ..Errand::new(Urgency::Leisurely, Action::PatchStatus(Patch::Merge(patch))) }
    })
}
