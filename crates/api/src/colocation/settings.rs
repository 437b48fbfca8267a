//! What an agent goes by, once its flags, its configuration and its node have all had their say.

use std::fmt;
use std::ops::{Index, IndexMut};
use std::str::FromStr;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::config::Sections;
use super::{annotation, bad_annotation, keys};
use crate::validation::{FieldError, syntax};

/// What can be spare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// In thousandths of a core.
    Cpu,
    /// In bytes.
    Memory,
}

impl Resource {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Cpu, Self::Memory];

    /// Its name in Kubernetes.
    pub fn name(self) -> &'static str {
        Each { cpu: "cpu", memory: "memory" }[self]
    }
}

/// A value for each [`Resource`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Each<T> {
    /// That for processor time.
    pub cpu: T,
    /// That for memory.
    pub memory: T,
}

impl<T> Each<T> {
    /// Works out both.
    pub fn new(mut value: impl FnMut(Resource) -> T) -> Self {
        Self { cpu: value(Resource::Cpu), memory: value(Resource::Memory) }
    }
}

impl<T> Index<Resource> for Each<T> {
    type Output = T;

    fn index(&self, resource: Resource) -> &T {
        match resource {
            Resource::Cpu => &self.cpu,
            Resource::Memory => &self.memory,
        }
    }
}

impl<T> IndexMut<Resource> for Each<T> {
    fn index_mut(&mut self, resource: Resource) -> &mut T {
        match resource {
            Resource::Cpu => &mut self.cpu,
            Resource::Memory => &mut self.memory,
        }
    }
}

/// One of the things that Volcano's agent does, under its name there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    /// Offering what is spare.
    OverSubscription,
    /// Taking it back.
    Eviction,
    /// Making limits of batch resources.
    Resources,
    /// Running offline pods only on idle processors.
    CpuQos,
    /// Letting pods overrun their quota.
    CpuBurst,
    /// Capping the BestEffort pods together.
    CpuThrottle,
    /// Reclaiming from offline pods first, on a vendor's kernel.
    MemoryQos,
    /// Throttling and protecting memory with cgroup v2.
    MemoryQosV2,
    /// Shaping traffic, on a vendor's kernel.
    NetworkQos,
}

impl Feature {
    /// Each, with its name.
    pub const ALL: [(Self, &str); 9] = [
        (Self::OverSubscription, "OverSubscription"),
        (Self::Eviction, "Eviction"),
        (Self::Resources, "Resources"),
        (Self::CpuQos, "CPUQoS"),
        (Self::CpuBurst, "CPUBurst"),
        (Self::CpuThrottle, "CPUThrottle"),
        (Self::MemoryQos, "MemoryQoS"),
        (Self::MemoryQosV2, "MemoryQoSV2"),
        (Self::NetworkQos, "NetworkQoS"),
    ];
}

impl fmt::Display for Feature {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        Self::ALL.iter().filter(|(each, _)| each == self).try_for_each(|(_, name)| formatter.write_str(name))
    }
}

/// A set of [`Feature`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(u16);

impl Features {
    /// Whether one is in it.
    pub fn has(self, feature: Feature) -> bool {
        self.0 & (1 << feature as u16) != 0
    }

    /// Those in it.
    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.into_iter().map(|(feature, _)| feature).filter(move |feature| self.has(*feature))
    }

    /// Those in it that pass a test.
    pub fn only(self, test: impl FnMut(&Feature) -> bool) -> Self {
        self.iter().filter(test).collect()
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        Self(features.into_iter().fold(0, |set, feature| set | (1 << feature as u16)))
    }
}

/// The list of `--supported-features`. The first mention of a feature counts, and a list that only excludes starts
/// from all.
impl FromStr for Features {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let words: Vec<&str> = text.split(',').map(str::trim).filter(|word| !word.is_empty()).collect();
        let names = Feature::ALL.map(|(_, name)| name);
        let mention = |word: &str, name: &str| word.strip_prefix('-').unwrap_or(word) == name;
        if let Some(word) = words.iter().find(|word| **word != "*" && !names.iter().any(|name| mention(word, name))) {
            return Err(format!(
                "{word:?} is not a feature: expected *, or NAME or -NAME with one of {}",
                names.join(", ")
            ));
        }
        let is_excluded = |word: &&str| word.starts_with('-');
        let rest = words.contains(&"*") || (!words.is_empty() && words.iter().all(is_excluded));
        let is_in = |name| words.iter().find(|word| mention(word, name)).map_or(rest, |word| !is_excluded(word));
        Ok(Feature::ALL.into_iter().filter(|(_, name)| is_in(name)).map(|(feature, _)| feature).collect())
    }
}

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
            value.map_or(Ok(false), |value| syntax::boolean(value)).unwrap_or_else(|cause| {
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
