//! How a gang can start.

use std::sync::Arc;

use crate::catalog::Catalog;
use crate::clear::Eviction;
use crate::cluster::{Cluster, Kit, Site, SlotRef};
use crate::demand::Demand;
use crate::place::Placement;
use crate::quota::{AccountId, Bill, Currency, FlavorId, add_to};
use crate::{Admission, Amount, Awaited, Charge, Grant, Name, Tenure, Time, Total};

#[derive(Clone)]
pub struct Plan {
    pub sets: Vec<SetPlan>,
    pub placement: Placement,
    pub way: Way,
}

#[derive(Clone)]
pub struct SetPlan {
    pub count: u32,
    /// For each pod.
    pub charges: Vec<(Currency, Amount)>,
    pub site: Arc<Site>,
}

/// What must happen first.
#[derive(Clone)]
pub enum Way {
    Clear,
    /// These evictions, and the going of all that is leaving.
    Evict(Vec<Eviction>),
    Await(Awaited),
}

impl Plan {
    pub fn evicts(&self) -> bool {
        matches!(&self.way, Way::Evict(evictions) if !evictions.is_empty())
    }

    /// Whether the two give the same sizes in the same flavors.
    pub fn grants_as(&self, other: &Self) -> bool {
        self.sets.iter().zip(&other.sets).all(|(a, b)| a.count == b.count && a.charges == b.charges)
    }

    pub fn bill(&self) -> Bill {
        let mut bill = Bill::new();
        for set in &self.sets {
            set.charges
                .iter()
                .for_each(|(currency, each)| add_to(&mut bill, *currency, Total::from(*each) * Total::from(set.count)));
        }
        bill
    }

    /// The plan for the caller to record.
    pub fn record(
        &self,
        cluster: &Cluster,
        catalog: &Catalog,
        demand: &Demand,
        queue: Option<Name>,
        now: Time,
    ) -> Admission {
        let grants = self.sets.iter().zip(&demand.sets).map(|(set, demand)| Grant {
            name: demand.spec.name.clone(),
            count: set.count,
            charges: wire_charges(&set.charges, cluster, catalog),
            nodes: Vec::new(),
        });
        let mut pod_sets: Vec<Grant> = grants.collect();
        // A node may have gone since the last cycle.
        for (at, node, _) in &self.placement {
            pod_sets[at.set].nodes.extend(cluster.get_node(*node).map(|node| node.name.clone()));
        }
        Admission { queue, pod_sets, since: now, tenure: Tenure::Ordinary }
    }

    /// What a record says, sound or not, with those of its nodes that are in the cluster.
    pub fn from_record(
        cluster: &mut Cluster,
        catalog: &mut Catalog,
        demand: &Demand,
        queue: AccountId,
        record: &Admission,
    ) -> Self {
        let grants: Vec<_> = demand.sets.iter().map(|set| record.grant(&set.spec.name)).collect();
        let mut sets = Vec::new();
        // The pod sets of a unit get one site, as they did when they were admitted.
        for (unit, grants) in demand.units.iter().map(|unit| (unit, &grants[unit.sets.clone()])) {
            let charges = grants.iter().flatten().flat_map(|grant| &grant.charges);
            let flavors: Vec<_> = charges.map(|charge| catalog.flavor_id(&charge.flavor)).collect();
            let site = catalog.site(cluster, queue, &flavors, unit.topology.as_ref());
            for grant in grants {
                let charges = grant.iter().flat_map(|grant| &grant.charges).map(|charge| {
                    ((catalog.flavor_id(&charge.flavor), cluster.resource(&charge.resource)), charge.per_pod.max(0))
                });
                let count = grant.map_or(0, |grant| grant.count);
                sets.push(SetPlan { count, charges: charges.collect(), site: site.clone() });
            }
        }
        let nodes = grants.iter().enumerate().flat_map(|(set, grant)| {
            (0..)
                .zip(grant.iter().flat_map(|grant| &grant.nodes))
                .map(move |(index, name)| (SlotRef { set, index }, name))
        });
        let placement = nodes.filter_map(|(at, name)| Some((at, cluster.find_node(name)?, Kit::Empty))).collect();
        Self { sets, placement, way: Way::Clear }
    }
}

pub fn wire_charges(charges: &[(Currency, Amount)], cluster: &Cluster, catalog: &Catalog) -> Vec<Charge> {
    let charge = |&((flavor, resource), per_pod): &(Currency, Amount)| Charge {
        resource: cluster.resource_name(resource).clone(),
        flavor: catalog.flavor_name(flavor).clone(),
        per_pod,
    };
    charges.iter().filter(|((flavor, _), _)| *flavor != FlavorId::of_caps()).map(charge).collect()
}
