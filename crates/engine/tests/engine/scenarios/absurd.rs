//! Inputs that no sane caller sends. The engine goes on, and serves the others.

use muster_engine::*;

use crate::harness::*;

/// Feeds inputs without judging the outcome, and shows that they leave nothing behind.
fn survives(inputs: impl IntoIterator<Item = Input>) -> Vec<Decision> {
    let mut world = World::new("a0 a1", gpus(8));
    world.queue("main", quota(16));
    let mut decisions = Vec::new();
    for input in inputs {
        world.engine.apply(input, world.now);
        decisions.extend(world.engine.decide(world.now));
    }
    for id in 100..104 {
        world.engine.apply(Input::Gang(GangId(id), None), world.now);
        world.engine.apply(Input::Pod(PodId(id), None), world.now);
    }
    world.submit("after", pods(2).gpus(8));
    assert_eq!(world.hosts("after"), "a0 a1");
    decisions
}

const ODD: GangId = GangId(100);

fn gang(gang: impl Into<Gang>) -> Input {
    Input::Gang(ODD, Some(gang.into().0))
}

fn pod(id: u64, pod_set: &str, rank: u32, phase: PodPhase) -> Input {
    let member = Some(Membership { gang: ODD, pod_set: pod_set.into(), rank: Some(rank) });
    Input::Pod(PodId(id), Some(PodSpec { shape: pods(1).0.shape, phase, member, claims: Vec::new() }))
}

fn restore(count: u32, per_pod: Amount, nodes: &[&str]) -> Input {
    let charges = vec![Charge { resource: GPU.into(), flavor: "unknown".into(), per_pod }];
    let grant = Grant { name: "main".into(), count, charges, nodes: nodes.iter().copied().map(Name::from).collect() };
    Input::Restore(
        ODD,
        Admission { since: Time(0), tenure: Tenure::Ordinary, queue: Some("unknown".into()), pod_sets: vec![grant] },
    )
}

#[test]
fn gangs_of_nothing_are_admitted() {
    let empty = || group::<Pods>([]);
    let nested = group([empty(), empty()]).min_pods(9).min_members(9);
    for nothing in [empty(), nested, pods(0).slices(0, RACK).into(), pods(0).elastic(9).into()] {
        let decisions = survives([gang(nothing.clone()), pod(100, "main", 0, PodPhase::Pending)]);
        assert!(matches!(decisions[..], [Decision::Admit(..)]), "{nothing:?}: {decisions:?}");
    }
}

#[test]
fn ids_that_are_unknown_change_nothing() {
    let name = || Name::from("unknown");
    let by_id = [Input::Gang(ODD, None), Input::Stop(ODD), Input::Requeue(ODD), restore(1, 1, &["a0"])];
    let pods = [Input::Pod(PodId(100), None), Input::BindRefused(PodId(100)), pod(100, "main", 0, PodPhase::Pending)];
    let by_name = [Input::Node(name(), None), Input::Topology(name(), None), Input::Flavor(name(), None)];
    let accounts = [Input::Cohort(name(), None), Input::Queue(name(), None)];
    assert_eq!(survives(by_id.into_iter().chain(pods).chain(by_name).chain(accounts)), []);
}

#[test]
fn the_largest_counts_are_a_reason() {
    let most = |name| pods(u32::MAX).named(name).gpus(Amount::MAX).elastic(1);
    let decisions = survives([gang(group([most("x"), most("y")]))]);
    assert_eq!(decisions, [Decision::Wait(ODD, Reason::TooLarge { pods: 2 * u64::from(u32::MAX) })]);
}

#[test]
fn the_largest_counts_and_amounts_can_be_admitted_on_quota() {
    let most = |name| pods(u32::MAX).named(name).with(CPU, Amount::MAX).slices(u32::MAX - 1, RACK);
    let sets = [most("x").elastic(1), most("y").partial(1), most("z").gpus(1).elastic(0)];
    let decisions = survives([gang(group(sets).min_pods(u32::MAX).on_quota_alone())]);
    assert!(matches!(decisions[..], [Decision::Admit(..)]), "{decisions:?}");
}

