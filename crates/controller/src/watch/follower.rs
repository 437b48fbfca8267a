//! Lists one collection in pages, and follows it through whatever the API server does.

use futures::future::join;
use std::pin::pin;
use std::time::Duration;

use futures::{Stream, TryStreamExt};
use http::Method;
use muster_api::kueue::keys::MANAGED;
use muster_api::upstream::Edition;
use muster_reconcile::{Event, Kind};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout};

use super::directory::Directory;
use super::views::Views;
use super::{Access, Epoch, News, Scope};
use crate::api::{self, Api};
use crate::fault::{Backoff, Fault};
use crate::raw::Raw;

/// The server ends each watch after about this long, so one that outlasts it by the grace has stalled.
const WATCH_SECONDS: std::ops::Range<u64> = 40..60;
const WATCH_GRACE: Duration = Duration::from_secs(10);
/// Keeps a server that ends watches at once from being asked in a tight loop.
const SHORTEST_WATCH: Duration = Duration::from_millis(250);
/// A new watch first replays what was missed. That is taken to be over at the first lull, or after the longest wait.
const LULL: Duration = Duration::from_millis(100);
const LONGEST_CATCH_UP: Duration = Duration::from_secs(1);
const ABSENCE_POLL: Duration = Duration::from_secs(1);
/// A server that has just started may not know its roles yet.
const REFUSAL_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Page<'a> {
    metadata: PageMetadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageMetadata {
    resource_version: String,
    #[serde(default)]
    r#continue: String,
}

#[derive(Deserialize)]
struct Line<'a> {
    r#type: Change,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Change {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

#[derive(Deserialize)]
struct Failure {
    code: u16,
}

pub struct Follower {
    kind: Kind,
    /// Of its objects, up to and with the `?` or `&` for more parameters.
    path: String,
    api: Api,
    news: mpsc::Sender<(Kind, News)>,
    views: Views,
    /// Where to watch from. With none, it must list.
    position: Option<String>,
    backoff: Backoff,
    presence: Presence,
    access: Access,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Presence {
    Unknown,
    /// The server has refused the first list ever since this time.
    Refused(Instant),
    /// It has failed every list since this time, as when a conversion webhook is down.
    Failing(Instant),
    Absent,
    Served,
}

impl Follower {
    pub fn new(
        (kind, kinds): (Kind, &[Kind]),
        scope: &Scope,
        access: Access,
        api: Api,
        news: mpsc::Sender<(Kind, News)>,
    ) -> Self {
        let namespace = if let Scope::One(key) = scope { &*key.namespace } else { "" };
        let path = match (scope, api::collection(kind, namespace)) {
            (Scope::One(key), path) => format!("{path}?fieldSelector=metadata.name%3D{}&", key.name),
            (Scope::Labelled(selector), path) => format!("{path}?labelSelector={}&", selector.replace('=', "%3D")),
            (_, path) if matches!(kind, Kind::ProvisioningRequest | Kind::PodTemplate) => {
                format!("{path}?labelSelector={MANAGED}%3Dtrue&")
            }
            (_, path) => format!("{path}?"),
        };
        let (views, backoff) = (Views::new(kinds), Backoff::default());
        Self { kind, path, api, news, views, position: None, backoff, presence: Presence::Unknown, access }
    }

