//! What would let a waiting gang start. Each answer has been tried, and the trial leaves nothing behind.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::ways::Offer;
use super::{Engine, tenants};
use crate::admit::{Plan, Way};
use crate::demand::Demand;
use crate::future::{End, View};
use crate::gang::{Gang, Lessons, State};
use crate::wake::Wake;
use crate::{
    Advice, Choices, Evictions, GangId, GangSpec, LineOrder, Locality, Mode, Reason, Remedy, Sizing, Strategy, Temper,
};

/// No more of each kind of choice are tried, so that an answer costs a bounded number of searches.
const MOST_CHOICES: usize = 8;
/// So many of the gangs that are reconsidered get a search for victims, which costs far more than the rest.
const MOST_HUNTS: usize = 4;
/// Stands for a gang that is only imagined.
const NOBODY: GangId = GangId(u64::MAX);

impl Engine {
    /// Examines at most so many of some gangs again, for [`Self::latest_reason`]. One that does not fit is otherwise left
    /// alone until a change could help it, so its numbers grow old. Gangs of one shape count once.
    pub fn reconsider(&mut self, gangs: impl Iterator<Item = GangId>, most: usize) {
        let unfit = self.line.one_of_each(gangs).filter(|id| matches!(self.reason(*id), Some(Reason::Unfit(_))));
        let (steps, mut hunts) = ((self.work.steps, self.cluster.upkeep), 0..MOST_HUNTS);
        for id in Vec::from_iter(unfit.take(most)) {
            let (told, wake) = (self.reason(id), &mut Wake::default());
            let peaceful = self.attempt(id, wake).and_then(|mut it| it.run(&View::default(), None).err());
            let mut found = peaceful.filter(|it| told.is_some_and(|told| told.same_kind(it)));
            // With its victims gone, something else may be in its way than without.
            if found.is_none() && hunts.next().is_some() {
                let force = self.force(id, &[], Offer::Free, wake);
                found = self.attempt(id, wake).and_then(|mut it| it.run(&View::default(), force.as_ref()).err());
            }
            self.line.set_second_opinion(id, found);
        }
        (self.work.steps, self.cluster.upkeep) = steps;
    }

    /// As [`Self::reason`], with what [`Self::reconsider`] has found since.
    pub fn latest_reason(&self, id: GangId) -> Option<Reason> {
        let reason = self.reason(id)?;
        Some(self.line.second_opinion(id).filter(|_| matches!(reason, Reason::Unfit(_))).cloned().unwrap_or(reason))
    }

    /// The changes of which each alone would start a waiting gang now. Call it straight after [`decide`](Self::decide).
    pub fn advise(&mut self, id: GangId, choices: &Choices) -> Vec<Advice> {
        let Some(spec) = self.place_of(id).and_then(|_| Some(self.gangs.get(&id)?.spec.clone())) else {
            return Vec::new();
        };
        // One that is only waiting for its turn to be examined needs no change.
        if self.trial(id, spec.clone()).is_some() {
            return Vec::new();
        }
        let steps = (self.work.steps, self.cluster.upkeep);
        let higher: BTreeSet<i32> = choices.priorities.iter().copied().filter(|it| *it > spec.priority).collect();
        let mut advice = Vec::from_iter(self.largest_size(id, &spec));
        let mut higher = higher.into_iter().take(MOST_CHOICES);
        advice.extend(higher.find_map(|priority| self.try_out(id, &spec, Remedy::Priority(priority))));
        let minutes = self.time_to_pass_a_hold(id).map(|span| span.as_secs() / 60).filter(|minutes| *minutes > 0);
        // A hold does not move to another queue, and a trial would count on it.
        let may_move = !choices.queues.is_empty() && self.reservations.hold_of(id).is_none() && !self.dams_another(id);
        let queues = if may_move { &choices.queues[..] } else { &[] };
        let others = [Remedy::Spread, Remedy::AnyNode]
            .into_iter()
            .chain(minutes.map(|minutes| Remedy::EndWithin(Duration::from_secs(minutes * 60))))
            .chain(choices.taints.iter().take(MOST_CHOICES).cloned().map(Remedy::Tolerate))
            .chain(queues.iter().take(MOST_CHOICES).cloned().map(Remedy::Queue));
        advice.extend(others.filter_map(|remedy| self.try_out(id, &spec, remedy)));
        (self.work.steps, self.cluster.upkeep) = steps;
        advice
    }

    /// Why the pods of a gang that was admitted on quota alone have no room, if `placed` of them are on nodes already.
    pub fn homelessness(&mut self, id: GangId, placed: u32) -> Option<Reason> {
        let (mut spec, admission) = (self.gangs.get(&id)?.spec.clone(), self.admission(id)?);
        // It is not known of which sets those are.
        if self.mode(id)? != Mode::Quota || (placed > 0 && spec.root.pod_sets().len() > 1) {
            return None;
        }
        spec.root.edit(&|locality| *locality = Locality::Default, &mut |set| {
            let Some(grant) = admission.grant(&set.name) else { return };
            (set.count, set.sizing) = (set.count.min(grant.count).saturating_sub(placed), Sizing::Fixed);
            (set.charge, set.charge_if_covered, set.slices) = Default::default();
            for charge in &grant.charges {
                let flavor = self.catalog.flavor_id(&charge.flavor);
                let (Some(flavor), filter) = (self.catalog.flavor(flavor), set.filter_mut()) else { continue };
                filter.selector =
                    filter.selector.iter().chain(flavor.labels.iter()).map(|(k, v)| (k.clone(), v.clone())).collect();
                filter.tolerations.extend(flavor.tolerations.iter().cloned());
            }
        });
        spec.terms.approach = Default::default();
        let imagined = self.imagine(GangSpec { queue: None, mode: Mode::Nodes, ..spec }, &Lessons::default());
        self.gangs.insert(NOBODY, imagined);
        let outcome = self.attempt(NOBODY, &mut Wake::default()).map(|mut it| it.run(&View::default(), None));
        self.gangs.swap_remove(&NOBODY);
        outcome?.err()
    }

