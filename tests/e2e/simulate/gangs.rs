//! Kubernetes' gang API, in every version.

use super::*;

fn job(name: &str, pods: u32, link: &str) -> String {
    let containers = "[{name: main, image: trainer, resources: {limits: {nvidia.com/gpu: 8}}}]";
    format!(
        "--- {{apiVersion: batch/v1, kind: Job, metadata: {{name: {name}}}, spec: {{parallelism: {pods}, \
           template: {{spec: {{restartPolicy: Never, containers: {containers}, {link}}}}}}}}}\n"
    )
}

fn object(version: &str, kind: &str, name: &str, spec: &str) -> String {
    format!("--- {{apiVersion: scheduling.{version}, kind: {kind}, metadata: {{name: {name}}}, spec: {{{spec}}}}}\n")
}

#[test]
fn two_gangs_take_turns_in_any_version() {
    for version in ["k8s.io/v1alpha1", "k8s.io/v1alpha2", "k8s.io/v1alpha3", "k8s.io/v1beta1", "muster.dev/v1beta1"] {
        let text = ["a", "b"].map(|name| match version {
            "k8s.io/v1alpha1" => {
                object(version, "Workload", name, "podGroups: [{name: all, policy: {gang: {minCount: 3}}}]")
                    + &job(name, 3, &format!("workloadRef: {{name: {name}, podGroup: all}}"))
            }
            _ => {
                object(version, "PodGroup", name, "schedulingPolicy: {gang: {minCount: 3}}")
                    + &job(name, 3, &format!("schedulingGroup: {{podGroupName: {name}}}"))
            }
        });
        let jobs = Desk::new().with("all.yaml", text.concat()).jobs("all.yaml --nodes 4x8", "name started finished");
        assert_eq!(jobs, ["a 0 3600", "b 3600 7200"], "{version}");
    }
}

#[test]
fn the_nodes_have_the_labels_that_groups_ask_for() {
    let gang = "schedulingPolicy: {gang: {minCount: 1}}, schedulingConstraints: {topology: [{key: a.io/row}]}";
    let text = object("k8s.io/v1beta1", "PodGroup", "g", gang) + &job("j", 3, "schedulingGroup: {podGroupName: g}");
    assert_eq!(Desk::new().with("all.yaml", text).jobs("all.yaml --nodes 2x2x8", "finished"), ["7200"]);
}

#[test]
fn the_example_runs_and_a_wrong_group_is_named_with_its_field() {
    assert_eq!(Desk::new().jobs("EXAMPLES/gangs.yaml", "name started"), ["train 0", "evaluate 3600"]);
    let wrong = object("k8s.io/v1alpha2", "PodGroup", "g", "schedulingPolicy: {gang: {minCount: 0}}");
    let Outcome { status, errors, .. } = Desk::new().with("wrong.yaml", wrong).run("wrong.yaml EXAMPLES/gangs.yaml");
    assert!(status == 1 && errors.contains("wrong.yaml") && errors.contains("gang.minCount"), "{errors}");
}
