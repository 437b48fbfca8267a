//! A Workload that no worker has: to whom it is offered, who takes it, and who may evict for it.

use std::time::Duration;

use muster_api::config::Dispatch;
use muster_api::kueue::CheckState;
use muster_translate::dispatch::{self, Answer, Mishap, Report};
use muster_translate::status::{self, ADMITTED, PLEDGED, QUOTA_RESERVED};
use muster_translate::{checks, meta, preemption};

use super::plan::{Case, Lead, Move, Notes, Plan, Posture, Turnout, kind_of};
use super::{Dispatcher, Link};
use crate::{Kind, Name, Time};

/// How long a round of an incremental dispatch lasts, and a worker's turn to evict. Both are Kueue's.
const ROUND: Duration = Duration::from_secs(300);
/// How long the answers must stand. A worker may be about to get back the room of a job that another has taken.
const CALM: Duration = Duration::from_millis(500);
/// How long a worker that has not answered is waited for, before another evicts.
const PATIENCE: Duration = Duration::from_secs(30);

type Answers = [(Name, Answer)];

impl Dispatcher {
    pub(super) fn offer(&self, case: Case, notes: &mut Notes) -> Plan {
        notes.adrift_since = None;
        notes.losses.clear();
        let workload = case.workload;
        let Some(check) = self.check_of(workload).filter(|_| dispatch::holds_quota(workload)) else {
            return Plan::default();
        };
        let is_vetted = checks::states(workload).all(|it| it.name == check.name || it.state == CheckState::Ready);
        match check.state {
            CheckState::Ready => return Plan::only(Move::Abort(Mishap::Unassigned)),
            CheckState::Pending if is_vetted && !workload.is_true(ADMITTED) && !workload.is_true(PLEDGED) => {}
            _ => return Plan::default(),
        }
        if let Some(plan) = self.hindrance(case) {
            return plan;
        }
        let (nominees, next_round) = match case.cargo.iter().next().and_then(|(it, uid)| self.lead_of(it, uid)) {
            Some(Lead::Worker(worker)) => (vec![worker.clone()], None),
            Some(Lead::Scout(scout)) if scout != case.key => {
                return withheld(case, format_args!("it goes where Workload {} goes", scout.name));
            }
            _ => self.nominate(case, &check.name),
        };
        let plan = self.poll(case, &check.name, nominees, notes);
        let pardons = notes.refusals.values().map(|it| it.until).filter(|until| *until > self.now);
        Plan { alarm: pardons.chain(plan.alarm).chain(next_round).min(), ..plan }
    }

    /// What keeps its job from being sent anywhere.
    fn hindrance(&self, case: Case) -> Option<Plan> {
        let kind = match dispatch::cargo(case.workload, &self.config) {
            Ok((kind, _)) => kind,
            Err(mishap) => return Some(Plan::only(Move::Abort(mishap))),
        };
        if !self.home.served.contains(&Kind::Whole(kind)) {
            return Some(withheld(case, format_args!("the manager cannot list {}", kind.plural)));
        }
        let mut originals = case.cargo.iter().filter_map(|(target, uid)| self.original(target, uid));
        let Some(job) = originals.find(|job| !kind.has_ended(&job.value)) else { return Some(Plan::default()) };
        dispatch::impediment(kind, &job.value).map(Move::Abort).map(Plan::only)
    }

