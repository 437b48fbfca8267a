//! One look at a Job: a step of its life, its chores, and its status.

use std::collections::{BTreeMap, BTreeSet};

use muster_api::volcano::{Job, JobPhase, Phase, Task};
use muster_engine::Time;
use muster_translate::volcano::job::group::{group_patch, is_outdated};
use muster_translate::volcano::job::lifecycle::{self, Scene};
use muster_translate::volcano::job::record::{Cause, Life};
use muster_translate::volcano::job::task_pod::{Place, Presence, TaskPod};
use muster_translate::volcano::job::{Blueprint, group_name, status};
use muster_translate::wording::caveats;
use serde_json::json;

use super::chores::Chore;
use super::commands::Instruction;
use super::queued::Leave;
use super::{INVALID, Run, Supply, uid};
use crate::groups::rest_between_looks;
use crate::journal::{Note, Tone};
use crate::outbox::{Errand, Urgency};
use crate::upkeep::report;
use crate::{Action, Audience, Key, Kind, Patch, Reconciler, Target};

/// What one look has found so far.
pub struct Look {
    pub key: Key,
    /// As it is on record.
    pub life: Life,
    /// Whether that has answered all that has happened.
    pub is_at_rest: bool,
    pub chores: Vec<(Target, Chore)>,
    wait: Option<Cause>,
    wake: Option<Time>,
}

impl Look {
    /// The first cause counts.
    pub fn wait_for(&mut self, cause: Cause) {
        self.wait.get_or_insert(cause);
    }

    pub fn wake_by(&mut self, time: Time) {
        self.wake = Some(self.wake.map_or(time, |earlier| earlier.min(time)));
    }

    fn key_of(&self, TaskPod { place, .. }: &TaskPod) -> Key {
        self.key.sibling(&format!("{}-{}-{}", self.key.name, place.task, place.index))
    }

    pub fn pod_key(&self, task: &Task, index: u32) -> Key {
        self.key.sibling(&task.pod_name(&self.key.name, index))
    }
}

impl Run {
    /// A large Job rests between two looks, as its group does.
    pub(super) fn rests_until(&self, now: Time) -> Option<Time> {
        let pods = self.fault.as_ref().map_or(self.job.spec.size(), |_| 0);
        self.looked_at
            .map(|last| last + rest_between_looks(pods as usize, !self.expected.is_empty()))
            .filter(|next| *next > now)
    }
}

/// The pods that a Job's status counts and that were deleted while no leader watched.
fn vanished(job: &Job, life: &Life, crew: &BTreeMap<Place, TaskPod>) -> Vec<TaskPod> {
    let counted = |task: &Task| {
        Some(job.status.as_ref()?.task_status_count.get(&task.name)?.phase.values().map(|it| u64::from(*it)).sum())
    };
    let whole = job
        .spec
        .tasks
        .iter()
        .filter(|task| life.phase == JobPhase::Running && counted(task) == Some(u64::from(task.size())));
    let places = whole.flat_map(|task| (0..task.size()).map(|index| Place { task: task.name.as_str().into(), index }));
    places
        .filter(|place| !crew.contains_key(place))
        .map(|place| TaskPod::vanished(place, life.version, life.retries))
        .collect()
}

impl Reconciler {
    pub(super) fn look_at_job(&mut self, target: &Target) {
        let (operator, key) = (&mut self.volcano.operator, &target.key);
        if let Some(next) = operator.runs.get(key).and_then(|run| run.rests_until(self.now)) {
            return self.outbox.remind(next, target.clone());
        }
        let Some(mut run) = operator.runs.remove(key) else { return };
        let owner = (key.clone(), uid(&run.job));
        let crew = operator.crews.remove(&owner).unwrap_or_default();
        let life = Life::of(run.job.status.as_ref());
        let mut look = Look { key: key.clone(), life, is_at_rest: false, chores: Vec::new(), wait: None, wake: None };
        let was_pressing = run.is_pressing();
        run.status = None;
        if let Some(fault) = run.fault.as_ref().filter(|_| look.life.phase.is_active()) {
            let wait = Cause::new(INVALID, format!("It is not run, as it is invalid: {fault}"));
            run.status = Some(status::status(
                &run.job,
                &look.life,
                &Vec::from_iter(crew.values()),
                (BTreeMap::new(), Some(wait)),
                self.now,
            ));
        } else if run.job.metadata.deletion_timestamp.is_none() && run.fault.is_none() {
            self.tend(&mut run, &mut look, &crew);
        } else {
            self.promise(&mut run, BTreeSet::new());
        }
        self.expire(&run.job, &mut look);
        run.trouble.take_if(|(object, _)| !look.chores.iter().any(|(target, _)| target == object));
        // The pause after a mere report must not hold up a step.
        if run.is_pressing() && !was_pressing && !self.outbox.has_failed(target) {
            self.outbox.release(target);
        }
        run.looked_at = Some(self.now);
        let operator = &mut self.volcano.operator;
        operator.crews.extend((!crew.is_empty()).then_some((owner, crew)));
        operator.runs.insert(key.clone(), run);
        self.assign_chores(target, look.chores);
        self.call_next_command(target);
        look.wake.into_iter().for_each(|time| self.outbox.remind(time, target.clone()));
        self.outbox.touch(target.clone());
    }

