//! Pods that are gangs of one. Such a pod is its own record: it names the node on which room is being made for it, and
//! it is evicted by being deleted.

use std::sync::Arc;

use muster_api::kueue::DEFAULT_POD_SET_NAME;
use muster_engine::{Decision, GangId, Input, Membership, Memory, Name, PodShape, Reason, Tenure};
use muster_translate::pod::{self, Pending, PodState, Unscheduled};
use muster_translate::wording::{self, Explanation, GroupWait};

use super::{Binding, PodRecord};
use crate::evictions::Record;
use crate::groups::Affiliation;
use crate::lines::{Entity, Lane};
use crate::outbox::{Errand, Urgency};
use crate::{Action, Case, Key, Kind, Patch, Phase, Reconciler, Subject};

pub struct Alone {
    pub gang: GangId,
    /// That of its last admission, which its bind records.
    pub tenure: Tenure,
    stage: Stage,
    lane: Option<Lane>,
}

impl PodRecord {
    /// Where it waits, unless that is in a group.
    pub fn lane(&self) -> Option<Lane> {
        let is_unclear = matches!(self.affiliation, Affiliation::Unclear(_));
        self.alone.as_ref().and_then(|alone| alone.lane).or(is_unclear.then_some(Lane::Gated))
    }
}

#[derive(Clone, PartialEq)]
enum Stage {
    /// With its reason once the engine has given one, and the node of its plan if it preempts.
    Waiting(Option<Explanation>, Option<Name>),
    /// The engine has given it a node.
    Admitted,
    /// The engine knows that it is on its node.
    Running,
    /// It is a victim, and goes on until its preemptor's plan is on record.
    Condemned,
    /// It is to be told this, and deleted.
    Evicted(String),
}

impl Reconciler {
    /// `None` unless it is Muster's to place, and in no job or group.
    pub(crate) fn case_of_pod(&self, key: &Key) -> Option<Case> {
        let PodRecord { facts, alone, affiliation, .. } = self.pods.get(key)?;
        let (solo, gang) = (facts.solo.as_ref()?, alone.as_ref().map(|alone| alone.gang));
        let cause = match (gang, affiliation, solo.unsupported) {
            (Some(gang), ..) => {
                self.engine.latest_reason(gang).map(|it| Explanation::of_reason(&wording::gist(&it), ""))
            }
            (_, Affiliation::Unclear(wait), _) => Some(wait.explanation.clone()),
            (.., Some(cause)) if !facts.is_spoken_for => Some(GroupWait::of_obstacle(cause.to_owned()).explanation),
            _ => return None,
        };
        let admitted = gang.filter(|gang| self.engine.admission(*gang).is_some());
        let node = if let PodState::Bound(node) = &facts.state { Some(node.clone()) } else { None };
        let phase = if node.is_some() { Phase::Running } else { admitted.map_or(Phase::Waiting, |_| Phase::Ready) };
        Some(Case {
            cause,
            since: Some(solo.since()),
            waiting: gang.filter(|_| phase == Phase::Waiting),
            admitted: Vec::from_iter(admitted),
            size: (1, facts.request_with_devices(&self.store)),
            nodes: Vec::from_iter(node),
            ..Case::new(Kind::Pod.at(key), phase)
        })
    }

