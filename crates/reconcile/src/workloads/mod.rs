//! Workloads: the record of what each gang holds, and the life that it goes through.
//!
//! ```text
//! Outside <-> Waiting -> [Pledged ->] Admitted -> Stopping -> Waiting
//! ```
//!
//! The record comes before the act. A job starts once its admission is written, it is stopped once its eviction is,
//! and its quota goes to another only once the record no longer claims it.

mod case;
mod errand;
mod growth;
mod life;
mod preemption;
mod provisions;
mod readiness;
mod situation;
mod spec;
mod verdicts;

use std::time::Duration;

use muster_api::kueue::{Admission, CheckState, PodSetRequest, Workload};
use muster_engine::{GangId, GangSpec, Mode, Name, Tenure, Time};
use muster_translate::checks;
use muster_translate::jobs::Tie;
use muster_translate::obstacle::Obstacle;
use muster_translate::pod::Unscheduled;
use muster_translate::provisioning::Order;
use muster_translate::seating::Seating;
use muster_translate::status::{self, ADMITTED, EVICTED, Ending, Eviction, Shortfall};
use muster_translate::wording::Explanation;

use self::growth::Growth;
pub use self::provisions::Provisions;
use crate::jobs::JobRecord;
use crate::journal::{Note, Tone};
use crate::pods::PodRecord;
use crate::queues::Share;
use crate::{Key, Kind, Reconciler, Target};

/// How long a Workload stays out of its queue once the API server keeps refusing to let it start.
const REST_AFTER_REFUSALS: Duration = Duration::from_secs(60);

pub struct Entry {
    gang: GangId,
    /// That of the stored Workload, once there is one.
    uid: Option<String>,
    queued_at: Time,
    life: Life,
    fate: Option<Fate>,
    /// The plan for which others were evicted, as it is to be recorded.
    plan: Option<String>,
    /// Since when it has been at the head of its queue.
    head: Option<Time>,
    /// What the engine was last told, if it knows the gang.
    submitted: Option<GangSpec>,
    /// The Workload as it must be created or patched, if it is not so yet.
    draft: Option<Box<Workload>>,
    requests: Vec<PodSetRequest>,
    /// The UID of its job, and the tie of that one's pods.
    job: Option<(String, Tie)>,
    /// Whether it has ever had a job.
    adopted: bool,
    /// Whether its job is to run in another cluster.
    is_remote: bool,
    seats: Option<Seats>,
    share: Option<Share>,
    /// What the API server keeps refusing, and until when that keeps it out of its queue.
    refusal: Option<(String, Time)>,
    orders: Vec<Order>,
    growth: Option<Growth>,
    /// The flavors in which its nodes last failed to come.
    dearth: Vec<Vec<Name>>,
    pub cluster_queue: Option<Name>,
    pub mounts_claims: bool,
}

#[derive(Clone, Debug, PartialEq)]
enum Life {
    /// The engine does not know it. There is no obstacle if it has a fate.
    Outside(Option<Obstacle>),
    /// In the engine's line, with its reason once the engine has given one.
    Waiting(Option<Explanation>),
    /// In line still, with quota on record that its victims use until its checks have passed.
    Pledged(Pledge),
    Admitted(Grant),
    /// It holds its quota until its job has stopped.
    Stopping(Halt),
}

/// How an admission is taken back.
#[derive(Clone, Debug, PartialEq)]
enum Halt {
    /// With an eviction to record, and its message.
    Evict(Eviction, String),
    /// With none: one is recorded already, the Workload is ending, or its job is at rest.
    Quietly,
    /// Not yet: it is a victim, and goes on until its preemptor's plan is on record.
    Condemned,
    /// Not after all.
    Reprieved,
}

#[derive(Clone, Debug, PartialEq)]
struct Grant {
    record: Admission,
    tenure: Tenure,
    /// Whether the Workload has been seen to carry an admission.
    recorded: bool,
    /// Why it is short of its minimum.
    shortfall: Option<Shortfall>,
}

#[derive(Clone, Debug, PartialEq)]
struct Pledge {
    record: Admission,
    recorded: bool,
    why: Option<Explanation>,
}

impl Life {
    fn is_in_line(&self) -> bool {
        matches!(self, Self::Waiting(_) | Self::Pledged(_))
    }

    fn lacks_a_reason(&self) -> bool {
        matches!(self, Self::Waiting(None) | Self::Pledged(Pledge { why: None, .. }))
    }
}

/// How a Workload's life is ending.
#[derive(Clone, Debug, PartialEq)]
enum Fate {
    /// It is to be marked as finished.
    Finishing(Ending),
    /// It is to be deleted, or is being.
    Leaving,
    /// Its record claims nothing any more.
    Over,
}

/// How a job's pods take part in its gang.
#[derive(Clone, PartialEq, Eq)]
pub struct Seats {
    pub seating: Seating,
    /// Whether they may be bound.
    pub open: bool,
}

/// What a job may do.
pub enum Clearance<'a> {
    Run(&'a Admission),
    /// It is neither started nor stopped until the record has caught up.
    AsItIs,
    Stop(String),
}

/// Where a Workload stands, for those who count them.
pub enum Standing {
    /// It waits for this reason, if it has one yet.
    Waiting(Option<&'static str>),
    Admitted,
    Over,
}

impl Entry {
    pub fn standing(&self) -> Standing {
        match &self.life {
            Life::Pledged(_) | Life::Admitted(_) | Life::Stopping(_) => Standing::Admitted,
            Life::Waiting(why) => Standing::Waiting(why.as_ref().map(|why| why.reason)),
            Life::Outside(Some(obstacle)) => Standing::Waiting(Some(Explanation::of_obstacle(obstacle).reason)),
            Life::Outside(None) => Standing::Over,
        }
    }

