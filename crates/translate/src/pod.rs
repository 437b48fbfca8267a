//! Pods, cut down to what scheduling needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{Pod, PodCondition, PodSpec, Toleration};
use muster_api::colocation::{self, GangRole, QosLevel};
use muster_api::keys::{BACKFILLED_UNTIL, QUEUED_WITH, is_musters};
use muster_api::kueue::{DEFAULT_POD_SET_NAME, PriorityClassKind, keys};
use muster_api::timing::JobTiming;
use muster_api::validation::FieldError;
use muster_engine::{
    Admission, GangSpec, Grant, Group, Lease, Member, Mode, Name, NodeFilter, PodClaim, PodSet, PodShape, Provision,
    Resources, Runtime, Temper, Tenure, Terms, Time, WantId,
};
use serde_json::{Value, json};

use crate::devices::sharing::Sharing;
use crate::devices::{Depot, ExtendedClaim, demand};
use crate::jobs::Tie;
use crate::jobs::kinds::{batch, pods};
use crate::shape::{Draft, Origin, Purpose, share};
use crate::terms::seconds;
use crate::upstream::owner::Controller;
use crate::{Surroundings, group, meta, request};

pub(crate) const SCHEDULED: &str = "PodScheduled";
const DISRUPTED: &str = "DisruptionTarget";
const PREEMPTED: &str = "PreemptionByScheduler";
const LIFTED_GATES: [&str; 2] = [keys::TOPOLOGY_GATE, muster_api::volcano::keys::ALLOCATION_GATE];
const QUEUED: &str = "It names a queue, but no webhook held it back when it was created. Create it again, or remove the label to run it outside any quota";

/// A pod that takes room, or that Muster must find room for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodFacts {
    /// Where it stands.
    pub state: PodState,
    /// The jobs that it may be of. The first that is queued counts.
    pub ties: Arc<[Tie]>,
    /// Whether it says that it is charged to a Workload, and so never runs by itself.
    pub is_spoken_for: bool,
    /// Its rank among the pods of its `batch/v1` Job.
    pub(crate) rank: Option<u32>,
    /// Whether it is of a Workload, runs, and has not been found unready.
    pub is_ready: bool,
    /// The role that is recorded on it, if it is an offline pod.
    pub offline: Option<GangRole>,
    /// When it last saved its work.
    pub checkpoint: Option<Time>,
    /// A malformed annotation of Muster's, which is left out of account.
    pub fault: Option<Box<FieldError>>,
    /// What it would be as a gang of one, if it is Muster's to place.
    pub solo: Option<Solo>,
    /// What it is to its PodGroup, if it is Muster's to place and has one.
    pub member: Option<Arc<group::member::Member>>,
    /// Its controller, if it is Muster's to place and of no queued job.
    pub controller: Option<Box<Controller>>,
    draft: Draft,
}

/// A pod as a gang of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Solo {
    pub(crate) priority: i32,
    /// When it was created.
    pub created: Time,
    /// When it was bound.
    started: Option<Time>,
    pub(crate) runtime: Runtime,
    pub(crate) checkpoint: Option<Time>,
    /// The condition on which it was bound.
    pub tenure: Tenure,
    pub(crate) temper: Temper,
    /// Why it cannot run as one, if it asks to be queued.
    pub unsupported: Option<&'static str>,
    /// Whether it has been told that it is being preempted.
    pub is_disrupted: bool,
}

/// Where a pod stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PodState {
    /// It waits for Muster.
    Pending(Pending),
    /// It does not exist yet, and its group keeps room for it.
    Expected,
    /// It waits for Kueue or Volcano to lift a gate that Muster has no need of. These are its other gates.
    Gated(Vec<String>),
    /// It is of a Workload, and waits for another scheduler.
    Elsewhere,
    /// Another scheduler is making room for it on this node.
    Nominated(Name),
    /// It is on this node.
    Bound(Name),
    /// It has been being deleted from this node since this time.
    Leaving(Name, Time),
}

/// What matters about a pod only while it waits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pending {
    /// The node on which room is being made for it, as written on it.
    pub nominee: Option<Name>,
    /// Why it waits, as written on it.
    pub explanation: Option<String>,
}

