//! How things stand at the moment of a scrape.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use muster_reconcile::{Census, ClusterQueueView, CohortView, Key, Line, LocalQueueView};

use super::book::{Book, Series};
use super::{Families, LEADER, Queue};

const BRAKE: Series = ("muster_brake_engaged", "1 while the brake stops all evictions.");
const WAITING: Series = ("muster_waiting_workloads", "Workloads that wait, by reason.");
const LONGEST_WAIT: Series = ("muster_longest_wait_seconds", "The longest that any Workload has now waited.");

const INFO: Series = ("kueue_cluster_queue_info", "Where a ClusterQueue is among the cohorts.");
const STATUS: Series = ("kueue_cluster_queue_status", "1 for the status that a ClusterQueue has.");
const SKIPS: Series = ("kueue_admission_cycle_preemption_skips", "Always 0, as no preemptor is skipped.");
const SHARE: Series = ("kueue_cluster_queue_weighted_share", "What it borrows, in thousandths, over its weight.");
const NOMINAL: Series = ("kueue_cluster_queue_nominal_quota", "Its own quota.");
const BORROWING: Series = ("kueue_cluster_queue_borrowing_limit", "The most that it may borrow.");
const LENDING: Series = ("kueue_cluster_queue_lending_limit", "The most that it lends.");
const USAGE: Series = ("kueue_cluster_queue_resource_usage", "What its admitted Workloads are charged.");
const RESERVATION: Series = ("kueue_cluster_queue_resource_reservation", "What its Workloads have reserved.");
const REQUESTS: Series = ("kueue_cluster_queue_resource_pending", "What its waiting Workloads ask for.");

const LOCAL_STATUS: Series = ("kueue_local_queue_status", "1 for the status that its Active condition has.");
const LOCAL_USAGE: Series = ("kueue_local_queue_resource_usage", USAGE.1);
const LOCAL_RESERVATION: Series = ("kueue_local_queue_resource_reservation", RESERVATION.1);
const PAST_USAGE: Series = ("kueue_local_queue_admission_fair_sharing_usage", "Its weighted past usage.");

const COHORT_INFO: Series = ("kueue_cohort_info", "Where a cohort is among the others.");
const COHORT_SHARE: Series = ("kueue_cohort_weighted_share", SHARE.1);
const COHORT_QUOTA: Series = ("kueue_cohort_subtree_quota", "Its own quota, and what is lent to it from below.");
const COHORT_RESERVATION: Series = ("kueue_cohort_subtree_resource_reservations", "What is reserved below it.");
const COHORT_ADMITTED: Series = ("kueue_cohort_subtree_admitted_active_workloads", "Admitted Workloads below it.");

// Both kinds of queue have these.
const PENDING: Series = ("pending_workloads", "Workloads that wait for quota.");
const RESERVING: Series = ("reserving_active_workloads", "Workloads that hold quota.");
const ADMITTED: Series = ("admitted_active_workloads", "Workloads that are admitted and not finished.");
const FINISHED: Series = ("finished_workloads", "Finished Workloads that still exist.");

pub fn gather(census: &Census, is_braked: bool) -> Families {
    let mut book = Book::default();
    book.set(LEADER, &[], 1.0);
    book.set(BRAKE, &[], f64::from(is_braked));
    for (name, view) in &census.cluster_queues {
        cluster_queue(&mut book, name, view);
        quotas(&mut book, name, view);
    }
    census.local_queues.iter().for_each(|(key, view)| local_queue(&mut book, key, view));
    census.cohorts.iter().for_each(|(name, view)| cohort(&mut book, name, view));
    if !census.strays.reasons.is_empty() {
        waits(&mut book, "", &census.strays);
    }
    book.gather()
}

fn waits(book: &mut Book, queue: &str, line: &Line) {
    let queue = ("cluster_queue", queue);
    line.reasons.iter().for_each(|(reason, count)| book.set(WAITING, &[queue, ("reason", reason)], *count as f64));
    book.set(LONGEST_WAIT, &[queue], line.longest_wait.as_secs_f64());
}

fn workloads(book: &mut Book, queue: Queue, line: &Line, reserving: i32, admitted: i32) {
    for (status, count) in [("active", line.unexamined), ("inadmissible", line.blocked)] {
        queue.twin(PENDING, &[("status", status)], |series, labels| book.set(series, labels, count as f64));
    }
    for (series, count) in
        [(RESERVING, reserving.into()), (ADMITTED, admitted.into()), (FINISHED, line.finished as f64)]
    {
        queue.twin(series, &[], |series, labels| book.set(series, labels, count));
    }
}

fn activity(conditions: &[Condition]) -> &str {
    conditions.iter().find(|condition| condition.type_ == "Active").map_or("Unknown", |condition| &condition.status)
}

