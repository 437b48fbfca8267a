//! The checks of a Workload.

use std::collections::BTreeMap;
use std::fmt::Display;

use k8s_openapi::api::core::v1::{PodSpec, PodTemplateSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity as WireQuantity;

use super::{PodSet, QUOTA_RESERVED, Workload, WorkloadSpec, WorkloadStatus};
use crate::kueue::job::is_elastic;
use crate::kueue::topology_request::Source;
use crate::kueue::{admission_gates, keys};
use crate::quantity::Quantity;
use crate::timing::JobTiming;
use crate::validation::{Faults, FieldError, Validate, syntax};

impl Validate for Workload {
    fn faults(&self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        admission_gates::check(&mut faults, &self.metadata);
        check_priority(&mut faults, &self.spec);
        let pod_sets = &self.spec.pod_sets;
        if pod_sets.is_empty() {
            faults.add("spec.podSets", "must list at least one pod set");
        }
        for (i, pod_set) in pod_sets.iter().enumerate() {
            let at = format_args!("spec.podSets[{i}]");
            faults.nest(at, pod_set_faults(pod_set));
            faults.nest(at, conflicts(pod_set, &pod_sets[..i]));
            if pod_set.min_count.is_some() && is_elastic(&self.metadata) {
                faults.add(format_args!("{at}.minCount"), format_args!("must not be set with {}", keys::ELASTIC_JOB));
            }
        }
        if let Some(status) = &self.status {
            if status.admission.is_none() && self.is_true(QUOTA_RESERVED) {
                faults.add("status.admission", format_args!("must be set while {QUOTA_RESERVED} is true"));
            }
            faults.nest("status", unknown_pod_sets(status, pod_sets));
        }
        [faults.into_vec(), JobTiming::of(&self.metadata).faults].concat()
    }

    fn forbidden_changes(&self, old: &Self) -> Vec<FieldError> {
        let mut faults = Faults::default();
        admission_gates::check_change(&mut faults, &self.metadata, &old.metadata);
        let (new_sets, old_sets) = (&self.spec.pod_sets, &old.spec.pod_sets);
        let only_shrank = |(new, old): (&PodSet, &PodSet)| {
            new.count <= old.count && PodSet { count: old.count, ..new.clone() } == *old
        };
        let scaled_down = || {
            is_elastic(&old.metadata)
                && new_sets.len() == old_sets.len()
                && new_sets.iter().zip(old_sets).all(only_shrank)
        };
        if old.is_true(QUOTA_RESERVED) && new_sets != old_sets && !scaled_down() {
            faults.add("spec.podSets", "is immutable while quota is reserved");
        }
        faults.into_vec()
    }
}

fn check_priority(faults: &mut Faults, spec: &WorkloadSpec) {
    let Some(class) = &spec.priority_class_ref else { return };
    if class.group != class.kind.group() {
        faults.add("spec.priorityClassRef.group", format_args!("is not the group of {:?}", class.kind));
    }
    if spec.priority.is_none() {
        faults.add("spec.priority", "must be set together with priorityClassRef");
    }
}

fn pod_set_faults(pod_set: &PodSet) -> Vec<FieldError> {
    let mut faults = Faults::default();
    let count = pod_set.count;
    if count < 0 {
        faults.add("count", format_args!("must be 0 or more, not {count}"));
    }
    if let Some(min_count) = pod_set.min_count.filter(|min_count| !(1..=count).contains(min_count)) {
        faults.add("minCount", format_args!("must be from 1 to the count of {count}, not {min_count}"));
    }
    faults.nest("template", template_faults(&pod_set.template));
    if let Some(request) = &pod_set.topology_request {
        let mut found = request.faults(Source::Fields);
        found.extend(request.leftover_fault(Source::Fields, "the pod count", count));
        found.extend(pod_set.min_count.and_then(|min| request.leftover_fault(Source::Fields, "the minCount", min)));
        faults.nest("topologyRequest", found);
    }
    faults.into_vec()
}

/// Where a pod set is at odds with those listed before it.
fn conflicts(pod_set: &PodSet, earlier: &[PodSet]) -> Vec<FieldError> {
    let mut faults = Faults::default();
    if earlier.iter().any(|other| other.name == pod_set.name) {
        faults.add("name", format_args!("{} is listed twice", pod_set.name));
    }
    if pod_set.min_count.is_some() && earlier.iter().any(|other| other.min_count.is_some()) {
        faults.add("minCount", "only one pod set may have a minCount");
    }
    if let Some(request) = &pod_set.topology_request
        && let Some(group) = &request.pod_set_group_name
        && let Some(first) = earlier
            .iter()
            .filter_map(|other| other.topology_request.as_ref())
            .find(|other| other.pod_set_group_name.as_ref() == Some(group))
        && (first.required != request.required || first.preferred != request.preferred)
    {
        faults.add("topologyRequest", format_args!("must ask for the same level as the rest of the group {group}"));
    }
    faults.into_vec()
}

/// The API server does not look into templates, so what scheduling depends on is checked here.
fn template_faults(template: &PodTemplateSpec) -> Vec<FieldError> {
    let mut faults = Faults::default();
    if let Some(metadata) = &template.metadata {
        faults.nest("metadata.labels", metadata.labels.as_ref().map(syntax::labels).unwrap_or_default());
        faults.nest("metadata.annotations", metadata.annotations.as_ref().map(syntax::annotations).unwrap_or_default());
    }
    if let Some(PodSpec { init_containers, containers, resources, overhead, .. }) = &template.spec {
        for (list, containers) in [("initContainers", init_containers.as_ref()), ("containers", Some(containers))] {
            for (i, container) in containers.into_iter().flatten().enumerate() {
                check_requirements(&mut faults, format_args!("spec.{list}[{i}]"), container.resources.as_ref());
            }
        }
        check_requirements(&mut faults, "spec", resources.as_ref());
        check_amounts(&mut faults, "spec.overhead", overhead.as_ref());
    }
    faults.into_vec()
}

fn check_requirements(faults: &mut Faults, owner: impl Display, requirements: Option<&ResourceRequirements>) {
    let Some(ResourceRequirements { requests, limits, .. }) = requirements else { return };
    check_amounts(faults, format_args!("{owner}.resources.requests"), requests.as_ref());
    check_amounts(faults, format_args!("{owner}.resources.limits"), limits.as_ref());
}

fn check_amounts(faults: &mut Faults, at: impl Display, amounts: Option<&BTreeMap<String, WireQuantity>>) {
    for (resource, WireQuantity(text)) in amounts.into_iter().flatten() {
        let at = format_args!("{at}[{resource}]");
        if resource == "pods" {
            faults.add(at, "cannot be requested: each pod is charged as one");
        } else if let Some(quantity) = faults.check(at, Quantity::parse(text)) {
            faults.check(at, syntax::not_negative(quantity));
        }
    }
}

fn unknown_pod_sets(status: &WorkloadStatus, pod_sets: &[PodSet]) -> Vec<FieldError> {
    let assignments = status.admission.iter().flat_map(|admission| &admission.pod_set_assignments);
    let assigned = assignments.enumerate().map(|(i, entry)| ("admission.podSetAssignments", i, &entry.name));
    let reclaimable = status.reclaimable_pods.iter().enumerate().map(|(i, entry)| ("reclaimablePods", i, &entry.name));
    assigned
        .chain(reclaimable)
        .filter(|(_, _, name)| !pod_sets.iter().any(|pod_set| pod_set.name == **name))
        .map(|(list, i, name)| {
            FieldError::new(format_args!("{list}[{i}].name"), format_args!("there is no pod set {name}"))
        })
        .collect()
}
