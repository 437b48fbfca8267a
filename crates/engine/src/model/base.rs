//! Names, identifiers, time and amounts.

use std::borrow::Borrow;
use std::fmt;
use std::ops::{Add, Deref};
use std::sync::Arc;
use std::time::Duration;

/// An immutable string that is cheap to clone.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(Arc<str>);

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<&String> for Name {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Name {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Identifies a gang. The caller chooses it, and the lower one goes first when all else is equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GangId(pub u64);

/// Identifies a pod. The caller chooses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PodId(pub u64);

/// Milliseconds since an epoch of the caller's choosing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub u64);

impl Time {
    /// The time from `earlier` to this, or none if that is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(u64::try_from(span.as_millis()).unwrap_or(u64::MAX)))
    }
}

/// An amount of a resource, in the caller's unit for it.
pub type Amount = i64;

/// A sum of amounts. It is wide enough that no sum overflows, so what is added can always be taken away exactly.
pub type Total = i128;

/// Amounts by resource name, none of them negative.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resources(Vec<(Name, Amount)>);

impl Resources {
    /// The amount of one resource, zero if it is not listed.
    pub fn get(&self, resource: &str) -> Amount {
        self.iter().find(|(name, _)| &***name == resource).map_or(0, |(_, amount)| amount)
    }

    /// Every listed resource, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&Name, Amount)> {
        self.0.iter().map(|(name, amount)| (name, *amount))
    }

    /// Whether this has at least as much of everything as `other`.
    pub fn covers(&self, other: &Self) -> bool {
        other.iter().all(|(name, amount)| self.get(name) >= amount)
    }

    /// What is left once others are taken from these. A resource that is used up is no longer listed.
    pub fn less(&self, taken: &Self) -> Self {
        let left = self.iter().map(|(name, amount)| (name.clone(), amount - taken.get(name)));
        Self(left.filter(|(_, amount)| *amount > 0).collect())
    }

    /// The larger of the two amounts of each resource.
    pub fn max(&self, other: &Self) -> Self {
        self.0.iter().chain(&other.0).cloned().collect()
    }
}

/// A resource that is listed twice keeps its larger amount.
impl<N: Into<Name>> FromIterator<(N, Amount)> for Resources {
    fn from_iter<I: IntoIterator<Item = (N, Amount)>>(amounts: I) -> Self {
        let mut list: Vec<(Name, Amount)> = amounts.into_iter().map(|(name, n)| (name.into(), n.max(0))).collect();
        list.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.cmp(&a.1)));
        list.dedup_by(|a, b| a.0 == b.0);
        Self(list)
    }
}
