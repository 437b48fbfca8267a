//! How the queues stand at one moment, for gauges. Nothing is kept, so a deleted queue leaves no trace.

use std::collections::BTreeMap;
use std::time::Duration;

use muster_api::kueue::{ClusterQueue, ClusterQueueStatus, LocalQueueStatus, ResourceGroup, Workload};
use muster_api::quantity::Quantity;
use muster_engine::Reason;
use muster_translate::status::FINISHED;
use muster_translate::wording::Explanation;

use crate::milestones::queued_since;
use crate::workloads::{Entry, Standing};
use crate::{Key, Reconciler};

/// Every queue and cohort.
pub struct Census<'a> {
    /// By name.
    pub cluster_queues: BTreeMap<&'a str, ClusterQueueView<'a>>,
    /// By key.
    pub local_queues: BTreeMap<&'a Key, LocalQueueView<'a>>,
    /// By name, with those that are only named by others.
    pub cohorts: BTreeMap<&'a str, CohortView<'a>>,
    /// The Workloads whose queues do not exist.
    pub strays: Line<'a>,
}

/// The Workloads of a queue that hold no quota.
#[derive(Default)]
pub struct Line<'a> {
    /// Those that have not been examined, or only wait their turn.
    pub unexamined: u64,
    /// The others that wait and are not deactivated.
    pub blocked: u64,
    /// Those that are over.
    pub finished: u64,
    /// All that wait, by the reason of their `QuotaReserved` condition.
    pub reasons: BTreeMap<&'static str, u64>,
    /// What they ask for, in whole units.
    pub requests: BTreeMap<&'a str, f64>,
    /// The wait of the one that has waited longest.
    pub longest_wait: Duration,
}

/// A ClusterQueue.
pub struct ClusterQueueView<'a> {
    /// As it is stored.
    pub queue: &'a ClusterQueue,
    /// As it is about to be written.
    pub status: ClusterQueueStatus,
    /// The cohorts above it, nearest first.
    pub cohorts: Vec<&'a str>,
    /// Its Workloads.
    pub line: Line<'a>,
}

/// A LocalQueue.
pub struct LocalQueueView<'a> {
    /// The name of its ClusterQueue.
    pub cluster_queue: &'a str,
    /// As it is about to be written.
    pub status: LocalQueueStatus,
    /// Its past usage as admission fair sharing weighs it, if that is measured.
    pub past_usage: Option<f64>,
    /// Its Workloads.
    pub line: Line<'a>,
}

/// A cohort, with all that is below it.
#[derive(Default)]
pub struct CohortView<'a> {
    /// The cohorts above it, nearest first.
    pub cohorts: Vec<&'a str>,
    /// Its weighted share, under fair sharing.
    pub share: Option<i64>,
    /// How many Workloads hold quota.
    pub admitted: i64,
    /// By flavor and resource, its own quota and what its children lend it, in whole units.
    pub quota: BTreeMap<(&'a str, &'a str), f64>,
    /// By flavor and resource, what is in use.
    pub usage: BTreeMap<(String, String), f64>,
}

impl<'a> Line<'a> {
    fn count(&mut self, entry: &'a Entry, workload: Option<&Workload>, reconciler: &Reconciler) {
        let reason = match entry.standing() {
            Standing::Waiting(reason) => reason.unwrap_or_else(|| Explanation::requeued().reason),
            Standing::Over => return self.finished += u64::from(workload.is_some_and(|each| each.is_true(FINISHED))),
            Standing::Admitted => return,
        };
        *self.reasons.entry(reason).or_default() += 1;
        if workload.is_some_and(|workload| !workload.spec.active) {
            return;
        }
        match entry.spec().map(|_| reconciler.engine.reason(entry.gang())) {
            Some(None | Some(Reason::Behind { .. })) => self.unexamined += 1,
            _ => self.blocked += 1,
        }
        for (resource, amount) in entry.requests().iter().flat_map(|request| &request.resources) {
            *self.requests.entry(resource).or_default() += amount.approximate();
        }
        let since = workload.and_then(queued_since).unwrap_or(reconciler.now);
        self.longest_wait = self.longest_wait.max(reconciler.now.since(since));
    }
}

/// Each quota of some resource groups: its flavor and resource, its nominal amount, and its lending limit.
fn quotas(groups: &[ResourceGroup]) -> impl Iterator<Item = ((&str, &str), f64, f64)> {
    groups.iter().flat_map(|group| &group.flavors).flat_map(|flavor| {
        flavor.resources.iter().map(|quota| {
            let limit = quota.lending_limit.as_ref().map_or(f64::INFINITY, Quantity::approximate);
            ((&*flavor.name, &*quota.name), quota.nominal_quota.approximate(), limit)
        })
    })
}

