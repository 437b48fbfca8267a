//! Pods that are in a PodGroup, which decides their gang.

use std::collections::BTreeSet;
use std::sync::Arc;

use muster_engine::{Name, PodId, PodShape};
use muster_translate::pod::{self, Pending, PodFacts, PodState};
use muster_translate::wording;
use serde_json::json;

use super::{Binding, PodRecord, Pods, Role};
use crate::jobs::Queueing;
use crate::outbox::{Errand, Urgency};
use crate::{Action, Key, Patch, Reconciler};

impl PodRecord {
    pub(super) fn group(&self) -> Option<&Name> {
        self.facts.member.as_ref().map(|member| &member.group)
    }

    /// The node that it is on, or on its way to.
    pub fn node(&self) -> Option<&Name> {
        match (&self.facts.state, &self.binding) {
            (PodState::Bound(node), _)
            | (_, Binding::Due(node, _) | Binding::Sent { node, .. } | Binding::Done(node)) => Some(node),
            _ => None,
        }
    }
}

impl Pods {
    pub fn get(&self, key: &Key) -> Option<&PodRecord> {
        self.all.get(key)
    }

    pub fn key_of(&self, id: PodId) -> Option<&Key> {
        self.keys.get(&id)
    }

    /// A pod that was expected goes on as the real one, with its slot, unless that asks for more than was charged.
    pub(super) fn redeem(&mut self, key: &Key, real: &PodFacts, uid: &Name) {
        let is_due =
            |pod: &&mut PodRecord| pod.facts.state == PodState::Expected && pod.facts.request().covers(real.request());
        self.all.get_mut(key).filter(is_due).into_iter().for_each(|pod| pod.uid = uid.clone());
    }

    /// The groups that have a pod on one of some nodes.
    pub fn groups_on(&self, nodes: &BTreeSet<Name>) -> impl Iterator<Item = Key> {
        let all = (!nodes.is_empty()).then_some(&self.all).into_iter().flatten();
        all.filter_map(|(key, pod)| {
            Some(key.sibling(pod.group().filter(|_| pod.node().is_some_and(|node| nodes.contains(node)))?))
        })
    }
}

impl Reconciler {
    /// Has a group count a pod that does not exist yet.
    pub(crate) fn expect_pod(&mut self, key: &Key, facts: PodFacts) {
        self.pods.made += 1;
        let (id, uid) = (PodId(self.pods.made), Name::default());
        self.pods.insert(key, PodRecord { id, uid, arrival: u64::MAX, facts, alone: None, binding: Binding::None });
        self.stale_pods.insert(key.clone());
    }

    /// A queued job's pod counts in the status of a group that it names, and gets none made for it.
    pub(super) fn observe_membership(&mut self, key: &Key, role: &Role, shape: &Arc<PodShape>) {
        let Some((facts, member)) = self.pods.get(key).and_then(|pod| Some((&pod.facts, pod.facts.member.as_ref()?)))
        else {
            return;
        };
        let is_of_a_job = member.seed.is_none()
            && matches!(facts.state, PodState::Pending(_) | PodState::Bound(_))
            && matches!(self.queueing_of_pod(facts), Queueing::Queued(_));
        if is_of_a_job || matches!(role, Role::Grouped) {
            self.join_group(key, shape.clone(), is_of_a_job);
        } else {
            self.leave_group(key, &member.group.clone());
        }
    }

    pub(crate) fn take_back_unsent_bind(&mut self, key: &Key) {
        if self.pods.get(key).is_some_and(|pod| matches!(pod.binding, Binding::Due(..))) {
            self.take_back_bind(key);
        }
    }

    pub(super) fn grouped_errand(&self, key: &Key, pod: &PodRecord, pending: &Pending) -> Option<Errand> {
        let wait = self.wait_in_group(key)?;
        let message = &wait.explanation.message;
        // A nominee is left from another scheduler, and would keep others off that node.
        if pending.nominee.is_none() && pending.explanation.as_ref().is_some_and(|old| wording::same_gist(old, message))
        {
            return None;
        }
        let mut patch = pod::unscheduled_patch(&pod.uid, wait.unscheduled, message, None, self.now);
        pod::group_annotation(&pod.facts)
            .into_iter()
            .for_each(|(key, group)| patch["metadata"]["annotations"] = json!({key: group}));
        Some(Errand::new(Urgency::Leisurely, Action::PatchStatus(Patch::Strategic(patch))))
    }
}
