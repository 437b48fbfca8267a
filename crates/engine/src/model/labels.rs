//! Labels, and the selectors that match them.

use std::sync::Arc;

use super::Name;

const FEW: usize = 64;

/// An immutable set of labels that is cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels(Arc<[(Name, Name)]>);

impl Labels {
    /// The value of one label.
    pub fn get(&self, key: &str) -> Option<&Name> {
        self.find(key).map(|(_, value)| value)
    }

    /// Every label, in order of key.
    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Name)> {
        self.0.iter().map(|(key, value)| (key, value))
    }

    /// Whether every label of `other` is here, with the same value.
    pub fn contains(&self, other: &Self) -> bool {
        other.iter().all(|(key, value)| self.get(key) == Some(value))
    }

    /// The same labels, in as much of the memory of `other` as they have in common.
    pub fn sharing(&self, other: &Self) -> Self {
        if self == other {
            return other.clone();
        }
        let shared = |(key, value): &(Name, Name)| match other.find(key) {
            Some((key, theirs)) => (key.clone(), if theirs == value { theirs } else { value }.clone()),
            None => (key.clone(), value.clone()),
        };
        Self(self.0.iter().map(shared).collect())
    }

    fn find(&self, key: &str) -> Option<&(Name, Name)> {
        // Most keys differ in length, which is told without reading them.
        if self.0.len() <= FEW {
            return self.0.iter().find(|(name, _)| **name == *key);
        }
        self.0.binary_search_by(|(name, _)| (**name).cmp(key)).ok().map(|index| &self.0[index])
    }
}

/// A key that is listed twice keeps its first value.
impl<K: Into<Name>, V: Into<Name>> FromIterator<(K, V)> for Labels {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(labels: I) -> Self {
        let mut list: Vec<(Name, Name)> = labels.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        list.sort_by(|a, b| a.0.cmp(&b.0));
        list.dedup_by(|a, b| a.0 == b.0);
        Self(list.into())
    }
}

/// A test of a value that may be absent.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Test {
    /// Present, and one of these.
    In(Vec<Name>),
    /// Absent, or none of these.
    NotIn(Vec<Name>),
    /// Present.
    Exists,
    /// Absent.
    Absent,
    /// An integer greater than this.
    Above(i64),
    /// An integer less than this.
    Below(i64),
}

impl Test {
    /// Whether `value` passes.
    pub fn passes(&self, value: Option<&Name>) -> bool {
        let number = || value.and_then(|text| text.parse::<i64>().ok());
        match self {
            Self::In(values) => value.is_some_and(|value| values.contains(value)),
            Self::NotIn(values) => !value.is_some_and(|value| values.contains(value)),
            Self::Exists => value.is_some(),
            Self::Absent => value.is_none(),
            Self::Above(limit) => number().is_some_and(|n| n > *limit),
            Self::Below(limit) => number().is_some_and(|n| n < *limit),
        }
    }
}

/// Tests of labels that must all pass. The default has none, and so matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector(Vec<(Name, Test)>);

impl Selector {
    /// The selector that no labels match.
    pub fn nothing() -> Self {
        Self(vec![(Name::default(), Test::In(Vec::new()))])
    }

    /// Whether `labels` pass every test.
    pub fn matches(&self, labels: &Labels) -> bool {
        self.tests().all(|(key, test)| test.passes(labels.get(key)))
    }

    /// Each key with its test.
    pub fn tests(&self) -> impl Iterator<Item = (&Name, &Test)> {
        self.0.iter().map(|(key, test)| (key, test))
    }
}

/// The tests are put in a canonical order, so that selectors that say the same compare equal.
impl<K: Into<Name>> FromIterator<(K, Test)> for Selector {
    fn from_iter<I: IntoIterator<Item = (K, Test)>>(tests: I) -> Self {
        let mut list: Vec<(Name, Test)> = tests.into_iter().map(|(key, test)| (key.into(), test)).collect();
        list.sort();
        list.dedup();
        Self(list)
    }
}
