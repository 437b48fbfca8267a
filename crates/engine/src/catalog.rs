//! The queues, cohorts and flavors as configured, and what is wrong with them.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::cluster::{Cluster, ResourceId, Site};
use crate::quota::{AccountId, AccountKind, Currency, FlavorId, Ledger, Limits, Rank};
use crate::store::{Dense, Interner};
use crate::{
    Amount, CohortSpec, FlavorSpec, Intake, Name, NodeSupply, PodSet, QueueFault, QueueSpec, Quota, Rights, Targets,
};

pub struct Queue {
    pub spec: QueueSpec,
    /// Each covered resource, with the index of its group.
    pub covers: FxHashMap<Name, (ResourceId, usize)>,
    /// The flavors of each group.
    pub groups: Vec<Vec<FlavorId>>,
    /// By lane. A cap is quota in a currency of its own that is never lent, so evictions and holds count it like any.
    pub caps: FxHashMap<Name, Vec<Cap>>,
    /// These two follow from other objects too, and are current once the catalog is settled.
    fault: Option<QueueFault>,
    pub all_have_topology: bool,
}

pub struct Cap {
    pub resource: Name,
    pub currency: Currency,
}

impl Queue {
    /// What one pod of a set counts against the caps of a lane.
    pub fn cap_charges(&self, lane: &Name, set: &PodSet) -> impl Iterator<Item = (Currency, Amount)> {
        let charge =
            |cap: &Cap| (cap.currency, set.charge.get(&cap.resource).max(set.charge_if_covered.get(&cap.resource)));
        self.caps.get(lane).into_iter().flatten().map(charge).filter(|(_, amount)| *amount > 0)
    }
}

pub struct Catalog {
    flavor_names: Interner<FlavorId>,
    flavors: Dense<FlavorId, Option<FlavorSpec>>,
    cohorts: FxHashMap<Name, CohortSpec>,
    queues: BTreeMap<AccountId, Queue>,
    /// The queue of gangs that name none. It covers nothing and charges nothing, and in it higher priority evicts lower.
    implicit: AccountId,
    /// That of pods with no flavor.
    supply: NodeSupply,
}

impl Catalog {
    pub fn new(ledger: &mut Ledger) -> Self {
        let implicit = ledger.account(AccountKind::Implicit, "");
        let (covers, groups, caps) = Default::default();
        let mut flavor_names = Interner::default();
        // The first id is that of caps.
        flavor_names.intern(&"/caps".into());
        let spec = QueueSpec { rights: Rights { within: Targets::Lower, ..Rights::default() }, ..QueueSpec::default() };
        let queues =
            BTreeMap::from([(implicit, Queue { spec, covers, groups, caps, fault: None, all_have_topology: false })]);
        Self {
            flavor_names,
            flavors: Dense::default(),
            cohorts: FxHashMap::default(),
            queues,
            implicit,
            supply: NodeSupply::Fixed,
        }
    }

    pub fn account(&self, ledger: &mut Ledger, queue: Option<&Name>) -> AccountId {
        queue.map_or(self.implicit, |name| ledger.account(AccountKind::Queue, name))
    }

    pub fn is_implicit(&self, queue: AccountId) -> bool {
        queue == self.implicit
    }

    pub fn flavor_id(&mut self, name: &Name) -> FlavorId {
        self.flavor_names.intern(name)
    }

    pub fn flavor_name(&self, id: FlavorId) -> &Name {
        self.flavor_names.name(id)
    }

    pub fn flavor(&self, id: FlavorId) -> Option<&FlavorSpec> {
        self.flavors.get(id)?.as_ref()
    }

    pub fn queue(&self, id: AccountId) -> Option<&Queue> {
        self.queues.get(&id)
    }

    /// The queue, if it admits.
    pub fn open_queue(&self, id: AccountId) -> Result<&Queue, QueueFault> {
        let queue = self.queues.get(&id).ok_or(QueueFault::Missing)?;
        queue.fault.clone().map_or(Ok(queue), Err)
    }

    /// Whether any gang could wait for nodes.
    pub fn may_grow(&self) -> bool {
        let of_flavors = self.flavors.iter().filter_map(|(_, flavor)| Some(flavor.as_ref()?.supply));
        of_flavors.chain([self.supply]).any(|supply| supply != NodeSupply::Fixed)
    }

    /// Each setter returns whether anything changed.
    pub fn set_supply(&mut self, supply: NodeSupply) -> bool {
        std::mem::replace(&mut self.supply, supply) != supply
    }

    pub fn set_flavor(&mut self, name: &Name, spec: Option<FlavorSpec>) -> bool {
        let id = self.flavor_id(name);
        let changed = self.flavor(id) != spec.as_ref();
        *self.flavors.entry(id) = spec;
        changed
    }

    pub fn set_cohort(
        &mut self,
        cluster: &mut Cluster,
        ledger: &mut Ledger,
        name: Name,
        spec: Option<CohortSpec>,
    ) -> bool {
        if self.cohorts.get(&name) == spec.as_ref() {
            return false;
        }
        let id = ledger.account(AccountKind::Cohort, &name);
        let CohortSpec { parent, quotas, weight, priority, sharing } = spec.clone().unwrap_or_default();
        ledger.configure(id, parent.as_ref(), Rank { weight, priority, sharing }, self.limits(cluster, &quotas));
        match spec {
            Some(spec) => self.cohorts.insert(name, spec),
            None => self.cohorts.remove(&name),
        };
        true
    }

