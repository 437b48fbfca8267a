//! A gang's tree, flattened and put in an order that does not depend on how it was written.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use crate::cluster::{Cluster, Shape};
use crate::{Group, Locality, Member, Mode, Name, PodSet, PodShape, Sizing, Sourcing};

pub struct Demand {
    pub mode: Mode,
    /// In the order written, which is the order in which they choose flavors.
    pub sets: Vec<SetDemand>,
    pub root: Branch,
    pub units: Vec<Unit>,
}

pub struct SetDemand {
    pub spec: PodSet,
    /// What a slot is planned for while it has no pod.
    pub shape: Arc<Shape>,
}

pub struct Branch {
    /// Every pod set below it.
    pub sets: Range<usize>,
    pub min_members: usize,
    pub min_pods: u32,
    pub locality: Locality,
    pub topology: Option<Name>,
    pub sourcing: Sourcing,
    /// Those with the largest pods first.
    pub children: Vec<Child>,
}

pub enum Child {
    Set(usize),
    Group(Branch),
}

/// Pod sets that share their flavors.
pub struct Unit {
    pub sets: Range<usize>,
    /// The topology levels that they name, or `None` if they ask nothing of a topology.
    pub levels: Option<Vec<Name>>,
    /// The topology of those levels, if they bring their own.
    pub topology: Option<Name>,
}

/// The pods of one set of an admitted gang.
#[derive(Clone, Copy)]
pub struct Tally {
    /// Those that it was granted and still has use for.
    pub size: u32,
    /// Those that have room.
    pub placed: u32,
}

impl Child {
    pub fn sets(&self) -> Range<usize> {
        match self {
            Self::Set(set) => *set..set + 1,
            Self::Group(branch) => branch.sets.clone(),
        }
    }
}

impl SetDemand {
    /// The fewest pods with which it starts.
    pub fn floor(&self) -> u32 {
        match self.spec.sizing {
            Sizing::Fixed => self.spec.count,
            Sizing::Partial { min } | Sizing::Elastic { min } => min.min(self.spec.count),
        }
    }

    pub fn is_elastic(&self) -> bool {
        matches!(self.spec.sizing, Sizing::Elastic { .. })
    }

    /// The steps in which its size changes: whole slices.
    pub fn stride(&self) -> u32 {
        self.spec.slices.first().map_or(1, |slice| slice.size.max(1))
    }
}

impl Demand {
    /// `expect` may replace a pod set's shape with one that experience has shown to be truer.
    pub fn new(cluster: &mut Cluster, mode: Mode, root: &Group, expect: &dyn Fn(&PodSet) -> Arc<PodShape>) -> Self {
        let mut sets = Vec::new();
        let root =
            flatten(root, &mut sets, &mut |spec| SetDemand { spec: spec.clone(), shape: cluster.shape(expect(spec)) });
        let mut demand = Self { mode, sets, root, units: Vec::new() };
        demand.units = demand.units_of(&demand.root);
        demand
    }

    fn units_of(&self, branch: &Branch) -> Vec<Unit> {
        if branch.locality != Locality::Default {
            let mut levels = Vec::new();
            self.collect_levels(branch, &mut levels);
            return vec![Unit { sets: branch.sets.clone(), levels: Some(levels), topology: branch.topology.clone() }];
        }
        let units = branch.children.iter().flat_map(|child| match child {
            Child::Group(inner) => self.units_of(inner),
            Child::Set(set) => {
                let spec = &self.sets[*set].spec;
                let asks = spec.locality != Locality::Default || !spec.slices.is_empty();
                vec![Unit { sets: child.sets(), levels: asks.then(|| levels_of(spec).collect()), topology: None }]
            }
        });
        let mut units: Vec<Unit> = units.collect();
        if branch.sourcing == Sourcing::Shared {
            let topology = units.iter().find_map(|unit| unit.topology.clone());
            let levels = units.into_iter().filter_map(|unit| unit.levels).reduce(|a, b| [a, b].concat());
            return vec![Unit { sets: branch.sets.clone(), levels, topology }];
        }
        units.sort_by_key(|unit| unit.sets.start);
        units
    }

