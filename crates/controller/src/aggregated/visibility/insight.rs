//! Explanations and overviews. Anybody may ask, and is told only the names that they could list themselves.

use std::sync::Arc;

use axum::extract::{Path, RawQuery, State};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use futures::future::try_join_all;
use http::StatusCode;
use muster_api::config::Config;
use muster_insight::{Query, Selection, Shelf, records};
use muster_reconcile::{Key, Reconciler, Target};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::authority::{Authority, User};
use super::gallery::Gallery;
use super::{GROUP, VERSION, parameters};
use crate::aggregated::refusal::Refusal;
use crate::api::Api;
use crate::desk::Desk;

/// The path of the API.
pub const INSIGHT: &str = "/apis/visibility.muster.dev/v1";
pub const EXPLANATIONS: &str = "explanations";
pub const OVERVIEWS: &str = "overviews";

struct Service {
    config: Arc<Config>,
    desk: Arc<Desk>,
    authority: Authority,
    gallery: Arc<Gallery>,
}

#[derive(Deserialize)]
struct Asked {
    /// As for kubectl.
    kind: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Typed<T> {
    api_version: String,
    kind: &'static str,
    #[serde(flatten)]
    body: T,
}

fn reply(kind: &'static str, body: impl Serialize) -> Response {
    Json(Typed { api_version: format!("{GROUP}/{VERSION}"), kind, body }).into_response()
}

pub fn routes(api: Api, config: Arc<Config>, desk: Arc<Desk>) -> Router {
    let service = Service { config, gallery: Gallery::new(desk.clone()), desk, authority: Authority::new(api) };
    Router::new()
        .route(&format!("{INSIGHT}/namespaces/{{namespace}}/{EXPLANATIONS}/{{name}}"), get(explanation))
        .route(&format!("{INSIGHT}/namespaces/{{namespace}}/{OVERVIEWS}/cluster"), get(overview))
        .with_state(Arc::new(service))
}

async fn explanation(
    State(service): State<Arc<Service>>,
    Path((namespace, name)): Path<(String, String)>,
    RawQuery(query): RawQuery,
    user: User,
) -> Result<Response, Refusal> {
    let (Asked { kind }, user, key) = (parameters(query)?, Arc::new(user), Key::new(&namespace, &name));
    let query = Query::parse(&format!("{kind}/{name}"), &service.config).map_err(Refusal::bad_request)?;
    let targets = Vec::from_iter(query.kinds.iter().map(|kind| kind.at(&key)));
    let verdicts = try_join_all(targets.iter().map(|target| service.authority.allows(&user, target))).await?;
    let targets: Vec<Target> = targets.into_iter().zip(verdicts).filter_map(|(it, may)| may.then_some(it)).collect();
    if targets.is_empty() {
        let message = format!("{:?} may not get {kind}/{name} in the namespace {namespace}", user.name);
        return Err(Refusal::new(StatusCode::FORBIDDEN, message));
    }
    let question = move |reconciler: &mut Reconciler| {
        targets.iter().map(|it| muster_insight::explain(reconciler, it)).find(|(it, _)| !it.items.is_empty())
    };
    let (mut explained, named) = service.desk.ask(&user.name, question).await?.0.ok_or_else(|| {
        Refusal::new(
            StatusCode::NOT_FOUND,
            format_args!("Muster schedules no {kind}/{name} in the namespace {namespace}"),
        )
        .with_details(json!({"name": name, "group": GROUP, "kind": EXPLANATIONS}))
    })?;
    explained.redact(&service.authority.sight(&user, named.iter().flat_map(Shelf::showing).collect()).await?);
    Ok(reply("Explanation", explained))
}

async fn overview(
    State(service): State<Arc<Service>>,
    Path(namespace): Path<String>,
    RawQuery(query): RawQuery,
    user: User,
) -> Result<Response, Refusal> {
    let (selection, user): (Selection, _) = (parameters(query)?, Arc::new(user));
    if let Some(fault) = selection.fault() {
        return Err(Refusal::bad_request(fault));
    }
    if selection.namespace.as_ref().is_some_and(|selected| *selected != namespace) {
        return Err(Refusal::bad_request("namespace: it must be the one in the path"));
    }
    service.require_a_reader(&user, &namespace).await?;
    let panorama = service.gallery.panorama().await?;
    let sight = service.authority.sight(&user, panorama.shelves(&namespace)).await?;
    // With many jobs this takes too long for a thread that also answers webhooks.
    let view = tokio::task::spawn_blocking(move || reply("Overview", panorama.view(&selection, &sight)));
    view.await.map_err(|cause| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, cause))
}

impl Service {
    /// One who may list no jobs at all must not be able to put the scheduler to work.
    async fn require_a_reader(&self, user: &Arc<User>, namespace: &str) -> Result<(), Refusal> {
        for kind in records::KINDS {
            if self.authority.allows(user, &kind.at(&Key::new(namespace, ""))).await? {
                return Ok(());
            }
        }
        let message =
            format!("{:?} may not list Workloads, groups, Jobs or pods in the namespace {namespace}", user.name);
        Err(Refusal::new(StatusCode::FORBIDDEN, message))
    }
}
