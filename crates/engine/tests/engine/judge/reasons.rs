//! Every wait has a reason that the caller was told and that is true, and nothing waits that could start.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use muster_engine::*;

use super::filters::Scene;
use super::quota::{Books, is_below_a_cycle};
use super::search::{Sizes, Unit, every_size, pieces, units};
use super::{Cycle, Promise, Verdict, ensure, newcomer};
use crate::harness::{Facts, GangFacts, edit_pod_sets, pod_sets};

/// Brute force is used up to these sizes.
const PODS: u64 = 12;
const NODES: usize = 12;
const GANGS: usize = 40;
/// Of one node for each pod set.
const CHOICES: usize = 1 << 24;

/// A change of reason is told at once to this many equal gangs, and within a minute of settling to the others.
const FRONT: usize = 16;
const MINUTE: Duration = Duration::from_secs(60);

pub fn check(facts: &Facts, cycle: &Cycle) -> Verdict {
    let scene = Scene::with_slots(facts, cycle);
    for (id, gang) in &facts.gangs {
        let reason = cycle.reasons.get(id);
        let waits = gang.admission.is_none() || gang.short_since.is_some();
        ensure!(reason.is_some() == waits, EveryWaitHasAReason, "{id:?} has the reason {reason:?}");
        let Some(reason) = reason else { continue };
        let told = gang.told.as_ref().is_some_and(|told| told.same_kind(reason));
        let put_off = || {
            gang.told.is_some()
                && is_far_back(facts, *id)
                && cycle.next_wake.is_some_and(|wake| wake <= cycle.now + MINUTE)
        };
        ensure!(told || put_off(), EveryWaitHasAReason, "{id:?} was told {:?}, not {reason:?}", gang.told);
        let wait = Wait::new(facts, cycle, &scene, *id);
        ensure!(wait.is_explained_by(reason), EveryWaitHasAReason, "it is not true of {id:?} that {reason:?}");
    }
    Ok(())
}

fn is_far_back(facts: &Facts, id: GangId) -> bool {
    let spec = &facts.gangs[&id].spec;
    let equal = |other: &&GangFacts| (&other.spec.queue, &other.spec.root) == (&spec.queue, &spec.root);
    facts.gangs.range(..id).map(|(_, gang)| gang).filter(equal).filter(|gang| gang.admission.is_none()).count() >= FRONT
}

/// Why a gang's queue admits nothing.
pub fn fault(facts: &Facts, gang: &GangSpec) -> Option<QueueFault> {
    let Some(queue) = facts.queues.get(gang.queue.as_ref()?) else { return Some(QueueFault::Missing) };
    let flavors = || queue.groups.iter().flat_map(|group| &group.flavors);
    let missing: Vec<Name> = flavors().filter(|flavor| !facts.flavors.contains_key(*flavor)).cloned().collect();
    let without_topology = flavors().find_map(|flavor| {
        let topology = facts.flavors.get(flavor)?.topology.clone()?;
        let flavor = flavor.clone();
        (!facts.topologies.contains_key(&topology)).then_some(QueueFault::TopologyMissing { flavor, topology })
    });
    ((queue.intake == Intake::Held).then_some(QueueFault::Held))
        .or((!missing.is_empty()).then_some(QueueFault::FlavorsMissing(missing)))
        .or(without_topology)
        .or(queue.cohort.clone().filter(|_| is_below_a_cycle(facts, queue)).map(QueueFault::Cycle))
}

/// A gang whose pods have asked for more than their templates may be planned for as much again.
fn as_it_may_turn_out(gang: &GangFacts) -> Group {
    let mut root = gang.spec.root.clone();
    edit_pod_sets(&mut root, &mut |set| {
        if let Some(largest) = gang.largest.get(&set.name) {
            Arc::make_mut(&mut set.shape).request = set.shape.request.max(largest);
        }
    });
    root
}

/// By pod set, its flavor in each resource group that it draws on.
type Assignment<'a> = BTreeMap<&'a Name, Vec<(&'a ResourceGroup, &'a Name)>>;

pub struct Wait<'a> {
    facts: &'a Facts,
    cycle: &'a Cycle,
    scene: &'a Scene<'a>,
    id: GangId,
    gang: &'a GangFacts,
    root: Group,
}

