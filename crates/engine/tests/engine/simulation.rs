//! Random histories of clusters, gangs and faults. The harness judges the promises after every cycle.

use std::time::Duration;

use muster_engine::*;

use crate::harness::*;
use crate::random::{Dice, Taste, for_each_seed};

const STEPS: u32 = 120;
const FLAVORS: [&str; 3] = ["racked", "other", "plain"];
const QUEUES: [&str; 3] = ["red", "green", "blue"];
const COHORTS: [&str; 3] = ["left", "right", "top"];
const HOUR: Duration = Duration::from_secs(3600);

struct Simulation<'a> {
    dice: &'a mut Dice,
    world: World,
    taste: Taste,
    /// The flavors that queues use.
    flavors: &'static [&'static str],
    /// Every node that there has been.
    nodes: Vec<(String, Node)>,
    /// How likely a gang's pods are to outgrow their template, in per cent.
    sidecars: u32,
    /// How many gangs there may be at once.
    crowd: usize,
    gangs: u64,
    /// How its one tree is shared. With any but borrowing, queues have rules for nodes, and the topology is uneven.
    sharing: Sharing,
}

impl<'a> Simulation<'a> {
    fn new(dice: &'a mut Dice) -> Self {
        Self::sharing(dice, Sharing::ByBorrowing)
    }

    fn sharing(dice: &'a mut Dice, sharing: Sharing) -> Self {
        let (taste, sidecars) = (dice.taste(), dice.pick(&[0, 0, 30]));
        let flavors = dice.pick(&[&FLAVORS[..1], &FLAVORS[..2], &FLAVORS[..]]);
        let (world, crowd) = (World::empty(dice.policy()), dice.pick(&[7, 14]));
        let mut this = Self { dice, world, taste, flavors, nodes: Vec::new(), sidecars, crowd, gangs: 0, sharing };
        this.set_flavors();
        COHORTS.into_iter().for_each(|name| this.edit_cohort(name));
        QUEUES.into_iter().for_each(|name| this.edit_queue(name));
        for index in 0..this.dice.roll(2..=7) {
            let node = this.dice.node().label("pool", this.dice.pick(flavors));
            this.nodes.push((this.dice.node_name(index), node));
        }
        this.bring_nodes_back();
        // A crowded history starts with a full cluster, so that there is something to fight over.
        (7..crowd).for_each(|_| this.submit());
        this
    }

    fn set_flavors(&mut self) {
        let form = if self.sharing == Sharing::ByBorrowing { Form::Even } else { Form::Uneven };
        self.world.feed(Input::Topology("racks".into(), Some(TopologySpec { form, ..racks() })));
        for name in FLAVORS {
            let topology = (name != "plain").then(|| "racks".into());
            self.world.feed(Input::Flavor(name.into(), Some(FlavorSpec { topology, ..pool(name) })));
        }
    }

    fn bring_nodes_back(&mut self) {
        for (name, node) in &self.nodes {
            self.world.feed(Input::Node(name.into(), Some(self.spec_of(name, node))));
        }
    }

    fn spec_of(&self, name: &str, node: &Node) -> NodeSpec {
        match name.chars().last().filter(|_| self.sharing != Sharing::ByBorrowing) {
            Some('1') => node.placed(name, &[BLOCK]),
            Some('4') => node.placed(name, &[]),
            _ => node.named(name),
        }
    }

    fn account(&mut self) -> Account {
        let dice = &mut *self.dice;
        let first = dice.roll(0..=2) as usize;
        let names = self.flavors.iter().cycle().skip(first).take(self.flavors.len());
        let mut account = flavors(names.map(|name| (*name, dice.pick(&[0, 2, 4, 8, 16]))));
        account = dice.maybe(20, account, |account, dice| account.with(self.flavors[0], CPU, dice.amount(4..=20)));
        account = dice.maybe(30, account, |account, dice| account.weighing(dice.pick(&[0, 2, 3])));
        account = dice.maybe(25, account, |account, dice| account.borrows(dice.amount(0..=6)));
        dice.maybe(25, account, |account, dice| account.lends(dice.amount(0..=6)))
    }

