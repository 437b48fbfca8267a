//! Kueue's settings for a manager of other clusters.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::Deserialize;

use super::settings::Settings;
use crate::kinds::{Description, JobKind, Path};
use crate::validation::{FieldError, syntax};

const SECTION: &str = "multiKueue";
const ALL_AT_ONCE: &str = "kueue.x-k8s.io/multikueue-dispatcher-all-at-once";
const INCREMENTAL: &str = "kueue.x-k8s.io/multikueue-dispatcher-incremental";

/// How a manager deals with its workers.
#[derive(Clone, Debug, PartialEq)]
pub struct MultiKueue {
    /// What marks its copies. No other manager of the same worker may have it.
    pub origin: String,
    /// How long a job's worker may be cut off before the job is sent elsewhere.
    pub worker_lost_timeout: Duration,
    /// If it is zero, a copy whose original has never been seen is left alone. Otherwise that is removed at once.
    pub gc_interval: Duration,
    /// Who nominates workers.
    pub dispatch: Dispatch,
    /// How many more are nominated in each round of an incremental dispatch.
    pub step_size: NonZeroU32,
    /// The kinds whose own controllers make their Workloads.
    pub external_kinds: Vec<JobKind>,
}

impl Default for MultiKueue {
    fn default() -> Self {
        Self {
            origin: "multikueue".to_owned(),
            worker_lost_timeout: Duration::from_secs(900),
            gc_interval: Duration::from_secs(60),
            dispatch: Dispatch::AllAtOnce,
            step_size: NonZeroU32::MIN.saturating_add(2),
            external_kinds: Vec::new(),
        }
    }
}

/// To which workers a job is offered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dispatch {
    /// All.
    AllAtOnce,
    /// A few, and more in each round.
    Incremental,
    /// Those that the controller of this name nominates.
    External(String),
}

#[derive(Deserialize)]
struct Framework {
    name: String,
}

pub(super) fn apply(own: &mut MultiKueue, settings: &mut Settings) -> Result<(), FieldError> {
    let path = |name: &str| format!("{SECTION}.{name}");
    settings.take_section(SECTION);
    if let Some(origin) = settings.take::<String>(&path("origin"))?.filter(|origin| !origin.is_empty()) {
        syntax::label_value(&origin).map_err(|cause| FieldError::new(path("origin"), cause))?;
        own.origin = origin;
    }
    for (name, span) in [("workerLostTimeout", &mut own.worker_lost_timeout), ("gcInterval", &mut own.gc_interval)] {
        *span = settings.take_duration(&path(name))?.unwrap_or(*span);
    }
    if let Some(name) = settings.take::<String>(&path("dispatcherName"))? {
        own.dispatch = match &*name {
            "" | ALL_AT_ONCE => Dispatch::AllAtOnce,
            INCREMENTAL => Dispatch::Incremental,
            _ => Dispatch::External(name),
        };
    }
    if own.dispatch == Dispatch::Incremental {
        own.step_size = settings.take(&path("incrementalDispatcherConfig.stepSize"))?.unwrap_or(own.step_size);
    }
    if let Some(frameworks) = settings.take::<Vec<Framework>>(&path("externalFrameworks"))? {
        let read = |(i, Framework { name }): (usize, &Framework)| {
            let cause = format_args!("must have the form Kind.version.group, not {name:?}");
            external(name).ok_or_else(|| FieldError::new(path(&format!("externalFrameworks[{i}].name")), cause))
        };
        own.external_kinds = frameworks.iter().enumerate().map(read).collect::<Result<_, _>>()?;
    }
    Ok(())
}

/// Its plural is made by the rule that Kubernetes' own tools follow.
fn external(name: &str) -> Option<JobKind> {
    let [kind, version, group] = name.splitn(3, '.').collect::<Vec<_>>()[..] else { return None };
    let lower = kind.to_ascii_lowercase();
    syntax::dns_label(&lower).and(syntax::dns_label(version)).and(syntax::object_name(group)).ok()?;
    let plural = match lower.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "ch", "sh"].iter().any(|ending| lower.ends_with(ending)) => format!("{lower}es"),
        _ => format!("{lower}s"),
    };
    Some(JobKind::configured(Description {
        api_version: format!("{group}/{version}"),
        kind: kind.to_owned(),
        plural,
        managed_by: Some(Path::of(["spec", "managedBy"])),
        ..Description::default()
    }))
}
