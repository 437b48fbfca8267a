//! What a pod's request costs in quota.

use std::collections::BTreeMap;

use muster_api::config::{Config, QuotaCheckStrategy, ResourceTransformation, ResourceTransformationStrategy};
use muster_engine::{Amount, Resources, Total};

use crate::amounts::{Amounts, NANOS, PODS, merge, nanos_per_amount};

/// The part of the configuration that prices a request.
#[derive(Debug, PartialEq)]
pub(crate) struct Tariff {
    excluded_prefixes: Vec<String>,
    /// What device classes are mapped to, which no prefix excludes.
    mapped: Vec<String>,
    transformations: Vec<ResourceTransformation>,
    strategy: QuotaCheckStrategy,
}

impl Tariff {
    pub fn of(config: &Config) -> Self {
        Self {
            excluded_prefixes: config.exclude_resource_prefixes.clone(),
            mapped: config.device_class_mappings.iter().map(|it| it.name.clone()).collect(),
            transformations: config.transformations.clone(),
            strategy: config.quota_check_strategy,
        }
    }

    /// What the queue must cover, and what is charged only where it does.
    pub fn charge(&self, request: &Amounts) -> (Resources, Resources) {
        let mut request = request.clone();
        request.retain(|name, _| {
            self.mapped.contains(name) || !self.excluded_prefixes.iter().any(|prefix| name.starts_with(prefix))
        });
        let charged = transformed(request, &self.transformations);
        let pod = (PODS.to_owned(), 1);
        match self.strategy {
            QuotaCheckStrategy::BlockUndeclared => (charged.into_iter().collect(), [pod].into_iter().collect()),
            QuotaCheckStrategy::IgnoreUndeclared => (Resources::default(), charged.into_iter().chain([pod]).collect()),
        }
    }
}

/// Outputs may be negative and cancel one another, but never reduce what was asked for directly.
fn transformed(request: Amounts, rules: &[ResourceTransformation]) -> Amounts {
    let mut kept = request.clone();
    let mut nanos: BTreeMap<&String, Total> = BTreeMap::new();
    for rule in rules {
        let Some(input) = request.get(&rule.input) else { continue };
        let times = |nanos: Total, name: &str, amount: Amount| {
            nanos.saturating_mul(amount.into()) / (NANOS / nanos_per_amount(name))
        };
        let multiplier = rule.multiply_by.as_ref().and_then(|name| Some((name, *request.get(name)?)));
        for (output, factor) in &rule.outputs {
            let product = times(factor.nanos(), &rule.input, *input);
            let product = multiplier.map_or(product, |(name, amount)| times(product, name, amount));
            let sum = nanos.entry(output).or_default();
            *sum = sum.saturating_add(product);
        }
        if rule.strategy == ResourceTransformationStrategy::Replace {
            kept.remove(&rule.input);
        }
    }
    let round_up = |(name, nanos): (&String, Total)| {
        let amount = nanos.max(0).unsigned_abs().div_ceil(nanos_per_amount(name).unsigned_abs());
        (name.clone(), Amount::try_from(amount).unwrap_or(Amount::MAX))
    };
    merge(&mut kept, &nanos.into_iter().map(round_up).collect(), Amount::saturating_add);
    kept
}
