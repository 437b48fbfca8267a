//! What is to become of one Workload, worked out from its record and from what each worker shows.
//!
//! ```text
//! Idle -> Offered -> Running -> Recalled -> Idle
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_api::kinds::JobKind;
use muster_api::kueue::{CheckState, Workload};
use muster_translate::checks;
use muster_translate::dispatch::{self, Mishap, Report, copies};
use muster_translate::status::Ending;

use super::post::{Post, Whole};
use super::{Deed, Dispatcher, queue_of};
use crate::{Key, Kind, Name, Target, Time};

const FIRST_REST: Duration = Duration::from_secs(20);
const LONGEST_REST: Duration = Duration::from_secs(3600);

/// What the workers should have of a Workload. It follows from the record, so nothing is done before that is written.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Posture {
    /// Nothing.
    #[default]
    Idle,
    /// These have a copy of the Workload, and this one may evict for it.
    Offered { to: Vec<Name>, evictor: Option<Name> },
    /// This one has the copy and the job.
    Running { worker: Name, freight: Freight },
    /// Nothing, and this one may still run the job unless that is gone.
    Recalled { worker: Name, is_gone: bool },
}

/// What becomes of a job or pod that its worker lacks.
#[derive(Clone, Debug, PartialEq)]
pub enum Freight {
    /// It is sent.
    Due,
    /// Nothing, for now.
    Withheld,
    /// It has ended with its Workload.
    Over(Ending),
}

/// What is to be recorded next.
#[derive(Clone, Debug, PartialEq)]
pub enum Move {
    /// It waits, and is offered to these workers, of which this one is to evict for it from now on.
    Nominate { workers: Vec<Name>, evictor: Option<Name>, report: Report },
    /// This worker takes it.
    Assign(Name),
    /// It stays on its worker's record, and its pods are or are not ready there.
    Tell { report: Report, is_ready: Option<bool> },
    /// It cannot go on as it is.
    Abort(Mishap),
    /// It runs nowhere any more.
    Release,
}

#[derive(Default)]
pub struct Plan {
    pub posture: Posture,
    pub next: Option<Move>,
    /// When the passing of time changes it.
    pub alarm: Option<Time>,
}

impl Plan {
    pub fn only(next: Move) -> Self {
        Self { next: Some(next), ..Self::default() }
    }
}

/// How many of the workers that a Workload is offered to have answered.
#[derive(Clone, Copy, PartialEq)]
pub enum Turnout {
    Partial,
    Complete,
}

/// What a restart may forget, at the cost of a longer wait or of one more try.
#[derive(Default)]
pub struct Notes {
    /// Since when the turnout has been as it is.
    pub poll: Option<(Turnout, Time)>,
    /// The workers that have taken it and given it back.
    pub letdowns: BTreeSet<Name>,
    /// By worker, the last time that it refused its job.
    pub refusals: BTreeMap<Name, Refusal>,
    /// The UIDs of those of its cargo whose copies have gone from its worker.
    pub losses: BTreeSet<Name>,
    /// Since when its worker has had no MultiKueueCluster.
    pub adrift_since: Option<Time>,
}

pub struct Refusal {
    pub cause: String,
    rest: Duration,
    pub until: Time,
}

impl Notes {
    /// A worker that refuses a job may have evicted others for it in vain, so it is asked ever more rarely.
    pub fn note_refusal(&mut self, worker: &Name, cause: &str, now: Time) {
        let last = self.refusals.get(worker);
        if last.is_none_or(|last| last.until <= now) {
            let rest = last.map_or(FIRST_REST, |last| (last.rest * 2).min(LONGEST_REST));
            self.refusals.insert(worker.clone(), Refusal { cause: cause.to_owned(), rest, until: now + rest });
        }
    }
}

#[derive(Default)]
pub struct File {
    /// `None` until it has been looked at, since the last change that bears on all.
    pub plan: Option<Plan>,
    pub notes: Notes,
    /// Its job or its pods, with their UIDs.
    pub cargo: BTreeMap<Target, Name>,
}

impl File {
    pub fn forget_plan(&mut self) {
        self.plan = None;
    }

    pub fn posture(&self) -> &Posture {
        self.plan.as_ref().map_or(&Posture::Idle, |plan| &plan.posture)
    }
}

