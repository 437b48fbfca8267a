//! Nodes.

use k8s_openapi::api::core::v1::Node;
use k8s_openapi::api::storage::v1::CSINode;
use muster_api::colocation::Resource;
use muster_api::colocation::keys::OVERSOLD;
use muster_engine::{Amount, Effect, Name, NodeSpec, Taint, Time};

use crate::{amounts, meta, selectors};

pub(crate) const CORDONED: &str = "node.kubernetes.io/unschedulable";
pub(crate) const NOT_READY: &str = "node.kubernetes.io/not-ready";
pub(crate) const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

/// Whether a taint with this key says that a node is out of service, rather than whom it is for.
pub fn is_outage(key: &str) -> bool {
    [CORDONED, NOT_READY, UNREACHABLE].contains(&key)
}

/// What cluster-autoscaler and Karpenter put on a node before they remove it.
const RETIRING: [&str; 2] = ["ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted"];

/// Whether a node with these taints is ready.
pub fn is_ready(taints: &[Taint]) -> bool {
    !taints.iter().any(|taint| [NOT_READY, UNREACHABLE].contains(&&*taint.key))
}

/// Whether somebody is taking a node with these taints away on purpose.
pub fn is_retiring(taints: &[Taint]) -> bool {
    taints.iter().any(|taint| &*taint.key == CORDONED || RETIRING.contains(&&*taint.key))
}

/// When a node stopped being ready. One that is new has not been ready yet.
pub fn failed_at(node: &Node) -> Option<Time> {
    let ready = node.status.as_ref()?.conditions.as_ref()?.iter().find(|condition| condition.type_ == "Ready")?;
    let since = meta::time(ready.last_transition_time.as_ref()?.0);
    let is_new = meta::created(&node.metadata).is_some_and(|created| since.since(created).as_secs() < 60);
    (ready.status == "Unknown" || (ready.status == "False" && !is_new)).then_some(since)
}

/// A node, without its [`attach_limits`].
///
/// A cordon or ill health becomes its taint at once, ahead of the controller whose job that is.
pub fn node(node: &Node) -> NodeSpec {
    let (spec, status) = (node.spec.as_ref(), node.status.as_ref());
    let mut taints: Vec<Taint> =
        spec.into_iter().flat_map(|spec| spec.taints.iter().flatten()).map(selectors::taint).collect();
    let mut conditions = status.into_iter().flat_map(|status| status.conditions.iter().flatten());
    let health = match conditions.find(|condition| condition.type_ == "Ready").map(|ready| ready.status.as_str()) {
        Some("False") => Some(NOT_READY),
        Some("Unknown") => Some(UNREACHABLE),
        _ => None,
    };
    let cordon = spec.is_some_and(|spec| spec.unschedulable == Some(true)).then_some(CORDONED);
    for key in cordon.into_iter().chain(health) {
        let taint = Taint { key: key.into(), value: Name::default(), effect: Effect::NoSchedule };
        if !taints.contains(&taint) {
            taints.push(taint);
        }
    }
    let mut allocatable = amounts::read(status.and_then(|status| status.allocatable.as_ref()));
    for resource in Resource::ALL {
        let oversold =
            meta::annotation(&node.metadata, OVERSOLD[resource]).and_then(|text| text.parse::<Amount>().ok());
        if let Some((amount, oversold)) = allocatable.get_mut(resource.name()).zip(oversold) {
            *amount = amount.saturating_add(oversold.max(0));
        }
    }
    let allocatable = allocatable.into_iter().collect();
    NodeSpec { labels: meta::labels(&node.metadata), taints, allocatable, ..NodeSpec::default() }
}

/// How many volumes each driver can attach to the node of the same name.
pub fn attach_limits(node: &CSINode) -> Vec<(Name, u32)> {
    let limits =
        node.spec.drivers.iter().filter_map(|driver| {
            Some(((&driver.name).into(), u32::try_from(driver.allocatable.as_ref()?.count?).ok()?))
        });
    limits.collect()
}
