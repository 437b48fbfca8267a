//! How a pod that names Volcano ranks nodes.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::config::volcano::{Scoring, Strategy, StrategyFit};
use muster_api::validation::FieldError;
use muster_api::volcano::keys::{SCORING_TYPE, SCORING_WEIGHTS};
use muster_engine::{Headroom, Measure, Name, Points, Resources, Taste};

use crate::amounts::{CPU, MEMORY};
use crate::meta;

/// What a weight of 1 is worth.
const FULL_MARKS: f64 = 100.0;

/// Whose strategies count for a pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Strategies {
    Configured,
    /// One for all the resources that it gives a weight.
    Own(Strategy, BTreeMap<String, u32>),
}

impl Strategies {
    /// As in Volcano, a pod whose own cannot be read scores nothing by them.
    pub fn of(metadata: &ObjectMeta) -> (Self, Option<FieldError>) {
        let fault = |key, cause: &str| Some(FieldError::new(format_args!("metadata.annotations[{key}]"), cause));
        let weights = meta::annotation(metadata, SCORING_WEIGHTS);
        let Some(name) = meta::annotation(metadata, SCORING_TYPE) else {
            return (Self::Configured, weights.and_then(|_| fault(SCORING_TYPE, "is needed beside the weights")));
        };
        let nothing = Self::Own(Strategy::LeastAllocated, BTreeMap::new());
        match (Strategy::named(name), weights.and_then(|text| serde_json::from_str(text).ok())) {
            (Some(strategy), Some(weights)) => (Self::Own(strategy, weights), None),
            (None, _) => (nothing, fault(SCORING_TYPE, "must be MostAllocated or LeastAllocated")),
            (_, None) => (nothing, fault(SCORING_WEIGHTS, r#"must be JSON with whole numbers, such as {"cpu": 2}"#)),
        }
    }

    /// `None` where the configuration asks for nothing.
    pub fn taste(&self, request: &Resources, scoring: &Scoring) -> Option<Taste> {
        let asked = || request.iter().filter(|(_, amount)| *amount > 0).map(|(name, _)| name);
        let rule = |resource: &str| match self {
            Self::Configured => scoring.fit.rule(resource),
            Self::Own(strategy, weights) => Some((*strategy, f64::from(*weights.get(resource)?))),
        };
        let mut scores = fit(&scoring.fit, asked(), rule);
        scores.extend(fit(&scoring.binpack, asked(), |resource| scoring.binpack.rule(resource)));
        for resource in [CPU, MEMORY] {
            scores.push((scoring.least_requested / 2.0, Measure::Unused(resource.into())));
            scores.push((scoring.most_requested / 2.0, Measure::Used(resource.into())));
        }
        scores.push((scoring.balanced, Measure::Balanced(CPU.into(), MEMORY.into())));
        let all_scarce: f64 = scoring.scarce.values().sum();
        let spared = scoring.scarce.iter().filter(|(name, _)| request.get(name) == 0);
        scores.extend(
            spared.map(|(name, weight)| (scoring.avoidance * weight / all_scarce, Measure::Lacks(name.into()))),
        );

        let scores = scores.into_iter().filter(|(weight, _)| *weight > 0.0);
        let scores = scores.map(|(weight, measure)| (Points::of(weight * FULL_MARKS), measure)).collect();
        Some(Taste { scores, headroom: headroom(request, scoring) }).filter(|taste| *taste != Taste::default())
    }
}

fn fit<'a>(
    whole: &StrategyFit,
    asked: impl Iterator<Item = &'a Name>,
    rule: impl Fn(&str) -> Option<(Strategy, f64)>,
) -> Vec<(f64, Measure)> {
    let rules: Vec<_> = asked.filter_map(|name| Some((name.clone(), rule(name)?))).collect();
    let all: f64 = rules.iter().map(|(_, (_, weight))| weight).sum();
    let measure = |strategy, name| match strategy {
        Strategy::MostAllocated => Measure::Used(name),
        Strategy::LeastAllocated => Measure::Unused(name),
    };
    rules.into_iter().map(|(name, (strategy, weight))| (whole.weight * weight / all, measure(strategy, name))).collect()
}

fn headroom(request: &Resources, scoring: &Scoring) -> Vec<Headroom> {
    if scoring.proportions.keys().any(|resource| request.get(resource) > 0) {
        return Vec::new();
    }
    let of_each = scoring.proportions.iter().flat_map(|(idle, proportion)| {
        [(CPU, proportion.cores * 1e3), (MEMORY, proportion.gigabytes * 1e9)].map(|(resource, amount)| Headroom {
            resource: resource.into(),
            amount: amount.round() as i64,
            per_idle: idle.into(),
        })
    });
    of_each.filter(|headroom| headroom.amount > 0).collect()
}
