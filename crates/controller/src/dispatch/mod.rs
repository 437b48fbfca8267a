//! Drives the dispatcher for one term. Each cluster has a task and a channel of its own, so none waits for another.

mod kubeconfig;
mod link;
mod station;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use muster_api::config::Config;
use muster_api::kinds::JobKind;
use muster_api::kueue::ClusterSource;
use muster_api::kueue::keys::{MANAGED, QUEUE_NAME};
use muster_reconcile::{Dispatcher, Event, Kind, Link, Venue, Write};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::sleep;
use tracing::Instrument;

use self::link::Connector;
use self::station::Report;
use crate::Error;
use crate::api::Api;
use crate::driver::Clock;
use crate::election::Term;
use crate::metrics::Dispatches;
use crate::watch::{Access, Scope, Watches};

/// A full channel slows one cluster's watches.
const BACKLOG: usize = 256;
const SHORTEST_SLEEP: Duration = Duration::from_millis(5);
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
const REST_AFTER_A_FAILURE: Duration = Duration::from_secs(5);

/// One cluster's task, which ends when this is dropped.
struct Line {
    reports: mpsc::Receiver<Report>,
    writes: Option<mpsc::UnboundedSender<Write>>,
    source: watch::Sender<ClusterSource>,
    _task: JoinSet<()>,
}

impl Line {
    fn start<F: Future<Output = ()> + Send + 'static>(
        source: ClusterSource,
        work: impl FnOnce(watch::Receiver<ClusterSource>, mpsc::Sender<Report>) -> F,
    ) -> Self {
        let ((sender, reports), source, mut task) =
            (mpsc::channel(BACKLOG), watch::Sender::new(source), JoinSet::new());
        task.spawn(work(source.subscribe(), sender));
        Self { reports, writes: None, source, _task: task }
    }
}

struct Fleet {
    dispatcher: Dispatcher,
    lines: BTreeMap<Venue, Line>,
    connector: Connector,
    clock: Clock,
}

/// Goes on until it is cancelled. If the manager's own objects cannot be followed, it starts afresh.
pub async fn run(home: Api, config: Config, term: Arc<Term>, mut brake: watch::Receiver<bool>, counts: Dispatches) {
    let connector = Connector { home, config: Arc::new(config), term };
    loop {
        let Err(_) = Fleet::new(connector.clone()).drive(&mut brake, &counts).await;
        sleep(REST_AFTER_A_FAILURE).await;
    }
}

async fn serve_home(Connector { home, config, term }: Connector, reports: mpsc::Sender<Report>) {
    let own = [Kind::Workload, Kind::AdmissionCheck, Kind::MultiKueueConfig, Kind::MultiKueueCluster];
    let queued = |kind| if kind == Kind::Whole(JobKind::pod()) { MANAGED } else { QUEUE_NAME };
    let jobs =
        Dispatcher::job_kinds(&config).map(|kind| (kind, Scope::Labelled(queued(kind).to_owned()), Access::Optional));
    let watches = Watches::of(&home, own.into_iter().map(|kind| (kind, Scope::All, Access::Granted)).chain(jobs));
    let Err(error) = station::serve(&home, watches, &term, &reports).await;
    tracing::error!(error = &error as &dyn std::error::Error, "no job is sent to another cluster for now");
}

impl Fleet {
    fn new(connector: Connector) -> Self {
        let home = Line::start(ClusterSource::default(), |_, reports| serve_home(connector.clone(), reports));
        let dispatcher = Dispatcher::new(Config::clone(&connector.config));
        Self { dispatcher, lines: BTreeMap::from([(Venue::Home, home)]), connector, clock: Clock::new() }
    }

    async fn drive(mut self, brake: &mut watch::Receiver<bool>, counts: &Dispatches) -> Result<Infallible, Error> {
        loop {
            let wake = self.dispatcher.next_wake().map(|time| time.since(self.clock.now()));
            let nap = wake.map_or(LONGEST_SLEEP, |nap| nap.clamp(SHORTEST_SLEEP, LONGEST_SLEEP));
            let reports = tokio::select! {
                reports = self.receive() => reports?,
                Ok(()) = brake.changed() => Vec::new(),
                () = sleep(nap) => Vec::new(),
            };
            reports.into_iter().for_each(|(venue, report)| self.hear(&venue, report));
            self.keep_lines();
            self.dispatcher.set_brake(*brake.borrow());
            self.dispatcher.decide(self.clock.now());
            for (venue, writes) in self.lines.iter().filter_map(|(venue, line)| Some((venue, line.writes.as_ref()?))) {
                // A line that has closed meanwhile is about to say so.
                std::iter::from_fn(|| self.dispatcher.next_write(venue)).for_each(|write| _ = writes.send(write));
            }
            self.dispatcher.take_deeds().iter().for_each(|deed| counts.count(deed));
        }
    }

    /// Waits for reports, and takes all that have come from every cluster. It may be cancelled.
    async fn receive(&mut self) -> Result<Vec<(Venue, Report)>, Error> {
        poll_fn(|context| {
            let (mut all, mut some) = (Vec::new(), Vec::new());
            for (venue, line) in &mut self.lines {
                if line.reports.poll_recv_many(context, &mut some, BACKLOG) == Poll::Ready(0) {
                    return Poll::Ready(Err(Error::TaskStopped));
                }
                all.extend(some.drain(..).map(|report| (venue.clone(), report)));
            }
            if all.is_empty() { Poll::Pending } else { Poll::Ready(Ok(all)) }
        })
        .await
    }

    fn hear(&mut self, venue: &Venue, report: Report) {
        let (Some(line), now) = (self.lines.get_mut(venue), self.clock.now()) else { return };
        let link = match report {
            Report::Event(event) => {
                // Its successor starts with a line of its own, even if it comes in the same batch.
                if let Event::Deleted(target, _) = &event
                    && target.kind == Kind::MultiKueueCluster
                {
                    self.lines.remove(&Venue::Worker(target.key.name.clone()));
                }
                return self.dispatcher.handle(venue, event, now);
            }
            Report::Open(writes) => {
                line.writes = Some(writes);
                Link::Up
            }
            Report::Closed(link) => {
                line.writes = None;
                link
            }
        };
        match venue {
            Venue::Home => self.dispatcher.handle(venue, Event::Synced, now),
            Venue::Worker(name) => {
                if link == Link::Up {
                    tracing::info!("connected to the worker {name}");
                }
                self.dispatcher.set_link(name, link, now);
            }
        }
    }

    fn keep_lines(&mut self) {
        for (name, cluster) in self.dispatcher.workers() {
            let source = &cluster.spec.cluster_source;
            let line = self.lines.entry(Venue::Worker(name.clone())).or_insert_with(|| {
                let span = tracing::warn_span!("worker", name = &**name);
                Line::start(source.clone(), |source, reports| {
                    self.connector.clone().keep(source, reports).instrument(span)
                })
            });
            if *line.source.borrow() != *source {
                line.source.send_replace(source.clone());
            }
        }
    }
}
