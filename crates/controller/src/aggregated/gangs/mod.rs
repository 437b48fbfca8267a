//! Kubernetes' gang API, in the versions that a server may lack. The objects are stored as Muster's CRDs.
//!
//! A call goes on to the same path in Muster's group, and objects are converted on the way there and back. So the API
//! server does the validating, selecting, paging and watching, and a replica has no state.

mod call;
mod discovery;
mod patch;
mod reply;
#[cfg(test)]
mod tests;
mod view;

use axum::Router;
use axum::extract::{Request, State};
use axum::response::Response;
use axum::routing::{any, get};
use http::{Method, StatusCode};
use muster_api::upstream::{Edition, GROUP};
use serde_json::Value;

use self::call::{Action, Call, Validation};
use self::reply::Reply;
use self::view::Owner;
use super::refusal::Refusal;
use super::services::{Offer, Origin};
use crate::api::{APPLY, Api, JSON};

/// Those that are served. A pod of v1alpha1 names its group in a way that no other server keeps.
const EDITIONS: [Edition; 3] = [Edition::V1Alpha2, Edition::V1Alpha3, Edition::V1Beta1];
const VERSIONS: &[&str] = &["v1alpha1", "v1alpha2", "v1alpha3", "v1beta1"];
const LEGACY: &str = "Its objects stay in scheduling.muster.dev, where they go on being scheduled";
/// How often a change is tried on an object that others keep changing.
const ATTEMPTS: usize = 16;

fn offer(edition: Edition) -> Offer {
    let older = VERSIONS.split(|version| *version == edition.version()).next().unwrap_or_default();
    Offer { group: GROUP, version: edition.version(), origin: Origin::Kubernetes { older, legacy: LEGACY } }
}

pub fn offers() -> impl Iterator<Item = Offer> {
    EDITIONS.into_iter().map(offer)
}

fn edition(version: &str) -> Result<Edition, Refusal> {
    EDITIONS.into_iter().find(|edition| edition.version() == version).ok_or_else(Refusal::no_such_path)
}

/// The API server asks it of whoever serves any API, and no other has a document in it.
pub fn index(api: Api) -> Router {
    Router::new().route("/openapi/v3", get(discovery::index)).with_state(api)
}

pub fn routes(api: Api) -> Router {
    Router::new()
        .route(&format!("/openapi/v3/apis/{GROUP}/{{version}}"), get(discovery::open_api))
        .route(&format!("/apis/{GROUP}/{{version}}"), get(discovery::resources))
        .route(&format!("/apis/{GROUP}/{{version}}/"), get(discovery::resources))
        .route(&format!("/apis/{GROUP}/{{version}}/{{*rest}}"), any(answer))
        .with_state(api)
}

async fn answer(State(api): State<Api>, request: Request) -> Result<Response, Refusal> {
    let (call, action) = Call::read(request).await?;
    let reply = match action {
        Action::Watch => return reply::watch(&api, &call).await,
        Action::Read => Reply::to(&api, &call, Method::GET, None).await?,
        Action::Delete(options) => {
            Reply::to(&api, &call, Method::DELETE, options.as_ref().map(|options| (JSON, options))).await?
        }
        Action::Create(mut object) => {
            let warnings = view::store(&mut object, &call.target, call.validation)?;
            Reply::to(&api, &call, Method::POST, Some((JSON, &object))).await?.warning(warnings)
        }
        Action::Replace(object) => update(&api, &call, |_| Ok(object.clone())).await?,
        Action::Patch(patch) => update(&api, &call, |shown| patch.applied_to(shown)).await?,
        Action::Apply(object) => apply(&api, &call, object).await?,
    };
    Ok(reply.shown_to(&call))
}

/// Changes an object as the caller's version shows it. A CRD takes no strategic patch, no patch in another version's
/// names and no update without a `resourceVersion`, so each becomes an update of what was just read.
async fn update(api: &Api, call: &Call, change: impl Fn(Value) -> Result<Value, Refusal>) -> Result<Reply, Refusal> {
    let mut attempts = 0;
    loop {
        let stored = Reply::stored(api, &call.target).await?;
        if !stored.code.is_success() {
            return Ok(stored);
        }
        let mut shown = stored.body.clone();
        view::show(&mut shown, call.target.edition);
        let mut object = change(shown)?;
        let warnings = view::store(&mut object, &call.target, call.validation)?;
        view::restore(&mut object, &stored.body, call.target.edition, Owner::Anyone);

        let (current, wanted) =
            (&stored.body["metadata"]["resourceVersion"], &mut object["metadata"]["resourceVersion"]);
        if wanted.is_null() || wanted == "" {
            wanted.clone_from(current);
        }
        let is_current = wanted == current;
        let reply = Reply::to(api, call, Method::PUT, Some((JSON, &object))).await?;
        attempts += 1;
        if reply.code != StatusCode::CONFLICT || !is_current || attempts == ATTEMPTS {
            return Ok(reply.warning(warnings));
        }
    }
}

/// Server-side apply, which refuses unknown fields whatever the caller asks.
async fn apply(api: &Api, call: &Call, mut object: Value) -> Result<Reply, Refusal> {
    view::store(&mut object, &call.target, Validation::Strict)?;
    if view::hides_fields(call.target.edition) {
        let stored = Reply::stored(api, &call.target).await?;
        if stored.code.is_success() {
            view::restore(&mut object, &stored.body, call.target.edition, Owner::Applier(&call.manager));
        } else if stored.code != StatusCode::NOT_FOUND {
            return Ok(stored);
        }
    }
    Reply::to(api, call, Method::PATCH, Some((APPLY, &object))).await
}
