//! A tree of groups, whose leaves are the roles of pods: which pods make up its minimum, and which start together.

use std::collections::BTreeMap;

use muster_engine::{Form, Name, TopologySpec};

use super::lineup::{Cohesion, Lack, Lacking, Mate, Needs, Scope, Squad};
use super::rules::Part;

/// Names a group among those of its tree.
pub(crate) type BranchId = usize;
/// That of the root.
pub(crate) const ROOT: BranchId = 0;

/// Groups, each after its parent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree {
    branches: Vec<Branch>,
    leaves: BTreeMap<Name, BranchId>,
}

/// One group.
#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    /// Its name.
    pub name: Name,
    /// What it is made of.
    pub content: Content,
    /// How many pods or children start together, if more than one do.
    pub(crate) gang: Option<u32>,
    /// The label of which its nodes have one value.
    pub(crate) key: Option<Name>,
    /// Whether it is evicted only as a whole.
    pub(crate) is_indivisible: bool,
    /// Its levels and those below it, widest first, if it is the highest on its path with a key.
    pub(crate) levels: Vec<Name>,
    pub(crate) parent: Option<BranchId>,
}

/// What a group is made of.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// Pods, of which so many are known never to be needed again.
    Pods(u32),
    /// Groups.
    Children(Vec<BranchId>),
}

impl Branch {
    pub(crate) fn min(&self) -> u32 {
        self.gang.unwrap_or(1).max(1)
    }

    /// What the engine calls the topology of its levels.
    pub(crate) fn topology(&self) -> Option<Name> {
        (!self.levels.is_empty()).then(|| format!("Labels/{}", self.levels.join(" ")).into())
    }
}

impl Tree {
    pub(crate) fn add(&mut self, branch: Branch) -> BranchId {
        let id = self.branches.len();
        if let Some(Content::Children(children)) = branch.parent.map(|parent| &mut self.branches[parent].content) {
            children.push(id);
        }
        self.leaves.extend(matches!(branch.content, Content::Pods(_)).then(|| (branch.name.clone(), id)));
        self.branches.push(branch);
        id
    }

    /// Gives each highest group with a key its levels. Of two at one depth, that with fewer `domains` is the wider.
    pub(crate) fn lay_out(&mut self, domains: impl Fn(&Name) -> usize) {
        let mut keys = BTreeMap::<BranchId, Vec<(usize, &Name)>>::new();
        for (id, key) in self.branches.iter().enumerate().filter_map(|(id, it)| Some((id, it.key.as_ref()?))) {
            let bounds: Vec<BranchId> = self.lineage(id).filter(|above| self.branches[*above].key.is_some()).collect();
            keys.entry(bounds[bounds.len() - 1]).or_default().push((bounds.len(), key));
        }
        let levels = keys.into_iter().map(|(top, mut keys)| {
            keys.sort_unstable();
            keys.dedup();
            for rivals in keys.chunk_by_mut(|a, b| a.0 == b.0).filter(|same| same.len() > 1) {
                rivals.sort_by_cached_key(|(_, key)| domains(key));
            }
            let is_first = |at: &usize| keys[..*at].iter().all(|(_, wider)| *wider != keys[*at].1);
            (top, (0..keys.len()).filter(is_first).map(|at| keys[at].1.clone()).collect::<Vec<_>>())
        });
        levels.collect::<Vec<_>>().into_iter().for_each(|(top, levels)| self.branches[top].levels = levels);
    }

    /// Its groups.
    pub fn branches(&self) -> &[Branch] {
        &self.branches
    }

    /// The topologies that the engine must know for it. A node may lack the labels that only other groups ask for.
    pub fn topologies(&self) -> impl Iterator<Item = (Name, TopologySpec)> {
        let spec =
            |branch: &Branch| TopologySpec { levels: branch.levels.clone(), node_level: None, form: Form::Uneven };
        self.branches.iter().filter_map(move |branch| Some((branch.topology()?, spec(branch))))
    }

    /// Whether any of it can be evicted without the rest.
    pub fn is_divisible(&self) -> bool {
        self.branches.first().is_some_and(|root| !root.is_indivisible)
    }

    /// Whether the pods with a role can only be evicted together.
    pub fn is_evicted_whole(&self, role: &str) -> bool {
        self.lineage_of(role).any(|id| self.branches[id].is_indivisible)
    }

    /// A group, and those above it.
    pub(crate) fn lineage(&self, id: BranchId) -> impl Iterator<Item = BranchId> {
        std::iter::successors(Some(id), |id| self.branches[*id].parent)
    }

