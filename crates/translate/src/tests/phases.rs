//! JobSets whose Jobs come one after another, or keep to nodes of their own.

use muster_engine::{Group, Member, PodSet};

use super::World;
use super::kinds::{created, object, read};
use crate::gang;

fn flatten(group: Group) -> Vec<PodSet> {
    let sets = |member| match member {
        Member::Pods(set) => vec![set],
        Member::Group(inner) => flatten(inner),
    };
    group.members.into_iter().flat_map(sets).collect()
}

/// Each Job is its name, pods, CPUs, the name and status of what it depends on, and more of its pod spec.
fn planned(jobs: &[(&str, u32, u32, &str, &str)]) -> String {
    let job = |(name, pods, cpu, after, more): &(&str, u32, u32, &str, &str)| {
        let after = after.split(", ").filter_map(|each| each.split_once(' '));
        let after: Vec<_> = after.map(|(name, status)| format!("{{name: {name}, status: {status}}}")).collect();
        let pod = format!("{{spec: {{{more} containers: [{{name: a, resources: {{requests: {{cpu: {cpu}}}}}}}]}}}}");
        format!(
            "{{name: {name}, dependsOn: [{}], template: {{spec: {{parallelism: {pods}, template: {pod}}}}}}}",
            after.join(", ")
        )
    };
    let jobs: Vec<_> = jobs.iter().map(job).collect();
    let (job, world) =
        (read(&created(&object("JobSet", &format!("replicatedJobs: [{}]", jobs.join(", "))))), World::default());
    let sets = flatten(gang::pods(&job.workload(&world.config), Some(&job), &world.config, &world).root);
    let describe = |set: &PodSet| format!("{} {}x{}", set.name, set.count, set.charge.get("cpu") / 1000);
    sets.iter().map(describe).collect::<Vec<_>>().join(", ")
}

#[test]
fn phases_that_never_overlap_share_their_slots() {
    assert_eq!(planned(&[("a", 2, 8, "", ""), ("b", 2, 8, "a Complete", "")]), "a 0x8, b 2x8");
    assert_eq!(planned(&[("a", 5, 8, "", ""), ("b", 2, 8, "a Complete", "")]), "a 3x8, b 2x8");
    assert_eq!(planned(&[("a", 2, 8, "", ""), ("b", 2, 1, "a Complete", "")]), "a 0x8, b 2x8");
    assert_eq!(planned(&[("a", 4, 4, "", ""), ("b", 2, 8, "a Complete", "")]), "a 0x4, b 2x8");
    assert_eq!(planned(&[("a", 2, 8, "", ""), ("b", 20, 1, "a Complete", "")]), "a 2x8, b 4x1");
    assert_eq!(
        planned(&[("a", 2, 8, "", ""), ("b", 2, 8, "a Complete", ""), ("c", 2, 8, "b Complete", "")]),
        "a 0x8, b 0x8, c 2x8"
    );
}

#[test]
fn jobs_that_may_run_together_never_share_a_slot() {
    assert_eq!(planned(&[("a", 2, 8, "", ""), ("b", 2, 8, "a Ready", "")]), "a 2x8, b 2x8");
    assert_eq!(
        planned(&[("a", 2, 1, "", ""), ("b", 2, 1, "", ""), ("c", 3, 8, "a Complete, b Complete", "")]),
        "a 0x1, b 0x1, c 3x8"
    );
    assert_eq!(
        planned(&[("a", 1, 1, "", ""), ("b", 1, 1, "a Ready", ""), ("c", 2, 8, "b Complete", "")]),
        "a 1x1, b 0x1, c 2x8"
    );
}

#[test]
fn a_pod_lodges_only_where_it_may_run_and_where_that_saves_room() {
    assert_eq!(
        planned(&[("a", 1, 1, "", "nodeSelector: {disk: big},"), ("b", 2, 8, "a Complete", "nodeSelector: {gpu: a},")]),
        "a 1x1, b 2x8"
    );
    assert_eq!(
        planned(&[
            ("a", 1, 1, "", "tolerations: [{key: disk}],"),
            ("b", 2, 8, "a Complete", "tolerations: [{key: gpu}],")
        ]),
        "a 1x1, b 2x8"
    );
    assert_eq!(planned(&[("a", 1, 1, "", ""), ("b", 2, 0, "a Complete", "")]), "a 1x1, b 2x0");
}

#[test]
fn each_exclusive_job_is_a_set_that_repels_the_others() {
    let mut jobset =
        object("JobSet", "replicatedJobs: [{name: w, replicas: 2, template: {spec: {parallelism: 3, template: POD}}}]");
    jobset["metadata"]["annotations"] = serde_json::json!({"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"});
    let (job, world) = (read(&created(&jobset)), World::default());
    let sets = flatten(gang::pods(&job.workload(&world.config), Some(&job), &world.config, &world).root);
    assert_eq!(sets.iter().map(|set| (&*set.name, set.count)).collect::<Vec<_>>(), [("w/0", 3), ("w/1", 3)]);
    let repels =
        |a: usize, b: usize| sets[a].shape.peers.anti_affinity[0].pods.labels.matches(&sets[b].shape.identity.labels);
    assert_eq!([repels(0, 1), repels(1, 0), repels(0, 0)], [true, true, false]);
}
