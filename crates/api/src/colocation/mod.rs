//! Offline work beside services: Volcano's names, and what the agent and the scheduler tell each other.

pub mod keys;
mod resource;

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta, Time};
use kube::core::{Selector, SelectorExt};
use serde::{Deserialize, Serialize};

pub use self::resource::{Each, Resource};
pub use crate::meta::annotation;
use crate::validation::{FieldError, syntax};
use crate::volcano::MemoryRatios;

/// Labels or annotations.
pub type Pairs = BTreeMap<String, String>;

/// What is wrong with one.
pub fn bad_annotation(key: &str, cause: impl std::fmt::Display) -> FieldError {
    FieldError::new(format_args!("metadata.annotations[{key}]"), cause)
}

/// The value of a label or annotation that is a switch.
pub fn boolean(text: &str) -> Result<bool, String> {
    syntax::boolean(text).map_err(|mismatch| mismatch.to_string())
}

/// What is wrong with a selector.
pub fn selector_faults(selector: &LabelSelector) -> Vec<FieldError> {
    syntax::selector(selector)
}

/// An absent or malformed selector selects nothing.
pub fn selects(selector: Option<&LabelSelector>, labels: Option<&Pairs>) -> bool {
    let selector = selector.and_then(|selector| Selector::try_from(selector.clone()).ok());
    selector.is_some_and(|selector| selector.matches(labels.unwrap_or(&Pairs::new())))
}

/// Checks the name under which a spare resource is to be offered.
pub fn check_resource_name(name: &str) -> Result<(), String> {
    syntax::qualified_name(name).map_err(|mismatch| mismatch.to_string())?;
    if name.contains('/') { Ok(()) } else { Err("must have a domain, as in example.com/batch-cpu".to_owned()) }
}

/// How much a pod minds being slowed down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum QosLevel {
    /// `BE`: it runs in what others leave.
    Offline = -1,
    /// It does not say.
    #[default]
    Ordinary = 0,
    /// `LS`.
    Sensitive = 1,
    /// `LC` or `HLS`.
    Critical = 2,
}

impl QosLevel {
    /// That of a pod.
    pub fn of(pod: &ObjectMeta) -> Result<Self, FieldError> {
        match annotation(pod, keys::QOS_LEVEL) {
            None | Some("") => Ok(Self::Ordinary),
            Some("BE") => Ok(Self::Offline),
            Some("LS") => Ok(Self::Sensitive),
            Some("LC" | "HLS") => Ok(Self::Critical),
            Some(_) => Err(bad_annotation(keys::QOS_LEVEL, "must be LC, HLS, LS or BE")),
        }
    }
}

/// What its gang loses with an offline pod, least first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum GangRole {
    /// It is beyond its gang's minimum.
    Elastic,
    /// No other pod depends on it.
    #[default]
    Alone,
    /// The others cannot go on without it.
    Core,
}

impl GangRole {
    /// As recorded on a pod.
    pub fn of(pod: &ObjectMeta) -> Self {
        let recorded = annotation(pod, keys::GANG_ROLE);
        [Self::Elastic, Self::Core].into_iter().find(|role| role.annotation() == recorded).unwrap_or_default()
    }

    /// The value that records it.
    pub fn annotation(self) -> Option<&'static str> {
        match self {
            Self::Elastic => Some("elastic"),
            Self::Alone => None,
            Self::Core => Some("core"),
        }
    }
}

/// By how much a pod's containers may overrun their CPU quota, from what they have left unused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Burst {
    /// In microseconds. The quota caps it.
    pub most: u64,
}

impl Burst {
    /// That which a pod asks for.
    pub fn of(pod: &ObjectMeta) -> Result<Option<Self>, FieldError> {
        let is_on = annotation(pod, keys::QUOTA_BURST).map_or(Ok(false), syntax::boolean);
        if !is_on.map_err(|cause| bad_annotation(keys::QUOTA_BURST, cause))? {
            return Ok(None);
        }
        match annotation(pod, keys::QUOTA_BURST_TIME).map_or(Ok(0), str::parse) {
            Ok(0) => Ok(Some(Self { most: u64::MAX })),
            Ok(most) => Ok(Some(Self { most })),
            Err(_) => Err(bad_annotation(keys::QUOTA_BURST_TIME, "must be a whole number of microseconds")),
        }
    }
}

/// The ratios that Volcano's controller, or a user, has put on a pod.
pub fn memory_ratios(pod: &ObjectMeta) -> Result<Option<MemoryRatios>, FieldError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Stamp {
        memory_qos: Option<MemoryRatios>,
    }
    let Some(text) = annotation(pod, keys::MEMORY_RATIOS) else { return Ok(None) };
    let stamp: Stamp = serde_json::from_str(text).map_err(|cause| bad_annotation(keys::MEMORY_RATIOS, cause))?;
    let fault = stamp.memory_qos.and_then(|ratios| ratios.faults().pop());
    fault.map_or(Ok(stamp.memory_qos), |fault| Err(bad_annotation(keys::MEMORY_RATIOS, fault)))
}

/// An agent's word that some of its node's resources are its own, and that their amounts are current.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    /// Their names.
    pub resources: Vec<String>,
    /// When it last said so.
    pub renewed_at: Time,
}

impl Offer {
    /// How often it is renewed.
    pub const RENEWAL: Duration = Duration::from_secs(60);
    /// How long it stands without a renewal.
    pub const LIFETIME: Duration = Duration::from_secs(90);

    /// That on a node.
    pub fn of(node: &ObjectMeta) -> Result<Option<Self>, FieldError> {
        let parse = |text| serde_json::from_str(text).map_err(|cause| bad_annotation(keys::OFFER, cause));
        annotation(node, keys::OFFER).map(parse).transpose()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_pods_annotations_are_read_or_refused() {
        let pod =
            |annotations: Value| serde_json::from_value::<ObjectMeta>(json!({"annotations": annotations})).unwrap();
        let level = |text: &str| QosLevel::of(&pod(json!({keys::QOS_LEVEL: text}))).ok().map(|level| level as i8);
        assert_eq!(
            ["LC", "HLS", "LS", "", "BE", "be"].map(level),
            [Some(2), Some(2), Some(1), Some(0), Some(-1), None]
        );
        let burst =
            |on: &str, time: &str| Burst::of(&pod(json!({keys::QUOTA_BURST: on, keys::QUOTA_BURST_TIME: time})));
        assert_eq!([burst("true", "500"), burst("false", "500")], [Ok(Some(Burst { most: 500 })), Ok(None)]);
        assert!(burst("true", "5ms").is_err() && burst("on", "5").is_err());
        let ratios = |text: &str| memory_ratios(&pod(json!({keys::MEMORY_RATIOS: text})));
        let expected = MemoryRatios { high_ratio: 100, low_ratio: 20, min_ratio: 0 };
        assert_eq!([ratios("{}"), ratios(r#"{"memoryQos": {"lowRatio": 20}}"#)], [Ok(None), Ok(Some(expected))]);
        assert!(ratios(r#"{"memoryQos": {"highRatio": 101}}"#).is_err());
    }
}
