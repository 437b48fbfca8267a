//! Exclusive placement. An operator creates one pod of each part, and the others only once that is bound. So the parts
//! are planned in advance, each as a set with the rules that its pods will have.

use std::sync::Arc;

use muster_engine::{
    Effect, Group, Labels, Member, Name, PeerTerm, PodSelector, PodSet, PodShape, Selector, Sourcing, Test, Toleration,
};

use crate::jobs::{Fence, Staging};
use crate::seating::part_name;

/// A pod set as a member of its gang: itself, or the group of its parts.
pub(crate) fn member(set: PodSet, staging: Option<&Staging>) -> Member {
    let Some(Staging { fence: Some(fence), priority_label, .. }) = staging else { return Member::Pods(set) };
    let shape = |part| Arc::new(fenced(&set.shape, fence, part, *priority_label));
    match fence.parts() {
        0 => Member::Pods(set),
        1 => Member::Pods(PodSet { shape: shape(0), ..set }),
        parts => {
            let count = set.count / parts as u32;
            let part = |index| {
                let (name, locality) = (part_name(&set.name, index as u32), Default::default());
                Member::Pods(PodSet { name, count, shape: shape(index), locality, ..set.clone() })
            };
            let (members, locality) = ((0..parts).map(part).collect(), set.locality.clone());
            Member::Group(Group { members, locality, sourcing: Sourcing::Shared, ..Group::default() })
        }
    }
}

fn with(labels: &Labels, key: &str, value: &str) -> Labels {
    let others = labels.iter().filter(|(other, _)| &***other != key).map(|(key, value)| (key.clone(), value.clone()));
    others.chain([(key.into(), value.into())]).collect()
}

fn fenced(shape: &PodShape, fence: &Fence, part: usize, priority_label: Option<&str>) -> PodShape {
    let mut shape = shape.clone();
    match fence {
        Fence::Labelled { label, values, taint } => {
            let nodes = Arc::make_mut(&mut shape.nodes);
            nodes.selector = with(&nodes.selector, label, &values[part]);
            nodes.tolerations.push(Toleration {
                key: Some((*taint).into()),
                value: Test::Exists,
                effect: Some(Effect::NoSchedule),
            });
        }
        Fence::Exclusive { level, label, values } => {
            let (identity, own) = (&mut shape.identity, vec![Name::from(&values[part])]);
            identity.labels = with(&identity.labels, label, &values[part]);
            let peers = priority_label.and_then(|key| Some((key, Test::In(vec![identity.labels.get(key)?.clone()]))));
            let (namespaces, namespace_labels) = if peers.is_some() {
                (Vec::new(), Some(Selector::default()))
            } else {
                (vec![identity.namespace.clone()], None)
            };
            let term = |labels: Selector| PeerTerm {
                pods: PodSelector {
                    namespaces: namespaces.clone(),
                    namespace_labels: namespace_labels.clone(),
                    labels,
                },
                key: level.into(),
            };
            shape.peers.affinity.push(term([(*label, Test::In(own.clone()))].into_iter().collect()));
            let others = [(*label, Test::Exists), (*label, Test::NotIn(own))].into_iter().chain(peers);
            shape.peers.anti_affinity.push(term(others.collect()));
        }
    }
    shape
}
