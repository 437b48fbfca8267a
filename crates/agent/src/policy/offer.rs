//! How much to offer.

use std::collections::VecDeque;

use muster_api::colocation::Each;

use super::{Amounts, percent};

const SAMPLES: usize = 10;
/// A smaller change, in percent, waits for the next renewal.
const NOTABLE_CHANGE: u8 = 10;

/// What was idle in the last samples, oldest first.
#[derive(Default)]
pub struct Spare(VecDeque<Amounts>);

impl Spare {
    pub fn note(&mut self, allocatable: Amounts, used: Amounts, ratio: u8) {
        if self.0.len() == SAMPLES {
            self.0.pop_front();
        }
        self.0.push_back(Each::new(|it| percent(allocatable[it].saturating_sub(used[it]), ratio)));
    }

    /// Their mean, in which each weighs twice the one before.
    pub fn offer(&self) -> Option<Amounts> {
        let weights = (1_u128 << self.0.len()) - 1;
        let sum = |it| self.0.iter().enumerate().map(|(age, sample)| u128::from(sample[it]) << age).sum::<u128>();
        (weights > 0).then(|| Each::new(|it| (sum(it) / weights) as u64))
    }
}

/// Whether an offer is so far from the published one that it should not wait.
pub fn differs(published: u64, offer: u64) -> bool {
    published.abs_diff(offer) > percent(published, NOTABLE_CHANGE)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offer_after(cpu_used: &[u64]) -> Option<u64> {
        let mut spare = Spare::default();
        for cpu in cpu_used {
            spare.note(Each { cpu: 10_000, memory: u64::MAX }, Each { cpu: *cpu, memory: 0 }, 60);
        }
        spare.offer().map(|offer| offer.cpu)
    }

    #[test]
    fn the_offer_is_the_weighted_mean_of_ten_shares_of_what_is_idle() {
        assert_eq!([offer_after(&[]), offer_after(&[0]), offer_after(&[12_000])], [None, Some(6000), Some(0)]);
        assert_eq!(offer_after(&[0, 5000, 9000]), Some((6000 + 2 * 3000 + 4 * 600) / 7));
        let mut history = vec![0];
        history.extend([10_000; 9]);
        assert_eq!(offer_after(&history), Some(6000 / 1023));
        history.push(10_000);
        assert_eq!(offer_after(&history), Some(0));
    }

    #[test]
    fn only_a_change_above_a_tenth_is_notable() {
        let changes = [(6000, 6600), (6000, 5400), (0, 0), (6000, 6601), (6000, 5399), (0, 1)];
        assert_eq!(changes.map(|(old, new)| differs(old, new)), [false, false, false, true, true, true]);
    }
}
