//! Some of a group's pods as a gang.

use std::collections::BTreeMap;
use std::sync::Arc;

use muster_engine::{
    Amount, Approach, Charge, Exposure, GangSpec, Grant, Group, Import, Labels, Latitude, Locality, Member, Mode, Name,
    NodeFilter, NodeSpec, NodeSupply, NodeTerm, PodSet, PodShape, Resources, Runtime, Sizing, Temper, Terms, Test,
    Time, Toleration,
};

use super::lineup::{Mate, Needs, Scope, build};
use super::rules::{Part, Rules};
use super::sum;
use super::tree::{BranchId, Content, ROOT, Roster, Tree};
use crate::amounts::{CPU, is_in_bytes};

/// The pod set that stands for the part of `minResources` that no pod is charged yet.
const RESERVE: &str = "reserve";
/// Room for more than this many cores or gibibytes of a reserve is not checked.
const MOST_CRUMBS: Amount = 512;
/// Added to a time, it puts a gang behind every minimum of its priority.
const AFTER_THE_MINIMUMS: u64 = 1 << 62;

/// Places for pods that are alike, by the name of their pod set.
pub type Berths = BTreeMap<Name, Berth>;

/// Places for pods that are alike.
#[derive(Clone, Debug)]
pub struct Berth {
    /// How many.
    pub count: u32,
    /// The class of those pods.
    pub class: Name,
    role: Name,
    part: Option<Part>,
    shape: Arc<PodShape>,
    /// What each is charged for, if not for its request.
    due: Option<Due>,
    /// The flavors of those pods, where there is a choice.
    pub flavors: Vec<Name>,
}

/// What a pod with devices is charged for.
#[derive(Clone, Debug)]
struct Due {
    amounts: Resources,
    /// The claims that it pays for, as the first of the pods that share them.
    claims: Vec<Name>,
}

fn dues(rules: &Rules, mates: &[Mate]) -> Vec<Option<Due>> {
    let mut paid = std::collections::BTreeSet::new();
    let due = mates.iter().map(|mate| {
        let tab = mate.tab.filter(|_| rules.billing.maps_devices())?;
        let (claims, prices): (Vec<&Name>, Vec<&Resources>) =
            tab.shared.iter().filter(|(claim, _)| paid.insert(*claim)).unzip();
        Some(Due { amounts: sum(prices.into_iter().chain([&tab.own])), claims: claims.into_iter().cloned().collect() })
    });
    due.collect()
}

fn charged<'a>(due: &'a Option<Due>, shape: &'a PodShape) -> &'a Resources {
    due.as_ref().map_or(&shape.request, |due| &due.amounts)
}

/// Some pods that are kept together.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Circle {
    All,
    Part(Part),
    Branch(BranchId),
}

/// The labels of the nodes.
#[derive(Clone, Copy)]
pub struct Atlas<'a> {
    /// Their own.
    pub nodes: &'a BTreeMap<Name, NodeSpec>,
    /// Those that stand for their HyperNodes.
    pub fabric: &'a BTreeMap<Name, Labels>,
}

/// A group at one moment.
pub struct Scene<'a> {
    rules: &'a Rules,
    needs: &'a Needs,
    mates: &'a [Mate<'a>],
    roster: Option<Roster<'a>>,
    /// The flavors of each pod.
    flavors: Vec<Vec<Name>>,
    dues: Vec<Option<Due>>,
    /// For each circle, the labels of a node on which a pod of it is placed.
    homes: BTreeMap<Circle, &'a Labels>,
    priority: i32,
    /// For each ranked role, the rank of its first pod among the pods that are built like its own.
    first_ranks: BTreeMap<&'a Name, u32>,
}

/// What a gang needs beside its pods.
#[derive(Default)]
pub struct Extras<'a> {
    /// Quota that it holds for pods to come.
    pub reserve: Resources,
    /// Quota that another gang holds for its pods.
    pub prepaid: Resources,
    /// Whether the nodes must have room for the reserve too. That is asked only at the start, and is not held.
    pub checks_room: bool,
    /// The pods that cannot go on without it.
    pub entourage: &'a [usize],
    /// Whether it can start with only those of its pods that the minimums need.
    pub is_a_choice: bool,
    /// Whether it goes first in its priority, as what it is to use is held for it already.
    pub is_awaited: bool,
}

