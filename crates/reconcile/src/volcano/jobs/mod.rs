//! The operator of Volcano's Jobs. It makes a group and pods, which are then scheduled like anybody else's.
//!
//! A look at a Job takes one step of its life, and lists the **chores** that its recorded life calls for. Nothing is
//! created while a step is unwritten.

mod chores;
mod commands;
mod cron;
mod flows;
mod look;

mod outfit;
mod queued;
mod supply;

use std::collections::{BTreeMap, BTreeSet};

use muster_api::validation::{FieldError, Validate};
use muster_api::volcano::{Job, JobStatus};
use muster_engine::{Name, Time};
use muster_translate::meta;
use muster_translate::volcano::job::accessories::Accessory;
use muster_translate::volcano::job::group_name;
use muster_translate::volcano::job::record::{Cause, Life};
use muster_translate::volcano::job::task_pod::{Outline, Place, Presence, TaskPod};

use self::chores::Chores;
use self::commands::{Commands, Instruction};
use self::cron::Crons;
use self::flows::Flows;
use self::outfit::Fitting;
use self::queued::Presented;
use self::supply::Refusal;
use crate::{Key, Kind, Object, Reconciler, Target};

/// The reason of a Job that is not run as it stands.
const INVALID: &str = "Invalid";

#[derive(Default)]
pub struct Operator {
    runs: BTreeMap<Key, Run>,
    /// By the key and UID of their Job, which may not have been seen yet.
    crews: BTreeMap<(Key, Name), BTreeMap<Place, TaskPod>>,
    places: BTreeMap<Key, ((Key, Name), Place)>,
    /// The Job of each group, whether or not that exists.
    groups: BTreeMap<Key, Key>,
    /// The Jobs that have a controller, by its UID.
    children: BTreeSet<(Name, Key)>,
    /// The Jobs, CronJobs and JobFlows that are to be looked at.
    stale: BTreeSet<Target>,
    chores: Chores,
    commands: Commands,
    crons: Crons,
    flows: Flows,
}

/// A Job, and what this leader remembers of it.
#[derive(Default)]
struct Run {
    job: Job,
    /// Why nothing is done for it.
    fault: Option<FieldError>,
    /// The status that it should have.
    status: Option<JobStatus>,
    /// The pods that others have deleted, until that has been answered.
    lost: Vec<TaskPod>,
    /// The pods that have been created and do not show yet, and until when they are waited for.
    expected: BTreeMap<Place, Time>,
    /// The pods for which its group keeps room.
    promised: BTreeSet<Key>,
    /// The failed pods that no policy answers.
    written_off: BTreeSet<Key>,
    /// By task, why its pods cannot be created.
    refusals: BTreeMap<String, Refusal>,
    /// Why its group or an accessory cannot be.
    trouble: Option<(Target, Cause)>,
    /// Until when it creates nothing, having given back what it held.
    rest: Option<(Time, Cause)>,
    fittings: BTreeMap<Accessory, Fitting>,
    instruction: Option<Instruction>,
    supply: Supply,
    presented: Option<Presented>,
    looked_at: Option<Time>,
}

/// How the pods of a group are coming.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Supply {
    /// There are as many as there will be for now.
    #[default]
    Complete,
    /// More are about to be there. The group waits for them, so that it is placed as a whole.
    Filling,
    /// Too few can be created, so nothing is held for them.
    Stalled,
}

fn uid(job: &Job) -> Name {
    job.metadata.uid.as_deref().unwrap_or_default().into()
}

/// One that has been started is not stopped for what is only a reason to refuse a new one.
fn fault(job: &Job) -> Option<FieldError> {
    let is_new =
        job.status.as_ref().is_none_or(|status| status.state.phase.is_none() || status.state.reason == INVALID);
    if is_new {
        job.faults().into_iter().next()
    } else {
        job.spec.defects().into_iter().next().map(|it| it.under("spec"))
    }
}

impl Operator {
    fn crew(&self, key: &Key, run: &Run) -> impl Iterator<Item = &TaskPod> + use<'_> {
        self.crews.get(&(key.clone(), uid(&run.job))).into_iter().flat_map(BTreeMap::values)
    }

    /// The Jobs that the object with this UID controls.
    fn children_of<'a>(&'a self, owner: &'a Key, uid: &Option<String>) -> Vec<&'a Job> {
        let uid = Name::from(uid.as_deref().unwrap_or_default());
        let all = self.children.range((uid.clone(), owner.sibling(""))..);
        let own = all.take_while(|(parent, key)| *parent == uid && key.namespace == owner.namespace);
        own.filter_map(|(_, key)| Some(&self.runs.get(key)?.job)).collect()
    }

    fn note_family(&mut self, key: &Key, job: &Job, is_there: bool) {
        if let Some(owner) = meta::controller(&job.metadata) {
            let link = (Name::from(&owner.uid), key.clone());
            _ = if is_there { self.children.insert(link) } else { self.children.remove(&link) };
            let parent = key.sibling(&owner.name);
            self.stale.extend(self.crons.note(&parent, job).then(|| Kind::CronJob.at(&parent)));
            self.stale.extend(self.flows.get(&parent).map(|_| Kind::JobFlow.at(&parent)));
        }
    }
}

