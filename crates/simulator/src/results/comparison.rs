//! Who gains and who loses between two runs, job by job.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::summary::{grouped, rounded, seconds, size_class, size_name};
use crate::history::{History, Job};

#[derive(Serialize)]
pub struct Comparison {
    pub all: Change,
    pub queues: Vec<Change>,
    pub sizes: Vec<Change>,
}

/// Of some jobs. One that finishes in only one of the runs gains or loses by that, and any other by its wait.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub name: String,
    pub jobs: usize,
    pub gain: usize,
    pub lose: usize,
    /// In each run, of those that ran in both.
    pub mean_wait: Option<[f64; 2]>,
}

/// Each job of the first run, with itself in the second. A configuration may leave some out, and names may repeat.
pub fn pairs<'a>(baseline: &'a History, other: &'a History) -> impl Iterator<Item = (&'a Job, Option<&'a Job>)> {
    let mut others: FxHashMap<&str, Vec<&Job>> = FxHashMap::default();
    other.jobs.iter().rev().for_each(|job| others.entry(&job.name).or_default().push(job));
    baseline.jobs.iter().map(move |job| (job, others.get_mut(&*job.name).and_then(Vec::pop)))
}

impl Change {
    fn of(name: String, pairs: &[(&Job, &Job)]) -> Self {
        let standing = |job: &Job| (job.finished.is_none(), job.started.is_none(), job.waited);
        let count = |wanted: Ordering| {
            pairs.iter().filter(|(before, after)| standing(after).cmp(&standing(before)) == wanted).count()
        };
        let ran = || pairs.iter().filter(|(before, after)| before.started.and(after.started).is_some());
        let sums =
            ran().fold([0.0; 2], |[a, b], (before, after)| [a + seconds(before.waited), b + seconds(after.waited)]);
        let mean_wait =
            Some(ran().count()).filter(|jobs| *jobs > 0).map(|jobs| sums.map(|sum| rounded(sum / jobs as f64)));
        Self { name, jobs: pairs.len(), gain: count(Ordering::Less), lose: count(Ordering::Greater), mean_wait }
    }
}

impl Comparison {
    pub fn new(baseline: &History, other: &History) -> Self {
        let both: Vec<(&Job, &Job)> =
            pairs(baseline, other).filter_map(|(before, after)| Some((before, after?))).collect();
        let by_queue =
            grouped(both.iter().copied(), |(job, _)| baseline.queues.get_index(job.queue).map(|(name, _)| name));
        let by_size = grouped(both.iter().copied(), |(job, _)| size_class(job));
        Self {
            all: Change::of("all".to_owned(), &both),
            queues: by_queue
                .into_iter()
                .map(|(name, pairs)| Change::of(name.cloned().unwrap_or_default(), &pairs))
                .collect(),
            sizes: by_size.into_iter().map(|(class, pairs)| Change::of(size_name(class), &pairs)).collect(),
        }
    }
}
