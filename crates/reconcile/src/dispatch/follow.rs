//! A Workload that a worker has: whether its job may stay there, and whether that has gone.

use muster_api::kinds::JobKind;
use muster_api::kueue::Workload;
use muster_translate::dispatch::{Answer, Mishap, Report, copies, mirror};
use muster_translate::meta;
use muster_translate::status::{self, PODS_READY};

use super::plan::{Case, Freight, Lead, Move, Notes, Plan, Posture, kind_of};
use super::post::Post;
use super::{Dispatcher, Link, Worker};
use crate::{Name, Target, Time};

const DELETED: &str = "its MultiKueueCluster has been deleted";

impl Dispatcher {
    pub(super) fn follow(&self, case: Case, name: Name, notes: &mut Notes) -> Plan {
        let (cause, deadline) = match self.workers.get(&name) {
            Some(Worker { link: Link::Up, post, .. }) => {
                notes.adrift_since = None;
                return self.follow_up(case, name, post, notes);
            }
            Some(worker @ Worker { link: Link::Down(outage), .. }) => (outage.message(), self.lost_at(worker)),
            Some(_) => (String::new(), None),
            None => {
                let since = *notes.adrift_since.get_or_insert(self.now);
                (DELETED.to_owned(), Some(since + self.config.multi_kueue.worker_lost_timeout))
            }
        };
        let trouble = deadline.map(|deadline| Answer::CutOff(cause, deadline));
        let tell = |report| Move::Tell { report, is_ready: None };
        let is_given_up = deadline.is_some_and(|it| it <= self.now) && !self.is_braked;
        let (posture, next) = match (self.has_leave(case.workload), is_given_up) {
            (false, true) => return self.conclude(case, name),
            (false, false) if deadline.is_some() && self.is_abandoned(case) => return self.conclude(case, name),
            (true, true) => (running(&name), Some(Move::Abort(Mishap::Lost))),
            (true, false) => (running(&name), trouble.map(|it| tell(Report::taken(&name, Some(it))))),
            (false, false) => (recalled(&name), trouble.map(|it| tell(Report::recalled(&name, it)))),
        };
        Plan { posture, next, alarm: deadline.filter(|it| *it > self.now) }
    }

    /// Whether its job has been deleted, and so cannot run twice. Waiting would only hold up its namespace's deletion.
    fn is_abandoned(&self, case: Case) -> bool {
        let is_gone = |(target, uid): (&Target, &Name)| {
            self.home.served.contains(&target.kind) && self.original(target, uid).is_none()
        };
        case.workload.metadata.deletion_timestamp.is_some() && case.cargo.iter().all(is_gone)
    }

    /// When a worker is given up. None is before an attempt to reach it has failed.
    pub(super) fn lost_at(&self, worker: &Worker) -> Option<Time> {
        let since = worker.cut_off_since.filter(|_| matches!(worker.link, Link::Down(_)))?;
        Some(since + self.config.multi_kueue.worker_lost_timeout)
    }

    fn follow_up(&self, case: Case, name: Name, post: &Post, notes: &mut Notes) -> Plan {
        if !self.has_leave(case.workload) {
            let is_sending = case.cargo.keys().any(|target| post.outbox.is_writing(target));
            if !post.workloads.contains_key(case.key) && !is_sending && !self.has_leftovers(case, &name) {
                return self.conclude(case, name);
            }
            let next = Move::Tell { report: Report::recalled(&name, Answer::Clearing), is_ready: None };
            return Plan { posture: recalled(&name), next: Some(next), alarm: None };
        }
        let uid = case.workload.metadata.uid.as_deref().unwrap_or_default();
        let copy = post.workloads.get(case.key).filter(|copy| copies::is_of(&copy.metadata, uid));
        let has_a_loss = self.has_a_loss(case, notes);
        let loss = (has_a_loss && !self.is_braked).then_some(Mishap::Vanished);
        match Mishap::of(copy).or_else(|| self.misplacement(case, &name, post)).or(loss) {
            Some(Mishap::Over(ending)) if self.ends_by_its_status(case, post) => {
                Plan { posture: Posture::Running { worker: name, freight: Freight::Over(ending) }, ..Plan::default() }
            }
            Some(_) if case.cargo.keys().any(|target| self.is_owed(target, &name)) => {
                Plan { posture: running(&name), ..Plan::default() }
            }
            Some(mishap) => {
                notes.letdowns.insert(name.clone());
                if let Mishap::Refused(cause) = &mishap {
                    notes.note_refusal(&name, cause, self.now);
                }
                Plan { posture: running(&name), next: Some(Move::Abort(mishap)), alarm: None }
            }
            None => {
                // A job that has gone from the worker unseen is not sent again: its Workload is about to go too.
                let may_send = !has_a_loss
                    && copy.is_some_and(|copy| meta::controller(&copy.metadata).is_none())
                    && !self.workers.keys().any(|other| *other != name && self.has_leftovers(case, other));
                let next = Move::Tell { report: Report::taken(&name, None), is_ready: readiness(case.workload, copy) };
                let freight = if may_send { Freight::Due } else { Freight::Withheld };
                Plan { posture: Posture::Running { worker: name, freight }, next: Some(next), alarm: None }
            }
        }
    }

