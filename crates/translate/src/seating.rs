//! Which of the engine's pod sets a real pod is in. They are the Workload's, but for sets that are planned in parts.

use std::borrow::Cow;

use muster_api::kueue::{self, keys};
use muster_engine::{Admission, GangId, Grant, Membership, Name};

use crate::gang;
use crate::jobs::{Ranks, Set};
use crate::pod::PodFacts;

/// No name of a Workload's pod set holds it.
const PART_MARK: char = '/';

/// The seats of one gang.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Seating(pub(crate) Vec<Row>);

/// Those of one of its Workload's pod sets.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Row {
    name: Name,
    pub count: u32,
    ranks: Ranks,
    /// How many sets the engine has for it.
    parts: u32,
    /// The set in whose slots its pods run, but for those that have slots of their own.
    pub host: Option<Name>,
    pub own_slots: u32,
    /// Whether its slots go on to the pods of a later set.
    pub outlasts_its_pods: bool,
}

pub(crate) fn part_name(set: &str, part: u32) -> Name {
    format!("{set}{PART_MARK}{part}").into()
}

/// The name of the Workload's pod set that one of the engine's is, or is a part of.
pub(crate) fn whole_name(name: &str) -> &str {
    name.split(PART_MARK).next().unwrap_or_default()
}

/// The grants of a set's parts as one.
pub(crate) fn joined(grants: &[Grant]) -> Cow<'_, [Grant]> {
    if !grants.iter().any(|grant| grant.name.contains(PART_MARK)) {
        return grants.into();
    }
    let set = |grant: &Grant| Name::from(whole_name(&grant.name));
    let whole = |parts: &[Grant]| Grant {
        name: set(&parts[0]),
        count: parts.iter().map(|part| part.count).sum(),
        charges: parts[0].charges.clone(),
        nodes: parts.iter().flat_map(|part| part.nodes.iter().cloned()).collect(),
    };
    grants.chunk_by(|a, b| set(a) == set(b)).map(whole).collect()
}

impl Row {
    pub fn new(wire: &kueue::PodSet, own: Option<&Set>) -> Self {
        let parts = own.and_then(|set| set.staging.fence.as_ref()).map_or(1, |fence| fence.parts().max(1) as u32);
        let ranks = own.map(|set| set.ranks.clone()).unwrap_or_default();
        let count = gang::count(wire.count);
        Self { name: (&wire.name).into(), count, ranks, parts, host: None, own_slots: count, outlasts_its_pods: false }
    }

    /// The part that a pod is in, and its index there.
    fn position(&self, pod: &PodFacts) -> (Option<u32>, Option<u32>) {
        let number = |label: &str| pod.label(label)?.parse::<u32>().ok();
        let index = pod.rank.or_else(|| number(self.ranks.index.as_ref()?)?.checked_sub(self.ranks.offset));
        (self.ranks.parts.and_then(|(label, _)| number(label)), index)
    }

    fn rank(&self, pod: &PodFacts) -> Option<u32> {
        let (part, index) = self.position(pod);
        let Some((_, parts)) = self.ranks.parts else { return index };
        let size = self.count.checked_div(parts)?;
        let index = if size == 1 { 0 } else { index?.checked_rem(size)? };
        part?.checked_mul(size)?.checked_add(index)
    }
}

impl Seating {
    fn row(&self, pod: &PodFacts) -> Option<&Row> {
        match &self.0[..] {
            [only] => Some(only),
            rows => rows.iter().find(|row| pod.label(keys::PODSET) == Some(&row.name)),
        }
    }

    /// A pod's place in a gang.
    pub fn seat(&self, gang: GangId, pod: &PodFacts) -> Option<Membership> {
        let row = self.row(pod)?;
        if row.parts == 1 {
            return Some(Membership { gang, pod_set: row.name.clone(), rank: row.rank(pod) });
        }
        let (part, index) = row.position(pod);
        Some(Membership { gang, pod_set: part_name(&row.name, part?), rank: index })
    }

    /// The name and size of the Workload's pod set that a pod is in.
    pub fn pod_set(&self, pod: &PodFacts) -> Option<(&str, u32)> {
        self.row(pod).map(|row| (&*row.name, row.count))
    }

    /// How many pods it has in all.
    pub fn size(&self) -> usize {
        self.0.iter().map(|row| row.count as usize).sum()
    }

    /// The pod set in whose slots some pods of this one lodge.
    pub fn host_of(&self, pod_set: &str) -> Option<&str> {
        self.0.iter().find(|row| &*row.name == pod_set)?.host.as_deref()
    }

    /// Whether a pod set's slots are still needed once its pods have succeeded.
    pub fn is_kept(&self, pod_set: &str) -> bool {
        self.0.iter().any(|row| &*row.name == pod_set && row.outlasts_its_pods)
    }

    /// An admission as a Workload records it, with a grant for each part again.
    pub fn divide(&self, mut admission: Admission) -> Admission {
        let parts_of = |whole: Grant| {
            let parts = self.0.iter().find(|row| row.name == whole.name).map_or(1, |row| row.parts);
            if parts == 1 {
                return vec![whole];
            }
            let count = whole.count / parts;
            let nodes =
                |part: u32| whole.nodes.iter().skip((part * count) as usize).take(count as usize).cloned().collect();
            let part = |part| Grant {
                name: part_name(&whole.name, part),
                count,
                charges: whole.charges.clone(),
                nodes: nodes(part),
            };
            (0..parts).map(part).collect()
        };
        admission.pod_sets = admission.pod_sets.into_iter().flat_map(parts_of).collect();
        admission
    }
}
