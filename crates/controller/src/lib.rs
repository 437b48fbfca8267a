//! Watches, webhooks and the writer around the reconciler.

mod api;
mod driver;
mod health;
mod local;
mod raw;
mod watch;
mod webhook;
mod writer;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use kube::config::{KubeConfigOptions, Kubeconfig};
use muster_api::config::Config;
use muster_reconcile::Reconciler;

use self::api::Api;
use self::health::Readiness;

/// As large as a main thread's, since the searches recurse.
const STACK: usize = 8 << 20;

/// How to run the scheduler.
#[derive(Debug)]
pub struct Options {
    /// Its settings.
    pub config: Config,
    /// The kubeconfig file, if it is not to be found as kubectl finds it.
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context, if not the current one.
    pub context: Option<String>,
    /// Where to serve `/healthz` and `/readyz`.
    pub listen: Option<SocketAddr>,
    /// Who installs the CRDs and webhooks.
    pub installation: Installation,
}

/// Who installs the CRDs and webhooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Installation {
    /// Someone else has.
    Existing,
    /// Muster does, on a control plane on this machine.
    Local,
}

/// Why the scheduler could not start or go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The kubeconfig that was asked for is unusable.
    #[error("cannot use the kubeconfig")]
    Kubeconfig(#[from] kube::config::KubeconfigError),
    /// There is no kubeconfig, and this is not a pod.
    #[error("cannot find a cluster: set KUBECONFIG or pass --kubeconfig")]
    NoCluster(#[from] kube::config::InferConfigError),
    /// `--local` was given for a cluster elsewhere, which could not reach the webhooks.
    #[error("--local is for a control plane on this machine, and the cluster is at {0}")]
    NotLocal(String),
    /// A request failed.
    #[error("cannot {doing}")]
    Request {
        /// What it was for.
        doing: String,
        /// Why it failed.
        source: Box<kube::Error>,
    },
    /// Something that the API server should have done soon was not done.
    #[error("gave up waiting for {0}")]
    Timeout(String),
    /// A port could not be served.
    #[error("cannot listen on {address}")]
    Listen {
        /// The address.
        address: SocketAddr,
        /// Why not.
        source: io::Error,
    },
    /// The webhooks' certificate could not be made.
    #[error("cannot make a certificate for the webhooks")]
    Certificate(#[from] rcgen::Error),
    /// The scheduler's thread could not be started.
    #[error("cannot start a thread")]
    Thread(#[source] io::Error),
    /// A watch or a server ended, which only a bug can cause.
    #[error("a background task has stopped")]
    TaskStopped,
}

impl Error {
    fn doing(doing: impl Into<String>) -> impl FnOnce(kube::Error) -> Self {
        move |source| Self::Request { doing: doing.into(), source: Box::new(source) }
    }
}

/// Schedules until the future is dropped. All state is in the API, so that may happen at any moment.
pub async fn run(options: Options) -> Result<std::convert::Infallible, Error> {
    let mut tasks = tokio::task::JoinSet::new();
    let readiness = Readiness::default();
    if let Some(address) = options.listen {
        tasks.spawn(health::serve(address, readiness.clone()).await?);
    }
    let cluster = find_cluster(&options).await?;
    let config = Arc::new(options.config);
    if options.installation == Installation::Local {
        local::check(&cluster)?;
    }
    match options.installation {
        Installation::Local => {
            local::install(&Api::connect(cluster.clone()).await?, config.clone(), &mut tasks).await?
        }
        Installation::Existing => {
            tracing::warn!(
                "no webhooks are served without --local: create queued Jobs suspended, with schedulerName muster"
            );
        }
    }
    // Handing each event from thread to thread costs more than handling it, so watches, decisions and writes share one.
    // The servers stay on the caller's runtime, where a long decision cannot hold them up.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::Thread)?;
    let (mut report, outcome) = tokio::sync::oneshot::channel();
    let scheduler = async move {
        tokio::select! {
            Err(error) = schedule(cluster, Config::clone(&config), readiness) => drop(report.send(error)),
            () = report.closed() => {}
        }
    };
    std::thread::Builder::new()
        .name("scheduler".into())
        .stack_size(STACK)
        .spawn(move || runtime.block_on(scheduler))
        .map_err(Error::Thread)?;
    tokio::select! {
        error = outcome => Err(error.unwrap_or(Error::TaskStopped)),
        Some(_) = tasks.join_next() => Err(Error::TaskStopped),
    }
}

async fn schedule(
    cluster: kube::Config,
    config: Config,
    readiness: Readiness,
) -> Result<std::convert::Infallible, Error> {
    let (api, mut tasks) = (Api::connect(cluster).await?, tokio::task::JoinSet::new());
    let watches = watch::start(&api, &mut tasks).await?;
    tokio::select! {
        () = driver::drive(Reconciler::new(config), watches, &api, &readiness) => {}
        _ = tasks.join_next() => {}
    }
    Err(Error::TaskStopped)
}

async fn find_cluster(options: &Options) -> Result<kube::Config, Error> {
    let choice = KubeConfigOptions { context: options.context.clone(), ..KubeConfigOptions::default() };
    Ok(match &options.kubeconfig {
        Some(path) => kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &choice).await?,
        None if options.context.is_some() => kube::Config::from_kubeconfig(&choice).await?,
        None => kube::Config::infer().await?,
    })
}