impl Reconciler {
    pub(crate) fn set_operated(&mut self, target: &Target, object: Option<Object>) {
        let key = &target.key;
        match (target.kind, object) {
            (_, Some(Object::VolcanoJob(job))) => self.set_volcano_job(key, Some(*job)),
            (_, Some(Object::TaskPod(pod))) => self.set_task_pod(key, Some(&pod)),
            (_, Some(Object::Command(command))) => self.set_command(key, Some(*command)),
            (_, Some(Object::CronJob(cron))) => self.set_cron_job(key, Some(*cron)),
            (_, Some(Object::JobFlow(flow))) => self.set_flow(key, Some(*flow)),
            (_, Some(Object::JobTemplate(template))) => self.set_template(key, Some(*template)),
            (Kind::VolcanoJob, _) => self.set_volcano_job(key, None),
            (Kind::TaskPod, _) => self.set_task_pod(key, None),
            (Kind::Command, _) => self.set_command(key, None),
            (Kind::CronJob, _) => self.set_cron_job(key, None),
            (Kind::JobFlow, _) => self.set_flow(key, None),
            _ => self.set_template(key, None),
        }
    }

    pub(crate) fn operated_metadata(&self, Target { kind, key }: &Target) -> Option<&crate::object::ObjectMeta> {
        let operator = &self.volcano.operator;
        match kind {
            Kind::VolcanoJob => operator.runs.get(key).map(|run| &run.job.metadata),
            Kind::CronJob => operator.crons.get(key).map(|cron| &cron.metadata),
            Kind::JobFlow => operator.flows.get(key).map(|flow| &flow.metadata),
            Kind::JobTemplate => operator.flows.template(key).map(|template| &template.metadata),
            _ => operator.commands.get(key).map(|command| &command.metadata),
        }
    }

    fn set_volcano_job(&mut self, key: &Key, job: Option<Job>) {
        let operator = &mut self.volcano.operator;
        let mut old = operator.runs.remove(key);
        old.iter().for_each(|old| operator.note_family(key, &old.job, false));
        job.iter().for_each(|new| operator.note_family(key, new, true));
        self.note_use_of_template(key, old.as_ref().map(|old| &old.job), job.as_ref());
        if let Some(gone) = old.take_if(|old| job.as_ref().is_none_or(|new| uid(new) != uid(&old.job))) {
            self.retire_run(key, gone);
        }
        let Some(job) = job else { return };
        let is_checked = old.as_ref().is_some_and(|old| old.job.spec == job.spec && old.job.phase().is_some());
        let old = old.unwrap_or_default();
        let fault = if is_checked { old.fault } else { fault(&job) };
        let operator = &mut self.volcano.operator;
        operator.groups.insert(key.sibling(&group_name(&job)), key.clone());
        // A status that was worked out from another version must not be written over this one.
        operator.runs.insert(key.clone(), Run { job, fault, status: None, ..old });
        operator.stale.insert(Kind::VolcanoJob.at(key));
    }

    fn retire_run(&mut self, key: &Key, mut run: Run) {
        let (operator, target) = (&mut self.volcano.operator, Kind::VolcanoJob.at(key));
        operator.groups.remove(&key.sibling(&group_name(&run.job)));
        operator.stale.remove(&target);
        self.assign_chores(&target, Vec::new());
        self.call_next_command(&target);
        self.promise(&mut run, BTreeSet::new());
        if run.presented.is_some() {
            self.set_volcano_jobs_facts(key, None, None);
        }
    }

