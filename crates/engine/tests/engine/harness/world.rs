//! An engine with a well-behaved caller around it. Every cycle is judged against the promises.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use muster_engine::*;

use super::{Account, Facts, Gang, GangFacts, Node, Pods, UNLIMITED, edit_pod_sets, minutes, pod_sets, quota, racks};
use crate::judge::{Cycle, judge};

pub const GRACE: Duration = Duration::from_secs(120);

pub fn policy() -> Policy {
    let accelerators = ["nvidia.com/gpu", "google.com/tpu", "huawei.com/Ascend*"];
    Policy {
        repair_grace: GRACE,
        reserve_after: minutes(30),
        restart_cost: minutes(5),
        victim_deadline: minutes(2),
        max_held_share: 0.5,
        accelerators: accelerators.map(Name::from).to_vec(),
        ..Policy::default()
    }
}

pub fn fair_sharing() -> Policy {
    Policy { fair_sharing: vec![FairRule::AtMostFinalShare, FairRule::BelowInitialShare], ..policy() }
}

/// How a gang's controller behaves.
#[derive(Clone, Default)]
pub struct Habits {
    /// It creates no pods for now.
    pub idle: bool,
    /// What is added to each pod's request, as by an injected sidecar.
    pub sidecar: Resources,
    /// Its pods stay once they are being deleted.
    pub stuck: bool,
    /// The ranks that have succeeded.
    pub done: BTreeSet<(Name, u32)>,
}

pub struct World {
    pub engine: Engine,
    pub facts: Facts,
    pub now: Time,
    /// Every decision so far.
    pub log: Vec<Decision>,
    pub habits: BTreeMap<GangId, Habits>,
    /// The nodes to which every bind is refused.
    pub refusing: BTreeSet<Name>,
    /// Whether pods that are being deleted stay.
    pub slow_exits: bool,
    /// Unset for inputs about which the engine promises nothing.
    pub judged: bool,
    names: BTreeMap<String, GangId>,
    pods_made: u64,
    batching: bool,
    restarted: bool,
}

/// The running of a world, one piece at a time.
impl World {
    pub fn empty(policy: Policy) -> Self {
        let world = Self {
            engine: Engine::new(policy.clone()),
            facts: Facts { policy, ..Facts::default() },
            now: Time(0),
            log: Vec::new(),
            habits: BTreeMap::new(),
            refusing: BTreeSet::new(),
            slow_exits: false,
            judged: true,
            names: BTreeMap::new(),
            pods_made: 0,
            batching: false,
            restarted: false,
        };
        world.trace(&world.facts.policy);
        world
    }

    fn trace(&self, event: &impl Debug) {
        static WANTED: LazyLock<bool> = LazyLock::new(|| std::env::var_os("MUSTER_TRACE").is_some());
        if *WANTED {
            eprintln!("{} ms: {event:?}", self.now.0);
        }
    }

    pub fn feed(&mut self, input: Input) {
        if let Input::Pod(id, _) = input {
            self.pods_made = self.pods_made.max(id.0);
        }
        self.trace(&input);
        self.facts.now = self.now;
        self.facts.note_input(&input);
        self.engine.apply(input, self.now);
    }

    /// Runs one cycle without judging it.
    pub fn cycle(&mut self) -> Cycle {
        let decisions = self.engine.decide(self.now);
        self.engine.forecast();
        self.trace(&decisions);
        self.trace(&self.engine.reservations());
        self.facts.now = self.now;
        for decision in &decisions {
            if let Decision::Sample(lane) = decision {
                self.facts.consumed.extend(self.engine.consumption(lane).map(|past| (lane.clone(), past)));
            }
        }
        self.log.extend(decisions.iter().cloned());
        let gangs = || self.facts.gangs.keys().copied();
        Cycle {
            now: self.now,
            decisions,
            slots: gangs().map(|id| (id, self.engine.slots(id))).collect(),
            reasons: gangs().filter_map(|id| Some((id, self.engine.reason(id)?))).collect(),
            reservations: self.engine.reservations(),
            next_wake: self.engine.next_wake(),
            is_after_a_restart: std::mem::take(&mut self.restarted),
        }
    }

    pub fn decide(&mut self) {
        let cycle = self.cycle();
        if !self.judged {
            cycle.decisions.iter().for_each(|decision| self.facts.note_decision(decision));
        } else if let Err(violation) = judge(&mut self.facts, &cycle) {
            panic!("{violation:?}\nin {:?}", cycle.decisions);
        }
    }

