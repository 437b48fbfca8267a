//! Memory that would run out before the watermarks, which take a minute, could act.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Uptime, percent};

/// Above the high watermark, what was added in this time is expected six times more.
const WINDOW: Duration = Duration::from_secs(10);
const WINDOWS_AHEAD: u64 = 6;
/// About how long an evicted pod takes to give its memory back.
const REACTION: Duration = Duration::from_secs(3);
/// Percentages of allocatable: below this nothing is urgent, this is as good as full, and evictions aim for this.
const HALF: u8 = 50;
const FULL: u32 = 95;
const SAFE: u8 = 90;

#[derive(Default)]
pub struct Surge {
    /// The glances of the last [`WINDOW`] that came after the last alarm, oldest first.
    glances: VecDeque<(Uptime, u64)>,
    alarmed_at: Option<Uptime>,
}

impl Surge {
    /// Returns how many bytes must be freed at once. However few they are, that takes a pod.
    pub fn note(&mut self, now: Uptime, used: u64, allocatable: u64, high_watermark: u32) -> Option<u64> {
        self.glances.retain(|(time, _)| now.saturating_sub(*time) <= WINDOW);
        self.glances.push_back((now, used));
        let growth = used - self.glances.iter().map(|(_, earlier)| *earlier).min()?;
        let soon = used.saturating_add(self.sustained_growth());
        let is_above = |mark: u32| used >= percent(allocatable, mark);
        let is_climbing = is_above(high_watermark)
            && growth > 0
            && used.saturating_add(growth.saturating_mul(WINDOWS_AHEAD)) >= allocatable;
        let is_racing = is_above(HALF.into()) && soon > used && soon >= allocatable;
        let is_full = is_above(FULL.max(high_watermark));
        // What the last victims held may still be counted.
        let is_settling = self.alarmed_at.is_some_and(|time| now < time + REACTION);
        if allocatable == 0 || !(is_racing || (!is_settling && (is_climbing || is_full))) {
            return None;
        }
        (self.glances, self.alarmed_at) = ([(now, used)].into(), Some(now));
        Some(soon.saturating_sub(percent(allocatable, SAFE)).max(1))
    }

    /// What a [`REACTION`] adds at the slower pace of the last two steps, so that one jump is not taken for a trend.
    fn sustained_growth(&self) -> u64 {
        let newest = || self.glances.iter().rev();
        let paces = newest().zip(newest().skip(1)).take(2).map(|((now, used), (then, before))| {
            u128::from(used.saturating_sub(*before)) * REACTION.as_millis()
                / now.saturating_sub(*then).as_millis().max(1)
        });
        paces.min().filter(|_| self.glances.len() > 2).map_or(0, |bytes| bytes.try_into().unwrap_or(u64::MAX))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::GLANCE_PERIOD;

    /// Each alarm on a node of 1000 bytes: what was used, and what was to be freed.
    fn alarms(glances: impl IntoIterator<Item = u64>) -> Vec<(u64, u64)> {
        let mut surge = Surge::default();
        let alarm = |(tick, used)| Some((used, surge.note(GLANCE_PERIOD * tick, used, 1000, 60)?));
        (0..).zip(glances).filter_map(alarm).collect()
    }

    #[test]
    fn memory_that_is_steady_or_creeps_is_left_to_the_watermarks() {
        assert_eq!(alarms([900; 100]), []);
        assert_eq!(alarms((0..400).map(|tick| 500 + tick / 2)), []);
        assert_eq!(alarms([100, 100, 590, 590, 590]), []);
        assert_eq!(alarms((0..100).map(|tick| 700 + tick % 2 * 20)), []);
    }

    #[test]
    fn a_climb_that_would_fill_the_node_within_a_minute_costs_a_pod_at_the_high_watermark() {
        assert_eq!(alarms((400..=620).step_by(5)), [(600, 1)]);
        assert_eq!(alarms([100].into_iter().chain([650; 60])), [(650, 1)]);
    }

    #[test]
    fn a_race_is_met_below_the_watermark_with_as_much_as_it_will_take() {
        assert_eq!(alarms([250, 350, 450, 550]), [(550, 550 + 600 - 900)]);
    }

    #[test]
    fn a_full_node_is_relieved_again_once_the_last_victims_have_had_time_to_go() {
        assert_eq!(alarms([970; 7]), [(970, 70); 2]);
    }
}
