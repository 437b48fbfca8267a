//! A gang's tree, flattened and put in an order that does not depend on how it was written.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use crate::cluster::{Cluster, Shape};
use crate::{Group, Locality, Member, Mode, Name, PodSet, PodShape, Sizing};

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
            return vec![Unit { sets: branch.sets.clone(), levels: Some(levels) }];
        }
        let units = branch.children.iter().flat_map(|child| match child {
            Child::Group(inner) => self.units_of(inner),
            Child::Set(set) => {
                let spec = &self.sets[*set].spec;
                let asks = spec.locality != Locality::Default || !spec.slices.is_empty();
                vec![Unit { sets: child.sets(), levels: asks.then(|| levels_of(spec).collect()) }]
            }
        });
        let mut units: Vec<Unit> = units.collect();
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

    /// The pods that some sets have use for.
    pub fn pods(&self, sets: Range<usize>) -> u64 {
        self.sets[sets].iter().map(|set| u64::from(set.spec.count)).sum()
    }

    /// A group cannot need more pods than it has use for.
    pub fn min_pods(&self, branch: &Branch) -> u64 {
        u64::from(branch.min_pods).min(self.pods(branch.sets.clone()))
    }

    /// Which sets stand, given each one's `(pods, minimum)`: a set stands if it and every group above it has its
    /// minimum. `None` if the gang as a whole does not.
    pub fn standing(&self, tally: &[(u32, u32)]) -> Option<Vec<bool>> {
        let mut standing = vec![false; self.sets.len()];
        self.stand(&self.root, tally, &mut standing).map(|_| standing)
    }

    fn stand(&self, branch: &Branch, tally: &[(u32, u32)], standing: &mut [bool]) -> Option<u64> {
        let members = branch.children.iter().filter_map(|child| match child {
            Child::Group(inner) => self.stand(inner, tally, standing),
            Child::Set(set) => {
                let (pods, minimum) = tally[*set];
                standing[*set] = pods >= minimum;
                standing[*set].then_some(u64::from(pods))
            }
        });
        let (members, pods) = members.fold((0, 0), |(members, sum), pods| (members + 1, sum + pods));
        let stands = members >= branch.min_members && pods >= self.min_pods(branch);
        if !stands {
            standing[branch.sets.clone()].fill(false);
        }
        stands.then_some(pods)
    }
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
        locality: group.locality.clone(),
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
