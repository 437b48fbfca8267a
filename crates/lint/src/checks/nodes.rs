//! Flavors, quotas and topologies against the nodes. Most findings are warnings, as a pool may yet grow.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::Node;
use muster_api::kueue::{
    AdmissionCheck, CheckController, ClusterQueue, Cohort, ResourceFlavor, ResourceGroup, Topology,
};
use muster_api::simulated::Growth;
use muster_api::text::listed;
use muster_api::upstream;
use muster_api::volcano::Queue;
use muster_engine::{Labels, NodeSpec, NodeSupply, Total};
use muster_reconcile::{Key, Kind};
use muster_translate::checks::Panel;
use muster_translate::devices::CLASS_PREFIX;
use muster_translate::supply::Market;
use muster_translate::{amounts, node, queues};
use serde::Deserialize;

use crate::input::Item;
use crate::spelling::{did_you_mean, nearest, suggest};
use crate::{Code, Finding, Input, Severity};

/// Some nodes, with their names.
type Pool<'a> = Vec<&'a (String, NodeSpec)>;

pub fn check(input: &Input, found: &mut Vec<Finding>) {
    for item in input.of(Kind::Node) {
        if let Err(fault) = Growth::of(&item.value) {
            let fix = "see docs/sandbox.md for the annotations of a pool";
            found.push(item.at(fault.field, Finding::error(Code::Invalid, fault.cause, fix)));
        }
    }
    let nodes = input.nodes().filter_map(|value| Node::deserialize(&*value).ok());
    let nodes: Vec<_> = nodes.map(|it| (name_of(&it), node::node(&it))).collect();
    if nodes.is_empty() {
        return;
    }
    let all: Pool = nodes.iter().collect();
    let mut pools = BTreeMap::new();
    let checks =
        input.typed::<AdmissionCheck>(Kind::AdmissionCheck).map(|(item, check)| (item.key.name.clone(), check));
    let panel = Panel { checks: checks.collect(), ..Panel::default() };
    let all_queues = Vec::from_iter(input.typed::<ClusterQueue>(Kind::ClusterQueue).map(|(_, queue)| queue));
    let market = Market::new(input.config.placement, false, all_queues.iter(), &panel);
    // The nodes of these are in other clusters.
    let remote = BTreeSet::from_iter(
        all_queues.iter().flat_map(|it| panel.flavors_under(it, CheckController::MultiKueue)).map(String::as_str),
    );
    for (item, flavor) in
        input.typed::<ResourceFlavor>(Kind::ResourceFlavor).filter(|(it, _)| !remote.contains(&*it.key.name))
    {
        let spec = queues::flavor(&flavor, &market);
        let pool: Pool = nodes.iter().filter(|(_, node)| node.labels.contains(&spec.labels)).collect();
        if pool.is_empty() {
            found.extend((spec.supply != NodeSupply::Growing).then(|| empty_flavor(item, &spec.labels, &all)));
            continue;
        }
        let topology = spec.topology.and_then(|name| input.get(Kind::Topology, &Key::global(&name)));
        found.extend(topology.into_iter().flat_map(|topology| levels(topology, &item.key.name, &pool)));
        pools.insert(&*item.key.name, pool);
    }
    quotas(input, &pools, found);
    volcano_quotas(input, &all, found);
    let keys = label_keys(&all);
    for item in input.items.iter().filter(|item| item.kind.is_some() && !input.is_passed_over(item)) {
        for key in upstream::topology_keys(&item.value).into_iter().filter(|key| !keys.contains(&**key)) {
            let fix = suggest(&key, keys.iter().copied(), "label the nodes, or name a label that they have");
            let cause = format!("no node has the label {key}, which is its topology key");
            found.push(item.at("spec.schedulingConstraints", Finding::error(Code::TopologyLabelMissing, cause, fix)));
        }
    }
}

fn name_of(Node { metadata, .. }: &Node) -> String {
    metadata.name.as_ref().or(metadata.generate_name.as_ref()).cloned().unwrap_or_default()
}

fn label_keys<'a>(pool: &Pool<'a>) -> BTreeSet<&'a str> {
    pool.iter().flat_map(|(_, node)| node.labels.iter().map(|(key, _)| &**key)).collect()
}

fn empty_flavor(item: &Item, labels: &Labels, all: &Pool) -> Finding {
    let values =
        |key: &str| -> BTreeSet<&str> { all.iter().filter_map(|(_, it)| Some(&**it.labels.get(key)?)).collect() };
    let otherwise = "label the nodes, unless an autoscaler will add such nodes";
    let Some((key, value)) = labels.iter().find(|(key, value)| !values(key).contains(&***value)) else {
        return item
            .at("spec.nodeLabels", Finding::warning(Code::FlavorWithoutNodes, "no node has all of them", otherwise));
    };
    let meant = if values(key).is_empty() { nearest(key, label_keys(all)) } else { nearest(value, values(key)) };
    let fix = meant.map_or_else(|| otherwise.to_owned(), did_you_mean);
    let cause = format!("no node has the label {key}={value}");
    item.at(format!("spec.nodeLabels[{key}]"), Finding::warning(Code::FlavorWithoutNodes, cause, fix))
}

