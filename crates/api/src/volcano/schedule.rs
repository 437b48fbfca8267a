//! The times at which a CronJob runs.
//!
//! A time of day that the clocks skip runs just after the gap, and one that they repeat runs once. A schedule with `*`
//! or a step in its minutes or hours follows real time instead.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use crate::duration;
use crate::validation::FieldError;

const LONGEST: usize = 1024;
const FORMS: &str = "must be five cron fields such as \"*/5 * * * *\", or a descriptor such as @daily or \"@every 1h\"";
/// The name, and the lowest and highest value.
const FIELDS: [(&str, u32, u32); 5] =
    [("minute", 0, 59), ("hour", 0, 23), ("day of the month", 1, 31), ("month", 1, 12), ("day of the week", 0, 6)];

/// Whole seconds since the Unix epoch.
pub type UnixSeconds = i64;

/// A schedule in its time zone.
#[derive(Clone, Debug)]
pub struct Schedule {
    rule: Rule,
    zone: TimeZone,
}

#[derive(Clone, Debug)]
enum Rule {
    Calendar(Box<Cron>),
    /// So many seconds after the last run.
    Every(i64),
}

/// One term of a field as the parser must be given it, so that it means what it does to Volcano.
fn term(text: &str, (_, first, last): (&str, u32, u32)) -> Option<String> {
    let is_value = |value: &str| match value.parse::<u32>() {
        Ok(number) => (first..=last).contains(&number) && !value.starts_with('+'),
        Err(_) => last <= 12 && value.len() == 3 && value.bytes().all(|each| each.is_ascii_alphabetic()),
    };
    let (range, step) = text.split_once('/').map_or((text, None), |(range, step)| (range, Some(step)));
    let step = step.map(|step| step.parse::<u32>().ok().filter(|step| *step > 0).ok_or(())).transpose().ok()?;
    let range = match (range.split_once('-'), step) {
        (None, None | Some(1)) if matches!(range, "*" | "?") => return Some("*".to_owned()),
        // With a step, a day field restricts, and two that do are joined by "or".
        (None, _) if matches!(range, "*" | "?") => format!("{first}-{last}"),
        (None, None) if is_value(range) => range.to_owned(),
        (None, Some(_)) if is_value(range) => format!("{range}-{last}"),
        (Some((low, high)), _) if is_value(low) && is_value(high) => range.to_owned(),
        _ => return None,
    };
    // A step that is longer than the range leaves only its first value.
    Some(step.map_or_else(|| range.clone(), |step| format!("{range}/{}", step.min(last - first + 1))))
}

fn rule(text: &str) -> Result<Rule, String> {
    let fields = match text.trim() {
        _ if text.len() > LONGEST => return Err(format!("must have at most {LONGEST} characters")),
        _ if text.contains("TZ") => return Err("must not hold TZ or CRON_TZ: set timeZone instead".to_owned()),
        "@yearly" | "@annually" => "0 0 1 1 *",
        "@monthly" => "0 0 1 * *",
        "@weekly" => "0 0 * * 0",
        "@daily" | "@midnight" => "0 0 * * *",
        "@hourly" => "0 * * * *",
        other if let Some(span) = other.strip_prefix("@every ") => {
            let span = duration::parse(span).map_err(|cause| format!("what follows @every {cause}"))?;
            return Ok(Rule::Every(span.as_secs().max(1).try_into().unwrap_or(i64::MAX)));
        }
        other => other,
    };
    let fields: [&str; 5] = fields.split_whitespace().collect::<Vec<_>>().try_into().or(Err(FORMS))?;
    let field = |(text, bounds @ (name, first, last)): (&str, (&str, u32, u32))| {
        let terms: Option<Vec<String>> = text.split(',').map(|each| term(each, bounds)).collect();
        terms.map(|all| all.join(",")).ok_or_else(|| {
            format!("the {name} must be *, or values, ranges and steps from {first} to {last}, not {text:?}")
        })
    };
    let pattern = fields.into_iter().zip(FIELDS).map(field).collect::<Result<Vec<_>, _>>()?.join(" ");
    let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
    let cron = parser.fixed_time_rule(FixedTimeRule::NoWildcard).build().parse(&pattern);
    cron.map(|cron| Rule::Calendar(Box::new(cron))).map_err(|cause| format!("{FORMS}: {cause}"))
}

impl Schedule {
    /// With no zone it is in UTC. The path of a fault is relative to a CronJob's spec.
    pub fn parse(schedule: &str, zone: Option<&str>) -> Result<Self, FieldError> {
        let rule = rule(schedule).map_err(|cause| FieldError::new("schedule", cause))?;
        let zone =
            zone.map_or(Some(TimeZone::UTC), |name| TimeZone::get(name).ok().filter(|it| it.iana_name() == Some(name)));
        let zone = zone.ok_or_else(|| FieldError::new("timeZone", "must be an IANA name such as Europe/Paris"))?;
        Ok(Self { rule, zone })
    }

    fn local(&self, time: UnixSeconds) -> Option<ZonedDateTime> {
        Some(Timestamp::from_second(time).ok()?.to_zoned_datetime(self.zone.clone()))
    }

    /// The first run after a time, if there is one.
    pub fn next_after(&self, time: UnixSeconds) -> Option<UnixSeconds> {
        match &self.rule {
            Rule::Calendar(cron) => {
                Some(cron.find_next_occurrence(&self.local(time)?, false).ok()?.timestamp().as_second())
            }
            Rule::Every(seconds) => time.checked_add(*seconds),
        }
    }

    /// The last run after `after` that is no later than `until`.
    pub fn latest(&self, after: UnixSeconds, until: UnixSeconds) -> Option<UnixSeconds> {
        let first = self.next_after(after).filter(|first| *first <= until)?;
        match &self.rule {
            Rule::Every(seconds) => Some(until - (until - after) % seconds),
            Rule::Calendar(_) if self.next_after(first).is_none_or(|second| second > until) => Some(first),
            Rule::Calendar(cron) => {
                Some(cron.find_previous_occurrence(&self.local(until)?, true).ok()?.timestamp().as_second())
            }
        }
    }

    /// A time in RFC 3339, with the offset of its zone.
    pub fn spell(&self, time: UnixSeconds) -> String {
        let spelled = self.local(time).map(|local| match local.offset().seconds() {
            0 => local.timestamp().to_string(),
            _ => local.timestamp().display_with_offset(local.offset()).to_string(),
        });
        spelled.unwrap_or_default()
    }

    /// Whether it asks for more than one run a minute, which the names of its Jobs leave no room for.
    pub fn is_too_frequent(&self) -> bool {
        matches!(self.rule, Rule::Every(..60))
    }
}
