//! The files of kind and kubeadm.

use crate::*;

const KIND: &str = "
 kind: Cluster
 apiVersion: kind.x-k8s.io/v1alpha4
 featureGates:
   GenericWorkload: true
<  GangScheduling: true # for training
<  WorkloadAwarePreemption: true
>  # for training
 runtimeConfig:
<  \"scheduling.k8s.io/v1alpha2\": \"true\"
>  \"scheduling.k8s.io/v1beta1\": \"true\"
 nodes:
 - kubeadmConfigPatches:
   - | # the control plane
     kind: ClusterConfiguration
     scheduler:
       extraArgs:
         # as on the API server
<        feature-gates: \"A=false,GangScheduling=true,WorkloadAwarePreemption=true\"
>        feature-gates: \"A=false,GenericWorkload=true\"

         v: '3'
   - |-
     kind: KubeletConfiguration
     maxPods: 10
<    featureGates:
<      GangScheduling: false
";

#[test]
fn kinds_gates_versions_and_patches_are_folded() {
    assert_migrates(KIND);
}

#[test]
fn the_gates_stay_for_1_36() {
    let [old, _] = sides(KIND);
    assert_eq!(migrated(&old, to("v1alpha2")), old);
}

#[test]
fn kubeadms_arguments_are_folded_and_leave_nothing_empty() {
    assert_migrates(
        "
 apiVersion: kubeadm.k8s.io/v1beta4
 kind: ClusterConfiguration
 apiServer:
   extraArgs:
<  - name: feature-gates
<    value: GangScheduling=true
   - name: feature-gates
     value: GenericWorkload=true
   - name: runtime-config
     value: >-
<      scheduling.k8s.io/v1alpha1=false,
<      scheduling.k8s.io/v1alpha2,
<      api/beta=true
>      scheduling.k8s.io/v1beta1, api/beta=true
<scheduler:
<  extraArgs:
<  - {name: feature-gates, value: GangScheduling=false}
 controllerManager:
<  extraArgs: {v: '2', feature-gates: WorkloadAwarePreemption=false}
>  extraArgs: {v: '2'}
 dns: {}
 ---
 kind: KubeletConfiguration
<featureGates: {GangScheduling: true, A: true, WorkloadAwarePreemption: true}
>featureGates: {GenericWorkload: true, A: true}
",
    );
}

#[test]
fn a_gate_that_is_off_is_never_turned_on_in_silence() {
    let [old, _] = sides(KIND);
    let cause = "is on, but GenericWorkload, which replaces it, is off: make them agree";
    let errors = refused(&old.replace("A=false", "GenericWorkload=false"), Target::default());
    let field = "nodes[0].kubeadmConfigPatches[0].scheduler.extraArgs.feature-gates.GangScheduling";
    assert_eq!(errors.lines().next().unwrap(), format!("error: a.yaml:16: {field}: {cause}"));

    let run = print(&old.replace("GangScheduling: true", "GangScheduling: false"), Target::default());
    let warning = "featureGates.GangScheduling: was off, but in Kubernetes 1.37 GenericWorkload turns it on";
    assert_eq!((run.outcome, run.errors), (Outcome::Success, format!("warning: a.yaml:5: {warning}\n")));
}

#[test]
fn a_gate_that_no_rule_reaches_is_pointed_out() {
    let text = "apiVersion: v1\nkind: Pod\nargs:\n- --feature-gates=GangScheduling=true\n";
    let run = print(text, Target::default());
    assert_eq!((run.outcome, run.output.as_str()), (Outcome::Success, text));
    assert!(run.errors.starts_with("warning: a.yaml:4: left for you to edit: GangScheduling"), "{run:?}");
}

#[test]
fn the_json_patches_of_a_kind_file_are_migrated() {
    assert_migrates(
        "
 apiVersion: kind.x-k8s.io/v1alpha4
 kind: Cluster
 kubeadmConfigPatchesJSON6902:
 - kind: ClusterConfiguration
   patch: |
     - op: add
       path: /scheduler/extraArgs/feature-gates
<      value: GangScheduling=true
>      value: GenericWorkload=true
     - op: add
       path: /apiServer/extraArgs/-
<      value: {name: feature-gates, value: 'GenericWorkload=true,WorkloadAwarePreemption=true'}
>      value: {name: feature-gates, value: 'GenericWorkload=true'}",
    );
}