    /// The workers that it is to be offered to, and when there will be more.
    fn nominate(&self, Case { workload, .. }: Case, check: &str) -> (Vec<Name>, Option<Time>) {
        let (settings, all) = (&self.config.multi_kueue, self.workers_of(check).iter().map(Name::from));
        match settings.dispatch {
            Dispatch::AllAtOnce => (all.collect(), None),
            Dispatch::External(_) => (dispatch::nominees(workload).collect(), None),
            Dispatch::Incremental => {
                let others = checks::states(workload).filter(|it| it.name != check);
                let passed = others.map(|it| meta::time(it.last_transition_time.0));
                let start = passed.chain(status::since(workload, QUOTA_RESERVED)).max().unwrap_or(self.now);
                let rounds = u32::try_from(self.now.since(start).as_secs() / ROUND.as_secs() + 1).unwrap_or(u32::MAX);
                let (mut room, earlier) =
                    (rounds.saturating_mul(settings.step_size.get()), Vec::from_iter(dispatch::nominees(workload)));
                // One that cannot be reached takes nobody's turn.
                let (nominees, later): (Vec<_>, Vec<_>) = all.partition(|name| {
                    let has_a_turn = room > 0;
                    let is_usable = self.workers.get(name).is_some_and(|it| !matches!(it.link, Link::Down(_)));
                    room -= u32::from(has_a_turn && is_usable);
                    has_a_turn || earlier.contains(name)
                });
                (nominees, (!later.is_empty()).then(|| start + ROUND * rounds))
            }
        }
    }

    fn answer(&self, case: Case, name: &Name, notes: &Notes) -> Answer {
        let Some(worker) = self.workers.get(name) else { return Answer::Unknown };
        if let Some(refusal) = notes.refusals.get(name).filter(|it| it.until > self.now) {
            return Answer::Barred(refusal.cause.clone(), refusal.until);
        }
        let lacking = case.cargo.keys().next().filter(|target| !worker.post.served.contains(&target.kind));
        match (&worker.link, lacking.and_then(kind_of), worker.post.workloads.get(case.key)) {
            (Link::Connecting, ..) => Answer::Connecting,
            (Link::Down(outage), ..) => Answer::Unreachable(outage.message()),
            (_, Some(kind), _) => Answer::Lacks(format!("{} in {}", kind.kind, kind.api_version)),
            (.., Some(copy)) if self.is_an_offer(case, copy, &worker.post) => Answer::of(copy),
            (.., Some(_)) => Answer::Clearing,
            (.., None) => worker
                .post
                .refusal(&Kind::Workload.at(case.key), self.now)
                .cloned()
                .map_or(Answer::Silent, Answer::Refuses),
        }
    }

    fn poll(&self, case: Case, check: &str, nominees: Vec<Name>, notes: &mut Notes) -> Plan {
        let wait = |answers: &Answers, evictor| Move::Nominate {
            workers: nominees.clone(),
            evictor,
            report: self.report(answers),
        };
        let clearing = self.workers.keys().filter(|name| self.has_leftovers(case, name));
        let clearing = Vec::from_iter(clearing.map(|name| (name.clone(), Answer::Clearing)));
        if !clearing.is_empty() {
            return Plan::only(wait(&clearing, None));
        }
        let is_allowed = |name: &Name| self.workers_of(check).iter().any(|it| **it == **name);
        let answer = |name: &Name| {
            (name.clone(), if is_allowed(name) { self.answer(case, name, notes) } else { Answer::Unknown })
        };
        let answers = Vec::from_iter(nominees.iter().map(answer));
        let turnout = if answers.iter().any(|(_, it)| it.is_open()) { Turnout::Partial } else { Turnout::Complete };
        let since = notes.poll.filter(|(was, _)| *was == turnout).map_or(self.now, |(_, since)| since);
        notes.poll = Some((turnout, since));
        let ripe_at = match (turnout, answers.len()) {
            (Turnout::Complete, 0 | 1) => since,
            (Turnout::Complete, _) => since + CALM,
            (Turnout::Partial, _) => since + PATIENCE,
        };
        let is_ripe = ripe_at <= self.now;
        let taker = taker(case, &answers, notes, is_ripe);
        let (kept, turn_ends) = self.evictor(case, &answers);
        let successor =
            successor(&answers, kept.as_ref(), notes).filter(|_| is_ripe && turn_ends.is_none() && !self.is_braked);
        // A new leader leaves the last one's report alone until it has its own.
        let is_as_it_was = successor.is_none()
            && answers.iter().any(|(_, answer)| *answer == Answer::Connecting)
            && dispatch::nominees(case.workload).eq(nominees.iter().cloned());
        let takes_copies =
            |(_, answer): &&(Name, Answer)| !matches!(answer, Answer::Unknown | Answer::Lacks(_) | Answer::Barred(..));
        let to = answers.iter().filter(takes_copies).map(|(name, _)| name.clone()).collect();
        Plan {
            posture: Posture::Offered { to, evictor: kept.filter(|name| self.may_open(case, name, &answers)) },
            alarm: turn_ends.into_iter().chain((!is_ripe).then_some(ripe_at)).min(),
            next: taker.map(Move::Assign).or_else(|| (!is_as_it_was).then(|| wait(&answers, successor))),
        }
    }

