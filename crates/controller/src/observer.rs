//! A model of the cluster for somebody who only asks. It runs the scheduler's own code, and writes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use http::Method;
use muster_api::config::Config;
use muster_api::keys::BRAKE;
use muster_reconcile::{Event, Key, Kind, Object, Reconciler, Target, Time};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::api::{self, Api};
use crate::survey::Served;
use crate::volcano::presence::Presence;
use crate::watch::{Access, Watches};
use crate::{Error, Installation, election, replica, survey};

/// How long the first lists may take.
const PATIENCE: Duration = Duration::from_secs(300);

/// Whether Muster runs on a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// A replica holds the Lease.
    Running,
    /// None does.
    Stopped,
    /// The Lease may not be read.
    Unknown,
}

/// The wall clock.
pub fn now() -> Time {
    Time::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// A cluster, as a user may see it.
pub struct Vantage {
    api: Api,
    config: Config,
    /// The namespace of the Lease and the brake.
    home: String,
    served: Served,
}

impl Vantage {
    /// With the configuration that the scheduler has, or would have.
    pub async fn new(api: Api, config: Config) -> Result<Self, Error> {
        let home = replica::home(&api, &config, Installation::Existing).await?;
        Ok(Self { home, served: Served::find(&api).await?, api, config })
    }

    /// Whether Muster runs.
    pub async fn activity(&self) -> Activity {
        let lease = self.api.ask(Method::GET, &format!("{}/{}", api::leases(&self.home), election::LEASE), None).await;
        match api::or_absent(lease).map(election::live_holder) {
            Ok(Some(_)) => Activity::Running,
            Ok(None) => Activity::Stopped,
            Err(_) => Activity::Unknown,
        }
    }

    /// The kinds that the scheduler needs and that the user may not list in all namespaces.
    pub async fn hidden_kinds(&self) -> Result<Vec<Kind>, Error> {
        let probe =
            async |kind: Kind| match survey::get(&self.api, &format!("{}?limit=1", api::collection(kind, ""))).await {
                Err(fault) if fault.is(403) => Ok(Some(kind)),
                Err(fault) if !fault.is(404) && Kind::WATCHED.contains(&kind) => {
                    Err(Error::doing(format!("list {}", kind.names().plural))(fault))
                }
                _ => Ok(None),
            };
        let fixed = Kind::WATCHED.iter().chain(Kind::OF_VOLCANO.iter()).chain(Kind::OPERATED.iter()).copied();
        let kinds = fixed.chain(Kind::for_jobs(&self.config)).chain(Kind::of_upstream());
        // A server refuses a kind before it looks whether it has it.
        let probes = kinds.filter(|kind| self.served.has(kind.names())).map(probe);
        Ok(futures::future::try_join_all(probes).await?.into_iter().flatten().collect())
    }

    /// Why the queues cannot be read, if the server has them only in a version that Muster lacks.
    pub fn mismatch(&self) -> Option<String> {
        Kind::WATCHED.iter().find_map(|kind| self.served.mismatch(kind.names()))
    }

    /// An object, or `None` if it or its kind does not exist.
    pub async fn get(&self, Target { kind, key }: &Target) -> Result<Option<Value>, Error> {
        let path = format!("{}/{}", api::collection(*kind, &key.namespace), key.name);
        let found = api::or_absent(self.api.insist(Method::GET, &path, None).await);
        Ok(Some(found.map_err(Error::doing(format!("read {}", kind.at(key))))?).filter(Value::is_object))
    }

    /// The objects of a kind in a namespace. There are none if the server lacks it, or the user may not list it.
    pub async fn list(&self, kind: Kind, namespace: &str) -> Result<Option<Vec<Value>>, Error> {
        match survey::list(&self.api, kind.names(), Some(namespace)).await {
            Err(fault) if fault.is(403) => Ok(None),
            Err(fault) if fault.is(404) => Ok(Some(Vec::new())),
            objects => objects.map(Some).map_err(Error::doing(format!("list {}", kind.names().plural))),
        }
    }

    /// Reads all that the scheduler would, and goes on following it.
    pub async fn observe(&self) -> Result<Observer, Error> {
        let brake = Key::new(&self.home, BRAKE);
        // What another scheduler has is shown as Muster would take it over.
        let watches = Watches::start(&self.api, &self.config, &(brake.clone(), Access::Doubtful), Presence::Stopped);
        let (config, objects, served) = (self.config.clone(), BTreeMap::new(), BTreeSet::new());
        let (mut observer, deadline) =
            (Observer { watches, config, brake, objects, served }, Instant::now() + PATIENCE);
        while !observer.watches.are_listed() {
            timeout_at(deadline, observer.hear())
                .await
                .map_err(|_| Error::Timeout("the lists of objects".to_owned()))??;
        }
        Ok(observer)
    }
}

/// The objects of a cluster, as they change.
pub struct Observer {
    watches: Watches,
    config: Config,
    brake: Key,
    objects: BTreeMap<Target, Object>,
    served: BTreeSet<Kind>,
}

impl Observer {
    async fn hear(&mut self) -> Result<(), Error> {
        let mut news = Vec::new();
        self.watches.receive(&mut news).await?;
        for (kind, news) in news {
            match self.watches.note(kind, news) {
                Some(Event::Applied(object)) => _ = self.objects.insert(kind.at(&Key::of(object.metadata())), object),
                Some(Event::Deleted(target, _)) => _ = self.objects.remove(&target),
                Some(Event::Served(kind, true)) => _ = self.served.insert(kind),
                Some(Event::Served(kind, false)) => _ = self.served.remove(&kind),
                _ => {}
            }
        }
        Ok(())
    }

    /// Takes in changes for this long.
    pub async fn follow(&mut self, span: Duration) -> Result<(), Error> {
        let end = Instant::now() + span;
        while let Ok(heard) = timeout_at(end, self.hear()).await {
            heard?;
        }
        Ok(())
    }

    /// Whether the server has been answering.
    pub fn is_current(&self) -> bool {
        self.watches.are_reliable()
    }

    /// The scheduler as it would be if it started now. Its decisions are never carried out, so each look takes a new one.
    pub fn model(&self, now: Time) -> Reconciler {
        let mut model = Reconciler::new(self.config.clone()).with_brake(self.brake.clone());
        let mut objects = Vec::from_iter(self.objects.values());
        objects.sort_by_key(|object| object.version());
        objects.into_iter().for_each(|object| model.handle(Event::Applied(object.clone()), now));
        self.served.iter().for_each(|kind| model.handle(Event::Served(*kind, true), now));
        model.handle(Event::Synced, now);
        model.decide(now);
        model
    }
}
