//! When a gang would fit if nobody were evicted.

use super::Clearing;
use super::by_room::tier_ends;
use crate::Awaited;
use crate::future::End;
use crate::place::Placement;
use crate::quota::Currency;

impl Clearing<'_> {
    /// The gangs whose ends come first and are enough. Where no ends are known, it waits for as little as it can.
    pub fn await_ends(&mut self, limits: Option<Vec<crate::Total>>) -> Option<(Awaited, Placement)> {
        self.purse.limits = limits;
        let short: Vec<Currency> = self.purse.short().collect();
        let mut list = self.helpful(&short);
        list.retain(|index| !self.candidate(*index).is_spare());
        let mut list = self.in_tiers(list, |clearing, index| clearing.candidate(index).end);
        let known = list.partition_point(|entry| matches!(self.candidate(entry.index).end, End::At(_)));
        let ends = [vec![0], tier_ends(&list[..known])].concat();
        if let Some((at, placement)) = self.first_that_fits(&list, &ends) {
            let due = match list[..ends[at]].last().map(|last| self.candidate(last.index).end) {
                Some(End::At(time)) => time,
                _ => self.pool.tenants.now,
            };
            return Some((Awaited::EndingBy(due), placement));
        }
        if known == list.len() {
            return None;
        }
        list.iter_mut().for_each(|entry| entry.tier = 0);
        let solution = self.cheapest(&list, None)?;
        let gangs = solution.victims.iter().map(|index| self.candidate(*index).gang);
        Some((Awaited::Gangs(gangs.collect()), solution.placement))
    }
}
