use k8s_openapi::api::core::v1::PodSpec;
use kube::ResourceExt;
use muster_api::autoscaling::CONSUMES_REQUEST;
use serde_json::Value;

use super::fit::{Amounts, suits};
use super::planner::BOOKING;
use super::*;
use crate::{GPU, NodePool};

const ATOMIC: &str = "best-effort-atomic-scale-up.autoscaling.x-k8s.io";
const NO_STOCK: Growth = Growth { max_nodes: 8, node_delay: Duration::ZERO, stockout: true };

/// A planner, its cluster, and a clock that moves when told to.
struct Stage {
    planner: Planner,
    view: View,
    now: Instant,
}

fn typed<K: DeserializeOwned>(value: Value) -> K {
    serde_json::from_value(value).unwrap()
}

/// 8 GPUs, and its name in the label `pool`.
fn node(name: &str) -> Node {
    let mut node = NodePool::new(name).label("pool", name).nodes().remove(0);
    node.metadata.name = Some(name.into());
    node
}

fn spec(gpus: u32, pool: Option<&str>) -> Value {
    let container = json!({"name": "main", "resources": {"limits": {GPU: gpus.to_string()}}});
    json!({"containers": [container], "nodeSelector": pool.map(|pool| json!({"pool": pool}))})
}

fn unschedulable(spec: Value) -> Value {
    let condition = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
    json!({"metadata": {"namespace": "ml"}, "spec": spec, "status": {"conditions": [condition]}})
}

impl Stage {
    fn within(reach: Reach, pools: &[(&str, Growth)]) -> Self {
        let pools = pools.iter().map(|&(name, growth)| GrowingPool { template: node(name), growth }).collect();
        Self { planner: Planner::new(pools, reach), view: View::default(), now: Instant::now() }
    }

    fn new(pools: &[(&str, Growth)]) -> Self {
        Self::within(Reach::Cluster, pools)
    }

    fn pod(&mut self, mut pod: Value) -> &mut Self {
        pod["metadata"]["uid"] = self.view.pods.len().to_string().into();
        self.view.pods.push(Arc::new(typed(pod)));
        self
    }

    fn pods(&mut self, sizes: &[u32]) -> &mut Self {
        sizes.iter().fold(self, |stage, gpus| stage.pod(unschedulable(spec(*gpus, None))))
    }

    fn request(&mut self, name: &str, class: &str, sets: &[(i32, Value)]) -> &mut Self {
        let metadata = |name: &str| json!({"namespace": "ml", "name": name, "uid": name});
        let mut pod_sets = Vec::new();
        for (count, spec) in sets {
            let name = format!("template-{}", self.view.templates.len());
            self.view.templates.push(Arc::new(typed(json!({"metadata": metadata(&name), "template": {"spec": spec}}))));
            pod_sets.push(json!({"count": count, "podTemplateRef": {"name": name}}));
        }
        let spec = json!({"provisioningClassName": class, "podSets": pod_sets});
        self.view.requests.push(Arc::new(typed(json!({"metadata": metadata(name), "spec": spec}))));
        self
    }

    /// One scan, after this many seconds. Returns the conditions that it writes.
    fn scan(&mut self, seconds: u64) -> Vec<String> {
        self.now += Duration::from_secs(seconds);
        self.planner.plan(&self.view, self.now);
        for node in self.planner.due(self.now) {
            self.planner.arrive(&node.name_any(), self.now);
            self.view.nodes.push(Arc::new(node));
        }
        let answers = self.planner.take_answers(self.now);
        answers.iter().map(|answer| format!("{} {}", answer.request.name, answer.condition)).collect()
    }

    /// Scans until all nodes have come, and returns their names.
    fn settle(&mut self) -> Vec<String> {
        self.scan(0);
        while self.planner.is_growing() {
            self.scan(1);
        }
        self.view.nodes.iter().map(|node| node.name_any()).collect()
    }
}

#[test]
fn nodes_come_one_by_one_and_are_ordered_once() {
    let mut stage = Stage::new(&[("a", Growth::up_to(8))]);
    stage.pods(&[8, 8]);
    let sizes = [0, 0, 1, 0, 1, 1].map(|seconds| (stage.scan(seconds), stage.view.nodes.len()).1);

    assert_eq!(sizes, [0, 0, 1, 1, 2, 2]);
    assert_eq!(
        stage.planner.take_news(),
        [
            "node pool a orders 2 nodes for unschedulable pods",
            "node a-1 has arrived, with 1 to come",
            "node a-2 has arrived"
        ]
    );
}

