//! Kueue's `pendingworkloads`. The API server alone decides who may read them, as for Kueue.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{Path, RawQuery, State};
use axum::routing::get;
use axum::{Json, Router};
use http::StatusCode;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use muster_api::kueue::Workload;
use muster_reconcile::{Key, Reconciler};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::authority::User;
use super::{KUEUE_GROUP, kueue_version, parameters};
use crate::aggregated::refusal::Refusal;
use crate::desk::Desk;

pub const KIND: &str = "PendingWorkloadsSummary";
const DEFAULT_LIMIT: i64 = 1000;
const HIGHEST_LIMIT: i64 = 100_000;

/// A queue. Only a LocalQueue has a namespace.
#[derive(Deserialize)]
struct Address {
    version: String,
    namespace: Option<String>,
    name: String,
}

#[derive(Deserialize)]
struct Page {
    offset: Option<i64>,
    limit: Option<i64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    kind: &'static str,
    api_version: String,
    metadata: ObjectMeta,
    items: Vec<Pending>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Pending {
    metadata: ObjectMeta,
    priority: i32,
    local_queue_name: String,
    position_in_cluster_queue: usize,
    position_in_local_queue: usize,
}

pub fn routes(desk: Arc<Desk>) -> Router {
    let path = |queues: &str| format!("/apis/{KUEUE_GROUP}/{{version}}/{queues}/{{name}}/pendingworkloads");
    let routes = Router::new().route(&path("clusterqueues"), get(answer));
    routes.route(&path("namespaces/{namespace}/localqueues"), get(answer)).with_state(desk)
}

async fn answer(
    State(desk): State<Arc<Desk>>,
    Path(queue): Path<Address>,
    RawQuery(query): RawQuery,
    user: User,
) -> Result<Json<Summary>, Refusal> {
    let (api_version, page) = (kueue_version(&queue.version)?, parameters(query)?);
    let (kind, name) = (if queue.namespace.is_some() { "localqueue" } else { "clusterqueue" }, queue.name.clone());
    let (items, _) = desk.ask(&user.name, move |reconciler| list(reconciler, &queue, &page)).await?;
    let items = items.ok_or_else(|| {
        Refusal::new(StatusCode::NOT_FOUND, format_args!("{kind}.{KUEUE_GROUP} {name:?} not found"))
            .with_details(json!({"name": name, "group": KUEUE_GROUP, "kind": kind}))
    })?;
    Ok(Json(Summary { kind: KIND, api_version, metadata: ObjectMeta::default(), items }))
}

fn list(reconciler: &Reconciler, queue: &Address, page: &Page) -> Option<Vec<Pending>> {
    let local = queue.namespace.as_ref().map(|namespace| Key::new(namespace, &queue.name));
    let all = match &local {
        Some(local) => reconciler.pending_workloads(reconciler.cluster_queue_of(local)?).unwrap_or_default(),
        None => reconciler.pending_workloads(&queue.name)?,
    };
    let mut ahead = BTreeMap::new();
    let placed = all.into_iter().enumerate().filter_map(|(in_cluster_queue, workload)| {
        let lane = (workload.metadata.namespace.as_deref()?, workload.spec.queue_name.as_deref()?);
        let in_local_queue = *ahead.entry(lane).and_modify(|count| *count += 1).or_insert(0);
        let is_wanted = local.as_ref().is_none_or(|local| (&*local.namespace, &*local.name) == lane);
        is_wanted.then_some((workload, in_cluster_queue, in_local_queue))
    });
    let [offset, limit] = [page.offset.unwrap_or(0), page.limit.unwrap_or(DEFAULT_LIMIT).min(HIGHEST_LIMIT)]
        .map(|count| usize::try_from(count).unwrap_or(0));
    Some(placed.skip(offset).take(limit).map(pending).collect())
}

fn pending((workload, position_in_cluster_queue, position_in_local_queue): (&Workload, usize, usize)) -> Pending {
    let ObjectMeta { name, namespace, creation_timestamp, owner_references, .. } = &workload.metadata;
    let bare =
        |owner: &OwnerReference| OwnerReference { controller: None, block_owner_deletion: None, ..owner.clone() };
    Pending {
        metadata: ObjectMeta {
            name: name.clone(),
            namespace: namespace.clone(),
            creation_timestamp: creation_timestamp.clone(),
            owner_references: owner_references.as_ref().map(|owners| owners.iter().map(bare).collect()),
            ..ObjectMeta::default()
        },
        priority: workload.spec.priority.unwrap_or(0),
        local_queue_name: workload.spec.queue_name.clone().unwrap_or_default(),
        position_in_cluster_queue,
        position_in_local_queue,
    }
}
