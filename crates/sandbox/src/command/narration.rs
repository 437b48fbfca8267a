//! Turns successive looks at the cluster into lines of a story, and knows when the story is over.

mod mirror;
mod placement;
mod subject;
#[cfg(test)]
mod tests;
mod volcano;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem::discriminant;
use std::time::{Duration, Instant};

pub(super) use self::mirror::Mirror;
use self::mirror::Snapshot;
use self::placement::Racks;
use self::subject::{State, Subject};
use super::Outcome;
use muster_api::text::counted;

/// With nothing running, how long verdicts must stand before they are taken as final.
const CALM: Duration = Duration::from_secs(5);
/// With nothing running, how long a step that should come by itself is awaited.
const STALL: Duration = Duration::from_secs(60);
/// How long pods that were bound wait for the next one, to be told together with the rest of their gang.
const GATHER: Duration = Duration::from_secs(2);

/// What has been said about one subject.
#[derive(Debug)]
struct Told {
    name: String,
    /// Its place in the summary.
    order: usize,
    /// Whether a manager tells all of it but where its pods run.
    is_a_copy: bool,
    state: State,
    admission: Option<String>,
    eviction: Option<String>,
    /// The UIDs of the pods whose nodes were told.
    placed: HashSet<String>,
    /// How many pods are held back, and since when.
    gathering: Option<(usize, Instant)>,
}

/// Remembers what has been said, so as to say only what is new.
#[derive(Debug)]
pub(super) struct Narrator {
    /// By UID.
    told: HashMap<String, Told>,
    /// The UIDs of objects that were created and that the watches have yet to show.
    expected: HashSet<String>,
    /// Whether there is work whose Workloads and pods may yet appear.
    expects_more: bool,
    /// Whether there is an autoscaler, without which nothing here passes an admission check.
    has_pools: bool,
    /// Whether a job has quota and waits for its checks.
    checks_are_pending: bool,
    /// When something was last seen to be on its way: a node, a time-out or the end of a backoff.
    awaited_at: Option<Instant>,
    /// What each queue was last said to borrow.
    loans: BTreeMap<String, String>,
    changed_at: Instant,
}

impl Narrator {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            told: HashMap::new(),
            expected: HashSet::new(),
            expects_more: false,
            has_pools: false,
            checks_are_pending: false,
            awaited_at: None,
            loans: BTreeMap::new(),
            changed_at: now,
        }
    }

    /// Keeps the story open until these objects have been seen.
    pub(super) fn expect(&mut self, uids: impl Iterator<Item = String>, now: Instant) {
        self.expected.extend(uids.filter(|uid| !self.told.contains_key(uid)));
        self.changed_at = now;
    }

    /// Keeps the story open until all has been calm for a while.
    pub(super) fn expect_more(&mut self) {
        self.expects_more = true;
    }

    /// Keeps the story open while the autoscaler is at work.
    pub(super) fn observe_pools(&mut self, is_busy: bool, now: Instant) {
        self.has_pools = true;
        self.awaited_at = is_busy.then_some(now).or(self.awaited_at);
    }

    /// What has happened since the last look.
    pub(super) fn observe(&mut self, snapshot: &Snapshot, now: Instant) -> Vec<String> {
        let mut subjects = subject::find(snapshot);
        // One job's end is often why another starts.
        subjects.sort_by_key(|subject| !subject.state.has_ended());
        if subjects.iter().any(|subject| subject.is_on_a_timer(snapshot.taken_at)) {
            self.awaited_at = Some(now);
        }
        self.checks_are_pending = subjects.iter().any(Subject::awaits_checks);
        let racks = Racks::new(snapshot);
        let mut lines = Vec::new();
        for subject in &subjects {
            let order = self.told.len();
            let told = self.told.entry(subject.uid.into()).or_insert_with(|| {
                lines.extend((!subject.is_a_copy()).then(|| subject.introduction()));
                self.changed_at = now;
                Told::new(subject, order)
            });
            if discriminant(&told.state) != discriminant(&subject.state) && !told.is_a_copy {
                self.changed_at = now;
            }
            lines.extend(told.update(subject, &racks, now).into_iter().map(|news| format!("{} {news}", subject.name)));
        }

        let present: HashSet<_> = snapshot.work_uids().collect();
        self.expected.retain(|uid| !present.contains(uid.as_str()));
        let current: HashSet<_> = subjects.iter().map(|subject| subject.uid).collect();
        self.told.retain(|uid, told| {
            // Still present but no longer a subject: a Workload that its job has adopted.
            let keep = current.contains(uid.as_str()) || (told.state.has_ended() && !told.is_a_copy);
            if !keep && !told.is_a_copy && !present.contains(uid.as_str()) {
                lines.push(format!("{} was deleted", told.name));
                self.changed_at = now;
            }
            keep
        });
        lines.extend(self.update_loans(snapshot));
        lines
    }

    fn update_loans(&mut self, snapshot: &Snapshot) -> Vec<String> {
        let before = std::mem::replace(&mut self.loans, snapshot.loans());
        let repaid = before.keys().filter(|&queue| !self.loans.contains_key(queue));
        let taken = self.loans.iter().filter(|&(queue, loan)| before.get(queue) != Some(loan));
        repaid
            .map(|queue| format!("queue {queue} no longer borrows"))
            .chain(taken.map(|(queue, loan)| format!("queue {queue} borrows {loan} from its cohort")))
            .collect()
    }

    /// Whether every job runs, has ended or has been told why it waits.
    pub(super) fn has_verdicts(&self, now: Instant) -> bool {
        let pending = !self.expected.is_empty() || self.any(|state| matches!(state, State::InTransit(_)));
        !pending || now.duration_since(self.changed_at) >= STALL
    }

    /// Whether nothing more can happen.
    pub(super) fn is_at_rest(&self, now: Instant) -> bool {
        let may_change = self.expects_more || self.any(|state| matches!(state, State::Waiting(_)));
        // A check may have no controller here, so even with pools it is not awaited for ever.
        let patience = if self.has_pools && self.checks_are_pending { STALL } else { CALM };
        let has_stood = |since| now.duration_since(since) >= patience;
        let calm = (has_stood(self.changed_at) || !may_change) && self.awaited_at.is_none_or(has_stood);
        calm && self.has_verdicts(now) && !self.any(|state| *state == State::Running)
    }

    fn any(&self, test: impl Fn(&State) -> bool) -> bool {
        self.told.values().any(|told| test(&told.state))
    }

    /// The closing lines, given what was `refused`.
    pub(super) fn sum_up(&self, refused: &[String]) -> (Vec<String>, Outcome) {
        let mut all: Vec<_> = self.told.values().collect();
        all.sort_by_key(|told| (told.order, &told.name));
        let mut problems: Vec<_> = refused.iter().map(|refusal| format!("  refused: {refusal}")).collect();
        problems.extend(all.iter().filter_map(|Told { name, state, .. }| match state {
            State::Failed(why) => Some(format!("  {name} failed: {why}")),
            State::Waiting(why) => Some(format!("  {name} still waits: {why}")),
            State::InTransit(why) => Some(format!("  {name} is stuck: {why}")),
            State::Running | State::Serving | State::Reserved | State::Succeeded => None,
        }));

        let count = |state| all.iter().filter(|told| told.state == state).count();
        let (reserved, serving) = (count(State::Reserved), count(State::Serving));
        let mut headline = match all.len() - reserved - serving {
            0 if serving > 0 => "There were no jobs that end.".to_owned(),
            0 => "There were no jobs to run.".to_owned(),
            jobs => format!("{} of {} finished.", count(State::Succeeded), counted(jobs, "job")),
        };
        if serving > 0 {
            headline += &format!(" Serving: {}.", counted(serving, "workload"));
        }
        if reserved > 0 {
            headline += &format!(" Admitted with no job to run: {}.", counted(reserved, "workload"));
        }
        if !refused.is_empty() {
            headline += &format!(" Refused: {}.", counted(refused.len(), "object"));
        }
        let outcome = if problems.is_empty() { Outcome::Complete } else { Outcome::Incomplete };
        problems.insert(0, headline);
        (problems, outcome)
    }
}

