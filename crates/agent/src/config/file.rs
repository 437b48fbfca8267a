//! The agents' ConfigMap, as it is written.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use muster_api::colocation::{Pairs, selector_faults, selects};
use muster_api::validation::FieldError;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Settings;

const MOST_OVERRIDES: usize = 1000;

/// A configuration that holds for every node that it can select.
#[derive(Clone, Debug, Default)]
pub struct AgentConfig {
    global: Choices,
    /// Each with the global choices filled in.
    overrides: Vec<(Option<LabelSelector>, Choices)>,
    /// The fields that have no effect.
    pub unsupported: Vec<FieldError>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    global_config: Option<Map<String, Value>>,
    nodes_config: Option<Vec<Map<String, Value>>>,
}

/// What a configuration says for one node. Whatever it leaves out has its default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Choices(Map<String, Value>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Sections {
    node_label_config: NodeLabels,
    pub cpu_qos_config: Switch,
    pub cpu_burst_config: Switch,
    pub memory_qos_config: Switch,
    pub memory_qos_v2_config: Switch,
    pub network_qos_config: Network,
    pub over_subscription_config: Oversubscription,
    pub evicting_config: Evicting,
    pub cpu_throttling_config: CpuThrottling,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeLabels {
    node_colocation_enable: Option<bool>,
    node_over_subscription_enable: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Switch {
    pub enable: bool,
}

/// Only checked: the whole section is reported as unsupported once it is enabled.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Network {
    pub enable: bool,
    online_bandwidth_watermark_percent: u32,
    offline_low_bandwidth_percent: u32,
    offline_high_bandwidth_percent: u32,
    qos_check_interval: u64,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Oversubscription {
    pub enable: Option<bool>,
    pub over_subscription_types: Option<String>,
}

#[derive(Default, Deserialize)]
pub(super) struct Evicting {
    #[serde(rename = "evictingCPUHighWatermark")]
    pub cpu_high: Option<u32>,
    #[serde(rename = "evictingCPULowWatermark")]
    pub cpu_low: Option<u32>,
    #[serde(rename = "evictingMemoryHighWatermark")]
    pub memory_high: Option<u32>,
    #[serde(rename = "evictingMemoryLowWatermark")]
    pub memory_low: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct CpuThrottling {
    pub enable: bool,
    pub cpu_throttling_threshold: Option<u32>,
    pub cpu_jitter_limit_percent: Option<u32>,
    pub cpu_recover_limit_percent: Option<u32>,
}

/// Reads a value that is at the path `at`, and notes the fields that mean nothing.
fn read<T: DeserializeOwned>(value: &Value, at: &str, unknown: &mut Vec<FieldError>) -> Result<T, FieldError> {
    let place = |fault: FieldError| if at.is_empty() { fault } else { fault.under(at) };
    let mut note = |path: serde_ignored::Path| {
        unknown.push(place(FieldError::new(path.to_string().replace("?.", ""), "unknown field")))
    };
    serde_path_to_error::deserialize(serde_ignored::Deserializer::new(value, &mut note))
        .map_err(|error| place(FieldError::new(error.path().to_string().trim_matches('.'), error.inner())))
}

impl AgentConfig {
    /// Reads the text under [`CONFIG_KEY`](muster_api::colocation::keys::CONFIG_KEY).
    pub fn parse(text: &str) -> Result<Self, FieldError> {
        let whole = |cause: String| FieldError::new("the text", cause);
        let value: Value = serde_json::from_str(text).map_err(|cause| whole(format!("is not JSON: {cause}")))?;
        if !value.is_object() {
            return Err(whole("must be a JSON object".to_owned()));
        }
        let mut unsupported = Vec::new();
        let file: File = read(&value, "", &mut unsupported)?;
        let global =
            Choices::default().and(file.global_config.unwrap_or_default(), "globalConfig", &mut unsupported)?;
        let (entries, mut overrides) = (file.nodes_config.unwrap_or_default(), Vec::new());
        if entries.len() > MOST_OVERRIDES {
            return Err(FieldError::new("nodesConfig", format_args!("may have at most {MOST_OVERRIDES} entries")));
        }
        for (index, mut entry) in entries.into_iter().enumerate() {
            let at = format!("nodesConfig[{index}]");
            let selector = read_selector(&entry.remove("selector").unwrap_or_default(), &format!("{at}.selector"))?;
            unsupported.extend(selector.is_none().then(|| FieldError::new(&at, "has no selector, so fits no node")));
            overrides.push((selector, global.and(entry, &at, &mut unsupported)?));
        }
        Ok(Self { global, overrides, unsupported })
    }

    /// The last entry that selects a node overrides the global choices, field by field.
    pub fn choices_for(&self, labels: Option<&Pairs>) -> &Choices {
        let last = self.overrides.iter().rfind(|(selector, _)| selects(selector.as_ref(), labels));
        last.map_or(&self.global, |(_, choices)| choices)
    }
}

/// A misspelt selector would be an empty one, which selects every node.
fn read_selector(value: &Value, at: &str) -> Result<Option<LabelSelector>, FieldError> {
    let mut faults = Vec::new();
    let selector: Option<LabelSelector> = read(value, at, &mut faults)?;
    faults.extend(selector.iter().flat_map(selector_faults).map(|fault| fault.under(at)));
    faults.into_iter().next().map_or(Ok(selector), Err)
}

impl Choices {
    /// These, overridden by some sections. Only known fields are kept, so the result is small whatever the input.
    fn and(&self, mut sections: Map<String, Value>, at: &str, idle: &mut Vec<FieldError>) -> Result<Self, FieldError> {
        sections.retain(|_, section| !section.is_null());
        for (name, section) in &mut sections {
            let fields = section.as_object_mut().ok_or_else(|| FieldError::new(name, "must be an object").under(at))?;
            fields.retain(|_, value| !value.is_null());
        }
        let mut unknown = Vec::new();
        let own: Sections = read(&Value::Object(sections.clone()), "", &mut unknown).map_err(|it| it.under(at))?;
        let strangers: BTreeSet<&str> = unknown.iter().map(|fault| fault.field.as_str()).collect();
        let is_known = |path: &str| !strangers.contains(path);
        let mut merged = self.0.clone();
        for (name, section) in sections.iter().filter(|(name, _)| is_known(name)) {
            let fields = section.as_object().into_iter().flatten();
            for (field, value) in fields.filter(|(field, _)| is_known(&format!("{name}.{field}"))) {
                merged.entry(name).or_insert(Value::Null)[field] = value.clone();
            }
        }
        idle.extend(unknown.into_iter().map(|fault| fault.under(at)));
        // Volcano writes these into every new ConfigMap, and takes no notice of them either.
        if own.node_label_config.node_colocation_enable == Some(false)
            || own.node_label_config.node_over_subscription_enable
        {
            idle.push(FieldError::new("nodeLabelConfig", "has no effect, as each node's labels decide").under(at));
        }
        let merged = Self(merged);
        merged.settings().map_err(|fault| fault.under(at))?;
        Ok(merged)
    }

    /// Whether they leave every default as it is.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What they come to, before a node's labels and annotations have their say.
    pub fn settings(&self) -> Result<Settings, FieldError> {
        Settings::new(&read(&Value::Object(self.0.clone()), "", &mut Vec::new())?)
    }
}
