//! Which of a group's pods make up its minimum, and which of the others start together.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use muster_engine::{Name, PodShape};

use super::member::{Ended, Member};
use super::rules::{Part, Rules};
use crate::devices::Tab;
use crate::pod::Solo;

/// A live pod of a group.
#[derive(Clone)]
pub struct Mate<'a> {
    /// Its name.
    pub name: &'a Name,
    /// What it says about itself.
    pub solo: &'a Solo,
    /// What it says about its group.
    pub member: &'a Member,
    /// What it needs.
    pub shape: &'a Arc<PodShape>,
    /// What it is charged for, if it has devices.
    pub tab: Option<&'a Tab>,
    /// Its [`class`].
    pub class: &'a Name,
    /// Whether it is on a node, or has a slot.
    pub is_placed: bool,
    /// That node, if it is known.
    pub node: Option<&'a Name>,
    /// Whether it is in the minimum already, or room is kept there for a pod like it.
    pub is_expected: bool,
    /// The flavors that it has, or that are kept for a pod like it.
    pub flavors: &'a [Name],
    /// Orders those that were created in one second.
    pub arrival: u64,
}

/// A name that pods share if one could take another's place.
pub fn class(member: &Member, shape: &PodShape) -> Name {
    let mut hasher = DefaultHasher::new();
    (&shape.request, &shape.nodes, &shape.taste, &shape.locks, &shape.peers, &shape.blocker).hash(&mut hasher);
    shape
        .wants
        .iter()
        .for_each(|want| (&want.id, &want.shared, Vec::from_iter(want.asks()), &want.accords).hash(&mut hasher));
    format!("{}#{:x}", member.role, hasher.finish()).into()
}

/// The part of a [`class`] that is not its role.
pub(super) fn build(class: &str) -> &str {
    class.rsplit('#').next().unwrap_or_default()
}

/// What some pods are to their group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// None yet: the quota that they will need.
    Ticket,
    /// Its minimum.
    Minimum,
    /// A sub-group beyond that.
    Part(Part),
    /// The pod of this name, beyond all minimums.
    Pod(Name),
}

impl Scope {
    /// What records call it.
    pub fn name(&self) -> String {
        match self {
            Self::Ticket | Self::Minimum => "minimum".to_owned(),
            Self::Part(part) => format!("sub-group {} {}", part.split, part.name),
            Self::Pod(name) => format!("pod {name}"),
        }
    }
}

/// Pods that start together.
#[derive(Debug)]
pub struct Squad {
    /// What they are to their group.
    pub scope: Scope,
    /// Their positions among its mates.
    pub pods: Vec<usize>,
    /// What it lacks.
    pub lack: Option<Lack>,
    /// At most so many pods have yet to come.
    pub missing: u32,
    /// Whether the sub-group that it adds to is placed, if there is one.
    pub is_due: bool,
}

/// There are too few of something.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lack {
    /// Of what.
    pub of: Lacking,
    /// How many there are.
    pub present: u32,
    /// How many are needed.
    pub wanted: u32,
}

/// What there are too few of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lacking {
    /// Pods.
    Pods,
    /// Pods of this role.
    Role(Name),
    /// Pods of this sub-group.
    Part(Name),
    /// Whole sub-groups of this policy.
    Parts(String),
    /// Pods of the PodGroup with this name.
    Members(Name),
    /// Children, with all their pods, of the CompositePodGroup with this name.
    Children(Name),
}

/// The pods that a sub-group needs, or one other.
struct Block {
    pods: Vec<usize>,
    needed: u32,
    part: Option<Part>,
    /// The block of the sub-group that it adds to.
    lead: Option<usize>,
    is_picked: bool,
}

/// What is still needed, since some pods that have ended [count](Ended::counts).
#[derive(Default)]
pub struct Needs {
    pub(super) pods: u32,
    pub(super) roles: BTreeMap<Name, u32>,
    succeeded: BTreeMap<Part, u32>,
    pub(super) cohesion: Cohesion,
}

