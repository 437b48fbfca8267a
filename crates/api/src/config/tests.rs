use super::*;

const KUEUE: &str = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n";
const MUSTER: &str = "apiVersion: config.muster.dev/v1beta1\nkind: Configuration\n";

/// Loads files named `0`, `1` and so on, each given as a header and a body.
fn load_texts(files: &[(&str, &str)]) -> Result<Loaded, Error> {
    let parse = |(i, (header, body)): (usize, &(&str, &str))| {
        document::parse(&i.to_string(), format!("{header}{body}").as_bytes()).unwrap()
    };
    resolve(files.iter().enumerate().flat_map(parse).collect())
}

fn inert_settings(loaded: &Loaded) -> Vec<&str> {
    let mut settings: Vec<_> = loaded.warnings.iter().map(|warning| warning.setting.as_str()).collect();
    settings.sort_unstable();
    settings
}

#[test]
fn saying_nothing_gives_the_defaults() {
    for files in [&[][..], &[(KUEUE, "resources: {}\nintegrations:\nfairSharing:"), (MUSTER, "")]] {
        let loaded = load_texts(files).unwrap();
        assert_eq!((loaded.config, loaded.warnings), (Config::default(), Vec::new()));
    }
    let config = Config::default();
    for accelerator in ["nvidia.com/gpu", "google.com/tpu", "huawei.com/Ascend*"] {
        assert!(config.accelerators.patterns().contains(&accelerator.to_owned()));
    }
}

#[test]
fn honours_kueues_scope_and_resource_settings() {
    let body = "
namespace: batch
manageJobsWithoutQueueName: true
integrations: {frameworks: [pod], labelKeysToCopy: [team]}
resources:
  quotaCheckStrategy: IgnoreUndeclared
  transformations:
  - {input: example.com/mem, strategy: Replace, multiplyBy: example.com/gpu, outputs: {example.com/total: 2}}";
    let expected = Config {
        namespace: "batch".to_owned(),
        manage_jobs_without_queue_name: true,
        managed_jobs_namespace_selector: all_but_system_and("batch"),
        frameworks: vec![JobKind::pod()],
        label_keys_to_copy: vec!["team".to_owned()],
        quota_check_strategy: QuotaCheckStrategy::IgnoreUndeclared,
        transformations: vec![ResourceTransformation {
            input: "example.com/mem".to_owned(),
            strategy: ResourceTransformationStrategy::Replace,
            multiply_by: Some("example.com/gpu".to_owned()),
            outputs: BTreeMap::from([("example.com/total".to_owned(), Quantity::from_units(2))]),
        }],
        ..Config::default()
    };
    assert_eq!(load_texts(&[(KUEUE, body)]).unwrap().config, expected);
}

#[test]
fn later_files_override_setting_by_setting() {
    let files = [
        (MUSTER, "repairGrace: 10s\naccelerators: [example.com/*]"),
        (
            KUEUE,
            "managedJobsNamespaceSelector: {matchLabels: {batch: 'yes'}}\nresources: {excludeResourcePrefixes: [a]}",
        ),
        (MUSTER, "repairGrace: 1m30s"),
        (KUEUE, "namespace: other\nresources: {quotaCheckStrategy: BlockUndeclared}"),
    ];
    let config = load_texts(&files).unwrap().config;
    assert_eq!(config.repair_grace, Duration::from_secs(90));
    assert_eq!(config.accelerators.patterns(), ["example.com/*"]);
    assert_eq!(config.managed_jobs_namespace_selector.match_labels.unwrap()["batch"], "yes");
    assert_eq!(config.exclude_resource_prefixes, ["a"]);
}

#[test]
fn warns_once_about_each_setting_without_effect() {
    let body = "
health:
  healthProbeBindAddress: :8081
leaderElection: {leaderElect: true, resourceName: lease}
controller: {groupKindConcurrency: {Job.batch: 5, Pod: 5}}
clientConnection: {qps: 50.5}
waitForPodsReady: {requeuingStrategy: {timestamp: Creation}}
featureGates: {A: true, B: false}
integrations: {frameworks: [batch/job, ray.io/rayjob, example.com/other]}
resources: {excludeResourcePrefixes: [a], deviceClassMappings: [{name: gpu, deviceClassNames: [a, b]}]}";
    let loaded = load_texts(&[(KUEUE, body), (MUSTER, "repairGrace: 1s\nreserveAfter: 30m")]).unwrap();
    let expected = [
        "clientConnection.qps",
        "controller.groupKindConcurrency",
        "featureGates.A",
        "featureGates.B",
        "health.healthProbeBindAddress",
        "integrations.frameworks[example.com/other]",
        "leaderElection.leaderElect",
        "leaderElection.resourceName",
    ];
    assert_eq!(inert_settings(&loaded), expected);
    assert!(
        loaded.warnings.iter().any(|warning| warning.to_string() == "0:1: the setting featureGates.A has no effect")
    );
    assert_eq!(format!("{:?}", loaded.config.frameworks), "[Job, RayJob]");
    assert_eq!(loaded.config.wait_for_pods_ready.timestamp, RequeuingTimestamp::Creation);
}

