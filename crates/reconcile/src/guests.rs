//! Gangs that are no objects. A simulator replays a trace as these, since a million Jobs would be slow and add nothing.
//!
//! A guest has slots and never pods, and one that is evicted is gone at once.

use muster_api::kueue::Workload;
use muster_engine::{Admission, Decision, GangId, GangSpec, Input, Mode, Name, Time};
use muster_translate::wording::Explanation;
use muster_translate::{Surroundings, gang, obstacle, terms};

use crate::{Key, Reconciler, Subject};

/// What has become of a guest.
#[derive(Debug)]
pub enum GuestNews {
    /// It runs with this, and may have run with something else before.
    Placed(Admission),
    /// It has stopped, and waits again.
    Evicted,
}

impl Reconciler {
    /// The gang that a Workload would be if Muster placed its pods, or why it could not queue.
    pub fn appraise(&self, workload: &Workload) -> Result<GangSpec, Explanation> {
        let key = Key::of(&workload.metadata);
        let local = self.store.local_queues.get(&key.sibling(workload.spec.queue_name.as_deref().unwrap_or_default()));
        let queue = local.map(|local| Name::from(&local.spec.cluster_queue));
        let cluster = queue.as_ref().and_then(|name| self.store.cluster_queues.get(name));
        let pods = gang::pods(workload, None, &self.config, &self.store);
        let of_queue = obstacle::to_queueing(
            workload,
            local,
            cluster,
            self.store.namespace_labels(&key.namespace),
            &self.store.panel,
        );
        if let Some(obstacle) = of_queue.or(pods.obstacle) {
            return Err(Explanation::of_obstacle(&obstacle));
        }
        let (priority, terms) =
            (workload.spec.priority.unwrap_or(0), terms::of_workload(workload, None, None, (local, cluster)));
        Ok(GangSpec { queue, priority, queued_at: self.now, mode: Mode::Nodes, root: pods.root, terms })
    }

    /// Has a guest queue.
    pub fn add_guest(&mut self, spec: GangSpec, now: Time) -> GangId {
        self.now = now;
        let gang = self.new_gang(Subject::Guest);
        self.tell(Input::Gang(gang, Some(spec)));
        gang
    }

    /// Ends a guest.
    pub fn remove_guest(&mut self, gang: GangId, now: Time) {
        self.now = now;
        self.drop_gang(gang);
    }

    /// What has been decided about guests since the last call, in order.
    pub fn take_guest_news(&mut self) -> Vec<(GangId, GuestNews)> {
        std::mem::take(&mut self.guest_news)
    }

    pub(crate) fn decide_for_guest(&mut self, gang: GangId, decision: Decision) {
        match decision {
            Decision::Admit(_, admission) | Decision::Amend(_, admission) => {
                self.guest_news.push((gang, GuestNews::Placed(admission)))
            }
            Decision::Release(..) => {
                self.guest_news.push((gang, GuestNews::Evicted));
                self.requeue_guest(gang);
            }
            _ => {}
        }
    }

    pub(crate) fn requeue_guest(&mut self, gang: GangId) {
        self.tell(Input::Requeue(gang));
        self.is_unsettled = true;
    }
}
