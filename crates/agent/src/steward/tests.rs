use muster_api::colocation::keys::{self, EVICTING, GANG_ROLE};

use super::*;
use crate::policy::GLANCE_PERIOD;
use crate::testing::*;

const IDLE: (u64, u64) = (0, 0);
const BUSY: (u64, u64) = (90, 0);

fn offline(name: &str, cpu: &str, memory: &str) -> Value {
    pod(name, "BE", &[with(batch("100", "1M"), json!({"requests": {"cpu": cpu, "memory": memory}}))])
}

fn label(value: Value) -> Value {
    json!({"metadata": {"labels": {keys::OVERSUBSCRIPTION: value}}})
}

/// Without the writes of the offer.
fn deeds(writes: String) -> String {
    Vec::from_iter(writes.split_whitespace().filter(|write| *write != "status")).join(" ")
}

#[test]
fn an_idle_node_offers_its_share_at_once_and_renews_it_each_minute() {
    let mut bench = Bench::new();
    assert_eq!([bench.flush(), bench.run(1, IDLE), bench.offer()], ["", "status", "6000 6000000000"]);
    assert_eq!([bench.run(5, (5, 5)), bench.offer()], ["", "6000 6000000000"]);
    assert_eq!([bench.run(1, (5, 5)), bench.offer()], ["status", "5702 5702362204"]);
    assert!(bench.node["metadata"]["annotations"][keys::OFFER].as_str().unwrap().contains("1970-01-01T00:01:10Z"));
    assert_eq!(bench.run(1, (50, 5)), "status");
}

#[test]
fn an_offer_that_another_has_wiped_is_put_back() {
    let mut bench = Bench::new();
    bench.run(2, IDLE);
    let zero = json!({keys::BATCH.cpu: "0"});
    bench.edit_node(json!({"status": {"capacity": zero, "allocatable": zero}}));
    assert_eq!([bench.flush(), bench.offer()], ["status", "6000 6000000000"]);
}

#[test]
fn only_the_chosen_types_are_offered_under_the_present_names() {
    let mut bench = Bench::new();
    bench.configure(json!({"overSubscriptionConfig": {"overSubscriptionTypes": "cpu"}}));
    bench.run(1, IDLE);
    assert_eq!(bench.offer(), "6000 0");
    bench.charter.names.cpu = "example.com/cpu".to_owned();
    bench.restart();
    assert_eq!([bench.flush(), bench.run(1, IDLE), bench.offer()], ["", "status", "6000 0"]);
    assert_eq!(bench.node["status"]["allocatable"][keys::BATCH.cpu], Value::Null);
}

#[test]
fn pinned_cores_count_as_taken_however_idle() {
    let mut bench = Bench::new();
    bench.put(with(pod("db", "", &[json!({"requests": {"cpu": "4"}})]), json!({"status": {"qosClass": "Guaranteed"}})));
    let pods = [(PodId("db-uid".to_owned()), Each { cpu: 500, memory: 0 })].into();
    let sample = Sample { total: Each { cpu: 1500, memory: 0 }, pods, ..Sample::default() };
    bench.take(&sample);
    assert_eq!(bench.offer(), "5100 6000000000");
    bench.restart();
    bench.take(&Sample { cpu_manager: CpuManager::Static, ..sample });
    assert_eq!(bench.offer(), "3000 6000000000");
}

#[test]
fn pressure_taints_and_then_evicts_one_offline_pod_a_tick_largest_first() {
    let mut bench = Bench::new();
    let other = json!({"key": "other", "effect": "NoExecute"});
    bench.edit_node(json!({"spec": {"taints": [other]}}));
    [("small", "1"), ("large", "2"), ("tiny", "100m")]
        .iter()
        .for_each(|(name, cpu)| bench.put(offline(name, cpu, "1G")));
    bench.put(pod("service", "LS", &[with(batch("9000", "1G"), json!({"requests": {"cpu": "8"}}))]));
    bench.put(with(offline("critical", "9", "1G"), json!({"spec": {"priority": 2_000_000_000}})));
    bench.put(with(
        offline("static", "9", "1G"),
        json!({"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Node", "name": "n", "uid": "u"}]}}),
    ));
    bench.put(with(offline("leaving", "9", "1G"), json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}})));

    assert_eq!([5, 1, 1, 9].map(|samples| deeds(bench.run(samples, BUSY))), ["", "taints large", "small", "tiny"]);
    assert_eq!(bench.node["spec"]["taints"], json!([other, {"key": EVICTING, "effect": "NoSchedule"}]));
    bench.restart();
    assert_eq!([(31, 0), (0, 31), (30, 30)].map(|used| deeds(bench.run(1, used))), ["", "", "taints"]);
    assert_eq!(bench.node["spec"]["taints"], json!([other]));
}

