//! Checks a run against the promises, with its own sums. It sees the room of every pod, and the rest of a trace's jobs.

use std::collections::{BTreeMap, BTreeSet};

use muster_api::kueue::{ClusterQueue, Cohort};
use muster_engine::{
    Admission, CohortSpec, Engine, GangId, GangSpec, Locality, Name, NodeSpec, Purpose, QueueSpec, Quota, Reason,
    Resources, Time, Total,
};
use muster_reconcile::Kind;
use muster_translate::queues;
use rustc_hash::FxHashMap;

use super::guests::pod_sets;
use crate::scenario::Objects;

/// A flavor and a resource.
type Currency = (Name, Name);

/// A queue, or the cohort at the root of a tree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Payer {
    Queue(Name),
    Tree(Name),
}

#[derive(Default)]
pub struct Audit {
    /// Each node, with what is used of it.
    nodes: FxHashMap<Name, (NodeSpec, BTreeMap<Name, Total>)>,
    roots: BTreeMap<Name, Name>,
    /// What is left under each ceiling.
    credit: BTreeMap<(Payer, Currency), Total>,
    gangs: FxHashMap<GangId, (GangSpec, Option<Admission>)>,
    /// Those that have begun to wait since the last rest.
    newcomers: Vec<GangId>,
    /// The oldest hold, and when it was first due.
    promised: Option<(GangId, Time)>,
    /// Whether victims leave and jobs end exactly when they should, which only a trace's do.
    is_punctual: bool,
    broken: Option<String>,
}

impl Audit {
    pub fn new(nodes: Vec<(Name, NodeSpec)>, objects: &Objects) -> Self {
        let nodes = nodes.into_iter().map(|(name, spec)| (name, (spec, BTreeMap::new()))).collect();
        let mut audit = Self { nodes, is_punctual: !objects.has_work(), ..Self::default() };
        let cohorts: BTreeMap<Name, _> = objects
            .typed::<Cohort>(Kind::Cohort)
            .map(|(key, each)| {
                (
                    key.name.clone(),
                    CohortSpec {
                        quotas: objects.quotas_in_force(&each.metadata, &each.spec.resource_groups),
                        ..queues::cohort(&each)
                    },
                )
            })
            .collect();
        let root = |name: &Name| {
            let above = std::iter::successors(Some(name), |name| cohorts.get(*name)?.parent.as_ref());
            above.take(cohorts.len() + 1).last().unwrap_or(name).clone()
        };
        for (name, cohort) in &cohorts {
            cohort.quotas.iter().for_each(|quota| audit.grant(Payer::Tree(root(name)), quota, quota.nominal.into()));
        }
        for (key, queue) in objects.typed::<ClusterQueue>(Kind::ClusterQueue) {
            let quotas = objects.quotas_in_force(&queue.metadata, &queue.spec.resource_groups);
            let spec = QueueSpec { cohort: queue.spec.cohort_name.map(Name::from), quotas, ..QueueSpec::default() };
            audit.roots.extend(spec.cohort.iter().map(|cohort| (key.name.clone(), root(cohort))));
            for quota in &spec.quotas {
                let loans = spec.cohort.as_ref().map_or(0, |_| quota.borrowing_limit.unwrap_or(i64::MAX));
                audit.grant(Payer::Queue(key.name.clone()), quota, Total::from(quota.nominal) + Total::from(loans));
                spec.cohort
                    .iter()
                    .for_each(|cohort| audit.grant(Payer::Tree(root(cohort)), quota, quota.nominal.into()));
            }
        }
        audit
    }

    fn grant(&mut self, payer: Payer, quota: &Quota, amount: Total) {
        *self.credit.entry((payer, (quota.flavor.clone(), quota.resource.clone()))).or_default() += amount;
    }

    fn ensure(&mut self, holds: bool, what: impl FnOnce() -> String) {
        if !holds {
            self.broken.get_or_insert_with(what);
        }
    }

