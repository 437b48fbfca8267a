//! The watches and the writes of one cluster.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use muster_reconcile::{Event, Kind, Link, Write};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, interval};
use tracing::Instrument;

use crate::api::Api;
use crate::election::Term;
use crate::watch::Watches;
use crate::{Error, writer};

const PULSE: Duration = Duration::from_secs(1);
/// How long the watch of Workloads may be down, and how long the first lists may take.
const LONGEST_BREAK: Duration = Duration::from_secs(10);
const LONGEST_LISTING: Duration = Duration::from_secs(120);

/// What a cluster's task tells the dispatcher's, in order.
pub enum Report {
    Event(Event),
    /// Everything has been listed, and writes go here.
    Open(mpsc::UnboundedSender<Write>),
    /// That is over, or has not come about.
    Closed(Link),
}

/// Returns once what the watches have told can no longer be trusted.
pub async fn serve(
    api: &Api,
    mut watches: Watches,
    term: &Arc<Term>,
    reports: &mpsc::Sender<Report>,
) -> Result<Infallible, Error> {
    let tell = async |report| reports.send(report).await.map_err(|_| Error::TaskStopped);
    let ((sender, mut writes), mut flights, mut news) = (mpsc::unbounded_channel(), JoinSet::new(), Vec::new());
    let (mut sender, mut pulse, mut sound_at) = (Some(sender), interval(PULSE), Instant::now());
    loop {
        tokio::select! {
            outcome = watches.receive(&mut news) => outcome?,
            Some(write) = writes.recv() => {
                let limit = term.time_to_write().ok_or(Error::TaskStopped)?;
                flights.spawn(writer::perform(api.clone(), write, limit).in_current_span());
            }
            Some(landing) = flights.join_next() => {
                let writer::Landing { target, outcome, .. } = landing.map_err(|_| Error::TaskStopped)?;
                tell(Report::Event(Event::Written(target, outcome))).await?;
            }
            _ = pulse.tick() => {}
        }
        for event in Vec::from_iter(news.drain(..).flat_map(|(kind, news)| watches.note(kind, news))) {
            tell(Report::Event(event)).await?;
        }
        if let Some(sender) = sender.take_if(|_| watches.are_listed()) {
            sound_at = Instant::now();
            tell(Report::Open(sender)).await?;
        }
        match sender {
            Some(_) if sound_at.elapsed() > LONGEST_LISTING => {
                return Err(Error::Timeout("the lists of its jobs".to_owned()));
            }
            None if !watches.is_interrupted(Kind::Workload) => sound_at = Instant::now(),
            None if sound_at.elapsed() > LONGEST_BREAK => {
                return Err(Error::Timeout("the watch of its Workloads".to_owned()));
            }
            _ => {}
        }
    }
}
