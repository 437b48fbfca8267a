//! Job traces and node lists, in all their formats.

mod columns;
mod nodes;
mod plain;
mod slurm;
mod swf;
mod table;
mod values;

use std::sync::Arc;

use indexmap::IndexSet;
use muster_api::document::Origin;
use muster_engine::{Amount, Locality};
use rustc_hash::FxBuildHasher;

pub use self::nodes::NodeRow;
use self::table::Table;
use crate::{Error, Remarks};

/// In all traces together.
pub const MAX_JOBS: usize = 5_000_000;
/// The most GPUs or pods of one job.
const MAX_SIZE: f64 = 1e6;
/// From this time on, which is in 2001, seconds are taken for a date.
const DATED: Millis = 1_000_000_000_000;
/// What a spreadsheet stores for the dates of this century, if taken for seconds.
const DAY_NUMBERS: std::ops::Range<Millis> = 36_526_000..73_051_000;
/// How far into a file its first row or its header may be.
const PREAMBLE_LINES: usize = 1000;

pub type Millis = u64;

/// Jobs in order of submission, and otherwise as written.
pub struct Trace {
    pub jobs: Vec<TraceJob>,
    pub kinds: Vec<JobKind>,
}

pub struct TraceJob {
    pub name: Box<str>,
    pub submitted: Millis,
    pub duration: Millis,
    /// How long the scheduler expects it to run, if it can know. It is never less than the duration.
    pub limit: Option<Millis>,
    pub priority: i32,
    /// An index into [`Trace::kinds`].
    pub kind: usize,
}

/// All that many jobs have in common. Amounts are those of the whole job.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct JobKind {
    pub queue: Option<String>,
    pub priority_class: Option<String>,
    pub gpus: u32,
    pub cpu_millis: Amount,
    pub memory: Amount,
    pub split: Split,
    /// The GPU models of which any will do.
    pub models: Vec<String>,
    /// With the level as the trace names it.
    pub locality: Locality,
}

/// How a job is divided into pods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Split {
    /// Into whole nodes and a remainder.
    #[default]
    ByNode,
    /// Into this many where each then fits a node, since it ran so on other hardware.
    Preferably(u32),
    Exactly(u32),
}

/// What a row says of its time limit.
#[derive(Clone, Copy)]
enum Limit {
    /// The format or file has none, so the scheduler is told the true duration.
    Unstated,
    None,
    Of(Millis),
}

/// One row, read.
struct Row {
    name: String,
    submitted: Millis,
    duration: Millis,
    limit: Limit,
    priority: i32,
    kind: JobKind,
    has_gpu_fraction: bool,
}