fn cluster_queue(book: &mut Book, name: &str, ClusterQueueView { queue, status, cohorts, line }: &ClusterQueueView) {
    workloads(book, Queue::Cluster(name), line, status.reserving_workloads, status.admitted_workloads);
    waits(book, name, line);
    let (name, parent) = (("cluster_queue", name), cohorts.first().copied().unwrap_or_default());
    book.set(INFO, &[name, ("parent_cohort", parent), ("root_cohort", cohorts.last().unwrap_or(&""))], 1.0);
    book.set(SKIPS, &[name], 0.0);
    let current = match activity(&status.conditions) {
        _ if queue.metadata.deletion_timestamp.is_some() => "terminating",
        "True" => "active",
        _ => "pending",
    };
    for each in ["pending", "active", "terminating"] {
        book.set(STATUS, &[name, ("status", each)], f64::from(each == current));
    }
    if let Some(sharing) = &status.fair_sharing {
        book.set(SHARE, &[name, ("cohort", parent)], sharing.weighted_share as f64);
    }
    let covered = queue.spec.resource_groups.iter().flat_map(|group| &group.covered_resources);
    for (resource, amount) in covered.map(|each| (&**each, 0.0)).chain(line.requests.clone()) {
        book.set(REQUESTS, &[name, ("resource", resource)], amount);
    }
}

fn quotas(book: &mut Book, name: &str, ClusterQueueView { queue, status, cohorts, .. }: &ClusterQueueView) {
    let cohort = cohorts.first().copied().unwrap_or_default();
    let labels =
        |flavor, resource| [("cohort", cohort), ("cluster_queue", name), ("flavor", flavor), ("resource", resource)];
    for flavor in queue.spec.resource_groups.iter().flat_map(|group| &group.flavors) {
        for quota in &flavor.resources {
            let limits = [(BORROWING, quota.borrowing_limit.as_ref()), (LENDING, quota.lending_limit.as_ref())];
            for (series, amount) in limits.into_iter().chain([(NOMINAL, Some(&quota.nominal_quota))]) {
                book.set(
                    series,
                    &labels(&flavor.name, &quota.name),
                    amount.map_or(f64::INFINITY, |amount| amount.approximate()),
                );
            }
        }
    }
    for (series, flavors) in [(USAGE, &status.flavors_usage), (RESERVATION, &status.flavors_reservation)] {
        for (flavor, used) in flavors.iter().flat_map(|flavor| flavor.resources.iter().map(move |used| (flavor, used)))
        {
            book.set(series, &labels(&flavor.name, &used.name), used.total.approximate());
        }
    }
}

fn local_queue(
    book: &mut Book,
    key: &Key,
    LocalQueueView { cluster_queue, status, past_usage, line }: &LocalQueueView,
) {
    let queue = Queue::Local { namespace: &key.namespace, name: &key.name };
    workloads(book, queue, line, status.reserving_workloads, status.admitted_workloads);
    let (name, namespace) = (("name", &*key.name), ("namespace", &*key.namespace));
    for each in ["True", "False", "Unknown"] {
        book.set(LOCAL_STATUS, &[name, namespace, ("active", each)], f64::from(each == activity(&status.conditions)));
    }
    for (series, flavors) in [(LOCAL_USAGE, &status.flavors_usage), (LOCAL_RESERVATION, &status.flavors_reservation)] {
        for (flavor, used) in flavors.iter().flat_map(|flavor| flavor.resources.iter().map(move |used| (flavor, used)))
        {
            book.set(
                series,
                &[name, namespace, ("flavor", &flavor.name), ("resource", &used.name)],
                used.total.approximate(),
            );
        }
    }
    past_usage.inspect(|usage| book.set(PAST_USAGE, &[name, namespace, ("cluster_queue", cluster_queue)], *usage));
}

fn cohort(book: &mut Book, name: &str, CohortView { cohorts, share, admitted, quota, usage }: &CohortView) {
    let (parent, root) = (cohorts.first().unwrap_or(&""), cohorts.last().unwrap_or(&name));
    let name = ("cohort", name);
    book.set(COHORT_INFO, &[name, ("parent_cohort", parent), ("root_cohort", root)], 1.0);
    book.set(COHORT_ADMITTED, &[name], *admitted as f64);
    share.inspect(|share| book.set(COHORT_SHARE, &[name], *share as f64));
    for ((flavor, resource), amount) in quota {
        book.set(COHORT_QUOTA, &[name, ("flavor", flavor), ("resource", resource)], *amount);
    }
    for ((flavor, resource), amount) in usage {
        book.set(COHORT_RESERVATION, &[name, ("flavor", flavor), ("resource", resource)], *amount);
    }
}
