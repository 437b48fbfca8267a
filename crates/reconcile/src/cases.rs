//! Each job, group and lone pod in one shape, for those who ask how it stands.

use std::collections::{BTreeMap, BTreeSet};

use muster_api::kinds::group_of;
use muster_api::upstream::GangKind;
use muster_api::well_known::ZONE;
use muster_engine::{
    Advice, Choices, GangId, Labels, Misfit, Name, NodeSpec, Policy, Reason, Rejection, Resources, Time,
};
use muster_translate::pod::PodState;
use muster_translate::upstream::owner;
use muster_translate::wording::Explanation;
use muster_translate::{Surroundings, meta};

use crate::jobs::Queueing;
use crate::pods::PodRecord;
use crate::{ClaimView, Key, Kind, Ousting, Reconciler, Subject, Target};

/// How many owners lie between a pod and the job that it is asked about by.
const MOST_OWNERS: usize = 8;

/// How far a job has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// It cannot start.
    Waiting,
    /// It has been given quota and nodes, and no object says so yet.
    Ready,
    /// It has them on record.
    Running,
    /// It is being stopped.
    Stopping,
    /// It is over.
    Ended,
}

/// One job, group or lone pod.
#[derive(Clone, Debug)]
pub struct Case {
    /// The object that its user knows it by.
    pub subject: Target,
    /// How far it has come.
    pub phase: Phase,
    /// Why it, or a part of it, waits.
    pub cause: Option<Explanation>,
    /// The LocalQueue that it names.
    pub local_queue: Option<Name>,
    /// Its ClusterQueue, or its Queue.
    pub queue: Option<Target>,
    /// Since when it has waited or run.
    pub since: Option<Time>,
    /// Its gang that waits, or is short of nodes.
    pub waiting: Option<GangId>,
    /// Its gangs that have quota.
    pub admitted: Vec<GangId>,
    /// How many pods it has or wants, and what they take in all.
    pub size: (u32, Resources),
    /// The node of each pod that has one.
    pub nodes: Vec<Name>,
    /// Whether another scheduler places its pods, and `nodes` has all that it has placed.
    pub is_placed_by_another: bool,
    /// The other cluster in which it runs, or ran last.
    pub worker: Option<Name>,
    /// What keeps each worker from taking it, or from letting it go.
    pub answers: Vec<(String, String)>,
    /// Its last eviction, until it starts again.
    pub eviction: Option<Ousting>,
}

impl Case {
    pub(crate) fn new(subject: Target, phase: Phase) -> Self {
        let (cause, local_queue, queue, since, waiting, admitted, size, nodes, eviction) = Default::default();
        let (is_placed_by_another, worker, answers) = Default::default();
        Self {
            subject,
            phase,
            cause,
            local_queue,
            queue,
            since,
            waiting,
            admitted,
            size,
            nodes,
            is_placed_by_another,
            worker,
            answers,
            eviction,
        }
    }
}

/// What a case is kept under.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum File {
    Workload(Key),
    Group(Target),
    Pod(Key),
}

impl Reconciler {
    fn open(&self, file: &File) -> Option<Case> {
        match file {
            File::Workload(key) => self.case_of_workload(key),
            File::Group(id) => self.case_of_group(id),
            File::Pod(key) => self.case_of_pod(key),
        }
    }

    /// All, as of the last [`Self::decide`].
    pub fn cases(&self) -> Vec<Case> {
        let pods = self.pods.within(None).filter(|(_, pod)| pod.affiliation.group().is_none());
        let files = self.entries.keys().cloned().map(File::Workload).chain(self.group_ids().cloned().map(File::Group));
        files.chain(pods.map(|(key, _)| File::Pod(key.clone()))).filter_map(|file| self.open(&file)).collect()
    }

    /// The object that a gang's user knows it by.
    pub fn subject_of(&self, gang: GangId) -> Option<Target> {
        match self.subjects.get(&gang)? {
            Subject::Workload(key) | Subject::Growth(key) => Some(self.subject_of_workload(key)),
            Subject::Group(id) => Some(self.object_of_group(id)),
            other => other.target(),
        }
    }

    /// What the engine goes by.
    pub fn policy(&self) -> Policy {
        muster_translate::policy(&self.config)
    }

    /// Those that an object is, is part of, or has as its parts.
    pub fn cases_of(&self, target: &Target) -> Vec<Case> {
        let mut files = BTreeSet::from_iter(self.own_files(target));
        if files.iter().all(|file| self.open(file).is_none()) {
            let pods = self.pods.within(Some(&target.key.namespace));
            let own = pods.filter(|(key, pod)| self.is_of(key, pod, target) || pod.affiliation.group() == Some(target));
            files.extend(own.map(|(key, pod)| self.file_of_pod(key, pod)));
        }
        files.iter().filter_map(|file| self.open(file)).collect()
    }

