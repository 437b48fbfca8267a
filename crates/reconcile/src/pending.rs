//! The Workloads that wait in a ClusterQueue, in order.

use std::cmp::Reverse;

use muster_api::kueue::Workload;
use muster_engine::{GangId, Reason};
use rustc_hash::FxHashMap;

use crate::milestones::queued_since;
use crate::workloads::Standing;
use crate::{Key, Reconciler};

/// How soon a Workload may start.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Preempting,
    InLine(usize),
    /// It rests, or something keeps it out of the line.
    Aside,
}

impl Reconciler {
    /// The name of a LocalQueue's ClusterQueue.
    pub fn cluster_queue_of(&self, local: &Key) -> Option<&str> {
        Some(&self.store.local_queues.get(local)?.spec.cluster_queue)
    }

    /// Those that are active and hold no quota. `None` if there is no such ClusterQueue.
    pub fn pending_workloads(&self, queue: &str) -> Option<Vec<&Workload>> {
        self.store.cluster_queues.get(queue)?;
        let places: FxHashMap<GangId, usize> = self.engine.line_of(queue).into_iter().zip(0..).collect();
        let rank = |gang: GangId| match places.get(&gang) {
            Some(place) => Rank::InLine(*place),
            None if matches!(self.engine.reason(gang), Some(Reason::Preempting { .. })) => Rank::Preempting,
            None => Rank::Aside,
        };
        let its_own = self.entries.iter().filter(|(_, entry)| entry.cluster_queue.as_deref() == Some(queue));
        let waiting = its_own.filter(|(_, entry)| matches!(entry.standing(), Standing::Waiting(_)));
        let stored = waiting.filter_map(|(key, entry)| Some((rank(entry.gang()), self.workloads.get(key)?)));
        let mut all = Vec::from_iter(stored.filter(|(_, workload)| workload.spec.active));
        let order = |workload: &Workload| (Reverse(workload.spec.priority.unwrap_or(0)), queued_since(workload));
        all.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| order(a.1).cmp(&order(b.1))));
        Some(all.into_iter().map(|(_, workload)| workload).collect())
    }
}