/// Whether a group's minimums hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cohesion {
    /// They do.
    #[default]
    Firm,
    /// Only those of the parts that must be evicted whole, so that the other pods can be picked as victims one by one.
    Loose,
}

impl Needs {
    /// While a group has pods, at least one of them is its minimum.
    pub fn new<'a>(rules: &Rules, ended: impl Iterator<Item = &'a Ended>, cohesion: Cohesion) -> Self {
        let mut needs = Self { pods: rules.min_pods, roles: rules.roles.clone(), succeeded: BTreeMap::new(), cohesion };
        for pod in ended.filter(|pod| pod.counts()) {
            needs.pods = needs.pods.saturating_sub(1).max(1);
            needs.roles.entry(pod.role.clone()).and_modify(|min| *min = min.saturating_sub(1));
            rules.part_of(&pod.labels).into_iter().for_each(|part| *needs.succeeded.entry(part).or_default() += 1);
        }
        rules.tree.iter().for_each(|tree| tree.cap(&mut needs.roles));
        needs
    }
}

struct Picker<'a> {
    mates: &'a [Mate<'a>],
    blocks: Vec<Block>,
    /// The blocks that can be picked, best first.
    order: Vec<usize>,
    minimum: Squad,
    roles: BTreeMap<&'a Name, u32>,
}

impl Block {
    fn lack(&self) -> Option<Lack> {
        let of = Lacking::Part(self.part.as_ref()?.name.clone());
        Some(Lack { of, present: self.pods.len() as u32, wanted: self.needed })
            .filter(|lack| lack.present < lack.wanted)
    }
}

impl<'a> Picker<'a> {
    fn new(rules: &Rules, needs: &Needs, mates: &'a [Mate<'a>]) -> Self {
        let (mut blocks, mut leads) = (Vec::<Block>::new(), BTreeMap::new());
        for (index, mate) in mates.iter().enumerate() {
            let mut block = Block { pods: vec![index], needed: 1, part: None, lead: None, is_picked: false };
            if let Some(part) = rules.part_of(&mate.shape.identity.labels) {
                let lead = *leads.entry(part.clone()).or_insert(blocks.len());
                match blocks.get_mut(lead) {
                    Some(open) if open.pods.len() < open.needed as usize => {
                        open.pods.push(index);
                        continue;
                    }
                    Some(_) => block.lead = Some(lead),
                    None => {
                        let done = needs.succeeded.get(&part).copied().unwrap_or(0);
                        (block.needed, block.part) =
                            (rules.splits[part.split].size.saturating_sub(done).max(1), Some(part));
                    }
                }
            }
            blocks.push(block);
        }
        let placed = |block: &Block| block.pods.iter().filter(|pod| mates[**pod].is_placed).count() as u32;
        let mut order: Vec<usize> =
            (0..blocks.len()).filter(|at| placed(&blocks[*at]) > 0 || blocks[*at].lack().is_none()).collect();
        order.sort_by_key(|at| (placed(&blocks[*at]) < blocks[*at].needed, placed(&blocks[*at]) == 0));
        let minimum = Squad { scope: Scope::Minimum, pods: Vec::new(), lack: None, missing: 0, is_due: true };
        Self { mates, blocks, order, minimum, roles: BTreeMap::new() }
    }

    fn pick(&mut self, index: usize) {
        if std::mem::replace(&mut self.blocks[index].is_picked, true) {
            return;
        }
        for pod in &self.blocks[index].pods {
            self.minimum.pods.push(*pod);
            *self.roles.entry(&self.mates[*pod].member.role).or_default() += 1;
        }
        if let Some(lack) = self.blocks[index].lack() {
            self.minimum.missing = self.minimum.missing.saturating_add(lack.wanted - lack.present);
            self.minimum.lack.get_or_insert(lack);
        }
        self.blocks[index].lead.into_iter().for_each(|lead| self.pick(lead));
    }

    /// Picks the blocks that help, until there are enough of something.
    fn fill(&mut self, of: Lacking, wanted: u32, helps: impl Fn(&Block) -> bool, count: impl Fn(&Self) -> u32) {
        for position in 0..self.order.len() {
            if count(self) >= wanted {
                return;
            } else if helps(&self.blocks[self.order[position]]) {
                self.pick(self.order[position]);
            }
        }
        let present = count(self);
        if present < wanted {
            self.minimum.missing = self.minimum.missing.max(wanted - present);
            self.minimum.lack.get_or_insert(Lack { of, present, wanted });
        }
    }

    fn fill_parts(&mut self, rules: &Rules, needs: &Needs) {
        for (index, split) in rules.splits.iter().enumerate() {
            let is_live = |part: &Part| self.blocks.iter().any(|block| block.part.as_ref() == Some(part));
            let done = needs
                .succeeded
                .iter()
                .filter(|(part, pods)| part.split == index && **pods >= split.size && !is_live(part));
            let wanted = split.min.saturating_sub(done.count() as u32);
            let own =
                self.order.iter().filter(|at| self.blocks[**at].part.as_ref().is_some_and(|part| part.split == index));
            let own: Vec<usize> = own.copied().take(wanted as usize).collect();
            own.iter().for_each(|at| self.pick(*at));
            let present = own.len() as u32;
            if present < wanted {
                self.minimum.missing =
                    self.minimum.missing.saturating_add((wanted - present).saturating_mul(split.size));
                self.minimum.lack.get_or_insert(Lack { of: Lacking::Parts(split.name.clone()), present, wanted });
            }
        }
    }
}

