//! The writes that a Job, a CronJob or a JobFlow needs made to other objects. Each is worked out when its turn comes.

use std::collections::BTreeMap;

use muster_engine::Name;
use muster_translate::volcano::job::accessories::Accessory;
use muster_translate::volcano::job::record::Cause;
use muster_translate::volcano::job::task_pod::Place;
use serde_json::Value;

use super::uid;
use crate::journal::{Note, Tone};
use crate::outbox::{Errand, Urgency};
use crate::{Action, Kind, Outcome, Patch, Reconciler, Target};

pub const FAILED_CREATE: &str = "FailedCreate";

#[derive(Clone, PartialEq)]
pub enum Chore {
    CreatePod(Place),
    Create(Value),
    Patch(Value),
    /// Of the object with this UID.
    Delete(Name),
    /// Whatever an accessory needs next.
    Fit(Accessory),
}

#[derive(Default)]
pub struct Chores {
    /// By object and by whom it is for, as two may want one name.
    all: BTreeMap<Target, BTreeMap<Target, Chore>>,
    by_owner: BTreeMap<Target, Vec<Target>>,
    /// Those under way, with the UID of their owner.
    flights: BTreeMap<Target, (Target, Option<String>, Chore)>,
    /// What each CronJob and JobFlow was last told of a refusal.
    told: BTreeMap<Target, String>,
}

impl Chores {
    fn remove(&mut self, target: &Target, owner: &Target) -> Option<Chore> {
        let chore = self.all.get_mut(target)?.remove(owner);
        if self.all[target].is_empty() {
            self.all.remove(target);
        }
        chore
    }

    fn first(&self, target: &Target) -> Option<(&Target, &Chore)> {
        self.all.get(target)?.first_key_value()
    }
}

impl Reconciler {
    /// Replaces all the chores of an owner.
    pub(super) fn assign_chores(&mut self, owner: &Target, new: Vec<(Target, Chore)>) {
        let chores = &mut self.volcano.operator.chores;
        let targets = chores.by_owner.remove(owner).unwrap_or_default().into_iter();
        let mut old: BTreeMap<Target, Chore> =
            targets.filter_map(|it| Some((it.clone(), chores.remove(&it, owner)?))).collect();
        if new.is_empty() {
            chores.told.remove(owner);
        }
        for (target, chore) in new {
            if old.remove(&target).as_ref() != Some(&chore) {
                self.outbox.touch(target.clone());
            }
            chores.by_owner.entry(owner.clone()).or_default().push(target.clone());
            chores.all.entry(target).or_default().insert(owner.clone(), chore);
        }
        old.into_keys().filter(|target| chores.all.contains_key(target)).for_each(|target| self.outbox.touch(target));
    }

    pub(crate) fn has_chore(&self, target: &Target) -> bool {
        self.volcano.operator.chores.all.contains_key(target)
    }

    pub(crate) fn chore_errand(&self, target: &Target) -> Option<Errand> {
        let (owner, chore) = self.volcano.operator.chores.first(target)?;
        let run = || self.volcano.operator.runs.get(&owner.key);
        let (action, deed) = match chore {
            Chore::CreatePod(place) => (Action::Create(self.pod_to_create(&owner.key, run()?, place)?), None),
            Chore::Create(object) => (Action::Create(object.clone()), Some(("SuccessfulCreate", "Created"))),
            Chore::Patch(patch) => (Action::Patch(Patch::Merge(patch.clone())), None),
            Chore::Delete(uid) => (Action::Evict(uid.clone()), Some(("SuccessfulDelete", "Deleted"))),
            Chore::Fit(accessory) => (run()?.fitting_action(*accessory, target)?, None),
        };
        let note = deed.filter(|_| owner.kind != Kind::VolcanoJob).zip(self.operated_metadata(owner)).map(
            |((reason, verb), metadata)| {
                Note::new(owner.kind, metadata, Tone::Normal, reason, format!("{verb} Job {}", target.key.name))
            },
        );
        Some(Errand::new(Urgency::Urgent, action).noting(note))
    }

    /// Notes that the write of [`Self::chore_errand`] is about to be sent.
    pub(crate) fn begin_chore(&mut self, target: &Target) {
        let Some((owner, chore)) =
            self.volcano.operator.chores.first(target).map(|(owner, chore)| (owner.clone(), chore.clone()))
        else {
            return;
        };
        let owners_uid = self.operated_metadata(&owner).and_then(|metadata| metadata.uid.clone());
        let operator = &mut self.volcano.operator;
        match (&chore, operator.runs.get_mut(&owner.key)) {
            (Chore::CreatePod(place), Some(run)) => run.expect(place, self.now),
            (Chore::Delete(_), Some(run)) if target.kind == Kind::TaskPod => {
                let crew = operator.crews.get_mut(&(owner.key.clone(), uid(&run.job)));
                let pod = crew.zip(operator.places.get(&target.key)).and_then(|(crew, (_, place))| crew.get_mut(place));
                pod.into_iter().for_each(|pod| pod.is_dismissed = true);
            }
            _ => {}
        }
        operator.chores.flights.insert(target.clone(), (owner, owners_uid, chore));
    }

    /// Takes in the end of a write, if that was a chore. `was_seen` is whether the watch has shown its object meanwhile.
    pub(crate) fn end_chore(&mut self, target: &Target, outcome: &Outcome, was_seen: bool) {
        let Some((owner, uid, chore)) = self.volcano.operator.chores.flights.remove(target) else { return };
        if self.operated_metadata(&owner).is_none_or(|metadata| metadata.uid != uid) {
            return;
        }
        self.revisit_operated(&owner);
        let refusal = match (outcome, &chore) {
            (Outcome::Refused(cause), _) => Some(cause.clone()),
            (Outcome::Failed(cause), _) if self.outbox.is_hopeless(target) => Some(cause.clone()),
            (Outcome::Outdated, Chore::CreatePod(_)) if !was_seen => Some("another pod has its name".to_owned()),
            _ => None,
        };
        if !matches!(outcome, Outcome::Refused(_) | Outcome::Failed(_) | Outcome::Throttled(_)) {
            self.volcano.operator.chores.remove(target, &owner);
        }
        let verb = if matches!(chore, Chore::Delete(_)) { "deleted" } else { "created" };
        let cause = refusal.map(|why| {
            Cause::new(
                FAILED_CREATE,
                format!("{} {} cannot be {verb}: {why}", target.kind.names().kind, target.key.name),
            )
        });
        let is_news = match self.volcano.operator.runs.get_mut(&owner.key).filter(|_| owner.kind == Kind::VolcanoJob) {
            Some(run) => match chore {
                Chore::CreatePod(place) => run.hear_of_creation(place, outcome, cause.clone(), self.now),
                other => {
                    if let Chore::Fit(accessory) = other {
                        run.hear_of_fitting(accessory, target, outcome, self.now);
                    }
                    run.hear_of_trouble(target, cause.clone())
                }
            },
            None => cause.as_ref().is_some_and(|cause| {
                self.volcano.operator.chores.told.insert(owner.clone(), cause.message.clone()).as_ref()
                    != Some(&cause.message)
            }),
        };
        if let Some((cause, metadata)) = cause.filter(|_| is_news).zip(self.operated_metadata(&owner)) {
            let note = Note::new(owner.kind, metadata, Tone::Warning, &cause.reason, cause.message);
            self.journal.record(note, self.now);
        }
    }
}
