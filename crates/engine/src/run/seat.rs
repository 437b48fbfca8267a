//! Matches real pods with slots, and lets the real pod win where it differs from its template.

use std::sync::Arc;

use super::repair::MISFITS_UNTIL_EXACT;
use super::{Room, Slot, Upkeep};
use crate::cluster::{ClaimId, Holder, Kit, NodeId, Shape, SlotRef};
use crate::place::{Rules, replacement};
use crate::{NodeFilter, PodId, PodShape, WantId};

impl Upkeep<'_> {
    /// Gives slots to the members that have none, bound ones first.
    pub fn seat_pods(&mut self) {
        self.house_lodgers();
        let mut unseated = self.pods.restless(self.id);
        unseated.retain(|id| self.pods[*id].seat.is_none() && !self.run.lodgers.include(*id));
        unseated.sort_by_key(|id| self.pods[*id].claim.is_none());
        for id in unseated {
            self.seat(id);
        }
    }

    /// Drops the slots that the gang is no longer charged for. Only a bound pod keeps one.
    pub fn trim(&mut self) {
        for set in 0..self.run.sets.len() {
            while self.run.has_surplus(set) {
                let slots = &self.run.sets[set].slots;
                let Some(index) = slots.most_spare().or_else(|| slots.most_spare_unfilled()) else { break };
                self.vacate(SlotRef { set, index }, Room::Unused);
            }
        }
    }

    fn seat(&mut self, id: PodId) -> Option<()> {
        let pod = &self.pods[id];
        let (member, claim) = (pod.spec.member.as_ref()?, pod.claim);
        let node = claim.map(|claim| self.cluster.claim(claim).node);
        if node.is_some_and(|node| self.cluster.node(node).spec.is_none()) {
            return None;
        }
        let set = self.run.demand.sets.iter().position(|set| set.spec.name == member.pod_set)?;
        let index = self.choose_slot(set, member.rank, node)?;
        let at = SlotRef { set, index };
        self.pods[id].seat = Some(at);
        let room = self.run.slot(at).room;
        let Some(claim) = claim else {
            self.put(at, Slot { room, pod: Some(id) });
            return Some(());
        };
        // It was bound before a restart, or by someone else: where it is counts for more than the plan.
        self.run.check_bounds |= room.claim().map(|held| self.cluster.claim(held).node) != node;
        self.vacate(at, Room::Missing);
        self.put(at, Slot { room: Room::Filled(claim), pod: Some(id) });
        self.pods.settle(id);
        self.run.start(self.now);
        Some(())
    }

    /// The slot of a pod's rank, or failing that a free one, on the pod's own node if it has one.
    fn choose_slot(&mut self, set: usize, rank: Option<u32>, node: Option<NodeId>) -> Option<u32> {
        let (slots, demand) = (&self.run.sets[set].slots, &self.run.demand.sets[set]);
        let is_sliced = !demand.spec.slices.is_empty();
        // A rank that an elastic set has not grown to would break up the slice of any other slot.
        let is_ahead = |rank: u32| {
            let has_slot = rank < slots.len() && (slots.get(rank).room != Room::Unused || slots.is_recorded(rank));
            rank < demand.spec.count && !has_slot
        };
        if is_sliced && demand.is_elastic() && node.is_none() && rank.is_some_and(is_ahead) {
            return None;
        }
        let own = rank.and_then(|rank| rank.checked_rem(slots.len())).filter(|own| slots.get(*own).pod.is_none());
        match own {
            Some(own) if slots.get(own).room != Room::Unused => Some(own),
            // The wrong slot was dropped when the set shrank, and the rank's slice needs the right one.
            Some(index) if is_sliced && slots.is_recorded(index) => {
                self.vacate(SlotRef { set, index: slots.most_spare()? }, Room::Unused);
                self.vacate(SlotRef { set, index }, Room::Missing);
                Some(index)
            }
            _ => {
                let on_its_node = node.and_then(|node| self.free_slots_on(node, set).next()).map(|at| at.index);
                on_its_node.or_else(|| if node.is_some() { slots.most_spare() } else { slots.free().next() })
            }
        }
    }

    pub(super) fn free_slots_on(&self, node: NodeId, set: usize) -> impl Iterator<Item = SlotRef> {
        self.cluster.node(node).claims.iter().filter_map(move |claim| match self.cluster.claim(*claim).holder {
            Holder::Slot(gang, at) if gang == self.id && at.set == set && self.run.slot(at).pod.is_none() => Some(at),
            _ => None,
        })
    }

    /// Frees a slot for the next pod. If its pod has ended, the slot inherits the claim.
    pub fn unseat(&mut self, at: SlotRef, inherited: Option<ClaimId>) {
        let room = match (self.run.slot(at).room, inherited) {
            (_, Some(claim)) => {
                self.cluster.convert_claim(claim, self.run.sets[at.set].stand_in.clone(), Holder::Slot(self.id, at));
                self.cluster.equip(claim, Kit::Empty);
                self.cluster.suspect(self.cluster.claim(claim).node);
                Room::Held(claim)
            }
            (Room::Filled(_), None) => Room::Missing,
            (room, None) => room,
        };
        self.put(at, Slot { room, pod: None });
    }

    /// Gives up a held slot's room if its node would no longer take it. Lodgers keep theirs as bound pods do.
    pub fn audit(&mut self, at: SlotRef) {
        let (Room::Held(claim), false) = (self.run.slot(at).room, self.run.lodgers.are_in(at)) else { return };
        let planned = &self.cluster.claim(claim).shape;
        // A want ends when it is met, and what it was given leaves the stock. So only the latest word on it counts.
        let shape = match self.run.slot(at).pod {
            _ if planned.pod.wants.is_empty() => planned.clone(),
            Some(pod) => self.pods[pod].shape.clone(),
            None => self.run.sets[at.set].stand_in.clone(),
        };
        if !self.replace(at, claim, shape, Rules::Conflicts) {
            self.vacate(at, Room::Missing);
        }
    }

    /// Keeps a slot's room for another shape, with the items for that, if it can.
    fn replace(&mut self, at: SlotRef, claim: ClaimId, shape: Arc<Shape>, rules: Rules) -> bool {
        let claims = self.run.slot(at).pod.map_or(&[][..], |pod| &self.pods[pod].spec.claims);
        let Some(kit) = replacement(self.cluster, claim, (&shape, claims), &self.run.sets[at.set].site, rules) else {
            return false;
        };
        self.cluster.convert_claim(claim, shape, Holder::Slot(self.id, at));
        self.cluster.equip(claim, kit);
        true
    }

    /// Checks each waiting pod against the room that was kept for it.
    pub(super) fn verify_pods(&mut self) {
        for id in self.pods.restless(self.id) {
            let Some(at) = self.pods[id].seat else { continue };
            let real = self.pods[id].shape.clone();
            if !self.run.sets[at.set].stand_in.pod.request.covers(&real.pod.request) {
                self.expect_more(at.set, &real.pod);
            }
            let Room::Held(claim) = self.run.slot(at).room else { continue };
            let planned = &self.cluster.claim(claim).shape;
            let (pod, has_wants) = (&self.pods[id], !real.pod.wants.is_empty());
            let was_planned_for = Arc::ptr_eq(planned, &real) && pod.misfits >= MISFITS_UNTIL_EXACT;
            if Arc::ptr_eq(planned, &real) && if has_wants { pod.is_verified } else { was_planned_for } {
                continue;
            }
            // Where all pods are alike, any of them could have come last, so every rule can be judged afresh.
            let is_mixed = self.run.sets.len() > 1;
            let rules = if was_planned_for || (is_mixed && planned.pod.peers == real.pod.peers) {
                Rules::Conflicts
            } else {
                Rules::All
            };
            if self.replace(at, claim, real, rules) {
                self.pods[id].is_verified = true;
            } else {
                self.pods[id].misfits += 1;
                self.vacate(at, Room::Missing);
            }
        }
    }

    /// A pod asks for more than its template, as when a sidecar is injected, and so will those still to come.
    fn expect_more(&mut self, set: usize, real: &PodShape) {
        let old = &self.run.sets[set].stand_in.pod;
        self.expect(set, PodShape { request: old.request.max(&real.request), ..PodShape::clone(old) });
        let stand_in = self.run.sets[set].stand_in.clone();
        for index in self.run.sets[set].slots.free().rev().collect::<Vec<_>>() {
            let at = SlotRef { set, index };
            match self.run.slot(at).room {
                _ if self.run.lodgers.are_in(at) => {}
                Room::Held(claim) if self.replace(at, claim, stand_in.clone(), Rules::Conflicts) => {}
                _ => self.vacate(at, Room::Missing),
            }
        }
    }

    /// From now on, plans for pods like those that found no room, so that the same plan is not made again.
    pub(super) fn learn_from_misfits(&mut self) {
        for id in self.pods.restless(self.id) {
            let pod = &self.pods[id];
            let Some(at) = pod.seat.filter(|at| pod.misfits > 0 && self.run.slot(*at).room == Room::Missing) else {
                continue;
            };
            let (real, set) = (&pod.shape.pod, &self.run.sets[at.set]);
            let template = &self.run.demand.sets[at.set].spec.shape;
            // The flavor's labels were added to the pod, and the next flavor may be another.
            let from_flavor = |key: &str| {
                template.nodes.selector.get(key).is_none()
                    && set.site.labels.iter().any(|labels| labels.get(key).is_some())
            };
            let selector = real.nodes.selector.iter().filter(|(key, _)| !from_flavor(key));
            let selector = selector.map(|(key, value)| (key.clone(), value.clone())).collect();
            // What was provided for this pod alone says nothing about the next.
            let like =
                if template.wants.iter().any(|want| matches!(want.id, WantId::Volume(_))) { template } else { real };
            let nodes = Arc::new(NodeFilter {
                selector,
                volumes: like.nodes.volumes.clone(),
                ..NodeFilter::clone(&real.nodes)
            });
            let (locks, wants, blocker) = (like.locks.clone(), like.wants.clone(), like.blocker.clone());
            self.expect(at.set, PodShape { nodes, locks, wants, blocker, ..PodShape::clone(real) });
        }
    }

    pub(super) fn expect(&mut self, set: usize, shape: PodShape) {
        let shape = Arc::new(shape);
        self.lessons.learn(&self.run.demand.sets[set].spec, shape.clone());
        self.run.sets[set].stand_in = self.cluster.shape(shape);
    }
}
