//! Pods that are in a PodGroup, which decides their gang.

use std::collections::BTreeSet;

use muster_engine::{Name, PodId};
use muster_translate::devices::qualified;
use muster_translate::devices::sharing::Sharing;
use muster_translate::pod::{self, Pending, PodFacts, PodState};
use muster_translate::wording;
use serde_json::json;

use super::{Binding, PodRecord, Pods};
use crate::groups::Affiliation;
use crate::jobs::Queueing;
use crate::outbox::{Errand, Urgency};
use crate::{Action, Key, Patch, Reconciler, Target};

impl PodRecord {
    pub fn is_being_bound(&self) -> bool {
        self.binding != Binding::None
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
        self.all.get(key).map(Box::as_ref)
    }

    pub(super) fn get_mut(&mut self, key: &Key) -> Option<&mut PodRecord> {
        self.all.get_mut(key).map(Box::as_mut)
    }

    pub fn is_expected(&self, key: &Key) -> bool {
        self.get(key).is_some_and(|pod| pod.facts.state == PodState::Expected)
    }

    pub fn key_of(&self, id: PodId) -> Option<&Key> {
        self.keys.get(&id)
    }

    /// A pod that was expected goes on as the real one, with its slot, unless that asks for more than was charged.
    pub(super) fn redeem(&mut self, key: &Key, real: &PodFacts, uid: &Name) {
        let is_due =
            |pod: &&mut PodRecord| pod.facts.state == PodState::Expected && pod.facts.request().covers(real.request());
        self.get_mut(key).filter(is_due).into_iter().for_each(|pod| pod.uid = uid.clone());
    }

    /// The groups that have a pod on one of some nodes.
    pub fn groups_on(&self, nodes: &BTreeSet<Name>) -> impl Iterator<Item = Target> {
        let on_them = self.all.values().filter(|pod| pod.node().is_some_and(|node| nodes.contains(node)));
        on_them.filter_map(|pod| pod.affiliation.group().cloned())
    }
}

impl Reconciler {
    /// Has a group count a pod that does not exist yet.
    pub(crate) fn expect_pod(&mut self, key: &Key, facts: PodFacts) {
        let (id, uid) = (self.pods.new_id(), Name::default());
        self.pods.insert(
            key,
            PodRecord {
                id,
                uid,
                arrival: u64::MAX,
                facts,
                affiliation: Affiliation::None,
                alone: None,
                binding: Binding::None,
            },
        );
        self.stale_pods.insert(key.clone());
    }

    /// A queued job's pod counts in the status of a group that it names, and gets none made for it.
    pub(super) fn observe_affiliation(&mut self, key: &Key) {
        let Some(facts) = self.pods.get(key).map(|pod| &pod.facts) else { return };
        let mirrors = facts.member.as_ref().is_some_and(|member| member.seed().is_none())
            && matches!(facts.state, PodState::Pending(_) | PodState::Bound(_))
            && matches!(self.queueing_of_pod(facts), Queueing::Queued(_));
        let new = match () {
            () if mirrors => self.named_affiliation(key),
            () if self.is_free(facts) => self.affiliate(key),
            () => Affiliation::None,
        };
        let Some(pod) = self.pods.all.get_mut(key) else { return };
        let old = std::mem::replace(&mut pod.affiliation, new);
        if let Some(group) = old.group().filter(|old| pod.affiliation.group() != Some(old)) {
            self.leave_group(key, group);
        }
    }

    /// What a pod's group has its pods share.
    pub(super) fn sharing_of(&self, key: &Key, pod: &PodRecord) -> Option<&Sharing> {
        let Affiliation::In(_, member) = &pod.affiliation else { return None };
        self.store
            .depot
            .groups
            .get(&qualified(&key.namespace, &member.link().filter(|_| pod.facts.may_have_claims())?.group))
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
        if let Some(member) = pod.facts.member.as_ref().filter(|member| member.seed().is_some()) {
            patch["metadata"]["annotations"] = json!(member.annotations());
        }
        Some(Errand::new(Urgency::Leisurely, Action::PatchStatus(Patch::Strategic(patch))))
    }
}
