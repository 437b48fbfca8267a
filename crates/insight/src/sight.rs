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

/// The other kinds whose objects in the same namespace tell of one of this kind.
fn witnesses(kind: &str) -> &'static [Kind] {
    match kind {
        "PodGroup" | "CompositePodGroup" => &[Kind::Pod, Kind::Job, Kind::VolcanoJob],
        "Pod" => &[],
        _ => &[Kind::Workload],
    }
}

impl Shelf {
    /// Those of which any would show an object's name, the widest first.
    pub fn showing(Target { kind, key }: &Target) -> impl Iterator<Item = Self> + use<> {
        let witnesses = if kind.is_namespaced() { witnesses(kind.names().kind) } else { &[] };
        let kinds = [*kind].into_iter().chain(witnesses.iter().copied());
        let of = move |namespace: Name| kinds.clone().map(move |kind| Self { kind, namespace: namespace.clone() });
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
                || (!namespace.is_empty() && witnesses(kind).contains(&listed))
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
