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
        let tries_next = self.flavor_fungibility.get("whenCanBorrow").is_some_and(|value| value == "TryNextFlavor");
        Account(QueueSpec {
            cohort: self.parent_name.as_ref().map(Name::from),
            groups: groups.collect(),
            quotas: quotas.collect(),
            strategy: if self.queueing_strategy == "StrictFIFO" { Strategy::Strict } else { Strategy::BestEffort },
            flavor_order: if tries_next { FlavorOrder::LeastBorrowing } else { FlavorOrder::Listed },
            intake: Intake::Open,
        })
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

fn replay(scenario: &Scenario) {
    let mut world = World::empty();
    for flavor in ["a", "b", "c"] {
        world.flavor(flavor, pool(flavor));
        world.nodes(flavor, gpus(100_000).with(CPU, 100_000).label("pool", flavor));
    }
    scenario.cohorts.iter().for_each(|(name, spec)| world.cohort(name, spec.account()));
    scenario.cluster_queues.iter().for_each(|(name, spec)| world.queue(name, spec.account()));
    for (index, step) in scenario.steps.iter().enumerate() {
        step.submit.iter().for_each(|job| world.submit(&job.name, job.gang()));
        step.delete.iter().for_each(|name| world.finish(name));
        assert_eq!(running(&world), step.running, "{}, step {index}", scenario.name);
        if let Some(job) = step.submit.as_ref().filter(|job| !step.running.contains_key(&job.name))
            && !scenario.keep_waiting
        {
            world.finish(&job.name);
        }
    }
}

#[test]
fn the_same_jobs_run_as_under_kueue() {
    let lines = include_str!("../data/kueue-recorded.jsonl").lines();
    let scenarios: Vec<Scenario> = lines.map(|line| serde_json::from_str(line).expect("a scenario")).collect();
    assert_eq!(scenarios.len(), 90);
    scenarios.iter().for_each(replay);
}