    fn edit_queue(&mut self, name: &str) {
        let mut queue = self.account();
        queue = self.dice.maybe(70, queue, |queue, dice| queue.under(dice.pick(&COHORTS)));
        queue = self.dice.maybe(25, queue, |queue, _| queue.strict());
        queue = self.dice.maybe(30, queue, |queue, _| queue.least_borrowing());
        queue = self.dice.maybe(5, queue, |queue, _| queue.held());
        queue = self.dice.maybe(40, queue, |queue, _| queue.by_usage());
        queue.0.rights = self.dice.rights();
        queue.0.eviction_order =
            self.dice.pick(&[EvictionOrder::Last, EvictionOrder::Listed, EvictionOrder::BeforeBorrowing]);
        let spec = match self.sharing {
            Sharing::ByBorrowing => self.dice.chance(96).then_some(queue.0),
            _ => Some(self.in_a_shared_tree(name, queue)),
        };
        self.world.feed(Input::Queue(name.into(), spec));
    }

    /// With a guarantee, a priority, and nodes of its own.
    fn in_a_shared_tree(&mut self, name: &str, queue: Account) -> QueueSpec {
        let dice = &mut *self.dice;
        let mut queue =
            queue.under(dice.pick(&COHORTS)).ranked(dice.pick(&[0, 0, 1])).weighing(dice.pick(&[1, 1, 3])).0;
        for quota in &mut queue.quotas {
            let (owned, guarantee) =
                if &*quota.resource == GPU { (dice.amount(0..=6), dice.amount(0..=2)) } else { (0, 0) };
            quota.nominal = if self.sharing == Sharing::ByWeight { guarantee } else { owned.max(guarantee) };
            quota.lending_limit = Some(quota.nominal - guarantee);
        }
        queue.exposure = if dice.chance(10) { Exposure::Sheltered } else { Exposure::Exposed };
        queue.rights.while_borrowing = None;
        // These never change, as a gang that runs keeps the rules that it started with.
        queue.nodes = match name {
            "red" => NodeRules { required: Some(vec![nodes_with("zone", "east")]), preferred: Vec::new() },
            "green" => NodeRules { required: None, preferred: vec![(1, nodes_with("zone", "west"))] },
            _ => NodeRules::default(),
        };
        queue
    }

    fn edit_cohort(&mut self, name: &str) {
        let cohort = self.account();
        if self.sharing != Sharing::ByBorrowing {
            let mut cohort = CohortSpec { sharing: self.sharing, ..cohort.into_cohort() };
            cohort.parent = (name != "top").then(|| "top".into());
            for quota in &mut cohort.quotas {
                let of_the_top =
                    if &*quota.resource == GPU { self.dice.amount(0..=20) - 4 } else { self.dice.amount(20..=60) };
                (quota.nominal, quota.lending_limit) = (if name == "top" { of_the_top } else { 0 }, None);
            }
            return self.world.feed(Input::Cohort(name.into(), Some(cohort)));
        }
        let cohort = match name {
            "top" => self.dice.maybe(4, cohort, |cohort, _| cohort.under("left")),
            _ => self.dice.maybe(70, cohort, |cohort, _| cohort.under("top")),
        };
        self.world.feed(Input::Cohort(name.into(), self.dice.chance(70).then(|| cohort.into_cohort())));
    }

    fn step(&mut self) {
        match self.dice.roll(1..=100) {
            1..=16 if self.world.facts.gangs.len() < self.crowd => self.submit(),
            1..=20 => self.end_gang(),
            21..=26 => self.edit_gang(),
            27..=36 => self.disturb_pod(),
            37..=40 => self.add_foreign_pod(),
            41..=49 => self.disturb_node(),
            50..=52 => self.edit_quota(),
            53..=54 => self.restart(),
            55..=62 => self.let_time_pass(),
            63 => self.edit_budget(),
            _ => self.do_some_chores(),
        }
        if self.dice.chance(75) {
            self.world.decide();
        }
    }

