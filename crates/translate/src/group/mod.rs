//! Pods that are scheduled as a group, in whichever API that is declared.
//!
//! Such pods exist before they are admitted, and are evicted by being deleted. So a group is several gangs: one for its
//! minimum, and one for each part or pod beyond that.

pub mod billing;
pub mod gang;
pub mod lineup;
pub mod member;
pub mod record;
pub mod rules;
pub mod tree;

use muster_engine::{Name, Resources};

/// The sum of some amounts.
pub fn sum<'a>(all: impl IntoIterator<Item = &'a Resources>) -> Resources {
    let mut sums = std::collections::BTreeMap::<&Name, i64>::new();
    for (name, amount) in all.into_iter().flat_map(Resources::iter) {
        let sum = sums.entry(name).or_default();
        *sum = sum.saturating_add(amount);
    }
    sums.into_iter().map(|(name, sum)| (name.clone(), sum)).collect()
}
