//! Pods: every one on a node takes room, and each that waits for Muster belongs to a gang, if only a gang of one.

mod alone;

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::Pod;
use muster_engine::{Input, Membership, Memory, Name, PodId, PodPhase, PodSpec, Taint, Time};
use muster_translate::pod::{self, PodFacts, PodState, Unscheduled};
use muster_translate::{admission, wording};
use rustc_hash::FxHashMap;

use self::alone::Alone;
use crate::jobs::{Jobs, Queueing};
use crate::journal::{Note, Tone};
use crate::object::version;
use crate::outbox::{Errand, Urgency};
use crate::store::within;
use crate::workloads::Clearance;
use crate::{Action, Key, Kind, Outcome, Patch, Reconciler, Target};

/// A bind whose outcome stays unclear for this many tries counts as refused, so that it cannot hold room for ever.
const UNCLEAR_TRIES: u32 = 10;

pub struct PodRecord {
    id: PodId,
    uid: Name,
    /// The version at which it was first seen, which orders the pods of one second.
    arrival: u64,
    pub facts: PodFacts,
    alone: Option<Alone>,
    binding: Binding,
}

impl PodRecord {
    /// Whether it runs for a deleted Job, and nobody else would ever stop it.
    fn is_abandoned(&self, key: &Key, jobs: &Jobs) -> bool {
        matches!(self.facts.state, PodState::Bound(_))
            && self.facts.job.as_ref().is_some_and(|(name, uid)| jobs.is_undead(&key.sibling(name), uid))
    }
}

#[derive(Clone, PartialEq, Eq)]
enum Binding {
    None,
    /// With the taints that the node had when that was decided.
    Due(Name, Vec<Taint>),
    /// It may be on the node already, so it keeps its room whatever happens to its gang.
    Sent {
        node: Name,
        tries: u32,
    },
    /// The watch is about to show it on its node.
    Done,
}

#[derive(Default)]
pub struct Pods {
    all: BTreeMap<Key, PodRecord>,
    keys: FxHashMap<PodId, Key>,
    /// By the UID of their Job.
    of_job: FxHashMap<String, BTreeSet<Key>>,
    /// By the UID of their Job, the latest checkpoint that any has told of.
    checkpoints: FxHashMap<String, Time>,
    made: u64,
}

/// The gang that a pod is for.
enum Role {
    /// That of a queued job. It is bound only while the gang is `open`.
    Member {
        membership: Membership,
        open: bool,
    },
    Alone,
    /// None for now: it is not bound.
    Held,
}

impl Pods {
    pub fn within(&self, namespace: Option<&str>) -> impl Iterator<Item = (&Key, &PodRecord)> + use<'_> {
        within(&self.all, namespace)
    }

    pub fn has(&self, key: &Key) -> bool {
        self.all.contains_key(key)
    }

    /// Whether a bind has been sent that the watch has not shown yet.
    pub fn any_binding(&self) -> bool {
        self.all.values().any(|pod| matches!(pod.binding, Binding::Sent { .. } | Binding::Done))
    }

    pub fn keys_of(&self, job: &str) -> impl Iterator<Item = &Key> + use<'_> {
        self.of_job.get(job).into_iter().flatten()
    }

    pub fn checkpoint_of(&self, job: &str) -> Option<Time> {
        self.checkpoints.get(job).copied()
    }

    /// Follows a change in one of a job's pods, and returns whether the job has a later checkpoint.
    fn note_checkpoint(&mut self, job: &str, time: Option<Time>) -> bool {
        let is_later = time > self.checkpoint_of(job);
        if !self.of_job.contains_key(job) {
            self.checkpoints.remove(job);
        } else if let Some(time) = time.filter(|_| is_later) {
            self.checkpoints.insert(job.to_owned(), time);
        }
        is_later
    }

    /// Whether a job has a pod that is neither gone nor going.
    pub fn any_alive(&self, job: &str) -> bool {
        self.keys_of(job).any(|key| !matches!(self.all[key].facts.state, PodState::Leaving(..)))
    }

    fn remove(&mut self, key: &Key) -> Option<PodRecord> {
        let pod = self.all.remove(key)?;
        self.keys.remove(&pod.id);
        if let Some((_, job)) = &pod.facts.job
            && self.of_job.get_mut(job).is_some_and(|pods| pods.remove(key) && pods.is_empty())
        {
            self.of_job.remove(job);
        }
        Some(pod)
    }

    fn insert(&mut self, key: &Key, pod: PodRecord) {
        self.keys.insert(pod.id, key.clone());
        pod.facts.job.iter().for_each(|(_, job)| _ = self.of_job.entry(job.clone()).or_default().insert(key.clone()));
        self.all.insert(key.clone(), pod);
    }
}

