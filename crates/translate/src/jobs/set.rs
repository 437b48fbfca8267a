//! One pod set of a job.

use std::sync::Arc;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use muster_api::keys::{HANDED_OVER, SCHEDULER_NAME};
use muster_api::kinds::Path;
use muster_api::kueue::{PodSet, PodSetTopologyRequest, keys};

use crate::meta;

/// Pods of a job that are alike.
#[derive(Clone, Debug, Default)]
pub struct Set {
    /// Its name.
    pub name: String,
    /// Its template as it stands.
    pub template: Arc<PodTemplateSpec>,
    /// How many pods it has at once.
    pub count: i32,
    pub(super) min_count: Option<i32>,
    /// Where its object has the template.
    pub(crate) path: Path,
    pub(crate) ranks: Ranks,
    pub(crate) settled: Settled,
    pub(crate) staging: Staging,
    /// Its template before it was started, if that was seen.
    pub(super) original: Option<Arc<PodTemplateSpec>>,
}

/// The labels from which a pod's rank is read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ranks {
    pub index: Option<String>,
    /// The index of rank 0.
    pub offset: u32,
    /// The label that says which of so many equal parts of the set the pod is in.
    pub parts: Option<(&'static str, u32)>,
}

/// The pods of a set that will never be needed again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Settled {
    #[default]
    None,
    Pods(i32),
    AllBut(i32),
}

/// What an operator does with a set's pods that their template does not show.
#[derive(Clone, Debug, Default)]
pub(crate) struct Staging {
    /// The labels that it adds.
    pub labels: Vec<(String, String)>,
    /// The label under which it adds the pod's priority.
    pub priority_label: Option<&'static str>,
    /// The positions of the sets that have ended before this one starts.
    pub after: Vec<usize>,
    pub fence: Option<Fence>,
}

/// How each part of a set is kept to nodes of its own. There is a value for each part.
#[derive(Clone, Debug)]
pub(crate) enum Fence {
    /// The pods with one value of a label share a domain of `level`, and those with another value stay out of it: in
    /// the namespace, or anywhere at the same priority if there is a priority label.
    Exclusive { level: String, label: &'static str, values: Vec<String> },
    /// The nodes carry the label, and a taint.
    Labelled { label: &'static str, values: Vec<String>, taint: &'static str },
}

impl Fence {
    pub fn parts(&self) -> usize {
        let (Self::Exclusive { values, .. } | Self::Labelled { values, .. }) = self;
        values.len()
    }
}

pub(super) fn is_handed_over(template: &PodTemplateSpec) -> bool {
    template.metadata.as_ref().is_some_and(|metadata| meta::label(metadata, HANDED_OVER).is_some())
}

/// Whether the pods of a template will.
pub(crate) fn names_muster(template: &PodTemplateSpec) -> bool {
    !is_handed_over(template)
        && template.spec.as_ref().and_then(|spec| spec.scheduler_name.as_deref()) == Some(SCHEDULER_NAME)
}

/// Whether a template carries what starting its job added. Kueue adds the annotation only where it supports topologies.
pub(super) fn is_injected(template: &PodTemplateSpec) -> bool {
    let mark = |metadata| meta::annotation(metadata, keys::WORKLOAD).or_else(|| meta::label(metadata, keys::PODSET));
    template.metadata.as_ref().and_then(mark).is_some()
}

impl Set {
    pub(super) fn new(name: &str, template: impl Into<Arc<PodTemplateSpec>>, count: i32, path: Path) -> Self {
        let mut set = Self { name: name.to_lowercase(), count, path, ..Self::default() };
        set.replace_template(template.into());
        set
    }

    fn replace_template(&mut self, template: Arc<PodTemplateSpec>) {
        self.original = (!is_injected(&template)).then(|| template.clone());
        self.template = template;
    }

    /// Makes its template more like the pods that will come from it.
    pub(super) fn amend(&mut self, edit: impl FnOnce(&mut PodTemplateSpec)) {
        let mut template = PodTemplateSpec::clone(&self.template);
        edit(&mut template);
        self.replace_template(template.into());
    }

    pub(super) fn inherit(&mut self, earlier: &Self) {
        if self.template == earlier.template {
            self.replace_template(earlier.template.clone());
        }
        self.original = self.original.take().or_else(|| earlier.original.clone());
    }

    /// Its template without what starting it added, as far as that is known. The Workload's copy may lack labels.
    pub fn original(&self, copy: Option<&PodSet>) -> Option<Arc<PodTemplateSpec>> {
        self.original.clone().or_else(|| {
            let mut template = PodTemplateSpec::clone(&self.template);
            if let Some((spec, copy)) = template.spec.as_mut().zip(copy?.template.spec.as_ref()) {
                (spec.node_selector, spec.tolerations) = (copy.node_selector.clone(), copy.tolerations.clone());
            }
            Some(template.into())
        })
    }

    /// As a Workload has it.
    pub fn wire(&self) -> PodSet {
        PodSet {
            name: self.name.clone(),
            template: PodTemplateSpec::clone(&self.template),
            count: self.count,
            min_count: self.min_count,
            topology_request: self.topology_request(),
        }
    }

    /// What its template's annotations ask for. Malformed ones are its job's obstacle.
    pub(super) fn topology_request(&self) -> Option<PodSetTopologyRequest> {
        let annotations = self.template.metadata.as_ref()?.annotations.as_ref()?;
        Some(PodSetTopologyRequest {
            pod_index_label: self.ranks.index.clone(),
            sub_group_index_label: self.ranks.parts.map(|(label, _)| label.to_owned()),
            sub_group_count: self.ranks.parts.and_then(|(_, parts)| parts.try_into().ok()),
            ..PodSetTopologyRequest::from_annotations(annotations).ok()??
        })
    }

    /// How many of the Workload's pods for it will never be needed again.
    pub fn reclaimable(&self, wire: &PodSet) -> i32 {
        match self.settled {
            Settled::None => 0,
            Settled::Pods(pods) => pods.min(wire.count),
            Settled::AllBut(pods) => wire.count.saturating_sub(pods).max(0),
        }
    }
}