    /// The group of the pods with a role, and those above it.
    pub(crate) fn lineage_of(&self, role: &str) -> impl Iterator<Item = BranchId> + use<'_> {
        self.leaves.get(role).copied().into_iter().flat_map(|leaf| self.lineage(leaf))
    }

    /// Lowers what roles need by the pods that are known never to be needed again, whether or not they still exist.
    pub(super) fn cap(&self, needs: &mut BTreeMap<Name, u32>) {
        for branch in &self.branches {
            if let (Content::Pods(settled), Some(need)) = (&branch.content, needs.get_mut(&branch.name)) {
                *need = branch.min().saturating_sub(*settled).min(*need);
            }
        }
    }

    fn part(&self, id: BranchId) -> Scope {
        let branch = &self.branches[id];
        Scope::Part(Part::new(usize::from(matches!(branch.content, Content::Children(_))), branch.name.clone()))
    }

    /// The group whose minimum a scope is.
    pub(crate) fn branch_of(&self, scope: &Scope) -> Option<BranchId> {
        match scope {
            Scope::Minimum => Some(ROOT),
            Scope::Part(part) if part.split == 0 => self.leaves.get(&part.name).copied(),
            Scope::Part(_) => (0..self.branches.len()).find(|id| self.part(*id) == *scope),
            Scope::Ticket | Scope::Pod(_) => None,
        }
    }

    /// The minimum of some sorted pods, and the squads beyond it.
    pub(super) fn squads(&self, needs: &Needs, mates: &[Mate]) -> (Squad, Vec<Squad>) {
        let (roster, mut squads) = (Roster::new(self, needs, mates), Vec::new());
        roster.form(ROOT, Scope::Minimum, Follows { is_due: true, host: None }, &mut squads);
        let minimum = squads.remove(0);
        squads.retain(|squad| !squad.pods.is_empty());
        (minimum, squads)
    }
}

/// How each group of a tree stands with the pods that there are.
pub struct Roster<'a> {
    tree: &'a Tree,
    mates: &'a [Mate<'a>],
    entries: Vec<Entry>,
}

#[derive(Clone, Default)]
struct Entry {
    /// Its pods or children, in the order in which they are picked.
    ranked: Vec<usize>,
    /// How many of them it still needs. With none, it is over.
    need: u32,
    /// How many pods its minimum has, and how many of them are placed.
    pods: u32,
    placed: u32,
    lack: Option<Lack>,
    /// At most so many pods of its minimum have yet to come.
    missing: u32,
    /// Whether a pod of its minimum can be placed nowhere.
    is_blocked: bool,
    /// Whether any pod in it or below it exists.
    is_manned: bool,
}

impl Entry {
    fn picks(&self) -> &[usize] {
        &self.ranked[..self.ranked.len().min(self.need as usize)]
    }

    fn stands(&self) -> bool {
        self.lack.is_none() && self.placed == self.pods
    }
}

/// What a squad has from the one that it adds to.
#[derive(Clone, Copy)]
struct Follows {
    is_due: bool,
    /// The squad that takes in its placed pods, since they can only be evicted together.
    host: Option<usize>,
}