impl Reconciler {
    /// How the queues stand, as of the last [`Self::decide`]. It takes time in proportion to the Workloads.
    pub fn census(&self) -> Census<'_> {
        let cluster_queues = self.store.cluster_queues.iter().map(|(name, queue)| {
            let (status, cohorts) = (self.cluster_queue_status(name, queue), self.store.cohorts_above(name).collect());
            (&**name, ClusterQueueView { queue, status, cohorts, line: Line::default() })
        });
        let local_queues = self.store.local_queues.iter().map(|(key, queue)| {
            let status = self.local_queue_status(key, queue);
            let past_usage = muster_translate::usage::weighed(queue, &status, &self.config);
            (
                key,
                LocalQueueView { cluster_queue: &queue.spec.cluster_queue, status, past_usage, line: Line::default() },
            )
        });
        let mut cluster_queues: BTreeMap<_, _> = cluster_queues.collect();
        let (mut local_queues, mut strays): (BTreeMap<_, _>, _) = (local_queues.collect(), Line::default());
        for (key, entry) in &self.entries {
            let workload = self.workloads.get(key);
            let cluster = entry.cluster_queue.as_deref().and_then(|name| cluster_queues.get_mut(name));
            cluster.map_or(&mut strays, |view| &mut view.line).count(entry, workload, self);
            let local = workload.and_then(|workload| workload.spec.queue_name.as_deref());
            if let Some(view) = local.and_then(|name| local_queues.get_mut(&key.sibling(name))) {
                view.line.count(entry, workload, self);
            }
        }
        Census { cohorts: self.cohort_views(&cluster_queues), cluster_queues, local_queues, strays }
    }

    /// Cohorts whose parents form a cycle are left out.
    fn cohort_views<'a>(
        &'a self,
        queues: &BTreeMap<&'a str, ClusterQueueView<'a>>,
    ) -> BTreeMap<&'a str, CohortView<'a>> {
        let named = queues.values().flat_map(|queue| queue.cohorts.iter().copied());
        let declared = self.store.cohorts.keys().flat_map(|name| self.store.lineage(Some(name)));
        let view = |name| {
            let cohorts: Vec<&str> = self.store.lineage(Some(name)).skip(1).collect();
            let share = (!self.config.fair_sharing.is_empty()).then(|| self.engine.cohort_share(name));
            let has_root = self.store.lineage(cohorts.last().copied().or(Some(name))).nth(1).is_none();
            has_root.then(|| (name, CohortView { cohorts, share, ..CohortView::default() }))
        };
        let mut views: BTreeMap<&str, CohortView> = named.chain(declared).filter_map(view).collect();
        for queue in queues.values() {
            for (depth, name) in queue.cohorts.iter().enumerate() {
                let Some(view) = views.get_mut(name) else { continue };
                view.admitted += i64::from(queue.status.admitted_workloads);
                for (flavor, used) in
                    queue.status.flavors_usage.iter().flat_map(|of| of.resources.iter().map(move |used| (of, used)))
                {
                    *view.usage.entry((flavor.name.clone(), used.name.clone())).or_default() +=
                        used.total.approximate();
                }
                for (currency, nominal, limit) in quotas(&queue.queue.spec.resource_groups).filter(|_| depth == 0) {
                    *view.quota.entry(currency).or_default() += nominal.min(limit);
                }
            }
        }
        self.pass_quota_up(&mut views);
        views
    }

    /// Adds each cohort's own quota to it, and what it lends to its parent, deepest first.
    fn pass_quota_up<'a>(&'a self, views: &mut BTreeMap<&'a str, CohortView<'a>>) {
        let mut names: Vec<&str> = views.keys().copied().collect();
        names.sort_by_key(|name| std::cmp::Reverse(views[name].cohorts.len()));
        for name in names {
            let Some(view) = views.get_mut(name) else { continue };
            let own =
                || self.store.cohorts.get(name).into_iter().flat_map(|cohort| quotas(&cohort.spec.resource_groups));
            own().for_each(|(currency, nominal, _)| *view.quota.entry(currency).or_default() += nominal);
            let mut lent = view.quota.clone();
            own().for_each(|(currency, _, limit)| _ = lent.entry(currency).and_modify(|lent| *lent = lent.min(limit)));
            if let Some(parent) = view.cohorts.first().copied().and_then(|parent| views.get_mut(parent)) {
                lent.into_iter().for_each(|(currency, lent)| *parent.quota.entry(currency).or_default() += lent);
            }
        }
    }
}
