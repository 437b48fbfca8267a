//! Queues as a quota tree, whose root owns what the nodes have.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use muster_api::config::volcano::{Action, Policy, Quota as Division};
use muster_api::timing::QueueTiming;
use muster_api::validation::{FieldError, Validate};
use muster_api::volcano::keys::{CLOSED_BY_PARENT, DEFAULT_QUEUE, ROOT_QUEUE, UNSUPPORTED_ON_QUEUES};
use muster_api::volcano::{DequeueStrategy, Queue};
use muster_engine::{
    Amount, CohortSpec, Exposure, Holds, Intake, Name, QueueSpec, Quota, ResourceGroup, Resources, Rights, Sharing,
    Strategy, Targets, Total, Weight,
};

use super::{FLAVOR, account, node_groups, resources, sum};
use crate::amounts::{PODS, quantity};
use crate::meta;

/// How many Queues may be above another.
const DEEPEST: usize = 32;

/// Every Queue as it stands, by name. `default` and `root` are always among them.
#[derive(Debug, Default, PartialEq)]
pub struct Tree(pub BTreeMap<Name, Standing>);

/// One Queue in its tree.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    /// Itself, and those whose limits bind it too, nearest first.
    pub lineage: Vec<Name>,
    /// Why it admits nothing.
    pub bar: Option<Bar>,
    /// Whether a Queue above it is closed.
    pub is_under_a_closed_one: bool,
    /// The most that it may use, of the resources that are limited.
    pub capability: Resources,
    /// What it may take back from others.
    pub deserved: Resources,
    /// Its weight, if that counts.
    pub weight: Option<u32>,
    /// What is wrong with it.
    pub faults: Vec<FieldError>,
    /// Its fields that have no effect.
    pub unsupported: Vec<String>,
    pub(crate) min_runtime: Duration,
    pub(crate) default_runtime: Option<Duration>,
    pub(crate) holds: Holds,
    guarantee: Resources,
    /// As the engine is told, but for its quota.
    spec: QueueSpec,
    children: Vec<Name>,
}

/// Why a Queue admits nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bar {
    /// It, or one above it, has been closed.
    Closed,
    /// Other Queues are below it.
    Parent,
    /// Its parents do not lead to the root, for this cause.
    Adrift(String),
}

/// What the engine is told of the tree.
#[derive(Debug, Default, PartialEq)]
pub struct Accounts {
    /// One for each Queue that has others below it.
    pub cohorts: BTreeMap<Name, CohortSpec>,
    /// One for each Queue, since one may have gangs from before it had others below it.
    pub queues: BTreeMap<Name, QueueSpec>,
}

type Queues<'a> = BTreeMap<&'a str, &'a Queue>;

/// A Queue, and all above it that can be found, with why those do not reach the root.
fn ancestry<'a>(name: &'a str, all: &Queues<'a>) -> (Vec<&'a str>, Option<String>) {
    let mut line = vec![name];
    while let Some(&last) = line.last().filter(|last| **last != ROOT_QUEUE) {
        let parent = all[last].spec.parent.as_deref().filter(|parent| !parent.is_empty()).unwrap_or(ROOT_QUEUE);
        let cause = match parent {
            _ if line.contains(&parent) => format!("the parents form a cycle: {} -> {parent}", line.join(" -> ")),
            _ if !all.contains_key(parent) => format!("the parent of {last}, {parent}, does not exist"),
            _ if line.len() > DEEPEST => format!("more than {DEEPEST} Queues are above it"),
            _ => {
                line.push(parent);
                continue;
            }
        };
        return (line, Some(cause));
    }
    (line, None)
}

/// Whether somebody has closed this very Queue.
pub fn is_closed(queue: &Queue) -> bool {
    matches!(queue.status.as_ref().and_then(|status| status.state.as_deref()), Some("Closed" | "Closing"))
        && meta::annotation(&queue.metadata, CLOSED_BY_PARENT) != Some("true")
}

fn unsupported(queue: &Queue, policy: &Policy) -> Vec<String> {
    let (spec, by_weight) = (&queue.spec, policy.quota == Division::Proportion);
    let has_parent = spec.parent.as_deref().is_some_and(|parent| !["", ROOT_QUEUE].contains(&parent));
    let has_tree = policy.quota == Division::Hierarchy || policy.node_groups.is_some_and(|groups| groups.inherits);
    let fields = [
        ("spec.deserved without the capacity plugin", by_weight && !spec.deserved.is_empty()),
        ("spec.weight under the capacity plugin", !by_weight && spec.weight.is_some_and(|weight| weight != 1)),
        ("spec.parent without enableHierarchy", has_parent && !has_tree),
        ("spec.affinity without the nodegroup plugin", spec.affinity.is_some() && policy.node_groups.is_none()),
        ("spec.extendClusters", !spec.extend_clusters.is_empty()),
        ("spec.type", spec.type_.as_deref().is_some_and(|name| !["", "kube"].contains(&name))),
    ];
    let keys = UNSUPPORTED_ON_QUEUES.map(|key| (key, meta::annotation(&queue.metadata, key).is_some()));
    fields.into_iter().chain(keys).filter(|(_, is_used)| *is_used).map(|(name, _)| name.to_owned()).collect()
}