    /// What the caller and the cluster owe the engine. Any part of it may be done, in any order.
    pub fn chores(&self) -> Vec<Input> {
        let mut chores: Vec<Input> = self.facts.pods.iter().filter_map(|(id, pod)| self.advance(*id, pod)).collect();
        let mut members: BTreeMap<GangId, Vec<&PodSpec>> = BTreeMap::new();
        for pod in self.facts.pods.values().filter(|pod| !matches!(pod.phase, PodPhase::Leaving(_))) {
            pod.member.iter().for_each(|member| members.entry(member.gang).or_default().push(pod));
        }
        let mut next_pod = self.pods_made;
        for (id, gang) in self.facts.gangs.iter().filter(|(_, gang)| gang.admission.is_some()) {
            let live = members.remove(id).unwrap_or_default();
            if gang.stopping {
                chores.extend(live.is_empty().then_some(Input::Requeue(*id)));
            } else if gang.spec.mode == Mode::Nodes {
                for pod in self.pods_to_create(*id, gang, &live) {
                    next_pod += 1;
                    chores.push(Input::Pod(PodId(next_pod), Some(pod)));
                }
            }
        }
        chores
    }

    fn advance(&self, id: PodId, pod: &PodSpec) -> Option<Input> {
        let becomes = |phase| Input::Pod(id, Some(PodSpec { phase, ..pod.clone() }));
        let runs = |member: &Membership| self.facts.gangs.get(&member.gang).is_some_and(GangFacts::is_running);
        let unwanted = !pod.member.iter().all(runs) || self.facts.shed.contains(&id);
        let is_stuck = |member: &Membership| self.habits.get(&member.gang).is_some_and(|habits| habits.stuck);
        match (&pod.phase, self.facts.binding.get(&id)) {
            (PodPhase::Pending, Some(node)) if self.refusing.contains(node) => Some(Input::BindRefused(id)),
            (PodPhase::Pending, Some(node)) => Some(becomes(PodPhase::Bound(node.clone()))),
            (PodPhase::Pending, None) => unwanted.then_some(Input::Pod(id, None)),
            (PodPhase::Bound(node), _) => {
                (unwanted || !self.facts.nodes.contains_key(node)).then(|| becomes(PodPhase::Leaving(node.clone())))
            }
            (PodPhase::Leaving(_), _) => {
                (!self.slow_exits && !pod.member.iter().any(is_stuck)).then_some(Input::Pod(id, None))
            }
        }
    }

    fn pods_to_create(&self, id: GangId, gang: &GangFacts, live: &[&PodSpec]) -> Vec<PodSpec> {
        let habits = self.habits.get(&id).cloned().unwrap_or_default();
        let mut created = Vec::new();
        for set in pod_sets(&gang.spec.root).into_iter().filter(|_| !habits.idle) {
            let members = live.iter().filter_map(|pod| pod.member.as_ref()).filter(|member| member.pod_set == set.name);
            let taken: BTreeSet<u32> = members.filter_map(|member| member.rank).collect();
            let wanted = if matches!(set.sizing, Sizing::Partial { .. }) { gang.size(&set.name) } else { set.count };
            let ranks = (0..).filter(|rank| !taken.contains(rank) && !habits.done.contains(&(set.name.clone(), *rank)));
            let grown = habits.sidecar.iter().map(|(name, more)| (name.clone(), set.shape.request.get(name) + more));
            let request = set.shape.request.max(&grown.collect());
            created.extend(ranks.take((wanted as usize).saturating_sub(taken.len())).map(|rank| PodSpec {
                shape: Arc::new(PodShape { request: request.clone(), ..PodShape::clone(&set.shape) }),
                phase: PodPhase::Pending,
                member: Some(Membership { gang: id, pod_set: set.name.clone(), rank: Some(rank) }),
                claims: Vec::new(),
            }));
        }
        created
    }

    /// Decides and does chores until neither is left.
    pub fn settle(&mut self) {
        for _ in 0..200 {
            self.decide();
            let chores = self.chores();
            if chores.is_empty() {
                return;
            }
            chores.into_iter().for_each(|chore| self.feed(chore));
        }
        panic!("no rest: {:?}", &self.log[self.log.len().saturating_sub(10)..]);
    }

    /// Returns whether there were any that were not being deleted yet.
    pub fn delete_shed_pods(&mut self) -> bool {
        let mut shed = self.facts.shed.clone();
        shed.retain(|id| !matches!(self.facts.pods[id].phase, PodPhase::Leaving(_)));
        for &id in &shed {
            let pod = self.facts.pods[&id].clone();
            let leaving = self.facts.node_of(id).map(|node| PodSpec { phase: PodPhase::Leaving(node.clone()), ..pod });
            self.feed(Input::Pod(id, leaving));
        }
        !shed.is_empty()
    }

