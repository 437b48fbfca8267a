//! The admission webhooks: their server, their certificate and their registration.

mod certificate;
mod defaults;
mod hooks;
mod keeper;
mod links;
mod routes;
mod volcano;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum_server::Handle;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::RustlsConfig;
use muster_api::config::Config;
use tokio::sync::watch;
use tokio::task::JoinSet;

use self::certificate::Identity;
pub use self::defaults::Defaults;
pub use self::hooks::{NAME, Phase};
pub use self::keeper::Keeper;
pub use self::volcano::Knowledge;
use crate::Error;

const LONGEST_GOODBYE: Duration = Duration::from_millis(500);

pub struct Server {
    pub address: SocketAddr,
    tls: RustlsConfig,
    /// What it shows until it is given another. The key never leaves this process.
    first: Identity,
    /// How many probes have arrived.
    probes: watch::Receiver<u64>,
    handle: Handle<SocketAddr>,
}

impl Server {
    pub async fn start(
        address: SocketAddr,
        lore: (Arc<Config>, Knowledge),
        tasks: &mut JoinSet<Error>,
    ) -> Result<Self, Error> {
        let failed = move |source| Error::Listen { address, source };
        let listener = TcpListener::bind(address).map_err(failed)?;
        listener.set_nonblocking(true).map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        let first = Identity::issue(&address.ip().to_string(), None)?;
        let tls = first.load().await.map_err(failed)?;
        let ((routes, probes), handle) = (routes::routes(lore), Handle::new());
        let server = axum_server::from_tcp_rustls(listener, tls.clone()).map_err(failed)?;
        let server = server.map(|tls| tls.acceptor(NoDelayAcceptor::new())).handle(handle.clone());
        tasks.spawn(async move {
            server.serve(routes.into_make_service()).await.map_or_else(failed, |()| Error::TaskStopped)
        });
        Ok(Self { address, tls, first, probes, handle })
    }

    /// Takes no more connections, and finishes the reviews that have begun.
    pub async fn close(&self) {
        self.handle.graceful_shutdown(Some(LONGEST_GOODBYE));
        while self.handle.connection_count() > 0 {
            tokio::time::sleep(LONGEST_GOODBYE / 50).await;
        }
    }
}
