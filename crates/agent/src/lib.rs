//! Colocation on one node: offers what its pods leave idle to offline work, limits that work, and takes the room back.
//!
//! `policy` and `steward` are pure: objects, samples and time in, writes out. `cgroup` reads and writes the node,
//! `watch` and `writer` the API, and `driver` joins them on one thread.

mod cgroup;
mod config;
mod driver;
mod enforcer;
mod meter;
mod policy;
mod server;
mod steward;
mod tenant;
#[cfg(test)]
mod testing;
mod watch;
mod writer;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use muster_api::colocation::Each;

pub use self::config::{Feature, Features};
pub use self::driver::Agent;
pub use self::meter::Accounting;

/// How to run the agent.
#[derive(Clone, Debug)]
pub struct Options {
    /// What it does, and where.
    pub charter: Charter,
    /// The folder that holds `kubepods` on cgroup v2, or the controllers' folders on v1.
    pub cgroup_root: PathBuf,
    /// The kubelet's folder, with its `cpu_manager_state`.
    pub kubelet_root: PathBuf,
    /// Whose use counts.
    pub accounting: Accounting,
    /// Where to serve `/healthz`, `/readyz` and `/metrics`.
    pub listen: SocketAddr,
}

/// What an agent does, and where.
#[derive(Clone, Debug)]
pub struct Charter {
    /// Its node.
    pub node: String,
    /// Its own pod, which its Events name.
    pub pod: Option<String>,
    /// Where its ConfigMap may be. The first that has one counts.
    pub namespaces: Vec<String>,
    /// What its configuration may switch on.
    pub supported: Features,
    /// The percentage of what is idle that it offers.
    pub ratio: u8,
    /// The resources that it offers that as.
    pub names: Each<String>,
}

/// Why the agent could not start or go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A cgroup's file or folder is unusable.
    #[error("cannot use {}: {cause}", path.display())]
    Cgroup {
        /// Which.
        path: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// The kubeconfig is of no use.
    #[error("cannot connect to the cluster")]
    Connection(#[source] Box<dyn std::error::Error + Send + Sync>),
    /// The node is not in the cluster.
    #[error("there is no node named {0:?}")]
    NoNode(String),
    /// The node could not be read.
    #[error("cannot read the node from the API server at {server}: {cause}")]
    Node {
        /// Its address.
        server: String,
        /// Why not.
        cause: String,
    },
    /// A port could not be served.
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        /// The address.
        address: SocketAddr,
        /// Why not.
        cause: io::Error,
    },
    /// A series is malformed, which only a bug can cause.
    #[error("cannot set up the metrics")]
    Metrics(#[from] prometheus::Error),
}
