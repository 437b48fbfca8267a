//! `/healthz`, `/readyz` and `/metrics`.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use http::header::{CONTENT_TYPE, HeaderName};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};

use crate::Error;
use crate::metrics::{self, Families};

/// A scheduler that has not come round its loop for this long is stuck.
const LONGEST_SILENCE: Duration = Duration::from_secs(120);
/// Within Prometheus' usual ten seconds.
const SCRAPE_TIMEOUT: Duration = Duration::from_secs(8);
const WAITING_SCRAPES: usize = 16;

/// A request for the scheduler's series.
pub type Scrape = oneshot::Sender<Families>;

/// What the parts of a replica say of themselves.
#[derive(Clone, Default)]
pub struct Health(Arc<Signs>);

#[derive(Default)]
pub struct Signs {
    /// When the scheduler last came round its loop, once it has started.
    pulse: Mutex<Option<Instant>>,
    /// It has seen every object, and is deciding or standing by.
    pub has_model: Flag,
    /// The API server can call its webhooks, or it has none.
    pub has_webhooks: Flag,
    /// Objects may be stored as `v1beta1`. None of those can be listed until a replica is behind the Service.
    pub converts_storage: Flag,
    pub is_stopping: Flag,
}

/// Once raised, it stays so.
#[derive(Default)]
pub struct Flag(AtomicBool);

impl Flag {
    pub fn raise(&self) {
        self.0.store(true, Ordering::Release);
    }

    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }
}

impl Health {
    pub fn signs(&self) -> &Signs {
        &self.0
    }

    pub fn beat(&self) {
        *self.0.pulse.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
    }

    fn pulse(&self) -> Option<Instant> {
        *self.0.pulse.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_alive(&self) -> bool {
        self.pulse().is_none_or(|pulse| pulse.elapsed() < LONGEST_SILENCE)
    }
}

#[derive(Clone)]
pub struct Probes {
    pub health: Health,
    scrapes: mpsc::Sender<Scrape>,
}

impl Probes {
    pub fn new() -> (Self, mpsc::Receiver<Scrape>) {
        let (scrapes, requests) = mpsc::channel(WAITING_SCRAPES);
        (Self { health: Health::default(), scrapes }, requests)
    }

    /// Takes the port at once, so that a clash is reported before anything else is done, and returns the server.
    pub async fn serve(self, address: SocketAddr) -> Result<impl Future<Output = Error>, Error> {
        let listener = TcpListener::bind(address).await.map_err(|source| Error::Listen { address, source })?;
        let routes =
            Router::new().route("/healthz", get(alive)).route("/readyz", get(ready)).route("/metrics", get(scrape));
        Ok(async move {
            let outcome = axum::serve(listener, routes.with_state(self)).await;
            outcome.map_or_else(|source| Error::Listen { address, source }, |()| Error::TaskStopped)
        })
    }
}

async fn alive(State(Probes { health, .. }): State<Probes>) -> (StatusCode, &'static str) {
    match health.is_alive() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "the scheduler is stuck\n"),
    }
}

async fn ready(State(Probes { health, .. }): State<Probes>) -> (StatusCode, &'static str) {
    let signs = health.signs();
    match [&signs.is_stopping, &signs.has_webhooks, &signs.has_model, &signs.converts_storage].map(Flag::is_raised) {
        [true, ..] => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
        [_, true, true, _] | [_, true, _, true] => (StatusCode::OK, "ok\n"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "starting\n"),
    }
}

async fn scrape(
    State(Probes { health, scrapes }): State<Probes>,
) -> Result<([(HeaderName, &'static str); 1], String), (StatusCode, &'static str)> {
    let (request, reply) = oneshot::channel();
    let families = match health.pulse().map(|_| scrapes.try_send(request)) {
        Some(Err(mpsc::error::TrySendError::Full(_))) => None,
        Some(Ok(())) => tokio::time::timeout(SCRAPE_TIMEOUT, reply).await.ok().map(Result::ok),
        // The scheduler has not started, or has stopped.
        None | Some(Err(_)) => Some(None),
    };
    let families = families.ok_or((StatusCode::SERVICE_UNAVAILABLE, "the scheduler is busy\n"))?;
    Ok(([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], metrics::render(families.unwrap_or_else(metrics::of_a_standby))))
}