    /// Tells the engine of a pod's gang, and returns the pod's place in it.
    pub(super) fn observe_alone(&mut self, key: &Key, shape: Arc<PodShape>) -> Option<Membership> {
        let known = self.pods.get(key)?.alone.as_ref().map(|alone| alone.gang);
        let gang = known.unwrap_or_else(|| self.new_gang(Subject::Pod(key.clone())));
        let PodRecord { facts, alone, .. } = self.pods.get_mut(key)?;
        let solo = facts.solo.as_ref()?;
        let nominee = if let PodState::Pending(pending) = &facts.state { pending.nominee.clone() } else { None };
        let new = Alone { gang, tenure: Tenure::Ordinary, stage: Stage::Waiting(None, nominee.clone()), lane: None };
        let Alone { stage, lane, .. } = &mut **alone.get_or_insert_with(|| Box::new(new));
        self.engine.apply(Input::Gang(gang, Some(solo.gang(facts, shape))), self.now);
        match (&facts.state, &*stage) {
            (PodState::Bound(_), Stage::Waiting(..) | Stage::Admitted) => {
                *stage = Stage::Running;
                self.engine.apply(Input::Restore(gang, solo.admission(None)), self.now);
            }
            (PodState::Bound(_), Stage::Evicted(_)) => self.outbox.touch(Kind::Pod.at(key)),
            _ if known.is_none() && nominee.is_some() => {
                self.engine.apply(Input::Recall(Memory::Plan(gang, solo.admission(nominee))), self.now);
            }
            _ => {}
        }
        let waits_in = matches!(stage, Stage::Waiting(..)).then(|| Lane::of(self.engine.reason(gang).as_ref()));
        self.lines.shift(Entity::Pod, std::mem::replace(lane, waits_in), waits_in);
        Some(Membership { gang, pod_set: DEFAULT_POD_SET_NAME.into(), rank: None })
    }

    pub(crate) fn decide_for_pod(&mut self, key: &Key, decision: Decision) {
        let Some(Alone { gang, tenure, stage, .. }) = self.pods.get_mut(key).and_then(|pod| pod.alone.as_deref_mut())
        else {
            return;
        };
        let (why, nominee) =
            if let Stage::Waiting(why, nominee) = stage.clone() { (why, nominee) } else { (None, None) };
        *stage = match decision {
            Decision::Admit(_, admission) => {
                *tenure = admission.tenure;
                Stage::Admitted
            }
            Decision::Wait(_, reason) => {
                let nominee = nominee.filter(|_| matches!(reason, Reason::Preempting { .. }));
                Stage::Waiting(Some(Explanation::of_reason(&reason, "")), nominee)
            }
            Decision::Preempt(_, preemption) => {
                Stage::Waiting(why, preemption.plan.pod_sets.into_iter().flat_map(|grant| grant.nodes).next())
            }
            Decision::Release(..) => {
                self.engine.apply(Input::Requeue(*gang), self.now);
                Stage::Waiting(None, None)
            }
            _ => return,
        };
        self.stale_pods.insert(key.clone());
    }

    /// One whose bind has not been sent has nothing to lose, and simply waits again.
    pub(crate) fn condemn_pod(&mut self, key: &Key) {
        let Some(PodRecord { alone: Some(alone), facts, binding, .. }) = self.pods.get_mut(key) else { return };
        if matches!((&facts.state, &*binding), (PodState::Pending(_), Binding::None | Binding::Due(..))) {
            alone.stage = Stage::Waiting(None, None);
            let gang = alone.gang;
            self.take_back_bind(key);
            self.tell(Input::Requeue(gang));
        } else {
            alone.stage = Stage::Condemned;
        }
    }

    /// With no message, it is reprieved.
    pub(crate) fn sentence_pod(&mut self, key: &Key, message: Option<String>) {
        let Some(PodRecord { alone: Some(alone), .. }) = self.pods.get_mut(key) else { return };
        if alone.stage == Stage::Condemned {
            alone.stage = message.map_or(Stage::Admitted, Stage::Evicted);
            self.stale_pods.insert(key.clone());
        }
    }

