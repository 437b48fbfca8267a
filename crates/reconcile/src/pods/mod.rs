//! Pods: every one on a node takes room, and each that waits for Muster belongs to a gang, if only a gang of one.

mod alone;
mod binding;
mod grouped;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use muster_api::colocation::GangRole;
use muster_api::colocation::keys::GANG_ROLE;
use muster_api::kueue::keys::PODSET;
use muster_engine::{Input, Membership, Memory, Name, PodId, PodPhase, PodShape, PodSpec, Time};
use muster_translate::jobs::{Bond, Tie};
use muster_translate::pod::{self, PodFacts, PodState, Unscheduled};
use muster_translate::{admission, wording};
use rustc_hash::FxHashMap;

use self::alone::Alone;
use self::binding::Binding;
use crate::groups::Affiliation;
use crate::jobs::{JobId, JobRecord, Jobs, Queueing};
use crate::journal::{Note, Tone};
use crate::object::version;
use crate::outbox::{Errand, Urgency};
use crate::store::within;
use crate::volcano::Supply;
use crate::workloads::Clearance;
use crate::{Action, Key, Kind, Patch, Reconciler};

const SURPLUS: &str = "Its job has more pods than its Workload was admitted with, so no slot is left for it";

pub struct PodRecord {
    pub id: PodId,
    pub uid: Name,
    /// The version at which it was first seen, which orders the pods of one second.
    pub arrival: u64,
    pub facts: PodFacts,
    pub affiliation: Affiliation,
    alone: Option<Box<Alone>>,
    binding: Binding,
}

impl PodRecord {
    /// Whether it runs for a deleted Job, and nobody else would ever stop it.
    fn is_abandoned(&self, key: &Key, jobs: &Jobs) -> bool {
        let is_undead = |tie: &Tie| matches!(&tie.bond, Bond::Job(name, uid) if jobs.is_undead(&JobId::of(&Kind::Job.at(&key.sibling(name))), uid));
        matches!(self.facts.state, PodState::Bound(_)) && self.facts.ties.iter().any(is_undead)
    }
}

#[derive(Default)]
pub struct Pods {
    all: BTreeMap<Key, Box<PodRecord>>,
    keys: FxHashMap<PodId, Key>,
    of_job: FxHashMap<Tie, BTreeSet<Key>>,
    /// The latest checkpoint that any of a job's pods has told of.
    checkpoints: FxHashMap<Tie, Time>,
    headcounts: FxHashMap<Tie, Headcount>,
    made: u64,
}

/// How many pods of a job are neither gone nor going, and how many of those are ready.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Headcount {
    pub live: u32,
    pub ready: u32,
}

/// The gang that a pod is for.
enum Role {
    /// That of a queued job. It is bound only while the gang is `open`.
    Member {
        membership: Membership,
        open: bool,
    },
    Alone,
    /// One of the units of its PodGroup.
    Grouped,
    /// None for now: it is not bound.
    Held,
}

