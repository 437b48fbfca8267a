//! The slots of one pod set, in rank order.

use std::collections::BTreeSet;

use crate::cluster::ClaimId;
use crate::{Name, PodId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Room {
    /// The set has no use for this slot: its pod has succeeded, or the set has not grown this far.
    #[default]
    Unused,
    /// It needs a node.
    Missing,
    /// It has room on a node, for a pod that is not bound yet.
    Held(ClaimId),
    /// Its pod is bound, and owns the claim.
    Filled(ClaimId),
}

impl Room {
    pub fn claim(self) -> Option<ClaimId> {
        match self {
            Self::Held(claim) | Self::Filled(claim) => Some(claim),
            Self::Unused | Self::Missing => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    pub room: Room,
    pub pod: Option<PodId>,
}

/// Keeps tallies as slots change, so that a pod's arrival costs the same in a gang of any size.
#[derive(Default)]
pub struct Slots {
    slots: Vec<Slot>,
    /// Where each slot was last, for the record.
    nodes: Vec<Option<Name>>,
    /// Slots in use that have no pod.
    free: BTreeSet<u32>,
    in_use: u32,
    missing: u32,
}

impl Slots {
    pub fn extend_to(&mut self, length: u32) {
        let length = self.slots.len().max(length as usize);
        self.slots.resize(length, Slot::default());
        self.nodes.resize(length, None);
    }

    pub fn len(&self) -> u32 {
        self.slots.len() as u32
    }

    pub fn get(&self, index: u32) -> Slot {
        self.slots[index as usize]
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (u32, Slot)> {
        self.slots.iter().enumerate().map(|(index, slot)| (index as u32, *slot))
    }

    pub fn set(&mut self, index: u32, slot: Slot) {
        let old = std::mem::replace(&mut self.slots[index as usize], slot);
        self.in_use = self.in_use + u32::from(slot.room != Room::Unused) - u32::from(old.room != Room::Unused);
        self.missing = self.missing + u32::from(slot.room == Room::Missing) - u32::from(old.room == Room::Missing);
        if slot.room != Room::Unused && slot.pod.is_none() {
            self.free.insert(index);
        } else {
            self.free.remove(&index);
        }
    }

    /// Returns whether the record changed.
    pub fn record(&mut self, index: u32, node: &Name) -> bool {
        self.nodes[index as usize].replace(node.clone()).as_ref() != Some(node)
    }

    /// Whether a slot is part of the grant, in use or not.
    pub fn is_recorded(&self, index: u32) -> bool {
        self.nodes[index as usize].is_some()
    }

    /// Takes the slots that are not in use off the record.
    pub fn forget_unused(&mut self) {
        let slots = self.nodes.iter_mut().zip(&self.slots);
        slots.filter(|(_, slot)| slot.room == Room::Unused).for_each(|(node, _)| *node = None);
    }

    pub fn recorded(&self) -> Vec<Name> {
        self.nodes.iter().flatten().cloned().collect()
    }

    pub fn free(&self) -> impl DoubleEndedIterator<Item = u32> {
        self.free.iter().copied()
    }

    pub fn in_use(&self) -> u32 {
        self.in_use
    }

    pub fn missing(&self) -> u32 {
        self.missing
    }

    /// The free slot that is least missed: one with no room, else the last.
    pub fn most_spare(&self) -> Option<u32> {
        let roomless =
            (self.missing > 0).then(|| self.free().rev().find(|index| self.get(*index).room == Room::Missing));
        roomless.flatten().or_else(|| self.free().next_back())
    }

    /// The slot that is least missed among those whose pod is not bound yet.
    pub fn most_spare_unfilled(&self) -> Option<u32> {
        let last = |wanted: fn(Room) -> bool| self.iter().rfind(|(_, slot)| wanted(slot.room)).map(|(index, _)| index);
        last(|room| room == Room::Missing).or_else(|| last(|room| matches!(room, Room::Held(_))))
    }
}