fn levels(item: &Item, flavor: &str, pool: &Pool) -> Vec<Finding> {
    let topology = Topology::deserialize(&item.value).ok();
    let labels = topology.iter().flat_map(|topology| &topology.spec.levels).map(|level| &level.node_label);
    let finding = |(index, label): (usize, &String)| {
        let lacking: Vec<_> =
            pool.iter().filter(|(_, it)| it.labels.get(label).is_none()).map(|it| it.0.to_owned()).collect();
        let (count, size, names) = (Some(lacking.len()).filter(|count| *count > 0)?, pool.len(), listed(lacking, 3));
        let cause = format!(
            "{label} is missing on {count} of the {size} nodes of the flavor {flavor}, which go unused: {names}"
        );
        let (severity, fix) = match count == size {
            true => (Severity::Error, suggest(label, label_keys(pool), "label the nodes, or remove the level")),
            false => (Severity::Warning, "label those nodes".to_owned()),
        };
        let field = format!("spec.levels[{index}].nodeLabel");
        Some(item.at(field, Finding::new(severity, Code::TopologyLabelMissing, cause, fix)))
    };
    labels.enumerate().filter_map(finding).collect()
}

/// One queue's part of a sum of quotas.
struct Share<'a> {
    item: &'a Item,
    field: String,
    amount: Total,
}

/// Reports a sum that the nodes do not have, at its largest part.
fn excess(what: &str, resource: &str, shares: &[Share], pool: &Pool) -> Option<Finding> {
    let capacity: Total = pool.iter().map(|(_, node)| Total::from(node.allocatable.get(resource))).sum();
    let sum: Total = shares.iter().map(|share| share.amount).sum();
    let largest = shares.iter().max_by_key(|share| share.amount).filter(|_| sum > capacity)?;
    let [sum, have] = [sum, capacity].map(|total| amounts::quantity(resource, total));
    let names = listed(shares.iter().map(|share| share.item.key.name.to_string()), 5);
    let cause = format!("{what} comes to {sum} {resource} over {names}, and the nodes have {have}");
    let offered: BTreeSet<&str> =
        pool.iter().flat_map(|(_, it)| it.allocatable.iter().map(|(name, _)| &**name)).collect();
    let lower = format!("lower the sum to {have}, unless an autoscaler will add nodes");
    let fix = suggest(resource, offered.into_iter().filter(|_| capacity == 0), &lower);
    Some(largest.item.at(&largest.field, Finding::warning(Code::QuotaAboveCapacity, cause, fix)))
}

fn quotas(input: &Input, pools: &BTreeMap<&str, Pool>, found: &mut Vec<Finding>) {
    let of_queues = input.typed::<ClusterQueue>(Kind::ClusterQueue).map(|(item, it)| (item, it.spec.resource_groups));
    let of_cohorts = input.typed::<Cohort>(Kind::Cohort).map(|(item, it)| (item, it.spec.resource_groups));
    let mut sums = BTreeMap::<_, Vec<Share>>::new();
    for (item, groups) in of_queues.chain(of_cohorts) {
        for (g, ResourceGroup { flavors, .. }) in groups.iter().enumerate() {
            for (f, flavor) in flavors.iter().enumerate() {
                for (r, quota) in flavor.resources.iter().enumerate() {
                    let field = format!("spec.resourceGroups[{g}].flavors[{f}].resources[{r}].nominalQuota");
                    let amount = amounts::amount(&quota.name, &quota.nominal_quota).into();
                    sums.entry((flavor.name.clone(), quota.name.clone())).or_default().push(Share {
                        item,
                        field,
                        amount,
                    });
                }
            }
        }
    }

    for ((flavor, resource), shares) in sums.iter().filter(|((_, resource), _)| !is_virtual(input, resource)) {
        let what = format!("the nominal quota in the flavor {flavor}");
        found.extend(pools.get(&**flavor).and_then(|pool| excess(&what, resource, shares, pool)));
    }
}

/// What a transformation charges, or stands for devices, is in no node's status.
fn is_virtual(input: &Input, resource: &str) -> bool {
    input.config.transformations.iter().any(|it| it.outputs.contains_key(resource))
        || input.config.device_class_mappings.iter().any(|it| it.name == resource)
        || resource.starts_with(CLASS_PREFIX)
        || input.of(Kind::DeviceClass).any(|class| class.value["spec"]["extendedResourceName"] == resource)
}

/// A capability is only a ceiling, and may well be above the nodes. What is promised may not.
fn volcano_quotas(input: &Input, all: &Pool, found: &mut Vec<Finding>) {
    let root = muster_api::volcano::keys::ROOT_QUEUE;
    let mut sums = BTreeMap::<_, Vec<Share>>::new();
    for (item, queue) in input.typed::<Queue>(Kind::Queue) {
        if &*item.key.name == root || queue.spec.parent.as_deref().is_some_and(|parent| !["", root].contains(&parent)) {
            continue;
        }
        for (list, quotas) in
            [("spec.deserved", &queue.spec.deserved), ("spec.guarantee.resource", queue.spec.guaranteed())]
        {
            for (resource, quantity) in quotas {
                let share = Share {
                    item,
                    field: format!("{list}[{resource}]"),
                    amount: amounts::amount(resource, quantity).into(),
                };
                sums.entry((list, resource.clone())).or_default().push(share);
            }
        }
    }
    sums.retain(|(_, resource), _| !is_virtual(input, resource));
    found.extend(sums.iter().filter_map(|((list, resource), shares)| excess(list, resource, shares, all)));
}