/// Puts the pods in the order in which they are picked: what is placed stays, and what must not be evicted comes first.
pub fn sort(mates: &mut [Mate]) {
    mates.sort_by_key(|mate| {
        let is_exposed = mate.member.shelter.is_preemptable != Some(false);
        let turn = (Reverse(mate.solo.priority), mate.member.index, mate.solo.created, mate.arrival);
        (!mate.is_placed, mate.shape.blocker.is_some(), mate.is_placed && is_exposed, !mate.is_expected, turn)
    });
}

/// The minimum of some [sorted](sort) pods, and the squads beyond it.
pub fn squads(rules: &Rules, needs: &Needs, mates: &[Mate]) -> (Squad, Vec<Squad>) {
    if let Some(tree) = &rules.tree {
        return tree.squads(needs, mates);
    }
    let mut picker = Picker::new(rules, needs, mates);
    picker.fill_parts(rules, needs);
    for (role, wanted) in &needs.roles {
        let helps = |block: &Block| block.pods.iter().any(|pod| mates[*pod].member.role == *role);
        picker.fill(Lacking::Role(role.clone()), *wanted, helps, |picker| picker.roles.get(role).copied().unwrap_or(0));
    }
    picker.fill(Lacking::Pods, needs.pods, |_| true, |picker| picker.minimum.pods.len() as u32);
    let Picker { blocks, minimum, .. } = picker;
    let is_placed = |block: &Block| block.pods.iter().all(|pod| mates[*pod].is_placed);
    let rest = blocks.iter().filter(|block| !block.is_picked).map(|block| Squad {
        scope: block.part.clone().map_or_else(|| Scope::Pod(mates[block.pods[0]].name.clone()), Scope::Part),
        pods: block.pods.clone(),
        lack: block.lack(),
        missing: block.needed - block.pods.len() as u32,
        is_due: block.lead.is_none_or(|lead| is_placed(&blocks[lead])),
    });
    (minimum, rest.collect())
}

/// Whether some [sorted](sort) pods make up a minimum.
pub fn suffice<'a>(rules: &Rules, needs: &Needs, mates: impl Iterator<Item = &'a Mate<'a>>) -> bool {
    squads(rules, needs, &mates.cloned().collect::<Vec<_>>()).0.lack.is_none()
}