impl<'a> Wait<'a> {
    pub fn new(facts: &'a Facts, cycle: &'a Cycle, scene: &'a Scene<'a>, id: GangId) -> Self {
        Self { facts, cycle, scene, id, gang: &facts.gangs[&id], root: as_it_may_turn_out(&facts.gangs[&id]) }
    }

    /// Whether the gang could start with a plan's sizes and flavors, on any nodes.
    pub fn could_follow(&self, plan: &Admission) -> bool {
        let sizes: Sizes = plan.pod_sets.iter().map(|grant| (grant.name.clone(), grant.count)).collect();
        let agrees = |assignment: &&Assignment| {
            let is_chosen = |set: &Name, flavor: &Name| assignment[set].iter().any(|(_, chosen)| *chosen == flavor);
            plan.pod_sets.iter().all(|grant| grant.charges.iter().all(|charge| is_chosen(&grant.name, &charge.flavor)))
        };
        self.assignments()
            .iter()
            .filter(agrees)
            .any(|each| self.can_afford(&sizes, each) && self.has_room(&sizes, each))
    }

    fn queue(&self) -> Option<&QueueSpec> {
        self.facts.queues.get(self.gang.spec.queue.as_ref()?)
    }

    fn pods(&self) -> u64 {
        pod_sets(&self.root).iter().map(|set| u64::from(set.count)).sum()
    }

    pub fn is_small(&self) -> bool {
        let (nodes, sets) = (self.facts.nodes.len(), pod_sets(&self.root).len() as u32);
        self.pods() <= PODS
            && nodes <= NODES
            && nodes.saturating_pow(sets) <= CHOICES
            && self.facts.gangs.len() <= GANGS
    }

    fn is_explained_by(&self, reason: &Reason) -> bool {
        match reason {
            // Here no node is to come, and nothing is vetted, paced or capped.
            Reason::AwaitingNodes { .. } | Reason::Pledged { .. } | Reason::Blocked => false,
            Reason::Repairing { missing, deadline, .. } => {
                *missing > 0 && self.gang.is_running() && *deadline > self.cycle.now
            }
            Reason::Stranded { missing, .. } => {
                *missing > 0 && self.gang.is_running() && self.facts.evictions == Evictions::Stopped
            }
            _ if self.gang.admission.is_some() => false,
            Reason::BackingOff { until, .. } => *until > self.cycle.now && self.cycle.next_wake <= Some(*until),
            Reason::TooLarge { pods } => *pods == self.pods() && *pods > MAX_GANG_PODS,
            Reason::Unfit(rejections) if matches!(rejections[..], [Rejection { misfit: Misfit::Blocked(_), .. }]) => {
                self.is_true(&rejections[0])
            }
            Reason::Queue(claimed) => fault(self.facts, &self.gang.spec).as_ref() == Some(claimed),
            _ if fault(self.facts, &self.gang.spec).is_some() => false,
            Reason::Preempting { .. } => {
                self.cycle.reservations.iter().any(|each| each.gang == self.id) && self.cycle.next_wake.is_some()
            }
            Reason::Behind { .. } => self.goes_by_usage() || self.is_behind(),
            _ if !self.goes_by_usage() && self.is_behind() => false,
            Reason::MayNotEvict => {
                self.facts.evictions == Evictions::Stopped
                    && !(self.is_small() && super::future::could_start_beside_all(self.facts, self.cycle, self.id))
            }
            Reason::Reserved { .. } => {
                self.cycle.reservations.iter().any(|each| each.gang != self.id)
                    && !(self.is_small() && super::future::could_start_beside_all(self.facts, self.cycle, self.id))
            }
            Reason::Uncovered { resource, .. } => {
                pod_sets(&self.root).iter().any(|set| set.charge.get(resource) > 0)
                    && self.queue().is_some_and(|queue| !queue.groups.iter().any(|of| of.resources.contains(resource)))
            }
            Reason::Unfit(rejections) => {
                !rejections.is_empty()
                    && rejections.iter().all(|rejection| self.is_true(rejection))
                    && !(self.is_small() && self.could_start())
            }
        }
    }

    fn is_behind(&self) -> bool {
        self.queue().is_some_and(|queue| queue.strategy == Strategy::Strict) && !self.is_first()
    }