impl Told {
    fn new(subject: &Subject, order: usize) -> Self {
        Self {
            name: subject.name.clone(),
            order,
            is_a_copy: subject.is_a_copy(),
            state: if subject.is_a_copy() { State::Reserved } else { State::InTransit("it has just been created") },
            admission: None,
            eviction: None,
            placed: HashSet::new(),
            gathering: None,
        }
    }

    /// What is new about the subject, as predicates to its name.
    fn update(&mut self, subject: &Subject, racks: &Racks, now: Instant) -> Vec<String> {
        if self.is_a_copy {
            return Vec::from_iter(self.update_placement(subject, racks, now));
        }
        let mut news = Vec::new();
        news.extend(changed(&mut self.eviction, &subject.eviction).map(|why| format!("was evicted: {why}")));
        news.extend(changed(&mut self.admission, &subject.admission).map(|terms| format!("is admitted {terms}")));
        news.extend(self.update_placement(subject, racks, now));
        if self.state != subject.state {
            self.state = subject.state.clone();
            news.extend(match &self.state {
                State::Waiting(why) => Some(format!("waits: {why}")),
                State::Succeeded => Some("finished".into()),
                State::Failed(why) => Some(format!("failed: {why}")),
                State::InTransit(_) | State::Running | State::Serving | State::Reserved => None,
            });
        }
        news
    }

    fn update_placement(&mut self, subject: &Subject, racks: &Racks, now: Instant) -> Option<String> {
        let fresh: Vec<_> = subject.bound_pods().filter(|(uid, _)| !self.placed.contains(*uid)).collect();
        if fresh.is_empty() {
            self.gathering = None;
            return None;
        }
        self.gathering.take_if(|(pods, _)| *pods != fresh.len());
        let gathered = now.duration_since(self.gathering.get_or_insert((fresh.len(), now)).1) >= GATHER;
        if fresh.len() < subject.size && !gathered && !subject.state.has_ended() {
            return None;
        }
        self.gathering = None;
        self.placed.extend(fresh.iter().map(|&(uid, _)| uid.to_owned()));
        Some(format!("runs {} {}", counted(fresh.len(), "pod"), racks.describe(fresh.iter().map(|&(_, node)| node))))
    }
}

/// Records `current`, and returns it if it is something new.
fn changed<'a>(told: &mut Option<String>, current: &'a Option<String>) -> Option<&'a str> {
    if told == current {
        return None;
    }
    told.clone_from(current);
    current.as_deref()
}
