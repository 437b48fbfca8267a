//! The scheduler's settings, from Muster's own configuration file, Kueue's and Volcano's.

mod devices;
mod kueue;
mod lifecycle;
mod multi_kueue;
mod muster;
mod settings;
pub mod v1beta1;
pub mod volcano;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement, OwnerReference};
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;

pub use self::devices::{DeviceClassMapping, DeviceSource, Measure};
pub use self::lifecycle::{ReadinessScope, RequeuingTimestamp, Retention, WaitForPodsReady};
pub use self::multi_kueue::{Dispatch, MultiKueue};
use self::settings::{Settings, UNKNOWN};
use crate::document::{self, Document, Origin};
use crate::kinds::{JobKind, group_of};
use crate::placement::Placement;
use crate::quantity::Quantity;
use crate::validation::FieldError;
use crate::well_known::NAMESPACE_NAME;

const KIND: &str = "Configuration";
const DEFAULT_NAMESPACE: &str = "kueue-system";
const SYSTEM_NAMESPACE: &str = "kube-system";

/// Every setting that has an effect, with defaults filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// How long a gang may be short of its minimum before it is released whole.
    pub repair_grace: Duration,
    /// The placement mode of flavors that name none, and of pods that have no flavor.
    pub placement: Placement,
    /// How long a gang waits for an autoscaler's nodes before it gives way.
    pub provisioning_timeout: Duration,
    /// What is done about pods that are not ready.
    pub wait_for_pods_ready: WaitForPodsReady,
    /// When Workloads are deleted.
    pub retention: Retention,
    /// How long a gang waits at the head of its queue before it gets a hold.
    pub reserve_after: Duration,
    /// The work that any eviction loses, on top of what was done since the start or the last checkpoint.
    pub restart_cost: Duration,
    /// How long after its grace period a victim is still counted on to go.
    pub victim_deadline: Duration,
    /// The part of a flavor, from 0 to 1, that holds with no due time may drain.
    pub max_held_share: f64,
    /// When the brake trips by itself.
    pub brake: Brake,
    /// How long after a leader's last renewal another replica may take over.
    pub lease_duration: Duration,
    /// How long a certificate that Muster issues is valid.
    pub certificate_lifetime: Duration,
    /// The strategies of fair sharing, in order. With none it is off.
    pub fair_sharing: Vec<PreemptionStrategy>,
    /// How the past usage of LocalQueues is measured, if it is.
    pub admission_fair_sharing: Option<AdmissionFairSharing>,
    /// The resources that are packed, and whose nodes other work is kept off.
    pub accelerators: Accelerators,
    /// The namespace that the scheduler itself runs in.
    pub namespace: String,
    /// Whether a job that names no queue is held back too.
    pub manage_jobs_without_queue_name: bool,
    /// The namespaces whose jobs are managed.
    pub managed_jobs_namespace_selector: LabelSelector,
    /// The built-in kinds of job that are managed.
    pub frameworks: Vec<JobKind>,
    /// The kinds of job that the administrator has described.
    pub described_kinds: Vec<JobKind>,
    /// The API group and name of each kind whose own controller makes its Workloads.
    pub external_frameworks: Vec<(String, String)>,
    /// The labels that a Workload inherits from its job.
    pub label_keys_to_copy: Vec<String>,
    /// Resources whose names start with one of these are not charged to quota.
    pub exclude_resource_prefixes: Vec<String>,
    /// What a request for a resource without quota means.
    pub quota_check_strategy: QuotaCheckStrategy,
    /// How requests turn into what is charged. No two have the same input.
    pub transformations: Vec<ResourceTransformation>,
    /// What devices are charged as.
    pub device_class_mappings: Vec<DeviceClassMapping>,
    /// How jobs are sent to other clusters.
    pub multi_kueue: MultiKueue,
    /// Where Volcano's settings are found.
    pub volcano: volcano::Volcano,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            repair_grace: Duration::from_secs(120),
            placement: Placement::Auto,
            provisioning_timeout: Duration::from_secs(900),
            wait_for_pods_ready: WaitForPodsReady::default(),
            retention: Retention::default(),
            reserve_after: Duration::from_secs(1800),
            restart_cost: Duration::from_secs(300),
            victim_deadline: Duration::from_secs(120),
            max_held_share: 0.5,
            brake: Brake {
                lost_nodes: 5,
                lost_share: 0.3,
                window: Duration::from_secs(120),
                duration: Duration::from_secs(1800),
            },
            lease_duration: Duration::from_secs(15),
            certificate_lifetime: Duration::from_secs(90 * 86_400),
            fair_sharing: Vec::new(),
            admission_fair_sharing: None,
            accelerators: Accelerators::default(),
            namespace: DEFAULT_NAMESPACE.to_owned(),
            manage_jobs_without_queue_name: false,
            managed_jobs_namespace_selector: all_but_system_and(DEFAULT_NAMESPACE),
            frameworks: JobKind::built_in().collect(),
            described_kinds: Vec::new(),
            external_frameworks: Vec::new(),
            label_keys_to_copy: Vec::new(),
            exclude_resource_prefixes: Vec::new(),
            quota_check_strategy: QuotaCheckStrategy::default(),
            transformations: Vec::new(),
            device_class_mappings: Vec::new(),
            multi_kueue: MultiKueue::default(),
            volcano: volcano::Volcano::default(),
        }
    }
}

