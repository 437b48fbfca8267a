//! What is written on a Workload, and read back after a restart.

use std::collections::BTreeMap;

use muster_api::kueue::Workload;
use muster_engine::{Admission, Charge, Grant, Labels, Locality, Member, Name, Tenure, Time, TopologySpec};
use serde_json::json;

use super::{World, yaml};
use crate::admission::{Geography, record, restore};
use crate::obstacle::Obstacle;
use crate::queue_status::{self, Tally};
use crate::status::{Eviction, Status, merge_patch};
use crate::wording::Explanation;
use crate::{gang, queues};

/// Nodes `a1`, `a2` and `b1`, in the racks `a` and `b`, with hostnames such as `host-a1`.
struct Racks(TopologySpec, BTreeMap<&'static str, Labels>);

impl Racks {
    fn new(levels: &str) -> Self {
        let labels = |node: &str| [("rack", node[..1].to_owned()), ("kubernetes.io/hostname", format!("host-{node}"))];
        let nodes = ["a1", "a2", "b1"].map(|node| (node, labels(node).into_iter().collect()));
        Self(queues::topology(&yaml(&format!("spec: {{levels: [{levels}]}}"))), nodes.into())
    }
}

impl Geography for Racks {
    fn topology_of(&self, _: &str) -> Option<&TopologySpec> {
        Some(&self.0)
    }

    fn node_labels(&self, node: &str) -> Option<&Labels> {
        self.1.get(node)
    }

    fn node_of_host(&self, host: &str) -> Name {
        host.trim_start_matches("host-").into()
    }
}

fn admission(nodes: &[&str]) -> Admission {
    let charges = vec![Charge { resource: "cpu".into(), flavor: "f".into(), per_pod: 1500 }];
    let grant = Grant {
        name: "main".into(),
        count: nodes.len() as u32,
        charges,
        nodes: nodes.iter().map(|node| Name::from(*node)).collect(),
    };
    Admission { queue: Some("cq".into()), pod_sets: vec![grant], since: Time(u64::MAX), tenure: Tenure::Ordinary }
}

fn workload() -> Workload {
    yaml("{metadata: {name: w, generation: 1}, spec: {podSets: [{count: 4, template: {}}]}}")
}

#[test]
fn an_admission_survives_being_recorded_by_hostname() {
    let racks = Racks::new("{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}");
    let admission = admission(&["a2", "a2", "a1", "b1"]);
    let written = record(&admission, None, &racks);
    assert_eq!(json!(written.pod_set_assignments[0].resource_usage), json!({"cpu": "6"}));
    assert_eq!(restore(&workload(), &written, &racks), admission);
}

#[test]
fn a_topology_without_hostnames_records_domains_and_only_a_real_move_changes_them() {
    let racks = Racks::new("{nodeLabel: rack}");
    let written = record(&admission(&["a1", "b1", "a2"]), None, &racks);
    let domains = written.pod_set_assignments[0].topology_assignment.as_ref().unwrap().domains().unwrap();
    assert_eq!(domains, [(vec!["a".to_owned()], 2), (vec!["b".to_owned()], 1)]);
    assert!(restore(&workload(), &written, &racks).pod_sets[0].nodes.is_empty());
    assert_eq!(record(&admission(&["b1", "a1", "a1"]), Some(&written), &racks), written);
    assert_ne!(record(&admission(&["b1", "b1", "a1"]), Some(&written), &racks), written);
}

#[test]
fn pod_sets_of_one_group_share_one_domain() {
    let set = |name, request| format!("{{name: {name}, template: {{}}, topologyRequest: {{{request}}}}}");
    let grouped = "required: rack, podSetGroupName: g";
    let sets = [set("a", grouped), set("b", "preferred: rack"), set("c", grouped)].join(", ");
    let world = World::default();
    let root = gang::pods(&yaml(&format!("spec: {{podSets: [{sets}]}}")), None, &world.config, &world).root;
    let [Member::Group(group), Member::Pods(alone)] = &root.members[..] else { panic!("{root:?}") };
    assert_eq!((group.members.len(), &group.locality), (2, &Locality::Require("rack".into())));
    assert_eq!(alone.locality, Locality::Prefer("rack".into()));
}

/// Applies an edit as the API server would, and checks that making it again changes nothing.
fn edit(workload: &mut Workload, change: impl Fn(&mut Status)) -> Vec<String> {
    let patch_at = |workload: &Workload, time| {
        let mut status = Status::of(workload, Time(time));
        change(&mut status);
        status.patch()
    };
    let mut stored = json!(workload);
    json_patch::merge(&mut stored, &patch_at(workload, 1000).expect("a change"));
    *workload = serde_json::from_value(stored).unwrap();
    assert_eq!(patch_at(workload, 9000), None);
    let conditions = &workload.status.as_ref().unwrap().conditions;
    conditions.iter().map(|each| format!("{}={} {}", each.type_, each.status, each.reason)).collect()
}

#[test]
fn an_eviction_takes_two_steps_and_a_new_admission_ends_it() {
    let (mut workload, written) = (workload(), record(&admission(&["a1"]), None, &Racks::new("{nodeLabel: rack}")));
    let holds = |workload: &Workload| Tally::of(workload).holds_quota();
    let admit = |status: &mut Status| {
        status.reserve(&written, Tenure::Ordinary);
        status.admit("");
    };
    edit(&mut workload, admit);
    let evicted = edit(&mut workload, |status| status.evict(Eviction::Deactivated, ""));
    assert_eq!(evicted, ["QuotaReserved=True QuotaReserved", "Admitted=True Admitted", "Evicted=True Deactivated"]);
    assert!(holds(&workload));

    let out = edit(&mut workload, |status| status.wait(&Explanation::of_obstacle(&Obstacle::Inactive), &[]));
    assert_eq!(
        out,
        [
            "QuotaReserved=False OnHold",
            "Admitted=False NoReservation",
            "Evicted=True Deactivated",
            "Requeued=False Deactivated"
        ]
    );
    assert!(!holds(&workload));

    let back = edit(&mut workload, admit);
    assert_eq!(back[2..], ["Evicted=False QuotaReserved", "Requeued=True Reactivated"]);
    assert_eq!(json!(workload.status.unwrap().scheduling_stats)["evictions"][0]["count"], 1);
}

/// <https://github.com/kubernetes-sigs/kueue/issues/3108>
#[test]
fn a_queue_counts_what_was_admitted_less_what_is_reclaimable() {
    let queue = yaml(
        "spec: {cohortName: c, resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 5}]}]}]}",
    );
    let usage = |reclaimable: u32| {
        let workload = yaml(&format!(
            "spec: {{podSets: [{{count: 10, minCount: 1, template: {{}}}}]}}
status:
  reclaimablePods: [{{name: main, count: {reclaimable}}}]
  admission: {{clusterQueue: cq, podSetAssignments: [{{count: 4, flavors: {{cpu: f}}, resourceUsage: {{cpu: 8}}}}]}}"
        ));
        json!(
            queue_status::cluster_queue(
                &queue,
                (None, &Default::default()),
                (&Tally::of(&workload), 0),
                &Default::default(),
                Time(0)
            )
            .flavors_reservation[0]
                .resources[0]
        )
    };
    assert_eq!(usage(6), json!({"name": "cpu", "total": "8", "borrowed": "3"}));
    assert_eq!(usage(9), json!({"name": "cpu", "total": "2", "borrowed": "0"}));
}

#[test]
fn a_merge_patch_names_only_what_changed_and_removes_what_went() {
    let (old, new) = (json!({"a": 1, "b": {"c": 2, "d": 3}, "e": [1]}), json!({"a": 1, "b": {"c": 4}, "f": {"g": 5}}));
    assert_eq!(merge_patch(old, new), json!({"b": {"c": 4, "d": null}, "e": null, "f": {"g": 5}}));
}
