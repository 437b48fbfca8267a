//! What a pod takes from its node, and costs in quota.

use muster_api::config::QuotaCheckStrategy;
use muster_engine::Amount;

use super::{World, yaml};
use crate::amounts::{amount, quantity};
use crate::obstacle::{Bound, Obstacle};
use crate::pod::PodFacts;

fn cpu(world: &World, spec: &str) -> Amount {
    let set = world.set(spec);
    assert_eq!(set.charge.get("cpu"), set.shape.request.get("cpu"), "quota and node must agree");
    set.charge.get("cpu")
}

/// <https://github.com/kubernetes-sigs/kueue/issues/2068>
#[test]
fn a_sidecar_runs_beside_the_init_containers_after_it() {
    let sidecar = "{name: s, restartPolicy: Always, resources: {requests: {cpu: 1}}}";
    let init = "{name: i, resources: {requests: {cpu: 2}}}";
    let main = "containers: [{name: m, resources: {requests: {cpu: 1}}}]";
    assert_eq!(cpu(&World::default(), &format!("initContainers: [{sidecar}, {init}], {main}")), 3000);
    assert_eq!(cpu(&World::default(), &format!("initContainers: [{init}, {sidecar}], {main}")), 2000);
}

/// <https://github.com/kubernetes-sigs/kueue/issues/15020>
#[test]
fn a_limit_stands_in_for_the_request_before_a_limit_range_default_does() {
    let world = World { ranges: vec![yaml("{type: Container, defaultRequest: {cpu: 1}}")], ..World::default() };
    assert_eq!(cpu(&world, "containers: [{name: m, resources: {limits: {cpu: 3}}}]"), 3000);
    assert_eq!(cpu(&world, "containers: [{name: a}, {name: b}]"), 2000);
}

/// <https://github.com/kubernetes-sigs/kueue/issues/14274>
#[test]
fn a_workload_cannot_understate_its_runtime_class_overhead() {
    let class = yaml("{handler: kata, overhead: {podFixed: {cpu: 250m}}, scheduling: {nodeSelector: {vm: kata}}}");
    let spec = "runtimeClassName: kata, overhead: {cpu: 1m}, containers: [{name: m, resources: {requests: {cpu: 1}}}]";
    let world = World { runtime_class: Some(class), ..World::default() };
    assert_eq!(cpu(&world, spec), 1250);
    assert_eq!(world.set(spec).shape.nodes.selector.get("vm"), Some(&"kata".into()));
    assert_eq!(World::default().pods(spec).obstacle, Some(Obstacle::RuntimeClassMissing("kata".into())));
}

/// <https://github.com/kubernetes-sigs/kueue/issues/9843> and <https://github.com/kubernetes-sigs/kueue/issues/12896>
#[test]
fn huge_amounts_saturate() {
    assert_eq!(amount("cpu", &"1E".parse().unwrap()), Amount::MAX);
    let container = |name| format!("{{name: {name}, resources: {{requests: {{x.io/d: '9223372036854775807'}}}}}}");
    let set = World::default().set(&format!("containers: [{}, {}]", container("a"), container("b")));
    assert_eq!(set.charge.get("x.io/d"), Amount::MAX);
    assert_eq!(quantity("x.io/d", i128::MAX).units(), Amount::MAX);
}

#[test]
fn pod_level_resources_replace_the_containers_but_not_their_devices() {
    let main = "containers: [{name: m, resources: {requests: {cpu: 1, nvidia.com/gpu: 2}}}]";
    let set = World::default().set(&format!("resources: {{requests: {{cpu: 4}}, limits: {{memory: 1Ki}}}}, {main}"));
    assert_eq!(["cpu", "memory", "nvidia.com/gpu"].map(|name| set.charge.get(name)), [4000, 1024, 2]);
    assert_eq!(cpu(&World::default(), &format!("resources: {{limits: {{cpu: 4}}}}, {main}")), 1000);
}

#[test]
fn a_pod_being_resized_takes_the_most_of_what_it_asks_has_and_was_promised() {
    let takes = |asks: u32, conditions: &str| {
        let pod = yaml(&format!(
            "metadata: {{name: p, namespace: team}}
spec: {{nodeName: n1, containers: [{{name: m, resources: {{requests: {{cpu: {asks}}}}}}}]}}
status:
  conditions: [{conditions}]
  containerStatuses: [{{name: m, resources: {{requests: {{cpu: 2}}}}, allocatedResources: {{cpu: 3}}}}]"
        ));
        PodFacts::new(&pod).unwrap().shape(&World::default()).request.get("cpu")
    };
    assert_eq!([takes(1, ""), takes(9, "")], [3000, 9000]);
    assert_eq!(takes(9, "{type: PodResizePending, status: 'True', reason: Infeasible}"), 3000);
}

#[test]
fn transformations_and_exclusions_change_the_charge_and_not_the_room() {
    let mut world = World::default();
    world.config.exclude_resource_prefixes = vec!["free.io".into()];
    world.config.transformations = vec![
        yaml("{input: cpu, outputs: {credits: 2}}"),
        yaml("{input: x.io/mem, strategy: Replace, multiplyBy: x.io/card, outputs: {x.io/total: 1, cpu: -1}}"),
    ];
    let requests = "{cpu: 1250m, free.io/nic: 1, x.io/mem: 1000, x.io/card: 3}";
    let set = world.set(&format!("containers: [{{name: m, resources: {{requests: {requests}}}}}]"));
    let names = ["cpu", "credits", "free.io/nic", "x.io/mem", "x.io/total"];
    assert_eq!(names.map(|name| set.charge.get(name)), [1250, 3, 0, 0, 3000]);
    assert_eq!(names.map(|name| set.shape.request.get(name)), [1250, 0, 1, 1000, 0]);
}

#[test]
fn pods_and_ignored_resources_are_charged_only_where_covered() {
    let spec = "containers: [{name: m, resources: {requests: {cpu: 1}}}]";
    let mut world = World::default();
    assert_eq!((world.set(spec).charge.get("pods"), world.set(spec).charge_if_covered.get("pods")), (0, 1));
    world.config.quota_check_strategy = QuotaCheckStrategy::IgnoreUndeclared;
    assert_eq!((world.set(spec).charge.get("cpu"), world.set(spec).charge_if_covered.get("cpu")), (0, 1000));
}

#[test]
fn pods_that_a_limit_range_would_refuse_are_not_admitted() {
    let spec = "containers: [{name: a, resources: {requests: {cpu: 2}}}, {name: b, resources: {requests: {cpu: 1}}}]";
    let verdict = |range| World { ranges: vec![yaml(range)], ..World::default() }.pods(spec).obstacle;
    let out = |container: Option<&str>, asked, bound| {
        Some(Obstacle::OutOfRange { container: container.map(Into::into), resource: "cpu".into(), asked, bound })
    };
    assert_eq!(verdict("{type: Container, max: {cpu: 2}}"), None);
    assert_eq!(verdict("{type: Container, min: {cpu: 2}}"), out(Some("b"), 1000, Bound::Minimum(2000)));
    assert_eq!(verdict("{type: Pod, max: {cpu: 2}}"), out(None, 3000, Bound::Maximum(2000)));
}

#[test]
fn amounts_are_written_as_people_write_them() {
    let written = [("cpu", 1500), ("memory", 600 << 20), ("memory", 3_000_000_000), ("nvidia.com/gpu", 1024)];
    assert_eq!(written.map(|(name, total)| quantity(name, total).to_string()), ["1500m", "600Mi", "3G", "1024"]);
}