impl Config {
    /// Every kind of job that is managed.
    pub fn job_kinds(&self) -> impl Iterator<Item = JobKind> + Clone {
        self.frameworks.iter().chain(&self.described_kinds).copied()
    }

    /// Every kind of job that can be sent to another cluster.
    pub fn travelling_kinds(&self) -> impl Iterator<Item = JobKind> + Clone {
        let own = self.job_kinds().filter(|kind| kind.can_travel());
        let (known, external) = (own.clone(), self.multi_kueue.external_kinds.iter().copied());
        own.chain(external.filter(move |it| !known.clone().any(|kind| kind.is(&it.api_version, &it.kind))))
    }

    /// Whether a kind is managed.
    pub fn manages(&self, kind: JobKind) -> bool {
        self.job_kinds().any(|each| each == kind)
    }

    /// The kind of an owner, if that is managed.
    pub fn kind_of(&self, owner: &OwnerReference) -> Option<JobKind> {
        self.job_kinds().find(|kind| kind.owns(owner))
    }

    /// Whether an owner has a controller of its own that queues it.
    pub fn is_external(&self, owner: &OwnerReference) -> bool {
        self.external_frameworks
            .iter()
            .any(|(group, kind)| *kind == owner.kind && group == group_of(&owner.api_version))
    }
}

fn all_but_system_and(namespace: &str) -> LabelSelector {
    let requirement = LabelSelectorRequirement {
        key: NAMESPACE_NAME.to_owned(),
        operator: "NotIn".to_owned(),
        values: Some(vec![SYSTEM_NAMESPACE.to_owned(), namespace.to_owned()]),
    };
    LabelSelector { match_expressions: Some(vec![requirement]), match_labels: None }
}

/// When evictions stop by themselves.
#[derive(Clone, Debug, PartialEq)]
pub struct Brake {
    /// The fewest nodes whose loss trips it.
    pub lost_nodes: u32,
    /// The least part of all ready nodes, from 0 to 1, whose loss trips it.
    pub lost_share: f64,
    /// The time within which they must be lost.
    pub window: Duration,
    /// The longest that it then stays on. With none, it never trips.
    pub duration: Duration,
}

/// Resource names, in which a trailing `*` stands for any ending.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Accelerators(Vec<String>);

impl Default for Accelerators {
    fn default() -> Self {
        let patterns = [
            "nvidia.com/gpu",
            "nvidia.com/mig-*",
            "amd.com/gpu",
            "google.com/tpu",
            "huawei.com/Ascend*",
            "huawei.com/npu*",
            "aws.amazon.com/neuron*",
            "habana.ai/gaudi",
            "gpu.intel.com/*",
            "deviceclass.resource.kubernetes.io/gpu.*",
            "deviceclass.resource.kubernetes.io/tpu.*",
            "deviceclass.resource.kubernetes.io/neuron.*",
        ];
        Self(patterns.map(str::to_owned).into())
    }
}

impl Accelerators {
    /// The names.
    pub fn patterns(&self) -> &[String] {
        &self.0
    }
}

/// When a queue may evict from one with a higher share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PreemptionStrategy {
    /// If its share is then no higher than the other's is then.
    LessThanOrEqualToFinalShare,
    /// If its share is then lower than the other's was before.
    LessThanInitialShare,
}

/// How the past usage of LocalQueues is measured.
#[derive(Clone, Debug, PartialEq)]
pub struct AdmissionFairSharing {
    /// The time after which usage counts half.
    pub usage_half_life_time: Duration,
    /// The time between samples.
    pub usage_sampling_interval: Duration,
    /// What a unit of a resource counts for, where that is not 1.
    pub resource_weights: BTreeMap<String, f64>,
}

/// What a request for a resource that the ClusterQueue does not cover means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum QuotaCheckStrategy {
    /// The workload is not admitted.
    #[default]
    BlockUndeclared,
    /// The resource is not charged.
    IgnoreUndeclared,
}

/// Charges other resources for a requested one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceTransformation {
    /// The requested resource.
    pub input: String,
    /// Whether that is charged too.
    #[serde(default)]
    pub strategy: ResourceTransformationStrategy,
    /// Another requested resource, by whose amount the input is multiplied first.
    pub multiply_by: Option<String>,
    /// What is charged for each unit of the input.
    #[serde(default)]
    pub outputs: BTreeMap<String, Quantity>,
}

/// What becomes of the input of a transformation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum ResourceTransformationStrategy {
    /// It is charged beside the outputs.
    #[default]
    Retain,
    /// Only the outputs are charged.
    Replace,
}

/// What [`load`] found.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// The settings in force.
    pub config: Config,
    /// The settings that were given but have no effect.
    pub warnings: Vec<Warning>,
}

