//! Kueue's objects and Configuration, from `v1beta1`.

use serde_json::json;

use crate::*;

#[test]
fn queues_keep_their_comments() {
    assert_migrates(
        "
 # The team's queue.
<apiVersion: kueue.x-k8s.io/v1beta1
>apiVersion: kueue.x-k8s.io/v1beta2
 kind: ClusterQueue
 metadata: {name: team}
 spec:
<  cohort: all # shared
>  cohortName: all # shared
   flavorFungibility:
<    whenCanBorrow: Borrow
<    whenCanPreempt: 'Preempt'
>    whenCanBorrow: MayStopSearch
>    whenCanPreempt: 'MayStopSearch'
<  admissionChecks: # in any order
<  - nodes # from the autoscaler
<  - budget
>  admissionChecksStrategy: {admissionChecks: [{name: nodes}, {name: budget}]} # in any order
>  # from the autoscaler
   stopPolicy: None
 ---
<apiVersion: kueue.x-k8s.io/v1beta1
>apiVersion: kueue.x-k8s.io/v1beta2
 kind: WorkloadList
 items:
<- apiVersion: kueue.x-k8s.io/v1beta1
>- apiVersion: kueue.x-k8s.io/v1beta2
   kind: Workload
   spec:
<    priorityClassName: high
<    priorityClassSource: scheduling.k8s.io/priorityclass
>    priorityClassRef: {group: scheduling.k8s.io, kind: PriorityClass, name: high}
 ---
<{apiVersion: kueue.x-k8s.io/v1beta1, kind: MultiKueueCluster, spec: {kubeConfig: {location: s}}}
>{apiVersion: kueue.x-k8s.io/v1beta2, kind: MultiKueueCluster, spec: {clusterSource: {kubeConfig: {location: s}}}}
 ---
 {apiVersion: visibility.kueue.x-k8s.io/v1beta1, kind: PendingWorkloadsSummary}",
    );
}

#[test]
fn a_configuration_says_what_its_defaults_were() {
    assert_migrates(
        "
<apiVersion: config.kueue.x-k8s.io/v1beta1
>apiVersion: config.kueue.x-k8s.io/v1beta2
 kind: Configuration
 waitForPodsReady:
<  enable: true
   timeout: 10m # slow images
>  blockAdmission: true
 # Between teams.
<fairSharing: {enable: true, preemptionStrategies: [LessThanInitialShare]}
>fairSharing: {preemptionStrategies: [LessThanInitialShare]}
 ---
 apiVersion: v1
 kind: ConfigMap
 data:
   controller_manager_config.yaml: |
<    apiVersion: config.kueue.x-k8s.io/v1beta1
>    apiVersion: config.kueue.x-k8s.io/v1beta2
     kind: Configuration
     # Ours.
     namespace: queues
<    fairSharing:
<      enable: false
>    featureGates: {DisableWaitForPodsReady: true}
 metadata: {name: kueue-manager-config}",
    );
}

#[test]
fn a_setting_can_be_added_to_json_and_to_a_last_line() {
    let json =
        r#"{"apiVersion": "config.kueue.x-k8s.io/v1beta1", "kind": "Configuration", "featureGates": {"A": true}}"#;
    let new: Value = serde_json::from_str(&migrated(json, Target::default())).unwrap();
    assert_eq!(new["featureGates"], json!({"A": true, "DisableWaitForPodsReady": true}));
    let yaml = "apiVersion: config.kueue.x-k8s.io/v1beta1\nkind: Configuration\nwaitForPodsReady:\n  recoveryTimeout: 1m\n  enable: true";
    let wait = json!({"recoveryTimeout": "1m", "timeout": "5m", "blockAdmission": true});
    assert_eq!(objects(&migrated(yaml, Target::default()))[0]["waitForPodsReady"], wait);
}

#[test]
fn what_is_dropped_is_a_warning_and_what_is_malformed_an_error() {
    let old = |kind, spec| format!("apiVersion: kueue.x-k8s.io/v1beta1\nkind: {kind}\nspec:\n  a: b\n  {spec}\n");
    let run = print(&old("AdmissionCheck", "retryDelayMinutes: 5"), Target::default());
    assert!(
        run.errors.starts_with("warning: a.yaml:5: spec.retryDelayMinutes: removed, as it has no effect"),
        "{run:?}"
    );
    assert_eq!((run.outcome, &objects(&run.output)[0]["spec"]), (Outcome::Success, &json!({"a": "b"})));
    let errors = refused(&old("ClusterQueue", "admissionChecks: nodes"), Target::default());
    assert!(errors.starts_with("error: a.yaml:5: spec.admissionChecks: invalid type"), "{errors}");
}

#[test]
fn a_check_finds_the_old_version_in_any_text() {
    let folder =
        Folder::with(&[("submit.py", "API = 'kueue.x-k8s.io/v1beta1'\nQ = 'visibility.kueue.x-k8s.io/v1beta1'\n")]);
    let run = folder.check(Target::default());
    assert_eq!((run.outcome, &*run.output), (Outcome::Failure, "submit.py:1: kueue.x-k8s.io/v1beta1: use v1beta2\n"));
}
