//! An object of any kind and edition, in the one shape that is read.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{CompositePodGroup, Edition, GangKind, GroupStatus, PodGroup, Settings, Workload, WorkloadRef, convert};
use crate::validation::{FieldError, Validate};

/// An object of the gang API.
#[derive(Clone, Debug, PartialEq)]
pub enum GangObject {
    /// A Workload.
    Workload(Workload),
    /// A PodGroup.
    Group(PodGroup),
    /// A CompositePodGroup.
    Composite(CompositePodGroup),
}

fn typed<T: DeserializeOwned>(object: Value, unknown: &mut impl FnMut(String)) -> Result<T, FieldError> {
    let mut note = |path: serde_ignored::Path| unknown(path.to_string());
    serde_path_to_error::deserialize(serde_ignored::Deserializer::new(object, &mut note))
        .map_err(|error| FieldError::new(error.path(), error.inner()))
}

impl GangObject {
    /// Reads one, which as an item of a list may lack its kind. Its conditions keep the types of its edition.
    pub fn read(edition: Edition, kind: GangKind, object: Value) -> Result<Self, FieldError> {
        Self::read_noting(edition, kind, object, drop)
    }

    /// The same, telling of each field that is not known.
    pub fn read_noting(
        edition: Edition,
        kind: GangKind,
        mut object: Value,
        mut unknown: impl FnMut(String),
    ) -> Result<Self, FieldError> {
        let fields = object.as_object_mut().ok_or_else(|| FieldError::new(kind.name(), "must be a mapping"))?;
        fields.extend([("apiVersion".into(), edition.api_version().into()), ("kind".into(), kind.name().into())]);
        let status = fields.remove("status");
        if let Some(fault) = convert(&mut object, Edition::Muster).into_iter().next() {
            return Err(fault);
        }
        status.into_iter().for_each(|status| object["status"] = status);
        match kind {
            GangKind::Workload => typed(object, &mut unknown).map(Self::Workload),
            GangKind::PodGroup => typed(object, &mut unknown).map(Self::Group),
            GangKind::CompositePodGroup => typed(object, &mut unknown).map(Self::Composite),
        }
    }

    /// Its standard metadata.
    pub fn metadata(&self) -> &ObjectMeta {
        let (Self::Workload(Workload { metadata, .. })
        | Self::Group(PodGroup { metadata, .. })
        | Self::Composite(CompositePodGroup { metadata, .. })) = self;
        metadata
    }

    /// The same, to be changed.
    pub fn metadata_mut(&mut self) -> &mut ObjectMeta {
        let (Self::Workload(Workload { metadata, .. })
        | Self::Group(PodGroup { metadata, .. })
        | Self::Composite(CompositePodGroup { metadata, .. })) = self;
        metadata
    }

    /// The status of a group.
    pub fn status(&self) -> Option<&GroupStatus> {
        match self {
            Self::Workload(_) => None,
            Self::Group(PodGroup { status, .. }) | Self::Composite(CompositePodGroup { status, .. }) => status.as_ref(),
        }
    }

    /// The name of a group's parent.
    pub fn parent(&self) -> Option<&str> {
        match self {
            Self::Workload(_) => None,
            Self::Group(group) => group.spec.parent_composite_pod_group_name.as_deref(),
            Self::Composite(group) => group.spec.parent_composite_pod_group_name.as_deref(),
        }
    }

    /// The template that a group was made from.
    pub fn origin(&self) -> Option<&WorkloadRef> {
        match self {
            Self::Workload(_) => None,
            Self::Group(group) => group.spec.workload_ref.as_ref(),
            Self::Composite(group) => Some(&group.spec.workload_ref),
        }
    }

    /// The settings of a group, and how many pods or children start together if it is a gang.
    pub fn terms(&self) -> Option<(Settings<'_>, Option<i32>)> {
        match self {
            Self::Workload(_) => None,
            Self::Group(PodGroup { spec, .. }) => {
                Some((spec.settings(), spec.scheduling_policy.gang.map(|it| it.min_count)))
            }
            Self::Composite(CompositePodGroup { spec, .. }) => {
                Some((spec.settings(), spec.scheduling_policy.gang.map(|it| it.min_group_count)))
            }
        }
    }
}

impl Validate for GangObject {
    fn faults(&self) -> Vec<FieldError> {
        match self {
            Self::Workload(workload) => workload.faults(),
            Self::Group(group) => group.faults(),
            Self::Composite(group) => group.faults(),
        }
    }
}