    fn submit(&mut self) {
        let dice = &mut *self.dice;
        let (pods, sets) = (dice.roll(1..=6), dice.pick(&[1, 1, 2, 3]));
        let mut gang = dice.gang(pods, sets, self.taste).queue(dice.pick(&QUEUES)).priority(dice.pick(&[0, 0, 1, 2]));
        gang.0.terms = dice.terms();
        if self.sharing != Sharing::ByBorrowing {
            gang.0.terms.import = dice.pick(&[Import::Essential, Import::Essential, Import::Spare]);
            gang.0.terms.exposure = if dice.chance(8) { Exposure::Sheltered } else { Exposure::Exposed };
            let measure = dice.pick(&[Measure::Used as fn(_) -> _, Measure::Unused, Measure::Lacks])(
                dice.pick(&[GPU, CPU]).into(),
            );
            edit_pod_sets(&mut gang.0.root, &mut |set| *set = Pods(set.clone()).scoring(measure.clone()).0);
        }
        gang = dice.maybe(6, gang, |gang, _| gang.unqueued());
        gang = dice.maybe(8, gang, |gang, _| gang.on_quota_alone());
        let twin = dice.one_of(self.world.facts.gangs.values()).filter(|_| dice.chance(25));
        let spec = GangSpec { queued_at: self.world.now, ..twin.map_or(gang.0, |twin| twin.spec.clone()) };
        let sidecar = dice.chance(self.sidecars).then(|| (CPU, dice.amount(1..=3))).into_iter().collect();
        self.gangs += 1;
        self.world.habits.insert(
            GangId(self.gangs),
            Habits { sidecar, idle: dice.chance(20), stuck: dice.chance(15), ..Habits::default() },
        );
        self.world.feed(Input::Gang(GangId(self.gangs), Some(spec)));
    }

    fn end_gang(&mut self) {
        let Some(&id) = self.dice.one_of(self.world.facts.gangs.keys()) else { return };
        self.world.feed(if self.dice.chance(80) { Input::Gang(id, None) } else { Input::Stop(id) });
    }

    fn edit_gang(&mut self) {
        let Some((&id, gang)) = self.dice.one_of(&self.world.facts.gangs) else { return };
        let mut spec = gang.spec.clone();
        match self.dice.roll(0..=5) {
            5 => spec.terms.runtime = self.dice.terms().runtime,
            4 => spec.terms.checkpoint = Some(self.world.now),
            0 => spec.priority = self.dice.pick(&[0, 1, 2]),
            1 => self.world.habits.entry(id).or_default().idle ^= true,
            _ => edit_pod_sets(&mut spec.root, &mut |set| {
                set.count = self.dice.pick(&[set.count, set.count.saturating_sub(1), set.count.max(3)]);
            }),
        }
        self.world.feed(Input::Gang(id, Some(spec)));
    }

    /// A pod succeeds, fails or is evicted, or its bind is refused.
    fn disturb_pod(&mut self) {
        let Some((&id, pod)) = self.dice.one_of(&self.world.facts.pods) else { return };
        let pod = pod.clone();
        let input = match (pod.phase.clone(), self.dice.roll(0..=2)) {
            (PodPhase::Pending, 0 | 1) => Input::BindRefused(id),
            (PodPhase::Bound(node), 0) => Input::Pod(id, Some(PodSpec { phase: PodPhase::Leaving(node), ..pod })),
            (PodPhase::Bound(_), 1) => {
                if let Some(Membership { gang, pod_set, rank: Some(rank) }) = pod.member {
                    self.world.habits.entry(gang).or_default().done.insert((pod_set, rank));
                }
                Input::Pod(id, None)
            }
            _ => Input::Pod(id, None),
        };
        self.world.feed(input);
    }

    fn add_foreign_pod(&mut self) {
        let Some((node, _)) = self.dice.one_of(&self.nodes) else { return };
        let (shape, phase) = (self.dice.plain_pods(1, self.taste).0.shape, PodPhase::Bound(node.into()));
        self.world
            .feed(Input::Pod(self.world.next_pod(), Some(PodSpec { shape, phase, member: None, claims: Vec::new() })));
    }

    fn disturb_node(&mut self) {
        let Some((name, node)) = self.dice.one_of(&self.nodes).cloned() else { return };
        let node = match self.dice.roll(0..=11) {
            0..=2 => None,
            3 => Some(node.cordoned()),
            4 => Some(node.with(GPU, self.dice.amount(0..=8))),
            5 => Some(node.label(RACK, self.dice.pick(&["aa", "ab"]))),
            6 => {
                self.world.refusing.insert(name.into());
                return;
            }
            _ => {
                self.world.refusing.remove(&*name);
                Some(node)
            }
        };
        self.world.feed(Input::Node(Name::from(&name), node.map(|node| self.spec_of(&name, &node))));
    }

    fn edit_quota(&mut self) {
        let index = self.dice.roll(0..=2) as usize;
        if self.dice.chance(60) { self.edit_queue(QUEUES[index]) } else { self.edit_cohort(COHORTS[index]) }
    }

