//! Nodes, topologies, and the filters that depend on a node alone.

use super::{Exclusion, Labels, Name, Resources, Selector, Test};

/// A node as the scheduler sees it. A cordon or ill health is a taint.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeSpec {
    /// Its labels.
    pub labels: Labels,
    /// Its taints.
    pub taints: Vec<Taint>,
    /// What pods may use in all.
    pub allocatable: Resources,
    /// How many distinct volumes each driver can attach. A driver that is not listed has no limit.
    pub attach_limits: Vec<(Name, u32)>,
    /// The allocatable resources that only count the items that it can reach.
    pub backed: Vec<Name>,
}

/// A hierarchy of domains, read from node labels.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TopologySpec {
    /// The label of each level above the nodes, widest first.
    pub levels: Vec<Name>,
    /// The name of the level at which each node is a domain by itself, if gangs may ask for it.
    pub node_level: Option<Name>,
    /// What its labels stand for.
    pub form: Form,
}

/// What the labels of a topology stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// Levels that all its nodes have. A node that lacks one is not in it.
    #[default]
    Even,
    /// The heights of an uneven forest. A node that lacks a label is by itself at that height, and a gang that requires
    /// a height gets the lowest that holds it.
    Uneven,
}

/// What a taint does to pods that do not tolerate it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// They are not placed here.
    NoSchedule,
    /// They are placed here last.
    PreferNoSchedule,
    /// They are not placed here, and something else evicts them.
    NoExecute,
}

/// Keeps pods off a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Taint {
    /// Its key.
    pub key: Name,
    /// Its value, which may be empty.
    pub value: Name,
    /// Its effect.
    pub effect: Effect,
}

/// Lets a pod onto tainted nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Toleration {
    /// The taint's key, or any.
    pub key: Option<Name>,
    /// The test of the taint's value.
    pub value: Test,
    /// The taint's effect, or any.
    pub effect: Option<Effect>,
}

impl Toleration {
    /// Tolerates every taint.
    pub const ALL: Self = Self { key: None, value: Test::Exists, effect: None };

    pub(crate) fn tolerates(&self, taint: &Taint) -> bool {
        self.key.as_ref().is_none_or(|key| *key == taint.key)
            && self.effect.is_none_or(|effect| effect == taint.effect)
            && self.value.passes(Some(&taint.value))
    }
}

/// Tests of a node that must all pass.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeTerm {
    /// Tests of its labels.
    pub labels: Selector,
    /// Tests of its name.
    pub name: Vec<Test>,
}

impl NodeTerm {
    pub(crate) fn matches(&self, name: &Name, labels: &Labels) -> bool {
        self.labels.matches(labels) && self.name.iter().all(|test| test.passes(Some(name)))
    }
}

/// What a pod asks of a node, whatever else runs there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeFilter {
    /// The one node that will do.
    pub name: Option<Name>,
    /// Labels that the node must have.
    pub selector: Labels,
    /// Terms of which the node must match one.
    pub affinity: Option<Vec<NodeTerm>>,
    /// For each constraint of the pod's volumes, terms of which the node must match one.
    pub volumes: Vec<Vec<NodeTerm>>,
    /// The domains that it is tied to, by their labels.
    pub domains: Selector,
    /// The taints that do not matter.
    pub tolerations: Vec<Toleration>,
    /// Weighted terms: nodes that match more weight are used first.
    pub preferences: Vec<(u32, NodeTerm)>,
}

impl NodeFilter {
    /// The first test that a node fails, given `extra` tolerations.
    pub(crate) fn excludes(&self, name: &Name, node: &NodeSpec, extra: &[Toleration]) -> Option<Exclusion> {
        let any = |terms: &Vec<NodeTerm>| terms.iter().any(|term| term.matches(name, &node.labels));
        if self.name.as_ref().is_some_and(|only| only != name) {
            Some(Exclusion::NodeName)
        } else if let Some(exclusion) = self.turns_down(name, &node.labels) {
            Some(exclusion)
        } else if !self.volumes.iter().all(any) {
            Some(Exclusion::VolumeAffinity)
        } else if !self.domains.matches(&node.labels) {
            Some(Exclusion::Domain)
        } else {
            self.barring(&node.taints, extra).map(|taint| Exclusion::Taint(taint.key.clone()))
        }
    }

    /// The same by its selector and affinity alone.
    pub(crate) fn turns_down(&self, name: &Name, labels: &Labels) -> Option<Exclusion> {
        if !labels.contains(&self.selector) {
            return Some(Exclusion::NodeSelector);
        }
        let is_met = self.affinity.iter().all(|terms| terms.iter().any(|term| term.matches(name, labels)));
        (!is_met).then_some(Exclusion::NodeAffinity)
    }

    /// The first of `taints` that keeps the pod out.
    pub(crate) fn barring<'a>(&self, taints: &'a [Taint], extra: &[Toleration]) -> Option<&'a Taint> {
        taints.iter().find(|taint| taint.effect != Effect::PreferNoSchedule && !self.tolerates(taint, extra))
    }

    pub(crate) fn tolerates(&self, taint: &Taint, extra: &[Toleration]) -> bool {
        self.tolerations.iter().chain(extra).any(|toleration| toleration.tolerates(taint))
    }

    /// Whether a node with `labels` could pass, judging by those keys alone.
    pub(crate) fn compatible_with(&self, labels: &Labels) -> bool {
        let open = |term: &NodeTerm| {
            term.labels.tests().all(|(key, test)| labels.get(key).is_none_or(|value| test.passes(Some(value))))
        };
        self.selector.iter().all(|(key, wanted)| labels.get(key).is_none_or(|value| value == wanted))
            && self.affinity.as_ref().is_none_or(|terms| terms.iter().any(open))
    }
}
