//! Kueue's series and Muster's own, in Prometheus' text format.

mod book;
mod counters;
mod gauges;
mod lines;
mod volcano;

use std::env::consts::{ARCH, OS};
use std::sync::{Arc, Mutex, PoisonError};

use muster_reconcile::{Deed, Kind};
use prometheus::TextEncoder;
use prometheus::proto::MetricFamily;

use self::book::{Book, Labels, Series};
pub use self::counters::Counters;

pub type Families = Vec<MetricFamily>;

const BUILD: Series = ("kueue_build_info", "The version of Muster, in its labels.");
const LEADER: Series = ("muster_leader", "1 on the replica that decides, and 0 on the others.");
const INTERRUPTIONS: Series = ("muster_watch_interruptions_total", "Watches that broke or expired.");
const DISPATCHED: Series = ("multikueue_workloads_dispatched_total", "Copies of Workloads made on a worker.");
const TAKEN: Series = ("multikueue_workloads_admitted_total", "Workloads that a worker has taken.");

/// A queue, as its series name it.
#[derive(Clone, Copy)]
enum Queue<'a> {
    Cluster(&'a str),
    Local { namespace: &'a str, name: &'a str },
}

impl<'a> Queue<'a> {
    /// Hands `record` this queue's own version of a series that both kinds have.
    fn twin(self, (stem, help): Series, more: &Labels<'a>, record: impl FnOnce(Series, &Labels)) {
        let (prefix, mut labels) = match self {
            Self::Cluster(name) => ("kueue_", vec![("cluster_queue", name)]),
            Self::Local { namespace, name } => ("kueue_local_queue_", vec![("name", name), ("namespace", namespace)]),
        };
        labels.extend(more);
        record((&format!("{prefix}{stem}"), help), &labels);
    }
}

/// They are counted on a standby too.
pub struct Interruptions(Book);

impl Default for Interruptions {
    fn default() -> Self {
        let mut book = Book::default();
        Kind::WATCHED.iter().for_each(|kind| book.add(INTERRUPTIONS, &[("kind", kind.names().kind)], 0.0));
        Self(book)
    }
}

impl Interruptions {
    pub fn count(&mut self, kind: Kind) {
        self.0.add(INTERRUPTIONS, &[("kind", kind.names().kind)], 1.0);
    }

    pub fn gather(&self) -> Families {
        self.0.gather()
    }
}

/// What the dispatcher's task counts for the scheduler's.
#[derive(Clone, Default)]
pub struct Dispatches(Arc<Mutex<Book>>);

impl Dispatches {
    pub fn count(&self, deed: &Deed) {
        let (series, queue, worker) = match deed {
            Deed::Offered(queue, worker) => (DISPATCHED, queue, worker),
            Deed::Taken(queue, worker) => (TAKEN, queue, worker),
        };
        let labels = [("cluster_queue", &**queue), ("cluster", &**worker), ("replica_role", "leader")];
        self.0.lock().unwrap_or_else(PoisonError::into_inner).add(series, &labels, 1.0);
    }

    pub fn gather(&self) -> Families {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).gather()
    }
}

pub fn of_a_standby() -> Families {
    let mut book = Book::default();
    book.set(LEADER, &[], 0.0);
    book.gather()
}

/// The scheduler's series and those of the process, in a fixed order.
pub fn render(mut families: Families) -> String {
    let in_gos_words = ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    let (mut book, platform) = (Book::default(), format!("{OS}/{in_gos_words}"));
    let version = concat!("v", env!("CARGO_PKG_VERSION"));
    book.set(BUILD, &[("git_version", version), ("compiler", "rustc"), ("platform", &platform)], 1.0);
    families.extend(book.gather());
    #[cfg(target_os = "linux")]
    families.extend(prometheus::core::Collector::collect(&prometheus::process_collector::ProcessCollector::for_self()));
    families.retain(|family| !family.get_metric().is_empty());
    families.sort_by(|a, b| a.name().cmp(b.name()));
    for family in &mut families {
        family.mut_metric().sort_by(|a, b| book::labels_of(a).cmp(book::labels_of(b)));
    }
    // It fails only for a family without a name or a member. It spells infinity as Rust does.
    TextEncoder::new().encode_to_string(&families).unwrap_or_default().replace(" inf\n", " +Inf\n")
}
