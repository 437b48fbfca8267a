//! Queues that shut a namespace out, or leave urgent work waiting.

use std::collections::{BTreeMap, BTreeSet};

use muster_api::config::volcano::Action;
use muster_api::kueue::{ClusterQueue, LocalQueue, PreemptionPolicy};
use muster_api::text::listed;
use muster_api::volcano::keys::DEFAULT_QUEUE;
use muster_api::well_known::NAMESPACE_NAME;
use muster_engine::Labels;
use muster_reconcile::{Key, Kind};
use muster_translate::label_selector;

use super::fit::Priorities;
use crate::input::Item;
use crate::{Code, Finding, Input};

pub fn check(input: &Input, priorities: &Priorities, found: &mut Vec<Finding>) {
    let queues: BTreeMap<&str, (&Item, ClusterQueue)> =
        input.typed(Kind::ClusterQueue).map(|(item, queue)| (&*item.key.name, (item, queue))).collect();
    for (local, LocalQueue { spec, .. }) in input.typed(Kind::LocalQueue) {
        found.extend(queues.get(&*spec.cluster_queue).and_then(|(item, queue)| shut_out(input, local, item, queue)));
    }
    // With no jobs to go by, classes show that priorities are meant to count, unless some queue already honours them.
    let is_idle = |(_, queue): &(&Item, ClusterQueue)| {
        let rights = &queue.spec.preemption;
        [rights.within_cluster_queue, rights.reclaim_within_cohort] == [PreemptionPolicy::Never; 2]
    };
    let values = input.of(Kind::WorkloadPriorityClass).filter_map(|it| i32::try_from(it.value["value"].as_i64()?).ok());
    let classes: BTreeSet<i32> = if queues.values().all(is_idle) { values.collect() } else { BTreeSet::new() };
    for (name, (item, queue)) in &queues {
        let priorities = priorities.get(*name).unwrap_or(&classes);
        if priorities.len() > 1 && queue.spec.preemption.within_cluster_queue == PreemptionPolicy::Never {
            found.push(item.at("spec.preemption.withinClusterQueue", starves(priorities, "set it to LowerPriority")));
        }
    }
    of_volcano(input, found);
}

fn starves(priorities: &BTreeSet<i32>, fix: &str) -> Finding {
    let values = listed(priorities.iter().rev().map(i32::to_string), 5);
    let cause = format!("there are the priorities {values}, and the highest waits for as long as lower ones run");
    Finding::warning(Code::PriorityStarves, cause, fix)
}

/// Whether its Queues preempt is up to Volcano's scheduler file, so without that nothing is said.
fn of_volcano(input: &Input, found: &mut Vec<Finding>) {
    if input.config.volcano.given.policy.as_ref().is_none_or(|policy| policy.actions.contains(&Action::Preempt)) {
        return;
    }
    let mut priorities = BTreeMap::<&str, BTreeSet<i32>>::new();
    for item in input.of(Kind::PodGroup).chain(input.of(Kind::VolcanoJob)).filter(|item| !input.is_passed_over(item)) {
        let text = |field: &str| item.value["spec"][field].as_str().filter(|text| !text.is_empty());
        let value =
            |class| input.get(Kind::PriorityClass, &Key::global(class))?.value["value"].as_i64()?.try_into().ok();
        priorities
            .entry(text("queue").unwrap_or(DEFAULT_QUEUE))
            .or_default()
            .extend(text("priorityClassName").map_or(Some(0), value));
    }
    for (name, priorities) in priorities.iter().filter(|(_, priorities)| priorities.len() > 1) {
        let finding = starves(priorities, "add preempt to the actions in Volcano's scheduler file");
        found.extend(input.get(Kind::Queue, &Key::global(name)).map(|queue| queue.at("spec", finding)));
    }
}

fn shut_out(input: &Input, local: &Item, item: &Item, queue: &ClusterQueue) -> Option<Finding> {
    let Some(given) = &queue.spec.namespace_selector else {
        let cause = "it is not set, which selects no namespace, so the queue admits nothing";
        let finding = Finding::error(Code::NamespaceNotSelected, cause, "set it to {} for all namespaces");
        return Some(item.at("spec.namespaceSelector", finding));
    };
    let (selector, name) = (label_selector(Some(given)), &*local.key.namespace);
    let namespace = input.get(Kind::Namespace, &Key::global(name));
    if namespace.is_none() && selector.tests().any(|(key, _)| &**key != NAMESPACE_NAME) {
        return None;
    }
    let written = namespace.and_then(|it| it.value["metadata"]["labels"].as_object()).into_iter().flatten();
    let labels: Labels =
        written.filter_map(|(key, it)| Some((&**key, it.as_str()?))).chain([(NAMESPACE_NAME, name)]).collect();
    let (key, _) = selector.tests().find(|(key, test)| !test.passes(labels.get(key)))?;
    let cause = format!("the namespaceSelector of ClusterQueue {} does not select the namespace {name}", item.key.name);
    let fix = format!("make the namespace's label {key} and the selector agree");
    Some(local.at("spec.clusterQueue", Finding::error(Code::NamespaceNotSelected, cause, fix)))
}
