//! Seeds, and random nodes and gangs small enough for brute force.

use std::ops::{Range, RangeInclusive};
use std::panic::{AssertUnwindSafe, catch_unwind};

use muster_engine::*;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::harness::*;

/// A label that cuts across the topology, and that some nodes lack.
const ZONE: &str = "zone";

/// A run stops at this many failures.
const FAILURES: usize = 10;

/// `MUSTER_SEEDS` is a count, or a range such as `5000..10000`.
fn seeds(usual: u64) -> Range<u64> {
    let number = |text: &str| text.parse::<u64>().expect("a whole number");
    match (std::env::var("MUSTER_SEED"), std::env::var("MUSTER_SEEDS")) {
        (Ok(seed), _) => number(&seed)..number(&seed) + 1,
        (_, Ok(seeds)) => {
            seeds.split_once("..").map_or_else(|| 0..number(&seeds), |(from, to)| number(from)..number(to))
        }
        _ => 0..usual,
    }
}

/// Runs a case for each seed, and returns what each gave.
pub fn for_each_seed<T>(usual: u64, case: impl Fn(&mut Dice) -> T) -> Vec<T> {
    let (mut outcomes, mut failed) = (Vec::new(), Vec::new());
    for seed in seeds(usual) {
        match catch_unwind(AssertUnwindSafe(|| case(&mut Dice::new(seed)))) {
            Ok(outcome) => outcomes.push(outcome),
            Err(_) => failed.push(format!("MUSTER_SEED={seed}")),
        }
        if failed.len() == FAILURES {
            break;
        }
    }
    assert!(failed.is_empty(), "replay with {}", failed.join(" or "));
    outcomes
}

#[derive(Clone)]
pub struct Dice(ChaCha8Rng);

/// How likely a pod set is to have each feature, in per cent.
#[derive(Clone, Copy)]
pub struct Taste {
    pub topology: u32,
    pub flexible: u32,
    pub conflicts: u32,
    pub affinity: u32,
    pub spread: u32,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn roll(&mut self, range: RangeInclusive<u32>) -> u32 {
        self.0.random_range(range)
    }

