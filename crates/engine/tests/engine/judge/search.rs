//! Brute force: every size of a gang, every node for every pod, every order of arrival.

use std::collections::{BTreeMap, BTreeSet};

use muster_engine::*;

use super::filters::{Newcomer, Resident, Scene};
use crate::harness::pod_sets;

/// By pod set.
pub type Sizes = BTreeMap<Name, u32>;

/// The fewest pods with which a set starts.
pub fn floor(set: &PodSet) -> u32 {
    match set.sizing {
        Sizing::Fixed => set.count,
        Sizing::Partial { min } | Sizing::Elastic { min } => min.min(set.count),
    }
}

/// The pods that count for a member, if it has its minimum at these sizes.
pub fn pods_if_startable(member: &Member, sizes: &Sizes) -> Option<u64> {
    match member {
        Member::Pods(set) => Some(sizes[&set.name]).filter(|size| *size >= floor(set)).map(u64::from),
        Member::Group(group) => pods_of_group(group, sizes),
    }
}

pub fn pods_of_group(group: &Group, sizes: &Sizes) -> Option<u64> {
    let members: Vec<u64> = group.members.iter().filter_map(|member| pods_if_startable(member, sizes)).collect();
    let all: u64 = pod_sets(group).iter().map(|set| u64::from(set.count)).sum();
    let enough = members.len() >= group.members.len().min(group.min_members.unwrap_or(u32::MAX) as usize);
    Some(members.iter().sum()).filter(|pods| enough && *pods >= all.min(group.min_pods.into()))
}

/// Whether a gang has its minimum, and no pods in a member that lacks its own.
pub fn may_start_at(root: &Group, sizes: &Sizes) -> bool {
    pods_of_group(root, sizes) == Some(sizes.values().copied().map(u64::from).sum())
}

/// Every size at which a gang may start. Between its minimum and its count, a set has whole slices.
pub fn every_size(root: &Group) -> Vec<Sizes> {
    let mut all = vec![Sizes::new()];
    for set in pod_sets(root) {
        let stride = set.slices.first().map_or(1, |slice| slice.size.max(1));
        let options = (0..=set.count).filter(|size| [floor(set), set.count].contains(size) || size % stride == 0);
        let with = |sizes: &Sizes, size| sizes.clone().into_iter().chain([(set.name.clone(), size)]).collect();
        all = options.flat_map(|size| all.iter().map(move |sizes| with(sizes, size))).collect();
    }
    all.retain(|sizes| may_start_at(root, sizes));
    all
}

/// Pod sets that share their flavors, and the levels that they name if they ask for a topology.
pub struct Unit<'a> {
    pub sets: Vec<&'a PodSet>,
    pub levels: Option<Vec<&'a Name>>,
}

fn level(locality: &Locality) -> Option<&Name> {
    match locality {
        Locality::Prefer(level) | Locality::Require(level) => Some(level),
        Locality::Default | Locality::Anywhere => None,
    }
}

pub fn units(group: &Group) -> Vec<Unit<'_>> {
    let inner = group.members.iter().flat_map(|member| match member {
        Member::Group(inner) => units(inner),
        Member::Pods(set) => {
            let levels = level(&set.locality).into_iter().chain(set.slices.iter().map(|slice| &slice.level));
            let asks = set.locality != Locality::Default || !set.slices.is_empty();
            vec![Unit { sets: vec![set], levels: asks.then(|| levels.collect()) }]
        }
    });
    match (&group.locality, group.sourcing) {
        (Locality::Default, Sourcing::Separate) => return inner.collect(),
        (Locality::Default, Sourcing::Shared) => {
            let levels = inner.filter_map(|unit| unit.levels).reduce(|a, b| [a, b].concat());
            return vec![Unit { sets: pod_sets(group), levels }];
        }
        _ => {}
    }
    let levels = inner.flat_map(|unit| unit.levels).flatten().chain(level(&group.locality));
    vec![Unit { sets: pod_sets(group), levels: Some(levels.collect()) }]
}

/// One pod of a gang.
pub struct Piece<'a> {
    pub set: &'a Name,
    pub rank: u32,
    pub pod: Newcomer<'a>,
    /// Pods that share the number of a fence share a domain of its level.
    fences: Vec<((usize, u32), &'a Name)>,
}

/// The pods of a gang at some sizes, in the order written.
pub fn pieces<'a>(root: &'a Group, sizes: &Sizes, pod: &impl Fn(&'a PodSet) -> Newcomer<'a>) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    let mut fences = 0..;
    let required = |locality: &'a Locality| if let Locality::Require(level) = locality { Some(level) } else { None };
    let mut pending = vec![(root.members.iter(), Vec::from_iter(required(&root.locality).map(|at| ((0, 0), at))))];
    fences.next();
    while let Some((members, around)) = pending.last_mut() {
        let mut around = around.clone();
        let mut fence = |level| (fences.next().unwrap_or(0), level);
        match members.next() {
            None => drop(pending.pop()),
            Some(Member::Group(group)) => {
                around.extend(required(&group.locality).map(fence).map(|(number, level)| ((number, 0), level)));
                pending.push((group.members.iter(), around));
            }
            Some(Member::Pods(set)) => {
                let whole = required(&set.locality).map(|level| (level, u32::MAX));
                let runs = whole.into_iter().chain(set.slices.iter().map(|slice| (&slice.level, slice.size.max(1))));
                let runs: Vec<_> = runs.map(|(level, size)| (fence(level), size)).collect();
                pieces.extend((0..sizes[&set.name]).map(|rank| {
                    let own = runs.iter().map(|((number, level), size)| ((*number, rank / size), *level));
                    Piece { set: &set.name, rank, pod: pod(set), fences: around.iter().copied().chain(own).collect() }
                }));
            }
        }
    }
    pieces
}