impl Reconciler {
    pub(crate) fn set_pod(&mut self, key: &Key, pod: Option<Pod>) {
        let new = pod.as_ref().and_then(|pod| {
            Some((PodFacts::new(pod)?, Name::from(pod.metadata.uid.as_ref()?), version(&pod.metadata)))
        });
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
        let mut old = self.pods.remove(key);
        // A job that is being stopped is waiting for its last pod to go.
        let job = old.as_ref().and_then(|old| self.jobs.get(&key.sibling(&old.facts.job.as_ref()?.0)));
        let stopping = job.filter(|job| job.facts.suspended || job.facts.metadata.deletion_timestamp.is_some());
        self.stale_workloads.extend(stopping.map(|job| job.workload.clone()));
        if let Some(gone) = old.take_if(|old| new.as_ref().is_none_or(|(_, uid, _)| *uid != old.uid)) {
            self.tell(Input::Pod(gone.id, None));
            gone.alone.into_iter().for_each(|alone| self.drop_gang(alone.gang));
            gone.facts.job.iter().for_each(|(_, job)| _ = self.pods.note_checkpoint(job, None));
        }
        let Some((facts, uid, version)) = new else { return };
        self.pods.made += u64::from(old.is_none());
        let pod = match old {
            Some(old) => PodRecord { facts, ..old },
            None => PodRecord {
                id: PodId(self.pods.made),
                uid,
                arrival: version.unwrap_or(0),
                facts,
                alone: None,
                binding: Binding::None,
            },
        };
        let (job, checkpoint) = (pod.facts.job.clone(), pod.facts.checkpoint);
        self.pods.insert(key, pod);
        if let Some((name, _)) = job.filter(|(_, uid)| self.pods.note_checkpoint(uid, checkpoint)) {
            self.stale_workloads.extend(self.jobs.get(&key.sibling(&name)).map(|job| job.workload.clone()));
        }
        self.stale_pods.insert(key.clone());
    }

    pub(crate) fn revisit_pods_of(&mut self, job: &str) {
        self.stale_pods.extend(self.pods.keys_of(job).cloned());
    }

    pub(crate) fn observe_pods(&mut self) {
        let mut stale: Vec<Key> = std::mem::take(&mut self.stale_pods).into_iter().collect();
        stale.sort_by_cached_key(|key| self.pods.all.get(key).map(|pod| pod.arrival));
        stale.iter().for_each(|key| _ = self.observe_pod(key));
    }

    fn role(&self, key: &Key, facts: &PodFacts) -> Role {
        let queueing = facts.job.as_ref().map(|(name, uid)| self.queueing(&key.sibling(name), uid));
        match (queueing, &facts.state) {
            (Some(Queueing::Queued(job)), _) => self.seats(job).map_or(Role::Held, |(gang, seats)| Role::Member {
                membership: Membership { gang, pod_set: seats.pod_set.clone(), rank: facts.rank },
                open: seats.open,
            }),
            (None | Some(Queueing::Unqueued), PodState::Pending(_) | PodState::Bound(_))
                if facts.solo.as_ref().is_some_and(|solo| solo.unsupported.is_none()) =>
            {
                Role::Alone
            }
            _ => Role::Held,
        }
    }

    fn observe_pod(&mut self, key: &Key) -> Option<()> {
        let pod = self.pods.all.get(key)?;
        let (id, shape, role) = (pod.id, pod.facts.shape(&self.store), self.role(key, &pod.facts));
        let (state, alone, sent) = (
            pod.facts.state.clone(),
            pod.alone.as_ref().map(|alone| alone.gang),
            matches!(pod.binding, Binding::Sent { .. } | Binding::Done),
        );
        let (member, open) = match role {
            Role::Alone => (self.observe_alone(key, shape.clone()), true),
            Role::Member { membership, open } => (Some(membership), open),
            Role::Held => (None, false),
        };
        let leaving = if let PodState::Leaving(_, since) = state { Some(Memory::Leaving(id, since)) } else { None };
        let disbanded = alone.filter(|gang| member.as_ref().is_none_or(|member| member.gang != *gang));
        let spec = match state {
            PodState::Pending(_) if open || sent => Some((PodPhase::Pending, member)),
            PodState::Pending(_) | PodState::Gated(_) => None,
            PodState::Bound(node) => Some((PodPhase::Bound(node), member)),
            PodState::Nominated(node) => Some((PodPhase::Bound(node), None)),
            PodState::Leaving(node, _) => Some((PodPhase::Leaving(node), None)),
        };
        let pod = self.pods.all.get_mut(key)?;
        pod.alone.take_if(|_| disbanded.is_some());
        if !matches!(spec, Some((PodPhase::Pending, _))) {
            pod.binding = Binding::None;
        }
        if matches!(pod.facts.state, PodState::Pending(_) | PodState::Gated(_)) || pod.is_abandoned(key, &self.jobs) {
            self.outbox.touch(Kind::Pod.at(key));
        }
        self.tell(Input::Pod(id, spec.map(|(phase, member)| PodSpec { shape, phase, member })));
        leaving.into_iter().for_each(|memory| self.tell(Input::Recall(memory)));
        disbanded.into_iter().for_each(|gang| self.drop_gang(gang));
        Some(())
    }