    fn collect_levels(&self, branch: &Branch, levels: &mut Vec<Name>) {
        levels.extend(level_of(&branch.locality));
        for child in &branch.children {
            match child {
                Child::Set(set) => levels.extend(levels_of(&self.sets[*set].spec)),
                Child::Group(inner) => self.collect_levels(inner, levels),
            }
        }
    }

    /// Each set with the index of its unit, in the order written.
    pub fn sets_by_unit(&self) -> impl Iterator<Item = (usize, usize)> {
        self.units.iter().enumerate().flat_map(|(unit, of)| of.sets.clone().map(move |set| (unit, set)))
    }

    /// The pods that some sets have use for.
    pub fn pods(&self, sets: Range<usize>) -> u64 {
        self.sets[sets].iter().map(|set| u64::from(set.spec.count)).sum()
    }

    /// A group cannot need more pods than it has use for.
    pub fn min_pods(&self, branch: &Branch) -> u64 {
        u64::from(branch.min_pods).min(self.pods(branch.sets.clone()))
    }

    /// Whether the gang has its minimum at these sizes, and no pods in a member that lacks its own.
    pub fn starts_at(&self, sizes: &[u32]) -> bool {
        self.starting_pods(&self.root, &|set| sizes[set]) == Some(sizes.iter().copied().map(u64::from).sum())
    }

    /// The pods of those members that have their minimum, if the group has its own.
    fn starting_pods(&self, branch: &Branch, size: &impl Fn(usize) -> u32) -> Option<u64> {
        let (members, pods) = count_and_sum(branch.children.iter().filter_map(|child| match child {
            Child::Group(inner) => self.starting_pods(inner, size),
            Child::Set(set) => (size(*set) >= self.sets[*set].floor()).then(|| u64::from(size(*set))),
        }));
        (members >= branch.min_members && pods >= self.min_pods(branch)).then_some(pods)
    }

    /// Which sets of an admitted gang stand, or `None` if the gang as a whole does not. A set stands if it and every
    /// group above it has its minimum, or else all that it still has use for: pods that succeeded are not missed.
    pub fn standing(&self, tallies: &[Tally]) -> Option<Vec<bool>> {
        let mut standing = vec![false; self.sets.len()];
        self.stand(&self.root, tallies, &mut standing).map(|_| standing)
    }

    fn stand(&self, branch: &Branch, tallies: &[Tally], standing: &mut [bool]) -> Option<u64> {
        let started = || branch.children.iter().filter(|child| self.has_started(child, tallies));
        let (members, pods) = count_and_sum(started().filter_map(|child| match child {
            Child::Group(inner) => self.stand(inner, tallies, standing),
            Child::Set(set) => {
                let (demand, Tally { placed, size, .. }) = (&self.sets[*set], tallies[*set]);
                standing[*set] = placed >= if demand.is_elastic() { demand.floor().min(size) } else { size };
                standing[*set].then_some(u64::from(placed))
            }
        }));
        let size: u64 = tallies[branch.sets.clone()].iter().map(|tally| u64::from(tally.size)).sum();
        let stands = members >= branch.min_members.min(started().count()) && pods >= size.min(branch.min_pods.into());
        if !stands {
            standing[branch.sets.clone()].fill(false);
        }
        stands.then_some(pods)
    }

    /// Whether a member has pods, or needs none.
    fn has_started(&self, child: &Child, tallies: &[Tally]) -> bool {
        tallies[child.sets()].iter().any(|tally| tally.size > 0)
            || match child {
                Child::Group(inner) => self.starting_pods(inner, &|_| 0).is_some(),
                Child::Set(set) => self.sets[*set].floor() == 0,
            }
    }

    /// Whether it can start with some pods left out, and add them later.
    pub fn has_optional_pods(&self) -> bool {
        fn has_optional_members(branch: &Branch) -> bool {
            let nested = |child: &Child| matches!(child, Child::Group(inner) if has_optional_members(inner));
            branch.min_members < branch.children.len() || branch.children.iter().any(nested)
        }
        self.sets.iter().any(|set| set.is_elastic() && set.floor() < set.spec.count) || has_optional_members(&self.root)
    }

