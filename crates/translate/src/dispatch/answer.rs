//! What a worker says of a Workload, and how the manager's check passes that on.

use std::fmt;

use muster_api::kueue::keys::MULTI_KUEUE;
use muster_api::kueue::{CheckState, Workload};
use muster_api::phrases::UNANSWERED;
use muster_api::text::clipped;
use muster_engine::{Name, Time};

use crate::provisioning::Verdict;
use crate::status::{
    self, ADMITTED, AWAITING_NODES, BLOCKED_ON_GATES, Deactivation, EVICTED, Ending, FINISHED, QUOTA_RESERVED,
    REPAIRING,
};
use crate::wording::{PREEMPTING, UNEXAMINED};
use crate::{checks, meta};

/// With 20 workers a report stays within what a check may say.
const LONGEST_ANSWER: usize = 1024;
/// The next try may well meet the same.
const SECONDS_AFTER_A_REFUSAL: i32 = 10;
const OFFERED: &str = "No worker has taken it yet";
const TAKEN: &str = "The workload was admitted on";
const RECALLED: &str = "It is being taken back from";

/// How a Workload stands on one worker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// No MultiKueueCluster of its check has that name.
    Unknown,
    /// The connection is being made.
    Connecting,
    /// There is no connection, for this cause.
    Unreachable(String),
    /// The same for the worker that has its job, which is given up at this time.
    CutOff(String, Time),
    /// The worker does not serve this kind of job.
    Lacks(String),
    /// It will not store the copy, for this cause.
    Refuses(String),
    /// It has refused the job for this cause, and is not asked again until this time.
    Barred(String, Time),
    /// An earlier copy of the job is still there.
    Clearing,
    /// Its scheduler has not judged the copy.
    Silent,
    /// The copy waits, for this reason.
    Waits(String),
    /// It would evict others, if its gate were open.
    WouldEvict,
    /// Its room is being freed.
    Evicting(String),
    /// It has quota, and waits for the worker's checks.
    Vetting(String),
    /// It is admitted, and lacks some nodes.
    Short(String),
    /// It is admitted.
    Admits,
}

fn said(workload: &Workload, name: &str) -> Option<String> {
    status::condition(workload, name).map(|it| if it.message.is_empty() { &it.reason } else { &it.message }.clone())
}

impl Answer {
    /// What a copy's status says.
    pub fn of(copy: &Workload) -> Self {
        let holding = |name| said(copy, name).filter(|_| copy.is_true(name));
        match status::condition(copy, QUOTA_RESERVED) {
            None => Self::Silent,
            Some(verdict) if verdict.status != "True" => match &*verdict.reason {
                UNEXAMINED => Self::Silent,
                PREEMPTING => Self::Evicting(verdict.message.clone()),
                _ if copy.is_true(BLOCKED_ON_GATES) => Self::WouldEvict,
                _ => Self::Waits(verdict.message.clone()),
            },
            Some(_) if let Some(why) = holding(EVICTED) => Self::Waits(why),
            Some(_) if !copy.is_true(ADMITTED) => {
                Self::Vetting(said(copy, ADMITTED).unwrap_or_else(|| "It waits for admission checks".to_owned()))
            }
            Some(_) => holding(AWAITING_NODES).or_else(|| holding(REPAIRING)).map_or(Self::Admits, Self::Short),
        }
    }

    /// Whether the worker may yet turn out to have free room.
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Connecting | Self::Clearing | Self::Silent | Self::Vetting(_))
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("No MultiKueueCluster of the check's MultiKueueConfig has this name"),
            Self::Connecting => f.write_str("It is being connected to"),
            Self::Unreachable(cause) => write!(f, "It cannot be reached: {cause}"),
            Self::CutOff(cause, deadline) => {
                write!(f, "It cannot be reached, and is given up at {}: {cause}", meta::time_text(*deadline))
            }
            Self::Lacks(kind) => write!(f, "It has no kind {kind}, or its kubeconfig may not list that"),
            Self::Refuses(cause) => write!(f, "It refuses the copy: {cause}"),
            Self::Barred(cause, until) => {
                write!(f, "It has refused the job, and is asked again at {}: {cause}", meta::time_text(*until))
            }
            Self::Clearing => f.write_str("A copy of the job is being removed from it"),
            Self::Silent => write!(f, "Its scheduler {UNANSWERED}"),
            Self::WouldEvict => f.write_str("It has room only if it evicts others, which one worker at most may"),
            Self::Waits(text) | Self::Evicting(text) | Self::Vetting(text) | Self::Short(text) => f.write_str(text),
            Self::Admits => f.write_str("It has admitted the job"),
        }
    }
}

/// Why a job cannot be sent anywhere, or cannot stay where it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mishap {
    /// The Workload has no owner.
    NoJob,
    /// Its owner is of this kind, which cannot be sent.
    Sedentary(String),
    /// This field of its job does not leave that to MultiKueue.
    Unmanaged(String),
    /// This field of its job cannot be honoured on a worker.
    Tethered(String),
    /// Its check has passed, and no worker is on record.
    Unassigned,
    /// Another part of its job is on this worker.
    Apart(Name),
    /// Its worker has been cut off for too long.
    Lost,
    /// Its copy has been deleted.
    Vanished,
    /// Its worker has stopped it, with this message.
    Stopped(String),
    /// Its worker will not store or start its job, for this cause.
    Refused(String),
    /// It has used up its maximum execution time there.
    OutOfTime(String),
    /// It has ended there, and its job is gone.
    Over(Ending),
}

