//! Words for devices and volumes.

use muster_engine::{Blocker, ClaimFault, Provision, Shortage, WantId};

use super::list;
use crate::devices::CLASS_PREFIX;
use crate::devices::demand::extended_id;

pub(super) fn want(want: &WantId) -> String {
    match want {
        WantId::Devices(_) if *want == extended_id() => "claim for extended resources".to_owned(),
        WantId::Devices(name) => format!("resource claim {name}"),
        WantId::Volume(name) => format!("volume {name}"),
    }
}

pub(super) fn blocker(blocker: &Blocker) -> String {
    let (name, fault) = match blocker {
        Blocker::DeviceClaim(name, fault) => (name, fault),
        Blocker::MissingVolume(name) => {
            return format!("its PersistentVolumeClaim {name} does not exist, or is being deleted");
        }
        Blocker::ForeignVolume(name) => return format!("the PersistentVolumeClaim {name} was not made for this pod"),
        Blocker::UnboundVolume(name) => {
            return format!(
                "its volume claim {name} is unbound, and not of a StorageClass that waits for the first pod"
            );
        }
    };
    let cause = match fault {
        ClaimFault::Missing(claim) => format!("ResourceClaim {claim} does not exist, or is being deleted"),
        ClaimFault::TemplateMissing(template) => format!("ResourceClaimTemplate {template} does not exist"),
        ClaimFault::ClassMissing(class) => format!("DeviceClass {class} does not exist"),
        ClaimFault::Foreign(claim) => format!("ResourceClaim {claim} was made for another pod"),
        ClaimFault::Invalid(cause) => cause.to_string(),
        ClaimFault::Crowded(most) => {
            format!("at most {most} pods can share a claim, unless their PodGroup has it and the cluster has the feature gate DRAWorkloadResourceClaims")
        }
        ClaimFault::Unshared => {
            "the pod should share it with its PodGroup, but was created before that, or without naming it. Create the pod again, with the annotation muster.dev/pod-group".to_owned()
        }
    };
    format!("its resource claim {name} cannot be met: {cause}")
}

/// Follows a number of nodes.
pub(super) fn unmet(id: &WantId, shortage: &Shortage) -> String {
    let want = want(id);
    match (shortage, id) {
        (Shortage::Items, WantId::Devices(_)) => format!("with too few free devices that suit its {want}"),
        (Shortage::Items, WantId::Volume(_)) => format!("where its {want} can neither be found nor made"),
        (Shortage::OutOfReach, _) => format!("out of the reach of its {want}"),
        (Shortage::Spoilt, _) => format!("barred as a device of its {want} is tainted, or another claim's too"),
        (Shortage::Criterion(cause), _) => format!("where, in its {want}, {cause}"),
        (Shortage::SearchLimit, _) => format!("where the search for its {want} was stopped"),
    }
}

/// What ends the message about a resource without quota.
pub(super) fn hint(resource: &str) -> String {
    let hint =
        |class| format!(". To charge DeviceClass {class} under another name, map it in resources.deviceClassMappings");
    resource.strip_prefix(CLASS_PREFIX).map(hint).unwrap_or_default()
}

/// Why a pod that has a node is not bound yet.
pub fn awaited(order: &Provision) -> String {
    let wants = Vec::from_iter(order.leases.iter().map(|(id, _)| want(id)));
    format!("Node {} is kept for it, and it waits for its {}", order.node, list(&wants))
}
