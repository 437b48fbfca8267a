//! Kueue's configuration file.

use super::settings::Shape::{self, Bool, Duration, Integer, List, Map, Number, Object, OneOf, Switches, Text};
use super::settings::{Fields, Settings};
use super::{AdmissionFairSharing, Draft, PreemptionStrategy, ResourceTransformation};
use crate::document::Origin;
use crate::kinds::JobKind;
use crate::validation::{Faults, FieldError, syntax};

pub(super) const API_VERSION: &str = "config.kueue.x-k8s.io/v1beta2";
pub(super) const OLD_API_VERSION: &str = "config.kueue.x-k8s.io/v1beta1";

const NAMESPACE: &str = "namespace";
const WITHOUT_QUEUE_NAME: &str = "manageJobsWithoutQueueName";
pub(super) const SELECTOR: &str = "managedJobsNamespaceSelector";
pub(super) const STRATEGY: &str = "resources.quotaCheckStrategy";
const FRAMEWORKS: &str = "integrations.frameworks";
const TRANSFORMATIONS: &str = "resources.transformations";
const EXTERNAL_FRAMEWORKS: &str = "integrations.externalFrameworks";

/// Whether Kueue has a setting or a section of this name.
pub(super) fn is_top_level_field(name: &str) -> bool {
    [NAMESPACE, WITHOUT_QUEUE_NAME, SELECTOR].contains(&name) || INERT.iter().any(|(known, _)| *known == name)
}

/// Returns the settings that have no effect.
pub(super) fn apply(draft: &mut Draft, origin: &Origin, mut settings: Settings) -> Result<Vec<String>, FieldError> {
    let config = &mut draft.config;
    let mut faults = Faults::default();
    let mut inert = Vec::new();
    if let Some(namespace) = settings.take::<String>(NAMESPACE)? {
        faults.check(NAMESPACE, syntax::dns_label(&namespace));
        config.namespace = namespace;
    }
    if let Some(manage) = settings.take(WITHOUT_QUEUE_NAME)? {
        config.manage_jobs_without_queue_name = manage;
    }
    if let Some(selector) = settings.take(SELECTOR)? {
        faults.nest(SELECTOR, syntax::selector(&selector));
        config.managed_jobs_namespace_selector = selector;
        draft.selector_origin = Some(origin.clone());
    }
    if let Some(names) = settings.take::<Vec<String>>(FRAMEWORKS)? {
        config.frameworks = frameworks(&names);
        let unknown = names.iter().filter(|name| !JobKind::built_in().any(|kind| kind.framework() == **name));
        inert.extend(unknown.map(|name| format!("{FRAMEWORKS}[{name}]")));
    }
    if let Some(names) = settings.take::<Vec<String>>(EXTERNAL_FRAMEWORKS)? {
        let read =
            |(i, name): (usize, &String)| faults.check(format_args!("{EXTERNAL_FRAMEWORKS}[{i}]"), external(name));
        config.external_frameworks = names.iter().enumerate().filter_map(read).collect();
    }
    if let Some(keys) = settings.take("integrations.labelKeysToCopy")? {
        config.label_keys_to_copy = keys;
    }
    if let Some(prefixes) = settings.take("resources.excludeResourcePrefixes")? {
        config.exclude_resource_prefixes = prefixes;
    }
    if let Some(strategy) = settings.take(STRATEGY)? {
        config.quota_check_strategy = strategy;
        draft.strategy_origin = Some(origin.clone());
    }
    if let Some(transformations) = settings.take(TRANSFORMATIONS)? {
        config.transformations = transformations;
        check_transformations(&mut faults, &config.transformations);
    }
    if let Some(mappings) = settings.take(super::devices::MAPPINGS)? {
        config.device_class_mappings = mappings;
        super::devices::check(&mut faults, &config.device_class_mappings);
    }
    if settings.take_section("fairSharing") {
        config.fair_sharing = strategies(&mut settings)?;
    }
    if settings.take_section("admissionFairSharing") {
        config.admission_fair_sharing = Some(usage(&mut settings, config.admission_fair_sharing.take())?);
    }
    super::lifecycle::apply(config, &mut settings)?;
    super::multi_kueue::apply(&mut config.multi_kueue, &mut settings)?;
    inert.extend(settings.finish(INERT)?);
    faults.into_vec().into_iter().next().map_or(Ok(inert), Err)
}

