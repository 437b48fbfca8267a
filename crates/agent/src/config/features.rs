//! What can be switched on.

use std::fmt;
use std::str::FromStr;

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
