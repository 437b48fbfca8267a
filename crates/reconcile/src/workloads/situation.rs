//! Reads, from the objects alone, where a Workload stands.

use muster_api::kinds::JobKind;
use muster_api::kueue::{Admission, ClusterQueue, LocalQueue, PodSetRequest, StopPolicy, Workload, keys};
use muster_engine::{GangSpec, Time};
use muster_translate::gang::{self, Pods};
use muster_translate::jobs::{Progress, Tie};
use muster_translate::lifecycle::{self, Due};
use muster_translate::obstacle::{self, Obstacle};
use muster_translate::provisioning::Order;
use muster_translate::queue_status::Tally;
use muster_translate::seating::Seating;
use muster_translate::status::{
    self, ADMITTED, AWAITING_NODES, DEACTIVATION_TARGET, EVICTED, Ending, Eviction, FINISHED, PLEDGED,
};
use muster_translate::{Surroundings, checks, dispatch, elastic, jobs, meta};

use super::{Fate, Halt};
use crate::jobs::{JobId, JobRecord};
use crate::queues::Share;
use crate::{Key, Kind, Reconciler};

/// Whose a Workload is.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Job(&'a JobRecord),
    /// It was made for a job that is being deleted, and that a finalizer keeps. It is charged until its pods stop.
    Lingering,
    /// It was made for a job that is gone, or is no longer queued, and goes with it.
    Departed,
    /// It was made for a job whose deletion was to leave its dependents behind.
    Orphaned,
    /// Another controller, which stops its own pods and gives back the quota.
    Foreign,
    Nobody,
}

/// How far its job has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    /// Nothing of it runs, so its quota can be given up.
    Stopped,
    Running,
    /// It will need no more pods.
    WindingDown,
}

pub(super) struct Situation {
    pub uid: Option<String>,
    pub draft: Option<Box<Workload>>,
    pub record: Option<Admission>,
    pub spec: GangSpec,
    pub requests: Vec<PodSetRequest>,
    pub mounts_claims: bool,
    pub obstacle: Option<Obstacle>,
    pub halt: Option<Halt>,
    pub fate: Option<Fate>,
    pub activity: Activity,
    /// The UID of its job, and the tie of that one's pods.
    pub job: Option<(String, Tie)>,
    /// Whether that job is held back through its pods.
    pub is_gated: bool,
    /// Whether that job runs, and changes its size as it does.
    pub is_elastic: bool,
    /// Whether its job is to run in another cluster, and whether a worker has it.
    pub is_remote: bool,
    pub has_a_worker: bool,
    /// What keeps it from growing.
    pub bar: Option<Obstacle>,
    /// Whether its record is of quota that others still use.
    pub is_pledged: bool,
    pub is_admitted: bool,
    /// Since when it has had quota and no pod on a node, if it is known to have none.
    pub starting_since: Option<Time>,
    pub orders: Vec<Order>,
    pub seating: Seating,
    pub share: Option<Share>,
}

