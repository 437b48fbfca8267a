//! Which settings hold: the flags, the ConfigMap or the last good one, and the node's own word.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::core::DeserializeGuard;
use kube::{Resource, ResourceExt};
use muster_api::colocation::keys::{CONFIG_KEY, CONFIG_MAP, LAST_GOOD_CONFIG};
use muster_api::validation::{FieldError, Validate};
use muster_api::volcano::{ColocationConfiguration, MemoryRatios};

use super::{About, Change, Note, Steward, Topic};
use crate::config::{AgentConfig, Choices, Feature, Settings};
use crate::policy::victims::Cause;
use crate::tenant::Tenant;

#[derive(Clone)]
enum Source {
    Unlisted,
    Absent,
    Present(Result<AgentConfig, FieldError>),
}

pub struct Configuration {
    /// One for each namespace of the charter.
    sources: Vec<Source>,
    /// `None` if there has been none since the start.
    last_good: Option<AgentConfig>,
    /// What was on record when the node was first seen.
    pub first_record: Option<Settings>,
    /// By namespace and name.
    ratios: BTreeMap<(String, String), ColocationConfiguration>,
}

fn recorded(node: &ObjectMeta) -> Choices {
    let text = node.annotations.as_ref().and_then(|all| all.get(LAST_GOOD_CONFIG));
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

impl Configuration {
    pub fn new(namespaces: usize) -> Self {
        Self {
            sources: vec![Source::Unlisted; namespaces],
            last_good: None,
            first_record: None,
            ratios: BTreeMap::new(),
        }
    }

    pub fn set_map(&mut self, position: usize, map: Option<&ConfigMap>) {
        let parse = |map: &ConfigMap| {
            let text = map.data.as_ref().and_then(|data| data.get(CONFIG_KEY));
            AgentConfig::parse(text.ok_or_else(|| FieldError::new(format_args!("data[{CONFIG_KEY}]"), "is missing"))?)
        };
        self.sources[position] = map.map_or(Source::Absent, |map| Source::Present(parse(map)));
        match self.deciding() {
            None => self.last_good = Some(AgentConfig::default()),
            Some((_, Source::Present(Ok(config)))) => self.last_good = Some(config.clone()),
            Some(_) => {}
        }
    }

    fn deciding(&self) -> Option<(usize, &Source)> {
        self.sources.iter().enumerate().find(|(_, source)| !matches!(source, Source::Absent))
    }

    fn is_bad(&self) -> bool {
        matches!(self.deciding(), Some((_, Source::Present(Err(_)))))
    }

    /// `None` until the ConfigMap is known.
    pub fn choices(&self, node: &ObjectMeta) -> Option<Choices> {
        match &self.last_good {
            Some(config) => Some(config.choices_for(node.labels.as_ref()).clone()),
            None => self.is_bad().then(|| recorded(node)),
        }
    }

    pub fn ratios_for(&self, pod: &ObjectMeta) -> Option<MemoryRatios> {
        let namespace = pod.namespace.clone()?;
        let own = self.ratios.range((namespace.clone(), String::new())..).take_while(|(key, _)| key.0 == namespace);
        let selecting = own.map(|(_, each)| each).filter(|each| each.selects(pod));
        selecting.max_by_key(|each| each.creation_timestamp())?.spec.memory_qos
    }
}

impl Steward {
    pub fn has_a_bad_configuration(&self) -> bool {
        self.configuration.is_bad()
    }

    /// Works out the settings again, and drops what was gathered for a feature that is now off.
    pub(super) fn settle(&mut self) {
        let Some(node) = self.node.as_ref().map(|node| &node.metadata) else { return };
        self.configuration.first_record.get_or_insert_with(|| recorded(node).settings().unwrap_or_default());
        let Some(choices) = self.configuration.choices(node) else { return };
        let (wanted, faults) = choices.settings().unwrap_or_default().on_node(node);
        let faults = faults.into_iter().map(|fault| format!("This is left out of account: {fault}"));
        let notes = |topic, all: Vec<String>| all.into_iter().map(|text| Note::new(topic, About::Node, text)).collect();
        let (faults, unsupported) = (self.fault().into_iter().chain(faults).collect(), self.unsupported(&wanted));
        self.notes.set_standing(Topic::InvalidConfiguration, notes(Topic::InvalidConfiguration, faults));
        self.notes.set_standing(Topic::Unsupported, notes(Topic::Unsupported, unsupported));

        let features = wanted.features.only(|feature| self.charter.supported.has(*feature));
        if !features.has(Feature::Eviction) {
            (self.pressure, self.surge, self.wants_taint) = (Default::default(), Default::default(), Some(false));
        }
        if !features.has(Feature::CpuThrottle) {
            self.throttle = Default::default();
        }
        self.rounds.retain(|round| match round.cause {
            Cause::Withdrawal => !features.has(Feature::OverSubscription),
            Cause::Pressure(_) | Cause::Surge(_) => features.has(Feature::Eviction),
        });
        self.settings = Some(Settings { features, ..wanted });
    }

    fn fault(&self) -> Option<String> {
        let (position, Source::Present(Err(fault))) = self.configuration.deciding()? else { return None };
        let namespace = &self.charter.namespaces[position];
        Some(format!("The last good configuration stays, as ConfigMap {namespace}/{CONFIG_MAP} is invalid: {fault}"))
    }

    fn unsupported(&self, wanted: &Settings) -> Vec<String> {
        let usual = Settings::default().features;
        let features = wanted.features.iter().filter_map(|feature| match self.obstacles.get(&feature) {
            Some(why) => Some(format!("{feature} is unsupported here: {why}")),
            None => (!self.charter.supported.has(feature) && !usual.has(feature))
                .then(|| format!("{feature} is enabled, but --supported-features leaves it out")),
        });
        let fields = self.configuration.last_good.iter().flat_map(|config| &config.unsupported);
        features.chain(fields.map(|field| format!("In ConfigMap {CONFIG_MAP}, {field}"))).collect()
    }

    pub(super) fn set_ratios(&mut self, change: Change<Box<DeserializeGuard<ColocationConfiguration>>>) {
        let key = |object: &ObjectMeta| {
            (object.namespace.clone().unwrap_or_default(), object.name.clone().unwrap_or_default())
        };
        let all = &mut self.configuration.ratios;
        let arrivals = match change {
            Change::All(arrivals) => {
                all.clear();
                arrivals
            }
            Change::Applied(object) => vec![object],
            Change::Deleted(object) => {
                all.remove(&key(object.meta()));
                Vec::new()
            }
        };
        for arrival in arrivals {
            let key = key(arrival.meta());
            let checked =
                |object: ColocationConfiguration| object.faults().pop().map_or(Ok(object), |it| Err(it.to_string()));
            match arrival.0.map_err(|invalid| invalid.error).and_then(checked) {
                Ok(object) => _ = all.insert(key, object),
                Err(cause) => {
                    let text = format!("ColocationConfiguration {}/{} is left out of account: {cause}", key.0, key.1);
                    self.notes.record(Note::new(Topic::InvalidConfiguration, About::Node, text));
                }
            }
        }
    }

    pub(super) fn note_faults_of(&mut self, tenant: &Tenant, old: Option<&Tenant>) {
        for fault in tenant.faults.iter().filter(|fault| old.is_none_or(|old| !old.faults.contains(fault))) {
            let text = format!("This is left out of account: {fault}");
            self.notes.record(Note::new(Topic::InvalidAnnotation, About::pod(tenant), text));
        }
    }
}