/// The Workloads of one object. A LeaderWorkerSet has several, which must all go to one worker.
#[derive(Default)]
pub struct Convoy {
    pub members: BTreeSet<Key>,
    /// By UID, since the Workloads of a deleted object may outlast the coming of another with its name.
    pub leads: BTreeMap<Name, Lead>,
}

/// What settles where a convoy goes.
#[derive(Clone, PartialEq)]
pub enum Lead {
    /// A member is on this worker.
    Worker(Name),
    /// This member is the first to have quota, and finds a worker for all.
    Scout(Key),
}

impl Dispatcher {
    /// Follows a change of a Workload at home. `old` is what it was.
    pub(super) fn refile(&mut self, key: &Key, old: Option<&Workload>) {
        let new = self.home.workloads.get(key);
        let file = self.files.remove(key).unwrap_or_default();
        let (kind, owners) = new.and_then(|it| dispatch::cargo(it, &self.config).ok()).unzip();
        let at = |name: &str| Some(Kind::Whole(kind?).at(&key.sibling(name)));
        let cargo: BTreeMap<Target, Name> =
            owners.into_iter().flatten().filter_map(|owner| Some((at(&owner.name)?, (&owner.uid).into()))).collect();
        if let Some((old, new)) = old.zip(new).filter(|(old, _)| dispatch::worker_of(old).is_none()) {
            let deed = queue_of(old).zip(dispatch::worker_of(new));
            self.deeds.extend(deed.map(|(queue, worker)| Deed::Taken(queue, worker.into())));
        }
        let changed = file.cargo.iter().filter(|(target, uid)| cargo.get(*target) != Some(uid));
        let changed = changed.chain(cargo.iter().filter(|(target, _)| !file.cargo.contains_key(*target)));
        let changed = Vec::from_iter(changed.map(|(target, _)| target.clone()));
        let all = BTreeSet::from_iter(file.cargo.keys().chain(cargo.keys()).cloned());
        let is_the_same = old.map(|it| &it.metadata.uid) == new.map(|it| &it.metadata.uid);
        let memberships = Vec::from_iter(all.into_iter().map(|target| (cargo.contains_key(&target), target)));
        match new {
            Some(_) => {
                _ = self.files.insert(key.clone(), File { cargo, ..if is_the_same { file } else { File::default() } })
            }
            None => self.home.outbox.set_timer(Kind::Workload.at(key), None),
        }
        memberships.into_iter().for_each(|(is_member, target)| self.enrol(key, target, is_member));
        changed.iter().for_each(|target| self.revisit(target));
    }

    fn enrol(&mut self, key: &Key, target: Target, is_member: bool) {
        let Convoy { mut members, leads: old } = self.convoys.remove(&target).unwrap_or_default();
        if is_member {
            members.insert(key.clone())
        } else {
            members.remove(key)
        };
        let mut leads = BTreeMap::new();
        for key in &members {
            let uid = self.files.get(key).and_then(|file| file.cargo.get(&target));
            let Some((uid, workload)) = uid.zip(self.home.workloads.get(key)) else { continue };
            let lead = match (dispatch::worker_of(workload), leads.get(uid)) {
                (Some(worker), None | Some(Lead::Scout(_))) => Lead::Worker(worker.into()),
                (None, None) if dispatch::holds_quota(workload) => Lead::Scout(key.clone()),
                _ => continue,
            };
            leads.insert(uid.clone(), lead);
        }
        if leads != old {
            self.stale.extend(members.iter().cloned());
        }
        if !members.is_empty() {
            self.convoys.insert(target, Convoy { members, leads });
        }
    }

    pub(super) fn lead_of(&self, target: &Target, uid: &str) -> Option<&Lead> {
        self.convoys.get(target)?.leads.get(uid)
    }