#[test]
fn pods_are_packed_with_the_largest_first() {
    assert_eq!(Stage::new(&[("a", Growth::up_to(8))]).pods(&[2, 2, 2, 6, 6, 6]).settle().len(), 3);
}

#[test]
fn only_a_pod_that_is_unschedulable_for_want_of_a_node_buys_one() {
    let edits = [
        ("/status/conditions/0", "reason", json!("WaitingForQuota")),
        ("/status/conditions/0", "status", json!("True")),
        ("/status", "phase", json!("Failed")),
        ("/spec", "nodeName", json!("elsewhere")),
        ("/spec", "schedulingGates", json!([{"name": "gate"}])),
        ("/spec", "nodeSelector", json!({"pool": "b"})),
        ("/metadata", "annotations", json!({CONSUMES_REQUEST: "r"})),
        ("/metadata", "deletionTimestamp", json!("2030-01-01T00:00:00Z")),
        ("/spec/containers/0/resources/limits", GPU, json!("9")),
    ];
    for (path, field, value) in edits {
        let mut pod = unschedulable(spec(8, None));
        pod.pointer_mut(path).unwrap()[field] = value;
        assert!(Stage::new(&[("a", Growth::up_to(8))]).pod(pod).settle().is_empty(), "{field}");
    }
}

#[test]
fn room_on_open_nodes_is_used_first_and_names_are_not_taken_twice() {
    let mut stage = Stage::new(&[("a", Growth::up_to(8))]);
    let (mut cordoned, mut tenant) = (node("a-1"), spec(4, None));
    cordoned.spec = Some(typed(json!({"unschedulable": true})));
    stage.view.nodes = vec![Arc::new(cordoned), Arc::new(node("fixed"))];
    tenant["nodeName"] = "fixed".into();

    assert_eq!(stage.pod(json!({"spec": tenant})).pods(&[4]).settle(), ["a-1", "fixed"]);
    assert_eq!(stage.pods(&[1]).settle(), ["a-1", "fixed", "a-2"]);
}

#[test]
fn a_pool_that_cannot_grow_is_passed_over_and_says_so_once() {
    let mut stage = Stage::new(&[("spot", NO_STOCK), ("a", Growth::up_to(1))]);
    stage.pod(unschedulable(spec(8, Some("a")))).pod(unschedulable(spec(8, Some("a"))));
    assert_eq!(stage.pod(unschedulable(spec(8, Some("spot")))).settle(), ["a-1"]);
    let news = stage.planner.take_news();
    assert_eq!(
        news[1..],
        ["node pool spot is out of stock", "node pool a may have no more than 1 node", "node a-1 has arrived"]
    );

    stage.planner.adjust("a", Growth::up_to(3));
    assert_eq!(stage.pods(&[8]).settle(), ["a-1", "a-2", "a-3"]);
}

#[test]
fn a_request_is_provisioned_once_its_last_node_is_there() {
    let mut stage = Stage::new(&[("a", Growth::up_to(2))]);
    stage.request("r", ATOMIC, &[(2, spec(2, None)), (2, spec(6, None))]);

    assert_eq!([0, 1, 1, 1].map(|seconds| stage.scan(seconds).join(", ")), ["r Accepted", "", "r Provisioned", ""]);
    assert_eq!(stage.scan(BOOKING.as_secs()), ["r BookingExpired"]);
    assert_eq!(stage.pods(&[8, 8]).settle().len(), 2);
}

#[test]
fn a_request_gets_all_its_nodes_or_none() {
    let cases = [
        (ATOMIC, vec![(i32::MAX, spec(8, Some("a")))], "node pool a may have no more than 2 nodes"),
        (ATOMIC, vec![(1, spec(8, Some("a"))), (1, spec(8, Some("spot")))], "node pool spot is out of stock"),
        (ATOMIC, vec![(1, spec(9, None))], "no node pool has nodes that its pods fit"),
        ("check-capacity.autoscaling.x-k8s.io", vec![(1, spec(8, None))], "and its class adds none"),
    ];
    for (class, sets, why) in cases {
        let mut stage = Stage::new(&[("a", Growth::up_to(2)), ("spot", NO_STOCK)]);
        assert_eq!(stage.request("r", class, &sets).scan(0), ["r Accepted", "r Failed"]);
        assert!(stage.scan(1).is_empty() && stage.settle().is_empty());
        assert!(stage.planner.take_news().concat().ends_with(why), "{why}");
    }
}

