//! Workloads and groups, in every style.

use crate::*;

const GROUP: &str = "
 # Of the nightly run.
<apiVersion: 'scheduling.k8s.io/v1alpha2'  # quoted
>apiVersion: 'scheduling.k8s.io/v1beta1'  # quoted
 kind: PodGroup
 metadata:
     ownerReferences:
<    - {apiVersion: scheduling.k8s.io/v1alpha2, kind: Workload, name: w}
>    - {apiVersion: scheduling.k8s.io/v1beta1, kind: Workload, name: w}
 spec:
<    podGroupTemplateRef: # origin
<        workload:
<            workloadName: w # é
>    workloadRef: # origin
>        workloadName: w # é

<            # which one
<            podGroupTemplateName: t
>        # which one
>        templateName: t
<    disruptionMode: PodGroup # together
>    disruptionMode: {all: {}} # together
 status:
     conditions:
<    - type: PodGroupScheduled
>    - type: PodGroupInitiallyScheduled
";

#[test]
fn a_group_keeps_its_comments_and_layout() {
    assert_migrates(GROUP);
}

#[test]
fn a_group_goes_back_to_1_36_as_it_was() {
    let [old, new] = sides(GROUP);
    assert_eq!(migrated(&new, to("v1alpha2")), old);
    let block = NEW_GROUP.replace(" {all: {}}", "\n    all: {} # together");
    assert_eq!(migrated(&block, to("v1alpha2")), OLD_GROUP.replace("Mode: PodGroup", "Mode: PodGroup # together"));
}

#[test]
fn a_workload_of_1_35_has_its_fields_renamed() {
    assert_migrates(
        "
<apiVersion: scheduling.k8s.io/v1alpha1
>apiVersion: scheduling.k8s.io/v1beta1
 kind: Workload
 spec:
<  podGroups:
<  - policy: &gang {gang: {minCount: 2}}
>  podGroupTemplates:
>  - schedulingPolicy: &gang {gang: {minCount: 2}}
     name: a
<  - {name: b, policy: *gang}
>  - {name: b, schedulingPolicy: *gang}
",
    );
}

#[test]
fn json_stays_json_and_a_typed_list_lends_its_items_their_kind() {
    assert_migrates(
        r#"
 {
<  "apiVersion": "scheduling.k8s.io/v1alpha2", "kind": "PodGroupList",
>  "apiVersion": "scheduling.k8s.io/v1beta1", "kind": "PodGroupList",
   "items": [{"spec": {
<    "disruptionMode": "Pod",
<    "podGroupTemplateRef": {
<      "workload": {
<        "podGroupTemplateName": "t"
<      }
>    "disruptionMode": {"single": {}},
>    "workloadRef": {
>      "templateName": "t"
     }
   }}]
 }
<{"apiVersion":"scheduling.k8s.io/v1alpha2","kind":"PodGroup","spec":{"podGroupTemplateRef":{"workload":{"workloadName":"w"}}}}
>{"apiVersion":"scheduling.k8s.io/v1beta1","kind":"PodGroup","spec":{"workloadRef":{"workloadName":"w"}}}
"#,
    );
}

#[test]
fn namesakes_and_current_objects_are_left_alone() {
    let text = "# Nothing to do.
---
{apiVersion: scheduling.k8s.io/v1alpha1, kind: PriorityClass, value: 0644}
---
---
{apiVersion: scheduling.k8s.io/v1beta1, kind: PriorityClass}
...
---
{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, spec: {minMember: 2}}
--- [a, list]
--- words
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload}
---
{apiVersion: argoproj.io/v1alpha1, kind: Rollout, spec: {workloadRef: {kind: Deployment, name: d}}}
---
{apiVersion: scheduling.k8s.io/v1alpha3, kind: CompositePodGroup, spec: {workloadRef: {workloadName: w}}}
---
{apiVersion: scheduling.muster.dev/v1beta1, kind: PodGroup}";
    assert_eq!(migrated(text, Target::default()), text);
}

#[test]
fn musters_own_objects_move_when_asked() {
    let object = |version, kind| format!("apiVersion: {version}\nkind: {kind}\n");
    let own = "scheduling.muster.dev/v1beta1";
    for (kind, version) in [("PodGroup", "v1beta1"), ("CompositePodGroup", "v1alpha3")] {
        let upstream = object(format!("scheduling.k8s.io/{version}"), kind);
        assert_eq!(migrated(&object(own.into(), kind), to("scheduling.k8s.io/v1beta1")), upstream);
        assert_eq!(migrated(&upstream, to(own)), object(own.into(), kind));
    }
}

#[test]
fn targets_without_pod_groups_are_refused() {
    assert!("v1alpha1".parse::<Target>().unwrap_err().to_string().contains("has no PodGroups"));
    assert!("v1".parse::<Target>().unwrap_err().to_string().starts_with("expected"));
}

#[test]
fn what_cannot_be_converted_is_named_with_its_line() {
    let errors = |text: &str| refused(&format!("a: b\n---\n{text}"), Target::default());
    assert_eq!(
        errors(&OLD_GROUP.replace("Mode: PodGroup", "Mode: Gang")),
        "error: a.yaml:6: spec.disruptionMode: must be Pod or PodGroup"
    );
    assert_eq!(
        errors(&OLD_GROUP.replace("v1alpha2", "v1alpha9")),
        "error: a.yaml:3: apiVersion: v1alpha9 is not a version of PodGroup that Muster knows"
    );
    assert_eq!(
        errors(&OLD_GROUP.replace("v1alpha2", "v1alpha1")),
        "error: a.yaml:4: kind: scheduling.k8s.io/v1alpha1 has no PodGroup"
    );
    assert_eq!(
        refused(&format!("{NEW_GROUP}  preemptionPolicy: Never\n"), to("v1alpha2")),
        "error: a.yaml:5: spec.preemptionPolicy: v1alpha2 has no such field"
    );
}

#[test]
fn an_edit_that_an_anchor_would_spread_or_hide_is_refused() {
    let group = |spec: &str| format!("apiVersion: scheduling.k8s.io/v1alpha2\nkind: PodGroup\n{spec}");
    for (spec, place) in [
        ("spec: {disruptionMode: &m Pod}\nnote: *m\n", "4: note"),
        ("base: &b {disruptionMode: Pod}\nspec:\n  <<: *b\n", "4: spec.disruptionMode"),
    ] {
        let errors = refused(&group(spec), Target::default());
        assert!(
            errors.starts_with(&format!("error: a.yaml:{place}: cannot be rewritten as it is written")),
            "{errors}"
        );
    }
}

#[test]
fn old_fields_under_a_newer_version_are_converted_too() {
    for version in ["v1alpha3", "v1beta1"] {
        assert_eq!(migrated(&OLD_GROUP.replace("v1alpha2", version), Target::default()), NEW_GROUP);
    }
    let workload = "apiVersion: scheduling.k8s.io/v1alpha2\nkind: Workload\nspec:\n  podGroups:\n  - policy: {}\n";
    assert!(migrated(workload, Target::default()).ends_with("podGroupTemplates:\n  - schedulingPolicy: {}\n"));
    assert!(
        refused("apiVersion: scheduling.k8s.io/v1alpha2\nkind: PodGroup\nspec: a\n", Target::default())
            .contains(":3: spec")
    );
    assert!(refused("kind: Job\nspec: {scheduling: {}}\n", to("v1alpha2")).contains("spec.scheduling"));
}