impl Reconciler {
    pub(super) fn owner(&self, key: &Key) -> Owner<'_> {
        let metadata = self.workloads.get(key).map(|workload| &workload.metadata);
        let is_ours = || {
            let mut kinds =
                self.config.job_kinds().chain([JobKind::volcano()]).filter(|kind| self.jobs.is_served((*kind).into()));
            self.entries.get(key).is_some_and(|entry| entry.adopted)
                || metadata.is_some_and(|metadata| kinds.any(|kind| jobs::is_made_for(kind, metadata)))
        };
        let mut claimants = self.jobs.claimants(key).filter_map(|job| self.live_job(job));
        let Some(owner) = metadata.and_then(meta::controller) else {
            let has_owners =
                metadata.is_some_and(|all| all.owner_references.as_ref().is_some_and(|list| !list.is_empty()));
            return match claimants.min_by_key(|job| job.arrival) {
                Some(job) => Owner::Job(job),
                None if !is_ours() => Owner::Nobody,
                None if has_owners => Owner::Departed,
                None => Owner::Orphaned,
            };
        };
        let Some(target) = self.target_of(key, owner) else { return Owner::Foreign };
        let (id, deleting) =
            (JobId::of(&target), metadata.is_some_and(|metadata| metadata.deletion_timestamp.is_some()));
        match claimants.find(|job| job.facts.uid() == owner.uid) {
            Some(job) => Owner::Job(job),
            None if is_ours() && self.jobs.is_orphaning(&id) => Owner::Orphaned,
            None if is_ours() && self.lingers(&id, &owner.uid) => Owner::Lingering,
            None if is_ours() || (deleting && !self.jobs.has(&target, &owner.uid)) => Owner::Departed,
            None => Owner::Foreign,
        }
    }

    fn lingers(&self, id: &JobId, uid: &str) -> bool {
        self.jobs.get(id).is_some_and(|job| {
            job.facts.uid() == uid && job.facts.metadata.deletion_timestamp.is_some() && self.pods.any_alive(&job.tie)
        })
    }

    pub(super) fn activity(&self, workload: &Workload, owner: Owner) -> Activity {
        match owner {
            _ if dispatch::worker_of(workload).is_some() => Activity::Running,
            Owner::Job(job) if self.has_stopped(job) => Activity::Stopped,
            Owner::Job(job) if job.facts.progress == Progress::WindingDown => Activity::WindingDown,
            Owner::Job(_) | Owner::Lingering | Owner::Foreign => Activity::Running,
            Owner::Departed | Owner::Orphaned | Owner::Nobody => Activity::Stopped,
        }
    }

    /// `None` if the Workload neither exists nor should. `queued_at` is its place in line if it has one already.
    pub(super) fn situation(&self, key: &Key, queued_at: Option<Time>) -> Option<Situation> {
        let (stored, owner) = (self.workloads.get(key), self.owner(key));
        let fate = stored.and_then(|stored| fate(stored, owner).or_else(|| self.failure_to_start(stored, owner)));
        let job = if let Owner::Job(job) = owner { Some(job) } else { None };
        let wanted = job.filter(|job| fate.is_none() && (stored.is_some() || job.needs_a_workload()));
        let (mut wanted, of_job) =
            wanted.map(|job| jobs::workload::wanted(&job.facts, stored, &self.config, &self.store)).unzip();
        let draft = wanted.as_ref().filter(|wanted| Some(*wanted) != stored).cloned().map(Box::new);
        if let Some((wanted, job)) = wanted.as_mut().zip(job) {
            jobs::workload::complete(wanted, &job.facts);
        }
        let workload = wanted.as_ref().or(stored)?;

        let Pods { root, mode, seating, requests, obstacle: of_pods, mounts_claims } =
            gang::pods(workload, job.map(|job| &job.facts), &self.config, &self.store);
        let mut record = workload.admission().cloned();
        let is_elastic = job.is_some_and(|job| job.facts.is_elastic() && job.facts.injected);
        if let Some((record, stored)) = record.as_mut().zip(stored).filter(|_| is_elastic) {
            elastic::shrink(record, stored);
        }
        let local_key = key.sibling(workload.spec.queue_name.as_deref().unwrap_or_default());
        let local = self.store.local_queues.get(&local_key);
        let queue =
            record.as_ref().map(|record| &record.cluster_queue).or(local.map(|local| &local.spec.cluster_queue));
        let cluster = queue.and_then(|name| self.store.cluster_queues.get(name.as_str()));
        let (due, namespace) = (self.due(workload, owner), self.store.namespace_labels(&key.namespace));
        let is_remote = self.store.panel.is_remote(workload, cluster);
        let is_stranded = cluster.is_some() && !is_remote && job.is_some_and(|job| job.facts.is_remote);
        let stranding = || queue.filter(|_| is_stranded).cloned().map(Obstacle::Undispatched);
        let of_queue = || {
            obstacle::to_queueing(workload, local, cluster, namespace, &self.store.panel)
                .or_else(stranding)
                .or_else(|| self.rest(workload, due.as_ref()))
        };
        let halt = halt(workload, job, local, cluster).or_else(|| match due.clone().filter(|_| record.is_some())? {
            Due::Eviction(eviction, message) => Some(Halt::Evict(eviction, message)),
            Due::Deactivation(..) => None,
        });
        let spec = self.spec(workload, job, (root, mode), (local, cluster), queued_at);
        let queues = [Kind::LocalQueue.at(&local_key)]
            .into_iter()
            .chain(queue.map(|name| Kind::ClusterQueue.at(&Key::global(name))));
        Some(Situation {
            uid: stored.and_then(|stored| stored.metadata.uid.clone()),
            spec,
            requests,
            mounts_claims,
            obstacle: of_job.flatten().or_else(|| if record.is_none() { of_queue() } else { stranding() }).or(of_pods),
            halt: halt.filter(|halt| *halt == Halt::Quietly || !self.is_braked()),
            activity: self.activity(workload, owner),
            job: job.map(|job| (job.facts.uid().to_owned(), job.tie.clone())),
            is_gated: job.is_some_and(|job| job.facts.kind.is_gated()),
            is_elastic,
            is_remote,
            has_a_worker: dispatch::worker_of(workload).is_some(),
            bar: is_elastic
                .then(|| obstacle::to_queue(local_key.name.to_string(), local, cluster, namespace, &self.store.panel))
                .flatten(),
            is_pledged: record.is_some() && workload.is_true(PLEDGED),
            is_admitted: workload.is_true(ADMITTED),
            starting_since: status::since(workload, AWAITING_NODES)
                .or((!workload.is_true(ADMITTED)).then_some(self.now)),
            orders: if fate.is_none() { self.orders_of(workload) } else { Vec::new() },
            seating,
            share: stored
                .filter(|_| fate != Some(Fate::Over))
                .map(|stored| Share { queues: queues.collect(), tally: Tally::of(stored) }),
            fate,
            record,
            draft,
        })
    }

    /// What keeps a Workload out of its queue for a time, or until it is deactivated.
    fn rest(&self, workload: &Workload, due: Option<&Due>) -> Option<Obstacle> {
        let target = status::condition(workload, DEACTIVATION_TARGET).filter(|_| workload.is_true(DEACTIVATION_TARGET));
        match (due, target) {
            (Some(Due::Deactivation(_, message)), _) => Some(Obstacle::Deactivated(message.clone())),
            (_, Some(target)) => Some(Obstacle::Deactivated(target.message.clone())),
            (Some(Due::Eviction(_, message)), _) => Some(Obstacle::Retrying(message.clone())),
            (None, None) => lifecycle::requeue_at(workload).filter(|time| *time > self.now).map(Obstacle::BackingOff),
        }
    }

    fn failure_to_start(&self, workload: &Workload, owner: Owner) -> Option<Fate> {
        let is_unstarted = matches!(owner, Owner::Job(job) if job.facts.suspended && !job.facts.injected);
        let conflict = is_unstarted.then(|| checks::conflict(workload, |name| self.store.flavors.get(name)))??;
        Some(Fate::Finishing(Ending::FailedToStart(conflict)))
    }
}

