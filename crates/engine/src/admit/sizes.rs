//! The sizes at which a gang has just its minimum.

use std::ops::RangeInclusive;

use crate::demand::{Branch, Child, Demand};

/// A number of pods for each pod set.
pub type Sizes = Vec<u32>;

/// Enough for every way of choosing among twelve pods.
const WAYS_OF_A_SMALL_GANG: usize = 1024;
const WAYS_OF_A_LARGE_GANG: usize = 16;
/// Nested groups multiply the work. Past this many options, each member is offered just one share.
const OPTIONS: usize = 200_000;

/// Some of a group's members, with the sizes of their sets.
#[derive(Clone, Default, PartialEq, Eq)]
struct Way {
    sizes: Vec<(usize, u32)>,
    members: usize,
    pods: u64,
}

struct Enumeration<'a> {
    demand: &'a Demand,
    limit: usize,
    options: usize,
    complete: bool,
}

/// The ways in which a group reaches its minimum with no pod to spare, fewest pods first, and whether those are all.
pub fn smallest_sizes(demand: &Demand, branch: &Branch) -> (Vec<Sizes>, bool) {
    let limit = if demand.sets.len() <= 12 { WAYS_OF_A_SMALL_GANG } else { WAYS_OF_A_LARGE_GANG };
    let mut enumeration = Enumeration { demand, limit, options: 0, complete: true };
    let mut ways = enumeration.of_group(branch, 0);
    ways.sort_by_key(|way| way.pods);
    let mut smallest: Vec<Sizes> = Vec::new();
    for way in ways {
        let mut sizes = vec![0; demand.sets.len()];
        way.sizes.into_iter().for_each(|(set, size)| sizes[set] = size);
        if !smallest.iter().any(|smaller| smaller.iter().zip(&sizes).all(|(a, b)| a <= b)) {
            smallest.push(sizes);
        }
    }
    (smallest, enumeration.complete)
}

/// Every size at which a small gang may start, fewest pods first.
pub fn every_size(demand: &Demand) -> Vec<Sizes> {
    let mut all = vec![Sizes::new()];
    for set in &demand.sets {
        let in_slices = (set.floor()..set.spec.count).filter(|size| *size == set.floor() || size % set.stride() == 0);
        let left_out = (set.floor() > 0).then_some(0);
        let options = left_out.into_iter().chain(in_slices).chain([set.spec.count]);
        all = options.flat_map(|size| all.iter().map(move |sizes| [sizes, &[size][..]].concat())).collect();
    }
    all.retain(|sizes| demand.starts_at(sizes));
    all.sort_by_key(|sizes| sizes.iter().sum::<u32>());
    all
}

impl Enumeration<'_> {
    fn of_child(&mut self, child: &Child, at_least: u64) -> Vec<Way> {
        let set = match child {
            Child::Group(branch) => return self.of_group(branch, at_least),
            Child::Set(set) => *set,
        };
        let demand = &self.demand.sets[set];
        let whole_slices = at_least.next_multiple_of(u64::from(demand.stride())).min(u64::from(demand.spec.count));
        let size = if at_least <= demand.floor().into() { demand.floor() } else { whole_slices as u32 };
        vec![Way { sizes: vec![(set, size)], members: 0, pods: u64::from(size) }]
    }

    fn of_group(&mut self, branch: &Branch, at_least: u64) -> Vec<Way> {
        let pods = at_least.max(self.demand.min_pods(branch));
        let mut pods_ahead = self.demand.pods(branch.sets.clone());
        let mut ways = vec![Way::default()];
        for (index, child) in branch.children.iter().enumerate() {
            let most = self.demand.pods(child.sets());
            pods_ahead -= most;
            let members_ahead = branch.children.len() - index - 1;
            let mut next = Vec::new();
            for way in ways {
                let lacking = pods.saturating_sub(way.pods);
                if way.members < branch.min_members || lacking > 0 {
                    self.extend(&way, child, lacking.saturating_sub(pods_ahead)..=lacking.min(most), &mut next);
                }
                if way.members + members_ahead >= branch.min_members && lacking <= pods_ahead {
                    next.push(way);
                }
            }
            self.complete &= next.len() <= self.limit;
            next.truncate(self.limit);
            ways = next;
        }
        ways
    }

    /// Adds a child to a way, with each share of the lacking pods that it could take.
    fn extend(&mut self, way: &Way, child: &Child, shares: RangeInclusive<u64>, next: &mut Vec<Way>) {
        let mut seen: Vec<Way> = Vec::new();
        let mut share = *shares.start();
        while share <= *shares.end() {
            if self.options > OPTIONS {
                self.limit = 1;
            }
            if next.len() > self.limit || (self.options > OPTIONS && !seen.is_empty()) {
                self.complete = false;
                return;
            }
            let options = self.of_child(child, share);
            self.options += options.len();
            // Every share up to the smallest option gives the same options again.
            share = options.iter().map(|option| option.pods).min().unwrap_or(share).max(share) + 1;
            for option in options {
                if !seen.contains(&option) {
                    let sizes = way.sizes.iter().chain(&option.sizes).copied().collect();
                    next.push(Way { sizes, members: way.members + 1, pods: way.pods + option.pods });
                    seen.push(option);
                }
            }
        }
    }
}

/// The result for the largest number from 1 to `most` that fits, given that whatever is below one that fits does too.
pub fn largest_that_fits<T>(most: u64, mut fits: impl FnMut(u64) -> Option<T>) -> Option<T> {
    let (mut low, mut high) = (1, most);
    let mut best = None;
    while low <= high {
        // Most often nothing fits, and trying one first shows that at once.
        let middle = if best.is_none() { low } else { low + (high - low).div_ceil(2) };
        match fits(middle) {
            Some(result) => (best, low) = (Some(result), middle + 1),
            None => high = middle - 1,
        }
    }
    best
}
