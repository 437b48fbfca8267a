//! What to offer, when to take it back and from whom, and how to limit pods. Each is a pure function of samples.

pub mod limits;
mod offer;
mod pressure;
mod surge;
mod throttle;
pub mod victims;

use std::collections::BTreeMap;
use std::time::Duration;

use muster_api::colocation::Each;

pub use self::offer::{Spare, differs};
pub use self::pressure::{Pressure, Verdict};
pub use self::surge::Surge;
pub use self::throttle::Throttle;
use crate::tenant::PodId;

/// The time between two samples.
pub const SAMPLE_PERIOD: Duration = Duration::from_secs(10);
/// The time between two glances at memory alone.
pub const GLANCE_PERIOD: Duration = Duration::from_millis(500);

/// The time since the agent started.
pub type Uptime = Duration;
/// Thousandths of a core, and bytes.
pub type Amounts = Each<u64>;

/// What was used since the last sample.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    pub total: Amounts,
    /// The processor time of the BestEffort pods.
    pub best_effort: u64,
    /// That of the offline and the Guaranteed pods.
    pub pods: BTreeMap<PodId, Amounts>,
    pub cpu_manager: CpuManager,
}

/// Whether the kubelet gives Guaranteed pods cores of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CpuManager {
    #[default]
    None,
    Static,
}

/// Rounds down, and saturates.
pub fn percent(amount: u64, percent: impl Into<u64>) -> u64 {
    (u128::from(amount) * u128::from(percent.into()) / 100).try_into().unwrap_or(u64::MAX)
}
