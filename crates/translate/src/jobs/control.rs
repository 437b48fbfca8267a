//! Preparing, starting and stopping a job: what its templates become, and the patches that make them so.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{PodSpec, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::keys::{ADDED_BY_CHECKS, DEFAULT_SCHEDULER, HANDED_OVER, QUEUED_WITH, SCHEDULER_NAME};
use muster_api::kueue::{Admission, PodSet, ResourceFlavor, Workload, keys};
use serde_json::{Value, json};

use super::kinds::{self, Edit, batch};
use super::{QueuedJob, Set, set};
use crate::meta::LONGEST_LABEL_VALUE;
use crate::{checks, meta};

/// The labels that starting a job adds to its pods.
const START_LABELS: [&str; 4] = [keys::PODSET, keys::LOCAL_QUEUE_NAME, keys::CLUSTER_QUEUE_NAME, HANDED_OVER];

/// What a job's templates are being changed for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Its creation: they name Muster, and say what they are queued with.
    Prepared,
    Started,
    Restored,
    /// Its leaving its queue for good.
    Released,
}

/// Where an admission puts a job.
#[derive(Clone, Copy)]
pub struct Placing<'a> {
    /// Its Workload.
    pub workload: &'a Workload,
    /// The admission.
    pub admission: &'a Admission,
    /// The flavors of the pod set with this name.
    pub flavors: &'a dyn Fn(&str) -> Vec<&'a ResourceFlavor>,
    /// Whether its pods are to go to the default scheduler.
    pub hands_over: bool,
}

impl Placing<'_> {
    /// Adds the flavors of a pod set to a template, and says what admitted it.
    pub(super) fn apply(&self, pod_set: &str, template: &mut PodTemplateSpec) {
        let metadata = template.metadata.get_or_insert_default();
        let values = [
            Some(pod_set),
            self.workload.spec.queue_name.as_deref(),
            Some(&self.admission.cluster_queue),
            self.hands_over.then_some("true"),
        ];
        let labels = START_LABELS.into_iter().zip(values).filter_map(|(key, value)| Some((key, value?)));
        let labels = labels.filter(|(_, value)| value.len() <= LONGEST_LABEL_VALUE);
        metadata.labels.get_or_insert_default().extend(meta::owned(labels));
        let name = self.workload.metadata.name.clone().unwrap_or_default();
        metadata.annotations.get_or_insert_default().insert(keys::WORKLOAD.to_owned(), name);
        let spec = template.spec.get_or_insert_default();
        (self.flavors)(pod_set).into_iter().for_each(|flavor| add_flavor(spec, flavor));
        let mut added = Added::default();
        for (_, update) in checks::updates(self.workload, pod_set) {
            spec.node_selector.get_or_insert_default().extend(update.node_selector.clone());
            add_new(spec.tolerations.get_or_insert_default(), &update.tolerations);
            let maps = [(&mut metadata.labels, &update.labels), (&mut metadata.annotations, &update.annotations)];
            for ((map, more), keys) in maps.into_iter().zip(&mut added) {
                let map = map.get_or_insert_default();
                keys.extend(
                    more.iter()
                        .filter(|(key, value)| map.insert((*key).clone(), (*value).clone()).is_none())
                        .map(|(key, _)| key.clone()),
                );
            }
        }
        if added != Added::default() {
            metadata.annotations.get_or_insert_default().insert(ADDED_BY_CHECKS.to_owned(), json!(added).to_string());
        }
    }
}

/// The keys of the labels, and of the annotations, that checks have added. A check forgets them before the job has stopped.
type Added = [Vec<String>; 2];

fn added_by_checks(template: &ObjectMeta) -> Added {
    meta::annotation(template, ADDED_BY_CHECKS).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// Keeps a pod to the nodes of a flavor.
pub(crate) fn add_flavor(spec: &mut PodSpec, flavor: &ResourceFlavor) {
    spec.node_selector.get_or_insert_default().extend(flavor.spec.node_labels.clone());
    add_new(spec.tolerations.get_or_insert_default(), &flavor.spec.tolerations);
}

/// Whether starting a job has added a label, and whether an annotation, to a template.
fn marks_of_the_start(template: &ObjectMeta) -> [impl Fn(&str) -> bool + use<>; 2] {
    let [labels, annotations] = added_by_checks(template);
    [(&START_LABELS[..], labels), (&[keys::WORKLOAD, ADDED_BY_CHECKS], annotations)]
        .map(|(own, added)| move |key: &str| own.contains(&key) || added.iter().any(|it| it == key))
}

fn add_new<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
    let new: Vec<T> = more.iter().filter(|each| !list.contains(each)).cloned().collect();
    list.extend(new);
}

/// Whether an object or a template is part of a job that is queued.
pub(crate) fn is_marked(metadata: &ObjectMeta) -> bool {
    [QUEUED_WITH, keys::PODSET].iter().any(|key| meta::label(metadata, key).is_some())
}

