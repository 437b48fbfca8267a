//! Watches, webhooks, the writer, leadership and metrics around the reconciler.

mod aggregated;
mod api;
mod desk;
mod dispatch;
mod driver;
mod election;
mod error;
mod fault;
mod fence;
pub mod inquirer;
mod kueue;
mod local;
mod metrics;
mod observer;
mod probes;
mod raw;
mod replica;
mod retire;
mod survey;

mod volcano;
mod watch;
mod webhook;
mod writer;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::pin::pin;

use kube::config::{KubeConfigOptions, Kubeconfig};
use muster_api::config::Config;
use tokio::task::JoinSet;

pub use self::api::Api;
pub use self::error::Error;
pub use self::fault::Fault;
use self::probes::Probes;
use self::replica::Replica;
pub use self::survey::Survey;

/// Where a cluster is, and how to be let in.
pub type Cluster = kube::Config;

/// How to run the scheduler.
#[derive(Debug)]
pub struct Options {
    /// Its settings.
    pub config: Config,
    /// The kubeconfig file, if it is not to be found as kubectl finds it.
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context, if not the current one.
    pub context: Option<String>,
    /// Where to serve `/healthz`, `/readyz` and `/metrics`.
    pub listen: Option<SocketAddr>,
    /// Who installs the CRDs and webhooks.
    pub installation: Installation,
    /// Whether to serve the versions of Kubernetes' gang API that the API server lacks. They share the webhooks' port,
    /// so [`Installation::Existing`] has none.
    pub aggregated_api: AggregatedApi,
    /// The same for Kueue's visibility API, and for Muster's own beside it.
    pub visibility_api: AggregatedApi,
}

/// Whether Muster serves an API behind the API server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AggregatedApi {
    /// It does.
    On,
    /// It does not, and deletes the APIServices that say that it does.
    Off,
}

/// Who installs the CRDs and webhooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Installation {
    /// Someone else has.
    Existing,
    /// Muster does, on a control plane on this machine.
    Local,
    /// The chart has, and Muster serves the webhooks behind its Service.
    InCluster {
        /// Where to serve them.
        webhooks: SocketAddr,
        /// Where their certificate comes from.
        certificate: Certificate,
    },
}

/// Who fills the Secret that holds the webhooks' certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certificate {
    /// Muster does, and renews it.
    Issued,
    /// Another does, such as cert-manager.
    External,
}

/// Schedules until the future is dropped. All state is in the API, so that may happen at any moment.
pub async fn run(options: Options) -> Result<Infallible, Error> {
    run_until(options, std::future::pending()).await.and(Err(Error::TaskStopped))
}

/// Schedules or stands by until `stop` is ready, and then hands over to another replica.
pub async fn run_until(options: Options, stop: impl Future<Output = ()>) -> Result<(), Error> {
    let (mut tasks, mut stop, (probes, scrapes)) = (JoinSet::new(), pin!(stop), Probes::new());
    let health = probes.health.clone();
    if let Some(address) = options.listen {
        tasks.spawn(probes.serve(address).await?);
    }
    let mut replica = tokio::select! {
        replica = Replica::start(options, health, scrapes, &mut tasks) => replica?,
        () = &mut stop => return Ok(()),
    };
    let outcome = tokio::select! {
        error = replica.run() => Err(error),
        Some(ended) = tasks.join_next() => Err(ended.unwrap_or(Error::TaskStopped)),
        () = stop => Ok(()),
    };
    replica.stop().await;
    outcome
}

/// Removes the APIServices, webhooks, conversion, finalizers, Lease and brake of a Muster that has been stopped, telling `report` of each.
pub async fn retire(kubeconfig: Option<&Path>, context: Option<String>, report: impl FnMut(&str)) -> Result<(), Error> {
    retire::retire(&Api::connect(&find_cluster(kubeconfig, context).await?).await?, report).await
}

/// Finds a cluster as kubectl does, unless the kubeconfig or the context is given.
pub async fn find_cluster(kubeconfig: Option<&Path>, context: Option<String>) -> Result<kube::Config, Error> {
    let choice = KubeConfigOptions { context, ..KubeConfigOptions::default() };
    Ok(match kubeconfig {
        Some(path) => kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &choice).await?,
        None if choice.context.is_some() => kube::Config::from_kubeconfig(&choice).await?,
        None => kube::Config::infer().await?,
    })
}
