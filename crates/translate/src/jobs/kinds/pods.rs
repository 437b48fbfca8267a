//! Pods that wait behind a scheduling gate: by themselves, in a group, or for an owner that cannot be suspended.

mod role;

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{Pod, PodSpec, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::kinds::{JobKind, Path};
use muster_api::kueue::{self, DEFAULT_POD_SET_NAME, JobMetadata, PodSet, Workload, keys};
use muster_api::validation::Validate;
use muster_engine::{Resources, Time};
use serde_json::{Value, json};

#[cfg(test)]
pub(crate) use self::role::role_hash;
use super::{Edit, Reader, Source, checked, invalid, leaderworkerset, statefulset, template_at};
use crate::jobs::{Bond, Drift, Extent, Placing, Progress, QueuedJob, Set, Settled, Tie, prebuilt_workload, reference};
use crate::obstacle::Obstacle;
use crate::status::Ending;
use crate::{meta, pod, request, terms};

const TERMINATION_TARGET: &str = "TerminationTarget";

/// Reads a pod that another object holds.
pub(super) struct Bare;

impl Reader for Bare {
    fn sets(&self, source: Source) -> Result<Vec<Set>, Obstacle> {
        let template = template_at(source.object, &Path::default())?;
        Ok(vec![Set::new(DEFAULT_POD_SET_NAME, template, 1, Path::default())])
    }
}

/// Whether the pod webhook, Muster's or Kueue's, has put a pod behind the gate.
pub(crate) fn is_managed(pod: &ObjectMeta) -> bool {
    meta::label(pod, keys::MANAGED) == Some("true")
}

fn group_name(pod: &ObjectMeta) -> Option<&str> {
    meta::annotation(pod, keys::GROUP_NAME)
        .or_else(|| meta::label(pod, keys::GROUP_NAME))
        .filter(|name| !name.is_empty())
}

fn is_set(pod: &ObjectMeta, key: &str) -> bool {
    meta::annotation(pod, key) == Some("true")
}

fn claims(spec: &PodSpec) -> impl Iterator<Item = &str> {
    spec.volumes.iter().flatten().filter_map(|volume| Some(&*volume.persistent_volume_claim.as_ref()?.claim_name))
}

fn total_count(pod: &ObjectMeta) -> Option<i32> {
    meta::annotation(pod, keys::GROUP_TOTAL_COUNT)?.parse().ok()
}

/// The name of a pod's set in its group. Claims tell pods apart too, if the Workload can have a set for each pod.
pub(crate) fn role(pod: &ObjectMeta, spec: &PodSpec) -> String {
    let (hash, claims) = (role::role_hash(spec), claims(spec).collect::<Vec<_>>().join(","));
    let is_small = total_count(pod).is_some_and(|total| total <= kueue::MAX_POD_SETS as i32);
    if claims.is_empty() || !is_small { hash } else { format!("{hash}-{:.8}", super::hashed("", &claims)) }
}

/// A role is planned only with the claims that all its pods mount.
fn keep_shared_claims(set: &mut Set, other: &PodTemplateSpec) {
    let is_shared = |claim: &str| other.spec.iter().flat_map(claims).any(|theirs| theirs == claim);
    if !set.template.spec.iter().flat_map(claims).all(is_shared) {
        set.amend(|template| {
            for volumes in template.spec.iter_mut().flat_map(|spec| &mut spec.volumes) {
                volumes.retain(|volume| {
                    volume.persistent_volume_claim.as_ref().is_none_or(|own| is_shared(&own.claim_name))
                });
            }
        });
    }
}

/// The gang of the owner for which a pod is held back.
fn owners_bond(pod: &ObjectMeta) -> Option<Bond> {
    match meta::annotation(pod, keys::SUSPENDING_PARENT)? {
        leaderworkerset::FRAMEWORK => leaderworkerset::bond(pod),
        statefulset::FRAMEWORK => {
            let kind = JobKind::built_in().find(|kind| kind.kind == "StatefulSet")?;
            // A pod that its StatefulSet has left behind is named after it.
            let named = || Some(pod.name.as_ref()?.rsplit_once('-')?.0);
            Some(Bond::Replica(kind, meta::controller(pod).map(|owner| &*owner.name).or_else(named)?.into(), 0))
        }
        _ => None,
    }
}

pub(in crate::jobs) fn bond(pod: &ObjectMeta) -> Bond {
    let own = || {
        let [name, uid] = [&pod.name, &pod.uid].map(|text| text.as_deref().unwrap_or_default());
        kueue::workload_name("Pod", "", name, uid).into()
    };
    owners_bond(pod)
        .unwrap_or_else(|| Bond::Workload(group_name(pod).or(prebuilt_workload(pod)).map_or_else(own, Into::into)))
}

/// How far a queued pod has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passage {
    /// It waits behind the gate.
    Gated,
    /// It has been let go.
    Started,
    /// It is being deleted, and has not succeeded.
    Leaving,
    /// It has succeeded.
    Succeeded,
    /// It has failed.
    Failed,
}

