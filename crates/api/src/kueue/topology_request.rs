//! How close together a pod set's pods must be, as a field of a Workload and as annotations on a pod template.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::keys;
use crate::validation::{Faults, FieldError, syntax};

const MAX_LEVEL_LENGTH: usize = 63;
const MAX_GROUP_NAME_LENGTH: usize = 256;
const MAX_SLICE_LAYERS: usize = 3;

/// How close together a pod set's pods must be. A level is named by its node label.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodSetTopologyRequest {
    /// All pods must share a domain of this level.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = MAX_LEVEL_LENGTH))]
    pub required: Option<String>,
    /// All pods should share a domain of this level, or else of the narrowest level possible.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = MAX_LEVEL_LENGTH))]
    pub preferred: Option<String>,
    /// The pods may go wherever there is room.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unconstrained: Option<bool>,
    /// The pod label that holds a pod's index.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 317))]
    pub pod_index_label: Option<String>,
    /// The pod label that holds the index of a pod's subgroup, such as its Job in a JobSet.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 317))]
    pub sub_group_index_label: Option<String>,
    /// How many subgroups there are.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub sub_group_count: Option<i32>,
    /// Pod sets with the same group name share a flavor and a domain.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = MAX_GROUP_NAME_LENGTH))]
    pub pod_set_group_name: Option<String>,
    /// The pods of each slice must share a domain of this level.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = MAX_LEVEL_LENGTH))]
    pub pod_set_slice_required_topology: Option<String>,
    /// How many pods make a slice.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub pod_set_slice_size: Option<i32>,
    /// Slices within slices, widest first, in place of the two fields for a single layer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = MAX_SLICE_LAYERS))]
    pub podset_slice_required_topology_constraints: Vec<PodsetSliceRequiredTopologyConstraint>,
}

/// One layer of slices.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodsetSliceRequiredTopologyConstraint {
    /// The pods of each slice must share a domain of this level.
    #[schemars(length(min = 1, max = MAX_LEVEL_LENGTH))]
    pub topology: String,
    /// How many pods make a slice.
    #[schemars(range(min = 1))]
    pub size: i32,
}

/// Where a request was written, which decides what faults call its parts.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Annotations,
    Fields,
}

#[derive(Clone, Copy)]
enum Part {
    Required,
    Preferred,
    Unconstrained,
    Group,
    SliceLevel,
    SliceSize,
    Layers,
}

impl Source {
    fn name(self, part: Part) -> &'static str {
        let (annotation, field) = match part {
            Part::Required => (keys::PODSET_REQUIRED_TOPOLOGY, "required"),
            Part::Preferred => (keys::PODSET_PREFERRED_TOPOLOGY, "preferred"),
            Part::Unconstrained => (keys::PODSET_UNCONSTRAINED_TOPOLOGY, "unconstrained"),
            Part::Group => (keys::PODSET_GROUP_NAME, "podSetGroupName"),
            Part::SliceLevel => (keys::PODSET_SLICE_REQUIRED_TOPOLOGY, "podSetSliceRequiredTopology"),
            Part::SliceSize => (keys::PODSET_SLICE_SIZE, "podSetSliceSize"),
            Part::Layers => {
                (keys::PODSET_SLICE_REQUIRED_TOPOLOGY_CONSTRAINTS, "podsetSliceRequiredTopologyConstraints")
            }
        };
        match self {
            Self::Annotations => annotation,
            Self::Fields => field,
        }
    }

    fn path(self, part: Part) -> String {
        match self {
            Self::Annotations => format!("[{}]", self.name(part)),
            Self::Fields => self.name(part).to_owned(),
        }
    }
}

impl PodSetTopologyRequest {
    /// Reads the topology annotations of a pod template, if it has any.
    ///
    /// The paths of faults have the form `[key]`, ready for [`FieldError::under`].
    pub fn from_annotations(annotations: &BTreeMap<String, String>) -> Result<Option<Self>, Vec<FieldError>> {
        let source = Source::Annotations;
        let get = |part| annotations.get(source.name(part));
        let mut faults = Faults::default();
        let request = Self {
            required: get(Part::Required).cloned(),
            preferred: get(Part::Preferred).cloned(),
            unconstrained: get(Part::Unconstrained)
                .and_then(|text| faults.check(source.path(Part::Unconstrained), syntax::boolean(text))),
            pod_set_group_name: get(Part::Group).cloned(),
            pod_set_slice_required_topology: get(Part::SliceLevel).cloned(),
            pod_set_slice_size: get(Part::SliceSize)
                .and_then(|text| faults.check(source.path(Part::SliceSize), syntax::positive_integer(text))),
            podset_slice_required_topology_constraints: get(Part::Layers)
                .and_then(|text| faults.check(source.path(Part::Layers), parse_layers(text)))
                .unwrap_or_default(),
            ..Self::default()
        };
        // A part that could not be read would seem to be missing, so the whole is judged only once all can be.
        let mut faults = faults.into_vec();
        if faults.is_empty() {
            faults = request.faults(source);
        }
        if faults.is_empty() { Ok((request != Self::default()).then_some(request)) } else { Err(faults) }
    }

    /// The level and size of each layer of slices, widest first, in whichever of the two ways they were given.
    pub fn slice_layers(&self) -> impl Iterator<Item = (&str, i32)> {
        let single = self.pod_set_slice_required_topology.as_deref().zip(self.pod_set_slice_size);
        let nested = self.podset_slice_required_topology_constraints.iter();
        single.into_iter().chain(nested.map(|layer| (layer.topology.as_str(), layer.size)))
    }

