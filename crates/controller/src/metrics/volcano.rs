//! Volcano's gauges of its Queues.

use muster_api::volcano::Phase;
use muster_reconcile::QueueView;

use super::Families;
use super::book::{Book, Series};

const WEIGHT: Series = ("volcano_queue_weight", "Its weight, under the proportion plugin.");
const GROUPS: Series = ("muster_pod_groups", "The PodGroups of a Volcano Queue, by phase.");
const FAULTS: Series = ("muster_queue_faults", "How many faults a Volcano Queue has.");

pub fn gather<'a>(queues: impl Iterator<Item = QueueView<'a>>) -> Families {
    let mut book = Book::default();
    for QueueView { name, standing, tally } in queues {
        let queue = ("queue_name", name);
        let allocated = tally.allocated.iter().map(|(resource, total)| (&**resource, *total as f64));
        amounts(
            &mut book,
            name,
            ("allocated", "What its pods use."),
            [("cpu", 0.0), ("memory", 0.0)].into_iter().chain(allocated),
        );
        let limits = [
            (("deserved", "What it may take back."), &standing.deserved),
            (("capacity", "Its capability."), &standing.capability),
        ];
        for (series, list) in limits.into_iter().skip(usize::from(standing.weight.is_some())) {
            amounts(&mut book, name, series, list.iter().map(|(resource, amount)| (&**resource, amount as f64)));
        }
        standing.weight.inspect(|weight| book.set(WEIGHT, &[queue], f64::from(*weight)));
        book.set(FAULTS, &[queue], standing.faults.len() as f64);
        for phase in Phase::ALL {
            book.set(GROUPS, &[queue, ("phase", &phase.name())], tally.groups.get(&phase).copied().unwrap_or(0) as f64);
        }
    }
    book.gather()
}

/// Volcano counts every resource but memory and pods in thousandths.
fn amounts<'a>(book: &mut Book, queue: &str, (stem, help): Series, amounts: impl Iterator<Item = (&'a str, f64)>) {
    let queue = ("queue_name", queue);
    for (resource, amount) in amounts {
        let (unit, labels, scale) = match resource {
            "cpu" => ("milli_cpu", &[queue][..], 1.0),
            "memory" => ("memory_bytes", &[queue][..], 1.0),
            _ => (
                "scalar_resources",
                &[queue, ("resource", resource)][..],
                if resource == "pods" { 1.0 } else { 1000.0 },
            ),
        };
        book.set((&format!("volcano_queue_{stem}_{unit}"), help), labels, amount * scale);
    }
}
