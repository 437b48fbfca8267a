//! A Job's accessories. None is watched: each is created once, read if its name is taken, and deleted at the end.
//!
//! A Secret is never read, changed or deleted. It goes with its Job.

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::Resource;
use muster_api::volcano::Job;
use muster_engine::{Name, Time};
use muster_translate::meta;
use muster_translate::volcano::job::Blueprint;
use muster_translate::volcano::job::accessories::Accessory;
use muster_translate::volcano::job::record::Cause;
use serde_json::json;

use super::Run;
use super::chores::{Chore, FAILED_CREATE};
use super::look::Look;
use crate::object::{Fixture, ObjectMeta};
use crate::{Action, Kind, Object, Outcome, Patch, Reconciler, Target};

/// How often a name is tried that an earlier Job of the same name is about to give up, and one that is somebody else's.
const SOON: Duration = Duration::from_secs(1);
const LATER: Duration = Duration::from_secs(15);
/// A Secret that is in the way of a Job older than this is taken to be its own, as that cannot be looked up.
const SECRET_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq)]
pub enum Fitting {
    Missing,
    /// It may exist, and be anybody's.
    Unread,
    /// It lists the hosts from before a change of size, at this version.
    Outdated(Option<String>),
    /// It is the Job's own, and was right for this generation of it.
    Made {
        uid: Option<Name>,
        generation: Option<i64>,
    },
    /// Its user has made one, which is used as it is.
    Given,
    /// Another has its name. It is tried again at this time.
    Blocked(Time),
}

fn kind_of(accessory: Accessory) -> Kind {
    Kind::Fixture(match accessory {
        Accessory::Hosts => Fixture::ConfigMap,
        Accessory::Service | Accessory::HeadService => Fixture::Service,
        Accessory::Fence => Fixture::NetworkPolicy,
        Accessory::Keys => Fixture::Secret,
        Accessory::Claim(_) => Fixture::Claim,
    })
}

fn has_ended(job: &Job) -> bool {
    job.phase().is_some_and(|phase| phase.is_final())
}

impl Run {
    pub(super) fn fitting_action(&self, accessory: Accessory, target: &Target) -> Option<Action> {
        let blueprint = Blueprint::new(&self.job);
        match (self.fittings.get(&accessory)?, has_ended(&self.job)) {
            (Fitting::Made { uid: Some(uid), .. }, true) => Some(Action::Evict(uid.clone())),
            (_, true) | (Fitting::Unread, _) => Some(Action::Read),
            (Fitting::Outdated(version), _) => Some(Action::Patch(Patch::Merge(
                json!({"metadata": {"resourceVersion": version}, "data": blueprint.host_lists()}),
            ))),
            (Fitting::Missing, _) => {
                let (mut object, names) = (blueprint.accessory(accessory, &target.key.name), target.kind.names());
                (object["apiVersion"], object["kind"]) = (names.api_version.into(), names.kind.into());
                let needs_keys = accessory == Accessory::Keys && blueprint.needs_a_key_pair();
                Some(if needs_keys { Action::CreateWithKeyPair(object) } else { Action::Create(object) })
            }
            _ => None,
        }
    }

    pub(super) fn hear_of_fitting(&mut self, accessory: Accessory, target: &Target, outcome: &Outcome, now: Time) {
        let made = Fitting::Made { uid: None, generation: self.job.metadata.generation };
        let was_deleted =
            has_ended(&self.job) && matches!(self.fittings.get(&accessory), Some(Fitting::Made { uid: Some(_), .. }));
        let new = match (outcome, target.kind) {
            (Outcome::Refused(_) | Outcome::Failed(_) | Outcome::Throttled(_), _) => return,
            (Outcome::Done(Some(Object::Untyped(_, metadata, all))), _) => {
                self.judge(accessory, metadata, &all["data"], now)
            }
            (Outcome::Gone, _) => Fitting::Missing,
            _ if was_deleted => Fitting::Missing,
            (Outcome::Outdated, Kind::Fixture(Fixture::Secret))
                if meta::created(&self.job.metadata).is_some_and(|created| now < created + SECRET_PATIENCE) =>
            {
                Fitting::Blocked(now + SOON)
            }
            (Outcome::Done(_), _) | (_, Kind::Fixture(Fixture::Secret | Fixture::Claim)) => made,
            (Outcome::Outdated, _) => Fitting::Unread,
        };
        self.fittings.insert(accessory, new);
    }

