//! Muster's own configuration file.

use super::settings::{Fields, Settings, Shape};
use super::{Accelerators, Config};
use crate::duration;
use crate::validation::{FieldError, syntax};

pub(super) const API_VERSION: &str = "config.muster.dev/v1beta1";

/// These concern holds and preemption, which Muster does not do.
const INERT: Fields =
    &[("reserveAfter", Shape::Duration), ("restartCost", Shape::Duration), ("victimDeadline", Shape::Duration)];

/// Returns the settings that have no effect.
pub(super) fn apply(config: &mut Config, mut settings: Settings) -> Result<Vec<String>, FieldError> {
    if let Some(text) = settings.take::<String>("repairGrace")? {
        config.repair_grace = duration::parse(&text).map_err(|cause| FieldError::new("repairGrace", cause))?;
    }
    if let Some(patterns) = settings.take::<Vec<String>>("accelerators")? {
        for (i, pattern) in patterns.iter().enumerate() {
            let example = pattern.strip_suffix('*').map_or_else(|| pattern.clone(), |stem| format!("{stem}x"));
            if syntax::qualified_name(&example).is_err() {
                let cause = format_args!("must be a resource name, or the start of one and '*', not {pattern:?}");
                return Err(FieldError::new(format_args!("accelerators[{i}]"), cause));
            }
        }
        config.accelerators = Accelerators(patterns);
    }
    settings.finish(INERT)
}
