//! The Workload that a job needs, and keeping one in step with its job.

use k8s_openapi::api::core::v1::{Container, PodSpec, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::config::Config;
use muster_api::kueue::{
    DEFAULT_POD_SET_NAME, PodSet, PodSetTopologyRequest, PriorityClassKind, PriorityClassRef, Workload, WorkloadSpec,
    keys,
};
use serde_json::{Value, json};

use super::{Drift, Extent, QueuedJob, Set};
use crate::obstacle::{self, Obstacle};
use crate::status::{merge_patch, reclaim};
use crate::{Surroundings, admission, gang, meta, request};

impl QueuedJob {
    /// The Workload that it needs, without a priority.
    pub fn workload(&self, config: &Config) -> Workload {
        let copied =
            config.label_keys_to_copy.iter().filter_map(|key| Some((key.as_str(), meta::label(&self.metadata, key)?)));
        let gates =
            meta::annotation(&self.metadata, keys::ADMISSION_GATED_BY).map(|gates| (keys::ADMISSION_GATED_BY, gates));
        let inherited = self.metadata.annotations.iter().flatten().map(|(key, value)| (&**key, &**value));
        let inherited = inherited.filter(|(key, _)| {
            key.starts_with(keys::PROVISIONING_PARAMETER) || (*key == keys::ELASTIC_JOB && self.is_elastic())
        });
        let annotations =
            gates.into_iter().chain(inherited).chain(self.is_grouped().then_some((keys::IS_GROUP_WORKLOAD, "true")));
        let uid = self.metadata.uid.as_deref().unwrap_or_default();
        let metadata = ObjectMeta {
            name: Some(self.workload_name()),
            namespace: self.metadata.namespace.clone(),
            labels: Some(meta::owned(copied.chain([(keys::JOB_UID, uid)]))),
            annotations: Some(meta::owned(annotations)).filter(|annotations| !annotations.is_empty()),
            finalizers: Some(vec![keys::RESOURCE_IN_USE.to_owned()]),
            owner_references: Some(self.owners()),
            ..ObjectMeta::default()
        };
        let spec = WorkloadSpec {
            pod_sets: self.pod_sets(),
            queue_name: self.queue_name().map(str::to_owned),
            maximum_execution_time_seconds: meta::label(&self.metadata, keys::MAX_EXEC_TIME_SECONDS)
                .and_then(|text| text.parse().ok()),
            ..WorkloadSpec::default()
        };
        Workload { metadata, spec, status: None }
    }

    /// One that cannot be read gets an empty set, so that it can have a Workload to carry the reason.
    pub fn pod_sets(&self) -> Vec<PodSet> {
        let none = Set { name: DEFAULT_POD_SET_NAME.to_owned(), ..Set::default() };
        self.sets.iter().chain(self.sets.is_empty().then_some(&none)).map(Set::wire).collect()
    }

    /// Whether a Workload stands for this job as it is now.
    pub fn matches(&self, workload: &Workload) -> bool {
        let wires = &workload.spec.pod_sets;
        let is_prebuilt = self.prebuilt_workload().is_some();
        if self.is_at_rest() && !is_prebuilt && !self.kind.is_gated() {
            return *wires == self.pod_sets();
        }
        // What cannot be read any more is not stopped for that.
        self.sets.is_empty()
            || (self.drift == Drift::Never && !(is_prebuilt && self.is_at_rest()))
            || (wires.len() == self.sets.len()
                && wires
                    .iter()
                    .all(|wire| self.set_for(workload, wire).is_some_and(|set| self.fits(workload, set, wire))))
    }

    fn fits(&self, workload: &Workload, set: &Set, wire: &PodSet) -> bool {
        // A partial admission lowers the parallelism, and a Workload written by hand lacks the server's defaults.
        let shrunk =
            self.injected && wire.min_count.is_some_and(|min| (min.min(set.count)..=wire.count).contains(&set.count));
        let outline = |template: &PodTemplateSpec| {
            let spec = template.spec.as_ref()?;
            let containers: &[Container] = if self.drift == Drift::Size { &[] } else { &spec.containers };
            let images: Vec<_> = containers.iter().map(|each| each.image.clone()).collect();
            Some((images, request::of_template(&PodSpec { overhead: None, ..spec.clone() }, &[], None)))
        };
        let unranked = |request: &PodSetTopologyRequest| PodSetTopologyRequest {
            pod_index_label: None,
            sub_group_index_label: None,
            sub_group_count: None,
            ..request.clone()
        };
        let asked = set.topology_request();
        let contradicts =
            asked.as_ref().zip(wire.topology_request.as_ref()).is_some_and(|(a, b)| unranked(a) != unranked(b))
                || set.min_count.is_some_and(|min| wire.min_count != Some(min));
        // Kueue adds a topology of its own to the template of a job that it starts.
        (wire.count == set.count || shrunk || ((self.drift == Drift::Shape || self.is_elastic()) && self.injected))
            && !(contradicts && self.is_at_rest())
            && !self.overreaches(workload, set, wire)
            && outline(&wire.template) == outline(&set.template)
    }

    /// Whether it runs with more pods than were admitted, as its user could arrange after a partial admission.
    fn overreaches(&self, workload: &Workload, set: &Set, wire: &PodSet) -> bool {
        let record = workload.assignments().iter().find(|each| each.name == wire.name);
        let pods = gang::count(set.count).min(gang::still_needed(workload, wire));
        !self.suspended
            && !self.is_remote
            && wire.min_count.is_some()
            && record.is_some_and(|record| pods > admission::granted(workload, record))
    }

    /// For each of a Workload's pod sets that it has, how many pods it will never need again.
    pub fn reclaimable<'a>(&'a self, workload: &'a Workload) -> impl Iterator<Item = (&'a str, i32)> {
        let sets = workload.spec.pod_sets.iter();
        sets.filter_map(|wire| Some((&*wire.name, self.set_for(workload, wire)?.reclaimable(wire))))
    }
}

