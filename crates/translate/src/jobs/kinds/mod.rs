//! The kinds of job. Each has a [description](muster_api::kinds), and a file here if that does not say everything.

mod appwrapper;
pub mod batch;
mod deployment;
mod described;
mod jobset;
mod leaderworkerset;
pub mod pods;
mod ray;
mod spark;
mod statefulset;
mod trainjob;
pub mod volcano;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::kinds::{JobKind, Path};
use muster_api::kueue::{self, JobMetadata, MAX_POD_SETS, Workload, WorkloadSpec};
use muster_api::validation::{FieldError, Validate};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use sha1::{Digest, Sha1};

use super::{Extent, Progress, QueuedJob, Set, Stage, set};
use crate::obstacle::Obstacle;

/// The most Workloads of one object, and the most parts of one pod set that are each kept to their own nodes.
const MAX_PARTS: i32 = 2_000;

/// Finds the spec of a TrainingRuntime by its namespace and name, or of a ClusterTrainingRuntime by its name alone.
pub type Runtimes<'a> = &'a dyn Fn(Option<&str>, &str) -> Option<Value>;

/// An object that is being read.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    kind: JobKind,
    object: &'a Value,
    metadata: &'a ObjectMeta,
    runtimes: Runtimes<'a>,
}

impl Source<'_> {
    fn name(&self) -> &str {
        self.metadata.name.as_deref().or(self.metadata.generate_name.as_deref()).unwrap_or_default()
    }

    fn namespace(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }
}

/// What the template of a set is to become.
pub(super) struct Edit<'a> {
    pub set: &'a Set,
    pub wanted: PodTemplateSpec,
}

/// What is special about a kind. By default, nothing but its description.
pub(super) trait Reader {
    /// Where its pod sets are.
    fn sets(&self, source: Source) -> Result<Vec<Set>, Obstacle> {
        described::sets(source)
    }

    /// Whether an object has pods of its own at all.
    fn has_pods(&self, _: &Value) -> bool {
        true
    }

    /// Whether an owner that is held back through its pods has a gang with any.
    fn has_gangs(&self, source: Source) -> bool {
        source.object["spec"]["replicas"] != 0
    }

    /// The jobs that an object is, given the one that its description makes of it.
    fn jobs(&self, _: Source, job: QueuedJob) -> Vec<QueuedJob> {
        vec![job]
    }

    /// See [`carry_over`]. What is in templates needs nothing here.
    fn carry_over(&self, _old: &Value, _new: &mut Value) {}

    /// Takes out of a copy for another cluster what Muster has written outside of templates.
    fn export(&self, _: &mut Value) {}

    /// See [`restate`].
    fn restate(&self, _: &mut PodTemplateSpec) {}

    /// See [`tether`].
    fn tether(&self, _: &Value) -> Option<Path> {
        None
    }

    /// Changes an object so that its pods come from the edited templates.
    fn write(&self, object: &mut Value, edits: &[Edit], _: Stage) {
        edits.iter().for_each(|edit| write_template(object, edit));
    }
}

pub(super) fn reader(kind: JobKind) -> &'static dyn Reader {
    match (kind.group(), &*kind.kind) {
        ("batch", "Job") => &batch::Batch,
        ("", "Pod") => &pods::Bare,
        ("apps", "Deployment") => &deployment::Deployment,
        ("apps", "StatefulSet") => &statefulset::StatefulSet,
        ("leaderworkerset.x-k8s.io", "LeaderWorkerSet") => &leaderworkerset::LeaderWorkerSet,
        ("jobset.x-k8s.io", "JobSet") => &jobset::JobSet,
        ("ray.io", "RayCluster") => &ray::Ray::Cluster,
        ("ray.io", "RayJob") => &ray::Ray::Job,
        ("ray.io", "RayService") => &ray::Ray::Service,
        ("trainer.kubeflow.org", "TrainJob") => &trainjob::TrainJob,
        ("workload.codeflare.dev", "AppWrapper") => &appwrapper::AppWrapper,
        ("sparkoperator.k8s.io", "SparkApplication") => &spark::SparkApplication,
        _ => &described::Described,
    }
}

/// The jobs that an object is: usually one, and none if it needs no Workload of its own.
pub fn read(kind: JobKind, metadata: &ObjectMeta, object: &Value, runtimes: Runtimes) -> Vec<QueuedJob> {
    let source = Source { kind, object, metadata, runtimes };
    if has_pods(kind, object) { reader(kind).jobs(source, whole(source)) } else { Vec::new() }
}

