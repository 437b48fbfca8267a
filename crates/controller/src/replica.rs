//! Starts the parts of one replica in order, and stops them so that another can take over at once.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use http::Method;
use muster_api::config::Config;
use muster_api::keys::BRAKE;
use muster_reconcile::Key;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};

use crate::aggregated::{self, Extension, Menu, Relay, Upkeep};
use crate::api::{self, Api};
use crate::desk::Desk;
use crate::driver::Driver;
use crate::election::{Election, Reach};
use crate::kueue::Traces;
use crate::probes::{Health, Scrape};
use crate::volcano::{files, presence};
use crate::watch::{Access, Marks};
use crate::webhook::{self, Defaults, Keeper, Knowledge, Lore, Phase, Server};
use crate::{AggregatedApi, Error, Fault, Installation, Options, local};

/// As large as a main thread's, since the searches recurse.
pub const STACK: usize = 8 << 20;
/// Annotation on the chart's webhook configurations: where it is installed.
const HOME: &str = "muster.dev/namespace";
/// Every cluster has it.
const DEFAULT_HOME: &str = "kube-system";
/// How long a stopping scheduler may stay in a decision before the Lease is released without it.
const LONGEST_WIND_DOWN: Duration = Duration::from_secs(1);
/// How long the API server may go on calling a pod that was told to stop.
const LINGER: Duration = Duration::from_secs(3);

pub struct Replica {
    installation: Installation,
    health: Health,
    election: Election,
    server: Option<Arc<Server>>,
    /// Under `--local`, the task that keeps APIServices which lead to this very process.
    local_upkeep: Option<(AbortHandle, Api)>,
    scheduler: oneshot::Receiver<Result<Option<Marks>, Error>>,
}

impl Replica {
    /// `tasks` gets what runs beside it, each of which ends only with an error.
    pub async fn start(
        options: Options,
        health: Health,
        scrapes: mpsc::Receiver<Scrape>,
        tasks: &mut JoinSet<Error>,
    ) -> Result<Self, Error> {
        let Options { config, kubeconfig, context, installation, aggregated_api: gangs, visibility_api, .. } = options;
        let (cluster, config) = (crate::find_cluster(kubeconfig.as_deref(), context).await?, Arc::new(config));
        if installation == Installation::Local {
            local::check(&cluster)?;
        }
        let api = Api::connect(&cluster).await?;
        succeed_kueue(&api, &config, tasks).await?;
        let address = webhook_address(installation);
        let ((desk, questions), relay) = (Desk::new(), Arc::new(Relay::new(webhook::host(&config.namespace))));
        let menu = Menu { gangs, visibility: address.map_or(AggregatedApi::Off, |_| visibility_api) };
        let extension = Extension::start(&api, menu, (config.clone(), desk, relay.clone()), tasks).await?;
        let (volcano, intake) = (presence::follow(&api, &config.volcano, tasks).await?, watch::Sender::new(None));
        let (groups, routes) = (watch::Sender::default(), watch::Sender::default());
        let of_volcano = Knowledge { presence: volcano.clone(), intake: intake.subscribe() };
        let lore = Lore {
            config: config.clone(),
            volcano: of_volcano,
            groups: groups.subscribe(),
            routes: routes.subscribe(),
        };
        let server = match address {
            Some(address) => Some(Arc::new(Server::start(address, lore, extension.as_ref(), tasks).await?)),
            None => None,
        };
        if let Some(server) = server.as_ref().filter(|_| installation == Installation::Local) {
            local::install_crds(&api, &server.local_conversion()).await?;
        }
        let files = files::follow(&config.volcano, tasks);
        let home = home(&api, &config, installation).await?;
        let reach = server.as_ref().and_then(|server| reach(server.address, installation));
        let mut election = Election::new(api.clone(), &home, config.lease_duration, reach, relay.clone());
        // Lists that begin after the Lease is taken need not be made again.
        enter(&mut election, installation).await.map_err(Error::doing(format!("take part in the Lease in {home}")))?;
        let ((defaults, wanted), backend) = (Defaults::new(), watch::Sender::new(None));
        let upkeep = Upkeep::new(cluster.clone(), backend.subscribe(), extension.as_ref());
        let upkeep = server.is_some().then(|| tasks.spawn(upkeep.run(election.roles())));
        let local_upkeep = upkeep.filter(|_| installation == Installation::Local && extension.is_some());
        let local_upkeep = local_upkeep.map(|upkeep| (upkeep, api.clone()));
        let keeper = server.clone().map(|server| Keeper {
            defaults: wanted,
            backend,
            relay,
            cluster: cluster.clone(),
            api,
            config: config.clone(),
            server,
            roles: election.roles(),
            health: health.clone(),
        });
        keep_webhooks(keeper, installation, &health, tasks);
        let access = if installation == Installation::Existing { Access::Doubtful } else { Access::Granted };
        let (config, brake, roles) = (Config::clone(&config), (Key::new(&home, BRAKE), access), election.roles());
        let defaults = server.is_some().then_some(defaults);
        let scheduler = schedule(Driver {
            cluster,
            config,
            brake,
            health: health.clone(),
            roles,
            scrapes,
            questions,
            defaults,
            volcano,
            files,
            intake,
            groups,
            routes,
        })?;
        Ok(Self { installation, health, election, server, local_upkeep, scheduler })
    }

