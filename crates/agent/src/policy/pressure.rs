//! The watermarks.

use muster_api::colocation::{Each, Resource};

use super::Amounts;
use crate::config::Watermarks;

const SAMPLES_IN_A_ROW: u32 = 6;

/// For how many samples in a row each resource has been at or above its high watermark.
#[derive(Default)]
pub struct Pressure(Each<u32>);

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The node is to be tainted, and to lose an offline pod for each of these.
    Pressed(Vec<Resource>),
    /// It stays as it is.
    Undecided,
    /// The taint is to be lifted.
    Calm,
}

impl Pressure {
    pub fn note(&mut self, allocatable: Amounts, used: Amounts, marks: Each<Watermarks>) -> Verdict {
        let level = |it: Resource, mark: u32| {
            (u128::from(used[it]) * 100).cmp(&(u128::from(allocatable[it]) * u128::from(mark)))
        };
        // A node that has yet to report its size is not full.
        let is_high = |it| allocatable[it] > 0 && level(it, marks[it].high).is_ge();
        self.0 = Each::new(|it| if is_high(it) { self.0[it].saturating_add(1) } else { 0 });
        let pressed: Vec<Resource> = Resource::ALL.into_iter().filter(|it| self.0[*it] >= SAMPLES_IN_A_ROW).collect();
        match () {
            () if !pressed.is_empty() => Verdict::Pressed(pressed),
            () if Resource::ALL.into_iter().all(|it| level(it, marks[it].low).is_le()) => Verdict::Calm,
            () => Verdict::Undecided,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::config::Settings;

    use super::*;

    /// Each sample is in thousandths, and each verdict a letter.
    fn verdicts(samples: &[(u64, u64)]) -> String {
        let (mut pressure, size) = (Pressure::default(), Each { cpu: 1000, memory: 1000 });
        let verdict = |&(cpu, memory)| match pressure.note(size, Each { cpu, memory }, Settings::default().watermarks) {
            Verdict::Pressed(all) => all.iter().map(|it| &it.name()[..1]).collect(),
            Verdict::Undecided => "?".to_owned(),
            Verdict::Calm => ".".to_owned(),
        };
        samples.iter().map(verdict).collect()
    }

    #[test]
    fn six_samples_in_a_row_at_the_high_watermark_are_pressure() {
        assert_eq!(verdicts(&[(800, 0); 7]), "?????cc");
        assert_eq!(verdicts(&[(0, 600); 6]), "?????m");
        assert_eq!(verdicts(&[(800, 600); 6]), "?????cm");
        assert_eq!(verdicts(&[(799, 599); 7]), "???????");
        assert_eq!(verdicts(&[[(900, 0); 5].as_slice(), &[(799, 0)], &[(900, 0); 6]].concat()), "???????????c");
    }

    #[test]
    fn calm_takes_both_at_their_low_watermarks() {
        assert_eq!(verdicts(&[(301, 0), (0, 301), (300, 300)]), "??.");
    }
}