/// An object as one job, whether or not it is queued so, for a review. No runtime is looked for, and no pod: an owner
/// that is held back through its pods is active if it has a gang, and suspended unless some of that is ready.
pub(crate) fn outline(kind: JobKind, metadata: &ObjectMeta, object: &Value) -> QueuedJob {
    let source = Source { kind, object, metadata, runtimes: &|_, _| None };
    let mut job = whole(source);
    if kind.is_gated() {
        job.active = reader(kind).has_gangs(source);
        job.suspended = !(job.active && object["status"]["readyReplicas"].as_u64() > Some(0));
    }
    job
}

/// Whether each replica of a kind's objects is a job.
pub(crate) fn has_many_workloads(kind: JobKind) -> bool {
    kind.framework() == leaderworkerset::FRAMEWORK
}

/// Puts back what an update has left out of Muster's own part of an object.
pub(crate) fn carry_over(kind: JobKind, old: &Value, new: &mut Value) {
    reader(kind).carry_over(old, new);
}

/// Puts the template of a pod set as Kueue would, which runs a job on no Workload that has other containers.
pub(crate) fn restate(kind: JobKind, template: &mut PodTemplateSpec) {
    reader(kind).restate(template);
    let all = template.spec.iter_mut().flat_map(|it| it.init_containers.iter_mut().flatten().chain(&mut it.containers));
    for variables in all.flat_map(|container| &mut container.env) {
        let mut last: BTreeMap<_, _> = variables.iter().map(|it| (it.name.clone(), it.clone())).collect();
        *variables = variables.iter().filter_map(|it| last.remove(&it.name)).collect();
    }
}

/// The field that keeps an object from running in another cluster, if there is one.
pub(crate) fn tether(kind: JobKind, object: &Value) -> Option<Path> {
    reader(kind).tether(object)
}

/// Whether an object has pods for Muster to queue.
pub(crate) fn has_pods(kind: JobKind, object: &Value) -> bool {
    reader(kind).has_pods(object)
}

fn whole(source: Source) -> QueuedJob {
    let mut job = described::job(source);
    // Jobs that have ended pile up, and their templates are never read again.
    if matches!(job.progress, Progress::Ended(_)) {
        return job;
    }
    match reader(source.kind).sets(source).and_then(checked) {
        Ok(sets) => job.sets = sets,
        Err(obstacle) => job.obstacle = Some(obstacle),
    }
    let faults = JobMetadata { metadata: source.metadata, runs: false }.faults();
    job.obstacle = faults.into_iter().next().map(Obstacle::Invalid).or(job.obstacle);
    job.injected = job.sets.iter().any(|each| set::is_injected(&each.template));
    job.source = (!job.kind.is_gated()).then(|| source.object.to_string().into());
    job
}

/// Sets that no Workload could hold are a fault of the object, and are named by its paths.
fn checked(sets: Vec<Set>) -> Result<Vec<Set>, Obstacle> {
    if !(1..=MAX_POD_SETS).contains(&sets.len()) {
        return Err(invalid("spec", format_args!("must have 1 to {MAX_POD_SETS} pod sets, not {}", sets.len())));
    }
    for set in &sets {
        let faults = kueue::template_faults(&set.template, &[("the pod count", set.count)]).into_iter();
        let misnamed = kueue::pod_set_name_fault(&set.name).map(|cause| FieldError::new("", cause));
        if let Some(fault) = faults.chain(misnamed).next() {
            return Err(Obstacle::Invalid(fault.under(&set.path.to_string())));
        }
    }
    let spec = WorkloadSpec { pod_sets: sets.iter().map(Set::wire).collect(), ..WorkloadSpec::default() };
    let Some(fault) = Workload { spec, ..Workload::default() }.faults().into_iter().next() else { return Ok(sets) };
    let own = sets.iter().enumerate().find_map(|(index, set)| {
        let rest = fault.field.strip_prefix(&format!("spec.podSets[{index}]"))?;
        Some(format!("{}{}", set.path, rest.strip_prefix(".template").unwrap_or_default()))
    });
    Err(invalid(own.unwrap_or(fault.field), fault.cause))
}

fn invalid(field: impl std::fmt::Display, cause: impl std::fmt::Display) -> Obstacle {
    Obstacle::Invalid(FieldError::new(field, cause))
}

/// The field at a path, with the default of its type if it is absent.
fn typed_at<T: DeserializeOwned + Default>(object: &Value, path: &Path) -> Result<T, Obstacle> {
    let field: Option<T> = serde_path_to_error::deserialize(path.get(object)).map_err(|error| {
        let fault = FieldError::new(error.path().to_string().trim_start_matches('.'), error.inner());
        Obstacle::Invalid(fault.under(&path.to_string()))
    })?;
    Ok(field.unwrap_or_default())
}

