//! The copies of a Workload and of its job, and the patches that keep them current.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::keys::{EXPECTED_RUNTIME, ORIGINAL, PREEMPTION_PLAN, WORKER};
use muster_api::kinds::{JobKind, Path};
use muster_api::kueue::{PodSet, PreemptionGate, Workload, WorkloadSpec, keys};
use muster_api::well_known::JOB_CONTROLLER_UID;
use serde_json::{Value, json};

use crate::jobs::kinds::{self, batch};
use crate::jobs::leave_to_any_scheduler;
use crate::meta;
use crate::status::merge_patch;

/// What the API server ties a Job to its pods by, under its old name and its new.
const CONTROLLER_UID: [&str; 2] = ["controller-uid", JOB_CONTROLLER_UID];
/// What is true of the original alone.
const PRIVATE: [&str; 6] =
    [keys::JOB_UID, keys::STOPPING, keys::ELASTIC_JOB, keys::PREBUILT_WORKLOAD_NAME, PREEMPTION_PLAN, keys::ORIGIN_UID];

/// From which manager to which worker.
#[derive(Clone, Copy)]
pub struct Address<'a> {
    /// The manager's mark.
    pub origin: &'a str,
    /// The MultiKueueCluster.
    pub worker: &'a str,
}

fn stamp(original: &ObjectMeta) -> String {
    format!("{}/{}", original.uid.as_deref().unwrap_or_default(), original.generation.unwrap_or_default())
}

/// Whether a copy was made from the object with this UID. One that Kueue made does not say, and is taken to be.
pub fn is_of(copy: &ObjectMeta, uid: &str) -> bool {
    meta::annotation(copy, ORIGINAL).is_none_or(|stamp| stamp.split('/').next() == Some(uid))
}

fn is_as_new_as(copy: &ObjectMeta, original: &ObjectMeta) -> bool {
    meta::annotation(copy, ORIGINAL) == Some(&stamp(original))
}

fn metadata(original: &ObjectMeta, address: Address) -> ObjectMeta {
    let [mut labels, mut annotations] = [&original.labels, &original.annotations].map(|all| {
        let mut all = all.clone().unwrap_or_default();
        all.retain(|key, _| !PRIVATE.contains(&&**key) && !CONTROLLER_UID.contains(&&**key));
        all
    });
    labels.insert(keys::ORIGIN.to_owned(), address.origin.to_owned());
    annotations.extend(meta::owned([(ORIGINAL, &*stamp(original)), (WORKER, address.worker)]));
    ObjectMeta {
        name: original.name.clone(),
        namespace: original.namespace.clone(),
        labels: Some(labels),
        annotations: Some(annotations),
        ..ObjectMeta::default()
    }
}

/// A worker may run as many pods of a set as the manager has reserved quota for.
fn size(workload: &Workload, set: &PodSet) -> i32 {
    let granted = workload.assignments().iter().find(|it| it.name == set.name).and_then(|it| it.count);
    granted.filter(|_| set.min_count.is_some()).map_or(set.count, |granted| granted.min(set.count))
}

/// The Workload that a worker is offered. It evicts nobody there until its gate is opened.
pub fn workload(original: &Workload, kind: JobKind, job: &ObjectMeta, address: Address) -> Workload {
    let sized = |set: &PodSet| {
        let (count, mut template) = (size(original, set), set.template.clone());
        leave_to_any_scheduler(&mut template);
        kinds::restate(kind, &mut template);
        let labels = template.metadata.iter_mut().flat_map(|it| &mut it.labels);
        labels.for_each(|labels| labels.retain(|key, _| !CONTROLLER_UID.contains(&&**key)));
        PodSet { count, min_count: set.min_count.filter(|min| *min < count), template, ..set.clone() }
    };
    let spec = WorkloadSpec {
        pod_sets: original.spec.pod_sets.iter().map(sized).collect(),
        preemption_gates: vec![PreemptionGate { name: keys::MULTI_KUEUE.to_owned() }],
        ..original.spec.clone()
    };
    let mut metadata = metadata(&original.metadata, address);
    let runtime = meta::annotation(job, EXPECTED_RUNTIME).map(|runtime| (EXPECTED_RUNTIME, runtime));
    metadata.annotations.get_or_insert_default().extend(meta::owned(runtime));
    // Kueue lets go of a group's pods only if it sees their Workload being deleted.
    let is_of_a_group = meta::annotation(&metadata, keys::IS_GROUP_WORKLOAD).is_some();
    metadata.finalizers = is_of_a_group.then(|| vec![keys::RESOURCE_IN_USE.to_owned()]);
    Workload { metadata, spec, status: None }
}