    /// Spares the victims that have not been told yet.
    pub(crate) fn reprieve_pods(&mut self) {
        let is_victim = |pod: &PodRecord| {
            pod.alone.as_ref().is_some_and(|alone| matches!(alone.stage, Stage::Condemned | Stage::Evicted(_)))
        };
        let spared = self.pods.all.iter().filter(|(key, pod)| is_victim(pod) && !self.is_told_to_go(key));
        for key in spared.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.pods
                .all
                .get_mut(&key)
                .and_then(|pod| pod.alone.as_deref_mut())
                .into_iter()
                .for_each(|alone| alone.stage = Stage::Admitted);
            self.stale_pods.insert(key);
        }
    }

    /// What a pod that is no Workload's is to be told before it is deleted.
    fn doom(&self, key: &Key) -> Option<&str> {
        match self.pods.get(key)?.alone.as_ref().map(|alone| &alone.stage) {
            Some(Stage::Evicted(message)) => Some(message),
            _ => self.doom_in_group(key),
        }
    }

    /// Whether a victim may know that it is one.
    pub(crate) fn is_told_to_go(&self, key: &Key) -> bool {
        self.was_told_to_go(key) || self.outbox.is_writing(&Kind::Pod.at(key))
    }

    pub(crate) fn was_told_to_go(&self, key: &Key) -> bool {
        self.pods.get(key).and_then(|pod| pod.facts.solo.as_ref()).is_some_and(|solo| solo.is_disrupted)
    }

    /// Notes the eviction of a pod that is going, if that is why.
    pub(super) fn note_departure(&mut self, key: &Key) {
        if let Some((PodRecord { facts, .. }, message)) = self.pods.get(key).zip(self.doom(key))
            && let (PodState::Bound(_), Some(solo)) = (&facts.state, &facts.solo)
        {
            let since = solo.since().max(facts.checkpoint.unwrap_or_default());
            let lost =
                self.accelerators_in(&facts.request_with_devices(&self.store)) * self.now.since(since).as_secs_f64();
            self.note_pod_eviction(key, message.to_owned(), lost);
        }
    }

    /// A victim whose bind was under way, and has failed, is not on a node after all.
    pub(super) fn spare_if_unbound(&mut self, key: &Key) {
        let Some(PodRecord { alone: Some(alone), .. }) = self.pods.get_mut(key) else { return };
        if matches!(alone.stage, Stage::Condemned | Stage::Evicted(_)) {
            alone.stage = Stage::Waiting(None, None);
            self.engine.apply(Input::Requeue(alone.gang), self.now);
        }
    }

    pub(crate) fn pod_record(&self, key: &Key) -> Record {
        let Some(PodRecord { alone: Some(alone), facts, .. }) = self.pods.get(key) else { return Record::Void };
        match (&alone.stage, &facts.state) {
            (Stage::Waiting(_, Some(node)), PodState::Pending(pending)) if pending.nominee.as_ref() != Some(node) => {
                Record::Due
            }
            (Stage::Waiting(_, Some(_)) | Stage::Admitted | Stage::Running, _) => Record::Written,
            _ => Record::Void,
        }
    }

    pub(super) fn waiting_errand(&self, pod: &PodRecord, pending: &Pending) -> Option<Errand> {
        let Alone { gang, stage: Stage::Waiting(Some(why), nominee), .. } = pod.alone.as_deref()? else { return None };
        let written = pending.explanation.as_deref();
        let kept = written.map(wording::without_prospect).filter(|old| wording::same_gist(old, &why.message));
        let why = Explanation { message: kept.unwrap_or(&why.message).to_owned(), ..*why };
        let message = why.with_prospect(self.engine.prospect(*gang), written, self.now).message;
        let urgency = if *nominee == pending.nominee { Urgency::Leisurely } else { Urgency::Urgent };
        (urgency == Urgency::Urgent || written != Some(&message)).then(|| {
            let patch =
                pod::unscheduled_patch(&pod.uid, Unscheduled::Unschedulable, &message, nominee.as_deref(), self.now);
            Errand::new(urgency, Action::PatchStatus(Patch::Strategic(patch)))
        })
    }

    pub(super) fn eviction_errand(&self, key: &Key, pod: &PodRecord) -> Option<Errand> {
        let message = self.doom(key)?;
        let action = if pod.facts.solo.as_ref()?.is_disrupted {
            Action::Evict(pod.uid.clone())
        } else {
            Action::PatchStatus(Patch::Strategic(pod::disrupted_patch(&pod.uid, message, self.now)))
        };
        Some(Errand::new(Urgency::Urgent, action))
    }
}
