//! The annotation by which other controllers hold back the admission of a job or Workload.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::keys::ADMISSION_GATED_BY;
use crate::validation::{Faults, syntax};

/// The controllers that hold back the admission of an object.
pub fn admission_gates(metadata: &ObjectMeta) -> impl Iterator<Item = &str> {
    let list = metadata.annotations.as_ref().and_then(|annotations| annotations.get(ADMISSION_GATED_BY));
    list.filter(|list| !list.is_empty()).into_iter().flat_map(|list| list.split(',').map(str::trim))
}

pub(super) fn check(faults: &mut Faults, metadata: &ObjectMeta) {
    let at = format_args!("metadata.annotations[{ADMISSION_GATED_BY}]");
    let mut seen = BTreeSet::new();
    for gate in admission_gates(metadata) {
        if faults.check(at, syntax::controller_name(gate)).is_some() && !seen.insert(gate) {
            faults.add(at, format_args!("{gate} is listed twice"));
        }
    }
}

/// A gate that came later might find the workload admitted already.
pub(super) fn check_change(faults: &mut Faults, new: &ObjectMeta, old: &ObjectMeta) {
    let before: BTreeSet<_> = admission_gates(old).collect();
    if let Some(gate) = admission_gates(new).find(|gate| !before.contains(gate)) {
        let cause = format_args!("gates can only be removed after creation, and {gate} is new");
        faults.add(format_args!("metadata.annotations[{ADMISSION_GATED_BY}]"), cause);
    }
}