    /// The faults of the request itself, with paths relative to it.
    pub(super) fn faults(&self, source: Source) -> Vec<FieldError> {
        let mut faults = Faults::default();
        let levels = [
            (Part::Required, &self.required),
            (Part::Preferred, &self.preferred),
            (Part::SliceLevel, &self.pod_set_slice_required_topology),
        ];
        for (part, level) in levels {
            if let Some(level) = level {
                check_level(&mut faults, &source.path(part), level);
            }
        }
        if self.pod_set_slice_size.is_some_and(|size| size < 1) {
            faults.add(source.path(Part::SliceSize), "must be at least 1");
        }
        self.check_combinations(&mut faults, source);
        self.check_group(&mut faults, source);
        self.check_layers(&mut faults, source);
        faults.into_vec()
    }

    /// Pods left over after the last whole slice would have no place. The path is relative to the request.
    pub(super) fn leftover_fault(&self, source: Source, what: &str, pods: i32) -> Option<FieldError> {
        let (_, size) = self.slice_layers().next().filter(|(_, size)| *size > 0 && pods % size != 0)?;
        let part = if self.pod_set_slice_size.is_some() { Part::SliceSize } else { Part::Layers };
        let cause = format_args!("the slice size {size} must divide {what} {pods}, but leaves {} over", pods % size);
        Some(FieldError::new(source.path(part), cause))
    }

    fn has(&self, part: Part) -> bool {
        match part {
            Part::Required => self.required.is_some(),
            Part::Preferred => self.preferred.is_some(),
            Part::Unconstrained => self.unconstrained == Some(true),
            Part::Group => self.pod_set_group_name.is_some(),
            Part::SliceLevel => self.pod_set_slice_required_topology.is_some(),
            Part::SliceSize => self.pod_set_slice_size.is_some(),
            Part::Layers => !self.podset_slice_required_topology_constraints.is_empty(),
        }
    }

    fn check_combinations(&self, faults: &mut Faults, source: Source) {
        let exclusive = [
            (Part::Preferred, Part::Required),
            (Part::Unconstrained, Part::Required),
            (Part::Unconstrained, Part::Preferred),
            (Part::Layers, Part::SliceLevel),
            (Part::Group, Part::SliceLevel),
            (Part::Group, Part::Layers),
        ];
        for (part, other) in exclusive {
            if self.has(part) && self.has(other) {
                faults.add(source.path(part), format_args!("must not be set together with {}", source.name(other)));
            }
        }
        for (part, other) in [(Part::SliceLevel, Part::SliceSize), (Part::SliceSize, Part::SliceLevel)] {
            if !self.has(part) && self.has(other) {
                faults.add(source.path(part), format_args!("must be set together with {}", source.name(other)));
            }
        }
    }

    fn check_group(&self, faults: &mut Faults, source: Source) {
        let Some(name) = &self.pod_set_group_name else { return };
        let at = source.path(Part::Group);
        if name.len() > MAX_GROUP_NAME_LENGTH || name.parse::<u64>().is_ok() {
            faults.add(&at, format_args!("must be a name of up to {MAX_GROUP_NAME_LENGTH} characters, and no number"));
        }
        if !self.has(Part::Required) && !self.has(Part::Preferred) {
            faults.add(&at, format_args!("needs {} or {}", source.name(Part::Required), source.name(Part::Preferred)));
        }
    }

    fn check_layers(&self, faults: &mut Faults, source: Source) {
        let layers = &self.podset_slice_required_topology_constraints;
        for (i, layer) in layers.iter().enumerate() {
            let at = format!("{}[{i}]", source.path(Part::Layers));
            let wider = &layers[..i];
            check_level(faults, &format!("{at}.topology"), &layer.topology);
            if wider.iter().any(|other| other.topology == layer.topology) {
                faults.add(format_args!("{at}.topology"), format_args!("{} is listed twice", layer.topology));
            }
            if layer.size < 1 {
                faults.add(format_args!("{at}.size"), "must be at least 1");
            } else if let Some(outer) = wider.last().filter(|outer| outer.size % layer.size != 0) {
                let cause = format_args!("{} must divide {}, the size of the layer before", layer.size, outer.size);
                faults.add(format_args!("{at}.size"), cause);
            }
        }
    }
}

fn check_level(faults: &mut Faults, at: &str, level: &str) {
    if faults.check(at, syntax::qualified_name(level)).is_some() && level.len() > MAX_LEVEL_LENGTH {
        faults.add(at, format_args!("must not be longer than {MAX_LEVEL_LENGTH} characters"));
    }
}

#[derive(Debug, thiserror::Error)]
enum LayersError {
    #[error("must be a JSON list of objects with a topology and a size: {0}")]
    Json(#[from] serde_json::Error),
    #[error("must list 1 to {MAX_SLICE_LAYERS} layers, not {0}")]
    Count(usize),
}

fn parse_layers(text: &str) -> Result<Vec<PodsetSliceRequiredTopologyConstraint>, LayersError> {
    let layers: Vec<_> = serde_json::from_str(text)?;
    if (1..=MAX_SLICE_LAYERS).contains(&layers.len()) { Ok(layers) } else { Err(LayersError::Count(layers.len())) }
}
