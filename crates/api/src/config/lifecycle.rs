//! Kueue's settings for jobs that do not get going, and for Workloads that are over.

use std::time::Duration;

use serde::Deserialize;

use super::Config;
use super::settings::Settings;
use crate::validation::FieldError;

const SECTION: &str = "waitForPodsReady";

/// How long the pods of an admitted job may take to be ready, and what follows if they take longer.
#[derive(Clone, Debug, PartialEq)]
pub struct WaitForPodsReady {
    /// Which Workloads it applies to.
    pub scope: ReadinessScope,
    /// From its admission.
    pub timeout: Duration,
    /// From when a pod stops being ready. The timeout if unset, and for ever if zero.
    pub recovery_timeout: Option<Duration>,
    /// Whether nothing is admitted while an admitted Workload is not ready.
    pub block_admission: bool,
    /// The time by which an evicted one takes its place in line.
    pub timestamp: RequeuingTimestamp,
    /// How often it is requeued before it is deactivated. Without limit if unset.
    pub backoff_limit_count: Option<u32>,
    /// Its first wait outside the queue, in seconds. That doubles each time.
    pub backoff_base_seconds: u32,
    /// Its longest.
    pub backoff_max_seconds: u32,
}

impl Default for WaitForPodsReady {
    fn default() -> Self {
        Self {
            scope: ReadinessScope::Reported,
            timeout: Duration::from_secs(1800),
            recovery_timeout: None,
            block_admission: false,
            timestamp: RequeuingTimestamp::Eviction,
            backoff_limit_count: None,
            backoff_base_seconds: 60,
            backoff_max_seconds: 3600,
        }
    }
}

/// Which Workloads must become ready.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadinessScope {
    /// None.
    Nothing,
    /// Those of which Muster or another controller says whether they are.
    Reported,
    /// All.
    All,
}

/// Where a Workload whose pods were not ready goes back in line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum RequeuingTimestamp {
    /// In its old place.
    Creation,
    /// As if it had come when it was evicted.
    Eviction,
}

/// When Workloads are deleted. Never if unset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retention {
    /// After they have finished.
    pub after_finished: Option<Duration>,
    /// After the scheduler has deactivated them, and then with their jobs.
    pub after_deactivated: Option<Duration>,
}

pub(super) fn apply(config: &mut Config, settings: &mut Settings) -> Result<(), FieldError> {
    let (wait, path) = (&mut config.wait_for_pods_ready, |name: &str| format!("{SECTION}.{name}"));
    if settings.take_section(SECTION) && wait.scope != ReadinessScope::Nothing {
        wait.scope = ReadinessScope::All;
    }
    if let Some(timeout) = settings.take_duration(&path("timeout"))?.filter(|span| !span.is_zero()) {
        wait.timeout = timeout;
        // In Kueue, this is how long a job waits for nodes.
        if config.provisioning_timeout == Config::default().provisioning_timeout {
            config.provisioning_timeout = timeout;
        }
    }
    wait.recovery_timeout = settings.take_duration(&path("recoveryTimeout"))?.or(wait.recovery_timeout);
    wait.block_admission = settings.take(&path("blockAdmission"))?.unwrap_or(wait.block_admission);
    let path = |name: &str| path(&format!("requeuingStrategy.{name}"));
    wait.timestamp = settings.take(&path("timestamp"))?.unwrap_or(wait.timestamp);
    wait.backoff_limit_count = settings.take(&path("backoffLimitCount"))?.or(wait.backoff_limit_count);
    wait.backoff_base_seconds = settings.take(&path("backoffBaseSeconds"))?.unwrap_or(wait.backoff_base_seconds);
    wait.backoff_max_seconds = settings.take(&path("backoffMaxSeconds"))?.unwrap_or(wait.backoff_max_seconds);
    match settings.take("featureGates.DisableWaitForPodsReady")? {
        Some(true) => wait.scope = ReadinessScope::Nothing,
        Some(false) if wait.scope == ReadinessScope::Nothing => wait.scope = ReadinessScope::Reported,
        _ => {}
    }
    let Retention { after_finished, after_deactivated } = &mut config.retention;
    for (name, span) in [("afterFinished", after_finished), ("afterDeactivatedByKueue", after_deactivated)] {
        *span = settings.take_duration(&format!("objectRetentionPolicies.workloads.{name}"))?.or(*span);
    }
    Ok(())
}