/// A pod that waits or has waited behind the gate.
#[derive(Clone, Debug)]
pub struct QueuedPod {
    /// Its metadata.
    pub metadata: ObjectMeta,
    /// What it has in common with the others of its job.
    pub tie: Tie,
    /// How far it has come.
    pub passage: Passage,
    /// Whether its job is an object of its own, and not made up of pods.
    pub has_an_owner: bool,
    /// Whether it has been told that it is being stopped.
    pub is_told: bool,
    /// Why it waits, as written on it.
    pub explanation: Option<String>,
    /// Its pod set in its group.
    pub role: String,
    gates: Vec<String>,
    template: Arc<PodTemplateSpec>,
}

impl QueuedPod {
    /// Cuts a pod down.
    pub fn new(whole: Pod) -> Self {
        let is_told = pod::condition(&whole, TERMINATION_TARGET).is_some_and(|each| each.status == "True");
        let explanation = pod::condition(&whole, pod::SCHEDULED).and_then(|each| each.message.clone());
        let (Pod { metadata, .. }, mut spec) = (&whole, whole.spec.clone().unwrap_or_default());
        let gates: Vec<String> = spec.scheduling_gates.take().into_iter().flatten().map(|gate| gate.name).collect();
        let passage = match whole.status.as_ref().and_then(|status| status.phase.as_deref()) {
            Some("Succeeded") => Passage::Succeeded,
            _ if metadata.deletion_timestamp.is_some() => Passage::Leaving,
            Some("Failed") => Passage::Failed,
            _ if gates.iter().any(|gate| gate == keys::ADMISSION_GATE) => Passage::Gated,
            _ => Passage::Started,
        };
        let role = meta::annotation(metadata, keys::ROLE_HASH).map_or_else(|| role(metadata, &spec), str::to_owned);
        let own = ObjectMeta {
            labels: metadata.labels.clone(),
            annotations: metadata.annotations.clone(),
            ..ObjectMeta::default()
        };
        Self {
            tie: Tie::new(metadata, bond(metadata)),
            has_an_owner: owners_bond(metadata).is_some(),
            template: Arc::new(PodTemplateSpec {
                metadata: Some(own),
                spec: Some(PodSpec { node_name: None, ..spec }),
            }),
            metadata: whole.metadata,
            passage,
            is_told,
            explanation,
            role,
            gates,
        }
    }

    /// Whether it fills a place in its group. One that serves and has exited is to be replaced.
    pub fn counts(&self) -> bool {
        let is_done = self.passage == Passage::Succeeded && !is_set(&self.metadata, keys::GROUP_SERVING);
        is_done || matches!(self.passage, Passage::Gated | Passage::Started)
    }

    /// Whether it runs on this Workload's admission, and not on one of an earlier owner of the same name.
    pub fn was_started_by(&self, workload: &str) -> bool {
        self.passage == Passage::Started
            && meta::annotation(&self.metadata, keys::WORKLOAD).is_none_or(|name| name == workload)
    }

