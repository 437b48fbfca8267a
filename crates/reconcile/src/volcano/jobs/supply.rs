//! Creating a Job's pods, keeping room for those that are withheld, and giving up where they cannot be created.

use std::collections::BTreeSet;
use std::time::Duration;

use muster_api::volcano::Task;
use muster_engine::Time;
use muster_translate::jobs::kinds::volcano;
use muster_translate::meta;
use muster_translate::pod::{PodFacts, PodState};
use muster_translate::volcano::job::record::{Cause, Life};
use muster_translate::volcano::job::stages::{self, Stage};
use muster_translate::volcano::job::task_pod::{Place, PodPhase, Presence, TaskPod};
use muster_translate::volcano::job::{Blueprint, group_name};
use serde_json::{Value, json};

use super::chores::Chore;
use super::look::Look;
use super::{Run, Supply};
use crate::workloads::Clearance;
use crate::{Key, Kind, Outcome, Reconciler};

/// A pod that has not shown by then is created again, which fails if it exists.
const WATCH_PATIENCE: Duration = Duration::from_secs(30);
/// How long a Workload of which nothing runs keeps its slots while its pods are refused.
const SHORT_PATIENCE: Duration = Duration::from_secs(5);
const LONGEST_REST: Duration = Duration::from_secs(30);

/// Why a task's pods cannot be created. Only one of them is tried until that succeeds.
pub struct Refusal {
    since: Time,
    cause: Cause,
    /// Whether it is only that a name is taken, as by the pod of an earlier Job.
    is_a_clash: bool,
}

impl Run {
    pub(super) fn expect(&mut self, place: &Place, now: Time) {
        self.expected.insert(place.clone(), now + WATCH_PATIENCE);
    }

    /// Returns whether a refusal is news.
    pub(super) fn hear_of_creation(
        &mut self,
        place: Place,
        outcome: &Outcome,
        cause: Option<Cause>,
        now: Time,
    ) -> bool {
        let task = place.task.to_string();
        if matches!(outcome, Outcome::Done(_)) {
            // Pods that were sent together land in any order, and only a later success shows that the way is clear.
            self.refusals.retain(|name, refusal| *name != task || now <= refusal.since);
            return false;
        }
        // One that has shown meanwhile was created after all.
        let Some(cause) = self.expected.remove(&place).and(cause) else { return false };
        let since = self.refusals.get(&task).map_or(now, |old| old.since);
        self.refusals.insert(task, Refusal { since, cause, is_a_clash: matches!(outcome, Outcome::Outdated) }).is_none()
    }
}

/// What one look finds of the pods that a Job lacks.
#[derive(Default)]
struct Census {
    /// The pods that exist or will, as nothing is known against them.
    assured: u32,
    lacks_a_task: bool,
    is_filling: bool,
    promised: BTreeSet<Key>,
    /// Those of them for which no room is kept yet.
    new: Vec<(usize, u32)>,
}

impl Reconciler {
    pub(super) fn pod_to_create(&self, key: &Key, run: &Run, place: &Place) -> Option<Value> {
        let (job, life) = (&run.job, Life::of(run.job.status.as_ref()));
        let task = job.spec.task(&place.task).filter(|task| life.phase.wants_pods() && place.index < task.size())?;
        let mut pod = Blueprint::new(job).pod(task, place.index, &life);
        if let Some(queued) = self.queued_volcano_job(key) {
            let (Some(workload), Clearance::Run(admission)) = self.clearance(queued) else { return None };
            self.place(queued, workload, admission, |placing| volcano::admit(&mut pod, task, placing));
        }
        Some(pod)
    }

    /// Lists the pods to create, given those that the Job wants and the places of all that exist.
    pub(super) fn supply(&mut self, run: &mut Run, look: &mut Look, wanted: &[&TaskPod], taken: &BTreeSet<&Place>) {
        let spec = &run.job.spec;
        let (stages, promised) = (stages::stages(spec, wanted), stages::promised(spec));
        let mut census = Census::default();
        for (at, task) in spec.tasks.iter().enumerate() {
            let is_lacking = self.survey(run, look, (at, task, stages[at], promised[at]), taken, &mut census);
            if !is_lacking {
                run.refusals.remove(&task.name);
            }
            if stages[at] == Stage::Stranded && is_lacking {
                look.wait_for(stages::failure(task));
            }
        }
        let is_unseen = |pod: &&&TaskPod| {
            let known = spec.task(&pod.place.task).and_then(|task| self.pods.get(&look.pod_key(task, pod.place.index)));
            known.is_none_or(|known| known.facts.state == PodState::Expected)
        };
        let mut pending = wanted
            .iter()
            .filter(|pod| (pod.phase, pod.presence) == (PodPhase::Pending, Presence::There) && pod.is_schedulable);
        census.is_filling |= pending.any(|pod| is_unseen(&pod));
        let is_queued = self.queued_volcano_job(&look.key).is_some();
        let is_short = census.lacks_a_task || census.assured < if is_queued { spec.size() } else { spec.minimum() };
        let supply = match () {
            () if is_short && !run.refusals.is_empty() => Supply::Stalled,
            () if census.is_filling => Supply::Filling,
            () => Supply::Complete,
        };
        if supply == Supply::Stalled || is_queued {
            (census.promised, census.new) = Default::default();
        }
        census.new.iter().for_each(|(at, index)| self.keep_room_for(run, look, &run.job.spec.tasks[*at], *index));
        self.promise(run, census.promised);
        self.set_supply(&look.key, run, supply);
        if supply == Supply::Stalled {
            self.consider_giving_up(run, look, wanted);
        }
    }

