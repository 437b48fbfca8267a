//! The cap on all BestEffort pods together.

use crate::config::Throttling;

use super::percent;

/// In thousandths of a core.
#[derive(Default)]
pub struct Throttle(Option<u64>);

impl Throttle {
    pub fn note(&mut self, allocatable: u64, online: u64, Throttling { threshold, jitter, recovery }: Throttling) {
        let left = percent(allocatable, threshold).saturating_sub(online);
        self.0 = Some(match self.0 {
            Some(cap @ 1..) if left.abs_diff(cap) < percent(cap, jitter) => cap,
            Some(cap @ 1..) => left.min(cap.saturating_add(percent(cap, recovery).max(1))),
            // No share of nothing would ever rise.
            Some(0) | None => left,
        });
    }

    pub fn cap(&self) -> Option<u64> {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use crate::config::Settings;

    use super::*;

    #[test]
    fn the_cap_falls_at_once_rises_by_a_tenth_and_ignores_jitter() {
        let mut throttle = Throttle::default();
        let caps = [2000, 2050, 7000, 0, 0, 9000, 7995, 0].map(|online| {
            throttle.note(10_000, online, Settings::default().throttling);
            throttle.cap().unwrap()
        });
        assert_eq!(caps, [6000, 6000, 1000, 1100, 1210, 0, 5, 6]);
    }
}
