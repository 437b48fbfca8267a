//! Muster's own configuration file.

use std::time::Duration;

use super::settings::Settings;
use super::{Accelerators, Config};
use crate::validation::{FieldError, syntax};

pub(super) const API_VERSION: &str = "config.muster.dev/v1beta1";

/// Returns the settings that have no effect.
pub(super) fn apply(config: &mut Config, mut settings: Settings) -> Result<Vec<String>, FieldError> {
    let Config { repair_grace, reserve_after, restart_cost, victim_deadline, .. } = config;
    let spans = [
        ("repairGrace", repair_grace),
        ("reserveAfter", reserve_after),
        ("restartCost", restart_cost),
        ("victimDeadline", victim_deadline),
    ];
    for (name, span) in spans {
        *span = settings.take_duration(name)?.unwrap_or(*span);
    }
    if config.victim_deadline < Duration::from_secs(1) {
        return Err(FieldError::new("victimDeadline", "must be at least 1s, or no victim would have time to go"));
    }
    config.max_held_share = settings.take("maxHeldShare")?.unwrap_or(config.max_held_share);
    if !(0.0..=1.0).contains(&config.max_held_share) {
        return Err(FieldError::new("maxHeldShare", "must be a number from 0 to 1"));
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
    settings.finish(&[])
}
