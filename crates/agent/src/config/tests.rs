use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::colocation::{Each, keys};
use serde_json::{Value, json};

use super::Feature::*;
use super::*;

fn metadata(labels: Value, annotations: Value) -> ObjectMeta {
    serde_json::from_value(json!({"labels": labels, "annotations": annotations})).unwrap()
}

fn settings(config: &Value, labels: Value) -> Settings {
    let config = AgentConfig::parse(&config.to_string()).unwrap();
    config.choices_for(metadata(labels, json!({})).labels.as_ref()).settings().unwrap()
}

fn marks(settings: &Settings) -> [u32; 4] {
    let Each { cpu, memory } = settings.watermarks;
    [cpu.low, cpu.high, memory.low, memory.high]
}

#[test]
fn an_empty_configuration_has_volcanos_defaults() {
    let usual = settings(&json!({}), json!({}));
    assert_eq!((marks(&usual), usual.types), ([30, 80, 30, 60], Each { cpu: true, memory: true }));
    assert_eq!(usual, Settings::default());
}

#[test]
fn the_last_entry_that_selects_a_node_overrides_the_global_fields() {
    let config = json!({
        "globalConfig": {"evictingConfig": {"evictingCPUHighWatermark": 70, "evictingCPULowWatermark": 20}},
        "nodesConfig": [
            {"selector": {"matchLabels": {"pool": "a"}}, "evictingConfig": {"evictingMemoryHighWatermark": 90}},
            {
                "selector": {"matchExpressions": [{"key": "small", "operator": "Exists"}]},
                "evictingConfig": {"evictingCPUHighWatermark": 50, "evictingCPULowWatermark": null},
                "cpuQosConfig": null,
            },
        ],
    });
    assert_eq!(marks(&settings(&config, json!({}))), [20, 70, 30, 60]);
    assert_eq!(marks(&settings(&config, json!({"pool": "a"}))), [20, 70, 30, 90]);
    assert_eq!(marks(&settings(&config, json!({"pool": "a", "small": ""}))), [20, 50, 30, 60]);
}

#[test]
fn a_bad_configuration_names_its_field() {
    let global = |sections: Value| json!({"globalConfig": sections}).to_string();
    let entry = |entry: Value| json!({"nodesConfig": [{"selector": {}}, entry]}).to_string();
    let marks = |field: &str, value: Value| json!({"evictingConfig": {field: value}});
    for (text, expected) in [
        ("{".to_owned(), "the text: is not JSON"),
        ("[]".to_owned(), "the text: must be a JSON object"),
        ("[".repeat(100_000), "the text: is not JSON: recursion limit"),
        (global(json!(3)), "globalConfig: invalid type"),
        (global(json!({"cpuQosConfig": [true]})), "globalConfig.cpuQosConfig: must be an object"),
        (global(json!({"cpuQosConfig": {"enable": "yes"}})), "globalConfig.cpuQosConfig.enable: invalid type"),
        (global(marks("evictingCPUHighWatermark", json!(-1))), "evictingCPUHighWatermark: invalid value"),
        (global(marks("evictingCPULowWatermark", json!(0))), "evictingCPULowWatermark: must be from 1"),
        (global(json!({"overSubscriptionConfig": {"overSubscriptionTypes": "gpu"}})), "Types: must be cpu, memory"),
        (global(json!({"cpuThrottlingConfig": {"cpuThrottlingThreshold": 101}})), "Threshold: must be from 1 to 100"),
        (
            entry(marks("evictingMemoryHighWatermark", json!(20))),
            "nodesConfig[1].evictingConfig.evictingMemoryLowWatermark: is 30, and must not be above",
        ),
        (entry(json!({"selector": {"pool": "a"}})), "nodesConfig[1].selector.pool: unknown field"),
        (entry(json!({"selector": {"matchExpressions": [{"key": "a", "operator": "Is"}]}})), "operator: must be In"),
        (json!({"nodesConfig": vec![json!({}); 1001]}).to_string(), "nodesConfig: may have at most 1000"),
    ] {
        let fault = AgentConfig::parse(&text).unwrap_err().to_string();
        assert!(fault.contains(expected), "{fault:?} lacks {expected:?}");
    }
}

