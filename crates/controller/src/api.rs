//! The connection to the API server.

use std::sync::Arc;
use std::time::Duration;

use futures::{AsyncBufReadExt, Stream, TryStreamExt};
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{Method, Request, Response, request};
use http_body_util::{BodyExt, Limited};
use kube::client::Body;
pub use muster_api::untyped::{each, name};
use muster_reconcile::{Kind, KindNames};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use crate::Error;
use crate::fault::{Backoff, Fault};
use crate::fence::{Fence, Fenced};

/// The name under which Muster's writes are made.
pub const FIELD_MANAGER: &str = "muster";
pub const JSON: &str = "application/json";
pub const MERGE: &str = "application/merge-patch+json";
pub const APPLY: &str = "application/apply-patch+yaml";

/// Longer than a webhook may take, so that the server's own answer usually comes first.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(35);
/// How long a request that a start depends on is tried for.
const PATIENCE: Duration = Duration::from_secs(120);
/// The same for the first, whose failure more likely means a wrong address.
const FIRST_PATIENCE: Duration = Duration::from_secs(5);

const PAGE: usize = 500;

/// A body, and its media type.
pub type Payload<'a> = Option<(&'a str, &'a Value)>;

/// It belongs to the runtime that it was made on.
#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    /// What no error may quote, should a server send it back.
    secret: Option<Arc<str>>,
}

impl Api {
    /// One that sends nothing once `fence` has shut.
    pub fn new(cluster: &kube::Config, fence: Fence) -> Result<Self, Error> {
        let client = muster_client::connect(cluster, move |socket| Fenced(socket, fence));
        let client =
            client.map_err(|cause| Fault::broken(&*cause)).map_err(Error::doing("use the kubeconfig's credentials"))?;
        Ok(Self { client, secret: None })
    }

    /// For a server whose errors are shown to users.
    pub(crate) fn hiding(self, secret: Option<&str>) -> Self {
        Self { secret: secret.filter(|text| !text.is_empty()).map(Arc::from), ..self }
    }

    /// One without a fence, that has had an answer.
    pub async fn connect(cluster: &kube::Config) -> Result<Self, Error> {
        if cluster.proxy_url.is_some() {
            return Err(Error::Proxy);
        }
        let api = Self::new(cluster, Fence::endless())?;
        let version = persist(FIRST_PATIENCE, || api.send(Method::GET, "/version", None)).await;
        version.map_err(Error::doing(format!("reach the API server at {}", cluster.cluster_url)))?;
        Ok(api)
    }

    async fn open(&self, method: Method, path: &str, body: Payload<'_>) -> Result<Body, Fault> {
        let request = Request::builder().method(method).uri(path);
        let request = match body {
            Some((media_type, body)) => {
                request.header(CONTENT_TYPE, media_type).body(body.to_string().into_bytes().into())
            }
            None => request.body(Body::empty()),
        };
        let (head, body) = self.client.send(request.map_err(Fault::broken)?).await.map_err(Fault::broken)?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let retry_after = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok());
        let text = self.secret.iter().fold(text(body).await?, |text, secret| text.replace(&**secret, "(not shown)"));
        Err(Fault::answered(head.status.as_u16(), retry_after, &text))
    }

    /// Makes one request, and returns the reply.
    pub async fn send(&self, method: Method, path: &str, body: Payload<'_>) -> Result<String, Fault> {
        within(REQUEST_TIMEOUT, async { text(self.open(method, path, body).await?).await }).await
    }

    /// As [`Self::send`], for a reply that is wanted as JSON.
    pub async fn ask(&self, method: Method, path: &str, body: Payload<'_>) -> Result<Value, Fault> {
        serde_json::from_str(&self.send(method, path, body).await?).map_err(Fault::broken)
    }

    /// As [`Self::ask`], for a request that is safe to repeat, and is until the server gives a verdict.
    pub async fn insist(&self, method: Method, path: &str, body: Payload<'_>) -> Result<Value, Fault> {
        persist(PATIENCE, || self.ask(method.clone(), path, body)).await
    }

    /// A reply from a server that is not trusted to keep it short, or to explain its errors.
    pub async fn download(&self, path: &str, limit: usize) -> Result<Vec<u8>, Fault> {
        let request = Request::get(path).body(Body::empty()).map_err(Fault::broken)?;
        within(REQUEST_TIMEOUT, async {
            let (head, body) = self.client.send(request).await.map_err(Fault::broken)?.into_parts();
            if !head.status.is_success() {
                return Err(Fault::answered(head.status.as_u16(), None, ""));
            }
            Ok(Limited::new(body, limit).collect().await.map_err(|cause| Fault::broken(&*cause))?.to_bytes().into())
        })
        .await
    }

    /// Makes one request, and returns the reply whatever its status. Its body may take any time.
    pub async fn exchange(&self, request: request::Builder, body: Vec<u8>) -> Result<Response<Body>, Fault> {
        let request = request.body(body.into()).map_err(Fault::broken)?;
        within(REQUEST_TIMEOUT, async { self.client.send(request).await.map_err(Fault::broken) }).await
    }

    /// The lines of a reply that goes on.
    pub async fn follow(&self, path: &str) -> Result<impl Stream<Item = Result<String, Fault>> + use<>, Fault> {
        within(REQUEST_TIMEOUT, self.open(Method::GET, path, None)).await.map(lines)
    }
}

pub fn lines(body: Body) -> impl Stream<Item = Result<String, Fault>> {
    body.into_data_stream().map_err(std::io::Error::other).into_async_read().lines().map_err(Fault::broken)
}

async fn text(body: Body) -> Result<String, Fault> {
    String::from_utf8(body.collect_bytes().await.map_err(Fault::broken)?.into()).map_err(Fault::broken)
}

pub async fn within<T>(limit: Duration, request: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    timeout(limit, request).await.map_err(|_| Fault::broken(std::io::Error::other("no answer came in time")))?
}

async fn persist<T, F>(patience: Duration, request: impl Fn() -> F) -> Result<T, Fault>
where
    F: Future<Output = Result<T, Fault>>,
{
    let (started, mut backoff) = (Instant::now(), Backoff::default());
    loop {
        // A server that answers at all is at the right address.
        match request().await {
            Err(fault) if fault.is_passing() && started.elapsed() < fault.code.map_or(patience, |_| PATIENCE) => {
                sleep(backoff.after(&fault)).await;
            }
            outcome => return outcome,
        }
    }
}

/// A reply, or null where the object does not exist.
pub fn or_absent(reply: Result<Value, Fault>) -> Result<Value, Fault> {
    reply.or_else(|fault| if fault.is(404) { Ok(Value::Null) } else { Err(fault) })
}

/// The path of a kind's objects in a namespace, or in all if that is empty.
pub fn collection(kind: Kind, namespace: &str) -> String {
    path_of(kind.names(), namespace)
}

/// The same for any kind.
pub fn path_of(names: KindNames, namespace: &str) -> String {
    let root = if names.api_version.contains('/') { "apis" } else { "api" };
    let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
    format!("/{root}/{}{scope}/{}", names.api_version, names.plural)
}

/// One page of a list. `path` ends where a parameter may follow, and the first page's token is empty.
pub fn page(path: &str, token: &str) -> String {
    format!("{path}limit={PAGE}&continue={}", String::from_iter(form_urlencoded::byte_serialize(token.as_bytes())))
}

pub fn leases(namespace: &str) -> String {
    format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases")
}