impl Standing {
    fn new(name: &str, all: &Queues, policy: &Policy) -> Self {
        let (queue, (ancestry, adrift)) = (all[name], ancestry(name, all));
        let is_tree = policy.quota == Division::Hierarchy;
        let mut lineage = if is_tree && adrift.is_none() { ancestry.clone() } else { vec![name, ROOT_QUEUE] };
        lineage.dedup();
        let is_under_a_closed_one = lineage[1..].iter().any(|above| is_closed(all[above]));
        let closed = (is_under_a_closed_one || is_closed(queue)).then_some(Bar::Closed);
        let (timing, mut faults) = (QueueTiming::of(&queue.metadata), queue.faults());
        faults
            .extend(timing.faults.into_iter().chain(adrift.iter().map(|cause| FieldError::new("spec.parent", cause))));
        let nodes = policy.node_groups.map(|groups| {
            let heirs = ancestry.iter().take(if groups.inherits { usize::MAX } else { 1 });
            node_groups::rules(heirs.filter_map(|each| all[each].spec.affinity.as_ref()).next(), groups)
        });
        let targets = |action, targets| if policy.actions.contains(&action) { targets } else { Targets::Nobody };
        let weight =
            (policy.quota == Division::Proportion).then(|| queue.spec.weight.unwrap_or(1).max(1).unsigned_abs());
        let is_sheltered = lineage.iter().any(|each| *each != ROOT_QUEUE && all[each].spec.reclaimable == Some(false));
        let spec = QueueSpec {
            strategy: match queue.spec.dequeue_strategy.unwrap_or_default() {
                DequeueStrategy::Traverse => Strategy::BestEffort,
                DequeueStrategy::Fifo => Strategy::Strict,
            },
            rights: Rights {
                within: targets(Action::Preempt, Targets::Lower),
                reclaim: targets(Action::Reclaim, Targets::Anybody),
                while_borrowing: None,
            },
            weight: Weight(Weight::ONE.0 * u64::from(weight.unwrap_or(1))),
            priority: queue.spec.priority.unwrap_or(0),
            exposure: if is_sheltered { Exposure::Sheltered } else { Exposure::Exposed },
            nodes: nodes.unwrap_or_default(),
            ..QueueSpec::default()
        };
        Self {
            lineage: lineage.into_iter().map(Name::from).collect(),
            bar: adrift.filter(|_| is_tree).map(Bar::Adrift).or(closed),
            is_under_a_closed_one,
            capability: resources(&queue.spec.limits()),
            deserved: if weight.is_none() { resources(&queue.spec.deserved) } else { Resources::default() },
            weight,
            faults,
            unsupported: unsupported(queue, policy),
            min_runtime: timing.min_runtime.unwrap_or_default(),
            default_runtime: timing.default_runtime,
            holds: if timing.holds == Some(false) { Holds::Off } else { Holds::On },
            guarantee: resources(queue.spec.guaranteed()),
            spec,
            children: Vec::new(),
        }
    }

    /// Its limit on a resource, if it has one.
    pub fn limit(&self, resource: &str) -> Option<Amount> {
        listed(&self.capability, resource)
    }

    /// Makes what it owns and keeps consistent, and leaves to its children what it does not set itself.
    fn settle(&mut self, [deserved, guarantee]: [Resources; 2]) {
        let capped = |(name, amount): (&Name, Amount)| (name.clone(), amount.min(self.limit(name).unwrap_or(amount)));
        let own: Resources = self.guarantee.iter().map(capped).collect();
        let inherited = deserved.iter().filter(|(name, _)| listed(&self.deserved, name).is_none());
        let deserved: Resources = self.deserved.iter().chain(inherited).map(capped).collect();
        self.guarantee = own.max(&guarantee);
        self.deserved = deserved.max(&self.guarantee);
    }
}

fn listed(amounts: &Resources, resource: &str) -> Option<Amount> {
    amounts.iter().find(|(name, _)| &***name == resource).map(|(_, amount)| amount)
}

impl Tree {
    /// A Queue with a fault goes on within the limits of those above it, unless it cannot be told which those are.
    pub fn new(stored: &BTreeMap<Name, Queue>, policy: &Policy) -> Self {
        let plain = Queue::default();
        let mut all: Queues = [DEFAULT_QUEUE, ROOT_QUEUE].map(|name| (name, &plain)).into();
        all.extend(stored.iter().map(|(name, queue)| (&**name, queue)));
        let mut tree = Self(all.keys().map(|name| (Name::from(*name), Standing::new(name, &all, policy))).collect());
        let mut lineages: Vec<Vec<Name>> = tree.0.values().map(|queue| queue.lineage.clone()).collect();
        for pair in lineages.iter().filter_map(|lineage| lineage.first_chunk::<2>()) {
            tree.0.entry(pair[1].clone()).and_modify(|parent| parent.children.push(pair[0].clone()));
        }
        let sums = tree.0.iter().map(|(name, queue)| (name.clone(), tree.below(queue))).collect();
        lineages.iter().for_each(|lineage| tree.check_against_those_above(lineage, &sums));
        lineages.sort_by_key(|lineage| std::cmp::Reverse(lineage.len()));
        for name in lineages.iter().map(|lineage| &lineage[0]) {
            let below = tree.below(&tree.0[name]);
            let Some(queue) = tree.0.get_mut(name) else { continue };
            queue.settle(below);
            queue.bar = queue.bar.take().or((!queue.children.is_empty()).then_some(Bar::Parent));
        }
        tree
    }

