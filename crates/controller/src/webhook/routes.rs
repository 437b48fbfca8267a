//! Answers the API server's admission reviews.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::routing::post;
use axum::{Json, Router};
use k8s_openapi::ByteString;
use muster_api::config::Config;
use muster_api::validation::FieldError;
use muster_translate::review::{Review, Routes, hand_over, review, review_by_default, review_links};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{Groups, Knowledge, Lore, diversion, sharing};

pub const REVIEW_PATH: &str = "/review";
/// For what is created in a namespace with a default LocalQueue.
pub const DEFAULT_PATH: &str = "/review-by-default";
/// For what names a group of the gang API.
pub const LINK_PATH: &str = "/review-links";
/// For Volcano's kinds.
pub const VOLCANO_PATH: &str = "/review-volcano";
/// For a Command to a Queue from somebody who may not edit that.
pub const TRESPASS_PATH: &str = "/refuse-command";
/// For a pod of a job that was admitted on quota alone.
pub const HAND_OVER_PATH: &str = "/hand-over";
/// For a pod that may share claims with its group.
pub const SHARE_PATH: &str = "/share-claims";
pub const PROBE_PATH: &str = "/probe";

/// An update's review holds two objects, each of up to the API server's 3 MiB.
const LARGEST_BODY: usize = 8 << 20;
/// A refusal lists at most this many faults.
const FAULTS: usize = 20;

#[derive(Deserialize)]
struct Envelope {
    request: Request,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    uid: String,
    kind: RequestKind,
    #[serde(default)]
    namespace: String,
    #[serde(default)]
    object: Value,
    old_object: Option<Value>,
}

#[derive(Deserialize)]
struct RequestKind {
    kind: String,
}

/// The routes, and a count of the probes that have arrived.
pub fn routes(Lore { config, volcano, groups, routes }: Lore) -> (Router, watch::Receiver<u64>) {
    let (probes, count) = watch::channel(0);
    let of_volcano =
        Router::new().route(VOLCANO_PATH, post(answer_for_volcano)).route(TRESPASS_PATH, post(refuse_command));
    let of_volcano = of_volcano.with_state((config.clone(), volcano));
    let reviews = Router::new()
        .route(REVIEW_PATH, post(answer))
        .route(DEFAULT_PATH, post(answer_by_default))
        .route(LINK_PATH, post(answer_for_links))
        .route(HAND_OVER_PATH, post(answer_hand_over))
        .with_state((config, routes));
    let probes = Router::new().route(PROBE_PATH, post(probe)).with_state(probes);
    let of_groups = Router::new().route(SHARE_PATH, post(share_claims)).with_state(groups);
    (reviews.merge(of_volcano).merge(of_groups).merge(probes).layer(DefaultBodyLimit::max(LARGEST_BODY)), count)
}

type Queues = (Arc<Config>, watch::Receiver<Option<Routes>>);

async fn answer(State(queues): State<Queues>, Json(Envelope { request }): Json<Envelope>) -> Json<Value> {
    let mut verdict = review(&request.kind.kind, &request.object, request.old_object.as_ref(), &queues.0);
    verdict.faults.extend(smuggled_gates(&request));
    divert(queues, &request, verdict).await
}

async fn divert((config, routes): Queues, request: &Request, mut verdict: Review) -> Json<Value> {
    let more = diversion::patch(routes, (&request.namespace, &request.object), &verdict, &config).await;
    verdict.patch.extend(more);
    Json(reply(request, verdict))
}

/// No write of a status is reviewed. But in `v1beta1` this part of it is an annotation, which takes no right to that.
fn smuggled_gates(Request { kind, object, old_object, .. }: &Request) -> Option<FieldError> {
    let [new, old] = [object, old_object.as_ref()?].map(|object| &object["status"]["preemptionGates"]);
    let fault = || FieldError::new("status.preemptionGates", "can only be changed through the status, in v1beta2");
    (kind.kind == "Workload" && !new.is_null() && new != old).then(fault)
}

async fn answer_by_default(State(queues): State<Queues>, Json(Envelope { request }): Json<Envelope>) -> Json<Value> {
    let verdict = review_by_default(&request.kind.kind, &request.object, &queues.0);
    divert(queues, &request, verdict).await
}

async fn answer_for_links(Json(Envelope { request }): Json<Envelope>) -> Json<Value> {
    Json(reply(&request, review_links(&request.object, request.old_object.as_ref())))
}

async fn answer_for_volcano(
    State((config, volcano)): State<(Arc<Config>, Knowledge)>,
    Json(Envelope { request }): Json<Envelope>,
) -> Json<Value> {
    if !volcano.is_in_charge() {
        return Json(reply(&request, Review::default()));
    }
    let mut verdict = review(&request.kind.kind, &request.object, request.old_object.as_ref(), &config);
    if verdict.faults.is_empty() && request.old_object.is_none() {
        verdict.faults.extend(volcano.queue_fault(&request.object).await);
    }
    Json(reply(&request, verdict))
}

async fn refuse_command(
    State((_, volcano)): State<(Arc<Config>, Knowledge)>,
    Json(Envelope { request }): Json<Envelope>,
) -> Json<Value> {
    let mut verdict = Review::default();
    verdict.faults.extend(
        volcano
            .is_in_charge()
            .then(|| FieldError::new("target", "only those who may update a Queue can open or close it")),
    );
    Json(reply(&request, verdict))
}

async fn answer_hand_over(Json(Envelope { request }): Json<Envelope>) -> Json<Value> {
    Json(reply(&request, hand_over(&request.object)))
}

async fn share_claims(
    State(groups): State<watch::Receiver<Groups>>,
    Json(Envelope { request }): Json<Envelope>,
) -> Json<Value> {
    let mut verdict = Review::default();
    verdict.patch = sharing::patch(groups, &request.namespace, &request.object).await;
    Json(reply(&request, verdict))
}

async fn probe(State(probes): State<watch::Sender<u64>>, Json(Envelope { request }): Json<Envelope>) -> Json<Value> {
    probes.send_modify(|count| *count += 1);
    Json(reply(&request, Review::default()))
}

fn reply(request: &Request, Review { faults, warnings, patch, .. }: Review) -> Value {
    let mut response = json!({"uid": request.uid, "allowed": faults.is_empty(), "warnings": warnings});
    if !faults.is_empty() {
        let metadata = &request.object["metadata"];
        let name = metadata["name"].as_str().or(metadata["generateName"].as_str()).unwrap_or_default();
        let causes: Vec<String> = faults.iter().take(FAULTS).map(ToString::to_string).collect();
        let message = format!("{} {name:?} is invalid: {}", request.kind.kind, causes.join("; "));
        response["status"] = json!({"code": 422, "reason": "Invalid", "message": message});
    } else if !patch.is_empty() {
        response["patchType"] = json!("JSONPatch");
        response["patch"] = json!(ByteString(Value::from(patch).to_string().into_bytes()));
    }
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
}
