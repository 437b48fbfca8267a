use muster_api::config::volcano::{File, Files};
use muster_engine::{Points, Resources};

use super::taste::Strategies;

#[test]
fn the_score_is_the_weighted_mean_of_each_resources_strategy() {
    let mut files = Files::default();
    let rules = "{nvidia.com/gpu: {type: MostAllocated, weight: 2}, cpu: {type: LeastAllocated, weight: 1}}";
    let text = format!("tiers: [{{plugins: [{{name: resource-strategy-fit, arguments: {{resources: {rules}}}}}]}}]");
    files.read(File::Scheduler, &text).unwrap();
    let amounts = |gpus, cpus: i64| Resources::from_iter([("nvidia.com/gpu", gpus), ("cpu", cpus * 1000)]);
    let taste = Strategies::Configured.taste(&amounts(2, 8), &files.policy.unwrap().scoring).unwrap();
    assert_eq!(taste.score(&amounts(8, 64), &amounts(4 + 2, 8 + 8)), Points::of(750.0));
}
