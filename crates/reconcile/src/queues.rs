//! Queues, cohorts, flavors, topologies and checks: their status, and the finalizer that keeps each while it is in use.

use std::collections::BTreeMap;

use muster_api::kueue::keys::DEFAULT_QUEUE;
use muster_api::kueue::{ClusterQueue, ClusterQueueStatus, LocalQueue, LocalQueueStatus};
use muster_translate::queue_status::{self, Tally};
use muster_translate::{checks, usage};

use crate::outbox::Errand;
use crate::store::within;
use crate::upkeep::{guard, report};
use crate::{Key, Kind, Reconciler, Target};

/// What one Workload adds to the status of some queues.
#[derive(PartialEq, Eq)]
pub struct Share {
    pub queues: Vec<Target>,
    pub tally: Tally,
}

#[derive(Default)]
pub struct Tallies(BTreeMap<Target, Tally>);

impl Reconciler {
    /// Replaces one share in the tallies with another.
    pub(crate) fn recount(&mut self, old: Option<&Share>, new: Option<&Share>) {
        for (share, sign) in [(old, -1), (new, 1)].into_iter().filter_map(|(share, sign)| Some((share?, sign))) {
            for queue in &share.queues {
                let tally = self.tallies.0.entry(queue.clone()).or_default();
                tally.add(&share.tally, sign);
                if *tally == Tally::default() {
                    self.tallies.0.remove(queue);
                }
                self.outbox.touch(queue.clone());
                if queue.kind == Kind::ClusterQueue && !self.config.fair_sharing.is_empty() {
                    self.store
                        .cohorts_above(&queue.key.name)
                        .for_each(|name| self.outbox.touch(Kind::Cohort.at(&Key::global(name))));
                }
            }
        }
    }

    pub(crate) fn note_sample(&mut self, lane: &str) {
        if let Some((namespace, name)) = usage::local_queue_of(lane) {
            self.outbox.touch(Kind::LocalQueue.at(&Key::new(namespace, name)));
        }
    }

    /// Marks what depends on a queue, cohort, flavor or topology that was edited.
    pub(crate) fn spread_queue_change(&mut self, changed: &Target) {
        self.revisit_queued_trees();
        let Self { store, outbox, entries, stale_workloads, config, .. } = self;
        if changed.kind == Kind::LocalQueue {
            return stale_workloads.extend(within(entries, Some(&changed.key.namespace)).map(|(key, _)| key.clone()));
        }
        let only = (changed.kind == Kind::ClusterQueue).then_some(&*changed.key.name);
        if only.is_some() {
            let affected = entries.iter().filter(|(_, entry)| entry.cluster_queue.as_deref() == only);
            stale_workloads.extend(affected.map(|(key, _)| key.clone()));
        }
        // A share depends on the quota of the whole tree.
        if only.is_none() || !config.fair_sharing.is_empty() {
            store.cohorts.keys().for_each(|name| outbox.touch(Kind::Cohort.at(&Key::global(name))));
            store.cluster_queues.keys().for_each(|name| outbox.touch(Kind::ClusterQueue.at(&Key::global(name))));
        }
        let local =
            store.local_queues.iter().filter(|(_, queue)| only.is_none_or(|name| queue.spec.cluster_queue == name));
        local.for_each(|(key, _)| outbox.touch(Kind::LocalQueue.at(key)));
        let flavors = store.flavors.values().map(|flavor| (Kind::ResourceFlavor, &flavor.metadata));
        let guarded = flavors.chain(store.topologies.values().map(|topology| (Kind::Topology, &topology.metadata)));
        let checks = store.panel.checks.values().map(|check| (Kind::AdmissionCheck, &check.metadata));
        let leaving = guarded.chain(checks).filter(|(_, metadata)| metadata.deletion_timestamp.is_some());
        leaving.for_each(|(kind, metadata)| outbox.touch(kind.at(&Key::of(metadata))));
    }

    fn tally(&self, queue: &Target) -> &Tally {
        static NO_WORKLOADS: Tally = Tally::EMPTY;
        self.tallies.0.get(queue).unwrap_or(&NO_WORKLOADS)
    }

    pub(crate) fn cluster_queue_status(&self, name: &str, queue: &ClusterQueue) -> ClusterQueueStatus {
        let usage = (self.tally(&Kind::ClusterQueue.at(&Key::global(name))), self.engine.queue_share(name));
        queue_status::cluster_queue(
            queue,
            (self.engine.queue_fault(name).as_ref(), &self.store.panel),
            usage,
            &self.config,
            self.now,
        )
    }

    pub(crate) fn local_queue_status(&self, key: &Key, queue: &LocalQueue) -> LocalQueueStatus {
        let parent = queue.spec.cluster_queue.as_str();
        let (parent, fault) = (self.store.cluster_queues.get(parent), self.engine.queue_fault(parent));
        let usage =
            (self.tally(&Kind::LocalQueue.at(key)), self.engine.consumption(&usage::lane(&key.namespace, &key.name)));
        queue_status::local_queue(queue, parent, (fault.as_ref(), &self.store.panel), usage, &self.config, self.now)
    }

    pub(crate) fn queue_errand(&self, target: &Target) -> Option<Errand> {
        let (store, name) = (&self.store, &*target.key.name);
        match target.kind {
            Kind::ClusterQueue => {
                let queue = store.cluster_queues.get(name)?;
                guard(&queue.metadata, || self.tally(target).holds_quota())
                    .or_else(|| report(&queue.metadata, &queue.status, self.cluster_queue_status(name, queue)))
            }
            Kind::LocalQueue => {
                let queue = store.local_queues.get(&target.key)?;
                // Whoever waits for it to be active can then count on their jobs getting it.
                let is_unheard_of = self.defaulting.as_ref().is_some_and(|all| !all.contains(&target.key.namespace));
                if name == DEFAULT_QUEUE && is_unheard_of && queue.status.is_none() {
                    return None;
                }
                report(&queue.metadata, &queue.status, self.local_queue_status(&target.key, queue))
            }
            Kind::Cohort => {
                let cohort = store.cohorts.get(name)?;
                let status = queue_status::cohort(self.engine.cohort_share(name), &self.config);
                report(&cohort.metadata, &Some(cohort.status.clone().unwrap_or_default()), status)
            }
            Kind::ResourceFlavor => guard(&store.flavors.get(name)?.metadata, || {
                let groups = store.cluster_queues.values().flat_map(|queue| &queue.spec.resource_groups);
                groups.flat_map(|group| &group.flavors).any(|flavor| flavor.name == name)
            }),
            Kind::AdmissionCheck => {
                let check = store.panel.checks.get(name)?;
                guard(&check.metadata, || {
                    store.cluster_queues.values().any(|queue| checks::is_required_by(queue, Some(name)))
                })
                .or_else(|| report(&check.metadata, &check.status, store.panel.status(check, self.now)?))
            }
            Kind::Topology => guard(&store.topologies.get(name)?.metadata, || {
                store.flavors.values().any(|flavor| flavor.spec.topology_name.as_deref() == Some(name))
            }),
            _ => None,
        }
    }
}
