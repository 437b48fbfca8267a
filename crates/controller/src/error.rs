//! Why the scheduler, or a question to it, fails.

use std::io;
use std::net::SocketAddr;

use kube::config::KubeconfigError;

use crate::Fault;

/// Why the scheduler could not start or go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The kubeconfig that was asked for is unusable.
    #[error("cannot use the kubeconfig")]
    Kubeconfig(#[source] kube::config::KubeconfigError),
    /// The kubeconfig is malformed. The parser's account is left out, as it quotes lines that may hold credentials.
    #[error("cannot use the kubeconfig: it is not valid YAML of that kind, as `kubectl config view` will explain")]
    MalformedKubeconfig,
    /// The cluster is to be reached through a proxy.
    #[error("{}", muster_client::NO_PROXY)]
    Proxy,
    /// Kueue is running, as this shows.
    #[error("Kueue is still running: {0}. Both would hand out the whole quota, so scale its Deployment to zero first")]
    KueueRuns(String),
    /// Muster is running, as this shows.
    #[error("Muster is still running: {0}. Uninstall or stop it first")]
    MusterRuns(String),
    /// There is no kubeconfig, and this is not a pod.
    #[error("cannot find a cluster: set KUBECONFIG or pass --kubeconfig")]
    NoCluster(#[source] kube::config::InferConfigError),
    /// `--local` was given for a cluster elsewhere, which could not reach the webhooks.
    #[error("--local is for a control plane on this machine, and the cluster is at {0}")]
    NotLocal(String),
    /// A request failed.
    #[error("cannot {doing}")]
    Request {
        /// What it was for.
        doing: String,
        /// Why it failed.
        source: Box<Fault>,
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
    /// A question has no answer, for this cause.
    #[error("{0}")]
    Unanswerable(String),
    /// One that several callers are told of.
    #[error(transparent)]
    Shared(std::sync::Arc<Error>),
    /// A watch or a server ended, which only a bug can cause.
    #[error("a background task has stopped")]
    TaskStopped,
}

impl Error {
    /// Whether the same may well succeed later.
    pub fn is_passing(&self) -> bool {
        match self {
            Self::Request { source, .. } => source.is_passing(),
            Self::Shared(error) => error.is_passing(),
            other => matches!(other, Self::Timeout(_)),
        }
    }

    /// The message, followed by that of its cause.
    pub fn with_cause(&self) -> String {
        std::error::Error::source(self).map_or_else(|| self.to_string(), |cause| format!("{self}: {cause}"))
    }

    pub(crate) fn doing(doing: impl Into<String>) -> impl FnOnce(Fault) -> Self {
        move |source| Self::Request { doing: doing.into(), source: Box::new(source) }
    }
}

impl From<KubeconfigError> for Error {
    fn from(error: KubeconfigError) -> Self {
        match error {
            KubeconfigError::Parse(_) => Self::MalformedKubeconfig,
            error => Self::Kubeconfig(error),
        }
    }
}

impl From<kube::config::InferConfigError> for Error {
    fn from(error: kube::config::InferConfigError) -> Self {
        match std::error::Error::source(&error).and_then(|cause| cause.downcast_ref()) {
            Some(KubeconfigError::Parse(_)) => Self::MalformedKubeconfig,
            _ => Self::NoCluster(error),
        }
    }
}