    /// Returns whether the task lacks any pod.
    fn survey(
        &self,
        run: &Run,
        look: &mut Look,
        (at, task, stage, promised): (usize, &Task, Stage, u32),
        taken: &BTreeSet<&Place>,
        census: &mut Census,
    ) -> bool {
        let (refusal, mut place) = (run.refusals.get(&task.name), Place { task: task.name.as_str().into(), index: 0 });
        let (mut missing, mut is_tried) = (0, false);
        for index in 0..task.size() {
            place.index = index;
            let (exists, is_sent) = (taken.contains(&place), run.expected.contains_key(&place));
            missing += u32::from(!exists);
            if index < promised && stage != Stage::Stranded {
                let key = look.pod_key(task, index);
                let known = self.pods.get(&key).map(|pod| &pod.facts.state);
                let is_new = known.is_none() && !exists && stage == Stage::Withheld;
                census.new.extend(is_new.then_some((at, index)));
                census.promised.extend((is_new || known == Some(&PodState::Expected)).then_some(key));
            }
            if exists || stage != Stage::Due {
                continue;
            }
            census.is_filling |= refusal.is_none();
            if look.is_at_rest && !is_sent && (refusal.is_none() || !is_tried) {
                look.chores.push((Kind::TaskPod.at(&look.pod_key(task, index)), Chore::CreatePod(place.clone())));
            }
            is_tried = true;
        }
        let assured = task.size() - refusal.map_or(0, |_| missing);
        census.assured += assured;
        census.lacks_a_task |= assured
            < if run.job.spec.has_task_minimums() { task.minimum() } else { task.in_least_partitions().unwrap_or(0) };
        refusal.filter(|_| missing > 0).inspect(|refusal| look.wait_for(refusal.cause.clone()));
        missing > 0
    }

    fn keep_room_for(&mut self, run: &Run, look: &Look, task: &Task, index: u32) {
        let mut pod = Blueprint::sketch(&run.job).pod(task, index, &look.life);
        pod["metadata"]["creationTimestamp"] = json!(meta::wire_time(self.now));
        if let Some(facts) = serde_json::from_value(pod).ok().and_then(|pod| PodFacts::expected(pod, &self.store)) {
            self.expect_pod(&look.pod_key(task, index), facts);
        }
    }

    /// Gives up the room of all expected pods but these.
    pub(super) fn promise(&mut self, run: &mut Run, pods: BTreeSet<Key>) {
        for key in std::mem::replace(&mut run.promised, pods).difference(&run.promised) {
            if self.pods.is_expected(key) {
                self.set_pod(key, None);
            }
        }
    }

    pub(super) fn set_supply(&mut self, key: &Key, run: &mut Run, supply: Supply) {
        if std::mem::replace(&mut run.supply, supply) == supply {
            return;
        }
        self.revisit_group(&Kind::PodGroup.at(&key.sibling(&group_name(&run.job))));
        if let Some(tie) = self.queued_volcano_job(key).map(|job| job.tie.clone()) {
            self.revisit_pods_of(&tie);
        }
    }

    /// Its pods take room on nodes or in a ResourceQuota that another gang may need in order to become whole.
    fn consider_giving_up(&mut self, run: &mut Run, look: &mut Look, wanted: &[&TaskPod]) {
        let Some(first) = run.refusals.values().min_by_key(|refusal| refusal.since) else { return };
        let (grace, is_queued) = (self.config.repair_grace, self.queued_volcano_job(&look.key).is_some());
        let is_idle = !first.is_a_clash && wanted.iter().all(|pod| pod.phase != PodPhase::Running);
        let deadline = first.since + if is_queued && is_idle { grace.min(SHORT_PATIENCE) } else { grace };
        if self.is_braked() || !(is_queued || wanted.iter().any(|pod| pod.is_live())) {
            return;
        } else if deadline > self.now {
            return look.wake_by(deadline);
        }
        let (cause, target) = (first.cause.clone(), Kind::VolcanoJob.at(&look.key));
        self.give_up_on(&target, cause.message.clone());
        run.rest = Some((self.now + grace.clamp(SHORT_PATIENCE, LONGEST_REST), cause));
        run.refusals.clear();
        look.wake_by(self.now);
    }
}