    /// Replaces the engine with one that knows only the facts. Binds in flight are lost.
    pub fn replace_engine(&mut self) {
        // Shed pods are deleted before their gang's new size is recorded.
        self.delete_shed_pods();
        self.restarted = true;
        let reserved: BTreeSet<GangId> = self.engine.reservations().iter().map(|each| each.gang).collect();
        let old = std::mem::replace(&mut self.engine, Engine::new(self.facts.policy.clone()));
        self.facts.binding.clear();
        for (id, gang) in &mut self.facts.gangs {
            (gang.told_before_restart, gang.held_before_restart) = (gang.told.take(), reserved.contains(id));
            gang.evictors = old.evictors(*id).collect();
        }
        self.facts.inputs().into_iter().for_each(|input| self.feed(input));
    }

    pub fn next_pod(&self) -> PodId {
        PodId(self.pods_made + 1)
    }
}

/// What a test does. The world comes to rest after each action.
impl World {
    /// These nodes, a `default` flavor with the topology `racks`, and an unlimited queue `main`.
    pub fn new(names: &str, node: Node) -> Self {
        Self::with(policy(), names, node)
    }

    pub fn with(policy: Policy, names: &str, node: Node) -> Self {
        let mut world = Self::empty(policy);
        world.apply(Input::Topology("racks".into(), Some(racks())));
        world.flavor("default", FlavorSpec { topology: Some("racks".into()), ..FlavorSpec::default() });
        world.queue("main", quota(UNLIMITED));
        world.nodes(names, node);
        world
    }

    pub fn apply(&mut self, input: Input) {
        self.at_once(|world| world.feed(input));
    }

    /// Lets the engine see several actions together.
    pub fn at_once(&mut self, actions: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.batching, true);
        actions(self);
        self.batching = outer;
        if !outer {
            self.settle();
        }
    }

    pub fn nodes(&mut self, names: &str, node: Node) {
        let inputs = names.split_whitespace().map(|name| Input::Node(name.into(), Some(node.named(name))));
        self.at_once(|world| inputs.for_each(|input| world.feed(input)));
    }

    pub fn lose(&mut self, names: &str) {
        self.at_once(|world| names.split_whitespace().for_each(|name| world.feed(Input::Node(name.into(), None))));
    }

    pub fn flavor(&mut self, name: &str, spec: FlavorSpec) {
        self.apply(Input::Flavor(name.into(), Some(spec)));
    }

    pub fn queue(&mut self, name: &str, account: Account) {
        self.apply(Input::Queue(name.into(), Some(account.0)));
    }

    pub fn cohort(&mut self, name: &str, account: Account) {
        self.apply(Input::Cohort(name.into(), Some(account.into_cohort())));
    }

    /// Puts a pod that no gang owns on a node.
    pub fn resident(&mut self, node: &str, pod: Pods) -> PodId {
        let (id, phase) = (self.next_pod(), PodPhase::Bound(node.into()));
        self.apply(Input::Pod(id, Some(PodSpec { shape: pod.0.shape, phase, member: None, claims: Vec::new() })));
        id
    }

    pub fn remove_pod(&mut self, id: PodId) {
        self.apply(Input::Pod(id, None));
    }

    /// Submits a gang, or edits the one of that name.
    pub fn submit(&mut self, name: &str, gang: impl Into<Gang>) {
        let id = self.enrol(name);
        self.apply(Input::Gang(id, Some(GangSpec { queued_at: Time(id.0), ..gang.into().0 })));
    }

    /// Submits a gang whose pods are not created until [`Self::create_pods`].
    pub fn submit_without_pods(&mut self, name: &str, gang: impl Into<Gang>) {
        self.habits_of(name).idle = true;
        self.submit(name, gang);
    }

    pub fn create_pods(&mut self, name: &str) {
        self.at_once(|world| world.habits_of(name).idle = false);
    }

    pub fn habits_of(&mut self, name: &str) -> &mut Habits {
        let id = self.enrol(name);
        self.habits.entry(id).or_default()
    }

    fn enrol(&mut self, name: &str) -> GangId {
        let next = GangId(self.names.len() as u64);
        *self.names.entry(name.to_owned()).or_insert(next)
    }

    pub fn finish(&mut self, name: &str) {
        self.apply(Input::Gang(self.id(name), None));
    }

    /// The pod of this rank succeeds, and one of a new rank will follow it.
    pub fn succeed(&mut self, name: &str, rank: u32) {
        self.habits_of(name).done.insert(("main".into(), rank));
        self.remove_pod(self.pod(name, rank));
    }

    pub fn set_count(&mut self, name: &str, count: u32) {
        let mut spec = self.facts.gangs[&self.id(name)].spec.clone();
        edit_pod_sets(&mut spec.root, &mut |set| set.count = count);
        self.apply(Input::Gang(self.id(name), Some(spec)));
    }

    /// Lets time pass, waking the engine only when it asked to be.
    pub fn pass(&mut self, span: Duration) {
        let end = self.now + span;
        while let Some(wake) = self.engine.next_wake().filter(|wake| *wake <= end) {
            self.now = wake;
            self.settle();
        }
        self.now = end;
    }

    /// Restarts the engine, and returns what the new one decides.
    pub fn restart(&mut self) -> Vec<Decision> {
        self.log.clear();
        self.at_once(Self::replace_engine);
        self.log.clone()
    }
}