/// A valid setting that has no effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    /// The document that has it.
    pub origin: Origin,
    /// Its path, such as `clientConnection.qps`.
    pub setting: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: the setting {} has no effect", self.origin, self.setting)
    }
}

/// Why the configuration could not be loaded.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read.
    #[error(transparent)]
    Document(#[from] document::Error),
    /// A field is unknown, or has a value that it cannot take.
    #[error("{origin}: {fault}")]
    Invalid {
        /// The document that has it.
        origin: Origin,
        /// The field and the cause.
        fault: FieldError,
    },
}

/// Reads configuration files. Later documents override earlier ones, setting by setting.
pub fn load(paths: &[PathBuf]) -> Result<Loaded, Error> {
    resolve(document::read_paths(paths)?)
}

/// Whether a document says that it is a configuration.
pub fn is_configuration(document: &Document) -> bool {
    document.value["kind"] == KIND
}

/// As [`load`], from documents that have been read.
pub fn resolve(documents: Vec<Document>) -> Result<Loaded, Error> {
    let mut draft = Draft::default();
    let mut warnings = Vec::new();
    for Document { origin, value } in documents {
        let of_volcano = draft.config.volcano.given.apply(&value);
        draft.config.volcano.paths.extend(of_volcano.is_some().then(|| PathBuf::from(&*origin.source)));
        draft.config.volcano.paths.dedup();
        let of_old_kueue = || v1beta1::is_old(&value).then(|| v1beta1::apply(&mut draft, &origin, &value));
        match of_volcano.or_else(of_old_kueue).unwrap_or_else(|| draft.apply(&origin, Settings::new(value))) {
            Ok(inert) => warnings.extend(inert.into_iter().map(|setting| Warning { origin: origin.clone(), setting })),
            Err(fault) => return Err(Error::Invalid { origin, fault }),
        }
    }
    Ok(Loaded { config: draft.finish()?, warnings })
}

/// The settings so far. Those that depend on others are judged once all are known, and keep their origin for that.
#[derive(Default)]
struct Draft {
    config: Config,
    selector_origin: Option<Origin>,
    strategy_origin: Option<Origin>,
}

impl Draft {
    /// Returns the settings that have no effect.
    fn apply(&mut self, origin: &Origin, mut settings: Settings) -> Result<Vec<String>, FieldError> {
        let (api_version, kind): (String, String) = match (settings.take("apiVersion")?, settings.take("kind")?) {
            (None, None) => return self.apply_bare(settings),
            (api_version, kind) => (api_version.unwrap_or_default(), kind.unwrap_or_default()),
        };
        if kind != KIND {
            return Err(FieldError::new("kind", format_args!("must be {KIND}, not {kind:?}")));
        }
        let cause = match api_version.as_str() {
            muster::API_VERSION => return muster::apply(&mut self.config, settings),
            kueue::API_VERSION => return kueue::apply(self, origin, settings),
            _ => format!("must be {} or {}, not {api_version:?}", muster::API_VERSION, kueue::API_VERSION),
        };
        Err(FieldError::new("apiVersion", cause))
    }

    /// A document with neither `apiVersion` nor `kind` is Muster's own.
    fn apply_bare(&mut self, settings: Settings) -> Result<Vec<String>, FieldError> {
        let looks_like_kueue = settings.names().any(kueue::is_top_level_field);
        muster::apply(&mut self.config, settings).map_err(|mut fault| {
            if looks_like_kueue && fault.cause == UNKNOWN {
                fault.cause = format!(
                    "{UNKNOWN} (for Kueue's settings, add \"apiVersion: {}\" and \"kind: {KIND}\")",
                    kueue::API_VERSION
                );
            }
            fault
        })
    }

    fn finish(self) -> Result<Config, Error> {
        let Self { mut config, selector_origin, strategy_origin } = self;
        match selector_origin {
            Some(origin) => check_exempt_namespaces(&config).map_err(|fault| Error::Invalid { origin, fault })?,
            None => config.managed_jobs_namespace_selector = all_but_system_and(&config.namespace),
        }
        if let Some(origin) = strategy_origin
            && config.quota_check_strategy == QuotaCheckStrategy::IgnoreUndeclared
            && !config.exclude_resource_prefixes.is_empty()
        {
            let cause = "IgnoreUndeclared must not be combined with excludeResourcePrefixes";
            return Err(Error::Invalid { origin, fault: FieldError::new(kueue::STRATEGY, cause) });
        }
        Ok(config)
    }
}

/// If the scheduler held back the jobs of these namespaces, it could keep itself or the cluster from starting.
fn check_exempt_namespaces(config: &Config) -> Result<(), FieldError> {
    let selector = Selector::try_from(config.managed_jobs_namespace_selector.clone())
        .map_err(|cause| FieldError::new(kueue::SELECTOR, cause))?;
    for namespace in [SYSTEM_NAMESPACE, &config.namespace] {
        if selector.matches(&BTreeMap::from([(NAMESPACE_NAME.to_owned(), namespace.to_owned())])) {
            return Err(FieldError::new(kueue::SELECTOR, format_args!("must not select the namespace {namespace}")));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
