//! What a pod is to its group.

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Pod, PodSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use muster_api::upstream::link::{Link, POD_GROUP};
use muster_api::validation::FieldError;
use muster_api::volcano::keys::GROUP_NAME;
use muster_api::well_known::JOBSET_NAME;
use muster_engine::{Labels, Name, Time};
use serde_json::Value;

use crate::meta;
use crate::volcano::member::Seed;

/// The API in which a group is declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Volcano's.
    Volcano,
    /// Kubernetes' own, in any edition.
    Upstream,
}

/// A pod as one of a PodGroup.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// The group.
    pub group: Name,
    /// How it comes to be in that.
    pub enrolment: Enrolment,
    /// Whether its containers have been started.
    pub is_running: bool,
    /// Whether Muster has bound it for its group.
    pub was_admitted: bool,
    /// The flavors that it was bound in.
    pub flavors: Vec<Name>,
    /// The LocalQueue that it was bound through.
    pub queue: Option<Name>,
    /// Its keys that have no effect.
    pub unsupported: Vec<&'static str>,
    /// In a tree of groups, the one that it is in.
    pub(crate) role: Name,
    /// Its index among the pods of that role.
    pub(crate) index: Option<u32>,
    pub(crate) shelter: Shelter,
}

/// How a pod comes to be in its group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Enrolment {
    /// It names one of Volcano's groups, or Volcano.
    Volcano {
        /// Whether it names the group yet.
        is_annotated: bool,
        /// What the group is made from, if it is one that is made for pods that name none.
        seed: Option<Box<Seed>>,
    },
    /// By one of the rules of the gang API.
    Upstream(Link),
}

impl Member {
    /// `None` for a pod that names no group. One that names Volcano is in one even so.
    pub(crate) fn of(pod: &Pod, spec: &PodSpec, faults: &mut Vec<FieldError>) -> Option<Self> {
        let upstream = Self::of_upstream(&pod.metadata);
        if upstream.is_some() && meta::annotation(&pod.metadata, GROUP_NAME).is_none() {
            return upstream;
        }
        let field = format_args!("metadata.annotations[{POD_GROUP}]");
        faults.extend(upstream.map(|_| FieldError::new(field, "the pod names one of Volcano's groups too")));
        Self::of_volcano(pod, spec, faults)
    }

    /// The API of its group.
    pub fn dialect(&self) -> Dialect {
        if self.link().is_some() { Dialect::Upstream } else { Dialect::Volcano }
    }

    /// How its group was found, if that is of the gang API.
    pub fn link(&self) -> Option<&Link> {
        if let Enrolment::Upstream(link) = &self.enrolment { Some(link) } else { None }
    }

    /// What its group is made from, if that is one of Volcano's and made for pods that name none.
    pub fn seed(&self) -> Option<&Seed> {
        if let Enrolment::Volcano { seed, .. } = &self.enrolment { seed.as_deref() } else { None }
    }

    /// The annotations by which its group is known once it is bound, and after it has ended.
    pub fn annotations(&self) -> BTreeMap<&'static str, String> {
        match &self.enrolment {
            Enrolment::Volcano { is_annotated: true, .. } => BTreeMap::new(),
            Enrolment::Volcano { .. } => [(GROUP_NAME, self.group.to_string())].into(),
            Enrolment::Upstream(link) => link.annotations().collect(),
        }
    }
}

/// What a pod or a group says about its eviction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Shelter {
    pub is_preemptable: Option<bool>,
    pub cooldown: Option<Duration>,
}

/// A pod of a group that has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ended {
    /// The API of the group.
    pub dialect: Dialect,
    /// The group.
    pub group: Name,
    /// Whether it has succeeded, rather than failed.
    pub has_succeeded: bool,
    /// Whether it has failed and its Job goes on without it.
    pub is_written_off: bool,
    /// When it ended, or else was first known to have.
    pub at: Time,
    /// Its [`family`].
    pub family: Name,
    pub(crate) role: Name,
    pub(crate) labels: Labels,
}

/// What the pods of one job have in common, given the UID of their controller.
pub fn family(labels: &Labels, controller: Option<&str>) -> Name {
    labels.get(JOBSET_NAME).cloned().unwrap_or_else(|| controller.unwrap_or_default().into())
}

impl Ended {
    pub(crate) fn new(pod: &ObjectMeta, dialect: Dialect, group: Name, role: Name) -> Self {
        let labels = meta::labels(pod);
        let family = family(&labels, meta::controller(pod).map(|owner| &*owner.uid));
        Self { dialect, group, has_succeeded: false, is_written_off: false, at: Time::default(), family, role, labels }
    }

    /// `None` unless the pod names a group and has ended.
    pub fn of(pod: &ObjectMeta, status: &Value, now: Time) -> Option<Self> {
        let (ended, phase) = (Self::of_volcano(pod).or_else(|| Self::of_upstream(pod))?, status["phase"].as_str()?);
        let unready = muster_api::untyped::each(&status["conditions"])
            .find(|it| it["type"] == "Ready" && it["status"] == "False");
        let at = unready.and_then(|it| meta::parse_time(it["lastTransitionTime"].as_str()?)).unwrap_or(now);
        matches!(phase, "Succeeded" | "Failed").then_some(Self { has_succeeded: phase == "Succeeded", at, ..ended })
    }

    /// Whether it counts toward its group's minimum, as no other pod will take its place.
    pub fn counts(&self) -> bool {
        self.has_succeeded || self.is_written_off
    }
}