    /// What a Queue's children deserve together, and are guaranteed.
    fn below(&self, queue: &Standing) -> [Resources; 2] {
        let children = || queue.children.iter().map(|child| &self.0[child]);
        [sum(children().map(|child| &child.deserved)), sum(children().map(|child| &child.guarantee))]
    }

    fn check_against_those_above(&mut self, lineage: &[Name], sums: &BTreeMap<Name, [Resources; 2]>) {
        let [name, above @ ..] = lineage else { return };
        let (queue, mut faults) = (&self.0[name], Vec::new());
        let shown = |resource: &str, amount: Amount| quantity(resource, amount.into());
        for (resource, own) in queue.capability.iter() {
            let mut limits = above.iter().filter_map(|each| Some((each, self.0[each].limit(resource)?)));
            faults.extend(limits.find(|(_, limit)| own > *limit).map(|(parent, limit)| {
                let cause = format!("{} exceeds the {} of {parent}", shown(resource, own), shown(resource, limit));
                FieldError::new(format_args!("spec.capability[{resource}]"), cause)
            }));
        }
        if let Some((parent_name, parent)) = above.first().map(|parent| (parent, &self.0[parent])) {
            let lists = [
                ("deserved", &queue.deserved, &parent.deserved),
                ("guarantee.resource", &queue.guarantee, &parent.guarantee),
            ];

            for ((field, own, bounds), together) in lists.into_iter().zip(&sums[parent_name]) {
                for (resource, _) in own.iter().filter(|(_, amount)| *amount > 0) {
                    let bound = listed(bounds, resource).or(parent.limit(resource));
                    faults.extend(bound.filter(|bound| together.get(resource) > *bound).map(|bound| {
                        let (all, bound) = (shown(resource, together.get(resource)), shown(resource, bound));
                        let cause =
                            format!("the children of {parent_name} have {all} together, which exceeds its {bound}");
                        FieldError::new(format_args!("spec.{field}[{resource}]"), cause)
                    }));
                }
            }
        }
        self.0.entry(name.clone()).and_modify(|queue| queue.faults.extend(faults));
    }

    /// `cluster` is what the ready nodes have.
    pub fn accounts(&self, cluster: &BTreeMap<Name, Total>, policy: &Policy) -> Accounts {
        let named = self.0.values().flat_map(|queue| queue.capability.iter().chain(queue.deserved.iter()));
        // Every pod is charged for itself, and so gets the flavor and its topology.
        let pods = Name::from(PODS);
        let covered: BTreeSet<&Name> = cluster.keys().chain(named.map(|(name, _)| name)).chain([&pods]).collect();
        let groups =
            vec![ResourceGroup { resources: covered.iter().copied().cloned().collect(), flavors: vec![FLAVOR.into()] }];
        let sharing = if policy.quota == Division::Proportion { Sharing::ByWeight } else { Sharing::ByQuota };
        let mut accounts = Accounts::default();
        for (name, queue) in &self.0 {
            let (parent, [below, _]) = (queue.lineage.get(1).map(|parent| account(parent)), self.below(queue));
            let quota = |resource: &&Name| {
                let (owned, limit) = (queue.deserved.get(resource), queue.limit(resource));
                let (nominal, borrowing_limit, lending_limit) = match parent {
                    Some(_) => {
                        (owned, limit.map(|limit| (limit - owned).max(0)), Some(owned - queue.guarantee.get(resource)))
                    }
                    None => {
                        let all = Amount::try_from(cluster.get(*resource).copied().unwrap_or(0)).unwrap_or(Amount::MAX);
                        let to_come = limit.map_or(Amount::MAX, |limit| (limit - all).max(0));
                        (all.min(limit.unwrap_or(all)), Some(to_come), None)
                    }
                };
                let (flavor, nominal) = (FLAVOR.into(), nominal - below.get(resource));
                Quota { flavor, resource: Name::clone(resource), nominal, borrowing_limit, lending_limit }
            };
            let quotas = covered.iter().map(quota).collect();
            let intake = if queue.bar.is_some() { Intake::Held } else { Intake::Open };
            let mut spec = QueueSpec { groups: groups.clone(), intake, ..queue.spec.clone() };
            if queue.children.is_empty() {
                (spec.cohort, spec.quotas) = (parent, quotas);
            } else {
                let QueueSpec { weight, priority, .. } = spec;
                accounts.cohorts.insert(account(name), CohortSpec { parent, quotas, weight, priority, sharing });
                spec.cohort = Some(account(name));
            }
            accounts.queues.insert(account(name), spec);
        }
        accounts
    }
}