    /// The pod set of a Workload that it is in. One that asks for more than its role was charged is in none.
    pub fn pod_set<'a>(&self, workload: &'a Workload) -> Option<&'a PodSet> {
        let sets = &workload.spec.pod_sets;
        let request = |template: &PodTemplateSpec| -> Resources {
            let amounts = template.spec.iter().flat_map(|spec| request::of_template(spec, &[], None));
            // Sidecars and defaults may be added to an owner's template, and devices are not.
            amounts.filter(|(name, _)| !self.has_an_owner || name.contains('/')).collect()
        };
        let has_any_role = group_name(&self.metadata).is_none() || is_set(&self.metadata, keys::GROUP_FAST_ADMISSION);
        let set = match self.has_an_owner {
            true if leaderworkerset::is_leader(&self.metadata) => sets.first()?,
            true => sets.last()?,
            false => sets.iter().find(|set| set.name == self.role).or(sets.first().filter(|_| has_any_role))?,
        };
        request(&set.template).covers(&request(&self.template)).then_some(set)
    }

    /// A merge patch that lets it go, on the flavors of its pod set.
    pub fn start_patch(&self, pod_set: &str, placing: Placing) -> Value {
        let set = Set { template: self.template.clone(), ..Set::default() };
        let mut edit = Edit { set: &set, wanted: PodTemplateSpec::clone(&self.template) };
        placing.apply(pod_set, &mut edit.wanted);
        let gates: Vec<_> =
            self.gates.iter().filter(|gate| *gate != keys::ADMISSION_GATE).map(|name| json!({"name": name})).collect();
        let mut patch = json!({"metadata": {"resourceVersion": self.metadata.resource_version}, "spec": {"schedulingGates": gates}});
        edit.changes().for_each(|(section, field, value)| patch[section][field] = value);
        patch
    }

    /// A strategic merge patch of its status that says that it is about to be deleted.
    pub fn stop_patch(&self, message: &str, now: Time) -> Value {
        let since = meta::wire_time(now);
        let condition = json!({
            "type": TERMINATION_TARGET, "status": "True", "reason": "StoppedByKueue", "message": message, "lastTransitionTime": since,
        });
        json!({"metadata": {"uid": self.metadata.uid}, "status": {"conditions": [condition]}})
    }

    fn set(&self, name: &str, count: i32) -> Set {
        let mut set = Set::new(name, self.template.clone(), count, Path::default());
        let label = meta::annotation(&self.metadata, keys::GROUP_POD_INDEX_LABEL).unwrap_or(keys::GROUP_POD_INDEX);
        set.ranks.index = group_name(&self.metadata).map(|_| label.to_owned());
        set
    }
}

/// The job that some pods with one tie make up. They come in the order in which they take their places, and `gone`
/// counts by role those that succeeded and were deleted.
pub fn job(pods: &[&QueuedPod], gone: &BTreeMap<String, i32>) -> Option<QueuedJob> {
    let first = pods.iter().find(|pod| pod.metadata.deletion_timestamp.is_none()).or(pods.first())?;
    let mut job = QueuedJob { drift: Drift::Never, ..QueuedJob::new(JobKind::pod(), first.metadata.clone()) };
    job.note_pods(pods.iter().any(|pod| pod.passage == Passage::Started));
    let spec = first.template.spec.as_ref()?;
    job.deadline = spec.active_deadline_seconds.map(terms::seconds);
    job.is_endless = spec.restart_policy.as_deref() == Some("Always") || is_set(&job.metadata, keys::GROUP_SERVING);
    let sets = match (group_name(&first.metadata), first.passage) {
        (Some(name), _) => group(&mut job, name, pods, gone),
        (None, Passage::Succeeded) => {
            return Some(QueuedJob { progress: Progress::Ended(Ending::Succeeded(String::new())), ..job });
        }
        (None, Passage::Failed) => {
            return Some(QueuedJob { progress: Progress::Ended(Ending::Failed("The pod failed".into())), ..job });
        }
        (None, _) => vec![first.set(DEFAULT_POD_SET_NAME, 1)],
    };
    let faults =
        [JobMetadata { metadata: &job.metadata, runs: false }.faults(), kueue::pod_group_faults(&job.metadata)];
    job.obstacle = faults.into_iter().flatten().next().map(Obstacle::Invalid).or(job.obstacle);
    match if job.is_incomplete() || job.injected { Ok(sets) } else { checked(sets) } {
        Ok(sets) => job.sets = sets,
        Err(obstacle) => job.obstacle = job.obstacle.or(Some(obstacle)),
    }
    Some(job)
}

