//! Some of a group's pods as a gang.

use std::collections::BTreeMap;
use std::sync::Arc;

use muster_engine::{
    Admission, Amount, Charge, Exposure, GangSpec, Grant, Group, Import, Labels, Locality, Member, Mode, Name,
    NodeFilter, NodeTerm, PodSet, PodShape, Resources, Runtime, Sizing, Temper, Tenure, Terms, Test, Time, Toleration,
};

use super::fabric::Fabric;
use super::group::{Part, Rules};
use super::lineup::{Mate, Needs, Scope, build};
use super::queues::Standing;
use super::{FLAVOR, account, less, sum};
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
}

/// A group at one moment.
pub struct Scene<'a> {
    rules: &'a Rules,
    queue: Option<&'a Standing>,
    mates: &'a [Mate<'a>],
    /// The HyperNodes of a pod that is placed: of the whole group, and of each sub-group.
    homes: BTreeMap<Option<Part>, &'a Labels>,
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
    /// Its minimums, if it can start without some of its pods.
    pub floor: Option<&'a Needs>,
    /// Whether it goes first in its priority, as what it is to use is held for it already.
    pub is_awaited: bool,
}

impl<'a> Scene<'a> {
    /// `queue` is `None` if it does not exist.
    pub fn new(rules: &'a Rules, queue: Option<&'a Standing>, mates: &'a [Mate<'a>], fabric: &'a Fabric) -> Self {
        let mut homes = BTreeMap::new();
        for (mate, labels) in mates.iter().filter_map(|mate| Some((mate, fabric.labels.get(mate.node?)?))) {
            homes.entry(None).or_insert(labels);
            homes.entry(rules.part_of(&mate.shape.identity.labels)).or_insert(labels);
        }
        let priority = rules.priority.or_else(|| mates.iter().map(|mate| mate.solo.priority).max()).unwrap_or(0);
        let builds: BTreeMap<&Name, &str> = mates.iter().map(|mate| (&mate.member.role, build(mate.class))).collect();
        let (mut first_ranks, mut taken) = (BTreeMap::new(), BTreeMap::<_, u32>::new());
        for (role, size) in rules.ranking.iter().filter(|_| rules.splits.is_empty()) {
            let next = taken.entry(builds.get(role)).or_default();
            first_ranks.insert(role, std::mem::replace(next, next.saturating_add(*size)));
        }
        Self { rules, queue, mates, homes, priority, first_ranks }
    }

    /// Whether it matters which pods make up the minimum, or where the others will fit, so that the engine must choose.
    pub fn is_a_choice(&self) -> bool {
        let is_mixed = self.mates.windows(2).any(|pair| pair[0].class != pair[1].class);
        let is_free = self.rules.splits.is_empty() && self.rules.ranking.is_empty();
        is_free && (is_mixed || self.rules.locality != Locality::Anywhere)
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
        (name, Berth { count: 1, class: class.clone(), role: member.role.clone(), part, shape: shape.clone() })
    }

    fn locality_of(&self, part: &Part) -> &Locality {
        self.rules.splits.get(part.split).map_or(&Locality::Anywhere, |split| &split.locality)
    }

    /// A berth's shape, tied to the HyperNodes that its group and sub-group are in, and drawn to their pods.
    pub fn shape(&self, Berth { part, shape, .. }: &Berth) -> Arc<PodShape> {
        let bounds = [(None, &self.rules.locality)]
            .into_iter()
            .chain(part.iter().map(|part| (Some(part.clone()), self.locality_of(part))));
        let (mut domains, mut preferences) = (Vec::new(), Vec::new());
        for (part, locality) in bounds.filter(|(_, locality)| **locality != Locality::Anywhere) {
            let home = self.homes.get(&part);
            let inside = |domain: &Name| Test::In(vec![domain.clone()]);
            if let Locality::Require(level) = locality {
                domains.push((level.clone(), home.and_then(|home| home.get(level)).map_or(Test::Exists, inside)));
            }
            preferences.extend(home.into_iter().flat_map(|home| home.iter()).map(|(level, domain)| {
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
        GangSpec { queue: Some(account(&self.rules.queue)), priority: self.priority, queued_at, mode, root, terms }
    }

    /// The quota that a group needs before its pods exist.
    pub fn ticket(&self) -> GangSpec {
        let set =
            PodSet { name: RESERVE.into(), count: 1, charge: self.rules.min_resources.clone(), ..PodSet::default() };
        let root = Group { members: vec![Member::Pods(set)], ..Group::default() };
        let terms = Terms { temper: Temper::Undecided, ..self.terms(&Scope::Ticket, &[], &[]) };
        self.spec(Mode::Quota, self.rules.created, root, terms)
    }

    /// The gang of some pods, with perhaps more berths than pods.
    pub fn gang(&self, scope: &Scope, pods: &[usize], berths: &Berths, extras: &Extras) -> GangSpec {
        let mut root = self.tree(berths, extras);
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

    fn tree(&self, berths: &Berths, extras: &Extras) -> Group {
        let mut root = Group { locality: self.rules.locality.clone(), ..Group::default() };
        let (mut parts, mut roles) = (BTreeMap::<&Part, Group>::new(), BTreeMap::<&Name, Group>::new());
        let mut berths = Vec::from_iter(berths);
        berths.sort_by_key(|(_, berth)| &berth.part);
        for (name, berth) in berths {
            let set = PodSet {
                name: name.clone(),
                count: berth.count,
                sizing: extras.floor.map_or(Sizing::Fixed, |_| Sizing::Elastic { min: 0 }),
                shape: self.shape(berth),
                charge_if_covered: less(&berth.shape.request, &extras.prepaid),
                ..PodSet::default()
            };
            let of_its_role = extras.floor.and_then(|needs| needs.roles.get(&berth.role));
            let group =
                match (berth.part.as_ref().filter(|part| *self.locality_of(part) != Locality::Anywhere), of_its_role) {
                    (Some(part), _) => parts
                        .entry(part)
                        .or_insert_with(|| Group { locality: self.locality_of(part).clone(), ..Group::default() }),
                    (_, Some(min)) => {
                        roles.entry(&berth.role).or_insert_with(|| Group { min_pods: *min, ..Group::default() })
                    }
                    (None, None) => &mut root,
                };
            group.members.push(Member::Pods(set));
        }
        root.members.extend(parts.into_values().chain(roles.into_values()).map(Member::Group));
        Group { min_pods: extras.floor.map_or(0, |needs| needs.pods), ..root }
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
            (None, Runtime::Unknown) => {
                self.queue.and_then(|queue| queue.default_runtime).map_or(Runtime::Unknown, Runtime::Expected)
            }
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
            min_runtime: cooldowns.chain(self.queue.map(|queue| queue.min_runtime)).max().unwrap_or_default(),
            checkpoint: mates().filter_map(|mate| mate.solo.checkpoint).chain(rules.checkpoint).max(),
            holds: self.queue.map(|queue| queue.holds).unwrap_or_default(),
            temper: if mates().any(|mate| mate.solo.temper == Temper::Meek) { Temper::Meek } else { Temper::Assertive },
            exposure: if is_sheltered { Exposure::Sheltered } else { Exposure::Exposed },
            import: if *scope == Scope::Minimum { Import::Essential } else { Import::Spare },
            entourage: sum(entourage().map(|mate| &mate.shape.request)),
            ..Terms::default()
        }
    }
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

/// What a gang has if all its pods are placed.
pub fn admission(spec: &GangSpec, since: Time, tenure: Tenure) -> Admission {
    let charge =
        |(resource, per_pod): (&Name, i64)| Charge { resource: resource.clone(), flavor: FLAVOR.into(), per_pod };
    let grant = |set: &PodSet| Grant {
        name: set.name.clone(),
        count: set.count,
        charges: charges(set).map(charge).collect(),
        nodes: Vec::new(),
    };
    Admission { queue: spec.queue.clone(), pod_sets: sets(&spec.root).into_iter().map(grant).collect(), since, tenure }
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
