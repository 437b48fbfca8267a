//! The review of a pod, which is queued by being put behind a scheduling gate.

use k8s_openapi::api::core::v1::{Pod, PodSpec, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::config::Config;
use muster_api::keys::{DEFAULT_SCHEDULER, SCHEDULER_NAME};
use muster_api::kinds::{JobKind, Path};
use muster_api::kueue::{self, JobMetadata, keys};
use muster_api::placement::Placement;
use muster_api::validation::{FieldError, Validate};
use serde_json::{Value, json};

use super::{NODE_BOUND, Review, is_part_of_a_job, on_quota_alone, warnings};
use crate::jobs::kinds::pods;
use crate::jobs::{difference, wants_queueing};
use crate::{meta, unsupported};

/// The labels and annotations that say what a queued pod is charged to.
pub const IDENTITY: [&str; 7] = [
    keys::MANAGED,
    keys::GROUP_NAME,
    keys::GROUP_TOTAL_COUNT,
    keys::ROLE_HASH,
    keys::SUSPENDING_PARENT,
    keys::PREBUILT_WORKLOAD_NAME,
    keys::QUEUE_NAME,
];

fn is_gated(pod: &Pod) -> bool {
    pod.spec
        .iter()
        .flat_map(|spec| spec.scheduling_gates.iter().flatten())
        .any(|gate| gate.name == keys::ADMISSION_GATE)
}

fn is_to_be_queued(pod: &ObjectMeta, config: &Config) -> bool {
    if let Some(parent) = meta::annotation(pod, keys::SUSPENDING_PARENT) {
        return config.job_kinds().any(|kind| kind.framework() == parent);
    }
    let belongs_to_a_node = meta::controller(pod).is_some_and(|owner| NODE_BOUND.contains(&&*owner.kind));
    wants_queueing(JobKind::pod(), pod, config)
        && !is_part_of_a_job(JobKind::pod(), pod, None, config)
        && !(belongs_to_a_node && meta::label(pod, keys::QUEUE_NAME).is_none())
}

pub(super) fn review(pod: &Pod, object: &Value, old: Option<&Pod>, config: &Config) -> Review {
    match (old, &pod.spec) {
        (Some(old), _) => Review { faults: forbidden_changes(old, pod), ..Review::default() },
        (None, Some(spec)) if is_to_be_queued(&pod.metadata, config) => gate(pod, spec, object, config),
        (None, _) => Review::default(),
    }
}

/// Gives a new pod of a job that was admitted on quota alone to the default scheduler. A template's cannot be changed.
pub fn hand_over(pod: &Value) -> Review {
    let is_ours = pod["spec"]["schedulerName"] == SCHEDULER_NAME;
    let patch = json!({"op": "replace", "path": "/spec/schedulerName", "value": DEFAULT_SCHEDULER});
    Review { patch: Vec::from_iter(is_ours.then_some(patch)), ..Review::default() }
}

fn gate(pod: &Pod, spec: &PodSpec, object: &Value, config: &Config) -> Review {
    let (metadata, mut edited) = (&pod.metadata, object.clone());
    let mut faults = [JobMetadata { metadata, runs: false }.faults(), kueue::pod_group_faults(metadata)].concat();
    let template = PodTemplateSpec { metadata: Some(metadata.clone()), spec: None };
    faults.extend(kueue::template_faults(&template, &[]));
    faults.dedup();
    if spec.node_name.as_ref().is_some_and(|name| !name.is_empty()) {
        faults.push(FieldError::new("spec.nodeName", "must not be set on a pod that is queued"));
    }
    let mut set = |path: Path, value: Value| path.set(&mut edited, value);
    set(Path::of(["metadata", "labels", keys::MANAGED]), "true".into());
    if meta::annotation(metadata, keys::ROLE_HASH).is_none() {
        set(Path::of(["metadata", "annotations", keys::ROLE_HASH]), pods::role(metadata, spec).into());
    }
    if !is_gated(pod) {
        let gates = spec.scheduling_gates.iter().flatten().map(|gate| &*gate.name).chain([keys::ADMISSION_GATE]);
        set(Path::of(["spec", "schedulingGates"]), gates.map(|name| json!({"name": name})).collect());
    }
    let warnings = match spec.scheduler_name.as_deref() {
        // Its flavor is not known yet, and its scheduler cannot be changed later.
        None | Some("" | DEFAULT_SCHEDULER | SCHEDULER_NAME) if config.placement == Placement::Quota => {
            set(Path::of(["spec", "schedulerName"]), DEFAULT_SCHEDULER.into());
            Vec::new()
        }
        None | Some("" | DEFAULT_SCHEDULER | SCHEDULER_NAME) => {
            set(Path::of(["spec", "schedulerName"]), SCHEDULER_NAME.into());
            let elastic = kueue::is_elastic(metadata).then(|| format!("{} on a Pod", keys::ELASTIC_JOB));
            warnings(elastic.into_iter().chain(unsupported::pod(spec)).collect())
        }
        Some(other) => on_quota_alone(other).into_iter().collect(),
    };
    Review { faults, warnings, patch: difference(object, &edited), is_queued: true }
}

/// A pod that left its Workload would go on outside any quota. One that waits may move to another queue.
fn forbidden_changes(old: &Pod, pod: &Pod) -> Vec<FieldError> {
    let mut faults = Vec::new();
    for key in IDENTITY
        .into_iter()
        .filter(|key| pods::is_managed(&old.metadata) && !(*key == keys::QUEUE_NAME && is_gated(old)))
    {
        for (section, get) in [
            ("labels", meta::label as for<'a> fn(&'a ObjectMeta, &str) -> Option<&'a str>),
            ("annotations", meta::annotation),
        ] {
            if get(&old.metadata, key) != get(&pod.metadata, key) {
                faults.push(FieldError::new(format_args!("metadata.{section}[{key}]"), "is immutable on a queued pod"));
            }
        }
    }
    if is_gated(old) && !is_gated(pod) {
        faults.push(FieldError::new(
            "spec.schedulingGates",
            format_args!("{} is lifted when the pod is admitted", keys::ADMISSION_GATE),
        ));
    }
    faults
}