#[test]
fn each_resource_takes_its_own_victim() {
    let mut bench = Bench::new();
    [offline("a", "3", "3G"), offline("b", "2", "1G"), offline("c", "1", "2G")]
        .into_iter()
        .for_each(|pod| bench.put(pod));
    assert_eq!(deeds(bench.run(6, (80, 60))), "taints a c");
}

#[test]
fn elastic_pods_go_before_lone_ones_and_those_before_a_gangs_core() {
    let mut bench = Bench::new();
    bench.put(annotated(offline("core", "3", "1G"), GANG_ROLE, "core"));
    bench.put(offline("lone", "2", "1G"));
    bench.put(annotated(offline("elastic", "1", "1G"), GANG_ROLE, "elastic"));
    assert_eq!(deeds(bench.run(8, BUSY)), "taints elastic lone core");
}

#[test]
fn a_refused_eviction_falls_on_the_next_pod_and_is_told_once() {
    let mut bench = Bench::new();
    [offline("kept", "2", "1G"), offline("next", "1", "1G")].into_iter().for_each(|pod| bench.put(pod));
    bench.protected = vec!["kept"];
    assert_eq!([6, 5].map(|samples| deeds(bench.run(samples, BUSY))), ["taints next", ""]);
    bench.warned_once("EvictionRefused", "cpu is above the high watermark, but that is refused: it would violate");
    bench.protected.clear();
    assert_eq!(deeds(bench.run(1, BUSY)), "kept");
}

#[test]
fn what_an_absent_server_missed_is_made_good_without_a_heap_of_evictions() {
    let mut bench = Bench::new();
    [offline("a", "2", "1G"), offline("b", "1", "1G")].into_iter().for_each(|pod| bench.put(pod));
    bench.is_down = true;
    assert_eq!(bench.run(20, BUSY), "");
    bench.is_down = false;
    assert_eq!(bench.run(1, BUSY), "taints status a");
}

impl Bench {
    /// Lets a glance pass for each percentage of memory. The pods hold so many tenths of a gigabyte.
    fn glance(&mut self, percentages: &[u64], held: &[(&str, u64)]) -> String {
        let held =
            held.iter().map(|(pod, tenths)| (PodId(format!("{pod}-uid")), Each { cpu: 0, memory: tenths * GB / 10 }));
        let of_pods = |pods: Vec<&PodId>| held.clone().filter(|(pod, _)| pods.contains(&pod)).collect();
        let writes = percentages.iter().map(|used| {
            self.now += GLANCE_PERIOD;
            self.steward.glance(self.now, used * GB / 10, of_pods);
            self.flush()
        });
        deeds(Vec::from_iter(writes).join(" "))
    }
}

#[test]
fn a_surge_takes_those_that_hold_most_until_it_is_covered() {
    let mut bench = Bench::new();
    [offline("a", "1", "9G"), offline("b", "1", "1G"), offline("c", "1", "1G")]
        .into_iter()
        .for_each(|pod| bench.put(pod));
    bench.put(annotated(offline("unstarted", "1", "1G"), GANG_ROLE, "elastic"));
    let held = [("a", 1), ("b", 20), ("c", 12)];
    assert_eq!([bench.glance(&[30, 40, 50], &held), bench.glance(&[60], &held)], ["", "taints b c"]);
}