    /// Whether the order of its queue depends on past usage, which the judge does not follow.
    pub fn goes_by_usage(&self) -> bool {
        self.facts.policy.usage.is_some() && self.queue().is_some_and(|queue| queue.line_order == LineOrder::Usage)
    }

    pub fn is_first(&self) -> bool {
        let turn = |id: GangId, gang: &GangFacts| (Reverse(gang.spec.priority), gang.spec.queued_at, id);
        let ahead = |(id, other): (&GangId, &GangFacts)| {
            let aside = matches!(
                self.cycle.reasons.get(id),
                Some(Reason::BackingOff { .. } | Reason::TooLarge { .. } | Reason::Preempting { .. })
            ) || pod_sets(&other.spec.root).iter().any(|set| set.shape.blocker.is_some());
            let in_line = other.admission.is_none() && !aside && other.spec.queue == self.gang.spec.queue;
            in_line && turn(*id, other) < turn(self.id, self.gang)
        };
        !self.facts.gangs.iter().any(ahead)
    }

    fn is_true(&self, rejection: &Rejection) -> bool {
        let sets = pod_sets(&self.root);
        let spec = rejection.flavors.first().and_then(|flavor| self.facts.flavors.get(flavor));
        let pods = || sets.iter().map(|set| newcomer(self.facts, self.gang, &set.shape, &rejection.flavors));
        match &rejection.misfit {
            Misfit::Cap { .. } => false,
            Misfit::Quota { resource, wanted, .. } => self.lacks(rejection, resource, *wanted, Books::available),
            Misfit::AboveMaximum { resource, wanted, .. } => self.lacks(rejection, resource, *wanted, Books::maximum),
            Misfit::Room(shortfall) if shortfall.found >= shortfall.wanted => false,
            Misfit::Room(_) | Misfit::Arrangement { .. } => !(self.is_small() && self.has_room_on(&rejection.flavors)),
            Misfit::SearchLimit { .. } => self.pods() > PODS,
            Misfit::Blocked(blocker) => sets.iter().any(|set| set.shape.blocker.as_ref() == Some(blocker)),
            Misfit::Taint(_) => spec.is_some_and(|spec| pods().any(|pod| !pod.tolerates(&spec.taints))),
            Misfit::Labels => spec.is_some_and(|spec| pods().any(|pod| !pod.agrees_with(&spec.labels))),
            Misfit::NoTopology => spec.is_none_or(|spec| spec.topology.is_none()),
            Misfit::NoLevel(level) => !self.has_level(spec, level),
            Misfit::TopologyOnly => spec.is_some_and(|spec| spec.topology.is_some()) && !self.all_have_topology(),
        }
    }

