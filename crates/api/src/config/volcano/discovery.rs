//! The controllers' file: where HyperNodes come from.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::config::settings::Settings;
use crate::validation::{FieldError, syntax};

const LONGEST_TYPE: usize = 20;
const MOST_LEVELS: usize = 16;
const DEFAULT_INTERVAL: Duration = Duration::from_secs(3600);

/// The sources that are enabled.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Discovery {
    /// By type of topology, the node label of each tier, lowest first.
    pub labels: Option<BTreeMap<String, Vec<String>>>,
    /// NVIDIA's Unified Fabric Manager.
    pub ufm: Option<Ufm>,
}

/// How to ask a Unified Fabric Manager.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ufm {
    /// Its URL.
    pub endpoint: String,
    /// Whether its certificate goes unchecked.
    pub is_insecure: bool,
    /// How often to ask.
    pub interval: Duration,
    /// The namespace, if it is not Volcano's, and the name of the Secret with its `username` and `password`.
    pub secret: (Option<String>, String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Level {
    node_label: String,
}

pub(super) fn read(mut settings: Settings, inert: &mut Vec<String>) -> Result<Discovery, FieldError> {
    const FIELD: &str = "networkTopologyDiscovery";
    let (mut discovery, sources) = (Discovery::default(), settings.take::<Vec<Value>>(FIELD)?);
    for (index, source) in sources.into_iter().flatten().enumerate() {
        let path = format!("{FIELD}[{index}]");
        let unused = add_source(&mut discovery, Settings::new(source)).map_err(|fault| fault.under(&path))?;
        inert.extend(unused.into_iter().map(|setting| format!("{path}.{setting}")));
    }
    settings.finish(&[]).map(|_| discovery)
}

/// Returns the settings that have no effect.
fn add_source(discovery: &mut Discovery, mut source: Settings) -> Result<Vec<String>, FieldError> {
    let name: String = required(&mut source, "source")?;
    if source.take("enabled")? != Some(true) {
        return Ok(Vec::new());
    }
    // Labels are followed as they change, which is at least as often as any interval asks.
    let interval = source.take_duration("interval")?.filter(|span| !span.is_zero()).unwrap_or(DEFAULT_INTERVAL);
    match &*name {
        "label" if discovery.labels.is_none() => discovery.labels = Some(labels(&mut source)?),
        "ufm" if discovery.ufm.is_none() => discovery.ufm = Some(ufm(&mut source, interval)?),
        "label" | "ufm" => return Err(FieldError::new("source", format_args!("{name} is enabled twice"))),
        _ => return Ok(vec![format!("source, {name},")]),
    }
    Ok(source.names().map(str::to_owned).collect())
}

fn required<T: serde::de::DeserializeOwned>(source: &mut Settings, path: &str) -> Result<T, FieldError> {
    source.take(path)?.ok_or_else(|| FieldError::new(path, "is required"))
}

fn labels(source: &mut Settings) -> Result<BTreeMap<String, Vec<String>>, FieldError> {
    const FIELD: &str = "config.networkTopologyTypes";
    let tiers = |(name, levels): (String, Vec<Level>)| {
        let fault = |cause: &dyn std::fmt::Display| FieldError::new(format_args!("{FIELD}[{name}]"), cause);
        let keys: Vec<String> = levels.into_iter().rev().map(|level| level.node_label).collect();
        if !(1..=LONGEST_TYPE).contains(&name.chars().count()) {
            return Err(fault(&format_args!("the name must have from 1 to {LONGEST_TYPE} characters")));
        } else if !(2..=MOST_LEVELS).contains(&keys.len()) {
            return Err(fault(&format_args!(
                "must have from 2 to {MOST_LEVELS} levels, of which the last is the node"
            )));
        } else if keys.iter().collect::<BTreeSet<_>>().len() < keys.len() {
            return Err(fault(&"must not repeat a nodeLabel"));
        }
        for key in &keys {
            syntax::qualified_name(key).map_err(|cause| fault(&format_args!("the nodeLabel {key:?}: {cause}")))?;
        }
        Ok((name, keys[1..].to_vec()))
    };
    required::<BTreeMap<String, Vec<Level>>>(source, FIELD)?.into_iter().map(tiers).collect()
}

fn ufm(source: &mut Settings, interval: Duration) -> Result<Ufm, FieldError> {
    let endpoint: String = required(source, "config.endpoint")?;
    let endpoint = if endpoint.contains("://") { endpoint } else { format!("https://{endpoint}") };
    if !["http://", "https://"].iter().any(|scheme| endpoint.starts_with(scheme)) || endpoint.contains('@') {
        return Err(FieldError::new("config.endpoint", "must be an http or https URL with no credentials in it"));
    }
    let namespace: Option<String> = source.take("credentials.secretRef.namespace")?;
    let name: String = required(source, "credentials.secretRef.name")?;
    for text in namespace.iter().chain([&name]) {
        syntax::object_name(text).map_err(|cause| FieldError::new("credentials.secretRef", cause))?;
    }
    Ok(Ufm {
        endpoint: endpoint.trim_end_matches('/').to_owned(),
        is_insecure: source.take("config.insecureSkipVerify")?.unwrap_or(false),
        interval: interval.max(Duration::from_secs(1)),
        secret: (namespace, name),
    })
}