    pub fn amount(&mut self, range: RangeInclusive<u32>) -> Amount {
        self.roll(range).into()
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.roll(1..=100) <= percent
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.0.random_range(0..options.len())]
    }

    pub fn one_of<T>(&mut self, options: impl IntoIterator<Item = T>) -> Option<T> {
        let mut options: Vec<T> = options.into_iter().collect();
        (!options.is_empty()).then(|| options.swap_remove(self.0.random_range(0..options.len())))
    }

    /// Applies `change` with this chance.
    pub fn maybe<T>(&mut self, percent: u32, value: T, change: impl FnOnce(T, &mut Self) -> T) -> T {
        if self.chance(percent) { change(value, self) } else { value }
    }

    pub fn taste(&mut self) -> Taste {
        let [topology, flexible, conflicts, affinity, spread] = [(); 5].map(|()| self.pick(&[0, 0, 25, 60]));
        Taste { topology, flexible, conflicts, affinity, spread }
    }

    pub fn policy(&mut self) -> Policy {
        let (initial, last) = (FairRule::BelowInitialShare, FairRule::AtMostFinalShare);
        let usage = UsagePolicy { half_life: minutes(10), interval: minutes(5), weights: Vec::new() };
        Policy {
            fair_sharing: self
                .pick(&[&[][..], &[], &[], &[last, initial], &[last, initial], &[initial], &[last]])
                .to_vec(),
            reserve_after: minutes(self.pick(&[0, 1, 30, 30])),
            max_held_share: self.pick(&[0.5, f64::INFINITY]),
            usage: self.chance(15).then_some(usage),
            ..policy()
        }
    }

    pub fn rights(&mut self) -> Rights {
        let within = self.pick(&[Targets::Nobody, Targets::Lower, Targets::Lower, Targets::LowerOrNewer]);
        let reclaim = self.pick(&[Targets::Nobody, Targets::Lower, Targets::Anybody, Targets::Anybody]);
        Rights { within, reclaim, while_borrowing: self.pick(&[None, None, Some(0), Some(i32::MAX)]) }
    }

    pub fn terms(&mut self) -> Terms {
        let expected = Runtime::Expected(minutes(self.pick(&[1, 2, 10, 20])));
        Terms {
            lane: self.pick(&["east", "west"]).into(),
            runtime: self.pick(&[expected, expected, expected, Runtime::Unknown, Runtime::Unknown, Runtime::Endless]),
            min_runtime: minutes(self.pick(&[0, 0, 0, 0, 2])),
            checkpoint: None,
            holds: if self.chance(90) { Holds::On } else { Holds::Off },
            temper: if self.chance(95) { Temper::Assertive } else { Temper::Meek },
            ..Terms::default()
        }
    }

    pub fn node_name(&mut self, index: u32) -> String {
        format!("{}{index}", self.pick(&["aa", "aa", "ab", "ba"]))
    }

    pub fn node(&mut self) -> Node {
        let node = gpus(self.pick(&[0, 2, 4, 4, 6, 8])).with(CPU, self.amount(4..=12));
        let node = self.maybe(85, node, |node, dice| node.label(ZONE, dice.pick(&["east", "west"])));
        let node = self.maybe(10, node, |node, dice| node.attaches("disks", dice.roll(0..=2)));
        self.maybe(12, node, |node, dice| node.taint("odd", dice.pick(&[Effect::NoSchedule, Effect::PreferNoSchedule])))
    }

    fn app(&mut self) -> &'static str {
        self.pick(&["x", "x", "y"])
    }

    fn term(&mut self) -> PeerTerm {
        peers(self.app(), self.pick(&[HOST, HOST, RACK, ZONE]))
    }

    fn level(&mut self) -> &'static str {
        self.pick(&[HOST, RACK, RACK, BLOCK])
    }

    fn conflict(&mut self, set: Pods) -> Pods {
        let volume = Name::from(self.pick(&["one", "two"]));
        match self.roll(0..=9) {
            0..=3 => set.apart(self.term()),
            4 | 5 => set.lock(port(self.pick(&[80, 443]))),
            6 => set.lock(Lock::Disk { id: volume, read_only: self.chance(70) }),
            7 if set.0.count == 1 => set.shaped(|shape| shape.peers.sole_volumes.push(volume)),
            _ => set.lock(Lock::Attachment { driver: "disks".into(), volume }),
        }
    }

    fn spread(&mut self) -> Spread {
        let (max_skew, min_domains) = (self.pick(&[1, 1, 2]), self.pick(&[1, 1, 1, 3]));
        Spread {
            term: self.term(),
            max_skew,
            min_domains,
            honour_affinity: self.chance(70),
            honour_taints: self.chance(40),
        }
    }

    /// Pods with a request, a label and perhaps a conflict.
    pub fn plain_pods(&mut self, count: u32, taste: Taste) -> Pods {
        let set = pods(count).with(CPU, self.amount(1..=4)).gpus(self.pick(&[0, 1, 1, 2, 3]));
        let set = self.maybe(70, set, |set, dice| set.app(dice.app()));
        self.maybe(taste.conflicts, set, |set, dice| dice.conflict(set))
    }

    fn pods(&mut self, count: u32, taste: Taste) -> Pods {
        let mut set = self.plain_pods(count, taste);
        set = self.maybe(30, set, |set, _| set.tolerate("odd"));
        set = self.maybe(10, set, |set, dice| set.select(ZONE, dice.pick(&["east", "west"])));
        set =
            self.maybe(10, set, |set, _| set.filtered(|filter| filter.preferences.push((1, nodes_with(ZONE, "east")))));
        for rarity in [1, 5] {
            set = self.maybe(taste.affinity / rarity, set, |set, dice| set.near(dice.term()));
            set = self.maybe(taste.spread / rarity, set, |set, dice| set.spread(dice.spread()));
        }
        set = self.maybe(taste.topology, set, |set, dice| set.within(dice.locality()));
        set = self.maybe(taste.topology / 2, set, |set, dice| match dice.roll(0..=3) {
            0 => set.slices(4, dice.pick(&[BLOCK, RACK])).slices(2, dice.pick(&[RACK, HOST])),
            _ => set.slices(dice.roll(1..=3), dice.level()),
        });
        self.maybe(taste.flexible, set, |set, dice| {
            dice.pick(&[Pods::partial as fn(_, _) -> _, Pods::elastic])(set, dice.roll(0..=count))
        })
    }

    fn locality(&mut self) -> Locality {
        match self.roll(0..=5) {
            0 => Locality::Anywhere,
            1 => Locality::Prefer(self.level().into()),
            _ => Locality::Require(self.level().into()),
        }
    }

    /// A gang of `pods` in up to `sets` pod sets.
    pub fn gang(&mut self, pods: u32, sets: u32, taste: Taste) -> Gang {
        let mut counts = vec![1; sets.min(pods) as usize];
        for _ in counts.len() as u32..pods {
            let set = self.0.random_range(0..counts.len());
            counts[set] += 1;
        }
        let sets = counts.iter().enumerate().map(|(index, count)| self.pods(*count, taste).named(&format!("s{index}")));
        let sets = sets.collect();
        self.group(sets, taste)
    }

    fn group(&mut self, mut sets: Vec<Pods>, taste: Taste) -> Gang {
        let pods = sets.iter().map(|set| set.0.count).sum();
        let mut members: Vec<Member> = Vec::new();
        while let Some(set) = sets.pop() {
            if self.chance(25) {
                let others = sets.split_off(self.0.random_range(0..=sets.len()));
                members.push(self.group([set].into_iter().chain(others).collect(), taste).into());
            } else {
                members.push(set.into());
            }
        }
        let count = members.len() as u32;
        let mut gang = group(members);
        gang.0.root.locality = self.maybe(taste.topology / 2, Locality::Default, |_, dice| dice.locality());
        gang = self.maybe(taste.flexible, gang, |gang, dice| gang.min_members(dice.roll(1..=count)));
        self.maybe(taste.flexible, gang, |gang, dice| gang.min_pods(dice.roll(1..=pods)))
    }
}
