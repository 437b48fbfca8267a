//! Looks after the gangs that have been admitted.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Engine;
use crate::cluster::{Holder, NodeId};
use crate::future::View;
use crate::gang::{Gang, State};
use crate::run::{Room, Run, Stage, Upkeep};
use crate::{Admission, Decision, Failure, GangId, Mode, PodId, Time};

/// Whatever the policy says, a victim is not given up on the moment that it is told to go.
const SHORTEST_DEADLINE: Duration = Duration::from_secs(1);

impl Engine {
    /// `None` unless the gang is admitted.
    pub(super) fn upkeep(&mut self, id: GangId) -> Option<Upkeep<'_>> {
        let gang = self.gangs.get_mut(&id)?;
        let State::Admitted(run) = &mut gang.state else { return None };
        let Self { cluster, ledger, pods, work, now, .. } = self;
        let (lessons, view, steps) = (&mut gang.lessons, View::default(), &mut work.steps);
        let approach = &gang.spec.terms.approach;
        Some(Upkeep {
            id,
            run,
            approach,
            lessons,
            cluster,
            ledger,
            pods,
            view,
            steps,
            evictions: self.evictions,
            now: *now,
        })
    }

    pub(super) fn start(&mut self, id: GangId, run: Run) -> Option<Upkeep<'_>> {
        self.forget_head(id);
        let gang = self.gangs.get_mut(&id)?;
        (gang.state, gang.told, gang.evicted_by) = (State::Admitted(Box::new(run)), None, None);
        self.roster.file(id, Some(gang));
        self.pods.restless(id).into_iter().for_each(|pod| self.pods.leaving.set(pod, None));
        self.untended.insert(id);
        self.upkeep(id)
    }

    /// From now until a deadline, plans count on having the gang's quota and room back.
    pub(super) fn stop(&mut self, id: GangId) {
        if let Some(mut upkeep) = self.upkeep(id).filter(|upkeep| upkeep.run.stage != Stage::Stopping) {
            upkeep.stop();
            self.roster.file(id, None);
            self.expect_stop(id, self.now);
        }
        self.needy.remove(&id);
        self.untold.insert(id);
    }

    pub(super) fn expect_stop(&mut self, id: GangId, since: Time) {
        let sets = self.gangs.get(&id).and_then(Gang::admitted).into_iter().flat_map(|run| &run.demand.sets);
        let deadline = self.deadline(since, sets.map(|set| set.shape.pod.grace).max().unwrap_or_default());
        self.roster.stopping.set(id, Some(deadline));
        self.pods.restless(id).into_iter().for_each(|pod| self.expect_exit(pod, since));
        (self.tidings.departures, self.horizon) = (true, None);
    }

    fn deadline(&self, since: Time, grace: Duration) -> Time {
        since + grace + self.cluster.policy().victim_deadline.max(SHORTEST_DEADLINE)
    }

    pub(super) fn expect_exit(&mut self, id: PodId, since: Time) {
        if let Some(pod) = self.pods.get(id).filter(|pod| pod.claim.is_some()) {
            self.pods.leaving.set(id, Some(self.deadline(since, pod.shape.pod.grace)));
            (self.tidings.departures, self.horizon) = (true, None);
        }
    }

    /// A gang's admission as it stands, for the caller to record.
    pub(super) fn record(&mut self, id: GangId) -> Option<Admission> {
        let run = self.gangs.get_mut(&id)?.run()?;
        run.moved = false;
        Some(run.admission(&self.cluster, &self.catalog))
    }

    pub(super) fn amend(&mut self, id: GangId) {
        let amendment = self.record(id).map(|admission| Decision::Amend(id, admission));
        self.decisions.extend(amendment);
    }

    /// Finds the slots that lost their node, or their room on it.
    pub(super) fn audit_slots(&mut self) {
        // A bound pod takes over its slot first, or the two would seem to crowd each other out.
        self.for_each_untended(|upkeep| upkeep.seat_pods());
        let (suspects, reshaped) = self.cluster.take_suspects();
        for node in suspects {
            self.audit_node(node, reshaped);
        }
        self.for_each_untended(|upkeep| upkeep.trim());
    }

    fn for_each_untended(&mut self, action: fn(&mut Upkeep)) {
        for id in self.untended.clone() {
            let has_slots =
                |upkeep: &Upkeep| upkeep.run.stage != Stage::Stopping && upkeep.run.demand.mode == Mode::Nodes;
            if let Some(mut upkeep) = self.upkeep(id).filter(has_slots) {
                action(&mut upkeep);
            }
        }
    }

    fn is_surplus(&self, holder: Holder) -> bool {
        let Holder::Slot(gang, at) = holder else { return false };
        matches!(self.gangs.get(&gang).map(|gang| &gang.state), Some(State::Admitted(run)) if run.has_surplus(at.set))
    }

    /// Where slots crowd each other out, those that their gangs can spare give way first, and then the newest.
    fn audit_node(&mut self, id: NodeId, reshaped: bool) {
        let Some(node) = self.cluster.get_node(id) else { return };
        let lost = node.spec.is_none();
        let mut holders: Vec<_> = node.claims.iter().rev().map(|claim| self.cluster.claim(*claim).holder).collect();
        holders.sort_by_key(|holder| !self.is_surplus(*holder));
        for holder in holders {
            let (gang, seat) = match holder {
                Holder::Slot(gang, at) => (Some(gang), Some(at)),
                Holder::Pod(pod) => (self.pods[pod].gang(), self.pods[pod].seat),
                Holder::Leaver | Holder::Ghost => continue,
            };
            let Some(mut upkeep) = gang.and_then(|gang| self.upkeep(gang)) else { continue };
            let missing = upkeep.run.missing();
            match seat {
                Some(at) if lost => upkeep.vacate(at, Room::Missing),
                Some(at) => upkeep.audit(at),
                None => {}
            }
            upkeep.run.check_bounds |= reshaped;
            let is_ordered =
                seat.and_then(|at| upkeep.run.slot(at).pod).is_some_and(|pod| upkeep.pods[pod].order.is_some());
            if reshaped || is_ordered || upkeep.run.missing() != missing {
                self.untended.extend(gang);
            }
        }
    }

    /// Tends the gangs that something has happened to, in the order of their turns. Returns whether there were any.
    pub(super) fn tend_admitted(&mut self) -> bool {
        let ids = std::mem::take(&mut self.untended);
        let ids = self.in_turn(ids);
        // A gang that runs comes before any hold, but not before the room that was freed for a preemptor.
        let preemptors =
            (!ids.is_empty() && !self.reservations.preemptors.is_empty()).then(|| self.horizon().preemptors.clone());
        let view = View { guards: preemptors.into_iter().flatten().collect(), ..View::default() };
        let (gatherers, others): (Vec<GangId>, Vec<GangId>) = ids.iter().partition(|id| self.may_gather(**id));
        others.iter().for_each(|id| self.tend(*id, &view));
        if !gatherers.is_empty() {
            self.tend_gatherers(&gatherers);
        }
        !ids.is_empty()
    }

    pub(super) fn in_turn(&self, ids: BTreeSet<GangId>) -> Vec<GangId> {
        let mut turns: Vec<_> = ids.into_iter().filter_map(|id| Some(self.gangs.get(&id)?.turn(id))).collect();
        turns.sort_unstable();
        turns.into_iter().map(|turn| turn.gang).collect()
    }

    pub(super) fn tend(&mut self, id: GangId, view: &View) {
        let Some(mut upkeep) = self.upkeep(id) else { return };
        upkeep.view = view.clone();
        let had_started = upkeep.run.has_started();
        let progress = match upkeep.tend() {
            Ok(progress) => progress,
            Err(failure) => return self.release(id, failure, had_started),
        };
        let (lacks, could_grow) = (upkeep.run.missing() > 0, upkeep.could_grow());
        if upkeep.run.moved && upkeep.run.short.is_none() {
            self.amend(id);
        }
        self.decisions.extend(progress.binds.into_iter().map(|(pod, node)| Decision::Bind(pod, node)));
        self.alarms.extend(progress.alarm.map(|time| (time, Some(id))));
        self.untold.insert(id);
        self.ungrown.extend(could_grow.then_some(id));
        self.credit_orders(id);
        if lacks || could_grow {
            self.needy.insert(id);
        } else {
            self.needy.remove(&id);
        }
    }

    fn release(&mut self, id: GangId, failure: Failure, had_started: bool) {
        self.stop(id);
        if let Some(gang) = self.gangs.get_mut(&id) {
            gang.lessons.note_release(&failure, had_started, self.now);
            if gang.lessons.is_hopeless() {
                self.feuds.reverse(id, gang.account());
            }
        }
        self.decisions.push(Decision::Release(id, failure));
    }

    /// Adds pods to a gang with what nobody has reserved. Returns whether it grew.
    pub(super) fn grow(&mut self, id: GangId) -> bool {
        self.horizon = None;
        let horizon = (!self.reservations.is_empty()).then(|| self.horizon());
        let guards =
            horizon.iter().flat_map(|horizon| horizon.preemptors.iter().chain(&horizon.holds)).cloned().collect();
        self.horizon = None;
        self.upkeep(id).is_some_and(|upkeep| Upkeep { view: View { guards, ..View::default() }, ..upkeep }.grow())
    }

    /// Gives what the waiting gangs left to those that can use more pods. Returns whether any grew.
    pub(super) fn grow_admitted(&mut self) -> bool {
        let ids = std::mem::take(&mut self.ungrown);
        for id in self.in_turn(ids) {
            // Guards keep room, and cannot keep a preemptor's spread or affinity from being upset by the same pods.
            if self.gangs[&id].evicted_by.is_some_and(|by| self.reservations.preemptors.contains_key(&by)) {
                self.ungrown.insert(id);
                continue;
            }
            let account = self.upkeep(id).map(|upkeep| upkeep.run.account);
            if account.is_some_and(|account| self.catalog.open_queue(account).is_ok())
                && self.upkeep(id).is_some_and(|upkeep| upkeep.could_grow())
                && self.grow(id)
            {
                // Its new charge is told now: should its real pods leave it short, nothing is told until it is whole.
                self.amend(id);
                self.untended.insert(id);
            }
        }
        !self.untended.is_empty()
    }
}