/// Fills in what a job's being a group means, and returns its sets.
fn group(job: &mut QueuedJob, name: &str, pods: &[&QueuedPod], gone: &BTreeMap<String, i32>) -> Vec<Set> {
    let total = total_count(&job.metadata).unwrap_or(1);
    let (is_serving, is_fast) =
        (is_set(&job.metadata, keys::GROUP_SERVING), is_set(&job.metadata, keys::GROUP_FAST_ADMISSION));
    let counted = pods.iter().filter(|pod| pod.counts());
    let mut present = gone.values().fold(0_i32, |sum, pods| sum.saturating_add(*pods));
    let (mut succeeded, mut sets) = (present, BTreeMap::<&str, Set>::new());
    for pod in counted.take(usize::try_from(total.saturating_sub(present)).unwrap_or(0)) {
        let role = sets.keys().next().copied().filter(|_| is_fast).unwrap_or(&pod.role);
        let earlier = gone.iter().filter(|(each, _)| is_fast || *each == role).map(|(_, pods)| pods).sum();
        let set = sets.entry(role).or_insert_with(|| Set { settled: Settled::Pods(earlier), ..pod.set(role, earlier) });
        keep_shared_claims(set, &pod.template);
        (set.count, present) = (if is_fast { total } else { set.count + 1 }, present + 1);
        if let (Passage::Succeeded, Settled::Pods(done)) = (pod.passage, &mut set.settled) {
            (*done, succeeded) = (*done + 1, succeeded + 1);
        }
    }
    let living = pods.iter().filter(|pod| pod.metadata.deletion_timestamp.is_none());
    job.extent =
        Extent::Group { name: name.to_owned(), owners: living.map(|pod| reference(job.kind, &pod.metadata)).collect() };
    job.obstacle = disagreement(&job.metadata, pods)
        .or((present < total && !is_fast).then_some(Obstacle::GroupIncomplete { present, total }));
    let is_alive = pods.iter().any(|pod| matches!(pod.passage, Passage::Gated | Passage::Started));
    let is_final = pods.iter().any(|pod| meta::annotation(&pod.metadata, keys::RETRIABLE_IN_GROUP) == Some("false"));
    let outcome = format!("{succeeded} of its {total} pods succeeded");
    if !is_serving && succeeded >= total {
        job.progress = Progress::Ended(Ending::Succeeded(outcome));
    } else if !is_serving && is_final && !is_alive {
        job.progress = Progress::Ended(Ending::Failed(outcome));
    }
    sets.into_values().collect()
}

fn disagreement(first: &ObjectMeta, pods: &[&QueuedPod]) -> Option<Obstacle> {
    let shared = |pod| {
        let labels = [keys::QUEUE_NAME, keys::PRIORITY_CLASS].map(|key| (key, meta::label(pod, key)));
        labels.into_iter().chain([(keys::GROUP_TOTAL_COUNT, meta::annotation(pod, keys::GROUP_TOTAL_COUNT))])
    };
    pods.iter().filter(|pod| pod.counts()).find_map(|pod| {
        let (_, (key, _)) = shared(first).zip(shared(&pod.metadata)).find(|(ours, theirs)| ours != theirs)?;
        let [ours, theirs] = [first, &pod.metadata].map(|each| each.name.as_deref().unwrap_or_default());
        Some(invalid(key, format_args!("differs between the pods {ours} and {theirs} of one group")))
    })
}