#[test]
fn an_alarm_during_an_eviction_counts_that_victim() {
    let mut bench = Bench::new();
    [offline("large", "1", "1G"), offline("next", "1", "1G")].into_iter().for_each(|pod| bench.put(pod));
    let held = BTreeMap::from(
        [("large", 4), ("next", 1)]
            .map(|(pod, size)| (PodId(format!("{pod}-uid")), Each { cpu: 0, memory: size * GB })),
    );
    bench.edit_node(json!({"spec": {"taints": [{"key": EVICTING, "effect": "NoSchedule"}]}}));
    bench.steward.glance(bench.now, 96 * GB / 10, |_| held.clone());
    let slow = bench.steward.next_write(bench.now, Default::default()).unwrap();
    bench.now += Duration::from_secs(4);
    bench.steward.glance(bench.now, 97 * GB / 10, |_| held.clone());
    bench.steward.written([bench.now; 2], &slow, Outcome::Done(None));
    assert!(matches!(&slow, Write::Evict(tenant, _) if tenant.to_string() == "team/large"));
    assert_eq!(bench.flush(), "");
}

#[test]
fn pods_that_would_free_nothing_go_last_or_not_at_all() {
    let mut bench = Bench::new();
    bench.put(annotated(offline("running", "1", "1G"), GANG_ROLE, "core"));
    bench.put(with(
        annotated(offline("pulling", "2", "2G"), GANG_ROLE, "elastic"),
        json!({"status": {"containerStatuses": null}}),
    ));
    assert_eq!(deeds(bench.run(6, BUSY)), "taints running");
    bench.put(offline("small", "1", "1G"));
    assert_eq!(bench.glance(&[99], &[("small", 1)]), "small");
}

#[test]
fn a_surge_first_takes_a_pod_that_is_leaving_and_counts_on_its_memory_for_a_while() {
    let mut bench = Bench::new();
    bench.put(annotated(offline("small", "1", "1G"), GANG_ROLE, "elastic"));
    bench.put(with(offline("slow", "1", "1G"), json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}})));
    let held = [("small", 5), ("slow", 40)];
    assert_eq!([bench.glance(&[97; 30], &held), bench.glance(&[97; 6], &held)], ["taints slow", "small"]);
}

#[test]
fn switched_off_it_withdraws_and_then_evicts_the_users_even_across_a_restart() {
    let switches: [fn(&mut Bench); 3] = [
        |bench| bench.edit_node(label(Value::Null)),
        |bench| bench.edit_node(label("false".into())),
        |bench| bench.configure(json!({"overSubscriptionConfig": {"enable": false}})),
    ];
    for switch_off in switches {
        let mut bench = Bench::new();
        bench.run(7, BUSY);
        [offline("a", "2", "1G"), offline("b", "1", "1G"), pod("native", "BE", &[json!({})])]
            .into_iter()
            .for_each(|pod| bench.put(pod));
        bench.put(pod("service", "LS", &[batch("100", "1M")]));
        (bench.protected, bench.now) = (vec!["b"], bench.now + SAMPLE_PERIOD);
        switch_off(&mut bench);
        assert_eq!([bench.flush(), bench.offer()], ["taints status a", "- -"]);
        bench.protected.clear();
        bench.restart();
        assert_eq!([bench.flush(), bench.run(20, BUSY)], ["b status", ""]);
        assert_eq!((bench.node["metadata"]["annotations"].get(keys::OFFER), bench.steward.is_tainted()), (None, false));
    }
}

#[test]
fn a_node_that_was_never_switched_on_is_left_alone() {
    let mut bench = Bench::new();
    bench.edit_node(label(Value::Null));
    bench.put(offline("a", "1", "1G"));
    assert_eq!(bench.run(20, (99, 99)), "");
}

#[test]
fn the_flag_limits_what_it_does() {
    let writes = |features: &str| {
        let mut bench = Bench::new();
        bench.charter.supported = features.parse().unwrap();
        bench.put(offline("a", "1", "1G"));
        bench.restart();
        bench.run(6, BUSY)
    };
    assert_eq!(["OverSubscription", "Eviction", "Resources"].map(writes), ["status", "taints a", ""]);
}