    fn edit_budget(&mut self) {
        let budget = DisruptionBudget { pods: peers("x", HOST).pods, allowed: self.dice.roll(0..=2) };
        self.world.feed(Input::Budget("budget".into(), self.dice.chance(80).then_some(budget)));
    }

    fn restart(&mut self) {
        // Only an engine that has had its say can be expected to have left nobody to evict.
        self.world.decide();
        while self.world.delete_shed_pods() {
            self.world.decide();
        }
        self.world.replace_engine();
        self.world.decide();
    }

    fn decide(&mut self) -> Vec<Decision> {
        let start = self.world.log.len();
        self.world.decide();
        self.world.log[start..].to_vec()
    }

    fn let_time_pass(&mut self) {
        self.world.decide();
        let end = self.world.now + Duration::from_millis(self.dice.pick(&[300, 5000, 70_000, 130_000, 700_000]));
        while let Some(wake) = self.world.engine.next_wake().filter(|wake| *wake <= end) {
            assert!(wake > self.world.now, "the engine asks to be woken in the past");
            self.world.now = wake;
            self.world.decide();
        }
        self.world.now = end;
    }

    fn do_some_chores(&mut self) {
        let zeal = self.dice.pick(&[40, 100, 100]);
        for chore in self.world.chores() {
            if self.dice.chance(zeal) {
                self.world.feed(chore);
            }
        }
    }

    /// An input that is true to its type and to nothing else.
    fn talk_nonsense(&mut self) {
        let (dice, facts) = (&mut *self.dice, &self.world.facts);
        let (gang, pod) = (GangId(dice.roll(0..=self.gangs as u32).into()), dice.one_of(&facts.pods));
        let node = Name::from(dice.one_of(&self.nodes).map_or("", |(name, _)| name));
        let input = match (dice.roll(0..=6), pod) {
            (0, _) => {
                let levels = (0..dice.roll(0..=3)).map(|_| dice.pick(&[BLOCK, RACK, HOST, "zone"]).into()).collect();
                Input::Topology(
                    "racks".into(),
                    dice.chance(80).then_some(TopologySpec { levels, ..TopologySpec::default() }),
                )
            }
            (1, _) => Input::Flavor(
                dice.pick(&FLAVORS).into(),
                dice.one_of(facts.flavors.values().cloned().map(Some).chain([None])).flatten(),
            ),
            (2, _) => Input::Gang(gang, Some(dice.gang(4, 3, self.taste).queue(dice.pick(&QUEUES)).0)),
            (3, Some((id, pod))) => {
                let phase = dice.one_of([PodPhase::Pending, PodPhase::Bound(node)]).unwrap_or(PodPhase::Pending);
                Input::Pod(*id, Some(PodSpec { phase, shape: dice.plain_pods(1, self.taste).0.shape, ..pod.clone() }))
            }
            (4, Some((id, pod))) => {
                let member =
                    Some(Membership { gang, pod_set: "s0".into(), rank: dice.chance(50).then(|| dice.roll(0..=9)) });
                Input::Pod(*id, Some(PodSpec { member, ..pod.clone() }))
            }
            _ => match dice.one_of(facts.gangs.values()).and_then(|other| other.admission.clone()) {
                Some(admission) if dice.chance(30) => Input::Recall(Memory::Plan(gang, admission)),
                Some(admission) => Input::Restore(gang, admission),
                None => Input::Requeue(gang),
            },
        };
        self.world.feed(input);
    }

    /// With no more faults, the engine falls silent, and a new one finds nothing that it overlooked.
    fn comes_to_rest(&mut self) {
        self.world.refusing.clear();
        for habits in self.world.habits.values_mut() {
            (habits.idle, habits.sidecar, habits.stuck) = Default::default();
        }
        self.world.settle();
        self.world.pass(3 * HOUR);
        let start = self.world.log.len();
        self.world.pass(HOUR);
        assert!(
            self.world.log[start..].iter().all(|each| matches!(each, Decision::Sample(_))),
            "{:?}",
            &self.world.log[start..]
        );
        let is_sampling = self.world.facts.policy.usage.is_some();
        assert_eq!((self.world.engine.next_wake().filter(|_| !is_sampling), self.decide()), (None, vec![]));
        let reservations = self.world.engine.reservations();
        assert!(reservations.iter().all(|each| each.purpose != Purpose::Preemption), "{reservations:?}");
        let charged = |world: &World| world.facts.gangs.values().map(|gang| gang.sizes.clone()).collect::<Vec<_>>();
        let before = charged(&self.world);
        let decisions = self.world.restart();
        // A running gang goes on planning for the sidecars that it has seen, and a new engine has seen none.
        // Holds are made anew, and may leave other room.
        assert!(
            self.sidecars > 0 || !reservations.is_empty() || charged(&self.world) == before,
            "a new engine does more: {decisions:?}"
        );
    }