impl Pods {
    pub fn within(&self, namespace: Option<&str>) -> impl Iterator<Item = (&Key, &PodRecord)> + use<'_> {
        within(&self.all, namespace).map(|(key, pod)| (key, &**pod))
    }

    /// One that no pod has had.
    pub fn new_id(&mut self) -> PodId {
        self.made += 1;
        PodId(self.made)
    }

    pub fn has(&self, key: &Key) -> bool {
        self.all.contains_key(key)
    }

    /// Whether a bind has been sent that the watch has not shown yet.
    pub fn any_binding(&self) -> bool {
        self.all.values().any(|pod| matches!(pod.binding, Binding::Sent { .. } | Binding::Done(_)))
    }

    pub fn keys_of(&self, job: &Tie) -> impl Iterator<Item = &Key> + use<'_> {
        self.of_job.get(job).into_iter().flatten()
    }

    pub fn checkpoint_of(&self, job: &Tie) -> Option<Time> {
        self.checkpoints.get(job).copied()
    }

    /// Follows a change in one of a job's pods, and returns whether the job has a later checkpoint.
    fn note_checkpoint(&mut self, job: &Tie, time: Option<Time>) -> bool {
        let is_later = time > self.checkpoint_of(job);
        if !self.of_job.contains_key(job) {
            self.checkpoints.remove(job);
        } else if let Some(time) = time.filter(|_| is_later) {
            self.checkpoints.insert(job.clone(), time);
        }
        is_later
    }

    /// Whether a job has a pod that is neither gone nor going.
    pub fn any_alive(&self, job: &Tie) -> bool {
        self.headcount(job).live > 0
    }

    pub fn headcount(&self, job: &Tie) -> Headcount {
        self.headcounts.get(job).copied().unwrap_or_default()
    }

    fn count(&mut self, pod: &PodFacts, sign: i32) {
        for job in pod.ties.iter().filter(|_| !matches!(pod.state, PodState::Leaving(..))) {
            let Headcount { live, ready } = self.headcounts.entry(job.clone()).or_default();
            (*live, *ready) =
                (live.saturating_add_signed(sign), ready.saturating_add_signed(sign * i32::from(pod.is_ready)));
            if *live == 0 {
                self.headcounts.remove(job);
            }
        }
    }

    fn remove(&mut self, key: &Key) -> Option<PodRecord> {
        let pod = *self.all.remove(key)?;
        self.keys.remove(&pod.id);
        self.count(&pod.facts, -1);
        for job in &*pod.facts.ties {
            if self.of_job.get_mut(job).is_some_and(|pods| pods.remove(key) && pods.is_empty()) {
                self.of_job.remove(job);
            }
        }
        Some(pod)
    }

    fn insert(&mut self, key: &Key, pod: PodRecord) {
        self.keys.insert(pod.id, key.clone());
        self.count(&pod.facts, 1);
        pod.facts.ties.iter().for_each(|job| _ = self.of_job.entry(job.clone()).or_default().insert(key.clone()));
        self.all.insert(key.clone(), Box::new(pod));
    }

    /// The pods of one job have names that are next to each other.
    fn neighbours(&self, key: &Key) -> impl Iterator<Item = &PodFacts> {
        let (before, from) = (self.all.range(..key).next_back(), self.all.range(key..).next());
        before.into_iter().chain(from).map(|(_, pod)| &pod.facts)
    }
}