    pub fn set_queue(
        &mut self,
        cluster: &mut Cluster,
        ledger: &mut Ledger,
        name: &Name,
        spec: Option<QueueSpec>,
    ) -> bool {
        let id = ledger.account(AccountKind::Queue, name);
        if self.queues.get(&id).map(|queue| &queue.spec) == spec.as_ref() {
            return false;
        }
        let Some(spec) = spec else {
            ledger.configure(id, None, Rank::default(), FxHashMap::default());
            return self.queues.remove(&id).is_some();
        };
        let rank = Rank { weight: spec.weight, priority: spec.priority, ..Rank::default() };
        let (mut limits, mut caps) = (self.limits(cluster, &spec.quotas), FxHashMap::<Name, Vec<Cap>>::default());
        for (lane, (resource, most)) in spec.caps.iter().flat_map(|(lane, all)| all.iter().map(move |it| (lane, it))) {
            let currency = (FlavorId::of_caps(), cluster.resource(&format!(" {lane} {resource}").into()));
            limits.insert(currency, Limits::new(most, Some(0), Some(0)));
            caps.entry(lane.clone()).or_default().push(Cap { resource: resource.clone(), currency });
        }
        ledger.configure(id, spec.cohort.as_ref(), rank, limits);
        let mut covers = FxHashMap::default();
        let mut groups = Vec::new();
        for (index, group) in spec.groups.iter().enumerate().filter(|(_, group)| !group.flavors.is_empty()) {
            covers.extend(group.resources.iter().map(|name| (name.clone(), (cluster.resource(name), index))));
            groups.resize(index, Vec::new());
            groups.push(group.flavors.iter().map(|name| self.flavor_id(name)).collect());
        }
        self.queues.insert(id, Queue { spec, covers, groups, caps, fault: None, all_have_topology: false });
        true
    }

    fn limits(&mut self, cluster: &mut Cluster, quotas: &[Quota]) -> FxHashMap<Currency, Limits> {
        let limits = quotas.iter().map(|quota| {
            let currency = (self.flavor_id(&quota.flavor), cluster.resource(&quota.resource));
            (currency, Limits::new(quota.nominal, quota.borrowing_limit, quota.lending_limit))
        });
        limits.collect()
    }

    /// Works out every queue's fault, given a settled ledger.
    pub fn settle(&mut self, cluster: &Cluster, ledger: &Ledger) {
        let mut queues = std::mem::take(&mut self.queues);
        for (id, queue) in &mut queues {
            let cycle = queue.spec.cohort.clone().filter(|_| ledger.root(*id).is_none()).map(QueueFault::Cycle);
            queue.fault = self.fault(cluster, queue).or(cycle);
            let mut flavors = queue.groups.iter().flatten().filter_map(|id| self.flavor(*id));
            queue.all_have_topology = flavors.all(|flavor| flavor.topology.is_some());
        }
        self.queues = queues;
    }

    fn fault(&self, cluster: &Cluster, queue: &Queue) -> Option<QueueFault> {
        let flavors = || queue.groups.iter().flatten().map(|id| (self.flavor_name(*id), self.flavor(*id)));
        let missing: Vec<Name> = flavors().filter(|(_, spec)| spec.is_none()).map(|(name, _)| name.clone()).collect();
        if queue.spec.intake == Intake::Held {
            return Some(QueueFault::Held);
        }
        if !missing.is_empty() {
            return Some(QueueFault::FlavorsMissing(missing));
        }
        flavors().find_map(|(flavor, spec)| {
            let topology = spec?.topology.clone().filter(|name| cluster.topology(name).is_none())?;
            Some(QueueFault::TopologyMissing { flavor: flavor.clone(), topology })
        })
    }

    /// What a queue and some flavors, taken together, ask of nodes. Unless the pods bring a topology, the first flavor
    /// by name that has one gives it.
    pub fn site(&self, cluster: &mut Cluster, queue: AccountId, flavors: &[FlavorId], own: Option<&Name>) -> Arc<Site> {
        let mut flavors = flavors.to_vec();
        flavors.sort_by_key(|id| self.flavor_name(*id));
        flavors.dedup();
        let specs = || flavors.iter().filter_map(|id| self.flavor(*id));
        let topology = own.or_else(|| specs().find_map(|spec| spec.topology.as_ref()));
        let supply = match () {
            () if flavors.is_empty() => self.supply,
            () if specs().any(|spec| spec.supply == NodeSupply::Foreign) => NodeSupply::Foreign,
            () if specs().any(|spec| spec.supply == NodeSupply::Fixed) => NodeSupply::Fixed,
            () => specs().next().map_or(NodeSupply::Fixed, |spec| spec.supply),
        };
        Arc::new(Site {
            supply,
            flavors: flavors.iter().map(|id| self.flavor_name(*id).clone()).collect(),
            labels: specs().map(|spec| spec.labels.clone()).collect(),
            tolerations: specs().flat_map(|spec| spec.tolerations.iter().cloned()).collect(),
            rules: self.queue(queue).map(|queue| queue.spec.nodes.clone()).unwrap_or_default(),
            tree: topology.map_or(Cluster::flat(), |name| cluster.tree_id(name)),
        })
    }
}
