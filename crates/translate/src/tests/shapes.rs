//! Each of kube-scheduler's filters reaches the engine.

use muster_engine::{Blocker, Effect, Lock, NodeTerm, Selector, Test};

use super::{World, yaml};
use crate::node::node;
use crate::pod::{PodFacts, PodState};
use crate::volumes::{Claim, Volume};

const MOUNT: &str = "containers: [], volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]";

fn is(value: &str) -> Test {
    Test::In(vec![value.into()])
}

#[test]
fn node_affinity_keeps_every_operator_and_an_empty_term_matches_nothing() {
    let terms = "[{matchExpressions: [{key: gen, operator: Gt, values: ['3']}, {key: old, operator: DoesNotExist}],
                   matchFields: [{key: metadata.name, operator: NotIn, values: [n1]}]}, {}]";
    let required = format!("requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: {terms}}}");
    let shape = World::default().set(&format!("containers: [], affinity: {{nodeAffinity: {{{required}}}}}")).shape;
    let labels = [("gen", Test::Above(3)), ("old", Test::Absent)].into_iter().collect();
    let nothing = NodeTerm { labels: Selector::default(), name: vec![Test::In(Vec::new())] };
    assert_eq!(
        shape.nodes.affinity,
        Some(vec![NodeTerm { labels, name: vec![Test::NotIn(vec!["n1".into()])] }, nothing])
    );
}

#[test]
fn host_ports_count_for_sidecars_and_on_the_host_network() {
    let ports = |spec: &str| {
        let locks = World::default().set(spec).shape.locks.clone();
        let port =
            |lock| if let Lock::Port { port, address, .. } = lock { Some((port, address.is_some())) } else { None };
        locks.into_iter().filter_map(port).collect::<Vec<_>>()
    };
    let init = "initContainers: [{name: i, ports: [{containerPort: 1, hostPort: 1}]},
        {name: s, restartPolicy: Always, ports: [{containerPort: 2, hostPort: 2, hostIP: 127.0.0.1}]}]";
    let main = "containers: [{name: m, ports: [{containerPort: 3}, {containerPort: 4, hostPort: 4, hostIP: 0.0.0.0}]}]";
    assert_eq!(ports(&format!("{init}, {main}")), [(4, false), (2, true)]);
    assert_eq!(ports(&format!("hostNetwork: true, {main}")), [(3, false), (4, false)]);
}

#[test]
fn a_template_and_its_pod_have_equal_rules_though_the_server_merged_label_keys_into_one() {
    let rules = |selector: &str| {
        let term = format!("{{topologyKey: zone, matchLabelKeys: [app], labelSelector: {selector}}}");
        let affinity = format!("{{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}");
        World::default().set(&format!("containers: [], affinity: {affinity}")).shape.peers.clone()
    };
    let of_template = rules("{}");
    assert_eq!(of_template, rules("{matchExpressions: [{key: app, operator: In, values: [a]}]}"));
    assert_eq!(of_template.anti_affinity[0].pods.labels, [("app", is("a"))].into_iter().collect());
    assert_eq!(of_template.anti_affinity[0].pods.namespaces, ["team".into()]);
}

#[test]
fn only_hard_spreads_are_rules_and_they_take_kubernetes_defaults() {
    let spread = |when| format!("{{topologyKey: zone, maxSkew: 2, whenUnsatisfiable: {when}, labelSelector: {{}}}}");
    let spec = format!(
        "containers: [], topologySpreadConstraints: [{}, {}]",
        spread("ScheduleAnyway"),
        spread("DoNotSchedule")
    );
    let rules = World::default().set(&spec).shape.peers.clone();
    let [only] = &rules.spread[..] else { panic!("{rules:?}") };
    assert_eq!((only.max_skew, only.min_domains, only.honour_affinity, only.honour_taints), (2, 1, true, false));
    assert_eq!(only.term.pods.labels, Selector::nothing());
}

#[test]
fn a_bound_volume_brings_its_affinity_zone_attachment_and_exclusiveness() {
    let mut world = World::default();
    world.claims.insert("data", Claim::new(&yaml("spec: {volumeName: pv, accessModes: [ReadWriteOncePod]}")));
    let volume = "metadata: {labels: {topology.kubernetes.io/zone: a__b}}
spec:
  accessModes: [ReadWriteOncePod]
  csi: {driver: d, volumeHandle: h}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: Exists}]}]}}";
    world.volumes.insert("pv", Volume::new(&yaml(volume)));
    let shape = world.set(MOUNT).shape;
    let passes = |labels: &[(&str, &str)]| {
        let labels = labels.iter().copied().collect();
        shape.nodes.volumes.iter().all(|terms| terms.iter().any(|term| term.labels.matches(&labels)))
    };
    let zone = "topology.kubernetes.io/zone";
    assert!(passes(&[("disk", ""), (zone, "b")]) && passes(&[("disk", "")]));
    assert!(!passes(&[("disk", ""), (zone, "c")]) && !passes(&[(zone, "a")]));
    assert_eq!(shape.locks, [Lock::Attachment { driver: "d".into(), volume: "h".into() }]);
    assert_eq!((&shape.peers.sole_volumes[..], &shape.blocker), (&["team/data".into()][..], &None));
}

