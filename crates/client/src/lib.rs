//! The connection to an API server, as the scheduler and the agent both make it.

mod trust;

use std::time::Duration;

use http::header::{HeaderValue, USER_AGENT};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use kube::client::{Body, ConfigExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tower::{BoxError, ServiceBuilder, ServiceExt};

/// A server that vanished without a word is noticed after a few of these.
const KEEPALIVE: Duration = Duration::from_secs(5);
/// A connection keeps the largest buffer that it has needed, and there are about a hundred.
const BUFFER: usize = 32 << 10;
/// Why a cluster that is behind a proxy is refused.
pub const NO_PROXY: &str = "a proxy is not supported: unset HTTPS_PROXY, or the kubeconfig's proxy-url";

/// A client that never retries by itself, as only the caller knows what is still due. Each of its sockets passes
/// through `wrap`. It belongs to the runtime that it is made on.
pub fn connect<S>(
    cluster: &kube::Config,
    wrap: impl FnOnce(TcpStream) -> S + Clone + Send + Sync + 'static,
) -> Result<kube::Client, BoxError>
where
    S: AsyncRead + AsyncWrite + Connection + Unpin + Send + 'static,
{
    if cluster.proxy_url.is_some() {
        return Err(NO_PROXY.into());
    }
    let mut cluster = cluster.clone();
    cluster.headers.push((USER_AGENT, HeaderValue::from_static(concat!("muster/", env!("CARGO_PKG_VERSION")))));
    let mut sockets = HttpConnector::new();
    sockets.enforce_http(false);
    sockets.set_nodelay(true);
    sockets.set_connect_timeout(Some(KEEPALIVE));
    sockets.set_keepalive(Some(KEEPALIVE));
    sockets.set_keepalive_interval(Some(KEEPALIVE));
    sockets.set_keepalive_retries(Some(2));
    let sockets = sockets.map_response(move |io: TokioIo<TcpStream>| TokioIo::new(wrap(io.into_inner())));
    let connector = trust::secure(&cluster, sockets)?;
    let mut pool = hyper_util::client::legacy::Client::builder(TokioExecutor::new());
    pool.http1_max_buf_size(BUFFER);
    let service = ServiceBuilder::new()
        .layer(cluster.base_uri_layer())
        .option_layer(cluster.auth_layer()?)
        .layer(cluster.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(pool.pool_timer(TokioTimer::new()).build::<_, Body>(connector));
    Ok(kube::Client::new(service, &cluster.default_namespace))
}
