//! One watch for each kind that the server has, all feeding one channel.

use std::collections::HashMap;
use std::pin::pin;

use futures::StreamExt;
use http::Method;
use kube::core::ApiResource;
use kube::runtime::{WatchStreamExt, watcher};
use muster_reconcile::{Event, Key, Kind, Name, Target};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::Error;
use crate::api::{self, Api};
use crate::raw::Raw;

/// A full channel slows the watches, which bounds the memory of objects that are not cut down yet.
const BACKLOG: usize = 256;
/// Pods that have ended take no room, and a large cluster has many.
const LIVE_PODS: &str = "status.phase!=Succeeded,status.phase!=Failed";

pub enum Signal {
    Event(Event),
    /// One more kind has been listed in full, for the first time.
    Listed,
}

pub struct Watches {
    pub signals: mpsc::Receiver<Signal>,
    /// How many [`Signal::Listed`] are still to come.
    pub unlisted: usize,
}

pub async fn start(api: &Api, tasks: &mut JoinSet<()>) -> Result<Watches, Error> {
    let (sender, signals) = mpsc::channel(BACKLOG);
    let mut unlisted = 0;
    for &kind in Kind::WATCHED {
        if is_served(api, kind).await? {
            tasks.spawn(follow(kind, api.client.clone(), sender.clone()));
            unlisted += 1;
        } else {
            let names = kind.names();
            tracing::warn!("the API server has no {} in {}: restart once it does", names.kind, names.api_version);
        }
    }
    Ok(Watches { signals, unlisted })
}

async fn is_served(api: &Api, kind: Kind) -> Result<bool, Error> {
    let names = kind.names();
    match api.send(Method::GET, &format!("{}/{}?limit=1", api::root(names.api_version), names.plural), None).await {
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(false),
        // A server that is still filling its caches asks for patience, which the watch has.
        Err(kube::Error::Api(status)) if status.code == 429 => Ok(true),
        outcome => outcome.map(|_| true).map_err(Error::doing(format!("list {}", names.plural))),
    }
}

async fn follow(kind: Kind, client: kube::Client, sender: mpsc::Sender<Signal>) {
    let names = kind.names();
    let (group, version) = names.api_version.split_once('/').unwrap_or(("", names.api_version));
    let resource = ApiResource {
        group: group.to_owned(),
        version: version.to_owned(),
        api_version: names.api_version.to_owned(),
        kind: names.kind.to_owned(),
        plural: names.plural.to_owned(),
    };
    let config =
        watcher::Config { field_selector: (kind == Kind::Pod).then(|| LIVE_PODS.to_owned()), ..Default::default() };
    let mut stream = pin!(watcher(kube::Api::<Raw>::all_with(client, &resource), config).default_backoff());
    let mut roll = Roll::default();
    while let Some(event) = stream.next().await {
        let signals = event.map(|event| roll.take_in(kind, event)).unwrap_or_else(|error| {
            tracing::warn!(%error, "the watch of {} is interrupted", names.plural);
            Vec::new()
        });
        for signal in signals {
            if sender.send(signal).await.is_err() {
                return;
            }
        }
    }
}

/// The objects that a watch has shown, so that those which a new list lacks can be reported as deleted.
#[derive(Default)]
struct Roll {
    present: HashMap<Key, Name>,
    /// While listing, those that have not turned up again yet.
    unconfirmed: HashMap<Key, Name>,
    has_listed: bool,
}

impl Roll {
    fn take_in(&mut self, kind: Kind, event: watcher::Event<Raw>) -> Vec<Signal> {
        let identify =
            |object: &Raw| (Key::of(&object.metadata), Name::from(object.metadata.uid.as_deref().unwrap_or_default()));
        let deleted = |(key, uid)| Signal::Event(Event::Deleted(Target { kind, key }, uid));
        match event {
            watcher::Event::Init => {
                self.unconfirmed.extend(self.present.drain());
                Vec::new()
            }
            watcher::Event::InitDone => {
                let is_first = !std::mem::replace(&mut self.has_listed, true);
                std::mem::take(&mut self.unconfirmed)
                    .into_iter()
                    .map(deleted)
                    .chain(is_first.then_some(Signal::Listed))
                    .collect()
            }
            watcher::Event::Apply(object) | watcher::Event::InitApply(object) => {
                let (key, uid) = identify(&object);
                self.unconfirmed.remove(&key);
                self.present.insert(key.clone(), uid);
                vec![Signal::Event(match kind.parse(&object.json) {
                    Ok(object) => Event::Applied(object),
                    Err(error) => {
                        tracing::warn!(%error, "cannot read {}", Target { kind, key });
                        Event::Unreadable(kind, Box::new(object.metadata), error.to_string())
                    }
                })]
            }
            watcher::Event::Delete(object) => {
                let identity = identify(&object);
                self.present.remove(&identity.0);
                vec![deleted(identity)]
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use kube::runtime::watcher::Event::{Apply, Init, InitApply, InitDone};

    use super::*;

    fn node(name: &str) -> Raw {
        serde_json::from_str(&serde_json::json!({"metadata": {"name": name, "uid": name}}).to_string()).unwrap()
    }

    fn story(events: Vec<watcher::Event<Raw>>) -> Vec<String> {
        let mut roll = Roll::default();
        let tell = |signal| match signal {
            Signal::Listed => "listed".to_owned(),
            Signal::Event(Event::Deleted(target, _)) => format!("deleted {target}"),
            Signal::Event(Event::Unreadable(..)) => "unreadable".to_owned(),
            Signal::Event(_) => "applied".to_owned(),
        };
        events.into_iter().flat_map(|event| roll.take_in(Kind::Node, event)).map(tell).collect()
    }

    #[test]
    fn a_new_list_reports_what_vanished_even_if_it_had_to_start_over() {
        let events = vec![
            Init,
            InitApply(node("a")),
            InitDone,
            Apply(node("b")),
            Init,
            InitApply(node("a")),
            Init,
            InitApply(node("a")),
            InitDone,
        ];
        assert_eq!(story(events), ["applied", "listed", "applied", "applied", "applied", "deleted Node b"]);
    }

    #[test]
    fn an_unreadable_object_does_not_stop_the_list() {
        let broken =
            serde_json::from_str(&serde_json::json!({"metadata": {"name": "x"}, "spec": 7}).to_string()).unwrap();
        assert_eq!(
            story(vec![Init, InitApply(broken), InitApply(node("a")), InitDone]),
            ["unreadable", "applied", "listed"]
        );
    }
}