impl PodFacts {
    /// `None` for a pod that has ended, and for an unbound one that is deleted, or waits for others.
    pub fn new(pod: &Pod) -> Option<Self> {
        let (metadata, spec) = (&pod.metadata, pod.spec.as_ref()?);
        let state = state(pod, spec)?;
        let origin = metadata.name.as_ref().map(|_| Origin::Pod(pod))?;
        let request = request::of_pod(pod, spec);
        let mut draft = Draft::new(origin, metadata.namespace.as_deref()?, meta::labels(metadata), spec, request);
        let timing = JobTiming::of(metadata);
        let solo = is_ours(spec).then(|| Solo::new(pod, spec, &timing));
        let mut faults: Vec<FieldError> = timing.faults.into_iter().chain(draft.score_as(metadata)).collect();
        let member = solo.as_ref().and_then(|_| group::member::Member::of(pod, spec, &mut faults)).map(Arc::new);
        let is_spoken_for = pods::is_managed(metadata) || meta::label(metadata, QUEUED_WITH).is_some();
        let is_free = solo.is_some() && !is_spoken_for && meta::label(metadata, keys::PODSET).is_none();
        let shape = Arc::make_mut(&mut draft.shape);
        let filter = Arc::make_mut(&mut shape.nodes);
        filter.name = None;
        // Of what a pod once asked of its node, only what confines accelerators still counts. In a group all of it does,
        // since that is all that is known of the pod that will replace it.
        if !matches!(state, PodState::Pending(_)) && member.is_none() {
            let NodeFilter { selector, affinity, .. } = std::mem::take(filter);
            if draft.claims.as_ref().is_some_and(|claims| !claims.devices.is_empty()) {
                (filter.selector, filter.affinity) = (selector, affinity);
            }
        }
        if let Some(grace) = metadata.deletion_grace_period_seconds {
            shape.grace = seconds(grace);
        }
        Some(Self {
            state,
            is_ready: is_of_a_workload(pod) && is_ready(pod),
            ties: Tie::of_pod(metadata),
            is_spoken_for,
            controller: meta::controller(metadata).filter(|_| is_free).map(|owner| Box::new(owner.into())),
            rank: batch::rank(metadata),
            offline: (QosLevel::of(metadata) == Ok(QosLevel::Offline)).then(|| GangRole::of(metadata)),
            checkpoint: timing.last_checkpoint.map(meta::time),
            solo,
            member,
            fault: faults.into_iter().next().map(Box::new),
            draft,
        })
    }

    /// A pod that is yet to be created, as the API server will complete it. `None` unless Muster will place it.
    pub fn expected(mut pod: Pod, around: &dyn Surroundings) -> Option<Self> {
        let spec = pod.spec.as_mut()?;
        let request = request_on_creation(spec, pod.metadata.namespace.as_deref()?, around);
        // A cluster that taints the nodes with a device may add the toleration. The real pod has the last word.
        let devices = request.iter().filter(|(name, _)| name.contains('/')).map(|(name, _)| Toleration {
            key: Some(name.to_string()),
            operator: Some("Exists".to_owned()),
            effect: Some("NoSchedule".to_owned()),
            ..Toleration::default()
        });
        spec.tolerations.get_or_insert_default().extend(devices);
        let (spec, mut facts) =
            (pod.spec.as_ref()?, Self::new(&pod).filter(|it| matches!(it.state, PodState::Pending(_)))?);
        Arc::make_mut(&mut facts.draft.shape).request = request.max(facts.request());
        let class = spec.priority_class_name.as_deref().or(around.default_priority_class());
        facts.solo.as_mut()?.priority =
            class.and_then(|it| around.priority(PriorityClassKind::PriorityClass, it)).unwrap_or(0);
        Some(Self { state: PodState::Expected, ..facts })
    }

    /// Whether its scheduler is `volcano`.
    pub fn names_volcano(&self) -> bool {
        self.draft.strategies.is_some()
    }

    /// What is left to know while Volcano runs, whose pods and groups are then its own.
    pub fn beside_volcano(mut self) -> Option<Self> {
        self.member.take_if(|member| member.link().is_none());
        if self.names_volcano() {
            (self.solo, self.member, self.fault) = (None, None, None);
            if let PodState::Pending(pending) = self.state {
                self.state = PodState::Nominated(pending.nominee?);
            }
        }
        Some(self)
    }