    fn set_task_pod(&mut self, key: &Key, pod: Option<&Outline>) {
        let Operator { runs, crews, places, stale, .. } = &mut self.volcano.operator;
        let mut new = pod.and_then(TaskPod::of).map(|(job, uid, pod)| ((key.sibling(&job), uid), pod));
        if let Some((owner, place)) = places.remove(key) {
            let mut old = crews.get_mut(&owner).and_then(|crew| crew.remove(&place));
            if crews.get(&owner).is_some_and(BTreeMap::is_empty) {
                crews.remove(&owner);
            }
            if let Some((_, new)) = &mut new
                && let Some(same) = old.take_if(|old| old.uid == new.uid)
            {
                new.is_dismissed |= same.is_dismissed;
            }
            if let Some(run) = runs.get_mut(&owner.0).filter(|run| uid(&run.job) == owner.1) {
                // What a standby has seen, its leader has answered.
                let is_news =
                    |old: &TaskPod| self.has_recalled && !Life::of(run.job.status.as_ref()).dooms(&run.job.spec, old);
                let loss = old.filter(is_news).map(|old| TaskPod { presence: Presence::Gone, ..old });
                run.lost.extend(loss);
                stale.insert(Kind::VolcanoJob.at(&owner.0));
            }
        }
        let Some((owner, pod)) = new else { return };
        if let Some(run) = runs.get_mut(&owner.0).filter(|run| uid(&run.job) == owner.1) {
            run.expected.remove(&pod.place);
            stale.insert(Kind::VolcanoJob.at(&owner.0));
        }
        places.insert(key.clone(), (owner.clone(), pod.place.clone()));
        crews.entry(owner).or_default().insert(pod.place.clone(), pod);
    }

    /// Has a Job, a CronJob or a JobFlow looked at again.
    pub(crate) fn revisit_operated(&mut self, target: &Target) {
        if matches!(target.kind, Kind::VolcanoJob | Kind::CronJob | Kind::JobFlow)
            && self.operated_metadata(target).is_some()
        {
            self.volcano.operator.stale.insert(target.clone());
        }
    }

    /// The same for the Jobs of one namespace, or of all, that have not finished.
    pub(crate) fn revisit_volcano_jobs(&mut self, namespace: Option<&str>) {
        let Operator { runs, stale, .. } = &mut self.volcano.operator;
        let unfinished =
            crate::store::within(runs, namespace).filter(|(_, run)| !run.job.phase().is_some_and(|it| it.is_final()));
        stale.extend(unfinished.map(|(key, _)| Kind::VolcanoJob.at(key)));
    }

    /// The same for the Job of a group, if it has one.
    pub(crate) fn revisit_job_of_group(&mut self, group: &Key) {
        let Operator { groups, stale, .. } = &mut self.volcano.operator;
        stale.extend(groups.get(group).map(|job| Kind::VolcanoJob.at(job)));
    }

    pub(crate) fn is_group_of_a_job(&self, group: &Key) -> bool {
        self.volcano.operator.groups.contains_key(group)
    }

    pub(crate) fn supply_of(&self, group: &Key) -> Supply {
        self.volcano.operator.groups.get(group).map_or(Supply::Complete, |job| self.supply_of_job(job))
    }

    /// How many pods a group will have, if its Job is creating them.
    pub(crate) fn size_while_filling(&self, group: &Key) -> Option<usize> {
        let Operator { groups, runs, .. } = &self.volcano.operator;
        runs.get(groups.get(group)?).filter(|run| run.supply == Supply::Filling).map(|run| run.job.spec.size() as usize)
    }

    pub(crate) fn supply_of_job(&self, job: &Key) -> Supply {
        self.volcano.operator.runs.get(job).map_or(Supply::Complete, |run| run.supply)
    }

    pub(crate) fn is_written_off(&self, pod: &Key) -> bool {
        let Operator { runs, places, .. } = &self.volcano.operator;
        places.get(pod).and_then(|((job, _), _)| runs.get(job)).is_some_and(|run| run.written_off.contains(pod))
    }

    pub(crate) fn any_stale_operated(&self) -> bool {
        !self.volcano.operator.stale.is_empty()
    }

    /// Looks at what has changed, oldest first. It comes after the Workloads, and before the pods and their groups.
    pub(crate) fn operate(&mut self) {
        let mut stale = Vec::from_iter(std::mem::take(&mut self.volcano.operator.stale));
        stale.sort_by_cached_key(|target| {
            self.operated_metadata(target).map(|it| (meta::created(it), crate::object::version(it)))
        });
        for target in stale {
            match target.kind {
                Kind::VolcanoJob => self.look_at_job(&target),
                Kind::CronJob => self.look_at_cron_job(&target),
                _ => self.look_at_flow(&target),
            }
        }
    }

    /// Why one of Volcano's Jobs is where it is, if there is anything to say.
    pub fn word_on(&self, job: &Key) -> Option<&str> {
        Some(&*self.volcano.operator.runs.get(job)?.status.as_ref()?.state.message).filter(|text| !text.is_empty())
    }
}
