//! CronJobs.

use std::collections::BTreeMap;

use muster_api::volcano::{CronJob, CronJobStatus, Job};
use muster_engine::Time;
use muster_translate::meta;
use muster_translate::volcano::cron::{self, Agenda};
use muster_translate::volcano::job::status::expiry;
use serde_json::json;

use super::chores::Chore;
use super::uid;
use crate::journal::{Note, Tone};
use crate::object::ObjectMeta;
use crate::outbox::{Errand, Urgency};
use crate::upkeep::report;
use crate::{Key, Kind, Reconciler, Target};

#[derive(Default)]
pub struct Crons(BTreeMap<Key, Entry>);

#[derive(Default)]
struct Entry {
    cron: CronJob,
    /// The status that it should have.
    status: Option<CronJobStatus>,
    /// The latest time for which a Job has been seen.
    started: Option<Time>,
    /// What it was last warned of.
    warning: Option<String>,
}

impl Crons {
    pub fn get(&self, key: &Key) -> Option<&CronJob> {
        self.0.get(key).map(|entry| &entry.cron)
    }

    /// Notes a sighting of a Job, and returns whether that is this CronJob's.
    pub fn note(&mut self, key: &Key, job: &Job) -> bool {
        let entry = self.0.get_mut(key).filter(|entry| is_controlled_by(job, &entry.cron.metadata));
        entry.map(|entry| entry.started = entry.started.max(cron::turn(&entry.cron, job))).is_some()
    }
}

pub fn is_controlled_by(job: &Job, parent: &ObjectMeta) -> bool {
    meta::controller(&job.metadata).is_some_and(|owner| Some(&owner.uid) == parent.uid.as_ref())
}

impl Reconciler {
    pub(super) fn set_cron_job(&mut self, key: &Key, cron: Option<CronJob>) {
        let (crons, target) = (&mut self.volcano.operator.crons.0, Kind::CronJob.at(key));
        let old = crons.remove(key);
        let uid = cron.as_ref().or(old.as_ref().map(|old| &old.cron)).and_then(|cron| cron.metadata.uid.clone());
        if let Some(cron) = cron {
            let old = old.filter(|old| old.cron.metadata.uid == uid).unwrap_or_default();
            crons.insert(key.clone(), Entry { cron, status: None, ..old });
        }
        self.follow_parent(&target, &uid);
    }

    /// Follows a change of a CronJob or a JobFlow, which some of its Jobs may have waited for in order to go.
    pub(super) fn follow_parent(&mut self, parent: &Target, uid: &Option<String>) {
        let jobs = self.volcano.operator.children_of(&parent.key, uid).into_iter();
        let expiring: Vec<Key> = jobs.filter(|job| expiry(job).is_some()).map(|job| Key::of(&job.metadata)).collect();
        expiring.iter().for_each(|job| self.revisit_operated(&Kind::VolcanoJob.at(job)));
        match self.operated_metadata(parent) {
            Some(_) => self.revisit_operated(parent),
            None => {
                self.volcano.operator.stale.remove(parent);
                self.assign_chores(parent, Vec::new());
            }
        }
    }

    pub(super) fn cron_job_has_recorded(&self, key: &Key, job: &Job) -> bool {
        let parent = meta::controller(&job.metadata)
            .and_then(|owner| self.volcano.operator.crons.get(&key.sibling(&owner.name)));
        parent.filter(|cron| is_controlled_by(job, &cron.metadata)).is_none_or(|cron| cron::has_recorded(cron, job))
    }

    pub(super) fn look_at_cron_job(&mut self, target: &Target) {
        let (operator, key) = (&self.volcano.operator, &target.key);
        let Some(Entry { cron, started, warning: told, .. }) = operator.crons.0.get(key) else { return };
        let Agenda { status, run, discarded, mut warning, wake } =
            cron::agenda(cron, &operator.children_of(key, &cron.metadata.uid), *started, self.now);
        let at = |job: &Job| Kind::VolcanoJob.at(&key.sibling(job.name()));
        let doomed = discarded.into_iter().filter(|job| job.metadata.deletion_timestamp.is_none());
        let mut chores: Vec<_> = doomed.map(|job| (at(job), Chore::Delete(uid(job)))).collect();
        match run {
            Some(job) if operator.runs.contains_key(&at(&job).key) => {
                warning = Some(("ForeignJob", format!("Job {} exists, and is not this CronJob's", job.name())));
            }
            run => chores.extend(run.map(|job| (at(&job), Chore::Create(json!(job))))),
        }
        if let Some((reason, message)) = warning.as_ref().filter(|(_, message)| Some(message) != told.as_ref()) {
            self.journal.record(Note::new(Kind::CronJob, &cron.metadata, Tone::Warning, reason, message), self.now);
        }
        if let Some(entry) = self.volcano.operator.crons.0.get_mut(key) {
            (entry.status, entry.warning) = (Some(status), warning.map(|(_, message)| message));
        }
        self.assign_chores(target, chores);
        wake.into_iter().for_each(|time| self.outbox.remind(time, target.clone()));
        self.outbox.touch(target.clone());
    }

    pub(crate) fn cron_job_errand(&self, key: &Key) -> Option<Errand> {
        let Entry { cron, status, .. } = self.volcano.operator.crons.0.get(key)?;
        let old = Some(cron.status.clone().unwrap_or_default());
        Some(Errand::new(Urgency::Urgent, report(&cron.metadata, &old, status.clone()?)?.action))
    }
}
