//! Pods: what they need, and how they relate to other pods.

use std::sync::Arc;
use std::time::Duration;

use super::{ClaimFault, GangId, Labels, Name, NodeFilter, PodClaim, Resources, Selector, Taste, Want};

/// Everything about a pod, real or planned, that bears on where it may run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodShape {
    /// What it takes from its node.
    pub request: Resources,
    /// Which nodes it accepts.
    pub nodes: Arc<NodeFilter>,
    /// Which of those it likes best. With none, accelerators are packed and kept free of other work.
    pub taste: Option<Arc<Taste>>,
    /// What it cannot share freely with others on its node.
    pub locks: Vec<Lock>,
    /// What its claims must be given first.
    pub wants: Vec<Arc<Want>>,
    /// What it asks of other pods.
    pub peers: PeerRules,
    /// What other pods' rules see of it.
    pub identity: Identity,
    /// Why it cannot be placed anywhere.
    pub blocker: Option<Blocker>,
    /// How long it may take to stop.
    pub grace: Duration,
}

impl PodShape {
    /// Whether the two differ in identity at most.
    pub(crate) fn asks_the_same(&self, other: &Self) -> bool {
        (&self.request, &self.nodes, &self.taste, &self.locks, &self.peers, &self.blocker)
            == (&other.request, &other.nodes, &other.taste, &other.locks, &other.peers, &other.blocker)
            && self.wants == other.wants
    }
}

/// A need that keeps a pod off every node until the caller says otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Blocker {
    /// The claim of devices that it calls so has a fault.
    DeviceClaim(Name, ClaimFault),
    /// It mounts a volume claim that does not exist or is being deleted.
    MissingVolume(Name),
    /// It mounts a volume claim that has no volume yet, and whose volume is not for the engine to choose.
    UnboundVolume(Name),
    /// The claim that has the name of one of its ephemeral volumes was not made for it.
    ForeignVolume(Name),
}

/// A use of something on a node that limits other pods' use of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Lock {
    /// A host port.
    Port {
        /// Its protocol.
        protocol: Name,
        /// Its number.
        port: u16,
        /// The address that it is bound to, or all.
        address: Option<Name>,
    },
    /// A disk that pods of one node may share only if all of them just read it.
    Disk {
        /// Identifies the disk.
        id: Name,
        /// Whether this pod just reads it.
        read_only: bool,
    },
    /// A volume that counts, once for all its pods, against the node's limit for its driver.
    Attachment {
        /// The driver.
        driver: Name,
        /// Identifies the volume.
        volume: Name,
    },
    /// A volume that is made for this pod alone, and counts against the node's limit for its driver.
    OwnAttachment {
        /// The driver.
        driver: Name,
    },
}

impl Lock {
    pub(crate) fn clashes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Port { protocol: a, port: m, address: x }, Self::Port { protocol: b, port: n, address: y }) => {
                m == n && a == b && (x.is_none() || y.is_none() || x == y)
            }
            (Self::Disk { id: a, read_only: x }, Self::Disk { id: b, read_only: y }) => a == b && !(*x && *y),
            _ => false,
        }
    }
}

/// What selectors see of a pod.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    /// Its namespace.
    pub namespace: Name,
    /// The labels of its namespace.
    pub namespace_labels: Labels,
    /// Its own labels.
    pub labels: Labels,
}

/// Picks out pods.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodSelector {
    /// Namespaces to look in, by name.
    pub namespaces: Vec<Name>,
    /// More namespaces to look in, by their labels.
    pub namespace_labels: Option<Selector>,
    /// Tests of the pod's labels.
    pub labels: Selector,
}

impl PodSelector {
    pub(crate) fn matches(&self, pod: &Identity) -> bool {
        let in_scope = self.namespaces.contains(&pod.namespace)
            || self.namespace_labels.as_ref().is_some_and(|selector| selector.matches(&pod.namespace_labels));
        in_scope && self.labels.matches(&pod.labels)
    }
}

/// Some pods, and the node label whose values say which nodes are near them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PeerTerm {
    /// The pods.
    pub pods: PodSelector,
    /// The node label.
    pub key: Name,
}

/// Keeps some pods even across the values of a node label.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spread {
    /// The pods and the label.
    pub term: PeerTerm,
    /// How many more of them a value may have than the emptiest one.
    pub max_skew: u32,
    /// With fewer values than this, the emptiest counts as having none.
    pub min_domains: u32,
    /// Whether only nodes that pass the pod's selector and affinity count.
    pub honour_affinity: bool,
    /// Whether only nodes whose taints the pod tolerates count.
    pub honour_taints: bool,
}

/// The hard rules between a pod and others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PeerRules {
    /// It runs near a pod that matches all of these terms. The first such pod may run anywhere.
    pub affinity: Vec<PeerTerm>,
    /// It runs near no pod that matches one of these terms, and no such pod is later put near it.
    pub anti_affinity: Vec<PeerTerm>,
    /// It leaves these spreads even.
    pub spread: Vec<Spread>,
    /// Volumes that only one pod in the cluster may use.
    pub sole_volumes: Vec<Name>,
}

/// A pod that exists and has not ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodSpec {
    /// What it needs.
    pub shape: Arc<PodShape>,
    /// Where it stands.
    pub phase: PodPhase,
    /// Its place in a gang. A pod with none just takes up room.
    pub member: Option<Membership>,
    /// Those of its claims that exist.
    pub claims: Vec<PodClaim>,
}

/// Where a pod stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PodPhase {
    /// It waits to be bound.
    Pending,
    /// It is on this node.
    Bound(Name),
    /// It is being deleted from this node: it has left its gang, but still holds its room.
    Leaving(Name),
}

/// A pod's place in a gang.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Membership {
    /// The gang.
    pub gang: GangId,
    /// The pod set in it.
    pub pod_set: Name,
    /// Its rank in the pod set, if it has one.
    pub rank: Option<u32>,
}