    /// Of its largest pod set, in whole slices. Fewer pods mostly fit better, and what is returned has been tried.
    fn largest_size(&mut self, id: GangId, spec: &GangSpec) -> Option<Advice> {
        let sets = spec.root.pod_sets();
        let set = sets.iter().max_by_key(|set| set.count).filter(|_| sets.iter().all(|set| set.lodging.is_none()))?;
        let needed = match set.sizing {
            Sizing::Fixed => set.count,
            Sizing::Partial { min } | Sizing::Elastic { min } => min,
        };
        let step = set.slices.first().map_or(1, |slice| slice.size.max(1));
        let (mut least, mut most, mut best) = (1, needed.saturating_sub(1) / step, None);
        while least <= most {
            let middle = least.midpoint(most);
            match self.try_out(id, spec, Remedy::Fewer(set.name.clone(), middle * step)) {
                Some(advice) => (least, best) = (middle + 1, Some(advice)),
                None => most = middle - 1,
            }
        }
        best
    }

    fn try_out(&mut self, id: GangId, spec: &GangSpec, remedy: Remedy) -> Option<Advice> {
        let plan = self.trial(id, Some(remedy.applied_to(spec)).filter(|changed| changed != spec)?)?;
        // A gang with a choice of parts may start by leaving them all out, which helps nobody.
        plan.sets.iter().find(|set| set.count > 0)?;
        let sets = plan.sets.iter().filter(|set| set.count > 0);
        let flavors = BTreeSet::from_iter(sets.flat_map(|set| set.site.flavors.iter().cloned()));
        let victims =
            if let Way::Evict(all) = &plan.way { all.iter().map(|it| it.gang).collect() } else { BTreeSet::new() };
        Some(Advice { remedy, flavors: Vec::from_iter(flavors), victims: Vec::from_iter(victims) })
    }

    /// A gang that is in no line.
    fn imagine(&mut self, spec: GangSpec, lessons: &Lessons) -> Gang {
        let demand = Arc::new(Demand::new(&mut self.cluster, spec.mode, &spec.root, &|set| lessons.expect(set)));
        Gang {
            queue: self.catalog.account(&mut self.ledger, spec.queue.as_ref()),
            spec,
            state: State::Preempting { demand, victims: 0 },
            lessons: Lessons::default(),
            told: None,
            waiting_since: self.now,
            evicted_by: None,
        }
    }

    /// How a waiting gang would start with another spec.
    fn trial(&mut self, id: GangId, spec: GangSpec) -> Option<Plan> {
        // The guards are worked out from the real gangs.
        self.horizon();
        let mut real = self.gangs.swap_remove(&id)?;
        let mut changed = self.imagine(spec, &real.lessons);
        std::mem::swap(&mut changed.lessons, &mut real.lessons);
        self.gangs.insert(id, changed);
        let plan = (self.is_its_turn(id) && !self.is_blocked(id)).then(|| self.way_beside_holds(id)).flatten();
        real.lessons = self.gangs.swap_remove(&id)?.lessons;
        self.gangs.insert(id, real);
        plan
    }

    /// Whether a gang heads a strict queue whose next would start if it left, and might then take the same room.
    fn dams_another(&mut self, id: GangId) -> bool {
        let queue = self.gangs[&id].queue;
        let is_strict = self.catalog.open_queue(queue).is_ok_and(|it| it.spec.strategy == Strategy::Strict);
        match self.line.front(queue, &self.usage, 2)[..] {
            [head, next] if is_strict && head == id => self.way_beside_holds(next).is_some(),
            _ => false,
        }
    }

    fn is_its_turn(&self, id: GangId) -> bool {
        let gang = &self.gangs[&id];
        let Ok(queue) = self.catalog.open_queue(gang.queue) else { return false };
        let is_ahead = |head: crate::line::Place| {
            head.turn.gang == id || (queue.spec.line_order == LineOrder::Priority && gang.turn(id) < head.turn)
        };
        queue.spec.strategy == Strategy::BestEffort || self.line.head(gang.queue, &self.usage).is_none_or(is_ahead)
    }

    /// Unlike a real search, it moves no hold.
    fn way_beside_holds(&mut self, id: GangId) -> Option<Plan> {
        let ((preemptors, mut holds), wake) = (self.guards(id), &mut Wake::default());
        let terms = self.gangs.get(&id)?.spec.terms.clone();
        holds.retain(|guard| !guard.awaits(id, End::of(terms.runtime, Some(self.now))));
        let view = View { guards: preemptors.iter().chain(&holds).cloned().collect(), ..View::default() };
        if let Ok(plan) = self.attempt(id, wake)?.run(&view, None) {
            return Some(plan);
        }
        // Before anybody preempts, what is leaving anyway is offered to all in turn, and another may take it.
        let may_evict = self.evictions == Evictions::Allowed
            && terms.temper != Temper::Undecided
            && !tenants!(self).any_are_leaving();
        let force = self.force(id, &holds, Offer::Free, wake).filter(|_| may_evict)?;
        self.attempt(id, wake)?.run(&view, Some(&force)).ok()
    }
}