    /// Lists again at each new epoch. Returns only if the server will not let this kind be listed.
    pub async fn run(
        mut self,
        mut epochs: watch::Receiver<Epoch>,
        mut directory: watch::Receiver<Directory>,
    ) -> (Kind, Fault) {
        let version = self.kind.names().api_version;
        loop {
            let epoch = *epochs.borrow_and_update();
            // A new leader needs an answer for every kind within one term, so the missing ones share theirs.
            // Only the directory can tell the gang API from Muster's own copy of it, which would show each group twice.
            if (self.presence == Presence::Absent
                || (matches!(self.kind, Kind::Upstream(..)) && self.position.is_none()))
                && self.access == Access::Optional
                && directory.wait_for(|it| it.is_as_new_as(epoch)).await.is_ok_and(|it| it.lacks(version))
            {
                self.tell(News::Absent(epoch)).await;
                tokio::select! {
                    Ok(()) = epochs.changed() => {}
                    _ = directory.wait_for(|it| !it.lacks(version)) => {}
                }
                continue;
            }
            // What is in the roll must have been sent, so nothing is cut short between the two.
            let outcome = match self.position.clone() {
                None => self.list(epoch).await,
                Some(position) => self.watch(&position, &epochs).await,
            };
            let wait = match outcome {
                Ok(()) => Duration::ZERO,
                Err(fault) if self.is_hopeless(&fault) => return (self.kind, fault),
                Err(fault) => self.recover(&fault, epoch).await,
            };
            let pause = async {
                if !wait.is_zero() {
                    sleep(wait).await;
                }
            };
            tokio::select! {
                biased;
                // Old failures must not slow the lists that a new leader waits for.
                Ok(()) = epochs.changed() => (self.position, self.backoff) = (None, Backoff::default()),
                () = pause => {}
            }
        }
    }

    fn is_absent(&self, fault: &Fault) -> bool {
        let keeps_failing = match self.presence {
            Presence::Failing(since) => since.elapsed() > REFUSAL_PATIENCE,
            other => other == Presence::Absent,
        };
        fault.is(404)
            || (fault.is(403) && self.access != Access::Granted)
            || (self.is_of_its_backend(fault) && self.access == Access::Optional && keeps_failing)
    }

    /// A conversion webhook that is down gives 500, and somebody else's aggregated gang API 503.
    fn is_of_its_backend(&self, fault: &Fault) -> bool {
        fault.is(500)
            || (fault.is(503) && matches!(self.kind, Kind::Upstream(edition, _) if edition != Edition::Muster))
    }

    fn is_hopeless(&mut self, fault: &Fault) -> bool {
        let is_refusal = (fault.is(401) || fault.is(403)) && !self.is_absent(fault);
        match self.presence {
            Presence::Unknown if is_refusal => self.presence = Presence::Refused(Instant::now()),
            Presence::Refused(since) if is_refusal => return since.elapsed() > REFUSAL_PATIENCE,
            Presence::Unknown | Presence::Served if self.is_of_its_backend(fault) && self.position.is_none() => {
                self.presence = Presence::Failing(Instant::now());
            }
            Presence::Failing(_) if is_refusal => self.presence = Presence::Refused(Instant::now()),
            _ => {}
        }
        false
    }

    /// Returns how long to wait.
    async fn recover(&mut self, fault: &Fault, epoch: Epoch) -> Duration {
        let plural = self.kind.names().plural;
        if self.is_absent(fault) {
            let is_usual = self.access == Access::Optional && fault.is(404);
            if std::mem::replace(&mut self.presence, Presence::Absent) != Presence::Absent && !is_usual {
                tracing::warn!(cause = %fault, "going on without {plural} until they can be listed");
            }
            self.position = None;
            self.tell(News::Absent(epoch)).await;
            return ABSENCE_POLL;
        }
        // The position has expired, or is from before the server's storage was restored.
        if fault.is(410) || fault.message.contains("Too large resource version") {
            self.position = None;
        } else if self.backoff.is_newsworthy() {
            tracing::warn!(cause = %fault, "the watch of {plural} is interrupted");
        }
        self.tell(News::Interrupted).await;
        self.backoff.after(fault)
    }

