//! Which names a user may learn.

use std::collections::BTreeSet;

use muster_engine::Name;
use muster_reconcile::{Kind, Target};

use crate::model::{Explained, Subject};

/// The objects of one kind in a namespace, or with an empty one in the whole cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shelf {
    /// The kind.
    pub kind: Kind,
    /// The namespace.
    pub namespace: Name,
}

/// What a user may list.
#[derive(Clone, Debug)]
pub enum Sight {
    /// All.
    Everything,
    /// These.
    Only(BTreeSet<Shelf>),
}

/// A Workload names its job, and no group or lone pod.
fn has_a_workload(kind: &str) -> bool {
    !["Pod", "PodGroup", "CompositePodGroup"].contains(&kind)
}

impl Shelf {
    /// Those of which any would show an object's name, the widest first.
    pub fn showing(Target { kind, key }: &Target) -> impl Iterator<Item = Self> + use<> {
        let is_job = kind.is_namespaced() && has_a_workload(kind.names().kind);
        let kinds = [Some(*kind), is_job.then_some(Kind::Workload)];
        let of = move |namespace: Name| {
            kinds.into_iter().flatten().map(move |kind| Self { kind, namespace: namespace.clone() })
        };
        [Name::from(""), key.namespace.clone()].into_iter().flat_map(of)
    }
}

impl Sight {
    pub(crate) fn has(&self, kind: Kind, namespace: &str) -> bool {
        self.any(namespace, |its_kind| its_kind == kind)
    }

    fn any(&self, namespace: &str, is_wanted: impl Fn(Kind) -> bool) -> bool {
        let Self::Only(shelves) = self else { return true };
        shelves.iter().any(|it| (it.namespace.is_empty() || *it.namespace == *namespace) && is_wanted(it.kind))
    }

    pub(crate) fn sees(&self, Subject { api_version, kind, namespace, .. }: &Subject) -> bool {
        self.any(namespace, |listed| {
            (listed.names().kind == kind && listed.names().api_version == api_version)
                || (listed == Kind::Workload && !namespace.is_empty() && has_a_workload(kind))
        })
    }
}

impl Explained {
    /// Takes out the names of other jobs that a user may not know of.
    pub fn redact(&mut self, sight: &Sight) {
        for account in &mut self.items {
            let holders = account.quota.iter_mut().flat_map(|need| &mut need.holders).map(|it| &mut it.subject);
            for other in holders.chain(account.eviction.iter_mut().map(|it| &mut it.by)) {
                other.take_if(|subject| !sight.sees(subject));
            }
        }
    }
}
