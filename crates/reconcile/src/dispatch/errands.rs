//! The next write that an object needs, at home or on a worker.

use muster_api::config::Dispatch;
use muster_api::kinds::JobKind;
use muster_api::kueue::PreemptionGatePosition::{Closed, Open};
use muster_api::kueue::{CheckState, Workload, keys};
use muster_translate::dispatch::copies::{self, Address};
use muster_translate::dispatch::{self, Mishap, Report, mirror};
use muster_translate::status::{Deactivation, Status};
use muster_translate::{checks, preemption};
use serde_json::{Value, json};

use super::Dispatcher;
use super::plan::{Case, Freight, Move, Posture, kind_of};
use super::post::{Post, Whole};
use crate::journal::{Note, Tone};
use crate::outbox::{Errand, Urgency};
use crate::upkeep::let_go;
use crate::{Action, Key, Kind, Name, Patch, Target};

fn urgent(action: Action) -> Errand {
    Errand::new(Urgency::Urgent, action)
}

fn status_patch(patch: Value) -> Errand {
    urgent(Action::PatchStatus(Patch::Merge(patch)))
}

impl Dispatcher {
    pub(super) fn errand_at_home(&self, target: &Target) -> Option<Errand> {
        match target.kind {
            Kind::Workload => self.record_errand(&target.key),
            Kind::Whole(kind) => self.mirror_errand(kind, target),
            _ => self.registry_errand(target),
        }
    }

    pub(super) fn errand_on(&self, worker: &Name, target: &Target) -> Option<Errand> {
        let (post, address) = (self.reached(worker)?, Address { origin: &self.config.multi_kueue.origin, worker });
        match target.kind {
            Kind::Whole(kind) => self.cargo_errand(kind, target, post, address),
            _ => self.copy_errand(&target.key, post, address),
        }
    }

    fn record_errand(&self, key: &Key) -> Option<Errand> {
        let (workload, next) = (self.home.workloads.get(key)?, self.files.get(key)?.plan.as_ref()?.next.as_ref()?);
        let check = self.check_of(workload).or_else(|| checks::states(workload).next());
        let (name, state) = check.map_or(("", CheckState::Pending), |check| (&*check.name, check.state));
        let note =
            |tone, message: String| Some(Note::new(Kind::Workload, &workload.metadata, tone, "MultiKueue", message));
        let (mut status, mut news) = (Status::of(workload, self.now), None);
        match next {
            Move::Nominate { workers, evictor, report } => {
                status.nominate(workers);
                evictor.iter().for_each(|worker| status.let_evict(worker));
                status.judge(name, report.verdict(CheckState::Pending));
            }
            Move::Assign(worker) => {
                let report = Report::taken(worker, None);
                status.assign(Some(worker));
                status.judge(name, report.verdict(CheckState::Ready));
                news = note(Tone::Normal, report.headline);
            }
            Move::Tell { report, is_ready } => {
                status.judge(name, report.verdict(state));
                // The apply that assigned it took out only what had been applied.
                status.close_the_offer();
                is_ready.iter().for_each(|is_ready| status.report_readiness(*is_ready));
            }
            Move::Abort(Mishap::Over(ending)) => status.finish(ending),
            Move::Abort(Mishap::OutOfTime(why)) if workload.spec.active => {
                status.mark_for_deactivation(Deactivation::MaximumExecutionTimeExceeded, why)
            }
            Move::Abort(mishap) => {
                let worker = dispatch::worker_of(workload).unwrap_or_default();
                status.judge(name, mishap.verdict(worker));
                news = note(Tone::Warning, mishap.message(worker));
            }
            Move::Release => {
                status.assign(None);
                status.judge(name, Report::offered(&[]).verdict(CheckState::Pending));
            }
        }
        // An apply cannot take out the nominations of another field manager.
        let may_apply = !matches!(self.config.multi_kueue.dispatch, Dispatch::External(_))
            && !self.home.outbox.has_failed(&Kind::Workload.at(key));
        let patch = status
            .application()
            .filter(|_| may_apply)
            .map(Patch::Apply)
            .or_else(|| status.patch().map(Patch::Merge))?;
        let urgency = if status.is_pressing() { Urgency::Urgent } else { Urgency::Leisurely };
        Some(Errand::new(urgency, Action::PatchStatus(patch)).noting(news))
    }

