//! Quantities as the engine counts them: processor time in thousandths, everything else in whole units.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity as Text;
use muster_api::colocation::keys::BATCH;
use muster_api::quantity::Quantity;
use muster_engine::{Amount, Policy, Resources, Total};

pub(crate) const CPU: &str = "cpu";
pub(crate) const MEMORY: &str = "memory";
pub(crate) const PODS: &str = "pods";
pub(crate) const NANOS: Total = 1_000_000_000;

/// Amounts by resource name.
pub(crate) type Amounts = BTreeMap<String, Amount>;

/// Rounds up, and saturates.
pub fn amount(resource: &str, quantity: &Quantity) -> Amount {
    if resource == CPU { quantity.millis() } else { quantity.units() }.max(0)
}

/// The inverse of [`amount`], in the notation that people use for the resource.
pub fn quantity(resource: &str, total: Total) -> Quantity {
    let amount = Amount::try_from(total.max(0)).unwrap_or(Amount::MAX);
    if resource == CPU {
        Quantity::from_millis(amount)
    } else if amount % (1 << 30) == 0 || (is_in_bytes(resource) && (amount % (1 << 20) == 0 || amount % 1000 != 0)) {
        Quantity::from_bytes(amount)
    } else {
        Quantity::from_units(amount)
    }
}

/// How many units of 10^-9 make one of a resource's amounts.
pub(crate) fn nanos_per_amount(resource: &str) -> Total {
    if resource == CPU { 1_000_000 } else { 1_000_000_000 }
}

/// A malformed quantity is none.
pub(crate) fn nanos(text: &Text) -> Total {
    Quantity::parse(&text.0).map_or(0, |parsed| parsed.nanos().max(0))
}

/// The inverse of [`nanos`].
pub(crate) fn of_nanos(nanos: Total) -> Text {
    Text(if nanos % NANOS == 0 { quantity(MEMORY, nanos / NANOS).to_string() } else { format!("{nanos}n") })
}

pub(crate) fn is_huge_pages(resource: &str) -> bool {
    resource.starts_with("hugepages-")
}

pub(crate) fn is_in_bytes(resource: &str) -> bool {
    [MEMORY, "ephemeral-storage", BATCH.memory].contains(&resource) || is_huge_pages(resource)
}

/// Reads a list that has been validated. Should a quantity be malformed even so, it counts as too large to fit.
pub(crate) fn read(list: Option<&BTreeMap<String, Text>>) -> Amounts {
    let read = |name: &str, text: &Text| Quantity::parse(&text.0).map_or(Amount::MAX, |parsed| amount(name, &parsed));
    list.into_iter().flatten().map(|(name, text)| (name.clone(), read(name, text))).collect()
}

/// Combines each of `other`'s amounts with the one in `amounts`, which is zero if absent.
pub(crate) fn merge(amounts: &mut Amounts, other: &Amounts, combine: fn(Amount, Amount) -> Amount) {
    for (name, amount) in other {
        let entry = amounts.entry(name.clone()).or_default();
        *entry = combine(*entry, *amount);
    }
}

/// Adds the resources that `amounts` does not list.
pub(crate) fn fill(amounts: &mut Amounts, defaults: Amounts) {
    defaults.into_iter().for_each(|(name, amount)| _ = amounts.entry(name).or_insert(amount));
}

/// How many accelerators of any kind are among some resources.
pub fn accelerators_in(policy: &Policy, resources: &Resources) -> Amount {
    let amounts = resources.iter().filter(|(name, _)| policy.is_accelerator(name)).map(|(_, amount)| amount);
    amounts.fold(0, Amount::saturating_add)
}
