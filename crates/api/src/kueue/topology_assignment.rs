//! The record of where a pod set's pods go, in a form that stays small for thousands of nodes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_LEVELS: usize = 16;
const MAX_DOMAINS_PER_SLICE: usize = 100_000;
const MAX_TEXT: usize = 63;

/// A domain's label value at each level, and how many pods it gets.
pub type DomainPods = (Vec<String>, u32);

/// The domains that a pod set's pods go to, in the order of their ranks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TopologyAssignment {
    /// The node labels that identify a domain, widest first. Just the hostname, if that is the topology's last level.
    #[schemars(length(min = 1, max = MAX_LEVELS), inner(length(max = 317)))]
    pub levels: Vec<String>,
    /// The domains, in runs.
    #[schemars(length(max = 1000))]
    pub slices: Vec<TopologyAssignmentSlice>,
}

/// A run of domains.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TopologyAssignmentSlice {
    /// How many domains there are.
    #[schemars(range(min = 1))]
    pub domain_count: i32,
    /// Their label values, with an entry for each level.
    #[schemars(length(min = 1, max = MAX_LEVELS))]
    pub values_per_level: Vec<TopologyAssignmentSliceLevelValues>,
    /// How many pods they get.
    pub pod_counts: TopologyAssignmentSlicePodCounts,
}

/// The label values of a run of domains at one level. Exactly one field is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("minProperties" = 1, "maxProperties" = 1))]
pub struct TopologyAssignmentSliceLevelValues {
    /// The value that all have.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = MAX_TEXT))]
    pub universal: Option<String>,
    /// The value of each.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub individual: Option<TopologyAssignmentSliceLevelIndividualValues>,
}

/// Label values, each made of the prefix, a root and the suffix.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TopologyAssignmentSliceLevelIndividualValues {
    /// What all start with.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = MAX_TEXT))]
    pub prefix: Option<String>,
    /// What all end with.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = MAX_TEXT))]
    pub suffix: Option<String>,
    /// What lies between, for each domain.
    #[schemars(length(min = 1, max = MAX_DOMAINS_PER_SLICE), inner(length(max = MAX_TEXT)))]
    pub roots: Vec<String>,
}

/// How many pods a run of domains gets. Exactly one field is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("minProperties" = 1, "maxProperties" = 1))]
pub struct TopologyAssignmentSlicePodCounts {
    /// The number that each gets.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub universal: Option<i32>,
    /// A number for each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = MAX_DOMAINS_PER_SLICE), inner(range(min = 1)))]
    pub individual: Vec<i32>,
}

/// Why a topology assignment cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MalformedAssignment {
    /// There are no levels or too many, or a slice has a different number.
    #[error("there must be 1 to {MAX_LEVELS} levels, and every slice must have values for each")]
    Levels,
    /// A slice does not hold as many domains as it says.
    #[error("a slice's domainCount does not match its values and pod counts")]
    DomainCount,
    /// Both or neither of two alternatives are set.
    #[error("exactly one of universal and individual must be set")]
    Alternatives,
    /// A part of a label value is too long.
    #[error("a value, prefix or suffix is longer than {MAX_TEXT} characters")]
    TooLong,
    /// A domain gets no pods.
    #[error("a pod count is less than 1")]
    PodCount,
}

impl TopologyAssignment {
    /// Encodes domains, each with a value for every level, keeping their order.
    ///
    /// Domains without pods are left out, and a domain that directly follows itself is merged.
    pub fn from_domains(levels: Vec<String>, domains: &[DomainPods]) -> Self {
        let mut merged: Vec<(&[String], i32)> = Vec::with_capacity(domains.len());
        for (values, pods) in domains.iter().filter(|(_, pods)| *pods > 0) {
            match merged.last_mut() {
                Some((last, total)) if last == values => *total = total.saturating_add_unsigned(*pods),
                _ => merged.push((values, i32::try_from(*pods).unwrap_or(i32::MAX))),
            }
        }
        let slices = merged.chunks(MAX_DOMAINS_PER_SLICE).map(|run| encode_slice(levels.len(), run)).collect();
        Self { levels, slices }
    }