impl<'a> Scene<'a> {
    /// The pods must be [sorted](super::lineup::sort).
    pub fn new(rules: &'a Rules, needs: &'a Needs, mates: &'a [Mate<'a>], atlas: Atlas<'a>) -> Self {
        let own_labels = |mate: &Mate| Some(&atlas.nodes.get(mate.node?)?.labels);
        let mut homes = BTreeMap::new();
        for mate in mates {
            let labels =
                if rules.tree.is_some() { own_labels(mate) } else { mate.node.and_then(|it| atlas.fabric.get(it)) };
            let Some(labels) = labels else { continue };
            for (circle, _) in bounds(rules, &mate.member.role, rules.part_of(&mate.shape.identity.labels)) {
                homes.entry(circle).or_insert(labels);
            }
        }
        let dues = dues(rules, mates);
        let flavors = mates
            .iter()
            .zip(&dues)
            .map(|(mate, due)| rules.billing.flavors(charged(due, mate.shape), mate.flavors, own_labels(mate)));
        let (flavors, roster) = (flavors.collect(), rules.tree.as_ref().map(|tree| Roster::new(tree, needs, mates)));
        let priority = rules.priority.or_else(|| mates.iter().map(|mate| mate.solo.priority).max()).unwrap_or(0);
        let builds: BTreeMap<&Name, &str> = mates.iter().map(|mate| (&mate.member.role, build(mate.class))).collect();
        let (mut first_ranks, mut taken) = (BTreeMap::new(), BTreeMap::<_, u32>::new());
        for (role, size) in rules.ranking.iter().filter(|_| rules.splits.is_empty()) {
            let next = taken.entry(builds.get(role)).or_default();
            first_ranks.insert(role, std::mem::replace(next, next.saturating_add(*size)));
        }
        Self { rules, needs, mates, roster, flavors, dues, homes, priority, first_ranks }
    }

    /// The pods from which the engine must pick those of a scope, in place of `picked`: where it matters which they are,
    /// or where the others will fit.
    pub fn choice(&self, scope: &Scope, picked: &[usize]) -> Option<Vec<usize>> {
        let is_free = |pod: &usize| self.mates[*pod].shape.blocker.is_none();
        let all: Vec<usize> = match self.rules.tree.as_ref().zip(self.roster.as_ref()) {
            Some((tree, roster)) => roster.candidates(tree.branch_of(scope)?),
            None if *scope != Scope::Minimum || !self.rules.splits.is_empty() || !self.rules.ranking.is_empty() => {
                return None;
            }
            None => (0..self.mates.len()).filter(is_free).collect(),
        };
        let first = &self.mates[*all.first()?];
        let is_mixed = all.iter().any(|pod| self.mates[*pod].class != first.class);
        let is_bound = bounds(self.rules, &first.member.role, None).next().is_some();
        let is_untouched = all.iter().all(|pod| !self.mates[*pod].is_placed);
        (all.len() > picked.len() && picked.iter().all(is_free) && is_untouched && (is_mixed || is_bound))
            .then_some(all)
    }

    /// A pod's rank in its set.
    pub fn rank(&self, pod: usize) -> Option<u32> {
        let member = self.mates[pod].member;
        member.index?.checked_add(self.first_ranks.get(&member.role).copied().unwrap_or(0))
    }

    /// The name of a pod's set, and a berth for it alone. Ranked roles that are built alike share one, so that the last
    /// pod of one is beside the first of the next.
    pub fn berth(&self, pod: usize) -> (Name, Berth) {
        let Mate { member, shape, class, .. } = self.mates[pod];
        let part = self.rules.part_of(&shape.identity.labels);
        let name = match &part {
            Some(part) => format!("{} {} {class}", part.split, part.name).into(),
            None if self.first_ranks.contains_key(&member.role) => build(class).into(),
            None => class.clone(),
        };
        let (flavors, due) = (self.flavors[pod].clone(), self.dues[pod].clone());
        let name =
            due.iter().flat_map(|due| &due.claims).fold(name, |name, claim| format!("{name} with {claim}").into());
        let name = if flavors.is_empty() { name } else { format!("{name} in {}", flavors.join(",")).into() };
        (
            name,
            Berth {
                count: 1,
                class: class.clone(),
                role: member.role.clone(),
                part,
                shape: shape.clone(),
                due,
                flavors,
            },
        )
    }

    /// A berth's shape, tied to the domains that its circles are in. Among HyperNodes it is also drawn to their pods.
    pub fn shape(&self, Berth { part, role, shape, .. }: &Berth) -> Arc<PodShape> {
        let (mut domains, mut preferences) = (Vec::new(), Vec::new());
        for (circle, locality) in bounds(self.rules, role, part.clone()) {
            let home = self.homes.get(&circle);
            let inside = |domain: &Name| Test::In(vec![domain.clone()]);
            if let Locality::Require(level) = locality {
                domains.push((level.clone(), home.and_then(|home| home.get(&level)).map_or(Test::Exists, inside)));
            }
            let tiers = home.filter(|_| self.rules.tree.is_none()).into_iter().flat_map(|home| home.iter());
            preferences.extend(tiers.map(|(level, domain)| {
                (1, NodeTerm { labels: [(level.clone(), inside(domain))].into_iter().collect(), name: Vec::new() })
            }));
        }
        if domains.is_empty() && preferences.is_empty() {
            return shape.clone();
        }
        let mut nodes = NodeFilter { domains: domains.into_iter().collect(), ..NodeFilter::clone(&shape.nodes) };
        nodes.preferences.extend(preferences);
        Arc::new(PodShape { nodes: Arc::new(nodes), ..PodShape::clone(shape) })
    }

    fn spec(&self, mode: Mode, queued_at: Time, root: Group, terms: Terms) -> GangSpec {
        GangSpec { queue: self.rules.billing.account(), priority: self.priority, queued_at, mode, root, terms }
    }

    /// The quota that a group needs before its pods exist.
    pub fn ticket(&self, supply: NodeSupply) -> GangSpec {
        // Where nodes can come, a resource that none has yet is no bar.
        let (all, none) = (self.rules.min_resources.clone(), Resources::default());
        let (charge, charge_if_covered) = if supply == NodeSupply::Fixed { (all, none) } else { (none, all) };
        let set = PodSet { name: RESERVE.into(), count: 1, charge, charge_if_covered, ..PodSet::default() };
        let root = Group { members: vec![Member::Pods(set)], ..Group::default() };
        let terms = Terms { temper: Temper::Undecided, ..self.terms(&Scope::Ticket, &[], &[]) };
        self.spec(Mode::Quota, self.rules.created, root, terms)
    }

    /// The gang of some pods, with perhaps more berths than pods.
    pub fn gang(&self, scope: &Scope, pods: &[usize], berths: &Berths, extras: &Extras) -> GangSpec {
        let mut root = match &self.rules.tree {
            Some(tree) => self.nest(tree, scope, berths, extras),
            None => self.spread(berths, extras),
        };
        if extras.checks_room && extras.reserve != Resources::default() {
            let locality = std::mem::take(&mut root.locality);
            let crumbs =
                extras.reserve.iter().map(|(resource, amount)| Member::Pods(crumbs(resource, amount, &locality)));
            root = Group {
                members: [Member::Group(root)].into_iter().chain(crumbs).collect(),
                locality,
                ..Group::default()
            };
        }
        if extras.reserve != Resources::default() {
            let nodes = Arc::new(NodeFilter { tolerations: vec![Toleration::ALL], ..NodeFilter::default() });
            let (shape, charge_if_covered) =
                (Arc::new(PodShape { nodes, ..PodShape::default() }), extras.reserve.clone());
            let reserve = PodSet { name: RESERVE.into(), count: 1, shape, charge_if_covered, ..PodSet::default() };
            root = Group { members: vec![Member::Group(root), Member::Pods(reserve)], ..Group::default() };
        }
        let queued_at = match (scope, pods.first()) {
            _ if extras.is_awaited => Time(0),
            (Scope::Part(_) | Scope::Pod(_), Some(first)) => {
                Time(AFTER_THE_MINIMUMS + self.mates[*first].solo.created.0)
            }
            _ => self.rules.created,
        };
        self.spec(Mode::Nodes, queued_at, root, self.terms(scope, pods, extras.entourage))
    }

    fn pod_set(&self, name: &Name, berth: &Berth, extras: &Extras) -> PodSet {
        let (charge, charge_if_covered) =
            self.rules.billing.charges(charged(&berth.due, &berth.shape).less(&extras.prepaid));
        PodSet {
            name: name.clone(),
            count: berth.count,
            sizing: if extras.is_a_choice { Sizing::Elastic { min: 0 } } else { Sizing::Fixed },
            shape: self.shape(berth),
            charge,
            charge_if_covered,
            ..PodSet::default()
        }
    }

    /// The part of a tree that some berths are in. Above the scope there is nothing to choose.
    fn nest(&self, tree: &Tree, scope: &Scope, berths: &Berths, extras: &Extras) -> Group {
        let mut members = BTreeMap::<BranchId, Vec<Member>>::new();
        for (name, berth) in berths {
            let set = Member::Pods(self.pod_set(name, berth, extras));
            members.entry(tree.lineage_of(&berth.role).next().unwrap_or(ROOT)).or_default().push(set);
        }
        let top = tree.branch_of(scope).filter(|_| extras.is_a_choice);
        while let Some((id, own)) = members.pop_last() {
            let branch = &tree.branches()[id];
            let roster = self.roster.as_ref().filter(|_| tree.lineage(id).any(|above| Some(above) == top));
            let (need, locality) = (roster.map(|it| it.need(id)), branch.key.clone().map(Locality::Require));
            let mut group = Group {
                members: own,
                locality: locality.unwrap_or_default(),
                topology: branch.topology(),
                ..Group::default()
            };
            match branch.content {
                Content::Pods(_) => group.min_pods = need.unwrap_or(0),
                Content::Children(_) => group.min_members = need,
            }
            let Some(parent) = branch.parent else { return group };
            members.entry(parent).or_default().insert(0, Member::Group(group));
        }
        Group::default()
    }

    /// Some berths, grouped by their sub-groups or roles.
    fn spread(&self, berths: &Berths, extras: &Extras) -> Group {
        let mut root = Group { locality: self.rules.locality.clone(), ..Group::default() };
        let (mut parts, mut roles) = (BTreeMap::<&Part, Group>::new(), BTreeMap::<&Name, Group>::new());
        let (mut berths, floor) = (Vec::from_iter(berths), extras.is_a_choice.then_some(self.needs));
        berths.sort_by_key(|(_, berth)| &berth.part);
        for (name, berth) in berths {
            let set = self.pod_set(name, berth, extras);
            let of_its_role = floor.and_then(|needs| needs.roles.get(&berth.role));
            let group = match (
                berth.part.as_ref().filter(|part| *locality_of(self.rules, part) != Locality::Anywhere),
                of_its_role,
            ) {
                (Some(part), _) => parts
                    .entry(part)
                    .or_insert_with(|| Group { locality: locality_of(self.rules, part).clone(), ..Group::default() }),
                (_, Some(min)) => {
                    roles.entry(&berth.role).or_insert_with(|| Group { min_pods: *min, ..Group::default() })
                }
                (None, None) => &mut root,
            };
            group.members.push(Member::Pods(set));
        }
        root.members.extend(parts.into_values().chain(roles.into_values()).map(Member::Group));
        Group { min_pods: floor.map_or(0, |needs| needs.pods), ..root }
    }

    fn terms(&self, scope: &Scope, pods: &[usize], entourage: &[usize]) -> Terms {
        let (mates, rules) = (|| pods.iter().map(|pod| &self.mates[*pod]), self.rules);
        let longest = mates().map(|mate| mate.solo.runtime).max_by_key(|runtime| match runtime {
            Runtime::Expected(span) => (0, *span),
            Runtime::Unknown => (1, Default::default()),
            Runtime::Endless => (2, Default::default()),
        });
        let runtime = match (rules.runtime, longest.unwrap_or_default()) {
            (Some(span), _) => Runtime::Expected(span),
            (None, Runtime::Unknown) => rules.billing.default_runtime.map_or(Runtime::Unknown, Runtime::Expected),
            (None, own) => own,
        };
        let entourage = || entourage.iter().map(|pod| &self.mates[*pod]);
        let start = mates().map(|mate| mate.solo.since()).min().unwrap_or_default();
        let cooldowns = mates().chain(entourage()).filter_map(|mate| {
            Some((mate.solo.since() + mate.member.shelter.cooldown.or(rules.shelter.cooldown)?).since(start))
        });
        let is_sheltered = mates()
            .chain(entourage())
            .any(|mate| mate.member.shelter.is_preemptable.or(rules.shelter.is_preemptable) == Some(false));
        Terms {
            runtime,
            min_runtime: cooldowns.chain([rules.billing.min_runtime]).max().unwrap_or_default(),
            checkpoint: mates().filter_map(|mate| mate.solo.checkpoint).chain(rules.checkpoint).max(),
            holds: rules.billing.holds,
            lane: rules.billing.lane.clone(),
            temper: if mates().any(|mate| mate.solo.temper == Temper::Meek) { Temper::Meek } else { rules.temper },
            exposure: if is_sheltered { Exposure::Sheltered } else { Exposure::Exposed },
            import: if *scope == Scope::Minimum || self.are_independent(scope, pods) {
                Import::Essential
            } else {
                Import::Spare
            },
            entourage: sum(entourage().map(|mate| &mate.shape.request)),
            approach: Approach { latitude: Latitude::LastResort, ..Approach::default() },
        }
    }

    /// Whether some pods beyond the minimum are work of their own, as they are not what a gang can spare.
    fn are_independent(&self, scope: &Scope, pods: &[usize]) -> bool {
        let Some((tree, pod)) = self.rules.tree.as_ref().zip(pods.first()) else { return false };
        let own = tree.branch_of(scope).map(|id| tree.branches()[id].parent);
        let above = own.unwrap_or_else(|| tree.lineage_of(&self.mates[*pod].member.role).next());
        above.is_some_and(|id| tree.branches()[id].gang.is_none())
    }

    /// What a gang of this group has if all its pods are placed.
    pub fn grants(&self, spec: &GangSpec, berths: &Berths) -> Vec<Grant> {
        let grant = |set: &PodSet| {
            let flavors = berths.get(&set.name).map_or(&[][..], |berth| &berth.flavors);
            let charge = |(resource, per_pod): (&Name, i64)| {
                Some(Charge {
                    flavor: self.rules.billing.flavor_of(resource, flavors)?,
                    resource: resource.clone(),
                    per_pod,
                })
            };
            Grant {
                name: set.name.clone(),
                count: set.count,
                charges: charges(set).filter_map(charge).collect(),
                nodes: Vec::new(),
            }
        };
        sets(&spec.root).into_iter().map(grant).collect()
    }
}

