//! Finds nodes for the slots that have lost theirs, inside the domains that the gang's other pods tie it to.

use std::ops::Range;
use std::sync::Arc;

use super::{Room, Upkeep};
use crate::admit::largest_that_fits;
use crate::cluster::{Kit, NodeId, Shape, SlotRef};
use crate::demand::{Branch, Child, Demand};
use crate::place::{self, Budget, Request, SetRequest};
use crate::{Locality, Name, Rejection};

/// A pod that has not fitted its slot this often is planned for by itself, labels and all.
pub const MISFITS_UNTIL_EXACT: u32 = 2;

/// Slots with their new nodes and kits, and the shapes that they were planned for.
pub type Mend = Vec<((SlotRef, NodeId, Kit), Arc<Shape>)>;

impl Upkeep<'_> {
    /// Places the missing slots, moving the unfilled ones too if it must. Failing that, it holds as many as it can, so
    /// that room which comes back bit by bit is not lost to newcomers.
    pub(super) fn repair(&mut self) -> Result<(), Rejection> {
        self.run.wake = None;
        let missing = self.slots_where(|room| room == Room::Missing);
        let unfilled = self.unfilled();
        let outcome = match self.plan(&missing) {
            Err(cause) if unfilled.len() > missing.len() => self.plan(&unfilled).map_err(|_| cause),
            outcome => outcome,
        };
        let cause = match outcome {
            Ok(mend) => {
                self.run.wake = None;
                self.carry_out(mend);
                return Ok(());
            }
            Err(cause) => cause,
        };
        for of_one_set in missing.chunk_by(|a, b| a.set == b.set) {
            let most = of_one_set.len() as u64 - u64::from(of_one_set.len() == missing.len());
            if let Some(mend) = largest_that_fits(most, |count| self.plan(&of_one_set[..count as usize]).ok()) {
                self.carry_out(mend);
            }
        }
        if self.may_gather() && self.run.demand.is_confined() {
            self.regather();
        }
        Err(cause)
    }

    pub(super) fn unfilled(&self) -> Vec<SlotRef> {
        self.slots_where(|room| matches!(room, Room::Missing | Room::Held(_)))
    }

    fn slots_where(&self, wanted: impl Fn(Room) -> bool) -> Vec<SlotRef> {
        self.run
            .slots()
            .filter(|(at, slot)| wanted(slot.room) && !self.run.lodgers.are_in(*at))
            .map(|(at, _)| at)
            .collect()
    }

    /// Plans some slots, given in order, as if they held nothing. A failure is added to what the gang waits for.
    pub(super) fn plan(&mut self, slots: &[SlotRef]) -> Result<Mend, Rejection> {
        let shapes = self.shapes_for(slots);
        let sets = self.run.sets.iter().map(|set| SetRequest {
            site: set.site.clone(),
            placed: Vec::new(),
            wanted: Vec::new(),
        });
        let mut request =
            Request { demand: &self.run.demand, sets: sets.collect(), lifted: Vec::new(), avoid: &self.lessons.avoid };
        for (at, slot) in self.run.slots() {
            match (slots.binary_search(&at), slot.room.claim()) {
                (Ok(position), claim) => {
                    request.sets[at.set].wanted.push((at.index, shapes[position].clone()));
                    request.lifted.extend(claim);
                }
                (Err(_), Some(claim)) => request.sets[at.set].placed.push((at.index, self.cluster.claim(claim).node)),
                (Err(_), None) => {}
            }
        }
        let budget = if self.run.costly { Budget::of(Budget::ORDINARY) } else { Budget::new(slots.len() as u64) };
        let scene = self.view.enter(self.cluster, Some(&self.run.demand));
        let outcome = place::place(self.cluster, &request, &budget);
        scene.leave(self.cluster);
        *self.steps += budget.spent();
        self.run.costly |= budget.spent() > Budget::COSTLY;
        match outcome {
            Ok(placement) => Ok(placement.into_iter().zip(shapes).collect()),
            Err(refusal) => {
                let rejection = refusal.rejection(&request);
                let wake = self.run.wake.get_or_insert_default();
                wake.on_room(&refusal);
                wake.guarded |= !self.view.guards.is_empty();
                Err(rejection)
            }
        }
    }

    /// A slot is planned for its real pod. Pods that differ only in labels share a shape, until that has misled twice.
    fn shapes_for(&self, slots: &[SlotRef]) -> Vec<Arc<Shape>> {
        let mut shared: Vec<(usize, &Arc<Shape>)> = Vec::new();
        let shape_for = |at: &SlotRef| match self.run.slot(*at).pod.map(|id| &self.pods[id]) {
            None => self.run.sets[at.set].stand_in.clone(),
            Some(pod) if pod.misfits >= MISFITS_UNTIL_EXACT => pod.shape.clone(),
            Some(pod) => {
                let alike =
                    shared.iter().find(|(set, shape)| *set == at.set && shape.pod.asks_the_same(&pod.shape.pod));
                alike.map(|(_, shape)| Arc::clone(shape)).unwrap_or_else(|| {
                    shared.push((at.set, &pod.shape));
                    pod.shape.clone()
                })
            }
        };
        slots.iter().map(shape_for).collect()
    }

    pub fn carry_out(&mut self, mend: Mend) {
        for ((at, node, kit), shape) in mend {
            self.vacate(at, Room::Missing);
            self.hold(at, node, Some(shape), kit);
        }
    }

    /// Gives up the held slots that lie outside a domain which the gang requires, as after a node was relabelled.
    /// Returns whether a bound pod lies outside one, whose slot will then do so once the pod ends.
    pub(super) fn drop_strays(&mut self) -> bool {
        let demand = self.run.demand.clone();
        self.drop_strays_in(&demand, &demand.root)
    }

    fn drop_strays_in(&mut self, demand: &Demand, branch: &Branch) -> bool {
        let mut split = false;
        if let Locality::Require(level) = &branch.locality {
            split |= self.confine(branch.sets.clone(), level, u32::MAX);
        }
        for child in &branch.children {
            let spec = match child {
                Child::Set(set) => &demand.sets[*set].spec,
                Child::Group(inner) => {
                    split |= self.drop_strays_in(demand, inner);
                    continue;
                }
            };
            if let Locality::Require(level) = &spec.locality {
                split |= self.confine(child.sets(), level, u32::MAX);
            }
            for slice in &spec.slices {
                split |= self.confine(child.sets(), &slice.level, slice.size.max(1));
            }
        }
        split
    }

    /// Keeps each run of `size` slots in the domain of its first bound pod, or of its first slot if none is bound.
    fn confine(&mut self, sets: Range<usize>, level: &Name, size: u32) -> bool {
        let Some(first) = self.run.sets[sets.clone()].first() else { return false };
        let tree = self.cluster.tree(first.site.tree);
        let tier = tree.tier_of(level).unwrap_or(0);
        let placed = self.run.slots().filter(|(at, _)| sets.contains(&at.set)).filter_map(|(at, slot)| {
            let node = Some(self.cluster.claim(slot.room.claim()?).node).filter(|node| tree.has(*node))?;
            Some((at, matches!(slot.room, Room::Held(_)), tree.around(node, tier)))
        });
        let placed: Vec<_> = placed.collect();
        let mut split = false;
        for run in placed.chunk_by(|a, b| a.0.index / size == b.0.index / size) {
            let (.., home) = run.iter().find(|(_, held, _)| !held).unwrap_or(&run[0]);
            for &(at, held, _) in run.iter().filter(|(.., domain)| domain != home) {
                if held { self.vacate(at, Room::Missing) } else { split = true }
            }
        }
        split
    }
}
