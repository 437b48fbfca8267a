//! The whole cluster at a glance.

use std::collections::{BTreeMap, BTreeSet};

use muster_engine::{Balance, Labels, Name, NodeSpec, Resources};
use muster_reconcile::{Case, Key, Kind, Phase, QueueView, Reconciler, Target};
use muster_translate::amounts::accelerators_in;
use muster_translate::node;

use crate::explain::{Inquiry, flavor, rejections, shortfall};
use crate::model::*;

/// Without any of these, a node's accelerators are of no use.
const ESSENTIALS: [&str; 3] = ["cpu", "memory", "pods"];

/// A pod with accelerators that waits for room: the labels of the nodes that it may use, and what it takes.
type Want = (Labels, Resources);

/// The queues, accelerators and jobs of the whole cluster.
pub(crate) fn overview(reconciler: &mut Reconciler, cases: &[Case]) -> Overview {
    let (mut inquiry, mut counts) = (Inquiry::new(reconciler), BTreeMap::<_, [usize; 2]>::new());
    let (mut jobs, mut wants) = (Vec::new(), Vec::<Want>::new());
    for case in cases.iter().filter(|case| case.phase != Phase::Ended) {
        let (summary, reason) = inquiry.summary(case);
        counts.entry(case.queue.clone()).or_default()[usize::from(case.phase <= Phase::Ready)] += 1;
        for rejection in reason.iter().flat_map(rejections) {
            let Some(request) = shortfall(rejection).map(|it| &it.request) else { continue };
            let labels = inquiry.reconciler.labels_wanted(case, rejection);
            let is_new =
                !wants.iter().any(|(its_labels, smaller)| labels.contains(its_labels) && request.covers(smaller));
            if is_new && accelerators_in(&inquiry.policy, request) > 0 {
                wants.push((labels, request.clone()));
            }
        }
        jobs.push(summary);
    }
    let accelerators = accelerators(&mut inquiry, &wants);
    Overview { queues: queues(reconciler, &counts), jobs, accelerators }
}

fn queues(reconciler: &Reconciler, counts: &BTreeMap<Option<Target>, [usize; 2]>) -> Vec<QueueRow> {
    let row = |kind: Kind, name: &str, mut parents: Vec<String>, quota| {
        let target = kind.at(&Key::global(name));
        let [running, waiting] = counts.get(&Some(target.clone())).copied().unwrap_or_default();
        parents.reverse();
        QueueRow { subject: (&target).into(), parents, running, waiting, quota }
    };
    let of_kueue = reconciler.cluster_queues().map(|(name, cohorts)| {
        let uses = reconciler.engine().balances(name).into_iter().map(of_a_balance);
        row(Kind::ClusterQueue, name, cohorts.map(str::to_owned).collect(), uses.collect())
    });
    let of_volcano = reconciler.volcano_queues().map(|view| {
        let parents = view.standing.lineage.iter().skip(1).map(ToString::to_string);
        row(Kind::Queue, view.name, parents.collect(), of_a_queue(&view))
    });
    let of_volcano = Vec::from_iter(of_volcano);
    // Every cluster has these two, whether or not it uses Volcano's API.
    let is_idle = |it: &QueueRow| ["root", "default"].contains(&&*it.subject.name) && it.running + it.waiting == 0;
    let is_in_use = !of_volcano.iter().all(is_idle);
    let mut rows = Vec::from_iter(of_kueue.chain(of_volcano.into_iter().filter(|_| is_in_use)));
    rows.sort_by_cached_key(|it| {
        (it.subject.kind.clone(), [&it.parents[..], std::slice::from_ref(&it.subject.name)].concat())
    });
    rows
}

fn of_a_balance(Balance { flavor: name, resource, nominal, used, .. }: Balance) -> Use {
    let [used, quota] = [used, nominal].map(|total| quantity(&resource, total));
    Use { flavor: flavor(&name), resource: resource.to_string(), used, quota: Some(quota) }
}

fn of_a_queue(QueueView { standing, tally, .. }: &QueueView) -> Vec<Use> {
    let limits: BTreeMap<&Name, i64> = standing.capability.iter().chain(standing.deserved.iter()).collect();
    let used = tally.allocated.keys().filter(|name| &***name != "pods");
    let of = |resource: &Name| Use {
        flavor: None,
        resource: resource.to_string(),
        used: quantity(resource, tally.allocated.get(resource).copied().unwrap_or(0)),
        quota: limits.get(resource).map(|amount| quantity(resource, (*amount).into())),
    };
    BTreeSet::from_iter(limits.keys().copied().chain(used)).into_iter().map(of).collect()
}

pub(crate) fn is_out_of_service(node: &NodeSpec) -> bool {
    node.taints.iter().any(|taint| node::is_outage(&taint.key))
}

fn stranding(spec: &NodeSpec, free: &Resources, wants: &[Want]) -> Option<Stranding> {
    match () {
        () if is_out_of_service(spec) => Some(Stranding::OutOfService),
        () if ESSENTIALS.iter().any(|it| spec.allocatable.get(it) > 0 && free.get(it) == 0) => {
            Some(Stranding::Exhausted)
        }
        () => {
            let mut its_sort = wants
                .iter()
                .filter(|(labels, want)| spec.labels.contains(labels) && spec.allocatable.covers(want))
                .peekable();
            (its_sort.peek().is_some() && !its_sort.any(|(_, want)| free.covers(want))).then_some(Stranding::Fragment)
        }
    }
}

fn accelerators(Inquiry { reconciler, policy, .. }: &mut Inquiry, wants: &[Want]) -> Accelerators {
    let count = |all: &Resources| accelerators_in(policy, all);
    let mut all = Accelerators::default();
    for (name, spec, room) in reconciler.free_rooms() {
        let free = count(&room);
        (all.total, all.free) = (all.total.saturating_add(count(&spec.allocatable)), all.free.saturating_add(free));
        let cause = stranding(spec, &room, wants).filter(|_| free > 0);
        all.stranded.extend(cause.map(|cause| Stranded { node: name.to_string(), accelerators: free, cause }));
    }
    all
}
