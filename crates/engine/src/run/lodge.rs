//! Pods that run in the idle slots of another set.
//!
//! A lodger has a claim of its own, and its slot keeps the rest of its room. Who is in which slot is worked out afresh
//! from where the pods are, so a restart needs no record of it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::upkeep::{FIRST_RETRY, Progress};
use super::{Room, Upkeep};
use crate::cluster::{ClaimId, Holder, Kit, NodeId, SlotRef};
use crate::place::{Rules, replacement};
use crate::{Amount, Failure, Name, PodId, PodShape, Resources};

/// The lodgers of an admitted gang.
#[derive(Default)]
pub struct Lodgers {
    /// The slots that have any, each with their set and their number.
    slots: BTreeMap<SlotRef, (usize, u32)>,
    /// Every pod that has lodged, even if its slot has since had to move.
    pods: BTreeSet<PodId>,
}

impl Lodgers {
    pub fn any(&self) -> bool {
        !self.pods.is_empty()
    }

    pub fn are_in(&self, slot: SlotRef) -> bool {
        self.slots.contains_key(&slot)
    }

    pub fn include(&self, pod: PodId) -> bool {
        self.pods.contains(&pod)
    }
}

/// A set whose pods may lodge.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Terms {
    set: usize,
    host: usize,
    per_slot: u32,
}