#[test]
fn kueues_timeout_is_the_default_wait_for_nodes() {
    let (kueue, own) = ((KUEUE, "waitForPodsReady: {timeout: 1h}"), (MUSTER, "provisioningTimeout: 1m"));
    let waits = [&[kueue][..], &[kueue, own], &[own, kueue]]
        .map(|texts| load_texts(texts).unwrap().config.provisioning_timeout);
    assert_eq!(waits, [3600, 60, 60].map(Duration::from_secs));
}

#[test]
fn honours_the_settings_for_preemption_and_holds() {
    use PreemptionStrategy::{LessThanInitialShare, LessThanOrEqualToFinalShare};
    let own = "reserveAfter: 0\nrestartCost: 1m\nvictimDeadline: 10s\nmaxHeldShare: 1";
    let kueue = "fairSharing: {}\nadmissionFairSharing: {usageHalfLifeTime: 1h, resourceWeights: {cpu: 0.5}}";
    let Loaded { config, warnings } = load_texts(&[(MUSTER, own), (KUEUE, kueue)]).unwrap();
    assert_eq!(
        [config.reserve_after, config.restart_cost, config.victim_deadline],
        [0, 60, 10].map(Duration::from_secs)
    );
    assert_eq!((config.max_held_share, warnings), (1.0, Vec::new()));
    assert_eq!(config.fair_sharing, [LessThanOrEqualToFinalShare, LessThanInitialShare]);
    let [usage_half_life_time, usage_sampling_interval] = [3600, 300].map(Duration::from_secs);
    let resource_weights = [("cpu".to_owned(), 0.5)].into();
    assert_eq!(
        config.admission_fair_sharing,
        Some(AdmissionFairSharing { usage_half_life_time, usage_sampling_interval, resource_weights })
    );
    let one = load_texts(&[(KUEUE, "fairSharing: {preemptionStrategies: [LessThanInitialShare]}")]).unwrap();
    assert_eq!(one.config.fair_sharing, [LessThanInitialShare]);
}

#[test]
fn refuses_settings_for_preemption_and_holds_that_cannot_work() {
    let cases = [
        ("reserveAfter: 30", "reserveAfter: must be a duration"),
        ("restartCost: [1m]", "restartCost: must be a duration"),
        ("victimDeadline: 0", "victimDeadline: must be at least 1s"),
        ("maxHeldShare: 50", "maxHeldShare: must be a number from 0 to 1"),
    ];
    assert_refused(MUSTER, &cases);
    let cases = [
        ("fairSharing: true", "fairSharing: must be an object"),
        (
            "fairSharing: {preemptionStrategies: [LessThanInitialShare, LessThanInitialShare]}",
            "fairSharing.preemptionStrategies: must be one",
        ),
        (
            "admissionFairSharing: {usageSamplingInterval: 0s}",
            "admissionFairSharing.usageSamplingInterval: must be at least",
        ),
        ("admissionFairSharing: {resourceWeights: {cpu: -1}}", "admissionFairSharing.resourceWeights.cpu: must not be"),
        ("admissionFairSharing: {halfLife: 1h}", "admissionFairSharing.halfLife: unknown field"),
    ];
    assert_refused(KUEUE, &cases);
}

#[track_caller]
fn assert_refused(header: &str, cases: &[(&str, &str)]) {
    for (body, start) in cases {
        let message = load_texts(&[(header, body)]).unwrap_err().to_string();
        assert!(message.starts_with(&format!("0:1: {start}")), "{body}\ngave {message}");
    }
}

