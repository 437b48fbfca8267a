//! What a pod says about its group.

use k8s_openapi::api::core::v1::{Pod, PodSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use muster_api::duration;
use muster_api::validation::FieldError;
use muster_api::volcano::{NetworkTopology, TopologyMode, keys};
use muster_engine::Name;

use crate::group::member::{Dialect, Ended, Enrolment, Member, Shelter};
use crate::meta;

const SYSTEM_CLASSES: [&str; 2] = ["system-cluster-critical", "system-node-critical"];

/// What a pod passes on to the group that is made for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Seed {
    /// Its controller, or else itself.
    pub owner: OwnerReference,
    pub(super) queue: Option<String>,
    pub(super) priority_class: Option<String>,
    pub(super) topology: Option<NetworkTopology>,
}

impl Eq for Seed {}

/// An annotation, or else a label.
fn value<'a>(metadata: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    meta::annotation(metadata, key).or_else(|| meta::label(metadata, key))
}

/// Reads a key, and leaves it out of account if it is malformed.
pub(super) fn parsed<T>(
    metadata: &ObjectMeta,
    key: &str,
    faults: &mut Vec<FieldError>,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Option<T> {
    let place = if meta::annotation(metadata, key).is_some() { "annotations" } else { "labels" };
    parse(value(metadata, key)?)
        .map_err(|cause| faults.push(FieldError::new(format!("metadata.{place}[{key}]"), cause)))
        .ok()
}

pub(super) fn whole_number(text: &str) -> Result<i32, String> {
    text.parse()
        .ok()
        .filter(|number| *number >= 0)
        .ok_or_else(|| "must be a whole number that is not negative".to_owned())
}

pub(super) fn unsupported(metadata: &ObjectMeta) -> Vec<&'static str> {
    keys::UNSUPPORTED_ON_WORK.into_iter().filter(|key| value(metadata, key).is_some()).collect()
}

impl Shelter {
    pub(super) fn of(metadata: &ObjectMeta, faults: &mut Vec<FieldError>) -> Self {
        let boolean = |text: &str| match &*text.to_lowercase() {
            "true" | "t" | "1" => Ok(true),
            "false" | "f" | "0" => Ok(false),
            _ => Err("must be true or false".to_owned()),
        };
        let span = |text: &str| duration::parse(text).map_err(|cause| cause.to_string());
        Self {
            is_preemptable: parsed(metadata, keys::PREEMPTABLE, faults, boolean),
            cooldown: parsed(metadata, keys::COOLDOWN_TIME, faults, span),
        }
    }
}

fn named_group(pod: &ObjectMeta) -> Option<&str> {
    meta::annotation(pod, keys::GROUP_NAME).filter(|name| !name.is_empty())
}

fn role(pod: &ObjectMeta) -> Name {
    value(pod, keys::TASK_SPEC).unwrap_or_default().into()
}

impl Member {
    /// `None` for a pod that names neither a group nor Volcano.
    pub(crate) fn of_volcano(pod: &Pod, spec: &PodSpec, faults: &mut Vec<FieldError>) -> Option<Self> {
        let (metadata, named) = (&pod.metadata, named_group(&pod.metadata));
        if named.is_none() && spec.scheduler_name.as_deref() != Some(keys::SCHEDULER_NAME) {
            let field = format_args!("metadata.annotations[{}]", keys::QUEUE_NAME);
            faults.extend(
                meta::annotation(metadata, keys::QUEUE_NAME)
                    .map(|_| FieldError::new(field, "needs schedulerName volcano")),
            );
            return None;
        }
        let itself = || OwnerReference {
            api_version: "v1".to_owned(),
            kind: "Pod".to_owned(),
            name: metadata.name.clone().unwrap_or_default(),
            uid: metadata.uid.clone().unwrap_or_default(),
            controller: Some(true),
            block_owner_deletion: None,
        };
        let owner = meta::controller(metadata).cloned().unwrap_or_else(itself);
        let implicit = format!("podgroup-{}", owner.uid);
        let seed = named.is_none_or(|name| name == implicit).then(|| Seed {
            owner: OwnerReference { block_owner_deletion: None, ..owner },
            queue: meta::annotation(metadata, keys::QUEUE_NAME).map(str::to_owned),
            priority_class: spec.priority_class_name.clone(),
            topology: topology(metadata, faults),
        });
        let mut shelter = Shelter::of(metadata, faults);
        if metadata.namespace.as_deref() == Some("kube-system")
            || spec.priority_class_name.as_deref().is_some_and(|class| SYSTEM_CLASSES.contains(&class))
        {
            shelter.is_preemptable = Some(false);
        }
        Some(Self {
            group: named.unwrap_or(&implicit).into(),
            enrolment: Enrolment::Volcano { is_annotated: named.is_some(), seed: seed.map(Box::new) },
            flavors: Vec::new(),
            queue: None,
            is_running: pod.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some("Running")),
            was_admitted: meta::annotation(metadata, muster_api::keys::ADMITTED_WITH_GROUP).is_some(),
            unsupported: unsupported(metadata),
            role: role(metadata),
            index: value(metadata, keys::TASK_INDEX).and_then(|text| text.parse().ok()),
            shelter,
        })
    }
}

/// The bound that the annotations of a pod or its owner give.
pub(super) fn topology(metadata: &ObjectMeta, faults: &mut Vec<FieldError>) -> Option<NetworkTopology> {
    let mode = parsed(metadata, keys::TOPOLOGY_MODE, faults, |text| match &*text.to_lowercase() {
        "hard" => Ok(TopologyMode::Hard),
        "soft" => Ok(TopologyMode::Soft),
        _ => Err("must be hard or soft".to_owned()),
    });
    let highest_tier_allowed = parsed(metadata, keys::TOPOLOGY_TIER, faults, whole_number);
    (mode.is_some() || highest_tier_allowed.is_some()).then(|| NetworkTopology {
        mode: mode.unwrap_or_default(),
        highest_tier_allowed,
        highest_tier_name: None,
    })
}

impl Ended {
    /// `None` unless the pod names one of Volcano's groups.
    pub(crate) fn of_volcano(pod: &ObjectMeta) -> Option<Self> {
        Some(Self::new(pod, Dialect::Volcano, named_group(pod)?.into(), role(pod)))
    }
}
