//! What the admission webhooks say of an object. They look at nothing else, and call no API.

mod batch;
mod job;
mod link;
mod pod;
mod routes;
mod volcano;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use muster_api::config::Config;
use muster_api::kinds::{JobKind, Path, group_of};
use muster_api::kueue::{
    AdmissionCheck, ClusterQueue, Cohort, LocalQueue, ProvisioningRequestConfig, ResourceFlavor, Topology, Workload,
    keys,
};
use muster_api::phrases::ON_QUOTA_ALONE;
use muster_api::validation::{FieldError, Validate};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::link::review_links;
pub use self::pod::{IDENTITY as POD_IDENTITY, hand_over};
pub use self::routes::{Diversion, Routes};
pub use self::volcano::Intake;
use crate::jobs::{difference, is_marked, may_make};
use crate::{meta, unsupported};

const RESUSPENDED: &str = "the job is suspended: a queued job is resumed once it is admitted at its size";
/// The controllers that stand between a job and its pods, and are no jobs themselves.
pub const GO_BETWEENS: [&str; 2] = ["ReplicaSet", "Pod"];
/// The controllers whose pods belong to a node, and so to no queue by default.
pub const NODE_BOUND: [&str; 2] = ["DaemonSet", "Node"];

/// The verdict on an object that is being created or updated.
#[derive(Debug, Default, PartialEq)]
pub struct Review {
    /// Why it is refused. It is accepted if there are none.
    pub faults: Vec<FieldError>,
    /// What its author should know.
    pub warnings: Vec<String>,
    /// JSON patch operations to apply to it.
    pub patch: Vec<Value>,
    /// Whether it is a new job that goes through a queue.
    is_queued: bool,
}

/// Reviews an object of any kind. `old` is what it replaces, if anything.
pub fn review(kind: &str, object: &Value, old: Option<&Value>, config: &Config) -> Review {
    let version = object["apiVersion"].as_str().unwrap_or("batch/v1");
    let outcome = match kind {
        _ if is_of_volcano(object) => volcano::review(kind, object, old),
        _ if let Some(kind) = config.job_kinds().find(|each| each.is(version, kind)) => {
            review_job(kind, object, old, config)
        }
        "ClusterQueue" => {
            checked(object, old, |queue: &ClusterQueue| warnings(unsupported::cluster_queue(queue, config)))
        }
        "LocalQueue" => checked(object, old, |queue: &LocalQueue| warnings(unsupported::local_queue(queue, config))),
        "Cohort" => checked(object, old, |cohort: &Cohort| warnings(unsupported::cohort(cohort, config))),
        "ResourceFlavor" => checked(object, old, |_: &ResourceFlavor| Vec::new()),
        "AdmissionCheck" => checked(object, old, |_: &AdmissionCheck| Vec::new()),
        "MultiKueueConfig" => advised(object, unsupported::multi_kueue_config),
        "MultiKueueCluster" => advised(object, unsupported::multi_kueue_cluster),
        "ProvisioningRequestConfig" => checked(object, old, |_: &ProvisioningRequestConfig| Vec::new()),
        "Workload" => checked(object, old, |workload: &Workload| warnings(unsupported::workload(workload))),
        "Topology" => checked(object, old, |_: &Topology| Vec::new()),
        _ => Ok(Review::default()),
    };
    outcome.unwrap_or_else(|fault| Review { faults: vec![fault], ..Review::default() })
}

/// Whether an object is of one of Volcano's kinds.
fn is_of_volcano(object: &Value) -> bool {
    object["apiVersion"].as_str().is_some_and(|version| group_of(version).ends_with(".volcano.sh"))
}

/// Reviews a new job in a namespace that has a LocalQueue named `default`, which is its queue if it names none.
pub fn review_by_default(kind: &str, object: &Value, config: &Config) -> Review {
    let metadata: ObjectMeta = serde_json::from_value(object["metadata"].clone()).unwrap_or_default();
    let is_owned = |owner: &OwnerReference| makes(owner, kind, config) || NODE_BOUND.contains(&&*owner.kind);
    if meta::controller(&metadata).is_some_and(is_owned)
        || meta::label(&metadata, keys::QUEUE_NAME).is_some()
        || link::is_all_in_groups(object)
    {
        return Review::default();
    }
    let mut labelled = object.clone();
    Path::of(["metadata", "labels", keys::QUEUE_NAME]).set(&mut labelled, keys::DEFAULT_QUEUE.into());
    let mut verdict = review(kind, &labelled, None, config);
    if verdict.is_queued {
        verdict.patch.splice(..0, difference(object, &labelled));
    }
    verdict
}