    fn own_files(&self, target @ Target { kind, key }: &Target) -> Vec<File> {
        let of_jobs = |target: &Target| {
            let jobs = self.jobs_at(target).into_iter().filter_map(|id| self.live_job(&id));
            Vec::from_iter(jobs.map(|job| File::Workload(job.workload.clone())))
        };
        match kind {
            Kind::Workload => vec![File::Workload(key.clone())],
            Kind::PodGroup => vec![File::Group(target.clone())],
            Kind::Upstream(_, GangKind::Workload) => self.trees_of(key).into_iter().map(File::Group).collect(),
            Kind::Upstream(..) => vec![File::Group(self.tree_of(target))],
            Kind::Pod => match self.pods.get(key) {
                Some(pod) => vec![self.file_of_pod(key, pod)],
                None => of_jobs(&Kind::QueuedPod.at(key)),
            },
            _ => {
                let queued = self.lineage(target.clone()).map(|it| of_jobs(&it)).find(|files| !files.is_empty());
                let uid = self.operated_metadata(target).and_then(|job| job.uid.as_deref());
                let group = uid.map(|uid| File::Group(Kind::PodGroup.at(&key.sibling(&format!("{}-{uid}", key.name)))));
                queued.unwrap_or_else(|| group.into_iter().chain(self.replicas_of(target)).collect())
            }
        }
    }

    /// Each pod of a queued Deployment is a job.
    fn replicas_of(&self, target: &Target) -> impl Iterator<Item = File> {
        let is_its = |set: &str| set.rsplit_once('-').is_some_and(|(name, _)| *name == *target.key.name);
        let jobs = self.jobs.all().filter(move |(id, job)| {
            let owner = meta::controller(&job.facts.metadata).filter(|owner| owner.kind == "ReplicaSet");
            id.key().namespace == target.key.namespace && owner.is_some_and(|owner| is_its(&owner.name))
        });
        jobs.filter(|_| target.kind.names().kind == "Deployment").map(|(_, job)| File::Workload(job.workload.clone()))
    }

    /// An object, and its owners that are jobs.
    fn lineage(&self, target: Target) -> impl Iterator<Item = Target> {
        let parent = |child: &Target| Some(self.jobs.sighting(child)?.parent.as_ref()?.0.clone());
        std::iter::successors(Some(target), parent).take(MOST_OWNERS)
    }

    fn is_of(&self, key: &Key, pod: &PodRecord, target: &Target) -> bool {
        let names = target.kind.names();
        let wanted = owner::reference(group_of(names.api_version), names.kind, &target.key.name);
        let own = pod.facts.controller.as_ref().map(|it| &it.reference);
        let job = own.filter(|it| it.kind == "Job").map(|it| Kind::Job.at(&key.sibling(&it.name)));
        own == Some(&wanted)
            || owner::distant_owner(&pod.facts) == Some(wanted)
            || job.is_some_and(|job| self.lineage(job).any(|it| it == *target))
    }

    fn file_of_pod(&self, key: &Key, pod: &PodRecord) -> File {
        let job = pod.facts.ties.iter().find_map(|tie| match self.queueing_of(tie) {
            Queueing::Queued(job) => Some(File::Workload(job.workload.clone())),
            Queueing::Unqueued | Queueing::Unknown => None,
        });
        job.or(pod.affiliation.group().cloned().map(File::Group)).unwrap_or_else(|| File::Pod(key.clone()))
    }

    /// The classes that a case could name, by their values.
    pub fn priority_classes(&self, case: &Case) -> BTreeMap<i32, (Kind, Name)> {
        let pods = self.store.pod_priorities.iter().filter(|(name, _)| !name.starts_with("system-"));
        let pods = pods.map(|(name, class)| (class.value, (Kind::PriorityClass, name.clone())));
        let workloads = self.store.workload_priorities.iter().filter(|_| case.local_queue.is_some());
        pods.chain(workloads.map(|(name, value)| (*value, (Kind::WorkloadPriorityClass, name.clone())))).collect()
    }

    /// Each ClusterQueue, with the cohorts above it, nearest first.
    pub fn cluster_queues(&self) -> impl Iterator<Item = (&str, impl Iterator<Item = &str>)> {
        self.store.cluster_queues.keys().map(|name| (&**name, self.store.cohorts_above(name)))
    }

    /// The LocalQueues that a case could name instead of its own, by their ClusterQueues.
    pub fn other_queues(&self, case: &Case) -> BTreeMap<Name, Name> {
        let (store, namespace) = (&self.store, &case.subject.key.namespace);
        let locals = crate::store::within(&store.local_queues, Some(namespace)).filter(|(key, local)| {
            let cluster = store.cluster_queues.get(local.spec.cluster_queue.as_str());
            let obstacle = muster_translate::obstacle::to_queue(
                key.name.to_string(),
                Some(local),
                cluster,
                store.namespace_labels(namespace),
                &store.panel,
            );
            case.local_queue.is_some() && cluster.is_some() && obstacle.is_none()
        });
        locals.map(|(key, local)| (Name::from(&local.spec.cluster_queue), key.name.clone())).collect()
    }