/// An empty list narrows nothing. A kind that cannot be suspended is queued through its pods, and a TrainJob's pods get
/// their scheduler through its JobSet.
fn frameworks(names: &[String]) -> Vec<JobKind> {
    let is_listed = |kind: JobKind| names.is_empty() || names.contains(&kind.framework());
    let needs_pods = JobKind::built_in().any(|kind| kind.is_gated() && is_listed(kind));
    let needs_jobsets = JobKind::built_in().any(|kind| kind.kind == "TrainJob" && is_listed(kind));
    let is_needed = |kind: JobKind| (needs_pods && kind == JobKind::pod()) || (needs_jobsets && kind.kind == "JobSet");
    JobKind::built_in().filter(|kind| is_listed(*kind) || is_needed(*kind)).collect()
}

/// The group and the kind in `Kind.version.group`.
fn external(name: &str) -> Result<(String, String), String> {
    match name.splitn(3, '.').collect::<Vec<_>>()[..] {
        [kind, _, group] if syntax::dns_label(&kind.to_lowercase()).is_ok() => Ok((group.to_owned(), kind.to_owned())),
        _ => Err(format!("must have the form Kind.version.group, not {name:?}")),
    }
}

fn strategies(settings: &mut Settings) -> Result<Vec<PreemptionStrategy>, FieldError> {
    use PreemptionStrategy::{LessThanInitialShare as Initial, LessThanOrEqualToFinalShare as Final};
    const PATH: &str = "fairSharing.preemptionStrategies";
    let names: Vec<String> = settings.take(PATH)?.unwrap_or_default();
    let strategy = |(i, name): (usize, &String)| {
        let known = [Final, Initial].into_iter().find(|each| format!("{each:?}") == *name);
        known.ok_or_else(|| {
            FieldError::new(format_args!("{PATH}[{i}]"), format_args!("must be {Final:?} or {Initial:?}, not {name:?}"))
        })
    };
    match names.iter().enumerate().map(strategy).collect::<Result<Vec<_>, _>>()?[..] {
        [] | [Final, Initial] => Ok(vec![Final, Initial]),
        [only] => Ok(vec![only]),
        _ => Err(FieldError::new(PATH, format_args!("must be one strategy, or {Final:?} and then {Initial:?}"))),
    }
}

fn usage(settings: &mut Settings, earlier: Option<AdmissionFairSharing>) -> Result<AdmissionFairSharing, FieldError> {
    const HALF_LIFE: &str = "admissionFairSharing.usageHalfLifeTime";
    const INTERVAL: &str = "admissionFairSharing.usageSamplingInterval";
    const WEIGHTS: &str = "admissionFairSharing.resourceWeights";
    let second = std::time::Duration::from_secs(1);
    let (usage_half_life_time, usage_sampling_interval, resource_weights) =
        (Default::default(), 300 * second, Default::default());
    let earlier =
        earlier.unwrap_or(AdmissionFairSharing { usage_half_life_time, usage_sampling_interval, resource_weights });
    let usage = AdmissionFairSharing {
        usage_half_life_time: settings.take_duration(HALF_LIFE)?.unwrap_or(earlier.usage_half_life_time),
        usage_sampling_interval: settings.take_duration(INTERVAL)?.unwrap_or(earlier.usage_sampling_interval),
        resource_weights: settings.take(WEIGHTS)?.unwrap_or(earlier.resource_weights),
    };
    match usage.resource_weights.iter().find(|(_, weight)| **weight < 0.0) {
        Some((name, _)) => Err(FieldError::new(format_args!("{WEIGHTS}.{name}"), "must not be negative")),
        None if usage.usage_sampling_interval < second => Err(FieldError::new(INTERVAL, "must be at least 1s")),
        None => Ok(usage),
    }
}

