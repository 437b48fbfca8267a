//! Kubernetes' own gang API in the terms of [groups](crate::group). Every edition has been converted to one shape.

pub mod owner;
pub mod phases;
pub mod rules;
pub mod status;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::keys::{ADMITTED_WITH_GROUP, CHARGED_TO, FLAVORS};
use muster_api::upstream::link::Link;
use muster_engine::Name;

use crate::group::member::{Dialect, Ended, Enrolment, Member, Shelter};
use crate::jobs::kinds::batch;
use crate::meta;
use crate::pod::PodFacts;

fn link_of(pod: &ObjectMeta) -> Option<Link> {
    Link::annotated(|key| meta::annotation(pod, key))
}

impl Member {
    fn of_link(link: Link, index: Option<u32>) -> Self {
        let group = Name::from(&link.group);
        Self {
            role: group.clone(),
            group,
            enrolment: Enrolment::Upstream(link),
            is_running: false,
            was_admitted: false,
            flavors: Vec::new(),
            queue: None,
            unsupported: Vec::new(),
            index,
            shelter: Shelter::default(),
        }
    }

    /// `None` unless the pod's annotations name a group.
    pub(crate) fn of_upstream(pod: &ObjectMeta) -> Option<Self> {
        let flavors = meta::annotation(pod, FLAVORS).into_iter().flat_map(|names| names.split(','));
        Some(Self {
            was_admitted: meta::annotation(pod, ADMITTED_WITH_GROUP).is_some(),
            flavors: flavors.map(Name::from).collect(),
            queue: meta::annotation(pod, CHARGED_TO).map(Name::from),
            ..Self::of_link(link_of(pod)?, batch::rank(pod))
        })
    }

    /// A pod in the group that its owners give it.
    pub fn linked(pod: &PodFacts, link: Link) -> Self {
        let (was_admitted, flavors, queue) =
            pod.member.as_ref().map(|it| (it.was_admitted, it.flavors.clone(), it.queue.clone())).unwrap_or_default();
        Self { was_admitted, flavors, queue, ..Self::of_link(link, pod.rank) }
    }
}

impl Ended {
    pub(crate) fn of_upstream(pod: &ObjectMeta) -> Option<Self> {
        let group = Name::from(link_of(pod)?.group);
        Some(Self::new(pod, Dialect::Upstream, group.clone(), group))
    }
}