    /// Brings the numbers in the reasons of some waiting gangs up to date, for at most so many shapes of them.
    pub fn reconsider(&mut self, gangs: impl Iterator<Item = GangId>, most: usize) {
        self.engine.reconsider(gangs, most);
    }

    /// The changes that would start a gang now.
    pub fn advise(&mut self, gang: GangId, choices: &Choices) -> Vec<Advice> {
        self.engine.advise(gang, choices)
    }

    /// Why the pods of a job that was admitted on quota alone have no room.
    pub fn homelessness(&mut self, case: &Case) -> Option<Reason> {
        let placed = case.nodes.len() as u32;
        let gang = case.admitted.first().filter(|_| case.is_placed_by_another && placed < case.size.0)?;
        self.engine.homelessness(*gang, placed)
    }

    /// The labels that a node needs for the pods that a rejection is about: their flavors', and their selector's.
    pub fn labels_wanted(&self, case: &Case, Rejection { flavors, misfit }: &Rejection) -> Labels {
        let spec = case.waiting.iter().chain(&case.admitted).find_map(|gang| self.engine.gang(*gang));
        let sets = spec.map(|spec| spec.root.pod_sets()).unwrap_or_default();
        let set = sets.iter().find(|set| matches!(misfit, Misfit::Room(short) if short.pod_set == set.name));
        let own = set.iter().flat_map(|set| set.shape.nodes.selector.iter()).map(|(key, value)| (&**key, &**value));
        let flavors =
            flavors.iter().filter_map(|name| self.store.flavors.get(name)).flat_map(|it| &it.spec.node_labels);
        own.chain(flavors.map(|(key, value)| (&**key, &**value))).collect()
    }

    /// Each pod that is on a node: the node, the job, group or lone pod that it is of, and what it takes.
    pub fn residents(&self) -> impl Iterator<Item = (&Name, Target, Resources)> {
        self.pods.within(None).filter_map(|(key, pod)| {
            let (PodState::Bound(node) | PodState::Leaving(node, _)) = &pod.facts.state else { return None };
            Some((node, self.subject_of_pod(key, pod), pod.facts.request_with_devices(&self.store)))
        })
    }

    fn subject_of_pod(&self, key: &Key, pod: &PodRecord) -> Target {
        match self.file_of_pod(key, pod) {
            File::Workload(key) => self.subject_of_workload(&key),
            File::Group(id) => self.object_of_group(&id),
            File::Pod(key) => Kind::Pod.at(&key),
        }
    }

    /// The ResourceClaims of a case's pods that have devices.
    pub fn claims_of(&self, case: &Case) -> Vec<ClaimView> {
        let pods = self.pods.within(Some(&case.subject.key.namespace));
        let own = pods.filter(|(key, pod)| {
            pod.facts.claim_names().next().is_some() && self.subject_of_pod(key, pod) == case.subject
        });
        self.views_of_claims(own.map(|(_, pod)| pod))
    }

    /// The domains that a node is in, widest first: by its deepest Topology, its HyperNodes, or else its usual labels.
    pub fn domains_of(&self, node: &Name) -> Vec<Name> {
        let Some(labels) = self.store.nodes().get(node).map(|node| &node.labels) else { return Vec::new() };
        let path = |levels: &[Name]| levels.iter().map(|level| labels.get(level).cloned()).collect::<Option<Vec<_>>>();
        let paths = self.store.topology_specs.values().filter_map(|topology| path(&topology.levels));
        let of_the_fabric = || {
            let (fabric, homes) = (&self.store.fabric, self.store.fabric.labels.get(node)?);
            let mut path = Vec::from_iter(fabric.topology().levels.iter().filter_map(|it| homes.get(it).cloned()));
            path.dedup();
            Some(path)
        };
        let usual = || {
            let rack = labels.iter().find(|(key, _)| key.rsplit(['/', '-', '.']).next() == Some("rack"));
            labels.get(ZONE).into_iter().chain(rack.map(|(_, value)| value)).cloned().collect()
        };
        paths.max_by_key(Vec::len).filter(|path| !path.is_empty()).or_else(of_the_fabric).unwrap_or_else(usual)
    }

    /// Each node, with what is free on it.
    pub fn free_rooms(&mut self) -> impl Iterator<Item = (&Name, &NodeSpec, Resources)> {
        self.store.nodes().iter().map(|(name, node)| (name, node, self.engine.free_room(name)))
    }
}