    pub(crate) fn bind(&mut self, id: PodId, node: Name) {
        let Some(key) = self.pods.keys.get(&id) else { return };
        if let Some(pod) = self.pods.all.get_mut(key) {
            let taints = self.store.taints(&node).unwrap_or_default().to_vec();
            pod.binding = Binding::Due(node, taints);
            self.outbox.touch(Kind::Pod.at(key));
        }
    }

    /// Notes that a bind is about to be sent. If its node was cordoned, lost or filled by another scheduler while it
    /// waited its turn, the engine gets it back instead, and this returns false.
    pub(crate) fn send_bind(&mut self, key: &Key) -> bool {
        let Some(pod) = self.pods.all.get_mut(key) else { return false };
        let has_room = !self.engine.is_crowded_out(pod.id);
        match &mut pod.binding {
            Binding::Due(node, taints) if has_room && self.store.taints(node) == Some(taints) => {
                pod.binding = Binding::Sent { node: node.clone(), tries: 1 }
            }
            Binding::Sent { tries, .. } if has_room => *tries += 1,
            // It may be the very pod that the other scheduler overlooked.
            Binding::Sent { tries: tries @ 1..UNCLEAR_TRIES, .. } => {
                *tries += 1;
                self.outbox.await_watch(&Kind::Pod.at(key), self.now);
                return false;
            }
            _ => {
                self.take_back_bind(key);
                self.outbox.remind(self.now, Kind::Pod.at(key));
                return false;
            }
        }
        true
    }

    fn take_back_bind(&mut self, key: &Key) {
        if let Some(pod) = self.pods.all.get_mut(key) {
            pod.binding = Binding::None;
            self.engine.apply(Input::BindRefused(pod.id), self.now);
            self.stale_pods.insert(key.clone());
        }
        self.spare_if_unbound(key);
    }

    /// Only a refusal shows that a pod is not on its node. After any other failure the same bind is tried again.
    pub(crate) fn land_on_pod(&mut self, target: &Target, outcome: &Outcome) {
        let Some(pod) = self.pods.all.get_mut(&target.key) else { return };
        let Binding::Sent { tries, .. } = &mut pod.binding else { return };
        match outcome {
            Outcome::Done(_) => pod.binding = Binding::Done,
            Outcome::Outdated | Outcome::Gone | Outcome::Failed(_) if *tries < UNCLEAR_TRIES => return,
            Outcome::Throttled(_) => return *tries -= 1,
            _ => self.take_back_bind(&target.key),
        }
        // The engine paces what comes after a refusal.
        self.outbox.release(target);
    }

    pub(crate) fn pod_errand(&self, key: &Key) -> Option<Errand> {
        let pod = self.pods.all.get(key)?;
        let pending = match &pod.facts.state {
            _ if pod.is_abandoned(key, &self.jobs) => {
                return Some(Errand::new(Urgency::Urgent, Action::Evict(pod.uid.clone())));
            }
            PodState::Pending(pending) => pending,
            PodState::Gated(others) => return self.ungating_errand(key, pod, others),
            _ => return self.eviction_errand(pod),
        };
        let unsupported = pod.facts.solo.as_ref().and_then(|solo| solo.unsupported);
        let job = pod.facts.job.as_ref().map(|(name, uid)| self.queueing(&key.sibling(name), uid));
        let (why, message) = match (&pod.binding, job) {
            (Binding::Due(node, _) | Binding::Sent { node, .. }, _) => {
                let annotations =
                    pod::binding_annotations(pod.alone.as_ref().map(|alone| alone.tenure).unwrap_or_default());
                let bind = Action::Bind { uid: pod.uid.clone(), node: node.clone(), annotations };
                return Some(Errand::new(Urgency::Urgent, bind));
            }
            (Binding::Done, _) | (_, Some(Queueing::Unknown)) => return None,
            (_, Some(Queueing::Queued(job))) => (Unscheduled::Unschedulable, self.shortfall(job)?),
            _ if unsupported.is_some() => (Unscheduled::Unsupported, unsupported?),
            _ => return self.waiting_errand(pod, pending),
        };
        let patch = || Patch::Strategic(pod::unscheduled_patch(&pod.uid, why, message, None, self.now));
        let is_news = !pending.explanation.as_ref().is_some_and(|written| wording::same_gist(written, message));
        is_news.then(|| Errand::new(Urgency::Leisurely, Action::PatchStatus(patch())))
    }

    /// A job that Kueue started on a flavor with a topology makes pods that nobody else would let through.
    fn ungating_errand(&self, key: &Key, pod: &PodRecord, others: &[String]) -> Option<Errand> {
        let (name, uid) = pod.facts.job.as_ref()?;
        let Queueing::Queued(job) = self.queueing(&key.sibling(name), uid) else { return None };
        let (Some(workload), Clearance::Run(_) | Clearance::AsItIs) = self.clearance(job) else { return None };
        let patch = pod::ungated_patch(&pod.uid, others, admission::required_domain(workload, &self.store));
        Some(Errand::new(Urgency::Urgent, Action::Patch(Patch::Merge(patch))))
    }
}
