//! `/healthz` and `/readyz`.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::net::TcpListener;

use crate::Error;

/// Whether the scheduler has seen every object, and is deciding.
#[derive(Clone, Default)]
pub struct Readiness(Arc<AtomicBool>);

impl Readiness {
    pub fn announce(&self) {
        self.0.store(true, Ordering::Release);
    }
}

/// Takes the port at once, so that a clash is reported before anything else is done, and returns the server.
pub async fn serve(address: SocketAddr, readiness: Readiness) -> Result<impl Future<Output = ()>, Error> {
    let listener = TcpListener::bind(address).await.map_err(|source| Error::Listen { address, source })?;
    let routes = Router::new().route("/healthz", get("ok\n")).route("/readyz", get(ready)).with_state(readiness);
    Ok(async move {
        if let Err(error) = axum::serve(listener, routes).await {
            tracing::error!(%error, "the health server has stopped");
        }
    })
}

async fn ready(State(readiness): State<Readiness>) -> (StatusCode, &'static str) {
    match readiness.0.load(Ordering::Acquire) {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "starting\n"),
    }
}
