use super::*;

fn policy(text: &str) -> (Policy, Vec<String>) {
    let mut files = Files::default();
    let inert = files.read(File::Scheduler, text).unwrap();
    (files.policy.unwrap(), inert)
}

fn fault(file: File, text: &str) -> String {
    let mut files = Files::default();
    let fault = files.read(file, text).unwrap_err().to_string();
    assert_eq!(files, Files::default());
    fault
}

#[test]
fn whatever_has_no_effect_is_named() {
    let (read, inert) = policy(
        "actions: enqueue, allocate, shuffle, gangreclaim\n\
         metrics: {type: prometheus}\n\
         tiers:\n\
         - plugins: [{name: gang, enablePreemptable: false, enableJobOrder: true}, {name: tdm}, {name: capacity}]\n\
         - plugins: [{name: nodeorder, arguments: {imagelocality.weight: 1, mostrequested.weight: '2'}}]",
    );
    assert_eq!((read.quota, read.scoring.most_requested), (Quota::Capacity, 2.0));
    assert_eq!(read.actions, [Action::Enqueue, Action::Reclaim].into());
    let expected = [
        "actions[shuffle]",
        "plugins[gang].enablePreemptable",
        "plugins[tdm]",
        "plugins[nodeorder].arguments.imagelocality.weight",
        "metrics",
    ];
    assert_eq!(inert, expected);
}

#[test]
fn the_hierarchy_is_switched_on_in_either_place() {
    for switch in ["enableHierarchy: true", "arguments: {enableHierarchy: true}"] {
        let (read, inert) =
            policy(&format!("tiers: [{{plugins: [{{name: capacity, {switch}}}, {{name: nodegroup, {switch}}}]}}]"));
        assert_eq!((read.quota, read.node_groups.unwrap().inherits, inert.len()), (Quota::Hierarchy, true, 0));
    }
}

#[test]
fn an_exact_name_wins_and_then_the_longest_pattern() {
    let rules = "{a.io/gpu-x: {weight: 2}, a.io/gpu/*: {weight: 3}, b.io/*: {weight: 4}, b.io/npu*: {weight: 5}, \
                 '*': {weight: 6}, c.io/*-x: {weight: 7}, cpu: {type: Fullest, weight: -1}}";
    let (read, inert) =
        policy(&format!("tiers: [{{plugins: [{{name: resource-strategy-fit, arguments: {{resources: {rules}}}}}]}}]"));
    let names = ["a.io/gpu-x", "a.io/gpu/1", "a.io/gpu", "a.io/gpu-y", "b.io/tpu", "b.io/npu-1", "c.io/y-x", "cpu"];
    let weights = names.map(|name| read.scoring.fit.rule(name).map_or(0.0, |(_, weight)| weight));
    assert_eq!((weights, inert.len()), ([2.0, 3.0, 3.0, 3.0, 4.0, 5.0, 0.0, 1.0], 4));
}

#[test]
fn a_fault_names_its_field_and_changes_nothing() {
    let cases = [
        ("", ": is empty"),
        ("actions: alocate", ".actions: \"alocate\" is not one of Volcano's actions"),
        ("teirs: []", ".teirs: unknown field"),
        ("tiers: [{plugins: [{}]}]", ".tiers[0].plugins[0].name: is required"),
        (
            "tiers: [{plugins: [{name: capacity}, {name: proportion}]}]",
            ".tiers: must not list both capacity and proportion",
        ),
        (
            "tiers: [{plugins: [{name: binpack, arguments: {binpack.cpu: -1}}]}]",
            ".plugins[binpack].arguments.binpack.cpu: must be from 0 to 1000000",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(fault(File::Scheduler, text), format!("data[volcano-scheduler.conf]{expected}"));
    }
    let source =
        |rest: &str| fault(File::Controller, &format!("networkTopologyDiscovery: [{{enabled: true, {rest}}}]"));
    let repeated = "source: label, config: {networkTopologyTypes: {a: [{nodeLabel: x}, {nodeLabel: x}]}}";
    assert!(source(repeated).ends_with("[0].config.networkTopologyTypes[a]: must not repeat a nodeLabel"));
    assert!(source("source: ufm, config: {endpoint: ufm}").ends_with("[0].credentials.secretRef.name: is required"));
}
