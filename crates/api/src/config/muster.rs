//! Muster's own configuration file.

use super::settings::{Settings, Shape};
use super::{Accelerators, Config};
use crate::kinds::{Description, JobKind};
use crate::validation::{FieldError, syntax};

pub(super) const API_VERSION: &str = "config.muster.dev/v1beta1";

/// Returns the settings that have no effect.
pub(super) fn apply(config: &mut Config, mut settings: Settings) -> Result<Vec<String>, FieldError> {
    let spans = [
        ("repairGrace", &mut config.repair_grace),
        ("provisioningTimeout", &mut config.provisioning_timeout),
        ("reserveAfter", &mut config.reserve_after),
        ("restartCost", &mut config.restart_cost),
        ("victimDeadline", &mut config.victim_deadline),
        ("brake.window", &mut config.brake.window),
        ("brake.duration", &mut config.brake.duration),
        ("leaseDuration", &mut config.lease_duration),
        ("certificateLifetime", &mut config.certificate_lifetime),
    ];
    for (name, span) in spans {
        *span = settings.take_duration(name)?.unwrap_or(*span);
    }
    for (name, share) in
        [("maxHeldShare", &mut config.max_held_share), ("brake.lostShare", &mut config.brake.lost_share)]
    {
        *share = settings.take(name)?.unwrap_or(*share);
        if !(0.0..=1.0).contains(share) {
            return Err(FieldError::new(name, "must be a number from 0 to 1"));
        }
    }
    config.brake.lost_nodes = settings.take("brake.lostNodes")?.unwrap_or(config.brake.lost_nodes);
    config.placement = settings.take("placement")?.unwrap_or(config.placement);
    check_bounds(config)?;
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
    if let Some(descriptions) = settings.take("jobKinds")? {
        config.described_kinds = job_kinds(descriptions)?;
    }
    for (name, text) in
        [("volcano.namespace", &mut config.volcano.namespace), ("volcano.release", &mut config.volcano.release)]
    {
        settings.take(name)?.into_iter().for_each(|given| *text = given);
        syntax::object_name(text).map_err(|cause| FieldError::new(name, cause))?;
    }
    settings.take_section("brake");
    settings.take_section("volcano");
    settings.finish(&[("brake", Shape::Object(&[])), ("volcano", Shape::Object(&[]))])
}

fn job_kinds(descriptions: Vec<Description>) -> Result<Vec<JobKind>, FieldError> {
    let mut kinds: Vec<JobKind> = Vec::new();
    for (i, description) in descriptions.into_iter().enumerate() {
        let is_known = |kind: JobKind| kind.is(&description.api_version, &description.kind);
        let clash = (JobKind::built_in().any(is_known).then_some("is built in"))
            .or(kinds.iter().copied().any(is_known).then_some("is described twice"))
            .map(|cause| FieldError::new("kind", format_args!("{} {cause}", description.kind)));
        if let Some(fault) = clash.into_iter().chain(description.faults()).next() {
            return Err(fault.under(&format!("jobKinds[{i}]")));
        }
        kinds.push(JobKind::configured(description));
    }
    Ok(kinds)
}

fn check_bounds(config: &Config) -> Result<(), FieldError> {
    let (lease, lifetime) = (config.lease_duration, config.certificate_lifetime);
    let rules = [
        (
            "victimDeadline",
            config.victim_deadline.as_secs() >= 1,
            "must be at least 1s, or no victim would have time to go",
        ),
        ("provisioningTimeout", config.provisioning_timeout.as_secs() >= 1, "must be at least 1s"),
        ("brake.lostNodes", config.brake.lost_nodes >= 1, "must be at least 1"),
        (
            "leaseDuration",
            (2..=3600).contains(&lease.as_secs()) && lease.subsec_nanos() == 0,
            "must be whole seconds, from 2s to 1h",
        ),
        ("certificateLifetime", (30..=87_600 * 3600).contains(&lifetime.as_secs()), "must be from 30s to 87600h"),
    ];
    rules.into_iter().find(|(_, holds, _)| !holds).map_or(Ok(()), |(name, _, cause)| Err(FieldError::new(name, cause)))
}
