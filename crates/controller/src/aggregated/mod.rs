//! The APIs that Muster serves behind the API server, on the webhooks' port.
//!
//! [`front_proxy`] and [`services`] hold what any such API needs. They are [`gangs`] and those of [`visibility`].

mod front_proxy;
mod gangs;
mod refusal;
mod services;
mod visibility;

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router, middleware};
use muster_api::config::Config;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;

pub use self::front_proxy::ask_for_certificates;
use self::front_proxy::{FrontProxy, Gate};
pub use self::services::{API_SERVICES, Backend, LOOPBACK_NAMESPACE, LOOPBACK_SERVICE, Upkeep, is_ours, reference_to};
use self::services::{Offer, Origin};
pub use self::visibility::{EXPLANATIONS, INSIGHT, OVERVIEWS, Relay};
use crate::api::Api;
use crate::desk::Desk;
use crate::{AggregatedApi, Error};

/// Which APIs are to be served.
#[derive(Clone, Copy)]
pub struct Menu {
    pub gangs: AggregatedApi,
    pub visibility: AggregatedApi,
}

impl Menu {
    const NONE: Self = Self { gangs: AggregatedApi::Off, visibility: AggregatedApi::Off };

    fn has(self, offer: &Offer) -> bool {
        AggregatedApi::On == if offer.origin == Origin::Visibility { self.visibility } else { self.gangs }
    }
}

/// What a replica serves, if any aggregated API is on.
pub struct Extension {
    /// They answer nobody but the API server, and replicas that pass its calls on.
    pub routes: Router,
    menu: Menu,
    front_proxy: watch::Receiver<Option<Arc<FrontProxy>>>,
}

impl Extension {
    pub async fn start(
        api: &Api,
        menu: Menu,
        (config, desk, relay): (Arc<Config>, Desk, Arc<Relay>),
        tasks: &mut JoinSet<Error>,
    ) -> Result<Option<Self>, Error> {
        if !offers().any(|offer| menu.has(&offer)) {
            return Ok(None);
        }
        let front_proxy = match front_proxy::follow(api, tasks).await {
            // These are on by default, so a role that knows nothing of them must not keep Muster from scheduling.
            Err(Error::Request { source, .. }) if source.is(403) && menu.gangs == AggregatedApi::Off => {
                tracing::warn!(cause = %source, "the visibility API is not served");
                return Ok(None);
            }
            outcome => outcome?,
        };
        let guarded = |routes: Router, replicas| {
            let gate = Gate { front_proxy: front_proxy.clone(), replicas };
            routes.layer(middleware::from_fn_with_state(gate, front_proxy::admit))
        };
        let mut routes = gangs::index(api.clone()).route("/openapi/v2", get(empty_open_api));
        if menu.gangs == AggregatedApi::On {
            routes = routes.merge(gangs::routes(api.clone()));
        }
        routes = guarded(routes, None);
        if menu.visibility == AggregatedApi::On {
            routes = routes.merge(guarded(visibility::routes(api.clone(), config, desk, relay.clone()), Some(relay)));
        }
        Ok(Some(Self { routes, menu, front_proxy }))
    }
}

/// Without one the API server keeps logging errors. It must stay empty, as [`services`] takes what the merged document
/// says for the server's own word.
async fn empty_open_api() -> Json<Value> {
    Json(json!({"swagger": "2.0", "info": {"title": "Muster", "version": env!("CARGO_PKG_VERSION")}, "paths": {}}))
}

/// Every version that Muster can serve.
fn offers() -> impl Iterator<Item = Offer> {
    gangs::offers().chain(visibility::offers())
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