fn template_at(object: &Value, path: &Path) -> Result<PodTemplateSpec, Obstacle> {
    let template: PodTemplateSpec = typed_at(object, path)?;
    let has_containers = template.spec.as_ref().is_some_and(|spec| !spec.containers.is_empty());
    if has_containers { Ok(template) } else { Err(invalid(path, "must be a pod template with a container")) }
}

fn count_at(object: &Value, path: &Path) -> Result<Option<i32>, Obstacle> {
    match typed_at::<Option<i32>>(object, path)? {
        Some(count) if count < 0 => Err(invalid(path, format_args!("must be 0 or more, not {count}"))),
        count => Ok(count),
    }
}

/// The paths of the items of the list at a path.
fn items(object: &Value, list: &Path) -> Vec<Path> {
    (0..list.get(object).as_array().map_or(0, Vec::len)).map(|index| list.then(index)).collect()
}

fn check_parts(parts: i32, field: &Path) -> Result<(), Obstacle> {
    if parts <= MAX_PARTS {
        Ok(())
    } else {
        Err(invalid(field, format_args!("must be at most {MAX_PARTS}, not {parts}")))
    }
}

/// How operators make a label's value from a namespace and a name.
fn hashed(namespace: &str, name: &str) -> String {
    hex(&Sha1::digest(format!("{namespace}/{name}")))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The fields of a template that Muster changes, by their section and name. One that is empty is null.
fn settings(template: &PodTemplateSpec) -> [(&'static str, &'static str, Value); 6] {
    let (metadata, spec) = (template.metadata.as_ref(), template.spec.as_ref());
    [
        ("metadata", "labels", json!(metadata.map(|each| &each.labels))),
        ("metadata", "annotations", json!(metadata.map(|each| &each.annotations))),
        ("spec", "nodeSelector", json!(spec.map(|each| &each.node_selector))),
        ("spec", "tolerations", json!(spec.map(|each| &each.tolerations))),
        ("spec", "schedulingGates", json!(spec.map(|each| &each.scheduling_gates))),
        ("spec", "schedulerName", json!(spec.map(|each| &each.scheduler_name))),
    ]
    .map(|(section, field, value)| {
        let is_empty = value.as_object().is_some_and(Map::is_empty) || value.as_array().is_some_and(Vec::is_empty);
        (section, field, if is_empty { Value::Null } else { value })
    })
}

impl Edit<'_> {
    /// The [`settings`] that differ, with their new values.
    fn changes(&self) -> impl Iterator<Item = (&'static str, &'static str, Value)> {
        let pairs = settings(&self.wanted).into_iter().zip(settings(&self.set.template));
        pairs.filter(|(wanted, now)| wanted != now).map(|(wanted, _)| wanted)
    }
}

fn write_template(object: &mut Value, edit: &Edit) {
    let path = &edit.set.path;
    // A template that the operator would have made up is spelled out.
    if path.get(object).is_null() {
        path.set(object, json!(edit.set.template));
    }
    edit.changes().for_each(|(section, field, value)| path.then(section).then(field).set(object, value));
}

/// The jobs of an owner that is held back through its pods, which the pod webhook gives to Muster.
fn served(mut job: QueuedJob, extents: impl Iterator<Item = Extent>) -> Vec<QueuedJob> {
    let marks = |metadata| crate::meta::annotation(metadata, kueue::keys::SUSPENDING_PARENT);
    let parent = job.templates().find_map(|template| marks(template.metadata.as_ref()?));
    match parent {
        Some(parent) if parent != job.kind.framework() => return Vec::new(),
        None if job.queue_name().is_none() => return Vec::new(),
        None => job.obstacle = job.obstacle.or(Some(Obstacle::Unprepared)),
        Some(_) => {}
    }
    if job.other_scheduler().is_none() {
        let name = || Some(muster_api::keys::SCHEDULER_NAME.to_owned());
        job.sets.iter_mut().for_each(|set| set.amend(|pod| pod.spec.get_or_insert_default().scheduler_name = name()));
    }
    job.note_pods(false);
    extents.map(|extent| QueuedJob { extent, drift: super::Drift::Size, ..job.clone() }).collect()
}

/// Has the pod webhook hold back the pods of some templates for their owner.
fn hold_back(object: &mut Value, edits: &[Edit], stage: Stage, framework: &str) {
    for Edit { set, .. } in edits {
        let annotations = set.path.then("metadata").then("annotations");
        annotations
            .then(kueue::keys::SUSPENDING_PARENT)
            .set(object, (stage != Stage::Released).then_some(framework).into());
    }
}
