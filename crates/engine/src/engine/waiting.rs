//! Puts gangs in line, and admits all of them that fit.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::Engine;
use crate::admit::{Attempt, Plan};
use crate::demand::Demand;
use crate::gang::State;
use crate::line::{ClassKey, Turn};
use crate::place::Budget;
use crate::quota::AccountId;
use crate::run::Run;
use crate::wake::Wake;
use crate::{Decision, GangId, MAX_GANG_PODS, Misfit, Mode, Reason, Rejection};

/// How long a gang whose search was unusually costly is left alone, so that it cannot monopolise the engine.
const REST_AFTER_A_COSTLY_SEARCH: Duration = Duration::from_secs(10);

impl Engine {
    pub(super) fn demand(&mut self, id: GangId) -> Option<Arc<Demand>> {
        let gang = self.gangs.get(&id)?;
        Some(Arc::new(Demand::new(&mut self.cluster, gang.spec.mode, &gang.spec.root, &|set| gang.lessons.expect(set))))
    }

    /// Takes a gang out of its line, or takes back its quota and slots. The caller gives it a new state or removes it.
    pub(super) fn withdraw(&mut self, id: GangId) {
        if let Some(State::Waiting { queue, turn, .. }) = self.gangs.get(&id).map(|gang| &gang.state) {
            self.line.leave(*queue, *turn);
        } else if let Some(mut upkeep) = self.upkeep(id) {
            upkeep.stop();
            upkeep.run.refund(upkeep.ledger);
            self.needy.remove(&id);
        }
    }

    /// Has a gang wait, whatever it was doing.
    pub(super) fn enlist(&mut self, id: GangId) {
        self.withdraw(id);
        if let Some(gang) = self.gangs.get_mut(&id) {
            gang.lessons.age(self.now);
        }
        let Some((demand, gang)) = self.demand(id).zip(self.gangs.get_mut(&id)) else { return };
        let alarms = [gang.lessons.rest.as_ref().map(|(until, _)| *until), gang.lessons.expiry];
        self.alarms.extend(alarms.into_iter().flatten().map(|time| (time, Some(id))));
        let resting = gang.lessons.rest.clone().map(|(until, failure)| Reason::BackingOff { until, failure });
        if let Some(reason) = resting.or_else(|| unplaceable(&demand)) {
            gang.state = State::Aside(reason);
            self.untold.insert(id);
            return;
        }
        let (queue, turn) = (self.catalog.account(&mut self.ledger, gang.spec.queue.as_ref()), gang.turn(id));
        let key =
            if gang.lessons.matter() { ClassKey::Own(id) } else { ClassKey::shared(gang.spec.mode, &gang.spec.root) };
        self.line.join(queue, turn, key);
        gang.state = State::Waiting { queue, turn, demand };
    }

    /// Tries the heads of all queues until none fits: least borrowing first, then by priority, then by age.
    /// Returns whether any gang was admitted.
    pub(super) fn admit_waiting(&mut self) -> bool {
        let mut heads: BTreeSet<_> =
            self.line.take_stirred().into_iter().filter_map(|queue| self.head(queue)).collect();
        let mut admitted = false;
        while let Some(head @ (_, turn, queue)) = heads.pop_first() {
            // Another queue's admission may have made this head a borrower since it was ranked.
            if heads.is_empty() || self.head(queue).is_some_and(|now| now <= head) {
                admitted |= self.examine(queue, turn);
            }
            heads.extend(self.head(queue));
        }
        self.line.take_stirred();
        admitted
    }

    fn head(&mut self, queue: AccountId) -> Option<(u32, Turn, AccountId)> {
        let turn = self.line.next(queue, self.catalog.open_queue(queue).ok()?.spec.strategy)?;
        Some((self.attempt(turn.gang)?.borrowing_level(), turn, queue))
    }

    fn attempt(&mut self, id: GangId) -> Option<Attempt<'_>> {
        let gang = self.gangs.get(&id)?;
        let State::Waiting { queue: account, demand, .. } = &gang.state else { return None };
        Some(Attempt {
            cluster: &mut self.cluster,
            ledger: &self.ledger,
            catalog: &self.catalog,
            account: *account,
            queue: self.catalog.open_queue(*account).ok()?,
            demand,
            avoid: &gang.lessons.avoid,
            wake: Wake::default(),
            steps: 0,
        })
    }

    /// Admits or parks one gang, and returns whether it was admitted.
    fn examine(&mut self, queue: AccountId, turn: Turn) -> bool {
        let Some(mut attempt) = self.attempt(turn.gang) else { return false };
        let outcome = attempt.run();
        let Attempt { wake, steps, .. } = attempt;
        self.work.attempts += 1;
        self.work.steps += steps;
        let reason = match outcome {
            Ok(plan) => return self.admit(turn.gang, plan).is_some(),
            Err(reason) => reason,
        };
        if wake.depends_on_labels() {
            self.line.leave(queue, turn);
            self.line.join(queue, turn, ClassKey::Own(turn.gang));
        }
        let rest = (steps > Budget::COSTLY).then(|| self.now + REST_AFTER_A_COSTLY_SEARCH);
        self.alarms.extend(rest.map(|until| (until, None)));
        self.line.park(queue, turn, reason, wake, rest.unwrap_or_default(), self.now);
        false
    }

    fn admit(&mut self, id: GangId, plan: Plan) -> Option<()> {
        let gang = self.gangs.get(&id)?;
        let State::Waiting { queue, turn, demand } = &gang.state else { return None };
        self.line.leave(*queue, *turn);
        let run = Run::new(&mut self.ledger, demand.clone(), gang.spec.queue.clone(), *queue, plan.sets);
        let mut upkeep = self.start(id, run)?;
        plan.placement.into_iter().for_each(|(at, node)| upkeep.hold(at, node, None));
        if upkeep.could_grow() {
            upkeep.grow();
        }
        let admission = self.record(id)?;
        self.decisions.push(Decision::Admit(id, admission));
        Some(())
    }
}

/// Why no change in quota or room could let a gang start.
fn unplaceable(demand: &Demand) -> Option<Reason> {
    let pods = demand.pods(0..demand.sets.len());
    let blocker = demand.sets.iter().filter(|set| set.spec.count > 0).find_map(|set| set.shape.pod.blocker.clone());
    let blocked =
        blocker.map(|blocker| Reason::Unfit(vec![Rejection { flavors: Vec::new(), misfit: Misfit::Blocked(blocker) }]));
    blocked.or((pods > MAX_GANG_PODS).then_some(Reason::TooLarge { pods })).filter(|_| demand.mode == Mode::Nodes)
}