impl Reconciler {
    pub(crate) fn set_pod(&mut self, key: &Key, pod: Option<Pod>) {
        let new = pod.as_ref().and_then(|pod| {
            let facts = PodFacts::new(pod)?;
            let mut facts = if self.store.scoring.is_some() { facts } else { facts.beside_volcano()? };
            facts.share_with(self.pods.neighbours(key), &self.store);
            Some((facts, Name::from(pod.metadata.uid.as_ref()?), version(&pod.metadata)))
        });
        new.iter().for_each(|(facts, uid, _)| self.pods.redeem(key, facts, uid));
        let known = self.pods.all.get(key);
        if known.map(|known| (&known.facts, &known.uid)) == new.as_ref().map(|(facts, uid, _)| (facts, uid)) {
            return;
        }
        let fault = new.as_ref().and_then(|(facts, ..)| facts.fault.as_ref());
        if let Some((fault, pod)) =
            fault.zip(pod).filter(|_| known.and_then(|known| known.facts.fault.as_ref()) != fault)
        {
            let message = format!("This is left out of account: {fault}");
            self.journal
                .record(Note::new(Kind::Pod, &pod.metadata, Tone::Warning, "InvalidAnnotation", message), self.now);
        }
        if new.as_ref().is_none_or(|(facts, ..)| matches!(facts.state, PodState::Leaving(..))) {
            self.note_departure(key);
        }
        let (was, is) = (self.pods.get(key).map(|old| &old.facts), new.as_ref().map(|(facts, ..)| facts));
        if was.is_some_and(|it| it.is_ready) != is.is_some_and(|it| it.is_ready)
            && let Some(job) = is.or(was).and_then(|facts| self.job_of(facts))
        {
            self.outbox.touch(Kind::Workload.at(&job.workload));
        }
        self.note_claims_of(key, new.as_ref().map(|(facts, ..)| facts));
        let mut old = self.pods.remove(key);
        // A job that is being stopped is waiting for its last pod to go.
        let job = old.as_ref().and_then(|old| self.job_of(&old.facts));
        let stopping = job.filter(|job| job.facts.suspended || job.facts.metadata.deletion_timestamp.is_some());
        let stopping = stopping.map(|job| job.workload.clone());
        self.stale_workloads.extend(stopping);
        if let Some(gone) = old.take_if(|old| new.as_ref().is_none_or(|(_, uid, _)| *uid != old.uid)) {
            gone.affiliation.group().inspect(|group| self.leave_group(key, group));
            self.depend_on(key, Vec::new());
            self.dismiss(key, &gone, self.job_of(&gone.facts).is_some());
            gone.alone.into_iter().for_each(|alone| self.drop_gang(alone.gang));
            gone.facts.ties.iter().for_each(|job| _ = self.pods.note_checkpoint(job, None));
        }
        let Some((facts, uid, version)) = new else { return };

        let pod = match old {
            Some(old) => PodRecord { facts, ..old },
            None => PodRecord {
                id: self.pods.new_id(),
                uid,
                arrival: version.unwrap_or(0),
                facts,
                affiliation: Affiliation::None,
                alone: None,
                binding: Binding::None,
            },
        };
        let (ties, checkpoint) = (pod.facts.ties.clone(), pod.facts.checkpoint);
        self.pods.insert(key, pod);
        if ties.iter().filter(|tie| self.pods.note_checkpoint(tie, checkpoint)).count() > 0 {
            let workload = self.job_of(&self.pods.all[key].facts).map(|job| job.workload.clone());
            self.stale_workloads.extend(workload);
        }
        self.stale_pods.insert(key.clone());
    }

    pub(crate) fn revisit_pods_of(&mut self, job: &Tie) {
        self.stale_pods.extend(self.pods.keys_of(job).cloned());
    }

    pub(crate) fn observe_pods(&mut self) {
        let mut stale: Vec<Key> = std::mem::take(&mut self.stale_pods).into_iter().collect();
        stale.sort_by_cached_key(|key| self.pods.all.get(key).map(|pod| pod.arrival));
        stale.iter().for_each(|key| _ = self.observe_pod(key));
    }