#[test]
fn pods_that_ask_for_nothing_are_still_bounded_in_number() {
    let weightless = |count| Pods(PodSet { name: "main".into(), count, ..PodSet::default() }).elastic(1);
    let decisions = survives([gang(weightless(1)), gang(weightless(u32::MAX))]);
    assert!(matches!(decisions.last(), Some(Decision::Amend(_, admission)) if admission.pod_sets[0].count == 100_000));
}

#[test]
fn slices_of_any_size_and_order_are_honoured_or_refused() {
    let layers =
        [[(0, RACK), (0, HOST)], [(u32::MAX, RACK), (7, HOST)], [(2, HOST), (4, RACK)], [(3, RACK), (2, HOST)]];
    for [(outer, wide), (inner, narrow)] in layers {
        let decisions = survives([gang(pods(6).gpus(1).slices(outer, wide).slices(inner, narrow))]);
        assert!(matches!(decisions[..], [Decision::Admit(..)]), "{decisions:?}");
    }
}

#[test]
fn pod_sets_of_one_name_and_strange_members_are_borne() {
    let twins = gang(group([pods(1), pods(2).gpus(1)]));
    let strangers = [pod(100, "main", u32::MAX, PodPhase::Pending), pod(101, "other", 0, PodPhase::Pending)];
    let lost = pod(102, "main", 0, PodPhase::Bound("nowhere".into()));
    let decisions = survives([twins, lost].into_iter().chain(strangers));
    assert!(matches!(decisions[..], [Decision::Admit(..), Decision::Bind(PodId(100), _)]), "{decisions:?}");
}

#[test]
fn any_admission_can_be_restored() {
    let records = [restore(u32::MAX, Amount::MAX, &["a0", "gone"]), restore(0, -1, &["a0"]), restore(1, 0, &["a0"; 9])];
    let decisions = survives([gang(pods(2).gpus(8).require(RACK))].into_iter().chain(records));
    assert!(!decisions.iter().any(|decision| matches!(decision, Decision::Release(..))), "{decisions:?}");
}

#[test]
fn an_admitted_gang_keeps_its_structure() {
    let sets = || [pods(1).named("x").gpus(8), Pods(PodSet { name: "y".into(), count: 1, ..PodSet::default() })];
    let edits = [gang(group(sets())), gang(group(sets()).require(RACK)), gang(pods(9)), gang(group::<Pods>([]))];
    let lose_and_return = [Input::Node("a0".into(), None), Input::Node("a0".into(), Some(gpus(8).named("a0")))];
    let decisions = survives(edits.into_iter().chain(lose_and_return));
    assert!(matches!(decisions[..], [Decision::Admit(..), Decision::Amend(..)]), "{decisions:?}");
}

#[test]
fn a_topology_may_repeat_levels_or_vanish_under_a_gang() {
    let topology = |spec| Input::Topology("racks".into(), spec);
    let repeated =
        TopologySpec { levels: vec![RACK.into(); 3], node_level: Some(RACK.into()), ..TopologySpec::default() };
    let edits = [Some(repeated), Some(TopologySpec::default()), None, Some(racks())].map(topology);
    let start = [gang(pods(2).gpus(8).require(RACK)), pod(100, "main", 0, PodPhase::Bound("a0".into()))];
    let decisions = survives(start.into_iter().chain(edits));
    assert!(!decisions.iter().any(|decision| matches!(decision, Decision::Release(..))), "{decisions:?}");
}

#[test]
fn the_end_of_time_is_no_different() {
    let mut world = World::new("a0", gpus(Amount::MAX));
    world.now = Time(u64::MAX);
    world.submit("train", pods(1).gpus(Amount::MAX));
    world.lose("a0");
    assert_eq!((world.releases("train").len(), world.engine.next_wake()), (1, None));
}

#[test]
fn thousands_of_pod_sets_are_admitted() {
    let sets = (0..5000).map(|index| pods(1).named(&index.to_string()).with(CPU, 0));
    assert!(matches!(survives([gang(group(sets))])[..], [Decision::Admit(..)]));
}

#[test]
fn minimums_within_minimums_take_bounded_work() {
    let set = |depth: u32| pods(1000).named(&depth.to_string()).elastic(0);
    let nested = (1..12).fold(group([set(0)]), |inner, depth| group([inner]).and(set(depth)).min_pods(500 * depth));
    assert!(matches!(survives([gang(nested)])[..], [Decision::Head(..), Decision::Wait(..)]));
}
