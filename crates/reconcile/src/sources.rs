//! What the engine is told of flavors and queues depends on more than each one's object: on autoscalers, on checks,
//! on the caps of LocalQueues, and on the nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_api::kueue::{CapacityShares, LocalQueue, ResourceGroup};
use muster_engine::{Input, Name, NodeSupply, Resources, Time, Total};
use muster_translate::review::Routes;
use muster_translate::supply::{self, Market};
use muster_translate::{queues, usage};

use crate::store::{Store, put, replace};
use crate::{Key, Kind, Object, Reconciler, Target};

/// cluster-autoscaler deletes its ConfigMap whenever it stops, also for a restart.
const BRIEF_ABSENCE: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Sources {
    market: Market,
    /// The objects that show an autoscaler, and until when the last one that went still counts.
    signs: BTreeSet<Target>,
    lingers_until: Option<Time>,
    /// Whether the market follows from the objects as they are.
    is_current: bool,
    checks_have_changed: bool,
    /// By LocalQueue, its ClusterQueue and cap.
    caps: BTreeMap<Key, (Name, Resources)>,
    /// The ClusterQueues and Cohorts that have shares, with their quotas as written. The stored ones have those that
    /// are in force.
    sharers: BTreeMap<Target, (CapacityShares, Vec<ResourceGroup>)>,
    /// By flavor. It is emptied by any change of a node or a flavor.
    capacities: BTreeMap<Name, BTreeMap<Name, Total>>,
    shares_are_stale: bool,
    /// Whether a MultiKueueCluster has been seen, or a Workload that names one.
    pub has_had_workers: bool,
    are_routes_told: bool,
}

impl Sources {
    pub fn market(&self) -> &Market {
        &self.market
    }

    pub fn general(&self) -> NodeSupply {
        self.market.general_supply()
    }

    pub fn forget_capacities(&mut self) {
        self.capacities.clear();
        self.shares_are_stale = true;
    }

    pub fn note_queue_change(&mut self) {
        (self.is_current, self.are_routes_told) = (false, false);
    }
}

impl Reconciler {
    pub(crate) fn set_sign(&mut self, target: &Target, exists: bool) {
        let sources = &mut self.sources;
        if if exists { sources.signs.insert(target.clone()) } else { sources.signs.remove(target) } {
            (sources.is_current, sources.lingers_until) = (false, (!exists).then(|| self.now + BRIEF_ABSENCE));
            sources.lingers_until.inspect(|until| self.outbox.remind(*until, target.clone()));
        }
    }

    pub(crate) fn set_check(&mut self, Target { kind, key }: &Target, object: Option<Object>) {
        let panel = &mut self.store.panel;
        match (kind, object) {
            (_, Some(Object::AdmissionCheck(check))) => _ = panel.checks.insert(key.name.clone(), *check),
            (_, Some(Object::ProvisioningRequestConfig(config))) => _ = panel.configs.insert(key.name.clone(), *config),
            (Kind::AdmissionCheck, _) => _ = panel.checks.remove(&key.name),
            _ => _ = panel.configs.remove(&key.name),
        }
        (self.sources.checks_have_changed, self.sources.are_routes_told) = (true, false);
    }

    /// Whether there is, or may be, anything for a [`Dispatcher`](crate::Dispatcher) to do.
    pub fn needs_a_dispatcher(&self) -> bool {
        self.sources.has_had_workers || self.store.panel.has_a_dispatch()
    }

    /// Which LocalQueues lead to other clusters. `None` without a MultiKueue check.
    pub fn routes(&self) -> Option<Routes> {
        let Store { panel, local_queues, cluster_queues, .. } = &self.store;
        let route = |(key, local): (&Key, &LocalQueue)| {
            let dispatches = panel.dispatches(cluster_queues.get(local.spec.cluster_queue.as_str())?)?;
            Some(((key.namespace.clone(), key.name.clone()), dispatches))
        };
        panel.has_a_dispatch().then(|| Routes(local_queues.iter().filter_map(route).collect()))
    }

    /// Whether [`Self::routes`] may have changed since the last call.
    pub fn take_route_change(&mut self) -> bool {
        !std::mem::replace(&mut self.sources.are_routes_told, true)
    }

    pub(crate) fn note_provisioning_service(&mut self, is_served: bool) {
        let was_served = !std::mem::replace(&mut self.store.panel.lacks_requests, !is_served);
        self.sources.checks_have_changed |= was_served != is_served;
    }

    pub(crate) fn set_cap(&mut self, key: &Key, queue: Option<&LocalQueue>) {
        let new = queue.and_then(|queue| Some((Name::from(&queue.spec.cluster_queue), queues::cap(queue)?)));
        let old = self.sources.caps.get(key).cloned();
        if put(&mut self.sources.caps, key, new.clone()) {
            old.into_iter().chain(new).for_each(|(queue, _)| self.tell_cluster_queue(&queue));
        }
    }

