//! MultiKueue: the copies that a manager keeps on its workers, what it reads from them, and what it records.

mod answer;
pub mod copies;
pub mod mirror;
pub mod registry;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use muster_api::config::Config;
use muster_api::kinds::JobKind;
use muster_api::kueue::{Workload, keys};
use muster_engine::{Name, Time};
use serde_json::Value;

use crate::jobs::kinds;

pub use self::answer::{Answer, Mishap, Report};
use crate::meta;
use crate::status::{self, EVICTED, EVICTS_ON_WORKER, FINISHED};

/// Whether an object was sent here by a manager.
pub fn is_a_copy(metadata: &ObjectMeta) -> bool {
    meta::label(metadata, keys::ORIGIN).is_some()
}

/// Whether a Workload was sent here by a manager, and its job is yet to follow.
pub fn is_on_offer(workload: &Workload) -> bool {
    is_a_copy(&workload.metadata) && workload.metadata.owner_references.as_ref().is_none_or(Vec::is_empty)
}

/// The worker on which a Workload's job may be running. It is on record before the job is sent, and until that is gone.
pub fn worker_of(workload: &Workload) -> Option<&str> {
    workload.status.as_ref()?.cluster_name.as_deref()
}

/// The workers that a Workload is offered to.
pub fn nominees(workload: &Workload) -> impl Iterator<Item = Name> {
    workload.status.iter().flat_map(|status| &status.nominated_cluster_names).map(Name::from)
}

/// The one worker that may evict for a Workload, and since when.
pub fn evictor(workload: &Workload) -> Option<(Name, Time)> {
    let worker = status::condition(workload, EVICTS_ON_WORKER)?.message.rsplit(' ').next()?;
    Some((worker.into(), status::since(workload, EVICTS_ON_WORKER)?))
}

/// Whether a Workload has quota, and is not giving it back.
pub fn holds_quota(workload: &Workload) -> bool {
    workload.admission().is_some()
        && workload.metadata.deletion_timestamp.is_none()
        && !workload.is_true(EVICTED)
        && !workload.is_true(FINISHED)
}

/// The objects that are sent to the worker that takes a Workload: its job, or the pods that make that up.
pub fn cargo<'a>(workload: &'a Workload, config: &Config) -> Result<(JobKind, Vec<&'a OwnerReference>), Mishap> {
    let owners = || workload.metadata.owner_references.iter().flatten();
    // Kueue lists the pods of a StatefulSet beside it.
    let other = || owners().find(|owner| !JobKind::pod().owns(owner));
    let first = meta::controller(&workload.metadata).or_else(other).or(owners().next()).ok_or(Mishap::NoJob)?;
    let kind = config.travelling_kinds().find(|kind| kind.owns(first));
    let kind = kind.ok_or_else(|| Mishap::Sedentary(format!("{} of {}", first.kind, first.api_version)))?;
    Ok((kind, if kind == JobKind::pod() { owners().filter(|it| kind.owns(it)).collect() } else { vec![first] }))
}

/// What keeps a job that is as it is from being sent.
pub fn impediment(kind: JobKind, job: &Value) -> Option<Mishap> {
    let unmanaged = kind.managed_by.as_ref().filter(|_| !kind.is_remote(job));
    (unmanaged.map(|field| Mishap::Unmanaged(field.to_string())))
        .or_else(|| kinds::tether(kind, job).map(|field| Mishap::Tethered(field.to_string())))
}