#[test]
fn refuses_unknown_and_mistyped_fields() {
    let cases = [
        ("fairsharing: {}", "fairsharing: unknown field"),
        ("fairSharing: {enable: true}", "fairSharing.enable: unknown field"),
        ("fairSharing: {preemptionStrategies: [Any]}", "fairSharing.preemptionStrategies[0]: must be LessThan"),
        ("webhook: {port: '9443'}", "webhook.port: must be a whole number, not \"9443\""),
        ("featureGates: {A: 1}", "featureGates.A: must be true or false, not 1"),
        ("waitForPodsReady: {timeout: 5}", "waitForPodsReady.timeout: must be a duration"),
        ("integrations: [batch/job]", "integrations: must be an object"),
        ("manageJobsWithoutQueueName: sure", "manageJobsWithoutQueueName: invalid type"),
        ("managedJobsNamespaceSelector: {matchLabel: {}}", "managedJobsNamespaceSelector.matchLabel: unknown field"),
        ("resources: {transformations: [{inputs: a}]}", "resources.transformations[0].inputs: unknown field"),
        ("resources: {transformations: [{input: a, strategy: X}]}", "resources.transformations[0].strategy: unknown"),
    ];
    assert_refused(KUEUE, &cases);
    let cases = [
        ("namespace: a", "namespace: unknown field"),
        ("repairGrace: -1s", "repairGrace: must not be negative"),
        ("restartCost: soon", "restartCost: must be a duration"),
        ("accelerators: ['*/gpu']", "accelerators[0]: must be a resource name"),
    ];
    assert_refused(MUSTER, &cases);
    assert_refused("", &cases);
}

#[test]
fn a_document_without_api_version_and_kind_is_musters() {
    let loaded = load_texts(&[("", "repairGrace: 30s\naccelerators: [example.com/*]\nreserveAfter: 1m")]).unwrap();
    assert_eq!(loaded.config.repair_grace, Duration::from_secs(30));
    assert_eq!(loaded.config.accelerators.patterns(), ["example.com/*"]);
    assert_eq!((loaded.config.reserve_after, &loaded.warnings[..]), (Duration::from_secs(60), &[][..]));
    assert_eq!(load_texts(&[("", "{}")]).unwrap().config, Config::default());
}

#[test]
fn hints_at_kueues_header_only_where_it_would_help() {
    let hint = r#" (for Kueue's settings, add "apiVersion: config.kueue.x-k8s.io/v1beta2" and "kind: Configuration")"#;
    let cases = [
        ("", "namespace: batch", "namespace: unknown field", hint),
        ("", "manageJobsWithoutQueueName: true", "manageJobsWithoutQueueName: unknown field", hint),
        ("", "managedJobsNamespaceSelector: {}", "managedJobsNamespaceSelector: unknown field", hint),
        ("", "resources: {excludeResourcePrefixes: [a]}", "resources: unknown field", hint),
        ("", "fairsharing: {}\nwaitForPodsReady: {timeout: 5m}", "fairsharing: unknown field", hint),
        ("", "repairgrace: 30s", "repairgrace: unknown field", ""),
        ("", "repairGrace: -1s\nnamespace: batch", "repairGrace: must not be negative", ""),
        (MUSTER, "namespace: batch", "namespace: unknown field", ""),
    ];
    for (header, body, fault, hint) in cases {
        assert_eq!(load_texts(&[(header, body)]).unwrap_err().to_string(), format!("0:1: {fault}{hint}"));
    }
}

#[test]
fn refuses_settings_that_make_no_sense() {
    let cases = [
        ("namespace: Batch", "namespace: must be up to 63"),
        ("managedJobsNamespaceSelector: {}", "managedJobsNamespaceSelector: must not select the namespace kube-system"),
        ("resources: {transformations: [{input: a}, {input: a}]}", "resources.transformations[1].input: a is"),
        ("resources: {transformations: [{input: a, outputs: {b: -1}}]}", "resources.transformations[0].outputs.b: "),
        (
            "resources: {quotaCheckStrategy: IgnoreUndeclared, excludeResourcePrefixes: [a]}",
            "resources.quotaCheckStrategy: IgnoreUndeclared must not",
        ),
    ];
    assert_refused(KUEUE, &cases);
}

#[test]
fn refuses_other_kinds_and_versions() {
    let old = KUEUE.replace("v1beta2", "v1alpha2");
    let cases = [
        (old.as_str(), "apiVersion: must be config.muster.dev/v1beta1 or config.kueue.x-k8s.io/v1beta2, not"),
        ("kind: Configuration", "apiVersion: must be config.muster.dev/v1beta1 or config.kueue.x-k8s.io/v1beta2"),
        ("kind: Configuration\nrepairGrace: 1s", "apiVersion: must be"),
        ("apiVersion: config.muster.dev/v1beta1\nrepairGrace: 1s", "kind: must be Configuration"),
        ("apiVersion: ''\nkind: ''", "kind: must be Configuration"),
        ("apiVersion: v1\nkind: ConfigMap", "kind: must be Configuration, not \"ConfigMap\""),
    ];
    assert_refused("", &cases);
}