    /// Shows at home how a job or pod fares on its worker.
    fn mirror_errand(&self, kind: JobKind, target: &Target) -> Option<Errand> {
        let (file, uid, original) = self.convoys.get(target)?.members.iter().find_map(|key| {
            let (file, uid) = self.files.get(key).and_then(|file| Some((file, file.cargo.get(target)?)))?;
            Some((file, uid, self.original(target, uid)?))
        })?;
        let worker = match file.posture() {
            Posture::Running { worker, .. } => worker,
            Posture::Recalled { worker, .. } if self.is_owed(target, worker) => worker,
            Posture::Recalled { is_gone: true, .. } => return self.resting_errand(target, original),
            _ => return None,
        };
        let Some(copy) = self.reached(worker)?.jobs.get(target).filter(|copy| copies::is_of(&copy.metadata, uid))
        else {
            let Posture::Running { freight: Freight::Over(ending), .. } = file.posture() else { return None };
            return mirror::ended(&original.value, ending).filter(|_| kind == JobKind::pod()).map(status_patch);
        };
        let urgency = if kind.has_ended(&copy.value) { Urgency::Urgent } else { Urgency::Leisurely };
        Some(Errand { urgency, ..status_patch(mirror::following(kind, &original.value, &copy.value)?) })
    }

    pub(super) fn resting_errand(&self, target: &Target, original: &Whole) -> Option<Errand> {
        mirror::resting(kind_of(target)?, &original.value).map(status_patch)
    }

    fn copy_errand(&self, key: &Key, post: &Post, address: Address) -> Option<Errand> {
        let (copy, file) = (post.workloads.get(key), self.files.get(key));
        let is_here = |worker: &Name| **worker == *address.worker;
        let Some((original, file)) = self.home.workloads.get(key).zip(file) else { return removal(copy?, post) };
        match (file.posture(), copy) {
            (Posture::Offered { to, .. }, None) if to.iter().any(is_here) => {
                let (kind, job) =
                    file.cargo.iter().find_map(|(target, uid)| kind_of(target).zip(self.original(target, uid)))?;
                Some(urgent(Action::Create(json!(copies::workload(original, kind, &job.metadata, address)))))
            }
            (Posture::Offered { to, evictor }, Some(copy))
                if to.iter().any(is_here)
                    && self.is_an_offer(Case { key, workload: original, cargo: &file.cargo }, copy, post) =>
            {
                let (is_open, mut status) = (preemption::closed_gates(copy).is_empty(), Status::of(copy, self.now));
                let is_the_evictor = dispatch::evictor(original).is_some_and(|(worker, _)| is_here(&worker));
                match (is_open, evictor.as_ref().is_some_and(is_here)) {
                    (false, true) => status.set_gate(keys::MULTI_KUEUE, Open),
                    (true, false) if !is_the_evictor => status.set_gate(keys::MULTI_KUEUE, Closed),
                    _ => return None,
                }
                status.patch().map(status_patch)
            }
            (Posture::Running { worker, .. }, Some(copy)) if is_here(worker) => {
                copies::priority_patch(copy, original).map(|patch| urgent(Action::Patch(Patch::Merge(patch))))
            }
            (_, copy) => removal(copy?, post),
        }
    }

    fn cargo_errand(&self, kind: JobKind, target: &Target, post: &Post, address: Address) -> Option<Errand> {
        let copy = post.jobs.get(target);
        if let Some(Whole { metadata, value }) = copy.filter(|_| self.is_left_over(target, address.worker, post)) {
            // Once it is gone so are its pods, and it may start elsewhere.
            let has_no_parts = kind == JobKind::pod() || kind.has_ended(value);
            let deletion = if has_no_parts { Action::Delete } else { Action::Dismantle };
            let is_due = metadata.deletion_timestamp.is_none() && !self.is_owed(target, address.worker);
            return is_due.then(|| urgent(deletion(metadata.resource_version.clone())));
        }
        let may_send = |key: &Key| matches!(self.files[key].posture(), Posture::Running { freight: Freight::Due, .. });
        let (_, workload, uid) =
            self.holders(target, address.worker).find(|(key, ..)| copy.is_some() || may_send(key))?;
        let original = self.original(target, uid).filter(|original| !kind.has_ended(&original.value))?;
        let wanted = || copies::job(kind, original.parts(), workload, address);
        Some(urgent(match copy {
            None => Action::Create(wanted()),
            Some(copy) => {
                Action::Patch(Patch::Merge(copies::forwarding(kind, original.parts(), copy.parts(), wanted)?))
            }
        }))
    }
}

/// The worker keeps a copy's quota until its job has stopped, and need not be running to let go of one that has none.
fn removal(copy: &Workload, post: &Post) -> Option<Errand> {
    let metadata = &copy.metadata;
    if metadata.deletion_timestamp.is_none() {
        return Some(urgent(Action::Evict(metadata.uid.as_ref()?.into())));
    }
    let (key, mut owners) = (Key::of(metadata), metadata.owner_references.iter().flatten());
    let has = |name: &str| post.served.iter().any(|kind| post.jobs.contains_key(&kind.at(&key.sibling(name))));
    let_go(metadata, Urgency::Leisurely).filter(|_| !owners.any(|owner| has(&owner.name)))
}
