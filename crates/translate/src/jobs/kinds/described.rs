//! What a kind's description says of an object.

use muster_api::kinds::{Path, PodSetPaths, StatusTest};
use muster_api::text::clipped;
use serde_json::Value;

use super::{Reader, Source, count_at, invalid, items, template_at};
use crate::jobs::{Progress, QueuedJob, Set};
use crate::obstacle::Obstacle;
use crate::status::Ending;
use crate::terms;

/// The longest message that a condition may have is far more.
const LONGEST_MESSAGE: usize = 1024;

/// A kind for which the description says everything.
pub(super) struct Described;

impl Reader for Described {}

/// The job without its pod sets.
pub(super) fn job(Source { kind, object, metadata, .. }: Source) -> QueuedJob {
    let field = |path: &Option<Path>| path.as_ref().map_or(&Value::Null, |path| path.get(object));
    let verdict = |tests: &[StatusTest]| {
        let own = tests.iter().find_map(|test| test.holds(object))?;
        let message = field(&kind.message).as_str().filter(|_| own.is_empty()).unwrap_or(own);
        Some(clipped(message, LONGEST_MESSAGE).to_owned())
    };
    let ending = verdict(&kind.failed).map(Ending::Failed).or_else(|| verdict(&kind.succeeded).map(Ending::Succeeded));
    QueuedJob {
        suspended: *field(&kind.suspend) == true,
        active: verdict(&kind.active).is_some(),
        progress: ending.map_or(Progress::Ongoing, Progress::Ended),
        deadline: field(&kind.deadline).as_i64().filter(|seconds| *seconds > 0).map(terms::seconds),
        is_remote: kind.is_remote(object),
        is_endless: kind.succeeded.is_empty() && kind.failed.is_empty(),
        priority_class: field(&kind.priority_class).as_str().map(str::to_owned),
        ..QueuedJob::new(kind, metadata.clone())
    }
}

pub(super) fn sets(source: Source) -> Result<Vec<Set>, Obstacle> {
    let mut sets = Vec::new();
    for paths in &source.kind.pod_sets {
        for (name, item) in named_items(source.object, paths)? {
            let path = item.join(&paths.template);
            if path.get(source.object).is_null() {
                continue;
            }
            let mut count: i32 = 1;
            for factor in &paths.count {
                count = count.saturating_mul(count_at(source.object, &item.join(factor))?.unwrap_or(1));
            }
            let mut set = Set::new(&name, template_at(source.object, &path)?, count, path);
            set.ranks.index = paths.index_label.clone();
            let labels = [(&source.kind.job_name_label, source.name()), (&paths.name_label, &*set.name)];
            set.staging.labels =
                labels.into_iter().filter_map(|(key, value)| Some((key.clone()?, value.into()))).collect();
            sets.push(set);
        }
    }
    Ok(sets)
}

/// The name of each set, and the path at which its own paths begin.
fn named_items(object: &Value, paths: &PodSetPaths) -> Result<Vec<(String, Path)>, Obstacle> {
    let Some(each) = &paths.each else { return Ok(vec![(paths.name.clone().unwrap_or_default(), Path::default())]) };
    let found: Vec<(Option<&str>, Path)> = match each.get(object) {
        Value::Object(fields) => fields.keys().map(|key| (Some(&**key), each.then(key))).collect(),
        Value::Array(_) | Value::Null => items(object, each).into_iter().map(|item| (None, item)).collect(),
        _ => return Err(invalid(each, "must be a list or a map")),
    };
    let named = found.into_iter().enumerate().map(|(index, (key, item))| {
        let name = match paths.name_from.as_ref().map(|field| item.join(field)) {
            Some(field) => field.get(object).as_str().ok_or_else(|| invalid(&field, "must be a name"))?.to_lowercase(),
            None => key.map_or_else(|| format!("set-{index}"), str::to_lowercase),
        };
        Ok((name, item))
    });
    let mut named = named.collect::<Result<Vec<_>, _>>()?;
    named.sort_by_key(|(name, _)| paths.order.iter().position(|first| first == name).unwrap_or(usize::MAX));
    Ok(named)
}