fn review_job(kind: JobKind, object: &Value, old: Option<&Value>, config: &Config) -> Result<Review, FieldError> {
    if kind == JobKind::job() {
        read(object, old).map(|(job, old)| batch::review(&job, old.as_ref(), config))
    } else if kind == JobKind::pod() {
        read(object, old).map(|(pod, old)| pod::review(&pod, object, old.as_ref(), config))
    } else {
        job::review(kind, object, old, config)
    }
}

/// Whether an object was made by a job that is, or may be, queued in its place. The webhook cannot look that job up,
/// so it goes by the marks on the object and its templates. Muster itself goes by the real owners.
fn is_part_of_a_job<'a>(
    kind: JobKind,
    metadata: &'a ObjectMeta,
    templates: impl IntoIterator<Item = &'a ObjectMeta>,
    config: &Config,
) -> bool {
    let Some(owner) = meta::controller(metadata) else { return false };
    // A job that is not managed itself may stand between one that is and its pods.
    let passes_marks_on = JobKind::built_in().any(|known| known.owns(owner) && may_make(known, &kind.kind))
        || (kind.is_gated() && GO_BETWEENS.contains(&&*owner.kind));
    let is_held =
        |template: &ObjectMeta| is_marked(template) || meta::annotation(template, keys::SUSPENDING_PARENT).is_some();
    let has_marks = is_marked(metadata) || templates.into_iter().any(is_held);
    let names_a_queue = meta::label(metadata, keys::QUEUE_NAME).is_some();
    (has_marks && passes_marks_on) || (makes(owner, &kind.kind, config) && (has_marks || !names_a_queue))
}

/// Whether an owner is a managed job whose parts may be of this kind.
fn makes(owner: &OwnerReference, kind: &str, config: &Config) -> bool {
    config.kind_of(owner).is_some_and(|own| may_make(own, kind)) || config.is_external(owner)
}

fn label_removal() -> FieldError {
    let field = format!("metadata.labels[{}]", keys::QUEUE_NAME);
    FieldError::new(field, "can be removed only from a job that is already suspended, and not being deleted")
}

/// Volcano's pods are Muster's to place unless Volcano runs, which a webhook cannot look up.
fn on_quota_alone(scheduler: &str) -> Option<String> {
    (scheduler != muster_api::volcano::keys::SCHEDULER_NAME)
        .then(|| format!("the scheduler {scheduler} places this job's pods, so Muster {ON_QUOTA_ALONE}"))
}

/// An old object that cannot be read is no reason to refuse the update that mends it.
fn read<T: DeserializeOwned>(object: &Value, old: Option<&Value>) -> Result<(T, Option<T>), FieldError> {
    let new = serde_path_to_error::deserialize(object).map_err(|error| FieldError::new(error.path(), error.inner()))?;
    Ok((new, old.and_then(|old| T::deserialize(old).ok())))
}

fn checked<T: DeserializeOwned + Validate>(
    object: &Value,
    old: Option<&Value>,
    warn: impl Fn(&T) -> Vec<String>,
) -> Result<Review, FieldError> {
    let (new, old) = read::<T>(object, old)?;
    Ok(Review { faults: new.validate(old.as_ref()), warnings: warn(&new), ..Review::default() })
}

/// For a kind whose schema finds every fault.
fn advised<T: DeserializeOwned>(object: &Value, idle: fn(&T) -> Vec<String>) -> Result<Review, FieldError> {
    Ok(Review { warnings: warnings(idle(&read(object, None)?.0)), ..Review::default() })
}

fn warnings(fields: Vec<String>) -> Vec<String> {
    fields.into_iter().map(|field| format!("{field} is not supported by Muster and has no effect")).collect()
}