    fn misplacement(&self, case: Case, name: &Name, post: &Post) -> Option<Mishap> {
        case.cargo.iter().find_map(|(target, uid)| match self.lead_of(target, uid)? {
            Lead::Worker(other) if other != name => Some(Mishap::Apart(other.clone())),
            _ => {
                post.refusal(target, self.now).filter(|_| !post.jobs.contains_key(target)).cloned().map(Mishap::Refused)
            }
        })
    }

    /// A pod that is sent again by itself may be one too many for its group, so the whole starts anew.
    fn has_a_loss(&self, case: Case, notes: &Notes) -> bool {
        let mut lost = case.cargo.iter().filter(|(_, uid)| notes.losses.contains(*uid));
        lost.any(|(target, uid)| self.has_ended(target, uid) == Some(false))
    }

    fn has_ended(&self, target: &Target, uid: &str) -> Option<bool> {
        Some(kind_of(target)?.has_ended(&self.original(target, uid)?.value))
    }

    /// Whether the status of its job, or that of its pods, says or is about to say how a Workload has ended.
    fn ends_by_its_status(&self, case: Case, post: &Post) -> bool {
        case.cargo.iter().any(|(target, uid)| match self.has_ended(target, uid) {
            Some(true) => meta::controller(&case.workload.metadata).is_some(),
            Some(false) => {
                (post.jobs.contains_key(target) || kind_of(target) == Some(JobKind::pod()))
                    && self.home.refusal(target, self.now).is_none()
            }
            None => false,
        })
    }

    /// Whether a job or pod has ended on the worker that it was given to, and that is yet to be written at home.
    pub(super) fn is_owed(&self, target: &Target, worker: &str) -> bool {
        let owed = |(_, _, uid): (_, _, &Name)| {
            let copy = self.reached(worker)?.jobs.get(target).filter(|copy| copies::is_of(&copy.metadata, uid))?;
            Some(mirror::is_owed(kind_of(target)?, &self.original(target, uid)?.value, &copy.value))
        };
        self.holders(target, worker).next().and_then(owed) == Some(true)
            && self.home.refusal(target, self.now).is_none()
    }

    /// Its job is gone from its worker, which comes off its record once the job's status says so too.
    fn conclude(&self, case: Case, worker: Name) -> Plan {
        let is_at_rest = |(target, uid): (&Target, &Name)| {
            let errand = self.original(target, uid).and_then(|original| self.resting_errand(target, original));
            errand.is_none_or(|errand| self.home.is_hopeless(target, &errand.action, self.now))
        };
        let next = case.cargo.iter().all(is_at_rest).then_some(Move::Release);
        Plan { posture: Posture::Recalled { worker, is_gone: true }, next, alarm: None }
    }
}

fn running(worker: &Name) -> Posture {
    Posture::Running { worker: worker.clone(), freight: Freight::Withheld }
}

fn recalled(worker: &Name) -> Posture {
    Posture::Recalled { worker: worker.clone(), is_gone: false }
}

/// That the pods are not ready yet is no news.
fn readiness(original: &Workload, copy: Option<&Workload>) -> Option<bool> {
    let is_ready = status::condition(copy?, PODS_READY)?.status == "True";
    (is_ready != original.is_true(PODS_READY)).then_some(is_ready)
}
