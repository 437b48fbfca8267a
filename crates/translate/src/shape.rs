//! A pod spec as a shape for the engine.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{self as core, Pod, PodAffinityTerm, PodSpec, TopologySpreadConstraint};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use muster_api::validation::FieldError;
use muster_engine::{
    Identity, Labels, Lock, Name, NodeFilter, PeerRules, PeerTerm, PodSelector, PodShape, Selector, Spread, Test,
};

use crate::amounts::{Amounts, PODS};
use crate::devices::demand::Demand;
use crate::devices::sharing::Sharing;
use crate::request::is_sidecar;
use crate::terms::seconds;
use crate::volcano::taste::Strategies;
use crate::volumes::mount::Mount;
use crate::{Surroundings, selectors, volumes};

const DEFAULT_GRACE_SECONDS: i64 = 30;

/// A shape that is yet to be finished with what other objects contribute, and so stays good when they change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Draft {
    pub shape: Arc<PodShape>,
    /// `None` if it has no claims and no extended resources.
    pub claims: Option<Box<Claims>>,
    /// How it ranks nodes, if it names Volcano.
    pub strategies: Option<Box<Strategies>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Claims {
    /// That of a real pod.
    pub uid: Option<Name>,
    pub mounts: Vec<Mount>,
    pub devices: Arc<Demand>,
}

/// What a shape is needed for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// To find a node for a pod.
    Placing,
    /// To know what the pod will be like that takes the place of one that has a node.
    Foreseeing,
    /// To know what a pod takes of its node.
    Counting,
}

/// Whether a spec is a pod's.
#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    Pod(&'a Pod),
    Template,
}

impl Draft {
    pub fn new(origin: Origin, namespace: &str, labels: Labels, spec: &PodSpec, mut request: Amounts) -> Self {
        request.insert(PODS.to_owned(), 1);
        let identity = Identity { namespace: namespace.into(), namespace_labels: Labels::default(), labels };
        let mut shape = PodShape {
            request: request.into_iter().collect(),
            nodes: Arc::new(node_filter(spec)),
            taste: None,
            locks: host_ports(spec),
            peers: peer_rules(spec, &identity),
            identity,
            blocker: None,
            wants: Vec::new(),
            grace: seconds(spec.termination_grace_period_seconds.unwrap_or(DEFAULT_GRACE_SECONDS)),
        };
        let (pod, mut mounts) = (if let Origin::Pod(pod) = origin { Some(pod) } else { None }, Vec::new());
        for volume in spec.volumes.iter().flatten() {
            shape.locks.extend(volumes::inline_locks(volume));
            let mount = Mount::of(volume, pod.and_then(|pod| pod.metadata.name.as_deref()));
            mounts.extend(mount.filter(|mount| !mounts.contains(mount)));
        }
        let devices = Demand::new(spec, pod.and_then(|pod| pod.status.as_ref()));
        let uid = || pod.and_then(|pod| pod.metadata.uid.as_ref()).map(Name::from);
        let claims = (!mounts.is_empty() || !devices.is_empty())
            .then(|| Box::new(Claims { uid: uid(), mounts, devices: Arc::new(devices) }));
        Self {
            shape: Arc::new(shape),
            claims,
            strategies: names_volcano(spec).then(|| Box::new(Strategies::Configured)),
        }
    }

    /// Gives up its own copy of whatever `other` has too. Returns whether that is all of its shape.
    pub fn share_with(&mut self, other: &Self) -> bool {
        if let Some((own, theirs)) = self.claims.as_mut().zip(other.claims.as_ref()) {
            share(&mut own.devices, &theirs.devices);
        }
        let is_the_same = share(&mut self.shape, &other.shape);
        if !is_the_same {
            let own = Arc::make_mut(&mut self.shape);
            own.identity.labels = own.identity.labels.sharing(&other.shape.identity.labels);
            share(&mut own.identity.namespace, &other.shape.identity.namespace);
            share(&mut own.nodes, &other.shape.nodes);
            share(&mut own.request, &other.shape.request);
        }
        is_the_same
    }

    /// Takes in the strategies that a pod or template gives itself, and returns their fault.
    pub fn score_as(&mut self, metadata: &ObjectMeta) -> Option<FieldError> {
        let strategies = self.strategies.as_deref_mut()?;
        let fault;
        (*strategies, fault) = Strategies::of(metadata);
        fault
    }

    /// `group` is what the pod's group shares.
    pub fn finish(&self, purpose: Purpose, group: Option<&Sharing>, around: &dyn Surroundings) -> PodShape {
        let mut shape = PodShape::clone(&self.shape);
        if let Some(Claims { uid, mounts, devices }) = self.claims.as_deref() {
            devices.apply(&mut shape, purpose, (uid.as_deref(), group), around.depot());
            for mount in mounts {
                let outcome = mount.apply(&mut shape, uid.as_deref(), around);
                shape.blocker = shape.blocker.or(outcome.err());
            }
        }
        shape.identity.namespace_labels =
            around.namespace_labels(&shape.identity.namespace).cloned().unwrap_or_default();
        let scoring = self.strategies.as_ref().zip(around.in_place_of_volcano());
        shape.taste = scoring.and_then(|(own, scoring)| own.taste(&shape.request, scoring)).map(Arc::new);
        shape
    }
}

/// Replaces a value with an equal one, whose clones share their memory. Returns whether it was equal.
pub(crate) fn share<T: Clone + PartialEq>(own: &mut T, other: &T) -> bool {
    let is_equal = own == other;
    if is_equal {
        *own = other.clone();
    }
    is_equal
}

