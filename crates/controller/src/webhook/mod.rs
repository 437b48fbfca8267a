//! The admission and conversion webhooks: their server, their certificate and their registration.

mod certificate;
mod conversion;
mod defaults;
mod definitions;
mod diversion;
mod hooks;
mod keeper;
mod links;
mod routes;
mod sharing;
mod volcano;

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum_server::Handle;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::RustlsConfig;
use muster_api::config::Config;
use muster_translate::review::Routes;
use serde_json::Value;
use tokio::sync::watch;
use tokio::task::JoinSet;

pub use self::certificate::Identity;
pub use self::defaults::Defaults;
pub use self::definitions::{CRDS, Definitions};
use self::hooks::Route;
pub use self::hooks::{NAME, Phase, host};
pub use self::keeper::Keeper;
pub use self::sharing::Groups;
pub use self::volcano::Knowledge;
use crate::Error;
use crate::aggregated::{self, Extension, LOOPBACK_NAMESPACE, LOOPBACK_SERVICE};

const LONGEST_GOODBYE: Duration = Duration::from_millis(500);

/// What the reviews know beside their objects, without calling any API.
pub struct Lore {
    pub config: Arc<Config>,
    pub volcano: Knowledge,
    pub groups: watch::Receiver<Groups>,
    /// `None` in a cluster that has no MultiKueue check.
    pub routes: watch::Receiver<Option<Routes>>,
}

pub struct Server {
    pub address: SocketAddr,
    tls: RustlsConfig,
    /// Whether it also serves the aggregated API, whose callers show a certificate.
    is_extended: bool,
    /// What it shows until it is given another. The key never leaves this process.
    first: Identity,
    /// How many probes have arrived.
    probes: watch::Receiver<u64>,
    handle: Handle<SocketAddr>,
}

impl Server {
    pub async fn start(
        address: SocketAddr,
        lore: Lore,
        extension: Option<&Extension>,
        tasks: &mut JoinSet<Error>,
    ) -> Result<Self, Error> {
        let failed = move |source| Error::Listen { address, source };
        let listener = TcpListener::bind(address).map_err(failed)?;
        listener.set_nonblocking(true).map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        let hosts = [address.ip().to_string(), format!("{LOOPBACK_SERVICE}.{LOOPBACK_NAMESPACE}.svc")];
        let (first, is_extended) = (Identity::issue(&hosts, None)?, extension.is_some());
        let tls = RustlsConfig::from_config(secure(&first, is_extended).await.map_err(failed)?);
        let ((routes, probes), handle) = (routes::routes(lore), Handle::new());
        let routes = routes.merge(conversion::routes());
        let routes = extension.into_iter().fold(routes, |routes, extension| routes.merge(extension.routes.clone()));
        let server = axum_server::from_tcp_rustls(listener, tls.clone()).map_err(failed)?;
        let server = server.map(|tls| tls.acceptor(NoDelayAcceptor::new())).handle(handle.clone());
        tasks.spawn(async move {
            server.serve(routes.into_make_service()).await.map_or_else(failed, |()| Error::TaskStopped)
        });
        Ok(Self { address, tls, is_extended, first, probes, handle })
    }

    /// The `spec.conversion` of a CRD that leads to this very process.
    pub fn local_conversion(&self) -> Value {
        Route::Loopback(self.address).conversion(&self.first.authority)
    }

    /// Shows this to new connections.
    async fn show(&self, identity: &Identity) -> io::Result<()> {
        secure(identity, self.is_extended).await.map(|tls| self.tls.reload_from_config(tls))
    }

    /// Takes no more connections, and finishes the reviews that have begun.
    pub async fn close(&self) {
        self.handle.graceful_shutdown(Some(LONGEST_GOODBYE));
        while self.handle.connection_count() > 0 {
            tokio::time::sleep(LONGEST_GOODBYE / 50).await;
        }
    }
}

async fn secure(identity: &Identity, is_extended: bool) -> io::Result<Arc<rustls::ServerConfig>> {
    let tls = identity.load().await?.get_inner();
    if is_extended { aggregated::ask_for_certificates(&tls).map_err(io::Error::other) } else { Ok(tls) }
}