    async fn list(&mut self, epoch: Epoch) -> Result<(), Fault> {
        self.views.begin_list();
        let (api, path) = (self.api.clone(), self.path.clone());
        let mut text = fetch(&api, &path, "").await?;
        loop {
            let Page { metadata, items } = serde_json::from_str(&text).map_err(Fault::broken)?;
            if std::mem::replace(&mut self.presence, Presence::Served) == Presence::Absent {
                tracing::info!("the API server now has {}", self.kind.names().plural);
            }
            let shown = self.show_page(items.unwrap_or_default());
            if metadata.r#continue.is_empty() {
                shown.await?;
                let vanished = self.views.end_list();
                self.pass_on(vanished).await;
                self.advance(metadata.resource_version).await;
                self.tell(News::Listed(epoch)).await;
                return Ok(());
            }
            // The server reads the next page while this one is decoded.
            let (next, shown) = join(fetch(&api, &path, &metadata.r#continue), shown).await;
            text = shown.and(next)?;
        }
    }

    async fn show_page(&mut self, items: Vec<&RawValue>) -> Result<(), Fault> {
        self.tell(News::Listing).await;
        for item in items {
            let events = self.views.show(&Raw::new(item.get()).map_err(Fault::broken)?);
            self.pass_on(events).await;
        }
        Ok(())
    }

    /// Returns when the server ends the watch, or at a new epoch.
    async fn watch(&mut self, position: &str, epochs: &watch::Receiver<Epoch>) -> Result<(), Fault> {
        let (started, seconds, mut epochs) = (Instant::now(), fastrand::u64(WATCH_SECONDS), epochs.clone());
        let query = format!("watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={position}");
        let mut lines = pin!(self.open(&query).await?);
        let (opened, mut is_catching_up) = (Instant::now(), true);
        loop {
            let line = tokio::select! {
                () = sleep(LULL), if is_catching_up => {
                    is_catching_up = false;
                    self.tell(News::Following).await;
                    continue;
                }
                line = api::within(Duration::from_secs(seconds) + WATCH_GRACE, lines.try_next()) => line?,
                Ok(()) = epochs.changed() => return Ok(()),
            };
            let Some(line) = line else { break };
            self.take_in(&line).await?;
            self.backoff = Backoff::default();
            if opened.elapsed() > LONGEST_CATCH_UP && std::mem::take(&mut is_catching_up) {
                self.tell(News::Following).await;
            }
        }
        sleep(SHORTEST_WATCH.saturating_sub(started.elapsed())).await;
        Ok(())
    }

    async fn open(&self, query: &str) -> Result<impl Stream<Item = Result<String, Fault>> + use<>, Fault> {
        let path = format!("{}{query}", self.path);
        let mut opening = pin!(self.api.follow(&path));
        if let Ok(outcome) = timeout(LONGEST_CATCH_UP, &mut opening).await {
            return outcome;
        }
        self.tell(News::Interrupted).await;
        opening.await
    }

    async fn take_in(&mut self, line: &str) -> Result<(), Fault> {
        let Line { r#type, object } = serde_json::from_str(line).map_err(Fault::broken)?;
        if let Change::Error = r#type {
            let Failure { code } = serde_json::from_str(object.get()).map_err(Fault::broken)?;
            return Err(Fault::answered(code, None, object.get()));
        }
        let object = Raw::new(object.get()).map_err(Fault::broken)?;
        let events = match r#type {
            Change::Added | Change::Modified => self.views.show(&object),
            Change::Deleted => self.views.remove(&object),
            Change::Bookmark | Change::Error => Vec::new(),
        };
        self.pass_on(events).await;
        self.advance(object.metadata.resource_version.unwrap_or_default()).await;
        Ok(())
    }

    async fn advance(&mut self, version: String) {
        self.tell(News::Reached(version.parse().unwrap_or_default())).await;
        self.position = Some(version);
    }

    async fn pass_on(&self, events: Vec<Event>) {
        for event in events {
            self.tell(News::Event(event)).await;
        }
    }

    /// Whoever stops listening also ends this task.
    async fn tell(&self, news: News) {
        _ = self.news.send((self.kind, news)).await;
    }
}

async fn fetch(api: &Api, path: &str, token: &str) -> Result<String, Fault> {
    api.send(Method::GET, &api::page(path, token), None).await
}
