//! What only the leader knows: Kueue's visibility API, and beside it Muster's own for `explain`, `status` and the
//! dashboard. Any replica takes a call, and a standby passes it on.

mod authority;
mod gallery;
mod insight;
mod pending;
mod relay;

use std::sync::Arc;

use axum::extract::Path;
use axum::routing::get;
use axum::{Json, Router, middleware};
use http::{Method, StatusCode};
use muster_api::config::Config;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::insight::{EXPLANATIONS, INSIGHT, OVERVIEWS};
pub use self::relay::Relay;
use super::refusal::Refusal;
use super::services::{Offer, Origin};
use crate::api::{APPLY, Api, FIELD_MANAGER};
use crate::desk::{Desk, Silence};
use crate::election::LEASE;
use crate::fault::Fault;

const KUEUE_GROUP: &str = "visibility.kueue.x-k8s.io";
const KUEUE_VERSIONS: [&str; 2] = ["v1beta2", "v1beta1"];
const GROUP: &str = "visibility.muster.dev";
const VERSION: &str = "v1";
/// The chart's role for registering these APIs.
pub const CHART_ROLE: &str = "muster-visibility-api";
/// The role that `--local` gives every user.
const LOCAL_ROLE: &str = "muster-local-asker";

pub fn offers() -> impl Iterator<Item = Offer> {
    let versions = KUEUE_VERSIONS.into_iter().map(|version| (KUEUE_GROUP, version)).chain([(GROUP, VERSION)]);
    versions.map(|(group, version)| Offer { group, version, origin: Origin::Visibility })
}

pub fn routes(api: Api, config: Arc<Config>, desk: Desk, relay: Arc<Relay>) -> Router {
    let desk = Arc::new(desk);
    let live = pending::routes(desk.clone()).merge(insight::routes(api, config, desk));
    let mut routes = live.layer(middleware::from_fn_with_state(relay, relay::pass_on));
    for ending in ["", "/"] {
        routes = routes
            .route(&format!("/apis/{KUEUE_GROUP}/{{version}}{ending}"), get(of_kueue))
            .route(&format!("{INSIGHT}{ending}"), get(of_muster));
    }
    routes
}

/// Each with its name, its kind and whether it is in namespaces. With no verb `list`, no controller takes notice of them.
fn resources(version: String, all: &[(&str, &str, bool)]) -> Json<Value> {
    let resource = |&(name, kind, namespaced): &(&str, &str, bool)| {
        let is_a_parent = all.iter().any(|(other, ..)| other.split_once('/').is_some_and(|(parent, _)| parent == name));
        let verbs: &[&str] = if is_a_parent { &[] } else { &["get"] };
        let singular = name.strip_suffix('s').filter(|_| !name.contains('/')).unwrap_or_default();
        json!({"name": name, "singularName": singular, "namespaced": namespaced, "kind": kind, "verbs": verbs})
    };
    let resources = Vec::from_iter(all.iter().map(resource));
    Json(json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": version, "resources": resources}))
}

fn kueue_version(version: &str) -> Result<String, Refusal> {
    KUEUE_VERSIONS.contains(&version).then(|| format!("{KUEUE_GROUP}/{version}")).ok_or_else(Refusal::no_such_path)
}

async fn of_kueue(Path(version): Path<String>) -> Result<Json<Value>, Refusal> {
    let all = [
        ("clusterqueues", pending::KIND, false),
        ("clusterqueues/pendingworkloads", pending::KIND, false),
        ("localqueues", pending::KIND, true),
        ("localqueues/pendingworkloads", pending::KIND, true),
    ];
    Ok(resources(kueue_version(&version)?, &all))
}

async fn of_muster() -> Json<Value> {
    resources(format!("{GROUP}/{VERSION}"), &[(EXPLANATIONS, "Explanation", true), (OVERVIEWS, "Overview", true)])
}

fn parameters<T: DeserializeOwned>(query: Option<String>) -> Result<T, Refusal> {
    let text = query.unwrap_or_default();
    let fields = serde_urlencoded::Deserializer::new(form_urlencoded::parse(text.as_bytes()));
    serde_path_to_error::deserialize(fields).map_err(Refusal::bad_request)
}

impl From<Silence> for Refusal {
    fn from(silence: Silence) -> Self {
        match silence {
            Silence::Busy => Self::new(StatusCode::TOO_MANY_REQUESTS, "Muster has too many questions to answer"),
            Silence::NotLeading => Self::new(StatusCode::SERVICE_UNAVAILABLE, "no replica of Muster decides just now"),
        }
    }
}

/// Lets every user ask, as the chart does. What each is told goes by their other rights.
pub async fn open_to_all(api: &Api, owner: &Value) -> Result<(), Fault> {
    const RBAC: &str = "rbac.authorization.k8s.io";
    let rules = json!([
        {"apiGroups": [GROUP], "resources": [EXPLANATIONS, OVERVIEWS], "verbs": ["get"]},
        {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "resourceNames": [LEASE], "verbs": ["list"]},
    ]);
    let binding = json!({
        "kind": "ClusterRoleBinding", "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": LOCAL_ROLE},
        "subjects": [{"apiGroup": RBAC, "kind": "Group", "name": "system:authenticated"}],
    });
    for (plural, mut object) in
        [("clusterroles", json!({"kind": "ClusterRole", "rules": rules})), ("clusterrolebindings", binding)]
    {
        object["apiVersion"] = json!(format!("{RBAC}/v1"));
        object["metadata"] = json!({"name": LOCAL_ROLE, "ownerReferences": [owner]});
        let path = format!("/apis/{RBAC}/v1/{plural}/{LOCAL_ROLE}?fieldManager={FIELD_MANAGER}&force=true");
        api.send(Method::PATCH, &path, Some((APPLY, &object))).await?;
    }
    Ok(())
}
