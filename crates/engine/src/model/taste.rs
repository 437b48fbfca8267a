//! How a pod ranks nodes by what they have in use.

use super::{Amount, Name, Resources};

/// What a pod looks for in the resources of a node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Taste {
    /// A node earns some part of the points of each measure, and the one with the highest sum is used first. With
    /// none, the order is that of a pod without a taste.
    pub scores: Vec<(Points, Measure)>,
    /// What it leaves for pods to come.
    pub headroom: Vec<Headroom>,
}

/// Millionths of a point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Points(pub u64);

impl Points {
    /// The nearest to a number of points.
    pub fn of(points: f64) -> Self {
        Self((points * 1e6).round() as u64)
    }
}

/// A measure of a node with the pod on it, from 0 to 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Measure<R = Name> {
    /// The part of a resource that is in use.
    Used(R),
    /// The part that is not.
    Unused(R),
    /// Whether the node has none of a resource.
    Lacks(R),
    /// One, less half the difference between the parts of two resources that are in use.
    Balanced(R, R),
}

impl<R> Measure<R> {
    pub(crate) fn map<T>(&self, mut to: impl FnMut(&R) -> T) -> Measure<T> {
        match self {
            Self::Used(resource) => Measure::Used(to(resource)),
            Self::Unused(resource) => Measure::Unused(to(resource)),
            Self::Lacks(resource) => Measure::Lacks(to(resource)),
            Self::Balanced(a, b) => Measure::Balanced(to(a), to(b)),
        }
    }
}

/// `load` is the part of a resource that is in use, if the node has any.
pub(crate) fn score<R>(scores: &[(Points, Measure<R>)], load: impl Fn(&R) -> Option<f64>) -> Points {
    let part = |measure: &Measure<R>| match measure {
        Measure::Used(resource) => load(resource),
        Measure::Unused(resource) => load(resource).map(|load| 1.0 - load),
        Measure::Lacks(resource) => load(resource).is_none().then_some(1.0),
        Measure::Balanced(a, b) => Some(1.0 - (load(a)? - load(b)?).abs() / 2.0),
    };
    let earned = scores.iter().map(|(points, measure)| points.0 as f64 * part(measure).unwrap_or(0.0));
    Points(earned.sum::<f64>().round() as u64)
}

impl Taste {
    /// The score of a node, given what it has in use with the pod on it.
    pub fn score(&self, allocatable: &Resources, used: &Resources) -> Points {
        score(&self.scores, |name| {
            Some(used.get(name) as f64 / allocatable.get(name) as f64).filter(|it| it.is_finite())
        })
    }
}

/// A pod leaves some of one resource for each unit of another that is idle on its node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Headroom<R = Name> {
    /// The resource that it leaves, if it asks for any.
    pub resource: R,
    /// How much.
    pub amount: Amount,
    /// The resource that is idle.
    pub per_idle: R,
}