#[test]
fn fields_without_an_effect_are_reported_and_not_kept() {
    let global = json!({
        "cpuQosConfig": {"enable": true, "enabled": true},
        "diskConfig": {"enable": true},
        "nodeLabelConfig": {"nodeOverSubscriptionEnable": true},
    });
    let config = AgentConfig::parse(&json!({"global": {}, "globalConfig": global, "nodesConfig": [{}]}).to_string());
    let config = config.unwrap();
    let fields = Vec::from_iter(config.unsupported.iter().map(|fault| fault.field.replace("globalConfig.", "")));
    assert_eq!(fields, ["global", "cpuQosConfig.enabled", "diskConfig", "nodeLabelConfig", "nodesConfig[0]"]);
    let kept = json!(config.choices_for(None));
    assert_eq!([&kept["cpuQosConfig"], &kept["diskConfig"]], [&json!({"enable": true}), &Value::Null]);
}

#[test]
fn labels_decide_which_of_the_enabled_features_a_node_has() {
    let on = json!({"enable": true});
    let config = json!({"globalConfig": {"cpuQosConfig": on, "cpuThrottlingConfig": on}});
    let features = |labels: Value| {
        let (settings, faults) = settings(&config, json!({})).on_node(&metadata(labels, json!({})));
        (Vec::from_iter(settings.features.iter()), faults.len())
    };
    assert_eq!(features(json!({})), (vec![Resources], 0));
    assert_eq!(features(json!({keys::COLOCATION: "true"})), (vec![Resources, CpuQos], 0));
    assert_eq!(features(json!({keys::OVERSUBSCRIPTION: "yes"})), (vec![Resources], 1));
    let all = vec![OverSubscription, Eviction, Resources, CpuQos, CpuThrottle];
    assert_eq!(features(json!({keys::OVERSUBSCRIPTION: "true"})), (all, 0));
}

#[test]
fn a_nodes_annotations_override_unless_they_are_wrong() {
    let own = |annotations: Value| Settings::default().on_node(&metadata(json!({}), annotations));
    let (settings, faults) = own(json!({
        keys::OVERSUBSCRIPTION_TYPES: "memory",
        "volcano.sh/evicting-cpu-high-watermark": "50",
        "volcano.sh/oversubscription-evicting-cpu-high-watermark": "99",
        "volcano.sh/oversubscription-evicting-memory-low-watermark": "10",
    }));
    assert_eq!(
        (marks(&settings), settings.types, faults),
        ([30, 50, 10, 60], Each { cpu: false, memory: true }, vec![])
    );
    let (settings, faults) = own(json!({
        keys::OVERSUBSCRIPTION_TYPES: "disk",
        "volcano.sh/evicting-cpu-high-watermark": "20",
        "volcano.sh/evicting-memory-high-watermark": "70%",
    }));
    assert_eq!((marks(&settings), settings.types.cpu, faults.len()), ([30, 80, 30, 60], true, 3));
}

#[test]
fn the_list_of_features_includes_and_excludes() {
    let list = |text: &str| text.parse::<Features>().map(|features| Vec::from_iter(features.iter()));
    assert_eq!(list("Resources, Eviction"), Ok(vec![Eviction, Resources]));
    assert_eq!([list("*").unwrap().len(), list("").unwrap().len()], [9, 0]);
    assert_eq!(list("*,-NetworkQoS"), list("-NetworkQoS"));
    assert!(list("*,-Eviction").is_ok_and(|features| features.len() == 8 && !features.contains(&Eviction)));
    assert!(list("CPUQos").unwrap_err().contains("one of OverSubscription, Eviction, Resources, CPUQoS"));
}
