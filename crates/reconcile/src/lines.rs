//! Lone pods and groups that wait, sorted into the queues of kube-scheduler, whose series tell of them.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_engine::Reason;

use crate::Reconciler;

/// One of kube-scheduler's queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    /// It is about to be examined.
    Active,
    /// It has failed to start, and rests.
    Backoff,
    /// It does not fit, or its queue does not admit it.
    Unschedulable,
    /// Its group is missing, or lacks pods.
    Gated,
}

impl Lane {
    /// All.
    pub const ALL: [Self; 4] = [Self::Active, Self::Backoff, Self::Unschedulable, Self::Gated];

    pub(crate) fn of(reason: Option<&Reason>) -> Self {
        match reason {
            None => Self::Active,
            Some(Reason::BackingOff { .. }) => Self::Backoff,
            Some(_) => Self::Unschedulable,
        }
    }
}

/// What waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Entity {
    /// A pod that is in no group.
    Pod,
    /// A group, or a tree of them, whose minimum waits.
    Group,
    /// A pod of a group.
    Member,
}

/// Why something has entered a lane, in kube-scheduler's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cue {
    /// A pod has come.
    UnscheduledPodAdd,
    /// It was examined, and did not start.
    ScheduleAttemptFailure,
    /// Its rest is over.
    BackoffComplete,
}

/// How the examination of a group has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attempt {
    /// It starts.
    Scheduled,
    /// It does not.
    Unschedulable,
    /// One of its pods could not be bound.
    Error,
}

/// What has happened since this replica began to lead.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    /// How many have entered each lane.
    pub arrivals: BTreeMap<(Entity, Lane, Cue), u64>,
    /// How many attempts have had each outcome.
    pub attempts: BTreeMap<Attempt, u64>,
}

impl Traffic {
    /// Counts a move from one lane to another. Whatever has failed was active first, however briefly.
    pub(crate) fn shift(&mut self, entity: Entity, old: Option<Lane>, new: Option<Lane>) {
        let Some(new) = new.filter(|new| Some(*new) != old) else { return };
        let mut count = |lane, cue| *self.arrivals.entry((entity, lane, cue)).or_default() += 1;
        match (old, new) {
            (_, Lane::Gated) => return count(Lane::Gated, Cue::UnscheduledPodAdd),
            (Some(Lane::Backoff), _) => count(Lane::Active, Cue::BackoffComplete),
            (None | Some(Lane::Gated), _) | (_, Lane::Active) => count(Lane::Active, Cue::UnscheduledPodAdd),
            _ => {}
        }
        if new != Lane::Active {
            count(new, Cue::ScheduleAttemptFailure);
        }
        if (entity, new) == (Entity::Group, Lane::Unschedulable) {
            self.count_attempt(Attempt::Unschedulable);
        }
    }

    pub(crate) fn count_attempt(&mut self, outcome: Attempt) {
        *self.attempts.entry(outcome).or_default() += 1;
    }
}

/// What waits at one moment.
pub struct Lines<'a> {
    /// How many of each are in each lane.
    pub waiting: BTreeMap<(Entity, Lane), u64>,
    /// The pods of groups whose binds are under way.
    pub binding: u64,
    /// The wait of the group that has waited longest, as far as this replica has seen.
    pub longest_wait: Duration,
    /// What has happened.
    pub traffic: &'a Traffic,
}

impl Reconciler {
    /// What waits, as of the last [`Self::decide`]. It takes time in proportion to the pods.
    pub fn lines(&self) -> Lines<'_> {
        let mut waiting = BTreeMap::new();
        let groups = self.lanes_of_groups().map(|(lane, _)| (Entity::Group, lane));
        let members = self.lanes_of_members().map(|lane| (Entity::Member, lane));
        let pods = self.pods.within(None).filter_map(|(_, pod)| Some((Entity::Pod, pod.lane()?)));
        groups.chain(members).chain(pods).for_each(|place| *waiting.entry(place).or_default() += 1);
        let binding =
            self.pods.within(None).filter(|(key, pod)| pod.is_being_bound() && self.is_seated_by_its_group(key));
        let longest_wait = self.lanes_of_groups().map(|(_, since)| self.now.since(since)).max().unwrap_or_default();
        Lines { waiting, binding: binding.count() as u64, longest_wait, traffic: &self.lines }
    }
}
