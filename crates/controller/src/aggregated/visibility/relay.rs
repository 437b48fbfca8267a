//! Passes a call from a standby to the leader. Replicas know each other by the webhooks' certificate, which they share.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::body::Body;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{Method, StatusCode};

use super::authority::PREFIX;
use crate::aggregated::front_proxy::Caller;
use crate::aggregated::refusal::Refusal;
use crate::api::Api;
use crate::fence::Fence;
use crate::webhook::Identity;

/// While it is renewed, another replica may still show the last certificate.
const GENERATIONS: usize = 2;

pub struct Relay {
    /// The name in the certificate.
    host: String,
    state: Mutex<Knowledge>,
}

#[derive(Default)]
struct Knowledge {
    /// What the Secret has held lately, the newest first.
    identities: VecDeque<Identity>,
    shown: Option<Identity>,
    /// `None` while this replica leads, or none does.
    leader: Option<SocketAddr>,
    /// It follows from all the above.
    client: Option<Api>,
}

impl Relay {
    pub fn new(host: String) -> Self {
        Self { host, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, Knowledge> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes note of what the Secret holds, and of what this replica shows.
    pub fn learn(&self, stored: &Identity, shown: Option<&Identity>) {
        let mut state = self.state();
        if state.identities.front() != Some(stored) || state.shown.as_ref() != shown {
            state.identities.retain(|known| known != stored);
            state.identities.push_front(stored.clone());
            state.identities.truncate(GENERATIONS);
            (state.shown, state.client) = (shown.cloned(), None);
        }
    }

    /// Takes note of where another replica leads.
    pub fn follow(&self, leader: Option<SocketAddr>) {
        let mut state = self.state();
        if state.leader != leader {
            (state.leader, state.client) = (leader, None);
        }
    }

    /// Whether a client's certificate is a replica's. Its authority will not do, as that may sign others' too.
    pub fn recognises(&self, certificate: &[u8]) -> bool {
        self.state().identities.iter().any(|identity| identity.has_certificate(certificate))
    }

    /// `None` unless another replica leads.
    fn client(&self) -> Option<Api> {
        let mut state = self.state();
        if state.client.is_none() {
            let mut config = kube::Config::new(format!("https://{}", state.leader?).parse().ok()?);
            state.shown.as_ref()?.show_in(&mut config);
            config.root_cert = Some(state.identities.iter().flat_map(Identity::authorities).collect());
            config.tls_server_name = Some(self.host.clone());
            state.client = Api::new(&config, Fence::endless()).ok();
        }
        state.client.clone()
    }
}

/// A call that a replica has passed on goes no further, so two that take each other for the leader make no loop.
pub async fn pass_on(State(relay): State<Arc<Relay>>, request: Request, next: Next) -> Result<Response, Refusal> {
    let is_first = request.extensions().get() == Some(&Caller::ApiServer) && request.method() == Method::GET;
    let Some(leader) = relay.client().filter(|_| is_first) else { return Ok(next.run(request).await) };
    let call = http::Request::get(request.uri().path_and_query().map_or("/", |path| path.as_str()));
    let user = request.headers().iter().filter(|(name, _)| name.as_str().starts_with(PREFIX));
    let call = user.fold(call, |call, (name, value)| call.header(name, value));
    let unreachable =
        |fault| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, format_args!("cannot reach the leader: {fault}"));
    let (head, body) = leader.exchange(call, Vec::new()).await.map_err(unreachable)?.into_parts();
    let mut reply = Response::new(Body::new(body));
    *reply.status_mut() = head.status;
    for name in [CONTENT_TYPE, RETRY_AFTER] {
        reply.headers_mut().extend(head.headers.get(&name).map(|value| (name.clone(), value.clone())));
    }
    Ok(reply)
}
