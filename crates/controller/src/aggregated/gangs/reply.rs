//! The storage's replies, and how they are passed on.

use std::convert::Infallible;

use axum::Json;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, future};
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, WARNING};
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use muster_api::upstream::Edition;
use serde_json::Value;

use super::call::{Call, Target};
use super::view;
use crate::aggregated::refusal::Refusal;
use crate::api::{self, Api, JSON, Payload, REQUEST_TIMEOUT};
use crate::fault::Fault;

type Raw = http::Response<kube::client::Body>;

/// It speaks of Muster's group until it is [shown](Self::shown_to).
pub struct Reply {
    pub code: StatusCode,
    pub body: Value,
    headers: HeaderMap,
    /// Muster's own, which already speak of the caller's version.
    warnings: Vec<String>,
}

async fn send(api: &Api, call: &Call, method: Method, body: Payload<'_>) -> Result<Raw, Fault> {
    let request = Request::builder().method(method).uri(format!("{}?{}", call.target.storage(), call.query));
    let request = request.header(ACCEPT, &call.accept);
    match body {
        Some((media_type, body)) => {
            api.exchange(request.header(CONTENT_TYPE, media_type), body.to_string().into()).await
        }
        None => api.exchange(request, Vec::new()).await,
    }
}

impl Reply {
    /// Makes the caller's request of the storage.
    pub async fn to(api: &Api, call: &Call, method: Method, body: Payload<'_>) -> Result<Self, Refusal> {
        Self::read(send(api, call, method, body).await?).await
    }

    /// The object as it is stored.
    pub async fn stored(api: &Api, target: &Target) -> Result<Self, Refusal> {
        Self::read(api.exchange(Request::get(target.storage()), Vec::new()).await?).await
    }

    async fn read(raw: Raw) -> Result<Self, Refusal> {
        let (head, body) = raw.into_parts();
        let body = api::within(REQUEST_TIMEOUT, async { body.collect_bytes().await.map_err(Fault::broken) }).await?;
        let (code, body) = match (head.status, serde_json::from_slice(&body)) {
            // The caller's own credentials are in order.
            (StatusCode::UNAUTHORIZED, _) => return Err(Fault::answered(401, None, "").into()),
            (code, Ok(body)) => (code, Value::Object(body)),
            (code, Err(error)) if code.is_success() => return Err(Fault::broken(error).into()),
            (code, Err(_)) => (code, Refusal::new(code, String::from_utf8_lossy(&body).trim()).status()),
        };
        Ok(Self { code, body, headers: head.headers, warnings: Vec::new() })
    }

    pub fn warning(self, warnings: Vec<String>) -> Self {
        Self { warnings, ..self }
    }

    pub fn shown_to(self, call: &Call) -> Response {
        let (Self { code, mut body, headers, warnings }, edition) = (self, call.target.edition);
        view::show(&mut body, edition);
        let theirs =
            headers.get_all(WARNING).iter().filter_map(|text| Some(view::reword(text.to_str().ok()?, edition)));
        let warnings = theirs.chain(warnings.iter().map(|text| format!("299 - {text:?}")));
        let warnings = warnings.filter_map(|text| Some((WARNING, HeaderValue::try_from(text).ok()?)));
        let retry_after = headers.get(RETRY_AFTER).map(|seconds| (RETRY_AFTER, seconds.clone()));
        (code, warnings.chain(retry_after).collect::<HeaderMap>(), Json(body)).into_response()
    }
}

/// The reply owns the storage's watch, so that ends when the caller goes away.
pub async fn watch(api: &Api, call: &Call) -> Result<Response, Refusal> {
    let (raw, edition) = (send(api, call, Method::GET, None).await?, call.target.edition);
    if !raw.status().is_success() {
        return Ok(Reply::read(raw).await?.shown_to(call));
    }
    // A watch that breaks is ended, and the caller resumes it from the last event.
    let events = api::lines(raw.into_body()).map(move |line| event(&line.ok()?, edition));
    let events = events.take_while(|event| future::ready(event.is_some()));
    let events = events.map(|event| Ok::<_, Infallible>(event.unwrap_or_default()));
    Ok(([(CONTENT_TYPE, JSON)], Body::from_stream(events)).into_response())
}

fn event(line: &str, edition: Edition) -> Option<String> {
    let mut event: Value = serde_json::from_str(line).ok()?;
    view::show(event.get_mut("object")?, edition);
    Some(format!("{event}\n"))
}
