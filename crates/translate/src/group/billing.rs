//! The queue that a group is charged to, and what that says about its pods.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use muster_api::config::Config;
use muster_api::kueue::{ClusterQueue, LocalQueue, ResourceFlavor};
use muster_api::timing::QueueTiming;
use muster_engine::{Holds, Labels, Name, Resources};

use crate::amounts::PODS;
use crate::charge::Tariff;
use crate::volcano::queues::Standing;
use crate::{usage, volcano};

/// Where a group is charged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Billing {
    /// Its Queue or ClusterQueue, which is empty if it has none.
    pub queue: Name,
    pub(super) lane: Name,
    pub(super) default_runtime: Option<Duration>,
    pub(super) min_runtime: Duration,
    pub(super) holds: Holds,
    ledger: Ledger,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Ledger {
    /// It is charged nothing.
    #[default]
    None,
    /// Every resource comes in one flavor.
    Volcano,
    Kueue(Arc<Tariff>, Vec<Offer>),
}

/// Some resources, and the flavors that they come in, each with the labels of its nodes.
#[derive(Clone, Debug, PartialEq)]
struct Offer {
    resources: BTreeSet<Name>,
    flavors: Vec<(Name, Labels)>,
}

impl Billing {
    pub(crate) fn of_volcano(queue: Name, standing: Option<&Standing>) -> Self {
        let (default_runtime, min_runtime, holds) =
            standing.map(|it| (it.default_runtime, it.min_runtime, it.holds)).unwrap_or_default();
        Self { queue, lane: Name::default(), default_runtime, min_runtime, holds, ledger: Ledger::Volcano }
    }

    /// Through a LocalQueue, whose ClusterQueue may not exist.
    pub fn of_kueue<'a>(
        (local, cluster): (&LocalQueue, Option<&ClusterQueue>),
        flavor: impl Fn(&str) -> Option<&'a ResourceFlavor>,
        config: &Config,
    ) -> Self {
        let timings = [Some(&local.metadata), cluster.map(|queue| &queue.metadata)];
        let timings: Vec<QueueTiming> = timings.into_iter().flatten().map(QueueTiming::of).collect();
        let labels = |name: &str| flavor(name).into_iter().flat_map(|flavor| &flavor.spec.node_labels).collect();
        let offers = cluster.into_iter().flat_map(|queue| &queue.spec.resource_groups).map(|group| Offer {
            resources: group.covered_resources.iter().map(Name::from).collect(),
            flavors: group.flavors.iter().map(|each| ((&each.name).into(), labels(&each.name))).collect(),
        });
        let [namespace, name] =
            [&local.metadata.namespace, &local.metadata.name].map(|it| it.as_deref().unwrap_or_default());
        Self {
            queue: (&local.spec.cluster_queue).into(),
            lane: usage::lane(namespace, name),
            default_runtime: timings.iter().find_map(|timing| timing.default_runtime),
            min_runtime: timings.iter().filter_map(|timing| timing.min_runtime).max().unwrap_or_default(),
            holds: if timings.iter().any(|timing| timing.holds == Some(false)) { Holds::Off } else { Holds::On },
            ledger: Ledger::Kueue(Arc::new(Tariff::of(config)), offers.collect()),
        }
    }

    /// Whether devices are charged under the names that their classes are mapped to.
    pub(super) fn maps_devices(&self) -> bool {
        matches!(self.ledger, Ledger::Kueue(..))
    }

    /// What the engine calls its queue.
    pub(super) fn account(&self) -> Option<Name> {
        match self.ledger {
            Ledger::None => None,
            Ledger::Volcano => Some(volcano::account(&self.queue)),
            Ledger::Kueue(..) => Some(self.queue.clone()),
        }
    }

    /// What the queue must cover of a pod's request, and what is charged only where it does.
    pub(super) fn charges(&self, request: Resources) -> (Resources, Resources) {
        match &self.ledger {
            Ledger::None => Default::default(),
            Ledger::Volcano => (Resources::default(), request),
            Ledger::Kueue(tariff, _) => {
                let own = request.iter().filter(|(name, _)| &***name != PODS);
                tariff.charge(&own.map(|(name, amount)| (name.to_string(), amount)).collect())
            }
        }
    }

    /// The flavors of a pod, where there is a choice: those that are `known`, or else the first that suit its node.
    pub(super) fn flavors(&self, request: &Resources, known: &[Name], node: Option<&Labels>) -> Vec<Name> {
        let Ledger::Kueue(_, offers) = &self.ledger else { return Vec::new() };
        let (needed, optional) = self.charges(request.clone());
        let is_used =
            |offer: &&Offer| needed.iter().chain(optional.iter()).any(|(name, _)| offer.resources.contains(name));
        let flavor = |Offer { flavors, .. }: &Offer| {
            let suits = |(_, labels): &&(Name, Labels)| node.is_some_and(|node| node.contains(labels));
            let found = flavors.iter().find(|(name, _)| known.contains(name)).or_else(|| flavors.iter().find(suits));
            found.or(flavors.first()).map(|(name, _)| name.clone())
        };
        offers.iter().filter(is_used).filter_map(flavor).collect()
    }

    /// The one of a pod's flavors that a resource is taken from, if it is charged.
    pub(super) fn flavor_of(&self, resource: &Name, flavors: &[Name]) -> Option<Name> {
        match &self.ledger {
            Ledger::None => None,
            Ledger::Volcano => Some(volcano::FLAVOR.into()),
            Ledger::Kueue(_, offers) => {
                let offer = offers.iter().find(|offer| offer.resources.contains(resource))?;
                offer.flavors.iter().map(|(name, _)| name).find(|name| flavors.contains(name)).cloned()
            }
        }
    }
}