    /// Plans for a Workload, and has whatever that bears on checked for writes.
    pub(super) fn look(&mut self, key: &Key) {
        let Some(mut notes) = self.files.get_mut(key).map(|file| std::mem::take(&mut file.notes)) else { return };
        let Some(workload) = self.home.workloads.get(key) else { return };
        let case = Case { key, workload, cargo: &self.files[key].cargo };
        let plan = match dispatch::worker_of(workload) {
            Some(worker) => self.follow(case, worker.into(), &mut notes),
            None => self.offer(case, &mut notes),
        };
        if !matches!(plan.posture, Posture::Offered { .. }) {
            notes.poll = None;
        }
        self.home.outbox.set_timer(Kind::Workload.at(key), plan.alarm);
        let Some(file) = self.files.get_mut(key) else { return };
        let has_turned = file.plan.as_ref().is_none_or(|old| old.posture != plan.posture);
        (file.plan, file.notes) = (Some(plan), notes);
        let cargo = Vec::from_iter(file.cargo.keys().filter(|_| has_turned).cloned());
        cargo.iter().chain([&Kind::Workload.at(key)]).for_each(|target| self.touch(target));
    }

    /// Whether a Workload's record lets its job run on its worker.
    pub(super) fn has_leave(&self, workload: &Workload) -> bool {
        // Its check may have been deleted since.
        let own = self.check_of(workload);
        let mut checks = checks::states(workload).filter(|it| own.is_none_or(|own| own.name == it.name));
        dispatch::holds_quota(workload) && checks.all(|check| check.state == CheckState::Ready)
    }

    /// The original with a UID, unless it is gone or going.
    pub(super) fn original(&self, target: &Target, uid: &str) -> Option<&Whole> {
        let metadata_fits =
            |job: &&Whole| job.metadata.uid.as_deref() == Some(uid) && job.metadata.deletion_timestamp.is_none();
        self.home.jobs.get(target).filter(metadata_fits)
    }

    /// The Workloads of a job or pod that are on a worker's record, each with the UID that it knows that by.
    pub(super) fn holders<'a>(
        &'a self,
        target: &'a Target,
        worker: &'a str,
    ) -> impl Iterator<Item = (&'a Key, &'a Workload, &'a Name)> {
        let members = self.convoys.get(target).into_iter().flat_map(|convoy| &convoy.members);
        let members = members
            .filter_map(|key| Some((key, self.home.workloads.get(key)?, self.files.get(key)?.cargo.get(target)?)));
        members.filter(move |(_, workload, _)| dispatch::worker_of(workload) == Some(worker))
    }

    /// Follows the removal of a job or pod from a worker.
    pub(super) fn note_loss(&mut self, target: &Target, worker: &str, copy: &Whole) {
        let holders = self.holders(target, worker).filter(|(_, _, uid)| copies::is_of(&copy.metadata, uid));
        for (key, uid) in Vec::from_iter(holders.map(|(key, _, uid)| (key.clone(), uid.clone()))) {
            self.files.entry(key).and_modify(|file| _ = file.notes.losses.insert(uid));
        }
    }

    /// Whether a copy can stand as an offer. One that has had a job cannot, unless that is there for other Workloads.
    pub(super) fn is_an_offer(&self, case: Case, copy: &Workload, post: &Post) -> bool {
        copies::is_current(copy, case.workload)
            && (dispatch::is_on_offer(copy) || case.cargo.keys().any(|target| post.jobs.contains_key(target)))
    }

    /// Whether a worker has a job or pod that it should not have.
    pub(super) fn is_left_over(&self, target: &Target, worker: &str, post: &Post) -> bool {
        // An original that cannot be listed may well exist.
        let exists = |uid: &Name| self.original(target, uid).is_some() || !self.home.served.contains(&target.kind);
        post.jobs.get(target).is_some_and(|copy| {
            let mut holders = self.holders(target, worker);
            !holders
                .any(|(_, workload, uid)| self.has_leave(workload) && copies::is_of(&copy.metadata, uid) && exists(uid))
        })
    }

    pub(super) fn has_leftovers(&self, case: Case, worker: &str) -> bool {
        self.reached(worker).is_some_and(|post| case.cargo.keys().any(|target| self.is_left_over(target, worker, post)))
    }
}

/// A Workload at home that is being looked at.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub key: &'a Key,
    pub workload: &'a Workload,
    pub cargo: &'a BTreeMap<Target, Name>,
}

/// That of a job or pod.
pub fn kind_of(target: &Target) -> Option<JobKind> {
    if let Kind::Whole(kind) = target.kind { Some(kind) } else { None }
}