impl Mishap {
    /// What has befallen the copy of a Workload that a worker had taken, if anything.
    pub fn of(copy: Option<&Workload>) -> Option<Self> {
        let Some(copy) = copy else { return Some(Self::Vanished) };
        let message = |name| said(copy, name).unwrap_or_default();
        match status::condition(copy, FINISHED).filter(|_| copy.is_true(FINISHED)) {
            Some(it) if it.reason == "Succeeded" => Some(Self::Over(Ending::Succeeded(it.message.clone()))),
            Some(it) if it.reason == "Failed" => Some(Self::Over(Ending::Failed(it.message.clone()))),
            Some(_) => Some(Self::Refused(message(FINISHED))),
            None if copy.metadata.deletion_timestamp.is_some() => Some(Self::Vanished),
            None if Deactivation::of_eviction(copy) == Some(Deactivation::MaximumExecutionTimeExceeded) => {
                Some(Self::OutOfTime(message(EVICTED)))
            }
            None if copy.is_true(EVICTED) => Some(Self::Stopped(message(EVICTED))),
            None => (!copy.is_true(ADMITTED)).then(|| Self::Stopped(message(QUOTA_RESERVED))),
        }
    }

    /// What the check says for it, given the worker that had the job.
    pub fn verdict(&self, worker: &str) -> Verdict {
        let is_final = matches!(self, Self::NoJob | Self::Sedentary(_) | Self::Unmanaged(_) | Self::Tethered(_));
        Verdict {
            state: if is_final { CheckState::Rejected } else { CheckState::Retry },
            message: self.message(worker),
            requeue_after_seconds: matches!(self, Self::Refused(_)).then_some(SECONDS_AFTER_A_REFUSAL),
            updates: Vec::new(),
        }
    }

    /// The same in words alone.
    pub fn message(&self, worker: &str) -> String {
        match self {
            Self::NoJob => "It has no job that could be sent to another cluster".to_owned(),
            Self::Sedentary(kind) => format!("A {kind} cannot be sent to another cluster"),
            Self::Unmanaged(field) => format!(
                "Its job's {field} is not {MULTI_KUEUE}, so it would run here too. Create the job again, which sets that"
            ),
            Self::Tethered(field) => format!("A job with {field} cannot be sent to another cluster"),
            Self::Unassigned => "The check had passed, and no worker is on record".to_owned(),
            Self::Apart(other) => format!("It was admitted on worker {worker}, and the rest of its job on {other}"),
            Self::Lost => format!("Worker {worker} has been cut off for longer than workerLostTimeout"),
            Self::Vanished => format!("Its copy on worker {worker} was deleted"),
            Self::Stopped(why) | Self::OutOfTime(why) => format!("It was evicted on worker {worker}: {}", line(why)),
            Self::Refused(cause) => format!("Worker {worker} refuses its job: {}", line(cause)),
            Self::Over(_) => format!("It has ended on worker {worker}"),
        }
    }
}

fn line(text: &str) -> String {
    clipped(text, LONGEST_ANSWER).replace(['\n', '\r'], " ")
}

/// The message of a MultiKueue check: a headline, and a line for each worker that has something to say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// How the Workload stands.
    pub headline: String,
    /// Each worker, and what it says.
    pub answers: Vec<(String, String)>,
}

impl Report {
    fn new(headline: String, answers: &[(Name, Answer)]) -> Self {
        let answers = answers.iter().map(|(worker, answer)| (line(worker), line(&answer.to_string())));
        Self { headline, answers: answers.collect() }
    }

    /// For a Workload that is on offer.
    pub fn offered(answers: &[(Name, Answer)]) -> Self {
        Self::new(OFFERED.to_owned(), answers)
    }

    /// For one that is offered to nobody, for this cause.
    pub fn withheld(cause: impl fmt::Display) -> Self {
        Self::new(format!("{OFFERED}: {cause}"), &[])
    }

    /// For one that a worker has taken.
    pub fn taken(worker: &Name, trouble: Option<Answer>) -> Self {
        Self::new(format!("{TAKEN} \"{worker}\""), trouble.map(|it| (worker.clone(), it)).as_slice())
    }

    /// For one that may still run on a worker, and must not.
    pub fn recalled(worker: &Name, trouble: Answer) -> Self {
        Self::new(format!("{RECALLED} \"{worker}\""), &[(worker.clone(), trouble)])
    }

    /// As what a check says in a state.
    pub fn verdict(&self, state: CheckState) -> Verdict {
        Verdict { state, message: self.to_string(), requeue_after_seconds: None, updates: Vec::new() }
    }

    /// Reads a message, if it is one.
    pub fn parse(message: &str) -> Option<Self> {
        let mut lines = message.lines();
        let headline =
            lines.next().filter(|first| [OFFERED, TAKEN, RECALLED].iter().any(|it| first.starts_with(it)))?;
        let answers = lines.filter_map(|line| line.split_once(": ")).map(|(worker, text)| (worker.into(), text.into()));
        Some(Self { headline: headline.to_owned(), answers: answers.collect() })
    }

    /// That which a Workload's status has.
    pub fn of(workload: &Workload) -> Option<Self> {
        let is_current = workload.admission().is_some();
        checks::states(workload).filter(|_| is_current).find_map(|check| Self::parse(&check.message))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline)?;
        self.answers.iter().try_for_each(|(worker, text)| write!(f, "\n{worker}: {text}"))
    }
}