    /// Decodes the domains, in order. The result is never more than a constant times the size of the input.
    pub fn domains(&self) -> Result<Vec<DomainPods>, MalformedAssignment> {
        let levels = self.levels.len();
        if !(1..=MAX_LEVELS).contains(&levels) || self.slices.iter().any(|slice| slice.values_per_level.len() != levels)
        {
            return Err(MalformedAssignment::Levels);
        }
        let mut domains = Vec::new();
        for slice in &self.slices {
            for index in 0..slice.checked_domain_count()? {
                let values = slice.values_per_level.iter().map(|level| level.value(index));
                domains.push((values.collect::<Result<_, _>>()?, slice.pod_counts.count(index)?));
            }
        }
        Ok(domains)
    }
}

fn encode_slice(levels: usize, run: &[(&[String], i32)]) -> TopologyAssignmentSlice {
    let values_at =
        |level| -> Vec<&str> { run.iter().map(|(values, _)| values.get(level).map_or("", String::as_str)).collect() };
    let counts: Vec<i32> = run.iter().map(|(_, pods)| *pods).collect();
    let universal = sole_value(&counts);
    TopologyAssignmentSlice {
        domain_count: i32::try_from(run.len()).unwrap_or(i32::MAX),
        values_per_level: (0..levels).map(|level| encode_values(values_at(level))).collect(),
        pod_counts: TopologyAssignmentSlicePodCounts {
            universal,
            individual: if universal.is_some() { Vec::new() } else { counts },
        },
    }
}

fn sole_value<T: Copy + PartialEq>(values: &[T]) -> Option<T> {
    values.first().copied().filter(|first| values.iter().all(|value| value == first))
}

fn encode_values(values: Vec<&str>) -> TopologyAssignmentSliceLevelValues {
    if let Some(value) = sole_value(&values) {
        return TopologyAssignmentSliceLevelValues { universal: Some(value.to_owned()), individual: None };
    }
    let prefix = values.iter().copied().reduce(common_prefix).unwrap_or_default();
    let tails = values.iter().map(|value| &value[prefix.len()..]);
    let suffix = tails.clone().reduce(common_suffix).unwrap_or_default();
    let unless_empty = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let individual = TopologyAssignmentSliceLevelIndividualValues {
        prefix: unless_empty(prefix),
        suffix: unless_empty(suffix),
        roots: tails.map(|tail| tail[..tail.len() - suffix.len()].to_owned()).collect(),
    };
    TopologyAssignmentSliceLevelValues { universal: None, individual: Some(individual) }
}

fn common_prefix<'a>(a: &'a str, b: &'a str) -> &'a str {
    &a[..matching_bytes(a.chars(), b.chars())]
}

fn common_suffix<'a>(a: &'a str, b: &'a str) -> &'a str {
    &a[a.len() - matching_bytes(a.chars().rev(), b.chars().rev())..]
}

fn matching_bytes(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
}

impl TopologyAssignmentSlice {
    /// A slice that lists nothing individually describes a single domain, whatever it claims.
    fn checked_domain_count(&self) -> Result<usize, MalformedAssignment> {
        let roots = self.values_per_level.iter().filter_map(|level| Some(level.individual.as_ref()?.roots.len()));
        let counts = Some(self.pod_counts.individual.len()).filter(|length| *length > 0);
        let lengths: Vec<usize> = roots.chain(counts).collect();
        let listed = if lengths.is_empty() { Some(1) } else { sole_value(&lengths) };
        listed
            .filter(|listed| usize::try_from(self.domain_count) == Ok(*listed))
            .ok_or(MalformedAssignment::DomainCount)
    }
}

impl TopologyAssignmentSliceLevelValues {
    fn value(&self, index: usize) -> Result<String, MalformedAssignment> {
        let parts = match (&self.universal, &self.individual) {
            (Some(value), None) => ["", value, ""],
            (None, Some(values)) => [
                values.prefix.as_deref().unwrap_or_default(),
                values.roots.get(index).ok_or(MalformedAssignment::DomainCount)?,
                values.suffix.as_deref().unwrap_or_default(),
            ],
            _ => return Err(MalformedAssignment::Alternatives),
        };
        if parts.iter().any(|part| part.len() > MAX_TEXT) {
            Err(MalformedAssignment::TooLong)
        } else {
            Ok(parts.concat())
        }
    }
}

impl TopologyAssignmentSlicePodCounts {
    fn count(&self, index: usize) -> Result<u32, MalformedAssignment> {
        match (self.universal, self.individual.get(index).copied()) {
            (Some(pods), None) | (None, Some(pods)) if pods > 0 => Ok(pods.unsigned_abs()),
            (Some(_), None) | (None, Some(_)) => Err(MalformedAssignment::PodCount),
            _ => Err(MalformedAssignment::Alternatives),
        }
    }
}
