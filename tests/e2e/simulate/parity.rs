//! One scenario on the real control plane and in the simulator.

use super::manifests::list;
use super::*;
use crate::fixture::{GPU, Manifest, RACK_LABEL, REQUIRED_TOPOLOGY, World, job, json, object, state, until};

const STEP: usize = 60;

/// What happens in a minute of the simulation, and in a step of the real run.
enum Step {
    Submit(&'static str, u32, u64),
    Finish(&'static str),
}

#[test]
fn the_simulator_decides_what_the_real_control_plane_does() {
    use Step::*;
    let steps = [
        Submit("rack", 2, 8),
        Submit("small", 1, 2),
        Submit("blocked", 2, 8),
        Submit("wide", 2, 6),
        Submit("urgent", 1, 8),
        Finish("rack"),
        Finish("urgent"),
        Submit("last", 1, 4),
        Finish("wide"),
    ];
    let w = World::empty().with_nodes(2, 2);
    let queue = w.cluster_queue(json!({GPU: 32})).set("spec.preemption.withinClusterQueue", "LowerPriority");
    let (class, flavor) =
        (object("WorkloadPriorityClass", &w.name).set("value", 9), w.flavor().set("spec.topologyName", &*w.name));
    let setting = [class, w.topology(&[RACK_LABEL]), flavor, queue, w.local_queue("main")];
    let manifest = |name, pods, gpus| match name {
        "urgent" => w.urgent(name, pods, gpus),
        _ => job(name, pods, gpus).pod_annotation(REQUIRED_TOPOLOGY, RACK_LABEL),
    };

    let run_times = [("rack", 5), ("small", 99), ("wide", 2), ("blocked", 99), ("urgent", 2), ("last", 99)];
    let jobs = steps.iter().enumerate().filter_map(|(minute, step)| {
        let Submit(name, pods, gpus) = *step else { return None };
        let minutes = run_times.iter().find(|(job, _)| *job == name)?.1;
        let job = manifest(name, pods, gpus).annotation("muster.dev/expected-runtime", &format!("{minutes}m"));
        Some(job.set("metadata.creationTimestamp", format!("2030-01-31T09:{minute:02}:00Z")))
    });
    let nodes = w.pool().racks_per_block(2).nodes_per_rack(2).nodes().into_iter().map(|node| Manifest(json!(node)));
    let simulated = Desk::new().with("all.json", list(nodes.chain(setting.clone()).chain(jobs))).rows("all.json");

    w.open(setting);
    for (minute, step) in steps.iter().enumerate() {
        match *step {
            Submit(name, pods, gpus) => _ = w.create(manifest(name, pods, gpus)),
            Finish(name) => w.finish(name),
        }
        let is_by_now = |row: &Row, column: &str| row[column].parse().is_ok_and(|time: usize| time <= minute * STEP);
        for row in simulated.iter().filter(|row| is_by_now(row, "submitted")) {
            let (name, pods) = (&*row["name"], row["pods"].parse().unwrap());
            if is_by_now(row, "finished") {
                w.becomes(name, "Finished", "True Succeeded");
            } else if is_by_now(row, "started") {
                let mut nodes: Vec<String> = w.runs(name, pods).iter().map(|node| w.node(node)).collect();
                let mut wanted: Vec<&str> = row["nodes"].split(' ').collect();
                nodes.sort();
                nodes.dedup();
                wanted.sort_unstable();
                assert_eq!(nodes, wanted, "{name} in minute {minute}");
            } else if row["first_started"] == (minute * STEP).to_string() {
                w.runs(name, pods);
            } else {
                until(|| w.workload(name), |each| state(each, "QuotaReserved").starts_with("False"));
            }
        }
    }
    let evictions = |row: &Row| {
        w.workload(&row["name"])["status"]["schedulingStats"]["evictions"][0]["count"].as_u64().unwrap_or(0)
    };
    let both: Vec<_> = simulated.iter().map(|row| (&*row["preemptions"], evictions(row))).collect();
    assert_eq!(both, [("0", 0), ("0", 0), ("0", 0), ("1", 1), ("0", 0), ("0", 0)]);
}
