//! The pods that exist, and which of them their gangs have yet to deal with.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::cluster::{ClaimId, Kit, Shape, SlotRef};
use crate::store::{Deadlines, Register};
use crate::{GangId, PodId, PodPhase, PodSpec, Provision, Time, WantId};

pub struct Pod {
    pub spec: PodSpec,
    pub shape: Arc<Shape>,
    /// Its room, from the moment that its bind is decided.
    pub claim: Option<ClaimId>,
    pub seat: Option<SlotRef>,
    /// How often it did not fit the room planned for it.
    pub misfits: u32,
    pub refusals: Option<Refusals>,
    /// Whether it was evicted from a gang that goes on.
    pub is_shed: bool,
    /// What its claims are to be given, and since when they have lacked anything.
    pub order: Option<Box<Provision>>,
    pub awaits_since: Option<Time>,
    /// Whether it has been checked against its slot since either changed.
    pub is_verified: bool,
}

#[derive(Clone)]
pub struct Refusals {
    /// The want that could not be provided the last time, unless it was the bind that failed.
    pub want: Option<WantId>,
    pub count: u32,
    pub since: Time,
    pub retry_at: Time,
}

impl Pod {
    pub fn fills_a_slot(&self) -> bool {
        self.seat.is_some() && self.claim.is_some()
    }

    /// Its kit once it is bound.
    pub fn records(&self) -> Kit {
        // A pod that names a claim twice is one user of it.
        let claims = BTreeSet::from_iter(self.spec.claims.iter().map(|claim| &claim.name));
        if claims.is_empty() { Kit::Empty } else { Kit::Recorded(claims.into_iter().cloned().collect()) }
    }

    /// The gang whose slots it may use.
    pub fn gang(&self) -> Option<GangId> {
        let has_left = self.is_shed || matches!(self.spec.phase, PodPhase::Leaving(_));
        self.spec.member.as_ref().filter(|_| !has_left).map(|member| member.gang)
    }
}

#[derive(Default)]
pub struct Pods {
    all: Register<PodId, Pod>,
    /// By gang, known or not, the members that do not fill a slot.
    restless: FxHashMap<GangId, BTreeSet<PodId>>,
    /// The pods that are on their way out, until they are no longer counted on to go.
    pub leaving: Deadlines<PodId>,
    /// Those whose orders have changed since the caller was told.
    pub reordered: BTreeSet<PodId>,
}

impl Pods {
    pub fn get(&self, id: PodId) -> Option<&Pod> {
        self.all.get(&id)
    }

    pub fn insert(&mut self, id: PodId, pod: Pod) {
        let settled = pod.fills_a_slot();
        self.all.insert(id, pod);
        if !settled {
            self.unsettle(id);
        }
    }

    pub fn remove(&mut self, id: PodId) -> Option<Pod> {
        self.settle(id);
        self.all.swap_remove(&id)
    }

    pub fn restless(&self, gang: GangId) -> Vec<PodId> {
        self.restless.get(&gang).into_iter().flatten().copied().collect()
    }

    /// Each with the gang that its pod was a member of.
    pub fn leaving_claims(&self) -> impl Iterator<Item = (Option<GangId>, ClaimId)> {
        let pods = self.leaving.keys().filter_map(|id| self.get(id)).filter(|pod| pod.seat.is_none());
        pods.filter_map(|pod| Some((pod.spec.member.as_ref().map(|member| member.gang), pod.claim?)))
    }

    /// The room of a gang's pods that have no slot and are not leaving, such as those that something else placed.
    pub fn unseated_claims(&self, gang: GangId) -> impl Iterator<Item = ClaimId> {
        let staying = self.restless.get(&gang).into_iter().flatten().filter(|id| self.leaving.get(**id).is_none());
        staying.map(|id| &self[*id]).filter(|pod| pod.seat.is_none()).filter_map(|pod| pod.claim)
    }

    /// Notes that a pod fills its slot.
    pub fn settle(&mut self, id: PodId) {
        let Some(gang) = self.all.get(&id).and_then(Pod::gang) else { return };
        if self.restless.get_mut(&gang).is_some_and(|pods| pods.remove(&id) && pods.is_empty()) {
            self.restless.remove(&gang);
        }
    }

    /// Notes that a pod does not fill a slot, though it may have one.
    pub fn unsettle(&mut self, id: PodId) {
        if let Some(gang) = self[id].gang() {
            self.restless.entry(gang).or_default().insert(id);
        }
    }

    pub fn set_order(&mut self, id: PodId, order: Option<Provision>) {
        if self[id].order.as_deref() != order.as_ref() {
            self[id].order = order.map(Box::new);
            self.reordered.insert(id);
        }
    }

    pub fn unseat(&mut self, id: PodId) {
        self[id].seat = None;
        self.unsettle(id);
    }
}

impl Index<PodId> for Pods {
    type Output = Pod;

    fn index(&self, id: PodId) -> &Pod {
        &self.all[&id]
    }
}

impl IndexMut<PodId> for Pods {
    fn index_mut(&mut self, id: PodId) -> &mut Pod {
        self.all.get_mut(&id).expect("slots and claims name only pods that exist")
    }
}
