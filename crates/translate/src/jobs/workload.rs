//! Keeps a Workload in step with its job.

use muster_api::config::Config;
use muster_api::kueue::{PriorityClassKind, PriorityClassRef, Workload, keys};
use serde_json::{Value, json};

use super::batch::QueuedJob;
use crate::obstacle::{self, Obstacle};
use crate::status::{merge_patch, reclaim};
use crate::{Surroundings, meta};

/// The Workload as its job needs it, and what is missing for that. What cannot change under a reservation is left.
pub fn wanted(
    job: &QueuedJob,
    stored: Option<&Workload>,
    config: &Config,
    around: &dyn Surroundings,
) -> (Workload, Option<Obstacle>) {
    let mut workload = stored.cloned().unwrap_or_else(|| job.workload(config));
    let reserved = workload.status.as_ref().is_some_and(|status| status.admission.is_some());
    if meta::controller(&workload.metadata).is_none() {
        workload.metadata.owner_references.get_or_insert_default().push(job.as_owner());
    }
    workload.metadata.labels.get_or_insert_default().insert(keys::JOB_UID.to_owned(), job.uid().to_owned());
    if !meta::has_finalizer(&workload.metadata, keys::RESOURCE_IN_USE) {
        workload.metadata.finalizers.get_or_insert_default().push(keys::RESOURCE_IN_USE.to_owned());
    }
    if !reserved && job.queue_name().is_some() {
        workload.spec.queue_name = job.queue_name().map(str::to_owned);
    }
    let mut obstacle = job.fault.clone().map(Obstacle::Invalid).or_else(|| obstacle::gated(&job.metadata));
    if job.prebuilt_workload().is_none() {
        if !reserved && !job.is_injected() {
            workload.spec.pod_sets = vec![job.pod_set()];
        }
        copy_gates(job, &mut workload);
        obstacle = obstacle.or(prioritise(job, &mut workload, reserved, around).err());
    }
    (workload, obstacle)
}

/// Adds what a plan must know of a job, and that its Workload does not say yet, or never will.
pub fn complete(workload: &mut Workload, job: &QueuedJob) {
    let [set] = &mut workload.spec.pod_sets[..] else { return };
    if set.topology_request.is_none() {
        set.topology_request = job.topology_request();
    }
    let status = workload.status.get_or_insert_default();
    if status.admission.is_none() {
        reclaim(status, &set.name, job.reclaimable(set));
    }
}

fn copy_gates(job: &QueuedJob, workload: &mut Workload) {
    let (key, annotations) = (keys::ADMISSION_GATED_BY, &mut workload.metadata.annotations);
    match meta::annotation(&job.metadata, key) {
        Some(gates) => _ = annotations.get_or_insert_default().insert(key.to_owned(), gates.to_owned()),
        None => annotations.iter_mut().for_each(|annotations| _ = annotations.remove(key)),
    }
}

/// The priority is set when the class changes, so that one edited on the Workload itself stands.
fn prioritise(
    job: &QueuedJob,
    workload: &mut Workload,
    reserved: bool,
    around: &dyn Surroundings,
) -> Result<(), Obstacle> {
    let of_pods =
        job.template.spec.as_ref().and_then(|spec| spec.priority_class_name.as_deref()).filter(|name| !name.is_empty());
    let spec = &mut workload.spec;
    let is_new = spec.priority.is_none();
    spec.priority.get_or_insert(0);
    let (kind, name) = match (meta::label(&job.metadata, keys::PRIORITY_CLASS), of_pods) {
        (Some(name), _) => (PriorityClassKind::WorkloadPriorityClass, name),
        (None, Some(name)) => (PriorityClassKind::PriorityClass, name),
        (None, None) => match around.default_priority_class().filter(|_| is_new) {
            Some(name) => (PriorityClassKind::PriorityClass, name),
            None => return Ok(()),
        },
    };
    let class = PriorityClassRef::new(kind, name);
    let may_change = |old: &PriorityClassRef| old.kind == kind && kind == PriorityClassKind::WorkloadPriorityClass;
    if spec.priority_class_ref.as_ref() == Some(&class)
        || (reserved && !spec.priority_class_ref.as_ref().is_some_and(may_change))
    {
        return Ok(());
    }
    spec.priority = Some(around.priority(kind, name).ok_or_else(|| match kind {
        PriorityClassKind::WorkloadPriorityClass => Obstacle::WorkloadPriorityClassMissing(name.to_owned()),
        PriorityClassKind::PriorityClass => Obstacle::PriorityClassMissing(name.to_owned()),
    })?);
    spec.priority_class_ref = Some(class);
    Ok(())
}

/// The merge patch that makes this version of a Workload into another.
pub fn patch(stored: &Workload, wanted: &Workload) -> Value {
    let mut patch = merge_patch(json!(stored), json!(wanted));
    patch["metadata"]["resourceVersion"] = json!(stored.metadata.resource_version);
    patch
}
