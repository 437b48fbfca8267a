//! Converts Kueue's objects between versions for the API server. It needs nothing but the request, so a replica
//! answers from the moment that it listens.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody, to_bytes};
use axum::extract::State;
use axum::response::IntoResponse;
use axum::routing::post;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use muster_api::kueue::v1beta1::{self, CONVERSION_PATH, Version};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::api::JSON;

/// The server sends most objects one by one, but may send a whole list. This holds 100,000 Workloads of 5 KiB.
const LARGEST_BODY: usize = 512 << 20;
/// A body that may be larger waits for its turn, so that memory stays bounded.
const LARGEST_OBJECT: u64 = 4 << 20;
/// One that is larger than this would hold up the reviews that share its thread.
const LARGEST_INLINE: usize = 64 << 10;
const SLOWEST_UPLOAD: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
struct Question<'a> {
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
struct Request<'a> {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    desired: String,
    /// Parsed, a list would take ten times its size.
    #[serde(borrow)]
    objects: Option<Vec<&'a RawValue>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    api_version: &'static str,
    kind: &'static str,
    response: Response,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    uid: String,
    result: Value,
    converted_objects: Vec<Box<RawValue>>,
}

pub fn routes() -> Router {
    Router::new().route(CONVERSION_PATH, post(answer)).with_state(Arc::new(Semaphore::new(1)))
}

async fn answer(State(turn): State<Arc<Semaphore>>, body: Body) -> Result<impl IntoResponse, (StatusCode, String)> {
    let is_large = body.size_hint().upper().is_none_or(|size| size > LARGEST_OBJECT);
    let turn = if is_large { turn.acquire_owned().await.ok() } else { None };
    let body = timeout(SLOWEST_UPLOAD, to_bytes(body, LARGEST_BODY)).await;
    let body = body.map_err(|_| (StatusCode::REQUEST_TIMEOUT, "the ConversionReview came too slowly".to_owned()))?;
    let body = body.map_err(|cause| (StatusCode::BAD_REQUEST, format!("cannot read the ConversionReview: {cause}")))?;
    let reply = if body.len() <= LARGEST_INLINE {
        review(&body)
    } else {
        let work = tokio::task::spawn_blocking(move || (review(&body), turn));
        work.await.map_err(|cause| (StatusCode::INTERNAL_SERVER_ERROR, cause.to_string()))?.0
    };
    let reply = reply.map_err(|cause| (StatusCode::BAD_REQUEST, format!("not a ConversionReview: {cause}")))?;
    Ok(([(CONTENT_TYPE, JSON)], reply))
}

fn review(body: &[u8]) -> serde_json::Result<Vec<u8>> {
    let Question { request: Request { uid, desired, objects } } = serde_json::from_slice(body)?;
    let to = Version::of(&desired).ok_or_else(|| format!("desiredAPIVersion: {desired} is no version of Kueue's API"));
    let converted = to.and_then(|to| objects.into_iter().flatten().map(|object| convert(object, to)).collect());
    let (result, converted_objects) = match converted {
        Ok(objects) => (json!({"status": "Success"}), objects),
        Err(message) => (json!({"status": "Failure", "message": message}), Vec::new()),
    };
    let response = Response { uid, result, converted_objects };
    serde_json::to_vec(&Answer { api_version: "apiextensions.k8s.io/v1", kind: "ConversionReview", response })
}

fn convert(text: &RawValue, to: Version) -> Result<Box<RawValue>, String> {
    let mut object: Value =
        serde_json::from_str(text.get()).map_err(|cause| format!("cannot read an object: {cause}"))?;
    v1beta1::convert(&mut object, to).map_err(|fault| {
        format!(
            "cannot convert {} {}: {fault}",
            object["kind"].as_str().unwrap_or_default(),
            object["metadata"]["name"]
        )
    })?;
    to_raw_value(&object).map_err(|cause| cause.to_string())
}

#[cfg(test)]
mod tests {
    use tower::ServiceExt;

    use super::*;

    async fn ask(body: String) -> (StatusCode, Value) {
        let request = http::Request::post(CONVERSION_PATH).body(Body::from(body)).unwrap();
        let (head, body) = routes().oneshot(request).await.unwrap().into_parts();
        (head.status, serde_json::from_slice(&to_bytes(body, usize::MAX).await.unwrap()).unwrap_or_default())
    }

    fn question(version: &str, count: usize) -> String {
        let metadata = json!({"name": "a", "annotations": {"padding": "x".repeat(400)}});
        let object =
            json!({"apiVersion": version, "kind": "ClusterQueue", "metadata": metadata, "spec": {"cohort": "c"}});
        let objects = vec![object.to_string(); count].join(",");
        format!(
            r#"{{"request": {{"uid": "u", "desiredAPIVersion": "kueue.x-k8s.io/v1beta2", "objects": [{objects}]}}}}"#
        )
    }

    #[tokio::test]
    async fn a_list_far_beyond_the_size_of_any_review_is_converted() {
        let (status, reply) = ask(question("kueue.x-k8s.io/v1beta1", 50_000)).await;

        let (response, objects) = (&reply["response"], reply["response"]["convertedObjects"].as_array().unwrap());
        assert_eq!((status, &response["uid"], objects.len()), (StatusCode::OK, &json!("u"), 50_000));
        assert!(objects.iter().all(|object| object["spec"] == json!({"cohortName": "c"})));
    }

    #[tokio::test]
    async fn what_cannot_be_converted_is_named() {
        let (_, reply) = ask(question("kueue.x-k8s.io/v1alpha1", 1)).await;
        let message =
            r#"cannot convert ClusterQueue "a": apiVersion: "kueue.x-k8s.io/v1alpha1" is no version of Kueue's API"#;
        assert_eq!(reply["response"]["result"], json!({"status": "Failure", "message": message}));
        assert_eq!(ask("[".to_owned()).await.0, StatusCode::BAD_REQUEST);
    }
}
