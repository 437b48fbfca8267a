//! Pods of 1.35, and the PodGroups that are made for them.

use muster_api::upstream::link::TemplateRef;

use crate::*;

const WORKLOAD: &str = "apiVersion: scheduling.k8s.io/v1alpha1
kind: Workload
metadata: {name: w}
spec: {podGroups: [{name: t, policy: {gang: {minCount: 2}}}]}
";

fn pod(link: &str) -> String {
    format!("apiVersion: v1\nkind: Pod\nspec:\n  containers: []\n  workloadRef: {{{link}}}\n")
}

fn group_name(key: &str) -> String {
    TemplateRef { name: "w".into(), pod_group: "t".into(), pod_group_replica_key: key.into() }.group_name()
}

fn kinds(text: &str) -> Vec<String> {
    objects(text).iter().map(|object| object["kind"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_template_gets_a_group_from_a_workload_that_comes_later() {
    let diff = "
 # Licence

>apiVersion: scheduling.k8s.io/v1beta1
>kind: PodGroup
>metadata:
>  name: NAME
>  namespace: ml
>spec:
>  schedulingPolicy:
>    basic: {}
>  workloadRef:
>    templateName: t
>    workloadName: w
>---
 # The job
 apiVersion: batch/v1
 kind: Job
 metadata: {namespace: ml}
 spec:
   template:
     spec:
<      workloadRef:
<        podGroup: t # which
<        name: w
<        podGroupReplicaKey: '0'
>      schedulingGroup:
>        # which
>        podGroupName: NAME
 ---
<apiVersion: scheduling.k8s.io/v1alpha1
>apiVersion: scheduling.k8s.io/v1beta1
 kind: Workload
 metadata: {name: w, namespace: ml}
<spec: {podGroups: [{name: t, policy: {basic: {}}}]}
>spec: {podGroupTemplates: [{name: t, schedulingPolicy: {basic: {}}}]}
";
    assert_migrates(&diff.replace("NAME", &group_name("0")));
}

#[test]
fn each_replica_gets_one_group_across_files_and_runs() {
    let replica = |key| pod(&format!("name: w, podGroup: t, podGroupReplicaKey: {key}"));
    let both = format!("{}---\n{}", replica("a"), replica("b"));
    let folder = Folder::with(&[("1.yaml", &replica("a")), ("2.yaml", &both), ("3.yaml", WORKLOAD)]);
    assert_eq!(folder.rewrite().outcome, Outcome::Success);
    folder.write("0.yaml", replica("b"));
    assert_eq!(folder.rewrite().outcome, Outcome::Success);

    assert_eq!(kinds(&folder.read("0.yaml")), ["Pod"]);
    assert_eq!(kinds(&folder.read("1.yaml")), ["PodGroup", "Pod"]);
    assert_eq!(kinds(&folder.read("2.yaml")), ["Pod", "PodGroup", "Pod"]);
    assert!(folder.read("0.yaml").contains(&format!("schedulingGroup: {{podGroupName: {}}}", group_name("b"))));
}

#[test]
fn a_file_that_fails_leaves_its_group_to_the_next() {
    let good = pod("name: w, podGroup: t");
    let bad = format!("{good}---\n{}", pod("name: w, podGroup: other"));
    let folder = Folder::with(&[("1.yaml", &bad), ("2.yaml", &good), ("3.yaml", WORKLOAD)]);

    assert_eq!(folder.rewrite().outcome, Outcome::Failure);
    assert_eq!(folder.read("1.yaml"), bad);
    assert_eq!(kinds(&folder.read("2.yaml")), ["PodGroup", "Pod"]);
}

#[test]
fn json_stays_one_value() {
    let pod = objects(&pod("name: w, podGroup: t")).remove(0);
    for json in [pod.clone(), serde_json::json!({"kind": "List", "items": [pod]})] {
        let folder = Folder::with(&[("pod.json", &format!("{json:#}")), ("workload.yaml", WORKLOAD)]);
        folder.rewrite();
        let list: Value = serde_json::from_str(&folder.read("pod.json")).unwrap();
        assert_eq!([&list["items"][0]["kind"], &list["items"][1]["kind"]], ["PodGroup", "Pod"]);
    }
}

#[test]
fn a_link_that_leads_nowhere_is_an_error() {
    let errors = |link, rest: &str| refused(&format!("{}{rest}---\n{WORKLOAD}", pod(link)), Target::default());
    let link = "name: w, podGroup: t";
    let rival = format!("---\n{NEW_GROUP}metadata: {{name: {}}}\n", group_name(""));
    let twin = format!("---\n{}", WORKLOAD.replace('2', "3"));
    let elsewhere = format!("{}---\n{}", pod(link), WORKLOAD.replace("name: w", "name: w, namespace: ml"));
    for (errors, expected) in [
        (errors("name: x, podGroup: t", ""), ".name: the Workload default/x is not in the input"),
        (refused(&elsewhere, Target::default()), ".name: the Workload default/w is not in the input"),
        (errors("name: w, podGroup: x", ""), ".podGroup: the Workload default/w has no pod group x"),
        (errors("name: w", ""), ".podGroup: must be a string"),
        (errors("name: w, podGroup: t, podGroupReplicaKey: $(INDEX)", ""), ".podGroupReplicaKey: must be a string"),
        (errors("name: w, podGroup: t, replica: a", ""), ".replica: is not a field"),
        (errors(link, "  schedulingGroup: {podGroupName: g}\n"), ": the pod has a schedulingGroup too"),
        (errors(link, &rival), ": another PodGroup has the name"),
        (errors(link, &twin), ".name: the Workload default/w is defined in several ways"),
    ] {
        assert!(errors.starts_with(&format!("error: a.yaml:5: spec.workloadRef{expected}")), "{errors}");
    }
}

#[test]
fn a_pod_that_is_headed_for_musters_group_is_told_of_the_annotation() {
    let text = "apiVersion: v1\nkind: Pod\nspec:\n  schedulingGroup: {podGroupName: g}\n";
    let run = print(text, to("scheduling.muster.dev/v1beta1"));
    assert_eq!((run.outcome, run.output.as_str()), (Outcome::Success, text));
    assert!(run.errors.starts_with("warning: a.yaml:4: ") && run.errors.contains("muster.dev/pod-group: g"));
}
