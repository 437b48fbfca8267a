//! Memory that would run out before the watermarks, which take a minute, could act.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Uptime, percent};

/// What was added in this time is expected six times more.
const WINDOW: Duration = Duration::from_secs(10);
const WINDOWS_AHEAD: u64 = 6;
/// About how long an evicted pod takes to give its memory back.
const REACTION: Duration = Duration::from_secs(3);
/// In percent of allocatable: from here a race is met whatever the watermark, from here one jump is alarming, this is as
/// good as full, and evictions aim for this.
const RACING: u32 = 60;
const TIGHT: u32 = 85;
const FULL: u32 = 95;
const SAFE: u8 = 90;

#[derive(Default)]
pub struct Surge {
    /// The glances of the last [`WINDOW`] that came after the last alarm, oldest first.
    glances: VecDeque<(Uptime, u64)>,
    alarmed_at: Option<Uptime>,
}

impl Surge {
    /// Returns how many bytes must be freed at once.
    pub fn note(&mut self, now: Uptime, used: u64, allocatable: u64, high_watermark: u32) -> Option<u64> {
        self.glances.retain(|(time, _)| now.saturating_sub(*time) <= WINDOW);
        self.glances.push_back((now, used));
        let growth = used - self.glances.iter().map(|(_, earlier)| *earlier).min()?;
        // One jump is no trend, though a glance may cut it in two.
        let jump = self
            .steps()
            .zip(self.steps().skip(1))
            .map(|((later, _), (earlier, _))| later.saturating_add(earlier))
            .max();
        let trend = growth.saturating_sub(jump.unwrap_or(growth));
        let soon = used.saturating_add(self.sustained_growth());
        let is_above = |mark: u32| used >= percent(allocatable, mark);
        let fills = |more: u64| more > 0 && used.saturating_add(more) >= allocatable;
        let is_climbing = fills(trend.saturating_mul(WINDOWS_AHEAD)) || (is_above(TIGHT) && fills(growth));
        let is_settling = self.alarmed_at.is_some_and(|time| now < time + REACTION);
        let is_racing = high_watermark < 100 && is_above(high_watermark.min(RACING)) && fills(soon - used);
        let is_looming = !is_settling && is_above(high_watermark) && (is_climbing || is_above(FULL));
        if allocatable == 0 || !(is_racing || is_looming) {
            return None;
        }
        (self.glances, self.alarmed_at) = ([(now, used)].into(), Some(now));
        Some(soon.saturating_sub(percent(allocatable, SAFE)).max(trend / WINDOW.as_secs() * REACTION.as_secs()).max(1))
    }

    /// What was added between each two glances, and in what time, newest first.
    fn steps(&self) -> impl Iterator<Item = (u64, Duration)> {
        let newest = || self.glances.iter().rev();
        let step = |((now, used), (then, before)): (&(Uptime, u64), &(Uptime, u64))| {
            (used.saturating_sub(*before), now.saturating_sub(*then))
        };
        newest().zip(newest().skip(1)).map(step)
    }

    /// What a [`REACTION`] adds at the slowest pace of the last three steps.
    fn sustained_growth(&self) -> u64 {
        let paces = self
            .steps()
            .take(3)
            .map(|(bytes, span)| u128::from(bytes) * REACTION.as_millis() / span.as_millis().max(1));
        paces.min().filter(|_| self.glances.len() > 3).map_or(0, |bytes| bytes.try_into().unwrap_or(u64::MAX))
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
        assert_eq!(alarms([500, 500, 570, 640, 640, 640]), []);
        assert_eq!(alarms((0..400).map(|tick| 500 + tick / 2)), []);
        assert_eq!(alarms([100, 100, 840, 840, 840, 550, 620, 550]), []);
        assert_eq!(alarms((0..100).map(|tick| 700 + tick % 2 * 20)), []);
    }

    #[test]
    fn a_climb_that_would_fill_the_node_within_a_minute_costs_a_pod_at_the_high_watermark() {
        assert_eq!(alarms((400..=620).step_by(5)), [(600, 27)]);
    }

    #[test]
    fn so_does_one_jump_to_where_another_would_fill_it() {
        assert_eq!(alarms([700].into_iter().chain([850; 60])), [(850, 1)]);
        assert_eq!(alarms([750].into_iter().chain([850; 60])), []);
    }

    #[test]
    fn a_race_is_met_with_as_much_as_it_will_take() {
        assert_eq!(alarms([250, 350, 450, 550, 650]), [(650, 650 + 600 - 900)]);
        let under = |high| {
            let mut surge = Surge::default();
            (1..10).find(|tick| surge.note(GLANCE_PERIOD * *tick, u64::from(*tick) * 100, 1000, high).is_some())
        };
        assert_eq!([85, 100].map(under), [Some(6), None]);
    }

    #[test]
    fn a_node_that_stays_full_raises_an_alarm_every_three_seconds() {
        assert_eq!(alarms([970; 7]), [(970, 70); 2]);
    }
}