    /// Once everything is gone, each node takes a pod that fills it, and each queue has what a new engine gives it.
    fn leaks_nothing(&mut self) {
        self.world
            .facts
            .gangs
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|id| self.world.feed(Input::Gang(id, None)));
        self.world
            .facts
            .pods
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|id| self.world.feed(Input::Pod(id, None)));
        self.world.habits.clear();
        self.world.refusing.clear();
        self.bring_nodes_back();
        for (name, node) in &self.nodes {
            let all = |shape: &mut PodShape| shape.request = node.named(name).allocatable;
            let probe = pods(1).shaped(all).select(HOST, name).tolerate("odd").lock(port(80)).app("x");
            self.world.submit("probe", Gang::from(probe).unqueued());
            assert_eq!(self.world.hosts("probe"), *name);
            self.world.finish("probe");
        }
        let used = self.usable_quota();
        self.world.restart();
        assert_eq!(used, self.usable_quota());
    }

    fn usable_quota(&mut self) -> Vec<Vec<u32>> {
        let probes = QUEUES.into_iter().flat_map(|queue| self.flavors.iter().map(move |flavor| (queue, flavor)));
        let sizes = probes.map(|(queue, flavor)| {
            let probe = pods(200).gpus(1).partial(1).select("pool", flavor);
            let probe = if *flavor == "plain" { probe } else { probe.within(Locality::Anywhere) };
            self.world.submit("probe", probe.queue(queue).on_quota_alone());
            let sizes = self.world.sizes("probe");
            self.world.finish("probe");
            sizes
        });
        sizes.collect()
    }
}

fn history(dice: &mut Dice) -> Simulation<'_> {
    let mut simulation = Simulation::new(dice);
    (0..STEPS).for_each(|_| simulation.step());
    simulation
}

#[test]
fn the_promises_hold_through_random_histories() {
    let kinds = for_each_seed(250, |dice| {
        let mut simulation = history(dice);
        let seen = |kind: fn(&Decision) -> bool| simulation.world.log.iter().any(kind);
        let kinds = [
            seen(|decision| matches!(decision, Decision::Bind(..))),
            seen(|decision| matches!(decision, Decision::Amend(..))),
            seen(|decision| matches!(decision, Decision::Release(..))),
            seen(|decision| matches!(decision, Decision::Wait(_, Reason::Repairing { .. }))),
            seen(|decision| matches!(decision, Decision::Preempt(_, plan) if !plan.victims.is_empty())),
            seen(|decision| matches!(decision, Decision::Wait(_, Reason::Reserved { .. }))),
        ];
        // Each of the two ends with a new engine, which would hide what the old one had leaked.
        if simulation.dice.chance(50) {
            simulation.comes_to_rest()
        } else {
            simulation.leaks_nothing()
        }
        kinds
    });
    for kind in 0..6 {
        let histories = kinds.iter().filter(|seen| seen[kind]).count();
        assert!(kinds.len() < 100 || histories > kinds.len() / 10, "only {histories} have a decision of kind {kind}");
    }
}

#[test]
fn the_promises_hold_with_weights_guarantees_node_rules_and_uneven_trees() {
    let reclaimed = for_each_seed(200, |dice| {
        let sharing = dice.pick(&[Sharing::ByWeight, Sharing::ByQuota]);
        let mut simulation = Simulation::sharing(dice, sharing);
        (0..STEPS).for_each(|_| simulation.step());
        let is_of_another_queue = |victim: &&Victim| matches!(victim.ground, Ground::Reclaim | Ground::FairShare);
        let has_reclaimed = simulation.world.victims().iter().any(is_of_another_queue);
        simulation.comes_to_rest();
        has_reclaimed
    });
    let histories = reclaimed.iter().filter(|has| **has).count();
    assert!(reclaimed.len() < 100 || histories > reclaimed.len() / 20, "only {histories} have a reclaim");
}