#[test]
fn loads_several_documents_from_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("config.yaml");
    std::fs::write(&path, format!("{MUSTER}repairGrace: 5s\n---\n{KUEUE}pprofBindAddress: ':1'")).unwrap();
    let loaded = load(std::slice::from_ref(&path)).unwrap();
    assert_eq!(loaded.config.repair_grace, Duration::from_secs(5));
    assert_eq!(loaded.warnings[0].origin.to_string(), format!("{}:5", path.display()));
}

#[test]
fn a_kind_that_is_queued_through_its_pods_brings_pods_with_it() {
    let body = "integrations: {frameworks: [statefulset, trainer.kubeflow.org/trainjob], externalFrameworks: [Flow.v1.example.com]}";
    let config = load_texts(&[(KUEUE, body)]).unwrap().config;
    assert_eq!(format!("{:?}", config.frameworks), "[Pod, StatefulSet, JobSet, TrainJob]");
    assert_eq!(config.external_frameworks, [("example.com".to_owned(), "Flow".to_owned())]);
}

#[test]
fn a_described_kind_is_checked() {
    let sound = "apiVersion: example.com/v1, kind: Sweep, plural: sweeps, suspend: spec.paused, \
        podSets: [{name: main, template: spec.template, count: spec.size}], failed: [{condition: Failed}]";
    let load = |text: &str| load_texts(&[(MUSTER, &format!("jobKinds: [{{{text}}}]"))]);
    assert_eq!(format!("{:?}", load(sound).unwrap().config.described_kinds), "[Sweep]");
    let cases = [
        ("example.com/v1", "v1", "jobKinds[0].apiVersion: must be a group and a version"),
        ("sweeps", "../x", "jobKinds[0].plural: "),
        ("spec.paused", "status.paused", "jobKinds[0].suspend: must be the path of one field under spec"),
        ("spec.size", "spec..size", "jobKinds[0].podSets[0].count: must be a path such as"),
        ("spec.template", "spec.*.template", "jobKinds[0].podSets[0].template: must not hold a *"),
        ("name: main,", "", "jobKinds[0].podSets[0].name: must be set, or else each"),
        ("condition: Failed", "in: [Failed]", "jobKinds[0].failed[0]: must have either a condition"),
        ("failed:", "fails:", "unknown field `fails`"),
        ("example.com/v1, kind: Sweep", "ray.io/v2, kind: RayJob", "jobKinds[0].kind: RayJob is built in"),
    ];
    for (old, new, expected) in cases {
        let error = load(&sound.replace(old, new)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_managers_settings_are_honoured_or_said_to_have_no_effect() {
    let load = |body: &str| load_texts(&[(KUEUE, &format!("multiKueue: {{{body}}}"))]);
    let step = "incrementalDispatcherConfig: {stepSize: 5}";
    let incremental = "dispatcherName: kueue.x-k8s.io/multikueue-dispatcher-incremental";
    let Loaded { config, warnings } = load(&format!("{incremental}, {step}")).unwrap();
    let own = config.multi_kueue;
    assert_eq!((own.dispatch, own.step_size.get(), warnings), (Dispatch::Incremental, 5, Vec::new()));

    let loaded = load(&format!("dispatcherName: kueue.x-k8s.io/mine, {step}")).unwrap();
    assert_eq!(loaded.config.multi_kueue.dispatch, Dispatch::External("kueue.x-k8s.io/mine".to_owned()));
    assert_eq!(inert_settings(&loaded), ["multiKueue.incrementalDispatcherConfig.stepSize"]);

    let kinds = ["Run", "Query", "Relay", "Batch"].map(|kind| format!("{{name: {kind}.v1.example.com}}")).join(", ");
    let kinds = load(&format!("externalFrameworks: [{kinds}]")).unwrap().config.multi_kueue.external_kinds;
    assert_eq!(Vec::from_iter(kinds.iter().map(|kind| &*kind.plural)), ["runs", "queries", "relays", "batches"]);

    for (body, field) in [
        ("origin: a/b".to_owned(), "origin"),
        (format!("{incremental}, {}", step.replace('5', "0")), "incrementalDispatcherConfig.stepSize"),
        ("externalFrameworks: [{name: Run}]".to_owned(), "externalFrameworks[0].name"),
        ("externalFrameworks: [{name: Run.v1.example.com, plural: x}]".to_owned(), "externalFrameworks[0].plural"),
    ] {
        let error = load(&body).unwrap_err().to_string();
        assert!(error.contains(&format!("multiKueue.{field}: ")), "{error}");
    }
}