    fn judge(&self, accessory: Accessory, metadata: &ObjectMeta, data: &serde_json::Value, now: Time) -> Fitting {
        let (job, owner) = (&self.job, meta::controller(metadata));
        let is_own = owner.is_some_and(|owner| Some(&owner.uid) == job.metadata.uid.as_ref());
        let is_a_jobs = owner.is_some_and(|owner| (&*owner.api_version, &*owner.kind) == (Job::API_VERSION, Job::KIND));
        match accessory {
            _ if metadata.deletion_timestamp.is_some() || (is_a_jobs && !is_own) => Fitting::Blocked(now + SOON),
            Accessory::Hosts if !is_own => Fitting::Blocked(now + LATER),
            _ if !is_own => Fitting::Given,
            Accessory::Hosts if !has_ended(job) && *data != Blueprint::new(job).host_lists() => {
                Fitting::Outdated(metadata.resource_version.clone())
            }
            _ => Fitting::Made { uid: metadata.uid.as_ref().map(Name::from), generation: job.metadata.generation },
        }
    }

    /// Returns whether the trouble is news.
    pub(super) fn hear_of_trouble(&mut self, target: &Target, cause: Option<Cause>) -> bool {
        let is_news = self.trouble.is_none();
        self.trouble.take_if(|(old, _)| old == target);
        self.trouble = self.trouble.take().or(cause.map(|cause| (target.clone(), cause)));
        is_news
    }
}

/// How far a Job is with its accessories.
pub struct Outfit {
    /// What its status is to record.
    pub resources: BTreeMap<String, String>,
    pub is_complete: bool,
}

impl Reconciler {
    pub(super) fn outfit(&mut self, run: &mut Run, look: &mut Look) -> Outfit {
        let (job, blueprint) = (&run.job, Blueprint::new(&run.job));
        let mut resources = job.status.as_ref().map(|status| status.controlled_resources.clone()).unwrap_or_default();
        let mut is_complete = true;
        for (accessory, name) in blueprint.accessories() {
            let (target, has_claim) = (
                kind_of(accessory).at(&look.key.sibling(&name)),
                self.store.claims.contains_key(&look.key.sibling(&name)),
            );
            let is_there = accessory.record().map_or(has_claim, |key| resources.contains_key(key));
            // The hosts are listed for a Job's first size until somebody has looked.
            let first = if is_there { Fitting::Made { uid: None, generation: Some(1) } } else { Fitting::Missing };
            let fitting = run.fittings.entry(accessory).or_insert(first);
            match (&*fitting, accessory) {
                _ if !look.life.phase.is_active() => {}
                (Fitting::Made { generation, .. }, Accessory::Hosts) if *generation < job.metadata.generation => {
                    *fitting = Fitting::Unread
                }
                (Fitting::Blocked(until), Accessory::Keys) if *until <= self.now => *fitting = Fitting::Missing,
                (Fitting::Blocked(until), _) if *until <= self.now => *fitting = Fitting::Unread,
                _ => {}
            }
            let has_work = match fitting {
                _ if has_ended(job) && matches!(accessory, Accessory::Keys | Accessory::Claim(_)) => false,
                Fitting::Made { .. } | Fitting::Unread | Fitting::Outdated(_) if has_ended(job) => true,
                _ if !look.life.phase.is_active() => false,
                Fitting::Made { .. } | Fitting::Given => false,
                Fitting::Blocked(until) => {
                    let message = format!("{} {name} exists, and is not this Job's", target.kind.names().kind);
                    look.wait_for(Cause::new(FAILED_CREATE, message));
                    look.wake_by(*until);
                    is_complete = false;
                    false
                }
                Fitting::Missing | Fitting::Unread | Fitting::Outdated(_) => true,
            };
            is_complete &= !has_work;
            look.chores.extend(has_work.then_some((target, Chore::Fit(accessory))));
        }
        if has_ended(job) {
            resources.retain(|key, _| !(is_complete && key.starts_with("plugin-")));
        } else if look.life.phase.is_active() {
            is_complete &= self.has_its_claims(job, look);
            resources.extend(is_complete.then(|| blueprint.controlled_resources()).into_iter().flatten());
        }
        Outfit { resources, is_complete }
    }

    fn has_its_claims(&self, job: &Job, look: &mut Look) -> bool {
        let claims = Blueprint::new(job).claims();
        let missing = claims
            .iter()
            .zip(&job.spec.volumes)
            .find(|(name, _)| !self.store.claims.contains_key(&look.key.sibling(name)));
        if let Some((name, _)) = missing.filter(|(_, volume)| volume.volume_claim.is_none()) {
            look.wait_for(Cause::new("PVCError", format!("PersistentVolumeClaim {name} does not exist")));
        }
        missing.is_none()
    }
}