pub(crate) fn names_volcano(spec: &PodSpec) -> bool {
    spec.scheduler_name.as_deref() == Some(muster_api::volcano::keys::SCHEDULER_NAME)
}

fn node_filter(spec: &PodSpec) -> NodeFilter {
    let affinity = spec.affinity.as_ref().and_then(|affinity| affinity.node_affinity.as_ref());
    let required = affinity.and_then(|affinity| affinity.required_during_scheduling_ignored_during_execution.as_ref());
    let preferred = affinity
        .into_iter()
        .flat_map(|affinity| affinity.preferred_during_scheduling_ignored_during_execution.iter().flatten());
    NodeFilter {
        name: spec.node_name.as_ref().filter(|name| !name.is_empty()).map(Name::from),
        selector: spec.node_selector.iter().flatten().collect(),
        affinity: required.map(selectors::node_terms),
        volumes: Vec::new(),
        domains: Selector::default(),
        tolerations: spec.tolerations.iter().flatten().map(selectors::toleration).collect(),
        preferences: preferred
            .map(|term| (term.weight.max(0).unsigned_abs(), selectors::node_term(&term.preference)))
            .collect(),
    }
}

/// On the host's network every port is a host port, which a template does not spell out.
fn host_ports(spec: &PodSpec) -> Vec<Lock> {
    let sidecars = spec.init_containers.iter().flatten().filter(|container| is_sidecar(container));
    let ports = spec.containers.iter().chain(sidecars).flat_map(|container| container.ports.iter().flatten());
    let lock = |port: &core::ContainerPort| {
        let implied = (spec.host_network == Some(true)).then_some(port.container_port);
        let number = port.host_port.filter(|number| *number > 0).or(implied)?;
        let address = port.host_ip.as_deref().filter(|address| !matches!(*address, "" | "0.0.0.0")).map(Name::from);
        Some(Lock::Port {
            protocol: port.protocol.as_deref().unwrap_or("TCP").into(),
            port: number.try_into().ok()?,
            address,
        })
    };
    ports.filter_map(lock).collect()
}

fn peer_rules(spec: &PodSpec, pod: &Identity) -> PeerRules {
    let terms =
        |terms: Option<&Vec<PodAffinityTerm>>| terms.into_iter().flatten().map(|term| peer_term(term, pod)).collect();
    let affinity = spec.affinity.as_ref();
    let towards = affinity
        .and_then(|all| all.pod_affinity.as_ref()?.required_during_scheduling_ignored_during_execution.as_ref());
    let away = affinity
        .and_then(|all| all.pod_anti_affinity.as_ref()?.required_during_scheduling_ignored_during_execution.as_ref());
    let hard =
        spec.topology_spread_constraints.iter().flatten().filter(|each| each.when_unsatisfiable != "ScheduleAnyway");
    PeerRules {
        affinity: terms(towards),
        anti_affinity: terms(away),
        spread: hard.map(|constraint| spread(constraint, pod)).collect(),
        sole_volumes: Vec::new(),
    }
}

fn peer_term(term: &PodAffinityTerm, pod: &Identity) -> PeerTerm {
    let mut namespaces: Vec<Name> = term.namespaces.iter().flatten().map(Name::from).collect();
    let namespace_labels = term.namespace_selector.as_ref().map(|selector| selectors::label_tests(selector).collect());
    if namespaces.is_empty() && namespace_labels.is_none() {
        namespaces.push(pod.namespace.clone());
    }
    let own = own_labels(&term.match_label_keys, pod, Test::In).chain(own_labels(
        &term.mismatch_label_keys,
        pod,
        Test::NotIn,
    ));
    let labels = narrowed(term.label_selector.as_ref(), own);
    PeerTerm { pods: PodSelector { namespaces, namespace_labels, labels }, key: (&term.topology_key).into() }
}

fn spread(constraint: &TopologySpreadConstraint, pod: &Identity) -> Spread {
    let labels = narrowed(constraint.label_selector.as_ref(), own_labels(&constraint.match_label_keys, pod, Test::In));
    // Unlike an affinity, a spread whose selector is empty counts no pods.
    let labels = if labels == Selector::default() { Selector::nothing() } else { labels };
    let pods = PodSelector { namespaces: vec![pod.namespace.clone()], namespace_labels: None, labels };
    Spread {
        term: PeerTerm { pods, key: (&constraint.topology_key).into() },
        max_skew: constraint.max_skew.max(1).unsigned_abs(),
        min_domains: constraint.min_domains.unwrap_or(1).max(1).unsigned_abs(),
        honour_affinity: constraint.node_affinity_policy.as_deref() != Some("Ignore"),
        honour_taints: constraint.node_taints_policy.as_deref() == Some("Honor"),
    }
}

/// Tests against the pod's own values of some labels. The API server adds the same to a real pod's selector.
fn own_labels(
    keys: &Option<Vec<String>>,
    pod: &Identity,
    test: fn(Vec<Name>) -> Test,
) -> impl Iterator<Item = (Name, Test)> {
    keys.iter().flatten().filter_map(move |key| Some((key.into(), test(vec![pod.labels.get(key)?.clone()]))))
}

fn narrowed(selector: Option<&LabelSelector>, more: impl Iterator<Item = (Name, Test)>) -> Selector {
    selector.map_or_else(Selector::nothing, |selector| selectors::label_tests(selector).chain(more).collect())
}
