//! Questions about a pod that the kubelet, the autoscaler and the narration share.

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::ResourceExt;
use muster_api::keys::EXPECTED_RUNTIME;

/// Where a pod is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Pending,
    Running,
    Succeeded,
    Failed,
}

impl Phase {
    pub(crate) fn of(pod: &Pod) -> Self {
        match pod.status.as_ref().and_then(|status| status.phase.as_deref()) {
            Some("Running") => Self::Running,
            Some("Succeeded") => Self::Succeeded,
            Some("Failed") => Self::Failed,
            _ => Self::Pending,
        }
    }

    pub(crate) fn has_ended(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }
}

/// The node that a pod is bound to.
pub(crate) fn node_name(pod: &Pod) -> Option<&str> {
    pod.spec.as_ref()?.node_name.as_deref()
}

/// Whether a pod's scheduler says that it lacks a node and nothing else, which is what autoscalers go by.
pub(crate) fn is_unschedulable(pod: &Pod) -> bool {
    let is_gated = pod.spec.iter().flat_map(|spec| &spec.scheduling_gates).any(|gates| !gates.is_empty());
    let is_live = pod.metadata.deletion_timestamp.is_none() && !Phase::of(pod).has_ended();
    let conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let mut verdicts = conditions.filter(|it| it.type_ == "PodScheduled" && it.status == "False");
    is_live && !is_gated && node_name(pod).is_none() && verdicts.any(|it| it.reason.as_deref() == Some("Unschedulable"))
}

/// The `batch/v1` Job that a pod belongs to.
pub(crate) fn owning_job(pod: &Pod) -> Option<&OwnerReference> {
    pod.owner_references().iter().find(|owner| owner.api_version == "batch/v1" && owner.kind == "Job")
}

/// Whether a pod runs until it is deleted. Its owner would only replace it.
pub(crate) fn serves(pod: &Pod) -> bool {
    pod.spec.as_ref().is_some_and(|spec| spec.restart_policy.as_deref() == Some("Always"))
        && !pod.owner_references().is_empty()
        && !pod.annotations().contains_key(EXPECTED_RUNTIME)
}