/// Why a row is not a job.
pub enum Reject {
    Skip(&'static str),
    Broken(String),
}

const NO_RUN_TIME: Reject = Reject::Skip("it has no positive run time");

/// A file that is not a manifest.
pub enum Content<'a> {
    Jobs(Jobs<'a>),
    Nodes(Table<'a>),
}

pub enum Jobs<'a> {
    Swf(Arc<str>, &'a str),
    Slurm(Table<'a>),
    /// Muster's own columns, of which ITP's and openb's are other spellings.
    Plain(Table<'a>),
}

impl<'a> Content<'a> {
    pub fn of(source: &Arc<str>, text: &'a str) -> Option<Self> {
        let mut preamble = text.lines().take(PREAMBLE_LINES).map(|line| &line[..line.floor_char_boundary(1 << 16)]);
        if preamble.any(|line| ["apiVersion:", "\"apiVersion\""].iter().any(|mark| line.contains(mark))) {
            return None;
        }
        if swf::is_swf(text) {
            return Some(Self::Jobs(Jobs::Swf(source.clone(), text)));
        }
        let table = Table::find(source, text)?;
        Some(if slurm::is_slurm(&table) {
            Self::Jobs(Jobs::Slurm(table))
        } else if nodes::is_node_list(&table) {
            Self::Nodes(table)
        } else {
            Self::Jobs(Jobs::Plain(table))
        })
    }
}

/// The jobs of the files so far.
#[derive(Default)]
pub struct Draft {
    queue_by: Option<String>,
    jobs: Vec<TraceJob>,
    kinds: IndexSet<JobKind, FxBuildHasher>,
    /// Where the submit times first changed between dates and seconds.
    mixed_at: Option<Origin>,
    has_slurm: bool,
}

impl Draft {
    pub fn new(queue_by: Option<String>) -> Self {
        Self { queue_by, ..Self::default() }
    }

    pub fn read(&mut self, jobs: Jobs, remarks: &mut Remarks) -> Result<(), Error> {
        let queue_by = self.queue_by.clone();
        self.has_slurm |= matches!(jobs, Jobs::Slurm(_));
        let rows: Box<dyn Iterator<Item = (Origin, Result<Row, Reject>)>> = match &jobs {
            Jobs::Swf(source, text) => Box::new(swf::rows(source, text, queue_by.as_deref())?),
            Jobs::Slurm(table) => Box::new(slurm::rows(table, queue_by.as_deref(), remarks)?),
            Jobs::Plain(table) => Box::new(plain::rows(table, queue_by.as_deref(), remarks)?),
        };
        let (mut fractions, mut first, before): (Option<(Origin, u64)>, _, _) = (None, None, self.jobs.len());
        for (origin, row) in rows {
            match row.and_then(Row::checked) {
                Err(Reject::Skip(cause)) => remarks.skip(cause, &origin),
                Err(Reject::Broken(cause)) => remarks.error(&origin, cause),
                Ok(_) if self.jobs.len() == MAX_JOBS => return Err(Error::TooManyJobs(origin)),
                Ok(row) => {
                    if row.has_gpu_fraction {
                        fractions.get_or_insert((origin.clone(), 0)).1 += 1;
                    }
                    first.get_or_insert_with(|| origin.clone());
                    self.add(row, origin);
                }
            }
        }
        let times = || self.jobs[before..].iter().map(|job| job.submitted);
        if let Some(first) =
            first.filter(|_| times().all(|time| DAY_NUMBERS.contains(&time)) && times().any(|time| time % 1000 != 0))
        {
            remarks.warn(format!("{first}: the submit times are read as seconds, and look like a spreadsheet's day numbers; if so, save them as dates"));
        }
        if let Some((first, count)) = fractions {
            remarks.warn(format!(
                "{first}: a fraction of a GPU is rounded up to a whole one, in {count} of the file's jobs"
            ));
        }
        Ok(())
    }

    fn add(&mut self, Row { name, submitted, duration, limit, priority, kind, .. }: Row, origin: Origin) {
        if self.jobs.first().is_some_and(|first| (first.submitted >= DATED) != (submitted >= DATED)) {
            self.mixed_at.get_or_insert(origin);
        }
        let limit = match limit {
            Limit::Unstated => Some(duration),
            Limit::None => None,
            Limit::Of(limit) => Some(limit.max(duration)),
        };
        let name = if name.is_empty() { format!("job-{}", self.jobs.len() + 1) } else { name }.into();
        self.jobs.push(TraceJob { name, submitted, duration, limit, priority, kind: self.kinds.insert_full(kind).0 });
    }

    /// Dates become the time since the first submission.
    pub fn finish(self, remarks: &mut Remarks) -> Result<Trace, Error> {
        let Self { mut jobs, kinds, mixed_at, has_slurm, .. } = self;
        let mut kinds = Vec::from_iter(kinds);
        if has_slurm && !kinds.is_empty() && kinds.iter().all(|kind| kind.gpus == 0) {
            remarks.warn("no job of the trace has a GPU, so each processor counts as one".to_owned());
            for kind in &mut kinds {
                (kind.gpus, kind.cpu_millis, kind.memory) =
                    ((kind.cpu_millis / 1000).min(MAX_SIZE as Amount) as u32, 0, 0);
            }
        }
        if let Some(origin) = mixed_at {
            return Err(Error::MixedTimes(origin));
        }
        jobs.sort_by_key(|job| job.submitted);
        if let Some(first) = jobs.first().map(|job| job.submitted).filter(|first| *first >= DATED) {
            jobs.iter_mut().for_each(|job| job.submitted -= first);
        }
        Ok(Trace { jobs, kinds })
    }
}

impl Row {
    fn checked(self) -> Result<Self, Reject> {
        let JobKind { gpus, cpu_millis, memory, .. } = self.kind;
        if self.duration == 0 {
            Err(NO_RUN_TIME)
        } else if gpus == 0 && cpu_millis == 0 && memory == 0 {
            Err(Reject::Skip("it has no positive size"))
        } else {
            Ok(self)
        }
    }
}

/// A count of GPUs or pods, rounded up. What is not positive is none.
fn size(number: f64) -> Result<u32, String> {
    if number > MAX_SIZE { Err(format!("is above the limit of {MAX_SIZE}")) } else { Ok(number.ceil() as u32) }
}
