//! The APIs that Muster serves behind the API server, on the webhooks' port.
//!
//! [`front_proxy`] and [`services`] hold what any such API needs, and [`gangs`] is one.

mod front_proxy;
mod gangs;
mod refusal;
mod services;

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router, middleware};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;

use self::front_proxy::FrontProxy;
pub use self::front_proxy::ask_for_certificates;
use self::services::Offer;
pub use self::services::{Backend, LOOPBACK_NAMESPACE, LOOPBACK_SERVICE, Upkeep};
use crate::api::Api;
use crate::{AggregatedApi, Error};

/// What a replica serves, if the aggregated API is on.
pub struct Extension {
    /// They answer nobody but the API server.
    pub routes: Router,
    front_proxy: watch::Receiver<Option<Arc<FrontProxy>>>,
}

impl Extension {
    pub async fn start(api: &Api, choice: AggregatedApi, tasks: &mut JoinSet<Error>) -> Result<Option<Self>, Error> {
        if choice == AggregatedApi::Off {
            return Ok(None);
        }
        let front_proxy = front_proxy::follow(api, tasks).await?;
        let guard = middleware::from_fn_with_state(front_proxy.clone(), front_proxy::admit);
        let routes = gangs::routes(api.clone()).route("/openapi/v2", get(empty_open_api));
        Ok(Some(Self { routes: routes.layer(guard), front_proxy }))
    }
}

/// Without one the API server keeps logging errors. It must stay empty, as [`services`] takes what the merged document
/// says for the server's own word.
async fn empty_open_api() -> Json<Value> {
    Json(json!({"swagger": "2.0", "info": {"title": "Muster", "version": env!("CARGO_PKG_VERSION")}, "paths": {}}))
}

/// Every version that Muster can serve.
fn offers() -> impl Iterator<Item = Offer> {
    gangs::offers()
}

/// Deletes what leads the API server to Muster, telling `report` of each object.
pub async fn withdraw(api: &Api, report: &mut impl FnMut(&str)) -> Result<(), Error> {
    for offer in offers() {
        if offer.withdraw(api).await.map_err(Error::doing(format!("delete the APIService {offer}")))? {
            report(&format!("deleted APIService {offer}"));
        }
    }
    Ok(())
}