    pub(crate) fn tell_flavor(&mut self, name: &Name) {
        let spec = self.store.flavors.get(name).map(|flavor| queues::flavor(flavor, &self.sources.market));
        self.tell(Input::Flavor(name.clone(), spec));
    }

    fn tell_cluster_queue(&mut self, name: &Name) {
        let own = self.sources.caps.iter().filter(|(_, (queue, _))| queue == name);
        let caps = own.map(|(key, (_, cap))| (usage::lane(&key.namespace, &key.name), cap.clone())).collect();
        let spec = self.store.cluster_queues.get(name).map(|it| queues::cluster_queue(it, &self.store.panel, caps));
        self.tell(Input::Queue(name.clone(), spec));
    }

    /// Follows the storing of a ClusterQueue or Cohort as it is written.
    pub(crate) fn take_in_quotas(&mut self, target: &Target) {
        let name = &target.key.name;
        let written = match target.kind {
            Kind::Cohort => self.store.cohorts.get(name).map(|it| (&it.metadata, &it.spec.resource_groups)),
            _ => self.store.cluster_queues.get(name).map(|it| (&it.metadata, &it.spec.resource_groups)),
        };
        let shares =
            written.and_then(|(metadata, groups)| Some((CapacityShares::of(metadata, groups).ok()??, groups.clone())));
        replace(&mut self.sources.sharers, target, shares);
        self.share_out(target);
        self.tell_quotas(target);
    }

    fn tell_quotas(&mut self, Target { kind, key: Key { name, .. } }: &Target) {
        match kind {
            Kind::Cohort => self.tell(Input::Cohort(name.clone(), self.store.cohorts.get(name).map(queues::cohort))),
            _ => self.tell_cluster_queue(name),
        }
    }

    /// Returns whether a quota has changed.
    fn share_out(&mut self, target: &Target) -> bool {
        let (Sources { sharers, capacities, .. }, store) = (&mut self.sources, &mut self.store);
        let Some((shares, written)) = sharers.get(target) else { return false };
        let groups = supply::shared(written, shares, |flavor, resource| {
            let count = || store.flavors.get(flavor).map(|it| supply::capacity(it, store.nodes().values()));
            let all = capacities.entry(flavor.into()).or_insert_with(|| count().unwrap_or_default());
            all.get(resource).copied().unwrap_or(0)
        });
        let stored = match target.kind {
            Kind::Cohort => store.cohorts.get_mut(&target.key.name).map(|it| &mut it.spec.resource_groups),
            _ => store.cluster_queues.get_mut(&target.key.name).map(|it| &mut it.spec.resource_groups),
        };
        stored.is_some_and(|stored| std::mem::replace(stored, groups) != *stored)
    }

    pub(crate) fn observe_sources(&mut self) {
        if std::mem::take(&mut self.sources.shares_are_stale) {
            for target in Vec::from_iter(self.sources.sharers.keys().cloned()) {
                if self.share_out(&target) {
                    self.tell_quotas(&target);
                    self.outbox.touch(target);
                }
            }
        }
        let sources = &mut self.sources;
        let has_lapsed = sources.lingers_until.take_if(|until| *until <= self.now).is_some();
        let of_checks = std::mem::take(&mut sources.checks_have_changed);
        if std::mem::replace(&mut sources.is_current, true) && !has_lapsed && !of_checks {
            return;
        }
        let has_autoscaler = !sources.signs.is_empty() || sources.lingers_until.is_some();
        let market =
            Market::new(self.config.placement, has_autoscaler, self.store.cluster_queues.values(), &self.store.panel);
        if std::mem::replace(&mut sources.market, market) != sources.market {
            Vec::from_iter(self.store.flavors.keys().cloned()).iter().for_each(|name| self.tell_flavor(name));
            self.tell(Input::Supply(self.sources.general()));
            self.volcano.queues.is_untold = true;
            self.revisit_groups(None);
        }
        if of_checks {
            self.spread_check_change();
        }
    }

    fn spread_check_change(&mut self) {
        self.store.panel.checks.keys().for_each(|name| self.outbox.touch(Kind::AdmissionCheck.at(&Key::global(name))));
        let vetted =
            self.store.cluster_queues.iter().filter(|(_, it)| muster_translate::checks::is_required_by(it, None));
        for name in Vec::from_iter(vetted.map(|(name, _)| name.clone())) {
            let queue = Kind::ClusterQueue.at(&Key::global(&name));
            self.tell_cluster_queue(&name);
            self.spread_queue_change(&queue);
            self.outbox.touch(queue);
        }
    }
}