fn locality_of<'a>(rules: &'a Rules, part: &Part) -> &'a Locality {
    rules.splits.get(part.split).map_or(&Locality::Anywhere, |split| &split.locality)
}

/// The circles that confine a pod, and how.
fn bounds<'a>(rules: &'a Rules, role: &'a str, part: Option<Part>) -> impl Iterator<Item = (Circle, Locality)> {
    let of_its_part =
        part.map(|part| (locality_of(rules, &part).clone(), part)).map(|(bound, part)| (Circle::Part(part), bound));
    let of_its_branches = rules.tree.iter().flat_map(move |tree| {
        tree.lineage_of(role)
            .filter_map(|id| Some((Circle::Branch(id), Locality::Require(tree.branches()[id].key.clone()?))))
    });
    let all = [(Circle::All, rules.locality.clone())].into_iter().chain(of_its_part).chain(of_its_branches);
    all.filter(|(_, locality)| *locality != Locality::Anywhere)
}

/// Room for an amount in pieces so small that it fits wherever that much is free. The pods to come are not known.
fn crumbs(resource: &Name, amount: Amount, locality: &Locality) -> PodSet {
    let (each, most) = match &**resource {
        CPU => (1000, MOST_CRUMBS),
        name if is_in_bytes(name) => (1 << 30, MOST_CRUMBS),
        _ => (1, 16 * MOST_CRUMBS),
    };
    let each = amount.clamp(1, each);
    let level = if let Locality::Require(level) = locality { Some((level.clone(), Test::Exists)) } else { None };
    let nodes = NodeFilter {
        tolerations: vec![Toleration::ALL],
        domains: level.into_iter().collect(),
        ..NodeFilter::default()
    };
    let shape = PodShape {
        request: [(resource.clone(), each)].into_iter().collect(),
        nodes: Arc::new(nodes),
        ..PodShape::default()
    };
    let count = (amount / each).min(most) as u32;
    PodSet { name: format!("{RESERVE} of {resource}").into(), count, shape: Arc::new(shape), ..PodSet::default() }
}