/// The Workload as its job needs it, and what is missing for that. What cannot change under a reservation is left.
pub fn wanted(
    job: &QueuedJob,
    stored: Option<&Workload>,
    config: &Config,
    around: &dyn Surroundings,
) -> (Workload, Option<Obstacle>) {
    let mut workload = stored.cloned().unwrap_or_else(|| job.workload(config));
    let reserved = workload.admission().is_some();
    claim(job, &mut workload.metadata);
    if !reserved && job.queue_name().is_some() {
        workload.spec.queue_name = job.queue_name().map(str::to_owned);
    }
    // An admitted group keeps its room for the pods that will replace those it has lost.
    let own = job.obstacle.clone().filter(|_| !(reserved && job.is_incomplete()));
    let mut obstacle = own.or_else(|| obstacle::gated(&job.metadata));
    if !job.is_prebuilt() {
        if !reserved && !job.injected && !job.is_incomplete() {
            workload.spec.pod_sets = job.pod_sets();
        }
        if reserved && job.injected && job.is_elastic() {
            let sets = workload
                .spec
                .pod_sets
                .iter_mut()
                .filter_map(|wire| Some((job.sets.iter().find(|it| it.name == wire.name)?, wire)));
            sets.for_each(|(set, wire)| wire.count = set.count);
        }
        copy_gates(job, &mut workload);
        obstacle = obstacle.or(prioritise(job, &mut workload, reserved, around).err());
    }
    (workload, obstacle)
}

fn claim(job: &QueuedJob, workload: &mut ObjectMeta) {
    if meta::controller(workload).is_none() {
        let (mut new, owners) = (job.owners(), workload.owner_references.get_or_insert_default());
        let known: std::collections::BTreeSet<&String> = owners.iter().map(|owner| &owner.uid).collect();
        new.retain(|owner| owner.controller.is_some() || !known.contains(&owner.uid));
        owners.extend(new);
    }
    if !matches!(job.extent, Extent::Group { .. }) {
        workload.labels.get_or_insert_default().insert(keys::JOB_UID.to_owned(), job.uid().to_owned());
    }
    if !meta::has_finalizer(workload, keys::RESOURCE_IN_USE) {
        workload.finalizers.get_or_insert_default().push(keys::RESOURCE_IN_USE.to_owned());
    }
}

/// Adds what a plan must know of a job, and that its Workload does not say yet, or never will.
pub fn complete(workload: &mut Workload, job: &QueuedJob) {
    for index in 0..workload.spec.pod_sets.len() {
        let Some(set) = job.set_for(workload, &workload.spec.pod_sets[index]) else { continue };
        let wire = &mut workload.spec.pod_sets[index];
        if wire.topology_request.is_none() {
            wire.topology_request = set.topology_request();
        }
        let status = workload.status.get_or_insert_default();
        if status.admission.is_none() {
            reclaim(status, &wire.name, set.reclaimable(wire));
        }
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
    let of_pods = job.templates().filter_map(|template| template.spec.as_ref()?.priority_class_name.as_deref());
    let of_pods = job.priority_class.as_deref().into_iter().chain(of_pods).find(|name| !name.is_empty());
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