    /// A pod that a dump shows on its node is not Muster's decision.
    pub fn seat(&mut self, node: &str, request: &Resources, is_decided: bool) {
        let Some((spec, used)) = self.nodes.get_mut(node) else { return };
        request.iter().for_each(|(name, amount)| *used.entry(name.clone()).or_default() += Total::from(amount));
        let fits = request.iter().all(|(name, amount)| amount == 0 || used[name] <= spec.allocatable.get(name).into());
        self.ensure(fits || !is_decided, || format!("the node {node} is overdrawn"));
    }

    pub fn unseat(&mut self, node: &str, request: &Resources) {
        if let Some((_, used)) = self.nodes.get_mut(node) {
            request.iter().for_each(|(name, amount)| *used.entry(name.clone()).or_default() -= Total::from(amount));
        }
    }

    pub fn submit(&mut self, gang: GangId, spec: GangSpec) {
        self.gangs.insert(gang, (spec, None));
        self.newcomers.push(gang);
    }

    pub fn forget(&mut self, gang: GangId) {
        self.gangs.remove(&gang);
    }

    pub fn admit(&mut self, gang: GangId, admission: &Admission) {
        let Some((spec, _)) = self.gangs.remove(&gang) else { return };
        let is_whole = pod_sets(&spec)
            .all(|set| admission.grant(&set.name).is_some_and(|grant| grant.nodes.len() == set.count as usize));
        self.ensure(is_whole, || "a job has started without a node for each pod".to_owned());
        let is_well_placed = self.is_well_placed(&spec, admission);
        self.ensure(is_well_placed, || "a job has started on nodes that it may not use".to_owned());
        let overdrawn = self.charge(admission, 1);
        self.ensure(overdrawn.is_none(), || format!("the quota of {overdrawn:?} is overdrawn"));
        // A hold does not bind those of its queue that come before it.
        let holder = self.promised.and_then(|(holder, _)| Some((holder, &self.gangs.get(&holder)?.0)));
        if holder.is_none_or(|(holder, of)| of.queue == spec.queue && (spec.priority > of.priority || gang < holder)) {
            self.promised = None;
        }
        self.gangs.insert(gang, (spec, Some(admission.clone())));
    }

    fn is_well_placed(&self, spec: &GangSpec, admission: &Admission) -> bool {
        let nodes = admission.pod_sets.iter().flat_map(|grant| &grant.nodes).map(|name| Some(&self.nodes.get(name)?.0));
        let Some(nodes) = nodes.collect::<Option<Vec<_>>>() else { return false };
        let Locality::Require(level) = &spec.root.locality else { return true };
        nodes.iter().map(|node| node.labels.get(level)).collect::<BTreeSet<_>>().len() == 1
    }

    /// Returns who is overdrawn then, if anybody.
    fn charge(&mut self, admission: &Admission, sign: Total) -> Option<Payer> {
        let queue = admission.queue.as_ref()?;
        let mut overdrawn = None;
        for payer in self.roots.get(queue).cloned().map(Payer::Tree).into_iter().chain([Payer::Queue(queue.clone())]) {
            for (count, charge) in
                admission.pod_sets.iter().flat_map(|grant| grant.charges.iter().map(|each| (grant.count, each)))
            {
                let left =
                    self.credit.entry((payer.clone(), (charge.flavor.clone(), charge.resource.clone()))).or_default();
                *left -= sign * Total::from(count) * Total::from(charge.per_pod);
                overdrawn = overdrawn.or((*left < 0).then(|| payer.clone()));
            }
        }
        overdrawn
    }

    pub fn release(&mut self, gang: GangId) {
        if let Some(admission) = self.gangs.get_mut(&gang).and_then(|(_, admission)| admission.take()) {
            self.charge(&admission, -1);
            self.newcomers.push(gang);
        }
    }

    fn waits(&self, gang: GangId) -> bool {
        self.gangs.get(&gang).is_some_and(|(_, admission)| admission.is_none())
    }

