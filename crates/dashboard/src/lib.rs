//! A live, read-only page of the cluster.
//!
//! Pages are made here, from the answers that the commands print, and work without a script. The script only fetches a
//! page again and carries over what has changed.

mod guard;
mod links;
mod map;
mod pages;

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::extract::{RawQuery, State};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use axum::{Router, middleware};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use muster_api::text::printable_lines;
use muster_controller::Error;
use muster_controller::inquirer::{Inquirer, now};
use serde::de::DeserializeOwned;
use tokio::net::TcpListener;

use self::links::{Filter, JobAddress};
use self::pages::{Failure, Home, Job};

const USUAL_PORT: u16 = 8484;
/// A request waits this long. The reading of a large cluster goes on, and a later request has it.
const PATIENCE: Duration = Duration::from_secs(20);
const ASSETS: [(&str, &str, &str); 3] = [
    ("/live.js", "text/javascript; charset=utf-8", include_str!("../assets/live.js")),
    ("/style.css", "text/css; charset=utf-8", include_str!("../assets/style.css")),
    ("/icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

/// What the pages show.
pub struct Site {
    /// The cluster.
    pub inquirer: Inquirer,
    /// The user's own namespace.
    pub namespace: String,
    /// The only one whose jobs are shown, if not all are.
    pub only: Option<String>,
}

/// Takes an address, or else the usual port on loopback, or else any.
pub async fn listen(address: Option<SocketAddr>) -> Result<TcpListener, Error> {
    let wanted = address.unwrap_or((Ipv4Addr::LOCALHOST, USUAL_PORT).into());
    let listener = match TcpListener::bind(wanted).await {
        Err(error) if error.kind() == ErrorKind::AddrInUse && address.is_none() => {
            TcpListener::bind((wanted.ip(), 0)).await
        }
        outcome => outcome,
    };
    listener.map_err(|source| Error::Listen { address: wanted, source })
}

/// Serves until the future is dropped.
pub async fn serve(listener: TcpListener, site: Site) -> io::Result<()> {
    let mut routes = Router::new().route("/", get(home)).route("/job", get(job));
    for (path, media_type, text) in ASSETS {
        routes = routes.route(path, get(move || async move { ([(CONTENT_TYPE, media_type)], text) }));
    }
    let routes = routes.fallback(async || Failure::new(StatusCode::NOT_FOUND, "there is no such page"));
    axum::serve(listener, routes.with_state(Arc::new(site)).layer(middleware::from_fn(guard::admit))).await
}

async fn home(State(site): State<Arc<Site>>, RawQuery(query): RawQuery) -> Result<Response, Failure> {
    let filter: Filter = parameters(query)?;
    let selection =
        filter.selection(site.only.clone()).map_err(|fault| Failure::new(StatusCode::BAD_REQUEST, fault))?;
    let (view, provenance) = in_time(site.inquirer.view(&site.namespace, selection)).await?;
    Ok(page(&Home::new(&view, &filter, site.only.as_deref(), provenance.notice(), now())))
}

async fn job(State(site): State<Arc<Site>>, RawQuery(query): RawQuery) -> Result<Response, Failure> {
    let JobAddress { namespace, kind, name } = parameters(query)?;
    let (explanation, provenance) = in_time(site.inquirer.explain(&namespace, &kind, &name)).await?;
    Ok(page(&Job { title: format!("{namespace}/{name}"), explanation, notice: provenance.notice(), now: now() }))
}

fn parameters<T: DeserializeOwned>(query: Option<String>) -> Result<T, Failure> {
    let parsed = serde_urlencoded::from_str(&query.unwrap_or_default());
    parsed.map_err(|cause| Failure::new(StatusCode::BAD_REQUEST, format_args!("the address is malformed: {cause}")))
}

async fn in_time<T>(answer: impl Future<Output = Result<T, Error>>) -> Result<T, Failure> {
    let late = |_| Failure::new(StatusCode::SERVICE_UNAVAILABLE, "the cluster is still being read");
    tokio::time::timeout(PATIENCE, answer).await.map_err(late)?.map_err(|error| {
        let code = match error {
            Error::Unanswerable(_) => StatusCode::NOT_FOUND,
            _ if error.is_passing() => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::BAD_GATEWAY,
        };
        Failure::new(code, error.with_cause())
    })
}

/// The template escapes markup, and this the characters that would reorder a line.
fn page(template: &impl Template) -> Response {
    match template.render() {
        Ok(html) => Html(printable_lines(&html)).into_response(),
        Err(cause) => (StatusCode::INTERNAL_SERVER_ERROR, cause.to_string()).into_response(),
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.code, page(&self)).into_response()
    }
}