#[test]
fn a_requests_room_is_counted_once_until_it_is_deleted() {
    let mut stage = Stage::new(&[("a", Growth::up_to(8))]);
    assert_eq!(stage.request("r", ATOMIC, &[(2, spec(4, None))]).settle(), ["a-1"]);
    assert_eq!(stage.request("s", ATOMIC, &[(1, spec(8, None))]).settle(), ["a-1", "a-2"]);

    stage.view.requests.pop();
    let mut consumer = json!({"metadata": {"namespace": "ml", "annotations": {CONSUMES_REQUEST: "r"}}});
    consumer["spec"] = spec(4, None);
    consumer["spec"]["nodeName"] = "a-1".into();
    assert_eq!(stage.pod(consumer).pods(&[8]).settle(), ["a-1", "a-2"]);
}

#[test]
fn a_request_waits_for_its_templates() {
    let mut stage = Stage::new(&[("a", Growth::up_to(8))]);
    let templates = std::mem::take(&mut stage.request("r", ATOMIC, &[(1, spec(8, None))]).view.templates);
    assert!(stage.scan(0).is_empty());

    stage.view.templates = templates;
    assert_eq!(stage.scan(0), ["r Accepted"]);
}

#[test]
fn a_refused_node_fails_its_request_and_closes_its_pool() {
    let mut stage = Stage::new(&[("a", Growth::up_to(8))]);
    stage.request("r", ATOMIC, &[(2, spec(8, None))]).pods(&[8]).scan(0);
    stage.planner.refuse("a-1", "no");

    assert_eq!(stage.scan(1), ["r Failed"]);
    assert!(stage.settle().is_empty());
}

#[test]
fn with_a_label_for_its_reach_it_leaves_others_alone() {
    let mut stage = Stage::within(Reach::Label("pool".into()), &[("a", Growth::up_to(8))]);
    stage.pods(&[8]).request("any", ATOMIC, &[(1, spec(8, None))]).request("b", ATOMIC, &[(1, spec(8, Some("b")))]);
    assert!(stage.scan(0).is_empty() && stage.settle().is_empty());

    assert_eq!(stage.pod(unschedulable(spec(8, Some("a")))).settle(), ["a-1"]);
}

#[test]
fn affinity_and_taints_decide_whether_a_node_suits() {
    let taints =
        json!([{"key": "spot", "value": "yes", "effect": "NoSchedule"}, {"key": "a", "effect": "PreferNoSchedule"}]);
    let node = typed(json!({"metadata": {"name": "n", "labels": {"cores": "8"}}, "spec": {"taints": taints}}));
    let rule =
        |key, operator, value| json!({"matchExpressions": [{"key": key, "operator": operator, "values": [value]}]});
    let (any, spot) = (json!({"operator": "Exists"}), rule("cores", "Exists", ""));
    let cases = [
        (json!([rule("cores", "In", "4"), rule("cores", "Gt", "4")]), any.clone(), true),
        (json!([rule("cores", "NotIn", "8"), rule("cores", "Lt", "8"), {}]), any.clone(), false),
        (json!([rule("zone", "DoesNotExist", "")]), json!({"key": "spot", "value": "yes"}), true),
        (json!([{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["m"]}]}]), any, false),
        (json!([spot]), json!({"key": "spot", "value": "no"}), false),
        (json!([spot]), json!({"key": "spot", "operator": "Exists", "effect": "NoExecute"}), false),
    ];
    for (terms, toleration, expected) in cases {
        let affinity = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}});
        let pod = typed(json!({"affinity": {"nodeAffinity": affinity}, "tolerations": [toleration]}));
        assert_eq!(suits(&pod, &node), expected, "{terms} {toleration}");
    }
}

#[test]
fn a_pod_asks_for_the_most_that_runs_at_once() {
    let container =
        |cpu: &str, policy: Option<&str>| json!({"restartPolicy": policy, "resources": {"requests": {"cpu": cpu}}});
    let plain = |cpu| Amounts::asked_by(&typed(json!({"containers": [container(cpu, None)]})));
    for (init, expected) in [("1", "5500m"), ("8", "9500m")] {
        let pod: PodSpec = typed(json!({
            "initContainers": [container("1", Some("Always")), container(init, None)],
            "containers": [container("2", None), container("2", None)],
            "overhead": {"cpu": "500m"},
        }));
        assert_eq!(Amounts::asked_by(&pod), plain(expected));
    }
}
