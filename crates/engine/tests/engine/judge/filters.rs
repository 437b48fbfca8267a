//! kube-scheduler's filters, written as plainly as possible.

use std::collections::{BTreeMap, BTreeSet};

use muster_engine::*;

/// A pod or slot that has room on a node.
#[derive(Clone, Copy)]
pub struct Resident<'a> {
    pub node: usize,
    pub shape: &'a PodShape,
    pub leaving: bool,
}

/// A pod to place, with the flavors that it was given.
#[derive(Clone)]
pub struct Newcomer<'a> {
    pub shape: &'a PodShape,
    pub flavors: Vec<&'a FlavorSpec>,
    pub topology: Option<&'a TopologySpec>,
    pub queue: Option<&'a QueueSpec>,
}

#[derive(Clone)]
pub struct Scene<'a> {
    pub nodes: Vec<(&'a Name, &'a NodeSpec)>,
    pub residents: Vec<Resident<'a>>,
    /// Pods whose nodes are gone. They may still be using their volumes.
    pub stranded: Vec<&'a PodShape>,
}

fn passes(test: &Test, value: Option<&Name>) -> bool {
    let number = value.and_then(|value| value.parse::<i64>().ok());
    match (test, value) {
        (Test::Absent | Test::NotIn(_), None) | (Test::Exists, Some(_)) => true,
        (_, None) | (Test::Absent, _) => false,
        (Test::In(values), Some(value)) => values.contains(value),
        (Test::NotIn(values), Some(value)) => !values.contains(value),
        (Test::Above(limit), _) => number.is_some_and(|number| number > *limit),
        (Test::Below(limit), _) => number.is_some_and(|number| number < *limit),
    }
}

fn selects(selector: &Selector, labels: &Labels) -> bool {
    selector.tests().all(|(key, test)| passes(test, labels.get(key)))
}

fn picks(term: &PeerTerm, pod: &PodShape) -> bool {
    let (selector, pod) = (&term.pods, &pod.identity);
    let by_label = selector.namespace_labels.iter().any(|selector| selects(selector, &pod.namespace_labels));
    (by_label || selector.namespaces.contains(&pod.namespace)) && selects(&selector.labels, &pod.labels)
}

fn clash(a: &Lock, b: &Lock) -> bool {
    match (a, b) {
        (Lock::Port { protocol, port, address }, Lock::Port { protocol: other, port: number, address: at }) => {
            (protocol, port) == (other, number) && address.iter().zip(at).all(|(a, b)| a == b)
        }
        (Lock::Disk { id, read_only }, Lock::Disk { id: other, read_only: too }) => id == other && !(read_only & too),
        _ => false,
    }
}

fn attachments<'a>(pod: &'a PodShape, of: &'a Name) -> impl Iterator<Item = &'a Name> {
    pod.locks.iter().filter_map(move |lock| match lock {
        Lock::Attachment { driver, volume } if driver == of => Some(volume),
        _ => None,
    })
}

impl Newcomer<'_> {
    pub fn tolerates(&self, taints: &[Taint]) -> bool {
        let given = self.flavors.iter().flat_map(|flavor| &flavor.tolerations);
        let tolerations = self.shape.nodes.tolerations.iter().chain(given);
        taints.iter().filter(|taint| taint.effect != Effect::PreferNoSchedule).all(|taint| {
            tolerations.clone().any(|toleration| {
                toleration.key.iter().all(|key| *key == taint.key)
                    && toleration.effect.iter().all(|effect| *effect == taint.effect)
                    && passes(&toleration.value, Some(&taint.value))
            })
        })
    }

    /// Whether a flavor's labels leave it any node, going by those keys alone.
    pub fn agrees_with(&self, labels: &Labels) -> bool {
        let filter = &self.shape.nodes;
        let agrees = |key: &Name, test: &Test| labels.get(key).is_none() || passes(test, labels.get(key));
        let open = |term: &NodeTerm| term.labels.tests().all(|(key, test)| agrees(key, test));
        filter.selector.iter().all(|(key, value)| agrees(key, &Test::In(vec![value.clone()])))
            && filter.affinity.iter().all(|terms| terms.iter().any(open))
    }
}

impl<'a> Scene<'a> {
    pub fn index_of(&self, node: &Name) -> Option<usize> {
        self.nodes.binary_search_by_key(&node, |(name, _)| name).ok()
    }