    /// The first promise that has been broken, now that all has been done that could be at this time.
    pub fn at_rest(&mut self, engine: &Engine, now: Time) -> Result<(), String> {
        for gang in std::mem::take(&mut self.newcomers) {
            let is_explained = !self.waits(gang)
                || engine.reason(gang).is_some_and(|reason| !matches!(reason, Reason::Repairing { .. }));
            self.ensure(is_explained, || "a job waits for no reason".to_owned());
        }
        let reservations = if self.is_punctual { engine.reservations() } else { Vec::new() };
        let is_in_vain = reservations.iter().any(|each| each.purpose == Purpose::Preemption);
        self.ensure(!is_in_vain, || "a preemptor has not started, and its victims have gone".to_owned());
        let oldest = reservations.first().map(|each| (each.gang, &each.purpose));
        self.promised.take_if(|(gang, _)| oldest.is_some_and(|(holder, _)| holder != *gang));
        let is_late = self.promised.is_some_and(|(gang, due)| due <= now && self.waits(gang));
        self.ensure(!is_late, || "a job has not started by the time that its hold was due".to_owned());
        if let (None, Some((gang, Purpose::Hold(awaited)))) = (self.promised, oldest) {
            self.promised = awaited.due().map(|due| (gang, due));
        }
        self.broken.take().map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod tests {
    use muster_engine::{Charge, Grant, Group, Member, Mode, PodSet, Policy, Tenure, Terms};

    use super::*;

    /// What is reported of a job of two pods in one rack, which is given these nodes and charged this for each pod.
    fn verdict(nodes: Option<&[&str]>, per_pod: i64, on_one_node: i64) -> String {
        let node = |name: &str| {
            let (labels, allocatable) =
                ([("rack", &name[..1])].into_iter().collect(), [("gpu", 8)].into_iter().collect());
            (name.into(), NodeSpec { labels, allocatable, ..NodeSpec::default() })
        };
        let mut audit = Audit::new(["a0", "a1", "b0"].map(node).into(), &Objects::default());
        audit.credit.insert((Payer::Queue("q".into()), ("f".into(), "gpu".into())), 8);
        let members = vec![Member::Pods(PodSet { count: 2, ..PodSet::default() })];
        let root = Group { members, locality: Locality::Require("rack".into()), ..Group::default() };
        let (queue, terms) = (Some(Name::from("q")), Terms::default());
        audit.submit(
            GangId(1),
            GangSpec { queue: queue.clone(), priority: 0, queued_at: Time(0), mode: Mode::Nodes, root, terms },
        );
        if let Some(nodes) = nodes {
            let charges = vec![Charge { resource: "gpu".into(), flavor: "f".into(), per_pod }];
            let grant = Grant {
                name: Name::default(),
                count: 2,
                charges,
                nodes: nodes.iter().map(|name| (*name).into()).collect(),
            };
            audit.admit(
                GangId(1),
                &Admission { queue, pod_sets: vec![grant], since: Time(0), tenure: Tenure::Ordinary },
            );
        }
        audit.seat("a0", &[("gpu", on_one_node)].into_iter().collect(), true);
        audit.at_rest(&Engine::new(Policy::default()), Time(0)).err().unwrap_or_default()
    }

    #[test]
    fn each_kind_of_fault_is_reported() {
        assert_eq!(verdict(Some(&["a0", "a1"]), 4, 8), "");
        assert!(verdict(Some(&["a0"]), 4, 8).contains("without a node for each pod"));
        assert!(verdict(Some(&["a0", "b0"]), 4, 8).contains("may not use"));
        assert!(verdict(Some(&["a0", "a1"]), 5, 8).contains("quota"));
        assert!(verdict(Some(&["a0", "a1"]), 4, 9).contains("a0 is overdrawn"));
        assert!(verdict(None, 4, 8).contains("no reason"));
    }
}