    /// Returns only with an error. It may be cancelled.
    pub async fn run(&mut self) -> Error {
        tokio::select! {
            never = self.election.campaign(&self.health) => match never {},
            outcome = &mut self.scheduler => outcome.ok().and_then(Result::err).unwrap_or(Error::TaskStopped),
        }
    }

    pub async fn stop(mut self) {
        self.health.signs().is_stopping.raise();
        self.election.wake_followers();
        let mut marks = None;
        if !self.scheduler.is_terminated() {
            marks = timeout(LONGEST_WIND_DOWN, self.scheduler).await.ok().and_then(|outcome| outcome.ok()?.ok()?);
        }
        if let Some((upkeep, api)) = self.local_upkeep.filter(|_| self.election.roles().borrow().is_some()) {
            upkeep.abort();
            let mut report = |change: &str| tracing::info!("{change}");
            if !matches!(timeout(LONGEST_WIND_DOWN, aggregated::withdraw(&api, &mut report)).await, Ok(Ok(()))) {
                tracing::warn!("APIServices may be left that hold up the deletion of namespaces: run muster retire");
            }
        }
        self.election.release(marks).await;
        if matches!(self.installation, Installation::InCluster { .. }) && self.health.signs().has_webhooks.is_raised() {
            sleep(LINGER).await;
        }
        if let Some(server) = self.server {
            server.close().await;
        }
    }
}

/// A pod listens on every interface, and is told its own address.
fn reach(listening: SocketAddr, installation: Installation) -> Option<Reach> {
    let own = || std::env::var("POD_IP").ok()?.parse().ok();
    let ip = Some(listening.ip()).filter(|ip| !ip.is_unspecified()).or_else(own)?;
    let address = SocketAddr::new(ip, listening.port());
    Some(if installation == Installation::Local { Reach::Loopback(address) } else { Reach::Pod(address) })
}

async fn enter(election: &mut Election, installation: Installation) -> Result<(), Fault> {
    match election.enter().await {
        Err(fault) if fault.is(403) && installation == Installation::Existing => {
            tracing::warn!(cause = %fault, "running without a Lease: never start a second Muster");
            election.stand_alone();
            Ok(())
        }
        outcome => outcome,
    }
}

fn webhook_address(installation: Installation) -> Option<SocketAddr> {
    match installation {
        Installation::Local => Some((Ipv4Addr::LOCALHOST, 0).into()),
        Installation::InCluster { webhooks, .. } => Some(webhooks),
        Installation::Existing => None,
    }
}

fn keep_webhooks(keeper: Option<Keeper>, installation: Installation, health: &Health, tasks: &mut JoinSet<Error>) {
    match (keeper, installation) {
        (Some(keeper), Installation::InCluster { certificate, .. }) => {
            _ = tasks.spawn(keeper.keep_in_cluster(certificate))
        }
        (Some(keeper), _) => _ = tasks.spawn(keeper.keep_on_loopback()),
        (None, _) => {
            tracing::warn!("no webhooks are served: create queued Jobs suspended, with schedulerName muster");
            health.signs().has_webhooks.raise();
        }
    }
}

async fn succeed_kueue(api: &Api, config: &Config, tasks: &mut JoinSet<Error>) -> Result<(), Error> {
    let traces = Traces::find(api, config).await?;
    if let Some(sign) = traces.sign_of_life().await? {
        return Err(Error::KueueRuns(sign));
    }
    traces.clear().await?;
    tasks.spawn(traces.keep_watch());
    Ok(())
}

/// The namespace of the Lease and the brake. A Muster started by hand must find the Lease of one that is installed.
pub async fn home(api: &Api, config: &Config, installation: Installation) -> Result<String, Error> {
    if let Installation::InCluster { .. } = installation {
        return Ok(config.namespace.clone());
    }
    let registration = match api::or_absent(api.insist(Method::GET, &Phase::Validating.ours(), None).await) {
        Err(fault) if fault.is(403) => serde_json::Value::Null,
        outcome => outcome.map_err(Error::doing("look for an installed Muster"))?,
    };
    Ok(registration["metadata"]["annotations"][HOME].as_str().unwrap_or(DEFAULT_HOME).to_owned())
}

/// Handing each event from thread to thread costs more than handling it, so watches, decisions and writes share one.
/// The servers and the Lease stay on the caller's runtime, where a long decision cannot hold them up.
fn schedule(driver: Driver) -> Result<oneshot::Receiver<Result<Option<Marks>, Error>>, Error> {
    let (mut report, outcome) = oneshot::channel();
    let work = move || match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Err(error) => _ = report.send(Err(Error::Thread(error))),
        Ok(runtime) => runtime.block_on(async move {
            tokio::select! {
                outcome = driver.run() => drop(report.send(outcome)),
                () = report.closed() => {}
            }
        }),
    };
    std::thread::Builder::new().name("scheduler".into()).stack_size(STACK).spawn(work).map_err(Error::Thread)?;
    Ok(outcome)
}