/// What a test sees.
impl World {
    pub fn id(&self, name: &str) -> GangId {
        self.names[name]
    }

    pub fn pod(&self, name: &str, rank: u32) -> PodId {
        let mut members = self.facts.members(self.id(name));
        members.find(|(.., member)| member.rank == Some(rank)).expect("a pod of that rank").0
    }

    /// The nodes of a gang's bound pods, by name of pod set and then by rank.
    pub fn hosts(&self, name: &str) -> String {
        let bound = self.facts.members(self.id(name)).filter_map(|(_, pod, member)| match &pod.phase {
            PodPhase::Bound(node) => Some((&member.pod_set, member.rank, &**node)),
            _ => None,
        });
        bound.collect::<BTreeSet<_>>().into_iter().map(|(.., node)| node).collect::<Vec<_>>().join(" ")
    }

    /// The nodes of a gang's slots, filled or not.
    pub fn slots(&self, name: &str) -> String {
        self.engine.slots(self.id(name)).iter().map(|slot| &*slot.node).collect::<Vec<_>>().join(" ")
    }

    /// The names of the admitted gangs.
    pub fn running(&self) -> String {
        let runs = |id| self.facts.gangs.get(id).is_some_and(GangFacts::is_running);
        self.names.iter().filter(|(_, id)| runs(*id)).map(|(name, _)| &**name).collect::<Vec<_>>().join(" ")
    }

    /// The size of each pod set of a gang, in the order written.
    pub fn sizes(&self, name: &str) -> Vec<u32> {
        let gang = &self.facts.gangs[&self.id(name)];
        pod_sets(&gang.spec.root).iter().map(|set| gang.size(&set.name)).collect()
    }

    /// The flavor of each pod set's first resource.
    pub fn flavors(&self, name: &str) -> String {
        let grants = self.facts.gangs[&self.id(name)].admission.iter().flat_map(|admission| &admission.pod_sets);
        grants.map(|grant| &*grant.charges[0].flavor).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn reason(&self, name: &str) -> Reason {
        self.engine.reason(self.id(name)).expect("the gang waits")
    }

    /// What stands between a gang and the flavor that comes closest.
    #[track_caller]
    pub fn misfit(&self, name: &str) -> Misfit {
        match self.reason(name) {
            Reason::Unfit(rejections) => rejections[0].misfit.clone(),
            other => panic!("{name} waits for another reason: {other:?}"),
        }
    }

    #[track_caller]
    pub fn shortfall(&self, name: &str) -> Shortfall {
        match self.misfit(name) {
            Misfit::Room(shortfall) => *shortfall,
            other => panic!("{name} does not lack room: {other:?}"),
        }
    }

    #[track_caller]
    pub fn excluded(&self, name: &str) -> Vec<(Exclusion, u32)> {
        self.shortfall(name).excluded
    }

    fn name(&self, id: GangId) -> &str {
        self.names.iter().find(|(_, known)| **known == id).map_or("", |(name, _)| name)
    }

    /// Every victim so far, in order.
    pub fn victims(&self) -> Vec<&Victim> {
        let preemptions = self.log.iter().filter_map(|decision| match decision {
            Decision::Preempt(_, preemption) => Some(preemption),
            _ => None,
        });
        preemptions.flat_map(|preemption| &preemption.victims).collect()
    }

    /// Their names.
    pub fn evicted(&self) -> String {
        self.victims().iter().map(|victim| self.name(victim.gang)).collect::<Vec<_>>().join(" ")
    }

    /// The gangs that have a hold, each with its nodes.
    pub fn holds(&self) -> String {
        let holds =
            self.engine.reservations().into_iter().filter(|each| each.purpose != Purpose::Preemption).map(|each| {
                let nodes: Vec<&str> =
                    each.plan.pod_sets.iter().flat_map(|grant| &grant.nodes).map(|node| &**node).collect();
                format!("{}: {}", self.name(each.gang), nodes.join(" "))
            });
        holds.collect::<Vec<_>>().join(", ")
    }

    /// When a gang is expected to start, in minutes since the world began.
    pub fn estimate(&self, name: &str) -> Option<u64> {
        self.engine.prospect(self.id(name)).start.map(|start| start.0 / 60_000)
    }

    /// Why a gang was released, each time.
    pub fn releases(&self, name: &str) -> Vec<Failure> {
        let failures = self.log.iter().filter_map(|decision| match decision {
            Decision::Release(id, failure) if *id == self.id(name) => Some(failure.clone()),
            _ => None,
        });
        failures.collect()
    }
}