    fn tend(&mut self, run: &mut Run, look: &mut Look, crew: &BTreeMap<Place, TaskPod>) {
        self.forget_the_past(run, look, crew);
        let (doomed, wanted): (Vec<&TaskPod>, Vec<&TaskPod>) =
            crew.values().partition(|pod| look.life.dooms(&run.job.spec, pod));
        let leave = self.leave(&look.key, wanted.iter().any(|pod| pod.is_queued && pod.is_live()));
        let next = self.step(run, look, crew, &leave);
        for pod in doomed.iter().filter(|pod| pod.presence == Presence::There) {
            look.chores.push((Kind::TaskPod.at(&look.key_of(pod)), Chore::Delete(pod.uid.clone())));
        }
        if look.is_at_rest {
            self.write_off_pods(
                run,
                wanted.iter().filter(|pod| look.life.goes_on_without(pod)).map(|pod| look.key_of(pod)).collect(),
            );
        }
        run.rest
            .iter()
            .map(|(_, cause)| cause)
            .chain(run.trouble.iter().map(|(_, cause)| cause))
            .for_each(|it| look.wait_for(it.clone()));
        let outfit = self.outfit(run, look);
        let may_start = outfit.is_complete && run.rest.is_none() && look.life.phase.wants_pods();
        let is_let_in =
            self.keep_group(&run.job, look, may_start, !doomed.iter().any(|pod| pod.presence == Presence::There));
        if may_start && is_let_in && matches!(leave, Leave::Granted) {
            let present = Vec::from_iter(wanted.into_iter().filter(|pod| pod.presence == Presence::There));
            self.supply(run, look, &present, &crew.keys().collect());
        } else if !look.life.phase.is_active() || !is_let_in || run.rest.is_some() {
            run.refusals.clear();
            self.promise(run, BTreeSet::new());
            self.set_supply(&look.key, run, Supply::Complete);
        }
        let of_queue =
            || self.wait_in_kueue(&look.key).or_else(|| self.wait_of_group(&look.key.sibling(&group_name(&run.job))));
        let wait = look.wait.take().or_else(|| (next.phase == JobPhase::Pending).then(of_queue).flatten());
        let wait = wait.filter(|wait| next.phase.wants_pods() && next.record.cause.as_ref() != Some(wait));
        let is_clearing = next.phase == JobPhase::Restarting && look.is_at_rest;
        let clearing = next
            .record
            .cause
            .as_ref()
            .filter(|_| is_clearing)
            .map(|it| Cause::new(&*it.reason, "It waits for its old pods to go"));
        let wait = wait.or(clearing);
        run.status =
            Some(status::status(&run.job, &next, &Vec::from_iter(crew.values()), (outfit.resources, wait), self.now));
    }

    /// Its group would otherwise wait for ever for pods in their place.
    fn write_off_pods(&mut self, run: &mut Run, pods: BTreeSet<Key>) {
        pods.symmetric_difference(&run.written_off).for_each(|pod| self.write_off(pod, pods.contains(pod)));
        run.written_off = pods;
    }

    fn forget_the_past(&self, run: &mut Run, look: &mut Look, crew: &BTreeMap<Place, TaskPod>) {
        if !self.has_recalled && run.looked_at.is_none() {
            run.lost = vanished(&run.job, &look.life, crew);
        }
        run.lost.retain(|pod| !look.life.dooms(&run.job.spec, pod));
        run.expected.retain(|_, until| *until > self.now);
        run.rest.take_if(|(until, _)| *until <= self.now);
        let ends = run.expected.values().min().into_iter().chain(run.rest.iter().map(|(until, _)| until));
        ends.for_each(|time| look.wake_by(*time));
    }