impl<'a> Roster<'a> {
    /// The pods must be [sorted](super::lineup::sort).
    pub fn new(tree: &'a Tree, needs: &Needs, mates: &'a [Mate<'a>]) -> Self {
        let mut roster = Self { tree, mates, entries: vec![Entry::default(); tree.branches.len()] };
        for (index, mate) in mates.iter().enumerate() {
            tree.leaves.get(&mate.member.role).inspect(|leaf| roster.entries[**leaf].ranked.push(index));
        }
        for (id, branch) in tree.branches.iter().enumerate().rev() {
            let is_loose =
                needs.cohesion == Cohesion::Loose && tree.lineage(id).all(|it| !tree.branches[it].is_indivisible);
            let most = if is_loose { 1 } else { u32::MAX };
            roster.entries[id] = match &branch.content {
                Content::Pods(_) => roster.of_pods(id, needs.roles.get(&branch.name).map_or(0, |need| most.min(*need))),
                Content::Children(children) => roster.of_children(branch, children, most),
            };
        }
        roster
    }

    /// While a group has pods, at least one of them is its minimum.
    fn of_pods(&mut self, id: BranchId, need: u32) -> Entry {
        let ranked = std::mem::take(&mut self.entries[id].ranked);
        let (is_manned, of) = (!ranked.is_empty(), Lacking::Members(self.tree.branches[id].name.clone()));
        let need = need.max(is_manned.into());
        let picks = || ranked.iter().take(need as usize).map(|pod| &self.mates[*pod]);
        let (pods, placed) = (picks().count() as u32, picks().filter(|mate| mate.is_placed).count() as u32);
        let is_blocked = picks().any(|mate| !mate.is_placed && mate.shape.blocker.is_some());
        let lack = (pods < need).then_some(Lack { of, present: pods, wanted: need });
        Entry { ranked, need, pods, placed, lack, missing: need - pods, is_blocked, is_manned }
    }

    /// What stands is picked first, then what has begun, then what could.
    fn of_children(&self, branch: &Branch, children: &[BranchId], most: u32) -> Entry {
        let mut ranked: Vec<BranchId> =
            children.iter().copied().filter(|child| self.entries[*child].need > 0).collect();
        ranked.sort_by_key(|child| {
            let entry = &self.entries[*child];
            (!entry.stands(), entry.placed == 0, entry.lack.is_some(), entry.is_blocked)
        });
        let is_manned = ranked.iter().any(|child| self.entries[*child].is_manned);
        let over = (children.len() - ranked.len()) as u32;
        let need = branch.min().saturating_sub(over).min(most).max(is_manned.into());
        let picks = || ranked.iter().take(need as usize).map(|child| &self.entries[*child]);
        let sum = |of: fn(&Entry) -> u32| picks().map(of).fold(0, u32::saturating_add);
        let present = picks().filter(|entry| entry.lack.is_none()).count() as u32;
        let own = Lack { of: Lacking::Children(branch.name.clone()), present, wanted: need };
        let of_a_child = picks().find_map(|entry| entry.lack.clone()).filter(|_| ranked.len() == need as usize);
        Entry {
            need,
            pods: sum(|entry| entry.pods),
            placed: sum(|entry| entry.placed),
            lack: (present < need).then(|| of_a_child.unwrap_or(own)),
            missing: sum(|entry| entry.missing),
            is_blocked: picks().any(|entry| entry.is_blocked),
            is_manned,
            ranked,
        }
    }

    /// Adds the squad of a group's minimum, and then those that add to it.
    fn form(&self, id: BranchId, scope: Scope, follows: Follows, squads: &mut Vec<Squad>) {
        let Entry { lack, missing, .. } = &self.entries[id];
        squads.push(Squad { scope, pods: Vec::new(), lack: lack.clone(), missing: *missing, is_due: follows.is_due });
        // One that has lost pods is on its own until it is repaired or released.
        let stands = self.entries[id].stands();
        let follows = Follows { is_due: follows.is_due && stands, host: follows.host.filter(|_| stands) };
        self.gather(id, squads.len() - 1, follows, squads);
    }

    fn gather(&self, id: BranchId, squad: usize, follows: Follows, squads: &mut Vec<Squad>) {
        let (branch, entry) = (&self.tree.branches[id], &self.entries[id]);
        let follows = Follows { host: follows.host.or(branch.is_indivisible.then_some(squad)), ..follows };
        let (picks, others) = entry.ranked.split_at(entry.picks().len());
        if let Content::Children(_) = branch.content {
            picks.iter().for_each(|child| self.gather(*child, squad, follows, squads));
            return others.iter().for_each(|child| self.form(*child, self.tree.part(*child), follows, squads));
        }
        let host = |pod: usize| follows.host.filter(|_| self.mates[pod].is_placed);
        picks.iter().for_each(|pod| squads[host(*pod).unwrap_or(squad)].pods.push(*pod));
        for &pod in others {
            match host(pod) {
                Some(host) => squads[host].pods.push(pod),
                None => {
                    let scope = Scope::Pod(self.mates[pod].name.clone());
                    squads.push(Squad { scope, pods: vec![pod], lack: None, missing: 0, is_due: follows.is_due });
                }
            }
        }
    }

    /// How many pods or children a group still needs.
    pub(super) fn need(&self, id: BranchId) -> u32 {
        self.entries[id].need
    }

    /// The pods from which the engine may pick a group's minimum: those of the groups below it that could start.
    pub(super) fn candidates(&self, id: BranchId) -> Vec<usize> {
        let entry = &self.entries[id];
        match self.tree.branches[id].content {
            _ if entry.lack.is_some() || entry.is_blocked => Vec::new(),
            Content::Pods(_) => {
                entry.ranked.iter().copied().filter(|pod| self.mates[*pod].shape.blocker.is_none()).collect()
            }
            Content::Children(_) => entry.ranked.iter().flat_map(|child| self.candidates(*child)).collect(),
        }
    }

    /// How many pods a PodGroup lacks, if the tree's minimum lacks any.
    pub fn shortfall(&self, group: &str) -> u32 {
        let is_short = self.entries.first().is_some_and(|root| root.lack.is_some());
        self.tree.leaves.get(group).filter(|_| is_short).map_or(0, |leaf| self.entries[*leaf].missing)
    }

    /// How a group stands: whether its minimum is on nodes, or is over, and what it lacks.
    pub fn outcome(&self, id: usize) -> Outcome<'_> {
        let entry = &self.entries[id];
        match &entry.lack {
            _ if entry.need == 0 => Outcome::Over,
            Some(lack) => Outcome::Lacking(lack),
            None if entry.stands() => Outcome::Placed,
            None => Outcome::Waiting(self.first_unplaced(id)),
        }
    }

    fn first_unplaced(&self, id: BranchId) -> Option<&'a Name> {
        let mut picks = self.entries[id].picks().iter();
        match self.tree.branches[id].content {
            Content::Pods(_) => picks.map(|pod| &self.mates[*pod]).find(|mate| !mate.is_placed).map(|mate| mate.name),
            Content::Children(_) => picks.find_map(|child| self.first_unplaced(*child)),
        }
    }
}

/// How one group of a tree stands.
#[derive(Clone, Copy, Debug)]
pub enum Outcome<'a> {
    /// Its minimum is placed.
    Placed,
    /// Its minimum exists, and this pod of it is not placed.
    Waiting(Option<&'a Name>),
    /// Its minimum does not exist.
    Lacking(&'a Lack),
    /// Its minimum has succeeded, and it has no pods left.
    Over,
}