#[test]
fn the_promises_hold_while_evictions_are_stopped_and_allowed_again() {
    let braked = for_each_seed(100, |dice| {
        let mut simulation = Simulation::new(dice);
        for _ in 0..STEPS {
            simulation.step();
            if simulation.dice.chance(15) {
                let evictions = simulation.dice.pick(&[Evictions::Allowed, Evictions::Stopped, Evictions::Stopped]);
                simulation.world.feed(Input::Evictions(evictions));
            }
        }
        let is_for_the_brake =
            |each: &Decision| matches!(each, Decision::Wait(_, Reason::MayNotEvict | Reason::Stranded { .. }));
        let has_mattered = simulation.world.log.iter().any(is_for_the_brake);
        simulation.world.feed(Input::Evictions(Evictions::Allowed));
        simulation.comes_to_rest();
        has_mattered
    });
    let histories = braked.iter().filter(|was| **was).count();
    assert!(braked.len() < 100 || histories > braked.len() / 10, "the brake mattered in only {histories}");
}

#[test]
fn no_history_of_nonsense_leaves_anything_behind() {
    for_each_seed(250, |dice| {
        let mut simulation = Simulation::new(dice);
        simulation.world.judged = false;
        for _ in 0..STEPS {
            simulation.step();
            if simulation.dice.chance(20) {
                simulation.talk_nonsense();
            }
        }
        simulation.set_flavors();
        simulation.world.judged = true;
        simulation.leaks_nothing();
    });
}

#[test]
fn the_same_inputs_give_the_same_decisions() {
    for seed in 0..20 {
        let [first, second] = [(); 2].map(|()| history(&mut Dice::new(seed)).world.log);
        assert_eq!(first, second, "seed {seed}");
    }
}

fn choices() -> Choices {
    Choices { priorities: vec![1, 2, 3], queues: QUEUES.map(Name::from).to_vec(), taints: vec!["odd".into()] }
}

#[test]
fn a_history_is_the_same_whether_or_not_anybody_asks() {
    let play = |dice: &mut Dice, asks: bool| {
        let mut simulation = Simulation::new(dice);
        for step in 0..STEPS {
            simulation.step();
            simulation.world.decide();
            let engine = &mut simulation.world.engine;
            let waiting = if asks { engine.lines().concat() } else { Vec::new() };
            engine.reconsider(waiting.iter().copied(), 8);
            if let Some(id) = waiting.iter().cycle().nth(step as usize) {
                engine.advise(*id, &choices());
            }
            simulation.world.facts.gangs.keys().filter(|_| asks).for_each(|id| _ = engine.homelessness(*id, 0));
        }
        simulation.world.log
    };
    for_each_seed(30, |dice| assert_eq!(play(&mut dice.clone(), true), play(dice, false)));
}

#[test]
fn each_advice_starts_its_gang_and_asking_changes_nothing() {
    let choices = choices();
    let followed = for_each_seed(160, |dice| {
        let (mut simulation, mut kinds) = (Simulation::new(dice), Vec::new());
        for step in 0..STEPS {
            simulation.step();
            let world = &mut simulation.world;
            world.decide();
            let Some(id) = simulation.dice.one_of(world.engine.lines().concat()).filter(|_| step % 4 == 0) else {
                continue;
            };
            world.engine.reconsider(world.engine.lines().concat().into_iter(), 8);
            let (advice, before) = (world.engine.advise(id, &choices), world.log.len());
            world.decide();
            assert_eq!(world.log[before..], []);
            let Some(Advice { remedy, .. }) = simulation.dice.one_of(advice) else { continue };
            world.feed(Input::Gang(id, Some(remedy.applied_to(&world.facts.gangs[&id].spec))));
            world.decide();
            let starts =
                |it: &Decision| matches!(it, Decision::Admit(gang, _) | Decision::Preempt(gang, _) if *gang == id);
            assert!(world.log[before..].iter().any(starts), "{id:?} with {remedy:?}: {:?}", &world.log[before..]);
            kinds.push(std::mem::discriminant(&remedy));
        }
        kinds
    });
    let kinds: std::collections::HashSet<_> = followed.iter().flatten().collect();
    assert!(followed.len() < 100 || kinds.len() >= 5, "only {} kinds of advice were followed", kinds.len());
}