    /// Whether it may be sized below its count once and for all.
    pub fn is_resizable(&self) -> bool {
        self.sets.iter().any(|set| !set.is_elastic() && set.floor() < set.spec.count)
    }

    /// Whether a placement can be spoilt by the going of other pods, or by their coming far away.
    pub fn needs_company(&self) -> bool {
        self.sets
            .iter()
            .map(|set| &set.shape.pod.peers)
            .any(|peers| !(peers.affinity.is_empty() && peers.spread.is_empty()))
    }

    /// Whether it asks anything of a topology.
    pub fn is_confined(&self) -> bool {
        self.units.iter().any(|unit| unit.levels.as_ref().is_some_and(|levels| !levels.is_empty()))
    }

    /// Whether more pods of one set could open a node to another, so that a size may fit where a smaller does not.
    pub fn sets_help_each_other(&self) -> bool {
        let shapes = || self.sets.iter().map(|set| &set.shape.pod).enumerate();
        shapes().any(|(set, shape)| {
            let mut terms = shape.peers.affinity.iter().chain(shape.peers.spread.iter().map(|spread| &spread.term));
            terms.any(|term| shapes().any(|(other, shape)| other != set && term.pods.matches(&shape.identity)))
        })
    }

    /// Whether the two have the same pod sets in the same groups, tied to the same domains.
    pub fn has_the_structure_of(&self, other: &Self) -> bool {
        fn outline<'a>(branch: &'a Branch, groups: &mut Vec<(&'a Range<usize>, &'a Locality, &'a Option<Name>)>) {
            groups.push((&branch.sets, &branch.locality, &branch.topology));
            for child in &branch.children {
                if let Child::Group(inner) = child {
                    outline(inner, groups);
                }
            }
        }
        let [ours, theirs] = [self, other].map(|demand| {
            let mut groups = Vec::new();
            outline(&demand.root, &mut groups);
            groups.sort_by_key(|(sets, ..)| (sets.start, sets.end));
            let sets = demand.sets.iter().map(|set| (&set.spec.name, &set.spec.locality, &set.spec.slices));
            (demand.mode, groups, sets.collect::<Vec<_>>())
        });
        ours == theirs
    }
}

fn count_and_sum(numbers: impl Iterator<Item = u64>) -> (usize, u64) {
    numbers.fold((0, 0), |(count, sum), number| (count + 1, sum + number))
}

fn flatten(group: &Group, sets: &mut Vec<SetDemand>, resolve: &mut dyn FnMut(&PodSet) -> SetDemand) -> Branch {
    let start = sets.len();
    let children = group.members.iter().map(|member| match member {
        Member::Group(inner) => Child::Group(flatten(inner, sets, resolve)),
        Member::Pods(spec) => {
            sets.push(resolve(spec));
            Child::Set(sets.len() - 1)
        }
    });
    let mut children: Vec<Child> = children.collect();
    children.sort_by_cached_key(|child| sets[child.sets()].iter().map(precedence).min());
    Branch {
        sets: start..sets.len(),
        min_members: group.min_members.map_or(children.len(), |min| children.len().min(min as usize)),
        min_pods: group.min_pods,
        topology: group.topology.clone(),
        locality: group.locality.clone(),
        sourcing: group.sourcing,
        children,
    }
}

/// Large pods are the hardest to place, so they go first; the name makes the order total.
fn precedence(set: &SetDemand) -> impl Ord + use<> {
    let amounts: Vec<_> = set.shape.request.iter().map(|(_, amount)| *amount).collect();
    (Reverse((set.shape.accelerators, amounts, set.spec.count)), set.spec.name.clone())
}

fn level_of(locality: &Locality) -> Option<Name> {
    match locality {
        Locality::Default | Locality::Anywhere => None,
        Locality::Prefer(level) | Locality::Require(level) => Some(level.clone()),
    }
}

fn levels_of(set: &PodSet) -> impl Iterator<Item = Name> {
    level_of(&set.locality).into_iter().chain(set.slices.iter().map(|slice| slice.level.clone()))
}