    fn lacks<'b>(
        &'b self,
        rejection: &'b Rejection,
        resource: &'b Name,
        wanted: Total,
        limit: fn(&Books<'b>, &'b Name) -> Total,
    ) -> bool {
        let of_set = |set: &&PodSet| Total::from(set.charge.get(resource)) * Total::from(set.count);
        let most: Total = pod_sets(&self.root).iter().map(of_set).sum();
        let books = Books { facts: self.facts, flavor: &rejection.flavors[0], resource };
        // In a long line the books would take too long to read for every gang.
        let is_short = |queue| self.facts.gangs.len() > GANGS || wanted > limit(&books, queue);
        wanted <= most && self.gang.spec.queue.as_ref().is_some_and(is_short)
    }

    fn has_level(&self, flavor: Option<&FlavorSpec>, level: &Name) -> bool {
        let topology = flavor.and_then(|flavor| self.facts.topologies.get(flavor.topology.as_ref()?));
        topology.is_some_and(|topology| topology.levels.iter().chain(&topology.node_level).any(|each| each == level))
    }

    fn all_have_topology(&self) -> bool {
        let mut flavors = self.queue().into_iter().flat_map(|queue| &queue.groups).flat_map(|group| &group.flavors);
        flavors.all(|flavor| self.facts.flavors[flavor].topology.is_some())
    }

    /// The sizes that decide whether the gang fits. Fewer pods are never harder to place, unless one set needs another.
    fn smallest_sizes(&self) -> Vec<Sizes> {
        let (sets, all) = (pod_sets(&self.root), every_size(&self.root));
        let needs_others = |set: &&PodSet| !(set.shape.peers.affinity.is_empty() && set.shape.peers.spread.is_empty());
        if sets.len() > 1 && sets.iter().any(needs_others) {
            return all;
        }
        let is_below = |a: &Sizes, b: &Sizes| a != b && a.iter().all(|(set, size)| *size <= b[set]);
        all.iter().filter(|sizes| !all.iter().any(|other| is_below(other, sizes))).cloned().collect()
    }

    /// Whether the nodes of one flavor have room for the gang at each of its smallest sizes.
    fn has_room_on(&self, flavors: &[Name]) -> bool {
        flavors.len() <= 1
            && self.smallest_sizes().iter().all(|sizes| {
                self.scene
                    .can_place(&pieces(&self.root, sizes, &|set| newcomer(self.facts, self.gang, &set.shape, flavors)))
            })
    }

    pub fn could_start(&self) -> bool {
        let assignments = self.assignments();
        self.smallest_sizes().iter().any(|sizes| {
            assignments.iter().any(|assignment| self.can_afford(sizes, assignment) && self.has_room(sizes, assignment))
        })
    }

    /// Every choice of flavors that labels, taints and topologies allow.
    fn assignments(&self) -> Vec<Assignment<'_>> {
        let mut all = vec![Assignment::new()];
        for unit in units(&self.root) {
            let mut options = vec![Vec::new()];
            for group in self.queue().iter().flat_map(|queue| &queue.groups) {
                let charged = |set: &&PodSet| set.charge.iter().any(|(resource, _)| group.resources.contains(resource));
                if unit.sets.iter().any(charged) {
                    let flavors = group.flavors.iter().filter(|flavor| self.suits(&unit, flavor));
                    let with = |flavor| options.iter().map(move |option| [&option[..], &[(group, flavor)]].concat());
                    options = flavors.flat_map(with).collect();
                }
            }
            let has_topology = |(_, flavor): &(_, &Name)| self.facts.flavors[*flavor].topology.is_some();
            options.retain(|option| unit.levels.is_none() || option.iter().any(has_topology));
            let given = |option: &Vec<_>| unit.sets.iter().map(|set| (&set.name, option.clone())).collect::<Vec<_>>();
            let extended = |option| all.iter().map(move |old| old.clone().into_iter().chain(given(option)).collect());
            all = options.iter().flat_map(extended).collect();
        }
        all
    }

    fn suits(&self, unit: &Unit, flavor: &Name) -> bool {
        let spec = &self.facts.flavors[flavor];
        let mut pods = unit.sets.iter().map(|set| newcomer(self.facts, self.gang, &set.shape, [flavor]));
        let has_levels = |levels: &Vec<&Name>| levels.iter().all(|level| self.has_level(Some(spec), level));
        pods.all(|pod| pod.tolerates(&spec.taints) && pod.agrees_with(&spec.labels))
            && (spec.topology.is_none() || unit.levels.as_ref().map_or(self.all_have_topology(), has_levels))
    }

    fn can_afford(&self, sizes: &Sizes, assignment: &Assignment) -> bool {
        let mut needs: BTreeMap<(&Name, &Name), Total> = BTreeMap::new();
        for set in pod_sets(&self.root) {
            for (group, flavor) in &assignment[&set.name] {
                for resource in &group.resources {
                    *needs.entry((flavor, resource)).or_default() +=
                        Total::from(set.charge.get(resource)) * Total::from(sizes[&set.name]);
                }
            }
        }
        let Some(queue) = &self.gang.spec.queue else { return true };
        let available = |(flavor, resource)| Books { facts: self.facts, flavor, resource }.available(queue);
        needs.into_iter().all(|(currency, need)| need == 0 || need <= available(currency))
    }

    fn has_room(&self, sizes: &Sizes, assignment: &Assignment) -> bool {
        let flavors = |set: &PodSet| assignment[&set.name].iter().map(|(_, flavor)| *flavor);
        let pieces = pieces(&self.root, sizes, &|set| newcomer(self.facts, self.gang, &set.shape, flavors(set)));
        self.gang.spec.mode == Mode::Quota || self.scene.can_place(&pieces)
    }
}
