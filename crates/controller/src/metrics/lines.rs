//! kube-scheduler's series of its queues, for lone pods and for groups.

use muster_reconcile::{Attempt, Cue, Entity, Lane, Lines};

use super::Families;
use super::book::{Book, Series};

const ENTITIES: Series = ("scheduler_queued_entities", "The lone pods and the groups that wait.");
const INCOMING_ENTITIES: Series =
    ("scheduler_queue_incoming_entities_total", "Lone pods and groups that entered a queue.");
const PODS: Series = ("scheduler_pending_pods", "The pods that wait, by themselves or in a group.");
const INCOMING_PODS: Series = ("scheduler_queue_incoming_pods_total", "Pods that entered a queue.");
const ATTEMPTS: Series = ("scheduler_podgroup_schedule_attempts_total", "Attempts to start a group, by outcome.");
const LONGEST_WAIT: Series =
    ("muster_pod_group_longest_wait_seconds", "The wait of the group that has waited longest.");
/// Every way into a queue, so that each series is there before its first event.
const ENTRANCES: [(Lane, Cue); 5] = [
    (Lane::Active, Cue::UnscheduledPodAdd),
    (Lane::Active, Cue::BackoffComplete),
    (Lane::Gated, Cue::UnscheduledPodAdd),
    (Lane::Backoff, Cue::ScheduleAttemptFailure),
    (Lane::Unschedulable, Cue::ScheduleAttemptFailure),
];
const TYPES: [(Entity, &str); 2] = [(Entity::Pod, "pod"), (Entity::Group, "podgroup")];

fn lower(name: impl std::fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

pub fn gather(Lines { waiting, binding, longest_wait, traffic }: &Lines) -> Families {
    let (mut book, waiting) =
        (Book::default(), |entity, lane| waiting.get(&(entity, lane)).copied().unwrap_or(0) as f64);
    for lane in Lane::ALL {
        let queue = ("queue", &*lower(lane));
        TYPES.iter().for_each(|(entity, name)| book.set(ENTITIES, &[queue, ("type", name)], waiting(*entity, lane)));
        let of_groups = if lane == Lane::Gated { 0.0 } else { waiting(Entity::Member, lane) };
        book.set(PODS, &[queue], waiting(Entity::Pod, lane) + of_groups);
    }
    book.set(PODS, &[("queue", "incomplete")], waiting(Entity::Member, Lane::Gated));
    book.set(PODS, &[("queue", "pending")], *binding as f64);
    for (lane, cue) in ENTRANCES {
        let (queue, event) = (("queue", &*lower(lane)), ("event", &*format!("{cue:?}")));
        let count = |entity| traffic.arrivals.get(&(entity, lane, cue)).copied().unwrap_or(0) as f64;
        TYPES
            .iter()
            .for_each(|(entity, name)| book.add(INCOMING_ENTITIES, &[queue, event, ("type", name)], count(*entity)));
        book.add(INCOMING_PODS, &[queue, event], count(Entity::Pod) + count(Entity::Member));
    }
    for outcome in [Attempt::Scheduled, Attempt::Unschedulable, Attempt::Error] {
        let count = traffic.attempts.get(&outcome).copied().unwrap_or(0) as f64;
        book.add(ATTEMPTS, &[("result", &lower(outcome)), ("profile", muster_api::keys::SCHEDULER_NAME)], count);
    }
    book.set(LONGEST_WAIT, &[], longest_wait.as_secs_f64());
    book.gather()
}
