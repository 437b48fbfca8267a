//! What a CronJob must do at a time, given its Jobs.
//!
//! A Job's name comes from its time, so none is created twice while it exists, and none is deleted by Muster before
//! its time is in the CronJob's status.

use k8s_openapi::Resource;
use k8s_openapi::api::core::v1::ObjectReference;
use muster_api::volcano::{ConcurrencyPolicy, CronJob, CronJobStatus, Job, JobPhase, Schedule, UnixSeconds, keys};
use muster_engine::Time;

use super::job::status::since;
use crate::meta;

/// More missed runs than this are worth a warning.
const MANY: usize = 100;

/// What is to be done.
#[derive(Debug, Default)]
pub struct Agenda<'a> {
    /// Its status.
    pub status: CronJobStatus,
    /// The Job that is to be created.
    pub run: Option<Job>,
    /// The Jobs that are to be deleted.
    pub discarded: Vec<&'a Job>,
    /// What its users should know, as the reason and message of an event.
    pub warning: Option<(&'static str, String)>,
    /// When its next run is due.
    pub wake: Option<Time>,
}

fn seconds(time: Time) -> UnixSeconds {
    (time.0 / 1000).try_into().unwrap_or(UnixSeconds::MAX)
}

fn time(seconds: UnixSeconds) -> Time {
    Time(u64::try_from(seconds).unwrap_or(0).saturating_mul(1000))
}

fn scheduled(job: &Job) -> Option<Time> {
    meta::annotation(&job.metadata, keys::SCHEDULED_TIMESTAMP).and_then(meta::parse_time)
}

/// The time that a Job was created for, if the CronJob created it. Its users may add Jobs of their own.
pub fn turn(cron: &CronJob, job: &Job) -> Option<Time> {
    scheduled(job).filter(|at| job.name() == cron.job_name(seconds(*at)))
}

fn recorded(cron: &CronJob) -> Option<Time> {
    Some(meta::time(cron.status.as_ref()?.last_schedule_time.as_ref()?.0))
}

/// Whether a CronJob's status has all that it needs of a finished Job, so that the Job may go.
pub fn has_recorded(cron: &CronJob, job: &Job) -> bool {
    let success = cron.status.as_ref().and_then(|status| Some(meta::time(status.last_successful_time.as_ref()?.0)));
    turn(cron, job) <= recorded(cron) && (job.phase() != Some(JobPhase::Completed) || since(job) <= success)
}

fn reference(job: &Job) -> ObjectReference {
    ObjectReference {
        api_version: Some(Job::API_VERSION.to_owned()),
        kind: Some(Job::KIND.to_owned()),
        namespace: job.metadata.namespace.clone(),
        name: job.metadata.name.clone(),
        uid: job.metadata.uid.clone(),
        ..ObjectReference::default()
    }
}

/// `started` is the latest time for which this leader has seen a Job, which somebody may have deleted since.
pub fn agenda<'a>(cron: &CronJob, jobs: &[&'a Job], started: Option<Time>, now: Time) -> Agenda<'a> {
    let mut jobs = jobs.to_vec();
    jobs.sort_by_key(|job| (meta::created(&job.metadata), job.name()));
    let in_phase = |phase| jobs.iter().copied().filter(move |job| job.phase() == Some(phase));
    let active: Vec<&Job> = jobs.iter().copied().filter(|job| !job.phase().is_some_and(JobPhase::is_final)).collect();
    let last = jobs.iter().map(|job| turn(cron, job)).chain([recorded(cron), started]).max().flatten();
    let earlier = cron.status.as_ref().and_then(|status| status.last_successful_time.clone());
    let status = CronJobStatus {
        active: active.iter().copied().map(reference).collect(),
        last_schedule_time: last.map(meta::wire_time),
        last_successful_time: in_phase(JobPhase::Completed).filter_map(since).map(meta::wire_time).chain(earlier).max(),
    };
    let mut agenda = Agenda { status, ..Agenda::default() };
    let limits = [
        (JobPhase::Completed, cron.spec.successful_jobs_history_limit),
        (JobPhase::Failed, cron.spec.failed_jobs_history_limit),
    ];
    for (phase, limit) in limits {
        agenda.discarded.extend(in_phase(phase).rev().skip(limit as usize).filter(|job| has_recorded(cron, job)));
    }
    match cron.schedule() {
        Err(fault) => agenda.warning = Some(("InvalidSchedule", format!("It starts no Jobs: {fault}"))),
        Ok(_) if cron.spec.suspend || cron.metadata.deletion_timestamp.is_some() => {}
        Ok(schedule) => agenda.plan_run(cron, &schedule, &active, last, seconds(now)),
    }
    agenda
}

impl<'a> Agenda<'a> {
    fn plan_run(
        &mut self,
        cron: &CronJob,
        schedule: &Schedule,
        active: &[&'a Job],
        last: Option<Time>,
        now: UnixSeconds,
    ) {
        let after = last.or(meta::created(&cron.metadata)).map_or(now, seconds);
        let latest = schedule.latest(after, now);
        self.wake = schedule.next_after(latest.unwrap_or(after)).map(time);
        // Two runs of one minute would have one name.
        let Some(due) = latest.filter(|due| last.is_none_or(|last| seconds(last) / 60 < due / 60)) else { return };
        let spelled = schedule.spell(due);
        let earliest = cron.spec.starting_deadline_seconds.map(|deadline| now.saturating_sub(deadline));
        if earliest.is_some_and(|earliest| due < earliest) {
            self.warning = Some((
                "MissSchedule",
                format!("The run of {spelled} is left out, as its starting deadline has passed"),
            ));
            return;
        }
        match (cron.spec.concurrency_policy, active) {
            (ConcurrencyPolicy::Forbid, [first, ..]) => {
                self.warning =
                    Some(("ForbidConcurrent", format!("The run of {spelled} waits for Job {}", first.name())));
            }
            (ConcurrencyPolicy::Replace, [_, ..])
                if active.iter().any(|job| job.metadata.deletion_timestamp.is_none()) =>
            {
                self.discarded.extend(active);
            }
            _ => {
                let first = earliest.map_or(after, |earliest| after.max(earliest - 1));
                let missed = std::iter::successors(schedule.next_after(first), |run| schedule.next_after(*run));
                let is_far_behind = missed.take_while(|run| *run <= now).nth(MANY).is_some();
                self.warning = is_far_behind.then(|| {
                    ("TooManyMissedTimes", format!("Over {MANY} runs were missed, and only that of {spelled} starts"))
                });
                self.run = Some(cron.job_at(schedule, due));
            }
        }
    }
}
