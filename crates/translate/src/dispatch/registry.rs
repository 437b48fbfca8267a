//! Whether each worker and each MultiKueue check is active.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use muster_api::kueue::{
    AdmissionCheck, AdmissionCheckStatus, MultiKueueCluster, MultiKueueClusterStatus, MultiKueueConfig,
};
use muster_engine::Time;

use crate::status::Conditions;
use crate::wording::caveats;
use crate::{meta, unsupported};

const ACTIVE: &str = "Active";

/// Why there is no connection to a worker. No text here holds any of its credentials.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outage {
    /// Its kubeconfig cannot be read, for this cause.
    BadKubeconfig(String),
    /// That would have the manager do what it must not.
    InsecureKubeconfig(String),
    /// It is described by a ClusterProfile.
    Profile,
    /// It does not answer, or refuses.
    Unreachable(String),
}

impl Outage {
    /// Kueue's reason for it.
    fn reason(&self) -> &'static str {
        match self {
            Self::BadKubeconfig(_) => "BadKubeConfig",
            Self::InsecureKubeconfig(_) => "InsecureKubeConfig",
            Self::Profile => "MultiKueueClusterProfileFeatureDisabled",
            Self::Unreachable(_) => "ClientConnectionFailed",
        }
    }

    /// In words.
    pub fn message(&self) -> String {
        match self {
            Self::BadKubeconfig(cause) => format!("Its kubeconfig cannot be used: {cause}"),
            Self::InsecureKubeconfig(cause) => format!("Its kubeconfig is refused: {cause}"),
            Self::Profile => "spec.clusterSource.clusterProfileRef is not supported: give it a kubeConfig".to_owned(),
            Self::Unreachable(cause) => format!("The connection has failed: {cause}"),
        }
    }
}

fn active(cluster: &MultiKueueCluster) -> Option<&Condition> {
    cluster.status.iter().flat_map(|status| &status.conditions).find(|it| it.type_ == ACTIVE)
}

/// Whether a worker is on record as connected.
pub fn is_active(cluster: &MultiKueueCluster) -> bool {
    active(cluster).is_some_and(|it| it.status == "True")
}

/// A time by which a worker is on record as cut off. The record has whole seconds.
pub fn inactive_since(cluster: &MultiKueueCluster) -> Option<Time> {
    let since = active(cluster).filter(|it| it.status == "False")?.last_transition_time.0;
    Some(meta::time(since) + std::time::Duration::from_secs(1))
}

/// The status of a worker that is connected, or has this outage.
pub fn cluster_status(cluster: &MultiKueueCluster, outage: Option<&Outage>, now: Time) -> MultiKueueClusterStatus {
    let mut status = cluster.status.clone().unwrap_or_default();
    let mut conditions = Conditions { list: &mut status.conditions, generation: cluster.metadata.generation, now };
    match outage {
        None => conditions.set(ACTIVE, true, ACTIVE, "Connected"),
        Some(outage) => conditions.set(ACTIVE, false, outage.reason(), &outage.message()),
    }
    status
}

/// The status of a check. `is_usable` is `None` for a MultiKueueCluster that does not exist.
pub fn check_status(
    check: &AdmissionCheck,
    config: Option<&MultiKueueConfig>,
    is_usable: impl Fn(&str) -> Option<bool>,
    now: Time,
) -> AdmissionCheckStatus {
    let (holds, reason, message) = match (check.parameters_of::<MultiKueueConfig>(), config) {
        (None, _) => (false, "BadConfig", "spec.parameters must name a MultiKueueConfig of kueue.x-k8s.io".to_owned()),
        (Some(name), None) => (false, "BadConfig", format!("MultiKueueConfig {name} does not exist")),
        (_, Some(config)) => {
            let (holds, reason, message) = muster(&config.spec.clusters, is_usable);
            (holds, reason, message + &caveats(&unsupported::multi_kueue_config(config)))
        }
    };
    let mut status = check.status.clone().unwrap_or_default();
    Conditions { list: &mut status.conditions, generation: check.metadata.generation, now }
        .set(ACTIVE, holds, reason, &message);
    status
}

fn muster(clusters: &[String], is_usable: impl Fn(&str) -> Option<bool>) -> (bool, &'static str, String) {
    let those = |state| Vec::from_iter(clusters.iter().filter(|name| is_usable(name) == state).map(String::as_str));
    let lists =
        [("Missing", those(None)), ("Inactive", those(Some(false)))].into_iter().filter(|(_, all)| !all.is_empty());
    let message = Vec::from_iter(lists.map(|(what, all)| format!("{what} clusters: [{}]", all.join(" ")))).join(", ");
    match those(Some(true)).len() {
        0 => (false, "NoUsableClusters", message),
        usable if usable < clusters.len() => (true, "SomeActiveClusters", message),
        _ => (true, ACTIVE, "The admission check is active".to_owned()),
    }
}
