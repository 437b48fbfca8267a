//! What an agent goes by, once its flags, its configuration and its node have all had their say.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use muster_api::colocation::{Each, Resource, annotation, bad_annotation, boolean, keys};
use muster_api::validation::FieldError;

use super::file::Sections;
use super::{Feature, Features};

/// In percent of a node's allocatable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watermarks {
    /// At or below this there is no pressure.
    pub low: u32,
    /// At or above this there is.
    pub high: u32,
}

/// How the BestEffort pods are capped, in percent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Throttling {
    /// Of allocatable, what they and the others may use together.
    pub threshold: u32,
    /// Of the cap, the smallest change that is made.
    pub jitter: u32,
    /// Of the cap, the most that it rises at once.
    pub recovery: u32,
}

/// What an agent goes by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// What it is to do.
    pub features: Features,
    /// What it offers.
    pub types: Each<bool>,
    /// When it takes that back.
    pub watermarks: Each<Watermarks>,
    /// For [`Feature::CpuThrottle`].
    pub throttling: Throttling,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            features: [Feature::OverSubscription, Feature::Eviction, Feature::Resources].into_iter().collect(),
            types: Each { cpu: true, memory: true },
            watermarks: Each { cpu: Watermarks { low: 30, high: 80 }, memory: Watermarks { low: 30, high: 60 } },
            throttling: Throttling { threshold: 80, jitter: 1, recovery: 10 },
        }
    }
}

fn types(text: &str) -> Result<Each<bool>, &'static str> {
    let words: Vec<&str> = text.split(',').map(str::trim).filter(|word| !word.is_empty()).collect();
    let is_valid = text.len() <= 64 && words.iter().all(|word| Resource::ALL.iter().any(|it| it.name() == *word));
    is_valid.then(|| Each::new(|it| words.contains(&it.name()))).ok_or("must be cpu, memory or cpu,memory")
}

impl Settings {
    pub(super) fn new(given: &Sections) -> Result<Self, FieldError> {
        let usual = Self::default();
        let percent = |field: &str, value: Option<u32>, usual: u32, (least, most): (u32, u32)| {
            let value = Some(value.unwrap_or(usual)).filter(|value| (least..=most).contains(value));
            value.ok_or_else(|| FieldError::new(field, format_args!("must be from {least} to {most}")))
        };
        let marks = |name: &str, low, high, usual: Watermarks| {
            let field = |which: &str| format!("evictingConfig.evicting{name}{which}Watermark");
            let high = percent(&field("High"), high, usual.high, (1, 1000))?;
            let low = percent(&field("Low"), low, usual.low, (1, 1000))?;
            let cause = || format!("is {low}, and must not be above the high watermark, which is {high}");
            (low <= high).then_some(Watermarks { low, high }).ok_or_else(|| FieldError::new(field("Low"), cause()))
        };
        let (evicting, throttle, selling) =
            (&given.evicting_config, &given.cpu_throttling_config, &given.over_subscription_config);
        let watermarks = Each {
            cpu: marks("CPU", evicting.cpu_low, evicting.cpu_high, usual.watermarks.cpu)?,
            memory: marks("Memory", evicting.memory_low, evicting.memory_high, usual.watermarks.memory)?,
        };
        let knob = |field, value, usual, range| percent(&format!("cpuThrottlingConfig.{field}"), value, usual, range);
        let Throttling { threshold, jitter, recovery } = usual.throttling;
        let throttling = Throttling {
            threshold: knob("cpuThrottlingThreshold", throttle.cpu_throttling_threshold, threshold, (1, 100))?,
            jitter: knob("cpuJitterLimitPercent", throttle.cpu_jitter_limit_percent, jitter, (0, 100))?,
            recovery: knob("cpuRecoverLimitPercent", throttle.cpu_recover_limit_percent, recovery, (1, 100_000))?,
        };
        let types = selling.over_subscription_types.as_deref().map_or(Ok(usual.types), types);
        let types = types.map_err(|cause| FieldError::new("overSubscriptionConfig.overSubscriptionTypes", cause))?;
        let is_enabled = |feature: &Feature| match feature {
            Feature::OverSubscription | Feature::Eviction => selling.enable.unwrap_or(true),
            Feature::Resources => true,
            Feature::CpuQos => given.cpu_qos_config.enable,
            Feature::CpuBurst => given.cpu_burst_config.enable,
            Feature::CpuThrottle => throttle.enable,
            Feature::MemoryQos => given.memory_qos_config.enable,
            Feature::MemoryQosV2 => given.memory_qos_v2_config.enable,
            Feature::NetworkQos => given.network_qos_config.enable,
        };
        let features = Feature::ALL.into_iter().map(|(feature, _)| feature).filter(is_enabled).collect();
        Ok(Self { features, types, watermarks, throttling })
    }

    /// As they are for a node, with those of its labels and annotations that had to be left out of account.
    pub fn on_node(mut self, node: &ObjectMeta) -> (Self, Vec<FieldError>) {
        let mut faults = Vec::new();
        let [colocates, oversells] = [keys::COLOCATION, keys::OVERSUBSCRIPTION].map(|key| {
            let value = node.labels.as_ref().and_then(|labels| labels.get(key)).filter(|value| !value.is_empty());
            value.map_or(Ok(false), |value| boolean(value)).unwrap_or_else(|cause| {
                faults.push(FieldError::new(format_args!("metadata.labels[{key}]"), cause));
                false
            })
        });
        self.features = self.features.only(|feature| match feature {
            Feature::Resources => true,
            Feature::OverSubscription | Feature::Eviction | Feature::CpuThrottle => oversells,
            _ => colocates || oversells,
        });
        match annotation(node, keys::OVERSUBSCRIPTION_TYPES).filter(|text| !text.is_empty()).map(types) {
            Some(Ok(own)) => self.types = own,
            Some(Err(cause)) => faults.push(bad_annotation(keys::OVERSUBSCRIPTION_TYPES, cause)),
            None => {}
        }
        for resource in Resource::ALL {
            match self.watermarks[resource].on_node(resource, node) {
                Ok(own) => self.watermarks[resource] = own,
                Err(fault) => faults.push(fault),
            }
        }
        let bandwidth = annotation(node, keys::BANDWIDTH);
        faults.extend(bandwidth.map(|_| bad_annotation(keys::BANDWIDTH, "NetworkQoS is not supported")));
        (self, faults)
    }
}

impl Watermarks {
    fn on_node(self, resource: Resource, node: &ObjectMeta) -> Result<Self, FieldError> {
        let given = |which: &str| {
            let keys = ["", "oversubscription-"]
                .map(|older| format!("volcano.sh/{older}evicting-{}-{which}-watermark", resource.name()));
            let found = keys.into_iter().find_map(|key| Some((annotation(node, &key)?.parse::<u32>(), key)));
            let parse = |(value, key): (Result<u32, _>, String)| match value {
                Ok(value) => Ok((value, key)),
                Err(_) => Err(bad_annotation(&key, "must be a whole percentage, such as 70")),
            };
            found.map(parse).transpose()
        };
        let (own_low, own_high) = (given("low")?, given("high")?);
        let [low, high] = [(&own_low, self.low), (&own_high, self.high)]
            .map(|(own, usual)| own.as_ref().map_or(usual, |(value, _)| *value));
        match own_low.or(own_high).filter(|_| low > high) {
            Some((_, key)) => {
                Err(bad_annotation(&key, format!("puts the low watermark at {low}, above the high one at {high}")))
            }
            None => Ok(Self { low, high }),
        }
    }
}