    /// Returns the life that is to be recorded next.
    fn step(&mut self, run: &mut Run, look: &mut Look, crew: &BTreeMap<Place, TaskPod>, leave: &Leave) -> Life {
        if run.job.phase().is_none() {
            look.is_at_rest = run.lost.is_empty();
            return look.life.clone();
        }
        self.sift_instruction(run, look);
        let pods: Vec<&TaskPod> = crew.values().chain(&run.lost).collect();
        let group = look.key.sibling(&group_name(&run.job));
        let is_in_flux = |pod: &&TaskPod| pod.presence != Presence::There || look.life.dooms(&run.job.spec, pod);
        let is_unknown = self.is_broken(&group)
            && self.group_of_job(&group).is_some_and(|(group, _)| !is_outdated(group, look.life.version))
            && run.supply != Supply::Filling
            && !pods.iter().any(is_in_flux);
        let scene = Scene {
            spec: &run.job.spec,
            pods: &pods,
            expects_pods: !run.expected.is_empty(),
            is_unknown,
            command: run.instruction.as_ref().and_then(Instruction::due),
            halt: if let Leave::Refused(cause) = leave {
                Some(cause)
            } else {
                run.rest.as_ref().map(|(_, cause)| cause)
            },
            now: self.now,
        };
        let (next, wake) = lifecycle::next(&look.life, &scene);
        wake.into_iter().for_each(|time| look.wake_by(time));
        look.is_at_rest = next == look.life;
        if look.is_at_rest
            && next.phase != JobPhase::Restarting
            && !self.outbox.is_writing(&Kind::VolcanoJob.at(&look.key))
        {
            run.lost.clear();
        }
        next
    }

    /// Returns whether the group lets the Job create pods. It is deleted once the pods that it charges have been.
    fn keep_group(&self, job: &Job, look: &mut Look, may_start: bool, may_delete: bool) -> bool {
        let (target, life) = (Kind::PodGroup.at(&look.key.sibling(&group_name(job))), &look.life);
        let wanted = || Blueprint::new(job).group(life.version, &self.store);
        let (chore, is_let_in) = match self.group_of_job(&target.key) {
            None => ((may_start && look.is_at_rest).then(|| Chore::Create(json!(wanted()))), false),
            Some((group, _)) if group.metadata.deletion_timestamp.is_some() => (None, false),
            Some((group, _)) if !life.phase.is_active() || is_outdated(group, life.version) => {
                (group.metadata.uid.as_ref().filter(|_| may_delete).map(|uid| Chore::Delete(uid.into())), false)
            }
            Some((group, phase)) => (
                group_patch(group, &wanted()).map(Chore::Patch),
                phase != Phase::Pending && group.phase() != Phase::Pending,
            ),
        };
        look.chores.extend(chore.map(|chore| (target, chore)));
        is_let_in
    }

    fn expire(&self, job: &Job, look: &mut Look) {
        match status::expiry(job).filter(|_| job.metadata.deletion_timestamp.is_none()) {
            Some(time) if time > self.now => look.wake_by(time),
            Some(_) if self.cron_job_has_recorded(&look.key, job) && self.flow_has_recorded(&look.key, job) => {
                look.chores.push((Kind::VolcanoJob.at(&look.key), Chore::Delete(uid(job))));
            }
            _ => {}
        }
    }

    pub(crate) fn volcano_job_errand(&self, key: &Key) -> Option<Errand> {
        let run = self.volcano.operator.runs.get(key)?;
        let (job, new) = (&run.job, run.status.as_ref()?);
        let has_claims =
            run.fault.is_none() && new.controlled_resources.keys().any(|key| key.starts_with("volume-pvc-"));
        if let Some(patch) =
            has_claims.then(|| Blueprint::new(job).claims_patch()).flatten().filter(|_| !run.is_pressing())
        {
            return Some(Errand::new(Urgency::Leisurely, Action::Patch(Patch::Json(patch))));
        }
        let errand = report(&job.metadata, &job.status, new.clone())
            .filter(|_| run.is_pressing() || self.audience == Audience::Users)?;
        let errand = if run.is_pressing() { Errand::new(Urgency::Urgent, errand.action) } else { errand };
        Some(errand.noting(run.notes()))
    }
}

impl Run {
    /// Whether its status has a step to record.
    fn is_pressing(&self) -> bool {
        let life = Life::of(self.job.status.as_ref());
        self.status.as_ref().is_some_and(|new| self.job.phase().is_none() || Life::of(Some(new)) != life)
    }

    /// The events that go with its next status.
    fn notes(&self) -> Vec<Note> {
        let (job, old) = (&self.job, self.job.status.clone().unwrap_or_default());
        let note =
            |tone, reason: &str, message: &str| Note::new(Kind::VolcanoJob, &job.metadata, tone, reason, message);
        let idle = if old.state.phase.is_none() && self.fault.is_none() { job.spec.idle_fields() } else { Vec::new() };
        let caveat =
            (!idle.is_empty()).then(|| note(Tone::Warning, "Unsupported", &format!("It is run{}", caveats(&idle))));
        let news = self.status.as_ref().and_then(|new| match new.state.phase {
            _ if (new.version, new.retry_count) != (old.version, old.retry_count) => {
                Some(note(Tone::Normal, "ExecuteAction", &new.state.message))
            }
            Some(JobPhase::Pending | JobPhase::Failed)
                if new.state.reason != old.state.reason && !new.state.reason.is_empty() =>
            {
                (new.state.reason != super::chores::FAILED_CREATE)
                    .then(|| note(Tone::Warning, &new.state.reason, &new.state.message))
            }
            _ => None,
        });
        caveat.into_iter().chain(news).collect()
    }
}