    /// Its shape, given the volumes and namespace as they are now.
    pub fn shape(&self, around: &dyn Surroundings) -> Arc<PodShape> {
        self.shape_in(None, around)
    }

    /// The same in a group that shares some claims.
    pub fn shape_in(&self, group: Option<&Sharing>, around: &dyn Surroundings) -> Arc<PodShape> {
        let purpose = match self.state {
            PodState::Pending(_) | PodState::Expected => Purpose::Placing,
            _ if self.solo.is_some() => Purpose::Foreseeing,
            _ => Purpose::Counting,
        };
        let shape = self.draft.finish(purpose, group, around);
        if shape == *self.draft.shape { self.draft.shape.clone() } else { Arc::new(shape) }
    }

    /// Saves memory, since the pods of one job are much alike. With its namespace's labels in place, most pods need no
    /// other shape than the one that they share.
    pub fn share_with<'a>(&mut self, others: impl Iterator<Item = &'a Self>, around: &dyn Surroundings) {
        let identity = &mut Arc::make_mut(&mut self.draft.shape).identity;
        identity.namespace_labels = around.namespace_labels(&identity.namespace).cloned().unwrap_or_default();
        for other in others {
            share(&mut self.ties, &other.ties);
            if self.draft.share_with(&other.draft) {
                break;
            }
        }
    }

    /// The value of one of its labels.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.draft.shape.identity.labels.get(key).map(|value| &**value)
    }

    /// What it has in common with the other pods of its job.
    pub fn family(&self) -> Name {
        group::member::family(&self.draft.shape.identity.labels, self.controller.as_ref().map(|owner| &*owner.uid))
    }

    /// What it takes on a node.
    pub fn request(&self) -> &Resources {
        &self.draft.shape.request
    }

    /// The same with the devices that it takes for itself, each class as a resource.
    pub fn request_with_devices(&self, around: &dyn Surroundings) -> Resources {
        self.draft.finish(Purpose::Counting, None, around).request
    }

    /// Whether its shape depends on volumes or devices.
    pub fn may_have_claims(&self) -> bool {
        self.draft.claims.is_some()
    }

    /// The name of each claim of either kind, whether or not that exists, with the want that it is for.
    pub fn claim_names(&self) -> impl Iterator<Item = (WantId, &Name)> {
        self.draft.claims.iter().flat_map(|all| {
            all.devices.names().chain(all.mounts.iter().filter_map(|mount| Some((mount.id(), mount.claim.as_ref()?))))
        })
    }

    /// Those of its ResourceClaims that exist.
    pub fn device_claims(&self, depot: &Depot) -> Vec<PodClaim> {
        let (namespace, all) = (&self.draft.shape.identity.namespace, self.draft.claims.iter());
        all.flat_map(|it| it.devices.claims(namespace, it.uid.as_deref().unwrap_or_default(), depot)).collect()
    }

    /// The claim that the pod of this name needs for its extended resources, if an order has devices for those.
    pub fn extended_claim(&self, name: &str, order: &Provision, depot: &Depot) -> Option<ExtendedClaim> {
        let (claims, namespace) = (self.draft.claims.as_ref()?, &self.draft.shape.identity.namespace);
        let lease: &Lease = &order.leases.iter().find(|(want, _)| *want == demand::extended_id())?.1;
        Some(claims.devices.extended_claim((namespace, name, claims.uid.as_ref()?), lease, depot))
    }
}

/// What a pod with this spec will take once the API server has filled in its defaults and overhead.
pub fn request_on_creation(spec: &PodSpec, namespace: &str, around: &dyn Surroundings) -> Resources {
    let class = spec.runtime_class_name.as_deref().and_then(|name| around.runtime_class(name));
    request::of_template(spec, &around.limit_ranges(namespace), class).into_iter().collect()
}

/// The same with the devices that it will take for itself, each class as a resource.
pub fn request_with_devices(spec: &PodSpec, namespace: &str, around: &dyn Surroundings) -> Resources {
    let request = request_on_creation(spec, namespace, around);
    let identity = muster_engine::Identity { namespace: namespace.into(), ..Default::default() };
    let mut shape = PodShape { request, identity, ..PodShape::default() };
    demand::Demand::new(spec, None).apply(&mut shape, Purpose::Counting, (None, None), around.depot());
    shape.request
}