fn sets(group: &Group) -> Vec<&PodSet> {
    let of_each = group.members.iter().flat_map(|member| match member {
        Member::Pods(set) => vec![set],
        Member::Group(inner) => sets(inner),
    });
    of_each.collect()
}

fn charges(set: &PodSet) -> impl Iterator<Item = (&Name, i64)> {
    set.charge.iter().chain(set.charge_if_covered.iter())
}

/// What a gang is charged with all its pods.
pub fn bill(spec: &GangSpec) -> Resources {
    let of =
        |set: &PodSet| charges(set).map(|(name, each)| (name.clone(), each.saturating_mul(set.count.into()))).collect();
    sum(&sets(&spec.root).into_iter().map(of).collect::<Vec<Resources>>())
}

/// Whether an admitted gang can go from one spec to another as it is. The engine follows only shapes and falling counts.
pub fn can_become(old: &GangSpec, new: &GangSpec) -> bool {
    fn follows(old: &Group, new: &Group) -> bool {
        let is_alike = |pair: (&Member, &Member)| match pair {
            (Member::Group(old), Member::Group(new)) => follows(old, new),
            (Member::Pods(old), Member::Pods(new)) => {
                (&old.name, old.sizing) == (&new.name, new.sizing)
                    && old.count >= new.count
                    && charges(old).eq(charges(new))
            }
            _ => false,
        };
        (&old.locality, old.members.len()) == (&new.locality, new.members.len())
            && old.members.iter().zip(&new.members).all(is_alike)
    }
    old.queue == new.queue && follows(&old.root, &new.root)
}