fn check_transformations(faults: &mut Faults, transformations: &[ResourceTransformation]) {
    for (i, ResourceTransformation { input, outputs, .. }) in transformations.iter().enumerate() {
        let at = format_args!("{TRANSFORMATIONS}[{i}]");
        faults.check(format_args!("{at}.input"), syntax::qualified_name(input));
        if transformations[..i].iter().any(|earlier| earlier.input == *input) {
            faults.add(format_args!("{at}.input"), format_args!("{input} is transformed twice"));
        }
        for (name, amount) in outputs {
            let outcome = syntax::qualified_name(name).and_then(|()| syntax::not_negative(*amount));
            faults.check(format_args!("{at}.outputs.{name}"), outcome);
        }
    }
}

/// Every other setting of Kueue 0.19.
const INERT: Fields = &[
    ("admissionFairSharing", Object(&[])),
    ("clientConnection", Object(&[("qps", Number), ("burst", Integer)])),
    ("controller", Object(&[("groupKindConcurrency", Map(&Integer)), ("cacheSyncTimeout", Integer)])),
    ("fairSharing", Object(&[])),
    ("featureGates", Switches),
    ("health", HEALTH),
    ("integrations", Object(&[])),
    ("internalCertManagement", Object(&[("enable", Bool), ("webhookServiceName", Text), ("webhookSecretName", Text)])),
    ("leaderElection", LEADER_ELECTION),
    ("metrics", METRICS),
    ("multiKueue", MULTI_KUEUE),
    ("objectRetentionPolicies", Object(&[("workloads", Object(&[]))])),
    ("pprofBindAddress", Text),
    ("resources", Object(&[])),
    ("tls", Object(&[("minVersion", Text), ("cipherSuites", List(&Text)), ("curvePreferences", List(&Integer))])),
    ("visibilityServer", Object(&[("bindAddress", Text), ("bindPort", Integer)])),
    ("waitForPodsReady", Object(&[("requeuingStrategy", Object(&[]))])),
    ("webhook", Object(&[("port", Integer), ("host", Text), ("certDir", Text)])),
];

const HEALTH: Shape =
    Object(&[("healthProbeBindAddress", Text), ("readinessEndpointName", Text), ("livenessEndpointName", Text)]);

const LEADER_ELECTION: Shape = Object(&[
    ("leaderElect", Bool),
    ("leaseDuration", Duration),
    ("renewDeadline", Duration),
    ("retryPeriod", Duration),
    ("resourceLock", Text),
    ("resourceName", Text),
    ("resourceNamespace", Text),
]);

const METRICS: Shape = Object(&[
    ("bindAddress", Text),
    ("enableClusterQueueResources", Bool),
    ("customLabels", List(&CUSTOM_LABEL)),
    ("localQueueMetrics", Object(&[("enable", Bool), ("localQueueSelector", LABEL_SELECTOR)])),
]);

const CUSTOM_LABEL: Shape = Object(&[
    ("name", Text),
    ("sourceLabelKey", Text),
    ("sourceAnnotationKey", Text),
    ("sourceKind", OneOf(&["Cohort", "LocalQueue", "ClusterQueue", "Workload"])),
    ("trackedValues", List(&Text)),
]);

const LABEL_SELECTOR: Shape = Object(&[
    ("matchLabels", Map(&Text)),
    ("matchExpressions", List(&Object(&[("key", Text), ("operator", Text), ("values", List(&Text))]))),
]);

const MULTI_KUEUE: Shape = Object(&[
    ("clusterProfile", Object(&[("accessProviders", List(&PROVIDER)), ("credentialsProviders", List(&PROVIDER))])),
    ("incrementalDispatcherConfig", Object(&[("stepSize", Integer)])),
]);

const PROVIDER: Shape = Object(&[("name", Text), ("execConfig", EXEC_CONFIG)]);

const EXEC_CONFIG: Shape = Object(&[
    ("apiVersion", Text),
    ("command", Text),
    ("args", List(&Text)),
    ("env", List(&Object(&[("name", Text), ("value", Text)]))),
    ("installHint", Text),
    ("provideClusterInfo", Bool),
    ("interactiveMode", Text),
]);
