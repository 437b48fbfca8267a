//! A pod's bind, from the engine's decision until the watch shows it or it is taken back.

use muster_engine::{Input, Name, PodId, Taint};

use crate::{Key, Kind, Outcome, Reconciler, Target};

/// A bind whose outcome stays unclear for this many tries counts as refused, so that it cannot hold room for ever.
const UNCLEAR_TRIES: u32 = 10;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Binding {
    None,
    /// With the taints that the node had when that was decided.
    Due(Name, Vec<Taint>),
    /// It may be on the node already, so it keeps its room whatever happens to its gang.
    Sent {
        node: Name,
        tries: u32,
    },
    /// The watch is about to show it on this node.
    Done(Name),
}

impl Reconciler {
    pub(crate) fn bind(&mut self, id: PodId, node: Name) {
        let Some(key) = self.pods.keys.get(&id) else { return };
        if self.has_lost_its_seat(key) {
            // Its group tells the engine of it again.
            return self.tell(Input::Pod(id, None));
        }
        if let Some(pod) = self.pods.all.get_mut(key) {
            let taints = self.store.taints(&node).unwrap_or_default().to_vec();
            pod.binding = Binding::Due(node, taints);
            self.outbox.touch(Kind::Pod.at(key));
        }
    }

    /// Notes that a bind is about to be sent. If it lost a device, or its node was cordoned, lost or filled, while it
    /// waited its turn, the engine gets it back instead, and this returns false.
    pub(crate) fn send_bind(&mut self, key: &Key) -> bool {
        let has_devices = self.pods.get(key).is_some_and(|pod| self.has_its_devices(key, &pod.facts));
        let Some(pod) = self.pods.all.get_mut(key) else { return false };
        let has_room = !self.engine.is_crowded_out(pod.id);
        match &mut pod.binding {
            Binding::Due(node, taints) if has_room && has_devices && self.store.taints(node) == Some(taints) => {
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

    pub(super) fn take_back_bind(&mut self, key: &Key) {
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
        let Binding::Sent { tries, node } = &mut pod.binding else { return };
        match outcome {
            Outcome::Done(_) => pod.binding = Binding::Done(node.clone()),
            Outcome::Outdated | Outcome::Gone | Outcome::Failed(_) if *tries < UNCLEAR_TRIES => return,
            Outcome::Throttled(_) => return *tries -= 1,
            _ => self.take_back_bind(&target.key),
        }
        // The engine paces what comes after a refusal.
        self.outbox.release(target);
    }
}
