//! Pods, cut down to what scheduling needs.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{Pod, PodSpec};
use muster_api::keys::SCHEDULER_NAME;
use muster_api::kueue::{DEFAULT_POD_SET_NAME, keys};
use muster_engine::{GangSpec, Group, Member, Mode, Name, PodSet, PodShape, Time};
use serde_json::{Value, json};

use crate::jobs::batch;
use crate::shape::{Draft, Origin};
use crate::{Surroundings, meta, request};

const SCHEDULED: &str = "PodScheduled";
const POD_GROUP: &str = "muster.dev/pod-group";
const QUEUED: &str =
    "It names a queue, and only batch/v1 Jobs can be queued. Remove the label to run it outside any quota";
const GROUPED: &str = "It names a pod group, and those are not supported. Remove the annotation to run it by itself";

/// A pod that takes room, or that Muster must find room for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodFacts {
    /// Where it stands.
    pub state: PodState,
    /// The name and UID of the Job that controls it.
    pub job: Option<(String, String)>,
    /// Its rank among that Job's pods.
    pub rank: Option<u32>,
    draft: Draft,
}

/// Where a pod stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PodState {
    /// It waits for Muster.
    Pending(Pending),
    /// Another scheduler is making room for it on this node.
    Nominated(Name),
    /// It is on this node.
    Bound(Name),
    /// It is being deleted from this node.
    Leaving(Name),
}

/// What matters about a pod only while it waits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pending {
    priority: i32,
    created: Time,
    /// Why it cannot run as a gang of one, if it asks to be queued or grouped.
    pub unsupported: Option<&'static str>,
    /// Why it waits, as written on it.
    pub explanation: Option<String>,
}

impl PodFacts {
    /// `None` for a pod that has ended, and for an unbound one that is gated, deleted or another scheduler's.
    pub fn new(pod: &Pod) -> Option<Self> {
        let (metadata, spec) = (&pod.metadata, pod.spec.as_ref()?);
        let state = state(pod, spec)?;
        let origin = Origin::Pod(metadata.name.as_deref()?);
        let request = request::of_pod(pod, spec);
        let mut draft = Draft::new(origin, metadata.namespace.as_deref()?, meta::labels(metadata), spec, request);
        if !matches!(state, PodState::Pending(_)) {
            // Most pods are bound, and what they once asked of a node is not worth its memory.
            draft.shape.nodes = Arc::default();
        }
        let job = meta::controller(metadata).filter(|owner| batch::is_job(owner));
        Some(Self {
            state,
            job: job.map(|job| (job.name.clone(), job.uid.clone())),
            rank: batch::rank(metadata),
            draft,
        })
    }

    /// Its shape, given the volumes and namespace as they are now.
    pub fn shape(&self, around: &dyn Surroundings) -> Arc<PodShape> {
        Arc::new(self.draft.finish(around))
    }

    /// Whether its shape depends on PersistentVolumeClaims.
    pub fn mounts_claims(&self) -> bool {
        !self.draft.claims.is_empty()
    }
}

fn state(pod: &Pod, spec: &PodSpec) -> Option<PodState> {
    let status = pod.status.as_ref();
    let named = |name: Option<&String>| name.filter(|name| !name.is_empty()).map(Name::from);
    let deleting = pod.metadata.deletion_timestamp.is_some();
    if status.is_some_and(|status| matches!(status.phase.as_deref(), Some("Succeeded" | "Failed"))) {
        return None;
    }
    if let Some(node) = named(spec.node_name.as_ref()) {
        return Some(if deleting { PodState::Leaving(node) } else { PodState::Bound(node) });
    }
    if deleting || spec.scheduling_gates.as_ref().is_some_and(|gates| !gates.is_empty()) {
        return None;
    }
    if spec.scheduler_name.as_deref() != Some(SCHEDULER_NAME) {
        return named(status?.nominated_node_name.as_ref()).map(PodState::Nominated);
    }
    let mut conditions = status.into_iter().flat_map(|status| status.conditions.iter().flatten());
    Some(PodState::Pending(Pending {
        priority: spec.priority.unwrap_or(0),
        created: meta::created(&pod.metadata).unwrap_or_default(),
        unsupported: (meta::label(&pod.metadata, keys::QUEUE_NAME).map(|_| QUEUED)).or(meta::annotation(
            &pod.metadata,
            POD_GROUP,
        )
        .map(|_| GROUPED)),
        explanation: conditions
            .find(|condition| condition.type_ == SCHEDULED)
            .and_then(|condition| condition.message.clone()),
    }))
}

impl Pending {
    /// The pod as a gang of one, in no queue.
    pub fn gang(&self, shape: Arc<PodShape>) -> GangSpec {
        let set = PodSet { name: DEFAULT_POD_SET_NAME.into(), count: 1, shape, ..PodSet::default() };
        let root = Group { members: vec![Member::Pods(set)], ..Group::default() };
        GangSpec { queue: None, priority: self.priority, queued_at: self.created, mode: Mode::Nodes, root }
    }
}

/// Why a pod is not bound. Autoscalers buy nodes only for the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unscheduled {
    /// No node will take it.
    Unschedulable,
    /// It asks for something that Muster does not do.
    Unsupported,
}

/// A strategic merge patch of a pod's status that says why it waits.
pub fn unscheduled_patch(uid: &str, why: Unscheduled, message: &str, now: Time) -> Value {
    let reason = match why {
        Unscheduled::Unschedulable => "Unschedulable",
        Unscheduled::Unsupported => "Unsupported",
    };
    let since = meta::wire_time(now);
    let condition = json!({"type": SCHEDULED, "status": "False", "reason": reason, "message": message, "lastTransitionTime": since});
    json!({"metadata": {"uid": uid}, "status": {"conditions": [condition]}})
}