impl QueuedJob {
    /// A JSON patch that starts it from its original templates, on the flavors and at the size that it was given.
    pub fn start_patch(&self, placing: Placing) -> Option<Value> {
        let Placing { workload, admission, .. } = placing;
        // Its copy is made from it, and gets the flavors of the worker.
        if self.is_remote {
            return Some(self.patch(|object| self.set_suspended(object, false)));
        }
        let started = |wire: &PodSet| {
            let set = self.set_for(workload, wire)?;
            let mut wanted = PodTemplateSpec::clone(&*set.original(Some(wire))?);
            placing.apply(&wire.name, &mut wanted);
            Some(Edit { set, wanted })
        };
        let edits: Vec<Edit> = workload.spec.pod_sets.iter().map(started).collect::<Option<_>>()?;
        let size = self.resizable(Some(workload)).and_then(|(set, wire)| {
            let size = admission.pod_set_assignments.first()?.count.unwrap_or(wire.count);
            (size < wire.count - set.reclaimable(wire)).then_some(size)
        });
        Some(self.patch(|object| {
            self.set_suspended(object, false);
            self.write(object, &edits, Stage::Started);
            batch::resize(object, &self.metadata, size);
        }))
    }

    /// A JSON patch that suspends it.
    pub fn suspend_patch(&self) -> Value {
        self.patch(|object| self.set_suspended(object, true))
    }

    /// A merge patch of a suspended Job's status that lets its template change again.
    pub fn thaw_patch(&self) -> Value {
        json!({"metadata": {"uid": self.uid()}, "status": {"startTime": null}})
    }

    /// A JSON patch that undoes [`Self::start_patch`], or Kueue's start. Without an original template, the flavors'
    /// labels stay.
    pub fn restore_patch(&self, workload: Option<&Workload>) -> Value {
        let wire_of = |set: &Set| {
            let is_its =
                |wire: &&PodSet| self.set_for(workload?, wire).map(|its| its.name == set.name).filter(|is| *is);
            workload?.spec.pod_sets.iter().find(|wire| is_its(wire).is_some())
        };
        let edits: Vec<Edit> = self.sets.iter().map(|set| Edit { set, wanted: restored(set, wire_of(set)) }).collect();
        let size = self.resizable(workload).filter(|(set, wire)| wire.count > set.count).map(|(_, wire)| wire.count);
        self.patch(|object| {
            self.write(object, &edits, Stage::Restored);
            batch::resize(object, &self.metadata, size);
        })
    }

    /// Its one set, if that may be admitted in part. Only a Job's may.
    fn resizable<'a>(&self, workload: Option<&'a Workload>) -> Option<(&Set, &'a PodSet)> {
        let wire = workload?.spec.pod_sets.first().filter(|wire| wire.min_count.is_some() && self.source.is_none())?;
        Some((self.sets.first()?, wire))
    }

    /// The scheduler that one of its templates names, if that is neither Muster nor the default one.
    pub(crate) fn other_scheduler(&self) -> Option<&str> {
        let mut names = self.templates().filter_map(|template| template.spec.as_ref()?.scheduler_name.as_deref());
        names.find(|name| !matches!(*name, "" | DEFAULT_SCHEDULER | SCHEDULER_NAME))
    }

    /// Gives its pods to Muster unless some name another scheduler, and marks them as charged to a job of this kind.
    /// What an update leaves out of the start of the `running` version is put back.
    pub(crate) fn prepare(&self, object: &mut Value, running: Option<&Self>) {
        let prepared = |set| {
            let mut edit = Edit { set, wanted: PodTemplateSpec::clone(&set.template) };
            let labels = edit.wanted.metadata.get_or_insert_default().labels.get_or_insert_default();
            let kind =
                meta::label(&self.metadata, QUEUED_WITH).map_or_else(|| self.kind.kind.to_lowercase(), String::from);
            labels.entry(QUEUED_WITH.to_owned()).or_insert(kind);
            if self.other_scheduler().is_none() {
                edit.wanted.spec.get_or_insert_default().scheduler_name = Some(SCHEDULER_NAME.to_owned());
            }
            let old = running.and_then(|old| old.sets.iter().find(|old| old.name == set.name));
            old.filter(|old| set::is_injected(&old.template) && !set::is_injected(&set.template))
                .inspect(|old| keep_start(&old.template, &mut edit.wanted));
            edit
        };
        self.write(object, &self.sets.iter().map(prepared).collect::<Vec<_>>(), Stage::Prepared);
    }

    /// Takes the marks off a job that no longer names a queue, so that its pods can run by themselves.
    pub(crate) fn release(&self, object: &mut Value) {
        self.unmark(object, |_| {});
    }

    /// Undoes [`Self::prepare`] and suspends it, for another cluster that may have another scheduler.
    pub(crate) fn export(&self, object: &mut Value) {
        self.set_suspended(object, true);
        self.unmark(object, leave_to_any_scheduler);
        kinds::reader(self.kind).export(object);
    }

    fn unmark(&self, object: &mut Value, more: impl Fn(&mut PodTemplateSpec)) {
        let unmarked = |set| {
            let mut edit = Edit { set, wanted: PodTemplateSpec::clone(&set.template) };
            let labels = edit.wanted.metadata.iter_mut().flat_map(|own| &mut own.labels);
            labels.for_each(|labels| _ = labels.remove(QUEUED_WITH));
            more(&mut edit.wanted);
            edit
        };
        self.write(object, &self.sets.iter().map(unmarked).collect::<Vec<_>>(), Stage::Released);
    }

    pub(crate) fn set_suspended(&self, object: &mut Value, suspended: bool) {
        self.kind.suspend.iter().for_each(|field| field.set(object, suspended.into()));
    }

    fn write(&self, object: &mut Value, edits: &[Edit], stage: Stage) {
        kinds::reader(self.kind).write(object, edits, stage);
    }

    /// Applies only to this object with this spec. Its status may change meanwhile, as it does all the time.
    fn patch(&self, edit: impl FnOnce(&mut Value)) -> Value {
        let before = self.object().unwrap_or_else(|| batch::skeleton(self));
        let mut after = before.clone();
        edit(&mut after);
        let test = |path: &str, value: Value| json!({"op": "test", "path": path, "value": value});
        let tests =
            [test("/metadata/uid", self.uid().into()), test("/metadata/generation", self.metadata.generation.into())];
        tests.into_iter().chain(difference(&before, &after)).collect()
    }

    /// The object that it was read from, unless that was a Job or a pod.
    pub fn object(&self) -> Option<Value> {
        serde_json::from_str(self.source.as_ref()?).ok()
    }
}