fn fate(workload: &Workload, owner: Owner) -> Option<Fate> {
    let metadata = &workload.metadata;
    let deleting = metadata.deletion_timestamp.is_some();
    if workload.is_true(FINISHED) || (deleting && !meta::has_finalizer(metadata, keys::RESOURCE_IN_USE)) {
        return Some(Fate::Over);
    }
    let reserved = workload.admission().is_some();
    match owner {
        _ if deleting => Some(Fate::Leaving),
        Owner::Lingering | Owner::Departed => Some(Fate::Leaving),
        Owner::Orphaned => Some(Fate::Finishing(Ending::OwnerNotFound)),
        Owner::Job(job) => match &job.facts.progress {
            Progress::Ended(ending) => Some(Fate::Finishing(ending.clone())),
            _ if job.facts.matches(workload) => None,
            _ if job.facts.is_prebuilt() => Some(Fate::Finishing(Ending::OutOfSync)),
            // One that is giving back its quota anyway is brought in line afterwards, and keeps its history.
            _ => (reserved && !workload.is_true(EVICTED)).then_some(Fate::Leaving),
        },
        Owner::Foreign | Owner::Nobody => None,
    }
}

fn halt(
    workload: &Workload,
    job: Option<&JobRecord>,
    local: Option<&LocalQueue>,
    cluster: Option<&ClusterQueue>,
) -> Option<Halt> {
    let reserved = workload.admission().is_some();
    let job = job.map(|job| &job.facts).filter(|job| !job.is_prebuilt());
    let has_moved =
        job.and_then(|job| job.queue_name()).is_some_and(|queue| Some(queue) != workload.spec.queue_name.as_deref());
    // Whatever has not begun is held back with the rest of its queue.
    let mut policies = cluster.map(|it| it.spec.stop_policy).into_iter().chain(local.map(|it| it.spec.stop_policy));
    let is_held = !workload.is_true(ADMITTED) && policies.any(|policy| policy == StopPolicy::Hold);
    let (eviction, message) = if reserved && (workload.is_true(EVICTED) || has_moved || is_held) {
        return Some(Halt::Quietly);
    } else if !workload.spec.active {
        let (eviction, message) = Eviction::of_inactive(workload);
        return Some(Halt::Evict(eviction, message));
    } else if cluster.is_some_and(|queue| queue.spec.stop_policy == StopPolicy::HoldAndDrain) {
        (Eviction::ClusterQueueStopped, "The ClusterQueue is being drained")
    } else if local.is_some_and(|queue| queue.spec.stop_policy == StopPolicy::HoldAndDrain) {
        (Eviction::LocalQueueStopped, "The LocalQueue is being drained")
    } else {
        return None;
    };
    Some(Halt::Evict(eviction, message.to_owned()))
}