    fn report(&self, answers: &Answers) -> Report {
        match &self.config.multi_kueue.dispatch {
            Dispatch::External(name) if answers.is_empty() => {
                Report::withheld(format_args!("the dispatcher {name} has nominated none"))
            }
            _ => Report::offered(answers),
        }
    }

    /// The worker that is on record as the one to evict, and until when no other may take its place.
    fn evictor(&self, case: Case, answers: &Answers) -> (Option<Name>, Option<Time>) {
        let Some((name, since)) = dispatch::evictor(case.workload) else { return (None, None) };
        let end = match self.workers.get(&name) {
            // It may be evicting, for all that is known.
            Some(worker) if worker.link != Link::Up => {
                Some(self.lost_at(worker).unwrap_or(self.now + PATIENCE).max(since + ROUND))
            }
            Some(_) if answers.iter().any(|(nominee, _)| *nominee == name) => Some(since + ROUND),
            _ => None,
        };
        (Some(name), end.filter(|end| *end > self.now))
    }

    /// A gate opens only once every other is closed, and not for a job that has room elsewhere by then.
    fn may_open(&self, case: Case, evictor: &Name, answers: &Answers) -> bool {
        let is_open = |name: &Name| {
            let copy = self.reached(name).and_then(|post| post.workloads.get(case.key));
            copy.is_some_and(|copy| preemption::closed_gates(copy).is_empty())
        };
        let mut others = answers.iter().filter(|(name, _)| name != evictor);
        !self.is_braked
            && !others.any(|(name, answer)| is_open(name) || matches!(answer, Answer::Admits | Answer::Short(_)))
    }
}

/// The first worker to have a node for each pod. One that lacks some, or has let the job down, is the last resort.
fn taker(case: Case, answers: &Answers, notes: &Notes, is_ripe: bool) -> Option<Name> {
    let evictor = dispatch::evictor(case.workload).map(|(name, _)| name);
    let rank = |(name, answer): &(Name, Answer)| {
        let doubts = (notes.letdowns.contains(name), *answer != Answer::Admits);
        let is_willing = matches!(answer, Answer::Admits | Answer::Short(_)) && (is_ripe || doubts == (false, false));
        is_willing.then(|| ((doubts, Some(name) != evictor.as_ref()), name.clone()))
    };
    answers.iter().filter_map(rank).min_by_key(|(rank, _)| *rank).map(|(_, name)| name)
}

/// The next worker to evict, unless room is coming. One that has let the job down is the last resort here too.
fn successor(answers: &Answers, last: Option<&Name>, notes: &Notes) -> Option<Name> {
    let is_room_coming = answers.iter().any(|(_, answer)| matches!(answer, Answer::Evicting(_)));
    let able = answers.iter().filter(|(name, answer)| *answer == Answer::WouldEvict && Some(name) != last);
    able.map(|(name, _)| name).min_by_key(|name| notes.letdowns.contains(*name)).filter(|_| !is_room_coming).cloned()
}

fn withheld(case: Case, cause: impl std::fmt::Display) -> Plan {
    let workers = dispatch::nominees(case.workload).collect();
    Plan::only(Move::Nominate { workers, evictor: None, report: Report::withheld(cause) })
}
