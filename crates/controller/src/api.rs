//! The connection to the API server.

use std::time::Duration;

use http::header::{CONTENT_TYPE, HeaderValue, USER_AGENT};
use http::{Method, Request};
use serde_json::Value;

use crate::Error;

/// The name under which Muster's writes are made.
pub const FIELD_MANAGER: &str = "muster";
pub const JSON: &str = "application/json";

/// Longer than a webhook may take, so that the server's own answer usually comes first.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(35);

#[derive(Clone)]
pub struct Api {
    pub client: kube::Client,
}

impl Api {
    pub async fn connect(mut cluster: kube::Config) -> Result<Self, Error> {
        // The client's own retries can stall a write for minutes, and the reconciler knows better what is still due.
        cluster.default_retry = false;
        cluster.headers.push((USER_AGENT, HeaderValue::from_static(concat!("muster/", env!("CARGO_PKG_VERSION")))));
        let doing = format!("reach the API server at {}", cluster.cluster_url);
        let api = Self { client: cluster.try_into().map_err(Error::doing(&doing))? };
        api.send(Method::GET, "/version", None).await.map_err(Error::doing(doing))?;
        Ok(api)
    }

    /// Makes one request, with a body of some media type, and returns the reply.
    pub async fn send(&self, method: Method, path: &str, body: Option<(&str, &Value)>) -> Result<String, kube::Error> {
        let request = Request::builder().method(method).uri(path);
        let request = match body {
            Some((media_type, body)) => request.header(CONTENT_TYPE, media_type).body(body.to_string().into_bytes()),
            None => request.body(Vec::new()),
        };
        let reply = self.client.request_text(request.map_err(kube::Error::HttpError)?);
        tokio::time::timeout(REQUEST_TIMEOUT, reply).await.map_err(|elapsed| kube::Error::Service(elapsed.into()))?
    }

    /// As [`Self::send`], for a reply that is wanted as JSON.
    pub async fn ask(&self, method: Method, path: &str, body: Option<(&str, &Value)>) -> Result<Value, kube::Error> {
        serde_json::from_str(&self.send(method, path, body).await?).map_err(kube::Error::SerdeError)
    }
}

/// The path under which a group and version are served.
pub fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}