#[test]
fn an_agent_that_stops_or_goes_blind_withdraws_and_evicts_nobody() {
    let mut bench = Bench::new();
    bench.run(6, BUSY);
    bench.put(offline("a", "1", "1G"));
    bench.now += SAMPLE_PERIOD * 4;
    assert_eq!([bench.flush(), bench.offer()], ["status", "- -"]);
    assert_eq!([bench.run(1, (50, 0)), bench.offer()], ["status", "3000 6000000000"]);
    bench.steward.stop();
    assert_eq!([bench.flush(), bench.offer()], ["taints status", "- -"]);
    assert!(bench.node["metadata"]["annotations"][keys::OFFER].as_str().unwrap().contains(r#""resources":[]"#));
    bench.restart();
    assert_eq!(bench.run(1, IDLE), "status");
}

#[test]
fn a_bad_configuration_keeps_the_last_good_one_even_across_a_restart() {
    let mut bench = Bench::new();
    bench.configure(json!({"overSubscriptionConfig": {"overSubscriptionTypes": "memory"}}));
    bench.run(1, IDLE);
    bench.configure(json!({"evictingConfig": {"evictingCPUHighWatermark": "high"}}));
    bench.run(7, IDLE);
    bench.warned_once(
        "InvalidConfiguration",
        "volcano/volcano-agent-configuration is invalid: globalConfig.evictingConfig.evictingCPUHigh",
    );
    bench.restart();
    bench.run(1, IDLE);
    assert_eq!((&*bench.offer(), bench.steward.has_a_bad_configuration()), ("0 6000000000", true));
    bench.config = None;
    bench.show_config();
    bench.run(1, IDLE);
    assert_eq!(bench.offer(), "6000 6000000000");
    assert_eq!(bench.node["metadata"]["annotations"].get(keys::LAST_GOOD_CONFIG), None);
}

#[test]
fn nothing_is_done_until_it_is_known_which_config_map_counts() {
    let mut bench = Bench::new();
    bench.steward = Steward::new(bench.charter.clone(), BTreeMap::new());
    bench.edit_node(json!({}));
    bench.steward.hear(News::Pods(Change::All(Vec::new())));
    bench.configure(json!({}));
    assert_eq!((&*bench.run(9, BUSY), bench.steward.lack(bench.now)), ("", Some("its ConfigMap")));
    let own = json!({"globalConfig": {"overSubscriptionConfig": {"overSubscriptionTypes": "cpu"}}}).to_string();
    bench.steward.hear(News::ConfigMap(
        0,
        Change::Applied(serde_json::from_value(json!({"data": {keys::CONFIG_KEY: own}})).unwrap()),
    ));
    assert_eq!([bench.run(1, IDLE), bench.offer()], ["status", "6000 0"]);
}

#[test]
fn what_has_no_effect_is_reported_once() {
    let mut bench = Bench::new();
    bench.obstacles.insert(Feature::NetworkQos, "it needs a vendor's kernel");
    bench.charter.supported = "-CPUBurst".parse().unwrap();
    bench.restart();
    let on = json!({"enable": true});
    bench.configure(json!({"networkQosConfig": on, "cpuBurstConfig": on, "diskConfig": on}));
    bench.edit_node(annotated(json!({}), "volcano.sh/evicting-cpu-high-watermark", "most"));
    (0..2).for_each(|_| bench.put(pod("typo", "be", &[json!({})])));
    bench.run(20, IDLE);
    bench.warned_once("Unsupported", "NetworkQoS is unsupported here: it needs a vendor's kernel");
    bench.warned_once("Unsupported", "CPUBurst is enabled, but --supported-features leaves it out");
    bench.warned_once("Unsupported", "globalConfig.diskConfig: unknown field");
    bench.warned_once("InvalidConfiguration", "[volcano.sh/evicting-cpu-high-watermark]: must be a whole percentage");
    bench.warned_once("InvalidAnnotation", "[volcano.sh/qos-level]: must be LC, HLS, LS or BE");
}
