//! Admission fair sharing: LocalQueues as lanes, and their past usage as their status records it.

use muster_api::config::{AdmissionFairSharing, Config};
use muster_api::kueue::{LocalQueue, LocalQueueAdmissionFairSharingStatus, LocalQueueStatus};
use muster_api::quantity::Quantity;
use muster_engine::{Consumption, Name, UsagePolicy};

use crate::{amounts, meta};

/// How many of the engine's amounts make one unit of a resource.
fn amounts_a_unit(resource: &str) -> f64 {
    1e9 / amounts::nanos_per_amount(resource) as f64
}

pub(crate) fn policy(settings: &AdmissionFairSharing) -> UsagePolicy {
    let mut weights = settings.resource_weights.clone();
    weights.entry(amounts::CPU.to_owned()).or_insert(1.0);
    UsagePolicy {
        half_life: settings.usage_half_life_time,
        interval: settings.usage_sampling_interval,
        weights: weights.iter().map(|(name, weight)| (name.into(), weight / amounts_a_unit(name))).collect(),
    }
}

/// The lane of a LocalQueue.
pub fn lane(namespace: &str, name: &str) -> Name {
    format!("{namespace}/{name}").into()
}

/// The namespace and name of a lane's LocalQueue.
pub fn local_queue_of(lane: &str) -> Option<(&str, &str)> {
    lane.split_once('/')
}

/// What a LocalQueue's status says that it has consumed.
pub fn recorded(queue: &LocalQueue) -> Option<Consumption> {
    let record = queue.status.as_ref()?.fair_sharing.as_ref()?.admission_fair_sharing_status.as_ref()?;
    let amount = |(name, quantity): (&String, &Quantity)| (name.into(), quantity.approximate() * amounts_a_unit(name));
    Some(Consumption {
        amounts: record.consumed_resources.iter().map(amount).collect(),
        sampled_at: meta::time(record.last_update.0),
    })
}

/// The inverse of [`recorded`], to a thousandth of a unit.
pub(crate) fn record(consumption: &Consumption) -> LocalQueueAdmissionFairSharingStatus {
    let quantity = |(name, amount): &(Name, f64)| {
        (name.to_string(), Quantity::from_millis((amount / amounts_a_unit(name) * 1000.0).round() as i64))
    };
    LocalQueueAdmissionFairSharingStatus {
        consumed_resources: consumption.amounts.iter().map(quantity).collect(),
        last_update: meta::wire_time(consumption.sampled_at),
    }
}

/// The past usage in a LocalQueue's status as one number, by which queues are ordered.
pub fn weighed(queue: &LocalQueue, status: &LocalQueueStatus, config: &Config) -> Option<f64> {
    let weights = &config.admission_fair_sharing.as_ref()?.resource_weights;
    let record = status.fair_sharing.as_ref().and_then(|status| status.admission_fair_sharing_status.as_ref());
    let amounts = record.into_iter().flat_map(|record| &record.consumed_resources);
    let sum = amounts.fold(0.0, |sum, (name, amount)| sum + amount.approximate() * weights.get(name).unwrap_or(&1.0));
    let weight = queue.spec.fair_sharing.as_ref().map_or(1.0, |sharing| sharing.weight.approximate());
    Some(if sum > 0.0 { sum / weight } else { 0.0 })
}