fn is_ours(spec: &PodSpec) -> bool {
    is_musters(spec.scheduler_name.as_deref())
}

fn is_of_a_workload(pod: &Pod) -> bool {
    meta::annotation(&pod.metadata, keys::WORKLOAD).or_else(|| meta::label(&pod.metadata, keys::PODSET)).is_some()
}

fn is_ready(pod: &Pod) -> bool {
    let runs = || pod.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some("Running"));
    condition(pod, "Ready").map_or_else(runs, |ready| ready.status == "True")
}

fn state(pod: &Pod, spec: &PodSpec) -> Option<PodState> {
    let status = pod.status.as_ref();
    let named = |name: Option<&String>| name.filter(|name| !name.is_empty()).map(Name::from);
    let deleting = pod.metadata.deletion_timestamp.is_some();
    if status.is_some_and(|status| matches!(status.phase.as_deref(), Some("Succeeded" | "Failed"))) {
        return None;
    }
    if let Some(node) = named(spec.node_name.as_ref()) {
        let grace = Time::default() + seconds(pod.metadata.deletion_grace_period_seconds.unwrap_or(0));
        return Some(match &pod.metadata.deletion_timestamp {
            Some(end) => PodState::Leaving(node, Time::default() + meta::time(end.0).since(grace)),
            None => PodState::Bound(node),
        });
    }
    if deleting {
        return None;
    }
    if let Some(gates) = spec.scheduling_gates.as_ref().filter(|gates| !gates.is_empty()) {
        let others: Vec<_> =
            gates.iter().map(|gate| gate.name.clone()).filter(|name| !LIFTED_GATES.contains(&&**name)).collect();
        let is_admitted = !others.iter().any(|name| name == keys::ADMISSION_GATE);
        return (others.len() < gates.len() && is_admitted).then_some(PodState::Gated(others));
    }
    if !is_ours(spec) {
        let nominee = status.and_then(|status| named(status.nominated_node_name.as_ref()));
        return nominee.map(PodState::Nominated).or(is_of_a_workload(pod).then_some(PodState::Elsewhere));
    }
    Some(PodState::Pending(Pending {
        nominee: status.and_then(|status| named(status.nominated_node_name.as_ref())),
        explanation: condition(pod, SCHEDULED).and_then(|condition| condition.message.clone()),
    }))
}

pub(crate) fn condition<'a>(pod: &'a Pod, name: &str) -> Option<&'a PodCondition> {
    pod.status.as_ref()?.conditions.iter().flatten().find(|condition| condition.type_ == name)
}

impl Solo {
    fn new(pod: &Pod, spec: &PodSpec, timing: &JobTiming) -> Self {
        let holding = |name| condition(pod, name).filter(|condition| condition.status == "True");
        let expected = timing.expected_runtime.or(spec.active_deadline_seconds.map(seconds));
        let restarts = spec.restart_policy.as_deref().is_none_or(|policy| policy == "Always");
        let promised = meta::annotation(&pod.metadata, BACKFILLED_UNTIL).and_then(meta::parse_time);
        let queued = meta::label(&pod.metadata, keys::QUEUE_NAME).map(|_| QUEUED);
        Self {
            priority: spec.priority.unwrap_or(0),
            created: meta::created(&pod.metadata).unwrap_or_default(),
            started: holding(SCHEDULED).and_then(|bound| Some(meta::time(bound.last_transition_time.as_ref()?.0))),
            runtime: expected.map_or(if restarts { Runtime::Endless } else { Runtime::Unknown }, Runtime::Expected),
            checkpoint: timing.last_checkpoint.map(meta::time),
            tenure: promised.map_or(Tenure::Ordinary, |until| Tenure::Backfill { until }),
            temper: if spec.preemption_policy.as_deref() == Some("Never") { Temper::Meek } else { Temper::Assertive },
            unsupported: queued,
            is_disrupted: holding(DISRUPTED).is_some_and(|told| told.reason.as_deref() == Some(PREEMPTED)),
        }
    }

