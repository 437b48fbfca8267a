//! Looks after the gangs that have been admitted.

use super::Engine;
use crate::cluster::{Holder, NodeId};
use crate::gang::State;
use crate::run::{Room, Run, Stage, Upkeep};
use crate::{Admission, Decision, GangId};

impl Engine {
    /// `None` unless the gang is admitted.
    pub(super) fn upkeep(&mut self, id: GangId) -> Option<Upkeep<'_>> {
        let gang = self.gangs.get_mut(&id)?;
        let State::Admitted(run) = &mut gang.state else { return None };
        let Self { cluster, ledger, pods, work, now, .. } = self;
        Some(Upkeep { id, run, lessons: &mut gang.lessons, cluster, ledger, pods, steps: &mut work.steps, now: *now })
    }

    pub(super) fn start(&mut self, id: GangId, run: Run) -> Option<Upkeep<'_>> {
        let gang = self.gangs.get_mut(&id)?;
        (gang.state, gang.told) = (State::Admitted(Box::new(run)), None);
        self.untended.insert(id);
        self.upkeep(id)
    }

    pub(super) fn stop(&mut self, id: GangId) {
        self.upkeep(id).into_iter().for_each(|mut upkeep| upkeep.stop());
        self.needy.remove(&id);
        self.untold.insert(id);
    }

    /// A gang's admission as it stands, for the caller to record.
    pub(super) fn record(&mut self, id: GangId) -> Option<Admission> {
        let run = self.gangs.get_mut(&id)?.run()?;
        run.moved = false;
        Some(run.admission(&self.cluster, &self.catalog))
    }

    /// Finds the slots that lost their node, or their room on it.
    pub(super) fn audit_slots(&mut self) {
        // A bound pod takes over its slot first, or the two would seem to crowd each other out.
        for id in self.untended.clone() {
            self.upkeep(id)
                .filter(|upkeep| upkeep.run.stage != Stage::Stopping)
                .into_iter()
                .for_each(|mut upkeep| upkeep.seat_pods());
        }
        let (suspects, reshaped) = self.cluster.take_suspects();
        for node in suspects {
            self.audit_node(node, reshaped);
        }
    }

    fn audit_node(&mut self, id: NodeId, reshaped: bool) {
        let Some(node) = self.cluster.get_node(id) else { return };
        let lost = node.spec.is_none();
        let holders: Vec<Holder> = node.claims.iter().rev().map(|claim| self.cluster.claim(*claim).holder).collect();
        for holder in holders {
            let (gang, seat) = match holder {
                Holder::Slot(gang, at) => (Some(gang), Some(at)),
                Holder::Pod(pod) => (self.pods[pod].gang(), self.pods[pod].seat),
                Holder::Leaver => continue,
            };
            let Some(mut upkeep) = gang.and_then(|gang| self.upkeep(gang)) else { continue };
            let missing = upkeep.run.missing();
            match seat {
                Some(at) if lost => upkeep.vacate(at, Room::Missing),
                Some(at) => upkeep.audit(at),
                None => {}
            }
            upkeep.run.check_bounds |= reshaped;
            if reshaped || upkeep.run.missing() != missing {
                self.untended.extend(gang);
            }
        }
    }

    /// Tends the gangs that something has happened to, in the order of their turns. Returns whether there were any.
    pub(super) fn tend_admitted(&mut self) -> bool {
        let ids = std::mem::take(&mut self.untended);
        let mut turns: Vec<_> = ids.into_iter().filter_map(|id| Some(self.gangs.get(&id)?.turn(id))).collect();
        turns.sort_unstable();
        turns.iter().for_each(|turn| self.tend(turn.gang));
        !turns.is_empty()
    }

    fn tend(&mut self, id: GangId) {
        let Some(mut upkeep) = self.upkeep(id) else { return };
        let had_started = upkeep.run.stage == Stage::Running;
        let progress = match upkeep.tend() {
            Ok(progress) => progress,
            Err(failure) => {
                upkeep.lessons.note_release(&failure, had_started, upkeep.now);
                self.stop(id);
                return self.decisions.push(Decision::Release(id, failure));
            }
        };
        let (lacks, could_grow) = (upkeep.run.missing() > 0, upkeep.could_grow());
        if upkeep.run.moved && upkeep.run.short.is_none() {
            let amendment = self.record(id).map(|admission| Decision::Amend(id, admission));
            self.decisions.extend(amendment);
        }
        self.decisions.extend(progress.binds.into_iter().map(|(pod, node)| Decision::Bind(pod, node)));
        self.alarms.extend(progress.alarm.map(|time| (time, Some(id))));
        self.untold.insert(id);
        self.ungrown.extend(could_grow.then_some(id));
        if lacks || could_grow {
            self.needy.insert(id);
        } else {
            self.needy.remove(&id);
        }
    }

    /// Gives what the waiting gangs left to those that can use more pods. Returns whether any grew.
    pub(super) fn grow_admitted(&mut self) -> bool {
        let ids = std::mem::take(&mut self.ungrown);
        let mut turns: Vec<_> = ids.into_iter().filter_map(|id| Some(self.gangs.get(&id)?.turn(id))).collect();
        turns.sort_unstable();
        for id in turns.into_iter().map(|turn| turn.gang) {
            let account = self.upkeep(id).map(|upkeep| upkeep.run.account);
            if account.is_some_and(|account| self.catalog.open_queue(account).is_ok())
                && self.upkeep(id).is_some_and(|mut upkeep| upkeep.could_grow() && upkeep.grow())
            {
                self.untended.insert(id);
            }
        }
        !self.untended.is_empty()
    }
}
