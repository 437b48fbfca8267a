//! How a pod shows which job it is of.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::keys::QUEUED_WITH;
use muster_api::kinds::JobKind;
use muster_api::kueue::keys;
use muster_engine::Name;

use super::kinds::pods;
use super::{Extent, QueuedJob};
use crate::meta;

/// What the pods of one job have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tie {
    /// Their namespace.
    pub namespace: Name,
    /// The rest.
    pub bond: Bond,
}

/// A [`Tie`] within a namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Bond {
    /// The `batch/v1` Job with this name and UID controls them.
    Job(Name, Name),
    /// They are held back for one gang of the object with this kind and name.
    Replica(JobKind, Name, u32),
    /// They are charged to this Workload.
    Workload(Name),
}

impl Tie {
    pub(super) fn new(metadata: &ObjectMeta, bond: Bond) -> Self {
        Self { namespace: metadata.namespace.as_deref().unwrap_or_default().into(), bond }
    }

    /// Those that a pod may have, of which the first that leads to a queued job counts.
    pub(crate) fn of_pod(pod: &ObjectMeta) -> Arc<[Self]> {
        let job = meta::controller(pod).filter(|owner| JobKind::job().owns(owner));
        let other = if pods::is_managed(pod) {
            Some(pods::bond(pod))
        } else {
            // A Job's own Workload adds nothing, and most pods are of such Jobs.
            let name = meta::annotation(pod, keys::WORKLOAD)
                .filter(|name| job.is_none() || !name.starts_with("job-") || meta::label(pod, QUEUED_WITH).is_some());
            name.map(|name| Bond::Workload(name.into()))
        };
        let job = job.map(|job| Bond::Job((&job.name).into(), (&job.uid).into()));
        job.into_iter().chain(other).map(|bond| Self::new(pod, bond)).collect()
    }
}

impl QueuedJob {
    /// That of its pods, given the name of its Workload.
    pub fn tie(&self, workload: &Name) -> Tie {
        let name = || self.metadata.name.as_deref().unwrap_or_default().into();
        let bond = match self.extent {
            Extent::Replica(index) => Bond::Replica(self.kind, name(), index),
            _ if self.kind == JobKind::job() => Bond::Job(name(), self.uid().into()),
            _ if self.kind.is_gated() && self.kind != JobKind::pod() => Bond::Replica(self.kind, name(), 0),
            _ => Bond::Workload(workload.clone()),
        };
        Tie::new(&self.metadata, bond)
    }
}
