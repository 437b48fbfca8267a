//! A model of the cluster for somebody who only asks. It runs the scheduler's own code, and writes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use http::Method;
use muster_api::config::Config;
use muster_api::keys::BRAKE;
use muster_api::upstream::Edition;
use muster_insight::Panorama;
use muster_reconcile::{Event, Key, Kind, Object, Reconciler, Target, Time};
use serde_json::Value;
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, timeout, timeout_at};

use crate::api::{self, Api};
use crate::survey::Served;
use crate::volcano::presence::Presence;
use crate::watch::{Access, Watches};
use crate::{Error, Installation, election, replica, survey};

/// How long the first lists may take.
const PATIENCE: Duration = Duration::from_secs(300);
const BACKENDS_PATIENCE: Duration = Duration::from_secs(5);
/// A model serves at least this long, and as long as it took to make.
const SHORTEST_LIFE: Duration = Duration::from_secs(1);
/// Time alone changes what the scheduler would do.
const LONGEST_LIFE: Duration = Duration::from_secs(30);
/// How often everything is listed again while the watches fail.
const RELISTING: Duration = Duration::from_secs(10);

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

    /// The path of Muster's Lease.
    pub fn lease(&self) -> String {
        format!("{}/{}", api::leases(&self.home), election::LEASE)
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
        // A frozen Muster may be what serves Kubernetes' gang API.
        let probe = async |kind: Kind| match kind {
            Kind::Upstream(edition, _) if edition != Edition::Muster => {
                timeout(BACKENDS_PATIENCE, probe(kind)).await.unwrap_or(Ok(None))
            }
            _ => probe(kind).await,
        };
        let fixed =
            Kind::WATCHED.iter().chain(Kind::OF_VOLCANO.iter()).chain(Kind::OPERATED).chain(Kind::OF_CLAIMS).copied();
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

    /// Reads all that the scheduler would, and goes on following it for as long as anybody listens.
    pub fn observe(&self) -> watch::Receiver<Report> {
        let brake = Key::new(&self.home, BRAKE);
        // What another scheduler has is shown as Muster would take it over.
        let watches = Watches::start(&self.api, &self.config, &(brake.clone(), Access::Doubtful), Presence::Stopped);
        let (world, (reports, receiver)) = (World::default(), watch::channel(None));
        let observer = Observer { watches, config: self.config.clone(), brake, world, has_news: true };
        tokio::spawn(async move {
            tokio::select! {
                Err(error) = observer.run(&reports) => drop(reports.send_replace(Some(Err(Arc::new(error))))),
                () = reports.closed() => {}
            }
        });
        receiver
    }
}

/// The latest model, and whether the server's changes are arriving. There is none until the first lists are in.
pub type Report = Option<Result<(Arc<Model>, bool), Arc<Error>>>;

/// The scheduler as it would be if it had started at some moment. Its decisions are never carried out, so each change
/// takes a new one.
pub struct Model {
    reconciler: Mutex<Reconciler>,
    panorama: OnceLock<Panorama>,
}

impl Model {
    pub fn reconciler(&self) -> MutexGuard<'_, Reconciler> {
        self.reconciler.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn panorama(&self) -> &Panorama {
        self.panorama.get_or_init(|| Panorama::of(&mut self.reconciler()))
    }
}

/// Does long work on a thread that has the stack for the engine, and that a process need not wait for when it exits.
pub async fn apart<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
    let (reply, outcome) = oneshot::channel();
    let thread = std::thread::Builder::new().stack_size(replica::STACK);
    thread.spawn(move || _ = reply.send(work())).map_err(Error::Thread)?;
    outcome.await.map_err(|_| Error::TaskStopped)
}

#[derive(Default)]
struct World {
    objects: BTreeMap<Target, Arc<Object>>,
    served: BTreeSet<Kind>,
}

struct Observer {
    watches: Watches,
    config: Config,
    brake: Key,
    world: World,
    /// Whether the world has changed since the last model.
    has_news: bool,
}

impl Observer {
    async fn run(mut self, reports: &watch::Sender<Report>) -> Result<Infallible, Error> {
        let lists = timeout(PATIENCE, async {
            while !self.watches.are_listed() {
                self.hear().await?;
            }
            Ok::<_, Error>(())
        });
        lists.await.map_err(|_| Error::Timeout("the lists of objects".to_owned()))??;
        let (mut listed, mut made) = (Instant::now(), Instant::now());
        let (mut model, mut rest) = self.model().await?;
        loop {
            let is_current = self.watches.are_reliable() || listed.elapsed() < 3 * RELISTING;
            reports.send_replace(Some(Ok((model.clone(), is_current))));
            let end = Instant::now() + rest;
            while let Ok(heard) = timeout_at(end, self.hear()).await {
                heard?;
            }
            if !self.watches.are_listed() {
                continue;
            }
            if self.has_news || made.elapsed() > LONGEST_LIFE {
                (made, (model, rest)) = (Instant::now(), self.model().await?);
            }
            // A user may have the right to list, and not that to watch.
            if !self.watches.are_reliable() && listed.elapsed() > RELISTING {
                listed = Instant::now();
                self.watches.list_again();
            }
        }
    }

    async fn hear(&mut self) -> Result<(), Error> {
        let (mut news, World { objects, served }) = (Vec::new(), &mut self.world);
        self.watches.receive(&mut news).await?;
        for event in news.into_iter().flat_map(|(kind, news)| self.watches.note(kind, news)) {
            self.has_news |= match event {
                Event::Applied(object) => {
                    objects.insert(object.kind().at(&Key::of(object.metadata())), Arc::new(object));
                    true
                }
                Event::Deleted(target, _) => objects.remove(&target).is_some(),
                Event::Served(kind, true) => served.insert(kind),
                Event::Served(kind, false) => served.remove(&kind),
                _ => false,
            };
        }
        Ok(())
    }

    /// With how long to wait before the next.
    async fn model(&mut self) -> Result<(Arc<Model>, Duration), Error> {
        let (mut objects, served) = (Vec::from_iter(self.world.objects.values().cloned()), self.world.served.clone());
        let mut reconciler = Reconciler::new(self.config.clone()).with_brake(self.brake.clone());
        let (started, now) = (Instant::now(), now());
        self.has_news = false;
        let model = apart(move || {
            objects.sort_by_cached_key(|object| object.version());
            objects.iter().for_each(|object| reconciler.handle(Event::Applied(Object::clone(object)), now));
            served.iter().for_each(|kind| reconciler.handle(Event::Served(*kind, true), now));
            reconciler.handle(Event::Synced, now);
            reconciler.decide(now);
            Model { reconciler: Mutex::new(reconciler), panorama: OnceLock::new() }
        });
        Ok((Arc::new(model.await?), SHORTEST_LIFE.max(started.elapsed())))
    }
}