/// Whether a copy is what [`workload`] would make now.
pub fn is_current(copy: &Workload, original: &Workload) -> bool {
    let sizes = original.spec.pod_sets.iter().map(|set| size(original, set));
    is_as_new_as(&copy.metadata, &original.metadata)
        && copy.metadata.deletion_timestamp.is_none()
        && !copy.is_true(crate::status::FINISHED)
        && sizes.eq(copy.spec.pod_sets.iter().map(|set| set.count))
}

/// A merge patch that gives a copy the priority of its original, if it has another.
pub fn priority_patch(copy: &Workload, original: &Workload) -> Option<Value> {
    let gist = |it: &Workload| json!({"priority": it.spec.priority, "priorityClassRef": it.spec.priority_class_ref});
    let metadata = json!({"resourceVersion": copy.metadata.resource_version});
    (gist(copy) != gist(original)).then(|| json!({"metadata": metadata, "spec": gist(original)}))
}

/// The job that is sent to the worker that has admitted the copy of its Workload.
pub fn job(kind: JobKind, (own, original): (&ObjectMeta, &Value), workload: &Workload, address: Address) -> Value {
    let (mut metadata, name) = (metadata(own, address), workload.metadata.name.as_deref().unwrap_or_default());
    let (labels, annotations) = (metadata.labels.get_or_insert_default(), metadata.annotations.get_or_insert_default());
    if kind.managed_by.is_none() && kind != JobKind::pod() {
        annotations.extend(meta::owned([(keys::ORIGIN_UID, own.uid.as_deref().unwrap_or_default())]));
    }
    if !kinds::has_many_workloads(kind) {
        let prebuilt = [(keys::PREBUILT_WORKLOAD_NAME, name)];
        annotations.extend(meta::owned(prebuilt));
        labels.extend(meta::owned(prebuilt.into_iter().filter(|_| name.len() <= meta::LONGEST_LABEL_VALUE)));
    }
    let mut copy =
        json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata, "spec": original["spec"]});
    kinds::outline(kind, &metadata, &copy).export(&mut copy);
    if let Some(field) = &kind.managed_by {
        field.set(&mut copy, Value::Null);
        // The copy must outlast its result's way back, however long the manager is away.
        field.beside("ttlSecondsAfterFinished").set(&mut copy, Value::Null);
    }
    if kind == JobKind::job() {
        unbind_job(&mut copy, &metadata, workload);
    } else if kind == JobKind::pod() {
        // The worker's API server works these out, and refuses a pod that says otherwise.
        ["priority", "preemptionPolicy"].iter().for_each(|field| Path::of(["spec", field]).set(&mut copy, Value::Null));
    }
    copy
}

/// Takes out what ties a `batch/v1` Job to its UID, and gives it the size of its quota.
fn unbind_job(copy: &mut Value, metadata: &ObjectMeta, workload: &Workload) {
    if copy["spec"]["manualSelector"] != true {
        Path::of(["spec", "selector"]).set(copy, Value::Null);
        for key in CONTROLLER_UID {
            Path::of(["spec", "template", "metadata", "labels", key]).set(copy, Value::Null);
        }
    }
    let Some((set, size)) = workload.spec.pod_sets.first().map(|set| (set, size(workload, set))) else { return };
    batch::resize(copy, metadata, (size < set.count).then_some(size));
    if set.min_count >= Some(size) {
        Path::of(["metadata", "annotations", keys::JOB_MIN_PARALLELISM]).set(copy, Value::Null);
    }
}

/// A merge patch that passes on the edits that a job of its kind takes while it runs, if its original has had any.
pub fn forwarding(
    kind: JobKind,
    original: (&ObjectMeta, &Value),
    (its_own, copy): (&ObjectMeta, &Value),
    wanted: impl FnOnce() -> Value,
) -> Option<Value> {
    if kind.forwarded.is_empty() || is_as_new_as(its_own, original.0) {
        return None;
    }
    let (wanted, mut edited) = (wanted(), copy.clone());
    kind.forwarded.iter().for_each(|field| field.set(&mut edited, field.get(&wanted).clone()));
    let mut patch = merge_patch(copy.clone(), edited);
    patch["metadata"] =
        json!({"resourceVersion": its_own.resource_version, "annotations": {ORIGINAL: stamp(original.0)}});
    Some(patch)
}
