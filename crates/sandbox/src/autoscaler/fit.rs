//! Whether pods fit a node, by their selectors, tolerations and requests. Rules between pods are not looked at.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Node, NodeSelectorRequirement, NodeSelectorTerm, PodSpec, ResourceRequirements};
use k8s_openapi::api::core::v1::{Taint, Toleration};
use k8s_openapi::apimachinery::pkg::api::resource;
use kube::ResourceExt;
use muster_api::quantity::Quantity;

/// Billionths of a unit, by resource.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Amounts(BTreeMap<String, i128>);

impl Amounts {
    fn read<'a>(lists: impl IntoIterator<Item = &'a Option<BTreeMap<String, resource::Quantity>>>) -> Self {
        let amount = |text| Quantity::parse(text).map_or(0, |quantity| quantity.nanos());
        Self(lists.into_iter().flatten().flatten().map(|(name, each)| (name.clone(), amount(&each.0))).collect())
    }

    /// What a node has when it is empty.
    pub(super) fn offered_by(node: &Node) -> Self {
        Self::read(node.status.iter().map(|status| &status.allocatable))
    }

    /// What the scheduler counts for a pod.
    pub(super) fn asked_by(pod: &PodSpec) -> Self {
        // Only in a pod has the server filled the requests in from the limits, and not in a template.
        let of = |it: &Option<ResourceRequirements>| Self::read(it.iter().flat_map(|it| [&it.limits, &it.requests]));
        let (mut total, mut peak) = (Self::default(), Self::default());
        for container in pod.init_containers.iter().flatten() {
            let mut running = total.clone();
            running.add(&of(&container.resources), 1);
            peak.raise_to(&running);
            if container.restart_policy.as_deref() == Some("Always") {
                total = running;
            }
        }
        pod.containers.iter().for_each(|container| total.add(&of(&container.resources), 1));
        total.raise_to(&peak);
        total.0.extend(Self::read(pod.resources.iter().map(|whole| &whole.requests)).0);
        total.add(&Self::read([&pod.overhead]), 1);
        total.0.insert("pods".into(), Quantity::from_units(1).nanos());
        total
    }

    pub(super) fn add(&mut self, other: &Self, times: i128) {
        for (name, amount) in &other.0 {
            let own = self.0.entry(name.clone()).or_default();
            *own = own.saturating_add(amount.saturating_mul(times));
        }
    }

    fn raise_to(&mut self, other: &Self) {
        for (name, amount) in &other.0 {
            let own = self.0.entry(name.clone()).or_default();
            *own = (*own).max(*amount);
        }
    }

    /// How many times `request` fits, up to `wanted`.
    pub(super) fn holds(&self, request: &Self, wanted: u32) -> u32 {
        let asked = request.0.iter().filter(|(_, amount)| **amount > 0);
        let times = asked.map(|(name, amount)| self.0.get(name).map_or(0, |free| free / amount));
        u32::try_from(times.fold(wanted.into(), i128::min)).unwrap_or(0)
    }
}

/// Whether a node takes any new pods.
pub(super) fn is_open(node: &Node) -> bool {
    let mut conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
    node.spec.as_ref().and_then(|spec| spec.unschedulable) != Some(true)
        && conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

/// Whether a pod may run on a node, given room.
pub(super) fn suits(pod: &PodSpec, node: &Node) -> bool {
    let taints = node.spec.iter().flat_map(|spec| spec.taints.iter().flatten());
    let is_tolerated = |taint| pod.tolerations.iter().flatten().any(|toleration| tolerates(toleration, taint));
    selects(pod, node) && taints.filter(|taint| taint.effect != "PreferNoSchedule").all(is_tolerated)
}

/// Whether a node meets a pod's selector and required affinity.
pub(super) fn selects(pod: &PodSpec, node: &Node) -> bool {
    let affinity = pod.affinity.as_ref().and_then(|affinity| affinity.node_affinity.as_ref());
    let required = affinity.and_then(|it| it.required_during_scheduling_ignored_during_execution.as_ref());
    pod.node_selector.iter().flatten().all(|(key, value)| node.labels().get(key) == Some(value))
        && required.is_none_or(|required| required.node_selector_terms.iter().any(|term| meets(node, term)))
}

/// An empty term matches no node. The only field that one may name is the node's name.
fn meets(node: &Node, term: &NodeSelectorTerm) -> bool {
    let on_labels = term.match_expressions.iter().flatten().map(|rule| allows(rule, node.labels().get(&rule.key)));
    let on_name = term.match_fields.iter().flatten().map(|rule| allows(rule, node.metadata.name.as_ref()));
    on_labels.chain(on_name).reduce(|all, one| all && one).unwrap_or(false)
}

fn allows(rule: &NodeSelectorRequirement, value: Option<&String>) -> bool {
    let values = rule.values.as_deref().unwrap_or_default();
    let number = |text: Option<&String>| text?.parse::<i64>().ok();
    let numbers = number(value).zip(number(values.first()));
    match &*rule.operator {
        "In" => value.is_some_and(|value| values.contains(value)),
        "NotIn" => value.is_none_or(|value| !values.contains(value)),
        "Exists" => value.is_some(),
        "DoesNotExist" => value.is_none(),
        "Gt" => numbers.is_some_and(|(value, bound)| value > bound),
        "Lt" => numbers.is_some_and(|(value, bound)| value < bound),
        _ => false,
    }
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    let [key, operator, value, effect, tainted] =
        [&toleration.key, &toleration.operator, &toleration.value, &toleration.effect, &taint.value]
            .map(|text| text.as_deref().unwrap_or_default());
    ["", &taint.key].contains(&key)
        && ["", &taint.effect].contains(&effect)
        && (operator == "Exists" || value == tainted)
}