    pub fn label(&self, node: usize, key: &str) -> Option<&'a Name> {
        self.nodes[node].1.labels.get(key)
    }

    fn matches_one(&self, terms: &[NodeTerm], node: usize) -> bool {
        let (name, spec) = self.nodes[node];
        let by_name = |term: &NodeTerm| term.name.iter().all(|test| passes(test, Some(name)));
        terms.iter().any(|term| selects(&term.labels, &spec.labels) && by_name(term))
    }

    fn is_selected(&self, pod: &Newcomer, node: usize) -> bool {
        let given = pod.flavors.iter().flat_map(|flavor| flavor.labels.iter());
        pod.shape.nodes.selector.iter().chain(given).all(|(key, value)| self.label(node, key) == Some(value))
            && pod.shape.nodes.affinity.iter().all(|terms| self.matches_one(terms, node))
    }

    /// Whether the node would do if it were empty.
    pub fn suits(&self, pod: &Newcomer, node: usize) -> bool {
        let (name, spec) = self.nodes[node];
        pod.shape.blocker.is_none()
            && pod.shape.nodes.name.iter().all(|only| only == name)
            && self.is_selected(pod, node)
            && pod.shape.nodes.volumes.iter().all(|terms| self.matches_one(terms, node))
            && pod.tolerates(&spec.taints)
            && selects(&pod.shape.nodes.domains, &spec.labels)
            && pod.queue.iter().flat_map(|queue| &queue.nodes.required).all(|terms| self.matches_one(terms, node))
            && (pod.topology.iter().filter(|topology| topology.form == Form::Even))
                .flat_map(|topology| &topology.levels)
                .all(|level| self.label(node, level).is_some())
    }

    fn on(&self, node: usize) -> impl Iterator<Item = &'a PodShape> + Clone {
        self.residents.iter().filter(move |resident| resident.node == node).map(|resident| resident.shape)
    }

    pub fn has_resources(&self, pod: &PodShape, node: usize) -> bool {
        pod.request.iter().filter(|(_, amount)| *amount > 0).all(|(resource, amount)| {
            let used: Total = self.on(node).map(|other| Total::from(other.request.get(resource))).sum();
            used + Total::from(amount) <= Total::from(self.nodes[node].1.allocatable.get(resource))
        })
    }

    /// Whether the node has the resources, ports, disks and attachments.
    pub fn has_room(&self, pod: &PodShape, node: usize) -> bool {
        let held = self.on(node).flat_map(|other| &other.locks);
        let can_attach = |(driver, limit): &(Name, u32)| {
            let before: BTreeSet<_> = self.on(node).flat_map(|other| attachments(other, driver)).collect();
            let after: BTreeSet<_> = before.iter().copied().chain(attachments(pod, driver)).collect();
            after == before || after.len() <= *limit as usize
        };
        self.has_resources(pod, node)
            && !pod.locks.iter().any(|lock| held.clone().any(|other| clash(lock, other)))
            && self.nodes[node].1.attach_limits.iter().all(can_attach)
    }

    fn are_near(&self, a: usize, b: usize, key: &str) -> bool {
        self.label(a, key).is_some() && self.label(a, key) == self.label(b, key)
    }

    /// Whether the rules that keep pods apart are met. They hold or fail in whatever order the pods came.
    pub fn keeps_apart(&self, pod: &PodShape, node: usize) -> bool {
        let mut others = self.residents.iter().map(|other| other.shape).chain(self.stranded.iter().copied());
        let repels = |a: &PodShape, b: &PodShape, others_node| {
            a.peers.anti_affinity.iter().any(|term| picks(term, b) && self.are_near(node, others_node, &term.key))
        };
        !others.any(|other| pod.peers.sole_volumes.iter().any(|volume| other.peers.sole_volumes.contains(volume)))
            && !self
                .residents
                .iter()
                .any(|other| repels(pod, other.shape, other.node) || repels(other.shape, pod, other.node))
    }

    /// Whether affinity and spreads let the pod be the next to arrive.
    pub fn lets_arrive(&self, pod: &Newcomer, node: usize) -> bool {
        self.has_company(pod.shape, node) && pod.shape.peers.spread.iter().all(|spread| self.is_even(pod, spread, node))
    }

    fn has_company(&self, pod: &PodShape, node: usize) -> bool {
        let terms = &pod.peers.affinity;
        let wanted = |other: &PodShape| terms.iter().all(|term| picks(term, other));
        let company = || self.residents.iter().filter(|other| wanted(other.shape));
        let keyed = |node: usize| terms.iter().filter(|term| self.label(node, &term.key).is_some()).count();
        let is_first = || wanted(pod) && keyed(node) == terms.len() && company().all(|other| keyed(other.node) == 0);
        terms.iter().all(|term| company().any(|other| self.are_near(node, other.node, &term.key))) || is_first()
    }

    fn is_even(&self, pod: &Newcomer, spread: &Spread, node: usize) -> bool {
        let counts_in = |node: &usize| {
            pod.shape.peers.spread.iter().all(|each| self.label(*node, &each.term.key).is_some())
                && (!spread.honour_affinity || self.is_selected(pod, *node))
                && (!spread.honour_taints || pod.tolerates(&self.nodes[*node].1.taints))
        };
        let mut counts = BTreeMap::new();
        for node in (0..self.nodes.len()).filter(counts_in) {
            let here = self.residents.iter().filter(|other| other.node == node && !other.leaving);
            *counts.entry(self.label(node, &spread.term.key)).or_insert(0) +=
                here.filter(|other| picks(&spread.term, other.shape)).count();
        }
        let least = counts.values().min().filter(|_| counts.len() >= spread.min_domains as usize).unwrap_or(&0);
        let own = self.label(node, &spread.term.key);
        let after = counts.get(&own).unwrap_or(&0) + usize::from(picks(&spread.term, pod.shape));
        own.is_some() && after <= least + spread.max_skew as usize
    }
}