#[test]
fn a_claim_that_is_missing_unbound_or_anothers_blocks_the_pod() {
    let mut world = World::default();
    let blocker = |world: &World, spec| world.set(spec).shape.blocker.clone();
    assert_eq!(blocker(&world, MOUNT), Some(Blocker::MissingVolume("data".into())));
    world.claims.insert("data", Claim::new(&yaml("spec: {}")));
    assert_eq!(blocker(&world, MOUNT), Some(Blocker::UnboundVolume("data".into())));
    world.claims.insert("data", Claim::new(&yaml("spec: {volumeName: pv}")));
    world.volumes.insert("pv", Volume::new(&yaml("spec: {claimRef: {namespace: other, name: data}}")));
    assert_eq!(blocker(&world, MOUNT), Some(Blocker::UnboundVolume("data".into())));
    world.claims.insert("data", Claim::new(&yaml("spec: {volumeName: pv, resources: {requests: {storage: 9Gi}}}")));
    world.volumes.insert("pv", Volume::new(&yaml("spec: {capacity: {storage: 1Gi}}")));
    assert_eq!(blocker(&world, MOUNT), Some(Blocker::UnboundVolume("data".into())));
    let ephemeral = "containers: [], volumes: [{name: scratch, ephemeral: {}}]";
    assert_eq!(blocker(&world, ephemeral), Some(Blocker::UnboundVolume("scratch".into())));
}

#[test]
fn a_cordon_and_ill_health_are_taints_before_any_controller_adds_them() {
    let spec = node(&yaml("{spec: {unschedulable: true}, status: {conditions: [{type: Ready, status: Unknown}]}}"));
    let taints: Vec<_> = spec.taints.iter().map(|taint| (&*taint.key, taint.effect)).collect();
    let keys = ["node.kubernetes.io/unschedulable", "node.kubernetes.io/unreachable"];
    assert_eq!(taints, keys.map(|key| (key, Effect::NoSchedule)));
}

#[test]
fn a_pod_counts_from_its_nomination_until_it_has_ended() {
    let state = |metadata: &str, spec: &str, status: &str| {
        let pod = format!(
            "{{metadata: {{name: p, namespace: team, {metadata}}}, spec: {{containers: [], {spec}}}, status: {{{status}}}}}"
        );
        PodFacts::new(&yaml(&pod)).map(|facts| facts.state)
    };
    let deleted = "deletionTimestamp: '2030-01-01T00:00:00Z'";
    assert_eq!(state("", "", ""), None);
    assert_eq!(state("", "", "nominatedNodeName: n1"), Some(PodState::Nominated("n1".into())));
    assert!(matches!(state("", "schedulerName: muster", ""), Some(PodState::Pending(_))));
    assert_eq!(state("", "schedulerName: muster, schedulingGates: [{name: g}]", ""), None);
    assert_eq!(state(deleted, "schedulerName: muster", ""), None);
    let since = muster_engine::Time(1_893_455_970_000);
    assert_eq!(
        state(&format!("{deleted}, deletionGracePeriodSeconds: 30"), "nodeName: n1", ""),
        Some(PodState::Leaving("n1".into(), since))
    );
    assert_eq!(state("", "nodeName: n1", "phase: Succeeded"), None);
}

fn bound(name: &str, labels: &str, spec: &str) -> PodFacts {
    let metadata = format!("metadata: {{name: {name}, namespace: team, uid: {name}, labels: {{{labels}}}}}");
    PodFacts::new(&yaml(&format!("{{{metadata}, spec: {{nodeName: {name}, {spec}}}}}"))).unwrap()
}

const ONE_GPU: &str =
    "nodeSelector: {model: t4}, containers: [{name: c, resources: {requests: {example.com/gpu: '1'}}}]";

#[test]
fn pods_that_are_alike_share_one_shape_and_others_keep_their_own() {
    let world = World::default();
    let [mut first, mut twin, mut indexed] = [("a", "job: j"), ("b", "job: j"), ("c", "job: j, index: '2'")]
        .map(|(name, labels)| bound(name, labels, ONE_GPU));
    let alone = indexed.shape(&world);
    first.share_with(std::iter::empty(), &world);
    indexed.share_with([&first].into_iter(), &world);
    twin.share_with([&first, &indexed].into_iter(), &world);

    assert!(std::sync::Arc::ptr_eq(&first.shape(&world), &twin.shape(&world)));
    assert_eq!(indexed.shape(&world), alone);
    assert!(std::ptr::eq(first.label("job").unwrap(), indexed.label("job").unwrap()));
}

#[test]
fn a_bound_pod_keeps_its_selector_only_if_it_may_have_accelerators() {
    let selects = |spec| bound("a", "", spec).shape(&World::default()).nodes.selector.get("model").is_some();
    assert_eq!([ONE_GPU, "nodeSelector: {model: t4}, containers: []"].map(selects), [true, false]);
}
