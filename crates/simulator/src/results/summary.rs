//! The figures of one run. Their names are those of the JSON output, and times are in seconds.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::history::{History, Job};
use crate::trace::Millis;

const HOUR: f64 = 3_600_000.0;
/// The largest size in each class but the last.
const SIZES: [u64; 9] = [0, 1, 4, 8, 16, 32, 64, 128, 512];
/// How many reasons are listed, and how many jobs are named for each.
const REASONS: usize = 100;
const EXAMPLES: usize = 3;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub label: String,
    pub nodes: usize,
    pub gpus: u64,
    pub span: f64,
    /// The part of all GPUs' time that was used, from 0 to 1.
    pub utilisation: f64,
    pub gpu_hours: f64,
    #[serde(flatten)]
    pub all: Figures,
    pub queues: Vec<QueueFigures>,
    pub sizes: Vec<Named>,
    pub reasons: Vec<Reason>,
}

/// Of some jobs.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    pub jobs: usize,
    pub finished: usize,
    pub never_ran: usize,
    /// Of those that ran.
    pub wait: Option<Waits>,
    pub preemptions: u64,
    pub lost_gpu_hours: f64,
}

#[derive(Clone, Copy, Serialize)]
pub struct Waits {
    pub mean: f64,
    pub p50: f64,
    pub p90: f64,
    pub p99: f64,
    pub max: f64,
}

#[derive(Serialize)]
pub struct Named {
    pub name: String,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct QueueFigures {
    #[serde(flatten)]
    pub named: Named,
    pub quota: Option<u64>,
    pub gpu_hours: f64,
}

/// Why some jobs did not finish.
#[derive(Serialize)]
pub struct Reason {
    pub why: String,
    pub jobs: usize,
    pub examples: Vec<String>,
}

/// To three decimals, which keeps the output free of the noise of sums.
pub fn rounded(number: f64) -> f64 {
    (number * 1e3).round() / 1e3 + 0.0
}

pub fn seconds(millis: Millis) -> f64 {
    millis as f64 / 1e3
}

pub fn size_class(job: &Job) -> usize {
    SIZES.partition_point(|largest| *largest < job.size)
}

pub fn size_name(class: usize) -> String {
    let least = class.checked_sub(1).map_or(0, |below| SIZES[below] + 1);
    match SIZES.get(class) {
        Some(most) if *most == least => least.to_string(),
        Some(most) => format!("{least}-{most}"),
        None => format!("{least}+"),
    }
}

pub fn grouped<K: Ord, T>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> BTreeMap<K, Vec<T>> {
    let mut groups: BTreeMap<K, Vec<T>> = BTreeMap::new();
    items.into_iter().for_each(|item| groups.entry(key(&item)).or_default().push(item));
    groups
}

impl Waits {
    /// Percentiles are by nearest rank.
    fn of(mut waits: Vec<Millis>) -> Option<Self> {
        waits.sort_unstable();
        let max = seconds(*waits.last()?);
        let percentile = |percent: usize| seconds(waits[(waits.len() * percent).div_ceil(100) - 1]);
        let mean = rounded(waits.iter().map(|wait| seconds(*wait)).sum::<f64>() / waits.len() as f64);
        Some(Self { mean, p50: percentile(50), p90: percentile(90), p99: percentile(99), max })
    }
}

impl Figures {
    fn of(jobs: &[&Job]) -> Self {
        let waits: Vec<Millis> = jobs.iter().filter(|job| job.started.is_some()).map(|job| job.waited).collect();
        Self {
            jobs: jobs.len(),
            finished: jobs.iter().filter(|job| job.finished.is_some()).count(),
            never_ran: jobs.len() - waits.len(),
            wait: Waits::of(waits),
            preemptions: jobs.iter().map(|job| u64::from(job.preemptions)).sum(),
            lost_gpu_hours: rounded(jobs.iter().map(|job| job.lost).sum::<f64>() / HOUR),
        }
    }
}

impl Summary {
    pub fn new(history: &History) -> Self {
        let (used, offered) = (history.load.used.area(), history.capacity() as f64 * history.span() as f64);
        let queue = |(index, jobs): (usize, Vec<&Job>)| {
            let (name, queue) = history.queues.get_index(index)?;
            let named = Named { name: name.clone(), figures: Figures::of(&jobs) };
            Some(QueueFigures { named, quota: queue.quota, gpu_hours: rounded(queue.load.used.area() / HOUR) })
        };
        let mut queues: Vec<_> = grouped(&history.jobs, |job| job.queue).into_iter().filter_map(queue).collect();
        queues.sort_by(|a, b| a.named.name.cmp(&b.named.name));
        let size = |(class, jobs): (usize, Vec<&Job>)| Named { name: size_name(class), figures: Figures::of(&jobs) };
        Self {
            label: history.label.clone(),
            nodes: history.node_count(),
            gpus: history.capacity(),
            span: seconds(history.span()),
            utilisation: if offered > 0.0 { (used / offered * 1e6).round() / 1e6 } else { 0.0 },
            gpu_hours: rounded(used / HOUR),
            all: Figures::of(&history.jobs.iter().collect::<Vec<_>>()),
            queues,
            sizes: grouped(&history.jobs, |job| size_class(job)).into_iter().map(size).collect(),
            reasons: reasons(history),
        }
    }
}

/// The commonest first.
fn reasons(history: &History) -> Vec<Reason> {
    let left = history.jobs.iter().filter_map(|job| Some((job.why.as_deref()?, &*job.name)));
    let reason = |(why, jobs): (&str, Vec<(&str, &str)>)| {
        let examples = jobs.iter().take(EXAMPLES).map(|(_, name)| (*name).to_owned()).collect();
        Reason { why: why.to_owned(), jobs: jobs.len(), examples }
    };
    let mut reasons: Vec<Reason> = grouped(left, |(why, _)| *why).into_iter().map(reason).collect();
    reasons.sort_by_key(|reason| Reverse(reason.jobs));
    reasons.truncate(REASONS);
    reasons
}