    pub fn gang(&self) -> GangId {
        self.gang
    }

    pub fn requests(&self) -> &[PodSetRequest] {
        &self.requests
    }

    pub fn spec(&self) -> Option<&GangSpec> {
        self.submitted.as_ref()
    }
}

impl Reconciler {
    fn entry_of(&self, job: &JobRecord) -> Option<&Entry> {
        self.entries
            .get(&job.workload)
            .map(Box::as_ref)
            .filter(|entry| entry.job.as_ref().is_some_and(|(uid, _)| uid == job.facts.uid()))
    }

    /// Whether the Workload that a job names is its own.
    pub(crate) fn has_its_workload(&self, job: &JobRecord) -> bool {
        self.entry_of(job).is_some()
    }

    /// The gang of a job.
    pub(crate) fn seats(&self, job: &JobRecord) -> Option<(GangId, &Seats)> {
        let entry = self.entry_of(job)?;
        Some((entry.gang, entry.seats.as_ref()?))
    }

    /// Why a pod of a running job is not being bound.
    pub(crate) fn shortfall(&self, job: &JobRecord, pod: &PodRecord) -> Option<(Unscheduled, &str)> {
        let entry = self.entry_of(job)?;
        match &entry.life {
            Life::Admitted(Grant {
                shortfall: Some(Shortfall::Repair(why) | Shortfall::Nodes(why)), record, ..
            }) if entry.growth.is_none() || self.is_paid_for(job, pod, record) => {
                Some((Unscheduled::Unschedulable, why))
            }
            _ => entry.growth.as_ref()?.wait.as_ref().map(|wait| (wait.unscheduled, &*wait.explanation.message)),
        }
    }

    pub(crate) fn runs_elsewhere(&self, job: &JobRecord) -> bool {
        self.entry_of(job).is_some_and(|entry| entry.is_remote)
    }

    pub(crate) fn is_on_quota_alone(&self, job: &JobRecord) -> bool {
        self.entry_of(job).and_then(Entry::spec).is_some_and(|spec| spec.mode == Mode::Quota)
    }

    fn touch_pods_of(&mut self, workload: &Key) {
        let ties = self.entries.get(workload).into_iter().flat_map(|entry| &entry.job).map(|(_, tie)| tie);
        ties.flat_map(|tie| self.pods.keys_of(tie)).for_each(|pod| self.outbox.touch(Kind::Pod.at(pod)));
    }

    /// A job's own Workload, and what that lets it do.
    pub(crate) fn clearance(&self, job: &JobRecord) -> (Option<&Workload>, Clearance<'_>) {
        let Some((entry, workload)) = self.entry_of(job).zip(self.workloads.get(&job.workload)) else {
            let facts = &job.facts;
            let is_in_doubt = !self.has_workloads || (self.is_braked() && facts.injected);
            let is_spared = !facts.suspended && (is_in_doubt || facts.is_run_by_a_parent());
            return (
                None,
                if is_spared { Clearance::AsItIs } else { Clearance::Stop("It has no Workload".to_owned()) },
            );
        };
        let record = workload.admission();
        let evicted = status::condition(workload, EVICTED).filter(|_| workload.is_true(EVICTED));
        let clearance = match &entry.life {
            Life::Admitted(grant) if grant.recorded => {
                let is_current = record == Some(&grant.record) && workload.is_true(ADMITTED) && entry.draft.is_none();
                let is_short = matches!(grant.shortfall, Some(Shortfall::Repair(_)));
                // A rejection takes two writes to become an eviction.
                let is_rejected = checks::states(workload).any(|check| check.state == CheckState::Rejected);
                let may_start = is_current && !is_short && !is_rejected && job.facts.matches(workload);
                if may_start { Clearance::Run(&grant.record) } else { Clearance::AsItIs }
            }
            Life::Stopping(Halt::Condemned | Halt::Reprieved) if record.is_some() && entry.fate.is_none() => {
                Clearance::AsItIs
            }
            Life::Stopping(Halt::Evict(..))
                if record.is_some() && evicted.is_none() && entry.fate.is_none() && entry.refusal.is_none() =>
            {
                Clearance::AsItIs
            }
            _ if entry.fate == Some(Fate::Leaving) => {
                Clearance::Stop("Its Workload was deleted, or no longer matches it".to_owned())
            }
            _ => Clearance::Stop(evicted.map_or("Its Workload is not admitted", |evicted| &evicted.message).to_owned()),
        };
        (Some(workload), clearance)
    }

    /// A Workload or job cannot be written. What it holds is given up, so that nothing is held for nothing.
    pub(crate) fn give_up_on(&mut self, target: &Target, cause: String) {
        let key = match target.kind {
            Kind::Workload => Some(target.key.clone()),
            kind if kind.is_job() => {
                self.jobs_at(target).first().and_then(|id| Some(self.jobs.get(id)?.workload.clone()))
            }
            _ => self.provisions.wanted_by(target).cloned(),
        };
        let Some(key) = key.filter(|key| self.entries.get(key).is_some_and(|entry| entry.refusal.is_none())) else {
            return;
        };
        if let Some(job) = self.jobs.claimants(&key).find_map(|job| self.jobs.get(job)) {
            let message = format!("A write to {target} keeps being refused: {cause}");
            self.journal
                .record(Note::new(job.kind(), &job.facts.metadata, Tone::Warning, "RequestRefused", message), self.now);
        }
        let until = self.now + REST_AFTER_REFUSALS;
        self.outbox.remind(until, Kind::Workload.at(&key));
        self.entries.entry(key).and_modify(|entry| entry.refusal = Some((cause, until)));
    }
}
