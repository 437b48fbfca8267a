//! Replays random scenarios whose outcomes were recorded from Kueue 0.19.2.

use std::collections::BTreeMap;

use muster_engine::*;
use serde::Deserialize;

use crate::harness::*;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Scenario {
    name: String,
    /// Whether jobs that do not run after a step stay for the next.
    keep_waiting: bool,
    cohorts: BTreeMap<String, Spec>,
    cluster_queues: BTreeMap<String, Spec>,
    steps: Vec<Step>,
}

/// Of a ClusterQueue or a Cohort.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    #[serde(alias = "cohortName")]
    parent_name: Option<String>,
    resource_groups: Vec<Covered>,
    queueing_strategy: String,
    flavor_fungibility: BTreeMap<String, String>,
    preemption: Policies,
    fair_sharing: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Policies {
    within_cluster_queue: String,
    reclaim_within_cohort: String,
    borrow_within_cohort: WhileBorrowing,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WhileBorrowing {
    policy: String,
    max_priority_threshold: Option<i32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Covered {
    covered_resources: Vec<String>,
    flavors: Vec<Flavor>,
}

#[derive(Deserialize)]
struct Flavor {
    name: String,
    resources: Vec<Limits>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Limits {
    name: String,
    nominal_quota: Amount,
    borrowing_limit: Option<Amount>,
    lending_limit: Option<Amount>,
}

#[derive(Deserialize)]
struct Step {
    submit: Option<Job>,
    delete: Option<String>,
    running: BTreeMap<String, Running>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Job {
    name: String,
    queue: String,
    priority: i32,
    pods: u32,
    min_pods: Option<u32>,
    requests: BTreeMap<String, Amount>,
}

#[derive(Debug, Deserialize, PartialEq)]
struct Running {
    pods: u32,
    /// By resource.
    flavors: BTreeMap<String, String>,
}

impl Spec {
    fn account(&self) -> Account {
        let groups = self.resource_groups.iter().map(|group| ResourceGroup {
            resources: group.covered_resources.iter().map(Name::from).collect(),
            flavors: group.flavors.iter().map(|flavor| Name::from(&flavor.name)).collect(),
        });
        let quotas = self.resource_groups.iter().flat_map(|group| &group.flavors).flat_map(|flavor| {
            flavor.resources.iter().map(|limits| Quota {
                flavor: Name::from(&flavor.name),
                resource: Name::from(&limits.name),
                nominal: limits.nominal_quota,
                borrowing_limit: limits.borrowing_limit,
                lending_limit: limits.lending_limit,
            })
        });
        let says = |field, wanted| self.flavor_fungibility.get(field).is_some_and(|value| value == wanted);
        let tries_next = says("whenCanBorrow", "TryNextFlavor");
        let Policies { within_cluster_queue, reclaim_within_cohort, borrow_within_cohort } = &self.preemption;
        let threshold = borrow_within_cohort.max_priority_threshold.unwrap_or(i32::MAX);
        let weight: f64 =
            self.fair_sharing.get("weight").map_or(1.0, |weight| weight.replace('m', "e-3").parse().expect("a number"));
        Account(QueueSpec {
            cohort: self.parent_name.as_ref().map(Name::from),
            groups: groups.collect(),
            quotas: quotas.collect(),
            strategy: if self.queueing_strategy == "StrictFIFO" { Strategy::Strict } else { Strategy::BestEffort },
            flavor_order: if tries_next { FlavorOrder::LeastBorrowing } else { FlavorOrder::Listed },
            eviction_order: match (
                says("whenCanPreempt", "MayStopSearch"),
                says("preference", "PreemptionOverBorrowing"),
            ) {
                (true, _) => EvictionOrder::Listed,
                (_, true) => EvictionOrder::BeforeBorrowing,
                _ => EvictionOrder::Last,
            },
            rights: Rights {
                within: targets(within_cluster_queue),
                reclaim: targets(reclaim_within_cohort),
                while_borrowing: (borrow_within_cohort.policy == "LowerPriority").then_some(threshold),
            },
            weight: Weight((weight * 1e9) as u64),
            ..QueueSpec::default()
        })
    }
}

fn targets(policy: &str) -> Targets {
    match policy {
        "LowerPriority" => Targets::Lower,
        "LowerOrNewerEqualPriority" => Targets::LowerOrNewer,
        "Any" => Targets::Anybody,
        _ => Targets::Nobody,
    }
}

impl Job {
    fn gang(&self) -> Gang {
        let bare = Pods(PodSet { name: "main".into(), count: self.pods, ..PodSet::default() });
        let set = self.requests.iter().fold(bare, |set, (resource, amount)| set.with(resource, *amount));
        self.min_pods.into_iter().fold(set, Pods::partial).queue(&self.queue).priority(self.priority)
    }
}

fn running(world: &World) -> BTreeMap<String, Running> {
    let of = |name: &str| {
        let grant = world.facts.gangs[&world.id(name)].grant("main").expect("a running job has a grant");
        let flavors = grant.charges.iter().map(|charge| (charge.resource.to_string(), charge.flavor.to_string()));
        (name.to_owned(), Running { pods: grant.count, flavors: flavors.collect() })
    };
    world.running().split_whitespace().map(of).collect()
}

/// The first step that differs, if any.
fn replay(scenario: &Scenario, policy: Policy) -> Option<String> {
    let mut world = World::empty(policy);
    for flavor in ["a", "b", "c"] {
        world.flavor(flavor, pool(flavor));
        world.nodes(flavor, gpus(100_000).with(CPU, 100_000).label("pool", flavor));
    }
    scenario.cohorts.iter().for_each(|(name, spec)| world.cohort(name, spec.account()));
    scenario.cluster_queues.iter().for_each(|(name, spec)| world.queue(name, spec.account()));
    for (index, step) in scenario.steps.iter().enumerate() {
        step.submit.iter().for_each(|job| world.submit(&job.name, job.gang()));
        step.delete.iter().for_each(|name| world.finish(name));
        let running = running(&world);
        if running != step.running {
            return Some(format!("{}, step {index}: {running:?}, not {:?}", scenario.name, step.running));
        }
        let waiting = world.facts.gangs.iter().filter(|(_, gang)| !gang.is_running() && !scenario.keep_waiting);
        let waiting: Vec<GangId> = waiting.map(|(id, _)| *id).collect();
        world.at_once(|world| waiting.into_iter().for_each(|id| world.feed(Input::Gang(id, None))));
    }
    None
}

fn assert_replays(lines: &str, count: usize, policy: &Policy) {
    let scenarios: Vec<Scenario> = lines.lines().map(|line| serde_json::from_str(line).expect("a scenario")).collect();
    assert_eq!(scenarios.len(), count);
    let differences: Vec<String> = scenarios.iter().filter_map(|scenario| replay(scenario, policy.clone())).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn the_same_jobs_run_as_under_kueue() {
    assert_replays(include_str!("../data/kueue-classic.jsonl"), 180, &policy());
}

#[test]
fn the_same_jobs_run_as_under_kueue_with_fair_sharing() {
    assert_replays(include_str!("../data/kueue-fair.jsonl"), 69, &fair_sharing());
}