impl Upkeep<'_> {
    /// The members that have no slot of their own, and may lodge.
    fn would_be_lodgers(&self) -> Vec<(PodId, Terms)> {
        let sets = &self.run.demand.sets;
        if sets.iter().all(|set| set.spec.lodging.is_none()) {
            return Vec::new();
        }
        let position = |name: &Name| sets.iter().position(|set| set.spec.name == *name);
        let terms = |id: PodId| {
            let set = position(&self.pods[id].spec.member.as_ref()?.pod_set)?;
            let lodging = sets[set].spec.lodging.as_ref()?;
            Some((id, Terms { set, host: position(&lodging.host)?, per_slot: lodging.per_slot.max(1) }))
        };
        self.pods.restless(self.id).into_iter().filter(|id| self.pods[*id].seat.is_none()).filter_map(terms).collect()
    }

    /// The slots of a set that have room and no pod of their own.
    fn idle_slots(&self, set: usize) -> Vec<(SlotRef, ClaimId)> {
        let free = self.run.sets[set].slots.free().map(|index| SlotRef { set, index });
        free.filter_map(|at| Some((at, self.run.slot(at).room.claim()?))).collect()
    }

    /// Matches the lodgers that are on nodes with the slots there, and gives each slot the room that they leave.
    pub(super) fn house_lodgers(&mut self) {
        let mut by_node: BTreeMap<(Terms, NodeId), Vec<PodId>> = BTreeMap::new();
        for (id, terms) in self.would_be_lodgers() {
            let node = self.pods[id].claim.map(|claim| self.cluster.claim(claim).node);
            let node = node.filter(|node| self.cluster.node(*node).spec.is_some());
            node.into_iter().for_each(|node| by_node.entry((terms, node)).or_default().push(id));
        }
        let before = std::mem::take(&mut self.run.lodgers);
        let parties =
            by_node.iter().flat_map(|(key, pods)| pods.chunks(key.0.per_slot as usize).map(move |party| (key, party)));
        let mut parties: Vec<_> = parties.collect();
        // After a restart the smallest parties are the likeliest to have had slots of their own.
        parties.sort_by_key(|(_, party)| Reverse(party.len()));
        for (&(terms, node), party) in parties {
            let is_new = !party.iter().any(|pod| before.include(*pod));
            let whole = self.run.sets[terms.host].stand_in.pod.request.clone();
            let rest = party.iter().fold(whole, |room, pod| room.less(&self.pods[*pod].shape.pod.request));
            let slot = self.idle_slot_on(node, terms.host);
            let slot = slot.or_else(|| is_new.then(|| self.recover_slot(node, terms.host, &rest))?);
            self.run.lodgers.pods.extend(party.iter().filter(|_| slot.is_some() || !is_new));
            if let Some(at) = slot {
                self.run.lodgers.slots.insert(at, (terms.set, party.len() as u32));
                self.keep_only(at, rest);
            }
        }
        for at in before.slots.into_keys().filter(|at| !self.run.lodgers.are_in(*at)).collect::<Vec<_>>() {
            if let Room::Held(claim) = self.run.slot(at).room {
                self.cluster.convert_claim(claim, self.run.sets[at.set].stand_in.clone(), Holder::Slot(self.id, at));
                self.cluster.suspect(self.cluster.claim(claim).node);
            }
        }
    }

    fn idle_slot_on(&self, node: NodeId, set: usize) -> Option<SlotRef> {
        self.free_slots_on(node, set).find(|at| !self.run.lodgers.are_in(*at))
    }

    /// Pods that were bound before a restart are lodgers if the `rest` of a slot fits beside them.
    fn recover_slot(&mut self, node: NodeId, set: usize, rest: &Resources) -> Option<SlotRef> {
        let spare = self.run.sets[set].slots.most_spare().map(|index| SlotRef { set, index });
        let at = spare.filter(|at| self.run.slot(*at).room == Room::Missing)?;
        self.hold(at, node, None, Kit::Empty);
        self.keep_only(at, rest.clone());
        self.audit(at);
        self.run.slot(at).room.claim().map(|_| at)
    }

    fn keep_only(&mut self, at: SlotRef, request: Resources) {
        let Room::Held(claim) = self.run.slot(at).room else { return };
        if self.cluster.claim(claim).shape.pod.request != request {
            let shape = PodShape { request, ..PodShape::clone(&self.run.sets[at.set].stand_in.pod) };
            let shape = self.cluster.shape(Arc::new(shape));
            self.cluster.convert_claim(claim, shape, Holder::Slot(self.id, at));
        }
    }

    /// Binds the pods that wait for a place in another set's slots, filling one slot before the next.
    pub(super) fn bind_lodgers(&mut self, progress: &mut Progress) -> Result<(), Failure> {
        let mut vacancies: BTreeMap<Terms, Vec<(SlotRef, ClaimId)>> = BTreeMap::new();
        for (id, terms) in self.would_be_lodgers() {
            if self.pods[id].claim.is_some() || self.must_rest(id, progress) {
                continue;
            }
            let slots = vacancies.entry(terms).or_insert_with(|| {
                let mut slots = self.idle_slots(terms.host);
                slots.sort_by_key(|(at, _)| (self.run.lodgers.are_in(*at), Reverse(at.index)));
                slots
            });
            let has_a_place = |(at, _): &(SlotRef, ClaimId)| {
                self.run.lodgers.slots.get(at).is_none_or(|(set, pods)| *set == terms.set && *pods < terms.per_slot)
            };
            while slots.pop_if(|slot| !has_a_place(slot)).is_some() {}
            let (shape, site) = (self.pods[id].shape.clone(), self.run.sets[terms.host].site.clone());
            let open: Vec<_> = slots.iter().rev().filter(|slot| has_a_place(slot)).copied().collect();
            let real = (&shape, &self.pods[id].spec.claims[..]);
            match open
                .iter()
                .find_map(|slot| Some((*slot, replacement(self.cluster, slot.1, real, &site, Rules::All)?)))
            {
                Some((slot, kit)) => {
                    if kit == Kit::Empty || self.order(id, self.cluster.claim(slot.1).node, &kit, progress)? {
                        self.lodge(id, terms, slot, progress);
                    }
                }
                None if open.is_empty() => self.pods.set_order(id, None),
                None => {
                    self.make_way(id, terms, progress);
                    break;
                }
            }
        }
        Ok(())
    }

    fn lodge(&mut self, id: PodId, terms: Terms, (at, claim): (SlotRef, ClaimId), progress: &mut Progress) {
        let (node, shape) = (self.cluster.claim(claim).node, self.pods[id].shape.clone());
        self.keep_only(at, self.cluster.claim(claim).shape.pod.request.less(&shape.pod.request));
        let own = self.cluster.add_claim(node, shape, Holder::Pod(id));
        self.hand_over(id, own);
        self.run.lodgers.slots.entry(at).or_insert((terms.set, 0)).1 += 1;
        self.run.lodgers.pods.insert(id);
        self.run.start(self.now);
        progress.binds.push((id, self.cluster.node(node).name.clone()));
    }

    /// The real pod wins here too: an empty slot is planned again for pods like one that fits none.
    fn make_way(&mut self, id: PodId, terms: Terms, progress: &mut Progress) {
        let empty = self.idle_slots(terms.host).into_iter().find(|(at, _)| !self.run.lodgers.are_in(*at));
        let Some((at, _)) = empty else { return };
        let (real, planned) = (&self.pods[id].shape.pod, &self.run.sets[terms.host].stand_in.pod);
        let party = real
            .request
            .iter()
            .map(|(name, amount)| (name.clone(), amount.saturating_mul(Amount::from(terms.per_slot))));
        let request = planned.request.max(&party.collect());
        let like = if request == planned.request { real } else { planned };
        self.expect(terms.host, PodShape { request, ..PodShape::clone(like) });
        self.vacate(at, Room::Missing);
        progress.wake_by(self.now + FIRST_RETRY);
    }
}