fn depends_on_order(piece: &Piece) -> bool {
    !(piece.pod.shape.peers.affinity.is_empty() && piece.pod.shape.peers.spread.is_empty())
}

impl<'a> Scene<'a> {
    fn share_a_domain(&self, topology: Option<&TopologySpec>, level: &Name, a: usize, b: usize) -> bool {
        let levels = topology.map_or(&[][..], |topology| &topology.levels);
        match levels.iter().position(|each| each == level) {
            Some(depth) => {
                let share = |key: &Name| self.label(a, key).is_some() && self.label(a, key) == self.label(b, key);
                let is_even = topology.is_some_and(|topology| topology.form == Form::Even);
                a == b
                    || levels[..=depth]
                        .iter()
                        .all(|key| share(key) || (is_even && self.label(a, key) == self.label(b, key)))
            }
            None => a == b,
        }
    }

    /// Whether a piece on `node` is in the same domains as those that it must be with.
    pub fn keeps_together(&self, piece: &Piece, node: usize, other: &Piece, others_node: usize) -> bool {
        let mut shared = piece.fences.iter().filter(|fence| other.fences.contains(fence));
        shared.all(|(_, level)| self.share_a_domain(piece.pod.topology, level, node, others_node))
    }

    /// Whether the next piece may go on a node, where the earlier ones are the last residents.
    fn takes(&self, pieces: &[Piece], nodes: &[usize], node: usize) -> bool {
        let piece = &pieces[nodes.len()];
        self.has_room(piece.pod.shape, node)
            && pieces.iter().zip(nodes).all(|(other, at)| self.keeps_together(piece, node, other, *at))
            && self.suits(&piece.pod, node)
            && self.keeps_apart(piece.pod.shape, node)
    }

    fn settle_in(&mut self, piece: &Piece<'a>, node: usize) {
        self.residents.push(Resident { node, shape: piece.pod.shape, leaving: false });
    }

    /// Whether this is a valid placement.
    pub fn allows(&self, pieces: &[Piece<'a>], nodes: &[usize]) -> bool {
        let mut scene = self.clone();
        let in_place = (0..pieces.len()).all(|next| {
            let taken = scene.takes(pieces, &nodes[..next], nodes[next]);
            scene.settle_in(&pieces[next], nodes[next]);
            taken
        });
        in_place && scene.could_have_arrived(pieces, nodes)
    }

    /// Whether there is a valid placement.
    pub fn can_place(&self, pieces: &[Piece<'a>]) -> bool {
        let has_a_node = |index| (0..self.nodes.len()).any(|node| self.takes(&pieces[index..], &[], node));
        (0..pieces.len()).all(has_a_node) && self.clone().complete(pieces, &mut Vec::new())
    }

    fn complete(&mut self, pieces: &[Piece<'a>], nodes: &mut Vec<usize>) -> bool {
        let Some(piece) = pieces.get(nodes.len()) else { return self.could_have_arrived(pieces, nodes) };
        // Pods that are exactly alike are tried in one order only.
        let twin = pieces.iter().zip(&*nodes).rfind(|(last, _)| (last.set, &last.fences) == (piece.set, &piece.fences));
        (twin.map_or(0, |(_, node)| *node)..self.nodes.len()).any(|node| {
            if !self.takes(pieces, nodes, node) {
                return false;
            }
            self.settle_in(piece, node);
            nodes.push(node);
            let found = self.complete(pieces, nodes);
            nodes.pop();
            self.residents.pop();
            found
        })
    }

    fn could_have_arrived(&self, pieces: &[Piece<'a>], nodes: &[usize]) -> bool {
        if !pieces.iter().any(depends_on_order) {
            return true;
        }
        let residents = self.residents[..self.residents.len() - pieces.len()].to_vec();
        let due = pieces.iter().zip(nodes.iter().copied()).collect();
        Self { residents, ..self.clone() }.arrive(due, &mut BTreeSet::new())
    }

    fn arrive(&mut self, due: Vec<(&Piece<'a>, usize)>, seen: &mut BTreeSet<Vec<(&'a Name, usize)>>) -> bool {
        let mut key: Vec<_> = due.iter().map(|(piece, node)| (piece.set, *node)).collect();
        key.sort();
        due.is_empty()
            || seen.insert(key)
                && due.iter().enumerate().any(|(index, (piece, node))| {
                    if !self.lets_arrive(&piece.pod, *node) {
                        return false;
                    }
                    self.settle_in(piece, *node);
                    let found = self.arrive([&due[..index], &due[index + 1..]].concat(), seen);
                    self.residents.pop();
                    found
                })
    }
}