    /// The gang, in no queue. Once its pod is bound it needs no slot, since no other pod will take its place.
    pub fn gang(&self, facts: &PodFacts, shape: Arc<PodShape>) -> GangSpec {
        let set = PodSet { name: DEFAULT_POD_SET_NAME.into(), count: 1, shape, ..PodSet::default() };
        GangSpec {
            queue: None,
            priority: self.priority,
            queued_at: self.created,
            mode: if matches!(facts.state, PodState::Pending(_)) { Mode::Nodes } else { Mode::Quota },
            root: Group { members: vec![Member::Pods(set)], ..Group::default() },
            terms: Terms {
                runtime: self.runtime,
                checkpoint: self.checkpoint,
                temper: self.temper,
                ..Terms::default()
            },
        }
    }

    /// When it was bound, or else created.
    pub fn since(&self) -> Time {
        self.started.unwrap_or(self.created)
    }

    /// What it was given when it was bound, or will be on the `nominee`.
    pub fn admission(&self, nominee: Option<Name>) -> Admission {
        let grant = Grant {
            name: DEFAULT_POD_SET_NAME.into(),
            count: 1,
            charges: Vec::new(),
            nodes: nominee.into_iter().collect(),
        };
        Admission { queue: None, pod_sets: vec![grant], since: self.since(), tenure: self.tenure }
    }
}

/// The annotations that a lone pod is given with its bind.
pub fn binding_annotations(tenure: Tenure) -> BTreeMap<&'static str, String> {
    match tenure {
        Tenure::Ordinary => BTreeMap::new(),
        Tenure::Backfill { until } => [(BACKFILLED_UNTIL, meta::time_text(until))].into(),
    }
}

/// A merge patch that records an offline pod's role.
pub fn role_patch(uid: &str, role: GangRole) -> Value {
    json!({"metadata": {"uid": uid, "annotations": {colocation::keys::GANG_ROLE: role.annotation()}}})
}

/// Why a pod is not bound. Autoscalers buy nodes only for the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unscheduled {
    /// No node will take it.
    Unschedulable,
    /// It asks for something that Muster does not do.
    Unsupported,
    /// It is behind the admission gate, and its Workload cannot say why.
    Gated,
    /// Its Queue is at its capability, or admits nothing.
    ForQuota,
    /// Its PodGroup is missing, lacks pods, or asks for what does not exist.
    ForGroup,
    /// It has a node, and its volumes or devices are not ready.
    ForClaims,
}

/// A strategic merge patch of a pod's status that says why it waits, and on which node room is being made for it.
pub fn unscheduled_patch(uid: &str, why: Unscheduled, message: &str, nominee: Option<&str>, now: Time) -> Value {
    let reason = match why {
        Unscheduled::Unschedulable => "Unschedulable",
        Unscheduled::Unsupported => "Unsupported",
        Unscheduled::Gated => "SchedulingGated",
        Unscheduled::ForQuota => "WaitingForQuota",
        Unscheduled::ForGroup => "WaitingForPodGroup",
        Unscheduled::ForClaims => "WaitingForClaims",
    };
    let since = meta::wire_time(now);
    let condition = json!({"type": SCHEDULED, "status": "False", "reason": reason, "message": message, "lastTransitionTime": since});
    json!({"metadata": {"uid": uid}, "status": {"conditions": [condition], "nominatedNodeName": nominee}})
}

/// A strategic merge patch of a pod's status that says that it is about to be deleted for another.
pub fn disrupted_patch(uid: &str, message: &str, now: Time) -> Value {
    let since = meta::wire_time(now);
    let condition = json!({"type": DISRUPTED, "status": "True", "reason": PREEMPTED, "message": message, "lastTransitionTime": since});
    json!({"metadata": {"uid": uid}, "status": {"conditions": [condition]}})
}

/// A merge patch that leaves a pod only these gates, and keeps it to the nodes that have a label.
pub fn ungated_patch(uid: &str, gates: &[String], domain: Option<(&str, String)>) -> Value {
    let gates: Vec<Value> = gates.iter().map(|name| json!({"name": name})).collect();
    let mut patch = json!({"metadata": {"uid": uid}, "spec": {"schedulingGates": gates}});
    if let Some((level, value)) = domain {
        patch["spec"]["nodeSelector"] = json!({level: value});
    }
    patch
}