pub(crate) fn leave_to_any_scheduler(template: &mut PodTemplateSpec) {
    template.spec.iter_mut().for_each(|spec| _ = spec.scheduler_name.take_if(|name| name == SCHEDULER_NAME));
}

/// The operations of a JSON patch from one value to another.
pub(crate) fn difference(before: &Value, after: &Value) -> Vec<Value> {
    json_patch::diff(before, after).iter().map(|operation| json!(operation)).collect()
}

fn restored(set: &Set, wire: Option<&PodSet>) -> PodTemplateSpec {
    let mut template = PodTemplateSpec::clone(&set.template);
    if let Some(metadata) = &mut template.metadata {
        for (is_added, map) in
            marks_of_the_start(metadata).iter().zip([&mut metadata.labels, &mut metadata.annotations])
        {
            map.iter_mut().for_each(|map| map.retain(|key, _| !is_added(key)));
        }
    }
    if let Some((spec, original)) = template.spec.as_mut().zip(set.original(wire).and_then(|each| each.spec.clone())) {
        (spec.node_selector, spec.tolerations) = (original.node_selector, original.tolerations);
    }
    remove_kueues_topology(&mut template, wire);
    template
}

/// `kubectl apply` replaces whole lists of templates, and with them what the start had added.
fn keep_start(old: &PodTemplateSpec, new: &mut PodTemplateSpec) {
    let keep =
        |from: &Option<BTreeMap<String, String>>, to: &mut Option<BTreeMap<_, _>>, is_kept: &dyn Fn(&str) -> bool| {
            for (key, value) in from.iter().flatten().filter(|(key, _)| is_kept(key)) {
                to.get_or_insert_default().entry(key.clone()).or_insert_with(|| value.clone());
            }
        };
    if let Some((old, new)) = old.metadata.as_ref().zip(new.metadata.as_mut()) {
        let [labels, annotations] = marks_of_the_start(old);
        keep(&old.labels, &mut new.labels, &labels);
        keep(&old.annotations, &mut new.annotations, &annotations);
    }
    if let Some((old, new)) = old.spec.as_ref().zip(new.spec.as_mut()) {
        keep(&old.node_selector, &mut new.node_selector, &|_| true);
        add_new(new.tolerations.get_or_insert_default(), old.tolerations.as_deref().unwrap_or_default());
    }
}

/// Takes out the gate that Kueue adds on a flavor with a topology, and its annotation for a job that asked for none.
fn remove_kueues_topology(template: &mut PodTemplateSpec, set: Option<&PodSet>) {
    let Some(gates) = template.spec.as_mut().and_then(|spec| spec.scheduling_gates.as_mut()) else { return };
    let was_gated = gates.extract_if(.., |gate| gate.name == keys::TOPOLOGY_GATE).count() > 0;
    let was_asked =
        set.is_none_or(|set| set.topology_request.as_ref().is_some_and(|asked| asked.unconstrained.is_some()));
    if let Some(annotations) = template.metadata.as_mut().and_then(|metadata| metadata.annotations.as_mut())
        && was_gated
        && !was_asked
    {
        annotations.remove(keys::PODSET_UNCONSTRAINED_TOPOLOGY);
    }
}
