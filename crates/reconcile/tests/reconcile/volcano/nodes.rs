//! Node groups, and the strategies that rank nodes.

use crate::site::*;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// The nodes that whole-node pods of a queue take, in order, of one in each group and `none`.
fn order(plugin: &str, own: Value, parents: Value) -> String {
    let mut site = Site::new("none");
    ["g1", "g2", "g3", "g4"]
        .into_iter()
        .for_each(|name| site.node(name, json!({"volcano.sh/nodegroup-name": name}), json!({})));
    site.configure("allocate", &format!("{{name: nodegroup, arguments: {{{plugin}}}}}"));
    site.queue("parent", json!({"affinity": parents}));
    site.queue("own", json!({"parent": "parent", "affinity": own}));
    let hosts = (0..5).map(|n| {
        site.gang(&format!("job{n}"), json!({"queue": "own", "minMember": 1}), 1, gpus(8));
        site.hosts(&format!("job{n}"))
    });
    hosts.collect::<Vec<_>>().join(" ").trim().to_owned()
}

#[test]
fn a_queue_uses_its_required_groups_then_its_preferred_and_those_it_avoids_last() {
    let affinity = json!({
        "nodeGroupAffinity": {REQUIRED: ["g4", "g2"], PREFERRED: ["g3"]},
        "nodeGroupAntiAffinity": {REQUIRED: ["g2"], PREFERRED: ["g1"]},
    });
    assert_eq!(order("", affinity, Value::Null), "g4 g3 g1");
    let listed = json!({"nodeGroupAffinity": {PREFERRED: ["g3", "g1", "g2"]}});
    assert_eq!(order("enablePreferredOrder: true", listed, Value::Null), "g3 g1 g2");
}

#[test]
fn a_queue_without_affinity_inherits_one_or_keeps_out_of_all_groups() {
    let of = |group: &str| json!({"nodeGroupAffinity": {REQUIRED: [group]}});
    let cases = [
        ("", Value::Null, ""),
        ("strict: false", Value::Null, "none"),
        ("enableHierarchy: true", Value::Null, "g2"),
        ("enableHierarchy: true", of("g3"), "g3"),
    ];
    for (plugin, own, expected) in cases {
        assert_eq!(order(plugin, own, of("g2")), expected, "{plugin}");
    }
}

/// `busy` has half its GPUs and processors in use, `idle` nothing, and `plain` no GPU and a quarter of its processors.
fn host(plugin: &str, pod: Value) -> String {
    let mut site = Site::new("busy idle");
    site.node("plain", json!({}), json!({GPU: null}));
    for (node, requests) in [("busy", json!({GPU: "4", "cpu": "32"})), ("plain", cpus(16))] {
        let spec = json!({"spec": {"schedulerName": "default-scheduler", "nodeName": node}});
        site.put(Kind::Pod, node, with(crate::site::pod("", requests), spec));
    }
    site.configure("allocate", plugin);
    site.put(Kind::Pod, "probe", pod);
    site.hosts("probe")
}

fn fit(arguments: &str) -> String {
    format!("{{name: resource-strategy-fit, arguments: {{{arguments}}}}}")
}

#[test]
fn each_resource_draws_a_pod_by_its_own_strategy_and_weight() {
    let both = || pod("", json!({GPU: "1", "cpu": "1"}));
    let rules = |gpu: u32| {
        fit(&format!("resources: {{nvidia.com/gpu/*: {{type: MostAllocated, weight: {gpu}}}, cpu: {{weight: 2}}}}"))
    };
    assert_eq!(
        [host(&rules(3), both()), host(&rules(1), both()), host(&rules(3), pod("", cpus(1)))],
        ["busy", "idle", "idle"]
    );
}

#[test]
fn a_pods_own_strategy_replaces_the_rules() {
    let own = annotated(pod("", cpus(1)), "volcano.sh/resource-strategy-scoring-type", "MostAllocated");
    assert_eq!(host(&fit(""), annotated(own, "volcano.sh/resource-strategy-weight", r#"{"cpu": 1}"#)), "busy");
}

#[test]
fn scarce_resources_are_avoided_only_with_a_weight() {
    let sra = |weight: &str| fit(&format!("sra: {{enable: true, resources: nvidia.com/gpu, {weight}}}"));
    assert_eq!([host(&sra("weight: 10"), pod("", cpus(1))), host(&sra(""), pod("", cpus(1)))], ["plain", "idle"]);
}

#[test]
fn processors_are_left_for_idle_gpus() {
    let plugin =
        fit("proportional: {enable: true, resources: nvidia.com/gpu, resourceProportion: {nvidia.com/gpu.cpu: 1}}");
    let asks = [cpus(56), cpus(57), json!({GPU: "1", "cpu": "64"})];
    assert_eq!(asks.map(|requests| host(&plugin, pod("", requests))), ["idle", "", "idle"]);
}

#[test]
fn binpack_and_nodeorder_add_up_by_their_weights() {
    let plugins = |binpack: u32, least: u32| {
        format!(
            "{{name: binpack, arguments: {{binpack.weight: {binpack}}}}}, \
             {{name: nodeorder, arguments: {{leastrequested.weight: {least}, balancedresource.weight: 0}}}}"
        )
    };
    assert_eq!([plugins(5, 1), plugins(1, 5)].map(|plugins| host(&plugins, pod("", cpus(1)))), ["busy", "idle"]);
}