    /// Whether a pod is of a job that goes through a queue. One that says so never runs by itself.
    fn queueing_of_pod(&self, facts: &PodFacts) -> Queueing<'_> {
        let mut verdict = if facts.is_spoken_for { Queueing::Unknown } else { Queueing::Unqueued };
        for tie in &*facts.ties {
            match self.queueing_of(tie) {
                queued @ Queueing::Queued(_) => return queued,
                Queueing::Unknown => verdict = Queueing::Unknown,
                Queueing::Unqueued => {}
            }
        }
        verdict
    }

    pub(crate) fn job_of(&self, facts: &PodFacts) -> Option<&JobRecord> {
        if let Queueing::Queued(job) = self.queueing_of_pod(facts) { Some(job) } else { None }
    }

    /// Whether a pod is Muster's to place, and no queued job has it.
    fn is_free(&self, facts: &PodFacts) -> bool {
        matches!(facts.state, PodState::Expected | PodState::Pending(_) | PodState::Bound(_))
            && facts.solo.as_ref().is_some_and(|solo| solo.unsupported.is_none())
            && matches!(self.queueing_of_pod(facts), Queueing::Unqueued)
    }

    fn role(&self, PodRecord { facts, affiliation, .. }: &PodRecord) -> Role {
        match (self.queueing_of_pod(facts), affiliation) {
            (Queueing::Queued(job), _) => {
                let seat =
                    self.seats(job).and_then(|(gang, seats)| Some((seats.seating.seat(gang, facts)?, seats.open)));
                let is_whole = job.kind() != Kind::VolcanoJob
                    || self.supply_of_job(&Key::of(&job.facts.metadata)) == Supply::Complete;
                seat.map_or(Role::Held, |(membership, open)| Role::Member { membership, open: open && is_whole })
            }
            (_, Affiliation::In(..)) => Role::Grouped,
            (_, Affiliation::None) if self.is_free(facts) => Role::Alone,
            _ => Role::Held,
        }
    }

    fn observe_pod(&mut self, key: &Key) -> Option<()> {
        self.observe_affiliation(key);
        let pod = self.pods.all.get(key)?;
        let (role, alone) = (self.role(pod), pod.alone.as_ref().map(|alone| alone.gang));
        let shape =
            pod.facts.shape_in(self.sharing_of(key, pod).filter(|_| matches!(role, Role::Grouped)), &self.store);
        let is_waiting = matches!(pod.facts.state, PodState::Pending(_) | PodState::Gated(_));
        if is_waiting || pod.facts.offline.is_some() || pod.is_abandoned(key, &self.jobs) {
            self.outbox.touch(Kind::Pod.at(key));
        }
        self.join_group(key, shape.clone(), !matches!(role, Role::Grouped));
        let (member, open) = match role {
            Role::Alone => (self.observe_alone(key, shape.clone()), true),
            Role::Member { membership, open } => (Some(membership), open),
            Role::Grouped | Role::Held => (None, false),
        };
        let disbanded = alone.filter(|gang| member.as_ref().is_none_or(|member| member.gang != *gang));
        self.pods.all.get_mut(key)?.alone.take_if(|_| disbanded.is_some());
        // Its group tells the engine once it knows the pod's unit, but room that is taken counts at once.
        let takes_room_unseen =
            self.has_lost_its_seat(key) && matches!(self.pods.all[key].facts.state, PodState::Bound(_));
        if !self.is_seated_by_its_group(key) || disbanded.is_some() || takes_room_unseen {
            self.tell_pod(key, shape, member, open);
        }
        disbanded.into_iter().for_each(|gang| self.drop_gang(gang));
        if matches!(self.pods.get(key)?.facts.state, PodState::Pending(_)) {
            self.follow_order(key);
        }
        Some(())
    }

    /// A pod that waits is bound only while its gang is `open`.
    pub(crate) fn tell_pod(&mut self, key: &Key, shape: Arc<PodShape>, member: Option<Membership>, open: bool) {
        let claims = self.pods.get(key).map(|pod| self.claims_of_pod(key, &pod.facts)).unwrap_or_default();
        let Some(PodRecord { id, facts, binding, .. }) = self.pods.get_mut(key) else { return };
        let spec = match &facts.state {
            PodState::Pending(_) if open || matches!(binding, Binding::Sent { .. } | Binding::Done(_)) => {
                Some((PodPhase::Pending, member))
            }
            PodState::Pending(_) | PodState::Gated(_) | PodState::Expected | PodState::Elsewhere => None,
            PodState::Bound(node) => Some((PodPhase::Bound(node.clone()), member)),
            PodState::Nominated(node) => Some((PodPhase::Bound(node.clone()), None)),
            PodState::Leaving(node, _) => Some((PodPhase::Leaving(node.clone()), None)),
        };
        if !matches!(spec, Some((PodPhase::Pending, _))) {
            *binding = Binding::None;
        }
        self.engine
            .apply(Input::Pod(*id, spec.map(|(phase, member)| PodSpec { shape, phase, member, claims })), self.now);
        if let PodState::Leaving(_, since) = facts.state {
            self.engine.apply(Input::Recall(Memory::Leaving(*id, since)), self.now);
        }
    }

    pub(crate) fn pod_errand(&self, key: &Key) -> Option<Errand> {
        let pod = self.pods.all.get(key)?;
        let pending = match &pod.facts.state {
            _ if pod.is_abandoned(key, &self.jobs) => {
                return Some(Errand::new(Urgency::Urgent, Action::Evict(pod.uid.clone())));
            }
            PodState::Pending(pending) => pending,
            PodState::Expected | PodState::Elsewhere => return None,
            PodState::Gated(others) => return self.ungating_errand(pod, others),
            PodState::Bound(_) => return self.eviction_errand(key, pod).or_else(|| self.role_errand(key, pod)),
            _ => return self.eviction_errand(key, pod),
        };
        if let Some(errand) = self.providing_errand(key, pod, pending) {
            return errand;
        }
        let unsupported = pod.facts.solo.as_ref().and_then(|solo| solo.unsupported);
        let (why, message) = match (&pod.binding, self.queueing_of_pod(&pod.facts)) {
            (Binding::Due(node, _) | Binding::Sent { node, .. }, _) => {
                let tenure = pod.alone.as_ref().map(|alone| alone.tenure).or(self.tenure_in_group(key));
                let mut annotations = pod::binding_annotations(tenure.unwrap_or_default());
                annotations.extend(self.record_of_membership(key));
                let role = self.unrecorded_role(key, pod).and_then(GangRole::annotation);
                annotations.extend(role.map(|role| (GANG_ROLE, role.to_owned())));
                let bind = Action::Bind { uid: pod.uid.clone(), node: node.clone(), annotations };
                return Some(Errand::new(Urgency::Urgent, bind));
            }
            (Binding::Done(_), _) | (_, Queueing::Unknown) => return None,
            (_, Queueing::Queued(job)) => match self.shortfall(job, pod) {
                Some(why) => why,
                None => (Unscheduled::Unsupported, self.is_surplus(job, &pod.facts).then_some(SURPLUS)?),
            },
            _ if unsupported.is_some() => (Unscheduled::Unsupported, unsupported?),
            _ if pod.alone.is_none() => return self.grouped_errand(key, pod, pending),
            _ => return self.waiting_errand(pod, pending),
        };
        let patch = || Patch::Strategic(pod::unscheduled_patch(&pod.uid, why, message, None, self.now));
        let is_news = !pending.explanation.as_ref().is_some_and(|written| wording::same_gist(written, message));
        is_news.then(|| Errand::new(Urgency::Leisurely, Action::PatchStatus(patch())))
    }

    /// Whether as many pods of its set are on nodes as the set was admitted with.
    fn is_surplus(&self, job: &JobRecord, facts: &PodFacts) -> bool {
        let Some((_, seats)) = self.seats(job).filter(|(_, seats)| seats.open) else { return false };
        let Some(set @ (_, count)) = seats.seating.pod_set(facts) else { return true };
        if self.pods.of_job.get(&job.tie).is_none_or(|all| all.len() <= seats.seating.size()) {
            return false;
        }
        let others = self.pods.keys_of(&job.tie).map(|key| &*self.pods.all[key]);
        let has_a_node =
            |pod: &&PodRecord| matches!(pod.facts.state, PodState::Bound(_)) || pod.binding != Binding::None;
        others.filter(has_a_node).filter(|pod| seats.seating.pod_set(&pod.facts) == Some(set)).count() >= count as usize
    }

    /// A job that Kueue started on a flavor with a topology makes pods that nobody else would let through.
    /// So did Volcano's webhook.
    fn ungating_errand(&self, pod: &PodRecord, others: &[String]) -> Option<Errand> {
        let domain = match self.job_of(&pod.facts).map(|job| self.clearance(job)) {
            Some((Some(workload), Clearance::Run(_) | Clearance::AsItIs)) => {
                admission::required_domain(workload, pod.facts.label(PODSET), &self.store)
            }
            None if pod.facts.member.is_some() && !pod.facts.is_spoken_for => None,
            _ => return None,
        };
        let patch = pod::ungated_patch(&pod.uid, others, domain);
        Some(Errand::new(Urgency::Urgent, Action::Patch(Patch::Merge(patch))))
    }
}
